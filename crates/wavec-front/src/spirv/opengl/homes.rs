//! Gives a linked module's uniforms, blocks and atomic counters their homes in slots.

use super::{Place, Placement};
use crate::spirv::Translator;
use crate::spirv::error::{Result, invalid, require};
use crate::spirv::pointer::{Pointer, Space};
use crate::spirv::types::{Kind, Layout, TypeId};
use crate::spirv::words::{Id, Instruction};
use spirv::{Decoration, StorageClass};
use wavec_ir::{Access, ArrayLength, Flags, Op, Resource, ResourceKind, Type, slots};

impl Placement {
    pub(in crate::spirv) fn of(&self, id: Id) -> Option<&Place> {
        self.places.get(&id)
    }

    pub(in crate::spirv) fn saturates(&self, id: Id) -> bool {
        self.saturated.contains(&id)
    }
}

impl Translator<'_> {
    /// Applies what holds for the whole of an OpenGL shader.
    pub(in crate::spirv) fn follow_opengl(&mut self, placement: &Placement) {
        self.interface.broadcasts_color = placement.broadcasts_color;
        // Programs expect `packHalf2x16` to round, and to overflow to infinity.
        self.entry.rounds_halves_to_nearest = true;
        // The domain's origin is its lower left corner, which mirrors the order of vertices.
        let clockwise = &mut self.interface.tessellation.clockwise;
        *clockwise = clockwise.map(|clockwise| !clockwise);
    }

    /// `shadow2D` and its kin give their result under the texture's swizzle, which SPIR-V cannot
    /// say. Says whether `call` passes such a result to the function that stands for that.
    pub(in crate::spirv) fn spread_comparison(&mut self, call: Instruction) -> Result<bool> {
        let function = self.request.opengl.and_then(|placement| placement.shadow_result);
        let (&[ty, id, callee, argument], Some(function)) = (call.operands, function) else {
            return Ok(false);
        };
        let result = self.ids.scalar(argument).ok().filter(|_| callee == function);
        let Some((result, _)) =
            result.filter(|&(value, _)| self.b.function[value].op == Op::ImageRead)
        else {
            return Ok(false);
        };
        let (mut sample, operands) =
            (self.b.function[result], self.b.function.args(result).to_vec());
        sample.ty = Type::dwords(4);
        let texel = self.b.emit_many(sample, &operands);
        let channels = [0, 1, 2, 3].map(|channel| self.b.extract(texel, channel));
        self.define_numbers(id, self.ids.ty(ty)?, &channels).map(|()| true)
    }

    /// `None` for a variable that needs no home.
    pub(in crate::spirv) fn declare_slotted(
        &mut self,
        id: Id,
        ty: TypeId,
        class: StorageClass,
        placement: &Placement,
    ) -> Result<Option<Pointer>> {
        match (placement.of(id), self.resource_kind(class, ty)) {
            (Some(&Place::Block(slot)), Some(kind)) => {
                let pointer = self.declare_resource(id, ty, kind)?;
                let is_uniform = kind == ResourceKind::UniformBuffer;
                let resource = &mut self.interface.resources[pointer.object as usize];
                resource.set =
                    if is_uniform { slots::CONSTANT_BUFFERS } else { slots::STORAGE_BUFFERS };
                resource.binding = slot;
                Ok(Some(pointer))
            }
            _ if !self.usage(id)?.referenced => Ok(None),
            (Some(Place::Loose { offset, slots }), _) => {
                let first = self.interface.resources.len() as u32;
                self.declare_textures(id, ty, 1, &mut slots.iter().copied())?;
                let mut pointer = Pointer::new(Space::Uniforms, ty, first);
                (pointer.base, pointer.offset) = (self.b.u32(0), *offset);
                (pointer.layout, pointer.align_log2) = (Layout::Dwords, 4);
                self.settle_uniform(&mut pointer)?;
                if pointer.space == Space::Descriptors {
                    pointer.qualify(self.ids.marks(id));
                }
                Ok(Some(pointer))
            }
            _ if class == StorageClass::AtomicCounter => {
                let given = |decoration| self.ids.decoration(id, decoration).unwrap_or(0);
                let (binding, offset) = (given(Decoration::Binding), given(Decoration::Offset));
                let buffer = self.slot_buffer(slots::ATOMIC_COUNTERS, binding)?;
                let start = Pointer::new(Space::Buffer, ty, buffer);
                Ok(Some(Pointer { base: self.b.u32(0), offset, layout: Layout::Dwords, ..start }))
            }
            _ => Err(invalid("OpenGL has no variable of this type")),
        }
    }

    /// Adds a resource for each sampler or image member, of which there are `count` times `ty`'s.
    fn declare_textures(
        &mut self,
        id: Id,
        mut ty: TypeId,
        mut count: u32,
        first_slots: &mut impl Iterator<Item = u32>,
    ) -> Result<()> {
        while self.ids.types[ty].kind == Kind::Array {
            count = count.saturating_mul(self.ids.types[ty].length);
            ty = self.ids.types[ty].element;
        }
        for index in 0..self.ids.types.members(ty).len() {
            self.declare_textures(id, self.ids.types.members(ty)[index].ty, count, first_slots)?;
        }
        if let Some(kind) = self.resource_kind(StorageClass::UniformConstant, ty) {
            let index = self.declare_resource(id, ty, kind)?.object;
            let resource = &mut self.interface.resources[index as usize];
            resource.set =
                if self.ids.types[ty].image.storage { slots::IMAGES } else { slots::SAMPLERS };
            resource.binding = first_slots.next().unwrap_or(0);
            resource.length = ArrayLength::Fixed(count);
        }
        Ok(())
    }

    /// The index of the one resource for the default block, or for a buffer of counters.
    fn slot_buffer(&mut self, set: u32, binding: u32) -> Result<u32> {
        self.spend(self.interface.resources.len() as u32 / 16)?;
        let resources = &mut self.interface.resources;
        let known = resources.iter().position(|known| (known.set, known.binding) == (set, binding));
        let index = known.unwrap_or_else(|| {
            let is_uniform = set == slots::CONSTANT_BUFFERS;
            resources.push(Resource {
                set,
                binding,
                kind: if is_uniform {
                    ResourceKind::UniformBuffer
                } else {
                    ResourceKind::StorageBuffer
                },
                length: ArrayLength::Fixed(1),
                dim: Default::default(),
                arrayed: false,
                multisampled: false,
                read: false,
                written: false,
                aliased: false,
            });
            resources.len() - 1
        });
        require(index < Access::UNKNOWN_OBJECT.into(), "there are more than 65534 resources")?;
        Ok(index as u32)
    }

    /// Once the pointee has only numbers or only textures, points to where those are.
    fn settle_uniform(&mut self, pointer: &mut Pointer) -> Result<()> {
        let types = &self.ids.types;
        if !types[pointer.ty].opaque {
            (pointer.space, pointer.flags) = (Space::Buffer, Flags::INVARIANT);
            (pointer.object, pointer.base) =
                (self.slot_buffer(slots::CONSTANT_BUFFERS, 0)?, self.b.u32(0));
        } else if types[types.innermost(pointer.ty)].kind != Kind::Struct {
            pointer.space = Space::Descriptors;
        }
        Ok(())
    }

    /// Narrows a pointer to a member of a uniform structure that holds textures.
    pub(in crate::spirv) fn step_into_uniform(
        &mut self,
        pointer: &mut Pointer,
        index: u32,
    ) -> Result<()> {
        let members = self.ids.types.members(pointer.ty);
        let Some(&member) = members.get(index as usize) else {
            return Err(invalid(format_args!("the structure has no member {index}")));
        };
        pointer.object +=
            members[..index as usize].iter().map(|m| self.texture_members(m.ty)).sum::<u32>();
        self.spend(self.ids.types[pointer.ty].weight / 16)?;
        pointer.offset = pointer.offset.wrapping_add(member.offset[Layout::Dwords as usize]);
        pointer.ty = member.ty;
        self.settle_uniform(pointer)
    }

    fn texture_members(&self, ty: TypeId) -> u32 {
        let (types, inner) = (&self.ids.types, self.ids.types.innermost(ty));
        match types[inner].kind {
            Kind::Struct => types.members(inner).iter().map(|m| self.texture_members(m.ty)).sum(),
            _ => types[inner].opaque.into(),
        }
    }
}
