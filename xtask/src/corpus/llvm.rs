//! Sends what the native back end compiles through LLVM's verifier and code generator, and compares
//! the code of the two.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wavec::{Compiler, Options, Pipeline, PipelineState, Shader, Statistics};
use wavec_cli::batch;
use wavec_cli::discover::Job;
use wavec_cli::load::ShaderArgs;

use super::{Args, Failures};

type Metric = (&'static str, fn(&Statistics) -> u32);

const METRICS: [Metric; 4] = [
    ("instructions", |cost| cost.instructions),
    ("code bytes", |cost| cost.code_bytes),
    ("VGPRs", |cost| cost.vgprs),
    ("waves per SIMD", |cost| cost.waves_per_simd),
];

pub fn check(jobs: &[Job], native: &Options, args: &Args) -> Result<bool> {
    let mut options = native.clone();
    (options.backend, options.keep_llvm_ir) = (args.sample.backend.find()?, true);
    let work = |compiler: &mut Compiler, job: &Job| {
        let state = PipelineState::default();
        let Ok(shaders) = ShaderArgs::default().load(job, native.abi) else { return Ok(None) };
        let Ok(ours) = shaders.compile(compiler, &state, native) else { return Ok(None) };
        let theirs = shaders.compile(compiler, &state, &options)?;
        theirs.shaders.iter().try_for_each(|shader| verify(shader, args))?;
        Ok(Some(METRICS.map(|metric| sum(&ours, metric) / sum(&theirs, metric))))
    };
    let (mut failures, mut ratios) = (Failures::default(), Vec::new());
    batch::for_each(jobs, args.sample.jobs, work, |job, result| {
        result.map_or_else(|error| failures.add(job, &error), |compared| ratios.extend(compared));
        Ok(())
    })?;

    let (passed, compiled) = (ratios.len(), ratios.len() + failures.count());
    let share = 100.0 * passed as f64 / compiled as f64;
    println!(
        "\n{}, wave{}: {compiled} of {} compile natively, and {passed} of those with LLVM ({share:.1}%)",
        options.gpu,
        options.wave_size.unwrap_or_default(),
        jobs.len()
    );
    failures.print();
    let mean = |(index, (name, _)): (usize, Metric)| {
        let logarithms: f64 = ratios.iter().map(|ratios| ratios[index].ln()).sum();
        format!("{name} {:.3}", (logarithms / passed as f64).exp())
    };
    let means: Vec<String> = METRICS.into_iter().enumerate().map(mean).collect();
    println!("native / LLVM, geometric mean: {}", means.join(", "));
    Ok(share >= args.require)
}

fn sum(pipeline: &Pipeline, (_, of): Metric) -> f64 {
    pipeline.shaders.iter().map(|shader| f64::from(of(&shader.statistics))).sum()
}

fn verify(shader: &Shader, args: &Args) -> Result<()> {
    let module = tempfile::NamedTempFile::new()?;
    fs::write(&module, shader.llvm_ir.as_deref().context("there is no LLVM IR")?)?;
    let mut command = Command::new(&args.opt);
    command.args(["-passes=verify", "-disable-output"]).stdin(module.reopen()?);
    let output =
        command.output().with_context(|| format!("cannot start {}", args.opt.display()))?;
    ensure!(
        output.status.success(),
        "{}: {}",
        shader.name(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
