//! The interface between wavec and a driver.

mod abi;
mod builder;
mod culling;
mod format;
mod hsa;
mod opengl;
mod reflection;
mod shader_abi;
mod standard;
mod state;
mod tessellation;
mod user_data;
mod varying;
pub mod vulkan;

pub use abi::{Abi, Layouts};
pub use builder::{AbiBuilder, Handle, UserArguments};
pub use culling::{CULLING_WORDS, Culling, CullingTest};
pub use format::{Format, FormatLayout};
pub use hsa::{KernelArgument, KernelValue};
pub use opengl::SlotKind;
pub use reflection::{
    CaptureBuffer, HeapDescriptor, InterfaceSlot, Reflection, Resource, ScalarKind,
};
pub use shader_abi::{
    DescriptorKind, DescriptorRequest, Needs, Parameter, PipelineInfo, Ring, ShaderAbi, VertexIds,
    VertexSource,
};
pub use state::{
    ColorTarget, DescriptorBinding, DescriptorType, PipelineState, StateVersion, Topology,
    VertexAttribute, VertexBinding, VertexInput,
};
pub use tessellation::{TessellationDomain, TessellationLayout};
pub use user_data::{
    MESH_SCRATCH_BYTES, MESH_SCRATCH_ENTRIES, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES,
    TASK_RING_ENTRIES, UserData, UserSgpr,
};
pub use varying::{ConstantOutput, Varying, VaryingName};
pub use wavec_ir::{Heap, Stage};
