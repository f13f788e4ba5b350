//! Shaders that are large in one direction, and what it takes to compile one.

mod growing;
mod hostile;
#[cfg(test)]
mod tests;
mod writer;

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wavec::{Compiler, Options, PipelineState, StageInput};

use crate::usage;
pub use growing::GROWING;
pub use hostile::HOSTILE;
use writer::Writer;

/// The address space of the process that compiles a shape.
const CAP_KIB: u32 = 1_000_000;

pub struct Shape {
    pub name: &'static str,
    /// How often its pattern repeats.
    pub size: u32,
    write: fn(&mut Writer, u32),
    /// A part of the message that refuses it, unless it compiles.
    pub refusal: Option<&'static str>,
}

impl Shape {
    const fn new(name: &'static str, size: u32, write: fn(&mut Writer, u32)) -> Shape {
        Shape { name, size, write, refusal: None }
    }

    const fn refused(self, cause: &'static str) -> Shape {
        Shape { refusal: Some(cause), ..self }
    }

    fn module(&self, size: u32) -> Vec<u32> {
        let mut writer = Writer::new();
        (self.write)(&mut writer, size);
        writer.finish()
    }

    /// Whether a compilation that ended with `error` is what the shape should get.
    pub fn expects(&self, error: Option<&str>) -> bool {
        match (self.refusal, error) {
            (Some(cause), Some(error)) => error.contains(cause),
            (refusal, error) => refusal.is_none() && error.is_none(),
        }
    }

    /// Compiles it in a process of its own, so that the memory is its own too.
    pub fn measure(&self, size: u32) -> Result<Cost> {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("ulimit -v {CAP_KIB} && exec \"$@\""), "sh"]);
        command.arg(std::env::current_exe()?).args(["shape", self.name, &size.to_string()]);
        let output = command.output().context("cannot start sh")?;
        let log = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {}", output.status, log.trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Cost {
    /// Of the processor, for one compilation.
    pub seconds: f64,
    /// What the first compilation added to the resident memory, at its peak.
    pub bytes: u64,
    pub slowest_pass: String,
    pub error: Option<String>,
}

/// Compiles one shape of `limits` or `growth`, and prints the cost as JSON
#[derive(clap::Args)]
pub struct Args {
    name: String,
    size: u32,
}

pub fn run(args: Args) -> Result<bool> {
    /// The kernel counts a thread's time in ticks of some milliseconds.
    const LEAST_SECONDS: f64 = 0.1;

    let shape = GROWING.iter().chain(HOSTILE).find(|shape| shape.name == args.name);
    let module = shape.context("there is no such shape")?.module(args.size);
    let mut options = Options::default();
    options.time_passes = true;
    let cost = usage::on_small_stack(|| -> Result<Cost> {
        let (resident, mut start) = (usage::resident_bytes()?, usage::thread_seconds()?);
        let (mut compiler, state) = (Compiler::new(), PipelineState::default());
        let mut compile = || compiler.compile(&[StageInput::new(&module)], &state, &options);
        let result = compile();
        let bytes = usage::peak_bytes()?.saturating_sub(resident);
        let mut runs = 1.0;
        // Else only a large shader, which is compiled just once, would pay for fresh pages.
        if GROWING.iter().any(|shape| shape.name == args.name) {
            (start, runs) = (usage::thread_seconds()?, 0.0);
        }
        while usage::thread_seconds()? - start < LEAST_SECONDS {
            drop(compile());
            runs += 1.0;
        }
        let passes = result.iter().flat_map(|pipeline| &pipeline.passes);
        Ok(Cost {
            seconds: (usage::thread_seconds()? - start) / runs,
            bytes,
            slowest_pass: passes.max_by_key(|pass| pass.time).map_or("", |pass| pass.name).into(),
            error: result.err().map(|error| error.message),
        })
    })??;
    println!("{}", serde_json::to_string(&cost)?);
    Ok(true)
}
