//! GFX10.1: writes that can overtake an earlier read, and pairs that the decoder mishandles.

use wavec_isa::{Generation, InstFormat, Op, OpFlags, Reg};

use super::{EXEC, Sgprs, forbid, separate_addresses};
use crate::fault::FaultKind;
use crate::program::Step;
use crate::scoreboard::Counter;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Path {
    Lds,
    Vmem,
}

#[derive(Default)]
pub(super) struct Gfx10 {
    /// What vector memory and LDS instructions may not have read yet, by their counter.
    vector_reads: [Sgprs; Counter::COUNT],
    scalar_load_reads: Sgprs,
    is_reading_exec: bool,
    /// The path of the last access, and whether a branch came after it.
    last_access: Option<(Path, bool)>,
    after_writelane: bool,
    /// Whether a write of `exec` counts only where it is an operand.
    llvm_rules: bool,
}

impl Gfx10 {
    pub fn new(llvm_rules: bool) -> Self {
        Self { llvm_rules, ..Self::default() }
    }

    pub fn check(&mut self, step: &Step) -> Result<(), FaultKind> {
        self.check_scalar_write(step)?;
        self.check_vector_write(step)?;
        self.check_branch(step)?;

        let inst = &step.inst;
        forbid(
            self.after_writelane && separate_addresses(inst) != 0,
            "an image instruction with separate addresses directly after v_writelane",
        )?;
        self.after_writelane = inst.op == Op::v_writelane_b32;
        Ok(())
    }

    fn check_scalar_write(&mut self, step: &Step) -> Result<(), FaultKind> {
        if step.format.is_valu() || step.dependencies.vm_vsrc == 0 {
            self.vector_reads = Default::default();
        }
        for counter in step.drained_counters() {
            self.vector_reads[counter as usize] = 0;
        }
        if step.format.is_vmem() || step.format == InstFormat::Ds {
            if let Some(event) = step.event {
                let counter = event.counter(Generation::Gfx10);
                self.vector_reads[counter as usize] |= step.scalar_reads | EXEC;
            }
            return Ok(());
        }
        let names_exec = matches!(step.inst.defs[0].reg(), Some(Reg::EXEC | Reg::EXEC_HI));
        let written = step.scalar_writes & if self.llvm_rules && !names_exec { !EXEC } else { !0 };
        forbid(
            self.vector_reads.iter().any(|read| read & written != 0),
            "a scalar instruction overwrites an SGPR that a memory instruction may not have read",
        )
    }

    fn check_vector_write(&mut self, step: &Step) -> Result<(), FaultKind> {
        let (format, written) = (step.format, step.scalar_writes);
        if format.is_valu() {
            forbid(
                written & self.scalar_load_reads != 0,
                "a VALU instruction overwrites an SGPR that a scalar load may not have read",
            )?;
            forbid(
                written & EXEC != 0 && self.is_reading_exec,
                "a VALU instruction overwrites exec, which a scalar one may not have read",
            )?;
            self.is_reading_exec &= written == 0;
        } else if format == InstFormat::Smem {
            self.scalar_load_reads |= step.scalar_reads;
        } else if format.is_salu() {
            let computes = format != InstFormat::Sopp && step.waits.is_empty();
            if computes || step.drained_counters().any(|counter| counter == Counter::Lgkm) {
                self.scalar_load_reads = 0;
            }
            let reads_exec = step.scalar_reads & EXEC != 0 || step.inst.op.has(OpFlags::READS_EXEC);
            self.is_reading_exec |= computes && reads_exec;
            self.is_reading_exec &= step.dependencies.sa_sdst != 0;
        }
        Ok(())
    }

    fn check_branch(&mut self, step: &Step) -> Result<(), FaultKind> {
        let path = match step.format {
            InstFormat::Ds => Path::Lds,
            format if format.is_vmem() && format != InstFormat::Flat => Path::Vmem,
            _ => {
                if step.drained_counters().any(|counter| counter == Counter::Vs) {
                    self.last_access = None;
                } else if let Some((_, has_branched)) = &mut self.last_access {
                    *has_branched |= step.inst.op.has(OpFlags::BRANCH);
                }
                return Ok(());
            }
        };
        let last = self.last_access.replace((path, false));
        forbid(
            last.is_some_and(|(last, has_branched)| has_branched && last != path),
            "a branch between an LDS and a vector memory access, without `s_waitcnt_vscnt null, 0`",
        )
    }
}
