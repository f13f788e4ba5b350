//! Image instructions. The expected values follow from Vulkan's formulas, worked out by hand.

use half::f16;
use wavec_isa::Op::*;
use wavec_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, ImageDescriptor, ImageType, MipFilter, Reduction,
    SamplerDescriptor,
};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle};
use wavec_isa::{Cache, Dim, Image, ImageFlags};
use wavec_sim::texture::ImageLayout;

use super::*;

const FLOAT: Format = Format::new(DataFormat::Bits32, NumFormat::Float);
const RESULT: u32 = 8;

/// An image whose texel holds x + 10 y + 100 (z or layer) + 1000 level, and a sampler.
#[derive(Clone, Copy)]
struct Scene {
    image: ImageDescriptor,
    sampler: SamplerDescriptor,
    fields: Image,
}

impl Scene {
    fn new(kind: ImageType, size: [u32; 3], layers: u32, levels: u32) -> Self {
        let image = ImageDescriptor::new(0, kind, FLOAT, Swizzle::first(1), size);
        Self {
            image: image.with_layers(layers).with_levels(levels),
            sampler: SamplerDescriptor::default(),
            fields: Image { dmask: 1, dim: Dim::ALL[kind as usize & 7], ..Image::default() },
        }
    }

    fn square() -> Self {
        Self::new(ImageType::D2, [4, 4, 1], 1, 3)
    }

    fn linear(mut self) -> Self {
        (self.sampler.mag_filter, self.sampler.min_filter) = (Filter::Linear, Filter::Linear);
        self.sampler.mip_filter = MipFilter::Linear;
        self
    }

    fn texels(&self) -> Vec<u8> {
        let layout = ImageLayout::of(Gpu::Gfx1030.generation(), &self.image);
        let mut texels = Vec::new();
        for (layer, level) in
            (0..self.image.layers).flat_map(|layer| (0..self.image.levels).map(move |l| (layer, l)))
        {
            let [width, height, depth] = layout.level_size(level);
            let value = |i: u32| {
                i % width
                    + 10 * (i / width % height)
                    + 100 * (i / width / height + layer)
                    + 1000 * level
            };
            texels
                .extend((0..width * height * depth).flat_map(|i| (value(i) as f32).to_le_bytes()));
        }
        texels
    }

    /// An instruction with its address from `v1` on, and its data from `v8` on.
    fn instruction(&self, op: Op) -> Inst {
        let image = op.image().unwrap();
        let sampler = if image.has_sampler() { s(32) } else { NONE };
        let (def, data) = match image.kind {
            wavec_isa::ImageKind::Store => (NONE, v(RESULT)),
            wavec_isa::ImageKind::Atomic(_) => (v(RESULT), v(RESULT)),
            _ => (v(RESULT), NONE),
        };
        inst(op, def, &[s(24), v(1), sampler, data]).with_fields(Fields::Image(self.fields))
    }

    /// The first four result VGPRs of lane 0 after `program`.
    fn run(&self, address: &[u32], program: &[Inst]) -> [u32; 4] {
        let mut bench = Bench::new(WaveSize::Wave32, 4);
        let image =
            ImageDescriptor { address: bench.device.memory.upload(&self.texels()), ..self.image };
        let generation = Gpu::Gfx1030.generation();
        let words = [&image.encode(generation)[..], &self.sampler.encode(generation)].concat();
        let mut all: Vec<Inst> =
            (24..).zip(words).map(|(sgpr, word)| mov(s(sgpr), int(word as i32))).collect();
        all.extend((1..).zip(address).map(|(vgpr, &word)| mov(v(vgpr), int(word as i32))));
        all.extend(program);
        let place = inst(v_lshlrev_b32, OWN_WORD, &[int(4), v(0)]);
        all.extend([
            wait_all(),
            place,
            buffer(buffer_store_dwordx4, NONE, OWN_WORD, v(RESULT), Buffer::default()),
        ]);
        bench.run(&all).unwrap()[..4].try_into().unwrap()
    }

    fn four(&self, op: Op, address: &[f32]) -> [f32; 4] {
        let address: Vec<u32> = address.iter().map(|number| number.to_bits()).collect();
        self.run(&address, &[self.instruction(op)]).map(f32::from_bits)
    }

    fn one(&self, op: Op, address: &[f32]) -> f32 {
        self.four(op, address)[0]
    }
}

fn halves(low: f32, high: f32) -> f32 {
    f32::from_bits(
        u32::from(f16::from_f32(low).to_bits()) | u32::from(f16::from_f32(high).to_bits()) << 16,
    )
}

#[test]
fn filters_weigh_the_nearest_texels() {
    assert_eq!(Scene::square().one(image_sample_lz, &[0.3, 0.8]), 31.0);
    // Texel space (1.25, 2): three quarters of the way from column 0 to 1, between rows 1 and 2.
    let mut scene = Scene::square().linear();
    assert_eq!(scene.one(image_sample_lz, &[0.3125, 0.5]), 15.75);
    scene.sampler.reduction = Reduction::Max;
    assert_eq!(scene.one(image_sample_lz, &[0.3125, 0.5]), 21.0);
    let volume = Scene::new(ImageType::D3, [2; 3], 1, 1).linear();
    assert_eq!(volume.one(image_sample_lz, &[0.5; 3]), 55.5);
}

#[test]
fn address_modes_decide_what_lies_outside() {
    use AddressMode::*;
    let cases = [
        (Repeat, [2.0, 1.0]),
        (Mirror, [1.0, 2.0]),
        (ClampToEdge, [0.0, 3.0]),
        (MirrorOnceToEdge, [1.0, 3.0]),
        (ClampToBorder, [1.0, 1.0]),
    ];
    for (mode, expected) in cases {
        let mut scene = Scene::new(ImageType::D1, [4, 1, 1], 1, 1);
        (scene.sampler.address_modes, scene.sampler.border) = ([mode; 3], BorderColor::OpaqueWhite);
        // Texels -2 and 5.
        assert_eq!([-0.375, 1.375].map(|u| scene.one(image_sample_lz, &[u])), expected, "{mode:?}");
    }
}

#[test]
fn the_level_comes_from_gradients_bias_and_limits() {
    let mut scene = Scene::square();
    assert_eq!(scene.one(image_sample_d, &[0.5, 0.0, 0.0, 0.1, 0.1, 0.1]), 1000.0);
    assert_eq!(scene.one(image_sample_d_cl, &[0.5, 0.0, 0.0, 0.1, 0.1, 0.1, 2.0]), 2000.0);
    assert_eq!(
        scene.linear().one(image_sample_l, &[0.5, 0.5, 1.25]),
        0.75 * 1005.5 + 0.25 * 2000.0
    );
    // Lane 1 is a quarter of the image further: one texel, so the level is the bias.
    let spread = [
        inst(v_cvt_f32_u32, v(2), &[v(0)]),
        inst(v_min_f32, v(2), &[int(0.25f32.to_bits() as i32), v(2)]),
    ];
    let program = [&spread[..], &[scene.instruction(image_sample_b)]].concat();
    assert_eq!(scene.run(&[2f32.to_bits(), 0, 0], &program)[0], 2000f32.to_bits());
    scene.sampler.max_lod = 1.0;
    assert_eq!(scene.one(image_sample_l, &[0.1, 0.1, 5.0]), 1000.0);
}

#[test]
fn gathers_offsets_and_comparison() {
    let mut scene = Scene::square();
    assert_eq!(scene.four(image_gather4_lz, &[0.5, 0.5]), [21.0, 22.0, 12.0, 11.0]);
    let right_and_up = f32::from_bits(0x3f01);
    assert_eq!(scene.four(image_gather4_lz_o, &[right_and_up, 0.5, 0.5]), [12.0, 13.0, 3.0, 2.0]);
    scene.sampler.compare = CompareOp::Less;
    assert_eq!(scene.four(image_gather4_c_lz, &[12.0, 0.5, 0.5]), [1.0, 1.0, 0.0, 0.0]);
    assert_eq!(scene.linear().one(image_sample_c_lz, &[11.5, 0.5, 0.5]), 0.75);
}

#[test]
fn a_cube_filters_across_its_edges_and_corners() {
    let scene = Scene::new(ImageType::Cube, [2, 2, 1], 12, 1).linear();
    // Left of +X lies the right column of +Z; above it the right column of +Y, from its bottom up.
    assert_eq!(scene.one(image_sample_lz, &[1.0, 1.25, 0.0]), 401.0 / 2.0);
    assert_eq!(scene.one(image_sample_lz, &[1.25, 1.0, 0.0]), 211.0 / 2.0);
    assert!((scene.one(image_sample_lz, &[1.0, 1.0, 0.0]) - (401.0 + 211.0) / 3.0).abs() < 1e-3);
    assert_eq!(scene.one(image_sample_lz, &[1.25, 1.25, 8.0 + 3.0]), 900.0);
}

#[test]
fn layers_are_truncated_and_clamped() {
    let scene = Scene::new(ImageType::D2Array, [2, 2, 1], 3, 1);
    assert_eq!(
        [-4.0, 1.9, 7.0].map(|layer| scene.one(image_sample_lz, &[0.0, 0.0, layer])),
        [0.0, 100.0, 200.0]
    );
}

#[test]
fn addresses_gradients_and_data_may_be_16_bit() {
    let mut scene = Scene::square();
    assert_eq!(
        scene.one(image_sample_d_g16, &[halves(0.0, 0.5), halves(0.0, 0.0), 0.7, 0.1]),
        1001.0
    );
    (scene.fields.flags, scene.fields.dmask) =
        (ImageFlags::A16 | ImageFlags::D16 | ImageFlags::TFE, 0b1001);
    let [data, residency, ..] = scene.four(image_sample_l, &[halves(0.75, 0.75), halves(1.0, 9.0)]);
    assert_eq!([data.to_bits(), residency.to_bits()], [halves(1011.0, 1.0).to_bits(), 0]);
}

#[test]
fn loads_stores_and_atomics_stay_inside_the_view() {
    let mut scene = Scene::new(ImageType::D2Array, [4, 4, 1], 3, 2);
    (scene.image.base_layer, scene.fields.dmask) = (1, 0xf);
    let load = |address: &[u32]| {
        scene.run(address, &[scene.instruction(image_load_mip)]).map(f32::from_bits)
    };
    assert_eq!(load(&[1, 1, 1, 1]), [1211.0, 0.0, 0.0, 1.0]);
    assert_eq!([load(&[2, 0, 0, 1])[0], load(&[0, 0, 2, 0])[0], load(&[0, 0, 0, 2])[0]], [0.0; 3]);
    assert_eq!(scene.run(&[1], &[scene.instruction(image_get_resinfo)]), [2, 2, 2, 2]);

    (scene.fields.dmask, scene.fields.cache) = (1, Cache::GLC);
    let [write, add, read] =
        [image_store, image_atomic_add, image_load].map(|op| scene.instruction(op));
    let program = [mov(v(RESULT), int(5)), write, wait_for_stores(), add, wait_all(), read];
    // Each of the four lanes adds its 5.
    assert_eq!(scene.run(&[3, 2, 0], &program)[0], 25);
}
