//! Leads a draw's primitives through the geometry stages that the registers enable.

use wavec_isa::{Feature, Generation, Quirk};

use super::capture::Streamout;
use super::emit::{GeometryStage, Strips};
use super::hull::HullStage;
use super::launch::{Group, MAX_GROUP_SIZE, Role, VertexInput};
use super::merged::NggStage;
use super::vertex::VertexStage;
use super::{Draw, Geometry, Topology, assembly, rules};
use crate::device::{Device, Tally};
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    ge_cntl, ia_multi_vgt_param, vgt_gs_instance_cnt as instancing, vgt_gs_out_prim_type,
    vgt_primitiveid_en, vgt_shader_stages_en as stages,
};

/// Takes the output of each group.
pub(super) type Consumer<'a> = &'a mut dyn FnMut(&mut Device, Geometry) -> Result<(), Fault>;

/// What runs after primitive assembly or the tessellator.
enum Last {
    Vertex(VertexStage),
    Ngg(NggStage),
    /// With its copy shader.
    Geometry(Box<GeometryStage>, VertexStage),
}

/// Collects primitives into groups, and runs the last stages on each.
struct Batcher<'a> {
    last: Last,
    group: Group,
    max_vertices: usize,
    /// Whether that limit is checked only after a primitive has been taken.
    overruns: bool,
    /// Counts each invocation of a geometry shader.
    max_primitives: usize,
    invocations: u32,
    /// Each invocation of a geometry shader needs a whole group for its output.
    splits_invocations: bool,
    /// Of the primitives that reach the rasteriser.
    corners: usize,
    provoking_last: bool,
    tessellates: bool,
    has_geometry_shader: bool,
    consume: Consumer<'a>,
}

pub(super) fn run(device: &mut Device, draw: &Draw, consume: Consumer) -> Result<(), Fault> {
    rules::check_geometry(device)?;
    let registers = &device.registers;
    let hull = registers.flag(stages::HS_EN).then(|| HullStage::new(device)).transpose()?;
    if hull.is_some() != (draw.topology == Topology::PatchList) {
        return Err(
            FaultKind::InvalidState("patches and a hull shader need each other".into()).into()
        );
    }
    let corners = hull.as_ref().map_or(draw.topology.corners(), |hull| hull.tessellator.corners());
    let mut batcher = Batcher::new(device, draw, corners, consume)?;
    device.corners = batcher.corners;
    match hull {
        Some(hull) => feed_patches(device, draw, hull, &mut batcher),
        None => feed_primitives(device, draw, &mut batcher),
    }
}

fn feed_primitives(device: &mut Device, draw: &Draw, batcher: &mut Batcher) -> Result<(), Fault> {
    let registers = &device.registers;
    let has_geometry_shader = registers.flag(stages::GS_EN);
    // A vertex that carries its primitive's ID cannot serve another primitive.
    let carries_id = !has_geometry_shader
        && registers.flag(match batcher.last {
            Last::Ngg(_) => vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE,
            _ => vgt_primitiveid_en::PRIMITIVEID_EN,
        });
    let (mut primitives, count) = if has_geometry_shader && draw.topology.has_adjacency() {
        (assembly::assemble_with_adjacency(draw, &device.memory)?, 2 * draw.topology.corners())
    } else {
        let primitives = assembly::assemble(draw, &device.memory)?.into_iter();
        (primitives.map(|[a, b, c]| [a, b, c, 0, 0, 0]).collect(), draw.topology.corners())
    };
    if has_geometry_shader
        && draw.topology == Topology::TriangleStripWithAdjacency
        && device.gpu.has_quirk(Quirk::StripAdjacencyRotated)
    {
        primitives.iter_mut().skip(1).step_by(2).for_each(|vertices| vertices.rotate_left(2));
    }
    let instances = u64::from(draw.instances);
    device.counters.tally.input_vertices += assembly::vertices(draw, &device.memory)? * instances;
    device.counters.tally.input_primitives += primitives.len() as u64 * instances;
    for instance in (0..draw.instances).take_while(|_| !primitives.is_empty()) {
        for (id, indices) in (0..).zip(&primitives) {
            let vertices =
                indices.map(|index| [index, instance, if carries_id { id } else { 0 }, 0]);
            batcher.push(device, &vertices[..count], id)?;
        }
    }
    batcher.flush(device)
}

fn feed_patches(
    device: &mut Device,
    draw: &Draw,
    mut hull: HullStage,
    batcher: &mut Batcher,
) -> Result<(), Fault> {
    let mut indices = assembly::indices(draw, &device.memory)?;
    indices.truncate(indices.len() / hull.input_vertices * hull.input_vertices);
    let (patches_each, breaks) = (indices.len() / hull.input_vertices, breaks_at_instances(device));
    let instances = (0..draw.instances).take_while(|_| !indices.is_empty());
    let mut vertices =
        instances.flat_map(|instance| indices.iter().map(move |&index| (index, instance)));
    // The hardware counts IDs on through a group, even where that runs into the next instance.
    let mut first_id = 0;
    loop {
        let room = if breaks { patches_each - first_id } else { usize::MAX };
        let count = hull.max_patches.min(room);
        let group: Vec<_> = vertices.by_ref().take(count * hull.input_vertices).collect();
        if group.is_empty() {
            return Ok(());
        }
        let patches = hull.launch(device, &group, first_id as u32)?;
        let tally = &mut device.counters.tally;
        tally.input_vertices += group.len() as u64;
        tally.vertex_invocations += group.len() as u64;
        tally.input_primitives += patches.meshes.len() as u64;
        tally.patches += patches.meshes.len() as u64;
        batcher.group.patch_offset = patches.offset;
        for (place, mesh) in (0..).zip(&patches.meshes) {
            let id = first_id as u32 + place;
            for points in &mesh.primitives {
                let vertices =
                    points.map(|point| mesh.coordinates(point)).map(|[u, v]| [u, v, place, id]);
                batcher.push(device, &vertices[..hull.tessellator.corners()], id)?;
            }
        }
        batcher.flush(device)?;
        first_id = (first_id + count) % patches_each;
    }
}

/// Whether a hull group ends with its instance.
fn breaks_at_instances(device: &Device) -> bool {
    let field = match device.gpu.generation() {
        _ if !device.options.check_registers => return true,
        _ if device.gpu.has_quirk(Quirk::PatchIdIgnoresInstanceBreak) => return false,
        Generation::Gfx10 | Generation::Gfx10_3 => ge_cntl::BREAK_WAVE_AT_EOI,
        Generation::Gfx11 | Generation::Gfx11_5 | Generation::Gfx12 => {
            ge_cntl::BREAK_PRIMGRP_AT_EOI
        }
        _ => ia_multi_vgt_param::SWITCH_ON_EOI,
    };
    device.registers.flag(field)
}

/// GFX12 has nothing else, and no bit for it.
pub(super) fn is_ngg(device: &Device) -> bool {
    device.gpu.generation() >= Generation::Gfx12 || device.registers.flag(stages::PRIMGEN_EN)
}

impl<'a> Batcher<'a> {
    fn new(
        device: &Device,
        draw: &Draw,
        corners: usize,
        consume: Consumer<'a>,
    ) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let (is_ngg, has_geometry_shader) = (is_ngg(device), registers.flag(stages::GS_EN));
        if !device.gpu.has(if is_ngg { Feature::Ngg } else { Feature::LegacyGeometry }) {
            return Err(FaultKind::InvalidState(format!(
                "PRIMGEN_EN does not suit {}",
                device.gpu
            )));
        }
        let role = match (registers.flag(stages::HS_EN), is_ngg) {
            (true, _) => Role::Evaluation,
            (false, true) => Role::Ngg,
            (false, false) => Role::Other,
        };
        let last = match (is_ngg, has_geometry_shader) {
            (true, _) => Last::Ngg(NggStage::new(device, role)?),
            (false, true) => Last::Geometry(
                Box::new(GeometryStage::new(device, role)?),
                VertexStage::new(device, Role::Other)?,
            ),
            (false, false) => Last::Vertex(VertexStage::new(device, role)?),
        };
        let is_instanced = has_geometry_shader && registers.flag(instancing::ENABLE);
        let invocations =
            if is_instanced { registers.get(instancing::CNT).clamp(1, 32) } else { 1 };
        let (max_vertices, max_primitives) = match &last {
            Last::Vertex(stage) => (stage.max_vertices(), MAX_GROUP_SIZE),
            Last::Ngg(stage) => (stage.merged.max_vertices, stage.merged.max_primitives),
            Last::Geometry(stage, _) => stage.limits(invocations as usize),
        };
        let emitted = registers.get(vgt_gs_out_prim_type::OUTPRIM_TYPE).min(2) as usize + 1;
        if is_ngg && !has_geometry_shader && device.options.check_registers && emitted != corners {
            let cause = "VGT_GS_OUT_PRIM_TYPE is not that of the primitives";
            return Err(FaultKind::InvalidState(cause.into()));
        }
        Ok(Self {
            group: Group {
                repeats_vertices: matches!(last, Last::Vertex(_)) && Streamout::takes(registers, 0),
                ..Group::default()
            },
            overruns: match last {
                Last::Vertex(_) => false,
                Last::Ngg(_) => device.gpu.generation() == Generation::Gfx10,
                Last::Geometry(..) => device.gpu.has(Feature::MergedStages),
            },
            last,
            max_vertices,
            max_primitives: max_primitives * invocations as usize,
            invocations,
            splits_invocations: is_instanced
                && registers.flag(instancing::EN_MAX_VERT_OUT_PER_GS_INSTANCE),
            corners: if has_geometry_shader { emitted } else { corners },
            provoking_last: draw.rasterizer.provoking_last,
            tessellates: registers.flag(stages::HS_EN),
            has_geometry_shader,
            consume,
        })
    }

    fn push(
        &mut self,
        device: &mut Device,
        vertices: &[VertexInput],
        id: u32,
    ) -> Result<(), Fault> {
        if self.splits_invocations {
            return (0..self.invocations).try_for_each(|invocation| {
                self.group.push(vertices, id, invocation..=invocation);
                self.flush(device)
            });
        }
        let counted = if self.overruns { 1 } else { vertices.len() };
        if self.group.primitives.len() >= self.max_primitives
            || self.group.vertices.len() + counted > self.max_vertices
        {
            self.flush(device)?;
        }
        self.group.push(vertices, id, 0..self.invocations);
        Ok(())
    }

    fn flush(&mut self, device: &mut Device) -> Result<(), Fault> {
        if self.group.primitives.is_empty() {
            return Ok(());
        }
        let geometry = match &mut self.last {
            Last::Vertex(stage) => stage.launch(device, &self.group, self.corners)?,
            Last::Ngg(stage) => stage.launch(device, &self.group, self.corners)?,
            Last::Geometry(stage, copy) => {
                let strips = stage.launch(device, &self.group)?;
                copy_strips(device, copy, &strips, self.corners, self.provoking_last)?
            }
        };
        self.count(&mut device.counters.tally, &geometry);
        self.group.vertices.clear();
        self.group.primitives.clear();
        (self.consume)(device, geometry)
    }

    fn count(&self, tally: &mut Tally, geometry: &Geometry) {
        let shaded = if self.tessellates {
            &mut tally.evaluation_invocations
        } else {
            &mut tally.vertex_invocations
        };
        *shaded += self.group.vertices.len() as u64;
        tally.stream_primitives[0] += geometry.primitives.len() as u64;
        if self.has_geometry_shader {
            tally.geometry_invocations += self.group.primitives.len() as u64;
            tally.geometry_primitives += geometry.primitives.len() as u64;
        }
    }
}

/// Runs the copy shader on what a geometry shader has emitted.
fn copy_strips(
    device: &mut Device,
    copy: &mut VertexStage,
    streams: &[Strips],
    corners: usize,
    provoking_last: bool,
) -> Result<Geometry, Fault> {
    let topology = [Topology::PointList, Topology::LineStrip, Topology::TriangleStrip][corners - 1];
    let mut geometry = Geometry::new(corners);
    for (stream, strips) in streams.iter().enumerate() {
        let is_captured = Streamout::takes(&device.registers, stream);
        let primitives: Vec<[u32; 3]> =
            strips.iter().flat_map(|strip| topology.primitives(strip, provoking_last)).collect();
        if stream != 0 {
            device.counters.tally.stream_primitives[stream] += primitives.len() as u64;
        }
        for primitives in primitives.chunks(copy.max_vertices() / corners) {
            let mut group = Group { repeats_vertices: is_captured, ..Group::default() };
            for indices in primitives {
                group.push(&indices.map(|index| [index, 0, 0, 0])[..corners], 0, 0..1);
            }
            if stream == 0 {
                geometry.append(copy.launch(device, &group, corners)?);
            } else if is_captured {
                copy.capture(device, &group, stream)?;
            }
        }
    }
    Ok(geometry)
}
