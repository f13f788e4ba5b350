//! Atomics and barriers.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::pointer::{Pointer, Space};
use super::refusal::require_capability;
use super::types::{Class, Scalar};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{Capability, MemorySemantics as Semantics, Op as Spv};
use wavec_ir::{
    Access, AtomicOp, Barrier, Flags, Inst, InterlockStep, Op, Scope, Stage, Type, Value,
};

#[inline]
pub(super) fn is_atomic(op: Spv) -> bool {
    (Spv::AtomicLoad as u32..=Spv::AtomicXor as u32).contains(&(op as u32))
        || matches!(op, Spv::AtomicFAddEXT | Spv::AtomicFMinEXT | Spv::AtomicFMaxEXT)
}

fn atomic_op(op: Spv) -> AtomicOp {
    match op {
        Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Spv::AtomicIAdd | Spv::AtomicIIncrement => AtomicOp::Add,
        Spv::AtomicISub | Spv::AtomicIDecrement => AtomicOp::Sub,
        Spv::AtomicSMin => AtomicOp::SMin,
        Spv::AtomicUMin => AtomicOp::UMin,
        Spv::AtomicSMax => AtomicOp::SMax,
        Spv::AtomicUMax => AtomicOp::UMax,
        Spv::AtomicAnd => AtomicOp::And,
        Spv::AtomicOr => AtomicOp::Or,
        Spv::AtomicXor => AtomicOp::Xor,
        Spv::AtomicFAddEXT => AtomicOp::FAdd,
        Spv::AtomicFMinEXT => AtomicOp::FMin,
        Spv::AtomicFMaxEXT => AtomicOp::FMax,
        _ => AtomicOp::Exchange,
    }
}

impl Translator<'_> {
    pub(super) fn scope(&self, id: Id) -> Result<Scope> {
        Ok(match spirv::Scope::from_u32(self.constant_bits(id)? as u32) {
            Some(spirv::Scope::Invocation) => Scope::Invocation,
            Some(spirv::Scope::Subgroup) => Scope::Subgroup,
            Some(spirv::Scope::Workgroup) => Scope::Workgroup,
            Some(_) => Scope::Device,
            None => return Err(invalid("unknown scope")),
        })
    }

    fn ordering(&self, scope: Id, semantics: Id) -> Result<Barrier> {
        let semantics = Semantics::from_bits_truncate(self.constant_bits(semantics)? as u32);
        let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
        let device = Semantics::UNIFORM_MEMORY
            | Semantics::IMAGE_MEMORY
            | Semantics::CROSS_WORKGROUP_MEMORY
            | Semantics::ATOMIC_COUNTER_MEMORY;
        Ok(Barrier {
            execution: Scope::Invocation,
            memory: self.scope(scope)?,
            acquire: semantics.intersects(both | Semantics::ACQUIRE),
            release: semantics.intersects(both | Semantics::RELEASE),
            device_memory: semantics.intersects(device),
            shared_memory: semantics
                .intersects(Semantics::WORKGROUP_MEMORY | Semantics::OUTPUT_MEMORY),
        })
    }

    pub(super) fn barrier(&mut self, mut barrier: Barrier) {
        if !self.has_workgroups() && self.interface.stage != Stage::TessellationControl {
            barrier.shared_memory = false;
            barrier.execution = barrier.execution.min(Scope::Subgroup);
        }
        // The task payload counts as workgroup memory, but lies in the device's.
        barrier.device_memory |= barrier.shared_memory && self.interface.stage == Stage::Task;
        let orders = (barrier.acquire || barrier.release) && barrier.memory != Scope::Invocation;
        if !orders || !(barrier.device_memory || barrier.shared_memory) {
            barrier = Barrier { execution: barrier.execution, ..Barrier::default() };
        } else if !barrier.device_memory {
            barrier.memory = barrier.memory.min(Scope::Workgroup);
        }
        if barrier != Barrier::default() {
            self.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
    }

    pub(super) fn barrier_instruction(&mut self, inst: Instruction) -> Result<()> {
        let barrier = if inst.op() == Spv::MemoryBarrier {
            self.ordering(inst.word(0)?, inst.word(1)?)?
        } else {
            let [execution, memory, semantics] = inst.first()?;
            let barrier =
                Barrier { execution: self.scope(execution)?, ..self.ordering(memory, semantics)? };
            if barrier.acquire || barrier.release {
                Barrier { execution: barrier.execution.min(Scope::Workgroup), ..barrier }
            } else {
                // Old releases of glslang gave GLSL's `barrier()` no semantics and the device's scope.
                let scope = barrier.execution.min(Scope::Workgroup);
                let (acquire, release, shared_memory) = (true, true, true);
                Barrier {
                    execution: scope,
                    memory: scope,
                    acquire,
                    release,
                    shared_memory,
                    ..barrier
                }
            }
        };
        self.barrier(barrier);
        Ok(())
    }

    pub(super) fn interlock(&mut self, step: InterlockStep) -> Result<()> {
        require_capability(Capability::FragmentShaderPixelInterlockEXT, self.request.gpu)?;
        let is_declared = self.interface.stage == Stage::Fragment && self.entry.interlock.is_some();
        require(is_declared, "an interlock needs a fragment shader with an execution mode for it")?;
        self.interface.interlock = self.entry.interlock;
        // The section only keeps accesses in their place; their own qualifiers make them visible.
        let fence = Barrier {
            memory: Scope::Subgroup,
            acquire: true,
            release: true,
            device_memory: true,
            ..Barrier::default()
        };
        let unused = self.b.u32(0);
        self.barrier(fence);
        self.b.emit(Inst::new(Op::Interlock, Type::VOID, &[unused]).with_imm(step));
        self.barrier(fence);
        Ok(())
    }

    pub(super) fn atomic(&mut self, inst: Instruction) -> Result<()> {
        let op = inst.op();
        let operands = inst.rest(if op == Spv::AtomicStore { 0 } else { 2 });
        let &[pointer_id, scope, semantics, ref rest @ ..] = operands else {
            return Err(invalid("too few operands"));
        };
        let ty = match op {
            Spv::AtomicStore => self.ids.get(inst.word(3)?)?.ty,
            _ => self.ids.ty(inst.word(0)?)?,
        };
        let mut pointer = self.pointer_to(pointer_id, ty)?;
        let info = &self.ids.types[pointer.ty];
        let scalar = info.scalar;
        require(info.rows == 1 && scalar.class != Class::Bool, "an atomic needs a number")?;
        let mut data = SmallVec::<[Value; 2]>::new();
        let (given, count) = match atomic_op(op) {
            _ if matches!(op, Spv::AtomicLoad | Spv::AtomicIIncrement | Spv::AtomicIDecrement) => {
                (0, 0)
            }
            AtomicOp::CompareExchange => (1, 2),
            _ => (0, 1),
        };
        for &id in rest.get(given..given + count).ok_or_else(|| invalid("too few operands"))? {
            let (value, own) = self.ids.scalar(id)?;
            require(own == scalar, "the types do not match")?;
            data.push(value);
        }
        if matches!(op, Spv::AtomicIIncrement | Spv::AtomicIDecrement) {
            data.push(self.b.constant(scalar.ir(), 1));
        }

        let mut order = self.ordering(scope, semantics)?;
        order.shared_memory |= pointer.space == Space::Shared;
        order.device_memory |= pointer.space != Space::Shared;
        self.barrier(Barrier { acquire: false, ..order });
        let result = if pointer.space == Space::Texel {
            self.image_atomic(
                &pointer,
                (op != Spv::AtomicStore && op != Spv::AtomicLoad).then(|| atomic_op(op)),
                &data,
            )?
        } else if matches!(op, Spv::AtomicLoad | Spv::AtomicStore) {
            pointer.flags |= Flags::VOLATILE | Flags::COHERENT;
            let start = self.ids.end();
            self.ids.slots.extend_from_slice(&data);
            if data.is_empty() {
                self.load(&pointer)?
            } else {
                self.store(&pointer, start)?
            }
            self.ids.slots[start as usize]
        } else {
            self.modify(&pointer, atomic_op(op), &data, scalar)?
        };
        self.barrier(Barrier { release: false, ..order });
        if op == Spv::AtomicStore {
            return Ok(());
        }
        self.define_numbers(inst.word(1)?, self.ids.ty(inst.word(0)?)?, &[result])
    }

    fn modify(
        &mut self,
        pointer: &Pointer,
        atomic: AtomicOp,
        data: &[Value],
        scalar: Scalar,
    ) -> Result<Value> {
        let suits_halves =
            matches!(atomic, AtomicOp::Exchange | AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        if scalar.bits < 32 && !(scalar == Scalar::F16 && suits_halves) {
            return Err(unsupported("an integer atomic on fewer than 32 bits"));
        }
        let mut place = self.place(pointer, 0, scalar.bytes(), scalar.bytes(), true)?;
        require(place.ops[2] != Op::Nop, "this storage class has no atomics")?;
        self.note_use(pointer, true, true);
        place.operands.extend_from_slice(data);
        let inst = Inst::new(place.ops[2], scalar.ir(), &[]).with_flags(place.flags);
        Ok(self.b.emit_many(inst.with_imm(Access { atomic, ..place.access }), &place.operands))
    }
}
