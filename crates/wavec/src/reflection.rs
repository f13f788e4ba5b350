//! What a pipeline's shaders declare.

use serde::Serialize;
use wavec_abi::DescriptorType;

/// What a pipeline's shaders declare, whether or not the code uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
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
}

/// A buffer, image or sampler, or an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    /// The number of descriptors; `None` for a runtime array.
    pub count: Option<u32>,
}

/// A scalar or vector that enters or leaves a stage at a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScalarKind {
    Float,
    Uint,
    Sint,
}
