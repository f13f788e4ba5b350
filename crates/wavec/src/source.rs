//! Source languages: text in, SPIR-V words out.
//!
//! GLSL and HLSL go through glslang, which is built only with the cargo feature `glsl`. WGSL goes
//! through naga, with the feature `wgsl`.

#[cfg(feature = "spirv-asm")]
pub mod assembly;
#[cfg(feature = "glsl")]
mod debug_lines;
#[cfg(feature = "glsl")]
mod glslang;
#[cfg(feature = "glsl")]
mod includes;
#[cfg(feature = "glsl")]
mod opengl;
#[cfg(feature = "glsl")]
mod statements;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use crate::Stage;

use std::fmt;
use std::path::{Path, PathBuf};

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// GLSL, for the API that [`SourceOptions::abi`] names.
    Glsl,
    /// HLSL, as far as glslang reads it.
    Hlsl,
    /// WebGPU's language.
    Wgsl,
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
    /// The function to start at, which also names the SPIR-V entry point. The default is `main`
    /// or, in WGSL, the stage's only entry point.
    pub entry_point: Option<String>,
    /// Values for WGSL's `override` declarations, by name or id.
    pub overrides: Vec<(String, f64)>,
    /// Put source lines and the source text in the module. The instructions stay the same.
    pub source_lines: bool,
    /// For those source lines: how many lines of its file precede GLSL or HLSL text.
    pub lines_before: u32,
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
            overrides: Vec::new(),
            source_lines: false,
            lines_before: 0,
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

/// What a source text translates to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Translation {
    /// A SPIR-V module with one entry point.
    pub words: Vec<u32>,
    /// The files that `#include` read from the disk.
    pub includes: Vec<PathBuf>,
}

/// Translates a source text.
///
/// A byte-order mark and any kind of line end are accepted. `#include` needs no `#extension` line.
/// Without the language's cargo feature, the result is an error that says so.
pub fn translate(text: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    on_deep_stack(&[text], options, || translate_here(text, options))
}

/// glslang and naga recurse as deep as an expression is long, which the caller's stack may not bear.
fn on_deep_stack(
    texts: &[&str],
    options: &SourceOptions,
    work: impl FnOnce() -> Result<Translation, SourceError> + Send,
) -> Result<Translation, SourceError> {
    const LEAST_MIB: usize = 32;
    const MOST_MIB: usize = 256;
    const TEXT_BYTES_PER_MIB: usize = 2048;
    let text_bytes: usize = texts.iter().map(|text| text.len()).sum();
    let mib = MOST_MIB.min(LEAST_MIB + text_bytes / TEXT_BYTES_PER_MIB);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(mib << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| options.error(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg_attr(not(any(feature = "glsl", feature = "wgsl")), expect(unused_variables))]
fn translate_here(text: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    match options.language {
        #[cfg(feature = "wgsl")]
        Language::Wgsl => {
            wgsl::translate(text, options).map(|words| Translation { words, includes: Vec::new() })
        }
        #[cfg(not(feature = "wgsl"))]
        Language::Wgsl => Err(options.error(NO_WGSL)),
        #[cfg(feature = "glsl")]
        _ if options.is_opengl() => opengl::translate(&[text], options),
        #[cfg(feature = "glsl")]
        _ => glslang::translate(text, options),
        #[cfg(not(feature = "glsl"))]
        _ => {
            Err(options
                .error("this build reads no GLSL or HLSL: it lacks the cargo feature `glsl`"))
        }
    }
}

#[cfg(not(feature = "wgsl"))]
const NO_WGSL: &str = "this build reads no WGSL: it lacks the cargo feature `wgsl`";

/// The words of [`translate`].
pub fn to_spirv(text: &str, options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    Ok(translate(text, options)?.words)
}

/// Translates the shaders that together form one stage of an OpenGL program.
pub fn link_to_spirv(texts: &[&str], options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    match texts {
        [text] => to_spirv(text, options),
        #[cfg(feature = "glsl")]
        [_, ..] if options.is_opengl() => {
            Ok(on_deep_stack(texts, options, || opengl::translate(texts, options))?.words)
        }
        _ => Err(options.error("a stage is one text, or several of OpenGL's GLSL")),
    }
}

/// A shader that a source text declares.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EntryPoint {
    pub stage: Stage,
    pub name: String,
}

/// The entry points of WGSL. In GLSL and HLSL it is `main`, if a `#pragma shader_stage` outside any
/// `#if` tells its stage. `path` is for diagnostics.
pub fn entry_points(
    text: &str,
    language: Language,
    path: &Path,
) -> Result<Vec<EntryPoint>, SourceError> {
    let error = |line, message| SourceError {
        diagnostics: vec![Diagnostic { path: path.to_owned(), line, message }],
    };
    if language == Language::Wgsl {
        #[cfg(feature = "wgsl")]
        return wgsl::entry_points(text, path);
        #[cfg(not(feature = "wgsl"))]
        return Err(error(None, NO_WGSL.into()));
    }
    let text = unix_text(text);
    let (mut in_comment, mut conditions) = (false, 0);
    let pragma = (1..).zip(text.lines()).find_map(|(number, line)| {
        let line = skip_comments(line, &mut in_comment);
        let is = |name: &str| i32::from(directive(line, name).is_some());
        conditions += is("if") - is("endif");
        let rest = directive(line, "pragma").filter(|_| conditions == 0)?;
        let name = rest.strip_prefix("shader_stage")?.trim_start().strip_prefix('(')?;
        Some((number, name.split_once(')')?.0.trim()))
    });
    let Some((line, name)) = pragma else { return Ok(Vec::new()) };
    let stage = match name {
        "tesscontrol" => Some(Stage::TessellationControl),
        "tesseval" => Some(Stage::TessellationEvaluation),
        _ => Stage::ALL.iter().copied().find(|stage| stage.to_string() == name),
    };
    let stage = stage.or(Stage::from_short_name(name));
    let stage = stage.ok_or_else(|| error(Some(line), format!("`{name}` is no shader stage")))?;
    Ok(vec![EntryPoint { stage, name: "main".into() }])
}

/// The text without its byte-order mark, and with `\n` for every kind of line end.
pub(crate) fn unix_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The line without the block comments that it starts with, or is inside.
fn skip_comments<'a>(mut line: &'a str, in_comment: &mut bool) -> &'a str {
    loop {
        if *in_comment {
            let Some((_, rest)) = line.split_once("*/") else { return "" };
            (line, *in_comment) = (rest, false);
        }
        let Some(rest) = line.trim_start().strip_prefix("/*") else { return line };
        (line, *in_comment) = (rest, true);
    }
}

/// What follows `#name` on a line that holds this preprocessor directive.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?;
    Some(rest.split("//").next().unwrap_or(rest).trim())
}
