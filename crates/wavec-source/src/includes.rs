//! The files of one translation: follows its `#include`s, and makes text safe for glslang.

use std::path::{Path, PathBuf};

use crate::glslang::ffi::Included;
use crate::search::{File, Request};
use crate::text::{directive, unix_text};
use crate::{SourceError, SourceOptions};

/// The name that glslang knows the translated text by.
pub const MAIN_FILE: &str = "0";
const MAX_DEPTH: usize = 64;
/// Files that each include the next twice would double this at every level.
const MAX_INCLUSIONS: usize = 10_000;

/// glslang knows a file by its index here, so that no path has to survive its quoting rules.
pub struct Files<'a> {
    pub options: &'a SourceOptions,
    paths: Vec<PathBuf>,
    /// For each path, the index of its includer.
    includers: Vec<Option<usize>>,
    /// The included files, each once.
    pub included: Vec<File>,
    /// Canonical paths of the files seen that say `#pragma once`.
    included_once: Vec<PathBuf>,
    /// Why an `#include` failed. Every later one fails too, which ends a recursion quickly.
    pub failure: Option<String>,
}

impl<'a> Files<'a> {
    pub fn new(options: &'a SourceOptions) -> Self {
        Self {
            options,
            paths: vec![options.path.clone()],
            includers: vec![None],
            included: Vec::new(),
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

    pub fn error(&self, (file, line): (&str, u32), message: impl Into<String>) -> SourceError {
        SourceError::new(self.path(file), Some(line).filter(|&line| line > 0), message)
    }

    pub fn on_disk(self) -> Vec<PathBuf> {
        self.included.into_iter().filter(|file| file.is_on_disk).map(|file| file.path).collect()
    }

    fn open(&mut self, is_quoted: bool, name: &str, includer: &str) -> Result<Included, String> {
        let index = includer.parse().ok().filter(|&index| index < self.paths.len()).unwrap_or(0);
        let outer = std::iter::successors(self.includers[index], |&index| self.includers[index]);
        let includers = [self.path(includer)].into_iter().chain(outer.map(|at| &*self.paths[at]));
        let file = Request { name, is_quoted }.open(&Vec::from_iter(includers), self.options)?;
        let mut data =
            clean(&file.text).map_err(|cause| format!("cannot include `{name}`: {cause}"))?;

        if data.lines().any(|line| directive(line, "pragma") == Some("once")) {
            if self.included_once.contains(&file.identity) {
                data = "\n".into();
            } else {
                self.included_once.push(file.identity.clone());
            }
        }
        self.paths.push(file.path.clone());
        self.includers.push(Some(index));
        if self.included.iter().all(|known| known.path != file.path) {
            self.included.push(file);
        }
        Ok(Included { name: (self.paths.len() - 1).to_string(), text: data })
    }

    pub fn include(
        &mut self,
        is_quoted: bool,
        name: &str,
        includer: &str,
        depth: usize,
    ) -> Option<Included> {
        if depth > MAX_DEPTH {
            self.failure.get_or_insert(format!(
                "includes nest more than {MAX_DEPTH} deep: does `{name}` include itself?"
            ));
        }
        if self.paths.len() > MAX_INCLUSIONS {
            self.failure.get_or_insert(format!("`#include` runs more than {MAX_INCLUSIONS} times"));
        }
        if self.failure.is_some() {
            return None;
        }
        self.open(is_quoted, name, includer).map_err(|cause| self.failure = Some(cause)).ok()
    }
}

/// The text without its byte-order mark, with every line ended by `\n`.
///
/// Outside `#include` lines, `@` replaces what is not ASCII: glslang would quote half a character
/// in its log. Comments do not mind, and elsewhere
/// either is a fault.
pub fn clean(text: &str) -> Result<String, &'static str> {
    if text.contains('\0') {
        return Err("the text holds a NUL byte: it must be UTF-8, not UTF-16 or binary");
    }
    let text = unix_text(text);
    let mut cleaned = String::with_capacity(text.len() + 1);
    for line in text.split('\n') {
        let is_include = directive(line, "include")
            .is_some_and(|rest| rest.starts_with(['"', '<']) && rest.ends_with(['"', '>']));
        cleaned.extend(line.chars().map(|c| if c.is_ascii() || is_include { c } else { '@' }));
        cleaned.push('\n');
    }
    Ok(cleaned)
}
