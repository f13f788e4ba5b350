//! `wavec report`: one self-contained page. This gathers its data; `report/page.js` shows it.

mod entry;
mod page;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use wavec::{Gpu, Options, Pipeline, PipelineState, Shader};
use wavec_driver::{Profiled, journal};
use wavec_radv::Radv;
use wavec_script::{Controls, Status};

use crate::batch;
use crate::case::{Errors, Worker};
use crate::compare::{CompareArgs, PeerFigures, Warnings};
use crate::discover::Job;
use crate::load::Shaders;
use crate::options::{PipelineArgs, StepBudget};
use crate::output::{self, one_line};
use crate::pass_times::PassTimes;
use crate::run::HarnessArgs;
use entry::{Comparison, Subject};

pub use entry::Entry;
pub use page::Page;

/// One GPU of each generation, for the table of a report that is asked for one GPU.
const LANDMARKS: [Gpu; 10] = {
    use Gpu::*;
    [Gfx600, Gfx701, Gfx803, Gfx900, Gfx1010, Gfx1030, Gfx1033, Gfx1100, Gfx1150, Gfx1201]
};

/// Write a page with source and code side by side, live registers, occupancy and control flow
#[derive(clap::Args)]
pub struct Args {
    /// The page to write; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Also run each pipeline, as `wavec run` does, and show what it executes
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    compare: CompareArgs,
    #[command(flatten)]
    step_budget: StepBudget,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    harness: HarnessArgs,
}

pub fn run(mut args: Args) -> Result<bool> {
    if !args.profile && !args.harness.is_empty() {
        return Err(crate::usage("options such as `--buffer` are for `--profile`"));
    }
    args.pipeline.shaders.source_lines = true;
    args.pipeline.shaders.takes_stand_ins = true;
    let jobs = args.pipeline.jobs()?;
    let (state, targets) = args.pipeline.settings(&jobs)?;
    args.compare.check(&targets)?;
    let files = jobs.iter().flat_map(|job| job.files.iter().flatten());
    let mut inputs = files.map(|file| &file.path).chain(&args.pipeline.paths);
    if let Ok(output) = fs::canonicalize(&args.output)
        && inputs.any(|path| fs::canonicalize(path).is_ok_and(|input| input == output))
    {
        return Err(crate::usage("the report would replace one of its shaders"));
    }
    let work = |(worker, radv): &mut (Worker, Radv), job: &Job| {
        let (shaders, compiler) = worker.load(job, &args.pipeline.shaders, targets[0].abi)?;
        let targets = Vec::from_iter(targets.iter().filter(|it| job.is_for(it)).cloned());
        Ok(args.entries(job, shaders, (compiler, radv), &state, &targets))
    };

    let (mut page, mut summaries) = (Page::default(), String::new());
    let (mut errors, mut times) = (Errors::default(), PassTimes::default());
    let mut warnings = Warnings::default();
    batch::for_each(&jobs, args.pipeline.target.jobs, work, |job, results| {
        for result in results.unwrap_or_else(|error| vec![Err(error)]) {
            match result {
                Ok((entries, passes, peer)) => {
                    warnings.note(&job.name, &peer);
                    for mut entry in entries {
                        summaries
                            .extend((jobs.len() == 1).then(|| std::mem::take(&mut entry.summary)));
                        page.add(entry)?;
                    }
                    times.add(&passes);
                }
                Err(error) => {
                    errors.report(None, &error);
                    page.add_failure(&job.name, format!("{error:#}"));
                }
            }
        }
        Ok(())
    })?;
    times.print();
    if page.is_empty() {
        return Ok(false);
    }
    if args.output.as_os_str() == "-" {
        page.write(io::stdout().lock()).context("cannot write the output")?;
    } else {
        page.save(&args.output)?;
        output::print(&summaries)?;
    }
    Ok(errors.is_empty())
}

/// Writes the page for the pipelines that a program made.
pub fn write_journal(path: &Path, entries: &[journal::Entry]) -> Result<()> {
    let mut page = Page::default();
    for journal::Entry { name, outcome, profiles, .. } in entries {
        match outcome {
            Ok(pipeline) => {
                let subject = Subject { name, inputs: &Shaders::default(), pipeline };
                for (shader, profile) in pipeline.shaders.iter().zip(profiles) {
                    page.add(Entry::new(
                        subject,
                        shader,
                        None,
                        Some(profile).filter(|it| it.waves > 0),
                    )?)?;
                }
            }
            Err(message) => page.add_failure(name, message.clone()),
        }
    }
    page.save(path)
}

/// For each shader that has run. `others` gives what one costs on other GPUs.
pub fn profiled_entries(
    name: &str,
    inputs: &Shaders,
    Profiled { pipeline, profiles }: &Profiled,
    others: impl Fn(&Shader) -> Option<Vec<Comparison>>,
) -> Result<Vec<Entry>> {
    let ran = pipeline.shaders.iter().zip(profiles).filter(|(_, profile)| profile.waves > 0);
    let entry = |(shader, profile)| {
        Entry::new(Subject { name, inputs, pipeline }, shader, others(shader), Some(profile))
    };
    ran.map(entry).collect()
}

/// One pipeline on one GPU.
type Reported = (Vec<Entry>, Vec<wavec::Pass>, PeerFigures);

impl Args {
    /// For each target.
    fn entries(
        &self,
        job: &Job,
        shaders: &Shaders,
        (compiler, radv): (&mut wavec::Compiler, &mut Radv),
        state: &PipelineState,
        targets: &[Options],
    ) -> Vec<Result<Reported>> {
        let mut all = targets.to_vec();
        if let [only] = targets {
            all.extend(LANDMARKS.into_iter().filter(|&gpu| gpu != only.gpu).map(|gpu| {
                let mut options = only.clone();
                (options.gpu, options.source_lines) = (gpu, false);
                options.wave_size = only.wave_size.filter(|_| gpu.wave_sizes().len() > 1);
                options
            }));
        }
        let compile = |options: &Options| (options.gpu, shaders.compile(compiler, state, options));
        let results: Vec<_> = all.iter().map(compile).collect();
        let entries = |((gpu, result), options): (&(Gpu, Result<Pipeline>), &Options)| {
            let pipeline = result.as_ref().map_err(|error| anyhow::anyhow!("{gpu}: {error:#}"))?;
            let profiled =
                self.profile.then(|| self.measure(shaders, pipeline, options)).transpose();
            let profiled = profiled.unwrap_or_else(|error| {
                output::note(&one_line(&format!(
                    "warning: {} has no profile: {error:#}",
                    job.name
                )));
                None
            });
            let peer = self.compare.figures(radv, shaders, pipeline, options);
            let others = |shader: &Shader| Some(comparisons(shader, &results, (*gpu, &peer)));
            let subject = Subject { name: &job.name, inputs: shaders, pipeline };
            let entry = |shader| Entry::new(subject, shader, others(shader), None);
            let entries = match profiled {
                Some(profiled) => profiled_entries(&job.name, shaders, &profiled, others),
                None => pipeline.shaders.iter().map(entry).collect(),
            };
            Ok((entries?, pipeline.passes.clone(), peer))
        };
        results.iter().zip(targets).map(entries).collect()
    }

    fn measure(
        &self,
        shaders: &Shaders,
        pipeline: &Pipeline,
        options: &Options,
    ) -> Result<Profiled> {
        let controls = Controls {
            profiles: true,
            step_budget: self.step_budget.max_steps,
            ..Controls::default()
        };
        let mut report = self.harness.run(shaders, pipeline, options, controls)?;
        ensure!(report.status == Status::Pass, report.message);
        report.observed.profiled.pop().context("no wave ran")
    }
}

fn comparisons(
    shader: &Shader,
    results: &[(Gpu, Result<Pipeline>)],
    (own_gpu, peer): (Gpu, &PeerFigures),
) -> Vec<Comparison> {
    let mut results: Vec<_> = results.iter().collect();
    results.sort_by_key(|result| result.0);
    let comparison = |(gpu, result): &(Gpu, Result<Pipeline>)| {
        let is_same = |other: &&Shader| match shader.stages.last().filter(|it| !it.is_for_rays()) {
            Some(stage) => {
                other.is_copy_shader == shader.is_copy_shader && other.stages.contains(stage)
            }
            None => other.name() == shader.name(),
        };
        let result = match result {
            Ok(pipeline) => {
                Ok(pipeline.shaders.iter().find(is_same).map(|it| (it.name(), it.statistics))?)
            }
            Err(error) => Err(error.root_cause().to_string()),
        };
        Some(Comparison { gpu: (*gpu).into(), compiler: None, result })
    };
    let (before, after) = results.split_at(results.partition_point(|result| result.0 <= own_gpu));
    let peer = peer.iter().flatten().filter_map(|figures| {
        let theirs = figures.beside(shader)?;
        let result = Ok((theirs.ray_name.clone().unwrap_or(shader.name()), theirs.statistics));
        Some(Comparison { gpu: own_gpu.into(), compiler: Some(figures.compiler.clone()), result })
    });
    let [before, after] =
        [before, after].map(|results| results.iter().copied().filter_map(comparison));
    before.chain(peer).chain(after).collect()
}
