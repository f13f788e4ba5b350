//! Copies instructions as they are. Only what a pass may have changed goes through the builder's
//! rewrites, which makes this much cheaper than a rebuild.

use crate::{Builder, Function, Op, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub(super) struct Copied {
    pub value: Value,
    /// Its users may now be simpler, or equal to each other.
    pub is_fresh: bool,
}

impl Copied {
    pub const NOTHING: Copied = Copied { value: Value::NONE, is_fresh: false };
}

pub(super) struct Copier<'a> {
    pub source: &'a Function,
    pub b: &'a mut Builder,
    pub map: &'a mut Vec<Copied>,
}

impl Copier<'_> {
    #[inline]
    pub fn get(&self, old: Value) -> Value {
        self.map[old.index()].value
    }

    pub fn operands(&self, old: Value) -> SmallVec<[Value; 16]> {
        self.source.args(old).iter().map(|&operand| self.get(operand)).collect()
    }

    #[inline(always)]
    pub fn instruction(&mut self, old: Value) -> Copied {
        let mut inst = self.source[old];
        if inst.op.arity().is_none() {
            return self.with_pooled_operands(old);
        }
        let mut is_fresh = false;
        for operand in inst.args.iter_mut().take_while(|operand| **operand != Value::NONE) {
            let copied = self.map[operand.index()];
            (*operand, is_fresh) = (copied.value, is_fresh | copied.is_fresh);
        }
        is_fresh &= inst.is_pure();
        let value = match inst.op {
            _ if is_fresh => self.b.emit(inst),
            Op::Extract if self.b.function[inst.args[0]].op == Op::Vec => {
                self.b.function.args(inst.args[0])[inst.imm as usize]
            }
            Op::Const => self.b.constant(inst.ty, inst.imm),
            _ => self.b.append(inst),
        };
        Copied { value, is_fresh }
    }

    /// The back edge of a loop's phi stays as it is.
    pub fn with_pooled_operands(&mut self, old: Value) -> Copied {
        let (mut inst, pool) = (self.source[old], &mut self.b.function.pool);
        inst.args[0] = Value(pool.len() as u32);
        let mapped =
            |&operand: &Value| self.map.get(operand.index()).map_or(operand, |it| it.value);
        pool.extend(self.source.args(old).iter().map(mapped));
        Copied { value: self.b.append(inst), is_fresh: false }
    }

    /// The links of a construct, and the back edges of a loop, are filled in at its end.
    pub fn structure(&mut self, old: Value) -> Copied {
        let source = self.source;
        let mut inst = source[old];
        self.b.forget_values();
        let new = self.b.function.end();
        match inst.op {
            Op::If => inst.args[0] = self.get(inst.args[0]),
            Op::Block | Op::Loop => {}
            op => {
                let old_start = source.start_of(old);
                let start = self.get(old_start);
                inst.set_links(start.0, source.edge_of(old) as u32);
                let middle = self.b.function.else_of(start);
                match op {
                    Op::Break => inst.args[0] = self.get(inst.args[0]),
                    Op::Else => self.b.function.insts[start.index()].set_links(new.0, 0),
                    _ => self.b.function.insts[start.index()].set_links(middle.0, new.0),
                }
                for phi in source.phis_after(old_start).filter(|_| op == Op::EndLoop) {
                    if self.get(phi) != Value::NONE {
                        let (phi, next) = (self.get(phi), self.get(source.args(phi)[1]));
                        self.b.function.args_mut(phi)[1] = next;
                    }
                }
            }
        }
        Copied { value: self.b.append(inst), is_fresh: false }
    }
}
