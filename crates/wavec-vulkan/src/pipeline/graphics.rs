//! Reads the description of a graphics pipeline or library.
//!
//! A pointer is followed only where Vulkan says that it must be valid.

use std::sync::Arc;

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts};
use wavec::Stage;

use super::state::{Attribute, State, StencilOps, Targets};
use super::{Executable, Failure, Linking, Pipeline, Request, StageCode};
use crate::descriptor::PipelineLayout;
use crate::ffi::{self, Result};
use crate::format;
use crate::object::Handle;

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

const ALL_PARTS: Parts = Parts::from_raw(0xf);

#[derive(Default)]
pub struct Graphics {
    parts: Parts,
    stages: Vec<Arc<StageCode>>,
    layout: PipelineLayout,
    pub state: State,
    pub dynamic: Vec<DynamicState>,
    pub targets: Targets,
    /// Whether shaders may sample the depth and stencil that they are tested against.
    pub samples_own_depth: bool,
}

pub unsafe fn create(request: &Request, info: &Info) -> Result<Pipeline> {
    let libraries = ffi::extension::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
    let libraries = libraries.map_or(&[][..], |it| ffi::slice(it.p_libraries, it.library_count));
    let is_library = info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR);
    let own_parts = match ffi::extension::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
        Some(library) => library.flags,
        None if is_library || !libraries.is_empty() => Parts::empty(),
        None => ALL_PARTS,
    };
    let mut graphics = Graphics::default();
    libraries.iter().filter_map(|it| it.get().graphics.as_ref()).for_each(|it| graphics.join(it));
    let own = graphics.read(request, info, own_parts);
    graphics.join(&own);
    if is_library {
        own.compile_parts(request).map_err(Failure::report)?;
        return Ok(Pipeline { executable: None, graphics: Some(graphics) });
    }
    if graphics.discards() {
        graphics.stages.retain(|stage| stage.stage() != Stage::Fragment);
    }
    let is_optimized = libraries.is_empty()
        || info.flags.contains(vk::PipelineCreateFlags::LINK_TIME_OPTIMIZATION_EXT);
    let linking = if is_optimized { Linking::Whole } else { Linking::Parts };
    let executable = Executable::new(graphics.stages.clone(), &graphics.layout, linking);
    let mut likely = graphics.state.for_executable(&executable, &graphics.targets, &[0; _]);
    if graphics.is_dynamic(DynamicState::PRIMITIVE_TOPOLOGY) && executable.has(Stage::Geometry) {
        likely.topology = None;
    }
    let code = executable.code(request, &likely).map_err(Failure::report)?;
    Ok(Pipeline { executable: Some((executable, code)), graphics: Some(graphics) })
}

impl Graphics {
    /// Sets what is not dynamic.
    pub fn apply(&self, state: &mut State) {
        let unset =
            if self.has(Stage::Mesh) { Parts::VERTEX_INPUT_INTERFACE } else { Parts::empty() };
        state.take(&self.state, ALL_PARTS & !unset, &self.dynamic);
    }

    fn is_dynamic(&self, state: DynamicState) -> bool {
        self.dynamic.contains(&state)
    }

    fn discards(&self) -> bool {
        self.state.rasterizer_discard
    }

    fn has(&self, stage: Stage) -> bool {
        self.stages.iter().any(|own| own.stage() == stage)
    }

    fn join(&mut self, other: &Self) {
        self.parts |= other.parts;
        self.samples_own_depth |= other.samples_own_depth;
        self.stages.extend(other.stages.iter().cloned());
        self.stages.sort_by_key(|stage| stage.index);
        self.layout.complete(&other.layout);
        self.state.take(&other.state, other.parts, &[]);
        self.dynamic.extend(other.dynamic.iter().filter(|&&it| State::is_set_by(other.parts, it)));
        self.targets.view_mask |= other.targets.view_mask;
        if other.parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            self.targets.color_formats.clone_from(&other.targets.color_formats);
        }
    }

    /// Compiles a library's stages ahead of the link.
    fn compile_parts(&self, request: &Request) -> std::result::Result<(), Failure> {
        let mut state = self.state.for_shaders(self.targets.view_mask);
        state.descriptor_sets = Some(self.layout.compiled());
        for (at, stage) in self.stages.iter().enumerate() {
            let next = self.stages.get(at + 1).map(|next| next.stage());
            // A stage that cannot be a part may still compile whole, and a link reports what cannot.
            if !self.has(Stage::TessellationControl)
                && let Err(Failure::NotCached) = request.stage_part(stage, next, &state)
            {
                return Err(Failure::NotCached);
            }
        }
        Ok(())
    }

    /// The `parts` that `info` itself describes, beside the libraries in `self`.
    unsafe fn read(&self, request: &Request, info: &Info, mut parts: Parts) -> Self {
        let layout =
            info.layout.find().map(|layout| PipelineLayout::clone(layout)).unwrap_or_default();
        let mut own = Self { layout, dynamic: dynamic_states(info), ..Self::default() };
        if parts.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER) {
            let part = |stage| {
                if stage == vk::ShaderStageFlags::FRAGMENT {
                    Parts::FRAGMENT_SHADER
                } else {
                    Parts::PRE_RASTERIZATION_SHADERS
                }
            };
            let stages = ffi::slice(info.p_stages, info.stage_count)
                .iter()
                .filter(|it| parts.contains(part(it.stage)));
            own.stages = stages.map(|it| StageCode::of_pipeline(request.context.gpu, it)).collect();
            own.stages.sort_by_key(|stage| stage.index);
        }
        let mut given = State::default();
        if parts.contains(Parts::VERTEX_INPUT_INTERFACE)
            && !own.has(Stage::Mesh)
            && !self.has(Stage::Mesh)
        {
            own.read_vertex_input(info, &mut given);
        }
        if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
            own.read_pre_rasterization(info, &mut given);
        }
        if given.rasterizer_discard || self.discards() {
            parts &= Parts::VERTEX_INPUT_INTERFACE | Parts::PRE_RASTERIZATION_SHADERS;
        }
        let has_depth_stencil = own.read_targets(info, parts);
        if parts.intersects(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE) {
            own.read_multisample(info, &mut given);
        }
        if parts.contains(Parts::FRAGMENT_SHADER) && has_depth_stencil {
            info.p_depth_stencil_state.as_ref().inspect(|it| read_depth_stencil(it, &mut given));
        }
        if own.targets.color_formats.iter().any(|&format| format != vk::Format::UNDEFINED) {
            info.p_color_blend_state.as_ref().inspect(|it| own.read_blending(it, &mut given));
        }
        own.parts = parts;
        own.samples_own_depth = info
            .flags
            .contains(vk::PipelineCreateFlags::DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_EXT);
        own.state.take(&given, ALL_PARTS, &own.dynamic);
        // Even if it is dynamic, this is the best guess at what will be drawn.
        own.state.topology = given.topology.filter(|&it| {
            it != vk::PrimitiveTopology::PATCH_LIST
                || !own.is_dynamic(DynamicState::PRIMITIVE_TOPOLOGY)
        });
        own
    }

    /// Returns whether there may be a depth or a stencil attachment.
    unsafe fn read_targets(&mut self, info: &Info, parts: Parts) -> bool {
        let has_outputs = parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE);
        if (parts & !Parts::VERTEX_INPUT_INTERFACE).is_empty() {
            return false;
        }
        if let Some(pass) = info.render_pass.find() {
            let subpass = &pass.subpasses[info.subpass as usize];
            let format = |color: &Option<usize>| {
                color.map_or(vk::Format::UNDEFINED, |at| pass.attachments[at].format)
            };
            let colors = subpass.colors.iter().filter(|_| has_outputs);
            self.targets = Targets {
                color_formats: colors.map(format).collect(),
                view_mask: subpass.view_mask,
            };
            return subpass.depth_stencil.is_some();
        }
        let given = ffi::extension::<vk::PipelineRenderingCreateInfo>(info.p_next)
            .copied()
            .unwrap_or_default();
        let colors = ffi::slice(
            given.p_color_attachment_formats,
            if has_outputs { given.color_attachment_count } else { 0 },
        );
        self.targets = Targets { color_formats: colors.into(), view_mask: given.view_mask };
        let is_format = |format| format::uncompressed(format).is_some();
        !has_outputs
            || is_format(given.depth_attachment_format)
            || is_format(given.stencil_attachment_format)
    }

    unsafe fn read_vertex_input(&self, info: &Info, state: &mut State) {
        if let Some(assembly) = info.p_input_assembly_state.as_ref() {
            (state.topology, state.primitive_restart) =
                (Some(assembly.topology), assembly.primitive_restart_enable != 0);
        }
        if self.is_dynamic(DynamicState::VERTEX_INPUT_EXT) {
            return;
        }
        let input = info.p_vertex_input_state.as_ref().copied().unwrap_or_default();
        for binding in
            ffi::slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count)
        {
            state.strides[binding.binding as usize] = binding.stride;
            state.instance_divisors[binding.binding as usize] =
                (binding.input_rate == vk::VertexInputRate::INSTANCE).then_some(1);
        }
        if let Some(it) =
            ffi::extension::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next)
        {
            for given in ffi::slice(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count) {
                let divisor = &mut state.instance_divisors[given.binding as usize];
                *divisor = divisor.and(Some(given.divisor));
            }
        }
        let attributes = ffi::slice(
            input.p_vertex_attribute_descriptions,
            input.vertex_attribute_description_count,
        );
        state.attributes = Some(
            attributes
                .iter()
                .map(|it| Attribute::new(it.location, it.binding, it.format, it.offset))
                .collect(),
        );
    }

    unsafe fn read_pre_rasterization(&self, info: &Info, state: &mut State) {
        if self.has(Stage::TessellationControl)
            && let Some(it) = info.p_tessellation_state.as_ref()
        {
            state.patch_control_points = it.patch_control_points;
            let origin =
                ffi::extension::<vk::PipelineTessellationDomainOriginStateCreateInfo>(it.p_next);
            state.domain_origin = origin.map(|it| it.domain_origin).unwrap_or_default();
        }
        if let Some(it) = info.p_rasterization_state.as_ref() {
            read_rasterization(it, state);
            state.rasterizer_discard &= !self.is_dynamic(DynamicState::RASTERIZER_DISCARD_ENABLE);
        }
        if !state.rasterizer_discard
            && let Some(it) = info.p_viewport_state.as_ref()
        {
            state.viewport_count = it.viewport_count as usize;
            if !self.is_dynamic(DynamicState::VIEWPORT) {
                fill(
                    &mut state.viewports,
                    ffi::slice(it.p_viewports, it.viewport_count).iter().copied(),
                );
            }
            if !self.is_dynamic(DynamicState::SCISSOR) {
                fill(
                    &mut state.scissors,
                    ffi::slice(it.p_scissors, it.scissor_count).iter().copied(),
                );
            }
            let control =
                ffi::extension::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(it.p_next);
            state.symmetric_depth = control.is_some_and(|it| it.negative_one_to_one != 0);
        }
    }

    unsafe fn read_multisample(&self, info: &Info, state: &mut State) {
        let Some(it) = info.p_multisample_state.as_ref() else { return };
        state.samples = it.rasterization_samples.as_raw();
        state.min_sample_shading =
            if it.sample_shading_enable != 0 { it.min_sample_shading } else { 0.0 };
        (state.alpha_to_coverage, state.alpha_to_one) =
            (it.alpha_to_coverage_enable != 0, it.alpha_to_one_enable != 0);
        if !self.is_dynamic(DynamicState::SAMPLE_MASK_EXT) {
            state.sample_mask = it.p_sample_mask.as_ref().copied().unwrap_or(u32::MAX);
        }
    }

    unsafe fn read_blending(
        &self,
        info: &vk::PipelineColorBlendStateCreateInfo,
        state: &mut State,
    ) {
        (state.has_logic_op, state.logic_op) = (info.logic_op_enable != 0, info.logic_op);
        state.blend_constants = info.blend_constants;
        if !self.is_dynamic(DynamicState::COLOR_WRITE_ENABLE_EXT)
            && let Some(it) = ffi::extension::<vk::PipelineColorWriteCreateInfoEXT>(info.p_next)
        {
            fill(
                &mut state.writes,
                ffi::slice(it.p_color_write_enables, it.attachment_count).iter().map(|&it| it != 0),
            );
        }
        let of_attachments = [
            DynamicState::COLOR_BLEND_ENABLE_EXT,
            DynamicState::COLOR_BLEND_EQUATION_EXT,
            DynamicState::COLOR_WRITE_MASK_EXT,
        ];
        if of_attachments.into_iter().all(|state| self.is_dynamic(state)) {
            return;
        }
        let attachments = || ffi::slice(info.p_attachments, info.attachment_count).iter();
        fill(&mut state.blends, attachments().map(|it| it.blend_enable != 0));
        fill(&mut state.write_masks, attachments().map(|it| it.color_write_mask.as_raw() as u8));
        let equation = |it: &vk::PipelineColorBlendAttachmentState| vk::ColorBlendEquationEXT {
            src_color_blend_factor: it.src_color_blend_factor,
            dst_color_blend_factor: it.dst_color_blend_factor,
            color_blend_op: it.color_blend_op,
            src_alpha_blend_factor: it.src_alpha_blend_factor,
            dst_alpha_blend_factor: it.dst_alpha_blend_factor,
            alpha_blend_op: it.alpha_blend_op,
        };
        fill(&mut state.blend_equations, attachments().map(equation));
    }
}

fn fill<T>(array: &mut [T], values: impl Iterator<Item = T>) {
    array.iter_mut().zip(values).for_each(|(element, value)| *element = value);
}

/// With the narrower states that some imply.
unsafe fn dynamic_states(info: &Info) -> Vec<DynamicState> {
    let given = info
        .p_dynamic_state
        .as_ref()
        .map_or(&[][..], |it| ffi::slice(it.p_dynamic_states, it.dynamic_state_count));
    let implied = given.iter().filter_map(|&state| match state {
        DynamicState::VIEWPORT_WITH_COUNT => Some(DynamicState::VIEWPORT),
        DynamicState::SCISSOR_WITH_COUNT => Some(DynamicState::SCISSOR),
        DynamicState::VERTEX_INPUT_EXT => Some(DynamicState::VERTEX_INPUT_BINDING_STRIDE),
        _ => None,
    });
    given.iter().copied().chain(implied).collect()
}

unsafe fn read_rasterization(info: &vk::PipelineRasterizationStateCreateInfo, state: &mut State) {
    state.rasterizer_discard = info.rasterizer_discard_enable != 0;
    (state.depth_clamp, state.has_depth_bias) =
        (info.depth_clamp_enable != 0, info.depth_bias_enable != 0);
    (state.polygon_mode, state.line_width) = (info.polygon_mode, info.line_width);
    (state.cull_mode, state.front_face) = (info.cull_mode, info.front_face);
    state.depth_bias_constant = info.depth_bias_constant_factor;
    (state.depth_bias_clamp, state.depth_bias_slope) =
        (info.depth_bias_clamp, info.depth_bias_slope_factor);
    let clip = ffi::extension::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(info.p_next);
    state.depth_clip = clip.map(|it| it.depth_clip_enable != 0);
    let lines = ffi::extension::<vk::PipelineRasterizationLineStateCreateInfoKHR>(info.p_next);
    state.line_mode = lines.map(|it| it.line_rasterization_mode).unwrap_or_default();
    let provoking =
        ffi::extension::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(info.p_next);
    state.provoking_vertex = provoking.map(|it| it.provoking_vertex_mode).unwrap_or_default();
}

fn read_depth_stencil(info: &vk::PipelineDepthStencilStateCreateInfo, state: &mut State) {
    (state.depth_test, state.depth_write) =
        (info.depth_test_enable != 0, info.depth_write_enable != 0);
    (state.depth_compare, state.stencil_test) =
        (info.depth_compare_op, info.stencil_test_enable != 0);
    state.depth_bounds_test = info.depth_bounds_test_enable != 0;
    state.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
    let faces = [info.front, info.back];
    state.stencil_ops = faces.map(|it| StencilOps {
        fail: it.fail_op,
        pass: it.pass_op,
        depth_fail: it.depth_fail_op,
        compare: it.compare_op,
    });
    state.stencil_compare_masks = faces.map(|face| face.compare_mask);
    state.stencil_write_masks = faces.map(|face| face.write_mask);
    state.stencil_references = faces.map(|face| face.reference);
}
