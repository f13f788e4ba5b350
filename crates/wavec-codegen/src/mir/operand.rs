//! Temporaries and the other operands.

use std::ops::Range;
use wavec_isa::{Inline, Operand, Reg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum File {
    #[default]
    Scalar,
    Vector,
}

impl File {
    pub const BOTH: [File; 2] = [File::Scalar, File::Vector];

    pub fn plural(self) -> &'static str {
        if self == File::Scalar { "SGPRs" } else { "VGPRs" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Temp {
    pub unit: u32,
    pub dwords: u8,
    pub file: File,
}

impl Temp {
    /// The most dwords of one operand.
    pub const WIDEST: u8 = 32;
    /// Nothing writes it. It stands for a source that is no temporary, where a branch on the kind of
    /// source would cost more than the work that it spares.
    pub const BLANK: Temp = Temp { unit: 0, dwords: 1, file: File::Scalar };

    #[inline]
    pub fn units(self) -> Range<usize> {
        self.unit as usize..self.unit as usize + self.dwords as usize
    }

    #[inline]
    pub fn slice(self, first: usize, dwords: usize) -> Temp {
        debug_assert!(first + dwords <= self.dwords as usize);
        Temp { unit: self.unit + first as u32, dwords: dwords as u8, file: self.file }
    }

    #[inline]
    pub fn dword(self, index: usize) -> Temp {
        self.slice(index, 1)
    }

    /// The multiple at which its first register must lie.
    #[inline]
    pub fn alignment(self) -> u32 {
        match (self.file, self.dwords) {
            (File::Vector, _) | (_, 1) => 1,
            (_, 2) => 2,
            _ => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arg {
    #[default]
    None,
    Temp(Temp),
    Reg(Reg),
    Inline(Inline),
    Literal(u32),
    /// The separate address VGPRs of an image instruction, in [`Program::lists`](super::Program).
    List {
        start: u32,
        len: u8,
    },
    Label(Label),
}

impl Arg {
    pub const ZERO: Arg = Arg::Inline(Inline::ZERO);
    pub const EXEC: Arg = Arg::Reg(Reg::EXEC);
    pub const NULL: Arg = Arg::Reg(Reg::NULL);
    pub const M0: Arg = Arg::Reg(Reg::M0);

    #[inline]
    pub fn int(value: i32) -> Arg {
        Operand::int(value).into()
    }

    #[inline]
    pub fn temp(self) -> Option<Temp> {
        if let Arg::Temp(temp) = self { Some(temp) } else { None }
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Arg::Temp(Temp { file: File::Vector, .. }))
    }
}

impl From<Temp> for Arg {
    #[inline]
    fn from(temp: Temp) -> Arg {
        Arg::Temp(temp)
    }
}

impl From<Operand> for Arg {
    #[inline]
    fn from(operand: Operand) -> Arg {
        match operand {
            Operand::None => Arg::None,
            Operand::Reg(reg) => Arg::Reg(reg),
            Operand::Inline(inline) => Arg::Inline(inline),
            Operand::Literal(bits) => Arg::Literal(bits),
        }
    }
}

/// An [`Arg`] in 32 bits. A temporary has the top bit set, then its file, its dwords and its first
/// unit. Anything else has a tag and a payload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PackedArg(u32);

impl PackedArg {
    pub(super) const UNITS: usize = 1 << 24;
    pub(super) const LIST_ENTRIES: usize = 1 << 23;
    const TEMP: u32 = 1 << 31;
    const TAG_SHIFT: u32 = 28;
    const REG: u32 = 1;
    const INLINE: u32 = 2;
    const LITERAL: u32 = 3;
    const LIST: u32 = 4;
    const LABEL: u32 = 5;
    /// [`Self::is_plain`], by the top byte.
    const PLAIN: &[bool; 256] = &{
        let (mut plain, tag) = ([false; 256], Self::TAG_SHIFT - 24);
        (plain[0], plain[0x81], plain[0xc1]) = (true, true, true);
        (plain[(Self::INLINE << tag) as usize], plain[(Self::LITERAL << tag) as usize]) =
            (true, true);
        plain
    };

    /// A literal goes into `literals`.
    #[inline(always)]
    pub(super) fn new(arg: &Arg, literals: &mut Vec<u32>) -> PackedArg {
        match *arg {
            Arg::Temp(temp) => temp.into(),
            Arg::None => PackedArg(0),
            _ => Self::with_tag(arg, literals),
        }
    }

    #[inline(never)]
    fn with_tag(&arg: &Arg, literals: &mut Vec<u32>) -> PackedArg {
        let tagged = |tag: u32, payload: u32| PackedArg(tag << Self::TAG_SHIFT | payload);
        match arg {
            Arg::None => PackedArg(0),
            Arg::Temp(temp) => temp.into(),
            Arg::Reg(register) => tagged(Self::REG, register.0.into()),
            Arg::Inline(inline) => tagged(Self::INLINE, inline.code().into()),
            Arg::Literal(bits) => {
                literals.push(bits);
                tagged(Self::LITERAL, literals.len() as u32 - 1)
            }
            Arg::List { start, len } => tagged(Self::LIST, start << 4 | u32::from(len)),
            Arg::Label(label) => tagged(Self::LABEL, label.0),
        }
    }

    #[inline(always)]
    pub(super) fn unpack(self, literals: &[u32]) -> Arg {
        if let Some(temp) = self.temp() {
            return temp.into();
        }
        let payload = self.payload();
        match self.0 >> Self::TAG_SHIFT {
            Self::REG => Arg::Reg(Reg(payload as u16)),
            Self::INLINE => Inline::from_code(payload).map_or(Arg::None, Arg::Inline),
            Self::LITERAL => Arg::Literal(literals[payload as usize]),
            Self::LIST => Arg::List { start: payload >> 4, len: payload as u8 & 15 },
            Self::LABEL => Arg::Label(Label(payload)),
            _ => Arg::None,
        }
    }

    #[inline(always)]
    fn payload(self) -> u32 {
        self.0 & ((1 << Self::TAG_SHIFT) - 1)
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn temp(self) -> Option<Temp> {
        (self.0 & Self::TEMP != 0).then(|| Temp {
            unit: self.0 & (Self::UNITS as u32 - 1),
            dwords: (self.0 >> 24 & 63) as u8,
            file: if self.0 >> 30 & 1 != 0 { File::Vector } else { File::Scalar },
        })
    }

    /// Whether it is absent, a constant, or a temporary of one dword.
    #[inline(always)]
    pub(super) fn is_plain(self) -> bool {
        Self::PLAIN[(self.0 >> 24) as usize]
    }

    /// For an operand of a plain instruction: its temporary, or [`Temp::BLANK`].
    #[inline(always)]
    pub(super) fn dword_or_blank(self) -> Temp {
        let bits = self.0 & (self.0 as i32 >> 31) as u32;
        let file = if bits >> 30 & 1 != 0 { File::Vector } else { File::Scalar };
        Temp { unit: bits & (Self::UNITS as u32 - 1), dwords: 1, file }
    }

    /// Its part of [`Program::lists`](super::Program).
    #[inline(always)]
    pub fn list(self) -> Option<Range<usize>> {
        let (start, len) = (self.payload() as usize >> 4, self.0 as usize & 15);
        (self.0 >> Self::TAG_SHIFT == Self::LIST).then_some(start..start + len)
    }
}

impl From<Temp> for PackedArg {
    #[inline(always)]
    fn from(temp: Temp) -> PackedArg {
        debug_assert!(temp.dwords <= Temp::WIDEST);
        PackedArg(Self::TEMP | (temp.file as u32) << 30 | u32::from(temp.dwords) << 24 | temp.unit)
    }
}
