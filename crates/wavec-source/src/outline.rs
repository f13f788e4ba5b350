//! Which shaders a text holds, without translating it.

mod hlsl;

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::search::Closure;
use crate::text::{code_lines, directive, unix_text};
use crate::tokens::Tokens;
use crate::{Language, SourceError, SourceOptions, Stage};

/// The stages' short names, and their names in `[shader("...")]`.
const ATTRIBUTE_NAMES: [(&str, &str); 15] = [
    ("vert", "vertex"),
    ("tesc", "hull"),
    ("tese", "domain"),
    ("geom", "geometry"),
    ("task", "amplification"),
    ("mesh", "mesh"),
    ("frag", "fragment"),
    ("frag", "pixel"),
    ("comp", "compute"),
    ("rgen", "raygeneration"),
    ("rint", "intersection"),
    ("rahit", "anyhit"),
    ("rchit", "closesthit"),
    ("rmiss", "miss"),
    ("rcall", "callable"),
];

pub fn attribute_name(stage: Stage) -> &'static str {
    ATTRIBUTE_NAMES.iter().find(|names| names.0 == stage.short_name()).map_or("", |names| names.1)
}

fn stage_named(name: &str) -> Option<Stage> {
    let names = ATTRIBUTE_NAMES.iter().find(|names| names.1.eq_ignore_ascii_case(name));
    Stage::from_short_name(names.map_or(name, |names| names.0))
}

/// A shader that a source text declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EntryPoint {
    pub stage: Stage,
    pub name: String,
}

impl EntryPoint {
    fn main(stage: Stage) -> Self {
        Self { stage, name: "main".into() }
    }
}

/// The entry points of WGSL. In GLSL and HLSL it is `main`, if a `#pragma shader_stage` outside any
/// `#if` tells its stage. `path` is for diagnostics.
pub fn entry_points(
    text: &str,
    language: Language,
    path: &Path,
) -> Result<Vec<EntryPoint>, SourceError> {
    let text = unix_text(text);
    if language == Language::Wgsl {
        return Ok(Outline::of(&text, language).entry_points);
    }
    let mut conditions = 0;
    let pragma = (1..).zip(code_lines(&text)).find_map(|(number, line)| {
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
    let error = || SourceError::new(path, Some(line), format!("`{name}` is no shader stage"));
    Ok(vec![EntryPoint::main(stage.or(Stage::from_short_name(name)).ok_or_else(error)?)])
}

/// What a text looks like before it is preprocessed, for a file whose name tells too little.
#[doc(hidden)]
#[derive(Default)]
pub struct Outline {
    /// The functions whose attributes, names, parameters or bodies suggest a stage.
    pub entry_points: Vec<EntryPoint>,
    /// Whether an attribute gives the stage of `main`.
    pub is_main_stated: bool,
    pub has_main: bool,
    /// Of GLSL with several stages: the macro that turns each on.
    pub stage_macros: Vec<(Stage, String)>,
    pub has_class: bool,
    /// A stage of `[shader("...")]` that wavec lacks.
    pub foreign_stage: Option<String>,
}

impl Outline {
    /// As GLSL does, but for comments.
    pub fn starts_with_version(text: &str) -> bool {
        let first = code_lines(text.trim_start_matches('\u{feff}'))
            .find(|line| !line.trim().is_empty() && !line.trim_start().starts_with("//"));
        first.is_some_and(|line| directive(line, "version").is_some())
    }

    /// For a text whose file's name tells no language.
    pub fn is_hlsl(text: &str) -> bool {
        let tokens = Tokens::new(text);
        let has = |test: fn(&str) -> bool| tokens.indices().any(|at| test(tokens.get(at)));
        let is_hlsl = |word: &str| {
            matches!(word, "cbuffer" | "numthreads" | "float2" | "float3" | "float4" | "vk")
                || word.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("SV_"))
        };
        !tokens.indices().any(|at| tokens.directive(at) == Some("version"))
            && has(is_hlsl)
            && !has(|word| word == "mainImage")
    }

    pub fn of(text: &str, language: Language) -> Self {
        let tokens = Tokens::new(text);
        let functions = tokens.functions();
        let defines = |name| functions.iter().any(|function| tokens.get(function.name) == name);
        let has_class = tokens.indices().any(|at| tokens.get(at) == "class");
        let mut outline = Self { has_main: defines("main"), has_class, ..Self::default() };
        let mains = functions.iter().filter(|function| tokens.get(function.name) == "main").count();
        if language == Language::Glsl && mains > 1 {
            outline.stage_macros = stage_macros(&tokens, mains);
        }
        match language {
            Language::Hlsl | Language::Slang => {
                hlsl::add_entry_points(&mut outline, &tokens, &functions)
            }
            Language::Wgsl => outline.entry_points = wgsl_entry_points(&tokens),
            Language::Libretro => {
                outline.entry_points =
                    [Stage::Vertex, Stage::Fragment].map(EntryPoint::main).into();
            }
            Language::Glsl if !outline.stage_macros.is_empty() => {
                outline
                    .entry_points
                    .extend(outline.stage_macros.iter().map(|it| EntryPoint::main(it.0)));
            }
            Language::Glsl if outline.has_main => {
                outline.entry_points.extend(glsl_stage(&tokens).map(EntryPoint::main))
            }
            Language::Glsl if defines("mainImage") => {
                outline.entry_points.push(EntryPoint::main(Stage::Fragment))
            }
            Language::Glsl => {}
        }
        outline
    }

    /// A text without an entry point of its own has those of the files that it includes.
    pub fn with_includes(text: &str, options: &SourceOptions) -> Self {
        let own = Self::of(text, options.language);
        if !own.entry_points.is_empty() || !text.contains("include") {
            return own;
        }
        let texts = Closure::of(text, options).files.into_iter().map(|file| file.text + "\n");
        Self::of(&String::from_iter(texts), options.language)
    }

    /// Whether it is a whole shader rather than a header.
    pub fn is_shader(&self) -> bool {
        self.has_main || !self.entry_points.is_empty() || self.foreign_stage.is_some()
    }
}

fn wgsl_entry_points(tokens: &Tokens<'_>) -> Vec<EntryPoint> {
    let (mut entries, mut stage) = (Vec::new(), None);
    for at in tokens.indices() {
        if tokens.before(at) == "@" {
            stage = stage_named(tokens.get(at)).or(stage);
        } else if let Some(stage) = stage.take_if(|_| tokens.before(at) == "fn") {
            // A name may hold any letters, of which each is a token.
            let parts =
                (at..).map(|at| tokens.get(at)).take_while(|it| !matches!(*it, "(" | "@" | ""));
            entries.push(EntryPoint { stage, name: parts.collect() });
        }
    }
    entries
}

/// The macros such as `VERTEX` and `FRAGMENT_SHADER` that conditions test, if there is one for each `main`.
fn stage_macros(tokens: &Tokens<'_>, mains: usize) -> Vec<(Stage, String)> {
    let tested = tokens
        .indices()
        .filter(|&at| matches!(tokens.directive(at), Some("if" | "ifdef" | "elif")));
    let with_stage = |name: &str| {
        let is_filler = |word: &&str| matches!(*word, "" | "SHADER" | "STAGE" | "COMPILING");
        let [word] = Vec::from_iter(name.split('_').filter(|word| !is_filler(word)))[..] else {
            return None;
        };
        Some((hlsl::stage_of_word(word)?, name.to_owned()))
    };
    let mut macros = Vec::from_iter(tested.filter_map(|at| with_stage(tokens.get(at))));
    macros.sort();
    macros.dedup_by_key(|known| known.0);
    if macros.len() == mains { macros } else { Vec::new() }
}

/// By words that only one stage may use, the surest first.
fn glsl_stage(tokens: &Tokens<'_>) -> Option<Stage> {
    let signs: [(Stage, &[&str]); 8] = [
        (Stage::Task, &["EmitMeshTasksEXT"]),
        (Stage::Mesh, &["SetMeshOutputsEXT"]),
        (
            Stage::Compute,
            &["local_size_x", "local_size_y", "local_size_x_id", "gl_GlobalInvocationID"],
        ),
        (Stage::Geometry, &["EmitVertex", "EmitStreamVertex"]),
        (Stage::TessellationEvaluation, &["gl_TessCoord"]),
        (Stage::TessellationControl, &["gl_out", "gl_TessLevelOuter"]),
        (Stage::Vertex, &["gl_Position"]),
        (
            Stage::Fragment,
            &["gl_FragCoord", "gl_FragDepth", "gl_FragColor", "discard", "dFdx", "fwidth"],
        ),
    ];
    let has = |words: &[&str]| tokens.indices().any(|at| words.contains(&tokens.get(at)));
    signs.into_iter().find(|sign| has(sign.1)).map(|sign| sign.0)
}
