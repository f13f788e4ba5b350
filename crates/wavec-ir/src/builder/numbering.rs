//! Value numbering, scoped by the control-flow tree.

use super::Builder;
use crate::{Function, Inst, Value};

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    value: Value,
}

const EMPTY: Slot = Slot { hash: 0, value: Value::NONE };

#[derive(Default)]
pub(super) struct Numbering {
    /// Open addressing; the length is a power of two.
    slots: Vec<Slot>,
    filled: usize,
    /// The numbered values that dominate the next instruction, in order.
    in_scope: Vec<Value>,
    /// By value, as far as any is hidden.
    hidden: Vec<bool>,
}

impl Numbering {
    pub(super) fn clear(&mut self, expected: usize) {
        self.slots.clear();
        self.slots.resize((expected * 2).max(64).next_power_of_two(), EMPTY);
        self.filled = 0;
        self.in_scope.clear();
        self.hidden.clear();
    }

    /// Forgets the values after `place`, which dominate nothing further.
    pub(super) fn hide_after(&mut self, place: Value) {
        while let Some(value) = self.in_scope.pop_if(|value| *value > place) {
            if self.hidden.len() <= value.index() {
                self.hidden.resize(value.index() + 1, false);
            }
            self.hidden[value.index()] = true;
        }
    }

    #[cold]
    fn grow(&mut self) {
        let size = (self.slots.len() * 4).max(64);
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
    /// An equal value made at or after `since` that is in scope; else `inst`, appended.
    pub(super) fn number(&mut self, inst: Inst, since: u32) -> Value {
        if self.numbering.filled * 2 >= self.numbering.slots.len() {
            self.numbering.grow();
        }
        let pooled = inst.op.arity().is_none();
        let hash = hash(&inst, if pooled { operands(&self.function, &inst) } else { &inst.args });
        let table = &mut self.numbering;
        let mask = table.slots.len() - 1;
        let mut at = hash as usize & mask;
        loop {
            let slot = table.slots[at];
            if slot.value == Value::NONE {
                table.filled += 1;
                break;
            }
            if slot.hash == hash && same(&self.function, &self.function[slot.value], &inst, pooled)
            {
                if slot.value.0 < since || table.hidden.get(slot.value.index()) == Some(&true) {
                    break;
                }
                return slot.value;
            }
            at = (at + 1) & mask;
        }
        let value = self.function.end();
        table.slots[at] = Slot { hash, value };
        if !inst.is_constant() {
            table.in_scope.push(value);
        }
        self.push(inst)
    }
}

#[inline]
fn operands<'a>(function: &'a Function, inst: &Inst) -> &'a [Value] {
    &function.pool[inst.args[0].index()..][..inst.args[1].index()]
}

#[inline]
fn same(function: &Function, old: &Inst, new: &Inst, pooled: bool) -> bool {
    if pooled {
        Inst { args: new.args, ..*old } == *new
            && operands(function, old) == operands(function, new)
    } else {
        old == new
    }
}

#[inline]
fn hash(inst: &Inst, operands: &[Value]) -> u32 {
    let mix =
        |state: u64, word: u64| (state.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let seed = mix((inst.op as u64) << 8 | u64::from(inst.ty.bits() as u8), inst.imm);
    (operands.iter().fold(seed, |state, operand| mix(state, operand.0.into())) >> 32) as u32
}
