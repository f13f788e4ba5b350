//! Integer arithmetic. An integer of 8 or 16 bits has arbitrary upper bits until it is extended.

use super::super::error::{Result, unsupported};
use super::super::types::{Class::Int, Scalar};
use super::bits::{Scalars, is_nonzero, one_or_zero, pack, unpack};
use super::{Operation, mismatch};
use spirv::Op as Spv;
use wavec_ir::{Builder, Compare, Dot, DotKind, Flags, Inst, Op, Type, Value};

#[inline]
pub(in crate::spirv) fn extend(
    b: &mut Builder,
    value: Value,
    scalar: Scalar,
    signed: bool,
) -> Value {
    if scalar.bits >= 32 { value } else { b.bit_field(value, 0, scalar.bits.into(), signed) }
}

#[inline]
pub(in crate::spirv) fn resize(
    b: &mut Builder,
    value: Value,
    from: Scalar,
    to: Scalar,
    signed: bool,
) -> Value {
    if to.bits <= from.bits {
        return if from.bits == 64 && to.bits < 64 { b.extract(value, 0) } else { value };
    }
    let low = extend(b, value, from, signed);
    if to.bits < 64 {
        return low;
    }
    let high = if signed { b.int_op_by(Op::SShr, low, 31) } else { b.u32(0) };
    b.pack64(low, high)
}

/// The index of the first bit after those that `op` counts, or -1.
pub(crate) fn highest_bit(b: &mut Builder, op: Op, value: Value) -> Value {
    let leading = b.emit(Inst::new(op, Type::B32, &[value]));
    let (top, none) = (b.u32(b.ty(value).bits() - 1), b.u32(u32::MAX));
    let (index, found) = (b.isub(top, leading), b.icmp(Compare::NE, leading, none));
    b.select(found, index, none)
}

fn comparison(op: Spv) -> Option<Compare> {
    Some(match op {
        Spv::IEqual => Compare::EQ,
        Spv::INotEqual => Compare::NE,
        Spv::ULessThan => Compare::LT,
        Spv::ULessThanEqual => Compare::LE,
        Spv::UGreaterThan => Compare::GT,
        Spv::UGreaterThanEqual => Compare::GE,
        Spv::SLessThan => Compare::LT.signed(),
        Spv::SLessThanEqual => Compare::LE.signed(),
        Spv::SGreaterThan => Compare::GT.signed(),
        Spv::SGreaterThanEqual => Compare::GE.signed(),
        _ => return None,
    })
}

/// Applies `each` to operands that are extended to their register.
#[inline]
pub(super) fn map_extended<const N: usize>(
    b: &mut Builder,
    operation: &Operation,
    signed: bool,
    out: &mut Scalars,
    mut each: impl FnMut(&mut Builder, [Value; N]) -> Value,
) -> Result<()> {
    let scalar = operation.source();
    operation.map(Int, out, |row: [Value; N]| {
        let row = row.map(|value| extend(b, value, scalar, signed));
        each(b, row)
    })
}

pub(super) fn translate(
    b: &mut Builder,
    op: Spv,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    let scalar = operation.source();
    let mut plain = |op: Op| operation.map(Int, out, |[x, y]| b.int_op(op, &[x, y]));
    match op {
        Spv::IAdd if operation.no_wrap && scalar.bits >= 32 => operation.map(Int, out, |[x, y]| {
            b.emit(Inst::new(Op::IAdd, scalar.ir(), &[x, y]).with_flags(Flags::NO_WRAP))
        }),
        Spv::IAdd => plain(Op::IAdd),
        Spv::ISub => plain(Op::ISub),
        Spv::IMul => plain(Op::IMul),
        Spv::BitwiseAnd => plain(Op::And),
        Spv::BitwiseOr => plain(Op::Or),
        Spv::BitwiseXor => plain(Op::Xor),
        Spv::Not => operation.map(Int, out, |[x]| b.not(x)),
        Spv::SNegate => operation.map(Int, out, |[x]| {
            let zero = b.constant(scalar.ir(), 0);
            b.isub(zero, x)
        }),
        Spv::UDiv => {
            map_extended(b, operation, false, out, |b, [x, y]| b.int_op(Op::UDiv, &[x, y]))
        }
        Spv::UMod => {
            map_extended(b, operation, false, out, |b, [x, y]| b.int_op(Op::URem, &[x, y]))
        }
        Spv::SDiv => map_extended(b, operation, true, out, |b, [x, y]| b.int_op(Op::SDiv, &[x, y])),
        Spv::SRem => map_extended(b, operation, true, out, |b, [x, y]| b.int_op(Op::SRem, &[x, y])),
        Spv::SMod => map_extended(b, operation, true, out, |b, [x, y]| modulo(b, x, y)),
        Spv::ShiftLeftLogical | Spv::ShiftRightLogical | Spv::ShiftRightArithmetic => {
            let args = operation.of::<2>(Int)?;
            for [value, count] in operation.rows(args)? {
                // Only the count's low bits matter.
                let count = if args[1].scalar.bits == 64 { b.extract(count, 0) } else { count };
                let (op, value) = match op {
                    Spv::ShiftLeftLogical => (Op::Shl, value),
                    Spv::ShiftRightLogical => (Op::UShr, extend(b, value, scalar, false)),
                    _ => (Op::SShr, extend(b, value, scalar, true)),
                };
                out.push(b.int_op(op, &[value, count]));
            }
            Ok(())
        }
        Spv::BitCount => map_extended(b, operation, false, out, |b, [x]| {
            let count = b.emit(Inst::new(Op::BitCount, Type::B32, &[x]));
            resize(b, count, Scalar::I32, operation.scalar, false)
        }),
        Spv::BitReverse => operation.map(Int, out, |[x]| {
            let reversed = b.int_op(Op::BitReverse, &[x]);
            b.int_op_by(Op::UShr, reversed, 32u8.saturating_sub(scalar.bits).into())
        }),
        Spv::BitFieldUExtract | Spv::BitFieldSExtract => {
            let args = operation.of::<3>(Int)?;
            for [value, offset, count] in operation.rows(args)? {
                let [offset, count] = field(b, operation, offset, count);
                out.push(extract_field(b, value, offset, count, op == Spv::BitFieldSExtract));
            }
            Ok(())
        }
        Spv::BitFieldInsert => {
            let args = operation.of::<4>(Int)?;
            if args[1].scalar != scalar {
                return Err(mismatch());
            }
            for [base, insert, offset, count] in operation.rows(args)? {
                let [offset, count] = field(b, operation, offset, count);
                out.push(insert_field(b, base, insert, offset, count));
            }
            Ok(())
        }
        Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
            let mut high = Scalars::new();
            map_extended(b, operation, op == Spv::SMulExtended, out, |b, [x, y]| {
                let parts = wide_result(b, op, x, y, scalar);
                high.push(parts[1]);
                parts[0]
            })?;
            out.extend(high);
            Ok(())
        }
        _ => match comparison(op) {
            Some(compare) => map_extended(b, operation, compare.is_signed(), out, |b, [x, y]| {
                b.icmp(compare, x, y)
            }),
            None => Err(unsupported(format_args!("Op{op:?}"))),
        },
    }
}

/// The remainder that takes the sign of the divisor.
fn modulo(b: &mut Builder, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let positive = b.function.constant(y).filter(|&bits| bits != 0 && bits <= ty.mask() >> 1);
    if let Some(power) = positive.filter(|bits| bits.is_power_of_two()) {
        return b.int_op_by(Op::And, x, power - 1);
    }
    let remainder = b.int_op(Op::SRem, &[x, y]);
    let moved = b.iadd(remainder, y);
    if positive.is_some() {
        // Read as unsigned, a negative remainder is the larger.
        return b.int_op(Op::UMin, &[remainder, moved]);
    }
    let (signs, zero) = (b.xor(remainder, y), b.constant(ty, 0));
    let (differ, inexact) = (b.icmp(Compare::LT.signed(), signs, zero), is_nonzero(b, remainder));
    let moves = b.and(differ, inexact);
    b.select(moves, moved, remainder)
}

/// The last two operands, with 32 bits.
fn field(b: &mut Builder, operation: &Operation, offset: Value, count: Value) -> [Value; 2] {
    let scalars = &operation.args[operation.args.len() - 2..];
    [(offset, 0), (count, 1)]
        .map(|(value, arg)| resize(b, value, scalars[arg].scalar, Scalar::I32, false))
}

pub(crate) fn extract_field(
    b: &mut Builder,
    value: Value,
    offset: Value,
    count: Value,
    signed: bool,
) -> Value {
    let ty = b.ty(value);
    let width = b.u32(ty.bits());
    if ty == Type::B32 {
        let part = b.int_op(if signed { Op::SBfe } else { Op::UBfe }, &[value, offset, count]);
        let whole = b.icmp(Compare::GE, count, width);
        return b.select(whole, value, part);
    }
    let spare = b.isub(width, count);
    let above = b.isub(spare, offset);
    let top = b.shl(value, above);
    let part = b.int_op(if signed { Op::SShr } else { Op::UShr }, &[top, spare]);
    let (some, zero) = (is_nonzero(b, count), b.constant(ty, 0));
    b.select(some, part, zero)
}

pub(crate) fn insert_field(
    b: &mut Builder,
    base: Value,
    insert: Value,
    offset: Value,
    count: Value,
) -> Value {
    let ty = b.ty(base);
    let (one, width) = (b.constant(ty, 1), b.u32(ty.bits()));
    let power = b.shl(one, count);
    let ones = b.isub(power, one);
    let (mask, placed) = (b.shl(ones, offset), b.shl(insert, offset));
    let mixed = if ty == Type::B32 {
        b.int_op(Op::BitSelect, &[mask, placed, base])
    } else {
        let differences = b.xor(base, placed);
        let changes = b.and(differences, mask);
        b.xor(base, changes)
    };
    let whole = b.icmp(Compare::GE, count, width);
    b.select(whole, insert, mixed)
}

/// The low and the high part of a result on extended operands.
fn wide_result(b: &mut Builder, op: Spv, x: Value, y: Value, scalar: Scalar) -> [Value; 2] {
    let (low, carries) = match op {
        Spv::IAddCarry => {
            let sum = b.iadd(x, y);
            let wrapped = extend(b, sum, scalar, false);
            (sum, b.icmp(Compare::LT, wrapped, x))
        }
        Spv::ISubBorrow => (b.isub(x, y), b.icmp(Compare::LT, x, y)),
        _ => {
            let product = b.imul(x, y);
            return [
                product,
                match op {
                    _ if scalar.bits < 32 => b.int_op_by(Op::UShr, product, scalar.bits.into()),
                    Spv::UMulExtended => b.int_op(Op::UMulHigh, &[x, y]),
                    _ => b.int_op(Op::SMulHigh, &[x, y]),
                },
            ];
        }
    };
    let carry = one_or_zero(b, carries);
    [low, resize(b, carry, Scalar::I32, scalar, false)]
}

pub(in crate::spirv) fn dot_product(
    b: &mut Builder,
    op: Spv,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    let result = operation.scalar;
    let (x, y, accumulator) = match *operation.args {
        [x, y] => (x, y, None),
        [x, y, sum] if sum.scalar == result => (x, y, Some(sum.values[0])),
        _ => return Err(mismatch()),
    };
    let packed = x.values.len() == 1 && x.scalar == Scalar::I32;
    let alike = x.scalar == y.scalar && x.values.len() == y.values.len();
    if !alike || x.scalar.class != Int || result.class != Int {
        return Err(mismatch());
    }
    let signs =
        [!matches!(op, Spv::UDot | Spv::UDotAccSat), matches!(op, Spv::SDot | Spv::SDotAccSat)];
    let (part, count) = if packed { (Scalar::int(8), 4) } else { (x.scalar, x.values.len()) };
    let dwords = usize::from(part.bits) * count / 32;
    let native =
        part.bits <= 16 && dwords * 32 == usize::from(part.bits) * count && signs[0] == signs[1];
    let fused = accumulator.filter(|_| native && result == Scalar::I32 && dwords == 1);
    let mut sum = fused.unwrap_or_else(|| b.constant(result.ir(), 0));
    if native && result.bits <= 32 {
        let kind = match (part.bits, signs[0]) {
            (8, false) => DotKind::Unsigned4x8,
            (8, true) => DotKind::Signed4x8,
            (_, false) => DotKind::Unsigned2x16,
            (_, true) => DotKind::Signed2x16,
        };
        let [x, y] = [x, y].map(|side| pack(b, side.values, side.scalar, side.scalar.bytes()));
        for (x, y) in x.into_iter().zip(y) {
            let dot = Dot { kind, saturate: fused.is_some() };
            sum = b.emit(Inst::new(Op::IDot, Type::B32, &[x, y, sum]).with_imm(dot));
        }
    } else {
        let [x, y] = [x, y].map(|side| {
            if packed { unpack(b, side.values, part, 1, 4) } else { side.values.into() }
        });
        for (x, y) in x.into_iter().zip(y) {
            let (x, y) =
                (resize(b, x, part, result, signs[0]), resize(b, y, part, result, signs[1]));
            let product = b.imul(x, y);
            sum = b.iadd(sum, product);
        }
    }
    if let Some(accumulator) = accumulator.filter(|_| fused.is_none()) {
        // At the top of the dword, a narrow sum saturates where it should.
        let spare = 32u8.saturating_sub(result.bits).into();
        let terms = [sum, accumulator].map(|term| b.int_op_by(Op::Shl, term, spare));
        sum = b.int_op(if signs[0] { Op::SAddSat } else { Op::UAddSat }, &terms);
        sum = b.int_op_by(Op::UShr, sum, spare);
    }
    out.push(sum);
    Ok(())
}
