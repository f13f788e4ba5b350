//! What memory and image opcodes do.

use super::{Detail, Format, Op, table::ROWS};
use crate::Dim;

/// What an atomic makes of the old value `old` and its data. The width is the opcode's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Sub,
    /// `data - old`.
    ReverseSub,
    /// `old - data`, or 0 if that would wrap.
    ClampedSub,
    /// `old - data`, or `old` if that would wrap.
    ConditionalSub,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    /// `old + 1`, or 0 if `old >= data`.
    Increment,
    /// `old - 1`, or `data` if `old` is 0 or above `data`.
    Decrement,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    FloatAdd,
    PackedHalfAdd,
    PackedBfloatAdd,
    /// `old & !data0 | data1`.
    MaskOr,
    /// `old - data0` if `old >= data0`, else `old + data1`.
    Wrap,
    /// Swaps each dword whose data has its top bit set.
    ConditionalSwap,
    OrderedAdd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Load,
    Store,
    Atomic(Atomic),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    Low,
    High,
}

/// A load, store or atomic of SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL or SCRATCH.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryOp {
    pub access: Access,
    /// The bytes at each address; 0 for the `format` opcodes.
    pub bytes: u8,
    /// The components of a `format` opcode; otherwise 0.
    pub components: u8,
    /// A load of less than a dword extends the sign.
    pub signed: bool,
    /// The data is 16-bit and starts in this half of the register; a load keeps the other half.
    pub half: Option<Half>,
    /// For a DS opcode with two addresses, the bytes that one step of an offset stands for;
    /// otherwise 0.
    pub pair_stride: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageKind {
    Load,
    Store,
    Atomic(Atomic),
    /// The size query. Its only address is the level.
    ResInfo,
    Sample,
    Gather,
    /// Gathers four texels of one row.
    GatherRow,
    GetLod,
    MsaaLoad,
    Bvh,
    Bvh64,
    BvhDual,
    Bvh8,
}

impl ImageKind {
    /// Whether the data is a new value and a comparand.
    pub const fn compares(self) -> bool {
        matches!(self, Self::Atomic(Atomic::CompareSwap | Atomic::FloatCompareSwap))
    }
}

bitflags::bitflags! {
    /// The suffixes of an image opcode. The address holds, in this order: offset, bias, comparison
    /// value, gradients, coordinates, and the level or minimum LOD.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageParts: u16 {
        /// `_o`
        const OFFSET = 1;
        /// `_b`
        const BIAS = 1 << 1;
        /// `_c`
        const COMPARE = 1 << 2;
        /// `_d`: all of the horizontal gradient, then all of the vertical one.
        const GRADIENTS = 1 << 3;
        /// `_l` and `_mip`, and the size query.
        const LOD = 1 << 4;
        /// `_cl`
        const MIN_LOD = 1 << 5;
        /// `_lz`
        const ZERO_LOD = 1 << 6;
        /// `_cd`, together with `GRADIENTS`.
        const COARSE = 1 << 7;
        /// `_g16`: the gradients are 16-bit.
        const G16 = 1 << 8;
        /// `_pck`: no format conversion.
        const PACKED = 1 << 9;
        /// `_sgn`
        const SIGNED = 1 << 10;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageOp {
    pub kind: ImageKind,
    pub parts: ImageParts,
}

impl ImageOp {
    pub const fn has_sampler(self) -> bool {
        use ImageKind::*;
        matches!(self.kind, Sample | Gather | GatherRow | GetLod)
    }

    pub const fn is_ray_query(self) -> bool {
        use ImageKind::*;
        matches!(self.kind, Bvh | Bvh64 | BvhDual | Bvh8)
    }

    /// Whether the LOD comes from the neighbours in the quad, which must then be live.
    pub const fn has_implicit_lod(self) -> bool {
        let explicit = ImageParts::GRADIENTS.union(ImageParts::LOD).union(ImageParts::ZERO_LOD);
        self.has_sampler() && !self.parts.intersects(explicit)
    }

    /// Whether the result has four components whatever `dmask` says. From GFX11 on that of
    /// `image_msaa_load` has too.
    pub const fn returns_four(self) -> bool {
        matches!(self.kind, ImageKind::Gather | ImageKind::GatherRow)
    }

    /// The dwords of the address. `g16` says that the gradients are 16-bit although the opcode does
    /// not, as `a16` implies on GFX9.
    pub const fn address_dwords(self, dim: Dim, a16: bool, g16: bool) -> u32 {
        use ImageParts as P;
        let coordinates = match self.kind {
            ImageKind::Bvh => return if a16 { 8 } else { 11 },
            ImageKind::Bvh64 => return if a16 { 9 } else { 12 },
            ImageKind::BvhDual => return 12,
            ImageKind::Bvh8 => return 11,
            ImageKind::ResInfo => 0,
            _ => dim.coordinates(),
        };
        let leading = self.parts.intersection(P::OFFSET.union(P::BIAS).union(P::COMPARE));
        let gradients = match dim.gradient_components() {
            _ if !self.parts.contains(P::GRADIENTS) => 0,
            components if g16 || self.parts.contains(P::G16) => 2 * components.div_ceil(2),
            components => 2 * components,
        };
        let body = coordinates + self.parts.intersects(P::LOD.union(P::MIN_LOD)) as u32;
        leading.bits().count_ones() + gradients + if a16 { body.div_ceil(2) } else { body }
    }
}

/// The image opcodes, which are the last family of the table.
const FIRST_IMAGE_OP: usize = {
    let mut index = ROWS.len();
    while matches!(ROWS[index - 1].format, Format::Mimg) {
        index -= 1;
    }
    index
};

impl Op {
    #[inline]
    pub fn memory(self) -> Option<MemoryOp> {
        if let Detail::Memory(memory) = self.info().detail { Some(memory) } else { None }
    }

    #[inline]
    pub fn image(self) -> Option<ImageOp> {
        if let Detail::Image(image) = self.info().detail { Some(image) } else { None }
    }

    /// Whether the `lds` bit can send what it loads to LDS.
    pub(crate) fn can_load_into_lds(self) -> bool {
        let one_dword = |m: MemoryOp| {
            m.access == Access::Load && m.bytes <= 4 && m.components <= 1 && m.half.is_none()
        };
        self.memory().is_some_and(one_dword)
            && self.info().format != Format::Flat
            && self != Op::global_load_dword_addtid
    }

    /// Whether this is a DS opcode with two offsets.
    #[inline]
    pub fn has_two_addresses(self) -> bool {
        self.memory().is_some_and(|memory| memory.pair_stride != 0)
    }

    /// The image opcode with exactly these parts. A given GPU may lack it.
    pub fn from_image(kind: ImageKind, parts: ImageParts) -> Option<Op> {
        let wanted = Some(ImageOp { kind, parts });
        Op::ALL[FIRST_IMAGE_OP..].iter().copied().find(|op| op.image() == wanted)
    }
}
