//! Compiles ray pipelines: inlined into one shader where they allow it, and otherwise as parts.

mod link;

pub(crate) use link::link;

use std::slice;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_ir::{Callee, Interface, Rebuild};
use wavec_isa::Target;
use wavec_lower::{Linkage, Role, Surroundings};
use wavec_rays::pipeline::{self as compose, Member};
use wavec_rays::stages::{HANDLE_BYTES, HandleWord};
use wavec_rays::{Search, Stack, flags};

use crate::binding::{self, Binding, OwnAbi};
use crate::infer::invalid;
use crate::part::Place;
use crate::passes::{Passes, Plan, Tools};
use crate::piece::{self, Piece};
use crate::stages::{self, ShaderIr};
use crate::{
    Abi, Backend, Error, ErrorKind, Part, Pipeline, PipelineForm, PipelineState, Reflection, Stage,
    source_map,
};

const MAX_DEPTH: u32 = RayPipeline::MAX_DEPTH;

/// What a driver needs to fill shader binding tables and to launch rays.
#[derive(Clone, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct RayPipeline {
    /// In the order of the inputs, or of the parts that were linked.
    pub stages: Vec<RayStage>,
    /// The part of the launch that one workgroup takes.
    pub tile: [u32; 3],
    /// The stack of one invocation that the first shader's `scratch_bytes` includes, by Vulkan's
    /// formula for the state's recursion depth. A larger stack needs that much more for each lane.
    pub stack_bytes: u32,
}

/// One stage of a ray pipeline.
#[derive(Clone, Copy, Debug, Serialize, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct RayStage {
    pub stage: Stage,
    /// The place among [`Pipeline::shaders`] of the shader that holds its code.
    pub shader: usize,
    /// What it takes of the stack while it calls other stages.
    pub stack_bytes: u32,
    id: u32,
}

impl RayPipeline {
    /// The limit of [`PipelineState::ray_recursion_depth`].
    pub const MAX_DEPTH: u32 = 31;
    /// The bytes that a shader record starts with.
    pub const HANDLE_BYTES: usize = HANDLE_BYTES as usize;

    /// The handle of the group of `stages`, by their places in [`Self::stages`]. That is either one ray
    /// generation, miss or callable shader, or at most one each of the three stages of a hit.
    pub fn handle(&self, stages: &[usize]) -> Result<[u8; Self::HANDLE_BYTES], Error> {
        let mut handle = [0; Self::HANDLE_BYTES];
        for &index in stages {
            let absent = || invalid(format!("the pipeline has no stage number {index}"));
            let RayStage { stage, id, .. } = *self.stages.get(index).ok_or_else(absent)?;
            let (word, is_for_hits) = match stage {
                Stage::AnyHit => (HandleWord::AnyHit, true),
                Stage::Intersection => (HandleWord::Intersection, true),
                _ => (HandleWord::General, stage == Stage::ClosestHit),
            };
            let place = &mut handle.as_chunks_mut().0[word as usize];
            if *place != [0; 4] || !is_for_hits && stages.len() > 1 {
                return Err(invalid(format!(
                    "the {stage} shader cannot be in a group with the others"
                )));
            }
            *place = id.to_le_bytes();
        }
        Ok(handle)
    }

    /// The workgroups to dispatch for a launch of `size`.
    pub fn workgroups(&self, size: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| size[axis].div_ceil(self.tile[axis]))
    }
}

fn calls(shader: &ShaderIr, callee: Callee) -> bool {
    compose::callees(&shader.function).any(|to| to == callee)
}

fn member(shader: &ShaderIr, role: compose::Role) -> Member<'_> {
    Member { role, function: &shader.function, interface: &shader.interface }
}

/// The state with the recursion depth filled in. `shaders` may be none.
fn inferred(given: &PipelineState, shaders: &[ShaderIr]) -> Result<PipelineState, Error> {
    let mut state = given.clone();
    let nests = |it: &ShaderIr| it.stage() != Stage::RayGeneration && calls(it, Callee::Traversal);
    let may_nest = shaders.is_empty() || shaders.iter().any(nests);
    match *state.ray_recursion_depth.get_or_insert(if may_nest { MAX_DEPTH } else { 1 }) {
        ..=MAX_DEPTH => Ok(state),
        depth => Err(Error::new(
            ErrorKind::Limit,
            format!("a recursion depth of {depth} is past the limit of {MAX_DEPTH}"),
        )),
    }
}

impl Passes<'_> {
    pub fn compile_rays(
        &mut self,
        shaders: &mut [ShaderIr],
        given: &PipelineState,
        mut own_abi: OwnAbi<'_, '_>,
    ) -> Result<Pipeline, Error> {
        let target = self.ray_target(shaders)?;
        let mut state = inferred(given, shaders)?;
        let (abi, reflection) = (self.options.abi, stages::reflection(shaders));
        let inlined =
            binding::with(own_abi.as_deref_mut(), abi, target.gpu, &state, &reflection, |abi| {
                self.inline(
                    shaders,
                    target,
                    Plan { state: &state, linkage: &mut Linkage::default(), abi },
                )
            });
        let has_parts = self.options.backend == Backend::Native;
        let (piece, Binding { abi, layout, .. }) = match inlined {
            Ok((Some(piece), binding)) => (piece, binding),
            Err(error) if error.kind == ErrorKind::Internal || !has_parts => return Err(error),
            // Alone, a stage may be within the limits, or else it is the one that is blamed.
            _ => {
                let parts = self.compile_ray_parts(shaders, given, own_abi, true)?;
                let passes = std::mem::take(&mut self.record);
                return Ok(Pipeline { passes, ..link(&Vec::from_iter(&parts))? });
            }
        };
        let (engine, mut shader_of_all) = (piece::engine([&piece]), piece);
        shader_of_all.statistics.stack_bytes = Some(0);
        shader_of_all.set_stages(shaders.iter().map(ShaderIr::stage));
        let mut stages = Vec::from_iter((1..).zip(&*shaders).map(|(id, it)| {
            (it.input, RayStage { stage: it.stage(), shader: 0, stack_bytes: 0, id })
        }));
        stages.sort_unstable_by_key(|&(input, _)| input);
        let rays = RayPipeline {
            stages: stages.into_iter().map(|(_, stage)| stage).collect(),
            tile: compose::workgroup_size(target.wave_size.lanes()),
            stack_bytes: 0,
        };
        state.descriptor_sets = None;
        Ok(Pipeline {
            gpu: target.gpu,
            abi,
            form: PipelineForm::Complete,
            shaders: vec![shader_of_all.assemble(&[], None, &engine)],
            layout,
            kernel_arguments: None,
            state,
            reflection,
            program: None,
            rays: Some(rays),
            passes: std::mem::take(&mut self.record),
        })
    }

    fn ray_target(&self, shaders: &[ShaderIr]) -> Result<Target, Error> {
        if self.options.abi != Abi::Vulkan {
            return Err(invalid("ray tracing stages need Vulkan's binding model"));
        }
        let mut sizes =
            shaders.iter().map(|it| stages::wave_size(it, &self.inputs[it.input], &self.options));
        let size =
            sizes.next().unwrap_or_else(|| Ok(stages::wave_sizes(None, &self.options)?[0]))?;
        for (other, shader) in sizes.zip(shaders.iter().skip(1)) {
            if other? != size {
                let cause = "the stages of a ray pipeline must have one subgroup size";
                return Err(shader.error(ErrorKind::InvalidPipeline, cause));
            }
        }
        Ok(Target::new(self.options.gpu, size))
    }

    /// `None` if the stages must call each other. A ray generation shader that calls and is alone is
    /// left so too, as nothing of its calls would remain.
    fn inline(
        &mut self,
        shaders: &[ShaderIr],
        target: Target,
        mut plan: Plan<'_>,
    ) -> Result<Option<Piece>, Error> {
        let has = |stage| shaders.iter().any(|shader| shader.stage() == stage);
        let lacks_callees =
            shaders.len() == 1 && compose::callees(&shaders[0].function).next().is_some();
        let stays_apart = lacks_callees || self.options.rays_apart && shaders.len() > 1;
        if !has(Stage::RayGeneration) || stays_apart || shaders.len() > source_map::MAX_INPUTS {
            return Ok(None);
        }
        let search = self.search(plan.state, Some(shaders));
        let lanes = target.wave_size.lanes();
        self.with_built_in_stages(lanes, |passes, [launch, whole]| {
            let stages = shaders.iter().map(|it| member(it, compose::Role::Stage(it.stage())));
            let members = Vec::from_iter(stages.chain([member(launch, compose::Role::Launch)]));
            if !compose::can_inline(&members, search) {
                return Ok(None);
            }
            whole.input = shaders[0].input;
            passes.change(
                "inline stages",
                whole,
                |Tools { builder, inline_buffers, .. }, whole| {
                    whole.interface =
                        compose::inline(builder, inline_buffers, &members, search, lanes);
                    builder.finish(&mut whole.function);
                },
            )?;
            passes.compile(slice::from_mut(whole), Role::Shader, target, &mut plan).map(Some)
        })
    }

    /// `whole` has the pipeline's stages, unless more may be linked.
    fn search(&self, state: &PipelineState, whole: Option<&[ShaderIr]>) -> Search {
        let gpu = self.options.gpu;
        let may_have = |stage| whole.is_none_or(|all| all.iter().any(|it| it.stage() == stage));
        let skips_boxes = state.rays_skip_boxes || !may_have(Stage::Intersection);
        let added_flags = u32::from(state.rays_skip_triangles) * flags::SKIP_TRIANGLES
            + u32::from(skips_boxes) * flags::SKIP_BOXES;
        Search {
            gpu,
            stack: Stack::in_wave(gpu),
            added_flags,
            offers_triangles: may_have(Stage::AnyHit),
        }
    }

    /// Lends `work` the launch, and room for another shader that has no input.
    fn with_built_in_stages<T>(
        &mut self,
        lanes: u32,
        work: impl FnOnce(&mut Self, &mut [ShaderIr; 2]) -> T,
    ) -> T {
        let mut shaders = std::mem::take(&mut self.tools.spare_shaders);
        for shader in &mut shaders {
            shader.input = usize::MAX;
            shader.interface = Interface { stage: Stage::RayGeneration, ..Interface::default() };
        }
        let b = &mut self.tools.builder;
        b.start(0);
        compose::launch(b, lanes);
        b.finish(&mut shaders[0].function);
        let result = work(self, &mut shaders);
        self.tools.spare_shaders = shaders;
        result
    }

    /// A part for each input, in their order, and then the launch if there is anything to launch.
    pub fn compile_ray_parts(
        &mut self,
        shaders: &mut [ShaderIr],
        given: &PipelineState,
        mut own_abi: OwnAbi<'_, '_>,
        is_whole: bool,
    ) -> Result<Vec<Part>, Error> {
        let target = self.ray_target(shaders)?;
        let mut state = inferred(given, shaders)?;
        let search = self.search(&state, is_whole.then_some(shaders));
        if own_abi.is_none() {
            self.infer_descriptor_sets(&mut state, &stages::reflection(shaders))?;
        }
        shaders.sort_unstable_by_key(|shader| shader.input);
        let launches = shaders.iter().any(|shader| shader.stage() == Stage::RayGeneration);
        let mut parts = Vec::with_capacity(shaders.len() + 1);
        for shader in shaders {
            parts.push(self.ray_stage(shader, search, &state, own_abi.as_deref_mut())?);
        }
        if launches {
            parts.push(self.ray_launch(target, search, &state, own_abi)?);
        }
        Ok(parts)
    }

    pub fn compile_ray_stage(
        &mut self,
        shader: &mut ShaderIr,
        state: &PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        self.ray_stage(shader, self.search(state, None), state, own_abi)
    }

    fn ray_stage(
        &mut self,
        shader: &mut ShaderIr,
        search: Search,
        state: &PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        let (stage, input, inputs) = (shader.stage(), shader.input, self.inputs);
        let target = self.ray_target(slice::from_ref(shader))?;
        let reflection = stages::reflection(slice::from_ref(shader));
        // Positions can name only a few inputs, so this one is the only one meanwhile.
        source_map::unname_input(&mut shader.function);
        (shader.input, self.inputs) = (0, &inputs[input..=input]);
        let members = &mut [(compose::Role::Stage(stage), shader)];
        let part = self.ray_part(members, (target, search), state, reflection, own_abi);
        self.inputs = inputs;
        part.map_err(|error| Error { input: Some(input), stage: Some(stage), ..error })
    }

    pub fn compile_ray_launch(
        &mut self,
        state: &PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        let state = &inferred(state, &[])?;
        self.ray_launch(self.ray_target(&[])?, self.search(state, None), state, own_abi)
    }

    fn ray_launch(
        &mut self,
        target: Target,
        search: Search,
        state: &PipelineState,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        self.with_built_in_stages(target.wave_size.lanes(), |passes, [launch, traversal]| {
            let b = &mut passes.tools.builder;
            b.start(0);
            compose::traversal(b, search);
            b.finish(&mut traversal.function);
            let members =
                &mut [(compose::Role::Launch, launch), (compose::Role::Traversal, traversal)];
            passes.ray_part(members, (target, search), state, Reflection::default(), own_abi)
        })
    }

    fn ray_part(
        &mut self,
        members: &mut [(compose::Role, &mut ShaderIr)],
        (target, search): (Target, Search),
        state: &PipelineState,
        reflection: Reflection,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        self.check_backend("ray pipelines that can be inlined")?;
        let role =
            if members[0].0 == compose::Role::Launch { Role::RayStage } else { Role::Shader };
        let place =
            Place { role, stage: members[0].1.stage(), surroundings: Surroundings::default() };
        let (pieces, binding) =
            binding::with(own_abi, self.options.abi, target.gpu, state, &reflection, |abi| {
                let plan = &mut Plan { state, linkage: &mut Linkage::default(), abi };
                members
                    .iter_mut()
                    .map(|(role, shader)| self.ray_piece(shader, *role, (target, search), plan))
                    .collect()
            })?;
        let mut state = place.own_state(state, target.gpu);
        state.descriptor_sets = None;
        Ok(Part { place, pieces, state, binding, reflection, program: None })
    }

    fn ray_piece(
        &mut self,
        shader: &mut ShaderIr,
        role: compose::Role,
        (target, search): (Target, Search),
        plan: &mut Plan<'_>,
    ) -> Result<Piece, Error> {
        let (stage, traces) = (shader.stage(), calls(shader, Callee::Traversal));
        let frame_bytes =
            self.run("split at calls", shader, |Tools { builder, buffers, .. }, shader, _| {
                // This closes loops, and drops the values that only seem to cross a call.
                if !shader.function.loops_closed || compose::resumes(&shader.function) {
                    let Ok(()) = Rebuild::new(&shader.function, builder, buffers).run(&mut ());
                    builder.finish(&mut shader.function);
                }
                let made = compose::callable(
                    builder,
                    buffers,
                    member(shader, role),
                    target.wave_size.lanes(),
                    search.has_candidates(),
                );
                let too_many =
                    || format!("the calls are past the limit of {}", compose::ID_STEP - 1);
                let (interface, bytes) =
                    made.ok_or_else(|| Error::new(ErrorKind::Limit, too_many()))?;
                builder.finish(&mut shader.function);
                shader.interface = interface;
                Ok(bytes)
            })?;
        let mut piece = self.compile(slice::from_mut(shader), Role::RayStage, target, plan)?;
        debug_assert!(
            role != compose::Role::Traversal || frame_bytes <= compose::TRAVERSAL_STACK_BYTES
        );
        piece.statistics.stack_bytes =
            Some(frame_bytes + u32::from(traces) * compose::TRAVERSAL_STACK_BYTES);
        piece.set_stages(matches!(role, compose::Role::Stage(_)).then_some(stage));
        Ok(piece)
    }
}
