//! Random programs give the reference's results on each generation, in both wave sizes, and with
//! few registers.
//!
//! `WAVEC_SEEDS=FIRST..END` runs other seeds than the usual ones, and `WAVEC_WITH_LLVM=1` the other
//! back end.

mod generator;
mod glsl;
mod program;
mod reference;
mod shrink;

use generator::{Random, compute_program, fragment_program};
use program::{Fragments, Program, TABLE};
use std::io::Write;
use std::path::Path;
use wavec::{Backend, Gpu, Llc};
use wavec_driver::Driver;
use wavec_script::{Options, Status, run_text};

const GPUS: [&str; 9] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1150", "gfx1200"];

const COVER: &str = "#version 450
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1); }";

fn script(program: &Program, seed: u64, wave_size: u32) -> String {
    let mut random = Random(!seed);
    let mut word = || (random.below(1 << 16) << 16 | random.below(1 << 16)) as u32;
    let inputs: Vec<u32> = (0..TABLE).map(|_| word()).collect();
    let expected = reference::run(program, &inputs, wave_size as usize);
    let list = |words: &[u32]| words.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
    let (shaders, pipeline, run) = match program.fragments {
        None => ("SHADER compute".into(), "compute pipeline".into(), "1 1 1"),
        Some(Fragments { size: [width, height], .. }) => (
            format!("SHADER vertex cover GLSL\n{COVER}\nEND\nSHADER fragment"),
            format!(
                "graphics pipeline\nATTACH cover\nFRAMEBUFFER_SIZE {width} {height}\n\
                 BIND BUFFER constants AS push_constant"
            ),
            "DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3",
        ),
    };
    // A script cannot ask for an address, so `inputs` is the first buffer of its driver.
    let address = Driver::new(&Options::default()).create_buffer(&[0]).address;
    format!(
        "#!amber\n{shaders} shader GLSL TARGET_ENV spv1.3\n{program}\nEND\n\
         BUFFER inputs DATA_TYPE uint32 DATA {} END\n\
         BUFFER outputs DATA_TYPE uint32 SIZE {} FILL 0\n\
         BUFFER far DATA_TYPE uint64 SIZE {} FILL 0\n\
         BUFFER constants DATA_TYPE uint64 DATA {address} 0 END\n\
         PIPELINE {pipeline}\nATTACH shader\n\
         BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0\n\
         BIND BUFFER outputs AS storage DESCRIPTOR_SET 0 BINDING 1\n\
         BIND BUFFER far AS storage DESCRIPTOR_SET 0 BINDING 2\nEND\n\
         RUN pipeline {run}\nEXPECT outputs IDX 0 EQ {}\n",
        list(&inputs),
        expected.len(),
        program.lanes * TABLE,
        list(&expected),
    )
}

/// The failure, if there is one.
fn check(generate: fn(u64) -> Program, seed: u64, backend: &Backend) -> Option<String> {
    let gpu: Gpu = GPUS[seed as usize % GPUS.len()].parse().unwrap();
    let wave_size = gpu.wave_sizes()[seed as usize % gpu.wave_sizes().len()].lanes();
    let register_limits = (seed % 4 >= 2 && *backend == Backend::Native).then_some((36, 20));
    let mut options = Options::new(gpu);
    (options.wave_size, options.verify) = (Some(wave_size), true);
    (options.register_limits, options.backend) = (register_limits, backend.clone());
    let run = |program: &Program| {
        run_text(&script(program, seed, wave_size), Path::new("random.amber"), &options)
    };
    let mut program = generate(seed);
    let report = run(&program);
    (report.status != Status::Pass).then(|| {
        shrink::shrink(&mut program, |smaller| run(smaller).status == report.status);
        let stage = if program.fragments.is_some() { "fragment" } else { "compute" };
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{stage}-{seed}.amber"));
        std::fs::write(&path, script(&program, seed, wave_size)).unwrap();
        let (path, message) = (path.display(), report.message);
        format!("{path} ({gpu}, wave{wave_size}, limits {register_limits:?}): {message}")
    })
}

fn all_pass(generate: fn(u64) -> Program, seeds: impl IntoIterator<Item = u64>) {
    let backend = match std::env::var_os("WAVEC_WITH_LLVM") {
        Some(_) => Backend::Llvm(Llc::find().unwrap()),
        None => Backend::Native,
    };
    let failures: Vec<String> =
        seeds.into_iter().filter_map(|s| check(generate, s, &backend)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("WAVEC_SEEDS").unwrap_or("0..144".into());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn seeds_that_once_failed_pass() {
    all_pass(
        compute_program,
        [1611, 2362, 2505, 4366, 4446, 10988, 13451, 17972, 19265, 32751, 35785, 84970],
    );
    all_pass(fragment_program, [3671]);
}

#[test]
fn seeds_that_once_failed_with_llvm_pass() {
    let Ok(llc) = Llc::find() else {
        assert!(std::env::var_os("CI").is_none(), "llc is missing");
        return std::io::stderr().write_all(b"SKIPPED: llc is missing\n").unwrap();
    };
    let backend = Backend::Llvm(llc);
    for seed in [77, 134, 222, 302, 749] {
        assert_eq!(check(fragment_program, seed, &backend), None);
    }
}

#[test]
fn compute_programs_match_the_reference() {
    all_pass(compute_program, seeds());
}

#[test]
fn fragment_programs_match_the_reference() {
    all_pass(fragment_program, seeds());
}
