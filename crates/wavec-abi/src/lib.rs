//! The interface between wavec and a driver.

mod format;
mod state;
mod user_data;
mod varying;
pub mod vulkan;

pub use format::Format;
pub use state::{
    ColorTarget, DescriptorBinding, DescriptorType, PipelineState, StateVersion, Topology,
    VertexAttribute, VertexBinding, VertexInput,
};
pub use user_data::{ADDRESS_HIGH, UserData, UserSgpr};
pub use varying::{Varying, VaryingName};
