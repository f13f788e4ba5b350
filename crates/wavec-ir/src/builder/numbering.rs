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
    /// It dominates nothing further.
    pub(super) hidden: bool,
}

impl Links {
    pub(super) const NEW: Links =
        Links { first_user: Value::NONE, sibling: Value::NONE, hidden: false };
}

pub(super) struct Numbering {
    /// The `B32` constants from 0 on that have been made.
    pub(super) small_constants: [Value; SMALL_CONSTANTS],
    /// Open addressing; the length is a power of two.
    slots: Vec<Slot>,
    filled: usize,
    /// The numbered values that dominate the next instruction, in order.
    in_scope: Vec<Value>,
}

impl Default for Numbering {
    fn default() -> Self {
        let small_constants = [Value::NONE; SMALL_CONSTANTS];
        Self { small_constants, slots: Vec::new(), filled: 0, in_scope: Vec::new() }
    }
}

impl Numbering {
    pub(super) fn clear(&mut self, expected: usize) {
        self.small_constants.fill(Value::NONE);
        self.slots.clear();
        self.slots.resize((expected / 2).max(FIRST_TABLE_SIZE).next_power_of_two(), EMPTY);
        self.filled = 0;
        self.in_scope.clear();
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
    /// Forgets the values after `place`, which dominate nothing further.
    pub(super) fn hide_after(&mut self, place: Value) {
        while let Some(value) = self.numbering.in_scope.pop_if(|value| *value > place) {
            self.notes[value.index()].links.hidden = true;
        }
    }

    /// An equal value made at or after `since` that is in scope; else `inst`, appended.
    #[inline(always)]
    pub(super) fn number(
        &mut self,
        inst: &Inst,
        since: u32,
        push: impl FnOnce(&mut Self, &Inst) -> Value,
    ) -> Value {
        let latest = match inst.args {
            _ if inst.op.arity().is_none() => self.function.operands(inst).iter().copied().max(),
            // As a signed number, `NONE` is the least.
            [a, b, c] => {
                u32::try_from((a.0 as i32).max(b.0 as i32).max(c.0 as i32)).ok().map(Value)
            }
        };
        let Some(latest) = latest else { return self.number_by_hash(inst, since) };
        let first = self.notes[latest.index()].links.first_user;
        let (mut user, mut length) = (first, 0);
        while user != Value::NONE {
            let links = self.notes[user.index()].links;
            if same(&self.function, &self.function[user], inst) && !links.hidden && user.0 >= since
            {
                return user;
            }
            (user, length) = (links.sibling, length + 1);
        }
        if length == MAX_LIST_LENGTH {
            return self.number_by_hash(inst, since);
        }
        let value = push(self, inst);
        self.notes[value.index()].links.sibling = first;
        self.notes[latest.index()].links.first_user = value;
        self.numbering.in_scope.push(value);
        value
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
                if slot.value.0 < since || self.notes[slot.value.index()].links.hidden {
                    break;
                }
                return slot.value;
            }
            at = (at + 1) & mask;
            self.steps += 1;
        }
        let value = self.function.end();
        table.slots[at] = Slot { hash, value };
        if !inst.is_constant() {
            table.in_scope.push(value);
        }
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
