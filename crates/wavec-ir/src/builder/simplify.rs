//! Rewrites that apply as an instruction is made.

use super::Builder;
use crate::{Inst, Op, Type, Value};

impl Builder {
    /// A value equal to `inst`, if there is a better one. May also put `inst` in canonical form.
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        let [a, b, c] = inst.args;
        match inst.op {
            Op::Extract => match self.function[a].op {
                _ if self.ty(a) == Type::B32 => Some(a),
                Op::Vec | Op::Pack64 => Some(self.function.args(a)[inst.imm as usize]),
                _ => None,
            },
            Op::Select if b == c => Some(b),
            Op::Select => self.function.constant(a).map(|bits| if bits != 0 { b } else { c }),
            _ => None,
        }
    }

    pub(super) fn simplify_many(&mut self, inst: &Inst, operands: &[Value]) -> Option<Value> {
        (inst.op == Op::Vec && operands.len() == 1).then(|| operands[0])
    }
}
