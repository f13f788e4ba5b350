//! The launch of vertex shaders: as NGG groups, or as waves of the hardware vertex stage.

use wavec_isa::registers::{
    RegisterValues, ge_cntl, spi_shader_pgm_lo_es, spi_shader_pgm_lo_vs,
    spi_shader_pgm_rsrc1_gs as gs_rsrc1, spi_shader_pgm_rsrc1_vs as vs_rsrc1,
    spi_shader_pgm_rsrc2_gs as gs_rsrc2, spi_shader_pgm_rsrc2_vs as vs_rsrc2,
    spi_shader_user_data_addr_lo_gs, spi_shader_user_data_gs_0, spi_shader_user_data_vs_0,
    vgt_esgs_ring_itemsize, vgt_gs_onchip_cntl, vgt_primitiveid_en, vgt_shader_stages_en as stages,
};
use wavec_isa::{Feature, Generation};

use super::outputs::{GroupExports, Outputs, pack_primitive};
use super::ring::AttributeRing;
use super::{Geometry, user_data};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::wave::{Shader, Wave};

const MAX_GROUP_SIZE: u32 = 256;
const FIRST_MERGED_USER_SGPR: usize = 8;

/// What a VGPR of a vertex's lane starts with.
#[derive(Clone, Copy)]
enum VertexVgpr {
    Index,
    Instance,
    PrimitiveId,
    /// Nothing that a vertex shader may rely on.
    Other,
}

/// What only NGG has.
struct Ngg {
    is_passthrough: bool,
    requests_allocation: bool,
    index_scale: u32,
    primitive_vgprs: usize,
    first_sgprs: [u32; 2],
}

/// Collects primitives into a group, and runs the shader on it.
pub(super) struct VertexStage {
    shader: Shader,
    ngg: Option<Ngg>,
    user_data: Vec<u32>,
    /// The VGPR that holds the index, and what is loaded from there on.
    vertex_vgprs: (usize, &'static [VertexVgpr]),
    outputs: Outputs,
    corners: usize,
    max_vertices: usize,
    max_primitives: usize,
    /// A vertex that carries its primitive's ID cannot serve another primitive.
    reuses_vertices: bool,
    /// Each vertex's index, instance and primitive ID.
    vertices: Vec<[u32; 3]>,
    /// Each primitive's places in `vertices`, and its ID.
    primitives: Vec<([u32; 3], u32)>,
    groups_launched: u32,
}

impl VertexStage {
    pub fn new(device: &Device, corners: usize) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        if registers.flag(stages::HS_EN) || registers.flag(stages::GS_EN) {
            return Err(FaultKind::Unsupported("tessellation and geometry shaders".into()));
        }
        let is_ngg = registers.flag(stages::PRIMGEN_EN);
        if !device.gpu.has(if is_ngg { Feature::Ngg } else { Feature::LegacyGeometry }) {
            return Err(FaultKind::InvalidState(format!(
                "PRIMGEN_EN does not suit {}",
                device.gpu
            )));
        }
        let stage =
            if is_ngg { Self::ngg(device, corners)? } else { Self::legacy(device, corners)? };
        if stage.max_vertices < corners || stage.max_primitives == 0 {
            return Err(FaultKind::InvalidState("an NGG group has no room for a primitive".into()));
        }
        Ok(stage)
    }

    fn legacy(device: &Device, corners: usize) -> Result<Self, FaultKind> {
        use VertexVgpr::*;
        let registers = &device.registers;
        let shader = Shader {
            fp16_overflow: registers.flag(vs_rsrc1::FP16_OVFL),
            ..device.graphics_shader(
                spi_shader_pgm_lo_vs::REGISTER,
                vs_rsrc1::REGISTER,
                stages::VS_W32_EN,
            )
        };
        let vgprs: &[VertexVgpr] = if device.gpu.generation() >= Generation::Gfx10 {
            &[Index, Other, PrimitiveId, Instance]
        } else {
            &[Index, Instance, PrimitiveId, Other]
        };
        let user_sgprs =
            registers.get(vs_rsrc2::USER_SGPR) | registers.get(vs_rsrc2::USER_SGPR_MSB) << 5;
        Ok(Self {
            shader,
            ngg: None,
            user_data: user_data(registers, spi_shader_user_data_vs_0::REGISTER, user_sgprs)?,
            vertex_vgprs: (0, &vgprs[..=registers.get(vs_rsrc1::VGPR_COMP_CNT) as usize]),
            outputs: Outputs::new(device)?,
            corners,
            max_vertices: shader.wave_size.lanes() as usize,
            max_primitives: MAX_GROUP_SIZE as usize,
            reuses_vertices: !registers.flag(vgt_primitiveid_en::PRIMITIVEID_EN),
            vertices: Vec::new(),
            primitives: Vec::new(),
            groups_launched: 0,
        })
    }

    fn ngg(device: &Device, corners: usize) -> Result<Self, FaultKind> {
        use VertexVgpr::*;
        let registers = &device.registers;
        let (first, vgprs): (usize, &[VertexVgpr]) = if device.gpu.generation() >= Generation::Gfx12
        {
            (3, &[Index, Instance, Other, Other])
        } else {
            (5, &[Index, Other, Other, Instance])
        };
        let limit = |onchip, engine| {
            let sizes = [registers.get(onchip), registers.get(engine)]
                .into_iter()
                .filter(|&size| size != 0);
            sizes.min().unwrap_or(0).min(MAX_GROUP_SIZE) as usize
        };
        let user_sgprs =
            registers.get(gs_rsrc2::USER_SGPR) | registers.get(gs_rsrc2::USER_SGPR_MSB) << 5;
        Ok(Self {
            shader: Shader {
                shared_vgprs_field: registers.get(gs_rsrc2::SHARED_VGPR_CNT),
                fp16_overflow: registers.flag(gs_rsrc1::FP16_OVFL),
                wgp_mode: registers.flag(gs_rsrc1::WGP_MODE),
                lds_bytes: registers.get(gs_rsrc2::LDS_SIZE) * device.gpu.lds_encoding_step(),
                ..device.graphics_shader(
                    spi_shader_pgm_lo_es::REGISTER,
                    gs_rsrc1::REGISTER,
                    stages::GS_W32_EN,
                )
            },
            ngg: Some(Ngg::new(registers)),
            user_data: user_data(registers, spi_shader_user_data_gs_0::REGISTER, user_sgprs)?,
            vertex_vgprs: (first, &vgprs[..=registers.get(gs_rsrc2::ES_VGPR_COMP_CNT) as usize]),
            max_vertices: limit(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, ge_cntl::VERT_GRP_SIZE),
            max_primitives: limit(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, ge_cntl::PRIM_GRP_SIZE),
            reuses_vertices: !registers.flag(vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE),
            ..Self::legacy(device, corners)?
        })
    }

    pub fn is_full(&self) -> bool {
        self.primitives.len() == self.max_primitives
            || self.vertices.len() + self.corners > self.max_vertices
    }

    /// Adds a primitive. A vertex that the group already has is shaded once.
    pub fn push(&mut self, indices: &[u32; 3], id: u32, instance: u32) {
        let mut places = [0; 3];
        for (place, &index) in places.iter_mut().zip(&indices[..self.corners]) {
            let vertex = [index, instance, if self.reuses_vertices { 0 } else { id }];
            *place = self.vertices.iter().rposition(|&known| known == vertex).unwrap_or_else(|| {
                self.vertices.push(vertex);
                self.vertices.len() - 1
            }) as u32;
        }
        self.primitives.push((places, id));
    }

    /// Shades what was pushed, and starts a new group.
    pub fn launch(&mut self, device: &mut Device) -> Result<Geometry, Fault> {
        if self.primitives.is_empty() {
            return Ok(Geometry::new(self.corners));
        }
        self.groups_launched = self.groups_launched.wrapping_add(1);
        let lanes = self.shader.wave_size.lanes() as usize;
        let primitive_threads = if self.ngg.is_some() { self.primitives.len() } else { 0 };
        let count = self.vertices.len().max(primitive_threads).div_ceil(lanes);
        let mut exports = GroupExports::new(device, self.outputs, count * lanes);
        let ring = (self.outputs.uses_ring && self.outputs.parameters > 0)
            .then(|| AttributeRing::prepare(device, self.groups_launched, &exports.threads))
            .transpose()?;

        let mut waves = device.new_waves(&self.shader, count)?;
        for wave in &mut waves {
            match &self.ngg {
                Some(ngg) => self.initialize_ngg(ngg, wave, count)?,
                None => self.initialize_legacy(wave),
            }
            if let Some(ring) = &ring {
                wave.sgprs[5] = ring.sgpr();
            }
            self.load_vertex_vgprs(wave)?;
        }
        if self.ngg.as_ref().is_none_or(|ngg| !ngg.requests_allocation) {
            exports.allocation = Some((self.vertices.len(), self.primitives.len()));
        }
        if self.ngg.is_none() {
            let packed = self
                .primitives
                .iter()
                .map(|&(places, _)| pack_primitive(device.gpu.generation(), places));
            exports.given_primitives = Some(packed.collect());
        }
        self.vertices.clear();
        self.primitives.clear();

        device.run_workgroup(&self.shader, &mut waves, &mut exports)?;
        if let Some(ring) = ring {
            ring.read(&device.memory, &mut exports.threads)?;
        }
        Ok(exports.into_geometry(self.corners)?)
    }

    fn initialize_legacy(&self, wave: &mut Wave) {
        wave.sgprs[..self.user_data.len()].copy_from_slice(&self.user_data);
        if self.shader.scratch_bytes != 0 {
            wave.sgprs[self.user_data.len()] = wave.scratch_offset;
        }
        wave.set_exec(u64::MAX >> (64 - self.vertices.len()));
    }

    fn initialize_ngg(&self, ngg: &Ngg, wave: &mut Wave, waves: usize) -> Result<(), FaultKind> {
        let vertices = self.vertices.chunks(wave.size).nth(wave.index).unwrap_or_default();
        let primitives = self.primitives.chunks(wave.size).nth(wave.index).unwrap_or_default();
        wave.sgprs[..2].copy_from_slice(&ngg.first_sgprs);
        wave.sgprs[2] = (self.vertices.len() << 12 | self.primitives.len() << 22) as u32;
        wave.sgprs[3] =
            (vertices.len() | primitives.len() << 8 | wave.index << 24 | waves << 28) as u32;
        wave.sgprs[5] = wave.scratch_offset;
        wave.sgprs[FIRST_MERGED_USER_SGPR..][..self.user_data.len()]
            .copy_from_slice(&self.user_data);
        // A merged stage must make its own `exec` from the counts.
        wave.set_exec(0x9249_2492_4924_9248 & wave.all_lanes());

        let generation = wave.target.generation();
        for (lane, &(places, id)) in primitives.iter().enumerate() {
            let [first, second, third] = places.map(|place| place * ngg.index_scale);
            let values = match pack_primitive(generation, places) {
                packed if generation >= Generation::Gfx12 => [packed, id, 0, 0],
                packed if ngg.is_passthrough => [packed, 0, id, 0],
                _ => [first | second << 16, third, id, 0],
            };
            for (vgpr, &value) in values[..ngg.primitive_vgprs].iter().enumerate() {
                wave.vgpr_mut(vgpr)?[lane] = value;
            }
        }
        Ok(())
    }

    fn load_vertex_vgprs(&self, wave: &mut Wave) -> Result<(), FaultKind> {
        let vertices = self.vertices.chunks(wave.size).nth(wave.index).unwrap_or_default();
        let (first, loads) = self.vertex_vgprs;
        for (vgpr, load) in (first..).zip(loads) {
            for (word, vertex) in wave.vgpr_mut(vgpr)?.iter_mut().zip(vertices) {
                *word = vertex.get(*load as usize).copied().unwrap_or(*word);
            }
        }
        Ok(())
    }
}

impl Ngg {
    fn new(registers: &RegisterValues) -> Self {
        let first_sgpr =
            |index| registers.word(spi_shader_user_data_addr_lo_gs::REGISTER.at(index));
        Self {
            is_passthrough: registers.flag(stages::PRIMGEN_PASSTHRU_EN),
            requests_allocation: !registers.flag(stages::PRIMGEN_PASSTHRU_NO_MSG),
            index_scale: registers.get(vgt_esgs_ring_itemsize::ITEMSIZE),
            primitive_vgprs: registers.get(gs_rsrc1::GS_VGPR_COMP_CNT) as usize + 1,
            first_sgprs: [0, 1].map(first_sgpr),
        }
    }
}
