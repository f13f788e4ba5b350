//! Single passes on the text form of the machine IR, for tests. `mir/print.rs` describes the form.

use crate::liveness::Liveness;
use crate::mir::{File, Program};
use crate::schedule::{Plan, Scheduler, Timing};
use crate::spill::{Original, Spiller};
use crate::{Code, Error, Generator, Request, allocate};
use wavec_isa::{Gpu, Target, WaveSize};

fn parse(text: &str) -> Result<Program, Error> {
    text.parse().map_err(Error::Text)
}

/// Reads the text and prints it again.
pub fn reprint(text: &str) -> Result<String, Error> {
    Ok(parse(text)?.to_string())
}

/// Schedules as for gfx1030 in wave32, within so many (SGPRs, VGPRs).
pub fn schedule(text: &str, budget: [u32; 2]) -> Result<String, Error> {
    let mut program = parse(text)?;
    let (mut liveness, mut scheduler, mut plan): (Liveness, Scheduler, Plan) = Default::default();
    scheduler.timing = Timing::of(Target::new(Gpu::Gfx1030, WaveSize::Wave32));
    liveness.compute(&program)?;
    scheduler.plan(&program, &liveness, budget.map(|count| count as i32), &mut plan);
    scheduler.apply(&mut program, &plan);
    Ok(program.to_string())
}

/// Spills down to so many (SGPRs, VGPRs), and checks the result.
pub fn spill(text: &str, request: &Request, goals: [u32; 2]) -> Result<String, Error> {
    let mut program = parse(text)?;
    let (original, mut spiller) = (Original::of(&mut program), Spiller::new(request));
    File::BOTH
        .into_iter()
        .try_for_each(|file| spiller.run(&mut program, file, goals[file as usize]))?;
    let lanes = request.target.wave_size.lanes();
    original.check(&program, lanes, request.scratch_bytes).map_err(Error::Internal)?;
    Ok(program.to_string())
}

/// Allocates registers in the given order, checks that, and adds waits and padding. Operands may
/// also name registers, of which the allocator then knows nothing.
pub fn allocate_and_finish(text: &str, request: &Request) -> Result<Code, Error> {
    let mut generator = Generator { program: parse(text)?, ..Generator::default() };
    let outcome = generator.fitter.allocate(&generator.program, request)?;
    outcome.map_err(|full| Error::OutOfRegisters(full.plural()))?;
    allocate::check(&generator.program, &generator.fitter.allocation).map_err(Error::Internal)?;
    generator.finish(request, &[], Code::default())
}
