//! What an instruction waits for before it issues.

use wavec_isa::{DepCounters, Fields, Generation, Inst, InstFormat, Op, WaitCounts};

use crate::scoreboard::Counter;

/// Each counter that the instruction waits on, with the count that may remain.
pub(crate) fn counters(inst: &Inst, generation: Generation) -> Vec<(Counter, u8)> {
    use Counter::*;
    let (low, high) = (inst.imm() as u8 & 63, (inst.imm() >> 8) as u8 & 63);
    match inst.op {
        Op::s_waitcnt => {
            let WaitCounts { vm, exp, lgkm } = WaitCounts::unpack(inst.imm(), generation);
            let all = [(Vm, vm), (Exp, exp), (Lgkm, lgkm)];
            all.into_iter().filter(|&(_, count)| count != WaitCounts::NO_WAIT).collect()
        }
        Op::s_waitcnt_vmcnt | Op::s_wait_loadcnt => vec![(Vm, low)],
        Op::s_waitcnt_vscnt | Op::s_wait_storecnt => vec![(Vs, low)],
        Op::s_waitcnt_expcnt | Op::s_wait_expcnt => vec![(Exp, low)],
        Op::s_waitcnt_lgkmcnt | Op::s_wait_dscnt => vec![(Lgkm, low)],
        Op::s_wait_samplecnt => vec![(Sample, low)],
        Op::s_wait_bvhcnt => vec![(Bvh, low)],
        Op::s_wait_kmcnt => vec![(Km, low)],
        Op::s_wait_loadcnt_dscnt => vec![(Vm, high), (Lgkm, low)],
        Op::s_wait_storecnt_dscnt => vec![(Vs, high), (Lgkm, low)],
        Op::s_wait_idle => [Vm, Vs, Lgkm, Exp, Sample, Km, Bvh].map(|counter| (counter, 0)).into(),
        op if op.info().format == InstFormat::Vinterp => vec![(Exp, low)],
        _ => Vec::new(),
    }
}

/// What the instruction asks of the counters within the ALUs.
pub(crate) fn dependencies(inst: &Inst, generation: Generation) -> DepCounters {
    match (inst.op, inst.fields) {
        (Op::s_waitcnt_depctr, _) => DepCounters::unpack(inst.imm()),
        (Op::s_wait_idle, _) => DepCounters::unpack(0),
        (Op::lds_param_load | Op::lds_direct_load, Fields::Interp(fields)) => {
            let waits_for_sources = generation >= Generation::Gfx12 && !fields.skip_vsrc_wait;
            let vm_vsrc = if waits_for_sources { 0 } else { DepCounters::NONE.vm_vsrc };
            DepCounters { va_vdst: fields.wait_vdst, vm_vsrc, ..DepCounters::NONE }
        }
        _ => DepCounters::NONE,
    }
}
