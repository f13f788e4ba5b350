//! A long chain of `else if`s becomes a row of `if`s that each leave one block, since SPIR-V nests
//! the chain as deep as it is long.

use super::Translator;
use super::error::Result;
use super::flow::{End, Next, Target};
use super::words::{Id, Instruction};
use spirv::Op as Spv;
use wavec_ir::{Flags, Value};

impl Translator<'_> {
    /// The target at the region's end, if the selection with the arms `to` is a link of a chain:
    /// its `else` begins another, and nothing happens between its merge block and that target.
    pub(super) fn chain_exit(
        &mut self,
        to: [Id; 2],
        merge: Id,
        end: End,
    ) -> Result<Option<Target>> {
        let End::Block(exit) = end else { return Ok(None) };
        let last = self.block(exit)?;
        if merge == exit
            || to[1] == merge
            || self.block(to[1])?.merge == 0
            || last.phis_end != last.start
        {
            return Ok(None);
        }
        let mut next = merge;
        for step in 0..self.survey.blocks.len() {
            if next == exit {
                return Ok(self.target(exit));
            }
            self.spend(u32::from(step % 16 == 0))?;
            let block = self.block(next)?;
            let mut insts = Instruction::stream(self.words, block.start).take(2);
            match insts.find(|inst| !matches!(inst.op(), Spv::Line | Spv::NoLine)) {
                Some(inst) if inst.op() == Spv::Branch => next = inst.word(0)?,
                Some(inst) if inst.op() == Spv::Unreachable => next = exit,
                _ => break,
            }
        }
        Ok(None)
    }

    /// Translates a link, whose merge block is the innermost target. The `else` continues the region.
    pub(super) fn chain_link(
        &mut self,
        from: Id,
        (condition, hints): (Value, Flags),
        to: [Id; 2],
        exit: Target,
    ) -> Next {
        let Some(merge) = self.flow.targets.pop() else { return Ok(None) };
        let end = End::Block(exit.block);
        let label = exit.label.unwrap_or_else(|| self.b.begin_block());
        if exit.label.is_none() {
            self.flow.targets.push(Target { label: Some(label), ..exit });
        }
        self.flow.targets.push(Target { label: Some(label), ..merge });
        self.b.begin_if(condition, hints);
        self.arm(from, to[0], End::Block(merge.block))?;
        self.b.break_to(label);
        self.b.end_if();
        self.flow.targets.pop();
        if exit.label.is_some() {
            return self.jump(from, to[1], end);
        }
        self.arm(from, to[1], end)?;
        self.flow.targets.pop();
        self.b.end_block();
        Ok(None)
    }
}
