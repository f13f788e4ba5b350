//! Conversions that no single instruction makes. Each rounds once.

use crate::{Builder, Compare, Inst, Op, Type, Value};

const TWO_TO_32: f64 = 4_294_967_296.0;

impl Builder {
    pub(super) fn expand_conversion(&mut self, inst: &Inst) -> Option<Value> {
        let a = inst.args[0];
        let signed = matches!(inst.op, Op::FToS | Op::SToF);
        Some(match (inst.op, self.ty(a), inst.ty) {
            (Op::FToF, Type::B64, Type::B16) => {
                let single = self.round_to_odd(a);
                self.convert(Op::FToF, Type::B16, single)
            }
            (Op::FToF, Type::B16, Type::B64) | (Op::FToS | Op::FToU, Type::B16, _) => {
                let single = self.convert(Op::FToF, Type::B32, a);
                self.convert(inst.op, inst.ty, single)
            }
            // An integer that a single cannot hold exactly is too large for a half.
            (Op::SToF | Op::UToF, _, Type::B16) => {
                let single = self.convert(inst.op, Type::B32, a);
                self.convert(Op::FToF, Type::B16, single)
            }
            (Op::SToF | Op::UToF, Type::B64, Type::B64) => {
                let (low, high) = self.dwords_of(a);
                let high = self.convert(inst.op, Type::B64, high);
                let operands = [
                    high,
                    self.float(Type::B64, TWO_TO_32),
                    self.convert(Op::UToF, Type::B64, low),
                ];
                self.float_op(Op::FFma, &operands)
            }
            (Op::SToF, Type::B64, _) => {
                let magnitude = self.int_op(Op::IAbs, &[a]);
                let single = self.wide_to_single(magnitude);
                let high = self.extract(a, 1);
                let sign = self.int_op_by(Op::And, high, 1 << 31);
                self.or(single, sign)
            }
            (Op::UToF, Type::B64, _) => self.wide_to_single(a),
            (Op::FToS | Op::FToU, _, Type::B64) => self.float_to_wide(a, signed),
            _ => return None,
        })
    }

    /// The single next to a double on the side of zero, made odd if it is inexact.
    fn round_to_odd(&mut self, a: Value) -> Value {
        let near = self.convert(Op::FToF, Type::B32, a);
        let back = self.convert(Op::FToF, Type::B64, near);
        let [exact, rounded] = [a, back].map(|value| self.float_op(Op::FAbs, &[value]));
        let too_far = self.fcmp(Compare::GT, rounded, exact);
        let inexact = self.fcmp(Compare::NE, back, a);
        let (too_far, inexact) = (self.as_bit(too_far), self.as_bit(inexact));
        let toward_zero = self.isub(near, too_far);
        self.or(toward_zero, inexact)
    }

    fn as_bit(&mut self, condition: Value) -> Value {
        let (one, zero) = (self.u32(1), self.u32(0));
        self.select(condition, one, zero)
    }

    /// Converts the leading 32 bits, of which the last also says whether any later one is set.
    fn wide_to_single(&mut self, a: Value) -> Value {
        let high = self.extract(a, 1);
        let zeros = self.int_op(Op::LeadingZeros, &[high]);
        let shift = self.int_op_by(Op::UMin, zeros, 32);
        let normalized = self.shl(a, shift);
        let (rest, leading) = self.dwords_of(normalized);
        let sticky = self.int_op_by(Op::UMin, rest, 1);
        let leading = self.or(leading, sticky);
        let single = self.convert(Op::UToF, Type::B32, leading);
        let width = self.u32(32);
        let exponent = self.isub(width, shift);
        self.float_op(Op::FLdexp, &[single, exponent])
    }

    fn float_to_wide(&mut self, a: Value, signed: bool) -> Value {
        let ty = self.ty(a);
        // The low dword of a negative number can have more digits than a single holds.
        if signed && ty == Type::B32 {
            let magnitude = self.float_op(Op::FAbs, &[a]);
            let magnitude = self.float_to_wide(magnitude, false);
            let mask = self.sign_mask(a);
            let mask = self.pack64(mask, mask);
            return self.negate_by_mask(magnitude, mask);
        }
        let whole = self.float_op(Op::FTrunc, &[a]);
        let scaled = self.scale_float(whole, 1.0 / TWO_TO_32);
        let high = self.float_op(Op::FFloor, &[scaled]);
        let unit = self.float(ty, -TWO_TO_32);
        let low = self.float_op(Op::FFma, &[high, unit, whole]);
        let low = self.convert(Op::FToU, Type::B32, low);
        let high = self.convert(if signed { Op::FToS } else { Op::FToU }, Type::B32, high);
        self.pack64(low, high)
    }
}
