//! The rewrite that replaces each operation of the API.

use smallvec::SmallVec;
use wavec_abi::{AbiBuilder, Needs, PipelineState, ShaderAbi};
use wavec_ir::analysis::Divergence;
use wavec_ir::{
    Builder, Function, Interface, Io, Op, Rebuild, RebuildBuffers, Rewrite, Stage, Value,
};
use wavec_isa::registers::RegisterValues;
use wavec_isa::{Feature, Quirk, Target};

use crate::arguments::{Arguments, HardwareStage, Launch};
use crate::local::Home;
use crate::stage::{self, PixelPrologue};
use crate::survey::Survey;
use crate::{Error, Linkage, Result};

/// What a stage is lowered for.
pub struct Context<'a> {
    pub target: Target,
    pub interface: &'a Interface,
    /// With every part that the stage depends on filled in.
    pub state: &'a PipelineState,
    pub abi: &'a mut dyn ShaderAbi,
    /// A fragment shader fills it, and the stage before it, lowered afterwards, follows it.
    pub linkage: &'a mut Linkage,
    /// A quirk whose workaround is left out, for tests.
    pub ignored_quirk: Option<Quirk>,
}

/// What the code generator and the driver must know of a lowered function.
#[derive(Clone, Debug)]
pub struct Lowered {
    pub stage: HardwareStage,
    pub launch: Launch,
    /// The invocations that run as one workgroup.
    pub workgroup_size: u32,
    pub lds_bytes: u32,
    /// For one lane.
    pub scratch_bytes: u32,
    /// Whether the fragment shader must run for each sample.
    pub per_sample: bool,
    /// Those that do not depend on register allocation.
    pub(crate) registers: RegisterValues,
    pub(crate) float_mode: u32,
}

/// Lowers one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Lowerer {
    survey: Survey,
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
    abi: &'a mut dyn ShaderAbi,
    divergence: &'a mut Divergence,
    knows_divergence: bool,
    ignored_quirk: Option<Quirk>,
}

impl Lowerer {
    /// Leaves the lowered function in `builder`, to be finished by the caller. The stores of
    /// outputs that nothing reads are taken out of `function` first.
    pub fn lower(
        &mut self,
        function: &mut Function,
        context: Context<'_>,
        builder: &mut Builder,
        buffers: &mut RebuildBuffers,
    ) -> Result<Lowered> {
        let Context { target, interface, state, abi, linkage, ignored_quirk } = context;
        let stage = HardwareStage::of(interface.stage, target.gpu, linkage)?;
        stage::remove_unread_outputs(function, interface.stage, state, linkage)?;
        let r = &mut Rebuild::new(function, builder, buffers);
        r.b.expands = true;
        self.survey.compute(r.source, interface, r.uses());
        self.outputs.clear();
        let arguments = Arguments::new(target.gpu, stage);
        abi.begin(&needs(&self.survey, &arguments));
        let mut lowering = Lowering {
            target,
            interface,
            state,
            linkage,
            survey: &self.survey,
            arguments,
            registers: RegisterValues::with_capacity(24),
            homes: SmallVec::new(),
            scratch_bytes: 0,
            outputs: &mut self.outputs,
            vertex_inputs: SmallVec::new(),
            prologue: PixelPrologue::default(),
            abi,
            divergence: &mut self.divergence,
            knows_divergence: false,
            ignored_quirk,
        };
        let workgroup_size = match stage {
            HardwareStage::Compute => lowering.compute_shader(r),
            HardwareStage::Vertex => lowering.vertex_shader(r),
            HardwareStage::Ngg => lowering.ngg_shader(r),
            HardwareStage::Pixel => lowering.pixel_shader(r),
        }?;
        Ok(Lowered {
            stage,
            launch: lowering.arguments.assign(&mut r.b.function)?,
            workgroup_size,
            lds_bytes: interface.shared_bytes,
            scratch_bytes: lowering.scratch_bytes,
            per_sample: stage == HardwareStage::Pixel && lowering.is_per_sample(),
            registers: lowering.registers,
            float_mode: crate::registers::float_mode(interface),
        })
    }
}

fn needs<'a>(survey: &'a Survey, arguments: &Arguments) -> Needs<'a> {
    let stage = arguments.stage;
    let mut needs = Needs::default();
    needs.user_sgprs = arguments.available_user_sgprs();
    needs.rings =
        u32::from(stage == HardwareStage::Ngg && arguments.gpu.has(Feature::AttributeRing));
    needs.bindings = &survey.bindings;
    needs.push_constant_words = survey.facts.push_constant_words;
    needs.loads_push_constants = survey.facts.loads_push_constants;
    needs.fetches_vertices =
        matches!(stage, HardwareStage::Vertex | HardwareStage::Ngg) && !survey.inputs.is_empty();
    needs.parameters = match stage {
        HardwareStage::Compute => survey.facts.workgroup_counts.count_ones(),
        HardwareStage::Pixel => 1,
        _ => 4,
    };
    needs
}

impl Lowering<'_> {
    /// Emits the shader's own code.
    pub fn body(&mut self, r: &mut Rebuild) -> Result<()> {
        self.place_locals(r)?;
        r.run(self).map_err(|error| Error { position: r.b.position, ..error })?;
        r.b.float_flags = wavec_ir::Flags::empty();
        Ok(())
    }

    /// Whether to work around `quirk`.
    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        self.target.gpu.has_quirk(quirk) && self.ignored_quirk != Some(quirk)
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
        question(self.abi, &mut AbiBuilder::new(self.target.gpu, b, &mut self.arguments.user))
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
                self.memory_atomic(r.b, *inst, &operands)?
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
            | Op::ImageRead
            | Op::ImageWrite => self.replace(r, old),
            _ => Ok(r.copy(old)),
        }
    }
}
