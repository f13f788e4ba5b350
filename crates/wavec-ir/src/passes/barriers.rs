//! Lets waves pass a barrier without waiting for each other, if no write on one side of it concerns
//! an access on the other.

use crate::{Barrier, Class, Flags, Function, Inst, Io, Op, Scope, Space, Value};

/// Parts of memory, a bit for each. Accesses that share none do not concern each other.
#[derive(Clone, Copy, Default)]
struct Touched {
    accessed: u64,
    written: u64,
}

const DEVICE: u64 = 1;
const SHARED: u64 = 2;
const OUTPUTS: u64 = !(DEVICE | SHARED);

impl Touched {
    #[inline]
    fn add(&mut self, function: &Function, inst: &Inst) {
        let parts = match inst.op.space() {
            Some(Space::Local | Space::Scratch | Space::PushConstant) => 0,
            _ if inst.flags.contains(Flags::INVARIANT) => 0,
            Some(Space::Buffer | Space::Global | Space::Image) => DEVICE,
            Some(Space::Shared) => SHARED,
            Some(Space::Stage)
                if inst.args[1] != Value::NONE && function.constant(inst.args[1]) == Some(0) =>
            {
                let Io { semantic, location, .. } = inst.imm.into();
                4 << ((37 * semantic as u32 + u32::from(location)) % OUTPUTS.count_ones())
            }
            Some(Space::Stage) => OUTPUTS,
            // What follows the barrier in time may be meant to be seen.
            None if matches!(inst.op, Op::Clock | Op::EmitMeshTasks) => u64::MAX,
            None => 0,
        };
        self.accessed |= parts;
        self.written |= if inst.op.class() == Class::Effect { parts } else { 0 };
    }
}

/// Runs in place, before lowering.
pub(super) fn narrow(function: &mut Function) {
    // What is touched before each barrier. A whole loop counts as both before and after, and so
    // does an `if`, since waves may meet at the barriers of different arms.
    let mut barriers = Vec::new();
    let (mut before, mut at) = (Touched::default(), 0);
    while at < function.insts.len() {
        let end = match &function.insts[at] {
            inst if matches!(inst.op, Op::Loop | Op::If) => inst.links().1 as usize,
            _ => at + 1,
        };
        function.insts[at..end].iter().for_each(|inst| before.add(function, inst));
        let own = (at..end).filter(|&at| function.insts[at].op == Op::Barrier);
        barriers.extend(own.map(|barrier| (barrier, before)));
        at = end;
    }
    let (mut after, mut end) = (Touched::default(), function.insts.len());
    while let Some(last) = end.checked_sub(1) {
        let start = match &function.insts[last] {
            inst if matches!(inst.op, Op::EndLoop | Op::EndIf) => inst.links().0 as usize,
            _ => last,
        };
        function.insts[start..end].iter().for_each(|inst| after.add(function, inst));
        while let Some((at, before)) = barriers.pop_if(|barrier| barrier.0 >= start) {
            if before.written & after.accessed == 0 && before.accessed & after.written == 0 {
                let barrier = Barrier::from(function.insts[at].imm);
                let execution = barrier.execution.min(Scope::Subgroup);
                function.insts[at].imm = Barrier { execution, ..barrier }.into();
            }
        }
        end = start;
    }
}
