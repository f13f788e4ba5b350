#version 460
#extension GL_GOOGLE_include_directive : require
#include "rays.glsl"
struct Hit { uvec4 ids, more; vec4 place, ray[2]; mat4x3 to_world, to_object; };
layout(binding = 1) writeonly buffer Hits { Hit hits[]; };

void main() {
    rayQueryEXT query;
    start(query, gl_RayFlagsSkipAABBEXT, 255, ID);
    while (rayQueryProceedEXT(query))
        if (rayQueryGetIntersectionPrimitiveIndexEXT(query, false) % 4 != 0) rayQueryConfirmIntersectionEXT(query);
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) return;
    hits[ID] = Hit(
        uvec4(rayQueryGetIntersectionInstanceIdEXT(query, true), rayQueryGetIntersectionGeometryIndexEXT(query, true),
            rayQueryGetIntersectionPrimitiveIndexEXT(query, true), rayQueryGetIntersectionInstanceCustomIndexEXT(query, true)),
        uvec4(rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(query, true),
            rayQueryGetIntersectionFrontFaceEXT(query, true), rayQueryGetRayFlagsEXT(query), 1),
        vec4(rayQueryGetIntersectionBarycentricsEXT(query, true), rayQueryGetIntersectionTEXT(query, true), rayQueryGetRayTMinEXT(query)),
        vec4[](vec4(rayQueryGetIntersectionObjectRayOriginEXT(query, true), 1), vec4(rayQueryGetIntersectionObjectRayDirectionEXT(query, true), 0)),
        rayQueryGetIntersectionObjectToWorldEXT(query, true), rayQueryGetIntersectionWorldToObjectEXT(query, true));
}
