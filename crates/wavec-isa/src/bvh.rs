//! The nodes of an acceleration structure, and what the BVH instructions take.
//!
//! Boxes and triangles are in the hardware's layout. The other fields are where RADV has them.
//! Offsets are in bytes.

/// In the low three bits of a node's ID, whose other bits are an eighth of its offset in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// Three corners, [`TRIANGLE_IDS`] and [`TRIANGLE_ORDER`], in 64 bytes.
    Triangle = 0,
    /// Like `Box32`, with halves, in 64 bytes.
    Box16 = 4,
    /// The IDs of four children and their [`BOUNDS`], in 128 bytes.
    Box32 = 5,
    /// The fields of [`instance`], in 128 bytes.
    Instance = 6,
    /// The primitive's index and the geometry's word, in 64 bytes.
    Procedural = 7,
}

impl NodeKind {
    pub const fn bytes(self) -> u32 {
        if matches!(self, Self::Box32 | Self::Instance) { 128 } else { 64 }
    }

    /// The ID of a node of this kind at `offset`.
    pub const fn at(self, offset: u32) -> u32 {
        offset / 8 + self as u32
    }
}

pub const ROOT: u32 = NodeKind::Box32.at(0);
pub const NO_NODE: u32 = u32::MAX;
/// What the stack instruction gives for an empty stack.
pub const END_OF_STACK: u32 = u32::MAX - 1;

/// For each child, the least X, Y and Z, and then the greatest.
pub const BOUNDS: u32 = 16;
/// The primitive's index, and then the geometry's word.
pub const TRIANGLE_IDS: u32 = 48;
/// Two bits each for the corners whose weights the instruction gives.
pub const TRIANGLE_ORDER: u32 = 60;
/// A geometry's word has its index in so many bits, and may have [`OPAQUE`].
pub const GEOMETRY_BITS: u32 = 28;

pub mod instance {
    /// Two words: an eighth of the 48-bit address of the bottom level's tree.
    pub const BASE: u32 = 0;
    /// As in Vulkan: 24 bits and 8.
    pub const CUSTOM_INDEX_AND_MASK: u32 = 8;
    /// The record offset in 24 bits, and the flags of this module.
    pub const RECORD_AND_FLAGS: u32 = 12;
    /// Three rows of four floats.
    pub const WORLD_TO_OBJECT: u32 = 16;
    pub const INDEX: u32 = 64;
    /// From the bottom level's address to its tree.
    pub const TREE_OFFSET: u32 = 68;
    pub const OBJECT_TO_WORLD: u32 = 80;
}

/// A primitive is opaque if its geometry or its instance has this, and the instance has the next.
pub const OPAQUE: u32 = 1 << 31;
pub const MAY_BE_OPAQUE: u32 = 1 << 30;
pub const NO_FACE_CULLING: u32 = 1 << 29;
pub const FLIP_FACING: u32 = 1 << 28;

/// In units of 2^-24: how much a box's far side is moved away, so that rounding hides no triangle.
pub const BOX_GROWTH: u32 = 6;

/// Covers all memory, sorts boxes, and gives barycentrics.
pub const DESCRIPTOR: [u32; 4] =
    [0, 1 << 31 | BOX_GROWTH << 23, u32::MAX, 8 << 28 | 1 << 24 | 0x3ff];

pub const STACK_ENTRIES: u32 = 16;
/// The stack instruction's offset for that size.
pub const STACK_SIZE_FIELD: u16 = (STACK_ENTRIES.ilog2() as u16 - 3) << 12;
