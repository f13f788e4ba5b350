//! Transcendentals of singles under `DenormPreserve`. The hardware's flush their operand and their
//! result whatever the mode, so both are scaled by a power of two into the normal range.

use wavec_ir::{Builder, Compare, Flags, Op, Rebuild, Type, Value};

/// Makes every denormal normal. It is even, for the roots.
const SHIFT: i32 = 24;

/// Copies any instruction.
pub fn copy_keeping_denormals(r: &mut Rebuild, old: Value) -> Value {
    let source = r.source;
    let inst = &source[old];
    let [first, second, _] = inst.args;
    let divides_by = |factor: Value| source[factor].op == Op::FRcp;
    let (dividend, operand) = match inst.op {
        _ if inst.ty != Type::B32 => return r.copy(old),
        Op::FRcp | Op::FRsq | Op::FSqrt | Op::FLog2 | Op::FExp2 => (None, first),
        // A quotient can be in range although the divisor's reciprocal is not.
        Op::FMul if divides_by(second) => (Some(first), source[second].args[0]),
        Op::FMul if divides_by(first) => (Some(second), source[first].args[0]),
        _ => return r.copy(old),
    };
    let (dividend, x) = (dividend.map(|dividend| r.get(dividend)), r.get(operand));
    let outer = std::mem::replace(&mut r.b.float_flags, Flags::EXACT | Flags::PRESERVE_SPECIALS);
    let result = match inst.op {
        Op::FRcp | Op::FMul => quotient(r.b, dividend, x),
        Op::FExp2 => power(r.b, x),
        op => root_or_logarithm(r.b, op, x),
    };
    r.b.float_flags = outer;
    result
}

fn is_below(b: &mut Builder, x: Value, limit: f32) -> Value {
    let limit = b.f32(limit);
    b.fcmp(Compare::LT, x, limit)
}

/// `x` times two to the power of `exponent`, where `condition` holds.
fn scale_if(b: &mut Builder, condition: Value, x: Value, exponent: i32) -> Value {
    let [exponent, none] = [exponent, 0].map(|exponent| b.u32(exponent as u32));
    let exponent = b.select(condition, exponent, none);
    b.float_op(Op::FLdexp, &[x, exponent])
}

fn add_if(b: &mut Builder, condition: Value, x: Value, term: i32) -> Value {
    let [term, none] = [term, 0].map(|term| b.f32(term as f32));
    let term = b.select(condition, term, none);
    b.fadd(x, term)
}

/// Without a dividend, the reciprocal.
fn quotient(b: &mut Builder, dividend: Option<Value>, divisor: Value) -> Value {
    let size = b.float_op(Op::FAbs, &[divisor]);
    let is_tiny = is_below(b, size, f32::MIN_POSITIVE);
    let has_normal_inverse = is_below(b, size, f32::MIN_POSITIVE.recip() / 2.0);
    let [up, none, down] = [SHIFT, 0, -SHIFT].map(|exponent| b.u32(exponent as u32));
    let exponent = b.select(has_normal_inverse, none, down);
    let exponent = b.select(is_tiny, up, exponent);
    let scaled = b.float_op(Op::FLdexp, &[divisor, exponent]);
    let inverse = b.float_op(Op::FRcp, &[scaled]);
    let quotient = dividend.map_or(inverse, |dividend| b.fmul(dividend, inverse));
    b.float_op(Op::FLdexp, &[quotient, exponent])
}

fn power(b: &mut Builder, x: Value) -> Value {
    let gives_denormal = is_below(b, x, f32::MIN_POSITIVE.log2());
    let raised = add_if(b, gives_denormal, x, 2 * SHIFT);
    let result = b.float_op(Op::FExp2, &[raised]);
    scale_if(b, gives_denormal, result, -2 * SHIFT)
}

fn root_or_logarithm(b: &mut Builder, op: Op, x: Value) -> Value {
    let is_tiny = is_below(b, x, f32::MIN_POSITIVE);
    let scaled = scale_if(b, is_tiny, x, SHIFT);
    let result = b.float_op(op, &[scaled]);
    match op {
        Op::FSqrt => scale_if(b, is_tiny, result, -SHIFT / 2),
        Op::FRsq => scale_if(b, is_tiny, result, SHIFT / 2),
        _ => add_if(b, is_tiny, result, -SHIFT),
    }
}
