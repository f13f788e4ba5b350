// Ray queries for `xtask versus`. No result depends on the order of the candidates.
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_flags_primitive_culling : require
layout(local_size_x = 64) in;
layout(primitive_culling);
layout(binding = 0) uniform accelerationStructureEXT scene;

#define ID (gl_WorkGroupID.x * 64 + gl_LocalInvocationIndex + 128 * (gl_WorkGroupID.y + 2 * gl_WorkGroupID.z))
#define IS_BOX(query) (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT)

// The low bits of a product of integers, which every compiler rounds alike.
vec3 point(uint index) { return vec3(index * uvec3(2731, 1597, 3389) & 1023) / 256 - 2; }

void start(rayQueryEXT query, uint flags, uint mask, uint ray) {
    rayQueryInitializeEXT(query, scene, flags, mask, 2 * point(ray), 0.125, point(7 * ray + 1) - 2 * point(ray) + 0.001953125, 3);
}
