//! Ordered sections of fragment shaders.

use wavec::{DescriptorType, Gpu, Split};
use wavec_driver::{Descriptor, Draw, ImageInfo};
use wavec_isa::descriptor::ImageType;
use wavec_isa::{Op, Quirk};

use crate::bench::{Bench, floats, info, on_gpus_from, options};

/// Five triangles over each other, numbered from 1.
const VERTEX: &str = "layout(location = 0) flat out float number;
    void main() {
        number = gl_VertexIndex / 3 + 1;
        gl_Position = vec4(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1, 0, 1);
    }";

/// Each fragment appends its triangle's number to the digits in its cell. All of two by one pixels
/// would fit one wave.
fn digits(
    bench: &mut Bench,
    mode: &str,
    samples: u32,
    [before, after]: [&str; 2],
) -> Result<Vec<f32>, String> {
    let cell = if samples == 1 || mode.starts_with("pixel") { "0" } else { "gl_SampleID" };
    let fragment = format!(
        "#extension GL_ARB_fragment_shader_interlock : require
        #extension GL_NV_shading_rate_image : require
        #extension GL_EXT_demote_to_helper_invocation : require
        layout({mode}) in;
        layout(location = 0) flat in float number;
        layout(binding = 0) coherent buffer Cells {{ float cells[2][2]; }};
        void main() {{
            int x = int(gl_FragCoord.x);
            {before}
            beginInvocationInterlockARB();
            cells[x][{cell}] = 10 * cells[x][{cell}] + number;
            endInvocationInterlockARB();
            {after}
        }}"
    );
    let cells = bench.buffer(&[0.0; 4]);
    bench.bind(0, DescriptorType::StorageBuffer, Descriptor::Buffer(cells));
    let kind = if samples == 1 { ImageType::D2 } else { ImageType::D2Msaa };
    let target = bench.image(ImageInfo { samples, ..info(kind, 2, 1) }, |_, _| 0.0);
    bench.try_draw([VERTEX, &fragment], &target, &Draw::new(15), |_| {})?;
    Ok(floats(bench.driver.read_buffer(cells).unwrap()))
}

#[test]
fn sections_run_in_the_order_of_their_primitives() {
    const ALL: f32 = 12345.0;
    on_gpus_from(Gpu::Gfx900, |bench| {
        for split in [None, Some(Split::StagesPrologAndEpilog)] {
            bench.driver.split = split;
            for (mode, samples, around, cells) in [
                ("pixel_interlock_ordered", 1, ["", ""], [ALL, 0.0, ALL, 0.0]),
                ("pixel_interlock_unordered", 2, ["", ""], [ALL, 0.0, ALL, 0.0]),
                ("shading_rate_interlock_ordered", 1, ["", ""], [ALL, 0.0, ALL, 0.0]),
                ("sample_interlock_ordered", 2, ["", ""], [ALL; 4]),
                (
                    "sample_interlock_unordered",
                    1,
                    ["", "if (number == 2) discard;"],
                    [ALL, 0.0, ALL, 0.0],
                ),
                (
                    "pixel_interlock_ordered",
                    1,
                    ["if (number == 2 || number + x == 4) discard;", ""],
                    [135.0, 0.0, 145.0, 0.0],
                ),
                (
                    "pixel_interlock_ordered",
                    1,
                    ["if (number == 3) demote;", "if (dFdx(cells[x][0]) == 1) discard;"],
                    [1245.0, 0.0, 1245.0, 0.0],
                ),
            ] {
                assert_eq!(
                    digits(bench, mode, samples, around),
                    Ok(cells.into()),
                    "{mode} {around:?}"
                );
            }
        }
    });
}

#[test]
fn gfx9_needs_the_overlapped_id_mended() {
    let mut options = options(Gpu::Gfx900, 64);
    options.ignored_quirk = Some(Quirk::OverlappedWaveIdOffByOne);
    let fault = digits(&mut Bench::new(&options), "pixel_interlock_ordered", 1, ["", ""]);
    assert!(fault.unwrap_err().contains("never waits"));
}

#[test]
fn the_simulator_notices_each_missing_step() {
    for (gpu, dropped, cause) in [
        (Gpu::Gfx900, Op::s_setreg_b32, "without naming its packer"),
        (Gpu::Gfx1030, Op::s_sendmsg, "ends inside its ordered section"),
        (Gpu::Gfx1030, Op::s_waitcnt_vscnt, "ends before its stores have"),
        (Gpu::Gfx1100, Op::s_wait_event, "never waits"),
        (Gpu::Gfx1200, Op::s_wait_event, "never waits"),
        (Gpu::Gfx1200, Op::s_wait_storecnt, "ends before its stores have"),
    ] {
        let mut bench = Bench::new(&options(gpu, 64));
        bench.dropped = Some(dropped);
        let fault = digits(&mut bench, "pixel_interlock_ordered", 1, ["", ""]).unwrap_err();
        assert!(fault.contains(cause), "{gpu} without {dropped}: {fault}");
    }
}
