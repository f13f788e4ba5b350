//! Finds the pipelines that paths name.

mod folder;

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};
use wavec::{Gpu, Options, PipelineState, Stage};

use crate::budget::Budget;
use crate::capture::{self, Capture};
use crate::entry_points::{self, Entry, form_one_pipeline};
use crate::input::read_shader;
use crate::load::ShaderArgs;
use crate::output::{note, one_line};
use crate::shader_file::Found;
pub(crate) use crate::shader_file::stage_of;
pub use crate::shader_file::{Kind, STANDARD_INPUT, ShaderFile, is_shader_name};
use crate::{manifest, permutations, shader_make};

/// A note names so many of the files that it is about.
const NAMED_IN_A_NOTE: usize = 8;

/// One pipeline to compile.
#[derive(Clone, Debug)]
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
    pub(crate) own: Own,
}

/// What a job has besides the command line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Own {
    pub settings: Arc<Settings>,
    /// Those of its permutation.
    pub choices: Vec<permutations::Choice>,
    /// The GPUs and wave sizes that it is for; empty for all.
    pub targets: Vec<(Gpu, Option<u32>)>,
    pub is_in_batch: bool,
}

/// What a manifest says of some pipelines. The command line overrides it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub shaders: ShaderArgs,
    /// `None` is every GPU.
    pub gpus: Vec<Option<Gpu>>,
    pub wave: Option<u32>,
    pub state: Option<PipelineState>,
    pub budget: Budget,
    /// The project's folder, from which an `#include` may start.
    pub root: Option<PathBuf>,
    /// The files that all this was read from.
    pub read: Vec<PathBuf>,
}

impl Job {
    pub(crate) fn failed(path: &Path, cause: impl ToString) -> Self {
        Self {
            name: path.display().to_string(),
            path: path.to_owned(),
            named_directly: true,
            files: Err(cause.to_string()),
            capture: None,
            own: Own::default(),
        }
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().flatten().map(|file| &file.path)
    }

    /// Whether the command line gives no other pipeline, so that its results need no name.
    pub(crate) fn is_alone(&self) -> bool {
        self.named_directly && !self.own.is_in_batch
    }

    pub(crate) fn is_for(&self, options: &Options) -> bool {
        self.own.targets.is_empty() || self.own.targets.contains(&(options.gpu, options.wave_size))
    }
}

/// The pipelines of folders, manifests and files, in the order of the paths.
/// Where a folder has a source and its SPIR-V, only one is taken.
pub fn pipelines(paths: &[PathBuf], prefers_spirv: bool) -> Vec<Job> {
    pipelines_with(paths, prefers_spirv, &ShaderArgs::default())
}

/// As [`pipelines`], with the entry points and permutations that `args` choose.
pub(crate) fn pipelines_with(
    paths: &[PathBuf],
    prefers_spirv: bool,
    args: &ShaderArgs,
) -> Vec<Job> {
    let search =
        Search { command_line: args, args: args.clone(), settings: Arc::default(), prefers_spirv };
    let (mut jobs, mut files, mut archives, mut place_of_files) =
        (Vec::new(), Vec::new(), Vec::new(), None);
    for path in paths {
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => jobs.extend(search.tree(path)),
            Ok(_) if capture::is_archive(path) => archives.push(path.clone()),
            Ok(_) if manifest::is_manifest(path) => jobs.extend(manifest::jobs(path, &search)),
            Ok(_) if shader_make::has_extension(path) => {
                jobs.extend(shader_make::jobs(path, &search))
            }
            // A missing shader fails its pipeline; a missing folder fails alone.
            Err(error) if !is_shader_name(path) => jobs.push(Job::failed(path, error)),
            _ => {
                place_of_files.get_or_insert(jobs.len());
                files.push(path.clone());
            }
        }
    }
    if let Some(at) = place_of_files {
        jobs.splice(at..at, search.named(&files));
    }
    let is_batch = jobs.len() > 1;
    jobs.iter_mut().for_each(|job| job.own.is_in_batch = is_batch);
    let mut jobs = Vec::from_iter(jobs.into_iter().flat_map(|job| permutations::expand(job, args)));
    jobs.extend(capture::jobs(&archives, None));
    jobs
}

/// Looks for pipelines that share their settings.
pub(crate) struct Search<'a> {
    command_line: &'a ShaderArgs,
    /// Those of the command line, over the settings'.
    pub args: ShaderArgs,
    settings: Arc<Settings>,
    prefers_spirv: bool,
}

impl Search<'_> {
    pub fn with(&self, settings: Arc<Settings>) -> Self {
        Self { args: self.command_line.over(&settings.shaders), settings, ..*self }
    }

    pub fn job(&self, name: String, path: PathBuf, files: Result<Vec<ShaderFile>, String>) -> Job {
        let own = Own { settings: self.settings.clone(), ..Own::default() };
        Job { name, path, named_directly: true, files, capture: None, own }
    }

    /// Empty where the file cannot be read, so that loading it says why.
    fn entries(&self, file: &ShaderFile, all: &[ShaderFile]) -> Vec<Entry> {
        let file = ShaderFile { kind: file.kind.or(self.args.language), ..file.clone() };
        let is_plain = file.stage.is_some() && matches!(file.kind, Some(Kind::Spirv | Kind::Glsl));
        // Reading a pipe would use it up.
        if is_plain || !file.path.is_file() {
            return vec![Entry { stage: file.stage, name: None }];
        }
        let entries =
            read_shader(&file).and_then(|it| entry_points::of(&file, &it, all, &self.args));
        entries.unwrap_or_default()
    }

    /// A file whose entry points form no one pipeline gives a job for those that draw and one for those
    /// of rays, where they fit together, and one for each of the rest.
    pub fn split(&self, job: Job) -> Vec<Job> {
        let Ok(all @ [file]) = job.files.as_deref() else { return vec![job] };
        let mut entries = self.entries(file, all);
        let are_one = |entries: &[Entry]| {
            form_one_pipeline(&Vec::from_iter(entries.iter().filter_map(|it| it.stage)))
        };
        if are_one(&entries) {
            return vec![job];
        }
        let part = |entries: &[Entry], name| {
            let files = entries.iter().map(|entry| ShaderFile {
                stage: entry.stage,
                entry_point: entry.name.clone(),
                ..file.clone()
            });
            Job { name, named_directly: false, files: Ok(files.collect()), ..job.clone() }
        };
        let mut together = Vec::new();
        for (side, suffix) in [(Ordering::Less, ""), (Ordering::Greater, ".rays")] {
            // The stages that draw come before compute, and those of rays after it.
            let is_own = |entry: &Entry| entry.stage.cmp(&Some(Stage::Compute)) == side;
            let own = Vec::from_iter(entries.iter().filter(|it| is_own(it)).cloned());
            if own.len() > 1 && are_one(&own) {
                let suffix = if together.is_empty() { "" } else { suffix };
                together.push(part(&own, job.name.clone() + suffix));
                entries.retain(|entry| !is_own(entry));
            }
        }
        let alone = entries.chunks(1).map(|entry| {
            // SPIR-V may give one name to several stages, or any text as a name.
            let name = entry[0].name.as_deref().unwrap_or_default().replace(['/', '\\'], "_");
            let is_shared = entries.iter().filter(|other| other.name == entry[0].name).count() > 1;
            let stage =
                entry[0].stage.filter(|_| is_shared).map(|it| format!(".{}", it.short_name()));
            part(entry, format!("{}.{name}{}", job.name, stage.unwrap_or_default()))
        });
        together.into_iter().chain(alone).collect()
    }

    /// Files that belong together, named for the first.
    pub fn pipeline(&self, root: &Path, files: Vec<ShaderFile>) -> Vec<Job> {
        let (path, stem) = (files[0].path.clone(), &files[0].stem);
        let folder = path.parent().unwrap_or(&path);
        let name = match stem.trim_matches('.') {
            STANDARD_INPUT => "stdin".into(),
            "" => name_below(root, folder),
            _ => name_below(root, &folder.join(stem)),
        };
        self.split(self.job(name, path, Ok(files)))
    }

    /// Files that the user has named form one pipeline if they can.
    fn named(&self, paths: &[PathBuf]) -> Vec<Job> {
        let files = Vec::from_iter(paths.iter().map(|path| ShaderFile::named(path)));
        let first_folder = paths[0].parent().unwrap_or(&paths[0]);
        let is_one = || {
            let entries = files.iter().flat_map(|file| self.entries(file, &files));
            form_one_pipeline(&Vec::from_iter(entries.filter_map(|entry| entry.stage)))
                && !paths.iter().any(|path| matches!(Found::at(path, &self.args), Found::Header))
        };
        if files.len() == 1 || paths.iter().any(|path| path == STANDARD_INPUT) || is_one() {
            return self.pipeline(first_folder, files);
        }
        let mut folders = first_folder.ancestors();
        let root = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let mut jobs = self.among(root.unwrap_or("".as_ref()), paths, &[]);
        if jobs.is_empty() {
            jobs.push(Job::failed(&paths[0], "none of these files has an entry point"));
        }
        jobs
    }

    fn tree(&self, root: &Path) -> Vec<Job> {
        if let Some(own) = manifest::in_folder(root) {
            return manifest::jobs(&own, self);
        }
        let search =
            self.with(Arc::new(Settings { root: Some(root.into()), ..Settings::default() }));
        let mut jobs = search.among(root, &[root.into()], &[]);
        if jobs.is_empty() {
            let cause =
                "no shaders here: they are named like `a.frag`, `BlurCS.hlsl` or `vert.spv`";
            jobs.push(Job::failed(root, cause));
        }
        jobs
    }

    /// The pipelines of files and trees, named by their paths below `root`.
    pub fn among(&self, root: &Path, paths: &[PathBuf], excluded: &[PathBuf]) -> Vec<Job> {
        let (mut listed, mut failures, mut archives) = (Vec::new(), Vec::new(), Vec::new());
        let mut folders: BTreeMap<PathBuf, Vec<Found>> = BTreeMap::new();
        let (mut headers, mut copies, mut doubles) = (Vec::new(), Vec::new(), Vec::new());
        let mut files =
            Vec::from_iter(paths.iter().flat_map(|path| walk(path, root, excluded, &mut failures)));
        files.sort();
        files.dedup();
        // A manifest's own settings leave no room for another's.
        for path in files.iter().filter(|_| self.settings.read.is_empty()) {
            let mut jobs = match manifest::has_usual_name(path) {
                true => manifest::jobs(path, self),
                false if shader_make::is_config(path) => shader_make::jobs(path, self),
                false => continue,
            };
            if let Some(folder) = path.parent().filter(|&folder| folder != root) {
                for job in jobs.iter_mut().filter(|job| job.path != *path) {
                    job.name = format!("{}/{}", name_below(root, folder), job.name);
                }
            }
            listed.extend(jobs);
        }
        let taken: HashSet<_> = listed.iter().flat_map(Job::paths).collect();
        for path in files.into_iter().filter(|path| !taken.contains(path)) {
            let is_described = self.args.stage.is_some() || self.args.language.is_some();
            let found = match Found::at(&path, &self.args) {
                Found::Other if is_described && paths.contains(&path) => {
                    Found::Unlabelled(ShaderFile::new(&path))
                }
                found => found,
            };
            match found {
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
        for (path, mut found) in folders {
            doubles.extend(folder::take_doubles(&mut found, self.prefers_spirv));
            jobs.extend(
                folder::pipelines(root, &path, found, self)
                    .into_iter()
                    .flat_map(|it| self.split(it)),
            );
        }
        jobs.extend(listed);
        jobs.extend(capture::jobs(&archives, Some(root)));
        jobs.extend(failures);
        passed_over("as headers, without an entry point", &headers);
        passed_over("as backups or templates", &copies);
        passed_over("since the same shader is there in another form", &doubles);
        jobs
    }
}

/// The files at or below `path`. Of a folder other than `root` that has a manifest, it is that alone.
fn walk(path: &Path, root: &Path, excluded: &[PathBuf], failures: &mut Vec<Job>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let start = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let is_manifest = |it: &DirEntry| manifest::has_usual_name(it.path()) && it.path().is_file();
    // A folder's manifest comes first.
    let order = move |it: &DirEntry| Reverse((is_manifest(it), it.file_name().to_owned()));
    let mut entries = WalkDir::new(start).follow_links(true).sort_by_key(order).into_iter();
    let as_given = |found: &Path| match found.strip_prefix(start) {
        Ok(rest) if start != path => rest.to_owned(),
        _ => found.to_owned(),
    };
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {
                if entry.file_name() == ".git" {
                    entries.skip_current_dir();
                }
            }
            Ok(entry) => {
                let file = as_given(entry.path());
                if entry.depth() > 0 && is_manifest(&entry) && file.parent() != Some(root) {
                    entries.skip_current_dir();
                }
                files.push(file);
            }
            Err(error) => match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) if cause.kind() == io::ErrorKind::NotFound => {
                    files.push(as_given(path))
                }
                (Some(path), Some(cause)) => failures.push(Job::failed(path, cause)),
                _ => {} // A link to a folder above it holds nothing new.
            },
        }
    }
    files.retain(|file| !excluded.iter().any(|path| file.starts_with(path)));
    files
}

/// The names in `path` after `root`, or else that of `root`. It never leads out of a folder.
pub(crate) fn name_below(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).components();
    let names = parts.filter(|part| matches!(part, Component::Normal(_)));
    let names = Vec::from_iter(names.map(|name| name.as_os_str().to_string_lossy()));
    if !names.is_empty() {
        return names.join("/");
    }
    let absolute = fs::canonicalize(Path::new(".").join(root)).unwrap_or_else(|_| root.to_owned());
    absolute.file_name().map_or("pipeline".into(), |name| name.to_string_lossy().into_owned())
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
