//! Registers as instructions name them.

use super::cursor::Cursor;
use super::error::{Result, require};
use std::fmt;
use wavec_ir::Position;

pub(super) const ALL_CHANNELS: u8 = 0xf;

/// The numbers of the channels in a mask, X first.
pub(super) fn channels(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |channel| mask >> channel & 1 != 0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum File {
    Temporary,
    Immediate,
    Constant,
    Input,
    Output,
    Address,
    SystemValue,
    Sampler,
    SamplerView,
    Image,
    Buffer,
    Memory,
    /// `CONST`, as the resource of a `LOAD`.
    ConstantBuffer,
    Counter,
    Null,
}

/// In the order of [`File`]: its name, and how many registers it may have.
const FILES: [(File, &str, u32); 15] = [
    (File::Temporary, "TEMP", 1 << 15),
    (File::Immediate, "IMM", 1 << 15),
    (File::Constant, "CONST", 1 << 16),
    (File::Input, "IN", 128),
    (File::Output, "OUT", 128),
    (File::Address, "ADDR", 128),
    (File::SystemValue, "SV", 128),
    (File::Sampler, "SAMP", MAX_SLOTS),
    (File::SamplerView, "SVIEW", MAX_SLOTS),
    (File::Image, "IMAGE", MAX_SLOTS),
    (File::Buffer, "BUFFER", MAX_SLOTS),
    (File::Memory, "MEMORY", MAX_SLOTS),
    (File::ConstantBuffer, "CONSTBUF", MAX_SLOTS),
    (File::Counter, "HWATOMIC", 1 << 16),
    (File::Null, "NULL", 1),
];

/// Of each kind of resource. An ABI may have fewer.
pub(super) const MAX_SLOTS: u32 = 128;
const MAX_INDEX: u32 = 1 << 16;

impl File {
    pub const COUNT: usize = FILES.len();

    pub fn named(word: &str) -> Option<Self> {
        FILES.iter().find(|row| row.1 == word).map(|row| row.0)
    }

    pub fn capacity(self) -> u32 {
        FILES[self as usize].2
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(FILES[*self as usize].1)
    }
}

/// One channel of a register, whose integer is added to an index.
#[derive(Clone, Copy)]
pub(super) struct Indirect {
    pub file: File,
    pub register: u16,
    pub channel: u8,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Index {
    /// Negative only with `indirect`.
    pub constant: i32,
    pub indirect: Option<Indirect>,
    /// The declared array that an indirect index stays in; 0 if none is named.
    pub array: u16,
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub at: Position,
    pub file: File,
    /// The first of two indices: a vertex or a buffer.
    pub dimension: Option<Index>,
    pub index: Index,
    pub swizzle: [u8; 4],
    /// Of a destination.
    pub mask: u8,
    pub negate: bool,
    pub absolute: bool,
}

impl Operand {
    pub fn direct(at: Position, file: File, register: u16) -> Self {
        Self {
            at,
            file,
            dimension: None,
            index: Index { constant: register.into(), ..Index::default() },
            swizzle: [0, 1, 2, 3],
            mask: ALL_CHANNELS,
            negate: false,
            absolute: false,
        }
    }

    /// The register's own channels that the swizzle puts in `mask`.
    pub fn swizzled(&self, mask: u8) -> u8 {
        channels(mask).fold(0, |own, channel| own | 1 << self.swizzle[channel])
    }
}

fn channel_of(letter: u8) -> Option<u8> {
    b"XYZW".iter().position(|&own| own == letter).map(|channel| channel as u8)
}

impl Cursor<'_> {
    pub fn destination(&mut self) -> Result<Operand> {
        let register = self.register()?;
        Ok(Operand { mask: self.mask()?, ..register })
    }

    pub fn mask(&mut self) -> Result<u8> {
        if !self.eat(".") {
            return Ok(ALL_CHANNELS);
        }
        self.word("a mask of x, y, z and w in that order", |word| {
            let add = |mask: u8, letter| {
                channel_of(letter).filter(|&channel| mask >> channel == 0).map(|c| mask | 1 << c)
            };
            word.bytes().try_fold(0, add).filter(|&mask| mask != 0)
        })
    }

    pub fn source(&mut self) -> Result<Operand> {
        let (negate, absolute) = (self.eat("-"), self.eat("|"));
        let mut operand = Operand { negate, absolute, ..self.register()? };
        if self.eat(".") {
            // The last letter of a short swizzle is repeated.
            operand.swizzle = self.word("a swizzle of x, y, z and w", |word| {
                let last = word.len().checked_sub(1).filter(|&last| last < 4)?;
                let [x, y, z, w] = [0, 1, 2, 3].map(|at| channel_of(word.as_bytes()[last.min(at)]));
                Some([x?, y?, z?, w?])
            })?;
        }
        if absolute {
            self.expect("|")?;
        }
        Ok(operand)
    }

    fn register(&mut self) -> Result<Operand> {
        let at = self.position();
        let mut operand = Operand::direct(at, self.word("a register", File::named)?, 0);
        operand.index = self.index()?;
        if self.peek() == Some(b'[') {
            let has_two = matches!(
                operand.file,
                File::Input | File::Output | File::Constant | File::ConstantBuffer | File::Counter
            );
            require(has_two, self.position(), "this register file has only one index")?;
            operand.dimension = Some(std::mem::replace(&mut operand.index, self.index()?));
        }
        Ok(operand)
    }

    fn index(&mut self) -> Result<Index> {
        let mut index = Index::default();
        self.expect("[")?;
        if self.at_digit() {
            index.constant = self.below(MAX_INDEX, "the index")? as i32;
        } else {
            index.indirect = Some(self.indirect()?);
            let is_negative = self.eat("-");
            if is_negative || self.eat("+") {
                let distance = self.below(MAX_INDEX, "the index")? as i32;
                index.constant = if is_negative { -distance } else { distance };
            }
        }
        self.expect("]")?;
        if self.peek() == Some(b'(') {
            index.array = self.array_id()?;
        }
        Ok(index)
    }

    fn indirect(&mut self) -> Result<Indirect> {
        let file = self.word("an index", File::named)?;
        self.expect("[")?;
        let register = self.below(MAX_INDEX, "the index")? as u16;
        self.expect("]")?;
        let channel = if self.eat(".") { self.one_of(&["X", "Y", "Z", "W"])? as u8 } else { 0 };
        Ok(Indirect { file, register, channel })
    }

    pub fn array_id(&mut self) -> Result<u16> {
        self.expect("(")?;
        let id = self.below(MAX_INDEX, "the array")?;
        self.expect(")")?;
        Ok(id as u16)
    }
}
