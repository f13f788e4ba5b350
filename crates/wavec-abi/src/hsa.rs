//! ROCm's binding model: a compute shader is a kernel, and all that it is given lies in its
//! argument block.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_isa::{Feature, Quirk};

use crate::{
    AbiBuilder, DescriptorKind, DescriptorRequest, DescriptorType, Handle, Heap, Needs, Parameter,
    PipelineInfo, ShaderAbi, UserData,
};

/// The most bytes of arguments that HIP passes to a kernel.
const MAX_ARGUMENT_BYTES: u32 = 4096;
/// An address, a size, and the padding before the next address.
const BYTES_PER_BUFFER: u32 = 16;
const SIZE_OFFSET: u32 = 8;
const ADDRESS_BYTES: u32 = 8;

/// One argument of an HSA kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct KernelArgument {
    pub value: KernelValue,
    /// Bytes from the start of the argument block.
    pub offset: u32,
    /// Its size.
    pub bytes: u32,
}

/// What a [`KernelArgument`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KernelValue {
    /// The address of a uniform or storage buffer, which is `element` of its binding's array.
    BufferAddress { set: u32, binding: u32, element: u32 },
    /// That buffer's size in bytes.
    BufferSize { set: u32, binding: u32, element: u32 },
    /// The whole push constant block.
    PushConstants,
    /// The number of workgroups along an axis; X is 0. The runtime fills it in.
    WorkgroupCount(u32),
    /// The address of the descriptor of an image or a texel buffer.
    Image { set: u32, binding: u32, element: u32, storage: bool },
    /// The address of a sampler's descriptor.
    Sampler { set: u32, binding: u32, element: u32 },
}

/// A binding of buffers in the argument block.
struct Buffers {
    set: u32,
    binding: u32,
    count: u32,
    offset: u32,
}

/// A binding of images, samplers or both.
struct Images {
    set: u32,
    binding: u32,
    ty: DescriptorType,
    count: u32,
    offset: u32,
}

impl Images {
    fn has(&self, is_sampler: bool) -> bool {
        if is_sampler {
            self.ty.sampler_offset().is_some()
        } else {
            self.ty != DescriptorType::Sampler
        }
    }

    fn stride(&self) -> u32 {
        ADDRESS_BYTES * (u32::from(self.has(false)) + u32::from(self.has(true)))
    }

    /// A sampler follows its image.
    fn offset_of(&self, element: u32, is_sampler: bool) -> u32 {
        self.offset
            + element * self.stride()
            + ADDRESS_BYTES * u32::from(is_sampler && self.has(false))
    }
}

/// The argument block: the buffers, the push constants, the images, and then the workgroup counts.
#[derive(Default)]
pub(crate) struct KernelLayout {
    /// In order of set and binding.
    buffers: Vec<Buffers>,
    push_constants: u32,
    push_constant_bytes: u32,
    images: Vec<Images>,
    /// Where the runtime's own arguments start.
    end: u32,
}

impl KernelLayout {
    /// Takes the resources of the state's descriptor sets or, without them, those that the shader
    /// declares. One that has no place and is no buffer is an error only where the code uses it.
    pub fn of(pipeline: &PipelineInfo<'_>) -> Result<Self, String> {
        if pipeline.reflection.workgroup_size.is_none() {
            return Err("the HSA ABI takes only a compute shader".into());
        }
        let mut bindings: Vec<_> = match &pipeline.state.descriptor_sets {
            Some(sets) => (0..)
                .zip(sets)
                .flat_map(|(set, all)| {
                    all.iter().map(move |b| (set, b.binding, b.ty, Some(b.count)))
                })
                .collect(),
            None => {
                let resources = pipeline.reflection.resources.iter();
                resources.map(|r| (r.set, r.binding, r.ty, r.count)).collect()
            }
        };
        bindings.sort_by_key(|&(set, binding, ..)| (set, binding));

        let too_large =
            || format!("the kernel's arguments are past the limit of {MAX_ARGUMENT_BYTES} bytes");
        let grow = |end: u32, bytes: u32| {
            end.checked_add(bytes).filter(|&end| end <= MAX_ARGUMENT_BYTES).ok_or_else(too_large)
        };
        let (mut buffers, mut offset) = (Vec::<Buffers>::new(), 0);
        for &(set, binding, _, count) in bindings.iter().filter(|it| is_buffer(it.2)) {
            if buffers.last().is_some_and(|last| (last.set, last.binding) == (set, binding)) {
                return Err(format!("set {set} has binding {binding} twice"));
            }
            let count = count.ok_or_else(|| {
                format!(
                    "set {set} binding {binding} is a runtime array; give its count in the state"
                )
            })?;
            buffers.push(Buffers { set, binding, count, offset });
            offset = grow(offset, count.saturating_mul(BYTES_PER_BUFFER))?;
        }
        let push_constant_bytes = pipeline.reflection.push_constant_bytes;
        let mut end = grow(offset, push_constant_bytes)?.next_multiple_of(ADDRESS_BYTES);
        let mut images = Vec::new();
        for (set, binding, ty, count) in bindings.into_iter().filter(|it| is_image_or_sampler(it.2))
        {
            let new = Images { set, binding, ty, count: count.unwrap_or(0), offset: end };
            if let Ok(grown) = grow(end, new.count.saturating_mul(new.stride())) {
                end = grown;
                images.push(new);
            }
        }
        Ok(Self { buffers, push_constants: offset, push_constant_bytes, images, end })
    }

    /// In order of their offsets.
    pub fn arguments(&self) -> Vec<KernelArgument> {
        let mut arguments = Vec::new();
        let mut add =
            |value, offset, bytes| arguments.push(KernelArgument { value, offset, bytes });
        for &Buffers { set, binding, count, offset } in &self.buffers {
            for element in 0..count {
                let offset = offset + element * BYTES_PER_BUFFER;
                add(KernelValue::BufferAddress { set, binding, element }, offset, 8);
                add(KernelValue::BufferSize { set, binding, element }, offset + SIZE_OFFSET, 4);
            }
        }
        if self.push_constant_bytes != 0 {
            add(KernelValue::PushConstants, self.push_constants, self.push_constant_bytes);
        }
        for images @ &Images { set, binding, ty, count, .. } in &self.images {
            let storage =
                matches!(ty, DescriptorType::StorageImage | DescriptorType::StorageTexelBuffer);
            for element in 0..count {
                let values = [
                    KernelValue::Image { set, binding, element, storage },
                    KernelValue::Sampler { set, binding, element },
                ];
                for (is_sampler, value) in
                    [false, true].into_iter().zip(values).filter(|it| images.has(it.0))
                {
                    add(value, images.offset_of(element, is_sampler), ADDRESS_BYTES);
                }
            }
        }
        for axis in 0..3 {
            add(KernelValue::WorkgroupCount(axis), self.workgroup_count(axis), 4);
        }
        arguments
    }

    fn workgroup_count(&self, axis: u32) -> u32 {
        self.end + 4 * axis
    }
}

fn is_buffer(ty: DescriptorType) -> bool {
    ty.is_dynamic() || matches!(ty, DescriptorType::UniformBuffer | DescriptorType::StorageBuffer)
}

fn is_image_or_sampler(ty: DescriptorType) -> bool {
    use DescriptorType::*;
    matches!(
        ty,
        Sampler
            | CombinedImageSampler
            | SampledImage
            | StorageImage
            | UniformTexelBuffer
            | StorageTexelBuffer
    )
}

pub(crate) struct HsaAbi<'a>(pub &'a KernelLayout);

impl HsaAbi<'_> {
    fn image_or_sampler(
        &self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { kind, set, binding, .. } = request;
        let is_sampler = kind == DescriptorKind::Sampler;
        let is_it = |it: &&Images| {
            (it.set, it.binding) == (set, binding) && it.count != 0 && it.has(is_sampler)
        };
        let Some(place) = self.0.images.iter().find(is_it) else {
            return Err(format!(
                "set {set} binding {binding} is no image or sampler among the kernel's arguments; \
                 an array needs a count, and all must fit {MAX_ARGUMENT_BYTES} bytes"
            ));
        };
        if kind == DescriptorKind::Fmask {
            // ROCm's images have none.
            let zero = b.constant(0);
            return Ok(b.vector(&[zero; 8]));
        }
        let start = place.offset_of(request.constant_index.min(place.count - 1), is_sampler);
        let offset = request.dynamic_index.map(|index| b.multiply(index, place.stride()));
        let block = b.user_address(UserData::KernelArguments);
        let words = b.load(block, offset, start, ADDRESS_BYTES / 4);
        let [low, high] = [0, 1].map(|half| b.extract(words, half));
        let address = b.far_address(low, high);
        Ok(b.load(address, None, 0, kind.words()))
    }
}

impl ShaderAbi for HsaAbi<'_> {
    /// The command processor passes user SGPRs in a fixed order: all four words of the scratch
    /// descriptor, of which the compiler reserves only two, and then the argument block.
    fn begin(&mut self, b: &mut AbiBuilder<'_>, needs: &Needs<'_>) {
        if !b.gpu().has(Feature::ArchitectedScratch) {
            b.user_address(UserData::Unused(0));
        }
        b.user_address(UserData::KernelArguments);
        if b.gpu().has_quirk(Quirk::KernelNeedsSixteenSgprs) {
            for pair in 1..needs.user_sgprs / 2 {
                b.user_address(UserData::Unused(pair));
            }
        }
    }

    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { kind, set, binding, .. } = request;
        match kind {
            DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer => {}
            DescriptorKind::AccelerationStructure => {
                return Err(format!(
                    "set {set} binding {binding} is an acceleration structure, which the HSA ABI cannot pass"
                ));
            }
            _ => return self.image_or_sampler(b, request),
        }
        let buffers = &self.0.buffers;
        let found = buffers.iter().find(|b| (b.set, b.binding) == (set, binding) && b.count != 0);
        let Some(place) = found else {
            return Err(format!("the descriptor layout has no buffer {binding} in set {set}"));
        };
        // An index past the array is undefined, but may stand in code that never runs.
        let start = place.offset + request.constant_index.min(place.count - 1) * BYTES_PER_BUFFER;
        let offset = request.dynamic_index.map(|index| b.multiply(index, BYTES_PER_BUFFER));
        let block = b.user_address(UserData::KernelArguments);
        let words = b.load(block, offset, start, BYTES_PER_BUFFER / 4);
        let [low, high, bytes] = [0, 1, SIZE_OFFSET / 4].map(|word| b.extract(words, word));
        let address = b.far_address(low, high);
        Ok(b.buffer_descriptor(address, bytes))
    }

    fn push_constant_address(&mut self, b: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        let block = b.user_address(UserData::KernelArguments);
        Ok(b.advance(block, self.0.push_constants))
    }

    fn heap_address(&mut self, _: &mut AbiBuilder<'_>, _: Heap) -> Result<Handle, String> {
        Err("an HSA kernel has no descriptor heaps".into())
    }

    fn parameter(
        &mut self,
        b: &mut AbiBuilder<'_>,
        parameter: Parameter,
    ) -> Result<Handle, String> {
        let Parameter::WorkgroupCount(axis) = parameter else {
            return Err(format!("an HSA kernel has no {parameter:?}"));
        };
        let block = b.user_address(UserData::KernelArguments);
        Ok(b.load(block, None, self.0.workgroup_count(axis), 1))
    }
}
