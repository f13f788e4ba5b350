//! Saves a float negation or subtraction by way of source modifiers, which are free.

use super::copy::{Copied, Copier};
use crate::analysis::Uses;
use crate::{Inst, Op, Type, Value};

/// A negation's user is looked for this far after it.
const MAX_DISTANCE: usize = 64;

/// The copy of a single-precision sum or product that may be rewritten for its only user.
#[inline]
fn own_operation(copier: &Copier, uses: &Uses, old: Value, user: Value) -> Option<Inst> {
    let source = copier.source;
    if !matches!(source[old].op, Op::FAdd | Op::FMul) || uses.count(old) != 1 {
        return None;
    }
    let inst = copier.b.function[copier.get(old)];
    let is_relaxed = inst.flags.is_empty() && !source.strict_floats;
    let is_near = user.index() - old.index() <= MAX_DISTANCE;
    (inst.op == source[old].op && inst.ty == Type::B32 && is_relaxed && is_near).then_some(inst)
}

/// `-(a * b)` is `a * -b` and `-(a + b)` is `-a + -b`, for a user that takes no modifiers.
#[inline]
pub(super) fn push_negation(copier: &mut Copier, uses: &Uses, negation: Value) -> Option<Copied> {
    let source = copier.source;
    let operand = source[negation].args[0];
    let mut inst = own_operation(copier, uses, operand, negation)?;
    let mut later = source.insts[negation.index() + 1..].iter().take(MAX_DISTANCE);
    let user = later.find(|user| source.operands(user).contains(&negation))?;
    if user.op.reads_floats() || user.op == Op::Select || !source.is_straight(operand, negation) {
        return None;
    }
    if inst.op == Op::FAdd {
        inst.args[0] = copier.b.fneg(inst.args[0]);
    }
    inst.args[1] = copier.b.fneg(inst.args[1]);
    Some(Copied { value: copier.b.append(inst), is_fresh: false })
}

/// `a + b < 0` is `a < -b`, and so on, unless the sum would fuse with a product.
#[inline]
pub(super) fn compare_terms(copier: &mut Copier, uses: &Uses, compare: Value) -> Option<Copied> {
    let source = copier.source;
    let mut inst = source[compare];
    let [sum, bound, _] = inst.args;
    if source.constant(bound) != Some(0) || !inst.flags.is_empty() {
        return None;
    }
    let Inst { op, args: [a, b, _], .. } = own_operation(copier, uses, sum, compare)?;
    let fuses = |term: Value| {
        copier.b.function[copier.b.unary(term, Op::FNeg).unwrap_or(term)].op == Op::FMul
    };
    if op != Op::FAdd || fuses(a) || fuses(b) || !source.is_straight(sum, compare) {
        return None;
    }
    (inst.args[0], inst.args[1]) = (a, copier.b.fneg(b));
    Some(Copied { value: copier.b.append(inst), is_fresh: false })
}
