//! The passes, in order.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use smallvec::SmallVec;
use wavec_abi::{Abi, Layouts, PipelineInfo, ShaderAbi};
use wavec_codegen::Generator;
use wavec_front::{spirv, tgsi};
use wavec_ir::{Builder, Function, Interface, Optimizer, RebuildBuffers};
use wavec_lower::{Context, Lowered, Lowerer, Part};

use crate::source_map::{self, SourceMap};
use crate::{
    Error, ErrorKind, HardwareStage, Options, Pass, Pipeline, PipelineState, Reflection, Shader,
    ShaderCode, Stage, StageInput, backend, infer, package, program, stages,
};

/// Compiles pipelines. It keeps its buffers from one to the next, never its results, so make one
/// for each thread and reuse it.
#[derive(Default)]
pub struct Compiler {
    units: Vec<Unit>,
    tools: Tools,
}

/// One stage on its way through the passes.
#[derive(Default)]
pub(crate) struct Unit {
    /// Its place among the inputs.
    pub input: usize,
    pub function: Function,
    pub interface: Interface,
}

#[derive(Default)]
struct Tools {
    reader: spirv::Reader,
    tgsi_reader: tgsi::Reader,
    builder: Builder,
    buffers: RebuildBuffers,
    optimizer: Optimizer,
    lowerer: Lowerer,
    generator: Generator,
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
        self.guarded(|this| this.run_passes(inputs, state, options, None))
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
        self.guarded(|this| this.run_passes(inputs, state, options, Some(abi)))
    }

    /// A fault of the compiler must not take the driver's process with it.
    fn guarded(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<Pipeline, Error>,
    ) -> Result<Pipeline, Error> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or_else(|panic| {
            *self = Self::new();
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            Err(Error::new(ErrorKind::Internal, text.unwrap_or("a panic")))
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

    fn run_passes(
        &mut self,
        inputs: &[StageInput<'_>],
        state: &PipelineState,
        options: &Options,
        own_abi: Option<&mut dyn ShaderAbi>,
    ) -> Result<Pipeline, Error> {
        let has_tgsi = inputs.iter().any(|input| input.code.tgsi().is_some());
        let with_slots = has_tgsi.then(|| Options { abi: Abi::OF_TGSI, ..options.clone() });
        let options = with_slots.as_ref().unwrap_or(options);
        let (gpu, tools) = (options.gpu, &mut self.tools);
        tools.builder.exact_loads = gpu.punishes_scalar_overruns();
        let units = stages::reserve(&mut self.units, inputs.len())?;
        let mut passes = Passes { options, inputs, record: Vec::new() };

        let linked = options
            .abi
            .links_by_name()
            .then(|| program::link(&mut tools.reader, &mut tools.builder, inputs, options));
        let (program, placements) = linked.transpose()?.unzip();
        for unit in units.iter_mut() {
            let input = &inputs[unit.input];
            let placement = placements.as_ref().and_then(|all| all[unit.input].as_ref());
            passes.run("read", unit, |unit| {
                let Tools { reader, tgsi_reader, builder, .. } = tools;
                match input.code {
                    ShaderCode::Spirv(words) => {
                        stages::read(reader, builder, words, input, options, placement, unit)
                    }
                    ShaderCode::Tgsi(text) => {
                        stages::read_tgsi(tgsi_reader, builder, text, inputs, state, unit)
                    }
                }
            })?;
            if options.source_lines {
                source_map::name_input(&mut unit.function, unit.input);
            }
            passes.run("infer invariance", unit, |unit| {
                let follows_vulkan = !options.abi.links_by_name();
                wavec_lower::infer_invariance(&mut unit.function, &unit.interface, follows_vulkan);
                Ok(())
            })?;
            passes.run("optimize", unit, |unit| {
                tools.optimizer.optimize(&mut tools.builder, &mut unit.function);
                Ok(())
            })?;
        }

        let mut count = inputs.len();
        if options.abi.has_default_control_shader() {
            let Tools { builder, optimizer, .. } = tools;
            count = program::add_control_shader(&mut self.units, count, state, builder, optimizer);
        }
        let mut units = &mut self.units[..count];
        let form = stages::order(units)?;
        let reflection =
            Reflection::of(&SmallVec::<[_; 5]>::from_iter(units.iter().map(|u| &u.interface)));
        let mut state = infer::state(state, &reflection, units)?;
        if options.abi.shares_resources_between_stages() {
            passes.carry_uniforms(units, &state, tools)?;
        }
        stages::simplify_handovers(units, &state, &mut tools.builder, &mut tools.buffers);
        let mut linkage = stages::link(units, inputs, &state, options)?;

        let pipeline = PipelineInfo::new(gpu, &state, &reflection);
        let chosen = own_abi.is_none().then_some(options.abi);
        let layouts = chosen.map(|abi| Layouts::new(abi, &pipeline)).transpose();
        let layouts = layouts.map_err(infer::invalid)?.unwrap_or_default();
        let mut built_in = layouts.shader_abi();
        let abi: &mut dyn ShaderAbi = match own_abi {
            Some(own) => own,
            None => &mut *built_in,
        };
        abi.prepare(&pipeline).map_err(infer::invalid)?;

        // Last stage first, so that each knows what the next one reads.
        let mut shaders = Vec::with_capacity(units.len());
        while let Some((mut first, unit)) = stages::take_last(&mut units, gpu) {
            let target = stages::target(first.as_deref(), unit, inputs, &linkage, options)?;
            let stages = package::stages(first.as_deref(), unit);
            // A legacy geometry shader is followed by its copy shader, made from nothing.
            for is_copy_shader in [false, true] {
                let lowered =
                    passes.run("lower", unit, |Unit { function, interface, .. }| {
                        let (state, linkage, platform) = (&state, &mut linkage, options.platform());
                        let context =
                            Context { target, is_copy_shader, state, abi, linkage, platform };
                        tools.lower(first.take(), Part { function, interface }, context, inputs)
                    })?;
                if unit.stage() == Stage::Fragment {
                    passes.run(
                        "settle helpers",
                        unit,
                        |Unit { function, interface, .. }| {
                            tools.optimizer.settle_helpers(&mut tools.builder, function, interface);
                            Ok(())
                        },
                    )?;
                }
                passes.run("finalize", unit, |unit| {
                    let robust = state.robust_buffer_access;
                    tools.optimizer.finalize(&mut tools.builder, &mut unit.function, robust);
                    Ok(())
                })?;
                passes.run("emulate", unit, |Unit { function, .. }| {
                    wavec_lower::emulate(function, gpu, &mut tools.builder, &mut tools.buffers);
                    Ok(())
                })?;
                let request = package::request(target, &lowered, options);
                let (code, llvm_ir) = passes.run("generate", unit, |unit| {
                    let generator = &mut tools.generator;
                    backend::generate(generator, &unit.function, &lowered, &request, options)
                })?;

                state.sample_shading |= lowered.per_sample;
                let lines = options.source_lines.then(|| SourceMap::new(&code.positions, inputs));
                let shader =
                    package::shader(target, unit, stages, lowered, code, &linkage, options)?;
                let source_map = lines.unwrap_or_default();
                let needs_copy = shader.hardware_stage == HardwareStage::Geometry;
                shaders.insert(is_copy_shader.into(), Shader { llvm_ir, source_map, ..shader });
                if !needs_copy {
                    break;
                }
                unit.function.clear();
            }
        }
        drop(built_in);
        state.descriptor_sets = None;
        Ok(Pipeline {
            gpu,
            abi: chosen,
            form,
            shaders,
            kernel_arguments: layouts.kernel_arguments(),
            layout: layouts.descriptors,
            state,
            reflection,
            program,
            passes: passes.record,
        })
    }
}

impl Tools {
    /// Replaces the function of `last` with the lowered form of it and `first`.
    fn lower(
        &mut self,
        first: Option<&mut Unit>,
        last: Part<'_>,
        context: Context<'_>,
        inputs: &[StageInput<'_>],
    ) -> Result<Lowered, Error> {
        let blamed = first.as_ref().map(|unit| (unit.input, unit.interface.stage));
        let first = first.map(|Unit { function, interface, .. }| Part { function, interface });
        let Part { function, interface } = last;
        let lowered = self.lowerer.lower(
            first,
            Part { function, interface },
            context,
            &mut self.builder,
            &mut self.buffers,
        );
        let lowered = lowered.map_err(|error| match blamed {
            Some((input, stage)) if error.stage == Some(stage) => {
                Error::from(error).within(input, Some(Stage::from_ir(stage)), inputs[input].code)
            }
            _ => error.into(),
        })?;
        self.builder.finish(function);
        Ok(lowered)
    }
}

/// Runs passes, and times, verifies and dumps each as the options say.
struct Passes<'a> {
    options: &'a Options,
    inputs: &'a [StageInput<'a>],
    record: Vec<Pass>,
}

impl Passes<'_> {
    fn carry_uniforms(
        &mut self,
        units: &mut [Unit],
        state: &PipelineState,
        Tools { builder, buffers, .. }: &mut Tools,
    ) -> Result<(), Error> {
        for at in 1..units.len() {
            let [.., earlier, later] = &mut units[..=at] else { continue };
            let earlier = (&earlier.function, &earlier.interface);
            self.run("carry uniforms", later, |Unit { function, interface, .. }| {
                let later = Part { function, interface };
                wavec_lower::carry_uniforms(earlier, later, state, builder, buffers);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn run<T>(
        &mut self,
        name: &'static str,
        unit: &mut Unit,
        pass: impl FnOnce(&mut Unit) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let start = (self.options.time_passes || self.options.dump_passes).then(Instant::now);
        let result = pass(unit).map_err(|error| {
            let stage =
                if name == "read" { self.inputs[unit.input].stage } else { Some(unit.stage()) };
            error.within(unit.input, stage, self.inputs[unit.input].code)
        })?;
        if unit.function.cut_short {
            return Err(unit.error(ErrorKind::Limit, wavec_ir::limits::TOO_LARGE));
        }
        if let Some(start) = start {
            let time = start.elapsed();
            let ir = self.options.dump_passes.then(|| unit.function.to_string());
            self.record.push(Pass { name, stage: unit.stage(), time, ir });
        }
        if self.options.verify {
            wavec_ir::verify(&unit.function).map_err(|error| {
                Error::new(ErrorKind::Internal, format!("after the pass `{name}`: {error}"))
            })?;
        }
        Ok(result)
    }
}
