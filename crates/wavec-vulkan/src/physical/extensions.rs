//! The extensions of each GPU.

use std::ffi::{CStr, c_char};

use ash::{amd, ext, google, khr, nv, vk};
use wavec::Gpu;
use wavec_isa::{Feature, Generation};

use crate::ffi::{self, Result};

/// The name and the version of the extension that a module of `ash` stands for.
macro_rules! extension {
    ($author:ident::$name:ident) => {
        ($author::$name::NAME, $author::$name::SPEC_VERSION)
    };
}
pub(crate) use extension;

const ON_EVERY_GPU: &[(&CStr, u32)] = &[
    extension!(khr::_16bit_storage),
    extension!(khr::_8bit_storage),
    extension!(khr::acceleration_structure),
    extension!(khr::bind_memory2),
    extension!(khr::buffer_device_address),
    extension!(khr::copy_commands2),
    extension!(khr::create_renderpass2),
    extension!(khr::dedicated_allocation),
    extension!(khr::deferred_host_operations),
    extension!(khr::depth_stencil_resolve),
    extension!(khr::descriptor_update_template),
    extension!(khr::device_group),
    extension!(khr::draw_indirect_count),
    extension!(khr::driver_properties),
    extension!(khr::dynamic_rendering),
    extension!(khr::external_fence),
    extension!(khr::external_memory),
    extension!(khr::external_semaphore),
    extension!(khr::format_feature_flags2),
    extension!(khr::get_memory_requirements2),
    extension!(khr::image_format_list),
    extension!(khr::imageless_framebuffer),
    extension!(khr::line_rasterization),
    extension!(khr::load_store_op_none),
    extension!(khr::maintenance1),
    extension!(khr::maintenance2),
    extension!(khr::maintenance3),
    extension!(khr::maintenance4),
    extension!(khr::multiview),
    extension!(khr::pipeline_executable_properties),
    extension!(khr::pipeline_library),
    extension!(khr::push_descriptor),
    extension!(khr::ray_query),
    extension!(khr::ray_tracing_maintenance1),
    extension!(khr::ray_tracing_pipeline),
    extension!(khr::ray_tracing_position_fetch),
    extension!(khr::relaxed_block_layout),
    extension!(khr::sampler_mirror_clamp_to_edge),
    extension!(khr::separate_depth_stencil_layouts),
    extension!(khr::shader_atomic_int64),
    extension!(khr::shader_clock),
    extension!(khr::shader_draw_parameters),
    extension!(khr::shader_expect_assume),
    extension!(khr::shader_float16_int8),
    extension!(khr::shader_float_controls),
    extension!(khr::shader_float_controls2),
    extension!(khr::shader_integer_dot_product),
    extension!(khr::shader_maximal_reconvergence),
    extension!(khr::shader_non_semantic_info),
    extension!(khr::shader_quad_control),
    extension!(khr::shader_subgroup_extended_types),
    extension!(khr::shader_subgroup_rotate),
    extension!(khr::shader_subgroup_uniform_control_flow),
    extension!(khr::shader_terminate_invocation),
    extension!(khr::spirv_1_4),
    extension!(khr::storage_buffer_storage_class),
    extension!(khr::swapchain),
    extension!(khr::swapchain_mutable_format),
    extension!(khr::synchronization2),
    extension!(khr::timeline_semaphore),
    extension!(khr::uniform_buffer_standard_layout),
    extension!(khr::variable_pointers),
    extension!(khr::vertex_attribute_divisor),
    extension!(khr::vulkan_memory_model),
    extension!(khr::workgroup_memory_explicit_layout),
    extension!(khr::zero_initialize_workgroup_memory),
    extension!(ext::_4444_formats),
    extension!(ext::attachment_feedback_loop_layout),
    extension!(ext::color_write_enable),
    extension!(ext::conditional_rendering),
    extension!(ext::custom_border_color),
    extension!(ext::depth_clip_control),
    extension!(ext::depth_clip_enable),
    extension!(ext::depth_range_unrestricted),
    extension!(ext::descriptor_indexing),
    extension!(ext::extended_dynamic_state),
    extension!(ext::extended_dynamic_state2),
    extension!(ext::extended_dynamic_state3),
    extension!(ext::graphics_pipeline_library),
    extension!(ext::host_query_reset),
    extension!(ext::image_robustness),
    extension!(ext::image_view_min_lod),
    extension!(ext::inline_uniform_block),
    extension!(ext::line_rasterization),
    extension!(ext::load_store_op_none),
    extension!(ext::multi_draw),
    extension!(ext::non_seamless_cube_map),
    extension!(ext::pipeline_creation_cache_control),
    extension!(ext::pipeline_creation_feedback),
    extension!(ext::primitive_topology_list_restart),
    extension!(ext::primitives_generated_query),
    extension!(ext::private_data),
    extension!(ext::provoking_vertex),
    extension!(ext::robustness2),
    extension!(ext::scalar_block_layout),
    extension!(ext::separate_stencil_usage),
    extension!(ext::shader_atomic_float),
    extension!(ext::shader_atomic_float2),
    extension!(ext::shader_demote_to_helper_invocation),
    extension!(ext::shader_image_atomic_int64),
    extension!(ext::shader_object),
    extension!(ext::shader_stencil_export),
    extension!(ext::shader_subgroup_ballot),
    extension!(ext::shader_subgroup_vote),
    extension!(ext::shader_viewport_index_layer),
    extension!(ext::subgroup_size_control),
    extension!(ext::texel_buffer_alignment),
    extension!(ext::tooling_info),
    extension!(ext::transform_feedback),
    extension!(ext::vertex_attribute_divisor),
    extension!(ext::vertex_input_dynamic_state),
    extension!(amd::gcn_shader),
    extension!(amd::shader_ballot),
    extension!(amd::shader_early_and_late_fragment_tests),
    extension!(amd::shader_explicit_vertex_parameter),
    extension!(amd::shader_fragment_mask),
    extension!(amd::shader_image_load_store_lod),
    extension!(amd::shader_trinary_minmax),
    extension!(google::decorate_string),
    extension!(google::hlsl_functionality1),
    extension!(google::user_type),
    extension!(nv::shader_subgroup_partitioned),
    (c"VK_KHR_shader_bfloat16", 1),
    (c"VK_KHR_shader_untyped_pointers", 1),
    (c"VK_EXT_shader_float8", 1),
];

pub fn of(gpu: Gpu) -> Vec<(&'static CStr, u32)> {
    let from = |generation| gpu.generation() >= generation;
    let others = [
        (extension!(ext::sampler_filter_minmax), from(Generation::Gfx7)),
        (extension!(ext::index_type_uint8), from(Generation::Gfx8)),
        (extension!(khr::index_type_uint8), from(Generation::Gfx8)),
        (extension!(ext::border_color_swizzle), from(Generation::Gfx9)),
        // GFX11 has no gather with both an offset and a level.
        (extension!(amd::texture_gather_bias_lod), !from(Generation::Gfx11)),
        (extension!(ext::post_depth_coverage), gpu.has(Feature::PostDepthCoverage)),
        (extension!(ext::fragment_shader_interlock), gpu.has(Feature::OrderedPixels)),
        (extension!(khr::fragment_shading_rate), gpu.has(Feature::VariableRateShading)),
        (extension!(ext::mesh_shader), gpu.has(Feature::MeshShaders)),
        (extension!(khr::fragment_shader_barycentric), gpu.has(Feature::Barycentrics)),
        (extension!(khr::cooperative_matrix), gpu.has(Feature::MatrixMultiply)),
    ];
    let others = others.into_iter().filter_map(|(extension, is_on)| is_on.then_some(extension));
    ON_EVERY_GPU.iter().copied().chain(others).collect()
}

pub unsafe fn list_extensions(
    extensions: &[(&CStr, u32)],
    layer: *const c_char,
    count: &mut u32,
    array: *mut vk::ExtensionProperties,
) -> Result {
    if !layer.is_null() {
        return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
    }
    ffi::enumerate_with(extensions, count, array, |&(name, spec_version), out| {
        let extension_name = ffi::fixed_text(&name.to_string_lossy());
        out.write(vk::ExtensionProperties { extension_name, spec_version });
    })
}

/// Those of `available` that an application names, or the error that one is missing.
pub unsafe fn requested_extensions(
    available: &[(&'static CStr, u32)],
    names: *const *const c_char,
    count: u32,
) -> Result<Vec<&'static CStr>> {
    let find = |&name: &*const c_char| {
        let found = available.iter().find(|extension| extension.0 == CStr::from_ptr(name));
        found.map(|extension| extension.0).ok_or(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    };
    ffi::slice(names, count).iter().map(find).collect()
}
