#if defined(FLAT)
layout(location = 0) flat in vec4 color;
#elif defined(LINEAR)
layout(location = 0) noperspective in vec4 color;
#elif defined(CENTROID)
layout(location = 0) centroid in vec4 color;
#elif defined(SAMPLE)
layout(location = 0) sample in vec4 color;
#elif defined(PER_VERTEX)
layout(location = 0) pervertexEXT in vec4 corners[3];
#define color (corners[0] * gl_BaryCoordEXT.x + corners[2])
#elif defined(NO_COLOR)
const vec4 color = vec4(0.25);
#else
layout(location = 0) in vec4 color;
#endif
#ifdef PER_PRIMITIVE
layout(location = 1) perprimitiveEXT in vec4 face;
#endif

#if defined(INTEGER)
layout(location = 0) out ivec4 first;
#elif !defined(NO_OUTPUT)
layout(location = 0) out vec4 first;
#endif
#if defined(DUAL_SOURCE)
layout(location = 0, index = 1) out vec4 second;
#elif defined(THIRD_TARGET)
layout(location = 2) out vec4 second;
#endif
#ifdef EARLY
layout(early_fragment_tests) in;
#endif
#ifdef POST_DEPTH
layout(post_depth_coverage) in;
#endif
#ifdef BY_SAMPLE
layout(sample_interlock_ordered) in;
#endif
#ifdef GREATER
layout(depth_greater) out float gl_FragDepth;
#endif
#ifdef LESS
layout(depth_less) out float gl_FragDepth;
#endif

void main() {
    vec4 value = color;
#ifdef INTERLOCK
    beginInvocationInterlockARB();
    data[int(value.x)] += value.y;
    endInvocationInterlockARB();
#endif
    value.w = work(value.w);
#ifdef PER_PRIMITIVE
    value += face;
#endif
#ifdef PIXEL_ID
    value.x += gl_PrimitiveID;
#endif
#ifdef READS_LAYER
    value.x += gl_Layer;
#endif
#ifdef READS_VIEWPORT
    value.x += gl_ViewportIndex;
#endif
#ifdef READS_RATE
    value.x += gl_ShadingRateEXT;
#endif
#ifdef COORD
    value += gl_FragCoord;
#endif
#ifdef POINT_COORD
    value.xy += gl_PointCoord;
#endif
#ifdef FACING
    if (gl_FrontFacing) value = -value;
#endif
#ifdef SAMPLE_ID
    value.x += gl_SampleID;
#endif
#ifdef COVERAGE
    value.x += gl_SampleMaskIn[0];
#endif
#ifdef DISCARD
    if (value.x < 0) discard;
#endif
#ifdef STORE
    data[int(value.x)] = value.y;
#endif
#ifdef DEPTH
    gl_FragDepth = value.z;
#endif
#ifdef STENCIL
    gl_FragStencilRefARB = int(value.y);
#endif
#ifdef MASK
    gl_SampleMask[0] = int(value.w);
#endif
#if defined(INTEGER)
    first = ivec4(value);
#elif !defined(NO_OUTPUT)
    first = value;
#endif
#if defined(DUAL_SOURCE) || defined(THIRD_TARGET)
    second = value * value;
#endif
}
