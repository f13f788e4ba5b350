//! The options that several subcommands share.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavec::{Abi, Backend, Gpu, Llc, Options, PipelineState};

use crate::discover::{self, Job};
use crate::input::read_text;
use crate::load::ShaderArgs;
use crate::usage;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum BackendName {
    /// wavec's own
    Native,
    /// LLVM's: the program that WAVEC_LLC names, or else llc-22 or llc on the PATH
    Llvm,
}

impl BackendName {
    pub fn find(self) -> Result<Backend> {
        Ok(match self {
            Self::Native => Backend::Native,
            Self::Llvm => Backend::Llvm(Llc::find()?),
        })
    }
}

#[derive(clap::Args)]
pub struct TargetArgs {
    /// The GPUs to compile for, by any name that `wavec gpus` lists, or `all`
    #[arg(long = "gpu", value_name = "GPU,...", default_value = "gfx1030", value_delimiter = ',', value_parser = parse_gpu)]
    gpus: Vec<Option<Gpu>>,
    /// The wave size [default: 64, but 32 for workgroups of at most 32 invocations]
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|size| size.parse::<u32>()))]
    wave: Option<u32>,
    /// On GFX10, use the legacy geometry stages instead of NGG
    #[arg(long)]
    no_ngg: bool,
    /// The driver's binding model
    #[arg(long, ignore_case = true, default_value_t, value_parser = abi_parser())]
    abi: Abi,
    /// From GFX10 on, drop hidden triangles before their vertices are shaded
    #[arg(long)]
    ngg_culling: bool,
    /// From GFX11 on, rely on firmware that truncates texture coordinates as Vulkan does
    #[arg(long)]
    conformant_truncation: bool,
    /// The code generator
    #[arg(long, value_enum, ignore_case = true, default_value = "native")]
    backend: BackendName,
    /// Check the compiler's own work after every pass
    #[arg(long)]
    verify: bool,
    /// Inputs to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

/// `None` is every GPU.
fn parse_gpu(name: &str) -> Result<Option<Gpu>> {
    Ok(if name.eq_ignore_ascii_case("all") { None } else { Some(name.parse()?) })
}

fn abi_parser() -> impl TypedValueParser<Value = Abi> {
    PossibleValuesParser::new(Abi::ALL.iter().map(|abi| abi.name()))
        .try_map(|name| Abi::from_name(&name).context("no such ABI"))
}

impl TargetArgs {
    /// The options for each GPU. `all` leaves out those that lack the wave size.
    pub fn options(&self) -> Result<Vec<Options>> {
        let lacked = |gpu: Gpu| {
            self.wave.filter(|&wave| gpu.wave_sizes().iter().all(|size| size.lanes() != wave))
        };
        let mut gpus = Vec::new();
        for &choice in &self.gpus {
            match choice {
                Some(gpu) if let Some(wave) = lacked(gpu) => {
                    bail!(usage(format!("{gpu} has no wave{wave}")))
                }
                Some(gpu) => gpus.push(gpu),
                None => gpus.extend(Gpu::ALL.iter().filter(|&&gpu| lacked(gpu).is_none())),
            }
        }
        let (backend, mut seen) = (self.backend.find()?, HashSet::new());
        let targets = gpus.into_iter().filter(|&gpu| seen.insert(gpu)).map(|gpu| {
            let mut options = Options::new(gpu);
            (options.wave_size, options.verify) = (self.wave, self.verify);
            (options.abi, options.no_ngg) = (self.abi, self.no_ngg);
            options.ngg_culling = self.ngg_culling;
            options.conformant_truncation = self.conformant_truncation;
            options.backend = backend.clone();
            options
        });
        Ok(targets.collect())
    }
}

#[derive(clap::Args)]
pub struct StepBudget {
    /// Stop a wave after so many steps; most instructions are one [default: 50000000]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u64>,
}

#[derive(Clone, Copy, clap::Args)]
pub struct PartsArgs {
    /// Compile each stage alone and link them; `all` also splits off a prolog and an epilog
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    parts: Option<Parts>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Parts {
    Stages,
    All,
}

impl PartsArgs {
    pub fn split(self) -> Option<wavec::Split> {
        self.parts.map(|parts| match parts {
            Parts::Stages => wavec::Split::Stages,
            Parts::All => wavec::Split::StagesPrologAndEpilog,
        })
    }
}

/// The inputs and options of `compile` and `stats`.
#[derive(clap::Args)]
pub struct PipelineArgs {
    /// Shader files, which together form one pipeline; pipeline folders; or trees of them. `-` is
    /// standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub target: TargetArgs,
    /// Pipeline state as JSON; what it leaves out is inferred from the shaders
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Print the time that each pass took, over all inputs, to standard error
    #[arg(long)]
    time_passes: bool,
    /// Where a folder has a source and its SPIR-V, take the SPIR-V
    #[arg(long)]
    prefer_spirv: bool,
    #[command(flatten)]
    pub shaders: ShaderArgs,
}

impl PipelineArgs {
    pub fn jobs(&self) -> Vec<Job> {
        discover::pipelines(&self.paths, self.prefer_spirv)
    }

    pub fn settings(&self) -> Result<(PipelineState, Vec<Options>)> {
        let mut targets = self.target.options()?;
        targets.iter_mut().for_each(|options| options.time_passes = self.time_passes);
        targets.iter_mut().for_each(|options| options.source_lines = self.shaders.source_lines);
        let state = match &self.state {
            Some(path) => read_state(path).with_context(|| path.display().to_string())?,
            None => PipelineState::default(),
        };
        Ok((state, targets))
    }
}

fn read_state(path: &Path) -> Result<PipelineState> {
    Ok(serde_json::from_str(&read_text(path)?)?)
}
