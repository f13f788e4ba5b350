//! Runs our code and RADV's on the same seeded input, and compares what they write.
//!
//! `docs/versus.md` has the rules. A kind of pipeline is a [`run::Workload`].

mod compare;
mod compute;
mod element;
mod graphics;
mod inputs;
mod instrument;
mod judge;
mod masks;
mod model;
mod module;
mod run;
mod search;
mod side;
mod summary;
#[cfg(test)]
mod tests;

use std::cell::LazyCell;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wavec::{Compiler, Gpu, Options, PipelineState, Stage};
use wavec_cli::batch;
use wavec_cli::discover::{self, Job};
use wavec_cli::load::ShaderArgs;
use wavec_isa::Feature;
use wavec_sim::TraceFilter;

use crate::conformance::FEW_REGISTERS;
use judge::{Judge, Status, Verdict};
use masks::Sides;
use run::{Trial, Workload};
use side::Side;
use summary::Summary;

/// Runs our code and RADV's on the same input, and compares the results
#[derive(clap::Args)]
pub struct Args {
    /// A tree of pipeline folders
    corpus: PathBuf,
    /// What `radv-stats --dump` wrote for it. The inputs that are found are kept there
    dumps: PathBuf,
    #[arg(long, default_value_t)]
    gpu: Gpu,
    // Our whole pipeline then takes the place of RADV's.
    #[command(flatten)]
    parts: wavec_cli::PartsArgs,
    /// Print a line of JSON for each pipeline
    #[arg(long)]
    json: bool,
    /// Take only the pipelines whose name has one of these in it
    #[arg(long = "match", value_name = "TEXT", value_delimiter = ',')]
    patterns: Vec<String>,
    /// Take only this kind of pipeline
    #[arg(long, value_enum)]
    kind: Option<Kind>,
    /// Take only every Nth pipeline
    #[arg(long, default_value = "1", value_name = "N")]
    every: NonZeroUsize,
    /// Fail unless this percentage of the pipelines agree
    #[arg(long, default_value_t = 88.0, value_name = "PERCENT")]
    require: f64,
    /// Threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run RADV's code on both sides, which tests the simulator and the inputs alone
    #[arg(long)]
    peer_only: bool,
    /// Compare on every input that the search kept, not only on the best
    #[arg(long)]
    thorough: bool,
    /// Compile with so few registers that most shaders spill
    #[arg(long)]
    few_registers: bool,
    /// Search for inputs anew, even where some are kept
    #[arg(long)]
    search: bool,
    /// Write the input and a trace of each side into this folder
    #[arg(long, value_name = "DIR")]
    trace: Option<PathBuf>,
    /// The wave to trace, in the order of launch
    #[arg(long, default_value_t = 0, value_name = "N", requires = "trace")]
    trace_wave: u64,
    /// The lane whose values the trace shows
    #[arg(long, default_value_t = 0, value_name = "N", requires = "trace")]
    trace_lane: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    Compute,
    /// A vertex shader, a fragment shader, or both
    Graphics,
    /// With tessellation or a geometry shader
    Geometry,
    /// With a mesh shader
    Mesh,
}

impl Kind {
    /// The kind of the pipeline in a dump's folder, if RADV compiled it and it can be run.
    fn of(dump: &Path) -> Option<Self> {
        match dumped_shaders(dump)[..] {
            ["comp"] => Some(Self::Compute),
            [] => None,
            ["task" | "mesh", ..] => Some(Self::Mesh),
            ["vert"] | ["frag"] | ["vert", "frag"] => Some(Self::Graphics),
            _ => Some(Self::Geometry),
        }
    }
}

/// The names of the hardware shaders in a dump's folder, in the order that they run.
fn dumped_shaders(dump: &Path) -> Vec<&'static str> {
    let names = [
        "comp",
        "vert",
        "vert+tesc",
        "vert+geom",
        "tesc",
        "tese",
        "tese+geom",
        "geom",
        "geom-copy",
        "task",
        "mesh",
        "frag",
    ];
    names.into_iter().filter(|name| dump.join(format!("{name}.bin")).exists()).collect()
}

pub fn run(args: Args) -> Result<bool> {
    let is_wanted = |job: &Job| {
        let named = args.patterns.iter().any(|pattern| job.name.contains(pattern));
        let kind = Kind::of(&args.dumps.join(&job.name));
        (named || args.patterns.is_empty())
            && kind.is_some_and(|kind| args.kind.is_none_or(|wanted| wanted == kind))
    };
    let all = discover::pipelines(std::slice::from_ref(&args.corpus), true);
    let jobs: Vec<Job> = all.into_iter().filter(is_wanted).step_by(args.every.get()).collect();
    ensure!(!jobs.is_empty(), "{} has no dump of a matching pipeline", args.dumps.display());

    let mut verdicts = Vec::new();
    let work = |compiler: &mut Compiler, job: &Job| check(compiler, job, &args);
    batch::for_each(&jobs, args.jobs, work, |job, verdict| {
        let verdict =
            verdict.unwrap_or_else(|error| Verdict::new(Status::Error, format!("{error:#}")));
        print(&job.name, &verdict, args.json)?;
        verdicts.push(verdict);
        Ok(())
    })?;
    let summary = Summary { verdicts: &verdicts, required: args.require };
    eprintln!("{summary}");
    Ok(summary.holds())
}

fn check(compiler: &mut Compiler, job: &Job, args: &Args) -> Result<Verdict> {
    let dump = args.dumps.join(&job.name);
    let shaders = ShaderArgs::default().load(job, wavec::Abi::Vulkan)?;
    let modules = shaders.modules.iter().map(|module| module::load(&module.words));
    let modules = modules.collect::<Result<Vec<_>, _>>()?;
    // RADV compiles these for any GPU, but offers the extension only where it works.
    if !args.gpu.has(Feature::Barycentrics) && modules.iter().any(module::has_barycentrics) {
        return Ok(Verdict::new(Status::Inconclusive, format!("{} has no barycentrics", args.gpu)));
    }
    let peer = Side::from_dump(args.gpu, &dump, &dumped_shaders(&dump))?;
    let mut compiled_for = PipelineState::default();
    let workload: Box<dyn Workload> = match Kind::of(&dump) {
        Some(Kind::Compute) => Box::new(compute::Compute::new(args.gpu, &modules, &peer)?),
        _ => {
            let state: graphics::State = side::read_json(&dump.join("pipeline.json"))?;
            compiled_for = state.for_compiler();
            Box::new(graphics::Graphics::new(args.gpu, &modules, state, &peer)?)
        }
    };
    let recipes = search::kept_or_found(&dump, args.search, &*workload, &peer)?;

    let mut options = Options::new(args.gpu);
    // What a subgroup operation gives depends on the wave size.
    (options.wave_size, options.verify) = (Some(peer.shaders[0].wave_size), true);
    options.register_limits = args.few_registers.then_some(FEW_REGISTERS);
    options.no_ngg = peer.is_legacy();
    let mut stages = shaders.inputs();
    // RADV gives a small task shader a wave size of its own.
    if let Some(task) = stages.iter_mut().find(|input| input.stage == Some(Stage::Task)) {
        task.required_subgroup_size = options.wave_size.replace(peer.shaders[1].wave_size);
    }
    let mut compile = |split| {
        let pipeline = wavec_driver::compile(compiler, &stages, &compiled_for, &options, split);
        pipeline.map(|pipeline| Side::from_pipeline(&pipeline))
    };
    let ours = if args.peer_only { peer.clone() } else { compile(args.parts.split())? };
    let peer = if args.parts.split().is_some() { compile(None)? } else { peer };
    let points = compiled_for.patch_control_points.unwrap_or(instrument::DEFAULT_PATCH_POINTS);
    let instrumented = LazyCell::new(|| instrument::compile(&stages, points, args.gpu, &peer));
    let instrumented = &|| instrumented.as_ref();
    let sides = Sides { ours: &ours, peer: &peer, instrumented };
    let judge = Judge { workload: &*workload, sides };
    let (mut verdict, recipe) = judge.decide(&recipes, args.thorough);
    if verdict.status == Status::Differ
        && let Some(omission) = modules.iter().find_map(module::omission)
    {
        verdict.status = Status::Inconclusive;
        verdict.message = format!("a shader does not declare {omission} ({})", verdict.message);
    }

    if let Some(folder) = &args.trace {
        let folder = folder.join(&job.name);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("input.txt"), workload.inputs().describe(recipe))?;
        let trace = Some(TraceFilter { wave: args.trace_wave, lane: args.trace_lane });
        let trial = Trial::new(&*workload, recipe);
        for (name, side) in [("ours.trace", &ours), ("peer.trace", &peer)] {
            let run = trial.run(side, |options| options.trace = trace);
            fs::write(folder.join(name), run.device.trace())?;
        }
    }
    Ok(verdict)
}

fn print(pipeline: &str, verdict: &Verdict, json: bool) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Line<'a> {
        pipeline: &'a str,
        #[serde(flatten)]
        verdict: &'a Verdict,
    }
    if json {
        println!("{}", serde_json::to_string(&Line { pipeline, verdict })?);
    } else {
        let Verdict { status, executed: [ours, peer], coverage, message, .. } = verdict;
        let status = format!("{status:?}").to_lowercase();
        println!(
            "{status:12} {pipeline:48} {ours:7}/{peer:<7} {:3.0}% {message}",
            100.0 * coverage
        );
    }
    Ok(())
}
