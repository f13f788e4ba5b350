//! Which shaders to take from a file.

use anyhow::{Result, ensure};
use wavec::source::{self, Language, Outline};
use wavec::{ShaderCode, Stage};

use crate::declarations::Declarations;
use crate::input::{Content, shown};
use crate::load::ShaderArgs;
use crate::shader_file::ShaderFile;

/// Where a part is missing, the translator or the compiler has its default, or its error.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub stage: Option<Stage>,
    pub name: Option<String>,
}

/// Whether shaders of these stages can be linked together.
pub fn form_one_pipeline(stages: &[Stage]) -> bool {
    let is_repeated = |at: usize| stages[..at].contains(&stages[at]);
    let is_drawn = |at: usize| stages[at] < Stage::Compute && !is_repeated(at);
    stages.len() < 2
        || stages.iter().copied().all(Stage::is_for_rays)
        || (0..stages.len()).all(is_drawn)
}

/// Unless an option or the file's name gives a stage, they are those of each `--entry STAGE=NAME`
/// that no other of the pipeline's files serves, or else those that it declares.
pub fn of(
    file: &ShaderFile,
    content: &Content,
    all: &[ShaderFile],
    args: &ShaderArgs,
) -> Result<Vec<Entry>> {
    if file.entry_point.is_some() {
        return Ok(vec![Entry { stage: file.stage, name: file.entry_point.clone() }]);
    }
    let (path, mut own, mut suffix) = (shown(&file.path), file.stage, None);
    let (mut declared, mut has_main) = (Vec::new(), false);
    match content {
        Content::Tgsi(text) => {
            return Ok(vec![Entry { stage: ShaderCode::Tgsi(text).tgsi_stage(), name: None }]);
        }
        Content::Spirv(words) => declared = Declarations::new(words).entry_points,
        Content::Source(text) => {
            let options = args.source_options(file, text, Stage::Compute);
            if options.language != Language::Wgsl {
                let pragma = source::entry_points(text, options.language, path)?;
                own = pragma.first().map(|entry| entry.stage).or(own);
            }
            if own.is_none() || options.language != Language::Glsl {
                let outline = Outline::with_includes(text, &options);
                if let Some(stage) = &outline.foreign_stage {
                    ensure!(
                        !outline.entry_points.is_empty(),
                        "{}: `{stage}` shaders are not supported",
                        path.display()
                    );
                }
                // An attribute is surer than a suffix, which is surer than what `main` looks like.
                let is_guess =
                    outline.has_main && !outline.is_main_stated || outline.entry_points.is_empty();
                let has_suffixes =
                    matches!(options.language, Language::Glsl | Language::Hlsl | Language::Slang);
                suffix = file.stage_by_suffix().filter(|_| is_guess && has_suffixes);
                has_main = outline.has_main && options.language != Language::Wgsl;
                declared.extend(
                    outline.entry_points.into_iter().map(|entry| (entry.stage, entry.name)),
                );
            }
        }
    }
    let of_stage = |stage: Stage| {
        let entry = |name| Entry { stage: Some(stage), name };
        let fitting = declared.iter().filter(|entry| entry.0 == stage);
        let fitting = Vec::from_iter(fitting.map(|it| entry(Some(it.1.clone()))));
        match args.entry_point(Some(stage)) {
            None if !has_main && !fitting.is_empty() => fitting,
            name => vec![entry(name)],
        }
    };
    if let Some(stage) = if all.len() == 1 { args.stage.or(own) } else { own.or(args.stage) } {
        return Ok(of_stage(stage));
    }
    let is_unserved = |stage: &Stage| all.iter().all(|other| other.stage != Some(*stage));
    let mut stages =
        Vec::from_iter(args.entries.iter().filter_map(|entry| entry.0).filter(is_unserved));
    let name = args.entry_point(None);
    let is_declared =
        |name: &String| name != "main" && declared.iter().any(|entry| entry.1 == *name);
    stages.extend(suffix.filter(|_| stages.is_empty() && !name.as_ref().is_some_and(is_declared)));
    if !stages.is_empty() {
        stages.sort();
        stages.dedup();
        return Ok(stages.into_iter().flat_map(of_stage).collect());
    }
    let names = Vec::from_iter(declared.iter().map(|entry| entry.1.clone()));
    if let Some(name) = &name {
        declared.retain(|entry| entry.1 == *name);
        ensure!(
            !declared.is_empty() || names.is_empty(),
            "{}: there is no entry point `{name}`, only: {}",
            path.display(),
            names.join(", ")
        );
    }
    declared.retain(|entry| names.len() == 1 || is_unserved(&entry.0));
    declared.sort_by_key(|entry| entry.0);
    let entries =
        declared.into_iter().map(|(stage, name)| Entry { stage: Some(stage), name: Some(name) });
    let entries = Vec::from_iter(entries);
    Ok(if entries.is_empty() { vec![Entry { stage: None, name }] } else { entries })
}
