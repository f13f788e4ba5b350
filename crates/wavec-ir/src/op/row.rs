//! What the table says of an operation.

/// What may be done with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A marker, a break or a phi.
    Structure,
    /// Depends on its operands alone.
    Pure,
    /// Pure, and its first two operands may swap.
    Commutative,
    /// Depends on which lanes are active, so it stays within its control flow.
    Convergent,
    /// Reads memory. With [`Flags::INVARIANT`](crate::Flags) it may be merged and sunk.
    Load,
    /// Never removed or moved.
    Effect,
}

/// Whether a result differs between the lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variation {
    Uniform,
    PerLane,
    /// If an operand does.
    Operands,
    /// As its immediate says; likewise the next two.
    OfArgument,
    OfReduction,
    OfSystemValue,
}

/// The GPUs whose code generator takes an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpus {
    /// Except on halves, where a GPU has no 16-bit arithmetic.
    All,
    /// Lowering has an emulation for the others.
    Some,
    /// It is gone before code generation.
    None,
}

/// The memory that an operation reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Buffer,
    Global,
    Image,
    Shared,
    Scratch,
    Local,
    PushConstant,
    /// What stages hand each other.
    Stage,
}

/// The types that an operand or a result may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Void,
    Bool,
    B16,
    B32,
    B64,
    /// A `B32` that holds a float.
    F32,
    /// A `B32` that holds two halves.
    Halves,
    /// A `B32` in bytes, to which the immediate adds its own offset.
    Offset,
    /// As many dwords as the access has.
    Data,
    /// Any type, but one throughout the row; so for the next four.
    Same,
    /// `B32` or `B64`.
    Int,
    /// `Bool`, `B32` or `B64`.
    Logic,
    /// `B16`, `B32` or `B64`.
    Float,
    /// A float of `B16` or `B32`.
    Short,
    AnyInt,
    AnyFloat,
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub operands: &'static [Shape],
    /// Whether the last operand repeats.
    pub is_open: bool,
    pub result: Shape,
    pub class: Class,
    pub variation: Variation,
    pub gpus: Gpus,
    pub space: Option<Space>,
}

impl Row {
    pub const fn arity(&self) -> Option<u8> {
        if self.is_open { None } else { Some(self.operands.len() as u8) }
    }

    pub const fn reads_floats(&self) -> bool {
        matches!(self.operands, [Shape::F32 | Shape::Halves | Shape::Float | Shape::Short, ..])
    }

    pub const fn offset_operand(&self) -> Option<u8> {
        match self.operands {
            [Shape::Offset, ..] => Some(0),
            [_, Shape::Offset, ..] => Some(1),
            _ => None,
        }
    }
}
