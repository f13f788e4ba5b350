//! Vectors, pairs and conversions.

use crate::builder::facts::Traits;
use crate::{Builder, Inst, Op, Type, Value};

impl Builder {
    /// These move bits and hold for every value.
    #[inline(always)]
    pub(super) fn simplify_move(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let (source, index) = (self.function[a], inst.imm as usize);
        match (inst.op, source.op) {
            (Op::Extract, _) if source.ty == Type::B32 => Some(a),
            (Op::Extract, Op::Vec | Op::Pack64) | (Op::Half, Op::PackHalves) => {
                Some(self.function.args(a)[index])
            }
            (Op::Extract, Op::Undef) => Some(self.undef(Type::B32)),
            (Op::Pack64, Op::Extract) => self.whole_of(&[a, b], Type::B64),
            (Op::Half, Op::UShr | Op::SShr | Op::UBfe | Op::SBfe | Op::And | Op::Shl | Op::Or) => {
                let (whole, index) = self.half_source(a, index)?;
                Some(self.half(whole, index))
            }
            (Op::PackHalves, Op::Half) if source.imm == 0 => {
                let high = self.function[b];
                let same = high.op == Op::Half && high.imm == 1 && high.args[0] == source.args[0];
                (same || high.op == Op::Undef).then_some(source.args[0])
            }
            _ => None,
        }
    }

    /// Another `B32` that has the same 16 bits, and in which half.
    fn half_source(&self, value: Value, index: usize) -> Option<(Value, usize)> {
        let inst = self.function[value];
        let [a, b, c] = inst.args;
        let mask = 0xffff << (16 * index);
        match (inst.op, self.function.constant(b), index) {
            (Op::UShr | Op::SShr, Some(16), 0) => Some((a, 1)),
            (Op::Shl, Some(16), 1) => Some((a, 0)),
            (Op::UBfe | Op::SBfe, Some(0), 0) if self.function.constant(c)? & 31 >= 16 => {
                Some((a, 0))
            }
            (Op::And, Some(bits), _) if bits as u32 & mask == mask => Some((a, index)),
            (Op::Or, ..) if self.facts(b).ones & mask == 0 => Some((a, index)),
            (Op::Or, ..) if self.facts(a).ones & mask == 0 => Some((b, index)),
            _ => None,
        }
    }

    pub(in crate::builder) fn simplify_vector(
        &mut self,
        ty: Type,
        dwords: &[Value],
    ) -> Option<Value> {
        if let [only] = *dwords {
            return Some(only);
        }
        if dwords.iter().all(|&dword| self.function[dword].op == Op::Undef) {
            return Some(self.undef(ty));
        }
        self.whole_of(dwords, ty)
    }

    /// The value of type `ty` of which these are the dwords, in order.
    fn whole_of(&self, dwords: &[Value], ty: Type) -> Option<Value> {
        let whole = self.unary(dwords[0], Op::Extract).filter(|&whole| self.ty(whole) == ty)?;
        let in_place = |(&dword, index): (&Value, u64)| {
            self.unary(dword, Op::Extract) == Some(whole) && self.function[dword].imm == index
        };
        dwords.iter().zip(0..).all(in_place).then_some(whole)
    }

    /// All exact, except that a NaN may stay signalling.
    pub(super) fn simplify_conversion(&mut self, inst: &mut Inst) -> Option<Value> {
        let a = inst.args[0];
        let source = self.function[a];
        let inner = source.args[0];
        match (inst.op, source.op) {
            (Op::FToF, _) if source.ty == inst.ty => Some(a),
            (Op::FToF, Op::FToF)
                if self.ty(inner) == inst.ty
                    && source.ty.bits() > inst.ty.bits()
                    && !self.function.strict_floats =>
            {
                Some(inner)
            }
            (Op::FToS | Op::FToU, Op::FTrunc) | (Op::FToU, Op::FFloor) => {
                Some(self.convert(inst.op, inst.ty, inner))
            }
            (Op::FToS, Op::FFloor) if self.facts(inner).is(Traits::NOT_NEGATIVE) => {
                Some(self.convert(inst.op, inst.ty, inner))
            }
            (Op::FToS | Op::FToU, Op::UToF) if inst.ty == Type::B32 && source.ty != Type::B16 => {
                (self.facts(inner).max <= 1 << 24).then_some(inner)
            }
            (Op::SToF, _) if self.facts(a).sign_is_clear() => {
                Some(self.convert(Op::UToF, inst.ty, a))
            }
            (Op::SToF | Op::UToF, Op::Pack64) => {
                let low = self.zero_extended(a)?;
                Some(self.convert(Op::UToF, inst.ty, low))
            }
            _ => None,
        }
    }
}
