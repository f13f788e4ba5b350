#include "binding_model.h"

static const char *prepare(void *context, const WavecPipelineInfo *pipeline) {
    const SlotLayout *layout = context;
    for (size_t i = 0; i < pipeline->resource_count; i++) {
        const WavecResource *resource = &pipeline->resources[i];
        if (resource->set != 0 || resource->binding >= layout->slot_count)
            return "a resource lies outside the table of slots";
    }
    return NULL;
}

static WavecValue descriptor(void *context, WavecBuilder *b, const WavecDescriptorRequest *request) {
    const SlotLayout *layout = context;
    if (request->kind != WAVEC_DESCRIPTOR_KIND_UNIFORM_BUFFER &&
        request->kind != WAVEC_DESCRIPTOR_KIND_STORAGE_BUFFER)
        return wavec_build_refusal(b, "this driver has only buffers");

    WavecValue number = wavec_build_constant(b, request->binding + request->constant_index);
    if (request->dynamic_index != WAVEC_NO_VALUE)
        number = wavec_build_add(b, number, request->dynamic_index);
    /* No index reaches past the table. For a constant one, the compiler folds this away. */
    number = wavec_build_minimum(b, number, wavec_build_constant(b, layout->slot_count - 1));

    WavecValue table = wavec_build_user_address(b, WAVEC_USER_DATA_DRIVER_ADDRESS, SLOT_TABLE);
    WavecValue slot = wavec_build_load(b, table, wavec_build_multiply(b, number, sizeof(Slot)), 0, 4);
    WavecValue low = wavec_build_extract(b, slot, 0), high = wavec_build_extract(b, slot, 1);
    WavecValue address = wavec_build_far_address(b, low, high);
    return wavec_build_buffer_descriptor(b, address, wavec_build_extract(b, slot, 2));
}

static WavecValue inline_push_constant(void *context, WavecBuilder *b, uint32_t word) {
    (void)context;
    return wavec_build_user_word(b, WAVEC_USER_DATA_INLINE_PUSH_CONSTANT, word);
}

static WavecValue push_constant_address(void *context, WavecBuilder *b) {
    (void)context;
    return wavec_build_refusal(b, "push constants cannot be indexed");
}

WavecShaderAbi slot_abi(SlotLayout *layout) {
    return (WavecShaderAbi){
        .size = sizeof(WavecShaderAbi),
        .context = layout,
        .prepare = prepare,
        .descriptor = descriptor,
        .inline_push_constant = inline_push_constant,
        .push_constant_address = push_constant_address,
    };
}
