//! NGG culling drops what cannot be seen, and nothing else.

use wavec::Gpu::{self, *};
use wavec::{Format, Topology, VertexAttribute, VertexBinding, VertexInput};
use wavec_driver::{Draw, ImageInfo};
use wavec_isa::Quirk;
use wavec_isa::descriptor::ImageType;
use wavec_script::{Options, Status, run_file};
use wavec_sim::raster::{BlendFactor, PolygonMode, Viewport};

use crate::bench::{Bench, info, options};

const TARGETS: [(Gpu, u32); 5] =
    [(Gfx1010, 32), (Gfx1030, 32), (Gfx1030, 64), (Gfx1100, 64), (Gfx1200, 32)];
const SIDE: u32 = 16;

/// The position depends on a loop and on an array in memory; the shade on another loop, on the
/// vertex and on an input of the instance.
const VERTEX: &str = "layout(location = 0) in vec4 position;
    layout(location = 1) in float weight;
    layout(location = 0) out float shade;
    out float gl_CullDistance[1];
    void main() {
        float parts[200];
        int count = 4 + gl_VertexIndex % 3;
        for (int i = 0; i < count; i++) parts[i] = position[i % 4];
        gl_Position = vec4(parts[0], parts[1], parts[2], parts[count - 1 - gl_VertexIndex % 3]);
        gl_CullDistance[0] = position.z == 0.75 ? -1 : 1;
        shade = weight + gl_InstanceIndex;
        for (int i = 0; i < gl_VertexIndex % 7; i++) shade += i;
    }";
const FRAGMENT: &str = "layout(location = 0) in float shade;
    layout(location = 0) out float result;
    void main() { result = shade + 100 * gl_PrimitiveID; }";

fn culling(gpu: Gpu, wave_size: u32) -> Options {
    let mut options = options(gpu, wave_size);
    options.ngg_culling = true;
    options
}

/// A vertex by its place in pixels.
fn at(x: f32, y: f32) -> [f32; 4] {
    [x / 8.0 - 1.0, y / 8.0 - 1.0, 0.5, 1.0]
}

type Adjust = fn(&mut Bench);

#[derive(Clone)]
struct Scene {
    vertices: Vec<[f32; 4]>,
    topology: Topology,
    samples: u32,
    adjust: Adjust,
}

impl Scene {
    fn of(vertices: Vec<[f32; 4]>) -> Self {
        Self { vertices, topology: Topology::TriangleList, samples: 1, adjust: |_| {} }
    }

    /// Sums two instances, without their back faces. Gives the picture and the vertices shaded.
    fn draw(&self, options: &Options) -> Result<(Vec<f32>, u64), String> {
        let mut bench = Bench::new(options);
        bench.fixed.rasterizer.cull_back = true;
        bench.fixed.blend_enable = true;
        bench.fixed.blend.color.destination = BlendFactor::One;
        (self.adjust)(&mut bench);
        let kind = if self.samples > 1 { ImageType::D2Msaa } else { ImageType::D2 };
        let target = ImageInfo { samples: self.samples, ..info(kind, SIDE, SIDE) };
        let target = bench.image(target, |_, _| 0.0);
        let mut draw = Draw::new(self.vertices.len() as u32);
        draw.vertex_buffers =
            vec![bench.buffer(self.vertices.as_flattened()), bench.buffer(&[1.0, 30.0])];
        draw.instances = 2;
        let mut input = VertexInput::default();
        input.bindings =
            vec![VertexBinding::per_vertex(0, 16), VertexBinding::per_instance(1, 4, 1)];
        input.attributes = vec![
            VertexAttribute::new(0, 0, Format::R32_SFLOAT.with_channels(4), 0),
            VertexAttribute::new(1, 1, Format::R32_SFLOAT, 0),
        ];
        bench.try_draw([VERTEX, FRAGMENT], &target, &draw, |state| {
            (state.vertex_input, state.topology) = (Some(input.clone()), Some(self.topology));
        })?;
        Ok((bench.read(&target), bench.driver.device.counters().ngg_vertices))
    }

    /// The vertices shaded without culling and with it, which must give the same picture.
    fn compare(&self, gpu: Gpu, wave_size: u32) -> [u64; 2] {
        let [plain, culled] =
            [options, culling].map(|options| self.draw(&options(gpu, wave_size)).unwrap());
        assert_eq!(plain.0, culled.0, "{gpu}, wave{wave_size}");
        [plain.1, culled.1]
    }
}

#[test]
fn half_the_vertices_of_a_half_back_facing_mesh_are_shaded() {
    let triangle = |cell: u32| {
        let (x, y) = ((cell % SIDE) as f32, (cell / SIDE) as f32);
        let (below, beside) = (at(x, y + 1.25), at(x + 1.25, y));
        if cell.count_ones() % 2 == 1 {
            [at(x, y), below, beside]
        } else {
            [at(x, y), beside, below]
        }
    };
    let scene = Scene::of((0..SIDE * SIDE).flat_map(triangle).collect());
    let (picture, _) = scene.draw(&culling(Gfx1030, 64)).unwrap();
    assert_eq!(picture.iter().filter(|&&sum| sum != 0.0).count(), 128);
    for (gpu, wave_size) in TARGETS {
        let [plain, culled] = scene.compare(gpu, wave_size);
        // GFX10.1 keeps the first triangle of each of the 13 groups.
        let most = if gpu == Gfx1010 { 768 + 13 * 3 } else { 768 };
        assert!(plain == 1536 && (768..=most).contains(&culled), "{gpu}: {culled} of {plain}");
    }
}

#[test]
fn each_kind_of_hidden_triangle_is_dropped() {
    let seen = [at(1.0, 1.0), at(1.0, 9.0), at(9.0, 1.0)];
    let with_depth = |z: f32| seen.map(|[x, y, _, w]| [x, y, z, w]);
    let mut through_the_eye = seen;
    through_the_eye[1][3] = -1.0;
    let small = [at(2.6, 2.6), at(2.6, 3.4), at(3.4, 2.6)];
    let cases = [
        ("in view", seen, 6),
        ("passing the eye", through_the_eye, 6),
        ("just reaching a sample", [at(2.5, 2.5), at(2.5, 2.9), at(2.9, 2.5)], 6),
        ("far too large to measure", [at(1e9, 1e9), at(12.0, 0.0), at(0.0, 0.0)], 6),
        ("behind the eye", seen.map(|vertex| vertex.map(|part| -part)), 0),
        ("without area", [at(1.0, 1.0), at(3.0, 5.0), at(5.0, 9.0)], 0),
        ("to the right", [at(17.0, 1.0), at(17.0, 9.0), at(25.0, 1.0)], 0),
        ("above", [at(1.0, -9.0), at(1.0, -1.0), at(9.0, -9.0)], 0),
        ("too near", with_depth(-0.5), 0),
        ("too far", with_depth(1.5), 0),
        ("past a cull distance", with_depth(0.75), 0),
        ("between samples", small, 0),
    ];
    for (name, triangle, shaded) in cases {
        assert_eq!(Scene::of(triangle.to_vec()).compare(Gfx1030, 64)[1], shaded, "{name}");
    }
    let kept = [
        Scene { samples: 4, ..Scene::of(small.to_vec()) },
        Scene {
            adjust: |bench| bench.fixed.rasterizer.polygon_mode = PolygonMode::Line,
            ..Scene::of(small.to_vec())
        },
        Scene {
            adjust: |bench| bench.fixed.rasterizer.depth_clamp = true,
            ..Scene::of(with_depth(1.5).to_vec())
        },
        Scene {
            adjust: |bench| bench.fixed.rasterizer.symmetric_depth = true,
            ..Scene::of(with_depth(-0.5).to_vec())
        },
    ];
    for scene in kept {
        assert_eq!(scene.compare(Gfx1030, 64), [6, 6]);
    }
}

#[test]
fn a_random_strip_keeps_its_picture_in_any_state() {
    let mut seed = 1u32;
    let mut random = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let mut place = [0.0f32; 2];
    let walk = |_| {
        let step = random().powi(3) / 2.0;
        place = place.map(|along| (along + step * random()).clamp(-1.3, 1.3));
        let w = 1.0 + 1.05 * random();
        [place[0] * w, place[1] * w, (0.5 + 0.6 * random()) * w, w]
    };
    let strip =
        Scene { topology: Topology::TriangleStrip, ..Scene::of((0..600).map(walk).collect()) };
    let states: [(u32, Adjust); 5] = [
        (1, |bench| bench.fixed.rasterizer.provoking_last = true),
        (2, |bench| bench.fixed.rasterizer.front_is_clockwise = true),
        (4, |bench| bench.fixed.rasterizer.cull_back = false),
        (8, |bench| {
            (bench.fixed.rasterizer.cull_front, bench.fixed.rasterizer.cull_back) = (true, false)
        }),
        (1, |bench| {
            let (origin, size) = ([1.0, 15.0], [13.0, -11.0]);
            let scissor = [[1, 4], [14, 15]];
            bench.fixed.viewports =
                vec![Viewport { origin, size, scissor, ..Viewport::whole([SIDE; 2]) }];
        }),
    ];
    for ((gpu, wave_size), (samples, adjust)) in TARGETS.into_iter().zip(states) {
        let [plain, culled] = Scene { samples, adjust, ..strip.clone() }.compare(gpu, wave_size);
        assert!(0 < culled && culled < plain, "{gpu}: {culled} of {plain}");
    }
}

#[test]
fn a_group_may_vanish_except_on_gfx1010() {
    let scene = Scene::of([at(1.0, 1.0); 3].to_vec());
    assert_eq!([Gfx1010, Gfx1100].map(|gpu| scene.compare(gpu, 64)[1]), [3, 0]);
    let mut careless = culling(Gfx1010, 64);
    careless.ignored_quirk = Some(Quirk::EmptyNggGroupHangs);
    assert!(scene.draw(&careless).unwrap_err().contains("exports nothing"));
}

#[test]
fn the_stage_scripts_pass() {
    for (path, (gpu, wave_size)) in
        crate::suites::scripts("pitfalls/stages").iter().zip(TARGETS.into_iter().cycle())
    {
        let report = run_file(path, &culling(gpu, wave_size));
        assert_eq!(report.status, Status::Pass, "{gpu}, {}: {}", path.display(), report.message);
    }
}

#[test]
fn a_query_counts_the_triangles_that_are_culled() {
    let vertex =
        "void main() { gl_Position = vec4(9 + gl_VertexIndex % 2, gl_VertexIndex / 2, 0, 1); }";
    let fragment = "layout(location = 0) out float result; void main() { result = 1; }";
    for gpu in [Gfx1030, Gfx1200] {
        let mut options = options(gpu, 32);
        options.ngg_culling = true;
        let mut bench = Bench::new(&options);
        let target = bench.image(info(ImageType::D2, 1, 1), |_, _| 0.0);
        bench.draw([vertex, fragment], &target, &Draw::new(600), |it| it.counts_primitives = true);
        assert_eq!(bench.driver.generated_primitives(), Some([200, 0, 0, 0]));
        assert_eq!(bench.driver.device.counters().tally.clipper_inputs, 0);
    }
}
