//! Keys, stored bytes, and what linking refuses. What linked code computes is tested on the simulator.
#![cfg(feature = "glsl")]

use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::*;

const VERTEX: &str = "layout(location = 2) in vec3 p; void main() { gl_Position = vec4(p, 1); }";
const GEOMETRY: &str = "layout(triangles) in; layout(points, max_vertices = 1) out;
    void main() { gl_Position = gl_in[1].gl_Position; EmitVertex(); }";
const FRAGMENT: &str = "layout(binding = 1) uniform sampler2D t; layout(location = 0) out vec4 c;
    void main() { c = texelFetch(t, ivec2(gl_FragCoord), 0); }";

fn spirv(stage: Stage, text: &str) -> Vec<u32> {
    let options = SourceOptions::new(Language::Glsl, stage, "shader");
    to_spirv(&format!("#version 460\n{text}"), &options).unwrap()
}

fn compile(input: PartInput, state: &PipelineState) -> Part {
    Compiler::new().compile_part(&input, state, &Options::default()).unwrap()
}

fn stage(stage: Stage, next: Option<Stage>, text: &str) -> Part {
    compile(
        PartInput::stage(StageInput::new(&spirv(stage, text)), stage, next),
        &PipelineState::default(),
    )
}

fn with_ends(stage: Stage, text: &str) -> Part {
    let words = spirv(stage, text);
    compile(
        PartInput::stage(StageInput::new(&words), stage, None).with_prolog().with_epilog(),
        &PipelineState::default(),
    )
}

fn state(json: &str) -> PipelineState {
    serde_json::from_str(json).unwrap()
}

fn key(input: PartInput, json: &str) -> Key {
    Key::of_part(&input, &state(json), &Options::default()).unwrap()
}

#[track_caller]
fn refuses(parts: &[&Part], topology: Option<Topology>, cause: &str) {
    let error = Pipeline::link(parts, topology).unwrap_err();
    assert_eq!(error.kind, ErrorKind::InvalidPipeline);
    assert!(error.message.contains(cause), "{error}");
}

const ATTRIBUTE: &str = r#"{"vertex_input": {"bindings": [{"binding": 0, "stride": 4}],
    "attributes": [{"location": 2, "format": "R8G8B8A8_UNORM"}]}}"#;
const TARGET: &str = r#"{"color_targets": [{"format": "R32_SFLOAT"}]}"#;

#[test]
fn a_key_covers_the_shader_the_state_and_the_options() {
    let words = spirv(Stage::Fragment, FRAGMENT);
    let other_words = spirv(Stage::Fragment, &FRAGMENT.replace("0);", "1);"));
    let (input, mut specialized) = (StageInput::new(&words), StageInput::new(&words));
    let constants = [Specialization::new(0, 1)];
    specialized.specializations = &constants;
    let (plain, options) = (PipelineState::default(), Options::default());
    let mut keys = vec![
        Key::of_pipeline(&[input], &plain, &options),
        Key::of_pipeline(&[input], &plain, &options).with(b"own layout"),
        Key::of_pipeline(&[StageInput::new(&other_words)], &plain, &options),
        Key::of_pipeline(&[specialized], &plain, &options),
        Key::of_pipeline(&[input], &state(TARGET), &options),
        Key::of_pipeline(&[input], &plain, &Options::new(Gpu::Gfx1100)),
        key(PartInput::stage(input, Stage::Fragment, None), "{}"),
        key(PartInput::stage(input, Stage::Fragment, None).with_epilog(), "{}"),
    ];
    let mut verifying = options.clone();
    verifying.verify = true;
    assert_eq!(keys[0], Key::of_pipeline(&[StageInput::new(&words.clone())], &plain, &verifying));
    keys.sort();
    keys.dedup();
    assert_eq!(keys.len(), 8);
}

#[test]
fn a_part_has_only_its_own_state_in_its_key() {
    let (vertex, fragment) = (spirv(Stage::Vertex, VERTEX), spirv(Stage::Fragment, FRAGMENT));
    let vertex = PartInput::stage(StageInput::new(&vertex), Stage::Vertex, None);
    let fragment = PartInput::stage(StageInput::new(&fragment), Stage::Fragment, None);
    for (input, split, own, foreign) in [
        (vertex, vertex.with_prolog(), ATTRIBUTE, TARGET),
        (fragment, fragment.with_epilog(), TARGET, ATTRIBUTE),
    ] {
        assert_ne!(key(input, own), key(input, "{}"));
        assert_eq!(key(input, foreign), key(input, "{}"));
        assert_eq!(key(split, own), key(split, "{}"));
    }
}

#[test]
fn shaders_with_the_same_signature_share_a_prolog_or_an_epilog() {
    let [vertex, scaled, flat] = ["(p, 1)", "(p * p, 2)", "(p.xy, 0, 1)"]
        .map(|position| with_ends(Stage::Vertex, &VERTEX.replace("(p, 1)", position)));
    let prolog = |part| key(PartInput::prolog(part), ATTRIBUTE);
    assert_eq!(prolog(&vertex), prolog(&scaled));
    assert_ne!(prolog(&vertex), prolog(&flat));
    let unread = ATTRIBUTE.replace("}]}}", r#"}, {"location": 5, "format": "R32_UINT"}]}}"#);
    assert_eq!(prolog(&vertex), key(PartInput::prolog(&vertex), &unread));

    let [fragment, other] =
        ["0);", "1);"].map(|level| with_ends(Stage::Fragment, &FRAGMENT.replace("0);", level)));
    assert_eq!(key(PartInput::epilog(&fragment), TARGET), key(PartInput::epilog(&other), TARGET));

    let prolog = compile(PartInput::prolog(&vertex), &state(ATTRIBUTE));
    let epilog = compile(PartInput::epilog(&fragment), &state(TARGET));
    let linked = Pipeline::link(&[&epilog, &other, &scaled, &prolog], None).unwrap();
    assert_eq!((linked.form, linked.shaders.len()), (PipelineForm::Complete, 2));
    // An indirect draw can write it to one register only.
    let bases = linked.shaders[0].user_sgprs.iter().filter(|it| it.data == UserData::BaseVertex);
    assert_eq!(bases.count(), 1);
    refuses(&[&prolog, &flat], None, "needs a prolog");
    refuses(&[&prolog, &vertex, &fragment], None, "needs an epilog");
    refuses(&[&prolog, &vertex, &epilog], None, "no shader needs");
}

#[test]
fn parts_that_do_not_fit_are_refused() {
    let (vertex, fragment) =
        (stage(Stage::Vertex, None, VERTEX), stage(Stage::Fragment, None, FRAGMENT));
    let (feeder, geometry) = (
        stage(Stage::Vertex, Some(Stage::Geometry), VERTEX),
        stage(Stage::Geometry, None, GEOMETRY),
    );
    assert_eq!(
        Pipeline::link(&[&feeder, &geometry, &fragment], None).unwrap().shaders[0].name(),
        "vert+geom"
    );
    refuses(&[], None, "do not form a pipeline");
    refuses(&[&geometry, &fragment], None, "do not form a pipeline");
    refuses(&[&vertex, &geometry], None, "another next stage");
    refuses(&[&feeder, &fragment], None, "another next stage");
    refuses(&[&vertex], Some(Topology::PatchList), "patches");

    let words = spirv(Stage::Vertex, VERTEX);
    let with = |next, state: &PipelineState, options: &Options| {
        let input = PartInput::stage(StageInput::new(&words), Stage::Vertex, next);
        Compiler::new().compile_part(&input, state, options).unwrap()
    };
    let (plain, mut options) = (PipelineState::default(), Options::default());
    refuses(&[&with(None, &plain, &Options::new(Gpu::Gfx1100)), &fragment], None, "GPUs");
    refuses(&[&with(None, &state(r#"{"view_mask": 3}"#), &options), &fragment], None, "view_mask");
    let sets = state(r#"{"descriptor_sets": [[{"binding": 0, "type": "sampler"}]]}"#);
    refuses(&[&with(None, &sets, &options), &fragment], None, "descriptor set 0");
    (options.wave_size, options.ngg_culling) = (Some(32), true);
    refuses(&[&with(Some(Stage::Geometry), &plain, &options), &geometry], None, "wave sizes");
    refuses(&[&with(None, &plain, &options)], Some(Topology::LineList), "topology");
    assert!(Pipeline::link(&[&with(None, &plain, &options)], Some(Topology::TriangleFan)).is_ok());
}

#[test]
fn a_built_in_gives_way_to_32_locations() {
    let vertex = "layout(location = 0) out vec4 v[32]; out float gl_ClipDistance[1];
        void main() {
            for (int i = 0; i < 32; i++) v[i] = vec4(gl_VertexIndex + i);
            gl_ClipDistance[0] = gl_VertexIndex;
        }";
    let vertex = stage(Stage::Vertex, None, vertex);
    let reading = |value| {
        let declarations = "layout(location = 31) in vec4 v; layout(location = 0) out float c;";
        stage(Stage::Fragment, None, &format!("{declarations} void main() {{ c = {value}; }}"))
    };
    assert!(Pipeline::link(&[&vertex, &reading("v.x")], None).is_ok());
    refuses(&[&vertex, &reading("gl_ClipDistance[0]")], None, "no room to export ClipDistance");
    refuses(&[&vertex, &reading("gl_PrimitiveID")], None, "no room to export PrimitiveId");
}

#[test]
fn linking_sets_the_topology() {
    let vertex = stage(Stage::Vertex, None, VERTEX);
    let primitive_type = Register::from_name("VGT_GS_OUT_PRIM_TYPE").unwrap();
    for (topology, value) in
        [(Topology::PointList, 0), (Topology::LineStrip, 1), (Topology::TriangleList, 2)]
    {
        let linked = Pipeline::link(&[&vertex], Some(topology)).unwrap();
        assert_eq!(linked.shaders[0].registers.word(primitive_type), value);
    }
}

#[test]
fn bytes_give_back_all_or_an_error() {
    let modules =
        [(Stage::Vertex, VERTEX), (Stage::Geometry, GEOMETRY), (Stage::Fragment, FRAGMENT)]
            .map(|(stage, text)| spirv(stage, text));
    let mut options = Options::default();
    (options.keep_ir, options.source_lines) = (true, true);
    let inputs = modules.each_ref().map(|words| StageInput::new(words));
    let pipeline = Compiler::new().compile(&inputs, &state(TARGET), &options).unwrap();
    let bytes = pipeline.to_bytes();
    assert_eq!(format!("{:?}", Pipeline::from_bytes(&bytes).unwrap()), format!("{pipeline:?}"));

    let cause = |bytes: &[u8]| {
        let error = Pipeline::from_bytes(bytes).unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidBytes);
        error.message
    };
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        let expected = match at {
            ..8 => "no stored pipeline",
            8..24 => "another build",
            _ => "damaged",
        };
        assert!(cause(&damaged).contains(expected));
        cause(&bytes[..at]);
    }
    assert!(cause(&[&bytes[..], &[0]].concat()).contains("damaged"));
    assert!(cause(&stage(Stage::Vertex, None, VERTEX).to_bytes()).contains("no stored pipeline"));
    assert_eq!(Part::from_bytes(&bytes).unwrap_err().kind, ErrorKind::InvalidBytes);
}
