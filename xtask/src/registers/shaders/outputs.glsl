// What the last stage before the rasteriser writes.
#ifndef NO_COLOR
layout(location = 0) out vec4 color;
#endif
#ifdef CAPTURE
layout(location = 1, xfb_buffer = 1, xfb_offset = 0, xfb_stride = 16) out vec4 captured;
#endif
#ifdef DISTANCES
out float gl_ClipDistance[3];
out float gl_CullDistance[2];
#endif

void write_outputs(vec4 value) {
    gl_Position = value;
#ifndef NO_COLOR
    color = value * value;
#endif
#ifdef CAPTURE
    captured = value;
#endif
#ifdef POINT_SIZE
    gl_PointSize = value.x;
#endif
#ifdef DISTANCES
    gl_ClipDistance = float[](value.x, value.y, value.z);
    gl_CullDistance = float[](value.w, -value.x);
#endif
#ifdef LAYER
    gl_Layer = int(value.x);
#endif
#ifdef VIEWPORT
    gl_ViewportIndex = int(value.y);
#endif
#ifdef RATE
    gl_PrimitiveShadingRateEXT = int(value.z);
#endif
}
