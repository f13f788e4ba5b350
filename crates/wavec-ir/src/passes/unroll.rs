//! Unrolls loops whose trip count follows from constants.
//!
//! The count is found by running the loop on the values that are known, so any induction will do.
//! Other exits may remain; they become breaks from a block around the copies.

use crate::{Access, Class, Flags, Function, Op, Rebuild, Rewrite, Type, Value};
use smallvec::SmallVec;
use std::convert::Infallible;

/// The most iterations, and the most instructions in all of them.
#[derive(Clone, Copy)]
struct Budget {
    trips: usize,
    size: usize,
}

const PLAIN: Budget = Budget { trips: 32, size: 800 };
/// Straight code whose loads can then overlap.
const LOADING: Budget = Budget { trips: 64, size: 1600 };
/// Constant indices let a local live in registers.
const INDEXING: Budget = Budget { trips: 64, size: 4000 };
const HINTED: Budget = Budget { trips: 1024, size: 24_000 };
const REFUSED: Budget = Budget { trips: 1, size: usize::MAX };
/// No unrolling makes a function longer than this.
const MAX_FUNCTION_SIZE: usize = 200_000;
const MAX_EXPRESSION_DEPTH: u32 = 7;

pub(super) struct Unroll;

impl Rewrite for Unroll {
    type Error = Infallible;

    fn construct(&mut self, r: &mut Rebuild, start: Value) -> Result<(), Infallible> {
        let source = r.source;
        let has_room = source[start].op == Op::Loop && r.b.function.insts.len() < MAX_FUNCTION_SIZE;
        let Some(plan) = has_room.then(|| plan(r, start, start)).flatten() else {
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
            if !r.b.is_reachable() {
                break;
            }
            values = r.phi_operands(&phis, 1);
        }
        // The builder may fail to fold an exit that the plan foresaw.
        if r.b.is_reachable() {
            r.copy_loop_from(self, start, &phis, &values, results)?;
        }
        r.b.end_block();
        r.define_results(results);
        Ok(())
    }
}

struct Plan {
    /// How often the back edge is taken at most.
    trips: usize,
    size: usize,
}

/// What the inside of a loop holds.
#[derive(Default)]
struct Body {
    size: usize,
    /// The conditions that are tested in every iteration, and the truth on which each leaves.
    exits: SmallVec<[(Value, bool); 4]>,
    has_branches: bool,
    has_loads: bool,
    indexes_locals: bool,
    keeps_a_loop: bool,
}

/// `None` if the loop should stay. Only what precedes `emitted` has been rebuilt.
fn plan(r: &mut Rebuild, start: Value, emitted: Value) -> Option<Plan> {
    let source = r.source;
    let mut run = Run { start, emitted, phis: SmallVec::new() };
    run.phis = source.phis_after(start).map(|phi| run.value(r, source.args(phi)[0])).collect();
    if !source.falls_into(source.end_of(start)) || run.phis.iter().all(Option::is_none) {
        return None;
    }
    let body = survey(r, start, emitted);
    let budget = match source[start].flags {
        flags if flags.contains(Flags::KEEP) => REFUSED,
        flags if flags.contains(Flags::FLATTEN) => HINTED,
        _ if body.indexes_locals => INDEXING,
        _ if body.keeps_a_loop => REFUSED,
        _ if body.has_loads && !body.has_branches => LOADING,
        _ => PLAIN,
    };
    for trips in 0..=budget.trips.min(budget.size / body.size.max(1)).max(1) {
        let mut outcomes = body
            .exits
            .iter()
            .filter_map(|&(test, truth)| Some(run.value(r, test)? == truth.into()))
            .peekable();
        let is_undecided = outcomes.peek().is_none();
        if outcomes.any(|leaves| leaves) {
            return Some(Plan { trips, size: body.size * trips.max(1) });
        }
        if is_undecided
            && !body
                .exits
                .iter()
                .any(|&(test, _)| matches!(source[test].op, Op::And | Op::Or | Op::Not))
        {
            return None;
        }
        let next = source.phis_after(start).zip(&run.phis);
        run.phis =
            next.map(|(phi, now)| now.and_then(|_| run.value(r, source.args(phi)[1]))).collect();
    }
    None
}

fn survey(r: &mut Rebuild, start: Value, emitted: Value) -> Body {
    let source = r.source;
    let mut body = Body::default();
    // Up to here, code may be skipped in some iteration.
    let mut optional_until = start;
    let mut counted_until = start;
    for at in (start.0 + 1..source.end_of(start).0).map(Value) {
        let inst = &source[at];
        if !r.uses().is_live(at) {
            continue;
        }
        let always_runs = at > optional_until;
        match inst.op {
            Op::Break if source.start_of(at) > start => {
                optional_until = optional_until.max(source.end_of(source.start_of(at)));
            }
            Op::Break if always_runs => body.exits.push((inst.args[0], true)),
            Op::If => {
                let (middle, end) = (source.else_of(at), source.end_of(at));
                if always_runs {
                    let arms = [(at, middle, true), (middle, end, false)];
                    let leaving = arms
                        .into_iter()
                        .filter(|&(from, to, _)| leaves_loop(source, start, from, to));
                    body.exits.extend(leaving.map(|(.., truth)| (inst.args[0], truth)));
                }
                // The other arm of an exit runs whenever the loop goes on.
                if source.falls_into(end) {
                    optional_until =
                        optional_until.max(if source.falls_into(middle) { end } else { middle });
                    body.has_branches = true;
                } else {
                    optional_until = optional_until.max(end);
                }
            }
            Op::Loop if at > counted_until => {
                optional_until = optional_until.max(source.end_of(at));
                match plan(r, at, emitted) {
                    Some(inner) => body.size += inner.size,
                    None => {
                        body.keeps_a_loop = true;
                        body.size += (at.0..source.end_of(at).0)
                            .filter(|&at| r.uses().is_live(Value(at)))
                            .count();
                    }
                }
                counted_until = source.end_of(at);
            }
            Op::LoadLocal | Op::StoreLocal if source.constant(inst.args[0]).is_none() => {
                let local = &source.locals[usize::from(Access::from(inst.imm).object)];
                body.indexes_locals |= local.bytes <= super::locals::MAX_PROMOTED_BYTES;
            }
            Op::LoadBuffer | Op::LoadGlobal => {
                body.has_loads |= source.constant(inst.args[1]).is_none()
            }
            Op::ImageRead => body.has_loads = true,
            _ => {}
        }
        body.size += usize::from(
            at > counted_until && !inst.op.is_free() && inst.op.class() != Class::Structure,
        );
    }
    body
}

/// Whether every way through an arm leaves the loop at `start`.
fn leaves_loop(source: &Function, start: Value, from: Value, to: Value) -> bool {
    let stays = |at: Value| {
        source[at].op == Op::Break && (start.next()..from).contains(&source.start_of(at))
    };
    !source.falls_into(to) && !(from.0..to.0).map(Value).any(stays)
}

/// One iteration of a loop, as far as it is known.
struct Run {
    start: Value,
    emitted: Value,
    phis: SmallVec<[Option<u64>; 16]>,
}

impl Run {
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
            Op::Phi => return *self.phis.get(old.index().checked_sub(self.start.index() + 1)?)?,
            _ if !inst.is_pure() || inst.ty.is_vector() || depth == 0 => return None,
            _ => {}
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
