//! Bounds the counter of a loop by the test that ends it.

use super::Rebuild;
use crate::{Class, Compare, Op, Type, Value};

impl Rebuild<'_> {
    /// If the loop at `start` begins with `break if counter >= limit` and adds a constant to the
    /// counter, tells the builder how large that gets. The header's phis must be defined.
    pub(super) fn bound_counter(&mut self, start: Value) -> Option<()> {
        let source = self.source;
        let is_control =
            |&at: &Value| source[at].op.class() == Class::Structure && source[at].has_effect();
        let exit = (start.0 + 1..source.end_of(start).0).map(Value).find(is_control)?;
        if source[exit].op != Op::Break || source[source[exit].args[0]].op != Op::ICmp {
            return None;
        }
        let test = source[source[exit].args[0]];
        let (compare, [a, b, _]) = (Compare::from(test.imm), test.args);
        let is_counter = |value: Value| source.phis_after(start).any(|phi| phi == value);
        let (compare, counter, limit) =
            if is_counter(a) { (compare, a, b) } else { (compare.swapped(), b, a) };
        let includes_limit = compare.outcomes() == Compare::GT.0;
        let is_upward = includes_limit || compare.outcomes() == Compare::GE.0;
        if !is_upward || !is_counter(counter) || source[counter].ty != Type::B32 {
            return None;
        }
        let next = source[source.args(counter)[1]];
        let step = (next.op == Op::IAdd && next.args[0] == counter)
            .then(|| source.constant(next.args[1]))??;
        let ceiling = if compare.is_signed() { i32::MAX as u32 } else { u32::MAX };
        let is_made = limit < start || source[limit].is_constant();
        let limit = is_made
            .then(|| self.get(limit))
            .map_or(ceiling, |limit| self.b.upper_bound(limit).min(ceiling));
        let phi = self.get(counter);
        let first = self.b.function.args(phi)[0];
        let last = (u64::from(limit) + u64::from(includes_limit) + step).checked_sub(1)?;
        let most = last.max(self.b.upper_bound(first).into());
        let zeros = self.b.facts(first).low_zeros().min(step.trailing_zeros());
        (most <= ceiling.into())
            .then(|| self.b.narrow_facts(phi, u32::MAX.unbounded_shl(zeros), most as u32))
    }
}
