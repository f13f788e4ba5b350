//! Decides what the helper, demoted and discarded lanes of a fragment shader take part in, by the
//! rules of `docs/lanes.md`.
//!
//! Runs on lowered code, whose descriptor loads and waterfall loops obey the same rules. It leaves
//! no `discard`, and `NEEDS_QUADS` on each subgroup operation that counts helpers. A back end then
//! only has to run whole quads up to the last instruction that needs them, to keep helpers from
//! writing memory, and to end the lanes that `terminate` names.

mod hazards;
mod serve;

use crate::{Builder, Class, Flags, Function, Inst, Interface, Op, Rebuild, RebuildBuffers, Value};
use hazards::Hazards;

#[derive(Default)]
pub(super) struct Helpers {
    hazards: Hazards,
}

impl Helpers {
    pub fn settle(
        &mut self,
        b: &mut Builder,
        buffers: &mut RebuildBuffers,
        function: &mut Function,
        interface: &Interface,
    ) {
        let has_helpers = |inst: &Inst| inst.op == Op::Demote || inst.needs_quads();
        if interface.full_quads
            || interface.maximal_reconvergence && function.insts.iter().any(has_helpers)
        {
            for inst in function.insts.iter_mut().filter(|inst| is_subgroup_operation(inst)) {
                inst.flags |= Flags::NEEDS_QUADS;
            }
        }
        if !function.insts.iter().any(|inst| inst.op == Op::Discard) {
            return;
        }
        buffers.uses.compute(function);
        let hazards = &mut self.hazards;
        hazards.find(function, &buffers.uses);
        let op = match hazards.last {
            // Demotion is the one that can move above a derivative.
            None => Op::Demote,
            Some(_) if hazards.served.is_empty() => Op::Terminate,
            Some(_) => {
                // An `if` that gets a guard must not be joined with its neighbours.
                for (at, inst) in (0..).map(Value).zip(&mut function.insts) {
                    if inst.op == Op::If && hazards.has(at) {
                        inst.flags = (inst.flags - Flags::FLATTEN) | Flags::KEEP;
                    }
                }
                let mut rebuild = Rebuild::new(function, b, buffers);
                rebuild.b.expands = true;
                let mut serve = serve::Serve::new(rebuild.b, hazards);
                let Ok(()) = rebuild.run(&mut serve);
                return b.finish(function);
            }
        };
        function.insts.iter_mut().filter(|inst| inst.op == Op::Discard).for_each(|i| i.op = op);
    }
}

fn is_subgroup_operation(inst: &Inst) -> bool {
    inst.op.class() == Class::Convergent && !matches!(inst.op, Op::IsHelper | Op::Derivative)
}
