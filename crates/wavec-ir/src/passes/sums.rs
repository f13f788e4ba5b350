//! Regroups float sums so that every product fuses with an addition.
//!
//! In `(a * b + c * d) + e` one product stands alone; in `(e + a * b) + c * d` none does. This
//! changes rounding, so every sum and product in it must be free of float flags, and used only here.

use super::copy::{Copied, Copier};
use crate::analysis::Uses;
use crate::{Function, Inst, Op, Value};
use smallvec::SmallVec;

/// The factors stay alive until the last addition, so it must be near.
const MAX_DISTANCE: u32 = 96;
const MAX_PRODUCTS: usize = 8;

/// The regrouped sum, if there is a better one. The old partial sums are left dead.
#[inline]
pub(super) fn regroup(copier: &mut Copier, uses: &Uses, sum: Value) -> Option<Copied> {
    let source = copier.source;
    let Inst { args: [a, b, _], flags, ty, .. } = source[sum];
    let terms = Terms { source, uses, sum };
    if !flags.is_empty() || terms.is_product(b) || terms.is_product(a) || source.strict_floats {
        return None;
    }
    let ((negated, products), rest) =
        terms.chain(b).zip(Some(a)).or_else(|| terms.chain(a).zip(Some(b)))?;
    let chain = terms.without_sign(if rest == a { b } else { a });
    if copier.b.function[copier.get(chain)].op == Op::FMul {
        // A factor has been taken out of it.
        return None;
    }
    let mut value = copier.get(rest);
    for &product in products.iter().rev() {
        let mut product = copier.get(product);
        if negated {
            product = copier.b.fneg(product);
        }
        let is_constant = copier.b.function[value].is_constant();
        let terms = if is_constant { [product, value] } else { [value, product] };
        value = copier.b.append(Inst::new(Op::FAdd, ty, &terms));
    }
    Some(Copied { value, is_fresh: false })
}

struct Terms<'a> {
    source: &'a Function,
    uses: &'a Uses,
    sum: Value,
}

impl Terms<'_> {
    #[inline]
    fn is_own(&self, value: Value, op: Op) -> bool {
        let inst = &self.source[value];
        inst.op == op
            && inst.flags.is_empty()
            && self.uses.count(value) == 1
            && self.sum.0 - value.0 <= MAX_DISTANCE
    }

    #[inline]
    fn without_sign(&self, value: Value) -> Value {
        if self.is_own(value, Op::FNeg) { self.source[value].args[0] } else { value }
    }

    #[inline]
    fn is_product(&self, value: Value) -> bool {
        self.is_own(self.without_sign(value), Op::FMul)
    }

    /// For a sum of nothing but products: whether it is negated, and the products, last first.
    fn chain(&self, value: Value) -> Option<(bool, SmallVec<[Value; MAX_PRODUCTS]>)> {
        let mut rest = self.without_sign(value);
        let negated = rest != value;
        let mut products = SmallVec::<[Value; MAX_PRODUCTS]>::new();
        while self.is_own(rest, Op::FAdd) && products.len() + 1 < MAX_PRODUCTS {
            let [a, b, _] = self.source[rest].args;
            let (product, others) =
                if self.is_product(b) { (b, a) } else { self.is_product(a).then_some((a, b))? };
            products.push(product);
            rest = others;
        }
        self.is_product(rest).then_some(())?;
        products.push(rest);
        // The sum may stand in a loop or a branch that the products are not in.
        let first = products.iter().min()?;
        self.source.is_straight(*first, self.sum).then_some((negated, products))
    }
}
