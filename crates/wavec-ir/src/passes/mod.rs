//! The optimisations that look beyond one instruction. Each is skipped if it has nothing to do.

mod barriers;
mod combine;
mod copy;
mod discards;
mod factor;
mod helpers;
mod locals;
mod memory;
mod motion;
mod packed_column;
mod products;
mod signs;
mod sums;
mod unroll;

use crate::{Builder, Function, Inst, Interface, Op, Rebuild, RebuildBuffers};

/// Runs the passes, and keeps their buffers between functions.
#[derive(Default)]
pub struct Optimizer {
    buffers: RebuildBuffers,
    copied: Vec<copy::Copied>,
    helpers: helpers::Helpers,
    merge: memory::Merge,
    products: products::Products,
    unroll: unroll::Unroll,
    motion: motion::Motion,
}

impl Optimizer {
    /// What runs after a front end. It may leave dead code. Loops are closed at least where a
    /// descriptor has a variable index, since lowering must then know whether that is uniform.
    pub fn optimize(&mut self, b: &mut Builder, function: &mut Function) {
        let (mut has_loop, mut has_barrier) = (false, false);
        for inst in &function.insts {
            has_loop |= inst.op == Op::Loop;
            has_barrier |= inst.op == Op::Barrier;
        }
        if has_loop {
            let is_indexed =
                |inst: &Inst| inst.op.is_descriptor() && !function[inst.args[0]].is_constant();
            if unroll::may_apply(function) || function.insts.iter().any(is_indexed) {
                let Ok(()) = Rebuild::new(function, b, &mut self.buffers).run(&mut self.unroll);
                b.finish(function);
            }
        } else {
            function.loops_closed = true;
        }
        if !function.locals.is_empty() {
            let mut rebuild = Rebuild::new(function, b, &mut self.buffers);
            let mut promote = locals::Promote::new(&mut rebuild);
            let Ok(()) = rebuild.run(&mut promote);
            b.finish(function);
        }
        if has_barrier {
            barriers::narrow(function);
        }
    }

    /// Applies the rules for helper and discarded lanes to a lowered fragment shader.
    pub fn settle_helpers(
        &mut self,
        b: &mut Builder,
        function: &mut Function,
        interface: &Interface,
    ) {
        self.helpers.settle(b, &mut self.buffers, function, interface);
    }

    /// What runs between lowering and code generation. With `robust`, a buffer access that is out
    /// of bounds has a defined result.
    pub fn finalize(&mut self, b: &mut Builder, function: &mut Function, robust: bool) {
        let uses = &mut self.buffers.uses;
        uses.compute(function);
        self.merge.plan(function, uses, robust, b.exact_loads);
        let mut copier = copy::Copier { source: function, b, map: &mut self.copied };
        let must_rebuild = combine::run(&mut copier, uses, &mut self.merge, &mut self.products);
        b.finish(function);
        if must_rebuild {
            let Ok(()) = Rebuild::new(function, b, &mut self.buffers).run(&mut ());
            b.finish(function);
        }
        self.motion.exact_loads = b.exact_loads;
        self.motion.run(function, &mut self.buffers.uses, &mut b.function);
        b.finish(function);
    }
}
