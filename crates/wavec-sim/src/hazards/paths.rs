//! The paths through a shader that have been found free of hazards.
//!
//! Hazards depend on nothing but the sequence of instructions, so a wave that takes a known path
//! needs no check. One that leaves it catches up on the checks of its path so far, and goes on
//! with them.

use wavec_isa::{Generation, Target};

use super::Hazards;
use crate::device::Options;
use crate::fault::FaultKind;
use crate::program::{Code, Step};
use crate::scoreboard::Scoreboard;

const MAX_SEGMENTS: usize = 1 << 16;

/// What follows one jump of one path, or the entry, up to any next jump.
#[derive(Default)]
struct Segment {
    /// The byte offset of its first instruction.
    start: u32,
    /// The segment before, and how many of its instructions ran.
    parent: Option<(u32, u32)>,
    /// How many of its instructions have passed.
    passed: u32,
    /// For each jump that was taken: the instructions up to it, its target, and the segment there.
    jumps: Vec<(u32, u32, u32)>,
}

/// A tree of segments.
#[derive(Default)]
pub(crate) struct Paths {
    segments: Vec<Segment>,
    /// The options that they have passed under.
    rules: [bool; 2],
}

/// Where one wave is among them.
pub(crate) struct Walk {
    /// `None` once it is on a path that is not recorded.
    segment: Option<u32>,
    steps: u32,
    /// `None` while it is on a known path.
    hazards: Option<Box<Hazards>>,
}

/// What it takes to catch up.
pub(crate) struct Surroundings<'a> {
    pub code: &'a Code,
    pub options: &'a Options,
    pub scoreboard: &'a Scoreboard,
}

impl Paths {
    pub fn start(&mut self, target: Target, options: &Options) -> Walk {
        let rules = [options.llvm_rules, options.mesa_25_rules];
        if self.segments.is_empty() || self.rules != rules {
            *self = Self { segments: vec![Segment::default()], rules };
        }
        // On GFX6 and GFX7, one hazard also depends on the loads that are in flight.
        if target.generation() < Generation::Gfx8 {
            return Walk {
                segment: None,
                steps: 0,
                hazards: Some(Box::new(Hazards::new(target, options))),
            };
        }
        Walk { segment: Some(0), steps: 0, hazards: None }
    }

    /// Takes the wave past `count` instructions, if they are known to pass.
    #[inline]
    pub fn skip(&self, walk: &mut Walk, count: u32) -> bool {
        let is_known = walk.hazards.is_none()
            && walk
                .segment
                .is_some_and(|at| walk.steps + count <= self.segments[at as usize].passed);
        walk.steps += if is_known { count } else { 0 };
        is_known
    }

    /// Checks the wave's next instruction.
    pub fn check(
        &mut self,
        walk: &mut Walk,
        step: &Step,
        around: &Surroundings,
    ) -> Result<(), FaultKind> {
        self.catch_up(walk, around)?.check(step, around.scoreboard)?;
        if let Some(at) = walk.segment {
            walk.steps += 1;
            let passed = &mut self.segments[at as usize].passed;
            *passed = walk.steps.max(*passed);
        }
        Ok(())
    }

    /// For a wave whose next instructions are not just what their bytes say.
    pub fn leave(&self, walk: &mut Walk, around: &Surroundings) -> Result<(), FaultKind> {
        self.catch_up(walk, around)?;
        walk.segment = None;
        Ok(())
    }

    #[inline]
    pub fn jump(
        &mut self,
        walk: &mut Walk,
        target: u32,
        around: &Surroundings,
    ) -> Result<(), FaultKind> {
        let Some(at) = walk.segment else { return Ok(()) };
        let jumps = &self.segments[at as usize].jumps;
        let next = match jumps.iter().find(|jump| (jump.0, jump.1) == (walk.steps, target)) {
            Some(jump) => jump.2,
            None if self.segments.len() == MAX_SEGMENTS => return self.leave(walk, around),
            None => {
                let new = self.segments.len() as u32;
                self.segments[at as usize].jumps.push((walk.steps, target, new));
                self.segments.push(Segment {
                    start: target,
                    parent: Some((at, walk.steps)),
                    ..Segment::default()
                });
                new
            }
        };
        (walk.segment, walk.steps) = (Some(next), 0);
        Ok(())
    }

    #[inline]
    fn catch_up<'a>(
        &self,
        walk: &'a mut Walk,
        around: &Surroundings,
    ) -> Result<&'a mut Hazards, FaultKind> {
        let hazards = match walk.hazards.take() {
            Some(hazards) => hazards,
            None => self.replay(walk, around)?,
        };
        Ok(walk.hazards.insert(hazards))
    }

    #[cold]
    fn replay(&self, walk: &Walk, around: &Surroundings) -> Result<Box<Hazards>, FaultKind> {
        let mut hazards = Box::new(Hazards::new(around.code.target, around.options));
        let last = walk.segment.map(|at| (at, walk.steps));
        let path = Vec::from_iter(std::iter::successors(last, |&(at, _)| {
            self.segments[at as usize].parent
        }));
        for (at, count) in path.into_iter().rev() {
            let mut offset = self.segments[at as usize].start;
            for _ in 0..count {
                let step = around.code.step(offset)?;
                hazards.check(step, around.scoreboard)?;
                offset = offset.wrapping_add(step.bytes);
            }
        }
        Ok(hazards)
    }
}
