//! Comparisons. Every rule holds for all values, NaN and both zeros included.

use crate::builder::facts::Traits;
use crate::evaluate::sign_extend;
use crate::{Builder, Compare, Inst, Op, Type, Value};

impl Builder {
    /// The constant that a comparison is if its outcome is always among `possible`.
    fn decided(&mut self, compare: Compare, possible: u8) -> Option<Value> {
        let holding = compare.outcomes() & possible;
        (holding == 0 || holding == possible).then(|| self.bool(holding != 0))
    }

    pub(super) fn simplify_integer_compare(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let mut compare = Compare::from(inst.imm);
        if !compare.is_ordering()
            || (self.facts(a).sign_is_clear() && self.facts(b).sign_is_clear())
        {
            compare = Compare(compare.outcomes());
            inst.imm = compare.into();
        }
        if let Some(value) =
            self.decided(compare, if a == b { Compare::EQ.0 } else { Compare::ORDERED.0 })
        {
            return Some(value);
        }
        let ty = self.ty(a);
        if ty == Type::B64
            && let Some((a, b)) = self.zero_extended(a).zip(self.zero_extended(b))
        {
            return Some(self.icmp(Compare(compare.outcomes()), a, b));
        }
        let bits = self.function.constant(b)?;
        let bound = if compare.is_signed() {
            sign_extend(bits, ty.bits()).into()
        } else {
            i128::from(bits)
        };
        let (least, most) = self.range_of(a, compare.is_signed());
        let can_equal = (least..=most).contains(&bound) && bits as u32 & !self.facts(a).ones == 0;
        let possible =
            u8::from(least < bound) | u8::from(can_equal) << 1 | u8::from(most > bound) << 2;
        if let Some(value) = self.decided(compare, possible) {
            return Some(value);
        }
        if compare.is_ordering() {
            // Nothing unsigned is below zero, so these are equalities.
            return match (compare, bits) {
                (Compare::GT, 0) | (Compare::GE, 1) => Some(self.compare_with(Compare::NE, a, 0)),
                (Compare::LE, 0) | (Compare::LT, 1) => Some(self.compare_with(Compare::EQ, a, 0)),
                _ => None,
            };
        }
        if let Some((x, addend)) = self.by_constant(a, Op::IAdd).filter(|_| bits == 0) {
            return Some(self.compare_with(compare, x, addend.wrapping_neg()));
        }
        let Inst { op, args: [x, y, _], .. } = self.function[a];
        (bits == 0 && matches!(op, Op::ISub | Op::Xor)).then(|| self.icmp(compare, x, y))
    }

    pub fn compare_with(&mut self, compare: Compare, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.icmp(compare, a, b)
    }

    pub(super) fn simplify_float_compare(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let compare = Compare::from(inst.imm);
        let bound = self.float_constant(b);
        let mut possible = if a == b { Compare::EQ } else { Compare::ORDERED }.or_unordered().0;
        if bound.is_some_and(|bound| bound <= 0.0) && self.facts(a).is(Traits::NOT_NEGATIVE) {
            possible &= !Compare::LT.0;
        }
        if let Some(value) = self.decided(compare, possible) {
            return Some(value);
        }
        let x = self.unary(a, Op::FNeg)?;
        (bound.is_some() || self.function[b].op == Op::FNeg).then(|| {
            let y = self.fneg(b);
            self.emit(Inst { args: [x, y, Value::NONE], ..inst.with_imm(compare.swapped()) })
        })
    }
}
