//! Registers, constants and the types of operands.

use crate::{Feature, Generation, Gpu, WaveSize};

/// The first register of an operand, in one number space for all generations: 0 to 127 are the
/// scalar registers, 235 to 254 read-only values, 256 to 511 the VGPRs.
///
/// The numbers are the hardware's, except that `m0` and `null` keep their GFX10 places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl Reg {
    pub const VCC: Self = Self(106);
    pub const VCC_HI: Self = Self(107);
    /// The first trap temporary, from GFX9 on.
    pub const TTMP0: Self = Self(108);
    pub const M0: Self = Self(124);
    /// Reads as 0 and drops what is written, at any width.
    pub const NULL: Self = Self(125);
    pub const EXEC: Self = Self(126);
    pub const EXEC_HI: Self = Self(127);
    pub const SHARED_BASE: Self = Self(235);
    pub const SHARED_LIMIT: Self = Self(236);
    pub const PRIVATE_BASE: Self = Self(237);
    pub const PRIVATE_LIMIT: Self = Self(238);
    pub const POPS_EXITING_WAVE_ID: Self = Self(239);
    pub const VCCZ: Self = Self(251);
    pub const EXECZ: Self = Self(252);
    pub const SCC: Self = Self(253);
    pub const LDS_DIRECT: Self = Self(254);
    pub const V0: Self = Self(256);
    /// The size of a table with an entry for every register.
    pub const COUNT: usize = 512;

    #[inline]
    pub const fn sgpr(index: u32) -> Self {
        Self(index as u16)
    }

    #[inline]
    pub const fn vgpr(index: u32) -> Self {
        Self(Self::V0.0 + index as u16)
    }

    /// The `flat_scratch` pair, where it is an operand.
    pub const fn flat_scratch(generation: Generation) -> Option<Self> {
        match generation {
            Generation::Gfx7 => Some(Self(104)),
            Generation::Gfx8 | Generation::Gfx9 => Some(Self(102)),
            _ => None,
        }
    }

    /// Converts between our numbers and the hardware's: GFX11 swapped `m0` and `null`.
    #[inline]
    pub(crate) fn swapped_for(self, generation: Generation) -> Self {
        match self {
            Self::M0 | Self::NULL if generation >= Generation::Gfx11 => Self(self.0 ^ 1),
            _ => self,
        }
    }

    #[inline]
    pub const fn is_vgpr(self) -> bool {
        self.0 >= Self::V0.0
    }

    /// Whether this is one of the 128 scalar registers, the named ones included.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.0 < 128
    }

    /// The number within the register's own file: 5 for both `s5` and `v5`.
    #[inline]
    pub const fn index(self) -> u32 {
        self.0 as u32 & 0xff
    }

    /// The register `dwords` further on.
    #[inline]
    pub const fn offset(self, dwords: u32) -> Self {
        Self(self.0 + dwords as u16)
    }
}

/// How an instruction reads or writes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandType {
    /// There is no such operand.
    None,
    /// A 16-bit integer.
    B16,
    F16,
    /// Two 16-bit integers.
    B16x2,
    F16x2,
    B32,
    F32,
    /// 64 bits; a literal is zero-extended.
    B64,
    /// 64 bits; a literal is sign-extended.
    I64,
    /// A double; a literal is its high half.
    F64,
    /// One bit per lane, in one or two SGPRs.
    Mask,
    B96,
    B128,
    B256,
    B512,
    /// As wide as the instruction's fields say; see `Inst::src_dwords`.
    Variable,
}

impl OperandType {
    /// The registers that the operand takes; 1 for [`Self::Variable`].
    #[inline]
    pub const fn dwords(self, wave_size: WaveSize) -> u32 {
        match self {
            Self::None => 0,
            Self::Mask => wave_size.mask_dwords(),
            Self::B64 | Self::I64 | Self::F64 => 2,
            Self::B96 => 3,
            Self::B128 => 4,
            Self::B256 => 8,
            Self::B512 => 16,
            _ => 1,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F16x2 | Self::F32 | Self::F64)
    }

    /// Whether the operand is half a register.
    #[inline]
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::F16)
    }

    #[inline]
    const fn value_mask(self) -> u64 {
        match self {
            Self::B16 | Self::F16 => 0xffff,
            Self::B64 | Self::I64 | Self::F64 | Self::Mask => u64::MAX,
            _ => 0xffff_ffff,
        }
    }
}

/// A constant that fits in a source field, by its hardware code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inline(u8);

const FIRST_FLOAT_CODE: u8 = 240;
/// 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/(2π), as half, single and double.
const FLOATS: [[u64; 9]; 3] = [
    [0x3800, 0xb800, 0x3c00, 0xbc00, 0x4000, 0xc000, 0x4400, 0xc400, 0x3118],
    [
        0x3f00_0000,
        0xbf00_0000,
        0x3f80_0000,
        0xbf80_0000,
        0x4000_0000,
        0xc000_0000,
        0x4080_0000,
        0xc080_0000,
        0x3e22_f983,
    ],
    [
        0x3fe0 << 48,
        0xbfe0 << 48,
        0x3ff0 << 48,
        0xbff0 << 48,
        0x4000 << 48,
        0xc000 << 48,
        0x4010 << 48,
        0xc010 << 48,
        0x3fc4_5f30_6dc9_c882,
    ],
];

#[inline]
const fn float_constants(ty: OperandType) -> &'static [u64; 9] {
    match ty {
        OperandType::F16 | OperandType::F16x2 => &FLOATS[0],
        OperandType::B64 | OperandType::I64 | OperandType::F64 | OperandType::Mask => &FLOATS[2],
        _ => &FLOATS[1],
    }
}

impl Inline {
    pub const ZERO: Self = Self(128);
    pub const INV_TWO_PI: Self = Self(248);

    /// The integers -16 to 64.
    #[inline]
    pub const fn int(value: i64) -> Option<Self> {
        match value {
            0..=64 => Some(Self(128 + value as u8)),
            -16..=-1 => Some(Self((192 - value) as u8)),
            _ => None,
        }
    }

    #[inline]
    pub const fn from_code(code: u32) -> Option<Self> {
        match code {
            128..=208 | 240..=248 => Some(Self(code as u8)),
            _ => None,
        }
    }

    /// The inline constant that an operand of type `ty` reads as `bits`.
    #[inline]
    pub fn from_bits(bits: u64, ty: OperandType, gpu: Gpu) -> Option<Self> {
        let unused = ty.value_mask().leading_zeros();
        if let Some(int) = Self::int(((bits << unused) as i64) >> unused) {
            return Some(int);
        }
        let index =
            float_constants(ty).iter().position(|&float| float == bits & ty.value_mask())?;
        let float = Self(FIRST_FLOAT_CODE + index as u8);
        (float != Self::INV_TWO_PI || gpu.has(Feature::InlineInvTwoPi)).then_some(float)
    }

    #[inline]
    pub const fn code(self) -> u8 {
        self.0
    }

    /// The value, if this is one of the integers.
    #[inline]
    pub const fn as_int(self) -> Option<i64> {
        match self.0 {
            128..=192 => Some(self.0 as i64 - 128),
            193..=208 => Some(192 - self.0 as i64),
            _ => None,
        }
    }

    /// What an operand of type `ty` reads. A packed operand gets one 32-bit value, not the
    /// constant twice: an integer is sign-extended, and a half has 0 above it.
    #[inline]
    pub const fn bits(self, ty: OperandType) -> u64 {
        let bits = match self.as_int() {
            Some(int) => int as u64,
            None => float_constants(ty)[(self.0 - FIRST_FLOAT_CODE) as usize],
        };
        bits & ty.value_mask()
    }
}

/// A source or destination. Its width comes from the opcode table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Operand {
    #[default]
    None,
    Reg(Reg),
    Inline(Inline),
    /// The dword that follows the instruction.
    Literal(u32),
}

impl Operand {
    pub const ZERO: Self = Self::Inline(Inline::ZERO);
    pub const VCC: Self = Self::Reg(Reg::VCC);
    pub const EXEC: Self = Self::Reg(Reg::EXEC);
    pub const M0: Self = Self::Reg(Reg::M0);
    pub const NULL: Self = Self::Reg(Reg::NULL);
    pub const SCC: Self = Self::Reg(Reg::SCC);

    #[inline]
    pub const fn sgpr(index: u32) -> Self {
        Self::Reg(Reg::sgpr(index))
    }

    #[inline]
    pub const fn vgpr(index: u32) -> Self {
        Self::Reg(Reg::vgpr(index))
    }

    /// An integer, inline if it is -16 to 64 and else a literal.
    #[inline]
    pub const fn int(value: i32) -> Self {
        match Inline::int(value as i64) {
            Some(inline) => Self::Inline(inline),
            None => Self::Literal(value as u32),
        }
    }

    /// The operand that type `ty` reads as `bits`: inline if possible, else a literal. `None`
    /// only for a 64-bit value that no literal gives. [`OperandType::Mask`] counts as 64 bits.
    #[inline]
    pub fn constant(bits: u64, ty: OperandType, gpu: Gpu) -> Option<Self> {
        if let Some(inline) = Inline::from_bits(bits, ty, gpu) {
            return Some(Self::Inline(inline));
        }
        let bits = bits & ty.value_mask();
        let literal = Self::Literal(if ty == OperandType::F64 { bits >> 32 } else { bits } as u32);
        (literal.constant_bits(ty) == Some(bits)).then_some(literal)
    }

    /// What an operand of type `ty` reads, if this is a constant.
    #[inline]
    pub const fn constant_bits(self, ty: OperandType) -> Option<u64> {
        match (self, ty) {
            (Self::Inline(inline), _) => Some(inline.bits(ty)),
            (Self::Literal(word), OperandType::F64) => Some((word as u64) << 32),
            (Self::Literal(word), OperandType::I64) => Some(word as i32 as u64),
            (Self::Literal(word), _) => Some(word as u64 & ty.value_mask()),
            _ => None,
        }
    }

    #[inline]
    pub const fn reg(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) => Some(reg),
            _ => None,
        }
    }

    #[inline]
    pub const fn is_none(self) -> bool {
        matches!(self, Self::None)
    }

    #[inline]
    pub const fn is_vgpr(self) -> bool {
        matches!(self, Self::Reg(reg) if reg.is_vgpr())
    }

    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self, Self::Inline(_) | Self::Literal(_))
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

#[cfg(test)]
mod tests {
    use super::OperandType::*;
    use super::{Gpu, Inline, Operand};

    #[test]
    fn constants_take_the_shortest_form_that_keeps_their_bits() {
        let constant = |bits, ty| Operand::constant(bits, ty, Gpu::Gfx1030);
        let inline = |code| Inline::from_code(code).map(Operand::Inline);
        assert_eq!(constant(0xffff_fff0, B32), inline(208));
        assert_eq!(constant(0xffff, B16), inline(193));
        assert_eq!(constant(0x3c00, F16), inline(242));
        assert_eq!(constant(0x3c00, B16), Some(Operand::Literal(0x3c00)));
        assert_eq!(constant(0x3c00_3c00, F16x2), Some(Operand::Literal(0x3c00_3c00)));
        assert_eq!(constant(1f64.to_bits(), F64), inline(242));
        assert_eq!(constant(3f64.to_bits(), F64), Some(Operand::Literal(0x4008_0000)));
        assert_eq!(constant(0.1f64.to_bits(), F64), Option::None);
        assert_eq!(constant(-100i64 as u64, I64), Some(Operand::Literal(-100i32 as u32)));
        assert_eq!(constant(-100i64 as u64, B64), Option::None);
        assert_eq!(constant(0x3e22_f983, F32), inline(248));
        assert_eq!(
            Operand::constant(0x3e22_f983, F32, Gpu::Gfx700),
            Some(Operand::Literal(0x3e22_f983))
        );
    }
}
