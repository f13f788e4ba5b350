//! Conversions with a mode of their own that no instruction has. They work on the bits, so the
//! hardware's modes for rounding and denormals play no part.

use super::super::types::{Class, Encoding, Scalar};
use super::encoded::{BYTE_NAN, ByteFormat};
use super::{Operation, integer};
use spirv::FPRoundingMode::{self, RTE, RTN, RTP, RTZ};
use wavec_ir::{Builder, Compare, Flags, Inst, Op, Type, Value};

/// `largest` and `nan` are without the sign.
struct Format {
    mantissa: u32,
    bias: u64,
    largest: u64,
    nan: u64,
}

impl Format {
    fn of(scalar: Scalar) -> Format {
        let mantissa = match (scalar.class, scalar.bits) {
            (Class::Encoded(encoding), _) if let Some(byte) = ByteFormat::of(encoding) => {
                let (bias, largest) = (byte.bias.into(), byte.largest.into());
                return Format { mantissa: byte.mantissa, bias, largest, nan: BYTE_NAN.into() };
            }
            (Class::Encoded(_), _) => 7,
            (_, 16) => 10,
            (_, 32) => 23,
            _ => 52,
        };
        let full_exponent = (1 << (u32::from(scalar.bits) - 1 - mantissa)) - 1;
        let infinity = full_exponent << mantissa;
        Format {
            mantissa,
            bias: full_exponent / 2,
            largest: infinity - 1,
            nan: infinity | 1 << (mantissa - 1),
        }
    }
}

/// The number `significand * 2^exponent`.
struct Parts {
    is_negative: Value,
    significand: Value,
    exponent: Value,
    /// Whether it is not finite, and whether it is NaN.
    specials: Option<[Value; 2]>,
}

/// A float that truncation takes to the integer which the operation's own mode asks for.
pub(super) fn to_whole(b: &mut Builder, x: Value, operation: &Operation) -> Value {
    match operation.rounding.filter(|_| operation.has_own_rounding) {
        Some(RTE) => b.float_op(Op::FRoundEven, &[x]),
        Some(RTP) => b.float_op(Op::FCeil, &[x]),
        Some(RTN) => b.float_op(Op::FFloor, &[x]),
        Some(RTZ) | None => x,
    }
}

pub(super) fn needs_software(operation: &Operation, mode: FPRoundingMode) -> bool {
    let (from, to) = (operation.source(), operation.scalar);
    let is_single = from.class == Class::Float && from.bits <= 32;
    match (from.class, to.class) {
        _ if !operation.has_own_rounding => false,
        (Class::Float, Class::Float) if to.bits >= from.bits => false,
        (Class::Int, Class::Float) if u32::from(from.bits) <= Format::of(to).mantissa => false,
        (Class::Int | Class::Float, Class::Float) if mode == RTE => operation.hardware_truncates,
        (Class::Int | Class::Float, Class::Float) => (from, to) != (Scalar::F32, Scalar::F16),
        (Class::Int | Class::Float, Class::Encoded(encoding)) => {
            !(is_single && (mode == RTE || (mode, encoding) == (RTZ, Encoding::BFloat16)))
        }
        _ => false,
    }
}

#[cold]
pub(super) fn convert(
    b: &mut Builder,
    x: Value,
    signed: bool,
    mode: FPRoundingMode,
    operation: &Operation,
) -> Value {
    let (from, to) = (operation.source(), operation.scalar);
    let parts = match from.class {
        Class::Int => parts_of_integer(b, x, from, signed),
        _ => parts_of_float(b, x, from),
    };
    let size = round(b, &parts, &Format::of(to), mode, operation.saturates);
    let negated = b.int_op_by(Op::Or, size, 1 << (to.bits - 1));
    let bits = b.select(parts.is_negative, negated, size);
    match to.ir() {
        Type::B64 => bits,
        ty => {
            let dword = low_dword(b, bits);
            if ty == Type::B16 { b.half(dword, 0) } else { dword }
        }
    }
}

fn low_dword(b: &mut Builder, x: Value) -> Value {
    if b.ty(x) == Type::B64 { b.extract(x, 0) } else { x }
}

fn parts_of_integer(b: &mut Builder, x: Value, scalar: Scalar, signed: bool) -> Parts {
    let x = integer::extend(b, x, scalar, signed);
    let (is_negative, significand) = match signed {
        true => (b.compare_with(Compare::LT.signed(), x, 0), b.int_op(Op::IAbs, &[x])),
        false => (b.bool(false), x),
    };
    Parts { is_negative, significand, exponent: b.u32(0), specials: None }
}

fn parts_of_float(b: &mut Builder, mut x: Value, mut scalar: Scalar) -> Parts {
    if scalar == Scalar::F16 {
        b.float_flags |= Flags::EXACT | Flags::PRESERVE_SPECIALS;
        (x, scalar) = (b.convert(Op::FToF, Type::B32, x), Scalar::F32);
    }
    let Format { mantissa, bias, largest, .. } = Format::of(scalar);
    let size = b.int_op_by(Op::And, x, u64::MAX >> (65 - scalar.bits));
    let field = b.int_op_by(Op::UShr, size, mantissa.into());
    let field = low_dword(b, field);
    let fraction = b.int_op_by(Op::And, size, (1 << mantissa) - 1);
    let (is_normal, normal) =
        (b.compare_with(Compare::NE, field, 0), b.int_op_by(Op::Or, fraction, 1 << mantissa));
    let biased = b.int_op_by(Op::UMax, field, 1);
    Parts {
        is_negative: b.compare_with(Compare::LT.signed(), x, 0),
        significand: b.select(is_normal, normal, fraction),
        exponent: b.int_op_by(Op::ISub, biased, bias + u64::from(mantissa)),
        specials: Some(
            [largest, largest + 1].map(|limit| b.compare_with(Compare::GT, size, limit)),
        ),
    }
}

/// The bits of the result without its sign, in the type of the significand.
fn round(
    b: &mut Builder,
    parts: &Parts,
    format: &Format,
    mode: FPRoundingMode,
    saturates: bool,
) -> Value {
    let ty = b.ty(parts.significand);
    let (width, mantissa) = (u64::from(ty.bits()), u64::from(format.mantissa));
    let (zero, one) = (b.constant(ty, 0), b.constant(ty, 1));
    let zeros = b.emit(Inst::new(Op::LeadingZeros, Type::B32, &[parts.significand]));
    let normalized = b.shl(parts.significand, zeros);
    let exponent = b.isub(parts.exponent, zeros);
    // One less than the exponent's field, to which the leading bit then adds its one.
    let below = b.int_op_by(Op::IAdd, exponent, width - 2 + format.bias);

    // A denormal loses more bits. `rest` has the lost ones at its top.
    let (denormal_shift, usual) =
        (b.int_op_by(Op::SMin, below, 0), b.u32((width - 1 - mantissa) as u32));
    let lost = b.isub(usual, denormal_shift);
    let (loses_all, shifted) =
        (b.compare_with(Compare::GE, lost, width), b.int_op(Op::UShr, &[normalized, lost]));
    let kept = b.select(loses_all, zero, shifted);
    let whole_width = b.u32(width as u32);
    let kept_bits = b.isub(whole_width, lost);
    let (is_tiny, rest) = (b.compare_with(Compare::GT, lost, width), b.shl(normalized, kept_bits));
    let rest = b.select(is_tiny, one, rest);

    let may_grow = match mode {
        RTE | RTZ => b.bool(mode == RTE),
        RTP => b.not(parts.is_negative),
        RTN => parts.is_negative,
    };
    let grows = if mode == RTE {
        let odd = b.and(kept, one);
        let rest = b.or(rest, odd);
        b.compare_with(Compare::GT, rest, 1 << (width - 1))
    } else {
        let is_inexact = b.compare_with(Compare::NE, rest, 0);
        b.and(is_inexact, may_grow)
    };
    let field = b.int_op_by(Op::SMax, below, 0);
    let field = b.int_op_by(Op::UMin, field, (format.largest >> mantissa) + 1);
    let field = integer::resize(b, field, Scalar::I32, Scalar::int(width as u8), false);
    let (field, step) = (b.int_op_by(Op::Shl, field, mantissa), b.select(grows, one, zero));
    let truncated = b.iadd(field, kept);
    let rounded = b.iadd(truncated, step);

    // After the largest number comes infinity, or NaN where there is none.
    let (largest, beyond) =
        (b.constant(ty, format.largest), b.constant(ty, format.largest + u64::from(!saturates)));
    let limit = b.select(may_grow, beyond, largest);
    let bounded = b.int_op(Op::UMin, &[rounded, limit]);
    let is_zero = b.compare_with(Compare::EQ, parts.significand, 0);
    let finite = b.select(is_zero, zero, bounded);
    let Some([is_special, is_nan]) = parts.specials else { return finite };
    let nan = b.constant(ty, format.nan);
    let special = b.select(is_nan, nan, beyond);
    b.select(is_special, special, finite)
}
