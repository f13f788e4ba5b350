//! What the arithmetic operations compute, on the bits of constants.
//!
//! Floats round to nearest even and keep denormals. Where the hardware approximates (reciprocals,
//! roots, exponentials, sines), the result here is the better one.

use crate::{
    Compare, ConvertOp, Dot, DotKind, Family, FloatOp, Inst, IntegerOp, MoveOp, Op, Packing,
    PairOp, Reduction, Type,
};
use half::f16;

/// The result of `inst` on scalar operands, of which the first has type `source`. `None` if the
/// operation is not arithmetic.
pub fn evaluate(inst: &Inst, source: Type, operands: [u64; 3]) -> Option<u64> {
    let [a, b, c] = operands;
    let bits = match inst.op.family() {
        Family::Move(op) => match op {
            MoveOp::Extract => a >> (32 * inst.imm),
            MoveOp::Half => a >> (16 * inst.imm),
            MoveOp::Pack64 => a | b << 32,
            MoveOp::PackHalves => a | b << 16,
            MoveOp::Select => [c, b][a as usize],
            MoveOp::Const | MoveOp::Undef | MoveOp::Arbitrary | MoveOp::Vec => return None,
        },
        Family::Integer(op) => integer(op, inst, source, operands),
        Family::Float(op) => float(op, inst, source, operands)?,
        Family::Pair(op) => pair(op, inst, operands)?,
        Family::Convert(op) => convert(op, source, inst.ty, a),
        Family::Structure(_)
        | Family::Subgroup(_)
        | Family::Fragment(_)
        | Family::Memory(_)
        | Family::Wave(_)
        | Family::Api(_) => return None,
    };
    Some(bits & inst.ty.mask())
}

impl Reduction {
    /// The bits of the value that leaves any other unchanged; `None` if `op` is no reduction.
    pub fn identity(self, ty: Type) -> Option<u64> {
        let sign = 1 << (ty.bits() - 1);
        Some(match self.op {
            Op::IAdd | Op::Or | Op::Xor | Op::UMax | Op::FAdd => 0,
            Op::IMul => 1,
            Op::And | Op::UMin => ty.mask(),
            Op::SMin => sign - 1,
            Op::SMax => sign,
            Op::FMul => float_bits(ty, 1.0),
            Op::FMin => float_bits(ty, f64::INFINITY),
            Op::FMax => float_bits(ty, f64::NEG_INFINITY),
            _ => return None,
        })
    }
}

fn convert(op: ConvertOp, from: Type, to: Type, bits: u64) -> u64 {
    let (float, signed) = (float_value(from, bits), sign_extend(bits, from.bits().min(64)));
    match (op, to) {
        (ConvertOp::FToF, _) => float_bits(to, float),
        (ConvertOp::FToS, Type::B64) => float as i64 as u64,
        (ConvertOp::FToU, Type::B64) => float as u64,
        (ConvertOp::FToS, _) => float as i32 as u64,
        (ConvertOp::FToU, _) => (float as u32).into(),
        (ConvertOp::SToF, Type::B32) => (signed as f32).to_bits().into(),
        (ConvertOp::UToF, Type::B32) => (bits as f32).to_bits().into(),
        (ConvertOp::SToF, _) => float_bits(to, signed as f64),
        (ConvertOp::UToF, _) => float_bits(to, bits as f64),
    }
}

#[inline]
pub(crate) fn sign_extend(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}

fn integer(op: IntegerOp, inst: &Inst, source: Type, [a, b, c]: [u64; 3]) -> u64 {
    let width = source.bits().min(64);
    let (signed_a, signed_b) = (sign_extend(a, width), sign_extend(b, width));
    let count = b as u32 & (width - 1);
    let leading_zeros = |bits: u64| match bits {
        0 => u64::MAX,
        _ => u64::from(bits.leading_zeros() - (64 - width)),
    };
    let signed_max = i128::from(source.mask() >> 1);
    match op {
        IntegerOp::And => a & b,
        IntegerOp::Or => a | b,
        IntegerOp::Xor => a ^ b,
        IntegerOp::Not => !a,
        IntegerOp::IAdd => a.wrapping_add(b),
        IntegerOp::ISub => a.wrapping_sub(b),
        IntegerOp::Shl => a << count,
        IntegerOp::UShr => a >> count,
        IntegerOp::SShr => (signed_a >> count) as u64,
        IntegerOp::ICmp => {
            let compare = Compare::from(inst.imm);
            let order = if compare.is_signed() { signed_a.cmp(&signed_b) } else { a.cmp(&b) };
            compare.holds(Some(order)).into()
        }
        IntegerOp::IMul => a.wrapping_mul(b),
        IntegerOp::UMul24 => (a & 0xff_ffff) * (b & 0xff_ffff),
        IntegerOp::SMul24 => (sign_extend(a, 24) * sign_extend(b, 24)) as u64,
        IntegerOp::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        IntegerOp::SMulHigh => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        IntegerOp::UMin => a.min(b),
        IntegerOp::UMax => a.max(b),
        IntegerOp::SMin => signed_a.min(signed_b) as u64,
        IntegerOp::SMax => signed_a.max(signed_b) as u64,
        IntegerOp::IAbs => signed_a.unsigned_abs(),
        IntegerOp::UAddSat => a.saturating_add(b).min(source.mask()),
        IntegerOp::USubSat => a.saturating_sub(b),
        IntegerOp::SAddSat => {
            (i128::from(signed_a) + i128::from(signed_b)).clamp(-signed_max - 1, signed_max) as u64
        }
        IntegerOp::BitCount => a.count_ones().into(),
        IntegerOp::FindLsb if a == 0 => u64::MAX,
        IntegerOp::FindLsb => a.trailing_zeros().into(),
        IntegerOp::LeadingZeros => leading_zeros(a),
        IntegerOp::LeadingSigns => leading_zeros((signed_a ^ (signed_a >> 63)) as u64),
        IntegerOp::BitReverse => a.reverse_bits() >> (64 - width),
        IntegerOp::UBfe => (a >> count) & ((1 << (c & 31)) - 1),
        IntegerOp::SBfe if c & 31 == 0 => 0,
        IntegerOp::SBfe => sign_extend((signed_a >> count) as u64, c as u32 & 31) as u64,
        IntegerOp::BitSelect => a & b | !a & c,
        IntegerOp::FunnelShift => (a << 32 | b) >> (c & 31),
        IntegerOp::BytePermute => byte_permute(a << 32 | b, c as u32),
        IntegerOp::IDot => dot(inst.imm.into(), a, b, c),
        IntegerOp::UDiv => a.checked_div(b).unwrap_or(0),
        IntegerOp::URem => a.checked_rem(b).unwrap_or(0),
        IntegerOp::SDiv | IntegerOp::SRem if b == 0 => 0,
        IntegerOp::SDiv => signed_a.wrapping_div(signed_b) as u64,
        IntegerOp::SRem => signed_a.wrapping_rem(signed_b) as u64,
    }
}

fn byte_permute(pair: u64, selectors: u32) -> u64 {
    let bytes = selectors.to_le_bytes().map(|selector| match selector {
        0..8 => (pair >> (8 * selector)) as u8,
        8..12 => ((pair >> (16 * (selector - 8) + 8)) as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    });
    u32::from_le_bytes(bytes).into()
}

fn dot(dot: Dot, a: u64, b: u64, accumulator: u64) -> u64 {
    let (width, signed) = match dot.kind {
        DotKind::Unsigned4x8 => (8, false),
        DotKind::Signed4x8 => (8, true),
        DotKind::Unsigned2x16 => (16, false),
        DotKind::Signed2x16 => (16, true),
    };
    let extend = |bits: u64, width: u32| match signed {
        true => sign_extend(bits, width),
        false => (bits & ((1 << width) - 1)) as i64,
    };
    let products =
        (0..32).step_by(width as usize).map(|at| extend(a >> at, width) * extend(b >> at, width));
    let sum = extend(accumulator, 32) + products.sum::<i64>();
    (match (dot.saturate, signed) {
        (false, _) => sum,
        (true, false) => sum.min(u32::MAX.into()),
        (true, true) => sum.clamp(i32::MIN.into(), i32::MAX.into()),
    }) as u64
}

#[inline]
pub(crate) fn float_value(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::B16 => f16::from_bits(bits as u16).to_f64(),
        Type::B64 => f64::from_bits(bits),
        _ => f32::from_bits(bits as u32).into(),
    }
}

/// The nearest float of type `ty`. All NaNs become one, so that the host makes no difference.
pub(crate) fn float_bits(ty: Type, value: f64) -> u64 {
    match ty {
        Type::B16 if value.is_nan() => 0x7e00,
        Type::B64 if value.is_nan() => 0x7ff8 << 48,
        _ if value.is_nan() => 0x7fc0_0000,
        Type::B16 => {
            // Rounding to odd first keeps the second rounding right.
            let near = value as f32;
            let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
            let odd = toward_zero | u32::from(f64::from(near) != value);
            f16::from_f32(f32::from_bits(odd)).to_bits().into()
        }
        Type::B64 => value.to_bits(),
        _ => (value as f32).to_bits().into(),
    }
}

pub(crate) fn is_denormal(ty: Type, bits: u64) -> bool {
    let mantissa_bits = match ty {
        Type::B16 => 10,
        Type::B64 => 52,
        _ => 23,
    };
    (1..1 << mantissa_bits).contains(&(bits & ty.mask() >> 1))
}

fn minimum(a: f64, b: f64) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_lt()) { a } else { b }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn float(op: FloatOp, inst: &Inst, source: Type, operands: [u64; 3]) -> Option<u64> {
    let [a, b, c] = operands.map(|bits| float_value(source, bits));
    let sign = 1 << (source.bits() - 1);
    let value = match op {
        FloatOp::FNeg => return Some(operands[0] ^ sign),
        FloatOp::FAbs => return Some(operands[0] & !sign),
        FloatOp::FCmp => return Some(Compare::from(inst.imm).holds(a.partial_cmp(&b)).into()),
        FloatOp::FrexpExponent => return Some(libm::frexp(a).1 as u64),
        FloatOp::PackConvert => {
            let [low, high, _] = operands.map(|bits| pack_field(inst.imm.into(), bits as u32));
            return Some(u64::from(low) | u64::from(high) << 16);
        }
        FloatOp::FAdd => a + b,
        FloatOp::FMulZeroWins if a == 0.0 || b == 0.0 => 0.0,
        FloatOp::FMul | FloatOp::FMulZeroWins => a * b,
        FloatOp::FFma if source == Type::B32 => (a as f32).mul_add(b as f32, c as f32).into(),
        FloatOp::FFma => a.mul_add(b, c),
        FloatOp::FSat => minimum(maximum(a, 0.0), 1.0),
        FloatOp::FMin => minimum(a, b),
        FloatOp::FMax => maximum(a, b),
        FloatOp::FMed3 if a.is_nan() || b.is_nan() || c.is_nan() => minimum(minimum(a, b), c),
        FloatOp::FMed3 => maximum(minimum(a, b), minimum(maximum(a, b), c)),
        FloatOp::FFloor => a.floor(),
        FloatOp::FCeil => a.ceil(),
        FloatOp::FTrunc => a.trunc(),
        FloatOp::FRoundEven => a.round_ties_even(),
        FloatOp::FFract if a.is_finite() => {
            return Some(float_bits(source, a - a.floor()).min(float_bits(source, 1.0) - 1));
        }
        FloatOp::FFract => f64::NAN,
        FloatOp::FRcp => a.recip(),
        FloatOp::FRsq => a.sqrt().recip(),
        FloatOp::FSqrt => a.sqrt(),
        FloatOp::FLdexp => libm::ldexp(a, operands[1] as i32),
        FloatOp::FrexpMantissa => libm::frexp(a).0,
        FloatOp::FExp2 => libm::exp2(a),
        FloatOp::FLog2 => libm::log2(a),
        FloatOp::FSinTurns => sine_of_turns(a % 1.0),
        FloatOp::FCosTurns => sine_of_turns(a % 1.0 + 0.25),
        FloatOp::Cube => return None,
    };
    Some(float_bits(source, value))
}

fn sine_of_turns(turns: f64) -> f64 {
    let at_a_root = turns != 0.0 && turns % 0.5 == 0.0;
    if at_a_root { 0.0 } else { libm::sin(turns * std::f64::consts::TAU) }
}

fn pair(op: PairOp, inst: &Inst, operands: [u64; 3]) -> Option<u64> {
    let op = op.on_each_half();
    let half = |at: u32| float(op, inst, Type::B16, operands.map(|bits| bits >> at & 0xffff));
    Some(half(0)? | half(16)? << 16)
}

fn pack_field(packing: Packing, bits: u32) -> u16 {
    let (single, value) = (f32::from_bits(bits), f64::from(f32::from_bits(bits)));
    match packing {
        Packing::HalfTowardZero => {
            let near = float_bits(Type::B16, value);
            near as u16 - u16::from(float_value(Type::B16, near).abs() > value.abs())
        }
        Packing::Unorm16 => (single.clamp(0.0, 1.0) * 65535.0).round_ties_even() as u16,
        Packing::Snorm16 => (single.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16,
        Packing::Uint16 => bits.min(0xffff) as u16,
        Packing::Sint16 => (bits as i32).clamp(-0x8000, 0x7fff) as u16,
    }
}
