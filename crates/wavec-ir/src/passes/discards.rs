//! Moves a demotion or a termination to the start of a fragment shader, so that dropped quads skip
//! the rest.
//!
//! Nothing is passed that has an effect or that asks which lanes are helpers or active. Only a
//! demotion passes a derivative, since its lanes go on as helpers.

use crate::{Class, Flags, Function, Op, Value};

/// The fewest instructions that a demotion must come to precede.
const MIN_SKIPPED: usize = 48;

#[derive(Default)]
pub(super) struct Discards {
    /// By value: the demotion depends on it.
    is_needed: Vec<bool>,
}

impl Discards {
    /// Rearranges `order`, which lists the live instructions of `source`.
    pub fn hoist(&mut self, source: &Function, order: &mut [Value]) {
        if let Some(end) = first_demotion(source, order)
            && let Some(needed) = self.mark_needed(source, &order[..=end])
            && end - needed >= MIN_SKIPPED.max(needed)
        {
            order[..=end].sort_by_key(|&at| !self.is_needed[at.index()]);
        }
    }

    /// How many instructions the last one depends on; `None` if control flow decides any.
    fn mark_needed(&mut self, source: &Function, order: &[Value]) -> Option<usize> {
        let (&demotion, before) = order.split_last()?;
        self.is_needed.clear();
        self.is_needed.resize(source.insts.len(), false);
        self.is_needed[demotion.index()] = true;
        self.is_needed[source[demotion].args[0].index()] = true;
        let (mut count, mut depth) = (0, 0);
        for &at in before.iter().rev() {
            let inst = &source[at];
            depth -= nesting(inst.op);
            if self.is_needed[at.index()] || inst.is_constant() {
                (depth == 0 && inst.op != Op::Phi).then_some(())?;
                self.is_needed[at.index()] = true;
                source.args(at).iter().for_each(|operand| self.is_needed[operand.index()] = true);
                count += 1;
            }
        }
        Some(count)
    }
}

fn nesting(op: Op) -> i32 {
    i32::from(matches!(op, Op::If | Op::Block | Op::Loop))
        - i32::from(matches!(op, Op::EndIf | Op::EndBlock | Op::EndLoop))
}

/// Its place, if it stands outside all control flow and may pass all that is before it.
fn first_demotion(source: &Function, order: &[Value]) -> Option<usize> {
    let is_obstacle = |&at: &Value| match source[at].op.class() {
        Class::Effect => true,
        Class::Convergent => source[at].op != Op::Derivative,
        _ => source[at].flags.contains(Flags::VOLATILE),
    };
    let end = order.iter().position(is_obstacle)?;
    match source[order[end]].op {
        Op::Demote => {}
        Op::Terminate if !order[..end].iter().any(|&at| source[at].needs_quads()) => {}
        _ => return None,
    }
    (order[..end].iter().map(|&at| nesting(source[at].op)).sum::<i32>() == 0).then_some(end)
}
