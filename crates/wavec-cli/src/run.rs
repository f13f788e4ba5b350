//! `wavec run`: test scripts, or the shaders of one pipeline, on the simulator.

mod findings;
mod harness;
mod images;
mod results;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde_json::Value;
use wavec_driver::{Bug, BugKind};
use wavec_script::{BufferContents, Controls, Report, Status, TraceFilter};

use crate::case::{Case, Worker, cases};
use crate::discover::{self, Job};
use crate::load::{ShaderArgs, Shaders};
use crate::options::{StepBudget, TargetArgs};
use crate::output::{self, one_line};
use crate::{batch, profile, report, usage};
use findings::Policy;

pub use harness::{Args as HarnessArgs, parse_extent};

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
    #[command(flatten)]
    results: results::Args,
    /// Print the instructions, cycles, waiting and active lanes of each source line
    #[arg(long)]
    profile: bool,
    /// Write the page of `wavec report` for what ran, with its profile
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// What to do about an access out of range, a race on shared memory or a use of what was never
    /// written [default: fail for shader files, warn for scripts]
    #[arg(long, value_enum, ignore_case = true, value_name = "POLICY")]
    bugs: Option<Policy>,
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
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    printed: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bugs: Vec<findings::Record<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<&'a [profile::Record]>,
}

/// What came of one case.
struct Outcome {
    /// For each of the report's bugs.
    policies: Vec<Policy>,
    report: Report,
    profiles: Vec<profile::Record>,
    entries: Vec<report::Entry>,
}

impl Input {
    fn path(&self) -> &Path {
        match self {
            // One file may give several, by its entry points or permutations.
            Self::Shaders(job) if !job.named_directly => job.name.as_ref(),
            Self::Script(path) | Self::Failed(path, _) | Self::Shaders(Job { path, .. }) => path,
        }
    }
}

pub fn run(mut args: Args) -> Result<bool> {
    crate::permutations::undo_brace_expansion(&mut args.paths, &mut args.shaders);
    let mut targets = args.target.options()?;
    // A fault names its source line.
    args.shaders.source_lines = true;
    targets.iter_mut().for_each(|options| options.source_lines = true);
    let is_traced = args.trace || args.trace_wave.is_some() || args.trace_lane.is_some();
    let (wave, lane) = (args.trace_wave.unwrap_or(0), args.trace_lane.unwrap_or(0).into());
    let trace = is_traced.then_some(TraceFilter { wave, lane });
    args.harness.keeps_floats = args.results.has_float_image();
    let defines =
        Vec::from_iter(args.shaders.macros().map(|(name, value)| (name.into(), value.into())));
    let controls = Controls {
        trace,
        step_budget: args.step_budget.max_steps,
        workers: crate::WORKERS.get(),
        split: args.parts.split(),
        defines: &defines,
        include_dirs: &args.shaders.include_dirs,
        profiles: args.profile || args.report.is_some() || args.results.cost_image.is_some(),
        prints: true,
        finds_bugs: args.bugs != Some(Policy::Ignore),
    };
    let describes_shaders = args.shaders.stage.is_some() || args.shaders.language.is_some();
    let inputs = inputs(&args.paths, describes_shaders, &args.shaders);
    output::outlive_reader();
    let has_shaders = inputs.iter().any(|input| matches!(input, Input::Shaders(_)));
    if !args.results.is_empty() && inputs.len() * targets.len() > 1 {
        bail!(usage(
            "`--image`, `--save` and `--cost-image` take one script or pipeline, and one GPU"
        ));
    }
    if !(has_shaders || args.shaders.suits_scripts() && args.harness.is_empty()) {
        bail!(usage(
            "permutations, and options such as `--spec` and `--buffer`, are for shader files"
        ));
    }

    let work = |worker: &mut Worker, case: &Case<Input>| match case.input {
        // A script has expectations of its own, which decide its status.
        Input::Script(path) => args.outcome(
            case.input,
            wavec_script::run_file_with(path, case.options, controls),
            &Shaders::default(),
            |_| Policy::Warn,
        ),
        Input::Failed(_, cause) => Err(anyhow!("{cause}")),
        Input::Shaders(job) => {
            let (pipeline, shaders, _) =
                worker.compile(job, &args.shaders, &Default::default(), case.options)?;
            let report = args.harness.run(shaders, &pipeline, case.options, controls)?;
            let has_stand_ins = args.harness.has_stand_ins(&pipeline);
            args.outcome(case.input, report, shaders, |bug| match bug.kind {
                BugKind::OutOfRange if has_stand_ins => Policy::Warn,
                _ => Policy::Fail,
            })
        }
    };

    let (mut statuses, mut page) = (Vec::new(), report::Page::default());
    let mut delivered = true;
    batch::for_each(&cases(&inputs, &targets), args.target.jobs, work, |case, result| {
        let Outcome { policies, report, profiles, entries } = result.unwrap_or_else(failure);
        statuses.push(report.status);
        let shown = args.shown(case.input, &report).inspect_err(output::report);
        args.print(case, (&report, &policies), shown.as_deref().unwrap_or_default(), &profiles)?;
        delivered &= shown.is_ok()
            & (!ran(&report) || args.results.write(&report).inspect_err(output::report).is_ok());
        entries.into_iter().try_for_each(|entry| page.add(entry))?;
        if !ran(&report) {
            page.add_failure(&case.input.path().to_string_lossy(), report.message);
        }
        Ok(())
    })?;
    match &args.report {
        Some(path) if page.is_empty() => {
            bail!("no shader ran, so there is no report to write to {}", path.display())
        }
        Some(path) => page.save(path)?,
        None => {}
    }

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

fn failure(error: anyhow::Error) -> Outcome {
    let kind = error.downcast_ref::<wavec::Error>().map(|error| error.kind);
    let status = if kind == Some(wavec::ErrorKind::MissingHardware) {
        Status::Unsupported
    } else {
        Status::Error
    };
    Outcome {
        policies: Vec::new(),
        report: Report::new(status, format!("{error:#}")),
        profiles: Vec::new(),
        entries: Vec::new(),
    }
}

impl Args {
    fn outcome(
        &self,
        input: &Input,
        mut report: Report,
        shaders: &Shaders,
        default: impl Fn(&Bug) -> Policy,
    ) -> Result<Outcome> {
        let (profiled, mut entries) = (&report.observed.profiled, Vec::new());
        for (number, one) in (1..).zip(profiled).filter(|_| self.report.is_some()) {
            let number =
                if profiled.len() > 1 { format!(", pipeline {number}") } else { String::new() };
            let name = format!("{}{number}", input.path().display());
            entries.extend(report::profiled_entries(&name, shaders, one, |_| None)?);
        }
        let profiles = if self.profile { profile::records(profiled, shaders) } else { Vec::new() };
        let bugs = &report.observed.bugs;
        let policies = Vec::from_iter(bugs.iter().map(|bug| self.bugs.unwrap_or(default(bug))));
        if let Some(first) = policies.iter().position(|&policy| policy == Policy::Fail)
            && report.status == Status::Pass
        {
            (report.status, report.message) = (Status::Fail, findings::sentence(&bugs[first]));
        }
        Ok(Outcome { policies, report, profiles, entries })
    }

    /// The buffers to print. Shaders without a script have no other result, so theirs always are.
    fn shown<'a>(&self, input: &Input, report: &'a Report) -> Result<Vec<&'a BufferContents>> {
        let names = match (&self.print, input) {
            _ if !ran(report) => return Ok(Vec::new()),
            (Some(names), _) => names.as_slice(),
            (None, Input::Shaders(_)) => &[],
            (None, _) => return Ok(Vec::new()),
        };
        if names.is_empty() {
            let is_shown = |it: &&BufferContents| {
                it.is_storage && (self.print.is_some() || !self.results.saves(&it.name))
            };
            return Ok(report.buffers.iter().filter(is_shown).collect());
        }
        names.iter().map(|name| results::find(report, name)).collect()
    }

    fn print(
        &self,
        case: &Case<Input>,
        (report, policies): (&Report, &[Policy]),
        buffers: &[&BufferContents],
        profiles: &[profile::Record],
    ) -> Result<()> {
        let (input, observed) = (case.input, &report.observed);
        let (script, status) = (&input.path().to_string_lossy(), report.status.name());
        observed
            .notes
            .iter()
            .for_each(|note| output::note(&one_line(&format!("note: {script}: {note}"))));
        if self.json {
            // JSON has no number for an infinity or a NaN, so those are strings.
            let number = |text: String| text.parse().map_or(Value::String(text), Value::Number);
            let buffers = buffers
                .iter()
                .map(|buffer| (buffer.name.as_str(), buffer.values().map(number).collect()));
            return output::print_json_line(&Record {
                script,
                gpu: case
                    .label
                    .or(self.profile.then_some(case.options.gpu))
                    .map(|gpu| gpu.to_string()),
                status,
                message: &report.message,
                buffers: buffers.collect(),
                trace: &report.trace,
                printed: &observed.printed,
                bugs: observed.bugs.iter().map(Into::into).collect(),
                profile: self.profile.then_some(profiles),
            });
        }
        report.trace.lines().try_for_each(|line| output::print(&(one_line(line) + "\n")))?;
        let lines = observed
            .printed
            .iter()
            .flat_map(|text| text.strip_suffix('\n').unwrap_or(text).split('\n'));
        output::print(&String::from_iter(
            lines.map(|line| one_line(&line.replace('\t', " ")) + "\n"),
        ))?;
        let gpu = case.label.map_or(String::new(), |gpu| format!("{gpu}: "));
        if case.label.is_some() || !matches!(input, Input::Shaders(job) if job.is_alone()) {
            output::print(&format!("{status:5} {gpu}{}\n", one_line(script)))?;
        }
        for (bug, &policy) in observed.bugs.iter().zip(policies) {
            findings::print(bug, policy, &gpu);
        }
        let is_told = observed.bugs.iter().any(|bug| findings::sentence(bug) == report.message);
        if report.status != Status::Pass && !is_told {
            let is_placed =
                matches!(input, Input::Shaders(_)) && report.message.contains(&**script);
            let place = if is_placed { String::new() } else { format!("{script}: ") };
            output::report(&format!("{gpu}{place}{}", report.message));
        }
        if matches!(input, Input::Shaders(_))
            && ran(report)
            && buffers.is_empty()
            && self.results.is_empty()
            && self.report.is_none()
            && profiles.is_empty()
            && observed.printed.is_empty()
        {
            output::note(
                "note: the shaders ran, and have no storage buffer to print; `--image FILE` saves a picture",
            );
        }
        buffers.iter().try_for_each(|buffer| output::print(&buffer_text(buffer)))?;
        profiles
            .iter()
            .try_for_each(|profile| output::print(&profile.executed.table(&profile.title)))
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
