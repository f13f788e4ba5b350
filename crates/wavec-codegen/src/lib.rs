//! Lowered IR to AMD machine code.

mod allocate;
mod dead_code;
mod finish;
mod interface;
mod liveness;
mod mir;
mod schedule;
mod scratch;
mod select;
mod spill;

pub use interface::{Code, Error, Request, ScratchSetup, Statistics, WaveKind};

use mir::File;
use spill::Spiller;
use wavec_ir::Function;
use wavec_isa::{Feature, Generation, Gpu, Usage};

/// Each round of spilling aims this much lower than the one before.
const SPILL_MARGIN: u32 = 4;
/// After this many attempts, each use of a spilled value gets a reload of its own.
const SHARING_ATTEMPTS: u32 = 3;
/// Registers that the scheduler leaves for the gaps between tuples.
const SCHEDULE_MARGIN: [i32; 2] = [16, 3];

/// Generates code for one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Generator {
    program: mir::Program,
    selection: select::Buffers,
    dead_code: dead_code::DeadCode,
    liveness: liveness::Liveness,
    scheduler: schedule::Scheduler,
    allocation: allocate::Allocation,
    finisher: finish::Finisher,
}

impl Generator {
    /// `function` must be lowered and have closed loops. It may hold dead instructions.
    pub fn generate(&mut self, function: &Function, request: &Request) -> Result<Code, Error> {
        select::select(function, request, &mut self.selection, &mut self.program)?;
        self.dead_code.run(&mut self.program);
        let original = request.verify.then(|| spill::Original::of(&mut self.program));
        let mut spiller = Spiller::new(request.target, request.scratch_bytes.next_multiple_of(4));
        self.schedule(request, &mut spiller)?;
        let mut code = self.allocate(request, &mut spiller)?;
        if let Some(original) = original {
            let lanes = request.target.wave_size.lanes();
            original.check(&self.program, lanes, request.scratch_bytes).map_err(Error::Internal)?;
            allocate::check(&self.program, &self.allocation).map_err(Error::Internal)?;
        }
        self.finisher.run(
            &self.program,
            &self.allocation,
            request,
            &function.constant_data,
            &mut code,
        )?;
        Ok(code)
    }

    /// Leaves `liveness` up to date. SGPRs that cannot fit are spilled first, so that the scalar
    /// loads which that repeats are scheduled too.
    fn schedule(&mut self, request: &Request, spiller: &mut Spiller) -> Result<(), Error> {
        let limits = register_limits(request, self.program.insts.len());
        self.liveness.compute(&self.program)?;
        let mut peak = self.scheduler.measure(&self.program, &self.liveness);
        let goal = limits[File::Scalar as usize]
            .saturating_sub(SCHEDULE_MARGIN[File::Scalar as usize] as u32);
        if peak[File::Scalar as usize] > limits[File::Scalar as usize] as i32
            && spiller.run(&mut self.program, &self.liveness, File::Scalar, goal, true)
        {
            self.liveness.compute(&self.program)?;
            peak = self.scheduler.measure(&self.program, &self.liveness);
        }
        // A SIMD has 16 lanes before GFX10, and 32 from then on.
        let simd_lanes = if request.target.gpu.has(Feature::Wave32) { 32 } else { 16 };
        let cycles_per_valu = request.target.wave_size.lanes() / simd_lanes;
        if self.scheduler.run(
            &mut self.program,
            schedule_budget(request, limits, peak),
            cycles_per_valu,
        ) {
            self.liveness.compute(&self.program)?;
        }
        Ok(())
    }

    /// Allocates registers, spilling until they suffice. Gives the code's sizes.
    fn allocate(&mut self, request: &Request, spiller: &mut Spiller) -> Result<Code, Error> {
        let (mut rounds, mut attempts) = ([0; 2], [0; 2]);
        loop {
            let limits = register_limits(request, self.program.insts.len());
            let Err(file) = self.allocation.run(&self.program, &mut self.liveness, limits) else {
                break;
            };
            // Coalescing has merged the ranges.
            self.liveness.compute(&self.program)?;
            let round = &mut rounds[file as usize];
            attempts[file as usize] += 1;
            loop {
                *round += 1;
                let names = if file == File::Scalar { "SGPRs" } else { "VGPRs" };
                let goal = limits[file as usize]
                    .checked_sub(*round * SPILL_MARGIN)
                    .ok_or(Error::OutOfRegisters(names))?;
                if spiller.run(
                    &mut self.program,
                    &self.liveness,
                    file,
                    goal,
                    attempts[file as usize] <= SHARING_ATTEMPTS,
                ) {
                    break;
                }
            }
            self.liveness.compute(&self.program)?;
        }
        let [sgprs, vgprs] = self.allocation.used;
        let [spilled_sgprs, spilled_vgprs] = spiller.spilled;
        Ok(Code {
            sgprs,
            vgprs,
            scratch_bytes: spiller.scratch_bytes(),
            statistics: Statistics { spilled_sgprs, spilled_vgprs, ..Statistics::default() },
            ..Code::default()
        })
    }
}

/// By file. All waves of a workgroup must fit on its compute unit at once.
fn register_limits(request: &Request, instructions: usize) -> [u32; 2] {
    let (gpu, wave_size) = (request.target.gpu, request.target.wave_size);
    let simds = if request.workgroup_processor_mode || gpu.generation() < Generation::Gfx10 {
        4
    } else {
        2
    };
    let waves_per_simd = request.workgroup_size.div_ceil(wave_size.lanes()).div_ceil(simds).max(1);
    let sgprs = if finish::may_need_long_branches(instructions) {
        finish::long_branch_sgprs(gpu)
    } else {
        gpu.addressable_sgprs()
    };
    let (most_sgprs, most_vgprs) = request.register_limits.unwrap_or((u32::MAX, Gpu::MAX_VGPRS));
    [sgprs.min(most_sgprs), gpu.max_vgprs(wave_size, waves_per_simd).min(most_vgprs)]
}

/// The registers that can be used without losing a wave.
fn schedule_budget(request: &Request, limits: [u32; 2], peak: [i32; 2]) -> [i32; 2] {
    let (gpu, wave_size) = (request.target.gpu, request.target.wave_size);
    let [sgprs, vgprs] = [0, 1].map(|file| (peak[file] as u32).min(limits[file]));
    let extra_sgprs = gpu.extra_sgprs(true, false);
    let lds_bytes_per_wave =
        gpu.lds_bytes_per_wave(wave_size, request.lds_bytes, request.workgroup_size);
    let waves = gpu
        .waves_per_simd(wave_size, Usage { vgprs, sgprs: sgprs + extra_sgprs, lds_bytes_per_wave })
        .max(1);
    let most = [gpu.max_sgprs(waves, extra_sgprs), gpu.max_vgprs(wave_size, waves)];
    [0, 1].map(|file| most[file].min(limits[file]) as i32 - SCHEDULE_MARGIN[file])
}
