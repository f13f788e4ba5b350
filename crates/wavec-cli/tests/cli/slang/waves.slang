// Wave intrinsics, some in a divergent branch. The workgroup is one wave at either size.
#include "common.h"

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    uint v = input[i] & 255;
    uint result = WavePrefixSum(v) + WaveReadLaneAt(v, 31 - i) + QuadReadAcrossX(v);
    if ((input[i] & 4) != 0)
        result += WaveActiveMax(v) * 1000 + WaveActiveCountBits(true) * 1000000 + WaveReadLaneFirst(v);
    output[i] = result;
}

// expect: 210 16239257 16239515 704 16239708 519 789 16240238
// expect: 1006 16240333 16240359 1572 16240600 1691 1729 16241202
// expect: 1994 16241345 16241395 2632 16241684 2799 2861 16242358
// expect: 3174 16242549 16242623 3372 16242704 3843 3929 16242938
