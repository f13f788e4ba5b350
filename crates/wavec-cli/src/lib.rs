//! The parts of the `wavec` command. This library serves the command and the project's own tasks;
//! it is no stable interface.
//!
//! Each subcommand is a module with its `Args` and a `run` that says whether every input succeeded.

pub mod batch;
mod case;
mod compile;
mod declarations;
mod disasm;
pub mod discover;
mod gpus;
pub mod load;
mod options;
mod output;
mod run;
mod stats;

use std::process::ExitCode;
use std::{fmt, io};

use clap::Parser;

pub use options::BackendName;

/// Compiles shaders for AMD GPUs, tells what they cost, and runs them on a simulator
#[derive(Parser)]
#[command(name = "wavec", version)]
enum Command {
    Compile(compile::Args),
    Stats(stats::Args),
    Disasm(disasm::Args),
    Gpus(gpus::Args),
    Run(run::Args),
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
    let outcome = match Command::parse() {
        Command::Compile(args) => compile::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Disasm(args) => disasm::run(args),
        Command::Gpus(args) => gpus::run(args),
        Command::Run(args) => run::run(args),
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

/// The reader has all that it wants, as with `| head`.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
