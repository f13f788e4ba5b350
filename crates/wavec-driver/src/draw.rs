//! Draws.

use wavec::{PipelineState, Stage, Topology, VertexInput};

use wavec_isa::descriptor::{CompareOp, ImageType};
use wavec_isa::format::VulkanFormat;
use wavec_sim::raster::{self, ColorTarget, DepthTarget, Multisample, StencilTarget};

use crate::{
    Bindings, Buffer, Command, Driver, Error, FixedFunction, Pipeline, Result, View, encode,
};

/// The images that a draw writes.
#[derive(Clone, Debug)]
pub struct Framebuffer {
    pub size: [u32; 2],
    /// By location.
    pub colors: Vec<Option<View>>,
    pub depth_stencil: Option<View>,
}

impl Framebuffer {
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, colors: Vec::new(), depth_stencil: None }
    }

    fn views(&self) -> impl Iterator<Item = &View> {
        self.colors.iter().flatten().chain(&self.depth_stencil)
    }

    /// The parts of a pipeline's state that follow from drawing here with `fixed`.
    pub fn pipeline_state(&self, fixed: &FixedFunction) -> PipelineState {
        let target = |view: &Option<View>| {
            let mut target = wavec::ColorTarget::default();
            target.format = view.map(|view| wavec::Format(view.image.info.format.number()));
            (target.blend, target.write_mask) = (fixed.blend_enable, fixed.write_mask);
            target
        };
        let mut state = PipelineState::default();
        state.color_targets = Some(self.colors.iter().map(target).collect());
        state.samples = self.views().map(|view| view.image.info.samples).max().or(Some(1));
        let first = self.colors.first().copied().flatten().map(|view| view.descriptor.kind);
        state.framebuffer_is_1d = matches!(first, Some(ImageType::D1 | ImageType::D1Array));
        state.dual_source_blending = Some(fixed.blends_with_second_source());
        state.provoking_vertex_last = fixed.rasterizer.provoking_last;
        state.polygons_as_points = fixed.rasterizer.polygon_mode == raster::PolygonMode::Point;
        state
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Indices {
    pub buffer: Buffer,
    /// 1, 2 or 4.
    pub index_bytes: u32,
}

/// The vertices of a draw. The pipeline has their topology and formats.
#[derive(Clone, Debug)]
pub struct Draw {
    /// By binding number.
    pub vertex_buffers: Vec<Buffer>,
    pub indices: Option<Indices>,
    /// Of indices, if there are any, or else of vertices.
    pub count: u32,
    /// Added to each vertex's index.
    pub base_vertex: u32,
    pub first_instance: u32,
    pub instances: u32,
    pub draw_index: u32,
    /// For a pipeline with a mesh shader, instead of vertices: the workgroups of its first stage.
    pub workgroups: Option<[u32; 3]>,
    /// The buffers of transform feedback, each filled from its start.
    pub captures: [Option<Buffer>; 4],
}

impl Draw {
    /// One instance of the first `count` vertices.
    pub fn new(count: u32) -> Self {
        Self {
            vertex_buffers: Vec::new(),
            indices: None,
            count,
            base_vertex: 0,
            first_instance: 0,
            instances: 1,
            draw_index: 0,
            workgroups: None,
            captures: [None; 4],
        }
    }
}

impl Driver {
    /// Runs a graphics pipeline, once for each view of its view mask.
    pub fn draw(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        framebuffer: &Framebuffer,
        fixed: &FixedFunction,
        draw: &Draw,
    ) -> Result<()> {
        let state = &pipeline.compiled.state;
        if pipeline.compiled.shader(Stage::Mesh).is_some() != draw.workgroups.is_some() {
            return Err(Error::invalid("mesh shaders, and no others, are drawn by workgroups"));
        }
        let work = hardware_draw(state, framebuffer, fixed, draw)?;
        let vertex_input = state.vertex_input.clone().unwrap_or_default();
        let mut command = Command {
            ray_launch: 0,
            vertex_buffers: self.vertex_descriptors(&vertex_input, draw),
            base_vertex: draw.base_vertex,
            is_indexed: draw.indices.is_some(),
            framebuffer_height: framebuffer.size[1],
            base_instance: draw.first_instance,
            draw_index: draw.draw_index,
            captures: draw.captures,
            workgroups: draw.workgroups,
            culling: culling(&work).words(),
            view_index: 0,
        };
        let (program, views) = (pipeline.program(), state.view_mask.unwrap_or(0).max(1));
        for view in (0..u32::BITS).filter(|view| views >> view & 1 != 0) {
            command.view_index = view;
            let model = self.builtin_model(pipeline, bindings)?;
            self.draw_program(&program, &model, &command, |device, meshes| match meshes {
                Some(grid) => device.draw_meshes(&work, grid),
                None => device.draw(&work),
            })?;
        }
        Ok(())
    }

    fn vertex_descriptors(&self, input: &VertexInput, draw: &Draw) -> Vec<[u32; 4]> {
        let count = input.bindings.iter().map(|binding| binding.binding + 1).max().unwrap_or(0);

        let mut table = vec![[0; 4]; count as usize];
        for binding in &input.bindings {
            let Some(buffer) = draw.vertex_buffers.get(binding.binding as usize) else { continue };
            let attributes = input.attributes.iter().filter(|a| a.binding == binding.binding);
            let bytes = |format: wavec::Format| {
                VulkanFormat::from_number(format.0).map_or(0, VulkanFormat::bytes)
            };
            let end =
                attributes.map(|a| u64::from(a.offset) + bytes(a.format) as u64).max().unwrap_or(0);
            table[binding.binding as usize] =
                encode::vertex_buffer(self.device.gpu(), *buffer, binding.stride, end);
        }
        table
    }
}

fn culling(work: &raster::Draw) -> wavec::Culling {
    let (mut culling, rasterizer) = (wavec::Culling::default(), &work.rasterizer);
    if let Some(&raster::Viewport { origin: [x, y], size: [width, height], .. }) =
        work.viewports.first()
    {
        culling.viewport = [x, y, width, height];
    }
    (culling.cull_front, culling.cull_back) = (rasterizer.cull_front, rasterizer.cull_back);
    culling.front_is_clockwise = rasterizer.front_is_clockwise;
    culling.fills_polygons = rasterizer.polygon_mode == raster::PolygonMode::Fill;
    culling.standard_samples = Some(work.multisample.samples);
    culling.clips_depth = rasterizer.clips_depth();
    culling.symmetric_depth = rasterizer.symmetric_depth;
    culling
}

/// The simulator's name for a topology.
pub fn hardware_topology(topology: Topology) -> Result<raster::Topology> {
    Ok(match topology {
        Topology::PointList => raster::Topology::PointList,
        Topology::LineList => raster::Topology::LineList,
        Topology::LineStrip => raster::Topology::LineStrip,
        Topology::TriangleList => raster::Topology::TriangleList,
        Topology::TriangleStrip => raster::Topology::TriangleStrip,
        Topology::PatchList => raster::Topology::PatchList,
        Topology::TriangleFan => raster::Topology::TriangleFan,
        Topology::LineListWithAdjacency => raster::Topology::LineListWithAdjacency,
        Topology::LineStripWithAdjacency => raster::Topology::LineStripWithAdjacency,
        Topology::TriangleListWithAdjacency => raster::Topology::TriangleListWithAdjacency,
        Topology::TriangleStripWithAdjacency => raster::Topology::TriangleStripWithAdjacency,
        other => return Err(Error::invalid(format!("the driver cannot draw a {other:?}"))),
    })
}

fn hardware_draw(
    state: &PipelineState,
    framebuffer: &Framebuffer,
    fixed: &FixedFunction,
    draw: &Draw,
) -> Result<raster::Draw> {
    let samples = state.samples.unwrap_or(1);
    for View { image, descriptor } in framebuffer.views() {
        let mut sides = descriptor.size.iter().zip(framebuffer.size);
        if sides.any(|(side, drawn)| (side >> descriptor.base_level).max(1) < drawn) {
            return Err(Error::invalid("a target is smaller than the framebuffer"));
        }
        if image.info.samples != samples {
            return Err(Error::invalid(format!(
                "a target does not have the pipeline's {samples} samples"
            )));
        }
    }
    let topology = hardware_topology(state.topology.unwrap_or_default())?;
    let mut work = raster::Draw::new(topology, draw.count, framebuffer.size);
    work.instances = draw.instances;
    work.indices = draw.indices.map(|Indices { buffer, index_bytes }| raster::Indices {
        address: buffer.address,
        index_bytes,
        available: (buffer.size / u64::from(index_bytes)) as u32,
        restart: fixed.primitive_restart,
    });
    if fixed.rasterizer_discard {
        work.viewports.clear();
    } else if !fixed.viewports.is_empty() {
        work.viewports = fixed.viewports.clone();
    }
    work.rasterizer = fixed.rasterizer;
    work.rasterizer.provoking_last = state.provoking_vertex_last;
    work.rasterizer.depth_bias = fixed.depth_bias_enable.then_some(fixed.depth_bias);
    work.multisample = Multisample {
        samples,
        sample_shading: state.sample_shading,
        alpha_to_coverage: state.alpha_to_coverage,
        ..Multisample::default()
    };
    if let Some(view) = framebuffer.depth_stencil {
        let format = view.image.info.format;
        work.depth = format.has_depth().then_some(DepthTarget {
            image: view.descriptor,
            compare: if fixed.depth_test { fixed.depth_compare } else { CompareOp::Always },
            write: fixed.depth_test && fixed.depth_write,
            bounds: fixed.depth_bounds_test.then_some(fixed.depth_bounds),
        });
        let [front, back] = fixed.stencil;
        let stencil = StencilTarget { image: view.stencil().descriptor, front, back };
        work.stencil = (format.has_stencil() && fixed.stencil_test).then_some(stencil);
    }
    let color_target = |view: View| ColorTarget {
        image: view.descriptor,
        fmask: view.image.fmask,
        write_mask: fixed.write_mask,
        blend: (fixed.blend_enable && !fixed.logic_op_enable).then_some(fixed.blend),
        logic_op: fixed.logic_op_enable.then_some(fixed.logic_op),
    };
    work.colors = framebuffer.colors.iter().map(|view| view.map(color_target)).collect();
    work.blend_constants = fixed.blend_constants;
    Ok(work)
}
