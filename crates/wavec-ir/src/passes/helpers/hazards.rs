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
        let is_divergent = |value: Value| self.divergence.is_divergent(value);
        // Whether a lane that is not discarded is sure to be active. A wave without any has ended.
        let mut is_attended = true;
        let (mut divergent_depth, mut same_lanes_since) = (0, Value(0));
        for at in live() {
            let inst = &function[at];
            match inst.op {
                Op::If | Op::Block | Op::Loop => divergent_depth += u32::from(is_divergent(at)),
                Op::EndIf | Op::EndBlock | Op::EndLoop => {
                    divergent_depth -= u32::from(is_divergent(function.start_of(at)))
                }
                _ => {}
            }
            let is_hazard = at >= first
                && may_be_hazard(function, inst)
                && match inst.op {
                    Op::Loop => divergent_depth > 0,
                    Op::LoadGlobal => !is_attended || is_divergent(at),
                    Op::ReadFirstLane | Op::InverseBallot => is_divergent(inst.args[0]),
                    Op::ReadLane => is_divergent(inst.args[1]),
                    _ => true,
                };
            if is_hazard {
                (self.is_hazard[at.index()], self.last) = (true, Some(at));
            }
            is_attended = match inst.op {
                Op::If if is_divergent(at) => {
                    is_attended && has_first_lane(function, inst.args[0], same_lanes_since)
                }
                Op::If | Op::Block => is_attended,
                Op::Loop => is_attended || is_hazard,
                Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop | Op::Break => {
                    divergent_depth == 0
                }
                op if op.ends_fragments() => divergent_depth == 0,
                _ => continue,
            };
            same_lanes_since = at;
        }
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
