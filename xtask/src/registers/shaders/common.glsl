// What precedes every shader. A case defines the names of its stages and of its features.
#extension GL_ARB_shader_stencil_export : enable
#extension GL_ARB_shader_viewport_layer_array : enable
#extension GL_ARB_post_depth_coverage : enable
#extension GL_ARB_fragment_shader_interlock : enable
#extension GL_EXT_fragment_shader_barycentric : enable
#extension GL_EXT_fragment_shading_rate : enable
#ifdef MESH
#extension GL_EXT_mesh_shader : enable
#endif
#extension GL_KHR_shader_subgroup_basic : enable

layout(binding = 0) buffer Data { float data[]; };

// With SCRATCH, this needs an array that no compiler keeps in registers.
float work(float value) {
#ifdef SCRATCH
    float table[400];
    for (int i = 0; i < int(value); i++) table[i] = value * i;
    value = table[int(value * value)];
#endif
    return value;
}
