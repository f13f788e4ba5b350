//! Corners of the vertex fetch, the texture unit and the colour and depth units.

use std::env;
use std::process::Command;

use ash::vk;
use wavec::Stage;

use crate::client::{Client, DEPTH, FULL_SCREEN, RGBA8, image_info};
use crate::{GRADIENT, client, gradient};

const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;

/// The environment chooses the GPU, so a test for another runs again in a process of its own.
fn client_of(gpu: &str, test: &str) -> Option<Client> {
    if env::var("WAVEC_GPU").is_ok_and(|own| own == gpu) {
        return Some(client());
    }
    let output = Command::new(env::current_exe().unwrap()).arg(test).env("WAVEC_GPU", gpu).output();
    let printed = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    None
}

#[test]
fn gfx8_reads_no_vertex_in_part() {
    let Some(client) = client_of("gfx803", "gfx8_reads_no_vertex_in_part") else { return };
    let vertex = "
        layout(location = 0) in uvec3 given;
        layout(binding = 0) buffer Seen { uvec4 seen[]; };
        void main() { seen[gl_VertexIndex] = uvec4(given, 9); gl_Position = vec4(0); }";
    let bindings = [vk::VertexInputBindingDescription::default().stride(16)];
    let attributes =
        [vk::VertexInputAttributeDescription::default().format(vk::Format::R32G32B32_UINT)];
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    unsafe {
        let (seen, vertices) = (client.storage(0, &[7; 12]), client.buffer(&[1; 10]));
        let pipeline = client.graphics_with([vertex, GRADIENT], 1, |info| {
            info.p_vertex_input_state = (&raw const input).cast()
        });
        client.render(client.image(RGBA8, 2, 1, 1), |commands| {
            client.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            client.device.cmd_bind_vertex_buffers(commands, 0, &[vertices.handle], &[0]);
            client.device.cmd_draw(commands, 3, 1, 0, 0);
        });
        assert_eq!(seen.words(), [1, 1, 1, 9, 1, 1, 1, 9, 0, 0, 0, 9]);
    }
}

#[test]
fn a_signed_two_bit_alpha_is_offered_only_for_vertices() {
    let client = client();
    let format = vk::Format::A2B10G10R10_SINT_PACK32;
    let offered =
        unsafe { client.instance.get_physical_device_format_properties(client.physical, format) };
    assert!(offered.optimal_tiling_features.is_empty());
    assert!(offered.buffer_features == vk::FormatFeatureFlags::VERTEX_BUFFER);
}

#[test]
fn a_quad_on_two_faces_of_a_cube_has_the_gradients_of_each() {
    let fragment = "
        layout(binding = 0) buffer Levels { float levels[]; };
        layout(binding = 2) uniform samplerCube cube;
        void main() {
            int x = int(gl_FragCoord.x);
            levels[x] = textureQueryLod(cube, x == 0 ? vec3(0.5, 0, 1) : vec3(1, 0, 0.9)).y;
        }";
    unsafe {
        let client = client();
        let info = image_info(RGBA8, 64)
            .mip_levels(7)
            .array_layers(6)
            .flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        client.bind_texture(client.image_of(&info, vk::ImageViewType::CUBE));
        let levels = client.storage(0, &[0; 2]);
        client.draw(client.image(RGBA8, 2, 1, 1), client.graphics(FULL_SCREEN, fragment));
        // The distance between the two directions, in the planes z = 1 and x = 1.
        for (level, distance) in levels.words().into_iter().zip([1.0 / 0.9 - 0.5, 2.0 - 0.9f32]) {
            assert!((f32::from_bits(level) - (distance * 32.0).log2()).abs() < 0.01);
        }
    }
}

#[test]
fn a_masked_write_keeps_the_channels_that_share_its_exponent() {
    let formats = [vk::Format::E5B9G9R9_UFLOAT_PACK32];
    let rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
    unsafe {
        let client = client();
        let draws = [
            ("0.5, 0.25, 0", vk::ColorComponentFlags::RGBA),
            ("64, 8, 8", vk::ColorComponentFlags::R),
        ];
        let pipelines = draws.map(|(color, mask)| {
            let fragment = format!(
                "layout(location = 0) out vec3 color; void main() {{ color = vec3({color}); }}"
            );
            let attachments =
                [vk::PipelineColorBlendAttachmentState::default().color_write_mask(mask)];
            let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
            client.graphics_with([FULL_SCREEN, &fragment], 1, |info| {
                (info.p_next, info.p_color_blend_state) =
                    ((&raw const rendering).cast(), (&raw const blend).cast());
            })
        });
        let target = client.image(formats[0], 1, 1, 1);
        client.render(target, |commands| {
            for pipeline in pipelines {
                client.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
                client.device.cmd_draw(commands, 3, 1, 0, 0);
            }
        });
        // In quarters, red is 256 and green 1.
        assert_eq!(client.texels(target, 0), [22 << 27 | 1 << 9 | 256]);
    }
}

#[test]
fn a_feedback_loop_reads_the_depth_from_before_its_own_write() {
    let fragment = "
        layout(binding = 2) uniform sampler2D depth;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(texelFetch(depth, ivec2(gl_FragCoord.xy), 0).x, 0, 0, 0); }";
    let rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&[RGBA8])
        .depth_attachment_format(DEPTH);
    let test = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);
    unsafe {
        let client = client();
        let pipeline = client.graphics_with([FULL_SCREEN, fragment], 1, |info| {
            info.flags = vk::PipelineCreateFlags::DEPTH_STENCIL_ATTACHMENT_FEEDBACK_LOOP_EXT;
            (info.p_next, info.p_depth_stencil_state) =
                ((&raw const rendering).cast(), (&raw const test).cast());
        });
        let (target, depth) = (client.image(RGBA8, 2, 1, 1), client.image(DEPTH, 2, 1, 1));
        client.bind_texture(depth);
        client.render_with_depth(target, Some(depth), |commands| {
            client.device.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
            client.device.cmd_draw(commands, 3, 1, 0, 0);
        });
        assert_eq!(client.texels(target, 0), [255; 4]);
    }
}

#[test]
fn a_mesh_pipeline_leaves_the_vertex_state_alone() {
    let mesh = "#extension GL_EXT_mesh_shader : require
        layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { SetMeshOutputsEXT(0, 0); }";
    let strip = "void main() { gl_Position = vec4(ivec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2 - 1, 0, 1); }";
    use vk::DynamicState as State;
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[
        State::VIEWPORT_WITH_COUNT,
        State::SCISSOR_WITH_COUNT,
        State::PRIMITIVE_TOPOLOGY,
    ]);
    unsafe {
        let client = client();
        let stages = [client.stage(Stage::Mesh, mesh), client.stage(Stage::Fragment, GRADIENT)];
        let of_meshes =
            client.graphics_with([strip, GRADIENT], 1, |info| info.p_stages = stages.as_ptr());
        let of_vertices = client.graphics_with([strip, GRADIENT], 1, |info| {
            info.p_dynamic_state = (&raw const dynamic).cast()
        });
        let target = client.image(RGBA8, 8, 1, 1);
        client.render(target, |commands| {
            client
                .device
                .cmd_set_primitive_topology(commands, vk::PrimitiveTopology::TRIANGLE_STRIP);
            client.device.cmd_bind_pipeline(commands, GRAPHICS, of_meshes);
            client.device.cmd_bind_pipeline(commands, GRAPHICS, of_vertices);
            client.device.cmd_draw(commands, 4, 1, 0, 0);
        });
        assert_eq!(client.texels(target, 0), gradient(8));
    }
}

#[test]
fn alpha_to_coverage_is_dithered() {
    let Some(client) = client_of("gfx1030", "alpha_to_coverage_is_dithered") else { return };
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1)
        .alpha_to_coverage_enable(true);
    for (alpha, covered) in [(0.0, 0), (0.25, 4), (0.5, 8), (1.0, 16)] {
        let fragment = format!(
            "layout(location = 0) out vec4 color; void main() {{ color = vec4(1, 0, 0, {alpha}); }}"
        );
        unsafe {
            let pipeline = client.graphics_with([FULL_SCREEN, &fragment], 1, |info| {
                info.p_multisample_state = &multisample
            });
            let target = client.image(RGBA8, 4, 1, 1);
            client.draw(target, pipeline);
            assert_eq!(client.texels(target, 0).iter().filter(|&&it| it != 0).count(), covered);
        }
    }
}

#[test]
fn a_coarse_rate_yields_to_an_interlock() {
    let Some(client) = client_of("gfx1100", "a_coarse_rate_yields_to_an_interlock") else { return };
    let rate = vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
        .fragment_size(vk::Extent2D { width: 2, height: 2 });
    for (body, invocations) in [
        ("atomicAdd(count, 1);", 4),
        ("beginInvocationInterlockARB(); atomicAdd(count, 1); endInvocationInterlockARB();", 16),
    ] {
        let fragment = format!(
            "#extension GL_ARB_fragment_shader_interlock : enable
            layout(binding = 0) buffer Count {{ uint count; }};
            void main() {{ {body} }}"
        );
        unsafe {
            let count = client.storage(0, &[0]);
            let mut chained = rate;
            let pipeline = client.graphics_with([FULL_SCREEN, &fragment], 1, |info| {
                chained.p_next = info.p_next;
                info.p_next = (&raw const chained).cast();
            });
            client.draw(client.image(RGBA8, 4, 1, 1), pipeline);
            assert_eq!(count.words(), [invocations]);
        }
    }
}

#[test]
fn gfx11_offers_no_gathers_with_a_level() {
    let Some(client) = client_of("gfx1100", "gfx11_offers_no_gathers_with_a_level") else { return };
    let offered = unsafe { client.instance.enumerate_device_extension_properties(client.physical) };
    let offered = offered.unwrap();
    let has = |name| offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name));
    assert!(has(ash::amd::shader_ballot::NAME) && !has(ash::amd::texture_gather_bias_lod::NAME));
}
