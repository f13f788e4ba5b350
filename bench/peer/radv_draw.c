/* The Vulkan client behind `xtask registers`: submits one draw or dispatch for each job.
 *
 * On the DRM shim nothing is executed. With RADV_DEBUG=dumpibs the driver prints each
 * command stream to stderr, and a line "end of job" follows those of a job.
 */
#include "radv_client.h"

enum { SIDE = 16, CAPTURE_BUFFERS = 4 };

/* What one job's draw needs, in one allocation that never has to be freed apart. */
struct targets {
    VkDeviceMemory memory;
    VkDeviceSize used;
    uint32_t count;
    VkImage images[MAX_COLORS + 1];
    VkImageView views[MAX_COLORS + 1];
    VkBuffer buffer;
};

static VkDeviceSize place(struct targets *targets, VkMemoryRequirements needs)
{
    VkDeviceSize start = (targets->used + needs.alignment - 1) / needs.alignment * needs.alignment;
    targets->used = start + needs.size;
    return start;
}

static VkRenderingAttachmentInfo attachment(struct targets *targets, VkFormat format,
                                            uint32_t samples)
{
    VkRenderingAttachmentInfo result = {STYPE(RENDERING_ATTACHMENT_INFO),
                                        .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
    if (format == VK_FORMAT_UNDEFINED)
        return result;
    bool is_depth = format == VK_FORMAT_D32_SFLOAT_S8_UINT;
    VkImageCreateInfo image_info = {
        STYPE(IMAGE_CREATE_INFO), .imageType = VK_IMAGE_TYPE_2D, .format = format,
        .extent = {SIDE, SIDE, 1}, .mipLevels = 1, .arrayLayers = 2, .samples = samples,
        .usage = is_depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                          : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT};
    VkImage *image = &targets->images[targets->count];
    CHECK(vkCreateImage(device, &image_info, NULL, image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, *image, &needs);
    CHECK(vkBindImageMemory(device, *image, targets->memory, place(targets, needs)));
    VkImageViewCreateInfo view_info = {
        STYPE(IMAGE_VIEW_CREATE_INFO), .image = *image, .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY,
        .format = format,
        .subresourceRange = {is_depth ? VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT
                                      : VK_IMAGE_ASPECT_COLOR_BIT,
                             0, 1, 0, 2}};
    CHECK(vkCreateImageView(device, &view_info, NULL, &result.imageView));
    targets->views[targets->count++] = result.imageView;
    return result;
}

static void begin_captures(VkCommandBuffer commands, struct targets *targets)
{
    DEVICE_FUNCTION(vkCmdBindTransformFeedbackBuffersEXT);
    DEVICE_FUNCTION(vkCmdBeginTransformFeedbackEXT);
    VkBufferCreateInfo info = {STYPE(BUFFER_CREATE_INFO), .size = 4096,
                               .usage = VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT};
    CHECK(vkCreateBuffer(device, &info, NULL, &targets->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, targets->buffer, &needs);
    CHECK(vkBindBufferMemory(device, targets->buffer, targets->memory, place(targets, needs)));
    const VkDeviceSize start = 0;
    for (uint32_t i = 0; i < CAPTURE_BUFFERS; i++)
        vkCmdBindTransformFeedbackBuffersEXT(commands, i, 1, &targets->buffer, &start, NULL);
    vkCmdBeginTransformFeedbackEXT(commands, 0, 0, NULL, NULL);
}

static void record_draw(VkCommandBuffer commands, const struct job *job, struct targets *targets)
{
    VkRenderingAttachmentInfo colors[MAX_COLORS];
    for (uint32_t i = 0; i < job->color_count; i++)
        colors[i] = attachment(targets, job->colors[i], job->samples);
    VkRenderingAttachmentInfo depth =
        attachment(targets, VK_FORMAT_D32_SFLOAT_S8_UINT, job->samples);
    const VkRect2D area = {.extent = {SIDE, SIDE}};
    VkRenderingInfo rendering = {STYPE(RENDERING_INFO), .renderArea = area, .layerCount = 2,
                                 .viewMask = job->view_mask,
                                 .colorAttachmentCount = job->color_count,
                                 .pColorAttachments = colors, .pDepthAttachment = &depth,
                                 .pStencilAttachment = &depth};
    vkCmdBeginRendering(commands, &rendering);
    vkCmdSetViewport(commands, 0, 1, &(VkViewport){0, 0, SIDE, SIDE, 0, 1});
    vkCmdSetScissor(commands, 0, 1, &area);
    if (job->captures)
        begin_captures(commands, targets);
    if (job->stages[0].stage == VK_SHADER_STAGE_VERTEX_BIT) {
        vkCmdDraw(commands, 96, 1, 0, 0);
    } else {
        DEVICE_FUNCTION(vkCmdDrawMeshTasksEXT);
        vkCmdDrawMeshTasksEXT(commands, 1, 1, 1);
    }
    vkCmdEndRendering(commands);
}

static void run_job(const struct job *job, VkCommandBuffer commands, VkDeviceMemory memory)
{
    uint64_t ns;
    VkPipeline pipeline = create_pipeline(job, 0, &ns);
    struct targets targets = {memory};
    VkCommandBufferBeginInfo begin = {STYPE(COMMAND_BUFFER_BEGIN_INFO)};
    CHECK(vkBeginCommandBuffer(commands, &begin));
    if (job->stages[0].stage == VK_SHADER_STAGE_COMPUTE_BIT) {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
        vkCmdDispatch(commands, 1, 1, 1);
    } else {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
        record_draw(commands, job, &targets);
    }
    CHECK(vkEndCommandBuffer(commands));

    VkQueue queue;
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkSubmitInfo submit = {STYPE(SUBMIT_INFO), .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue));
    fputs("end of job\n", stderr);

    for (uint32_t i = 0; i < targets.count; i++) {
        vkDestroyImageView(device, targets.views[i], NULL);
        vkDestroyImage(device, targets.images[i], NULL);
    }
    vkDestroyBuffer(device, targets.buffer, NULL);
    vkDestroyPipeline(device, pipeline, NULL);
}

int main(void)
{
    /* The driver prints a few characters at a time. */
    setvbuf(stderr, NULL, _IOFBF, 1 << 16);
    open_device(true);

    VkCommandPool pool;
    VkCommandPoolCreateInfo pool_info = {STYPE(COMMAND_POOL_CREATE_INFO),
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
    VkCommandBuffer commands;
    VkCommandBufferAllocateInfo commands_info = {STYPE(COMMAND_BUFFER_ALLOCATE_INFO),
                                                 .commandPool = pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device, &commands_info, &commands));
    VkDeviceMemory memory;
    VkMemoryAllocateInfo memory_info = {STYPE(MEMORY_ALLOCATE_INFO), .allocationSize = 64 << 20};
    CHECK(vkAllocateMemory(device, &memory_info, NULL, &memory));

    for (struct job job; read_job(&job); free_job(&job))
        run_job(&job, commands, memory);
    return 0;
}
