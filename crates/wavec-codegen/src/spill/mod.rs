//! Spilling, one register file at a time. SGPRs go to lanes of VGPRs, and VGPRs to scratch memory.
//! Constants and scalar loads are made again instead.
//!
//! 1. `victims.rs` chooses the temporaries that are in memory between blocks.
//! 2. `loops.rs` gives a victim registers throughout each loop that has room for it.
//! 3. `rewrite.rs` decides within each block, by Belady's rule: what is needed last gives up its
//!    register first.
//!
//! This departs from Braun and Hack (2009), whose reloads outlive their blocks and so would need
//! new phis on both graphs.

mod arguments;
mod check;
mod excess;
mod loops;
mod rewrite;
mod slots;
mod victims;

pub use arguments::copy_arguments;
pub use check::Original;

use crate::dead_code::DeadCode;
use crate::liveness::{Liveness, Ranges};
use crate::mir::{File, Program};
use crate::{Error, Request};
use slots::Slots;

pub struct Spiller {
    slots: Slots,
}

impl Spiller {
    pub fn new(request: &Request) -> Spiller {
        Spiller { slots: Slots::new(request.target, request.scratch_bytes.next_multiple_of(4)) }
    }

    /// All that a lane needs, spills included.
    pub fn scratch_bytes(&self) -> u32 {
        self.slots.scratch_bytes()
    }

    /// The dwords that have been given a slot, by file.
    pub fn spilled(&self) -> [u32; 2] {
        self.slots.spilled
    }

    /// Brings the pressure in `file` to `goal`, as far as single instructions allow.
    pub fn run(&mut self, program: &mut Program, file: File, goal: u32) -> Result<(), Error> {
        let (mut liveness, mut ranges) = (Liveness::default(), Ranges::default());
        liveness.compute(program)?;
        ranges.compute(program, &liveness);
        let mut candidates = victims::find_candidates(program, &liveness, &ranges, file, goal);
        let (victims, excess) =
            victims::choose(program, &liveness, &ranges, &candidates, file, goal);
        if loops::keep_in_registers(program, &liveness, &victims, &excess, file) {
            liveness.compute(program)?;
            ranges.compute(program, &liveness);
            candidates = victims::find_candidates(program, &liveness, &ranges, file, goal);
        }
        victims.iter().for_each(|temp| candidates[temp.unit as usize].is_victim = true);
        victims::prolong_bases(program, &mut candidates);
        rewrite::run(program, &liveness, &ranges, &candidates, &mut self.slots, file, goal);
        program.reuses_temps[file as usize] = true;
        program.check_size()?;
        DeadCode::default().run(program);
        Ok(())
    }
}
