// A triangle over the whole target: varyings in a structure, derivatives and discard.
#include "common.h"

struct Varyings {
    float4 position : SV_Position;
    float2 pixel : PIXEL;
    nointerpolation uint seed : SEED;
}

[shader("vertex")]
Varyings vert(uint id : SV_VertexID) {
    float2 corner = float2(id & 1, id >> 1) * 2;
    return Varyings(float4(corner * 2 - 1, 0, 1), corner * float2(8, 4), input[id + 1] & 255);
}

[shader("fragment")]
uint frag(Varyings v) : SV_Target {
    uint2 pixel = uint2(v.pixel);
    uint slope = uint(round(ddx(v.pixel.x * 3) + ddy(v.pixel.y * 4)));
    if (pixel.x == uint(v.position.y)) discard;
    return v.seed * 10000 + slope * 100 + pixel.y * 8 + pixel.x;
}

// expect: 0 1240701 1240702 1240703 1240704 1240705 1240706 1240707
// expect: 1240708 0 1240710 1240711 1240712 1240713 1240714 1240715
// expect: 1240716 1240717 0 1240719 1240720 1240721 1240722 1240723
// expect: 1240724 1240725 1240726 0 1240728 1240729 1240730 1240731
