//! Rewrites that save an instruction only if nothing else uses the operands: two comparisons with
//! one bound, and a selection between two like operations.

use super::copy::{Copied, Copier};
use crate::analysis::Uses;
use crate::{Compare, Inst, Op, Type, Value};

/// The new instructions behind the two operands, if each has no other use and they are alike.
#[inline]
fn twins(copier: &Copier, uses: &Uses, a: Value, b: Value) -> Option<(Inst, Inst)> {
    if uses.count(a) != 1 || uses.count(b) != 1 {
        return None;
    }
    let [first, second] = [a, b].map(|old| copier.b.function[copier.get(old)]);
    (Inst { args: second.args, ..first } == second).then_some((first, second))
}

/// `a < c || b < c` is `min(a, b) < c`, and so on. A minimum skips NaN, so the float forms that
/// need both operands to be numbers are taken only without float flags.
#[inline]
pub(super) fn join_comparisons(copier: &mut Copier, uses: &Uses, logic: &Inst) -> Option<Copied> {
    let (first, second) = twins(copier, uses, logic.args[0], logic.args[1])?;
    if !matches!(first.op, Op::ICmp | Op::FCmp) || copier.b.ty(first.args[0]) != Type::B32 {
        return None;
    }
    let shared = (0..2).find(|&side| first.args[side] == second.args[side])?;
    let written = Compare::from(first.imm);
    let compare = if shared == 1 { written } else { written.swapped() };
    let is_either = logic.op == Op::Or;
    let holds_below = compare.outcomes() & Compare::LT.0 != 0;
    let is_with_zero = copier.b.function.constant(first.args[shared]) == Some(0);
    let op = match (first.op, holds_below == is_either, compare.is_signed()) {
        (Op::ICmp, true, _) if !compare.is_ordering() && is_with_zero => Op::Or,
        _ if !compare.is_ordering() => return None,
        (Op::ICmp, true, true) => Op::SMin,
        (Op::ICmp, true, false) => Op::UMin,
        (Op::ICmp, false, true) => Op::SMax,
        (Op::ICmp, false, false) => Op::UMax,
        _ if compare.holds(None) == is_either && !first.flags.is_empty() => return None,
        _ if copier.source.strict_floats => return None,
        (_, true, _) => Op::FMin,
        (_, false, _) => Op::FMax,
    };
    let mut joined = first;
    let operands = [first.args[1 - shared], second.args[1 - shared]];
    joined.args[1 - shared] =
        copier.b.emit(Inst::new(op, Type::B32, &operands).with_flags(first.flags));
    Some(Copied { value: copier.b.append(joined), is_fresh: false })
}

/// `c ? x + a : x + b` is `x + (c ? a : b)`; likewise for other operations. Exact.
#[inline]
pub(super) fn factor_selection(copier: &mut Copier, uses: &Uses, select: &Inst) -> Option<Copied> {
    let (first, second) = twins(copier, uses, select.args[1], select.args[2])?;
    let (shared, taken, other) = match (first.op, first.args, second.args) {
        (Op::FRcp | Op::FRsq | Op::FSqrt | Op::FExp2 | Op::FLog2, [a, ..], [b, ..]) => {
            (Value::NONE, a, b)
        }
        (Op::FAdd | Op::FMul | Op::IAdd | Op::IMul, [a, b, _], [c, d, _]) => {
            let pairings = [(a, b, c, d), (a, b, d, c), (b, a, c, d), (b, a, d, c)];
            pairings
                .into_iter()
                .find(|pairing| pairing.0 == pairing.2)
                .map(|(x, a, _, b)| (x, a, b))?
        }
        _ => return None,
    };
    // A product would no longer fuse, and two literals need a move.
    let are = |op: Op| [taken, other].map(|value| copier.b.function[value].op == op);
    if first.ty != Type::B32
        || are(Op::Const) == [true; 2]
        || (first.op == Op::FAdd && are(Op::FMul) != [false; 2])
    {
        return None;
    }
    let chosen = copier.b.append(Inst::new(
        Op::Select,
        first.ty,
        &[copier.get(select.args[0]), taken, other],
    ));
    let value = copier.b.append(Inst { args: [chosen, shared, Value::NONE], ..first });
    Some(Copied { value, is_fresh: false })
}
