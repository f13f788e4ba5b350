//! Integer division, in 32 and 64 bits.
//!
//! By a constant it is a multiplication (Granlund and Montgomery, 1994; Robison, 2005, for the
//! divisors whose multiplier is a bit too long). By a variable it refines the float reciprocal with
//! Newton's method and corrects the quotient twice (Rodeheffer, 2008).

use crate::evaluate::sign_extend;
use crate::{Builder, Compare, Inst, Op, Type, Value};

/// Below this, the float quotient of a dividend plus one half truncates to the right integer.
const FLOAT_DIVIDEND_LIMIT: u32 = 1 << 20;
/// The estimate of 2^width / d must never be too large, so it is lowered by its worst error: one
/// ulp for each of three roundings in any mode, and one more that the hardware's reciprocal may be off.
const ESTIMATE_ERROR: f64 = 4.0 * f32::EPSILON as f64;

impl Builder {
    pub(super) fn expand_division(&mut self, inst: &Inst) -> Option<Value> {
        let [n, d, _] = inst.args;
        let signed = matches!(inst.op, Op::SDiv | Op::SRem);
        let is_quotient = matches!(inst.op, Op::UDiv | Op::SDiv);
        let quotient = match self.function.constant(d) {
            Some(bits) if signed => self.signed_quotient(n, sign_extend(bits, inst.ty.bits())),
            Some(bits) => self.unsigned_quotient(n, bits),
            None if signed => {
                let magnitudes = [n, d].map(|operand| self.int_op(Op::IAbs, &[operand]));
                let result =
                    self.int_op(if is_quotient { Op::UDiv } else { Op::URem }, &magnitudes);
                let sign = if is_quotient { self.xor(n, d) } else { n };
                let mask = self.sign_mask(sign);
                return Some(self.negate_by_mask(result, mask));
            }
            None if self.facts(n).max < FLOAT_DIVIDEND_LIMIT => self.small_quotient(n, d),
            None => return Some(self.divide(n, d, is_quotient)),
        };
        if is_quotient {
            return Some(quotient);
        }
        let multiple = self.imul(quotient, d);
        let remainder = self.isub(n, multiple);
        if let Some(divisor) = self.function.constant(d).filter(|_| !signed && inst.ty == Type::B32)
        {
            self.narrow_facts(remainder, !0, divisor as u32 - 1);
        }
        Some(remainder)
    }

    /// `divisor` is neither zero nor a power of two.
    fn unsigned_quotient(&mut self, n: Value, divisor: u64) -> Value {
        let ty = self.ty(n);
        let width = ty.bits();
        let most = if ty == Type::B32 { self.facts(n).max.into() } else { u128::from(u64::MAX) };
        let wide_divisor = u128::from(divisor);
        let multiplier = |shift: u32| {
            let multiplier = (1u128 << shift).div_ceil(wide_divisor);
            ((multiplier * wide_divisor - (1 << shift)) * most < 1 << shift).then_some(multiplier)
        };
        let first = |shifts: std::ops::RangeInclusive<u32>| {
            shifts.into_iter().find_map(|shift| Some((multiplier(shift)?, shift)))
        };
        let log = divisor.ilog2();
        if most >> 24 == 0
            && let Some((factor, shift)) = first(log..=31)
            && factor >> 24 == 0
            && (factor * most) >> 32 == 0
        {
            let product = self.int_op_by(Op::IMul, n, factor as u64);
            return self.int_op_by(Op::UShr, product, shift.into());
        }
        let (n, factor, shift) = match first(width..=width + log) {
            Some((factor, shift)) => (n, factor, shift),
            None if divisor.is_multiple_of(2) && ty == Type::B32 => {
                let zeros = divisor.trailing_zeros();
                let n = self.int_op_by(Op::UShr, n, zeros.into());
                return self.int_op_by(Op::UDiv, n, divisor >> zeros);
            }
            None => (
                self.int_op_by(Op::UAddSat, n, 1),
                (1 << (width + log)) / wide_divisor,
                width + log,
            ),
        };
        let high = self.int_op_by(Op::UMulHigh, n, factor as u64);
        self.int_op_by(Op::UShr, high, (shift - width).into())
    }

    fn signed_quotient(&mut self, n: Value, divisor: i64) -> Value {
        let width = self.ty(n).bits();
        let magnitude = divisor.unsigned_abs();
        let log = magnitude.ilog2();
        let quotient = if magnitude == 1 {
            n
        } else if magnitude.is_power_of_two() {
            let sign = if log == 1 { n } else { self.sign_mask(n) };
            let bias = self.int_op_by(Op::UShr, sign, (width - log).into());
            let biased = self.iadd(n, bias);
            self.int_op_by(Op::SShr, biased, log.into())
        } else {
            let factor = |shift: u32| (1u128 << (width + shift)) / u128::from(magnitude) + 1;
            let excess =
                |shift: u32| factor(shift) * u128::from(magnitude) - (1 << (width + shift));
            let shift = (0..log).find(|&shift| excess(shift) <= 2 << shift).unwrap_or(log);
            let mut high = self.int_op_by(Op::SMulHigh, n, factor(shift) as u64);
            if factor(shift) >> (width - 1) != 0 {
                high = self.iadd(high, n);
            }
            let floor = self.int_op_by(Op::SShr, high, shift.into());
            let is_negative = self.int_op_by(Op::UShr, n, (width - 1).into());
            self.iadd(floor, is_negative)
        };
        if divisor < 0 { self.negate(quotient) } else { quotient }
    }

    fn small_quotient(&mut self, n: Value, d: Value) -> Value {
        let [n, d] = [n, d].map(|operand| self.convert(Op::UToF, Type::B32, operand));
        let half = self.f32(0.5);
        let dividend = self.fadd(n, half);
        let quotient = self.fdiv(dividend, d);
        self.convert(Op::FToU, Type::B32, quotient)
    }

    fn divide(&mut self, n: Value, d: Value, is_quotient: bool) -> Value {
        let ty = self.ty(n);
        let scale = 2f64.powi(ty.bits() as i32) * (1.0 - ESTIMATE_ERROR);
        let steps = ty.dword_count();
        let divisor = self.convert(Op::UToF, Type::B32, d);
        let reciprocal = self.float_op(Op::FRcp, &[divisor]);
        let estimate = self.scale_float(reciprocal, scale);
        let mut inverse = self.convert(Op::FToU, ty, estimate);
        if ty == Type::B32 && self.is_uniform(n) && self.is_uniform(d) {
            // The scalar unit has no floats, but can do the rest. `emit` would drop this.
            inverse = self.insert(&Inst::new(Op::ReadFirstLane, ty, &[inverse]));
        }
        let negated = self.negate(d);
        for _ in 0..steps {
            let error = self.imul(inverse, negated);
            let step = self.int_op(Op::UMulHigh, &[inverse, error]);
            inverse = self.iadd(inverse, step);
        }
        let mut quotient = self.int_op(Op::UMulHigh, &[n, inverse]);
        let multiple = self.imul(quotient, d);
        let mut remainder = self.isub(n, multiple);
        for _ in 0..2 {
            let too_small = self.icmp(Compare::GE, remainder, d);
            if is_quotient {
                let next = self.int_op_by(Op::IAdd, quotient, 1);
                quotient = self.select(too_small, next, quotient);
            }
            let less = self.isub(remainder, d);
            remainder = match ty {
                Type::B64 => self.select(too_small, less, remainder),
                _ => self.int_op(Op::UMin, &[less, remainder]),
            };
        }
        if is_quotient { quotient } else { remainder }
    }
}
