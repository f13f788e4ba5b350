//! The layouts of descriptor sets.

use ash::vk;
use wavec::{DescriptorBinding, DescriptorType};

/// The value of `PipelineState::descriptor_sets`.
pub type Sets = Vec<Vec<DescriptorBinding>>;

/// An inline uniform block is reached through a buffer's descriptor.
pub fn descriptor_type(kind: vk::DescriptorType) -> DescriptorType {
    DescriptorType::from_vulkan(kind.as_raw() as u32).unwrap_or(DescriptorType::UniformBuffer)
}

pub fn descriptor_binding(binding: u32, kind: vk::DescriptorType, count: u32) -> DescriptorBinding {
    let counts_bytes = kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK;
    let count = if counts_bytes { count.min(1) } else { count };
    DescriptorBinding::new(binding, descriptor_type(kind), count)
}

/// Takes the sets that `sets` lacks, as the layout of a library or a shader object may.
pub fn complete_sets(sets: &mut Sets, other: &Sets) {
    sets.resize(sets.len().max(other.len()), Vec::new());
    for (own, other) in sets.iter_mut().zip(other).filter(|(own, _)| own.is_empty()) {
        own.clone_from(other);
    }
}
