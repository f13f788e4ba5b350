//! Drops the instructions whose results nothing reads, and notes where SCC is live.
//!
//! One backward sweep is enough: a loop's phis are read by `Keep`, which always stays. SCC is never
//! live between blocks.

use crate::mir::{Program, Traits};
use wavec_isa::OpFlags;

#[derive(Default)]
pub struct DeadCode {
    is_read: Vec<bool>,
    stays: Vec<bool>,
}

impl DeadCode {
    pub fn run(&mut self, program: &mut Program) {
        self.is_read.clear();
        self.is_read.resize(program.units.len(), false);
        self.stays.clear();
        self.stays.resize(program.insts.len(), false);
        let mut scc_live = false;
        for (inst, stays) in program.insts.iter_mut().zip(&mut self.stays).rev() {
            let flags = inst.op.info().flags;
            let feeds_scc = scc_live && flags.contains(OpFlags::WRITES_SCC);
            *stays = feeds_scc || inst.traits.contains(Traits::EFFECT);
            inst.for_each_def(|temp| *stays |= temp.units().any(|unit| self.is_read[unit]));
            if *stays {
                inst.for_each_use(&program.lists, |temp| match temp.dwords {
                    // Most are, and `fill` is a call.
                    1 => self.is_read[temp.unit as usize] = true,
                    _ => self.is_read[temp.units()].fill(true),
                });
                scc_live = scc_live && !feeds_scc || flags.contains(OpFlags::READS_SCC);
                inst.traits.set(Traits::FEEDS_SCC, feeds_scc);
                inst.traits.set(Traits::SCC_LIVE, scc_live);
            }
        }
        let mut kept = 0;
        for block in 0..program.block_count() {
            let range = program.block_range(block);
            program.blocks[block].start = kept as u32;
            for index in range.filter(|&index| self.stays[index]) {
                program.insts[kept] = program.insts[index];
                kept += 1;
            }
        }
        program.insts.truncate(kept);
        if let Some(end) = program.blocks.last_mut() {
            end.start = kept as u32;
        }
    }
}
