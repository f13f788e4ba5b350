//! The stages of a ray pipeline. Payloads and attributes are private variables, which are copied to
//! and from [shared words](wavec_rays::stages) around each call.

use super::Translator;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::math::bits::{pack, unpack};
use super::pointer::{Pointer, Space};
use super::types::{Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use spirv::{BuiltIn, Op as Spv, StorageClass};
use wavec_ir::{Access, Flags, Label, Op, Stage, Value, Var};
use wavec_rays::Property;
use wavec_rays::stages::{self, ATTRIBUTE_WORDS, Entry, HANDLE_BYTES, Verdict, Words};

pub(super) struct RayStage {
    entry: Entry,
    incoming: Option<Pointer>,
    /// Those that an intersection shader reports.
    attributes: Option<Pointer>,
    /// The end of the shader, and what it makes of its candidate.
    end: Option<(Label, Var)>,
}

/// The property that a built-in is, and whether it holds floats.
pub(super) fn property_of(which: BuiltIn) -> Option<(Property, bool)> {
    use BuiltIn::*;
    Some(match which {
        WorldRayOriginKHR => (Property::WorldOrigin, true),
        WorldRayDirectionKHR => (Property::WorldDirection, true),
        ObjectRayOriginKHR => (Property::ObjectOrigin, true),
        ObjectRayDirectionKHR => (Property::ObjectDirection, true),
        RayTminKHR => (Property::TMin, true),
        RayTmaxKHR | HitTNV => (Property::T, true),
        ObjectToWorldKHR => (Property::ObjectToWorld, true),
        WorldToObjectKHR => (Property::WorldToObject, true),
        HitTriangleVertexPositionsKHR => (Property::VertexPositions, true),
        IncomingRayFlagsKHR => (Property::Flags, false),
        CullMaskKHR => (Property::Mask, false),
        HitKindKHR => (Property::Kind, false),
        InstanceCustomIndexKHR => (Property::CustomIndex, false),
        InstanceId => (Property::Instance, false),
        RayGeometryIndexKHR => (Property::Geometry, false),
        PrimitiveId => (Property::Primitive, false),
        _ => return None,
    })
}

impl Translator<'_> {
    pub(super) fn begin_ray_stage(&mut self) {
        let entry = Entry::read(self.b, self.interface.stage);
        self.ray_stage =
            Some(Box::new(RayStage { entry, incoming: None, attributes: None, end: None }));
    }

    fn require_stage(&self, stages: &[Stage], what: &str) -> Result<()> {
        let stage = self.interface.stage;
        match stages.contains(&stage) {
            true => Ok(()),
            false => Err(invalid(format_args!("the {stage} stage has no {what}"))),
        }
    }

    /// The entry point, and what the stage does at its end.
    pub(super) fn ray_entry_point(&mut self) -> Result<()> {
        let stage = self.interface.stage;
        let usual = if stage == Stage::AnyHit { Verdict::Accept } else { Verdict::Ignore };
        let usual = self.b.u32(usual as u32);
        let verdict = self.b.declare_with(usual);
        let end = self.b.begin_block();
        self.ray_stage.iter_mut().for_each(|own| own.end = Some((end, verdict)));
        self.call(self.entry.function, &[], TypeId::default())?;
        self.b.end_block();
        let Some(own) = self.ray_stage.take() else { return Ok(()) };
        if let Some(incoming) = own.incoming {
            let words = self.load_packed(&incoming)?;
            own.entry.hand_back(self.b, &words);
        }
        if matches!(stage, Stage::AnyHit | Stage::Intersection) {
            own.entry.judge(self.b, self.b.get(verdict), self.queries.stack);
        }
        Ok(())
    }

    pub(super) fn declare_ray_variable(
        &mut self,
        id: Id,
        ty: TypeId,
        class: StorageClass,
    ) -> Result<Pointer> {
        use {Stage::*, StorageClass::*};
        let stages: &[Stage] = match class {
            IncomingRayPayloadKHR => &[AnyHit, ClosestHit, Miss],
            IncomingCallableDataKHR => &[Callable],
            HitAttributeKHR => &[Intersection, AnyHit, ClosestHit],
            _ => &Stage::ALL[RayGeneration as usize..],
        };
        self.require_stage(stages, &format!("variables in {class:?}"))?;
        let mut own =
            self.ray_stage.take().ok_or_else(|| invalid("this is no ray tracing stage"))?;
        let pointer = if class == ShaderRecordBufferKHR {
            let start = Pointer::new(Space::Global, ty, Access::UNKNOWN_OBJECT.into());
            let (base, flags) = (own.entry.record, Flags::INVARIANT);
            Pointer { base, offset: HANDLE_BYTES, align_log2: 4, read_only: true, flags, ..start }
        } else {
            self.allocate(ty, self.usage(id)?.dynamic)?
        };
        match class {
            IncomingRayPayloadKHR | IncomingCallableDataKHR => {
                if own.incoming.replace(pointer).is_some() {
                    return Err(unsupported("a second incoming payload"));
                }
                let count = self.packed_words(ty)?;
                let words = own.entry.incoming(self.b, count);
                self.store_packed(&pointer, &words)?;
            }
            HitAttributeKHR if self.packed_words(ty)? > ATTRIBUTE_WORDS => {
                let most = 4 * ATTRIBUTE_WORDS;
                return Err(past_limit(format_args!(
                    "hit attributes are past the limit of {most} bytes"
                )));
            }
            HitAttributeKHR if self.interface.stage == Intersection => {
                let earlier = own.attributes.replace(pointer);
                if earlier.is_some() {
                    return Err(unsupported("a second variable of hit attributes to report"));
                }
            }
            HitAttributeKHR => {
                let words = own.entry.attributes(self.b);
                self.store_packed(&pointer, &words)?;
            }
            _ => {}
        }
        self.ray_stage = Some(own);
        Ok(pointer)
    }

    /// `None` if it is not particular to ray tracing.
    pub(super) fn ray_built_in(
        &mut self,
        which: BuiltIn,
        component: usize,
    ) -> Result<Option<Value>> {
        use Stage::*;
        let values = match (which, property_of(which), &self.ray_stage) {
            (BuiltIn::LaunchIdKHR, ..) => {
                (0..3).map(|axis| stages::launch_id(self.b, axis)).collect()
            }
            (BuiltIn::LaunchSizeKHR, ..) => stages::launch_size(self.b).into_iter().collect(),
            (_, Some((property, _)), Some(own)) => {
                self.require_stage(&[Intersection, AnyHit, ClosestHit, Miss], "ray")?;
                own.entry.get(self.b, property)
            }
            _ => return Ok(None),
        };
        values
            .get(component)
            .copied()
            .map(Some)
            .ok_or_else(|| invalid("a built-in has the wrong type"))
    }

    /// `OpTraceRayKHR` and `OpExecuteCallableKHR`.
    pub(super) fn call_shader(&mut self, inst: Instruction) -> Result<()> {
        use Stage::*;
        let traces = inst.op() == Spv::TraceRayKHR;
        let callers = [RayGeneration, ClosestHit, Miss, Callable];
        self.require_stage(&callers[..4 - usize::from(traces)], &inst.name())?;
        let pointer = self.pointer(inst.word(if traces { 10 } else { 1 })?)?;
        let words = self.load_packed(&pointer)?;
        let words = if traces {
            let [structure, flags, mask, offset, stride, miss] = inst.first()?;
            let ray = self.ray([structure, flags, mask], inst.rest(6))?;
            let [[offset], [stride], [miss]] =
                [self.words(offset)?, self.words(stride)?, self.words(miss)?];
            stages::trace(self.b, ray, [offset, stride, miss], &words)
        } else {
            let [index] = self.words(inst.word(0)?)?;
            stages::execute(self.b, index, &words)
        };
        self.disown_stack();
        self.store_packed(&pointer, &words)
    }

    pub(super) fn report_intersection(&mut self, inst: Instruction) -> Result<()> {
        self.require_stage(&[Stage::Intersection], &inst.name())?;
        let [ty, id, t, kind] = inst.first()?;
        let ([t], [kind]) = (self.words(t)?, self.words(kind)?);
        let attributes = self.ray_stage.as_ref().and_then(|own| own.attributes);
        let attributes =
            attributes.map(|it| self.load_packed(&it)).transpose()?.unwrap_or_default();
        let Some(RayStage { entry, end: Some((end, _)), .. }) = self.ray_stage.as_deref() else {
            return Ok(());
        };
        let [is_accepted, ends] = entry.report(self.b, t, kind, &attributes);
        self.b.break_if(ends, *end);
        self.disown_stack();
        self.define_numbers(id, self.ids.ty(ty)?, &[is_accepted])
    }

    /// `OpIgnoreIntersectionKHR` and `OpTerminateRayKHR`.
    pub(super) fn end_any_hit(&mut self, inst: Instruction) -> Result<()> {
        self.require_stage(&[Stage::AnyHit], &inst.name())?;
        if let Some((end, verdict)) = self.ray_stage.as_ref().and_then(|own| own.end) {
            let given = if inst.op() == Spv::TerminateRayKHR {
                Verdict::AcceptAndEnd
            } else {
                Verdict::Ignore
            };
            let given = self.b.u32(given as u32);
            self.b.set(verdict, given);
            self.b.break_to(end);
        }
        Ok(())
    }

    /// Each scalar of a type, with its byte offset when all are aligned to their size, or to a word.
    fn packing(&mut self, ty: TypeId) -> Result<Vec<(Scalar, usize)>> {
        self.admit(ty)?;
        require(!self.ids.types[ty].opaque, "shaders cannot pass a value of this type")?;
        let (mut scalars, mut pending, mut end) = (Vec::new(), vec![ty], 0usize);
        while let Some(ty) = pending.pop() {
            let (types, info) = (&self.ids.types, &self.ids.types[ty]);
            match info.kind {
                Kind::Struct => pending.extend(types.members(ty).iter().rev().map(|it| it.ty)),
                Kind::Array | Kind::Matrix | Kind::Vector => {
                    pending.extend((0..info.length).map(|_| info.element))
                }
                _ if info.rows > 0 => {
                    let bytes = info.scalar.bytes() as usize;
                    let start = end.next_multiple_of(bytes.min(4));
                    scalars.push((info.scalar, start));
                    end = start + bytes;
                }
                _ => {}
            }
        }
        Ok(scalars)
    }

    fn packed_words(&mut self, ty: TypeId) -> Result<usize> {
        let last = self.packing(ty)?.pop();
        Ok(last.map_or(0, |(scalar, start)| (start + scalar.bytes() as usize).div_ceil(4)))
    }

    fn load_packed(&mut self, pointer: &Pointer) -> Result<Words> {
        let (packing, start) = (self.packing(pointer.ty)?, self.ids.end() as usize);
        self.load(pointer)?;
        let (b, mut words) = (&mut *self.b, Words::new());
        for ((scalar, offset), value) in packing.into_iter().zip(self.ids.slots.drain(start..)) {
            let own = pack(b, &[value], scalar, scalar.bytes());
            match (8 * (offset as u32 % 4), words.last_mut()) {
                (shift @ 1.., Some(word)) => {
                    let (mask, moved) =
                        (b.u32(u32::MAX << shift), b.int_op_by(Op::Shl, own[0], shift.into()));
                    *word = b.int_op(Op::BitSelect, &[mask, moved, *word]);
                }
                _ => words.extend(own),
            }
        }
        Ok(words)
    }

    fn store_packed(&mut self, pointer: &Pointer, words: &[Value]) -> Result<()> {
        let (packing, start) = (self.packing(pointer.ty)?, self.ids.end());
        for (scalar, offset) in packing {
            let first = self.b.int_op_by(Op::UShr, words[offset / 4], 8 * (offset as u64 % 4));
            let own = [first, words.get(offset / 4 + 1).copied().unwrap_or(first)];
            self.ids.slots.extend(unpack(self.b, &own, scalar, scalar.bytes(), 1));
        }
        self.store(pointer, start)
    }
}
