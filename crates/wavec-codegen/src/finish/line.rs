//! An instruction with its registers, and what the finishing passes put before it.

use super::padding::Padding;
use super::wait::Wait;
use crate::mir::Traits;
use std::hint::select_unpredictable;
use wavec_ir::Position;
use wavec_isa::{Inst, Operand, Reg, Target};

/// What a line is besides an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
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
    /// Makes no code but the waits and the padding after which any code may follow.
    Handover,
}

/// A set of registers that may hold more than was put in: those of a file that are 64 apart share a
/// bit. It tells in one step that most instructions have nothing to do with what is in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    scalars: u64,
    vectors: u64,
}

impl Footprint {
    /// That of a line whose registers have not been looked at.
    pub const ALL: Footprint = Footprint { scalars: u64::MAX, vectors: u64::MAX };

    #[inline(always)]
    pub fn add(&mut self, first: Reg, dwords: u32) {
        let bits = ((1u64 << dwords) - 1).rotate_left(first.0.into());
        let vectors = select_unpredictable(first.is_vgpr(), bits, 0);
        (self.scalars, self.vectors) = (self.scalars | bits ^ vectors, self.vectors | vectors);
    }

    pub fn union(self, other: Footprint) -> Footprint {
        Footprint { scalars: self.scalars | other.scalars, vectors: self.vectors | other.vectors }
    }

    #[inline(always)]
    pub fn meets(self, other: Footprint) -> bool {
        self.scalars & other.scalars | self.vectors & other.vectors != 0
    }

    #[inline(always)]
    pub fn has_scalars(self) -> bool {
        self.scalars != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub inst: Inst,
    /// It is an ALU instruction with one result, whose operands are all named and one dword wide.
    pub is_plain: bool,
    /// The registers that it reads and writes.
    pub footprint: Footprint,
    pub role: Role,
    /// A branch leads here.
    pub is_target: bool,
    pub position: Position,
    pub wait: Wait,
    pub padding: Padding,
    /// The immediate of an `s_delay_alu` before it, or 0.
    pub delay: u16,
}

impl Line {
    #[inline(always)]
    pub fn new(inst: Inst, role: Role, position: Position) -> Line {
        Line {
            inst,
            is_plain: false,
            footprint: Footprint::ALL,
            role,
            is_target: false,
            position,
            wait: Wait::NONE,
            padding: Padding::NONE,
            delay: 0,
        }
    }

    /// See [`Inst::for_each_read`].
    #[inline(always)]
    pub fn for_each_read(&self, target: Target, mut visit: impl FnMut(Reg, u32)) {
        if !self.is_plain {
            return self.inst.for_each_read(target, visit);
        }
        for source in &self.inst.srcs[..3] {
            if let &Operand::Reg(register) = source {
                visit(register, 1);
            }
        }
    }

    #[inline(always)]
    pub fn for_each_write(&self, target: Target, mut visit: impl FnMut(Reg, u32)) {
        match self.inst.defs[0] {
            Operand::Reg(register) if self.is_plain => visit(register, 1),
            _ => self.inst.for_each_write(target, visit),
        }
    }

    /// Whether no instruction is put before it.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.wait == Wait::NONE && self.padding == Padding::NONE && self.delay == 0
    }

    #[inline]
    pub fn target(&self) -> Option<usize> {
        match self.role {
            Role::Branch(target) | Role::Skip(target) => Some(target as usize),
            _ => None,
        }
    }

    #[inline]
    pub fn makes_code(&self) -> bool {
        !matches!(self.role, Role::Removed | Role::Fence(_) | Role::Handover)
    }
}
