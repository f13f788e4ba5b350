//! `wavec stats`: size, cost and compile time, counted as bench/peer/radv-stats counts them.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use serde::Serialize;
use wavec::{Backend, Gpu, Options, Pipeline, PipelineForm, Shader, Stage, Statistics};
use wavec_driver::journal;

use crate::batch;
use crate::budget::Budget;
use crate::case::{Case, Errors, Worker, cases};
use crate::discover::Job;
use crate::metric::METRICS;
use crate::options::PipelineArgs;
use crate::output::{self, one_line};
use crate::pass_times::PassTimes;

/// Print the size, register use, occupancy and compile time of shaders
#[derive(clap::Args)]
pub struct Args {
    /// Print a line of JSON for each pipeline instead of a table
    #[arg(long)]
    json: bool,
    /// Print CSV, with a row for each shader
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Compile each pipeline N more times, and give the least of those times
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,
    #[command(flatten)]
    pipeline: PipelineArgs,
    #[command(flatten)]
    budget: Budget,
}

#[derive(Serialize)]
struct Record<'a> {
    pipeline: &'a str,
    gpu: String,
    compiler: String,
    #[serde(flatten)]
    outcome: Outcome<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    executed: Option<Executed>,
}

#[derive(Serialize)]
struct Executed {
    waves: u64,
    instructions: u64,
}

const COMPILER: &str = concat!("wavec ", env!("CARGO_PKG_VERSION"));

/// The line of JSON for a pipeline that a program made.
pub fn journal_line(gpu: Gpu, entry: &journal::Entry) -> Result<String> {
    let journal::Work { waves, instructions } = entry.work;
    let record = Record {
        pipeline: &entry.name,
        gpu: gpu.to_string(),
        compiler: COMPILER.into(),
        outcome: match &entry.outcome {
            Ok(pipeline) => compiled(pipeline, entry.compile_us),
            Err(error) => Outcome::Failed { error: error.clone() },
        },
        executed: Some(Executed { waves, instructions }),
    };
    Ok(serde_json::to_string(&record)? + "\n")
}

#[derive(Serialize)]
#[serde(untagged)]
enum Outcome<'a> {
    Compiled { form: PipelineForm, compile_us: f64, shaders: Vec<ShaderRecord<'a>> },
    Failed { error: String },
}

#[derive(Serialize)]
pub struct ShaderRecord<'a> {
    stages: &'a [Stage],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    copy_shader: bool,
    #[serde(flatten)]
    statistics: &'a Statistics,
}

impl<'a> From<&'a Shader> for ShaderRecord<'a> {
    fn from(shader: &'a Shader) -> Self {
        Self {
            stages: shader.stages,
            copy_shader: shader.is_copy_shader,
            statistics: &shader.statistics,
        }
    }
}

type Column = (&'static str, fn(&Statistics) -> u32);

const COLUMNS: [Column; 10] = [
    ("wave", |cost| cost.wave_size),
    ("instrs", |cost| cost.instructions),
    ("bytes", |cost| cost.code_bytes),
    ("VGPRs", |cost| cost.vgprs),
    ("SGPRs", |cost| cost.sgprs),
    ("V-spill", |cost| cost.spilled_vgprs),
    ("S-spill", |cost| cost.spilled_sgprs),
    ("scratch", |cost| cost.scratch_bytes),
    ("LDS", |cost| cost.lds_bytes),
    ("waves", |cost| cost.waves_per_simd),
];

pub fn run(args: Args) -> Result<bool> {
    let (state, targets) = args.pipeline.settings()?;
    if args.budget != Budget::default() {
        output::outlive_reader();
    }
    let measure = |worker: &mut Worker, case: &Case<Job>| {
        let (options, shader_args) = (case.options, &args.pipeline.shaders);
        worker.load(case.input, shader_args, options.abi)?;
        let ((pipeline, shaders, compiler), first) =
            timed(options, || worker.compile(case.input, shader_args, &state, options))?;
        // Checks and the timing of passes must not count, so they cost another compilation.
        let is_slowed = options.verify || options.time_passes;
        let repeats = args.repeat.map_or(is_slowed.into(), NonZeroU32::get);
        let mut plain = options.clone();
        (plain.verify, plain.time_passes) = (false, false);
        let mut least = if repeats == 0 { first } else { Duration::MAX };
        for _ in 0..repeats {
            least = least.min(timed(&plain, || shaders.compile(compiler, &state, &plain))?.1);
        }
        Ok((pipeline, (least.as_nanos() as f64 / 100.0).round() / 10.0))
    };

    let jobs = args.pipeline.jobs();
    let widths = jobs.iter().map(|job| one_line(&job.name).chars().count());
    let mut table = Table { name_width: widths.fold("pipeline".len(), usize::max), started: false };
    let (mut errors, mut times) = (Errors::default(), PassTimes::default());
    if args.csv {
        let names = ["pipeline", "gpu", "stages", "wave_size"].iter().chain(&METRICS);
        let names = names.chain(&["compile_us", "error"]).map(ToString::to_string);
        output::print(&output::csv_row(names, b',')?)?;
    }
    batch::for_each(
        &cases(&jobs, &targets),
        args.pipeline.target.jobs,
        measure,
        |case, result| {
            let job = case.input;
            match &result {
                Ok((pipeline, _)) => times.add(&pipeline.passes),
                Err(error) => errors.report(case.label, error),
            }
            if let Ok((pipeline, _)) = &result {
                args.budget.check(&job.name, pipeline, &mut errors);
            }
            if args.csv {
                print_csv(case, &result)
            } else if args.json {
                let mut compiler = COMPILER.to_owned();
                if let Backend::Llvm(llc) = &case.options.backend {
                    compiler += &format!(" with LLVM {}", llc.version());
                }
                let gpu = case.options.gpu.to_string();
                output::print_json_line(&Record {
                    pipeline: &job.name,
                    gpu,
                    compiler,
                    outcome: outcome(&result),
                    executed: None,
                })
            } else {
                result.map_or(Ok(()), |(pipeline, time)| table.print(&job.name, &pipeline, time))
            }
        },
    )?;
    times.print();
    Ok(errors.is_empty())
}

fn timed<T>(options: &Options, compile: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let (clock, start) = (Instant::now(), ThreadTime::try_now()?);
    let compiled = compile()?;
    // The thread's own time would leave out that of `llc`.
    let is_native = options.backend == Backend::Native;
    Ok((compiled, if is_native { start.try_elapsed()? } else { clock.elapsed() }))
}

fn compiled(pipeline: &Pipeline, compile_us: f64) -> Outcome<'_> {
    let shaders = pipeline.shaders.iter().map(ShaderRecord::from).collect();
    Outcome::Compiled { form: pipeline.form, compile_us, shaders }
}

fn outcome(result: &Result<(Pipeline, f64)>) -> Outcome<'_> {
    match result {
        Ok((pipeline, compile_us)) => compiled(pipeline, *compile_us),
        Err(error) => Outcome::Failed { error: format!("{error:#}") },
    }
}

/// A pipeline's time stands in its first row only, and one that failed has a row with the error.
fn print_csv(case: &Case<Job>, result: &Result<(Pipeline, f64)>) -> Result<()> {
    let print = |stages: String, cost: serde_json::Value, time: String, error: String| {
        let figure = |name: &&str| cost.get(name).map_or(String::new(), ToString::to_string);
        let cells = [case.input.name.clone(), case.options.gpu.to_string(), stages].into_iter();
        let cells = cells.chain(["wave_size"].iter().chain(&METRICS).map(figure));
        output::print(&output::csv_row(cells.chain([time, error]), b',')?)
    };
    match result {
        Ok((pipeline, time)) => {
            let mut time = time.to_string();
            pipeline.shaders.iter().try_for_each(|shader| {
                let cost = serde_json::to_value(shader.statistics)?;
                print(shader.name(), cost, std::mem::take(&mut time), String::new())
            })
        }
        Err(error) => print(String::new(), ().into(), String::new(), format!("{error:#}")),
    }
}

/// Prints its rows as they come, so all widths are fixed beforehand.
struct Table {
    name_width: usize,
    started: bool,
}

impl Table {
    fn print(&mut self, name: &str, pipeline: &Pipeline, compile_us: f64) -> Result<()> {
        if !std::mem::replace(&mut self.started, true) {
            self.row(
                "pipeline",
                "gpu",
                "stages",
                COLUMNS.map(|column| column.0.into()),
                "time (us)",
            )?;
        }
        // The time is the whole pipeline's, so it stands in the first row only.
        let mut time = format!("{compile_us:.0}");
        for shader in &pipeline.shaders {
            let cells = COLUMNS.map(|column| column.1(&shader.statistics).to_string());
            self.row(
                &one_line(name),
                &pipeline.gpu.to_string(),
                &shader.name(),
                cells,
                &std::mem::take(&mut time),
            )?;
        }
        Ok(())
    }

    fn row(
        &self,
        name: &str,
        gpu: &str,
        stages: &str,
        cells: [String; COLUMNS.len()],
        time: &str,
    ) -> Result<()> {
        let cells = cells.map(|cell| format!(" {cell:>7}")).concat();
        let row = format!(
            "{name:width$}  {gpu:7}  {stages:9}{cells} {time:>10}",
            width = self.name_width
        );
        output::print(&format!("{}\n", row.trim_end()))
    }
}
