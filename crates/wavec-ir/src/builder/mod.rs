//! Makes instructions. Each is simplified, then numbered, before it enters the stream.

mod control;
mod expand;
pub(crate) mod facts;
mod flatten;
mod numbering;
mod shorthand;
mod simplify;
mod variables;

pub use control::Label;
pub use variables::Var;

use crate::{Class, Flags, Function, Inst, Op, Position, Type, Value, limits};
use control::Frame;
use facts::Facts;
use numbering::{Links, Numbering};
use smallvec::SmallVec;
use variables::Variables;

/// This many steps of bookkeeping take about the time and the memory of one instruction.
const STEPS_PER_INSTRUCTION: usize = 16;

#[derive(Clone, Copy)]
struct Notes {
    facts: Facts,
    links: Links,
}

/// Builds one function at a time and keeps its buffers in between.
///
/// After an unconditional break nothing is reachable; instructions made there are dropped and
/// give `undef`.
#[derive(Default)]
pub struct Builder {
    pub function: Function,
    /// Given to each new instruction.
    pub position: Position,
    /// Given to each float operation made through a shorthand.
    pub float_flags: Flags,
    /// Whether operations that the code generator does not take are replaced as they are made.
    pub expands: bool,
    /// Whether a buffer may be read only where the shader reads it. It outlasts the function.
    pub exact_loads: bool,
    /// Whether the GPU is best served by fused products. It outlasts the function too.
    pub prefers_fused: bool,
    unreachable: bool,
    /// By value.
    notes: Vec<Notes>,
    frames: Vec<Frame>,
    variables: Variables,
    numbering: Numbering,
    /// Since this place the set of active lanes has not changed.
    same_lanes_since: u32,
    /// The work so far that need not show in the number of instructions.
    steps: usize,
}

impl Builder {
    /// Starts a function of about `expected` instructions.
    pub fn start(&mut self, expected: usize) {
        self.function.clear();
        self.position = Position::default();
        self.float_flags = Flags::empty();
        self.expands = false;
        self.unreachable = false;
        self.notes.clear();
        self.frames.clear();
        self.variables.clear();
        self.numbering.clear(expected);
        self.same_lanes_since = 0;
        self.steps = 0;
    }

    /// Moves the function into `result`, and keeps the buffers that were there.
    pub fn finish(&mut self, result: &mut Function) {
        debug_assert!(self.frames.is_empty());
        self.function.cut_short |= self.is_full();
        std::mem::swap(&mut self.function, result);
    }

    /// What the function has cost so far, in instructions.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.function.insts.len() + self.steps / STEPS_PER_INSTRUCTION
    }

    /// Accounts for work that a hostile shader could make grow faster than its code.
    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_add(steps);
    }

    /// Whether the function is past [`limits::INSTRUCTIONS`]. Whoever builds it should then stop;
    /// the result is [cut short](Function::cut_short).
    #[inline]
    pub fn is_full(&self) -> bool {
        self.size() > limits::INSTRUCTIONS
    }

    #[inline]
    pub fn is_reachable(&self) -> bool {
        !self.unreachable
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Makes an instruction with a fixed operand count, or finds a value equal to it.
    #[inline(always)]
    pub fn emit(&mut self, mut inst: Inst) -> Value {
        self.emit_in_place(&mut inst)
    }

    #[inline(always)]
    fn emit_in_place(&mut self, inst: &mut Inst) -> Value {
        debug_assert!(
            inst.op
                .arity()
                .is_some_and(|count| inst.args[count..].iter().all(|&arg| arg == Value::NONE))
        );
        debug_assert!(inst.op.class() != Class::Structure);
        let [a, b, _] = inst.args;
        match inst.op {
            _ if self.unreachable => self.undef(inst.ty),
            Op::FMul => self.emit_term::<{ Op::FMul as usize }>(a, b, inst.ty, inst.flags),
            Op::FAdd => self.emit_term::<{ Op::FAdd as usize }>(a, b, inst.ty, inst.flags),
            Op::Extract => self.emit_extract(a, inst.imm),
            _ => self.emit_any(inst),
        }
    }

    /// Half of all instructions are sums, products and extracts to which no rule applies. Each gets
    /// a copy of the last steps in which the operation is a constant.
    #[inline(never)]
    fn emit_term<const OP: usize>(&mut self, a: Value, b: Value, ty: Type, flags: Flags) -> Value {
        let op = Op::ALL[OP];
        let inst = Inst::new(op, ty, &[a.min(b), a.max(b)]).with_flags(flags);
        if !self.has_plain_operands(&inst) {
            return self.emit_any(&mut { inst });
        }
        self.number::<true>(&inst, 0)
    }

    #[inline(never)]
    fn emit_extract(&mut self, whole: Value, dword: u64) -> Value {
        let inst = Inst::new(Op::Extract, Type::B32, &[whole]).with_imm(dword);
        match self.function[whole] {
            Inst { ty: Type::B32, .. } => whole,
            Inst { op: Op::Vec, .. } => self.function.args(whole)[dword as usize],
            Inst { op: Op::Const | Op::Undef | Op::Select | Op::Pack64, .. } => {
                self.emit_any(&mut { inst })
            }
            _ => self.number::<true>(&inst, 0),
        }
    }

    #[inline(never)]
    fn emit_any(&mut self, inst: &mut Inst) -> Value {
        if let Some(value) = self.simplify(inst) {
            return value;
        }
        if self.expands
            && let Some(value) = self.expand(inst)
        {
            return value;
        }
        self.insert(inst)
    }

    /// Like [`emit`](Self::emit), for an operation whose operand count varies.
    pub fn emit_many(&mut self, mut inst: Inst, operands: &[Value]) -> Value {
        debug_assert!(inst.op.arity().is_none() && inst.op != Op::Phi);
        if self.unreachable {
            return self.undef(inst.ty);
        }
        if inst.op == Op::Vec
            && let Some(value) = self.simplify_vector(inst.ty, operands)
        {
            return value;
        }
        if let Some(at) = inst.op.offset_operand() {
            let mut operands = SmallVec::<[Value; 4]>::from_slice(operands);
            self.fold_address(&mut inst, &mut operands[..=at]);
            inst.args = self.function.pool_operands(&operands);
        } else {
            inst.args = self.function.pool_operands(operands);
        }
        self.insert(&inst)
    }

    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match self.numbering.small_constants.get(bits as usize) {
            Some(&known) if ty == Type::B32 && known != Value::NONE => known,
            _ => self.number_constant(ty, bits & ty.mask()),
        }
    }

    #[inline]
    pub fn undef(&mut self, ty: Type) -> Value {
        let make = |b: &mut Self| b.number_by_hash(&Inst::new(Op::Undef, ty, &[]), 0);
        if ty != Type::B32 {
            return make(self);
        }
        let value = self.numbering.undefined_dword.unwrap_or_else(|| make(self));
        *self.numbering.undefined_dword.insert(value)
    }

    #[inline(always)]
    fn insert(&mut self, inst: &Inst) -> Value {
        let since = match inst.op.class() {
            Class::Pure | Class::Commutative => 0,
            Class::Convergent => self.same_lanes_since,
            Class::Load if inst.flags.contains(Flags::INVARIANT | Flags::NEEDS_QUADS) => {
                self.same_lanes_since
            }
            Class::Load if inst.flags.intersects(Flags::AS_AT_START) => 0,
            _ if inst.op.ends_fragments() => return self.push_boundary(*inst),
            _ => return self.push(inst),
        };
        self.number::<false>(inst, since)
    }

    #[inline(always)]
    fn push(&mut self, inst: &Inst) -> Value {
        self.push_before(inst, Value::NONE)
    }

    /// In one piece with all that finds the facts, which then stay in registers.
    #[inline(never)]
    fn push_before(&mut self, inst: &Inst, sibling: Value) -> Value {
        self.push_with_facts(inst, self.derive_facts(inst), sibling)
    }

    #[inline(always)]
    fn push_with_facts(&mut self, inst: &Inst, facts: Facts, sibling: Value) -> Value {
        let value = self.function.end();
        self.notes.push(Notes { facts, links: self.numbering.links(sibling) });
        self.function.insts.push(Inst { position: self.position, ..*inst });
        value
    }

    /// Appends an instruction as it is. Whoever appends markers calls `forget_values` at each.
    #[inline(always)]
    pub(crate) fn append(&mut self, inst: Inst) -> Value {
        self.push_with_facts(&inst, Facts::UNKNOWN, Value::NONE)
    }

    /// Whether a constant or a pure value that was made earlier may be used here.
    #[inline]
    pub fn is_in_scope(&self, value: Value) -> bool {
        self.function[value].is_constant() || self.numbering.shows(self.notes[value.index()].links)
    }

    pub(crate) fn forget_values(&mut self) {
        self.hide_after(Value(0));
    }

    /// Appends an instruction after which other lanes may be active.
    fn push_boundary(&mut self, inst: Inst) -> Value {
        self.numbering.begin_stretch(self.function.end());
        let value = self.push(&inst);
        self.same_lanes_since = value.0;
        value
    }
}
