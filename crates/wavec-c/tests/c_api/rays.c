/* Compiles the ray generation and the miss shader in argv, whole and as parts. */

#include "check.h"

static uint32_t id_of(const WavecPipeline *pipeline, size_t stage) {
    WavecRayHandle handle;
    uint32_t id;
    OK(wavec_pipeline_ray_handle(pipeline, &stage, 1, &handle));
    memcpy(&id, handle.bytes, sizeof id);
    return id;
}

int main(int argc, char **argv) {
    static Module modules[2];
    const uint32_t stages[] = {WAVEC_STAGE_RAY_GENERATION, WAVEC_STAGE_MISS};
    CHECK(argc == 3);
    WavecCompiler *compiler = wavec_compiler_new();
    WavecPart *parts[3];
    for (size_t i = 0; i < 2; i++) {
        read_module(&modules[i], argv[1 + i]);
        WavecRequest *alone = request_for("gfx1100", &modules[i], 1);
        OK(wavec_compile_stage(compiler, alone, stages[i], WAVEC_STAGE_NONE, 0, &parts[i]));
        wavec_request_free(alone);
    }
    WavecRequest *request = request_for("gfx1100", modules, 2);
    WavecPipeline *whole, *linked;
    OK(wavec_request_set_state(request, WAVEC_STATE_RAY_RECURSION_DEPTH, 32));
    FAILS(wavec_compile(compiler, request, &whole), LIMIT, "recursion depth of 32");
    OK(wavec_request_set_state(request, WAVEC_STATE_RAY_RECURSION_DEPTH, 1));
    OK(wavec_compile(compiler, request, &whole));
    OK(wavec_compile_ray_launch(compiler, request, &parts[2]));
    OK(wavec_link((const WavecPart **)parts, 3, WAVEC_TOPOLOGY_OF_PARTS, &linked));

    uint32_t width, height, stack;
    OK(wavec_pipeline_ray_launch(whole, &width, &height, &stack));
    CHECK(wavec_pipeline_shader_count(whole) == 1 && width * height == 32 && stack == 0);
    CHECK(id_of(whole, 0) && id_of(whole, 1) && id_of(whole, 0) != id_of(whole, 1));

    OK(wavec_pipeline_ray_launch(linked, NULL, NULL, &stack));
    CHECK(wavec_pipeline_shader_count(linked) == 4 && stack > 0);
    CHECK(slot_of(wavec_pipeline_shader(linked, 0), WAVEC_USER_DATA_RAY_LAUNCH, 1));
    CHECK(id_of(linked, 1) == wavec_pipeline_ray_offset(linked, 2));
    const size_t both[] = {0, 1};
    WavecRayHandle handle;
    FAILS(wavec_pipeline_ray_handle(linked, both, 2, &handle), INVALID_PIPELINE, "in a group");

    for (size_t i = 0; i < LENGTH(parts); i++)
        wavec_part_free(parts[i]);
    wavec_pipeline_free(whole);
    wavec_pipeline_free(linked);
    wavec_request_free(request);
    wavec_compiler_free(compiler);
    return 0;
}
