//! From a lowered stage to the code generator, and from its code to a hardware shader.

use wavec_codegen::{CODE_END, Code, Request, ScratchSetup, WaveKind};
use wavec_isa::{Feature, Gpu, Target, Usage};
use wavec_lower::{Allocation, HardwareStage as Engine, Linkage, Lowered};

use crate::compiler::Unit;
use crate::{Error, ErrorKind, HardwareStage, Options, Shader, Stage, Statistics};

/// The most that the `WAVESIZE` register field can give one wave on every GPU.
const MAX_SCRATCH_BYTES: u32 = ((1 << 13) - 1) << 10;

pub(crate) fn request(target: Target, lowered: &Lowered, options: &Options) -> Request {
    let wave_offset_sgpr = lowered.launch.scratch_offset_sgpr as u8;
    Request {
        target,
        kind: match lowered.stage {
            Engine::Compute => WaveKind::Compute,
            Engine::Pixel => WaveKind::Pixel,
            stage if stage.is_merged(target.gpu) => WaveKind::Geometry,
            _ => WaveKind::Vertex,
        },
        workgroup_size: lowered.workgroup_size,
        lds_bytes: if lds_limits_waves(lowered) { lowered.lds_bytes } else { 0 },
        scratch_bytes: lowered.scratch_bytes,
        scratch: ScratchSetup { base_sgpr: 0, indirect: false, wave_offset_sgpr },
        argument_sgprs: lowered.launch.sgprs,
        argument_vgprs: lowered.launch.vgprs,
        preserves_denormals: lowered.preserves_denormals(),
        workgroup_processor_mode: lowered.workgroup_processor_mode(target),
        register_limits: options.register_limits,
        falls_through: false,
        verify: options.verify,
    }
}

/// Before the rasteriser, the waves of other stages fill the places that LDS leaves, so registers
/// are never to spare there. RADV counts the same way.
fn lds_limits_waves(lowered: &Lowered) -> bool {
    matches!(lowered.stage, Engine::Compute | Engine::Pixel)
}

/// The stages of a hardware shader.
pub(crate) fn stages(first: Option<&Unit>, last: &Unit) -> &'static [Stage] {
    match (first.map(Unit::stage), last.stage()) {
        (Some(Stage::Vertex), Stage::Geometry) => &[Stage::Vertex, Stage::Geometry],
        (first, last) => &Stage::ALL[first.unwrap_or(last) as usize..=last as usize],
    }
}

pub(crate) fn shader(
    target: Target,
    unit: &Unit,
    stages: &'static [Stage],
    lowered: Lowered,
    code: Code,
    linkage: &Linkage,
    options: &Options,
) -> Result<Shader, Error> {
    let Target { gpu, wave_size } = target;
    let hardware_stage = match lowered.stage {
        Engine::Compute => HardwareStage::Compute,
        Engine::Local => HardwareStage::Local,
        Engine::Hull => HardwareStage::Hull,
        Engine::Export => HardwareStage::Export,
        Engine::Geometry => HardwareStage::Geometry,
        Engine::Vertex => HardwareStage::Vertex,
        Engine::Ngg => HardwareStage::Ngg,
        Engine::Pixel => HardwareStage::Pixel,
    };
    let is_copy_shader = hardware_stage == HardwareStage::Vertex && unit.stage() == Stage::Geometry;
    let has_varyings = matches!(lowered.stage, Engine::Vertex | Engine::Ngg | Engine::Pixel);
    let scratch_steps =
        code.scratch_bytes.saturating_mul(wave_size.lanes()).div_ceil(gpu.scratch_step());
    if scratch_steps > MAX_SCRATCH_BYTES / gpu.scratch_step() {
        let message = "arrays and spills take more scratch memory than a wave can have";
        return Err(unit.error(ErrorKind::Limit, message));
    }
    let extra_sgprs =
        gpu.extra_sgprs(true, scratch_steps != 0 && gpu.has(Feature::GlobalAddressing));
    let sgprs = gpu.allocated_sgprs(code.sgprs.max(lowered.launch.sgprs) + extra_sgprs);
    let allocation = Allocation {
        sgprs,
        vgprs: gpu.allocated_vgprs(wave_size, code.vgprs.max(lowered.launch.vgprs)),
        lds_bytes: lowered.lds_bytes.next_multiple_of(gpu.lds_step()),
        scratch_bytes: scratch_steps * gpu.scratch_step(),
        code_bytes: 4 * code.code_words as u32,
    };
    let is_pixel = hardware_stage == HardwareStage::Pixel;
    let input_bytes = u32::from(is_pixel) * linkage.slot_count() * Gpu::LDS_BYTES_PER_PIXEL_INPUT;
    let lds_bytes_per_wave = gpu.lds_bytes_per_wave(
        wave_size,
        u32::from(lds_limits_waves(&lowered)) * allocation.lds_bytes + input_bytes,
        lowered.workgroup_size,
    );
    let usage = Usage { vgprs: allocation.vgprs, sgprs, lds_bytes_per_wave };
    let counts = code.statistics;
    let statistics = Statistics {
        wave_size: wave_size.lanes(),
        instructions: counts.instructions,
        code_bytes: allocation.code_bytes,
        vgprs: allocation.vgprs,
        sgprs,
        spilled_vgprs: counts.spilled_vgprs,
        spilled_sgprs: counts.spilled_sgprs,
        scratch_bytes: allocation.scratch_bytes,
        lds_bytes: allocation.lds_bytes,
        waves_per_simd: gpu.waves_per_simd(wave_size, usage),
        valu: counts.valu,
        salu: counts.salu,
        vmem: counts.vmem,
        smem: counts.smem,
        branches: counts.branches,
    };
    let (registers, user_sgprs) = lowered.finish(target, allocation);
    let mut words = code.words;
    words.resize(words.len().max(gpu.fetched_bytes(allocation.code_bytes) as usize / 4), CODE_END);
    Ok(Shader {
        stages: if is_copy_shader { &[Stage::Geometry] } else { stages },
        is_copy_shader,
        hardware_stage,
        code: words,
        registers,
        user_sgprs,
        varyings: if has_varyings { linkage.varyings(gpu, is_pixel) } else { Vec::new() },
        constant_outputs: if has_varyings && !is_pixel {
            linkage.constant_outputs()
        } else {
            Vec::new()
        },
        statistics,
        ir: options.keep_ir.then(|| unit.function.to_string()),
        llvm_ir: None,
        mir: code.mir,
        source_map: Default::default(),
        target,
    })
}
