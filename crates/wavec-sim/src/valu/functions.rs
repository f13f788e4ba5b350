//! The transcendental functions without branches or calls, so that they run on vectors.
//!
//! Each is a series in double precision, and gives NaN outside the range that it serves.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::native::flush;
use crate::simd::{each, mask_of};
use crate::wave::Lanes;

/// Adding this leaves a whole number in the low bits of a double.
const INTEGER_SHIFTER: f64 = (3u64 << 51) as f64;
/// The bits of a double that a single lacks.
const DROPPED: u32 = 29;
/// More than the error of any function here, in the last places of a double.
const TOLERANCE: u32 = 1 << 8;

/// The low 32 bits of a whole number.
#[inline(always)]
pub(crate) fn low_word(whole: f64) -> u32 {
    (whole + INTEGER_SHIFTER).to_bits() as u32
}

/// `function` of each lane as a single, unless the rounding of an `active` one is in doubt.
#[inline(always)]
pub(super) fn rounded(
    words: &Lanes,
    kept: u32,
    active: u64,
    function: impl Fn(f64) -> f64,
) -> Option<Lanes> {
    let exact = each(
        #[inline(always)]
        |lane| function(f32::from_bits(flush(words[lane], kept)).into()),
    );
    let doubts = mask_of(
        #[inline(always)]
        |lane| {
            let (value, dropped) =
                (exact[lane], exact[lane].to_bits() as u32 & ((1 << DROPPED) - 1));
            let is_tiny = (value != 0.0) & (value.abs() < f32::MIN_POSITIVE.into());
            value.is_nan() | is_tiny | (dropped.abs_diff(1 << (DROPPED - 1)) < TOLERANCE)
        },
    );
    (doubts & active == 0).then(
        #[inline(always)]
        || each(|lane| (exact[lane] as f32).to_bits()),
    )
}

#[inline(always)]
fn series<const TERMS: usize>(coefficients: &[f64; TERMS], x: f64) -> f64 {
    let mut sum = coefficients[TERMS - 1];
    for index in (0..TERMS - 1).rev() {
        sum = sum.mul_add(x, coefficients[index]);
    }
    sum
}

/// `1 / n!` for `n` from `first` on, in steps of `step`.
const fn inverse_factorials<const TERMS: usize>(first: usize, step: usize) -> [f64; TERMS] {
    let (mut terms, mut value, mut n) = ([1.0; TERMS], 1.0, 1);
    while n < first + step * TERMS - step + 1 {
        value /= n as f64;
        if (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = value;
        }
        n += 1;
    }
    terms
}

#[inline(always)]
pub(super) fn exp2(x: f64) -> f64 {
    let whole = x.round_ties_even();
    let scale = f64::from_bits(u64::from(low_word(whole).wrapping_add(1023)) << 52);
    let value = series(&const { inverse_factorials::<13>(0, 1) }, (x - whole) * LN_2) * scale;
    // Results that are too small for a single are common, and are flushed.
    match x {
        _ if x < -127.0 => 0.0,
        _ if x < 200.0 => value,
        _ => f64::NAN,
    }
}

#[inline(always)]
pub(super) fn log2(x: f64) -> f64 {
    const ODD: [f64; 10] = [
        1.0,
        1.0 / 3.0,
        1.0 / 5.0,
        1.0 / 7.0,
        1.0 / 9.0,
        1.0 / 11.0,
        1.0 / 13.0,
        1.0 / 15.0,
        1.0 / 17.0,
        1.0 / 19.0,
    ];
    let exponent = ((x * SQRT_2).to_bits() >> 52).wrapping_sub(1023);
    let mantissa = f64::from_bits(x.to_bits().wrapping_sub(exponent << 52));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let value =
        (2.0 * LOG2_E * ratio).mul_add(series(&ODD, ratio * ratio), f64::from(exponent as i32));
    match x {
        _ if x == 0.0 => f64::NEG_INFINITY,
        _ if (x > 0.0) & x.is_finite() => value,
        _ => f64::NAN,
    }
}

/// From an angle in turns to one in radians, of at most a quarter turn, that has the same sine.
#[inline(always)]
pub(super) fn reduced_angle(turns: f64) -> f64 {
    let near = if turns == 0.0 { turns } else { turns - turns.round_ties_even() };
    (if near.abs() > 0.25 { 0.5f64.copysign(near) - near } else { near }) * TAU
}

/// The angle in turns whose sine is the cosine of this one.
#[inline(always)]
pub(super) fn complement(turns: f64) -> f64 {
    0.25 - (turns - turns.round_ties_even()).abs()
}

#[inline(always)]
pub(super) fn sine(turns: f64) -> f64 {
    let angle = reduced_angle(turns);
    angle * series(&const { inverse_factorials::<10>(1, 2) }, -angle * angle)
}

#[inline(always)]
pub(super) fn cosine(turns: f64) -> f64 {
    sine(complement(turns))
}
