//! Compiles parts, and splits a pipeline into them.

use std::slice;

use wavec_abi::{Layouts, PipelineInfo};
use wavec_ir::Interface;
use wavec_isa::Target;
use wavec_lower::{Linkage, Role, float_mode, merges_with_previous};

use crate::binding::{self, OwnAbi};
use crate::infer::{self, invalid};
use crate::opengl::Program;
use crate::part::Place;
use crate::passes::{Passes, Plan};
use crate::stages::{self, ShaderIr};
use crate::{
    Abi, Backend, DescriptorBinding, Error, ErrorKind, Part, PartInput, PipelineState, Reflection,
    Stage, Topology,
};

/// Into which parts [`Compiler::compile_parts`](crate::Compiler::compile_parts) splits a pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Split {
    /// One for each stage.
    Stages,
    /// Those, a prolog and an epilog.
    StagesPrologAndEpilog,
}

impl Passes<'_> {
    /// Without a `target`, the shader and the options decide the wave size.
    pub fn compile_stage(
        &mut self,
        shader: &mut ShaderIr,
        place: Place,
        target: Option<Target>,
        state: &PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        self.check_backend("whole pipelines")?;
        let (shader, gpu, abi) = (slice::from_mut(shader), self.options.gpu, self.options.abi);
        let reflection = stages::reflection(shader);
        let mut state = infer::state(state, &reflection, shader)?;
        let linkage = &mut stages::linkage(
            shader,
            self.inputs,
            &state,
            &self.options,
            Some(place.surroundings),
        )?;
        let target = target
            .map_or_else(|| stages::target(shader, self.inputs, linkage, &self.options), Ok)?;
        let (pieces, binding) = binding::with(own_abi, abi, gpu, &state, &reflection, |abi| {
            let plan = &mut Plan { state: &state, linkage, abi };
            Ok(Vec::from_iter(self.compile_with_copy(shader, target, plan)?))
        })?;
        state.sample_shading |= pieces[0].lowered.per_sample;
        state.descriptor_sets = None;
        Ok(Part {
            place,
            pieces,
            state: place.own_state(&state, gpu),
            binding,
            reflection,
            program: None,
        })
    }

    /// Compiles the prolog or the epilog of `shader`.
    pub fn compile_end(
        &mut self,
        shader: &Part,
        place: Place,
        state: PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        self.check_backend("whole pipelines")?;
        let (target, abi, reflection) = (shader.target(), self.options.abi, Reflection::default());
        if target.gpu != self.options.gpu {
            return Err(invalid(format!(
                "the shader is for {}, not {}",
                target.gpu, self.options.gpu
            )));
        }
        let interface = match place.role {
            Role::Epilog(key) => key.interface(),
            _ => Interface { stage: place.stage, ..Interface::default() },
        };
        let empty = &mut [ShaderIr { input: usize::MAX, interface, ..ShaderIr::default() }];
        let (piece, binding) =
            binding::with(own_abi, abi, target.gpu, &state, &reflection, |abi| {
                let plan = &mut Plan { state: &state, linkage: &mut Linkage::default(), abi };
                self.compile(empty, place.role, target, plan)
            })?;
        Ok(Part { place, pieces: vec![piece], state, binding, reflection, program: None })
    }

    /// Two shaders that run as one can change the wave's float mode only where two parts meet.
    pub fn must_split(&self, shaders: &[ShaderIr]) -> bool {
        let changes_mode = |[first, second]: &[ShaderIr; 2]| {
            merges_with_previous(second.stage(), self.options.gpu)
                && float_mode(&first.interface) != float_mode(&second.interface)
        };
        shaders.array_windows().any(changes_mode) && self.has_parts()
    }

    fn has_parts(&self) -> bool {
        self.options.backend == Backend::Native && !self.options.keep_llvm_ir
    }

    pub fn check_backend(&self, possible: &str) -> Result<(), Error> {
        if !self.has_parts() {
            let message = format!("the LLVM back end compiles {possible}, not parts");
            return Err(Error::new(ErrorKind::Unimplemented, message));
        }
        Ok(())
    }

    /// Gives parts one layout, with all that any of them declares.
    pub fn infer_descriptor_sets(
        &self,
        state: &mut PipelineState,
        reflection: &Reflection,
    ) -> Result<(), Error> {
        if self.options.abi == Abi::Vulkan && state.descriptor_sets.is_none() {
            let pipeline = PipelineInfo::new(self.options.gpu, state, reflection);
            let mut sets = Vec::new();
            for it in Layouts::new(Abi::Vulkan, &pipeline).map_err(invalid)?.descriptors.bindings()
            {
                sets.resize(it.set as usize + 1, Vec::new());
                sets[it.set as usize].push(DescriptorBinding::new(it.binding, it.ty, it.count));
            }
            state.descriptor_sets = Some(sets);
        }
        Ok(())
    }
}

/// `shaders` are in order. Each part learns no more of the others than the state holds.
pub(crate) fn compile(
    passes: &mut Passes<'_>,
    shaders: &mut [ShaderIr],
    program: Option<Program>,
    state: &PipelineState,
    split: Split,
    mut own_abi: OwnAbi<'_, '_>,
) -> Result<Vec<Part>, Error> {
    let (gpu, has_ends) = (passes.options.gpu, split == Split::StagesPrologAndEpilog);
    let (state, corners) = common_state(passes, shaders, state, own_abi.is_some())?;
    let mut parts = Vec::<Part>::new();
    let (mut next, mut next_target) = (None, None);
    for at in (0..shaders.len()).rev() {
        let stage = shaders[at].stage();
        let has = |end| has_ends && stage == end;
        let place = Place::of(stage, next, has(Stage::Vertex), has(Stage::Fragment))?;
        let mut own = place.own_state(&state, gpu);
        if stage == Stage::Fragment {
            own.topology =
                [Topology::PointList, Topology::LineList].get(corners as usize - 1).copied();
        }
        // The halves of a merged shader agree on their wave size.
        let mut target = next_target.take();
        if at > 0 && merges_with_previous(stage, gpu) {
            let (inputs, options) = (passes.inputs, &passes.options);
            let alone = stages::linkage(
                &shaders[at..=at],
                inputs,
                &own,
                options,
                Some(place.surroundings),
            )?;
            target = Some(stages::target(&shaders[at - 1..=at], inputs, &alone, options)?);
            next_target = target;
        }
        let part =
            passes.compile_stage(&mut shaders[at], place, target, &own, own_abi.as_deref_mut())?;
        let part = Part { program: program.clone(), ..part };
        let mut end = |input: PartInput<'_>| {
            passes.compile_end(&part, input.place()?, input.state(&state, &passes.options), None)
        };
        let epilog = part.needs_epilog().then(|| end(PartInput::epilog(&part))).transpose()?;
        let prolog = part.needs_prolog().then(|| end(PartInput::prolog(&part))).transpose()?;
        parts.splice(..0, prolog.into_iter().chain([part]).chain(epilog));
        next = Some(stage);
    }
    Ok(parts)
}

/// The state with all filled in that parts must agree on, and the corners of what is rasterised.
fn common_state(
    passes: &Passes<'_>,
    shaders: &[ShaderIr],
    given: &PipelineState,
    has_own_abi: bool,
) -> Result<(PipelineState, u32), Error> {
    stages::form_of(shaders)?;
    let reflection = stages::reflection(shaders);
    let mut state = infer::state(given, &reflection, shaders)?;
    let linkage = stages::linkage(shaders, passes.inputs, &state, &passes.options, None)?;
    if let Some(control) =
        shaders.iter().find(|shader| shader.stage() == Stage::TessellationControl)
    {
        let least = linkage.tessellation_layout(&control.function)?;
        state.tessellation_layout = state.tessellation_layout.or(least);
    }
    if !has_own_abi {
        passes.infer_descriptor_sets(&mut state, &reflection)?;
    }
    let corners = linkage.corners(&state).max(1);
    Ok((state, corners))
}
