//! ROCm code objects on the simulator: clang's, which run on real GPUs, and then ours.

use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use wavec::Gpu::{self, *};
use wavec::{Abi, Options};
use wavec_script::{Status, run_file, run_text};
use wavec_sim::Device;
use wavec_sim::hsa::{CodeObject, Grid};

const GENERATIONS: [Gpu; 9] =
    [Gfx600, Gfx700, Gfx803, Gfx900, Gfx1010, Gfx1030, Gfx1100, Gfx1150, Gfx1200];

fn clang(gpu: Gpu, flags: &[&str]) -> Option<Vec<u8>> {
    if ["clang-22", "ld.lld-22"]
        .iter()
        .any(|tool| Command::new(tool).arg("--version").output().is_err())
    {
        assert!(env::var_os("CI").is_none(), "clang-22 or lld-22 is missing");
        io::stderr().write_all(b"SKIPPED: clang-22 or lld-22 is missing\n").unwrap();
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("kernels.hsaco");
    let output = Command::new("clang-22")
        .args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O2", &format!("-mcpu={gpu}")])
        .arg(if gpu == Gfx600 { "-cl-std=CL1.2" } else { "-cl-std=CL2.0" })
        .args(flags)
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/run/kernels.cl"))
        .arg("-o")
        .arg(&object)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(fs::read(object).unwrap())
}

struct Module {
    device: Device,
    object: CodeObject,
    failures: Vec<String>,
}

fn row(groups: u32, width: u32) -> Grid {
    Grid { groups: [groups, 1, 1], group_size: [width, 1, 1] }
}

impl Module {
    fn new(gpu: Gpu, bytes: &[u8]) -> Self {
        let mut device = Device::new(gpu);
        device.options.llvm_rules = true;
        Self { object: device.load_code_object(bytes).unwrap(), device, failures: Vec::new() }
    }

    fn upload(&mut self, words: &[u32]) -> u64 {
        self.device.memory.upload(&words.iter().flat_map(|w| w.to_le_bytes()).collect::<Vec<_>>())
    }

    /// The kernel's first argument is a buffer that starts as `before`, and must end as `after`.
    fn check(&mut self, name: &str, grid: Grid, rest: &[&[u8]], before: &[u32], after: &[u32]) {
        let address = self.upload(before);
        let first = address.to_le_bytes();
        let arguments = [&[&first[..]], rest].concat();
        let outcome =
            self.device.launch_kernel(self.object.kernel(name).unwrap(), grid, &arguments);
        let (words, _) = self.device.memory.read(address, 4 * before.len()).unwrap().as_chunks();
        let words: Vec<_> = words.iter().copied().map(u32::from_le_bytes).collect();
        match outcome {
            Err(fault) => self.failures.push(format!("{name}: {fault}")),
            Ok(()) if words != after => self.failures.push(format!("{name} gives {words:?}")),
            Ok(()) => {}
        }
    }

    fn gives(&mut self, name: &str, grid: Grid, rest: &[&[u8]], after: &[u32]) {
        self.check(name, grid, rest, &vec![0; after.len()], after);
    }
}

fn check_kernels(gpu: Gpu, flags: &[&str]) {
    let Some(bytes) = clang(gpu, flags) else { return };
    let mut module = Module::new(gpu, &bytes);

    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    let x = module.upload(&floats([2.0, 4.0, 6.0, 8.0]));
    let rest: [&[u8]; 3] = [&x.to_le_bytes(), &0.5f32.to_le_bytes(), &3u16.to_le_bytes()];
    module.check("saxpy", row(2, 2), &rest, &floats([10.0; 4]), &floats([11.0, 12.0, 13.0, 10.0]));

    let places: Vec<_> = (0..8 * 6 * 4).map(|n| n / 48 * 100 + n / 8 % 6 * 10 + n % 8).collect();
    module.gives("places", Grid { groups: [2, 3, 2], group_size: [4, 2, 2] }, &[], &places);

    module.gives("sum", row(3, 128), &[&512u32.to_le_bytes()], &[383 * 384 / 2, 127 + 255 + 383]);

    let is_prime = |&n: &u32| (2..n).all(|divisor| !n.is_multiple_of(divisor));
    let primes: Vec<_> = (30..130).map(|end| (2..end).filter(is_prime).count() as u32).collect();
    module.gives("sieve", row(1, 100), &[], &primes);

    module.gives("tables", row(1, 9), &[], &[0, 0, 1, 1, 1, 4, 4, 8, 9]);

    let (dividend, numerator) = (0xfedc_ba98_7654_3210u64, 10f64);
    let quotients = (3..8).flat_map(|n| [dividend / n, (numerator / n as f64).to_bits()]);
    let quotients: Vec<_> = quotients.flat_map(|wide| [wide as u32, (wide >> 32) as u32]).collect();
    module.gives(
        "wide",
        row(1, 5),
        &[&dividend.to_le_bytes(), &numerator.to_le_bytes()],
        &quotients,
    );

    module.gives("calls", row(1, 9), &[], &[0, 1, 1, 2, 3, 5, 8, 49, 64]);

    if gpu != Gfx600 {
        module.check("anywhere", row(1, 3), &[], &[1000; 3], &[1120, 1121, 1122]);
    }
    assert!(module.failures.is_empty(), "{}", module.failures.join("\n"));
}

macro_rules! clang_builds {
    ($($name:ident: $gpu:ident $($flag:literal)*;)*) => {
        $(#[test]
        fn $name() {
            check_kernels($gpu, &[$($flag),*]);
        })*
    };
}

clang_builds! {
    clang_on_gfx6: Gfx600;
    clang_on_gfx7: Gfx700;
    clang_on_gfx8: Gfx803;
    clang_on_gfx9: Gfx900;
    clang_on_gfx10: Gfx1010;
    clang_on_gfx10_3: Gfx1030;
    clang_on_gfx11: Gfx1100;
    clang_on_gfx11_5: Gfx1150;
    clang_on_gfx12: Gfx1200;
    clang_in_wave64: Gfx1100 "-mwavefrontsize64";
    clang_unoptimised: Gfx1030 "-O0";
    clang_with_version_4: Gfx803 "-mcode-object-version=4";
}

#[test]
fn a_wrong_object_or_launch_is_refused_with_its_cause() {
    let (Some(bytes), Some(unlinked)) = (clang(Gfx900, &[]), clang(Gfx900, &["-c"])) else {
        return;
    };
    let load =
        |gpu, bytes: &[u8]| Device::new(gpu).load_code_object(bytes).unwrap_err().to_string();
    assert!(load(Gfx1030, &bytes).contains("is for gfx900, not gfx1030"));
    assert!(load(Gfx900, &unlinked).contains("not linked"));
    assert!(load(Gfx900, &bytes[..bytes.len() / 2]).contains("malformed"));

    let Module { mut device, object, .. } = Module::new(Gfx900, &bytes);
    assert!(object.kernel("main").unwrap_err().to_string().contains("only: saxpy, places"));
    let mut launch = |grid, arguments: &[&[u8]]| {
        device
            .launch_kernel(object.kernel("sum").unwrap(), grid, arguments)
            .unwrap_err()
            .to_string()
    };
    assert!(launch(row(1, 1), &[&[0; 8]]).contains("takes 2 arguments, not 1"));
    assert!(launch(row(1, 1), &[&[0; 4], &[0; 4]]).contains("has 8 bytes, not 4"));
    assert!(launch(row(1, 257), &[&[0; 8], &[0; 4]]).contains("1 to 256 invocations"));
    assert!(launch(row(1, 1), &[&[0; 8], &[0xff; 4]]).contains("more LDS"));
}

fn hsa(gpu: Gpu, wave_size: u32) -> Options {
    let mut options = crate::bench::options(gpu, wave_size);
    options.abi = Abi::Hsa;
    options
}

#[test]
fn our_kernels_pass_on_every_generation() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    for gpu in GENERATIONS {
        for script in [
            "scripts/compute/kernel_arguments.amber",
            "pitfalls/compute/runtime_array_length.amber",
            "pitfalls/compute/buffer_array_indexed_in_loop.amber",
        ] {
            for size in gpu.wave_sizes() {
                let report = run_file(&tests.join(script), &hsa(gpu, size.lanes()));
                assert_eq!(report.status, Status::Pass, "{gpu} {script}: {}", report.message);
            }
        }
    }
}

#[test]
fn a_kernel_takes_images_and_samplers_by_their_addresses() {
    use crate::bench::{Bench, format, info};
    use crate::textures::{bind, nearest, numbered};
    use wavec::DescriptorType::*;
    use wavec_driver::Descriptor;
    use wavec_isa::descriptor::ImageType;

    let text = "layout(binding = 0) buffer R { float results[]; };
        layout(binding = 1) uniform sampler2D combined;
        layout(binding = 2) uniform texture2D textures[2];
        layout(binding = 3) uniform sampler plain;
        layout(binding = 4, r32f) uniform image2D image;
        layout(binding = 5) uniform samplerBuffer texels;
        layout(push_constant) uniform P { uint one; };
        void main() {
            results[0] = textureLod(combined, vec2(0.7), 0).x;
            results[1] = textureLod(sampler2D(textures[one], plain), vec2(0.9), 0).x;
            results[2] = texelFetch(texels, 1).x;
            imageStore(image, ivec2(0), vec4(gl_NumWorkGroups.x + 4));
        }";
    for gpu in GENERATIONS {
        let bench = &mut Bench::new(&hsa(gpu, 64));
        let [small, large, image] =
            [2, 3, 1].map(|side| numbered(bench, info(ImageType::D2, side, side)));
        let texels = bench.buffer(&[6.0, 7.0]);
        bind(bench, 1, small, nearest());
        bench.bindings.bind(0, 2, SampledImage, [small, large].map(Descriptor::Image).into());
        bench.bind(3, Sampler, Descriptor::Sampler(nearest()));
        bench.bind(4, StorageImage, Descriptor::Image(image));
        bench.bind(5, UniformTexelBuffer, Descriptor::TexelBuffer(texels, format("R32_SFLOAT")));
        bench.bindings.push_constants = 1u32.to_le_bytes().into();
        assert_eq!(bench.compute(text, 3, Default::default()), [3.0, 8.0, 7.0], "{gpu}");
        assert_eq!(bench.read(&image.image), [5.0], "{gpu}");
    }
}

#[test]
fn what_a_kernel_cannot_take_is_refused() {
    let refusal = |stage: &str, shader: &str, rest: &str| {
        let text = format!("#!amber\nSHADER {stage} s GLSL\n#version 450\n{shader}\nEND\n{rest}");
        run_text(&text, Path::new("a.amber"), &hsa(Gfx1030, 64)).message
    };
    let image = refusal(
        "compute",
        "layout(binding = 2, r32f) uniform image2D i[600]; void main() { imageStore(i[0], ivec2(0), vec4(1)); }",
        "PIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1\n",
    );
    assert!(image.contains("binding 2 is no image or sampler among"), "{image}");
    let large = refusal(
        "compute",
        "layout(push_constant) uniform P { uint words[1025]; }; void main() { words[0]; }",
        "PIPELINE compute p\nATTACH s\nEND\nRUN p 1 1 1\n",
    );
    assert!(large.contains("limit of 4096 bytes"), "{large}");
}
