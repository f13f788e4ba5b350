//! Caches, libraries, shader objects and executables.

use ash::{ext, khr, vk};
use wavec::Stage;

use crate::client::{FULL_SCREEN, RGBA8, spirv};
use crate::{ADD, GRADIENT, client, gradient};

#[test]
fn a_cache_serves_another_device_and_a_damaged_one_misses() {
    unsafe {
        let create = |data: &[u8], flags| {
            let client = client();
            let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
            let cache = client.device.create_pipeline_cache(&info, None).unwrap();
            let info = client.compute_info(ADD).flags(flags);
            let pipeline = client.device.create_compute_pipelines(cache, &[info], None).ok()?[0];
            let words = client.storage(0, &[0; 64]);
            client.dispatch(pipeline, 1).unwrap();
            assert_eq!(words.words(), Vec::from_iter(0..64));
            client.device.get_pipeline_cache_data(cache).ok()
        };
        let only_cached = vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        assert_eq!(create(&[], only_cached), None);
        let mut data = create(&[], Default::default()).unwrap();
        assert!(create(&data, only_cached).is_some());
        let middle = data.len() / 2;
        data[middle] ^= 1;
        assert_eq!(create(&data, only_cached), None);
    }
}

#[test]
fn libraries_link_into_a_pipeline() {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;
    unsafe {
        let client = client();
        let parts = [
            (Part::VERTEX_INPUT_INTERFACE, 0, 0),
            (Part::PRE_RASTERIZATION_SHADERS, 0, 1),
            (Part::FRAGMENT_SHADER, 1, 1),
            (Part::FRAGMENT_OUTPUT_INTERFACE, 0, 0),
        ];
        let libraries = parts.map(|(part, first_stage, stages)| {
            let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(part);
            client.graphics_with([FULL_SCREEN, GRADIENT], 1, |info| {
                info.flags = vk::PipelineCreateFlags::LIBRARY_KHR;
                (info.p_stages, info.stage_count) = (info.p_stages.add(first_stage), stages);
                part.p_next = info.p_next;
                info.p_next = (&raw const part).cast();
            })
        });
        let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
        let info =
            vk::GraphicsPipelineCreateInfo::default().layout(client.layout).push_next(&mut linked);
        let pipelines = client.device.create_graphics_pipelines(Default::default(), &[info], None);
        let target = client.image(RGBA8, 16, 1, 1);
        client.draw(target, pipelines.unwrap()[0]);
        assert_eq!(client.texels(target, 0), gradient(16));
    }
}

#[test]
fn a_shader_object_is_made_again_from_its_binary() {
    unsafe {
        let client = client();
        let objects = ext::shader_object::Device::new(&client.instance, &client.device);
        let (layouts, stage) = ([client.set_layout], vk::ShaderStageFlags::COMPUTE);
        let create = |kind, code: &[u8]| {
            let info = vk::ShaderCreateInfoEXT::default().stage(stage).name(c"main");
            let info = info.set_layouts(&layouts).code_type(kind).code(code);
            objects.create_shaders(&[info], None).unwrap()[0]
        };
        let source = spirv(Stage::Compute, ADD);
        let first = create(vk::ShaderCodeTypeEXT::SPIRV, bytemuck::cast_slice(&source));
        let binary = objects.get_shader_binary_data(first).unwrap();
        let second = create(vk::ShaderCodeTypeEXT::BINARY, &binary);
        let words = client.storage(0, &[0; 64]);
        let record = |commands| {
            objects.cmd_bind_shaders(commands, &[stage], &[second]);
            client.device.cmd_dispatch(commands, 1, 1, 1);
        };
        client.run(record).unwrap();
        assert_eq!(words.words(), Vec::from_iter(0..64));
    }
}

#[test]
fn executables_have_statistics() {
    unsafe {
        let client = client();
        let executables =
            khr::pipeline_executable_properties::Device::new(&client.instance, &client.device);
        let pipeline = client.graphics(FULL_SCREEN, GRADIENT);
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        let properties = executables.get_pipeline_executable_properties(&info).unwrap();
        let stages = Vec::from_iter(properties.iter().map(|it| it.stages));
        assert_eq!(stages, [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT]);

        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        let statistics = executables.get_pipeline_executable_statistics(&info).unwrap();
        let vgprs = statistics.iter().find(|it| it.name_as_c_str() == Ok(c"VGPRs")).unwrap();
        assert!((1..=256).contains(&vgprs.value.u64));
    }
}
