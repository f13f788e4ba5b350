//! The values of [`Resource::set`](crate::Resource::set) in a shader that binds its resources by
//! numbered slots. Each stage has its own slots. A resource's binding is its first slot, and its
//! length is the range to which an index is clamped.

/// Slot 0 is the default uniform block.
pub const CONSTANT_BUFFERS: u32 = 0;
pub const STORAGE_BUFFERS: u32 = 1;
/// Textures with their samplers.
pub const SAMPLERS: u32 = 2;
pub const IMAGES: u32 = 3;
/// Buffers of counters.
pub const ATOMIC_COUNTERS: u32 = 4;
/// Textures and images, indexed by the low half of a handle.
pub const BINDLESS: u32 = 5;
/// The first colour target, for reading.
pub const FRAMEBUFFER: u32 = 6;
