// Leaves nested loops and a switch by labelled break, continue and return.
#include "common.h"

uint walk(uint x) {
    uint sum = 0;
    outer: for (uint a = 0; a < 6; a++) {
        for (uint b = 0; b < 5; b++) {
            uint t = (x >> (a + b)) & 7;
            if (t == 0) {
                if (a > 2) break outer;
                break;
            }
            switch (t) {
            case 1: continue;
            case 2: sum += 100;
            case 3: sum += a; break;
            default:
                if (t == 7 && a == 4) return sum + 5000;
                sum += b;
            }
        }
    }
    return sum;
}

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    output[i] = walk(input[i]);
}

// expect: 16 5030 556 100 201 203 5334 4
// expect: 840 1146 465 110 567 239 5010 413
// expect: 326 965 5034 151 5336 5037 5039 16
// expect: 0 201 1 1262 4 5224 409 956
