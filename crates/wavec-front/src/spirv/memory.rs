//! Loads, stores and copies of values of any type, wherever the pointer points.

use super::Translator;
use super::error::{Result, invalid, require};
use super::ids::{Def, Run};
use super::image::Handle;
use super::math::bits::{Scalars, pack, unpack};
use super::pointer::{Pointer, Space, consistent};
use super::types::{Kind, Layout, Scalar};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{Decoration, MemoryAccess, Op as Spv};
use wavec_ir::{Access, Compare, Flags, Op, Value, Var};

/// An array with more scalars than this is copied or cleared by a loop.
const MAX_UNROLLED: u32 = 64;

/// The address operands of an access, and what it needs besides.
pub(super) struct Place {
    pub operands: SmallVec<[Value; 4]>,
    /// To load, to store and for an atomic.
    pub ops: [Op; 3],
    pub access: Access,
    pub flags: Flags,
}

/// Applies memory operands, and gives the words after them.
pub(super) fn apply_operands<'a>(pointer: &mut Pointer, words: &'a [u32]) -> &'a [u32] {
    let Some((&mask, mut rest)) = words.split_first() else { return words };
    let mask = MemoryAccess::from_bits_truncate(mask);
    if mask.contains(MemoryAccess::ALIGNED)
        && let Some(&align) = rest.split_off_first()
        && pointer.space == Space::Global
    {
        let known = (align | pointer.offset).trailing_zeros().min(4);
        pointer.align_log2 = pointer.align_log2.max(known as u8);
    }
    for scoped in [MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE] {
        if mask.contains(scoped) {
            pointer.flags |= Flags::COHERENT;
            rest.split_off_first();
        }
    }
    // Barriers order such an access with those of other invocations, so it may not stay cached.
    if mask.contains(MemoryAccess::NON_PRIVATE_POINTER) && pointer.space != Space::Shared {
        pointer.flags |= Flags::COHERENT;
    }
    if mask.contains(MemoryAccess::VOLATILE) {
        pointer.flags |= Flags::VOLATILE | Flags::COHERENT;
    }
    if mask.contains(MemoryAccess::NONTEMPORAL) {
        pointer.flags |= Flags::NON_TEMPORAL;
    }
    rest
}

/// One set of operands serves both sides.
pub(super) fn apply_copy_operands(to: &mut Pointer, from: &mut Pointer, words: &[u32]) {
    let second = apply_operands(to, words);
    apply_operands(from, if second.is_empty() { words } else { second });
}

impl Translator<'_> {
    pub(super) fn load_instruction(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, pointer] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let mut pointer = self.pointer_to(pointer, ty)?;
        self.ids.types.require_alike(ty, pointer.ty)?;
        if pointer.space == Space::Value && pointer.dynamic == Value::NONE {
            return self.ids.define(id, Def::Value, ty, pointer.object + pointer.offset);
        }
        apply_operands(&mut pointer, inst.rest(3));
        if self.ids.types[ty].slots > MAX_UNROLLED && self.fuse_copy(inst, &pointer)? {
            return Ok(());
        }
        if self.ids.marks(id).has(Decoration::NonUniform) {
            self.mark_non_uniform(&mut pointer);
        }
        self.admit(ty)?;
        let start = self.ids.end();
        self.load(&pointer)?;
        self.ids.finish(id, ty, start)
    }

    /// Copies at once if the next instruction stores the loaded value and nothing else uses it.
    fn fuse_copy(&mut self, load: Instruction, from: &Pointer) -> Result<bool> {
        let id = load.word(1)?;
        let store = Instruction::at(self.words, load.end())?;
        let (Spv::Store, &[to, value, ref operands @ ..]) = (store.op(), store.operands) else {
            return Ok(false);
        };
        if value != id || from.counts_scalars() {
            return Ok(false);
        }
        // A phi that stands earlier in the function may use it too.
        let function = self.survey.functions.partition_point(|callee| callee.offset < load.offset);
        let start = self.survey.functions[function.saturating_sub(1)].offset;
        for other in Instruction::stream(self.words, start) {
            self.spend(1 + other.operands.len() as u32 / 16)?;
            let may_use = other.offset > store.offset || other.op() == Spv::Phi;
            match other.op() {
                Spv::FunctionEnd => break,
                _ if may_use && other.operands.contains(&id) => return Ok(false),
                _ => {}
            }
        }
        self.give_birth(to, None, store.offset)?;
        let mut to = self.pointer_to(to, from.ty)?;
        apply_operands(&mut to, operands);
        self.copy(&to, Some(from))?;
        self.copied_by = store.offset;
        Ok(true)
    }

    pub(super) fn store_instruction(&mut self, inst: Instruction) -> Result<()> {
        let [pointer, value] = inst.first()?;
        if self.copied_by == inst.offset {
            self.copied_by = 0;
            return Ok(());
        }
        if self.give_birth(pointer, Some(value), inst.offset)? {
            return Ok(());
        }
        let mut pointer = self.pointer_to(pointer, self.ids.get(value)?.ty)?;
        apply_operands(&mut pointer, inst.rest(2));
        if self.request.probes {
            self.note_store(&pointer);
        }
        self.store_id(&pointer, value)
    }

    #[inline]
    pub(super) fn store_id(&mut self, pointer: &Pointer, id: Id) -> Result<()> {
        let value = self.value(id)?;
        self.ids.types.require_alike(pointer.ty, value.ty)?;
        if self.ids.types[value.ty].slots > MAX_UNROLLED && self.ids.get(id)?.def == Def::Null {
            return self.copy(pointer, None);
        }
        self.admit(pointer.ty)?;
        self.store(pointer, value.start)
    }

    pub(super) fn copy_instruction(&mut self, inst: Instruction) -> Result<()> {
        let [to, from] = inst.first()?;
        let ty = self.pointer(if self.is_untyped(to) { from } else { to })?.ty;
        let (mut to, mut from) = (self.pointer_to(to, ty)?, self.pointer_to(from, ty)?);
        apply_copy_operands(&mut to, &mut from, inst.rest(2));
        self.copy(&to, Some(&from))
    }

    /// Without a source, stores zeros.
    fn copy(&mut self, to: &Pointer, from: Option<&Pointer>) -> Result<()> {
        self.ids.types.require_alike(to.ty, from.unwrap_or(to).ty)?;
        let info = self.ids.types[to.ty];
        let in_registers = to.counts_scalars() || from.is_some_and(Pointer::counts_scalars);
        if info.slots <= MAX_UNROLLED || in_registers || info.opaque {
            self.admit(to.ty)?;
            let start = self.ids.end();
            match from {
                Some(from) => self.load(from)?,
                None => drop(self.fill(to.ty, true)?),
            }
            return self.store(to, start);
        }
        if info.kind == Kind::Struct {
            for index in 0..info.length {
                let from = from.map(|from| self.part(from, index)).transpose()?;
                let to = self.part(to, index)?;
                self.copy(&to, from.as_ref())?;
            }
            return Ok(());
        }
        let zero = self.b.u32(0);
        let bytes = info.size[to.layout as usize];
        let aligned = to.align_log2 >= 2 && to.offset.is_multiple_of(4) && bytes.is_multiple_of(16);
        if from.is_none() && to.layout != Layout::Explicit && aligned {
            return self.zero_chunks(to, zero, 1, bytes / 16);
        }
        self.count(to, zero, 1, info.length, |this, index| {
            let (mut to, mut from) = (*to, from.copied());
            this.step_dynamic(&mut to, index)?;
            from.iter_mut().try_for_each(|from| this.step_dynamic(from, index))?;
            this.copy(&to, from.as_ref())
        })
    }

    /// Clears every `step`th chunk of 16 bytes, from `first` on.
    pub(super) fn zero_chunks(
        &mut self,
        to: &Pointer,
        first: Value,
        step: u32,
        chunks: u32,
    ) -> Result<()> {
        // A lane that works alone does several chunks in each round.
        let together = if step == 1 { 1 << chunks.trailing_zeros().min(4) } else { 1 };
        self.count(to, first, step, chunks / together, |this, index| {
            let mut dynamic = this.b.int_op_by(Op::IMul, index, (16 * together).into());
            if to.dynamic != Value::NONE {
                dynamic = this.b.iadd(to.dynamic, dynamic);
            }
            let zero = this.b.u32(0);
            let (data, place) = (this.b.vec(&[zero; 4]), Pointer { dynamic, ..*to });
            (0..together).try_for_each(|chunk| this.store_bytes(&place, 16 * chunk, 16, data))
        })
    }

    /// A loop whose body sets no variable. Unrolling it pays only where `to` may become registers.
    fn count(
        &mut self,
        to: &Pointer,
        first: Value,
        step: u32,
        limit: u32,
        body: impl FnOnce(&mut Self, Value) -> Result<()>,
    ) -> Result<()> {
        let hints = if to.space == Space::Local || limit <= 4 * step {
            Flags::empty()
        } else {
            Flags::KEEP
        };
        let (counter, limit) = (self.b.declare_with(first), self.b.u32(limit));
        let exit = self.b.begin_loop(&[counter], hints);
        let index = self.b.get(counter);
        let done = self.b.icmp(Compare::GE, index, limit);
        self.b.break_if(done, exit);
        body(self, index)?;
        let next = self.b.int_op_by(Op::IAdd, index, step.into());
        self.b.set(counter, next);
        self.b.end_loop();
        Ok(())
    }

    #[inline]
    fn part(&mut self, whole: &Pointer, index: u32) -> Result<Pointer> {
        let mut part = *whole;
        self.step(&mut part, index)?;
        Ok(part)
    }

    /// Appends the pointee to the arena.
    pub(super) fn load(&mut self, pointer: &Pointer) -> Result<()> {
        let info = &self.ids.types[pointer.ty];
        match (pointer.space, info.kind) {
            (Space::Registers, _) => {
                let loaded = Run { ty: pointer.ty, start: self.ids.end() };
                if pointer.dynamic == Value::NONE {
                    self.read_registers(Var(pointer.object + pointer.offset), info.slots)?;
                } else {
                    self.choose(pointer, |this, var| this.read_register(Var(var)))?;
                }
                if self.ids.escaped.get() { self.require_types(loaded) } else { Ok(()) }
            }
            (Space::Value, _) => {
                self.choose(pointer, |this, slot| Ok(this.ids.slots[slot as usize]))
            }
            (Space::Arrayed, _) => {
                self.choose(pointer, |this, port| this.load_arrayed(pointer, port))
            }
            (Space::Input, _) => {
                let volatile = pointer.flags.contains(Flags::VOLATILE);
                self.choose(pointer, |this, input| this.read_input(input, volatile))
            }
            (_, Kind::Struct | Kind::Array | Kind::Matrix) => {
                (0..info.length).try_for_each(|index| {
                    let part = self.part(pointer, index)?;
                    self.load(&part)
                })
            }
            (Space::Descriptors, Kind::Structure) => {
                self.load_structure(pointer);
                Ok(())
            }
            (Space::Descriptors, _) => {
                let count = info.slots / 2;
                let handle =
                    Handle { resource: pointer.object, index: pointer.base, flags: pointer.flags };
                (0..count).for_each(|_| self.append_handle(handle));
                Ok(())
            }
            (Space::Heap, _) if info.opaque => self.load_from_heap(pointer),
            _ => self.load_vector(pointer),
        }
    }

    /// Appends each scalar of the pointee, selected among all that the pointer can reach.
    #[inline]
    pub(super) fn choose(
        &mut self,
        pointer: &Pointer,
        mut read: impl FnMut(&mut Self, u32) -> Result<Value>,
    ) -> Result<()> {
        self.spend_on_choices(pointer)?;
        let first = pointer.object + pointer.offset;
        for slot in first..first + self.ids.types[pointer.ty].slots {
            let mut value = read(self, slot)?;
            for choice in 1..pointer.choices {
                let other = read(self, slot + choice * pointer.step)?;
                // With nested indices, some places hold another type and cannot be meant.
                if self.b.ty(other) == self.b.ty(value) {
                    let chosen = self.is_choice(pointer, choice)?;
                    value = self.b.select(chosen, other, value);
                }
            }
            self.ids.slots.push(value);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn spend_on_choices(&mut self, pointer: &Pointer) -> Result<()> {
        self.spend((pointer.choices - 1).saturating_mul(self.ids.types[pointer.ty].slots))
    }

    pub(super) fn is_choice(&mut self, pointer: &Pointer, choice: u32) -> Result<Value> {
        self.spend(1)?;
        let choice = self.b.u32(choice);
        Ok(self.b.icmp(Compare::EQ, pointer.dynamic, choice))
    }

    /// Stores the scalars from `start` on.
    pub(super) fn store(&mut self, pointer: &Pointer, start: u32) -> Result<()> {
        let info = &self.ids.types[pointer.ty];
        let (value, first) =
            (Run { ty: pointer.ty, start }, pointer.object.wrapping_add(pointer.offset));
        match (pointer.space, info.kind) {
            // The survey found that this is what the variable holds.
            (Space::Value, _) => Ok(()),
            (Space::Registers, _) if pointer.dynamic == Value::NONE => {
                self.write_registers(Var(first), value)
            }
            (Space::Registers, _) => {
                let slots = info.slots;
                self.spend_on_choices(pointer)?;
                (0..pointer.choices).try_for_each(|choice| {
                    let (first, mixed) = (first + choice * pointer.step, self.ids.end());
                    let chosen = self.is_choice(pointer, choice)?;
                    for slot in 0..slots {
                        let old = self.read_register(Var(first + slot))?;
                        let new = self.ids.slots[(start + slot) as usize];
                        if self.b.ty(old) != self.b.ty(new) {
                            return Ok(());
                        }
                        self.ids.slots.push(self.b.select(chosen, new, old));
                    }
                    self.write_registers(Var(first), Run { start: mixed, ..value })
                })
            }
            (Space::Arrayed, _) => self.store_arrayed(pointer, start),
            (Space::Input | Space::Descriptors, _) => {
                Err(invalid("this storage class is read-only"))
            }
            (_, Kind::Struct | Kind::Array | Kind::Matrix) => {
                (0..info.length).try_for_each(|index| {
                    let part = self.part(pointer, index)?;
                    self.store(&part, start + self.ids.types.part(pointer.ty, index)?.1)
                })
            }
            _ => self.store_vector(pointer, start),
        }
    }

    /// How a vector is split: the size of a scalar in memory, the distance between scalars, and how many go
    /// into one access.
    #[inline]
    fn vector_plan(&self, pointer: &Pointer) -> Result<(u32, u32, usize)> {
        let info = &self.ids.types[pointer.ty];
        require(info.rows > 0, "a value of this type cannot be in memory")?;
        let size = pointer.layout.stored(info.scalar);
        let stride = if info.rows > 1 { self.stride(pointer) } else { size };
        let align = 1 << pointer.offset.trailing_zeros().min(pointer.align_log2.into());
        let widest = if size >= 4 || align >= 4 { 16 } else { size.max(align) };
        Ok((size, stride, if stride == size { (widest / size) as usize } else { 1 }))
    }

    fn load_vector(&mut self, pointer: &Pointer) -> Result<()> {
        let (size, stride, together) = self.vector_plan(pointer)?;
        let (scalar, rows) = (self.ids.types[pointer.ty].scalar, self.ids.types[pointer.ty].rows);
        let mut row = 0;
        while row < usize::from(rows) {
            let count = scalars_in_access(together.min(usize::from(rows) - row), size);
            let bytes = count as u32 * size;
            let place = self.place(pointer, stride.wrapping_mul(row as u32), bytes, size, false)?;
            let data = self.b.load(place.ops[0], &place.operands, place.access, place.flags);
            let mut dwords = Scalars::new();
            dwords.extend((0..bytes.div_ceil(4)).map(|dword| self.b.extract(data, dword as usize)));
            if size == 4 && scalar.bits == 32 && scalar != Scalar::BOOL {
                self.ids.slots.extend_from_slice(&dwords);
            } else {
                self.ids.slots.extend(unpack(self.b, &dwords, scalar, size, count));
            }
            row += count;
        }
        self.note_use(pointer, true, false);
        Ok(())
    }

    fn store_vector(&mut self, pointer: &Pointer, start: u32) -> Result<()> {
        let (size, stride, together) = self.vector_plan(pointer)?;
        let (scalar, rows) = (self.ids.types[pointer.ty].scalar, self.ids.types[pointer.ty].rows);
        let mut row = 0;
        while row < usize::from(rows) {
            let count = scalars_in_access(together.min(usize::from(rows) - row), size);
            let dwords =
                pack(self.b, &self.ids.slots[start as usize + row..][..count], scalar, size);
            let data = self.b.vec(&dwords);
            self.store_bytes(pointer, stride.wrapping_mul(row as u32), count as u32 * size, data)?;
            row += count;
        }
        Ok(())
    }

    pub(super) fn store_bytes(
        &mut self,
        pointer: &Pointer,
        offset: u32,
        bytes: u32,
        data: Value,
    ) -> Result<()> {
        let natural = self.ids.types[pointer.ty].scalar.bytes().max(1);
        let mut place = self.place(pointer, offset, bytes, natural, true)?;
        require(place.ops[1] != Op::Nop, "this storage class is read-only")?;
        place.operands.push(data);
        self.b.store(place.ops[1], &place.operands, place.access, place.flags);
        self.note_use(pointer, false, true);
        Ok(())
    }

    /// `natural` is the size of a scalar, to which every layout aligns it.
    #[inline]
    pub(super) fn place(
        &mut self,
        pointer: &Pointer,
        offset: u32,
        bytes: u32,
        natural: u32,
        writes: bool,
    ) -> Result<Place> {
        let mut operands = SmallVec::new();
        let ops = match pointer.space {
            Space::Buffer | Space::AnyBuffer => {
                if self.request.probes {
                    self.probe_bytes(pointer, offset, bytes);
                }
                operands.push(self.buffer_descriptor(pointer));
                [Op::LoadBuffer, Op::StoreBuffer, Op::AtomicBuffer]
            }
            Space::Global => {
                operands.push(pointer.base);
                [Op::LoadGlobal, Op::StoreGlobal, Op::AtomicGlobal]
            }
            Space::Shared => [Op::LoadShared, Op::StoreShared, Op::AtomicShared],
            Space::Local => [Op::LoadLocal, Op::StoreLocal, Op::Nop],
            Space::PushConstant => [Op::LoadPushConstant, Op::Nop, Op::Nop],
            Space::Heap => {
                operands.push(self.heap_address(pointer));
                [Op::LoadGlobal, Op::Nop, Op::Nop]
            }
            _ => return Err(invalid("the pointer does not point to memory")),
        };
        operands.push(if pointer.dynamic == Value::NONE { self.b.u32(0) } else { pointer.dynamic });
        let offset = pointer.offset.wrapping_add(offset);
        let known = offset.trailing_zeros().min(pointer.align_log2.into());
        let access = Access {
            offset: offset as i32,
            bytes: bytes as u8,
            align_log2: known.max(natural.ilog2()) as u8,
            object: pointer.object as u16,
            ..Access::default()
        };
        let mut flags = consistent(pointer.flags, writes);
        flags.set(Flags::NO_WRAP, access.offset >= 0);
        if pointer.space == Space::Local {
            flags -= Flags::VOLATILE | Flags::COHERENT;
        }
        Ok(Place { operands, ops, access, flags })
    }
}

/// An access has 1 or 2 bytes, or whole dwords.
#[inline]
fn scalars_in_access(wanted: usize, size: u32) -> usize {
    match wanted * size as usize {
        3 | 6 => 2,
        _ => wanted,
    }
}
