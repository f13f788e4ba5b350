#ifdef LARGE_PATCH
layout(vertices = 16) out;
#else
layout(vertices = 3) out;
#endif

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID % 2].gl_Position;
    float level = work(gl_in[0].gl_Position.x);
#ifdef CONTROL_ID
    level += gl_PrimitiveID;
#endif
    gl_TessLevelInner = float[](level, level);
    gl_TessLevelOuter = float[](level, level, level, level);
}
