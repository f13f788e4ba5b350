/* The callbacks of a binding model and their builder, on the shaders in argv. */

#include "check.h"

static Module modules[3];
static const Module *const draw = modules, *const compute = modules + 2;
static WavecCompiler *compiler;

static WavecError *compile(WavecShaderAbi abi, const Module *first, size_t count, WavecPipeline **pipeline) {
    const WavecVertexBinding buffer = {1, 16, false, 0};
    const WavecVertexAttribute attribute = {0, 1, R32G32B32_SFLOAT, 4};
    WavecRequest *request = request_for("gfx1100", first, count);
    OK(wavec_request_set_vertex_input(request, &buffer, 1, &attribute, 1));
    WavecKey built_in = key_of(request);
    abi.size = sizeof abi;
    OK(wavec_request_set_shader_abi(request, &abi));
    CHECK(!same_key(built_in, key_of(request)));
    WavecError *error = wavec_compile(compiler, request, pipeline);
    OK(wavec_request_set_shader_abi(request, NULL));
    CHECK(same_key(built_in, key_of(request)));
    wavec_request_free(request);
    return error;
}

static WavecValue pointer(WavecBuilder *b, uint32_t kind) {
    return wavec_build_address(b, wavec_build_user_word(b, kind, 0));
}

static WavecValue descriptor(void *context, WavecBuilder *b, const WavecDescriptorRequest *request) {
    (void)context;
    CHECK(request->kind == WAVEC_DESCRIPTOR_KIND_STORAGE_BUFFER && request->stage == WAVEC_STAGE_COMPUTE);
    CHECK(request->set == 1 && request->binding == 3 && request->count == 4 && request->written);
    CHECK(request->constant_index == 2 && request->dynamic_index == WAVEC_NO_VALUE);
    return wavec_build_load(b, pointer(b, WAVEC_USER_DATA_DRIVER), WAVEC_NO_VALUE, 0, 4);
}

/* These four emit what the defaults do, and each leaves a bit in the context. */

static WavecValue push_constant_address(void *called, WavecBuilder *b) {
    *(int *)called |= 1;
    return pointer(b, WAVEC_USER_DATA_PUSH_CONSTANTS);
}

static WavecValue parameter(void *called, WavecBuilder *b, uint32_t kind, uint32_t index, WavecValue id) {
    if (kind != WAVEC_PARAMETER_INSTANCE_INDEX)
        return WAVEC_NO_VALUE;
    *(int *)called |= 2;
    return wavec_build_add(b, id, wavec_build_user_word(b, WAVEC_USER_DATA_BASE_INSTANCE, index));
}

static WavecValue ring(void *called, WavecBuilder *b, uint32_t kind, uint32_t index) {
    CHECK(kind == WAVEC_RING_ATTRIBUTE && index == 0);
    *(int *)called |= 4;
    return wavec_build_load(b, pointer(b, WAVEC_USER_DATA_ATTRIBUTE_RING), WAVEC_NO_VALUE, 0, 4);
}

static bool vertex_source(void *called, WavecBuilder *b, uint32_t location, WavecValue vertex,
                          WavecValue instance, WavecVertexSource *source) {
    CHECK(location == 0 && instance != vertex && source->alignment == 4);
    *(int *)called |= 8;
    source->index = wavec_build_add(b, vertex, wavec_build_user_word(b, WAVEC_USER_DATA_BASE_VERTEX, 0));
    source->buffer = wavec_build_load(b, pointer(b, WAVEC_USER_DATA_VERTEX_BUFFERS), WAVEC_NO_VALUE, 16, 4);
    source->format = R32G32B32_SFLOAT;
    source->offset = 4;
    return true;
}

static void check_defaults(void) {
    int called = 0;
    WavecShaderAbi abi = {.descriptor = descriptor};
    WavecPipeline *by_default, *spelt_out;
    OK(compile(abi, draw, 2, &by_default));
    abi = (WavecShaderAbi){.context = &called, .descriptor = descriptor, .parameter = parameter, .ring = ring,
                           .push_constant_address = push_constant_address, .vertex_source = vertex_source};
    OK(compile(abi, draw, 2, &spelt_out));
    CHECK(called == 15);
    for (size_t i = 0; i < 2; i++)
        CHECK(!strcmp(wavec_shader_listing(wavec_pipeline_shader(by_default, i)),
                      wavec_shader_listing(wavec_pipeline_shader(spelt_out, i))));
    wavec_pipeline_free(by_default);
    wavec_pipeline_free(spelt_out);
}

static const char *prepare(void *context, const WavecPipelineInfo *pipeline) {
    const WavecResource declared = {1, 3, WAVEC_DESCRIPTOR_TYPE_STORAGE_BUFFER, 4};
    CHECK(pipeline->resource_count == 1 && !memcmp(pipeline->resources, &declared, sizeof declared));
    CHECK(pipeline->push_constant_bytes == 8 && pipeline->workgroup_size[1] == 2);
    return context;
}

static void begin(void *context, WavecBuilder *b, const WavecNeeds *needs) {
    (void)context;
    CHECK(needs->binding_count == 1 && needs->bindings[0].set == 1 && needs->bindings[0].binding == 3);
    CHECK(needs->push_constant_words == 2 && !needs->loads_push_constants && !needs->fetches_vertices);
    CHECK(needs->user_sgprs >= 8);
    wavec_build_user_address(b, WAVEC_USER_DATA_DRIVER_ADDRESS, 7);
}

/* (min(1000, 70000) + 0x31 | 0x10000) * 5 / 2 & ~2 is 0x28a3c. */
static WavecValue arithmetic(void *context, WavecBuilder *b, uint32_t word) {
    CHECK(!context && word == 1);
    WavecValue words[] = {wavec_build_constant(b, 70000), wavec_build_constant(b, 1000)};
    WavecValue value = wavec_build_extract(b, wavec_build_vector(b, words, 2), 1);
    value = wavec_build_minimum(b, value, words[0]);
    value = wavec_build_extract(b, wavec_build_advance(b, wavec_build_address(b, value), 0x31), 0);
    value = wavec_build_or(b, value, wavec_build_constant(b, 0x10000));
    value = wavec_build_divide(b, wavec_build_multiply(b, value, 5), 2);
    return wavec_build_and(b, value, wavec_build_constant(b, ~2u));
}

static void check_builder(void) {
    WavecShaderAbi abi = {.prepare = prepare, .begin = begin, .descriptor = descriptor,
                          .inline_push_constant = arithmetic};
    WavecPipeline *pipeline;
    OK(compile(abi, compute, 1, &pipeline));
    const WavecShader *shader = wavec_pipeline_shader(pipeline, 0);
    CHECK(strstr(wavec_shader_listing(shader), "0x28a3c"));
    const WavecUserDataSlot *reserved = slot_of(shader, WAVEC_USER_DATA_DRIVER_ADDRESS, 7);
    CHECK(reserved && reserved->sgpr == 0 && reserved->count == 2);
    wavec_pipeline_free(pipeline);
    abi.context = "not today";
    FAILS(compile(abi, compute, 1, &pipeline), INVALID_PIPELINE, "not today");
}

static WavecValue stale;

static void keep_value(void *context, WavecBuilder *b, const WavecNeeds *needs) {
    (void)needs;
    stale = wavec_build_constant(b, 1);
    if (*(int *)context == 0)
        wavec_build_refusal(b, "refused at the start");
}

static WavecValue mistaken_word(void *context, WavecBuilder *b, uint32_t word) {
    return *(int *)context == 1 ? wavec_build_user_word(b, 999, word) : WAVEC_NO_VALUE;
}

static WavecValue mistaken_descriptor(void *context, WavecBuilder *b, const WavecDescriptorRequest *request) {
    WavecValue word = wavec_build_constant(b, 1);
    switch (*(int *)context) {
    case 2: return WAVEC_NO_VALUE;
    case 3: return word;
    case 4: return wavec_build_add(b, word, stale);
    case 5: return word + 1;
    case 6: return wavec_build_add(b, word, WAVEC_NO_VALUE);
    case 7: return wavec_build_extract(b, word, 5);
    case 8: return wavec_build_vector(b, NULL, 4);
    case 9: return wavec_build_user_word(b, WAVEC_USER_DATA_IMAGE_LIST, 14);
    case 10: return wavec_build_divide(b, word, 0);
    case 11: for (uint32_t i = 0; i < 300; i++) wavec_build_user_word(b, WAVEC_USER_DATA_DRIVER, i);
    }
    return descriptor(NULL, b, request);
}

static bool misaligned(void *context, WavecBuilder *b, uint32_t location, WavecValue vertex,
                       WavecValue instance, WavecVertexSource *source) {
    vertex_source(context, b, location, vertex, instance, source);
    source->alignment = 0;
    return true;
}

static void check_mistakes(void) {
    const char *const causes[] = {
        "refused at the start", "no kind of user data 999", "no descriptor for set 1 binding 3",
        "a word in place of 4 words", "not made or received", "not made or received",
        "no value where one is needed", "word 5 of a word", "`words` is NULL", "no stage 14",
        "divides by zero",
    };
    int mistake;
    WavecPipeline *pipeline;
    WavecShaderAbi abi = {.context = &mistake, .begin = keep_value, .descriptor = mistaken_descriptor,
                          .inline_push_constant = mistaken_word};
    for (mistake = 0; mistake < (int)LENGTH(causes); mistake++)
        FAILS(compile(abi, compute, 1, &pipeline), INVALID_PIPELINE, causes[mistake]);
    FAILS(compile(abi, compute, 1, &pipeline), LIMIT, "user SGPRs");
    mistake++;
    OK(compile(abi, compute, 1, &pipeline));
    wavec_pipeline_free(pipeline);
    abi.vertex_source = misaligned;
    FAILS(compile(abi, draw, 2, &pipeline), INVALID_PIPELINE, "aligns to 0");

    WavecRequest *request = wavec_request_new();
    FAILS(wavec_request_set_shader_abi(request, &abi), INVALID_ARGUMENT, "size 0");
    abi = (WavecShaderAbi){.size = sizeof abi};
    FAILS(wavec_request_set_shader_abi(request, &abi), INVALID_ARGUMENT, "`descriptor` is NULL");
    wavec_request_free(request);
    CHECK(wavec_build_constant(NULL, 1) == WAVEC_NO_VALUE);
}

static void check_part(void) {
    WavecRequest *request = request_for("gfx900", compute, 1);
    const WavecShaderAbi abi = {.size = sizeof abi, .descriptor = descriptor};
    OK(wavec_request_set_shader_abi(request, &abi));
    WavecPart *part;
    WavecPipeline *pipeline;
    OK(wavec_compile_stage(compiler, request, WAVEC_STAGE_COMPUTE, WAVEC_STAGE_NONE, 0, &part));
    const WavecPart *parts[] = {part};
    OK(wavec_link(parts, 1, WAVEC_TOPOLOGY_OF_PARTS, &pipeline));
    CHECK(slot_of(wavec_pipeline_shader(pipeline, 0), WAVEC_USER_DATA_DRIVER, 0));
    wavec_pipeline_free(pipeline);
    wavec_part_free(part);
    wavec_request_free(request);
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    for (int i = 0; i < 3; i++)
        read_module(&modules[i], argv[1 + i]);
    compiler = wavec_compiler_new();
    check_defaults();
    check_builder();
    check_mistakes();
    check_part();
    wavec_compiler_free(compiler);
    return 0;
}
