//! The kinds of image, and the ways to sample them, that scripts cannot express.

use wavec::DescriptorType::{CombinedImageSampler, StorageImage};
use wavec_driver::{Descriptor, Draw, ImageInfo, View};
use wavec_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, ImageType, MipFilter, SamplerDescriptor,
};
use wavec_isa::format::{Select, Swizzle};

use crate::bench::{Bench, COVER, format, info, on_every_generation};

pub fn bind(bench: &mut Bench, binding: u32, view: View, sampler: SamplerDescriptor) {
    bench.bind(binding, CombinedImageSampler, Descriptor::CombinedImageSampler(view, sampler));
}

pub fn nearest() -> SamplerDescriptor {
    SamplerDescriptor { compare: CompareOp::Less, ..SamplerDescriptor::default() }
}

/// Each texel holds 1000 times its level plus its place among all layers of that level.
pub fn numbered(bench: &mut Bench, info: ImageInfo) -> View {
    bench.image(info, |level, index| (1000 * level + index) as f32).view()
}

#[test]
fn cubes_pick_faces_and_texels_as_the_specification_tabulates() {
    on_every_generation(|bench| {
        let cube =
            numbered(bench, ImageInfo { layers: 6, levels: 2, ..info(ImageType::Cube, 2, 2) });
        bind(bench, 0, cube, nearest());
        bind(bench, 1, cube, nearest());
        bind(bench, 2, cube, SamplerDescriptor { mag_filter: Filter::Linear, ..nearest() });
        bench.evaluate(
            "layout(binding = 0) uniform samplerCube cube;
            layout(binding = 1) uniform samplerCubeShadow shadow;
            layout(binding = 2) uniform samplerCube smoothed;",
            &[
                ("texture(cube, vec3(2, 1, -1)).x", 1.0),
                ("texture(cube, vec3(-2, -1, -1)).x", 6.0),
                ("texture(cube, vec3(1, 2, -1)).x", 9.0),
                ("texture(cube, vec3(1, -2, -1)).x", 15.0),
                ("texture(cube, vec3(-1, -1, 2)).x", 18.0),
                ("texture(cube, vec3(-1, 1, zero - 2)).x", 21.0),
                ("textureLod(cube, vec3(0, -1, 0), 1).x", 1003.0),
                // A step of 2 across a face at distance 1 is the whole face: two texels.
                ("textureGrad(cube, vec3(0.1, 0.1, 1), vec3(2, 0, 0), vec3(0)).x", 1004.0),
                ("textureGrad(cube, vec3(0.4, 0.4, 4), vec3(2, 0, 0), vec3(0)).x", 17.0),
                ("textureGrad(cube, vec3(-1, 0.1, 0.1), vec3(0), vec3(0, 0, 2)).x", 1001.0),
                ("textureGather(cube, vec3(0, 0, 1)).x", 18.0),
                ("textureGather(cube, vec3(0, 0, 1)).z", 17.0),
                ("texture(shadow, vec4(1, 2, -1, 8.5))", 1.0),
                ("texture(shadow, vec4(1, 2, -1, 9.5))", 0.0),
                // On the seam between texel 1 of +Z and texel 0 of +X.
                ("texture(smoothed, vec3(1, 0.5, 1)).x", 8.5),
                ("textureSize(cube, 1).y", 1.0),
                ("textureQueryLevels(cube)", 2.0),
            ],
        );
    });
}

#[test]
fn anisotropy_spreads_over_a_single_level_unless_it_is_overridden() {
    on_every_generation(|bench| {
        let mut view =
            bench.image(info(ImageType::D2, 16, 1), |_, index| f32::from(index == 8)).view();
        let (min_filter, mag_filter) = (Filter::Linear, Filter::Linear);
        let sampler = SamplerDescriptor { max_anisotropy: 8, min_filter, mag_filter, ..nearest() };
        bind(bench, 0, view, sampler);
        view.descriptor.anisotropy_override = true;
        bind(bench, 1, view, SamplerDescriptor { anisotropy_override: true, ..sampler });
        bench.evaluate(
            "layout(binding = 0) uniform sampler2D spread;
            layout(binding = 1) uniform sampler2D overridden;",
            &[
                // The footprint is eight texels long, and one of them is lit.
                ("textureGrad(spread, vec2(8.5 / 16, 0.5), vec2(0.5, 0), vec2(0, 1)).x", 0.125),
                ("textureGrad(overridden, vec2(8.5 / 16, 0.5), vec2(0.5, 0), vec2(0, 1)).x", 1.0),
            ],
        );
    });
}

#[test]
fn cube_arrays_count_cubes_and_round_their_layer_to_even() {
    on_every_generation(|bench| {
        let cubes = numbered(bench, ImageInfo { layers: 24, ..info(ImageType::Cube, 1, 1) });
        bind(bench, 0, cubes, nearest());
        bind(bench, 1, cubes.layers(6..18), nearest());
        bench.bind(2, StorageImage, Descriptor::Image(cubes));
        bench.evaluate(
            "layout(binding = 0) uniform samplerCubeArray cubes;
            layout(binding = 1) uniform samplerCubeArrayShadow middle;
            layout(binding = 2, r32f) readonly uniform imageCubeArray stored;",
            &[
                ("texture(cubes, vec4(0, 1, 0, 0.5 + zero)).x", 2.0),
                ("texture(cubes, vec4(0, 1, 0, 1.5 + zero)).x", 14.0),
                ("texture(cubes, vec4(0, 0, -1, 2.5)).x", 17.0),
                ("texture(cubes, vec4(0, 0, -1, zero - 3)).x", 5.0),
                ("texture(cubes, vec4(-1, 0, 0, 9)).x", 19.0),
                ("texture(middle, vec4(1, 0, 0, 1), 11.5)", 1.0),
                ("texture(middle, vec4(1, 0, 0, 1), 12.5)", 0.0),
                ("textureSize(cubes, 0).z", 4.0),
                ("textureSize(middle, 0).z", 2.0),
                ("imageSize(stored).z", 4.0),
                ("imageLoad(stored, ivec3(0, 0, 13)).x", 13.0),
            ],
        );
    });
}

#[test]
fn array_layers_round_to_even_and_clamp_to_the_view() {
    on_every_generation(|bench| {
        let planes =
            numbered(bench, ImageInfo { layers: 5, levels: 2, ..info(ImageType::D2Array, 2, 2) });
        let lines = numbered(bench, ImageInfo { layers: 3, ..info(ImageType::D1Array, 4, 1) });
        bind(bench, 0, planes, nearest());
        bind(bench, 1, planes.layers(1..3).levels(1..2), nearest());
        bind(bench, 2, planes, nearest());
        bind(bench, 3, lines, nearest());
        bench.evaluate(
            "layout(binding = 0) uniform sampler2DArray planes;
            layout(binding = 1) uniform sampler2DArray part;
            layout(binding = 2) uniform sampler2DArrayShadow shadow;
            layout(binding = 3) uniform sampler1DArray lines;",
            &[
                ("texture(planes, vec3(0.75, 0.25, 0.5 + zero)).x", 1.0),
                ("texture(planes, vec3(0.75, 0.25, 1.5 + zero)).x", 9.0),
                ("texture(planes, vec3(0.75, 0.25, 2.5)).x", 9.0),
                ("texture(planes, vec3(0.25, 0.75, 70)).x", 18.0),
                ("textureOffset(planes, vec3(0.75, 0.25, 3), ivec2(-1, 1)).x", 14.0),
                ("textureGather(planes, vec3(0.5, 0.5, 2.6)).y", 15.0),
                ("texelFetch(planes, ivec3(0, 0, 3), 1).x", 1003.0),
                ("texture(part, vec3(0, 0, 7)).x", 1002.0),
                ("textureSize(part, 0).x * 10 + textureSize(part, 0).z", 12.0),
                ("texture(shadow, vec4(0.25, 0.25, 2, 7.5))", 1.0),
                ("textureGather(shadow, vec3(0.5, 0.5, 2), 9.5).x", 1.0),
                ("textureGather(shadow, vec3(0.5, 0.5, 2), 9.5).z", 0.0),
                ("texture(lines, vec2(0.6, 1.5)).x", 10.0),
                ("texelFetchOffset(lines, ivec2(1, 1), 0, 2).x", 7.0),
                ("textureSize(lines, 0).x * 10 + textureSize(lines, 0).y", 43.0),
            ],
        );
    });
}

#[test]
fn levels_are_clamped_blended_and_reported() {
    on_every_generation(|bench| {
        let levels = ImageInfo { levels: 4, ..info(ImageType::D2, 8, 8) };
        let mut view = bench.image(levels, |level, _| level as f32).view();
        view.descriptor.swizzle = Swizzle([Select::X, Select::One, Select::X, Select::Zero]);
        bind(bench, 0, view, SamplerDescriptor { mip_filter: MipFilter::Linear, ..nearest() });
        bench.evaluate(
            "#extension GL_ARB_sparse_texture_clamp : require
            layout(binding = 0) uniform sampler2D levels;",
            &[
                ("texture(levels, vec2(x, y) / 2).x", 2.0),
                ("textureLod(levels, vec2(0), 1.25).z", 1.25),
                ("textureLod(levels, vec2(0), 2).y - textureLod(levels, vec2(0), 2).w", 1.0),
                ("textureClampARB(levels, vec2(x, y) / 8, 1.5).x", 1.5),
                ("textureClampARB(levels, vec2(x, y) / 8, 1.5, 2.0).x", 2.0),
                ("textureOffsetClampARB(levels, vec2(x, y) / 2, ivec2(1), 1.0).x", 2.0),
                ("textureGradClampARB(levels, vec2(0), vec2(0.25, 0), vec2(0), 2.5).x", 2.5),
                ("textureQueryLod(levels, vec2(x, y) * 4).x", 3.0),
                ("textureQueryLod(levels, vec2(x, y) * 4).y", 5.0),
            ],
        );
    });
}

#[test]
fn sparse_reads_of_a_whole_image_are_resident() {
    on_every_generation(|bench| {
        let view = numbered(bench, info(ImageType::D2, 2, 2));
        bind(bench, 0, view, nearest());
        bench.bind(1, StorageImage, Descriptor::Image(view));
        bench.evaluate(
            "#extension GL_ARB_sparse_texture2 : require
            layout(binding = 0) uniform sampler2D image;
            layout(binding = 1, r32f) readonly uniform image2D stored;
            vec4 texel;
            #define IF_RESIDENT(code, value) (sparseTexelsResidentARB(code) ? value : -1.0)",
            &[
                ("IF_RESIDENT(sparseTextureARB(image, vec2(0.75), texel), texel.x)", 3.0),
                ("IF_RESIDENT(sparseTexelFetchARB(image, ivec2(0, 1), 0, texel), texel.x + texel.w)", 3.0),
                ("IF_RESIDENT(sparseTextureGatherARB(image, vec2(0.5), texel), texel.z)", 1.0),
                ("IF_RESIDENT(sparseImageLoadARB(stored, ivec2(1, 0), texel), texel.x)", 1.0),
                ("IF_RESIDENT(sparseTextureLodARB(image, vec2(0), 0, texel), 5.0)", 5.0),
            ],
        );
    });
}

/// The samples hold 5, 7, 5 and 7. Equal ones are stored once, where there is FMASK.
pub fn bind_two_fragments(bench: &mut Bench) {
    let image = bench.image(ImageInfo { samples: 4, ..info(ImageType::D2Msaa, 1, 1) }, |_, _| 0.0);
    let vertex = format!("void main() {{ {COVER} }}");
    for (mask, value) in [(0b1111, 5), (0b1010, 7)] {
        let fragment = format!(
            "layout(location = 0) out float result;
                void main() {{ gl_SampleMask[0] = {mask}; result = {value}; }}"
        );
        bench.draw([&vertex, &fragment], &image, &Draw::new(3), |_| {});
    }
    bind(bench, 0, image.view(), nearest());
}

#[test]
fn multisample_fetches_find_each_sample() {
    on_every_generation(|bench| {
        bind_two_fragments(bench);
        bench.evaluate(
            "layout(binding = 0) uniform sampler2DMS image;",
            &[
                ("texelFetch(image, ivec2(0), 0).x", 5.0),
                ("texelFetch(image, ivec2(0), 1).x", 7.0),
                ("texelFetch(image, ivec2(0), 2 + zero).x", 5.0),
                ("texelFetch(image, ivec2(0), 3 + zero).x", 7.0),
                ("textureSamples(image)", 4.0),
            ],
        );
    });
}

#[test]
fn a_fragment_mask_leads_to_each_sample() {
    on_every_generation(|bench| {
        bind_two_fragments(bench);
        let has_mask = bench.driver.device.gpu().has_quirk(wavec_isa::Quirk::FmaskRemapsSamples);
        bench.evaluate(
            "#extension GL_AMD_shader_fragment_mask : require
            layout(binding = 0) uniform sampler2DMS image;
            uint place(int at) { return fragmentMaskFetchAMD(image, ivec2(0)) >> 4 * at & 15; }",
            &[
                ("fragmentFetchAMD(image, ivec2(0), place(1)).x", 7.0),
                ("fragmentFetchAMD(image, ivec2(0), place(2 + zero)).x", 5.0),
                ("fragmentFetchAMD(image, ivec2(0), place(3)).x", 7.0),
                ("place(1) == place(3)", u8::from(has_mask).into()),
                ("place(0) == place(1)", 0.0),
            ],
        );
    });
}

#[test]
fn a_border_keeps_its_channels_where_a_format_stores_them_in_another_order() {
    on_every_generation(|bench| {
        let info = ImageInfo::new(format("B8G8R8A8_UNORM"), ImageType::D2, [1; 3]);
        let view = numbered(bench, info);
        bench.bindings.border_colors = vec![[0.25, 0.5, 0.75, 1.0].map(f32::to_bits)];
        let (address_modes, border) = ([AddressMode::ClampToBorder; 3], BorderColor::Table(0));
        bind(bench, 0, view, SamplerDescriptor { address_modes, border, ..nearest() });
        bench.evaluate(
            "layout(binding = 0) uniform sampler2D image;",
            &[("texture(image, vec2(2)).r", 0.25), ("texture(image, vec2(2)).b", 0.75)],
        );
    });
}

#[test]
fn below_the_least_level_of_a_view_only_a_sample_is_raised() {
    on_every_generation(|bench| {
        let mut view = numbered(bench, ImageInfo { levels: 2, ..info(ImageType::D2, 2, 2) });
        view.descriptor.min_lod = 1.0;
        bind(bench, 0, view, nearest());
        bench.evaluate(
            "layout(binding = 0) uniform sampler2D image;",
            &[
                ("textureLod(image, vec2(0.75), 0).x", 1000.0),
                ("texelFetch(image, ivec2(1), 0).x", 0.0),
                ("textureGather(image, vec2(0.5)).y", 0.0),
            ],
        );
    });
}
