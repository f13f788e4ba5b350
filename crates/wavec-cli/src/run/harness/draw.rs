//! The one draw of a vertex and a fragment shader.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::{
    InterfaceSlot, Pipeline, PipelineState, ScalarKind, Stage, StageInput, Topology,
    VertexAttribute, VertexBinding, VertexInput,
};
use wavec_driver::{Bindings, Draw, Driver, FixedFunction, Framebuffer, ImageInfo};
use wavec_isa::descriptor::ImageType;
use wavec_isa::format::VulkanFormat;
use wavec_script::BufferContents;

use super::{Plan, textures};
use crate::declarations::known_format;

/// A strip of two triangles that fills the picture.
const CORNERS: [[f32; 2]; 4] = [[-1.0, 1.0], [-1.0, -1.0], [1.0, 1.0], [1.0, -1.0]];
/// One triangle does so without a seam, whose quads would run twice and show in a profile.
const COVER: [[f32; 2]; 3] = [[-1.0, 3.0], [-1.0, -1.0], [3.0, -1.0]];
const MAX_TARGETS: u32 = 8;

pub struct Scene {
    size: [u32; 2],
    /// For a fragment shader that is given alone.
    vertex_shader: Option<Vec<u32>>,
    /// Without a count, the corners are drawn.
    vertices: Option<u32>,
    /// By location.
    targets: BTreeMap<u32, (String, VulkanFormat)>,
}

/// Gives each float input the place in the picture, from 0 to 1, then 0 and 1; any other is 0.
fn vertex_shader(inputs: &[InterfaceSlot]) -> Result<Vec<u32>> {
    let (mut outputs, mut body) = (String::new(), String::new());
    for (location, scalar) in
        BTreeMap::from_iter(inputs.iter().map(|it| (it.location, (it.scalar, it.bits))))
    {
        let (ty, value) = match scalar {
            (ScalarKind::Float, 16) => ("f16vec4", "corner.xy * 0.5 + 0.5, 0, 1"),
            (ScalarKind::Float, _) => ("vec4", "corner.xy * 0.5 + 0.5, 0, 1"),
            _ => ("ivec4", "0"),
        };
        outputs += &format!("layout(location = {location}) out {ty} out{location};\n");
        body += &format!("out{location} = {ty}({value});\n");
    }
    let text = format!(
        "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n\
         layout(location = 0) in vec4 corner;\n{outputs}void main() {{ gl_Position = corner;\n{body}}}"
    );
    Ok(to_spirv(&text, &SourceOptions::new(Language::Glsl, Stage::Vertex, "rectangle.vert"))?)
}

impl Plan<'_> {
    pub(super) fn scene(&mut self, pipeline: &Pipeline) -> Result<Scene> {
        ensure!(pipeline.shader(Stage::Fragment).is_some(), "a draw needs a fragment shader");
        let (inputs, outputs) = (&pipeline.reflection.inputs, &pipeline.reflection.outputs);
        let is_alone = pipeline.shader(Stage::Vertex).is_none();
        ensure!(
            is_alone || inputs.iter().all(|input| input.location == 0),
            "the vertex shader has inputs besides location 0: it takes an AmberScript to give them"
        );
        let mut kinds = BTreeMap::from([(0, ScalarKind::Float)]);
        kinds.extend(
            outputs
                .iter()
                .filter(|it| it.location < MAX_TARGETS)
                .map(|it| (it.location, it.scalar)),
        );
        let target = |(location, kind)| {
            let name = if location == 0 { "target".into() } else { format!("target{location}") };
            let format =
                self.format(std::slice::from_ref(&name)).unwrap_or(known_format(match kind {
                    ScalarKind::Uint => "R32G32B32A32_UINT",
                    ScalarKind::Sint => "R32G32B32A32_SINT",
                    _ if self.args.keeps_floats => "R32G32B32A32_SFLOAT",
                    _ => "R8G8B8A8_UNORM",
                }));
            (location, (name, format))
        };
        Ok(Scene {
            targets: kinds.into_iter().map(target).collect(),
            size: self.size,
            vertex_shader: is_alone.then(|| vertex_shader(inputs)).transpose()?,
            vertices: (!is_alone && inputs.is_empty())
                .then(|| self.args.vertices.map_or(3, NonZeroU32::get)),
        })
    }
}

impl Scene {
    pub fn has_own_vertex_shader(&self) -> bool {
        self.vertex_shader.is_some()
    }

    /// Draws on opaque black, and gives the targets. `layout` has the descriptor sets.
    pub fn draw(
        &self,
        driver: &mut Driver,
        inputs: &[StageInput],
        bindings: &Bindings,
        layout: PipelineState,
    ) -> wavec_driver::Result<Vec<BufferContents>> {
        let (mut framebuffer, fixed) = (Framebuffer::new(self.size), FixedFunction::default());
        for (&location, &(_, format)) in &self.targets {
            let view = driver
                .create_image(ImageInfo::new(
                    format,
                    ImageType::D2,
                    [self.size[0], self.size[1], 1],
                ))?
                .view();
            let alpha = if format.num_format().is_integer() { 1 } else { 1f32.to_bits() };
            driver.clear_color(&view, [0, 0, 0, alpha])?;
            framebuffer.colors.resize(location as usize, None);
            framebuffer.colors.push(Some(view));
        }
        let (mut state, mut input) = (framebuffer.pipeline_state(&fixed), VertexInput::default());
        let corners: &[_] = if self.has_own_vertex_shader() { &COVER } else { &CORNERS };
        let mut draw = Draw::new(self.vertices.unwrap_or(corners.len() as u32));
        if self.vertices.is_none() {
            let format = wavec::Format(known_format("R32G32_SFLOAT").number());
            input.bindings.push(VertexBinding::per_vertex(0, 8));
            input.attributes.push(VertexAttribute::new(0, 0, format, 0));
            let bytes =
                Vec::from_iter(corners.as_flattened().iter().flat_map(|it| it.to_le_bytes()));
            draw.vertex_buffers.push(driver.create_buffer(&bytes));
        }
        state.topology = Some(if self.vertices.is_some() {
            Topology::TriangleList
        } else {
            Topology::TriangleStrip
        });
        (state.descriptor_sets, state.vertex_input, state.view_mask) =
            (layout.descriptor_sets, Some(input), Some(0));
        let mut inputs = inputs.to_vec();
        inputs.extend(self.vertex_shader.as_deref().map(StageInput::new));
        let pipeline = driver.create_pipeline(&inputs, &state)?;
        driver.draw(&pipeline, bindings, &framebuffer, &fixed, &draw)?;
        let targets = self.targets.values().zip(framebuffer.colors.iter().flatten());
        targets
            .filter_map(|((name, _), view)| {
                textures::contents(name, &view.image, driver).transpose()
            })
            .collect()
    }
}
