//! Joins guards, which are `if`s with one empty arm: those in a row on the same condition, and one
//! that is all that another holds.

use super::{Rebuild, Rewrite};
use crate::{Flags, Op, Value};
use smallvec::SmallVec;

/// The most instructions that may come to run outside their guard.
const MAX_EXPOSED: usize = 4;
const MAX_BETWEEN: usize = 24;

#[derive(Clone, Copy)]
struct Guard {
    start: Value,
    end: Value,
    /// The arm with the code: its edge, and the markers around it.
    edge: usize,
    from: Value,
    to: Value,
}

impl Rebuild<'_> {
    /// Emits the `if` at `start` together with others before `limit`, and returns the last end marker.
    pub(super) fn join_guards<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
        limit: Value,
    ) -> Result<Option<Value>, R::Error> {
        let Some(first) = self.guard(start) else { return Ok(None) };
        let row: SmallVec<[Guard; 8]> =
            std::iter::successors(Some(first), |&last| self.next_in_row(first, last, limit))
                .collect();
        if let [_, .., last] = row[..] {
            self.emit_row(rewrite, &row)?;
            return Ok(Some(last.end));
        }
        let nest: SmallVec<[Guard; 4]> =
            std::iter::successors(Some(first), |&outer| self.sole_inner(outer)).take(4).collect();
        if nest.len() > 1 {
            self.emit_nest(rewrite, &nest)?;
        }
        Ok((nest.len() > 1).then_some(first.end))
    }

    fn code_between(&self, from: Value, to: Value) -> impl Iterator<Item = Value> + '_ {
        let is_code = |&at: &Value| {
            self.uses().is_live(at)
                && !matches!(self.source[at].op, Op::Const | Op::Undef | Op::Phi)
        };
        (from.0 + 1..to.0).map(Value).filter(is_code)
    }

    fn guard(&self, start: Value) -> Option<Guard> {
        let source = self.source;
        if source[start].op != Op::If || source[start].flags.contains(Flags::KEEP) {
            return None;
        }
        let (middle, end) = (source.else_of(start), source.end_of(start));
        let is_empty = |from: Value, to: Value| self.code_between(from, to).next().is_none();
        let (edge, from, to) = match source.falls_into(middle) && source.falls_into(end) {
            true if is_empty(middle, end) => (0, start, middle),
            true if is_empty(start, middle) => (1, middle, end),
            _ => return None,
        };
        Some(Guard { start, end, edge, from, to })
    }

    fn enters(&mut self, guard: Guard) -> Value {
        let condition = self.get(self.source[guard.start].args[0]);
        if guard.edge == 0 { condition } else { self.b.not(condition) }
    }

    /// What lies between the two must be able to go before the whole row.
    fn next_in_row(&self, first: Guard, last: Guard, limit: Value) -> Option<Guard> {
        let source = self.source;
        let condition = source[first.start].args[0];
        if self.uses().count(condition) < 2 {
            return None;
        }
        let is_result = |&operand: &Value| operand > first.start && source[operand].op == Op::Phi;
        let stays = |&at: &Value| !source[at].is_pure() || source.args(at).iter().any(is_result);
        let next = self.guard(self.code_between(last.end, limit).take(MAX_BETWEEN).find(stays)?)?;
        // A break would leave before the results of the earlier guards are made.
        let leaves = |at: Value| source[at].op == Op::Break && source.start_of(at) < next.start;
        let is_alike = source[next.start].args[0] == condition && next.edge == first.edge;
        (is_alike && !(next.from.0..next.to.0).map(Value).any(leaves)).then_some(next)
    }

    fn emit_row<R: Rewrite>(&mut self, rewrite: &mut R, row: &[Guard]) -> Result<(), R::Error> {
        for pair in row.windows(2) {
            self.range(rewrite, pair[0].end.next(), pair[1].start)?;
        }
        let results: SmallVec<[_; 8]> =
            row.iter().map(|guard| self.declare_results(guard.end)).collect();
        let enters = self.enters(row[0]);
        self.b.begin_if(enters, self.source[row[0].start].flags);
        for (guard, &results) in row.iter().zip(&results) {
            self.range(rewrite, guard.from.next(), guard.to)?;
            self.set_results(results, guard.edge);
            self.define_results(results);
        }
        self.b.begin_else();
        for (guard, &results) in row.iter().zip(&results) {
            self.set_results(results, 1 - guard.edge);
            self.define_results(results);
        }
        self.b.end_if();
        results.into_iter().for_each(|results| self.define_results(results));
        Ok(())
    }

    /// The guard that ends `outer`, if little precedes it and skipping either gives the same results.
    fn sole_inner(&self, outer: Guard) -> Option<Guard> {
        let source = self.source;
        let may_run_anywhere = |at: Value| {
            let op = source[at].op;
            source[at].is_pure()
                && !op.is_descriptor()
                && !matches!(op, Op::UDiv | Op::URem | Op::SDiv | Op::SRem)
        };
        let mut costly =
            self.code_between(outer.from, outer.to).filter(|&at| !source[at].op.is_free());
        let inner =
            self.guard(costly.by_ref().take(MAX_EXPOSED + 1).find(|&at| !may_run_anywhere(at))?)?;
        let is_alike = |phi: Value| {
            let (entered, skipped) =
                (source.args(phi)[outer.edge], source.args(phi)[1 - outer.edge]);
            let is_inner_phi = entered > inner.end && source[entered].op == Op::Phi;
            skipped == if is_inner_phi { source.args(entered)[1 - inner.edge] } else { entered }
        };
        let mut phis = source.phis_after(outer.end).filter(|&phi| self.uses().is_live(phi));
        (self.code_between(inner.end, outer.to).next().is_none() && phis.all(is_alike))
            .then_some(inner)
    }

    fn emit_nest<R: Rewrite>(&mut self, rewrite: &mut R, nest: &[Guard]) -> Result<(), R::Error> {
        let (outermost, innermost) = (nest[0], nest[nest.len() - 1]);
        let mut enters = self.enters(outermost);
        for pair in nest.windows(2) {
            self.range(rewrite, pair[0].from.next(), pair[1].start)?;
            let inner = self.enters(pair[1]);
            enters = self.b.and(enters, inner);
        }
        let results: SmallVec<[_; 4]> =
            nest.iter().map(|guard| self.declare_results(guard.end)).collect();
        self.b.begin_if(enters, self.source[innermost.start].flags);
        self.range(rewrite, innermost.from.next(), innermost.to)?;
        for (guard, &results) in nest.iter().zip(&results).rev() {
            self.set_results(results, guard.edge);
            self.define_results(results);
        }
        self.b.begin_else();
        self.set_results(results[0], 1 - outermost.edge);
        self.b.end_if();
        self.define_results(results[0]);
        Ok(())
    }
}
