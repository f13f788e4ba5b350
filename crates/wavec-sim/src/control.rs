//! Branches, waits, messages and the wave's own hardware registers.

use wavec_isa::{Generation, Inst, InstFormat, Op};

use crate::execute::Progress;
use crate::fault::FaultKind;
use crate::interlock::ORDERED_PS_DONE;
use crate::scoreboard::Event;
use crate::stage::Stage;
use crate::wave::{GPR_INDEXING, M0, VCC, Wave, index_of};

const HW_REG_MODE: u16 = 1;
const HW_REG_FLAT_SCRATCH_LOW: u16 = 20;
const HW_REG_FLAT_SCRATCH_HIGH: u16 = 21;
const HW_REG_POPS_PACKER: u16 = 25;
const HW_REG_SHADER_CYCLES: u16 = 29;
const HW_REG_SHADER_CYCLES_HIGH: u16 = 30;

/// The message with which a wave gives up its VGPRs, from GFX11 on.
pub(crate) const RELEASE_VGPRS: u16 = 3;
const GET_REALTIME: u16 = 0x83;
/// The number of the barrier that all waves of a workgroup share.
const WORKGROUP_BARRIER: u16 = 0xffff;

/// What a wave does after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// Goes to this byte address.
    Jump(u64),
    Barrier,
    /// Lets the other waves run.
    Yield,
    End,
}

/// Whether the opcode is one for [`execute`] and not for the scalar ALU.
pub(crate) fn handles(op: Op) -> bool {
    use Op::*;
    op.info().format == InstFormat::Sopp
        || matches!(
            op,
            s_getpc_b64
                | s_setpc_b64
                | s_swappc_b64
                | s_call_b64
                | s_getreg_b32
                | s_setreg_b32
                | s_setreg_imm32_b32
                | s_waitcnt_vscnt
                | s_waitcnt_vmcnt
                | s_waitcnt_expcnt
                | s_waitcnt_lgkmcnt
                | s_version
                | s_barrier_signal
                | s_sendmsg_rtn_b32
                | s_sendmsg_rtn_b64
                | s_sleep_var
                | s_set_gpr_idx_on
                | s_set_gpr_idx_idx
        )
}

/// Executes the instruction that ends at the address `next`.
pub(crate) fn execute(
    inst: &Inst,
    next: u64,
    wave: &mut Wave,
    progress: &mut Progress,
    stage: &mut dyn Stage,
) -> Result<Flow, FaultKind> {
    use Op::*;
    let immediate = inst.imm();
    let target = next.wrapping_add_signed(4 * i64::from(immediate as i16));
    let branch = |taken: bool| Ok(if taken { Flow::Jump(target) } else { Flow::Next });
    let (generation, scoreboard) = (wave.target.generation(), &mut progress.scoreboard);
    match inst.op {
        s_branch => return branch(true),
        s_cbranch_scc0 => return branch(!wave.scc),
        s_cbranch_scc1 => return branch(wave.scc),
        s_cbranch_vccz => return branch(wave.mask(VCC) == 0),
        s_cbranch_vccnz => return branch(wave.mask(VCC) != 0),
        s_cbranch_execz => return branch(wave.exec() == 0),
        s_cbranch_execnz => return branch(wave.exec() != 0),
        s_getpc_b64 => wave.set_pair(index_of(inst.defs[0]), next),
        s_setpc_b64 | s_swappc_b64 | s_call_b64 => {
            let to = if inst.op == s_call_b64 { target } else { wave.pair(index_of(inst.srcs[0])) };
            if inst.op != s_setpc_b64 {
                wave.set_pair(index_of(inst.defs[0]), next);
            }
            return Ok(Flow::Jump(to));
        }
        s_endpgm | s_endpgm_ordered_ps_done => return stage.end(wave).map(|()| Flow::End),
        s_barrier => return Ok(Flow::Barrier),
        s_sleep | s_sleep_var => return Ok(Flow::Yield),
        s_barrier_signal | s_barrier_wait => return split_barrier(inst, wave, progress),
        s_sendmsg if immediate == RELEASE_VGPRS && generation >= Generation::Gfx11 => {
            if scoreboard.has_in_flight(Event::ScratchStore) {
                return Err(FaultKind::Hazard("VGPRs are released during a scratch store"));
            }
        }
        s_sendmsg_rtn_b32 if immediate == GET_REALTIME => {
            wave.set_sgpr(index_of(inst.defs[0]), scoreboard.clock as u32);
        }
        s_sendmsg_rtn_b64 if immediate == GET_REALTIME => {
            wave.set_pair(index_of(inst.defs[0]), scoreboard.clock);
        }
        s_set_gpr_idx_on | s_set_gpr_idx_off | s_set_gpr_idx_idx | s_set_gpr_idx_mode => {
            set_indexing(inst, wave);
        }
        s_sendmsg if immediate == ORDERED_PS_DONE && wave.section.is_some() => {}
        s_sendmsg => stage.send_message(wave, immediate)?,
        s_round_mode => wave.mode = wave.mode & !0xf | u32::from(immediate & 0xf),
        s_denorm_mode => wave.mode = wave.mode & !0xf0 | u32::from(immediate & 0xf) << 4,
        s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 => {
            hardware_register(inst, wave, scoreboard.clock)?;
        }
        s_nop => scoreboard.clock += u64::from(immediate & 0xf),
        s_waitcnt if generation >= Generation::Gfx12 => {
            return Err(FaultKind::Illegal("GFX12 has an instruction for each counter".into()));
        }
        // The wait is over by now.
        s_waitcnt
        | s_waitcnt_vscnt
        | s_waitcnt_vmcnt
        | s_waitcnt_expcnt
        | s_waitcnt_lgkmcnt
        | s_wait_loadcnt
        | s_wait_storecnt
        | s_wait_samplecnt
        | s_wait_bvhcnt
        | s_wait_expcnt
        | s_wait_dscnt
        | s_wait_kmcnt
        | s_wait_loadcnt_dscnt
        | s_wait_storecnt_dscnt
        | s_wait_idle
        | s_wait_event => {}
        // No debugger is attached, and the rest are hints.
        s_cbranch_cdbgsys
        | s_cbranch_cdbguser
        | s_cbranch_cdbgsys_or_user
        | s_cbranch_cdbgsys_and_user
        | s_setprio
        | s_incperflevel
        | s_decperflevel
        | s_inst_prefetch
        | s_clause
        | s_delay_alu
        | s_waitcnt_depctr
        | s_ttracedata
        | s_ttracedata_imm
        | s_wakeup
        | s_icache_inv
        | s_version => {}
        s_code_end => return Err(FaultKind::Illegal("the wave ran past its code".into())),
        op => return Err(FaultKind::Unsupported(op.to_string())),
    }
    Ok(Flow::Next)
}

/// The waves meet where they wait, but only what was done before the signal is ordered.
fn split_barrier(inst: &Inst, wave: &Wave, progress: &mut Progress) -> Result<Flow, FaultKind> {
    let signals = inst.op == Op::s_barrier_signal;
    let barrier = if signals { wave.scalar(inst.srcs[0]) as u16 } else { inst.imm() };
    if barrier != WORKGROUP_BARRIER {
        return Err(FaultKind::Unsupported("a named barrier".into()));
    }
    match (signals, progress.signalled.is_some()) {
        (true, false) => {
            progress.signalled = Some(progress.scoreboard.unfinished_stores().collect());
            Ok(Flow::Next)
        }
        (false, true) => Ok(Flow::Barrier),
        _ => Err(FaultKind::Hazard("barrier signals and waits do not alternate")),
    }
}

/// `m0` holds the index in its low byte, and from bit 12 on which operands it moves.
fn set_indexing(inst: &Inst, wave: &mut Wave) {
    let (index, operands) = (wave.scalar(inst.srcs[0]) & 0xff, u32::from(inst.imm() & 15) << 12);
    let m0 = &mut wave.sgprs[M0];
    match inst.op {
        Op::s_set_gpr_idx_off => wave.mode &= !GPR_INDEXING,
        Op::s_set_gpr_idx_idx => *m0 = *m0 & !0xff | index,
        Op::s_set_gpr_idx_mode => *m0 = *m0 & !0xf000 | operands,
        _ => (*m0, wave.mode) = (*m0 & !0xf0ff | operands | index, wave.mode | GPR_INDEXING),
    }
}

fn hardware_register(inst: &Inst, wave: &mut Wave, clock: u64) -> Result<(), FaultKind> {
    let (id, shift, width) = (inst.imm() & 63, inst.imm() >> 6 & 31, (inst.imm() >> 11) + 1);
    let mask = u32::MAX >> (32 - width) << shift;
    let source = wave.scalar(inst.srcs[0]);
    let generation = wave.target.generation();
    let sets_scratch = matches!(generation, Generation::Gfx10 | Generation::Gfx10_3);
    let has_long_clock = generation >= Generation::Gfx12;
    let mut cycles = if has_long_clock { clock as u32 } else { clock as u32 & 0xf_ffff };
    let mut cycles_high = (clock >> 32) as u32;
    let register = match id {
        HW_REG_MODE => &mut wave.mode,
        HW_REG_FLAT_SCRATCH_LOW if sets_scratch => &mut wave.flat_scratch[0],
        HW_REG_FLAT_SCRATCH_HIGH if sets_scratch => &mut wave.flat_scratch[1],
        HW_REG_POPS_PACKER if sets_scratch && let Some(section) = &mut wave.section => {
            &mut section.packer
        }
        HW_REG_SHADER_CYCLES if generation >= Generation::Gfx10_3 => &mut cycles,
        HW_REG_SHADER_CYCLES_HIGH if has_long_clock => &mut cycles_high,
        _ => return Err(FaultKind::Unsupported(format!("hardware register {id}"))),
    };
    if inst.op == Op::s_getreg_b32 {
        let value = (*register & mask) >> shift;
        wave.set_sgpr(index_of(inst.defs[0]), value);
    } else {
        *register = *register & !mask | source << shift & mask;
    }
    Ok(())
}
