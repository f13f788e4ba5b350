//! From GFX11 on: once the VALU has read an SGPR, the next write of it is not interlocked.
//!
//! On GFX11 that holds for the lane masks of a wave64, on GFX12 for every read.

use wavec_isa::{InstFormat, Op, Operand, OperandType, Quirk, Target, WaveSize};

use super::{EXEC, M0, Sgprs, VCC, forbid};
use crate::device::Options;
use crate::fault::FaultKind;
use crate::program::Step;

const EVEN: Sgprs = Sgprs::MAX / 3;
/// On GFX12 a SALU write is safe to read after so many more; for the VALU, after one more still.
const SALU_DEPTH: usize = 10;

fn pairs_of(sgprs: Sgprs) -> Sgprs {
    ((sgprs | sgprs >> 1) & EVEN) * 3
}

pub(super) struct SgprWrites {
    watches_masks: bool,
    watches_all: bool,
    watches_carries: bool,
    /// Whether only the first write after a read needs a wait.
    forgets_rewritten: bool,
    /// The registers whose writes need a wait.
    watched: Sgprs,
    /// Such writes by the last SALU instructions, the newest first. On GFX11 they never age.
    by_salu: [Sgprs; SALU_DEPTH + 1],
    by_valu: Sgprs,
    /// The `ds_nop`s in a row that make GFX12 forget the VALU's reads, and those so far.
    nops_to_forget: u32,
    nops: u32,
}

impl SgprWrites {
    pub fn new(target: Target, options: &Options) -> Self {
        Self {
            watches_masks: target.gpu.has_quirk(Quirk::LaneMaskWrite)
                && target.wave_size == WaveSize::Wave64,
            watches_all: target.gpu.has_quirk(Quirk::ValuReadSgpr),
            watches_carries: !options.mesa_25_rules,
            forgets_rewritten: options.llvm_rules && target.gpu.has_quirk(Quirk::LaneMaskWrite),
            watched: 0,
            by_salu: Default::default(),
            by_valu: 0,
            nops_to_forget: target.wave_size.lanes() / 8,
            nops: 0,
        }
    }

    pub fn check(&mut self, step: &Step) -> Result<(), FaultKind> {
        if !self.watches_masks && !self.watches_all {
            return Ok(());
        }
        self.wait(step);
        self.nops = if step.inst.op == Op::ds_nop { self.nops + 1 } else { 0 };
        if self.watches_all && self.nops == self.nops_to_forget {
            self.watched = 0;
        }
        let is_valu = step.format.is_valu();
        if !is_valu && (!step.format.is_salu() || step.format == InstFormat::Sopp) {
            return Ok(());
        }
        let read = step.scalar_reads & !(EXEC | M0);
        let recent = &self.by_salu[..SALU_DEPTH + usize::from(is_valu)];
        forbid(
            read != 0 && recent.iter().any(|written| written & read != 0),
            "an SGPR that the VALU has read is rewritten and read, without a wait for sa_sdst",
        )?;
        if is_valu {
            forbid(
                self.by_valu & read != 0,
                "an SGPR that the VALU has read is rewritten and read, without a wait for va_sdst or va_vcc",
            )?;
            self.record_valu(step, read);
        } else {
            if self.watches_all {
                self.by_salu.rotate_right(1);
                self.by_salu[0] = 0;
            }
            self.by_salu[0] |= step.scalar_writes & self.watched;
            self.forget(step);
        }
        Ok(())
    }

    fn forget(&mut self, step: &Step) {
        if self.forgets_rewritten {
            self.watched &= !pairs_of(step.scalar_writes);
        }
    }

    fn wait(&mut self, step: &Step) {
        let is_memory = step.format.is_vmem() || step.format == InstFormat::Smem;
        let waits = step.dependencies;
        if waits.sa_sdst == 0 || is_memory && self.watches_all {
            self.by_salu = Default::default();
        }
        // The scalar unit waits by itself for what the VALU writes.
        let used = if step.format.is_salu() { step.scalar_reads | step.scalar_writes } else { 0 };
        let is_idle = is_memory
            || self.watches_masks
                && (waits.va_vdst == 0 || matches!(step.format, InstFormat::Ds | InstFormat::Exp));
        if is_idle || waits.va_sdst == 0 || used & !(VCC | EXEC | M0) != 0 {
            self.by_valu &= VCC;
        }
        if is_idle || waits.va_vcc == 0 || used & VCC != 0 {
            self.by_valu &= !VCC;
        }
    }

    fn record_valu(&mut self, step: &Step, read: Sgprs) {
        let inst = &step.inst;
        if self.watches_all {
            self.watched |= pairs_of(read);
        } else if step.scalar_reads & !EXEC != 0
            || inst.srcs.iter().any(|src| matches!(src, Operand::Literal(_)))
        {
            self.watched = 0;
        }
        if self.watches_carries || self.watches_masks || inst.defs[1].is_none() {
            self.by_valu |= step.scalar_writes & self.watched;
        }
        self.forget(step);
        let mask = inst.op.info().srcs.iter().position(|&ty| ty == OperandType::Mask);
        if let Some(mask) = mask.and_then(|index| inst.srcs[index].reg()).filter(|r| r.is_scalar())
        {
            self.watched |= 3 << mask.0 & read;
        }
    }
}
