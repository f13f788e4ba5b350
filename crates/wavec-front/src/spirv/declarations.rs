//! Everything before the functions: the entry point and its modes, decorations and constants.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::ids::{Def, not_a};
use super::refusal::require_capability;
use super::types::{Class, Kind, TypeId};
use super::words::{HEADER_WORDS, Id, Instruction, literal};
use smallvec::SmallVec;
use spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode as Mode, ExecutionModel, FPFastMathMode,
    Op as Spv, StorageClass,
};
use wavec_ir::{DepthChange, Flags, Interlock, Label, Stage, Type, Var};

#[derive(Default)]
pub(super) struct Entry<'a> {
    pub function: Id,
    /// The variables that `OpEntryPoint` lists.
    pub variables: &'a [Id],
    /// For every float operation without a decoration of its own.
    pub float_flags: Flags,
    /// Conversions to a half must round to the nearest; else they may round either way.
    pub rounds_halves_to_nearest: bool,
    /// One of the hardware's modes of rounding is toward zero.
    pub truncates: bool,
    pub interlock: Option<Interlock>,
    /// Whether implicit derivatives have a meaning.
    pub has_quads: bool,
    /// Whether a compute shader's quads are squares of its workgroup.
    pub square_quads: bool,
    /// Whether the decorations of transform feedback count.
    pub captures: bool,
    workgroup_size: Option<Id>,
    /// The size of the subgroup for which cooperative matrices are laid out, if there are any.
    pub matrix_lanes: Option<u32>,
    /// For a task shader: the end of the shader, and the first of three variables for its grid.
    pub launch: Option<(Label, Var)>,
}

pub fn stage_of_model(model: ExecutionModel) -> Option<Stage> {
    Some(match model {
        ExecutionModel::Vertex => Stage::Vertex,
        ExecutionModel::TessellationControl => Stage::TessellationControl,
        ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
        ExecutionModel::Geometry => Stage::Geometry,
        ExecutionModel::Fragment => Stage::Fragment,
        ExecutionModel::GLCompute => Stage::Compute,
        ExecutionModel::TaskEXT => Stage::Task,
        ExecutionModel::MeshEXT => Stage::Mesh,
        ExecutionModel::RayGenerationKHR => Stage::RayGeneration,
        ExecutionModel::IntersectionKHR => Stage::Intersection,
        ExecutionModel::AnyHitKHR => Stage::AnyHit,
        ExecutionModel::ClosestHitKHR => Stage::ClosestHit,
        ExecutionModel::MissKHR => Stage::Miss,
        ExecutionModel::CallableKHR => Stage::Callable,
        _ => return None,
    })
}

fn stage_of(number: u32) -> Result<Stage> {
    let model = ExecutionModel::from_u32(number)
        .ok_or_else(|| invalid(format_args!("unknown execution model {number}")))?;
    stage_of_model(model).ok_or_else(|| unsupported(format_args!("the execution model {model:?}")))
}

pub(super) fn fast_math_flags(mode: u32) -> Flags {
    use FPFastMathMode as Allow;
    let mode = Allow::from_bits_truncate(mode);
    let lacks = |allowed: Allow| !mode.contains(allowed) && !mode.contains(Allow::FAST);
    let mut flags = Flags::empty();
    flags.set(Flags::EXACT, lacks(Allow::ALLOW_CONTRACT | Allow::ALLOW_REASSOC));
    flags.set(Flags::PRESERVE_SPECIALS, lacks(Allow::NOT_NAN | Allow::NOT_INF | Allow::NSZ));
    flags
}

impl<'a> Translator<'a> {
    /// Gives the offset of the first function.
    pub(super) fn declarations(&mut self) -> Result<u32> {
        let mut entry_points = SmallVec::<[Instruction; 4]>::new();
        let mut modes = SmallVec::<[Instruction; 8]>::new();
        let mut offset = HEADER_WORDS;
        while (offset as usize) < self.words.len() {
            let inst = Instruction::at(self.words, offset)?;
            match inst.op() {
                Spv::Function => break,
                Spv::Name | Spv::MemberName => {}
                Spv::EntryPoint => {
                    self.spend(inst.operands.len() as u32 + 16)?;
                    entry_points.push(inst)
                }
                Spv::ExecutionMode | Spv::ExecutionModeId => {
                    self.spend(4)?;
                    modes.push(inst)
                }
                Spv::SpecConstantOp if inst.word(2)? == Spv::FConvert as u32 => {
                    let function = self.choose_entry_point(&entry_points)?.word(1)?;
                    self.declare_conversion(inst, function, &modes)
                        .map_err(|fault| fault.at(offset))?;
                }
                _ => self.declaration(inst).map_err(|fault| fault.at(offset))?,
            }
            offset = inst.end();
        }
        let entry = self.choose_entry_point(&entry_points)?;
        self.enter(entry).map_err(|fault| fault.at(entry.offset))?;
        for &mode in &modes {
            self.execution_mode(mode).map_err(|fault| fault.at(mode.offset))?;
        }
        let has = |mode: Mode| {
            modes.iter().any(|inst| inst.operands == [self.entry.function, mode as u32])
        };
        // With a replaced value, the early test is only allowed.
        self.interface.early_fragment_tests |= has(Mode::EarlyAndLateFragmentTestsAMD)
            && !has(Mode::DepthReplacing)
            && !has(Mode::StencilRefReplacingEXT);
        self.settle_primitives().map_err(|fault| fault.at(entry.offset))?;
        self.settle_workgroup_size().map_err(|fault| fault.at(entry.offset))?;
        Ok(offset)
    }

    fn choose_entry_point(&self, all: &[Instruction<'a>]) -> Result<Instruction<'a>> {
        let request = self.request;
        let fits = |inst: &&Instruction| {
            request.entry_point.is_none_or(|name| inst.string_is(2, name))
                && request
                    .stage
                    .is_none_or(|stage| inst.word(0).and_then(stage_of).ok() == Some(stage))
        };
        let count = all.iter().filter(fits).count();
        let mut chosen =
            all.iter().filter(fits).filter(|inst| count == 1 || inst.string_is(2, "main"));
        if let (Some(&only), None) = (chosen.next(), chosen.next()) {
            return Ok(only);
        }
        let is_named =
            |inst: &&Instruction| request.entry_point.is_none_or(|name| inst.string_is(2, name));
        for inst in all.iter().filter(is_named).filter(|_| count == 0) {
            inst.word(0).and_then(stage_of).map_err(|fault| fault.at(inst.offset))?;
        }
        let describe = |inst: &Instruction| match inst.word(0).and_then(stage_of) {
            Ok(stage) => format!("{:?} ({stage:?})", inst.string(2)),
            Err(_) => format!("{:?}", inst.string(2)),
        };
        let offered = all.iter().map(describe).collect::<Vec<String>>().join(", ");
        let stage =
            request.stage.map(|stage| format!(" for the {stage:?} stage")).unwrap_or_default();
        let name = request.entry_point.map(|name| format!(" named {name:?}")).unwrap_or_default();
        Err(invalid(match count {
            _ if all.is_empty() => "the module has no entry point".to_owned(),
            0 => format!("there is no entry point{name}{stage}; the module has {offered}"),
            _ => format!("there are several entry points{name}{stage}; choose one of {offered}"),
        }))
    }

    fn enter(&mut self, entry: Instruction<'a>) -> Result<()> {
        let [model, function] = entry.first()?;
        let stage = stage_of(model)?;
        if matches!(stage, Stage::Task | Stage::Mesh) {
            require_capability(Capability::MeshShadingEXT, self.request.gpu)?;
        }
        self.interface.stage = stage;
        self.entry.function = function;
        self.entry.variables = entry.after_string(2);
        self.entry.has_quads = stage == Stage::Fragment;
        Ok(())
    }

    fn execution_mode(&mut self, inst: Instruction) -> Result<()> {
        let [function, number] = inst.first()?;
        if function != self.entry.function {
            return Ok(());
        }
        let Some(mode) = Mode::from_u32(number) else {
            return Err(unsupported(format_args!("execution mode {number}")));
        };
        let interface = &mut *self.interface;
        let size = |bits: u32| bits.ilog2() as usize - 4;
        match (mode, inst.rest(2)) {
            (Mode::LocalSize, &[x, y, z]) => interface.workgroup_size = [x, y, z],
            (Mode::LocalSizeId, sizes @ &[_, _, _]) => {
                for (axis, &id) in sizes.iter().enumerate() {
                    self.interface.workgroup_size[axis] = self.constant_bits(id)? as u32;
                }
            }
            // OpenGL's rows count from the bottom.
            (Mode::OriginUpperLeft | Mode::OriginLowerLeft, _) if self.request.opengl.is_some() => {
                interface.mirrored_origin = mode == Mode::OriginUpperLeft;
            }
            (Mode::OriginLowerLeft, _) => {
                return Err(invalid("OriginLowerLeft needs the OpenGL ABI"));
            }
            (Mode::SubgroupSize, &[lanes]) => interface.subgroup_size = Some(lanes),
            (Mode::PixelCenterInteger, _) => interface.integer_pixel_centers = true,
            (Mode::RequireFullQuadsKHR, _) => interface.full_quads = true,
            (Mode::MaximallyReconvergesKHR, _) => interface.maximal_reconvergence = true,
            (Mode::EarlyFragmentTests, _) => interface.early_fragment_tests = true,
            (Mode::PostDepthCoverage, _) => interface.post_depth_coverage = true,
            (Mode::DepthGreater, _) => interface.depth_change = DepthChange::Greater,
            (Mode::DepthLess, _) => interface.depth_change = DepthChange::Less,
            (Mode::DepthUnchanged, _) => interface.depth_change = DepthChange::Unchanged,
            (Mode::DenormPreserve, &[bits @ (16 | 32 | 64)]) => {
                interface.float_controls[size(bits)].preserve_denormals = true;
            }
            (Mode::DenormFlushToZero, &[bits @ (16 | 32 | 64)]) => {
                interface.float_controls[size(bits)].flush_denormals = true;
                self.b.function.strict_floats = true;
            }
            (Mode::RoundingModeRTZ, &[bits @ (16 | 32 | 64)]) => {
                interface.float_controls[size(bits)].round_toward_zero = true;
                self.entry.truncates = true;
                self.b.function.strict_floats = true;
            }
            (Mode::RoundingModeRTE, &[16]) => self.entry.rounds_halves_to_nearest = true,
            (Mode::SignedZeroInfNanPreserve, _) => {
                self.entry.float_flags |= Flags::PRESERVE_SPECIALS
            }
            (Mode::ContractionOff, _) => self.entry.float_flags |= Flags::EXACT,
            (Mode::FPFastMathDefault, &[_, mode]) => {
                self.entry.float_flags |= fast_math_flags(self.constant_bits(mode)? as u32);
            }
            (Mode::DerivativeGroupLinearKHR | Mode::DerivativeGroupQuadsKHR, _) => {
                self.entry.has_quads = true;
                self.entry.square_quads = mode == Mode::DerivativeGroupQuadsKHR;
            }
            // These are hints, or say what holds anyway.
            (
                Mode::OriginUpperLeft
                | Mode::EarlyAndLateFragmentTestsAMD
                | Mode::DepthReplacing
                | Mode::StencilRefReplacingEXT
                | Mode::LocalSizeHint
                | Mode::LocalSizeHintId
                | Mode::RoundingModeRTE
                | Mode::SubgroupUniformControlFlowKHR
                | Mode::QuadDerivativesKHR
                | Mode::StencilRefUnchangedFrontAMD
                | Mode::StencilRefGreaterFrontAMD
                | Mode::StencilRefLessFrontAMD
                | Mode::StencilRefUnchangedBackAMD
                | Mode::StencilRefGreaterBackAMD
                | Mode::StencilRefLessBackAMD,
                _,
            ) => {}
            // The hardware always keeps the order, and its widest unit is a pixel.
            (
                Mode::PixelInterlockOrderedEXT
                | Mode::PixelInterlockUnorderedEXT
                | Mode::ShadingRateInterlockOrderedEXT
                | Mode::ShadingRateInterlockUnorderedEXT,
                _,
            ) => self.entry.interlock = Some(Interlock::Pixel),
            (Mode::SampleInterlockOrderedEXT | Mode::SampleInterlockUnorderedEXT, _) => {
                self.entry.interlock = Some(Interlock::Sample)
            }
            (Mode::Xfb, _) => self.entry.captures = true,
            (_, operands) => return self.primitive_mode(mode, operands),
        }
        Ok(())
    }

    pub(super) fn has_workgroups(&self) -> bool {
        matches!(self.interface.stage, Stage::Compute | Stage::Task | Stage::Mesh)
    }

    fn settle_workgroup_size(&mut self) -> Result<()> {
        if !self.has_workgroups() {
            return Ok(());
        }
        if let Some(id) = self.entry.workgroup_size {
            for (size, &value) in
                self.interface.workgroup_size.iter_mut().zip(self.ids.numbers(id)?.values)
            {
                *size = self.b.function.constant(value).unwrap_or(0) as u32;
            }
        }
        let [x, y, z] = self.interface.workgroup_size;
        if !(1..=1024).contains(&x.saturating_mul(y).saturating_mul(z)) {
            return Err(invalid(format_args!(
                "the workgroup size is {x} x {y} x {z}, but a workgroup has 1 to 1024 invocations"
            )));
        }
        let even = x % 2 == 0 && y % 2 == 0;
        require(even || !self.entry.square_quads, "quads need an even workgroup width and height")
    }

    #[inline]
    fn declaration(&mut self, inst: Instruction) -> Result<()> {
        self.spend(1)?;
        let op = inst.op();
        match op {
            Spv::Decorate | Spv::DecorateId => self.ids.decorate(inst.word(0)?, None, inst.rest(1)),
            Spv::MemberDecorate | Spv::MemberDecorateIdEXT => {
                self.ids.decorate(inst.word(0)?, Some(inst.word(1)?), inst.rest(2))
            }
            Spv::GroupDecorate | Spv::GroupMemberDecorate => {
                self.spend(64 * inst.operands.len() as u32)?;
                let words = if op == Spv::GroupDecorate { 1 } else { 2 };
                inst.rest(1).chunks_exact(words).try_for_each(|target| {
                    self.ids.decorate_like(target[0], target.get(1).copied(), inst.word(0)?)
                })
            }
            Spv::Capability => {
                match Capability::from_u32(inst.word(0)?) {
                    Some(Capability::SampleRateShading | Capability::InterpolationFunction) => {
                        self.interface.declares_sample_shading = true;
                    }
                    Some(Capability::Kernel) => return Err(unsupported("an OpenCL kernel")),
                    _ => {}
                }
                Ok(())
            }
            Spv::ExtInstImport => {
                let def = match inst {
                    _ if inst.string_is(1, "GLSL.std.450") => Def::GlslSet,
                    _ if inst.string_is(1, "SPV_AMD_shader_trinary_minmax") => Def::TrinarySet,
                    _ if inst.string_is(1, "SPV_AMD_gcn_shader") => Def::CubeSet,
                    _ if inst.string_is(1, "SPV_AMD_shader_ballot") => Def::BallotSet,
                    _ if inst.string_is(1, "SPV_AMD_shader_explicit_vertex_parameter") => {
                        Def::VertexSet
                    }
                    _ if inst.bytes(1).take(12).eq("NonSemantic.".bytes()) => Def::NonSemanticSet,
                    _ if inst.string_is(1, "OpenCL.DebugInfo.100") => Def::NonSemanticSet,
                    _ => Def::UnknownSet,
                };
                self.ids.define(inst.word(0)?, def, TypeId::default(), inst.offset)
            }
            Spv::Variable | Spv::UntypedVariableKHR => {
                self.homes.globals.push(inst.offset);
                self.surveyor().track(inst, true)
            }
            Spv::Undef => self.instruction(inst),
            Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR
                if self.is_non_semantic(inst.word(2)?) =>
            {
                Ok(())
            }
            Spv::Nop | Spv::Extension | Spv::MemoryModel => Ok(()),
            _ if op.is_constant() => self.declare_constant(inst),
            _ if op.is_type() && op != Spv::TypeOpaque => self.declare_type(inst),
            _ if op.is_debug() || op.is_annotation() => Ok(()),
            _ => Err(unsupported(format_args!("{} outside a function", inst.name()))),
        }
    }

    #[inline]
    pub(super) fn is_non_semantic(&self, set: Id) -> bool {
        self.ids.get(set).is_ok_and(|entry| entry.def == Def::NonSemanticSet)
    }

    fn declare_constant(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let info = &self.ids.types[ty];
        if info.kind == Kind::Unsupported {
            // Another entry point may be the one that needs it.
            return self.ids.define(id, Def::Value, ty, 0);
        }
        let op = inst.op();
        match op {
            Spv::Constant
            | Spv::ConstantTrue
            | Spv::ConstantFalse
            | Spv::SpecConstant
            | Spv::SpecConstantTrue
            | Spv::SpecConstantFalse => {
                require(info.kind == Kind::Scalar, "the constant's type is not a scalar")?;
                let spec_id = self.ids.decoration(id, Decoration::SpecId);
                let given =
                    self.request.specialization.iter().rfind(|pair| Some(pair.0) == spec_id);
                let truth = matches!(op, Spv::ConstantTrue | Spv::SpecConstantTrue);
                let mut bits =
                    given.map_or(literal(inst.rest(2)) | u64::from(truth), |pair| pair.1);
                if info.scalar.class == Class::Bool {
                    bits = u64::from(bits != 0);
                }
                let value = self.b.constant(info.scalar.ir(), bits);
                self.ids.slots.push(value);
                return self.ids.define(id, Def::Constant, ty, self.ids.end() - 1);
            }
            Spv::ConstantNull => {
                let start = self.fill(ty, true)?;
                return self.ids.define(id, Def::Null, ty, start);
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.construct(inst)?,
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                self.replicate(inst)?;
            }
            Spv::SpecConstantOp => self.specialize(inst)?,
            Spv::ConstantSizeOfEXT => self.descriptor_size(inst)?,
            _ => return Err(unsupported(inst.name())),
        }
        let run = self.ids.run(id)?;
        let folded = self.ids.values(run).iter().all(|&value| self.b.function[value].is_constant());
        require(folded, "the constant cannot be evaluated")?;
        if self.ids.decoration(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            self.entry.workgroup_size = Some(id);
        }
        self.ids.define(id, Def::Constant, run.ty, run.start)
    }

    /// The builder's folding evaluates the operation.
    fn specialize(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, opcode] = inst.first()?;
        let mut operands = SmallVec::<[u32; 8]>::from_slice(&[ty, id]);
        operands.extend_from_slice(inst.rest(3));
        let operation =
            Instruction { offset: inst.offset, opcode: opcode as u16, operands: &operands };
        let allowed = Spv::VectorShuffle as u16..=Spv::CompositeInsert as u16;
        let arithmetic = Spv::ConvertFToU as u16..=Spv::Not as u16;
        let known = allowed.contains(&operation.opcode)
            || arithmetic.contains(&operation.opcode)
            || operation.op() == Spv::CooperativeMatrixLengthKHR;
        require(known, "this operation cannot make a specialisation constant")?;
        self.instruction(operation)
    }

    /// Appends a value that is all zeros or all undefined, and gives its start.
    pub(super) fn fill(&mut self, ty: TypeId, zeros: bool) -> Result<u32> {
        self.admit(ty)?;
        let start = self.ids.end();
        // Shared memory has a variable at address 0, so its null pointer is another.
        let shared_pointer = self.ids.types[ty].kind == Kind::Pointer(StorageClass::Workgroup);
        let (b, slots) = (&mut *self.b, &mut self.ids.slots);
        let mut last = (Type::VOID, wavec_ir::Value::NONE);
        self.ids.types.for_each_slot(ty, &mut |ty, _| {
            if last.0 != ty {
                let value = match zeros {
                    true if shared_pointer => b.constant(ty, u64::MAX),
                    true => b.zero(ty),
                    false => b.undef(ty),
                };
                last = (ty, value);
            }
            slots.push(last.1);
        });
        Ok(start)
    }

    /// The value of an integer that must be constant, zero-extended.
    pub(super) fn constant_bits(&self, id: Id) -> Result<u64> {
        let (value, scalar) = self.ids.scalar(id)?;
        let bits = self.b.function.constant(value).ok_or_else(|| not_a(id, "constant"))?;
        Ok(bits & u64::MAX >> (64 - scalar.bits))
    }
}
