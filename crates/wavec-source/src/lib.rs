//! Source languages: text in, SPIR-V words out.
//!
//! GLSL and HLSL go through glslang, which is built only with the cargo feature `glsl`. WGSL goes
//! through naga, with the feature `wgsl`. Neither is made for hostile text: give that to [`Workers`].

#[cfg(feature = "spirv-asm")]
pub mod assembly;
mod error;
#[cfg(feature = "glsl")]
mod glslang;
#[cfg(feature = "glsl")]
mod hlsl;
#[cfg(feature = "glsl")]
mod includes;
#[cfg(feature = "glsl")]
mod opengl;
mod outline;
mod portable;
mod registers;
mod text;
#[cfg_attr(not(feature = "glsl"), expect(dead_code))]
mod tokens;
#[cfg(feature = "wgsl")]
mod wgsl;
mod workers;

pub use error::{Diagnostic, SourceError};
pub use outline::{EntryPoint, Outline, entry_points};
pub use registers::share_bindings;
#[doc(hidden)]
pub use text::unix_text;
pub use wavec_abi::Stage;
pub use workers::Workers;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavec_abi::Abi;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceOptions {
    pub language: Language,
    pub stage: Stage,
    /// The binding model that it will be compiled for. With OpenGL's, GLSL is of any version of
    /// OpenGL or OpenGL ES; with any other it is Vulkan's.
    pub abi: Abi,
    /// The text's file: it is named in diagnostics, and `#include "x"` looks beside it first.
    #[serde(with = "portable")]
    pub path: PathBuf,
    /// Major and minor version of the SPIR-V to write, from (1, 0) to (1, 6). The default is (1, 5).
    pub spirv_version: (u8, u8),
    /// Macros as (name, replacement). The last definition of a name holds.
    pub defines: Vec<(String, String)>,
    /// The folders that `#include` searches, in order.
    #[serde(with = "portable")]
    pub include_dirs: Vec<PathBuf>,
    /// Files held in memory as (path, text), which `#include` finds before those on disk.
    #[serde(with = "portable")]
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
    /// In HLSL, a texture and a sampler whose registers have one number share a binding, for a
    /// combined image sampler.
    pub combines_samplers: bool,
    /// Translate in one of these processes, where no text can hang, abort or exhaust this one.
    #[serde(skip)]
    pub workers: Option<Workers>,
}

impl SourceOptions {
    pub fn new(language: Language, stage: Stage, path: impl Into<PathBuf>) -> Self {
        Self {
            language,
            stage,
            abi: Abi::default(),
            path: path.into(),
            spirv_version: (1, 5),
            defines: Vec::new(),
            include_dirs: Vec::new(),
            virtual_files: Vec::new(),
            entry_point: None,
            overrides: Vec::new(),
            source_lines: false,
            lines_before: 0,
            combines_samplers: false,
            workers: None,
        }
    }

    #[cfg(feature = "glsl")]
    fn is_opengl(&self) -> bool {
        self.language == Language::Glsl && self.abi == Abi::OpenGl
    }

    fn error(&self, message: impl Into<String>) -> SourceError {
        SourceError::new(&self.path, None, message)
    }
}

/// What a source text translates to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Translation {
    /// A SPIR-V module with one entry point.
    pub words: Vec<u32>,
    /// The files that `#include` read from the disk.
    #[serde(with = "portable")]
    pub includes: Vec<PathBuf>,
    resources: Vec<registers::Resource>,
}

/// Translates a source text.
///
/// A byte-order mark and any kind of line end are accepted. `#include` needs no `#extension` line.
/// Without the language's cargo feature, the result is an error that says so.
pub fn translate(text: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    translate_stage(&[text], options)
}

/// The words of [`translate`].
pub fn to_spirv(text: &str, options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    link_to_spirv(&[text], options)
}

/// Translates the shaders that together form one stage of an OpenGL program.
pub fn link_to_spirv(texts: &[&str], options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    Ok(translate_stage(texts, options)?.words)
}

fn translate_stage(texts: &[&str], options: &SourceOptions) -> Result<Translation, SourceError> {
    match &options.workers {
        Some(workers) => workers.translate(texts, options),
        None => on_deep_stack(texts, &options.path, || translate_here(texts, options)),
    }
}

fn translate_here(texts: &[&str], options: &SourceOptions) -> Result<Translation, SourceError> {
    match (options.language, texts) {
        #[cfg(feature = "glsl")]
        (_, [_, ..]) if options.is_opengl() => opengl::translate(texts, options),
        #[cfg(feature = "glsl")]
        (Language::Glsl, [text]) => glslang::translate(text, options),
        #[cfg(feature = "glsl")]
        (Language::Hlsl, [text]) => hlsl::translate(text, options),
        #[cfg(feature = "wgsl")]
        (Language::Wgsl, [text]) => {
            Ok(Translation { words: wgsl::translate(text, options)?, ..Translation::default() })
        }
        #[cfg(not(feature = "wgsl"))]
        (Language::Wgsl, _) => Err(options.error(NO_WGSL)),
        #[cfg(not(feature = "glsl"))]
        (Language::Glsl | Language::Hlsl, [_, ..]) => {
            Err(options
                .error("this build reads no GLSL or HLSL: it lacks the cargo feature `glsl`"))
        }
        _ => Err(options.error("a stage is one text, or several of OpenGL's GLSL")),
    }
}

#[cfg(not(feature = "wgsl"))]
const NO_WGSL: &str = "this build reads no WGSL: it lacks the cargo feature `wgsl`";

/// glslang and naga recurse as deep as an expression is long, which the caller's stack may not bear.
fn on_deep_stack<T: Send>(
    texts: &[&str],
    path: &Path,
    work: impl FnOnce() -> Result<T, SourceError> + Send,
) -> Result<T, SourceError> {
    const LEAST_MIB: usize = 32;
    const MOST_MIB: usize = 256;
    const TEXT_BYTES_PER_MIB: usize = 2048;
    let text_bytes: usize = texts.iter().map(|text| text.len()).sum();
    let mib = MOST_MIB.min(LEAST_MIB + text_bytes / TEXT_BYTES_PER_MIB);
    let error = |message: String| SourceError::new(path, None, message);
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(mib << 20).spawn_scoped(scope, work);
        let thread = thread.map_err(|cause| error(format!("cannot start a thread: {cause}")))?;
        thread.join().unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no cause given");
            Err(error(format!("the translator failed on this text: {text}")))
        })
    })
}
