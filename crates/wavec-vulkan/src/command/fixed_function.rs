//! From Vulkan's state and attachments to the simulator's.

use ash::vk;
use wavec::PipelineState;
use wavec_isa::descriptor::CompareOp;
use wavec_sim::raster::{
    Blend, BlendEquation, BlendFactor, BlendOp, ColorTarget, DepthBias, DepthTarget, Draw,
    LineMode, Multisample, PolygonMode, Rasterizer, StencilFace, StencilOp, StencilTarget,
    Viewport,
};
use wavec_vulkan_state::State;

use super::rendering::corners;
use super::{Executor, Outcome};
use crate::ffi::choose;
use crate::sampler::compare_op;

/// A draw of nothing yet, by code that was `compiled` for the executor's state.
pub fn describe(executor: &Executor, compiled: &PipelineState) -> Outcome<Draw> {
    let (state, rendering) = (&executor.state, &executor.rendering);
    let [area_start, area_end] = corners(rendering.area);
    let mut draw = Draw::new(
        wavec_driver::hardware_topology(compiled.topology.unwrap_or_default())?,
        0,
        area_end,
    );
    draw.rasterizer =
        Rasterizer { unrestricted_depth: executor.context.unrestricted_depth, ..rasterizer(state) };
    draw.viewports.clear();
    if state.rasterizer_discard {
        return Ok(draw);
    }
    for (viewport, &scissor) in
        state.viewports.iter().zip(&state.scissors).take(state.viewport_count)
    {
        let [start, end] = corners(scissor);
        draw.viewports.push(Viewport {
            origin: [viewport.x, viewport.y],
            size: [viewport.width, viewport.height],
            depth_range: [viewport.min_depth, viewport.max_depth],
            scissor: [[0, 1].map(|axis| start[axis].max(area_start[axis])), end],
        });
    }
    draw.multisample = Multisample {
        samples: state.samples,
        mask: state.sample_mask,
        sample_shading: compiled.sample_shading,
        alpha_to_coverage: compiled.alpha_to_coverage,
        alpha_to_one: state.alpha_to_one,
    };
    let uses_depth = state.depth_test || state.depth_bounds_test || state.has_depth_bias;
    draw.depth = rendering.depth.filter(|_| uses_depth).map(|image| DepthTarget {
        image,
        compare: if state.depth_test { compare_op(state.depth_compare) } else { CompareOp::Always },
        write: state.depth_test && state.depth_write,
        bounds: state.depth_bounds_test.then_some(state.depth_bounds),
    });
    draw.stencil = rendering.stencil.filter(|_| state.stencil_test).map(|image| StencilTarget {
        image,
        front: stencil_face(state, 0),
        back: stencil_face(state, 1),
    });
    for (at, image) in rendering.colors.iter().enumerate() {
        draw.colors.push(image.filter(|_| state.write_mask(at) != 0).map(|image| ColorTarget {
            write_mask: state.write_mask(at),
            blend: state.is_blended(at).then(|| blend(&state.blend_equations[at])),
            logic_op: state.has_logic_op.then_some(state.logic_op.as_raw() as u8),
            ..ColorTarget::new(image)
        }));
    }
    draw.blend_constants = state.blend_constants;
    Ok(draw)
}

fn rasterizer(state: &State) -> Rasterizer {
    let bias = DepthBias {
        constant: state.depth_bias_constant,
        slope: state.depth_bias_slope,
        clamp: state.depth_bias_clamp,
    };
    Rasterizer {
        polygon_mode: choose(
            &[PolygonMode::Fill, PolygonMode::Line, PolygonMode::Point],
            state.polygon_mode.as_raw(),
        ),
        cull_front: state.cull_mode.contains(vk::CullModeFlags::FRONT),
        cull_back: state.cull_mode.contains(vk::CullModeFlags::BACK),
        front_is_clockwise: state.front_face == vk::FrontFace::CLOCKWISE,
        provoking_last: state.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
        depth_clamp: state.depth_clamp,
        depth_clip: state.depth_clip,
        symmetric_depth: state.symmetric_depth,
        depth_bias: state.has_depth_bias.then_some(bias),
        line_width: state.line_width,
        line_mode: choose(
            &[LineMode::Default, LineMode::Rectangular, LineMode::Bresenham],
            state.line_mode.as_raw(),
        ),
        ..Rasterizer::default()
    }
}

fn stencil_face(state: &State, face: usize) -> StencilFace {
    use StencilOp::*;
    const OPS: [StencilOp; 8] = [
        Keep,
        Zero,
        Replace,
        IncrementAndClamp,
        DecrementAndClamp,
        Invert,
        IncrementAndWrap,
        DecrementAndWrap,
    ];
    let ops = state.stencil_ops[face];
    StencilFace {
        compare: compare_op(ops.compare),
        fail: choose(&OPS, ops.fail.as_raw()),
        depth_fail: choose(&OPS, ops.depth_fail.as_raw()),
        pass: choose(&OPS, ops.pass.as_raw()),
        compare_mask: state.stencil_compare_masks[face] as u8,
        write_mask: state.stencil_write_masks[face] as u8,
        reference: state.stencil_references[face] as u8,
    }
}

fn blend(given: &vk::ColorBlendEquationEXT) -> Blend {
    use {BlendFactor::*, BlendOp::*};
    const FACTORS: [BlendFactor; 19] = [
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
    ];
    let equation =
        |source: vk::BlendFactor, destination: vk::BlendFactor, op: vk::BlendOp| BlendEquation {
            source: choose(&FACTORS, source.as_raw()),
            destination: choose(&FACTORS, destination.as_raw()),
            op: choose(&[Add, Subtract, ReverseSubtract, Min, Max], op.as_raw()),
        };
    Blend {
        color: equation(
            given.src_color_blend_factor,
            given.dst_color_blend_factor,
            given.color_blend_op,
        ),
        alpha: equation(
            given.src_alpha_blend_factor,
            given.dst_alpha_blend_factor,
            given.alpha_blend_op,
        ),
    }
}
