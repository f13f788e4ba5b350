//! Replaces the arithmetic that a GPU lacks by arithmetic that it has.
//!
//! It runs last, so that no rewrite brings those operations back. Most functions have none, and are
//! only looked at.

use std::convert::Infallible;

use wavec_ir::{
    Builder, Compare, Dot, DotKind, Family, Flags, Function, Gpus, Inst, Op, Rebuild,
    RebuildBuffers, Rewrite, Type, Value,
};
use wavec_isa::{Feature, Generation, Gpu, Op as Instruction, Quirk};

type Emulation = fn(&mut Emulator, &mut Builder, Inst) -> Value;
type Lacks = fn(Gpu, &Function, &Inst) -> bool;

/// For an operation that only some GPUs have: which lack it, and what they do instead.
const fn remedy(op: Op) -> Option<(Lacks, Emulation)> {
    use Generation::*;
    use Op::*;
    Some(match op {
        _ if matches!(op.family(), Family::Pair(_)) => {
            (|gpu, _, _| !gpu.has(Feature::PackedMath), Emulator::by_halves)
        }
        IDot => (|gpu, _, dot| !dot_instruction(dot.imm.into(), gpu).exists_on(gpu), Emulator::dot),
        BytePermute => {
            (|gpu, _, _| !Instruction::v_perm_b32.exists_on(gpu), Emulator::permute_bytes)
        }
        UAddSat | USubSat => (|gpu, _, _| gpu.generation() < Gfx8, Emulator::saturate),
        SAddSat => (|gpu, _, _| gpu.generation() < Gfx9, Emulator::saturate),
        FFloor | FCeil | FTrunc | FRoundEven | FFract => {
            (|gpu, _, inst| inst.ty == Type::B64 && gpu.generation() < Gfx7, Emulator::round_double)
        }
        // The angle must be within 256 turns.
        FSinTurns | FCosTurns => (
            |gpu, function, inst| gpu.generation() < Gfx9 && function[inst.args[0]].op != FFract,
            Emulator::reduce_angle,
        ),
        FMin | FMax | FMed3 => (keeps_denormals, Emulator::flush_operands),
        _ => return None,
    })
}

const _: () = {
    let mut index = 0;
    while index < Op::ALL.len() {
        let op = Op::ALL[index];
        let is_needed = matches!(op.gpus(), Gpus::Some);
        assert!(remedy(op).is_some() == is_needed, "the table and `remedy` must agree");
        index += 1;
    }
};

/// Whether a minimum, maximum or median would pass a denormal that the float mode flushes.
fn keeps_denormals(gpu: Gpu, function: &Function, inst: &Inst) -> bool {
    let is_flushed = |&operand: &Value| function[operand].op == Op::FMul;
    function.strict_floats
        && gpu.has_quirk(Quirk::MinMaxKeepDenormals)
        && !lacks_halves(gpu, function, inst)
        && !function.operands(inst).iter().all(is_flushed)
}

#[inline]
fn has_all_halves(gpu: Gpu) -> bool {
    gpu.generation() >= Generation::Gfx9
}

/// Whether `inst` computes on halves, and the GPU can do so only on singles.
#[inline]
fn lacks_halves(gpu: Gpu, function: &Function, inst: &Inst) -> bool {
    let is_lacking = match inst.op {
        _ if has_all_halves(gpu) => false,
        Op::FMed3 => true,
        Op::FNeg | Op::FAbs | Op::FToF => false,
        op => {
            !gpu.has(Feature::Alu16)
                && (op.reads_floats() || matches!(op, Op::Derivative | Op::Reduce))
        }
    };
    is_lacking && function[inst.args[0]].ty == Type::B16
}

struct Emulator {
    gpu: Gpu,
}

pub fn emulate(function: &mut Function, gpu: Gpu, b: &mut Builder, buffers: &mut RebuildBuffers) {
    let mut emulator = Emulator { gpu };
    // The builder can join two halves' minimum and maximum into a median, hence a second round.
    for _ in 0..2 {
        if function.insts.iter().all(|inst| emulator.emulation(function, inst).is_none()) {
            return;
        }
        let Ok(()) = Rebuild::new(function, b, buffers).run(&mut emulator);
        b.finish(function);
    }
}

impl Rewrite for Emulator {
    type Error = Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        let mut inst = r.source[old];
        if self.emulation(r.source, &inst).is_none() {
            return Ok(r.copy(old));
        }
        for (new, &operand) in inst.args.iter_mut().zip(r.source.args(old)) {
            *new = r.get(operand);
        }
        Ok(self.emit(r.b, inst))
    }
}

impl Emulator {
    /// `None` if the GPU has `inst`.
    #[inline(always)]
    fn emulation(&self, function: &Function, inst: &Inst) -> Option<Emulation> {
        let may_lack = inst.op.gpus() == Gpus::Some || !has_all_halves(self.gpu);
        may_lack.then(|| self.find_emulation(function, inst))?
    }

    fn find_emulation(&self, function: &Function, inst: &Inst) -> Option<Emulation> {
        if inst.op.gpus() == Gpus::Some
            && let Some((lacks, emulation)) = remedy(inst.op)
            && lacks(self.gpu, function, inst)
        {
            return Some(emulation);
        }
        lacks_halves(self.gpu, function, inst).then_some(Self::through_singles)
    }

    fn emit(&mut self, b: &mut Builder, inst: Inst) -> Value {
        match self.emulation(&b.function, &inst) {
            Some(emulation) => emulation(self, b, inst),
            None => b.emit(inst),
        }
    }

    fn through_singles(&mut self, b: &mut Builder, mut inst: Inst) -> Value {
        for operand in inst.args.iter_mut().filter(|operand| **operand != Value::NONE) {
            if b.ty(*operand) == Type::B16 {
                *operand = b.convert(Op::FToF, Type::B32, *operand);
            }
        }
        if inst.ty != Type::B16 {
            return b.emit(inst);
        }
        let single = b.emit(Inst { ty: Type::B32, ..inst });
        b.convert(Op::FToF, Type::B16, single)
    }

    /// A product obeys the denormal mode.
    fn flush_operands(&mut self, b: &mut Builder, mut inst: Inst) -> Value {
        let one = b.float(inst.ty, 1.0);
        for operand in inst.args.iter_mut().filter(|operand| **operand != Value::NONE) {
            *operand = b.fmul(*operand, one);
        }
        b.emit(inst)
    }

    fn by_halves(&mut self, b: &mut Builder, inst: Inst) -> Value {
        let op = match inst.op.family() {
            Family::Pair(pair) if inst.op != Op::PairNeg => pair.on_each_half().into(),
            _ => return b.int_op_by(Op::Xor, inst.args[0], 0x8000_8000),
        };
        let [low, high] = [0, 1].map(|half| {
            let args =
                inst.args.map(|pair| if pair == Value::NONE { pair } else { b.half(pair, half) });
            self.emit(b, Inst { op, ty: Type::B16, args, ..inst })
        });
        b.pack_halves(low, high)
    }

    fn reduce_angle(&mut self, b: &mut Builder, mut inst: Inst) -> Value {
        inst.args[0] = self.emit(b, Inst::new(Op::FFract, inst.ty, &inst.args[..1]));
        if inst.ty == Type::B16 && !self.gpu.has(Feature::Alu16) {
            return self.through_singles(b, inst);
        }
        b.emit(inst)
    }

    fn dot(&mut self, b: &mut Builder, inst: Inst) -> Value {
        let Dot { kind, saturate } = inst.imm.into();
        let signed = matches!(kind, DotKind::Signed4x8 | DotKind::Signed2x16);
        let width = if matches!(kind, DotKind::Signed4x8 | DotKind::Unsigned4x8) { 8 } else { 16 };
        let [left, right, accumulator] = inst.args;
        let mut sum = if saturate { b.u32(0) } else { accumulator };
        for offset in (0..32).step_by(width as usize) {
            let [x, y] = [left, right].map(|packed| b.bit_field(packed, offset, width, signed));
            let product = b.imul(x, y);
            sum = b.iadd(product, sum);
        }
        let add = if signed { Op::SAddSat } else { Op::UAddSat };
        if saturate { self.emit(b, Inst::new(add, Type::B32, &[sum, accumulator])) } else { sum }
    }

    fn permute_bytes(&mut self, b: &mut Builder, inst: Inst) -> Value {
        let [high, low, selectors] = inst.args;
        let [zero, four, eight] = [0, 4, 8].map(|constant| b.u32(constant));
        (0..4).fold(zero, |result, place| {
            let selector = b.bit_field(selectors, 8 * place, 8, false);
            let (is_low, is_byte) =
                (b.icmp(Compare::LT, selector, four), b.icmp(Compare::LT, selector, eight));
            let within = b.int_op_by(Op::And, selector, 3);
            let operands = [b.select(is_low, low, high), b.int_op_by(Op::Shl, within, 3), eight];
            let byte = b.int_op(Op::UBfe, &operands);
            let byte = b.select(is_byte, byte, zero);
            let placed = b.int_op_by(Op::Shl, byte, (8 * place).into());
            b.or(result, placed)
        })
    }

    fn saturate(&mut self, b: &mut Builder, inst: Inst) -> Value {
        let [x, y, _] = inst.args;
        match inst.op {
            Op::UAddSat => {
                let room = b.not(y);
                let fitting = b.int_op(Op::UMin, &[x, room]);
                b.iadd(fitting, y)
            }
            Op::USubSat => {
                let larger = b.int_op(Op::UMax, &[x, y]);
                b.isub(larger, y)
            }
            _ => {
                let (sum, zero) = (b.iadd(x, y), b.u32(0));
                let (fell, should_fall) =
                    (b.icmp(Compare::LT.signed(), sum, x), b.icmp(Compare::LT.signed(), y, zero));
                let (overflowed, sign) = (b.xor(fell, should_fall), b.int_op_by(Op::SShr, y, 31));
                let limit = b.int_op_by(Op::Xor, sign, 0x7fff_ffff);
                b.select(overflowed, limit, sum)
            }
        }
    }

    /// Adding and taking away 2^52 rounds a smaller magnitude to the nearest whole number.
    fn round_double(&mut self, b: &mut Builder, inst: Inst) -> Value {
        b.float_flags = Flags::EXACT | Flags::PRESERVE_SPECIALS;
        let x = inst.args[0];
        let [zero, one, whole] =
            [0.0, 1.0, 2f64.powi(52)].map(|constant| b.float(Type::B64, constant));
        let magnitude = b.float_op(Op::FAbs, &[x]);
        let shifted = b.fadd(magnitude, whole);
        let mut nearest = b.fsub(shifted, whole);
        if b.function.strict_floats {
            // The sum may have been rounded toward zero.
            let (rest, half) = (b.fsub(magnitude, nearest), b.float(Type::B64, 0.5));
            let (low, nought) = (b.extract(shifted, 0), b.u32(0));
            let parity = b.int_op_by(Op::And, low, 1);
            let is_odd = b.icmp(Compare::NE, parity, nought);
            let [above, at_least] = [Compare::GT, Compare::GE].map(|how| b.fcmp(how, rest, half));
            let rises = b.select(is_odd, at_least, above);
            let step = b.select(rises, one, zero);
            nearest = b.fadd(nearest, step);
        }
        let has_fraction = b.fcmp(Compare::LT, magnitude, whole);
        let nearest = b.select(has_fraction, nearest, magnitude);
        let step = |b: &mut Builder, value: Value, compare: Compare, exact: Value| {
            let overshot = b.fcmp(compare, value, exact);
            let correction = b.select(overshot, one, zero);
            if compare == Compare::GT {
                b.fsub(value, correction)
            } else {
                b.fadd(value, correction)
            }
        };
        let signed = with_sign_of(b, nearest, x);
        let rounded = match inst.op {
            Op::FRoundEven => return signed,
            Op::FTrunc => step(b, nearest, Compare::GT, magnitude),
            Op::FCeil => step(b, signed, Compare::LT, x),
            _ => step(b, signed, Compare::GT, x),
        };
        if inst.op != Op::FFract {
            return with_sign_of(b, rounded, x);
        }
        let (fraction, almost_one) = (b.fsub(x, rounded), b.float(Type::B64, 1f64.next_down()));
        let is_one = b.fcmp(Compare::GT, fraction, almost_one);
        b.select(is_one, almost_one, fraction)
    }
}

fn dot_instruction(dot: Dot, gpu: Gpu) -> Instruction {
    match dot.kind {
        DotKind::Unsigned4x8 => Instruction::v_dot4_u32_u8,
        DotKind::Signed4x8 if gpu.generation() >= Generation::Gfx11 => Instruction::v_dot4_i32_iu8,
        DotKind::Signed4x8 => Instruction::v_dot4_i32_i8,
        DotKind::Unsigned2x16 => Instruction::v_dot2_u32_u16,
        DotKind::Signed2x16 => Instruction::v_dot2_i32_i16,
    }
}

fn with_sign_of(b: &mut Builder, double: Value, other: Value) -> Value {
    let operands = [b.u32(1 << 31), b.extract(other, 1), b.extract(double, 1)];
    let (low, high) = (b.extract(double, 0), b.int_op(Op::BitSelect, &operands));
    b.pack64(low, high)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The builder folds constants, so it evaluates both the operation and its emulation.
    fn assert_same(op: Op, ty: Type, imm: u64, operands: &[u64]) {
        let b = &mut Builder::default();
        b.start(64);
        let values: Vec<_> = operands.iter().map(|&bits| b.constant(ty, bits)).collect();
        let inst = Inst::new(op, ty, &values).with_imm(imm);
        let mut emulator = Emulator { gpu: Gpu::Gfx600 };
        assert!(emulator.emulation(&b.function, &inst).is_some());
        let [folded, emulated] =
            [b.emit(inst), emulator.emit(b, inst)].map(|v| b.function.constant(v));
        assert_eq!(emulated, Some(folded.unwrap()), "{op:?} {imm} of {operands:x?}");
    }

    #[test]
    fn doubles_round_as_the_instructions_do() {
        for op in [Op::FFloor, Op::FCeil, Op::FTrunc, Op::FRoundEven, Op::FFract] {
            for x in [0.0, 1e-30, 0.5, 0.75, 1.0, 1.5, 2.5, 4503599627370495.5, 1e300f64] {
                assert_same(op, Type::B64, 0, &[x.to_bits()]);
                assert_same(op, Type::B64, 0, &[(-x).to_bits()]);
            }
        }
    }

    #[test]
    fn integers_saturate_and_shuffle_as_the_instructions_do() {
        let words = [0, 1, 0x7fff_ffff, 0x8000_0000, 0x80ff_017f, 0xffff_ffff];
        for (x, y) in words.into_iter().flat_map(|x| words.map(|y| (x, y))) {
            for op in [Op::UAddSat, Op::USubSat, Op::SAddSat] {
                assert_same(op, Type::B32, 0, &[x, y]);
            }
            assert_same(Op::BytePermute, Type::B32, 0, &[x, y, 0x070c_0004]);
            for &kind in DotKind::ALL {
                assert_same(Op::IDot, Type::B32, Dot { kind, saturate: false }.into(), &[x, y, 5]);
                let saturating = Dot { kind, saturate: true }.into();
                assert_same(Op::IDot, Type::B32, saturating, &[x, 0x0102_0304, y]);
            }
        }
    }
}
