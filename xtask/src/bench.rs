//! Times wavec beside RADV on the same pipelines, and compares the statistics.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Runs a release build of `wavec stats` and bench/peer/radv-stats, then bench/peer/compare
#[derive(clap::Args)]
pub struct Args {
    /// A tree of pipeline folders, as bench/corpus/build makes it
    corpus: PathBuf,
    #[arg(long, default_value = "gfx1030")]
    gpu: String,
    /// The wave size [default: each compiler's choice]
    #[arg(long, value_parser = ["32", "64"])]
    wave: Option<String>,
    /// Timed compilations per pipeline; the least time counts
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Leave out the pipelines that RADV needs over a second for
    #[arg(long)]
    skip_slow: bool,
    /// Keep ours.jsonl and peer.jsonl in this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Options for bench/peer/compare, such as `--json` or `--match ggml`
    #[arg(last = true)]
    compare: Vec<String>,
}

const SLOW_US: f64 = 1e6;

pub fn run(args: Args) -> Result<bool> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let scratch = tempfile::tempdir()?;
    let folder = args.output.as_deref().unwrap_or(scratch.path());
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;

    eprintln!("Timing wavec");
    let mut wavec = Command::new(env!("CARGO"));
    wavec.args(["run", "--release", "--no-default-features", "--package", "wavec-cli"]);
    wavec.arg("--manifest-path").arg(root.join("Cargo.toml"));
    wavec.args(["--", "stats", "--json", "--jobs", "1"]);
    let mut ours = statistics(wavec, &args)?;

    eprintln!("Timing RADV");
    let mut radv = Command::new(root.join("bench/peer/radv-stats"));
    if args.skip_slow {
        // The limit covers an untimed compilation and the repeats, with slack for a busy machine.
        radv.arg("--timeout").arg((2 * (u64::from(args.repeat) + 1)).to_string());
    }
    let mut peer = statistics(radv, &args)?;

    if args.skip_slow {
        let slow: HashSet<Value> =
            peer.iter().filter(|line| is_slow(line)).map(|line| line["pipeline"].clone()).collect();
        eprintln!("Left out {} pipelines that RADV needs over a second for", slow.len());
        for side in [&mut ours, &mut peer] {
            side.retain(|line| !slow.contains(&line["pipeline"]));
        }
    }
    let time = |line: &Value| line["compile_us"].as_f64().unwrap_or(0.0);
    if let Some(line) = ours.iter().max_by(|a, b| time(a).total_cmp(&time(b))) {
        eprintln!(
            "wavec's slowest pipeline is {}, at {:.1} ms",
            line["pipeline"],
            time(line) / 1e3
        );
    }

    let mut compare = Command::new(root.join("bench/peer/compare"));
    for (name, lines) in [("ours.jsonl", ours), ("peer.jsonl", peer)] {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        fs::write(folder.join(name), text).with_context(|| format!("cannot write {name}"))?;
        compare.arg(folder.join(name));
    }
    Ok(compare.args(&args.compare).status().context("cannot start compare")?.success())
}

/// The JSON lines of a program that takes the options common to both compilers.
fn statistics(mut command: Command, args: &Args) -> Result<Vec<Value>> {
    command.args(["--gpu", &args.gpu, "--repeat", &args.repeat.to_string()]);
    command.args(args.wave.iter().flat_map(|wave| ["--wave", wave]));
    command.arg(&args.corpus).stderr(Stdio::inherit());
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    // Status 1 with output means that some pipelines failed, which their lines record.
    let finished = matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty();
    ensure!(finished, "{command:?} ended with {}", output.status);
    Ok(serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?)
}

fn is_slow(line: &Value) -> bool {
    line["compile_us"].as_f64().is_some_and(|time| time > SLOW_US)
        || line["error"].as_str().is_some_and(|error| error.starts_with("no answer within"))
}
