//! Parts that are compiled with no knowledge of each other, and then mixed.

use wavec::{Compiler, Gpu, Part, PartInput, PipelineState, Split, Stage, StageInput};
use wavec_driver::{Draw, Framebuffer};
use wavec_isa::descriptor::ImageType;
use wavec_script::{Controls, Status, run_file_with};

use crate::bench::{Bench, COVER, info, on_every_generation, options, translate};

fn part(bench: &Bench, stage: Stage, next: Option<Stage>, text: &str) -> Part {
    let words = translate(stage, text);
    let input = PartInput::stage(StageInput::new(&words), stage, next).with_prolog().with_epilog();
    let options = options(bench.driver.device.gpu(), 64);
    Compiler::new().compile_part(&input, &PipelineState::default(), &options).unwrap()
}

/// Draws one pixel with `parts`, of which the last is the fragment shader.
fn draw(bench: &mut Bench, parts: &[&Part]) -> f32 {
    let target = bench.image(info(ImageType::D2, 1, 1), |_, _| -1.0);
    let mut framebuffer = Framebuffer::new([1, 1]);
    framebuffer.colors.push(Some(target.view()));
    let state = framebuffer.pipeline_state(&bench.fixed);
    let (input, options) =
        (PartInput::epilog(parts[parts.len() - 1]), options(bench.driver.device.gpu(), 64));
    let epilog = Compiler::new().compile_part(&input, &state, &options).unwrap();
    let linked = wavec::Pipeline::link(&[&[&epilog], parts].concat(), None).unwrap();
    let pipeline = bench.driver.load_pipeline(linked);
    bench
        .driver
        .draw(&pipeline, &bench.bindings, &framebuffer, &bench.fixed, &Draw::new(3))
        .unwrap();
    bench.read(&target)[0]
}

/// `value` becomes `start + index`, by way of a constant table and an array in scratch memory.
fn look_up(start: u32, index: &str) -> String {
    let entries = Vec::from_iter((0..100).map(|at| (start + at * 37 % 100).to_string())).join(",");
    format!(
        "const float table[] = float[]({entries});
        float room[400];
        for (int i = 0; i < 400; i++) room[(i + {index}) % 400] = table[(i + {index}) * 73 % 100];
        float value = room[{index}];"
    )
}

#[test]
fn one_part_serves_any_neighbours() {
    let vertex = format!(
        "layout(location = 0) out float a; layout(location = 31) out float b;
        void main() {{ {COVER} {} a = value; b = 5; }}",
        look_up(100, "gl_VertexIndex")
    );
    let geometry = |input: u32| {
        format!(
            "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            layout(location = {input}) in float given[]; layout(location = 3) flat out float sum;
            void main() {{
                {}
                for (int i = 0; i < 3; i++) {{
                    gl_Position = gl_in[i].gl_Position; sum = given[2] + value; EmitVertex();
                }}
            }}",
            look_up(1000, "(gl_PrimitiveIDIn + 7)")
        )
    };
    let fragment = |factor: u32| {
        format!(
            "layout(location = 3) flat in float sum; layout(location = 0) out float result;
            void main() {{ result = sum * {factor}; }}"
        )
    };
    on_every_generation(|bench| {
        let vertex = part(bench, Stage::Vertex, Some(Stage::Geometry), &vertex);
        let [first, last] =
            [0, 31].map(|input| part(bench, Stage::Geometry, None, &geometry(input)));
        let [once, twice] =
            [1, 2].map(|factor| part(bench, Stage::Fragment, None, &fragment(factor)));
        assert_eq!(draw(bench, &[&vertex, &first, &once]), 102.0 + 1007.0);
        assert_eq!(draw(bench, &[&last, &vertex, &twice]), 2.0 * (5.0 + 1007.0));
    });
}

#[test]
fn tessellation_stages_link_in_the_default_layout() {
    let vertex =
        format!("layout(location = 9) out float a; void main() {{ {COVER} a = gl_VertexIndex; }}");
    let control = "layout(vertices = 3) out;
        layout(location = 9) in float a[]; layout(location = 20) patch out float last;
        void main() {
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            last = a[2];
            gl_TessLevelOuter = float[](1, 1, 1, 1); gl_TessLevelInner = float[](1, 1);
        }";
    let evaluation = "layout(triangles) in;
        layout(location = 20) patch in float last; layout(location = 1) out float b;
        void main() {
            gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
            b = 10 * last;
        }";
    let fragment = "layout(location = 1) flat in float b; layout(location = 0) out float result;
        void main() { result = b + gl_PrimitiveID + 1; }";
    on_every_generation(|bench| {
        let parts = [
            part(bench, Stage::Vertex, Some(Stage::TessellationControl), &vertex),
            part(bench, Stage::TessellationControl, None, control),
            part(bench, Stage::TessellationEvaluation, None, evaluation),
            part(bench, Stage::Fragment, None, fragment),
        ];
        assert_eq!(draw(bench, &parts.each_ref()), 21.0);
    });
}

#[test]
fn the_drawing_scripts_pass_from_parts() {
    let controls = Controls { split: Some(Split::StagesPrologAndEpilog), ..Controls::default() };
    for folder in ["pitfalls/graphics", "pitfalls/stages", "scripts/graphics", "scripts/opengl"] {
        for path in crate::suites::scripts(folder) {
            let report = run_file_with(&path, &options(Gpu::Gfx1030, 64), controls);
            assert_eq!(report.status, Status::Pass, "{}: {}", path.display(), report.message);
        }
    }
}
