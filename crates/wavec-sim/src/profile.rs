//! Where waves spend their cycles: at which instruction, and for which pixel.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use crate::scoreboard::Scoreboard;
use crate::stage::Stage;
use crate::wave::{LANES, Wave, lanes_of};

/// A picture leaves out what lies beyond this many pixels.
const MAX_SIDE: u32 = 8192;

/// What the executions of one or more instructions have taken, summed over all waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub executed: u64,
    pub cycles: u64,
    /// The part of `cycles` spent waiting for a result, for memory or at a barrier.
    pub waiting: u64,
    /// Over the vector instructions: the lanes that were active, and all lanes.
    pub active_lanes: u64,
    pub lanes: u64,
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.executed += other.executed;
        self.cycles += other.cycles;
        self.waiting += other.waiting;
        self.active_lanes += other.active_lanes;
        self.lanes += other.lanes;
    }
}

/// The cycles spent on each pixel, or on each X and Y of a dispatch. An instruction's cycles are
/// shared among the invocations that take part in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CostPicture {
    /// At least the framebuffer's.
    pub size: [u32; 2],
    /// What is missing at the end of a row, or after the last, has cost nothing.
    pub rows: Vec<Vec<f32>>,
}

impl CostPicture {
    fn add(&mut self, [x, y]: [u32; 2], cycles: f32) {
        if x.max(y) < MAX_SIDE {
            self.cover([x + 1, y + 1]);
            self.rows.resize_with(self.rows.len().max(y as usize + 1), Vec::new);
            let row = &mut self.rows[y as usize];
            row.resize(row.len().max(x as usize + 1), 0.0);
            row[x as usize] += cycles;
        }
    }

    fn cover(&mut self, size: [u32; 2]) {
        self.size = [0, 1].map(|axis| self.size[axis].max(size[axis].min(MAX_SIDE)));
    }

    /// Every pixel, row after row.
    pub fn pixels(&self) -> impl Iterator<Item = f32> + Clone {
        let [width, height] = self.size.map(|side| side as usize);
        let at = |x: usize, y: usize| self.rows.get(y).and_then(|row| row.get(x)).copied();
        (0..height).flat_map(move |y| (0..width).map(move |x| at(x, y).unwrap_or(0.0)))
    }
}

/// What the waves of one shader have executed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub waves: u64,
    /// By the byte offset of each instruction that ran.
    pub instructions: BTreeMap<u32, Cost>,
    pub picture: CostPicture,
}

impl Profile {
    /// Adds what the same code has executed at another time.
    pub fn add(&mut self, other: Self) {
        if self.waves == 0 {
            return *self = other;
        }
        self.waves += other.waves;
        for (offset, cost) in other.instructions {
            *self.instructions.entry(offset).or_default() += cost;
        }
        self.picture.cover(other.picture.size);
        for (y, row) in (0..).zip(other.picture.rows) {
            (0..).zip(row).for_each(|(x, cycles)| self.picture.add([x, y], cycles));
        }
    }
}

/// A [`Profile`] in the making.
#[derive(Default)]
pub(crate) struct Tallies {
    waves: u64,
    /// By dword of the code.
    costs: Vec<Cost>,
    picture: CostPicture,
}

impl Tallies {
    pub fn finish(self) -> Option<Profile> {
        let ran = (0..).step_by(4).zip(self.costs).filter(|(_, cost)| cost.executed > 0);
        let Self { waves, picture, .. } = self;
        (waves > 0).then(|| Profile { waves, instructions: ran.collect(), picture })
    }

    fn add(&mut self, offset: u32, cost: Cost) {
        // A kernel may call a function that lies before its entry.
        if let Ok(index) = usize::try_from(offset as i32 / 4) {
            self.costs.resize(self.costs.len().max(index + 1), Cost::default());
            self.costs[index] += cost;
        }
    }
}

/// Follows the clock of one wave.
pub(crate) struct Meter {
    /// As the last instruction left them.
    offset: u32,
    clock: u64,
    stalls: u64,
    exec: u64,
    /// The lanes that hold invocations, without helpers.
    invocations: u64,
    /// The cycles since `exec` last changed, which `shares` does not have yet.
    unshared: u64,
    shares: [f32; LANES],
}

impl Meter {
    pub fn new(wave: &Wave) -> Self {
        let (exec, shares) = (wave.exec(), [0.0; LANES]);
        Self { offset: 0, clock: 0, stalls: 0, exec, invocations: exec, unshared: 0, shares }
    }

    /// Charges the last instruction, a barrier, with the time that has passed since.
    pub fn resume(&mut self, scoreboard: &Scoreboard, tallies: &mut Tallies) {
        let waiting = scoreboard.clock - std::mem::replace(&mut self.clock, scoreboard.clock);
        tallies.add(self.offset, Cost { cycles: waiting, waiting, ..Cost::default() });
        self.unshared += waiting;
    }

    /// Counts the instruction at `offset`, after which the wave's clock stands at `clock`.
    pub fn count(
        &mut self,
        (offset, is_vector): (u32, bool),
        (clock, stalls): (u64, u64),
        wave: &Wave,
        tallies: &mut Tallies,
    ) {
        let cost = Cost {
            executed: 1,
            cycles: clock - self.clock,
            waiting: stalls - self.stalls,
            active_lanes: if is_vector { self.exec.count_ones().into() } else { 0 },
            lanes: if is_vector { wave.size as u64 } else { 0 },
        };
        tallies.add(offset, cost);
        (self.offset, self.clock, self.stalls) = (offset, clock, stalls);
        self.unshared += cost.cycles;
        if wave.exec() != self.exec {
            self.share();
            self.exec = wave.exec();
        }
    }

    fn share(&mut self) {
        let active = self.exec & self.invocations;
        let payers = if active == 0 { self.invocations } else { active };
        let each = std::mem::take(&mut self.unshared) as f32 / payers.count_ones() as f32;
        lanes_of(payers).for_each(|lane| self.shares[lane] += each);
    }

    pub fn finish(&mut self, wave: &Wave, stage: &dyn Stage, tallies: &mut Tallies) {
        self.share();
        tallies.waves += 1;
        tallies.picture.cover(stage.framebuffer_size());
        for lane in lanes_of(self.invocations) {
            if let Some([x, y, _]) = stage.invocation(wave.index, wave.size, lane) {
                tallies.picture.add([x, y], self.shares[lane]);
            }
        }
    }
}
