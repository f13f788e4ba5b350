//! Structured control flow to basic blocks. LLVM structures them again, and handles `exec`.

use wavec_ir::{Class, Flags, Op, Value};

use super::{Translator, integer_type};
use crate::builder::Label;
use crate::operand::{Operand, Source, Ty, int};

#[derive(Clone, Copy)]
pub(super) struct Construct {
    pub start: Value,
    /// The second arm of an `if`, or the header of a loop.
    inner: Label,
    /// In a loop that repeats, the block that holds its one back edge.
    latch: Option<Label>,
    end: Label,
}

impl Translator<'_> {
    pub(super) fn structure(&mut self, marker: Value) {
        match self.function[marker].op {
            Op::If | Op::Block | Op::Loop => self.open(marker),
            Op::Break => self.leave(marker),
            _ => self.close(marker),
        }
    }

    pub(super) fn note_convergence(&mut self, value: Value) {
        let inst = &self.function[value];
        let is_atomic = inst.op.class() == Class::Effect && self.any(value).ty != Ty::Void;
        let needs_quads = inst.flags.contains(Flags::NEEDS_QUADS);
        if inst.op.class() == Class::Convergent || is_atomic || needs_quads {
            self.last_convergent = Some(value);
        }
    }

    fn live_phis(&self, marker: Value) -> Vec<Value> {
        self.function.phis_after(marker).filter(|&phi| self.uses.is_live(phi)).collect()
    }

    /// Makes a block with a phi for each that follows `marker`.
    fn block_with_phis(&mut self, marker: Value) -> Label {
        let block = self.b.label();
        for phi in self.live_phis(marker) {
            self.results[phi.index()] = self.b.phi(block, integer_type(self.function[phi].ty));
        }
        block
    }

    pub(super) fn is_in_divergent_loop(&self) -> bool {
        let mut loops = self.constructs.iter().filter(|construct| construct.latch.is_some());
        loops.any(|construct| self.divergence.is_divergent(construct.start))
    }

    /// The values for the phis on the edge that the instruction `from` stands for.
    fn edge_values(&self, from: Value) -> Vec<Operand> {
        let Some((marker, edge)) = self.function.edge_from(from) else { return Vec::new() };
        let sources = self.live_phis(marker).into_iter().map(|phi| self.function.args(phi)[edge]);
        sources.map(|source| self.any(source)).collect()
    }

    fn feed(&mut self, block: Label, from: Value) {
        self.b.feed(block, &self.edge_values(from));
    }

    fn open(&mut self, start: Value) {
        let (inst, last) = (self.function[start], self.function.end_of(start));
        let end = self.block_with_phis(last);
        let (inner, mut latch) = (self.block_with_phis(start), None);
        match inst.op {
            Op::If => {
                let first = self.b.label();
                self.b.branch(self.any(inst.args[0]), first, inner);
                self.b.start(first);
            }
            Op::Loop => {
                self.feed(inner, start);
                self.b.jump(inner);
                self.b.start(inner);
                if self.function.falls_into(last) {
                    let block = self.b.label();
                    for phi in self.b.phis(inner) {
                        self.b.phi(block, phi.ty);
                    }
                    latch = Some(block);
                }
            }
            _ => {}
        }
        self.constructs.push(Construct { start, inner, latch, end });
    }

    fn close(&mut self, marker: Value) {
        let Some(construct) = self.constructs.pop() else { return };
        if self.function.falls_into(marker) {
            let next = construct.latch.unwrap_or(construct.end);
            self.feed(next, marker);
            self.b.jump(next);
        }
        if self.function[marker].op == Op::Else {
            self.constructs.push(construct);
            return self.b.start(construct.inner);
        }
        if let Some(latch) = construct.latch {
            self.b.start(latch);
            // LLVM would drop an empty latch and make nested loops of the edges to it, in which
            // lanes no longer start each iteration together.
            self.b.call("amdgcn.wave.barrier", &[], Ty::Void, &[]);
            self.b.feed(construct.inner, &self.b.phis(latch));
            self.b.jump(construct.inner);
        }
        self.b.start(construct.end);
    }

    fn leave(&mut self, jump: Value) {
        let start = self.function.start_of(jump);
        let depth = self.constructs.partition_point(|construct| construct.start < start);
        let (target, condition) = (self.constructs[depth].end, self.function[jump].args[0]);
        if self.function.constant(condition) != Some(1) {
            let next = self.b.label();
            self.feed(target, jump);
            self.b.branch(self.any(condition), target, next);
            return self.b.start(next);
        }
        let Some(latch) = self.latch_to_tie(depth) else {
            self.feed(target, jump);
            return self.b.jump(target);
        };
        let mut values = self.edge_values(jump);
        if self.divergence.is_divergent(start) {
            // Or LLVM would sink a waterfall's access out of its loop.
            for value in values.iter_mut().filter(|value| matches!(value.source, Source::Local(..)))
            {
                *value = self.b.pin(*value);
            }
        }
        let one = self.b.opaque(int(1u8));
        let always = self.b.is_nonzero(one);
        self.b.feed(target, &values);
        self.b.feed(latch, &[]);
        self.b.branch(always, target, latch);
    }

    /// To LLVM, code that can only leave a loop is after the loop, where the lanes of all iterations
    /// have met again. If that would change a result, as in a waterfall loop or under a lock, the
    /// break gets an edge to the loop's latch that is never taken.
    fn latch_to_tie(&self, depth: usize) -> Option<Label> {
        let left = self.constructs[depth..].iter().rfind(|construct| construct.latch.is_some())?;
        left.latch.filter(|_| self.last_convergent > Some(left.start))
    }
}
