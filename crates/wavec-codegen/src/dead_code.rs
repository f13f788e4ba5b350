//! Drops the instructions whose results nothing reads, and notes where SCC is live.
//!
//! One backward sweep is enough: a loop's phis are read by `Keep`, which always stays. SCC is never
//! live between blocks.

use crate::liveness::units::{self, word_of};
use crate::mir::{Program, Traits};
use wavec_isa::OpFlags;

#[derive(Default)]
pub struct DeadCode {
    /// A bit for each unit.
    read: Vec<u64>,
}

impl DeadCode {
    pub fn run(&mut self, program: &mut Program) {
        units::reset(&mut self.read, program.units.len());
        let (insts, read) = (&mut program.insts[..], &mut self.read[..]);
        // What stays gathers at the end, from `kept` on.
        let (mut end, mut kept, mut scc_live) = (insts.len(), insts.len(), false);
        for block in program.blocks.iter_mut().rev() {
            for index in (block.start as usize..end).rev() {
                let inst = &insts[index];
                let flags = inst.op.info().flags;
                let feeds_scc = scc_live && flags.contains(OpFlags::WRITES_SCC);
                let mut stays = feeds_scc || inst.traits.contains(Traits::EFFECT);
                inst.for_each_def(
                    #[inline(always)]
                    |temp| {
                        let (word, bits) = word_of(temp);
                        stays |= read[word] & bits != 0;
                    },
                );
                if !stays {
                    continue;
                }
                inst.for_each_use_or_blank(
                    &program.lists,
                    #[inline(always)]
                    |temp| {
                        let (word, bits) = word_of(temp);
                        read[word] |= bits;
                    },
                );
                scc_live = scc_live && !feeds_scc || flags.contains(OpFlags::READS_SCC);
                let mut traits = inst.traits;
                traits.set(Traits::FEEDS_SCC, feeds_scc);
                traits.set(Traits::SCC_LIVE, scc_live);
                kept -= 1;
                insts[kept] = insts[index];
                insts[kept].traits = traits;
            }
            end = std::mem::replace(&mut block.start, kept as u32) as usize;
        }
        program.insts.drain(..kept);
        program.blocks.iter_mut().for_each(|block| block.start -= kept as u32);
    }
}
