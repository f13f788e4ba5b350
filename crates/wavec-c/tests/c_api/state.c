/* Typed state is the same as its JSON: a key covers every field. Vulkan's numbers are spelt out. */

#include "check.h"

static WavecRequest *request;

/* Also clears the state. */
static void is(const char *json) {
    WavecKey typed = key_of(request);
    wavec_request_clear_state(request);
    WavecKey cleared = key_of(request);
    OK(wavec_request_set(request, "state", json));
    if (!same_key(typed, key_of(request)) || same_key(typed, cleared) != !strcmp(json, "{}")) {
        fprintf(stderr, "the state is not %s\n", json);
        exit(1);
    }
    wavec_request_clear_state(request);
}

static void check_fields(void) {
    static const struct {
        uint32_t field, value;
        const char *json;
    } fields[] = {
        {WAVEC_STATE_TOPOLOGY, 0, "{\"topology\": \"point_list\"}"},
        {WAVEC_STATE_TOPOLOGY, 5, "{\"topology\": \"triangle_fan\"}"},
        {WAVEC_STATE_TOPOLOGY, 10, "{\"topology\": \"patch_list\"}"},
        {WAVEC_STATE_PATCH_CONTROL_POINTS, 4, "{\"patch_control_points\": 4}"},
        {WAVEC_STATE_SAMPLES, 8, "{\"samples\": 8}"},
        {WAVEC_STATE_VIEW_MASK, 0, "{\"view_mask\": 0}"},
        {WAVEC_STATE_EXEMPT_LOCATIONS, 6, "{\"exempt_locations\": 6}"},
        {WAVEC_STATE_DISABLED_CLIP_DISTANCES, 129, "{\"disabled_clip_distances\": 129}"},
        {WAVEC_STATE_ROBUST_BUFFER_ACCESS, 256, "{\"robust_buffer_access\": true}"},
        {WAVEC_STATE_POLYGONS_AS_POINTS, 1, "{\"polygons_as_points\": true}"},
        {WAVEC_STATE_PROVOKING_VERTEX_LAST, 1, "{\"provoking_vertex_last\": true}"},
        {WAVEC_STATE_SAMPLE_SHADING, 1, "{\"sample_shading\": true}"},
        {WAVEC_STATE_COARSE_SHADING, 0, "{\"coarse_shading\": false}"},
        {WAVEC_STATE_COUNTS_PRIMITIVES, 1, "{\"counts_primitives\": true}"},
        {WAVEC_STATE_ALPHA_TO_COVERAGE, 1, "{\"alpha_to_coverage\": true}"},
        {WAVEC_STATE_DUAL_SOURCE_BLENDING, 1, "{\"dual_source_blending\": true}"},
        {WAVEC_STATE_ONE_DIMENSIONAL_FRAMEBUFFER, 1, "{\"framebuffer_is_1d\": true}"},
    };
    for (size_t i = 0; i < LENGTH(fields); i++) {
        OK(wavec_request_set_state(request, fields[i].field, fields[i].value));
        is(fields[i].json);
    }
}

static void check_lists(void) {
    const WavecDescriptorBinding bindings[] = {{0, 8, 1}, {3, 1, 4}, {4, 10, 1}};
    const WavecDescriptorSet sets[] = {{NULL, 0}, {bindings, LENGTH(bindings)}};
    OK(wavec_request_set_descriptor_sets(request, sets, LENGTH(sets)));
    is("{\"descriptor_sets\": [[], [{\"binding\": 0, \"type\": \"uniform_buffer_dynamic\"},"
       " {\"binding\": 3, \"type\": \"combined_image_sampler\", \"count\": 4},"
       " {\"binding\": 4, \"type\": \"input_attachment\"}]]}");

    const WavecVertexBinding buffers[] = {{0, 12, false, 9}, {1, 8, true, 0}};
    const WavecVertexAttribute attribute = {2, 1, B8G8R8A8_UNORM, 4};
    OK(wavec_request_set_vertex_input(request, buffers, 1, NULL, 0));
    OK(wavec_request_set_vertex_input(request, buffers, LENGTH(buffers), &attribute, 1));
    is("{\"vertex_input\": {\"bindings\": [{\"binding\": 0, \"stride\": 12},"
       " {\"binding\": 1, \"stride\": 8, \"instance_divisor\": 0}], \"attributes\":"
       " [{\"location\": 2, \"binding\": 1, \"format\": \"B8G8R8A8_UNORM\", \"offset\": 4}]}}");

    const WavecColorTarget targets[] = {{0, 15, false}, {R16G16B16A16_SFLOAT, 7, true}};
    OK(wavec_request_set_color_targets(request, targets, LENGTH(targets)));
    is("{\"color_targets\": [{}, {\"format\": \"R16G16B16A16_SFLOAT\", \"write_mask\": 7, \"blend\": true}]}");
    OK(wavec_request_set_color_targets(request, NULL, 0));
    is("{\"color_targets\": []}");

    WavecTessellationLayout layout = {5, 6, 7, 4, WAVEC_TESSELLATION_DOMAIN_QUADS, false};
    OK(wavec_request_set_tessellation_layout(request, &layout));
    is("{\"tessellation_layout\": {\"input_locations\": 5, \"output_locations\": 6, \"patch_locations\": 7,"
       " \"output_points\": 4, \"factors\": \"quads\", \"distances\": false}}");
    layout = (WavecTessellationLayout){32, 32, 32, 3, WAVEC_TESSELLATION_DOMAIN_NONE, true};
    OK(wavec_request_set_tessellation_layout(request, &layout));
    is("{\"tessellation_layout\": {\"factors\": null}}");
}

static void check_refusals(void) {
    const WavecDescriptorBinding binding = {0, 1000138000, 1};
    const WavecDescriptorSet unknown = {&binding, 1}, missing = {NULL, 1};
    const WavecTessellationLayout layout = {1, 1, 1, 1, 3, false};
    const WavecColorTarget target = {0, 0, false};
    FAILS(wavec_request_set_state(request, 99, 0), INVALID_ARGUMENT, "no field of the state 99");
    FAILS(wavec_request_set_state(request, WAVEC_STATE_TOPOLOGY, 11), INVALID_ARGUMENT, "topology 11");
    FAILS(wavec_request_set_state(request, WAVEC_STATE_DISABLED_CLIP_DISTANCES, 256), INVALID_ARGUMENT, "only 8");
    FAILS(wavec_request_set_state(NULL, WAVEC_STATE_SAMPLES, 1), INVALID_ARGUMENT, "`request` is NULL");
    FAILS(wavec_request_set_descriptor_sets(request, &unknown, 1), INVALID_ARGUMENT, "type 1000138000");
    FAILS(wavec_request_set_descriptor_sets(request, &missing, 1), INVALID_ARGUMENT, "`bindings` is NULL");
    FAILS(wavec_request_set_vertex_input(request, NULL, 0, NULL, 1), INVALID_ARGUMENT, "`attributes`");
    FAILS(wavec_request_set_color_targets(request, &target, SIZE_MAX), INVALID_ARGUMENT, "cannot have");
    FAILS(wavec_request_set_tessellation_layout(request, &layout), INVALID_ARGUMENT, "domain 3");
    is("{}");
}

int main(void) {
    request = wavec_request_new();
    check_fields();
    check_lists();
    check_refusals();
    wavec_request_free(request);
    return 0;
}
