//! Conformance runs, benchmarks and differential runs: `cargo xtask TASK`.
//!
//! Each task is a module with its `Args` and a `run` that says whether the check held.

mod baseline;
mod bench;
mod conformance;
mod corpus;
mod growth;
mod install;
mod limits;
mod mutate;
mod registers;
mod sample;
mod shapes;
mod tgsi;
mod usage;
mod versus;
mod zink;

use std::process::ExitCode;

use clap::Parser;

/// Checks and measures wavec. See docs/testing.md.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Baseline(baseline::Args),
    Bench(bench::Args),
    Conformance(conformance::Args),
    Corpus(corpus::Args),
    Growth(growth::Args),
    Install(install::Args),
    Limits(limits::Args),
    Mutate(mutate::Args),
    Registers(registers::Args),
    #[command(hide = true)]
    Shape(shapes::Args),
    Tgsi(tgsi::Args),
    Versus(versus::Args),
    Zink(zink::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Baseline(args) => baseline::run(args),
        Task::Bench(args) => bench::run(args),
        Task::Conformance(args) => conformance::run(args),
        Task::Corpus(args) => corpus::run(args),
        Task::Growth(args) => growth::run(args),
        Task::Install(args) => install::run(args),
        Task::Limits(args) => limits::run(args),
        Task::Mutate(args) => mutate::run(args),
        Task::Registers(args) => registers::run(args),
        Task::Shape(args) => shapes::run(args),
        Task::Tgsi(args) => tgsi::run(args),
        Task::Versus(args) => versus::run(args),
        Task::Zink(args) => zink::run(args),
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
