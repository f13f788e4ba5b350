//! Shadertoy's `mainImage`, as a fragment shader.

use crate::glslang::folding::declared_names;
use crate::glslang::{self, LINE_NAMES};
use crate::includes::{Files, MAIN_FILE, clean};
use crate::search::{Closure, File, Request};
use crate::text::directive;
use crate::tokens::Tokens;
use crate::{Language, Outline, SourceError, SourceOptions, Translation};

/// The inputs, in an order that leaves the first ones no padding.
const INPUTS: &str = "layout(std140, binding = 0) uniform Shadertoy {
    vec3 iResolution; float iTime; vec4 iMouse; vec4 iDate;
    float iTimeDelta; float iFrameRate; int iFrame; float iSampleRate;
    vec3 iChannelResolution[4]; float iChannelTime[4];
};
layout(location = 0) out vec4 shadertoy_color;
#ifndef HW_PERFORMANCE
#define HW_PERFORMANCE 1
#endif
";
const CHANNELS: u32 = 4;
/// Words that GLSL ES 3.00 leaves to the author, and GLSL 4.50 does not.
const FREE_WORDS: [&str; 8] =
    ["buffer", "shared", "precise", "fma", "sampler", "frexp", "ldexp", "bitCount"];
/// Shadertoy's "Common" tab, as its exporters save it.
const COMMON: Request<'static> = Request { name: "common.glsl", is_quoted: true };
/// Shadertoy's rows count from the bottom.
const MAIN: &str = "void main() { vec4 color = vec4(0); \
    mainImage(color, vec2(gl_FragCoord.x, iResolution.y - gl_FragCoord.y)); shadertoy_color = color; }";

pub fn is_one(text: &str) -> bool {
    text.contains("mainImage") && !Outline::of(text, Language::Glsl).has_main
}

pub fn translate(original: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    let own = clean(original).map_err(|cause| options.error(cause))?;
    let sources = Closure::of(&own, options);
    let is_included =
        |other: &File| sources.files.iter().any(|file| file.identity == other.identity);
    let common = COMMON.open(&[&options.path], options).ok().filter(|file| !is_included(file));
    let is_used = |channel: &u32| {
        let name = format!("iChannel{channel}");
        sources.mentions(&name) || common.as_ref().is_some_and(|file| file.text.contains(&name))
    };
    let mut text = format!("#version 450\n{LINE_NAMES}{INPUTS}");
    for channel in (0..CHANNELS).filter(is_used) {
        let (ty, binding) = (format!("CHANNEL{channel}"), channel + 1);
        text += &format!("#ifndef {ty}\n#define {ty} sampler2D\n#endif\n");
        text += &format!("layout(binding = {binding}) uniform {ty} iChannel{channel};\n");
    }
    text.extend(FREE_WORDS.map(|word| format!("#define {word} shadertoy_{word}\n")));
    if common.is_some() {
        text += &format!("#line 1 \"{MAIN_FILE}\"\n#include \"{}\"\n", COMMON.name);
    }
    text += &format!("#line 1 \"{MAIN_FILE}\"\n");
    for line in own.lines() {
        let is_given = directive(line, "version").is_some() || declares_input(line);
        text.extend([if is_given { "" } else { line }, "\n"]);
    }
    let heading = own.lines().position(|line| line.contains("mainImage")).unwrap_or(0);
    text += &format!("#line {} \"{MAIN_FILE}\"\n{MAIN}\n", heading + 1);
    glslang::translate_prepared(&text, original, Files::new(options), |code| {
        Ok(zero_variables(&code))
    })
}

/// Files that are saved for other players declare the inputs themselves.
fn declares_input(line: &str) -> bool {
    let tokens = Tokens::new(line);
    let name = tokens.get(2);
    let inputs = Tokens::new(INPUTS);
    tokens.get(0) == "uniform"
        && (name.starts_with("iChannel")
            || inputs.indices().any(|at| inputs.get(at) == name && name.starts_with('i')))
}

/// WebGL starts variables at zero, and short shaders count on it, as in `for (float i; i++ < 9.;)`.
fn zero_variables(code: &str) -> String {
    let mut tokens = Tokens::new(code);
    let mut functions = tokens.functions();
    functions.retain(|function| tokens.before(function.heading.end) == ")");
    let is_type = |word: &str| {
        let shape = word.trim_start_matches(['i', 'u', 'b']).trim_end_matches(['2', '3', '4', 'x']);
        matches!(word, "float" | "int" | "uint" | "bool")
            || matches!(shape, "vec" | "mat") && shape != word
    };
    let mut at = 0;
    while at < tokens.indices().end {
        let word = tokens.get(at);
        let function = functions.iter().find(|it| it.heading.end == at || it.name + 1 == at);
        if word == "{"
            && function.is_none()
            && tokens.statement(at).any(|it| matches!(tokens.get(it), "struct" | "uniform"))
        {
            at = tokens.partner(at).unwrap_or(at);
        } else if let Some(function) = function.filter(|it| it.name + 1 == at) {
            if tokens.get(function.name) == "mainImage" && tokens.get(at + 1) == "out" {
                tokens.replace(at + 1, "inout");
            }
            at = function.heading.end - 1;
        } else if is_type(word)
            && (matches!(tokens.before(at), ";" | "{" | "}")
                || tokens.directive(at - 1).is_some()
                || tokens.before(at) == "(" && tokens.before(at - 1) == "for")
        {
            for name in Vec::from_iter(declared_names(&tokens, at + 1)) {
                if matches!(tokens.get(name + 1), "," | ";") {
                    tokens.replace(name, format!("{} = {word}(0)", tokens.get(name)));
                }
            }
        }
        at += 1;
    }
    tokens.into_text()
}
