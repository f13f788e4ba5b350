//! The layouts of sets and of pipelines.

use ash::vk;
use wavec::{DescriptorBinding, DescriptorLayout, DescriptorType};
use wavec_vulkan_state::{Sets, descriptor_binding, descriptor_type};

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, Shared, created};
use crate::physical::{MAX_DESCRIPTORS, MAX_INLINE_BYTES};
use crate::report;

/// Of an inline uniform block.
pub const INLINE_ALIGNMENT: u32 = 16;

pub struct Binding {
    number: u32,
    pub ty: DescriptorType,
    /// Of descriptors or, in an inline uniform block, of bytes.
    pub count: u32,
    /// Of its first descriptor, in the set or among the set's dynamic buffers.
    pub offset: u32,
    /// Where an inline uniform block starts among the set's.
    pub inline_offset: Option<u32>,
    /// Empty unless they are immutable.
    pub samplers: Vec<[u32; 4]>,
    is_variable: bool,
}

impl Binding {
    pub fn offset_of(&self, element: u32) -> u32 {
        self.offset + element * self.ty.bytes()
    }

    /// Its count in a set that was allocated with `variable_count`.
    pub fn count_with(&self, variable_count: u32) -> u32 {
        if self.is_variable { variable_count } else { self.count }
    }

    fn descriptors(&self, count: u32) -> u32 {
        if self.inline_offset.is_some() { self.count.min(1) } else { count }
    }
}

pub struct SetLayout {
    /// In order of their numbers.
    pub bindings: Vec<Binding>,
    /// What the compiler is told.
    pub compiled: Vec<DescriptorBinding>,
}

impl SetLayout {
    unsafe fn new(info: &vk::DescriptorSetLayoutCreateInfo) -> std::result::Result<Self, String> {
        let flags = ffi::extension::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
        let flags = flags.map_or(&[][..], |it| ffi::slice(it.p_binding_flags, it.binding_count));
        let read = |(at, given): (usize, &vk::DescriptorSetLayoutBinding)| {
            let ty = descriptor_type(given.descriptor_type);
            let samplers = ffi::slice(
                given.p_immutable_samplers,
                ty.sampler_offset().map_or(0, |_| given.descriptor_count),
            );
            Binding {
                number: given.binding,
                ty,
                count: given.descriptor_count,
                offset: 0,
                inline_offset: (given.descriptor_type == vk::DescriptorType::INLINE_UNIFORM_BLOCK)
                    .then_some(0),
                samplers: samplers.iter().map(|sampler| sampler.get().descriptor).collect(),
                is_variable: flags.get(at).is_some_and(|it| {
                    it.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT)
                }),
            }
        };
        let given = ffi::slice(info.p_bindings, info.binding_count);
        let mut bindings = Vec::from_iter(given.iter().enumerate().map(read));
        bindings.sort_by_key(|binding| binding.number);
        let mut compiled = Vec::from_iter(
            given
                .iter()
                .map(|it| descriptor_binding(it.binding, it.descriptor_type, it.descriptor_count)),
        );
        compiled.sort_by_key(|it| it.binding);
        let layout = DescriptorLayout::new(compiled.iter().map(|&binding| (0, binding)))?;
        let mut inline_bytes = 0;
        for (binding, place) in bindings.iter_mut().zip(layout.bindings()) {
            binding.offset = place.offset;
            if let Some(offset) = &mut binding.inline_offset {
                if binding.count > MAX_INLINE_BYTES {
                    return Err(format!(
                        "an inline uniform block is limited to {MAX_INLINE_BYTES} bytes"
                    ));
                }
                *offset = inline_bytes;
                inline_bytes += binding.count.next_multiple_of(INLINE_ALIGNMENT);
            }
        }
        Ok(Self { bindings, compiled })
    }

    /// The size of a set's descriptors, and that of the inline uniform blocks after them.
    pub fn sizes(&self, variable_count: u32) -> [u32; 2] {
        let ends = |binding: &Binding| {
            let count = binding.count_with(variable_count);
            let descriptors = if binding.ty.is_dynamic() {
                0
            } else {
                binding.offset_of(binding.descriptors(count))
            };
            [descriptors, binding.inline_offset.map_or(0, |offset| offset + count)]
        };
        self.bindings
            .iter()
            .map(ends)
            .fold([0; 2], |all, own| [all[0].max(own[0]), all[1].max(own[1])])
    }

    pub fn dynamic_buffers(&self) -> usize {
        self.bindings.iter().filter(|it| it.ty.is_dynamic()).map(|it| it.count as usize).sum()
    }

    /// The elements from one on. Past the end of a binding they continue with the next.
    pub fn elements(&self, number: u32, element: u32) -> impl Iterator<Item = (&Binding, u32)> {
        let first = self.bindings.partition_point(|binding| binding.number < number);
        let mut skipped = element;
        self.bindings[first..].iter().flat_map(move |binding| {
            let start = skipped.min(binding.count);
            skipped -= start;
            (start..binding.count).map(move |element| (binding, element))
        })
    }

    /// Each immutable sampler, with its offset.
    pub fn immutable_samplers(
        &self,
        variable_count: u32,
    ) -> impl Iterator<Item = (u32, &[u32; 4])> {
        self.bindings.iter().flat_map(move |binding| {
            let within = binding.ty.sampler_offset().unwrap_or(0);
            (0..binding.count_with(variable_count))
                .map(move |element| binding.offset_of(element) + within)
                .zip(&binding.samplers)
        })
    }
}

pub unsafe fn create_set_layout(
    _: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    _: Allocator,
    out: Out<vk::DescriptorSetLayout>,
) -> Result {
    let layout = SetLayout::new(info).map_err(|cause| {
        report::error(cause);
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
    })?;
    created(out, layout)
}

pub unsafe fn support(
    _: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    out: &mut vk::DescriptorSetLayoutSupport,
) {
    let layout = SetLayout::new(info);
    out.supported = layout.is_ok().into();
    if let Some(out) =
        ffi::extension_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out.p_next)
    {
        let variable = layout.iter().flat_map(|it| &it.bindings).find(|it| it.is_variable);
        out.max_variable_descriptor_count = variable.map_or(0, |it| {
            if it.inline_offset.is_some() { MAX_INLINE_BYTES } else { MAX_DESCRIPTORS }
        });
    }
}

/// A library's may lack some of its sets.
#[derive(Clone, Default)]
pub struct PipelineLayout(pub Vec<Option<Shared<SetLayout>>>);

impl PipelineLayout {
    pub unsafe fn new(sets: *const vk::DescriptorSetLayout, count: u32) -> Self {
        Self(ffi::slice(sets, count).iter().map(|set| set.find().map(|_| set.share())).collect())
    }

    pub fn compiled(&self) -> Sets {
        self.0
            .iter()
            .map(|set| set.as_ref().map_or(Vec::new(), |set| set.compiled.clone()))
            .collect()
    }
}

pub unsafe fn create_pipeline_layout(
    _: &Device,
    info: &vk::PipelineLayoutCreateInfo,
    _: Allocator,
    out: Out<vk::PipelineLayout>,
) -> Result {
    created(out, PipelineLayout::new(info.p_set_layouts, info.set_layout_count))
}
