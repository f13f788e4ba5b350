//! The passes in order: those that read a shader, link stages, and make a piece of code.

use std::borrow::Cow;
use std::slice;
use std::time::Instant;

use smallvec::SmallVec;
use wavec_abi::ShaderAbi;
use wavec_codegen::Generator;
use wavec_front::{spirv, tgsi};
use wavec_ir::{Builder, Optimizer, Position, RebuildBuffers};
use wavec_isa::{Feature, Target};
use wavec_lower::{Context, Linkage, Lowerer, Role};

use crate::opengl::Program;
use crate::piece::Piece;
use crate::stages::{self, ShaderIr};
use crate::{
    Abi, Error, ErrorKind, HardwareStage, Options, Pass, PipelineState, Stage, StageInput, backend,
    program, source_map,
};

/// The buffers of the passes.
#[derive(Default)]
pub(crate) struct Tools {
    pub reader: spirv::Reader,
    pub tgsi_reader: tgsi::Reader,
    pub builder: Builder,
    pub buffers: RebuildBuffers,
    pub optimizer: Optimizer,
    pub inline_buffers: wavec_rays::pipeline::InlineBuffers,
    /// For the shaders that a ray pipeline adds to its inputs.
    pub spare_shaders: [ShaderIr; 2],
    lowerer: Lowerer,
    generator: Generator,
}

/// Runs passes, and times, verifies and dumps each as the options say.
pub(crate) struct Passes<'a> {
    pub tools: &'a mut Tools,
    pub inputs: &'a [StageInput<'a>],
    pub options: Cow<'a, Options>,
    pub record: Vec<Pass>,
    /// By input, with source lines.
    calls: Vec<spirv::CallTable>,
}

/// What shaders are compiled for.
pub(crate) struct Plan<'a> {
    pub state: &'a PipelineState,
    pub linkage: &'a mut Linkage,
    pub abi: &'a mut dyn ShaderAbi,
}

impl<'a> Passes<'a> {
    pub fn new(tools: &'a mut Tools, inputs: &'a [StageInput<'a>], options: &'a Options) -> Self {
        tools.builder.exact_loads = options.gpu.punishes_scalar_overruns();
        tools.builder.prefers_fused = options.gpu.has(Feature::Fmac32);
        let options = match inputs.iter().any(|input| input.code.tgsi().is_some()) {
            true => Cow::Owned(Options { abi: Abi::OF_TGSI, ..options.clone() }),
            false => Cow::Borrowed(options),
        };
        Self { tools, inputs, options, record: Vec::new(), calls: Vec::new() }
    }

    /// Gives the optimised IR of the inputs, in the order that they run.
    pub fn read<'s>(
        &mut self,
        room: &'s mut Vec<ShaderIr>,
        state: &PipelineState,
    ) -> Result<(&'s mut [ShaderIr], Option<Program>), Error> {
        let (inputs, abi, Tools { reader, builder, .. }) =
            (self.inputs, self.options.abi, &mut *self.tools);
        let shaders = stages::reserve(room, inputs.len())?;
        let linked =
            abi.links_by_name().then(|| program::link(reader, builder, inputs, &self.options));
        let (program, placements) = linked.transpose()?.unzip();
        for shader in shaders {
            let placement = placements.as_ref().and_then(|all| all[shader.input].as_ref());
            self.run("read", shader, |tools, shader, options| {
                stages::read(tools, shader, inputs, placement, state, options)
            })?;
            if self.options.maps_source() {
                let is_spirv = inputs[shader.input].code.spirv().is_some();
                self.calls.push(if is_spirv {
                    self.tools.reader.take_calls()
                } else {
                    Default::default()
                });
                source_map::name_input(&mut shader.function, shader.input);
            }
            let may_gain = self.infer_invariance(shader)?;
            self.change("optimize", shader, |tools, shader| {
                tools.optimizer.optimize(&mut tools.builder, &mut shader.function);
            })?;
            if may_gain {
                self.infer_invariance(shader)?;
            }
        }
        let mut count = inputs.len();
        if abi.has_default_control_shader() {
            count = program::add_control_shader(room, count, state, self.tools);
        }
        room[..count].sort_by_key(ShaderIr::stage);
        Ok((&mut room[..count], program))
    }

    fn infer_invariance(&mut self, shader: &mut ShaderIr) -> Result<bool, Error> {
        self.run("infer invariance", shader, |_, ShaderIr { function, interface, .. }, _| {
            Ok(wavec_lower::infer_invariance(function, interface))
        })
    }

    /// Optimises across the stages of a whole pipeline, and plans what they hand each other.
    pub fn link(
        &mut self,
        shaders: &mut [ShaderIr],
        state: &PipelineState,
    ) -> Result<Linkage, Error> {
        let shares_resources = self.options.abi.shares_resources_between_stages();
        for at in (1..shaders.len()).filter(|_| shares_resources) {
            let [.., earlier, later] = &mut shaders[..=at] else { continue };
            self.change("carry uniforms", later, |Tools { builder, buffers, .. }, later| {
                let earlier = (&earlier.function, &earlier.interface);
                wavec_lower::carry_uniforms(earlier, later.as_mut(), state, builder, buffers);
            })?;
        }
        let inputs = self.inputs;
        self.run_on_all("link", shaders, |Tools { builder, buffers, .. }, shaders, options| {
            let mut each = SmallVec::<[_; 5]>::from_iter(shaders.iter_mut().map(ShaderIr::as_mut));
            wavec_lower::simplify_handovers(&mut each, state, builder, buffers);
            drop(each);
            stages::linkage(shaders, inputs, state, options, None)
        })
    }

    /// Compiles the last stage first, so that each knows what the next one reads.
    pub fn compile_all(
        &mut self,
        mut shaders: &mut [ShaderIr],
        mut plan: Plan<'_>,
    ) -> Result<Vec<Piece>, Error> {
        let mut pieces = Vec::with_capacity(shaders.len());
        while let Some(merged) = stages::take_last(&mut shaders, self.options.gpu) {
            let target = stages::target(merged, self.inputs, plan.linkage, &self.options)?;
            pieces.splice(..0, self.compile_with_copy(merged, target, &mut plan)?);
        }
        Ok(pieces)
    }

    /// Compiles one shader, or two that are merged. A legacy geometry shader brings its copy shader.
    pub fn compile_with_copy(
        &mut self,
        merged: &mut [ShaderIr],
        target: Target,
        plan: &mut Plan<'_>,
    ) -> Result<impl Iterator<Item = Piece> + use<>, Error> {
        let piece = self.compile(merged, Role::Shader, target, plan)?;
        let mut copy = None;
        if let [.., last] = merged
            && (piece.lowered.stage, last.stage()) == (HardwareStage::Geometry, Stage::Geometry)
        {
            last.function.clear();
            copy = Some(self.compile(slice::from_mut(last), Role::CopyShader, target, plan)?);
        }
        Ok([piece].into_iter().chain(copy))
    }

    /// From IR to machine code. The last of `merged` is left with the lowered function.
    pub fn compile(
        &mut self,
        merged: &mut [ShaderIr],
        role: Role,
        target: Target,
        Plan { state, linkage, abi }: &mut Plan<'_>,
    ) -> Result<Piece, Error> {
        let (first_stage, inputs) = (merged[0].stage(), self.inputs);
        let maps_source = !self.calls.is_empty();
        let mapped = merged.iter().filter(|_| maps_source);
        let arrays = Vec::from_iter(mapped.flat_map(|it| source_map::scratch_locals(&it.function)));
        let lowered = self.run_on_all("lower", merged, |tools, merged, options| {
            let (platform, abi) = (options.platform(), &mut **abi);
            tools.lower(merged, Context { target, role, state, abi, linkage, platform })
        })?;
        let shader = &mut merged[merged.len() - 1];
        if shader.stage() == Stage::Fragment {
            self.change(
                "settle helpers",
                shader,
                |tools, ShaderIr { function, interface, .. }| {
                    tools.optimizer.settle_helpers(&mut tools.builder, function, interface);
                },
            )?;
        }
        self.change("finalize", shader, |tools, ShaderIr { function, .. }| {
            tools.optimizer.finalize(&mut tools.builder, function, state.robust_buffer_access);
        })?;
        self.change("emulate", shader, |tools, ShaderIr { function, .. }| {
            wavec_lower::emulate(function, target.gpu, &mut tools.builder, &mut tools.buffers);
        })?;
        let made = self.run("generate", shader, |tools, shader, options| {
            backend::generate(&mut tools.generator, &shader.function, &lowered, target, options)
        })?;
        let tracer = source_map::Tracer { inputs, calls: &self.calls };
        let source_map = maps_source.then(|| tracer.source_map(&made.code.positions, &arrays));
        let (stages, source_map) = ([first_stage, shader.stage()], source_map.unwrap_or_default());
        let mut piece = Piece::new(stages, role, target, lowered, made.code, linkage, source_map)
            .map_err(|error| self.blame(error, shader, Some(shader.stage())))?;
        piece.ir = self.options.keep_ir.then(|| shader.function.to_string());
        piece.llvm_ir = made.llvm_ir;
        Ok(piece)
    }

    /// Names the input and the instruction at fault.
    #[cold]
    fn blame(&self, mut error: Error, shader: &ShaderIr, stage: Option<Stage>) -> Error {
        let index = error.input.unwrap_or(shader.input);
        let Some(input) = self.inputs.get(index).filter(|_| error.line.is_none()) else {
            return error;
        };
        if let Some((calls, word)) = self.calls.get(index).zip(error.word) {
            error.word = calls.chain(Position(word)).next().map(|(_, offset)| offset);
        }
        Error { input: None, ..error }.within(index, stage.or(input.stage), input.code)
    }

    /// A pass that cannot fail.
    pub fn change(
        &mut self,
        name: &'static str,
        shader: &mut ShaderIr,
        pass: impl FnOnce(&mut Tools, &mut ShaderIr),
    ) -> Result<(), Error> {
        self.run(name, shader, |tools, shader, _| {
            pass(tools, shader);
            Ok(())
        })
    }

    pub fn run<T>(
        &mut self,
        name: &'static str,
        shader: &mut ShaderIr,
        pass: impl FnOnce(&mut Tools, &mut ShaderIr, &Options) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.run_on_all(name, slice::from_mut(shader), |tools, only, options| {
            pass(tools, &mut only[0], options)
        })
    }

    /// The pass counts as the last shader's.
    fn run_on_all<T>(
        &mut self,
        name: &'static str,
        shaders: &mut [ShaderIr],
        pass: impl FnOnce(&mut Tools, &mut [ShaderIr], &Options) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let options = &*self.options;
        let start = (options.time_passes || options.dump_passes).then(Instant::now);
        let result = pass(self.tools, shaders, options);
        let last = &shaders[shaders.len() - 1];
        let result = result.map_err(|error| match name {
            "link" => error,
            _ => self.blame(error, last, (name != "read").then(|| last.stage())),
        })?;
        if let Some(shader) = shaders.iter().find(|shader| shader.function.cut_short) {
            return Err(shader.error(ErrorKind::Limit, wavec_ir::limits::TOO_LARGE));
        }
        if let Some(start) = start {
            let time = start.elapsed();
            let ir = options.dump_passes.then(|| last.function.to_string());
            self.record.push(Pass { name, stage: last.stage(), time, ir });
        }
        for shader in shaders.iter().filter(|_| options.verify) {
            wavec_ir::verify(&shader.function).map_err(|error| {
                Error::new(ErrorKind::Internal, format!("after the pass `{name}`: {error}"))
            })?;
        }
        Ok(result)
    }
}

impl Tools {
    fn lower(
        &mut self,
        merged: &mut [ShaderIr],
        context: Context<'_>,
    ) -> Result<wavec_lower::Lowered, Error> {
        let (first, [last]) = merged.split_at_mut(merged.len() - 1) else { unreachable!() };
        let halves = (first.first_mut().map(ShaderIr::as_mut), last.as_mut());
        let lowered =
            self.lowerer.lower(halves.0, halves.1, context, &mut self.builder, &mut self.buffers);
        let lowered = lowered.map_err(|error| match first {
            [first] if error.stage == Some(first.stage()) => {
                Error { input: Some(first.input), stage: Some(first.stage()), ..error.into() }
            }
            _ => error.into(),
        })?;
        self.builder.finish(&mut last.function);
        Ok(lowered)
    }
}
