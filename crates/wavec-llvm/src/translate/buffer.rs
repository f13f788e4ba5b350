//! Access through buffer descriptors: raw, scalar, typed and atomic.

use wavec_ir::{Access, AtomicOp, Flags, Op, TypedAccess, Value};
use wavec_isa::{Generation, Op as Instruction};

use super::{INVARIANT, Translator, integer_type};
use crate::operand::{F32, I32, Operand, Ty, int};

pub(super) const DESCRIPTOR: Ty = I32.times(4);
const VOLATILE: u32 = 1 << 31;

pub(super) fn atomic_name(atomic: AtomicOp) -> &'static str {
    match atomic {
        AtomicOp::Exchange => "swap",
        AtomicOp::CompareExchange => "cmpswap",
        AtomicOp::Add => "add",
        AtomicOp::Sub => "sub",
        AtomicOp::SMin => "smin",
        AtomicOp::UMin => "umin",
        AtomicOp::SMax => "smax",
        AtomicOp::UMax => "umax",
        AtomicOp::And => "and",
        AtomicOp::Or => "or",
        AtomicOp::Xor => "xor",
        AtomicOp::FAdd => "fadd",
        AtomicOp::FMin => "fmin",
        AtomicOp::FMax => "fmax",
        AtomicOp::IncrementWrap => "inc",
        AtomicOp::DecrementWrap => "dec",
    }
}

impl Translator<'_> {
    /// The last operand of a buffer or image intrinsic.
    pub(super) fn cache_policy(&self, flags: Flags, reads: bool) -> u32 {
        let (coherent, streaming) = match self.gpu.generation() {
            Generation::Gfx12 if flags.contains(Flags::SYSTEM_SCOPE) => (3 << 3, 1),
            Generation::Gfx12 => (2 << 3, 1),
            Generation::Gfx10 | Generation::Gfx10_3 if reads => (0b101, 0b10),
            _ => (1, 0b10),
        };
        let bits = |wanted: Flags, bits: u32| if flags.intersects(wanted) { bits } else { 0 };
        bits(Flags::COHERENT | Flags::VOLATILE, coherent)
            | bits(Flags::NON_TEMPORAL, streaming)
            | bits(Flags::VOLATILE, VOLATILE)
    }

    /// LLVM itself sets the bit that asks for a result.
    pub(super) fn atomic_policy(&self) -> Operand {
        let is_scoped = self.gpu.generation() >= Generation::Gfx12;
        int(if is_scoped { self.cache_policy(Flags::COHERENT, false) } else { 0 })
    }

    /// An indexed buffer may be swizzled. Saying so keeps LLVM from merging accesses to it.
    fn indexed_policy(&self, flags: Flags, reads: bool) -> Operand {
        let swizzled = if self.gpu.generation() >= Generation::Gfx12 { 1 << 6 } else { 1 << 3 };
        int(self.cache_policy(flags, reads) | swizzled)
    }

    /// Calls a buffer or image load.
    pub(super) fn read(
        &mut self,
        flags: Flags,
        name: &str,
        overloads: &[Ty],
        operands: &[Operand],
    ) -> Operand {
        if flags.contains(Flags::VOLATILE) {
            // The passes on LLVM's IR do not read the cache policy, and would hoist or merge it.
            self.b.emit(Ty::Void, format_args!("call void asm sideeffect \"\", \"~{{memory}}\"()"));
        }
        let ty = overloads[0];
        let loaded = self.b.call(name, overloads, ty, operands);
        if flags.contains(Flags::INVARIANT) && !flags.contains(Flags::VOLATILE) {
            self.b.annotate(INVARIANT);
        }
        let Ty::Sparse(count) = ty else { return loaded };
        let texel = self.b.emit(F32.times(count.into()), format_args!("extractvalue {loaded}, 0"));
        let mut dwords = self.b.dwords(texel);
        dwords.push(self.b.emit(I32, format_args!("extractvalue {loaded}, 1")));
        self.b.vector(I32, &dwords)
    }

    /// Whether the scalar unit can do a load.
    pub(super) fn is_scalar_load(&self, value: Value) -> bool {
        let inst = &self.function[value];
        // LLVM would join scalar loads of single dwords again.
        inst.flags & (Flags::INVARIANT | Flags::VOLATILE | Flags::MAY_OVERRUN) == Flags::INVARIANT
            && Access::from(inst.imm).align_log2 >= 2
            && !self.divergence.is_divergent(value)
    }

    /// The 32-bit offset of an access's byte `start`.
    pub(super) fn offset(&mut self, access: Value, variable: Value, start: usize) -> Operand {
        let inst = &self.function[access];
        let constant = Access::from(inst.imm).offset.wrapping_add(start as i32);
        let wraps = !inst.flags.contains(Flags::NO_WRAP) || constant < 0;
        let variable = self.bits(variable);
        match variable.as_constant() {
            Some(bits) => int((bits as u32).wrapping_add_signed(constant)),
            None if constant == 0 => variable,
            None => {
                self.b.binary(if wraps { "add" } else { "add nuw" }, variable, int(constant as u32))
            }
        }
    }

    /// The start and size of each call's share of an access. The intrinsics know no alignment.
    fn pieces(&self, access: Access, is_scalar: bool) -> Vec<(usize, usize)> {
        let (mut pieces, mut start) = (Vec::new(), 0);
        while let rest @ 1.. = usize::from(access.bytes) - start {
            let alignment: usize = 1 << (start | 1 << access.align_log2).trailing_zeros();
            let bytes = match rest / 4 {
                // LLVM rounds three dwords up to four.
                3 if is_scalar && self.gpu.punishes_scalar_overruns() => 8,
                dwords @ 0..=3 if is_scalar => 4 * dwords.max(1),
                dwords if is_scalar => 4 << dwords.ilog2(),
                _ if rest < 4 || alignment < 4 => alignment.min(rest).min(2),
                3 if !Instruction::buffer_load_dwordx3.exists_on(self.gpu) => 8,
                dwords => 4 * dwords.min(4),
            };
            pieces.push((start, bytes));
            start += bytes.min(rest);
        }
        pieces
    }

    pub(super) fn load_buffer(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let (access, is_scalar) = (Access::from(inst.imm), self.is_scalar_load(value));
        let descriptor = self.get(inst.args[0], DESCRIPTOR);
        let policy = int(self.cache_policy(inst.flags, true));
        let mut dwords: Vec<Operand> = Vec::new();
        for (start, bytes) in self.pieces(access, is_scalar) {
            let (offset, ty) = (self.offset(value, inst.args[1], start), data_type(bytes));
            let loaded = if is_scalar {
                self.b.call("amdgcn.s.buffer.load", &[ty], ty, &[descriptor, offset, int(0u8)])
            } else {
                let operands = [descriptor, offset, int(0u8), policy];
                self.read(inst.flags, "amdgcn.raw.buffer.load", &[ty], &operands)
            };
            match usize::from(access.bytes) {
                whole @ 4.. if whole == bytes => return loaded,
                part if part < bytes => {
                    return self.b.binary_by("and", loaded, (1 << (8 * part)) - 1);
                }
                _ => {}
            }
            let mut parts = self.b.dwords(loaded);
            if let Some(low) = dwords.pop_if(|_| start % 4 != 0) {
                let high = self.b.binary_by("shl", parts[0], 8 * (start as u64 % 4));
                parts[0] = self.b.binary("or", low, high);
            }
            dwords.extend(parts);
        }
        self.b.vector(I32, &dwords)
    }

    pub(super) fn store_buffer(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let (descriptor, data) = (self.get(inst.args[0], DESCRIPTOR), self.bits(inst.args[2]));
        let policy = int(self.cache_policy(inst.flags, false));
        for (start, bytes) in self.pieces(inst.imm.into(), false) {
            let part = match data_type(bytes) {
                ty if ty.bits() == data.ty.bits() => self.b.cast(data, ty),
                ty if bytes < 4 => self.b.extract(data, ty, start / bytes),
                _ => {
                    let dwords = self.b.dwords(data);
                    self.b.vector(I32, &dwords[start / 4..][..bytes / 4])
                }
            };
            let operands =
                [part, descriptor, self.offset(value, inst.args[1], start), int(0u8), policy];
            self.b.call("amdgcn.raw.buffer.store", &[part.ty], Ty::Void, &operands);
        }
        Operand::VOID
    }

    /// The data of an atomic, then any compared value.
    pub(super) fn atomic_data(&mut self, atomic: AtomicOp, data: &[Value]) -> Vec<Operand> {
        let is_float = matches!(atomic, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        let bits = self.function[data[0]].ty.bits();
        let ty = if is_float { Ty::float(bits) } else { Ty::int(bits) };
        data.iter().map(|&operand| self.get(operand, ty)).collect()
    }

    pub(super) fn buffer_atomic(&mut self, value: Value) -> Operand {
        let (inst, sources) = (self.function[value], self.function.args(value));
        let access = Access::from(inst.imm);
        let mut operands = self.atomic_data(access.atomic, &sources[2..]);
        operands.push(self.get(sources[0], DESCRIPTOR));
        let addressing = if inst.op == Op::AtomicIndexed {
            operands.extend([self.bits(sources[1]), int(access.offset as u32)]);
            "struct"
        } else {
            operands.push(self.offset(value, sources[1], 0));
            "raw"
        };
        operands.extend([int(0u8), self.atomic_policy()]);
        let name = format!("amdgcn.{addressing}.buffer.atomic.{}", atomic_name(access.atomic));
        self.b.apply(&name, &operands)
    }

    pub(super) fn load_typed(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let access = TypedAccess::from(inst.imm);
        let [descriptor, index, offset] = inst.args.map(|operand| self.bits(operand));
        let offset = match offset.as_constant() {
            Some(bits) => int((bits as u32).wrapping_add(access.offset.into())),
            None => self.b.binary("add", offset, int(access.offset)),
        };
        let mut operands = vec![descriptor, index, offset, int(0u8)];
        let name = match access.format {
            _ if access.raw => "amdgcn.struct.buffer.load",
            0 => "amdgcn.struct.buffer.load.format",
            format => {
                operands.push(int(format));
                "amdgcn.struct.tbuffer.load"
            }
        };
        operands.push(self.indexed_policy(inst.flags, true));
        self.read(inst.flags, name, &[texel_type(inst.ty.dword_count(), access.sparse)], &operands)
    }

    pub(super) fn store_typed(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let access = TypedAccess::from(inst.imm);
        let [descriptor, index, data] = inst.args;
        let data = self.get(data, F32.times(self.function[data].ty.dword_count()));
        let (descriptor, index) = (self.bits(descriptor), self.bits(index));
        let policy = self.indexed_policy(inst.flags, false);
        let name = if access.raw {
            "amdgcn.struct.buffer.store"
        } else {
            "amdgcn.struct.buffer.store.format"
        };
        let operands = [data, descriptor, index, int(access.offset), int(0u8), policy];
        self.b.call(name, &[data.ty], Ty::Void, &operands)
    }
}

/// The integers that take so many bytes.
pub(super) fn data_type(bytes: usize) -> Ty {
    if bytes < 4 {
        Ty::int(8 * bytes as u32)
    } else {
        integer_type(wavec_ir::Type::dwords(bytes / 4))
    }
}

/// The result of a formatted read; its last dword may be the residency code.
pub(super) fn texel_type(dwords: usize, is_sparse: bool) -> Ty {
    if is_sparse { Ty::Sparse(dwords as u8 - 1) } else { F32.times(dwords) }
}
