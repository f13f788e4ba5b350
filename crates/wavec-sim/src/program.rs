//! A shader's code, each instruction decoded when a wave first reaches it.

use std::ops::Range;

use wavec_isa::{
    Cache, ExportTarget, Fields, Generation, Inst, InstFormat, Op, OpFlags, Reg, Target,
};

use crate::device::Coverage;
use crate::fault::FaultKind;
use crate::scoreboard::Event;
use crate::timing::{self, Cost};
use crate::valu::{self, Plan, cross_lane, interpolate};
use crate::{control, hazards};

/// The longest instruction.
const MAX_DWORDS: usize = 5;

/// The unit that executes an instruction.
#[derive(Clone, Debug)]
pub(crate) enum Unit {
    Control,
    Salu,
    Valu(Plan),
    CrossLane,
    Interpolate,
    ScalarMemory,
    Lds,
    Buffer,
    Flat,
    Image,
    Export,
}

/// An instruction with all that can be known before it runs.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub inst: Inst,
    pub bytes: u32,
    pub unit: Unit,
    /// Every register that is read or written, in the numbers of [`Reg`].
    pub reads: Vec<u16>,
    pub writes: Vec<u16>,
    /// One more than its highest VGPR.
    pub vgprs: usize,
    pub is_vector: bool,
    pub cost: Cost,
    /// What it leaves in flight, and the registers that this locks.
    pub event: Option<Event>,
    pub locked: [Range<u16>; 5],
    pub stores: bool,
    pub bypasses_cache: bool,
    pub has_run: bool,
}

pub(crate) struct Program {
    pub address: u64,
    pub target: Target,
    /// From the entry to the end of its allocation.
    pub code: Vec<u8>,
    /// The number of the launch that last found the code unchanged.
    pub launch: u64,
    steps: Vec<Option<Box<Step>>>,
}

impl Program {
    pub fn new(address: u64, target: Target, code: &[u8]) -> Self {
        Self { address, target, code: code.to_vec(), launch: 0, steps: vec![None; code.len() / 4] }
    }

    /// The instruction at a byte offset.
    #[inline]
    pub fn step(&mut self, offset: u32) -> Result<&mut Step, FaultKind> {
        let index = offset as usize / 4;
        if !matches!(self.steps.get(index), Some(Some(_))) {
            let (inst, dwords) = self.decode(offset)?;
            self.steps[index] = Some(Box::new(Step::new(inst, dwords, self.target)?));
        }
        Ok(self.steps[index].as_mut().expect("the step was just made"))
    }

    fn decode(&self, offset: u32) -> Result<(Inst, usize), FaultKind> {
        let (words, _) = self.code.get(offset as usize..).unwrap_or_default().as_chunks();
        if words.is_empty() {
            return Err(FaultKind::Illegal("the wave left its code's allocation".into()));
        }
        let words: Vec<u32> =
            words.iter().take(MAX_DWORDS).map(|w| u32::from_le_bytes(*w)).collect();
        wavec_isa::decode(self.target, &words)
            .map_err(|error| FaultKind::Illegal(error.to_string()))
    }

    /// The assembly text of the instruction at a byte offset.
    pub fn text(&self, offset: u32) -> String {
        self.decode(offset).map_or("?".into(), |(inst, _)| inst.display(self.target).to_string())
    }

    pub fn coverage(&self) -> Coverage {
        let ran = |step: &Option<Box<Step>>| step.as_ref().is_some_and(|step| step.has_run);
        let offsets = (0..).step_by(4).zip(&self.steps).filter(|(_, step)| ran(step));
        Coverage { address: self.address, offsets: offsets.map(|(offset, _)| offset).collect() }
    }
}

impl Step {
    fn new(inst: Inst, dwords: usize, target: Target) -> Result<Self, FaultKind> {
        hazards::check_instruction(&inst, target)?;
        let info = inst.op.info();
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let add = |list: &mut Vec<u16>, reg: Reg, dwords: u32| {
            if reg.is_vgpr() || reg.is_scalar() && reg != Reg::NULL {
                list.extend(reg.0..reg.offset(dwords).0);
            }
        };
        inst.for_each_read(target, |reg, dwords| add(&mut reads, reg, dwords));
        inst.for_each_write(target, |reg, dwords| add(&mut writes, reg, dwords));
        let mask_dwords = target.wave_size.mask_dwords();
        let event = event(&inst, target);

        let mut locked = [const { 0..0 }; 5];
        if info.format == InstFormat::Exp {
            for (range, &vgpr) in locked.iter_mut().zip(&reads) {
                *range = vgpr..vgpr + 1;
            }
            locked[4] = Reg::EXEC.0..Reg::EXEC.offset(mask_dwords).0;
        } else if let (Some(first), Some(last)) = (writes.first(), writes.last()) {
            locked[0] = *first..last + 1;
        }

        if info.has(OpFlags::READS_M0) {
            add(&mut reads, Reg::M0, 1);
        }
        if info.has(OpFlags::READS_VCC) {
            add(&mut reads, Reg::VCC, mask_dwords);
        }
        if info.has(OpFlags::WRITES_EXEC) {
            add(&mut writes, Reg::EXEC, mask_dwords);
        }
        let end = reads.iter().chain(&writes).map(|&register| usize::from(register) + 1).max();
        let vgprs = end.unwrap_or(0).saturating_sub(Reg::V0.0.into());
        Ok(Self {
            inst,
            bytes: 4 * dwords as u32,
            unit: unit(&inst, target.generation())?,
            reads,
            writes,
            vgprs,
            is_vector: !info.format.is_salu() && info.format != InstFormat::Smem,
            cost: timing::cost(&inst),
            event,
            locked,
            // An atomic goes to the shared cache, so only plain stores can be overtaken.
            stores: info.has(OpFlags::STORE) && !info.has(OpFlags::ATOMIC)
                || info.format == InstFormat::Ds && info.has(OpFlags::ATOMIC),
            bypasses_cache: cache_policy(&inst).contains(Cache::GLC),
            has_run: false,
        })
    }
}

fn unit(inst: &Inst, generation: Generation) -> Result<Unit, FaultKind> {
    let op = inst.op;
    Ok(match op.info().format {
        InstFormat::Smem => Unit::ScalarMemory,
        InstFormat::Ds => Unit::Lds,
        InstFormat::Mubuf | InstFormat::Mtbuf => Unit::Buffer,
        InstFormat::Flat | InstFormat::Global | InstFormat::Scratch => Unit::Flat,
        InstFormat::Mimg => Unit::Image,
        InstFormat::Exp => Unit::Export,
        _ if control::handles(op) => Unit::Control,
        format if format.is_salu() => Unit::Salu,
        _ if cross_lane::handles(op) => Unit::CrossLane,
        _ if interpolate::handles(op) => Unit::Interpolate,
        _ => Unit::Valu(
            valu::plan(inst, generation).ok_or_else(|| FaultKind::Unsupported(op.to_string()))?,
        ),
    })
}

fn event(inst: &Inst, target: Target) -> Option<Event> {
    let info = inst.op.info();
    let returns = !inst.defs[0].is_none() || info.has(OpFlags::LOAD);
    Some(match (info.format, inst.fields) {
        (_, Fields::Export(export)) => match export.target {
            target if target >= ExportTarget::PARAM0 => Event::ParameterExport,
            target if target >= ExportTarget::POS0 => Event::PositionExport,
            _ => Event::ColorExport,
        },
        (InstFormat::Smem, _) => Event::Scalar,
        (InstFormat::Ds, _) => Event::Lds,
        _ if inst.op == Op::s_sendmsg => Event::Message,
        (format, _) if !format.is_vmem() => return None,
        _ if inst.op.image().is_some_and(|image| image.has_sampler()) => Event::Sample,
        _ if !returns && !info.has(OpFlags::STORE | OpFlags::ATOMIC) => return None,
        _ if returns || target.generation() < Generation::Gfx10 => Event::Load,
        _ => Event::Store,
    })
}

fn cache_policy(inst: &Inst) -> Cache {
    match inst.fields {
        Fields::Smem(fields) => fields.cache,
        Fields::Buffer(fields) => fields.cache,
        Fields::Flat(fields) => fields.cache,
        Fields::Image(fields) => fields.cache,
        _ => Cache::empty(),
    }
}

#[cfg(test)]
mod tests {
    use wavec_isa::{Gpu, Operand};

    use super::*;

    #[test]
    fn the_vector_alu_has_every_opcode_that_a_compiler_uses() {
        let lacks = |op: &&Op| {
            let inst = Inst::new(**op, &[Operand::vgpr(0)], &[Operand::vgpr(0); 3]);
            op.exists_on(Gpu::Gfx1030) && unit(&inst, Generation::Gfx10_3).is_err()
        };
        let missing: Vec<_> = Op::ALL.iter().filter(lacks).map(|op| op.name()).collect();
        assert_eq!(missing, ["v_trig_preop_f64", "v_mqsad_u32_u8"]);
    }
}
