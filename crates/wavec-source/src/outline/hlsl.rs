//! The entry points of HLSL and Slang.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{EntryPoint, Outline, stage_named};
use crate::Stage;
use crate::tokens::{Function, Tokens};

const COMPUTE_SEMANTICS: [&str; 4] =
    ["SV_DISPATCHTHREADID", "SV_GROUPID", "SV_GROUPTHREADID", "SV_GROUPINDEX"];

struct Text<'a> {
    tokens: &'a Tokens<'a>,
    /// The tokens between each structure's braces.
    structures: HashMap<&'a str, Range<usize>>,
}

pub fn add_entry_points(outline: &mut Outline, tokens: &Tokens<'_>, functions: &[Function]) {
    let bodies =
        tokens.indices().filter(|&at| tokens.get(at) == "struct" && tokens.get(at + 2) == "{");
    let structures =
        bodies.filter_map(|at| Some((tokens.get(at + 1), at + 2..tokens.partner(at + 2)?)));
    let text = Text { tokens, structures: structures.collect() };
    let definitions = HashSet::<usize>::from_iter(functions.iter().map(|function| function.name));
    let is_use = |&at: &usize| {
        // Effect files name their entry points after `compile vs_5_0` or `CompileShader(vs_5_0,`.
        let mut before = (at.saturating_sub(4)..at).map(|at| tokens.get(at));
        (tokens.get(at + 1) == "(" || tokens.before(at) == "\"")
            && tokens.directive(at).is_none()
            && !definitions.contains(&at)
            && !before.any(|word| matches!(word, "compile" | "CompileShader"))
    };
    let used = HashSet::<&str>::from_iter(tokens.indices().filter(is_use).map(|at| tokens.get(at)));
    let mut guessed = Vec::new();
    for function in functions {
        let name = tokens.get(function.name);
        let entry = |stage| EntryPoint { stage, name: name.into() };
        let attribute = text.attribute(function, "shader").map(|at| tokens.get(at + 3));
        if let Some(stage) =
            attribute.map_or_else(|| text.stage_by_attributes(function), stage_named)
        {
            outline.is_main_stated |= name == "main";
            outline.entry_points.push(entry(stage));
        } else if let Some(foreign) = attribute {
            outline.foreign_stage = Some(foreign.into());
        } else if let Some(stage) = text.likely_stage(function)
            && (name == "main" || !outline.has_main && !used.contains(name))
        {
            guessed.push(entry(stage));
        }
    }
    // The branches of an `#if` may each define it.
    let mut names = HashSet::new();
    outline.entry_points.extend(guessed);
    outline.entry_points.retain(|entry| names.insert(entry.name.clone()));
}

impl Text<'_> {
    fn attribute(&self, function: &Function, name: &str) -> Option<usize> {
        (function.heading.start..function.name).find(|&at| {
            matches!(self.tokens.before(at), "[" | ",")
                && self.tokens.get(at).eq_ignore_ascii_case(name)
                && self.tokens.directive(at).is_none()
        })
    }

    fn stage_by_attributes(&self, function: &Function) -> Option<Stage> {
        let has = |name| self.attribute(function, name).is_some();
        let stages = [
            ("patchconstantfunc", Stage::TessellationControl),
            ("domain", Stage::TessellationEvaluation),
            ("maxvertexcount", Stage::Geometry),
            ("outputtopology", Stage::Mesh),
            ("earlydepthstencil", Stage::Fragment),
        ];
        let stated = stages.into_iter().find(|sign| has(sign.0)).map(|sign| sign.1);
        stated.or_else(|| has("numthreads").then(|| self.workgroup_stage(function)))
    }

    fn workgroup_stage(&self, function: &Function) -> Stage {
        let mut body = function.heading.end..self.tokens.partner(function.heading.end).unwrap_or(0);
        if body.any(|at| self.tokens.get(at) == "DispatchMesh") {
            Stage::Task
        } else {
            Stage::Compute
        }
    }

    /// The semantics among the tokens, and in the structures that they name, in capitals.
    fn semantics(&self, span: Range<usize>) -> Vec<String> {
        let members =
            span.clone().filter_map(|at| self.structures.get(self.tokens.get(at)).cloned());
        let is_semantic = |&at: &usize| {
            self.tokens.before(at) == ":"
                && self.tokens.before(at - 1) != ":"
                && self.tokens.get(at) != ":"
        };
        let all = span.clone().chain(members.flatten()).filter(is_semantic);
        all.map(|at| self.tokens.get(at).to_ascii_uppercase()).collect()
    }

    /// For a function without attributes: every parameter of an entry point has a semantic.
    fn likely_stage(&self, function: &Function) -> Option<Stage> {
        let (tokens, open) = (self.tokens, function.name + 1);
        let named = stage_of_name(tokens.get(function.name));
        let mut outputs = self.semantics(function.name.saturating_sub(1)..function.name);
        outputs.extend(self.semantics(tokens.partner(open)? + 1..function.heading.end));
        let (mut inputs, mut is_complete) = (Vec::new(), true);
        for parameter in tokens.arguments(open).into_iter().filter(|it| it.len() > 1) {
            let has = |word| parameter.clone().any(|at| tokens.get(at) == word);
            let own = self.semantics(parameter.clone());
            is_complete &= !own.is_empty() || has("uniform");
            if has("out") { &mut outputs } else { &mut inputs }.extend(own);
        }
        let gives = |start: &str| outputs.iter().any(|semantic| semantic.starts_with(start));
        // A structure may come from a file that was not read.
        let is_plain = tokens.get(function.name).to_ascii_lowercase().contains("main")
            || tokens.get(function.name).len() == 2;
        if inputs.iter().any(|semantic| COMPUTE_SEMANTICS.contains(&&**semantic)) && is_complete {
            Some(self.workgroup_stage(function))
        } else if (gives("SV_TARGET") || gives("SV_DEPTH")) && (is_complete || named.is_some()) {
            Some(Stage::Fragment)
        } else if gives("SV_POSITION") && is_complete {
            Some(Stage::Vertex)
        } else {
            let has_semantics = is_complete && !(inputs.is_empty() && outputs.is_empty());
            // The other stages need attributes, which may come from macros.
            named.filter(|_| is_plain || has_semantics)
        }
    }
}

/// For names such as `VSMain`, `ps_main`, `MainCS`, `BlurPS` and `vertexMain`.
fn stage_of_name(name: &str) -> Option<Stage> {
    let capitals = |part: Option<&str>| part.filter(|it| it.ends_with('S')).and_then(stage_of_word);
    stage_of_word(&name.to_ascii_lowercase().replacen("main", "", 1))
        .or_else(|| stage_of_word(name.split('_').next()?))
        .or_else(|| stage_of_word(name.rsplit('_').next()?))
        .or_else(|| capitals(name.get(name.len().saturating_sub(2)..)))
        .or_else(|| capitals(name.get(..2)))
}

pub fn stage_of_word(word: &str) -> Option<Stage> {
    Some(match word.to_ascii_lowercase().trim_matches('_') {
        "vs" | "vert" | "vertex" => Stage::Vertex,
        "hs" | "hull" => Stage::TessellationControl,
        "ds" | "domain" => Stage::TessellationEvaluation,
        "gs" | "geom" | "geometry" => Stage::Geometry,
        "ps" | "fs" | "frag" | "fragment" | "pixel" => Stage::Fragment,
        "cs" | "comp" | "compute" => Stage::Compute,
        _ => return None,
    })
}
