//! Transform feedback and streams, on every generation.

use wavec::{PipelineState, Stage, Topology};
use wavec_driver::{Draw, Framebuffer, Pipeline};

use crate::bench::{Bench, floats, on_every_generation};

const UNTOUCHED: f32 = -77.0;
const INDICES: &str =
    "layout(location = 0) out float index; void main() { index = gl_VertexIndex; }";

pub fn state(topology: Topology) -> PipelineState {
    let mut state = PipelineState::default();
    state.topology = Some(topology);
    state
}

/// Draws into buffers with room for these many floats, and returns what each was given.
pub fn capture(
    bench: &mut Bench,
    pipeline: &Pipeline,
    mut draw: Draw,
    room: [usize; 4],
) -> [Vec<f32>; 4] {
    draw.captures = room.map(|room| (room != 0).then(|| bench.buffer(&vec![UNTOUCHED; room])));
    let Bench { driver, bindings, fixed, .. } = bench;
    fixed.rasterizer_discard = true;
    driver.draw(pipeline, bindings, &Framebuffer::new([1, 1]), fixed, &draw).unwrap();
    std::array::from_fn(|number| {
        let bytes = draw.captures[number].map(|buffer| driver.read_buffer(buffer).unwrap());
        let mut written = floats(bytes.unwrap_or_default());
        let rest = written.split_off(driver.captured_bytes()[number] as usize / 4);
        assert!(rest.iter().all(|&value| value == UNTOUCHED), "buffer {number} has more");
        written
    })
}

/// The corners of each triangle of a strip, with the provoking one first or last.
fn strip(vertices: u32, provoking_last: bool) -> impl Iterator<Item = u32> {
    (0..vertices.saturating_sub(2)).flat_map(move |at| match (at % 2, provoking_last) {
        (0, _) => [at, at + 1, at + 2],
        (_, false) => [at, at + 2, at + 1],
        (_, true) => [at + 1, at, at + 2],
    })
}

#[test]
fn vertices_come_in_order_until_a_buffer_is_full() {
    let vertex =
        "layout(location = 0, xfb_buffer = 0, xfb_offset = 4, xfb_stride = 16) out vec2 ids;
        layout(location = 1, xfb_buffer = 2, xfb_offset = 0) out float seven;
        void main() { ids = vec2(gl_VertexIndex, gl_InstanceIndex); seven = 7; }";
    let corner = |instance| move |at| [UNTOUCHED, at as f32, instance as f32, UNTOUCHED];
    let all: Vec<f32> = (0..2).flat_map(|n| strip(200, false).flat_map(corner(n))).collect();
    on_every_generation(|bench| {
        let pipeline = bench.compile(&[(Stage::Vertex, vertex)], state(Topology::TriangleStrip));
        let draw = Draw { instances: 2, ..Draw::new(200) };
        for (room, triangles) in [(2000, 396), (3 * 150 + 2, 150), (0, 396)] {
            let written = capture(bench, &pipeline, draw.clone(), [5000, 8, room, 0]);
            let sevens = vec![7.0; room.min(3 * triangles)];
            assert_eq!(written, [all[..12 * triangles].to_vec(), vec![], sevens, vec![]]);
        }
        assert_eq!(capture(bench, &pipeline, draw, [0; 4]), [[]; 4]);
    });
}

#[test]
fn the_largest_vertex_fits() {
    let vertex = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out vec4 rising[16];
        layout(location = 16, xfb_buffer = 1, xfb_offset = 0) out vec4 falling[16];
        void main() {
            for (int n = 0; n < 16; n++) {
                rising[n] = vec4(1, 2, 3, 4) + 4 * n + 64 * gl_VertexIndex;
                falling[n] = -rising[n];
            }
        }";
    let expected = [1, -1].map(|sign| (1..=64 * 70).map(|n| (sign * n) as f32).collect::<Vec<_>>());
    on_every_generation(|bench| {
        let pipeline = bench.compile(&[(Stage::Vertex, vertex)], state(Topology::LineList));
        assert_eq!(capture(bench, &pipeline, Draw::new(70), [5000, 5000, 0, 0])[..2], expected);
    });
}

#[test]
fn each_stream_fills_its_own_buffers() {
    let geometry = "layout(points, invocations = 2) in; layout(points, max_vertices = 8) out;
        layout(location = 0) in float index[];
        layout(location = 0, stream = 0, xfb_buffer = 1, xfb_offset = 0) out float first;
        layout(location = 1, stream = 1) out float lost;
        layout(location = 2, stream = 2, xfb_buffer = 0, xfb_offset = 0) out vec2 third;
        layout(location = 3, stream = 2, xfb_buffer = 3, xfb_offset = 0) out float negated;
        layout(location = 4, stream = 3, xfb_buffer = 2, xfb_offset = 0) out float fourth;
        void main() {
            int id = 2 * int(index[0]) + gl_InvocationID;
            if (id % 3 == 0) { first = id; EmitStreamVertex(0); }
            lost = 1; EmitStreamVertex(1);
            for (int n = 0; n < id % 5; n++) { third = vec2(id, n); negated = -id; EmitStreamVertex(2); }
            fourth = id; EmitStreamVertex(3);
        }";
    let thirds: Vec<[f32; 2]> =
        (0..140).flat_map(|id| (0..id % 5).map(move |n| [id as f32, n as f32])).collect();
    on_every_generation(|bench| {
        let stages = [(Stage::Vertex, INDICES), (Stage::Geometry, geometry)];
        let pipeline = bench.compile(&stages, state(Topology::PointList));
        for (room, points) in [(1000, thirds.len()), (101, 101)] {
            let expected: [Vec<f32>; 4] = [
                thirds[..points].concat(),
                (0..140).step_by(3).map(|id| id as f32).collect(),
                (0..140).map(|id| id as f32).collect(),
                thirds[..points].iter().map(|third| -third[0]).collect(),
            ];
            assert_eq!(capture(bench, &pipeline, Draw::new(70), [1000, 100, 200, room]), expected);
        }
    });
}

#[test]
fn emitted_strips_keep_their_winding_and_provoking_vertex() {
    type Lengths = fn(u32) -> [u32; 2];
    let cases: [(&str, Lengths); 2] =
        [("int[](5, 2)", |_| [5, 2]), ("int[](id % 7, id % 5)", |id| [id % 7, id % 5])];
    for ((text, lengths), provoking_last) in cases.into_iter().flat_map(|c| [(c, false), (c, true)])
    {
        let geometry = format!(
            "layout(points) in; layout(triangle_strip, max_vertices = 10) out;
            layout(location = 0) in float index[];
            layout(location = 0, xfb_offset = 0) out float number;
            void main() {{
                int id = int(index[0]), lengths[2] = {text};
                for (int n = 0; n < lengths[0]; n++) {{ number = 100 * id + n; EmitVertex(); }}
                EndPrimitive();
                for (int n = 0; n < lengths[1]; n++) {{ number = 100 * id + 10 + n; EmitVertex(); }}
            }}"
        );
        let mut expected = Vec::new();
        for id in 0..60 {
            for (first, length) in [100 * id, 100 * id + 10].into_iter().zip(lengths(id)) {
                expected.extend(strip(length, provoking_last).map(|at| (first + at) as f32));
            }
        }
        on_every_generation(|bench| {
            let mut state = state(Topology::PointList);
            state.provoking_vertex_last = provoking_last;
            bench.fixed.rasterizer.provoking_last = provoking_last;
            let pipeline =
                bench.compile(&[(Stage::Vertex, INDICES), (Stage::Geometry, &geometry)], state);
            assert_eq!(capture(bench, &pipeline, Draw::new(60), [2000, 0, 0, 0])[0], expected);
        });
    }
}

#[test]
fn the_primitives_of_each_stream_are_counted() {
    // Invocation `n` makes `n % 4` points in stream 1, and one each in streams 0 and 3.
    let points = "layout(points) in; layout(points, max_vertices = 4) out;
        void main() {
            for (int i = 0; i < gl_PrimitiveIDIn % 4; i++) EmitStreamVertex(1);
            EmitStreamVertex(3);
            gl_Position = vec4(0, 0, 0, 1);
            EmitStreamVertex(0);
        }";
    // It makes a strip of `n % 5` vertices, so `n % 5 - 2` triangles or none.
    let strips = "layout(points) in; layout(triangle_strip, max_vertices = 4) out;
        void main() {
            for (int i = 0; i < gl_PrimitiveIDIn % 5; i++) { gl_Position = vec4(i, i / 2, 0, 1); EmitVertex(); }
        }";
    let vertex = (Stage::Vertex, "void main() { gl_Position = vec4(9, 9, 0, 1); }");
    on_every_generation(|bench| {
        for (stages, topology, counts) in [
            (&[vertex][..], Topology::TriangleStrip, [298, 0, 0, 0]),
            (&[vertex, (Stage::Geometry, points)], Topology::PointList, [300, 450, 0, 300]),
            (&[vertex, (Stage::Geometry, strips)], Topology::PointList, [180, 0, 0, 0]),
        ] {
            let mut state = state(topology);
            state.counts_primitives = true;
            let pipeline = bench.compile(stages, state);
            let by_hardware =
                |bench: &Bench| bench.driver.device.counters().tally.stream_primitives;
            let before = by_hardware(bench);
            capture(bench, &pipeline, Draw::new(300), [0; 4]);
            let seen = std::array::from_fn(|stream| by_hardware(bench)[stream] - before[stream]);
            let by_shader = bench.driver.generated_primitives();
            assert_eq!(by_shader.is_some(), pipeline.program().has(wavec::HardwareStage::Ngg));
            assert_eq!(by_shader.unwrap_or(seen), counts);
        }
    });
}
