//! Where each descriptor lies in memory.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::{DescriptorBinding, DescriptorType, PipelineInfo};

/// The most descriptor sets in a layout.
pub const MAX_DESCRIPTOR_SETS: u32 = 32;
/// The most bytes in one descriptor set.
const MAX_SET_BYTES: u32 = 1 << 31;
/// The descriptors in a runtime array, unless the state says.
const RUNTIME_ARRAY_LENGTH: u32 = 1024;

impl DescriptorType {
    /// The bytes that one descriptor of this type takes.
    pub fn bytes(self) -> u32 {
        match self {
            Self::CombinedImageSampler => 96,
            Self::SampledImage | Self::InputAttachment => 64,
            Self::StorageImage => 32,
            _ => 16,
        }
    }

    /// Whether descriptors of this type lie in the table of dynamic buffers instead of their set.
    pub fn is_dynamic(self) -> bool {
        matches!(self, Self::UniformBufferDynamic | Self::StorageBufferDynamic)
    }

    /// Where the hardware sampler lies within the descriptor.
    pub fn sampler_offset(self) -> Option<u32> {
        match self {
            Self::Sampler => Some(0),
            Self::CombinedImageSampler => Some(80),
            _ => None,
        }
    }

    /// Where the FMASK descriptor lies. That of the image or buffer itself comes first.
    pub fn fmask_offset(self) -> Option<u32> {
        (self.bytes() >= 64).then_some(32)
    }

    fn alignment(self) -> u32 {
        self.bytes().min(32)
    }
}

/// The place of one binding's descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct BindingLayout {
    pub set: u32,
    pub binding: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    pub count: u32,
    /// Bytes from the start of the set or, for a dynamic buffer, of the dynamic buffer table.
    pub offset: u32,
    /// Bytes from one descriptor of the array to the next.
    pub stride: u32,
}

/// The memory layout of a pipeline's descriptor sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
pub struct DescriptorLayout {
    bindings: Vec<BindingLayout>,
}

impl DescriptorLayout {
    /// The state's descriptor sets or, without them, those that the shaders declare.
    pub(crate) fn of(pipeline: &PipelineInfo<'_>) -> Result<Self, String> {
        match &pipeline.state.descriptor_sets {
            Some(sets) => Self::new(
                (0..).zip(sets).flat_map(|(set, bindings)| bindings.iter().map(move |&b| (set, b))),
            ),
            None => Self::new(pipeline.reflection.resources.iter().map(|resource| {
                let count = resource.count.unwrap_or(RUNTIME_ARRAY_LENGTH);
                (resource.set, DescriptorBinding::new(resource.binding, resource.ty, count))
            })),
        }
    }

    /// Lays out bindings, given with their set numbers.
    ///
    /// They go in order of number, except that those aligned like the highest-numbered one go
    /// last: it alone may have a variable count, and no padding is needed before it.
    pub fn new(
        bindings: impl IntoIterator<Item = (u32, DescriptorBinding)>,
    ) -> Result<Self, String> {
        let unplaced = |(set, DescriptorBinding { binding, ty, count })| BindingLayout {
            set,
            binding,
            ty,
            count,
            offset: 0,
            stride: ty.bytes(),
        };
        let mut bindings: Vec<_> = bindings.into_iter().map(unplaced).collect();
        bindings.sort_unstable_by_key(|binding| (binding.set, binding.binding));
        let mut dynamic_bytes = 0;
        for set in bindings.chunk_by_mut(|a, b| a.set == b.set) {
            let last = set[set.len() - 1];
            if last.set >= MAX_DESCRIPTOR_SETS {
                return Err(format!("descriptor set {} is past the limit of 32 sets", last.set));
            }
            if let Some([twice, _]) = set.array_windows().find(|[a, b]| a.binding == b.binding) {
                return Err(format!("set {} has binding {} twice", last.set, twice.binding));
            }
            let mut set_bytes = 0;
            for goes_last in [false, true] {
                for binding in set.iter_mut() {
                    if binding.ty.is_dynamic() {
                        if goes_last {
                            place(binding, &mut dynamic_bytes)?;
                        }
                    } else if (binding.ty.alignment() == last.ty.alignment()) == goes_last {
                        place(binding, &mut set_bytes)?;
                    }
                }
            }
        }
        Ok(Self { bindings })
    }

    /// Takes in the sets of a stage that was compiled apart. Where both have a set, they must agree.
    #[doc(hidden)]
    pub fn join(&mut self, other: &Self) -> Result<(), String> {
        if self == other {
            return Ok(());
        }
        for set in other.bindings.chunk_by(|a, b| a.set == b.set) {
            let number = set[0].set;
            let [start, end] =
                [number, number + 1].map(|set| self.bindings.partition_point(|it| it.set < set));
            if start == end {
                self.bindings.splice(start..end, set.iter().copied());
            } else if self.bindings[start..end] != *set {
                return Err(format!("descriptor set {number}"));
            }
        }
        let dynamic = || self.bindings.iter().filter(|binding| binding.ty.is_dynamic());
        let mut pairs = dynamic().zip(dynamic().skip(1));
        match pairs.any(|(first, next)| first.offset + first.count * first.stride > next.offset) {
            true => Err("the dynamic buffers".into()),
            false => Ok(()),
        }
    }

    /// All bindings, in order of set and number.
    pub fn bindings(&self) -> &[BindingLayout] {
        &self.bindings
    }

    /// The binding with this number.
    pub fn binding(&self, set: u32, binding: u32) -> Option<&BindingLayout> {
        let found = self.bindings.binary_search_by_key(&(set, binding), |b| (b.set, b.binding));
        found.ok().map(|index| &self.bindings[index])
    }

    /// The size of a set's memory.
    pub fn set_bytes(&self, set: u32) -> u32 {
        self.end_of(|binding| binding.set == set && !binding.ty.is_dynamic())
    }

    /// The size of the dynamic buffer table.
    pub fn dynamic_buffer_bytes(&self) -> u32 {
        self.end_of(|binding| binding.ty.is_dynamic())
    }

    fn end_of(&self, wanted: impl Fn(&BindingLayout) -> bool) -> u32 {
        let ends =
            self.bindings.iter().filter(|b| wanted(b)).map(|b| b.offset + b.count * b.stride);
        ends.max().unwrap_or(0)
    }
}

fn place(binding: &mut BindingLayout, used: &mut u32) -> Result<(), String> {
    binding.offset = used.next_multiple_of(binding.ty.alignment());
    let end = u64::from(binding.offset) + u64::from(binding.count) * u64::from(binding.stride);
    if end > u64::from(MAX_SET_BYTES) {
        return Err(format!("descriptor set {} is larger than 2 GiB", binding.set));
    }
    *used = end as u32;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use DescriptorType::*;

    fn offsets(types: &[DescriptorType]) -> Vec<u32> {
        let bindings = (0..).zip(types).map(|(n, &ty)| (0, DescriptorBinding::new(n, ty, 1)));
        DescriptorLayout::new(bindings).unwrap().bindings().iter().map(|b| b.offset).collect()
    }

    #[test]
    fn bindings_aligned_like_the_last_go_last() {
        assert_eq!(offsets(&[UniformBuffer, CombinedImageSampler, StorageBuffer]), [96, 0, 112]);
        assert_eq!(offsets(&[StorageImage, Sampler, SampledImage]), [32, 0, 64]);
    }

    #[test]
    fn dynamic_buffers_have_their_own_table() {
        let types = [UniformBufferDynamic, UniformBuffer, StorageBufferDynamic, StorageBuffer];
        assert_eq!(offsets(&types), [0, 0, 16, 16]);
    }

    #[test]
    fn a_repeated_binding_is_refused() {
        let binding = (1, DescriptorBinding::new(3, Sampler, 1));
        assert_eq!(
            DescriptorLayout::new([binding, binding]).unwrap_err(),
            "set 1 has binding 3 twice"
        );
    }
}
