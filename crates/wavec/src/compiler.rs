//! The ways to compile, each as its list of steps. The passes of a step are in [`crate::passes`].

use std::panic::{self, AssertUnwindSafe};
use std::slice;

use wavec_abi::ShaderAbi;

use crate::binding::{self, OwnAbi};
use crate::part::Subject;
use crate::passes::{Passes, Plan, Tools};
use crate::stages::{self, ShaderIr};
use crate::{
    Error, ErrorKind, Options, Part, PartInput, Pipeline, PipelineForm, PipelineState, Split,
    StageInput, infer, piece, program, split,
};

/// Compiles pipelines. It keeps its buffers from one to the next, never its results, so make one
/// for each thread and reuse it.
#[derive(Default)]
pub struct Compiler {
    shaders: Vec<ShaderIr>,
    tools: Tools,
}

impl Compiler {
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles the shaders of one pipeline, given in any order.
    pub fn compile(
        &mut self,
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
    ) -> Result<Pipeline, Error> {
        self.guarded(|this| this.pipeline(inputs, state, options, None))
    }

    /// Compiles for a driver's own binding model. [`Options::abi`] then says only which API the
    /// shaders were written for.
    pub fn compile_with_abi(
        &mut self,
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
        abi: &mut dyn ShaderAbi,
    ) -> Result<Pipeline, Error> {
        self.guarded(|this| this.pipeline(inputs, state, options, Some(abi)))
    }

    /// Compiles one stage, a prolog or an epilog, for [`Pipeline::link`]. Of `state` it uses only
    /// [what the part depends on](PartInput::state).
    pub fn compile_part(
        &mut self,
        input: &PartInput<'_>,
        state: &PipelineState,
        options: &Options,
    ) -> Result<Part, Error> {
        self.guarded(|this| this.part(input, state, options, None))
    }

    /// Likewise, for a driver's own binding model.
    pub fn compile_part_with_abi(
        &mut self,
        input: &PartInput<'_>,
        state: &PipelineState,
        options: &Options,
        abi: &mut dyn ShaderAbi,
    ) -> Result<Part, Error> {
        self.guarded(|this| this.part(input, state, options, Some(abi)))
    }

    /// Compiles each shader of a pipeline as a part, in the order that they run. State that is left
    /// out is inferred from them all, and OpenGL's names are matched, so the parts agree.
    pub fn compile_parts(
        &mut self,
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
        split: Split,
    ) -> Result<Vec<Part>, Error> {
        self.guarded(|this| {
            let mut passes = Passes::new(&mut this.tools, inputs, options);
            let (shaders, program) = passes.read(&mut this.shaders, state)?;
            if stages::has_rays(shaders) {
                return passes.compile_ray_parts(shaders, state, None, false);
            }
            split::compile(&mut passes, shaders, program, state, split, None)
        })
    }

    /// Links OpenGL shaders without compiling them. That gives the locations of their vertex inputs,
    /// which the state needs. Compiling them gives the same program, as [`Pipeline::program`].
    pub fn link(
        &mut self,
        inputs: &[StageInput<'_>],
        options: &Options,
    ) -> Result<crate::opengl::Program, Error> {
        Ok(program::link(&mut self.tools.reader, &mut self.tools.builder, inputs, options)?.0)
    }

    fn pipeline(
        &mut self,
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Pipeline, Error> {
        let mut passes = Passes::new(&mut self.tools, inputs, options);
        let (shaders, program) = passes.read(&mut self.shaders, state)?;
        if stages::has_rays(shaders) {
            return passes.compile_rays(shaders, state, own_abi);
        }
        let (form, reflection) = (stages::form_of(shaders)?, stages::reflection(shaders));
        if form != PipelineForm::TessellationPart && passes.must_split(shaders) {
            let parts =
                split::compile(&mut passes, shaders, program, state, Split::Stages, own_abi)?;
            let pipeline = Pipeline::link(&Vec::from_iter(&parts), state.topology)?;
            return Ok(Pipeline { passes: passes.record, ..pipeline });
        }
        let mut state = infer::state(state, &reflection, shaders)?;
        let mut linkage = passes.link(shaders, &state)?;
        let (abi, gpu) = (passes.options.abi, options.gpu);
        let (pieces, binding) = binding::with(own_abi, abi, gpu, &state, &reflection, |abi| {
            passes.compile_all(shaders, Plan { state: &state, linkage: &mut linkage, abi })
        })?;
        state.sample_shading |= pieces.iter().any(|piece| piece.lowered.per_sample);
        state.descriptor_sets = None;
        let engine = piece::engine(&pieces);
        let shaders = pieces.into_iter().map(|piece| piece.assemble(&[], None, &engine));
        let shaders = shaders.collect();
        let binding::Binding { abi, layout, kernel_arguments } = binding;
        let passes = passes.record;
        Ok(Pipeline {
            gpu,
            abi,
            form,
            shaders,
            layout,
            kernel_arguments,
            state,
            reflection,
            program,
            rays: None,
            passes,
        })
    }

    fn part(
        &mut self,
        input: &PartInput<'_>,
        state: &PipelineState,
        options: &Options,
        own_abi: OwnAbi<'_, '_>,
    ) -> Result<Part, Error> {
        let (place, state) = (input.place()?, input.state(state, options));
        match &input.subject {
            Subject::Stage(input) => {
                let mut passes = Passes::new(&mut self.tools, slice::from_ref(input), options);
                let (shaders, program) = passes.read(&mut self.shaders, &state)?;
                // A control shader that OpenGL adds comes first.
                let shader = &mut shaders[shaders.len() - 1];
                if shader.stage().is_for_rays() {
                    return passes.compile_ray_stage(shader, &state, own_abi);
                }
                let part = passes.compile_stage(shader, place, None, &state, own_abi)?;
                Ok(Part { program, ..part })
            }
            Subject::RayLaunch => {
                Passes::new(&mut self.tools, &[], options).compile_ray_launch(&state, own_abi)
            }
            Subject::Prolog(shader) | Subject::Epilog(shader) => {
                Passes::new(&mut self.tools, &[], options)
                    .compile_end(shader, place, state, own_abi)
            }
        }
    }

    /// A fault of the compiler must not take the driver's process with it.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            *self = Self::new();
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            Err(Error::new(ErrorKind::Internal, text.unwrap_or("a panic")))
        })
    }
}
