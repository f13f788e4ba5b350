//! Exponentials and trigonometry, within the precision that Vulkan asks for.

use super::float::{compare_with, multiply_add, offset, scale};
use spirv::GlslStd450Op as Glsl;
use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};
use wavec_ir::{Builder, Compare, Flags, Op, Type, Value};

/// Hastings, "Approximations for Digital Computers": `atan(x) / x` in `x²` on 0..=1, to 2e-6.
const ARC_TANGENT: [f64; 6] =
    [0.999_977_26, -0.332_623_47, 0.193_543_46, -0.116_432_87, 0.052_653_32, -0.011_721_20];

/// Abramowitz and Stegun, 4.4.45: `acos(x) / sqrt(1 - x)` on 0..=1, to 7e-5.
const ARC_COSINE: [f64; 4] = [1.570_728_8, -0.212_114_4, 0.074_261_0, -0.018_729_3];

/// The series of `asin(x) / x` in `x²`, for small arguments, where the error above is too large.
const ARC_SINE: [f64; 3] = [1.0, 1.0 / 6.0, 3.0 / 40.0];
const ARC_SINE_LIMIT: f64 = 0.35;

/// The constant term comes first.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Value {
    let (&highest, lower) = coefficients.split_last().unwrap_or((&0.0, &[]));
    lower.iter().rev().fold(b.float(b.ty(x), highest), |sum, &coefficient| {
        let coefficient = b.float(b.ty(x), coefficient);
        multiply_add(b, sum, x, coefficient)
    })
}

fn odd_polynomial(b: &mut Builder, x: Value, coefficients: &[f64]) -> Value {
    let square = b.fmul(x, x);
    let factor = polynomial(b, square, coefficients);
    b.fmul(factor, x)
}

fn subtract_from(b: &mut Builder, constant: f64, x: Value) -> Value {
    let negated = b.fneg(x);
    offset(b, negated, constant)
}

/// `constant - angle` where `condition` holds.
fn mirror(b: &mut Builder, condition: Value, constant: f64, angle: Value) -> Value {
    let mirrored = subtract_from(b, constant, angle);
    b.select(condition, mirrored, angle)
}

fn copy_sign(b: &mut Builder, size: Value, sign: Value) -> Value {
    let mask = b.u32(0x7fff_ffff);
    b.int_op(Op::BitSelect, &[mask, size, sign])
}

fn abs(b: &mut Builder, x: Value) -> Value {
    b.float_op(Op::FAbs, &[x])
}

/// `e` to the power of `factor * x`.
fn exp(b: &mut Builder, x: Value, factor: f64) -> Value {
    let power = scale(b, x, factor * LOG2_E);
    b.float_op(Op::FExp2, &[power])
}

/// `factor` times the natural logarithm.
fn log(b: &mut Builder, x: Value, factor: f64) -> Value {
    let binary = b.float_op(Op::FLog2, &[x]);
    scale(b, binary, factor * LN_2)
}

fn circular(b: &mut Builder, op: Op, x: Value) -> Value {
    let turns = scale(b, x, 1.0 / TAU);
    b.float_op(op, &[turns])
}

/// Of the absolute value.
fn arc_cosine(b: &mut Builder, size: Value) -> Value {
    let rest = subtract_from(b, 1.0, size);
    let (root, factor) = (b.float_op(Op::FSqrt, &[rest]), polynomial(b, size, &ARC_COSINE));
    b.fmul(root, factor)
}

/// The angle in the first quadrant, for absolute values.
fn arc_tangent(b: &mut Builder, y: Value, x: Value) -> Value {
    let (small, large) = (b.fmin(x, y), b.fmax(x, y));
    // The reciprocal of a number above 2^126 is flushed to zero.
    let (is_huge, quarter, one) =
        (compare_with(b, Compare::GT, large, 1e37), b.f32(0.25), b.f32(1.0));
    let factor = b.select(is_huge, quarter, one);
    let (small, large) = (b.fmul(small, factor), b.fmul(large, factor));
    let reciprocal = b.float_op(Op::FRcp, &[large]);
    // At the origin this gives 0, which shaders expect although the result is undefined.
    let mut ratio = b.float_op(Op::FMulZeroWins, &[small, reciprocal]);
    if b.float_flags.contains(Flags::PRESERVE_SPECIALS) {
        let both_infinite = compare_with(b, Compare::EQ, small, f64::INFINITY);
        ratio = b.select(both_infinite, one, ratio);
    }
    let (angle, steep) = (odd_polynomial(b, ratio, &ARC_TANGENT), b.fcmp(Compare::GT, y, x));
    mirror(b, steep, FRAC_PI_2, angle)
}

/// Runs an expansion of many steps in single precision, since a half's errors would add up.
fn in_single<const N: usize>(
    b: &mut Builder,
    args: [Value; N],
    expand: impl FnOnce(&mut Builder, [Value; N]) -> Value,
) -> Value {
    if b.ty(args[0]) == Type::B32 {
        return expand(b, args);
    }
    let wide = args.map(|arg| b.convert(Op::FToF, Type::B32, arg));
    let result = expand(b, wide);
    b.convert(Op::FToF, Type::B16, result)
}

/// A function of one half or one float.
pub(super) fn unary(b: &mut Builder, op: Glsl, x: Value) -> Value {
    match op {
        Glsl::Exp2 => b.float_op(Op::FExp2, &[x]),
        Glsl::Log2 => b.float_op(Op::FLog2, &[x]),
        Glsl::Exp => exp(b, x, 1.0),
        Glsl::Log => log(b, x, 1.0),
        Glsl::Sin => circular(b, Op::FSinTurns, x),
        Glsl::Cos => circular(b, Op::FCosTurns, x),
        Glsl::Tan => {
            let (sine, cosine) = (circular(b, Op::FSinTurns, x), circular(b, Op::FCosTurns, x));
            b.fdiv(sine, cosine)
        }
        _ => in_single(b, [x], |b, [x]| inverse_or_hyperbolic(b, op, x)),
    }
}

fn inverse_or_hyperbolic(b: &mut Builder, op: Glsl, x: Value) -> Value {
    let (size, one) = (abs(b, x), b.f32(1.0));
    match op {
        Glsl::Acos => {
            let (angle, negative) = (arc_cosine(b, size), compare_with(b, Compare::LT, x, 0.0));
            mirror(b, negative, PI, angle)
        }
        Glsl::Asin => {
            let complement = arc_cosine(b, size);
            let large = subtract_from(b, FRAC_PI_2, complement);
            let (large, small) = (copy_sign(b, large, x), odd_polynomial(b, x, &ARC_SINE));
            let near_zero = compare_with(b, Compare::LT, size, ARC_SINE_LIMIT);
            b.select(near_zero, small, large)
        }
        Glsl::Atan => {
            let reciprocal = b.float_op(Op::FRcp, &[size]);
            let ratio = b.fmin(size, reciprocal);
            let (angle, steep) =
                (odd_polynomial(b, ratio, &ARC_TANGENT), b.fcmp(Compare::GT, size, one));
            let angle = mirror(b, steep, FRAC_PI_2, angle);
            copy_sign(b, angle, x)
        }
        Glsl::Sinh | Glsl::Cosh => {
            let power = scale(b, x, LOG2_E);
            let negated = b.fneg(power);
            let [rising, falling] = [power, negated].map(|power| b.float_op(Op::FExp2, &[power]));
            let sum =
                if op == Glsl::Sinh { b.fsub(rising, falling) } else { b.fadd(rising, falling) };
            scale(b, sum, 0.5)
        }
        // This form needs no clamp: an infinite power gives 1.
        Glsl::Tanh => {
            let power = exp(b, x, 2.0);
            let sum = b.fadd(power, one);
            let (reciprocal, factor) = (b.float_op(Op::FRcp, &[sum]), b.f32(-2.0));
            multiply_add(b, reciprocal, factor, one)
        }
        Glsl::Asinh | Glsl::Acosh => {
            let square = b.fmul(x, x);
            let radicand = offset(b, square, if op == Glsl::Asinh { 1.0 } else { -1.0 });
            let root = b.float_op(Op::FSqrt, &[radicand]);
            let sum = b.fadd(if op == Glsl::Asinh { size } else { x }, root);
            let result = log(b, sum, 1.0);
            if op == Glsl::Asinh { copy_sign(b, result, x) } else { result }
        }
        _ => {
            let (above, below) = (b.fadd(one, x), b.fsub(one, x));
            let ratio = b.fdiv(above, below);
            log(b, ratio, 0.5)
        }
    }
}

pub(super) fn atan2(b: &mut Builder, y: Value, x: Value) -> Value {
    in_single(b, [y, x], |b, [y, x]| {
        let (height, width) = (abs(b, y), abs(b, x));
        let (angle, behind) = (arc_tangent(b, height, width), compare_with(b, Compare::LT, x, 0.0));
        let mut angle = mirror(b, behind, PI, angle);
        // The minimum and the maximum have dropped a NaN.
        if b.float_flags.contains(Flags::PRESERVE_SPECIALS) {
            let (is_nan, nan) = (b.fcmp(Compare::UNORDERED, x, y), b.f32(f32::NAN));
            angle = b.select(is_nan, nan, angle);
        }
        copy_sign(b, angle, y)
    })
}

pub(crate) fn pow(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    if b.function[y].is_constant()
        && b.float_flags & (Flags::EXACT | Flags::INVARIANT) != Flags::EXACT
    {
        match (1..=4).find(|&power| b.float(ty, power.into()) == y) {
            Some(1) => return super::float::flushed(b, x),
            Some(power) => {
                let square = b.fmul(x, x);
                return if power == 2 {
                    square
                } else {
                    b.fmul(square, if power == 3 { x } else { square })
                };
            }
            None if b.float(ty, 0.5) == y => return b.float_op(Op::FSqrt, &[x]),
            None => {}
        }
    }
    let logarithm = b.float_op(Op::FLog2, &[x]);
    // Zero to the power of zero is then 1, which shaders expect although it is undefined.
    let zero_wins = ty == Type::B32
        && !b.function[logarithm].is_constant()
        && b.function.constant(y).is_none_or(|bits| bits << 33 == 0);
    let power = b.float_op(if zero_wins { Op::FMulZeroWins } else { Op::FMul }, &[logarithm, y]);
    b.float_op(Op::FExp2, &[power])
}
