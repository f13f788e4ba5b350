#if defined(ADJACENCY)
layout(triangles_adjacency) in;
#elif defined(INVOCATIONS)
layout(triangles, invocations = 4) in;
#elif defined(HUGE)
layout(triangles, invocations = 8) in;
#else
layout(triangles) in;
#endif
#if defined(POINTS_OUT) || defined(STREAMS)
layout(points, max_vertices = 3) out;
#elif defined(LINES_OUT)
layout(line_strip, max_vertices = 3) out;
#elif defined(HUGE)
layout(triangle_strip, max_vertices = 100) out;
#else
layout(triangle_strip, max_vertices = 3) out;
#endif
#ifdef STREAMS
layout(location = 2, stream = 1, xfb_buffer = 2, xfb_offset = 0, xfb_stride = 16) out vec4 second;
#endif

void main() {
#ifdef HUGE
    int count = int(data[0]);
#else
    const int count = 3;
#endif
    for (int i = 0; i < count; i++) {
        vec4 value = gl_in[gl_in.length() - 1 - i % 3].gl_Position;
        value.w = work(value.w);
#if defined(INVOCATIONS) || defined(HUGE)
        value.x += gl_InvocationID;
#endif
#ifdef GEOMETRY_ID
        value.y += gl_PrimitiveIDIn;
#endif
#ifdef PIXEL_ID
        gl_PrimitiveID = int(value.x);
#endif
        write_outputs(value);
        EmitVertex();
#ifdef STREAMS
        second = value;
        EmitStreamVertex(1);
#endif
    }
}
