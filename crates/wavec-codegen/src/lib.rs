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
pub mod text;

pub use interface::{CODE_END, Code, Error, Request, ScratchSetup, Statistics, WaveKind};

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
        self.select(function, request)?;
        let spiller = self.fitter.run(&mut self.program, request)?;
        let [spilled_sgprs, spilled_vgprs] = spiller.spilled();
        let statistics = Statistics { spilled_sgprs, spilled_vgprs, ..Statistics::default() };
        let code = Code { scratch_bytes: spiller.scratch_bytes(), statistics, ..Code::default() };
        self.finish(request, &function.constant_data, code)
    }

    /// The machine IR as the scheduler gets it, in the form that [`text`] reads.
    pub fn machine_ir(&mut self, function: &Function, request: &Request) -> Result<String, Error> {
        self.select(function, request)?;
        Ok(self.program.to_string())
    }

    fn select(&mut self, function: &Function, request: &Request) -> Result<(), Error> {
        select::select(function, request, &mut self.selection, &mut self.program)?;
        self.dead_code.run(&mut self.program);
        Ok(())
    }

    fn finish(&mut self, request: &Request, data: &[u8], mut code: Code) -> Result<Code, Error> {
        let allocation = &self.fitter.allocation;
        [code.sgprs, code.vgprs] = allocation.used;
        self.finisher.run(&self.program, allocation, request, data, &mut code)?;
        Ok(code)
    }
}
