//! RADV's device, and its statistics.
//!
//! The library is loaded without Vulkan's loader, so that no layer or other driver takes part.

use std::env;

use anyhow::{Context, Result};
use ash::{ext, khr, vk};
use wavec::{Gpu, Statistics};
use wavec_isa::Generation;
use wavec_vulkan_state::STAGES;

use crate::message::{Figures, Request, ShaderFigures, name_rays};
use crate::pipeline::Objects;

pub const VARIABLE: &str = "WAVEC_RADV";

pub fn load() -> Result<ash::Entry> {
    let name = env::var_os(VARIABLE).unwrap_or("libvulkan_radeon.so".into());
    // SAFETY: a Vulkan driver exports this function, and the library stays loaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(&name)?));
        let get_instance_proc_addr = *library.get(c"vk_icdGetInstanceProcAddr")?;
        Ok(ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }))
    }
}

pub struct Device {
    gpu: Gpu,
    compiler: String,
    device: ash::Device,
    executables: khr::pipeline_executable_properties::Device,
    rays: Option<khr::ray_tracing_pipeline::Device>,
}

impl Device {
    /// RADV judges SPIR-V by what the chip has, so only the features that change code are asked for.
    pub fn new(entry: &ash::Entry, gpu: Gpu, family: &str, is_robust: bool) -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        // SAFETY: each structure outlives its call, and no object is destroyed.
        unsafe {
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let suffix = format!("radv {family})");
            let is_wanted = |&physical: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(physical);
                let name = properties.device_name_as_c_str();
                name.is_ok_and(|name| name.to_string_lossy().to_lowercase().contains(&suffix))
            };
            let physical = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_wanted)
                .context("no such chip")?;
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            instance.get_physical_device_properties2(
                physical,
                &mut vk::PhysicalDeviceProperties2::default().push_next(&mut driver),
            );
            let compiler = format!("RADV {}", driver.driver_info_as_c_str()?.to_string_lossy());

            let offered = instance.enumerate_device_extension_properties(physical)?;
            let wanted = [
                khr::pipeline_executable_properties::NAME,
                khr::pipeline_library::NAME,
                khr::ray_tracing_pipeline::NAME,
                ext::graphics_pipeline_library::NAME,
                ext::mesh_shader::NAME,
                ext::provoking_vertex::NAME,
                ext::vertex_attribute_divisor::NAME,
            ];
            let is_offered =
                |name: &_| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(*name));
            let names =
                Vec::from_iter(wanted.into_iter().filter(is_offered).map(|name| name.as_ptr()));
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let features = vk::PhysicalDeviceFeatures::default().robust_buffer_access(is_robust);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&names)
                .enabled_features(&features);
            let device = instance.create_device(physical, &info, None)?;
            let executables = khr::pipeline_executable_properties::Device::new(&instance, &device);
            let rays = is_offered(&khr::ray_tracing_pipeline::NAME)
                .then(|| khr::ray_tracing_pipeline::Device::new(&instance, &device));
            Ok(Self { gpu, compiler, device, executables, rays })
        }
    }

    pub fn compile(&self, request: &Request) -> Result<Figures> {
        let mut objects = Objects::new(&self.device, self.rays.as_ref());
        let pipeline = objects.pipeline(request).context("RADV refuses the pipeline")?;
        let info = vk::PipelineInfoKHR::default().pipeline(pipeline);
        // SAFETY: the pipeline lives as long as `objects`.
        let executables = unsafe { self.executables.get_pipeline_executable_properties(&info) }?;
        let shader = |(index, executable): (u32, vk::PipelineExecutablePropertiesKHR)| {
            let info =
                vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
            // SAFETY: it has that many executables.
            let given = unsafe { self.executables.get_pipeline_executable_statistics(&info) }?;
            let stages = STAGES.iter().filter(|stage| executable.stages.contains(stage.0));
            anyhow::Ok(ShaderFigures {
                stages: stages.map(|stage| stage.1).collect(),
                is_copy_shader: executable.name_as_c_str() == Ok(c"geometry copy"),
                ray_name: None,
                statistics: self.statistics(&given, executable.subgroup_size)?,
            })
        };
        let mut shaders = (0..).zip(executables).map(shader).collect::<Result<Vec<_>>>()?;
        if request.shaders[0].stage.is_for_rays() {
            name_rays(&mut shaders);
        }
        Ok(Figures { compiler: self.compiler.clone(), shaders })
    }

    fn statistics(
        &self,
        given: &[vk::PipelineExecutableStatisticKHR],
        wave_size: u32,
    ) -> Result<Statistics> {
        let mut cost = Statistics::default();
        let fields = [
            (&mut cost.instructions, "Instructions"),
            (&mut cost.code_bytes, "Code size"),
            (&mut cost.vgprs, "VGPRs"),
            (&mut cost.sgprs, "SGPRs"),
            (&mut cost.spilled_vgprs, "Spilled VGPRs"),
            (&mut cost.spilled_sgprs, "Spilled SGPRs"),
            (&mut cost.scratch_bytes, "Scratch size"),
            (&mut cost.lds_bytes, "LDS size"),
            (&mut cost.waves_per_simd, "Subgroups per SIMD"),
            (&mut cost.valu, "VALU"),
            (&mut cost.salu, "SALU"),
            (&mut cost.vmem, "VMEM"),
            (&mut cost.smem, "SMEM"),
            (&mut cost.branches, "Branches"),
        ];
        for (field, name) in fields {
            let found = given
                .iter()
                .find(|it| it.name_as_c_str().is_ok_and(|own| own.to_bytes() == name.as_bytes()));
            let found = found.with_context(|| format!("this RADV does not report `{name}`"))?;
            // SAFETY: all of these are integers of 64 bits.
            *field = unsafe { found.value.u64 } as u32;
        }
        cost.wave_size = wave_size;
        // From GFX10 on, RADV counts a wave64 as two waves.
        if self.gpu.generation() >= Generation::Gfx10 && wave_size == 64 {
            cost.waves_per_simd /= 2;
        }
        Ok(cost)
    }
}
