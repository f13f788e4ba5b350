//! The fixed-function state and descriptor layout that a pipeline's code depends on.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::Format;

/// What a pipeline's code depends on besides its shaders.
///
/// Every part that is `None` is inferred from the shaders. Through `serde` this is also the
/// format of a state file.
#[derive(
    Clone, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PipelineState {
    /// The version of the stored form.
    pub version: StateVersion,
    /// The bindings of each descriptor set, by set number. Inferred: every declared resource.
    pub descriptor_sets: Option<Vec<Vec<DescriptorBinding>>>,
    /// Inferred: one per-vertex buffer, with location L at offset 16 L in the shader's own type.
    pub vertex_input: Option<VertexInput>,
    /// Inferred: patches with tessellation, a list of a geometry shader's input, or a triangle list.
    pub topology: Option<Topology>,
    /// The vertices in a patch. Inferred: 3.
    pub patch_control_points: Option<u32>,
    /// Where the tessellation stages leave their values for each other. Inferred: only what is read
    /// if both are compiled together, or else the default with what the shader declares.
    pub tessellation_layout: Option<crate::TessellationLayout>,
    /// Polygons are drawn as points, so the point size matters whatever the topology.
    pub polygons_as_points: bool,
    /// Flat inputs come from a primitive's last vertex instead of its first.
    pub provoking_vertex_last: bool,
    /// A bit for each location that linking leaves alone: it keeps a slot of its own, even if it is
    /// constant, a duplicate or unwritten. A driver needs that to replace it, as for point sprites.
    pub exempt_locations: u32,
    /// A bit for each clip distance that does not clip, although the shader writes it.
    pub disabled_clip_distances: u8,
    /// The colour targets, by location. Inferred: RGBA8 unorm, uint or sint for each output.
    pub color_targets: Option<Vec<ColorTarget>>,
    /// The targets are 1D images, which matters to a shader that reads them.
    pub framebuffer_is_1d: bool,
    /// Whether blending reads a second colour. Inferred: if an output has index 1.
    pub dual_source_blending: Option<bool>,
    /// Samples per pixel. Inferred: 4 if the fragment shader works with samples, or else 1.
    pub samples: Option<u32>,
    /// Run the fragment shader for each sample even if it does not ask for that. In a compiled
    /// pipeline this is also set if it does.
    pub sample_shading: bool,
    /// A fragment may cover several pixels, by the rate of the draw, a primitive or an attachment.
    /// Inferred: if a stage has `PrimitiveShadingRateKHR` or `ShadingRateKHR`.
    pub coarse_shading: Option<bool>,
    /// The first colour's alpha becomes coverage.
    pub alpha_to_coverage: bool,
    /// The views that are drawn; 0 without multiview. Inferred: 3 if a stage has `ViewIndex`.
    pub view_mask: Option<u32>,
    /// Accesses beyond the end of a buffer must stay harmless.
    pub robust_buffer_access: bool,
    /// An image or a texel buffer may be a descriptor of zeros, whose sizes and counts must be zero.
    pub null_descriptors: bool,
    /// How deeply the traces of a ray pipeline nest. Inferred: 1 if only ray generation shaders
    /// trace, or else 31.
    pub ray_recursion_depth: Option<u32>,
    /// The rays of a ray pipeline meet no triangles.
    pub rays_skip_triangles: bool,
    /// They meet no boxes.
    pub rays_skip_boxes: bool,
    /// A query may count generated primitives. A geometry shader then emits to streams that nothing
    /// takes, and an NGG shader other than a mesh shader adds to
    /// [`UserData::PrimitiveCounts`](crate::UserData).
    pub counts_primitives: bool,
}

/// The version of a stored [`PipelineState`]. Reading refuses one from a later release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
pub struct StateVersion(u32);

impl Default for StateVersion {
    fn default() -> Self {
        Self(1)
    }
}

impl<'de> Deserialize<'de> for StateVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (version, Self(newest)) =
            (<u32 as Deserialize>::deserialize(deserializer)?, Self::default());
        if !(1..=newest).contains(&version) {
            let text = format!("state version {version} is unknown; the newest is {newest}");
            return Err(de::Error::custom(text));
        }
        Ok(Self::default())
    }
}

/// Gives an enum the numbers of the Vulkan enum that it stands for.
macro_rules! vulkan_numbers {
    ($name:ident, $vulkan:literal: $($variant:ident = $number:literal),* $(,)?) => {
        impl $name {
            #[doc = concat!("The value that a `", $vulkan, "` stands for.")]
            pub fn from_vulkan(number: u32) -> Option<Self> {
                match number {
                    $($number => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[doc = concat!("Its `", $vulkan, "`.")]
            pub fn to_vulkan(self) -> u32 {
                match self {
                    $(Self::$variant => $number,)*
                }
            }
        }
    };
}

/// Vulkan's descriptor types.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    UniformBufferDynamic,
    StorageBufferDynamic,
    InputAttachment,
    AccelerationStructure,
}

vulkan_numbers!(DescriptorType, "VkDescriptorType":
    Sampler = 0, CombinedImageSampler = 1, SampledImage = 2,
    StorageImage = 3, UniformTexelBuffer = 4, StorageTexelBuffer = 5,
    UniformBuffer = 6, StorageBuffer = 7, UniformBufferDynamic = 8,
    StorageBufferDynamic = 9, InputAttachment = 10, AccelerationStructure = 1000150000,
);

/// One binding of a descriptor set.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DescriptorBinding {
    pub binding: u32,
    #[serde(rename = "type")]
    pub ty: DescriptorType,
    /// The number of descriptors.
    #[serde(default = "one")]
    pub count: u32,
}

impl DescriptorBinding {
    pub fn new(binding: u32, ty: DescriptorType, count: u32) -> Self {
        Self { binding, ty, count }
    }
}

/// Where vertex inputs come from.
#[derive(
    Clone, Debug, Default, PartialEq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexInput {
    pub bindings: Vec<VertexBinding>,
    pub attributes: Vec<VertexAttribute>,
}

/// A vertex buffer.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexBinding {
    pub binding: u32,
    /// Bytes from one element to the next.
    pub stride: u32,
    /// For a per-instance buffer, the instances that share an element; 0 means all of them.
    #[serde(default)]
    pub instance_divisor: Option<u32>,
}

impl VertexBinding {
    pub fn per_vertex(binding: u32, stride: u32) -> Self {
        Self { binding, stride, instance_divisor: None }
    }

    pub fn per_instance(binding: u32, stride: u32, divisor: u32) -> Self {
        Self { binding, stride, instance_divisor: Some(divisor) }
    }
}

/// The place and format of one vertex input.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct VertexAttribute {
    pub location: u32,
    #[serde(default)]
    pub binding: u32,
    pub format: Format,
    /// Bytes from the start of the element.
    #[serde(default)]
    pub offset: u32,
}

impl VertexAttribute {
    pub fn new(location: u32, binding: u32, format: Format, offset: u32) -> Self {
        Self { location, binding, format, offset }
    }
}

/// How vertices form primitives.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    PatchList,
}

vulkan_numbers!(Topology, "VkPrimitiveTopology":
    PointList = 0, LineList = 1, LineStrip = 2,
    TriangleList = 3, TriangleStrip = 4, TriangleFan = 5,
    LineListWithAdjacency = 6, LineStripWithAdjacency = 7, TriangleListWithAdjacency = 8,
    TriangleStripWithAdjacency = 9, PatchList = 10,
);

impl Topology {
    /// The corners of the primitive that is drawn.
    pub fn corners(self) -> u32 {
        match self {
            Self::PointList => 1,
            Self::LineList
            | Self::LineStrip
            | Self::LineListWithAdjacency
            | Self::LineStripWithAdjacency => 2,
            _ => 3,
        }
    }
}

/// What a fragment output is written to. The default is no target.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ColorTarget {
    pub format: Option<Format>,
    /// Blending is on. It may read the alpha of a format that has none, and GFX11 must know of it.
    pub blend: bool,
    /// The channels that are written, red in bit 0.
    pub write_mask: u8,
}

impl ColorTarget {
    /// A target whose channels are all written, without blending.
    pub fn new(format: Format) -> Self {
        Self { format: Some(format), ..Self::default() }
    }
}

impl Default for ColorTarget {
    fn default() -> Self {
        Self { format: None, blend: false, write_mask: 0xf }
    }
}

fn one() -> u32 {
    1
}
