//! A stage's frame on the stack in scratch memory:
//!
//! ```text
//! outgoing area | where to return, incoming area | values that are live across calls | locals
//! ```

use std::collections::BTreeMap;

use smallvec::SmallVec;
use wavec_ir::analysis::Uses;
use wavec_ir::{Access, Builder, Class, Flags, Function, Inst, Op, RayArea, RayWord, Type, Value};

use super::live::{self, Live};
use super::{Role, area_words, is_written, resumes};
use crate::query::word;
use crate::shorthand::{Shorthand, dwords};
use crate::stages::state;

const ALIGNMENT: u32 = 16;
/// The longest chain of instructions that is run again, rather than its result saved.
const MAX_REMADE_DEPTH: u32 = 5;

/// A call that returns.
pub struct Site {
    pub call: Value,
    pub saved: Live,
    /// In the order that they are made.
    pub remade: Live,
}

#[derive(Default)]
pub struct Frame {
    pub bytes: u32,
    pub sites: Vec<Site>,
    /// The offset of two words: the ID to return to, and the address of the incoming area.
    pub links: u32,
    /// A value has the same slot at every call, so it is stored only when it changes.
    slots: BTreeMap<Value, u32>,
    /// By local: its offset, if it is here.
    pub locals: Vec<Option<u32>>,
}

impl Frame {
    pub fn new(function: &Function, uses: &Uses, role: Role) -> Self {
        let mut frame = Self::default();
        if !resumes(function) {
            return frame;
        }
        for (call, live) in live::across_calls(function, uses) {
            let mut site = Site { call, saved: Live::new(), remade: Live::new() };
            live.into_iter().for_each(|value| site.keep(function, role, value));
            frame.slots.extend(site.saved.iter().map(|&value| (value, 0)));
            frame.sites.push(site);
        }
        frame.links = 4 * area_words(function, &[RayArea::Outgoing]);
        let mut end = frame.links + 8;
        for (&value, slot) in &mut frame.slots {
            *slot = end;
            end += 4 * function[value].ty.dword_count() as u32;
        }
        for (index, local) in function.locals.iter().enumerate() {
            let start = is_written(function, index).then(|| end.next_multiple_of(ALIGNMENT));
            end = start.map_or(end, |start| start + local.bytes);
            frame.locals.push(start);
        }
        frame.bytes = end.next_multiple_of(ALIGNMENT);
        frame
    }

    /// `old` is a value of the source, and `new` what stands for it.
    pub fn save(&self, b: &mut Builder, base: Value, old: Value, new: Value) {
        let ty = b.ty(new);
        for dword in 0..ty.dword_count() {
            let word = match ty {
                Type::BOOL => b.choose(new, 1, 0),
                Type::B16 => {
                    let undef = b.undef(Type::B16);
                    b.pack_halves(new, undef)
                }
                _ => b.extract(new, dword),
            };
            write(b, base, self.slots[&old] + 4 * dword as u32, word);
        }
    }

    pub fn restore(&self, b: &mut Builder, base: Value, old: Value, ty: Type) -> Value {
        let offsets = (self.slots[&old]..).step_by(4).take(ty.dword_count());
        let words = SmallVec::<[_; 4]>::from_iter(offsets.map(|offset| read(b, base, offset)));
        match ty {
            Type::BOOL => b.is_not(words[0], 0),
            Type::B16 => b.half(words[0], 0),
            Type::B64 => b.pack64(words[0], words[1]),
            _ => b.vec(&words),
        }
    }
}

impl Site {
    fn keep(&mut self, function: &Function, role: Role, value: Value) {
        // Lowering must see each descriptor's index.
        let is_descriptor = function[value].op.is_descriptor();
        if function[value].is_constant() {
        } else if !is_descriptor && !can_remake(function, role, value, MAX_REMADE_DEPTH) {
            self.saved.insert(value);
        } else if self.remade.insert(value) {
            function.args(value).iter().for_each(|&operand| self.keep(function, role, operand));
        }
    }
}

fn can_remake(function: &Function, role: Role, value: Value, depth: u32) -> bool {
    let inst = &function[value];
    if inst.op == Op::LoadRayWord {
        let RayWord { area, index } = inst.imm.into();
        return match (area, index as usize) {
            (RayArea::State, state::LAUNCH_ID..) => true,
            (RayArea::State, word::T_MAX | state::VERDICT) => false,
            // What an any-hit shader finds, it leaves.
            (RayArea::State, _) => role.keeps_state(),
            // The payload is handed back only at the end.
            (RayArea::Incoming, _) => !role.keeps_state(),
            _ => false,
        };
    }
    let is_fixed = inst.op.class() == Class::Load && inst.flags.contains(Flags::INVARIANT);
    let operands = function.args(value);
    inst.is_constant()
        || depth > 0
            && (inst.is_pure() || is_fixed && !inst.has_effect())
            && operands.iter().all(|&operand| can_remake(function, role, operand, depth - 1))
}

/// `base` is that of a frame or an area, and so aligned.
fn word_at(offset: u32) -> Access {
    Access { align_log2: (offset | ALIGNMENT).trailing_zeros() as u8, ..dwords(offset as i32, 1) }
}

pub fn read(b: &mut Builder, base: Value, offset: u32) -> Value {
    b.load(Op::LoadScratch, &[base], word_at(offset), Flags::NO_WRAP)
}

pub fn write(b: &mut Builder, base: Value, offset: u32, word: Value) {
    if b.function[word].op != Op::Undef {
        b.store(Op::StoreScratch, &[base, word], word_at(offset), Flags::NO_WRAP);
    }
}

/// What replaces the access `inst` to a local of `bytes` that lies `start` bytes after `base`.
/// `operands` are its new ones. An index out of range reaches nothing but the local.
pub fn access_local(
    b: &mut Builder,
    base: Value,
    (start, bytes): (u32, u32),
    inst: Inst,
    operands: &[Value],
) -> Value {
    let access = Access::from(inst.imm);
    let offset = b.int_op_by(Op::IAdd, operands[0], (access.offset as u32).into());
    let offset = b.int_op_by(Op::UMin, offset, bytes.saturating_sub(access.bytes.into()).into());
    let address =
        b.emit(Inst::new(Op::IAdd, Type::B32, &[base, offset]).with_flags(Flags::NO_WRAP));
    let place = Access {
        bytes: access.bytes,
        align_log2: access.align_log2.min(2),
        ..dwords(start as i32, 1)
    };
    match *operands {
        [_, data] => {
            b.store(Op::StoreScratch, &[address, data], place, Flags::NO_WRAP);
            Value::NONE
        }
        _ => b.load(Op::LoadScratch, &[address], place, Flags::NO_WRAP),
    }
}
