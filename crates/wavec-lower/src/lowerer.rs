//! Makes one hardware shader: sets up the lowering, runs the stage, and gathers what it has found.

use wavec_abi::{Needs, PipelineState, ShaderAbi};
use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{Builder, Io, Rebuild, RebuildBuffers, Semantic, Stage, SystemValueKind, Value};
use wavec_isa::registers::RegisterValues;
use wavec_isa::{Feature, Target};

use crate::arguments::{Arguments, Launch};
use crate::float_mode::float_mode;
use crate::local::Locals;
use crate::lowering::Lowering;
use crate::recent_descriptors::RecentDescriptors;
use crate::seams::Seams;
use crate::signature::{Attributes, Exchange};
use crate::stage_values::StageValues;
use crate::survey::Survey;
use crate::{
    Assumptions, Engine, HardwareStage, Linkage, Lowered, Platform, PrologKey, Result, Role,
    ShaderMut, stage,
};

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

/// Lowers one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Lowerer {
    surveys: [Survey; 2],
    uses: Uses,
    divergence: Divergence,
    outputs: Vec<(Io, Value)>,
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
            _ => linkage.hardware_stage(last.interface.stage, target.gpu),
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
        let mut needs = needs(survey, interface.stage, &arguments, linkage);
        needs.rings += u32::from(state.counts_primitives && stage == HardwareStage::Ngg);
        needs.shares_user_sgprs = seams.is_ray_stage;
        let mut lowering = Lowering {
            target,
            interface,
            state,
            linkage,
            survey,
            arguments,
            registers: RegisterValues::with_capacity(32),
            locals: Locals::default(),
            descriptors: RecentDescriptors::default(),
            outputs: &mut self.outputs,
            values: StageValues::default(),
            lds_bytes: interface.shared_bytes,
            abi,
            divergence: &mut self.divergence,
            knows_divergence: false,
            platform,
            assumptions: Assumptions::default(),
            exchange: Exchange::default(),
        };
        if matches!(role, Role::Shader | Role::CopyShader | Role::RayStage) {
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
            Role::RayStage => lowering.ray_shader(&mut r),
            Role::CopyShader => lowering.copy_shader(r.b),
            Role::Shader if seams.is_first_half => lowering.first_half(&mut r),
            Role::Shader => lowering.last_shader(&mut r),
        }?;
        if float_mode(interface) != float_mode(last.interface) {
            let cause = "two shaders that run as one have different float controls";
            return Err(crate::ErrorKind::Unimplemented.because(cause));
        }
        lowering.finish(r.b, seams, workgroup_size, float_mode(interface))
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
    needs.heaps = survey.facts.heaps;
    needs.fetches_vertices =
        first == Stage::Vertex && !survey.inputs.is_empty() && !arguments.shares_bases;
    let is_chained = linkage.chain.patches.is_some() || linkage.chain.geometry.is_some();
    (needs.parameters, needs.rings) = match stage {
        _ if matches!(first, Stage::Task | Stage::Mesh) => (6, 3),
        HardwareStage::Compute if survey.facts.reads(SystemValueKind::RayLaunch) => (2, 0),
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

impl Lowering<'_> {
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
            (HardwareStage::Ngg, _) => {
                let size = if self.linkage.chain.captures {
                    self.capturing_ngg_shader(r)
                } else {
                    self.ngg_shader(r)
                };
                if self.state.counts_primitives {
                    self.count_given_primitives(r.b);
                }
                size
            }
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
        let arguments = self.arguments.leave(b, &launch, seams.kept_sgprs(&launch), &self.exchange);
        // Rounded, so that more shaders share a prolog.
        let prolog = PrologKey {
            stage,
            sgprs: arguments[0].next_multiple_of(8),
            attributes: self.exchange.attributes,
        };
        Ok(Lowered {
            stage,
            launch,
            arguments,
            falls_through: seams.prolog_keeps.is_some()
                || seams.is_first_half
                || seams.is_ray_stage
                || self.exchange.epilog.is_some(),
            workgroup_size,
            lds_bytes: self.lds_bytes,
            scratch_bytes: self.locals.scratch_bytes,
            per_sample: is_pixel && self.is_per_sample(),
            pixel_inputs: u32::from(is_pixel) * self.linkage.slot_count(),
            engine: self.engine(),
            assumptions: self.assumptions,
            prolog: (self.exchange.attributes != Attributes::default()).then_some(prolog),
            epilog: self.exchange.epilog,
            registers: self.registers,
            float_mode,
        })
    }

    fn engine(&self) -> Engine {
        let chain = &self.linkage.chain;
        let geometry = chain.geometry.map(|geometry| geometry.0).filter(|made| made.corners != 0);
        let stage = self.interface.stage;
        let part_reads_id = self.linkage.surroundings.is_some()
            && self.survey.facts.reads(SystemValueKind::PrimitiveId);
        let is_control = stage == Stage::TessellationControl;
        Engine {
            topology: self.state.topology.unwrap_or_default(),
            tessellation: chain.patches.as_ref().map(|patches| (patches.modes, patches.count)),
            hull_is_wave32: self.linkage.hull_is_wave32,
            geometry_group: geometry.map(|_| self.legacy_group_primitives()),
            is_mesh: stage == Stage::Mesh,
            made_corners: chain.mesh.or(geometry).map(|made| made.corners),
            passes_id_by_vertex: self.arguments.stage == HardwareStage::Ngg
                && self.passes_id_by_vertex(),
            stages_read_id: match (self.linkage.surroundings, &chain.patches) {
                (Some(_), _) => part_reads_id && !is_control,
                (None, Some(patches)) => patches.id_is_read,
                (None, None) => self.linkage.has_primitive_id(),
            },
            control_part_reads_id: part_reads_id && is_control,
            pixels_read_id: stage == Stage::Fragment
                && self.survey.inputs.iter().any(|io| io.semantic == Semantic::PrimitiveId),
            ignored_quirk: self.platform.ignored_quirk,
        }
    }
}
