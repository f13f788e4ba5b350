//! Applies a product of matrices to a vector one factor at a time.
//!
//! `(A * B) * v` takes 80 multiplications and `A * (B * v)` 32. This changes rounding, so it needs
//! operations without float flags. It does not depend on what else uses the product, so two shaders
//! with the same expression still agree.

use super::super::error::Result;
use super::super::ids::Numbers;
use super::bits::Scalars;
use super::{Operation, matrix};
use spirv::Op as Spv;
use wavec_ir::{Builder, Value};

/// How many of the latest products are recognised.
const REMEMBERED: usize = 16;
/// With more, repeated squaring would be undone.
const MAX_FACTORS: u32 = 8;

struct Product {
    values: Scalars,
    /// The scalars and the rows of each.
    factors: [(Scalars, usize); 2],
    /// How many matrices it is made of in all.
    length: u32,
}

#[derive(Default)]
pub(in crate::spirv) struct Chains(Vec<Product>);

impl Chains {
    /// Translates one of the three products with a matrix.
    pub fn multiply(
        &mut self,
        b: &mut Builder,
        op: Spv,
        operation: &Operation,
        out: &mut Scalars,
    ) -> Result<()> {
        if op != Spv::MatrixTimesMatrix {
            return self.apply(b, op, operation, out);
        }
        matrix::product(b, op, operation, out)?;
        let factors = [0, 1].map(|side| operation.args[side]);
        let length = factors.iter().map(|it| self.find(b, it).map_or(1, |it| it.length)).sum();
        let is_known = |values: &[Value]| values.iter().all(|&it| b.function[it].is_constant());
        // A factor with ones on its diagonal may leave the other as it is.
        let is_new = factors.iter().all(|factor| factor.values != &out[..]) && !is_known(out);
        if b.float_flags.is_empty() && length <= MAX_FACTORS && is_new {
            self.0.drain(..self.0.len().saturating_sub(REMEMBERED - 1));
            let factors = factors.map(|it| (Scalars::from_slice(it.values), it.rows));
            self.0.push(Product { values: out.clone(), factors, length });
        }
        Ok(())
    }

    /// A product from before the innermost loop stays whole, as it is made only once.
    fn find(&self, b: &Builder, matrix: &Numbers) -> Option<&Product> {
        let is_it =
            |it: &&Product| it.values[..] == *matrix.values && it.factors[0].1 == matrix.rows;
        let product = self.0.iter().find(is_it)?;
        let mut scalars = product.factors.iter().flat_map(|factor| &factor.0);
        let is_near = matrix.values.iter().max().copied() > b.innermost_loop();
        (is_near && scalars.all(|&scalar| b.is_in_scope(scalar))).then_some(product)
    }

    fn apply(&self, b: &mut Builder, op: Spv, whole: &Operation, out: &mut Scalars) -> Result<()> {
        let side = usize::from(op == Spv::VectorTimesMatrix);
        let is_relaxed = b.float_flags.is_empty() && !b.function.strict_floats;
        let found = <[Numbers; 2]>::try_from(whole.args).ok().filter(|_| is_relaxed);
        let Some((args, product)) = found.and_then(|args| Some((args, self.find(b, &args[side])?)))
        else {
            return matrix::product(b, op, whole, out);
        };
        *out = Scalars::from_slice(args[1 - side].values);
        for (values, rows) in [&product.factors[1 - side], &product.factors[side]] {
            let (vector, mut args) = (std::mem::take(out), args);
            args[side] = Numbers { values, rows: *rows, ..args[side] };
            args[1 - side] = Numbers { values: &vector, rows: vector.len(), ..args[1 - side] };
            self.apply(b, op, &Operation { args: &args, ..*whole }, out)?;
        }
        Ok(())
    }
}
