#if defined(WIDE)
layout(local_size_x = 8, local_size_y = 8, local_size_z = 4) in;
#elif defined(NARROW)
layout(local_size_x = 5) in;
#else
layout(local_size_x = 64) in;
#endif
#ifdef SHARED
shared float exchanged[1024];
#endif

void main() {
    uvec3 id = gl_GlobalInvocationID;
    float value = work(data[id.x]);
#ifdef WIDE
    value += id.y * id.z + gl_SubgroupID;
#endif
#ifdef SHARED
    exchanged[int(value)] = value;
    barrier();
    value = exchanged[int(data[0])];
#endif
    data[id.x] = value + 1;
}
