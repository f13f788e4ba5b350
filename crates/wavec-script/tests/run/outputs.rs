//! What the last stage before the rasteriser exports, as the pipeline's state decides it.

use wavec::{
    Compiler, DescriptorType, Format, Gpu, PipelineState, Shader, Stage, StageInput, Topology,
    VaryingName, VertexAttribute, VertexBinding, VertexInput,
};
use wavec_driver::{Descriptor, Draw, Framebuffer};
use wavec_isa::descriptor::ImageType;
use wavec_sim::raster::PolygonMode;

use crate::bench::{Bench, COVER, bytes, info, on_every_generation, options, translate};

/// Default values, a duplicate, a constant that is no default, and a flat value.
fn producer() -> String {
    format!(
        "layout(location = 0) out vec4 opaque;
        layout(location = 1) out vec2 place;
        layout(location = 2) out vec3 white;
        layout(location = 3) out float again;
        layout(location = 4) out float constant;
        layout(location = 5) flat out int zero;
        void main() {{
            {COVER}
            opaque = vec4(0, 0, 0, 1); white = vec3(1); constant = 7; zero = 0;
            place = gl_Position.xy + 2; again = place.x;
        }}"
    )
}

const CONSUMER: &str = "layout(location = 0) in vec4 opaque;
    layout(location = 1) in vec2 place;
    layout(location = 2) in vec3 white;
    layout(location = 3) in float again;
    layout(location = 4) in float constant;
    layout(location = 5) flat in int zero;
    layout(location = 0) out float result;
    void main() {
        result = opaque.x + opaque.w + 10 * place.y + 100 * white.z + 1000 * again
            + 10000 * constant + zero;
    }";

fn compile(sources: &[(Stage, &str)], state: &PipelineState, gpu: Gpu) -> wavec::Pipeline {
    let modules: Vec<_> = sources.iter().map(|&(stage, text)| translate(stage, text)).collect();
    let stages: Vec<_> = modules.iter().map(|words| StageInput::new(words)).collect();
    Compiler::new().compile(&stages, state, &options(gpu, 64)).unwrap()
}

/// Each location with its slot.
fn slots(shader: &Shader) -> Vec<(u32, u32)> {
    let slot = |varying: &wavec::Varying| match varying.name {
        VaryingName::Location(location) => Some((location, varying.slot)),
        _ => None,
    };
    let mut slots: Vec<_> = shader.varyings.iter().filter_map(slot).collect();
    slots.dedup();
    slots
}

/// Compiles the stages before the rasteriser apart from `fragment`, and draws a row of pixels.
fn draw_apart(bench: &mut Bench, earlier: &[(Stage, &str)], fragment: &str, draw: &Draw) -> f32 {
    let (gpu, target) =
        (bench.driver.device.gpu(), bench.image(info(ImageType::D2, 1, 1), |_, _| -1.0));
    let mut framebuffer = Framebuffer::new([1, 1]);
    framebuffer.colors.push(Some(target.view()));
    let state = framebuffer.pipeline_state(&bench.fixed);
    let mut joined = compile(earlier, &state, gpu);
    let mut pixel = compile(&[(Stage::Fragment, fragment)], &state, gpu).shaders.remove(0);
    pixel.read_outputs_of(joined.shaders.last().unwrap()).unwrap();
    joined.shaders.push(pixel);
    let pipeline = bench.driver.load_pipeline(joined);
    bench.driver.draw(&pipeline, &bench.bindings, &framebuffer, &bench.fixed, draw).unwrap();
    bench.read(&target)[0]
}

#[test]
fn a_shader_alone_reports_default_values_and_duplicates() {
    let mut state = PipelineState::default();
    let shader = &compile(&[(Stage::Vertex, &producer())], &state, Gpu::Gfx1030).shaders[0];
    assert_eq!(slots(shader), [(1, 0), (3, 0), (4, 1)]);
    let mut defaults: Vec<_> =
        shader.constant_outputs.iter().map(|c| (c.name, c.default_value)).collect();
    defaults.dedup();
    let expected =
        [(0, 1), (2, 2), (5, 0)].map(|(at, value)| (VaryingName::Location(at), Some(value)));
    assert_eq!(defaults, expected);

    state.exempt_locations = 1 << 0 | 1 << 3;
    let shader = &compile(&[(Stage::Vertex, &producer())], &state, Gpu::Gfx1030).shaders[0];
    assert_eq!(slots(shader), [(0, 0), (1, 1), (3, 2), (4, 3)]);
}

#[test]
fn linked_joined_and_exempt_outputs_arrive_alike() {
    let vertex = producer();
    on_every_generation(|bench| {
        assert_eq!(
            draw_apart(bench, &[(Stage::Vertex, &vertex)], CONSUMER, &Draw::new(3)),
            72121.0
        );
        for exempt in [0, 0b1001] {
            let target = bench.image(info(ImageType::D2, 1, 1), |_, _| -1.0);
            bench.draw([&vertex, CONSUMER], &target, &Draw::new(3), |state| {
                state.exempt_locations = exempt
            });
            assert_eq!(bench.read(&target), [72121.0]);
        }
    });
}

#[test]
fn a_joined_geometry_shader_gives_the_primitive_id() {
    let vertex = format!("void main() {{ {COVER} }}");
    let geometry = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position; gl_PrimitiveID = 42; EmitVertex();
            }
        }";
    let fragment =
        "layout(location = 0) out float result; void main() { result = gl_PrimitiveID; }";
    let earlier = [(Stage::Vertex, &*vertex), (Stage::Geometry, geometry)];
    for gpu in [Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1100] {
        let bench = &mut Bench::new(&options(gpu, 64));
        assert_eq!(draw_apart(bench, &earlier, fragment, &Draw::new(3)), 42.0, "{gpu}");
    }

    let state = PipelineState::default();
    let [alone, mut pixel] = [earlier[0], (Stage::Fragment, fragment)]
        .map(|source| compile(&[source], &state, Gpu::Gfx1030).shaders.remove(0));
    assert!(pixel.read_outputs_of(&alone).unwrap_err().message.contains("no primitive ID"));
}

#[test]
fn flat_inputs_and_the_primitive_id_follow_the_provoking_vertex() {
    // Each triangle of the strip covers the centre of one pixel.
    let vertex = "layout(location = 0) flat out int vertex;
        void main() {
            vertex = gl_VertexIndex;
            gl_Position = vec4((vertex - 0.5) / 100 - 1, vertex % 2 * 2 - 1, 0, 1);
        }";
    let fragment = "layout(location = 0) flat in int vertex; layout(location = 0) out float result;
        void main() { result = 1000 * gl_PrimitiveID + vertex; }";
    on_every_generation(|bench| {
        for lead in [0, 2] {
            let target = bench.image(info(ImageType::D2, 200, 1), |_, _| -1.0);
            bench.draw([vertex, fragment], &target, &Draw::new(202), |state| {
                state.topology = Some(Topology::TriangleStrip);
                state.provoking_vertex_last = lead == 2;
            });
            let expected: Vec<_> = (0..200).map(|id| (1001 * id + lead) as f32).collect();
            assert_eq!(bench.read(&target), expected);
        }
    });
}

#[test]
fn a_disabled_clip_distance_clips_nothing_but_can_be_read() {
    let vertex = format!(
        "out float gl_ClipDistance[2];
        void main() {{ {COVER} gl_ClipDistance[0] = -3; gl_ClipDistance[1] = gl_Position.x; }}"
    );
    let fragment = "in float gl_ClipDistance[2]; layout(location = 0) out float result;
        void main() { result = gl_ClipDistance[0]; }";
    let bench = &mut Bench::new(&options(Gpu::Gfx1030, 64));
    for (disabled, expected) in [(0, [0.0, 0.0]), (1, [0.0, -3.0]), (3, [-3.0, -3.0])] {
        let target = bench.image(info(ImageType::D2, 2, 1), |_, _| 0.0);
        bench.draw([&vertex, fragment], &target, &Draw::new(3), |state| {
            state.disabled_clip_distances = disabled
        });
        assert_eq!(bench.read(&target), expected);
    }
}

#[test]
fn uniforms_are_carried_and_level_outputs_are_not_interpolated() {
    let block = "layout(binding = 0) uniform Block { vec4 in_block; };";
    let vertex = format!(
        "{block} layout(push_constant) uniform Push {{ vec2 pushed; }};
        layout(location = 0) out vec2 carried;
        layout(location = 1) out vec2 chosen;
        void main() {{
            {COVER}
            carried = vec2(in_block.z, pushed.y);
            chosen = vec2(0);
            if (gl_InstanceIndex == 3) chosen.x = exp2(sqrt(in_block[gl_InstanceIndex]));
            if (gl_VertexIndex == 1) chosen.y = exp2(sqrt(in_block[gl_InstanceIndex]));
        }}"
    );
    let fragment = format!(
        "{block} layout(location = 0) in vec2 carried; layout(location = 1) in vec2 chosen;
        layout(location = 0) out float result;
        void main() {{
            result = round(in_block.x + carried.x + carried.y + 1000 * chosen.x + 10000 * chosen.y);
        }}"
    );
    let sources = [(Stage::Vertex, &*vertex), (Stage::Fragment, &fragment)];
    let pixel = compile(&sources, &PipelineState::default(), Gpu::Gfx1030).shaders.remove(1);
    assert_eq!(slots(&pixel), [(1, 0)]);
    let counts = ["v_interp_mov", "v_interp_p1"].map(|name| pixel.listing().matches(name).count());
    assert_eq!(counts, [1, 1]);

    on_every_generation(|bench| {
        let buffer = bench.buffer(&[1.0, 0.0, 20.0, 9.0]);
        bench.bind(0, DescriptorType::UniformBuffer, Descriptor::Buffer(buffer));
        bench.bindings.push_constants = bytes(&[0.0, 300.0]);
        let target = bench.image(info(ImageType::D2, 1, 1), |_, _| -1.0);
        let draw = Draw { first_instance: 3, ..Draw::new(3) };
        bench.draw([&vertex, &fragment], &target, &draw, |_| {});
        assert_eq!(bench.read(&target), [28321.0]);
    });
}

#[test]
fn edge_flags_choose_the_lines_of_a_polygon() {
    let vertex = "VERT\nDCL IN[0]\nDCL OUT[0], POSITION\nDCL OUT[1], EDGEFLAG
        IMM[0] FLT32 {0.0, 0.0, 0.0, 1.0}
        MOV OUT[0], IMM[0]\nMOV OUT[0].xy, IN[0]\nMOV OUT[1], IN[0].zzzz\nEND";
    let fragment = "FRAG\nDCL OUT[0], COLOR\nIMM[0] FLT32 {1.0, 1.0, 1.0, 1.0}
        MOV OUT[0], IMM[0]\nEND";
    let mut input = VertexInput::default();
    input.bindings.push(VertexBinding::per_vertex(0, 12));
    input.attributes.push(VertexAttribute::new(0, 0, Format::R32_SFLOAT.with_channels(3), 0));
    on_every_generation(|bench| {
        bench.fixed.rasterizer.polygon_mode = PolygonMode::Line;
        for flags in [[1.0, 0.0, 0.0], [0.0, 1.0, 1.0]] {
            let target = bench.image(info(ImageType::D2, 4, 4), |_, _| 0.0);
            let mut framebuffer = Framebuffer::new([4, 4]);
            framebuffer.colors.push(Some(target.view()));
            let mut state = framebuffer.pipeline_state(&bench.fixed);
            state.vertex_input = Some(input.clone());
            let stages = [vertex, fragment].map(StageInput::tgsi);
            let pipeline = bench.driver.create_pipeline(&stages, &state).unwrap();
            // Triangles that show nothing come first, so that this one lies in a later wave.
            let mut vertices = vec![0.0; 9 * 25];
            vertices.extend([-0.75, -0.75, flags[0], -0.75, 0.75, flags[1], 0.75, 0.75, flags[2]]);
            let draw = Draw { vertex_buffers: vec![bench.buffer(&vertices)], ..Draw::new(78) };
            bench
                .driver
                .draw(&pipeline, &bench.bindings, &framebuffer, &bench.fixed, &draw)
                .unwrap();
            let picture = bench.read(&target);
            assert_eq!([8, 14, 10].map(|on_edge| picture[on_edge]), flags);
        }
    });
}
