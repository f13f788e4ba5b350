//! An instruction with its registers, and what the finishing passes put before it.

use super::padding::Padding;
use super::wait::Wait;
use crate::mir::Traits;
use wavec_ir::Position;
use wavec_isa::Inst;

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

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub inst: Inst,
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
    #[inline]
    pub fn new(inst: Inst, role: Role, position: Position) -> Line {
        Line {
            inst,
            role,
            is_target: false,
            position,
            wait: Wait::NONE,
            padding: Padding::NONE,
            delay: 0,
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
