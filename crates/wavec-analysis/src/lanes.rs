//! The paths of one lane, recovered from what the code does with `exec`.
//!
//! Both arms of a divergent `if` use the same VGPRs, so on the wave's graph one arm would seem to
//! end or need the values of the other. This follows the code generator's scheme instead: a
//! construct saves a mask, lanes that leave `exec` wait in the innermost mask that still holds
//! them, and they go on where that mask returns to `exec`.

use wavec_isa::{Inst, Op, OpFlags, Operand};

use crate::{Branching, Graph, Instruction};

const ALL_LANES: Operand = Operand::int(-1);

/// What an instruction does with the lanes. The operand is a saved mask.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    None,
    /// Copies `exec`.
    Save(Operand),
    /// Saves `exec` and turns lanes off.
    Split(Operand),
    /// Turns lanes off.
    Narrow,
    /// Runs the mask's other lanes.
    Swap(Operand),
    Restore(Operand),
    /// Takes lanes that are about to leave out of the mask.
    Remove(Operand),
}

struct Construct {
    mask: Operand,
    /// The instructions at which lanes began to wait.
    waiting: Vec<usize>,
    /// The next lanes to leave do not wait here.
    is_left: bool,
}

fn effect(inst: &Inst) -> Effect {
    use Op::*;
    let ([result, _], [first, second, ..]) = (inst.defs, inst.srcs);
    let (writes_exec, is_move) =
        (result == Operand::EXEC, matches!(inst.op, s_mov_b32 | s_mov_b64));
    let other = if first == Operand::EXEC { second } else { first };
    match inst.op {
        s_or_saveexec_b32 | s_or_saveexec_b64 => Effect::Save(result),
        op if op.has(OpFlags::WRITES_EXEC) && op.info().format.is_salu() => Effect::Split(result),
        op if op.info().format.is_valu() && (writes_exec || op.has(OpFlags::WRITES_EXEC)) => {
            Effect::Narrow
        }
        _ if is_move && first == Operand::EXEC => Effect::Save(result),
        s_and_b32 | s_and_b64 | s_andn2_b32 | s_andn2_b64 if !writes_exec && result == first => {
            Effect::Remove(result)
        }
        _ if !writes_exec => Effect::None,
        _ if is_move => Effect::Restore(first),
        s_or_b32 | s_or_b64 => Effect::Restore(other),
        s_andn2_b32 | s_andn2_b64 if second == Operand::EXEC => Effect::Swap(first),
        s_xor_b32 | s_xor_b64 => Effect::Swap(other),
        s_and_b32 | s_and_b64 | s_andn2_b32 | s_andn2_b64 => Effect::Narrow,
        s_bfe_u32 | s_bfe_u64 | s_bfm_b32 | s_bfm_b64 => Effect::Split(ALL_LANES),
        _ => Effect::None,
    }
}

/// Whether the copy of `exec` that instruction `at` makes returns to `exec`; a ballot's does not.
fn returns(code: &[Instruction], effects: &[Effect], at: usize, mask: Operand) -> bool {
    let verdict = (at + 1..code.len()).find_map(|at| match effects[at] {
        Effect::Restore(used) | Effect::Swap(used) if used == mask => Some(true),
        Effect::Remove(_) => None,
        _ => code[at].inst.defs.contains(&mask).then_some(false),
    });
    verdict == Some(true)
}

/// The lane's graph, and how each instruction branches.
pub fn follow(code: &[Instruction], wave: &Graph) -> (Graph, Vec<Option<Branching>>) {
    let effects: Vec<_> = code.iter().map(|line| effect(&line.inst)).collect();
    let (mut lane, mut branching) = (wave.0.clone(), vec![None; code.len()]);
    let mut open: Vec<Construct> = Vec::new();
    for (at, line) in code.iter().enumerate() {
        let find = |mask| open.iter().rposition(|construct| construct.mask == mask);
        // A mask that was spilled comes back in other registers.
        let find_saved = |mask: Operand| find(mask).or(mask.reg().and(open.len().checked_sub(1)));
        let new = |mask, waiting| Construct { mask, waiting, is_left: false };
        match (effects[at], line.inst.op) {
            (Effect::Save(mask), _) if returns(code, &effects, at, mask) => {
                open.push(new(mask, Vec::new()));
            }
            (Effect::Split(mask), _) => {
                open.push(new(mask, vec![at]));
                branching[at] = Some(Branching::Divergent);
            }
            (Effect::Narrow, _) => {
                leave(&mut open, at);
                branching[at] = Some(Branching::Divergent);
            }
            (Effect::Remove(mask), _) if let Some(index) = find(mask) => open[index].is_left = true,
            (Effect::Swap(mask), _) if let Some(index) = find_saved(mask) => {
                let resumed = std::mem::replace(&mut open[index].waiting, vec![at]);
                let next = std::mem::take(&mut lane[at]);
                resumed.into_iter().for_each(|from| lane[from].extend(&next));
                branching[at] = Some(Branching::Divergent);
            }
            (Effect::Restore(mask), _) if let Some(index) = find_saved(mask) => {
                let resumed = open.drain(index..).flat_map(|construct| construct.waiting);
                resumed.for_each(|from| lane[from].push(at));
            }
            (_, Op::s_cbranch_execz | Op::s_cbranch_execnz) => {
                let is_taken = line.inst.op == Op::s_cbranch_execnz;
                lane[at] = Vec::from_iter(wave.0[at].get(usize::from(is_taken)).copied());
                branching[at] = Some(Branching::Divergent);
            }
            // All active lanes leave, and the wave goes where others wait.
            (_, Op::s_branch) if open.last().is_some_and(|construct| construct.is_left) => {
                lane[at].clear();
                leave(&mut open, at);
                branching[at] = Some(Branching::Divergent);
            }
            _ if wave.0[at].len() > 1 => branching[at] = Some(Branching::Uniform),
            _ => {}
        }
    }
    (Graph(lane), branching)
}

fn leave(open: &mut [Construct], at: usize) {
    let mut outwards = open.iter_mut().rev();
    if let Some(target) = outwards.find_map(|c| (!std::mem::take(&mut c.is_left)).then_some(c)) {
        target.waiting.push(at);
    }
}
