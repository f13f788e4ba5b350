//! Float atomics that the hardware lacks, and all those on halves, become compare-and-swap loops.

mod uniform;

use smallvec::SmallVec;
use wavec_ir::{
    Access, AtomicOp, Builder, Compare, Flags, Inst, Interface, Op, Stage, Type, Value,
};
use wavec_isa::{Gpu, Op as Instruction};

pub struct Atomics<'a> {
    pub gpu: Gpu,
    pub interface: &'a Interface,
}

impl Atomics<'_> {
    /// An atomic on a buffer, a texel buffer, global or shared memory, on its new operands.
    pub fn memory_atomic(&self, b: &mut Builder, inst: Inst, operands: &[Value]) -> Value {
        let access = Access::from(inst.imm);
        let [address @ .., data] = operands else { return b.undef(inst.ty) };
        if b.ty(*data) == Type::B16 {
            return self.half_atomic(b, inst, address, *data);
        }
        if is_native(self.gpu, inst.op, access.atomic, b.ty(*data)) {
            return self
                .uniform_atomic(b, inst, operands)
                .unwrap_or_else(|| b.emit_many(inst, operands));
        }
        let update = |b: &mut Builder, held| apply(b, access.atomic, held, *data);
        self.swap_loop(b, b.ty(*data), update, |b, new, expected| {
            swap(b, inst, address, new, expected)
        })
    }

    /// Swaps the whole dword that the half lies in.
    fn half_atomic(&self, b: &mut Builder, inst: Inst, address: &[Value], data: Value) -> Value {
        let access = Access::from(inst.imm);
        let mut address = SmallVec::<[Value; 2]>::from_slice(address);
        let mut last = address.len() - 1;
        if inst.op == Op::AtomicGlobal {
            let zero = b.u32(0);
            let offset = b.pack64(std::mem::replace(&mut address[1], zero), zero);
            (address[0], last) = (b.iadd(address[0], offset), 0);
        }
        let whole = b.int_op_by(Op::IAdd, address[last], access.offset as u64);
        address[last] = b.int_op_by(Op::And, whole, !3);
        let (low, zero) = (b.extract(whole, 0), b.u32(0));
        let side = b.int_op_by(Op::And, low, 2);
        let is_low = b.icmp(Compare::EQ, side, zero);
        let own = |b: &mut Builder, dword| {
            let (low, high) = (b.half(dword, 0), b.half(dword, 1));
            b.select(is_low, low, high)
        };
        let update = |b: &mut Builder, dword| {
            let held = own(b, dword);
            let new = apply(b, access.atomic, held, data);
            let (low, high) = (b.half(dword, 0), b.half(dword, 1));
            let (low, high) = (b.select(is_low, new, low), b.select(is_low, high, new));
            b.pack_halves(low, high)
        };
        let inst = inst.with_imm(Access { offset: 0, bytes: 4, align_log2: 2, ..access });
        let before = self.swap_loop(b, Type::B32, update, |b, new, expected| {
            swap(b, inst, &address, new, expected)
        });
        own(b, before)
    }

    /// Replaces a value in memory by `update` of it, through `swap(new, expected)`, which gives what
    /// memory held. Returns the value before.
    pub fn swap_loop(
        &self,
        b: &mut Builder,
        ty: Type,
        update: impl FnOnce(&mut Builder, Value) -> Value,
        swap: impl FnOnce(&mut Builder, Value, Value) -> Value,
    ) -> Value {
        // The first round guesses zero, and so doubles as the load.
        let zero = b.constant(ty, 0);
        let held = b.declare_with(zero);
        let label = b.begin_loop(&[held], Flags::KEEP);
        let expected = b.get(held);
        let new = update(b, expected);
        let seen = swap(b, new, expected);
        b.set(held, seen);
        let mut done = b.icmp(Compare::EQ, seen, expected);
        if self.interface.stage == Stage::Fragment {
            // A helper lane swaps nothing, and would never see what it expects.
            let is_helper = b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[]));
            done = b.or(done, is_helper);
        }
        b.break_if(done, label);
        b.end_loop();
        b.get(held)
    }
}

fn swap(b: &mut Builder, atomic: Inst, address: &[Value], new: Value, expected: Value) -> Value {
    let access = Access { atomic: AtomicOp::CompareExchange, ..atomic.imm.into() };
    let mut operands = SmallVec::<[Value; 4]>::from_slice(address);
    operands.extend([new, expected]);
    b.emit_many(Inst { ty: b.ty(new), ..atomic }.with_imm(access), &operands)
}

fn is_native(gpu: Gpu, op: Op, atomic: AtomicOp, ty: Type) -> bool {
    let witness = match (atomic, op == Op::AtomicShared, ty == Type::B64) {
        (AtomicOp::FAdd, _, true) => return false,
        (AtomicOp::FAdd, true, _) => Instruction::ds_add_f32,
        (AtomicOp::FAdd, false, _) => Instruction::buffer_atomic_add_f32,
        (AtomicOp::FMin | AtomicOp::FMax, false, false) => Instruction::buffer_atomic_fmin,
        (AtomicOp::FMin | AtomicOp::FMax, false, true) => Instruction::buffer_atomic_fmin_x2,
        _ => return true,
    };
    witness.exists_on(gpu)
}

/// What a float atomic makes of the value `held`.
pub fn apply(b: &mut Builder, atomic: AtomicOp, held: Value, data: Value) -> Value {
    let op = match atomic {
        AtomicOp::Exchange => return data,
        AtomicOp::FMin => Op::FMin,
        AtomicOp::FMax => Op::FMax,
        _ => Op::FAdd,
    };
    b.emit(
        Inst::new(op, b.ty(data), &[held, data])
            .with_flags(Flags::EXACT | Flags::PRESERVE_SPECIALS),
    )
}
