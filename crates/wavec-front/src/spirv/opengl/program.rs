//! What a driver must know of a linked program.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

/// The places that linking gave to the names in an OpenGL program. They hold in all its stages.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Program {
    /// The vertex inputs that the code reads.
    pub attributes: Vec<Attribute>,
    /// The fragment outputs.
    pub outputs: Vec<Attribute>,
    /// The numbers in the default block and in uniform blocks.
    pub uniforms: Vec<Uniform>,
    /// The samplers and images.
    pub textures: Vec<Texture>,
    /// The uniform and storage blocks.
    pub blocks: Vec<Block>,
    /// The words of the default block, which is constant buffer 0, before any uniform is set.
    pub default_block: Vec<u32>,
}

/// What the bits of a scalar mean. A boolean is a word, and true unless it is zero.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ScalarType {
    #[default]
    Float,
    Uint,
    Sint,
    Bool,
}

/// A scalar, a vector or a matrix.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize,
)]
#[non_exhaustive]
pub struct NumberType {
    pub scalar: ScalarType,
    pub bits: u32,
    pub rows: u32,
    pub columns: u32,
}

impl NumberType {
    pub fn new(scalar: ScalarType, bits: u32, rows: u32, columns: u32) -> Self {
        Self { scalar, bits, rows, columns }
    }

    /// The locations that one column takes: two for three or four 64-bit numbers.
    pub fn column_locations(self) -> u32 {
        if self.bits == 64 && self.rows > 2 { 2 } else { 1 }
    }
}

/// A vertex input or a fragment output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Attribute {
    pub name: String,
    /// The first location, as the pipeline's state counts them. Elements and columns follow.
    pub location: u32,
    /// As OpenGL counts, where every column of a vertex input takes one.
    pub api_location: u32,
    #[serde(rename = "type")]
    pub ty: NumberType,
    /// The number of elements; 1 if it is no array.
    pub length: u32,
}

/// A uniform that holds numbers, or an array of such.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Uniform {
    /// As OpenGL names it, such as `lights[2].color`, without a last `[0]`.
    pub name: String,
    /// That of its first element, if the shader gives one.
    pub location: Option<u32>,
    /// An index into [`Program::blocks`]; `None` in the default block.
    pub block: Option<usize>,
    #[serde(rename = "type")]
    pub ty: NumberType,
    /// The number of elements; 1 if it is no array.
    pub length: u32,
    /// In bytes, as are the strides.
    pub offset: u32,
    pub array_stride: u32,
    pub column_stride: u32,
    pub row_stride: u32,
}

/// A sampler or an image, or an array of such.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Texture {
    /// Formed like that of a [`Uniform`].
    pub name: String,
    /// That of its first element, if the shader gives one.
    pub location: Option<u32>,
    pub is_image: bool,
    /// The sampler or image slot of its first element.
    pub slot: u32,
    pub length: u32,
    /// The unit of its first element, until the application sets another.
    pub binding: u32,
    /// Whether the shaders give no binding, so that every element starts at unit 0.
    pub is_unbound: bool,
}

/// A uniform or storage block, or an array of such.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Block {
    pub name: String,
    pub is_storage: bool,
    /// The constant or storage buffer slot of its first element.
    pub slot: u32,
    pub length: u32,
    /// The binding point of its first element, until the application sets another.
    pub binding: u32,
    /// The size of one element, without any array of unknown length.
    pub bytes: u32,
}
