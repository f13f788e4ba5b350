//! The hardware registers that describe a shader to the GPU.
//!
//! They have the offsets of GFX10.3 on every GPU; [`RegisterValues::placed`] gives the real ones.
//! Each register is a module with its offset (`REGISTER`) and its fields:
//!
//! ```
//! use wavec_isa::registers::{RegisterValues, compute_pgm_rsrc2};
//!
//! let mut values = RegisterValues::default();
//! values.set(compute_pgm_rsrc2::USER_SGPR, 3);
//! values.set_flag(compute_pgm_rsrc2::TGID_X_EN, true);
//! assert_eq!(values.word(compute_pgm_rsrc2::REGISTER), 0x86);
//! assert_eq!(values.get(compute_pgm_rsrc2::USER_SGPR), 3);
//! ```

mod placement;
mod table;

use std::fmt;

pub use placement::program_address_registers;
pub use table::*;

use borsh::{BorshDeserialize, BorshSerialize};

/// The number of `SPI_PS_INPUT_CNTL_n` registers.
pub const PIXEL_INPUT_COUNT: u32 = 32;
/// The `SPI_PS_INPUT_CNTL_n.OFFSET` bit that selects `DEFAULT_VAL` instead of a parameter, or,
/// together with `FLAT_SHADE`, the three vertices' own values instead of their differences.
pub const PIXEL_INPUT_DEFAULT: u32 = 0x20;
/// The `SPI_SHADER_POS_FORMAT` of a four-component export.
pub const POSITION_FOUR_COMPONENTS: u32 = 4;
/// The `SPI_SHADER_IDX_FORMAT` of a one-component export.
pub const PRIMITIVE_ONE_COMPONENT: u32 = 1;
/// How many VGPRs each bit of `SPI_PS_INPUT_ADDR` stands for.
pub const PIXEL_INPUT_VGPRS: [u8; 16] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

/// A register, by its byte offset. It displays as AMD's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize)]
pub struct Register(pub u32);

impl Register {
    /// The register of this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        NAMES
            .iter()
            .find(|(_, known)| known.eq_ignore_ascii_case(name))
            .map(|&(register, _)| register)
    }

    /// The register `index` places after this one.
    pub const fn at(self, index: u32) -> Self {
        Self(self.0 + 4 * index)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = self.0.wrapping_sub(spi_ps_input_cntl_0::REGISTER.0) / 4;
        if input < PIXEL_INPUT_COUNT {
            return write!(f, "SPI_PS_INPUT_CNTL_{input}");
        }
        match NAMES.iter().find(|(register, _)| register == self) {
            Some((_, name)) => f.write_str(&name.to_uppercase()),
            None => write!(f, "{:#x}", self.0),
        }
    }
}

impl fmt::Debug for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A range of bits in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    register: Register,
    shift: u32,
    mask: u32,
}

impl Field {
    const fn new(register: Register, low: u32, high: u32) -> Self {
        Self { register, shift: low, mask: u32::MAX >> (31 - (high - low)) }
    }

    /// The same field in the register `index` places on.
    pub const fn at(self, index: u32) -> Self {
        Self { register: self.register.at(index), ..self }
    }

    /// The field `index` nibbles higher, in a register with four bits for each export.
    pub const fn nibble(self, index: u32) -> Self {
        Self { shift: self.shift + 4 * index, ..self }
    }

    /// The number of the field's lowest bit.
    pub const fn shift(self) -> u32 {
        self.shift
    }

    /// The bits of its register that the field takes.
    pub const fn bits(self) -> u32 {
        self.mask << self.shift
    }

    /// The field's value in `word`.
    pub const fn extract(self, word: u32) -> u32 {
        (word >> self.shift) & self.mask
    }

    /// `value` moved to the field's place. Panics if it does not fit, as the rest would be wrong.
    pub const fn encode(self, value: u32) -> u32 {
        assert!(value <= self.mask, "the value does not fit its register field");
        (value & self.mask) << self.shift
    }
}

/// The values of some registers, in the order of their first mention. The others read as zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct RegisterValues(Vec<(Register, u32)>);

impl RegisterValues {
    /// An empty set with room for `registers` values.
    #[doc(hidden)]
    pub fn with_capacity(registers: usize) -> Self {
        Self(Vec::with_capacity(registers))
    }

    /// The whole value of `register`.
    pub fn word(&self, register: Register) -> u32 {
        self.iter().find(|&(known, _)| known == register).map_or(0, |(_, word)| word)
    }

    /// The value of `field`.
    #[doc(hidden)]
    pub fn get(&self, field: Field) -> u32 {
        field.extract(self.word(field.register))
    }

    /// Whether `field` is not zero.
    #[doc(hidden)]
    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Replaces the whole value of `register`.
    pub fn set_word(&mut self, register: Register, word: u32) {
        *self.slot(register) = word;
    }

    /// Replaces `field`, and keeps the rest of its register.
    #[doc(hidden)]
    pub fn set(&mut self, field: Field, value: u32) {
        let word = self.slot(field.register);
        *word = *word & !field.bits() | field.encode(value);
    }

    /// Sets or clears a one-bit field.
    #[doc(hidden)]
    pub fn set_flag(&mut self, field: Field, value: bool) {
        self.set(field, u32::from(value));
    }

    /// Gives `field` its largest value.
    #[doc(hidden)]
    pub fn fill(&mut self, field: Field) {
        self.set(field, field.mask);
    }

    /// Every register that was set, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (Register, u32)> + '_ {
        self.0.iter().copied()
    }

    fn slot(&mut self, register: Register) -> &mut u32 {
        let index = self.0.iter().rposition(|&(known, _)| known == register).unwrap_or_else(|| {
            self.0.push((register, 0));
            self.0.len() - 1
        });
        &mut self.0[index].1
    }
}

impl Extend<(Register, u32)> for RegisterValues {
    fn extend<I: IntoIterator<Item = (Register, u32)>>(&mut self, values: I) {
        for (register, word) in values {
            self.set_word(register, word);
        }
    }
}

/// How a pixel shader's export is packed: the values of `SPI_SHADER_COL_FORMAT` and
/// `SPI_SHADER_Z_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// No export.
    Zero,
    R32,
    Gr32,
    Ar32,
    Fp16,
    Unorm16,
    Snorm16,
    Uint16,
    Sint16,
    Abgr32,
}

impl ExportFormat {
    /// The format with this field value.
    pub fn from_field(value: u32) -> Option<Self> {
        use ExportFormat::*;
        let all = [Zero, R32, Gr32, Ar32, Fp16, Unorm16, Snorm16, Uint16, Sint16, Abgr32];
        all.get(value as usize).copied()
    }

    /// The channels that the format carries, red in bit 0.
    pub fn channels(self) -> u32 {
        match self {
            Self::Zero => 0,
            Self::R32 => 0b0001,
            Self::Gr32 => 0b0011,
            Self::Ar32 => 0b1001,
            _ => 0b1111,
        }
    }
}

/// When the depth test runs: the values of `DB_SHADER_CONTROL.Z_ORDER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZOrder {
    Late = 0,
    /// Early where that cannot be told from late.
    EarlyThenLate = 1,
}
