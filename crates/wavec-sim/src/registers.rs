//! The chip's registers. They keep their values from one launch to the next, and start as junk.
//!
//! The offsets and fields are the simulator's own table, apart from the compiler's.

mod table;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use wavec_isa::Generation;

use crate::fault::FaultKind;
pub use table::*;

/// A register by its meaning, which lies at another offset on some generations.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    name: &'static str,
    /// The byte offset from each generation on; 0 where the register is gone.
    offsets: &'static [(Generation, u32)],
    index: u32,
}

impl Register {
    /// The register `index` places after this one.
    pub const fn at(self, index: u32) -> Self {
        Self { index: self.index + index, ..self }
    }

    /// Its byte offset, if `generation` has it.
    pub fn offset(self, generation: Generation) -> Option<u32> {
        let &(_, first) = self.offsets.iter().rfind(|(from, _)| *from <= generation)?;
        (first != 0).then_some(first + 4 * self.index)
    }
}

impl fmt::Display for Register {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name.to_uppercase())?;
        if self.index == 0 { Ok(()) } else { write!(f, " + {}", self.index) }
    }
}

/// A range of bits in a register. It reads as zero on a generation that lacks it.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    register: Register,
    shift: u32,
    mask: u32,
    generations: [Generation; 2],
}

impl Field {
    /// The same field in the register `index` places on.
    pub const fn at(self, index: u32) -> Self {
        Self { register: self.register.at(index), ..self }
    }

    /// The field `index` nibbles higher, in a register with four bits for each export.
    pub const fn nibble(self, index: u32) -> Self {
        Self { shift: self.shift + 4 * index, ..self }
    }

    /// The field's value in `word`.
    pub const fn extract(self, word: u32) -> u32 {
        word >> self.shift & self.mask
    }

    fn is_on(self, generation: Generation) -> bool {
        (self.generations[0]..=self.generations[1]).contains(&generation)
    }
}

/// The values that a driver has written, by byte offset.
#[derive(Clone, Debug)]
pub struct RegisterFile {
    generation: Generation,
    words: BTreeMap<u32, u32>,
    /// The first that the hardware has needed and found unwritten, since the last check.
    unwritten: Cell<Option<Register>>,
    /// Likewise, the first offset that was written and has no register to take a shader's value.
    stray: Option<u32>,
}

impl RegisterFile {
    pub(crate) fn new(generation: Generation) -> Self {
        Self { generation, words: BTreeMap::new(), unwritten: Cell::new(None), stray: None }
    }

    /// What a `SET_*_REG` packet does.
    pub(crate) fn write(&mut self, offset: u32, word: u32) {
        let holds_it = |&(first, count): &(Register, u32)| {
            first.offset(self.generation).is_some_and(|at| (at..at + 4 * count).contains(&offset))
        };
        if self.words.insert(offset, word).is_none() && !ALL.iter().any(holds_it) {
            self.words.remove(&offset);
            self.stray.get_or_insert(offset);
        }
    }

    /// Replaces `register` and those after it, if this GPU has it.
    pub fn set_words(&mut self, register: Register, words: &[u32]) {
        if let Some(first) = register.offset(self.generation) {
            self.words.extend((first..).step_by(4).zip(words.iter().copied()));
        }
    }

    /// Replaces `register`, if this GPU has it.
    pub fn set_word(&mut self, register: Register, word: u32) {
        self.set_words(register, &[word]);
    }

    /// Replaces `field`, if this GPU has it. The rest of its register stays, or becomes zero.
    pub fn set(&mut self, field: Field, value: u32) {
        if field.is_on(self.generation) {
            let rest = self.written(field.register).unwrap_or(0) & !(field.mask << field.shift);
            self.set_word(field.register, rest | (value & field.mask) << field.shift);
        }
    }

    /// Writes an address from its bit 8 on to a register and the next. GFX6 has only the first.
    pub fn set_address(&mut self, low: Register, address: u64) {
        let words = [(address >> 8) as u32, (address >> 40) as u32 & 0xff];
        self.set_words(low, &words[..self.address_words()]);
    }

    fn address_words(&self) -> usize {
        if self.generation == Generation::Gfx6 { 1 } else { 2 }
    }

    /// The value of `register`, unless it has never been written.
    pub fn written(&self, register: Register) -> Option<u32> {
        self.words.get(&register.offset(self.generation)?).copied()
    }

    /// The value of a register that the hardware acts on. The launch faults if it is junk.
    pub(crate) fn word(&self, register: Register) -> u32 {
        self.written(register).unwrap_or_else(|| {
            if register.offset(self.generation).is_some() && self.unwritten.get().is_none() {
                self.unwritten.set(Some(register));
            }
            0
        })
    }

    pub(crate) fn get(&self, field: Field) -> u32 {
        if field.is_on(self.generation) { field.extract(self.word(field.register)) } else { 0 }
    }

    pub fn flag(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// The value of a register that the hardware only hands on, and so may well be junk.
    pub(crate) fn word_or_junk(&self, register: Register) -> u32 {
        let offset = register.offset(self.generation).unwrap_or(0);
        self.written(register).unwrap_or(offset.wrapping_mul(0x9e37_79b1) | 0x4000_0000)
    }

    /// The address of [`Self::set_address`], for memory that a shader may never use.
    pub(crate) fn address(&self, low: Register) -> u64 {
        let high = if self.address_words() == 1 { 0 } else { self.word_or_junk(low.at(1)) };
        join_address(self.word_or_junk(low), high)
    }

    /// The address whose bits from 8 and from 40 on are in these two registers.
    pub(crate) fn required_address(&self, low: Register, high: Register) -> u64 {
        join_address(self.word(low), self.word(high))
    }

    /// Reports, once, what has gone wrong with the reads and writes so far.
    pub(crate) fn take_fault(&mut self) -> Option<FaultKind> {
        let (stray, unwritten) = (self.stray.take(), self.unwritten.take());
        let stray = stray.map(|offset| match offset {
            DISPATCH_INITIATOR => "a write to COMPUTE_DISPATCH_INITIATOR starts a dispatch".into(),
            _ => format!("{offset:#x} is no shader's register on {}", self.generation),
        });
        let unwritten = || unwritten.map(|register| format!("{register} was never written"));
        stray.or_else(unwritten).map(FaultKind::InvalidState)
    }
}

fn join_address(low: u32, high: u32) -> u64 {
    u64::from(high & 0xff) << 40 | u64::from(low) << 8
}
