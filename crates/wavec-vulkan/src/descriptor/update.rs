//! The writing of descriptors: directly, by a template, or as a copy.

use std::ffi::c_void;

use ash::vk;
use wavec::{DescriptorType, Gpu};
use wavec_driver::encode;

use super::layout::{Binding, SetLayout};
use super::pool::Set;
use crate::buffer::{self, Range};
use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, created};
use wavec_vulkan_state::descriptor_type;

/// The bytes of a sampled image before its sampler.
const IMAGE_BYTES: u32 = 64;

/// What an update does to one element.
pub enum Change<'a> {
    /// From this byte of the set on.
    Descriptor(u32, &'a [u32]),
    /// A byte of the set's inline uniform blocks.
    Inline(u32, u8),
    Dynamic(usize, Range),
}

/// Consecutive elements, and where the application describes them.
pub struct Update {
    entry: vk::DescriptorUpdateTemplateEntry,
    data: *const c_void,
}

impl Update {
    pub unsafe fn of_write(write: &vk::WriteDescriptorSet) -> Self {
        use DescriptorType::*;
        fn array<T>(first: *const T) -> (*const c_void, usize) {
            (first.cast(), size_of::<T>())
        }
        let inline = ffi::extension::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next);
        let (data, stride) = match (descriptor_type(write.descriptor_type), inline) {
            (_, Some(block))
                if write.descriptor_type == vk::DescriptorType::INLINE_UNIFORM_BLOCK =>
            {
                array(block.p_data)
            }
            (UniformTexelBuffer | StorageTexelBuffer, _) => array(write.p_texel_buffer_view),
            (UniformBuffer | StorageBuffer | UniformBufferDynamic | StorageBufferDynamic, _) => {
                array(write.p_buffer_info)
            }
            (AccelerationStructure, _) => {
                let given =
                    ffi::extension::<vk::WriteDescriptorSetAccelerationStructureKHR>(write.p_next);
                array(given.map_or(std::ptr::null(), |it| it.p_acceleration_structures))
            }
            _ => array(write.p_image_info),
        };
        let entry = vk::DescriptorUpdateTemplateEntry {
            dst_binding: write.dst_binding,
            dst_array_element: write.dst_array_element,
            descriptor_count: write.descriptor_count,
            descriptor_type: write.descriptor_type,
            offset: 0,
            stride,
        };
        Self { entry, data }
    }

    pub unsafe fn apply(&self, gpu: Gpu, layout: &SetLayout, change: &mut impl FnMut(Change)) {
        let entry = &self.entry;
        let elements = layout.elements(entry.dst_binding, entry.dst_array_element);
        for (index, (binding, element)) in
            elements.take(entry.descriptor_count as usize).enumerate()
        {
            let source = |stride| self.data.byte_add(entry.offset + index * stride);
            match binding.inline_offset {
                Some(offset) => {
                    change(Change::Inline(offset + element, source(1).cast::<u8>().read()))
                }
                None => write_element(gpu, binding, element, source(entry.stride), change),
            }
        }
    }
}

fn dynamic_index(binding: &Binding, element: u32) -> usize {
    (binding.offset_of(element) / binding.ty.bytes()) as usize
}

unsafe fn write_element(
    gpu: Gpu,
    binding: &Binding,
    element: u32,
    source: *const c_void,
    change: &mut impl FnMut(Change),
) {
    use DescriptorType::*;
    let (ty, offset) = (binding.ty, binding.offset_of(element));
    match ty {
        UniformBuffer | StorageBuffer | UniformBufferDynamic | StorageBufferDynamic => {
            let info = source.cast::<vk::DescriptorBufferInfo>().read_unaligned();
            let range = buffer::range(info.buffer, info.offset, info.range);
            match ty.is_dynamic() {
                true => change(Change::Dynamic(dynamic_index(binding, element), range)),
                false => change(Change::Descriptor(offset, &encode::buffer(gpu, range))),
            }
        }
        UniformTexelBuffer | StorageTexelBuffer => {
            let view = source.cast::<vk::BufferView>().read_unaligned();
            change(Change::Descriptor(offset, &view.find().map_or([0; 4], |view| view.0)));
        }
        AccelerationStructure => {
            let structure = source.cast::<vk::AccelerationStructureKHR>().read_unaligned();
            let address = structure.find().map_or(0, |it| it.range().address);
            change(Change::Descriptor(offset, &[address as u32, (address >> 32) as u32]));
        }
        _ => {
            let info = source.cast::<vk::DescriptorImageInfo>().read_unaligned();
            if ty != Sampler {
                let words = info
                    .image_view
                    .find()
                    .map(|view| encode::image_as(view.sampled, ty).encode(gpu.generation()));
                change(Change::Descriptor(offset, &words.unwrap_or_default()));
            }
            if let Some(within) = ty.sampler_offset().filter(|_| binding.samplers.is_empty()) {
                change(Change::Descriptor(
                    offset + within,
                    &info.sampler.find().map_or([0; 4], |it| it.descriptor),
                ));
            }
        }
    }
}

impl Set {
    unsafe fn update(&self, gpu: Gpu, update: &Update) {
        update.apply(gpu, &self.layout, &mut |change| match change {
            Change::Descriptor(offset, words) => {
                self.host.at(offset.into()).write(bytemuck::cast_slice(words))
            }
            Change::Inline(offset, byte) => {
                self.host.at((self.inline_start + offset).into()).write(&[byte])
            }
            Change::Dynamic(index, range) => self.dynamic_buffers.lock()[index] = range,
        });
    }

    /// Where an element starts, and how many of its bytes an update may change.
    fn place(&self, binding: &Binding, element: u32) -> (*mut u8, u32) {
        let (offset, bytes) = match binding.inline_offset {
            Some(offset) => (self.inline_start + offset + element, 1),
            None if binding.samplers.is_empty() => (binding.offset_of(element), binding.ty.bytes()),
            None if binding.ty == DescriptorType::Sampler => (binding.offset_of(element), 0),
            None => (binding.offset_of(element), IMAGE_BYTES),
        };
        (self.host.at(offset.into()).0, bytes)
    }
}

unsafe fn copy(copy: &vk::CopyDescriptorSet) {
    let (source, target) = (copy.src_set.get(), copy.dst_set.get());
    let pairs = source
        .layout
        .elements(copy.src_binding, copy.src_array_element)
        .zip(target.layout.elements(copy.dst_binding, copy.dst_array_element));
    for ((from, read), (to, written)) in pairs.take(copy.descriptor_count as usize) {
        if to.ty.is_dynamic() {
            let range = source.dynamic_buffers.lock()[dynamic_index(from, read)];
            target.dynamic_buffers.lock()[dynamic_index(to, written)] = range;
        } else {
            let (place, bytes) = target.place(to, written);
            place.copy_from(source.place(from, read).0, bytes as usize);
        }
    }
}

pub unsafe fn update_sets(
    device: &Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    for write in ffi::slice(writes, write_count) {
        write.dst_set.get().update(device.gpu, &Update::of_write(write));
    }
    ffi::slice(copies, copy_count).iter().for_each(|it| copy(it));
}

pub struct Template {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// For push descriptors.
    pub bind_point: vk::PipelineBindPoint,
}

impl Template {
    pub fn updates(&self, data: *const c_void) -> impl Iterator<Item = Update> {
        self.entries.iter().map(move |&entry| Update { entry, data })
    }
}

pub unsafe fn create_template(
    _: &Device,
    info: &vk::DescriptorUpdateTemplateCreateInfo,
    _: Allocator,
    out: Out<vk::DescriptorUpdateTemplate>,
) -> Result {
    let entries =
        ffi::slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count).into();
    created(out, Template { entries, bind_point: info.pipeline_bind_point })
}

pub unsafe fn update_with_template(
    device: &Device,
    set: &Set,
    template: &Template,
    data: *const c_void,
) {
    template.updates(data).for_each(|update| set.update(device.gpu, &update));
}
