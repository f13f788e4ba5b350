//! Shader modules, and one stage's code with all that selects and specialises it.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use wavec::{Key, Part, Specialization, Stage, StageInput};
use wavec_vulkan_state::{STAGES, constant_bits, subgroup_size};

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, created};

/// A stage's place in [`STAGES`].
pub fn stage_index(stage: vk::ShaderStageFlags) -> usize {
    STAGES
        .iter()
        .position(|known| known.0 == stage)
        .unwrap_or_else(|| panic!("the stage {stage:?} is not supported"))
}

pub struct ShaderModule(Arc<Vec<u32>>);

unsafe fn words(code: *const u32, bytes: usize) -> Arc<Vec<u32>> {
    Arc::new(ffi::slice(code, bytes / 4).into())
}

pub unsafe fn create_module(
    _: &Device,
    info: &vk::ShaderModuleCreateInfo,
    _: Allocator,
    out: Out<vk::ShaderModule>,
) -> Result {
    created(out, ShaderModule(words(info.p_code, info.code_size)))
}

/// As bytes, it is the binary of a shader object.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct StageCode {
    /// In [`STAGES`].
    pub index: usize,
    spirv: Arc<Vec<u32>>,
    entry_point: String,
    constants: Vec<(u32, u64)>,
    pub subgroup_size: Option<u32>,
    /// The debug name of its module or shader object.
    #[borsh(skip)]
    pub name: Mutex<Option<String>>,
    /// What has been compiled of it alone, with its prologs and epilogs.
    #[borsh(skip)]
    pub parts: Mutex<HashMap<Key, Arc<Part>>>,
}

impl StageCode {
    unsafe fn new(spirv: Arc<Vec<u32>>, info: &vk::PipelineShaderStageCreateInfo) -> Self {
        let required =
            ffi::extension::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(info.p_next);
        let required = required.map(|it| it.required_subgroup_size);
        Self {
            index: stage_index(info.stage),
            subgroup_size: subgroup_size(required, info.flags, &spirv),
            spirv,
            entry_point: ffi::text(info.p_name),
            constants: info.p_specialization_info.as_ref().map_or(Vec::new(), |it| constants(it)),
            name: Mutex::default(),
            parts: Mutex::default(),
        }
    }

    pub unsafe fn of_pipeline(info: &vk::PipelineShaderStageCreateInfo) -> Arc<Self> {
        let inline = ffi::extension::<vk::ShaderModuleCreateInfo>(info.p_next);
        let (spirv, name) = match info.module.find() {
            Some(module) => (module.0.clone(), module.header.debug_name.lock().clone()),
            None => (inline.map(|it| words(it.p_code, it.code_size)).unwrap_or_default(), None),
        };
        let own_name = ffi::extension::<vk::DebugUtilsObjectNameInfoEXT>(info.p_next)
            .map(|it| ffi::text(it.p_object_name));
        Arc::new(Self { name: Mutex::new(own_name.or(name)), ..Self::new(spirv, info) })
    }

    pub unsafe fn of_shader_object(info: &vk::ShaderCreateInfoEXT) -> Self {
        let may_vary = info.flags.contains(vk::ShaderCreateFlagsEXT::ALLOW_VARYING_SUBGROUP_SIZE);
        let stage = vk::PipelineShaderStageCreateInfo {
            p_next: info.p_next,
            flags: if may_vary {
                vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE
            } else {
                Default::default()
            },
            stage: info.stage,
            p_name: info.p_name,
            p_specialization_info: info.p_specialization_info,
            ..Default::default()
        };
        Self::new(words(info.p_code.cast(), info.code_size), &stage)
    }

    pub fn stage(&self) -> Stage {
        STAGES[self.index].1
    }

    pub fn specializations(&self) -> Vec<Specialization> {
        self.constants.iter().map(|&(id, bits)| Specialization::new(id, bits)).collect()
    }

    pub fn input<'a>(&'a self, specializations: &'a [Specialization]) -> StageInput<'a> {
        let mut input = StageInput::new(&self.spirv);
        (input.stage, input.entry_point) = (Some(self.stage()), Some(self.entry_point.as_str()));
        (input.specializations, input.required_subgroup_size) =
            (specializations, self.subgroup_size);
        input
    }
}

unsafe fn constants(info: &vk::SpecializationInfo) -> Vec<(u32, u64)> {
    let data = ffi::slice(info.p_data.cast::<u8>(), info.data_size);
    let constant = |entry: &vk::SpecializationMapEntry| {
        (entry.constant_id, constant_bits(data, entry.offset, entry.size))
    };
    ffi::slice(info.p_map_entries, info.map_entry_count).iter().map(constant).collect()
}
