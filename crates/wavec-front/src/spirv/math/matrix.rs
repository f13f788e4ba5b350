//! Products, determinants and inverses. Matrices are stored by columns.

use super::super::error::Result;
use super::super::ids::Numbers;
use super::super::types::{Class::Float, Scalar};
use super::bits::Scalars;
use super::float::{Lanes, multiply_add};
use super::{Operation, mismatch};
use spirv::Op as Spv;
use wavec_ir::{Builder, Type, Value};

/// Sums from the last term, which is often a product with 1 and then costs no instruction.
#[inline]
fn sum_of_products(
    lanes: &mut Lanes,
    count: usize,
    mut term: impl FnMut(&mut Builder, usize) -> [Value; 2],
) -> Value {
    let mut sum = Value::NONE;
    for index in (0..count).rev() {
        let [x, y] = term(lanes.b, index);
        sum = if sum == Value::NONE { lanes.mul(x, y) } else { lanes.multiply_add(x, y, sum) };
    }
    sum
}

pub(super) fn dot(b: &mut Builder, x: &[Value], y: &[Value]) -> Value {
    let ty = b.ty(x[0]);
    if ty == Type::B16 && x.len() == 4 {
        let pairs = |b: &mut Builder, at: usize| {
            [x, y].map(|side| b.pack_halves(side[2 * at], side[2 * at + 1]))
        };
        let sums = sum_of_products(&mut Lanes { b, ty, paired: true }, 2, pairs);
        let (low, high) = (b.half(sums, 0), b.half(sums, 1));
        return b.fadd(low, high);
    }
    sum_of_products(&mut Lanes { b, ty, paired: false }, x.len(), |_, index| [x[index], y[index]])
}

/// `left` has `rows` rows, and each column of `right` has as many scalars as `left` has columns.
fn multiply(b: &mut Builder, left: Numbers, rows: usize, right: &[Value], out: &mut Scalars) {
    let (inner, ty) = (left.values.len() / rows, left.scalar.ir());
    for column in right.chunks(inner) {
        let mut row = 0;
        while row < rows {
            let paired = left.scalar == Scalar::F16 && row + 1 < rows;
            let term = |b: &mut Builder, index: usize| {
                let (at, factor) = (index * rows + row, column[index]);
                if paired {
                    [
                        b.pack_halves(left.values[at], left.values[at + 1]),
                        b.pack_halves(factor, factor),
                    ]
                } else {
                    [left.values[at], factor]
                }
            };
            let sum = sum_of_products(&mut Lanes { b, ty, paired }, inner, term);
            if paired {
                out.extend([b.half(sum, 0), b.half(sum, 1)])
            } else {
                out.push(sum)
            }
            row += 1 + usize::from(paired);
        }
    }
}

pub(super) fn product(
    b: &mut Builder,
    op: Spv,
    operation: &Operation,
    out: &mut Scalars,
) -> Result<()> {
    if op == Spv::Transpose {
        let [matrix] = operation.of(Float)?;
        out.extend(
            (0..matrix.rows)
                .flat_map(|row| matrix.values[row..].iter().step_by(matrix.rows).copied()),
        );
        return Ok(());
    }
    let &[left, right] = operation.alike(Float)?;
    match op {
        Spv::OuterProduct => multiply(b, left, left.values.len(), right.values, out),
        Spv::Dot | Spv::VectorTimesMatrix if left.values.len() == right.rows => {
            out.extend(right.values.chunks(right.rows).map(|column| dot(b, left.values, column)));
        }
        Spv::MatrixTimesVector | Spv::MatrixTimesMatrix
            if left.values.len() == left.rows * right.rows =>
        {
            multiply(b, left, left.rows, right.values, out);
        }
        _ => return Err(mismatch()),
    }
    Ok(())
}

/// The determinant of the rows and columns in two bit sets. The builder shares repeated minors.
fn minor(b: &mut Builder, matrix: &Numbers, rows: u32, columns: u32) -> Value {
    let column = columns.trailing_zeros() as usize;
    let mut sum = Value::NONE;
    for (position, row) in (0..matrix.rows).filter(|row| rows >> row & 1 != 0).enumerate() {
        let mut entry = matrix.values[column * matrix.rows + row];
        if columns.is_power_of_two() {
            return entry;
        }
        if position % 2 == 1 {
            entry = b.fneg(entry);
        }
        let rest = minor(b, matrix, rows & !(1 << row), columns & (columns - 1));
        sum = if sum == Value::NONE {
            b.fmul(entry, rest)
        } else {
            multiply_add(b, entry, rest, sum)
        };
    }
    sum
}

fn square<'a>(operation: &Operation<'a>) -> Result<(&'a Numbers<'a>, u32)> {
    let [matrix] = operation.of(Float)?;
    let is_square = matrix.rows > 1 && matrix.values.len() == matrix.rows * matrix.rows;
    if is_square { Ok((matrix, (1 << matrix.rows) - 1)) } else { Err(mismatch()) }
}

pub(super) fn determinant(b: &mut Builder, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let (matrix, all) = square(operation)?;
    out.push(minor(b, matrix, all, all));
    Ok(())
}

pub(super) fn inverse(b: &mut Builder, operation: &Operation, out: &mut Scalars) -> Result<()> {
    let (matrix, all) = square(operation)?;
    let (one, determinant) = (b.float(matrix.scalar.ir(), 1.0), minor(b, matrix, all, all));
    let reciprocal = b.fdiv(one, determinant);
    let factors = [reciprocal, b.fneg(reciprocal)];
    for column in 0..matrix.rows {
        for row in 0..matrix.rows {
            let cofactor = minor(b, matrix, all & !(1 << column), all & !(1 << row));
            out.push(b.fmul(cofactor, factors[(row + column) % 2]));
        }
    }
    Ok(())
}
