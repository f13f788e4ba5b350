//! `wavec.toml`: a project's shaders, and how to compile each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde::Deserialize;
use toml::Value;

use crate::discover::{Job, Kind, Search, Settings, ShaderFile};
use crate::front_end::Choice;
use crate::input::read_text;
use crate::load::{parse_entry, parse_stage};
use crate::options::{parse_gpu, read_state};

pub fn has_usual_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("wavec.toml"))
}

/// An empty `folder` is the working one.
pub fn in_folder(folder: &Path) -> Option<PathBuf> {
    let entries = Path::new(".").join(folder).read_dir().ok()?.flatten();
    entries
        .map(|it| folder.join(it.file_name()))
        .filter(|it| has_usual_name(it) && it.is_file())
        .max()
}

pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

fn each(strings: &Option<Strings>) -> &[String] {
    match strings {
        None => &[],
        Some(Strings::One(one)) => std::slice::from_ref(one),
        Some(Strings::Many(many)) => many,
    }
}

/// The whole file, or one `[[shader]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    sources: Option<Strings>,
    pipeline: Option<Strings>,
    exclude: Option<Strings>,
    name: Option<String>,
    include: Option<Strings>,
    #[serde(default)]
    define: toml::Table,
    #[serde(default)]
    spec: toml::Table,
    stage: Option<String>,
    entry: Option<Strings>,
    language: Option<String>,
    front_end: Option<Choice>,
    #[serde(rename = "16bit-types")]
    has_16_bit_types: Option<bool>,
    row_major: Option<bool>,
    gpu: Option<Strings>,
    wave: Option<u32>,
    state: Option<PathBuf>,
    max_vgprs: Option<u32>,
    min_waves: Option<u32>,
    max_instructions: Option<u32>,
    max_scratch: Option<u32>,
    no_spills: Option<bool>,
    #[serde(default)]
    shader: Vec<Table>,
}

/// Their names start from the manifest's folder.
pub fn jobs(path: &Path, search: &Search<'_>) -> Vec<Job> {
    read(path, search).unwrap_or_else(|error| vec![Job::failed(path, format!("{error:#}"))])
}

fn read(path: &Path, search: &Search<'_>) -> Result<Vec<Job>> {
    let text = read_text(path)?;
    let mut project: Table = toml::from_str(&text).map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow!("line {line}: {}", error.message())
    })?;
    let root = path.parent().unwrap_or(path);
    let base = Settings { root: Some(root.into()), read: vec![path.into()], ..Settings::default() };
    let shared = project.settings(root, base)?;
    let mut jobs = Vec::new();
    for (number, table) in (1..).zip(&project.shader) {
        let own = || {
            ensure!(table.shader.is_empty(), "it holds another `[[shader]]`");
            table.jobs(root, table.settings(root, shared.clone())?, &project, search)
        };
        jobs.extend(own().with_context(|| format!("`[[shader]]` number {number}"))?);
    }
    if project.shader.is_empty() && project.pipeline.is_none() {
        project.sources.get_or_insert(Strings::One(".".into()));
    }
    if project.sources.is_some() || project.pipeline.is_some() {
        let taken: HashSet<_> = jobs.iter().flat_map(Job::paths).cloned().collect();
        let mut rest = project.jobs(root, shared, &project, search)?;
        rest.retain(|job| {
            job.paths().next().is_none() || !job.paths().all(|path| taken.contains(path))
        });
        jobs.splice(..0, rest);
    }
    Ok(jobs)
}

impl Table {
    /// Lists and tables add to those of `outer`, and the rest replaces.
    fn settings(&self, root: &Path, outer: Settings) -> Result<Settings> {
        let mut settings = outer;
        let Settings { shaders, budget, .. } = &mut settings;
        shaders.include_dirs.splice(..0, each(&self.include).iter().map(|it| root.join(it)));
        for (name, value) in &self.define {
            shaders.defines.push(format!("{name}={}", spell(value).context(name.clone())?));
        }
        for (name, value) in &self.spec {
            shaders.constants.push((name.clone(), spell(value).context(name.clone())?));
        }
        if self.entry.is_some() {
            shaders.entries =
                each(&self.entry).iter().map(|it| parse_entry(it)).collect::<Result<_>>()?;
        }
        shaders.stage = self.stage.as_deref().map(parse_stage).transpose()?.or(shaders.stage);
        if let Some(name) = &self.language {
            let kind = Kind::from_str(name, true).map_err(|_| anyhow!("`{name}` is no language"));
            shaders.language = Some(kind?);
        }
        let hlsl = &mut shaders.hlsl;
        hlsl.front_end = self.front_end.or(hlsl.front_end);
        hlsl.has_16_bit_types = self.has_16_bit_types.unwrap_or(hlsl.has_16_bit_types);
        hlsl.is_row_major = self.row_major.unwrap_or(hlsl.is_row_major);

        budget.max_vgprs = self.max_vgprs.or(budget.max_vgprs);
        budget.min_waves = self.min_waves.or(budget.min_waves);
        budget.max_instructions = self.max_instructions.or(budget.max_instructions);
        budget.max_scratch = self.max_scratch.or(budget.max_scratch);
        budget.no_spills = self.no_spills.unwrap_or(budget.no_spills);

        if self.gpu.is_some() {
            settings.gpus =
                each(&self.gpu).iter().map(|it| parse_gpu(it)).collect::<Result<_>>()?;
        }
        ensure!(matches!(self.wave, None | Some(32 | 64)), "`wave` is 32 or 64");
        settings.wave = self.wave.or(settings.wave);
        if let Some(path) = self.state.as_ref().map(|path| root.join(path)) {
            settings.state = Some(read_state(&path)?);
            settings.read.push(path);
        }
        Ok(settings)
    }

    fn jobs(
        &self,
        root: &Path,
        settings: Settings,
        project: &Table,
        search: &Search<'_>,
    ) -> Result<Vec<Job>> {
        let search = search.with(Arc::new(settings));
        let mut jobs = match (&self.sources, each(&self.pipeline)) {
            (None, names @ [_, ..]) => {
                let files = names.iter().map(|name| ShaderFile::named(&root.join(name)));
                search.pipeline(root, files.collect())
            }
            (Some(_), []) => {
                let mut excluded = Vec::new();
                for pattern in each(&self.exclude).iter().chain(each(&project.exclude)) {
                    excluded.extend(matches(root, pattern)?);
                }
                let mut paths = Vec::new();
                for pattern in each(&self.sources) {
                    let found = matches(root, pattern)?;
                    ensure!(!found.is_empty(), "no file matches `{pattern}`");
                    paths.extend(found);
                }
                let jobs = search.among(root, &paths, &excluded);
                ensure!(!jobs.is_empty(), "its `sources` hold no shader");
                jobs
            }
            _ => bail!("give either `sources` or `pipeline`"),
        };
        let is_alone = jobs.len() == 1;
        for job in &mut jobs {
            job.named_directly = false;
            if let Some(name) = &self.name {
                let is_plain = name.split(['/', '\\']).all(|part| !matches!(part, "" | "." | ".."));
                ensure!(is_plain, "`{name}` cannot be the name of a folder for the output");
                job.name = if is_alone { name.clone() } else { format!("{name}/{}", job.name) };
            }
        }
        Ok(jobs)
    }
}

fn matches(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = pattern.replace('\\', "/");
    let literal = root.join(&pattern);
    let paths = if literal.exists() {
        vec![literal]
    } else {
        let full = Path::new(&glob::Pattern::escape(&root.to_string_lossy())).join(&pattern);
        glob::glob(&full.to_string_lossy())
            .with_context(|| format!("`{pattern}`"))?
            .flatten()
            .collect()
    };
    // Each file has one spelling, which starts as the manifest's path does.
    let plain =
        |path: &Path| PathBuf::from_iter(path.components().filter(|it| it.as_os_str() != "."));
    let below = |path: &Path| plain(path).strip_prefix(plain(root)).map(|rest| root.join(rest));
    Ok(paths.into_iter().map(|path| below(&path).unwrap_or(path)).collect())
}

/// As the command line has it.
fn spell(value: &Value) -> Result<String> {
    Ok(match value {
        Value::String(text) => text.clone(),
        Value::Boolean(truth) => u8::from(*truth).to_string(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => format!("{number:?}"),
        Value::Array(values) if !values.is_empty() => {
            format!("{{{}}}", values.iter().map(spell).collect::<Result<Vec<_>>>()?.join(","))
        }
        _ => bail!("a value is a number, a string, a boolean, or a list of one or more"),
    })
}
