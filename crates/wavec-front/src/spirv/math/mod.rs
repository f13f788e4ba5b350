//! Arithmetic: instructions that need only the builder and their operands' scalars.

pub(super) mod bits;
pub(super) mod chains;
mod encoded;
mod float;
pub(super) mod glsl;
pub(super) mod integer;
mod matrix;
mod rounding;
mod transcendental;

pub(super) use float::fuses_at_once;
pub(crate) use float::{sign, to_nearest_half};
pub(crate) use integer::{extract_field, highest_bit, insert_field};
pub(crate) use transcendental::pow;

use super::error::{Fault, Result, invalid};
use super::ids::Numbers;
use super::types::{Class, Scalar};
use bits::Scalars;
use float::Lanes;
use spirv::{FPRoundingMode, Op as Spv};
use wavec_ir::{Builder, Compare, Flags, Op, Value};

pub(super) struct Operation<'a> {
    pub args: &'a [Numbers<'a>],
    /// Of the result, or of its first member.
    pub scalar: Scalar,
    pub count: usize,
    pub rounding: Option<FPRoundingMode>,
    /// Whether that is a decoration, and not the default for halves.
    pub has_own_rounding: bool,
    /// Whether one of the hardware's modes is toward zero.
    pub hardware_truncates: bool,
    pub no_wrap: bool,
    /// A conversion to an 8-bit float gives the largest number for what is larger.
    pub saturates: bool,
}

#[cold]
fn mismatch() -> Fault {
    invalid("the operands do not fit the operation")
}

impl<'a> Operation<'a> {
    /// The operands, which must be of one class.
    #[inline]
    fn of<const N: usize>(&self, class: Class) -> Result<&'a [Numbers<'a>; N]> {
        let args: &[Numbers; N] = self.args.try_into().map_err(|_| mismatch())?;
        if args.iter().all(|arg| arg.scalar.class == class) { Ok(args) } else { Err(mismatch()) }
    }

    /// The operands, which must have one scalar type.
    #[inline]
    fn alike<const N: usize>(&self, class: Class) -> Result<&'a [Numbers<'a>; N]> {
        let args = self.of::<N>(class)?;
        if args.iter().all(|arg| arg.scalar == args[0].scalar) { Ok(args) } else { Err(mismatch()) }
    }

    /// The operands' components for each component of the result. A scalar serves them all.
    #[inline]
    fn rows<const N: usize>(
        &self,
        args: &'a [Numbers<'a>; N],
    ) -> Result<impl Iterator<Item = [Value; N]> + use<'a, N>> {
        if args.iter().any(|arg| arg.values.len() != self.count && arg.values.len() != 1) {
            return Err(mismatch());
        }
        Ok((0..self.count)
            .map(|row| args.each_ref().map(|arg| arg.values[row.min(arg.values.len() - 1)])))
    }

    /// Applies `each` to every component of operands that are alike.
    #[inline]
    fn map<const N: usize>(
        &self,
        class: Class,
        out: &mut Scalars,
        each: impl FnMut([Value; N]) -> Value,
    ) -> Result<()> {
        self.rows(self.alike(class)?)?.map(each).for_each(|value| out.push(value));
        Ok(())
    }

    /// Like [`map`](Self::map), but takes halves two at a time.
    #[inline]
    fn map_lanes<const N: usize>(
        &self,
        b: &mut Builder,
        out: &mut Scalars,
        mut each: impl FnMut(&mut Lanes, [Value; N]) -> Value,
    ) -> Result<()> {
        let args = self.alike::<N>(Class::Float)?;
        let ty = args[0].scalar.ir();
        let mut rows = self.rows(args)?;
        while let Some(low) = rows.next() {
            match (args[0].scalar == Scalar::F16).then(|| rows.next()).flatten() {
                None => out.push(each(&mut Lanes { b, ty, paired: false }, low)),
                Some(high) => {
                    let pairs = std::array::from_fn(|arg| b.pack_halves(low[arg], high[arg]));
                    let pair = each(&mut Lanes { b, ty, paired: true }, pairs);
                    out.extend([b.half(pair, 0), b.half(pair, 1)]);
                }
            }
        }
        Ok(())
    }

    /// The scalar type of the first operand.
    #[inline]
    fn source(&self) -> Scalar {
        self.args.first().map(|arg| arg.scalar).unwrap_or_default()
    }
}

fn float_comparison(op: Spv) -> Option<Compare> {
    Some(match op {
        Spv::FOrdEqual => Compare::EQ,
        Spv::FOrdNotEqual | Spv::LessOrGreater => Compare::NE,
        Spv::FOrdLessThan => Compare::LT,
        Spv::FOrdGreaterThan => Compare::GT,
        Spv::FOrdLessThanEqual => Compare::LE,
        Spv::FOrdGreaterThanEqual => Compare::GE,
        Spv::FUnordEqual => Compare::EQ.or_unordered(),
        Spv::FUnordNotEqual => Compare::NE.or_unordered(),
        Spv::FUnordLessThan => Compare::LT.or_unordered(),
        Spv::FUnordGreaterThan => Compare::GT.or_unordered(),
        Spv::FUnordLessThanEqual => Compare::LE.or_unordered(),
        Spv::FUnordGreaterThanEqual => Compare::GE.or_unordered(),
        _ => return None,
    })
}

/// The arithmetic, logic and conversions of SPIR-V itself.
pub(super) fn core(
    b: &mut Builder,
    op: Spv,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    use Class::{Bool, Float};
    match op {
        Spv::FAdd => operation.map_lanes(b, out, |lanes, [x, y]| lanes.add(x, y)),
        Spv::FSub => operation.map_lanes(b, out, |lanes, [x, y]| lanes.sub(x, y)),
        Spv::MatrixTimesScalar if operation.scalar.class == Class::Int => {
            integer::translate(b, Spv::IMul, operation, out)
        }
        Spv::FMul | Spv::VectorTimesScalar | Spv::MatrixTimesScalar => {
            operation.map_lanes(b, out, |lanes, [x, y]| lanes.mul(x, y))
        }
        Spv::FNegate if b.function.strict_floats => {
            operation.map(Float, out, |[x]| float::scale(b, x, -1.0))
        }
        Spv::FNegate => operation.map_lanes(b, out, |lanes, [x]| lanes.neg(x)),
        Spv::FmaKHR => operation.map_lanes(b, out, |lanes, [x, y, z]| lanes.fma(x, y, z)),
        Spv::FDiv => operation.map(Float, out, |[x, y]| b.fdiv(x, y)),
        Spv::FMod => operation.map(Float, out, |[x, y]| float::remainder(b, Op::FFloor, x, y)),
        Spv::FRem => operation.map(Float, out, |[x, y]| float::remainder(b, Op::FTrunc, x, y)),
        Spv::IsNan => operation.map(Float, out, |[x]| float::is_nan(b, x)),
        Spv::IsInf => operation.map(Float, out, |[x]| {
            b.float_flags |= Flags::PRESERVE_SPECIALS;
            let (size, infinity) = (b.float_op(Op::FAbs, &[x]), b.float(b.ty(x), f64::INFINITY));
            b.fcmp(Compare::EQ, size, infinity)
        }),
        Spv::Dot if encoded::is_involved(operation) => {
            encoded::through_singles(b, operation, out, |b, wide, out| {
                matrix::product(b, op, wide, out)
            })
        }
        Spv::Dot | Spv::Transpose | Spv::OuterProduct => matrix::product(b, op, operation, out),

        Spv::LogicalAnd => operation.map(Bool, out, |[x, y]| b.and(x, y)),
        Spv::LogicalOr => operation.map(Bool, out, |[x, y]| b.or(x, y)),
        Spv::LogicalNot => operation.map(Bool, out, |[x]| b.not(x)),
        Spv::LogicalNotEqual => operation.map(Bool, out, |[x, y]| b.xor(x, y)),
        Spv::LogicalEqual => operation.map(Bool, out, |[x, y]| {
            let differ = b.xor(x, y);
            b.not(differ)
        }),
        Spv::Any | Spv::All => {
            let [vector] = operation.of(Bool)?;
            let join = if op == Spv::Any { Op::Or } else { Op::And };
            out.extend(vector.values.iter().copied().reduce(|x, y| b.int_op(join, &[x, y])));
            Ok(())
        }

        Spv::ConvertFToU
        | Spv::ConvertFToS
        | Spv::ConvertUToF
        | Spv::ConvertSToF
        | Spv::FConvert
        | Spv::UConvert
        | Spv::SConvert
        | Spv::ConvertPtrToU
        | Spv::ConvertUToPtr => convert(b, op, operation, out),
        Spv::QuantizeToF16 if operation.source() == Scalar::F32 => {
            operation.map(Float, out, |[x]| float::quantize(b, x))
        }
        Spv::Bitcast => bits::cast(b, operation, out),
        _ => match float_comparison(op) {
            Some(compare) => operation.map(Float, out, |[x, y]| b.fcmp(compare, x, y)),
            None => integer::translate(b, op, operation, out),
        },
    }
}

/// `x * y + z`, where `negates` says which of the product and `z` is subtracted.
pub(super) fn signed_multiply_add(
    b: &mut Builder,
    negates: [bool; 2],
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    operation.map_lanes(b, out, |lanes, [x, y, z]| {
        let x = if negates[0] { lanes.neg(x) } else { x };
        let z = if negates[1] { lanes.neg(z) } else { z };
        lanes.multiply_add(x, y, z)
    })
}

fn convert(b: &mut Builder, op: Spv, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let (from, to) = (operation.source(), operation.scalar);
    let signed = matches!(op, Spv::ConvertFToS | Spv::ConvertSToF | Spv::SConvert);
    match (from.class, to.class, operation.rounding) {
        (Class::Int, Class::Int, _) => {
            operation.map(Class::Int, out, |[x]| integer::resize(b, x, from, to, signed))
        }
        (Class::Float, Class::Int, _) => operation.map(Class::Float, out, |[x]| {
            let x = rounding::to_whole(b, x, operation);
            b.convert(if signed { Op::FToS } else { Op::FToU }, to.ir(), x)
        }),
        (_, _, Some(mode)) if rounding::needs_software(operation, mode) => {
            operation.map(from.class, out, |[x]| rounding::convert(b, x, signed, mode, operation))
        }
        (Class::Int, Class::Float, _) => operation.map(Class::Int, out, |[x]| {
            let x = integer::extend(b, x, from, signed);
            b.convert(if signed { Op::SToF } else { Op::UToF }, to.ir(), x)
        }),
        (Class::Float, Class::Float, _) if from == to => operation.map(Class::Float, out, |[x]| x),
        (Class::Float, Class::Float, Some(FPRoundingMode::RTZ)) if to == Scalar::F16 => {
            operation.map(Class::Float, out, |[x]| float::to_half_toward_zero(b, x))
        }
        (Class::Float, Class::Float, Some(FPRoundingMode::RTE)) if to == Scalar::F16 => {
            operation.map(Class::Float, out, |[x]| float::to_nearest_half(b, x))
        }
        (Class::Float, Class::Float, Some(mode @ (FPRoundingMode::RTP | FPRoundingMode::RTN)))
            if to == Scalar::F16 =>
        {
            operation.map(Class::Float, out, |[x]| {
                float::to_half_toward_infinity(b, x, mode == FPRoundingMode::RTP)
            })
        }
        (Class::Float, Class::Float, _) => {
            operation.map(Class::Float, out, |[x]| b.convert(Op::FToF, to.ir(), x))
        }
        _ if encoded::is_involved(operation) => {
            encoded::through_singles(b, operation, out, |b, wide, out| convert(b, op, wide, out))
        }
        _ => Err(mismatch()),
    }
}
