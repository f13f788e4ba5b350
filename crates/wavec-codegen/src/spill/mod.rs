//! Spilling, one register file at a time. SGPRs go to lanes of VGPRs, and VGPRs to scratch memory.
//!
//! Wherever too much is live, the temporary with the fewest references for the length of its life
//! is chosen, references in loops counting more. It is then stored after each definition and
//! reloaded before its uses; uses that follow closely within a block share a reload. Constants and
//! scalar loads are made again instead. This departs from Braun and Hack (2009), whose reloads outlive their blocks
//! and need new phis on both graphs.

mod check;
mod excess;
mod rewrite;
mod victims;

pub use check::Original;

use crate::liveness::Liveness;
use crate::mir::{File, Pin, Program, Temp};
use rewrite::Rewriter;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use victims::{Candidate, choose_victims, find_candidates, prolong_bases};
use wavec_isa::Target;

/// A reload serves the uses within this many instructions of the one before.
const REUSE_DISTANCE: usize = 20;

#[derive(Clone, Copy)]
enum Home {
    Register,
    /// The slot of the temporary's first dword.
    Slot(u32),
    /// The instruction that makes the temporary, and can be repeated.
    Recipe(u32),
}

pub struct Spiller {
    target: Target,
    /// Where spills start in a lane's scratch memory.
    scratch_base: u32,
    /// The VGPRs whose lanes hold SGPRs.
    lane_stores: Vec<Temp>,
    /// The slots and the spilled dwords so far, by file.
    slots: [u32; 2],
    pub spilled: [u32; 2],
}

impl Spiller {
    pub fn new(target: Target, scratch_base: u32) -> Spiller {
        Spiller { target, scratch_base, lane_stores: Vec::new(), slots: [0; 2], spilled: [0; 2] }
    }

    /// All that a lane needs, spills included.
    pub fn scratch_bytes(&self) -> u32 {
        self.scratch_base + 4 * self.slots[File::Vector as usize]
    }

    /// Brings the pressure in `file` to about `goal`. Returns false if nothing could be spilled.
    pub fn run(
        &mut self,
        program: &mut Program,
        liveness: &Liveness,
        file: File,
        goal: u32,
        shares_reloads: bool,
    ) -> bool {
        let mut candidates = find_candidates(program, liveness, file);
        let victims = choose_victims(program, liveness, &candidates, file, goal);
        prolong_bases(program, &mut candidates, &victims);
        let homes = self.assign_homes(program, &candidates, &victims, file);
        let distance = if shares_reloads { REUSE_DISTANCE } else { 0 };
        Rewriter::new(self, program, homes, distance).run();
        !victims.is_empty()
    }

    /// Temporaries that are never live together share slots.
    fn assign_homes(
        &mut self,
        program: &mut Program,
        candidates: &[Candidate],
        victims: &[Temp],
        file: File,
    ) -> Vec<Home> {
        let mut homes = vec![Home::Register; program.units.len()];
        let mut by_start = victims.to_vec();
        by_start.sort_by_key(|temp| candidates[temp.unit as usize].start);
        let mut by_width = vec![BinaryHeap::<Reverse<(u32, u32)>>::new(); usize::from(u8::MAX)];
        for temp in by_start {
            let candidate = candidates[temp.unit as usize];
            if let Some(recipe) = candidate.recipe {
                homes[temp.unit as usize] = Home::Recipe(recipe);
                continue;
            }
            let in_use = &mut by_width[usize::from(temp.dwords)];
            let slot = match in_use.peek() {
                Some(&Reverse((end, slot))) if end < candidate.start => {
                    in_use.pop().map_or(slot, |_| slot)
                }
                _ => {
                    self.slots[file as usize] += u32::from(temp.dwords);
                    self.slots[file as usize] - u32::from(temp.dwords)
                }
            };
            in_use.push(Reverse((candidate.end, slot)));
            homes[temp.unit as usize] = Home::Slot(slot);
            self.spilled[file as usize] += u32::from(temp.dwords);
        }
        while (self.lane_stores.len() as u32)
            < self.slots[File::Scalar as usize].div_ceil(self.target.wave_size.lanes())
        {
            let temp = program.whole_wave_temp(1);
            program.pins.push(Pin { temp, from: Program::ENTRY, until: Program::END });
            self.lane_stores.push(temp);
        }
        homes
    }
}
