//! Hides memory latency by moving loads up within their block, into groups.
//!
//! The block is taken in order. Whenever a load comes near, it and the loads after it are pulled to
//! the front with the arithmetic and the descriptors that they need, as far as the register budget
//! allows. Vector loads take longest, so they choose first.

use super::graph::{Graph, Pipe};
use crate::mir::{File, Traits};
use smallvec::SmallVec;

/// How near a load must come to start a group.
const LEAD: usize = 96;
/// A load that could not move is tried again after this many instructions.
const RETRY: usize = 16;
/// How far ahead a group looks for more loads.
const WINDOW: usize = 200;
/// A group gives up on one kind of load after this many could not move.
const FAILURES: usize = 3;
/// The most instructions that move along with one load.
const CONE: usize = 32;
/// The SGPRs that scalar loads leave to the descriptors of vector loads further on.
const DESCRIPTOR_RESERVE: i32 = 24;
const VECTOR_LOADS: u8 = u8::MAX;

const SCALAR: usize = File::Scalar as usize;
const VECTOR: usize = File::Vector as usize;

/// An inpub(super) struction in the order that grouping the loads has left.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub node: u32,
    /// The registers that the budget leaves there, by file.
    pub room: [i32; 2],
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// It is in the output, or in the group being formed.
    placed: bool,
    /// Within the group being formed: its rank, counted from 1.
    rank: u8,
    /// A vector load whose result nothing in the output has read yet.
    in_flight: bool,
    in_cone: bool,
    /// Those of its readers that are placed or in the cone.
    readers_passed: u8,
}

#[derive(Default)]
pub(super) struct Buffers {
    marks: Vec<Mark>,
    group: Vec<u32>,
    /// From the front to a load: how pulling it changes the pressure.
    changes: Vec<[i32; 2]>,
}

pub(super) struct Grouping<'a> {
    pub graph: &'a Graph,
    /// The registers in use after each instruction.
    pub pressure: &'a mut [[i32; 2]],
    pub budget: [i32; 2],
    pub buffers: &'a mut Buffers,
    pub order: &'a mut Vec<Placed>,
    pub is_cramped: bool,
}

type Cone = SmallVec<[u32; CONE]>;

impl Grouping<'_> {
    /// Fills `order`. Returns whether a load has stayed back for lack of VGPRs.
    pub fn run(mut self) -> bool {
        let graph = self.graph;
        let nodes = &graph.nodes[..self.pressure.len()];
        self.order.clear();
        if !graph.has_loads {
            self.order.extend(self.pressure.iter().zip(0..).map(|(used, node)| Placed {
                node,
                room: [self.budget[SCALAR] - used[SCALAR], self.budget[VECTOR] - used[VECTOR]],
            }));
            return false;
        }
        self.buffers.marks.clear();
        self.buffers.marks.resize(nodes.len(), Mark::default());
        let (mut next_load, mut tried) = (0, usize::MAX);
        for at in 0..nodes.len() {
            let marks = &self.buffers.marks;
            if marks[at].placed {
                continue;
            }
            next_load = next_load.max(at);
            while next_load < nodes.len()
                && (!graph.nodes[next_load].is_load || marks[next_load].placed)
            {
                next_load += 1;
            }
            let is_due = next_load < nodes.len() && next_load - at <= LEAD;
            let has_news = || {
                tried != next_load
                    || (next_load - at).is_multiple_of(RETRY)
                    || nodes[at - 1].traits.contains(Traits::BOUNDARY)
                    || graph.inputs(at).any(|input| marks[input].in_flight)
            };
            if is_due && has_news() && !nodes[at].traits.contains(Traits::SCC_LIVE) {
                tried = next_load;
                self.pull_group(at);
            }
            if !self.buffers.marks[at].placed {
                self.emit(at, at, 0, 1);
            }
        }
        self.is_cramped
    }

    /// `passes` is 1 if it has not yet been counted as a reader of its inputs, else 0.
    #[inline(always)]
    fn emit(&mut self, index: usize, at: usize, passing_scalars: i32, passes: u8) {
        let (marks, node) = (&mut self.buffers.marks, &self.graph.nodes[index]);
        for input in self.graph.inputs(index) {
            let mark = &mut marks[input];
            (mark.in_flight, mark.readers_passed) =
                (false, mark.readers_passed.wrapping_add(passes));
        }
        let in_flight = node.is_load && node.pipe != Pipe::ScalarMemory;
        marks[index] = Mark { placed: true, rank: 0, in_flight, ..marks[index] };
        let mut room = [0, 1].map(|file| self.budget[file] - self.pressure[at][file]);
        room[SCALAR] -= passing_scalars;
        self.order.push(Placed { node: index as u32, room });
    }

    fn pull_group(&mut self, at: usize) {
        self.buffers.group.clear();
        let mut scalar_loads = SmallVec::<[usize; 32]>::new();
        // The memory that the instructions passed so far write, and the SGPRs that die within the group.
        let (mut written, mut passing_scalars) = (0, 0);
        let (mut failures, mut reserve) = (0, 0);
        let window = &self.graph.nodes[at..self.pressure.len().min(at + WINDOW)];
        for (node, index) in window.iter().zip(at..) {
            if node.traits.contains(Traits::BOUNDARY) {
                break;
            } else if node.traits.contains(Traits::EFFECT) {
                written |= node.memory;
            } else if !node.is_load || self.buffers.marks[index].placed {
            } else if node.pipe == Pipe::ScalarMemory {
                scalar_loads.push(index);
            } else if failures >= FAILURES
                || node.memory & written != 0
                || !self.pull(index, at, 0, &mut passing_scalars)
            {
                failures += 1;
                reserve =
                    if node.pipe == Pipe::VectorMemory { DESCRIPTOR_RESERVE } else { reserve };
            }
        }
        failures = 0;
        for index in scalar_loads {
            let reserve = if index - at < RETRY { 0 } else { reserve };
            if failures < FAILURES && !self.buffers.marks[index].placed {
                failures += usize::from(!self.pull(index, at, reserve, &mut passing_scalars));
            }
        }
        let mut group = std::mem::take(&mut self.buffers.group);
        group.sort_unstable_by_key(|&index| (self.buffers.marks[index as usize].rank, index));
        group.iter().for_each(|&index| self.emit(index as usize, at, passing_scalars, 0));
        self.buffers.group = group;
    }

    /// Adds a load to the group, with everything that it needs and that is not yet placed.
    fn pull(&mut self, load: usize, at: usize, reserve: i32, passing_scalars: &mut i32) -> bool {
        let mut cone = Cone::from_slice(&[load as u32]);
        let may_move = self.find_cone(&mut cone, load == at);
        cone.iter().for_each(|&index| self.buffers.marks[index as usize].in_cone = false);
        if !may_move {
            return false;
        }
        let passing = *passing_scalars + self.find_changes(&cone, at);
        let (pressure, changes) = (&mut self.pressure[at..load], &self.buffers.changes);
        let overflows = |file: usize, more: i32| {
            pressure.iter().zip(changes).any(|(now, change)| {
                change[file] > 0 && now[file] + change[file] + more > self.budget[file]
            })
        };
        let is_cramped = overflows(VECTOR, 0);
        self.is_cramped |= is_cramped;
        // A wide scalar result needs a free run of registers, so it leaves as much again.
        let run = i32::from(self.graph.nodes[load].results[SCALAR]);
        let front =
            pressure.first().zip(changes.first()).map(|(now, change)| now[SCALAR] + change[SCALAR]);
        let is_crowded = passing > *passing_scalars || run > 0;
        if is_cramped
            || overflows(SCALAR, run + reserve)
            || is_crowded && front.is_some_and(|front| front + passing > self.budget[SCALAR])
        {
            self.unpass_readers(&cone);
            return false;
        }
        pressure
            .iter_mut()
            .zip(changes)
            .for_each(|(now, change)| *now = [now[0] + change[0], now[1] + change[1]]);
        *passing_scalars = passing;
        cone.sort_unstable();
        cone.iter().for_each(|&index| self.rank(index as usize));
        self.buffers.group.extend(cone);
        true
    }

    /// Adds to a load what must move with it. Returns whether all that can.
    fn find_cone(&mut self, cone: &mut Cone, is_next: bool) -> bool {
        let marks = &mut self.buffers.marks;
        if self.graph.nodes[cone[0] as usize].is_anchored && !is_next {
            return false;
        }
        let mut next = 0;
        while let Some(&index) = cone.get(next) {
            next += 1;
            for input in self.graph.inputs(index as usize) {
                let (mark, node) = (&mut marks[input], &self.graph.nodes[input]);
                // Waiting for a vector load here would stall what could have run meanwhile.
                if mark.rank == VECTOR_LOADS || mark.in_flight && !is_next {
                    return false;
                }
                if !mark.placed && !mark.in_cone {
                    if node.is_anchored
                        || matches!(node.pipe, Pipe::Shared | Pipe::VectorMemory)
                        || cone.len() > CONE
                    {
                        return false;
                    }
                    mark.in_cone = true;
                    cone.push(input as u32);
                }
            }
        }
        true
    }

    fn unpass_readers(&mut self, nodes: &[u32]) {
        for input in nodes.iter().flat_map(|&index| self.graph.inputs(index as usize)) {
            let passed = &mut self.buffers.marks[input].readers_passed;
            *passed = passed.wrapping_sub(1);
        }
    }

    /// Passes the cone's readers and fills `changes`. Returns the SGPRs that the group holds
    /// through its loads and then frees.
    fn find_changes(&mut self, cone: &Cone, at: usize) -> i32 {
        let (graph, Buffers { marks, changes, .. }) = (self.graph, &mut *self.buffers);
        changes.clear();
        changes.resize(cone[0] as usize + 1 - at, [0; 2]);
        let mut add_until = |end: usize, results: [u8; 2], sign: i32| {
            let end = end.saturating_sub(at).min(changes.len() - 1);
            for file in 0..2 {
                changes[0][file] += sign * i32::from(results[file]);
                changes[end][file] -= sign * i32::from(results[file]);
            }
        };
        let mut passing = 0;
        for index in cone.iter().map(|&index| index as usize) {
            add_until(index, graph.nodes[index].results, 1);
            for input in graph.inputs(index) {
                let (mark, node) = (&mut marks[input], &graph.nodes[input]);
                mark.readers_passed = mark.readers_passed.wrapping_add(1);
                if mark.readers_passed == node.readers && !node.outlives_block {
                    add_until(graph.readers(input).next().unwrap_or(at), node.results, -1);
                    passing += i32::from(node.results[SCALAR]) * i32::from(node.is_load);
                }
            }
        }
        let mut sum = [0; 2];
        for change in changes {
            sum = [sum[0] + change[0], sum[1] + change[1]];
            *change = sum;
        }
        passing
    }

    /// Odd ranks compute and even ones are scalar loads, so each wait serves many of those.
    fn rank(&mut self, index: usize) {
        let (marks, node) = (&mut self.buffers.marks, &self.graph.nodes[index]);
        let after = self.graph.inputs(index).map(|input| marks[input].rank).max().unwrap_or(0) | 1;
        marks[index].placed = true;
        marks[index].rank = match node.pipe {
            _ if !node.is_load => after,
            Pipe::ScalarMemory => after.saturating_add(1),
            _ => VECTOR_LOADS,
        };
    }
}
