//! The properties of each GPU, besides the limits of Vulkan 1.0.

use ash::vk::{self, FALSE, TRUE};
use wavec::{Gpu, Key, Options, PipelineState, RayPipeline, Stage};
use wavec_isa::{Feature, Generation};
use wavec_vulkan_state::{SUBGROUP_SIZE, stage_flags};

use super::limits::*;
use super::{API_VERSION, Answer, answer};
use crate::ffi::fixed_text;

const AMD: u32 = 0x1002;

/// It changes with the GPU and with any source file of the compiler.
pub fn build_uuid(gpu: Gpu) -> [u8; vk::UUID_SIZE] {
    let key = Key::of_pipeline(&[], &PipelineState::default(), &Options::new(gpu));
    std::array::from_fn(|index| key.0[index])
}

/// What a serialised acceleration structure starts with: the driver's UUID, and that of its layout.
pub fn serialized_version(gpu: Gpu) -> [u8; 2 * vk::UUID_SIZE] {
    bytemuck::cast([uuid("wavec"), build_uuid(gpu)])
}

fn uuid(name: &str) -> [u8; vk::UUID_SIZE] {
    fixed_text(name).map(|symbol| symbol as u8)
}

pub fn core(gpu: Gpu) -> vk::PhysicalDeviceProperties {
    let version = [
        env!("CARGO_PKG_VERSION_MAJOR"),
        env!("CARGO_PKG_VERSION_MINOR"),
        env!("CARGO_PKG_VERSION_PATCH"),
    ];
    let [major, minor, patch] = version.map(|part| part.parse().unwrap_or(0));
    let code_name = gpu.code_names().next().unwrap_or(gpu.generation().architecture());
    vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: AMD,
        device_id: gpu.elf_machine().into(),
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: fixed_text(&format!("wavec {gpu} ({code_name}, simulated)")),
        pipeline_cache_uuid: build_uuid(gpu),
        limits: limits(gpu),
        sparse_properties: Default::default(),
    }
}

fn version_1_1(gpu: Gpu) -> vk::PhysicalDeviceVulkan11Properties<'static> {
    use vk::{ShaderStageFlags as Stages, SubgroupFeatureFlags as Operations};
    let meshes = if gpu.has(Feature::MeshShaders) {
        Stages::TASK_EXT | Stages::MESH_EXT
    } else {
        Stages::empty()
    };
    let rays =
        stage_flags(&Vec::from_iter(Stage::ALL.iter().copied().filter(|it| it.is_for_rays())));
    vk::PhysicalDeviceVulkan11Properties {
        device_uuid: uuid(&format!("wavec {gpu}")),
        driver_uuid: uuid("wavec"),
        subgroup_size: SUBGROUP_SIZE,
        subgroup_supported_stages: Stages::ALL_GRAPHICS | Stages::COMPUTE | meshes | rays,
        subgroup_supported_operations: Operations::BASIC
            | Operations::VOTE
            | Operations::ARITHMETIC
            | Operations::BALLOT
            | Operations::SHUFFLE
            | Operations::SHUFFLE_RELATIVE
            | Operations::CLUSTERED
            | Operations::QUAD
            | Operations::PARTITIONED_NV
            | Operations::ROTATE_KHR
            | Operations::ROTATE_CLUSTERED_KHR,
        subgroup_quad_operations_in_all_stages: TRUE,
        point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES,
        max_multiview_view_count: MAX_VIEWS,
        max_multiview_instance_index: i32::MAX as u32,
        max_per_set_descriptors: MAX_DESCRIPTORS,
        max_memory_allocation_size: MAX_ALLOCATION_BYTES,
        ..Default::default()
    }
}

fn version_1_2(gpu: Gpu) -> vk::PhysicalDeviceVulkan12Properties<'static> {
    use vk::ResolveModeFlags as Modes;
    let has_halves = gpu.has(Feature::Alu16).into();
    let has_reductions = (gpu.generation() >= Generation::Gfx7).into();
    vk::PhysicalDeviceVulkan12Properties {
        // The driver claims no conformance: a version below the API's says so. With a major
        // version of 0, wgpu would hide the device.
        conformance_version: vk::ConformanceVersion::default().major(1),
        // Khronos has given the driver no number.
        driver_name: fixed_text("wavec"),
        driver_info: fixed_text(concat!("wavec ", env!("CARGO_PKG_VERSION"))),
        // Halves and doubles share the bits of the MODE register.
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::TYPE_32_ONLY,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::TYPE_32_ONLY,
        max_update_after_bind_descriptors_in_all_pools: 4 * MAX_DESCRIPTORS,
        robust_buffer_access_update_after_bind: TRUE,
        shader_signed_zero_inf_nan_preserve_float16: has_halves,
        shader_signed_zero_inf_nan_preserve_float32: TRUE,
        shader_signed_zero_inf_nan_preserve_float64: TRUE,
        shader_denorm_preserve_float16: has_halves,
        shader_denorm_preserve_float32: TRUE,
        shader_denorm_preserve_float64: TRUE,
        shader_denorm_flush_to_zero_float16: has_halves,
        shader_denorm_flush_to_zero_float32: TRUE,
        shader_denorm_flush_to_zero_float64: TRUE,
        shader_rounding_mode_rte_float16: has_halves,
        shader_rounding_mode_rte_float32: TRUE,
        shader_rounding_mode_rte_float64: TRUE,
        shader_rounding_mode_rtz_float16: has_halves,
        shader_rounding_mode_rtz_float32: TRUE,
        shader_rounding_mode_rtz_float64: TRUE,
        max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: MAX_DESCRIPTORS,
        max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: MAX_DESCRIPTORS,
        supported_depth_resolve_modes: Modes::SAMPLE_ZERO
            | Modes::AVERAGE
            | Modes::MIN
            | Modes::MAX,
        supported_stencil_resolve_modes: Modes::SAMPLE_ZERO | Modes::MIN | Modes::MAX,
        independent_resolve_none: TRUE,
        independent_resolve: TRUE,
        filter_minmax_single_component_formats: has_reductions,
        filter_minmax_image_component_mapping: has_reductions,
        max_timeline_semaphore_value_difference: u64::MAX,
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        ..Default::default()
    }
}

fn version_1_3(gpu: Gpu) -> vk::PhysicalDeviceVulkan13Properties<'static> {
    use vk::ShaderStageFlags as Stages;
    let meshes = if gpu.has(Feature::MeshShaders) {
        Stages::TASK_EXT | Stages::MESH_EXT
    } else {
        Stages::empty()
    };
    let has_dots = gpu.has(Feature::DotProduct).into();
    vk::PhysicalDeviceVulkan13Properties {
        min_subgroup_size: if gpu.has(Feature::Wave32) { 32 } else { SUBGROUP_SIZE },
        max_subgroup_size: SUBGROUP_SIZE,
        max_compute_workgroup_subgroups: 32,
        required_subgroup_size_stages: Stages::COMPUTE | Stages::FRAGMENT | meshes,
        max_inline_uniform_block_size: MAX_INLINE_BYTES,
        max_per_stage_descriptor_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_descriptor_set_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        max_inline_uniform_total_size: MAX_INLINE_BLOCKS * MAX_INLINE_BYTES,
        integer_dot_product4x8_bit_packed_unsigned_accelerated: has_dots,
        integer_dot_product4x8_bit_packed_signed_accelerated: has_dots,
        integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated: has_dots,
        integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated: has_dots,
        storage_texel_buffer_offset_alignment_bytes: 4,
        storage_texel_buffer_offset_single_texel_alignment: TRUE,
        uniform_texel_buffer_offset_alignment_bytes: 4,
        uniform_texel_buffer_offset_single_texel_alignment: TRUE,
        max_buffer_size: MAX_ALLOCATION_BYTES,
        ..Default::default()
    }
}

pub(super) fn answers(gpu: Gpu) -> Vec<Answer> {
    let (v11, v12, v13) = (version_1_1(gpu), version_1_2(gpu), version_1_3(gpu));
    vec![
        answer!(PhysicalDeviceVulkan11Properties = v11.device_uuid..=max_memory_allocation_size),
        answer!(PhysicalDeviceIDProperties = v11.device_uuid..=device_luid_valid),
        answer!(PhysicalDevicePointClippingProperties = v11.point_clipping_behavior),
        answer!(
            PhysicalDeviceMultiviewProperties =
                v11.max_multiview_view_count..=max_multiview_instance_index
        ),
        answer!(PhysicalDeviceProtectedMemoryProperties = v11.protected_no_fault),
        answer!(
            PhysicalDeviceMaintenance3Properties =
                v11.max_per_set_descriptors..=max_memory_allocation_size
        ),
        answer!(
            PhysicalDeviceSubgroupProperties =
                v11.subgroup_size..=subgroup_quad_operations_in_all_stages
        ),
        answer!(
            PhysicalDeviceVulkan12Properties =
                v12.driver_id..=framebuffer_integer_color_sample_counts
        ),
        answer!(PhysicalDeviceDriverProperties = v12.driver_id..=conformance_version),
        answer!(
            PhysicalDeviceFloatControlsProperties =
                v12.denorm_behavior_independence..=shader_rounding_mode_rtz_float64
        ),
        answer!(
            PhysicalDeviceDescriptorIndexingProperties = v12
                .max_update_after_bind_descriptors_in_all_pools
                ..=max_descriptor_set_update_after_bind_input_attachments
        ),
        answer!(
            PhysicalDeviceDepthStencilResolveProperties =
                v12.supported_depth_resolve_modes..=independent_resolve
        ),
        answer!(
            PhysicalDeviceSamplerFilterMinmaxProperties =
                v12.filter_minmax_single_component_formats..=filter_minmax_image_component_mapping
        ),
        answer!(
            PhysicalDeviceTimelineSemaphoreProperties = v12.max_timeline_semaphore_value_difference
        ),
        answer!(PhysicalDeviceVulkan13Properties = v13.min_subgroup_size..=max_buffer_size),
        answer!(
            PhysicalDeviceSubgroupSizeControlProperties =
                v13.min_subgroup_size..=required_subgroup_size_stages
        ),
        answer!(
            PhysicalDeviceInlineUniformBlockProperties = v13.max_inline_uniform_block_size
                ..=max_descriptor_set_update_after_bind_inline_uniform_blocks
        ),
        answer!(
            PhysicalDeviceShaderIntegerDotProductProperties = v13
                .integer_dot_product8_bit_unsigned_accelerated
                ..=integer_dot_product_accumulating_saturating64_bit_mixed_signedness_accelerated
        ),
        answer!(
            PhysicalDeviceTexelBufferAlignmentProperties = v13
                .storage_texel_buffer_offset_alignment_bytes
                ..=uniform_texel_buffer_offset_single_texel_alignment
        ),
        answer!(PhysicalDeviceMaintenance4Properties = v13.max_buffer_size),
        answer!(PhysicalDeviceCustomBorderColorPropertiesEXT {
            max_custom_border_color_samplers: BORDER_COLORS,
        }),
        answer!(PhysicalDeviceExtendedDynamicState3PropertiesEXT {
            dynamic_primitive_topology_unrestricted: TRUE,
        }),
        answer!(PhysicalDeviceCooperativeMatrixPropertiesKHR {
            cooperative_matrix_supported_stages: vk::ShaderStageFlags::COMPUTE
        }),
        answer!(PhysicalDeviceFragmentShaderBarycentricPropertiesKHR {
            tri_strip_vertex_order_independent_of_provoking_vertex: FALSE,
        }),
        answer!(PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT {
            graphics_pipeline_library_fast_linking: TRUE,
            graphics_pipeline_library_independent_interpolation_decoration: TRUE,
        }),
        answer!(PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: 8 }),
        answer!(PhysicalDeviceMeshShaderPropertiesEXT {
            max_task_work_group_total_count: 1 << 22,
            max_task_work_group_count: [65535; 3],
            max_task_work_group_invocations: 1024,
            max_task_work_group_size: [1024; 3],
            max_task_payload_size: wavec::TASK_PAYLOAD_BYTES,
            max_task_shared_memory_size: 65536,
            max_task_payload_and_shared_memory_size: 65536,
            max_mesh_work_group_total_count: 1 << 22,
            max_mesh_work_group_count: [65535; 3],
            max_mesh_work_group_invocations: 256,
            max_mesh_work_group_size: [256; 3],
            max_mesh_shared_memory_size: 28 << 10,
            max_mesh_payload_and_shared_memory_size: (28 << 10) + wavec::TASK_PAYLOAD_BYTES,
            max_mesh_output_memory_size: 32 << 10,
            max_mesh_payload_and_output_memory_size: (32 << 10) + wavec::TASK_PAYLOAD_BYTES,
            max_mesh_output_components: 128,
            max_mesh_output_vertices: 256,
            max_mesh_output_primitives: 256,
            max_mesh_output_layers: 8,
            max_mesh_multiview_view_count: MAX_VIEWS,
            mesh_output_per_vertex_granularity: 1,
            mesh_output_per_primitive_granularity: 1,
            max_preferred_task_work_group_invocations: 64,
            max_preferred_mesh_work_group_invocations: 128,
            prefers_local_invocation_vertex_output: TRUE,
            prefers_local_invocation_primitive_output: TRUE,
            prefers_compact_vertex_output: TRUE,
            prefers_compact_primitive_output: FALSE,
        }),
        answer!(PhysicalDeviceMultiDrawPropertiesEXT { max_multi_draw_count: 2048 }),
        answer!(PhysicalDeviceProvokingVertexPropertiesEXT {
            provoking_vertex_mode_per_pipeline: TRUE,
            transform_feedback_preserves_triangle_fan_provoking_vertex: TRUE,
        }),
        answer!(PhysicalDeviceFragmentShadingRatePropertiesKHR {
            min_fragment_shading_rate_attachment_texel_size: vk::Extent2D::default(),
            max_fragment_shading_rate_attachment_texel_size: vk::Extent2D::default(),
            max_fragment_shading_rate_attachment_texel_size_aspect_ratio: 0,
            primitive_fragment_shading_rate_with_multiple_viewports: TRUE,
            layered_shading_rate_attachments: FALSE,
            fragment_shading_rate_non_trivial_combiner_ops: TRUE,
            max_fragment_size: vk::Extent2D { width: 2, height: 2 },
            max_fragment_size_aspect_ratio: 2,
            max_fragment_shading_rate_coverage_samples: 16,
            max_fragment_shading_rate_rasterization_samples: vk::SampleCountFlags::TYPE_4,
            fragment_shading_rate_with_shader_depth_stencil_writes: FALSE,
            fragment_shading_rate_with_sample_mask: FALSE,
            fragment_shading_rate_with_shader_sample_mask: FALSE,
            fragment_shading_rate_with_conservative_rasterization: FALSE,
            fragment_shading_rate_with_fragment_shader_interlock: FALSE,
            fragment_shading_rate_with_custom_sample_locations: FALSE,
            fragment_shading_rate_strict_multiply_combiner: TRUE,
        }),
        answer!(PhysicalDevicePushDescriptorPropertiesKHR { max_push_descriptors: 32 }),
        answer!(PhysicalDeviceAccelerationStructurePropertiesKHR {
            max_geometry_count: (1 << 24) - 1,
            max_instance_count: (1 << 24) - 1,
            max_primitive_count: (1 << 29) - 1,
            max_per_stage_descriptor_acceleration_structures: 1 << 20,
            max_per_stage_descriptor_update_after_bind_acceleration_structures: 1 << 20,
            max_descriptor_set_acceleration_structures: 1 << 20,
            max_descriptor_set_update_after_bind_acceleration_structures: 1 << 20,
            min_acceleration_structure_scratch_offset_alignment: 16,
        }),
        answer!(PhysicalDeviceRayTracingPipelinePropertiesKHR {
            shader_group_handle_size: RayPipeline::HANDLE_BYTES as u32,
            max_ray_recursion_depth: RayPipeline::MAX_DEPTH,
            max_shader_group_stride: 16384,
            shader_group_base_alignment: RayPipeline::HANDLE_BYTES as u32,
            shader_group_handle_capture_replay_size: 0,
            max_ray_dispatch_invocation_count: 1 << 30,
            shader_group_handle_alignment: 16,
            max_ray_hit_attribute_size: 32,
        }),
        answer!(PhysicalDeviceRobustness2PropertiesEXT {
            robust_storage_buffer_access_size_alignment: 4,
            robust_uniform_buffer_access_size_alignment: 4,
        }),
        answer!(PhysicalDeviceShaderObjectPropertiesEXT {
            shader_binary_uuid: build_uuid(gpu),
            shader_binary_version: 1,
        }),
        answer!(PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: 4,
            max_transform_feedback_buffers: 4,
            max_transform_feedback_buffer_size: MAX_ALLOCATION_BYTES,
            max_transform_feedback_stream_data_size: 512,
            max_transform_feedback_buffer_data_size: 512,
            max_transform_feedback_buffer_data_stride: 2048,
            transform_feedback_queries: TRUE,
            transform_feedback_streams_lines_triangles: FALSE,
            transform_feedback_rasterization_stream_select: FALSE,
            transform_feedback_draw: TRUE,
        }),
        answer!(PhysicalDeviceVertexAttributeDivisorPropertiesEXT {
            max_vertex_attrib_divisor: u32::MAX,
        }),
        answer!(PhysicalDeviceVertexAttributeDivisorPropertiesKHR {
            max_vertex_attrib_divisor: u32::MAX,
            supports_non_zero_first_instance: TRUE,
        }),
    ]
}
