//! Makes a pipeline of parts. It checks that they fit, and runs no pass.

use smallvec::SmallVec;
use wavec_lower::{Engine, Role};

use crate::infer::invalid;
use crate::piece::{self, Piece};
use crate::{
    Error, HardwareStage, Part, Pipeline, PipelineForm, PipelineState, Reflection, Shader, Stage,
    Topology, stages,
};

type Parts<'a> = SmallVec<[&'a Part; 8]>;

impl Pipeline {
    /// Joins `parts`, given in any order, into a pipeline that draws `topology`. That defaults to the
    /// one they were compiled for. Parts that do not fit give an error that says why.
    pub fn link(parts: &[&Part], topology: Option<Topology>) -> Result<Self, Error> {
        if parts.iter().any(|part| part.stage().is_for_rays()) {
            return crate::rays::link(parts);
        }
        let mut parts = Parts::from_slice(parts);
        parts.sort_unstable_by_key(|part| {
            let role = part.place.role;
            (part.stage(), !matches!(role, Role::Prolog(_)), matches!(role, Role::Epilog(_)))
        });
        let shaders: Parts =
            parts.iter().copied().filter(|part| part.place.role == Role::Shader).collect();
        let form = check_stages(&shaders)?;
        check_ends(&parts)?;
        let (first, gpu) = (shaders[0], shaders[0].target().gpu);
        let mut layout = first.binding.layout.clone();
        for part in &parts {
            check_agreement(part, &shaders)?;
            layout.join(&part.binding.layout).map_err(|what| {
                invalid(format!(
                    "the parts lay out {what} differently: give each the same `descriptor_sets`"
                ))
            })?;
        }
        let state = joined_state(&parts, topology)?;
        let pieces = || parts.iter().flat_map(|part| &part.pieces);
        let mut engine = piece::engine(pieces());
        engine.topology = state.topology.unwrap_or_default();
        if form != PipelineForm::FragmentLibrary {
            parts.iter().try_for_each(|part| check_assumptions(part, &engine))?;
        }
        let reflections =
            SmallVec::<[_; 5]>::from_iter(shaders.iter().map(|part| &part.reflection));
        let is_one_program = shaders.iter().all(|part| part.program == first.program);
        Ok(Self {
            gpu,
            abi: first.binding.abi,
            form,
            shaders: assemble(&SmallVec::<[_; 8]>::from_iter(pieces()), &engine)?,
            layout,
            kernel_arguments: first.binding.kernel_arguments.clone(),
            state,
            reflection: Reflection::joined(&reflections),
            program: is_one_program.then(|| first.program.clone()).flatten(),
            rays: None,
            passes: Vec::new(),
        })
    }
}

fn assemble(pieces: &[&Piece], engine: &Engine) -> Result<Vec<Shader>, Error> {
    let mut shaders = Vec::with_capacity(pieces.len());
    for run in pieces.split_inclusive(|piece| !piece.lowered.falls_through) {
        if run.iter().any(|piece| piece.target != run[0].target) {
            return Err(invalid("parts that run as one shader have different wave sizes"));
        }
        shaders.push(match run {
            [shader, epilog] if shader.lowered.epilog.is_some() => {
                Piece::clone(shader).assemble(&[], Some(epilog), engine)
            }
            [prolog @ .., first, second]
                if second.lowered.prolog.is_none()
                    && piece::float_modes_differ([*first, second].into_iter()) =>
            {
                let first = first.setting_float_mode()?;
                second.setting_float_mode()?.assemble(&[prolog, &[&first]].concat(), None, engine)
            }
            [before @ .., last] => Piece::clone(last).assemble(before, None, engine),
            [] => continue,
        });
    }
    if let [.., source, pixel] = &mut shaders[..]
        && pixel.hardware_stage == HardwareStage::Pixel
    {
        pixel.read_outputs_of(source)?;
    }
    Ok(shaders)
}

fn check_stages(shaders: &[&Part]) -> Result<PipelineForm, Error> {
    let stages = SmallVec::<[_; 8]>::from_iter(shaders.iter().map(|part| part.stage()));
    let form = stages::form(&stages)?;
    if form == PipelineForm::TessellationPart {
        return Err(invalid("tessellation takes a vertex, a control and an evaluation shader"));
    }
    for (at, part) in shaders.iter().enumerate() {
        let is_receiver =
            |next: &Stage| matches!(next, Stage::TessellationControl | Stage::Geometry);
        if part.place.surroundings.receiver != stages.get(at + 1).copied().filter(is_receiver) {
            let stage = part.stage();
            return Err(invalid(format!("the {stage} shader was compiled for another next stage")));
        }
    }
    Ok(form)
}

fn check_ends(parts: &[&Part]) -> Result<(), Error> {
    let lowered = || parts.iter().map(|part| &part.pieces[0].lowered);
    let needed =
        lowered().flat_map(|it| [it.prolog.map(Role::Prolog), it.epilog.map(Role::Epilog)]);
    let mut given = parts.iter().map(|part| part.place.role).filter(|&role| role != Role::Shader);
    for role in needed.flatten() {
        if given.next() != Some(role) {
            return Err(invalid(match role {
                Role::Prolog(_) => {
                    "the vertex shader needs a prolog that was compiled for its inputs"
                }
                _ => "the fragment shader needs an epilog that was compiled for its outputs",
            }));
        }
    }
    given.next().map_or(Ok(()), |_| Err(invalid("no shader needs the prolog or epilog")))
}

fn check_agreement(part: &Part, shaders: &[&Part]) -> Result<(), Error> {
    let (first, gpu) = (shaders[0], part.target().gpu);
    let has_views = |part: &Part| part.state.view_mask.unwrap_or(0) != 0;
    let patches = |part: &Part| (part.state.patch_control_points, part.state.tessellation_layout);
    let mut with_patches =
        shaders.iter().filter(|other| other.place.has_patches(gpu) && part.place.has_patches(gpu));
    let difference = match part.place.role {
        _ if gpu != first.target().gpu => "GPUs",
        Role::Shader if part.binding.abi != first.binding.abi => "binding models",
        Role::Shader if has_views(part) != has_views(first) => "values of `view_mask`",
        _ if with_patches.any(|other| patches(other) != patches(part)) => {
            "values of `patch_control_points` or `tessellation_layout`"
        }
        _ => return Ok(()),
    };
    Err(invalid(format!("the parts were compiled for different {difference}")))
}

fn check_assumptions(part: &Part, engine: &Engine) -> Result<(), Error> {
    let fits = part.pieces.iter().map(|piece| piece.lowered.assumptions).all(|assumed| {
        assumed.corners.is_none_or(|corners| corners == engine.corners())
            && assumed.topology.is_none_or(|topology| topology == engine.topology)
    });
    if fits {
        return Ok(());
    }
    let stage = part.stage();
    Err(invalid(format!(
        "the {stage} shader's code depends on the topology, and was compiled for another"
    )))
}

fn joined_state(parts: &[&Part], topology: Option<Topology>) -> Result<PipelineState, Error> {
    let mut state = PipelineState::default();
    // Backwards, since a fragment shader's topology is only that of what is rasterised.
    parts
        .iter()
        .rev()
        .for_each(|part| part.place.copy_state(&part.state, &mut state, part.target().gpu));
    let tessellates = state.patch_control_points.is_some();
    state.topology = topology.or(tessellates.then_some(Topology::PatchList)).or(state.topology);
    if parts[0].stage() == Stage::Vertex
        && tessellates != (state.topology == Some(Topology::PatchList))
    {
        return Err(invalid("patches and tessellation shaders go only with each other"));
    }
    Ok(state)
}
