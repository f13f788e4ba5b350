//! Unrolls loops whose trip count follows from constants.
//!
//! The count is found by running the loop on the values that are known, so any induction will do.
//! Other exits may remain; they become breaks from a block around the copies. A loop without such a
//! count is unrolled as far as its counter indexes a local, and goes on without those accesses.

use super::locals::MAX_PROMOTED_BYTES;
use crate::{Access, Class, Flags, Function, Inst, Op, Rebuild, Rewrite, Type, Value, limits};
use smallvec::SmallVec;
use std::convert::Infallible;

/// The most iterations, and the most instructions in all of them.
#[derive(Clone, Copy)]
struct Budget {
    trips: usize,
    size: usize,
}

/// Where the copies save little but the counting.
const SMALL: Budget = Budget { trips: 32, size: 128 };
const PLAIN: Budget = Budget { trips: 32, size: 720 };
const BRANCHING: Budget = Budget { trips: 16, size: 720 };
/// The copies of a short inner loop share work with those in the outer loop's other trips.
const NESTED: Budget = Budget { trips: 3, size: 720 };
/// Straight code whose loads can then overlap.
const LOADING: Budget = Budget { trips: 128, size: 2800 };
/// Constant indices let a local live in registers.
const INDEXING: Budget = Budget { trips: 64, size: 4000 };
const HINTED: Budget = Budget { trips: 1024, size: 24_000 };
/// The size is known for the first iteration only, and may grow with each.
const RAGGED: Budget = Budget { trips: 4, size: 720 };
/// The trips are those within a local, and the loop may well end sooner.
const GUESSED: Budget = Budget { trips: 64, size: 1200 };
const REFUSED: Budget = Budget { trips: 1, size: usize::MAX };
/// No unrolling makes a function longer than this.
const MAX_FUNCTION_SIZE: usize = 200_000;
/// A few selections on a counter may be a special first iteration; more are an indexed array.
const MIN_INDEXINGS: usize = 4;
/// So many are worth the copies of a loop that stays. One access to a variable local counts as much.
const MANY_INDEXINGS: usize = 16;
/// What a vertex costs more if the number of those before it is not known.
const COUNTED_VERTEX_SIZE: usize = 16;
const BRANCH_SIZE: usize = 4;
const MAX_WORK: usize = 100_000;
const MAX_EXPRESSION_DEPTH: u32 = 7;
const MAX_WALK_DEPTH: u32 = 3;
const MAX_STEP: u64 = 256;

/// A bit for each loop of a nest, from the outermost on. The deepest ones share the last.
type Levels = u8;
const LEVELS: usize = Levels::BITS as usize;

#[derive(Default)]
pub(super) struct Unroll {
    folds: Vec<Option<Levels>>,
    /// The accesses that are past their local's end in the loops being copied.
    out_of_range: Vec<Value>,
}

impl Rewrite for Unroll {
    type Error = Infallible;

    #[inline]
    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        Ok(if self.out_of_range.contains(&old) { r.b.undef(r.source[old].ty) } else { r.copy(old) })
    }

    fn construct(&mut self, r: &mut Rebuild, start: Value) -> Result<(), Infallible> {
        let source = r.source;
        let has_room = source[start].op == Op::Loop && r.b.size() < MAX_FUNCTION_SIZE;
        let Some(plan) = has_room.then(|| self.plan(r, start)).flatten() else {
            return r.copy_construct(self, start);
        };
        let results = r.declare_results(source.end_of(start));
        let phis: SmallVec<[Value; 16]> =
            source.phis_after(start).filter(|&phi| r.uses().is_live(phi)).collect();
        let label = r.b.begin_block();
        let mut values = r.phi_operands(&phis, 0);
        for _ in 0..=plan.trips {
            phis.iter().zip(&values).for_each(|(&phi, &value)| r.define(phi, value));
            r.body(self, start, label, results)?;
            r.b.spend(source.end_of(start).index() - start.index());
            if !r.b.is_reachable() {
                break;
            }
            values = r.phi_operands(&phis, 1);
            if r.b.is_full() {
                break;
            }
        }
        // The builder may fail to fold an exit that the plan foresaw.
        if r.b.is_reachable() {
            let outer = self.out_of_range.len();
            self.out_of_range.extend(plan.body.walks.into_iter().filter(|_| plan.outruns_locals));
            r.copy_loop_from(self, start, &phis, &values, results)?;
            self.out_of_range.truncate(outer);
        }
        r.b.end_block();
        r.define_results(results);
        Ok(())
    }
}

impl Unroll {
    fn plan(&mut self, r: &mut Rebuild, start: Value) -> Option<Plan> {
        self.folds.clear();
        self.folds.resize(r.source.end_of(start).index() + 1 - start.index(), None);
        Planner { r, outermost: start, folds: &mut self.folds }.plan(start, None)
    }
}

struct Plan {
    /// How often the back edge is taken at most.
    trips: usize,
    /// No exit is known; after these trips all of the body's walks are out of range.
    outruns_locals: bool,
    /// The counters that decide the trips. For other loops' counters, they are those of the first
    /// iteration.
    decided_by: Levels,
    body: Body,
}

/// What the inside of a loop holds.
#[derive(Default)]
struct Body {
    /// Without what folds away once the counters are constants.
    size: usize,
    /// With all of that: what a copy costs the compiler.
    work: usize,
    /// The conditions that are tested in every iteration, and the truth on which each leaves.
    exits: SmallVec<[(Value, bool); 4]>,
    /// What folds away in each copy, with the loop's own counting and branching.
    saved: usize,
    /// Whether a copy keeps a branch or an exit, which no load can pass.
    has_branches: bool,
    has_loads: bool,
    /// By level: the accesses to locals, and the selections, that its counters decide.
    indexings: [usize; LEVELS],
    /// The accesses to locals whose offset rises steadily with a counter of this loop.
    walks: SmallVec<[Value; 4]>,
    keeps_a_loop: bool,
    /// The trips of a loop within change with the counters around it, so the size is a guess.
    is_ragged: bool,
}

impl Body {
    /// A fifth of each iteration. A third if branches stay, since the copies then share little.
    fn saves_much(&self) -> bool {
        self.saved * if self.has_branches { 2 } else { 4 } >= self.size
    }

    fn count_indexings(&mut self, levels: Levels, count: usize) {
        let decisive = (0..LEVELS).filter(|level| levels >> level & 1 != 0);
        decisive.for_each(|level| self.indexings[level] += count);
    }

    fn include(&mut self, plan: Plan, level: usize) {
        let Plan { trips, outruns_locals, decided_by, body: inner } = plan;
        let outer_counters = decided_by & !(Levels::MAX << level);
        self.keeps_a_loop |= outruns_locals;
        self.is_ragged |= inner.is_ragged || outer_counters != 0;
        // Each level of a nest can double these.
        self.size = (self.size + inner.size * trips.max(1)).min(limits::INSTRUCTIONS);
        self.work = (self.work + inner.work * (trips + 1)).min(limits::INSTRUCTIONS);
        self.indexings.iter_mut().zip(inner.indexings).for_each(|(sum, more)| *sum += more);
        self.count_indexings(outer_counters, inner.indexings[level]);
        self.has_loads |= inner.has_loads;
        self.has_branches |= inner.has_branches;
        self.saved = (self.saved + inner.saved * trips).min(limits::INSTRUCTIONS);
    }
}

/// Plans the loop at `outermost`, before which everything has been rebuilt.
struct Planner<'a, 'b> {
    r: &'a mut Rebuild<'b>,
    outermost: Value,
    /// By value from `outermost` on: the loops whose unrolling makes it a constant.
    folds: &'a mut Vec<Option<Levels>>,
}

impl Planner<'_, '_> {
    /// `None` if the loop should stay.
    fn plan(&mut self, start: Value, outer: Option<&Run>) -> Option<Plan> {
        let source = self.r.source;
        self.r.b.spend(source.end_of(start).index() - start.index());
        let level = outer.map_or(0, |outer| (outer.level + 1).min(LEVELS - 1));
        let mut run = Run { start, emitted: self.outermost, phis: SmallVec::new(), outer, level };
        run.phis =
            source.phis_after(start).map(|phi| run.value(self.r, source.args(phi)[0])).collect();
        if !source.falls_into(source.end_of(start)) || run.phis.iter().all(Option::is_none) {
            return None;
        }
        let mut counters = Run { phis: run.next(self.r), ..run };
        let phis = source.phis_after(start).zip(&mut counters.phis).zip(&run.phis);
        for ((phi, counter), &first) in phis {
            *counter = counter.and(first);
            let from = counter.and(self.folds(source.args(phi)[0]));
            self.folds[phi.index() - self.outermost.index()] = from.map(|from| from | 1 << level);
        }
        let body = self.survey(&counters);
        let least = if body.keeps_a_loop { MANY_INDEXINGS } else { MIN_INDEXINGS };
        let is_indexing = body.indexings[level] >= least;
        let budget = match source[start].flags {
            flags if flags.contains(Flags::KEEP) => REFUSED,
            _ if body.keeps_a_loop && !is_indexing => REFUSED,
            flags if flags.contains(Flags::FLATTEN) && body.is_ragged && !is_indexing => RAGGED,
            flags if flags.contains(Flags::FLATTEN) => HINTED,
            _ if is_indexing => INDEXING,
            _ if body.is_ragged => REFUSED,
            _ if body.has_loads && !body.has_branches => LOADING,
            _ if body.saves_much() && body.has_branches => BRANCHING,
            _ if body.saves_much() => PLAIN,
            _ if outer.is_some() => NESTED,
            _ => SMALL,
        };
        let most =
            budget.trips.min(budget.size / body.size.max(1)).min(MAX_WORK / body.work.max(1));
        let first = run.phis.clone();
        for trips in 0..=most.max(1) {
            let mut exits = body.exits.iter();
            if let Some(&(test, _)) =
                exits.find(|&&(test, truth)| run.value(self.r, test) == Some(truth.into()))
            {
                let decided_by = self.folds(test).unwrap_or(0);
                return Some(Plan { trips, outruns_locals: false, decided_by, body });
            }
            if !body.exits.iter().any(|&(test, _)| {
                self.folds(test).is_some()
                    || matches!(source[test].op, Op::And | Op::Or | Op::Not | Op::Select)
            }) {
                break;
            }
            run.phis = run.next(self.r);
        }
        run.phis = first;
        let trips = self.trips_within_locals(
            run,
            &body,
            most.min(GUESSED.trips).min(GUESSED.size / body.size.max(1)),
        )?;
        Some(Plan { trips, outruns_locals: true, decided_by: 0, body })
    }

    /// The back edges that lead to an iteration in which some walk is still within its local.
    fn trips_within_locals(&mut self, mut run: Run, body: &Body, most: usize) -> Option<usize> {
        let source = self.r.source;
        for iterations in (0..=most).take_while(|_| !body.walks.is_empty() && !body.keeps_a_loop) {
            let mut is_past = |&at: &Value| {
                let access = Access::from(source[at].imm);
                let offset = run
                    .value(self.r, source[at].args[0])
                    .map(|offset| (offset as i32).wrapping_add(access.offset));
                offset.is_some_and(|offset| {
                    offset >= source.locals[usize::from(access.object)].bytes as i32
                })
            };
            if body.walks.iter().all(&mut is_past) {
                return iterations.checked_sub(1);
            }
            run.phis = run.next(self.r);
        }
        None
    }

    /// Whether a value is a counter of the loop at `start`, scaled and shifted by small constants.
    fn rises(&self, start: Value, value: Value, depth: u32) -> bool {
        let source = self.r.source;
        let Inst { op, args: [a, b, _], .. } = source[value];
        let is_small =
            |step: Value| source.constant(step).is_some_and(|step| (1..=MAX_STEP).contains(&step));
        match op {
            Op::Phi if source.phis_after(start).any(|phi| phi == value) => {
                let next = source[source.args(value)[1]];
                next.op == Op::IAdd && next.args[0] == value && is_small(next.args[1])
            }
            _ if depth == 0 => false,
            Op::IAdd => source[b].is_constant() && self.rises(start, a, depth - 1),
            Op::Shl => {
                source.constant(b).is_some_and(|count| count < 8) && self.rises(start, a, depth - 1)
            }
            Op::IMul | Op::UMul24 | Op::SMul24 => is_small(b) && self.rises(start, a, depth - 1),
            _ => false,
        }
    }

    fn folds(&mut self, value: Value) -> Option<Levels> {
        match value.index().checked_sub(self.outermost.index()) {
            _ if self.r.source[value].is_constant() => Some(0),
            Some(index) => self.folds[index],
            None => {
                let new = self.r.get(value);
                self.r.b.function[new].is_constant().then_some(0)
            }
        }
    }

    fn survey(&mut self, run: &Run) -> Body {
        let (source, start) = (self.r.source, run.start);
        let mut body = Body { saved: BRANCH_SIZE, ..Body::default() };
        // Up to here, code may be skipped in some iteration.
        let mut optional_until = start;
        let mut at = source.phis_after(start).last().unwrap_or(start);
        while at.next() < source.end_of(start) {
            at = at.next();
            let inst = &source[at];
            if !self.r.uses().is_live(at) {
                continue;
            }
            body.work += 1;
            let always_runs = at > optional_until;
            match inst.op {
                Op::Break if source.start_of(at) > start => {
                    optional_until = optional_until.max(source.end_of(source.start_of(at)));
                }
                Op::Break if always_runs => body.exits.push((inst.args[0], true)),
                Op::If => {
                    let (middle, end) = (source.else_of(at), source.end_of(at));
                    if always_runs {
                        let arms = [(at, middle, true), (middle, end, false)].into_iter();
                        let leaving =
                            arms.filter(|&(from, to, _)| leaves_loop(source, start, from, to));
                        body.exits.extend(leaving.map(|(.., truth)| (inst.args[0], truth)));
                    }
                    // The other arm of an exit runs whenever the loop goes on.
                    optional_until =
                        optional_until.max(if source.falls_into(middle) { end } else { middle });
                }
                // Each copy would hold a traversal, or another resumption.
                Op::CallShader => body.keeps_a_loop = true,
                Op::Loop => {
                    let end = source.end_of(at);
                    let inner_breaks =
                        (at.0..end.0).map(Value).filter(|&at| source[at].op == Op::Break);
                    let targets =
                        inner_breaks.map(|at| source.start_of(at)).filter(|&target| target > start);
                    optional_until = targets
                        .map(|target| source.end_of(target))
                        .fold(optional_until.max(end), Value::max);
                    if body.keeps_a_loop {
                        continue;
                    }
                    match self.plan(at, Some(run)) {
                        Some(plan) => {
                            body.include(plan, (run.level + 1).min(LEVELS - 1));
                            at = end;
                        }
                        None => body.keeps_a_loop = true,
                    }
                }
                _ => {}
            }
            self.weigh(&mut body, start, at);
        }
        body
    }

    fn weigh(&mut self, body: &mut Body, start: Value, at: Value) {
        let source = self.r.source;
        let (inst, operands) = (&source[at], source.args(at));
        let may_fold = inst.is_pure() && !operands.is_empty();
        let folds = may_fold
            .then(|| operands.iter().try_fold(0, |all, &operand| Some(all | self.folds(operand)?)))
            .flatten();
        self.folds[at.index() - self.outermost.index()] = folds;
        match inst.op {
            // The copies share an input.
            op if op.is_free() || inst.is_pure() && operands.is_empty() => {}
            _ if folds.is_some() => body.saved += 1,
            Op::If | Op::Break if self.folds(operands[0]).is_some() => body.saved += 2,
            Op::If | Op::Break => {
                body.size += BRANCH_SIZE;
                body.has_branches = true;
            }
            op if op.class() == Class::Structure => {}
            Op::Select if let Some(levels) = self.folds(operands[0]) => {
                body.count_indexings(levels, 1);
                body.saved += 1;
            }
            Op::LoadLocal | Op::StoreLocal if let Some(levels) = self.folds(operands[0]) => {
                let local = &source.locals[usize::from(Access::from(inst.imm).object)];
                if local.bytes > MAX_PROMOTED_BYTES {
                    body.size += 1;
                } else if !source[operands[0]].is_constant() {
                    let is_table = local.initial.is_some() && inst.op == Op::LoadLocal;
                    body.count_indexings(
                        levels,
                        if is_table { MIN_INDEXINGS } else { MANY_INDEXINGS },
                    );
                    if self.rises(start, operands[0], MAX_WALK_DEPTH) {
                        body.walks.push(at);
                    }
                }
            }
            op => {
                let is_variable_load = matches!(op, Op::LoadBuffer | Op::LoadGlobal)
                    && !source[operands[1]].is_constant();
                body.has_loads |= is_variable_load || op == Op::ImageRead;
                body.size += 1;
                body.saved += usize::from(op == Op::EmitVertex) * COUNTED_VERTEX_SIZE;
            }
        }
    }
}

/// Whether some loop has an exit or an index that its constants may decide. Far cheaper than a plan.
pub(super) fn may_apply(source: &Function) -> bool {
    let mut loops_until = Value(0);
    source.values().zip(&source.insts).any(|(at, inst)| {
        if inst.op == Op::Loop && !inst.flags.contains(Flags::KEEP) {
            loops_until = loops_until.max(source.end_of(at));
        }
        at < loops_until
            && matches!(inst.op, Op::Break | Op::If | Op::LoadLocal | Op::StoreLocal)
            && !source[inst.args[0]].is_constant()
            && may_be_known(source, inst.args[0], MAX_EXPRESSION_DEPTH)
    })
}

fn may_be_known(source: &Function, value: Value, depth: u32) -> bool {
    let inst = &source[value];
    let operands = source.args(value);
    let is_known = |&operand: &Value| may_be_known(source, operand, depth - 1);
    match inst.op {
        Op::Const => true,
        _ if depth == 0 || operands.is_empty() => false,
        Op::Phi => operands.last() > Some(&value) && is_known(&operands[0]),
        Op::And | Op::Or if inst.ty == Type::BOOL => operands.iter().any(is_known),
        Op::Select => is_known(&operands[0]),
        _ => inst.is_pure() && operands.iter().all(is_known),
    }
}

/// Whether every way through an arm leaves the loop at `start`.
fn leaves_loop(source: &Function, start: Value, from: Value, to: Value) -> bool {
    let stays = |at: Value| {
        source[at].op == Op::Break && (start.next()..from).contains(&source.start_of(at))
    };
    !source.falls_into(to) && !(from.0..to.0).map(Value).any(stays)
}

/// One iteration of a loop, as far as it is known.
struct Run<'a> {
    start: Value,
    emitted: Value,
    phis: SmallVec<[Option<u64>; 16]>,
    /// The counters of the loop around it, in their first iteration.
    outer: Option<&'a Run<'a>>,
    level: usize,
}

impl Run<'_> {
    /// The phis of the next iteration.
    fn next(&self, r: &mut Rebuild) -> SmallVec<[Option<u64>; 16]> {
        let source = r.source;
        let phis = source.phis_after(self.start).zip(&self.phis);
        phis.map(|(phi, now)| now.and_then(|_| self.value(r, source.args(phi)[1]))).collect()
    }

    fn value(&self, r: &mut Rebuild, old: Value) -> Option<u64> {
        self.evaluate(r, old, MAX_EXPRESSION_DEPTH)
    }

    fn evaluate(&self, r: &mut Rebuild, old: Value, depth: u32) -> Option<u64> {
        let source = r.source;
        let inst = &source[old];
        match inst.op {
            Op::Const => return Some(inst.imm),
            _ if old < self.emitted => {
                let new = r.get(old);
                return r.b.function.constant(new);
            }
            Op::Phi if old < self.start => return self.outer?.evaluate(r, old, depth),
            Op::Phi => return *self.phis.get(old.index().checked_sub(self.start.index() + 1)?)?,
            _ if !inst.is_pure() || inst.ty.is_vector() || depth == 0 => return None,
            _ if r.b.size() >= MAX_FUNCTION_SIZE => return None,
            _ => r.b.spend(1),
        }
        let operands = source.args(old);
        let mut operand = |index: usize| self.evaluate(r, *operands.get(index)?, depth - 1);
        let mut bits = [0; 3];
        match inst.op {
            Op::Select => return operand(0).and_then(|truth| operand(2 - truth as usize)),
            Op::And | Op::Or if inst.ty == Type::BOOL => {
                let (decisive, known) =
                    (Some(u64::from(inst.op == Op::Or)), [operand(0), operand(1)]);
                return if known.contains(&decisive) { decisive } else { known[0].and(known[1]) };
            }
            _ => (0..operands.len())
                .try_for_each(|index| operand(index).map(|known| bits[index] = known))?,
        }
        r.b.compute(inst, source[*operands.first()?].ty, bits)
    }
}
