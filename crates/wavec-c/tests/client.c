/* A program written against the first release, which every later one must keep working.
 * It compiles the module in argv[1], checks the result, and prints the code. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavec.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum {
    COMPUTE_NUM_THREAD_X = 0xb81c,
    COMPUTE_NUM_THREAD_Y = 0xb820,
    COMPUTE_PGM_LO = 0xb830,
    COMPUTE_USER_DATA_0 = 0xb900,
};

static void succeeds(WavecError *error) {
    if (error) {
        fprintf(stderr, "%s\n", wavec_error_message(error));
        exit(1);
    }
}

static void fails(WavecError *error, uint32_t kind, const char *text) {
    if (wavec_error_kind(error) != kind || !strstr(wavec_error_message(error), text)) {
        fprintf(stderr, "expected \"%s\", got %s\n", text, error ? wavec_error_message(error) : "success");
        exit(1);
    }
    wavec_error_free(error);
}

static uint64_t statistic(const WavecShader *shader, const char *name) {
    uint64_t value;
    succeeds(wavec_shader_statistic(shader, name, &value));
    return value;
}

static uint32_t register_value(const WavecShader *shader, uint32_t offset) {
    size_t count;
    const WavecRegister *registers = wavec_shader_registers(shader, &count);
    for (size_t i = 0; i < count; i++)
        if (registers[i].offset == offset)
            return registers[i].value;
    return 0;
}

static void check_vulkan(const WavecPipeline *pipeline) {
    CHECK(wavec_pipeline_shader_count(pipeline) == 1 && !wavec_pipeline_shader(pipeline, 1));
    const WavecShader *shader = wavec_pipeline_shader(pipeline, 0);
    CHECK(!strcmp(wavec_shader_name(shader), "comp"));
    CHECK(!strcmp(wavec_shader_hardware_stage(shader), "compute"));
    CHECK(register_value(shader, COMPUTE_NUM_THREAD_X) == 64);
    CHECK(register_value(shader, COMPUTE_NUM_THREAD_Y) == 2);
    CHECK(statistic(shader, "wave_size") == 32 && statistic(shader, "vgprs") > 0);
    CHECK(strstr(wavec_shader_listing(shader), "0x12345"));

    WavecRegister low, high;
    wavec_shader_address_registers(shader, 0x123456789a00, &low, &high);
    CHECK(low.offset == COMPUTE_PGM_LO && low.value == 0x3456789a && high.value == 0x12);

    size_t count;
    const WavecUserSgpr *user = wavec_shader_user_sgprs(shader, &count);
    CHECK(count > 0 && !strcmp(user->name, "descriptor_set") && user->index == 1 && user->count == 1);
    CHECK(user->register_offset == COMPUTE_USER_DATA_0 + 4 * user->sgpr);
    CHECK(wavec_pipeline_address_high(pipeline) == 0xffff8000);

    uint32_t offset, stride;
    CHECK(wavec_pipeline_binding(pipeline, 1, 3, &offset, &stride) && offset == 32 && stride == 16);
    CHECK(!wavec_pipeline_binding(pipeline, 0, 3, &offset, &stride));
    CHECK(strstr(wavec_pipeline_json(pipeline), "\"workgroup_size\":[64,2,1]"));

    const uint32_t *code = wavec_shader_code(shader, &count);
    CHECK(4 * count >= statistic(shader, "code_bytes"));
    for (size_t i = 0; i < count; i++)
        printf("%08x\n", code[i]);
}

static void check_hsa(const WavecPipeline *pipeline) {
    size_t bytes;
    const uint8_t *elf = wavec_shader_elf(wavec_pipeline_shader(pipeline, 0), &bytes);
    CHECK(bytes > 64 && !memcmp(elf, "\177ELF", 4) && elf[7] == 64 /* ELFOSABI_AMDGPU_HSA */);
    CHECK(strstr(wavec_pipeline_json(pipeline), "buffer_address"));
}

static void check_tgsi(WavecCompiler *compiler) {
    WavecRequest *request = wavec_request_new();
    WavecPipeline *pipeline;
    succeeds(wavec_request_add_tgsi(request,
        "FRAG\nDCL OUT[0], COLOR\nDCL CONST[0][0]\n0: MOV OUT[0], CONST[0][0]\n1: END\n"));
    succeeds(wavec_compile(compiler, request, &pipeline));
    size_t count;
    const WavecUserSgpr *user = wavec_shader_user_sgprs(wavec_pipeline_shader(pipeline, 0), &count);
    CHECK(count > 0 && !strcmp(user->name, "buffer_list") && user->index == 6 /* frag */);
    wavec_pipeline_free(pipeline);
    wavec_request_free(request);
}

static void check_errors(WavecCompiler *compiler, const char *spirv, size_t bytes) {
    const uint32_t wrong = WAVEC_ERROR_INVALID_ARGUMENT;
    WavecRequest *request = wavec_request_new();
    WavecPipeline *pipeline;
    uint64_t value;
    fails(wavec_request_set(request, "gpu", "gfx1O30"), wrong, "gfx1030");
    fails(wavec_request_set(request, "colour", "red"), wrong, "no option `colour`");
    fails(wavec_request_set(request, "state", "{\"samples\": }"), wrong, "line 1");
    fails(wavec_request_set(request, "abi", "\xff"), wrong, "UTF-8");
    fails(wavec_request_set(request, NULL, ""), wrong, "`name` is NULL");
    fails(wavec_request_specialize(request, 7, 1), wrong, "no shader");
    fails(wavec_request_add_spirv(request, spirv, 6), wrong, "6 bytes");
    fails(wavec_compile(compiler, NULL, &pipeline), wrong, "`request` is NULL");
    fails(wavec_shader_statistic(NULL, "vgprs", &value), wrong, "`shader` is NULL");
    fails(wavec_compile(compiler, request, &pipeline), WAVEC_ERROR_INVALID_PIPELINE, "0 shaders");

    succeeds(wavec_request_add_spirv(request, spirv, bytes));
    succeeds(wavec_request_set(request, "gpu", "tahiti"));
    succeeds(wavec_request_set_shader(request, "subgroup_size", "32"));
    fails(wavec_compile(compiler, request, &pipeline), WAVEC_ERROR_MISSING_HARDWARE, "32 lanes");
    wavec_request_free(request);

    request = wavec_request_new();
    succeeds(wavec_request_add_spirv(request, spirv + 4, bytes - 4));
    fails(wavec_compile(compiler, request, &pipeline), WAVEC_ERROR_INVALID_SHADER, "SPIR-V");
    CHECK(!pipeline && !wavec_pipeline_shader(pipeline, 0) && !wavec_shader_listing(NULL));
    wavec_pipeline_free(pipeline);
    wavec_request_free(request);
}

int main(int argc, char **argv) {
    static char spirv[4096];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    CHECK(file);
    size_t bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    printf("%s\n", wavec_version());

    WavecCompiler *compiler = wavec_compiler_new();
    check_errors(compiler, spirv, bytes);
    check_tgsi(compiler);

    WavecRequest *request = wavec_request_new();
    succeeds(wavec_request_set(request, "gpu", "navi31"));
    succeeds(wavec_request_set(request, "wave_size", "32"));
    succeeds(wavec_request_set(request, "verify", "true"));
    succeeds(wavec_request_set(request, "state",
        "{\"descriptor_sets\": [[], [{\"binding\": 0, \"type\": \"uniform_buffer\", \"count\": 2},"
        " {\"binding\": 3, \"type\": \"storage_buffer\"}]]}"));
    succeeds(wavec_request_add_spirv(request, spirv, bytes));
    succeeds(wavec_request_set_shader(request, "stage", "comp"));
    succeeds(wavec_request_set_shader(request, "entry_point", "scale"));
    succeeds(wavec_request_specialize(request, 7, 0x12345));

    WavecPipeline *vulkan, *hsa;
    succeeds(wavec_compile(compiler, request, &vulkan));
    succeeds(wavec_request_set(request, "abi", "hsa"));
    succeeds(wavec_compile(compiler, request, &hsa));
    wavec_request_free(request);
    wavec_compiler_free(compiler);

    check_vulkan(vulkan);
    check_hsa(hsa);
    wavec_pipeline_free(vulkan);
    wavec_pipeline_free(hsa);
    return 0;
}
