#version 460
#extension GL_GOOGLE_include_directive : require
#include "rays.glsl"
layout(binding = 1) writeonly buffer Results { uvec4 results[]; };

// Two queries take turns, and commit nothing, so each meets all that is on its ray.
// They are an array since RADV 25.0 gives separate ones the same stack in LDS.
#define triangles queries[0]
#define boxes queries[1]
void main() {
    rayQueryEXT queries[2];
    start(triangles, gl_RayFlagsNoOpaqueEXT | gl_RayFlagsSkipAABBEXT, 255, ID);
    start(boxes, gl_RayFlagsSkipTrianglesEXT, 255, ID);
    uvec4 sums = uvec4(0);
    for (bvec2 runs = bvec2(true); any(runs);) {
        if (runs.x && (runs.x = rayQueryProceedEXT(triangles)))
            sums.xy += uvec2(1, rayQueryGetIntersectionInstanceIdEXT(triangles, false) * 64
                + rayQueryGetIntersectionPrimitiveIndexEXT(triangles, false) * 2 + int(rayQueryGetIntersectionFrontFaceEXT(triangles, false)));
        if (runs.y && (runs.y = rayQueryProceedEXT(boxes)))
            sums.zw += uvec2(1, rayQueryGetIntersectionInstanceCustomIndexEXT(boxes, false) * 128
                + rayQueryGetIntersectionPrimitiveIndexEXT(boxes, false) * 2 + int(rayQueryGetIntersectionCandidateAABBOpaqueEXT(boxes)));
    }
    results[ID] = sums;
}
