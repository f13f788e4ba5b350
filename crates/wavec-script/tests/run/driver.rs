//! The parts of Vulkan that scripts cannot express.

use wavec::DescriptorType::{InputAttachment, StorageBuffer, StorageImage, UniformBuffer};
use wavec::{Format, PipelineState, Stage, Topology, VertexAttribute, VertexBinding, VertexInput};
use wavec_isa::descriptor::ImageType;

use wavec_driver::{Descriptor, Draw, ImageInfo, Indices, Plane};
use wavec_sim::raster::Viewport;

use crate::bench::{COVER, floats, format, info, on_every_generation};

const RESULTS: &str = "layout(binding = 0) buffer Results { float results[]; };";
const PASS_VALUE: &str = "layout(location = 0) flat in float value;
    layout(location = 0) out float result;
    void main() { result = value; }";

#[test]
fn device_addresses_are_followed_offset_and_written() {
    on_every_generation(|bench| {
        let table = bench.buffer(&(0..2000).map(|n| n as f32).collect::<Vec<_>>());
        let mut next = 0u64;
        for value in [4f32, 20.0, 300.0] {
            let node = [&next.to_le_bytes()[..], &value.to_le_bytes()].concat();
            next = bench.driver.create_buffer(&node).address;
        }
        bench.bindings.push_constants = [next, table.address + 4000].map(u64::to_le_bytes).concat();
        let shader = format!(
            "#extension GL_EXT_buffer_reference2 : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            #extension GL_EXT_shader_atomic_float : require
            layout(local_size_x = 3) in;
            layout(buffer_reference) buffer Node;
            layout(buffer_reference, buffer_reference_align = 8) buffer Node {{ Node next; float value; }};
            layout(buffer_reference, buffer_reference_align = 4) buffer Number {{ float value; }};
            layout(push_constant) uniform Push {{ Node head; Number middle; }};
            {RESULTS}
            void main() {{
                int i = int(gl_LocalInvocationIndex);
                float sum = 0;
                Node node = head;
                for (int skipped = 0; skipped < i; skipped++) node = node.next;
                for (; uint64_t(node) != 0; node = node.next) sum += node.value;
                results[i] = sum;
                results[3 + i] = middle[i - 990].value + middle[999].value;
                middle[i * 3 + 600].value = -middle[-i].value;
                atomicAdd(middle[-1000].value, i + 0.5);
            }}"
        );
        let results = bench.compute(&shader, 6, PipelineState::default());
        assert_eq!(results, [324.0, 24.0, 4.0, 2009.0, 2010.0, 2011.0]);
        let table = floats(bench.driver.read_buffer(table).unwrap());
        assert_eq!(
            [0, 1600, 1601, 1603, 1606].map(|n| table[n]),
            [4.5, -1000.0, 1601.0, -999.0, -998.0]
        );
    });
}

#[test]
fn more_sets_and_push_constants_than_user_sgprs() {
    on_every_generation(|bench| {
        let (mut declarations, mut sum) = (String::new(), String::from("0"));
        for set in 1..32 {
            let buffer = bench.buffer(&[set as f32]);
            bench.bindings.bind(set, 3, UniformBuffer, vec![Descriptor::Buffer(buffer)]);
            declarations +=
                &format!("layout(set = {set}, binding = 3) uniform U{set} {{ float u{set}; }};\n");
            sum += &format!(" + u{set} * pushed[{}]", 2 * set);
        }
        bench.bindings.push_constants = (0..64).flat_map(|n| (n as f32).to_le_bytes()).collect();
        let shader = format!(
            "{declarations}{RESULTS} layout(push_constant) uniform Push {{ float pushed[64]; }};
            void main() {{ results[0] = {sum}; results[1] = pushed[int(u9)]; }}"
        );
        let squares = (1..32).map(|set| 2 * set * set).sum::<u32>();
        assert_eq!(bench.compute(&shader, 2, PipelineState::default()), [squares as f32, 9.0]);
    });
}

#[test]
fn robust_access_stays_within_the_bound_range() {
    on_every_generation(|bench| {
        let whole = bench.buffer(&[1.0, 2.0, 3.0, 4.0, 5.0]);
        bench.bind(1, StorageBuffer, Descriptor::Buffer(whole.slice(4, Some(8)).unwrap()));
        let shader = format!(
            "layout(local_size_x = 4) in; {RESULTS}
            layout(binding = 1) buffer Part {{ float part[]; }};
            void main() {{
                int i = int(gl_LocalInvocationIndex);
                results[i] = part[i - 1];
                part[i - 1] = 9;
            }}"
        );
        let mut state = PipelineState::default();
        state.robust_buffer_access = true;
        assert_eq!(bench.compute(&shader, 4, state), [0.0, 2.0, 3.0, 0.0]);
        assert_eq!(floats(bench.driver.read_buffer(whole).unwrap()), [1.0, 9.0, 9.0, 4.0, 5.0]);
    });
}

#[test]
fn a_null_descriptor_has_no_size_and_no_alpha() {
    on_every_generation(|bench| {
        let image = bench.driver.create_image(info(ImageType::D2, 3, 1)).unwrap();
        bench.bind(1, StorageImage, Descriptor::Image(image.view()));

        let shader = format!(
            "#extension GL_EXT_shader_image_int64 : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(local_size_x = 1) in; {RESULTS}
            layout(binding = 1, rgba8) uniform image2D bound;
            layout(binding = 4, rgba8) uniform image2DArray unbound;
            layout(binding = 5, r64ui) uniform u64image2D wide;
            void main() {{
                results[0] = imageSize(bound).x;
                results[1] = imageSize(unbound).x + imageSize(unbound).z;
                results[2] = float(imageLoad(wide, ivec2(0)).a);
            }}"
        );
        let mut state = PipelineState::default();
        state.null_descriptors = true;
        let results = bench.buffer(&[-77.0; 3]);
        bench.bind(0, StorageBuffer, Descriptor::Buffer(results));
        let bound = bench.bindings.clone();
        // These are in the layout, and never written.
        for binding in [4, 5] {
            bench.bind(binding, StorageImage, Descriptor::Image(image.view()));
        }
        let pipeline = bench.compile(&[(Stage::Compute, &shader)], state);
        bench.driver.dispatch(&pipeline, &bound, [1; 3]).unwrap();
        assert_eq!(floats(bench.driver.read_buffer(results).unwrap()), [3.0, 0.0, 0.0]);
    });
}

#[test]
fn images_of_64_bit_integers_have_atomics() {
    on_every_generation(|bench| {
        let format = format("R64_UINT");
        let image =
            bench.driver.create_image(ImageInfo { format, ..info(ImageType::D2, 3, 1) }).unwrap();
        bench.bind(1, StorageImage, Descriptor::Image(image.view()));
        let shader = "#extension GL_EXT_shader_image_int64 : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(local_size_x = 4) in;
            layout(binding = 1, r64ui) uniform u64image2D image;
            void main() {
                uint64_t i = gl_LocalInvocationIndex;
                imageAtomicAdd(image, ivec2(0, 0), 0xc0000000ul);
                imageAtomicMax(image, ivec2(1, 0), i << 32 | 9 - i);
                if (i == 2) imageAtomicCompSwap(image, ivec2(2, 0), 0ul, i << 40);
            }";
        bench.compute(shader, 1, PipelineState::default());
        let expected = [3u64 << 32, 3 << 32 | 6, 2 << 40].map(u64::to_le_bytes).concat();
        assert_eq!(bench.driver.read_image(&image, Plane::Main, 0).unwrap(), expected);
    });
}

#[test]
fn divisors_count_from_the_first_instance() {
    on_every_generation(|bench| {
        let numbers = bench.buffer(&[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]);
        let target = bench.image(info(ImageType::D2, 7, 1), |_, _| -1.0);
        let vertex = "layout(location = 0) in float shared_by[3];
            layout(location = 0) flat out float value;
            void main() {
                gl_Position = vec4((gl_InstanceIndex - 2 + 0.5) / 3.5 - 1, 0, 0, 1);
                gl_PointSize = 1;
                value = gl_DrawID * 1000 + shared_by[0] * 100 + shared_by[1] * 10 + shared_by[2];
            }";
        let vertex_buffers = vec![numbers; 3];
        let draw =
            Draw { vertex_buffers, first_instance: 2, instances: 7, draw_index: 5, ..Draw::new(1) };
        bench.draw([vertex, PASS_VALUE], &target, &draw, |state| {
            let mut input = VertexInput::default();
            for (index, divisor) in (0..).zip([0, 2, 3]) {
                input.bindings.push(VertexBinding::per_instance(index, 4, divisor));
                input.attributes.push(VertexAttribute::new(index, index, Format::R32_SFLOAT, 0));
            }
            (state.vertex_input, state.topology) = (Some(input), Some(Topology::PointList));
        });
        assert_eq!(bench.read(&target), [5222.0, 5222.0, 5232.0, 5233.0, 5243.0, 5243.0, 5254.0]);
    });
}

#[test]
fn a_restart_index_begins_a_new_strip() {
    on_every_generation(|bench| {
        let buffer = bench.driver.create_buffer(&[0, 1, 2, 3, 255, 4, 5, 6, 7]);
        let target = bench.image(info(ImageType::D2, 3, 1), |_, _| -1.0);
        let vertex = "layout(location = 0) flat out float value;
            void main() {
                gl_Position = vec4(gl_VertexIndex / 2 / 1.5 - 1, gl_VertexIndex % 2 * 2 - 1, 0, 1);
                value = gl_VertexIndex / 4;
            }";
        bench.fixed.primitive_restart = true;
        let draw = Draw { indices: Some(Indices { buffer, index_bytes: 1 }), ..Draw::new(9) };
        bench.draw([vertex, PASS_VALUE], &target, &draw, |state| {
            state.topology = Some(Topology::TriangleStrip)
        });
        assert_eq!(bench.read(&target), [0.0, -1.0, 1.0]);
    });
}

#[test]
fn multiview_draws_the_layers_of_its_mask() {
    on_every_generation(|bench| {
        let target =
            bench.image(ImageInfo { layers: 4, ..info(ImageType::D2Array, 1, 1) }, |_, _| -1.0);
        let vertex = format!(
            "#extension GL_EXT_multiview : require
            layout(location = 0) flat out float value;
            void main() {{ {COVER} value = gl_ViewIndex + 1; }}"
        );
        let fragment = PASS_VALUE.replace("= value", "= value * 10 + gl_ViewIndex");
        let fragment = format!("#extension GL_EXT_multiview : require\n{fragment}");
        bench.draw([&vertex, &fragment], &target, &Draw::new(3), |state| {
            state.view_mask = Some(0b1101)
        });
        assert_eq!(bench.read(&target), [10.0, -1.0, 32.0, 43.0]);
    });
}

#[test]
fn the_vertex_shader_picks_the_layer_and_the_viewport() {
    on_every_generation(|bench| {
        let target =
            bench.image(ImageInfo { layers: 3, ..info(ImageType::D2Array, 2, 1) }, |_, _| -1.0);
        let pixel = |x| Viewport { origin: [x, 0.0], size: [1.0; 2], ..Viewport::whole([2, 1]) };
        bench.fixed.viewports = vec![pixel(0.0), pixel(1.0)];
        let vertex = format!(
            "#extension GL_ARB_shader_viewport_layer_array : require
            void main() {{ {COVER} gl_Layer = 2 - gl_InstanceIndex; gl_ViewportIndex = gl_InstanceIndex; }}"
        );
        let fragment = "layout(location = 0) out float result;
            void main() { result = gl_Layer * 10 + gl_ViewportIndex; }";
        bench.draw([&vertex, fragment], &target, &Draw { instances: 2, ..Draw::new(3) }, |_| {});
        assert_eq!(bench.read(&target), [-1.0, -1.0, -1.0, 11.0, 20.0, -1.0]);
    });
}

#[test]
fn input_attachments_are_read_at_the_fragment() {
    on_every_generation(|bench| {
        let plain = bench.image(info(ImageType::D2, 3, 2), |_, index| index as f32 + 10.0);
        let samples = ImageInfo { samples: 2, ..info(ImageType::D2Msaa, 3, 2) };
        let samples = bench.image(samples, |_, index| index as f32 + 20.0);
        bench.bind(0, InputAttachment, Descriptor::Image(plain.view()));
        bench.bind(1, InputAttachment, Descriptor::Image(samples.view()));
        bench.evaluate(
            "layout(binding = 0, input_attachment_index = 0) uniform subpassInput plain;
            layout(binding = 1, input_attachment_index = 1) uniform subpassInputMS samples;",
            &[
                ("subpassLoad(plain).x", 10.0),
                ("subpassLoad(samples, 1).x", 23.0),
                ("subpassLoad(plain).x", 12.0),
            ],
        );
    });
}
