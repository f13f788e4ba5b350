//! From Vulkan's description of a pipeline to wavec's, for the Vulkan driver and for captures.
//! It is no stable interface.

mod graphics;
mod layout;
mod stage;
mod state;

pub use graphics::{Graphics, GraphicsInfo, Section};
pub use layout::{Sets, complete_sets, descriptor_binding, descriptor_type};
pub use stage::{STAGES, constant_bits, stage_flags, stage_of, subgroup_size};
pub use state::{State, StencilOps, Targets, attribute};

pub const MAX_VERTEX_BUFFERS: usize = 32;
pub const MAX_VIEWPORTS: usize = 16;
pub const MAX_COLOR_TARGETS: usize = 8;
/// What a Radeon reports as its `subgroupSize`.
pub const SUBGROUP_SIZE: u32 = 64;
