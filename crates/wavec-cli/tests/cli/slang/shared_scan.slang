// A prefix sum in shared memory, with barriers and an atomic maximum.
#include "common.h"

groupshared uint sums[32];
groupshared uint largest;

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    sums[i] = input[i] & 1023;
    if (i == 0) largest = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedMax(largest, input[i] & 255);
    for (uint step = 1; step < 32; step *= 2) {
        uint left = i >= step ? sums[i - step] : 0;
        GroupMemoryBarrierWithGroupSync();
        sums[i] += left;
        GroupMemoryBarrierWithGroupSync();
    }
    output[i] = sums[i] * 256 + largest;
}

// expect: 14843 177659 226555 423675 506875 738299 855803 859387
// expect: 1011195 1049083 1235195 1307387 1527803 1634299 1889019 2029819
// expect: 2056699 2231803 2292987 2502395 2597883 2841595 2971387 2987259
// expect: 3151355 3201531 3399931 3484411 3717115 3835899 3840763 3993851
