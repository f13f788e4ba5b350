//! Turns an `if` that has just been closed into straight code, where that is cheaper.

use super::Builder;
use crate::{Flags, Inst, Op, Value};

/// An `if` is flattened when its instructions and selects cost at most this.
const FLATTEN_LIMIT: usize = 12;
const HINTED_FLATTEN_LIMIT: usize = 64;

impl Builder {
    /// Replaces the `if` by selects. Both arms must fall through, with their variables merged.
    pub(super) fn flatten(&mut self, start: Value, middle: Value) -> bool {
        let Inst { args: [condition, ..], flags, .. } = self.function[start];
        let limit =
            if flags.contains(Flags::FLATTEN) { HINTED_FLATTEN_LIMIT } else { FLATTEN_LIMIT };
        let selects = self.variables.table.chunks(2).filter(|pair| {
            pair[0] != pair[1] && pair.iter().all(|&value| self.function[value].op != Op::Undef)
        });
        let mut cost: usize = selects.map(|pair| self.ty(pair[0]).dword_count()).sum();
        let mut kill = None;
        for at in (start.0 + 1..self.function.end().0).map(Value).filter(|&at| at != middle) {
            let inst = &self.function[at];
            if inst.op.ends_fragments() && kill.is_none() {
                kill = Some(at);
            } else {
                cost += self.speculation_cost(inst, start).unwrap_or(limit + 1);
            }
            if cost > limit {
                break;
            }
        }
        if cost > limit {
            return false;
        }
        self.erase(start);
        self.erase(middle);
        for row in 0..self.variables.merged.len() {
            let [taken, other] = [0, 1].map(|column| self.variables.table[2 * row + column]);
            let value = self.select(condition, taken, other);
            self.set(self.variables.merged[row], value);
        }
        if let Some(at) = kill {
            let inst = self.function[at];
            self.erase(at);
            let reached = if at < middle { condition } else { self.not(condition) };
            let killed = self.and(reached, inst.args[0]);
            self.emit(Inst::new(inst.op, inst.ty, &[killed]));
        }
        true
    }

    /// `None` unless the instruction may run in lanes that would not enter the `if` at `start`.
    fn speculation_cost(&self, inst: &Inst, start: Value) -> Option<usize> {
        let is_fixed = |offset: Value| self.function[offset].op == Op::Const;
        match inst.op {
            op if op.is_free() => Some(0),
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => is_fixed(inst.args[1]).then_some(3),
            // Lowering turns these into loads, whose index may be valid only under the branch.
            op if op.is_descriptor() => None,
            Op::LoadPushConstant => is_fixed(inst.args[0]).then_some(1),
            // A descriptor that is in use already is bound, and keeps the load within its buffer.
            Op::LoadBuffer if inst.flags.contains(Flags::INVARIANT) && !self.exact_loads => {
                (inst.args[0] < start && is_fixed(inst.args[1])).then_some(1)
            }
            Op::FRcp
            | Op::FRsq
            | Op::FSqrt
            | Op::FExp2
            | Op::FLog2
            | Op::FSinTurns
            | Op::FCosTurns => Some(2),
            _ => inst.is_pure().then_some(1),
        }
    }
}
