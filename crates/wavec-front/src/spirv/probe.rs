//! The [probes](crate::probes) that need SPIR-V's types: of indices, of variables, and of printing.

use super::Translator;
use super::error::Result;
use super::math::integer::resize;
use super::pointer::{Pointer, Space};
use super::types::{Class, Kind, Scalar};
use super::words::Instruction;
use crate::probes::{self, IS_FIRST, IS_FLOAT, Topic};
use wavec_ir::{Compare, Flags, Function, Inst, Op, Type, Value, Var};

impl Translator<'_> {
    fn buffer_size(&mut self, pointer: &Pointer) -> Value {
        let size = Inst::new(Op::BufferSize, Type::B32, &[self.buffer_descriptor(pointer)]);
        self.b.emit(size.with_flags(pointer.flags & Flags::NON_UNIFORM))
    }

    #[cold]
    pub(super) fn probe_index(&mut self, pointer: &Pointer, index: Value, scalar: Scalar) {
        let info = self.ids.types[pointer.ty];
        let is_in_buffer = matches!(pointer.space, Space::Buffer | Space::AnyBuffer);
        let length = match info.kind {
            // An array of one element often stands for one of any length.
            Kind::Array if info.length == 1 && (is_in_buffer || pointer.space == Space::Global) => {
                return;
            }
            Kind::Vector | Kind::Matrix | Kind::Array if info.role.is_none() => {
                self.b.u32(info.length)
            }
            // Where the last element is cut short, the probe of the bytes decides.
            Kind::RuntimeArray if is_in_buffer => {
                let (size, start) = (self.buffer_size(pointer), self.whole_offset(pointer));
                let stride = u64::from(self.stride(pointer).max(1));
                let bytes = self.b.int_op(Op::USubSat, &[size, start]);
                let bytes = self.b.int_op_by(Op::IAdd, bytes, stride - 1);
                self.b.int_op_by(Op::UDiv, bytes, stride)
            }
            _ => return,
        };
        let index = resize(self.b, index, scalar, Scalar::I32, true);
        let is_past = self.b.icmp(Compare::GE, index, length);
        let header = (self.interface.stage, Topic::Index, is_in_buffer.into());
        probes::send_if(self.b, is_past, header, [index, length]);
    }

    /// For an access that starts `skipped` bytes after the pointer.
    #[cold]
    pub(super) fn probe_bytes(&mut self, pointer: &Pointer, skipped: u32, bytes: u32) {
        let (size, start) = (self.buffer_size(pointer), self.whole_offset(pointer));
        let start = self.b.int_op_by(Op::IAdd, start, skipped.into());
        let (room, wanted) = (self.b.int_op(Op::USubSat, &[size, start]), self.b.u32(bytes));
        let is_past = self.b.icmp(Compare::LT, room, wanted);
        probes::send_if(
            self.b,
            is_past,
            (self.interface.stage, Topic::Bytes, bytes),
            [start, size],
        );
    }

    /// Outputs leave at the end, and their probes are to name the store that gave them their value.
    #[cold]
    pub(super) fn note_store(&mut self, pointer: &Pointer) {
        if pointer.space == Space::Registers {
            let first = pointer.object + pointer.offset;
            let vars = first..first + self.ids.types[pointer.ty].slots;
            self.homes.last_stores.extend(vars.map(|var| (var, self.b.position)));
        }
    }

    /// Marks a new variable as never written.
    #[cold]
    pub(super) fn probe_variable(&mut self, pointer: &Pointer) {
        let info = self.ids.types[pointer.ty];
        match pointer.space {
            Space::Local => self.homes.unwritten_locals.push(pointer.object),
            Space::Members => (pointer.object..pointer.object + info.length)
                .for_each(|member| self.probe_variable(&{ self.pointers.known[member as usize] })),
            Space::Registers if !info.opaque => {
                let (dword, zero) = (probes::unwritten(self.b), self.b.u32(0));
                for var in (pointer.object..pointer.object + info.slots).map(Var) {
                    let value = match self.b.ty(self.b.get(var)) {
                        Type::BOOL => self.b.icmp(Compare::NE, dword, zero),
                        Type::B16 => self.b.half(dword, 0),
                        Type::B64 => self.b.pack64(dword, dword),
                        Type::B32 => dword,
                        _ => continue,
                    };
                    self.b.set(var, value);
                }
            }
            _ => {}
        }
    }

    /// An instruction of the non-semantic set that is imported at `set`.
    #[cold]
    pub(super) fn probe_print(&mut self, inst: Instruction, set: u32) -> Result<()> {
        if !Instruction::at(self.words, set)?.string_is(1, probes::PRINT_SET) {
            return Ok(());
        }
        let (stage, zero) = (self.interface.stage, self.b.u32(0));
        for &argument in inst.rest(5) {
            let run = self.value(argument)?;
            let Scalar { class, bits } = self.ids.types[run.ty].scalar;
            for (index, value) in self.ids.values(run).to_vec().into_iter().enumerate() {
                let (operands, bits) = match self.b.ty(value) {
                    Type::B64 => ([0, 1].map(|dword| self.b.extract(value, dword)), 64),
                    Type::B16 => ([self.b.convert(Op::FToF, Type::B32, value), zero], 32),
                    Type::BOOL => {
                        let one = self.b.u32(1);
                        ([self.b.select(value, one, zero), zero], 32)
                    }
                    _ => ([self.b.extract(value, 0), zero], bits.clamp(8, 32)),
                };
                let flags =
                    IS_FLOAT * u32::from(class == Class::Float) + IS_FIRST * u32::from(index == 0);
                let detail = self.b.u32(u32::from(bits) | flags);
                probes::send(self.b, stage, Topic::Argument, detail, operands);
            }
        }
        probes::send(self.b, stage, Topic::Print, zero, [zero; 2]);
        Ok(())
    }

    /// Adds the other probes to the finished function.
    #[cold]
    pub(super) fn probe_function(&mut self) {
        let mut source = Function::default();
        self.b.finish(&mut source);
        probes::watch(&source, self.interface, &self.homes.unwritten_locals, self.b);
    }
}
