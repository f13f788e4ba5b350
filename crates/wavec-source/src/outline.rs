//! Which shaders a text holds, without translating it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::text::{directive, skip_comments, unix_text};
use crate::tokens::Tokens;
use crate::{Language, SourceError, Stage};

/// A shader that a source text declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    let error = |line, message: String| SourceError::new(path, line, message);
    if language == Language::Wgsl {
        #[cfg(feature = "wgsl")]
        return crate::on_deep_stack(&[text], path, || crate::wgsl::entry_points(text, path));
        #[cfg(not(feature = "wgsl"))]
        return Err(error(None, crate::NO_WGSL.into()));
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

/// What GLSL or HLSL looks like before it is preprocessed, for a file whose name tells too little.
#[doc(hidden)]
#[derive(Default)]
pub struct Outline {
    /// The functions whose attributes or names suggest a stage.
    pub entry_points: Vec<EntryPoint>,
    pub has_main: bool,
    pub has_class: bool,
    /// Whether anything suggests a whole shader rather than a header.
    pub is_shader: bool,
}

impl Outline {
    /// As GLSL does, but for comments.
    pub fn starts_with_version(text: &str) -> bool {
        let tokens = Tokens::new(text.trim_start_matches('\u{feff}'));
        (tokens.get(0), tokens.get(1)) == ("#", "version")
    }

    pub fn of(text: &str, language: Language) -> Self {
        let tokens = Tokens::new(text);
        let has = |word| tokens.indices().any(|at| tokens.get(at) == word);
        let is_compute = has("local_size_x") && !has("GL_EXT_mesh_shader");
        let is_shader = tokens.indices().any(|at| tokens.directive(at) == Some("version"));
        let mut outline = Self { is_shader, has_class: has("class"), ..Self::default() };
        for function in tokens.functions() {
            let name = tokens.get(function.name);
            let stage = match language {
                Language::Hlsl => {
                    let attribute = |at| stage_of_attribute(&tokens, at);
                    (function.heading.start..function.name)
                        .find_map(attribute)
                        .or(stage_of_name(name))
                }
                _ => (is_compute && name == "main").then_some(Stage::Compute),
            };
            let entry = stage.map(|stage| EntryPoint { stage, name: name.into() });
            if let Some(entry) = entry.filter(|entry| !outline.entry_points.contains(entry)) {
                outline.entry_points.push(entry);
            }
            let is_semantic = |at| tokens.get(at).to_ascii_uppercase().starts_with("SV_");
            outline.has_main |= name == "main";
            outline.is_shader |= name == "main"
                || stage.is_some()
                || function.heading.clone().any(|at| is_semantic(at) || tokens.get(at) == "shader");
        }
        outline
    }
}

fn stage_of_attribute(tokens: &Tokens<'_>, at: usize) -> Option<Stage> {
    Some(match (tokens.before(at), tokens.get(at), tokens.get(at + 3)) {
        ("[", "shader", "vertex") => Stage::Vertex,
        ("[", "shader", "hull") | ("[", "patchconstantfunc", _) => Stage::TessellationControl,
        ("[", "shader", "domain") => Stage::TessellationEvaluation,
        ("[", "shader", "geometry") | ("[", "maxvertexcount", _) => Stage::Geometry,
        ("[", "shader", "pixel" | "fragment") => Stage::Fragment,
        ("[", "shader", "compute") | ("[", "numthreads", _) => Stage::Compute,
        _ => return None,
    })
}

/// For names such as `VSMain`, `ps_main`, `MainCS` and `PS`.
fn stage_of_name(name: &str) -> Option<Stage> {
    Some(match name.to_ascii_lowercase().replacen("main", "", 1).trim_matches('_') {
        "vs" => Stage::Vertex,
        "hs" => Stage::TessellationControl,
        "ds" => Stage::TessellationEvaluation,
        "gs" => Stage::Geometry,
        "ps" | "fs" => Stage::Fragment,
        "cs" => Stage::Compute,
        _ => return None,
    })
}
