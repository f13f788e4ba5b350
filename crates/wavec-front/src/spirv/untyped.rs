//! Untyped pointers, whose pointee is whatever each use says.

use super::Translator;
use super::error::{Result, require, unsupported};
use super::memory::apply_copy_operands;
use super::pointer::{Pointer, Space};
use super::type_declarations::MISALIGNED;
use super::types::{Kind, Layout, TypeId};
use super::words::{Id, Instruction};
use spirv::Decoration;
use wavec_ir::{Compare, Flags, Op};

impl Translator<'_> {
    /// A pointer that is used as one to `ty`.
    #[inline]
    pub(super) fn pointer_to(&mut self, id: Id, ty: TypeId) -> Result<Pointer> {
        let mut pointer = self.pointer(id)?;
        if pointer.ty != ty && self.is_untyped(id) {
            self.view_as(&mut pointer, ty)?;
        }
        Ok(pointer)
    }

    pub(super) fn is_untyped(&self, id: Id) -> bool {
        self.ids.get(id).is_ok_and(|entry| self.ids.types[entry.ty].element == TypeId::default())
    }

    #[cold]
    pub(super) fn view_as(&mut self, pointer: &mut Pointer, ty: TypeId) -> Result<()> {
        let types = &self.ids.types;
        require(!types[ty].misaligned, MISALIGNED)?;
        let holds_blocks = |ty: TypeId| types[types.innermost(ty)].marks.has(Decoration::Block);
        match pointer.space {
            _ if pointer.ty == ty => return Ok(()),
            Space::Descriptors if holds_blocks(pointer.ty) => {
                if types[ty].kind == Kind::Struct || !holds_blocks(ty) {
                    pointer.space = Space::Buffer;
                }
            }
            Space::PushConstant => {
                let end = pointer.offset.saturating_add(types[ty].size[Layout::Explicit as usize]);
                self.interface.push_constant_bytes =
                    self.interface.push_constant_bytes.max(Some(end));
            }
            Space::Buffer if pointer.ty == TypeId::default() && holds_blocks(ty) => {
                self.note_heap_block(pointer, ty)?
            }
            Space::Texel => {}
            Space::Buffer | Space::AnyBuffer | Space::Global | Space::Shared | Space::Heap
                if pointer.layout == Layout::Explicit => {}
            _ => {
                return Err(unsupported("an untyped pointer to memory without an explicit layout"));
            }
        }
        (pointer.ty, pointer.row_major, pointer.matrix_stride) = (ty, false, 0);
        Ok(())
    }

    /// A cast between pointers that are no addresses.
    pub(super) fn retype_pointer(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, source] = inst.first()?;
        let (ty, mut pointer) = (self.ids.ty(ty)?, self.pointer(source)?);
        let (to, from) = (self.ids.types[ty], self.ids.types[self.ids.get(source)?.ty]);
        require(to.kind == from.kind, "a cast changes a pointer's storage class")?;
        if to.element != TypeId::default() {
            self.view_as(&mut pointer, to.element)?;
        }
        self.define_pointer(id, ty, pointer)
    }

    pub(super) fn copy_sized(&mut self, inst: Instruction) -> Result<()> {
        let [to, from, size] = inst.first()?;
        let mut pointers = [self.pointer(to)?, self.pointer(from)?];
        for pointer in &mut pointers {
            self.view_as(pointer, TypeId::default())?;
        }
        let [to, from] = &mut pointers;
        apply_copy_operands(to, from, inst.rest(3));
        let size = self.words_of(size, 1)?[0];
        let known = self.b.function.constant(size).unwrap_or(1) as u32;
        let aligned = |it: &Pointer| (it.offset | known).trailing_zeros().min(it.align_log2.into());
        let unit_log2 = pointers.iter().map(aligned).fold(2, u32::min);
        let unit = 1 << unit_log2;

        let zero = self.b.u32(0);
        let counter = self.b.declare_with(zero);
        let exit = self.b.begin_loop(&[counter], Flags::empty());
        let offset = self.b.get(counter);
        let done = self.b.icmp(Compare::GE, offset, size);
        self.b.break_if(done, exit);
        let [to, from] = pointers.map(|pointer| Pointer {
            dynamic: self.add_offsets(pointer.dynamic, offset),
            align_log2: unit_log2 as u8,
            ..pointer
        });
        let place = self.place(&from, 0, unit, unit, false)?;
        let data = self.b.load(place.ops[0], &place.operands, place.access, place.flags);
        self.note_use(&from, true, false);
        self.store_bytes(&to, 0, unit, data)?;
        let next = self.b.int_op_by(Op::IAdd, offset, unit.into());
        self.b.set(counter, next);
        self.b.end_loop();
        Ok(())
    }
}
