//! Integer sums, products, quotients and extremes. Every rule holds modulo the width.

use crate::evaluate::{evaluate, sign_extend};
use crate::{Builder, Dot, Flags, Inst, Op, Type, Value};

impl Builder {
    #[inline]
    pub(super) fn simplify_arithmetic(&mut self, inst: &mut Inst) -> Option<Value> {
        let a = inst.args[0];
        match inst.op {
            Op::IAdd => self.simplify_sum(inst),
            Op::ISub => self.simplify_difference(inst),
            Op::IMul | Op::UMul24 | Op::SMul24 => self.simplify_product(inst),
            Op::UMulHigh | Op::SMulHigh if self.is_zero(inst.args[1]) => Some(inst.args[1]),
            Op::UMulHigh if inst.ty == Type::B32 => {
                let most = u64::from(self.facts(a).max) * u64::from(self.facts(inst.args[1]).max);
                if most >> 32 == 0 {
                    return Some(self.u32(0));
                }
                let factor =
                    self.function.constant(inst.args[1]).filter(|bits| bits.is_power_of_two())?;
                Some(self.int_op_by(Op::UShr, a, (32 - factor.ilog2()).into()))
            }
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => self.simplify_division(inst),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => self.simplify_extreme(inst),
            Op::UAddSat | Op::USubSat | Op::SAddSat if self.is_zero(inst.args[1]) => Some(a),
            Op::IAbs if self.facts(a).sign_is_clear() || self.function[a].op == Op::IAbs => Some(a),
            Op::BitCount | Op::FindLsb if self.ty(a) == Type::B64 => {
                let low = self.zero_extended(a)?;
                Some(self.int_op(inst.op, &[low]))
            }
            _ => None,
        }
    }

    /// `x`, if `value` is `0 - x`.
    fn negated(&self, value: Value) -> Option<Value> {
        self.binary(value, Op::ISub).filter(|&(first, _)| self.is_zero(first)).map(|(_, x)| x)
    }

    #[inline]
    fn simplify_sum(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        if let Some(addend) = self.function.constant(b) {
            if addend == 0 {
                return Some(a);
            }
            if let Some((x, inner)) = self.by_constant(a, Op::IAdd) {
                let total = self.constant(inst.ty, inner.wrapping_add(addend));
                let flags = inst.flags & self.function[a].flags;
                return Some(
                    self.emit(Inst::new(Op::IAdd, inst.ty, &[x, total]).with_flags(flags)),
                );
            }
            if let Some((first, x)) = self.binary(a, Op::ISub)
                && let Some(first) = self.function.constant(first)
            {
                let total = self.constant(inst.ty, first.wrapping_add(addend));
                return Some(self.isub(total, x));
            }
        } else {
            for (one, other) in [(a, b), (b, a)] {
                let dot = self.function[one];
                if dot.op == Op::IDot && self.is_zero(dot.args[2]) && !Dot::from(dot.imm).saturate {
                    return Some(
                        self.emit(Inst { args: [dot.args[0], dot.args[1], other], ..dot }),
                    );
                }
                match self.binary(one, Op::ISub) {
                    Some((x, y)) if y == other => return Some(x),
                    Some((x, y)) if self.is_zero(x) => return Some(self.isub(other, y)),
                    _ => {}
                }
            }
            if let Some(whole) = self.rejoined(a, b).or_else(|| self.rejoined(b, a)) {
                return Some(whole);
            }
            if let Some(middle) = self.funnel_shift(inst) {
                return Some(middle);
            }
        }
        if self.facts(a).max.checked_add(self.facts(b).max).is_some() {
            inst.flags |= Flags::NO_WRAP;
        }
        None
    }

    /// `x`, if the two are its high and its low bits.
    fn rejoined(&self, high: Value, low: Value) -> Option<Value> {
        let (x, high_mask) = self.by_constant(high, Op::And)?;
        let (y, low_mask) = self.by_constant(low, Op::And)?;
        (x == y && high_mask ^ low_mask == self.ty(x).mask()).then_some(x)
    }

    fn simplify_difference(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        if let Some(bits) = self.function.constant(b) {
            return Some(self.int_op_by(Op::IAdd, a, bits.wrapping_neg()));
        }
        let parts = |value: Value| self.by_constant(value, Op::IAdd).unwrap_or((value, 0));
        let ((x, first), (y, second)) = (parts(a), parts(b));
        if x == y {
            return Some(self.constant(inst.ty, first.wrapping_sub(second)));
        }
        if let Some(first) = self.function.constant(a).filter(|_| y != b) {
            let total = self.constant(inst.ty, first.wrapping_sub(second));
            return Some(self.isub(total, y));
        }
        if let Some(x) = self.negated(b) {
            return Some(self.iadd(a, x));
        }
        if let Some((_, mask)) = self.by_constant(b, Op::And).filter(|&(x, _)| x == a) {
            return Some(self.int_op_by(Op::And, a, !mask));
        }
        match (self.binary(a, Op::IAdd), self.binary(b, Op::ISub)) {
            (Some((x, y)), _) if y == b => Some(x),
            (Some((x, y)), _) if x == b => Some(y),
            (_, Some((x, y))) if x == a => Some(y),
            _ => None,
        }
    }

    /// `(x, k)`, if `value` is `x` times the constant `k`.
    pub(crate) fn scaled(&self, value: Value) -> Option<(Value, u64)> {
        let inst = &self.function[value];
        match inst.op {
            Op::Shl => Some((inst.args[0], 1 << (self.function.constant(inst.args[1])? & 63))),
            Op::IMul | Op::UMul24 | Op::SMul24 => {
                Some((inst.args[0], self.function.constant(inst.args[1])?))
            }
            _ => None,
        }
    }

    fn simplify_product(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        if let Some(factor) = self.function.constant(b) {
            if factor == 0 {
                return Some(b);
            }
            if factor.is_power_of_two() {
                return Some(self.int_op_by(Op::Shl, a, factor.ilog2().into()));
            }
            if factor == inst.ty.mask() {
                let zero = self.constant(inst.ty, 0);
                return Some(self.isub(zero, a));
            }
            if let Some((x, inner)) = self.scaled(a).filter(|_| inst.op == Op::IMul) {
                return Some(self.int_op_by(Op::IMul, x, inner.wrapping_mul(factor)));
            }
        }
        for (one, other) in [(a, b), (b, a)] {
            let Inst { op, args: [condition, taken, otherwise], .. } = self.function[one];
            if op == Op::Select
                && self.function.constant(taken) == Some(1)
                && self.is_zero(otherwise)
            {
                return Some(self.select(condition, other, otherwise));
            }
        }
        if inst.op == Op::IMul
            && let Some(product) = self.join_uniform_factors(a, b)
        {
            return Some(product);
        }
        let (a, b) = (self.facts(a), self.facts(b));
        if (a.max | b.max) >> 24 == 0 {
            inst.op = Op::UMul24;
        } else if a.signed_width.max(b.signed_width) <= 24 {
            inst.op = Op::SMul24;
        }
        None
    }

    /// `(x * s) * t` as `x * (s * t)`, which leaves one multiplication to the scalar unit.
    fn join_uniform_factors(&mut self, a: Value, b: Value) -> Option<Value> {
        let by_uniformity = |(a, b): (Value, Value)| match [a, b].map(|it| self.is_uniform(it)) {
            [false, true] => Some((a, b)),
            [true, false] => Some((b, a)),
            _ => None,
        };
        let (product, outer) = by_uniformity((a, b))?;
        let (x, inner) = by_uniformity(self.binary(product, Op::IMul)?)?;
        // A constant factor stays outside, where addresses look for it.
        [inner, outer].iter().all(|&factor| !self.function[factor].is_constant()).then(|| {
            let both = self.imul(inner, outer);
            self.imul(x, both)
        })
    }

    /// Division by zero has no defined result.
    fn simplify_division(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let is_quotient = matches!(inst.op, Op::UDiv | Op::SDiv);
        let unsigned = if is_quotient { Op::UDiv } else { Op::URem };
        if inst.ty == Type::B64
            && let Some((a, b)) = self.zero_extended(a).zip(self.zero_extended(b))
        {
            let low = self.int_op(unsigned, &[a, b]);
            return Some(self.zero_extend(low));
        }
        if inst.op != unsigned && self.facts(a).sign_is_clear() && self.facts(b).sign_is_clear() {
            return Some(self.int_op(unsigned, &[a, b]));
        }
        if self.is_zero(a) {
            return Some(a);
        }
        if let Some((one, count)) = self.binary(b, Op::Shl)
            && self.function.constant(one) == Some(1)
            && inst.op == unsigned
        {
            if is_quotient {
                return Some(self.ushr(a, count));
            }
            let mask = self.int_op_by(Op::IAdd, b, u64::MAX);
            return Some(self.and(a, mask));
        }
        let divisor = self.function.constant(b)?;
        let is_below =
            inst.op == unsigned && inst.ty == Type::B32 && u64::from(self.facts(a).max) < divisor;
        match divisor {
            0 => Some(b),
            _ if is_below => Some(if is_quotient { self.u32(0) } else { a }),
            _ if !divisor.is_power_of_two() || (inst.op != unsigned && divisor != 1) => None,
            _ if is_quotient => Some(self.int_op_by(Op::UShr, a, divisor.ilog2().into())),
            _ => Some(self.int_op_by(Op::And, a, divisor - 1)),
        }
    }

    fn simplify_extreme(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let is_minimum = matches!(inst.op, Op::UMin | Op::SMin);
        let unsigned = if is_minimum { Op::UMin } else { Op::UMax };
        if a == b {
            return Some(a);
        }
        if inst.op != unsigned && self.facts(a).sign_is_clear() && self.facts(b).sign_is_clear() {
            return Some(self.int_op(unsigned, &[a, b]));
        }
        if inst.op == Op::SMax && self.negated(b) == Some(a) {
            return Some(self.int_op(Op::IAbs, &[a]));
        }
        let bound = self.function.constant(b)?;
        if let Some((x, inner)) = self.by_constant(a, inst.op) {
            return evaluate(inst, inst.ty, [inner, bound, 0])
                .map(|both| self.int_op_by(inst.op, x, both));
        }
        let signed = inst.op != unsigned;
        let (least, most) = self.range_of(a, signed);
        let bound =
            if signed { sign_extend(bound, inst.ty.bits()).into() } else { i128::from(bound) };
        let (lower, higher) =
            if most <= bound { (a, b) } else { (bound <= least).then_some((b, a))? };
        Some(if is_minimum { lower } else { higher })
    }

    /// The least and the greatest value of an integer.
    pub(super) fn range_of(&self, value: Value, signed: bool) -> (i128, i128) {
        let facts = self.facts(value);
        match self.ty(value) {
            Type::B64 if signed => (i64::MIN.into(), i64::MAX.into()),
            Type::B64 => (0, u64::MAX.into()),
            _ if !signed || facts.sign_is_clear() => (0, facts.max.into()),
            _ => (-1 << (facts.signed_width - 1), (1 << (facts.signed_width - 1)) - 1),
        }
    }
}
