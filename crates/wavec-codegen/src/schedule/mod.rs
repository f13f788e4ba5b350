//! Reorders instructions within their block, within a budget of registers.

mod graph;
mod list;
mod loads;
mod room;
mod timing;

pub use timing::Timing;

use crate::liveness::Liveness;
use crate::mir::{Inst, Kind, Program, Traits};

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
    cramped_stalls: u64,
}

impl Plan {
    /// The fewest cycles that more VGPRs are likely to give.
    pub fn hoped_cycles(&self) -> u64 {
        self.cycles - self.cramped_stalls / 2
    }
}

#[derive(Default)]
pub struct Scheduler {
    pub timing: Timing,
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
        self.graph.start(program);
        plan.order.clear();
        (plan.cycles, plan.cramped_stalls) = (0, 0);
        for block in 0..program.block_count() {
            let range = program.block_range(block);
            let weight = TRIPS.pow(program.blocks[block].loop_depth.min(DEEPEST).into());
            let insts = &program.insts[range.clone()];
            if !self.may_gain(program, insts) {
                plan.cycles += weight * insts.len() as u64;
                plan.order.extend(range.start as u32..range.end as u32);
                continue;
            }
            self.graph.link(program, liveness, block);
            let (pressure, live_out) = (&liveness.pressure[range], liveness.live_out.get(block));
            let block = loads::Block { graph: &self.graph, insts, pressure, live_out };
            let is_cramped = loads::group(&block, budget, &mut self.loads, &mut self.grouped);
            let estimate = self.list.run(&block, &self.grouped, &self.timing, &mut plan.order);
            plan.cycles += weight * u64::from(estimate.cycles);
            plan.cramped_stalls += weight * u64::from(is_cramped) * u64::from(estimate.stalls);
        }
    }

    /// Whether a block has a latency to hide, and something to hide it with.
    fn may_gain(&self, program: &Program, insts: &[Inst]) -> bool {
        let is_vector = |inst: &&Inst| inst.op.info().format.is_valu();
        let may_move = |inst: &&Inst| {
            inst.kind == Kind::Machine && !inst.traits.intersects(Traits::EFFECT | Traits::BOUNDARY)
        };
        let has_chains = || {
            insts.iter().filter(may_move).nth(4).is_some()
                || insts.iter().filter(is_vector).nth(2).is_some()
        };
        insts.len() >= 3
            && (self.timing.arithmetic_stalls && has_chains()
                || insts.iter().any(|inst| graph::is_slow(program, inst)))
    }

    pub fn apply(&mut self, program: &mut Program, plan: &Plan) {
        self.undo(program);
        program.insts.clear();
        program.insts.extend(plan.order.iter().map(|&index| self.unscheduled[index as usize]));
    }

    /// Goes back to the order before [`Self::apply`], or forth again.
    pub fn undo(&mut self, program: &mut Program) {
        std::mem::swap(&mut program.insts, &mut self.unscheduled);
    }
}
