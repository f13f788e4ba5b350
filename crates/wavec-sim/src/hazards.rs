//! Instructions and sequences that the hardware does not execute reliably.
//!
//! Each submodule follows the path that a wave really takes, and remembers what it forbids.

mod clause;
mod forwarding;
mod gfx10;
mod gfx10_3;
pub(crate) mod paths;
mod sgpr_writes;
mod wait_states;

use wavec_isa::{
    Cache, Encoding, Feature, Fields, Generation, Inst, InstFormat, Op, OpFlags, OperandType,
    Quirk, Reg, Target, WaveSize,
};

use crate::control::RELEASE_VGPRS;
use crate::device::Options;
use crate::fault::FaultKind;
use crate::program::{Step, cache_policy};
use crate::scoreboard::Scoreboard;

/// A set of scalar registers, by their numbers.
pub(crate) type Sgprs = u128;

const VCC: Sgprs = 3 << Reg::VCC.0;
const EXEC: Sgprs = 3 << Reg::EXEC.0;
const M0: Sgprs = 1 << Reg::M0.0;

fn forbid(happens: bool, hazard: &'static str) -> Result<(), FaultKind> {
    if happens { Err(FaultKind::Hazard(hazard)) } else { Ok(()) }
}

/// The numbers of the VGPRs among some registers.
fn vgprs(registers: &[u16]) -> impl Iterator<Item = usize> + Clone {
    registers.iter().filter_map(|register| register.checked_sub(Reg::V0.0)).map(usize::from)
}

/// Checks what an instruction shows by itself.
pub(crate) fn check_instruction(inst: &Inst, target: Target) -> Result<(), FaultKind> {
    check_operands(inst, target).map_err(|cause| FaultKind::Illegal(cause.into()))?;
    let (op, format) = (inst.op, inst.op.info().format);
    let has = |quirk| target.gpu.has_quirk(quirk);
    if let Fields::Flat(flat) = inst.fields {
        let is_negative_scratch = format == InstFormat::Scratch && flat.offset < 0;
        let by_vgpr = inst.srcs[0].is_vgpr();
        forbid(
            has(Quirk::NegativeUnalignedScratchOffset)
                && is_negative_scratch
                && by_vgpr
                && flat.offset % 4 != 0,
            "a negative, unaligned scratch offset with a VGPR address",
        )?;
        forbid(
            has(Quirk::NegativeScratchOffset) && is_negative_scratch && !by_vgpr,
            "a negative scratch offset with an SGPR address",
        )?;
        forbid(
            has(Quirk::FlatOffsetIgnored) && format == InstFormat::Flat && flat.offset != 0,
            "an offset on a flat instruction",
        )?;
    }
    forbid(
        has(Quirk::BranchOffset3f) && op.has(OpFlags::BRANCH) && inst.imm() == 0x3f,
        "a branch whose offset is 0x3f",
    )?;
    forbid(
        matches!(inst.fields, Fields::Dpp16(_) | Fields::Dpp8(_)) && op.misplaces_dpp(target.gpu),
        "DPP moves the second source of this opcode",
    )?;
    if let Fields::Dpp16(dpp) = inst.fields {
        use wavec_isa::DppControl::*;
        let feature = match dpp.control {
            WaveShl1 | WaveRol1 | WaveShr1 | WaveRor1 | RowBcast15 | RowBcast31 => {
                Feature::DppWavefront
            }
            RowShare(_) | RowXmask(_) => Feature::DppRowShare,
            _ => Feature::Dpp16,
        };
        forbid(!target.gpu.has(feature), "a DPP control that is reserved on this GPU")?;
    }
    forbid(
        has(Quirk::StoreWithDlc)
            && op.has(OpFlags::STORE | OpFlags::ATOMIC)
            && cache_policy(inst).contains(Cache::DLC),
        "a store or an atomic with DLC",
    )?;
    forbid(
        has(Quirk::LongClause) && op == Op::s_clause && inst.imm() & 63 >= 32,
        "a clause of more than 32 instructions",
    )?;
    forbid(has(Quirk::InstPrefetchHangs) && op == Op::s_inst_prefetch, "s_inst_prefetch can hang")?;
    forbid(
        target.gpu.has(Feature::Lds16Banks)
            && op == Op::v_interp_p1_f32
            && inst.defs[0] == inst.srcs[0],
        "v_interp_p1_f32 overwrites its own source, which LDS with 16 banks reads twice",
    )?;
    // This also rules out `Quirk::NsaThenBuffer`.
    forbid(
        target.generation() == Generation::Gfx10 && separate_addresses(inst) > 5,
        "an image instruction with more than five separate addresses",
    )
}

fn check_operands(inst: &Inst, target: Target) -> Result<(), &'static str> {
    let mut misaligned = false;
    let mut check_alignment = |reg: Reg, dwords: u32| {
        let aligned = reg.index().is_multiple_of(dwords.next_power_of_two().min(4));
        misaligned |= reg.is_scalar() && reg != Reg::NULL && !aligned;
    };
    inst.for_each_read(target, &mut check_alignment);
    inst.for_each_write(target, &mut check_alignment);
    let is_valu = inst.op.info().format.is_valu();
    if misaligned {
        Err("a misaligned SGPR tuple")
    } else if is_valu && inst.constant_bus_reads(target) > inst.op.constant_bus_limit(target.gpu) {
        Err("more scalar sources than the constant bus carries")
    } else if inst.encoding == Encoding::Dual && !wavec_isa::can_encode(target, inst) {
        Err("the halves of a dual instruction cannot issue together")
    } else {
        Ok(())
    }
}

/// How many address operands an image instruction names, if it names more than one.
fn separate_addresses(inst: &Inst) -> usize {
    match inst.fields {
        Fields::Image(image) if !image.nsa.is_empty() => image.nsa.len() + 1,
        _ => 0,
    }
}

/// Whether the low half of a VALU instruction's lane mask is also a source, and not as a mask.
#[inline]
fn overwrites_scalar_source(step: &Step, target: Target) -> bool {
    if step.scalar_reads & step.scalar_writes == 0 {
        return false;
    }
    let (inst, info) = (&step.inst, step.inst.op.info());
    let mask = info.defs.iter().position(|&ty| ty == OperandType::Mask);
    let Some(low) = mask.and_then(|index| inst.defs[index].reg()) else { return false };
    (0..3).filter(|&index| info.srcs[index] != OperandType::Mask).any(|index| {
        let covers =
            |first: Reg| (first..first.offset(inst.src_dwords(index, target))).contains(&low);
        inst.srcs[index].reg().is_some_and(covers)
    })
}

/// The hazards that only some generations have.
enum Family {
    WaitStates(Box<wait_states::WaitStates>),
    Gfx10(gfx10::Gfx10, gfx10_3::Gfx10_3),
    Gfx10_3(gfx10_3::Gfx10_3),
    Counted(Box<forwarding::Forwarding>, Box<sgpr_writes::SgprWrites>),
}

/// What the last instructions of a wave forbid.
pub(crate) struct Hazards {
    target: Target,
    family: Family,
    clause: clause::Clause,
    checks_masks: bool,
    previous: Option<Op>,
    after_cmpx: bool,
    has_released_vgprs: bool,
}

impl Hazards {
    pub fn new(target: Target, options: &Options) -> Self {
        let family = match target.generation() {
            _ if target.gpu.has_quirk(Quirk::ManualWaitStates) => Family::WaitStates(Box::new(
                wait_states::WaitStates::new(target.gpu, options.llvm_rules),
            )),
            Generation::Gfx10 => {
                Family::Gfx10(gfx10::Gfx10::new(options.llvm_rules), gfx10_3::Gfx10_3::new(options))
            }
            Generation::Gfx10_3 => Family::Gfx10_3(gfx10_3::Gfx10_3::new(options)),
            _ => Family::Counted(
                Box::new(forwarding::Forwarding::new(target, options.llvm_rules)),
                Box::new(sgpr_writes::SgprWrites::new(target, options)),
            ),
        };
        Self {
            target,
            family,
            clause: clause::Clause::new(options),
            checks_masks: target.wave_size == WaveSize::Wave64
                && target.gpu.has_quirk(Quirk::MaskOverwritesScalarSource)
                && !options.llvm_rules,
            previous: None,
            after_cmpx: false,
            has_released_vgprs: false,
        }
    }

    /// Checks the next instruction of the wave.
    #[inline]
    pub fn check(&mut self, step: &Step, scoreboard: &Scoreboard) -> Result<(), FaultKind> {
        self.clause.check(step, self.target)?;
        self.check_permlane(step)?;
        forbid(
            self.checks_masks
                && step.format.is_valu()
                && overwrites_scalar_source(step, self.target),
            "the first half of a wave64 writes its lane mask over an SGPR that the second half reads",
        )?;
        match &mut self.family {
            Family::WaitStates(states) => states.check(step, scoreboard),
            Family::Gfx10(own, shared) => own.check(step).and_then(|()| shared.check(step)),
            Family::Gfx10_3(state) => state.check(step),
            Family::Counted(forwarding, sgpr_writes) => {
                forwarding.check(step)?;
                sgpr_writes.check(step)?;
                self.check_ending(step)
            }
        }
    }

    #[inline]
    fn check_permlane(&mut self, step: &Step) -> Result<(), FaultKind> {
        let op = step.inst.op;
        forbid(self.after_cmpx && op.name().starts_with("v_permlane"), "v_permlane after v_cmpx")?;
        let separates = match self.target.generation() {
            Generation::Gfx10 => step.format.is_valu() && op != Op::v_nop,
            Generation::Gfx10_3 => true,
            _ => step.format.is_valu(),
        };
        if separates {
            self.after_cmpx = step.format == InstFormat::Vopc && op.has(OpFlags::WRITES_EXEC);
        }
        Ok(())
    }

    /// The rules for exports and for the early release of VGPRs.
    fn check_ending(&mut self, step: &Step) -> Result<(), FaultKind> {
        let inst = &step.inst;
        let previous = self.previous.replace(inst.op);
        if previous == Some(Op::exp) && self.target.gpu.has_quirk(Quirk::ExportNeedsPriorityDrop) {
            let drops = inst.op == Op::s_setprio && inst.imm() == 0;
            forbid(inst.op != Op::exp && !drops, "exports without `s_setprio 0` after them")?;
        }
        forbid(self.has_released_vgprs && step.is_vector, "a VGPR is used after its release")?;
        if inst.op == Op::s_sendmsg && inst.imm() == RELEASE_VGPRS {
            forbid(previous != Some(Op::s_nop), "VGPRs are released without an s_nop before")?;

            self.has_released_vgprs = true;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use wavec_isa::Gpu;

    use super::*;
    use crate::program::Code;

    #[test]
    fn gfx11_5_drops_its_priority_after_exports() {
        let runs = |gpu, after: Inst| {
            let (target, mut words) = (Target::new(gpu, WaveSize::Wave32), Vec::new());
            for inst in [Inst::new(Op::exp, &[], &[]), after] {
                wavec_isa::encode(target, &inst, &mut words).unwrap();
            }
            let mut code: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            code.resize(gpu.fetched_bytes(code.len() as u32) as usize, 0);
            let program = Code::new(0, target, &code, 0);
            let mut hazards = Hazards::new(target, &Options::default());
            let scoreboard = Scoreboard::new(target.generation());
            [0, 8].iter().all(|&at| hazards.check(program.step(at).unwrap(), &scoreboard).is_ok())
        };
        let end = Inst::sopp(Op::s_endpgm, 0);
        assert!(!runs(Gpu::Gfx1150, end));
        assert!(runs(Gpu::Gfx1150, Inst::sopp(Op::s_setprio, 0)) && runs(Gpu::Gfx1100, end));
    }
}
