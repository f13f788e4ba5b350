//! Making and taking apart composites, which mostly moves no more than indices.

use super::Translator;
use super::error::{Result, invalid, require};
use super::ids::{Def, Run};
use super::math::bits::{is_nonzero, one_or_zero};
use super::math::integer::resize;
use super::pointer::{Pointer, Space};
use super::types::{Class, Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{Decoration, Op as Spv};
use wavec_ir::{Compare, Type, Value};

impl Translator<'_> {
    pub(super) fn construct(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        if self.ids.types[ty].role.is_some() {
            return self.replicate(inst);
        }
        self.admit(ty)?;
        let mut parts = SmallVec::<[Run; 8]>::new();
        let mut slots = 0u32;
        for (index, &part) in inst.rest(2).iter().enumerate() {
            let part = self.value(part)?;
            let types = &self.ids.types;
            if types[ty].kind == Kind::Vector {
                let fits = types[part.ty].rows > 0 && types[part.ty].scalar == types[ty].scalar;
                require(fits, "the types do not match")?;
            } else {
                types.require_alike(types.part(ty, index as u32)?.0, part.ty)?;
            }
            slots = slots.saturating_add(types[part.ty].slots);
            parts.push(part);
        }
        require(slots == self.ids.types[ty].slots, "the parts do not fill the composite")?;
        let start = self.ids.end();
        parts.into_iter().for_each(|part| self.ids.append(part));
        self.ids.finish(id, ty, start)
    }

    pub(super) fn replicate(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, part] = inst.first()?;
        let (ty, part) = (self.ids.ty(ty)?, self.value(part)?);
        self.admit(ty)?;
        let start = self.ids.end();
        for index in 0..self.ids.types[ty].length {
            self.ids.types.require_alike(self.ids.types.part(ty, index)?.0, part.ty)?;
            self.ids.append(part);
        }
        self.ids.finish(id, ty, start)
    }

    /// The type and the first scalar of the part that literal indices name.
    #[inline]
    fn locate(&self, ty: TypeId, indices: &[u32]) -> Result<(TypeId, u32)> {
        indices.iter().try_fold((ty, 0), |(ty, slot), &index| {
            let (part, within) = self.ids.types.part(ty, index)?;
            Ok((part, slot + within))
        })
    }

    pub(super) fn extract(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, whole] = inst.first()?;
        let (ty, whole) = (self.ids.ty(ty)?, self.ids.run(whole)?);
        let (part, slot) = self.locate(whole.ty, inst.rest(3))?;
        self.ids.types.require_alike(ty, part)?;
        self.ids.define(id, Def::Value, ty, whole.start + slot)
    }

    pub(super) fn insert(&mut self, inst: Instruction) -> Result<()> {
        let [_, id, part, whole] = inst.first()?;
        let (part, whole) = (self.value(part)?, self.ids.run(whole)?);
        let (expected, slot) = self.locate(whole.ty, inst.rest(4))?;
        self.ids.types.require_alike(expected, part.ty)?;
        self.admit(whole.ty)?;
        let start = self.ids.end();
        self.ids.append(whole);
        let from = part.start as usize..(part.start + self.ids.types[part.ty].slots) as usize;
        self.ids.slots.copy_within(from, (start + slot) as usize);
        self.ids.finish(id, whole.ty, start)
    }

    pub(super) fn shuffle(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, first, second] = inst.first()?;
        let (first, second) = (self.ids.numbers(first)?, self.ids.numbers(second)?);
        require(first.scalar == second.scalar, "the types do not match")?;
        let mut values = SmallVec::<[Value; 4]>::new();
        for &index in inst.rest(4) {
            let chosen = first.values.iter().chain(second.values).nth(index as usize);
            values.push(match chosen {
                Some(&value) => value,
                None if index == u32::MAX => self.b.undef(first.scalar.ir()),
                None => return Err(invalid(format_args!("there is no component {index}"))),
            });
        }
        self.define_numbers(id, self.ids.ty(ty)?, &values)
    }

    fn index_operand(&mut self, id: Id) -> Result<Value> {
        let (index, scalar) = self.ids.scalar(id)?;
        require(scalar.class == Class::Int, "an index is not an integer")?;
        Ok(resize(self.b, index, scalar, Scalar::I32, false))
    }

    pub(super) fn extract_dynamic(&mut self, inst: Instruction) -> Result<()> {
        let [_, id, vector, index] = inst.first()?;
        let (vector, index) = (self.ids.run(vector)?, self.index_operand(index)?);
        require(self.ids.types[vector.ty].kind == Kind::Vector, "an operand is not a vector")?;
        let mut pointer = Pointer::new(Space::Value, vector.ty, vector.start);
        self.step_dynamic(&mut pointer, index)?;
        let start = self.ids.end();
        self.load(&pointer)?;
        self.ids.finish(id, pointer.ty, start)
    }

    pub(super) fn insert_dynamic(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, vector, component, index] = inst.first()?;
        let index = self.index_operand(index)?;
        let (vector, (component, scalar)) =
            (self.ids.numbers(vector)?, self.ids.scalar(component)?);
        require(vector.scalar == scalar, "the types do not match")?;
        let mut values = SmallVec::<[Value; 4]>::new();
        for (&old, place) in vector.values.iter().zip(0..) {
            let place = self.b.u32(place);
            let chosen = self.b.icmp(Compare::EQ, index, place);
            values.push(self.b.select(chosen, component, old));
        }
        self.define_numbers(id, self.ids.ty(ty)?, &values)
    }

    pub(super) fn select(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, condition, taken, other] = inst.first()?;
        let (ty, taken, other) = (self.ids.ty(ty)?, self.value(taken)?, self.value(other)?);
        self.ids.types.require_alike(ty, taken.ty)?;
        self.ids.types.require_alike(ty, other.ty)?;
        self.admit(ty)?;
        let (count, conditions) = (self.ids.types[ty].slots, self.ids.numbers(condition)?);
        let each = conditions.values.len() > 1;
        let fits = conditions.scalar == Scalar::BOOL
            && (!each || conditions.values.len() == count as usize);
        require(fits, "the condition does not fit")?;
        let (conditions, start) = (self.ids.run(condition)?.start, self.ids.end());
        let slots = &mut self.ids.slots;
        for slot in 0..count {
            let places =
                [conditions + if each { slot } else { 0 }, taken.start + slot, other.start + slot];
            let [condition, taken, other] = places.map(|place| slots[place as usize]);
            slots.push(self.b.select(condition, taken, other));
        }
        self.ids.finish(id, ty, start)
    }

    /// Gives a value another id, and perhaps another type of the same shape.
    pub(super) fn copy_object(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, source] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let marks = self.ids.marks(source).with(self.ids.marks(id));
        if let Some(mut pointer) = self.known_pointer(source) {
            if marks.has(Decoration::NonUniform) {
                self.mark_non_uniform(&mut pointer);
            }
            return self.define_pointer(id, ty, pointer);
        }
        let source = self.ids.run(source)?;
        if let Err(mismatch) = self.ids.types.require_alike(ty, source.ty) {
            let is_logical = inst.op() == Spv::CopyLogical;
            return if is_logical { self.copy_booleans(id, ty, source) } else { Err(mismatch) };
        }
        self.ids.get_mut(id)?.marks = marks;
        self.ids.define(id, Def::Value, ty, source.start)
    }

    /// A block holds booleans as integers, and glslang converts arrays of them by `OpCopyLogical`.
    #[cold]
    fn copy_booleans(&mut self, id: Id, ty: TypeId, source: Run) -> Result<()> {
        self.admit(ty)?;
        let mut wanted = Vec::new();
        self.ids.types.for_each_slot(ty, &mut |ty, _| wanted.push(ty));
        let (given, start) = (self.ids.values(source).to_vec(), self.ids.end());
        let is_plain = !self.ids.types[ty].opaque && !self.ids.types[source.ty].opaque;
        require(is_plain && given.len() == wanted.len(), "the types do not match")?;
        for (value, wanted) in given.into_iter().zip(wanted) {
            self.ids.slots.push(match (self.b.ty(value), wanted) {
                (Type::B32, Type::BOOL) => is_nonzero(self.b, value),
                (Type::BOOL, Type::B32) => one_or_zero(self.b, value),
                (own, _) if own == wanted => value,
                _ => return Err(invalid("the types do not match")),
            });
        }
        self.ids.finish(id, ty, start)
    }
}
