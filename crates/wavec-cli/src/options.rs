//! The options that several subcommands share.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use wavec::{Abi, Backend, Gpu, Llc, Options, PipelineState};

use crate::discover::{self, Job, Settings};
use crate::input::read_text;
use crate::load::ShaderArgs;
use crate::{manifest, permutations, usage};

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
    /// The GPUs to compile for, by any name that `wavec gpus` lists, or `all` [default: gfx1030]
    #[arg(long = "gpu", value_name = "GPU,...", value_delimiter = ',', value_parser = parse_gpu)]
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
pub fn parse_gpu(name: &str) -> Result<Option<Gpu>> {
    Ok(if name.eq_ignore_ascii_case("all") { None } else { Some(name.parse()?) })
}

fn abi_parser() -> impl TypedValueParser<Value = Abi> {
    PossibleValuesParser::new(Abi::ALL.iter().map(|abi| abi.name()))
        .try_map(|name| Abi::from_name(&name).context("no such ABI"))
}

impl TargetArgs {
    /// The options for each GPU.
    pub fn options(&self) -> Result<Vec<Options>> {
        self.options_for(self.targets(&Settings::default())?)
    }

    /// The GPUs, each with the wave size. `all` leaves out those that lack it.
    fn targets(&self, settings: &Settings) -> Result<Vec<(Gpu, Option<u32>)>> {
        let wave = self.wave.or(settings.wave);
        let lacked = |gpu: Gpu| {
            wave.filter(|&wave| gpu.wave_sizes().iter().all(|size| size.lanes() != wave))
        };
        let choices = [&self.gpus, &settings.gpus].into_iter().find(|gpus| !gpus.is_empty());
        let mut gpus = Vec::new();
        for &choice in choices.map_or(&[Some(Gpu::Gfx1030)][..], Vec::as_slice) {
            match choice {
                Some(gpu) if let Some(wave) = lacked(gpu) => {
                    bail!(usage(format!("{gpu} has no wave{wave}")))
                }
                Some(gpu) => gpus.push(gpu),
                None => gpus.extend(Gpu::ALL.iter().filter(|&&gpu| lacked(gpu).is_none())),
            }
        }
        Ok(gpus.into_iter().map(|gpu| (gpu, wave)).collect())
    }

    fn options_for(&self, targets: Vec<(Gpu, Option<u32>)>) -> Result<Vec<Options>> {
        let (backend, mut seen) = (self.backend.find()?, HashSet::new());
        let targets =
            targets.into_iter().filter(|&target| seen.insert(target)).map(|(gpu, wave)| {
                let mut options = Options::new(gpu);
                (options.wave_size, options.verify) = (wave, self.verify);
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
    /// Shader files, which together form one pipeline if they can; folders; a wavec.toml; or ShaderMake's
    /// .cfg. `-` is standard input [default: the nearest wavec.toml]
    #[arg(value_name = "PATH")]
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
    /// Take only the pipelines whose names match, as in 'post/*'
    #[arg(long, value_name = "PATTERN")]
    only: Vec<glob::Pattern>,
    #[command(flatten)]
    pub shaders: ShaderArgs,
}

impl PipelineArgs {
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        Ok(if self.paths.is_empty() { vec![nearest_manifest()?] } else { self.paths.clone() })
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        let (mut paths, mut shaders) = (self.paths()?, self.shaders.clone());
        permutations::undo_brace_expansion(&mut paths, &mut shaders);
        let mut jobs = discover::pipelines_with(&paths, self.prefer_spirv, &shaders);
        if !self.only.is_empty() {
            // A pipeline's name also stands for its permutations, and an error may have no other.
            let is_match =
                |name: &str| self.only.iter().any(|it| it.matches(name) || it.as_str() == name);
            jobs.retain(|job| {
                is_match(&job.name)
                    || job.name.split('[').next().is_some_and(is_match)
                    || job.name == job.path.to_string_lossy() && job.files.is_err()
            });
            ensure!(!jobs.is_empty(), "no pipeline's name matches `--only`");
        }
        if jobs
            .iter()
            .any(|job| job.own.settings.wave.is_some() || !job.own.settings.gpus.is_empty())
        {
            for job in &mut jobs {
                job.own.targets = self.target.targets(&job.own.settings)?;
            }
        }
        for job in
            jobs.iter_mut().filter(|job| self.state.is_some() && job.own.settings.state.is_some())
        {
            Arc::make_mut(&mut job.own.settings).state = None;
        }
        Ok(jobs)
    }

    /// The state, and every target that one of the jobs [is for](Job::is_for).
    pub fn settings(&self, jobs: &[Job]) -> Result<(PipelineState, Vec<Options>)> {
        let own = Vec::from_iter(jobs.iter().flat_map(|job| job.own.targets.iter().copied()));
        let mut targets =
            if own.is_empty() { self.target.options() } else { self.target.options_for(own) }?;
        targets.iter_mut().for_each(|options| options.time_passes = self.time_passes);
        targets.iter_mut().for_each(|options| options.source_lines = self.shaders.source_lines);
        let state = self.state.as_deref().map(read_state).transpose()?.unwrap_or_default();
        Ok((state, targets))
    }
}

/// In the working folder, or above it.
fn nearest_manifest() -> Result<PathBuf> {
    let depth = std::env::current_dir()?.ancestors().count();
    (0..depth)
        .find_map(|up| manifest::in_folder("../".repeat(up).as_ref()))
        .ok_or_else(|| usage("give a PATH, or write a wavec.toml here"))
}

pub fn read_state(path: &Path) -> Result<PipelineState> {
    let state = read_text(path).and_then(|text| Ok(serde_json::from_str(&text)?));
    state.with_context(|| path.display().to_string())
}
