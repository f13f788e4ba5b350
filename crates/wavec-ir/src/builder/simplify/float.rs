//! Float arithmetic.
//!
//! A rule is exact unless it asks for `relaxed`: then it may change rounding, the sign of zero, or
//! what NaN and infinity give, and no instruction that it looks at may carry a float flag. Exact
//! rules may leave a denormal unflushed or a NaN signalling, so strict functions get none of them.

use crate::builder::facts::Traits;
use crate::{Builder, Compare, Flags, Inst, Op, Type, Value};

/// Adding and taking away a constant of this size or more is a way to round.
const ROUNDING: f64 = 1024.0;

impl Builder {
    /// Whether no rule applies to a sum or a product, as for most. A new rule must pass this too.
    #[inline(always)]
    pub(in crate::builder) fn has_plain_operands(&self, inst: &Inst) -> bool {
        let [a, b, _] = inst.args;
        a != b
            && !matches!(self.function[a].op, Op::Const | Op::Undef | Op::Select)
            && !matches!(self.function[b].op, Op::Const | Op::Undef | Op::FNeg | Op::Select)
    }

    #[inline]
    pub(super) fn simplify_float(&mut self, inst: &mut Inst) -> Option<Value> {
        let a = inst.args[0];
        if matches!(inst.op, Op::FNeg | Op::FAbs | Op::PairNeg) {
            inst.flags = Flags::empty();
            return match (inst.op, self.function[a].op) {
                (Op::FNeg, Op::FNeg) | (Op::PairNeg, Op::PairNeg) => Some(self.function[a].args[0]),
                (Op::FAbs, Op::FNeg) => {
                    Some(self.like(inst, Op::FAbs, &[self.function[a].args[0]]))
                }
                (Op::FAbs, Op::FAbs | Op::UToF | Op::FSat) => Some(a),
                _ => None,
            };
        }
        if self.function.strict_floats {
            return None;
        }
        let relaxed = inst.flags.is_empty();
        match inst.op {
            Op::FAdd => self.simplify_float_sum(inst, relaxed),
            Op::FMul => self.simplify_float_product(inst, relaxed),
            Op::FFma => self.simplify_fused(inst, relaxed),
            Op::FMin | Op::FMax => self.simplify_float_extreme(inst, relaxed),
            Op::FSat if self.function[a].op == Op::FSat => Some(a),
            Op::FSat if relaxed && self.facts(a).is(Traits::UNIT) => Some(a),
            Op::FSat => {
                let (x, _) = self.by_constant(a, Op::FMax).filter(|&(_, bits)| bits == 0)?;
                Some(self.like(inst, Op::FSat, &[x]))
            }
            Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRoundEven => {
                self.facts(a).is(Traits::WHOLE).then_some(a)
            }
            Op::FLdexp => self.is_zero(inst.args[1]).then_some(a),
            Op::FRcp | Op::FSqrt | Op::FExp2 | Op::FLog2 if relaxed => self.simplify_function(inst),
            _ => None,
        }
    }

    /// Another operation with the type and flags of `inst`.
    fn like(&mut self, inst: &Inst, op: Op, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, inst.ty, operands).with_flags(inst.flags))
    }

    /// The operands of `value`, if `op` makes it and may be relaxed.
    #[inline]
    fn relaxed(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        self.binary(value, op).filter(|_| self.function[value].flags.is_empty())
    }

    /// `(x op c1) op c2` as `x op (c1 op c2)`, unless that constant leaves the range.
    fn join_constants(&mut self, inst: &Inst) -> Option<Value> {
        let (x, inner) = self.relaxed(inst.args[0], inst.op)?;
        self.function.constant(inner)?;
        let both = self.like(inst, inst.op, &[inner, inst.args[1]]);
        let in_range = |both: &f64| both.is_finite() && (*both != 0.0 || inst.op != Op::FMul);
        self.float_constant(both).filter(in_range)?;
        Some(self.like(inst, inst.op, &[x, both]))
    }

    #[inline]
    fn simplify_float_sum(&mut self, inst: &Inst, relaxed: bool) -> Option<Value> {
        let [a, b, _] = inst.args;
        if let Some(addend) = self.float_constant(b) {
            if addend == 0.0 && (relaxed || addend.is_sign_negative()) {
                return Some(a);
            }
            if !relaxed {
                return None;
            }
            if let Some((x, inner)) =
                self.unary(a, Op::FNeg).and_then(|sum| self.relaxed(sum, Op::FAdd))
                && self.float_constant(inner).is_some_and(|inner| (addend - inner).abs() < ROUNDING)
                && addend.abs() < ROUNDING
            {
                let [x, inner] = [x, inner].map(|term| self.fneg(term));
                let both = self.like(inst, Op::FAdd, &[inner, b]);
                return Some(self.like(inst, Op::FAdd, &[x, both]));
            }
            if let Some(choice) = self.unary(a, Op::FNeg)
                && let Inst { op: Op::Select, args: [condition, x, y], .. } = self.function[choice]
                && let Some(results) = self.cheap_differences(inst, addend, [x, y])
            {
                return Some(self.select(condition, results[0], results[1]));
            }
            return if addend.abs() < ROUNDING { self.join_constants(inst) } else { None };
        }
        let subtracted = self.unary(b, Op::FNeg).filter(|_| relaxed)?;
        if subtracted == a {
            return Some(self.constant(inst.ty, 0));
        }
        let (floored, _) = self.relaxed(subtracted, Op::FFloor)?;
        (floored == a).then(|| self.like(inst, Op::FFract, &[a]))
    }

    /// `minuend` less each of two constants, if that gives two that need no literal.
    fn cheap_differences(
        &mut self,
        inst: &Inst,
        minuend: f64,
        arms: [Value; 2],
    ) -> Option<[Value; 2]> {
        let is_inline = |arm: f64| [0.0, 0.5, 1.0, 2.0, 4.0].contains(&(minuend - arm).abs());
        arms.iter().all(|&arm| self.float_constant(arm).is_some_and(is_inline)).then(|| {
            arms.map(|arm| {
                let negated = self.fneg(arm);
                self.like(inst, Op::FAdd, &[negated, inst.args[1]])
            })
        })
    }

    #[inline]
    fn simplify_float_product(&mut self, inst: &Inst, relaxed: bool) -> Option<Value> {
        let [a, b, _] = inst.args;
        let (first, second) = (self.function[a], self.function[b]);
        match self.float_constant(b) {
            Some(1.0) => return Some(a),
            Some(-1.0) => return Some(self.fneg(a)),
            Some(0.0) if relaxed => return Some(self.constant(inst.ty, 0)),
            _ => {}
        }
        if first.op == Op::FNeg && matches!(second.op, Op::FNeg | Op::Const) {
            let y = self.fneg(b);
            return Some(self.like(inst, Op::FMul, &[first.args[0], y]));
        }
        if let Some(factors) = self.guarded_factors(inst) {
            return Some(self.like(inst, Op::FMulZeroWins, &factors));
        }
        if a == b && first.op == Op::FAbs {
            return Some(self.like(inst, Op::FMul, &[first.args[0], first.args[0]]));
        }
        if !relaxed {
            return None;
        }
        if second.op == Op::Const {
            return self.join_constants(inst).or_else(|| self.distribute(inst));
        }
        if a == b && first.op == Op::FSqrt && first.flags.is_empty() {
            return Some(self.like(inst, Op::FAbs, &first.args[..1]));
        }
        // A boolean as a factor is a selection.
        for (choice, other) in [(first, b), (second, a)] {
            let [condition, taken, otherwise] = choice.args;
            if choice.op == Op::Select {
                match (self.float_constant(taken), self.float_constant(otherwise)) {
                    (Some(1.0), Some(0.0)) => {
                        return Some(self.select(condition, other, otherwise));
                    }
                    (Some(0.0), Some(1.0)) => return Some(self.select(condition, taken, other)),
                    _ => {}
                }
            }
        }
        None
    }

    /// `x` and `y` of `(y == 0 ? 0 : x) * (x == 0 ? 0 : y)`, as Direct3D 9 layers write a product.
    /// Only the sign of a zero differs from [`Op::FMulZeroWins`].
    #[inline]
    fn guarded_factors(&self, inst: &Inst) -> Option<[Value; 2]> {
        let guard = |factor: Value| {
            let select = Some(&self.function[factor]).filter(|select| select.op == Op::Select)?;
            let ([condition, taken, other], test) = (select.args, &self.function[select.args[0]]);
            let (tested, zero) = self.binary(condition, Op::FCmp)?;
            let (kept, dropped) = match Compare::from(test.imm) {
                Compare::EQ => (other, taken),
                compare if compare.inverted(Op::FCmp) == Compare::EQ => (taken, other),
                _ => return None,
            };
            (self.is_zero(zero) && self.is_zero(dropped)).then_some([kept, tested])
        };
        let [x, y] = guard(inst.args[0])?;
        let may = inst.ty == Type::B32 && !inst.flags.contains(Flags::PRESERVE_SPECIALS);
        (may && guard(inst.args[1])? == [y, x]).then_some([x, y])
    }

    /// `(x + c1) * c2` as `x * c2 + c1 * c2`, which fuses. Relaxed; only for the factors that
    /// round nothing and need no literal.
    fn distribute(&mut self, inst: &Inst) -> Option<Value> {
        let (x, addend) = self.relaxed(inst.args[0], Op::FAdd)?;
        self.function.constant(addend)?;
        let factor = inst.args[1];
        [0.5, 2.0, 4.0].contains(&self.float_constant(factor)?.abs()).then(|| {
            let terms = [x, addend].map(|term| self.like(inst, Op::FMul, &[term, factor]));
            self.like(inst, Op::FAdd, &terms)
        })
    }

    fn simplify_fused(&mut self, inst: &Inst, relaxed: bool) -> Option<Value> {
        let [a, b, c] = inst.args;
        if let Some(factors) = self.guarded_factors(inst).filter(|_| relaxed) {
            let product = self.like(inst, Op::FMulZeroWins, &factors);
            return Some(self.like(inst, Op::FAdd, &[product, c]));
        }
        let factor = self.float_constant(b);
        let product_is_exact = factor.is_some_and(|factor| factor.abs() == 1.0);
        let has_no_product = factor == Some(0.0) || self.function[a].op == Op::Const;
        (product_is_exact || (relaxed && (has_no_product || self.float_constant(c) == Some(0.0))))
            .then(|| {
                let product = self.like(inst, Op::FMul, &[a, b]);
                self.like(inst, Op::FAdd, &[product, c])
            })
    }

    fn simplify_float_extreme(&mut self, inst: &Inst, relaxed: bool) -> Option<Value> {
        let [a, b, _] = inst.args;
        let is_minimum = inst.op == Op::FMin;
        if a == b {
            return Some(a);
        }
        if relaxed && !is_minimum && self.unary(b, Op::FNeg) == Some(a) {
            return Some(self.like(inst, Op::FAbs, &[a]));
        }
        let bound = self.float_constant(b)?;
        let Inst { op: inner_op, args: [x, inner, _], .. } = self.function[a];
        // With the minimum inside, NaN gives the upper bound and not the lower.
        if inner_op == if is_minimum { Op::FMax } else { Op::FMin } && (is_minimum || relaxed) {
            let (low, high) = if is_minimum { (inner, b) } else { (b, inner) };
            match (self.float_constant(low), self.float_constant(high)) {
                (_, Some(1.0)) if self.is_zero(low) => {
                    return Some(self.like(inst, Op::FSat, &[x]));
                }
                (Some(least), Some(most)) if least < most && relaxed && inst.ty != Type::B64 => {
                    return Some(self.like(inst, Op::FMed3, &[x, low, high]));
                }
                _ => {}
            }
        }
        if !relaxed {
            return None;
        }
        // Shaders use these two to get rid of NaN, so only operations that cannot give one are skipped.
        let is_number = matches!(inner_op, Op::FSat | Op::UToF);
        match self.facts(a) {
            facts if is_minimum && bound >= 1.0 && facts.is(Traits::AT_MOST_ONE) && is_number => {
                Some(a)
            }
            facts if !is_minimum && bound <= 0.0 && facts.is(Traits::NOT_NEGATIVE) && is_number => {
                Some(a)
            }
            _ => self.join_constants(inst),
        }
    }

    /// All relaxed.
    fn simplify_function(&mut self, inst: &Inst) -> Option<Value> {
        let source = self.function[inst.args[0]];
        let x = source.args[0];
        if !source.flags.is_empty() || inst.ty == Type::B64 {
            return None;
        }
        match (inst.op, source.op) {
            (Op::FRcp, Op::FRcp) | (Op::FExp2, Op::FLog2) | (Op::FLog2, Op::FExp2) => Some(x),
            (Op::FRcp, Op::FSqrt) | (Op::FSqrt, Op::FRcp) => Some(self.like(inst, Op::FRsq, &[x])),
            (Op::FRcp, Op::FRsq) => Some(self.like(inst, Op::FSqrt, &[x])),
            (Op::FExp2, Op::FMul | Op::FMulZeroWins) => {
                let (base, _) = self.relaxed(x, Op::FLog2)?;
                self.small_power(inst, base, self.float_constant(source.args[1])?)
            }
            _ => None,
        }
    }

    /// A power that takes at most three multiplications, or a root.
    fn small_power(&mut self, inst: &Inst, base: Value, exponent: f64) -> Option<Value> {
        Some(match exponent {
            1.0 => base,
            0.5 => self.like(inst, Op::FSqrt, &[base]),
            -0.5 => self.like(inst, Op::FRsq, &[base]),
            2.0 | 4.0 | 6.0 | 8.0 => {
                let root = self.small_power(inst, base, exponent / 2.0)?;
                self.like(inst, Op::FMul, &[root, root])
            }
            3.0 | 5.0 => {
                let even = self.small_power(inst, base, exponent - 1.0)?;
                self.like(inst, Op::FMul, &[even, base])
            }
            _ => return None,
        })
    }
}
