//! Reorders instructions within their block, spending only registers that cost no wave.

mod arithmetic;
mod loads;

use crate::liveness::Liveness;
use crate::mir::{Inst, Kind, Program, Traits};
use std::ops::Range;
use wavec_isa::{InstFormat, OpFlags};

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
    /// The cycle from which its results can be read without a stall.
    ready: u32,
}

#[derive(Default)]
pub struct Scheduler {
    pressure: Vec<[i32; 2]>,
    /// By unit: one more than the instruction that last wrote it.
    writers: Vec<u32>,
    /// One for each instruction of the block.
    nodes: Vec<Node>,
    /// The nodes whose results each node reads.
    inputs: Vec<u32>,
    group: Vec<u32>,
    /// The block's new order, after each of the two steps.
    grouped: Vec<u32>,
    order: Vec<u32>,
    original: Vec<Inst>,
}

fn is_load(inst: &Inst) -> bool {
    let info = inst.op.info();
    (info.has(OpFlags::LOAD) || info.format == InstFormat::Mimg)
        && inst.kind == Kind::Machine
        && !inst.traits.contains(Traits::EFFECT)
}

impl Scheduler {
    /// The most registers in use at once, by file.
    pub fn measure(&mut self, program: &Program, liveness: &Liveness) -> [i32; 2] {
        liveness.pressure(program, &mut self.pressure);
        self.pressure.iter().fold([0; 2], |peak, now| [peak[0].max(now[0]), peak[1].max(now[1])])
    }

    /// Follows [`Self::measure`]. Returns whether anything moved.
    pub fn run(&mut self, program: &mut Program, budget: [i32; 2], cycles_per_valu: u32) -> bool {
        self.writers.clear();
        self.writers.resize(program.units.len(), 0);
        let mut moved = false;
        for block in 0..program.block_count() {
            let range = program.block_range(block);
            if range.len() < 3 {
                continue;
            }
            self.link(program, range.clone());
            self.group_loads(&program.insts[range.clone()], range.start, budget);
            self.fill_stalls(program, range.clone(), budget, cycles_per_valu);
            let insts = &mut program.insts[range];
            if !self.order.is_sorted() {
                self.original.clear();
                self.original.extend_from_slice(insts);
                insts
                    .iter_mut()
                    .zip(&self.order)
                    .for_each(|(inst, &index)| *inst = self.original[index as usize]);
                moved = true;
            }
        }
        moved
    }

    fn link(&mut self, program: &Program, range: Range<usize>) {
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

    fn inputs_of(&self, node: usize) -> Range<usize> {
        self.nodes[node].inputs.0 as usize..self.nodes[node].inputs.1 as usize
    }
}
