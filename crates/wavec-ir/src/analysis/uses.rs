//! Which values matter, and how often each is used by one that does.

use crate::{Function, Value};

#[derive(Default)]
pub struct Uses {
    /// An instruction with an effect counts as using itself.
    counts: Vec<u32>,
    pending: Vec<Value>,
}

impl Uses {
    pub fn compute(&mut self, function: &Function) {
        self.counts.clear();
        let spare = function.insts.len();
        self.counts.resize(spare + 1, 0);
        for user in function.values().rev() {
            let inst = &function[user];
            self.counts[user.index()] += u32::from(inst.has_effect());
            let is_live = self.counts[user.index()] != 0;
            if inst.op.arity().is_some() {
                for slot in inst.slots(spare) {
                    self.counts[slot] += u32::from(is_live);
                }
            } else if is_live {
                self.count_pooled(function, user);
            }
        }
    }

    /// A back edge can revive values that the sweep has passed.
    fn count_pooled(&mut self, function: &Function, user: Value) {
        let mut next = Some(user);
        while let Some(value) = next {
            for &operand in function.args(value) {
                self.counts[operand.index()] += 1;
                if operand > user && self.counts[operand.index()] == 1 {
                    self.pending.push(operand);
                }
            }
            next = self.pending.pop();
        }
    }

    #[inline]
    pub fn is_live(&self, value: Value) -> bool {
        self.counts[value.index()] != 0
    }

    #[inline]
    pub fn count(&self, value: Value) -> u32 {
        self.counts[value.index()]
    }
}
