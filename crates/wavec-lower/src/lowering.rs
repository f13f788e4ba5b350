//! The rewrite that replaces each operation of the API.

use borsh::{BorshDeserialize, BorshSerialize};
use smallvec::SmallVec;
use wavec_abi::{AbiBuilder, Handle, Needs, PipelineState, ShaderAbi};
use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{
    Builder, Flags, Function, Interface, Io, Op, Rebuild, RebuildBuffers, Rewrite, Stage, Type,
    Value, Var,
};
use wavec_isa::registers::RegisterValues;
use wavec_isa::{Feature, Quirk, Target};

use crate::arguments::{Arguments, Launch};
use crate::hardware_stage::HardwareStage;
use crate::local::Home;
use crate::registers::{common_float_mode, float_mode};
use crate::signature::{Attributes, Seams};
use crate::stage::{self, Emitter, PixelPrologue};
use crate::survey::Survey;
use crate::{Assumptions, EpilogKey, Error, Linkage, Lowered, PrologKey, Result};

/// One of the shaders that make up a hardware shader.
pub struct ShaderMut<'a> {
    pub function: &'a mut Function,
    pub interface: &'a Interface,
}

/// What is made. All but a shader come from an empty function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Role {
    Shader,
    /// Of the legacy geometry shader that was lowered last, whose interface it has.
    CopyShader,
    Prolog(PrologKey),
    /// Its interface is [`EpilogKey::interface`].
    Epilog(EpilogKey),
}

/// What a stage is lowered for.
pub struct Context<'a> {
    pub target: Target,
    pub role: Role,
    /// With every part that the stage depends on filled in.
    pub state: &'a PipelineState,
    pub abi: &'a mut dyn ShaderAbi,
    /// A fragment shader fills it, and the stage before it, lowered afterwards, follows it.
    pub linkage: &'a mut Linkage,
    pub platform: Platform,
}

/// What the code depends on besides the model of the GPU.
#[derive(Clone, Copy, Default)]
pub struct Platform {
    /// The firmware has turned conformant truncation on.
    pub conformant_truncation: bool,
    /// The shader is an HSA kernel: the firmware dispatches it, and sizes bound all its accesses.
    pub is_hsa: bool,
    /// A quirk whose workaround is left out, for tests.
    pub ignored_quirk: Option<Quirk>,
}

/// Lowers one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Lowerer {
    surveys: [Survey; 2],
    uses: Uses,
    divergence: Divergence,
    outputs: Vec<(Io, Value)>,
}

pub(crate) struct Lowering<'a> {
    pub target: Target,
    pub interface: &'a Interface,
    pub state: &'a PipelineState,
    pub linkage: &'a mut Linkage,
    pub survey: &'a Survey,
    pub arguments: Arguments,
    pub registers: RegisterValues,
    pub homes: SmallVec<[Home; 8]>,
    pub scratch_bytes: u32,
    /// The outputs that have been stored, with their new values.
    pub outputs: &'a mut Vec<(Io, Value)>,
    /// By location; in a vertex shader.
    pub vertex_inputs: SmallVec<[[Value; 4]; 16]>,
    pub prologue: PixelPrologue,
    /// A geometry shader's, one for each stream that is taken.
    pub emitters: Vec<Emitter>,
    /// The outputs of the first shader of a merged wave.
    pub forwarded: Vec<(Io, Value)>,
    /// A control shader's tessellation levels, unless they go through LDS.
    pub levels: Vec<(Io, Var)>,
    pub lds_bytes: u32,
    pub platform: Platform,
    pub assumptions: Assumptions,
    /// The vertex inputs that come from a prolog.
    pub attributes: Attributes,
    pub epilog: Option<EpilogKey>,
    /// By VGPR, what the next part gets.
    pub left: Vec<(u8, Value)>,
    abi: &'a mut dyn ShaderAbi,
    divergence: &'a mut Divergence,
    knows_divergence: bool,
}

impl Lowerer {
    /// Makes one hardware shader of `last` and, if the two are merged, the `first` that feeds it.
    /// Leaves it in `builder`, to be finished by the caller. The stores of outputs that nothing
    /// reads are taken out of the functions beforehand.
    pub fn lower<'a>(
        &mut self,
        mut first: Option<ShaderMut<'a>>,
        mut last: ShaderMut<'a>,
        context: Context<'_>,
        builder: &mut Builder,
        buffers: &mut RebuildBuffers,
    ) -> Result<Lowered> {
        let Context { target, role, state, abi, linkage, platform } = context;
        let stage = match role {
            Role::CopyShader => HardwareStage::Vertex,
            Role::Prolog(key) => key.stage,
            _ => HardwareStage::of(last.interface.stage, target.gpu, linkage),
        };
        for shader in first.iter_mut().chain([&mut last]).filter(|_| matches!(role, Role::Shader)) {
            stage::remove_unread_outputs(shader.function, shader.interface, state, linkage)?;
        }
        let opening = first.as_ref().map_or((&*last.function, last.interface), |shader| {
            (&*shader.function, shader.interface)
        });
        let (source, interface) = opening;
        let mut r = Rebuild::new(source, builder, buffers);
        r.b.expands = true;
        let [survey, second_survey] = &mut self.surveys;
        survey.compute(source, interface, r.uses());
        if first.is_some() {
            self.uses.compute(last.function);
            second_survey.compute(last.function, last.interface, &self.uses);
            survey.share_user_data(second_survey);
        }
        if let Role::Epilog(key) = role {
            (survey.facts.discards, survey.facts.writes_memory) = (key.discards, key.writes_memory);
        }
        self.outputs.clear();
        let mut arguments =
            Arguments::new(target.gpu, stage, interface.stage == Stage::TessellationEvaluation);
        let seams = Seams::of(role, interface.stage, linkage, &arguments);
        seams.share_out(&mut arguments);
        let needs = needs(survey, interface.stage, &arguments, linkage);
        let mut lowering = Lowering {
            target,
            interface,
            state,
            linkage,
            survey,
            arguments,
            registers: RegisterValues::with_capacity(32),
            homes: SmallVec::new(),
            scratch_bytes: 0,
            outputs: &mut self.outputs,
            vertex_inputs: SmallVec::new(),
            prologue: PixelPrologue::default(),
            emitters: Vec::new(),
            forwarded: Vec::new(),
            levels: Vec::new(),
            lds_bytes: interface.shared_bytes,
            abi,
            divergence: &mut self.divergence,
            knows_divergence: false,
            platform,
            assumptions: Assumptions::default(),
            attributes: Attributes::default(),
            epilog: None,
            left: Vec::new(),
        };
        if matches!(role, Role::Shader | Role::CopyShader) {
            lowering.ask(r.b, |abi, b| abi.begin(b, &needs));
        }
        if first.is_some() {
            lowering.merged_feeder(&mut r, Lowering::feeder)?;
            lowering.turn_to(last.interface, second_survey);
            r = Rebuild::resume(last.function, builder, buffers);
        } else if seams.is_second_half {
            lowering.merged_feeder(&mut r, Lowering::take_outputs)?;
            lowering.outputs.clear();
        }
        let workgroup_size = match role {
            Role::Prolog(key) => lowering.prolog(&mut r, &key.attributes),
            Role::Epilog(key) => lowering.epilog(r.b, &key),
            Role::CopyShader => lowering.copy_shader(r.b),
            Role::Shader if seams.is_first_half => lowering.first_half(&mut r),
            Role::Shader => lowering.last_shader(&mut r),
        }?;
        let float_mode = common_float_mode(float_mode(interface), float_mode(last.interface))?;
        lowering.finish(r.b, seams, workgroup_size, float_mode)
    }
}

fn needs<'a>(
    survey: &'a Survey,
    first: Stage,
    arguments: &Arguments,
    linkage: &Linkage,
) -> Needs<'a> {
    let stage = arguments.stage;
    let mut needs = Needs::default();
    needs.user_sgprs = arguments.available_user_sgprs();
    needs.bindings = &survey.bindings;
    needs.push_constant_words = survey.facts.push_constant_words;
    needs.loads_push_constants = survey.facts.loads_push_constants;
    needs.fetches_vertices =
        first == Stage::Vertex && !survey.inputs.is_empty() && !arguments.shares_bases;
    let is_chained = linkage.chain.patches.is_some() || linkage.chain.geometry.is_some();
    (needs.parameters, needs.rings) = match stage {
        _ if matches!(first, Stage::Task | Stage::Mesh) => (6, 3),
        HardwareStage::Compute => (survey.facts.workgroup_counts.count_ones(), 0),
        HardwareStage::Pixel => (1 + u32::from(survey.facts.reads_framebuffer_height), 0),
        _ if is_chained => (4, 2),
        _ => (4, arguments.gpu.has(Feature::AttributeRing).into()),
    };
    if linkage.culls && stage == HardwareStage::Ngg {
        needs.parameters += wavec_abi::CULLING_WORDS as u32;
    }
    if linkage.chain.captures && matches!(stage, HardwareStage::Vertex | HardwareStage::Ngg) {
        needs.rings += 2;
    }
    needs
}

impl<'a> Lowering<'a> {
    /// Forgets the first shader of a merged wave.
    fn turn_to(&mut self, interface: &'a Interface, survey: &'a Survey) {
        (self.interface, self.survey, self.knows_divergence) = (interface, survey, false);
        self.homes.clear();
        self.outputs.clear();
    }

    /// Returns the size of the workgroup.
    fn last_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        match (self.arguments.stage, self.linkage.chain.patches) {
            _ if self.interface.stage == Stage::Task => self.task_shader(r),
            _ if self.interface.stage == Stage::Mesh => self.mesh_shader(r),
            (HardwareStage::Compute, _) => self.compute_shader(r),
            (HardwareStage::Pixel, _) => self.pixel_shader(r),
            (HardwareStage::Vertex, _) => self.vertex_shader(r),
            (HardwareStage::Geometry, _) => self.legacy_geometry_shader(r),
            (HardwareStage::Ngg, _) if self.interface.stage == Stage::Geometry => {
                self.ngg_geometry_shader(r)
            }
            (HardwareStage::Ngg, _) if self.linkage.chain.captures => self.capturing_ngg_shader(r),
            (HardwareStage::Ngg, _) => self.ngg_shader(r),
            (HardwareStage::Hull, Some(patches)) => {
                self.lds_bytes = patches.lds_bytes();
                self.hull_shader(r, &patches)
            }
            (HardwareStage::Local, Some(patches)) => {
                self.lds_bytes = patches.lds_bytes();
                self.feeder(r).map(|()| patches.invocations())
            }
            _ => self.feeder(r).map(|()| self.target.wave_size.lanes()),
        }
    }

    fn finish(
        self,
        b: &mut Builder,
        seams: Seams,
        workgroup_size: u32,
        float_mode: u32,
    ) -> Result<Lowered> {
        let (stage, is_pixel) =
            (self.arguments.stage, self.arguments.stage == HardwareStage::Pixel);
        let launch = if seams.is_epilog {
            Launch::default()
        } else {
            self.arguments.assign(&mut b.function)?
        };
        let arguments = self.arguments.leave(b, &launch, seams.kept_sgprs(), &self.left);
        // Rounded, so that more shaders share a prolog.
        let prolog = PrologKey {
            stage,
            sgprs: arguments[0].next_multiple_of(8),
            attributes: self.attributes,
        };
        Ok(Lowered {
            stage,
            launch,
            arguments,
            falls_through: seams.prolog_keeps.is_some()
                || seams.is_first_half
                || self.epilog.is_some(),
            workgroup_size,
            lds_bytes: self.lds_bytes,
            scratch_bytes: self.scratch_bytes,
            per_sample: is_pixel && self.is_per_sample(),
            pixel_inputs: u32::from(is_pixel) * self.linkage.slot_count(),
            engine: self.engine(),
            assumptions: self.assumptions,
            prolog: (self.attributes != Attributes::default()).then_some(prolog),
            epilog: self.epilog,
            registers: self.registers,
            float_mode,
        })
    }

    /// Of the primitives that reach the rasteriser. The code is then right for no others.
    pub fn assume_corners(&mut self) -> u32 {
        *self.assumptions.corners.insert(self.linkage.chain.corners(self.state))
    }

    /// Emits the shader's own code.
    pub fn body(&mut self, r: &mut Rebuild) -> Result<()> {
        self.place_locals(r)?;
        r.run(self).map_err(|error| Error {
            position: r.b.position,
            stage: Some(self.interface.stage),
            ..error
        })?;
        r.b.float_flags = Flags::empty();
        Ok(())
    }

    /// Whether to work around `quirk`.
    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        let (gpu, platform) = (self.target.gpu, self.platform);
        gpu.has_quirk(quirk)
            && platform.ignored_quirk != Some(quirk)
            && !(platform.conformant_truncation && gpu.conformant_truncation_ends(quirk))
    }

    /// The flags of a store that the tessellator or the command processor reads.
    pub fn front_end_flags(&self) -> Flags {
        let mut flags = Flags::COHERENT | Flags::NO_WRAP;
        flags.set(Flags::SYSTEM_SCOPE, self.has_quirk(Quirk::FrontEndBypassesCache));
        flags
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.gpu.has(feature)
    }

    /// Lets the driver emit something.
    pub fn ask<T>(
        &mut self,
        b: &mut Builder,
        question: impl FnOnce(&mut dyn ShaderAbi, &mut AbiBuilder<'_>) -> T,
    ) -> T {
        question(
            self.abi,
            &mut AbiBuilder::new(self.target.gpu, self.state, b, &mut self.arguments.user),
        )
    }

    /// Asks the driver for a value of type `ty`. A refusal surfaces when arguments are assigned.
    pub fn ask_for(
        &mut self,
        b: &mut Builder,
        ty: Type,
        question: impl FnOnce(
            &mut dyn ShaderAbi,
            &mut AbiBuilder<'_>,
        ) -> std::result::Result<Handle, String>,
    ) -> Value {
        self.ask(b, |abi, b| {
            let answer = question(abi, b);
            b.accept(answer, ty)
        })
    }

    /// Whether a value of the source may differ between lanes. Few shaders need the analysis.
    pub fn is_divergent(&mut self, source: &Function, value: Value) -> bool {
        if !source.loops_closed {
            return true;
        }
        if !std::mem::replace(&mut self.knows_divergence, true) {
            self.divergence.compute(source);
        }
        self.divergence.is_divergent(value)
    }

    #[inline(never)]
    fn replace(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let inst = &r.source[old];
        Ok(match inst.op {
            Op::LoadBuffer | Op::StoreBuffer | Op::AtomicBuffer | Op::BufferSize => {
                self.access_buffer(r, old)?
            }
            Op::AtomicGlobal | Op::AtomicShared => {
                let operands = r.operands(old);
                self.memory_atomic(r.b, *inst, &operands)
            }
            Op::LoadLocal | Op::StoreLocal => self.access_local(r, old),
            Op::LoadPushConstant => self.load_push_constant(r, old),
            Op::ImageRead | Op::ImageWrite => self.image(r, old)?,
            Op::LoadSystemValue => self.system_value(r.b, inst.imm.into())?,
            Op::LoadInput if self.interface.stage == Stage::Vertex => {
                self.vertex_input(r.b, inst.imm.into())
            }
            Op::LoadInput | Op::InterpolateAtOffset | Op::InterpolateAtSample => {
                self.pixel_input(r, old)
            }
            Op::LoadStageInput | Op::LoadStageOutput | Op::StoreStageOutput => {
                self.stage_io(r, old)
            }
            Op::EmitVertex => {
                self.emit_vertex(r.b, inst.imm);
                Value::NONE
            }
            Op::EndPrimitive => {
                self.end_primitive(r.b, inst.imm);
                Value::NONE
            }
            Op::StoreOutput => {
                let value = r.get(inst.args[0]);
                if r.b.function[value].op != Op::Undef {
                    self.outputs.push((inst.imm.into(), value));
                }
                value
            }
            // A descriptor. Accesses load their own; this one serves selections and phis.
            _ => {
                let index = r.get(inst.args[0]);
                self.load_descriptor(r, old, index, None)?
            }
        })
    }
}

impl Rewrite for Lowering<'_> {
    type Error = Error;

    fn carried(&mut self, _: &Rebuild, _: Value) -> SmallVec<[Var; 16]> {
        self.emitters.iter().flat_map(|emitter| [emitter.vertices, emitter.in_strip]).collect()
    }

    #[inline]
    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        match r.source[old].op {
            Op::LoadBuffer
            | Op::StoreBuffer
            | Op::AtomicBuffer
            | Op::AtomicGlobal
            | Op::AtomicShared
            | Op::BufferSize
            | Op::LoadLocal
            | Op::StoreLocal
            | Op::LoadPushConstant
            | Op::BufferDescriptor
            | Op::ImageDescriptor
            | Op::SamplerDescriptor
            | Op::LoadSystemValue
            | Op::LoadInput
            | Op::InterpolateAtOffset
            | Op::InterpolateAtSample
            | Op::StoreOutput
            | Op::LoadStageInput
            | Op::LoadStageOutput
            | Op::StoreStageOutput
            | Op::EmitVertex
            | Op::EndPrimitive
            | Op::ImageRead
            | Op::ImageWrite => self.replace(r, old),
            Op::Barrier if self.interface.stage == Stage::TessellationControl => {
                Ok(self.control_barrier(r.b, r.source[old].imm.into()))
            }
            // An interleaved export takes half of a pixel's colours from the lane beside it.
            Op::Terminate if self.interleaves_sources() => {
                Ok(r.copy_as(old, wavec_ir::Inst { op: Op::Discard, ..r.source[old] }))
            }
            _ if self.interface.float_controls[1].preserve_denormals => {
                Ok(crate::denormal::copy_keeping_denormals(r, old))
            }
            _ => Ok(r.copy(old)),
        }
    }
}
