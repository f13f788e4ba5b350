//! Fragments of several pixels, by the rate of the draw and of the primitive.

use wavec::{Gpu, Stage};
use wavec_driver::{Draw, Framebuffer, ImageInfo};
use wavec_isa::descriptor::ImageType;
use wavec_sim::raster::RateCombiner::*;

use crate::bench::{COVER, info, on_gpus_from};
use crate::textures::{bind, nearest};

const EXTENSION: &str = "#extension GL_EXT_fragment_shading_rate : require\n";
const WIDE: u32 = 4;
const HIGH: u32 = 1;

fn fragment() -> String {
    format!(
        "{EXTENSION}layout(location = 0) out float result;
        void main() {{ result = 1000 * gl_ShadingRateEXT + 20 * gl_FragCoord.y + gl_FragCoord.x; }}"
    )
}

/// What [`fragment`] leaves in four by two pixels.
fn picture(rate: u32) -> Vec<f32> {
    let centre =
        |at: u32, is_coarse: bool| if is_coarse { (at | 1) as f32 } else { at as f32 + 0.5 };
    let pixel = |at: u32| {
        1000.0 * rate as f32
            + 20.0 * centre(at / 4, rate & HIGH != 0)
            + centre(at % 4, rate & WIDE != 0)
    };
    (0..8).map(pixel).collect()
}

#[test]
fn the_rates_of_draw_and_primitive_are_combined() {
    on_gpus_from(Gpu::Gfx1030, |bench| {
        for (own, combiner, primitive, rate) in [
            (0, Keep, WIDE | HIGH, 0),
            (WIDE, Keep, HIGH, WIDE),
            (WIDE, Replace, HIGH, HIGH),
            (0, Replace, 2 * WIDE, WIDE),
            (WIDE | HIGH, Min, WIDE, WIDE),
            (HIGH, Max, WIDE, WIDE | HIGH),
        ] {
            let rasterizer = &mut bench.fixed.rasterizer;
            (rasterizer.coarse_shading, rasterizer.rate_combiner) =
                ([own & WIDE != 0, own & HIGH != 0], combiner);
            let target = bench.image(info(ImageType::D2, 4, 2), |_, _| -1.0);
            let vertex = format!(
                "{EXTENSION}void main() {{ {COVER} gl_PrimitiveShadingRateEXT = {primitive}; }}"
            );
            bench.draw([&vertex, &fragment()], &target, &Draw::new(3), |_| {});
            assert_eq!(bench.read(&target), picture(rate), "{own} {combiner:?} {primitive}");
        }
    });
}

#[test]
fn a_mesh_gives_its_primitive_a_rate() {
    on_gpus_from(Gpu::Gfx1030, |bench| {
        for rate in [WIDE, HIGH] {
            let mesh = format!(
                "#extension GL_EXT_mesh_shader : require\n{EXTENSION}
                layout(triangles, max_vertices = 3, max_primitives = 1) out;
                void main() {{
                    SetMeshOutputsEXT(3, 1);
                    for (int i = 0; i < 3; i++)
                        gl_MeshVerticesEXT[i].gl_Position = vec4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1);
                    gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
                    gl_MeshPrimitivesEXT[0].gl_PrimitiveShadingRateEXT = {rate};
                }}"
            );
            bench.fixed.rasterizer.rate_combiner = Replace;
            let target = bench.image(info(ImageType::D2, 4, 2), |_, _| -1.0);
            let framebuffer =
                Framebuffer { colors: vec![Some(target.view())], ..Framebuffer::new([4, 2]) };
            let state = framebuffer.pipeline_state(&bench.fixed);
            let pipeline =
                bench.compile(&[(Stage::Mesh, &mesh), (Stage::Fragment, &fragment())], state);
            let draw = Draw { workgroups: Some([1; 3]), ..Draw::new(0) };
            bench
                .driver
                .draw(&pipeline, &bench.bindings, &framebuffer, &bench.fixed, &draw)
                .unwrap();
            assert_eq!(bench.read(&target), picture(rate));
        }
    });
}

/// The edge runs down the middle of the second pixel, whose samples 0 and 2 lie left of it.
#[test]
fn a_coarse_fragment_covers_only_its_primitives_samples() {
    on_gpus_from(Gpu::Gfx1030, |bench| {
        let target =
            bench.image(ImageInfo { samples: 4, ..info(ImageType::D2Msaa, 2, 2) }, |_, _| -1.0);
        let vertex = "void main() { gl_Position = vec4(gl_VertexIndex == 1 ? -9 : 0.5, gl_VertexIndex == 2 ? 9 : -1, 0, 1); }";
        bench.fixed.rasterizer.coarse_shading = [true; 2];
        bench.draw([vertex, &fragment()], &target, &Draw::new(3), |_| {});
        bench.fixed.rasterizer.coarse_shading = [false; 2];
        bind(bench, 0, target.view(), nearest());
        bench.evaluate(
            "layout(binding = 0) uniform sampler2DMS image;",
            &[
                ("texelFetch(image, ivec2(0, 1), 3).x", 5021.0),
                ("texelFetch(image, ivec2(1, 0), 0).x", 5021.0),
                ("texelFetch(image, ivec2(1, 1), 2).x", 5021.0),
                ("texelFetch(image, ivec2(1, 1), 1).x", -1.0),
            ],
        );
    });
}

#[test]
fn without_a_density_map_a_fragment_is_one_pixel_and_one_invocation() {
    crate::bench::on_every_generation(|bench| {
        bench.evaluate(
            "#extension GL_EXT_fragment_invocation_density : require",
            &[
                ("gl_FragSizeEXT.x", 1.0),
                ("gl_FragSizeEXT.y", 1.0),
                ("gl_FragInvocationCountEXT", 1.0),
            ],
        );
    });
}
