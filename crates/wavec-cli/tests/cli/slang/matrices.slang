// Matrix products, transpose, determinant and dynamic indexing, on exact small floats.
#include "common.h"

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    uint x = input[i];
    float2x3 m = float2x3(1, 2, i, x & 7, 4, 5);
    float2 r = mul(m, float3(i, 2, x & 3));
    uint area = uint(determinant(mul(m, transpose(m))));
    output[i] = uint(r.x + 100 * r.y + m[i & 1][x % 3]) + 1000 * area;
}

// expect: 130305 54209 188714 7415 300314 141814 373129 1763029
// expect: 499128 1657417 5234346 1449042 4512329 1805821 3495574 9799855
// expect: 3043938 7356626 18599977 5450665 13972364 5517825 9817994 24492678
// expect: 7764753 17151833 40285634 12012287 28680362 11277838 19340425 45841501
