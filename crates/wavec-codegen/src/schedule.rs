//! Hides memory latency by moving loads up within their block, into groups.
//!
//! The occupancy that the unscheduled code reaches sets a register budget. The block is then copied
//! in order; whenever a load comes near, it and the loads after it are pulled to the front with the
//! arithmetic that they need, as far as the budget allows.

use crate::liveness::Liveness;
use crate::mir::{File, Inst, Kind, Program, Traits};
use smallvec::SmallVec;
use wavec_isa::{InstFormat, OpFlags};

/// How near a load must come to start a group.
const LEAD: usize = 24;
/// How far ahead a group looks for more loads.
const WINDOW: usize = 160;
/// The most instructions that move along with one load.
const CONE: usize = 24;
const VECTOR_LOADS: u8 = u8::MAX;

#[derive(Clone, Copy, Default)]
struct Node {
    is_load: bool,
    /// It is in the output, or in the group being formed.
    placed: bool,
    /// Within the group being formed: its rank, counted from 1.
    rank: u8,
    /// A vector load whose result nothing in the output has read yet.
    in_flight: bool,
    /// Its part of `Scheduler::inputs`.
    inputs: (u32, u32),
    readers: u8,
}

#[derive(Default)]
pub struct Scheduler {
    pressure: Vec<[i32; 2]>,
    /// By unit: one more than the instruction that last wrote it.
    writers: Vec<u32>,
    nodes: Vec<Node>,
    /// The nodes whose results each node reads.
    inputs: Vec<u32>,
    group: Vec<u32>,
    out: Vec<Inst>,
}

fn is_load(inst: &Inst) -> bool {
    inst.op.has(OpFlags::LOAD)
        && inst.kind == Kind::Machine
        && !inst.traits.contains(Traits::EFFECT)
        || inst.op.info().format == InstFormat::Mimg && !inst.traits.contains(Traits::EFFECT)
}

impl Scheduler {
    /// The most registers in use at once, by file.
    pub fn measure(&mut self, program: &Program, liveness: &Liveness) -> [i32; 2] {
        liveness.pressure(program, &mut self.pressure);
        self.pressure.iter().fold([0; 2], |peak, now| [peak[0].max(now[0]), peak[1].max(now[1])])
    }

    /// Follows [`Self::measure`]. Returns whether anything may have moved.
    pub fn run(&mut self, program: &mut Program, budget: [i32; 2]) -> bool {
        self.writers.clear();
        self.writers.resize(program.units.len(), 0);
        let mut moved = false;
        for block in 0..program.block_count() {
            let range = program.block_range(block);
            if program.insts[range.clone()].iter().skip(1).any(is_load) {
                self.link(program, range.clone());
                self.schedule(&program.insts[range.clone()], range.start, budget);
                program.insts[range].copy_from_slice(&self.out);
                moved = true;
            }
        }
        moved
    }

    fn link(&mut self, program: &Program, range: std::ops::Range<usize>) {
        self.nodes.clear();
        self.inputs.clear();
        let base = range.start as u32;
        for (inst, place) in program.insts[range].iter().zip(base..) {
            let first = self.inputs.len();
            inst.for_each_use(&program.lists, |temp| {
                for unit in temp.units() {
                    if let Some(writer) = self.writers[unit]
                        .checked_sub(base + 1)
                        .filter(|writer| self.inputs[first..].last() != Some(writer))
                    {
                        self.inputs.push(writer);
                        self.nodes[writer as usize].readers =
                            self.nodes[writer as usize].readers.saturating_add(1);
                    }
                }
            });
            inst.for_each_def(|temp| self.writers[temp.units()].fill(place + 1));
            self.nodes.push(Node {
                is_load: is_load(inst),
                inputs: (first as u32, self.inputs.len() as u32),
                ..Node::default()
            });
        }
    }

    fn inputs_of(&self, node: usize) -> std::ops::Range<usize> {
        self.nodes[node].inputs.0 as usize..self.nodes[node].inputs.1 as usize
    }

    fn schedule(&mut self, insts: &[Inst], base: usize, budget: [i32; 2]) {
        self.out.clear();
        let (mut next_load, mut tried) = (0, usize::MAX);
        for at in 0..insts.len() {
            next_load = next_load.max(at);
            while self.nodes.get(next_load).is_some_and(|node| !node.is_load || node.placed) {
                next_load += 1;
            }
            let is_due = next_load < insts.len() && next_load - at <= LEAD;
            let after_boundary = at > 0 && insts[at - 1].traits.contains(Traits::BOUNDARY);
            if is_due
                && (tried != next_load || at == next_load || after_boundary)
                && !insts[at].traits.contains(Traits::SCC_LIVE)
            {
                tried = next_load;
                self.pull_group(insts, at, base, budget);
            }
            if !self.nodes[at].placed {
                self.emit(insts, at);
            }
        }
    }

    fn emit(&mut self, insts: &[Inst], index: usize) {
        for input in self.inputs_of(index) {
            self.nodes[self.inputs[input] as usize].in_flight = false;
        }
        let node = &mut self.nodes[index];
        (node.placed, node.rank) = (true, 0);
        node.in_flight = node.is_load && insts[index].op.info().format != InstFormat::Smem;
        self.out.push(insts[index]);
    }

    fn pull_group(&mut self, insts: &[Inst], at: usize, base: usize, budget: [i32; 2]) {
        self.group.clear();
        // The memory that the instructions passed so far write.
        let mut written = Traits::empty();
        let mut failures = 0;
        for (index, inst) in insts.iter().enumerate().take(at + WINDOW).skip(at) {
            if self.nodes[index].placed {
                continue;
            }
            if inst.traits.contains(Traits::BOUNDARY) || failures > 4 {
                break;
            }
            if !self.nodes[index].is_load {
                if inst.traits.contains(Traits::EFFECT) {
                    written |= inst.traits & (Traits::SHARED | Traits::DEVICE);
                }
            } else if inst.traits.intersects(written) || !self.pull(insts, index, at, base, budget)
            {
                if self.group.is_empty() {
                    break;
                }
                failures += 1;
            }
        }
        let mut group = std::mem::take(&mut self.group);
        group.sort_unstable_by_key(|&index| (self.nodes[index as usize].rank, index));
        group.iter().for_each(|&index| self.emit(insts, index as usize));
        self.group = group;
    }

    /// Adds a load to the group, with everything that it needs and that is not yet placed.
    fn pull(
        &mut self,
        insts: &[Inst],
        load: usize,
        at: usize,
        base: usize,
        budget: [i32; 2],
    ) -> bool {
        let mut cone = SmallVec::<[u32; CONE + 8]>::from_slice(&[load as u32]);
        let mut next = 0;
        while let Some(&index) = cone.get(next) {
            next += 1;
            for &input in &self.inputs[self.inputs_of(index as usize)] {
                let (node, inst) = (self.nodes[input as usize], &insts[input as usize]);
                // Waiting for a vector load here would stall what could have run meanwhile.
                if node.rank == VECTOR_LOADS || node.in_flight && load != at {
                    return false;
                }
                if !node.placed && !cone.contains(&input) {
                    let is_tied_down = inst.traits.intersects(Traits::EFFECT | Traits::FEEDS_SCC)
                        || inst.op.has(OpFlags::READS_SCC);
                    if is_tied_down || node.is_load || cone.len() > CONE {
                        return false;
                    }
                    cone.push(input);
                }
            }
        }
        let mut growth = [0; 2];
        for &index in &cone {
            // A result with one reader dies within the cone, and takes over from its own operands.
            if index as usize == load || self.nodes[index as usize].readers > 1 {
                insts[index as usize]
                    .for_each_def(|temp| growth[temp.file as usize] += i32::from(temp.dwords));
            }
        }
        let passed = &mut self.pressure[base + at..base + load];
        let overflows = |file: usize| {
            growth[file] > 0 && passed.iter().any(|now| now[file] + growth[file] > budget[file])
        };
        if overflows(File::Scalar as usize) || overflows(File::Vector as usize) {
            return false;
        }
        passed.iter_mut().for_each(|now| *now = [now[0] + growth[0], now[1] + growth[1]]);
        cone.sort_unstable();
        for &index in &cone {
            let index = index as usize;
            // Odd ranks compute and even ones are scalar loads, so each wait serves many of those.
            let after = self.inputs[self.inputs_of(index)]
                .iter()
                .map(|&input| self.nodes[input as usize].rank)
                .max()
                .unwrap_or(0)
                | 1;
            self.nodes[index].rank =
                match (self.nodes[index].is_load, insts[index].op.info().format) {
                    (false, _) => after,
                    (true, InstFormat::Smem) => after.saturating_add(1),
                    (true, _) => VECTOR_LOADS,
                };
            self.nodes[index].placed = true;
        }
        self.group.extend(cone);
        true
    }
}
