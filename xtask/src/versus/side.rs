//! One compiler's pipeline in the form that both share.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wavec::{DescriptorType, Gpu, HardwareStage, Pipeline, UserData};
use wavec_driver::{Driver, Program, ProgramShader};
use wavec_isa::registers::{self, Register, RegisterValues, compute_pgm_rsrc1, compute_pgm_rsrc3};
use wavec_isa::{Feature, WaveSize};
use wavec_sim::registers as chip;

use super::graphics::{Input, dump};
use super::instrument::Controls;
use super::model::{CAPTURE_COUNTERS, FRAGMENT_STATE, GRID_POINTER, RING_TABLE, ZERO};

const MERGED_SYSTEM_SGPRS: u32 = 8;
/// RADV's allocator leaves this much after the code, for the prefetcher.
const CODE_PADDING: usize = 384;
/// What RADV compiles for on its null device.
const PEER_TASK_RING_ENTRIES: u32 = 1024;

/// Where the descriptors of a binding lie in their set.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Binding {
    #[serde(default)]
    pub set: u32,
    pub binding: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    pub count: u32,
    pub offset: u32,
    pub stride: u32,
}

#[derive(Clone, Debug)]
pub struct Shader {
    pub launch: ProgramShader,
    pub code: Vec<u8>,
    pub instructions: u32,
    pub wave_size: u32,
    /// For RADV's compute shaders, whose registers lack it.
    pub workgroup_size: Option<[u32; 3]>,
    pub registers: RegisterValues,
    /// The offsets of the two registers that take the code's address.
    pub address_registers: [u32; 2],
    /// For a pixel shader, where it reads its locations.
    pub inputs: Vec<Input>,
    /// For RADV's graphics shaders, the rest of their dump.
    pub dumped: Option<dump::Dumped>,
}

#[derive(Clone, Debug)]
pub struct Side {
    pub shaders: Vec<Shader>,
    pub bindings: Vec<Binding>,
    pub is_peer: bool,
    pub sample_shading: bool,
    /// The offset and the value of each register, besides addresses and user data.
    pub writes: Vec<(u32, u32)>,
    /// For an instrumented pipeline.
    pub controls: Controls,
}

#[derive(Deserialize)]
struct DumpedPipeline {
    descriptor_sets: Vec<Vec<Binding>>,
}

#[derive(Deserialize)]
struct DumpedShader {
    wave_size: u32,
    instructions: u32,
    scratch_bytes: u32,
    config: Config,
}

#[derive(Deserialize)]
struct Config {
    pgm_rsrc1: u32,
    pgm_rsrc2: u32,
    pgm_rsrc3: u32,
    user_sgprs: Vec<DumpedSgprs>,
    inline_push_constant_dwords: Vec<u32>,
    workgroup_size: Option<[u32; 3]>,
    ngg: bool,
    spi_ps_input_ena: u32,
    spi_ps_input_addr: u32,
    graphics: Option<dump::Dumped>,
}

#[derive(Deserialize)]
struct DumpedSgprs {
    name: String,
    sgpr: u32,
    count: u32,
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| path.display().to_string())
}

impl Config {
    /// What RADV passes in the SGPR `index` places into `entry`, unless it continues the last.
    fn user_data(
        &self,
        stage: HardwareStage,
        entry: &DumpedSgprs,
        index: u32,
    ) -> Result<Option<UserData>> {
        let is_grid_pointer = entry.name == "grid_size" && entry.count == 2;
        Ok(Some(match entry.name.as_str() {
            "ring_table" | "task_ring_table" if index != 0 => return Ok(None),
            "ring_table" if stage == HardwareStage::Compute => UserData::Scratch,
            "ring_table" | "task_ring_table" => RING_TABLE,
            // Zero means no queries and the first provoking vertex. Linked stages ignore the layout.
            "ngg_state" | "ngg_query_buffer" | "tess_layout" => ZERO,
            "fragment_state" => FRAGMENT_STATE,
            "push_constants" => UserData::PushConstants,
            "descriptor_set_table" => UserData::DescriptorSetTable,
            "grid_size" if is_grid_pointer => return Ok((index == 0).then_some(GRID_POINTER)),
            "task_ring_entry" => UserData::TaskRingEntry,
            "task_draw_id" => UserData::DrawIndex,
            "streamout_buffers" => UserData::CaptureBuffers,
            "streamout_state" => CAPTURE_COUNTERS,
            "vertex_buffers" => UserData::VertexBuffers,
            "view_index" => UserData::ViewIndex,
            "draw_parameters" => match &self.graphics {
                Some(graphics) => graphics.draw_parameter(index)?,
                None => return Ok(None),
            },
            "grid_size" => UserData::WorkgroupCount(index),
            "inline_push_constants" => {
                let dword = self.inline_push_constant_dwords.get(index as usize);
                UserData::InlinePushConstant(*dword.context("too few inlined push constants")?)
            }
            name => match name.strip_prefix("descriptor_set_") {
                Some(set) => UserData::DescriptorSet(set.parse()?),
                None => bail!("the user SGPR `{name}` is unknown"),
            },
        }))
    }
}

impl Shader {
    fn from_dump(gpu: Gpu, folder: &Path, name: &str) -> Result<Self> {
        let dumped: DumpedShader = read_json(&folder.join(format!("{name}.json")))?;
        let config = &dumped.config;
        let mut registers = RegisterValues::default();
        let stage = match (name, config.graphics.as_ref().map(|it| it.hardware_stage.as_str())) {
            ("comp" | "task", _) => HardwareStage::Compute,
            ("frag", _) => HardwareStage::Pixel,
            (_, Some("local")) => HardwareStage::Local,
            (_, Some("hull")) => HardwareStage::Hull,
            (_, Some("export")) => HardwareStage::Export,
            (_, Some("geometry")) => HardwareStage::Geometry,
            _ if config.ngg => HardwareStage::Ngg,
            _ => HardwareStage::Vertex,
        };
        let rsrc1 = match stage {
            HardwareStage::Compute => compute_pgm_rsrc1::REGISTER,
            HardwareStage::Pixel => registers::spi_shader_pgm_rsrc1_ps::REGISTER,
            HardwareStage::Vertex => registers::spi_shader_pgm_rsrc1_vs::REGISTER,
            HardwareStage::Local => registers::spi_shader_pgm_rsrc1_ls::REGISTER,
            HardwareStage::Hull => registers::spi_shader_pgm_rsrc1_hs::REGISTER,
            HardwareStage::Export => registers::spi_shader_pgm_rsrc1_es::REGISTER,
            _ => registers::spi_shader_pgm_rsrc1_gs::REGISTER,
        };
        registers.extend([(rsrc1, config.pgm_rsrc1), (rsrc1.at(1), config.pgm_rsrc2)]);
        match stage {
            HardwareStage::Compute => {
                registers.set_word(compute_pgm_rsrc3::REGISTER, config.pgm_rsrc3)
            }
            HardwareStage::Pixel => registers.extend([
                (registers::spi_ps_input_ena::REGISTER, config.spi_ps_input_ena),
                (registers::spi_ps_input_addr::REGISTER, config.spi_ps_input_addr),
            ]),
            _ => {}
        }
        let mut user_data = Vec::new();
        for entry in &config.user_sgprs {
            for index in 0..entry.count {
                let register = user_data_register(gpu, stage, entry.sgpr + index);
                user_data
                    .extend(config.user_data(stage, entry, index)?.map(|data| (data, register)));
            }
        }
        let mut code = fs::read(folder.join(format!("{name}.bin")))?;
        code.resize(code.len() + CODE_PADDING, 0);
        let wave_size = WaveSize::from_lanes(dumped.wave_size).context("unknown wave size")?;
        let (scratch_bytes, dispatch_initiator) =
            (dumped.scratch_bytes, wavec_sim::dispatch_initiator(wave_size));
        Ok(Self {
            launch: ProgramShader { stage, user_data, scratch_bytes, dispatch_initiator },
            code,
            address_registers: address_registers(gpu, stage).map(|register| offset(gpu, register)),
            instructions: dumped.instructions,
            wave_size: dumped.wave_size,
            workgroup_size: config.workgroup_size,
            registers,
            inputs: config.graphics.as_ref().map(dump::Dumped::inputs).unwrap_or_default(),
            dumped: dumped.config.graphics,
        })
    }
}

fn input(varying: &wavec::Varying) -> Option<Input> {
    let wavec::Varying { name, component, slot, channel, .. } = *varying;
    let wavec::VaryingName::Location(location) = name else { return None };
    Some(Input { location, component, slot, channel })
}

/// The register that a wave's SGPR is loaded from.
fn user_data_register(gpu: Gpu, stage: HardwareStage, sgpr: u32) -> Register {
    use HardwareStage::*;
    let is_merged = matches!(stage, Hull | Geometry | Ngg) && gpu.has(Feature::MergedStages);
    let index = sgpr.checked_sub(if is_merged { MERGED_SYSTEM_SGPRS } else { 0 });
    let first = match (stage, index) {
        (Hull, None) => chip::spi_shader_user_data_addr_lo_hs::REGISTER,
        (_, None) => chip::spi_shader_user_data_addr_lo_gs::REGISTER,
        (Compute, _) => chip::compute_user_data_0::REGISTER,
        (Pixel, _) => chip::spi_shader_user_data_ps_0::REGISTER,
        (Vertex, _) => chip::spi_shader_user_data_vs_0::REGISTER,
        (Local, _) => chip::spi_shader_user_data_ls_0::REGISTER,
        (Hull, _) => chip::spi_shader_user_data_hs_0::REGISTER,
        (Export, _) => chip::spi_shader_user_data_es_0::REGISTER,
        _ => chip::spi_shader_user_data_gs_0::REGISTER,
    };
    Register(offset(gpu, first.at(index.unwrap_or(sgpr))))
}

fn address_registers(gpu: Gpu, stage: HardwareStage) -> [chip::Register; 2] {
    use HardwareStage::*;
    match (stage, gpu.has(Feature::MergedStages)) {
        (Compute, _) => [chip::compute_pgm_lo::REGISTER, chip::compute_pgm_hi::REGISTER],
        (Pixel, _) => chip::PIXEL_PROGRAM,
        (Vertex, _) => chip::VERTEX_PROGRAM,
        (Hull, false) => chip::HULL_PROGRAM,
        (Local | Hull, _) => chip::LOCAL_PROGRAM,
        (Geometry, false) => chip::GEOMETRY_PROGRAM,
        _ => chip::EXPORT_PROGRAM,
    }
}

fn offset(gpu: Gpu, register: chip::Register) -> u32 {
    register.offset(gpu.generation()).expect("a GPU has the registers of its stages")
}

impl Side {
    /// RADV's pipeline, with the hardware shaders of these names.
    pub fn from_dump(gpu: Gpu, folder: &Path, shaders: &[&str]) -> Result<Self> {
        let pipeline: DumpedPipeline = read_json(&folder.join("pipeline.json"))?;
        let sets = (0..).zip(pipeline.descriptor_sets);
        let numbered = |(set, bindings): (u32, Vec<Binding>)| {
            bindings.into_iter().map(move |binding| Binding { set, ..binding })
        };
        let mut shaders: Vec<Shader> = shaders
            .iter()
            .map(|name| Shader::from_dump(gpu, folder, name))
            .collect::<Result<_>>()?;
        if shaders.iter().any(|shader| shader.launch.stage != HardwareStage::Compute) {
            dump::complete(gpu, &mut shaders)?;
        }
        let mut dumps = shaders.iter().flat_map(|shader| &shader.dumped);
        let sample_shading = dumps.any(|dumped| dumped.sample_shading);
        let mut registers = RegisterValues::default();
        registers.extend(shaders.iter().flat_map(|shader| shader.registers.iter()));
        Ok(Self {
            shaders,
            bindings: sets.flat_map(numbered).collect(),
            sample_shading,
            writes: registers.placed(gpu.generation()),
            controls: Controls::default(),
            is_peer: true,
        })
    }

    pub fn from_pipeline(pipeline: &Pipeline) -> Self {
        let shader = |shader: &wavec::Shader| Shader {
            launch: shader.into(),
            code: shader.bytes(),
            instructions: shader.statistics.instructions,
            wave_size: shader.statistics.wave_size,
            workgroup_size: None,
            registers: shader.registers.clone(),
            address_registers: shader.address_writes(0).map(|(offset, _)| offset),
            inputs: shader.varyings.iter().filter_map(input).collect(),
            dumped: None,
        };
        let binding = |&wavec::BindingLayout {
                           set, binding, ty, count, offset, stride, ..
                       }| {
            Binding { set, binding, ty, count, offset, stride }
        };
        Self {
            shaders: pipeline.shaders.iter().map(shader).collect(),
            is_peer: false,
            bindings: pipeline.layout.bindings().iter().map(binding).collect(),
            sample_shading: pipeline.state.sample_shading,
            writes: pipeline.register_writes(),
            controls: Controls::default(),
        }
    }

    pub fn has(&self, stage: HardwareStage) -> bool {
        self.shaders.iter().any(|shader| shader.launch.stage == stage)
    }

    pub fn is_legacy(&self) -> bool {
        self.has(HardwareStage::Vertex) || self.has(HardwareStage::Geometry)
    }

    pub fn has_pixel_shader(&self) -> bool {
        self.has(HardwareStage::Pixel)
    }

    pub fn has_meshes(&self) -> bool {
        let launch = registers::vgt_shader_stages_en::GS_FAST_LAUNCH;
        self.shaders.iter().any(|shader| shader.registers.flag(launch))
    }

    pub fn has_captures(&self) -> bool {
        let mut asked = self.shaders.iter().flat_map(|shader| &shader.launch.user_data);
        asked.any(|(data, _)| *data == UserData::CaptureBuffers)
    }

    /// Puts the code in memory.
    pub fn load(&self, driver: &mut Driver, patch_size: u32) -> Program {
        let mut register_writes = self.writes.clone();
        for shader in &self.shaders {
            // ACO makes a descriptor of the PC, whose sign extension would land in its stride.
            // The address of a buffer has none.
            let address = driver.create_buffer(&shader.code).address;
            let [low, high] = shader.address_registers;
            register_writes.extend([(low, (address >> 8) as u32), (high, (address >> 40) as u32)]);
        }
        let shaders = self.shaders.iter().map(|shader| shader.launch.clone()).collect();
        let task_ring_entries =
            if self.is_peer { PEER_TASK_RING_ENTRIES } else { wavec::TASK_RING_ENTRIES };
        Program { shaders, register_writes, patch_size, task_ring_entries }
    }
}
