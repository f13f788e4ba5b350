//! From a register that names a resource to its descriptor.
//!
//! Each file is a list of OpenGL's slots. An indirect index reaches all that the file declares,
//! and any other register in a texture's or an image's place holds a bindless handle.

use super::Translator;
use super::error::Result;
use super::operand::{File, Index, Operand};
use super::target::Target;
use wavec_ir::slots::{
    ATOMIC_COUNTERS, BINDLESS, CONSTANT_BUFFERS, IMAGES, SAMPLERS, STORAGE_BUFFERS,
};
use wavec_ir::{
    Access, ArrayLength, Dim, Flags, Inst, Op, Position, Resource, ResourceKind, Type, Value,
};

/// One element of a resource.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    resource: usize,
    index: Value,
    /// For an access; unknown unless one slot is named.
    pub object: u16,
    pub flags: Flags,
}

const FILES: [File; 5] = [File::Constant, File::Buffer, File::Sampler, File::Image, File::Counter];

/// The resource in one slot of a file. `target` matters for textures and images.
fn resource(file: File, slot: u32, target: Target) -> Resource {
    use ResourceKind::*;
    let is_buffer = target.dim == Dim::Buffer;
    let (set, kind) = match file {
        File::Sampler => {
            (SAMPLERS, if is_buffer { UniformTexelBuffer } else { CombinedImageSampler })
        }
        File::Image => (IMAGES, if is_buffer { StorageTexelBuffer } else { StorageImage }),
        File::Buffer => (STORAGE_BUFFERS, StorageBuffer),
        File::Counter => (ATOMIC_COUNTERS, StorageBuffer),
        _ => (CONSTANT_BUFFERS, UniformBuffer),
    };
    single(set, slot, kind, target)
}

pub(super) fn single(set: u32, binding: u32, kind: ResourceKind, target: Target) -> Resource {
    let Target { dim, arrayed, multisampled, .. } = target;
    Resource {
        set,
        binding,
        kind,
        length: ArrayLength::Fixed(1),
        dim,
        arrayed,
        multisampled,
        read: false,
        written: false,
        aliased: false,
    }
}

impl Translator<'_> {
    pub(super) fn handle(&mut self, resource: Resource, index: Value) -> Result<Handle> {
        let resources = &mut self.interface.resources;
        let is_same =
            |&known: &Resource| Resource { read: false, written: false, ..known } == resource;
        let number = resources.iter().position(is_same).unwrap_or_else(|| {
            resources.push(resource);
            resources.len() - 1
        });
        self.spend(number as u32 / 16)?;
        let object = if resource.aliased { Access::UNKNOWN_OBJECT } else { number as u16 };
        Ok(Handle { resource: number, index, object, flags: Flags::empty() })
    }

    /// The slot of `file` that `index` names.
    pub(super) fn slot(
        &mut self,
        at: Position,
        file: File,
        index: Index,
        target: Target,
    ) -> Result<Handle> {
        if index.indirect.is_none() {
            self.declaration(at, file, index.constant)?;
            let zero = self.b.u32(0);
            return self.handle(resource(file, index.constant as u32, target), zero);
        }
        let first = self.header.declared(file).next().map_or(0, |(slot, _)| slot);
        self.declaration(at, file, first as i32)?;
        let length = ArrayLength::Fixed(self.header.count(file) - first);
        let index = self.index(at, Index { constant: index.constant - first as i32, ..index })?;
        self.handle(Resource { length, aliased: true, ..resource(file, first, target) }, index)
    }

    /// A texture or an image, as `file` says: one of its slots, or else a bindless handle.
    pub(super) fn image_handle(
        &mut self,
        operand: &Operand,
        file: File,
        target: Target,
    ) -> Result<Handle> {
        if operand.file == file {
            return self.slot(operand.at, file, operand.index, target);
        }
        // The low half of a handle is the number of its slot.
        let index = self.read_bits(operand, 1)?[0];
        let (set, length) = (BINDLESS, ArrayLength::Runtime);
        let table = Resource { set, length, aliased: true, ..resource(file, 0, target) };
        Ok(Handle { flags: Flags::NON_UNIFORM, ..self.handle(table, index)? })
    }

    /// The descriptor that `op` names.
    pub(super) fn descriptor(&mut self, op: Op, handle: Handle, access: Use) -> Value {
        let resource = &mut self.interface.resources[handle.resource];
        resource.read |= access != Use::Write;
        resource.written |= access != Use::Read;
        let dwords = if op == Op::ImageDescriptor && resource.dim != Dim::Buffer { 8 } else { 4 };
        let inst = Inst::new(op, Type::dwords(dwords), &[handle.index]);
        self.b.emit(inst.with_imm(handle.resource as u64))
    }

    /// Adds the slots that are declared, but that no instruction names.
    pub(super) fn declare_unused_slots(&mut self) {
        for file in FILES {
            for (slot, declaration) in self.header.declared(file) {
                let view =
                    self.header.get(File::SamplerView, slot).filter(|_| file == File::Sampler);
                let target = view.unwrap_or(declaration).target;
                let unused = resource(file, slot, target.unwrap_or(Target::NONE));
                let covers = |known: &Resource| {
                    matches!(known.length, ArrayLength::Fixed(length)
                        if known.set == unused.set && slot.wrapping_sub(known.binding) < length)
                };
                if !self.interface.resources.iter().any(covers) {
                    self.interface.resources.push(unused);
                }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    Both,
}
