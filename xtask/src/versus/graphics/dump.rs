//! The registers that RADV would write for a draw, from what its dump tells.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use wavec::{Gpu, HardwareStage, UserData};
use wavec_isa::registers::{
    PIXEL_INPUT_DEFAULT, Register, RegisterValues, spi_baryc_cntl, spi_ps_in_control,
    spi_ps_input_cntl_0 as input_cntl, spi_shader_col_format, spi_shader_gs_meshlet_dim,
    spi_shader_pgm_rsrc2_gs, spi_shader_pgm_rsrc2_hs, spi_shader_pgm_rsrc2_ls, spi_vs_out_config,
    vgt_gs_out_prim_type, vgt_gs_vert_itemsize, vgt_gsvs_ring_offset_1, vgt_shader_stages_en,
    vgt_strmout_vtx_stride_0,
};
use wavec_isa::{Feature, Generation};

use super::Input;
use crate::versus::side::Shader;

/// The value of `SPI_BARYC_CNTL.POS_FLOAT_LOCATION` that puts the position at the sample.
const POSITION_AT_SAMPLE: u32 = 2;

/// The `graphics` part of a dumped shader.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Dumped {
    pub hardware_stage: String,
    registers: HashMap<String, u32>,
    hull_lds_blocks: u32,
    geometry_lds_blocks: u32,
    pub needs_mesh_scratch: bool,
    pub ring_table: RingTable,
    passthrough: bool,
    draw_parameters: Vec<String>,
    parameters: HashMap<String, u32>,
    constants: HashMap<String, u32>,
    primitive_id_per_primitive: bool,
    viewport_index_per_primitive: bool,
    capture_strides: [u32; 4],
    stream_vertex_dwords: Vec<u32>,
    stream_offsets: Vec<u32>,
    inputs: Vec<DumpedInput>,
    color_export_formats: Vec<u32>,
    pub sample_shading: bool,
}

/// Byte offsets in the table that `s[0:1]` points to.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RingTable {
    pub geometry_input: usize,
    pub geometry_output: usize,
    pub factors: usize,
    pub patches: usize,
    pub task_draws: usize,
    pub task_payloads: usize,
    pub mesh_scratch: usize,
    pub scratch: usize,
    pub attributes: usize,
    pub sample_positions: usize,
}

#[derive(Clone, Debug, Deserialize)]
struct DumpedInput {
    name: String,
    mode: Mode,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Interpolated,
    Flat,
    Explicit,
    ExplicitStrict,
    Half,
    HalfHigh,
    PerPrimitive,
}

impl Dumped {
    pub fn draw_parameter(&self, index: u32) -> Result<UserData> {
        Ok(match self.draw_parameters.get(index as usize).map(String::as_str) {
            Some("base_vertex") => UserData::BaseVertex,
            Some("base_instance") => UserData::BaseInstance,
            Some("draw_index") => UserData::DrawIndex,
            Some("grid_x") => UserData::WorkgroupCount(0),
            Some("grid_y") => UserData::WorkgroupCount(1),
            Some("grid_z") => UserData::WorkgroupCount(2),
            other => bail!("the draw parameter {other:?} is unknown"),
        })
    }

    /// The place of each component of a pixel shader's locations.
    pub fn inputs(&self) -> Vec<Input> {
        let located = (0..).zip(&self.inputs).filter_map(|(slot, input)| {
            Some((slot, input.name.strip_prefix("location_")?.parse().ok()?))
        });
        let components = |(slot, location)| {
            (0..4).map(move |channel| Input { location, component: channel, slot, channel })
        };
        located.flat_map(components).collect()
    }

    /// Adds the registers that have a value for each stream or buffer of transform feedback.
    fn add_streams(&self, stage: HardwareStage, registers: &mut RegisterValues) {
        let mut write = |first: Register, step: u32, values: &[u32]| {
            registers.extend((0..).map(|index| first.at(step * index)).zip(values.iter().copied()));
        };
        write(vgt_gs_vert_itemsize::REGISTER, 1, &self.stream_vertex_dwords);
        write(vgt_gsvs_ring_offset_1::REGISTER, 1, &self.stream_offsets);
        if stage == HardwareStage::Vertex {
            write(vgt_strmout_vtx_stride_0::REGISTER, 4, &self.capture_strides);
        }
        let counts = stage == HardwareStage::Ngg && self.capture_strides != [0; 4];
        registers.set_flag(vgt_shader_stages_en::NGG_WAVE_ID_EN, counts || self.needs_mesh_scratch);
    }

    /// Adds the registers of a pixel shader that follows `previous`, or stands alone.
    fn link(&self, previous: Option<&Self>, registers: &mut RegisterValues) {
        let mut per_primitive = 0;
        for (slot, input) in (0..).zip(&self.inputs) {
            let is_per_primitive = match input.name.as_str() {
                "primitive_id" => previous.is_some_and(|it| it.primitive_id_per_primitive),
                "viewport_index" => previous.is_some_and(|it| it.viewport_index_per_primitive),
                _ => matches!(input.mode, Mode::PerPrimitive),
            };
            per_primitive += u32::from(is_per_primitive);
            let parameter =
                previous.map_or(Some(slot), |it| it.parameters.get(&input.name).copied());
            let constant =
                previous.and_then(|it| it.constants.get(&input.name).copied()).unwrap_or(0);
            let default = input_cntl::OFFSET.encode(PIXEL_INPUT_DEFAULT);
            let control = match parameter {
                _ if input.name == "point_coord" => default | input_cntl::PT_SPRITE_TEX.encode(1),
                Some(parameter) if is_per_primitive => input_cntl::OFFSET.encode(parameter),
                Some(parameter) => input_cntl::OFFSET.encode(parameter) | input.mode.control(),
                None => default | input_cntl::DEFAULT_VAL.encode(constant),
            };
            registers.set_word(input_cntl::REGISTER.at(slot), control);
        }
        registers.set(spi_ps_in_control::NUM_INTERP, self.inputs.len() as u32 - per_primitive);
        registers.set(spi_ps_in_control::NUM_PRIM_INTERP, per_primitive);
        let exported = self.color_export_formats.iter().rev().filter(|&&format| format != 0);
        let formats = exported.fold(0, |later, format| later << 4 | format);
        registers.set_word(spi_shader_col_format::REGISTER, formats);
        let position = if self.sample_shading { POSITION_AT_SAMPLE } else { 0 };
        registers.set(spi_baryc_cntl::POS_FLOAT_LOCATION, position);
    }
}

impl Mode {
    fn control(self) -> u32 {
        let flat = input_cntl::FLAT_SHADE.encode(1);
        let explicit = flat | input_cntl::OFFSET.encode(PIXEL_INPUT_DEFAULT);
        let half = input_cntl::FP16_INTERP_MODE.encode(1) | input_cntl::ATTR0_VALID.encode(1);
        match self {
            Self::Interpolated | Self::PerPrimitive => 0,
            Self::Flat => flat,
            Self::Explicit => explicit,
            Self::ExplicitStrict => explicit | input_cntl::ROTATE_PC_PTR.encode(1),
            Self::Half => half,
            Self::HalfHigh => half | input_cntl::ATTR1_VALID.encode(1),
        }
    }
}

/// GFX12 has the counts of parameters in other bits, which `RegisterValues::placed` restores.
fn to_common_layout(generation: Generation, registers: &mut RegisterValues) {
    use spi_vs_out_config::*;
    let given = registers.iter().find(|(register, _)| *register == REGISTER);
    if let (Generation::Gfx12, Some((_, word))) = (generation, given) {
        let counts =
            VS_EXPORT_COUNT.encode(word & 0x1f) | PRIM_EXPORT_COUNT.encode(word >> 5 & 0x1f);
        registers.set_word(REGISTER, counts | NO_PC_EXPORT.encode(word >> 10 & 1));
    }
}

/// Completes the registers of RADV's graphics shaders, which are in pipeline order.
pub fn complete(gpu: Gpu, shaders: &mut [Shader]) -> Result<()> {
    let mut previous = None;
    let hull = shaders.iter().find(|shader| shader.launch.stage == HardwareStage::Hull);
    let hull = hull.and_then(|hull| Some((hull.wave_size, hull.dumped.as_ref()?.hull_lds_blocks)));
    let emits = |dumped: &Dumped| {
        dumped
            .registers
            .keys()
            .any(|name| Register::from_name(name) == Some(vgt_gs_out_prim_type::REGISTER))
    };
    let has_geometry_shader = shaders.iter().flat_map(|shader| &shader.dumped).any(emits);
    for Shader { launch, registers, wave_size, dumped, .. } in shaders {
        let stage = launch.stage;
        let dumped =
            dumped.as_ref().context("the dump is too old for graphics: make it with bench/peer")?;
        for (name, &word) in &dumped.registers {
            let register = Register::from_name(name);
            registers.set_word(
                register.with_context(|| format!("the register {name} is unknown"))?,
                word,
            );
        }
        to_common_layout(gpu.generation(), registers);
        if stage == HardwareStage::Pixel {
            dumped.link(previous, registers);
        } else if stage != HardwareStage::Compute {
            dumped.add_streams(stage, registers);
            if stage == HardwareStage::Geometry && gpu.has(Feature::MergedStages) {
                registers.set(spi_shader_pgm_rsrc2_gs::LDS_SIZE, dumped.geometry_lds_blocks);
            }
            if let Some((_, blocks)) = hull {
                match (stage, gpu.generation()) {
                    (HardwareStage::Local, _) => {
                        registers.set(spi_shader_pgm_rsrc2_ls::LDS_SIZE, blocks)
                    }
                    (HardwareStage::Hull, Generation::Gfx9) => {
                        registers.set(spi_shader_pgm_rsrc2_hs::LDS_SIZE_GFX9, blocks)
                    }
                    (HardwareStage::Hull, _) => {
                        registers.set(spi_shader_pgm_rsrc2_hs::LDS_SIZE, blocks)
                    }
                    _ => {}
                }
            }
            // Each stage writes the whole of this register, and the last one's stays.
            registers.set_flag(vgt_shader_stages_en::HS_EN, hull.is_some());
            registers.set_flag(vgt_shader_stages_en::HS_W32_EN, matches!(hull, Some((32, _))));
            registers.set_flag(vgt_shader_stages_en::GS_EN, has_geometry_shader);
            registers.set_flag(vgt_shader_stages_en::PRIMGEN_EN, stage == HardwareStage::Ngg);
            registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_EN, dumped.passthrough);
            let is_silent = dumped.passthrough && gpu.has(Feature::PassthroughWithoutMessage);
            registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_NO_MSG, is_silent);
            registers.set_flag(vgt_shader_stages_en::GS_W32_EN, *wave_size == 32);
            if registers.iter().any(|(known, _)| known == spi_shader_gs_meshlet_dim::REGISTER) {
                let knows_grids = gpu.generation() >= Generation::Gfx11;
                registers
                    .set_flag(vgt_shader_stages_en::GS_EN, gpu.generation() < Generation::Gfx12);
                registers.set(vgt_shader_stages_en::GS_FAST_LAUNCH, 1 + u32::from(knows_grids));
            }
        }
        previous = Some(dumped);
    }
    Ok(())
}
