//! Short names for what traversal emits most.

use wavec_ir::{Access, Builder, Compare, Flags, Op, Value};

pub trait Shorthand {
    fn is(&mut self, value: Value, constant: u32) -> Value;
    fn is_not(&mut self, value: Value, constant: u32) -> Value;
    /// Whether any bit of `mask` is set.
    fn has(&mut self, value: Value, mask: u32) -> Value;
    fn choose(&mut self, condition: Value, taken: u32, other: u32) -> Value;
    fn words<const N: usize>(&mut self, whole: Value) -> [Value; N];
    /// Dwords of memory that does not change. `address` is a multiple of 4 once `offset` is added.
    fn fetch<const N: usize>(&mut self, address: Value, offset: i32) -> [Value; N];
    /// An `if` without an `else`.
    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self));
    /// Gives `flags` to the float operations that `emit` makes.
    fn with_floats<T>(&mut self, flags: Flags, emit: impl FnOnce(&mut Self) -> T) -> T;
}

impl Shorthand for Builder {
    fn is(&mut self, value: Value, constant: u32) -> Value {
        let constant = self.constant(self.ty(value), constant.into());
        self.icmp(Compare::EQ, value, constant)
    }

    fn is_not(&mut self, value: Value, constant: u32) -> Value {
        let constant = self.constant(self.ty(value), constant.into());
        self.icmp(Compare::NE, value, constant)
    }

    fn has(&mut self, value: Value, mask: u32) -> Value {
        let bits = self.int_op_by(Op::And, value, mask.into());
        self.is_not(bits, 0)
    }

    fn choose(&mut self, condition: Value, taken: u32, other: u32) -> Value {
        let (taken, other) = (self.u32(taken), self.u32(other));
        self.select(condition, taken, other)
    }

    fn words<const N: usize>(&mut self, whole: Value) -> [Value; N] {
        std::array::from_fn(|dword| self.extract(whole, dword))
    }

    fn fetch<const N: usize>(&mut self, address: Value, offset: i32) -> [Value; N] {
        let operands = [address, self.u32(0)];
        let data = self.load(Op::LoadGlobal, &operands, dwords(offset, N), Flags::INVARIANT);
        self.words(data)
    }

    fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.begin_if(condition, Flags::empty());
        then(self);
        self.end_if();
    }

    fn with_floats<T>(&mut self, flags: Flags, emit: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.float_flags, flags);
        let result = emit(self);
        self.float_flags = outer;
        result
    }
}

/// An access to `count` aligned dwords.
pub fn dwords(offset: i32, count: usize) -> Access {
    let (bytes, object) = (4 * count as u8, Access::UNKNOWN_OBJECT);
    Access { offset, bytes, align_log2: 2, object, ..Access::default() }
}
