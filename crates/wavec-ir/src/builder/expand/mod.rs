//! Replaces the operations that the hardware lacks by sequences of those that it has.

mod convert;
mod division;
mod double;
mod wide;

use super::Builder;
use crate::{Flags, Inst, Op, Type, Value};

impl Builder {
    /// `None` if the code generator takes `inst` as it is.
    #[inline]
    pub(super) fn expand(&mut self, inst: &Inst) -> Option<Value> {
        use Op::*;
        let expander = match inst.op {
            UDiv | URem | SDiv | SRem => Self::expand_division,
            FRcp | FRsq | FSqrt if inst.ty == Type::B64 => Self::refine_double,
            FToF | FToS | FToU | SToF | UToF => Self::expand_conversion,
            IMul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | IAbs | UAddSat | USubSat
            | SAddSat | BitCount | FindLsb | LeadingZeros | LeadingSigns | BitReverse
                if self.ty(inst.args[0]) == Type::B64 =>
            {
                Self::expand_wide
            }
            _ => return None,
        };
        let outer =
            std::mem::replace(&mut self.float_flags, Flags::EXACT | Flags::PRESERVE_SPECIALS);
        let value = expander(self, inst);
        self.float_flags = outer;
        value
    }

    /// All bits set if `a` is negative.
    fn sign_mask(&mut self, a: Value) -> Value {
        self.int_op_by(Op::SShr, a, (self.ty(a).bits() - 1).into())
    }

    /// `-a` where `mask` has all bits set, and `a` where it has none.
    fn negate_by_mask(&mut self, a: Value, mask: Value) -> Value {
        let flipped = self.xor(a, mask);
        self.isub(flipped, mask)
    }

    fn negate(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.isub(zero, a)
    }

    fn scale_float(&mut self, a: Value, factor: f64) -> Value {
        let factor = self.float(self.ty(a), factor);
        self.fmul(a, factor)
    }
}
