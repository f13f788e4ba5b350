//! The state of a draw, whether a pipeline or a command has set it, and what code depends on of it.

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts};
use wavec::{
    ColorTarget, Format, PipelineState, Stage, Topology, VertexAttribute, VertexBinding,
    VertexInput,
};

use crate::{MAX_COLOR_TARGETS, MAX_VERTEX_BUFFERS, MAX_VIEWPORTS};

pub fn attribute(location: u32, binding: u32, format: vk::Format, offset: u32) -> VertexAttribute {
    VertexAttribute::new(location, binding, Format(format.as_raw() as u32), offset)
}

#[derive(Clone, Copy, Default)]
pub struct StencilOps {
    pub fail: vk::StencilOp,
    pub pass: vk::StencilOp,
    pub depth_fail: vk::StencilOp,
    pub compare: vk::CompareOp,
}

/// Defines the state. Each group of fields follows the dynamic state that stands for it, and the
/// part of a pipeline that otherwise sets it. State that is never dynamic has `NEVER`.
macro_rules! state {
    ($($part:ident { $($dynamic:expr => { $($field:ident: $ty:ty = $default:expr),* })* })*) => {
        #[derive(Clone)]
        pub struct State {
            $($($(pub $field: $ty,)*)*)*
        }

        impl Default for State {
            fn default() -> Self {
                Self { $($($($field: $default,)*)*)* }
            }
        }

        impl State {
            /// Takes what `parts` of a pipeline set, but for the `dynamic` state.
            pub fn take(&mut self, from: &Self, parts: Parts, dynamic: &[DynamicState]) {
                $($(if parts.contains(Parts::$part) && !dynamic.contains(&$dynamic) {
                    $(self.$field.clone_from(&from.$field);)*
                })*)*
            }

            pub fn is_set_by(parts: Parts, dynamic: DynamicState) -> bool {
                $(parts.contains(Parts::$part) && [$($dynamic),*].contains(&dynamic))||*
            }
        }
    };
}

const NEVER: DynamicState = DynamicState::from_raw(-1);

// Of two faces, the front one comes first.
state! {
    VERTEX_INPUT_INTERFACE {
        DynamicState::VERTEX_INPUT_EXT => {
            attributes: Option<Vec<VertexAttribute>> = None,
            instance_divisors: [Option<u32>; MAX_VERTEX_BUFFERS] = [None; _]
        }
        DynamicState::VERTEX_INPUT_BINDING_STRIDE => { strides: [u32; MAX_VERTEX_BUFFERS] = [0; _] }
        DynamicState::PRIMITIVE_TOPOLOGY => { topology: Option<vk::PrimitiveTopology> = None }
        DynamicState::PRIMITIVE_RESTART_ENABLE => { primitive_restart: bool = false }
    }
    PRE_RASTERIZATION_SHADERS {
        DynamicState::VIEWPORT => {
            viewports: [vk::Viewport; MAX_VIEWPORTS] = Default::default()
        }
        DynamicState::SCISSOR => { scissors: [vk::Rect2D; MAX_VIEWPORTS] = Default::default() }
        DynamicState::VIEWPORT_WITH_COUNT => { viewport_count: usize = 1 }
        DynamicState::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT => { symmetric_depth: bool = false }
        DynamicState::PATCH_CONTROL_POINTS_EXT => { patch_control_points: u32 = 3 }
        DynamicState::TESSELLATION_DOMAIN_ORIGIN_EXT => {
            domain_origin: vk::TessellationDomainOrigin = Default::default()
        }
        DynamicState::RASTERIZER_DISCARD_ENABLE => { rasterizer_discard: bool = false }
        DynamicState::DEPTH_CLAMP_ENABLE_EXT => { depth_clamp: bool = false }
        DynamicState::DEPTH_CLIP_ENABLE_EXT => { depth_clip: Option<bool> = None }
        DynamicState::POLYGON_MODE_EXT => { polygon_mode: vk::PolygonMode = Default::default() }
        DynamicState::CULL_MODE => { cull_mode: vk::CullModeFlags = Default::default() }
        DynamicState::FRONT_FACE => { front_face: vk::FrontFace = Default::default() }
        DynamicState::DEPTH_BIAS_ENABLE => { has_depth_bias: bool = false }
        DynamicState::DEPTH_BIAS => {
            depth_bias_constant: f32 = 0.0,
            depth_bias_clamp: f32 = 0.0,
            depth_bias_slope: f32 = 0.0
        }
        DynamicState::LINE_WIDTH => { line_width: f32 = 1.0 }
        DynamicState::LINE_RASTERIZATION_MODE_EXT => {
            line_mode: vk::LineRasterizationModeKHR = Default::default()
        }
        DynamicState::PROVOKING_VERTEX_MODE_EXT => {
            provoking_vertex: vk::ProvokingVertexModeEXT = Default::default()
        }
        DynamicState::FRAGMENT_SHADING_RATE_KHR => {
            fragment_size: vk::Extent2D = vk::Extent2D { width: 1, height: 1 },
            rate_combiners: [vk::FragmentShadingRateCombinerOpKHR; 2] = Default::default()
        }
    }
    FRAGMENT_SHADER {
        NEVER => { min_sample_shading: f32 = 0.0 }
        DynamicState::DEPTH_TEST_ENABLE => { depth_test: bool = false }
        DynamicState::DEPTH_WRITE_ENABLE => { depth_write: bool = false }
        DynamicState::DEPTH_COMPARE_OP => { depth_compare: vk::CompareOp = Default::default() }
        DynamicState::DEPTH_BOUNDS_TEST_ENABLE => { depth_bounds_test: bool = false }
        DynamicState::DEPTH_BOUNDS => { depth_bounds: [f32; 2] = [0.0, 1.0] }
        DynamicState::STENCIL_TEST_ENABLE => { stencil_test: bool = false }
        DynamicState::STENCIL_OP => { stencil_ops: [StencilOps; 2] = Default::default() }
        DynamicState::STENCIL_COMPARE_MASK => { stencil_compare_masks: [u32; 2] = [0; 2] }
        DynamicState::STENCIL_WRITE_MASK => { stencil_write_masks: [u32; 2] = [0; 2] }
        DynamicState::STENCIL_REFERENCE => { stencil_references: [u32; 2] = [0; 2] }
    }
    FRAGMENT_OUTPUT_INTERFACE {
        DynamicState::RASTERIZATION_SAMPLES_EXT => { samples: u32 = 1 }
        DynamicState::SAMPLE_MASK_EXT => { sample_mask: u32 = u32::MAX }
        DynamicState::ALPHA_TO_COVERAGE_ENABLE_EXT => { alpha_to_coverage: bool = false }
        DynamicState::ALPHA_TO_ONE_ENABLE_EXT => { alpha_to_one: bool = false }
        DynamicState::LOGIC_OP_ENABLE_EXT => { has_logic_op: bool = false }
        DynamicState::LOGIC_OP_EXT => { logic_op: vk::LogicOp = Default::default() }
        DynamicState::COLOR_BLEND_ENABLE_EXT => { blends: [bool; MAX_COLOR_TARGETS] = [false; _] }
        DynamicState::COLOR_BLEND_EQUATION_EXT => {
            blend_equations: [vk::ColorBlendEquationEXT; MAX_COLOR_TARGETS] = Default::default()
        }
        DynamicState::COLOR_WRITE_MASK_EXT => { write_masks: [u8; MAX_COLOR_TARGETS] = [0xf; _] }
        DynamicState::COLOR_WRITE_ENABLE_EXT => { writes: [bool; MAX_COLOR_TARGETS] = [true; _] }
        DynamicState::BLEND_CONSTANTS => { blend_constants: [f32; 4] = [0.0; 4] }
    }
}

/// What a pipeline knows of its render pass.
#[derive(Clone, Default)]
pub struct Targets {
    pub color_formats: Vec<vk::Format>,
    pub view_mask: u32,
    pub may_have_depth_stencil: bool,
    /// Whether shaders may sample the depth and stencil that they are tested against.
    pub samples_own_depth: bool,
}

impl State {
    /// `binding` is below [`MAX_VERTEX_BUFFERS`]. The divisor counts only for instances.
    pub fn set_binding(
        &mut self,
        binding: u32,
        stride: u32,
        rate: vk::VertexInputRate,
        divisor: u32,
    ) {
        self.strides[binding as usize] = stride;
        self.instance_divisors[binding as usize] =
            (rate == vk::VertexInputRate::INSTANCE).then_some(divisor);
    }

    /// Takes as many as there can be targets.
    pub fn set_blending(
        &mut self,
        targets: impl Iterator<Item = vk::PipelineColorBlendAttachmentState>,
    ) {
        for (at, target) in targets.take(MAX_COLOR_TARGETS).enumerate() {
            self.blends[at] = target.blend_enable != 0;
            self.write_masks[at] = target.color_write_mask.as_raw() as u8;
            self.blend_equations[at] = vk::ColorBlendEquationEXT {
                src_color_blend_factor: target.src_color_blend_factor,
                dst_color_blend_factor: target.dst_color_blend_factor,
                color_blend_op: target.color_blend_op,
                src_alpha_blend_factor: target.src_alpha_blend_factor,
                dst_alpha_blend_factor: target.dst_alpha_blend_factor,
                alpha_blend_op: target.alpha_blend_op,
            };
        }
    }

    pub fn write_mask(&self, target: usize) -> u8 {
        if self.writes[target] { self.write_masks[target] } else { 0 }
    }

    pub fn is_blended(&self, target: usize) -> bool {
        self.blends[target] && !self.has_logic_op
    }

    pub fn may_shade_coarsely(&self) -> bool {
        self.fragment_size.width.max(self.fragment_size.height) > 1
            || self.rate_combiners != [vk::FragmentShadingRateCombinerOpKHR::KEEP; 2]
    }

    fn vertex_input(&self) -> Option<VertexInput> {
        let mut input = VertexInput::default();
        for &attribute in self.attributes.as_ref()? {
            let (binding, number) = (attribute.binding as usize, attribute.binding);
            input.attributes.push(attribute);
            let stride = self.strides[binding];
            if !input.bindings.iter().any(|known| known.binding == number) {
                input.bindings.push(match self.instance_divisors[binding] {
                    Some(divisor) => VertexBinding::per_instance(number, stride, divisor),
                    None => VertexBinding::per_vertex(number, stride),
                });
            }
        }
        Some(input)
    }

    /// The state that shaders without a prolog or an epilog are compiled for.
    pub fn for_shaders(&self, view_mask: u32) -> PipelineState {
        let mut state = PipelineState::default();
        state.view_mask = Some(view_mask);
        state.polygons_as_points = self.polygon_mode == vk::PolygonMode::POINT;
        state.provoking_vertex_last =
            self.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        (state.samples, state.coarse_shading) =
            (Some(self.samples), Some(self.may_shade_coarsely()));
        state.sample_shading = self.min_sample_shading * self.samples as f32 > 1.0;
        state
    }

    /// All that the code of the stages that a pipeline `has` depends on, and little else.
    pub fn for_stages(&self, has: impl Fn(Stage) -> bool, targets: &Targets) -> PipelineState {
        let mut state = self.for_shaders(targets.view_mask);
        if has(Stage::Vertex) {
            state.vertex_input = self.vertex_input();
            state.topology = self.topology.and_then(|it| Topology::from_vulkan(it.as_raw() as u32));
        }
        if has(Stage::TessellationControl) {
            (state.topology, state.patch_control_points) =
                (Some(Topology::PatchList), Some(self.patch_control_points));
        }
        if has(Stage::Fragment) {
            let target = |(at, &format): (usize, &vk::Format)| {
                let mut target = ColorTarget::default();
                if format != vk::Format::UNDEFINED {
                    target.format = Some(Format(format.as_raw() as u32));
                    (target.blend, target.write_mask) = (self.is_blended(at), self.write_mask(at));
                }
                target
            };
            state.color_targets =
                Some(targets.color_formats.iter().enumerate().map(target).collect());
            let first = self.blend_equations[0];
            let factors = [
                first.src_color_blend_factor,
                first.dst_color_blend_factor,
                first.src_alpha_blend_factor,
                first.dst_alpha_blend_factor,
            ];
            let is_second = |factor: &vk::BlendFactor| *factor >= vk::BlendFactor::SRC1_COLOR;
            state.dual_source_blending = Some(self.is_blended(0) && factors.iter().any(is_second));
            state.alpha_to_coverage = self.alpha_to_coverage;
        }
        state
    }
}
