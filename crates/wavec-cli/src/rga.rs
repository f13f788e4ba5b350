//! `wavec rga`: the offline command line of AMD's Radeon GPU Analyzer, with its file names.

mod formats;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use wavec::{Abi, Gpu, Options, Pipeline, PipelineState, Stage};
use wavec_analysis::{Analysis, RegisterFile};

use crate::case::{Case, Errors, Worker, cases};
use crate::discover::{Job, Kind, ShaderFile};
use crate::load::{ShaderArgs, Shaders};
use crate::sources::Sources;
use crate::{batch, output, usage};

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
    outputs: Outputs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Mode {
    Vulkan,
    VkOffline,
    VkSpvOffline,
    VkSpvTxtOffline,
    Opengl,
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
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// The mesh shader
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// The fragment shader
    #[arg(long, alias = "frag-glsl", value_name = "FILE")]
    frag: Option<PathBuf>,
    /// The compute shader
    #[arg(long, alias = "comp-glsl", value_name = "FILE")]
    comp: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs; out/isa.txt becomes out/GPU_isa_STAGE.txt")]
struct Outputs {
    /// The listing
    #[arg(long, value_name = "FILE")]
    isa: Option<PathBuf>,
    /// Statistics, as CSV
    #[arg(short, long, value_name = "FILE")]
    analysis: Option<PathBuf>,
    /// The code, as ELF
    #[arg(short, long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// wavec's lowered IR
    #[arg(long, value_name = "FILE")]
    il: Option<PathBuf>,
    /// The live VGPRs at each instruction
    #[arg(long, value_name = "FILE")]
    livereg: Option<PathBuf>,
    /// The live SGPRs at each instruction
    #[arg(long, value_name = "FILE")]
    livereg_sgpr: Option<PathBuf>,
    /// The control-flow graph of blocks, for Graphviz
    #[arg(long, value_name = "FILE")]
    cfg: Option<PathBuf>,
    /// The control-flow graph of instructions
    #[arg(long, value_name = "FILE")]
    cfg_i: Option<PathBuf>,
    /// Also write the listing as CSV, beside it
    #[arg(long, requires = "isa")]
    parse_isa: bool,
    /// Put source lines in the listing
    #[arg(long)]
    line_numbers: bool,
    /// What separates the statistics; `\t` is a tab
    #[arg(long, value_name = "CHARACTER", default_value = ",", value_parser = parse_separator)]
    csv_separator: u8,
}

/// RGA also takes a product's whole name, such as `AMD Radeon RX 7900 XTX`.
fn parse_asic(name: &str) -> Result<Gpu> {
    let lower = name.to_ascii_lowercase();
    let words = lower.split(' ').filter(|word| !["amd", "radeon", "radeon(tm)"].contains(word));
    Ok(name.parse().or_else(|error| words.collect::<String>().parse().map_err(|_| error))?)
}

fn parse_separator(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"\\t" => Ok(b'\t'),
        &[byte] | &[b'\\', byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("give one ASCII character, or `\\t`"),
    }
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
    let jobs = [args.inputs.job(args.source_kind)?];
    let mut shaders = ShaderArgs::default();
    (shaders.defines, shaders.include_dirs) = (args.defines, args.include_dirs);
    shaders.source_lines = args.outputs.line_numbers;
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
        let (pipeline, inputs, _) =
            worker.compile(case.input, &shaders, &PipelineState::default(), case.options)?;
        args.outputs.files(&pipeline, inputs)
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

impl Inputs {
    fn job(&self, mode: Mode) -> Result<Job> {
        let Self { files, vert, tesc, tese, geom, task, mesh, frag, comp } = self;
        let staged = [vert, tesc, tese, geom, task, mesh, frag, comp].into_iter().zip(Stage::ALL);
        let staged = staged.filter_map(|(path, &stage)| Some((path.as_ref()?, Some(stage))));
        let file = |(path, stage): (&PathBuf, Option<Stage>)| {
            let mut file = ShaderFile::new(path);
            file.stage = stage.or(file.stage);
            match mode {
                Mode::VkSpvOffline => file.kind = Some(Kind::Spirv),
                Mode::VkSpvTxtOffline => file.kind = Some(Kind::Assembly),
                _ => {}
            }
            file
        };
        let files: Vec<_> = staged.chain(files.iter().map(|path| (path, None))).map(file).collect();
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
}

/// `DIR/NAME.EXT` becomes `DIR/GPU_NAME_STAGE.EXT`. A folder or a bare name takes the rest from
/// `default`.
fn output_path(given: &Path, default: &str, gpu: Gpu, stage: Option<Stage>) -> PathBuf {
    let is_folder = given.is_dir() || given.to_string_lossy().ends_with(std::path::is_separator);
    let path = if is_folder { given.join(default) } else { given.to_owned() };
    let mut name = std::ffi::OsString::from(format!("{gpu}_"));
    name.push(path.file_stem().unwrap_or_default());
    name.push(stage.map_or(".".into(), |stage| format!("_{}.", stage.short_name())));
    name.push(path.extension().or(Path::new(default).extension()).unwrap_or_default());
    path.with_file_name(name)
}

impl Outputs {
    /// As with RGA, each of two stages that run as one shader gets that shader's files.
    fn files(&self, pipeline: &Pipeline, inputs: &Shaders) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let mut files = Vec::new();
        for shader in pipeline.shaders.iter().filter(|shader| !shader.is_copy_shader) {
            let analysis = &Analysis::new(pipeline.gpu, shader);
            let sources = self.line_numbers.then(|| Sources::new(shader, inputs));
            let statistics = formats::statistics(pipeline, shader, analysis, self.csv_separator)?;
            let texts: [(_, _, &dyn Fn() -> String); 7] = [
                (&self.isa, "isa.amdisa", &|| formats::isa(shader, analysis, sources.as_ref())),
                (&self.analysis, "stats.csv", &|| statistics.clone()),
                (&self.il, "il.amdil", &|| shader.ir.clone().unwrap_or_default()),
                (&self.livereg, "livereg.txt", &|| {
                    formats::live(shader, analysis, RegisterFile::Vector)
                }),
                (&self.livereg_sgpr, "livereg_sgpr.txt", &|| {
                    formats::live(shader, analysis, RegisterFile::Scalar)
                }),
                (&self.cfg, "cfg.dot", &|| formats::graph(analysis, &analysis.blocks())),
                (&self.cfg_i, "cfg.dot", &|| formats::graph(analysis, &analysis.wave.steps())),
            ];
            for &stage in shader.stages {
                let path = |given, default| output_path(given, default, pipeline.gpu, Some(stage));
                for (given, default, text) in texts {
                    files.extend(given.as_ref().map(|given| (path(given, default), text().into())));
                }
                if let Some(isa) = self.isa.as_ref().filter(|_| self.parse_isa) {
                    let table = formats::parsed_isa(analysis, self.line_numbers)?;
                    files.push((path(isa, "isa.amdisa").with_extension("csv"), table.into()));
                }
            }
        }
        if let Some(given) = &self.binary {
            for (index, shader) in pipeline.shaders.iter().enumerate() {
                let mut path = output_path(given, "binary.bin", pipeline.gpu, None);
                if index + 1 < pipeline.shaders.len() {
                    path.add_extension(shader.name());
                }
                files.push((path, pipeline.elf(shader)));
            }
        }
        Ok(files)
    }

    fn print_steps(&self, gpu: Gpu) -> Result<()> {
        let steps = [
            (&self.livereg, "Performing live vgpr analysis"),
            (&self.livereg_sgpr, "Performing live sgpr analysis"),
            (&self.cfg, "Generating per-block control-flow graph"),
            (&self.cfg_i, "Generating per-instruction control-flow graph"),
        ];
        let mut asked = steps.iter().filter(|step| step.0.is_some());
        asked.try_for_each(|(_, step)| output::print(&format!("{step} for {gpu}... succeeded.\n")))
    }
}

fn write(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    for (index, (path, _)) in files.iter().enumerate() {
        let is_new = files[..index].iter().all(|earlier| earlier.0 != *path);
        ensure!(is_new, "two outputs would both be {}", path.display());
    }
    crate::files::write_files(files.iter().map(|(path, content)| (path.clone(), &**content)))
}
