//! Where the registers of a value are last read, so that a phi can take them over.
//!
//! Any user may absorb or rename a pure operation, so that reads its operands wherever it is read itself.

use wavec_ir::analysis::Uses;
use wavec_ir::{Class, Function, Op, Value};

#[derive(Default)]
pub(super) struct LastReads {
    /// By value. Empty until a phi asks.
    places: Vec<Value>,
    /// By value: the place of the last request.
    asked_for: Vec<Value>,
}

/// The arm of an `if` that has no code, if there is one: 0 or 1.
pub(super) fn empty_arm(function: &Function, uses: &Uses, start: Value) -> Option<usize> {
    let is_empty = |after: Value, before: Value| {
        let mut inside = (after.0 + 1..before.0).map(Value);
        inside.all(|at| !uses.is_live(at) || function[at].is_constant())
    };
    let (middle, end) = (function.else_of(start), function.end_of(start));
    if is_empty(middle, end) { Some(1) } else { is_empty(start, middle).then_some(0) }
}

impl LastReads {
    pub fn clear(&mut self) {
        self.places.clear();
    }

    /// Whether the registers of `phi` may be overwritten at `place`. There, only the first to ask gets them.
    pub fn release(&mut self, function: &Function, uses: &Uses, phi: Value, place: Value) -> bool {
        if self.places.is_empty() {
            self.compute(function, uses);
            self.asked_for.clear();
            self.asked_for.resize(function.insts.len(), Value::NONE);
        }
        let is_first = std::mem::replace(&mut self.asked_for[phi.index()], place) != place;
        is_first && self.places[phi.index()] <= place
    }

    fn compute(&mut self, function: &Function, uses: &Uses) {
        let places = &mut self.places;
        places.resize(function.insts.len(), Value(0));
        for at in function.values().rev().filter(|&at| uses.is_live(at)) {
            let place = match function[at].op.class() {
                Class::Structure if function[at].op == Op::Phi => continue,
                Class::Structure => {
                    note_edge(places, function, uses, at);
                    at
                }
                Class::Load | Class::Effect => at,
                _ => places[at.index()],
            };
            for operand in function.args(at) {
                places[operand.index()] = places[operand.index()].max(place);
            }
        }
    }
}

/// The copies of an empty arm come before the branch.
fn note_edge(places: &mut [Value], function: &Function, uses: &Uses, at: Value) {
    let Some((marker, edge)) = function.edge_from(at) else { return };
    let is_empty_arm = matches!(function[at].op, Op::Else | Op::EndIf)
        && empty_arm(function, uses, function.start_of(at)) == Some(edge);
    let place = if is_empty_arm { function.start_of(at) } else { at };
    for phi in function.phis_after(marker).filter(|&phi| uses.is_live(phi)) {
        let last = &mut places[function.args(phi)[edge].index()];
        *last = place.max(*last);
    }
}
