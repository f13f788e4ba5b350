//! Compiles a corpus with the verifiers on, and has LLVM's assembler judge every listing.

mod llvm;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection};
use wavec::{Compiler, Options, PipelineState, Shader, Stage};
use wavec_cli::discover::{self, Job};
use wavec_cli::load::ShaderArgs;
use wavec_cli::{BackendName, batch};
use wavec_isa::{Feature, Gpu, Target};

use crate::sample::Sample;

/// Compiles the pipelines of a corpus, and checks each listing
#[derive(clap::Args)]
pub struct Args {
    /// Trees of pipeline folders
    #[arg(required = true)]
    corpus: Vec<PathBuf>,
    #[command(flatten)]
    sample: Sample,
    /// The percentage that must compile
    #[arg(long, default_value_t = 98.0, value_name = "PERCENT")]
    require: f64,
    /// LLVM's assembler
    #[arg(long, default_value = "llvm-mc-22", value_name = "PROGRAM")]
    llvm_mc: PathBuf,
    /// LLVM's optimiser, which verifies the IR of `--backend llvm`
    #[arg(long, default_value = "opt-22", value_name = "PROGRAM")]
    opt: PathBuf,
}

const EXAMPLES_PER_CAUSE: usize = 3;

pub fn run(args: Args) -> Result<bool> {
    let version = Command::new(&args.llvm_mc).arg("--version").output();
    version.with_context(|| {
        format!("cannot start {}; Debian has it in llvm-22", args.llvm_mc.display())
    })?;

    let all = discover::pipelines(&args.corpus, true);
    let total = all.len();
    let in_scope: Vec<Job> =
        all.into_iter().filter(|job| is_in_scope(job, args.sample.gpu)).collect();
    println!("{} of {total} pipelines have only stages that the GPU has", in_scope.len());
    ensure!(!in_scope.is_empty(), "there is nothing to check");
    let jobs: Vec<Job> = args.sample.of(in_scope);

    args.sample.in_each_wave_size(|size| check(&jobs, Target::new(args.sample.gpu, size), &args))
}

fn is_in_scope(job: &Job, gpu: Gpu) -> bool {
    let mut stages = job.files.iter().flatten().filter_map(|file| file.stage);
    gpu.has(Feature::MeshShaders) || stages.all(|stage| stage != Stage::Mesh)
}

fn check(jobs: &[Job], target: Target, args: &Args) -> Result<bool> {
    let mut options = Options::new(args.sample.gpu);
    (options.wave_size, options.verify) = (Some(target.wave_size.lanes()), true);
    if args.sample.backend == BackendName::Llvm {
        return llvm::check(jobs, &options, args);
    }
    let work = |compiler: &mut Compiler, job: &Job| {
        let shaders = ShaderArgs::default().load(job, wavec::Abi::Vulkan)?;
        let pipeline = shaders.compile(compiler, &PipelineState::default(), &options)?;
        Ok(pipeline.shaders.iter().try_for_each(|shader| reassemble(shader, target, args)))
    };

    let (mut uncompiled, mut mismatched) = (Failures::default(), Failures::default());
    batch::for_each(jobs, args.sample.jobs, work, |job, result| {
        match result {
            Ok(Ok(())) => {}
            Ok(Err(error)) => mismatched.add(job, &error),
            Err(error) => uncompiled.add(job, &error),
        }
        Ok(())
    })?;

    let compiled = jobs.len() - uncompiled.count();
    let share = 100.0 * compiled as f64 / jobs.len() as f64;
    println!(
        "\n{}, wave{}: {compiled} of {} compile ({share:.1}%)",
        args.sample.gpu,
        target.wave_size.lanes(),
        jobs.len()
    );
    uncompiled.print();
    println!("llvm-mc gives our bytes for {} of {compiled}", compiled - mismatched.count());
    mismatched.print();
    Ok(share >= args.require && mismatched.count() == 0)
}

fn reassemble(shader: &Shader, target: Target, args: &Args) -> Result<()> {
    let listing = tempfile::NamedTempFile::new()?;
    fs::write(&listing, shader.listing())?;
    let mut command = Command::new(&args.llvm_mc);
    command.args(target.llvm_mc_arguments()).args(["-filetype=obj", "-o", "-"]);
    let output = command.stdin(listing.reopen()?).output()?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        bail!("{}: {}", shader.name(), log.lines().take(2).collect::<Vec<_>>().join(": "));
    }
    let file = object::File::parse(output.stdout.as_slice())?;
    let theirs = file.section_by_name(".text").context("no .text section")?.data()?;
    let ours = shader.bytes();
    let words = ours.chunks(4).zip(theirs.chunks(4));
    let same = 4 * words.take_while(|(ours, theirs)| ours == theirs).count();
    ensure!(ours == theirs, "{}: the code differs from byte {same} on", shader.name());
    Ok(())
}

/// Failures as `pipeline: message`, grouped by their cause less its numbers.
#[derive(Default)]
struct Failures(BTreeMap<String, Vec<String>>);

impl Failures {
    fn add(&mut self, job: &Job, error: &anyhow::Error) {
        let cause = error
            .downcast_ref::<wavec::Error>()
            .map_or(error.to_string(), |error| error.message.clone());
        let first_line = cause.lines().next().unwrap_or_default();
        let pattern = first_line.chars().filter(|c| !c.is_ascii_digit()).collect();
        self.0.entry(pattern).or_default().push(format!("{}: {first_line}", job.name));
    }

    fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    fn print(&self) {
        let mut groups: Vec<_> = self.0.values().collect();
        groups.sort_by_key(|group| Reverse(group.len()));
        for group in groups {
            println!(
                "{:6}  {}",
                group.len(),
                group[..group.len().min(EXAMPLES_PER_CAUSE)].join("\n        ")
            );
        }
    }
}
