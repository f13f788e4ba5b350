//! The decorations that an id or a member has, as a set of bits.

use spirv::Decoration;

/// The set of decorations on an id or a member.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Marks(pub u64);

impl Marks {
    #[inline]
    pub const fn of(decoration: Decoration) -> Marks {
        Marks(match decoration {
            Decoration::NonUniform => 1 << 63,
            Decoration::PerVertexKHR => 1 << 62,
            Decoration::NoUnsignedWrap => 1 << 61,
            Decoration::PerPrimitiveEXT => 1 << 60,
            Decoration::ExplicitInterpAMD => 1 << 59,
            Decoration::SaturatedToLargestFloat8NormalConversionEXT => 1 << 58,
            Decoration::ArrayStrideIdEXT => 1 << 57,
            _ if (decoration as u32) < 56 => 1 << decoration as u32,
            _ => 0,
        })
    }

    #[inline]
    pub fn has(self, decoration: Decoration) -> bool {
        self.0 & Marks::of(decoration).0 != 0
    }

    pub fn with(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}
