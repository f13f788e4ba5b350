//! The features of each GPU.

use ash::vk::{self, FALSE, TRUE};
use wavec::Gpu;
use wavec_isa::{Feature, Generation};

use super::{Answer, HEADER_BYTES, answer};
use crate::ffi;

const SHADER_BFLOAT16: i32 = 1_000_141_000;
const SHADER_UNTYPED_POINTERS: i32 = 1_000_387_000;
const SHADER_FLOAT8: i32 = 1_000_567_000;

pub struct Features {
    pub core: vk::PhysicalDeviceFeatures,
    pub(super) answers: Vec<Answer>,
}

/// A structure with every feature from its byte `first` on.
unsafe fn all<T: Default>(first: usize) -> T {
    let mut features = T::default();
    let start = (&raw mut features).cast::<vk::Bool32>();
    (first / 4..size_of::<T>() / 4).for_each(|index| start.add(index).write(TRUE));
    features
}

impl Features {
    pub fn of(gpu: Gpu) -> Self {
        let core = vk::PhysicalDeviceFeatures {
            texture_compression_etc2: FALSE,
            texture_compression_astc_ldr: FALSE,
            shader_resource_residency: FALSE,
            sparse_binding: FALSE,
            sparse_residency_buffer: FALSE,
            sparse_residency_image2_d: FALSE,
            sparse_residency_image3_d: FALSE,
            sparse_residency2_samples: FALSE,
            sparse_residency4_samples: FALSE,
            sparse_residency8_samples: FALSE,
            sparse_residency16_samples: FALSE,
            sparse_residency_aliased: FALSE,
            ..unsafe { all(0) }
        };
        Self { core, answers: of_versions(gpu).into_iter().chain(of_extensions(gpu)).collect() }
    }

    pub unsafe fn cover(&self, info: &vk::DeviceCreateInfo) -> bool {
        let covers = |offered: *const u8, asked: *const u8, bytes: usize| {
            let words =
                |first: *const u8| ffi::strided(first.cast::<vk::Bool32>(), bytes as u32 / 4, 4);
            words(offered).into_iter().zip(words(asked)).all(|(has, wants)| has != 0 || wants == 0)
        };
        let covers_core = |asked: &vk::PhysicalDeviceFeatures| {
            covers((&raw const self.core).cast(), (&raw const *asked).cast(), size_of_val(asked))
        };
        let covers_link = |link: *mut vk::BaseOutStructure| {
            let answer = self.answers.iter().find(|answer| answer.structure == (*link).s_type);
            answer.is_none_or(|it| {
                covers(it.bytes.as_ptr(), link.cast::<u8>().add(HEADER_BYTES), it.bytes.len())
            })
        };
        enabled_core(info).is_none_or(covers_core) && ffi::chain(info.p_next).all(covers_link)
    }
}

pub unsafe fn enabled_core<'a>(
    info: &vk::DeviceCreateInfo,
) -> Option<&'a vk::PhysicalDeviceFeatures> {
    let chained = ffi::extension::<vk::PhysicalDeviceFeatures2>(info.p_next);
    info.p_enabled_features.as_ref().or(chained.map(|it| &it.features))
}

fn of_versions(gpu: Gpu) -> Vec<Answer> {
    let has_halves = gpu.has(Feature::Alu16).into();
    let v11 = vk::PhysicalDeviceVulkan11Features {
        storage_input_output16: has_halves,
        protected_memory: FALSE,
        sampler_ycbcr_conversion: FALSE,
        ..unsafe { all(HEADER_BYTES) }
    };
    let v12 = vk::PhysicalDeviceVulkan12Features {
        shader_float16: has_halves,
        sampler_filter_minmax: (gpu.generation() >= Generation::Gfx7).into(),
        buffer_device_address_capture_replay: FALSE,
        buffer_device_address_multi_device: FALSE,
        ..unsafe { all(HEADER_BYTES) }
    };
    let v13 = vk::PhysicalDeviceVulkan13Features {
        texture_compression_astc_hdr: FALSE,
        ..unsafe { all(HEADER_BYTES) }
    };
    vec![
        answer!(
            PhysicalDeviceVulkan11Features =
                v11.storage_buffer16_bit_access..=shader_draw_parameters
        ),
        answer!(
            PhysicalDevice16BitStorageFeatures =
                v11.storage_buffer16_bit_access..=storage_input_output16
        ),
        answer!(PhysicalDeviceMultiviewFeatures = v11.multiview..=multiview_tessellation_shader),
        answer!(
            PhysicalDeviceVariablePointersFeatures =
                v11.variable_pointers_storage_buffer..=variable_pointers
        ),
        answer!(PhysicalDeviceProtectedMemoryFeatures = v11.protected_memory),
        answer!(PhysicalDeviceSamplerYcbcrConversionFeatures = v11.sampler_ycbcr_conversion),
        answer!(PhysicalDeviceShaderDrawParametersFeatures = v11.shader_draw_parameters),
        answer!(
            PhysicalDeviceVulkan12Features =
                v12.sampler_mirror_clamp_to_edge..=subgroup_broadcast_dynamic_id
        ),
        answer!(
            PhysicalDevice8BitStorageFeatures =
                v12.storage_buffer8_bit_access..=storage_push_constant8
        ),
        answer!(
            PhysicalDeviceShaderAtomicInt64Features =
                v12.shader_buffer_int64_atomics..=shader_shared_int64_atomics
        ),
        answer!(PhysicalDeviceShaderFloat16Int8Features = v12.shader_float16..=shader_int8),
        answer!(
            PhysicalDeviceDescriptorIndexingFeatures =
                v12.shader_input_attachment_array_dynamic_indexing..=runtime_descriptor_array
        ),
        answer!(PhysicalDeviceScalarBlockLayoutFeatures = v12.scalar_block_layout),
        answer!(PhysicalDeviceImagelessFramebufferFeatures = v12.imageless_framebuffer),
        answer!(
            PhysicalDeviceUniformBufferStandardLayoutFeatures = v12.uniform_buffer_standard_layout
        ),
        answer!(
            PhysicalDeviceShaderSubgroupExtendedTypesFeatures = v12.shader_subgroup_extended_types
        ),
        answer!(
            PhysicalDeviceSeparateDepthStencilLayoutsFeatures = v12.separate_depth_stencil_layouts
        ),
        answer!(PhysicalDeviceHostQueryResetFeatures = v12.host_query_reset),
        answer!(PhysicalDeviceTimelineSemaphoreFeatures = v12.timeline_semaphore),
        answer!(
            PhysicalDeviceBufferDeviceAddressFeatures =
                v12.buffer_device_address..=buffer_device_address_multi_device
        ),
        answer!(
            PhysicalDeviceVulkanMemoryModelFeatures =
                v12.vulkan_memory_model..=vulkan_memory_model_availability_visibility_chains
        ),
        answer!(PhysicalDeviceVulkan13Features = v13.robust_image_access..=maintenance4),
        answer!(PhysicalDeviceImageRobustnessFeatures = v13.robust_image_access),
        answer!(
            PhysicalDeviceInlineUniformBlockFeatures = v13.inline_uniform_block
                ..=descriptor_binding_inline_uniform_block_update_after_bind
        ),
        answer!(
            PhysicalDevicePipelineCreationCacheControlFeatures =
                v13.pipeline_creation_cache_control
        ),
        answer!(PhysicalDevicePrivateDataFeatures = v13.private_data),
        answer!(
            PhysicalDeviceShaderDemoteToHelperInvocationFeatures =
                v13.shader_demote_to_helper_invocation
        ),
        answer!(PhysicalDeviceShaderTerminateInvocationFeatures = v13.shader_terminate_invocation),
        answer!(
            PhysicalDeviceSubgroupSizeControlFeatures =
                v13.subgroup_size_control..=compute_full_subgroups
        ),
        answer!(PhysicalDeviceSynchronization2Features = v13.synchronization2),
        answer!(PhysicalDeviceTextureCompressionASTCHDRFeatures = v13.texture_compression_astc_hdr),
        answer!(
            PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures =
                v13.shader_zero_initialize_workgroup_memory
        ),
        answer!(PhysicalDeviceDynamicRenderingFeatures = v13.dynamic_rendering),
        answer!(PhysicalDeviceShaderIntegerDotProductFeatures = v13.shader_integer_dot_product),
        answer!(PhysicalDeviceMaintenance4Features = v13.maintenance4),
    ]
}

/// For a structure that is newer than `ash`.
fn numbered(structure: i32, features: &[vk::Bool32]) -> Answer {
    let bytes = features.iter().flat_map(|feature| feature.to_ne_bytes()).collect();
    Answer { structure: vk::StructureType::from_raw(structure), bytes }
}

fn of_extensions(gpu: Gpu) -> Vec<Answer> {
    let has = |feature| gpu.has(feature).into();
    let from = |generation| (gpu.generation() >= generation).into();
    vec![
        numbered(SHADER_BFLOAT16, &[TRUE, TRUE, has(Feature::MatrixMultiply)]),
        numbered(SHADER_UNTYPED_POINTERS, &[TRUE]),
        numbered(SHADER_FLOAT8, &[TRUE, has(Feature::Float8Matrices)]),
        answer!(PhysicalDevice4444FormatsFeaturesEXT {
            format_a4r4g4b4: TRUE,
            format_a4b4g4r4: TRUE,
        }),
        answer!(PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT {
            attachment_feedback_loop_layout: TRUE
        }),
        answer!(PhysicalDeviceBorderColorSwizzleFeaturesEXT {
            border_color_swizzle: from(Generation::Gfx9),
            border_color_swizzle_from_image: from(Generation::Gfx9),
        }),
        answer!(PhysicalDeviceColorWriteEnableFeaturesEXT { color_write_enable: TRUE }),
        answer!(PhysicalDeviceConditionalRenderingFeaturesEXT {
            conditional_rendering: TRUE,
            inherited_conditional_rendering: TRUE,
        }),
        answer!(PhysicalDeviceCooperativeMatrixFeaturesKHR {
            cooperative_matrix: has(Feature::MatrixMultiply),
            cooperative_matrix_robust_buffer_access: has(Feature::MatrixMultiply),
        }),
        answer!(PhysicalDeviceCustomBorderColorFeaturesEXT {
            custom_border_colors: TRUE,
            custom_border_color_without_format: TRUE,
        }),
        answer!(PhysicalDeviceDepthClipControlFeaturesEXT { depth_clip_control: TRUE }),
        answer!(PhysicalDeviceDepthClipEnableFeaturesEXT { depth_clip_enable: TRUE }),
        answer!(PhysicalDeviceExtendedDynamicStateFeaturesEXT { extended_dynamic_state: TRUE }),
        answer!(PhysicalDeviceExtendedDynamicState2FeaturesEXT {
            extended_dynamic_state2: TRUE,
            extended_dynamic_state2_logic_op: TRUE,
            extended_dynamic_state2_patch_control_points: TRUE,
        }),
        answer!(PhysicalDeviceExtendedDynamicState3FeaturesEXT {
            extended_dynamic_state3_tessellation_domain_origin: TRUE,
            extended_dynamic_state3_depth_clamp_enable: TRUE,
            extended_dynamic_state3_polygon_mode: TRUE,
            extended_dynamic_state3_rasterization_samples: TRUE,
            extended_dynamic_state3_sample_mask: TRUE,
            extended_dynamic_state3_alpha_to_coverage_enable: TRUE,
            extended_dynamic_state3_alpha_to_one_enable: TRUE,
            extended_dynamic_state3_logic_op_enable: TRUE,
            extended_dynamic_state3_color_blend_enable: TRUE,
            extended_dynamic_state3_color_blend_equation: TRUE,
            extended_dynamic_state3_color_write_mask: TRUE,
            extended_dynamic_state3_rasterization_stream: FALSE,
            extended_dynamic_state3_conservative_rasterization_mode: FALSE,
            extended_dynamic_state3_extra_primitive_overestimation_size: FALSE,
            extended_dynamic_state3_depth_clip_enable: TRUE,
            extended_dynamic_state3_sample_locations_enable: FALSE,
            extended_dynamic_state3_color_blend_advanced: FALSE,
            extended_dynamic_state3_provoking_vertex_mode: TRUE,
            extended_dynamic_state3_line_rasterization_mode: TRUE,
            extended_dynamic_state3_line_stipple_enable: FALSE,
            extended_dynamic_state3_depth_clip_negative_one_to_one: TRUE,
            extended_dynamic_state3_viewport_w_scaling_enable: FALSE,
            extended_dynamic_state3_viewport_swizzle: FALSE,
            extended_dynamic_state3_coverage_to_color_enable: FALSE,
            extended_dynamic_state3_coverage_to_color_location: FALSE,
            extended_dynamic_state3_coverage_modulation_mode: FALSE,
            extended_dynamic_state3_coverage_modulation_table_enable: FALSE,
            extended_dynamic_state3_coverage_modulation_table: FALSE,
            extended_dynamic_state3_coverage_reduction_mode: FALSE,
            extended_dynamic_state3_representative_fragment_test_enable: FALSE,
            extended_dynamic_state3_shading_rate_image_enable: FALSE,
        }),
        answer!(PhysicalDeviceFragmentShaderBarycentricFeaturesKHR {
            fragment_shader_barycentric: has(Feature::Barycentrics)
        }),
        answer!(PhysicalDeviceFragmentShaderInterlockFeaturesEXT {
            fragment_shader_sample_interlock: has(Feature::OrderedPixels),
            fragment_shader_pixel_interlock: has(Feature::OrderedPixels),
            fragment_shader_shading_rate_interlock: has(Feature::VariableRateShading),
        }),
        answer!(PhysicalDeviceFragmentShadingRateFeaturesKHR {
            pipeline_fragment_shading_rate: has(Feature::VariableRateShading),
            primitive_fragment_shading_rate: has(Feature::VariableRateShading),
            attachment_fragment_shading_rate: FALSE,
        }),
        answer!(PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT {
            graphics_pipeline_library: TRUE
        }),
        answer!(PhysicalDeviceImageViewMinLodFeaturesEXT { min_lod: TRUE }),
        answer!(PhysicalDeviceIndexTypeUint8FeaturesKHR {
            index_type_uint8: from(Generation::Gfx8)
        }),
        answer!(PhysicalDeviceLineRasterizationFeaturesKHR {
            rectangular_lines: TRUE,
            bresenham_lines: TRUE,
            smooth_lines: FALSE,
            stippled_rectangular_lines: FALSE,
            stippled_bresenham_lines: FALSE,
            stippled_smooth_lines: FALSE,
        }),
        answer!(PhysicalDeviceMeshShaderFeaturesEXT {
            task_shader: has(Feature::MeshShaders),
            mesh_shader: has(Feature::MeshShaders),
            multiview_mesh_shader: has(Feature::MeshShaders),
            primitive_fragment_shading_rate_mesh_shader: has(Feature::MeshShaders),
            mesh_shader_queries: FALSE,
        }),
        answer!(PhysicalDeviceMultiDrawFeaturesEXT { multi_draw: TRUE }),
        answer!(PhysicalDeviceNonSeamlessCubeMapFeaturesEXT { non_seamless_cube_map: TRUE }),
        answer!(PhysicalDevicePipelineExecutablePropertiesFeaturesKHR {
            pipeline_executable_info: TRUE
        }),
        answer!(PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT {
            primitive_topology_list_restart: TRUE,
            primitive_topology_patch_list_restart: FALSE,
        }),
        answer!(PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT {
            primitives_generated_query: TRUE,
            primitives_generated_query_with_rasterizer_discard: TRUE,
            primitives_generated_query_with_non_zero_streams: TRUE,
        }),
        answer!(PhysicalDeviceProvokingVertexFeaturesEXT {
            provoking_vertex_last: TRUE,
            transform_feedback_preserves_provoking_vertex: TRUE,
        }),
        answer!(PhysicalDeviceRobustness2FeaturesEXT {
            robust_buffer_access2: TRUE,
            robust_image_access2: TRUE,
            null_descriptor: TRUE,
        }),
        answer!(PhysicalDeviceShaderAtomicFloatFeaturesEXT {
            shader_buffer_float32_atomics: TRUE,
            shader_buffer_float32_atomic_add: TRUE,
            shader_buffer_float64_atomics: TRUE,
            shader_buffer_float64_atomic_add: TRUE,
            shader_shared_float32_atomics: TRUE,
            shader_shared_float32_atomic_add: TRUE,
            shader_shared_float64_atomics: TRUE,
            shader_shared_float64_atomic_add: TRUE,
            shader_image_float32_atomics: TRUE,
            shader_image_float32_atomic_add: TRUE,
            sparse_image_float32_atomics: FALSE,
            sparse_image_float32_atomic_add: FALSE,
        }),
        answer!(PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
            shader_buffer_float16_atomics: FALSE,
            shader_buffer_float16_atomic_add: FALSE,
            shader_buffer_float16_atomic_min_max: FALSE,
            shader_buffer_float32_atomic_min_max: TRUE,
            shader_buffer_float64_atomic_min_max: TRUE,
            shader_shared_float16_atomics: FALSE,
            shader_shared_float16_atomic_add: FALSE,
            shader_shared_float16_atomic_min_max: FALSE,
            shader_shared_float32_atomic_min_max: TRUE,
            shader_shared_float64_atomic_min_max: TRUE,
            shader_image_float32_atomic_min_max: TRUE,
            sparse_image_float32_atomic_min_max: FALSE,
        }),
        answer!(PhysicalDeviceAccelerationStructureFeaturesKHR {
            acceleration_structure: TRUE,
            acceleration_structure_capture_replay: FALSE,
            acceleration_structure_indirect_build: TRUE,
            acceleration_structure_host_commands: FALSE,
            descriptor_binding_acceleration_structure_update_after_bind: TRUE,
        }),
        answer!(PhysicalDeviceRayQueryFeaturesKHR { ray_query: TRUE }),
        answer!(PhysicalDeviceRayTracingMaintenance1FeaturesKHR {
            ray_tracing_maintenance1: TRUE,
            ray_tracing_pipeline_trace_rays_indirect2: TRUE,
        }),
        answer!(PhysicalDeviceRayTracingPipelineFeaturesKHR {
            ray_tracing_pipeline: TRUE,
            ray_tracing_pipeline_shader_group_handle_capture_replay: FALSE,
            ray_tracing_pipeline_shader_group_handle_capture_replay_mixed: FALSE,
            ray_tracing_pipeline_trace_rays_indirect: TRUE,
            ray_traversal_primitive_culling: TRUE,
        }),
        answer!(PhysicalDeviceRayTracingPositionFetchFeaturesKHR {
            ray_tracing_position_fetch: TRUE
        }),
        answer!(PhysicalDeviceShaderClockFeaturesKHR {
            shader_subgroup_clock: TRUE,
            shader_device_clock: FALSE,
        }),
        answer!(PhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD {
            shader_early_and_late_fragment_tests: TRUE
        }),
        answer!(PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume: TRUE }),
        answer!(PhysicalDeviceShaderFloatControls2FeaturesKHR { shader_float_controls2: TRUE }),
        answer!(PhysicalDeviceShaderImageAtomicInt64FeaturesEXT {
            shader_image_int64_atomics: TRUE,
            sparse_image_int64_atomics: FALSE,
        }),
        answer!(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR {
            shader_maximal_reconvergence: TRUE
        }),
        answer!(PhysicalDeviceShaderObjectFeaturesEXT { shader_object: TRUE }),
        answer!(PhysicalDeviceShaderQuadControlFeaturesKHR { shader_quad_control: TRUE }),
        answer!(PhysicalDeviceShaderSubgroupRotateFeaturesKHR {
            shader_subgroup_rotate: TRUE,
            shader_subgroup_rotate_clustered: TRUE,
        }),
        answer!(PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR {
            shader_subgroup_uniform_control_flow: TRUE
        }),
        answer!(PhysicalDeviceTexelBufferAlignmentFeaturesEXT { texel_buffer_alignment: TRUE }),
        answer!(PhysicalDeviceTransformFeedbackFeaturesEXT {
            transform_feedback: TRUE,
            geometry_streams: TRUE,
        }),
        answer!(PhysicalDeviceVertexAttributeDivisorFeaturesKHR {
            vertex_attribute_instance_rate_divisor: TRUE,
            vertex_attribute_instance_rate_zero_divisor: TRUE,
        }),
        answer!(PhysicalDeviceVertexInputDynamicStateFeaturesEXT {
            vertex_input_dynamic_state: TRUE
        }),
        answer!(PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR {
            workgroup_memory_explicit_layout: TRUE,
            workgroup_memory_explicit_layout_scalar_block_layout: TRUE,
            workgroup_memory_explicit_layout8_bit_access: TRUE,
            workgroup_memory_explicit_layout16_bit_access: TRUE,
        }),
    ]
}
