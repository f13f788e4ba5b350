//! `wavec rga`: the offline command line of AMD's Radeon GPU Analyzer, with its file names.

mod binary;
mod directx;
mod formats;
mod outputs;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use wavec::{Abi, Gpu, Options, PipelineState, Stage};
use wavec_capture::rga::{directx_state, vulkan_state};

use crate::case::{Case, Errors, Worker, cases};
use crate::discover::{Job, Kind, ShaderFile};
use crate::input::{read_file, read_text};
use crate::load::{ShaderArgs, Shaders};
use crate::{batch, output, usage};
use outputs::{Outputs, write};

/// Take the offline command line of the Radeon GPU Analyzer. The figures are wavec's
#[derive(clap::Parser)]
#[command(name = "rga", disable_version_flag = true, arg_required_else_help = true)]
pub struct Args {
    /// The kind of input
    #[arg(short = 's', long, value_enum, ignore_case = true, default_value = "vulkan")]
    source_kind: Mode,
    /// List the GPUs
    #[arg(short, long)]
    list_asics: bool,
    /// A GPU to build for, by any of its names; repeatable [default: all]
    #[arg(short = 'c', long = "asic", value_name = "GPU", value_parser = parse_asic)]
    asics: Vec<Gpu>,
    /// Print the version
    #[arg(long)]
    version: bool,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search this folder for `#include` files
    #[arg(short = 'I', long = "IncludePath", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Taken and ignored
    #[arg(short, long, aliases = ["warnings", "retain", "O1"], short_alias = 'w', hide = true, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    directx: directx::Inputs,
    #[command(flatten)]
    outputs: Outputs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Mode {
    Vulkan,
    VkOffline,
    VkSpvOffline,
    VkSpvTxtOffline,
    Opengl,
    Bin,
    Dx12,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
struct Inputs {
    /// A shader whose name or content tells its stage
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The vertex shader
    #[arg(long, alias = "vert-glsl", value_name = "FILE")]
    vert: Option<PathBuf>,
    /// The tessellation control shader
    #[arg(long, alias = "tesc-glsl", value_name = "FILE")]
    tesc: Option<PathBuf>,
    /// The tessellation evaluation shader
    #[arg(long, alias = "tese-glsl", value_name = "FILE")]
    tese: Option<PathBuf>,
    /// The geometry shader
    #[arg(long, alias = "geom-glsl", value_name = "FILE")]
    geom: Option<PathBuf>,
    /// The task shader
    #[arg(long, alias = "task-glsl", value_name = "FILE")]
    task: Option<PathBuf>,
    /// The mesh shader
    #[arg(long, alias = "mesh-glsl", value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// The fragment shader
    #[arg(long, alias = "frag-glsl", value_name = "FILE")]
    frag: Option<PathBuf>,
    /// The compute shader
    #[arg(long, alias = "comp-glsl", value_name = "FILE")]
    comp: Option<PathBuf>,
    /// The vertex shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "vert", value_name = "FILE")]
    vert_spvas: Option<PathBuf>,
    /// The tessellation control shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "tesc", value_name = "FILE")]
    tesc_spvas: Option<PathBuf>,
    /// The tessellation evaluation shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "tese", value_name = "FILE")]
    tese_spvas: Option<PathBuf>,
    /// The geometry shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "geom", value_name = "FILE")]
    geom_spvas: Option<PathBuf>,
    /// The task shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "task", value_name = "FILE")]
    task_spvas: Option<PathBuf>,
    /// The mesh shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "mesh", value_name = "FILE")]
    mesh_spvas: Option<PathBuf>,
    /// The fragment shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "frag", value_name = "FILE")]
    frag_spvas: Option<PathBuf>,
    /// The compute shader, as SPIR-V assembly
    #[arg(long, conflicts_with = "comp", value_name = "FILE")]
    comp_spvas: Option<PathBuf>,
    /// The pipeline's state, as a `.gpso` or `.cpso` file
    #[arg(long, value_name = "FILE")]
    pso: Option<PathBuf>,
    /// A code object, for `-s bin`; repeatable
    #[arg(long, value_name = "FILE")]
    co: Vec<PathBuf>,
}

/// RGA also takes a product's whole name, such as `AMD Radeon RX 7900 XTX`.
fn parse_asic(name: &str) -> Result<Gpu> {
    let lower = name.to_ascii_lowercase();
    let words = lower.split(' ').filter(|word| !["amd", "radeon", "radeon(tm)"].contains(word));
    Ok(name.parse().or_else(|error| words.collect::<String>().parse().map_err(|_| error))?)
}

pub fn run(args: Args) -> Result<bool> {
    if args.version {
        let version = env!("CARGO_PKG_VERSION");
        return output::print(&format!("wavec rga Version: {version}\n")).map(|()| true);
    }
    if args.list_asics {
        return output::print(&formats::asics()).map(|()| true);
    }
    output::outlive_reader();
    if args.source_kind == Mode::Bin {
        return analyse_binaries(&args);
    }
    ensure!(args.inputs.co.is_empty(), usage("`--co` needs `-s bin`"));
    let is_directx = args.source_kind == Mode::Dx12;
    ensure!(
        is_directx || !args.directx.are_given(),
        usage("`--vs`, `--cs` and their kin need `-s dx12`")
    );
    let mut shaders = ShaderArgs::default();
    (shaders.defines, shaders.include_dirs) = (args.defines.clone(), args.include_dirs.clone());
    shaders.source_lines = args.outputs.line_numbers;
    let files = if is_directx {
        args.directx.files(&mut shaders)?
    } else {
        args.inputs.files(args.source_kind)
    };
    let jobs = [job(files)?];
    let mut gpus = if args.asics.is_empty() { Gpu::ALL.to_vec() } else { args.asics.clone() };
    gpus.sort();
    gpus.dedup();
    let options = |gpu| {
        let mut options = Options::new(gpu);
        options.abi = if args.source_kind == Mode::Opengl { Abi::OpenGl } else { Abi::Vulkan };
        (options.keep_ir, options.source_lines) = (args.outputs.il.is_some(), shaders.source_lines);
        options
    };
    let targets: Vec<_> = gpus.into_iter().map(options).collect();

    let work = |worker: &mut Worker, case: &Case<Job>| {
        let state = args.state(worker.load(case.input, &shaders, case.options.abi)?.0)?;
        let (pipeline, inputs, _) = worker.compile(case.input, &shaders, &state, case.options)?;
        args.outputs.files(&pipeline, inputs, is_directx)
    };
    let (mut errors, mut built) = (Errors::default(), 0);
    let mut lacking = None;
    batch::for_each(&cases(&jobs, &targets), None, work, |case, result| {
        let gpu = case.options.gpu;
        let result = result.and_then(|files| write(&files));
        let kind = result.as_ref().err().and_then(|error| error.downcast_ref::<wavec::Error>());
        // Among all GPUs, some are too old for a shader.
        if args.asics.is_empty()
            && kind.is_some_and(|e| e.kind == wavec::ErrorKind::MissingHardware)
        {
            lacking = result.err();
            return Ok(());
        }
        let verdict = if result.is_ok() { "succeeded." } else { "failed." };
        output::print(&format!("Building for {gpu}... {verdict}\n"))?;
        built += 1;
        match result {
            Ok(()) => args.outputs.print_steps(gpu),
            Err(error) => {
                errors.report(case.label, &error);
                Ok(())
            }
        }
    })?;
    lacking.filter(|_| built == 0).map_or(Ok(errors.is_empty()), Err)
}

/// Makes all that `-s bin` can of these bytes, and writes nothing.
pub fn analyse_code_object(bytes: &[u8]) -> Result<()> {
    let all = "rga --isa i --parse-isa -a a --livereg v --livereg-sgpr s --cfg c --cfg-i d";
    let args = <Args as clap::Parser>::try_parse_from(all.split(' '))?;
    binary::analyse(bytes, &args.outputs).map(drop)
}

fn analyse_binaries(Args { inputs, outputs, .. }: &Args) -> Result<bool> {
    let paths = Vec::from_iter(inputs.co.iter().chain(&inputs.files));
    ensure!(!paths.is_empty(), usage("no input file: give `--co FILE`"));
    ensure!(
        outputs.il.is_none() && outputs.binary.is_none(),
        usage("`-s bin` has neither `--il` nor `-b`")
    );
    let (mut errors, mut files) = (Errors::default(), Vec::new());
    let work = |(): &mut (), path: &&PathBuf| binary::analyse(&read_file(path)?, outputs);
    batch::for_each(&paths, None, work, |path, result| match result {
        Ok((gpu, own)) => {
            files.extend(own);
            output::print(&format!("Extracting ISA for {gpu}... succeeded.\n"))?;
            outputs.print_steps(gpu)
        }
        Err(error) => {
            errors.report(None, &error.context(path.display().to_string()));
            Ok(())
        }
    })?;
    write(&files).map(|()| errors.is_empty())
}

impl Args {
    fn state(&self, shaders: &Shaders) -> Result<PipelineState> {
        let (path, read): (_, fn(&str, &[Stage]) -> _) =
            match (&self.directx.gpso, &self.inputs.pso) {
                (Some(path), _) => (path, directx_state),
                (_, Some(path)) => (path, vulkan_state),
                _ => return Ok(PipelineState::default()),
            };
        let stages = Vec::from_iter(shaders.modules.iter().filter_map(|module| module.stage));
        read_text(path)
            .and_then(|text| read(&text, &stages))
            .with_context(|| path.display().to_string())
    }
}

impl Inputs {
    fn files(&self, mode: Mode) -> Vec<ShaderFile> {
        let stages = [
            (Stage::Vertex, &self.vert, &self.vert_spvas),
            (Stage::TessellationControl, &self.tesc, &self.tesc_spvas),
            (Stage::TessellationEvaluation, &self.tese, &self.tese_spvas),
            (Stage::Geometry, &self.geom, &self.geom_spvas),
            (Stage::Task, &self.task, &self.task_spvas),
            (Stage::Mesh, &self.mesh, &self.mesh_spvas),
            (Stage::Fragment, &self.frag, &self.frag_spvas),
            (Stage::Compute, &self.comp, &self.comp_spvas),
        ];
        let of_mode = match mode {
            Mode::VkSpvOffline => Some(Kind::Spirv),
            Mode::VkSpvTxtOffline => Some(Kind::Assembly),
            _ => None,
        };
        let file = |path: &PathBuf, stage: Option<Stage>, kind: Option<Kind>| {
            let mut file = ShaderFile::new(path);
            (file.stage, file.kind) = (stage.or(file.stage), kind.or(file.kind));
            file
        };
        let staged = stages.into_iter().filter_map(|(stage, plain, assembly)| match assembly {
            Some(path) => Some(file(path, Some(stage), Some(Kind::Assembly))),
            None => Some(file(plain.as_ref()?, Some(stage), of_mode)),
        });
        staged.chain(self.files.iter().map(|path| file(path, None, of_mode))).collect()
    }
}

fn job(files: Vec<ShaderFile>) -> Result<Job> {
    let Some(first) = files.first() else {
        bail!(usage("no input file: give `--vert FILE`, `--frag FILE` and so on"));
    };
    Ok(Job {
        name: String::new(),
        path: first.path.clone(),
        named_directly: true,
        files: Ok(files),
        capture: None,
        own: Default::default(),
    })
}
