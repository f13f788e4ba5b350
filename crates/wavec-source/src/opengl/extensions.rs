//! What becomes of an `#extension` line in version 450.

/// Without `GL_`: those whose features the adapted text has without asking.
const ABSORBED: &str = "AMD_conservative_depth AMD_texture_texture4 ARB_ES2_compatibility \
    ARB_ES3_compatibility ARB_ES3_1_compatibility ARB_arrays_of_arrays ARB_compatibility \
    ARB_compute_shader ARB_compute_variable_group_size ARB_conservative_depth ARB_cull_distance \
    ARB_derivative_control ARB_draw_buffers ARB_draw_instanced ARB_enhanced_layouts \
    ARB_explicit_attrib_location ARB_explicit_uniform_location ARB_fragment_coord_conventions \
    ARB_fragment_layer_viewport ARB_gpu_shader5 ARB_gpu_shader_fp64 ARB_sample_shading \
    ARB_separate_shader_objects ARB_shader_atomic_counters ARB_shader_bit_encoding \
    ARB_shader_image_load_store ARB_shader_image_size ARB_shader_precision \
    ARB_shader_storage_buffer_object ARB_shader_texture_image_samples ARB_shader_texture_lod \
    ARB_shading_language_420pack ARB_shading_language_packing ARB_tessellation_shader \
    ARB_texture_cube_map_array ARB_texture_gather ARB_texture_multisample ARB_texture_query_levels \
    ARB_texture_query_lod ARB_texture_rectangle ARB_uniform_buffer_object ARB_vertex_attrib_64bit \
    ARB_viewport_array EXT_blend_func_extended EXT_clip_cull_distance EXT_draw_buffers \
    EXT_draw_instanced EXT_frag_depth EXT_geometry_point_size EXT_geometry_shader EXT_gpu_shader4 \
    EXT_gpu_shader5 EXT_separate_shader_objects EXT_shader_implicit_conversions \
    EXT_shader_integer_mix EXT_shader_io_blocks EXT_shader_texture_lod EXT_shadow_samplers \
    EXT_tessellation_point_size EXT_tessellation_shader EXT_texture_array EXT_texture_buffer \
    EXT_texture_cube_map_array MESA_shader_integer_functions NV_image_formats \
    NV_shader_noperspective_interpolation OES_geometry_point_size OES_geometry_shader \
    OES_gpu_shader5 OES_sample_variables OES_shader_image_atomic OES_shader_io_blocks \
    OES_shader_multisample_interpolation OES_standard_derivatives OES_tessellation_point_size \
    OES_tessellation_shader OES_texture_3D OES_texture_buffer OES_texture_cube_map_array \
    OES_texture_storage_multisample_2d_array OES_viewport_array";

pub enum Extension {
    Absorbed,
    /// glslang has its features under this name.
    Renamed(&'static str),
}

/// `None` for any other word, which is left to glslang.
pub fn find(word: &str) -> Option<Extension> {
    Some(Extension::Renamed(match word.strip_prefix("GL_")? {
        "AMD_vertex_shader_layer" | "AMD_vertex_shader_viewport_index" => {
            "GL_ARB_shader_viewport_layer_array"
        }
        "AMD_shader_stencil_export" => "GL_ARB_shader_stencil_export",
        "ARB_shading_language_include" => "GL_GOOGLE_include_directive",
        "INTEL_shader_atomic_float_minmax" => "GL_EXT_shader_atomic_float2",
        "NV_shader_atomic_float" => "GL_EXT_shader_atomic_float",
        name => {
            return ABSORBED.split(' ').any(|known| known == name).then_some(Extension::Absorbed);
        }
    }))
}
