//! `wavec run`: test scripts, or the shaders of one pipeline, on the simulator.

mod harness;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;
use wavec_script::{BufferContents, Controls, Report, Status, TraceFilter};

use crate::case::{Case, Worker, cases};
use crate::discover::{self, Job};
use crate::files;
use crate::load::ShaderArgs;
use crate::options::{StepBudget, TargetArgs};
use crate::output::{self, one_line};
use crate::{batch, usage};

pub use harness::parse_extent;

const VALUES_PER_ROW: usize = 8;

/// Run test scripts, or shaders, on the simulated GPU
#[derive(clap::Args)]
pub struct Args {
    /// AmberScript, VkScript or piglit files, folders that hold them, or the shader files of one pipeline
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print a line of JSON for each script
    #[arg(long)]
    json: bool,
    /// Print the storage buffers after the run, or the buffers named
    #[arg(long, value_name = "NAMES", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    print: Option<Vec<String>>,
    /// Write the picture that the run drew as a PNG file
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Print each instruction of one wave, with its source line and the values that it writes
    #[arg(long)]
    trace: bool,
    /// The wave to trace, counting all that the run launches [default: 0]
    #[arg(long, value_name = "N")]
    trace_wave: Option<u64>,
    /// The lane whose values the trace shows [default: 0]
    #[arg(long, alias = "lane", value_name = "N", value_parser = clap::value_parser!(u8).range(..64))]
    trace_lane: Option<u8>,
    #[command(flatten)]
    step_budget: StepBudget,
    #[command(flatten)]
    parts: crate::PartsArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    shaders: ShaderArgs,
    #[command(flatten)]
    harness: harness::Args,
}

enum Input {
    Script(PathBuf),
    Shaders(Job),
    Failed(PathBuf, String),
}

#[derive(Serialize)]
struct Record<'a> {
    script: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu: Option<String>,
    status: &'static str,
    message: &'a str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    buffers: BTreeMap<&'a str, Vec<Value>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    trace: &'a str,
}

pub fn run(mut args: Args) -> Result<bool> {
    let mut targets = args.target.options()?;
    // A fault names its source line.
    args.shaders.source_lines = true;
    targets.iter_mut().for_each(|options| options.source_lines = true);
    let is_traced = args.trace || args.trace_wave.is_some() || args.trace_lane.is_some();
    let (wave, lane) = (args.trace_wave.unwrap_or(0), args.trace_lane.unwrap_or(0).into());
    let trace = is_traced.then_some(TraceFilter { wave, lane });
    let controls = Controls {
        trace,
        step_budget: args.step_budget.max_steps,
        workers: crate::WORKERS.get(),
        split: args.parts.split(),
    };
    let describes_shaders = args.shaders.stage.is_some() || args.shaders.language.is_some();
    let inputs = inputs(&args.paths, describes_shaders, &args.shaders);
    output::outlive_reader();
    let has_shaders = inputs.iter().any(|input| matches!(input, Input::Shaders(_)));
    if args.image.is_some() && inputs.len() * targets.len() > 1 {
        bail!(usage("`--image` takes one script or pipeline, and one GPU"));
    }
    if !(has_shaders || args.shaders.is_empty() && args.harness.is_empty()) {
        bail!(usage(
            "options such as `-D` and `--buffer` are for shader files; a script says all that itself"
        ));
    }

    let work = |worker: &mut Worker, case: &Case<Input>| match case.input {
        Input::Script(path) => Ok(wavec_script::run_file_with(path, case.options, controls)),
        Input::Failed(_, cause) => Err(anyhow!("{cause}")),
        Input::Shaders(job) => {
            let (pipeline, shaders, _) =
                worker.compile(job, &args.shaders, &Default::default(), case.options)?;
            let script = args.harness.script(shaders, &pipeline)?;
            Ok(harness::without_line(wavec_script::run_text_with(
                &script,
                &job.path,
                case.options,
                controls,
            )))
        }
    };

    let mut statuses = Vec::new();
    let mut delivered = true;
    batch::for_each(&cases(&inputs, &targets), args.target.jobs, work, |case, result| {
        let report = result.unwrap_or_else(failure);
        statuses.push(report.status);
        let shown = args.shown(case.input, &report).inspect_err(output::report);
        args.print(case, &report, shown.as_deref().unwrap_or_default())?;
        delivered &= shown.is_ok() & args.write_image(&report).inspect_err(output::report).is_ok();
        Ok(())
    })?;

    let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
    if statuses.len() > 1 {
        let all = [Status::Pass, Status::Fail, Status::Error, Status::Unsupported];
        output::note(&all.map(|status| format!("{} {}", count(status), status.name())).join(", "));
    }
    Ok(delivered && count(Status::Fail) + count(Status::Error) == 0)
}

/// The scripts in the order of the paths, then one pipeline of all the shader files.
fn inputs(paths: &[PathBuf], describes_shaders: bool, args: &ShaderArgs) -> Vec<Input> {
    let (mut inputs, mut shaders) = (Vec::new(), Vec::new());
    for path in paths {
        let is_shader = discover::is_shader_name(path)
            || !wavec_script::is_script(path)
                && (describes_shaders || crate::input::holds_spirv(path));
        if is_shader && !path.is_dir() {
            shaders.push(path.clone());
            continue;
        }
        match wavec_script::find_scripts(path) {
            Ok(scripts) if scripts.is_empty() => {
                inputs.push(Input::Failed(path.clone(), "no scripts here".into()))
            }
            Ok(scripts) => inputs.extend(scripts.into_iter().map(Input::Script)),
            Err(error) => inputs.push(Input::Failed(path.clone(), error.to_string())),
        }
    }
    inputs.extend(discover::pipelines_with(&shaders, false, args).into_iter().map(Input::Shaders));
    inputs
}

fn failure(error: anyhow::Error) -> Report {
    let kind = error.downcast_ref::<wavec::Error>().map(|error| error.kind);
    let status = if kind == Some(wavec::ErrorKind::MissingHardware) {
        Status::Unsupported
    } else {
        Status::Error
    };
    Report {
        status,
        message: format!("{error:#}"),
        buffers: Vec::new(),
        image: None,
        trace: String::new(),
    }
}

impl Args {
    /// The buffers to print. Shaders without a script have no other result, so theirs always are.
    fn shown<'a>(&self, input: &Input, report: &'a Report) -> Result<Vec<&'a BufferContents>> {
        let names = match (&self.print, input) {
            _ if !ran(report) => return Ok(Vec::new()),
            (Some(names), _) => names.as_slice(),
            (None, Input::Shaders(_)) => &[],
            (None, _) => return Ok(Vec::new()),
        };
        if names.is_empty() {
            return Ok(report.buffers.iter().filter(|buffer| buffer.is_storage).collect());
        }
        let find = |name: &String| {
            report.buffers.iter().find(|buffer| &buffer.name == name).with_context(|| {
                let known: Vec<_> =
                    report.buffers.iter().map(|buffer| buffer.name.as_str()).collect();
                format!("there is no buffer `{name}`, only: {}", known.join(", "))
            })
        };
        names.iter().map(find).collect()
    }

    fn print(
        &self,
        case: &Case<Input>,
        report: &Report,
        buffers: &[&BufferContents],
    ) -> Result<()> {
        let input = case.input;
        let (Input::Script(path) | Input::Failed(path, _) | Input::Shaders(Job { path, .. })) =
            input;
        let (script, status) = (&path.to_string_lossy(), report.status.name());
        if self.json {
            // JSON has no number for an infinity or a NaN, so those are strings.
            let number = |text: String| text.parse().map_or(Value::String(text), Value::Number);
            let buffers = buffers
                .iter()
                .map(|buffer| (buffer.name.as_str(), buffer.values().map(number).collect()));
            return output::print_json_line(&Record {
                script,
                gpu: case.label.map(|gpu| gpu.to_string()),
                status,
                message: &report.message,
                buffers: buffers.collect(),
                trace: &report.trace,
            });
        }
        report.trace.lines().try_for_each(|line| output::print(&(one_line(line) + "\n")))?;
        let gpu = case.label.map_or(String::new(), |gpu| format!("{gpu}: "));
        if case.label.is_some() || !matches!(input, Input::Shaders(_)) {
            output::print(&format!("{status:5} {gpu}{}\n", one_line(script)))?;
        }
        if report.status != Status::Pass {
            let is_placed =
                matches!(input, Input::Shaders(_)) && report.message.contains(&**script);
            let place = if is_placed { String::new() } else { format!("{script}: ") };
            output::report(&format!("{gpu}{place}{}", report.message));
        }
        if matches!(input, Input::Shaders(_))
            && ran(report)
            && buffers.is_empty()
            && self.image.is_none()
        {
            output::note(
                "note: the shaders ran, and have no storage buffer to print; `--image FILE` saves a picture",
            );
        }
        buffers.iter().try_for_each(|buffer| output::print(&buffer_text(buffer)))
    }

    fn write_image(&self, report: &Report) -> Result<()> {
        match (&self.image, &report.image) {
            (Some(path), Some(picture)) if ran(report) => {
                files::write_file(path, |path| picture.write_png(path))
            }
            (Some(path), None) if ran(report) => {
                bail!("the run made no picture to write to {}", path.display())
            }
            _ => Ok(()),
        }
    }
}

/// Whether memory holds results. They help most when an expectation has failed.
fn ran(report: &Report) -> bool {
    matches!(report.status, Status::Pass | Status::Fail)
}

fn buffer_text(buffer: &BufferContents) -> String {
    rows_of_values(&buffer.name, buffer.values().collect())
}

/// Aligned rows, each after the index of its first value.
pub fn rows_of_values(name: &str, values: Vec<String>) -> String {
    let width = values.iter().map(String::len).max().unwrap_or(0);
    let index_width = values.len().to_string().len();
    let mut text = format!("{}:\n", one_line(name));
    for (row, values) in values.chunks(VALUES_PER_ROW).enumerate() {
        let cells: String = values.iter().map(|value| format!(" {value:>width$}")).collect();
        text += &format!("  [{:index_width$}]{cells}\n", row * VALUES_PER_ROW);
    }
    text
}
