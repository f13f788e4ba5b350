//! List scheduling: each cycle goes to the ready instruction with the longest path after it.
//!
//! The order that comes in keeps few registers alive. An instruction may overtake the oldest one
//! that is left only from nearby, and only while its result fits the budget all the way back to
//! its own place.

use super::graph::{Graph, Pipe};
use super::loads::{Block, Placed};
use super::room::Room;
use super::timing::Timing;
use crate::mir::{File, Traits};
use std::hint::select_unpredictable;

/// How many instructions ahead one may be taken from, if none of the nearest 64 is ready.
const WINDOW: usize = 128;
/// The most instructions that are compared with the oldest for one cycle.
const CHOICES: u32 = 4;
/// The urgency of a load, and of a copy that vanishes.
const AT_ONCE: u32 = u32::MAX;
const NEVER: u32 = u32::MAX;
const VECTOR: usize = File::Vector as usize;

/// An instruction, by its place in the order that came in.
#[derive(Clone, Copy)]
struct Slot {
    node: u32,
    /// The cycles from its issue to the end of the block, at least; or [`AT_ONCE`].
    urgency: u32,
    /// It cannot issue while the oldest instruction left is before this place.
    held_until: u32,
    /// By file: the registers that it takes, less those that it alone reads.
    growth: [i8; 2],
    /// The VGPRs that it frees besides, if it goes after their other readers.
    shared_vgprs: i8,
    pipe: Pipe,
    writes_scc: bool,
    is_scc_live: bool,
    is_issued: bool,
    /// Its inputs that are not ready, and one more if it is anchored.
    missing: u8,
    /// It is taken when it is the oldest, and is never a candidate.
    is_anchored: bool,
}

/// Issued nodes, in the order of the cycles in which their results are ready.
#[derive(Default)]
struct InFlight {
    entries: Vec<(u32, u32)>,
    first: usize,
}

impl InFlight {
    fn clear(&mut self) {
        self.entries.clear();
        self.first = 0;
    }

    #[inline(always)]
    fn add(&mut self, due: u32, node: u32) {
        let mut at = self.entries.len();
        self.entries.push((due, node));
        while at > self.first && self.entries[at - 1].0 > due {
            self.entries.swap(at - 1, at);
            at -= 1;
        }
    }

    #[inline(always)]
    fn next_due(&self) -> u32 {
        self.entries.get(self.first).map_or(NEVER, |entry| entry.0)
    }

    #[inline(always)]
    fn take_due(&mut self, now: u32) -> Option<u32> {
        let &(_, node) = self.entries.get(self.first).filter(|entry| entry.0 <= now)?;
        self.first += 1;
        Some(node)
    }
}

#[derive(Default)]
pub(super) struct List {
    slots: Vec<Slot>,
    /// By node, as is the next.
    heights: Vec<u32>,
    places: Vec<u32>,
    /// A bit for each slot after the oldest that misses nothing and has not been issued.
    ready: Vec<u64>,
    /// By file: the registers that the budget leaves before each slot, with the moves so far.
    room: [Room; 2],
    arithmetic: InFlight,
    loads: InFlight,
    /// They return in any order, so a wait for one is a wait for all.
    scalar_loads: Vec<u32>,
}

/// What one wave takes for a block.
pub(super) struct Estimate {
    pub cycles: u32,
    pub stalls: u32,
}

/// The slots that have not been issued.
struct Window<'a> {
    graph: &'a Graph,
    slots: &'a mut [Slot],
    places: &'a [u32],
    ready: &'a mut [u64],
    room: &'a mut [Room; 2],
    /// The oldest of them.
    front: usize,
}

impl List {
    /// Appends the instructions' numbers to `order`, where the block starts.
    pub fn run(
        &mut self,
        block: &Block,
        grouped: &[Placed],
        timing: &Timing,
        order: &mut Vec<u32>,
    ) -> Estimate {
        let graph = block.graph;
        self.find_heights(graph, timing);
        self.prepare(block, grouped, timing);
        let List { slots, places, ready, room, arithmetic, loads, scalar_loads, .. } = self;
        arithmetic.clear();
        loads.clear();
        scalar_loads.clear();
        let mut window = Window { graph, slots, places, ready, room, front: 0 };
        let (base, mut now, mut stalls) = (order.len() as u32, 0, 0);
        let (mut scalar_loads_due, mut memory_due) = (NEVER, NEVER);
        while window.front < window.slots.len() {
            while let Some(node) = arithmetic.take_due(now) {
                window.release_readers(node);
            }
            if memory_due <= now {
                while let Some(node) = loads.take_due(now) {
                    window.release_readers(node);
                }
                if scalar_loads_due <= now {
                    scalar_loads.drain(..).for_each(|node| window.release_readers(node));
                    scalar_loads_due = NEVER;
                }
                memory_due = scalar_loads_due.min(loads.next_due());
            }
            let Some(place) = window.take_next() else {
                let next = memory_due.min(arithmetic.next_due());
                (stalls, now) = (stalls + next - now, next);
                continue;
            };
            let Slot { node, pipe, .. } = window.slots[place];
            order.push(base + node);
            let due = now + timing.latency(pipe);
            now += timing.busy(pipe);
            match pipe {
                Pipe::Free => window.release_readers(node),
                Pipe::Scalar | Pipe::Vector | Pipe::Transcendental => arithmetic.add(due, node),
                Pipe::ScalarMemory => {
                    scalar_loads.push(node);
                    (scalar_loads_due, memory_due) = (due, due.min(loads.next_due()));
                }
                Pipe::Shared | Pipe::VectorMemory => {
                    loads.add(due, node);
                    memory_due = memory_due.min(due);
                }
            }
        }
        Estimate { cycles: now, stalls }
    }

    /// For each node, the longest path from its result on.
    fn find_heights(&mut self, graph: &Graph, timing: &Timing) {
        self.heights.clear();
        self.heights.resize(graph.nodes.len(), 0);
        let heights = &mut self.heights[..graph.nodes.len()];
        for edge in graph.edges.iter().rev() {
            let (from, to) = (edge.from as usize, edge.to as usize);
            heights[from] = heights[from].max(heights[to] + timing.latency(graph.nodes[to].pipe));
        }
    }

    fn prepare(&mut self, block: &Block, order: &[Placed], timing: &Timing) {
        let (graph, pressure) = (block.graph, block.pressure);
        for (file, room) in self.room.iter_mut().enumerate() {
            let left = order[..1].iter().chain(order).map(|placed| placed.room[file]);
            room.fill(order.len() + 1, left);
        }
        self.places.resize(order.len(), 0);
        self.ready.clear();
        self.ready.resize((order.len() + WINDOW) / 64 + 2, 0);
        let count = graph.nodes.len();
        let (places, heights, ready) =
            (&mut self.places[..count], &self.heights[..count], &mut self.ready[..]);
        // The place after the last boundary, and for each part of memory that after its last store.
        let (mut after_boundary, mut after_stores) = (0, [0; u16::BITS as usize]);
        self.slots.clear();
        self.slots.extend(order.iter().enumerate().map(|(place, &Placed { node, .. })| {
            let (inst, mut held_until) = (&graph.nodes[node as usize], after_boundary);
            let mut parts = inst.memory;
            while parts != 0 {
                let after_store = &mut after_stores[parts.trailing_zeros() as usize];
                held_until = held_until.max(*after_store);
                if inst.traits.contains(Traits::EFFECT) {
                    *after_store = place as u32 + 1;
                }
                parts &= parts - 1;
            }
            if inst.traits.contains(Traits::BOUNDARY) {
                after_boundary = place as u32 + 1;
            }
            places[node as usize] = place as u32;
            let missing = inst.input_count + u8::from(inst.is_anchored);
            if missing == 0 {
                ready[place / 64] |= 1 << (place % 64);
            }
            let goes_at_once = inst.is_load | inst.is_anchored | (inst.pipe == Pipe::Free);
            let height = heights[node as usize] + timing.latency(inst.pipe);
            let growth = |file: usize| inst.results[file].wrapping_sub(inst.freed[file]) as i8;
            let rise =
                pressure[node as usize][VECTOR] - pressure[node.saturating_sub(1) as usize][VECTOR];
            Slot {
                node,
                urgency: if goes_at_once { AT_ONCE } else { height },
                held_until,
                growth: [growth(0), growth(1)],
                shared_vgprs: (i32::from(growth(VECTOR)) - rise).clamp(0, node.min(3) as i32) as i8,
                pipe: inst.pipe,
                writes_scc: inst.writes_scc,
                is_scc_live: inst.traits.contains(Traits::SCC_LIVE),
                is_issued: false,
                missing,
                is_anchored: inst.is_anchored,
            }
        }));
    }
}

impl Window<'_> {
    #[inline(always)]
    fn release_readers(&mut self, node: u32) {
        for reader in self.graph.readers(node as usize) {
            let place = self.places[reader] as usize;
            let missing = &mut self.slots[place].missing;
            *missing -= 1;
            self.ready[place / 64] |= u64::from(*missing == 0) << (place % 64);
        }
    }

    /// A bit for each of the 64 slots from `first` on that is ready.
    #[inline(always)]
    fn ready_from(&self, first: usize) -> u64 {
        let words = &self.ready[first / 64..first / 64 + 2];
        words[0] >> (first % 64) | words[1] << 1 << (!first % 64)
    }

    #[inline(always)]
    fn is_held(&self, place: usize) -> bool {
        let slot = &self.slots[place];
        slot.held_until as usize > self.front
            || slot.writes_scc && self.slots[self.front].is_scc_live
    }

    /// Whether the VGPRs that a node is the last to read have no other reader left.
    fn is_last_reader(&self, node: usize) -> bool {
        self.graph.inputs(node).all(|input| {
            let mut readers = self.graph.readers(input);
            self.graph.nodes[input].results[VECTOR] == 0
                || readers.next() != Some(node)
                || readers.all(|reader| {
                    let place = self.places[reader] as usize;
                    reader == node || place < self.front || self.slots[place].is_issued
                })
        })
    }

    /// Issues a slot before the oldest, if it may go and its registers are there.
    #[inline(always)]
    fn overtake(&mut self, place: usize) -> bool {
        if self.is_held(place) {
            return false;
        }
        let Slot { node, mut growth, shared_vgprs, .. } = self.slots[place];
        if shared_vgprs != 0 && self.is_last_reader(node as usize) {
            growth[VECTOR] -= shared_vgprs;
        }
        let (passed, growth) = (self.front..place + 1, growth.map(i16::from));
        let mut take = |file: usize, sign: i16| {
            growth[file] != 0
                && self.room[file].take(passed.clone(), sign * growth[file]) & (growth[file] > 0)
        };
        if take(0, 1) | take(1, 1) {
            (0..2).for_each(|file| _ = take(file, -1));
            return false;
        }
        self.ready[place / 64] &= !(1 << (place % 64));
        self.slots[place].is_issued = true;
        true
    }

    /// Issues the most urgent of the first ready slots, if any can go now.
    #[inline(always)]
    fn take_next(&mut self) -> Option<usize> {
        let (oldest, front) = (&self.slots[self.front], self.front);
        let is_ready = oldest.missing == u8::from(oldest.is_anchored);
        let urgency = select_unpredictable(is_ready, oldest.urgency, 0);
        if urgency != AT_ONCE
            && let Some(place) = self.take_most_urgent(front + 1, urgency)
        {
            return Some(place);
        }
        if !is_ready {
            return self.take_most_urgent(front + 1 + 64, 0);
        }
        self.front += 1;
        while self.slots.get(self.front).is_some_and(|slot| slot.is_issued) {
            self.front += 1;
        }
        Some(front)
    }

    /// Among the first ready slots from `first` on, the most urgent above `least` that can overtake.
    #[inline(always)]
    fn take_most_urgent(&mut self, first: usize, least: u32) -> Option<usize> {
        let mut ready = self.ready_from(first);
        for tried in 0..CHOICES {
            let (mut rest, mut best) = (ready, u64::from(least) << 8 | 0xff);
            for _ in tried..CHOICES {
                if rest == 0 {
                    break;
                }
                let distance = rest.trailing_zeros();
                let urgency = self.slots[first + distance as usize].urgency;
                // Of equals, the first wins.
                best = best.max(u64::from(urgency) << 8 | u64::from(63 - distance));
                rest &= rest - 1;
            }
            let distance = 63u8.checked_sub(best as u8)?;
            if self.overtake(first + usize::from(distance)) {
                return Some(first + usize::from(distance));
            }
            ready ^= 1 << distance;
        }
        None
    }
}
