//! Reads a pipeline's files into SPIR-V, and hands them to the compiler.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavec::source::{self, Language, Outline, SourceOptions, Translation};
use wavec::{
    Abi, Compiler, Options, Pipeline, PipelineState, ShaderCode, Specialization, Stage, StageInput,
};

use crate::declarations::{Declarations, Scalar};
use crate::discover::{Job, Kind, STANDARD_INPUT, ShaderFile, stage_of};
use crate::input::{Content, read_shader, shown};

/// How to read shader files.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Shader options")]
pub struct ShaderArgs {
    /// Define a macro, as 1 if no value is given
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    pub(crate) defines: Vec<String>,
    /// Search this folder for `#include` files
    #[arg(short = 'I', long = "include", value_name = "DIR")]
    pub(crate) include_dirs: Vec<PathBuf>,
    /// The stage of a lone file, or of one whose name does not tell
    #[arg(long, value_parser = parse_stage)]
    pub(crate) stage: Option<Stage>,
    /// The language of standard input, or of files whose name does not tell [default: glsl]
    #[arg(short = 'x', long, value_enum, ignore_case = true)]
    pub(crate) language: Option<Kind>,
    /// The entry point of every stage, or of one
    #[arg(short, long = "entry", value_name = "[STAGE=]NAME", value_parser = parse_entry)]
    entries: Vec<(Option<Stage>, String)>,
    /// Set a specialisation constant, given by its id or name
    #[arg(long = "spec", value_name = "CONSTANT=VALUE", value_parser = parse_assignment)]
    constants: Vec<(String, String)>,
    /// Translate sources with their lines.
    #[arg(skip)]
    pub(crate) source_lines: bool,
}

fn parse_stage(name: &str) -> Result<Stage> {
    let by_long_name =
        || Stage::ALL.iter().copied().find(|stage| stage.to_string().eq_ignore_ascii_case(name));
    stage_of(name).or_else(by_long_name).with_context(|| {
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

/// One stage of a pipeline, as SPIR-V or else as TGSI.
#[derive(Default)]
pub struct Module {
    pub path: PathBuf,
    pub words: Vec<u32>,
    pub tgsi: Option<String>,
    pub stage: Option<Stage>,
    pub entry_point: Option<String>,
    pub specializations: Vec<Specialization>,
    pub subgroup_size: Option<u32>,
    /// The files that it includes.
    pub includes: Vec<PathBuf>,
}

/// A pipeline in memory.
#[derive(Default)]
pub struct Shaders {
    pub(crate) path: PathBuf,
    pub modules: Vec<Module>,
    /// The state that was recorded with the shaders, which no other replaces.
    pub(crate) recorded: Option<PipelineState>,
}

impl ShaderArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.defines.is_empty()
            && self.include_dirs.is_empty()
            && self.stage.is_none()
            && self.language.is_none()
            && self.entries.is_empty()
            && self.constants.is_empty()
    }

    pub fn load(&self, job: &Job, abi: Abi) -> Result<Shaders> {
        if let Some(capture) = &job.capture {
            return capture.load(&job.path);
        }
        let place = || shown(&job.path).display().to_string();
        let files = job.files.as_ref().map_err(|cause| anyhow!("{}: {cause}", place()))?;
        let has_tgsi = files.iter().any(|file| file.kind.or(self.language) == Some(Kind::Tgsi));
        let abi = if has_tgsi { Abi::OF_TGSI } else { abi };
        let mut modules: Vec<Module> = Vec::new();
        let mut translations = Vec::new();
        for file in files {
            let file = &mut file.clone();
            file.kind = file.kind.or(self.language);
            let content = read_shader(file)?;
            for stage in self.stages(file, &content, files)? {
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
                let (module, translation) = self.module(file, &content, stage, abi)?;
                translations.extend(translation.map(|translation| (modules.len(), translation)));
                modules.push(module);
            }
        }
        source::share_bindings(translations.iter_mut().map(|(_, translation)| translation));
        for (index, Translation { words, includes, .. }) in translations {
            (modules[index].words, modules[index].includes) = (words, includes);
        }
        // The translation of WGSL has set its constants.
        if files.iter().all(|file| file.kind.or(self.language) != Some(Kind::Wgsl)) {
            self.specialize(&mut modules).with_context(place)?;
        }
        Ok(Shaders { path: shown(&job.path).to_owned(), modules, recorded: None })
    }

    /// The stages that a file serves. Unless an option or its name gives one, they are those of
    /// each `--entry STAGE=NAME` that no other file serves, or else those that it declares.
    fn stages(
        &self,
        file: &ShaderFile,
        content: &Content,
        all: &[ShaderFile],
    ) -> Result<Vec<Option<Stage>>> {
        let language = Kind::language(file.kind);
        let mut declared: Vec<(Stage, String)> = match content {
            Content::Spirv(words) => Declarations::new(words).entry_points,
            Content::Tgsi(text) => return Ok(vec![ShaderCode::Tgsi(text).tgsi_stage()]),
            Content::Source(text) => {
                let entries = match crate::WORKERS.get() {
                    Some(workers) => workers.entry_points(text, language, shown(&file.path)),
                    None => source::entry_points(text, language, shown(&file.path)),
                };
                entries?.into_iter().map(|entry| (entry.stage, entry.name)).collect()
            }
        };
        let has_pragma = matches!(content, Content::Source(_)) && language != Language::Wgsl;
        let own = declared.first().filter(|_| has_pragma).map(|entry| entry.0).or(file.stage);
        if let Some(stage) = if all.len() == 1 { self.stage.or(own) } else { own.or(self.stage) } {
            return Ok(vec![Some(stage)]);
        }
        let unserved = |&stage: &Stage| all.iter().all(|other| other.stage != Some(stage));
        let mut stages: Vec<_> =
            self.entries.iter().filter_map(|entry| entry.0).filter(unserved).collect();
        if let (Content::Source(text), true) = (content, has_pragma && stages.is_empty()) {
            let entries = Outline::of(text, language).entry_points.into_iter();
            declared.extend(entries.map(|entry| (entry.stage, entry.name)));
            // An attribute is surer than a suffix, which is surer than a function's name.
            let is_known = |name| declared.iter().any(|entry| entry.1 == name);
            let is_stated = is_known(self.entry_point(None).unwrap_or("main".into()));
            stages.extend(file.stage_by_suffix().filter(|_| !is_stated));
        }
        if stages.is_empty() {
            let names: Vec<_> = declared.iter().map(|entry| entry.1.clone()).collect();
            if let Some(name) = self.entry_point(None) {
                declared.retain(|entry| entry.1 == name);
                ensure!(
                    !declared.is_empty() || names.is_empty(),
                    "{}: there is no entry point `{name}`, only: {}",
                    shown(&file.path).display(),
                    names.join(", ")
                );
            }
            stages.extend(
                declared
                    .iter()
                    .map(|entry| entry.0)
                    .filter(|stage| names.len() == 1 || unserved(stage)),
            );
            let is_repeated = |stage| stages.iter().filter(|&other| other == stage).count() > 1;
            ensure!(
                stages.len() < 2 || !stages.iter().any(|s| *s == Stage::Compute || is_repeated(s)),
                "{}: the entry points {} form no one pipeline: choose with `--entry`",
                shown(&file.path).display(),
                names.join(", ")
            );
        }
        stages.sort();
        stages.dedup();
        Ok(if stages.is_empty() { vec![None] } else { stages.into_iter().map(Some).collect() })
    }

    fn entry_point(&self, stage: Option<Stage>) -> Option<String> {
        let entry_of = |stage| self.entries.iter().rfind(|entry| entry.0 == stage);
        entry_of(stage).or(entry_of(None)).map(|entry| entry.1.clone())
    }

    fn module(
        &self,
        file: &ShaderFile,
        content: &Content,
        stage: Option<Stage>,
        abi: Abi,
    ) -> Result<(Module, Option<Translation>)> {
        let (path, mut entry_point) = (shown(&file.path).to_owned(), self.entry_point(stage));
        let (mut words, mut tgsi, mut translation) = (Vec::new(), None, None);
        match content {
            Content::Tgsi(text) => tgsi = Some(text.clone()),
            Content::Spirv(given) => words.clone_from(given),
            Content::Source(text) => {
                let language = Kind::language(file.kind);
                let stage = stage.with_context(|| match language {
                    Language::Wgsl => format!("{}: there is no entry point", path.display()),
                    _ => format!("{}: the stage is unknown: name the file like `a.frag` or `a.frag.hlsl`, or give `--stage`", path.display()),
                })?;
                if language == Language::Hlsl && entry_point.is_none() {
                    entry_point = likely_entry_point(text, stage);
                }
                let mut options = SourceOptions::new(language, stage, &path);
                options.workers = crate::WORKERS.get().cloned();
                let defines =
                    self.defines.iter().map(|text| text.split_once('=').unwrap_or((text, "1")));
                options.defines =
                    defines.map(|(name, value)| (name.into(), value.into())).collect();
                options.abi = abi;
                options.include_dirs.clone_from(&self.include_dirs);
                options.entry_point.clone_from(&entry_point);
                options.source_lines = self.source_lines;
                if language == Language::Wgsl {
                    options.overrides =
                        self.constants.iter().map(wgsl_override).collect::<Result<_>>()?;
                }
                translation = Some(source::translate(text, &options)?);
            }
        }
        Ok((Module { path, words, tgsi, stage, entry_point, ..Module::default() }, translation))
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
    /// The files on the disk that the shaders were made from.
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let own = self.modules.iter().map(|module| &module.path);
        let included = self.modules.iter().flat_map(|module| &module.includes);
        own.filter(|&path| path != shown(STANDARD_INPUT.as_ref())).chain(included)
    }

    pub fn inputs(&self) -> Vec<StageInput<'_>> {
        let inputs = self.modules.iter().map(|module| {
            let spirv = ShaderCode::Spirv(&module.words);
            let mut input = StageInput::of(module.tgsi.as_deref().map_or(spirv, ShaderCode::Tgsi));
            input.stage = module.stage;
            input.entry_point = module.entry_point.as_deref();
            input.specializations = &module.specializations;
            input.required_subgroup_size = module.subgroup_size;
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
        let state = self.recorded.as_ref().unwrap_or(state);
        compiler.compile(&self.inputs(), state, options).map_err(|mut error| {
            let module = error.input.and_then(|index| self.modules.get(index));
            let mut place = module.map_or(&self.path, |module| &module.path).display().to_string();
            if let Some(line) = error.line.take_if(|_| module.is_some_and(|m| m.tgsi.is_some())) {
                place = format!("{place}:{line}");
            }
            anyhow::Error::new(error).context(place)
        })
    }
}

/// For HLSL without `main`: the only function that looks like a shader of this stage.
fn likely_entry_point(text: &str, stage: Stage) -> Option<String> {
    let outline = Outline::of(text, Language::Hlsl);
    let mut fitting = outline.entry_points.into_iter().filter(|entry| entry.stage == stage);
    fitting.next().filter(|_| !outline.has_main && fitting.next().is_none()).map(|entry| entry.name)
}

fn wgsl_override((key, text): &(String, String)) -> Result<(String, f64)> {
    let whole = Scalar::Bool.parse(text).or_else(|_| Scalar::Uint(32).parse(text));
    let value = whole.map(|value| value as f64).or_else(|_| text.parse());
    Ok((key.clone(), value.with_context(|| format!("the override `{key}` cannot be `{text}`"))?))
}
