//! Integer arithmetic and logic.

use wavec_ir::{Compare, Dot, DotKind, Flags, IntegerOp, Op, Value};
use wavec_isa::Generation;

use super::Translator;
use crate::builder::Builder;
use crate::operand::{I16, I32, Operand, Ty, flag, int};

/// The operations on two integers that are one instruction or intrinsic, as ours are defined.
pub(super) fn combine(b: &mut Builder, op: Op, x: Operand, y: Operand) -> Option<Operand> {
    Some(match op {
        Op::And => b.binary("and", x, y),
        Op::Or => b.binary("or", x, y),
        Op::Xor => b.binary("xor", x, y),
        Op::IAdd => b.binary("add", x, y),
        Op::ISub => b.binary("sub", x, y),
        Op::IMul => b.binary("mul", x, y),
        Op::UMin => b.apply("umin", &[x, y]),
        Op::UMax => b.apply("umax", &[x, y]),
        Op::SMin => b.apply("smin", &[x, y]),
        Op::SMax => b.apply("smax", &[x, y]),
        Op::UAddSat => b.apply("uadd.sat", &[x, y]),
        Op::USubSat => b.apply("usub.sat", &[x, y]),
        Op::SAddSat => b.apply("sadd.sat", &[x, y]),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn integer(&mut self, op: IntegerOp, value: Value) -> Option<Operand> {
        use IntegerOp::*;
        let inst = self.function[value];
        let mut operands = [Operand::VOID; 3];
        for (operand, &source) in operands.iter_mut().zip(self.function.args(value)) {
            *operand = self.bits(source);
        }
        let ([x, y, z], b) = (operands, &mut self.b);
        Some(match op {
            Not => b.not(x),
            IAdd if inst.flags.contains(Flags::NO_WRAP) => b.binary("add nuw", x, y),
            Shl => shift(b, "shl", x, y),
            UShr => shift(b, "lshr", x, y),
            SShr => shift(b, "ashr", x, y),
            ICmp => compare(b, inst.imm.into(), x, y),
            UMulHigh => high_product(b, "zext", x, y),
            SMulHigh => high_product(b, "sext", x, y),
            // The scalar unit has only the full multiplication.
            UMul24 | SMul24 if !self.divergence.is_divergent(value) => b.binary("mul", x, y),
            UMul24 => b.apply("amdgcn.mul.u24", &[x, y]),
            SMul24 => b.apply("amdgcn.mul.i24", &[x, y]),
            IAbs => b.apply("abs", &[x, flag(false)]),
            BitCount => {
                let count = b.apply("ctpop", &[x]);
                b.resize(count, I32)
            }
            FindLsb => count_zeros(b, "cttz", x),
            LeadingZeros => count_zeros(b, "ctlz", x),
            LeadingSigns if x.ty == I32 => b.apply("amdgcn.sffbh", &[x]),
            BitReverse => b.apply("bitreverse", &[x]),
            UBfe | SBfe => bit_field(b, op == SBfe, operands),
            BitSelect => {
                let difference = b.binary("xor", y, z);
                let changed = b.binary("and", x, difference);
                b.binary("xor", z, changed)
            }
            FunnelShift => b.apply("fshr", &operands),
            BytePermute => b.call("amdgcn.perm", &[], I32, &operands),
            IDot => self.dot(inst.imm.into(), operands),
            And | Or | Xor | IAdd | ISub | IMul | UMin | UMax | SMin | SMax | UAddSat | USubSat
            | SAddSat => combine(b, inst.op, x, y)?,
            LeadingSigns | UDiv | URem | SDiv | SRem => return None,
        })
    }

    fn dot(&mut self, dot: Dot, [x, y, sum]: [Operand; 3]) -> Operand {
        let clamp = flag(dot.saturate);
        let (name, ty) = match dot.kind {
            // From GFX11 on, one instruction takes the signedness of each side.
            DotKind::Signed4x8 if self.gpu.generation() >= Generation::Gfx11 => {
                let operands = [flag(true), x, flag(true), y, sum, clamp];
                return self.b.call("amdgcn.sudot4", &[], I32, &operands);
            }
            DotKind::Signed4x8 => ("amdgcn.sdot4", I32),
            DotKind::Unsigned4x8 => ("amdgcn.udot4", I32),
            DotKind::Signed2x16 => ("amdgcn.sdot2", I16.times(2)),
            DotKind::Unsigned2x16 => ("amdgcn.udot2", I16.times(2)),
        };
        let [x, y] = [x, y].map(|packed| self.b.cast(packed, ty));
        self.b.call(name, &[], I32, &[x, y, sum, clamp])
    }
}

/// Our counts wrap, where LLVM's would give poison.
fn shift(b: &mut Builder, operation: &str, value: Operand, count: Operand) -> Operand {
    let mask = u64::from(value.ty.bits() - 1);
    let count = match count.as_constant() {
        Some(count) => Operand::constant(I32, count & mask),
        None => b.binary_by("and", count, mask),
    };
    let count = b.resize(count, value.ty);
    b.binary(operation, value, count)
}

fn compare(b: &mut Builder, compare: Compare, x: Operand, y: Operand) -> Operand {
    let sign = if compare.is_signed() { 's' } else { 'u' };
    let predicate = match compare.outcomes() & 7 {
        0 => return flag(false),
        7 => return flag(true),
        2 => "icmp eq".into(),
        5 => "icmp ne".into(),
        order => format!("icmp {sign}{}", ["lt", "le", "gt", "ge"][usize::from(order / 2)]),
    };
    b.compare(&predicate, x, y)
}

fn high_product(b: &mut Builder, extension: &str, x: Operand, y: Operand) -> Operand {
    let (ty, bits) = (x.ty, x.ty.bits());
    let [x, y] = [x, y].map(|factor| b.convert(extension, factor, Ty::int(2 * bits)));
    let product = b.binary("mul", x, y);
    let high = b.binary_by("lshr", product, bits.into());
    b.resize(high, ty)
}

/// -1 for zero.
fn count_zeros(b: &mut Builder, name: &str, value: Operand) -> Operand {
    let count = b.apply(name, &[value, flag(true)]);
    let count = b.resize(count, I32);
    let is_zero = b.compare("icmp eq", value, Operand::constant(value.ty, 0));
    b.select(is_zero, int(u32::MAX), count)
}

/// LLVM optimises a constant field better as shifts.
fn bit_field(b: &mut Builder, is_signed: bool, operands: [Operand; 3]) -> Operand {
    let [value, offset, width] = operands;
    match offset.as_constant().zip(width.as_constant()) {
        Some((offset @ 0..32, width @ 1..32)) if !is_signed => {
            let shifted = b.binary_by("lshr", value, offset);
            b.binary_by("and", shifted, (1 << width) - 1)
        }
        Some((offset, width @ 1..32)) if offset + width <= 32 => {
            let raised = b.binary_by("shl", value, 32 - offset - width);
            b.binary_by("ashr", raised, 32 - width)
        }
        _ => b.apply(if is_signed { "amdgcn.sbfe" } else { "amdgcn.ubfe" }, &operands),
    }
}
