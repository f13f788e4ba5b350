//! What a wave has in flight, and its clock.
//!
//! A memory instruction takes effect at once, but its registers stay locked until a wait proves
//! that it has finished in every order that the hardware allows.

use std::ops::Range;

use wavec_isa::{Generation, Reg, WaitCounts};

use crate::fault::FaultKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Vm,
    Vs,
    Lgkm,
    Exp,
}

/// A kind of operation that finishes later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Load,
    /// A load through a sampler. It counts in order with the others, but may write first.
    Sample,
    Store,
    Lds,
    Scalar,
    Message,
    /// The LDS side of a flat instruction.
    FlatLds,
    ColorExport,
    PositionExport,
    ParameterExport,
}

const QUEUES: usize = 9;

impl Event {
    fn counter(self) -> Counter {
        match self {
            Self::Load | Self::Sample => Counter::Vm,
            Self::Store => Counter::Vs,
            Self::Lds | Self::Scalar | Self::Message | Self::FlatLds => Counter::Lgkm,
            Self::ColorExport | Self::PositionExport | Self::ParameterExport => Counter::Exp,
        }
    }

    /// Operations of one queue leave their counter in the order of their issue.
    fn queue(self) -> Option<usize> {
        match self {
            Self::Scalar | Self::FlatLds => None,
            Self::Load | Self::Sample => Some(0),
            other => Some(other as usize - 1),
        }
    }
}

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
    pub clock: u64,
    /// The cycle from which each register's ALU result can be read.
    pub ready: [u64; Reg::COUNT],
    /// How many pending operations name each register.
    locks: [u8; Reg::COUNT],
    pending: Vec<Pending>,
    in_flight: [usize; 4],
    /// Where each counter stalls the wave.
    limits: [usize; 4],
}

impl Scoreboard {
    pub fn new(generation: Generation) -> Self {
        let WaitCounts { vm, exp, lgkm } = WaitCounts::limits(generation);
        Self {
            clock: 0,
            ready: [0; Reg::COUNT],
            locks: [0; Reg::COUNT],
            pending: Vec::new(),
            in_flight: [0; 4],
            limits: [vm, WaitCounts::MAX_STORES, lgkm, exp].map(usize::from),
        }
    }

    #[inline]
    pub fn is_locked(&self, register: u16) -> bool {
        self.locks[usize::from(register) % Reg::COUNT] != 0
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
                event if event.counter() == Counter::Exp => !writes,
                event => writes && by == Some(event) && event.queue().is_some(),
            };
            !harmless
                && (!is_vgpr || pending.lanes & lanes != 0)
                && pending.registers.iter().any(|range| range.contains(&register))
        };
        match self.pending.iter().find(conflicts) {
            None => Ok(()),
            Some(pending) => Err(FaultKind::MissingWait {
                register: register_name(register),
                counter: ["vmcnt", "vscnt", "lgkmcnt", "expcnt"][pending.event.counter() as usize],
                producer: pending.offset,
            }),
        }
    }

    pub fn issue(&mut self, pending: Pending) {
        let counter = pending.event.counter();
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
            if event.counter() != counter {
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
                let pending = self.pending.remove(index);
                self.clock = self.clock.max(pending.done);
                self.in_flight[counter as usize] -= 1;
                for register in pending.registers.into_iter().flatten() {
                    let locks = &mut self.locks[usize::from(register)];
                    *locks = locks.wrapping_sub(1);
                }
            }
        }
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
