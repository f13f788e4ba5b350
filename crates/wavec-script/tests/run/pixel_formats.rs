//! Every colour format on its way through vertex fetch, sampling, storage and export.

use wavec::DescriptorType::{StorageBuffer, StorageImage};
use wavec::{Format, Gpu, Topology, VertexAttribute, VertexBinding, VertexInput};
use wavec_driver::{Descriptor, Draw, ImageInfo, Plane};
use wavec_isa::descriptor::ImageType;
use wavec_isa::format::{NumFormat, VulkanFormat};

use crate::bench::{Bench, floats, options};
use crate::textures::{bind, nearest};

/// The bits of channel number `index`, and their value by the formulas of the specification.
fn channel(index: usize, letter: char, width: u8, number: NumFormat) -> (u64, f64) {
    let largest = u64::MAX >> (64 - width);
    let bits = [0xb5a3_0000u64, 0x4c00_0000, 0xe100_0000, 0xd900_0000][index] >> (32 - width);
    let signed = ((bits << (64 - width)) as i64 >> (64 - width)) as f64;
    let unorm = bits as f64 / largest as f64;
    let value = match number {
        NumFormat::Srgb if letter != 'A' => ((unorm + 0.055) / 1.055).powf(2.4),
        NumFormat::Unorm | NumFormat::Srgb => unorm,
        NumFormat::Snorm => (signed / (largest >> 1) as f64).max(-1.0),
        NumFormat::Uint | NumFormat::Uscaled => bits as f64,
        NumFormat::Sint | NumFormat::Sscaled => signed,
        NumFormat::Float => {
            let (fraction_bits, bias) = match width {
                32 => (23, 127),
                16 => (10, 15),
                _ => (width - 5, 15),
            };
            let bits = (2 * (bias + index as u64) + 1) << (fraction_bits - 1);
            return (bits, 1.5 * f64::from(1 << index));
        }
    };
    (bits, value)
}

/// One texel, and its red, green, blue and alpha.
fn texel(format: VulkanFormat) -> (Vec<u8>, [f64; 4]) {
    let (mut packed, mut shift, mut color) = (0u128, 0, [0.0, 0.0, 0.0, 1.0]);
    for (index, (letter, width)) in format.channels().into_iter().enumerate() {
        let (bits, value) = channel(index, letter, width, format.num_format());
        packed |= u128::from(bits) << shift;
        shift += width;
        color["RGBA".find(letter).unwrap()] = value;
    }
    (packed.to_le_bytes()[..format.bytes()].to_vec(), color)
}

fn for_each_format(test: impl Fn(&mut Bench, VulkanFormat, &str)) {
    let is_plain = |format: &VulkanFormat| {
        format.channels().iter().all(|&(letter, width)| "RGBA".contains(letter) && width <= 32)
    };
    for gpu in [Gpu::Gfx600, Gpu::Gfx803, Gpu::Gfx1030, Gpu::Gfx1200] {
        let mut bench = Bench::new(&options(gpu, 64));
        for format in VulkanFormat::all().filter(is_plain) {
            let prefix = match format.num_format() {
                NumFormat::Uint => "u",
                NumFormat::Sint => "i",
                _ => "",
            };
            println!("{gpu}, {format}");
            test(&mut bench, format, prefix);
        }
    }
}

#[track_caller]
fn assert_color(actual: &[f32], expected: [f64; 4]) {
    let is_near =
        |(&actual, expected): (&f32, f64)| (f64::from(actual) / expected - 1.0).abs() < 1e-4;
    let is_right = |pair: (&f32, f64)| f64::from(*pair.0) == pair.1 || is_near(pair);
    assert!(actual.iter().zip(expected).all(is_right), "expected {expected:?}, got {actual:?}");
}

const SEEN: &str = "layout(binding = 0) buffer Seen { vec4 seen; };";

#[test]
fn vertex_attributes_have_their_values_at_any_alignment() {
    for_each_format(|bench, format, prefix| {
        let element = format.hardware().filter(|_| format.is_packed()).or(format.channel_format());
        let Some(element) = element.filter(|element| element.is_buffer_format()) else { return };
        let (bytes, color) = texel(format);
        let seen = bench.buffer(&[0.0; 4]);
        bench.bind(0, StorageBuffer, Descriptor::Buffer(seen));
        // Vulkan aligns an attribute only to its channels.
        let offset = element.bytes();
        let padded = [vec![0x55; 2 * offset + bytes.len()], bytes.clone()].concat();
        let vertex_buffers = vec![bench.driver.create_buffer(&padded)];
        let vertex = format!(
            "{SEEN} layout(location = 0) in {prefix}vec4 value;
            void main() {{ seen = value; gl_Position = vec4(0); gl_PointSize = 1; }}"
        );
        let target = bench.image(crate::bench::info(ImageType::D2, 1, 1), |_, _| 0.0);
        let draw = Draw { vertex_buffers, base_vertex: 1, ..Draw::new(1) };
        bench.draw([&vertex, "void main() {}"], &target, &draw, |state| {
            let mut input = VertexInput::default();
            input.bindings.push(VertexBinding::per_vertex(0, (offset + bytes.len()) as u32));
            input.attributes.push(VertexAttribute::new(
                0,
                0,
                Format(format.number()),
                offset as u32,
            ));
            (state.vertex_input, state.topology) = (Some(input), Some(Topology::PointList));
        });
        assert_color(&floats(bench.driver.read_buffer(seen).unwrap()), color);
    });
}

#[test]
fn texels_are_sampled_right_and_survive_export_and_storage() {
    for_each_format(|bench, format, prefix| {
        let is_scaled = matches!(format.num_format(), NumFormat::Uscaled | NumFormat::Sscaled);
        if is_scaled || format.hardware().is_none_or(|hardware| hardware.bytes() == 12) {
            return;
        }
        let (bytes, color) = texel(format);
        let info = ImageInfo::new(format, ImageType::D2, [1; 3]);
        let [source, stored, target] = [(); 3].map(|()| bench.driver.create_image(info).unwrap());
        bench.driver.write_image(&source, Plane::Main, 0, &bytes).unwrap();
        let seen = bench.buffer(&[0.0; 4]);
        bench.bind(0, StorageBuffer, Descriptor::Buffer(seen));
        bind(bench, 1, source.view(), nearest());
        bench.bind(2, StorageImage, Descriptor::Image(stored.view()));
        let fragment = format!(
            "{SEEN} layout(binding = 1) uniform {prefix}sampler2D source;
            layout(binding = 2) writeonly uniform {prefix}image2D stored;
            layout(location = 0) out {prefix}vec4 color;
            void main() {{ seen = color = texture(source, vec2(0.5)); imageStore(stored, ivec2(0), color); }}"
        );
        let vertex = format!("void main() {{ {} }}", crate::bench::COVER);
        bench.draw([&vertex, &fragment], &target, &Draw::new(3), |_| {});
        assert_color(&floats(bench.driver.read_buffer(seen).unwrap()), color);
        assert_eq!(bench.driver.read_image(&target, Plane::Main, 0).unwrap(), bytes);
        assert_eq!(bench.driver.read_image(&stored, Plane::Main, 0).unwrap(), bytes);
    });
}
