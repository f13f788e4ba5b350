//! Reorders instructions within their block, within a budget of registers.

mod graph;
mod list;
mod loads;

use crate::liveness::Liveness;
use crate::mir::{Inst, Program};

/// How often a loop is taken to run, and the depth from which that counts no more.
const TRIPS: u64 = 6;
const DEEPEST: u8 = 4;

/// An order for all instructions.
#[derive(Default)]
pub struct Plan {
    order: Vec<u32>,
    /// What one wave takes, by the scheduler's estimate.
    pub cycles: u64,
    /// The part of them in which it waits, in blocks where VGPRs have kept a load back.
    pub cramped_stalls: u64,
}

#[derive(Default)]
pub struct Scheduler {
    /// Before GFX10 a result is ready for the next instruction, so most blocks stay as they are.
    pub arithmetic_stalls: bool,
    pressure: Vec<[i32; 2]>,
    graph: graph::Graph,
    loads: loads::Buffers,
    grouped: Vec<loads::Placed>,
    list: list::List,
    unscheduled: Vec<Inst>,
}

impl Scheduler {
    /// `liveness` must be that of the present order.
    pub fn plan(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        budget: [i32; 2],
        plan: &mut Plan,
    ) {
        self.pressure.clone_from(&liveness.pressure);
        self.graph.start(program);
        self.list.start(program.units.len());
        plan.order.clear();
        (plan.cycles, plan.cramped_stalls) = (0, 0);
        for block in 0..program.block_count() {
            let range = program.block_range(block);
            let weight = TRIPS.pow(program.blocks[block].loop_depth.min(DEEPEST).into());
            let insts = &program.insts[range.clone()];
            let is_slow = |inst: &Inst| graph::is_slow(program, inst);
            if insts.len() < 3 || !self.arithmetic_stalls && !insts.iter().any(is_slow) {
                plan.cycles += weight * insts.len() as u64;
                plan.order.extend(range.start as u32..range.end as u32);
                continue;
            }
            self.graph.link(program, liveness, block);
            let (count, pressure) = (range.len() as u64, &mut self.pressure[range]);
            let (graph, buffers, order) = (&self.graph, &mut self.loads, &mut self.grouped);
            let grouping =
                loads::Grouping { graph, pressure, budget, buffers, order, is_cramped: false };
            let is_cramped = grouping.run();
            let cycles = u64::from(self.list.run(graph, &self.grouped, &mut plan.order));
            plan.cycles += weight * cycles;
            plan.cramped_stalls += weight * u64::from(is_cramped) * cycles.saturating_sub(count);
        }
    }

    pub fn apply(&mut self, program: &mut Program, plan: &Plan) {
        self.undo(program);
        program.insts.clear();
        program.insts.extend(plan.order.iter().map(|&index| self.unscheduled[index as usize]));
    }

    /// Goes back to the order before [`Self::apply`].
    pub fn undo(&mut self, program: &mut Program) {
        std::mem::swap(&mut program.insts, &mut self.unscheduled);
    }
}
