//! From GFX11 on: VGPRs that instructions in the VALU's pipeline, or on their way to memory, still use.

use wavec_isa::{InstFormat, OpFlags, Quirk, Target, WaveSize};

use super::{EXEC, forbid, vgprs};
use crate::fault::FaultKind;
use crate::program::Step;
use crate::scoreboard::Counter;
use crate::wave::index_of;

/// The most VALU instructions that can be unfinished.
const PIPELINE_DEPTH: u64 = 15;

/// The last VALU write of a VGPR. Instructions of a kind are numbered from 1.
#[derive(Clone, Copy, Default)]
struct Write {
    valu: u64,
    /// Its number among the transcendentals, if it is one.
    transcendental: Option<u64>,
    /// The SALU writes of `exec` before it.
    exec_changes: u64,
}

impl Write {
    /// Whether `exec` changed between it and a write soon after.
    fn straddles(&self, later: &Write) -> bool {
        self.exec_changes < later.exec_changes && later.valu - self.valu <= 3
    }
}

pub(super) struct Forwarding {
    target: Target,
    checks_transcendentals: bool,
    checks_halves: bool,
    /// Whether the dwords of one operand count as one source.
    llvm_rules: bool,
    valu_count: u64,
    transcendental_count: u64,
    exec_changes: u64,
    /// The VALU instructions up to this number have finished.
    finished: u64,
    last_transcendental: u64,
    last_matrix_product: u64,
    writes: [Write; 256],
    /// The last VALU instruction that read or wrote each VGPR.
    uses: [u64; 256],
    /// The VGPRs of memory instructions that may not have been read yet, with their counter.
    memory_uses: Vec<(usize, Counter)>,
}

impl Forwarding {
    pub fn new(target: Target, llvm_rules: bool) -> Self {
        Self {
            target,
            checks_transcendentals: target.gpu.has_quirk(Quirk::TranscendentalUse),
            checks_halves: target.gpu.has_quirk(Quirk::PartialForwarding)
                && target.wave_size == WaveSize::Wave64,
            llvm_rules,
            valu_count: 0,
            transcendental_count: 0,
            exec_changes: 0,
            finished: 0,
            last_transcendental: 0,
            last_matrix_product: 0,
            writes: [Write::default(); 256],
            uses: [0; 256],
            memory_uses: Vec::new(),
        }
    }

    pub fn check(&mut self, step: &Step) -> Result<(), FaultKind> {
        self.wait(step);
        match step.format {
            format if format.is_valu() => {
                self.check_valu(step)?;
                if step.inst.op.multiplies_matrices() {
                    self.check_factors(step)?;
                }
                self.record_valu(step);
            }
            format if format.is_salu() => {
                self.exec_changes += u64::from(step.scalar_writes & EXEC != 0);
            }
            InstFormat::Ldsdir => self.check_parameter_load(step)?,
            InstFormat::Smem | InstFormat::Exp => {}
            _ => {
                let Some(event) = step.event else { return Ok(()) };
                for vgpr in vgprs(&step.reads).chain(vgprs(&step.writes)) {
                    let used = (vgpr, event.counter(self.target.generation()));
                    if !self.memory_uses.contains(&used) {
                        self.memory_uses.push(used);
                    }
                }
            }
        }
        Ok(())
    }

    fn wait(&mut self, step: &Step) {
        let format = step.format;
        let leaves_the_alu = format.is_vmem() || matches!(format, InstFormat::Ds | InstFormat::Exp);
        let left = if leaves_the_alu { 0 } else { u64::from(step.dependencies.va_vdst) };
        // A transcendental finishes out of order, so that a count proves nothing unless it is 0.
        let is_in_order = self.last_transcendental <= self.finished;
        let left = if left == 0 || is_in_order { left } else { PIPELINE_DEPTH };
        self.finished = self.finished.max(self.valu_count.saturating_sub(left));

        if format.is_valu() || format == InstFormat::Exp || step.dependencies.vm_vsrc == 0 {
            self.memory_uses.clear();
        }
        for drained in step.drained_counters() {
            self.memory_uses.retain(|&(_, counter)| counter != drained);
        }
    }

    fn check_valu(&self, step: &Step) -> Result<(), FaultKind> {
        let unfinished = vgprs(&step.reads)
            .map(|vgpr| &self.writes[vgpr])
            .filter(|write| write.valu > self.finished);
        for write in unfinished.clone() {
            let between = self.valu_count - write.valu;
            let is_recent = |number| self.transcendental_count - number <= 1 && between <= 5;
            forbid(
                self.checks_transcendentals && write.transcendental.is_some_and(is_recent),
                "the result of a transcendental is read too soon, without a wait for va_vdst",
            )?;
            let straddles = |earlier: &Write| earlier.straddles(write);
            forbid(
                self.checks_halves
                    && between < 5
                    && unfinished.clone().any(straddles)
                    && (!self.llvm_rules || self.operands_straddle(step)),
                "two sources were written either side of a change of exec, without a wait for va_vdst",
            )?;
        }
        Ok(())
    }

    fn check_factors(&mut self, step: &Step) -> Result<(), FaultKind> {
        let last = std::mem::replace(&mut self.last_matrix_product, self.valu_count + 1);
        let inst = &step.inst;
        let mut factors = (0..2).flat_map(|index| {
            (index_of(inst.srcs[index])..).take(inst.src_dwords(index, self.target) as usize)
        });
        forbid(
            last != 0
                && last == self.valu_count
                && factors.any(|vgpr| self.writes[vgpr].valu == last),
            "a product of matrices is a factor of the next VALU instruction",
        )
    }

    /// Whether the last writes of two whole operands lie either side of a change of `exec`.
    fn operands_straddle(&self, step: &Step) -> bool {
        let mut last_writes = Vec::new();
        step.inst.for_each_read(self.target, |first, dwords| {
            let registers: Vec<u16> = (first.0..).take(dwords as usize).collect();
            let last =
                vgprs(&registers).map(|vgpr| self.writes[vgpr]).max_by_key(|write| write.valu);
            last_writes.extend(last.filter(|write| write.valu > self.finished));
        });
        last_writes.iter().any(|earlier| last_writes.iter().any(|later| earlier.straddles(later)))
    }

    fn record_valu(&mut self, step: &Step) {
        self.valu_count += 1;
        let transcendental = step.inst.op.has(OpFlags::TRANSCENDENTAL).then(|| {
            self.last_transcendental = self.valu_count;
            self.transcendental_count += 1;
            self.transcendental_count
        });
        let write =
            Write { valu: self.valu_count, transcendental, exec_changes: self.exec_changes };
        for vgpr in vgprs(&step.writes) {
            (self.writes[vgpr], self.uses[vgpr]) = (write, self.valu_count);
        }
        for vgpr in vgprs(&step.reads) {
            self.uses[vgpr] = self.valu_count;
        }
    }

    fn check_parameter_load(&mut self, step: &Step) -> Result<(), FaultKind> {
        let Some(vgpr) = vgprs(&step.writes).next() else { return Ok(()) };
        let used = self.uses[vgpr];
        // What came after the last transcendental is in order among itself.
        let is_counted = self.last_transcendental < used
            && self.valu_count - used >= step.dependencies.va_vdst.into();
        forbid(
            used > self.finished && !is_counted,
            "a parameter load overwrites a VGPR that a VALU instruction may still use",
        )?;
        self.writes[vgpr] = Write::default();
        forbid(
            self.memory_uses.iter().any(|&(other, _)| other == vgpr),
            "a parameter load overwrites a VGPR that a memory instruction may not have read",
        )
    }
}
