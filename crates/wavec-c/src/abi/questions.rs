//! What the callbacks of a binding model are asked, in C's terms.

use wavec::Resource;
use wavec::abi::{DescriptorKind, DescriptorRequest, Handle, Needs, Parameter, PipelineInfo, Ring};

use crate::arguments::{c_array, encode, numbered};
use crate::builder::{WAVEC_NO_VALUE, WavecBuilder, WavecValue};
use crate::stage::STAGES;

/// A buffer, image or sampler that a shader declares, or an array of them.
#[repr(C)]
pub struct WavecResource {
    pub set: u32,
    pub binding: u32,
    /// A `WavecDescriptorType`.
    pub descriptor_type: u32,
    /// The number of descriptors; 0 for a runtime array.
    pub count: u32,
}

impl From<&Resource> for WavecResource {
    fn from(&Resource { set, binding, ty, count, .. }: &Resource) -> Self {
        Self { set, binding, descriptor_type: ty.to_vulkan(), count: count.unwrap_or(0) }
    }
}

/// What the shaders that are being compiled declare, whether or not their code uses it.
#[repr(C)]
pub struct WavecPipelineInfo {
    /// In order of set and binding, each once.
    pub resources: *const WavecResource,
    pub resource_count: usize,
    /// The size of the largest push constant block.
    pub push_constant_bytes: u32,
    /// Of a compute shader; or else zeros.
    pub workgroup_size: [u32; 3],
}

impl WavecPipelineInfo {
    pub(super) fn new(pipeline: &PipelineInfo<'_>, resources: &[WavecResource]) -> Self {
        Self {
            resources: c_array(Some(resources), None),
            resource_count: resources.len(),
            push_constant_bytes: pipeline.reflection.push_constant_bytes,
            workgroup_size: pipeline.reflection.workgroup_size.unwrap_or_default(),
        }
    }
}

#[repr(C)]
pub struct WavecBindingName {
    pub set: u32,
    pub binding: u32,
}

/// What a shader is going to ask for, so that the driver can share out the user SGPRs.
#[repr(C)]
pub struct WavecNeeds {
    /// How many there are.
    pub user_sgprs: u32,
    /// The resources in use.
    pub bindings: *const WavecBindingName,
    pub binding_count: usize,
    /// A bit for each of the first 64 words of push constants that is read at a fixed place.
    pub push_constant_words: u64,
    /// Whether push constants are read in any other way.
    pub loads_push_constants: bool,
    pub fetches_vertices: bool,
    /// At most this many different rings, and different parameters.
    pub rings: u32,
    pub parameters: u32,
    /// It is one of several ray tracing shaders that run in one wave, with the same SGPRs. So ask at
    /// once for all that any of them could need.
    pub shares_user_sgprs: bool,
    /// Whether it uses the heap of resources, and that of samplers. Each is user data.
    pub heaps: [bool; 2],
}

impl WavecNeeds {
    pub(super) fn new(needs: &Needs<'_>, bindings: &[WavecBindingName]) -> Self {
        Self {
            user_sgprs: needs.user_sgprs,
            bindings: c_array(Some(bindings), None),
            binding_count: bindings.len(),
            push_constant_words: needs.push_constant_words,
            loads_push_constants: needs.loads_push_constants,
            fetches_vertices: needs.fetches_vertices,
            rings: needs.rings,
            parameters: needs.parameters,
            shares_user_sgprs: needs.shares_user_sgprs,
            heaps: needs.heaps,
        }
    }
}

/// The kinds of hardware descriptor.
#[repr(C)]
pub enum WavecDescriptorKind {
    UniformBuffer,
    StorageBuffer,
    Image,
    Fmask,
    Sampler,
    TexelBuffer,
    /// Two words: its address.
    AccelerationStructure,
}

const DESCRIPTOR_KINDS: &[(u32, DescriptorKind)] = numbered!(WavecDescriptorKind => DescriptorKind:
    UniformBuffer, StorageBuffer, Image, Fmask, Sampler, TexelBuffer, AccelerationStructure,
);

/// The descriptor that a shader asks for.
#[repr(C)]
pub struct WavecDescriptorRequest {
    /// A `WavecDescriptorKind`. Refuse one that you do not know.
    pub kind: u32,
    pub set: u32,
    pub binding: u32,
    /// The place in the binding's array is the sum of this and `dynamic_index`.
    pub constant_index: u32,
    /// The same in all lanes; or `WAVEC_NO_VALUE`.
    pub dynamic_index: WavecValue,
    /// The length of the array that the shader declares; 0 if it gives none.
    pub count: u32,
    /// The `WavecStage` that asks. A merged shader has two.
    pub stage: u32,
    /// Whether it is a storage image or a storage texel buffer.
    pub storage: bool,
    /// Whether the shader writes the resource.
    pub written: bool,
}

impl WavecDescriptorRequest {
    pub(super) fn new(request: &DescriptorRequest, builder: &mut WavecBuilder<'_, '_>) -> Self {
        Self {
            kind: encode(DESCRIPTOR_KINDS, request.kind),
            set: request.set,
            binding: request.binding,
            constant_index: request.constant_index,
            dynamic_index: request.dynamic_index.map_or(WAVEC_NO_VALUE, |it| builder.value(it)),
            count: request.count.unwrap_or(0),
            stage: encode(STAGES, request.stage),
            storage: request.storage,
            written: request.written,
        }
    }
}

/// A word that the draw or dispatch command decides.
#[repr(C)]
pub enum WavecParameter {
    /// Its index is the axis; X is 0.
    WorkgroupCount,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    TaskRingEntry,
    /// Its index is the word of `wavec_culling_words`.
    Culling,
    FramebufferHeight,
    /// As the API defines it, from `hardware_id`.
    VertexIndex,
    /// Likewise.
    InstanceIndex,
    /// Its index is the half of the address of a `VkTraceRaysIndirectCommand2KHR`; the low one is 0.
    RayLaunch,
}

/// Its kind, its index and its hardware ID.
pub(super) fn parameter_kind(
    parameter: Parameter,
) -> Option<(WavecParameter, u32, Option<Handle>)> {
    Some(match parameter {
        Parameter::WorkgroupCount(axis) => (WavecParameter::WorkgroupCount, axis, None),
        Parameter::BaseVertex => (WavecParameter::BaseVertex, 0, None),
        Parameter::BaseInstance => (WavecParameter::BaseInstance, 0, None),
        Parameter::DrawIndex => (WavecParameter::DrawIndex, 0, None),
        Parameter::ViewIndex => (WavecParameter::ViewIndex, 0, None),
        Parameter::TaskRingEntry => (WavecParameter::TaskRingEntry, 0, None),
        Parameter::Culling(word) => (WavecParameter::Culling, word, None),
        Parameter::FramebufferHeight => (WavecParameter::FramebufferHeight, 0, None),
        Parameter::VertexIndex(id) => (WavecParameter::VertexIndex, 0, Some(id)),
        Parameter::InstanceIndex(id) => (WavecParameter::InstanceIndex, 0, Some(id)),
        Parameter::RayLaunch(half) => (WavecParameter::RayLaunch, half, None),
        _ => return None,
    })
}

/// Memory through which one stage passes data to the next.
#[repr(C)]
pub enum WavecRing {
    Attribute,
    TessellationFactors,
    Patches,
    GeometryInput,
    GeometryOutput,
    TaskDraw,
    TaskPayload,
    MeshScratch,
    /// Its index is the buffer of transform feedback.
    Capture,
    CaptureState,
    PrimitiveCounts,
}

/// Its kind and its index.
pub(super) fn ring_kind(ring: Ring) -> Option<(WavecRing, u32)> {
    Some(match ring {
        Ring::Attribute => (WavecRing::Attribute, 0),
        Ring::TessellationFactors => (WavecRing::TessellationFactors, 0),
        Ring::Patches => (WavecRing::Patches, 0),
        Ring::GeometryInput => (WavecRing::GeometryInput, 0),
        Ring::GeometryOutput => (WavecRing::GeometryOutput, 0),
        Ring::TaskDraw => (WavecRing::TaskDraw, 0),
        Ring::TaskPayload => (WavecRing::TaskPayload, 0),
        Ring::MeshScratch => (WavecRing::MeshScratch, 0),
        Ring::Capture(buffer) => (WavecRing::Capture, buffer),
        Ring::CaptureState => (WavecRing::CaptureState, 0),
        Ring::PrimitiveCounts => (WavecRing::PrimitiveCounts, 0),
        _ => return None,
    })
}
