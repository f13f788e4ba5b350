//! Float arithmetic, with fusion and output modifiers.

use super::Selector;
use super::legalize::Signed;
use crate::mir::{Arg, Draft, File};
use wavec_ir::{CubePart, Family, Flags, FloatOp, Op as Ir, Packing, Type, Value};
use wavec_isa::{Encoding, Feature, Omod, Op, OpFlags, OperandType};

pub(super) const ONE: u32 = 0x3f80_0000;

/// The opcode of a float operation on operands of type `ty`.
pub(super) fn float_opcode(op: Ir, ty: Type) -> Option<Op> {
    use Op::*;
    let Family::Float(op) = op.family() else { return None };
    let by_size: &[Op] = match op {
        FloatOp::FAdd => &[v_add_f32, v_add_f16, v_add_f64],
        FloatOp::FMul => &[v_mul_f32, v_mul_f16, v_mul_f64],
        FloatOp::FFma => &[v_fma_f32, v_fma_f16, v_fma_f64],
        FloatOp::FMin => &[v_min_f32, v_min_f16, v_min_f64],
        FloatOp::FMax => &[v_max_f32, v_max_f16, v_max_f64],
        FloatOp::FFloor => &[v_floor_f32, v_floor_f16, v_floor_f64],
        FloatOp::FCeil => &[v_ceil_f32, v_ceil_f16, v_ceil_f64],
        FloatOp::FTrunc => &[v_trunc_f32, v_trunc_f16, v_trunc_f64],
        FloatOp::FRoundEven => &[v_rndne_f32, v_rndne_f16, v_rndne_f64],
        FloatOp::FFract => &[v_fract_f32, v_fract_f16, v_fract_f64],
        FloatOp::FRcp => &[v_rcp_f32, v_rcp_f16, v_rcp_f64],
        FloatOp::FRsq => &[v_rsq_f32, v_rsq_f16, v_rsq_f64],
        FloatOp::FSqrt => &[v_sqrt_f32, v_sqrt_f16, v_sqrt_f64],
        FloatOp::FLdexp => &[v_ldexp_f32, v_ldexp_f16, v_ldexp_f64],
        FloatOp::FrexpMantissa => &[v_frexp_mant_f32, v_frexp_mant_f16, v_frexp_mant_f64],
        FloatOp::FrexpExponent => &[v_frexp_exp_i32_f32, v_frexp_exp_i16_f16, v_frexp_exp_i32_f64],
        FloatOp::FExp2 => &[v_exp_f32, v_exp_f16],
        FloatOp::FLog2 => &[v_log_f32, v_log_f16],
        FloatOp::FSinTurns => &[v_sin_f32, v_sin_f16],
        FloatOp::FCosTurns => &[v_cos_f32, v_cos_f16],
        FloatOp::FMed3 => &[v_med3_f32, v_med3_f16],
        FloatOp::FMulZeroWins => &[v_mul_legacy_f32],
        FloatOp::FNeg | FloatOp::FAbs | FloatOp::FSat | FloatOp::FCmp => &[],
        FloatOp::PackConvert | FloatOp::Cube => &[],
    };
    by_size.get([Type::B32, Type::B16, Type::B64].iter().position(|&size| size == ty)?).copied()
}

impl Selector<'_> {
    pub(super) fn float(&mut self, value: Value) {
        let inst = self.ir(value);
        let operands = self.function.args(value);
        let Some(&a) = operands.first() else { return self.unsupported(value) };
        let ty = self.function[a].ty;
        let op = match inst.op {
            Ir::FNeg | Ir::FAbs => return self.change_sign(value),
            Ir::FSat => return self.saturate(value),
            Ir::FAdd if self.fuse_product(value) || self.fuse_guarded_product(value) => return,
            Ir::FMul if self.is_absorbed(value) || self.scale_result(value) => return,
            Ir::FMin | Ir::FMax if self.fuse_extremes(value) => return,
            Ir::FAdd | Ir::FMul | Ir::FFma if let Some(mixed) = self.mixed(inst.op, operands) => {
                return self.produce(value, mixed);
            }
            Ir::FLdexp if ty == Type::B16 => {
                // The instruction reads 16 bits of the exponent.
                let exponent = self.valu(
                    Op::v_med3_i32,
                    &[self.dword(operands[1], 0), Arg::int(-64), Arg::int(64)],
                );
                return self.produce(
                    value,
                    Draft::new(Op::v_ldexp_f16, Arg::None, &[self.dword(a, 0), exponent]),
                );
            }
            Ir::FrexpExponent if ty == Type::B16 => {
                let narrow = self.valu(Op::v_frexp_exp_i16_f16, &[self.dword(a, 0)]);
                return self.produce(
                    value,
                    Draft::new(Op::v_bfe_i32, Arg::None, &[narrow, Arg::ZERO, Arg::int(16)]),
                );
            }
            Ir::PackConvert => Some(match Packing::from(inst.imm) {
                Packing::HalfTowardZero => Op::v_cvt_pkrtz_f16_f32,
                Packing::Unorm16 => Op::v_cvt_pknorm_u16_f32,
                Packing::Snorm16 => Op::v_cvt_pknorm_i16_f32,
                Packing::Uint16 => Op::v_cvt_pk_u16_u32,
                Packing::Sint16 => Op::v_cvt_pk_i16_i32,
            }),
            Ir::Cube => Some(match CubePart::from(inst.imm) {
                CubePart::Face => Op::v_cubeid_f32,
                CubePart::S => Op::v_cubesc_f32,
                CubePart::T => Op::v_cubetc_f32,
                CubePart::MajorAxis => Op::v_cubema_f32,
            }),
            op => float_opcode(op, ty),
        };
        match op {
            Some(op) => {
                let mut built = self.build(op, operands);
                // A difference needs no modifier, and so has a short form.
                let differences = if ty == Type::B16 {
                    [Op::v_subrev_f16, Op::v_sub_f16]
                } else {
                    [Op::v_subrev_f32, Op::v_sub_f32]
                };
                if let (Op::v_add_f32 | Op::v_add_f16, negated @ (1 | 2)) = (op, built.mods.neg) {
                    (built.op, built.mods.neg) = (differences[usize::from(negated) - 1], 0);
                }
                self.produce(value, built);
            }
            None => self.unsupported(value),
        }
    }

    /// For users that take no modifiers.
    pub(super) fn change_sign(&mut self, value: Value) {
        let Signed { value: source, neg, abs } = self.peel_sign(value);
        let ty = self.function[value].ty;
        let top = ty.dword_count() - 1;
        let sign: u32 = if ty == Type::B16 { 1 << 15 } else { 1 << 31 };
        let (ops, bits) = match (neg, abs) {
            (true, true) => ([Op::s_or_b32, Op::v_or_b32], sign),
            (false, true) => ([Op::s_and_b32, Op::v_and_b32], !sign),
            _ => ([Op::s_xor_b32, Op::v_xor_b32], if neg { sign } else { 0 }),
        };
        let sources = [self.constant32(bits), self.dword(source, top)];
        let result =
            self.define_in(value, if sources[1].is_vector() { File::Vector } else { File::Scalar });
        if top == 1 {
            self.copy(result.dword(0), self.dword(source, 0));
        }
        self.salu_into(ops[result.file as usize], result.dword(top), &sources);
    }

    /// The instruction that computes a value in this block, if one user alone needs it and it can
    /// take the output modifier `flag`.
    pub(super) fn modifiable(&self, value: Value, flag: OpFlags) -> Option<Draft> {
        let index = self.results[value.index()].producer.checked_sub(1)?;
        if self.uses.count(value) != 1 {
            return None;
        }
        let inst = self.selected(index as usize);
        let result = inst.op.info().defs[0];
        let fits = inst.op.has(flag)
            && result.is_float()
            && result != OperandType::F16x2
            && inst.encoding != Encoding::Dpp16
            && !inst.mods.clamp;
        let is_near = self.out.blocks.last().is_some_and(|block| block.start <= index)
            && self.reusable.has_same_lanes(value);
        (fits && is_near).then_some(inst)
    }

    fn saturate(&mut self, value: Value) {
        let source = self.ir(value).args[0];
        let mut inst = match (
            self.modifiable(source, OpFlags::CLAMP),
            float_opcode(Ir::FMax, self.function[value].ty),
        ) {
            (Some(inst), _) => inst,
            (None, Some(max)) => self.build(max, &[source, source]),
            (None, None) => return self.unsupported(value),
        };
        inst.mods.clamp = true;
        self.produce(value, inst);
    }

    /// A factor of 2, 4 or ½ as an output modifier, which flushes denormals and negative zero.
    fn scale_result(&mut self, value: Value) -> bool {
        let product = self.ir(value);
        let omod = match self.function.constant(product.args[1]) {
            Some(0x4000_0000) => Omod::Mul2,
            Some(0x4080_0000) => Omod::Mul4,
            Some(0x3f00_0000) => Omod::Div2,
            _ => return false,
        };
        let is_strict = self.request.preserves_denormals
            || product.flags.intersects(Flags::EXACT | Flags::PRESERVE_SPECIALS);
        let Some(mut inst) = self.modifiable(product.args[0], OpFlags::OMOD) else { return false };
        if is_strict || product.ty != Type::B32 || inst.mods.omod != Omod::None {
            return false;
        }
        inst.mods.omod = omod;
        self.produce(value, inst);
        true
    }

    /// Whether `value` is a product that all of its users may absorb.
    pub(super) fn is_fusable(&self, value: Value, product: Ir) -> bool {
        let inst = &self.function[value];
        inst.op == product
            && !inst.flags.contains(Flags::EXACT)
            && self.banks.only_feeds_additions(value)
    }

    /// The product that a sum absorbs, its other term, and the opcode for both.
    fn absorbed_product(&self, value: Value) -> Option<(Signed, Value, Op)> {
        let sum = &self.function[value];
        let [a, b, _] = sum.args;
        // Where fusing is slow or has no short form, the unfused opcode serves. It flushes denormals,
        // and else gives what the two instructions would, so exact ones may use it too.
        let prefers_unfused = sum.ty == Type::B32 && !self.gpu.has(Feature::Fmac32);
        let is_unfused = prefers_unfused && !self.request.preserves_denormals;
        if prefers_unfused && !is_unfused && !self.gpu.has(Feature::FastFma32) {
            return None;
        }
        let product = |term: Value| {
            let term = self.peel_sign(term);
            let may_join = !sum.flags.contains(Flags::EXACT)
                && self.is_fusable(term.value, Ir::FMul)
                || is_unfused && self.sole(term.value, Ir::FMul).is_some();
            (may_join && !term.abs).then_some(term)
        };
        // Of two products, the later one: the other's operands can then die sooner.
        let rank = |term: Signed| (self.uses.count(term.value) == 1, term.value);
        let (term, addend) = match (product(a), product(b)) {
            (Some(first), Some(second)) if rank(first) > rank(second) => (first, b),
            (_, Some(second)) => (second, a),
            (first, None) => (first?, b),
        };
        let op = if is_unfused { Op::v_mad_f32 } else { float_opcode(Ir::FFma, sum.ty)? };
        Some((term, addend, op))
    }

    /// Whether the one user of a product will absorb it, so that it needs no instruction.
    fn is_absorbed(&self, product: Value) -> bool {
        let user = self.banks.last_user(product);
        self.uses.count(product) == 1
            && self.function[user].op == Ir::FAdd
            && !self.banks.is_scalar(user)
            && self.absorbed_product(user).is_some_and(|(term, ..)| term.value == product)
    }

    fn fuse_product(&mut self, value: Value) -> bool {
        let sum = self.ir(value);
        let Some((term, addend, op)) = self.absorbed_product(value) else { return false };
        let [x, y, _] = self.ir(term.value).args;
        let operands = [x, y, addend];
        let is_exact = (sum.flags | self.ir(term.value).flags).contains(Flags::EXACT);
        let mixed = if is_exact { None } else { self.mixed(Ir::FFma, &operands) };
        let mut inst = mixed.unwrap_or_else(|| self.build(op, &operands));
        inst.mods.neg ^= u8::from(term.neg);
        self.produce(value, inst);
        true
    }

    /// A sum with a product in which zero wins.
    fn fuse_guarded_product(&mut self, value: Value) -> bool {
        let sum = self.ir(value);
        let [a, b, _] = sum.args;
        let mut terms =
            [(b, a), (a, b)].into_iter().map(|(term, addend)| (self.peel_sign(term), addend));
        let found =
            terms.find(|(term, _)| !term.abs && self.is_fusable(term.value, Ir::FMulZeroWins));
        let Some((term, addend)) = found.filter(|_| sum.flags.is_empty()) else {
            return false;
        };
        let op = match Op::v_fma_legacy_f32.exists_on(self.gpu) {
            true => Op::v_fma_legacy_f32,
            // The unfused one flushes denormals.
            false if self.request.preserves_denormals => return false,
            false => Op::v_mad_legacy_f32,
        };
        let [x, y, _] = self.ir(term.value).args;
        let mut inst = self.build(op, &[x, y, addend]);
        // A zero product is then still positive, which a sum without flags need not tell.
        inst.mods.neg ^= u8::from(term.neg);
        self.produce(value, inst);
        true
    }

    fn fuse_extremes(&mut self, value: Value) -> bool {
        let outer = self.ir(value);
        let [a, b, _] = outer.args;
        let op = match (outer.op, outer.ty) {
            (Ir::FMin, Type::B32) => Op::v_min3_f32,
            (Ir::FMax, Type::B32) => Op::v_max3_f32,
            (_, Type::B16) if !Op::v_min3_f16.exists_on(self.gpu) => return false,
            (Ir::FMin, Type::B16) => Op::v_min3_f16,
            (Ir::FMax, Type::B16) => Op::v_max3_f16,
            _ => return false,
        };
        for (inner, other) in [(a, b), (b, a)] {
            if let Some([x, y, _]) =
                self.sole(inner, outer.op).filter(|&[x, y, _]| self.fit_together(&[x, y, other]))
            {
                self.compute(value, op, &[x, y, other]);
                return true;
            }
        }
        let (opposite, op) = match (outer.op, outer.ty) {
            _ if !Op::v_maxmin_f32.exists_on(self.gpu) => return false,
            (Ir::FMin, Type::B32) => (Ir::FMax, Op::v_maxmin_f32),
            (Ir::FMax, Type::B32) => (Ir::FMin, Op::v_minmax_f32),
            _ => return false,
        };
        for (inner, other) in [(a, b), (b, a)] {
            if let Some([x, y, _]) =
                self.sole(inner, opposite).filter(|&[x, y, _]| self.fit_together(&[x, y, other]))
            {
                self.compute(value, op, &[x, y, other]);
                return true;
            }
        }
        false
    }

    /// The half that a 32-bit operand is widened from.
    fn widened_half(&self, signed: Signed) -> Option<Signed> {
        let inst = &self.function[signed.value];
        (inst.op == Ir::FToF
            && inst.ty == Type::B32
            && self.function[inst.args[0]].ty == Type::B16
            && self.constant_of(inst.args[0]).is_none())
        .then(|| self.peel_more(Signed { value: inst.args[0], ..signed }))
    }

    /// A 32-bit sum, product or both as `v_fma_mix_f32`, if that saves a conversion from a half.
    #[inline(always)]
    fn mixed(&mut self, op: Ir, operands: &[Value]) -> Option<Draft> {
        if !self.banks.widens_halves {
            return None;
        }
        let widens =
            operands.iter().any(|&operand| self.widened_half(self.peel_sign(operand)).is_some());
        if !widens || !self.gpu.has(Feature::FmaMix) {
            return None;
        }
        let mut inst =
            Draft::new(Op::v_fma_mix_f32, Arg::None, &[self.constant32(ONE), Arg::None, Arg::ZERO]);
        // Adding negative zero keeps the sign of a zero product.
        inst.mods.neg = if op == Ir::FMul { 1 << 2 } else { 0 };
        for (&operand, index) in operands.iter().zip(usize::from(op == Ir::FAdd)..) {
            let mut signed = self.peel_sign(operand);
            if let Some(half) = self.widened_half(signed) {
                let (whole, high) = self.half_source(half.value);
                signed = Signed { value: whole, ..half };
                inst.mods.op_sel_hi |= 1 << index;
                inst.mods.op_sel |= u8::from(high) << index;
            }
            inst.srcs[index] = self.dword(signed.value, 0);
            inst.mods.neg |= u8::from(signed.neg) << index;
            inst.mods.abs |= u8::from(signed.abs) << index;
        }
        Some(inst)
    }
}
