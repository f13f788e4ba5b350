//! The fixed-function state of a draw, with Vulkan's meanings.

use wavec_isa::descriptor::CompareOp;
use wavec_sim::raster::{
    Blend, BlendEquation, BlendFactor, BlendOp, DepthBias, Rasterizer, StencilFace, StencilOp,
    Viewport,
};

/// The default draws filled, unculled primitives over the whole framebuffer, with no tests.
#[derive(Clone, Debug)]
pub struct FixedFunction {
    /// None means one that covers the framebuffer.
    pub viewports: Vec<Viewport>,
    pub primitive_restart: bool,
    pub rasterizer_discard: bool,
    /// Its depth bias is the one below.
    pub rasterizer: Rasterizer,
    pub depth_bias_enable: bool,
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
    pub blend_enable: bool,
    pub blend: Blend,
    pub blend_constants: [f32; 4],
    pub logic_op_enable: bool,
    /// A `VkLogicOp`.
    pub logic_op: u8,
    /// Red in bit 0.
    pub write_mask: u8,
}

impl FixedFunction {
    pub fn blends_with_second_source(&self) -> bool {
        let Blend { color, alpha } = self.blend;
        let factors = [color.source, color.destination, alpha.source, alpha.destination];
        self.blend_enable && factors.iter().any(|&f| f as u8 >= BlendFactor::Src1Color as u8)
    }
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
            rasterizer: Rasterizer::default(),
            depth_bias_enable: false,
            depth_bias: DepthBias { constant: 0.0, slope: 0.0, clamp: 0.0 },
            depth_test: false,
            depth_write: false,
            depth_compare: CompareOp::Always,
            depth_bounds_test: false,
            depth_bounds: [0.0; 2],
            stencil_test: false,
            stencil: [face; 2],
            blend_enable: false,
            blend: Blend { color: replace, alpha: replace },
            blend_constants: [0.0; 4],
            logic_op_enable: false,
            logic_op: 0,
            write_mask: 0xf,
        }
    }
}
