//! Random programs give the reference's results on each generation, in both wave sizes, and with few registers.
//!
//! `WAVEC_SEEDS=FIRST..END` runs other seeds than the usual ones.

mod program;
mod reference;

use program::{Program, Random, TABLE};
use std::path::Path;
use wavec::Gpu;
use wavec_run::{Options, Status, run_text};

const GPUS: [&str; 9] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx1010", "gfx1030", "gfx1100", "gfx1150", "gfx1200"];

fn script(seed: u64, wave_size: u32) -> String {
    let program = Program::generate(seed);
    let mut random = Random(!seed);
    let inputs: Vec<u32> = (0..TABLE).map(|_| random.below(1 << 30) as u32).collect();
    let expected = reference::run(&program, &inputs, wave_size);
    let list = |words: &[u32]| words.iter().map(u32::to_string).collect::<Vec<_>>().join(" ");
    format!(
        "#!amber\nSHADER compute shader GLSL TARGET_ENV spv1.3\n{program}\nEND\n\
         BUFFER inputs DATA_TYPE uint32 DATA {} END\n\
         BUFFER outputs DATA_TYPE uint32 SIZE {} FILL 0\n\
         PIPELINE compute pipeline\nATTACH shader\n\
         BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0\n\
         BIND BUFFER outputs AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\n\
         RUN pipeline 1 1 1\nEXPECT outputs IDX 0 EQ {}\n",
        list(&inputs),
        expected.len(),
        list(&expected),
    )
}

#[test]
fn random_programs_match_the_reference() {
    let seeds = std::env::var("WAVEC_SEEDS").unwrap_or("0..240".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut failures = Vec::new();
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let gpu: Gpu = GPUS[seed as usize % GPUS.len()].parse().unwrap();
        let wave_size = gpu.wave_sizes()[seed as usize % gpu.wave_sizes().len()].lanes();
        let register_limits = (seed % 4 >= 2).then_some((32, 16));
        let script = script(seed, wave_size);
        let mut options = Options::new(gpu);
        (options.wave_size, options.verify) = (Some(wave_size), true);
        options.register_limits = register_limits;
        let report = run_text(&script, Path::new("random.amber"), &options);
        if report.status != Status::Pass {
            let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("seed-{seed}.amber"));
            std::fs::write(&path, script).unwrap();
            failures.push(format!(
                "{} ({gpu}, wave{wave_size}, limits {register_limits:?}): {}",
                path.display(),
                report.message
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
