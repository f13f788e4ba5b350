//! The rewrites and expansions against the definitions of the operations.

use crate::interpreter::{SHARED, run};
use crate::{edgy_bits, pick, seeds};
use fastrand::Rng;
use std::vec::Vec;
use wavec_ir::Op::*;
use wavec_ir::{
    Access, Argument, Builder, Compare, Flags, Function, Inst, Op, Optimizer, Type, Value,
    evaluate, verify,
};

const B16: Type = Type::B16;
const B32: Type = Type::B32;
const B64: Type = Type::B64;
const BOOL: Type = Type::BOOL;
const INPUTS: usize = 4;

/// Instructions as they were asked for; their operands index this list.
#[derive(Debug, Default)]
struct Expression(Vec<Inst>);

impl Expression {
    fn add(&mut self, inst: Inst) -> Value {
        self.0.push(inst);
        Value(self.0.len() as u32 - 1)
    }

    /// A recent value of a type, or a new leaf.
    fn operand(
        &mut self,
        rng: &mut Rng,
        ty: Type,
        constant: impl Fn(&mut Rng, Type) -> u64,
    ) -> Value {
        let known: Vec<usize> = (0..self.0.len())
            .rev()
            .filter(|&at| self.0[at].ty == ty && self.0[at].op != Const)
            .collect();
        match rng.u32(..10) {
            0..6 if !known.is_empty() => {
                Value(known[rng.usize(..4).min(rng.usize(..known.len()))] as u32)
            }
            6..9 => self.add(Inst::new(Const, ty, &[]).with_imm(constant(rng, ty) & ty.mask())),
            _ => self.add(
                Inst::new(Op::Argument, ty, &[])
                    .with_imm(Argument { register: rng.u8(..INPUTS as u8), per_lane: true }),
            ),
        }
    }

    /// `None` if a result is undefined.
    fn evaluate(&self, inputs: &[u64]) -> Option<Vec<u64>> {
        let mut values = Vec::new();
        for inst in &self.0 {
            let operands =
                inst.args.map(|operand| values.get(operand.index()).copied().unwrap_or(0));
            values.push(match inst.op {
                Const => inst.imm,
                Op::Argument => inputs[inst.imm as usize % INPUTS] & inst.ty.mask(),
                UDiv | URem | SDiv | SRem if operands[1] == 0 => return None,
                _ => evaluate(inst, self.0[inst.args[0].index()].ty, operands).unwrap(),
            });
        }
        Some(values)
    }

    /// A function that stores every value, 8 bytes apart.
    fn build(&self, expands: bool) -> Function {
        let mut b = Builder::default();
        b.start(0);
        b.expands = expands;
        let mut values = Vec::new();
        for (offset, inst) in (0..).step_by(8).zip(&self.0) {
            let args = inst
                .args
                .map(|operand| values.get(operand.index()).copied().unwrap_or(Value::NONE));
            let value = b.emit(Inst { args, ..*inst });
            values.push(value);
            let [zero, one] = [0, 1].map(|bits| b.u32(bits));
            let dwords = match inst.ty {
                B64 => [b.extract(value, 0), b.extract(value, 1)],
                BOOL => [b.select(value, one, zero), zero],
                B16 => {
                    let high = b.constant(B16, 0);
                    [b.pack_halves(value, high), zero]
                }
                _ => [value, zero],
            };
            let data = b.vec(&dwords);
            b.store(
                StoreShared,
                &[zero, data],
                Access { offset, bytes: 8, ..Access::default() },
                Flags::empty(),
            );
        }
        let mut function = Function::default();
        b.finish(&mut function);
        function.loops_closed = true;
        Optimizer::default().finalize(&mut b, &mut function, false);
        verify(&function).unwrap();
        function
    }

    fn check(&self, function: &Function, inputs: &[u64], agree: impl Fn(&Inst, u64, u64) -> bool) {
        let Some(expected) = self.evaluate(inputs) else { return };
        let memory = run(function, inputs);
        for (index, (inst, &expected)) in self.0.iter().zip(&expected).enumerate() {
            let dwords = memory.load(SHARED, 8 * index as u64, 8);
            let actual = dwords[0] | dwords[1] << 32;
            let listing = || Function { insts: self.0.clone(), ..Function::default() };
            assert!(
                agree(inst, expected, actual),
                "`{}` at offset {} is {actual:#x}, not {expected:#x}, for {inputs:x?}\n{}\n{function}",
                listing().line(Value(index as u32)),
                8 * index,
                listing()
            );
        }
    }
}

fn integer_instruction(rng: &mut Rng) -> (Inst, Vec<Type>) {
    let ty = pick(rng, &[B32, B32, B32, B64]);
    let (op, result, operands) = match rng.u32(..20) {
        0..6 => (pick(rng, &[And, And, Or, Xor, IAdd, IAdd, ISub, IMul]), ty, vec![ty, ty]),
        6..9 => (pick(rng, &[Shl, UShr, SShr]), ty, vec![ty, B32]),
        9 => (
            pick(rng, &[UMin, UMax, SMin, SMax, UMulHigh, SMulHigh, UAddSat, USubSat, SAddSat]),
            ty,
            vec![ty, ty],
        ),
        10 => (pick(rng, &[UDiv, URem, SDiv, SRem]), ty, vec![ty, ty]),
        11 => (pick(rng, &[Not, IAbs, BitReverse]), ty, vec![ty]),
        12 => (pick(rng, &[BitCount, FindLsb, LeadingZeros, LeadingSigns]), B32, vec![ty]),
        13 | 14 => {
            (pick(rng, &[UBfe, SBfe, UBfe, SBfe, BitSelect, FunnelShift]), B32, vec![B32; 3])
        }
        15 | 16 => (ICmp, BOOL, vec![ty, ty]),
        17 => {
            let ty = pick(rng, &[ty, ty, BOOL]);
            (Select, ty, vec![BOOL, ty, ty])
        }
        18 if rng.bool() => (Not, BOOL, vec![BOOL]),
        18 => (pick(rng, &[And, Or, Xor]), BOOL, vec![BOOL, BOOL]),
        _ => [
            (Pack64, B64, vec![B32; 2]),
            (Extract, B32, vec![B64]),
            (Half, B16, vec![B32]),
            (PackHalves, B32, vec![B16; 2]),
        ][rng.usize(..4)]
        .clone(),
    };
    let imm = match op {
        ICmp if rng.bool() => Compare(rng.u8(1..7)).signed().into(),
        ICmp => rng.u64(1..7),
        Extract | Half => rng.u64(..2),
        _ => 0,
    };
    (Inst::new(op, result, &[]).with_imm(imm), operands)
}

fn expression(
    rng: &mut Rng,
    instruction: impl Fn(&mut Rng) -> (Inst, Vec<Type>),
    constant: impl Fn(&mut Rng, Type) -> u64,
) -> Expression {
    let mut expression = Expression::default();
    for _ in 0..10 {
        let (mut inst, types) = instruction(rng);
        for (arg, ty) in inst.args.iter_mut().zip(types) {
            *arg = expression.operand(rng, ty, &constant);
        }
        expression.add(inst);
    }
    expression
}

#[test]
fn integer_rewrites_and_expansions_are_exact() {
    for seed in seeds(4000) {
        let rng = &mut Rng::with_seed(seed);
        let expression = expression(rng, integer_instruction, |rng, _| edgy_bits(rng));
        let function = expression.build(seed % 2 == 0);
        for _ in 0..4 {
            expression.check(&function, &[(); INPUTS].map(|_| edgy_bits(rng)), |_, a, b| a == b);
        }
    }
}

fn single(op: Op, result: Type, source: Type, constant: Option<u64>) -> Expression {
    let mut expression = Expression::default();
    let mut inst = Inst::new(op, result, &[]);
    for index in 0..op.arity().unwrap() {
        inst.args[index] = expression.add(match constant.filter(|_| index == 1) {
            Some(bits) => Inst::new(Const, source, &[]).with_imm(bits & source.mask()),
            None => Inst::new(Op::Argument, source, &[]).with_imm(index as u64),
        });
    }
    expression.add(inst);
    expression
}

#[test]
fn division_is_exact_next_to_multiples_of_the_divisor() {
    for seed in seeds(2000) {
        let rng = &mut Rng::with_seed(seed);
        let (op, ty, divisor) =
            (pick(rng, &[UDiv, URem, SDiv, SRem]), pick(rng, &[B32, B64]), edgy_bits(rng));
        let expression = single(op, ty, ty, rng.bool().then_some(divisor));
        let function = expression.build(true);
        assert!(function.insts.iter().all(|inst| !matches!(inst.op, UDiv | URem | SDiv | SRem)));
        for _ in 0..4 {
            let near =
                pick(rng, &[u64::MAX, ty.mask() >> 1, seed.wrapping_mul(0x9e37_79b9_7f4a_7c15)])
                    & ty.mask();
            let multiple = near - near % (divisor & ty.mask()).max(1);
            for dividend in [near, multiple, multiple.wrapping_sub(1), multiple.wrapping_neg()] {
                expression.check(&function, &[dividend, divisor], |_, a, b| a == b);
            }
        }
    }
}

fn float_bits(ty: Type, value: f64) -> u64 {
    evaluate(&Inst::new(FToF, ty, &[]), B64, [value.to_bits(), 0, 0]).unwrap()
}

fn float_value(ty: Type, bits: u64) -> f64 {
    f64::from_bits(evaluate(&Inst::new(FToF, B64, &[]), ty, [bits, 0, 0]).unwrap())
}

#[test]
fn wide_conversions_round_once() {
    for seed in seeds(4000) {
        let rng = &mut Rng::with_seed(seed);
        let float = pick(rng, &[B16, B32, B64]);
        let integer = edgy_bits(rng).wrapping_add(edgy_bits(rng));
        let magnitude = (integer >> 2) as f64 * pick(rng, &[1.0, 0.25, 1e-6]);
        let in_range = if float == B16 { magnitude.min(60000.0) } else { magnitude };
        let near_tie = float_value(B16, rng.u64(0x400..0x7c00) & !0x3ff)
            * (1.0 + 1.0 / 2048.0 + pick(rng, &[0.0, 1e-12, -1e-12]));
        for (op, result, source, input) in [
            (pick(rng, &[SToF, UToF]), float, B64, integer),
            (FToU, B64, float, float_bits(float, in_range)),
            (FToS, B64, float, float_bits(float, in_range * pick(rng, &[1.0, -1.0]))),
            (FToF, B16, B64, (near_tie * pick(rng, &[1.0, -1.0])).to_bits()),
        ] {
            let expression = single(op, result, source, None);
            expression.check(&expression.build(true), &[input], |_, a, b| a == b);
        }
    }
}

fn float_instruction(rng: &mut Rng, flags: Flags) -> (Inst, Vec<Type>) {
    let (op, result, operands) = match rng.u32(..12) {
        0..5 => (pick(rng, &[FAdd, FMul, FAdd, FMul, FMin, FMax]), B32, vec![B32; 2]),
        5..8 => {
            (pick(rng, &[FNeg, FNeg, FAbs, FSat, FFloor, FCeil, FTrunc, FFract]), B32, vec![B32])
        }
        8 => (FFma, B32, vec![B32; 3]),
        9 => (FCmp, BOOL, vec![B32; 2]),
        _ => (Select, B32, vec![BOOL, B32, B32]),
    };
    let imm = if op == FCmp { rng.u64(1..15) } else { 0 };
    (Inst::new(op, result, &[]).with_imm(imm).with_flags(flags), operands)
}

/// Few enough bits that no result is rounded, so that the order of operations does not matter.
const TAME: [f64; 9] = [0.0, 0.0, 1.0, 1.0, -1.0, 0.5, 2.0, -0.5, 3.0];

fn check_floats(flags: Flags, numbers: &[f64], agree: impl Fn(f64, f64) -> bool) {
    for seed in seeds(3000) {
        let rng = &mut Rng::with_seed(seed);
        let number = |rng: &mut Rng, ty: Type| {
            if ty == BOOL { rng.u64(..2) } else { float_bits(ty, pick(rng, numbers)) }
        };
        let expression = expression(rng, |rng| float_instruction(rng, flags), number);
        let function = expression.build(seed % 2 == 0);
        for _ in 0..4 {
            let inputs = [(); INPUTS].map(|_| number(rng, B32));
            expression.check(&function, &inputs, |inst, a, b| {
                a == b || (inst.ty == B32 && agree(float_value(B32, a), float_value(B32, b)))
            });
        }
    }
}

#[test]
fn exact_float_rewrites_keep_nan_infinity_and_zero() {
    let numbers =
        [&TAME[..], &[-0.0, 0.1, 1e30, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]].concat();
    check_floats(Flags::EXACT | Flags::PRESERVE_SPECIALS, &numbers, |a, b| {
        a.is_nan() && b.is_nan()
    });
}

#[test]
fn relaxed_float_rewrites_keep_ordinary_numbers() {
    check_floats(Flags::empty(), &TAME, |a, b| (a - b).abs() <= 1e-6 * a.abs());
}

/// Only the last value is stored, so the others have one use each.
#[test]
fn joined_comparisons_keep_their_outcome() {
    let numbers = [-1.0, 0.0, 1.0, f64::NAN].map(|number| float_bits(B32, number));
    let flags = ["", "!exact"];
    for seed in seeds(600) {
        let rng = &mut Rng::with_seed(seed);
        let (op, flags) = (pick(rng, &["icmp", "fcmp"]), pick(rng, &flags));
        let tests = if op == "icmp" {
            ["slt", "sge", "ne", "eq", "gt", "le"]
        } else {
            ["not_lt", "not_ge", "ne", "lt", "gt", "le"]
        };
        let (test, logic) = (pick(rng, &tests), pick(rng, &["and", "or"]));
        let [first, second] =
            pick(rng, &[["%a, %c", "%b, %c"], ["%c, %a", "%c, %b"], ["%a, 0", "%b, 0"]]);
        let text = format!(
            "%a: b32 = argument\n%b: b32 = argument register=1\n%c: b32 = argument register=2\n\
             %x: bool = {op} {first} {test} {flags}\n%y: bool = {op} {second} {test} {flags}\n\
             %both: bool = {logic} %x, %y\n%bit: b32 = select %both, 1, 0\nstore_shared 0, %bit bytes=4"
        );
        let before: Function = text.parse().unwrap();
        let mut after = before.clone();
        Optimizer::default().finalize(&mut Builder::default(), &mut after, false);
        let allowed = if op == "fcmp" && flags.is_empty() { &numbers[..3] } else { &numbers };
        for _ in 0..12 {
            let inputs = [(); 3].map(|_| pick(rng, allowed));
            assert!(
                run(&before, &inputs) == run(&after, &inputs),
                "{inputs:x?}\n{before}\n{after}"
            );
        }
    }
}
