//! Runs test scripts in every wave size, and holds the results against the listed exceptions.

mod exceptions;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use wavec::Abi;
use wavec_cli::batch;
use wavec_script::{Controls, Options, Report, Status};

use crate::sample::Sample;
use exceptions::Exceptions;

/// Runs AmberScript, VkScript and piglit suites; fails on any result that tests/exceptions.txt does not foresee
#[derive(clap::Args)]
pub struct Args {
    /// Scripts, folders that hold them, or `.tsv` lists of piglit's tests
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// The folder that the lists' paths start from: the one that holds `bin/shader_runner`
    #[arg(long, value_name = "DIR", default_value = PIGLIT)]
    piglit: PathBuf,
    #[command(flatten)]
    sample: Sample,
    #[command(flatten)]
    parts: wavec_cli::PartsArgs,
    /// Compile for 32 SGPRs and 24 VGPRs, so that most shaders spill
    #[arg(long)]
    few_registers: bool,
    /// Cull triangles in NGG shaders, and demand the same picture and buffers as without
    #[arg(long)]
    ngg_culling: bool,
    /// On GFX10, use the legacy geometry stages instead of NGG
    #[arg(long)]
    no_ngg: bool,
    /// The binding model; `hsa` leaves out the scripts that draw or trace rays
    #[arg(long, default_value_t, value_parser = |name: &str| Abi::from_name(name).ok_or("no such ABI"))]
    abi: Abi,
    /// Run nothing, but write each script's shaders as DIR/SCRIPT/SHADER.spv
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
}

/// Where Debian puts it.
pub const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";
pub const FEW_REGISTERS: (u32, u32) = (32, 24);
const SLOWEST_SHOWN: usize = 3;

pub fn run(args: Args) -> Result<bool> {
    let mut scripts = Vec::new();
    for path in &args.paths {
        ensure!(path.exists(), "{} does not exist", path.display());
        let is_list = path.extension().is_some_and(|extension| extension == "tsv");
        let found = if is_list {
            listed(path, &args.piglit)
        } else {
            Ok(wavec_script::find_scripts(path)?)
        };
        scripts.extend(found.with_context(|| path.display().to_string())?);
    }
    let scripts: Vec<PathBuf> = args.sample.of(scripts);
    ensure!(!scripts.is_empty(), "there are no scripts");
    if let Some(folder) = &args.extract {
        return extract(&scripts, folder, args.sample.jobs);
    }
    let exceptions = Exceptions::parse(include_str!("../../tests/exceptions.txt"))?;
    args.sample.in_each_wave_size(|size| check(&scripts, size.lanes(), &exceptions, &args))
}

/// The second column of each line is a path below `folder`.
pub fn listed(list: &Path, folder: &Path) -> Result<Vec<PathBuf>> {
    ensure!(folder.is_dir(), "{} is missing: install piglit, or give `--piglit`", folder.display());
    let path = |line: &str| line.split('\t').nth(1).map(|path| folder.join(path));
    let text = fs::read_to_string(list)?;
    text.lines().map(|line| path(line).with_context(|| format!("`{line}` has no path"))).collect()
}

fn check(scripts: &[PathBuf], lanes: u32, exceptions: &Exceptions, args: &Args) -> Result<bool> {
    let mut options = Options::new(args.sample.gpu);
    (options.wave_size, options.verify) = (Some(lanes), true);
    options.backend = args.sample.backend.find()?;
    options.register_limits = args.few_registers.then_some(FEW_REGISTERS);
    options.no_ngg = args.no_ngg;
    options.abi = args.abi;
    let start = Instant::now();
    let controls = Controls { split: args.parts.split(), ..Controls::default() };
    let work = |(): &mut (), path: &PathBuf| {
        let start = Instant::now();
        let report = if args.ngg_culling {
            run_with_culling(path, &options, controls)
        } else {
            wavec_script::run_file_with(path, &options, controls)
        };
        Ok((report.status, report.message, start.elapsed()))
    };
    let (mut passed, mut foreseen, mut times) = (0, 0, Vec::new());
    let mut taken = scripts.len();
    batch::for_each(scripts, args.sample.jobs, work, |path, result| {
        let (status, message, time) =
            result.unwrap_or_else(|panic| (Status::Error, panic.to_string(), Duration::ZERO));
        times.push((time, path.clone()));
        match (status, exceptions.find(path, &options)) {
            (Status::Error, _) if message.contains("the HSA ABI") => taken -= 1,
            (Status::Pass, None) => passed += 1,
            (Status::Pass, Some(_)) => {
                println!("wave{lanes} {}: passes, but is listed", path.display())
            }
            (_, Some(exception)) if exception.foresees(status, &message) => foreseen += 1,
            _ => println!("wave{lanes} {}: {}: {message}", path.display(), status.name()),
        }
        Ok(())
    })?;
    let unexpected = taken - passed - foreseen;
    println!(
        "{}, wave{lanes}: {passed} of {taken} pass, {foreseen} listed exceptions, {unexpected} unexpected, {:.1?}",
        args.sample.gpu,
        start.elapsed()
    );
    times.sort();
    for (time, path) in times.iter().rev().take(SLOWEST_SHOWN) {
        println!("  {time:.1?} {}", path.display());
    }
    Ok(unexpected == 0)
}

fn run_with_culling(path: &Path, options: &Options, controls: Controls) -> Report {
    let mut culling = options.clone();
    culling.ngg_culling = true;
    let mut report = wavec_script::run_file_with(path, &culling, controls);
    if report.status == Status::Pass && report.image.is_some() {
        let plain = wavec_script::run_file_with(path, options, controls);
        let mut pairs = report.buffers.iter().zip(&plain.buffers);
        if let Some((buffer, _)) = pairs.find(|(culled, plain)| culled.bytes != plain.bytes) {
            let message = format!("culling changes `{}`", buffer.name);
            (report.status, report.message) = (Status::Fail, message);
        }
    }
    report
}

fn extract(scripts: &[PathBuf], folder: &Path, jobs: Option<NonZeroUsize>) -> Result<bool> {
    let work = |(): &mut (), path: &PathBuf| {
        let folder = folder.join(path.file_stem().unwrap_or_default());
        fs::create_dir_all(&folder)?;
        for (name, words) in wavec_script::script_modules(path)? {
            let name = name.replace(|c: char| !c.is_alphanumeric(), "_");
            let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
            fs::write(folder.join(name + ".spv"), bytes)?;
        }
        Ok(())
    };
    let mut held = true;
    batch::for_each(scripts, jobs, work, |path, result| {
        if let Err(error) = result {
            println!("{}: {error}", path.display());
            held = false;
        }
        Ok(())
    })?;
    Ok(held)
}
