//! Times wavec beside RADV on the same pipelines, and makes the table of docs/performance.md.

mod figures;
mod mca;
mod plot;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, slice};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use wavec::{Compiler, Gpu, Options, PipelineState};
use wavec_cli::discover;
use wavec_cli::load::ShaderArgs;

use figures::{Contest, Line, geometric_mean};

/// Runs a release build of `wavec stats` beside bench/peer/radv-stats, and prints the ratios
#[derive(clap::Args)]
pub struct Args {
    /// A tree of pipeline folders, as bench/corpus/build makes it
    corpus: PathBuf,
    #[arg(long, default_value = "gfx1030", value_delimiter = ',')]
    gpu: Vec<Gpu>,
    /// The wave size [default: each compiler's choice]
    #[arg(long, value_name = "32|64")]
    wave: Option<u32>,
    /// Timed compilations per pipeline; the least time counts
    #[arg(long, default_value_t = 3, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Leave out the pipelines that RADV needs over a second for
    #[arg(long)]
    skip_slow: bool,
    /// The most seconds that RADV gets for all compilations of one pipeline
    #[arg(long, default_value_t = 60, value_name = "S", conflicts_with = "skip_slow")]
    timeout: u64,
    /// Also run both sides' code, for executed instructions and modelled cycles
    #[arg(long)]
    execute: bool,
    /// The command to time [default: this checkout's, built for release]
    #[arg(long, value_name = "PROGRAM")]
    wavec: Option<PathBuf>,
    /// Keep each GPU's statistics, plot and dumps in this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

const SLOW_US: f64 = 1e6;

type Column = Vec<(&'static str, String)>;

struct Bench<'a> {
    args: &'a Args,
    root: &'a Path,
    wavec: &'a Path,
    gpu: Gpu,
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<bool> {
    let root = &Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let scratch = tempfile::tempdir()?;
    let output = args.output.as_deref().unwrap_or(scratch.path());
    let wavec = &args.wavec.clone().map_or_else(|| build_release(root), Ok)?;

    let mut columns = Vec::new();
    for &gpu in &args.gpu {
        let folder = output.join(gpu.to_string());
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        columns.push(Bench { args: &args, root, wavec, gpu, folder }.column()?);
    }
    let row = |cells: Vec<String>| println!("| {} |", cells.join(" | "));
    row(["wavec / RADV".into()].into_iter().chain(args.gpu.iter().map(Gpu::to_string)).collect());
    println!("|---{}|", "|---:".repeat(columns.len()));
    for (index, &(name, _)) in columns[0].iter().enumerate() {
        row([name.into()]
            .into_iter()
            .chain(columns.iter().map(|column| column[index].1.clone()))
            .collect());
    }
    Ok(true)
}

/// The path of the command, built for release without the source languages.
fn build_release(root: &Path) -> Result<PathBuf> {
    #[derive(Deserialize)]
    struct Message {
        executable: Option<PathBuf>,
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--no-default-features", "--package", "wavec-cli"]);
    cargo.arg("--message-format=json-render-diagnostics").current_dir(root);
    let messages: Vec<Message> = parse(&output_of(&mut cargo)?)?;
    messages.into_iter().find_map(|message| message.executable).context("cargo built no program")
}

impl Bench<'_> {
    fn column(&self) -> Result<Column> {
        let args = self.args;
        eprintln!("Timing wavec and RADV on {}", self.gpu);
        let mut ours = self.statistics(&mut self.stats(1), "ours.jsonl")?;
        let mut peers = self.statistics(self.radv().arg("--code"), "peer.jsonl")?;
        peers.extend(
            self.statistics(self.radv().args(["--code", "--newest"]), "newest-peer.jsonl")?,
        );
        peers.retain(|line| !args.skip_slow || line.compile_us <= SLOW_US);
        self.add_code(&mut ours)?;
        mca::time(&mut ours, self.gpu)?;
        mca::time(&mut peers, self.gpu)?;

        let contests = figures::contests(&ours, &peers);
        let largest = ours.iter().max_by(|a, b| a.instructions().total_cmp(&b.instructions()));
        let largest = largest.filter(|_| !contests.is_empty());
        let largest = largest.context("no pipeline compiles on both sides")?;
        fs::write(self.folder.join("time.svg"), plot::svg(&self.gpu.to_string(), &contests))?;
        let mut column = figures::of(&contests);
        if args.execute {
            column.extend(self.execution(&contests)?);
        }
        let speedup = self.batch_seconds(1)? / self.batch_seconds(2)?;
        column.push(("Two threads against one", format!("{speedup:.2}×")));
        column.push(("Peak memory on the largest pipeline", self.peak_memory(largest)?));
        Ok(column)
    }

    fn radv(&self) -> Command {
        let Args { skip_slow, repeat, timeout, .. } = *self.args;
        // The limit covers an untimed compilation and the repeats, with slack for a busy machine.
        let timeout = if skip_slow { 2 * (u64::from(repeat) + 1) } else { timeout };
        let mut radv = Command::new(self.root.join("bench/peer/radv-stats"));
        radv.args(["--timeout", &timeout.to_string()]);
        radv
    }

    /// `wavec stats` prints no code, so this compiles each pipeline again.
    fn add_code(&self, lines: &mut [Line]) -> Result<()> {
        let (compiler, mut options) = (&mut Compiler::new(), Options::new(self.gpu));
        options.wave_size = self.args.wave;
        let jobs = discover::pipelines(slice::from_ref(&self.args.corpus), true);
        for (job, line) in jobs.iter().zip(lines).filter(|(_, line)| line.error.is_none()) {
            ensure!(job.name == line.pipeline, "{} has changed", self.args.corpus.display());
            let shaders = ShaderArgs::default().load(job, options.abi)?;
            let pipeline = shaders.compile(compiler, &PipelineState::default(), &options)?;
            for (shader, made) in line.shaders.iter_mut().zip(pipeline.shaders) {
                shader.code = made.code[..made.statistics.code_bytes as usize / 4].to_vec();
            }
        }
        Ok(())
    }

    fn stats(&self, jobs: u32) -> Command {
        let mut command = Command::new(self.wavec);
        command.args(["stats", "--json", "--jobs", &jobs.to_string()]);
        command
    }

    /// Runs a program that takes the options common to both compilers.
    fn compile_corpus(&self, command: &mut Command, repeat: u32) -> Result<Vec<u8>> {
        command.args(["--gpu", &self.gpu.to_string(), "--repeat", &repeat.to_string()]);
        command.args(self.args.wave.iter().map(|wave| format!("--wave={wave}")));
        output_of(command.arg(&self.args.corpus))
    }

    /// Times a compiler, and keeps its output.
    fn statistics(&self, command: &mut Command, name: &str) -> Result<Vec<Line>> {
        let output = self.compile_corpus(command, self.args.repeat)?;
        fs::write(self.folder.join(name), &output)
            .with_context(|| format!("cannot write {name}"))?;
        parse(&output)
    }

    fn execution(&self, contests: &[Contest<'_>]) -> Result<Column> {
        #[derive(Deserialize)]
        struct Verdict {
            pipeline: String,
            status: String,
            executed: [f64; 2],
            cycles: [f64; 2],
        }
        // Not the timed run's code: there, a control shader may read past its patch.
        let dumps = &self.folder.join("dumps");
        self.compile_corpus(
            self.radv().args(["--no-listings", "--fit-patches", "--dump"]).arg(dumps),
            0,
        )?;

        let mut versus = Command::new(std::env::current_exe()?);
        versus
            .args(["versus", "--json", "--gpu", &self.gpu.to_string()])
            .arg(&self.args.corpus)
            .arg(dumps);
        let output = output_of(&mut versus)?;
        fs::write(self.folder.join("versus.jsonl"), &output)?;
        let verdicts: Vec<Verdict> = parse(&output)?;
        let with = |status| verdicts.iter().filter(move |verdict| verdict.status == status);
        let agreeing: Vec<_> = with("agree").collect();
        let mean = |pair: fn(&Verdict) -> [f64; 2]| {
            let ratios =
                agreeing.iter().map(|verdict| pair(verdict)).map(|[ours, peer]| ours / peer);
            format!("{:.3}", geometric_mean(ratios))
        };
        let is_faster = |name: &str| {
            agreeing.iter().any(|it| it.pipeline == name && it.cycles[0] < it.cycles[1])
        };
        let long = contests.iter().filter(|it| it.is_long() && !is_faster(&it.ours.pipeline));
        Ok(vec![
            (
                "Runs that agree, and that differ",
                format!("{}, {}", agreeing.len(), with("differ").count()),
            ),
            ("Executed instructions", mean(|verdict| verdict.executed)),
            ("Modelled cycles", mean(|verdict| verdict.cycles)),
            ("Pipelines above 1.5 in instructions, and no faster", long.count().to_string()),
        ])
    }

    /// The least wall time of three runs of the whole command.
    fn batch_seconds(&self, jobs: u32) -> Result<f64> {
        (0..3).try_fold(f64::MAX, |least, _| {
            let start = Instant::now();
            output_of(
                self.stats(jobs)
                    .args(["--repeat", "3", "--gpu", &self.gpu.to_string()])
                    .arg(&self.args.corpus),
            )?;
            Ok(least.min(start.elapsed().as_secs_f64()))
        })
    }

    /// The resident size of the whole process, from GNU time.
    fn peak_memory(&self, line: &Line) -> Result<String> {
        let report = tempfile::NamedTempFile::new()?;
        let mut time = Command::new("time");
        time.args(["--format=%M", "--output"]).arg(report.path()).arg(self.wavec);
        output_of(
            time.args(["stats", "--gpu", &self.gpu.to_string()])
                .arg(self.args.corpus.join(&line.pipeline)),
        )?;
        let kibibytes: f64 = fs::read_to_string(report)?.trim().parse()?;
        Ok(format!("{:.0} MB", kibibytes * 1024.0 / 1e6))
    }
}

fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start {command:?}"))?;
    // Status 1 with output means that some pipelines failed, which their lines record.
    let finished = matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty();
    ensure!(finished, "{command:?} ended with {}", output.status);
    Ok(output.stdout)
}

fn parse<T: DeserializeOwned>(json_lines: &[u8]) -> Result<Vec<T>> {
    Ok(serde_json::Deserializer::from_slice(json_lines).into_iter().collect::<Result<_, _>>()?)
}
