/* Times each step of a driver on a fragment shader: the first call, and the mean of 10,000.
 * docs/c-api.md has the command. */

#define _POSIX_C_SOURCE 199309L

#include <time.h>

#include "../tests/c_api/check.h"

enum { CALLS = 10000 };

static Module module;
static WavecCompiler *compiler;
static WavecRequest *request;
static WavecPart *fragment, *epilog;
static WavecBytes *stored;

static void compile(void) {
    WavecPipeline *pipeline;
    wavec_request_clear_shaders(request);
    OK(wavec_request_borrow_spirv(request, module.words, module.bytes));
    OK(wavec_compile(compiler, request, &pipeline));
    if (!stored)
        OK(wavec_pipeline_to_bytes(pipeline, &stored));
    wavec_pipeline_free(pipeline);
}

static void take_key(void) {
    key_of(request);
}

static void load(void) {
    size_t size;
    const uint8_t *data = wavec_bytes_data(stored, &size);
    WavecPipeline *pipeline;
    OK(wavec_pipeline_from_bytes(data, size, &pipeline));
    wavec_pipeline_free(pipeline);
}

static void compile_epilog(void) {
    wavec_part_free(epilog);
    OK(wavec_compile_epilog(compiler, request, fragment, &epilog));
}

static void link_parts(void) {
    const WavecPart *parts[] = {fragment, epilog};
    WavecPipeline *pipeline;
    OK(wavec_link(parts, LENGTH(parts), WAVEC_TOPOLOGY_OF_PARTS, &pipeline));
    wavec_pipeline_free(pipeline);
}

static double microseconds(void (*step)(void), int calls) {
    struct timespec start, end;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < calls; i++)
        step();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / calls;
}

static void measure(const char *name, void (*step)(void)) {
    double first = microseconds(step, 1);
    printf("%-8s first %7.1f us, then %7.1f us\n", name, first, microseconds(step, CALLS));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    read_module(&module, argv[1]);
    compiler = wavec_compiler_new();
    request = wavec_request_new();
    measure("compile", compile);
    measure("key", take_key);
    measure("load", load);
    OK(wavec_compile_stage(compiler, request, WAVEC_STAGE_FRAGMENT, WAVEC_STAGE_NONE, WAVEC_WITH_EPILOG, &fragment));
    measure("epilog", compile_epilog);
    measure("link", link_parts);
    return 0;
}
