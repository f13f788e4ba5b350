//! Gives control flow a cheaper shape as it is copied: early exits from a block become the arms of
//! `if`s, an arm that leaves stands alone, and a loop or block without a result goes.

use super::{Rebuild, Results, Rewrite, Target};
use crate::analysis::Uses;
use crate::{Class, Flags, Function, Label, Op, Space, Value, limits};
use smallvec::SmallVec;

/// Each exit that becomes an `if` holds a lane mask for the rest of the block.
const MAX_NESTED_EXITS: usize = 8;
/// Exits that lie deep in `if`s already are nested in greater numbers.
const MAX_DEEP_EXITS: usize = 256;
/// A conditional break costs less than an `if`, once the block is paid for.
const MAX_NESTED_CONDITIONAL_EXITS: usize = 3;

/// A block whose exits are being nested.
struct Exits {
    start: Value,
    breaks: SmallVec<[Value; MAX_NESTED_EXITS]>,
    results: Results,
}

impl Rebuild<'_> {
    pub(super) fn copy_if<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
        results: Results,
    ) -> Result<(), R::Error> {
        let source = self.source;
        let (middle, end) = (source.else_of(start), source.end_of(start));
        let mut arms = [(start, middle, 0), (middle, end, 1)];
        let mut condition = self.get(source[start].args[0]);
        if source.falls_into(middle) && !source.falls_into(end) {
            arms.reverse();
            condition = self.b.not(condition);
        }
        let first_leaves = !source.falls_into(arms[0].1);
        self.b.begin_if(condition, source[start].flags);
        for (index, (from, to, edge)) in arms.into_iter().enumerate() {
            self.range(rewrite, from.next(), to)?;
            self.set_results(results, edge);
            match (index, first_leaves) {
                (0, false) => self.b.begin_else(),
                (0, true) | (_, false) => self.b.end_if(),
                _ => {}
            }
        }
        Ok(())
    }

    /// Emits the inside of a `block` and sets its results.
    pub(super) fn copy_block<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
        label: Label,
        results: Results,
    ) -> Result<(), R::Error> {
        let Some(breaks) = self.breaks_to_nest(start) else {
            self.body(rewrite, start, label, results)?;
            self.set_results(results, self.source.edge_of(self.source.end_of(start)));
            return Ok(());
        };
        self.buffers.targets.push(Target { start, label, results });
        self.tail(rewrite, &Exits { start, breaks, results }, start.next())?;
        self.buffers.targets.pop();
        Ok(())
    }

    fn breaks_to_nest(&self, start: Value) -> Option<SmallVec<[Value; MAX_NESTED_EXITS]>> {
        let source = self.source;
        let end = source.end_of(start);
        let count = source.edge_of(end);
        if source[start].op != Op::Block || count > MAX_DEEP_EXITS {
            return None;
        }
        let inside = (start.0 + 1..end.0).map(Value);
        let (mut breaks, mut depth, mut depths) = (SmallVec::new(), 0, 0);
        for at in inside.clone() {
            match source[at].op {
                Op::If => depth += 1,
                Op::EndIf => depth -= 1,
                Op::Break if source.start_of(at) == start => {
                    breaks.push(at);
                    depths += depth;
                }
                _ => {}
            }
        }
        // A break takes its lanes out of the mask of every `if` that it leaves.
        if depths > 3 * count {
            return Some(breaks);
        }
        if count > MAX_NESTED_EXITS {
            return None;
        }
        let conditional =
            breaks.iter().filter(|&&at| !source[source[at].args[0]].is_constant()).count();
        let may_flatten = || {
            inside.len() < 8 * count
                && inside
                    .clone()
                    .all(|at| source[at].is_pure() || source[at].op.class() == Class::Structure)
        };
        (conditional <= MAX_NESTED_CONDITIONAL_EXITS || may_flatten()).then_some(breaks)
    }

    /// Emits all that runs from `at` to the end of the block, which is then reached by falling.
    fn tail<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        exits: &Exits,
        mut at: Value,
    ) -> Result<(), R::Error> {
        let source = self.source;
        loop {
            let stop = self.next_fork(exits, at);
            self.range(rewrite, at, stop)?;
            if !self.b.is_reachable() {
                return Ok(());
            }
            let inst = &source[stop];
            self.b.position = source[stop].position;
            match inst.op {
                Op::Else | Op::EndIf => {
                    let end = source.end_of(source.start_of(stop));
                    for phi in source.phis_after(end) {
                        if self.uses().is_live(phi) {
                            let value = self.get(source.args(phi)[usize::from(stop == end)]);
                            self.define(phi, value);
                        }
                    }
                    at = end.next();
                    continue;
                }
                Op::If => {
                    let condition = self.get(inst.args[0]);
                    self.b.begin_if(condition, inst.flags);
                    self.tail(rewrite, exits, stop.next())?;
                    self.b.begin_else();
                    self.tail(rewrite, exits, source.else_of(stop).next())?;
                    self.b.end_if();
                }
                Op::Break if source.constant(inst.args[0]) != Some(1) => {
                    let leaves = self.get(inst.args[0]);
                    let stays = self.b.not(leaves);
                    self.b.begin_if(stays, Flags::empty());
                    self.tail(rewrite, exits, stop.next())?;
                    self.b.begin_else();
                    self.set_results(exits.results, source.edge_of(stop));
                    self.b.end_if();
                }
                _ => self.set_results(exits.results, source.edge_of(stop)),
            }
            return Ok(());
        }
    }

    /// The next exit, end of an arm, or `if` with an exit that can take the rest into its arms.
    fn next_fork(&self, exits: &Exits, mut at: Value) -> Value {
        let source = self.source;
        // Deeper exits stay breaks, as each fork costs every later pass some stack.
        let may_fork = self.b.depth() < limits::NESTING;
        loop {
            match source[at].op {
                Op::Else | Op::EndIf | Op::EndBlock => return at,
                Op::Break if may_fork && source.start_of(at) == exits.start => return at,
                op @ (Op::If | Op::Block | Op::Loop) => {
                    let end = source.end_of(at);
                    if op == Op::If
                        && may_fork
                        && exits.breaks.iter().any(|exit| (at..end).contains(exit))
                        && (!source.falls_into(source.else_of(at))
                            || !source.falls_into(end)
                            || self.ends_block(end))
                    {
                        return at;
                    }
                    at = end;
                }
                _ => {}
            }
            at = at.next();
        }
    }

    /// Whether no code runs between `at` and the end of the block around it.
    fn ends_block(&self, mut at: Value) -> bool {
        loop {
            match self.source[at].op {
                Op::EndBlock => return true,
                Op::Else => at = self.source.end_of(self.source.start_of(at)),
                Op::EndIf | Op::Phi | Op::Const | Op::Undef => {}
                _ if self.uses().is_live(at) => return false,
                _ => {}
            }
            at = at.next();
        }
    }
}

/// Whether a loop or a block can end, and leaves no trace when it does.
pub(crate) fn is_idle(source: &Function, uses: &Uses, start: Value) -> bool {
    let end = source.end_of(start);
    let can_end = |end: Value| source.edge_of(end) > 0;
    let leaves_trace = |at: Value| match &source[at] {
        inst if inst.op == Op::Break => source.start_of(at) < start,
        inst if inst.op == Op::EndLoop => !can_end(at),
        // A loop that reads what other waves can change may be waiting for them.
        inst if inst.op.class() == Class::Load => {
            !inst.flags.contains(Flags::INVARIANT)
                && (inst.flags.intersects(Flags::COHERENT | Flags::VOLATILE)
                    || matches!(inst.op.space(), Some(Space::Shared | Space::Stage)))
        }
        inst => inst.op.class() == Class::Effect,
    };
    let inside = (start.0..end.0).map(Value);
    // A value may be used after its block without a phi, and after a loop that is not closed.
    let keeps_its_values = || {
        let live = inside.clone().filter(|&at| uses.is_live(at));
        let is_own =
            |value: &&Value| (start..end).contains(value) && !source[**value].is_constant();
        let own_uses = |at: Value| {
            source.args(at).iter().filter(is_own).count() + usize::from(source[at].has_effect())
        };
        let all_uses = live.clone().filter(|at| is_own(&at)).map(|at| uses.count(at) as usize);
        all_uses.sum::<usize>() == live.map(own_uses).sum()
    };
    can_end(end)
        && !source.phis_after(end).any(|phi| uses.is_live(phi))
        && !inside.clone().any(leaves_trace)
        && keeps_its_values()
}
