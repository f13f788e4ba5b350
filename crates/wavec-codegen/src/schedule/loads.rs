//! Hides memory latency by moving loads up within their block, into groups.
//!
//! The block is taken in order. Whenever a load comes near, it and the loads after it are pulled to
//! the front with the arithmetic that they need, as far as the register budget allows.

use super::Scheduler;
use crate::mir::{File, Inst, Traits};
use smallvec::SmallVec;
use wavec_isa::{InstFormat, OpFlags};

/// How near a load must come to start a group.
const LEAD: usize = 96;
/// A load that could not move is tried again after this many instructions.
const RETRY: usize = 16;
/// How far ahead a group looks for more loads.
const WINDOW: usize = 200;
/// The most instructions that move along with one load.
const CONE: usize = 24;
const VECTOR_LOADS: u8 = u8::MAX;

impl Scheduler {
    /// Fills `grouped`.
    pub(super) fn group_loads(&mut self, insts: &[Inst], base: usize, budget: [i32; 2]) {
        self.grouped.clear();
        let (mut next_load, mut tried) = (0, usize::MAX);
        for at in 0..insts.len() {
            next_load = next_load.max(at);
            while self.nodes.get(next_load).is_some_and(|node| !node.is_load || node.placed) {
                next_load += 1;
            }
            let is_due = next_load < insts.len() && next_load - at <= LEAD;
            let after_boundary = at > 0 && insts[at - 1].traits.contains(Traits::BOUNDARY);
            if is_due
                && (tried != next_load
                    || (next_load - at).is_multiple_of(RETRY)
                    || at == next_load
                    || after_boundary)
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
        self.grouped.push(index as u32);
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
            // Wide scalar results need a free run of registers, so they leave as much again.
            let needed =
                if file == File::Scalar as usize { 2 * growth[file] } else { growth[file] };
            needed > 0 && passed.iter().any(|now| now[file] + needed > budget[file])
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
