//! Finds the files that `#include` names, for every language and front end.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::SourceOptions;
use crate::text::{code_lines, directive, unix_text};

const MOST_MIB: u64 = 64;

/// A source file, with `\n` for any line end.
#[derive(Clone)]
pub struct File {
    pub path: PathBuf,
    pub text: String,
    /// The same for every path to the file.
    pub identity: PathBuf,
    pub is_on_disk: bool,
}

/// What an `#include` asks for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub name: &'a str,
    pub is_quoted: bool,
}

impl<'a> Request<'a> {
    /// `rest` follows the directive's name.
    pub fn parse(rest: &'a str) -> Option<Self> {
        let is_quoted = rest.starts_with('"');
        let (name, _) = rest.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
        Some(Self { name, is_quoted })
    }

    /// `includers` are the file that holds the directive, the one that included that, and so on.
    ///
    /// The places of C's rules come first. Then come those that Direct3D's compilers and engines add:
    /// the folders of all includers, names from a project's root, and another letter case.
    pub fn open(self, includers: &[&Path], options: &SourceOptions) -> Result<File, String> {
        let name = self.name.replace('\\', "/");
        let from_root =
            name.split_once("://").map_or(&*name, |parts| parts.1).trim_start_matches('/');
        let beside = || includers.iter().filter_map(|path| path.parent());
        let folders = beside()
            .take(self.is_quoted.into())
            .chain(options.include_dirs.iter().map(PathBuf::as_path))
            .chain(beside());
        let mut candidates = Vec::from_iter((from_root != name).then(|| PathBuf::from(&name)));
        candidates.extend(folders.map(|folder| folder.join(from_root)));

        let in_memory =
            candidates.iter().map(PathBuf::as_path).chain([Path::new(&name)]).find_map(|path| {
                options.virtual_files.iter().find(|(known, _)| normal(known) == normal(path))
            });
        if let Some((path, text)) = in_memory {
            let (path, identity, text) = (path.clone(), path.clone(), unix_text(text));
            return Ok(File { path, text, identity, is_on_disk: false });
        }
        let exact = candidates.iter().find(|path| path.is_file()).cloned();
        let path = exact.or_else(|| candidates.iter().find_map(|path| in_any_case(path)));
        let path = path.ok_or_else(|| format!("cannot find the included file `{}`", self.name))?;
        File::read(path).map_err(|error| format!("cannot include `{}`: {error}", self.name))
    }
}

impl File {
    pub fn read(path: PathBuf) -> io::Result<Self> {
        if fs::metadata(&path)?.len() > MOST_MIB << 20 {
            return Err(io::Error::other(format!("it is larger than the limit of {MOST_MIB} MiB")));
        }
        let text = unix_text(&String::from_utf8_lossy(&fs::read(&path)?));
        Ok(Self { identity: fs::canonicalize(&path)?, path, text, is_on_disk: true })
    }
}

/// A text and all that it may include, whatever the conditions are.
pub struct Closure {
    /// Each once, the text itself first.
    pub files: Vec<File>,
    /// For each file: the index of a line, and of the file that it includes.
    pub links: Vec<Vec<(usize, usize)>>,
}

impl Closure {
    /// What cannot be found is left out: a condition may rule it out.
    pub fn of(text: &str, options: &SourceOptions) -> Self {
        let path = options.path.clone();
        let identity = fs::canonicalize(&path).unwrap_or_else(|_| path.clone());
        let mut files = vec![File { path, text: unix_text(text), identity, is_on_disk: false }];
        let (mut links, mut parents) = (Vec::new(), vec![None]);
        while let Some(File { text, .. }) = files.get(links.len()).cloned() {
            let chain = std::iter::successors(Some(links.len()), |&index| parents[index]);
            let includers = Vec::from_iter(chain.map(|index| files[index].path.clone()));
            let includers = Vec::from_iter(includers.iter().map(PathBuf::as_path));
            let mut own = Vec::new();
            for (line, code) in code_lines(&text).enumerate() {
                let request = directive(code, "include").and_then(Request::parse);
                let Some(Ok(file)) = request.map(|it| it.open(&includers, options)) else {
                    continue;
                };
                let known = files.iter().position(|known| known.identity == file.identity);
                own.push((line, known.unwrap_or(files.len())));
                if known.is_none() {
                    files.push(file);
                    parents.push(Some(links.len()));
                }
            }
            links.push(own);
        }
        Self { files, links }
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.files.iter().any(|file| file.text.contains(word))
    }

    pub fn on_disk(&self) -> Vec<PathBuf> {
        self.files.iter().filter(|file| file.is_on_disk).map(|file| file.path.clone()).collect()
    }
}

/// The file that Windows would open for this path.
fn in_any_case(path: &Path) -> Option<PathBuf> {
    let mut found = PathBuf::new();
    for part in path.components() {
        if !found.join(part).exists() {
            let entries = fs::read_dir(Path::new(".").join(&found)).ok()?.flatten();
            let names = entries.map(|entry| entry.file_name());
            found.push(names.filter(|name| name.eq_ignore_ascii_case(part)).min()?);
        } else {
            found.push(part);
        }
    }
    found.is_file().then_some(found)
}

/// The path with `.` and `..` resolved by their text alone.
fn normal(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components().filter(|&part| part != Component::CurDir) {
        if component != Component::ParentDir || !result.pop() {
            result.push(component);
        }
    }
    result
}
