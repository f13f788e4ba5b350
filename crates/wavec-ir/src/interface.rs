//! What a shader declares: its reflection.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;

use crate::{Dim, Io, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    UniformBuffer,
    StorageBuffer,
    Sampler,
    SampledImage,
    CombinedImageSampler,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    InputAttachment,
    AccelerationStructure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayLength {
    Fixed(u32),
    /// Given by a specialisation constant, whose value this is.
    Specialized(u32),
    Runtime,
}

/// A variable that is bound through a descriptor. Several may share a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub set: u32,
    pub binding: u32,
    pub kind: ResourceKind,
    /// `Fixed(1)` if it is no array.
    pub length: ArrayLength,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Whether the entry point reads it.
    pub read: bool,
    /// Whether the entry point writes it.
    pub written: bool,
    /// Whether it is declared as possibly sharing memory with another resource.
    pub aliased: bool,
}

/// A range of memory with descriptors at any offsets.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Heap {
    /// Of all descriptors but samplers.
    Resources,
    Samplers,
}

impl Heap {
    /// The [`Resource::set`] of what lies in it. The index of such a resource is an offset in bytes.
    #[doc(hidden)]
    pub const fn set(self) -> u32 {
        u32::MAX - self as u32
    }

    #[doc(hidden)]
    #[inline]
    pub fn of_set(set: u32) -> Option<Self> {
        [Self::Resources, Self::Samplers].get(!set as usize).copied()
    }
}

/// Where in a heap a shader takes a descriptor from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapUse {
    pub heap: Heap,
    pub kind: ResourceKind,
    pub type_id: u32,
    pub offset: u32,
    /// What a variable index adds is a multiple of this; 0 without one.
    pub stride: u32,
}

/// Which fragments' ordered sections exclude each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum Interlock {
    Pixel,
    Sample,
}

/// The float controls of one float size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatControls {
    pub preserve_denormals: bool,
    pub flush_denormals: bool,
    pub round_toward_zero: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum DepthChange {
    #[default]
    Any,
    Greater,
    Less,
    Unchanged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Spacing {
    Equal,
    FractionalOdd,
    FractionalEven,
}

/// Either tessellation stage may declare each of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Tessellation {
    pub domain: Option<Domain>,
    pub spacing: Option<Spacing>,
    pub clockwise: Option<bool>,
    pub point_mode: bool,
}

impl Tessellation {
    /// What this control shader and `evaluation` declare together. HLSL states the modes in the hull
    /// shader, and Slang adds its defaults to the domain shader.
    pub fn with(self, evaluation: Self) -> Self {
        Self {
            domain: evaluation.domain.or(self.domain),
            spacing: self.spacing.or(evaluation.spacing),
            clockwise: self.clockwise.or(evaluation.clockwise),
            point_mode: self.point_mode || evaluation.point_mode,
        }
    }

    /// Of each primitive that the tessellator makes.
    pub fn corners(self) -> u32 {
        match self.domain {
            _ if self.point_mode => 1,
            Some(Domain::Isolines) => 2,
            _ => 3,
        }
    }
}

/// What a shader takes and makes. Zero where it declares nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Primitives {
    /// Of a geometry shader's input primitive: 1, 2 or 3, and 4 or 6 with adjacency.
    pub input_vertices: u32,
    /// Of each primitive that a geometry or mesh shader makes: 1, 2 or 3.
    pub corners: u32,
    /// The size of the output patch, or the most that a geometry or mesh shader emits.
    pub output_vertices: u32,
    /// The most that a mesh shader emits.
    pub output_primitives: u32,
    /// Of a geometry shader, for each input primitive; at least 1 there.
    pub invocations: u32,
}

/// The buffers of transform feedback, which are as many as a geometry shader's streams.
pub const CAPTURE_BUFFERS: usize = 4;

/// One dword of each vertex that transform feedback writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capture {
    /// The output, by its semantic, location, component and stream.
    pub io: Io,
    pub buffer: u8,
    /// Bytes from the start of the vertex.
    pub offset: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
    /// The only size that the shader is written for.
    pub subgroup_size: Option<u32>,
    pub shared_bytes: u32,
    /// Every declared resource, used or not.
    pub resources: Vec<Resource>,
    pub heap_uses: Vec<HeapUse>,
    /// The size of the push-constant block, if one is declared.
    pub push_constant_bytes: Option<u32>,
    /// Every declared component, used or not.
    pub inputs: Vec<Io>,
    pub outputs: Vec<Io>,
    /// For 16, 32 and 64 bits.
    pub float_controls: [FloatControls; 3],
    /// Whether it stores through a device address.
    pub writes_global: bool,
    pub tessellation: Tessellation,
    pub primitives: Primitives,
    /// They count only in the last stage before the rasteriser.
    pub captures: Vec<Capture>,
    /// The bytes of a vertex in each buffer.
    pub capture_strides: [u32; CAPTURE_BUFFERS],
    /// `RequireFullQuadsKHR`.
    pub full_quads: bool,
    /// `MaximallyReconvergesKHR`.
    pub maximal_reconvergence: bool,
    pub early_fragment_tests: bool,
    pub post_depth_coverage: bool,
    pub interlock: Option<Interlock>,
    pub depth_change: DepthChange,
    /// Whether `FragCoord` counts rows from the framebuffer's far edge.
    pub mirrored_origin: bool,
    /// Whether `FragCoord` has whole numbers at the centres of pixels.
    pub integer_pixel_centers: bool,
    /// Whether the colour at location 0 goes to every target.
    pub broadcasts_color: bool,
    /// Whether it declares `SampleRateShading` or `InterpolationFunction`.
    pub declares_sample_shading: bool,
    /// Whether it reads the sample's number or position, even to no purpose.
    pub runs_per_sample: bool,
    pub declares_view_index: bool,
    pub declares_shading_rate: bool,
    /// Whether its result can depend on the subgroup size.
    pub uses_subgroups: bool,
    pub has_ray_queries: bool,
    pub has_matrices: bool,
}

impl Interface {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.into_iter().fold(1, u32::saturating_mul)
    }

    /// Whether it gets the GPU's smallest waves unless a size is asked for. Matrices need full waves.
    pub fn prefers_small_waves(&self) -> bool {
        let invocations = self.invocations();
        let leaves_half = invocations <= 32 || self.has_matrices && invocations % 64 == 32;
        matches!(self.stage, Stage::Compute | Stage::Task) && leaves_half
            || self.stage.is_for_rays()
    }
}
