//! Creates a graphics pipeline or library from its description in memory.

use std::sync::Arc;

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts};
use wavec::Stage;
use wavec_vulkan_state::{
    GraphicsInfo, Section, Sets, State, StencilOps, Targets, attribute, stage_of,
};

use super::{Executable, Failure, Graphics, Linking, Pipeline, Request, StageCode, variant_state};
use crate::ffi::{self, Result};
use crate::format;
use crate::object::Handle;

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

pub unsafe fn create(request: &Request, info: &Info) -> Result<Pipeline> {
    let libraries = ffi::extension::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
    let libraries = libraries.map_or(&[][..], |it| ffi::slice(it.p_libraries, it.library_count));
    let libraries = Vec::from_iter(libraries.iter().filter_map(|it| it.get().graphics.as_ref()));
    let graphics = Graphics::new(&Valid(info), &libraries);
    if Valid(info).is_library() {
        compile_parts(request, &graphics).map_err(Failure::report)?;
        return Ok(Pipeline { executable: None, graphics: Some(graphics), ..Pipeline::default() });
    }
    let is_optimized = libraries.is_empty()
        || info.flags.contains(vk::PipelineCreateFlags::LINK_TIME_OPTIMIZATION_EXT);
    let linking = if is_optimized { Linking::Whole } else { Linking::Parts };
    let stages = graphics.stages.iter().map(|stage| stage.1.clone()).collect();
    let executable = Executable::new(stages, graphics.sets.clone(), linking);
    let likely = variant_state(graphics.likely_state(), &[0; _]);
    let code = executable.code(request, &likely).map_err(Failure::report)?;
    Ok(Pipeline {
        executable: Some((executable, code)),
        graphics: Some(graphics),
        ..Pipeline::default()
    })
}

/// Compiles a library's stages ahead of the link.
fn compile_parts(request: &Request, library: &Graphics) -> std::result::Result<(), Failure> {
    let mut state = library.state.for_shaders(library.targets.view_mask);
    state.descriptor_sets = Some(library.sets.clone());
    for (at, (_, code)) in library.stages.iter().enumerate() {
        let next = library.stages.get(at + 1).map(|next| next.0);
        // A stage that cannot be a part may still compile whole, and a link reports what cannot.
        if !library.has(Stage::TessellationControl)
            && let Err(Failure::NotCached) = request.stage_part(code, next, &state)
        {
            return Err(Failure::NotCached);
        }
    }
    Ok(())
}

/// A description that keeps the rules of valid usage.
struct Valid<'a>(&'a Info<'a>);

impl GraphicsInfo for Valid<'_> {
    type Shader = Arc<StageCode>;

    fn is_library(&self) -> bool {
        self.0.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR)
    }

    fn library_parts(&self) -> Option<Parts> {
        unsafe { ffi::extension::<vk::GraphicsPipelineLibraryCreateInfoEXT>(self.0.p_next) }
            .map(|library| library.flags)
    }

    fn sets(&self) -> Sets {
        unsafe { self.0.layout.find() }.map(|layout| layout.compiled()).unwrap_or_default()
    }

    fn dynamic_states(&self) -> Vec<DynamicState> {
        unsafe {
            let given = self.0.p_dynamic_state.as_ref().copied().unwrap_or_default();
            ffi::slice(given.p_dynamic_states, given.dynamic_state_count).into()
        }
    }

    fn stages(&self, is_wanted: impl Fn(Stage) -> bool) -> Vec<(Stage, Self::Shader)> {
        let stages = unsafe { ffi::slice(self.0.p_stages, self.0.stage_count) }.iter();
        let wanted = stages.filter(|it| stage_of(it.stage).is_none_or(&is_wanted));
        let codes = wanted.map(|it| unsafe { StageCode::of_pipeline(it) });
        codes.map(|code| (code.stage(), code)).collect()
    }

    fn targets(&self, has_outputs: bool) -> Targets {
        let feedback = vk::PipelineCreateFlags::DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_EXT;
        let samples_own_depth = self.0.flags.contains(feedback);
        Targets { samples_own_depth, ..unsafe { read_targets(self.0, has_outputs) } }
    }

    fn read(&self, section: Section, dynamic: &[DynamicState], state: &mut State) {
        unsafe { read_section(self.0, section, dynamic, state) };
    }
}

unsafe fn read_targets(info: &Info, has_outputs: bool) -> Targets {
    if let Some(pass) = info.render_pass.find() {
        let subpass = &pass.subpasses[info.subpass as usize];
        let format = |color: &Option<usize>| {
            color.map_or(vk::Format::UNDEFINED, |at| pass.attachments[at].format)
        };
        return Targets {
            color_formats: subpass.colors.iter().filter(|_| has_outputs).map(format).collect(),
            view_mask: subpass.view_mask,
            may_have_depth_stencil: subpass.depth_stencil.is_some(),
            ..Targets::default()
        };
    }
    let given =
        ffi::extension::<vk::PipelineRenderingCreateInfo>(info.p_next).copied().unwrap_or_default();
    let count = if has_outputs { given.color_attachment_count } else { 0 };
    let is_format = |format| format::uncompressed(format).is_some();
    Targets {
        color_formats: ffi::slice(given.p_color_attachment_formats, count).into(),
        view_mask: given.view_mask,
        may_have_depth_stencil: !has_outputs
            || is_format(given.depth_attachment_format)
            || is_format(given.stencil_attachment_format),
        ..Targets::default()
    }
}

unsafe fn read_section(
    info: &Info,
    section: Section,
    dynamic: &[DynamicState],
    state: &mut State,
) -> Option<()> {
    match section {
        Section::InputAssembly => {
            let assembly = info.p_input_assembly_state.as_ref()?;
            state.topology = Some(assembly.topology);
            state.primitive_restart = assembly.primitive_restart_enable != 0;
        }
        Section::VertexInput => read_vertex_input(info.p_vertex_input_state.as_ref()?, state),
        Section::Tessellation => {
            let it = info.p_tessellation_state.as_ref()?;
            state.patch_control_points = it.patch_control_points;
            let origin =
                ffi::extension::<vk::PipelineTessellationDomainOriginStateCreateInfo>(it.p_next);
            state.domain_origin = origin.map(|it| it.domain_origin).unwrap_or_default();
        }
        Section::Rasterization => {
            if let Some(it) =
                ffi::extension::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>(info.p_next)
            {
                (state.fragment_size, state.rate_combiners) = (it.fragment_size, it.combiner_ops);
            }
            read_rasterization(info.p_rasterization_state.as_ref()?, state)
        }
        Section::Viewport => read_viewports(info.p_viewport_state.as_ref()?, dynamic, state),
        Section::Multisample => {
            read_multisample(info.p_multisample_state.as_ref()?, dynamic, state)
        }
        Section::DepthStencil => read_depth_stencil(info.p_depth_stencil_state.as_ref()?, state),
        Section::ColorBlend => read_blending(info.p_color_blend_state.as_ref()?, dynamic, state),
    }
    Some(())
}

unsafe fn read_vertex_input(info: &vk::PipelineVertexInputStateCreateInfo, state: &mut State) {
    let divisors = ffi::extension::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(info.p_next)
        .map_or(&[][..], |it| {
            ffi::slice(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count)
        });
    for it in ffi::slice(info.p_vertex_binding_descriptions, info.vertex_binding_description_count)
    {
        let divisor = divisors.iter().find(|given| given.binding == it.binding);
        state.set_binding(it.binding, it.stride, it.input_rate, divisor.map_or(1, |it| it.divisor));
    }
    let attributes =
        ffi::slice(info.p_vertex_attribute_descriptions, info.vertex_attribute_description_count);
    state.attributes = Some(
        attributes
            .iter()
            .map(|it| attribute(it.location, it.binding, it.format, it.offset))
            .collect(),
    );
}

unsafe fn read_viewports(
    info: &vk::PipelineViewportStateCreateInfo,
    dynamic: &[DynamicState],
    state: &mut State,
) {
    state.viewport_count = info.viewport_count as usize;
    if !dynamic.contains(&DynamicState::VIEWPORT) {
        fill(
            &mut state.viewports,
            ffi::slice(info.p_viewports, info.viewport_count).iter().copied(),
        );
    }
    if !dynamic.contains(&DynamicState::SCISSOR) {
        fill(&mut state.scissors, ffi::slice(info.p_scissors, info.scissor_count).iter().copied());
    }
    let control = ffi::extension::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(info.p_next);
    state.symmetric_depth = control.is_some_and(|it| it.negative_one_to_one != 0);
}

unsafe fn read_multisample(
    info: &vk::PipelineMultisampleStateCreateInfo,
    dynamic: &[DynamicState],
    state: &mut State,
) {
    state.samples = info.rasterization_samples.as_raw();
    state.min_sample_shading =
        if info.sample_shading_enable != 0 { info.min_sample_shading } else { 0.0 };
    (state.alpha_to_coverage, state.alpha_to_one) =
        (info.alpha_to_coverage_enable != 0, info.alpha_to_one_enable != 0);
    if !dynamic.contains(&DynamicState::SAMPLE_MASK_EXT) {
        state.sample_mask = info.p_sample_mask.as_ref().copied().unwrap_or(u32::MAX);
    }
}

unsafe fn read_blending(
    info: &vk::PipelineColorBlendStateCreateInfo,
    dynamic: &[DynamicState],
    state: &mut State,
) {
    (state.has_logic_op, state.logic_op) = (info.logic_op_enable != 0, info.logic_op);
    state.blend_constants = info.blend_constants;
    if !dynamic.contains(&DynamicState::COLOR_WRITE_ENABLE_EXT)
        && let Some(it) = ffi::extension::<vk::PipelineColorWriteCreateInfoEXT>(info.p_next)
    {
        let enables = ffi::slice(it.p_color_write_enables, it.attachment_count);
        fill(&mut state.writes, enables.iter().map(|&it| it != 0));
    }
    let of_attachments = [
        DynamicState::COLOR_BLEND_ENABLE_EXT,
        DynamicState::COLOR_BLEND_EQUATION_EXT,
        DynamicState::COLOR_WRITE_MASK_EXT,
    ];
    if !of_attachments.iter().all(|state| dynamic.contains(state)) {
        state.set_blending(ffi::slice(info.p_attachments, info.attachment_count).iter().copied());
    }
}

fn fill<T>(array: &mut [T], values: impl Iterator<Item = T>) {
    array.iter_mut().zip(values).for_each(|(element, value)| *element = value);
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
