//! From allocated instructions to bytes.

mod assemble;
mod branches;
mod physical;
mod waits;

pub use assemble::{LONG_BRANCH_SGPRS, may_need_long_branches};

use crate::allocate::Allocation;
use crate::mir::{Program, Traits};
use crate::{Code, Error, Request};
use wavec_ir::Position;
use wavec_isa::Inst;

/// What a line is besides an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Plain,
    Copy,
    /// Makes no code.
    Removed,
    /// To the line with this index.
    Branch(u32),
    Skip(u32),
    /// Makes no code but the waits for the memory that it names.
    Fence(Traits),
    /// The sum whose literal is the distance to the constant data.
    ConstantOffset,
}

#[derive(Clone, Copy, Debug)]
struct Line {
    inst: Inst,
    role: Role,
    /// A branch leads here.
    is_target: bool,
    position: Position,
}

impl Line {
    #[inline]
    fn target(&self) -> Option<usize> {
        match self.role {
            Role::Branch(target) | Role::Skip(target) => Some(target as usize),
            _ => None,
        }
    }

    #[inline]
    fn makes_code(&self) -> bool {
        !matches!(self.role, Role::Removed | Role::Fence(_))
    }
}

#[derive(Default)]
pub struct Finisher {
    lines: Vec<Line>,
    block_starts: Vec<u32>,
    waits: waits::Waits,
    assembler: assemble::Assembler,
}

impl Finisher {
    /// Fills in the words, positions and instruction counts of `code`, and may add to its SGPRs.
    pub fn run(
        &mut self,
        program: &Program,
        allocation: &Allocation,
        request: &Request,
        constant_data: &[u8],
        code: &mut Code,
    ) -> Result<(), Error> {
        self.lines.clear();
        if code.scratch_bytes > 0 {
            physical::set_up_scratch(request, &mut self.lines, code);
        }
        physical::lower(
            program,
            allocation,
            request.target,
            &mut self.block_starts,
            &mut self.lines,
        );
        branches::simplify(&mut self.lines, request.target);
        self.waits.compute(&self.lines, request.target);
        self.assembler.run(&self.lines, &self.waits.before, request.target, constant_data, code)
    }
}
