//! Acceleration structures and ray pipelines.

use ash::{khr, vk};
use wavec::Stage;

use crate::client;
use crate::client::{Client, spirv};

const DECLARATIONS: &str = "
    #extension GL_EXT_ray_tracing : require
    layout(binding = 0) buffer Results { uvec2 scene; float results[]; };";
const GENERATION: &str = "
    layout(location = 0) rayPayloadEXT float payload;
    void main() {
        vec3 origin = vec3(gl_LaunchIDEXT.x * 0.5 + 0.125, 0.125, 0);
        traceRayEXT(accelerationStructureEXT(scene), 0, 1, 0, 0, 0, origin, 0, vec3(0, 0, 1), 9, 0);
        results[gl_LaunchIDEXT.x] = payload;
    }";
const MISS: &str = "
    layout(location = 0) rayPayloadInEXT float payload;
    void main() { payload = -1; }";
const HIT: &str = "
    layout(location = 0) rayPayloadInEXT float payload;
    layout(shaderRecordEXT) buffer Record { float factor; };
    void main() { payload = factor * gl_HitTEXT; }";

const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::RAY_TRACING_KHR;

struct Rays {
    client: Client,
    structures: khr::acceleration_structure::Device,
    pipelines: khr::ray_tracing_pipeline::Device,
}

impl Rays {
    unsafe fn new() -> Self {
        let client = client();
        Self {
            structures: khr::acceleration_structure::Device::new(&client.instance, &client.device),
            pipelines: khr::ray_tracing_pipeline::Device::new(&client.instance, &client.device),
            client,
        }
    }

    unsafe fn address(&self, buffer: client::Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        self.client.device.get_buffer_device_address(&info)
    }

    unsafe fn upload(&self, words: &[u32]) -> vk::DeviceOrHostAddressConstKHR {
        vk::DeviceOrHostAddressConstKHR { device_address: self.address(self.client.buffer(words)) }
    }

    /// With its address.
    unsafe fn empty_structure(&self, size: u64) -> (vk::AccelerationStructureKHR, u64) {
        let buffer = self.client.buffer(&vec![0; size as usize / 4]);
        let info = vk::AccelerationStructureCreateInfoKHR::default()
            .buffer(buffer.handle)
            .size(size)
            .ty(vk::AccelerationStructureTypeKHR::GENERIC);
        (self.structures.create_acceleration_structure(&info, None).unwrap(), self.address(buffer))
    }

    /// Of one primitive or instance.
    unsafe fn build(
        &self,
        ty: vk::AccelerationStructureTypeKHR,
        geometry: vk::AccelerationStructureGeometryKHR,
    ) -> (vk::AccelerationStructureKHR, u64) {
        let geometries = [geometry];
        let info =
            vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(ty).geometries(&geometries);
        let (mut sizes, on_device) =
            (Default::default(), vk::AccelerationStructureBuildTypeKHR::DEVICE);
        self.structures.get_acceleration_structure_build_sizes(on_device, &info, &[1], &mut sizes);
        let built = self.empty_structure(sizes.acceleration_structure_size);
        let range = vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(1);
        let infos = [info.dst_acceleration_structure(built.0)];
        let record =
            |it| self.structures.cmd_build_acceleration_structures(it, &infos, &[&[range]]);
        self.client.run(record).unwrap();
        built
    }

    /// The unit triangle at `height`, from two signed channels and indices of 16 bits.
    unsafe fn triangle(&self, height: f32) -> u64 {
        let rows = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, height];
        let triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(vk::Format::R16G16_SNORM)
            .vertex_data(self.upload(&[0x7fff, 0x1234_5678, 0x7fff_0000, 0]))
            .vertex_stride(4)
            .index_type(vk::IndexType::UINT16)
            .index_data(self.upload(&[3, 2]))
            .transform_data(self.upload(&rows.map(f32::to_bits)));
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry(vk::AccelerationStructureGeometryDataKHR { triangles });
        self.build(vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometry).1
    }

    unsafe fn scene(&self, bottom: u64) -> (vk::AccelerationStructureKHR, u64) {
        let rows = [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_bits);
        let rest = [1 << 24, 0, bottom as u32, (bottom >> 32) as u32];
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(self.upload(&[&rows[..], &rest].concat()));
        let geometry = vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances });
        self.build(vk::AccelerationStructureTypeKHR::TOP_LEVEL, geometry)
    }

    /// Each stage is a group.
    unsafe fn pipeline(
        &self,
        stages: &[(Stage, &str)],
        flags: vk::PipelineCreateFlags,
        libraries: &[vk::Pipeline],
    ) -> vk::Pipeline {
        let (mut infos, mut groups) = (Vec::new(), Vec::new());
        for (index, &(stage, text)) in (0..).zip(stages) {
            let code = spirv(stage, &format!("{DECLARATIONS}{text}"));
            let module = vk::ShaderModuleCreateInfo::default().code(&code);
            infos.push(
                vk::PipelineShaderStageCreateInfo::default()
                    .stage(wavec_vulkan_state::stage_flags(&[stage]))
                    .module(self.client.device.create_shader_module(&module, None).unwrap())
                    .name(c"main"),
            );
            let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
                .any_hit_shader(vk::SHADER_UNUSED_KHR)
                .intersection_shader(vk::SHADER_UNUSED_KHR);
            groups.push(match stage {
                Stage::ClosestHit => group
                    .ty(vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP)
                    .closest_hit_shader(index),
                _ => group.general_shader(index),
            });
        }
        let libraries = vk::PipelineLibraryCreateInfoKHR::default().libraries(libraries);
        let info = vk::RayTracingPipelineCreateInfoKHR::default()
            .flags(flags)
            .stages(&infos)
            .groups(&groups)
            .max_pipeline_ray_recursion_depth(1)
            .library_info(&libraries)
            .layout(self.client.layout);
        let (deferred, cache) = Default::default();
        self.pipelines.create_ray_tracing_pipelines(deferred, cache, &[info], None).unwrap()[0]
    }

    /// The groups are the ray generation shader, the miss and the hit.
    unsafe fn trace(&self, pipeline: vk::Pipeline, scene: u64) -> Vec<f32> {
        let handles =
            self.pipelines.get_ray_tracing_shader_group_handles(pipeline, 0, 3, 96).unwrap();
        let handles = handles.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        let table =
            self.upload(&Vec::from_iter(handles.chain([10f32.to_bits(); 8]))).device_address;
        let [generation, miss, hit] = [0, 32, 64].map(|offset| vk::StridedDeviceAddressRegionKHR {
            device_address: table + offset,
            stride: 64,
            size: 64,
        });
        let results = self.client.storage(0, &[scene as u32, (scene >> 32) as u32, 0, 0, 0]);
        let Client { device, layout, set, .. } = &self.client;
        let record = |commands| {
            device.cmd_bind_pipeline(commands, POINT, pipeline);
            device.cmd_bind_descriptor_sets(commands, POINT, *layout, 0, &[*set], &[]);
            let none = Default::default();
            self.pipelines.cmd_trace_rays(commands, &generation, &miss, &hit, &none, 3, 1, 1);
        };
        self.client.run(record).unwrap();
        results.words()[2..].iter().copied().map(f32::from_bits).collect()
    }
}

const STAGES: [(Stage, &str); 3] =
    [(Stage::RayGeneration, GENERATION), (Stage::Miss, MISS), (Stage::ClosestHit, HIT)];

#[test]
fn a_pipeline_traces_the_same_whole_and_with_a_library() {
    unsafe {
        let rays = Rays::new();
        let (scene, plain) = (rays.scene(rays.triangle(2.0)).1, Default::default());
        let library = rays.pipeline(&STAGES[1..], vk::PipelineCreateFlags::LIBRARY_KHR, &[]);
        for pipeline in
            [rays.pipeline(&STAGES, plain, &[]), rays.pipeline(&STAGES[..1], plain, &[library])]
        {
            assert_eq!(rays.trace(pipeline, scene), [20.0, 20.0, -1.0]);
        }
    }
}

#[test]
fn a_deserialised_structure_takes_the_bottom_levels_that_its_header_names() {
    unsafe {
        let rays = Rays::new();
        let [low, high] = [2.0, 3.0].map(|height| rays.triangle(height));
        let (scene, stored) = (rays.scene(low).0, rays.client.buffer(&[0; 256]));
        let info = vk::CopyAccelerationStructureToMemoryInfoKHR::default()
            .src(scene)
            .dst(vk::DeviceOrHostAddressKHR { device_address: rays.address(stored) });
        rays.client
            .run(|it| rays.structures.cmd_copy_acceleration_structure_to_memory(it, &info))
            .unwrap();
        let mut words = stored.words();
        assert_eq!(words[12..16], [1, 0, low as u32, (low >> 32) as u32]);

        words[14..16].copy_from_slice(&[high as u32, (high >> 32) as u32]);
        let (copy, address) = rays.empty_structure(words[10].into());
        let info = vk::CopyMemoryToAccelerationStructureInfoKHR::default()
            .src(rays.upload(&words))
            .dst(copy);
        rays.client
            .run(|it| rays.structures.cmd_copy_memory_to_acceleration_structure(it, &info))
            .unwrap();
        let pipeline = rays.pipeline(&STAGES, Default::default(), &[]);
        assert_eq!(rays.trace(pipeline, address), [30.0, 30.0, -1.0]);
    }
}
