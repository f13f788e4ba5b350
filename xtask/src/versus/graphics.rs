//! A draw.
//!
//! Its primitives are rasterised twice: into the left half of the targets where the vertex shader
//! put them, and into the right half at seeded positions, so that the pixel shader always runs.

pub mod dump;
mod tessellator;

use anyhow::{Context, Result};
use fastrand::Rng;
use serde::Deserialize;
use wavec::{Gpu, HardwareStage, PipelineState};
use wavec_driver::{Buffer, Command, Driver};
use wavec_isa::descriptor::{BufferDescriptor, CompareOp, ImageDescriptor, ImageType};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle, VulkanFormat};
use wavec_isa::registers::{PIXEL_INPUT_COUNT, PIXEL_INPUT_DEFAULT};
use wavec_sim::Device;
use wavec_sim::raster::{
    Blend, BlendEquation, BlendFactor, BlendOp, ColorTarget, DepthTarget, Draw, Geometry,
    Primitive, StencilFace, StencilOp, StencilTarget, Topology, Vertex, Viewport,
};
use wavec_sim::registers::{pa_cl_vs_out_cntl, spi_ps_input_cntl_0 as input_cntl};
use wavec_sim::texture::ImageLayout;

use super::compare::{Output, Role};
use super::element::Form;
use super::inputs::{Data, Inputs, Recipe, Scene};
use super::model::Model;
use super::module::Module;
use super::run::Workload;
use super::side::{Shader, Side};
use tessellator::OpenModes;

/// The side of each half of the targets.
const SIDE: u32 = 12;
const VERTEX_BUFFER_VERTICES: u32 = 256;
/// Small enough that some draws overflow it.
const CAPTURE_BYTES: usize = 4096;
const VEC4: Format = Format::new(DataFormat::Bits32_32_32_32, NumFormat::Float);

/// A front-facing and a back-facing triangle, as x, y, z and w after the division by w.
const SEEDED_TRIANGLES: [[[f32; 4]; 3]; 2] = [
    [[-1.0, -1.0, 0.25, 1.0], [-0.9, 1.0, 0.5, 1.25], [1.0, 0.9, 0.625, 1.5]],
    [[-0.9, -1.0, 0.75, 2.0], [1.0, -0.9, 0.375, 1.0], [0.9, 0.6, 0.125, 1.25]],
];

/// The arguments of a draw.
#[derive(Clone, Copy)]
struct Shape {
    vertices: u32,
    instances: u32,
    /// The base vertex, base instance, draw index and view.
    first: u32,
}

/// A shader without vertex inputs often indexes a table of three or four, so it gets the last two.
const SHAPES: [Shape; 4] = [
    Shape { vertices: 6, instances: 2, first: 1 },
    Shape { vertices: 69, instances: 1, first: 0 },
    Shape { vertices: 3, instances: 2, first: 0 },
    Shape { vertices: 3, instances: 1, first: 0 },
];

/// Where a pixel shader reads one component of a location.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub location: u32,
    pub component: u32,
    pub slot: u32,
    pub channel: u32,
}

/// The part of `pipeline.json` that a draw needs.
#[derive(Deserialize)]
pub struct State {
    #[serde(default)]
    topology: String,
    patch_control_points: Option<u32>,
    samples: u32,
    view_mask: u32,
    dual_source: bool,
    vertex_stride: u32,
    attributes: Vec<Attribute>,
    color_formats: Vec<u32>,
}

impl State {
    /// What our compiler must be told, beyond what it infers as RADV's tool does.
    pub fn for_compiler(&self) -> PipelineState {
        let mut state = PipelineState::default();
        state.patch_control_points = self.patch_control_points;
        state
    }

    /// RADV's word: the samples, those of a pixel's first invocation, and the code of triangles.
    fn for_fragment_shader(&self) -> u32 {
        self.samples | 1 << 6 | 2 << 22
    }
}

#[derive(Deserialize)]
struct Attribute {
    format: u32,
    offset: u32,
}

pub struct Graphics {
    inputs: Inputs,
    state: State,
    /// Each attribute's offset and format.
    attributes: Vec<(u32, VulkanFormat)>,
    /// For each colour target, the channels that the shader declares.
    color_masks: Vec<u8>,
    open_modes: OpenModes,
}

impl Graphics {
    pub fn new(
        gpu: Gpu,
        modules: &[rspirv::dr::Module],
        state: State,
        peer: &Side,
    ) -> Result<Self> {
        let attribute = |attribute: &Attribute| {
            Ok((
                attribute.offset,
                VulkanFormat::from_number(attribute.format).context("unknown vertex format")?,
            ))
        };
        let last = Module::parse(modules.last().context("no shader")?);
        Ok(Self {
            inputs: Inputs::new(gpu, modules, &peer.bindings),
            attributes: state.attributes.iter().map(attribute).collect::<Result<_>>()?,
            color_masks: (0..state.color_formats.len() as u32)
                .map(|at| last.output_mask(at))
                .collect(),
            open_modes: OpenModes::of(modules),
            state,
        })
    }

    fn shapes_in_use(&self) -> &'static [Shape] {
        if self.attributes.is_empty() { &SHAPES[2..] } else { &SHAPES }
    }

    /// Returns the descriptor of the vertex buffer.
    fn upload_vertices(&self, device: &mut Device, data: Data) -> [u32; 4] {
        let (stride, random) = (self.state.vertex_stride, &mut Rng::with_seed(1));
        let mut bytes = vec![0; (stride * VERTEX_BUFFER_VERTICES) as usize];
        for vertex in bytes.chunks_mut(stride.max(1) as usize) {
            for &(offset, format) in &self.attributes {
                let size = usize::from(format.channels()[0].1 / 8);
                for channel in vertex[offset as usize..][..format.bytes()].chunks_mut(size) {
                    let bits = match size {
                        _ if format.num_format().is_integer() => data.integer(random, 32).into(),
                        4 => (data.float(random) as f32).to_bits().into(),
                        _ => data.float(random).to_bits(),
                    };
                    channel.copy_from_slice(&u64::to_le_bytes(bits)[..size]);
                }
            }
        }
        let buffer = BufferDescriptor::structured(
            device.memory.upload(&bytes),
            stride,
            VERTEX_BUFFER_VERTICES,
        );
        buffer.encode(device.gpu().generation())
    }

    /// Gives `draw` its targets. Colours are 16 bits wide, as the exports are, so nothing is lost.
    fn attach_targets(&self, device: &mut Device, draw: &mut Draw) -> Vec<Output> {
        let mut outputs = Vec::new();
        let mut target = |name: String, format: Format, role: Role| {
            let kind =
                if self.state.samples > 1 { ImageType::D2MsaaArray } else { ImageType::D2Array };
            let swizzle = Swizzle::first(format.data.channels());
            let image = ImageDescriptor::new(0, kind, format, swizzle, [2 * SIDE, SIDE, 1]);
            let image = image.with_layers(4).with_samples(self.state.samples);
            let size = ImageLayout::of(device.gpu().generation(), &image).bytes() as usize;
            let address = device.memory.allocate(size);
            outputs.push(Output { name, address, size, form: Form::Texels(format), role });
            ImageDescriptor { address, ..image }
        };
        for (location, &format) in self.state.color_formats.iter().enumerate() {
            draw.colors.push(VulkanFormat::from_number(format).map(|format| {
                let number = Some(format.num_format()).filter(|number| number.is_integer());
                let format =
                    Format::new(DataFormat::Bits16_16_16_16, number.unwrap_or(NumFormat::Float));
                let image = target(format!("colour {location}"), format, Role::Result);
                let write_mask = self.color_masks[location];
                ColorTarget {
                    write_mask,
                    blend: self.state.dual_source.then_some(DUAL_SOURCE),
                    ..ColorTarget::new(image)
                }
            }));
        }
        let has_colors = self.color_masks.iter().any(|&mask| mask != 0);
        let beside_colors = if has_colors { Role::Incidental } else { Role::Result };
        let image = target(
            "depth".into(),
            Format::new(DataFormat::Bits32, NumFormat::Float),
            beside_colors,
        );
        draw.depth =
            Some(DepthTarget { image, compare: CompareOp::Always, write: true, bounds: None });
        let image = target(
            "stencil".into(),
            Format::new(DataFormat::Bits8, NumFormat::Uint),
            Role::Incidental,
        );
        draw.stencil = Some(StencilTarget { image, front: REPLACE_STENCIL, back: REPLACE_STENCIL });
        outputs
    }
}

const DUAL_SOURCE: Blend = {
    let sum = BlendEquation {
        source: BlendFactor::Src1Color,
        destination: BlendFactor::One,
        op: BlendOp::Add,
    };
    Blend { color: sum, alpha: sum }
};

const REPLACE_STENCIL: StencilFace = StencilFace {
    compare: CompareOp::Always,
    fail: StencilOp::Keep,
    depth_fail: StencilOp::Keep,
    pass: StencilOp::Replace,
    compare_mask: u8::MAX,
    write_mask: u8::MAX,
    reference: 1,
};

impl Workload for Graphics {
    fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    fn shapes(&self) -> usize {
        self.shapes_in_use().len()
    }

    fn launch(
        &self,
        side: &Side,
        driver: &mut Driver,
        scene: &Scene,
        recipe: &Recipe,
    ) -> wavec_driver::Result<Vec<Output>> {
        let shape = self.shapes_in_use()[recipe.shape % self.shapes()];
        let command = Command {
            workgroups: side.has_meshes().then_some([shape.instances, 1, 1]),
            vertex_buffers: vec![self.upload_vertices(&mut driver.device, recipe.data)],
            base_vertex: shape.first,
            base_instance: shape.first,
            draw_index: shape.first,
            view_index: if self.state.view_mask == 0 { 0 } else { shape.first },
            captures: [(); 4]
                .map(|()| side.has_captures().then(|| driver.create_buffer(&[0; CAPTURE_BYTES]))),
            ..Command::default()
        };
        let patch_size = self.state.patch_control_points.unwrap_or(3);
        let program = side.load(driver, patch_size);
        let model = Model { side, scene, fragment_state: self.state.for_fragment_shader() };

        let (topology, scale) = match self.state.topology.as_str() {
            "point_list" => (Topology::PointList, 1),
            "line_list" => (Topology::LineList, 1),
            "line_list_with_adjacency" => (Topology::LineListWithAdjacency, 2),
            "triangle_list_with_adjacency" => (Topology::TriangleListWithAdjacency, 2),
            "patch_list" => (Topology::PatchList, 1),
            _ => (Topology::TriangleList, 1),
        };
        let vertices = scale * shape.vertices / 3 * patch_size;
        let mut draw =
            Draw::new(topology, vertices.min(VERTEX_BUFFER_VERTICES - 1), [2 * SIDE, SIDE]);
        draw.instances = shape.instances;
        draw.multisample.samples = self.state.samples;
        draw.multisample.sample_shading = side.sample_shading;
        let is_pixel = |shader: &&Shader| shader.launch.stage == HardwareStage::Pixel;
        let alone = side.shaders.first().filter(is_pixel);
        let mut geometry = Geometry::new(3);
        driver.draw_program(&program, &model, &command, |device, meshes| {
            self.open_modes.settle(device);
            match (meshes, alone) {
                (Some(grid), _) => geometry.append(device.shade_meshes(grid)?),
                (None, Some(alone)) => geometry = seeded_geometry(device, alone, recipe.data),
                (None, None) => geometry = device.shade_vertices(&draw)?,
            }
            Ok(())
        })?;
        if side.has_meshes() {
            // RADV keeps a place for a distance that is declared but never written, and we do not.
            geometry.vertices.iter_mut().for_each(|it| it.distances.sort_by(f32::total_cmp));
        }
        let device = &mut driver.device;
        let mut outputs =
            if alone.is_none() { position_outputs(device, &geometry) } else { Vec::new() };
        let captures = command.captures.into_iter().flatten().enumerate();
        outputs.extend(captures.map(|(number, buffer)| capture_output(number, buffer)));
        if side.shaders.last().filter(is_pixel).is_some() && !geometry.primitives.is_empty() {
            outputs.extend(self.attach_targets(device, &mut draw));
            // A few primitives show as much as many, which would only cover each other.
            let mut shown = geometry.clone();
            shown.primitives.drain(..shown.primitives.len().saturating_sub(SEEDED_TRIANGLES.len()));
            for (left, geometry) in [(0, shown), (SIDE, at_seeded_positions(&geometry))] {
                let (origin, size) = ([left as f32, 0.0], [SIDE as f32; 2]);
                draw.viewports = vec![Viewport { origin, size, ..Viewport::whole(draw.size) }];
                device.rasterize(&draw, &geometry)?;
            }
        }
        Ok(outputs)
    }
}

/// The types are not known here, so integers are compared as the floats that they look like.
fn capture_output(number: usize, buffer: Buffer) -> Output {
    Output {
        name: format!("transform feedback {number}"),
        address: buffer.address,
        size: CAPTURE_BYTES,
        form: Form::Texels(Format::new(DataFormat::Bits32, NumFormat::Float)),
        role: Role::Result,
    }
}

/// What the vertices of each primitive export, besides parameters.
fn position_outputs(device: &mut Device, geometry: &Geometry) -> Vec<Output> {
    type Part = fn(&Vertex) -> Vec<f32>;
    let parts: [(&str, Part); 3] = [
        ("positions", |vertex| vertex.position.to_vec()),
        ("clip and cull distances", |vertex| vertex.distances.to_vec()),
        ("layers and viewports", |vertex| {
            vec![vertex.layer as f32, vertex.viewport as f32, 0.0, 0.0]
        }),
    ];
    let output = |(name, part): (&str, Part)| {
        let corners = geometry.primitives.iter().flat_map(|primitive| primitive.vertices);
        let bytes: Vec<u8> = corners
            .flat_map(|at| part(&geometry.vertices[at]))
            .flat_map(f32::to_le_bytes)
            .collect();
        let address = device.memory.upload(&bytes);
        let (size, form) = (bytes.len(), Form::Texels(VEC4));
        Output { name: name.into(), address, size, form, role: Role::Intermediate }
    };
    parts.map(output).into()
}

/// The first and the last primitive, each with its own parameters, moved to where they are seen.
fn at_seeded_positions(geometry: &Geometry) -> Geometry {
    let mut moved = Geometry::new(3);
    let chosen = geometry.primitives.first().into_iter().chain(geometry.primitives.last());
    for (primitive, triangle) in chosen.zip(SEEDED_TRIANGLES) {
        let first = moved.vertices.len();
        moved.vertices.extend(primitive.vertices.iter().zip(triangle).map(
            |(&at, [x, y, z, w])| Vertex {
                position: [x * w, y * w, z * w, w],
                parameters: geometry.vertices[at].parameters.clone(),
                ..Vertex::default()
            },
        ));
        moved
            .primitives
            .push(Primitive { vertices: [first, first + 1, first + 2], ..primitive.clone() });
    }
    moved
}

/// A triangle for a pixel shader that has no vertex shader. Flat inputs get small integers.
fn seeded_geometry(device: &mut Device, shader: &Shader, data: Data) -> Geometry {
    let parameters = vec![[0; 4]; PIXEL_INPUT_COUNT as usize];
    let mut vertices = vec![Vertex { parameters, ..Vertex::default() }; 3];
    device.registers.set_word(pa_cl_vs_out_cntl::REGISTER, 0);
    for &Input { location, component, slot, channel } in &shader.inputs {
        let control = device.registers.written(input_cntl::REGISTER.at(slot)).unwrap_or(0);
        let is_special = input_cntl::OFFSET.extract(control) & PIXEL_INPUT_DEFAULT;
        let is_flat = input_cntl::FLAT_SHADE.extract(control);
        device.registers.set(input_cntl::OFFSET.at(slot), slot | (is_special * is_flat));
        let random = &mut Rng::with_seed((4 * location + component).into());
        for vertex in &mut vertices {
            let is_integer = is_flat == 1 && is_special == 0;
            let value = if is_integer {
                data.integer(random, 32)
            } else {
                (data.float(random) as f32).to_bits()
            };
            vertex.parameters[slot as usize][channel as usize] = value;
        }
    }
    Geometry {
        corners: 3,
        vertices,
        primitives: vec![Primitive { vertices: [0, 1, 2], parameters: Vec::new() }],
    }
}
