//! What the scheduler takes instructions to cost, in round figures for RDNA.

use super::graph::Pipe;
use wavec_isa::{Generation, Target, WaveSize};

#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// By pipe: the cycles until the next instruction can issue, and until the result can be read.
    cycles: [(u32, u32); 7],
    /// Before GFX10 a result is ready for the next instruction, so most blocks stay as they are.
    pub arithmetic_stalls: bool,
}

impl Timing {
    pub fn of(target: Target) -> Timing {
        // From GFX11 on, the commonest instructions do 64 lanes at once.
        let is_halved =
            target.wave_size == WaveSize::Wave64 && target.generation() < Generation::Gfx11;
        let passes = 1 + u32::from(is_halved);
        let mut cycles = [(0, 0); 7];
        cycles[Pipe::Scalar as usize] = (1, 2);
        cycles[Pipe::Vector as usize] = (passes, passes + 4);
        cycles[Pipe::Transcendental as usize] = (4 * passes, 4 * passes + 4);
        // As if it hit: work that fills a longer wait would hold up the vector load after it.
        cycles[Pipe::ScalarMemory as usize] = (1, 30);
        cycles[Pipe::Shared as usize] = (1, 44);
        cycles[Pipe::VectorMemory as usize] = (1, 380);
        Timing { cycles, arithmetic_stalls: target.generation() >= Generation::Gfx10 }
    }

    #[inline(always)]
    pub(super) fn busy(&self, pipe: Pipe) -> u32 {
        self.cycles[pipe as usize].0
    }

    #[inline(always)]
    pub(super) fn latency(&self, pipe: Pipe) -> u32 {
        self.cycles[pipe as usize].1
    }
}
