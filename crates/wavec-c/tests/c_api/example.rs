//! `examples/c-driver`, with the simulator as its GPU.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use wavec::{Gpu, Register, Stage};
use wavec_sim::Device;

use crate::program::Program;

const SAXPY: &str = include_str!("../../../../examples/saxpy.comp");
const SUMS: &str = "11 22 33 44 55 66 77 88";

fn build() -> Option<Program> {
    Program::build(&[
        "-I../../examples/c-driver",
        "../../examples/c-driver/driver.c",
        "../../examples/c-driver/binding_model.c",
        "tests/c_api/simulator.c",
    ])
}

/// The answer to a line of `simulator.c`; `None` for what the driver itself prints.
fn obey(device: &mut Device, line: &str) -> Option<u64> {
    let (verb, numbers) = line.split_once(' ')?;
    let numbers: Vec<u64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
    match (verb, &numbers[..]) {
        ("upload", bytes) => {
            return Some(device.memory.upload(&Vec::from_iter(bytes.iter().map(|&it| it as u8))));
        }
        ("read", &[address]) => {
            let bytes = device.memory.read(address, 4).unwrap();
            return Some(u32::from_le_bytes(bytes.try_into().unwrap()).into());
        }
        ("write", &[offset, value]) => device.write_register(Register(offset as u32), value as u32),
        ("dispatch", &[groups, initiator]) => {
            device.dispatch_direct([groups as u32, 1, 1], initiator as u32).unwrap()
        }
        _ => panic!("{line}"),
    }
    Some(0)
}

/// What the driver prints, or its error.
fn run(driver: &Program, gpu: Gpu, glsl: &str) -> Result<String, String> {
    let (shader, cache) = (driver.shader(Stage::Compute, glsl), driver.folder().join("cache"));
    fs::create_dir_all(&cache).unwrap();
    let mut command = driver.command();
    command.arg(gpu.name()).args([shader, cache]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut device, mut printed) = (command.spawn().unwrap(), Device::new(gpu), vec![]);
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        match obey(&mut device, &line) {
            Some(answer) => writeln!(child.stdin.as_ref().unwrap(), "{answer}").unwrap(),
            None => printed.push(line),
        }
    }
    let ended = child.wait_with_output().unwrap();
    match ended.status.success() {
        true => Ok(printed.join(" ")),
        false => Err(String::from_utf8(ended.stderr).unwrap()),
    }
}

#[test]
fn every_gpu_gives_the_same_sums_compiled_and_from_the_cache() {
    let Some(driver) = build() else { return };
    for &gpu in Gpu::ALL {
        assert_eq!(run(&driver, gpu, SAXPY), Ok(format!("compiled {SUMS}")), "{gpu}");
        assert_eq!(run(&driver, gpu, SAXPY), Ok(format!("loaded {SUMS}")), "{gpu}");
    }
    for entry in fs::read_dir(driver.folder().join("cache")).unwrap().map(Result::unwrap) {
        let mut bytes = fs::read(entry.path()).unwrap();
        bytes[100] ^= 1;
        fs::write(entry.path(), bytes).unwrap();
    }
    assert_eq!(run(&driver, Gpu::Gfx1100, SAXPY), Ok(format!("compiled {SUMS}")));
}

#[test]
fn each_lane_may_index_the_slots() {
    let Some(driver) = build() else { return };
    let glsl = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Slots { float values[]; } slots[];
        void main() {
            uint i = gl_GlobalInvocationID.x;
            slots[1].values[i] = slots[nonuniformEXT(i % 3)].values[i] + slots[0].values.length();
        }";
    for gpu in [Gpu::Gfx600, Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1201] {
        assert_eq!(run(&driver, gpu, glsl).unwrap(), "compiled 10 28 38 16 58 68 22 88", "{gpu}");
    }
}

#[test]
fn the_binding_models_refusals_are_errors() {
    let Some(driver) = build() else { return };
    let indexed = SAXPY.replace("float a;", "float a[99];").replace("+= a *", "+= a[i] *");
    let texels = SAXPY.replace("readonly buffer X { float x[]; }", "uniform samplerBuffer x");
    for (glsl, cause) in [
        (indexed, "cannot be indexed"),
        (texels.replace("* x[i]", "* texelFetch(x, int(i)).x"), "only buffers"),
        (SAXPY.replace("binding = 1", "binding = 2"), "outside the table"),
    ] {
        let message = run(&driver, Gpu::default(), &glsl).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}
