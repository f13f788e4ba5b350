//! 64-bit integer operations, from 32-bit ones, 64-bit sums and comparisons.

use crate::{Builder, Compare, Inst, Op, Type, Value};

impl Builder {
    pub(super) fn expand_wide(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        Some(match inst.op {
            Op::IMul => self.wide_product(a, b),
            Op::UMulHigh => self.wide_high_product(a, b),
            Op::SMulHigh => {
                let mut high = self.wide_high_product(a, b);
                for (one, other) in [(a, b), (b, a)] {
                    let mask = self.sign_mask(one);
                    let excess = self.and(mask, other);
                    high = self.isub(high, excess);
                }
                high
            }
            Op::UMin | Op::UMax | Op::SMin | Op::SMax => {
                let compare =
                    if matches!(inst.op, Op::UMin | Op::SMin) { Compare::LT } else { Compare::GT };
                let signed = matches!(inst.op, Op::SMin | Op::SMax);
                let first = self.icmp(if signed { compare.signed() } else { compare }, a, b);
                self.select(first, a, b)
            }
            Op::IAbs => {
                let mask = self.sign_mask(a);
                self.negate_by_mask(a, mask)
            }
            Op::UAddSat | Op::USubSat => {
                let adds = inst.op == Op::UAddSat;
                let result = if adds { self.iadd(a, b) } else { self.isub(a, b) };
                let wraps = self.icmp(if adds { Compare::LT } else { Compare::GT }, result, a);
                let limit = self.constant(Type::B64, if adds { u64::MAX } else { 0 });
                self.select(wraps, limit, result)
            }
            Op::SAddSat => {
                let sum = self.iadd(a, b);
                let fell = self.icmp(Compare::LT.signed(), sum, a);
                let should_fall = self.compare_with(Compare::LT.signed(), b, 0);
                let wraps = self.xor(fell, should_fall);
                let mask = self.sign_mask(b);
                let limit = self.int_op_by(Op::Xor, mask, i64::MAX as u64);
                self.select(wraps, limit, sum)
            }
            _ => self.wide_bit_search(inst.op, a),
        })
    }

    fn wide_bit_search(&mut self, op: Op, mut a: Value) -> Value {
        if op == Op::LeadingSigns {
            let mask = self.sign_mask(a);
            a = self.xor(a, mask);
        }
        let op = if op == Op::LeadingSigns { Op::LeadingZeros } else { op };
        let (low, high) = self.dwords_of(a);
        let (low, high) = (self.int_op(op, &[low]), self.int_op(op, &[high]));
        match op {
            Op::BitCount => self.iadd(low, high),
            Op::BitReverse => self.pack64(high, low),
            _ => {
                // "Not found" is all ones, which both the `Or` and the minimum keep.
                let (near, far) = if op == Op::FindLsb { (low, high) } else { (high, low) };
                let far = self.int_op_by(Op::Or, far, 32);
                self.int_op(Op::UMin, &[near, far])
            }
        }
    }

    fn full_product(&mut self, high_op: Op, a: Value, b: Value) -> Value {
        let (low, high) = (self.imul(a, b), self.int_op(high_op, &[a, b]));
        self.pack64(low, high)
    }

    fn wide_product(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.dwords_of(a), self.dwords_of(b));
        let is_negative = |this: &Self, high: Value| !this.facts(high).sign_is_clear();
        let is_extension =
            |this: &mut Self, (low, high): (Value, Value)| this.sign_mask(low) == high;
        if (is_negative(self, a.1) || is_negative(self, b.1))
            && is_extension(self, a)
            && is_extension(self, b)
        {
            return self.full_product(Op::SMulHigh, a.0, b.0);
        }
        let (low, mut high) = (self.imul(a.0, b.0), self.int_op(Op::UMulHigh, &[a.0, b.0]));
        for (one, other) in [(a.0, b.1), (a.1, b.0)] {
            let cross = self.imul(one, other);
            high = self.iadd(high, cross);
        }
        self.pack64(low, high)
    }

    /// No partial sum overflows: a product of dwords leaves room for one more dword.
    fn wide_high_product(&mut self, a: Value, b: Value) -> Value {
        let (a, b) = (self.dwords_of(a), self.dwords_of(b));
        let multiply_add = |this: &mut Self, x: Value, y: Value, addend: Value| {
            let (product, addend) =
                (this.full_product(Op::UMulHigh, x, y), this.zero_extend(addend));
            this.iadd(product, addend)
        };
        let carry = self.int_op(Op::UMulHigh, &[a.0, b.0]);
        let first = multiply_add(self, a.1, b.0, carry);
        let (first_low, first_high) = self.dwords_of(first);
        let second = multiply_add(self, a.0, b.1, first_low);
        let top = multiply_add(self, a.1, b.1, first_high);
        let carry = self.int_op_by(Op::UShr, second, 32);
        self.iadd(top, carry)
    }
}
