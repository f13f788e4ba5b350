//! Lets discarded lanes serve the derivatives that follow, and keeps them out of the hazards.
//!
//! They are demoted, and a variable tells them from other helpers. A skipped load gives them zero,
//! which is within every bound that earlier rewrites relied on, and is a null descriptor. After the
//! last derivative they end. A result that was uniform stays so.

use super::hazards::Hazards;
use crate::{Builder, Compare, Flags, Inst, Op, Rebuild, Reduction, Rewrite, Type, Value, Var};
use smallvec::SmallVec;
use std::convert::Infallible;

pub(super) struct Serve<'a> {
    hazards: &'a Hazards,
    discarded: Var,
    /// The results of the next loads, the last first.
    loaded_ahead: SmallVec<[Value; 2]>,
}

impl<'a> Serve<'a> {
    pub fn new(b: &mut Builder, hazards: &'a Hazards) -> Self {
        let none = b.bool(false);
        Serve { hazards, discarded: b.declare_with(none), loaded_ahead: SmallVec::new() }
    }

    fn must_have_ended(&self, at: Value) -> bool {
        at.0 >= self.hazards.served.end && Some(at) <= self.hazards.last
    }

    fn end_lanes_before(&self, b: &mut Builder, at: Value) {
        if self.must_have_ended(at) {
            b.emit(Inst::new(Op::Terminate, Type::VOID, &[b.get(self.discarded)]));
            let none = b.bool(false);
            b.set(self.discarded, none);
        }
    }

    /// The lanes that are not discarded, if `at` is a hazard and that may not be all.
    fn survivors(&self, b: &mut Builder, at: Value) -> Option<Value> {
        let discarded = b.get(self.discarded);
        (self.hazards.has(at) && b.function.constant(discarded) != Some(0))
            .then(|| b.not(discarded))
    }

    /// The loads that follow from the same address, such as a sampler's, share the guard.
    fn guarded_load(&mut self, r: &mut Rebuild, old: Value, survives: Value) -> Value {
        let source = r.source;
        let is_alike = |&at: &Value| {
            let kind = |at: Value| (source[at].op, source[at].args, source[at].flags);
            self.hazards.has(at) && kind(at) == kind(old)
        };
        let loads = (old.0..source.insts.len() as u32).map(Value).take_while(is_alike);
        let results: SmallVec<[(Value, Var); 2]> = loads
            .map(|load| {
                let zero = r.b.zero(source[load].ty);
                (load, r.b.declare_with(zero))
            })
            .collect();
        let is_divergent = self.hazards.divergence.is_divergent(old);
        let guard = if is_divergent { survives } else { any(r.b, survives) };
        r.b.begin_if(guard, Flags::KEEP);
        for &(load, result) in &results {
            let loaded = r.copy(load);
            r.b.set(result, loaded);
        }
        r.b.end_if();
        self.loaded_ahead.extend(results.iter().rev().map(|&(_, result)| r.b.get(result)));
        self.loaded_ahead.pop().expect("a guard holds at least its first load")
    }
}

impl Rewrite for Serve<'_> {
    type Error = Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        if let Some(loaded) = self.loaded_ahead.pop() {
            return Ok(loaded);
        }
        self.end_lanes_before(r.b, old);
        let inst = r.source[old];
        if inst.op == Op::Discard {
            if old.0 >= self.hazards.served.end {
                return Ok(r.copy_as(old, Inst { op: Op::Terminate, ..inst }));
            }
            let condition = r.get(inst.args[0]);
            let discarded = r.b.or(r.b.get(self.discarded), condition);
            r.b.set(self.discarded, discarded);
            return Ok(r.copy_as(old, Inst { op: Op::Demote, ..inst }));
        }
        Ok(match self.survivors(r.b, old) {
            None => r.copy(old),
            Some(survives) if inst.op == Op::LoadGlobal => self.guarded_load(r, old, survives),
            Some(survives) => {
                let operands = r.operands(old);
                among(
                    r.b,
                    Inst { args: Inst::new(inst.op, inst.ty, &operands).args, ..inst },
                    survives,
                )
            }
        })
    }

    fn construct(&mut self, r: &mut Rebuild, start: Value) -> Result<(), Infallible> {
        self.end_lanes_before(r.b, start);
        let Inst { op, args: [condition, ..], .. } = r.source[start];
        if op == Op::If
            && let Some(survives) = self.survivors(r.b, start)
        {
            // Discarded lanes enter with the others, but not alone.
            let enters = r.get(condition);
            let survivor_enters = r.b.and(enters, survives);
            let is_attended = any(r.b, survivor_enters);
            let guarded = r.b.and(enters, is_attended);
            r.define(condition, guarded);
            r.copy_construct(self, start)?;
            r.define(condition, enters);
            return Ok(());
        }
        r.copy_construct(self, start)
    }

    fn carried(&mut self, r: &Rebuild, start: Value) -> SmallVec<[Var; 16]> {
        let inside = &r.source.insts[start.index()..r.source.end_of(start).index()];
        let changes = self.hazards.served.contains(&start.0)
            && inside.iter().any(|inst| inst.op == Op::Discard);
        changes.then_some(self.discarded).into_iter().collect()
    }

    /// Discarded lanes go round with the others, whose quads may need them, but not alone.
    fn begin_iteration(&mut self, r: &mut Rebuild, start: Value) {
        if let Some(survives) = self.survivors(r.b, start) {
            let is_attended = any(r.b, survives);
            let is_deserted = r.b.not(is_attended);
            if !r.abandon_loop(start, is_deserted) {
                r.b.emit(Inst::new(Op::Terminate, Type::VOID, &[is_deserted]));
            }
        }
    }
}

fn any(b: &mut Builder, condition: Value) -> Value {
    b.emit(Inst::new(Op::VoteAny, Type::BOOL, &[condition]))
}

/// A subgroup operation as if only the lanes that survive were active.
fn among(b: &mut Builder, mut inst: Inst, survives: Value) -> Value {
    let flags = inst.flags & Flags::NEEDS_QUADS;
    let ballot =
        |b: &mut Builder| b.emit(Inst::new(Op::Ballot, Type::B64, &[survives]).with_flags(flags));
    let of_first = |b: &mut Builder, value: Value| {
        let lanes = ballot(b);
        let first = b.emit(Inst::new(Op::FindLsb, Type::B32, &[lanes]));
        b.emit(Inst::new(Op::ReadLane, b.ty(value), &[value, first]).with_flags(flags))
    };
    let [data, lane, _] = inst.args;
    match inst.op {
        Op::Elect => {
            let lanes = ballot(b);
            let before = b.emit(Inst::new(Op::BitsBelowLane, Type::B32, &[lanes]));
            let is_first = b.compare_with(Compare::EQ, before, 0);
            return b.and(is_first, survives);
        }
        Op::ReadFirstLane => return of_first(b, data),
        // The back ends take an operand that must be uniform from the first active lane.
        Op::ReadLane => inst.args[1] = of_first(b, lane),
        Op::InverseBallot => inst.args[0] = of_first(b, data),
        Op::Reduce => {
            let identity = Reduction::from(inst.imm).identity(inst.ty).unwrap_or(0);
            let identity = b.constant(inst.ty, identity);
            inst.args[0] = b.select(survives, data, identity);
        }
        _ => inst.args[0] = b.and(data, survives),
    }
    b.emit(inst)
}
