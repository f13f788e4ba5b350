//! Lowered IR to AMD machine code.

mod allocate;
mod budget;
mod dead_code;
mod finish;
mod fit;
mod interface;
mod liveness;
mod mir;
mod schedule;
mod scratch;
mod select;
mod spill;

pub use finish::CODE_END;
pub use interface::{Code, Error, Request, ScratchSetup, Statistics, WaveKind};

use spill::Spiller;
use wavec_ir::Function;

/// Generates code for one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Generator {
    program: mir::Program,
    selection: select::Buffers,
    dead_code: dead_code::DeadCode,
    fitter: fit::Fitter,
    finisher: finish::Finisher,
}

impl Generator {
    /// `function` must be lowered and have closed loops. It may hold dead instructions.
    pub fn generate(&mut self, function: &Function, request: &Request) -> Result<Code, Error> {
        let program = &mut self.program;
        select::select(function, request, &mut self.selection, program)?;
        self.dead_code.run(program);
        let original = request.verify.then(|| spill::Original::of(program));
        let mut spiller = Spiller::new(request.target, request.scratch_bytes.next_multiple_of(4));
        let allocation = self.fitter.run(program, request, &mut spiller)?;
        if let Some(original) = original {
            let lanes = request.target.wave_size.lanes();
            original.check(program, lanes, request.scratch_bytes).map_err(Error::Internal)?;
            allocate::check(program, allocation).map_err(Error::Internal)?;
        }

        let ([sgprs, vgprs], [spilled_sgprs, spilled_vgprs]) = (allocation.used, spiller.spilled);
        let statistics = Statistics { spilled_sgprs, spilled_vgprs, ..Statistics::default() };
        let scratch_bytes = spiller.scratch_bytes();
        let mut code = Code { sgprs, vgprs, scratch_bytes, statistics, ..Code::default() };
        self.finisher.run(program, allocation, request, &function.constant_data, &mut code)?;
        Ok(code)
    }
}
