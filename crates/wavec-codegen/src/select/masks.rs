//! Booleans as lane masks and as SCC: comparisons, logic and selects.

use super::Selector;
use crate::mir::{Arg, Draft, File, Temp, Traits};
use wavec_ir::{Compare, Op as Ir, Type, Value};
use wavec_isa::{CompareType, Condition, Op, OperandType, WaveSize};

/// The scalar opcodes of one operand width.
pub(super) struct MaskOps {
    pub dwords: usize,
    pub mov: Op,
    pub not: Op,
    pub and: Op,
    pub or: Op,
    pub xor: Op,
    pub and_not: Op,
    pub or_not: Op,
    pub xnor: Op,
    pub select: Op,
    pub differs: Op,
    pub and_save_exec: Op,
    pub not_and_save_exec: Op,
    pub or_save_exec: Op,
    pub whole_quads: Op,
    pub first_one: Op,
    pub shift_left: Op,
}

macro_rules! mask_ops {
    ($dwords:literal: $($field:ident $op:ident),*) => { MaskOps { dwords: $dwords, $($field: Op::$op,)* } };
}

impl MaskOps {
    pub(super) const NARROW: MaskOps = mask_ops!(1: mov s_mov_b32, not s_not_b32, and s_and_b32, or s_or_b32,
        xor s_xor_b32, and_not s_andn2_b32, or_not s_orn2_b32, xnor s_xnor_b32, select s_cselect_b32,
        differs s_cmp_lg_u32, and_save_exec s_and_saveexec_b32, not_and_save_exec s_andn1_saveexec_b32,
        or_save_exec s_or_saveexec_b32, whole_quads s_wqm_b32, first_one s_ff1_i32_b32, shift_left s_lshl_b32);
    pub(super) const WIDE: MaskOps = mask_ops!(2: mov s_mov_b64, not s_not_b64, and s_and_b64, or s_or_b64,
        xor s_xor_b64, and_not s_andn2_b64, or_not s_orn2_b64, xnor s_xnor_b64, select s_cselect_b64,
        differs s_cmp_lg_u64, and_save_exec s_and_saveexec_b64, not_and_save_exec s_andn1_saveexec_b64,
        or_save_exec s_or_saveexec_b64, whole_quads s_wqm_b64, first_one s_ff1_i32_b64, shift_left s_lshl_b64);

    pub(super) fn of(wave_size: WaveSize) -> &'static MaskOps {
        if wave_size.lanes() == 32 { &Self::NARROW } else { &Self::WIDE }
    }
}

impl Selector<'_> {
    pub(super) fn mask_temp(&mut self) -> Temp {
        self.out.temp(File::Scalar, self.mask.dwords)
    }

    /// A scalar instruction with a new lane mask as its result.
    pub(super) fn mask_op(&mut self, op: Op, sources: &[Arg]) -> Arg {
        let result = self.mask_temp();
        self.push(Draft::new(op, result, sources));
        result.into()
    }

    pub(super) fn set_exec(&mut self, op: Op, sources: &[Arg]) {
        self.push_exec_change(Draft::new(op, Arg::EXEC, sources));
    }

    /// Runs one of the `saveexec` opcodes and gives the old `exec`.
    pub(super) fn save_exec(&mut self, op: Op, source: Arg) -> Temp {
        let saved = self.mask_temp();
        self.push_exec_change(Draft::new(op, saved, &[source]));
        saved
    }

    pub(super) fn push_exec_change(&mut self, inst: Draft) {
        self.reusable.write_exec();
        self.push(inst.with_traits(Traits::EFFECT | Traits::BOUNDARY));
    }

    pub(super) fn mask_of(&self, value: Value) -> Arg {
        match self.constant_of(value) {
            Some(bit) => Arg::int(-(bit as i32)),
            None => self.results[value.index()].arg,
        }
    }

    pub(super) fn copy_mask(&mut self, to: Temp, from: Arg) {
        for index in 0..to.dwords.into() {
            self.copy(to.dword(index), from.temp().map_or(from, |temp| temp.dword(index).into()));
        }
    }

    /// The value under any `Not`, and whether there was one.
    pub(super) fn peel_not(&self, value: Value) -> (Value, bool) {
        let inst = &self.function[value];
        if inst.op == Ir::Not { (inst.args[0], true) } else { (value, false) }
    }

    /// Whether a mask is known to have zeros in the inactive lanes.
    fn is_clean(&self, value: Value, depth: u32) -> bool {
        let inst = &self.function[value];
        let operand_is_clean = |&operand: &Value| self.is_clean(operand, depth - 1);
        match inst.op {
            Ir::ICmp | Ir::FCmp => {
                self.reusable.has_same_lanes(value) && !self.banks.is_scalar(value)
            }
            Ir::And if depth > 0 => inst.args[..2].iter().any(operand_is_clean),
            Ir::Or | Ir::Xor if depth > 0 => inst.args[..2].iter().all(operand_is_clean),
            _ => false,
        }
    }

    /// The mask of the active lanes in which a condition holds.
    pub(super) fn lanes_where(&mut self, condition: Value) -> Arg {
        if let Some(bit) = self.constant_of(condition) {
            return if bit == 0 { Arg::ZERO } else { Arg::EXEC };
        }
        if self.is_clean(condition, 3) {
            return self.mask_of(condition);
        }
        let (plain, inverted) = self.peel_not(condition);
        self.mask_op(
            if inverted { self.mask.and_not } else { self.mask.and },
            &[Arg::EXEC, self.mask_of(plain)],
        )
    }

    /// Puts a uniform condition in SCC. Returns whether SCC is its opposite.
    pub(super) fn test(&mut self, condition: Value) -> bool {
        let (plain, flipped) = self.peel_not(condition);
        if let Some(inverted) = self.reusable.scc_of(plain) {
            return inverted != flipped;
        }
        let inst = self.ir(plain);
        if inst.op == Ir::VoteAny {
            self.test_any(inst.args[0], plain);
        } else if !self.banks.is_scalar(plain) {
            self.test_any(plain, plain);
        } else if let Some(inverted) = self.scc_of_last_result(plain) {
            self.reusable.set_scc(plain, inverted);
            return inverted != flipped;
        } else if matches!(inst.op, Ir::ICmp | Ir::FCmp) {
            self.scalar_compare(plain);
        } else {
            self.push(Draft::new(self.mask.differs, Arg::None, &[self.mask_of(plain), Arg::ZERO]));
        }
        self.reusable.set_scc(plain, false);
        flipped
    }

    /// Sets SCC if `condition` holds in an active lane, as of the instruction `asker`.
    fn test_any(&mut self, condition: Value, asker: Value) {
        if asker != condition && !self.reusable.has_same_lanes(asker) {
            // The vote was among other lanes than those active now.
            self.push(Draft::new(self.mask.differs, Arg::None, &[self.mask_of(asker), Arg::ZERO]));
        } else if self.is_clean(condition, 3) {
            self.push(Draft::new(
                self.mask.differs,
                Arg::None,
                &[self.mask_of(condition), Arg::ZERO],
            ));
        } else {
            let (plain, inverted) = self.peel_not(condition);
            let op = if inverted { self.mask.and_not } else { self.mask.and };
            let unused = self.unused_mask();
            self.push(Draft::new(op, unused, &[Arg::EXEC, self.mask_of(plain)]));
        }
    }

    /// Defines a scalar `Bool` through SCC.
    pub(super) fn mask_from_scc(&mut self, value: Value) {
        let sources = if self.test(value) { [0, -1] } else { [-1, 0] };
        let result = self.define(value);
        self.push(Draft::new(self.mask.select, result, &sources.map(Arg::int)));
    }

    /// If `comparison` asks whether the last instruction's result is zero, and that instruction has
    /// said so in SCC: whether SCC is the comparison's opposite.
    fn scc_of_last_result(&self, comparison: Value) -> Option<bool> {
        use Op::*;
        let inst = &self.function[comparison];
        let compare = Compare::from(inst.imm);
        let asks = inst.op == Ir::ICmp
            && !compare.is_ordering()
            && self.function.constant(inst.args[1]) == Some(0);
        let last = asks.then(|| self.last_in_block())??;
        let tests_result = matches!(
            last.op,
            s_and_b32 | s_or_b32 | s_xor_b32 | s_andn2_b32 | s_lshl_b32 | s_lshr_b32 | s_bfe_u32
        );
        (tests_result && last.defs[0] == self.results[inst.args[0].index()].arg)
            .then_some(compare.outcomes() == Compare::EQ.0)
    }

    fn compare_parts(&self, value: Value) -> (Condition, CompareType) {
        let inst = &self.function[value];
        let compare = Compare::from(inst.imm);
        let is_float = inst.op == Ir::FCmp;
        let is_signed = compare.is_signed() && !matches!(compare.outcomes(), 2 | 5);
        let ty = match self.function[inst.args[0]].ty {
            Type::B16 => CompareType::F16,
            Type::B64 if is_float => CompareType::F64,
            Type::B64 if is_signed => CompareType::I64,
            Type::B64 => CompareType::U64,
            _ if is_float => CompareType::F32,
            _ if is_signed => CompareType::I32,
            _ => CompareType::U32,
        };
        let always = !is_float && compare.outcomes() == 7;
        (if always { Condition::True } else { Condition::ALL[usize::from(compare.outcomes())] }, ty)
    }

    fn scalar_compare(&mut self, value: Value) {
        let (condition, ty) = self.compare_parts(value);
        let Some(op) = Op::s_cmp(condition, ty) else { return self.unsupported(value) };
        let [a, b, _] = self.ir(value).args;
        let sources = [a, b].map(|operand| self.operand(operand, op.info().srcs[0]));
        self.salu_into(op, Arg::None, &sources);
    }

    pub(super) fn compare(&mut self, value: Value) {
        if self.banks.is_scalar(value) {
            return self.mask_from_scc(value);
        }
        let (condition, ty) = self.compare_parts(value);
        let Some(op) = Op::v_cmp(condition, ty) else { return self.unsupported(value) };
        self.compute(value, op, &self.ir(value).args[..2]);
    }

    /// `And`, `Or`, `Xor` and `Not` on the SALU, of masks or of integers.
    pub(super) fn logic(&mut self, value: Value, is_mask: bool) {
        let inst = self.ir(value);
        let (ops, ty) = match inst.ty {
            Type::BOOL => (self.mask, OperandType::Mask),
            Type::B64 => (&MaskOps::WIDE, OperandType::B64),
            _ => (&MaskOps::NARROW, OperandType::B32),
        };
        let [mut a, mut b, _] = inst.args;
        let op = if inst.op == Ir::Not {
            ops.not
        } else {
            if self.peel_not(a).1 {
                (a, b) = (b, a);
            }
            let (plain, inverted) = self.peel_not(b);
            b = plain;
            let choices = match inst.op {
                Ir::And => [ops.and, ops.and_not],
                Ir::Or => [ops.or, ops.or_not],
                _ => [ops.xor, ops.xnor],
            };
            choices[usize::from(inverted)]
        };
        let sources = [a, b].map(|operand| match operand {
            Value::NONE => Arg::None,
            _ if is_mask => self.mask_of(operand),
            _ => self.operand(operand, ty),
        });
        let result = self.define(value);
        self.salu_into(op, result, &sources);
        if is_mask && self.banks.is_scalar(value) {
            self.reusable.set_scc(value, false);
        }
    }

    pub(super) fn select(&mut self, value: Value) {
        let inst = self.ir(value);
        let (condition, inverted) = self.peel_not(inst.args[0]);
        let (taken, other) =
            if inverted { (inst.args[2], inst.args[1]) } else { (inst.args[1], inst.args[2]) };
        if inst.ty == Type::BOOL {
            return self.select_mask(
                value,
                condition,
                [taken, other].map(|operand| self.mask_of(operand)),
            );
        }
        if inst.ty.dword_count() == 1 && !self.banks.is_scalar(value) {
            let mut choice = self.build(Op::v_cndmask_b32, &[other, taken]);
            choice.srcs[2] = self.vector_mask(condition);
            return self.produce(value, choice);
        }
        let result = self.define(value);
        for index in 0..inst.ty.dword_count() {
            let (taken, other) = (self.dword(taken, index), self.dword(other, index));
            if taken == other {
                self.copy(result.dword(index), taken);
            } else if result.file == File::Scalar {
                let sources = if self.test(condition) { [other, taken] } else { [taken, other] };
                self.salu_into(Op::s_cselect_b32, result.dword(index), &sources);
            } else {
                let mask = self.vector_mask(condition);
                self.push_valu(Draft::new(
                    Op::v_cndmask_b32,
                    result.dword(index),
                    &[other, taken, mask],
                ));
            }
        }
    }

    /// A mask in registers, as VALU instructions need it.
    pub(super) fn vector_mask(&mut self, condition: Value) -> Arg {
        match self.mask_of(condition) {
            Arg::Temp(temp) => temp.into(),
            constant => self.mask_op(self.mask.mov, &[constant]),
        }
    }

    fn select_mask(&mut self, value: Value, condition: Value, [taken, other]: [Arg; 2]) {
        let result = if self.divergence.is_divergent(condition) {
            let mask = self.mask_of(condition);
            let taken = self.mask_op(self.mask.and, &[taken, mask]);
            let other = self.mask_op(self.mask.and_not, &[other, mask]);
            self.mask_op(self.mask.or, &[taken, other])
        } else {
            let sources = if self.test(condition) { [other, taken] } else { [taken, other] };
            self.mask_op(self.mask.select, &sources)
        };
        self.alias(value, result);
    }
}
