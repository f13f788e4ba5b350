//! GFX6 to GFX9: the dependencies that only distance resolves. Each instruction is one wait state.

use wavec_isa::{
    Fields, Generation, Gpu, ImageFlags, InstFormat, Op, OpFlags, Operand, OperandType, Quirk, Reg,
    Target, WaveSize,
};

use super::{VCC, forbid, vgprs};
use crate::fault::FaultKind;
use crate::program::Step;
use crate::scoreboard::{Event, Scoreboard};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Writer {
    #[default]
    Nobody,
    Salu,
    Valu,
    Interpolator,
    Memory,
}

const ANY_VALU: &[Writer] = &[Writer::Valu, Writer::Interpolator];

pub(super) struct WaitStates {
    target: Target,
    /// The wait states since the launch.
    now: u64,
    /// For each register, who wrote it last, and the time just after.
    writes: [(Writer, u64); Reg::COUNT],
    /// The hardware register of the last `s_setreg`, and the time just after.
    setreg: Option<(u16, u64)>,
    /// The VGPRs that the preceding store has yet to read.
    store_data: std::ops::Range<usize>,
    is_vccz_stale: bool,
    messages_read_m0_early: bool,
}

impl WaitStates {
    pub fn new(gpu: Gpu, llvm_rules: bool) -> Self {
        Self {
            messages_read_m0_early: !llvm_rules || gpu.generation() >= Generation::Gfx8,
            target: Target::new(gpu, WaveSize::Wave64),
            now: 0,
            writes: [Default::default(); Reg::COUNT],
            setreg: None,
            store_data: 0..0,
            is_vccz_stale: false,
        }
    }

    pub fn check(&mut self, step: &Step, scoreboard: &Scoreboard) -> Result<(), FaultKind> {
        match step.format {
            format if format.is_valu() => self.check_valu(step)?,
            format if format.is_vmem() => forbid(
                self.reads_fresh_sgpr(step, 5),
                "a vector memory instruction reads an SGPR within 5 wait states of its VALU write",
            )?,
            InstFormat::Smem => self.check_scalar_load(step)?,
            _ => {}
        }
        self.check_m0(step)?;
        self.check_vccz(step, scoreboard)?;

        let inst = &step.inst;
        let is_setreg = matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
        let id = inst.imm() & 63;
        forbid(
            (is_setreg || inst.op == Op::s_getreg_b32)
                && self.setreg.is_some_and(|(last, time)| last == id && self.now - time < 2),
            "a hardware register is used within 2 wait states of its s_setreg",
        )?;

        self.now += if inst.op == Op::s_nop { self.nop_length(inst.imm()) } else { 1 };
        if is_setreg {
            self.setreg = Some((id, self.now));
        }
        let writer = match step.format {
            _ if inst.op.has(OpFlags::ATTRIBUTE) => Writer::Interpolator,
            format if format.is_valu() => Writer::Valu,
            format if format.is_salu() => Writer::Salu,
            _ => Writer::Memory,
        };
        for &register in &step.writes {
            self.writes[usize::from(register)] = (writer, self.now);
        }
        self.store_data = self.late_data(step).unwrap_or(0..0);
        Ok(())
    }

    fn nop_length(&self, immediate: u16) -> u64 {
        let longest = if self.target.generation() >= Generation::Gfx8 { 15 } else { 7 };
        u64::from(immediate & longest) + 1
    }

    /// Whether one of `writers` wrote the register fewer than `distance` wait states ago.
    fn is_fresh(&self, register: Reg, writers: &[Writer], distance: u64) -> bool {
        let (writer, time) = self.writes[usize::from(register.0)];
        self.now - time < distance && writers.contains(&writer)
    }

    fn is_fresh_operand(&self, operand: Operand, writers: &[Writer], distance: u64) -> bool {
        operand.reg().is_some_and(|reg| self.is_fresh(reg, writers, distance))
    }

    fn is_fresh_mask(&self, mask: Reg, distance: u64) -> bool {
        (0..2).any(|half| self.is_fresh(mask.offset(half), ANY_VALU, distance))
    }

    fn reads_fresh_sgpr(&self, step: &Step, distance: u64) -> bool {
        let mut sgprs = step.reads.iter().map(|&number| Reg(number)).filter(|reg| !reg.is_vgpr());
        sgprs.any(|sgpr| self.is_fresh(sgpr, ANY_VALU, distance))
    }

    fn check_valu(&self, step: &Step) -> Result<(), FaultKind> {
        use Op::*;
        let inst = &step.inst;
        if let Fields::Dpp16(_) = inst.fields {
            forbid(
                self.is_fresh_operand(inst.srcs[0], ANY_VALU, 2),
                "DPP reads a VGPR within 2 wait states of its write",
            )?;
            forbid(
                self.is_fresh_mask(Reg::EXEC, 5),
                "DPP within 5 wait states of a VALU write of exec",
            )?;
        }
        forbid(
            matches!(inst.op, v_readlane_b32 | v_writelane_b32)
                && self.is_fresh_operand(inst.srcs[1], ANY_VALU, 4),
            "an SGPR selects a lane within 4 wait states of its VALU write",
        )?;
        forbid(
            matches!(inst.op, v_readlane_b32 | v_readfirstlane_b32)
                && self.target.gpu.has_quirk(Quirk::InterpThenReadlane)
                && self.is_fresh_operand(inst.srcs[0], &[Writer::Interpolator], 1),
            "a lane is read directly after its interpolation",
        )?;
        forbid(
            matches!(inst.op, v_div_fmas_f32 | v_div_fmas_f64) && self.is_fresh_mask(Reg::VCC, 4),
            "v_div_fmas within 4 wait states of a VALU write of vcc",
        )?;
        let reads_early =
            |flag: Reg, mask| inst.srcs.contains(&flag.into()) && self.is_fresh_mask(mask, 5);
        forbid(
            reads_early(Reg::VCCZ, Reg::VCC) || reads_early(Reg::EXECZ, Reg::EXEC),
            "vccz or execz is read within 5 wait states of a VALU write of its mask",
        )?;
        forbid(
            vgprs(&step.writes).any(|vgpr| self.store_data.contains(&vgpr)),
            "the data of a wide store is overwritten directly after it",
        )
    }

    fn check_scalar_load(&self, step: &Step) -> Result<(), FaultKind> {
        if !self.target.gpu.has_quirk(Quirk::SmemReadsFreshSgpr) {
            return Ok(());
        }
        let descriptor = step.inst.srcs[0].reg();
        let descriptor = descriptor.filter(|_| step.inst.op.info().srcs[0] == OperandType::B128);
        let is_fresh =
            |first: Reg| (0..4).any(|word| self.is_fresh(first.offset(word), &[Writer::Salu], 4));
        forbid(
            self.reads_fresh_sgpr(step, 4) || descriptor.is_some_and(is_fresh),
            "a scalar load reads an SGPR within 4 wait states of its write",
        )
    }

    fn check_m0(&self, step: &Step) -> Result<(), FaultKind> {
        use Op::*;
        let (op, generation) = (step.inst.op, self.target.generation());
        let is_early = match (op, step.inst.fields) {
            (s_sendmsg | s_sendmsghalt | s_ttracedata, _) => self.messages_read_m0_early,
            (_, Fields::Ds(ds)) if ds.gds => true,
            (s_movrels_b32 | s_movrels_b64 | s_movreld_b32 | s_movreld_b64, _)
            | (ds_read_addtid_b32 | ds_write_addtid_b32, _)
            | (_, Fields::Interp(_)) => generation == Generation::Gfx9,
            _ => false,
        };
        forbid(
            is_early && self.is_fresh(Reg::M0, &[Writer::Salu], 1),
            "m0 is used directly after its SALU write",
        )?;
        forbid(
            step.format == InstFormat::Ds
                && step.scalar_reads != 0
                && generation < Generation::Gfx9
                && self.writes[usize::from(Reg::M0.0)].0 == Writer::Nobody,
            "an LDS access before m0 is set",
        )
    }

    fn check_vccz(&mut self, step: &Step, scoreboard: &Scoreboard) -> Result<(), FaultKind> {
        if !self.target.gpu.has_quirk(Quirk::SmemCorruptsVccz) {
            return Ok(());
        }
        if step.format == InstFormat::Smem {
            self.is_vccz_stale = true;
        } else if step.scalar_writes & VCC != 0 {
            self.is_vccz_stale = scoreboard.has_in_flight(Event::Scalar);
        }
        forbid(
            self.is_vccz_stale && step.inst.op.has(OpFlags::READS_VCC),
            "a branch on vccz, which a scalar load has left stale",
        )
    }

    /// The data of a store or an atomic that is still being read in the next wait state.
    fn late_data(&self, step: &Step) -> Option<std::ops::Range<usize>> {
        let inst = &step.inst;
        let index = match inst.fields {
            // There the export counter guards all store data.
            _ if self.target.gpu.has_quirk(Quirk::StoreDataCountsAsExport) => return None,
            Fields::Flat(_) => 2,
            Fields::Buffer(_) if inst.srcs[2].reg().is_none() => 3,
            Fields::Image(image) if image.flags.contains(ImageFlags::R128) => 3,
            _ => return None,
        };
        let first = inst.srcs[index].reg()?.index() as usize;
        let dwords = inst.src_dwords(index, self.target) as usize;
        (dwords > 2).then_some(first..first + dwords)
    }
}
