//! The hardware's mode for rounding and denormals.

use wavec_ir::{FloatControls, Interface};

const ROUND_TOWARD_ZERO: u32 = 3;
pub const KEEP_DENORMALS: u32 = 3;

/// The mode that a wave of two parts starts in. A prolog or an epilog has the default, and takes any.
pub fn starting_float_mode(first: u32, second: u32) -> u32 {
    if second == float_mode(&Interface::default()) { first } else { second }
}

/// Two bits each: the rounding of 32-bit floats and of the other sizes, then their denormals.
pub fn float_mode(interface: &Interface) -> u32 {
    let [half, single, double] = interface.float_controls;
    let others = |control: fn(FloatControls) -> bool| control(half) || control(double);
    let keeps_others = others(|c| c.preserve_denormals) || !others(|c| c.flush_denormals);
    (u32::from(single.round_toward_zero) * ROUND_TOWARD_ZERO)
        | (u32::from(others(|c| c.round_toward_zero)) * ROUND_TOWARD_ZERO) << 2
        | (u32::from(single.preserve_denormals) * KEEP_DENORMALS) << 4
        | (u32::from(keeps_others) * KEEP_DENORMALS) << 6
}
