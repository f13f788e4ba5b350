//! Hides memory latency by moving loads up within their block, into groups.
//!
//! The block is taken in order. Whenever a load comes near, it and the loads after it are pulled to
//! the front with the arithmetic and the descriptors that they need, as far as the register budget
//! allows. Vector loads take longest, so they choose first.

use super::graph::{Graph, Pipe};
use crate::liveness::units::word_of;
use crate::mir::{File, Inst, Traits};
use std::ops::Range;

/// How near a load must come to start a group.
const LEAD: usize = 96;
/// How far ahead a group looks for more loads.
const WINDOW: usize = 200;
/// The most instructions that move along with one load.
const CONE: usize = 64;
/// The rank of the vector loads that end a batch. The next batch's ranks follow it.
const VECTOR_LOADS: u16 = 0xff;

const SCALAR: usize = File::Scalar as usize;
const VECTOR: usize = File::Vector as usize;

/// An instruction in the order that grouping the loads has left.
#[derive(Clone, Copy)]
pub(super) struct Placed {
    pub node: u32,
    /// The registers that the budget leaves there, by file.
    pub room: [i16; 2],
}

#[derive(Clone, Copy, Default)]
struct Mark {
    /// It is in the output, in the group being formed, or in the cone being tried.
    placed: bool,
    /// Within the group being formed: its rank, counted from 1.
    rank: u16,
    /// It is the first to read a vector load.
    awaits_load: bool,
    /// For a vector load in the output: the node after its first reader. It is in flight before.
    awaited_by: u32,
    /// The last attempt that has found all its readers placed.
    freed_in: u32,
}

#[derive(Default)]
pub(super) struct Buffers {
    marks: Vec<Mark>,
    /// By file and node: the registers that the budget leaves after it.
    room: [Vec<i16>; 2],
    /// A load, and what must move with it.
    cone: Vec<u32>,
    group: Vec<u32>,
    scalar_loads: Vec<u32>,
    /// By file: moving the cone takes so many registers more up to a node. Sorted by node.
    changes: [Changes; 2],
}

type Changes = Vec<(u32, i16)>;

/// A block, and what liveness says about it.
pub(super) struct Block<'a> {
    pub graph: &'a Graph,
    pub insts: &'a [Inst],
    /// The registers in use after each instruction.
    pub pressure: &'a [[i32; 2]],
    pub live_out: &'a [(usize, u64)],
}

impl Block<'_> {
    fn outlives(&self, node: usize) -> bool {
        let mut outlives = false;
        self.insts[node].for_each_def(|temp| {
            let (word, bits) = word_of(temp);
            let found = self.live_out.binary_search_by_key(&word, |entry| entry.0);
            outlives |= found.is_ok_and(|at| self.live_out[at].1 & bits != 0);
        });
        outlives
    }
}

struct Grouping<'a> {
    block: &'a Block<'a>,
    graph: &'a Graph,
    buffers: &'a mut Buffers,
    order: &'a mut Vec<Placed>,
    attempts: u32,
    is_cramped: bool,
    /// The first rank of the last batch. A group's loads go in batches if their addresses do not all fit.
    batch: u16,
    /// By file: the registers that the batch holds until its loads have issued, and then frees.
    passing: [i16; 2],
    /// A load of so many VGPRs has not fitted the group, and a later one would have further to go.
    too_wide: u8,
}

/// Fills `order`. Returns whether a load has stayed back for lack of VGPRs.
pub(super) fn group(
    block: &Block,
    budget: [i32; 2],
    buffers: &mut Buffers,
    order: &mut Vec<Placed>,
) -> bool {
    let graph = block.graph;
    let room = |used: &[i32; 2], file: usize| (budget[file] - used[file]) as i16;
    order.clear();
    if !graph.accesses.iter().any(|&access| graph.nodes[access as usize].is_load) {
        order.extend(block.pressure.iter().enumerate().map(|(node, used)| Placed {
            node: node as u32,
            room: [room(used, SCALAR), room(used, VECTOR)],
        }));
        return false;
    }
    for (file, left) in buffers.room.iter_mut().enumerate() {
        left.clear();
        left.extend(block.pressure.iter().map(|used| room(used, file)));
    }
    buffers.marks.clear();
    buffers.marks.resize(graph.nodes.len(), Mark::default());
    let mut grouping = Grouping {
        block,
        graph,
        buffers,
        order,
        attempts: 0,
        is_cramped: false,
        batch: 0,
        passing: [0; 2],
        too_wide: 0,
    };
    grouping.run();
    grouping.is_cramped
}

/// Calls `visit` with each run of nodes from `at` on, and the registers that `changes` take there.
#[inline(always)]
fn for_each_run(changes: &[(u32, i16)], mut at: usize, mut visit: impl FnMut(Range<usize>, i16)) {
    let mut taken = changes.iter().map(|change| change.1).sum();
    for &(end, change) in changes {
        if end as usize > at && taken != 0 {
            visit(at..end as usize, taken);
        }
        (at, taken) = (at.max(end as usize), taken - change);
    }
}

impl Grouping<'_> {
    fn run(&mut self) {
        let (nodes, mut accesses) = (&self.graph.nodes[..], &self.graph.accesses[..]);
        let (mut next_load, mut is_tried) = (Some(0), false);
        for at in 0..nodes.len() {
            let marks = &self.buffers.marks;
            if marks[at].placed {
                continue;
            }
            if next_load.is_some_and(|load| at == 0 || marks[load].placed) {
                accesses = &accesses[accesses.partition_point(|&access| (access as usize) < at)..];
                let mut later = accesses.iter().map(|&access| access as usize);
                next_load = later.find(|&access| nodes[access].is_load && !marks[access].placed);
                is_tried = false;
            }
            if next_load.is_some_and(|load| load - at <= LEAD) {
                let has_news = !is_tried
                    || marks[at].awaits_load
                    || nodes[at - 1].traits.contains(Traits::BOUNDARY);
                if has_news && !nodes[at].traits.contains(Traits::SCC_LIVE) {
                    is_tried = true;
                    accesses =
                        &accesses[accesses.partition_point(|&access| (access as usize) < at)..];
                    self.pull_group(at, accesses);
                    if self.buffers.marks[at].placed {
                        continue;
                    }
                }
            }
            self.emit(at, at, [0; 2]);
        }
    }

    #[inline(always)]
    fn emit(&mut self, index: usize, at: usize, passing: [i16; 2]) {
        let (Buffers { marks, room, .. }, node) = (&mut *self.buffers, &self.graph.nodes[index]);
        (marks[index].placed, marks[index].rank) = (true, 0);
        if node.is_load
            && node.pipe != Pipe::ScalarMemory
            && let Some(reader) = self.graph.readers(index).last()
        {
            (marks[index].awaited_by, marks[reader].awaits_load) = (reader as u32 + 1, true);
        }
        let room = [SCALAR, VECTOR].map(|file| room[file][at] - passing[file]);
        self.order.push(Placed { node: index as u32, room });
    }

    /// `accesses` are those from `at` on.
    fn pull_group(&mut self, at: usize, accesses: &[u32]) {
        self.buffers.group.clear();
        self.buffers.scalar_loads.clear();
        // The memory that the instructions passed so far write.
        let mut written = 0;
        (self.batch, self.passing, self.too_wide) = (0, [0; 2], u8::MAX);
        for index in accesses.iter().map(|&index| index as usize) {
            let node = &self.graph.nodes[index];
            if index >= at + WINDOW || node.traits.contains(Traits::BOUNDARY) {
                break;
            } else if node.traits.contains(Traits::EFFECT) {
                written |= node.memory;
            } else if !node.is_load || self.buffers.marks[index].placed {
            } else if node.pipe == Pipe::ScalarMemory {
                self.buffers.scalar_loads.push(index as u32);
            } else if node.memory & written == 0 && node.results[VECTOR] < self.too_wide {
                self.pull(index, at);
            }
        }
        for next in 0..self.buffers.scalar_loads.len() {
            let index = self.buffers.scalar_loads[next] as usize;
            if !self.buffers.marks[index].placed && !self.pull(index, at) {
                break;
            }
        }
        let passing = self.passing;
        let mut group = std::mem::take(&mut self.buffers.group);
        group.sort_unstable_by_key(|&index| {
            u64::from(self.buffers.marks[index as usize].rank) << 32 | u64::from(index)
        });
        group.iter().for_each(|&index| self.emit(index as usize, at, passing));
        self.buffers.group = group;
    }

    /// Adds a load to the group, with everything that it needs and that is not yet placed.
    fn pull(&mut self, load: usize, at: usize) -> bool {
        let mut cone = std::mem::take(&mut self.buffers.cone);
        cone.clear();
        let moves = self.find_cone(&mut cone, load, at) && self.take_registers(&cone, at);
        if moves {
            cone.sort_unstable();
            cone.iter().for_each(|&index| self.rank(index as usize));
            self.buffers.group.extend_from_slice(&cone);
        } else {
            cone.iter().for_each(|&index| self.buffers.marks[index as usize].placed = false);
        }
        self.buffers.cone = cone;
        moves
    }

    /// Lists a load and what must move with it, and marks them as placed. Returns whether all can move.
    fn find_cone(&mut self, cone: &mut Vec<u32>, load: usize, at: usize) -> bool {
        let (marks, is_next) = (&mut self.buffers.marks, load == at);
        if self.graph.nodes[load].is_anchored && !is_next {
            return false;
        }
        cone.push(load as u32);
        marks[load].placed = true;
        let mut next = 0;
        while let Some(&index) = cone.get(next) {
            next += 1;
            for input in self.graph.inputs(index as usize) {
                let (mark, node) = (&mut marks[input], &self.graph.nodes[input]);
                // Waiting for a vector load here would stall what could have run meanwhile.
                if mark.rank & VECTOR_LOADS == VECTOR_LOADS
                    || mark.awaited_by as usize > at && !is_next
                {
                    return false;
                }
                if !mark.placed {
                    if node.is_anchored && !node.is_scc_pair
                        || matches!(node.pipe, Pipe::Shared | Pipe::VectorMemory)
                        || cone.len() > CONE
                    {
                        return false;
                    }
                    mark.placed = true;
                    cone.push(input as u32);
                }
            }
        }
        true
    }

    /// Takes the registers that moving a cone needs, if they are there.
    fn take_registers(&mut self, cone: &[u32], at: usize) -> bool {
        let [scalars, addresses] = self.find_changes(cone);
        let (load, Buffers { room, changes, .. }) = (cone[0] as usize, &mut *self.buffers);
        let overflows = |file: usize, more: i16| {
            let mut overflows = false;
            for_each_run(&changes[file], at, |nodes, taken| {
                let least =
                    || room[file][nodes].iter().fold(i16::MAX, |least, &left| least.min(left));
                overflows = overflows || taken > 0 && taken + more > least();
            });
            overflows
        };
        if overflows(VECTOR, 0) {
            (self.is_cramped, self.too_wide) = (true, self.graph.nodes[load].results[VECTOR]);
            return false;
        }
        // A wide scalar result needs a free run of registers, so it leaves as much again.
        let run = i16::from(self.graph.nodes[load].results[SCALAR]);
        let lasting = changes[SCALAR].iter().filter(|change| change.0 as usize > at);
        let scalar_room = room[SCALAR][at] - lasting.map(|change| change.1).sum::<i16>();
        let mut passing = [self.passing[SCALAR] + scalars, self.passing[VECTOR] + addresses];
        let is_crowded = (scalars > 0 || run > 0) && load > at && passing[SCALAR] > scalar_room;
        if is_crowded || overflows(SCALAR, run) {
            return false;
        }
        for (room, changes) in room.iter_mut().zip(changes) {
            for_each_run(changes, at, |nodes, taken| {
                room[nodes].iter_mut().for_each(|left| *left -= taken)
            });
        }
        if addresses > 0 && passing[VECTOR] > room[VECTOR][at].max(addresses) {
            (self.batch, passing[VECTOR]) = (self.batch + VECTOR_LOADS + 1, addresses);
        }
        self.passing = passing;
        true
    }

    /// Fills `changes`. Returns what it adds to [`Self::passing`].
    fn find_changes(&mut self, cone: &[u32]) -> [i16; 2] {
        let (graph, Buffers { marks, changes, .. }) = (self.graph, &mut *self.buffers);
        changes.iter_mut().for_each(Changes::clear);
        let mut add_until = |end: u32, results: [u8; 2], sign: i16| {
            for (changes, dwords) in changes.iter_mut().zip(results).filter(|file| file.1 != 0) {
                let (end, change) = (end.min(cone[0]), sign * i16::from(dwords));
                match changes.iter().position(|other| other.0 >= end) {
                    Some(same) if changes[same].0 == end => changes[same].1 += change,
                    later => changes.insert(later.unwrap_or(changes.len()), (end, change)),
                }
            }
        };
        self.attempts += 1;
        let mut passing = [0, -i16::from(graph.nodes[cone[0] as usize].results[VECTOR])];
        for &index in cone {
            add_until(index, graph.nodes[index as usize].results, 1);
            for edge in graph.input_edges(index as usize) {
                let input = edge.from as usize;
                if marks[input].freed_in != self.attempts
                    && graph.readers(input).all(|reader| marks[reader].placed)
                    && !self.block.outlives(input)
                {
                    marks[input].freed_in = self.attempts;
                    let (node, last_reader) = (&graph.nodes[input], graph.readers(input).next());
                    // Its other dwords may have died before.
                    let freed = node.results.map(|dwords| dwords.min(edge.dwords));
                    add_until(last_reader.unwrap_or(0) as u32, freed, -1);
                    passing[SCALAR] += i16::from(node.results[SCALAR]) * i16::from(node.is_load);
                    passing[VECTOR] += i16::from(freed[VECTOR]) * i16::from(index == cone[0]);
                }
            }
        }
        passing.map(|registers| registers.max(0))
    }

    /// Odd ranks compute and even ones are scalar loads, so each wait serves many of those.
    fn rank(&mut self, index: usize) {
        let (marks, node) = (&mut self.buffers.marks, &self.graph.nodes[index]);
        let first = if node.results[VECTOR] > 0 { self.batch } else { 0 };
        let after =
            self.graph.inputs(index).map(|input| marks[input].rank).fold(first, u16::max) | 1;
        marks[index].rank = match node.pipe {
            _ if !node.is_load => after,
            Pipe::ScalarMemory => after + 1,
            _ => self.batch + VECTOR_LOADS,
        };
        if node.is_scc_pair && node.traits.contains(Traits::SCC_LIVE) {
            marks[index - 1].rank = after;
        }
    }
}
