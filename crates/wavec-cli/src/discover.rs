//! Finds the pipelines that paths name.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;
use wavec::Stage;

use crate::capture::{self, Capture};
use crate::output::{note, one_line};
use crate::shader_file::Found;
pub(crate) use crate::shader_file::stage_of;
pub use crate::shader_file::{Kind, STANDARD_INPUT, ShaderFile, is_shader_name};

/// A note names so many of the files that it is about.
const NAMED_IN_A_NOTE: usize = 8;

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
    /// Instead of files, a pipeline of the archive at `path`.
    pub(crate) capture: Option<Capture>,
}

impl Job {
    pub(crate) fn failed(path: &Path, cause: impl ToString) -> Self {
        let name = path.display().to_string();
        Self {
            name,
            path: path.to_owned(),
            named_directly: true,
            files: Err(cause.to_string()),
            capture: None,
        }
    }
}

/// The pipelines in each folder, and one for all the files, in the order of the paths.
/// Where a folder has a source and its SPIR-V, only one is taken.
pub fn pipelines(paths: &[PathBuf], prefers_spirv: bool) -> Vec<Job> {
    let mut jobs: Vec<Job> = Vec::new();
    let mut archives = Vec::new();
    let mut loose: Option<usize> = None;
    for path in paths {
        let file = ShaderFile::named(path);
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => jobs.extend(tree(path, prefers_spirv)),
            Ok(_) if capture::is_archive(path) => archives.push(path.clone()),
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
                        capture: None,
                    });
                }
            },
        }
    }
    jobs.extend(capture::jobs(&archives, None));
    jobs
}

fn folder_name(folder: &Path) -> String {
    let absolute =
        fs::canonicalize(Path::new(".").join(folder)).unwrap_or_else(|_| folder.to_owned());
    absolute.file_name().map_or("pipeline".into(), |name| name.to_string_lossy().into_owned())
}

fn tree(root: &Path, prefers_spirv: bool) -> Vec<Job> {
    let (mut failures, mut archives) = (Vec::new(), Vec::new());
    let mut folders: BTreeMap<PathBuf, Vec<Found>> = BTreeMap::new();
    let (mut headers, mut copies, mut doubles) = (Vec::new(), Vec::new(), Vec::new());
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
        match Found::at(&path) {
            Found::Other if capture::is_archive(&path) && path.is_file() => archives.push(path),
            Found::Other => {}
            Found::Header => headers.push(path),
            Found::Copy => copies.push(path),
            found => {
                folders.entry(path.parent().unwrap_or(root).to_owned()).or_default().push(found)
            }
        }
    }
    let mut jobs = Vec::new();
    for (folder, mut found) in folders {
        doubles.extend(take_doubles(&mut found, prefers_spirv));
        jobs.extend(in_folder(root, &folder, found));
    }
    jobs.extend(capture::jobs(&archives, Some(root)));
    jobs.extend(failures);
    passed_over("as headers, without an entry point", &headers);
    passed_over("as backups or templates", &copies);
    passed_over("since the same shader is there in another form", &doubles);
    if jobs.is_empty() {
        jobs.push(Job::failed(
            root,
            "no shaders here: they are named like `a.frag`, `a.comp.hlsl` or `vert.spv`",
        ));
    }
    jobs
}

fn passed_over(reason: &str, paths: &[PathBuf]) {
    let mut names =
        Vec::from_iter(paths.iter().take(NAMED_IN_A_NOTE).map(|path| path.display().to_string()));
    if paths.len() > names.len() {
        names.push(format!("and {} more", paths.len() - names.len()));
    }
    if !names.is_empty() {
        note(&one_line(&format!("note: passed over {reason}: {}", names.join(", "))));
    }
}

/// Removes one of each source and its SPIR-V. Times cannot show that SPIR-V is current, since
/// includes change and checkouts touch files, so it gives way to any source that can be read.
fn take_doubles(found: &mut Vec<Found>, prefers_spirv: bool) -> Vec<PathBuf> {
    let modified = |file: &ShaderFile| fs::metadata(&file.path).and_then(|it| it.modified()).ok();
    let mut binaries: BTreeMap<&str, Vec<&ShaderFile>> = BTreeMap::new();
    for file in found.iter().filter_map(file_of).filter(|file| file.kind == Some(Kind::Spirv)) {
        binaries.entry(&file.stem).or_default().push(file);
    }
    let mut doubles = Vec::new();
    for entry in found.iter() {
        let Some(source) = file_of(entry).filter(|file| file.kind != Some(Kind::Spirv)) else {
            continue;
        };
        // `a.hlsl` may be compiled to `a.spv`, to `a.frag.spv` or to `a.hlsl.spv`.
        let whole_name = source.path.file_name().unwrap_or_default().to_string_lossy();
        let namesakes =
            [&*source.stem, &*whole_name].into_iter().filter_map(|stem| binaries.get(stem));
        let is_same =
            |binary: &&&ShaderFile| binary.stage.zip(source.stage).is_none_or(|(a, b)| a == b);
        for binary in namesakes.flatten().filter(is_same) {
            let stands_in =
                matches!(entry, Found::Unreadable(..)) && modified(binary) >= modified(source);
            doubles
                .push(if prefers_spirv || stands_in { &source.path } else { &binary.path }.clone());
        }
    }
    doubles.sort();
    doubles.dedup();
    found.retain(|entry| {
        file_of(entry).is_some_and(|file| doubles.binary_search(&file.path).is_err())
    });
    doubles
}

fn file_of(found: &Found) -> Option<&ShaderFile> {
    match found {
        Found::Shader(file) | Found::Unlabelled(file) | Found::Unreadable(file, _) => Some(file),
        Found::Header | Found::Copy | Found::Other => None,
    }
}

/// A folder with one file per stage is a pipeline. In any other, each stem names one.
fn in_folder(root: &Path, folder: &Path, found: Vec<Found>) -> Vec<Job> {
    let labelled = Vec::from_iter(found.iter().filter_map(|found| match found {
        Found::Shader(file) => Some(file),
        _ => None,
    }));
    let stages: HashSet<_> = labelled.iter().filter_map(|file| file.stage).collect();
    let is_one =
        labelled.len() == 1 || stages.len() == labelled.len() && !stages.contains(&Stage::Compute);
    let is_compute = |file: &ShaderFile| file.stage == Some(Stage::Compute);
    let drawn: HashSet<_> =
        labelled.iter().filter(|file| !is_compute(file)).map(|file| file.stem.clone()).collect();
    let stems: HashSet<_> = labelled.iter().map(|file| file.stem.clone()).collect();

    let mut groups: BTreeMap<String, Result<Vec<ShaderFile>, String>> = BTreeMap::new();
    let mut first_files = BTreeMap::new();
    let is_alone = found.len() == 1;
    for entry in found {
        let whole_name = |file: &ShaderFile| {
            file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let (name, file, cause) = match entry {
            Found::Shader(file) if is_one => (String::new(), file, None),
            Found::Shader(file) if is_compute(&file) && drawn.contains(&file.stem) => {
                (format!("{}.comp", file.stem).trim_start_matches('.').into(), file, None)
            }
            Found::Shader(file) => (file.stem.clone(), file, None),
            Found::Unlabelled(file) if is_alone => (String::new(), file, None),
            Found::Unlabelled(file)
                if stems.contains(&file.stem) || groups.contains_key(&file.stem) =>
            {
                (whole_name(&file), file, None)
            }
            Found::Unlabelled(file) => (file.stem.clone(), file, None),
            Found::Unreadable(file, cause) => (whole_name(&file), file, Some(cause)),
            Found::Header | Found::Copy | Found::Other => continue,
        };
        let path = if name.is_empty() { folder } else { &file.path };
        first_files.entry(name.clone()).or_insert_with(|| path.to_owned());
        if let Ok(files) = groups.entry(name).or_insert(cause.map_or(Ok(Vec::new()), Err)) {
            files.push(file);
        }
    }

    let below_root = folder.strip_prefix(root).unwrap_or(folder);
    let job = |((name, files), path): ((String, _), PathBuf)| {
        let mut parts: Vec<_> = below_root.iter().map(|part| part.to_string_lossy()).collect();
        parts.extend((!name.is_empty()).then(|| name.as_str().into()));
        Job {
            name: if parts.is_empty() { folder_name(root) } else { parts.join("/") },
            path,
            named_directly: parts.is_empty(),
            files,
            capture: None,
        }
    };
    groups.into_iter().zip(first_files.into_values()).map(job).collect()
}
