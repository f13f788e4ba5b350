//! Halves and pairs of halves.

use super::Selector;
use crate::mir::{Arg, Draft};
use wavec_ir::{Flags, Op as Ir, Value};
use wavec_isa::{Inline, Modifiers, Op, OperandType};

impl Selector<'_> {
    /// The value whose register holds a half, and whether it is in the upper bits.
    pub(super) fn half_source(&self, half: Value) -> (Value, bool) {
        let inst = &self.function[half];
        if inst.op == Ir::Half && self.constant_of(inst.args[0]).is_none() {
            (inst.args[0], inst.imm == 1)
        } else {
            (half, false)
        }
    }

    pub(super) fn move_halves(&mut self, value: Value) {
        let inst = self.ir(value);
        let [low, high, _] = inst.args;
        let is_scalar = self.banks.is_scalar(value);
        if inst.op == Ir::Half && inst.imm == 1 {
            let whole = self.dword(low, 0);
            let shifted = if is_scalar {
                self.salu(Op::s_lshr_b32, &[whole, Arg::int(16)])
            } else {
                self.valu(Op::v_lshrrev_b32, &[Arg::int(16), whole])
            };
            return self.alias(value, shifted);
        }
        if inst.op == Ir::Half || self.function[high].op == Ir::Undef {
            let dword = self.dword(low, 0);
            if dword.temp().is_some() {
                return self.alias(value, dword);
            }
            let result = self.define(value);
            return self.copy(result, dword);
        }
        let ((low_whole, low_is_high), (high_whole, high_is_high)) =
            (self.half_source(low), self.half_source(high));
        let (low_dword, high_dword) = (self.dword(low_whole, 0), self.dword(high_whole, 0));
        let result = if is_scalar {
            match (low_is_high, high_is_high) {
                (true, true) => self.salu(Op::s_pack_hh_b32_b16, &[low_dword, high_dword]),
                (_, true) => self.salu(Op::s_pack_lh_b32_b16, &[low_dword, high_dword]),
                _ => self.salu(Op::s_pack_ll_b32_b16, &[self.dword(low, 0), high_dword]),
            }
        } else if self.constant_of(high) == Some(0) {
            self.valu(
                Op::v_bfe_u32,
                &[low_dword, Arg::int(16 * i32::from(low_is_high)), Arg::int(16)],
            )
        } else if self.constant_of(low) == Some(0) && !high_is_high {
            self.valu(Op::v_lshlrev_b32, &[Arg::int(16), high_dword])
        } else if !Op::v_perm_b32.exists_on(self.gpu) {
            let high = if high_is_high {
                high_dword
            } else {
                self.valu(Op::v_lshlrev_b32, &[Arg::int(16), high_dword])
            };
            self.valu(Op::v_bfi_b32, &[Arg::Literal(0xffff), self.dword(low, 0), high])
        } else {
            // A permutation keeps every bit, which `v_pack_b32_f16` does not for NaNs and denormals.
            let selector = 0x0504_0100
                + 0x0202 * u32::from(low_is_high)
                + 0x0202_0000 * u32::from(high_is_high);
            self.valu(Op::v_perm_b32, &[high_dword, low_dword, Arg::Literal(selector)])
        };
        self.alias(value, result);
    }

    fn peel_pair_sign(&self, value: Value) -> (Value, bool) {
        let inst = &self.function[value];
        if inst.op == Ir::PairNeg { (inst.args[0], true) } else { (value, false) }
    }

    fn build_pair(&mut self, op: Op, operands: &[Value]) -> Draft {
        let mut inst = Draft { mods: Modifiers::PACKED, ..Draft::new(op, Arg::None, &[]) };
        for (index, &operand) in operands.iter().enumerate() {
            let (pair, negated) = self.peel_pair_sign(operand);
            let (mut source, mut high, mut neg) =
                (self.dword(pair, 0), [false, true], [negated; 2]);
            if let Some(bits) = self.constant_of(pair) {
                let splat =
                    Inline::from_bits(bits & 0xffff, OperandType::F16, self.gpu).filter(|inline| {
                        bits >> 16 == bits & 0xffff && (bits == 0 || inline.as_int().is_none())
                    });
                (source, high) = splat.map_or((Arg::Literal(bits as u32), high), |inline| {
                    (Arg::Inline(inline), [false; 2])
                });
            } else if self.function[pair].op == Ir::PackHalves {
                let halves = [0, 1].map(|half| self.peel_sign(self.function[pair].args[half]));
                let [first, second] = halves.map(|half| self.half_source(half.value));
                if first.0 == second.0
                    && !halves[0].abs
                    && !halves[1].abs
                    && self.constant_of(first.0).is_none()
                {
                    (source, high) = (self.dword(first.0, 0), [first.1, second.1]);
                    neg = halves.map(|half| half.neg != negated);
                }
            }
            inst.srcs[index] = source;
            inst.mods.op_sel |= u8::from(high[0]) << index;
            inst.mods.op_sel_hi &= !(u8::from(!high[1]) << index);
            inst.mods.neg |= u8::from(neg[0]) << index;
            inst.mods.neg_hi |= u8::from(neg[1]) << index;
        }
        inst
    }

    fn fuse_pair_product(&mut self, value: Value) -> Option<Draft> {
        let sum = self.ir(value);
        let [a, b, _] = sum.args;
        let ((product, negated), addend) = [(b, a), (a, b)]
            .into_iter()
            .map(|(term, addend)| (self.peel_pair_sign(term), addend))
            .find(|&((term, _), _)| {
                !sum.flags.contains(Flags::EXACT) && self.is_fusable(term, Ir::PairMul)
            })?;
        let [x, y, _] = self.ir(product).args;
        let mut inst = self.build_pair(Op::v_pk_fma_f16, &[x, y, addend]);
        inst.mods.neg ^= u8::from(negated);
        inst.mods.neg_hi ^= u8::from(negated);
        Some(inst)
    }

    pub(super) fn pair(&mut self, value: Value) {
        let operands = self.function.args(value);
        let inst = match self.ir(value).op {
            Ir::PairNeg => Draft::new(
                Op::v_xor_b32,
                Arg::None,
                &[Arg::Literal(0x8000_8000), self.dword(operands[0], 0)],
            ),
            Ir::PairAdd => self
                .fuse_pair_product(value)
                .unwrap_or_else(|| self.build_pair(Op::v_pk_add_f16, operands)),
            Ir::PairMul => self.build_pair(Op::v_pk_mul_f16, operands),
            Ir::PairFma => self.build_pair(Op::v_pk_fma_f16, operands),
            Ir::PairMin => self.build_pair(Op::v_pk_min_f16, operands),
            _ => self.build_pair(Op::v_pk_max_f16, operands),
        };
        self.produce(value, inst);
    }
}
