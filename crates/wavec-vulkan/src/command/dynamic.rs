//! The commands that set dynamic state.

use ash::vk;
use wavec_vulkan_state::{State, StencilOps, attribute};

use super::CommandBuffer;
use crate::ffi;

fn set(buffer: &CommandBuffer, change: impl Fn(&mut State) + Send + Sync + 'static) {
    buffer.record_change(move |executor| change(&mut executor.state));
}

/// Commands that set one field from one argument.
macro_rules! setters {
    ($($command:ident($value:ident: $ty:ty) => $field:ident = $new:expr;)*) => {$(
        pub fn $command(buffer: &CommandBuffer, $value: $ty) {
            let new = $new;
            set(buffer, move |state| state.$field = new);
        }
    )*};
}

setters! {
    topology(value: vk::PrimitiveTopology) => topology = Some(value);
    primitive_restart(value: vk::Bool32) => primitive_restart = value != 0;
    symmetric_depth(value: vk::Bool32) => symmetric_depth = value != 0;
    patch_control_points(value: u32) => patch_control_points = value;
    domain_origin(value: vk::TessellationDomainOrigin) => domain_origin = value;
    rasterizer_discard(value: vk::Bool32) => rasterizer_discard = value != 0;
    depth_clamp(value: vk::Bool32) => depth_clamp = value != 0;
    depth_clip(value: vk::Bool32) => depth_clip = Some(value != 0);
    polygon_mode(value: vk::PolygonMode) => polygon_mode = value;
    cull_mode(value: vk::CullModeFlags) => cull_mode = value;
    front_face(value: vk::FrontFace) => front_face = value;
    depth_bias_enable(value: vk::Bool32) => has_depth_bias = value != 0;
    line_width(value: f32) => line_width = value;
    line_mode(value: vk::LineRasterizationModeKHR) => line_mode = value;
    provoking_vertex(value: vk::ProvokingVertexModeEXT) => provoking_vertex = value;
    depth_test(value: vk::Bool32) => depth_test = value != 0;
    depth_write(value: vk::Bool32) => depth_write = value != 0;
    depth_compare(value: vk::CompareOp) => depth_compare = value;
    depth_bounds_test(value: vk::Bool32) => depth_bounds_test = value != 0;
    stencil_test(value: vk::Bool32) => stencil_test = value != 0;
    samples(value: vk::SampleCountFlags) => samples = value.as_raw();
    alpha_to_coverage(value: vk::Bool32) => alpha_to_coverage = value != 0;
    alpha_to_one(value: vk::Bool32) => alpha_to_one = value != 0;
    logic_op_enable(value: vk::Bool32) => has_logic_op = value != 0;
    logic_op(value: vk::LogicOp) => logic_op = value;
    blend_constants(value: &[f32; 4]) => blend_constants = *value;
}

pub fn sample_mask(buffer: &CommandBuffer, _: vk::SampleCountFlags, &mask: &u32) {
    set(buffer, move |state| state.sample_mask = mask);
}

pub fn shading_rate(
    buffer: &CommandBuffer,
    &size: &vk::Extent2D,
    &combiners: &[vk::FragmentShadingRateCombinerOpKHR; 2],
) {
    set(buffer, move |state| (state.fragment_size, state.rate_combiners) = (size, combiners));
}

pub fn depth_bias(buffer: &CommandBuffer, constant: f32, clamp: f32, slope: f32) {
    set(buffer, move |state| {
        (state.depth_bias_constant, state.depth_bias_clamp, state.depth_bias_slope) =
            (constant, clamp, slope)
    });
}

pub fn depth_bounds(buffer: &CommandBuffer, least: f32, most: f32) {
    set(buffer, move |state| state.depth_bounds = [least, most]);
}

fn set_faces<T: Copy + Send + Sync + 'static>(
    buffer: &CommandBuffer,
    faces: vk::StencilFaceFlags,
    value: T,
    field: fn(&mut State) -> &mut [T; 2],
) {
    set(buffer, move |state| {
        for (face, own) in
            [vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK].into_iter().zip(field(state))
        {
            if faces.contains(face) {
                *own = value;
            }
        }
    });
}

pub fn stencil_compare_mask(buffer: &CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces(buffer, faces, mask, |state| &mut state.stencil_compare_masks);
}

pub fn stencil_write_mask(buffer: &CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces(buffer, faces, mask, |state| &mut state.stencil_write_masks);
}

pub fn stencil_reference(buffer: &CommandBuffer, faces: vk::StencilFaceFlags, reference: u32) {
    set_faces(buffer, faces, reference, |state| &mut state.stencil_references);
}

pub fn stencil_ops(
    buffer: &CommandBuffer,
    faces: vk::StencilFaceFlags,
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) {
    set_faces(buffer, faces, StencilOps { fail, pass, depth_fail, compare }, |state| {
        &mut state.stencil_ops
    });
}

fn set_elements<T: Copy + Send + Sync + 'static>(
    buffer: &CommandBuffer,
    first: u32,
    values: impl Iterator<Item = T>,
    field: fn(&mut State) -> &mut [T],
) {
    let values = Vec::from_iter(values);
    set(buffer, move |state| {
        field(state)[first as usize..][..values.len()].copy_from_slice(&values)
    });
}

pub unsafe fn viewports(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    values: *const vk::Viewport,
) {
    set_elements(buffer, first, ffi::slice(values, count).iter().copied(), |state| {
        &mut state.viewports
    });
}

pub unsafe fn scissors(buffer: &CommandBuffer, first: u32, count: u32, values: *const vk::Rect2D) {
    set_elements(buffer, first, ffi::slice(values, count).iter().copied(), |state| {
        &mut state.scissors
    });
}

pub unsafe fn viewports_with_count(
    buffer: &CommandBuffer,
    count: u32,
    values: *const vk::Viewport,
) {
    viewports(buffer, 0, count, values);
    set(buffer, move |state| state.viewport_count = count as usize);
}

/// Their count is that of the viewports.
pub unsafe fn scissors_with_count(buffer: &CommandBuffer, count: u32, values: *const vk::Rect2D) {
    scissors(buffer, 0, count, values);
}

pub unsafe fn blend_enables(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    values: *const vk::Bool32,
) {
    set_elements(buffer, first, ffi::slice(values, count).iter().map(|&it| it != 0), |state| {
        &mut state.blends
    });
}

pub unsafe fn blend_equations(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    values: *const vk::ColorBlendEquationEXT,
) {
    set_elements(buffer, first, ffi::slice(values, count).iter().copied(), |state| {
        &mut state.blend_equations
    });
}

pub unsafe fn write_masks(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    values: *const vk::ColorComponentFlags,
) {
    set_elements(
        buffer,
        first,
        ffi::slice(values, count).iter().map(|it| it.as_raw() as u8),
        |state| &mut state.write_masks,
    );
}

pub unsafe fn write_enables(buffer: &CommandBuffer, count: u32, values: *const vk::Bool32) {
    set_elements(buffer, 0, ffi::slice(values, count).iter().map(|&it| it != 0), |state| {
        &mut state.writes
    });
}

pub unsafe fn vertex_input(
    buffer: &CommandBuffer,
    binding_count: u32,
    bindings: *const vk::VertexInputBindingDescription2EXT,
    attribute_count: u32,
    attributes: *const vk::VertexInputAttributeDescription2EXT,
) {
    let bindings = Vec::from_iter(
        ffi::slice(bindings, binding_count)
            .iter()
            .map(|it| (it.binding, it.stride, it.input_rate, it.divisor)),
    );
    let attributes = Vec::from_iter(
        ffi::slice(attributes, attribute_count)
            .iter()
            .map(|it| attribute(it.location, it.binding, it.format, it.offset)),
    );
    set(buffer, move |state| {
        state.attributes = Some(attributes.clone());
        for &(binding, stride, rate, divisor) in &bindings {
            state.set_binding(binding, stride, rate, divisor);
        }
    });
}
