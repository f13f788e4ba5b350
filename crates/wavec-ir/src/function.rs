//! The instruction stream and the ways to read it.

use crate::{Argument, Class, Op};
use std::ops::{Index, Range};

/// An instruction's place in its function, and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    pub const NONE: Value = Value(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn next(self) -> Value {
        Value(self.0 + 1)
    }
}

/// The size of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u8);

impl Type {
    pub const VOID: Type = Type(0);
    pub const B32: Type = Type(1);
    pub const BOOL: Type = Type(32);
    pub const B16: Type = Type(33);
    pub const B64: Type = Type(34);
    pub const MAX_DWORDS: usize = 16;

    /// A vector of `count` dwords; one dword is `B32`.
    #[inline]
    pub const fn dwords(count: usize) -> Type {
        debug_assert!(count <= Self::MAX_DWORDS);
        Type(count as u8)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        (2..=Self::MAX_DWORDS as u8).contains(&self.0)
    }

    #[inline]
    pub fn dword_count(self) -> usize {
        match self {
            Type::BOOL | Type::B16 => 1,
            Type::B64 => 2,
            Type(count) => count as usize,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Type::BOOL => 1,
            Type::B16 => 16,
            _ => 32 * self.dword_count() as u32,
        }
    }

    /// All bits of a scalar of this type set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits().clamp(1, 64))
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// A float result that must not be fused or reassociated.
        const EXACT = 1;
        /// A float operation that must keep NaNs, infinities and the sign of zero.
        const PRESERVE_SPECIALS = 1 << 1;
        /// An unsigned sum that does not wrap; on an access, that of its two offsets.
        const NO_WRAP = 1 << 2;
        /// The memory does not change while the shader runs. With `EXACT`, in a front end: the
        /// operation is exact only for the sake of an invariant output.
        const INVARIANT = 1 << 3;
        const COHERENT = 1 << 4;
        const VOLATILE = 1 << 5;
        const NON_TEMPORAL = 1 << 6;
        /// No access to another object touches the same memory.
        const RESTRICT = 1 << 7;
        /// The descriptor may differ between lanes. Lowering removes this. On `loop`: its phis and its
        /// exits may, which spares finding that out.
        const NON_UNIFORM = 1 << 8;
        /// Helper lanes take part: in a subgroup operation, or in an image read that takes
        /// derivatives and is thus convergent.
        const NEEDS_QUADS = 1 << 9;
        /// On `else` and the end markers: nothing falls through to it.
        const DEAD_END = 1 << 10;
        /// On `if` and `loop`: the source asks for flattening or unrolling.
        const FLATTEN = 1 << 11;
        /// On `if` and `loop`: the source asks to keep it. On an access: its local stays in memory.
        const KEEP = 1 << 12;
        /// A load of whole dwords that runs before any store which it could see. Later ones may
        /// overwrite what it reads.
        const UNWRITTEN = 1 << 13;
        /// With `COHERENT`: also for what reads memory past the GPU's caches.
        const SYSTEM_SCOPE = 1 << 14;
        /// A load that may pass its buffer's end, on a GPU whose scalar unit cannot bear that.
        const MAY_OVERRUN = 1 << 15;
    }
}

impl Flags {
    /// A load with either finds what memory held when the shader started.
    pub const AS_AT_START: Flags = Flags::INVARIANT.union(Flags::UNWRITTEN);
}

#[derive(Clone, Copy, Debug, Eq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
    /// Unused places hold [`Value::NONE`]. If the count varies: start and length in the pool.
    pub args: [Value; 3],
    pub imm: u64,
    /// The builder sets it. It is no part of what an instruction does, nor of equality.
    pub position: Position,
}

impl PartialEq for Inst {
    #[inline]
    fn eq(&self, other: &Inst) -> bool {
        let meaning = |inst: &Inst| (inst.op, inst.ty, inst.flags, inst.args, inst.imm);
        meaning(self) == meaning(other)
    }
}

impl Inst {
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Inst {
        let arg = |index: usize| operands.get(index).copied().unwrap_or(Value::NONE);
        let (args, position) = ([arg(0), arg(1), arg(2)], Position::default());
        Inst { op, ty, flags: Flags::empty(), args, imm: 0, position }
    }

    #[inline]
    pub fn with_imm(self, imm: impl Into<u64>) -> Inst {
        Inst { imm: imm.into(), ..self }
    }

    #[inline]
    pub fn with_flags(self, flags: Flags) -> Inst {
        Inst { flags: self.flags | flags, ..self }
    }

    /// Whether it must stay although nothing uses its result.
    #[inline]
    pub fn has_effect(&self) -> bool {
        // By operation, without and with `VOLATILE`.
        static EFFECTS: [[bool; 2]; 256] = {
            let (mut effects, mut index) = ([[false; 2]; 256], 0);
            while index < Op::ALL.len() {
                effects[index] = match (Op::ALL[index], Op::ALL[index].class()) {
                    (Op::Nop | Op::Phi, _) => [false; 2],
                    (_, Class::Structure | Class::Effect) => [true; 2],
                    (_, class) => [false, matches!(class, Class::Load)],
                };
                index += 1;
            }
            effects
        };
        EFFECTS[self.op as usize][usize::from(self.flags.contains(Flags::VOLATILE))]
    }

    /// Where the operand count is fixed: three indices for a table whose entry `spare` stands for no
    /// operand. Loops over these have no branch to mispredict.
    #[inline]
    pub(crate) fn slots(&self, spare: usize) -> [usize; 3] {
        let [a, b, c] = self.args;
        [a.index().min(spare), b.index().min(spare), c.index().min(spare)]
    }

    #[inline]
    pub fn is_pure(&self) -> bool {
        matches!(self.op.class(), Class::Pure | Class::Commutative)
    }

    /// Whether the helper lanes of a quad must be active for it.
    #[inline]
    pub fn needs_quads(&self) -> bool {
        self.flags.contains(Flags::NEEDS_QUADS)
            || matches!(self.op, Op::Derivative | Op::QuadSwizzle)
    }

    /// Whether it belongs to no place in the control flow.
    #[inline]
    pub fn is_constant(&self) -> bool {
        matches!(self.op, Op::Const | Op::Undef)
    }

    #[inline]
    pub(crate) fn links(&self) -> (u32, u32) {
        (self.imm as u32, (self.imm >> 32) as u32)
    }

    #[inline]
    pub(crate) fn set_links(&mut self, low: u32, high: u32) {
        self.imm = u64::from(low) | u64::from(high) << 32;
    }
}

/// Where an instruction comes from: the word offset of a SPIR-V instruction, or one more than a
/// byte offset in TGSI; 0 if unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position(pub u32);

impl Position {
    /// The bit that marks the stores and reloads of spilling. Every position is below it.
    pub const SPILL: u32 = 1 << 27;
}

/// A variable of one lane that is indexed dynamically.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Local {
    pub bytes: u32,
    /// Its contents at the start, if they are given.
    pub initial: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub insts: Vec<Inst>,
    /// The operands of instructions whose operand count varies.
    pub pool: Vec<Value>,
    pub locals: Vec<Local>,
    /// Read-only bytes that follow the code.
    pub constant_data: Vec<u8>,
    /// Whether values leave loops only through phis.
    pub loops_closed: bool,
    /// Whether a float mode other than the default is asked for, so that floats are left alone.
    pub strict_floats: bool,
    pub bounds: Vec<Bound>,
    /// Whether a pass gave up at [`limits::INSTRUCTIONS`](crate::limits), so that code is missing.
    pub cut_short: bool,
    /// What [`Divergence`](crate::analysis::Divergence) finds, if the pass that made it has kept that.
    pub divergent: Vec<bool>,
}

/// The greatest value of an input, which is named by its operation and immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub op: Op,
    pub imm: u64,
    pub max: u32,
}

impl Index<Value> for Function {
    type Output = Inst;

    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl Function {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.pool.clear();
        self.locals.clear();
        self.constant_data.clear();
        self.loops_closed = false;
        self.strict_floats = false;
        self.bounds.clear();
        self.cut_short = false;
        self.divergent.clear();
    }

    /// Takes over all that `source` has beside its instructions.
    pub(crate) fn inherit(&mut self, source: &Function) {
        self.locals.clone_from(&source.locals);
        self.constant_data.clone_from(&source.constant_data);
        self.bounds.clone_from(&source.bounds);
        self.loops_closed = source.loops_closed;
        self.strict_floats = source.strict_floats;
        self.cut_short = source.cut_short;
    }

    /// Stores operands in the pool, and gives the `args` that name them.
    #[inline]
    pub(crate) fn pool_operands(&mut self, operands: &[Value]) -> [Value; 3] {
        let start = self.pool.len() as u32;
        self.pool.extend_from_slice(operands);
        [Value(start), Value(operands.len() as u32), Value::NONE]
    }

    /// The place after the last instruction.
    #[inline]
    pub fn end(&self) -> Value {
        Value(self.insts.len() as u32)
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + use<> {
        (0..self.insts.len() as u32).map(Value)
    }

    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        self.operands(&self[value])
    }

    #[inline]
    pub fn operands<'a>(&'a self, inst: &'a Inst) -> &'a [Value] {
        match inst.op.arity() {
            Some(count) => &inst.args[..count],
            None => &self.pool[pool_range(inst)],
        }
    }

    #[inline]
    pub fn args_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value.index()];
        match inst.op.arity() {
            Some(count) => &mut inst.args[..count],
            None => &mut self.pool[pool_range(inst)],
        }
    }

    /// The bits of a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        (inst.op == Op::Const).then_some(inst.imm)
    }

    /// Whether a `B64` is an address that the driver passes in SGPRs, whole or as its low dword.
    #[inline]
    pub(crate) fn is_given_address(&self, value: Value) -> bool {
        let inst = &self[value];
        let is_low = inst.op == Op::Pack64 && self[inst.args[1]].is_constant();
        let argument = if is_low { &self[inst.args[0]] } else { inst };
        argument.op == Op::Argument && !Argument::from(argument.imm).per_lane
    }

    /// The `else` marker of an `if`.
    #[inline]
    pub fn else_of(&self, start: Value) -> Value {
        Value(self[start].links().0)
    }

    /// The end marker of an `if`, `block` or `loop`.
    #[inline]
    pub fn end_of(&self, start: Value) -> Value {
        Value(self[start].links().1)
    }

    /// The construct that an `else` or an end marker belongs to, or that a `break` leaves.
    #[inline]
    pub fn start_of(&self, marker: Value) -> Value {
        Value(self[marker].links().0)
    }

    /// Which operand of the target's phis a `break` supplies. On `end_block` and `end_loop`: the
    /// number of breaks, which is also the operand of a block's fall-through.
    #[inline]
    pub fn edge_of(&self, marker: Value) -> usize {
        self[marker].links().1 as usize
    }

    /// Whether the instruction before an `else` or an end marker continues into it.
    #[inline]
    pub fn falls_into(&self, marker: Value) -> bool {
        !self[marker].flags.contains(Flags::DEAD_END)
    }

    /// The marker whose phis an instruction feeds, and through which of their operands.
    #[inline]
    pub fn edge_from(&self, at: Value) -> Option<(Value, usize)> {
        match self[at].op {
            Op::Break => Some((self.end_of(self.start_of(at)), self.edge_of(at))),
            Op::Loop => Some((at, 0)),
            _ if !self.falls_into(at) => None,
            Op::Else => Some((self.end_of(self.start_of(at)), 0)),
            Op::EndIf => Some((at, 1)),
            Op::EndBlock => Some((at, self.edge_of(at))),
            Op::EndLoop => Some((self.start_of(at), 1)),
            _ => None,
        }
    }

    /// Whether no control flow lies between two instructions.
    pub(crate) fn is_straight(&self, from: Value, to: Value) -> bool {
        let between = &self.insts[from.index()..to.index()];
        between.iter().all(|inst| inst.op == Op::Nop || inst.op.class() != Class::Structure)
    }

    /// The phis that follow a `loop` marker or an end marker.
    #[inline]
    pub fn phis_after(&self, marker: Value) -> impl Iterator<Item = Value> + Clone + '_ {
        (marker.0 + 1..self.end().0).map(Value).take_while(|&value| self[value].op == Op::Phi)
    }
}

#[inline]
fn pool_range(inst: &Inst) -> Range<usize> {
    inst.args[0].index()..inst.args[0].index() + inst.args[1].index()
}
