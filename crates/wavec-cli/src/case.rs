//! One input for one GPU: the unit of work of `compile`, `stats` and `run`.

use std::path::PathBuf;

use anyhow::Result;
use wavec::{Abi, Compiler, Gpu, Options, Pipeline, PipelineState};

use crate::discover::{Job, Kind, ShaderFile};
use crate::load::{ShaderArgs, Shaders};
use crate::options::PipelineArgs;
use crate::output;

pub struct Case<'a, Input> {
    pub input: &'a Input,
    pub options: &'a Options,
    /// The GPU, where there are several for the output to tell apart.
    pub label: Option<Gpu>,
}

/// Each input with each target, the targets of one input together.
pub fn cases<'a, Input>(inputs: &'a [Input], targets: &'a [Options]) -> Vec<Case<'a, Input>> {
    let with_targets = |input| {
        targets.iter().map(move |options| Case {
            input,
            options,
            label: (targets.len() > 1).then_some(options.gpu),
        })
    };
    inputs.iter().flat_map(with_targets).collect()
}

/// The files that a pipeline's code depends on.
pub fn files_read(job: &Job, shaders: &Shaders, args: &PipelineArgs) -> Vec<PathBuf> {
    match job.capture {
        Some(_) => vec![job.path.clone()],
        None => shaders.files().chain(&args.state).chain(&job.own.settings.read).cloned().collect(),
    }
}

/// Each job with the targets that it is for.
pub fn job_cases<'a>(jobs: &'a [Job], targets: &'a [Options]) -> Vec<Case<'a, Job>> {
    let mut cases = cases(jobs, targets);
    let has_one_gpu = targets.iter().all(|options| options.gpu == targets[0].gpu);
    cases.retain(|case| case.input.is_for(case.options));
    cases.iter_mut().for_each(|case| case.label = case.label.filter(|_| !has_one_gpu));
    cases
}

/// What a thread keeps from case to case.
#[derive(Default)]
pub struct Worker {
    compiler: Compiler,
    /// The last pipeline that was read, so that glslang need not run again for each GPU.
    /// Jobs outlive the batch, so an address identifies one.
    loaded: Option<(*const Job, Shaders)>,
}

impl Worker {
    pub fn load(
        &mut self,
        job: &Job,
        args: &ShaderArgs,
        abi: Abi,
    ) -> Result<(&Shaders, &mut Compiler)> {
        let loaded = match self.loaded.take() {
            Some(loaded) if std::ptr::eq(loaded.0, job) => loaded,
            _ => (std::ptr::from_ref(job), args.load(job, abi)?),
        };
        Ok((&self.loaded.insert(loaded).1, &mut self.compiler))
    }

    /// Also lends what it takes to compile the pipeline again.
    pub fn compile(
        &mut self,
        job: &Job,
        args: &ShaderArgs,
        state: &PipelineState,
        options: &Options,
    ) -> Result<(Pipeline, &Shaders, &mut Compiler)> {
        let (shaders, compiler) = self.load(job, args, options.abi)?;
        let pipeline = shaders.compile(compiler, state, options).map_err(|error| {
            // A source file's author wants the line, which takes a second translation.
            let cause = error.downcast_ref::<wavec::Error>();
            let is_spirv =
                |file: &ShaderFile| matches!(file.kind, Some(Kind::Spirv | Kind::Assembly));
            if args.source_lines
                || job.files.iter().flatten().all(is_spirv)
                || cause.is_none_or(|c| c.word.is_none() || c.line.is_some())
            {
                return error;
            }
            let mut args = args.clone();
            args.source_lines = true;
            let again = args.load(job, options.abi).map(|it| it.compile(compiler, state, options));
            again.ok().and_then(Result::err).unwrap_or(error)
        })?;
        Ok((pipeline, shaders, compiler))
    }
}

/// Prints the errors of a batch, and remembers that there were any.
#[derive(Default)]
pub struct Errors {
    last: Option<String>,
}

impl Errors {
    /// A fault in a file is the same for every GPU, and is printed once.
    pub fn report(&mut self, label: Option<Gpu>, error: &anyhow::Error) {
        let text = match label.filter(|_| error.is::<wavec::Error>()) {
            Some(gpu) => format!("{gpu}: {error:#}"),
            None => format!("{error:#}"),
        };
        if self.last.as_ref() != Some(&text) {
            output::report(&text);
            self.last = Some(text);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.last.is_none()
    }
}
