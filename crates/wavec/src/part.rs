//! Stages, prologs and epilogs that are compiled alone, and the state on which each depends.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_isa::{Feature, Target};
use wavec_lower::{Role, Surroundings};

use crate::binding::Binding;
use crate::infer::{self, invalid};
use crate::opengl::Program;
use crate::piece::Piece;
use crate::{Error, Gpu, Options, PipelineState, Reflection, Stage, StageInput, Topology};

/// One stage, a prolog or an epilog, compiled alone. [`Pipeline::link`](crate::Pipeline::link) makes
/// a pipeline of such parts.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Part {
    pub(crate) place: Place,
    /// A legacy geometry shader has a second, its copy shader, and a ray launch the traversal.
    pub(crate) pieces: Vec<Piece>,
    pub(crate) state: PipelineState,
    pub(crate) binding: Binding,
    pub(crate) reflection: Reflection,
    pub(crate) program: Option<Program>,
}

impl Part {
    /// A prolog's is the vertex stage, an epilog's the fragment stage, and a ray launch's the ray
    /// generation stage.
    pub fn stage(&self) -> Stage {
        self.place.stage
    }

    /// Whether it links only with a [prolog](PartInput::prolog). A shader without inputs needs none.
    pub fn needs_prolog(&self) -> bool {
        self.pieces[0].lowered.prolog.is_some()
    }

    /// Whether it links only with an [epilog](PartInput::epilog).
    pub fn needs_epilog(&self) -> bool {
        self.pieces[0].lowered.epilog.is_some()
    }

    /// What the shader declares.
    pub fn reflection(&self) -> &Reflection {
        &self.reflection
    }

    /// For OpenGL, where the shader's names have been put.
    pub fn program(&self) -> Option<&Program> {
        self.program.as_ref()
    }

    pub(crate) fn target(&self) -> Target {
        self.pieces[0].target
    }
}

/// What to compile as a [`Part`].
#[derive(Clone, Copy, Debug)]
pub struct PartInput<'a> {
    pub(crate) subject: Subject<'a>,
    stage: Stage,
    next_stage: Option<Stage>,
    has_prolog: bool,
    has_epilog: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject<'a> {
    Stage(StageInput<'a>),
    Prolog(&'a Part),
    Epilog(&'a Part),
    RayLaunch,
}

impl<'a> PartInput<'a> {
    /// The shader of `stage` in `input`. For a vertex or evaluation shader, `next_stage` must say if a
    /// control or a geometry shader follows, since the hardware then runs it in another way.
    pub fn stage(input: StageInput<'a>, stage: Stage, next_stage: Option<Stage>) -> Self {
        let subject = Subject::Stage(StageInput { stage: Some(stage), ..input });
        Self { next_stage, ..Self::of(subject, stage) }
    }

    /// A vertex shader leaves the fetching of its inputs to a prolog. Other stages stay as they are.
    pub fn with_prolog(self) -> Self {
        Self { has_prolog: self.stage == Stage::Vertex, ..self }
    }

    /// A fragment shader leaves its exports to an epilog. Other stages stay as they are.
    pub fn with_epilog(self) -> Self {
        Self { has_epilog: self.stage == Stage::Fragment, ..self }
    }

    /// The code that fetches the inputs of a `vertex` shader which [needs it](Part::needs_prolog).
    pub fn prolog(vertex: &'a Part) -> Self {
        Self::of(Subject::Prolog(vertex), Stage::Vertex)
    }

    /// The code that exports the outputs of a `fragment` shader which [needs it](Part::needs_epilog).
    pub fn epilog(fragment: &'a Part) -> Self {
        Self::of(Subject::Epilog(fragment), Stage::Fragment)
    }

    /// The code that starts a ray pipeline, and its traversal. It serves any stages that have the
    /// wave size of the options.
    pub fn ray_launch() -> Self {
        Self::of(Subject::RayLaunch, Stage::RayGeneration)
    }

    fn of(subject: Subject<'a>, stage: Stage) -> Self {
        Self { subject, stage, next_stage: None, has_prolog: false, has_epilog: false }
    }

    /// Those fields of `state` on which the part depends. The others have their defaults.
    pub fn state(&self, state: &PipelineState, options: &Options) -> PipelineState {
        let Ok(place) = self.place() else { return PipelineState::default() };
        let mut own = place.own_state(state, options.gpu);
        match (self.subject, place.role) {
            (Subject::Prolog(shader), Role::Prolog(key)) => {
                let inferred = || infer::vertex_input(&shader.reflection.inputs);
                let input = own.vertex_input.get_or_insert_with(inferred);
                input.attributes.retain(|it| {
                    let is_wide = it.format.location_part(1).is_some();
                    key.reads(it.location) || is_wide && key.reads(it.location.wrapping_add(1))
                });
                input
                    .bindings
                    .retain(|it| input.attributes.iter().any(|user| user.binding == it.binding));
            }
            (Subject::Epilog(shader), _) => {
                infer::colors(&mut own, &shader.reflection.outputs);
                own.samples = own.samples.or(shader.state.samples);
            }
            // TGSI does not say which of its colours is a second source.
            (Subject::Stage(input), _) if input.code.tgsi().is_some() && self.has_epilog => {
                own.dual_source_blending = state.dual_source_blending;
            }
            _ => {}
        }
        own
    }

    pub(crate) fn place(&self) -> Result<Place, Error> {
        let needless = |what| invalid(format!("this part needs no {what}"));
        let role = match self.subject {
            Subject::Stage(_) => Role::Shader,
            Subject::RayLaunch => Role::RayStage,
            Subject::Prolog(part) => {
                Role::Prolog(part.pieces[0].lowered.prolog.ok_or_else(|| needless("prolog"))?)
            }
            Subject::Epilog(part) => {
                Role::Epilog(part.pieces[0].lowered.epilog.ok_or_else(|| needless("epilog"))?)
            }
        };
        let place = Place::of(self.stage, self.next_stage, self.has_prolog, self.has_epilog)?;
        Ok(Place { role, ..place })
    }
}

/// Where in a pipeline a part fits.
#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub(crate) struct Place {
    pub role: Role,
    pub stage: Stage,
    pub surroundings: Surroundings,
}

impl Place {
    /// That of a shader.
    pub fn of(
        stage: Stage,
        next: Option<Stage>,
        has_prolog: bool,
        has_epilog: bool,
    ) -> Result<Self, Error> {
        use Stage::*;
        let receiver = match (stage, next) {
            (Vertex, Some(TessellationControl | Geometry))
            | (TessellationEvaluation, Some(Geometry)) => next,
            (_, None)
            | (Vertex | TessellationEvaluation | Geometry | Mesh, Some(Fragment))
            | (TessellationControl, Some(TessellationEvaluation))
            | (Task, Some(Mesh)) => None,
            (_, Some(next)) => {
                return Err(invalid(format!("no {next} shader follows a {stage} shader")));
            }
        };
        Ok(Self {
            role: Role::Shader,
            stage,
            surroundings: Surroundings { receiver, has_prolog, has_epilog },
        })
    }

    /// Whether its code depends on the size and the layout of patches.
    pub fn has_patches(&self, gpu: Gpu) -> bool {
        let stores_to_patches = self.surroundings.receiver == Some(Stage::TessellationControl)
            && !gpu.has(Feature::MergedStages);
        stores_to_patches
            || matches!(self.stage, Stage::TessellationControl | Stage::TessellationEvaluation)
    }

    pub fn own_state(&self, state: &PipelineState, gpu: Gpu) -> PipelineState {
        let mut own = PipelineState::default();
        self.copy_state(state, &mut own, gpu);
        if self.has_patches(gpu) && self.stage == Stage::Vertex {
            own.tessellation_layout.get_or_insert_default();
        }
        if self.stage == Stage::Fragment {
            let lists = [Topology::PointList, Topology::LineList, Topology::TriangleList];
            own.topology = own.topology.map(|topology| lists[topology.corners() as usize - 1]);
        }
        own
    }

    /// Copies the fields on which the part depends.
    pub fn copy_state(&self, from: &PipelineState, to: &mut PipelineState, gpu: Gpu) {
        macro_rules! copy {
            ($condition:expr => $($field:ident),*) => {
                if $condition { $(to.$field.clone_from(&from.$field);)* }
            };
        }
        let Surroundings { receiver, has_prolog, has_epilog } = self.surroundings;
        let is = |stages: &[Stage]| self.role == Role::Shader && stages.contains(&self.stage);
        let is_last = |stages: &[Stage]| is(stages) && receiver.is_none();
        use Stage::*;
        copy!(is(Stage::ALL) => descriptor_sets, robust_buffer_access, null_descriptors);
        copy!(is(Stage::ALL) && self.stage < Compute => view_mask);
        copy!(self.role == Role::RayStage => ray_recursion_depth, rays_skip_triangles, rays_skip_boxes);
        copy!(is(&[Vertex]) && !has_prolog || matches!(self.role, Role::Prolog(_)) => vertex_input);
        copy!(is_last(&[Vertex, Geometry, Fragment]) => topology);
        copy!(self.has_patches(gpu) => patch_control_points, tessellation_layout);
        copy!(is_last(&[Vertex, TessellationEvaluation, Geometry, Mesh]) =>
            polygons_as_points, provoking_vertex_last, exempt_locations, disabled_clip_distances);
        copy!(is_last(&[Vertex, TessellationEvaluation, Geometry]) => counts_primitives);
        copy!(is(&[Fragment]) => samples, sample_shading, coarse_shading, framebuffer_is_1d);
        copy!(is(&[Fragment]) && !has_epilog || matches!(self.role, Role::Epilog(_)) =>
            color_targets, dual_source_blending, alpha_to_coverage, samples);
    }
}
