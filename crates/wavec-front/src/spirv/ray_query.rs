//! Acceleration structures and ray queries. A query is an array of words, so it is kept, indexed and
//! passed like any other variable.

use super::Translator;
use super::error::{Result, invalid, require};
use super::pointer::{Pointer, Space};
use super::types::{Kind, TypeId};
use super::words::{Id, Instruction};
use spirv::Op as Spv;
use wavec_ir::{Compare, Flags, Inst, Op, Stage, Type, Value, Var};
use wavec_rays::{Property, Query, Ray, Search, Stack};

/// A workgroup's stacks are in LDS if all that it has there then fits the smallest GPU's.
const MAX_SHARED_BYTES: u32 = 32 << 10;
const NO_OWNER: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Queries {
    pub are_declared: bool,
    /// The query whose nodes are on the stack, which all share.
    pub owner: Option<Var>,
    pub stack: Option<Stack>,
}

pub(super) fn changes_query(op: Spv) -> bool {
    use Spv::*;
    matches!(
        op,
        RayQueryInitializeKHR
            | RayQueryTerminateKHR
            | RayQueryGenerateIntersectionKHR
            | RayQueryConfirmIntersectionKHR
    )
}

/// What an instruction reads of a query.
pub(super) fn property_of(op: Spv) -> Option<Property> {
    use Spv::*;
    Some(match op {
        RayQueryGetRayTMinKHR => Property::TMin,
        RayQueryGetRayFlagsKHR => Property::Flags,
        RayQueryGetWorldRayOriginKHR => Property::WorldOrigin,
        RayQueryGetWorldRayDirectionKHR => Property::WorldDirection,
        RayQueryGetIntersectionTypeKHR => Property::Type,
        RayQueryGetIntersectionTKHR => Property::T,
        RayQueryGetIntersectionInstanceCustomIndexKHR => Property::CustomIndex,
        RayQueryGetIntersectionInstanceIdKHR => Property::Instance,
        RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR => Property::RecordOffset,
        RayQueryGetIntersectionGeometryIndexKHR => Property::Geometry,
        RayQueryGetIntersectionPrimitiveIndexKHR => Property::Primitive,
        RayQueryGetIntersectionBarycentricsKHR => Property::Barycentrics,
        RayQueryGetIntersectionFrontFaceKHR => Property::IsFrontFace,
        RayQueryGetIntersectionCandidateAABBOpaqueKHR => Property::IsOpaque,
        RayQueryGetIntersectionObjectRayOriginKHR => Property::ObjectOrigin,
        RayQueryGetIntersectionObjectRayDirectionKHR => Property::ObjectDirection,
        RayQueryGetIntersectionObjectToWorldKHR => Property::ObjectToWorld,
        RayQueryGetIntersectionWorldToObjectKHR => Property::WorldToObject,
        RayQueryGetIntersectionTriangleVertexPositionsKHR => Property::VertexPositions,
        _ => return None,
    })
}

impl Translator<'_> {
    /// Appends the address of the structure that a descriptor holds. Its index need not be marked
    /// to differ between lanes.
    pub(super) fn load_structure(&mut self, pointer: &Pointer) {
        self.interface.resources[pointer.object as usize].read = true;
        let descriptor = Inst::new(Op::BufferDescriptor, Type::dwords(2), &[pointer.base]);
        let descriptor = self.b.emit(descriptor.with_imm(pointer.object));
        let address = Inst::new(Op::StructureAddress, Type::dwords(2), &[descriptor]);
        let address = self.b.emit(address.with_flags(Flags::NON_UNIFORM));
        self.ids.slots.extend([0, 1].map(|half| self.b.extract(address, half)));
    }

    pub(super) fn convert_to_structure(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, address] = inst.first()?;
        let halves = match *self.ids.numbers(address)?.values {
            [whole] if self.b.ty(whole) == Type::B64 => {
                [0, 1].map(|half| self.b.extract(whole, half))
            }
            _ => self.words::<2>(address)?,
        };
        let start = self.ids.end();
        self.ids.slots.extend(halves);
        self.ids.finish(id, self.ids.ty(ty)?, start)
    }

    pub(super) fn words<const N: usize>(&mut self, id: Id) -> Result<[Value; N]> {
        let words = self.words_of(id, N)?;
        Ok(std::array::from_fn(|index| words[index]))
    }

    /// From the operands that name the structure, the flags and the mask, and the ray's four.
    pub(super) fn ray(&mut self, [structure, flags, mask]: [Id; 3], rest: &[Id]) -> Result<Ray> {
        let structure = self.ids.run(structure)?;
        let kind = self.ids.types[structure.ty].kind;
        let (Kind::Structure, &[low, high], &[origin, t_min, direction, t_max, ..]) =
            (kind, self.ids.values(structure), rest)
        else {
            return Err(invalid("the operands are no acceleration structure and ray"));
        };
        Ok(Ray {
            structure: [low, high],
            flags: self.words::<1>(flags)?[0],
            mask: self.words::<1>(mask)?[0],
            origin: self.words(origin)?,
            t_min: self.words::<1>(t_min)?[0],
            direction: self.words(direction)?,
            t_max: self.words::<1>(t_max)?[0],
        })
    }

    pub(super) fn begin_queries(&mut self) {
        if self.queries.are_declared {
            let nobody = self.b.u32(NO_OWNER);
            self.queries.owner = Some(self.b.declare_with(nobody));
        }
    }

    /// Another shader may have used the stack.
    pub(super) fn disown_stack(&mut self) {
        if let Some(owner) = self.queries.owner {
            let nobody = self.b.u32(NO_OWNER);
            self.b.set(owner, nobody);
        }
    }

    fn stack(&mut self) -> Stack {
        let (gpu, interface) = (self.request.gpu.unwrap_or_default(), &mut *self.interface);
        interface.has_ray_queries = true;
        *self.queries.stack.get_or_insert_with(|| {
            let offset = interface.shared_bytes.next_multiple_of(16);
            let end = offset + Stack::shared_bytes(interface.workgroup_size.iter().product());
            match interface.stage {
                stage if stage.is_for_rays() => Stack::in_wave(gpu),
                Stage::Compute if end <= MAX_SHARED_BYTES => {
                    interface.shared_bytes = end;
                    Stack::in_workgroup(gpu, offset)
                }
                _ => {
                    self.b.function.locals.push(Stack::local());
                    Stack::Local(self.b.function.locals.len() as u16 - 1)
                }
            }
        })
    }

    fn query_pointer(&mut self, id: Id) -> Result<Pointer> {
        let pointer = self.pointer(id)?;
        require(self.ids.types[pointer.ty].is_ray_query, "the operand is no ray query")?;
        Ok(pointer)
    }

    fn load_query(&mut self, pointer: &Pointer) -> Result<Query> {
        let start = self.ids.end() as usize;
        self.load(pointer)?;
        let query = Query(std::array::from_fn(|word| self.ids.slots[start + word]));
        self.ids.slots.truncate(start);
        Ok(query)
    }

    /// Stores the words that differ from `old`.
    fn store_query(&mut self, pointer: &Pointer, new: Query, old: Option<Query>) -> Result<()> {
        for word in (0..Query::WORDS).filter(|&word| old.is_none_or(|old| old[word] != new[word])) {
            let mut part = *pointer;
            self.step(&mut part, word as u32)?;
            self.ids.slots.push(new[word]);
            self.store(&part, self.ids.end() - 1)?;
        }
        Ok(())
    }

    /// Makes a query the owner of the stack, and says whether another was.
    fn claim_stack(&mut self, query: &Pointer) -> Result<Value> {
        let owner = self.queries.owner.ok_or_else(|| invalid("the operand is no ray query"))?;
        // No two queries that exist at once have the same place.
        let (first, step) = match query.space {
            Space::Local => (1 << 31 | query.object << 20, 1),
            _ => (query.object, query.step),
        };
        let mut name = self.b.u32(first.wrapping_add(query.offset));
        if query.dynamic != Value::NONE {
            let distance = self.b.int_op_by(Op::IMul, query.dynamic, step.into());
            name = self.b.iadd(name, distance);
        }
        let was_other = self.b.icmp(Compare::NE, self.b.get(owner), name);
        self.b.set(owner, name);
        Ok(was_other)
    }

    pub(super) fn change_query(&mut self, inst: Instruction) -> Result<()> {
        let pointer = self.query_pointer(inst.word(0)?)?;
        if inst.op() == Spv::RayQueryInitializeKHR {
            let [_, structure, flags, mask] = inst.first()?;
            let (ray, stack) = (self.ray([structure, flags, mask], inst.rest(4))?, self.stack());
            self.claim_stack(&pointer)?;
            let query = Query::new(self.b, ray, stack);
            return self.store_query(&pointer, query, None);
        }
        let old = self.load_query(&pointer)?;
        let mut new = old;
        match inst.op() {
            Spv::RayQueryTerminateKHR => new.terminate(self.b),
            Spv::RayQueryConfirmIntersectionKHR => new.confirm(self.b),
            _ => {
                let [t] = self.words(inst.word(1)?)?;
                new.generate(self.b, t);
            }
        }
        self.store_query(&pointer, new, Some(old))
    }

    pub(super) fn proceed(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, pointer] = inst.first()?;
        let (pointer, stack) = (self.query_pointer(pointer)?, self.stack());
        let old = self.load_query(&pointer)?;
        let is_lost = self.claim_stack(&pointer)?;
        self.b.begin_if(is_lost, Flags::empty());
        old.lose_stack(self.b, stack);
        self.b.end_if();
        let (gpu, mut new) = (self.request.gpu.unwrap_or_default(), old);
        let search = Search { gpu, stack, added_flags: 0, offers_triangles: true };
        let found = search.proceed(self.b, &mut new);
        self.store_query(&pointer, new, Some(old))?;
        self.define_numbers(id, self.ids.ty(ty)?, &[found])
    }

    pub(super) fn read_query(&mut self, inst: Instruction, property: Property) -> Result<()> {
        let [ty, id, pointer] = inst.first()?;
        let committed =
            inst.rest(3).first().map_or(Ok(0), |&which| self.constant_bits(which))? != 0;
        let pointer = self.query_pointer(pointer)?;
        let values = self.load_query(&pointer)?.get(self.b, property, committed);
        self.define_words(id, self.ids.ty(ty)?, &values)
    }

    /// Defines a value of any type whose scalars are like `values`.
    fn define_words(&mut self, id: Id, ty: TypeId, values: &[Value]) -> Result<()> {
        self.admit(ty)?;
        let (mut given, mut fits) = (values.iter(), true);
        self.ids.types.for_each_slot(ty, &mut |ty, _| {
            fits &= given.next().is_some_and(|&value| self.b.ty(value) == ty);
        });
        require(fits, "the result type does not fit")?;
        let start = self.ids.end();
        self.ids.slots.extend_from_slice(values);
        self.ids.finish(id, ty, start)
    }
}
