//! The pipelines whose registers are compared.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use wavec::source::{self, Language, SourceOptions};
use wavec::{Gpu, PipelineState, Stage};
use wavec_isa::{Feature, Generation};

const COMMON: &str = include_str!("shaders/common.glsl");
const OUTPUTS: &str = include_str!("shaders/outputs.glsl");
const SHADERS: [(&str, Stage, &str); 8] = [
    ("vert", Stage::Vertex, include_str!("shaders/vert.glsl")),
    ("tesc", Stage::TessellationControl, include_str!("shaders/tesc.glsl")),
    ("tese", Stage::TessellationEvaluation, include_str!("shaders/tese.glsl")),
    ("geom", Stage::Geometry, include_str!("shaders/geom.glsl")),
    ("task", Stage::Task, include_str!("shaders/task.glsl")),
    ("mesh", Stage::Mesh, include_str!("shaders/mesh.glsl")),
    ("frag", Stage::Fragment, include_str!("shaders/frag.glsl")),
    ("comp", Stage::Compute, include_str!("shaders/comp.glsl")),
];
/// What a stage writes when another follows it before the rasteriser.
const HANDOVER: &str = "void write_outputs(vec4 value) { gl_Position = value; }\n";

const RGBA8: &str = "R8G8B8A8_UNORM";
const CHAINS: [&str; 4] = ["vert", "vert tesc tese", "vert geom", "vert tesc tese geom"];
const MESH_CHAINS: [&str; 2] = ["mesh", "task mesh"];

/// Each combination of stages with each of its variants. A word in capitals is a macro of the
/// shaders, and any other is a stage or a name in [`state`].
const FAMILIES: &[(&[&str], &str)] = &[
    (
        &CHAINS,
        ", frag, frag NO_COLOR, frag PIXEL_ID, frag POINT_SIZE, frag DISTANCES, \
         frag LAYER READS_LAYER, frag VIEWPORT READS_VIEWPORT, frag CAPTURE, \
         frag SCRATCH, frag INSTANCE, frag multiview, frag FLAT provoking_last",
    ),
    (
        &[CHAINS[1], CHAINS[3]],
        "frag QUADS, frag ODD, frag CONTROL_ID, frag EVALUATION_ID, frag LARGE_PATCH large_patch",
    ),
    (&[CHAINS[1]], "frag ISOLINES, frag POINTS POINT_SIZE"),
    (
        &[CHAINS[2], CHAINS[3]],
        "frag INVOCATIONS, frag HUGE, frag GEOMETRY_ID, frag LINES_OUT, \
         frag POINTS_OUT POINT_SIZE, frag CAPTURE STREAMS",
    ),
    (&[CHAINS[0], CHAINS[2], CHAINS[3]], "frag RATE"),
    (&[CHAINS[2]], "frag ADJACENCY adjacency"),
    (
        &MESH_CHAINS,
        ", frag, frag WIDE, frag LINES_OUT, frag PER_PRIMITIVE, frag PIXEL_ID, frag CULLED, \
         frag LAYER READS_LAYER, frag VIEWPORT, frag RATE, frag SCRATCH",
    ),
    (
        &["vert frag"],
        "FLAT, LINEAR, PER_VERTEX, COORD, FACING, READS_LAYER, READS_RATE, READS_RATE COORD, \
         DISCARD, STORE, EARLY, EARLY STORE, EARLY DISCARD, DEPTH, DEPTH GREATER, DEPTH LESS, \
         STENCIL, DEPTH STENCIL, INTEGER sint, THIRD_TARGET three_targets, \
         DUAL_SOURCE blend, NO_OUTPUT no_targets, NO_OUTPUT DISCARD no_targets, \
         NO_OUTPUT, NO_OUTPUT DISCARD, NO_OUTPUT DEPTH, NO_OUTPUT STORE, NO_OUTPUT DEPTH DISCARD, \
         INTERLOCK, INTERLOCK NO_OUTPUT no_targets, INTERLOCK blend, INTERLOCK multisample, \
         INTERLOCK BY_SAMPLE multisample, \
         CENTROID multisample, SAMPLE multisample, SAMPLE_ID COORD multisample, \
         COVERAGE multisample, MASK multisample, DEPTH STENCIL MASK multisample, \
         EARLY POST_DEPTH COVERAGE multisample, multisample sample_shading, \
         COVERAGE COORD multisample sample_shading, multisample alpha_to_coverage, \
         DEPTH multisample alpha_to_coverage, MASK multisample alpha_to_coverage, \
         points POINT_SIZE, points POINT_SIZE POINT_COORD, lines, strip PIXEL_ID, \
         polygon_points POINT_SIZE, PIXEL_ID provoking_last, \
         r32, r32 blend, rg32, rgba32, rgba16_unorm, rgba16_snorm, r8, blend, multisample blend, no_alpha",
    ),
    (&["comp"], ", WIDE, NARROW, SHARED, SCRATCH"),
];

/// The fields of the state that a word sets, or of its one colour target.
fn state(word: &str) -> Option<(&'static str, Value)> {
    Some(match word {
        "points" => ("topology", json!("point_list")),
        "lines" => ("topology", json!("line_list")),
        "strip" => ("topology", json!("triangle_strip")),
        "adjacency" => ("topology", json!("triangle_list_with_adjacency")),
        "large_patch" => ("patch_control_points", json!(25)),
        "polygon_points" => ("polygons_as_points", json!(true)),
        "provoking_last" => ("provoking_vertex_last", json!(true)),
        "multiview" => ("view_mask", json!(3)),
        "multisample" => ("samples", json!(4)),
        "sample_shading" => ("sample_shading", json!(true)),
        "alpha_to_coverage" => ("alpha_to_coverage", json!(true)),
        "r8" => ("format", json!("R8_UNORM")),
        "r32" => ("format", json!("R32_SFLOAT")),
        "rg32" => ("format", json!("R32G32_SFLOAT")),
        "rgba32" => ("format", json!("R32G32B32A32_SFLOAT")),
        "rgba16_unorm" => ("format", json!("R16G16B16A16_UNORM")),
        "rgba16_snorm" => ("format", json!("R16G16B16A16_SNORM")),
        "sint" => ("format", json!("R8G8B8A8_SINT")),
        "three_targets" => ("color_targets", json!([{"format": RGBA8}, {}, {"format": RGBA8}])),
        "no_targets" => ("color_targets", json!([])),
        "blend" => ("blend", json!(true)),
        "no_alpha" => ("write_mask", json!(7)),
        _ => return None,
    })
}

pub struct Case {
    /// Its stages, macros and state.
    pub name: String,
    pub modules: Vec<(Stage, Vec<u32>)>,
    pub state: PipelineState,
}

/// The names of all cases.
pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    for (chains, variants) in FAMILIES {
        for chain in *chains {
            let name = |variant: &str| format!("{chain} {}", variant.trim()).trim_end().to_owned();
            names.extend(variants.split(',').map(name));
        }
    }
    names
}

impl Case {
    pub fn new(name: String) -> Result<Self> {
        let has = |word: &str| name.split(' ').any(|known| known == word);
        let last = ["geom", "tese", "vert"].into_iter().find(|stage| has(stage));
        let mut modules = Vec::new();
        for (word, stage, text) in SHADERS.into_iter().filter(|(word, ..)| has(word)) {
            let outputs = match word {
                _ if Some(word) == last => OUTPUTS,
                "vert" | "tese" => HANDOVER,
                _ => "",
            };
            let mut options = SourceOptions::new(Language::Glsl, stage, word);
            let macros = name.split(' ').filter(|word| state(word).is_none());
            options.defines = macros.map(|word| (word.to_uppercase(), "1".into())).collect();
            let text = format!("#version 460\n{COMMON}{outputs}{text}");
            modules.push((stage, source::to_spirv(&text, &options).context(name.clone())?));
        }
        let mut fields = json!({"samples": 1, "color_targets": [{"format": RGBA8}]});
        for (field, value) in name.split(' ').filter_map(state) {
            match field {
                "format" | "blend" | "write_mask" => fields["color_targets"][0][field] = value,
                _ => fields[field] = value,
            }
        }
        Ok(Self { modules, state: serde_json::from_value(fields)?, name })
    }

    pub fn has(&self, word: &str) -> bool {
        self.name.split(' ').any(|known| known == word)
    }

    /// Whether only its shaders set it apart from the other cases of which this holds.
    pub fn has_plain_state(&self) -> bool {
        self.name.split(' ').all(|word| state(word).is_none())
    }

    pub fn runs_on(&self, gpu: Gpu, has_ngg: bool) -> bool {
        self.name.split(' ').all(|word| match word {
            "mesh" => has_ngg && gpu.has(Feature::MeshShaders),
            "PER_VERTEX" => gpu.has(Feature::Barycentrics),
            "RATE" | "READS_RATE" => gpu.has(Feature::VariableRateShading),
            "INTERLOCK" => gpu.has(Feature::OrderedPixels),
            "POST_DEPTH" => gpu.generation() >= Generation::Gfx10,
            _ => true,
        })
    }
}
