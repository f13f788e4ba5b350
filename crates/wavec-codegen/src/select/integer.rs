//! Integer arithmetic on the VALU.

use super::Selector;
use crate::mir::{Arg, Draft, Temp};
use wavec_ir::{Dot, DotKind, Family, IntegerOp, Op as Ir, Type, Value};
use wavec_isa::{Feature, Modifiers, Op};

/// (outer, inner, opcode): the opcode takes the inner operands, then the outer's other one.
const FUSIONS: &[(Ir, Ir, Op)] = &[
    (Ir::IAdd, Ir::UMul24, Op::v_mad_u32_u24),
    (Ir::IAdd, Ir::SMul24, Op::v_mad_i32_i24),
    (Ir::IAdd, Ir::Shl, Op::v_lshl_add_u32),
    (Ir::IAdd, Ir::IAdd, Op::v_add3_u32),
    (Ir::IAdd, Ir::Xor, Op::v_xad_u32),
    (Ir::Shl, Ir::IAdd, Op::v_add_lshl_u32),
    (Ir::Or, Ir::Shl, Op::v_lshl_or_b32),
    (Ir::Or, Ir::And, Op::v_and_or_b32),
    (Ir::Or, Ir::Or, Op::v_or3_b32),
    (Ir::Xor, Ir::Xor, Op::v_xor3_b32),
    (Ir::UMin, Ir::UMin, Op::v_min3_u32),
    (Ir::UMax, Ir::UMax, Op::v_max3_u32),
    (Ir::SMin, Ir::SMin, Op::v_min3_i32),
    (Ir::SMax, Ir::SMax, Op::v_max3_i32),
    (Ir::UMin, Ir::UMax, Op::v_maxmin_u32),
    (Ir::UMax, Ir::UMin, Op::v_minmax_u32),
    (Ir::SMin, Ir::SMax, Op::v_maxmin_i32),
    (Ir::SMax, Ir::SMin, Op::v_minmax_i32),
];

/// The two-operand opcode of a 32-bit operation whose operands keep their order.
pub(super) fn vector_opcode(op: Ir) -> Option<Op> {
    use IntegerOp::*;
    let Family::Integer(op) = op.family() else { return None };
    Some(match op {
        And => Op::v_and_b32,
        Or => Op::v_or_b32,
        Xor => Op::v_xor_b32,
        Not => Op::v_not_b32,
        IAdd | UAddSat => Op::v_add_nc_u32,
        ISub | USubSat => Op::v_sub_nc_u32,
        SAddSat => Op::v_add_nc_i32,
        IMul => Op::v_mul_lo_u32,
        UMulHigh => Op::v_mul_hi_u32,
        SMulHigh => Op::v_mul_hi_i32,
        UMul24 => Op::v_mul_u32_u24,
        SMul24 => Op::v_mul_i32_i24,
        UMin => Op::v_min_u32,
        UMax => Op::v_max_u32,
        SMin => Op::v_min_i32,
        SMax => Op::v_max_i32,
        FindLsb => Op::v_ffbl_b32,
        LeadingZeros => Op::v_ffbh_u32,
        LeadingSigns => Op::v_ffbh_i32,
        BitReverse => Op::v_bfrev_b32,
        UBfe => Op::v_bfe_u32,
        SBfe => Op::v_bfe_i32,
        BitSelect => Op::v_bfi_b32,
        FunnelShift => Op::v_alignbit_b32,
        BytePermute => Op::v_perm_b32,
        Shl | UShr | SShr | ICmp | IAbs | BitCount | IDot | UDiv | URem | SDiv | SRem => {
            return None;
        }
    })
}

impl Selector<'_> {
    pub(super) fn vector_integer(&mut self, value: Value) {
        let inst = self.ir(value);
        let [a, b, _] = inst.args;
        if self.function[a].ty == Type::B64 {
            return self.vector_integer64(value);
        }
        if self.fuse_integers(value) {
            return;
        }
        match inst.op {
            Ir::Shl => self.compute(value, Op::v_lshlrev_b32, &[b, a]),
            Ir::UShr => self.compute(value, Op::v_lshrrev_b32, &[b, a]),
            Ir::SShr => self.compute(value, Op::v_ashrrev_i32, &[b, a]),
            Ir::UMul24 if let Some(product) = self.multiply_word(value, Value::NONE) => {
                self.produce(value, product)
            }
            Ir::IAbs => {
                let source = self.dword(a, 0);
                let negated = self.valu(Op::v_sub_nc_u32, &[Arg::ZERO, source]);
                self.produce(value, Draft::new(Op::v_max_i32, Arg::None, &[source, negated]));
            }
            Ir::BitCount => self.produce(
                value,
                Draft::new(Op::v_bcnt_u32_b32, Arg::None, &[self.dword(a, 0), Arg::ZERO]),
            ),
            Ir::IDot => {
                let dot = Dot::from(inst.imm);
                let op = match dot.kind {
                    DotKind::Unsigned4x8 => Op::v_dot4_u32_u8,
                    DotKind::Signed4x8 if Op::v_dot4_i32_iu8.exists_on(self.gpu) => {
                        Op::v_dot4_i32_iu8
                    }
                    DotKind::Signed4x8 => Op::v_dot4_i32_i8,
                    DotKind::Unsigned2x16 => Op::v_dot2_u32_u16,
                    DotKind::Signed2x16 => Op::v_dot2_i32_i16,
                };
                // What an inline constant means to a packed operand differs between opcodes.
                let sources = inst.args.map(|operand| match self.constant_of(operand) {
                    Some(bits) if bits != 0 => Arg::Literal(bits as u32),
                    _ => self.dword(operand, 0),
                });
                // There `neg` says which factors are signed.
                let neg = if op == Op::v_dot4_i32_iu8 { 0b11 } else { 0 };
                let mods = Modifiers { neg, clamp: dot.saturate, ..Modifiers::PACKED };
                self.produce(value, Draft { mods, ..Draft::new(op, Arg::None, &sources) });
            }
            _ => {
                let Some(op) = vector_opcode(inst.op) else { return self.unsupported(value) };
                let mut built = self.build(op, self.function.args(value));
                built.mods.clamp = matches!(inst.op, Ir::UAddSat | Ir::USubSat | Ir::SAddSat);
                self.produce(value, built);
            }
        }
    }

    /// Absorbs an operand's operation into a three-operand instruction.
    fn fuse_integers(&mut self, value: Value) -> bool {
        let inst = self.ir(value);
        let [a, b, _] = inst.args;
        let orders = match inst.op {
            Ir::IAdd | Ir::Or | Ir::Xor | Ir::And | Ir::UMin | Ir::UMax | Ir::SMin | Ir::SMax => 2,
            Ir::Shl | Ir::ISub => 1,
            _ => return false,
        };
        // An inner sum can absorb an operation of its own, so it is tried last. But a third operand
        // would cost the other operation its selection of bytes.
        let reads_parts = || self.function.args(b).iter().any(|&it| self.part_of(it).is_some());
        let swaps = orders == 2
            && self.function[a].op == Ir::IAdd
            && !(self.gpu.has(Feature::SdwaScalar) && reads_parts());
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        for &(inner, other) in &[(a, b), (b, a)][..orders] {
            let operation = self.ir(inner);
            let [x, y, _] = operation.args;
            if self.uses.count(inner) != 1 || self.saves_scalar_work_only(inner, other) {
                continue;
            }
            let fusion = FUSIONS
                .iter()
                .find(|row| (row.0, row.1) == (inst.op, operation.op) && row.2.exists_on(self.gpu));
            let fused = match (inst.op, operation.op) {
                (Ir::IAdd, Ir::UMul24) if let Some(fused) = self.multiply_word(inner, other) => {
                    fused
                }
                (Ir::IAdd, Ir::LaneId) => {
                    let lane = self.bits_below_lane([Arg::int(-1); 2], self.dword(other, 0));
                    self.alias(value, lane);
                    return true;
                }
                _ if let Some(&(_, _, op)) =
                    fusion.filter(|_| self.fit_together(&[x, y, other])) =>
                {
                    self.build(op, &[x, y, other])
                }
                (Ir::SMin | Ir::UMin, Ir::SMax) | (Ir::SMax, Ir::SMin)
                    if self.clamps(inst.op, y, other) && self.fit_together(&[x, y, other]) =>
                {
                    self.build(Op::v_med3_i32, &[x, y, other])
                }
                (Ir::IAdd, Ir::BitCount) if self.function[x].ty == Type::B32 => {
                    self.build(Op::v_bcnt_u32_b32, &[x, other])
                }
                (Ir::Xor, Ir::Not) if Op::v_xnor_b32.exists_on(self.gpu) => {
                    self.build(Op::v_xnor_b32, &[x, other])
                }
                (Ir::And, Ir::Not) => Draft::new(
                    Op::v_bfi_b32,
                    Arg::None,
                    &[self.dword(x, 0), Arg::ZERO, self.dword(other, 0)],
                ),
                (Ir::Or, Ir::Not) => Draft::new(
                    Op::v_bfi_b32,
                    Arg::None,
                    &[self.dword(x, 0), self.dword(other, 0), Arg::int(-1)],
                ),
                (Ir::IAdd, Ir::Select)
                    if [y, operation.args[2]].map(|arm| self.function.constant(arm))
                        == [Some(1), Some(0)] =>
                {
                    let sources = [Arg::ZERO, self.dword(other, 0), self.vector_mask(x)];
                    Draft::new(Op::v_add_co_ci_u32, Arg::None, &sources)
                        .with_second_def(self.unused_mask())
                }
                _ => continue,
            };
            self.produce(value, fused);
            return true;
        }
        false
    }

    /// Whether absorbing the scalar `inner` would keep the lane's number from absorbing the sum.
    fn saves_scalar_work_only(&self, inner: Value, other: Value) -> bool {
        self.sole(other, Ir::LaneId).is_some() && self.banks.is_scalar(inner)
    }

    /// A word of a dword times a small constant, plus `addend` unless that is `NONE`.
    fn multiply_word(&mut self, product: Value, addend: Value) -> Option<Draft> {
        let [word, factor, _] = self.ir(product).args;
        let part = self.part_of(word).filter(|part| !part.signed && !self.banks.is_scalar(word))?;
        let (shift, width) = part.select.shift_and_width();
        let factor = self.function.constant(factor).filter(|&factor| factor <= 0xffff)?;
        (width == 16 && self.gpu.has(Feature::Vop3Literal)).then(|| {
            let addend = if addend == Value::NONE { Arg::ZERO } else { self.dword(addend, 0) };
            let sources = [self.dword(part.whole, 0), Arg::int(factor as i32), addend];
            let mods = Modifiers { op_sel: (shift / 16) as u8, ..Modifiers::NONE };
            Draft { mods, ..Draft::new(Op::v_mad_u32_u16, Arg::None, &sources) }
        })
    }

    /// Whether `outer` with its bound, around the opposite extreme with its own, is a signed clamp.
    fn clamps(&self, outer: Ir, inner_bound: Value, outer_bound: Value) -> bool {
        let bound = |value: Value| self.function.constant(value).map(|bits| bits as i32);
        bound(inner_bound).zip(bound(outer_bound)).is_some_and(|(inner, own)| match outer {
            Ir::SMax => own <= inner,
            _ => inner <= own && (outer == Ir::SMin || inner >= 0),
        })
    }

    fn vector_integer64(&mut self, value: Value) {
        let inst = self.ir(value);
        let [a, b, _] = inst.args;
        match inst.op {
            Ir::Shl => self.compute(value, Op::v_lshlrev_b64, &[b, a]),
            Ir::UShr => self.compute(value, Op::v_lshrrev_b64, &[b, a]),
            Ir::SShr => self.compute(value, Op::v_ashrrev_i64, &[b, a]),
            Ir::IAdd | Ir::ISub | Ir::And | Ir::Or | Ir::Xor | Ir::Not => {
                let [a, b] = [a, b].map(|operand| {
                    [0, 1].map(|half| {
                        if operand == Value::NONE { Arg::None } else { self.dword(operand, half) }
                    })
                });
                let result = self.define(value);
                self.vector_wide(inst.op, result, a, b);
            }
            _ => self.unsupported(value),
        }
    }

    /// A 64-bit sum, difference or logic operation, half by half.
    pub(super) fn vector_wide(&mut self, op: Ir, result: Temp, a: [Arg; 2], b: [Arg; 2]) {
        let chain = match op {
            Ir::IAdd => [Op::v_add_co_u32, Op::v_add_co_ci_u32],
            Ir::ISub => [Op::v_sub_co_u32, Op::v_sub_co_ci_u32],
            _ => {
                let Some(op) = vector_opcode(op) else { return };
                return (0..2).for_each(|half| {
                    self.push_valu(Draft::new(op, result.dword(half), &[a[half], b[half]]))
                });
            }
        };
        let (carry, unused) = (self.mask_temp(), self.mask_temp());
        self.push_valu(Draft::new(chain[0], result.dword(0), &[a[0], b[0]]).with_second_def(carry));
        self.push_valu(
            Draft::new(chain[1], result.dword(1), &[a[1], b[1], carry.into()])
                .with_second_def(unused),
        );
    }
}
