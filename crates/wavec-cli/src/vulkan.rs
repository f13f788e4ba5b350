//! `wavec vulkan`: runs a program on the Vulkan driver, and writes what its pipelines cost.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use wavec::{Gpu, Shader};
use wavec_driver::journal;

use crate::budget::Budget;
use crate::case::Errors;
use crate::driver::Driver;
use crate::options::StepBudget;
use crate::profile::Executed;
use crate::{files, output, report, stats};

/// Run a Vulkan program on a simulated GPU, and pass on its exit status
#[derive(clap::Args)]
pub struct Args {
    /// The GPU, by any name that `wavec gpus` lists
    #[arg(long, default_value = "gfx1030")]
    gpu: Gpu,
    /// Write a line of `stats --json` for each pipeline, with what it executed
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Write the page of `wavec report` for the pipelines, with their profiles
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Leave the profiles out of the report, which is faster
    #[arg(long, requires = "report", conflicts_with = "profile")]
    no_profile: bool,
    /// Add each shader's profile to `--stats`, for `wavec diff`; without that, print it
    #[arg(long)]
    profile: bool,
    #[command(flatten)]
    steps: StepBudget,
    /// Let shaders race: do not stop at a load that a cache could answer with old data
    #[arg(long)]
    no_coherence_checks: bool,
    /// Check the compiler's own work after every pass
    #[arg(long)]
    verify: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    #[command(flatten)]
    budget: Budget,
}

impl Args {
    fn program(&self, manifest: &Path, journal: Option<&Path>) -> Command {
        let mut program = Command::new(&self.command[0]);
        program.args(&self.command[1..]).env("WAVEC_GPU", self.gpu.name());
        // Older loaders know only the second name, and the others could add a driver or hide ours.
        program.env("VK_DRIVER_FILES", manifest).env("VK_ICD_FILENAMES", manifest);
        for name in ["VK_ADD_DRIVER_FILES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"]
        {
            program.env_remove(name);
        }
        program.envs(journal.map(|path| (journal::VARIABLE, path)));
        program.envs(self.steps.max_steps.map(|steps| ("WAVEC_MAX_STEPS", steps.to_string())));
        program.envs(self.no_coherence_checks.then_some(("WAVEC_CHECK_COHERENCE", "0")));
        program.envs(self.verify.then_some(("WAVEC_VERIFY", "1")));
        let profiles = self.profile || self.report.is_some() && !self.no_profile;
        program.envs(profiles.then_some((journal::PROFILE_VARIABLE, "1")));
        program
    }

    fn statistics(&self, entry: &journal::Entry) -> Result<String> {
        let line = stats::journal_line(self.gpu, entry)?;
        if !self.profile {
            return Ok(line);
        }
        let mut record: Value = serde_json::from_str(&line)?;
        for (index, _, executed) in profiles(entry) {
            if let (Value::Object(shader), Value::Object(more)) =
                (&mut record["shaders"][index], serde_json::to_value(executed)?)
            {
                shader.extend(more);
            }
        }
        Ok(format!("{record}\n"))
    }

    /// Returns whether the budgets hold.
    fn write_files(&self, entries: &[journal::Entry]) -> Result<bool> {
        if let Some(path) = &self.stats {
            let lines: String =
                entries.iter().map(|entry| self.statistics(entry)).collect::<Result<_>>()?;
            files::write_file(path, |path| fs::write(path, &lines))?;
        } else if self.profile {
            for entry in entries {
                for (_, shader, executed) in profiles(entry) {
                    output::note(
                        executed.table(&format!("{}, {}", entry.name, shader.name())).trim_end(),
                    );
                }
            }
        }
        if let Some(path) = &self.report {
            report::write_journal(path, entries)?;
        }
        let mut errors = Errors::default();
        for entry in entries {
            entry
                .outcome
                .iter()
                .for_each(|pipeline| self.budget.check(&entry.name, pipeline, &mut errors));
        }
        Ok(errors.is_empty())
    }
}

/// Of the shaders that ran, each with its index.
fn profiles(entry: &journal::Entry) -> impl Iterator<Item = (usize, &Shader, Executed)> {
    let shaders = entry.outcome.iter().flat_map(|pipeline| &pipeline.shaders);
    let ran =
        shaders.zip(&entry.profiles).enumerate().filter(|(_, (_, profile))| profile.waves > 0);
    ran.map(|(index, (shader, profile))| {
        (index, shader, Executed::new(shader, profile, &Default::default()))
    })
}

/// Outlives a signal that ends the program, so that the files are still written.
fn run_to_end(mut program: Command) -> Result<ExitStatus> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = program
        .spawn()
        .with_context(|| format!("cannot run {}", program.get_program().display()))?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for signal in
            signals.wait().filter(|&signal| signal != SIGCHLD).filter_map(Signal::from_named_raw)
        {
            kill_process(Pid::from_child(&child), signal)?;
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    // A long run must not end in the news that its files cannot be written.
    for path in args
        .stats
        .iter()
        .chain(&args.report)
        .filter(|it| it.is_file() || it.is_dir() || !it.exists())
    {
        files::write_file(path, |path| fs::write(path, ""))?;
    }
    let records = args.profile
        || args.stats.is_some()
        || args.report.is_some()
        || args.budget != Budget::default();
    let journal = records.then(tempfile::NamedTempFile::new).transpose()?;
    let driver = Driver::find()?;
    let status =
        run_to_end(args.program(&driver.manifest, journal.as_ref().map(|file| file.path())))?;
    let mut is_within_budget = true;
    if let Some(file) = &journal {
        let entries = journal::read(file.path())
            .context("cannot read what the driver recorded; it must be built with the command")?;
        if entries.is_empty() {
            output::note("warning: the program made no pipeline on the driver");
        }
        is_within_budget = args.write_files(&entries)?;
    }
    // A shell gives the same number for a signal.
    Ok(match status.code().or(status.signal().map(|signal| 128 + signal)) {
        Some(0) if is_within_budget => ExitCode::SUCCESS,
        Some(code @ 1..) => ExitCode::from(code as u8),
        _ => ExitCode::FAILURE,
    })
}
