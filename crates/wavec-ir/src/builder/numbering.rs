//! Value numbering, scoped by the control-flow tree.
//!
//! Equal instructions have the same latest operand, so each value lists the instructions for which
//! it is that. The lists are short and lie in memory that has just been touched. A hash table takes
//! the instructions without operands, and what does not fit a list.

use super::Builder;
use crate::{Function, Inst, Op, Type, Value};

const MAX_LIST_LENGTH: usize = 6;
const SMALL_CONSTANTS: usize = 64;
const FIRST_TABLE_SIZE: usize = 256;

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    value: Value,
}

const EMPTY: Slot = Slot { hash: 0, value: Value::NONE };

#[derive(Clone, Copy)]
pub(super) struct Links {
    first_user: Value,
    /// The next in the list that this value is in.
    sibling: Value,
    stretch: u32,
}

pub(super) struct Numbering {
    /// The `B32` constants from 0 on that have been made.
    pub(super) small_constants: [Value; SMALL_CONSTANTS],
    /// What most variables start with, if it has been made.
    pub(super) undefined_dword: Option<Value>,
    /// Open addressing; the length is a power of two.
    slots: Vec<Slot>,
    filled: usize,
    /// By stretch of code between two markers: whether it dominates the next instruction.
    dominates: Vec<bool>,
    /// The stretches that do, in order, and where each starts.
    in_scope: Vec<(u32, Value)>,
    stretch: u32,
}

impl Default for Numbering {
    fn default() -> Self {
        Self {
            small_constants: [Value::NONE; SMALL_CONSTANTS],
            undefined_dword: None,
            slots: Vec::new(),
            filled: 0,
            dominates: vec![true],
            in_scope: vec![(0, Value(0))],
            stretch: 0,
        }
    }
}

impl Numbering {
    pub(super) fn clear(&mut self, expected: usize) {
        self.small_constants.fill(Value::NONE);
        self.undefined_dword = None;
        self.slots.clear();
        self.slots.resize((expected / 2).max(FIRST_TABLE_SIZE).next_power_of_two(), EMPTY);
        self.filled = 0;
        self.in_scope.clear();
        self.dominates.clear();
        self.begin_stretch(Value(0));
    }

    pub(super) fn begin_stretch(&mut self, start: Value) {
        self.stretch = self.dominates.len() as u32;
        self.dominates.push(true);
        self.in_scope.push((self.stretch, start));
    }

    #[inline(always)]
    pub(super) fn links(&self, sibling: Value) -> Links {
        Links { first_user: Value::NONE, sibling, stretch: self.stretch }
    }

    #[inline(always)]
    pub(super) fn shows(&self, links: Links) -> bool {
        self.dominates[links.stretch as usize]
    }

    #[cold]
    fn grow(&mut self) {
        let size = (self.slots.len() * 4).max(FIRST_TABLE_SIZE);
        let old = std::mem::replace(&mut self.slots, vec![EMPTY; size]);
        for slot in old.into_iter().filter(|slot| slot.value != Value::NONE) {
            let mut at = slot.hash as usize & (size - 1);
            while self.slots[at].value != Value::NONE {
                at = (at + 1) & (size - 1);
            }
            self.slots[at] = slot;
        }
    }
}

impl Builder {
    /// Forgets the values after the marker at `place`, which dominate nothing further.
    pub(super) fn hide_after(&mut self, place: Value) {
        let numbering = &mut self.numbering;
        while let Some((stretch, _)) = numbering.in_scope.pop_if(|stretch| stretch.1 >= place) {
            numbering.dominates[stretch as usize] = false;
        }
        numbering.begin_stretch(self.function.end());
    }

    /// An equal value made at or after `since` that is in scope; else `inst`, appended.
    #[inline(always)]
    pub(super) fn number<const IS_OP_KNOWN: bool>(&mut self, inst: &Inst, since: u32) -> Value {
        let latest = match inst.args {
            _ if inst.op.arity().is_none() => self.function.operands(inst).iter().copied().max(),
            // As a signed number, `NONE` is the least.
            [a, b, c] => {
                u32::try_from((a.0 as i32).max(b.0 as i32).max(c.0 as i32)).ok().map(Value)
            }
        };
        let Some(latest) = latest else { return self.number_by_hash(&{ *inst }, since) };
        let first = self.notes[latest.index()].links.first_user;
        let (mut user, mut length) = (first, 0);
        while user != Value::NONE {
            let links = self.notes[user.index()].links;
            if same(&self.function, &self.function[user], inst)
                && self.numbering.shows(links)
                && user.0 >= since
            {
                return user;
            }
            (user, length) = (links.sibling, length + 1);
        }
        if length == MAX_LIST_LENGTH {
            return self.number_by_hash(&{ *inst }, since);
        }
        self.notes[latest.index()].links.first_user = self.function.end();
        match IS_OP_KNOWN {
            true => self.push_with_facts(inst, self.derive_facts(inst), first),
            false => self.push_before(inst, first),
        }
    }

    /// Most searches of the table are for a constant, which gets a copy of the search for itself.
    pub(super) fn number_constant(&mut self, ty: Type, bits: u64) -> Value {
        let value = self.find_in_table(&Inst::new(Op::Const, ty, &[]).with_imm(bits), 0);
        if ty == Type::B32
            && let Some(known) = self.numbering.small_constants.get_mut(bits as usize)
        {
            *known = value;
        }
        value
    }

    #[inline(never)]
    pub(super) fn number_by_hash(&mut self, inst: &Inst, since: u32) -> Value {
        self.find_in_table(inst, since)
    }

    #[inline(always)]
    fn find_in_table(&mut self, inst: &Inst, since: u32) -> Value {
        if self.numbering.filled * 2 >= self.numbering.slots.len() {
            self.numbering.grow();
        }
        let hash = hash(inst, self.function.operands(inst));
        let table = &mut self.numbering;
        let mask = table.slots.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let slot = table.slots[at];
            if slot.value == Value::NONE {
                table.filled += 1;
                break;
            }
            if slot.hash == hash && same(&self.function, &self.function[slot.value], inst) {
                let shows = inst.is_constant() || table.shows(self.notes[slot.value.index()].links);
                if slot.value.0 < since || !shows {
                    break;
                }
                return slot.value;
            }
            at = (at + 1) & mask;
            self.steps += 1;
        }
        let value = self.function.end();
        table.slots[at] = Slot { hash, value };
        self.push(inst)
    }
}

#[inline(always)]
fn same(function: &Function, old: &Inst, new: &Inst) -> bool {
    (old.op, old.imm) == (new.op, new.imm)
        && (old.args == new.args
            || (new.op.arity().is_none() && function.operands(old) == function.operands(new)))
        && (old.ty, old.flags) == (new.ty, new.flags)
}

#[inline]
fn hash(inst: &Inst, operands: &[Value]) -> u32 {
    let mix =
        |state: u64, word: u64| (state.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let seed = mix(inst.op as u64, inst.imm ^ inst.imm >> 32);
    (operands.iter().fold(seed, |state, operand| mix(state, operand.0.into())) >> 32) as u32
}
