//! Source languages: text in, SPIR-V words out.
//!
//! GLSL and HLSL go through glslang, which is built only with the cargo feature `glsl`.

#[cfg(feature = "spirv-asm")]
pub mod assembly;
#[cfg(feature = "glsl")]
mod glslang;
#[cfg(feature = "glsl")]
mod includes;
#[cfg(feature = "glsl")]
mod opengl;

pub use crate::Stage;

use std::fmt;
use std::path::PathBuf;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// GLSL, for the API that [`SourceOptions::abi`] names.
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
    /// The binding model that it will be compiled for. With OpenGL's, GLSL is of any version of
    /// OpenGL or OpenGL ES; with any other it is Vulkan's.
    pub abi: crate::Abi,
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
            abi: crate::Abi::default(),
            path: path.into(),
            spirv_version: (1, 5),
            defines: Vec::new(),
            include_dirs: Vec::new(),
            virtual_files: Vec::new(),
            entry_point: None,
        }
    }

    #[cfg(feature = "glsl")]
    fn is_opengl(&self) -> bool {
        self.language == Language::Glsl && self.abi == crate::Abi::OpenGl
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
    return if options.is_opengl() {
        opengl::translate(&[text], options)
    } else {
        glslang::translate(text, options)
    };
    #[cfg(not(feature = "glsl"))]
    {
        let _ = text;
        Err(options.error("this build reads no GLSL or HLSL: it lacks the cargo feature `glsl`"))
    }
}

/// Translates the shaders that together form one stage of an OpenGL program.
pub fn link_to_spirv(texts: &[&str], options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    match texts {
        [text] => to_spirv(text, options),
        #[cfg(feature = "glsl")]
        [_, ..] if options.is_opengl() => opengl::translate(texts, options),
        _ => Err(options.error("a stage is one text, or several of OpenGL's GLSL")),
    }
}
