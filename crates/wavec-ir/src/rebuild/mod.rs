//! Copies a function through the builder, which drops dead code and simplifies the rest. A pass is
//! a [`Rewrite`] that emits something else for some instructions or constructs.

mod counters;
mod guards;
mod resume;
mod shape;

pub(crate) use shape::is_idle;

use crate::analysis::Uses;
use crate::{Builder, Flags, Function, Inst, Label, Op, Value, Var};
use smallvec::SmallVec;

pub trait Rewrite: Sized {
    type Error;

    /// Emits the replacement of a live instruction that is not structure. The result is ignored if
    /// the instruction has none.
    #[inline]
    fn instruction(&mut self, rebuild: &mut Rebuild, old: Value) -> Result<Value, Self::Error> {
        Ok(rebuild.copy(old))
    }

    /// Emits the replacement of an `if`, `block` or `loop`, and defines the phis after it.
    fn construct(&mut self, rebuild: &mut Rebuild, start: Value) -> Result<(), Self::Error> {
        rebuild.copy_construct(self, start)
    }

    /// The rewrite's own variables that it may set within the loop at `start`.
    fn carried(&mut self, _rebuild: &Rebuild, _start: Value) -> SmallVec<[Var; 16]> {
        SmallVec::new()
    }

    /// Emits what each iteration of the loop at `start` begins with.
    fn begin_iteration(&mut self, _rebuild: &mut Rebuild, _start: Value) {}
}

/// The rewrite that changes nothing of its own.
impl Rewrite for () {
    type Error = std::convert::Infallible;
}

#[derive(Default)]
pub struct RebuildBuffers {
    pub(crate) uses: Uses,
    map: Vec<Value>,
    /// For values used after their loop without a phi, the variable that carries them out.
    /// Empty if there are none.
    escapes: Vec<Option<Var>>,
    targets: Vec<Target>,
}

/// An open construct that breaks may name.
#[derive(Clone, Copy)]
struct Target {
    start: Value,
    label: Label,
    results: Results,
}

/// The variables that stand for the live phis after a marker.
#[derive(Clone, Copy)]
pub struct Results {
    marker: Value,
    first: Var,
}

pub struct Rebuild<'a> {
    pub source: &'a Function,
    pub b: &'a mut Builder,
    buffers: &'a mut RebuildBuffers,
}

impl<'a> Rebuild<'a> {
    /// Starts the builder, and hands on the locals and the constant data. Call [`run`](Self::run),
    /// then the builder's `finish`; code may be emitted before and after `run`.
    pub fn new(source: &'a Function, b: &'a mut Builder, buffers: &'a mut RebuildBuffers) -> Self {
        b.start(source.insts.len());
        b.function.inherit(source);
        b.function.loops_closed = true;
        Self::resume(source, b, buffers)
    }

    /// Like [`new`](Self::new), but appends to what the builder already holds.
    pub fn resume(
        source: &'a Function,
        b: &'a mut Builder,
        buffers: &'a mut RebuildBuffers,
    ) -> Self {
        b.function.strict_floats |= source.strict_floats;
        b.function.cut_short |= source.cut_short;
        buffers.uses.compute(source);
        buffers.map.clear();
        buffers.map.resize(source.insts.len(), Value::NONE);
        buffers.targets.clear();
        buffers.escapes.clear();
        let mut rebuild = Rebuild { source, b, buffers };
        if !source.loops_closed {
            rebuild.find_escapes();
        }
        rebuild
    }

    pub fn run<R: Rewrite>(&mut self, rewrite: &mut R) -> Result<(), R::Error> {
        self.range(rewrite, Value(0), self.source.end())
    }

    /// The uses in the source.
    #[inline]
    pub fn uses(&self) -> &Uses {
        &self.buffers.uses
    }

    /// The new value for an old one.
    #[inline]
    pub fn get(&mut self, old: Value) -> Value {
        match self.buffers.map[old.index()] {
            Value::NONE => self.make_on_demand(old),
            new => new,
        }
    }

    /// As [`get`](Self::get), for an operand that may be absent.
    #[inline(always)]
    fn get_any(&mut self, old: Value) -> Value {
        match self.buffers.map.get(old.index()) {
            None => Value::NONE,
            Some(&Value::NONE) => self.make_on_demand(old),
            Some(&new) => new,
        }
    }

    /// Constants are made at their first use, and what escapes a loop is in its variable. Anything
    /// else that is missing was unreachable.
    #[inline(never)]
    fn make_on_demand(&mut self, old: Value) -> Value {
        if let Some(&Some(var)) = self.buffers.escapes.get(old.index()) {
            return self.b.get(var);
        }
        let inst = &self.source[old];
        let new = if inst.op == Op::Const {
            self.b.constant(inst.ty, inst.imm)
        } else {
            self.b.undef(inst.ty)
        };
        self.buffers.map[old.index()] = new;
        new
    }

    #[inline(always)]
    pub fn define(&mut self, old: Value, new: Value) {
        match self.buffers.escapes.get(old.index()) {
            Some(&Some(var)) => self.set_escaping(var, new),
            _ => self.buffers.map[old.index()] = new,
        }
    }

    #[inline(never)]
    fn set_escaping(&mut self, var: Var, new: Value) {
        self.b.set(var, new);
    }

    /// The new operands of an old instruction.
    pub fn operands(&mut self, old: Value) -> SmallVec<[Value; 16]> {
        self.source.args(old).iter().map(|&operand| self.get(operand)).collect()
    }

    #[inline(always)]
    pub fn copy(&mut self, old: Value) -> Value {
        self.copy_as(old, self.source[old])
    }

    /// Emits `inst` on the new operands of `old`.
    #[inline(always)]
    pub fn copy_as(&mut self, old: Value, mut inst: Inst) -> Value {
        if inst.op.arity().is_none() {
            return self.copy_with_many(old, inst);
        }
        let [a, b, c] = self.source[old].args;
        inst.args = [self.get_any(a), self.get_any(b), self.get_any(c)];
        self.b.emit(inst)
    }

    fn copy_with_many(&mut self, old: Value, inst: Inst) -> Value {
        let operands = self.operands(old);
        self.b.emit_many(inst, &operands)
    }

    /// Emits the instructions from `at` up to `end`, which must be in the same construct. Phis at
    /// the start are skipped.
    pub fn range<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        mut at: Value,
        end: Value,
    ) -> Result<(), R::Error> {
        while at < end {
            let inst = &self.source[at];
            if self.buffers.uses.is_live(at) {
                if !self.b.is_reachable() || self.b.is_full() {
                    break;
                }
                self.b.position = inst.position;
                match inst.op {
                    Op::Phi | Op::Const | Op::Undef => {}
                    Op::If if let Some(last) = self.join_guards(rewrite, at, end)? => at = last,
                    Op::If | Op::Block | Op::Loop => {
                        rewrite.construct(self, at)?;
                        at = self.source.end_of(at);
                    }
                    Op::Break => self.copy_break(at),
                    _ => {
                        self.b.float_flags = inst.flags & (Flags::EXACT | Flags::PRESERVE_SPECIALS);
                        let new = rewrite.instruction(self, at)?;
                        self.define(at, new);
                    }
                }
            }
            at = at.next();
        }
        Ok(())
    }

    pub fn copy_construct<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
    ) -> Result<(), R::Error> {
        let source = self.source;
        let (inst, end) = (&source[start], source.end_of(start));
        let results = self.declare_results(end);
        match inst.op {
            Op::If => self.copy_if(rewrite, start, results)?,
            _ if is_idle(source, self.uses(), start) => {}
            Op::Loop if source.falls_into(end) => {
                let phis = source.phis_after(start).filter(|&phi| self.buffers.uses.is_live(phi));
                let phis: SmallVec<[Value; 16]> = phis.collect();
                let first = self.phi_operands(&phis, 0);
                self.copy_loop_from(rewrite, start, &phis, &first, results)?;
            }
            _ => {
                for phi in source.phis_after(start) {
                    if self.buffers.uses.is_live(phi) {
                        let first = self.get(source.args(phi)[0]);
                        self.define(phi, first);
                    }
                }
                let label = self.b.begin_block();
                self.copy_block(rewrite, start, label, results)?;
                self.b.end_block();
            }
        }
        self.define_results(results);
        Ok(())
    }

    /// The new values of phis on one edge.
    pub(crate) fn phi_operands(&mut self, phis: &[Value], edge: usize) -> SmallVec<[Value; 16]> {
        phis.iter().map(|&phi| self.get(self.source.args(phi)[edge])).collect()
    }

    /// Emits a loop whose live header phis start with the values `first`.
    pub(crate) fn copy_loop_from<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
        phis: &[Value],
        first: &[Value],
        results: Results,
    ) -> Result<(), R::Error> {
        let mut changing = SmallVec::<[(Value, Var); 16]>::new();
        for (&phi, &first) in phis.iter().zip(first) {
            let operands = self.source.args(phi);
            if operands[1] == phi || (operands[1] == operands[0] && self.get(operands[0]) == first)
            {
                self.define(phi, first);
            } else {
                changing.push((phi, self.b.declare_with(first)));
            }
        }
        let mut carried = rewrite.carried(self, start);
        carried.extend(changing.iter().map(|&(_, var)| var));
        let label = self.b.begin_loop(&carried, self.source[start].flags);
        for &(phi, var) in &changing {
            self.define(phi, self.b.get(var));
        }
        if self.b.is_reachable() {
            self.bound_counter(start);
        }
        self.body(rewrite, start, label, results)?;
        for &(phi, var) in &changing {
            let next = self.get(self.source.args(phi)[1]);
            self.b.set(var, next);
        }
        self.b.end_loop();
        Ok(())
    }

    /// Emits the inside of a `block` or `loop` once, with its breaks going to `label`.
    pub fn body<R: Rewrite>(
        &mut self,
        rewrite: &mut R,
        start: Value,
        label: Label,
        results: Results,
    ) -> Result<(), R::Error> {
        self.buffers.targets.push(Target { start, label, results });
        if self.source[start].op == Op::Loop {
            rewrite.begin_iteration(self, start);
        }
        self.range(rewrite, start.next(), self.source.end_of(start))?;
        self.buffers.targets.pop();
        Ok(())
    }

    /// Takes the nearest exit of the open loop at `start`, before an iteration. A result that is not
    /// known by then is zero. Returns whether the loop has an exit.
    pub(crate) fn abandon_loop(&mut self, start: Value, condition: Value) -> bool {
        let source = self.source;
        let inside = (start.0..source.end_of(start).0).map(Value).rev();
        let exits = inside.filter(|&at| source[at].op == Op::Break && source.start_of(at) <= start);
        let Some(exit) = exits.max_by_key(|&at| source.start_of(at)) else { return false };
        let is_left = |open: &&Target| open.start == source.start_of(exit);
        let Some(&target) = self.buffers.targets.iter().rfind(is_left) else { return false };
        let last_known = source.phis_after(start).last().unwrap_or(start);
        self.for_each_result(target.results, |rebuild, phi, var| {
            let result = match source.args(phi)[source.edge_of(exit)] {
                known if known <= last_known => rebuild.get(known),
                _ => rebuild.b.zero(source[phi].ty),
            };
            rebuild.b.set(var, result);
        });
        self.b.break_if(condition, target.label);
        true
    }

    fn copy_break(&mut self, at: Value) {
        let start = self.source.start_of(at);
        let Some(&target) = self.buffers.targets.iter().rfind(|target| target.start == start)
        else {
            return;
        };
        self.set_results(target.results, self.source.edge_of(at));
        let condition = self.get(self.source[at].args[0]);
        self.b.break_if(condition, target.label);
    }

    /// Declares a variable for each live phi after the end marker `marker`.
    pub fn declare_results(&mut self, marker: Value) -> Results {
        let mut first = None;
        for phi in self.source.phis_after(marker).filter(|&phi| self.buffers.uses.is_live(phi)) {
            first.get_or_insert(self.b.declare(self.source[phi].ty));
        }
        Results { marker, first: first.unwrap_or(Var(0)) }
    }

    /// Sets the variables to the phis' operands on one edge.
    pub fn set_results(&mut self, results: Results, edge: usize) {
        if self.b.is_reachable() {
            self.for_each_result(results, |rebuild, phi, var| {
                let value = rebuild.get(rebuild.source.args(phi)[edge]);
                rebuild.b.set(var, value);
            });
        }
    }

    /// Maps the phis to what their variables hold now.
    pub fn define_results(&mut self, results: Results) {
        self.for_each_result(results, |rebuild, phi, var| rebuild.define(phi, rebuild.b.get(var)));
    }

    fn for_each_result(&mut self, results: Results, mut action: impl FnMut(&mut Self, Value, Var)) {
        let mut var = results.first;
        for phi in self.source.phis_after(results.marker) {
            if self.buffers.uses.is_live(phi) {
                action(self, phi, var);
                var.0 += 1;
            }
        }
    }

    /// Gives a variable to each value that is used after its loop other than on a break's edge.
    fn find_escapes(&mut self) {
        let source = self.source;
        // The map is borrowed to hold the end of each value's innermost loop.
        let RebuildBuffers { uses, map: loop_ends, escapes, .. } = &mut *self.buffers;
        let mut open = SmallVec::<[Value; 8]>::new();
        for at in source.values().filter(|&at| uses.is_live(at) && !source[at].is_constant()) {
            let mut check = |operand: Value| {
                if loop_ends[operand.index()] < at {
                    escapes.resize(source.insts.len(), None);
                    escapes[operand.index()]
                        .get_or_insert_with(|| self.b.declare(source[operand].ty));
                }
            };
            if let Some((marker, edge)) = source.edge_from(at) {
                for phi in source.phis_after(marker).filter(|&phi| uses.is_live(phi)) {
                    check(source.args(phi)[edge]);
                }
            }
            match source[at].op {
                Op::Loop => open.push(source.end_of(at)),
                Op::EndLoop => drop(open.pop()),
                Op::Phi => {}
                _ => source.args(at).iter().copied().for_each(check),
            }
            loop_ends[at.index()] = open.last().copied().unwrap_or(Value::NONE);
        }
        loop_ends.fill(Value::NONE);
    }
}
