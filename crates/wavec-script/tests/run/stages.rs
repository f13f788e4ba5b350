//! Tessellation and geometry shaders on each arrangement of the hardware's stages.

use wavec::{Gpu, PipelineForm, Stage, TessellationDomain, TessellationLayout, Topology};
use wavec_driver::Draw;
use wavec_isa::Feature;
use wavec_script::{Options, Status, run_file};

use crate::bench::{Bench, on_every_generation, options};
use crate::captures::{capture, state};
use crate::suites::scripts;

fn all_pass(options: &Options) {
    let mut scripts = [scripts("pitfalls/stages"), scripts("scripts/graphics")].concat();
    scripts.retain(|path| {
        let text = std::fs::read_to_string(path).unwrap();
        ["SHADER geometry", "SHADER tessellation", "transform_feedback"]
            .iter()
            .any(|it| text.contains(it))
    });
    assert!(scripts.len() > 5);
    for path in &scripts {
        let report = run_file(path, options);
        assert_eq!(
            report.status,
            Status::Pass,
            "{}, {}: {}",
            options.gpu,
            path.display(),
            report.message
        );
    }
}

#[test]
fn scripts_pass_on_the_other_generations() {
    use Gpu::*;
    for gpu in [Gfx600, Gfx700, Gfx803, Gfx900, Gfx1010, Gfx1200] {
        all_pass(&options(gpu, 64));
    }
    all_pass(&options(Gfx1100, 32));
}

#[test]
fn scripts_pass_without_ngg() {
    for (gpu, wave_size) in [(Gpu::Gfx1010, 32), (Gpu::Gfx1030, 64)] {
        let mut options = options(gpu, wave_size);
        options.no_ngg = true;
        all_pass(&options);
    }
}

const VERTEX: &str = "layout(location = 1) out vec2 ids;
    void main() { ids = vec2(gl_VertexIndex, gl_InstanceIndex); }";

/// Each patch of `points` vertices becomes one line.
fn control(points: u32, body: &str) -> String {
    format!(
        "layout(vertices = {points}) out;
        layout(location = 1) in vec2 ids[];
        layout(location = 0) out float unread[];
        layout(location = 2) out vec2 sums[];
        layout(location = 3) patch out float number;
        void main() {{
            sums[gl_InvocationID] = {body};
            unread[gl_InvocationID] = 1;
            number = gl_PrimitiveID;
            gl_TessLevelOuter[0] = 1;
            gl_TessLevelOuter[1] = gl_TessLevelOuter[0];
        }}"
    )
}

const EVALUATION: &str = "layout(isolines) in;
    layout(location = 2) in vec2 sums[];
    layout(location = 3) patch in float number;
    layout(location = 0, xfb_offset = 0) out vec4 seen;
    void main() { seen = vec4(sums[gl_PatchVerticesIn - 1], number, gl_TessLevelOuter[1] + gl_TessCoord.x); }";

/// What [`EVALUATION`] gives for two instances of 100 patches, whose last vertex has `sum`.
fn lines(sum: impl Fn(u32) -> u32) -> Vec<f32> {
    let ends = (0..2)
        .flat_map(|instance| (0..100).flat_map(move |id| [1, 2].map(|end| (instance, id, end))));
    ends.flat_map(|(instance, id, end)| [sum(id), instance, id, end].map(|value| value as f32))
        .collect()
}

fn draw_patches(bench: &mut Bench, pipeline: &wavec_driver::Pipeline, points: u32) -> Vec<f32> {
    let draw = Draw { instances: 2, ..Draw::new(100 * points) };
    let [written, ..] = capture(bench, pipeline, draw, [2000, 0, 0, 0]);
    written
}

#[test]
fn a_control_shader_gets_its_own_vertex_and_the_others() {
    for points in [3, 4] {
        let control = control(points, "ids[gl_InvocationID] + vec2(ids[0].x, 0)");
        on_every_generation(|bench| {
            let mut state = state(Topology::PatchList);
            state.patch_control_points = Some(points);
            let stages = [
                (Stage::Vertex, VERTEX),
                (Stage::TessellationControl, &control),
                (Stage::TessellationEvaluation, EVALUATION),
            ];
            let pipeline = bench.compile(&stages, state);
            let expected = lines(|id| 2 * points * id + points - 1);
            assert_eq!(draw_patches(bench, &pipeline, points), expected);
        });
    }
}

#[test]
fn a_wave_without_control_invocations_needs_its_vgprs_shifted_back() {
    let control = control(1, "ids[7]");
    for gpu in [Gpu::Gfx900, Gpu::Gfx902] {
        let run = |ignored_quirk| {
            let mut options = options(gpu, 64);
            options.ignored_quirk = ignored_quirk;
            let (bench, mut state) = (&mut Bench::new(&options), state(Topology::PatchList));
            state.patch_control_points = Some(8);
            let stages = [
                (Stage::Vertex, VERTEX),
                (Stage::TessellationControl, &control),
                (Stage::TessellationEvaluation, EVALUATION),
            ];
            let pipeline = bench.compile(&stages, state);
            let draw = std::panic::AssertUnwindSafe(|| draw_patches(bench, &pipeline, 8));
            std::panic::catch_unwind(draw).ok()
        };
        let expected = Some(lines(|id| 8 * id + 7));
        assert_eq!(run(None), expected);
        assert_ne!(run(Some(wavec_isa::Quirk::LsVgprsShifted)), expected);
    }
}

#[test]
fn stages_that_are_compiled_apart_work_together() {
    let control = control(2, "ids[gl_InvocationID + 1]");
    let mut layout = TessellationLayout::default();
    (layout.input_locations, layout.output_locations, layout.patch_locations) = (2, 3, 4);
    (layout.output_points, layout.factors) = (2, Some(TessellationDomain::Isolines));
    let mut state = state(Topology::PatchList);
    state.tessellation_layout = Some(layout);
    on_every_generation(|bench| {
        let before = [(Stage::Vertex, VERTEX), (Stage::TessellationControl, &control)];
        let is_merged = bench.driver.device.gpu().has(Feature::MergedStages);
        let mut joined =
            bench.compile(&[(Stage::TessellationEvaluation, EVALUATION)], state.clone()).compiled;
        assert_eq!(joined.form, PipelineForm::TessellationPart);
        for stages in before.rchunks(if is_merged { 2 } else { 1 }) {
            joined.shaders.splice(..0, bench.compile(stages, state.clone()).compiled.shaders);
        }
        let pipeline = bench.driver.load_pipeline(joined);
        assert_eq!(draw_patches(bench, &pipeline, 3), lines(|id| 3 * id + 2));
    });
}

#[test]
fn invocations_that_exceed_an_ngg_group_run_after_tessellation() {
    let control = control(1, "ids[0]");
    let geometry = "layout(lines, invocations = 3) in; layout(points, max_vertices = 100) out;
        layout(location = 0) in vec4 seen[];
        layout(binding = 0) buffer Counts { float counts[]; };
        void main() {
            for (int n = 0; n < seen[0].z; n++) { gl_Position = vec4(0, 0, 0, 1); EmitVertex(); }
            counts[3 * int(seen[0].z) + gl_InvocationID] = seen[1].x;
        }";
    on_every_generation(|bench| {
        let counts = bench.buffer(&[0.0; 12]);
        bench.bind(
            0,
            wavec::DescriptorType::StorageBuffer,
            wavec_driver::Descriptor::Buffer(counts),
        );
        let stages = [
            (Stage::Vertex, VERTEX),
            (Stage::TessellationControl, &control),
            (Stage::TessellationEvaluation, EVALUATION),
            (Stage::Geometry, geometry),
        ];
        let pipeline = bench.compile(&stages, state(Topology::PatchList));
        let has_copy_shader = pipeline.compiled.shaders.iter().any(|shader| shader.is_copy_shader);
        assert_eq!(has_copy_shader, bench.driver.device.gpu().has(Feature::LegacyGeometry));
        capture(bench, &pipeline, Draw::new(12), [0; 4]);
        let expected: Vec<f32> = (0..12).map(|at| (at / 3 * 3) as f32).collect();
        assert_eq!(crate::bench::floats(bench.driver.read_buffer(counts).unwrap()), expected);
    });
}
