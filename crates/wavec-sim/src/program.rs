//! A shader's code, each instruction decoded when a wave first reaches it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use wavec_isa::{
    Cache, DepCounters, Dim, ExportTarget, Fields, Generation, Gpu, Inst, InstFormat, Op, OpFlags,
    Operand, Quirk, Reg, Target,
};

use crate::device::Coverage;
use crate::fault::FaultKind;
use crate::hazards::Sgprs;
use crate::hazards::paths::Paths;
use crate::profile::Tallies;
use crate::scoreboard::{Counter, Event};
use crate::stretch::{self, Stretch};
use crate::timing::{self, Cost};
use crate::valu::{self, Plan, cross_lane, interpolate};
use crate::wave::{GPR_INDEXING, Wave};
use crate::{control, hazards, waits};

/// The longest instruction.
const MAX_DWORDS: usize = 5;
const CACHE_LINE_BYTES: usize = 64;
/// From GFX10 on, how far the prefetcher runs ahead.
const PREFETCHED_LINES: usize = 3;

/// The unit that executes an instruction.
#[derive(Clone, Debug)]
pub(crate) enum Executor {
    Control,
    Salu,
    Valu(Plan),
    /// The halves of a VOPD instruction.
    Dual(Box<[Plan; 2]>),
    ScalarFloat(Plan),
    CrossLane,
    Matrix,
    Interpolate,
    ScalarMemory,
    Lds,
    Buffer,
    Flat,
    Image,
    Export,
}

/// An instruction with all that can be known before it runs.
#[derive(Debug)]
pub(crate) struct Step {
    pub inst: Inst,
    pub format: InstFormat,
    pub bytes: u32,
    pub unit: Executor,
    /// Every register that is read or written, in the numbers of [`Reg`].
    pub reads: Vec<u16>,
    pub writes: Vec<u16>,
    /// The scalar ones among them.
    pub scalar_reads: Sgprs,
    pub scalar_writes: Sgprs,
    /// One more than its highest VGPR.
    pub vgprs: usize,
    /// One more than its highest numbered SGPR, and the room that its named ones take above all.
    pub sgprs: [u32; 2],
    /// What it waits for before it issues.
    pub waits: Vec<(Counter, u8)>,
    pub dependencies: DepCounters,
    pub is_vector: bool,
    pub cost: Cost,
    /// What it leaves in flight, and the registers that this locks.
    pub event: Option<Event>,
    pub locked: [Range<u16>; 5],
    pub stores: bool,
    pub bypasses_cache: bool,
    pub fits_stretch: bool,
    pub has_run: AtomicBool,
}

/// What one thread knows of a shader.
pub(crate) struct Program {
    pub code: Arc<Code>,
    pub paths: Paths,
    /// The number of the launch that last found the code unchanged.
    pub launch: u64,
    pub tallies: Tallies,
}

/// What is known about the instruction at one dword.
#[derive(Default)]
struct Decoded {
    step: OnceLock<Arc<Step>>,
    /// The stretch that starts here, if one does.
    stretch: OnceLock<Option<Box<Stretch>>>,
}

pub(crate) struct Code {
    pub address: u64,
    pub target: Target,
    /// The entry's whole allocation, since a kernel may call a function that lies before it.
    pub bytes: Vec<u8>,
    /// Where the entry is in that. Offsets count from there, and wrap.
    entry: u32,
    decoded: Vec<Decoded>,
}

impl Code {
    pub fn new(address: u64, target: Target, bytes: &[u8], entry: u32) -> Self {
        let decoded = (0..bytes.len() / 4).map(|_| Decoded::default()).collect();
        Self { address, target, bytes: bytes.to_vec(), entry, decoded }
    }

    #[inline]
    fn decoded(&self, offset: u32) -> Option<&Decoded> {
        self.decoded.get(offset.wrapping_add(self.entry) as usize / 4)
    }

    /// The instruction at a byte offset.
    #[inline]
    pub fn step(&self, offset: u32) -> Result<&Arc<Step>, FaultKind> {
        self.decoded(offset).and_then(|it| it.step.get()).map_or_else(|| self.new_step(offset), Ok)
    }

    #[cold]
    fn new_step(&self, offset: u32) -> Result<&Arc<Step>, FaultKind> {
        let index = offset.wrapping_add(self.entry) as usize / 4;
        let (inst, dwords) = self.decode(offset)?;
        self.check_prefetch(4 * (index + dwords))?;
        let step = Arc::new(Step::new(inst, dwords, self.target)?);
        Ok(self.decoded[index].step.get_or_init(|| step))
    }

    /// The stretch from an instruction on, once all of it has run singly.
    #[inline]
    pub fn stretch(&self, offset: u32) -> Option<&Stretch> {
        let decoded = self.decoded(offset)?;
        decoded.stretch.get().or_else(|| self.new_stretch(offset, decoded))?.as_deref()
    }

    #[cold]
    fn new_stretch<'a>(
        &self,
        mut offset: u32,
        first: &'a Decoded,
    ) -> Option<&'a Option<Box<Stretch>>> {
        let mut steps = Vec::new();
        while steps.len() < stretch::MAX_STEPS {
            let step = self.decoded(offset)?.step.get()?;
            if !step.fits_stretch {
                break;
            }
            if !step.has_run.load(Relaxed) {
                return None;
            }
            offset = offset.wrapping_add(step.bytes);
            steps.push(step.clone());
        }
        Some(
            first
                .stretch
                .get_or_init(|| (!steps.is_empty()).then(|| Box::new(Stretch::new(steps)))),
        )
    }

    /// For an instruction that ends at this byte of the allocation.
    fn check_prefetch(&self, end: usize) -> Result<(), FaultKind> {
        let fetched = end.next_multiple_of(CACHE_LINE_BYTES) + PREFETCHED_LINES * CACHE_LINE_BYTES;
        if self.target.generation() >= Generation::Gfx10 && fetched > self.bytes.len() {
            return Err(FaultKind::Hazard("the prefetcher reads past the code's memory"));
        }
        Ok(())
    }

    fn decode(&self, offset: u32) -> Result<(Inst, usize), FaultKind> {
        let start = offset.wrapping_add(self.entry) as usize;
        let (words, _) = self.bytes.get(start..).unwrap_or_default().as_chunks();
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
        let ran = |it: &Decoded| it.step.get().is_some_and(|step| step.has_run.load(Relaxed));
        let steps = &self.decoded[self.entry as usize / 4..];
        let offsets = (0..).step_by(4).zip(steps).filter(|(_, step)| ran(step));
        Coverage { address: self.address, offsets: offsets.map(|(offset, _)| offset).collect() }
    }
}

impl Step {
    /// The counters that it waits to be 0.
    #[inline]
    pub fn drained_counters(&self) -> impl Iterator<Item = Counter> {
        self.waits.iter().filter(|(_, count)| *count == 0).map(|(counter, _)| *counter)
    }

    /// The step as the wave's state changes it. Before GFX10, VGPR indexing moves operands, and
    /// only the descriptor tells how many coordinates an image has.
    pub fn adapted(&self, wave: &Wave) -> Result<Option<Box<Self>>, FaultKind> {
        let is_as_decoded = match &self.inst.fields {
            Fields::Image(image) => image.dim == shape(wave, self.inst.srcs[0], image.dim),
            _ => wave.mode & GPR_INDEXING == 0,
        };
        if is_as_decoded {
            return Ok(None);
        }
        let mut inst = self.inst;
        match &mut inst.fields {
            Fields::Image(image) => image.dim = shape(wave, self.inst.srcs[0], image.dim),
            _ if self.format.is_valu() && wave.mode & GPR_INDEXING != 0 => {
                cross_lane::index_operands(&mut inst, wave.m0())?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Box::new(Self::new(inst, self.bytes as usize / 4, wave.target)?)))
    }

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

        // The syntax names a pair, but a 32-bit counter comes back in one VGPR.
        if event == Some(Event::Gds) {
            writes.truncate(1);
        }
        let mut locked = [const { 0..0 }; 5];
        if info.format == InstFormat::Exp {
            for (range, &vgpr) in locked.iter_mut().zip(&reads) {
                *range = vgpr..vgpr + 1;
            }
            locked[4] = Reg::EXEC.0..Reg::EXEC.offset(mask_dwords).0;
        } else if inst.op == Op::ds_bvh_stack_rtn_b32 {
            locked.iter_mut().zip(&writes).for_each(|(range, &vgpr)| *range = vgpr..vgpr + 1);
        } else if let (Some(first), Some(last)) = (writes.first(), writes.last()) {
            locked[0] = *first..last + 1;
        }

        let is_lds_access = info.format == InstFormat::Ds && inst.op.memory().is_some();
        if info.has(OpFlags::READS_M0)
            || is_lds_access && target.gpu.has_quirk(Quirk::LdsNeedsM0Limit)
        {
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
        let scalars = |list: &[u16]| {
            let scalars = list.iter().filter(|&&register| Reg(register).is_scalar());
            scalars.fold(0, |set: Sgprs, register| set | 1 << register)
        };
        let (scalar_reads, scalar_writes) = (scalars(&reads), scalars(&writes));
        let generation = target.generation();
        let cache = cache_policy(&inst);
        let step = Self {
            inst,
            format: info.format,
            scalar_reads,
            scalar_writes,
            sgprs: sgpr_demand(scalar_reads | scalar_writes, target.gpu),
            waits: waits::counters(&inst, generation),
            dependencies: waits::dependencies(&inst, generation),
            bytes: 4 * dwords as u32,
            unit: unit(&inst, target.gpu)?,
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
            bypasses_cache: match generation {
                Generation::Gfx12 => cache.scope() > 0,
                _ => cache.contains(Cache::GLC),
            },
            fits_stretch: false,
            has_run: AtomicBool::new(false),
        };
        Ok(Self { fits_stretch: stretch::takes(&step), ..step })
    }
}

fn sgpr_demand(used: Sgprs, gpu: Gpu) -> [u32; 2] {
    let numbered = used & ((1 << gpu.addressable_sgprs()) - 1);
    let uses = |pair: Reg| used >> pair.0 & 3 != 0;
    let uses_flat_scratch = Reg::flat_scratch(gpu.generation()).is_some_and(uses);
    let named = if uses(Reg::VCC) || uses_flat_scratch {
        gpu.extra_sgprs(true, uses_flat_scratch)
    } else {
        0
    };
    [Sgprs::BITS - numbered.leading_zeros(), named]
}

/// The shape of the image behind `descriptor`, for an instruction that says only whether it has layers.
fn shape(wave: &Wave, descriptor: Operand, given: Dim) -> Dim {
    // The resource types of images follow the order of `Dim` from 8 on.
    let ty = Dim::ALL[(wave.descriptor(descriptor)[3] >> 28) as usize & 7];
    match (ty, given.is_layered()) {
        (Dim::D1 | Dim::D1Array, _) => given,
        (Dim::D3 | Dim::Cube, _) => ty,
        (Dim::D2 | Dim::D2Array, false) => Dim::D2,
        (Dim::D2 | Dim::D2Array, true) => Dim::D2Array,
        (_, false) => Dim::D2Msaa,
        (_, true) => Dim::D2MsaaArray,
    }
}

fn unit(inst: &Inst, gpu: Gpu) -> Result<Executor, FaultKind> {
    let op = inst.op;
    let plan = |inst: &Inst| {
        valu::plan(inst, gpu).ok_or_else(|| FaultKind::Unsupported(inst.op.to_string()))
    };
    if let Some([x, y]) = inst.halves() {
        return Ok(Executor::Dual(Box::new([plan(&x)?, plan(&y)?])));
    }
    if let Some(plan) = valu::plan_scalar(inst, gpu) {
        return Ok(Executor::ScalarFloat(plan));
    }
    Ok(match op.info().format {
        InstFormat::Smem => Executor::ScalarMemory,
        InstFormat::Ds => Executor::Lds,
        InstFormat::Mubuf | InstFormat::Mtbuf => Executor::Buffer,
        InstFormat::Flat | InstFormat::Global | InstFormat::Scratch => Executor::Flat,
        InstFormat::Mimg => Executor::Image,
        InstFormat::Exp => Executor::Export,
        _ if control::handles(op) => Executor::Control,
        format if format.is_salu() => Executor::Salu,
        _ if cross_lane::handles(op) => Executor::CrossLane,
        _ if valu::matrix::handles(op) => Executor::Matrix,
        _ if interpolate::handles(op) => Executor::Interpolate,
        _ => Executor::Valu(plan(inst)?),
    })
}

fn event(inst: &Inst, target: Target) -> Option<Event> {
    use Op::*;
    let (info, generation) = (inst.op.info(), target.generation());
    let returns = !inst.defs[0].is_none() || info.has(OpFlags::LOAD);
    Some(match (info.format, inst.fields) {
        (_, Fields::Export(export)) => match export.target {
            target if target >= ExportTarget::PARAM0 => Event::ParameterExport,
            target if target >= ExportTarget::POS0 => Event::PositionExport,
            _ => Event::ColorExport,
        },
        (InstFormat::Smem, _) => Event::Scalar,
        (_, Fields::Ds(fields)) if fields.gds => Event::Gds,
        (InstFormat::Ds, _) => Event::Lds,
        (InstFormat::Ldsdir, _) => Event::ParameterLoad,
        _ if matches!(inst.op, s_sendmsg | s_sendmsg_rtn_b32 | s_sendmsg_rtn_b64) => Event::Message,
        (format, _) if !format.is_vmem() => return None,
        (InstFormat::Flat, _) if generation < Generation::Gfx10 => Event::FlatMemory,
        _ if inst.op.image().is_some_and(|image| image.has_sampler()) => Event::Sample,
        _ if inst.op.image().is_some_and(|image| image.is_ray_query()) => Event::Bvh,
        _ if inst.op == image_msaa_load && generation >= Generation::Gfx12 => Event::Sample,
        _ if returns || inst.op == global_inv => Event::Load,
        (InstFormat::Scratch, _) => Event::ScratchStore,
        _ if info.has(OpFlags::STORE | OpFlags::ATOMIC) => Event::Store,
        _ if matches!(inst.op, global_wb | global_wbinv) => Event::Store,
        _ => return None,
    })
}

pub(crate) fn cache_policy(inst: &Inst) -> Cache {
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
            Gpu::ALL.iter().any(|&gpu| op.exists_on(gpu) && unit(&inst, gpu).is_err())
        };
        let is_for_matrices_or_obsolete = |name: &&str| {
            ["mma_", "mmac_", "fp8", "bf8", "bf16", "_clamp_"]
                .iter()
                .any(|part| name.contains(part))
        };
        let mut missing: Vec<_> = Op::ALL.iter().filter(lacks).map(|op| op.name()).collect();
        missing.retain(|name| !is_for_matrices_or_obsolete(name));
        missing.sort_unstable();
        let expected = [
            "lds_direct_load",
            "v_cvt_pkaccum_u8_f32",
            "v_mqsad_u32_u8",
            "v_rcp_legacy_f32",
            "v_rsq_legacy_f32",
            "v_screen_partition_4se_b32",
            "v_trig_preop_f64",
        ];
        assert_eq!(missing, expected);
    }
}
