//! What a wave has in flight, and its clock.
//!
//! A memory instruction takes effect at once, but its registers stay locked until a wait proves
//! that it has finished in every order that the hardware allows.

use std::ops::Range;

use wavec_isa::{Generation, Reg, WaitCounts};

use crate::fault::FaultKind;
use crate::program::Step;

/// A wait counter, by its name before GFX12.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Vm,
    Vs,
    Lgkm,
    Exp,
    /// On GFX12, loads through a sampler.
    Sample,
    /// On GFX12, scalar loads and messages.
    Km,
    /// On GFX12, the BVH instructions.
    Bvh,
}

impl Counter {
    pub const COUNT: usize = 7;

    fn name(self, generation: Generation) -> &'static str {
        let names = match generation {
            Generation::Gfx12 => {
                ["loadcnt", "storecnt", "dscnt", "expcnt", "samplecnt", "kmcnt", "bvhcnt"]
            }
            _ => ["vmcnt", "vscnt", "lgkmcnt", "expcnt", "vmcnt", "lgkmcnt", "vmcnt"],
        };
        names[self as usize]
    }
}

/// A kind of operation that finishes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Load,
    /// A load through a sampler. Before GFX12 it counts in order with the others, but may write
    /// first.
    Sample,
    /// A sample that may run as either of those.
    PointSample,
    /// The test of a node. It too counts in order with loads, but writes in its own time.
    Bvh,
    Store,
    ScratchStore,
    /// The reading of the data of a GFX6 store, or of an instruction of the global data share.
    StoreData,
    Lds,
    Gds,
    Scalar,
    Message,
    /// Before GFX10, the memory side of a flat instruction.
    FlatMemory,
    /// The LDS side of a flat instruction.
    FlatLds,
    ParameterLoad,
    ColorExport,
    PositionExport,
    ParameterExport,
}

const QUEUES: usize = Event::ParameterExport as usize + 1;

impl Event {
    pub fn counter(self, generation: Generation) -> Counter {
        let is_split = generation >= Generation::Gfx12;
        match self {
            Self::Sample if is_split => Counter::Sample,
            Self::Bvh if is_split => Counter::Bvh,
            Self::Scalar | Self::Message if is_split => Counter::Km,
            Self::Store | Self::ScratchStore if generation >= Generation::Gfx10 => Counter::Vs,
            Self::Load | Self::Sample | Self::Store | Self::ScratchStore => Counter::Vm,
            Self::PointSample | Self::Bvh | Self::FlatMemory => Counter::Vm,
            Self::Lds | Self::Gds | Self::Scalar | Self::Message | Self::FlatLds => Counter::Lgkm,
            Self::StoreData | Self::ParameterLoad => Counter::Exp,
            Self::ColorExport | Self::PositionExport | Self::ParameterExport => Counter::Exp,
        }
    }

    /// Operations of one queue leave their counter in the order of their issue.
    fn queue(self) -> Option<usize> {
        match self {
            Self::Scalar | Self::FlatMemory | Self::FlatLds => None,
            Self::Load | Self::Sample | Self::PointSample | Self::Bvh => Some(0),
            Self::Store | Self::ScratchStore => Some(0),
            other => Some(other as usize),
        }
    }

    /// Whether its registers are ones that it has yet to read.
    fn only_reads(self) -> bool {
        use Event::*;
        matches!(self, StoreData | ColorExport | PositionExport | ParameterExport)
    }

    /// Whether two of its kind write their registers in the order of their issue.
    fn writes_in_order(self, generation: Generation) -> bool {
        match self {
            Self::Load | Self::Sample => generation < Generation::Gfx12,
            Self::PointSample => false,
            other => other.queue().is_some(),
        }
    }
}

const MAX_KM: u8 = 31;
const MAX_BVH: u8 = 7;

/// An operation in flight.
#[derive(Clone, Debug)]
pub(crate) struct Pending {
    pub event: Event,
    /// The registers that it will write or, for an export, has yet to read.
    pub registers: [Range<u16>; 5],
    pub lanes: u64,
    /// The instruction's byte offset.
    pub offset: u32,
    /// The stamp that it left in memory or LDS, if it is a store.
    pub stamp: Option<u32>,
    /// The cycle in which it finishes.
    pub done: u64,
}

pub(crate) struct Scoreboard {
    generation: Generation,
    pub clock: u64,
    /// As in [`Counters`](crate::Counters).
    pub stalls: [u64; 4],
    /// The cycle from which each register's ALU result can be read.
    pub ready: [u64; Reg::COUNT],
    /// How many pending operations name each register.
    locks: [u8; Reg::COUNT],
    pending: Vec<Pending>,
    in_flight: [usize; Counter::COUNT],
    /// Where each counter stalls the wave.
    limits: [usize; Counter::COUNT],
}

impl Scoreboard {
    pub fn new(generation: Generation) -> Self {
        let WaitCounts { vm, exp, lgkm } = WaitCounts::limits(generation);
        Self {
            generation,
            clock: 0,
            stalls: [0; 4],
            ready: [0; Reg::COUNT],
            locks: [0; Reg::COUNT],
            pending: Vec::new(),
            in_flight: [0; Counter::COUNT],
            limits: [vm, WaitCounts::MAX_STORES, lgkm, exp, vm, MAX_KM, MAX_BVH].map(usize::from),
        }
    }

    #[inline]
    pub fn is_locked(&self, register: u16) -> bool {
        self.locks[usize::from(register) % Reg::COUNT] != 0
    }

    /// Moves the clock past the issue of an instruction, and returns the cycle of that.
    #[inline]
    pub fn advance(&mut self, step: &Step, both_halves: bool) -> u64 {
        let ready = |&register: &u16| self.ready[usize::from(register) % Reg::COUNT];
        let issued = step.reads.iter().map(ready).fold(self.clock, u64::max);
        self.stalls[0] += issued - self.clock;
        self.clock = issued + (step.cost.issue << u32::from(both_halves && step.is_vector));
        // The first half's result is ready while the second half issues.
        for &register in &step.writes {
            self.ready[usize::from(register) % Reg::COUNT] =
                issued + step.cost.issue + step.cost.latency;
        }
        issued
    }

    pub fn is_storing_to_memory(&self) -> bool {
        let is_own = |event| matches!(event, Event::Lds | Event::ScratchStore);
        self.pending.iter().any(|pending| pending.stamp.is_some() && !is_own(pending.event))
    }

    pub fn has_pending(&self, event: Event) -> bool {
        self.pending.iter().any(|pending| pending.event == event)
    }

    /// Checks a use of some lanes of a register. A write names the event that will do it, if any.
    pub fn check(
        &self,
        register: u16,
        lanes: u64,
        writes: bool,
        by: Option<Event>,
    ) -> Result<(), FaultKind> {
        let is_vgpr = Reg(register).is_vgpr();
        let conflicts = |pending: &&Pending| {
            let harmless = match pending.event {
                event if event.only_reads() => !writes,
                event => writes && by == Some(event) && event.writes_in_order(self.generation),
            };
            !harmless
                && (!is_vgpr || pending.lanes & lanes != 0)
                && pending.registers.iter().any(|range| range.contains(&register))
        };
        match self.pending.iter().find(conflicts) {
            None => Ok(()),
            Some(pending) => Err(FaultKind::MissingWait {
                register: register_name(register),
                counter: pending.event.counter(self.generation).name(self.generation),
                producer: pending.offset,
            }),
        }
    }

    pub fn issue(&mut self, pending: Pending) {
        let counter = pending.event.counter(self.generation);
        let limit = self.limits[counter as usize];
        if self.in_flight[counter as usize] >= limit {
            self.wait(counter, limit - 1);
        }
        for register in pending.registers.iter().cloned().flatten() {
            let locks = &mut self.locks[usize::from(register)];
            *locks = locks.wrapping_add(1);
        }
        self.in_flight[counter as usize] += 1;
        self.pending.push(pending);
    }

    /// Waits until the counter is at most `count`, and retires what has surely finished then.
    pub fn wait(&mut self, counter: Counter, count: usize) {
        if self.in_flight[counter as usize] <= count {
            return;
        }
        let mut later = [0; QUEUES];
        for index in (0..self.pending.len()).rev() {
            let event = self.pending[index].event;
            if event.counter(self.generation) != counter {
                continue;
            }
            let finished = match event.queue() {
                Some(queue) => {
                    later[queue] += 1;
                    later[queue] > count
                }
                None => count == 0,
            };
            if finished {
                let offset = self.retire(index);
                // A store that has finished has read its data.
                let is_own_data = |next: &Pending| {
                    counter == Counter::Vm
                        && (next.event, next.offset) == (Event::StoreData, offset)
                };
                if self.pending.get(index).is_some_and(is_own_data) {
                    self.retire(index);
                }
            }
        }
    }

    /// Returns the offset of the operation's instruction.
    fn retire(&mut self, index: usize) -> u32 {
        let pending = self.pending.remove(index);
        let cause = match pending.event {
            Event::Scalar => 1,
            Event::Lds | Event::ParameterLoad => 2,
            _ => 3,
        };
        self.stalls[cause] += pending.done.saturating_sub(self.clock);
        self.clock = self.clock.max(pending.done);
        self.in_flight[pending.event.counter(self.generation) as usize] -= 1;
        for register in pending.registers.into_iter().flatten() {
            let locks = &mut self.locks[usize::from(register)];
            *locks = locks.wrapping_sub(1);
        }
        pending.offset
    }

    pub fn has_in_flight(&self, event: Event) -> bool {
        self.pending.iter().any(|pending| pending.event == event)
    }

    /// The stamps of the stores that no wait has covered.
    pub fn unfinished_stores(&self) -> impl Iterator<Item = u32> + '_ {
        self.pending.iter().filter_map(|pending| pending.stamp)
    }
}

pub(crate) fn register_name(register: u16) -> String {
    match Reg(register) {
        Reg::VCC => "vcc_lo".into(),
        Reg::VCC_HI => "vcc_hi".into(),
        Reg::M0 => "m0".into(),
        Reg::EXEC => "exec_lo".into(),
        Reg::EXEC_HI => "exec_hi".into(),
        reg if reg.is_vgpr() => format!("v{}", reg.index()),
        _ => format!("s{register}"),
    }
}
