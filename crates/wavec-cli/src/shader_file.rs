//! What a file's name, and if need be its text, says about the shader in it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use wavec::source::{self, Language, Outline};
use wavec::{ShaderCode, Stage};

use crate::input::{is_spirv, read_text};
use crate::load::ShaderArgs;

/// What a file's extension says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    #[value(name = "spv")]
    Spirv,
    #[value(name = "spvasm")]
    Assembly,
    Glsl,
    Hlsl,
    /// Slang, or libretro's GLSL if it starts with `#version`
    Slang,
    Wgsl,
    Tgsi,
}

impl Kind {
    /// The text decides where the name leaves a choice.
    pub(crate) fn language(kind: Option<Self>, text: &str) -> Language {
        match kind {
            None if Outline::is_hlsl(text) => Language::Hlsl,
            Some(Self::Hlsl) => Language::Hlsl,
            Some(Self::Slang) if Outline::starts_with_version(text) => Language::Libretro,
            Some(Self::Slang) => Language::Slang,
            Some(Self::Wgsl) => Language::Wgsl,
            _ => Language::Glsl,
        }
    }
}

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// Names of stages that other languages have as their extension, such as C# and PostScript.
const AMBIGUOUS_EXTENSIONS: [&str; 5] = ["cs", "csh", "hs", "ds", "ps"];
/// So much of a file with an unknown extension is searched for the signs of a shader.
const HEAD_BYTES: u64 = 4096;

/// The extensions of shaders that are not read, and what they hold.
const OTHER_LANGUAGES: [(&str, &str); 8] = [
    ("metal", "Metal"),
    ("dxil", "DXIL"),
    ("dxbc", "DXBC"),
    ("cso", "Direct3D bytecode"),
    ("fx", "a Direct3D effect"),
    ("usf", "an Unreal shader"),
    ("shader", "ShaderLab"),
    ("gdshader", "a Godot shader"),
];

/// The stage that a part of a file name stands for.
pub(crate) fn stage_of(part: &str) -> Option<Stage> {
    Stage::from_short_name(part).or(match part.to_ascii_lowercase().as_str() {
        "vs" | "vsh" => Some(Stage::Vertex),
        "tcs" | "hs" => Some(Stage::TessellationControl),
        "tes" | "ds" => Some(Stage::TessellationEvaluation),
        "gs" | "gsh" => Some(Stage::Geometry),
        "fs" | "fsh" | "ps" => Some(Stage::Fragment),
        "cs" | "csh" => Some(Stage::Compute),
        _ => None,
    })
}

/// These name a stage only as an extension: `geometry.glsl` is more often a header.
fn stage_of_extension(extension: &str) -> Option<Stage> {
    match extension {
        "vertex" | "glslv" | "vp" => Some(Stage::Vertex),
        "geometry" | "geo" => Some(Stage::Geometry),
        "fragment" | "glslf" | "fp" => Some(Stage::Fragment),
        "compute" => Some(Stage::Compute),
        _ => None,
    }
}

/// A shader file, named as in `blur.frag`, `blur.frag.hlsl`, `frag.spv` or `blur.spv`.
#[derive(Clone, Debug)]
pub struct ShaderFile {
    pub path: PathBuf,
    pub kind: Option<Kind>,
    pub stage: Option<Stage>,
    /// Where one of its entry points has been chosen.
    pub(crate) entry_point: Option<String>,
    /// The name without stage and kind.
    pub(crate) stem: String,
}

impl ShaderFile {
    pub(crate) fn new(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut parts: Vec<&str> = name.split('.').collect();
        let has_extension = parts.len() > 1;
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let kind = match extension.to_str() {
            Some("spv" | "spirv") => Some(Kind::Spirv),
            Some("spvasm") => Some(Kind::Assembly),
            Some("glsl" | "shadertoy") => Some(Kind::Glsl),
            Some("hlsl") => Some(Kind::Hlsl),
            Some("slang") => Some(Kind::Slang),
            Some("wgsl") => Some(Kind::Wgsl),
            Some("tgsi") => Some(Kind::Tgsi),
            _ => None,
        };
        parts.pop_if(|_| kind.is_some());
        let stage = parts.last().filter(|_| has_extension).and_then(|part| stage_of(part));
        let stage = stage.or(extension.to_str().and_then(stage_of_extension));
        parts.pop_if(|_| stage.is_some());
        Self { path: path.to_owned(), kind, stage, entry_point: None, stem: parts.join(".") }
    }

    /// The file that the user has named.
    pub(crate) fn named(path: &Path) -> Self {
        let file = Self::new(path);
        match (file.kind, file.stage) {
            // `mesh.wgsl` is more often about meshes than a mesh shader.
            (Some(Kind::Wgsl), Some(stage)) if file.stem.is_empty() && path.is_file() => {
                let has_it = read_text(path).is_ok_and(|text| text.contains(&format!("@{stage}")));
                if has_it { file } else { Self { stage: None, stem: file_stem(path), ..file } }
            }
            // So is `mesh.slang`, and its attributes name its stages.
            (Some(Kind::Slang), Some(_)) if file.stem.is_empty() => {
                Self { stage: None, stem: file_stem(path), ..file }
            }
            _ => file,
        }
    }

    /// The stage in a stem, as in `blur_cs`, `BlurCS`, `BlurCS_16` and `vs_blur`.
    pub(crate) fn stage_by_suffix(&self) -> Option<Stage> {
        let stem = self.stem.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let by_case = || {
            let last = stem.get(stem.len().checked_sub(2)?..)?;
            stage_of(last).filter(|_| last.chars().all(char::is_uppercase))
        };
        let by_word = |word: &str| match &*word.to_ascii_lowercase() {
            "mesh" | "task" => None,
            "vertex" => Some(Stage::Vertex),
            "fragment" | "pixel" => Some(Stage::Fragment),
            word => stage_of(word),
        };
        let first = stem.split_once(['_', '-']).map(|parts| parts.0).filter(|word| word.len() == 2);
        stem.rsplit(['_', '-', '.'])
            .next()
            .and_then(by_word)
            .or_else(by_case)
            .or_else(|| by_word(first?))
    }
}

fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// What a folder's walk makes of a file.
pub(crate) enum Found {
    /// Its name or a statement in it tells its stages.
    Shader(ShaderFile),
    /// It looks like a shader, whose stage must be guessed.
    Unlabelled(ShaderFile),
    /// A shader that is not read, and why.
    Unreadable(ShaderFile, String),
    /// In a shader language, but without an entry point.
    Header,
    /// A backup or a template, such as `a.frag.bak`.
    Copy,
    Other,
}

impl Found {
    pub fn at(path: &Path, args: &ShaderArgs) -> Self {
        let file = ShaderFile::named(path);
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        // Editors and macOS leave files such as `.#a.frag` and `._frag.spv`.
        if path.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b".")) {
            return Self::Other;
        }
        // To read a pipe would wait for ever.
        if path.exists() && !path.is_file() {
            let cause = "this is no regular file".into();
            return if is_shader_name(path) { Self::Unreadable(file, cause) } else { Self::Other };
        }
        if let Some(cause) = why_unreadable(path) {
            // Named as its compiler's output would be.
            let compiled = ShaderFile::new(&path.with_extension("spv"));
            let file = ShaderFile { path: path.to_owned(), kind: None, ..compiled };
            return Self::Unreadable(file, cause);
        }
        let is_ambiguous =
            |it| AMBIGUOUS_EXTENSIONS.contains(&it) || stage_of_extension(it).is_some();
        if extension.to_str().is_some_and(is_ambiguous) {
            let text = read_text(path).unwrap_or_default();
            let marks = ["#version", "numthreads", "SV_", "gl_Position", "gl_Frag"];
            let is_shader = marks.iter().any(|mark| text.contains(mark));
            // C# may hold a shader in a string.
            let is_code = is_shader && Outline::of(&text, Language::Hlsl).has_class;
            return if is_shader && !is_code { Self::Shader(file) } else { Self::Other };
        }
        match file.kind {
            kind if file.stage.is_some() && kind != Some(Kind::Slang) => Self::Shader(file),
            None => Self::by_head(file, args),
            Some(Kind::Spirv | Kind::Assembly) => Self::Shader(file),
            // What cannot be read is taken, so that loading it says why.
            Some(_) => read_text(path)
                .map_or(Self::Shader(file.clone()), |text| Self::by_text(file, &text, args)),
        }
    }

    /// For a name that tells nothing.
    fn by_head(file: ShaderFile, args: &ShaderArgs) -> Self {
        let mut head = Vec::new();
        _ = File::open(&file.path).and_then(|it| it.take(HEAD_BYTES).read_to_end(&mut head));
        let is_spirv = is_spirv(&head);
        let text = String::from_utf8_lossy(&head);
        let is_glsl = Outline::starts_with_version(&text);
        if !is_spirv && !is_glsl {
            return Self::Other;
        }
        let name = file.path.to_string_lossy();
        let original = name.strip_suffix('~').map_or(file.path.with_extension(""), PathBuf::from);
        // `a.frag.bin` is how some name their SPIR-V.
        let compiled = ShaderFile::new(&file.path.with_extension("spv"));
        let is_of_spirv = ShaderFile::new(&original).kind == Some(Kind::Spirv);
        match read_text(&file.path) {
            _ if is_spirv && !is_of_spirv => {
                Self::Shader(ShaderFile { path: file.path, ..compiled })
            }
            _ if is_shader_name(&original) => Self::Copy,
            Ok(text) if Outline::of(&text, Language::Glsl).has_main => {
                Self::by_text(file, &text, args)
            }
            _ => Self::Header,
        }
    }

    fn by_text(file: ShaderFile, text: &str, args: &ShaderArgs) -> Self {
        if file.kind == Some(Kind::Tgsi) {
            return Self::Shader(ShaderFile { stage: ShaderCode::Tgsi(text).tgsi_stage(), ..file });
        }
        let options = args.source_options(&file, text, Stage::Compute);
        let language = options.language;
        if matches!(language, Language::Glsl | Language::Hlsl) {
            match source::entry_points(text, language, &file.path).as_deref() {
                Ok([entry, ..]) => {
                    return Self::Shader(ShaderFile { stage: Some(entry.stage), ..file });
                }
                Err(_) => return Self::Shader(file),
                Ok([]) => {}
            }
        }
        // An entry point may come from a macro, or from an include that is not found.
        let is_named = || {
            let has_include = text.contains("#include") && language != Language::Slang;
            args.entries.iter().any(|entry| text.contains(&format!(" {}(", entry.1)))
                || has_include
                    && (file.stage_by_suffix().is_some() || Outline::starts_with_version(text))
        };
        // libretro's shaders start with `#version`, and include parts that do not.
        let is_libretro_part = language == Language::Slang && text.contains("#pragma stage");
        if is_libretro_part || !Outline::with_includes(text, &options).is_shader() && !is_named() {
            Self::Header
        } else if language == Language::Slang && args.hlsl.slangc().is_none() {
            Self::Unreadable(file, source::NO_SLANGC.into())
        } else if file.stage.is_some() || language == Language::Wgsl {
            Self::Shader(file)
        } else {
            Self::Unlabelled(file)
        }
    }
}

/// For a file whose name says that it is a shader of a kind that is not read.
pub(crate) fn why_unreadable(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let last = name.rsplit_once('.')?.1;
    let (_, language) = OTHER_LANGUAGES.iter().find(|(extension, _)| *extension == last)?;
    Some(format!("{language} is not read: give the SPIR-V that its own compiler makes"))
}

/// Whether the name has a stage or the extension of a shader language, or is standard input.
pub fn is_shader_name(path: &Path) -> bool {
    let file = ShaderFile::new(path);
    file.stage.is_some()
        || file.kind.is_some()
        || path == STANDARD_INPUT
        || why_unreadable(path).is_some()
}
