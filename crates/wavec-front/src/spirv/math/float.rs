//! Float arithmetic on one component, or on a pair of halves.

use wavec_ir::{Builder, Compare, Flags, Inst, Op, Packing, Type, Value};

/// The operations that a pair of halves has too.
pub(super) struct Lanes<'a> {
    pub b: &'a mut Builder,
    /// Of one component.
    pub ty: Type,
    pub paired: bool,
}

impl Lanes<'_> {
    #[inline]
    fn op(&mut self, single: Op, pair: Op, operands: &[Value]) -> Value {
        self.b.float_op(if self.paired { pair } else { single }, operands)
    }

    pub fn constant(&mut self, value: f64) -> Value {
        let one = self.b.float(self.ty, value);
        if self.paired { self.b.pack_halves(one, one) } else { one }
    }

    #[inline]
    pub fn add(&mut self, x: Value, y: Value) -> Value {
        self.op(Op::FAdd, Op::PairAdd, &[x, y])
    }

    #[inline]
    pub fn sub(&mut self, x: Value, y: Value) -> Value {
        let negated = self.neg(y);
        self.add(x, negated)
    }

    #[inline]
    pub fn mul(&mut self, x: Value, y: Value) -> Value {
        self.op(Op::FMul, Op::PairMul, &[x, y])
    }

    #[inline]
    pub fn neg(&mut self, x: Value) -> Value {
        self.op(Op::FNeg, Op::PairNeg, &[x])
    }

    pub fn fma(&mut self, x: Value, y: Value, z: Value) -> Value {
        self.op(Op::FFma, Op::PairFma, &[x, y, z])
    }

    /// `x * y + z`, which is fused here, or else as the code generator sees fit.
    #[inline]
    pub fn multiply_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        if fuses_at_once(self.b) {
            return self.fma(x, y, z);
        }
        let product = self.mul(x, y);
        self.add(product, z)
    }

    pub fn min(&mut self, x: Value, y: Value) -> Value {
        self.op(Op::FMin, Op::PairMin, &[x, y])
    }

    pub fn max(&mut self, x: Value, y: Value) -> Value {
        self.op(Op::FMax, Op::PairMax, &[x, y])
    }

    pub fn clamp(&mut self, x: Value, low: Value, high: Value) -> Value {
        if !self.paired && low == self.constant(0.0) && high == self.constant(1.0) {
            return self.b.float_op(Op::FSat, &[x]);
        }
        let raised = self.max(x, low);
        self.min(raised, high)
    }

    /// Two fused operations that are exact at both ends, or one between constants, or a choice.
    pub fn mix(&mut self, x: Value, y: Value, t: Value) -> Value {
        let weight = self.b.function[t];
        if weight.op == Op::Select && self.b.float_flags.is_empty() && !self.paired {
            let [condition, taken, other] = weight.args;
            match (self.constant(0.0), self.constant(1.0)) {
                ends if ends == (other, taken) => return self.b.select(condition, y, x),
                ends if ends == (taken, other) => return self.b.select(condition, x, y),
                _ => {}
            }
        }
        let is_constant = |value: Value| self.b.function[value].is_constant();
        let (ends_known, t_known) = (is_constant(x) && is_constant(y), is_constant(t));
        let exact = self.b.float_flags.contains(Flags::EXACT);
        let (from_x, factor) = if fuses_at_once(self.b) {
            let negated = self.neg(x);
            (self.fma(negated, t, x), y)
        } else if exact || t_known || self.rounds_products() && !ends_known {
            let one = self.constant(1.0);
            let rest = self.sub(one, t);
            (self.mul(x, rest), y)
        } else if ends_known && self.similar_sizes(x, y) {
            (x, self.sub(y, x))
        } else if x == self.constant(0.0) || x == self.constant(1.0) {
            let lost = self.mul(x, t);
            (self.sub(x, lost), y)
        } else {
            // The product must not be rounded, and neither the SALU nor one with other users would fuse.
            let negated = self.neg(t);
            (self.fma(negated, x, x), y)
        };
        self.multiply_add(factor, t, from_x)
    }

    /// Then the products of `x - x * t + y * t` could be flushed or overflow where the result is not.
    fn rounds_products(&self) -> bool {
        self.ty != Type::B64 && !self.b.prefers_fused
    }

    /// Whether the second constant survives being subtracted from the first.
    fn similar_sizes(&self, x: Value, y: Value) -> bool {
        let size = |value: Value| f32::from_bits(self.b.function[value].imm as u32).abs();
        self.ty == Type::B32 && (size(y) == 0.0 || size(x) <= size(y) * 64.0)
    }
}

pub(super) fn scale(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float(b.ty(x), factor);
    b.fmul(x, factor)
}

/// Changing a sign keeps a denormal, which a float mode may want flushed.
pub(super) fn flushed(b: &mut Builder, x: Value) -> Value {
    if b.function.strict_floats { scale(b, x, 1.0) } else { x }
}

pub(super) fn magnitude(b: &mut Builder, x: Value) -> Value {
    let magnitude = b.float_op(Op::FAbs, &[x]);
    flushed(b, magnitude)
}

pub(super) fn offset(b: &mut Builder, x: Value, term: f64) -> Value {
    let term = b.float(b.ty(x), term);
    b.fadd(x, term)
}

/// Whether products are fused as they are read, for an [invariant output](crate::spirv::invariant).
#[inline]
pub(in crate::spirv) fn fuses_at_once(b: &Builder) -> bool {
    b.float_flags.contains(Flags::INVARIANT) && b.prefers_fused
}

pub(super) fn multiply_add(b: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    Lanes { ty: b.ty(x), b, paired: false }.multiply_add(x, y, z)
}

pub(super) fn compare_with(b: &mut Builder, compare: Compare, x: Value, constant: f64) -> Value {
    let constant = b.float(b.ty(x), constant);
    b.fcmp(compare, x, constant)
}

fn with_flags(b: &mut Builder, flags: Flags, emit: impl FnOnce(&mut Builder) -> Value) -> Value {
    let before = b.float_flags;
    b.float_flags |= flags;
    if flags.contains(Flags::EXACT) {
        b.float_flags -= Flags::INVARIANT;
    }
    let result = emit(b);
    b.float_flags = before;
    result
}

pub(super) fn is_nan(b: &mut Builder, x: Value) -> Value {
    with_flags(b, Flags::PRESERVE_SPECIALS, |b| b.fcmp(Compare::UNORDERED, x, x))
}

/// `rounding` makes the quotient whole.
pub(super) fn remainder(b: &mut Builder, rounding: Op, x: Value, y: Value) -> Value {
    if rounding == Op::FFloor && y == b.float(b.ty(y), 1.0) {
        return b.float_op(Op::FFract, &[x]);
    }
    let quotient = b.fdiv(x, y);
    let whole = b.float_op(rounding, &[quotient]);
    let taken = b.fmul(y, whole);
    b.fsub(x, taken)
}

/// Any number but zero is scaled beyond 1, and then clamped.
pub(crate) fn sign(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let power = b.u32(match ty {
        Type::B16 => 32,
        Type::B32 => 160,
        _ => 1100,
    });
    let (low, high) = (b.float(ty, -1.0), b.float(ty, 1.0));
    with_flags(b, Flags::PRESERVE_SPECIALS, |b| {
        let large = b.float_op(Op::FLdexp, &[x, power]);
        if ty == Type::B64 {
            Lanes { b, ty, paired: false }.clamp(large, low, high)
        } else {
            b.float_op(Op::FMed3, &[large, low, high])
        }
    })
}

pub(super) fn pack_convert(b: &mut Builder, packing: Packing, low: Value, high: Value) -> Value {
    b.emit(Inst::new(Op::PackConvert, Type::B32, &[low, high]).with_imm(packing))
}

pub(crate) fn to_nearest_half(b: &mut Builder, x: Value) -> Value {
    with_flags(b, Flags::EXACT, |b| b.convert(Op::FToF, Type::B16, x))
}

pub(super) fn to_half_toward_zero(b: &mut Builder, x: Value) -> Value {
    let pair = pack_convert(b, Packing::HalfTowardZero, x, x);
    b.half(pair, 0)
}

/// Steps from the nearest half to its neighbour, if the nearest lies on the wrong side.
pub(super) fn to_half_toward_infinity(b: &mut Builder, x: Value, upward: bool) -> Value {
    with_flags(b, Flags::EXACT | Flags::PRESERVE_SPECIALS, |b| {
        let (ahead, near) =
            (if upward { Compare::GT } else { Compare::LT }, b.convert(Op::FToF, Type::B16, x));
        let back = b.convert(Op::FToF, b.ty(x), near);
        let (falls_short, grows) = (b.fcmp(ahead, x, back), compare_with(b, ahead, x, 0.0));
        let (unused, more, less) = (b.undef(Type::B16), b.u32(1), b.u32(u32::MAX));
        let (bits, step) = (b.pack_halves(near, unused), b.select(grows, more, less));
        let stepped = b.iadd(bits, step);
        let stepped = b.half(stepped, 0);
        b.select(falls_short, stepped, near)
    })
}

/// What is too small for a normal half becomes zero.
pub(super) fn quantize(b: &mut Builder, x: Value) -> Value {
    // A specialisation constant must fold, which arithmetic on a denormal does not.
    if b.function.constant(x).is_some_and(|bits| bits & u64::from(f32::INFINITY.to_bits()) == 0) {
        return b.int_op_by(Op::And, x, 1 << 31);
    }
    with_flags(b, Flags::EXACT | Flags::PRESERVE_SPECIALS, |b| {
        let half = b.convert(Op::FToF, Type::B16, x);
        let rounded = b.convert(Op::FToF, Type::B32, half);
        let size = b.float_op(Op::FAbs, &[x]);
        let tiny = compare_with(b, Compare::LT, size, 1.0 / 16384.0);
        let zero = b.int_op_by(Op::And, x, 1 << 31);
        let quantized = b.select(tiny, zero, rounded);
        if !b.function.strict_floats {
            return quantized;
        }
        // Rounding toward zero stops at the largest half.
        let huge = compare_with(b, Compare::GE, size, 65536.0);
        let infinite = b.int_op_by(Op::Or, zero, f32::INFINITY.to_bits().into());
        b.select(huge, infinite, quantized)
    })
}
