//! Dispatches, draws, transfers and queries.

use ash::vk;

use crate::client::{FULL_SCREEN, RGBA8, level};
use crate::{ADD, GRADIENT, client, gradient};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

#[test]
fn an_indirect_dispatch_reads_its_size_when_it_runs() {
    unsafe {
        let client = client();
        let (words, size) = (client.storage(0, &[5; 256]), client.buffer(&[1, 1, 1]));
        let (device, pipeline) = (&client.device, client.compute(ADD));
        let record = |commands| {
            device.cmd_fill_buffer(commands, size.handle, 0, 4, 3);
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_dispatch_indirect(commands, size.handle, 0);
        };
        client.run(record).unwrap();
        assert_eq!(
            words.words(),
            Vec::from_iter((0..256).map(|i| 5 + if i < 192 { i } else { 0 }))
        );
    }
}

#[test]
fn workgroups_that_depend_on_their_order_give_the_result_of_one_thread() {
    let text = "
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Counter { uint counter; };
        layout(binding = 1) buffer Tickets { uint tickets[]; };
        void main() { tickets[gl_WorkGroupID.x] = atomicAdd(counter, 1); }";
    unsafe {
        let client = client();
        client.storage(0, &[0]);
        let tickets = client.storage(1, &[0; 20_000]);
        client.dispatch(client.compute(text), 20_000).unwrap();
        assert_eq!(tickets.words(), Vec::from_iter(0..20_000));
    }
}

#[test]
fn a_draw_is_counted_by_an_occlusion_query() {
    unsafe {
        let client = client();
        let (device, target) = (&client.device, client.image(RGBA8, 256, 1, 1));
        let pipeline = client.graphics(FULL_SCREEN, GRADIENT);
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
        let pool = device.create_query_pool(&info, None).unwrap();
        device.reset_query_pool(pool, 0, 1);
        client.render(target, |commands| {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            device.cmd_begin_query(commands, pool, 0, vk::QueryControlFlags::PRECISE);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_query(commands, pool, 0);
        });
        let mut samples = [0u32];
        device.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::WAIT).unwrap();
        assert_eq!((samples, client.texels(target, 0)), ([256 * 256], gradient(256)));
    }
}

#[test]
fn a_compressed_texture_is_sampled() {
    let fragment = "
        layout(binding = 2) uniform sampler2D image;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() { color = texture(image, uv); }";
    unsafe {
        let client = client();
        // Red and blue, by turns along each row.
        client.texture(vk::Format::BC1_RGBA_UNORM_BLOCK, 4, &[0x001f_f800, 0x4444_4444]);
        let target = client.image(RGBA8, 4, 1, 1);
        client.draw(target, client.graphics(FULL_SCREEN, fragment));
        assert_eq!(client.texels(target, 0), [0xff00_00ff, 0xffff_0000].repeat(8));
    }
}

#[test]
fn a_linear_blit_averages() {
    unsafe {
        let client = client();
        let image = client.texture(RGBA8, 2, &[0x10, 0x20, 0x30, 0x40]);
        let corners = |side| [vk::Offset3D::default(), vk::Offset3D { x: side, y: side, z: 1 }];
        let regions = [vk::ImageBlit {
            src_subresource: level(0),
            src_offsets: corners(2),
            dst_subresource: level(1),
            dst_offsets: corners(1),
        }];
        let (handle, linear) = (image.handle, vk::Filter::LINEAR);
        let record = |commands| {
            client
                .device
                .cmd_blit_image(commands, handle, GENERAL, handle, GENERAL, &regions, linear)
        };
        client.run(record).unwrap();
        assert_eq!(client.texels(image, 1), [0x28]);
    }
}

#[test]
fn a_resolve_averages_samples() {
    let fragment = "
        layout(location = 0) out vec4 color;
        void main() { color = vec4(gl_SampleID * 16 / 255.0, 0, 0, 0); }";
    unsafe {
        let client = client();
        let (samples, pixels) = (client.image(RGBA8, 4, 1, 4), client.image(RGBA8, 4, 1, 1));
        client.draw(samples, client.graphics_with([FULL_SCREEN, fragment], 4, |_| {}));
        let regions = [vk::ImageResolve::default()
            .src_subresource(level(0))
            .dst_subresource(level(0))
            .extent(vk::Extent3D { width: 4, height: 4, depth: 1 })];
        let (from, to) = (samples.handle, pixels.handle);
        let record = |commands| {
            client.device.cmd_resolve_image(commands, from, GENERAL, to, GENERAL, &regions)
        };
        client.run(record).unwrap();
        assert_eq!(client.texels(pixels, 0), [24; 16]);
    }
}
