// What producers.rs binds: input[i] is 12345 + 1000003 * i, for i below 64. A shader's `expect`
// lines give the 32 words of `output`, or of its 8 x 4 R32_UINT target.
[[vk::binding(0)]] StructuredBuffer<uint> input;
[[vk::binding(1)]] RWStructuredBuffer<uint> output;
