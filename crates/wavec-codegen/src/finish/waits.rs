//! Finds the wait counts that each instruction needs.
//!
//! A forward data flow over the final code. Vector loads and LDS accesses each return in order, so
//! waiting for one allows as many to be in flight as were issued after it. Scalar loads and exports
//! keep no order and are waited for in full. A loop is visited again until its entry state is stable.

use super::{Line, Role};
use crate::mir::Traits;
use wavec_isa::{InstFormat, Op, OpFlags, Reg, Target, WaitCounts};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Wait {
    pub counts: WaitCounts,
    pub stores: bool,
}

impl Wait {
    pub const NONE: Wait = Wait { counts: WaitCounts::NONE, stores: false };
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Queue {
    VectorLoad,
    Shared,
    Scalar,
    /// Its registers are still being read.
    Export,
}

/// Registers that an instruction in flight will write or read.
#[derive(Clone, Copy)]
struct Pending {
    first: u16,
    end: u16,
    queue: Queue,
    /// How many of its queue were issued after it, at least.
    younger: u8,
}

#[derive(Clone, Default)]
struct State {
    pending: Vec<Pending>,
    /// Bits for the kinds of access that a fence would have to wait for.
    unfenced: u8,
}

const LOADS: u8 = 1;
const STORES: u8 = 2;
const SHARED: u8 = 4;

impl State {
    /// Makes this state cover `other` too. Returns whether that changed it.
    fn absorb(&mut self, other: &State) -> bool {
        let mut changed = other.unfenced & !self.unfenced != 0;
        self.unfenced |= other.unfenced;
        for new in &other.pending {
            match self
                .pending
                .iter_mut()
                .find(|old| (old.first, old.end, old.queue) == (new.first, new.end, new.queue))
            {
                Some(old) if old.younger <= new.younger => continue,
                Some(old) => old.younger = new.younger,
                None => self.pending.push(*new),
            }
            changed = true;
        }
        changed
    }

    #[inline]
    fn require(&self, register: Reg, dwords: u32, writes: bool, counts: &mut WaitCounts) {
        for pending in self.pending.iter().filter(|pending| {
            pending.first < register.0 + dwords as u16 && register.0 < pending.end
        }) {
            match pending.queue {
                Queue::VectorLoad => counts.vm = counts.vm.min(pending.younger),
                Queue::Shared => counts.lgkm = counts.lgkm.min(pending.younger),
                Queue::Scalar => counts.lgkm = 0,
                Queue::Export if writes => counts.exp = 0,
                Queue::Export => {}
            }
        }
    }

    fn apply(&mut self, wait: Wait) {
        let counts = wait.counts;
        self.pending.retain(|pending| match pending.queue {
            Queue::VectorLoad => pending.younger < counts.vm,
            Queue::Shared => pending.younger < counts.lgkm,
            Queue::Scalar => counts.lgkm > 0,
            Queue::Export => counts.exp > 0,
        });
        for (done, kind) in
            [(counts.vm == 0, LOADS), (wait.stores, STORES), (counts.lgkm == 0, SHARED)]
        {
            self.unfenced &= if done { !kind } else { !0 };
        }
    }

    fn add(&mut self, queue: Queue, register: Reg, dwords: u32) {
        self.pending.push(Pending {
            first: register.0,
            end: register.0 + dwords as u16,
            queue,
            younger: 0,
        });
    }

    #[inline]
    fn issue(&mut self, line: &Line, target: Target) {
        let inst = &line.inst;
        let info = inst.op.info();
        let (queue, kind) = match info.format {
            InstFormat::Smem => (Queue::Scalar, 0),
            InstFormat::Ds => (
                Queue::Shared,
                if info.has(OpFlags::LOAD | OpFlags::STORE | OpFlags::ATOMIC) { SHARED } else { 0 },
            ),
            InstFormat::Exp => {
                self.add(Queue::Export, Reg::EXEC, 2);
                return inst.for_each_read(target, |register, dwords| {
                    self.add(Queue::Export, register, dwords)
                });
            }
            format if !format.is_vmem() => return,
            _ if inst.defs[0].is_none() => {
                self.unfenced |=
                    if info.has(OpFlags::STORE | OpFlags::ATOMIC) { STORES } else { 0 };
                return;
            }
            _ => (Queue::VectorLoad, LOADS),
        };
        self.unfenced |= kind;
        // A count at the field's limit would wait for nothing.
        let limits = WaitCounts::limits(target.generation());
        let most = if queue == Queue::VectorLoad { limits.vm } else { limits.lgkm } - 1;
        for pending in self.pending.iter_mut().filter(|pending| pending.queue == queue) {
            pending.younger = most.min(pending.younger + 1);
        }
        inst.for_each_write(target, |register, dwords| self.add(queue, register, dwords));
    }

    #[inline]
    fn needs(&self, line: &Line, target: Target) -> Wait {
        let mut wait = Wait::NONE;
        if let Role::Fence(memory) = line.role {
            let awaits =
                |class: Traits, kind: u8| memory.contains(class) && self.unfenced & kind != 0;
            wait.stores = awaits(Traits::DEVICE, STORES);
            wait.counts.vm = if awaits(Traits::DEVICE, LOADS) { 0 } else { WaitCounts::NO_WAIT };
            wait.counts.lgkm = if awaits(Traits::SHARED, SHARED) { 0 } else { WaitCounts::NO_WAIT };
        } else if !self.pending.is_empty() {
            line.inst.for_each_read(target, |register, dwords| {
                self.require(register, dwords, false, &mut wait.counts)
            });
            line.inst.for_each_write(target, |register, dwords| {
                self.require(register, dwords, true, &mut wait.counts)
            });
            if line.inst.op.has(OpFlags::WRITES_EXEC) {
                self.require(Reg::EXEC, 2, true, &mut wait.counts);
            }
            if line.inst.op.has(OpFlags::READS_VCC) {
                self.require(Reg::VCC, 2, false, &mut wait.counts);
            }
        }
        wait
    }
}

#[derive(Default)]
pub struct Waits {
    /// For each line.
    pub before: Vec<Wait>,
    /// For each line that a branch leads to, one more than its index in `entries`.
    entry_of: Vec<u32>,
    entries: Vec<State>,
    state: State,
}

impl Waits {
    pub fn compute(&mut self, lines: &[Line], target: Target) {
        self.before.clear();
        self.before.resize(lines.len(), Wait::NONE);
        self.entry_of.clear();
        let mut count = 0;
        self.entry_of.extend(lines.iter().map(|line| {
            count += u32::from(line.is_target);
            count
        }));
        self.entries.resize_with(self.entries.len().max(count as usize), State::default);
        for state in self.entries[..count as usize].iter_mut().chain([&mut self.state]) {
            state.pending.clear();
            state.unfenced = 0;
        }
        let mut at = 0;
        while let Some(line) = lines.get(at) {
            if line.is_target {
                let entry = &mut self.entries[self.entry_of[at] as usize - 1];
                entry.absorb(&self.state);
                self.state.pending.clone_from(&entry.pending);
                self.state.unfenced = entry.unfenced;
            }
            at += 1;
            if line.role == Role::Removed {
                continue;
            }
            let wait = self.state.needs(line, target);
            self.before[at - 1] = wait;
            if wait != Wait::NONE {
                self.state.apply(wait);
            }
            self.state.issue(line, target);
            let goes_back = line.target().filter(|&to| {
                self.entries[self.entry_of[to] as usize - 1].absorb(&self.state) && to < at
            });
            at = goes_back.unwrap_or(at);
            if goes_back.is_some() || matches!(line.inst.op, Op::s_branch | Op::s_endpgm) {
                self.state.pending.clear();
                self.state.unfenced = 0;
            }
        }
    }
}
