//! One stage of a pipeline.

use ash::vk;
use wavec::Stage;

use crate::SUBGROUP_SIZE;

/// In the order that they run.
pub const STAGES: [(vk::ShaderStageFlags, Stage); 14] = [
    (vk::ShaderStageFlags::VERTEX, Stage::Vertex),
    (vk::ShaderStageFlags::TESSELLATION_CONTROL, Stage::TessellationControl),
    (vk::ShaderStageFlags::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (vk::ShaderStageFlags::GEOMETRY, Stage::Geometry),
    (vk::ShaderStageFlags::TASK_EXT, Stage::Task),
    (vk::ShaderStageFlags::MESH_EXT, Stage::Mesh),
    (vk::ShaderStageFlags::FRAGMENT, Stage::Fragment),
    (vk::ShaderStageFlags::COMPUTE, Stage::Compute),
    (vk::ShaderStageFlags::RAYGEN_KHR, Stage::RayGeneration),
    (vk::ShaderStageFlags::INTERSECTION_KHR, Stage::Intersection),
    (vk::ShaderStageFlags::ANY_HIT_KHR, Stage::AnyHit),
    (vk::ShaderStageFlags::CLOSEST_HIT_KHR, Stage::ClosestHit),
    (vk::ShaderStageFlags::MISS_KHR, Stage::Miss),
    (vk::ShaderStageFlags::CALLABLE_KHR, Stage::Callable),
];

pub fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    STAGES.iter().find(|known| known.0 == flag).map(|known| known.1)
}

pub fn stage_flags(stages: &[Stage]) -> vk::ShaderStageFlags {
    let own = STAGES.iter().filter(|known| stages.contains(&known.1));
    own.fold(Default::default(), |all, known| all | known.0)
}

/// The value of the specialisation constant that lies at `offset` in `data`.
pub fn constant_bits(data: &[u8], offset: u32, size: usize) -> u64 {
    let bytes = data.iter().skip(offset as usize).take(size.min(8));
    bytes.rev().fold(0, |high, &low| high << 8 | u64::from(low))
}

/// The size that a stage must run with, if it is `required` or promised.
pub fn subgroup_size(
    required: Option<u32>,
    flags: vk::PipelineShaderStageCreateFlags,
    spirv: &[u32],
) -> Option<u32> {
    let may_vary = flags.contains(vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE);
    required.or_else(|| (!may_vary && relies_on_subgroup_size(spirv)).then_some(SUBGROUP_SIZE))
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
