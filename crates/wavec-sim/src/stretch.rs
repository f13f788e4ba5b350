//! Straight stretches of arithmetic, whose checks and cycles are worked out once.
//!
//! Nothing in a stretch waits, branches, reaches memory or changes `exec` or the mode. So if none of
//! its registers is locked, and each that it reads is ready in time, all that it does to the
//! scoreboard is known beforehand.

use std::sync::Arc;

use wavec_isa::{Op, OpFlags, Reg};

use crate::program::{Executor, Step};
use crate::scoreboard::Scoreboard;
use crate::valu::Native;

pub(crate) const MAX_STEPS: usize = 128;

/// Consecutive instructions that run in one way.
pub(crate) enum Piece {
    /// From the step with this index on.
    Native(usize, Vec<Native>),
    Other(usize),
}

/// The cycles from the start of a stretch.
#[derive(Default)]
struct Timing {
    cycles: u64,
    stalls: u64,
    /// Every register that is used, with the cycle in which its old value is first needed.
    needed: Vec<(u16, u32)>,
    /// The cycle from which each register that is written can be read.
    ready: Vec<(u16, u32)>,
}

pub(crate) struct Stretch {
    pub steps: Vec<Arc<Step>>,
    pub pieces: Vec<Piece>,
    pub bytes: u32,
    /// The most of [`Step::vgprs`] and [`Step::sgprs`].
    pub vgprs: usize,
    pub sgprs: [u32; 2],
    /// With active lanes in one half of the wave, and in both.
    timings: [Timing; 2],
}

/// Hints that leave the wave as it is.
fn is_hint(step: &Step) -> bool {
    matches!(step.inst.op, Op::s_delay_alu | Op::s_waitcnt_depctr | Op::s_clause)
}

/// Whether a stretch can hold the instruction.
pub(crate) fn takes(step: &Step) -> bool {
    let computes = matches!(
        step.unit,
        Executor::Valu(_)
            | Executor::Dual(_)
            | Executor::Salu
            | Executor::ScalarFloat(_)
            | Executor::Interpolate
    );
    let is_indexed =
        step.inst.op.has(OpFlags::READS_M0) && !matches!(step.unit, Executor::Interpolate);
    let changes_exec = step.scalar_writes >> Reg::EXEC.0 != 0;
    is_hint(step)
        || computes && step.waits.is_empty() && step.event.is_none() && !changes_exec && !is_indexed
}

impl Timing {
    fn new(steps: &[Arc<Step>], both_halves: bool) -> Self {
        let (mut timing, mut scoreboard) =
            (Self::default(), Scoreboard::new(wavec_isa::Generation::Gfx6));
        let (mut is_used, mut written) = ([false; Reg::COUNT], Vec::new());
        for step in steps {
            let issued = scoreboard.advance(step, both_halves) as u32;
            let reads = step.reads.iter().map(|&register| (register, issued));
            for (register, cycle) in
                reads.chain(step.writes.iter().map(|&register| (register, u32::MAX)))
            {
                if !std::mem::replace(&mut is_used[usize::from(register) % Reg::COUNT], true) {
                    timing.needed.push((register, cycle));
                }
            }
            written.extend(&step.writes);
        }
        written.sort_unstable();
        written.dedup();
        timing.ready = written
            .into_iter()
            .map(|register: u16| {
                (register, scoreboard.ready[usize::from(register) % Reg::COUNT] as u32)
            })
            .collect();
        Self { cycles: scoreboard.clock, stalls: scoreboard.stalls[0], ..timing }
    }
}

impl Stretch {
    pub fn new(steps: Vec<Arc<Step>>) -> Self {
        let mut pieces = Vec::new();
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| !is_hint(step)) {
            let native = if let Executor::Valu(plan) = &step.unit { plan.native } else { None };
            match (native, pieces.last_mut()) {
                (Some(native), Some(Piece::Native(first, all))) if *first + all.len() == index => {
                    all.push(native)
                }
                (Some(native), _) => pieces.push(Piece::Native(index, vec![native])),
                (None, _) => pieces.push(Piece::Other(index)),
            }
        }
        Self {
            pieces,
            bytes: steps.iter().map(|step| step.bytes).sum(),
            vgprs: steps.iter().map(|step| step.vgprs).max().unwrap_or(0),
            sgprs: [0, 1]
                .map(|index| steps.iter().map(|step| step.sgprs[index]).max().unwrap_or(0)),
            timings: [false, true].map(|both_halves| Timing::new(&steps, both_halves)),
            steps,
        }
    }

    /// The byte offset of a step from the first.
    pub fn offset_of(&self, index: usize) -> u32 {
        self.steps[..index].iter().map(|step| step.bytes).sum()
    }

    /// Moves the clock past the stretch. Returns false, and does nothing, if a register is locked.
    #[inline]
    pub fn issue(&self, scoreboard: &mut Scoreboard, both_halves: bool) -> bool {
        let (timing, start) = (&self.timings[usize::from(both_halves)], scoreboard.clock);
        let (mut is_locked, mut is_late) = (false, false);
        for &(register, cycle) in &timing.needed {
            is_locked |= scoreboard.is_locked(register);
            is_late |=
                scoreboard.ready[usize::from(register) % Reg::COUNT] > start + u64::from(cycle);
        }
        if is_locked {
            return false;
        }
        if is_late {
            self.steps.iter().for_each(|step| _ = scoreboard.advance(step, both_halves));
            return true;
        }
        for &(register, cycle) in &timing.ready {
            scoreboard.ready[usize::from(register) % Reg::COUNT] = start + u64::from(cycle);
        }
        scoreboard.clock += timing.cycles;
        scoreboard.stalls[0] += timing.stalls;
        true
    }
}
