//! Rewrites any version of OpenGL's or OpenGL ES's GLSL as version 450 or 460 of the core profile.

use std::collections::{BTreeMap, BTreeSet};

use super::extensions::{self, Extension};
use super::legacy;
use crate::includes::MAIN_FILE;
use crate::tokens::Tokens;
use crate::{SourceOptions, Stage};

const VERSIONS: [u32; 13] = [110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460];
const ES_VERSIONS: [u32; 4] = [100, 300, 310, 320];

/// Words that were free to name something in an earlier version.
const LATER_KEYWORDS: &str = "active buffer centroid coherent common filter flat invariant layout \
    noperspective partition patch precise precision readonly resource restrict sample shared smooth \
    subroutine superp writeonly";

/// The specialisation constants for the size of a workgroup that each dispatch chooses.
const VARIABLE_SIZE: &str =
    "local_size_x_id = 2040, local_size_y_id = 2041, local_size_z_id = 2042";

/// The name that the user knows for one in the adapted text.
pub fn original_name(name: &str) -> String {
    match name.split_at_checked(3) {
        Some(("gL_" | "gI_", rest)) => format!("gl_{rest}"),
        Some(("gK_", rest)) => rest.into(),
        _ => name.into(),
    }
}

fn is_type(word: &str) -> bool {
    let sized = word.trim_start_matches(['b', 'i', 'u', 'd']);
    let has_size = |family: &str| {
        sized.strip_prefix(family).is_some_and(|size| size.starts_with(['1', '2', '3', '4', 'C']))
    };
    matches!(word, "void" | "bool" | "int" | "uint" | "float" | "double" | "struct")
        || ["vec", "mat", "sampler"].into_iter().any(has_size)
}

/// What one shader and the files that it includes have asked for so far.
pub struct Adapter<'a> {
    options: &'a SourceOptions,
    version: u32,
    is_es: bool,
    /// Without `gl_`, each after those that it needs.
    declarations: Vec<(String, String)>,
    /// By adapted name.
    varyings: BTreeSet<String>,
    /// The interpolation qualifiers of the varyings that the shader declares again.
    qualifiers: BTreeMap<String, String>,
    /// The shader's own names that mean something else in version 450.
    own_names: BTreeSet<String>,
    has_includes: bool,
    has_main: bool,
}

impl<'a> Adapter<'a> {
    pub fn new(text: &str, options: &'a SourceOptions) -> Result<Self, String> {
        let tokens = Tokens::new(text);
        let (version, is_es) = match [0, 1, 2, 3].map(|index| tokens.get(index)) {
            ["#", "version", number, profile] => {
                let is_es = profile == "es" || number == "100";
                let known: &[u32] = if is_es { &ES_VERSIONS } else { &VERSIONS };
                let version = number.parse().ok().filter(|version| known.contains(version));
                (version.ok_or_else(|| format!("there is no GLSL of `#version {number}`"))?, is_es)
            }
            _ => (110, false),
        };
        Ok(Self {
            options,
            version,
            is_es,
            declarations: Vec::new(),
            varyings: BTreeSet::new(),
            qualifiers: BTreeMap::new(),
            own_names: BTreeSet::new(),
            has_includes: false,
            has_main: false,
        })
    }

    /// The whole text for glslang. Its lines keep their numbers.
    pub fn adapt(&mut self, text: &str) -> String {
        let body = self.rewrite(text);
        let (clipping, epilogue) = self.clipping();

        let mut adapted = format!("#version {}\n#define gL_Defined 1\n", self.version.max(450));
        if self.has_includes {
            adapted += "#extension GL_GOOGLE_include_directive : enable\n";
        }
        adapted.extend(self.declarations.iter().map(|(_, text)| text.clone() + "\n"));
        adapted.extend(self.varyings.iter().filter_map(|name| self.declare_varying(name)));
        let name = if self.has_includes { format!(" \"{MAIN_FILE}\"") } else { String::new() };
        format!("{adapted}{clipping}\n#line 1{name}\n{body}{epilogue}")
    }

    fn is_defined(&self, name: &str) -> bool {
        self.options.defines.iter().any(|(defined, _)| defined == name)
    }

    fn clips(&self) -> bool {
        use Stage::*;
        matches!(self.options.stage, Vertex | TessellationEvaluation | Geometry)
            && self.is_defined("WAVEC_CLIP_PLANES")
    }

    /// What goes before and after the shader to measure its vertices against `gl_ClipPlane`.
    fn clipping(&mut self) -> (String, &'static str) {
        if !self.clips() || !self.has_main {
            return (String::new(), "");
        }
        let eye = self.varyings.get("gL_ClipVertex").cloned().unwrap_or("gl_Position".into());
        self.declare("ClipPlane");
        let planes =
            (0..8).map(|n| format!("gl_ClipDistance[{n}] = dot({eye}, gL_ClipPlane[{n}]);"));
        let measure = format!("void gL_Clip() {{ {} }}", planes.collect::<String>());
        match self.options.stage {
            Stage::Geometry => (measure + "void gL_Emit() { gL_Clip(); EmitVertex(); }", ""),
            _ => (measure, "\nvoid main() { gK_main(); gL_Clip(); }\n"),
        }
    }

    fn declare_varying(&self, name: &str) -> Option<String> {
        let (ty, dimension) = legacy::varying(&name[3..])?;
        let (direction, vertices) = match self.options.stage {
            _ if name.starts_with("gI_") => ("in", "[]"),
            Stage::Fragment => ("in", ""),
            Stage::TessellationControl => ("out", "[]"),
            _ => ("out", ""),
        };
        let is_flat = name.ends_with("Color") && self.is_defined("WAVEC_FLAT_COLOR");
        let given = self.qualifiers.get(&name.replace("Back", "Front")).filter(|q| !q.is_empty());
        let qualifier = given.map_or(if is_flat { "flat" } else { "" }, String::as_str);
        Some(format!("{qualifier} {direction} {ty} {name}{vertices}{dimension};\n"))
    }

    /// Says whether there is such a built-in.
    fn declare(&mut self, name: &str) -> bool {
        let Some((text, needs)) = legacy::declaration(name, self.options.stage) else {
            return false;
        };
        if self.declarations.iter().all(|(known, _)| known != name) {
            for need in needs {
                self.declare(need);
            }
            self.declarations.push((name.into(), text));
        }
        true
    }

    /// Replaces what version 450 lacks, and notes what must be declared in its place.
    pub fn rewrite(&mut self, text: &str) -> String {
        let mut tokens = Tokens::new(text);
        self.find_own_names(&tokens);
        let mut layout_end = 0;
        for at in tokens.indices() {
            let word = tokens.get(at);
            match tokens.directive(at) {
                _ if tokens.is_replaced(at) => {}
                Some("include") => self.has_includes = true,
                Some("extension") => match extensions::find(word) {
                    Some(Extension::Absorbed) => tokens.remove(tokens.directive_tokens(at)),
                    Some(Extension::Renamed(name)) => tokens.replace(at, name),
                    None => {}
                },
                Some("version") if at == 0 => tokens.remove(tokens.directive_tokens(at)),
                Some("version" | "pragma" | "error") => {}
                _ if self.own_names.contains(word) => tokens.replace(at, format!("gK_{word}")),
                _ if word == "layout" => layout_end = tokens.partner(at + 1).unwrap_or(0),
                _ if at < layout_end && matches!(word, "shared" | "packed") => {
                    tokens.replace(at, "std140");
                }
                _ if word.starts_with("gl_") => self.built_in(&mut tokens, at),
                _ => self.word(&mut tokens, at),
            }
        }
        tokens.into_text()
    }

    fn find_own_names(&mut self, tokens: &Tokens<'_>) {
        let has_old_functions = self.version < 130;
        for at in tokens.indices().filter(|&at| is_type(tokens.before(at))) {
            let word = tokens.get(at);
            let is_taken = LATER_KEYWORDS.split(' ').any(|keyword| keyword == word)
                || has_old_functions && word.starts_with("texture");
            let is_overload = tokens.get(at + 1) == "(" && self.version < 150;
            let is_legacy = legacy::texture_function(word).is_some();
            self.has_main |= word == "main";
            let is_wrapped =
                word == "main" && self.clips() && self.options.stage != Stage::Geometry;
            if is_wrapped || if is_legacy { !is_overload } else { is_taken } {
                self.own_names.insert(word.into());
            }
        }
    }

    fn word(&mut self, tokens: &mut Tokens<'_>, at: usize) {
        let (word, stage) = (tokens.get(at), self.options.stage);
        let replacement = match word {
            "attribute" => "in".into(),
            "invariant" if tokens.directive(at).is_none() => {
                // It means nothing for an input, and later versions refuse it there.
                let statement = tokens.statement(at);
                let has = |word| statement.clone().any(|at| tokens.get(at) == word);
                let is_fragment = stage == Stage::Fragment;
                if is_fragment && matches!(tokens.get(at + 2), ";" | ",") {
                    return tokens.remove(statement);
                }
                if !(is_fragment || has("in")) {
                    return;
                }
                String::new()
            }
            "unsigned" if tokens.get(at + 1) == "int" => {
                tokens.remove(at + 1..at + 2);
                "uint".into()
            }
            "texture4" => "textureGather".into(),
            "varying" if matches!(tokens.get(at + 1), "in" | "out") => String::new(),
            "varying" => if stage == Stage::Fragment { "in" } else { "out" }.into(),
            "__VERSION__" => self.version.to_string(),
            "GL_ES" if self.is_es => "gL_Defined".into(),
            "textureQueryLOD" => "textureQueryLod".into(),
            "local_size_variable" => VARIABLE_SIZE.into(),
            "ftransform" if self.declare("FixedTransform") => "gL_FixedTransform".into(),
            "EmitVertex" if self.clips() && self.has_main => "gL_Emit".into(),
            _ if extensions::find(word).is_some() => "gL_Defined".into(),
            _ => match legacy::texture_function(word) {
                Some((name, true)) => {
                    let Some(end) = tokens.partner(at + 1).filter(|&end| end > at) else { return };
                    self.declare("ShadowResult");
                    tokens.replace(end, "))");
                    format!("gL_ShadowResult({name}")
                }
                Some((name, false)) => name,
                None => return,
            },
        };
        tokens.replace(at, replacement);
    }

    fn built_in(&mut self, tokens: &mut Tokens<'_>, at: usize) {
        let is_fragment = self.options.stage == Stage::Fragment;
        let name = match &tokens.get(at)[3..] {
            "InstanceIDARB" | "InstanceIDEXT" => return tokens.replace(at, "gl_InstanceID"),
            "FragDepthEXT" => return tokens.replace(at, "gl_FragDepth"),
            "LocalGroupSizeARB" => return tokens.replace(at, "gl_WorkGroupSize"),
            "Color" if is_fragment => "FrontColor",
            "SecondaryColor" if is_fragment => "FrontSecondaryColor",
            name => name,
        };
        let (is_varying, adapted) = (legacy::varying(name).is_some(), format!("gL_{name}"));
        if !is_varying && legacy::declaration(name, self.options.stage).is_none() {
            return;
        }
        if is_type(tokens.before(at)) && tokens.directive(at).is_none() {
            let statement = tokens.statement(at);
            let words = statement.clone().map(|at| tokens.get(at));
            let known =
                |word: &&str| matches!(*word, "flat" | "smooth" | "noperspective" | "centroid");
            self.qualifiers.insert(adapted, words.filter(known).collect::<Vec<_>>().join(" "));
            tokens.remove(statement);
        } else if !is_varying {
            self.declare(name);
            tokens.replace(at, adapted);
        } else if tokens.before(at) == "."
            && let Some(array) = tokens.partner(at.wrapping_sub(2)).and_then(|at| at.checked_sub(1))
        {
            let adapted = if tokens.get(array) == "gl_in" { format!("gI_{name}") } else { adapted };
            tokens.replace(array, &adapted);
            tokens.remove(at - 1..at + 1);
            self.varyings.insert(adapted);
        } else if is_fragment
            && name.starts_with("Front")
            && self.is_defined("WAVEC_TWO_SIDED_COLOR")
        {
            let back = adapted.replace("Front", "Back");
            tokens.replace(at, format!("(gl_FrontFacing ? {adapted} : {back})"));
            self.varyings.extend([adapted, back]);
        } else {
            tokens.replace(at, &adapted);
            self.varyings.insert(adapted);
        }
    }
}
