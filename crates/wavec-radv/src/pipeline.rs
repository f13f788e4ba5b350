//! From wavec's description of a pipeline to Vulkan's.

use std::ffi::CString;

use anyhow::{Result, bail};
use ash::khr::ray_tracing_pipeline;
use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts, PipelineCreateFlags as Flags};
use wavec::{ColorTarget, PipelineForm, PipelineState, Stage};
use wavec_vulkan_state::stage_flags;

use crate::message::Request;

const CAPTURE: Flags = Flags::CAPTURE_STATISTICS_KHR;

/// One pipeline and what it is made from, which are destroyed together.
pub struct Objects<'a> {
    device: &'a ash::Device,
    rays: Option<&'a ray_tracing_pipeline::Device>,
    modules: Vec<vk::ShaderModule>,
    sets: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

impl<'a> Objects<'a> {
    pub fn new(device: &'a ash::Device, rays: Option<&'a ray_tracing_pipeline::Device>) -> Self {
        let (modules, sets, layout, pipeline) = Default::default();
        Self { device, rays, modules, sets, layout, pipeline }
    }

    pub fn pipeline(&mut self, request: &Request) -> Result<vk::Pipeline> {
        self.create_layout(request)?;
        let mut owned = Vec::new();
        for shader in &request.shaders {
            let info = vk::ShaderModuleCreateInfo::default().code(&shader.spirv);
            // SAFETY: the words outlive the call.
            self.modules.push(unsafe { self.device.create_shader_module(&info, None) }?);
            // Mesa reads a narrower constant from the lowest bytes.
            let entry = |(at, &(constant_id, _))| vk::SpecializationMapEntry {
                constant_id,
                offset: 8 * at,
                size: 8,
            };
            let entries = Vec::from_iter((0u32..).zip(&shader.constants).map(entry));
            let data = Vec::from_iter(shader.constants.iter().flat_map(|it| it.1.to_le_bytes()));
            owned.push((CString::new(&*shader.entry_point)?, entries, data));
        }
        let mut chained = Vec::from_iter(owned.iter().map(|(_, entries, data)| {
            let size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
            (vk::SpecializationInfo::default().map_entries(entries).data(data), size)
        }));
        let mut stages = Vec::new();
        for (at, (constants, size)) in chained.iter_mut().enumerate() {
            let shader = &request.shaders[at];
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage_flags(&[shader.stage]))
                .module(self.modules[at])
                .name(&owned[at].0)
                .specialization_info(constants);
            size.required_subgroup_size = shader.subgroup_size.unwrap_or(0);
            stages.push(if shader.subgroup_size.is_some() { stage.push_next(size) } else { stage });
        }
        self.pipeline = match request.shaders[0].stage {
            Stage::Compute => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .flags(CAPTURE)
                    .stage(stages[0])
                    .layout(self.layout);
                // SAFETY: all that it points to outlives the call.
                unsafe { self.device.create_compute_pipelines(Default::default(), &[info], None) }
                    .map_err(|it| it.1)?[0]
            }
            stage if stage.is_for_rays() => self.rays(&stages, request)?,
            _ => self.graphics(&stages, request.form, &request.state)?,
        };
        Ok(self.pipeline)
    }

    /// Each stage has a group of its own.
    fn rays(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        request: &Request,
    ) -> Result<vk::Pipeline> {
        use vk::RayTracingShaderGroupTypeKHR as Type;
        let Some(rays) = self.rays else { bail!("it has no ray pipelines on this GPU") };
        let unused = vk::RayTracingShaderGroupCreateInfoKHR::default()
            .ty(Type::TRIANGLES_HIT_GROUP)
            .general_shader(vk::SHADER_UNUSED_KHR)
            .closest_hit_shader(vk::SHADER_UNUSED_KHR)
            .any_hit_shader(vk::SHADER_UNUSED_KHR)
            .intersection_shader(vk::SHADER_UNUSED_KHR);
        let groups = Vec::from_iter((0..).zip(&request.shaders).map(|(at, it)| match it.stage {
            Stage::ClosestHit => unused.closest_hit_shader(at),
            Stage::AnyHit => unused.any_hit_shader(at),
            Stage::Intersection => unused.ty(Type::PROCEDURAL_HIT_GROUP).intersection_shader(at),
            _ => unused.ty(Type::GENERAL).general_shader(at),
        }));
        let (state, mut flags) = (&request.state, CAPTURE);
        for (is_set, flag) in [
            (request.form == PipelineForm::RayLibrary, Flags::LIBRARY_KHR),
            (state.rays_skip_triangles, Flags::RAY_TRACING_SKIP_TRIANGLES_KHR),
            (state.rays_skip_boxes, Flags::RAY_TRACING_SKIP_AABBS_KHR),
        ] {
            flags |= if is_set { flag } else { Flags::empty() };
        }
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(flags)
            .stages(stages)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(state.ray_recursion_depth.unwrap_or(1))
            .layout(self.layout);
        let (deferred, cache) = Default::default();
        // SAFETY: all that it points to outlives the call.
        Ok(unsafe { rays.create_ray_tracing_pipelines(deferred, cache, &[info], None) }
            .map_err(|it| it.1)?[0])
    }

    fn create_layout(&mut self, request: &Request) -> Result<()> {
        let all = request.layout.bindings();
        for set in 0..all.last().map_or(0, |last| last.set + 1) {
            let bindings = Vec::from_iter(all.iter().filter(|it| it.set == set).map(|it| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(it.binding)
                    .descriptor_type(vk::DescriptorType::from_raw(it.ty.to_vulkan() as i32))
                    .descriptor_count(it.count)
                    .stage_flags(vk::ShaderStageFlags::ALL)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the bindings outlive the call.
            self.sets.push(unsafe { self.device.create_descriptor_set_layout(&info, None) }?);
        }
        let size = request.push_constant_bytes.next_multiple_of(4);
        let range =
            [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size }];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&self.sets)
            .push_constant_ranges(&range[..(size != 0).into()]);
        // SAFETY: the sets are alive.
        self.layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    /// What `state` does not tell is as in `bench/peer/radv-stats`.
    fn graphics(
        &self,
        stages: &[vk::PipelineShaderStageCreateInfo],
        form: PipelineForm,
        state: &PipelineState,
    ) -> Result<vk::Pipeline> {
        let input = state.vertex_input.clone().unwrap_or_default();
        let bindings =
            Vec::from_iter(input.bindings.iter().map(|it| vk::VertexInputBindingDescription {
                binding: it.binding,
                stride: it.stride,
                input_rate: vk::VertexInputRate::from_raw(it.instance_divisor.is_some().into()),
            }));
        let divisors = Vec::from_iter(input.bindings.iter().filter_map(|it| {
            Some(vk::VertexInputBindingDivisorDescriptionKHR {
                binding: it.binding,
                divisor: it.instance_divisor?,
            })
        }));
        let attributes =
            Vec::from_iter(input.attributes.iter().map(|it| vk::VertexInputAttributeDescription {
                location: it.location,
                binding: it.binding,
                format: vk::Format::from_raw(it.format.0 as i32),
                offset: it.offset,
            }));
        let mut divisors = vk::PipelineVertexInputDivisorStateCreateInfoKHR::default()
            .vertex_binding_divisors(&divisors);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes)
            .push_next(&mut divisors);
        let topology =
            vk::PrimitiveTopology::from_raw(state.topology.unwrap_or_default().to_vulkan() as i32);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(state.patch_control_points.unwrap_or(0));
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let mut provoking = vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT::default()
            .provoking_vertex_mode(vk::ProvokingVertexModeEXT::from_raw(
                state.provoking_vertex_last.into(),
            ));
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
            .polygon_mode(if state.polygons_as_points {
                vk::PolygonMode::POINT
            } else {
                vk::PolygonMode::FILL
            })
            .line_width(1.0)
            .push_next(&mut provoking);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples.unwrap_or(1)))
            .sample_shading_enable(state.sample_shading)
            .min_sample_shading(1.0)
            .alpha_to_coverage_enable(state.alpha_to_coverage);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::LESS);
        let targets = state.color_targets.as_deref().unwrap_or_default();
        let is_dual = state.dual_source_blending == Some(true);
        let attachments = Vec::from_iter(targets.iter().map(|it| blending(it, is_dual)));
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let formats = Vec::from_iter(
            targets.iter().map(|it| vk::Format::from_raw(it.format.map_or(0, |it| it.0 as i32))),
        );
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .view_mask(state.view_mask.unwrap_or(0))
            .color_attachment_formats(&formats)
            .depth_attachment_format(vk::Format::D32_SFLOAT_S8_UINT)
            .stencil_attachment_format(vk::Format::D32_SFLOAT_S8_UINT);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .flags(CAPTURE)
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout)
            .push_next(&mut rendering);
        let mut library = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(match form {
            PipelineForm::Complete => Parts::empty(),
            PipelineForm::FragmentLibrary => {
                Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE
            }
            PipelineForm::PreRasterLibrary => {
                Parts::VERTEX_INPUT_INTERFACE | Parts::PRE_RASTERIZATION_SHADERS
            }
            _ => bail!("it needs all the stages around the tessellator"),
        });
        if !library.flags.is_empty() {
            info = info.flags(CAPTURE | Flags::LIBRARY_KHR).push_next(&mut library);
        }
        // SAFETY: all that it points to outlives the call.
        Ok(unsafe { self.device.create_graphics_pipelines(Default::default(), &[info], None) }
            .map_err(|it| it.1)?[0])
    }
}

/// wavec's state says only whether a target blends, and takes it to read alpha.
fn blending(target: &ColorTarget, is_dual: bool) -> vk::PipelineColorBlendAttachmentState {
    use vk::BlendFactor as Factor;
    let [color, alpha] = if is_dual {
        [Factor::SRC1_COLOR, Factor::SRC1_ALPHA]
    } else {
        [Factor::ONE_MINUS_SRC_ALPHA; 2]
    };
    vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::from_raw(
            target.format.map_or(0, |_| target.write_mask.into()),
        ))
        .blend_enable(target.blend)
        .src_color_blend_factor(Factor::ONE)
        .src_alpha_blend_factor(Factor::ONE)
        .dst_color_blend_factor(color)
        .dst_alpha_blend_factor(alpha)
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        // SAFETY: each is the device's or null, and nothing else has it.
        unsafe {
            self.device.destroy_pipeline(self.pipeline, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.sets.iter().for_each(|&set| self.device.destroy_descriptor_set_layout(set, None));
            self.modules.iter().for_each(|&module| self.device.destroy_shader_module(module, None));
        }
    }
}
