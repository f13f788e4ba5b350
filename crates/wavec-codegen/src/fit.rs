//! Fits a program into registers: picks an occupancy, schedules within it, allocates, and spills
//! if that fails. Arrays go by file.

use crate::allocate::{self, Allocation};
use crate::budget::{self, Allowance};
use crate::liveness::{Liveness, Ranges};
use crate::mir::{File, Program};
use crate::schedule::{Plan, Scheduler, Timing};
use crate::spill::{self, Original, Spiller};
use crate::{Error, Request};
use wavec_isa::Quirk;

const VECTOR: usize = File::Vector as usize;

/// Registers that the scheduler leaves for the gaps between tuples.
const MARGINS: [u32; 2] = [14, 1];
/// What it leaves besides in each further attempt, if those gaps were larger.
const RETRY_MARGINS: [u32; 2] = [6, 1];
/// How many occupancies below the highest are tried, at most.
const LOWER_OCCUPANCIES: usize = 3;
/// The cycles are an estimate and the waves are not, so fewer waves must win by this much.
const LEAST_GAIN_PERCENT: u64 = 6;
const RETRIES: usize = 3;
/// Spilling first leaves at most so many registers free, for those gaps and for early reloads.
const SPILL_MARGINS: [u32; 2] = [14, 8];

#[derive(Default)]
pub struct Fitter {
    liveness: Liveness,
    ranges: Ranges,
    scheduler: Scheduler,
    /// The chosen plan, and another.
    plans: [Plan; 2],
    pub allocation: Allocation,
}

/// The inner error is the file that is too small.
type Outcome = Result<Result<(), File>, Error>;

/// Where waves mostly wait for memory, the work done goes with waves over cycles.
fn is_faster((own, cycles): (Allowance, u64), (other, other_cycles): (Allowance, u64)) -> bool {
    let percent = 100 + if own.waves < other.waves { LEAST_GAIN_PERCENT } else { 0 };
    other_cycles * u64::from(own.waves) * 100 > cycles * u64::from(other.waves) * percent
}

impl Fitter {
    pub fn run(&mut self, program: &mut Program, request: &Request) -> Result<Spiller, Error> {
        self.scheduler.timing = Timing::of(request.target);
        self.allocation.spreads = request.target.gpu.has_quirk(Quirk::ValuReadSgpr);
        let mut spiller = Spiller::new(request);
        if let Err(full) = self.try_to_fit(program, request)? {
            spiller = self.spill(program, request, full)?;
        }
        if request.verify {
            allocate::check(program, &self.allocation).map_err(Error::Internal)?;
        }
        Ok(spiller)
    }

    /// Schedules and allocates. If that fails, the order is left as it was.
    fn try_to_fit(&mut self, program: &mut Program, request: &Request) -> Outcome {
        let limits = budget::limits_for(request, program);
        self.liveness.compute(program)?;
        let peak = self.liveness.peak();
        let is_over = |&file: &File| peak[file as usize] > limits[file as usize];
        if let Some(full) = File::BOTH.into_iter().find(is_over) {
            return Ok(Err(full));
        }
        let allowance = self.choose_allowance(program, request, limits, peak);
        let mut outcome = self.apply_plan(program, limits, allowance);
        let mut margins = MARGINS;
        for retry in 0..RETRIES {
            let before = margins;
            for (file, margin) in margins.iter_mut().enumerate() {
                let spare = allowance.registers[file].saturating_sub(peak[file]);
                let missing = self.allocation.used[file].saturating_sub(allowance.registers[file]);
                *margin = match outcome {
                    // Rather than spill, the scheduler adds nothing to the peak.
                    Err(full) if full as usize == file => {
                        spare.max(MARGINS[file] + RETRY_MARGINS[file])
                    }
                    Ok(()) if missing > 0 && (retry == 0 || *margin < spare) => {
                        2 * *margin + missing + RETRY_MARGINS[file]
                    }
                    _ => *margin,
                };
            }
            if margins == before {
                break;
            }
            self.scheduler.undo(program);
            let cycles = self.plan(program, 1, allowance, margins);
            let reached = Allowance::with(request, limits, self.allocation.used);
            if outcome.is_ok() && is_faster((reached, self.plans[0].cycles), (allowance, cycles)) {
                self.scheduler.undo(program);
                break;
            }
            self.plans.swap(0, 1);
            outcome = self.apply_plan(program, limits, allowance);
        }
        if outcome.is_err() {
            self.scheduler.undo(program);
        }
        Ok(outcome)
    }

    /// The highest that `peak` allows, or a lower one if more loads in flight make up for it.
    fn choose_allowance(
        &mut self,
        program: &Program,
        request: &Request,
        limits: [u32; 2],
        peak: [u32; 2],
    ) -> Allowance {
        let mut tried = Allowance::with(request, limits, peak);
        let mut best = (tried, self.plan(program, 0, tried, MARGINS));
        let mut hoped = self.plans[0].hoped_cycles();
        for _ in 0..LOWER_OCCUPANCIES {
            match tried.lower(request, limits) {
                Some(lower) if is_faster((lower, hoped), best) => tried = lower,
                _ => break,
            }
            let cycles = self.plan(program, 1, tried, MARGINS);
            hoped = self.plans[1].hoped_cycles();
            if is_faster((tried, cycles), best) {
                self.plans.swap(0, 1);
                best = (tried, cycles);
            }
        }
        best.0
    }

    /// Makes one of `plans`, and returns its cycles.
    fn plan(
        &mut self,
        program: &Program,
        index: usize,
        allowance: Allowance,
        margins: [u32; 2],
    ) -> u64 {
        let budget = [0, 1].map(|file| allowance.registers[file] as i32 - margins[file] as i32);
        self.scheduler.plan(program, &self.liveness, budget, &mut self.plans[index]);
        self.plans[index].cycles
    }

    fn apply_plan(
        &mut self,
        program: &mut Program,
        limits: [u32; 2],
        allowance: Allowance,
    ) -> Result<(), File> {
        self.scheduler.apply(program, &self.plans[0]);
        self.ranges.compute(program, &self.liveness);
        self.allocation.run(program, &mut self.ranges, limits, allowance.registers[VECTOR])
    }

    /// Allocates in the present order.
    pub fn allocate(&mut self, program: &Program, request: &Request) -> Outcome {
        let limits = budget::limits_for(request, program);
        self.liveness.compute(program)?;
        self.ranges.compute(program, &self.liveness);
        Ok(self.allocation.run(program, &mut self.ranges, limits, limits[VECTOR]))
    }

    /// Each failure of a file is answered by the next of these steps: merge its copies, then spill
    /// to ever lower goals. Every attempt starts from the program without spills.
    fn spill(
        &mut self,
        program: &mut Program,
        request: &Request,
        mut full: File,
    ) -> Result<Spiller, Error> {
        // Selection has copied those of a part that falls through.
        if !request.falls_through {
            spill::copy_arguments(program);
        }
        let mut unspilled = program.clone();
        let (mut failures, mut goals) = ([0; 2], [None; 2]);
        loop {
            let file = full as usize;
            self.liveness.compute(&unspilled)?;
            if failures[file] == 0 {
                self.ranges.compute(&unspilled, &self.liveness);
                allocate::merge_copies(&mut unspilled, &mut self.ranges, full, request.verify)?;
            } else if goals[file] == Some(0) {
                return Err(Error::OutOfRegisters(full.plural()));
            } else {
                let limit = budget::limits_for(request, program)[file];
                let step = SPILL_MARGINS[file].min(limit / 8).max(1);
                let goal = goals[file].unwrap_or(limit).min(self.liveness.peak()[file]);
                goals[file] = Some(goal.saturating_sub(step << (failures[file].max(3) - 3)));
            }
            failures[file] += 1;

            program.clone_from(&unspilled);
            let original = request.verify.then(|| Original::of(program));
            let mut spiller = Spiller::new(request);
            for file in File::BOTH {
                goals[file as usize].map_or(Ok(()), |goal| spiller.run(program, file, goal))?;
            }
            let mut outcome = self.try_to_fit(program, request)?;
            if outcome.is_err_and(|full| goals[full as usize] == Some(0)) {
                outcome = self.allocate(program, request)?;
            }
            match (outcome, original) {
                (Err(file), _) => full = file,
                (Ok(()), None) => return Ok(spiller),
                (Ok(()), Some(original)) => {
                    let lanes = request.target.wave_size.lanes();
                    original
                        .check(program, lanes, request.scratch_bytes)
                        .map_err(Error::Internal)?;
                    return Ok(spiller);
                }
            }
        }
    }
}
