//! Float arithmetic and conversions.

use wavec_ir::{Compare, CubePart, Family, Flags, FloatOp, Op, Packing, Type, Value};
use wavec_isa::Feature;

use super::Translator;
use crate::builder::Builder;
use crate::operand::{F16, F32, I16, I32, Operand, Ty};

/// By the outcomes of a [`Compare`].
const PREDICATES: [&str; 16] = [
    "false", "olt", "oeq", "ole", "ogt", "one", "oge", "ord", "uno", "ult", "ueq", "ule", "ugt",
    "une", "uge", "true",
];

fn one(ty: Ty) -> u64 {
    match ty.bits() {
        16 => 0x3c00,
        32 => 1f32.to_bits().into(),
        _ => 1f64.to_bits(),
    }
}

/// A sum, a product, a minimum or a maximum, with the freedom that `flags` leave.
pub(super) fn combine(
    b: &mut Builder,
    op: Op,
    flags: Flags,
    [x, y]: [Operand; 2],
) -> Option<Operand> {
    let freedom = match (flags.contains(Flags::EXACT), flags.contains(Flags::PRESERVE_SPECIALS)) {
        (true, _) => "",
        (false, true) => " contract",
        (false, false) => " nsz contract",
    };
    Some(match op {
        Op::FAdd | Op::PairAdd => b.binary(&format!("fadd{freedom}"), x, y),
        Op::FMul | Op::PairMul => b.binary(&format!("fmul{freedom}"), x, y),
        Op::FMin | Op::PairMin => b.apply("minnum", &[x, y]),
        Op::FMax | Op::PairMax => b.apply("maxnum", &[x, y]),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn as_float(&mut self, value: Value) -> Operand {
        self.float_operand(value, Ty::float(self.function[value].ty.bits()))
    }

    /// LLVM folds constants as in the default float mode, so in any other it may not see them.
    fn float_operand(&mut self, value: Value, ty: Ty) -> Operand {
        let operand = self.get(value, ty);
        let is_hidden = self.function.strict_floats && operand.as_constant().is_some();
        if is_hidden { self.b.opaque(operand) } else { operand }
    }

    pub(super) fn float(&mut self, op: FloatOp, value: Value) -> Option<Operand> {
        use FloatOp::*;
        let inst = self.function[value];
        if inst.ty == Type::B16 && !self.gpu.has(Feature::Alu16) {
            let bits = self.bits(inst.args[0]);
            return match op {
                FNeg => Some(self.b.binary_by("xor", bits, 0x8000)),
                FAbs => Some(self.b.binary_by("and", bits, 0x7fff)),
                _ => None,
            };
        }
        let mut operands = [Operand::VOID; 3];
        for (index, &source) in self.function.args(value).iter().enumerate() {
            operands[index] = match op {
                _ if matches!(inst.op.family(), Family::Pair(_)) => {
                    self.float_operand(source, F16.times(2))
                }
                FLdexp if index == 1 => self.bits(source),
                _ => self.as_float(source),
            };
        }
        let ([x, y, _], b) = (operands, &mut self.b);
        Some(match op {
            FNeg => b.emit(x.ty, format_args!("fneg {x}")),
            FAbs => b.apply("fabs", &[x]),
            FFma => b.apply("fma", &operands),
            FSat => {
                let positive = b.apply("maxnum", &[x, Operand::constant(x.ty, 0)]);
                b.apply("minnum", &[positive, Operand::constant(x.ty, one(x.ty))])
            }
            FFloor => b.apply("floor", &[x]),
            FCeil => b.apply("ceil", &[x]),
            FTrunc => b.apply("trunc", &[x]),
            FRoundEven => b.apply("roundeven", &[x]),
            FFract => b.apply("amdgcn.fract", &[x]),
            FRcp => b.apply("amdgcn.rcp", &[x]),
            FRsq => b.apply("amdgcn.rsq", &[x]),
            FSqrt => b.apply("amdgcn.sqrt", &[x]),
            FExp2 => b.apply("amdgcn.exp2", &[x]),
            FLog2 => b.apply("amdgcn.log", &[x]),
            FSinTurns => b.apply("amdgcn.sin", &[x]),
            FCosTurns => b.apply("amdgcn.cos", &[x]),
            FMed3 => b.apply("amdgcn.fmed3", &operands),
            FMulZeroWins => b.call("amdgcn.fmul.legacy", &[], F32, &[x, y]),
            FLdexp => b.call("ldexp", &[x.ty, I32], x.ty, &[x, y]),
            FrexpMantissa => b.apply("amdgcn.frexp.mant", &[x]),
            FrexpExponent if x.ty == F16 => {
                let exponent = b.call("amdgcn.frexp.exp", &[I16, F16], I16, &[x]);
                b.convert("sext", exponent, I32)
            }
            FrexpExponent => b.call("amdgcn.frexp.exp", &[I32, x.ty], I32, &[x]),
            FCmp => {
                let predicate = PREDICATES[usize::from(Compare::from(inst.imm).outcomes())];
                b.compare(&format!("fcmp {predicate}"), x, y)
            }
            Cube => {
                let name = match CubePart::from(inst.imm) {
                    CubePart::Face => "amdgcn.cubeid",
                    CubePart::S => "amdgcn.cubesc",
                    CubePart::T => "amdgcn.cubetc",
                    CubePart::MajorAxis => "amdgcn.cubema",
                };
                b.call(name, &[], F32, &operands)
            }
            FAdd | FMul | FMin | FMax => combine(b, inst.op, inst.flags, [x, y])?,
            PackConvert => return None,
        })
    }

    pub(super) fn convert(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        let (source, float) = (inst.args[0], Ty::float(inst.ty.bits()));
        let result = match inst.op {
            Op::FToF => {
                let source = self.as_float(source);
                let widens = source.ty.bits() < float.bits();
                self.b.convert(if widens { "fpext" } else { "fptrunc" }, source, float)
            }
            // The instruction saturates, and freezing its result keeps LLVM from assuming that it
            // need not. LLVM's own saturating conversion takes seven instructions.
            Op::FToS | Op::FToU if inst.ty == Type::B32 => {
                let source = self.as_float(source);
                let operation = if inst.op == Op::FToS { "fptosi" } else { "fptoui" };
                let whole = self.b.convert(operation, source, I32);
                self.b.emit(I32, format_args!("freeze {whole}"))
            }
            Op::SToF | Op::UToF => {
                let source = self.float_operand(source, Ty::int(self.function[source].ty.bits()));
                self.b.convert(if inst.op == Op::SToF { "sitofp" } else { "uitofp" }, source, float)
            }
            Op::PackConvert => {
                let (name, from, to) = match Packing::from(inst.imm) {
                    Packing::HalfTowardZero => ("amdgcn.cvt.pkrtz", F32, F16),
                    Packing::Unorm16 => ("amdgcn.cvt.pknorm.u16", F32, I16),
                    Packing::Snorm16 => ("amdgcn.cvt.pknorm.i16", F32, I16),
                    Packing::Uint16 => ("amdgcn.cvt.pk.u16", I32, I16),
                    Packing::Sint16 => ("amdgcn.cvt.pk.i16", I32, I16),
                };
                let operands = [source, inst.args[1]].map(|operand| self.get(operand, from));
                let pair = self.b.call(name, &[], to.times(2), &operands);
                self.b.cast(pair, I32)
            }
            _ => return None,
        };
        // Where halves are no type of the hardware's, LLVM may carry them unrounded as singles.
        let is_rounded = result.ty == F16 && !self.gpu.has(Feature::Alu16);
        Some(if is_rounded { self.b.cast(result, I16) } else { result })
    }
}
