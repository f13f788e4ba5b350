/* What the Vulkan clients share: RADV's device, and a pipeline made from a job.
 *
 * A job arrives on stdin as a word count followed by that many 32-bit words
 * (see read_job). The answer goes to stdout as records of the form
 * "TAG LENGTH\n" + LENGTH bytes, closed by an "end" record. Any failure ends the
 * process with a message on stderr.
 */
#define _POSIX_C_SOURCE 200809L

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))
#define STYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define CHECK(call)                                                                      \
    do {                                                                                 \
        VkResult result_ = (call);                                                       \
        if (result_ < 0)                                                                 \
            die("%.*s returned VkResult %d", (int)strcspn(#call, "("), #call, result_);  \
    } while (0)
#define DEVICE_FUNCTION(name) PFN_##name name = (PFN_##name)device_function(#name)

enum {
    MAX_STAGES = 64,
    MAX_SETS = 32,
    MAX_ATTRIBUTES = 32,
    MAX_COLORS = 8,
    MAX_EXECUTABLES = MAX_STAGES + 2,
};

/* Debian 12's headers predate VK_KHR_maintenance5. */
#ifndef VK_KHR_maintenance5
#define VK_STRUCTURE_TYPE_PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR 1000470005
typedef struct {
    VkStructureType sType;
    const void *pNext;
    uint64_t flags;
} VkPipelineCreateFlags2CreateInfoKHR;
#endif

struct job {
    uint32_t *words; /* Owns the entry point names. */
    uint32_t repeat;
    bool want_text, want_binaries;

    uint32_t stage_count;
    VkPipelineShaderStageCreateInfo stages[MAX_STAGES];
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo wave_sizes[MAX_STAGES];
    bool nests_rays; /* A stage other than ray generation traces. */
    uint32_t set_count;
    VkDescriptorSetLayout sets[MAX_SETS];
    VkPipelineLayout layout;

    VkGraphicsPipelineLibraryFlagsEXT library; /* 0 for a complete pipeline. */
    VkPrimitiveTopology topology;
    uint32_t patch_control_points, samples, view_mask, vertex_stride;
    bool dual_source;
    uint32_t attribute_count;
    VkVertexInputAttributeDescription attributes[MAX_ATTRIBUTES];
    uint32_t color_count;
    VkFormat colors[MAX_COLORS];

    /* A job may end before these, which are then zero. */
    bool sample_shading, alpha_to_coverage, polygons_as_points, provoking_last, captures;
    uint32_t blended_targets;    /* A bit for each. */
    uint32_t unwritten_channels; /* Four bits for each. */
};

static VkPhysicalDevice gpu;
static VkDevice device;
static FILE *answers;

static _Noreturn void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    fflush(stderr);
    _exit(1);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        die("out of memory");
    return memory;
}

static PFN_vkVoidFunction device_function(const char *name)
{
    PFN_vkVoidFunction function = vkGetDeviceProcAddr(device, name);
    if (!function)
        die("the driver lacks %s", name);
    return function;
}

static void send_bytes(const char *tag, const void *data, size_t size)
{
    fprintf(answers, "%s %zu\n", tag, size);
    fwrite(data, 1, size, answers);
}

static void send_format(const char *tag, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    send_bytes(tag, text, strlen(text));
}

static void send_end(void)
{
    send_bytes("end", "", 0);
    fflush(answers);
}

/* Keeps the wanted extensions that exist, sends their names, and returns their number. */
static uint32_t pick_extensions(const char **names, uint32_t wanted)
{
    uint32_t count = 0, kept = 0;
    CHECK(vkEnumerateDeviceExtensionProperties(gpu, NULL, &count, NULL));
    VkExtensionProperties *offered = allocate(count, sizeof(*offered));
    CHECK(vkEnumerateDeviceExtensionProperties(gpu, NULL, &count, offered));
    for (uint32_t i = 0; i < wanted; i++) {
        for (uint32_t j = 0; j < count; j++) {
            if (strcmp(names[i], offered[j].extensionName) == 0) {
                send_format("extension", "%s", names[i]);
                names[kept++] = names[i];
                break;
            }
        }
    }
    free(offered);
    return kept;
}

/* `draws` adds the features that change a draw's commands. */
static void open_device(bool draws)
{
    /* Keep anything the driver prints out of the record stream. */
    answers = fdopen(dup(STDOUT_FILENO), "w");
    if (!answers || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        die("cannot redirect stdout");

    VkApplicationInfo application = {STYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {STYPE(INSTANCE_CREATE_INFO),
                                          .pApplicationInfo = &application};
    VkInstance instance;
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));

    uint32_t gpu_count = 1;
    CHECK(vkEnumeratePhysicalDevices(instance, &gpu_count, &gpu));
    if (gpu_count == 0)
        die("RADV offers no device");

    VkPhysicalDeviceDriverProperties driver = {STYPE(PHYSICAL_DEVICE_DRIVER_PROPERTIES)};
    VkPhysicalDeviceProperties2 properties = {STYPE(PHYSICAL_DEVICE_PROPERTIES_2), &driver};
    vkGetPhysicalDeviceProperties2(gpu, &properties);
    send_format("driver", "%s", driver.driverInfo);

    /* RADV judges SPIR-V by what the device supports, not by what is enabled.
     * Only core features are requested, so no query or debug code is added. */
    VkPhysicalDeviceMeshShaderFeaturesEXT meshes = {STYPE(PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT)};
    VkPhysicalDeviceVulkan13Features core13 = {STYPE(PHYSICAL_DEVICE_VULKAN_1_3_FEATURES),
                                               draws ? &meshes : NULL};
    VkPhysicalDeviceVulkan12Features core12 = {STYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES), &core13};
    VkPhysicalDeviceVulkan11Features core11 = {STYPE(PHYSICAL_DEVICE_VULKAN_1_1_FEATURES), &core12};
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables = {
        STYPE(PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR), &core11};
    VkPhysicalDeviceFeatures2 features = {STYPE(PHYSICAL_DEVICE_FEATURES_2), &executables};
    vkGetPhysicalDeviceFeatures2(gpu, &features);
    features.features.robustBufferAccess = VK_FALSE;
    core13.robustImageAccess = meshes.meshShaderQueries = VK_FALSE;

    const char *extensions[] = {
        "VK_KHR_pipeline_executable_properties",
        "VK_KHR_pipeline_library",
        "VK_EXT_graphics_pipeline_library",
        "VK_EXT_mesh_shader",
        "VK_KHR_maintenance5",
        "VK_KHR_pipeline_binary",
        "VK_KHR_deferred_host_operations",
        "VK_KHR_acceleration_structure",
        "VK_KHR_ray_tracing_pipeline",
        "VK_EXT_provoking_vertex",
        "VK_EXT_transform_feedback",
    };
    const uint32_t wanted = COUNT(extensions) - (draws ? 0 : 2);
    const float priority = 1;
    VkDeviceQueueCreateInfo queue = {STYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                     .pQueuePriorities = &priority};
    VkDeviceCreateInfo device_info = {
        STYPE(DEVICE_CREATE_INFO),
        .pNext = &features,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = pick_extensions(extensions, wanted),
        .ppEnabledExtensionNames = extensions,
    };
    CHECK(vkCreateDevice(gpu, &device_info, NULL, &device));
    send_end();
}

struct cursor {
    const uint32_t *at, *end;
};

static const uint32_t *take(struct cursor *cursor, uint32_t count)
{
    if (count > cursor->end - cursor->at)
        die("truncated job");
    cursor->at += count;
    return cursor->at - count;
}

static uint32_t word(struct cursor *cursor)
{
    return *take(cursor, 1);
}

static uint32_t bounded_count(struct cursor *cursor, uint32_t limit, const char *what)
{
    uint32_t count = word(cursor);
    if (count > limit)
        die("more than %" PRIu32 " %s", limit, what);
    return count;
}

static void read_stages(struct cursor *cursor, struct job *job)
{
    job->stage_count = bounded_count(cursor, MAX_STAGES, "stages");
    for (uint32_t i = 0; i < job->stage_count; i++) {
        VkPipelineShaderStageCreateInfo *stage = &job->stages[i];
        stage->sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
        stage->stage = word(cursor);
        job->wave_sizes[i] = (VkPipelineShaderStageRequiredSubgroupSizeCreateInfo){
            STYPE(PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO),
            .requiredSubgroupSize = word(cursor)};
        if (job->wave_sizes[i].requiredSubgroupSize)
            stage->pNext = &job->wave_sizes[i];
        stage->pName = (const char *)take(cursor, word(cursor));
        uint32_t size = word(cursor);
        VkShaderModuleCreateInfo module = {STYPE(SHADER_MODULE_CREATE_INFO),
                                           .codeSize = (size_t)size * 4,
                                           .pCode = take(cursor, size)};
        CHECK(vkCreateShaderModule(device, &module, NULL, &stage->module));
        const uint32_t trace_ray = 12 << 16 | 4445;
        for (uint32_t at = 0; at < size && stage->stage > VK_SHADER_STAGE_RAYGEN_BIT_KHR; at++)
            job->nests_rays |= module.pCode[at] == trace_ray;
    }
}

static void read_layout(struct cursor *cursor, struct job *job)
{
    VkPushConstantRange push = {VK_SHADER_STAGE_ALL, 0, word(cursor)};
    job->set_count = bounded_count(cursor, MAX_SETS, "descriptor sets");
    for (uint32_t set = 0; set < job->set_count; set++) {
        uint32_t count = word(cursor);
        VkDescriptorSetLayoutBinding *bindings = allocate(count, sizeof(*bindings));
        for (uint32_t i = 0; i < count; i++) {
            bindings[i].binding = word(cursor);
            bindings[i].descriptorType = word(cursor);
            bindings[i].descriptorCount = word(cursor);
            bindings[i].stageFlags = VK_SHADER_STAGE_ALL;
        }
        VkDescriptorSetLayoutCreateInfo info = {STYPE(DESCRIPTOR_SET_LAYOUT_CREATE_INFO),
                                                .bindingCount = count, .pBindings = bindings};
        CHECK(vkCreateDescriptorSetLayout(device, &info, NULL, &job->sets[set]));
        free(bindings);
    }
    VkPipelineLayoutCreateInfo info = {
        STYPE(PIPELINE_LAYOUT_CREATE_INFO),
        .setLayoutCount = job->set_count,
        .pSetLayouts = job->sets,
        .pushConstantRangeCount = push.size ? 1 : 0,
        .pPushConstantRanges = &push,
    };
    CHECK(vkCreatePipelineLayout(device, &info, NULL, &job->layout));
}

static void read_graphics_state(struct cursor *cursor, struct job *job)
{
    job->library = word(cursor);
    job->topology = word(cursor);
    job->patch_control_points = word(cursor);
    job->samples = word(cursor);
    job->view_mask = word(cursor);
    job->dual_source = word(cursor);
    job->vertex_stride = word(cursor);
    job->attribute_count = bounded_count(cursor, MAX_ATTRIBUTES, "vertex attributes");
    for (uint32_t i = 0; i < job->attribute_count; i++) {
        job->attributes[i].location = word(cursor);
        job->attributes[i].format = word(cursor);
        job->attributes[i].offset = word(cursor);
    }
    job->color_count = bounded_count(cursor, MAX_COLORS, "colour targets");
    for (uint32_t i = 0; i < job->color_count; i++)
        job->colors[i] = word(cursor);
    if (cursor->at == cursor->end)
        return;
    job->sample_shading = word(cursor);
    job->alpha_to_coverage = word(cursor);
    job->polygons_as_points = word(cursor);
    job->provoking_last = word(cursor);
    job->captures = word(cursor);
    job->blended_targets = word(cursor);
    job->unwritten_channels = word(cursor);
}

/* Returns false at the end of the input. */
static bool read_job(struct job *job)
{
    uint32_t size;
    if (fread(&size, 4, 1, stdin) != 1)
        return false;
    *job = (struct job){.words = allocate(size, 4)};
    if (fread(job->words, 4, size, stdin) != size)
        die("truncated job");

    struct cursor cursor = {job->words, job->words + size};
    job->repeat = word(&cursor);
    job->want_text = word(&cursor);
    job->want_binaries = word(&cursor);
    read_stages(&cursor, job);
    read_layout(&cursor, job);
    read_graphics_state(&cursor, job);
    return true;
}

static void free_job(struct job *job)
{
    vkDestroyPipelineLayout(device, job->layout, NULL);
    for (uint32_t i = 0; i < job->set_count; i++)
        vkDestroyDescriptorSetLayout(device, job->sets[i], NULL);
    for (uint32_t i = 0; i < job->stage_count; i++)
        vkDestroyShaderModule(device, job->stages[i].module, NULL);
    free(job->words);
}

static uint64_t thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

static VkPipeline create_compute(const struct job *job, uint64_t flags, uint64_t *ns)
{
    VkPipelineCreateFlags2CreateInfoKHR wide_flags = {STYPE(PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR),
                                                      .flags = flags};
    VkComputePipelineCreateInfo info = {STYPE(COMPUTE_PIPELINE_CREATE_INFO), &wide_flags,
                                        .stage = job->stages[0], .layout = job->layout};
    VkPipeline pipeline;
    uint64_t start = thread_ns();
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    *ns = thread_ns() - start;
    return pipeline;
}

static VkPipeline create_graphics(const struct job *job, uint64_t flags, uint64_t *ns)
{
    VkVertexInputBindingDescription vertex_buffer = {0, job->vertex_stride,
                                                     VK_VERTEX_INPUT_RATE_VERTEX};
    VkPipelineVertexInputStateCreateInfo vertex_input = {
        STYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO),
        .vertexBindingDescriptionCount = job->attribute_count ? 1 : 0,
        .pVertexBindingDescriptions = &vertex_buffer,
        .vertexAttributeDescriptionCount = job->attribute_count,
        .pVertexAttributeDescriptions = job->attributes,
    };
    VkPipelineInputAssemblyStateCreateInfo assembly = {
        STYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO), .topology = job->topology};
    VkPipelineTessellationStateCreateInfo tessellation = {
        STYPE(PIPELINE_TESSELLATION_STATE_CREATE_INFO),
        .patchControlPoints = job->patch_control_points};
    VkPipelineViewportStateCreateInfo viewport = {STYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO),
                                                  .viewportCount = 1, .scissorCount = 1};
    VkPipelineRasterizationProvokingVertexStateCreateInfoEXT last_vertex = {
        STYPE(PIPELINE_RASTERIZATION_PROVOKING_VERTEX_STATE_CREATE_INFO_EXT),
        .provokingVertexMode = VK_PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT};
    VkPipelineRasterizationStateCreateInfo raster = {
        STYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO), job->provoking_last ? &last_vertex : NULL,
        .polygonMode = job->polygons_as_points ? VK_POLYGON_MODE_POINT : VK_POLYGON_MODE_FILL,
        .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo multisample = {
        STYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO), .rasterizationSamples = job->samples,
        .sampleShadingEnable = job->sample_shading, .minSampleShading = 1,
        .alphaToCoverageEnable = job->alpha_to_coverage};
    VkPipelineDepthStencilStateCreateInfo depth = {
        STYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO), .depthTestEnable = VK_TRUE,
        .depthWriteEnable = VK_TRUE, .depthCompareOp = VK_COMPARE_OP_LESS};

    VkPipelineColorBlendAttachmentState targets[MAX_COLORS] = {0};
    for (uint32_t i = 0; i < job->color_count; i++) {
        if (job->colors[i] != VK_FORMAT_UNDEFINED)
            targets[i].colorWriteMask = ~job->unwritten_channels >> 4 * i & 0xf;
        if (job->blended_targets >> i & 1) {
            targets[i].blendEnable = VK_TRUE;
            targets[i].srcColorBlendFactor = VK_BLEND_FACTOR_SRC_ALPHA;
            targets[i].dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA;
        }
    }
    if (job->dual_source) {
        targets[0].blendEnable = VK_TRUE;
        targets[0].srcColorBlendFactor = targets[0].srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE;
        targets[0].dstColorBlendFactor = VK_BLEND_FACTOR_SRC1_COLOR;
        targets[0].dstAlphaBlendFactor = VK_BLEND_FACTOR_SRC1_ALPHA;
    }
    VkPipelineColorBlendStateCreateInfo blend = {STYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO),
                                                 .attachmentCount = job->color_count,
                                                 .pAttachments = targets};
    const VkDynamicState dynamic_states[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
    VkPipelineDynamicStateCreateInfo dynamic = {STYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
                                                .dynamicStateCount = COUNT(dynamic_states),
                                                .pDynamicStates = dynamic_states};

    VkGraphicsPipelineLibraryCreateInfoEXT library = {
        STYPE(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT), .flags = job->library};
    VkPipelineRenderingCreateInfo rendering = {
        STYPE(PIPELINE_RENDERING_CREATE_INFO),
        .pNext = job->library ? &library : NULL,
        .viewMask = job->view_mask,
        .colorAttachmentCount = job->color_count,
        .pColorAttachmentFormats = job->colors,
        .depthAttachmentFormat = VK_FORMAT_D32_SFLOAT_S8_UINT,
        .stencilAttachmentFormat = VK_FORMAT_D32_SFLOAT_S8_UINT,
    };
    VkPipelineCreateFlags2CreateInfoKHR wide_flags = {
        STYPE(PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR), &rendering,
        .flags = flags | (job->library ? VK_PIPELINE_CREATE_LIBRARY_BIT_KHR : 0)};
    VkGraphicsPipelineCreateInfo info = {
        STYPE(GRAPHICS_PIPELINE_CREATE_INFO),
        .pNext = &wide_flags,
        .stageCount = job->stage_count,
        .pStages = job->stages,
        .pVertexInputState = &vertex_input,
        .pInputAssemblyState = &assembly,
        .pTessellationState = &tessellation,
        .pViewportState = &viewport,
        .pRasterizationState = &raster,
        .pMultisampleState = &multisample,
        .pDepthStencilState = &depth,
        .pColorBlendState = &blend,
        .pDynamicState = &dynamic,
        .layout = job->layout,
    };
    VkPipeline pipeline;
    uint64_t start = thread_ns();
    CHECK(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    *ns = thread_ns() - start;
    return pipeline;
}

/* Each stage is a group of its own. */
static VkPipeline create_rays(const struct job *job, uint64_t flags, uint64_t *ns)
{
    DEVICE_FUNCTION(vkCreateRayTracingPipelinesKHR);
    VkRayTracingShaderGroupCreateInfoKHR groups[MAX_STAGES];
    for (uint32_t i = 0; i < job->stage_count; i++) {
        const uint32_t none = VK_SHADER_UNUSED_KHR;
        VkRayTracingShaderGroupCreateInfoKHR *group = &groups[i];
        *group = (VkRayTracingShaderGroupCreateInfoKHR){
            STYPE(RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR),
            .type = VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR,
            .generalShader = none, .closestHitShader = none, .anyHitShader = none,
            .intersectionShader = none};
        if (job->stages[i].stage == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR) {
            group->closestHitShader = i;
        } else if (job->stages[i].stage == VK_SHADER_STAGE_ANY_HIT_BIT_KHR) {
            group->anyHitShader = i;
        } else if (job->stages[i].stage == VK_SHADER_STAGE_INTERSECTION_BIT_KHR) {
            group->type = VK_RAY_TRACING_SHADER_GROUP_TYPE_PROCEDURAL_HIT_GROUP_KHR;
            group->intersectionShader = i;
        } else {
            group->type = VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR;
            group->generalShader = i;
        }
    }
    VkPipelineCreateFlags2CreateInfoKHR wide_flags = {STYPE(PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR),
                                                      .flags = flags};
    VkRayTracingPipelineCreateInfoKHR info = {
        STYPE(RAY_TRACING_PIPELINE_CREATE_INFO_KHR), &wide_flags,
        .stageCount = job->stage_count, .pStages = job->stages,
        .groupCount = job->stage_count, .pGroups = groups,
        .maxPipelineRayRecursionDepth = job->nests_rays ? 31 : 1, .layout = job->layout};
    VkPipeline pipeline;
    uint64_t start = thread_ns();
    CHECK(vkCreateRayTracingPipelinesKHR(device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL,
                                         &pipeline));
    *ns = thread_ns() - start;
    return pipeline;
}

static VkPipeline create_pipeline(const struct job *job, uint64_t flags, uint64_t *ns)
{
    if (job->stages[0].stage >= VK_SHADER_STAGE_RAYGEN_BIT_KHR)
        return create_rays(job, flags, ns);
    bool compute = job->stages[0].stage == VK_SHADER_STAGE_COMPUTE_BIT;
    return compute ? create_compute(job, flags, ns) : create_graphics(job, flags, ns);
}
