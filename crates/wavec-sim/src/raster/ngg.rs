//! The launch of NGG groups, and what they export.

use wavec_isa::registers::{
    POSITION_FOUR_COMPONENTS, ge_cntl, pa_cl_vs_out_cntl as out_cntl, spi_gfx_scratch_base_lo,
    spi_shader_pgm_lo_es, spi_shader_pgm_rsrc1_gs as rsrc1, spi_shader_pgm_rsrc2_gs as rsrc2,
    spi_shader_pos_format, spi_shader_user_data_addr_lo_gs, spi_shader_user_data_gs_0,
    spi_vs_out_config, vgt_esgs_ring_itemsize, vgt_gs_onchip_cntl, vgt_shader_stages_en as stages,
};
use wavec_isa::{Export, ExportTarget, WaveSize};

use super::{Geometry, Primitive, Vertex, program_address, user_data};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::stage::Stage;
use crate::wave::{Junk, Shader, Wave, lanes_of};

const MAX_GROUP_SIZE: u32 = 256;
const ALLOCATION_REQUEST: u16 = 9;
const NULL_PRIMITIVE: u32 = 1 << 31;
/// A primitive export has ten bits for each vertex: its index, and an edge flag.
const INDEX_STRIDE: usize = 10;
const INDEX_MASK: u32 = 0x1ff;
const FIRST_USER_SGPR: usize = 8;
const VERTEX_ID_VGPR: usize = 5;
const INSTANCE_ID_VGPR: usize = 8;

/// Collects primitives into a group, and runs the shader on it.
pub(super) struct NggStage {
    shader: Shader,
    corners: usize,
    is_passthrough: bool,
    max_vertices: usize,
    max_primitives: usize,
    index_scale: u32,
    primitive_vgprs: usize,
    has_instance_id: bool,
    first_sgprs: [u32; 2],
    user_data: Vec<u32>,
    outputs: Outputs,
    /// Each vertex's index and instance.
    vertices: Vec<[u32; 2]>,
    /// Each primitive's places in `vertices`, and its ID.
    primitives: Vec<([u32; 3], u32)>,
}

/// What the registers say that the shader exports.
#[derive(Clone, Copy)]
struct Outputs {
    control: u32,
    positions: usize,
    vertex_parameters: usize,
    primitive_parameters: usize,
}

impl NggStage {
    pub fn new(device: &Device, corners: usize) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        if !registers.flag(stages::PRIMGEN_EN) {
            return Err(FaultKind::Unsupported("geometry without NGG".into()));
        }
        if registers.flag(stages::HS_EN) || registers.flag(stages::GS_EN) {
            return Err(FaultKind::Unsupported("tessellation and geometry shaders".into()));
        }
        let limit = |onchip, engine| {
            let engine = Some(registers.get(engine)).filter(|&size| size != 0);
            registers.get(onchip).min(engine.unwrap_or(u32::MAX)).min(MAX_GROUP_SIZE) as usize
        };
        let max_vertices = limit(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, ge_cntl::VERT_GRP_SIZE);
        let max_primitives = limit(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, ge_cntl::PRIM_GRP_SIZE);
        if max_vertices < corners || max_primitives == 0 {
            return Err(FaultKind::InvalidState("an NGG group has no room for a primitive".into()));
        }
        let user_sgprs = registers.get(rsrc2::USER_SGPR) | registers.get(rsrc2::USER_SGPR_MSB) << 5;
        let (scratch_bytes, scratch_waves) = device.scratch_ring(registers.flag(rsrc2::SCRATCH_EN));
        let is_wave32 = registers.flag(stages::GS_W32_EN);
        Ok(Self {
            shader: Shader {
                address: program_address(registers, spi_shader_pgm_lo_es::REGISTER),
                wave_size: if is_wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 },
                vgprs_field: registers.get(rsrc1::VGPRS),
                sgprs_field: registers.get(rsrc1::SGPRS),
                shared_vgprs_field: registers.get(rsrc2::SHARED_VGPR_CNT),
                float_mode: registers.get(rsrc1::FLOAT_MODE),
                dx10_clamp: registers.flag(rsrc1::DX10_CLAMP),
                ieee_mode: registers.flag(rsrc1::IEEE_MODE),
                fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
                wgp_mode: registers.flag(rsrc1::WGP_MODE),
                lds_bytes: registers.get(rsrc2::LDS_SIZE) * device.gpu.lds_encoding_step(),
                scratch_bytes,
                scratch_waves,
                scratch_base: device.address_in(spi_gfx_scratch_base_lo::REGISTER),
            },
            corners,
            is_passthrough: registers.flag(stages::PRIMGEN_PASSTHRU_EN),
            max_vertices,
            max_primitives,
            index_scale: registers.get(vgt_esgs_ring_itemsize::ITEMSIZE),
            primitive_vgprs: registers.get(rsrc1::GS_VGPR_COMP_CNT) as usize + 1,
            has_instance_id: registers.get(rsrc2::ES_VGPR_COMP_CNT) == 3,
            first_sgprs: [0, 1]
                .map(|i| registers.word(spi_shader_user_data_addr_lo_gs::REGISTER.at(i))),
            user_data: user_data(registers, spi_shader_user_data_gs_0::REGISTER, user_sgprs)?,
            outputs: Outputs::new(device)?,
            vertices: Vec::new(),
            primitives: Vec::new(),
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
            let known = self.vertices.iter().rposition(|&vertex| vertex == [index, instance]);
            *place = known.unwrap_or_else(|| {
                self.vertices.push([index, instance]);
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
        let lanes = self.shader.wave_size.lanes() as usize;
        let count = self.vertices.len().max(self.primitives.len()).div_ceil(lanes);
        let mut waves = device.new_waves(&self.shader, count)?;
        for wave in &mut waves {
            self.initialize(wave, count)?;
        }
        self.vertices.clear();
        self.primitives.clear();
        let mut exports = GroupExports::new(self.outputs, count * lanes, device.options.junk_seed);
        device.run_workgroup(&self.shader, &mut waves, &mut exports)?;
        Ok(exports.into_geometry(self.corners)?)
    }

    fn initialize(&self, wave: &mut Wave, waves: usize) -> Result<(), FaultKind> {
        let vertices = self.vertices.chunks(wave.size).nth(wave.index).unwrap_or_default();
        let primitives = self.primitives.chunks(wave.size).nth(wave.index).unwrap_or_default();
        wave.sgprs[..2].copy_from_slice(&self.first_sgprs);
        wave.sgprs[2] = (self.vertices.len() << 12 | self.primitives.len() << 22) as u32;
        wave.sgprs[3] =
            (vertices.len() | primitives.len() << 8 | wave.index << 24 | waves << 28) as u32;
        wave.sgprs[5] = wave.scratch_offset;
        wave.sgprs[FIRST_USER_SGPR..][..self.user_data.len()].copy_from_slice(&self.user_data);
        // A merged stage must make its own `exec` from the counts.
        wave.set_exec(0x9249_2492_4924_9248 & wave.all_lanes());

        for (lane, &(places, id)) in primitives.iter().enumerate() {
            let [first, second, third] = places.map(|place| place * self.index_scale);
            let packed = places.iter().rev().fold(0, |high, place| high << INDEX_STRIDE | place);
            let indices = if self.is_passthrough { packed } else { first | second << 16 };
            for (vgpr, value) in
                [indices, third, id, 0].into_iter().enumerate().take(self.primitive_vgprs)
            {
                wave.vgpr_mut(vgpr)?[lane] = value;
            }
        }
        for (lane, &[index, instance]) in vertices.iter().enumerate() {
            wave.vgpr_mut(VERTEX_ID_VGPR)?[lane] = index;
            if self.has_instance_id {
                wave.vgpr_mut(INSTANCE_ID_VGPR)?[lane] = instance;
            }
        }
        Ok(())
    }
}

impl Outputs {
    fn new(device: &Device) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let optional = [
            out_cntl::VS_OUT_MISC_VEC_ENA,
            out_cntl::VS_OUT_CCDIST0_VEC_ENA,
            out_cntl::VS_OUT_CCDIST1_VEC_ENA,
        ];
        let positions = 1 + optional.into_iter().filter(|&field| registers.flag(field)).count();
        let formats: u32 =
            (0..positions).map(|index| POSITION_FOUR_COMPONENTS << (4 * index)).sum();
        if registers.word(spi_shader_pos_format::REGISTER) != formats {
            return Err(FaultKind::InvalidState(format!(
                "SPI_SHADER_POS_FORMAT does not have the {positions} exports of PA_CL_VS_OUT_CNTL"
            )));
        }
        let has_parameters = !registers.flag(spi_vs_out_config::NO_PC_EXPORT);
        let count = |count: u32| if has_parameters { count as usize } else { 0 };
        Ok(Self {
            control: registers.word(out_cntl::REGISTER),
            positions,
            vertex_parameters: count(registers.get(spi_vs_out_config::VS_EXPORT_COUNT) + 1),
            primitive_parameters: count(registers.get(spi_vs_out_config::PRIM_EXPORT_COUNT)),
        })
    }

    /// Position exports are numbered without gaps, whichever of them there are.
    fn vertex(&self, thread: &Thread) -> Vertex {
        let is_on = |field: wavec_isa::registers::Field| field.extract(self.control) != 0;
        let mut optional = thread.positions[1..].iter().copied();
        let mut next_if =
            |field| if is_on(field) { optional.next().unwrap_or_default() } else { [0; 4] };
        let [point_size, _, indices, _] = next_if(out_cntl::VS_OUT_MISC_VEC_ENA);
        let distances =
            [out_cntl::VS_OUT_CCDIST0_VEC_ENA, out_cntl::VS_OUT_CCDIST1_VEC_ENA].map(next_if);
        let used = out_cntl::CLIP_DIST_ENA.extract(self.control)
            | out_cntl::CULL_DIST_ENA.extract(self.control);
        let distance = |i: usize| if used >> i & 1 == 0 { 0 } else { distances[i / 4][i % 4] };
        Vertex {
            position: thread.positions[0].map(f32::from_bits),
            point_size: is_on(out_cntl::USE_VTX_POINT_SIZE).then_some(f32::from_bits(point_size)),
            layer: if is_on(out_cntl::USE_VTX_RENDER_TARGET_INDX) { indices & 0x1fff } else { 0 },
            viewport: if is_on(out_cntl::USE_VTX_VIEWPORT_INDX) { indices >> 16 & 0xf } else { 0 },
            distances: std::array::from_fn(distance).map(f32::from_bits),
            parameters: thread.parameters[..self.vertex_parameters].to_vec(),
        }
    }
}

/// What one thread has exported, for its vertex and for its primitive.
#[derive(Clone)]
struct Thread {
    positions: [[u32; 4]; 4],
    /// A bit for each position export that has arrived.
    exported: u8,
    is_done: bool,
    primitive: Option<u32>,
    parameters: Vec<[u32; 4]>,
}

struct GroupExports {
    outputs: Outputs,
    /// The vertices and primitives that the shader asked room for.
    allocation: Option<(usize, usize)>,
    threads: Vec<Thread>,
}

impl GroupExports {
    fn new(outputs: Outputs, threads: usize, junk_seed: u32) -> Self {
        let junk = [Junk(junk_seed).next(); 4];
        let thread = Thread {
            positions: [junk; 4],
            exported: 0,
            is_done: false,
            primitive: None,
            parameters: vec![junk; outputs.vertex_parameters + outputs.primitive_parameters],
        };
        Self { outputs, allocation: None, threads: vec![thread; threads] }
    }

    fn into_geometry(self, corners: usize) -> Result<Geometry, FaultKind> {
        let hangs =
            |cause: String| FaultKind::InvalidState(format!("the NGG group would hang: {cause}"));
        let (vertices, primitives) =
            self.allocation.ok_or_else(|| hangs("no allocation request".into()))?;
        let mut geometry = Geometry::new(corners);
        for index in 0..vertices {
            let all = (1 << self.outputs.positions) - 1;
            let thread =
                self.threads.get(index).filter(|thread| thread.is_done && thread.exported == all);
            let thread = thread.ok_or_else(|| {
                hangs(format!("vertex {index} lacks a position export or `done`"))
            })?;
            geometry.vertices.push(self.outputs.vertex(thread));
        }
        for index in 0..primitives {
            let export =
                self.threads.get(index).and_then(|thread| Some((thread.primitive?, thread)));
            let (word, thread) =
                export.ok_or_else(|| hangs(format!("primitive {index} is not exported")))?;
            if word & NULL_PRIMITIVE != 0 {
                continue;
            }
            let place = |corner: usize| {
                (word >> (INDEX_STRIDE * corner.min(corners - 1)) & INDEX_MASK) as usize
            };
            let places: [usize; 3] = std::array::from_fn(place);
            if places.iter().any(|&place| place >= vertices) {
                return Err(hangs(format!(
                    "primitive {index} has the vertices {places:?} of {vertices}"
                )));
            }
            let parameters = thread.parameters[self.outputs.vertex_parameters..].to_vec();
            geometry.primitives.push(Primitive { vertices: places, parameters });
        }
        Ok(geometry)
    }
}

impl Stage for GroupExports {
    fn export(
        &mut self,
        wave: &Wave,
        export: &Export,
        sources: [usize; 4],
    ) -> Result<(), FaultKind> {
        let after = |first: ExportTarget| usize::from(export.target.0.wrapping_sub(first.0));
        let (position, parameter) = (after(ExportTarget::POS0), after(ExportTarget::PARAM0));
        let is_primitive = export.target == ExportTarget::PRIM && export.done && export.mask == 1;
        let is_declared =
            position < self.outputs.positions || parameter < self.threads[0].parameters.len();
        if !is_primitive && !is_declared || export.compr {
            return Err(FaultKind::Illegal("the registers declare no such export".into()));
        }
        if wave.index == 0 && self.allocation.is_none() && export.target < ExportTarget::PARAM0 {
            return Err(FaultKind::Illegal("an export before the allocation request".into()));
        }
        for lane in lanes_of(wave.exec()) {
            let thread = &mut self.threads[wave.index * wave.size + lane];
            if is_primitive {
                thread.primitive = Some(wave.vgprs[sources[0]][lane]);
                continue;
            }
            let channels = if position < self.outputs.positions {
                if thread.is_done {
                    return Err(FaultKind::Illegal("a position export after `done`".into()));
                }
                thread.exported |= 1 << position;
                thread.is_done = export.done;
                &mut thread.positions[position]
            } else {
                &mut thread.parameters[parameter]
            };
            for channel in lanes_of(export.mask.into()) {
                channels[channel] = wave.vgprs[sources[channel]][lane];
            }
        }
        Ok(())
    }

    fn send_message(&mut self, wave: &Wave, message: u16) -> Result<(), FaultKind> {
        if message != ALLOCATION_REQUEST || wave.index != 0 || self.allocation.is_some() {
            return Err(FaultKind::Illegal(
                "an NGG group sends one allocation request, from its first wave".into(),
            ));
        }
        let counts = wave.m0() as usize;
        self.allocation = Some((counts & 0x7ff, counts >> 12 & 0x7ff));
        Ok(())
    }
}
