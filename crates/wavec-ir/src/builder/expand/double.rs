//! Reciprocals and roots of doubles, which the hardware gives only with the precision of singles.

use crate::{Builder, Compare, Inst, Op, Type, Value};

impl Builder {
    pub(super) fn refine_double(&mut self, inst: &Inst) -> Option<Value> {
        let x = inst.args[0];
        let estimate = self.insert(inst);
        let refined = match inst.op {
            Op::FRcp => (0..2).fold(estimate, |y, _| self.reciprocal_step(x, y)),
            Op::FRsq => (0..2).fold(estimate, |y, _| self.reciprocal_root_step(x, y)),
            _ => {
                let inverse = self.insert(&Inst { op: Op::FRsq, ..*inst });
                let inverse = self.reciprocal_root_step(x, inverse);
                let root = self.fmul(x, inverse);
                let residual = self.residual(x, root, root);
                let slope = self.scale_float(inverse, 0.5);
                self.float_op(Op::FFma, &[residual, slope, root])
            }
        };
        // Zeros and infinities make the steps NaN, and their estimates are right already.
        let failed = self.fcmp(Compare::UNORDERED, refined, refined);
        Some(self.select(failed, estimate, refined))
    }

    /// `target - a * b`, rounded once.
    fn residual(&mut self, target: Value, a: Value, b: Value) -> Value {
        let negated = self.fneg(a);
        self.float_op(Op::FFma, &[negated, b, target])
    }

    fn reciprocal_step(&mut self, x: Value, y: Value) -> Value {
        let one = self.float(Type::B64, 1.0);
        let error = self.residual(one, x, y);
        self.float_op(Op::FFma, &[y, error, y])
    }

    fn reciprocal_root_step(&mut self, x: Value, y: Value) -> Value {
        let (one, root) = (self.float(Type::B64, 1.0), self.fmul(x, y));
        let error = self.residual(one, root, y);
        let slope = self.scale_float(y, 0.5);
        self.float_op(Op::FFma, &[slope, error, y])
    }
}
