//! Sends each instruction of a block to its family.

use super::Translator;
use super::amd::no_such_instruction;
use super::declarations::fast_math_flags;
use super::error::{Result, require, unsupported};
use super::ids::{Def, Numbers};
use super::marks::Marks;
use super::math::bits::Scalars;
use super::math::{self, Operation};
use super::ray_query::{changes_query, property_of};
use super::subgroup::is_subgroup_op;
use super::synchronization::is_atomic;
use super::types::{Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{Decoration, FPRoundingMode, GlslStd450Op as Glsl, Op as Spv};
use wavec_ir::{Builder, Flags, InterlockStep, Value};

impl Translator<'_> {
    #[inline]
    pub(super) fn instruction(&mut self, inst: Instruction) -> Result<()> {
        use Spv::*;
        match inst.op() {
            Load => self.load_instruction(inst),
            Store => self.store_instruction(inst),
            AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | UntypedAccessChainKHR
            | UntypedInBoundsAccessChainKHR
            | UntypedPtrAccessChainKHR
            | UntypedInBoundsPtrAccessChainKHR => self.access_chain(inst),
            Variable => self.declare_variable(inst),
            CopyMemory => self.copy_instruction(inst),
            CopyMemorySized => self.copy_sized(inst),
            ArrayLength | UntypedArrayLengthKHR => self.array_length(inst),
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(inst),

            CompositeExtract => self.extract(inst),
            CompositeInsert => self.insert(inst),
            CompositeConstruct => self.construct(inst),
            CompositeConstructReplicateEXT => self.replicate(inst),
            VectorShuffle => self.shuffle(inst),
            VectorExtractDynamic => self.extract_dynamic(inst),
            VectorInsertDynamic => self.insert_dynamic(inst),
            CopyObject | CopyLogical | ExpectKHR => self.copy_object(inst),
            Select => self.select(inst),
            Undef => {
                let [ty, id] = inst.first()?;
                let ty = self.ids.ty(ty)?;
                // No instruction can take such a value.
                if self.ids.types[ty].kind == Kind::RuntimeArray {
                    return Ok(());
                }
                let start = self.fill(ty, false)?;
                self.ids.finish(id, ty, start)
            }

            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst),
            Nop | Line | NoLine | SelectionMerge | LoopMerge | AssumeTrueKHR | LifetimeStart
            | LifetimeStop | UntypedPrefetchKHR => Ok(()),

            SampledImage | Image => self.regroup_handles(inst),
            ImageWrite => self.write_image(inst),
            ImageTexelPointer | UntypedImageTexelPointerEXT => self.texel_pointer(inst),
            ImageSparseTexelsResident => self.texels_resident(inst),
            ImageQuerySizeLod | ImageQuerySize | ImageQueryLod | ImageQueryLevels
            | ImageQuerySamples => self.query_image(inst),
            op if within(op, ImageSampleImplicitLod, ImageRead)
                || within(op, ImageSparseSampleImplicitLod, ImageSparseDrefGather)
                || op == ImageSparseRead =>
            {
                self.set_float_flags(inst.word(1)?);
                self.read_image(inst)
            }

            Bitcast if self.ids.types[self.ids.ty(inst.word(0)?)?].opaque => {
                self.retype_pointer(inst)
            }
            ConvertPtrToU | Bitcast if self.known_pointer(inst.word(2)?).is_some() => {
                self.cast_pointer(inst)
            }
            FMul | VectorTimesScalar | FAdd | FSub
                if !self.invariants.outputs.is_empty() && self.fuse_by_shape(inst)? =>
            {
                Ok(())
            }
            op @ (FMul | VectorTimesScalar | FAdd | FSub) if self.plain_term(op, inst)? => Ok(()),
            op @ (MatrixTimesVector | VectorTimesMatrix | MatrixTimesMatrix) => {
                let mut chains = std::mem::take(&mut self.chains);
                self.arithmetic(inst, inst.rest(2), |b, operation, out| {
                    chains.multiply(b, op, operation, out)
                })?;
                self.chains = chains;
                Ok(())
            }
            op if within(op, ConvertFToU, BitCount) || op == Transpose || op == FmaKHR => self
                .arithmetic(inst, inst.rest(2), |b, operation, out| {
                    math::core(b, op, operation, out)
                }),
            op if within(op, SDot, SUDotAccSat) => {
                let operands = inst.operands.get(2..if within(op, SDot, SUDot) { 4 } else { 5 });
                self.arithmetic(inst, operands.unwrap_or_default(), |b, operation, out| {
                    math::integer::dot_product(b, op, operation, out)
                })
            }
            op if within(op, DPdx, FwidthCoarse) => {
                self.set_float_flags(inst.word(1)?);
                self.derivative(inst)
            }

            CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR | CooperativeMatrixMulAddKHR => {
                self.matrix_instruction(inst)
            }
            CooperativeMatrixLengthKHR => self.matrix_length(inst),
            GroupNonUniformPartitionEXT => self.partition(inst),

            ControlBarrier | MemoryBarrier => self.barrier_instruction(inst),
            EmitVertex | EmitStreamVertex | EndPrimitive | EndStreamPrimitive => {
                self.emit_geometry(inst)
            }
            SetMeshOutputsEXT => self.set_mesh_outputs(inst),
            ReadClockKHR => self.read_clock(inst),
            DemoteToHelperInvocation => {
                let always = self.b.bool(true);
                self.end_lanes(DemoteToHelperInvocation, always)
            }
            IsHelperInvocationEXT => {
                let helper = self.is_helper()?;
                self.define_numbers(inst.word(1)?, self.ids.ty(inst.word(0)?)?, &[helper])
            }
            op if is_atomic(op) => self.atomic(inst),
            op if is_subgroup_op(op) => self.subgroup(inst),

            ConvertUToAccelerationStructureKHR => self.convert_to_structure(inst),
            TraceRayKHR | ExecuteCallableKHR => self.call_shader(inst),
            ReportIntersectionKHR => self.report_intersection(inst),
            RayQueryProceedKHR => self.proceed(inst),
            op if changes_query(op) => self.change_query(inst),
            op if let Some(property) = property_of(op) => self.read_query(inst, property),

            BeginInvocationInterlockEXT => self.interlock(InterlockStep::Begin),
            EndInvocationInterlockEXT => self.interlock(InterlockStep::End),
            FragmentMaskFetchAMD | FragmentFetchAMD => self.fetch_fragment(inst),
            BufferPointerEXT => self.buffer_pointer(inst),
            _ => Err(unsupported(inst.name())),
        }
    }

    /// The short way for a product, sum or difference of 32-bit floats without decorations, as most
    /// arithmetic is. Says whether `inst` is one.
    #[inline]
    fn plain_term(&mut self, op: Spv, inst: Instruction) -> Result<bool> {
        let &[ty, id, first, second] = inst.operands else { return Ok(false) };
        let (ty, first, second) = (self.ids.ty(ty)?, self.ids.run(first)?, self.ids.run(second)?);
        let (info, other) = (&self.ids.types[ty], &self.ids.types[second.ty]);
        let (count, step) = (info.slots, u32::from(second.ty == ty));
        let is_plain = first.ty == ty
            && (info.scalar == Scalar::F32 && info.rows > 0)
            && (second.ty == ty || other.kind == Kind::Scalar && other.scalar == Scalar::F32)
            && self.ids.marks(id).0 == 0
            && self.invariants.outputs.is_empty();
        if !is_plain {
            return Ok(false);
        }
        self.b.float_flags = self.entry.float_flags;
        let (start, slots) = (self.ids.end(), &mut self.ids.slots);
        for row in 0..count {
            let x = slots[(first.start + row) as usize];
            let y = slots[(second.start + row * step) as usize];
            slots.push(match op {
                Spv::FAdd => self.b.fadd(x, y),
                Spv::FSub => self.b.fsub(x, y),
                _ => self.b.fmul(x, y),
            });
        }
        self.ids.define(id, Def::Value, ty, start).map(|()| true)
    }

    /// Defines a scalar, a vector or a matrix, or a structure of two.
    #[inline]
    pub(super) fn define_numbers(&mut self, id: Id, ty: TypeId, values: &[Value]) -> Result<()> {
        let types = &self.ids.types;
        let leads = |ty: TypeId, value: Option<&Value>| {
            types[ty].rows > 0
                && value.is_some_and(|&value| self.b.ty(value) == types[ty].scalar.ir())
        };
        let fits = match types.members(ty) {
            [a, b] => {
                leads(a.ty, values.first())
                    && leads(b.ty, values.get(b.slot as usize))
                    && b.slot as usize * 2 == values.len()
            }
            _ => leads(ty, values.first()),
        };
        require(fits, "the result type does not fit")?;
        let start = self.ids.end();
        match values {
            &[value] => self.ids.slots.push(value),
            _ => self.ids.slots.extend_from_slice(values),
        }
        self.ids.finish(id, ty, start)
    }

    #[inline]
    pub(super) fn set_float_flags(&mut self, id: Id) -> Marks {
        let marks = self.ids.marks(id);
        self.b.float_flags = self.entry.float_flags;
        if marks.has(Decoration::NoContraction) {
            self.b.float_flags |= Flags::EXACT | Flags::PRESERVE_SPECIALS;
        }
        if let Some(mode) = self.ids.decoration(id, Decoration::FPFastMathMode) {
            self.b.float_flags |= fast_math_flags(mode);
        }
        if !self.invariants.outputs.is_empty() && !self.b.float_flags.contains(Flags::EXACT) {
            self.b.float_flags |= Flags::EXACT | Flags::INVARIANT;
        }
        marks
    }

    #[inline]
    fn evaluate(
        &mut self,
        ty: TypeId,
        id: Id,
        operands: &[Id],
        out: &mut Scalars,
        translate: impl FnOnce(&mut Builder, &Operation, &mut Scalars) -> Result<()>,
    ) -> Result<()> {
        let marks = self.set_float_flags(id);
        let mut args = SmallVec::<[Numbers; 4]>::new();
        for &operand in operands {
            args.push(self.ids.numbers(operand)?);
        }
        let types = &self.ids.types;
        let result = &types[if types[ty].kind == Kind::Struct { types.part(ty, 0)?.0 } else { ty }];
        require(result.rows > 0, "the result type does not fit")?;
        if let Some(role) = result.role {
            self.require_role(role, operands)?;
        }
        let rounding = self.ids.decoration(id, Decoration::FPRoundingMode);
        let nearest = self.entry.rounds_halves_to_nearest.then_some(FPRoundingMode::RTE);
        let operation = Operation {
            args: &args,
            scalar: result.scalar,
            count: result.slots as usize,
            rounding: rounding.and_then(FPRoundingMode::from_u32).or(nearest),
            has_own_rounding: rounding.is_some(),
            hardware_truncates: self.entry.truncates,
            no_wrap: marks.has(Decoration::NoUnsignedWrap),
            saturates: marks.has(Decoration::SaturatedToLargestFloat8NormalConversionEXT),
        };
        translate(self.b, &operation, out)
    }

    #[inline]
    pub(super) fn arithmetic(
        &mut self,
        inst: Instruction,
        operands: &[Id],
        translate: impl FnOnce(&mut Builder, &Operation, &mut Scalars) -> Result<()>,
    ) -> Result<()> {
        let [ty, id] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let mut out = Scalars::new();
        if let Err(fault) = self.evaluate(ty, id, operands, &mut out, translate) {
            // A type that is not supported is the better reason.
            self.admit(ty)?;
            return Err(fault);
        }
        self.define_numbers(id, ty, &out)
    }

    /// The operand needs an id for its address, and the result's own serves meanwhile.
    fn cast_pointer(&mut self, inst: Instruction) -> Result<()> {
        let [_, id, pointer] = inst.first()?;
        let address = self.value(pointer)?;
        self.ids.define(id, Def::Value, address.ty, address.start)?;
        self.arithmetic(inst, &[id], |b, operation, out| math::core(b, inst.op(), operation, out))
    }

    fn extended(&mut self, inst: Instruction) -> Result<()> {
        let [_, _, set, number] = inst.first()?;
        let set = *self.ids.get(set)?;
        match (set.def, Glsl::from_u32(number)) {
            (Def::NonSemanticSet, _) if self.request.probes => self.probe_print(inst, set.index),
            (Def::NonSemanticSet, _) => Ok(()),
            (
                Def::GlslSet,
                Some(
                    op @ (Glsl::InterpolateAtCentroid
                    | Glsl::InterpolateAtSample
                    | Glsl::InterpolateAtOffset),
                ),
            ) => self.interpolate_at(op, inst),
            (Def::GlslSet, Some(Glsl::Modf)) => self.split_through_pointer(Glsl::ModfStruct, inst),
            (Def::GlslSet, Some(Glsl::Frexp)) => {
                self.split_through_pointer(Glsl::FrexpStruct, inst)
            }
            (Def::GlslSet, Some(op)) => self.arithmetic(inst, inst.rest(4), |b, operation, out| {
                math::glsl::translate(b, op, operation, out)
            }),
            (Def::TrinarySet, _) => self.arithmetic(inst, inst.rest(4), |b, operation, out| {
                math::glsl::of_three(b, number, operation, out)
            }),
            (Def::CubeSet, _) => self.cube_or_time(inst),
            (Def::BallotSet, _) => self.lane_instruction(inst),
            (Def::VertexSet, _) => self.read_at_vertex(inst),
            (Def::UnknownSet, _) => {
                let name = Instruction::at(self.words, set.index)?.string(1);
                Err(unsupported(format_args!("the instruction set {name:?}")))
            }
            _ => no_such_instruction(number),
        }
    }

    /// The old forms of `modf` and `frexp` store their second result.
    fn split_through_pointer(&mut self, op: Glsl, inst: Instruction) -> Result<()> {
        let [ty, id, _, _, operand, pointer] = inst.first()?;
        let (ty, pointer) = (self.ids.ty(ty)?, self.pointer(pointer)?);
        let mut out = Scalars::new();
        self.evaluate(ty, id, &[operand], &mut out, |b, operation, out| {
            math::glsl::translate(b, op, operation, out)
        })?;
        let (first, second) = out.split_at(out.len() / 2);
        let start = self.ids.end();
        self.define_numbers(id, pointer.ty, second)?;
        self.store(&pointer, start)?;
        self.define_numbers(id, ty, first)
    }
}

#[inline]
fn within(op: Spv, first: Spv, last: Spv) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}
