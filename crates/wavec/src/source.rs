//! Source languages: text in, SPIR-V words out.
//!
//! GLSL and HLSL go through glslang, which is built only with the cargo feature `glsl`.

#[cfg(feature = "spirv-asm")]
pub mod assembly;
#[cfg(feature = "glsl")]
mod glslang;
#[cfg(feature = "glsl")]
mod includes;

pub use crate::Stage;

use std::fmt;
use std::path::PathBuf;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// GLSL for Vulkan.
    Glsl,
    /// HLSL, as far as glslang reads it.
    Hlsl,
}

/// How to translate one source text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SourceOptions {
    pub language: Language,
    pub stage: Stage,
    /// The text's file: it is named in diagnostics, and `#include "x"` looks beside it first.
    pub path: PathBuf,
    /// Major and minor version of the SPIR-V to write, from (1, 0) to (1, 6). The default is (1, 5).
    pub spirv_version: (u8, u8),
    /// Macros as (name, replacement). The last definition of a name holds.
    pub defines: Vec<(String, String)>,
    /// The folders that `#include` searches, in order.
    pub include_dirs: Vec<PathBuf>,
    /// Files held in memory as (path, text), which `#include` finds before those on disk.
    pub virtual_files: Vec<(PathBuf, String)>,
    /// The function to start at, which also names the SPIR-V entry point. The default is `main`.
    pub entry_point: Option<String>,
}

impl SourceOptions {
    pub fn new(language: Language, stage: Stage, path: impl Into<PathBuf>) -> Self {
        Self {
            language,
            stage,
            path: path.into(),
            spirv_version: (1, 5),
            defines: Vec::new(),
            include_dirs: Vec::new(),
            virtual_files: Vec::new(),
            entry_point: None,
        }
    }

    fn error(&self, message: impl Into<String>) -> SourceError {
        let diagnostic =
            Diagnostic { path: self.path.clone(), line: None, message: message.into() };
        SourceError { diagnostics: vec![diagnostic] }
    }
}

/// One fault in a source text or in a file that it includes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<u32>,
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Why a source text did not translate. It prints as one `file:line: cause` line per fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
#[non_exhaustive]
pub struct SourceError {
    /// At least one.
    pub diagnostics: Vec<Diagnostic>,
}

/// Translates GLSL or HLSL to a SPIR-V module with one entry point.
///
/// A byte-order mark and any kind of line end are accepted. `#include` needs no `#extension` line.
/// Without the cargo feature `glsl`, the result is an error that says so.
pub fn to_spirv(text: &str, options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    #[cfg(feature = "glsl")]
    return glslang::translate(text, options);
    #[cfg(not(feature = "glsl"))]
    {
        let _ = text;
        Err(options.error("this build reads no GLSL or HLSL: it lacks the cargo feature `glsl`"))
    }
}
