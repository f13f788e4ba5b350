//! Copies what runs after a place in the middle of a function.

use super::{Rebuild, Rewrite, Target};
use crate::{Op, Value};
use smallvec::SmallVec;

impl Rebuild<'_> {
    /// Like [`run`](Self::run), from after the instruction `at` on. The values that are live there must
    /// be [defined](Self::define), and loops must be closed. A loop around `at` is copied twice: the
    /// rest of its iteration, and then all of it.
    pub fn run_after<R: Rewrite>(&mut self, rewrite: &mut R, at: Value) -> Result<(), R::Error> {
        let source = self.source;
        let encloses = |&start: &Value| {
            matches!(source[start].op, Op::If | Op::Block | Op::Loop) && source.end_of(start) > at
        };
        let around = SmallVec::<[Value; 8]>::from_iter((0..at.0).map(Value).filter(encloses));
        let outer = self.buffers.targets.len();
        for &start in &around {
            let results = self.declare_results(source.end_of(start));
            self.buffers.targets.push(Target { start, label: self.b.begin_block(), results });
        }
        let mut done = at;
        while self.buffers.targets.len() > outer {
            let Target { start, results, .. } =
                self.buffers.targets[self.buffers.targets.len() - 1];
            let end = source.end_of(start);
            let in_first_arm = source[start].op == Op::If && done < source.else_of(start);
            let stop = if in_first_arm { source.else_of(start) } else { end };
            self.range(rewrite, done.next(), stop)?;
            self.buffers.targets.pop();
            match source.edge_from(stop).filter(|_| self.b.is_reachable()) {
                Some((marker, _)) if marker == start => {
                    let phis = source.phis_after(start).filter(|&phi| self.uses().is_live(phi));
                    let phis = SmallVec::<[Value; 16]>::from_iter(phis);
                    let next = self.phi_operands(&phis, 1);
                    self.copy_loop_from(rewrite, start, &phis, &next, results)?;
                }
                Some((_, edge)) => self.set_results(results, edge),
                None => {}
            }
            self.b.end_block();
            self.define_results(results);
            done = end;
        }
        self.range(rewrite, done.next(), source.end())
    }
}
