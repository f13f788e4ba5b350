//! What a pipeline's shaders declare.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_ir::{
    self as ir, ArrayLength, Heap, HeapUse, Interface, Io, NumberKind, ResourceKind, Semantic,
    Stage,
};

use crate::DescriptorType;

/// What a pipeline's shaders declare, whether or not the code uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Reflection {
    /// The resources of all stages, in order of set and binding, each once.
    pub resources: Vec<Resource>,
    /// The size of the largest push constant block.
    pub push_constant_bytes: u32,
    /// The size of a compute shader's workgroup.
    pub workgroup_size: Option<[u32; 3]>,
    /// The inputs of the first stage.
    pub inputs: Vec<InterfaceSlot>,
    /// The outputs of the last stage.
    pub outputs: Vec<InterfaceSlot>,
    /// The buffers that transform feedback writes, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub capture_buffers: Vec<CaptureBuffer>,
    /// The descriptors that the code takes from heaps, in order of heap and offset.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub heap_descriptors: Vec<HeapDescriptor>,
}

/// A descriptor in a heap, or a run of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct HeapDescriptor {
    pub heap: Heap,
    /// In bytes.
    pub offset: u32,
    /// A variable index adds a multiple of this; 0 without one.
    pub stride: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    /// The SPIR-V id of the type of the block, image or sampler; 0 if the code names none.
    pub type_id: u32,
}

impl HeapDescriptor {
    /// The resource that stands for all descriptors of its type in its heap.
    #[doc(hidden)]
    pub fn resource(&self) -> Resource {
        Resource { set: self.heap.set(), binding: self.type_id, ty: self.ty, count: None }
    }

    fn of(&HeapUse { heap, kind, type_id, offset, stride }: &HeapUse) -> Self {
        Self { heap, offset, stride, ty: descriptor_type(kind), type_id }
    }

    fn in_order(all: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|it| (it.heap, it.offset, it.stride, it.type_id));
        all.dedup();
        all
    }
}

/// A buffer of transform feedback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct CaptureBuffer {
    pub buffer: u32,
    /// The stream whose vertices it takes.
    pub stream: u32,
    /// The bytes of one vertex.
    pub stride: u32,
}

/// A buffer, image or sampler, or an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    /// The number of descriptors; `None` for a runtime array.
    pub count: Option<u32>,
}

/// Neighbouring components of one type that enter or leave a stage at a location. A 64-bit value
/// is two of 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct InterfaceSlot {
    pub location: u32,
    /// The first 32-bit component that it takes.
    pub component: u32,
    /// 1 for the second colour of dual-source blending, or else 0.
    pub index: u32,
    pub scalar: ScalarKind,
    /// The width of one element.
    pub bits: u32,
    /// The number of elements.
    pub count: u32,
}

/// What the bits of a scalar mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScalarKind {
    Float,
    Uint,
    Sint,
}

impl Reflection {
    /// `stages` are in order.
    #[doc(hidden)]
    pub fn of(stages: &[&Interface]) -> Self {
        let (first, last) = (stages[0], stages[stages.len() - 1]);
        let interfaces = || stages.iter();
        let mut resources = Vec::with_capacity(interfaces().map(|i| i.resources.len()).sum());
        let in_sets =
            interfaces().flat_map(|i| &i.resources).filter(|it| Heap::of_set(it.set).is_none());
        resources.extend(in_sets.map(Resource::of));
        Self {
            resources: each_once(resources),
            push_constant_bytes: interfaces()
                .filter_map(|i| i.push_constant_bytes)
                .max()
                .unwrap_or(0),
            workgroup_size: (first.stage == Stage::Compute).then_some(first.workgroup_size),
            inputs: slots(&first.inputs),
            outputs: slots(&last.outputs),
            capture_buffers: interfaces()
                .rfind(|i| i.stage != Stage::Fragment)
                .map_or(Vec::new(), |i| capture_buffers(i)),
            heap_descriptors: HeapDescriptor::in_order(
                interfaces().flat_map(|i| &i.heap_uses).map(HeapDescriptor::of),
            ),
        }
    }

    /// Of stages that were compiled apart, and are in order.
    #[doc(hidden)]
    pub fn joined(stages: &[&Self]) -> Self {
        let (first, last) = (stages[0], stages[stages.len() - 1]);
        Self {
            resources: each_once(stages.iter().flat_map(|it| &it.resources).copied().collect()),
            push_constant_bytes: stages.iter().map(|it| it.push_constant_bytes).fold(0, u32::max),
            workgroup_size: first.workgroup_size,
            inputs: first.inputs.clone(),
            outputs: last.outputs.clone(),
            capture_buffers: stages
                .iter()
                .rfind(|it| !it.capture_buffers.is_empty())
                .map_or(Vec::new(), |it| it.capture_buffers.clone()),
            heap_descriptors: HeapDescriptor::in_order(
                stages.iter().flat_map(|it| &it.heap_descriptors).copied(),
            ),
        }
    }
}

fn capture_buffers(interface: &Interface) -> Vec<CaptureBuffer> {
    let written = |(buffer, &stride): (u8, &u32)| {
        let capture = interface.captures.iter().find(|capture| capture.buffer == buffer)?;
        Some(CaptureBuffer { buffer: buffer.into(), stream: capture.io.stream.into(), stride })
    };
    (0..).zip(&interface.capture_strides).filter_map(written).collect()
}

fn each_once(mut resources: Vec<Resource>) -> Vec<Resource> {
    resources.sort_by_key(|resource| (resource.set, resource.binding));
    resources.dedup_by(|alias, kept| kept.absorb(alias));
    resources
}

fn descriptor_type(kind: ResourceKind) -> DescriptorType {
    match kind {
        ResourceKind::UniformBuffer => DescriptorType::UniformBuffer,
        ResourceKind::StorageBuffer => DescriptorType::StorageBuffer,
        ResourceKind::Sampler => DescriptorType::Sampler,
        ResourceKind::SampledImage => DescriptorType::SampledImage,
        ResourceKind::CombinedImageSampler => DescriptorType::CombinedImageSampler,
        ResourceKind::StorageImage => DescriptorType::StorageImage,
        ResourceKind::UniformTexelBuffer => DescriptorType::UniformTexelBuffer,
        ResourceKind::StorageTexelBuffer => DescriptorType::StorageTexelBuffer,
        ResourceKind::InputAttachment => DescriptorType::InputAttachment,
        ResourceKind::AccelerationStructure => DescriptorType::AccelerationStructure,
    }
}

impl Resource {
    fn of(resource: &ir::Resource) -> Self {
        let ty = descriptor_type(resource.kind);
        let count = match resource.length {
            ArrayLength::Fixed(count) | ArrayLength::Specialized(count) => Some(count),
            ArrayLength::Runtime => None,
        };
        Self { set: resource.set, binding: resource.binding, ty, count }
    }

    /// If `alias` has the same binding, grows to serve it too and returns true.
    fn absorb(&mut self, alias: &Self) -> bool {
        use DescriptorType::{CombinedImageSampler, SampledImage, Sampler};
        if (self.set, self.binding) != (alias.set, alias.binding) {
            return false;
        }
        self.ty = match (self.ty, alias.ty) {
            (Sampler, SampledImage) | (SampledImage, Sampler) => CombinedImageSampler,
            (own, other) if other.bytes() > own.bytes() => other,
            (own, _) => own,
        };
        self.count = self.count.zip(alias.count).map(|(own, other)| own.max(other));
        true
    }
}

/// Joins neighbouring components into slots, in order of location.
fn slots(components: &[Io]) -> Vec<InterfaceSlot> {
    let mut slots = Vec::with_capacity(components.len());
    let located = components.iter().filter(|io| io.semantic == Semantic::Location);
    slots.extend(located.map(|io| InterfaceSlot {
        location: io.location.into(),
        component: io.component.into(),
        index: io.second_source.into(),
        scalar: match io.kind {
            NumberKind::Float => ScalarKind::Float,
            NumberKind::Uint => ScalarKind::Uint,
            NumberKind::Sint => ScalarKind::Sint,
        },
        bits: if io.narrow { 16 } else { 32 },
        count: 1,
    }));
    slots.sort_unstable_by_key(|slot| (slot.location, slot.index, slot.component));
    slots.dedup();
    slots.dedup_by(|next, slot| {
        let continues =
            *next == InterfaceSlot { component: slot.component + slot.count, count: 1, ..*slot };
        slot.count += u32::from(continues);
        continues
    });
    slots
}
