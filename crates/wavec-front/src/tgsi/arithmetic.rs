//! The opcodes whose result depends on their sources alone, or on those of the other lanes.

use super::Channels;
use super::operand::Operand;
use crate::spirv::{extract_field, highest_bit, insert_field, pow, sign, to_nearest_half};
use std::f32::consts::TAU;
use std::ops::{Deref, DerefMut};
use wavec_ir::{Builder, Compare, Inst, Op, Packing, Type, Value};

/// How an operand's bits are taken, which decides what its modifiers do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Float,
    Integer,
    /// In a pair of channels, as is `Long`.
    Double,
    Long,
    /// An integer that goes with each pair, and stands in its first channel.
    Exponent,
}

impl Kind {
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Double | Self::Long)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    /// Each channel, or pair, of the result comes from the same one of each source.
    Each(&'static [Kind], Kind, fn(&mut Math, Channels) -> Value),
    /// The result comes from the channels of each source that its mask names.
    Whole(&'static [u8], Kind, fn(&mut Math, [Channels; 2]) -> Channels),
}

impl Arithmetic {
    pub fn sources(self) -> usize {
        match self {
            Self::Each(kinds, ..) => kinds.len(),
            Self::Whole(masks, ..) => masks.len(),
        }
    }
}

/// The builder, with the shader's rule for products.
pub(super) struct Math<'a> {
    pub b: &'a mut Builder,
    pub zero_wins: bool,
}

impl Deref for Math<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        self.b
    }
}

impl DerefMut for Math<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        self.b
    }
}

pub(super) fn named(word: &str) -> Option<Arithmetic> {
    float(word).or_else(|| integer(word)).or_else(|| wide(word)).or_else(|| whole(word))
}

/// An opcode that is one operation of the IR.
macro_rules! plain {
    ($emit:ident $op:ident, $first:ident $($rest:ident)*) => {
        Arithmetic::Each(&[$first, $($rest),*], $first, |m, x| {
            m.$emit(Op::$op, &x[..[$first, $($rest),*].len()])
        })
    };
}

/// A comparison that gives all ones or zero.
macro_rules! test {
    ($emit:ident $compare:expr, $kind:ident) => {
        Arithmetic::Each(&[$kind, $kind], Kind::Integer, |m, [x, y, ..]| {
            let holds = m.$emit($compare, x, y);
            mask_of(m, holds)
        })
    };
}

macro_rules! conversion {
    ($op:ident, $from:ident => $to:ident) => {
        Arithmetic::Each(&[$from], $to, |m, [x, ..]| {
            m.convert(Op::$op, if $to.is_wide() { Type::B64 } else { Type::B32 }, x)
        })
    };
}

const F: Kind = Kind::Float;
const I: Kind = Kind::Integer;
const D: Kind = Kind::Double;
const L: Kind = Kind::Long;

fn float(word: &str) -> Option<Arithmetic> {
    use Arithmetic::Each;
    Some(match word {
        "MOV" => Each(&[F], F, |_, [x, ..]| x),
        "ADD" => plain!(float_op FAdd, F F),
        "MUL" => Each(&[F, F], F, |m, [x, y, ..]| m.multiply(x, y)),
        "MAD" => Each(&[F, F, F], F, |m, [x, y, z, _]| m.multiply_add(x, y, z)),
        "FMA" => Each(&[F, F, F], F, |m, [x, y, z, _]| match m.zero_wins {
            true => m.multiply_add(x, y, z),
            false => m.float_op(Op::FFma, &[x, y, z]),
        }),
        "DIV" => Each(&[F, F], F, |m, [x, y, ..]| m.fdiv(x, y)),
        "LRP" => Each(&[F, F, F], F, |m, [t, x, y, _]| {
            let one = m.f32(1.0);
            let rest = m.fsub(one, t);
            let from_y = m.multiply(rest, y);
            m.multiply_add(t, x, from_y)
        }),
        "MIN" => plain!(float_op FMin, F F),
        "MAX" => plain!(float_op FMax, F F),
        "FRC" => plain!(float_op FFract, F),
        "FLR" => plain!(float_op FFloor, F),
        "CEIL" => plain!(float_op FCeil, F),
        "TRUNC" => plain!(float_op FTrunc, F),
        "ROUND" => plain!(float_op FRoundEven, F),
        "LDEXP" => plain!(float_op FLdexp, F I),
        "SSG" => Each(&[F], F, |m, [x, ..]| sign(m, x)),
        "CMP" => Each(&[F, F, F], F, |m, [x, y, z, _]| {
            let negative = against_zero(m, x, |b, x, zero| b.fcmp(Compare::LT, x, zero));
            m.select(negative, y, z)
        }),
        "SLT" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::LT, x, y)),
        "SLE" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::LE, x, y)),
        "SGT" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::GT, x, y)),
        "SGE" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::GE, x, y)),
        "SEQ" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::EQ, x, y)),
        "SNE" => Each(&[F, F], F, |m, [x, y, ..]| m.one_if(Compare::NE.or_unordered(), x, y)),
        "FSLT" => test!(fcmp Compare::LT, F),
        "FSGE" => test!(fcmp Compare::GE, F),
        "FSEQ" => test!(fcmp Compare::EQ, F),
        "FSNE" => test!(fcmp Compare::NE.or_unordered(), F),
        "F2I" => conversion!(FToS, F => I),
        "F2U" => conversion!(FToU, F => I),
        "I2F" => conversion!(SToF, I => F),
        "U2F" => conversion!(UToF, I => F),
        "ARL" => Each(&[F], I, |m, [x, ..]| m.rounded_to_integer(Op::FFloor, x)),
        "ARR" => Each(&[F], I, |m, [x, ..]| m.rounded_to_integer(Op::FRoundEven, x)),
        _ => return None,
    })
}

fn integer(word: &str) -> Option<Arithmetic> {
    use Arithmetic::Each;
    Some(match word {
        "UARL" => Each(&[I], I, |_, [x, ..]| x),
        "UADD" => plain!(int_op IAdd, I I),
        "UMUL" => plain!(int_op IMul, I I),
        "UMAD" => Each(&[I, I, I], I, |m, [x, y, z, _]| {
            let product = m.imul(x, y);
            m.iadd(product, z)
        }),
        "IMUL_HI" => plain!(int_op SMulHigh, I I),
        "UMUL_HI" => plain!(int_op UMulHigh, I I),
        "IDIV" => plain!(int_op SDiv, I I),
        "MOD" => plain!(int_op SRem, I I),
        "UDIV" => Each(&[I, I], I, |m, [x, y, ..]| m.divide(Op::UDiv, x, y)),
        "UMOD" => Each(&[I, I], I, |m, [x, y, ..]| m.divide(Op::URem, x, y)),
        "INEG" => Each(&[I], I, |m, [x, ..]| negate(m, x)),
        "IABS" => plain!(int_op IAbs, I),
        "ISSG" => Each(&[I], I, |m, [x, ..]| m.integer_sign(x)),
        "IMIN" => plain!(int_op SMin, I I),
        "IMAX" => plain!(int_op SMax, I I),
        "UMIN" => plain!(int_op UMin, I I),
        "UMAX" => plain!(int_op UMax, I I),
        "NOT" => Each(&[I], I, |m, [x, ..]| m.logic(Op::Not, &[x])),
        "AND" => Each(&[I, I], I, |m, x| m.logic(Op::And, &x[..2])),
        "OR" => Each(&[I, I], I, |m, x| m.logic(Op::Or, &x[..2])),
        "XOR" => Each(&[I, I], I, |m, x| m.logic(Op::Xor, &x[..2])),
        "SHL" => plain!(int_op Shl, I I),
        "ISHR" => plain!(int_op SShr, I I),
        "USHR" => plain!(int_op UShr, I I),
        "UCMP" => Each(&[I, F, F], F, |m, [x, y, z, _]| {
            let holds = is_nonzero(m, x);
            m.select(holds, y, z)
        }),
        "USEQ" => test!(icmp Compare::EQ, I),
        "USNE" => test!(icmp Compare::NE, I),
        "USLT" => test!(icmp Compare::LT, I),
        "USGE" => test!(icmp Compare::GE, I),
        "ISLT" => test!(icmp Compare::LT.signed(), I),
        "ISGE" => test!(icmp Compare::GE.signed(), I),
        "IBFE" => Each(&[I, I, I], I, |m, [x, at, bits, _]| extract_field(m, x, at, bits, true)),
        "UBFE" => Each(&[I, I, I], I, |m, [x, at, bits, _]| extract_field(m, x, at, bits, false)),
        "BFI" => Each(&[I, I, I, I], I, |m, [x, y, at, bits]| insert_field(m, x, y, at, bits)),
        "BREV" => plain!(int_op BitReverse, I),
        "POPC" => plain!(int_op BitCount, I),
        "LSB" => plain!(int_op FindLsb, I),
        "IMSB" => Each(&[I], I, |m, [x, ..]| highest_bit(m, Op::LeadingSigns, x)),
        "UMSB" => Each(&[I], I, |m, [x, ..]| highest_bit(m, Op::LeadingZeros, x)),
        "READ_FIRST" => plain!(int_op ReadFirstLane, I),
        _ => return None,
    })
}

fn wide(word: &str) -> Option<Arithmetic> {
    use Arithmetic::Each;
    const E: Kind = Kind::Exponent;
    Some(match word {
        "DABS" => plain!(float_op FAbs, D),
        "DNEG" => plain!(float_op FNeg, D),
        "DADD" => plain!(float_op FAdd, D D),
        "DMUL" => plain!(float_op FMul, D D),
        "DMAD" => Each(&[D, D, D], D, |m, [x, y, z, _]| {
            let product = m.fmul(x, y);
            m.fadd(product, z)
        }),
        "DFMA" => plain!(float_op FFma, D D D),
        "DDIV" => Each(&[D, D], D, |m, [x, y, ..]| m.fdiv(x, y)),
        "DRCP" => plain!(float_op FRcp, D),
        "DSQRT" => plain!(float_op FSqrt, D),
        "DRSQ" => plain!(float_op FRsq, D),
        "DMIN" => plain!(float_op FMin, D D),
        "DMAX" => plain!(float_op FMax, D D),
        "DFRAC" => plain!(float_op FFract, D),
        "DFLR" => plain!(float_op FFloor, D),
        "DCEIL" => plain!(float_op FCeil, D),
        "DTRUNC" => plain!(float_op FTrunc, D),
        "DROUND" => plain!(float_op FRoundEven, D),
        "DLDEXP" => plain!(float_op FLdexp, D E),
        "DSSG" => Each(&[D], D, |m, [x, ..]| sign(m, x)),
        "DSLT" => test!(fcmp Compare::LT, D),
        "DSGE" => test!(fcmp Compare::GE, D),
        "DSEQ" => test!(fcmp Compare::EQ, D),
        "DSNE" => test!(fcmp Compare::NE.or_unordered(), D),

        "I64ABS" => plain!(int_op IAbs, L),
        "I64NEG" => Each(&[L], L, |m, [x, ..]| negate(m, x)),
        "I64SSG" => Each(&[L], L, |m, [x, ..]| m.integer_sign(x)),
        "U64ADD" => plain!(int_op IAdd, L L),
        "U64MUL" => plain!(int_op IMul, L L),
        "I64DIV" => plain!(int_op SDiv, L L),
        "U64DIV" => plain!(int_op UDiv, L L),
        "I64MOD" => plain!(int_op SRem, L L),
        "U64MOD" => plain!(int_op URem, L L),
        "I64MIN" => plain!(int_op SMin, L L),
        "I64MAX" => plain!(int_op SMax, L L),
        "U64MIN" => plain!(int_op UMin, L L),
        "U64MAX" => plain!(int_op UMax, L L),
        "U64SHL" => plain!(int_op Shl, L I),
        "I64SHR" => plain!(int_op SShr, L I),
        "U64SHR" => plain!(int_op UShr, L I),
        "U64SEQ" => test!(icmp Compare::EQ, L),
        "U64SNE" => test!(icmp Compare::NE, L),
        "U64SLT" => test!(icmp Compare::LT, L),
        "U64SGE" => test!(icmp Compare::GE, L),
        "I64SLT" => test!(icmp Compare::LT.signed(), L),
        "I64SGE" => test!(icmp Compare::GE.signed(), L),

        "F2D" => conversion!(FToF, F => D),
        "D2F" => conversion!(FToF, D => F),
        "I2D" => conversion!(SToF, I => D),
        "U2D" => conversion!(UToF, I => D),
        "D2I" => conversion!(FToS, D => I),
        "D2U" => conversion!(FToU, D => I),
        "F2I64" => conversion!(FToS, F => L),
        "F2U64" => conversion!(FToU, F => L),
        "D2I64" => conversion!(FToS, D => L),
        "D2U64" => conversion!(FToU, D => L),
        "I642F" => conversion!(SToF, L => F),
        "U642F" => conversion!(UToF, L => F),
        "I642D" => conversion!(SToF, L => D),
        "U642D" => conversion!(UToF, L => D),
        "I2I64" => Each(&[I], L, |m, [x, ..]| {
            let high = m.int_op_by(Op::SShr, x, 31);
            m.pack64(x, high)
        }),
        "U2I64" => Each(&[I], L, |m, [x, ..]| {
            let high = m.u32(0);
            m.pack64(x, high)
        }),
        _ => return None,
    })
}

fn whole(word: &str) -> Option<Arithmetic> {
    use Arithmetic::Whole;
    const X: u8 = 0b0001;
    const XY: u8 = 0b0011;
    const XYZ: u8 = 0b0111;
    const XYZW: u8 = 0b1111;
    Some(match word {
        "RCP" => Whole(&[X], F, |m, [a, _]| [m.float_op(Op::FRcp, &a[..1]); 4]),
        "RSQ" => Whole(&[X], F, |m, [a, _]| [m.float_op(Op::FRsq, &a[..1]); 4]),
        "SQRT" => Whole(&[X], F, |m, [a, _]| [m.float_op(Op::FSqrt, &a[..1]); 4]),
        "EX2" => Whole(&[X], F, |m, [a, _]| [m.float_op(Op::FExp2, &a[..1]); 4]),
        "LG2" => Whole(&[X], F, |m, [a, _]| [m.float_op(Op::FLog2, &a[..1]); 4]),
        "POW" => Whole(&[X, X], F, |m, [a, b]| [pow(m, a[0], b[0]); 4]),
        "SIN" => Whole(&[X], F, |m, [a, _]| [m.circular(Op::FSinTurns, a[0]); 4]),
        "COS" => Whole(&[X], F, |m, [a, _]| [m.circular(Op::FCosTurns, a[0]); 4]),
        "DP2" => Whole(&[XY, XY], F, |m, [a, b]| [m.dot(&a[..2], &b); 4]),
        "DP3" => Whole(&[XYZ, XYZ], F, |m, [a, b]| [m.dot(&a[..3], &b); 4]),
        "DP4" => Whole(&[XYZW, XYZW], F, |m, [a, b]| [m.dot(&a, &b); 4]),
        "DST" => Whole(&[0b0110, 0b1010], F, |m, [a, b]| {
            [m.f32(1.0), m.multiply(a[1], b[1]), a[2], b[3]]
        }),
        "LIT" => Whole(&[0b1011], F, |m, [a, _]| m.lighting(a)),
        "EXP" => Whole(&[X], F, |m, [[x, ..], _]| {
            let floor = m.float_op(Op::FFloor, &[x]);
            let [whole, exact] = [floor, x].map(|x| m.float_op(Op::FExp2, &[x]));
            [whole, m.float_op(Op::FFract, &[x]), exact, m.f32(1.0)]
        }),
        "LOG" => Whole(&[X], F, |m, [[x, ..], _]| {
            let size = m.float_op(Op::FAbs, &[x]);
            let logarithm = m.float_op(Op::FLog2, &[size]);
            let floor = m.float_op(Op::FFloor, &[logarithm]);
            let power = m.float_op(Op::FExp2, &[floor]);
            [floor, m.fdiv(size, power), logarithm, m.f32(1.0)]
        }),
        "PK2H" => Whole(&[XY], F, |m, [a, _]| [m.pack_nearest_halves(a); 4]),
        "PK2US" => Whole(&[XY], F, |m, [a, _]| [m.pack_pair(Packing::Unorm16, a); 4]),
        "PK4B" => Whole(&[XYZW], F, |m, [a, _]| [m.pack_bytes(a, true); 4]),
        "PK4UB" => Whole(&[XYZW], F, |m, [a, _]| [m.pack_bytes(a, false); 4]),
        "UP2H" => Whole(&[X], I, |m, [a, _]| {
            [0, 1, 0, 1].map(|index| {
                let half = m.half(a[0], index);
                m.convert(Op::FToF, Type::B32, half)
            })
        }),
        "UP2US" => Whole(&[X], I, |m, [a, _]| m.unpack(a[0], 16, false)),
        "UP4B" => Whole(&[X], I, |m, [a, _]| m.unpack(a[0], 8, true)),
        "UP4UB" => Whole(&[X], I, |m, [a, _]| m.unpack(a[0], 8, false)),
        "CLOCK" => Whole(&[], I, |m, _| m.split(Inst::new(Op::Clock, Type::B64, &[]))),
        "BALLOT" => Whole(&[X], I, |m, [a, _]| {
            let holds = is_nonzero(m, a[0]);
            m.split(Inst::new(Op::Ballot, Type::B64, &[holds]))
        }),
        "VOTE_ANY" => Whole(&[X], I, |m, [a, _]| {
            let holds = is_nonzero(m, a[0]);
            let any = m.int_op(Op::VoteAny, &[holds]);
            [mask_of(m, any); 4]
        }),
        "VOTE_ALL" => Whole(&[X], I, |m, [a, _]| {
            let holds = is_nonzero(m, a[0]);
            [m.all(holds); 4]
        }),
        "VOTE_EQ" => Whole(&[X], I, |m, [a, _]| {
            let first = m.int_op(Op::ReadFirstLane, &a[..1]);
            let same = m.icmp(Compare::EQ, a[0], first);
            [m.all(same); 4]
        }),
        "READ_INVOC" => Whole(&[XYZW, X], I, |m, [a, b]| {
            let lane = m.int_op(Op::ReadFirstLane, &b[..1]);
            a.map(|x| m.int_op(Op::ReadLane, &[x, lane]))
        }),
        _ => return None,
    })
}

/// TGSI's form of a boolean: all ones or zero.
pub(super) fn mask_of(b: &mut Builder, condition: Value) -> Value {
    let (ones, zero) = (b.u32(!0), b.u32(0));
    b.select(condition, ones, zero)
}

/// `test(value, 0)`. Where the value is a choice of constants, the test is the choice itself.
pub(super) fn against_zero(
    b: &mut Builder,
    value: Value,
    test: impl Fn(&mut Builder, Value, Value) -> Value,
) -> Value {
    let zero = b.u32(0);
    let Some((condition, arms)) = choice_of_constants(b, value) else {
        return test(b, value, zero);
    };
    let [taken, other] = arms.map(|arm| test(b, arm, zero));
    b.select(condition, taken, other)
}

fn choice_of_constants(b: &Builder, value: Value) -> Option<(Value, [Value; 2])> {
    let Inst { op, args: [condition, arms @ ..], .. } = b.function[value];
    let is_choice = op == Op::Select && arms.iter().all(|&arm| b.function[arm].op == Op::Const);
    is_choice.then_some((condition, arms))
}

pub(super) fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    against_zero(b, value, |b, x, zero| b.icmp(Compare::NE, x, zero))
}

fn negate(b: &mut Builder, x: Value) -> Value {
    let zero = b.constant(b.ty(x), 0);
    b.isub(zero, x)
}

/// Applies the absolute value and the negation that a source asks for.
pub(super) fn modify(b: &mut Builder, source: &Operand, kind: Kind, mut value: Value) -> Value {
    let is_float = matches!(kind, Kind::Float | Kind::Double);
    if source.absolute {
        value =
            if is_float { b.float_op(Op::FAbs, &[value]) } else { b.int_op(Op::IAbs, &[value]) };
    }
    if source.negate {
        value = if is_float { b.fneg(value) } else { negate(b, value) };
    }
    value
}

impl Math<'_> {
    fn multiply(&mut self, x: Value, y: Value) -> Value {
        let op = if self.zero_wins { Op::FMulZeroWins } else { Op::FMul };
        self.float_op(op, &[x, y])
    }

    fn multiply_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        let product = self.multiply(x, y);
        self.fadd(product, z)
    }

    fn dot(&mut self, a: &[Value], b: &[Value]) -> Value {
        let first = self.multiply(a[0], b[0]);
        a.iter().zip(b).skip(1).fold(first, |sum, (&x, &y)| self.multiply_add(x, y, sum))
    }

    fn one_if(&mut self, compare: Compare, x: Value, y: Value) -> Value {
        let (holds, one, zero) = (self.fcmp(compare, x, y), self.f32(1.0), self.f32(0.0));
        self.select(holds, one, zero)
    }

    fn rounded_to_integer(&mut self, rounding: Op, x: Value) -> Value {
        let whole = self.float_op(rounding, &[x]);
        self.convert(Op::FToS, Type::B32, whole)
    }

    fn circular(&mut self, op: Op, radians: Value) -> Value {
        let factor = self.f32(1.0 / TAU);
        let turns = self.fmul(radians, factor);
        self.float_op(op, &[turns])
    }

    fn clamp(&mut self, x: Value, low: f32, high: f32) -> Value {
        let (low, high) = (self.f32(low), self.f32(high));
        let raised = self.fmax(x, low);
        self.fmin(raised, high)
    }

    /// The ambient, diffuse and specular factors.
    fn lighting(&mut self, [diffuse, specular, _, shininess]: Channels) -> Channels {
        let (zero, one) = (self.f32(0.0), self.f32(1.0));
        let (base, power) = (self.fmax(specular, zero), self.clamp(shininess, -128.0, 128.0));
        let (is_lit, highlight) = (self.fcmp(Compare::GT, diffuse, zero), pow(self, base, power));
        [one, self.fmax(diffuse, zero), self.select(is_lit, highlight, zero), one]
    }

    /// An unsigned quotient or remainder, which is all ones for a divisor of zero.
    fn divide(&mut self, op: Op, x: Value, y: Value) -> Value {
        let (is_defined, result) = (is_nonzero(self, y), self.int_op(op, &[x, y]));
        let ones = self.u32(!0);
        self.select(is_defined, result, ones)
    }

    fn integer_sign(&mut self, x: Value) -> Value {
        let raised = self.int_op_by(Op::SMax, x, u64::MAX);
        self.int_op_by(Op::SMin, raised, 1)
    }

    /// The condition of a value that is all ones or zero by it.
    fn condition(&mut self, value: Value) -> Option<Value> {
        let (_, arms) = choice_of_constants(self, value)?;
        let is_mask = arms.iter().all(|&arm| matches!(self.function[arm].imm as u32, 0 | u32::MAX));
        is_mask.then(|| is_nonzero(self, value))
    }

    /// Logic on comparisons is done on their conditions, which then never fill a register.
    fn logic(&mut self, op: Op, operands: &[Value]) -> Value {
        let last = operands.len() - 1;
        match (self.condition(operands[0]), self.condition(operands[last])) {
            (Some(first), Some(second)) => {
                let result = self.int_op(op, &[first, second][..=last]);
                mask_of(self, result)
            }
            (first, second)
                if op == Op::And
                    && let Some(condition) = first.or(second) =>
            {
                let zero = self.u32(0);
                self.select(condition, operands[usize::from(first.is_some())], zero)
            }
            _ => self.int_op(op, operands),
        }
    }

    fn all(&mut self, condition: Value) -> Value {
        let fails = self.not(condition);
        let any_fails = self.int_op(Op::VoteAny, &[fails]);
        let all = self.not(any_fails);
        mask_of(self, all)
    }

    /// The halves of a 64-bit result, twice.
    fn split(&mut self, inst: Inst) -> Channels {
        let whole = self.emit(inst);
        [0, 1, 0, 1].map(|dword| self.extract(whole, dword))
    }

    fn pack_pair(&mut self, packing: Packing, values: Channels) -> Value {
        self.emit(Inst::new(Op::PackConvert, Type::B32, &values[..2]).with_imm(packing))
    }

    fn pack_nearest_halves(&mut self, [x, y, ..]: Channels) -> Value {
        let [low, high] = [x, y].map(|x| to_nearest_half(self, x));
        self.pack_halves(low, high)
    }

    fn pack_bytes(&mut self, values: Channels, signed: bool) -> Value {
        let (low, top) = if signed { (-1.0, 127.0) } else { (0.0, 255.0) };
        values.into_iter().rev().fold(self.u32(0), |above, x| {
            let (clamped, top) = (self.clamp(x, low, 1.0), self.f32(top));
            let scaled = self.fmul(clamped, top);
            let whole = self.rounded_to_integer(Op::FRoundEven, scaled);
            let (byte, above) =
                (self.int_op_by(Op::And, whole, 0xff), self.int_op_by(Op::Shl, above, 8));
            self.or(above, byte)
        })
    }

    /// Normalised fields of `width` bits.
    fn unpack(&mut self, dword: Value, width: u32, signed: bool) -> Channels {
        [0, 1, 2, 3].map(|index| {
            let field = self.bit_field(dword, index * width % 32, width, signed);
            let whole = self.convert(if signed { Op::SToF } else { Op::UToF }, Type::B32, field);
            let largest = (1u32 << (width - u32::from(signed))) - 1;
            let (factor, least) = (self.f32(1.0 / largest as f32), self.f32(-1.0));
            let value = self.fmul(whole, factor);
            if signed { self.fmax(value, least) } else { value }
        })
    }
}
