//! Scalars of every size to dwords and back.

use super::super::error::Result;
use super::super::types::{Class, Scalar};
use super::{Operation, mismatch};
use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Op, Type, Value};

pub(in crate::spirv) type Scalars = SmallVec<[Value; 16]>;

pub(in crate::spirv) fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    let zero = b.constant(b.ty(value), 0);
    b.icmp(Compare::NE, value, zero)
}

pub(in crate::spirv) fn one_or_zero(b: &mut Builder, condition: Value) -> Value {
    let (one, zero) = (b.u32(1), b.u32(0));
    b.select(condition, one, zero)
}

/// Joins the low halves of one or two values.
fn join_halves(b: &mut Builder, parts: &[Value]) -> Value {
    let mut half = |index: usize| match parts.get(index) {
        Some(&part) if b.ty(part) == Type::B16 => part,
        Some(&part) => b.half(part, 0),
        None => b.undef(Type::B16),
    };
    let (low, high) = (half(0), half(1));
    b.pack_halves(low, high)
}

/// The dwords that hold `values` with `size` bytes each. Bits beyond the last are arbitrary.
pub(in crate::spirv) fn pack(
    b: &mut Builder,
    values: &[Value],
    scalar: Scalar,
    size: u32,
) -> Scalars {
    let mut dwords = Scalars::new();
    for group in values.chunks((4 / size).max(1) as usize) {
        match *group {
            [wide] if size == 8 => dwords.extend([b.extract(wide, 0), b.extract(wide, 1)]),
            [truth] if scalar == Scalar::BOOL => dwords.push(one_or_zero(b, truth)),
            [only] if scalar != Scalar::F16 => dwords.push(only),
            _ if size == 1 => {
                let selector = b.u32(0x0c0c_0400);
                let join = |pair: &[Value]| match *pair {
                    [low, high] => b.int_op(Op::BytePermute, &[high, low, selector]),
                    _ => pair[0],
                };
                let halves: Scalars = group.chunks(2).map(join).collect();
                dwords.push(if let [only] = halves[..] { only } else { join_halves(b, &halves) });
            }
            _ => dwords.push(join_halves(b, group)),
        }
    }
    dwords
}

/// The first `count` scalars of `size` bytes each.
pub(in crate::spirv) fn unpack(
    b: &mut Builder,
    dwords: &[Value],
    scalar: Scalar,
    size: u32,
    count: usize,
) -> Scalars {
    let each = |byte: usize| {
        let dword = dwords[byte / 4];
        match scalar {
            Scalar { bits: 64, .. } => b.pack64(dword, dwords[byte / 4 + 1]),
            Scalar::BOOL => is_nonzero(b, dword),
            Scalar::F16 => b.half(dword, byte % 4 / 2),
            _ if byte.is_multiple_of(4) => dword,
            _ => b.int_op_by(Op::UShr, dword, byte as u64 % 4 * 8),
        }
    };
    (0..count).map(|index| index * size as usize).map(each).collect()
}

pub(super) fn cast(b: &mut Builder, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let (&[from], to) = (operation.args, operation.scalar) else { return Err(mismatch()) };
    let same_size =
        from.values.len() * usize::from(from.scalar.bits) == operation.count * usize::from(to.bits);
    if !same_size || from.scalar.class == Class::Bool || to.class == Class::Bool {
        return Err(mismatch());
    }
    if from.scalar.bits == to.bits && from.scalar.ir() == to.ir() {
        out.extend_from_slice(from.values);
    } else {
        let dwords = pack(b, from.values, from.scalar, from.scalar.bytes());
        *out = unpack(b, &dwords, to, to.bytes(), operation.count);
    }
    Ok(())
}
