//! What the last geometry stage exports.

use wavec_isa::registers::POSITION_FOUR_COMPONENTS;
use wavec_isa::{Export, ExportTarget, Feature, Generation, Quirk};

use super::capture::Streamout;
use super::{Geometry, Primitive, Vertex};
use crate::device::Device;
use crate::fault::FaultKind;
use crate::registers::{
    pa_cl_ngg_cntl, pa_cl_vs_out_cntl as out_cntl, spi_shader_gs_out_config_ps,
    spi_shader_idx_format, spi_shader_pos_format, spi_vs_out_config, vgt_draw_payload_cntl,
};
use crate::stage::Stage;
use crate::wave::{Junk, Wave, lanes_of};

const ALLOCATION_REQUEST: u16 = 9;
const NULL_PRIMITIVE: u32 = 1 << 31;

/// The bits of each vertex in a primitive export: its index, and an edge flag on top.
fn index_stride(generation: Generation) -> usize {
    if generation >= Generation::Gfx12 { 9 } else { 10 }
}

/// The primitive export for vertices at these places in their group.
pub(super) fn pack_primitive(generation: Generation, places: [u32; 3]) -> u32 {
    places.iter().rev().fold(0, |high, place| high << index_stride(generation) | place)
}

/// The edge flag of a corner in a primitive export.
pub(super) fn edge_flag(generation: Generation, corner: usize) -> u32 {
    1 << ((corner + 1) * index_stride(generation) - 1)
}

/// What the registers say that the shader exports.
#[derive(Clone, Copy)]
pub(super) struct Outputs {
    generation: Generation,
    control: u32,
    positions: usize,
    vertex_parameters: usize,
    /// Those of vertices and of primitives together.
    pub parameters: usize,
    /// Parameters go to memory instead of being exported.
    pub uses_ring: bool,
    /// Primitive exports have a second channel.
    has_payload: bool,
    payload_has_rate: bool,
    /// The edge flags in primitive exports count.
    has_edge_flags: bool,
}

impl Outputs {
    pub fn new(device: &Device) -> Result<Self, FaultKind> {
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
        let [last_of_vertex, per_primitive, has_none] = match device.gpu.generation() {
            Generation::Gfx12 => {
                use spi_shader_gs_out_config_ps::*;
                [VS_EXPORT_COUNT, PRIM_EXPORT_COUNT, NO_PC_EXPORT]
            }
            _ => {
                use spi_vs_out_config::*;
                [VS_EXPORT_COUNT, PRIM_EXPORT_COUNT, NO_PC_EXPORT]
            }
        }
        .map(|field| registers.get(field));
        let (per_vertex, has_parameters) = (last_of_vertex + 1, has_none == 0);
        let is_ngg = super::stages::is_ngg(device);
        let has_payload = is_ngg && registers.get(spi_shader_idx_format::IDX0_EXPORT_FORMAT) == 2;
        if has_payload != registers.flag(vgt_draw_payload_cntl::EN_PRIM_PAYLOAD) {
            return Err(FaultKind::InvalidState(
                "EN_PRIM_PAYLOAD does not suit the primitive export".into(),
            ));
        }
        let count = |count: u32| if has_parameters { count as usize } else { 0 };
        Ok(Self {
            generation: device.gpu.generation(),
            control: registers.word(out_cntl::REGISTER),
            positions,
            vertex_parameters: count(per_vertex),
            parameters: count(per_vertex + per_primitive),
            uses_ring: device.gpu.has(Feature::AttributeRing),
            has_edge_flags: is_ngg && registers.flag(pa_cl_ngg_cntl::INDEX_BUF_EDGE_FLAG_ENA),
            has_payload,
            payload_has_rate: registers.flag(vgt_draw_payload_cntl::EN_VRS_RATE),
        })
    }

    /// From bits 2 to 5. GFX11 has exchanged the axes.
    fn shading_rate(&self, word: u32) -> [bool; 2] {
        let places = if self.generation >= Generation::Gfx11 { [4, 2] } else { [2, 4] };
        places.map(|place| word >> place & 3 != 0)
    }

    /// A copy of a vertex with its primitive's layer, viewport and shading rate.
    fn with_payload(&self, vertex: &Vertex, payload: u32) -> Vertex {
        let layer =
            if self.generation >= Generation::Gfx11 { payload & 0x1fff } else { payload >> 17 & 7 };
        let coarse_shading =
            self.shading_rate(if self.payload_has_rate { payload >> 26 } else { 0 });
        Vertex {
            layer: vertex.layer | layer,
            viewport: payload >> 20 & 0xf,
            coarse_shading,
            ..vertex.clone()
        }
    }

    /// Position exports are numbered without gaps, whichever of them there are.
    fn vertex(&self, thread: &Thread) -> Vertex {
        let is_on = |field: crate::registers::Field| field.extract(self.control) != 0;
        let mut optional = thread.positions[1..].iter().copied();
        let mut next_if =
            |field| if is_on(field) { optional.next().unwrap_or_default() } else { [0; 4] };
        let [point_size, flags, indices, last] = next_if(out_cntl::VS_OUT_MISC_VEC_ENA);
        let viewport = if self.generation >= Generation::Gfx9 { indices >> 16 } else { last };
        let distances =
            [out_cntl::VS_OUT_CCDIST0_VEC_ENA, out_cntl::VS_OUT_CCDIST1_VEC_ENA].map(next_if);
        let used = out_cntl::CLIP_DIST_ENA.extract(self.control)
            | out_cntl::CULL_DIST_ENA.extract(self.control);
        let distance = |i: usize| if used >> i & 1 == 0 { 0 } else { distances[i / 4][i % 4] };
        Vertex {
            position: thread.positions[0].map(f32::from_bits),
            point_size: is_on(out_cntl::USE_VTX_POINT_SIZE).then_some(f32::from_bits(point_size)),
            layer: if is_on(out_cntl::USE_VTX_RENDER_TARGET_INDX) { indices & 0x1fff } else { 0 },
            viewport: if is_on(out_cntl::USE_VTX_VIEWPORT_INDX) { viewport & 0xf } else { 0 },
            coarse_shading: self.shading_rate(if is_on(out_cntl::USE_VTX_VRS_RATE) {
                flags
            } else {
                0
            }),
            distances: std::array::from_fn(distance).map(f32::from_bits),
            hides_edge: is_on(out_cntl::USE_VTX_EDGE_FLAG) && flags & 1 == 0,
            parameters: thread.parameters[..self.vertex_parameters].to_vec(),
        }
    }
}

/// What one thread has exported, for its vertex and for its primitive.
#[derive(Clone)]
pub(super) struct Thread {
    positions: [[u32; 4]; 4],
    /// A bit for each position export that has arrived.
    exported: u8,
    is_done: bool,
    primitive: Option<u32>,
    payload: u32,
    pub parameters: Vec<[u32; 4]>,
}

pub(super) struct GroupExports {
    outputs: Outputs,
    /// The vertices and primitives that there is room for.
    pub allocation: Option<(usize, usize)>,
    /// For a hardware vertex shader, the primitives that bypass it.
    pub given_primitives: Option<Vec<u32>>,
    pub threads: Vec<Thread>,
    checks_stores: bool,
    hangs_if_empty: bool,
}

impl GroupExports {
    pub fn new(device: &Device, outputs: Outputs, threads: usize) -> Self {
        let junk = [Junk(device.options.junk_seed).next(); 4];
        let thread = Thread {
            positions: [junk; 4],
            exported: 0,
            is_done: false,
            primitive: None,
            payload: 0,
            parameters: vec![junk; outputs.parameters],
        };
        // Nothing in the draw reads what transform feedback stores.
        let captures = Streamout::is_on(&device.registers);
        let may_overtake = match outputs.parameters {
            0 => device.gpu.has_quirk(Quirk::PositionExportOvertakesStores) && !captures,
            _ => device.gpu.has_quirk(Quirk::PositionExportOvertakesAttributes),
        };
        // RADV's mesh shaders do not wait for the attributes that their own code stored.
        let is_mesh = device.registers.flag(crate::registers::vgt_shader_stages_en::GS_FAST_LAUNCH);
        let may_overtake = may_overtake && !(is_mesh && device.options.mesa_25_rules);
        Self {
            outputs,
            allocation: None,
            given_primitives: None,
            threads: vec![thread; threads],
            hangs_if_empty: device.gpu.has_quirk(Quirk::EmptyNggGroupHangs),
            checks_stores: may_overtake && device.options.check_coherence,
        }
    }

    pub fn into_geometry(self, corners: usize) -> Result<Geometry, FaultKind> {
        let hangs =
            |cause: String| FaultKind::InvalidState(format!("the draw would hang: {cause}"));
        let (vertices, primitives) =
            self.allocation.ok_or_else(|| hangs("no allocation request".into()))?;
        if self.hangs_if_empty && primitives == 0 {
            return Err(hangs("a group exports nothing".into()));
        }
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
        let stride = index_stride(self.outputs.generation);
        for index in 0..primitives {
            let (word, parameters) = match (&self.given_primitives, self.threads.get(index)) {
                (Some(given), _) => (given[index], Vec::new()),
                (None, Some(Thread { primitive: Some(word), parameters, .. })) => {
                    (*word, parameters.clone())
                }
                _ => return Err(hangs(format!("primitive {index} is not exported"))),
            };
            if word & NULL_PRIMITIVE != 0 {
                continue;
            }
            let place = |corner: usize| {
                word as usize >> (stride * corner.min(corners - 1)) & ((1 << (stride - 1)) - 1)
            };
            let mut places: [usize; 3] = std::array::from_fn(place);
            if places.iter().any(|&place| place >= vertices) {
                return Err(hangs(format!(
                    "primitive {index} has the vertices {places:?} of {vertices}"
                )));
            }
            if self.outputs.has_payload {
                let payload = self.threads[index].payload;
                places = places.map(|place| {
                    geometry
                        .vertices
                        .push(self.outputs.with_payload(&geometry.vertices[place], payload));
                    geometry.vertices.len() - 1
                });
            }
            if self.outputs.has_edge_flags && self.given_primitives.is_none() && corners == 3 {
                for (corner, place) in places.iter_mut().enumerate() {
                    let hides_edge = word & edge_flag(self.outputs.generation, corner) == 0;
                    let flagged = Vertex { hides_edge, ..geometry.vertices[*place].clone() };
                    *place = geometry.vertices.len();
                    geometry.vertices.push(flagged);
                }
            }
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
        let is_primitive = export.target == ExportTarget::PRIM
            && export.done
            && export.mask == 1 | u8::from(self.outputs.has_payload) << 1
            && self.given_primitives.is_none();
        let is_declared = position < self.outputs.positions
            || parameter < self.outputs.parameters && !self.outputs.uses_ring;
        if !is_primitive && !is_declared || export.compr {
            return Err(FaultKind::Illegal("the registers declare no such export".into()));
        }
        if wave.index == 0 && self.allocation.is_none() && export.target < ExportTarget::PARAM0 {
            return Err(FaultKind::Illegal("an export before the allocation request".into()));
        }
        if self.checks_stores && wave.is_storing && export.done && !is_primitive {
            return Err(FaultKind::Hazard(
                "the last position export overtakes stores that pixel waves may read",
            ));
        }
        let gpu = wave.target.gpu;
        if position == 0
            && !export.done
            && !export.vm
            && gpu.has_quirk(Quirk::PositionExportNeedsValidMask)
        {
            return Err(FaultKind::Hazard("the first of several position exports lacks `vm`"));
        }
        if wave.exec() == 0 && gpu.has_quirk(Quirk::ExportWithoutLanes) {
            return Err(FaultKind::Hazard("an export without lanes"));
        }
        let row = if export.row_en { wave.m0() as usize } else { wave.index };
        for lane in lanes_of(wave.exec()) {
            let thread = self.threads.get_mut(row * wave.size + lane);
            let thread =
                thread.ok_or_else(|| FaultKind::Illegal("an export past the last row".into()))?;
            if is_primitive {
                thread.primitive = Some(wave.vgprs[sources[0]][lane]);
                thread.payload = wave.vgprs[sources[usize::from(self.outputs.has_payload)]][lane];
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
                "only the first wave of an NGG group that has no room yet may ask for it".into(),
            ));
        }
        if !wave.has_met_others && wave.target.gpu.has_quirk(Quirk::NggAllocationNeedsAllWaves) {
            return Err(FaultKind::Hazard(
                "an allocation request before the group's first barrier",
            ));
        }
        let counts = wave.m0() as usize;
        self.allocation = Some((counts & 0x7ff, counts >> 12 & 0x7ff));
        Ok(())
    }
}
