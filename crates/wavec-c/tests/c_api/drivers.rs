//! What a driver uses: typed state, parts, keys, bytes and a binding model's callbacks.

use wavec::{
    Compiler, Culling, Gpu, Key, Options, PartInput, Pipeline, PipelineState, Stage, StageInput,
    Topology,
};

use crate::program::{Program, output, spirv};

const VERTEX: &str = "#version 450
    layout(push_constant) uniform Constants { float unused, scale; };
    layout(location = 0) in vec3 position;
    layout(location = 0) out float shade;
    void main() { gl_Position = vec4(position * scale, 1); shade = gl_InstanceIndex; }";
const FRAGMENT: &str = "#version 450
    layout(location = 0) in float shade;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(shade); }";
const COMPUTE: &str = "#version 450
    layout(local_size_x = 4, local_size_y = 2) in;
    layout(push_constant) uniform Constants { uint unused, word; };
    layout(set = 1, binding = 3) buffer Data { uint value; } data[4];
    void main() { data[2].value = word; }";

/// What a C program prints for the three shaders.
fn run(source: &str) -> Option<String> {
    let program = Program::build(&[source])?;
    let shaders = [(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT), (Stage::Compute, COMPUTE)];
    Some(output(program.command().args(shaders.map(|(stage, glsl)| program.shader(stage, glsl)))))
}

#[test]
fn typed_state_is_the_same_as_its_json() {
    assert!(run("tests/c_api/state.c").is_none_or(|printed| printed.is_empty()));
}

#[test]
fn callbacks_emit_code_and_their_mistakes_are_errors() {
    assert!(run("tests/c_api/callbacks.c").is_none_or(|printed| printed.is_empty()));
}

#[test]
fn a_ray_pipeline_has_handles_whole_and_linked() {
    let Some(program) = Program::build(&["tests/c_api/rays.c"]) else { return };
    let start = "#version 460\n#extension GL_EXT_ray_tracing : require\n";
    let generation = "layout(push_constant) uniform Constants { uvec2 scene; };
        layout(location = 0) rayPayloadEXT float payload;
        void main() {
            traceRayEXT(accelerationStructureEXT(scene), 0, 1, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0);
        }";
    let shaders = [(Stage::RayGeneration, generation), (Stage::Miss, "void main() {}")]
        .map(|(stage, glsl)| program.shader(stage, &format!("{start}{glsl}")));
    assert_eq!(output(program.command().args(shaders)), "");
}

#[test]
fn parts_have_the_keys_and_the_bytes_of_the_rust_library() {
    let Some(printed) = run("tests/c_api/parts.c") else { return };
    let state = r#"{
        "samples": 4, "sample_shading": true, "color_targets": [{"format": "R16G16B16A16_SFLOAT"}],
        "vertex_input": {
            "bindings": [{"binding": 0, "stride": 12}],
            "attributes": [{"location": 0, "format": "R32G32B32_SFLOAT"}]
        }
    }"#;
    let state: PipelineState = serde_json::from_str(state).unwrap();
    let (options, mut expected) = (Options::new(Gpu::Gfx1100), Vec::new());
    let mut compile = |input: PartInput| {
        expected.push(Key::of_part(&input, &state, &options).unwrap().0.to_vec());
        Compiler::new().compile_part(&input, &state, &options).unwrap()
    };
    let words = spirv(Stage::Vertex, VERTEX);
    let input = PartInput::stage(StageInput::new(&words), Stage::Vertex, Some(Stage::Fragment));
    let vertex = compile(input.with_prolog());
    let words = spirv(Stage::Fragment, FRAGMENT);
    let fragment =
        compile(PartInput::stage(StageInput::new(&words), Stage::Fragment, None).with_epilog());
    let [prolog, epilog] = [PartInput::prolog(&vertex), PartInput::epilog(&fragment)].map(compile);
    let linked = Pipeline::link(&[&prolog, &vertex, &fragment, &epilog], Some(Topology::LineStrip));
    expected.push(linked.unwrap().to_bytes());

    let mut culling = Culling::default();
    (culling.viewport, culling.standard_samples) = ([1.0, 2.0, 30.0, 41.0], Some(4));
    (culling.cull_back, culling.fills_polygons, culling.symmetric_depth) = (true, true, true);
    expected.push(culling.words().map(u32::to_ne_bytes).concat());

    let hex = |bytes: &Vec<u8>| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    assert_eq!(Vec::from_iter(printed.lines()), Vec::from_iter(expected.iter().map(hex)));
}
