//! `wavec compile`: listings, code and what a driver needs to know about it.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde_json::json;
use wavec::{Pipeline, Shader};

use crate::annotate::{self, FileNumbers};
use crate::case::{Case, Errors, Worker, files_read, job_cases};
use crate::discover::Job;
use crate::options::PipelineArgs;
use crate::output::{self, one_line};
use crate::pass_times::PassTimes;
use crate::sources::Sources;
use crate::stats::ShaderRecord;
use crate::{batch, depfile, usage};

/// Print the machine code of shaders with its cost, or write it to files
#[derive(clap::Args)]
pub struct Args {
    /// What to give [default: asm; with -o, asm,bin,json]
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, value_name = "LIST")]
    emit: Vec<Emit>,
    /// Write STAGES.s and so on here; for a batch, in a folder for each GPU and pipeline
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Put source lines in the listing, with `.file` and `.loc`, and name what makes the VGPR peak
    #[arg(long)]
    source: bool,
    /// Write the files that the output depends on, for Make or Ninja
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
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
    /// The machine IR, before scheduling
    Mir,
    /// The lowered IR as AMDGPU LLVM IR
    LlvmIr,
    /// The code with its register values; with `--abi hsa`, a ROCm code object
    Elf,
}

/// The content of `STAGES.json`.
#[derive(Serialize)]
struct Description<'a> {
    pipeline: &'a str,
    gpu: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    front_end: Option<String>,
    #[serde(flatten)]
    shader: ShaderRecord<'a>,
    config: serde_json::Value,
}

pub fn run(mut args: Args) -> Result<bool> {
    args.pipeline.shaders.source_lines = args.source;
    // Listings in one stream share their file numbers, and so must be made in order.
    let stream_files = (args.source && args.output.is_none()).then(Mutex::<FileNumbers>::default);
    let threads = stream_files.as_ref().map(|_| NonZeroUsize::MIN).or(args.pipeline.target.jobs);
    let emit = match (args.emit.as_slice(), &args.output) {
        ([], None) => &[Emit::Asm],
        ([], Some(_)) => &[Emit::Asm, Emit::Bin, Emit::Json][..],
        (given, _) => given,
    };
    if emit.contains(&Emit::Bin) && args.output.is_none() {
        bail!(usage("`--emit bin` needs `-o DIR`"));
    }
    if emit.contains(&Emit::Elf) && args.output.is_none() {
        bail!(usage("`--emit elf` needs `-o DIR`"));
    }
    let jobs = args.pipeline.jobs()?;
    let (state, mut targets) = args.pipeline.settings(&jobs)?;
    targets.iter_mut().for_each(|options| options.keep_ir = emit.contains(&Emit::Ir));
    targets.iter_mut().for_each(|options| options.keep_mir = emit.contains(&Emit::Mir));
    targets.iter_mut().for_each(|options| options.keep_llvm_ir = emit.contains(&Emit::LlvmIr));

    let is_batch = !matches!(&jobs[..], [job] if job.named_directly);
    let work = |worker: &mut Worker, case: &Case<Job>| {
        let (pipeline, shaders, _) =
            worker.compile(case.input, &args.pipeline.shaders, &state, case.options)?;
        let mut files = Vec::new();
        for shader in &pipeline.shaders {
            for &kind in emit {
                let mut file = render(kind, case.input, &pipeline, shader, shaders.front_end())?;
                if args.source && kind == Emit::Asm {
                    let own_files = Mutex::default();
                    let numbers = stream_files.as_ref().unwrap_or(&own_files).lock();
                    let numbers = &mut numbers.unwrap_or_else(PoisonError::into_inner);
                    let sources = Sources::new(shader, shaders);
                    let listing = annotate::listing(&pipeline, shader, &sources, numbers);
                    file.content = (header(case.input, &pipeline, shader) + &listing).into_bytes();
                }
                files.push(file);
            }
        }
        let read = files_read(case.input, shaders, &args.pipeline);
        Ok((files, read, pipeline.passes))
    };

    let (mut errors, mut times, mut taken) =
        (Errors::default(), PassTimes::default(), HashSet::new());
    let mut rules = String::new();
    batch::for_each(&job_cases(&jobs, &targets), threads, work, |case, result| {
        let mut inputs = Vec::new();
        let result = result.map(|(files, read, passes)| {
            times.add(&passes);
            inputs = read;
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
                if args.depfile.is_some() {
                    let outputs: Vec<_> =
                        files.iter().map(|file| folder.join(&file.name)).collect();
                    rules += &depfile::rule(&outputs, &inputs)?;
                }
                claim(&folder, case.input, &mut taken).and_then(|()| write(&folder, &files))
            }
        };
        outcome.unwrap_or_else(|error| errors.report(case.label, &error));
        Ok(())
    })?;
    times.print();
    if let Some(path) = args.depfile.as_ref().filter(|_| errors.is_empty()) {
        crate::files::write_file(path, |path| fs::write(path, rules))?;
    }
    Ok(errors.is_empty())
}

struct OutputFile {
    name: String,
    content: Vec<u8>,
}

fn render(
    kind: Emit,
    job: &Job,
    pipeline: &Pipeline,
    shader: &Shader,
    front_end: Option<String>,
) -> Result<OutputFile> {
    let (extension, content) = match kind {
        Emit::Asm => ("s", (header(job, pipeline, shader) + &shader.listing()).into_bytes()),
        Emit::Bin => ("bin", shader.bytes()),
        Emit::Elf => ("elf", pipeline.elf(shader)),
        Emit::Ir => ("ir", shader.ir.clone().unwrap_or_default().into_bytes()),
        Emit::Mir => ("mir", shader.mir.clone().unwrap_or_default().into_bytes()),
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
                "abi": pipeline.abi,
                "kernel_arguments": pipeline.kernel_arguments,
                "state": pipeline.state,
            });
            let gpu = pipeline.gpu.to_string();
            let description =
                Description { pipeline: &job.name, gpu, front_end, shader: shader.into(), config };
            ("json", (serde_json::to_string_pretty(&description)? + "\n").into_bytes())
        }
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
    crate::files::write_files(files.iter().map(|file| (folder.join(&file.name), &*file.content)))
}
