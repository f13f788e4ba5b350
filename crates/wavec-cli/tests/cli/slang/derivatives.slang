// Automatic differentiation, forward and backward, and an optional value.
#include "common.h"

[Differentiable]
float cubic(float x) {
    float result = 0;
    [MaxIters(3)]
    for (int n = 0; n < 3; n++) result = (result + 1) * x;
    return result;
}

Optional<uint> halved(uint x) {
    if (x % 2 != 0) return none;
    return x / 2;
}

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    var backward = diffPair(float(i), 0);
    bwd_diff(cubic)(backward, 2);
    uint result = uint(fwd_diff(cubic)(diffPair(float(i), 1)).d + backward.d);
    if (let value = halved(input[i])) result += value;
    output[i] = result;
}

// expect: 3 506192 51 1506279 171 2506438 363 3506669
// expect: 627 4506972 963 5507347 1371 6507794 1851 7508313
// expect: 2403 8508904 3027 9509567 3723 10510302 4491 11511109
// expect: 5331 12511988 6243 13512939 7227 14513962 8283 15515057
