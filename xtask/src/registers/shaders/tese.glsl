#if defined(QUADS)
layout(quads, fractional_even_spacing, cw) in;
#elif defined(ISOLINES)
layout(isolines) in;
#elif defined(ODD)
layout(triangles, fractional_odd_spacing) in;
#elif defined(POINTS)
layout(triangles, point_mode) in;
#else
layout(triangles) in;
#endif

void main() {
    vec4 value = gl_in[0].gl_Position * work(gl_TessCoord.x) + gl_in[2].gl_Position * gl_TessCoord.y;
#ifdef EVALUATION_ID
    value.x += gl_PrimitiveID;
#endif
    write_outputs(value);
}
