//! `wavec stats`: size, cost and compile time, counted as bench/peer/radv-stats counts them.

mod changes;
mod table;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use cpu_time::ThreadTime;
use serde::Serialize;
use wavec::{Backend, Gpu, Options, Pipeline, PipelineForm, Shader, Stage, Statistics};
use wavec_driver::journal;
use wavec_radv::{Figures, Radv, ShaderFigures};

use crate::batch;
use crate::budget::Budget;
use crate::case::{Case, Errors, Worker, files_read, job_cases};
use crate::compare::{CompareArgs, PeerFigures, Warnings};
use crate::discover::Job;
use crate::metric::METRICS;
use crate::options::PipelineArgs;
use crate::output;
use crate::pass_times::PassTimes;
use table::Table;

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
    /// Go on, and after each save print the figures that it changed
    #[arg(long, conflicts_with = "csv")]
    watch: bool,
    #[command(flatten)]
    compare: CompareArgs,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    front_end: Option<&'a str>,
    #[serde(flatten)]
    outcome: Outcome<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    radv: Option<PeerRecord<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    executed: Option<Executed>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum PeerRecord<'a> {
    Compiled { compiler: &'a str, shaders: Vec<ShaderRecord<'a>> },
    Failed { error: &'a str },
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
        front_end: None,
        outcome: match &entry.outcome {
            Ok(pipeline) => compiled(pipeline, entry.compile_us),
            Err(error) => Outcome::Failed { error: error.clone() },
        },
        radv: None,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(flatten)]
    statistics: &'a Statistics,
}

/// Its stages do not tell a shader of a ray pipeline from the others.
pub(crate) fn ray_name(shader: &Shader) -> Option<String> {
    shader.stages.iter().all(|stage| stage.is_for_rays()).then(|| shader.name())
}

impl<'a> From<&'a Shader> for ShaderRecord<'a> {
    fn from(shader: &'a Shader) -> Self {
        Self {
            stages: shader.stages,
            copy_shader: shader.is_copy_shader,
            name: ray_name(shader),
            statistics: &shader.statistics,
        }
    }
}

impl<'a> From<&'a ShaderFigures> for ShaderRecord<'a> {
    fn from(figures: &'a ShaderFigures) -> Self {
        let ShaderFigures { stages, is_copy_shader, ray_name, statistics } = figures;
        Self { stages, copy_shader: *is_copy_shader, name: ray_name.clone(), statistics }
    }
}

/// One pipeline's results for one GPU.
struct Measured {
    pipeline: Pipeline,
    compile_us: f64,
    front_end: Option<String>,
    radv: PeerFigures,
    files: Vec<PathBuf>,
}

/// One hardware shader from one compiler.
#[derive(Clone)]
struct Row {
    stages: String,
    is_peer: bool,
    statistics: Statistics,
}

impl Row {
    fn compiler(&self) -> &'static str {
        if self.is_peer { "RADV" } else { "wavec" }
    }
}

impl Measured {
    /// Each of ours, with RADV's after it, and then those that only RADV has.
    fn rows(&self) -> Vec<Row> {
        let peer = self.radv.iter().flatten().next();
        let mut others = Vec::from_iter(peer.iter().flat_map(|it| &it.shaders));
        let theirs = |it: &ShaderFigures, ours: Option<String>| {
            let stages = it.ray_name.clone().or(ours)?;
            Some(Row { stages, is_peer: true, statistics: it.statistics })
        };
        let mut rows = Vec::new();
        for shader in &self.pipeline.shaders {
            rows.push(Row { stages: shader.name(), is_peer: false, statistics: shader.statistics });
            if let Some(beside) = peer.and_then(|it| it.beside(shader)) {
                rows.extend(theirs(beside, Some(shader.name())));
                others.retain(|&it| !std::ptr::eq(it, beside));
            }
        }
        rows.extend(others.into_iter().filter_map(|it| theirs(it, None)));
        rows
    }
}

pub fn run(mut args: Args) -> Result<bool> {
    args.pipeline.shaders.takes_stand_ins = true;
    let jobs = args.pipeline.jobs()?;
    args.compare.check(&args.pipeline.settings(&jobs)?.1)?;
    if args.watch {
        return changes::watch(&args, jobs);
    }
    if jobs.iter().any(|job| args.budget(job) != Budget::default()) {
        output::outlive_reader();
    }
    let (mut printer, mut errors) = (Printer::new(&args, &jobs)?, Errors::default());
    args.measure_all(&jobs, |case, result| printer.print(case, result, &mut errors))?;
    Ok(errors.is_empty())
}

impl Args {
    fn budget(&self, job: &Job) -> Budget {
        self.budget.over(job.own.settings.budget)
    }

    fn measure_all(
        &self,
        jobs: &[Job],
        mut finish: impl FnMut(&Case<Job>, &Result<Measured>) -> Result<()>,
    ) -> Result<()> {
        let (state, targets) = self.pipeline.settings(jobs)?;
        let measure = |(worker, radv): &mut (Worker, Radv), case: &Case<Job>| {
            let (options, shader_args) = (case.options, &self.pipeline.shaders);
            worker.load(case.input, shader_args, options.abi)?;
            let ((pipeline, shaders, compiler), first) =
                timed(options, || worker.compile(case.input, shader_args, &state, options))?;
            // Checks and the timing of passes must not count, so they cost another compilation.
            let is_slowed = options.verify || options.time_passes;
            let repeats = self.repeat.map_or(is_slowed.into(), NonZeroU32::get);
            let mut plain = options.clone();
            (plain.verify, plain.time_passes) = (false, false);
            let mut least = if repeats == 0 { first } else { Duration::MAX };
            for _ in 0..repeats {
                least = least.min(timed(&plain, || shaders.compile(compiler, &state, &plain))?.1);
            }
            Ok(Measured {
                compile_us: (least.as_nanos() as f64 / 100.0).round() / 10.0,
                front_end: shaders.front_end(),
                radv: self.compare.figures(radv, shaders, &pipeline, options),
                files: files_read(case.input, shaders, &self.pipeline),
                pipeline,
            })
        };
        let mut times = PassTimes::default();
        batch::for_each(
            &job_cases(jobs, &targets),
            self.pipeline.target.jobs,
            measure,
            |case, result| {
                result.iter().for_each(|measured| times.add(&measured.pipeline.passes));
                finish(case, &result)
            },
        )?;
        times.print();
        Ok(())
    }
}

struct Printer<'a> {
    args: &'a Args,
    table: Table,
    warnings: Warnings,
}

impl<'a> Printer<'a> {
    fn new(args: &'a Args, jobs: &[Job]) -> Result<Self> {
        if args.csv {
            let names = ["pipeline", "gpu", "stages", "wave_size"].iter().chain(&METRICS);
            let names = names
                .chain(&["compile_us", "error", "front_end"])
                .chain(args.compare.is_on().then_some(&"compiler"));
            output::print(&output::csv_row(names.map(ToString::to_string), b',')?)?;
        }
        Ok(Self {
            args,
            table: Table::new(jobs, args.compare.is_on()),
            warnings: Warnings::default(),
        })
    }

    /// Gives what belongs on standard error.
    fn check(&mut self, case: &Case<Job>, result: &Result<Measured>, errors: &mut Errors) {
        match result {
            Ok(measured) => {
                self.args.budget(case.input).check(&case.input.name, &measured.pipeline, errors);
                self.warnings.note(&case.input.name, &measured.radv);
            }
            Err(error) => errors.report(case.label, error),
        }
    }

    fn print(
        &mut self,
        case: &Case<Job>,
        result: &Result<Measured>,
        errors: &mut Errors,
    ) -> Result<()> {
        self.check(case, result, errors);
        match result {
            _ if self.args.csv => print_csv(case, result, self.args.compare.is_on()),
            _ if self.args.json => print_json(case, result),
            Ok(measured) => self.table.print(&case.input.name, measured),
            Err(_) => Ok(()),
        }
    }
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

fn front_end(result: &Result<Measured>) -> Option<&str> {
    result.as_ref().ok()?.front_end.as_deref()
}

fn print_json(case: &Case<Job>, result: &Result<Measured>) -> Result<()> {
    let mut compiler = COMPILER.to_owned();
    if let Backend::Llvm(llc) = &case.options.backend {
        compiler += &format!(" with LLVM {}", llc.version());
    }
    let (outcome, radv) = match result {
        Ok(measured) => (compiled(&measured.pipeline, measured.compile_us), measured.radv.as_ref()),
        Err(error) => (Outcome::Failed { error: format!("{error:#}") }, None),
    };
    let radv = radv.map(|figures| match figures {
        Ok(Figures { compiler, shaders }) => PeerRecord::Compiled {
            compiler,
            shaders: shaders.iter().map(ShaderRecord::from).collect(),
        },
        Err(error) => PeerRecord::Failed { error },
    });
    let (pipeline, gpu) = (&*case.input.name, case.options.gpu.to_string());
    let front_end = front_end(result);
    output::print_json_line(&Record {
        pipeline,
        gpu,
        compiler,
        front_end,
        outcome,
        radv,
        executed: None,
    })
}

/// A pipeline's time stands in its first row only, and one that failed has a row with the error.
fn print_csv(case: &Case<Job>, result: &Result<Measured>, names_compiler: bool) -> Result<()> {
    let print = |row: Option<&Row>, time: String, error: String, compiler: &str| {
        let cost = serde_json::to_value(row.map(|it| it.statistics))?;
        let figure = |name: &&str| cost.get(name).map_or(String::new(), ToString::to_string);
        let stages = row.map(|it| it.stages.clone()).unwrap_or_default();
        let cells = [case.input.name.clone(), case.options.gpu.to_string(), stages].into_iter();
        let cells = cells.chain(["wave_size"].iter().chain(&METRICS).map(figure));
        let cells = cells
            .chain([time, error, front_end(result).unwrap_or_default().into()])
            .chain(names_compiler.then(|| compiler.into()));
        output::print(&output::csv_row(cells, b',')?)
    };
    let measured = match result {
        Ok(measured) => measured,
        Err(error) => return print(None, String::new(), format!("{error:#}"), "wavec"),
    };
    let mut time = measured.compile_us.to_string();
    for row in measured.rows() {
        print(Some(&row), std::mem::take(&mut time), String::new(), row.compiler())?;
    }
    match &measured.radv {
        Some(Err(error)) => print(None, String::new(), error.clone(), "RADV"),
        _ => Ok(()),
    }
}
