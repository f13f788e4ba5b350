//! The float operations that the SALU has, from gfx1150 on.

use wavec_ir::{Function, Inst, Op as Ir, Type};
use wavec_isa::Op;

pub(super) fn opcode(op: Ir) -> Option<Op> {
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
