//! All that the compiler knows of a driver.

use wavec_isa::Gpu;

use crate::standard::Addresses;
use crate::{AbiBuilder, Format, Handle, Heap, PipelineState, Reflection, Stage, UserData};

/// A driver's binding model. An error is a text that names the cause, and fails the compilation.
///
/// Only [`descriptor`](Self::descriptor) is required. The other methods, and any that a later
/// release adds, default to user SGPRs that [`UserData`] describes.
pub trait ShaderAbi {
    /// Starts a pipeline, before any other method.
    fn prepare(&mut self, _pipeline: &PipelineInfo<'_>) -> Result<(), String> {
        Ok(())
    }

    /// Starts a hardware shader, for which the driver may ask for `needs.user_sgprs` SGPRs.
    ///
    /// Pairs of SGPRs come before single ones, each in the order of first mention. So what is asked
    /// for here has a fixed place, whether or not the code uses it.
    ///
    /// Each part of a shader that is compiled in parts has SGPRs and a call of its own. A prolog has
    /// no call, and two SGPRs besides the base vertex and base instance. An epilog asks for nothing.
    fn begin(&mut self, _b: &mut AbiBuilder<'_>, _needs: &Needs<'_>) {}

    /// A hardware descriptor, of [`DescriptorKind::words`] words. It must not depend on the lane;
    /// the request's index does not.
    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String>;

    /// The word of the push constants at 4 times `word`, if it is at hand without a load.
    fn inline_push_constant(&mut self, _b: &mut AbiBuilder<'_>, _word: u32) -> Option<Handle> {
        None
    }

    /// The address of the push constants.
    fn push_constant_address(&mut self, b: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        Ok(Addresses::LowHalf.of(b, UserData::PushConstants))
    }

    /// The address of a descriptor heap, a multiple of 64.
    fn heap_address(&mut self, b: &mut AbiBuilder<'_>, heap: Heap) -> Result<Handle, String> {
        Ok(Addresses::LowHalf.of(b, UserData::of_heap(heap)))
    }

    /// A word that the draw or dispatch command decides. Leave the parameters that you do not know
    /// to [`AbiBuilder::default_parameter`].
    fn parameter(
        &mut self,
        b: &mut AbiBuilder<'_>,
        parameter: Parameter,
    ) -> Result<Handle, String> {
        Ok(b.default_parameter(parameter))
    }

    /// The descriptor of a ring buffer. Leave the rings that you do not know to
    /// [`AbiBuilder::default_ring`].
    fn ring(&mut self, b: &mut AbiBuilder<'_>, ring: Ring) -> Result<Handle, String> {
        Ok(b.default_ring(ring))
    }

    /// Where the vertex input at `location` is fetched from; `None` if it reads as (0, 0, 0, 1).
    /// By default it follows [`PipelineState::vertex_input`] into [`UserData::VertexBuffers`].
    fn vertex_source(
        &mut self,
        b: &mut AbiBuilder<'_>,
        location: u32,
        ids: VertexIds,
    ) -> Result<Option<VertexSource>, String> {
        Addresses::LowHalf.vertex_source(b, location, ids)
    }
}

/// The pipeline that is being compiled.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PipelineInfo<'a> {
    pub gpu: Gpu,
    /// With the inferred parts filled in, except for the descriptor sets.
    pub state: &'a PipelineState,
    pub reflection: &'a Reflection,
}

impl<'a> PipelineInfo<'a> {
    #[doc(hidden)]
    pub fn new(gpu: Gpu, state: &'a PipelineState, reflection: &'a Reflection) -> Self {
        Self { gpu, state, reflection }
    }
}

/// What a shader is going to ask for, so that the driver can share out the user SGPRs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Needs<'a> {
    /// How many there are.
    pub user_sgprs: u32,
    /// The set and binding of each resource in use.
    pub bindings: &'a [(u32, u32)],
    /// A bit for each of the first 64 words of push constants that is read at a fixed place.
    pub push_constant_words: u64,
    /// Whether push constants are read in any other way.
    pub loads_push_constants: bool,
    pub fetches_vertices: bool,
    /// Whether it uses the heap of resources, and that of samplers.
    pub heaps: [bool; 2],
    /// At most this many different [`Ring`]s.
    pub rings: u32,
    /// At most this many different [`Parameter`]s.
    pub parameters: u32,
    /// It is one of several ray tracing shaders that run in the same wave, with the same SGPRs. So
    /// [`ShaderAbi::begin`] must ask for all that any of them could need, whatever the other fields say.
    pub shares_user_sgprs: bool,
}

/// The kinds of hardware descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DescriptorKind {
    UniformBuffer,
    StorageBuffer,
    Image,
    Fmask,
    Sampler,
    TexelBuffer,
    /// Its address, or zero; see `docs/rays.md` for what lies there.
    AccelerationStructure,
}

impl DescriptorKind {
    /// The size of such a descriptor.
    pub fn words(self) -> u32 {
        match self {
            Self::Image | Self::Fmask => 8,
            Self::AccelerationStructure => 2,
            _ => 4,
        }
    }
}

/// The descriptor that a shader asks for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DescriptorRequest {
    pub kind: DescriptorKind,
    pub set: u32,
    pub binding: u32,
    /// The place in the binding's array is the sum of this and `dynamic_index`.
    pub constant_index: u32,
    pub dynamic_index: Option<Handle>,
    /// The length of the array that the shader declares; `None` if it gives none.
    pub count: Option<u32>,
    /// The stage that asks. A merged shader has two.
    pub stage: Stage,
    /// Whether it is a storage image or a storage texel buffer.
    pub storage: bool,
    /// Whether the shader writes the resource.
    pub written: bool,
}

impl DescriptorRequest {
    /// The first descriptor of a binding, for reading.
    pub fn new(kind: DescriptorKind, set: u32, binding: u32) -> Self {
        let (count, stage, storage, written) = (Some(1), Stage::Compute, false, false);
        Self {
            kind,
            set,
            binding,
            constant_index: 0,
            dynamic_index: None,
            count,
            stage,
            storage,
            written,
        }
    }
}

/// A value that the draw or dispatch command decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Parameter {
    /// Along an axis; X is 0.
    WorkgroupCount(u32),
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    /// For a mesh shader, its task's entry of the task rings; for a task shader, the first entry
    /// of its dispatch.
    TaskRingEntry,
    /// One of the [`Culling::words`](crate::Culling::words).
    Culling(u32),
    /// In pixels, for a fragment shader that counts rows from the far edge.
    FramebufferHeight,
    /// The vertex index as the API defines it, from the hardware's.
    VertexIndex(Handle),
    /// The instance index as the API defines it, from the hardware's.
    InstanceIndex(Handle),
    /// The low (0) or high (1) half of the address of a `VkTraceRaysIndirectCommand2KHR`.
    RayLaunch(u32),
}

/// Memory through which one stage passes data to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ring {
    /// The pixel inputs, from GFX11 on. The descriptor's stride is zero; the shader sets it.
    Attribute,
    /// The levels, for the tessellator.
    TessellationFactors,
    /// A control shader's outputs.
    Patches,
    /// A geometry shader's inputs, before GFX9.
    GeometryInput,
    /// A legacy geometry shader's outputs.
    GeometryOutput,
    /// The grid of mesh workgroups that each task workgroup launches.
    TaskDraw,
    TaskPayload,
    /// The outputs of a mesh shader that do not fit LDS.
    MeshScratch,
    /// A buffer of transform feedback, from 0 to 3. Its size is zero if it is not bound.
    Capture(u32),
    /// From GFX12 on, the counters of transform feedback; see [`UserData::CaptureState`](crate::UserData).
    CaptureState,
    /// See [`UserData::PrimitiveCounts`](crate::UserData).
    PrimitiveCounts,
}

/// The numbers that the hardware gives a vertex: without base vertex and base instance.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VertexIds {
    pub vertex: Handle,
    pub instance: Handle,
}

impl VertexIds {
    #[doc(hidden)]
    pub fn new(vertex: Handle, instance: Handle) -> Self {
        Self { vertex, instance }
    }
}

/// The memory that a vertex input comes from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct VertexSource {
    /// The descriptor of a buffer with a stride.
    pub buffer: Handle,
    /// The element.
    pub index: Handle,
    /// Bytes from the start of the element.
    pub offset: u32,
    /// Every element's address is a multiple of this.
    pub alignment: u32,
    pub format: Format,
}

impl VertexSource {
    /// A value at the start of the element `index`, whose address is a multiple of 4.
    pub fn new(buffer: Handle, index: Handle, format: Format) -> Self {
        Self { buffer, index, offset: 0, alignment: 4, format }
    }
}
