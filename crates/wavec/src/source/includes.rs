//! The files of one translation: finds what `#include` names, and makes text safe for glslang.

use std::fs;
use std::path::{Path, PathBuf};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};

use super::SourceOptions;

const MAX_DEPTH: usize = 64;

/// glslang knows a file by its index here, so that no path has to survive its quoting rules.
pub(super) struct Files<'a> {
    search_dirs: &'a [PathBuf],
    paths: Vec<PathBuf>,
    /// Canonical paths of the files seen that say `#pragma once`.
    included_once: Vec<PathBuf>,
    /// Why an `#include` failed. Every later one fails too, which ends a recursion quickly.
    pub failure: Option<String>,
}

impl<'a> Files<'a> {
    pub fn new(options: &'a SourceOptions) -> Self {
        Self {
            search_dirs: &options.include_dirs,
            paths: vec![options.path.clone()],
            included_once: Vec::new(),
            failure: None,
        }
    }

    /// The file that glslang calls `name`. A name from the user's own `#line` stays as it is.
    pub fn path<'s>(&'s self, name: &'s str) -> &'s Path {
        let index = if name.is_empty() { Some(0) } else { name.parse::<usize>().ok() };
        match index {
            Some(index) => self.paths.get(index).unwrap_or(&self.paths[0]),
            None => Path::new(name),
        }
    }

    fn open(
        &mut self,
        kind: IncludeType,
        name: &str,
        includer: &str,
    ) -> Result<IncludeResult, String> {
        let beside = self.path(includer).parent().filter(|_| kind == IncludeType::Local);
        let folders = beside.into_iter().chain(self.search_dirs.iter().map(PathBuf::as_path));
        let path = folders
            .map(|folder| folder.join(name.replace('\\', "/")))
            .find(|path| path.is_file())
            .ok_or_else(|| format!("cannot find the included file `{name}`"))?;
        let failed =
            |cause: &dyn std::fmt::Display| format!("cannot include {}: {cause}", path.display());
        let bytes = fs::read(&path).map_err(|error| failed(&error))?;
        let mut data = clean(&String::from_utf8_lossy(&bytes)).map_err(|cause| failed(&cause))?;

        if data.lines().any(|line| directive(line, "pragma") == Some("once")) {
            let identity = fs::canonicalize(&path).map_err(|error| failed(&error))?;
            if self.included_once.contains(&identity) {
                data = "\n".into();
            } else {
                self.included_once.push(identity);
            }
        }
        self.paths.push(path);
        Ok(IncludeResult { name: (self.paths.len() - 1).to_string(), data })
    }
}

impl IncludeHandler for Files<'_> {
    fn include(
        &mut self,
        kind: IncludeType,
        name: &str,
        includer: &str,
        depth: usize,
    ) -> Option<IncludeResult> {
        if depth > MAX_DEPTH {
            self.failure.get_or_insert(format!(
                "includes nest more than {MAX_DEPTH} deep: does `{name}` include itself?"
            ));
        }
        if self.failure.is_some() {
            return None;
        }
        self.open(kind, name, includer).map_err(|cause| self.failure = Some(cause)).ok()
    }
}

/// What follows `#name` on a line that holds this preprocessor directive.
pub(super) fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?;
    Some(rest.split("//").next().unwrap_or(rest).trim())
}

/// The text without its byte-order mark, with every line ended by `\n`.
///
/// Outside `#include` lines, `@` replaces what is not ASCII: glslang would quote half a character
/// in its log, which the `glslang` crate cannot return. Comments do not mind, and elsewhere
/// either is a fault.
pub(super) fn clean(text: &str) -> Result<String, &'static str> {
    if text.contains('\0') {
        return Err("the text holds a NUL byte: it must be UTF-8, not UTF-16 or binary");
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut cleaned = String::with_capacity(text.len() + 1);
    for line in text.split(['\n', '\r']) {
        let is_include = directive(line, "include")
            .is_some_and(|rest| rest.starts_with(['"', '<']) && rest.ends_with(['"', '>']));
        cleaned.extend(line.chars().map(|c| if c.is_ascii() || is_include { c } else { '@' }));
        cleaned.push('\n');
    }
    Ok(cleaned)
}
