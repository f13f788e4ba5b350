//! Rewrites that apply as an instruction is made, one file for each topic.
//!
//! A rule returns an equal value, or changes the instruction in place. It never makes more
//! instructions than it replaces, and never one that would have to be expanded again. Afterwards a
//! constant operand of a commutative operation or a comparison stands last.

mod address;
mod arithmetic;
mod bits;
mod compare;
mod float;
mod logic;
mod moves;
mod subgroup;

use super::Builder;
use crate::evaluate::{evaluate, float_value, is_denormal};
use crate::{
    Class, Compare, Family, FloatOp, Inst, IntegerOp, Io, MoveOp, Op, Semantic, Type, Value,
};

impl Builder {
    /// A value equal to `inst`, if there is a better one. May also put `inst` in canonical form.
    #[inline(always)]
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        match inst.op.class() {
            Class::Pure | Class::Commutative => {}
            Class::Convergent => return self.simplify_subgroup(inst),
            _ => return self.simplify_effect(inst),
        }
        let [a, b, _] = inst.args;
        if a == Value::NONE {
            return None;
        }
        let is_comparison = matches!(inst.op, Op::ICmp | Op::FCmp);
        if inst.op.class() == Class::Commutative || is_comparison {
            let rank = |value: Value| (self.function[value].is_constant(), value);
            if rank(a) > rank(b) {
                inst.args.swap(0, 1);
                if is_comparison {
                    inst.imm = Compare::from(inst.imm).swapped().into();
                }
            }
        }
        if matches!(self.function[inst.args[0]].op, Op::Const | Op::Undef | Op::Select)
            && let Some(value) = self.fold(inst).or_else(|| self.fold_choices(inst))
        {
            return Some(value);
        }
        use IntegerOp::*;
        match inst.op.family() {
            Family::Move(MoveOp::Select) => self.simplify_select(inst),
            Family::Move(_) => self.simplify_move(inst),
            Family::Integer(And | Or | Xor | Not) if inst.ty == Type::BOOL => {
                self.simplify_boolean(inst)
            }
            Family::Integer(And | Or | Xor | Not | Shl | UShr | SShr | UBfe | SBfe | BitSelect) => {
                self.simplify_bits(inst)
            }
            Family::Integer(ICmp) => self.simplify_integer_compare(inst),
            Family::Integer(_) => self.simplify_arithmetic(inst),
            Family::Float(FloatOp::FCmp) => self.simplify_float_compare(inst),
            Family::Float(_) | Family::Pair(_) => self.simplify_float(inst),
            Family::Convert(_) => self.simplify_conversion(inst),
            Family::Subgroup(_) => self.simplify_subgroup(inst),
            Family::Structure(_)
            | Family::Fragment(_)
            | Family::Memory(_)
            | Family::Wave(_)
            | Family::Api(_) => None,
        }
    }

    /// Computes an operation on constants, or on constants and a choice between two constants.
    #[inline(never)]
    fn fold(&mut self, inst: &Inst) -> Option<Value> {
        let first = &self.function[inst.args[0]];
        if first.ty.is_vector() {
            return None;
        }
        let (first, mut bits) = (*first, [first.imm, 0, 0]);
        for (bits, &operand) in bits.iter_mut().zip(self.function.operands(inst)).skip(1) {
            let operand = &self.function[operand];
            *bits = operand.is_constant().then_some(operand.imm)?;
        }
        if inst.ty.is_vector() {
            return None;
        }
        if first.op != Op::Select {
            let result = self.compute(inst, first.ty, bits)?;
            let all_undefined = first.op == Op::Undef && matches!(inst.op, Op::Extract | Op::Half);
            return Some(if all_undefined {
                self.undef(inst.ty)
            } else {
                self.constant(inst.ty, result)
            });
        }
        let arm = |index: usize| {
            self.compute(
                inst,
                first.ty,
                [self.function.constant(first.args[index])?, bits[1], bits[2]],
            )
        };
        let (taken, other) = (arm(1)?, arm(2)?);
        // Two literals would need an instruction more.
        let is_cheap = |bits: u64| bits <= 64 || bits == inst.ty.mask() || bits == 0x3f80_0000;
        (is_cheap(taken) || is_cheap(other)).then(|| {
            let (taken, other) = (self.constant(inst.ty, taken), self.constant(inst.ty, other));
            self.select(first.args[0], taken, other)
        })
    }

    /// An operation on two choices between constants, if only one of the four results stands out.
    fn fold_choices(&mut self, inst: &Inst) -> Option<Value> {
        let choice = |value: Value| {
            let Inst { op, args: [condition, a, b], .. } = self.function[value];
            (op == Op::Select).then_some(())?;
            Some((condition, [self.function.constant(a)?, self.function.constant(b)?]))
        };
        let &[a, b] = self.function.operands(inst) else { return None };
        let ((first, x), (second, y)) = (choice(a)?, choice(b)?);
        let result = |case: usize| self.compute(inst, self.ty(a), [x[case & 1], y[case >> 1], 0]);
        let results = [result(0)?, result(1)?, result(2)?, result(3)?];
        let odd =
            (0..4).find(|&case| (1..4).all(|flip| results[case ^ flip] == results[case ^ 3]))?;
        let (rare, common) =
            (self.constant(inst.ty, results[odd]), self.constant(inst.ty, results[odd ^ 3]));
        let pick = |this: &mut Self, condition: Value, bit: usize, taken: Value| {
            if odd & bit == 0 {
                this.select(condition, taken, common)
            } else {
                this.select(condition, common, taken)
            }
        };
        let inner = pick(self, first, 1, rare);
        Some(pick(self, second, 2, inner))
    }

    /// Like [`evaluate`], but leaves to the hardware what depends on its float mode.
    pub(crate) fn compute(&self, inst: &Inst, source: Type, operands: [u64; 3]) -> Option<u64> {
        let result = evaluate(inst, source, operands)?;
        let op = inst.op;
        if matches!(op, Op::FNeg | Op::FAbs)
            || !(op.reads_floats() || matches!(op, Op::SToF | Op::UToF))
        {
            return Some(result);
        }
        // Only 32-bit denormals are flushed unless the shader asks for more.
        let flushed = |ty: Type, bits: u64| ty == Type::B32 && is_denormal(ty, bits);
        let floats = match op {
            Op::SToF | Op::UToF => 0,
            Op::FLdexp => 1,
            _ => 3,
        };
        let gives_float = !matches!(op, Op::FToS | Op::FToU | Op::FrexpExponent | Op::PackConvert);
        let depends_on_mode = self.function.strict_floats
            || operands[..floats].iter().any(|&bits| flushed(source, bits))
            || (gives_float && flushed(inst.ty, result));
        (!depends_on_mode).then_some(result)
    }

    fn simplify_effect(&mut self, inst: &mut Inst) -> Option<Value> {
        match inst.op {
            Op::Demote | Op::Terminate | Op::Discard
                if self.function.constant(inst.args[0]) == Some(0) =>
            {
                Some(self.undef(Type::VOID))
            }
            // Unrolling can fix an index, and linking then knows which location is meant.
            Op::LoadStageInput | Op::LoadStageOutput | Op::StoreStageOutput => {
                let io = Io::from(inst.imm);
                let step = u8::try_from(self.function.constant(inst.args[1])?).ok()?;
                if io.semantic == Semantic::Location && io.reach != 0 && step <= io.reach {
                    inst.imm =
                        Io { location: io.location.checked_add(step)?, reach: 0, ..io }.into();
                    inst.args[1] = self.u32(0);
                }
                None
            }
            op => {
                let at = op.offset_operand()?;
                let mut operands = inst.args;
                self.fold_address(inst, &mut operands[..=at]);
                inst.args = operands;
                None
            }
        }
    }

    /// The operand of `value`, if `op` makes it.
    #[inline]
    pub(crate) fn unary(&self, value: Value, op: Op) -> Option<Value> {
        let inst = &self.function[value];
        (inst.op == op).then_some(inst.args[0])
    }

    #[inline]
    pub(crate) fn binary(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        let inst = &self.function[value];
        (inst.op == op).then_some((inst.args[0], inst.args[1]))
    }

    /// The operands of `value`, if `op` makes it and the second is a constant.
    #[inline]
    pub(crate) fn by_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let (a, b) = self.binary(value, op)?;
        Some((a, self.function.constant(b)?))
    }

    #[inline]
    pub(crate) fn float_constant(&self, value: Value) -> Option<f64> {
        self.function.constant(value).map(|bits| float_value(self.ty(value), bits))
    }

    #[inline]
    fn is_zero(&self, value: Value) -> bool {
        self.function.constant(value) == Some(0)
    }

    /// The low dword of a `B64` whose high dword is plainly zero.
    fn zero_extended(&mut self, value: Value) -> Option<Value> {
        let inst = self.function[value];
        match inst.op {
            Op::Pack64 if self.is_zero(inst.args[1]) => Some(inst.args[0]),
            Op::Const if inst.imm >> 32 == 0 => Some(self.u32(inst.imm as u32)),
            _ => None,
        }
    }

    pub(crate) fn zero_extend(&mut self, low: Value) -> Value {
        let zero = self.u32(0);
        self.pack64(low, zero)
    }

    pub(crate) fn dwords_of(&mut self, wide: Value) -> (Value, Value) {
        (self.extract(wide, 0), self.extract(wide, 1))
    }
}
