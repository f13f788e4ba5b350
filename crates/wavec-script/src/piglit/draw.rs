//! Draws and dispatches, and the slots that they fill.

use wavec::opengl::SlotKind;
use wavec::{PipelineState, Specialization, Stage, Topology};
use wavec_driver::{Bindings, Buffer, Descriptor, Draw, Indices, Slot};

use super::Runner;
use super::buffers::Target;
use super::framebuffer::first_color;
use super::line::Line;
use super::uniforms::Numbers;
use super::vertices::Column;
use crate::{Error, Result};

/// The first of the three specialisation constants that size a workgroup of `local_size_variable`.
const WORKGROUP_SIZE_ID: u32 = 2040;
const MAX_VERTICES: u32 = 1 << 24;

#[derive(Clone, Copy)]
enum Mode {
    Direct(Topology),
    LineLoop,
    Quads,
    QuadStrip,
    Polygon,
}

const MODES: [(&str, Mode); 15] = [
    ("GL_POINTS", Mode::Direct(Topology::PointList)),
    ("GL_LINES", Mode::Direct(Topology::LineList)),
    ("GL_LINE_STRIP", Mode::Direct(Topology::LineStrip)),
    ("GL_LINE_LOOP", Mode::LineLoop),
    ("GL_TRIANGLES", Mode::Direct(Topology::TriangleList)),
    ("GL_TRIANGLE_STRIP", Mode::Direct(Topology::TriangleStrip)),
    ("GL_TRIANGLE_FAN", Mode::Direct(Topology::TriangleFan)),
    ("GL_QUADS", Mode::Quads),
    ("GL_QUAD_STRIP", Mode::QuadStrip),
    ("GL_POLYGON", Mode::Polygon),
    ("GL_LINES_ADJACENCY", Mode::Direct(Topology::LineListWithAdjacency)),
    ("GL_LINE_STRIP_ADJACENCY", Mode::Direct(Topology::LineStripWithAdjacency)),
    ("GL_TRIANGLES_ADJACENCY", Mode::Direct(Topology::TriangleListWithAdjacency)),
    ("GL_TRIANGLE_STRIP_ADJACENCY", Mode::Direct(Topology::TriangleStripWithAdjacency)),
    ("GL_PATCHES", Mode::Direct(Topology::PatchList)),
];

struct Primitives {
    mode: Mode,
    first: u32,
    count: u32,
    instances: u32,
    patch_vertices: u32,
    /// The arrays that the command brings itself.
    columns: Vec<Column>,
}

impl Mode {
    /// The hardware's topology and, for a mode that it lacks, the indices that make up for that.
    fn assemble(self, count: u32, provoking_last: bool) -> (Topology, Option<Vec<u32>>) {
        // Each triangle is given with its provoking vertex last.
        let triangles: Vec<[u32; 3]> = match self {
            Self::Direct(topology) => return (topology, None),
            Self::LineLoop => return (Topology::LineStrip, Some((0..count).chain([0]).collect())),
            Self::Polygon => (2..count).map(|at| [at - 1, at, 0]).collect(),
            Self::Quads | Self::QuadStrip => {
                let (step, around) =
                    if matches!(self, Self::Quads) { (4, [0, 1, 2, 3]) } else { (2, [2, 0, 1, 3]) };
                let quads = (0..count.saturating_sub(3)).step_by(step);
                let quads = quads.map(|at| around.map(|corner| at + corner));
                quads.flat_map(|[a, b, c, d]| [[a, b, d], [b, c, d]]).collect()
            }
        };
        let ordered = triangles
            .into_iter()
            .flat_map(|[a, b, c]| if provoking_last { [a, b, c] } else { [c, a, b] });
        (Topology::TriangleList, Some(ordered.collect()))
    }
}

impl Runner<'_> {
    pub(super) fn draw(&mut self, mut line: Line<'_>, captures: bool) -> Result<()> {
        let primitives =
            if line.accept("arrays") { self.arrays(line)? } else { self.rectangle(line)? };
        let mut fixed = self.state.fixed.clone();
        fixed.rasterizer_discard = captures;
        let framebuffer = self.targets.draw.clone();
        fixed
            .viewports
            .iter_mut()
            .for_each(|viewport| viewport.scissor = [[0; 2], framebuffer.size]);
        let (topology, indices) =
            primitives.mode.assemble(primitives.count, fixed.rasterizer.provoking_last);
        let attributes = self.program()?.attributes.clone();
        let (input, arrays) = self.vertices.input(&primitives.columns, &attributes);

        let mut state = framebuffer.pipeline_state(&fixed);
        (state.vertex_input, state.topology) = (Some(input), Some(topology));
        state.patch_control_points =
            (topology == Topology::PatchList).then_some(primitives.patch_vertices);
        state.disabled_clip_distances = !self.state.enabled_clip_planes;
        let samples = Numbers::integer(state.samples.unwrap_or(1));
        self.set_built_in("gl_NumSamples", &samples)?;
        let pipeline = self.pipeline(state, Vec::new())?;

        let mut temporaries = Vec::new();
        let bindings = self.bindings(&mut temporaries)?;
        let mut draw = Draw::new(indices.as_ref().map_or(primitives.count, |all| all.len() as u32));
        let mut upload = |bytes: &[u8]| *temporaries.push_mut(self.driver.create_buffer(bytes));
        draw.vertex_buffers = arrays.iter().map(|bytes| upload(bytes)).collect();
        draw.instances = primitives.instances;
        match indices {
            Some(indices) => {
                let bytes =
                    indices.into_iter().flat_map(|index| (primitives.first + index).to_le_bytes());
                draw.indices =
                    Some(Indices { buffer: upload(&bytes.collect::<Vec<_>>()), index_bytes: 4 });
            }
            None => draw.base_vertex = primitives.first,
        }
        if captures {
            draw.captures = [0, 1, 2, 3].map(|binding| self.buffers.get(Target::Feedback, binding));
        }
        self.driver.draw(&pipeline, &bindings, &framebuffer, &fixed, &draw)?;
        Ok(temporaries.into_iter().try_for_each(|buffer| self.driver.destroy_buffer(buffer))?)
    }

    fn arrays(&self, mut line: Line<'_>) -> Result<Primitives> {
        let is_instanced = line.accept("instanced");
        let (mode, [first, count]) = (line.choice(&MODES)?, line.unsigneds()?);
        let rows = self.vertices.rows.unwrap_or(MAX_VERTICES);
        if first.saturating_add(count) > rows {
            return Err(Error::invalid(format!(
                "the draw reaches past the {rows} vertices that there are"
            )));
        }
        let instances = if is_instanced { line.unsigned()? } else { 1 };
        let patch_vertices = self.state.patch_vertices;
        Ok(Primitives { mode, first, count, instances, patch_vertices, columns: Vec::new() })
    }

    fn rectangle(&mut self, mut line: Line<'_>) -> Result<Primitives> {
        let is_instanced = line.accept("instanced");
        line.expect("rect")?;
        let [is_textured, in_pixels, is_patch] =
            ["tex", "ortho", "patch"].map(|word| line.accept(word));
        let instances = if is_instanced { line.unsigned()? } else { 1 };
        let corners = |[x, y, width, height]: [f32; 4]| {
            [[x, y], [x + width, y], [x, y + height], [x + width, y + height]]
        };
        let mut place = line.floats::<4>()?;
        if in_pixels {
            let scaled = |at: usize| 2.0 * f64::from(place[at] / self.script.size[at % 2] as f32);
            place = [scaled(0) - 1.0, scaled(1) - 1.0, scaled(2), scaled(3)].map(|at| at as f32);
        }
        // Location 0 is the position whatever its name, unless the program has a name for that.
        let attributes = &self.program()?.attributes;
        let named = |names: [&'static str; 2], location: &'static str| {
            let has_name =
                attributes.iter().any(|attribute| names.contains(&attribute.name.as_str()));
            if has_name { names.to_vec() } else { vec![location] }
        };
        let positions = corners(place).map(|[x, y]| [x, y, 0.0, 1.0]);
        let names = named(["piglit_vertex", "gl_Vertex"], "0").into_iter();
        let mut columns: Vec<_> =
            names.map(|name| Column::floats(name, 4, positions.as_flattened())).collect();
        if is_textured {
            let (coordinates, names) =
                (corners(line.floats()?), named(["piglit_texcoord", "gl_MultiTexCoord0"], "1"));
            columns.extend(
                names.into_iter().map(|name| Column::floats(name, 2, coordinates.as_flattened())),
            );
        }
        let mode =
            Mode::Direct(if is_patch { Topology::PatchList } else { Topology::TriangleStrip });
        Ok(Primitives { mode, first: 0, count: 4, instances, patch_vertices: 4, columns })
    }

    pub(super) fn dispatch(&mut self, mut line: Line<'_>) -> Result<()> {
        let has_size = line.accept("group size");
        let groups = line.unsigneds()?;
        let size = if has_size { line.unsigneds::<3>()?.to_vec() } else { Vec::new() };
        let constants =
            (WORKGROUP_SIZE_ID..).zip(size).map(|(id, size)| Specialization::new(id, size.into()));
        let pipeline = self.pipeline(PipelineState::default(), constants.collect())?;
        let mut temporaries = Vec::new();
        let bindings = self.bindings(&mut temporaries)?;
        self.driver.dispatch(&pipeline, &bindings, groups)?;
        Ok(temporaries.into_iter().try_for_each(|buffer| self.driver.destroy_buffer(buffer))?)
    }

    /// The buffers that last only for this command join `temporaries`.
    fn bindings(&mut self, temporaries: &mut Vec<Buffer>) -> Result<Bindings> {
        let (mut slots, mut borders, mut textures) = (Vec::new(), Vec::new(), Vec::new());
        let mut fill =
            |stage, kind, number, descriptor| slots.push(Slot { stage, kind, number, descriptor });
        let program = self.program.as_ref().map_err(|error| error.clone())?;
        let mut upload = |bytes: &[u8]| {
            Descriptor::Buffer(*temporaries.push_mut(self.driver.create_buffer(bytes)))
        };
        for scope in &program.scopes {
            for (&slot, bytes) in scope.constants.range(..SlotKind::ConstantBuffer.slots()) {
                fill(scope.stage, SlotKind::ConstantBuffer, slot, upload(bytes));
            }
            for block in scope.names.blocks.iter().filter(|block| block.is_storage) {
                let slots =
                    (block.slot..SlotKind::StorageBuffer.slots()).take(block.length as usize);
                for (slot, binding) in slots.zip(block.binding..) {
                    if let Some(buffer) = self.buffers.get(Target::Storage, binding) {
                        fill(
                            scope.stage,
                            SlotKind::StorageBuffer,
                            slot,
                            Descriptor::Buffer(buffer),
                        );
                    }
                }
            }
            textures.extend(scope.units.iter().map(|(&slot, &unit)| (scope.stage, slot, unit)));
        }
        if program.has(Stage::TessellationEvaluation) && !program.has(Stage::TessellationControl) {
            let levels = self.state.default_levels.map(f32::to_le_bytes);
            fill(
                Some(Stage::TessellationControl),
                SlotKind::ConstantBuffer,
                0,
                upload(levels.as_flattened()),
            );
        }
        for (binding, buffer) in self.buffers.all(Target::Counters) {
            fill(None, SlotKind::AtomicCounters, binding, Descriptor::Buffer(buffer));
        }
        for (stage, (kind, slot), unit) in textures {
            if kind == SlotKind::Sampler {
                fill(stage, kind, slot, self.sampled(unit, &mut borders)?);
            } else if let Some(view) = self.textures.image_unit(unit) {
                fill(stage, kind, slot, Descriptor::Image(view));
            }
        }
        for (slot, descriptor) in self.resident(&mut borders)? {
            fill(None, SlotKind::Bindless, slot, descriptor);
        }
        fill(None, SlotKind::Framebuffer, 0, Descriptor::Image(first_color(&self.targets.draw)?));
        let mut bindings = Bindings::default();
        (bindings.slots, bindings.border_colors) = (slots, borders);
        Ok(bindings)
    }
}
