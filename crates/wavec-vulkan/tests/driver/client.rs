//! A small Vulkan application, for the tests and the benchmark. It frees nothing but its device.

#![allow(dead_code, reason = "each user needs a part")]

use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use wavec::Stage;
use wavec::source::{Language, SourceOptions, to_spirv};

pub const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;
pub const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

/// Covers the target with the first three vertices.
pub const FULL_SCREEN: &str = "
    layout(location = 0) out vec2 uv;
    void main() {
        uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
        gl_Position = vec4(uv * 2 - 1, 0.5, 1);
    }";

/// Every shader may use storage buffers at bindings 0 and 1, and a texture at binding 2.
pub struct Client {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub set_layout: vk::DescriptorSetLayout,
    pub layout: vk::PipelineLayout,
    pub set: vk::DescriptorSet,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    words: *mut [u32],
}

impl Buffer {
    pub fn words(&self) -> Vec<u32> {
        unsafe { &*self.words }.to_vec()
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub side: u32,
}

pub fn spirv(stage: Stage, text: &str) -> Vec<u32> {
    let mut options = SourceOptions::new(Language::Glsl, stage, "test.glsl");
    options.source_lines = true;
    to_spirv(&format!("#version 460\n{text}"), &options).unwrap()
}

pub fn level(mip_level: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level,
        base_array_layer: 0,
        layer_count: 1,
    }
}

pub fn whole_level(image: Image, mip_level: u32) -> vk::BufferImageCopy {
    let side = image.side >> mip_level;
    vk::BufferImageCopy::default().image_subresource(level(mip_level)).image_extent(vk::Extent3D {
        width: side,
        height: side,
        depth: 1,
    })
}

/// Of one level and one layer.
pub fn image_info(format: vk::Format, side: u32) -> vk::ImageCreateInfo<'static> {
    use vk::ImageUsageFlags as Usage;
    let drawn = match format {
        RGBA8 | vk::Format::E5B9G9R9_UFLOAT_PACK32 => Usage::COLOR_ATTACHMENT,
        DEPTH => Usage::DEPTH_STENCIL_ATTACHMENT | Usage::ATTACHMENT_FEEDBACK_LOOP_EXT,
        _ => Usage::empty(),
    };
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D { width: side, height: side, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED | drawn)
}

impl Client {
    /// With every feature and extension of the driver that has this `vk_icdGetInstanceProcAddr`.
    pub unsafe fn new(get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr) -> Self {
        let entry = ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr });
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let names = [khr::surface::NAME, ext::headless_surface::NAME].map(|name| name.as_ptr());
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        let instance = entry.create_instance(&info, None).unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let extensions = instance.enumerate_device_extension_properties(physical).unwrap();
        let names = Vec::from_iter(extensions.iter().map(|it| it.extension_name.as_ptr()));
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut newest = vk::PhysicalDeviceVulkan13Features::default().dynamic_rendering(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut newest);
        let device = instance.create_device(physical, &info, None).unwrap();

        let types = [
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        ];
        let binding = |(number, ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings = Vec::from_iter((0..).zip(types).map(binding));
        let set_layouts = [device
            .create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )
            .unwrap()];
        let layout = device
            .create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
                None,
            )
            .unwrap();
        let sizes = types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 1 });
        let pool = device
            .create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )
            .unwrap();
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(pool)
            .set_layouts(&set_layouts);
        let set = device.allocate_descriptor_sets(&info).unwrap()[0];
        let queue = device.get_device_queue(0, 0);
        Self { entry, instance, physical, device, queue, set_layout: set_layouts[0], layout, set }
    }

    pub unsafe fn allocate(&self, size: u64) -> VkResult<vk::DeviceMemory> {
        let types = self.instance.get_physical_device_memory_properties(self.physical).memory_types;
        let mapped = types
            .iter()
            .position(|it| it.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT));
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size)
            .memory_type_index(mapped.unwrap() as u32);
        self.device.allocate_memory(&info, None)
    }

    pub unsafe fn buffer(&self, words: &[u32]) -> Buffer {
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(words) as u64)
            .usage(vk::BufferUsageFlags::from_raw(0x9ff));
        let handle = self.device.create_buffer(&info, None).unwrap();
        let memory =
            self.allocate(self.device.get_buffer_memory_requirements(handle).size).unwrap();
        self.device.bind_buffer_memory(handle, memory, 0).unwrap();
        let start = self
            .device
            .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())
            .unwrap()
            .cast::<u32>();
        start.copy_from(words.as_ptr(), words.len());
        Buffer { handle, words: std::ptr::slice_from_raw_parts_mut(start, words.len()) }
    }

    pub unsafe fn storage(&self, binding: u32, words: &[u32]) -> Buffer {
        let buffer = self.buffer(words);
        let info =
            [vk::DescriptorBufferInfo::default().buffer(buffer.handle).range(vk::WHOLE_SIZE)];
        let write = vk::WriteDescriptorSet::default().dst_set(self.set).dst_binding(binding);
        self.device.update_descriptor_sets(
            &[write.descriptor_type(vk::DescriptorType::STORAGE_BUFFER).buffer_info(&info)],
            &[],
        );
        buffer
    }

    pub unsafe fn image(&self, format: vk::Format, side: u32, levels: u32, samples: u32) -> Image {
        let info = image_info(format, side)
            .mip_levels(levels)
            .samples(vk::SampleCountFlags::from_raw(samples));
        self.image_of(&info, vk::ImageViewType::TYPE_2D)
    }

    pub unsafe fn image_of(&self, info: &vk::ImageCreateInfo, kind: vk::ImageViewType) -> Image {
        let (handle, format, side) =
            (self.device.create_image(info, None).unwrap(), info.format, info.extent.width);
        let memory = self.allocate(self.device.get_image_memory_requirements(handle).size).unwrap();
        self.device.bind_image_memory(handle, memory, 0).unwrap();
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(if format == DEPTH {
                vk::ImageAspectFlags::DEPTH
            } else {
                vk::ImageAspectFlags::COLOR
            })
            .level_count(info.mip_levels)
            .layer_count(info.array_layers);
        let info = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(kind)
            .format(format)
            .subresource_range(range);
        Image { handle, view: self.device.create_image_view(&info, None).unwrap(), side }
    }

    /// Each level is filled from the start of `words`.
    pub unsafe fn texture(&self, format: vk::Format, side: u32, words: &[u32]) -> Image {
        let (image, data) = (self.image(format, side, side.ilog2() + 1, 1), self.buffer(words));
        let regions = Vec::from_iter((0..=side.ilog2()).map(|level| whole_level(image, level)));
        self.run(|commands| {
            self.device.cmd_copy_buffer_to_image(
                commands,
                data.handle,
                image.handle,
                vk::ImageLayout::GENERAL,
                &regions,
            )
        })
        .unwrap();
        self.bind_texture(image);
        image
    }

    /// It is sampled trilinearly, and repeats.
    pub unsafe fn bind_texture(&self, image: Image) {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .max_lod(vk::LOD_CLAMP_NONE);
        let sampler = self.device.create_sampler(&info, None).unwrap();
        let info = [vk::DescriptorImageInfo {
            sampler,
            image_view: image.view,
            image_layout: vk::ImageLayout::GENERAL,
        }];
        let write = vk::WriteDescriptorSet::default().dst_set(self.set).dst_binding(2);
        self.device.update_descriptor_sets(
            &[write.descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER).image_info(&info)],
            &[],
        );
    }

    /// Those of a level with four bytes to a texel.
    pub unsafe fn texels(&self, image: Image, level: u32) -> Vec<u32> {
        let buffer = self.buffer(&vec![0; (image.side >> level).pow(2) as usize]);
        self.run(|commands| {
            self.device.cmd_copy_image_to_buffer(
                commands,
                image.handle,
                vk::ImageLayout::GENERAL,
                buffer.handle,
                &[whole_level(image, level)],
            )
        })
        .unwrap();
        buffer.words()
    }

    pub unsafe fn stage(
        &self,
        stage: Stage,
        text: &str,
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        let flag = wavec_vulkan_state::stage_flags(&[stage]);
        let module = self.device.create_shader_module(
            &vk::ShaderModuleCreateInfo::default().code(&spirv(stage, text)),
            None,
        );
        vk::PipelineShaderStageCreateInfo::default()
            .stage(flag)
            .module(module.unwrap())
            .name(c"main")
    }

    pub unsafe fn compute_info(&self, text: &str) -> vk::ComputePipelineCreateInfo<'static> {
        vk::ComputePipelineCreateInfo::default()
            .stage(self.stage(Stage::Compute, text))
            .layout(self.layout)
    }

    pub unsafe fn compute(&self, text: &str) -> vk::Pipeline {
        self.device
            .create_compute_pipelines(Default::default(), &[self.compute_info(text)], None)
            .unwrap()[0]
    }

    /// For triangles without vertex buffers, into one RGBA8 target. `change` may alter the description.
    pub unsafe fn graphics_with(
        &self,
        shaders: [&str; 2],
        samples: u32,
        change: impl FnOnce(&mut vk::GraphicsPipelineCreateInfo),
    ) -> vk::Pipeline {
        let stages =
            [self.stage(Stage::Vertex, shaders[0]), self.stage(Stage::Fragment, shaders[1])];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default();
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(samples));
        let attachments = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let dynamic = [vk::DynamicState::VIEWPORT_WITH_COUNT, vk::DynamicState::SCISSOR_WITH_COUNT];
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[RGBA8]);
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout)
            .push_next(&mut rendering);
        change(&mut info);
        self.device.create_graphics_pipelines(Default::default(), &[info], None).unwrap()[0]
    }

    pub unsafe fn graphics(&self, vertex: &str, fragment: &str) -> vk::Pipeline {
        self.graphics_with([vertex, fragment], 1, |_| {})
    }

    /// Begins with the descriptor set bound.
    pub unsafe fn record(&self, record: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        let pool = self.device.create_command_pool(&Default::default(), None).unwrap();
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = self.device.allocate_command_buffers(&info).unwrap()[0];
        self.device.begin_command_buffer(commands, &Default::default()).unwrap();
        for point in [vk::PipelineBindPoint::GRAPHICS, vk::PipelineBindPoint::COMPUTE] {
            self.device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
        }
        record(commands);
        self.device.end_command_buffer(commands).unwrap();
        commands
    }

    pub unsafe fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let commands = [self.record(record)];
        self.device.queue_submit(
            self.queue,
            &[vk::SubmitInfo::default().command_buffers(&commands)],
            vk::Fence::null(),
        )?;
        self.device.queue_wait_idle(self.queue)
    }

    pub unsafe fn dispatch(&self, pipeline: vk::Pipeline, groups: u32) -> VkResult<()> {
        self.run(|commands| {
            self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            self.device.cmd_dispatch(commands, groups, 1, 1);
        })
    }

    /// Clears `target` to zeros, and records draws into all of it.
    pub unsafe fn render(&self, target: Image, record: impl FnOnce(vk::CommandBuffer)) {
        self.render_with_depth(target, None, record);
    }

    /// Also clears `depth` to 1.
    pub unsafe fn render_with_depth(
        &self,
        target: Image,
        depth: Option<Image>,
        record: impl FnOnce(vk::CommandBuffer),
    ) {
        let depth_stencil = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
        let depth = vk::RenderingAttachmentInfo::default()
            .image_view(depth.map(|it| it.view).unwrap_or_default())
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(vk::ClearValue { depth_stencil });
        let area = vk::Rect2D::from(vk::Extent2D { width: target.side, height: target.side });
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let viewport = vk::Viewport::default()
            .width(target.side as f32)
            .height(target.side as f32)
            .max_depth(1.0);
        let commands = |commands| {
            self.device.cmd_begin_rendering(
                commands,
                &vk::RenderingInfo::default()
                    .render_area(area)
                    .layer_count(1)
                    .color_attachments(&colors)
                    .depth_attachment(&depth),
            );
            self.device.cmd_set_viewport_with_count(commands, &[viewport]);
            self.device.cmd_set_scissor_with_count(commands, &[area]);
            record(commands);
            self.device.cmd_end_rendering(commands);
        };
        self.run(commands).unwrap();
    }

    pub unsafe fn draw(&self, target: Image, pipeline: vk::Pipeline) {
        self.render(target, |commands| {
            self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            self.device.cmd_draw(commands, 3, 1, 0, 0);
        });
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        unsafe { self.device.destroy_device(None) }
    }
}
