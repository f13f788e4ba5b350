//! The passes, in order.

use std::time::Instant;

use wavec_abi::vulkan::VulkanAbi;
use wavec_codegen::Generator;
use wavec_front::spirv;
use wavec_ir::{Builder, Function, Interface, Optimizer, RebuildBuffers};
use wavec_isa::Target;
use wavec_lower::{Context, Linkage, Lowerer};

use crate::{
    Error, ErrorKind, Options, Pass, Pipeline, PipelineState, Reflection, Stage, StageInput, infer,
    package, stages,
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
        let (gpu, tools) = (options.gpu, &mut self.tools);
        let units = stages::reserve(&mut self.units, inputs.len())?;
        let mut passes = Passes { options, inputs, record: Vec::new() };

        for unit in units.iter_mut() {
            let input = &inputs[unit.input];
            passes.run("read", unit, |unit| {
                stages::read(&mut tools.reader, &mut tools.builder, input, options, unit)
            })?;
            passes.run("infer invariance", unit, |unit| {
                wavec_lower::infer_invariance(&mut unit.function, &unit.interface);
                Ok(())
            })?;
            passes.run("optimize", unit, |unit| {
                tools.optimizer.optimize(&mut tools.builder, &mut unit.function);
                Ok(())
            })?;
        }

        let form = stages::order(units)?;
        let reflection = Reflection::of(units);
        let layout = infer::layout(state, &reflection)?;
        let mut state = infer::state(state, &reflection, units)?;
        let mut linkage = Linkage::default();
        if units[0].stage() == Stage::Vertex {
            linkage.offer_outputs(&units[0].function);
        }

        // Last stage first, so that each knows what the next one reads.
        let mut shaders = Vec::with_capacity(units.len());
        for unit in units.iter_mut().rev() {
            let target = Target::new(gpu, stages::wave_size(unit, &inputs[unit.input], options)?);
            let lowered = passes.run("lower", unit, |Unit { function, interface, .. }| {
                let abi = &mut VulkanAbi::new(&layout, &state);
                let context = Context {
                    target,
                    interface,
                    state: &state,
                    abi,
                    linkage: &mut linkage,
                    ignored_quirk: options.ignored_quirk,
                };
                let lowered = tools.lowerer.lower(
                    function,
                    context,
                    &mut tools.builder,
                    &mut tools.buffers,
                )?;
                tools.builder.finish(function);
                Ok(lowered)
            })?;
            passes.run("finalize", unit, |unit| {
                tools.optimizer.finalize(
                    &mut tools.builder,
                    &mut unit.function,
                    state.robust_buffer_access,
                );
                Ok(())
            })?;
            passes.run("emulate", unit, |unit| {
                wavec_lower::emulate(
                    &mut unit.function,
                    gpu,
                    &mut tools.builder,
                    &mut tools.buffers,
                );
                Ok(())
            })?;
            state.sample_shading |= lowered.per_sample;
            let request = package::request(target, unit, &lowered, options);
            let code = passes.run("generate", unit, |unit| {
                Ok(tools.generator.generate(&unit.function, &request)?)
            })?;
            shaders.insert(0, package::shader(target, unit, lowered, code, &linkage, options)?);
        }
        Ok(Pipeline { gpu, form, shaders, layout, state, reflection, passes: passes.record })
    }
}

/// Runs passes, and times, verifies and dumps each as the options say.
struct Passes<'a> {
    options: &'a Options,
    inputs: &'a [StageInput<'a>],
    record: Vec<Pass>,
}

impl Passes<'_> {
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
            error.within(unit.input, stage, self.inputs[unit.input].spirv)
        })?;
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
