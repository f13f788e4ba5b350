//! The values that a driver puts in user SGPRs.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::{Heap, Stage};

/// The task workgroups that can be in flight.
pub const TASK_RING_ENTRIES: u32 = 256;
/// Three workgroup counts, then a word whose low bit flips when they are ready.
pub const TASK_DRAW_BYTES: u32 = 16;
/// The room for one task's payload.
pub const TASK_PAYLOAD_BYTES: u32 = 16384;
/// The mesh workgroups that can be in flight.
pub const MESH_SCRATCH_ENTRIES: u32 = 2048;
/// The room for one mesh workgroup's outputs.
pub const MESH_SCRATCH_BYTES: u32 = 160 << 10;

/// Something that the driver passes in user SGPRs. Each takes one, unless it says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UserData {
    /// Two SGPRs, `s[0:1]`: the first two words of the scratch buffer's descriptor. Before GFX11.
    Scratch,
    /// `Gpu::address_high`. Where SGPRs are to spare it follows an address, which saves
    /// the code from completing that address.
    AddressHigh,
    /// The address of a descriptor set.
    DescriptorSet(u32),
    /// The address of a table that holds, at 4 times its number, the address of each set. It
    /// serves the sets that have no SGPR of their own. For a shader that uses heaps, it goes on
    /// after set 31 with the heap of resources and that of samplers.
    DescriptorSetTable,
    /// The address of the dynamic buffers' descriptors, with their dynamic offsets applied.
    DynamicBuffers,
    /// The address of the push constants.
    PushConstants,
    /// The word of the push constants that lies at 4 times this number.
    InlinePushConstant(u32),
    /// The number of workgroups along an axis; X is 0.
    WorkgroupCount(u32),
    /// The address of a table that holds, at 16 times its binding number, the descriptor of each
    /// vertex buffer, with its stride and its number of elements.
    VertexBuffers,
    /// The draw's first vertex or, if it is indexed, its vertex offset. The hardware does not
    /// add it.
    BaseVertex,
    /// The draw's first instance.
    BaseInstance,
    /// The draw's number within a multi-draw.
    DrawIndex,
    /// The view that is being drawn.
    ViewIndex,
    /// From GFX11 on, the address of the attribute ring's descriptor, whose stride is zero.
    AttributeRing,
    /// The address of the descriptor of the ring that takes tessellation factors.
    TessellationFactorRing,
    /// The address of the descriptor of the off-chip ring, which takes the control shader's outputs.
    PatchRing,
    /// Before GFX9, the address of the plain descriptor of the ring that feeds a geometry shader.
    GeometryInputRing,
    /// Before GFX10, the address of the plain descriptor of the ring that a geometry shader fills.
    GeometryOutputRing,
    /// The command processor's count of task workgroups: up to the dispatch for a task shader, and
    /// up to its own task for a mesh shader.
    TaskRingEntry,
    /// The address of the descriptor of a ring of [`TASK_RING_ENTRIES`] times [`TASK_DRAW_BYTES`].
    TaskDrawRing,
    /// Likewise, of [`TASK_PAYLOAD_BYTES`] each.
    TaskPayloadRing,
    /// The address of a stage's slots for constant buffers, storage buffers and atomic counters.
    BufferList(Stage),
    /// The address of a stage's slots for samplers and images.
    ImageList(Stage),
    /// The address of the slots that bindless handles number.
    BindlessTable,
    /// The address of the slot that describes the first colour target.
    FramebufferImage,
    /// In pixels.
    FramebufferHeight,
    /// An indexed draw's vertex offset; zero for any other draw.
    IndexedBaseVertex,
    /// Two SGPRs: the address of an HSA kernel's argument block.
    KernelArguments,
    /// Two SGPRs that only keep others in their places. The number tells such pairs apart.
    Unused(u32),
    /// A word of a driver's own [`ShaderAbi`](crate::ShaderAbi), which also chooses the number.
    Driver(u32),
    /// Likewise, but two SGPRs that hold any 64-bit address.
    DriverAddress(u32),
    /// The address of the descriptor of a ring of [`MESH_SCRATCH_ENTRIES`] times
    /// [`MESH_SCRATCH_BYTES`].
    MeshScratchRing,
    /// One of the draw's [`Culling::words`](crate::Culling::words).
    Culling(u32),
    /// The address of a table that holds, at 16 times its number, the plain descriptor of each
    /// buffer of transform feedback. The size is zero for one that takes nothing.
    CaptureBuffers,
    /// From GFX12 on, the address of the descriptor of four pairs of words, one for each of those
    /// buffers: the ordered ID of the next workgroup, and the bytes written.
    CaptureState,
    /// The low (0) or high (1) half of the address of a `VkTraceRaysIndirectCommand2KHR`.
    RayLaunch(u32),
    /// The address of the heap of resources, a multiple of 64.
    ResourceHeap,
    /// Likewise, of samplers.
    SamplerHeap,
    /// The address of the descriptor of four 64-bit counts of generated primitives, one for each
    /// stream. With a size of zero, nothing is counted.
    PrimitiveCounts,
}

impl UserData {
    /// The address of a heap.
    pub fn of_heap(heap: Heap) -> Self {
        if heap == Heap::Samplers { Self::SamplerHeap } else { Self::ResourceHeap }
    }

    /// The number of SGPRs that it takes.
    pub fn sgprs(self) -> u32 {
        match self {
            Self::Scratch | Self::KernelArguments | Self::Unused(_) | Self::DriverAddress(_) => 2,
            _ => 1,
        }
    }
}

/// One entry of a shader's user SGPR map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct UserSgpr {
    pub data: UserData,
    /// The first SGPR that holds it when a wave starts.
    pub sgpr: u32,
    /// The byte offset of the hardware register that the driver writes it to.
    pub register: u32,
}

impl UserSgpr {
    #[doc(hidden)]
    pub fn new(data: UserData, sgpr: u32, register: u32) -> Self {
        Self { data, sgpr, register }
    }
}
