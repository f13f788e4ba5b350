//! Runs the same Vulkan work on lavapipe and on the simulator, and compares their times.

#![allow(unsafe_op_in_unsafe_fn, reason = "all of it calls Vulkan")]

#[path = "../tests/driver/client.rs"]
mod client;

use std::env;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ash::vk;
use clap::Parser;
use cpu_time::ProcessTime;

use client::{Client, FULL_SCREEN, RGBA8};

const SIDE: u32 = 1024;
const RUNS: usize = 5;

/// Loads, integer and float arithmetic, and a reduction through shared memory.
const COMPUTE: &str = "
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer Inputs { uint inputs[]; };
    layout(binding = 1) writeonly buffer Outputs { uint outputs[]; };
    shared uint partial[64];
    void main() {
        uint id = gl_GlobalInvocationID.x, hash = inputs[id];
        vec2 point = vec2(hash & 0xffff, hash >> 16) / 65536;
        for (uint round = 0; round < 64; round++) {
            hash = (hash ^ hash >> 15) * 0x2c1b3c6d + round;
            point = fract(vec2(point.x * point.x - point.y * point.y, 2 * point.x * point.y) + 0.3);
        }
        partial[gl_LocalInvocationIndex] = hash;
        barrier();
        outputs[id] = partial[63 - gl_LocalInvocationIndex] + uint(point.x > 2);
    }";

/// Sixteen lights, with normalisations and powers.
const LIGHTING: &str = "
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        vec3 position = vec3(uv * 4, sin(uv.x * 9) * cos(uv.y * 7)), sum = vec3(0);
        vec3 normal = normalize(vec3(uv - 0.5, 1)), eye = normalize(vec3(2, 2, 8) - position);
        for (int light = 0; light < 16; light++) {
            vec3 to = vec3(light & 3, light >> 2, 3) - position, direction = normalize(to);
            float specular = pow(max(dot(normal, normalize(direction + eye)), 0.001), 24);
            sum += (vec3(0.9, 0.6, 0.3) * max(dot(normal, direction), 0) + specular) / dot(to, to);
        }
        color = vec4(sum / (1 + sum), 1);
    }";

/// Four trilinear samples, two of them minified.
const TEXTURING: &str = "
    layout(binding = 2) uniform sampler2D image;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;
    void main() {
        color = (texture(image, uv) + texture(image, uv.yx * 1.7) + texture(image, uv * 3.1)
            + texture(image, uv * 5.3 + 0.5)) / 4;
    }";

#[derive(Parser)]
struct Args {
    /// wavec's driver [default: the one that was built with this benchmark]
    #[arg(long)]
    driver: Option<PathBuf>,
    #[arg(long, default_value = "libvulkan_lvp.so")]
    lavapipe: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

/// The least processor time and the least time on the clock, and the result.
struct Measurement {
    processor: Duration,
    clock: Duration,
    bytes: Vec<u8>,
}

fn measure(work: impl Fn(), result: impl Fn() -> Vec<u32>) -> Measurement {
    // The first run also compiles.
    work();
    let (mut processor, mut clock) = (Duration::MAX, Duration::MAX);
    for _ in 0..RUNS {
        let start = (ProcessTime::now(), Instant::now());
        work();
        (processor, clock) = (processor.min(start.0.elapsed()), clock.min(start.1.elapsed()));
    }
    Measurement { processor, clock, bytes: bytemuck::cast_slice(&result()).into() }
}

unsafe fn set_threads(threads: u32) {
    for variable in ["WAVEC_THREADS", "LP_NUM_THREADS"] {
        env::set_var(variable, threads.to_string());
    }
}

unsafe fn run_workloads(library: &Path) -> Result<[Measurement; 3]> {
    let loaded =
        libloading::Library::new(library).with_context(|| library.display().to_string())?;
    let client =
        Client::new(*loaded.get::<vk::PFN_vkGetInstanceProcAddr>("vk_icdGetInstanceProcAddr")?);
    std::mem::forget(loaded);
    let noise = Vec::from_iter(
        (0..SIDE * SIDE).map(|index| index.wrapping_mul(0x9e37_79b1) >> 3 & 0x3f3f_3f3f),
    );
    client.storage(0, &noise);
    let (outputs, compute) = (client.storage(1, &noise), client.compute(COMPUTE));
    client.texture(RGBA8, SIDE / 2, &noise);
    let target = client.image(RGBA8, SIDE, 1, 1);
    let draw = |fragment| {
        let pipeline = client.graphics(FULL_SCREEN, fragment);
        measure(|| client.draw(target, pipeline), || client.texels(target, 0))
    };
    let dispatch =
        measure(|| client.dispatch(compute, SIDE * SIDE / 64).unwrap(), || outputs.words());
    Ok([dispatch, draw(LIGHTING), draw(TEXTURING)])
}

fn main() -> Result<()> {
    let args = Args::parse();
    let built = env::current_exe()?.with_file_name(libloading::library_filename("wavec_vulkan"));
    let driver = args.driver.unwrap_or(built);
    let run = |library| unsafe { run_workloads(library) };
    unsafe { set_threads(1) };
    let (lavapipe, one) = (run(&args.lavapipe)?, run(&driver)?);
    // Two devices share nothing, so their gain is all that the machine's two cores give.
    let beside = thread::scope(|scope| {
        scope.spawn(|| run(&driver));
        run(&driver)
    })?;
    unsafe { set_threads(2) };
    let two = run(&driver)?;
    println!("| Work | lavapipe | wavec | Ratio | Gain from two threads | From two devices |");
    println!("|---|---:|---:|---:|---:|---:|");
    for (at, name) in ["Compute", "Heavy fragment shader", "Texturing"].into_iter().enumerate() {
        let (theirs, ours, parallel) = (&lavapipe[at], &one[at], &two[at]);
        ensure!(ours.bytes == parallel.bytes, "{name}: two threads give another result");
        let difference = ours.bytes.iter().zip(&theirs.bytes).map(|(a, b)| a.abs_diff(*b)).max();
        ensure!(difference <= Some(4), "{name}: the drivers differ by {difference:?} in a byte");
        println!(
            "| {name} | {:.1?} | {:.1?} | {:.1} | {:.2} | {:.2} |",
            theirs.processor,
            ours.processor,
            ours.processor.div_duration_f64(theirs.processor),
            ours.clock.div_duration_f64(parallel.clock),
            2.0 * ours.clock.div_duration_f64(beside[at].clock)
        );
    }
    Ok(())
}
