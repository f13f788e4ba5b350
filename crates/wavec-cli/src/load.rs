//! Reads a pipeline's files into SPIR-V, and hands them to the compiler.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavec::source::{self, FrontEnd, Language, Outline, Program, SourceOptions, Translation};
use wavec::{
    Abi, Backend, Compiler, Options, Pipeline, PipelineState, ShaderCode, Specialization, Split,
    Stage, StageInput,
};

use crate::declarations::{Declarations, Scalar};
use crate::discover::{Job, Kind, STANDARD_INPUT, ShaderFile, stage_of};
use crate::entry_points::{self, Entry};
use crate::front_end::{FrontEndArgs, advise};
use crate::input::{Content, read_shader, shown};
use crate::output::{note, one_line};
use crate::permutations::Choice;
use crate::stand_in;

/// How to read shader files.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Shader options")]
pub struct ShaderArgs {
    /// Define a macro, as 1 if no value is given; 'NAME={A,B}' makes a permutation for each value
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
    pub(crate) entries: Vec<(Option<Stage>, String)>,
    /// Set a specialisation constant, given by its id or name; 'CONSTANT={A,B}' makes permutations
    #[arg(long = "spec", value_name = "CONSTANT=VALUE", value_parser = parse_assignment)]
    pub(crate) constants: Vec<(String, String)>,
    /// Compile ray tracing stages into one shader where they allow it, as drivers get them
    #[arg(long)]
    pub(crate) inline_rays: bool,
    /// Translate sources with their lines.
    #[arg(skip)]
    pub(crate) source_lines: bool,
    /// Only figures are wanted, so an empty shader may stand in for a missing stage.
    #[arg(skip)]
    pub(crate) takes_stand_ins: bool,
    #[command(flatten)]
    pub(crate) hlsl: FrontEndArgs,
}

pub(crate) fn parse_stage(name: &str) -> Result<Stage> {
    let by_long_name =
        || Stage::ALL.iter().copied().find(|stage| stage.to_string().eq_ignore_ascii_case(name));
    stage_of(name).or_else(by_long_name).with_context(|| {
        let names: Vec<_> = Stage::ALL.iter().map(|stage| stage.short_name()).collect();
        format!("the stages are {}", names.join(", "))
    })
}

pub(crate) fn parse_entry(text: &str) -> Result<(Option<Stage>, String)> {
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
    /// What translated it, if it was a source text.
    pub front_end: Option<FrontEnd>,
    pub is_stand_in: bool,
}

/// A pipeline in memory.
#[derive(Default)]
pub struct Shaders {
    pub(crate) path: PathBuf,
    pub modules: Vec<Module>,
    /// The state that was recorded with the shaders or given in a manifest, which no other replaces.
    pub(crate) recorded: Option<PipelineState>,
    pub(crate) inlines_rays: bool,
}

impl ShaderArgs {
    /// Whether there are none but `-D` and `-I`, and no permutations.
    pub(crate) fn suits_scripts(&self) -> bool {
        self.macros().all(|(_, value)| crate::permutations::values(value).is_none())
            && self.stage.is_none()
            && self.language.is_none()
            && self.entries.is_empty()
            && self.constants.is_empty()
    }

    /// These, and of `others` what these leave open.
    pub(crate) fn over(&self, others: &Self) -> Self {
        let mut hlsl = self.hlsl.clone();
        hlsl.front_end = hlsl.front_end.or(others.hlsl.front_end);
        hlsl.has_16_bit_types |= others.hlsl.has_16_bit_types;
        hlsl.is_row_major |= others.hlsl.is_row_major;
        Self {
            defines: [&others.defines[..], &self.defines].concat(),
            include_dirs: [&self.include_dirs[..], &others.include_dirs].concat(),
            stage: self.stage.or(others.stage),
            language: self.language.or(others.language),
            entries: if self.entries.is_empty() { &others.entries } else { &self.entries }.clone(),
            constants: [&others.constants[..], &self.constants].concat(),
            inline_rays: self.inline_rays,
            source_lines: self.source_lines,
            takes_stand_ins: self.takes_stand_ins,
            hlsl,
        }
    }

    pub(crate) fn macros(&self) -> impl Iterator<Item = (&str, &str)> {
        self.defines.iter().map(|text| text.split_once('=').unwrap_or((text, "1")))
    }

    pub fn load(&self, job: &Job, abi: Abi) -> Result<Shaders> {
        if let Some(capture) = &job.capture {
            return capture.load(&job.path);
        }
        let mut args = self.over(&job.own.settings.shaders);
        for Choice { is_macro, name, value } in &job.own.choices {
            match is_macro {
                true => args.defines.push(format!("{name}={value}")),
                false => {
                    args.constants.retain(|earlier| earlier.0 != *name);
                    args.constants.push((name.clone(), value.clone()));
                }
            }
        }
        let path = shown(&job.path).to_owned();
        let files = job.files.as_ref().map_err(|cause| anyhow!("{}: {cause}", path.display()))?;
        let files =
            files.iter().map(|it| ShaderFile { kind: it.kind.or(args.language), ..it.clone() });
        let mut modules = args.modules(job, &Vec::from_iter(files), abi)?;
        if self.takes_stand_ins && abi == Abi::Vulkan && modules.iter().all(|it| it.tgsi.is_none())
        {
            for module in stand_in::for_missing_stages(&modules)? {
                let stage = module.stage.unwrap_or_default();
                note(&one_line(&format!(
                    "note: {} is measured with an empty {stage} shader",
                    job.name
                )));
                modules.push(module);
            }
        }
        Ok(Shaders {
            path,
            modules,
            recorded: job.own.settings.state.clone(),
            inlines_rays: self.inline_rays,
        })
    }

    fn modules(&self, job: &Job, files: &[ShaderFile], abi: Abi) -> Result<Vec<Module>> {
        let has_tgsi = files.iter().any(|file| file.kind == Some(Kind::Tgsi));
        let (mut modules, mut sources) = (Vec::<Module>::new(), Vec::new());
        for file in files {
            let content = read_shader(file)?;
            let path = shown(&file.path);
            let entries = entry_points::of(file, &content, files, self)?;
            ensure!(
                entry_points::form_one_pipeline(&Vec::from_iter(
                    entries.iter().filter_map(|it| it.stage)
                )),
                "{}: the entry points {} form no one pipeline: choose with `--entry`",
                path.display(),
                Vec::from_iter(entries.iter().filter_map(|entry| entry.name.as_deref())).join(", ")
            );
            for Entry { stage, name: entry_point } in entries {
                if let Some(stage) =
                    stage.filter(|&stage| !entry_points::form_one_pipeline(&[stage, stage]))
                    && let Some(first) = modules.iter().find(|module| module.stage == Some(stage))
                {
                    bail!(
                        "{} and {} are both {stage} shaders",
                        first.path.display(),
                        path.display()
                    );
                }
                let mut module =
                    Module { path: path.to_owned(), stage, entry_point, ..Module::default() };
                match &content {
                    Content::Tgsi(text) => module.tgsi = Some(text.clone()),
                    Content::Spirv(words) => module.words.clone_from(words),
                    Content::Source(text) => {
                        let mut options = self.options_in_job(job, file, text, &module)?;
                        options.abi = if has_tgsi { Abi::OF_TGSI } else { abi };
                        sources.push((modules.len(), text.clone(), options));
                    }
                }
                modules.push(module);
            }
        }
        // The stages of a pipeline go through one front end, so that they agree on their interface.
        let has_hlsl = sources.iter().any(|source| source.2.language == Language::Hlsl);
        let programs = if has_hlsl { self.hlsl.for_hlsl()? } else { vec![None] };
        let mut attempts =
            programs.iter().map(|program| self.translate(&sources, program.as_ref()));
        let first = attempts.next().context("there is no front end")?;
        let mut translations = first.or_else(|error| attempts.find_map(Result::ok).ok_or(error))?;
        source::share_bindings(&mut translations);
        for ((index, ..), Translation { words, includes, front_end, .. }) in
            sources.iter().zip(translations)
        {
            let module = &mut modules[*index];
            (module.words, module.includes, module.front_end) = (words, includes, Some(front_end));
        }
        // The translation of WGSL has set its constants.
        if files.iter().all(|file| file.kind != Some(Kind::Wgsl)) {
            self.specialize(&mut modules, job.own.is_in_batch)
                .with_context(|| shown(&job.path).display().to_string())?;
        }
        Ok(modules)
    }

    fn translate(
        &self,
        sources: &[(usize, String, SourceOptions)],
        for_hlsl: Option<&Program>,
    ) -> Result<Vec<Translation>> {
        let translate = |(_, text, options): &(_, String, SourceOptions)| {
            let mut options = options.clone();
            options.program = if options.language == Language::Slang {
                self.hlsl.slangc()
            } else {
                for_hlsl.cloned()
            };
            Ok(source::translate(text, &options)
                .map_err(|error| advise(error, options.language, for_hlsl))?)
        };
        sources.iter().map(translate).collect()
    }

    pub(crate) fn entry_point(&self, stage: Option<Stage>) -> Option<String> {
        let entry_of = |stage| self.entries.iter().rfind(|entry| entry.0 == stage);
        entry_of(stage).or(entry_of(None)).map(|entry| entry.1.clone())
    }

    pub(crate) fn source_options(
        &self,
        file: &ShaderFile,
        text: &str,
        stage: Stage,
    ) -> SourceOptions {
        let mut options =
            SourceOptions::new(Kind::language(file.kind, text), stage, shown(&file.path));
        options.workers = crate::WORKERS.get().cloned();
        options.defines = self.macros().map(|(name, value)| (name.into(), value.into())).collect();
        options.include_dirs.clone_from(&self.include_dirs);
        options.source_lines = self.source_lines;
        options.has_16_bit_types = self.hlsl.has_16_bit_types;
        options.is_row_major = self.hlsl.is_row_major;
        options
    }

    fn options_in_job(
        &self,
        job: &Job,
        file: &ShaderFile,
        text: &str,
        module: &Module,
    ) -> Result<SourceOptions> {
        let is_wgsl = file.kind == Some(Kind::Wgsl);
        let stage = module.stage.with_context(|| match is_wgsl {
            true => format!("{}: there is no entry point", module.path.display()),
            false => format!("{}: the stage is unknown: name the file like `a.frag` or `a.frag.hlsl`, or give `--stage`", module.path.display()),
        })?;
        let mut options = self.source_options(file, text, stage);
        options.entry_point.clone_from(&module.entry_point);
        if options.language == Language::Glsl && file.stage.is_none() {
            let macros = Outline::of(text, Language::Glsl).stage_macros.into_iter();
            options
                .defines
                .splice(..0, macros.filter(|it| it.0 == stage).map(|it| (it.1, "1".into())));
        }
        // Engines name includes from the project's root, which is one of these.
        let root = job.own.settings.root.as_ref();
        let is_inside =
            |folder: &&Path| root.map_or(folder.is_relative(), |root| folder.starts_with(root));
        options
            .include_dirs
            .extend(file.path.ancestors().skip(2).take_while(is_inside).map(Path::to_owned));
        if is_wgsl {
            options.overrides = self.constants.iter().map(wgsl_override).collect::<Result<_>>()?;
            options.overrides_are_optional = job.own.is_in_batch;
        }
        Ok(options)
    }

    fn specialize(&self, modules: &mut [Module], are_optional: bool) -> Result<()> {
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
            ensure!(found || are_optional, "there is no specialisation constant `{key}`");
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

    /// What translated the sources: one name, unless languages are mixed.
    pub(crate) fn front_end(&self) -> Option<String> {
        let names = self.modules.iter().filter_map(|module| Some(module.front_end?.to_string()));
        let names = Vec::from_iter(std::collections::BTreeSet::from_iter(names));
        (!names.is_empty()).then(|| names.join("+"))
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
        let options = &mut options.clone();
        options.rays_apart = !self.inlines_rays && options.backend == Backend::Native;
        let pipeline = if self.modules.iter().any(|module| module.is_stand_in) {
            let parts = compiler.compile_parts(&self.inputs(), state, options, Split::Stages);
            parts.and_then(|parts| Pipeline::link(&Vec::from_iter(&parts), state.topology))
        } else {
            compiler.compile(&self.inputs(), state, options)
        };
        pipeline.map_err(|mut error| {
            let module = error.input.and_then(|index| self.modules.get(index));
            let mut place = module.map_or(&self.path, |module| &module.path).display().to_string();
            if let Some(line) = error.line.take_if(|_| module.is_some_and(|m| m.tgsi.is_some())) {
                place = format!("{place}:{line}");
            }
            anyhow::Error::new(error).context(place)
        })
    }
}

fn wgsl_override((key, text): &(String, String)) -> Result<(String, f64)> {
    let whole = Scalar::Bool.parse(text).or_else(|_| Scalar::Uint(32).parse(text));
    let value = whole.map(|value| value as f64).or_else(|_| text.parse());
    Ok((key.clone(), value.with_context(|| format!("the override `{key}` cannot be `{text}`"))?))
}
