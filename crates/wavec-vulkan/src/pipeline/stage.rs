//! Shader modules, and one stage's code with all that selects and specialises it.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use wavec::{Gpu, Key, Part, Specialization, Stage, StageInput};
use wavec_isa::Feature;

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, created};
use crate::physical::SUBGROUP_SIZE;

/// In the order that they run.
pub const STAGES: [(vk::ShaderStageFlags, Stage); 8] = [
    (vk::ShaderStageFlags::VERTEX, Stage::Vertex),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, Stage::TessellationControl),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (vk::ShaderStageFlags::GEOMETRY, Stage::Geometry),
    (vk::ShaderStageFlags::TASK_EXT, Stage::Task),
    (vk::ShaderStageFlags::MESH_EXT, Stage::Mesh),
    (vk::ShaderStageFlags::FRAGMENT, Stage::Fragment),
    (vk::ShaderStageFlags::COMPUTE, Stage::Compute),
];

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
    subgroup_size: Option<u32>,
    /// The debug name of its module or shader object.
    #[borsh(skip)]
    pub name: Mutex<Option<String>>,
    /// What has been compiled of it alone, with its prologs and epilogs.
    #[borsh(skip)]
    pub parts: Mutex<HashMap<Key, Arc<Part>>>,
}

impl StageCode {
    unsafe fn new(
        gpu: Gpu,
        spirv: Arc<Vec<u32>>,
        info: &vk::PipelineShaderStageCreateInfo,
    ) -> Self {
        let required =
            ffi::extension::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(info.p_next);
        let may_vary =
            info.flags.contains(vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE);
        let is_fixed = gpu.has(Feature::Wave32) && !may_vary && relies_on_subgroup_size(&spirv);
        Self {
            index: stage_index(info.stage),
            spirv,
            entry_point: ffi::text(info.p_name),
            constants: info.p_specialization_info.as_ref().map_or(Vec::new(), |it| constants(it)),
            subgroup_size: required
                .map(|it| it.required_subgroup_size)
                .or(is_fixed.then_some(SUBGROUP_SIZE)),
            name: Mutex::default(),
            parts: Mutex::default(),
        }
    }

    pub unsafe fn of_pipeline(gpu: Gpu, info: &vk::PipelineShaderStageCreateInfo) -> Arc<Self> {
        let inline = ffi::extension::<vk::ShaderModuleCreateInfo>(info.p_next);
        let (spirv, name) = match info.module.find() {
            Some(module) => (module.0.clone(), module.header.debug_name.lock().clone()),
            None => (inline.map(|it| words(it.p_code, it.code_size)).unwrap_or_default(), None),
        };
        let own_name = ffi::extension::<vk::DebugUtilsObjectNameInfoEXT>(info.p_next)
            .map(|it| ffi::text(it.p_object_name));
        Arc::new(Self { name: Mutex::new(own_name.or(name)), ..Self::new(gpu, spirv, info) })
    }

    pub unsafe fn of_shader_object(gpu: Gpu, info: &vk::ShaderCreateInfoEXT) -> Self {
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
        Self::new(gpu, words(info.p_code.cast(), info.code_size), &stage)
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
        let bytes = data.iter().skip(entry.offset as usize).take(entry.size.min(8));
        (entry.constant_id, bytes.rev().fold(0, |high, &low| high << 8 | u64::from(low)))
    };
    ffi::slice(info.p_map_entries, info.map_entry_count).iter().map(constant).collect()
}

/// Before SPIR-V 1.6, a shader that uses subgroups is promised the size that the device reports.
fn relies_on_subgroup_size(spirv: &[u32]) -> bool {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    let [_, version, _, _, _, instructions @ ..] = spirv else { return false };
    let mut capabilities =
        instructions.as_chunks().0.iter().take_while(|[opcode, _]| *opcode == OP_CAPABILITY);
    // `Groups`, `GroupNonUniform` and its kin, KHR's ballots and votes, partitions, matrices, rotation.
    *version < 0x1_0600
        && capabilities.any(|[_, capability]| {
            matches!(capability, 18 | 61..=68 | 4423 | 4431 | 5297 | 6022 | 6026)
        })
}
