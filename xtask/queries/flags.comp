#version 460
#extension GL_GOOGLE_include_directive : require
#include "rays.glsl"
layout(binding = 1) writeonly buffer Results { uvec4 results[]; };
const uint OPACITY[5] = {0, gl_RayFlagsOpaqueEXT, gl_RayFlagsNoOpaqueEXT, gl_RayFlagsCullOpaqueEXT, gl_RayFlagsCullNoOpaqueEXT};
const uint CULLING[6] = {0, gl_RayFlagsCullBackFacingTrianglesEXT, gl_RayFlagsCullFrontFacingTrianglesEXT,
    gl_RayFlagsSkipTrianglesEXT, gl_RayFlagsSkipAABBEXT, 0};

void main() {
    uint flags = OPACITY[ID % 5] | CULLING[ID % 6], mask = ID % 7 == 0 ? ID & 14 : 255;
    rayQueryEXT query;
    start(query, flags, mask, ID);
    while (rayQueryProceedEXT(query))
        if (!IS_BOX(query) && ID % 4 != 0) rayQueryConfirmIntersectionEXT(query);
    uint type = rayQueryGetIntersectionTypeEXT(query, true);
    uint hit = type == 0 ? 0 : rayQueryGetIntersectionInstanceIdEXT(query, true) << 16 | rayQueryGetIntersectionPrimitiveIndexEXT(query, true);

    rayQueryEXT shadow;
    start(shadow, flags | gl_RayFlagsTerminateOnFirstHitEXT, mask, ID + 1000);
    while (rayQueryProceedEXT(shadow))
        if (IS_BOX(shadow)) rayQueryGenerateIntersectionEXT(shadow, 0.5);
    results[ID] = uvec4(type, hit, rayQueryGetIntersectionTypeEXT(shadow, true) != 0, flags);
}
