//! The shading rates of pipelines and primitives. There are none from attachments.

use ash::vk::{self, FragmentShadingRateCombinerOpKHR as Op, SampleCountFlags};
use wavec_sim::raster::{Draw, RateCombiner};
use wavec_sim::registers::{RegisterFile, db_shader_control as db, spi_ps_input_ena};
use wavec_vulkan_state::State;

use crate::ffi::{self, Result};
use crate::physical::PhysicalDevice;

const MAX_SAMPLES: u32 = 4;

pub unsafe fn list(
    _: &PhysicalDevice,
    count: &mut u32,
    array: *mut vk::PhysicalDeviceFragmentShadingRateKHR,
) -> Result {
    let few = SampleCountFlags::from_raw(2 * MAX_SAMPLES - 1);
    let rates =
        [(2, 2, few), (2, 1, few), (1, 2, few), (1, 1, SampleCountFlags::from_raw(u32::MAX))];
    ffi::enumerate_with(&rates, count, array, |&(width, height, sample_counts), out| {
        let fragment_size = vk::Extent2D { width, height };
        *out = vk::PhysicalDeviceFragmentShadingRateKHR { sample_counts, fragment_size, ..*out };
    })
}

/// Gives a draw its rate, unless its state or the bound shader is one for which the device's
/// properties promise single pixels.
pub fn apply(state: &State, registers: &RegisterFile, draw: &mut Draw) {
    let all_samples = (1 << state.samples) - 1;
    let needs_pixels = [
        db::Z_EXPORT_ENABLE,
        db::STENCIL_TEST_VAL_EXPORT_ENABLE,
        db::MASK_EXPORT_ENABLE,
        db::PRIMITIVE_ORDERED_PIXEL_SHADER,
        spi_ps_input_ena::SAMPLE_COVERAGE_ENA,
    ];
    // The missing attachment has the rate of one pixel.
    if matches!(state.rate_combiners[1], Op::REPLACE | Op::MIN)
        || state.samples > MAX_SAMPLES
        || state.sample_mask & all_samples != all_samples
        || draw.multisample.sample_shading
        || state.min_sample_shading > 0.0
        || needs_pixels.into_iter().any(|field| registers.flag(field))
    {
        return;
    }
    draw.rasterizer.coarse_shading =
        [state.fragment_size.width > 1, state.fragment_size.height > 1];
    draw.rasterizer.rate_combiner = match state.rate_combiners[0] {
        Op::KEEP => RateCombiner::Keep,
        Op::REPLACE => RateCombiner::Replace,
        Op::MIN => RateCombiner::Min,
        _ => RateCombiner::Max,
    };
}
