// 8-, 16- and 64-bit integers, half and double.
#include "common.h"

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    uint x = input[i];
    uint64_t wide = uint64_t(x) * 0x9e3779b97f4a7c15ull;
    int16_t narrow = int16_t(x) >> int16_t(3);
    uint8_t tiny = uint8_t(x) * uint8_t(3);
    half2 pair = half2(half(x & 31), 4) * half2(0.5h, 1);
    output[i] = uint(wide >> 37) + uint(wide % 1000003) + uint(int(narrow)) + uint(tiny)
        + uint(pair.x * pair.y) + uint(double(x) * 1024.5l / 4096.0l);
}

// expect: 85406698 64026302 43637717 22257257 1877120 115065139 93676551 73296158
// expect: 52916022 31527433 11147039 124335059 102954663 82566271 61185875 40805481
// expect: 20425088 133604915 112224775 91844383 70463987 50075401 28695261 8314868
// expect: 121502824 101114239 79733843 59353705 37973309 17584725 130772744 110392351
