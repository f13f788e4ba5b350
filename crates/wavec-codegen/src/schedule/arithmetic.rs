//! Fills stalls: while the next instruction waits for an operand, a later one that does not may go first.

use super::Scheduler;
use crate::mir::{Arg, File, Inst, Kind, Program, Traits};
use std::ops::Range;
use wavec_isa::{InstFormat, Op, OpFlags};

/// How many instructions ahead one may be taken from.
const WINDOW: usize = 12;
const VALU_LATENCY: u32 = 4;

/// Whether it may pass any instruction whose result it does not read.
#[inline]
fn may_overtake(inst: &Inst, program: &Program) -> bool {
    let Arg::Temp(result) = inst.defs[0] else { return false };
    let rewrites = inst.srcs.contains(&inst.defs[0]) && inst.op != Op::v_interp_p2_f32;
    inst.kind == Kind::Machine
        && inst.op.info().format.is_valu()
        && result.file == File::Vector
        && inst.defs[1] == Arg::None
        && !rewrites
        && !inst.traits.contains(Traits::EFFECT)
        && !program.units[result.unit as usize].whole_wave
}

impl Scheduler {
    /// From `grouped` to `order`. `cycles_per_valu` is how long a vector instruction takes to issue.
    pub(super) fn fill_stalls(
        &mut self,
        program: &Program,
        range: Range<usize>,
        budget: [i32; 2],
        cycles_per_valu: u32,
    ) {
        self.order.clear();
        if cycles_per_valu >= VALU_LATENCY {
            return std::mem::swap(&mut self.order, &mut self.grouped);
        }
        let insts = &program.insts[range.clone()];
        self.nodes.iter_mut().for_each(|node| node.ready = u32::MAX);
        let mut now = 0;
        for at in 0..insts.len() {
            let next = self.grouped[at] as usize;
            if self.nodes[next].ready != u32::MAX {
                continue;
            }
            let ready = self.operands_ready(next);
            let mut spare = budget[File::Vector as usize] - (self.order.len() - at) as i32;
            for ahead in at..insts.len().min(at + WINDOW) {
                let later = self.grouped[ahead] as usize;
                // Loads stay together, so that they can form a clause.
                let is_fixed =
                    insts[later].traits.contains(Traits::BOUNDARY) || self.nodes[next].is_load;
                if ready <= now
                    || is_fixed
                    || self.pressure[range.start + ahead][File::Vector as usize] >= spare
                {
                    break;
                }
                if self.nodes[later].ready == u32::MAX
                    && self.operands_ready(later) <= now
                    && may_overtake(&insts[later], program)
                {
                    now = self.issue(&insts[later], later, now, cycles_per_valu);
                    spare -= 1;
                }
            }
            now = self.issue(&insts[next], next, now.max(ready), cycles_per_valu);
        }
    }

    #[inline]
    fn operands_ready(&self, node: usize) -> u32 {
        self.inputs[self.inputs_of(node)]
            .iter()
            .map(|&input| self.nodes[input as usize].ready)
            .max()
            .unwrap_or(0)
    }

    /// Returns the cycle at which the next instruction can issue.
    #[inline]
    fn issue(&mut self, inst: &Inst, node: usize, now: u32, cycles_per_valu: u32) -> u32 {
        let info = inst.op.info();
        let (busy, latency) = match info.format {
            _ if inst.kind != Kind::Machine => (0, 0),
            InstFormat::Smem | InstFormat::Ds => (1, 40),
            format if format.is_vmem() => (1, 200),
            _ if info.has(OpFlags::TRANSCENDENTAL) => {
                (cycles_per_valu, VALU_LATENCY + 4 * cycles_per_valu)
            }
            format if format.is_valu() => (cycles_per_valu, VALU_LATENCY + 1),
            _ => (1, 1),
        };
        self.nodes[node].ready = now + latency;
        self.order.push(node as u32);
        now + busy
    }
}
