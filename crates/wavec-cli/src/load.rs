//! Reads a pipeline's files into SPIR-V, and hands them to the compiler.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavec::source::{self, Language, SourceOptions};
use wavec::{Abi, Compiler, Options, Pipeline, PipelineState, Specialization, Stage, StageInput};

use crate::declarations::Declarations;
use crate::discover::{Job, Kind, ShaderFile};

const MAX_FILE_MIB: u64 = 256;

/// How to read shader files.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Shader options")]
pub struct ShaderArgs {
    /// Define a macro, as 1 if no value is given
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Search this folder for `#include` files
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// The stage of a lone file, or of one whose name does not tell
    #[arg(long, value_parser = parse_stage)]
    pub(crate) stage: Option<Stage>,
    /// The entry point of every stage, or of one
    #[arg(short, long = "entry", value_name = "[STAGE=]NAME", value_parser = parse_entry)]
    entries: Vec<(Option<Stage>, String)>,
    /// Set a specialisation constant, given by its id or name
    #[arg(long = "spec", value_name = "CONSTANT=VALUE", value_parser = parse_assignment)]
    constants: Vec<(String, String)>,
}

fn parse_stage(name: &str) -> Result<Stage> {
    let by_long_name =
        || Stage::ALL.iter().copied().find(|stage| stage.to_string().eq_ignore_ascii_case(name));
    Stage::from_short_name(name).or_else(by_long_name).with_context(|| {
        let names: Vec<_> = Stage::ALL.iter().map(|stage| stage.short_name()).collect();
        format!("the stages are {}", names.join(", "))
    })
}

fn parse_entry(text: &str) -> Result<(Option<Stage>, String)> {
    Ok(match text.split_once('=') {
        Some((stage, name)) => (Some(parse_stage(stage)?), name.into()),
        None => (None, text.into()),
    })
}

pub(crate) fn parse_assignment(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("there is no `=`")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// One stage of a pipeline, as SPIR-V.
pub struct Module {
    pub path: PathBuf,
    pub words: Vec<u32>,
    pub stage: Option<Stage>,
    pub entry_point: Option<String>,
    pub specializations: Vec<Specialization>,
}

/// A pipeline in memory.
pub struct Shaders {
    path: PathBuf,
    pub modules: Vec<Module>,
}

impl ShaderArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.defines.is_empty()
            && self.include_dirs.is_empty()
            && self.stage.is_none()
            && self.entries.is_empty()
            && self.constants.is_empty()
    }

    pub fn load(&self, job: &Job, abi: Abi) -> Result<Shaders> {
        let place = || job.path.display().to_string();
        let files = job.files.as_ref().map_err(|cause| anyhow!("{}: {cause}", place()))?;
        let mut modules: Vec<Module> = Vec::new();
        for file in files {
            for stage in self.stages(file, files) {
                if let Some(stage) = stage
                    && let Some(first) = modules.iter().find(|module| module.stage == Some(stage))
                {
                    bail!(
                        "{} and {} are both {stage} shaders: files named together form one pipeline, \
                         so name their folder to compile each",
                        first.path.display(),
                        file.path.display()
                    );
                }
                modules.push(self.module(file, stage, abi)?);
            }
        }
        self.specialize(&mut modules).with_context(place)?;
        Ok(Shaders { path: job.path.clone(), modules })
    }

    /// A file without a stage serves each `--entry STAGE=NAME` that no other file does.
    fn stages(&self, file: &ShaderFile, all: &[ShaderFile]) -> Vec<Option<Stage>> {
        let given =
            if all.len() == 1 { self.stage.or(file.stage) } else { file.stage.or(self.stage) };
        let unserved = |&stage: &Stage| all.iter().all(|other| other.stage != Some(stage));
        let mut stages: Vec<_> =
            self.entries.iter().filter_map(|entry| entry.0).filter(unserved).map(Some).collect();
        stages.sort();
        stages.dedup();
        if given.is_some() || stages.is_empty() { vec![given] } else { stages }
    }

    fn module(&self, file: &ShaderFile, stage: Option<Stage>, abi: Abi) -> Result<Module> {
        let place = || file.path.display().to_string();
        let entry_of = |stage| self.entries.iter().rfind(|entry| entry.0 == stage);
        let entry_point = entry_of(stage).or(entry_of(None)).map(|entry| entry.1.clone());
        let bytes = read_file(&file.path).with_context(place)?;
        ensure!(!bytes.is_empty(), "{}: the file is empty", place());

        let words = if let Some(words) = spirv_words(&bytes).with_context(place)? {
            words
        } else if file.kind == Some(Kind::Spirv) {
            bail!("{}: not SPIR-V: it does not begin with the magic number", place());
        } else if file.kind == Some(Kind::Assembly) {
            let text = String::from_utf8_lossy(&bytes);
            source::assembly::assemble(text.trim_start_matches('\u{feff}'), (1, 6))
                .map_err(|error| anyhow!("{}:{}: {}", place(), error.line, error.message))?
        } else {
            ensure!(
                !wavec_run::is_script(&file.path),
                "{}: this is a script, for `wavec run`",
                place()
            );
            let stage = stage.with_context(|| {
                format!("{}: the stage is unknown: name the file like `a.frag` or `a.frag.hlsl`, or give `--stage`", place())
            })?;
            let language =
                if file.kind == Some(Kind::Hlsl) { Language::Hlsl } else { Language::Glsl };
            let mut options = SourceOptions::new(language, stage, &file.path);
            let defines =
                self.defines.iter().map(|text| text.split_once('=').unwrap_or((text, "1")));
            options.defines = defines.map(|(name, value)| (name.into(), value.into())).collect();
            options.abi = abi;
            options.include_dirs.clone_from(&self.include_dirs);
            options.entry_point.clone_from(&entry_point);
            source::to_spirv(&String::from_utf8_lossy(&bytes), &options)?
        };
        Ok(Module {
            path: file.path.clone(),
            words,
            stage,
            entry_point,
            specializations: Vec::new(),
        })
    }

    fn specialize(&self, modules: &mut [Module]) -> Result<()> {
        for (key, value) in &self.constants {
            let mut found = false;
            for module in modules.iter_mut() {
                if let Some((id, scalar)) = Declarations::new(&module.words).spec_constant(key) {
                    let bits = scalar
                        .parse(value)
                        .with_context(|| format!("specialisation constant `{key}`"))?;
                    module.specializations.retain(|earlier| earlier.id != id);
                    module.specializations.push(Specialization::new(id, bits));
                    found = true;
                }
            }
            ensure!(found, "there is no specialisation constant `{key}`");
        }
        Ok(())
    }
}

impl Shaders {
    pub fn inputs(&self) -> Vec<StageInput<'_>> {
        let inputs = self.modules.iter().map(|module| {
            let mut input = StageInput::new(&module.words);
            input.stage = module.stage;
            input.entry_point = module.entry_point.as_deref();
            input.specializations = &module.specializations;
            input
        });
        inputs.collect()
    }

    /// An error names the file at fault, and has the [`wavec::Error`] as its cause.
    pub fn compile(
        &self,
        compiler: &mut Compiler,
        state: &PipelineState,
        options: &Options,
    ) -> Result<Pipeline> {
        compiler.compile(&self.inputs(), state, options).map_err(|error| {
            let module = error.input.and_then(|index| self.modules.get(index));
            let place = module.map_or(&self.path, |module| &module.path).display().to_string();
            anyhow::Error::new(error).context(place)
        })
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let (file, limit) = (File::open(path)?, MAX_FILE_MIB << 20);
    let mut bytes = Vec::new();
    let fits = file.metadata()?.len() <= limit
        && file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit;
    ensure!(fits, "the file is larger than the limit of {MAX_FILE_MIB} MiB");
    Ok(bytes)
}

/// The words of a SPIR-V module in either byte order, or `None` if `bytes` are something else.
fn spirv_words(bytes: &[u8]) -> Result<Option<Vec<u32>>> {
    let (words, rest) = bytes.as_chunks::<4>();
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    let fits =
        |read: &fn([u8; 4]) -> u32| words.first().copied().map(read) == Some(spirv::MAGIC_NUMBER);
    let Some(read) = orders.into_iter().find(fits) else { return Ok(None) };
    ensure!(
        rest.is_empty(),
        "the SPIR-V is cut short or damaged: {} bytes are not whole words",
        bytes.len()
    );
    Ok(Some(words.iter().copied().map(read).collect()))
}
