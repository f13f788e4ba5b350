//! Control-flow graphs over the instructions of a shader.

use std::collections::VecDeque;

use serde::Serialize;
use wavec_isa::{Op, OpFlags, Operand};

use crate::Instruction;

/// How an instruction chooses between two ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Branching {
    /// The whole wave goes one way.
    Uniform,
    /// Lanes go different ways, so the wave may run both.
    Divergent,
}

/// The successors of each instruction.
#[derive(Clone)]
pub struct Graph(pub Vec<Vec<usize>>);

/// Instructions `start..end`, which the wave enters at the first and leaves at the last.
#[derive(Serialize)]
pub struct Block {
    pub start: usize,
    pub end: usize,
    /// The indices of blocks.
    pub successors: Vec<usize>,
}

impl Graph {
    /// A branch's target comes last among its successors.
    pub(crate) fn of_wave(code: &[Instruction]) -> Self {
        let successors = |at: usize| {
            let ends = matches!(code[at].inst.op, Op::s_endpgm | Op::s_branch | Op::s_setpc_b64);
            let next = Some(at + 1).filter(|&next| !ends && next < code.len());
            let target = destination(code, at)
                .and_then(|offset| code.binary_search_by_key(&offset, |line| line.offset).ok());
            next.into_iter().chain(target).collect()
        };
        Self((0..code.len()).map(successors).collect())
    }

    pub(crate) fn reversed(&self) -> Self {
        let mut predecessors = vec![Vec::new(); self.0.len()];
        for (from, successors) in self.0.iter().enumerate() {
            successors.iter().for_each(|&to| predecessors[to].push(from));
        }
        Self(predecessors)
    }

    /// The wanted instruction that the fewest steps from `start` reach, at least one.
    pub fn nearest(&self, start: usize, is_wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let mut seen = vec![false; self.0.len()];
        let mut queue = VecDeque::from_iter(self.0[start].iter().copied());
        while let Some(at) = queue.pop_front() {
            if is_wanted(at) {
                return Some(at);
            }
            if !std::mem::replace(&mut seen[at], true) {
                queue.extend(&self.0[at]);
            }
        }
        None
    }

    /// Each instruction as a block.
    pub fn steps(&self) -> Vec<Block> {
        let step = |(start, to): (usize, &Vec<usize>)| Block {
            start,
            end: start + 1,
            successors: to.clone(),
        };
        self.0.iter().enumerate().map(step).collect()
    }

    /// The longest runs without a branch or a label.
    pub fn blocks(&self) -> Vec<Block> {
        let mut starts = vec![0];
        for (at, successors) in self.0.iter().enumerate().filter(|(at, to)| **to != [at + 1]) {
            starts.extend(successors.iter().copied().chain([at + 1]));
        }
        starts.sort_unstable();
        starts.dedup();
        let block = |&[start, end]: &[usize; 2]| {
            let index = |to| starts.partition_point(|start| start < to);
            Block { start, end, successors: self.0[end - 1].iter().map(index).collect() }
        };
        starts.array_windows().map(block).collect()
    }
}

/// The byte offset that an instruction may branch to.
fn destination(code: &[Instruction], at: usize) -> Option<u32> {
    let Instruction { inst, offset, .. } = &code[at];
    if inst.op.has(OpFlags::BRANCH) {
        return (offset + 4).checked_add_signed(4 * i32::from(inst.imm() as i16));
    }
    // A long branch adds its distance to the program counter.
    let find = |op| code[..at].iter().rfind(|line| line.inst.op == op);
    let counter = (inst.op == Op::s_setpc_b64).then(|| find(Op::s_getpc_b64))??;
    match find(Op::s_add_u32)?.inst.srcs[1] {
        Operand::Literal(distance) => Some((counter.offset + 4).wrapping_add(distance)),
        _ => None,
    }
}
