/* Compiles the vertex and the fragment shader in argv as parts, and prints what main.rs compares
 * with the Rust library's: each key, the linked pipeline's bytes, and the words for culling. */

#include "check.h"

static void print(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        printf("%02x", ((const uint8_t *)data)[i]);
    printf("\n");
}

static WavecPart *through_bytes(WavecPart *part) {
    WavecBytes *bytes;
    WavecPipeline *pipeline;
    OK(wavec_part_to_bytes(part, &bytes));
    wavec_part_free(part);
    size_t size;
    const uint8_t *data = wavec_bytes_data(bytes, &size);
    FAILS(wavec_part_from_bytes(data, size - 1, &part), INVALID_BYTES, "damaged");
    CHECK(!part);
    FAILS(wavec_pipeline_from_bytes(data, size, &pipeline), INVALID_BYTES, "no stored pipeline");
    OK(wavec_part_from_bytes(data, size, &part));
    wavec_bytes_free(bytes);
    return part;
}

static WavecPart *compile_stage(WavecCompiler *compiler, WavecRequest *request, const char *path,
                                uint32_t stage, uint32_t next_stage) {
    const uint32_t flags = WAVEC_WITH_PROLOG | WAVEC_WITH_EPILOG;
    Module *module = malloc(sizeof *module);
    read_module(module, path);
    OK(wavec_request_borrow_spirv(request, module->words, module->bytes));
    WavecKey key;
    WavecPart *part;
    OK(wavec_key_of_stage(request, stage, next_stage, flags, &key));
    print(&key, sizeof key);
    OK(wavec_compile_stage(compiler, request, stage, next_stage, flags, &part));
    free(module);
    wavec_request_clear_shaders(request);
    return through_bytes(part);
}

static void check_linked(const WavecPipeline *pipeline) {
    const WavecShader *vertex = wavec_pipeline_shader(pipeline, 0);
    CHECK(wavec_shader_hardware_stage_id(vertex) == WAVEC_HARDWARE_STAGE_NGG);
    CHECK(wavec_shader_hardware_stage_id(wavec_pipeline_shader(pipeline, 1)) == WAVEC_HARDWARE_STAGE_PIXEL);
    CHECK(wavec_pipeline_sample_shading(pipeline) && !wavec_shader_dispatch_initiator(vertex));

    size_t count, named_count;
    const WavecUserDataSlot *slots = wavec_shader_user_data(vertex, &count);
    const WavecUserSgpr *named = wavec_shader_user_sgprs(vertex, &named_count);
    const WavecUserDataSlot *buffers = slot_of(vertex, WAVEC_USER_DATA_VERTEX_BUFFERS, 0);
    CHECK(count == named_count && buffers && !strcmp(named[buffers - slots].name, "vertex_buffers"));
    CHECK(slot_of(vertex, WAVEC_USER_DATA_INLINE_PUSH_CONSTANT, 1));
}

static void check_compute(WavecCompiler *compiler, const char *path) {
    static Module module;
    read_module(&module, path);
    WavecRequest *request = request_for("gfx1100", &module, 1);
    WavecPart *part;
    WavecPipeline *pipeline;
    const uint32_t none = WAVEC_STAGE_NONE, stage = WAVEC_STAGE_COMPUTE;
    FAILS(wavec_compile_stage(compiler, request, 14, none, 0, &part), INVALID_ARGUMENT, "no stage 14");
    FAILS(wavec_compile_stage(compiler, request, stage, none, 4, &part), INVALID_ARGUMENT, "flags 4");
    FAILS(wavec_compile_stage(compiler, request, stage, stage, 0, &part), INVALID_PIPELINE, "follows");
    OK(wavec_compile_stage(compiler, request, stage, none, 0, &part));
    const WavecPart *parts[] = {NULL, part, NULL};
    OK(wavec_link(parts, LENGTH(parts), WAVEC_TOPOLOGY_OF_PARTS, &pipeline));

    const WavecShader *shader = wavec_pipeline_shader(pipeline, 0);
    CHECK(wavec_shader_dispatch_initiator(shader) == 0x8001 && !wavec_shader_dispatch_initiator(NULL));
    size_t own, all;
    const WavecRegister *of_shader = wavec_shader_registers(shader, &own);
    const WavecRegister *of_pipeline = wavec_pipeline_registers(pipeline, &all);
    CHECK(all > 0 && all == own && !memcmp(of_shader, of_pipeline, all * sizeof(WavecRegister)));
    wavec_pipeline_free(pipeline);
    wavec_part_free(part);

    WavecKey borrowed = key_of(request);
    wavec_request_clear_shaders(request);
    FAILS(wavec_compile_stage(compiler, request, stage, none, 0, &part), INVALID_ARGUMENT, "not 0");
    FAILS(wavec_request_borrow_spirv(request, module.words, 6), INVALID_ARGUMENT, "6 bytes");
    OK(wavec_request_add_spirv(request, module.words, module.bytes));
    CHECK(same_key(borrowed, key_of(request)));
    OK(wavec_key_add(&borrowed, "layout", 6));
    CHECK(!same_key(borrowed, key_of(request)));
    wavec_request_free(request);
}

int main(int argc, char **argv) {
    CHECK(argc == 4);
    WavecCompiler *compiler = wavec_compiler_new();
    WavecRequest *request = request_for("gfx1100", NULL, 0);
    OK(wavec_request_set_state(request, WAVEC_STATE_SAMPLES, 4));
    OK(wavec_request_set_state(request, WAVEC_STATE_SAMPLE_SHADING, true));
    WavecPart *vertex = compile_stage(compiler, request, argv[1], WAVEC_STAGE_VERTEX, WAVEC_STAGE_FRAGMENT);
    WavecPart *fragment = compile_stage(compiler, request, argv[2], WAVEC_STAGE_FRAGMENT, WAVEC_STAGE_NONE);
    CHECK(wavec_part_needs_prolog(vertex) && !wavec_part_needs_epilog(vertex));
    CHECK(wavec_part_needs_epilog(fragment) && !wavec_part_needs_prolog(fragment));

    const WavecVertexBinding buffer = {0, 12, false, 0};
    WavecVertexAttribute attribute = {0, 0, 9999, 0};
    WavecColorTarget target = {9999, 15, false};
    WavecPart *prolog, *epilog;
    OK(wavec_request_set_vertex_input(request, &buffer, 1, &attribute, 1));
    OK(wavec_request_set_color_targets(request, &target, 1));
    FAILS(wavec_compile_prolog(compiler, request, vertex, &prolog), MISSING_HARDWARE, "VkFormat 9999");
    FAILS(wavec_compile_epilog(compiler, request, fragment, &epilog), INVALID_PIPELINE, "VkFormat 9999");
    FAILS(wavec_compile_prolog(compiler, request, fragment, &prolog), INVALID_PIPELINE, "needs no prolog");
    FAILS(wavec_compile_epilog(compiler, request, NULL, &epilog), INVALID_ARGUMENT, "`fragment` is NULL");

    attribute.format = R32G32B32_SFLOAT;
    target.format = R16G16B16A16_SFLOAT;
    OK(wavec_request_set_vertex_input(request, &buffer, 1, &attribute, 1));
    OK(wavec_request_set_color_targets(request, &target, 1));
    WavecKey key;
    OK(wavec_key_of_prolog(request, vertex, &key));
    print(&key, sizeof key);
    OK(wavec_key_of_epilog(request, fragment, &key));
    print(&key, sizeof key);
    OK(wavec_compile_prolog(compiler, request, vertex, &prolog));
    OK(wavec_compile_epilog(compiler, request, fragment, &epilog));
    wavec_request_free(request);

    const WavecPart *parts[] = {epilog, vertex, fragment, prolog};
    WavecPipeline *pipeline;
    FAILS(wavec_link(parts, 3, WAVEC_TOPOLOGY_LINE_STRIP, &pipeline), INVALID_PIPELINE, "prolog");
    FAILS(wavec_link(parts, 4, 11, &pipeline), INVALID_ARGUMENT, "topology 11");
    FAILS(wavec_link(NULL, 0, WAVEC_TOPOLOGY_OF_PARTS, &pipeline), INVALID_PIPELINE, "");
    OK(wavec_link(parts, 4, WAVEC_TOPOLOGY_LINE_STRIP, &pipeline));
    wavec_part_free(prolog);
    wavec_part_free(vertex);
    wavec_part_free(fragment);
    wavec_part_free(epilog);
    check_linked(pipeline);

    WavecBytes *bytes;
    size_t size;
    OK(wavec_pipeline_to_bytes(pipeline, &bytes));
    wavec_pipeline_free(pipeline);
    const uint8_t *data = wavec_bytes_data(bytes, &size);
    print(data, size);
    wavec_bytes_free(bytes);

    const WavecCulling draw = {.viewport = {1, 2, 30, 41}, .standard_samples = 4, .cull_back = true,
                               .fills_polygons = true, .symmetric_depth = true};
    WavecCullingWords words;
    OK(wavec_culling_words(&draw, &words));
    print(&words, sizeof words);

    check_compute(compiler, argv[3]);
    wavec_compiler_free(compiler);
    return 0;
}
