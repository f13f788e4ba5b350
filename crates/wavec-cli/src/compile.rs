//! `wavec compile`: listings, code and what a driver needs to know about it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde_json::json;
use wavec::{Pipeline, Shader};

use crate::case::{Case, Errors, Worker, cases};
use crate::discover::{self, Job};
use crate::options::PipelineArgs;
use crate::output::{self, one_line};
use crate::stats::{PassTimes, ShaderRecord};
use crate::{batch, usage};

/// Print the machine code of shaders with its cost, or write it to files
#[derive(clap::Args)]
pub struct Args {
    /// What to give [default: asm; with -o, asm,bin,json]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, value_name = "LIST")]
    emit: Vec<Emit>,
    /// Write STAGES.s and so on here; for a batch, in a folder for each GPU and pipeline
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// The listing
    Asm,
    /// The code, then any padding and constants
    Bin,
    /// Statistics, register values, user SGPRs and the descriptor layout
    Json,
    /// The lowered IR
    Ir,
    /// The lowered IR as AMDGPU LLVM IR
    LlvmIr,
    /// Not available yet
    Elf,
}

/// The content of `STAGES.json`.
#[derive(Serialize)]
struct Description<'a> {
    pipeline: &'a str,
    gpu: String,
    #[serde(flatten)]
    shader: ShaderRecord<'a>,
    config: serde_json::Value,
}

pub fn run(args: Args) -> Result<bool> {
    let emit = match (args.emit.as_slice(), &args.output) {
        ([], None) => &[Emit::Asm],
        ([], Some(_)) => &[Emit::Asm, Emit::Bin, Emit::Json][..],
        (given, _) => given,
    };
    if emit.contains(&Emit::Elf) {
        bail!(usage("`--emit elf` is not available yet"));
    }
    if emit.contains(&Emit::Bin) && args.output.is_none() {
        bail!(usage("`--emit bin` needs `-o DIR`"));
    }
    let (state, mut targets) = args.pipeline.settings()?;
    targets.iter_mut().for_each(|options| options.keep_ir = emit.contains(&Emit::Ir));
    targets.iter_mut().for_each(|options| options.keep_llvm_ir = emit.contains(&Emit::LlvmIr));

    let jobs = discover::pipelines(&args.pipeline.paths);
    let is_batch = !matches!(&jobs[..], [job] if job.named_directly);
    let work = |worker: &mut Worker, case: &Case<Job>| {
        let (pipeline, ..) =
            worker.compile(case.input, &args.pipeline.shaders, &state, case.options)?;
        let mut files = Vec::new();
        for shader in &pipeline.shaders {
            for &kind in emit {
                files.push(render(kind, case.input, &pipeline, shader)?);
            }
        }
        Ok((files, pipeline.passes))
    };

    let (mut errors, mut times, mut taken) =
        (Errors::default(), PassTimes::default(), HashSet::new());
    batch::for_each(&cases(&jobs, &targets), args.pipeline.target.jobs, work, |case, result| {
        let result = result.map(|(files, passes)| {
            times.add(&passes);
            files
        });
        let outcome = match (result, &args.output) {
            (Err(error), _) => Err(error),
            (Ok(files), None) => {
                return files
                    .iter()
                    .try_for_each(|file| output::print(&String::from_utf8_lossy(&file.content)));
            }
            (Ok(files), Some(root)) => {
                let mut folder = root.clone();
                folder.extend(case.label.map(|gpu| gpu.to_string()));
                folder.extend(is_batch.then_some(&case.input.name));
                claim(&folder, case.input, &mut taken).and_then(|()| write(&folder, &files))
            }
        };
        outcome.unwrap_or_else(|error| errors.report(case.label, &error));
        Ok(())
    })?;
    times.print();
    Ok(errors.is_empty())
}

struct OutputFile {
    name: String,
    content: Vec<u8>,
}

fn render(kind: Emit, job: &Job, pipeline: &Pipeline, shader: &Shader) -> Result<OutputFile> {
    let (extension, content) = match kind {
        Emit::Asm => ("s", (header(job, pipeline, shader) + &shader.listing()).into_bytes()),
        Emit::Bin => ("bin", shader.bytes()),
        Emit::Ir => ("ir", shader.ir.clone().unwrap_or_default().into_bytes()),
        Emit::LlvmIr => ("ll", shader.llvm_ir.clone().unwrap_or_default().into_bytes()),
        Emit::Json => {
            let registers = shader.registers.iter().map(|(name, word)| (name.to_string(), word));
            let config = json!({
                "hardware_stage": shader.hardware_stage,
                "registers": BTreeMap::from_iter(registers),
                "user_sgprs": shader.user_sgprs,
                "varyings": shader.varyings,
                "constant_outputs": shader.constant_outputs,
                "layout": pipeline.layout,
                "program": pipeline.program,
                "state": pipeline.state,
            });
            let gpu = pipeline.gpu.to_string();
            let description =
                Description { pipeline: &job.name, gpu, shader: shader.into(), config };
            ("json", (serde_json::to_string_pretty(&description)? + "\n").into_bytes())
        }
        Emit::Elf => unreachable!("refused before any input is read"),
    };
    Ok(OutputFile { name: format!("{}.{extension}", shader.name()), content })
}

/// The shader's cost, as comments.
fn header(job: &Job, pipeline: &Pipeline, shader: &Shader) -> String {
    let cost = &shader.statistics;
    let lines = [
        format!(
            "{}: {} for {}, wave{}",
            one_line(&job.name),
            shader.name(),
            pipeline.gpu,
            cost.wave_size
        ),
        format!(
            "{} instructions in {} bytes (VALU {}, SALU {}, VMEM {}, SMEM {}, branches {})",
            cost.instructions,
            cost.code_bytes,
            cost.valu,
            cost.salu,
            cost.vmem,
            cost.smem,
            cost.branches
        ),
        format!(
            "{} VGPRs, {} SGPRs, {} bytes of LDS: {} waves per SIMD",
            cost.vgprs, cost.sgprs, cost.lds_bytes, cost.waves_per_simd
        ),
        format!(
            "{} VGPRs and {} SGPRs spilled, {} bytes of scratch per wave",
            cost.spilled_vgprs, cost.spilled_sgprs, cost.scratch_bytes
        ),
    ];
    lines.map(|line| format!("; {line}\n")).concat()
}

fn claim(folder: &Path, job: &Job, taken: &mut HashSet<PathBuf>) -> Result<()> {
    ensure!(
        taken.insert(folder.to_owned()),
        "{}: an earlier pipeline is also named `{}`, and this one would replace its files",
        job.path.display(),
        job.name
    );
    Ok(())
}

fn write(folder: &Path, files: &[OutputFile]) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    files.iter().try_for_each(|file| {
        output::write_file(&folder.join(&file.name), |path| fs::write(path, &file.content))
    })
}
