//! bfloat16 and 8-bit floats. They have no arithmetic, so they stay bits, as small integers do.

use super::super::error::Result;
use super::super::ids::Numbers;
use super::super::types::{Class, Encoding, Scalar};
use super::Operation;
use super::bits::Scalars;
use super::rounding::needs_software;
use smallvec::SmallVec;
use spirv::FPRoundingMode;
use wavec_ir::{Builder, Compare, Flags, Op, Type, Value};

const SIGN: u64 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;
/// Without the sign, in both 8-bit formats.
pub(super) const BYTE_NAN: u32 = 0x7f;

pub(super) struct ByteFormat {
    pub mantissa: u32,
    pub bias: u32,
    pub largest: u32,
}

impl ByteFormat {
    pub fn of(encoding: Encoding) -> Option<ByteFormat> {
        match encoding {
            Encoding::BFloat16 => None,
            Encoding::E4M3 => Some(ByteFormat { mantissa: 3, bias: 7, largest: 0x7e }),
            Encoding::E5M2 => Some(ByteFormat { mantissa: 2, bias: 15, largest: 0x7b }),
        }
    }

    fn smallest_denormal(&self) -> f32 {
        0.5f32.powi((self.bias + self.mantissa - 1) as i32)
    }

    /// What the exponent field of a single has more.
    fn rebias(&self) -> u64 {
        (127 - self.bias).into()
    }
}

fn is_above(b: &mut Builder, bits: Value, limit: u32) -> Value {
    let limit = b.u32(limit);
    b.icmp(Compare::GT, bits, limit)
}

fn replace_above(b: &mut Builder, bits: Value, limit: u32, with: u32, other: Value) -> Value {
    let (is_above, with) = (is_above(b, bits, limit), b.u32(with));
    b.select(is_above, with, other)
}

/// Drops `count` bits, rounding to the nearest even.
fn round_off(b: &mut Builder, bits: Value, count: u32) -> Value {
    let odd = b.bit_field(bits, count, 1, false);
    let biased = b.int_op_by(Op::IAdd, bits, (1 << (count - 1)) - 1);
    let sum = b.iadd(biased, odd);
    b.int_op_by(Op::UShr, sum, count.into())
}

fn widen(b: &mut Builder, bits: Value, encoding: Encoding) -> Value {
    let Some(format) = ByteFormat::of(encoding) else { return b.int_op_by(Op::Shl, bits, 16) };
    let size = b.int_op_by(Op::And, bits, 0x7f);
    let shifted = b.int_op_by(Op::Shl, size, (23 - format.mantissa).into());
    let normal = b.int_op_by(Op::IAdd, shifted, format.rebias() << 23);
    let (count, unit) = (b.convert(Op::UToF, Type::B32, size), b.f32(format.smallest_denormal()));
    let denormal = b.fmul(count, unit);
    let is_normal = is_above(b, size, (1 << format.mantissa) - 1);
    let finite = b.select(is_normal, normal, denormal);
    // A full exponent with the same mantissa is the same infinity, or a NaN.
    let special = b.int_op_by(Op::Or, shifted, INFINITY.into());
    let is_special = is_above(b, size, format.largest);
    let magnitude = b.select(is_special, special, finite);
    let (sign, mask) = (b.int_op_by(Op::Shl, bits, 24), b.u32(SIGN as u32));
    b.int_op(Op::BitSelect, &[mask, sign, magnitude])
}

fn narrow(b: &mut Builder, single: Value, encoding: Encoding, operation: &Operation) -> Value {
    let size = b.int_op_by(Op::And, single, SIGN - 1);
    let Some(format) = ByteFormat::of(encoding) else {
        let rounded = match operation.rounding {
            Some(FPRoundingMode::RTZ) => b.int_op_by(Op::UShr, single, 16),
            _ => round_off(b, single, 16),
        };
        return replace_above(b, size, INFINITY, 0x7fc0, rounded);
    };
    let rounded = round_off(b, size, 23 - format.mantissa);
    let normal = b.int_op_by(Op::ISub, rounded, format.rebias() << format.mantissa);
    let scale = b.f32(format.smallest_denormal().recip());
    let units = b.fmul(size, scale);
    let whole = b.float_op(Op::FRoundEven, &[units]);
    let denormal = b.convert(Op::FToU, Type::B32, whole);
    let is_normal = is_above(b, size, (format.rebias() as u32 + 1) << 23);
    let magnitude = b.select(is_normal, normal, denormal);
    // After the largest number comes infinity, or NaN where there is none.
    let bounded =
        b.int_op_by(Op::UMin, magnitude, (format.largest + u32::from(!operation.saturates)).into());
    let magnitude = replace_above(b, size, INFINITY, BYTE_NAN, bounded);
    let (sign, mask) = (b.int_op_by(Op::UShr, single, 24), b.u32(0x80));
    b.int_op(Op::BitSelect, &[mask, sign, magnitude])
}

pub(super) fn is_involved(operation: &Operation) -> bool {
    [operation.scalar, operation.source()].iter().any(|it| matches!(it.class, Class::Encoded(_)))
}

/// Runs `translate` with singles in the place of encoded operands and results.
#[cold]
pub(super) fn through_singles(
    b: &mut Builder,
    operation: &Operation,
    out: &mut Scalars,
    translate: impl FnOnce(&mut Builder, &Operation, &mut Scalars) -> Result<()>,
) -> Result<()> {
    b.float_flags |= Flags::EXACT | Flags::PRESERVE_SPECIALS;
    let as_single = |scalar: Scalar| match scalar.class {
        Class::Encoded(_) => Scalar::F32,
        _ => scalar,
    };
    let mut widened = SmallVec::<[Scalars; 2]>::new();
    for arg in operation.args {
        let each = |&bits: &Value| match arg.scalar.class {
            Class::Encoded(encoding) => widen(b, bits, encoding),
            _ => bits,
        };
        widened.push(arg.values.iter().map(each).collect());
    }
    let args: SmallVec<[Numbers; 2]> = (operation.args.iter().zip(&widened))
        .map(|(arg, values)| Numbers { values, scalar: as_single(arg.scalar), ..*arg })
        .collect();
    let of_singles = Operation { args: &args, ..*operation };
    let rounds_itself = operation.rounding.is_some_and(|mode| needs_software(&of_singles, mode));
    let (Class::Encoded(encoding), false) = (operation.scalar.class, rounds_itself) else {
        return translate(b, &of_singles, out);
    };
    translate(b, &Operation { scalar: Scalar::F32, rounding: None, ..of_singles }, out)?;
    out.iter_mut().for_each(|value| *value = narrow(b, *value, encoding, operation));
    Ok(())
}
