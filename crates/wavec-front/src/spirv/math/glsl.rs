//! The extended instructions of GLSL.std.450, and AMD's minimum, median and maximum of three.

use super::super::error::Result;
use super::super::ids::Numbers;
use super::super::types::Class::{Float, Int};
use super::super::types::Scalar;
use super::bits::{self, Scalars, pack};
use super::float::{self, Lanes, compare_with, multiply_add, offset, pack_convert, scale};
use super::integer::{highest_bit, map_extended, resize};
use super::{Operation, matrix, mismatch, transcendental};
use spirv::{FPRoundingMode, GlslStd450Op as Glsl};
use std::f64::consts::PI;
use wavec_ir::{Builder, Compare, Flags, Inst, Op, Packing, Type, Value};

pub(in crate::spirv) fn translate(
    b: &mut Builder,
    op: Glsl,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    use Glsl::*;
    let scalar = operation.source();
    if matches!(op, NMin | NMax | NClamp) {
        b.float_flags |= Flags::PRESERVE_SPECIALS;
    }
    let mut plain = |op: Op| operation.map(Float, out, |[x]| b.float_op(op, &[x]));
    match op {
        Round | RoundEven => plain(Op::FRoundEven),
        Trunc => plain(Op::FTrunc),
        Floor => plain(Op::FFloor),
        Ceil => plain(Op::FCeil),
        Fract => plain(Op::FFract),
        FAbs => operation.map(Float, out, |[x]| float::magnitude(b, x)),
        FSign => operation.map(Float, out, |[x]| float::sign(b, x)),
        Sqrt => plain(Op::FSqrt),
        InverseSqrt => plain(Op::FRsq),
        Radians => operation.map(Float, out, |[x]| scale(b, x, PI / 180.0)),
        Degrees => operation.map(Float, out, |[x]| scale(b, x, 180.0 / PI)),
        FMin | NMin => operation.map_lanes(b, out, |lanes, [x, y]| lanes.min(x, y)),
        FMax | NMax => operation.map_lanes(b, out, |lanes, [x, y]| lanes.max(x, y)),
        FClamp | NClamp => {
            operation.map_lanes(b, out, |lanes, [x, low, high]| lanes.clamp(x, low, high))
        }
        FMix => operation.map_lanes(b, out, |lanes, [x, y, t]| lanes.mix(x, y, t)),
        Fma => operation.map_lanes(b, out, |lanes, [x, y, z]| lanes.fma(x, y, z)),
        Step => operation.map(Float, out, |[edge, x]| {
            let (below, zero, one) =
                (b.fcmp(Compare::LT, x, edge), b.float(b.ty(x), 0.0), b.float(b.ty(x), 1.0));
            b.select(below, zero, one)
        }),
        SmoothStep => operation.map(Float, out, |[low, high, x]| smooth_step(b, low, high, x)),

        Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Exp
        | Log | Exp2 | Log2 | Atan2 | Pow
            if scalar.bits == 64 =>
        {
            Err(mismatch())
        }
        Atan2 => operation.map(Float, out, |[y, x]| transcendental::atan2(b, y, x)),
        Pow => operation.map(Float, out, |[x, y]| transcendental::pow(b, x, y)),
        Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Exp
        | Log | Exp2 | Log2 => operation.map(Float, out, |[x]| transcendental::unary(b, op, x)),

        ModfStruct | FrexpStruct => {
            let mut second = Scalars::new();
            operation.map(Float, out, |[x]| {
                let parts =
                    if op == ModfStruct { split_fraction(b, x) } else { split_exponent(b, x) };
                second.push(parts[1]);
                parts[0]
            })?;
            out.extend(second);
            Ok(())
        }
        Ldexp => load_exponent(b, operation, out),
        Determinant => matrix::determinant(b, operation, out),
        MatrixInverse => matrix::inverse(b, operation, out),
        Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract => {
            geometry(b, op, operation, out)
        }
        PackDouble2x32 | UnpackDouble2x32 => bits::cast(b, operation, out),
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => {
            let [vector] = operation.of(Float)?;
            out.push(pack_floats(b, op, vector, operation.rounding == Some(FPRoundingMode::RTE))?);
            Ok(())
        }
        UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
            let &[Numbers { values: &[dword], scalar: Scalar::I32, .. }] = operation.args else {
                return Err(mismatch());
            };
            unpack_floats(b, op, dword, out);
            Ok(())
        }
        _ => integer(b, op, operation, out),
    }
}

fn integer(b: &mut Builder, op: Glsl, operation: &Operation, out: &mut Scalars) -> Result<()> {
    use Glsl::*;
    let signed = matches!(op, SAbs | SSign | SMin | SMax | SClamp | FindSMsb);
    let (min, max) = if signed { (Op::SMin, Op::SMax) } else { (Op::UMin, Op::UMax) };
    let clamp = |b: &mut Builder, [x, low, high]: [Value; 3]| {
        let raised = b.int_op(max, &[x, low]);
        b.int_op(min, &[raised, high])
    };
    match op {
        SAbs => map_extended(b, operation, true, out, |b, [x]| b.int_op(Op::IAbs, &[x])),
        SSign => map_extended(b, operation, true, out, |b, [x]| {
            let (low, high) = (b.constant(b.ty(x), u64::MAX), b.constant(b.ty(x), 1));
            clamp(b, [x, low, high])
        }),
        UMin | SMin => map_extended(b, operation, signed, out, |b, [x, y]| b.int_op(min, &[x, y])),
        UMax | SMax => map_extended(b, operation, signed, out, |b, [x, y]| b.int_op(max, &[x, y])),
        UClamp | SClamp => map_extended(b, operation, signed, out, clamp),
        FindILsb | FindSMsb | FindUMsb => map_extended(b, operation, signed, out, |b, [x]| {
            let index = match op {
                FindILsb => b.emit(Inst::new(Op::FindLsb, Type::B32, &[x])),
                FindSMsb => highest_bit(b, Op::LeadingSigns, x),
                _ => highest_bit(b, Op::LeadingZeros, x),
            };
            resize(b, index, Scalar::I32, operation.scalar, true)
        }),
        _ => Err(mismatch()),
    }
}

/// `number` counts through float, unsigned and signed, for the minimum, maximum and median.
pub(in crate::spirv) fn of_three(
    b: &mut Builder,
    number: u32,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    let Some(index @ 0..9) = number.checked_sub(1) else { return Err(mismatch()) };
    let (min, max) =
        [(Op::FMin, Op::FMax), (Op::UMin, Op::UMax), (Op::SMin, Op::SMax)][index as usize % 3];
    let pick = |b: &mut Builder, [x, y, z]: [Value; 3]| {
        let mut apply = |op: Op, x: Value, y: Value| {
            if min == Op::FMin { b.float_op(op, &[x, y]) } else { b.int_op(op, &[x, y]) }
        };
        let (low, high) = (apply(min, x, y), apply(max, x, y));
        match index / 3 {
            0 => apply(min, low, z),
            1 => apply(max, high, z),
            _ => {
                let capped = apply(min, high, z);
                apply(max, low, capped)
            }
        }
    };
    match min {
        Op::FMin => operation.map(Float, out, |row| pick(b, row)),
        _ => map_extended(b, operation, min == Op::SMin, out, pick),
    }
}

fn smooth_step(b: &mut Builder, low: Value, high: Value, x: Value) -> Value {
    let (along, width) = (b.fsub(x, low), b.fsub(high, low));
    let ratio = b.fdiv(along, width);
    let t = b.float_op(Op::FSat, &[ratio]);
    let (square, falling) = (b.fmul(t, t), scale(b, t, -2.0));
    let factor = offset(b, falling, 3.0);
    b.fmul(square, factor)
}

fn split_fraction(b: &mut Builder, x: Value) -> [Value; 2] {
    let whole = b.float_op(Op::FTrunc, &[x]);
    let mut fraction = b.fsub(x, whole);
    if b.float_flags.contains(Flags::PRESERVE_SPECIALS) {
        // A whole or infinite number leaves a zero of its own sign.
        let (is_whole, sign) = (b.fcmp(Compare::EQ, x, whole), float::sign(b, x));
        let zero = scale(b, sign, 0.0);
        fraction = b.select(is_whole, zero, fraction);
    }
    [fraction, whole]
}

fn split_exponent(b: &mut Builder, x: Value) -> [Value; 2] {
    [b.float_op(Op::FrexpMantissa, &[x]), b.emit(Inst::new(Op::FrexpExponent, Type::B32, &[x]))]
}

fn load_exponent(b: &mut Builder, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let args: &[Numbers; 2] = operation.args.try_into().map_err(|_| mismatch())?;
    let [number, power] = args.map(|arg| arg.scalar);
    if number.class != Float || power.class != Int {
        return Err(mismatch());
    }
    for [x, mut exponent] in operation.rows(args)? {
        // The hardware reads 32 bits of the exponent, and for a half only 16.
        if power.bits > number.bits.min(32) {
            for (op, limit) in [(Op::SMax, -4096), (Op::SMin, 4096)] {
                exponent = b.int_op_by(op, exponent, i64::cast_unsigned(limit));
            }
        }
        let exponent = resize(b, exponent, power, Scalar::I32, true);
        out.push(b.float_op(Op::FLdexp, &[x, exponent]));
    }
    Ok(())
}

fn length(b: &mut Builder, vector: &[Value]) -> Value {
    if let &[only] = vector {
        return float::magnitude(b, only);
    }
    let square = matrix::dot(b, vector, vector);
    b.float_op(Op::FSqrt, &[square])
}

fn geometry(b: &mut Builder, op: Glsl, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let vectors = operation.args.get(..if op == Glsl::Refract { 2 } else { operation.args.len() });
    let Some(vectors @ [first, ..]) = vectors else { return Err(mismatch()) };
    let alike =
        |arg: &Numbers| arg.scalar == first.scalar && arg.values.len() == first.values.len();
    if first.scalar.class != Float || !vectors.iter().all(alike) {
        return Err(mismatch());
    }
    let x = first.values;
    match (op, &operation.args[1..]) {
        (Glsl::Length, []) => out.push(length(b, x)),
        (Glsl::Distance, [y]) => {
            let difference: Scalars = x.iter().zip(y.values).map(|(&x, &y)| b.fsub(x, y)).collect();
            out.push(length(b, &difference));
        }
        (Glsl::Normalize, []) if x.len() == 1 => out.push(float::sign(b, x[0])),
        (Glsl::Normalize, []) => {
            let square = matrix::dot(b, x, x);
            let factor = b.float_op(Op::FRsq, &[square]);
            let args = [*first, Numbers { values: &[factor], ..*first }];
            Operation { args: &args, ..*operation }.map_lanes(
                b,
                out,
                |lanes: &mut Lanes, [x, y]| lanes.mul(x, y),
            )?;
        }
        (Glsl::Cross, [y]) if x.len() == 3 => out.extend([(1, 2), (2, 0), (0, 1)].map(|(i, j)| {
            let (plus, negated) = (b.fmul(x[i], y.values[j]), b.fneg(x[j]));
            multiply_add(b, negated, y.values[i], plus)
        })),
        (Glsl::FaceForward, [incident, reference]) => {
            let cosine = matrix::dot(b, reference.values, incident.values);
            let faces = compare_with(b, Compare::LT, cosine, 0.0);
            out.extend(x.iter().map(|&x| {
                let x = float::flushed(b, x);
                let flipped = b.fneg(x);
                b.select(faces, x, flipped)
            }));
        }
        (Glsl::Reflect, [normal]) => {
            let cosine = matrix::dot(b, normal.values, x);
            let factor = scale(b, cosine, -2.0);
            out.extend(x.iter().zip(normal.values).map(|(&x, &n)| multiply_add(b, factor, n, x)));
        }
        (Glsl::Refract, [normal, eta]) if eta.scalar.class == Float => {
            let own = eta.values[0];
            let eta = if eta.scalar == first.scalar {
                own
            } else {
                b.convert(Op::FToF, first.scalar.ir(), own)
            };
            refract(b, x, normal.values, eta, out);
        }
        _ => return Err(mismatch()),
    }
    Ok(())
}

fn refract(b: &mut Builder, incident: &[Value], normal: &[Value], eta: Value, out: &mut Scalars) {
    let ty = b.ty(eta);
    let (cosine, one, zero) =
        (matrix::dot(b, normal, incident), b.float(ty, 1.0), b.float(ty, 0.0));
    let (square, eta_square) = (b.fmul(cosine, cosine), b.fmul(eta, eta));
    let negated_sine_square = b.fsub(square, one);
    let k = multiply_add(b, eta_square, negated_sine_square, one);
    let (reflected, root) = (b.fcmp(Compare::LT, k, zero), b.float_op(Op::FSqrt, &[k]));
    let bend = multiply_add(b, eta, cosine, root);
    for (&incident, &normal) in incident.iter().zip(normal) {
        let (kept, bent) = (b.fmul(eta, incident), b.fmul(bend, normal));
        let refracted = b.fsub(kept, bent);
        out.push(b.select(reflected, zero, refracted));
    }
}

fn pack_floats(b: &mut Builder, op: Glsl, vector: &Numbers, to_nearest: bool) -> Result<Value> {
    Ok(match (op, vector.values) {
        _ if vector.scalar != Scalar::F32 => return Err(mismatch()),
        (Glsl::PackHalf2x16, &[x, y]) if to_nearest => {
            let [low, high] = [x, y].map(|x| float::to_nearest_half(b, x));
            b.pack_halves(low, high)
        }
        (Glsl::PackHalf2x16, &[x, y]) => pack_convert(b, Packing::HalfTowardZero, x, y),
        (Glsl::PackUnorm2x16, &[x, y]) => pack_convert(b, Packing::Unorm16, x, y),
        (Glsl::PackSnorm2x16, &[x, y]) => pack_convert(b, Packing::Snorm16, x, y),
        (Glsl::PackUnorm4x8 | Glsl::PackSnorm4x8, &[x, y, z, w]) => {
            let (low, top) = if op == Glsl::PackSnorm4x8 { (-1.0, 127.0) } else { (0.0, 255.0) };
            let bytes = [x, y, z, w].map(|x| {
                let (low, high) = (b.f32(low), b.f32(1.0));
                let clamped = Lanes { b, ty: Type::B32, paired: false }.clamp(x, low, high);
                // Adding 1.5 * 2^23 leaves the rounded integer in the low bits.
                // The product is rounded first, as in the formula that defines the function.
                let exact = |b: &mut Builder, op: Op, operands: &[Value]| {
                    b.emit(Inst::new(op, Type::B32, operands).with_flags(Flags::EXACT))
                };
                let [top, shift] = [top, 12_582_912.0].map(|constant| b.f32(constant));
                let mut scaled = exact(b, Op::FMul, &[clamped, top]);
                if b.function.strict_floats {
                    // The sum may round toward zero.
                    scaled = exact(b, Op::FRoundEven, &[scaled]);
                }
                exact(b, Op::FAdd, &[scaled, shift])
            });
            pack(b, &bytes, Scalar::int(8), 1)[0]
        }
        _ => return Err(mismatch()),
    })
}

fn unpack_floats(b: &mut Builder, op: Glsl, dword: Value, out: &mut Scalars) {
    let width = if matches!(op, Glsl::UnpackSnorm4x8 | Glsl::UnpackUnorm4x8) { 8 } else { 16 };
    let signed = matches!(op, Glsl::UnpackSnorm4x8 | Glsl::UnpackSnorm2x16);
    for index in 0..32 / width {
        if op == Glsl::UnpackHalf2x16 {
            let half = b.half(dword, index as usize);
            out.push(b.convert(Op::FToF, Type::B32, half));
            continue;
        }
        let field = b.bit_field(dword, index * width, width, signed);
        let whole = b.convert(if signed { Op::SToF } else { Op::UToF }, Type::B32, field);
        let largest = (1 << (width - u32::from(signed))) - 1;
        // A constant expression is the exact quotient, which the reciprocal may miss by an ULP.
        let value = match b.function.constant(whole) {
            Some(bits) => b.f32(f32::from_bits(bits as u32) / largest as f32),
            None => scale(b, whole, 1.0 / f64::from(largest)),
        };
        let least = b.f32(-1.0);
        out.push(if signed { b.fmax(value, least) } else { value });
    }
}
