//! Counts the processor instructions that a sample takes to compile, and guards them against growth.
//!
//!     cargo bench --package wavec --bench effort -- CORPUS RECORD [--write]
//!
//! Unlike a time, callgrind's count does not depend on the machine's speed or load.

mod corpus;

use std::hint::black_box;
use std::process::Command;
use std::{env, fs};

use corpus::Result;
use wavec::{Compiler, Gpu, Options, PipelineState, StageInput};

const SOURCES: [&str; 6] = ["fsr2", "ggml", "rend3", "simvx", "threepp", "vsfeel"];
const EVERY: usize = 5;
const GPUS: [Gpu; 3] = [Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1100];
const MOST_GROWTH: f64 = 1.02;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1).filter(|argument| argument != "--bench"));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [corpus, "--under-callgrind"] => compile_sample(corpus),
        [corpus, record, "--write"] => Ok(fs::write(record, format!("{}\n", count(corpus)?))?),
        [corpus, record] => {
            let (before, now) =
                (fs::read_to_string(record)?.trim().parse::<u64>()?, count(corpus)?);
            println!("{now} processor instructions; the record has {before}");
            match now as f64 <= MOST_GROWTH * before as f64 {
                true => Ok(()),
                false => Err("compiling takes over 2% more instructions".into()),
            }
        }
        _ => {
            eprintln!("Nothing is counted without a corpus and a file for the record.");
            Ok(())
        }
    }
}

fn count(corpus: &str) -> Result<u64> {
    let profile = tempfile::NamedTempFile::new()?;
    let status = Command::new("valgrind")
        .args(["--quiet", "--tool=callgrind", "--toggle-collect=effort::counted"])
        .arg(format!("--callgrind-out-file={}", profile.path().display()))
        .arg(env::current_exe()?)
        .args([corpus, "--under-callgrind"])
        .status()
        .map_err(|error| format!("cannot start valgrind: {error}"))?;
    let profile = fs::read_to_string(profile)?;
    match profile.lines().find_map(|line| line.strip_prefix("totals: ")) {
        Some(total) if status.success() && total != "0" => Ok(total.parse()?),
        _ => Err(format!("valgrind has counted nothing ({status})").into()),
    }
}

fn compile_sample(corpus: &str) -> Result<()> {
    let compiler = &mut Compiler::new();
    for source in SOURCES {
        let pipelines = corpus::pipelines(&format!("{corpus}/{source}"))?;
        for (modules, gpu) in pipelines.iter().step_by(EVERY).zip(GPUS.iter().cycle()) {
            counted(compiler, &modules.inputs(), &Options::new(*gpu))?;
        }
    }
    Ok(())
}

#[inline(never)]
fn counted(compiler: &mut Compiler, inputs: &[StageInput<'_>], options: &Options) -> Result<()> {
    black_box(compiler.compile(inputs, &PipelineState::default(), options)?);
    Ok(())
}
