//! Access through pointers: global memory, constant data, LDS and scratch.

use wavec_ir::{Access, AtomicOp, Flags, Op, Value};

use super::buffer::data_type;
use super::{INVARIANT, Translator};
use crate::operand::{I32, I64, Operand, Scalar, Source, Ty};

pub const CONSTANT_DATA: &str = "constant_data";

// LLVM's address spaces.
pub const GLOBAL: u8 = 1;
pub const GDS: u8 = 2;
const LDS: u8 = 3;
const CONSTANT: u8 = 4;
const PRIVATE: u8 = 5;

fn is_global(op: Op) -> bool {
    matches!(op, Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal)
}

impl Translator<'_> {
    pub(super) fn allocate_scratch(&mut self) {
        if let dwords @ 1.. = self.request.scratch_bytes.div_ceil(4) {
            let text = format_args!("alloca [{dwords} x i32], align 16, addrspace({PRIVATE})");
            self.scratch = self.b.emit(Ty::Scalar(Scalar::Pointer(PRIVATE)), text);
        }
    }

    pub(super) fn constant_data_address(&mut self) -> Operand {
        let ty = Ty::Scalar(Scalar::Pointer(CONSTANT));
        self.b.address(Operand { ty, source: Source::Global(CONSTANT_DATA) })
    }

    fn pointer(&mut self, access: Value) -> Operand {
        let (inst, operands) = (self.function[access], self.function.args(access));
        if !is_global(inst.op) {
            let offset = self.offset(access, operands[0], 0);
            return match inst.op {
                Op::LoadScratch | Op::StoreScratch => self.b.advance(self.scratch, offset),
                _ => self.b.pointer(offset, LDS),
            };
        }
        let is_scalar = inst.op == Op::LoadGlobal && self.is_scalar_load(access);
        let [base, variable] = [operands[0], operands[1]].map(|operand| self.bits(operand));
        let base = self.b.pointer(base, if is_scalar { CONSTANT } else { GLOBAL });
        let variable = self.b.resize(variable, I64);
        let element = self.b.advance(base, variable);
        let constant = i64::from(Access::from(inst.imm).offset);
        let pointer = self.b.advance(element, Operand::constant(I64, constant as u64));
        // LLVM may sink the load out of a loop, to where its address is uniform no longer.
        if is_scalar && !self.is_in_divergent_loop() {
            self.b.annotate("!amdgpu.uniform !0");
        }
        pointer
    }

    /// LLVM has no coherent access of any size but a volatile one.
    fn volatility(&self, access: Value) -> &'static str {
        let inst = &self.function[access];
        let is_coherent = is_global(inst.op) && inst.flags.contains(Flags::COHERENT);
        if is_coherent || inst.flags.contains(Flags::VOLATILE) { "volatile " } else { "" }
    }

    pub(super) fn load(&mut self, value: Value) -> Operand {
        let (inst, pointer) = (self.function[value], self.pointer(value));
        let (access, volatile) = (Access::from(inst.imm), self.volatility(value));
        let (ty, alignment) = (data_type(access.bytes.into()), 1 << access.align_log2);
        let loaded =
            self.b.emit(ty, format_args!("load {volatile}{ty}, {pointer}, align {alignment}"));
        if inst.flags.contains(Flags::INVARIANT) && inst.op == Op::LoadGlobal && volatile.is_empty()
        {
            self.b.annotate(INVARIANT);
        }
        let loaded = if access.bytes < 4 { self.b.resize(loaded, I32) } else { loaded };
        let is_scalar = inst.op == Op::LoadGlobal && self.is_scalar_load(value);
        if is_scalar { loaded } else { self.with_helpers(value, loaded) }
    }

    pub(super) fn store(&mut self, value: Value) -> Operand {
        let (inst, operands) = (self.function[value], self.function.args(value));
        let (pointer, mut data) = (self.pointer(value), self.bits(operands[operands.len() - 1]));
        let (access, volatile) = (Access::from(inst.imm), self.volatility(value));
        if access.bytes < 4 {
            data = self.b.extract(data, data_type(access.bytes.into()), 0);
        }
        let alignment = 1 << access.align_log2;
        self.without_helpers(is_global(inst.op), |b| {
            b.emit(Ty::Void, format_args!("store {volatile}{data}, {pointer}, align {alignment}"))
        })
    }

    pub(super) fn atomic(&mut self, value: Value) -> Operand {
        let (inst, pointer) = (self.function[value], self.pointer(value));
        let (atomic, is_global) = (Access::from(inst.imm).atomic, is_global(inst.op));
        let data =
            self.atomic_data(atomic, &self.function.args(value)[1 + usize::from(is_global)..]);
        let (new, scope) = (data[0], if is_global { "agent" } else { "workgroup" });
        let order = format!("syncscope(\"{scope}\") monotonic");
        let name = match atomic {
            AtomicOp::Exchange => "xchg",
            AtomicOp::SMin => "min",
            AtomicOp::SMax => "max",
            AtomicOp::IncrementWrap => "uinc_wrap",
            AtomicOp::DecrementWrap => "udec_wrap",
            other => super::buffer::atomic_name(other),
        };
        self.without_helpers(is_global, |b| {
            if let Some(expected) = data.get(1) {
                let text = format_args!("cmpxchg {pointer}, {expected}, {new} {order} monotonic");
                let pair = b.emit(new.ty, text).bare();
                return b.emit(new.ty, format_args!("extractvalue {{ {}, i1 }} {pair}, 0", new.ty));
            }
            let old = b.emit(new.ty, format_args!("atomicrmw {name} {pointer}, {new} {order}"));
            // Without these, LLVM makes loops in place of the hardware's instructions.
            b.annotate("!amdgpu.no.fine.grained.memory !0, !amdgpu.ignore.denormal.mode !0");
            old
        })
    }
}
