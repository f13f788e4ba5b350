//! A recorded graphics pipeline's state.

use anyhow::{Result, ensure};
use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts, StructureType};
use wavec::{PipelineState, Stage};
use wavec_vulkan_state::{
    Graphics, GraphicsInfo, MAX_COLOR_TARGETS, MAX_VERTEX_BUFFERS, Section, Sets, State, Targets,
    attribute,
};

use crate::create_info::{Blending, Pipeline, RenderPass, VertexInput};

/// A pipeline with what its handles stand for, within Vulkan's limits.
pub struct Resolved<'a, Shader> {
    info: &'a Pipeline,
    stages: Vec<(Stage, Shader)>,
    sets: Sets,
    color_formats: Vec<i32>,
    view_mask: u32,
}

impl<'a, Shader> Resolved<'a, Shader> {
    pub fn new(
        info: &'a Pipeline,
        stages: Vec<(Stage, Shader)>,
        sets: Sets,
        pass: Option<&RenderPass>,
    ) -> Result<Self> {
        let rendering = info.p_next.find(StructureType::PIPELINE_RENDERING_CREATE_INFO);
        let (color_formats, view_mask) = match (pass, rendering) {
            (Some(pass), _) => pass.subpass(info.subpass)?,
            (None, Some(it)) => (it.color_attachment_formats.clone(), it.view_mask),
            (None, None) => Default::default(),
        };
        ensure!(
            color_formats.len() <= MAX_COLOR_TARGETS,
            "there are more than {MAX_COLOR_TARGETS} colour targets"
        );
        let VertexInput { attributes, bindings, .. } = &info.vertex_input_state;
        let mut numbers =
            attributes.iter().map(|it| it.binding).chain(bindings.iter().map(|it| it.binding));
        ensure!(
            numbers.all(|number| (number as usize) < MAX_VERTEX_BUFFERS),
            "a vertex binding is past the limit of {MAX_VERTEX_BUFFERS}"
        );
        Ok(Self { info, stages, sets, color_formats, view_mask })
    }

    /// The colour attachment that each of the fragment shader's locations is written to.
    fn attachments(&self) -> Vec<Option<usize>> {
        // `VkRenderingAttachmentLocationInfo`, which is newer than `ash`.
        let given = self.info.p_next.find(StructureType::from_raw(1_000_232_001));
        let Some(locations) = given.and_then(|it| it.color_attachment_locations.as_ref()) else {
            return (0..self.color_formats.len()).map(Some).collect();
        };
        let attachment = |location| locations.iter().position(|&it| it as usize == location);
        (0..MAX_COLOR_TARGETS).map(attachment).collect()
    }

    fn read_vertex_input(&self, state: &mut State) {
        let VertexInput { attributes, bindings, p_next } = &self.info.vertex_input_state;
        let divisors =
            p_next.find(StructureType::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_KHR);
        for it in bindings {
            let mut divisors = divisors.iter().flat_map(|it| &it.vertex_binding_divisors);
            let divisor =
                divisors.find(|given| given.binding == it.binding).map_or(1, |it| it.divisor);
            state.set_binding(
                it.binding,
                it.stride,
                vk::VertexInputRate::from_raw(it.input_rate),
                divisor,
            );
        }
        let attributes = attributes.iter().map(|it| {
            attribute(it.location, it.binding, vk::Format::from_raw(it.format), it.offset)
        });
        state.attributes = Some(attributes.collect());
    }

    fn read_rasterization(&self, state: &mut State) {
        let given = &self.info.rasterization_state;
        state.rasterizer_discard = given.rasterizer_discard_enable != 0;
        state.polygon_mode = vk::PolygonMode::from_raw(given.polygon_mode as i32);
        let provoking =
            StructureType::PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT;
        let mode = given.p_next.find(provoking).map_or(0, |it| it.provoking_vertex_mode);
        state.provoking_vertex = vk::ProvokingVertexModeEXT::from_raw(mode as i32);
        let rate = StructureType::PIPELINE_FRAGMENT_SHADING_RATE_STATE_CREATE_INFO_KHR;
        if let Some(it) = self.info.p_next.find(rate) {
            state.fragment_size =
                vk::Extent2D { width: it.fragment_size.width, height: it.fragment_size.height };
            for (own, &op) in state.rate_combiners.iter_mut().zip(&it.combiner_ops) {
                *own = vk::FragmentShadingRateCombinerOpKHR::from_raw(op);
            }
        }
    }

    fn read_blending(&self, state: &mut State) {
        let (given, attachments) = (&self.info.color_blend_state, self.attachments());
        state.has_logic_op = given.logic_op_enable != 0;
        let blending = |at: &Option<usize>| at.and_then(|at| given.attachments.get(at));
        state.set_blending(
            attachments.iter().map(|at| blending(at).map(Into::into).unwrap_or_default()),
        );
        if let Some(it) = given.p_next.find(StructureType::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT) {
            for (is_written, at) in state.writes.iter_mut().zip(attachments) {
                *is_written = at.and_then(|at| it.color_write_enables.get(at)) != Some(&0);
            }
        }
    }
}

impl From<&Blending> for vk::PipelineColorBlendAttachmentState {
    fn from(given: &Blending) -> Self {
        let factor = |number| vk::BlendFactor::from_raw(number as i32);
        Self {
            blend_enable: given.blend_enable,
            src_color_blend_factor: factor(given.src_color_blend_factor),
            dst_color_blend_factor: factor(given.dst_color_blend_factor),
            src_alpha_blend_factor: factor(given.src_alpha_blend_factor),
            dst_alpha_blend_factor: factor(given.dst_alpha_blend_factor),
            color_write_mask: vk::ColorComponentFlags::from_raw(given.color_write_mask & 0xf),
            ..Self::default()
        }
    }
}

impl<Shader: Clone> GraphicsInfo for Resolved<'_, Shader> {
    type Shader = Shader;

    fn is_library(&self) -> bool {
        self.info.is_library()
    }

    fn library_parts(&self) -> Option<Parts> {
        let given = self.info.p_next.find(StructureType::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT);
        given.map(|it| Parts::from_raw(it.flags as u32))
    }

    fn sets(&self) -> Sets {
        self.sets.clone()
    }

    fn dynamic_states(&self) -> Vec<DynamicState> {
        self.info.dynamic_state.dynamic_state.iter().map(|&it| DynamicState::from_raw(it)).collect()
    }

    fn stages(&self, is_wanted: impl Fn(Stage) -> bool) -> Vec<(Stage, Shader)> {
        self.stages.iter().filter(|stage| is_wanted(stage.0)).cloned().collect()
    }

    fn targets(&self, has_outputs: bool) -> Targets {
        let format = |at: Option<usize>| at.and_then(|at| self.color_formats.get(at));
        let attachments = self.attachments().into_iter().filter(|_| has_outputs);
        let formats = attachments.map(|at| vk::Format::from_raw(*format(at).unwrap_or(&0)));
        Targets {
            color_formats: formats.collect(),
            view_mask: self.view_mask,
            ..Targets::default()
        }
    }

    fn read(&self, section: Section, _: &[DynamicState], state: &mut State) {
        match section {
            Section::InputAssembly => {
                let given = self.info.input_assembly_state.as_ref();
                state.topology =
                    given.map(|it| vk::PrimitiveTopology::from_raw(it.topology as i32));
            }
            Section::VertexInput => self.read_vertex_input(state),
            Section::Tessellation if let Some(it) = &self.info.tessellation_state => {
                state.patch_control_points = it.patch_control_points;
            }
            Section::Rasterization => self.read_rasterization(state),
            Section::Multisample if let Some(it) = &self.info.multisample_state => {
                state.samples = it.rasterization_samples as u32;
                state.alpha_to_coverage = it.alpha_to_coverage_enable != 0;
                if it.sample_shading_enable != 0 {
                    state.min_sample_shading = it.min_sample_shading;
                }
            }
            Section::ColorBlend => self.read_blending(state),
            _ => {}
        }
    }
}

/// What a later link or a command sets was not recorded, and is left to be inferred.
pub fn recorded_state<Shader: Clone>(graphics: &Graphics<Shader>) -> PipelineState {
    let mut state = graphics.likely_state();
    let has_outputs = graphics.has_parts(Parts::FRAGMENT_OUTPUT_INTERFACE);
    let lacks = |dynamic| !has_outputs || graphics.is_dynamic(dynamic);
    if !has_outputs {
        state.color_targets = None;
    }
    if lacks(DynamicState::COLOR_BLEND_ENABLE_EXT) || lacks(DynamicState::COLOR_BLEND_EQUATION_EXT)
    {
        state.dual_source_blending = None;
    }
    if lacks(DynamicState::RASTERIZATION_SAMPLES_EXT) {
        (state.samples, state.sample_shading) = (None, graphics.state.min_sample_shading > 0.0);
    }
    if graphics.is_dynamic(DynamicState::FRAGMENT_SHADING_RATE_KHR) {
        state.coarse_shading = None;
    }
    state.descriptor_sets = Some(graphics.sets.clone()).filter(|sets| !sets.is_empty());
    state
}
