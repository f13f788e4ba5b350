//! The hardware's rounding and denormal modes.
//!
//! Halves and singles are computed as doubles. An inexact double is rounded to odd, so that
//! narrowing it gives what one rounding of the exact result would.

use half::f16;

/// A rounding direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Round {
    #[default]
    Nearest,
    Up,
    Down,
    Zero,
}

impl Round {
    /// The step from a nearest value to the directed one, in units of its magnitude's last place.
    /// `error` has the sign of the exact value less the nearest.
    #[inline]
    fn step(self, negative: bool, error: f64) -> i64 {
        let outward = if negative { error < 0.0 } else { error > 0.0 };
        let inward = if negative { error > 0.0 } else { error < 0.0 };
        match (self, negative) {
            (Self::Nearest, _) => 0,
            (Self::Up, false) | (Self::Down, true) => i64::from(outward),
            _ => -i64::from(inward),
        }
    }
}

/// What the MODE register says for one float width.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatMode {
    pub round: Round,
    pub keeps_input_denormals: bool,
    pub keeps_output_denormals: bool,
}

impl FloatMode {
    #[inline]
    pub fn new(mode: u32, bits: u32) -> Self {
        let fields = if bits == 32 { mode } else { mode >> 2 };
        Self {
            round: [Round::Nearest, Round::Up, Round::Down, Round::Zero][fields as usize & 3],
            keeps_input_denormals: fields & 0x10 != 0,
            keeps_output_denormals: fields & 0x20 != 0,
        }
    }
}

#[inline]
pub(crate) fn mantissa_bits(bits: u32) -> u32 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

/// The float `value` of width `bits`, with a denormal turned into zero.
#[inline]
pub(crate) fn flush(value: u64, bits: u32) -> u64 {
    let sign = 1 << (bits - 1);
    if (value & (sign - 1)) >> mantissa_bits(bits) == 0 { value & sign } else { value }
}

#[inline]
pub(crate) fn widen(value: u64, bits: u32) -> f64 {
    match bits {
        16 => f16::from_bits(value as u16).to_f64_const(),
        32 => f64::from(f32::from_bits(value as u32)),
        _ => f64::from_bits(value),
    }
}

#[inline]
pub(crate) fn to_single(value: f64, round: Round) -> u32 {
    let nearest = value as f32;
    let step = round.step(nearest.is_sign_negative(), value - f64::from(nearest));
    nearest.to_bits().wrapping_add(step as u32)
}

#[inline]
pub(crate) fn to_half(value: f64, round: Round) -> u16 {
    // The library ignores the low bits of a double, so go through a single rounded to odd.
    let truncated = to_single(value, Round::Zero);
    let inexact = value.is_finite() && f64::from(f32::from_bits(truncated)) != value;
    let nearest = f16::from_f32_const(f32::from_bits(truncated | u32::from(inexact)));
    if round == Round::Nearest {
        return nearest.to_bits();
    }
    let step = round.step(nearest.is_sign_negative(), value - nearest.to_f64_const());
    nearest.to_bits().wrapping_add(step as u16)
}

/// The nearest sum, and what it lacks.
#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// `a + b`, rounded to odd.
#[inline]
pub(crate) fn sum_to_odd(a: f64, b: f64) -> f64 {
    let (sum, error) = two_sum(a, b);
    if error.abs() > 0.0 {
        let inward = (error < 0.0) != (sum < 0.0);
        f64::from_bits((sum.to_bits() - u64::from(inward)) | 1)
    } else {
        sum
    }
}

/// `a * b + c` in double precision.
pub(crate) fn fma_double(a: f64, b: f64, c: f64, round: Round) -> f64 {
    let nearest = a.mul_add(b, c);
    if round == Round::Nearest || ![a, b, c].iter().all(|value| value.is_finite()) {
        return nearest;
    }
    let error = if nearest.is_infinite() {
        -nearest
    } else {
        // Boldo and Muller, "Exact and approximated error of the FMA", 2011.
        let product = a * b;
        let (low, lowest) = two_sum(c, a.mul_add(b, -product));
        let (high, middle) = two_sum(product, low);
        ((high - nearest) + middle) + lowest
    };
    let step = round.step(nearest.is_sign_negative(), error);
    f64::from_bits(nearest.to_bits().wrapping_add(step as u64))
}

/// `value` times two to the power of `exponent`, rounded once.
pub(crate) fn ldexp(value: f64, exponent: i64) -> f64 {
    if value == 0.0 || !value.is_finite() {
        return value;
    }
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    let (mantissa, own) = frexp(value);
    let total = (own + exponent).clamp(-2000, 2000);
    mantissa * power(total / 2) * power(total - total / 2)
}

/// The mantissa, from 0.5 to below 1, and the exponent. Zero, infinity and NaN have exponent 0.
pub(crate) fn frexp(value: f64) -> (f64, i64) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, bias) =
        if value.is_normal() { (value, 1022) } else { (value * 2f64.powi(64), 1086) };
    let bits = normal.to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i64 - bias)
}

/// `value` rounded to a half's precision or else a single's, with `ulps` added to its magnitude.
pub(crate) fn off_by(value: f64, bits: u32, ulps: i8) -> f64 {
    if !value.is_normal() {
        return value;
    }
    let dropped = mantissa_bits(64) - mantissa_bits(bits.min(32));
    let nearest = (value.to_bits() + (1 << (dropped - 1))) >> dropped;
    f64::from_bits(nearest.wrapping_add_signed(ulps.into()) << dropped)
}

/// The lesser value. NaN loses, and -0 is below +0.
#[inline]
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if a < b || b.is_nan() || a == b && a.is_sign_negative() { a } else { b }
}

#[inline]
pub(crate) fn max(a: f64, b: f64) -> f64 {
    if a > b || b.is_nan() || a == b && a.is_sign_positive() { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_follows_the_direction() {
        let third = 1.0 / 3.0;
        let all = [Round::Nearest, Round::Up, Round::Down, Round::Zero];
        assert_eq!(all.map(|r| to_single(third, r) & 0xff), [0xab, 0xab, 0xaa, 0xaa]);
        assert_eq!(all.map(|r| to_single(-third, r) & 0xff), [0xab, 0xaa, 0xab, 0xaa]);
        assert_eq!(all.map(|r| to_half(1e9, r)), [0x7c00, 0x7c00, 0x7bff, 0x7bff]);
        assert_eq!(all.map(|r| to_half(1e-12, r)), [0, 1, 0, 0]);
        assert_eq!(all.map(|r| to_half(f64::INFINITY, r)), [0x7c00; 4]);
    }

    #[test]
    fn a_tiny_addend_breaks_a_tie() {
        let tie = 1.0 + 2f64.powi(-24);
        assert_eq!(to_single(sum_to_odd(tie, 1e-30), Round::Nearest), 0x3f80_0001);
        assert_eq!(to_single(sum_to_odd(tie, -1e-30), Round::Nearest), 0x3f80_0000);
        assert_eq!(to_half(sum_to_odd(1.0 + 2f64.powi(-11), 1e-30), Round::Nearest), 0x3c01);
    }

    #[test]
    fn doubles_round_in_every_direction() {
        assert_eq!(fma_double(1.0, 1.0, -1e-30, Round::Zero), 1f64.next_down());
        assert_eq!(fma_double(1.0, 1.0, 1e-30, Round::Up), 1f64.next_up());
        assert_eq!(fma_double(f64::MAX, 2.0, 0.0, Round::Zero), f64::MAX);
        assert_eq!(ldexp(3.0, -1074), f64::from_bits(3));
        assert_eq!(frexp(f64::from_bits(3)), (0.75, -1072));
    }
}
