//! ROCm's binding model: a compute shader is a kernel, and all that it is given lies in its
//! argument block.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_isa::{Feature, Quirk};

use crate::{
    AbiBuilder, DescriptorKind, DescriptorRequest, DescriptorType, Handle, Needs, Parameter,
    PipelineInfo, ShaderAbi, UserData,
};

/// The most bytes of arguments that HIP passes to a kernel.
const MAX_ARGUMENT_BYTES: u32 = 4096;
/// An address, a size, and the padding before the next address.
const BYTES_PER_BUFFER: u32 = 16;
const SIZE_OFFSET: u32 = 8;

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
}

/// A binding of buffers in the argument block.
struct Buffers {
    set: u32,
    binding: u32,
    count: u32,
    offset: u32,
}

/// The argument block: the buffers, the push constants, and then the workgroup counts.
#[derive(Default)]
pub(crate) struct KernelLayout {
    /// In order of set and binding.
    buffers: Vec<Buffers>,
    push_constants: u32,
    push_constant_bytes: u32,
}

impl KernelLayout {
    /// Takes the buffers of the state's descriptor sets or, without them, those that the shader
    /// declares. Other resources are an error only where the code uses them.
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
        bindings.retain(|&(_, _, ty, _)| is_buffer(ty));
        bindings.sort_by_key(|&(set, binding, ..)| (set, binding));

        let too_large =
            || format!("the kernel's arguments are past the limit of {MAX_ARGUMENT_BYTES} bytes");
        let grow = |end: u32, bytes: u32| {
            end.checked_add(bytes).filter(|&end| end <= MAX_ARGUMENT_BYTES).ok_or_else(too_large)
        };
        let (mut buffers, mut offset) = (Vec::<Buffers>::new(), 0);
        for (set, binding, _, count) in bindings {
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
        grow(offset, push_constant_bytes)?;
        Ok(Self { buffers, push_constants: offset, push_constant_bytes })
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
        for axis in 0..3 {
            add(KernelValue::WorkgroupCount(axis), self.workgroup_count(axis), 4);
        }
        arguments
    }

    /// The runtime's own arguments start at a multiple of 8.
    fn workgroup_count(&self, axis: u32) -> u32 {
        (self.push_constants + self.push_constant_bytes).next_multiple_of(8) + 4 * axis
    }
}

fn is_buffer(ty: DescriptorType) -> bool {
    ty.is_dynamic() || matches!(ty, DescriptorType::UniformBuffer | DescriptorType::StorageBuffer)
}

pub(crate) struct HsaAbi<'a>(pub &'a KernelLayout);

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
        if !matches!(kind, DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer) {
            return Err(format!(
                "set {set} binding {binding} is an image, sampler or texel buffer, \
                 and the HSA ABI passes only uniform and storage buffers"
            ));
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
