//! `wavec report`: one self-contained page. This gathers its data; `report/page.js` shows it.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use wavec::{Gpu, Options, Pipeline, PipelineState, Shader, Statistics};
use wavec_analysis::{Analysis, Block, Branching, ExecutionUnit, Occupancy, Peak};

use wavec_driver::journal;

use crate::case::{Errors, Worker};
use crate::discover::Job;
use crate::files;
use crate::load::Shaders;
use crate::options::PipelineArgs;
use crate::output::{self, one_line};
use crate::pass_times::PassTimes;
use crate::sources::Sources;
use crate::{annotate, batch};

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
    #[command(flatten)]
    pipeline: PipelineArgs,
}

/// Its entries are JSON already, since a large report has no memory for them in another form.
#[derive(Default)]
struct Page {
    shaders: Vec<String>,
    failures: Vec<Failure>,
}

/// What is kept of an [`Entry`].
struct Finished {
    json: String,
    summary: String,
}

#[derive(Serialize)]
struct Failure {
    pipeline: String,
    message: String,
}

/// One hardware shader on one GPU.
#[derive(Serialize)]
struct Entry {
    pipeline: String,
    name: String,
    gpu: GpuName,
    statistics: Statistics,
    occupancy: Occupancy,
    advice: String,
    files: Sources,
    code: Vec<Row>,
    blocks: Vec<Block>,
    /// Of VGPRs and of SGPRs, as are the peaks.
    used: [u32; 2],
    peaks: [Peak; 2],
    gpus: Vec<Comparison>,
}

/// Offset, label, text, (file, line), unit, cycles, live VGPRs and SGPRs, branching.
#[derive(Serialize)]
struct Row(
    u32,
    Option<usize>,
    String,
    Option<(usize, u32)>,
    ExecutionUnit,
    u32,
    [u32; 2],
    Option<Branching>,
);

#[derive(Serialize)]
struct GpuName {
    name: &'static str,
    architecture: &'static str,
    product: Option<&'static str>,
    most_waves: u32,
}

#[derive(Serialize)]
struct Comparison {
    gpu: GpuName,
    /// The hardware shader's name and cost, or why there is none.
    result: Result<(String, Statistics), String>,
}

impl From<Gpu> for GpuName {
    fn from(gpu: Gpu) -> Self {
        Self {
            name: gpu.name(),
            architecture: gpu.generation().architecture(),
            product: gpu.products().next(),
            most_waves: gpu.max_waves_per_simd(),
        }
    }
}

pub fn run(mut args: Args) -> Result<bool> {
    args.pipeline.shaders.source_lines = true;
    let jobs = args.pipeline.jobs()?;
    let (state, targets) = args.pipeline.settings(&jobs)?;
    let mut inputs = jobs.iter().flat_map(|job| job.files.iter().flatten());
    if let Ok(output) = fs::canonicalize(&args.output)
        && inputs.any(|file| fs::canonicalize(&file.path).is_ok_and(|input| input == output))
    {
        return Err(crate::usage("the report would replace one of its shaders"));
    }
    let work = |worker: &mut Worker, job: &Job| {
        let (shaders, compiler) = worker.load(job, &args.pipeline.shaders, targets[0].abi)?;
        let targets = Vec::from_iter(targets.iter().filter(|it| job.is_for(it)).cloned());
        Ok(pipeline_entries(job, shaders, compiler, &state, &targets))
    };

    let (mut page, mut summaries) = (Page::default(), String::new());
    let (mut errors, mut times) = (Errors::default(), PassTimes::default());
    batch::for_each(&jobs, args.pipeline.target.jobs, work, |job, results| {
        for result in results.unwrap_or_else(|error| vec![Err(error)]) {
            match result {
                Ok((entries, passes)) => {
                    for Finished { json, summary } in entries {
                        page.shaders.push(json);
                        summaries.extend((jobs.len() == 1).then_some(summary));
                    }
                    times.add(&passes);
                }
                Err(error) => {
                    errors.report(None, &error);
                    let (pipeline, message) = (job.name.clone(), format!("{error:#}"));
                    page.failures.push(Failure { pipeline, message });
                }
            }
        }
        Ok(())
    })?;
    times.print();
    if page.shaders.is_empty() {
        return Ok(false);
    }
    if args.output.as_os_str() == "-" {
        page.write(io::stdout().lock()).context("cannot write the output")?;
    } else {
        files::write_file(&args.output, |path| page.write(File::create(path)?))?;
        output::print(&summaries)?;
    }
    Ok(errors.is_empty())
}

/// Writes the page for the pipelines that a program made.
pub fn write_journal(path: &Path, entries: &[journal::Entry]) -> Result<()> {
    let mut page = Page::default();
    for journal::Entry { name, outcome, .. } in entries {
        match outcome {
            Ok(pipeline) => {
                for shader in &pipeline.shaders {
                    let own = Comparison {
                        gpu: pipeline.gpu.into(),
                        result: Ok((shader.name(), shader.statistics)),
                    };
                    page.shaders
                        .push(entry(name, &Shaders::default(), pipeline, shader, vec![own])?.json);
                }
            }
            Err(message) => {
                page.failures.push(Failure { pipeline: name.clone(), message: message.clone() })
            }
        }
    }
    files::write_file(path, |path| page.write(File::create(path)?))
}

/// For each target.
fn pipeline_entries(
    job: &Job,
    shaders: &Shaders,
    compiler: &mut wavec::Compiler,
    state: &PipelineState,
    targets: &[Options],
) -> Vec<Result<(Vec<Finished>, Vec<wavec::Pass>)>> {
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
    let entries = |(gpu, result): &(Gpu, Result<Pipeline>)| {
        let pipeline = result.as_ref().map_err(|error| anyhow::anyhow!("{gpu}: {error:#}"))?;
        let entry =
            |shader| entry(&job.name, shaders, pipeline, shader, comparisons(shader, &results));
        Ok((pipeline.shaders.iter().map(entry).collect::<Result<_>>()?, pipeline.passes.clone()))
    };
    results[..targets.len()].iter().map(entries).collect()
}

fn comparisons(shader: &Shader, results: &[(Gpu, Result<Pipeline>)]) -> Vec<Comparison> {
    let mut results: Vec<_> = results.iter().collect();
    results.sort_by_key(|result| result.0);
    let comparison = |(gpu, result): &(Gpu, Result<Pipeline>)| {
        let is_same = |other: &&Shader| {
            other.is_copy_shader == shader.is_copy_shader
                && shader.stages.last().is_some_and(|stage| other.stages.contains(stage))
        };
        let result = match result {
            Ok(pipeline) => {
                Ok(pipeline.shaders.iter().find(is_same).map(|it| (it.name(), it.statistics))?)
            }
            Err(error) => Err(error.root_cause().to_string()),
        };
        Some(Comparison { gpu: (*gpu).into(), result })
    };
    results.into_iter().filter_map(comparison).collect()
}

fn entry(
    name: &str,
    shaders: &Shaders,
    pipeline: &Pipeline,
    shader: &Shader,
    gpus: Vec<Comparison>,
) -> Result<Finished> {
    let analysis = Analysis::new(pipeline.gpu, shader);
    let occupancy = Occupancy::new(pipeline, shader, &analysis);
    let (files, registers) = (Sources::new(shader, shaders), [&analysis.vgprs, &analysis.sgprs]);
    let rows = analysis.code.iter().enumerate().map(|(at, line)| {
        let (source, live) =
            (line.line.map(|it| (it.file, it.line)), registers.map(|it| it.count(at)));
        let (text, branching) = (line.text.clone(), analysis.branching[at]);
        Row(line.offset, line.label, text, source, line.unit, line.cycles, live, branching)
    });
    let heading = format!("{}: {} for {}\n", one_line(name), shader.name(), pipeline.gpu.name());
    let lines = annotate::summary(&analysis, &occupancy, &files);
    let summary = heading + &String::from_iter(lines.iter().map(|line| format!("  {line}\n")));
    let json = script_data(&Entry {
        pipeline: name.into(),
        name: shader.name(),
        gpu: pipeline.gpu.into(),
        statistics: shader.statistics,
        advice: occupancy.advice(),
        occupancy,
        files,
        code: rows.collect(),
        blocks: analysis.blocks(),
        used: registers.map(|file| file.used),
        peaks: registers.map(|file| analysis.peak(file)),
        gpus,
    })?;
    Ok(Finished { json, summary })
}

/// Without `<`, nothing in the data can end its element. The script uses it only as text.
fn script_data(value: &impl Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_string(value)?.replace('<', "\\u003c");
    json.shrink_to_fit();
    Ok(json)
}

impl Page {
    fn write(&self, out: impl Write) -> io::Result<()> {
        let (mut out, failures) = (BufWriter::new(out), script_data(&self.failures)?);
        let data = fmt::from_fn(|f| {
            let compiler = concat!("wavec ", env!("CARGO_PKG_VERSION"));
            write!(f, r#"{{"compiler":"{compiler}","failures":{failures},"shaders":["#)?;
            for (index, shader) in self.shaders.iter().enumerate() {
                write!(f, "{}{shader}", if index == 0 { "" } else { "," })?;
            }
            f.write_str("]}")
        });
        write!(
            out,
            include_str!("report/page.html"),
            style = include_str!("report/page.css"),
            data = data,
            script = concat!(
                include_str!("report/elements.js"),
                include_str!("report/charts.js"),
                include_str!("report/shader.js"),
                include_str!("report/page.js")
            ),
        )?;
        out.flush()
    }
}
