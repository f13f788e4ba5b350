//! The launch of waves that shade vertices and then primitives: NGG, and GFX9's geometry stage.

use wavec_isa::Generation;

use super::Geometry;
use super::launch::{
    Group, MAX_GROUP_SIZE, PrimitiveInput, Role, StageProgram, VertexVgprs, share,
};
use super::outputs::{GroupExports, Outputs, edge_flag, pack_primitive};
use super::ring::AttributeRing;
use super::stages::is_ngg;
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    EXPORT_PROGRAM, ge_cntl, pa_cl_ngg_cntl, spi_shader_pgm_rsrc1_gs as rsrc1,
    spi_shader_pgm_rsrc2_gs as rsrc2, spi_shader_pgm_rsrc4_gs, spi_shader_user_data_addr_lo_gs,
    spi_shader_user_data_gs_0, vgt_esgs_ring_itemsize, vgt_gs_max_vert_out, vgt_gs_onchip_cntl,
    vgt_primitiveid_en, vgt_shader_stages_en as stages,
};
use crate::wave::{Shader, Wave};

/// Where GFX12 has the invocation in a primitive's first VGPR.
const GFX12_INVOCATION_SHIFT: u32 = 27;

pub(super) struct MergedStage {
    pub program: StageProgram,
    pub max_vertices: usize,
    pub max_primitives: usize,
    first_sgprs: [u32; 2],
    vertex_vgprs: VertexVgprs,
    primitive_vgprs: usize,
    reads_patches: bool,
    is_passthrough: bool,
    /// On GFX10.1, primitives have an ID only on request or for a geometry shader.
    gives_ids: bool,
    /// Those that a packed primitive starts with.
    edge_flags: u32,
    index_scale: u32,
}

/// The shader of a merged geometry or NGG wave.
pub(super) fn merged_shader(device: &Device) -> Shader {
    let registers = &device.registers;
    Shader {
        shared_vgprs_field: registers.get(rsrc2::SHARED_VGPR_CNT),
        fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
        prefetched_lines: registers.get(spi_shader_pgm_rsrc4_gs::INST_PREF_SIZE),
        wgp_mode: registers.flag(rsrc1::WGP_MODE),
        lds_bytes: registers.get(rsrc2::LDS_SIZE) * device.gpu.lds_encoding_step(),
        ..device.graphics_shader(EXPORT_PROGRAM, rsrc1::REGISTER, stages::GS_W32_EN)
    }
}

impl MergedStage {
    pub fn new(device: &Device, role: Role) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let shader = merged_shader(device);
        let (generation, is_ngg) = (device.gpu.generation(), is_ngg(device));
        let limit = |onchip, engine| {
            let sizes = [registers.get(onchip), if is_ngg { registers.get(engine) } else { 0 }];
            let least = sizes.into_iter().filter(|&size| size != 0).min();
            let no_room = || FaultKind::InvalidState("a group has no room for a primitive".into());
            least.map(|size| (size as usize).min(MAX_GROUP_SIZE)).ok_or_else(no_room)
        };
        let user_data = spi_shader_user_data_gs_0::REGISTER;
        let passthrough = match generation {
            Generation::Gfx12 => stages::PRIMGEN_PASSTHRU_NO_MSG,
            _ => stages::PRIMGEN_PASSTHRU_EN,
        };
        Ok(Self {
            program: StageProgram::new(device, shader, rsrc2::REGISTER, user_data)?,
            max_vertices: limit(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, ge_cntl::VERT_GRP_SIZE)?,
            max_primitives: limit(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, ge_cntl::PRIM_GRP_SIZE)?,
            first_sgprs: [0, 1].map(|index| {
                registers.word_or_junk(spi_shader_user_data_addr_lo_gs::REGISTER.at(index))
            }),
            vertex_vgprs: VertexVgprs::new(
                device.gpu,
                role,
                registers.get(rsrc2::ES_VGPR_COMP_CNT),
            ),
            primitive_vgprs: [1, 2, 3, 5][registers.get(rsrc1::GS_VGPR_COMP_CNT) as usize],
            reads_patches: registers.flag(rsrc2::OC_LDS_EN),
            is_passthrough: registers.flag(passthrough),
            gives_ids: generation != Generation::Gfx10
                || registers.flag(stages::GS_EN)
                || registers.flag(vgt_primitiveid_en::PRIMITIVEID_EN),
            edge_flags: u32::from(
                is_ngg && registers.flag(pa_cl_ngg_cntl::INDEX_BUF_EDGE_FLAG_ENA),
            ) * (0..3)
                .map(|corner| edge_flag(device.gpu.generation(), corner))
                .sum::<u32>(),
            index_scale: registers.get(vgt_esgs_ring_itemsize::ITEMSIZE),
        })
    }

    /// The waves for a group that needs `threads` for its outputs. The caller sets `s2`.
    pub fn waves(
        &self,
        device: &mut Device,
        group: &Group,
        threads: usize,
    ) -> Result<Vec<Wave>, Fault> {
        let threads = threads.max(group.vertices.len()).max(group.primitives.len());
        if threads > MAX_GROUP_SIZE {
            return Err(FaultKind::InvalidState(format!("a group of {threads} threads")).into());
        }
        let count = self.program.waves_for(threads);
        let mut waves = device.core().new_waves(&self.program.shader, count)?;
        let generation = device.gpu.generation();
        let first_vertex_vgpr = if generation >= Generation::Gfx12 { 3 } else { 5 };
        // Triangles with adjacency get all five whatever the register says.
        let primitive_vgprs =
            if group.vertices_per_primitive == 6 { 5 } else { self.primitive_vgprs };
        for wave in &mut waves {
            let (vertices, primitives) =
                (share(wave, &group.vertices), share(wave, &group.primitives));
            let counts = vertices.len() | primitives.len() << 8 | wave.index << 24 | count << 28;
            let patches = if self.reads_patches { group.patch_offset } else { wave.sgprs[4] };
            let [low, high] = self.first_sgprs;
            self.program.start_merged(wave, [low, high, wave.sgprs[2], counts as u32, patches]);
            for (lane, primitive) in primitives.iter().enumerate() {
                let values = self.primitive_words(generation, primitive);
                for (vgpr, &value) in
                    values[..primitive_vgprs].iter().enumerate().take(first_vertex_vgpr)
                {
                    wave.vgpr_mut(vgpr)?[lane] = value;
                }
            }
            self.vertex_vgprs.load(wave, first_vertex_vgpr, &group.vertices)?;
        }
        Ok(waves)
    }

    fn primitive_words(&self, generation: Generation, primitive: &PrimitiveInput) -> [u32; 5] {
        let PrimitiveInput { places, id, invocation } = *primitive;
        let id = if self.gives_ids { id } else { !id };
        let three =
            |at: usize| pack_primitive(generation, [places[at], places[at + 1], places[at + 2]]);
        let two = |at: usize| (places[at] | places[at + 1] << 16) * self.index_scale;
        if generation >= Generation::Gfx12 {
            [three(0) | self.edge_flags | invocation << GFX12_INVOCATION_SHIFT, id, three(3), 0, 0]
        } else if self.is_passthrough {
            [three(0) | self.edge_flags, 0, id, 0, 0]
        } else {
            [two(0), two(2), id, invocation, two(4)]
        }
    }
}

pub(super) struct NggStage {
    pub merged: MergedStage,
    outputs: Outputs,
    requests_allocation: bool,
    /// The threads that each invocation of a geometry shader needs to export its vertices.
    amplification: usize,
    groups_launched: u32,
}

impl NggStage {
    pub fn new(device: &Device, role: Role) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        Ok(Self {
            merged: MergedStage::new(device, role)?,
            outputs: Outputs::new(device)?,
            requests_allocation: !registers.flag(stages::PRIMGEN_PASSTHRU_NO_MSG),
            amplification: match registers.flag(stages::GS_EN) {
                true => registers.get(vgt_gs_max_vert_out::MAX_VERT_OUT) as usize,
                false => 0,
            },
            groups_launched: 0,
        })
    }

    pub fn launch(
        &mut self,
        device: &mut Device,
        group: &Group,
        corners: usize,
    ) -> Result<Geometry, Fault> {
        self.groups_launched = self.groups_launched.wrapping_add(1);
        let primitives = group.primitives.len();
        // With a geometry shader, the group is told of the vertices that it may emit.
        let vertices = match self.amplification {
            0 => group.vertices.len(),
            each => primitives * each,
        };
        let mut waves = self.merged.waves(device, group, vertices)?;
        let mut exports = GroupExports::new(device, self.outputs, waves.len() * waves[0].size);
        exports.allocation = (!self.requests_allocation).then_some((vertices, primitives));
        let ring = (self.outputs.uses_ring && self.outputs.parameters > 0)
            .then(|| AttributeRing::prepare(device, self.groups_launched, &exports.threads))
            .transpose()?;
        for wave in &mut waves {
            wave.sgprs[2] = (vertices << 12 | primitives << 22) as u32;
            if let Some(ring) = &ring {
                wave.sgprs[5] = ring.sgpr();
            }
        }
        device.run_ordered_group(&self.merged.program.shader, &mut waves, &mut exports)?;
        if let Some(ring) = ring {
            ring.read(&device.memory, &mut exports.threads)?;
        }
        device.counters.ngg_vertices += exports.allocation.map_or(0, |room| room.0 as u64);
        Ok(exports.into_geometry(corners)?)
    }
}
