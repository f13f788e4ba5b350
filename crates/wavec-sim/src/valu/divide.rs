//! The three helpers of a correctly rounded division.

use crate::float::{self, Round};

/// The limits of a float width.
struct Limits {
    /// The power of two by which an operand is scaled.
    scale: i64,
    /// The least exponent of a normal number, as `frexp` counts.
    least: i64,
    /// An exponent difference from which the quotient is too near the largest number.
    large: i64,
}

fn limits(bits: u32) -> Limits {
    match bits {
        32 => Limits { scale: 64, least: -125, large: 96 },
        _ => Limits { scale: 128, least: -1021, large: 768 },
    }
}

/// `value`, which is the denominator or the numerator, scaled so that the iteration meets no
/// denormal; and whether the quotient must be scaled back.
pub(super) fn scale(value: f64, denominator: f64, numerator: f64, bits: u32) -> (f64, bool) {
    if numerator == 0.0 || denominator == 0.0 {
        return (f64::NAN, true);
    }
    let Limits { scale, least, large } = limits(bits);
    let exponent = |value: f64| float::frexp(value).1;
    let is_denormal = |value: f64| value == 0.0 || exponent(value) < least;
    let only = |which: f64, scale: i64| if value == which { scale } else { 0 };
    let (shift, flag) = if exponent(numerator) - exponent(denominator) >= large {
        (only(denominator, scale), true)
    } else if is_denormal(denominator) {
        (scale, false)
    } else {
        // The chip judges the quotient by the exponents alone, which the manual does not say.
        let may_be_denormal = exponent(numerator) - exponent(denominator) < least;
        match (is_denormal(1.0 / denominator), may_be_denormal) {
            // The manual scales up here, which would overflow so large a denominator.
            (true, true) => (only(denominator, -scale), true),
            (true, false) => (-scale, false),
            (false, true) => (only(numerator, scale), true),
            _ if exponent(numerator) < least + i64::from(float::mantissa_bits(bits)) => {
                (scale, false)
            }
            _ => (0, false),
        }
    };
    (float::ldexp(value, shift), flag)
}

/// The last step of the iteration, undoing [`scale`] if it set the flag. The size of the
/// quotient so far, `c`, tells in which direction.
pub(super) fn fmas([a, b, c]: [f64; 3], flag: bool, bits: u32, round: Round) -> f64 {
    let sum =
        if bits == 32 { float::sum_to_odd(a * b, c) } else { float::fma_double(a, b, c, round) };
    let scale = limits(bits).scale;
    match flag {
        false => sum,
        true => float::ldexp(sum, if c.abs() >= 2.0 { scale } else { -scale }),
    }
}

/// The quotient with its right sign, or the result for zeros, infinities and NaN. An iteration
/// that ended in NaN has overflowed.
pub(super) fn fix_up(quotient: f64, denominator: f64, numerator: f64, bits: u32) -> f64 {
    let ordinary = |value: f64| value.is_finite() && value != 0.0;
    let exact = numerator / denominator;
    if !ordinary(numerator) || !ordinary(denominator) {
        return exact;
    }
    let vanishes = limits(bits).least - i64::from(float::mantissa_bits(bits)) - 2;
    if bits > 16 && float::frexp(numerator).1 - float::frexp(denominator).1 < vanishes {
        return exact;
    }
    if quotient.is_nan() { f64::INFINITY } else { quotient }.copysign(exact)
}
