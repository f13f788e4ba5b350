//! Descriptor heaps. A pointer into one counts bytes. Where it is used as a descriptor, it becomes
//! an element of a resource that stands for all descriptors of that type, with the offset as its index.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::pointer::{Pointer, Space};
use super::types::{Kind, TypeId};
use super::words::{Id, Instruction};
use spirv::{BuiltIn, Decoration, StorageClass};
use wavec_ir::{Access, Flags, Heap, HeapUse, ResourceKind, SystemValueKind, Value};

/// An image's descriptor is followed by that of its FMASK.
const IMAGE_BYTES: u64 = 64;
const OTHER_BYTES: u64 = 16;

fn heap_of(pointer: &Pointer) -> Heap {
    if pointer.step == Heap::Samplers as u32 { Heap::Samplers } else { Heap::Resources }
}

impl Translator<'_> {
    /// Says whether the variable is a heap.
    #[cold]
    pub(super) fn declare_heap(&mut self, inst: Instruction) -> Result<bool> {
        let [ty, id] = inst.first()?;
        let heap = match self.ids.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32) {
            Some(BuiltIn::ResourceHeapEXT) => Heap::Resources,
            Some(BuiltIn::SamplerHeapEXT) => Heap::Samplers,
            _ => return Ok(false),
        };
        let start = Pointer::new(Space::Heap, TypeId::default(), Access::UNKNOWN_OBJECT.into());
        let (step, align_log2) = (heap as u32, IMAGE_BYTES.ilog2() as u8);
        let pointer = Pointer { step, align_log2, flags: Flags::INVARIANT, ..start };
        self.define_pointer(id, self.ids.ty(ty)?, pointer).map(|()| true)
    }

    pub(super) fn descriptor_size(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, of] = inst.first()?;
        let (ty, of) = (self.ids.ty(ty)?, self.ids.ty(of)?);
        let bytes = match self.ids.types[of].kind {
            Kind::Image => IMAGE_BYTES,
            Kind::Buffer | Kind::Sampler | Kind::Structure => OTHER_BYTES,
            Kind::Unsupported => return self.admit(of),
            _ => return Err(invalid("only a descriptor's type has a size")),
        };
        let size = self.b.constant(self.ids.types[ty].scalar.ir(), bytes);
        self.define_numbers(id, ty, &[size])
    }

    /// The value of a decoration that names a constant.
    #[cold]
    pub(super) fn layout_constant(&self, id: Id) -> Result<u32> {
        u32::try_from(self.constant_bits(id)?)
            .map_err(|_| invalid("an offset or a stride has more than 32 bits"))
    }

    /// For the plain data that a heap may hold between its descriptors.
    #[cold]
    pub(super) fn heap_address(&mut self, pointer: &Pointer) -> Value {
        let kind = match heap_of(pointer) {
            Heap::Samplers => SystemValueKind::SamplerHeap,
            _ => SystemValueKind::ResourceHeap,
        };
        let [low, high] = [0, 1].map(|half| self.system_value(kind, half));
        self.b.pack64(low, high)
    }

    /// Appends the image, sampler or acceleration structure.
    #[cold]
    pub(super) fn load_from_heap(&mut self, pointer: &Pointer) -> Result<()> {
        let kind = self.resource_kind(StorageClass::UniformConstant, pointer.ty);
        let kind = kind.filter(|_| self.ids.types[pointer.ty].kind != Kind::SampledImage);
        let kind = kind.ok_or_else(|| invalid("a heap holds no value of this type"))?;
        let descriptor = self.heap_descriptor(pointer, pointer.ty, kind)?;
        self.load(&Pointer { space: Space::Descriptors, ..descriptor })
    }

    pub(super) fn buffer_pointer(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, place] = inst.first()?;
        let (ty, place) = (self.ids.ty(ty)?, self.pointer(place)?);
        require(place.space == Space::Heap, "a buffer is taken from something that is no heap")?;
        let (kind, flags) = match self.ids.types[ty].kind {
            Kind::Pointer(StorageClass::Uniform) => (ResourceKind::UniformBuffer, Flags::INVARIANT),
            Kind::Pointer(StorageClass::StorageBuffer) => {
                (ResourceKind::StorageBuffer, Flags::empty())
            }
            _ => return Err(invalid("the result type does not fit")),
        };
        let mut pointer = self.heap_descriptor(&place, self.ids.types[ty].element, kind)?;
        pointer.qualify(self.ids.marks(id));
        self.define_pointer(id, ty, Pointer { flags: pointer.flags | flags, ..pointer })
    }

    /// An untyped pointer to a heap's buffer learns the type of its block where it is first used.
    #[cold]
    pub(super) fn note_heap_block(&mut self, pointer: &Pointer, block: TypeId) -> Result<()> {
        let Some(heap) = Heap::of_set(self.interface.resources[pointer.object as usize].set) else {
            return Ok(());
        };
        let type_id = self.id_of_type(block)?;
        let uses = self.interface.heap_uses.iter_mut();
        if let Some(newest) = uses.rev().find(|it| it.heap == heap && it.type_id == 0) {
            newest.type_id = type_id;
        }
        Ok(())
    }

    fn id_of_type(&mut self, ty: TypeId) -> Result<Id> {
        self.spend(self.words.len() as u32 / 256)?;
        Ok(self.ids.id_of_type(ty).unwrap_or(0))
    }

    fn heap_descriptor(
        &mut self,
        place: &Pointer,
        ty: TypeId,
        kind: ResourceKind,
    ) -> Result<Pointer> {
        let (heap, type_id) = (heap_of(place), self.id_of_type(ty)?);
        if (heap == Heap::Samplers) != (kind == ResourceKind::Sampler) {
            return Err(unsupported("a descriptor in the other kind's heap"));
        }
        let stride = if place.dynamic == Value::NONE { 0 } else { 1 << place.align_log2 };
        require(
            stride != 0 || place.offset.is_multiple_of(4),
            "a descriptor's offset is not a multiple of 4",
        )?;
        self.interface.heap_uses.push(HeapUse {
            heap,
            kind,
            type_id,
            offset: place.offset,
            stride,
        });

        let key = (heap.set(), type_id, kind);
        let known =
            self.interface.resources.iter().rposition(|it| (it.set, it.binding, it.kind) == key);
        let object = match known {
            Some(object) => object as u32,
            None => {
                let object = self.declare_resource(0, ty, kind)?.object;
                let resource = &mut self.interface.resources[object as usize];
                // Any two types may be views of one descriptor.
                (resource.set, resource.binding, resource.aliased) = (heap.set(), type_id, true);
                object
            }
        };
        let (base, flags) = (self.whole_offset(place), place.flags - Flags::INVARIANT);
        let mut pointer = Pointer { base, flags, ..Pointer::new(Space::Buffer, ty, object) };
        // An index into a heap needs no decoration to differ between invocations.
        self.mark_non_uniform(&mut pointer);
        Ok(pointer)
    }
}
