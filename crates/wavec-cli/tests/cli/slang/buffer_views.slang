// One binding seen as bytes and as structures; its length; bit intrinsics.
#include "common.h"

struct Record { uint2 pair; uint rest[2]; }
[[vk::binding(0)]] ByteAddressBuffer bytes;
[[vk::binding(0)]] StructuredBuffer<Record> records;

[shader("compute")]
[numthreads(32, 1, 1)]
void main(uint i : SV_GroupIndex) {
    uint count, stride;
    records.GetDimensions(count, stride);
    Record record = records[i % count];
    uint3 words = bytes.Load3(4 * i);
    output[i] = (record.pair.y ^ record.rest[i & 1]) + countbits(words.x) + firstbithigh(words.y)
        + reversebits(words.z) + count * stride;
}

// expect: 4248780764 1092038823 2729312103 302109351 3553569125 1881182887 2335417065 696588708
// expect: 4015284708 1492623781 3150164455 102035621 3355748969 1689791655 2520445546 902645287
// expect: 4146925671 1291829545 2932592617 505193256 3751363049 2084878122 2186787692 595150636
// expect: 3838343783 1394329131 3001522792 200338218 3359675115 1792811307 2569984744 1002534188
