//! The fixed-function state of a draw, in Vulkan's terms and with Vulkan's meanings.

pub use wavec_isa::descriptor::CompareOp;

/// Declares an enumeration whose values can be found by name.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident: $($value:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($value),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$value),*];
        }
    };
}

named_enum!(PolygonMode: Fill Line Point);
named_enum!(FrontFace: CounterClockwise Clockwise);
named_enum!(StencilOp: Keep Zero Replace IncrementAndClamp DecrementAndClamp Invert
    IncrementAndWrap DecrementAndWrap);
named_enum!(BlendOp: Add Subtract ReverseSubtract Min Max);
named_enum!(BlendFactor: Zero One SrcColor OneMinusSrcColor DstColor OneMinusDstColor SrcAlpha
    OneMinusSrcAlpha DstAlpha OneMinusDstAlpha ConstantColor OneMinusConstantColor ConstantAlpha
    OneMinusConstantAlpha SrcAlphaSaturate Src1Color OneMinusSrc1Color Src1Alpha OneMinusSrc1Alpha);
named_enum!(
    /// In Vulkan's order, in which each value's number is its truth table.
    LogicOp: Clear And AndReverse Copy AndInverted NoOp Xor Or Nor Equivalent Invert OrReverse
    CopyInverted OrInverted Nand Set
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub origin: [f32; 2],
    pub size: [f32; 2],
    pub depth_range: [f32; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub enable: bool,
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StencilFace {
    pub fail: StencilOp,
    pub pass: StencilOp,
    pub depth_fail: StencilOp,
    pub compare: CompareOp,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlendEquation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub op: BlendOp,
}

impl BlendEquation {
    pub fn reads_second_source(&self) -> bool {
        [self.source, self.destination].iter().any(|&f| f as u8 >= BlendFactor::Src1Color as u8)
    }
}

/// The default draws filled, unculled primitives over the whole framebuffer, with no tests.
#[derive(Clone, Debug, PartialEq)]
pub struct FixedFunction {
    /// None means one that covers the framebuffer.
    pub viewports: Vec<Viewport>,
    pub primitive_restart: bool,
    pub rasterizer_discard: bool,
    pub polygon_mode: PolygonMode,
    pub front_face: FrontFace,
    pub cull_front: bool,
    pub cull_back: bool,
    pub line_width: f32,
    pub depth_clamp: bool,
    pub depth_bias: DepthBias,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: CompareOp,
    pub depth_bounds_test: bool,
    pub depth_bounds: [f32; 2],
    pub stencil_test: bool,
    /// For front faces, then for back faces.
    pub stencil: [StencilFace; 2],
    /// Blending, and what follows, hold for every colour target.
    pub blend: bool,
    pub color_blend: BlendEquation,
    pub alpha_blend: BlendEquation,
    pub blend_constants: [f32; 4],
    pub logic_op_enable: bool,
    pub logic_op: LogicOp,
    /// Red in bit 0.
    pub write_mask: u8,
}

impl Default for FixedFunction {
    fn default() -> Self {
        let face = StencilFace {
            fail: StencilOp::Keep,
            pass: StencilOp::Keep,
            depth_fail: StencilOp::Keep,
            compare: CompareOp::Always,
            compare_mask: 0xff,
            write_mask: 0xff,
            reference: 0,
        };
        let replace = BlendEquation {
            source: BlendFactor::One,
            destination: BlendFactor::Zero,
            op: BlendOp::Add,
        };
        Self {
            viewports: Vec::new(),
            primitive_restart: false,
            rasterizer_discard: false,
            polygon_mode: PolygonMode::Fill,
            front_face: FrontFace::CounterClockwise,
            cull_front: false,
            cull_back: false,
            line_width: 1.0,
            depth_clamp: false,
            depth_bias: DepthBias::default(),
            depth_test: false,
            depth_write: false,
            depth_compare: CompareOp::Always,
            depth_bounds_test: false,
            depth_bounds: [0.0; 2],
            stencil_test: false,
            stencil: [face; 2],
            blend: false,
            color_blend: replace,
            alpha_blend: replace,
            blend_constants: [0.0; 4],
            logic_op_enable: false,
            logic_op: LogicOp::Clear,
            write_mask: 0xf,
        }
    }
}
