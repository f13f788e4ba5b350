/* What the C tests share. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wavec.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) expect(__LINE__, call, 0, "")
#define FAILS(call, kind, text) expect(__LINE__, call, WAVEC_ERROR_##kind, text)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { R8G8B8A8_UNORM = 37, B8G8R8A8_UNORM = 44, R16G16B16A16_SFLOAT = 97, R32G32B32_SFLOAT = 106 };

static inline void expect(int line, WavecError *error, uint32_t kind, const char *text) {
    const char *message = error ? wavec_error_message(error) : "success";
    if (wavec_error_kind(error) != kind || !strstr(message, text)) {
        fprintf(stderr, "line %d: kind %u: %s\n", line, (unsigned)wavec_error_kind(error), message);
        exit(1);
    }
    wavec_error_free(error);
}

typedef struct {
    uint32_t words[16384];
    size_t bytes;
} Module;

static inline void read_module(Module *module, const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    module->bytes = fread(module->words, 1, sizeof module->words, file);
    CHECK(feof(file) && !fclose(file));
}

static inline WavecRequest *request_for(const char *gpu, const Module *modules, size_t count) {
    WavecRequest *request = wavec_request_new();
    OK(wavec_request_set(request, "gpu", gpu));
    OK(wavec_request_set(request, "verify", "true"));
    for (size_t i = 0; i < count; i++)
        OK(wavec_request_borrow_spirv(request, modules[i].words, modules[i].bytes));
    return request;
}

static inline WavecKey key_of(const WavecRequest *request) {
    WavecKey key;
    OK(wavec_key_of_pipeline(request, &key));
    return key;
}

static inline bool same_key(WavecKey a, WavecKey b) {
    return !memcmp(a.bytes, b.bytes, sizeof a.bytes);
}

/* NULL if the shader does not take it. */
static inline const WavecUserDataSlot *slot_of(const WavecShader *shader, uint32_t kind, uint32_t index) {
    size_t count;
    const WavecUserDataSlot *slots = wavec_shader_user_data(shader, &count);
    for (size_t i = 0; i < count; i++)
        if (slots[i].kind == kind && slots[i].index == index)
            return &slots[i];
    return NULL;
}
