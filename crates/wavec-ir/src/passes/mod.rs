//! The optimisations that look beyond one instruction.

use crate::{Builder, Function, Rebuild, RebuildBuffers};

/// Runs the passes, and keeps their buffers between functions.
#[derive(Default)]
pub struct Optimizer {
    buffers: RebuildBuffers,
}

impl Optimizer {
    /// What runs after a front end. It may leave dead code.
    pub fn optimize(&mut self, b: &mut Builder, function: &mut Function) {
        let Ok(()) = Rebuild::new(function, b, &mut self.buffers).run(&mut ());
        b.finish(function);
    }

    /// What runs between lowering and code generation.
    pub fn finalize(&mut self, b: &mut Builder, function: &mut Function) {
        self.optimize(b, function);
    }
}
