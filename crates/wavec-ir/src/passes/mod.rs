//! The optimisations that look beyond one instruction. Each is skipped if it has nothing to do.

mod locals;
mod memory;
mod motion;
mod unroll;

use crate::{Builder, Function, Op, Rebuild, RebuildBuffers};

/// Runs the passes, and keeps their buffers between functions.
#[derive(Default)]
pub struct Optimizer {
    buffers: RebuildBuffers,
    merge: memory::Merge,
    motion: motion::Motion,
}

impl Optimizer {
    /// What runs after a front end. It closes the loops, and may leave dead code.
    pub fn optimize(&mut self, b: &mut Builder, function: &mut Function) {
        if function.insts.iter().any(|inst| inst.op == Op::Loop) {
            let Ok(()) = Rebuild::new(function, b, &mut self.buffers).run(&mut unroll::Unroll);
            b.finish(function);
        }
        function.loops_closed = true;
        if !function.locals.is_empty() {
            let mut rebuild = Rebuild::new(function, b, &mut self.buffers);
            let mut promote = locals::Promote::new(&mut rebuild);
            let Ok(()) = rebuild.run(&mut promote);
            b.finish(function);
        }
    }

    /// What runs between lowering and code generation. With `robust`, a buffer access that is out
    /// of bounds has a defined result.
    pub fn finalize(&mut self, b: &mut Builder, function: &mut Function, robust: bool) {
        let mut rebuild = Rebuild::new(function, b, &mut self.buffers);
        if self.merge.plan(function, rebuild.uses(), robust) {
            let Ok(()) = rebuild.run(&mut self.merge);
            b.finish(function);
            self.buffers.uses.compute(function);
        }
        self.motion.run(function, &self.buffers.uses, &mut b.function);
        b.finish(function);
    }
}
