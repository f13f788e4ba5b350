//! Each workaround is needed: its test passes with it, and fails without it.

use std::path::Path;

use wavec::DescriptorType::{StorageImage, UniformTexelBuffer};
use wavec::Gpu::{self, *};
use wavec_driver::{Descriptor, Draw, ImageInfo, Plane, View};
use wavec_isa::Quirk::{self, *};
use wavec_isa::descriptor::{CompareOp, Filter, ImageType, SamplerDescriptor};
use wavec_script::{Status, run_file};

use crate::bench::{Bench, COVER, format, info, options};
use crate::textures::{bind, nearest, numbered};

#[track_caller]
fn needs(quirk: Quirk, gpus: &[Gpu], test: impl Fn(wavec::Options) -> Result<(), String>) {
    for &gpu in gpus {
        let mut options = options(gpu, 64);
        assert_eq!(test(options.clone()), Ok(()), "{gpu} with the workaround for {quirk:?}");
        options.ignored_quirk = Some(quirk);
        assert!(test(options).is_err(), "{gpu} passes without the workaround for {quirk:?}");
    }
}

/// `prepare` binds what the declarations name.
#[track_caller]
fn expression_needs(
    quirk: Quirk,
    gpus: &[Gpu],
    prepare: impl Fn(&mut Bench),
    declarations: &str,
    cases: &[(&str, f32)],
) {
    needs(quirk, gpus, |options| {
        let mut bench = Bench::new(&options);
        prepare(&mut bench);
        bench.try_evaluate(declarations, cases)
    });
}

fn run_script(script: &str, options: &wavec::Options) -> Result<(), String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(script);
    let report = run_file(&path, options);
    if report.status == Status::Pass { Ok(()) } else { Err(report.message) }
}

#[track_caller]
fn script_needs(quirk: Quirk, gpus: &[Gpu], script: &str) {
    needs(quirk, gpus, |options| run_script(script, &options));
}

/// The first byte of each texel is the texel's place among all layers.
fn integers(bench: &mut Bench, name: &str, info: ImageInfo) -> View {
    let image = bench.driver.create_image(ImageInfo { format: format(name), ..info }).unwrap();
    let count = image.level_bytes(Plane::Main, 0) as u32 / 4;
    let texels: Vec<u8> = (0..count).flat_map(u32::to_le_bytes).collect();
    bench.driver.write_image(&image, Plane::Main, 0, &texels).unwrap();
    image.view()
}

fn sampled(info: ImageInfo) -> impl Fn(&mut Bench) {
    move |bench| {
        let view = numbered(bench, info);
        bind(bench, 0, view, nearest());
    }
}

#[test]
fn texel_buffer_sizes_are_in_bytes() {
    let prepare = |bench: &mut Bench| {
        let texels = Descriptor::TexelBuffer(bench.buffer(&[0.0; 12]), format("R32G32_SFLOAT"));
        bench.bind(0, UniformTexelBuffer, texels);
    };
    let declaration = "layout(binding = 0) uniform samplerBuffer texels;";
    expression_needs(
        TexelBufferSizeInBytes,
        &[Gfx803],
        prepare,
        declaration,
        &[("textureSize(texels)", 6.0)],
    );
}

const STORE_THEN_LOAD: &str = "layout(binding = 0) uniform image2D image;
    float stored() { imageStore(image, ivec2(0), vec4(1)); return imageLoad(image, ivec2(0)).x; }";

fn store_then_load(quirk: Quirk, gpus: &[Gpu], name: &str, adjust: impl Fn(&mut View)) {
    let prepare = |bench: &mut Bench| {
        let info = ImageInfo { format: format(name), ..info(ImageType::D2, 4, 1) };
        let mut view = bench.driver.create_image(info).unwrap().view();
        adjust(&mut view);
        bench.bind(0, StorageImage, Descriptor::Image(view));
    };
    let declarations =
        format!("#extension GL_EXT_shader_image_load_formatted : require\n{STORE_THEN_LOAD}");
    expression_needs(quirk, gpus, prepare, &declarations, &[("stored()", 1.0)]);
}

#[test]
fn stores_need_compression_off() {
    store_then_load(ImageStoreNeedsDccOff, &[Gfx803, Gfx900], "R32_SFLOAT", |view| {
        view.descriptor.compressed = true;
    });
}

#[test]
fn loads_need_write_compression_off() {
    store_then_load(
        ImageLoadNeedsWriteCompressOff,
        &[Gfx1032, Gfx1033, Gfx1035],
        "R32_SFLOAT",
        |view| {
            (view.descriptor.compressed, view.descriptor.write_compressed) = (true, true);
        },
    );
}

#[test]
fn stores_of_small_texels_need_glc() {
    store_then_load(NarrowStoreNeedsGlc, &[Gfx600], "R8_UNORM", |_| {});
}

#[test]
fn one_dimensional_images_have_two_dimensions() {
    let lines = sampled(ImageInfo { layers: 3, levels: 2, ..info(ImageType::D1Array, 4, 1) });
    let declaration = "layout(binding = 0) uniform sampler1DArray lines;";
    for case in [
        ("texture(lines, vec2(0.6, 2)).x", 10.0),
        ("texelFetch(lines, ivec2(1, 2), 0).x", 9.0),
        ("textureGrad(lines, vec2(0.6, 1), 0.5, 0).x", 1003.0),
    ] {
        expression_needs(
            Image1dIs2d,
            &[Gfx900],
            &lines,
            declaration,
            &[case, ("textureSize(lines, 0).y", 3.0)],
        );
    }
}

/// With one level the filter must not spread its samples along the long axis.
#[test]
fn anisotropy_is_masked_by_the_image() {
    let prepare = |bench: &mut Bench| {
        let mut view =
            bench.image(info(ImageType::D2, 16, 1), |_, index| f32::from(index == 8)).view();
        view.descriptor.anisotropy_override = true;
        let (min_filter, mag_filter) = (Filter::Linear, Filter::Linear);
        bind(
            bench,
            0,
            view,
            SamplerDescriptor { max_anisotropy: 8, min_filter, mag_filter, ..nearest() },
        );
    };
    let cases = [("textureGrad(image, vec2(8.5 / 16, 0.5), vec2(0.5, 0), vec2(0, 1)).x", 1.0)];
    let declaration = "layout(binding = 0) uniform sampler2D image;";
    expression_needs(AnisotropyMaskedByImage, &[Gfx600, Gfx700], prepare, declaration, &cases);
}

#[test]
fn promoted_depth_needs_its_reference_clamped() {
    let prepare = |bench: &mut Bench| {
        let depth = ImageInfo { format: format("D32_SFLOAT"), ..info(ImageType::D2, 1, 1) };
        let view = bench.image(depth, |_, _| 1.0).view();
        let compare = CompareOp::LessOrEqual;
        bind(bench, 0, view, SamplerDescriptor { upgraded_depth: true, compare, ..nearest() });
    };
    let declaration = "layout(binding = 0) uniform sampler2DShadow depth;";
    let cases = [("texture(depth, vec3(0.5, 0.5, 2))", 1.0)];
    expression_needs(
        PromotedDepthCompareUnclamped,
        &[Gfx803, Gfx900],
        prepare,
        declaration,
        &cases,
    );
}

#[test]
fn array_layers_need_rounding() {
    let planes = sampled(ImageInfo { layers: 4, ..info(ImageType::D2Array, 1, 1) });
    let declaration = "layout(binding = 0) uniform sampler2DArray planes;";
    let cases =
        [("texture(planes, vec3(0, 0, 1.5)).x", 2.0), ("texture(planes, vec3(0, 0, 2.5)).x", 2.0)];
    expression_needs(
        ArrayLayerTruncated,
        &[Gfx600, Gfx900, Gfx1030, Gfx1100, Gfx1200],
        planes,
        declaration,
        &cases,
    );
}

#[test]
fn cube_layers_need_rounding_and_clamping() {
    let cubes = sampled(ImageInfo { layers: 18, ..info(ImageType::Cube, 1, 1) });
    let declaration = "layout(binding = 0) uniform samplerCubeArray cubes;";
    let fraction = [("texture(cubes, vec4(0, 1, 0, 0.75)).x", 8.0)];
    expression_needs(
        CubeLayerUnrounded,
        &[Gfx600, Gfx1030, Gfx1200],
        &cubes,
        declaration,
        &fraction,
    );
    let negative = [("texture(cubes, vec4(0, 0, -1, -2)).x", 5.0)];
    expression_needs(CubeLayerClampsFace, &[Gfx600, Gfx803], &cubes, declaration, &negative);
}

/// The coordinate is short of texel 1's centre by less than the filter's precision.
#[test]
fn gathers_must_not_truncate() {
    let declaration = "layout(binding = 0) uniform sampler2D image;";
    let cases = [("textureGather(image, vec2(1.499 / 4, 0.5)).w", 1.0)];
    let image = sampled(info(ImageType::D2, 4, 1));
    expression_needs(
        GatherTruncatesCoordinates,
        &[Gfx700, Gfx1030, Gfx1100, Gfx1200],
        image,
        declaration,
        &cases,
    );
}

#[test]
fn integer_gathers_need_half_a_texel() {
    let prepare = |bench: &mut Bench| {
        let view = integers(bench, "R32_UINT", info(ImageType::D2, 4, 4));
        bind(bench, 0, view, nearest());
    };
    let declaration = "layout(binding = 0) uniform usampler2D image;";
    let cases = [("textureGather(image, vec2(2.25 / 4)).w", 5.0)];
    expression_needs(IntegerGatherIsNearest, &[Gfx600, Gfx803], prepare, declaration, &cases);
}

#[test]
fn integer_cube_gathers_need_a_scaled_format() {
    let prepare = |bench: &mut Bench| {
        let view = integers(
            bench,
            "R8G8B8A8_UINT",
            ImageInfo { layers: 6, ..info(ImageType::Cube, 4, 4) },
        );
        bind(bench, 0, view, nearest());
    };
    let declaration = "layout(binding = 0) uniform usamplerCube cube;";
    let cases = [
        ("textureGather(cube, vec3(0.125, -0.125, 1)).w", 69.0),
        // Across the seam, in the last column of -X.
        ("textureGather(cube, vec3(-0.9, -0.125, 1)).w", 23.0),
    ];
    expression_needs(
        IntegerCubeGatherNeedsScaledFormat,
        &[Gfx600, Gfx803],
        prepare,
        declaration,
        &cases,
    );
}

#[test]
fn samples_are_found_through_fmask() {
    let declaration = "layout(binding = 0) uniform sampler2DMS image;";
    let cases =
        [("texelFetch(image, ivec2(0), 2).x", 5.0), ("texelFetch(image, ivec2(0), 3).x", 7.0)];
    let prepare = crate::textures::bind_two_fragments;
    expression_needs(FmaskRemapsSamples, &[Gfx600, Gfx900, Gfx1030], prepare, declaration, &cases);
}

#[test]
fn a_signed_alpha_of_two_bits_needs_its_sign() {
    script_needs(
        SignedAlphaFetchedUnsigned,
        &[Gfx600, Gfx803],
        "scripts/graphics/vertex_formats.amber",
    );
}

#[test]
fn a_sample_mask_export_needs_the_depth_bit() {
    script_needs(DepthExportChecksOnlyX, &[Gfx600], "scripts/graphics/sample_mask_alone.amber");
}

#[test]
fn integer_exports_need_clamping() {
    script_needs(
        IntegerExportsUnclamped,
        &[Gfx600],
        "scripts/graphics/integer_targets_saturate.amber",
    );
}

#[test]
fn the_position_waits_for_attribute_stores() {
    script_needs(
        PositionExportOvertakesAttributes,
        &[Gfx1100],
        "scripts/graphics/draw_parameters.amber",
    );
}

#[test]
fn conformant_truncation_needs_no_workarounds_but_the_firmware() {
    let declaration = "layout(binding = 0) uniform sampler2DArray planes;";
    let layer = ("texture(planes, vec3(0, 0, 1.5)).x", 8.0);
    let gather = ("textureGather(planes, vec3(1.499 / 4, 0.5, 0)).w", 1.0);
    for gpu in [Gfx1030, Gfx1100, Gfx1200] {
        let passes = |case, in_code, in_firmware| {
            let mut options = options(gpu, 64);
            options.conformant_truncation = in_code;
            let mut bench = Bench::new(&options);
            bench.driver.device.options.conformant_truncation = in_firmware;
            sampled(ImageInfo { layers: 4, ..info(ImageType::D2Array, 4, 1) })(&mut bench);
            bench.try_evaluate(declaration, &[case]).is_ok()
        };
        for case in [layer, gather] {
            assert!(passes(case, false, true) && passes(case, true, true), "{gpu} {case:?}");
            assert_eq!(passes(case, true, false), gpu == Gfx1030, "{gpu} {case:?}");
        }
    }
}

#[test]
fn a_covered_wave_takes_its_centroid_from_the_centre() {
    let script = "scripts/graphics/centroid_of_covered_pixels.amber";
    script_needs(CentroidSkippedWhenCovered, &[Gfx600, Gfx900, Gfx1030, Gfx1200], script);
}

#[test]
fn tessellation_factors_and_the_task_ring_need_system_scope() {
    script_needs(FrontEndBypassesCache, &[Gfx1200], "scripts/graphics/tessellation_arrays.amber");
    script_needs(FrontEndBypassesCache, &[Gfx1200], "scripts/graphics/task_payload.amber");
}

#[test]
fn robust_loads_keep_the_scalar_unit_in_range() {
    let script = "scripts/compute/robust_scalar_loads.amber";
    script_needs(ScalarLoadIgnoresRange, &[Gfx600, Gfx700], script);
    script_needs(ScalarLoadOverrunsRange, &[Gfx900, Gfx906], script);
}

#[test]
fn a_kernel_works_out_its_subgroup_id() {
    needs(WaveIdIsOrderedAppendTerm, &[Gfx700, Gfx900, Gfx1010], |mut options| {
        options.abi = wavec::Abi::Hsa;
        run_script("scripts/compute/subgroup_id.amber", &options)
    });
}

/// Depth grows from 0 to 1 over four pixels, so two fragments have their centres at 1/4 and 3/4.
#[test]
fn a_coarse_fragments_depth_needs_centring() {
    let vertex = format!("void main() {{ {COVER} gl_Position.z = gl_Position.x / 2 + 0.5; }}");
    let fragment = "layout(location = 0) out float z; void main() { z = gl_FragCoord.z; }";
    needs(CoarseDepthOffCentre, &[Gfx1030, Gfx1033], |options| {
        let mut bench = Bench::new(&options);
        for (is_coarse, depths) in [(false, [1.0, 3.0, 5.0, 7.0]), (true, [2.0, 2.0, 6.0, 6.0])] {
            bench.fixed.rasterizer.coarse_shading = [is_coarse; 2];
            let target = bench.image(info(ImageType::D2, 4, 2), |_, _| -77.0);
            let coarse = |state: &mut wavec::PipelineState| state.coarse_shading = Some(true);
            bench.try_draw([&vertex, fragment], &target, &Draw::new(3), coarse)?;
            let found = bench.read(&target);
            if !depths.iter().zip(&found).all(|(depth, z)| (depth / 8.0 - z).abs() < 1e-4) {
                return Err(format!("{found:?}"));
            }
        }
        Ok(())
    });
}

/// The code generator has no switch for these workarounds, but the simulator faults without them.
#[test]
fn generated_code_avoids_the_hazards() {
    for (script, gpus) in [
        ("graphics/sample_directly_after_a_branch", &[Gfx1010, Gfx1030][..]),
        ("graphics/depth_only_wave_is_discarded", &[Gfx1100, Gfx1150, Gfx1200]),
        ("compute/long_clauses", &[Gfx1100, Gfx1200]),
        ("compute/scalar_loads_end_with_their_buffer", &[Gfx600, Gfx700, Gfx900]),
    ] {
        for &gpu in gpus {
            let outcome = run_script(&format!("scripts/{script}.amber"), &options(gpu, 64));
            assert_eq!(outcome, Ok(()), "{script} on {gpu}");
        }
    }
}
