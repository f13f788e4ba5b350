//! Emits only the part of a shader that some of its outputs depend on, control flow included.

use wavec_ir::{Flags, Function, Io, Op, Rebuild, Rewrite, Type, Value};

use crate::lowering::Lowering;
use crate::{Error, Result};

struct Slice<'a, 'b> {
    lowering: &'a mut Lowering<'b>,
    /// By value of the source.
    needed: Vec<bool>,
}

impl Lowering<'_> {
    /// Like [`Self::body`], for the outputs that are wanted. The shader must write no memory. The
    /// whole of it can be emitted afterwards.
    pub(super) fn sliced_body(
        &mut self,
        r: &mut Rebuild,
        is_wanted: impl Fn(Io) -> bool,
    ) -> Result<()> {
        let (scratch_bytes, data_bytes) =
            (self.locals.scratch_bytes, r.b.function.constant_data.len());
        self.locals.place(r, self.survey)?;
        let stage = Some(self.interface.stage);
        let needed = find_needed(r.source, is_wanted);
        r.run(&mut Slice { lowering: self, needed }).map_err(|error| Error {
            position: r.b.position,
            stage,
            ..error
        })?;
        r.b.float_flags = Flags::empty();
        // The next body gives its locals the same homes again.
        self.locals.scratch_bytes = scratch_bytes;
        r.b.function.constant_data.truncate(data_bytes);
        Ok(())
    }
}

impl Rewrite for Slice<'_, '_> {
    type Error = Error;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        match r.source[old].ty {
            _ if self.needed[old.index()] => self.lowering.instruction(r, old),
            Type::VOID => Ok(Value::NONE),
            ty => Ok(r.b.undef(ty)),
        }
    }

    fn construct(&mut self, r: &mut Rebuild, start: Value) -> Result<()> {
        if self.needed[start.index()] { r.copy_construct(self, start) } else { Ok(()) }
    }
}

/// An instruction needs its operands and the construct around it, a phi the construct that it
/// follows, a construct all breaks from it, and a load from a local the stores to all locals.
fn find_needed(function: &Function, is_wanted: impl Fn(Io) -> bool) -> Vec<bool> {
    let mut owners = vec![Value::NONE; function.insts.len()];
    // Pairs of a construct and a break from it.
    let mut breaks = Vec::new();
    let (mut open, mut pending, mut local_stores) = (Vec::new(), Vec::new(), Vec::new());
    let mut last_marked = Value::NONE;
    for (at, inst) in function.values().zip(&function.insts) {
        owners[at.index()] = open.last().copied().unwrap_or(Value::NONE);
        match inst.op {
            Op::Const | Op::Undef => owners[at.index()] = Value::NONE,
            Op::Phi => owners[at.index()] = last_marked,
            Op::If | Op::Block | Op::Loop => last_marked = *open.push_mut(at),
            Op::EndIf | Op::EndBlock | Op::EndLoop => {
                last_marked = open.pop().unwrap_or(Value::NONE)
            }
            Op::Break => breaks.push((function.start_of(at), at)),
            Op::StoreLocal => local_stores.push(at),
            Op::StoreOutput if is_wanted(inst.imm.into()) => pending.push(at),
            _ => {}
        }
    }
    breaks.sort_unstable();
    let mut needed = vec![false; function.insts.len()];
    while let Some(at) = pending.pop() {
        if at == Value::NONE || std::mem::replace(&mut needed[at.index()], true) {
            continue;
        }
        pending.push(owners[at.index()]);
        pending.extend_from_slice(function.args(at));
        match function[at].op {
            Op::LoadLocal => pending.append(&mut local_stores),
            Op::Block | Op::Loop => {
                let own = &breaks[breaks.partition_point(|&(start, _)| start < at)..];
                pending.extend(own.iter().take_while(|pair| pair.0 == at).map(|pair| pair.1));
            }
            _ => {}
        }
    }
    needed
}
