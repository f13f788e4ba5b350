//! Loops over all lanes, in the shapes that the host's compiler turns into vector instructions.

use crate::wave::{LANES, Lanes};

/// Compiles a function for several sets of vector instructions, and picks one when it first runs.
/// Only what is inlined into the function gains from that.
macro_rules! vectorized {
    ($($function:tt)*) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $($function)*
    };
}
pub(crate) use vectorized;

/// The host's vector instructions are slow across its cache lines, above all a load of what was
/// just stored.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Aligned(pub Lanes);

#[inline(always)]
pub(crate) fn fill<T>(values: &mut [T; LANES], mut value: impl FnMut(usize) -> T) {
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
}

#[inline(always)]
pub(crate) fn each<T: Copy + Default>(value: impl FnMut(usize) -> T) -> [T; LANES] {
    // The empty array aligns the other.
    let mut values: ([Aligned; 0], _) = ([], [T::default(); LANES]);
    fill(&mut values.1, value);
    values.1
}

/// All ones in the lanes of `mask`.
#[inline(always)]
pub(crate) fn spread(mask: u64) -> Lanes {
    let mut lanes = [0; LANES];
    for (half, word) in
        lanes.as_chunks_mut::<32>().0.iter_mut().zip([mask as u32, (mask >> 32) as u32])
    {
        for (bit, lane) in half.iter_mut().enumerate() {
            *lane = if word & 1 << bit != 0 { u32::MAX } else { 0 };
        }
    }
    lanes
}

/// The mask of the lanes for which `holds`.
#[inline(always)]
pub(crate) fn mask_of(mut holds: impl FnMut(usize) -> bool) -> u64 {
    let mut halves = [0u32; 2];
    for (half, word) in halves.iter_mut().enumerate() {
        for bit in 0..32 {
            *word |= u32::from(holds(32 * half + bit)) << bit;
        }
    }
    u64::from(halves[1]) << 32 | u64::from(halves[0])
}

/// Copies the lanes of `mask`.
#[inline(always)]
pub(crate) fn blend(register: &mut Lanes, values: &Lanes, mask: u64) {
    if mask == u64::MAX {
        *register = *values;
    } else {
        let chosen = spread(mask);
        for (lane, word) in register.iter_mut().enumerate() {
            *word = values[lane] & chosen[lane] | *word & !chosen[lane];
        }
    }
}
