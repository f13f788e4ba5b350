//! Arithmetic on uniform 32-bit floats on the scalar unit, from gfx1150 on.
//!
//! These opcodes round and treat NaN, zero and denormals as their vector twins do. They take no
//! modifiers, so a sign operation is an instruction unless a subtraction absorbs it.

use super::Selector;
use crate::mir::Arg;
use wavec_ir::{Flags, Function, Inst, Op as Ir, Type, Value};
use wavec_isa::{Op, OperandType};

fn opcode(op: Ir) -> Option<Op> {
    Some(match op {
        Ir::FAdd => Op::s_add_f32,
        Ir::FMul => Op::s_mul_f32,
        Ir::FFma => Op::s_fmac_f32,
        Ir::FMin => Op::s_min_f32,
        Ir::FMax => Op::s_max_f32,
        Ir::FFloor => Op::s_floor_f32,
        Ir::FCeil => Op::s_ceil_f32,
        Ir::FTrunc => Op::s_trunc_f32,
        Ir::FRoundEven => Op::s_rndne_f32,
        Ir::FToS => Op::s_cvt_i32_f32,
        Ir::FToU => Op::s_cvt_u32_f32,
        Ir::SToF => Op::s_cvt_f32_i32,
        Ir::UToF => Op::s_cvt_f32_u32,
        _ => return None,
    })
}

/// Whether a GPU with scalar floats has the operation.
pub(super) fn exists(function: &Function, inst: &Inst) -> bool {
    let is_known = opcode(inst.op).is_some() || matches!(inst.op, Ir::FNeg | Ir::FAbs | Ir::FCmp);
    is_known && matches!(inst.ty, Type::B32 | Type::BOOL) && function[inst.args[0]].ty == Type::B32
}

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
