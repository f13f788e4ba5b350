// Generics, and dynamic dispatch, which Slang writes as a switch over packed words.
#include "common.h"

interface IShape { uint area(); }
struct Square : IShape { uint side; uint area() { return side * side; } }
struct Rectangle : IShape { uint2 sides; uint area() { return sides.x * sides.y; } }

uint twice<T : IShape>(T shape) { return 2 * shape.area(); }

IShape pick(uint x) {
    if (x % 3 == 0) return Square(x & 255);
    return Rectangle(uint2(x & 15, x >> 20));
}

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    output[i] = pick(input[i]).area() + twice(Square(i));
}

// expect: 3249 2 23 22 47 82 41281 182
// expect: 135 22066 263 342 8937 338 431 1894
// expect: 647 770 57769 758 895 34738 1188 1352
// expect: 17793 1342 1520 6934 1906 1682 2161 2096
