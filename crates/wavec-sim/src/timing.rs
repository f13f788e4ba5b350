//! The numbers of the cycle model: round figures for RDNA, with one wave alone on its SIMD.

use wavec_isa::{Inst, InstFormat, Op, OpFlags, OperandType};

use crate::scoreboard::Event;

/// Refilling the instruction buffer after a taken branch.
pub(crate) const JUMP: u64 = 16;

/// What an instruction costs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// The cycles until the next instruction can issue; of a vector one, for each 32 lanes.
    pub issue: u64,
    /// The further cycles until its result can be read.
    pub latency: u64,
}

/// The cycles until a wave can issue its next instruction; after a vector one, for each 32 lanes.
pub fn issue_cycles(inst: &Inst) -> u32 {
    cost(inst).issue as u32
}

pub(crate) fn cost(inst: &Inst) -> Cost {
    use Op::*;
    let info = inst.op.info();
    if !info.format.is_valu() {
        let samples = inst.op.image().is_some_and(|image| image.has_sampler());
        let latency = u64::from(info.format.is_salu() && info.format != InstFormat::Sopp);
        return Cost { issue: if samples { 4 } else { 1 }, latency };
    }
    let is_double = info.defs[0] == OperandType::F64 || info.srcs[0] == OperandType::F64;
    let issue = match inst.op {
        _ if is_double || inst.op.multiplies_matrices() => 16,
        _ if info.has(OpFlags::TRANSCENDENTAL) => 4,
        v_mul_lo_u32 | v_mul_hi_u32 | v_mul_hi_i32 | v_mad_u64_u32 | v_mad_i64_i32 => 4,
        v_lshlrev_b64 | v_lshrrev_b64 | v_ashrrev_i64 => 2,
        _ => 1,
    };
    Cost { issue, latency: 4 }
}

/// The cycles from the issue of an operation to its end. `missed` is about the nearest cache.
pub(crate) fn completion(event: Event, missed: bool) -> u64 {
    match (event, missed) {
        (Event::Scalar, false) => 30,
        (Event::Scalar, true) => 200,
        (Event::Load | Event::FlatMemory, false) => 100,
        (Event::Load | Event::FlatMemory, true) | (Event::Store | Event::ScratchStore, _) => 320,
        (Event::Sample | Event::PointSample, false) => 160,
        (Event::Sample | Event::PointSample, true) => 380,
        (Event::Lds | Event::FlatLds | Event::ParameterLoad, _) => 40,
        _ => 16,
    }
}
