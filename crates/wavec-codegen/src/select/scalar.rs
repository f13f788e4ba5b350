//! Integer arithmetic on the SALU.

use super::Selector;
use crate::mir::{Arg, Temp};
use wavec_ir::{Op as Ir, Type, Value};
use wavec_isa::{Op, OperandType};

impl Selector<'_> {
    pub(super) fn scalar_integer(&mut self, value: Value) {
        let inst = self.ir(value);
        let [a, b, _] = inst.args;
        let wide = self.function[a].ty == Type::B64;
        let op = match (inst.op, wide) {
            (Ir::And | Ir::Or | Ir::Xor | Ir::Not, _) => return self.logic(value, false),
            (Ir::IAdd, true) => {
                return self.scalar_carry_chain(value, [Op::s_add_u32, Op::s_addc_u32]);
            }
            (Ir::ISub, true) => {
                return self.scalar_carry_chain(value, [Op::s_sub_u32, Op::s_subb_u32]);
            }
            (Ir::UBfe | Ir::SBfe, _) => return self.scalar_bit_field(value),
            (Ir::FunnelShift, _) => return self.scalar_funnel_shift(value),
            (Ir::UAddSat, false) => return self.scalar_saturate(value, Op::s_add_u32, -1),
            (Ir::USubSat, false) => return self.scalar_saturate(value, Op::s_sub_u32, 0),
            (Ir::IAdd, false)
                if self.scalar_shift_add(value, a, b) || self.scalar_shift_add(value, b, a) =>
            {
                return;
            }
            (Ir::IAdd, false) if let Some(whole) = self.counted_whole(a, b) => {
                let (source, result) = (self.operand(whole, OperandType::B64), self.define(value));
                return self.salu_into(Op::s_bcnt1_i32_b64, result, &[source]);
            }
            (Ir::IAdd, false) => Op::s_add_i32,
            (Ir::ISub, false) => Op::s_sub_i32,
            (Ir::Shl, false) => Op::s_lshl_b32,
            (Ir::Shl, true) => Op::s_lshl_b64,
            (Ir::UShr, false) => Op::s_lshr_b32,
            (Ir::UShr, true) => Op::s_lshr_b64,
            (Ir::SShr, false) => Op::s_ashr_i32,
            (Ir::SShr, true) => Op::s_ashr_i64,
            (Ir::IMul | Ir::UMul24 | Ir::SMul24, false) => Op::s_mul_i32,
            (Ir::UMulHigh, false) => Op::s_mul_hi_u32,
            (Ir::SMulHigh, false) => Op::s_mul_hi_i32,
            (Ir::UMin, false) => Op::s_min_u32,
            (Ir::UMax, false) => Op::s_max_u32,
            (Ir::SMin, false) => Op::s_min_i32,
            (Ir::SMax, false) => Op::s_max_i32,
            (Ir::IAbs, false) => Op::s_abs_i32,
            (Ir::BitCount, false) => Op::s_bcnt1_i32_b32,
            (Ir::FindLsb, false) => Op::s_ff1_i32_b32,
            (Ir::LeadingZeros, false) => Op::s_flbit_i32_b32,
            (Ir::LeadingSigns, false) => Op::s_flbit_i32,
            (Ir::BitReverse, false) => Op::s_brev_b32,
            _ => return self.unsupported(value),
        };
        let mut sources = [Arg::None; 2];
        for (index, &operand) in self.function.args(value).iter().enumerate() {
            sources[index] = self.operand(operand, op.info().srcs[index]);
        }
        let result = self.define(value);
        self.salu_into(op, result, &sources);
    }

    /// The `B64` in whose two halves `a` and `b` count the bits.
    fn counted_whole(&self, a: Value, b: Value) -> Option<Value> {
        let [low, high] = [self.sole(a, Ir::BitCount)?, self.sole(b, Ir::BitCount)?]
            .map(|[half, ..]| self.ir(half));
        let whole = low.args[0];
        let are_halves =
            [low.op, high.op] == [Ir::Extract; 2] && high.args[0] == whole && low.imm != high.imm;
        (are_halves && self.ir(whole).ty == Type::B64).then_some(whole)
    }

    fn scalar_shift_add(&mut self, value: Value, shifted: Value, addend: Value) -> bool {
        const BY_SHIFT: [Op; 4] =
            [Op::s_lshl1_add_u32, Op::s_lshl2_add_u32, Op::s_lshl3_add_u32, Op::s_lshl4_add_u32];
        let Some([base, shift, _]) =
            self.sole(shifted, Ir::Shl).filter(|_| BY_SHIFT[0].exists_on(self.gpu))
        else {
            return false;
        };
        let Some(shift @ 1..=4) = self.function.constant(shift) else { return false };
        let result = self.define(value);
        self.salu_into(
            BY_SHIFT[shift as usize - 1],
            result,
            &[self.dword(base, 0), self.dword(addend, 0)],
        );
        true
    }

    fn scalar_carry_chain(&mut self, value: Value, ops: [Op; 2]) {
        let [a, b] =
            [0, 1].map(|operand| [0, 1].map(|half| self.dword(self.ir(value).args[operand], half)));
        let result = self.define(value);
        self.scalar_wide(ops, result, a, b);
    }

    /// A 64-bit sum or difference, from the opcodes of its two halves.
    pub(super) fn scalar_wide(&mut self, ops: [Op; 2], result: Temp, a: [Arg; 2], b: [Arg; 2]) {
        for half in 0..2 {
            self.salu_into(ops[half], result.dword(half), &[a[half], b[half]]);
        }
    }

    fn scalar_funnel_shift(&mut self, value: Value) {
        let operands = self.ir(value).args;
        let [mut high, low, down] = operands.map(|operand| self.dword(operand, 0));
        let up = match self.function.constant(operands[2]) {
            Some(count @ 1..32) => Arg::int(32 - count as i32),
            // In two steps, so that a count of 0 leaves nothing of the high dword.
            _ => {
                high = self.salu(Op::s_lshl_b32, &[high, Arg::int(1)]);
                self.salu(Op::s_not_b32, &[down])
            }
        };
        let parts =
            [self.salu(Op::s_lshl_b32, &[high, up]), self.salu(Op::s_lshr_b32, &[low, down])];
        let result = self.define(value);
        self.salu_into(Op::s_or_b32, result, &parts);
    }

    fn scalar_saturate(&mut self, value: Value, op: Op, limit: i32) {
        let [a, b, _] = self.ir(value).args;
        let wrapped = self.salu(op, &[self.dword(a, 0), self.dword(b, 0)]);
        let result = self.define(value);
        self.salu_into(Op::s_cselect_b32, result, &[Arg::int(limit), wrapped]);
    }

    fn scalar_bit_field(&mut self, value: Value) {
        let inst = self.ir(value);
        let [source, offset, width] =
            inst.args.map(|operand| self.operand(operand, OperandType::B32));
        let signed = inst.op == Ir::SBfe;
        let field = match (self.constant_of(inst.args[1]), self.constant_of(inst.args[2])) {
            (Some(0), Some(width @ (8 | 16))) if signed => {
                let result = self.define(value);
                return self.salu_into(
                    if width == 8 { Op::s_sext_i32_i8 } else { Op::s_sext_i32_i16 },
                    result,
                    &[source],
                );
            }
            (Some(offset), Some(width)) => Arg::int((offset & 31 | (width & 31) << 16) as i32),
            (_, Some(width)) => {
                self.salu(Op::s_pack_ll_b32_b16, &[offset, Arg::int(width as i32 & 31)])
            }
            _ => {
                let width = self.salu(Op::s_and_b32, &[width, Arg::int(31)]);
                self.salu(Op::s_pack_ll_b32_b16, &[offset, width])
            }
        };
        let result = self.define(value);
        self.salu_into(
            if signed { Op::s_bfe_i32 } else { Op::s_bfe_u32 },
            result,
            &[source, field],
        );
    }
}
