//! The launch of mesh shaders: an NGG group for each workgroup, without vertices to start from.

use wavec_isa::{Feature, Generation};

use super::merged::merged_shader;
use super::outputs::{GroupExports, Outputs};
use super::pixel::PixelStage;
use super::ring::AttributeRing;
use super::{Draw, Geometry, rules, user_data};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::spi_shader_gs_meshlet_exp_alloc::{MAX_EXP_PRIMS, MAX_EXP_VERTS};
use crate::registers::{
    ge_max_output_per_subgroup, ge_ngg_subgrp_cntl, spi_shader_gs_meshlet_dim,
    spi_shader_pgm_rsrc2_gs as rsrc2, spi_shader_user_data_addr_lo_gs, spi_shader_user_data_gs_0,
    vgt_gs_max_vert_out, vgt_gs_out_prim_type, vgt_shader_stages_en as stages,
};
use crate::wave::{Shader, Wave};

const MAX_GROUP_SIZE: u32 = 256;
/// The numbers that tell apart the groups in flight.
const ORDERED_IDS: u32 = 2048;
const FIRST_USER_SGPR: usize = 8;
const VERTEX_INDEX_VGPR: usize = 5;

struct MeshStage {
    shader: Shader,
    user_data: Vec<u32>,
    outputs: Outputs,
    threads: usize,
    /// From GFX11 on: the size of the workgroup, whose ids the hardware makes.
    size: Option<[u32; 3]>,
}

impl Device {
    /// Runs a grid of mesh workgroups, and draws what they make. Of `draw`, the vertices are unused.
    pub fn draw_meshes(&mut self, draw: &Draw, grid: [u32; 3]) -> Result<(), Fault> {
        self.launch(|device| {
            let stage = MeshStage::new(device)?;
            let mut pixels = PixelStage::new(device, draw)?;
            for (index, id) in workgroups(grid) {
                let geometry = stage.launch(device, index, id)?;
                device.counters.tally.stream_primitives[0] += geometry.primitives.len() as u64;
                pixels.rasterize(device, &geometry)?;
            }
            pixels.flush(device)
        })
    }

    /// The first half of a draw of meshes: what reaches the rasteriser.
    pub fn shade_meshes(&mut self, grid: [u32; 3]) -> Result<Geometry, Fault> {
        self.launch(|device| {
            let (stage, mut all) = (MeshStage::new(device)?, Geometry::new(3));
            for (index, id) in workgroups(grid) {
                all.append(stage.launch(device, index, id)?);
            }
            Ok(all)
        })
    }
}

/// The number and the ID of each.
fn workgroups(grid: [u32; 3]) -> impl Iterator<Item = (u32, [u32; 3])> {
    let [width, height, depth] = if grid.contains(&0) { [0; 3] } else { grid };
    let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)));
    (0..).zip(rows.flat_map(move |(y, z)| (0..width).map(move |x| [x, y, z])))
}

impl MeshStage {
    fn new(device: &Device) -> Result<Self, FaultKind> {
        use spi_shader_gs_meshlet_dim::*;
        let registers = &device.registers;
        let knows_grids = device.gpu.generation() >= Generation::Gfx11;
        let threads = if knows_grids {
            registers.get(THREADGROUP_SIZE) + 1
        } else {
            registers.get(vgt_gs_max_vert_out::MAX_VERT_OUT)
        };
        let fast_launch =
            if device.gpu.is_between(Generation::Gfx11, Generation::Gfx11_5) { 2 } else { 1 };
        let is_set_up = device.gpu.has(Feature::MeshShaders)
            && registers.flag(stages::GS_EN) == (device.gpu.generation() < Generation::Gfx12)
            && registers.get(stages::GS_FAST_LAUNCH) == fast_launch
            && (1..=MAX_GROUP_SIZE).contains(&threads);
        if !is_set_up {
            return Err(FaultKind::InvalidState("the registers describe no mesh shader".into()));
        }
        rules::check_geometry(device)?;
        Ok(Self {
            shader: merged_shader(device),
            user_data: user_data(device, rsrc2::REGISTER, spi_shader_user_data_gs_0::REGISTER)?,
            outputs: Outputs::new(device)?,
            threads: threads as usize,
            size: knows_grids.then(|| {
                [NUM_THREAD_X, NUM_THREAD_Y, NUM_THREAD_Z].map(|axis| registers.get(axis) + 1)
            }),
        })
    }

    fn launch(&self, device: &mut Device, index: u32, id: [u32; 3]) -> Result<Geometry, Fault> {
        let lanes = self.shader.wave_size.lanes() as usize;
        let count = self.threads.div_ceil(lanes);
        // From GFX11 on, a wave may export further rows than its own.
        let exported = [MAX_EXP_VERTS, MAX_EXP_PRIMS].map(|field| device.registers.get(field));
        let rows = (exported[0].max(exported[1]) as usize).div_ceil(lanes).max(count);
        let mut exports = GroupExports::new(device, self.outputs, rows * lanes);
        let ring = (self.outputs.uses_ring && self.outputs.parameters > 0)
            .then(|| AttributeRing::prepare(device, index, &exports.threads))
            .transpose()?;
        let mut waves = device.core().new_waves(&self.shader, count)?;
        for wave in &mut waves {
            for (index, sgpr) in (0..).zip(&mut wave.sgprs[..2]) {
                *sgpr = device
                    .registers
                    .word_or_junk(spi_shader_user_data_addr_lo_gs::REGISTER.at(index));
            }
            if device.registers.flag(stages::NGG_WAVE_ID_EN) {
                let ordered_id = index.wrapping_add(1) % ORDERED_IDS;
                wave.sgprs[2] = wave.sgprs[2] & !0xfff | ordered_id;
            }
            wave.sgprs[3] = (wave.index << 24 | count << 28) as u32;
            wave.sgprs[5] = ring.as_ref().map_or(wave.scratch_offset, AttributeRing::sgpr);
            wave.sgprs[FIRST_USER_SGPR..][..self.user_data.len()].copy_from_slice(&self.user_data);
            // A merged stage must make its own `exec`.
            wave.set_exec(0x9249_2492_4924_9248 & wave.all_lanes());
            self.give_ids(wave, index, id)?;
        }
        device.core().run_workgroup(&self.shader, &mut waves, &mut exports)?;

        let registers = &device.registers;
        let room = [
            ge_max_output_per_subgroup::MAX_VERTS_PER_SUBGROUP,
            ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR,
        ]
        .map(|field| registers.get(field) as usize);
        if exports
            .allocation
            .is_some_and(|(vertices, primitives)| vertices > room[0] || primitives > room[1])
        {
            return Err(FaultKind::MeshTooLarge.into());
        }
        if let Some(ring) = ring {
            ring.read(&device.memory, &mut exports.threads)?;
        }
        Ok(exports
            .into_geometry(registers.get(vgt_gs_out_prim_type::OUTPRIM_TYPE).min(2) as usize + 1)?)
    }

    fn give_ids(&self, wave: &mut Wave, index: u32, [x, y, z]: [u32; 3]) -> Result<(), FaultKind> {
        let Some([width, height, _]) = self.size else {
            wave.vgpr_mut(VERTEX_INDEX_VGPR)?.fill(index);
            return Ok(());
        };
        wave.sgprs[4] = x | y << 16;
        wave.sgprs[5] = wave.sgprs[5] & 0xffff | z << 16;
        let first = (wave.index * wave.size) as u32;
        for (thread, packed) in (first..).zip(wave.vgpr_mut(0)?.iter_mut()) {
            *packed = (thread % width)
                | (thread / width % height) << 10
                | (thread / (width * height)) << 20;
        }
        Ok(())
    }
}
