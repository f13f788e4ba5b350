//! Finds what a discarded lane must not run as if it were alive: a loop that it could keep going, a
//! load that could fault, and a subgroup operation that would count it.

use crate::analysis::{Divergence, Uses};
use crate::{Class, Compare, Function, Inst, Op, Value};
use std::ops::Range;

#[derive(Default)]
pub(super) struct Hazards {
    /// The code in which a lane may have been discarded while a derivative is still to come.
    pub served: Range<u32>,
    /// The last hazard that a discarded lane could reach.
    pub last: Option<Value>,
    /// Known only if there is a hazard.
    pub divergence: Divergence,
    /// By value.
    is_hazard: Vec<bool>,
    /// The attendance at the start of each open construct.
    outer: Vec<Attendance>,
}

/// Whether a lane that is not discarded is active, so that uniform code is safe to run.
#[derive(Clone, Copy, PartialEq)]
enum Attendance {
    Sure,
    /// Sure once this `if` is made a hazard, which discarded lanes do not enter alone.
    Behind(Value),
    Unknown,
}

impl Hazards {
    pub fn has(&self, at: Value) -> bool {
        self.is_hazard[at.index()]
    }

    pub fn find(&mut self, function: &Function, uses: &Uses) {
        self.served = served_range(function, uses);
        self.last = None;
        let first = Value(self.served.start);
        let live = || function.values().filter(|&at| uses.is_live(at));
        if !live().any(|at| at >= first && may_be_hazard(function, &function[at])) {
            return;
        }
        self.divergence.compute(function);
        self.is_hazard.clear();
        self.is_hazard.resize(function.insts.len(), false);
        self.outer.clear();
        // A wave without any live lane has ended.
        let mut attendance = Attendance::Sure;
        let (mut divergent_depth, mut same_lanes_since) = (0, Value(0));
        for at in live() {
            let inst = &function[at];
            if at >= first && may_be_hazard(function, inst) {
                let hazard = self.hazard_of(function, at, attendance, divergent_depth > 0);
                hazard.inspect(|hazard| self.is_hazard[hazard.index()] = true);
                self.last = self.last.max(hazard);
            }
            let is_divergent = |value: Value| self.divergence.is_divergent(value);
            if matches!(inst.op, Op::If | Op::Block | Op::Loop) {
                self.outer.push(attendance);
                divergent_depth += u32::from(is_divergent(at));
            }
            attendance = match inst.op {
                Op::If if is_divergent(at) => {
                    if has_first_lane(function, inst.args[0], same_lanes_since) {
                        attendance
                    } else if at >= first && self.is_plain_guard(function, at) {
                        Attendance::Behind(at)
                    } else {
                        Attendance::Unknown
                    }
                }
                Op::Loop if self.has(at) => Attendance::Sure,
                Op::If | Op::Block | Op::Loop => attendance,
                Op::EndIf | Op::EndBlock | Op::EndLoop => {
                    let start = function.start_of(at);
                    divergent_depth -= u32::from(is_divergent(start));
                    let before = self.outer.pop().filter(|_| !self.loses_lanes(function, start));
                    before.unwrap_or(Attendance::Unknown)
                }
                Op::Break if !is_divergent(at) => attendance,
                Op::Else | Op::Break => Attendance::Unknown,
                op if op.ends_fragments() => Attendance::Unknown,
                _ => continue,
            };
            if divergent_depth == 0 {
                attendance = Attendance::Sure;
            }
            same_lanes_since = at;
        }
    }

    /// What to guard for the sake of `at`: itself, an `if` around it, or nothing.
    fn hazard_of(
        &self,
        function: &Function,
        at: Value,
        attendance: Attendance,
        lanes_wait: bool,
    ) -> Option<Value> {
        let is_divergent = |value: Value| self.divergence.is_divergent(value);
        let inst = &function[at];
        let is_uniform = match inst.op {
            Op::Loop => !(is_divergent(at) || lanes_wait && self.loses_lanes(function, at)),
            Op::LoadGlobal => !is_divergent(at),
            Op::ReadFirstLane | Op::InverseBallot => {
                return is_divergent(inst.args[0]).then_some(at);
            }
            Op::ReadLane => return is_divergent(inst.args[1]).then_some(at),
            _ => false,
        };
        match attendance {
            Attendance::Sure if is_uniform => None,
            Attendance::Behind(guard) if is_uniform => Some(guard),
            _ => Some(at),
        }
    }

    /// Whether some lanes may enter the construct at `start` and not come out at its end.
    fn loses_lanes(&self, function: &Function, start: Value) -> bool {
        (start.0..function.end_of(start).0).map(Value).any(|at| match function[at].op {
            Op::Break => function.start_of(at) < start && self.divergence.is_divergent(at),
            op => op.ends_fragments(),
        })
    }

    fn is_plain_guard(&self, function: &Function, start: Value) -> bool {
        function.else_of(start).next() == function.end_of(start)
            && !self.loses_lanes(function, start)
    }
}

/// From the first discard to the last derivative, each with the whole of any loop that it is in.
fn served_range(function: &Function, uses: &Uses) -> Range<u32> {
    let (mut outermost_loop, mut start, mut end) = (0..0, u32::MAX, 0);
    for at in function.values().filter(|&at| uses.is_live(at)) {
        let inst = &function[at];
        if at.0 >= outermost_loop.end {
            let last = if inst.op == Op::Loop { function.end_of(at) } else { at };
            outermost_loop = at.0..last.0 + 1;
        }
        match inst.op {
            Op::Discard => start = start.min(outermost_loop.start),
            Op::Derivative | Op::QuadSwizzle => end = outermost_loop.end,
            op if op.class() == Class::Load && inst.needs_quads() => end = outermost_loop.end,
            _ => {}
        }
    }
    start..end
}

/// Accesses through a descriptor are checked against its range, and scratch offsets are clamped.
fn may_be_hazard(function: &Function, inst: &Inst) -> bool {
    let [base, offset, _] = inst.args;
    match inst.op {
        Op::Loop => true,
        Op::LoadGlobal => {
            let is_fixed = function.is_given_address(base) && function[offset].is_constant();
            !is_fixed && function[base].op != Op::ConstantDataAddress
        }
        Op::Ballot | Op::VoteAny | Op::Elect | Op::Reduce => true,
        Op::ReadFirstLane | Op::ReadLane | Op::InverseBallot => true,
        _ => false,
    }
}

/// Whether a condition holds in the first lane because it compares with that, as in a waterfall
/// loop. The same lanes have been active `since` that place.
fn has_first_lane(function: &Function, condition: Value, since: Value) -> bool {
    let reads = |first: Value, own: Value| {
        first > since && function[first].op == Op::ReadFirstLane && function[first].args[0] == own
    };
    let is_match = |term: Value| {
        let Inst { op, args: [a, b, _], imm, .. } = function[term];
        op == Op::ICmp && Compare::from(imm) == Compare::EQ && (reads(a, b) || reads(b, a))
    };
    let mut rest = condition;
    while let Inst { op: Op::And, args: [a, b, _], .. } = function[rest] {
        rest = if is_match(a) {
            b
        } else if is_match(b) {
            a
        } else {
            return false;
        };
    }
    is_match(rest)
}
