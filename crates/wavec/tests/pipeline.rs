//! The library's interface: stages, state and errors. What the code computes is tested by the
//! scripts in `tests/scripts`.
#![cfg(feature = "glsl")]

use wavec::source::{Language, SourceOptions, to_spirv};
use wavec::*;

const VERTEX: &str = "layout(location = 2) in vec3 p; void main() { gl_Position = vec4(p, 1); }";
const GEOMETRY: &str = "layout(lines) in; layout(points, max_vertices = 1) out;
    void main() { gl_Position = gl_in[1].gl_Position; EmitVertex(); }";
const FRAGMENT: &str = "layout(binding = 1) uniform usampler2D t; layout(location = 1) out uvec4 c;
    void main() { c = texelFetch(t, ivec2(gl_FragCoord), 0); }";

/// A state file of version 1, which every later release must read.
const STATE_FILE: &str = r#"{
    "version": 1,
    "descriptor_sets": [[
        {"binding": 0, "type": "uniform_buffer_dynamic"},
        {"binding": 1, "type": "combined_image_sampler", "count": 4}
    ]],
    "vertex_input": {
        "bindings": [{"binding": 1, "stride": 4, "instance_divisor": 1}],
        "attributes": [{"location": 2, "binding": 1, "format": "B8G8R8A8_UNORM", "offset": 0}]
    },
    "topology": "triangle_strip",
    "color_targets": [{}, {"format": "r32_uint", "blend": false, "write_mask": 15}],
    "samples": 4,
    "robust_buffer_access": true
}"#;

fn compile(
    compiler: &mut Compiler,
    sources: &[(Stage, &str)],
    state: &PipelineState,
    gpu: Gpu,
) -> Result<Pipeline, Error> {
    let translate = |&(stage, text): &(Stage, &str)| {
        let options = SourceOptions::new(Language::Glsl, stage, "shader");
        to_spirv(&format!("#version 460\n{text}"), &options).unwrap()
    };
    let modules: Vec<_> = sources.iter().map(translate).collect();
    let inputs: Vec<_> = modules.iter().map(|words| StageInput::new(words)).collect();
    let mut options = Options::new(gpu);
    options.verify = true;
    compiler.compile(&inputs, state, &options)
}

fn inferred(sources: &[(Stage, &str)], gpu: Gpu) -> Result<Pipeline, Error> {
    compile(&mut Compiler::new(), sources, &PipelineState::default(), gpu)
}

#[test]
fn state_is_inferred_from_stages_in_any_order() {
    let sources =
        [(Stage::Fragment, FRAGMENT), (Stage::Geometry, GEOMETRY), (Stage::Vertex, VERTEX)];
    let Pipeline { state, layout, .. } = inferred(&sources, Gpu::Gfx1030).unwrap();
    let input = state.vertex_input.unwrap();
    let format = Format::from_name("R32G32B32_SFLOAT").unwrap();
    assert_eq!(input.attributes, [VertexAttribute::new(2, 0, format, 32)]);
    assert_eq!(input.bindings, [VertexBinding::per_vertex(0, 48)]);
    assert_eq!(state.topology, Some(Topology::LineList));
    let targets = [ColorTarget::default(), ColorTarget::new(Format::R8G8B8A8_UINT)];
    assert_eq!(state.color_targets.unwrap(), targets);
    assert_eq!(layout.binding(0, 1).unwrap().ty, DescriptorType::CombinedImageSampler);
}

#[test]
fn stages_merge_as_each_generation_has_them() {
    let names = |gpu| {
        let pipeline =
            inferred(&[(Stage::Vertex, VERTEX), (Stage::Geometry, GEOMETRY)], gpu).unwrap();
        pipeline.shaders.iter().map(Shader::name).collect::<Vec<_>>()
    };
    assert_eq!(names(Gpu::Gfx803), ["vert", "geom", "geom-copy"]);
    assert_eq!(names(Gpu::Gfx900), ["vert+geom", "geom-copy"]);
    assert_eq!(names(Gpu::Gfx1100), ["vert+geom"]);
}

#[test]
fn tonga_keeps_to_its_fixed_number_of_sgprs() {
    let script = include_str!("../../../tests/scripts/compute/spill_scalar_registers.amber");
    let text = script.split("#version 460").nth(1).unwrap().split("\nEND").next().unwrap();
    let pipeline = inferred(&[(Stage::Compute, text)], Gpu::Gfx802).unwrap();
    assert_eq!(pipeline.shaders[0].statistics.sgprs, 96);
}

#[test]
fn gfx10_can_do_without_ngg() {
    let source = SourceOptions::new(Language::Glsl, Stage::Vertex, "shader");
    let words = to_spirv(&format!("#version 460\n{VERTEX}"), &source).unwrap();
    for (gpu, expected) in
        [(Gpu::Gfx1030, HardwareStage::Vertex), (Gpu::Gfx1100, HardwareStage::Ngg)]
    {
        let mut options = Options::new(gpu);
        options.no_ngg = true;
        let pipeline = Compiler::new().compile(
            &[StageInput::new(&words)],
            &PipelineState::default(),
            &options,
        );
        assert_eq!(pipeline.unwrap().shaders[0].hardware_stage, expected);
    }
}

#[test]
fn a_state_file_is_read_used_and_written() {
    let state: PipelineState = serde_json::from_str(STATE_FILE).unwrap();
    let written = serde_json::to_string(&state).unwrap();
    assert_eq!(serde_json::from_str::<PipelineState>(&written).unwrap(), state);

    let sources = [(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)];
    let pipeline = compile(&mut Compiler::new(), &sources, &state, Gpu::Gfx1030).unwrap();
    assert_eq!(pipeline.layout.set_bytes(0), 4 * 96);
    assert!(pipeline.shaders[0].user_sgprs.iter().any(|sgpr| sgpr.data == UserData::BaseInstance));

    let later = serde_json::from_str::<PipelineState>(r#"{"version": 2}"#).unwrap_err();
    assert!(later.to_string().starts_with("state version 2 is unknown"));
}

#[test]
fn errors_name_the_input_and_the_cause() {
    let twice = inferred(&[(Stage::Vertex, VERTEX); 2], Gpu::Gfx1030).unwrap_err();
    assert_eq!(twice.to_string(), "the stages vert+vert do not form a pipeline");

    // The vertex shader is at fault, although it runs as one with the geometry shader.
    let reads = "layout(binding = 3) uniform U { vec4 p; }; void main() { gl_Position = p; }";
    let mut state = PipelineState::default();
    state.descriptor_sets = Some(Vec::new());
    let sources = [(Stage::Geometry, GEOMETRY), (Stage::Vertex, reads)];
    let error = compile(&mut Compiler::new(), &sources, &state, Gpu::Gfx1030).unwrap_err();
    assert_eq!((error.kind, error.input), (ErrorKind::InvalidPipeline, Some(1)));
    assert_eq!(error.message, "the descriptor layout has no binding 3 in set 0");
    let empty = DescriptorBinding::new(3, DescriptorType::UniformBuffer, 0);
    state.descriptor_sets = Some(vec![vec![empty]]);
    let again = compile(&mut Compiler::new(), &sources, &state, Gpu::Gfx1030).unwrap_err();
    assert_eq!(again.message, error.message);
}

#[test]
fn a_reused_compiler_gives_the_same_code_even_after_an_error() {
    let sources =
        [(Stage::Vertex, VERTEX), (Stage::Geometry, GEOMETRY), (Stage::Fragment, FRAGMENT)];
    let code = |pipeline: Pipeline| pipeline.shaders.iter().map(Shader::bytes).collect::<Vec<_>>();
    let (compiler, mut state) = (&mut Compiler::new(), PipelineState::default());
    compile(compiler, &sources[2..], &state, Gpu::Gfx600).unwrap();
    state.descriptor_sets = Some(Vec::new());
    compile(compiler, &sources, &state, Gpu::Gfx900).unwrap_err();
    let reused = compile(compiler, &sources, &PipelineState::default(), Gpu::Gfx900).unwrap();
    assert_eq!(code(reused), code(inferred(&sources, Gpu::Gfx900).unwrap()));
}

#[test]
fn the_registers_for_a_shaders_address_move_between_generations() {
    let sources = [(Stage::Vertex, VERTEX), (Stage::Geometry, GEOMETRY)];
    for (gpu, low, high) in [
        (Gpu::Gfx803, 0xb320, 0xb324),
        (Gpu::Gfx900, 0xb210, 0xb214),
        (Gpu::Gfx1030, 0xb320, 0xb324),
        (Gpu::Gfx1200, 0xb224, 0xb218),
    ] {
        let writes =
            inferred(&sources, gpu).unwrap().shaders[0].address_writes(0xffff_8012_3456_7800);
        assert_eq!(writes, [(low, 0x1234_5678), (high, 0x80)], "{gpu}");
    }
}

/// A driver's own binding model, of which only the descriptors are not the default.
struct Descriptors(fn(&mut abi::AbiBuilder<'_>, u32) -> abi::Handle);

impl abi::ShaderAbi for Descriptors {
    fn descriptor(
        &mut self,
        b: &mut abi::AbiBuilder<'_>,
        request: abi::DescriptorRequest,
    ) -> Result<abi::Handle, String> {
        Ok(self.0(b, request.kind.words()))
    }
}

fn compile_with(mut abi: Descriptors) -> Result<Pipeline, Error> {
    let modules = [(Stage::Vertex, VERTEX), (Stage::Fragment, FRAGMENT)].map(|(stage, text)| {
        let options = SourceOptions::new(Language::Glsl, stage, "shader");
        to_spirv(&format!("#version 460\n{text}"), &options).unwrap()
    });
    let inputs = modules.each_ref().map(|words| StageInput::new(words));
    let mut options = Options::default();
    options.verify = true;
    Compiler::new().compile_with_abi(&inputs, &PipelineState::default(), &options, &mut abi)
}

#[test]
fn a_drivers_own_abi_needs_only_descriptors() {
    let pipeline = compile_with(Descriptors(|b, words| {
        let table = b.user_address(UserData::DriverAddress(7));
        b.load(table, None, 64, words)
    }));
    let Pipeline { abi, shaders, .. } = pipeline.unwrap();
    let data =
        |index: usize| Vec::from_iter(shaders[index].user_sgprs.iter().map(|user| user.data));
    assert_eq!((abi, data(1)), (None, vec![UserData::DriverAddress(7)]));
    assert!(data(0).contains(&UserData::VertexBuffers) && data(0).contains(&UserData::BaseVertex));
}

#[test]
fn a_drivers_mistakes_are_errors() {
    let too_many = Descriptors(|b, words| {
        let all: Vec<_> = (0..40).map(|number| b.user_word(UserData::Driver(number))).collect();
        b.vector(&all[..words as usize])
    });
    let word_as_address = Descriptors(|b, words| {
        let word = b.constant(0);
        b.load(word, None, 0, words)
    });
    for (abi, cause) in [
        (Descriptors(|b, _| b.constant(0)), "gives a word in place of 8 words"),
        (word_as_address, "gives a word in place of an address"),
        (too_many, "40 user SGPRs"),
    ] {
        let message = compile_with(abi).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_invariant_output_costs_no_fusion() {
    let vector_instructions = |qualifier: &str| {
        let text = format!(
            "layout(binding = 0) uniform U {{ mat4 m; }}; layout(location = 0) in vec4 p;
             layout(location = 0) out vec4 color; {qualifier}
             void main() {{ gl_Position = m * (p * p.w - p.yzxw); vec4 t = p * m[0]; color = t + p; }}"
        );
        let sources = [(Stage::Vertex, text.as_str())];
        let pipeline =
            compile(&mut Compiler::new(), &sources, &PipelineState::default(), Gpu::Gfx1030);
        pipeline.unwrap().shaders[0].statistics.valu
    };
    assert_eq!(vector_instructions("invariant gl_Position;"), vector_instructions(""));
}
