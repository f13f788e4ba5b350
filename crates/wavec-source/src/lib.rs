//! Source languages: text in, SPIR-V words out.
//!
//! GLSL and HLSL go through glslang, which is built only with the cargo feature `glsl`. WGSL goes
//! through naga, with the feature `wgsl`. Neither is made for hostile text: give that to [`Workers`].
//! Slang needs a [`Program`], and so does the part of HLSL that glslang lacks.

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
mod libretro;
#[cfg(feature = "glsl")]
mod opengl;
mod outline;
mod portable;
mod program;
mod registers;
mod search;
#[cfg(feature = "glsl")]
mod shadertoy;
mod text;
#[cfg_attr(not(feature = "glsl"), expect(dead_code))]
mod tokens;
mod wave_size;
#[cfg(feature = "wgsl")]
mod wgsl;
mod workers;

pub use error::{Diagnostic, SourceError};
pub use outline::{EntryPoint, Outline, entry_points};
pub use program::{FrontEnd, Program};
pub use registers::share_bindings;
#[doc(hidden)]
pub use text::unix_text;
pub use wavec_abi::Stage;
pub use workers::Workers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavec_abi::Abi;

#[doc(hidden)]
pub const NO_SLANGC: &str =
    "Slang needs its compiler: put `slangc` on the PATH, or give the SPIR-V that it makes";

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// GLSL, for the API that [`SourceOptions::abi`] names. A text with `mainImage` and no `main` is
    /// Shadertoy's.
    Glsl,
    /// HLSL: as far as glslang reads it, unless there is a [`SourceOptions::program`].
    Hlsl,
    /// WebGPU's language.
    Wgsl,
    /// Slang, which needs [`Program::slangc`].
    Slang,
    /// The GLSL of libretro's `.slang` files, which hold a vertex and a fragment shader.
    Libretro,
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
    /// An override that the text lacks is no error.
    pub overrides_are_optional: bool,
    /// Put source lines and the source text in the module. The instructions stay the same.
    pub source_lines: bool,
    /// For those source lines: how many lines of its file precede GLSL or HLSL text.
    pub lines_before: u32,
    /// In HLSL, a texture and a sampler whose registers have one number share a binding, for a
    /// combined image sampler.
    pub combines_samplers: bool,
    /// In HLSL, `half` and the `min16` types have 16 bits. A text that names a type such as `float16_t`
    /// gets this unasked.
    pub has_16_bit_types: bool,
    /// In HLSL and Slang, a matrix in a buffer lies by rows unless it says otherwise.
    pub is_row_major: bool,
    /// The compiler of HLSL or Slang. It is not run in a worker.
    #[serde(skip)]
    pub program: Option<Program>,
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
            overrides_are_optional: false,
            source_lines: false,
            lines_before: 0,
            combines_samplers: false,
            has_16_bit_types: false,
            is_row_major: false,
            program: None,
            workers: None,
        }
    }

    #[cfg(feature = "glsl")]
    fn is_opengl(&self) -> bool {
        self.language == Language::Glsl && self.abi == Abi::OpenGl
    }

    fn entry(&self) -> &str {
        self.entry_point.as_deref().unwrap_or("main")
    }

    fn spirv_minor(&self) -> Result<u8, SourceError> {
        match self.spirv_version {
            (1, minor @ 0..=6) => Ok(minor),
            (major, minor) => Err(self.error(format!("there is no SPIR-V {major}.{minor}"))),
        }
    }

    /// The last definition of each name.
    fn macros(&self) -> Result<BTreeMap<&String, &String>, SourceError> {
        let macros = BTreeMap::from_iter(self.defines.iter().map(|(name, value)| (name, value)));
        for (name, value) in &macros {
            let mut characters = name.chars().chain(value.chars());
            let is_one_line = characters.all(|c| c == '\t' || (' '..='~').contains(&c));
            let bare_name = name.split('(').next().unwrap_or(name);
            if !text::is_identifier(bare_name) || !is_one_line || value.ends_with('\\') {
                return Err(self.error(format!("cannot define the macro {name:?} as {value:?}")));
            }
        }
        Ok(macros)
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
    pub front_end: FrontEnd,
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
    if options.language != Language::Wgsl && !text::is_identifier(options.entry()) {
        return Err(options.error(format!("{:?} is not a function name", options.entry())));
    }
    let program = options.program.as_ref().filter(|program| match options.language {
        Language::Slang => program.front_end() == FrontEnd::Slangc,
        language => language == Language::Hlsl,
    });
    let outcome = match (program, texts, &options.workers) {
        (Some(program), [text], _) => program.translate(text, options),
        _ if options.language == Language::Slang => Err(options.error(NO_SLANGC)),
        (.., Some(workers)) => return workers.translate(texts, options),
        _ => on_deep_stack(texts, &options.path, || translate_here(texts, options)),
    };
    let may_narrow = options.language == Language::Hlsl && !options.has_16_bit_types;
    match outcome {
        Err(error) if may_narrow && error.mentions("16_t") => {
            translate_stage(texts, &SourceOptions { has_16_bit_types: true, ..options.clone() })
        }
        outcome => outcome,
    }
}

fn translate_here(texts: &[&str], options: &SourceOptions) -> Result<Translation, SourceError> {
    match (options.language, texts) {
        #[cfg(feature = "glsl")]
        (Language::Glsl, [text]) if shadertoy::is_one(text) => shadertoy::translate(text, options),
        #[cfg(feature = "glsl")]
        (Language::Libretro, [text]) => libretro::translate(text, options),
        #[cfg(feature = "glsl")]
        (_, [_, ..]) if options.is_opengl() => opengl::translate(texts, options),
        #[cfg(feature = "glsl")]
        (Language::Glsl, [text]) => glslang::translate(text, options),
        #[cfg(feature = "glsl")]
        (Language::Hlsl, [text]) => hlsl::translate(text, options),
        #[cfg(feature = "wgsl")]
        (Language::Wgsl, [text]) => wgsl::translate(text, options),
        #[cfg(not(feature = "wgsl"))]
        (Language::Wgsl, _) => {
            Err(options.error("this build reads no WGSL: it lacks the cargo feature `wgsl`"))
        }
        #[cfg(not(feature = "glsl"))]
        (Language::Glsl | Language::Hlsl | Language::Libretro, [_, ..]) => {
            Err(options
                .error("this build reads no GLSL or HLSL: it lacks the cargo feature `glsl`"))
        }
        _ => Err(options.error("a stage is one text, or several of OpenGL's GLSL")),
    }
}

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
