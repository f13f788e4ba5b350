//! Pointers, which stay symbolic until they are used or must pass through a variable.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::ids::{Def, Run, not_a};
use super::marks::Marks;
use super::math::integer::resize;
use super::types::{Class, Kind, Layout, Scalar, TypeId};
use super::words::{Id, Instruction};
use spirv::{Decoration, Op as Spv, StorageClass};
use wavec_ir::{Access, Compare, Flags, Inst, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    // Offsets count scalars. The object is the first slot, builder variable or input.
    /// A variable that only ever holds one value.
    Value,
    Registers,
    Input,
    /// An input or output that lies in memory; the base is the vertex. The object is a port.
    Arrayed,

    /// The array of vertices around such an input or output.
    Vertices,
    /// A structure whose members have pointers of their own; the object is the first.
    Members,
    /// A resource, or an array of them. The base is the index so far.
    Descriptors,
    /// The object is the offset of the `OpImageTexelPointer`.
    Texel,

    // Offsets count bytes.
    Local,
    Shared,
    /// A structure of the default block that also holds textures, or an array of such. The object
    /// is the resource of its first texture, and the base the index so far.
    Uniforms,
    PushConstant,
    /// The object is a resource, and the base its array index.
    Buffer,
    /// The base is a descriptor.
    AnyBuffer,
    /// The base is an address.
    Global,
    /// The step is the number of the heap.
    Heap,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    pub space: Space,
    /// The pointee.
    pub ty: TypeId,
    pub object: u32,
    pub base: Value,
    pub offset: u32,
    /// Added to the offset; may be `NONE`. Where offsets count scalars, it is below `choices` and
    /// is multiplied by `step`.
    pub dynamic: Value,
    pub choices: u32,
    pub step: u32,
    /// For `Arrayed`: locations to add, which are at most `reach`; may be `NONE`.
    pub locations: Value,
    pub reach: u8,
    /// Of the address without `offset`.
    pub align_log2: u8,
    pub layout: Layout,
    pub row_major: bool,
    pub read_only: bool,
    pub matrix_stride: u32,
    pub flags: Flags,
}

impl Pointer {
    pub fn new(space: Space, ty: TypeId, object: u32) -> Pointer {
        Pointer {
            space,
            ty,
            object,
            base: Value::NONE,
            offset: 0,
            dynamic: Value::NONE,
            choices: 1,
            step: 0,
            locations: Value::NONE,
            reach: 0,
            align_log2: 2,
            layout: Layout::Explicit,
            row_major: false,
            read_only: false,
            matrix_stride: 0,
            flags: Flags::empty(),
        }
    }

    pub fn local(ty: TypeId, local: u32) -> Pointer {
        let start = Pointer::new(Space::Local, ty, local);
        Pointer { layout: Layout::Dwords, align_log2: 4, flags: Flags::RESTRICT, ..start }
    }

    #[inline]
    pub fn counts_scalars(&self) -> bool {
        matches!(self.space, Space::Value | Space::Registers | Space::Input | Space::Arrayed)
    }

    /// Applies the memory decorations of a variable or a member.
    #[inline]
    pub fn qualify(&mut self, marks: Marks) {
        let described = matches!(self.space, Space::Buffer | Space::Descriptors);
        self.read_only |= marks.has(Decoration::NonWritable);
        if marks.has(Decoration::Restrict) && described {
            self.flags |= Flags::RESTRICT;
        }
        if marks.has(Decoration::Coherent) {
            self.flags |= Flags::COHERENT;
        }
        if marks.has(Decoration::Volatile) {
            self.flags |= Flags::VOLATILE | Flags::COHERENT;
        }
    }
}

/// The symbolic pointers, and what holds for those that have passed through a value.
#[derive(Default)]
pub(super) struct Pointers {
    pub known: Vec<Pointer>,
    /// Whether shared memory consists of blocks, which are laid out as decorated.
    pub shares_blocks: bool,
    /// The qualifiers of every buffer that a variable pointer has pointed into.
    variable_flags: Flags,
}

impl Pointers {
    pub fn reset(&mut self) {
        self.known.clear();
        (self.shares_blocks, self.variable_flags) = (false, Flags::empty());
    }

    fn shared_layout(&self) -> Layout {
        if self.shares_blocks { Layout::Explicit } else { Layout::Tight }
    }
}

/// The flags of an access, less those that contradict others.
pub(super) fn consistent(flags: Flags, writes: bool) -> Flags {
    let changes = writes || flags.intersects(Flags::COHERENT | Flags::VOLATILE);
    if changes { flags - Flags::INVARIANT } else { flags }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl Translator<'_> {
    #[inline]
    pub(super) fn known_pointer(&self, id: Id) -> Option<Pointer> {
        let entry = self.ids.used(id).ok().filter(|entry| entry.def == Def::Pointer)?;
        Some(self.pointers.known[entry.index as usize])
    }

    #[inline]
    pub(super) fn define_pointer(&mut self, id: Id, ty: TypeId, pointer: Pointer) -> Result<()> {
        self.pointers.known.push(pointer);
        self.ids.define(id, Def::Pointer, ty, self.pointers.known.len() as u32 - 1)
    }

    #[inline]
    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        match self.known_pointer(id) {
            Some(pointer) => Ok(pointer),
            None => self.pointer_from_value(id),
        }
    }

    /// The scalars of any value, a pointer included.
    #[inline]
    pub(super) fn value(&mut self, id: Id) -> Result<Run> {
        let entry = self.ids.used(id)?;
        if entry.def == Def::Pointer {
            self.pointer_to_value(entry.ty, entry.index)
        } else {
            self.ids.run(id)
        }
    }

    fn pointer_from_value(&mut self, id: Id) -> Result<Pointer> {
        let run = self.ids.run(id).map_err(|_| not_a(id, "pointer"))?;
        let info = &self.ids.types[run.ty];
        let at = |space: Space| Pointer::new(space, info.element, Access::UNKNOWN_OBJECT.into());
        // Only the pointee's own scalars tell how the address is aligned.
        let loose = |pointer: Pointer| Pointer { align_log2: 0, ..pointer };
        Ok(match (info.kind, self.ids.values(run)) {
            (Kind::Pointer(StorageClass::PhysicalStorageBuffer), &[base]) => {
                loose(Pointer { base, ..at(Space::Global) })
            }
            (Kind::Pointer(StorageClass::StorageBuffer), &[base, dynamic]) => {
                let flags = self.pointers.variable_flags;
                let mut pointer = loose(Pointer { base, dynamic, flags, ..at(Space::AnyBuffer) });
                let descriptor = &self.b.function[base];
                if descriptor.op == Op::BufferDescriptor {
                    (pointer.space, pointer.base) = (Space::Buffer, descriptor.args[0]);
                    pointer.object = descriptor.imm as u32;
                    self.mark_non_uniform(&mut pointer);
                } else {
                    pointer.flags |= Flags::NON_UNIFORM;
                }
                pointer
            }
            (Kind::Pointer(StorageClass::Workgroup), &[dynamic]) => loose(Pointer {
                dynamic,
                layout: self.pointers.shared_layout(),
                ..at(Space::Shared)
            }),
            (Kind::Pointer(class), &[number]) => {
                let index = self.b.function.constant(number).and_then(|bits| bits.checked_sub(1));
                let known = index.and_then(|index| self.pointers.known.get(index as usize));
                *known
                    .ok_or_else(|| unsupported(format_args!("a variable pointer to {class:?}")))?
            }
            _ => return Err(not_a(id, "pointer")),
        })
    }

    fn pointer_to_value(&mut self, ty: TypeId, index: u32) -> Result<Run> {
        let mut pointer = self.pointers.known[index as usize];
        let start = self.ids.end();
        let Kind::Pointer(class) = self.ids.types[ty].kind else {
            return Err(invalid("a pointer has another type"));
        };
        match (class, pointer.space) {
            (StorageClass::PhysicalStorageBuffer, Space::Global) => {
                self.fold_into_base(&mut pointer);
                self.ids.slots.push(pointer.base);
            }
            (StorageClass::StorageBuffer, Space::Buffer | Space::AnyBuffer) => {
                // What is done through it later cannot be traced back.
                self.note_use(&pointer, true, !pointer.read_only);
                self.pointers.variable_flags |= pointer.flags & (Flags::COHERENT | Flags::VOLATILE);
                let parts = [self.buffer_descriptor(&pointer), self.whole_offset(&pointer)];
                self.ids.slots.extend(parts);
            }
            (StorageClass::Workgroup, Space::Shared) => {
                let offset = self.whole_offset(&pointer);
                self.ids.slots.push(offset);
            }
            (
                StorageClass::Uniform
                | StorageClass::UniformConstant
                | StorageClass::PushConstant
                | StorageClass::Input,
                _,
            ) => {
                let number = self.b.u32(index + 1);
                self.ids.slots.push(number);
            }
            _ => return Err(unsupported(format_args!("a variable pointer to {class:?}"))),
        }
        Ok(Run { ty, start })
    }

    pub(super) fn whole_offset(&mut self, pointer: &Pointer) -> Value {
        let offset = self.b.u32(pointer.offset);
        if pointer.dynamic == Value::NONE { offset } else { self.b.iadd(pointer.dynamic, offset) }
    }

    /// `first` may be `NONE`.
    #[inline]
    pub(super) fn add_offsets(&mut self, first: Value, second: Value) -> Value {
        if first == Value::NONE {
            return second;
        }
        self.b.emit(Inst::new(Op::IAdd, Type::B32, &[first, second]).with_flags(Flags::NO_WRAP))
    }

    /// Leaves no constant offset.
    pub(super) fn fold_offset(&mut self, pointer: &mut Pointer) {
        if pointer.space == Space::Global {
            return self.fold_into_base(pointer);
        }
        (pointer.dynamic, pointer.offset) = (self.whole_offset(pointer), 0);
    }

    fn fold_into_base(&mut self, pointer: &mut Pointer) {
        if pointer.dynamic != Value::NONE {
            let dynamic = resize(self.b, pointer.dynamic, Scalar::I32, Scalar::I64, false);
            pointer.base = self.b.iadd(pointer.base, dynamic);
        }
        pointer.base = self.b.int_op_by(Op::IAdd, pointer.base, pointer.offset as i32 as u64);
        pointer.align_log2 = pointer.align_log2.min(pointer.offset.trailing_zeros() as u8);
        (pointer.dynamic, pointer.offset) = (Value::NONE, 0);
    }

    pub(super) fn buffer_descriptor(&mut self, pointer: &Pointer) -> Value {
        if pointer.space == Space::AnyBuffer {
            return pointer.base;
        }
        let inst = Inst::new(Op::BufferDescriptor, Type::dwords(4), &[pointer.base]);
        self.b.emit(inst.with_imm(pointer.object))
    }

    pub(super) fn access_chain(&mut self, inst: Instruction) -> Result<()> {
        use Spv::*;
        let [ty, id] = inst.first()?;
        let (ty, op) = (self.ids.ty(ty)?, inst.op());
        let is_untyped = inst.opcode >= UntypedAccessChainKHR as u16;
        let at = 2 + usize::from(is_untyped);
        let (base, mut indices) = (inst.word(at)?, inst.rest(at + 1));
        let mut pointer = self.pointer(base)?;
        if is_untyped {
            self.view_as(&mut pointer, self.ids.ty(inst.word(2)?)?)?;
        }
        let mut marks = self.ids.marks(id).with(self.ids.marks(base));
        if matches!(
            op,
            PtrAccessChain
                | InBoundsPtrAccessChain
                | UntypedPtrAccessChainKHR
                | UntypedInBoundsPtrAccessChainKHR
        ) {
            self.displace(&mut pointer, self.ids.get(base)?.ty, inst.word(at + 1)?)?;
            indices = inst.rest(at + 2);
        }
        for &index in indices {
            let (value, scalar) = self.ids.scalar(index)?;
            require(scalar.class == Class::Int, "an index is not an integer")?;
            if pointer.space == Space::Descriptors {
                marks = marks.with(self.ids.marks(index));
            }
            if self.request.probes {
                self.probe_index(&pointer, value, scalar);
            }
            let constant = self.b.function.constant(value).filter(|_| scalar.bits >= 32);
            match constant {
                Some(index) if index < 1 << 31 => self.step(&mut pointer, index as u32)?,
                _ => self.step_by(&mut pointer, value, scalar)?,
            }
        }
        if marks.has(Decoration::NonUniform) {
            self.mark_non_uniform(&mut pointer);
        }
        self.define_pointer(id, ty, pointer)
    }

    pub(super) fn mark_non_uniform(&self, pointer: &mut Pointer) {
        if matches!(pointer.space, Space::Buffer | Space::Descriptors)
            && !self.b.function[pointer.base].is_constant()
        {
            pointer.flags |= Flags::NON_UNIFORM;
        }
    }

    /// The distance between the elements of a pointer's own type.
    fn pointer_stride(&self, ty: TypeId, pointee: TypeId, layout: Layout) -> u32 {
        let info = &self.ids.types[ty];
        if layout == Layout::Explicit && info.marks.has(Decoration::ArrayStride) {
            info.stride[Layout::Explicit as usize]
        } else {
            self.ids.types[pointee].size[layout as usize]
        }
    }

    /// Moves to a neighbour of the pointee, in either direction.
    fn displace(&mut self, pointer: &mut Pointer, ty: TypeId, element: Id) -> Result<()> {
        let (element, scalar) = self.ids.scalar(element)?;
        require(scalar.class == Class::Int, "an index is not an integer")?;
        let stride = self.pointer_stride(ty, pointer.ty, pointer.layout);
        let is_block = self.ids.types[pointer.ty].marks.has(Decoration::Block);
        match pointer.space {
            _ if self.b.function.constant(element) == Some(0) => return Ok(()),
            Space::Global => self.advance_far(pointer, element, scalar, stride),
            Space::Buffer if is_block => {
                let element = resize(self.b, element, scalar, Scalar::I32, true);
                pointer.base = self.b.iadd(pointer.base, element);
            }
            Space::Buffer | Space::AnyBuffer | Space::Shared | Space::Heap => {
                let element = resize(self.b, element, scalar, Scalar::I32, true);
                let distance = self.b.int_op_by(Op::IMul, element, stride.into());
                let offset = self.whole_offset(pointer);
                pointer.dynamic = self.b.iadd(offset, distance);
                let known = (pointer.offset | stride).trailing_zeros() as u8;
                (pointer.align_log2, pointer.offset) = (pointer.align_log2.min(known), 0);
            }
            _ => return Err(unsupported("pointer arithmetic in this storage class")),
        }
        Ok(())
    }

    fn advance_far(&mut self, pointer: &mut Pointer, index: Value, scalar: Scalar, stride: u32) {
        let index = resize(self.b, index, scalar, Scalar::I64, true);
        let distance = self.b.int_op_by(Op::IMul, index, stride.into());
        pointer.base = self.b.iadd(pointer.base, distance);
        pointer.align_log2 = pointer.align_log2.min(stride.trailing_zeros() as u8);
    }

    /// The bytes between the parts of a vector, a matrix or an array.
    #[inline]
    pub(super) fn stride(&self, pointer: &Pointer) -> u32 {
        let info = &self.ids.types[pointer.ty];
        match (info.kind, pointer.row_major) {
            (Kind::Matrix, true) => info.scalar.bytes(),
            (Kind::Matrix, false) | (Kind::Vector, true) if pointer.matrix_stride != 0 => {
                pointer.matrix_stride
            }
            _ => info.stride[pointer.layout as usize],
        }
    }

    /// Narrows a pointer to a part of its pointee.
    #[inline]
    pub(super) fn step(&mut self, pointer: &mut Pointer, index: u32) -> Result<()> {
        let types = &self.ids.types;
        let info = &types[pointer.ty];
        match info.kind {
            Kind::Struct if pointer.space == Space::Uniforms => {
                return self.step_into_uniform(pointer, index);
            }
            Kind::Struct => {
                let Some(member) = types.members(pointer.ty).get(index as usize) else {
                    return Err(invalid(format_args!("the structure has no member {index}")));
                };
                pointer.ty = member.ty;
                if pointer.space == Space::Members {
                    *pointer = self.pointers.known[(pointer.object + index) as usize];
                } else if pointer.counts_scalars() {
                    pointer.offset += member.slot;
                } else {
                    pointer.offset =
                        pointer.offset.wrapping_add(member.offset[pointer.layout as usize]);
                    if pointer.layout == Layout::Explicit {
                        pointer.matrix_stride = member.matrix_stride;
                        pointer.row_major = member.marks.has(Decoration::RowMajor)
                            && types[types.innermost(member.ty)].kind == Kind::Matrix;
                        pointer.qualify(member.marks);
                    }
                }
            }
            Kind::Vector | Kind::Matrix | Kind::Array | Kind::RuntimeArray => {
                if matches!(pointer.space, Space::Descriptors | Space::Vertices | Space::Uniforms) {
                    let index = self.b.u32(index);
                    return self.step_dynamic(pointer, index);
                } else if pointer.counts_scalars() {
                    // An index out of bounds may read anything, but only of this variable.
                    pointer.offset +=
                        index.min(info.length.saturating_sub(1)) * types[info.element].slots;
                } else {
                    let distance = u64::from(index) * u64::from(self.stride(pointer));
                    let offset = i128::from(pointer.offset as i32) + i128::from(distance);
                    if pointer.space == Space::Global && i32::try_from(offset).is_err() {
                        let index = self.b.constant(Type::B64, index.into());
                        return self.step_by(pointer, index, Scalar::I64);
                    }
                    pointer.offset = offset as u32;
                }
                pointer.ty = info.element;
            }
            Kind::Unsupported => return self.admit(pointer.ty),
            _ => return Err(invalid("too many indices")),
        }
        Ok(())
    }

    fn step_by(&mut self, pointer: &mut Pointer, index: Value, scalar: Scalar) -> Result<()> {
        let info = &self.ids.types[pointer.ty];
        let element = info.element;
        let repeats = matches!(info.kind, Kind::Vector | Kind::Matrix | Kind::Array);
        // An array behind an address may exceed 4 GiB, and shaders also index it backwards.
        let unbounded = info.kind == Kind::RuntimeArray;
        if pointer.space == Space::Global && (unbounded || (repeats && scalar.bits == 64)) {
            self.advance_far(pointer, index, scalar, self.stride(pointer));
            pointer.ty = element;
            return Ok(());
        }
        let index = resize(self.b, index, scalar, Scalar::I32, true);
        match self.b.function.constant(index) {
            Some(index) => self.step(pointer, index as u32),
            None if repeats || unbounded => self.step_dynamic(pointer, index),
            None => Err(invalid("only vectors, matrices and arrays take a variable index")),
        }
    }

    pub(super) fn step_dynamic(&mut self, pointer: &mut Pointer, index: Value) -> Result<()> {
        let info = self.ids.types[pointer.ty];
        if pointer.space == Space::Value && info.kind == Kind::Array {
            self.move_to_table(pointer)?;
        }
        if pointer.space == Space::Uniforms {
            let outer = self.b.int_op_by(Op::IMul, pointer.base, info.length.into());
            pointer.base = self.b.iadd(outer, index);
        }
        if pointer.space == Space::Vertices {
            (pointer.space, pointer.base) = (Space::Arrayed, index);
        } else if let Some(stride) = self.location_stride(pointer) {
            self.step_locations(pointer, index, stride);
        } else if pointer.space == Space::Descriptors {
            let outer = self.b.int_op_by(Op::IMul, pointer.base, info.length.into());
            pointer.base = self.b.iadd(outer, index);
            if self.ids.types[info.element].kind == Kind::Struct {
                pointer.space = Space::Buffer;
            }
        } else if pointer.counts_scalars() {
            let step = self.ids.types[info.element].slots.max(1);
            let unit = greatest_common_divisor(pointer.step, step);
            let mut sum = self.b.int_op_by(Op::IMul, index, (step / unit).into());
            if pointer.dynamic != Value::NONE {
                let outer =
                    self.b.int_op_by(Op::IMul, pointer.dynamic, (pointer.step / unit).into());
                sum = self.b.iadd(outer, sum);
            }
            let reach = (pointer.choices - 1) * pointer.step + info.length.saturating_sub(1) * step;
            if self.ids.types[info.element].slots > 0 {
                (pointer.dynamic, pointer.step, pointer.choices) = (sum, unit, reach / unit + 1);
            }
        } else {
            let stride = self.stride(pointer);
            let distance = self.b.int_op_by(Op::IMul, index, stride.into());
            pointer.dynamic = self.add_offsets(pointer.dynamic, distance);
            pointer.align_log2 = pointer.align_log2.min(stride.trailing_zeros() as u8);
        }
        pointer.ty = info.element;
        Ok(())
    }

    pub(super) fn compare_pointers(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, left, right] = inst.first()?;
        let (left, right) = (self.value(left)?, self.value(right)?);
        self.ids.types.require_alike(left.ty, right.ty)?;
        let (ty, layout) = (self.ids.ty(ty)?, self.pointers.shared_layout());
        let Kind::Pointer(class) = self.ids.types[left.ty].kind else {
            return Err(invalid("the operands are not pointers"));
        };
        let (a, b) = (self.ids.values(left), self.ids.values(right));
        let (last_a, last_b) = (a[a.len() - 1], b[b.len() - 1]);
        let result = if inst.op() == Spv::PtrDiff {
            let layout = if class == StorageClass::Workgroup { layout } else { Layout::Explicit };
            let stride =
                self.pointer_stride(left.ty, self.ids.types[left.ty].element, layout).max(1);
            let bytes = self.b.isub(last_a, last_b);
            let elements = self.b.int_op_by(Op::SDiv, bytes, stride.into());
            let from = Scalar::int(self.b.ty(bytes).bits() as u8);
            resize(self.b, elements, from, self.ids.types[ty].scalar, true)
        } else {
            let mut equal = self.b.icmp(Compare::EQ, last_a, last_b);
            // The first two dwords of a descriptor hold the buffer's address.
            for dword in (0..2).filter(|_| a.len() == 2) {
                let [a, b] = [a[0], b[0]].map(|descriptor| self.b.extract(descriptor, dword));
                let same = self.b.icmp(Compare::EQ, a, b);
                equal = self.b.and(equal, same);
            }
            if inst.op() == Spv::PtrEqual { equal } else { self.b.not(equal) }
        };
        self.define_numbers(id, ty, &[result])
    }

    pub(super) fn array_length(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id] = inst.first()?;
        let (mut pointer, member) = match *inst.rest(2) {
            [structure, pointer, member] => {
                (self.pointer_to(pointer, self.ids.ty(structure)?)?, member)
            }
            _ => (self.pointer(inst.word(2)?)?, inst.word(3)?),
        };
        require(matches!(pointer.space, Space::Buffer | Space::AnyBuffer), "not a buffer")?;
        self.step(&mut pointer, member)?;
        let descriptor = self.buffer_descriptor(&pointer);
        let size = Inst::new(Op::BufferSize, Type::B32, &[descriptor]);
        let size = self.b.emit(size.with_flags(pointer.flags & Flags::NON_UNIFORM));
        let start = self.whole_offset(&pointer);
        let bytes = self.b.int_op(Op::USubSat, &[size, start]);
        let length = self.b.int_op_by(Op::UDiv, bytes, self.stride(&pointer).max(1).into());
        let ty = self.ids.ty(ty)?;
        let length = resize(self.b, length, Scalar::I32, self.ids.types[ty].scalar, false);
        self.define_numbers(id, ty, &[length])
    }
}
