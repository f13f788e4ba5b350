//! Arithmetic on uniform 32-bit floats on the SALU, from gfx1150 on.
//!
//! These opcodes round and treat NaN, zero and denormals as their vector twins do. They take no
//! modifiers, so a sign operation is an instruction unless a subtraction absorbs it.

use super::Selector;
use super::scalar_opcodes::opcode;
use crate::mir::Arg;
use wavec_ir::{Flags, Op as Ir, Value};
use wavec_isa::{Op, OperandType};

impl Selector<'_> {
    pub(super) fn scalar_float(&mut self, value: Value) {
        let inst = self.ir(value);
        let Some(mut op) = opcode(inst.op) else { return self.change_sign(value) };
        let mut operands = inst.args;
        if inst.op == Ir::FAdd {
            let [a, b, _] = inst.args;
            for (term, other) in [(b, a), (a, b)] {
                let may_fuse = !(inst.flags | self.ir(term).flags).contains(Flags::EXACT);
                if let Some([x, y, _]) = self.sole(term, Ir::FMul).filter(|_| may_fuse) {
                    (op, operands) = (Op::s_fmac_f32, [x, y, other]);
                } else if self.ir(term).op == Ir::FNeg && op == Op::s_add_f32 {
                    (op, operands) = (Op::s_sub_f32, [other, self.ir(term).args[0], Value::NONE]);
                }
            }
        }
        let mut sources = operands.map(|operand| match operand {
            Value::NONE => Arg::None,
            _ => self.operand(operand, OperandType::F32),
        });
        let result = self.define(value);
        if op == Op::s_fmac_f32 {
            self.copy(result, std::mem::replace(&mut sources[2], result.into()));
        }
        self.salu_into(op, result, &sources);
    }
}
