// Running totals of the odd numbers, which are the squares: 1 4 9 16 ...
//
//     wavec run examples/prefix_sum.comp
//
// Each wave scans its own lanes, and shared memory carries the totals from wave to wave.
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Result { uint totals[]; };

shared uint wave_totals[2];

void main() {
    uint i = gl_LocalInvocationIndex;
    uint total = subgroupInclusiveAdd(2u * i + 1u);

    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1u)
        wave_totals[gl_SubgroupID] = total;
    barrier();
    for (uint wave = 0u; wave < gl_SubgroupID; wave++)
        total += wave_totals[wave];

    totals[i] = total;
}
