//! List scheduling: each cycle goes to the ready instruction with the longest path after it.
//!
//! The order that comes in keeps few registers alive. An instruction may overtake the oldest one
//! that is left only from nearby, and only while its result fits the budget all the way back to
//! its own place.

use super::graph::{Graph, Pipe};
use super::loads::Placed;
use crate::mir::Traits;

/// How many instructions ahead one may be taken from.
const WINDOW: usize = 128;
/// The most instructions without a stall that are compared for one cycle.
const CHOICES: u32 = 5;
/// The instructions that share one figure of register pressure.
const CHUNK: usize = 8;

/// The cycles until the next instruction can issue, and until the result can be read.
#[inline]
fn timing(pipe: Pipe) -> (u32, u32) {
    match pipe {
        Pipe::Free => (0, 0),
        Pipe::Scalar => (1, 2),
        Pipe::Vector => (1, 5),
        Pipe::Transcendental => (4, 8),
        Pipe::ScalarMemory | Pipe::Shared => (1, 44),
        Pipe::VectorMemory => (1, 320),
    }
}

/// An instruction, by its place in the order that came in.
#[derive(Clone, Copy, Default)]
struct Slot {
    node: u32,
    /// The cycles from its issue to the end of the block, at least.
    height: u32,
    /// When its operands are there, as far as they have been issued.
    ready: u32,
    /// The number of the last scalar load that it reads.
    scalar_load: u32,
    /// It cannot issue while the oldest instruction left is before this place.
    held_until: u32,
    missing_inputs: u8,
    traits: Traits,
    writes_scc: bool,
    is_free: bool,
    /// As the oldest, it goes as soon as it can: a load, or what holds others up.
    goes_at_once: bool,
    is_issued: bool,
    /// The registers that it has taken early.
    borrowed: [u8; 2],
}

impl Slot {
    /// The least goes first: the earliest start, and then the greatest height.
    #[inline]
    fn urgency(&self, start: u32) -> u64 {
        u64::from(start) << 32 | u64::from(!self.height)
    }
}

#[derive(Default)]
pub(super) struct List {
    slots: Vec<Slot>,
    /// By node.
    places: Vec<u32>,
    /// A bit for each slot whose inputs have been issued and that has not.
    available: Vec<u64>,
    /// By chunk: the registers that the budget leaves.
    room: Vec<[i32; 2]>,
    /// By unit: its readers that have not been issued.
    readers_left: Vec<u32>,
    state: State,
}

#[derive(Clone, Copy, Default)]
struct State {
    now: u32,
    /// The oldest slot that has not been issued.
    front: usize,
    borrowed: [i32; 2],
    /// Scalar loads return in any order, so a wait for one is a wait for all.
    scalar_loads: u32,
    scalar_loads_awaited: u32,
    scalar_loads_done: u32,
}

impl List {
    pub fn start(&mut self, units: usize) {
        self.readers_left.clear();
        self.readers_left.resize(units, 0);
    }

    /// Appends the instructions' numbers to `order`, where the block starts. Returns its cycles.
    pub fn run(&mut self, graph: &Graph, grouped: &[Placed], order: &mut Vec<u32>) -> u32 {
        self.prepare(graph, grouped);
        self.measure(graph, grouped);
        let base = order.len() as u32;
        self.state = State::default();
        let mut boundary = 0;
        while let Some(front) = self.slots.get(self.state.front) {
            let traits = front.traits;
            boundary = boundary.max(self.state.front);
            while self
                .slots
                .get(boundary)
                .is_some_and(|slot| !slot.traits.contains(Traits::BOUNDARY))
            {
                boundary += 1;
            }
            let (place, growth) = self.choose(graph, boundary, traits.contains(Traits::SCC_LIVE));
            order.push(base + self.slots[place].node);
            self.issue(graph, place, growth);
        }
        self.state.now
    }

    fn prepare(&mut self, graph: &Graph, order: &[Placed]) {
        self.slots.clear();
        self.places.resize(order.len(), 0);
        self.available.clear();
        self.available.resize(order.len() / 64 + 1, 0);
        // For each part of memory, the place after its last store.
        let mut after_stores = [0; u16::BITS as usize];
        for (&Placed { node, .. }, place) in order.iter().zip(0..) {
            let (inst, inputs) = (&graph.nodes[node as usize], graph.inputs(node as usize).len());
            let mut held_until = if inst.is_anchored { place } else { 0 };
            for part in (0..after_stores.len()).take_while(|&part| inst.memory >> part != 0) {
                if inst.memory >> part & 1 != 0 {
                    held_until = held_until.max(after_stores[part]);
                    if inst.traits.contains(Traits::EFFECT) {
                        after_stores[part] = place + 1;
                    }
                }
            }
            self.places[node as usize] = place;
            // What can pass nothing is taken when it is the oldest, and is never a candidate.
            let missing_inputs = inputs as u8 + u8::from(held_until == place);
            self.available[place as usize / 64] |= u64::from(missing_inputs == 0) << (place % 64);
            self.slots.push(Slot {
                node,
                held_until,
                missing_inputs,
                writes_scc: inst.writes_scc,
                traits: inst.traits,
                goes_at_once: inst.is_anchored || inst.is_load,
                is_free: inst.pipe == Pipe::Free,
                ..Slot::default()
            });
        }
    }

    /// Finds the heights and the room, and counts the readers.
    fn measure(&mut self, graph: &Graph, order: &[Placed]) {
        self.room.clear();
        self.room.extend(order.chunks(CHUNK).map(|chunk| {
            chunk.iter().fold([i32::MAX; 2], |least, placed| {
                [0, 1].map(|file| least[file].min(placed.room[file]))
            })
        }));
        for place in (0..order.len()).rev() {
            let node = self.slots[place].node as usize;
            let height = self.slots[place].height + timing(graph.nodes[node].pipe).1;
            self.slots[place].height = height;
            for input in graph.inputs(node) {
                let slot = &mut self.slots[self.places[input] as usize];
                slot.height = slot.height.max(height);
            }
            graph.dying(node).iter().for_each(|temp| self.readers_left[temp.unit as usize] += 1);
        }
    }

    #[inline]
    fn start_of(&self, slot: &Slot) -> u32 {
        let state = &self.state;
        let loaded =
            if slot.scalar_load > state.scalar_loads_awaited { state.scalar_loads_done } else { 0 };
        slot.ready.max(loaded).max(state.now)
    }

    /// The registers that it takes beyond those that it frees.
    #[inline(always)]
    fn growth(&self, graph: &Graph, node: usize) -> [u8; 2] {
        let mut growth = graph.nodes[node].results;
        for temp in graph.dying(node) {
            if self.readers_left[temp.unit as usize] == 1 {
                growth[temp.file as usize] = growth[temp.file as usize].saturating_sub(temp.dwords);
            }
        }
        growth
    }

    /// The slot to issue, and the registers that it takes early.
    #[inline]
    fn choose(&self, graph: &Graph, boundary: usize, scc_is_live: bool) -> (usize, [u8; 2]) {
        let State { now, front, borrowed, .. } = self.state;
        let oldest = &self.slots[front];
        let start = self.start_of(oldest);
        let (mut best, mut chosen) = (oldest.urgency(start), (front, [0; 2]));
        if oldest.is_free || start == now && oldest.goes_at_once {
            return chosen;
        }
        let slots = &self.slots[..boundary.min(front + WINDOW)];
        let (mut room, mut chunk) = (self.room[front / CHUNK], front / CHUNK);
        let mut choices = CHOICES - u32::from(start == now);
        let (mut word, mut bits) = (front / 64, self.available[front / 64] & !(1 << (front % 64)));
        while choices > 0 {
            while bits == 0 {
                word += 1;
                if 64 * word >= slots.len() {
                    return chosen;
                }
                bits = self.available[word];
            }
            let place = 64 * word + bits.trailing_zeros() as usize;
            bits &= bits - 1;
            let Some(slot) = slots.get(place) else { break };
            let start = if slot.is_free { now } else { self.start_of(slot) };
            choices -= u32::from(start == now);
            if slot.urgency(start) >= best
                || slot.held_until as usize > front
                || slot.writes_scc && scc_is_live
            {
                continue;
            }
            while chunk < place / CHUNK {
                chunk += 1;
                room = [room[0].min(self.room[chunk][0]), room[1].min(self.room[chunk][1])];
            }
            let growth = self.growth(graph, slot.node as usize);
            let fits = |file: usize| {
                growth[file] == 0 || borrowed[file] + i32::from(growth[file]) <= room[file]
            };
            if fits(0) && fits(1) {
                (best, chosen) = (slot.urgency(start), (place, growth));
            }
        }
        chosen
    }

    #[inline]
    fn issue(&mut self, graph: &Graph, place: usize, borrowed: [u8; 2]) {
        let slot = self.slots[place];
        let (node, start) = (slot.node as usize, self.start_of(&slot));
        graph.dying(node).iter().for_each(|temp| self.readers_left[temp.unit as usize] -= 1);

        let (pipe, state) = (graph.nodes[node].pipe, &mut self.state);
        let (busy, latency) = timing(pipe);
        // A copy that vanishes hands its operand's delay on.
        let (mut ready, mut scalar_load) = (slot.ready, slot.scalar_load);
        if pipe != Pipe::Free {
            if slot.scalar_load > state.scalar_loads_awaited {
                state.scalar_loads_awaited = state.scalar_loads;
            }
            (state.now, ready) = (start + busy, start + latency);
        }
        if pipe == Pipe::ScalarMemory {
            state.scalar_loads += 1;
            (scalar_load, state.scalar_loads_done) = (state.scalar_loads, ready);
        }
        for reader in graph.readers(node) {
            let place = self.places[reader] as usize;
            let reader = &mut self.slots[place];
            reader.ready = reader.ready.max(ready);
            reader.scalar_load = reader.scalar_load.max(scalar_load);
            reader.missing_inputs -= 1;
            self.available[place / 64] |= u64::from(reader.missing_inputs == 0) << (place % 64);
        }

        self.available[place / 64] &= !(1 << (place % 64));
        (self.slots[place].is_issued, self.slots[place].borrowed) = (true, borrowed);
        state.borrowed = [0, 1].map(|file| state.borrowed[file] + i32::from(borrowed[file]));
        while let Some(passed) = self.slots.get(state.front).filter(|slot| slot.is_issued) {
            state.borrowed =
                [0, 1].map(|file| state.borrowed[file] - i32::from(passed.borrowed[file]));
            state.front += 1;
        }
    }
}
