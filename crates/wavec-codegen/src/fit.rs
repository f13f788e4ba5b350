//! Fits a program into registers: picks an occupancy, schedules within it, allocates, and spills
//! if that fails. Arrays go by file.

use crate::allocate::Allocation;
use crate::budget::{self, Occupancy};
use crate::liveness::Liveness;
use crate::mir::{File, Program};
use crate::schedule::{Plan, Scheduler};
use crate::spill::Spiller;
use crate::{Error, Request};

const SCALAR: usize = File::Scalar as usize;
const VECTOR: usize = File::Vector as usize;

/// Registers that the scheduler leaves for the gaps between tuples.
const MARGINS: [u32; 2] = [14, 1];
/// What it leaves besides in a second attempt, if those gaps were larger.
const RETRY_MARGINS: [u32; 2] = [20, 2];
/// Each round of spilling aims this much lower than the one before.
const SPILL_MARGIN: u32 = 4;
/// After this many attempts, each use of a spilled value gets a reload of its own.
const SHARING_ATTEMPTS: u32 = 3;

#[derive(Default)]
pub struct Fitter {
    liveness: Liveness,
    scheduler: Scheduler,
    /// The chosen plan, and another.
    plans: [Plan; 2],
    allocation: Allocation,
}

impl Fitter {
    pub fn run(
        &mut self,
        program: &mut Program,
        request: &Request,
        spiller: &mut Spiller,
    ) -> Result<&Allocation, Error> {
        let limits = budget::limits(request, program.insts.len());
        let peak = self.fit_scalars(program, limits[SCALAR], spiller)?;
        let occupancy = self.choose_occupancy(program, request, limits, peak);
        let mut outcome = self.apply_plan(program, limits, occupancy)?;

        let missing = match outcome {
            Ok(()) => [0, 1]
                .map(|file| self.allocation.used[file].saturating_sub(occupancy.registers[file])),
            Err(full) => File::BOTH.map(|file| u32::from(file == full)),
        };
        if missing != [0; 2] && peak[VECTOR] <= occupancy.registers[VECTOR] {
            let more = |file: usize| {
                if missing[file] > 0 { missing[file] + RETRY_MARGINS[file] } else { 0 }
            };
            self.scheduler.undo(program);
            self.liveness.compute(program)?;
            self.plan(program, 0, occupancy, [0, 1].map(|file| MARGINS[file] + more(file)));
            outcome = self.apply_plan(program, limits, occupancy)?;
        }
        if let Err(full) = outcome {
            self.spill(program, request, spiller, full)?;
        }
        Ok(&self.allocation)
    }

    /// SGPRs that cannot fit are spilled first, so that the scalar loads which that repeats are
    /// scheduled too. Returns the most registers in use at once.
    fn fit_scalars(
        &mut self,
        program: &mut Program,
        limit: u32,
        spiller: &mut Spiller,
    ) -> Result<[u32; 2], Error> {
        self.liveness.compute(program)?;
        let peak = self.scheduler.measure(program, &self.liveness);
        let goal = limit.saturating_sub(MARGINS[SCALAR]);
        if peak[SCALAR] <= limit || !spiller.run(program, &self.liveness, File::Scalar, goal, true)
        {
            return Ok(peak);
        }
        self.liveness.compute(program)?;
        Ok(self.scheduler.measure(program, &self.liveness))
    }

    /// The highest that `peak` allows, or the one below if more loads in flight make up for it:
    /// where waves mostly wait for memory, the work done goes with waves over cycles.
    fn choose_occupancy(
        &mut self,
        program: &Program,
        request: &Request,
        limits: [u32; 2],
        peak: [u32; 2],
    ) -> Occupancy {
        let highest = Occupancy::with(request, limits, peak);
        let cycles = self.plan(program, 0, highest, MARGINS);
        let Some(lower) = highest.lower(request, limits) else { return highest };
        let is_gain =
            |fewer: u64| fewer * u64::from(highest.waves) < cycles * u64::from(lower.waves);
        let hoped = cycles - self.plans[0].cramped_stalls * 3 / 4;
        if is_gain(hoped) && is_gain(self.plan(program, 1, lower, MARGINS)) {
            self.plans.swap(0, 1);
            return lower;
        }
        highest
    }

    /// Makes one of `plans`, and returns its cycles.
    fn plan(
        &mut self,
        program: &Program,
        index: usize,
        occupancy: Occupancy,
        margins: [u32; 2],
    ) -> u64 {
        let budget = [0, 1].map(|file| occupancy.registers[file] as i32 - margins[file] as i32);
        self.scheduler.plan(program, &self.liveness, budget, &mut self.plans[index]);
        self.plans[index].cycles
    }

    /// The inner error is the file that is too small.
    fn apply_plan(
        &mut self,
        program: &mut Program,
        limits: [u32; 2],
        occupancy: Occupancy,
    ) -> Result<Result<(), File>, Error> {
        self.scheduler.apply(program, &self.plans[0]);
        self.liveness.compute(program)?;
        Ok(self.allocation.run(program, &mut self.liveness, limits, occupancy.registers[VECTOR]))
    }

    /// Spills, starting with the file `full`, until the registers can be allocated.
    fn spill(
        &mut self,
        program: &mut Program,
        request: &Request,
        spiller: &mut Spiller,
        mut full: File,
    ) -> Result<(), Error> {
        let (mut rounds, mut attempts) = ([0; 2], [0; 2]);
        let mut limits = budget::limits(request, program.insts.len());
        loop {
            // Coalescing has merged the ranges.
            self.liveness.compute(program)?;
            let file = full as usize;
            attempts[file] += 1;
            loop {
                rounds[file] += 1;
                let goal = limits[file]
                    .checked_sub(rounds[file] * SPILL_MARGIN)
                    .ok_or(Error::OutOfRegisters(full.plural()))?;
                if spiller.run(
                    program,
                    &self.liveness,
                    full,
                    goal,
                    attempts[file] <= SHARING_ATTEMPTS,
                ) {
                    break;
                }
            }
            self.liveness.compute(program)?;
            limits = budget::limits(request, program.insts.len());
            match self.allocation.run(program, &mut self.liveness, limits, limits[VECTOR]) {
                Ok(()) => return Ok(()),
                Err(file) => full = file,
            }
        }
    }
}
