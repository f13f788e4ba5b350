//! Descriptor sets and push constants, and their form in memory.

use std::collections::BTreeMap;

use wavec::{BindingLayout, DescriptorBinding, DescriptorLayout, DescriptorType, Heap};
use wavec_isa::Gpu;
use wavec_isa::descriptor::SamplerDescriptor;
use wavec_isa::format::VulkanFormat;

use crate::{Buffer, Error, Result, Slot, View, encode};

pub(crate) const MAX_SETS: u32 = 32;
/// What nothing fills of so much of a heap is zero.
const LEAST_HEAP_BYTES: u32 = 1 << 16;

/// What one element of a binding refers to.
#[derive(Clone, Copy, Debug)]
pub enum Descriptor {
    /// For a dynamic binding, with its dynamic offset applied.
    Buffer(Buffer),
    TexelBuffer(Buffer, VulkanFormat),
    Image(View),
    Sampler(SamplerDescriptor),
    CombinedImageSampler(View, SamplerDescriptor),
    /// The address of a top level.
    AccelerationStructure(u64),
}

/// What a pipeline's shaders can reach. What the layout has and this lacks is a null descriptor.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    descriptors: BTreeMap<(u32, u32), (DescriptorType, Vec<Descriptor>)>,
    pub push_constants: Vec<u8>,
    /// For OpenGL's binding model. A later one replaces an earlier one in the same place.
    pub slots: Vec<Slot>,
    /// By heap and offset in bytes.
    pub heaps: BTreeMap<(Heap, u32), (DescriptorType, Descriptor)>,
    /// The table that samplers with a border colour of their own index.
    pub border_colors: Vec<[u32; 4]>,
}

impl Bindings {
    pub fn bind(&mut self, set: u32, binding: u32, ty: DescriptorType, array: Vec<Descriptor>) {
        self.descriptors.insert((set, binding), (ty, array));
    }

    /// The value of `PipelineState::descriptor_sets` that has exactly these bindings.
    pub fn set_layouts(&self) -> Result<Vec<Vec<DescriptorBinding>>> {
        let mut sets = Vec::new();
        for (&(set, binding), (ty, array)) in &self.descriptors {
            if set >= MAX_SETS {
                return Err(Error::invalid(format!(
                    "set {set} is past the limit of {MAX_SETS} sets"
                )));
            }
            sets.resize(set as usize + 1, Vec::new());
            sets[set as usize].push(DescriptorBinding::new(binding, *ty, array.len() as u32));
        }
        Ok(sets)
    }

    pub(crate) fn buffer(&self, set: u32, binding: u32, element: u32) -> Option<Buffer> {
        match self.descriptors.get(&(set, binding))?.1.get(element as usize)? {
            Descriptor::Buffer(buffer) => Some(*buffer),
            _ => None,
        }
    }

    /// The words that an argument of a kernel points to.
    pub(crate) fn image_or_sampler(
        &self,
        gpu: Gpu,
        place: (u32, u32),
        element: u32,
        is_sampler: bool,
    ) -> Result<Vec<u32>> {
        let mut words = vec![0; DescriptorType::CombinedImageSampler.bytes() as usize / 4];
        if let Some((ty, array)) = self.descriptors.get(&place)
            && let Some(descriptor) = array.get(element as usize)
        {
            descriptor.encode(
                gpu,
                *ty,
                format_args!("binding {}:{}", place.0, place.1),
                &mut words[..ty.bytes() as usize / 4],
            )?;
            words.drain(..ty.sampler_offset().filter(|_| is_sampler).unwrap_or(0) as usize / 4);
        }
        Ok(words)
    }

    pub(crate) fn encode_heap(&self, gpu: Gpu, heap: Heap) -> Result<Vec<u32>> {
        let mut words = vec![0; LEAST_HEAP_BYTES as usize / 4];
        for (&(_, offset), &(ty, descriptor)) in self.heaps.range((heap, 0)..=(heap, u32::MAX)) {
            let place = offset as usize / 4..(offset as usize + ty.bytes() as usize) / 4;
            words.resize(words.len().max(place.end), 0);
            descriptor.encode(
                gpu,
                ty,
                format_args!("offset {offset} of a heap"),
                &mut words[place],
            )?;
        }
        Ok(words)
    }

    pub(crate) fn storage_views(&self) -> impl Iterator<Item = &View> {
        let arrays =
            self.descriptors.values().filter(|(ty, _)| *ty == DescriptorType::StorageImage);
        let in_sets =
            arrays.flat_map(|(_, array)| array).filter_map(|descriptor| match descriptor {
                Descriptor::Image(view) => Some(view),
                _ => None,
            });
        in_sets.chain(self.slots.iter().filter_map(Slot::storage_view))
    }

    /// The memory of one set or, without a number, of the table of dynamic buffers.
    pub(crate) fn encode(
        &self,
        gpu: Gpu,
        layout: &DescriptorLayout,
        set: Option<u32>,
    ) -> Result<Vec<u32>> {
        let bytes = set.map_or(layout.dynamic_buffer_bytes(), |set| layout.set_bytes(set));
        let mut words = vec![0; bytes as usize / 4];
        let belongs = |place: &&BindingLayout| match set {
            Some(set) => place.set == set && !place.ty.is_dynamic(),
            None => place.ty.is_dynamic(),
        };
        for place in layout.bindings().iter().filter(belongs) {
            let Some((_, array)) = self.descriptors.get(&(place.set, place.binding)) else {
                continue;
            };
            let slots = words[place.offset as usize / 4..].chunks_mut(place.stride as usize / 4);
            for (descriptor, slot) in array.iter().zip(slots).take(place.count as usize) {
                descriptor.encode(
                    gpu,
                    place.ty,
                    format_args!("binding {}:{}", place.set, place.binding),
                    slot,
                )?;
            }
        }
        Ok(words)
    }
}

impl Descriptor {
    fn encode(
        &self,
        gpu: Gpu,
        ty: DescriptorType,
        place: std::fmt::Arguments,
        slot: &mut [u32],
    ) -> Result<()> {
        use DescriptorType as Type;
        match (*self, ty) {
            (
                Self::Buffer(buffer),
                Type::UniformBuffer
                | Type::StorageBuffer
                | Type::UniformBufferDynamic
                | Type::StorageBufferDynamic,
            ) => {
                slot.copy_from_slice(&encode::buffer(gpu, buffer));
            }
            (
                Self::TexelBuffer(buffer, format),
                Type::UniformTexelBuffer | Type::StorageTexelBuffer,
            ) => {
                slot.copy_from_slice(&encode::texel_buffer(gpu, buffer, format)?);
            }
            (Self::Sampler(sampler), Type::Sampler) => write_sampler(gpu, sampler, slot),
            (
                Self::Image(view),
                Type::SampledImage | Type::StorageImage | Type::InputAttachment,
            ) => {
                view.encode(gpu, ty, slot);
            }
            (Self::CombinedImageSampler(view, sampler), Type::CombinedImageSampler) => {
                view.encode(gpu, ty, slot);
                let offset = ty.sampler_offset().unwrap_or(0) as usize / 4;
                write_sampler(gpu, sampler, &mut slot[offset..]);
            }
            (Self::AccelerationStructure(address), Type::AccelerationStructure) => {
                slot[..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
            }
            _ => return Err(Error::invalid(format!("{place} needs a {ty:?}"))),
        }
        Ok(())
    }
}

pub(crate) fn write_sampler(gpu: Gpu, sampler: SamplerDescriptor, slot: &mut [u32]) {
    slot[..4].copy_from_slice(&encode::sampler(gpu, sampler));
}
