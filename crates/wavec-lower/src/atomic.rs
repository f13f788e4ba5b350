//! Float atomics that the hardware lacks become compare-and-swap loops.

use smallvec::SmallVec;
use wavec_ir::{Access, AtomicOp, Builder, Compare, Flags, Inst, Op, Type, Value};
use wavec_isa::{Gpu, Op as Instruction};

use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

impl Lowering<'_> {
    /// An atomic on a buffer, a texel buffer, global or shared memory, on its new operands.
    pub fn memory_atomic(&self, b: &mut Builder, inst: Inst, operands: &[Value]) -> Result<Value> {
        let access = Access::from(inst.imm);
        if access.bytes < 4 {
            let message = "atomics on values narrower than 32 bits are not supported";
            return Err(ErrorKind::Unimplemented.because(message));
        }
        let [address @ .., data] = operands else { return Ok(b.undef(inst.ty)) };
        if is_native(self.target.gpu, inst.op, access.atomic, b.ty(*data)) {
            return Ok(b.emit_many(inst, operands));
        }
        let swap = Inst { ty: b.ty(*data), ..inst }
            .with_imm(Access { atomic: AtomicOp::CompareExchange, ..access });
        Ok(swap_loop(b, access.atomic, *data, |b, new, expected| {
            let mut operands = SmallVec::<[Value; 4]>::from_slice(address);
            operands.extend([new, expected]);
            b.emit_many(swap, &operands)
        }))
    }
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

/// The float operation `atomic`, through `swap(new, expected)`, which gives what memory held.
pub fn swap_loop(
    b: &mut Builder,
    atomic: AtomicOp,
    data: Value,
    swap: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Value {
    let op = match atomic {
        AtomicOp::FMin => Op::FMin,
        AtomicOp::FMax => Op::FMax,
        _ => Op::FAdd,
    };
    // The first round guesses zero, and so doubles as the load.
    let zero = b.constant(b.ty(data), 0);
    let held = b.declare_with(zero);
    let label = b.begin_loop(&[held], Flags::KEEP);
    let expected = b.get(held);
    let flags = Flags::EXACT | Flags::PRESERVE_SPECIALS;
    let new = b.emit(Inst::new(op, b.ty(data), &[expected, data]).with_flags(flags));
    let seen = swap(b, new, expected);
    b.set(held, seen);
    let swapped = b.icmp(Compare::EQ, seen, expected);
    b.break_if(swapped, label);
    b.end_loop();
    b.get(held)
}
