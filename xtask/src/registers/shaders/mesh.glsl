#ifdef WIDE
layout(local_size_x = 8, local_size_y = 8, local_size_z = 2) in;
#else
layout(local_size_x = 64) in;
#endif
#ifdef LINES_OUT
layout(lines, max_vertices = 64, max_primitives = 16) out;
#else
layout(triangles, max_vertices = 64, max_primitives = 16) out;
#endif
layout(location = 0) out vec4 color[];
#ifdef PER_PRIMITIVE
layout(location = 1) perprimitiveEXT out vec4 face[];
#endif
#ifdef TASK
taskPayloadSharedEXT float payload[64];
#endif

void main() {
    uint i = gl_LocalInvocationIndex % 64;
    SetMeshOutputsEXT(64, 16);
    vec4 value = vec4(work(data[i]), gl_WorkGroupID.x, gl_LocalInvocationID.y, 1);
#ifdef TASK
    value.w = payload[i];
#endif
    gl_MeshVerticesEXT[i].gl_Position = value;
    color[i] = value.xxxx * value.x;
    if (i >= 16) return;
#ifdef LINES_OUT
    gl_PrimitiveLineIndicesEXT[i] = uvec2(i, i + 1);
#else
    gl_PrimitiveTriangleIndicesEXT[i] = uvec3(i, i + 1, i + 2);
#endif
#ifdef PER_PRIMITIVE
    face[i] = value.xxxx + i;
#endif
#ifdef LAYER
    gl_MeshPrimitivesEXT[i].gl_Layer = int(value.x);
#endif
#ifdef VIEWPORT
    gl_MeshPrimitivesEXT[i].gl_ViewportIndex = int(value.x);
#endif
#ifdef RATE
    gl_MeshPrimitivesEXT[i].gl_PrimitiveShadingRateEXT = int(value.x);
#endif
#ifdef PIXEL_ID
    gl_MeshPrimitivesEXT[i].gl_PrimitiveID = int(value.x);
#endif
#ifdef CULLED
    gl_MeshPrimitivesEXT[i].gl_CullPrimitiveEXT = value.x < 0;
#endif
}
