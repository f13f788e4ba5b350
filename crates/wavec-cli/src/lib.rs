//! The parts of the `wavec` command. This library serves the command and the project's own tasks;
//! it is no stable interface.
//!
//! Each subcommand is a module with its `Args` and a `run` that says whether every input succeeded.

mod annotate;
pub mod batch;
mod budget;
mod capture;
mod case;
mod compare;
mod compile;
mod declarations;
mod depfile;
mod diff;
pub mod disasm;
pub mod discover;
#[cfg(unix)]
mod driver;
mod entry_points;
mod files;
mod front_end;
mod gpus;
mod input;
mod launch;
pub mod load;
mod manifest;
mod manual;
mod metric;
mod options;
mod output;
mod pass_times;
mod permutations;
mod profile;
mod report;
pub mod rga;
mod run;
mod shader_file;
mod shader_make;
mod sources;
mod stand_in;
mod stats;
#[cfg(unix)]
mod vulkan;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{env, fmt, io};

use clap::Parser;
use wavec::source::Workers;

pub use options::{BackendName, PartsArgs};

/// Where source text is translated. The project's tasks have none, and translate it themselves.
static WORKERS: OnceLock<Workers> = OnceLock::new();

/// Compiles shaders for AMD GPUs, tells what they cost, and runs them on a simulator
#[derive(Parser)]
#[command(name = "wavec", version)]
enum Command {
    Compile(compile::Args),
    Stats(stats::Args),
    Report(report::Args),
    Diff(diff::Args),
    Disasm(disasm::Args),
    Gpus(gpus::Args),
    Run(run::Args),
    Launch(launch::Args),
    #[cfg(unix)]
    Vulkan(vulkan::Args),
    Rga(Box<rga::Args>),
    Completions(manual::CompletionsArgs),
    Man(manual::ManArgs),
}

/// Options that do not fit together or are not built: exit status 2.
#[derive(Debug)]
struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn usage(message: impl Into<String>) -> anyhow::Error {
    anyhow::Error::msg(Usage(message.into()))
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    Workers::serve_if_asked();
    wavec_radv::serve_if_asked();
    let program = env::current_exe().unwrap_or_else(|_| "wavec".into());
    WORKERS.get_or_init(|| Workers::new(program));
    let outcome = match command() {
        Command::Compile(args) => compile::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Disasm(args) => disasm::run(args),
        Command::Gpus(args) => gpus::run(args),
        Command::Run(args) => run::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Rga(args) => rga::run(*args),
        Command::Completions(args) => manual::completions(args),
        Command::Man(args) => manual::man(args),
        Command::Launch(args) => launch::run(args),
        #[cfg(unix)]
        Command::Vulkan(args) => match vulkan::run(args) {
            Ok(status) => return status,
            Err(error) => Err(error),
        },
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::report(&error);
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
    }
}

/// Under the name `rga`, the program is that subcommand.
fn command() -> Command {
    let program = PathBuf::from(env::args_os().next().unwrap_or_default());
    if program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("rga")) {
        return Command::Rga(Box::new(rga::Args::parse()));
    }
    Command::parse()
}

/// The reader has all that it wants, as with `| head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
