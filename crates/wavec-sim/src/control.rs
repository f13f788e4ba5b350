//! Branches, waits, messages and the wave's own hardware registers.

use wavec_isa::{Inst, InstFormat, Op, WaitCounts};

use crate::fault::FaultKind;
use crate::scoreboard::{Counter, Scoreboard};
use crate::stage::Stage;
use crate::wave::{VCC, Wave, index_of};

const HW_REG_MODE: u16 = 1;
const HW_REG_FLAT_SCRATCH_LOW: u16 = 20;
const HW_REG_FLAT_SCRATCH_HIGH: u16 = 21;
const HW_REG_SHADER_CYCLES: u16 = 29;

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
        )
}

/// Executes the instruction that ends at the address `next`.
pub(crate) fn execute(
    inst: &Inst,
    next: u64,
    wave: &mut Wave,
    scoreboard: &mut Scoreboard,
    stage: &mut dyn Stage,
) -> Result<Flow, FaultKind> {
    use Op::*;
    let immediate = inst.imm();
    let target = next.wrapping_add_signed(4 * i64::from(immediate as i16));
    let branch = |taken: bool| Ok(if taken { Flow::Jump(target) } else { Flow::Next });
    let count = || (wave.scalar(inst.srcs[0]) as usize & 63) + usize::from(immediate & 63);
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
        s_sleep => return Ok(Flow::Yield),
        s_waitcnt => {
            let counts = WaitCounts::unpack(immediate, wave.target.generation());
            let counters = [Counter::Vm, Counter::Exp, Counter::Lgkm];
            for (counter, count) in counters.into_iter().zip([counts.vm, counts.exp, counts.lgkm]) {
                if count != WaitCounts::NO_WAIT {
                    scoreboard.wait(counter, count.into());
                }
            }
        }
        s_waitcnt_vscnt => scoreboard.wait(Counter::Vs, count()),
        s_waitcnt_vmcnt => scoreboard.wait(Counter::Vm, count()),
        s_waitcnt_expcnt => scoreboard.wait(Counter::Exp, count()),
        s_waitcnt_lgkmcnt => scoreboard.wait(Counter::Lgkm, count()),
        s_sendmsg => stage.send_message(wave, immediate)?,
        s_round_mode => wave.mode = wave.mode & !0xf | u32::from(immediate & 0xf),
        s_denorm_mode => wave.mode = wave.mode & !0xf0 | u32::from(immediate & 0xf) << 4,
        s_getreg_b32 | s_setreg_b32 | s_setreg_imm32_b32 => {
            hardware_register(inst, wave, scoreboard.clock)?;
        }
        s_nop => scoreboard.clock += u64::from(immediate & 0xf),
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

fn hardware_register(inst: &Inst, wave: &mut Wave, clock: u64) -> Result<(), FaultKind> {
    let (id, shift, width) = (inst.imm() & 63, inst.imm() >> 6 & 31, (inst.imm() >> 11) + 1);
    let mask = u32::MAX >> (32 - width) << shift;
    let source = wave.scalar(inst.srcs[0]);
    let mut cycles = clock as u32 & 0xf_ffff;
    let register = match id {
        HW_REG_MODE => &mut wave.mode,
        HW_REG_FLAT_SCRATCH_LOW => &mut wave.flat_scratch[0],
        HW_REG_FLAT_SCRATCH_HIGH => &mut wave.flat_scratch[1],
        HW_REG_SHADER_CYCLES => &mut cycles,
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
