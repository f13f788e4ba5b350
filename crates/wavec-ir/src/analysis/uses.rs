//! Which values matter, and how often each is used by one that does.

use crate::{Function, Inst, Value};

#[derive(Default)]
pub struct Uses {
    /// An instruction with an effect counts as using itself.
    counts: Vec<u32>,
    pending: Vec<Value>,
}

impl Uses {
    pub fn compute(&mut self, function: &Function) {
        self.compute_for(function, Inst::has_effect);
    }

    /// As if just the instructions that pass `is_needed` had an effect.
    #[inline]
    pub fn compute_for(&mut self, function: &Function, is_needed: impl Fn(&Inst) -> bool) {
        self.counts.clear();
        let spare = function.insts.len();
        self.counts.resize(spare + 1, 0);
        // A slice of known length spares the checks of bounds.
        let counts = &mut self.counts[..=spare];
        for (user, inst) in function.insts.iter().enumerate().rev() {
            counts[user] += u32::from(is_needed(inst));
            if counts[user] == 0 {
                continue;
            }
            if inst.op.arity().is_some() {
                for slot in inst.slots(spare) {
                    counts[slot] += 1;
                }
            } else {
                Self::count_pooled(counts, &mut self.pending, function, Value(user as u32));
            }
        }
    }

    /// A back edge can revive values that the sweep has passed.
    #[inline(always)]
    fn count_pooled(
        counts: &mut [u32],
        pending: &mut Vec<Value>,
        function: &Function,
        user: Value,
    ) {
        let mut next = Some(user);
        while let Some(value) = next {
            for &operand in function.args(value) {
                counts[operand.index()] += 1;
                if operand > user && counts[operand.index()] == 1 {
                    pending.push(operand);
                }
            }
            next = pending.pop();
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
