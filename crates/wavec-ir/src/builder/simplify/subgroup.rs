//! Operations across lanes. The rules hold whichever lanes are active; what an inactive lane gives
//! to a shuffle is undefined.

use crate::{Builder, Inst, Op, Reduction, Scan, Type, Value};

impl Builder {
    pub(super) fn simplify_subgroup(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        match inst.op {
            Op::VoteAny
            | Op::ReadFirstLane
            | Op::ReadLane
            | Op::Shuffle
            | Op::ShuffleXor
            | Op::QuadSwizzle
                if self.is_uniform(a) =>
            {
                Some(a)
            }
            Op::Ballot | Op::BitsBelowLane | Op::InverseBallot if self.is_zero(a) => {
                Some(self.constant(inst.ty, 0))
            }
            Op::Derivative if self.function[a].is_constant() => Some(self.constant(inst.ty, 0)),
            // The negation would take an instruction here, and is free in most users.
            Op::Derivative if inst.flags.is_empty() && !self.function.strict_floats => {
                let operand = self.unary(a, Op::FNeg)?;
                let slope = self.emit(Inst { args: [operand, b, inst.args[2]], ..*inst });
                Some(self.fneg(slope))
            }
            Op::ShuffleXor if inst.imm == 0 => Some(a),
            Op::Shuffle if self.is_uniform(b) => {
                Some(self.emit(Inst { op: Op::ReadLane, ..*inst }))
            }
            Op::Shuffle if self.function[b].op == Op::LaneId => Some(a),
            Op::Shuffle => {
                let (lane, bits) = self.by_constant(b, Op::Xor)?;
                (self.function[lane].op == Op::LaneId && bits < 64)
                    .then(|| self.emit(Inst::new(Op::ShuffleXor, inst.ty, &[a]).with_imm(bits)))
            }
            Op::Reduce => self.simplify_reduction(inst.imm.into(), a),
            _ => None,
        }
    }

    fn simplify_reduction(&mut self, reduction: Reduction, a: Value) -> Option<Value> {
        if reduction.cluster == 1 {
            return Some(a);
        }
        if !self.is_uniform(a) {
            return None;
        }
        match reduction.op {
            Op::IAdd if reduction.cluster == 0 && self.ty(a) == Type::B32 => {
                let always = self.bool(true);
                let active = self.emit(Inst::new(Op::Ballot, Type::B64, &[always]));
                let count = if reduction.scan == Scan::Total {
                    // By halves, since this may come after 64-bit operations have been expanded.
                    let (low, high) = self.dwords_of(active);
                    let [low, high] = [low, high].map(|half| self.int_op(Op::BitCount, &[half]));
                    self.iadd(low, high)
                } else {
                    self.emit(Inst::new(Op::BitsBelowLane, Type::B32, &[active]))
                };
                let count =
                    self.int_op_by(Op::IAdd, count, (reduction.scan == Scan::Inclusive).into());
                Some(self.imul(a, count))
            }
            Op::IAdd | Op::IMul | Op::FAdd | Op::FMul | Op::Xor => None,
            _ => (reduction.scan != Scan::Exclusive).then_some(a),
        }
    }
}
