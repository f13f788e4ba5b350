//! Where the values that pass through the rasteriser lie.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

/// What a varying is to the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VaryingName {
    Location(u32),
    ClipDistance,
    CullDistance,
    ViewportIndex,
    PrimitiveId,
    PointCoord,
}

/// One 32-bit component of a parameter export or a pixel input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Varying {
    pub name: VaryingName,
    pub component: u32,
    /// The number of the parameter export, or of the pixel input.
    pub slot: u32,
    /// The channel within the slot. Without linking it is `component` modulo 4.
    pub channel: u32,
}

impl Varying {
    #[doc(hidden)]
    pub fn new(name: VaryingName, component: u32, slot: u32, channel: u32) -> Self {
        Self { name, component, slot, channel }
    }
}

/// One 32-bit component of an output that is not exported, because it is constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct ConstantOutput {
    pub name: VaryingName,
    pub component: u32,
    pub bits: u32,
    /// For a shader without its fragment shader: the `SPI_PS_INPUT_CNTL.DEFAULT_VAL` that gives
    /// the whole location. A linked fragment shader has the constant in its code.
    pub default_value: Option<u32>,
}

impl ConstantOutput {
    pub fn new(name: VaryingName, component: u32, bits: u32, default_value: Option<u32>) -> Self {
        Self { name, component, bits, default_value }
    }
}
