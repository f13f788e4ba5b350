//! The state of a draw that no shader sees. Each part means what it means in Vulkan.

use wavec_isa::descriptor::{CompareOp, ImageDescriptor};

/// One draw call and its fixed-function state. The shaders come from the device's registers.
#[derive(Clone, Debug)]
pub struct Draw {
    pub topology: Topology,
    /// Of indices, if there are any, or else of vertices. Both start at zero: adding the base
    /// vertex and the base instance is the shader's job.
    pub count: u32,
    pub instances: u32,
    pub indices: Option<Indices>,
    /// The size of the framebuffer.
    pub size: [u32; 2],
    /// Empty to discard all primitives before the rasteriser.
    pub viewports: Vec<Viewport>,
    pub rasterizer: Rasterizer,
    pub multisample: Multisample,
    pub depth: Option<DepthTarget>,
    pub stencil: Option<StencilTarget>,
    /// By location.
    pub colors: Vec<Option<ColorTarget>>,
    pub blend_constants: [f32; 4],
}

impl Draw {
    /// One instance of `count` vertices, into a whole framebuffer that has no targets yet.
    pub fn new(topology: Topology, count: u32, size: [u32; 2]) -> Self {
        Self {
            topology,
            count,
            instances: 1,
            indices: None,
            size,
            viewports: vec![Viewport::whole(size)],
            rasterizer: Rasterizer::default(),
            multisample: Multisample::default(),
            depth: None,
            stencil: None,
            colors: Vec::new(),
            blend_constants: [0.0; 4],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    /// `VGT_LS_HS_CONFIG` has their size.
    PatchList,
}

#[derive(Clone, Copy, Debug)]
pub struct Indices {
    pub address: u64,
    /// 1, 2 or 4.
    pub index_bytes: u32,
    /// The indices in the buffer. Those beyond read as zero.
    pub available: u32,
    /// Whether an index of all ones starts a new strip.
    pub restart: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth_range: [f32; 2],
    /// The scissor's first pixel, and the one after its last.
    pub scissor: [[u32; 2]; 2],
}

impl Viewport {
    pub fn whole(size: [u32; 2]) -> Self {
        Self {
            origin: [0.0; 2],
            size: size.map(|size| size as f32),
            depth_range: [0.0, 1.0],
            scissor: [[0; 2], size],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Rasterizer {
    pub polygon_mode: PolygonMode,
    pub cull_front: bool,
    pub cull_back: bool,
    pub front_is_clockwise: bool,
    /// Flat inputs come from a primitive's last vertex instead of its first.
    pub provoking_last: bool,
    /// Clamps depth to the viewport's range.
    pub depth_clamp: bool,
    /// Whether the near and far planes clip. By default they do without `depth_clamp`.
    pub depth_clip: Option<bool>,
    /// Without `depth_clamp`, depth is not clamped to the range from 0 to 1 either.
    pub unrestricted_depth: bool,
    /// The near plane is at -w, as in OpenGL, instead of 0.
    pub symmetric_depth: bool,
    pub depth_bias: Option<DepthBias>,
    pub line_width: f32,
    pub line_mode: LineMode,
    /// For a shader that exports none.
    pub point_size: f32,
    /// `point_size` also replaces the size that a shader exports.
    pub overrides_point_size: bool,
    /// A point's second sprite coordinate starts at its last row instead of its first.
    pub mirrors_sprites: bool,
    /// Whether a fragment is two pixels wide, and whether it is two high.
    pub coarse_shading: [bool; 2],
    /// What a primitive's own rate does to that.
    pub rate_combiner: RateCombiner,
}

impl Default for Rasterizer {
    fn default() -> Self {
        Self {
            polygon_mode: PolygonMode::Fill,
            cull_front: false,
            cull_back: false,
            front_is_clockwise: false,
            provoking_last: false,
            depth_clamp: false,
            depth_clip: None,
            unrestricted_depth: false,
            symmetric_depth: false,
            depth_bias: None,
            line_width: 1.0,
            line_mode: LineMode::Default,
            point_size: 1.0,
            overrides_point_size: false,
            mirrors_sprites: false,
            coarse_shading: [false; 2],
            rate_combiner: RateCombiner::Keep,
        }
    }
}

impl Rasterizer {
    pub fn clips_depth(&self) -> bool {
        self.depth_clip.unwrap_or(!self.depth_clamp)
    }
}

/// No side of a fragment exceeds two pixels, so the product of two rates is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RateCombiner {
    Keep,
    Replace,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineMode {
    /// Rectangles when multisampled, and otherwise parallelograms.
    Default,
    Rectangular,
    /// Parallelograms that cover whole pixels, by their centres.
    Bresenham,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    pub clamp: f32,
}

/// The samples lie at Vulkan's standard locations.
#[derive(Clone, Copy, Debug)]
pub struct Multisample {
    /// 1, 2, 4 or 8.
    pub samples: u32,
    pub mask: u32,
    /// Runs the pixel shader for each sample (`PS_ITER_SAMPLES`).
    pub sample_shading: bool,
    pub alpha_to_coverage: bool,
    /// Replaces the alpha of float and normalised colours with one, after that.
    pub alpha_to_one: bool,
}

impl Default for Multisample {
    fn default() -> Self {
        Self {
            samples: 1,
            mask: u32::MAX,
            sample_shading: false,
            alpha_to_coverage: false,
            alpha_to_one: false,
        }
    }
}

/// A target is the base level of a view; a primitive's layer counts from the view's first.
#[derive(Clone, Copy, Debug)]
pub struct DepthTarget {
    pub image: ImageDescriptor,
    /// `Always`, without `write`, turns the test off.
    pub compare: CompareOp,
    pub write: bool,
    pub bounds: Option<[f32; 2]>,
}

/// Stencil is an image of its own, with one byte for each sample.
#[derive(Clone, Copy, Debug)]
pub struct StencilTarget {
    pub image: ImageDescriptor,
    pub front: StencilFace,
    pub back: StencilFace,
}

#[derive(Clone, Copy, Debug)]
pub struct StencilFace {
    pub compare: CompareOp,
    pub fail: StencilOp,
    pub depth_fail: StencilOp,
    pub pass: StencilOp,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

#[derive(Clone, Copy, Debug)]
pub struct ColorTarget {
    pub image: ImageDescriptor,
    /// The address of a multisampled image's FMASK. With one, equal samples share a slot.
    pub fmask: Option<u64>,
    /// Red is bit 0.
    pub write_mask: u8,
    pub blend: Option<Blend>,
    /// A `VkLogicOp`, which replaces blending on integer and normalised formats.
    pub logic_op: Option<u8>,
}

impl ColorTarget {
    /// Writes every channel, without blending.
    pub fn new(image: ImageDescriptor) -> Self {
        Self { image, fmask: None, write_mask: 0xf, blend: None, logic_op: None }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Blend {
    pub color: BlendEquation,
    pub alpha: BlendEquation,
}

#[derive(Clone, Copy, Debug)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub op: BlendOp,
}

/// The second source is the export after the first target's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}
