//! Gives each variable a home: registers, a local, shared memory or a descriptor.

use super::Translator;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::ids::{Def, Run};
use super::opengl::Place;
use super::pointer::{Pointer, Space};
use super::types::{Kind, Layout, TypeId, lay_out};
use super::usage::Usage;
use super::words::{Id, Instruction};
use spirv::{Decoration, Op as Spv, StorageClass};
use std::collections::BTreeMap;
use wavec_ir::{
    Access, ArrayLength, Barrier, Dim, Flags, Heap, Local, Position, Resource, ResourceKind, Scope,
    SystemValueKind, Value, limits,
};

/// An array with more scalars than this is never kept in registers.
const MAX_REGISTERS: u32 = 512;

const MAX_SHARED_BYTES: u32 = 1 << 16;

/// A constant array that has a local.
struct Table {
    array: Run,
    local: u32,
}

/// The module's variables, and the locals that have been made so far.
#[derive(Default)]
pub(super) struct Homes {
    /// The offsets of their declarations.
    pub globals: Vec<u32>,
    tables: Vec<Table>,
    local_bytes: u32,
    /// Those that probes watch.
    pub unwritten_locals: Vec<u32>,
    /// With probes, by builder variable.
    pub last_stores: BTreeMap<u32, Position>,
}

impl Homes {
    pub fn reset(&mut self) {
        self.globals.clear();
        self.tables.clear();
        self.unwritten_locals.clear();
        self.last_stores.clear();
        self.local_bytes = 0;
    }
}

impl Translator<'_> {
    pub(super) fn usage(&self, id: Id) -> Result<Usage> {
        Ok(self.survey.usages[self.ids.get(id)?.root as usize])
    }

    /// The pointer type, the id, the pointee and the initialiser of an `OpVariable`.
    pub(super) fn variable_parts(
        &self,
        inst: Instruction,
    ) -> Result<(TypeId, Id, TypeId, Option<Id>)> {
        let [ty, id] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let info = &self.ids.types[ty];
        require(matches!(info.kind, Kind::Pointer(_)), "a variable's type is not a pointer")?;
        if inst.op() == Spv::UntypedVariableKHR {
            let data = inst
                .word(3)
                .map_err(|_| unsupported("an untyped variable without a type of data"))?;
            return Ok((ty, id, self.ids.ty(data)?, inst.rest(4).first().copied()));
        }
        Ok((ty, id, info.element, inst.rest(3).first().copied()))
    }

    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let mut zeroed = false;
        for index in 0..self.homes.globals.len() {
            let inst = Instruction::at(self.words, self.homes.globals[index])?;
            self.b.position = Position(inst.offset);
            self.declare_global(inst, &mut zeroed).map_err(|fault| fault.at(inst.offset))?;
        }
        if zeroed && self.interface.shared_bytes > 0 {
            self.zero_shared_memory()?;
        }
        self.b.position = Position::default();
        Ok(())
    }

    fn declare_global(&mut self, inst: Instruction, zeroed: &mut bool) -> Result<()> {
        if inst.op() == Spv::UntypedVariableKHR && self.declare_heap(inst)? {
            return Ok(());
        }
        let (ty, id, pointee, initializer) = self.variable_parts(inst)?;
        let Kind::Pointer(mut class) = self.ids.types[ty].kind else { return Ok(()) };
        // For OpenGL, glslang declares the subgroup size as a uniform.
        if class == StorageClass::UniformConstant && self.ids.marks(id).has(Decoration::BuiltIn) {
            class = StorageClass::Input;
        }
        let referenced = self.usage(id)?.referenced;
        let place = self.request.opengl.and_then(|placement| placement.of(id));
        let pointer = match class {
            _ if referenced && matches!(place, Some(Place::Unused)) => {
                return self.declare_variable(inst);
            }
            _ if matches!(place, Some(Place::Unused)) => return Ok(()),
            StorageClass::Uniform
            | StorageClass::UniformConstant
            | StorageClass::StorageBuffer
            | StorageClass::AtomicCounter
                if let Some(placement) = self.request.opengl =>
            {
                let Some(pointer) = self.declare_slotted(id, pointee, class, placement)? else {
                    return Ok(());
                };
                pointer
            }
            StorageClass::Private if referenced => return self.declare_variable(inst),
            StorageClass::Private => return Ok(()),
            StorageClass::Input | StorageClass::Output => {
                self.spend(self.entry.variables.len() as u32 / 16)?;
                if !self.entry.variables.contains(&id) && !referenced {
                    return Ok(());
                }
                self.declare_port(id, pointee, class == StorageClass::Output, initializer)?
            }
            StorageClass::Workgroup if !referenced => {
                // Blocks lie over each other, so the initialiser of one shows through the others.
                let is_block = self.ids.types[pointee].marks.has(Decoration::Block);
                *zeroed |= is_block && initializer.is_some() && self.entry.variables.contains(&id);
                return Ok(());
            }
            StorageClass::Workgroup => {
                *zeroed |= initializer.is_some();
                self.declare_shared(id, pointee)?
            }
            StorageClass::TaskPayloadWorkgroupEXT if referenced => self.declare_payload(pointee)?,
            StorageClass::RayPayloadKHR
            | StorageClass::IncomingRayPayloadKHR
            | StorageClass::CallableDataKHR
            | StorageClass::IncomingCallableDataKHR
            | StorageClass::HitAttributeKHR
            | StorageClass::ShaderRecordBufferKHR
                if referenced =>
            {
                self.declare_ray_variable(id, pointee, class)?
            }
            StorageClass::PushConstant => {
                let size = self.ids.types[pointee].size[Layout::Explicit as usize];
                self.interface.push_constant_bytes =
                    self.interface.push_constant_bytes.max(Some(size));
                let start =
                    Pointer::new(Space::PushConstant, pointee, Access::UNKNOWN_OBJECT.into());
                Pointer { flags: Flags::INVARIANT, align_log2: 4, ..start }
            }
            StorageClass::Uniform | StorageClass::UniformConstant | StorageClass::StorageBuffer => {
                match self.resource_kind(class, pointee) {
                    Some(kind) => self.declare_resource(id, pointee, kind)?,
                    None if !referenced => return Ok(()),
                    None => {
                        self.admit(self.ids.types.innermost(pointee))?;
                        return Err(invalid("a uniform outside a block needs the OpenGL ABI"));
                    }
                }
            }
            _ if !referenced => return Ok(()),
            _ => return Err(unsupported(format_args!("the storage class {class:?}"))),
        };
        self.define_pointer(id, ty, pointer)
    }

    pub(super) fn resource_kind(&self, class: StorageClass, ty: TypeId) -> Option<ResourceKind> {
        let info = &self.ids.types[self.ids.types.innermost(ty)];
        Some(match (info.kind, class) {
            (Kind::Struct, StorageClass::UniformConstant) => return None,
            (Kind::Struct, StorageClass::Uniform) if !info.marks.has(Decoration::BufferBlock) => {
                ResourceKind::UniformBuffer
            }
            (Kind::Struct, _) => ResourceKind::StorageBuffer,
            (Kind::Sampler, _) => ResourceKind::Sampler,
            (Kind::Structure, _) => ResourceKind::AccelerationStructure,
            (Kind::Image | Kind::SampledImage, _) => match (info.image.dim, info.image.storage) {
                (Dim::Subpass, _) => ResourceKind::InputAttachment,
                (Dim::Buffer, true) => ResourceKind::StorageTexelBuffer,
                (Dim::Buffer, false) => ResourceKind::UniformTexelBuffer,
                _ if info.kind == Kind::SampledImage => ResourceKind::CombinedImageSampler,
                (_, true) => ResourceKind::StorageImage,
                (_, false) => ResourceKind::SampledImage,
            },
            _ => return None,
        })
    }

    pub(super) fn declare_resource(
        &mut self,
        id: Id,
        ty: TypeId,
        kind: ResourceKind,
    ) -> Result<Pointer> {
        let types = &self.ids.types;
        let (mut inner, mut count, mut specialized) = (ty, 1u32, false);
        while matches!(types[inner].kind, Kind::Array | Kind::RuntimeArray) {
            count = count.saturating_mul(types[inner].length);
            specialized |= types[inner].specialized_length;
            inner = types[inner].element;
        }
        let marks = self.ids.marks(id);
        let image = types[inner].image;
        let index = self.interface.resources.len() as u32;
        if index >= Access::UNKNOWN_OBJECT.into() {
            return Err(past_limit("the shader is past the limit of 65535 resources"));
        }
        let set = self.ids.decoration(id, Decoration::DescriptorSet).unwrap_or(0);
        require(Heap::of_set(set).is_none(), "the number of a descriptor set is too large")?;
        self.interface.resources.push(Resource {
            set,
            binding: self.ids.decoration(id, Decoration::Binding).unwrap_or(0),
            kind,
            length: match count {
                0 => ArrayLength::Runtime,
                _ if specialized => ArrayLength::Specialized(count),
                _ => ArrayLength::Fixed(count),
            },
            dim: image.dim,
            arrayed: image.arrayed,
            multisampled: image.multisampled,
            read: false,
            written: false,
            aliased: marks.has(Decoration::Aliased),
        });
        let space = if types[ty].kind == Kind::Struct { Space::Buffer } else { Space::Descriptors };
        let mut pointer = Pointer { base: self.b.u32(0), ..Pointer::new(space, ty, index) };
        pointer.qualify(marks);
        if kind == ResourceKind::UniformBuffer {
            pointer.flags |= Flags::INVARIANT;
        }
        Ok(pointer)
    }

    #[inline]
    pub(super) fn note_use(&mut self, pointer: &Pointer, reads: bool, writes: bool) {
        match pointer.space {
            Space::Buffer => {
                let resource = &mut self.interface.resources[pointer.object as usize];
                resource.read |= reads;
                resource.written |= writes;
            }
            Space::Global if pointer.layout == Layout::Explicit => {
                self.interface.writes_global |= writes
            }
            _ => {}
        }
    }

    fn declare_shared(&mut self, id: Id, ty: TypeId) -> Result<Pointer> {
        require(self.has_workgroups(), "this stage has no shared memory")?;
        let info = &self.ids.types[ty];
        let mut pointer = Pointer::new(Space::Shared, ty, Access::UNKNOWN_OBJECT.into());
        // Blocks are laid out as decorated, and all lie over each other.
        if info.marks.has(Decoration::Block) {
            self.pointers.shares_blocks = true;
        } else {
            let size = info.size[Layout::Tight as usize];
            let least = if self.entry.matrix_lanes.is_some() { 4 } else { 2 };
            let align = 1 << size.trailing_zeros().clamp(least, 4);
            pointer.offset = self.interface.shared_bytes.next_multiple_of(align);
            pointer.layout = Layout::Tight;
            pointer.object = self.ids.get(id)?.root.min(pointer.object);
            pointer.flags = Flags::RESTRICT;
        }
        pointer.align_log2 = 4;
        pointer.qualify(self.ids.marks(id));
        let end = pointer.offset.saturating_add(info.size[pointer.layout as usize]);
        if end > MAX_SHARED_BYTES {
            return Err(invalid(format_args!(
                "shared memory takes at least {end} bytes, but a workgroup has {MAX_SHARED_BYTES}"
            )));
        }
        self.interface.shared_bytes = self.interface.shared_bytes.max(end.next_multiple_of(4));
        Ok(pointer)
    }

    /// All invocations clear it together. Variables without an initialiser may hold anything.
    fn zero_shared_memory(&mut self) -> Result<()> {
        let bytes = self.interface.shared_bytes.next_multiple_of(16);
        self.interface.shared_bytes = bytes;
        let invocations: u32 = self.interface.workgroup_size.iter().product();
        let index = self.system_value(SystemValueKind::LocalInvocationIndex, 0);
        let start = Pointer::new(Space::Shared, TypeId::default(), Access::UNKNOWN_OBJECT.into());
        self.zero_chunks(&Pointer { align_log2: 4, ..start }, index, invocations, bytes / 16)?;
        self.barrier(Barrier {
            execution: Scope::Workgroup,
            memory: Scope::Workgroup,
            acquire: true,
            release: true,
            shared_memory: true,
            device_memory: false,
        });
        Ok(())
    }

    /// A `Function` or `Private` variable.
    pub(super) fn declare_variable(&mut self, inst: Instruction) -> Result<()> {
        let (ty, id, pointee, initializer) = self.variable_parts(inst)?;
        let usage = self.usage(id)?;
        let constant = match initializer {
            // A load may come without the store, and probes are to see that.
            None if self.request.probes && !self.ids.types[pointee].has_array => None,
            None => Some(usage.stored)
                .filter(|&stored| usage.writes == 1 && self.ids.is_constant(stored)),
            Some(_) => initializer.filter(|_| usage.writes == 0),
        };
        if let Some(constant) = constant.filter(|&constant| self.ids.is_constant(constant)) {
            let value = self.ids.run(constant)?;
            self.ids.types.require_alike(pointee, value.ty)?;
            return self.define_pointer(id, ty, Pointer::new(Space::Value, pointee, value.start));
        }
        if usage.birth != 0 || !usage.referenced {
            return self.ids.define(id, Def::Nothing, ty, 0);
        }
        let pointer = self.allocate(pointee, usage.dynamic)?;
        self.define_pointer(id, ty, pointer)?;
        if self.request.probes && initializer.is_none() {
            self.probe_variable(&pointer);
        }
        initializer.map_or(Ok(()), |value| self.store_id(&pointer, value))
    }

    /// Makes a variable that waits for the store at `offset`; says whether that is all to do.
    #[inline]
    pub(super) fn give_birth(&mut self, id: Id, value: Option<Id>, offset: u32) -> Result<bool> {
        let entry = *self.ids.get(id)?;
        let usage = self.survey.usages[entry.root as usize];
        if usage.birth != offset {
            return Ok(false);
        }
        let pointee = self.ids.types[entry.ty].element;
        let known =
            value.filter(|_| usage.writes == 1).map(|value| self.value(value)).transpose()?;
        if let Some(value) = known.filter(|run| !usage.dynamic || run.start < self.constants_end) {
            self.ids.types.require_alike(pointee, value.ty)?;
            self.define_pointer(id, entry.ty, Pointer::new(Space::Value, pointee, value.start))?;
            return Ok(true);
        }
        let pointer = self.allocate(pointee, usage.dynamic)?;
        self.define_pointer(id, entry.ty, pointer)?;
        Ok(false)
    }

    pub(super) fn allocate(&mut self, ty: TypeId, dynamic: bool) -> Result<Pointer> {
        let info = &self.ids.types[ty];
        if info.has_array && (dynamic || info.slots > MAX_REGISTERS) {
            if info.kind == Kind::Array && !info.opaque {
                let bytes = info.size[Layout::Dwords as usize];
                return Ok(Pointer::local(ty, self.add_local(Local { bytes, initial: None })?));
            }
            if info.kind == Kind::Struct {
                let (first, count) = (self.pointers.known.len(), info.length as usize);
                self.spend(count as u32)?;
                let whole = Pointer::new(Space::Members, ty, first as u32);
                self.pointers.known.resize(first + count, whole);
                for index in 0..count {
                    let member = self.ids.types.members(ty)[index].ty;
                    self.pointers.known[first + index] = self.allocate(member, dynamic)?;
                }
                return Ok(whole);
            }
        }
        Ok(Pointer::new(Space::Registers, ty, self.declare_registers(ty)?.0))
    }

    fn add_local(&mut self, local: Local) -> Result<u32> {
        let locals = &mut self.b.function.locals;
        if local.bytes > limits::LOCAL_BYTES {
            let most = limits::LOCAL_BYTES >> 20;
            return Err(past_limit(format_args!("a local array is past the limit of {most} MiB")));
        }
        self.homes.local_bytes += local.bytes;
        if self.homes.local_bytes > limits::ALL_LOCAL_BYTES
            || locals.len() >= Access::UNKNOWN_OBJECT.into()
        {
            let most = limits::ALL_LOCAL_BYTES >> 20;
            return Err(past_limit(format_args!(
                "the local arrays are past the limit of {most} MiB, or of 65535 arrays"
            )));
        }
        locals.push(local);
        Ok(locals.len() as u32 - 1)
    }

    /// Lets a pointer to a constant array point to a local with the same contents.
    pub(super) fn move_to_table(&mut self, pointer: &mut Pointer) -> Result<()> {
        let array = Run { ty: pointer.ty, start: pointer.object + pointer.offset };
        let info = &self.ids.types[array.ty];
        if pointer.dynamic != Value::NONE || array.start >= self.constants_end || info.opaque {
            return Ok(());
        }
        let bytes = info.size[Layout::Dwords as usize];
        self.spend(self.homes.tables.len() as u32 / 4)?;
        let same = |table: &&Table| table.array.start == array.start && table.array.ty == array.ty;
        let local = match self.homes.tables.iter().find(same) {
            Some(table) => table.local,
            None => {
                self.admit(array.ty)?;
                let mut initial = vec![0; bytes as usize];
                let values = self.ids.values(array);
                lay_out(&self.ids.types, &self.b.function, array.ty, values, &mut initial);
                let local = self.add_local(Local { bytes, initial: Some(initial) })?;
                self.homes.tables.push(Table { array, local });
                local
            }
        };
        *pointer = Pointer::local(array.ty, local);
        pointer.flags |= Flags::INVARIANT;
        Ok(())
    }
}
