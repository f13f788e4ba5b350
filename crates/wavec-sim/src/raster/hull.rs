//! The launch of the stages before the tessellator: LS and HS, merged from GFX9 on.

use wavec_isa::{Generation, Quirk};

use super::launch::{MAX_GROUP_SIZE, Role, StageProgram, VertexInput, VertexVgprs, share};
use super::stage_rings::{self, FACTOR_BLOCK_BYTES, PATCH_BLOCK_BYTES};
use super::tessellator::{Mesh, Tessellator};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    HULL_PROGRAM, LOCAL_PROGRAM, spi_shader_pgm_rsrc1_hs as rsrc1,
    spi_shader_pgm_rsrc1_ls as ls_rsrc1, spi_shader_pgm_rsrc2_hs as rsrc2,
    spi_shader_pgm_rsrc2_ls as ls_rsrc2, spi_shader_pgm_rsrc4_hs, spi_shader_user_data_addr_lo_hs,
    spi_shader_user_data_hs_0, spi_shader_user_data_ls_0, vgt_ls_hs_config as config,
    vgt_primitive_type, vgt_shader_stages_en as stages, vgt_tf_memory_base, vgt_tf_memory_base_hi,
};
use crate::stage::{Isolated, Stage};
use crate::wave::{LANES, Shader, Wave};

/// Before GFX9 a group's factors follow this word.
const CONTROL_WORD: u32 = 1 << 31;

/// From GFX11 on, says that all of a group's levels are 0 or 1 in place of writing them.
const MESSAGE_LEVELS: u16 = 2;

pub(super) struct HullStage {
    pub tessellator: Tessellator,
    pub input_vertices: usize,
    pub max_patches: usize,
    output_vertices: usize,
    /// The vertex shader, where it is a stage of its own.
    local: Option<StageProgram>,
    hull: StageProgram,
    vertex_vgprs: VertexVgprs,
    groups_launched: u32,
}

/// A group's patches after the tessellator.
pub(super) struct Patches {
    pub meshes: Vec<Mesh>,
    /// Where their control shader's outputs lie in the off-chip ring.
    pub offset: u32,
}

impl HullStage {
    pub fn new(device: &Device) -> Result<Self, FaultKind> {
        let (registers, generation) = (&device.registers, device.gpu.generation());
        let is_merged = generation >= Generation::Gfx9;
        let (lds_size, vgprs) = match generation {
            Generation::Gfx9 => (rsrc2::LDS_SIZE_GFX9, rsrc1::LS_VGPR_COMP_CNT),
            _ if is_merged => (rsrc2::LDS_SIZE, rsrc1::LS_VGPR_COMP_CNT),
            _ => (ls_rsrc2::LDS_SIZE, ls_rsrc1::VGPR_COMP_CNT),
        };
        let program = |address, resources: crate::registers::Register, user_data| {
            let shader = Shader {
                lds_bytes: registers.get(lds_size) * device.gpu.lds_encoding_step(),
                wgp_mode: registers.flag(rsrc1::WGP_MODE),
                prefetched_lines: registers.get(spi_shader_pgm_rsrc4_hs::INST_PREF_SIZE),
                ..device.graphics_shader(address, resources, stages::HS_W32_EN)
            };
            StageProgram::new(device, shader, resources.at(1), user_data)
        };
        let first = LOCAL_PROGRAM;
        let address = if is_merged { first } else { HULL_PROGRAM };
        let input_points = match generation {
            Generation::Gfx12 => vgt_primitive_type::NUM_INPUT_CP,
            _ => config::HS_NUM_INPUT_CP,
        };
        let [max_patches, input_vertices, output_vertices] =
            [config::NUM_PATCHES, input_points, config::HS_NUM_OUTPUT_CP]
                .map(|field| registers.get(field) as usize);
        let threads = [input_vertices, output_vertices].map(|vertices| vertices * max_patches);
        let most =
            if device.gpu.has_quirk(Quirk::HullGroupIsOneWave) { LANES } else { MAX_GROUP_SIZE };
        if !threads.iter().all(|threads| (1..=most).contains(threads)) {
            return Err(FaultKind::InvalidState(format!(
                "VGT_LS_HS_CONFIG asks for {threads:?} threads"
            )));
        }
        Ok(Self {
            tessellator: Tessellator::new(registers)?,
            input_vertices,
            max_patches,
            output_vertices,
            local: (!is_merged)
                .then(|| program(first, ls_rsrc1::REGISTER, spi_shader_user_data_ls_0::REGISTER))
                .transpose()?,
            hull: program(address, rsrc1::REGISTER, spi_shader_user_data_hs_0::REGISTER)?,
            vertex_vgprs: VertexVgprs::new(device.gpu, Role::BeforeHull, registers.get(vgprs)),
            groups_launched: 0,
        })
    }

    /// Shades and tessellates the patches with these vertices, each an index and an instance.
    pub fn launch(
        &mut self,
        device: &mut Device,
        indices: &[(u32, u32)],
        first_id: u32,
    ) -> Result<Patches, Fault> {
        self.groups_launched = self.groups_launched.wrapping_add(1);
        let block = stage_rings::block(self.groups_launched);
        let (offset, factor_offset) = (block * PATCH_BLOCK_BYTES, block * FACTOR_BLOCK_BYTES);
        let factors = device
            .registers
            .required_address(vgt_tf_memory_base::REGISTER, vgt_tf_memory_base_hi::REGISTER)
            + u64::from(factor_offset);
        // A level that the shader does not write discards its patch, as it might on the hardware.
        device.memory.bytes_mut(factors, FACTOR_BLOCK_BYTES as usize)?.fill(0xff);
        device.memory.give_to_front_end(factors, FACTOR_BLOCK_BYTES as usize)?;

        let patches = indices.len() / self.input_vertices;
        let vertices: Vec<VertexInput> = (0..)
            .zip(indices)
            .map(|(place, &(index, instance))| [index, instance, 0, place])
            .collect();
        let control = |thread: usize| {
            let (patch, invocation) =
                (thread / self.output_vertices, thread % self.output_vertices);
            [first_id + patch as u32, (patch | invocation << 8) as u32]
        };
        let controls: Vec<[u32; 2]> = (0..patches * self.output_vertices).map(control).collect();
        let mut announced = Announced(None);
        match &self.local {
            Some(local) => {
                self.run_apart(device, local, &vertices, &controls, [offset, factor_offset])?
            }
            None => self.run_merged(
                device,
                &vertices,
                &controls,
                [offset, factor_offset],
                &mut announced,
            )?,
        }

        let (skipped, levels) = (usize::from(self.local.is_some()), self.tessellator.levels());
        let (words, _) = device.memory.read(factors, 4 * (skipped + patches * levels))?.as_chunks();
        if skipped == 1 && words[0] != CONTROL_WORD.to_le_bytes() {
            return Err(
                FaultKind::InvalidState("the factors lack their control word".into()).into()
            );
        }
        let all: Vec<f32> = words[skipped..]
            .iter()
            .map(|&word| announced.0.unwrap_or(f32::from_le_bytes(word)))
            .collect();
        let meshes = all.chunks(levels).map(|levels| self.tessellator.tessellate(levels)).collect();
        Ok(Patches { meshes, offset })
    }

    fn run_merged(
        &self,
        device: &mut Device,
        vertices: &[VertexInput],
        controls: &[[u32; 2]],
        [offset, factor_offset]: [u32; 2],
        announced: &mut Announced,
    ) -> Result<(), Fault> {
        let count = self.hull.waves_for(vertices.len().max(controls.len()));
        let mut waves = device.core().new_waves(&self.hull.shader, count)?;
        let [low, high] = [0, 1].map(|index| {
            device.registers.word_or_junk(spi_shader_user_data_addr_lo_hs::REGISTER.at(index))
        });
        for wave in &mut waves {
            let own_controls = share(wave, controls).len();
            let counts = share(wave, vertices).len() | own_controls << 8;
            self.hull.start_merged(wave, [low, high, offset, counts as u32, factor_offset]);
            if device.gpu.generation() >= Generation::Gfx11 {
                wave.sgprs[5] = wave.index as u32;
            }
            load_controls(wave, controls);
            let is_shifted = own_controls == 0 && device.gpu.has_quirk(Quirk::LsVgprsShifted);
            self.vertex_vgprs.load(wave, if is_shifted { 0 } else { 2 }, vertices)?;
        }
        device.core().run_workgroup(&self.hull.shader, &mut waves, announced)
    }

    fn run_apart(
        &self,
        device: &mut Device,
        local: &StageProgram,
        vertices: &[VertexInput],
        controls: &[[u32; 2]],
        offsets: [u32; 2],
    ) -> Result<(), Fault> {
        let mut waves = device.core().new_waves(&local.shader, local.waves_for(vertices.len()))?;
        for wave in &mut waves {
            local.start(wave, vertices.len(), &[]);
            self.vertex_vgprs.load(wave, 0, vertices)?;
        }
        device.core().run_workgroup(&local.shader, &mut waves, &mut Isolated)?;

        let skipped = usize::from(!device.registers.flag(rsrc2::OC_LDS_EN));
        let mut waves =
            device.core().new_waves(&self.hull.shader, self.hull.waves_for(controls.len()))?;
        for wave in &mut waves {
            self.hull.start(wave, controls.len(), &offsets[skipped..]);
            load_controls(wave, controls);
        }
        device.core().run_in_same_lds(&self.hull.shader, &mut waves, &mut Isolated)
    }
}

/// Gives each lane its patch's ID, and its patch's place with its own invocation.
fn load_controls(wave: &mut Wave, controls: &[[u32; 2]]) {
    for (lane, &[id, places]) in share(wave, controls).iter().enumerate() {
        (wave.vgprs[0][lane], wave.vgprs[1][lane]) = (id, places);
    }
}

/// The level that a group has announced for all its patches.
struct Announced(Option<f32>);

impl Stage for Announced {
    fn send_message(&mut self, wave: &Wave, message: u16) -> Result<(), FaultKind> {
        if message != MESSAGE_LEVELS || wave.target.generation() < Generation::Gfx11 {
            return Isolated.send_message(wave, message);
        }
        self.0 = Some((wave.m0() & 1) as f32);
        Ok(())
    }
}
