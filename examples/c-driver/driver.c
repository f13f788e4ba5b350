/* A small driver in C, with a binding model of its own and a cache on disk. It runs the SPIR-V of
 * examples/saxpy.comp. docs/c-api.md says how to try it on the simulator.
 *
 *     driver GPU SHADER.spv CACHE_FOLDER
 */

#include <stdio.h>
#include <stdlib.h>

#include "binding_model.h"
#include "gpu.h"

enum { ELEMENTS = 8 };

static void fail(const char *cause) {
    fprintf(stderr, "error: %s\n", cause);
    exit(1);
}

static void check(WavecError *error) {
    if (error)
        fail(wavec_error_message(error));
}

/* NULL if it cannot be read. */
static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    long length = fseek(file, 0, SEEK_END) ? -1 : ftell(file);
    void *data = length > 0 ? malloc(length) : NULL;
    rewind(file);
    *size = data ? fread(data, 1, length, file) : 0;
    fclose(file);
    return data;
}

/* A file that is missing, cut short or from another build is a miss. */
static WavecPipeline *load(const char *path) {
    size_t size = 0;
    void *stored = read_file(path, &size);
    WavecPipeline *pipeline;
    wavec_error_free(wavec_pipeline_from_bytes(stored, size, &pipeline));
    free(stored);
    return pipeline;
}

static void store(const char *path, const WavecPipeline *pipeline) {
    WavecBytes *bytes;
    check(wavec_pipeline_to_bytes(pipeline, &bytes));
    size_t size;
    const uint8_t *data = wavec_bytes_data(bytes, &size);
    FILE *file = fopen(path, "wb");
    if (file) {
        fwrite(data, 1, size, file);
        fclose(file);
    }
    wavec_bytes_free(bytes);
}

static WavecPipeline *create_pipeline(const char *gpu, const uint32_t *spirv, size_t size,
                                      SlotLayout layout, const char *cache) {
    WavecShaderAbi abi = slot_abi(&layout);
    WavecRequest *request = wavec_request_new();
    check(wavec_request_set(request, "gpu", gpu));
    check(wavec_request_set_shader_abi(request, &abi));
    check(wavec_request_borrow_spirv(request, spirv, size));

    WavecKey key;
    check(wavec_key_of_pipeline(request, &key));
    check(wavec_key_add(&key, &layout, sizeof layout));
    char name[2 * sizeof key.bytes + 1], path[FILENAME_MAX];
    for (size_t i = 0; i < sizeof key.bytes; i++)
        sprintf(name + 2 * i, "%02x", key.bytes[i]);
    if (snprintf(path, sizeof path, "%s/%s", cache, name) >= (int)sizeof path)
        fail("the cache's path is too long");

    WavecPipeline *pipeline = load(path);
    printf("%s\n", pipeline ? "loaded" : "compiled");
    if (!pipeline) {
        WavecCompiler *compiler = wavec_compiler_new();
        check(wavec_compile(compiler, request, &pipeline));
        wavec_compiler_free(compiler);
        store(path, pipeline);
    }
    wavec_request_free(request);
    return pipeline;
}

/* What a real driver puts in a command buffer. */
static void dispatch(const WavecPipeline *pipeline, uint64_t slot_table, uint32_t push_constant) {
    size_t count;
    const WavecRegister *registers = wavec_pipeline_registers(pipeline, &count);
    for (size_t i = 0; i < count; i++)
        gpu_write_register(registers[i].offset, registers[i].value);

    const WavecShader *shader = wavec_pipeline_shader(pipeline, 0);
    const uint32_t *code = wavec_shader_code(shader, &count);
    WavecRegister low, high;
    wavec_shader_address_registers(shader, gpu_upload(code, 4 * count), &low, &high);
    gpu_write_register(low.offset, low.value);
    gpu_write_register(high.offset, high.value);

    const WavecUserDataSlot *user = wavec_shader_user_data(shader, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = 0;
        switch (user[i].kind) {
        case WAVEC_USER_DATA_DRIVER_ADDRESS: value = slot_table; break;
        case WAVEC_USER_DATA_INLINE_PUSH_CONSTANT: value = user[i].index ? 0 : push_constant; break;
        case WAVEC_USER_DATA_WORKGROUP_COUNT: value = 1; break;
        default: fail("the shader needs user data that this driver does not have");
        }
        for (uint32_t word = 0; word < user[i].count; word++)
            gpu_write_register(user[i].register_offset + 4 * word, (uint32_t)(value >> 32 * word));
    }
    gpu_dispatch(1, wavec_shader_dispatch_initiator(shader));
}

int main(int argc, char **argv) {
    if (argc != 4)
        fail("usage: driver GPU SHADER.spv CACHE_FOLDER");
    size_t size;
    uint32_t *spirv = read_file(argv[2], &size);
    if (!spirv)
        fail("the shader cannot be read");
    WavecPipeline *pipeline = create_pipeline(argv[1], spirv, size, (SlotLayout){2}, argv[3]);
    free(spirv);

    const float x[ELEMENTS] = {2, 4, 6, 8, 10, 12, 14, 16};
    const float y[ELEMENTS] = {10, 20, 30, 40, 50, 60, 70, 80};
    const uint64_t x_address = gpu_upload(x, sizeof x), y_address = gpu_upload(y, sizeof y);
    const Slot slots[] = {
        {(uint32_t)x_address, x_address >> 32, sizeof x, 0},
        {(uint32_t)y_address, y_address >> 32, sizeof y, 0},
    };
    union {
        float number;
        uint32_t bits;
    } word = {0.5f};
    dispatch(pipeline, gpu_upload(slots, sizeof slots), word.bits);
    wavec_pipeline_free(pipeline);

    for (int i = 0; i < ELEMENTS; i++) {
        word.bits = gpu_read(y_address + 4 * i);
        printf("%g\n", word.number);
    }
    return 0;
}
