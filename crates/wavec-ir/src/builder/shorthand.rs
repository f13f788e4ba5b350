//! Short names for the instructions that front ends and lowerings make most.

use super::Builder;
use crate::evaluate::float_bits;
use crate::{Access, Compare, Flags, ImageAction, ImageInfo, ImageOperands, Inst, Op, Type, Value};

macro_rules! binary {
    ($through:ident: $($name:ident $op:ident),*) => {$(
        #[inline]
        pub fn $name(&mut self, a: Value, b: Value) -> Value {
            self.$through(Op::$op, &[a, b])
        }
    )*};
}

impl Builder {
    #[inline]
    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(Type::BOOL, value.into())
    }

    #[inline]
    pub fn u32(&mut self, value: u32) -> Value {
        self.constant(Type::B32, value.into())
    }

    #[inline]
    pub fn f32(&mut self, value: f32) -> Value {
        self.u32(value.to_bits())
    }

    /// No bit set, in a value of any type.
    pub fn zero(&mut self, ty: Type) -> Value {
        if !ty.is_vector() {
            return self.constant(ty, 0);
        }
        let dwords = [self.u32(0); Type::MAX_DWORDS];
        self.vec(&dwords[..ty.dword_count()])
    }

    /// The float of type `ty` that is nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(ty, float_bits(ty, value))
    }

    /// An integer or logic operation whose result has the type of its first operand.
    #[inline]
    pub fn int_op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, self.ty(operands[0]), operands))
    }

    /// A float operation whose result has the type of its first operand.
    #[inline(always)]
    pub fn float_op(&mut self, op: Op, operands: &[Value]) -> Value {
        self.emit(Inst::new(op, self.ty(operands[0]), operands).with_flags(self.float_flags))
    }

    binary!(int_op: and And, or Or, xor Xor, iadd IAdd, isub ISub, imul IMul);
    binary!(int_op: shl Shl, ushr UShr, sshr SShr);
    binary!(float_op: fadd FAdd, fmul FMul, fmin FMin, fmax FMax);

    /// An integer operation whose second operand is a constant.
    pub fn int_op_by(&mut self, op: Op, a: Value, constant: u64) -> Value {
        let is_shift = matches!(op, Op::Shl | Op::UShr | Op::SShr);
        let b = self.constant(if is_shift { Type::B32 } else { self.ty(a) }, constant);
        self.int_op(op, &[a, b])
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.int_op(Op::Not, &[a])
    }

    /// `width` bits from `offset` on, extended to 32.
    pub fn bit_field(&mut self, a: Value, offset: u32, width: u32, signed: bool) -> Value {
        if width >= 32 {
            return a;
        }
        let operands = [a, self.u32(offset), self.u32(width)];
        self.int_op(if signed { Op::SBfe } else { Op::UBfe }, &operands)
    }

    pub fn fneg(&mut self, a: Value) -> Value {
        self.float_op(Op::FNeg, &[a])
    }

    pub fn fsub(&mut self, a: Value, b: Value) -> Value {
        let negated = self.fneg(b);
        self.fadd(a, negated)
    }

    pub fn fdiv(&mut self, a: Value, b: Value) -> Value {
        let reciprocal = self.float_op(Op::FRcp, &[b]);
        self.fmul(a, reciprocal)
    }

    pub fn icmp(&mut self, compare: Compare, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::ICmp, Type::BOOL, &[a, b]).with_imm(compare))
    }

    pub fn fcmp(&mut self, compare: Compare, a: Value, b: Value) -> Value {
        self.emit(
            Inst::new(Op::FCmp, Type::BOOL, &[a, b]).with_imm(compare).with_flags(self.float_flags),
        )
    }

    pub fn select(&mut self, condition: Value, taken: Value, other: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.ty(taken), &[condition, taken, other]))
    }

    /// One of `FToF`, `FToS`, `FToU`, `SToF` and `UToF`.
    pub fn convert(&mut self, op: Op, to: Type, a: Value) -> Value {
        self.emit(Inst::new(op, to, &[a]).with_flags(self.float_flags))
    }

    pub fn vec(&mut self, dwords: &[Value]) -> Value {
        self.emit_many(Inst::new(Op::Vec, Type::dwords(dwords.len()), &[]), dwords)
    }

    /// A dword of a vector or a `B64`; dword 0 of a `B32` is itself.
    #[inline]
    pub fn extract(&mut self, whole: Value, dword: usize) -> Value {
        self.emit(Inst::new(Op::Extract, Type::B32, &[whole]).with_imm(dword as u64))
    }

    pub fn pack64(&mut self, low: Value, high: Value) -> Value {
        self.emit(Inst::new(Op::Pack64, Type::B64, &[low, high]))
    }

    pub fn half(&mut self, pair: Value, index: usize) -> Value {
        self.emit(Inst::new(Op::Half, Type::B16, &[pair]).with_imm(index as u64))
    }

    pub fn pack_halves(&mut self, low: Value, high: Value) -> Value {
        self.emit(Inst::new(Op::PackHalves, Type::B32, &[low, high]))
    }

    pub fn load(&mut self, op: Op, address: &[Value], access: Access, flags: Flags) -> Value {
        let ty = Type::dwords(usize::from(access.bytes).div_ceil(4));
        self.emit(Inst::new(op, ty, address).with_imm(access).with_flags(flags))
    }

    /// `operands` are the address, then the data.
    pub fn store(&mut self, op: Op, operands: &[Value], access: Access, flags: Flags) {
        self.emit(Inst::new(op, Type::VOID, operands).with_imm(access).with_flags(flags));
    }

    pub fn image(
        &mut self,
        ty: Type,
        info: ImageInfo,
        operands: &ImageOperands,
        flags: Flags,
    ) -> Value {
        let (operands, shape) = operands.flatten();
        let writes = matches!(info.action, ImageAction::Store | ImageAction::Atomic);
        let inst = Inst::new(if writes { Op::ImageWrite } else { Op::ImageRead }, ty, &[]);
        self.emit_many(inst.with_imm(ImageInfo { shape, ..info }).with_flags(flags), &operands)
    }
}
