//! Finds the pipelines that paths name, and what a file's name says about it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;
use wavec::source::{self, Language};
use wavec::{ShaderCode, Stage};

use crate::input::read_text;
use crate::output::{note, one_line};

/// What a file's extension says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    #[value(name = "spv")]
    Spirv,
    #[value(name = "spvasm")]
    Assembly,
    Glsl,
    Hlsl,
    Wgsl,
    Tgsi,
}

impl Kind {
    /// GLSL, unless it is another source language.
    pub(crate) fn language(kind: Option<Self>) -> Language {
        match kind {
            Some(Self::Hlsl) => Language::Hlsl,
            Some(Self::Wgsl) => Language::Wgsl,
            _ => Language::Glsl,
        }
    }
}

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// Names of stages that other languages have as their extension, such as C# and PostScript.
const AMBIGUOUS_EXTENSIONS: [&str; 5] = ["cs", "csh", "hs", "ds", "ps"];

/// The stage that a part of a file name stands for.
pub(crate) fn stage_of(part: &str) -> Option<Stage> {
    Stage::from_short_name(part).or(match part.to_ascii_lowercase().as_str() {
        "vs" | "vsh" => Some(Stage::Vertex),
        "tcs" | "hs" => Some(Stage::TessellationControl),
        "tes" | "ds" => Some(Stage::TessellationEvaluation),
        "gs" | "gsh" => Some(Stage::Geometry),
        "fs" | "fsh" | "ps" => Some(Stage::Fragment),
        "cs" | "csh" => Some(Stage::Compute),
        _ => None,
    })
}

/// A shader file, named as in `blur.frag`, `blur.frag.hlsl`, `frag.spv` or `blur.spv`.
#[derive(Clone, Debug)]
pub struct ShaderFile {
    pub path: PathBuf,
    pub kind: Option<Kind>,
    pub stage: Option<Stage>,
    /// The name without stage and kind.
    stem: String,
}

impl ShaderFile {
    pub(crate) fn new(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut parts: Vec<&str> = name.split('.').collect();
        let has_extension = parts.len() > 1;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let kind = match extension.to_str() {
            Some("spv") => Some(Kind::Spirv),
            Some("spvasm") => Some(Kind::Assembly),
            Some("glsl") => Some(Kind::Glsl),
            Some("hlsl") => Some(Kind::Hlsl),
            Some("wgsl") => Some(Kind::Wgsl),
            Some("tgsi") => Some(Kind::Tgsi),
            _ => None,
        };
        parts.pop_if(|_| kind.is_some());
        let stage = parts.last().filter(|_| has_extension).and_then(|part| stage_of(part));
        parts.pop_if(|_| stage.is_some());
        Self { path: path.to_owned(), kind, stage, stem: parts.join(".") }
    }

    /// The file, if a folder's walk takes it for a shader. A source whose name and text tell no
    /// stage is a header.
    fn in_folder(path: &Path) -> Option<Self> {
        let (file, extension) = (Self::new(path), path.extension()?);
        // Editors and macOS leave files such as `.#a.frag` and `._frag.spv`.
        if path.file_name()?.as_encoded_bytes().starts_with(b".")
            || AMBIGUOUS_EXTENSIONS.iter().any(|other| extension.eq_ignore_ascii_case(other))
        {
            return None;
        }
        if file.stage.is_some() || matches!(file.kind?, Kind::Spirv | Kind::Assembly) {
            return Some(file);
        }
        // What cannot be read is taken, so that loading it says why.
        let Ok(text) = read_text(path) else { return Some(file) };
        if file.kind == Some(Kind::Tgsi) {
            return Some(Self { stage: ShaderCode::Tgsi(&text).tgsi_stage(), ..file });
        }
        if file.kind == Some(Kind::Wgsl) {
            let attributes = ["@vertex", "@fragment", "@compute", "@task", "@mesh"];
            return attributes.iter().any(|attribute| text.contains(attribute)).then_some(file);
        }
        match source::entry_points(&text, Kind::language(file.kind), path) {
            Ok(entries) => Some(Self { stage: Some(entries.first()?.stage), ..file }),
            Err(_) => Some(file),
        }
    }
}

/// Whether the name has a stage or the extension of a shader language, or is standard input.
pub fn is_shader_name(path: &Path) -> bool {
    let file = ShaderFile::new(path);
    file.stage.is_some() || file.kind.is_some() || path == STANDARD_INPUT
}

/// One pipeline to compile.
#[derive(Debug)]
pub struct Job {
    pub name: String,
    /// The folder, or the first file.
    pub path: PathBuf,
    /// The user named the pipeline's own folder or files, not a tree that holds it.
    pub named_directly: bool,
    /// The files, or why the path gave none.
    pub files: Result<Vec<ShaderFile>, String>,
}

impl Job {
    fn failed(path: &Path, cause: impl ToString) -> Self {
        let name = path.display().to_string();
        Self { name, path: path.to_owned(), named_directly: true, files: Err(cause.to_string()) }
    }
}

/// The pipelines in each folder, and one for all the files, in the order of the paths.
pub fn pipelines(paths: &[PathBuf]) -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::new();
    let mut loose: Option<usize> = None;
    for path in paths {
        let file = ShaderFile::new(path);
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => jobs.extend(tree(path)),
            // A missing shader fails its pipeline; a missing folder fails alone.
            Err(error) if !is_shader_name(path) => {
                jobs.push(Job::failed(path, error));
            }
            _ => match loose.and_then(|index| jobs[index].files.as_mut().ok()) {
                Some(files) => files.push(file),
                None => {
                    loose = Some(jobs.len());
                    let name = match file.stem.trim_matches('.') {
                        STANDARD_INPUT => "stdin".into(),
                        "" => folder_name(path.parent().unwrap_or(path)),
                        _ => file.stem.clone(),
                    };
                    jobs.push(Job {
                        name,
                        path: path.clone(),
                        named_directly: true,
                        files: Ok(vec![file]),
                    });
                }
            },
        }
    }
    jobs
}

fn folder_name(folder: &Path) -> String {
    let absolute =
        fs::canonicalize(Path::new(".").join(folder)).unwrap_or_else(|_| folder.to_owned());
    absolute.file_name().map_or("pipeline".into(), |name| name.to_string_lossy().into_owned())
}

fn tree(root: &Path) -> Vec<Job> {
    let mut failures = Vec::new();
    let mut folders: BTreeMap<PathBuf, Vec<ShaderFile>> = BTreeMap::new();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let path = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry.into_path(),
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) if cause.kind() == io::ErrorKind::NotFound => {
                    path.to_owned()
                }
                (Some(path), Some(cause)) => {
                    failures.push(Job::failed(path, cause));
                    continue;
                }
                _ => continue, // A link to a folder above it holds nothing new.
            },
        };
        if let Some(file) = ShaderFile::in_folder(&path) {
            folders.entry(path.parent().unwrap_or(root).to_owned()).or_default().push(file);
        }
    }
    let found = folders.into_iter().flat_map(|(folder, files)| in_folder(root, folder, files));
    let mut jobs: Vec<Job> = found.chain(failures).collect();
    if jobs.is_empty() {
        jobs.push(Job::failed(
            root,
            "no shaders here: they are named like `a.frag`, `a.comp.hlsl` or `vert.spv`",
        ));
    }
    jobs
}

/// A folder with one file per stage is a pipeline. In any other, each stem names one.
fn in_folder(root: &Path, folder: PathBuf, mut files: Vec<ShaderFile>) -> Vec<Job> {
    let is_binary = |file: &ShaderFile| file.kind == Some(Kind::Spirv);
    let identity = |file: &ShaderFile| (file.stem.clone(), file.stage);
    let compiled = files.iter().filter(|file| is_binary(file));
    let compiled: HashMap<_, _> =
        compiled.map(|file| (identity(file), file.path.clone())).collect();
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    files.retain(|file| {
        let binary = compiled.get(&identity(file)).filter(|_| !is_binary(file));
        if let Some(binary) = binary.filter(|binary| modified(binary) < modified(&file.path)) {
            let (binary, source) = (binary.display(), file.path.display());
            note(&one_line(&format!("note: {binary} is read, although {source} is newer")));
        }
        binary.is_none()
    });

    let stages: HashSet<_> = files.iter().filter_map(|file| file.stage).collect();
    let is_one =
        files.len() == 1 || stages.len() == files.len() && !stages.contains(&Stage::Compute);
    let mut groups: BTreeMap<String, Vec<ShaderFile>> = BTreeMap::new();
    for file in files {
        groups
            .entry(if is_one { String::new() } else { file.stem.clone() })
            .or_default()
            .push(file);
    }

    let below_root = folder.strip_prefix(root).unwrap_or(&folder);
    let job = |(stem, files): (String, Vec<ShaderFile>)| {
        let mut parts: Vec<_> = below_root.iter().map(|part| part.to_string_lossy()).collect();
        parts.extend((!stem.is_empty()).then(|| stem.as_str().into()));
        Job {
            name: if parts.is_empty() { folder_name(root) } else { parts.join("/") },
            path: if stem.is_empty() { folder.clone() } else { files[0].path.clone() },
            named_directly: parts.is_empty(),
            files: Ok(files),
        }
    };
    groups.into_iter().map(job).collect()
}
