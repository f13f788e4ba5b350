//! Runs `llvm-mc-22`.

use std::collections::HashMap;
use std::io::Write;
use std::process::{Command, Output, Stdio};

use object::{Object, ObjectSection};
use wavec_isa::Target;

const LLVM_MC: &str = "llvm-mc-22";

pub fn llvm_mc_is_installed() -> bool {
    let installed = Command::new(LLVM_MC).arg("--version").output().is_ok();
    if !installed {
        assert!(std::env::var_os("CI").is_none(), "{LLVM_MC} is missing");
        // Unlike `eprintln!`, this is not captured by the test harness.
        let note = format!("SKIPPED: the comparison with {LLVM_MC}, which is missing\n");
        std::io::stderr().write_all(note.as_bytes()).unwrap();
    }
    installed
}

fn run(target: Target, option: &str, text: &str) -> Output {
    let mut child = Command::new(LLVM_MC)
        .args(target.llvm_mc_arguments())
        .arg(option)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // It reads all of its input before it writes.
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

fn to_words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// The words of each line, or LLVM's complaint about it.
pub fn assemble_lines<'a>(
    target: Target,
    lines: impl Iterator<Item = &'a str>,
) -> Vec<Result<Vec<u32>, String>> {
    let lines: Vec<&str> = lines.collect();
    if lines.is_empty() {
        return Vec::new();
    }
    let output = run(target, "-show-encoding", &(lines.join("\n") + "\n"));
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code().is_some(), "{LLVM_MC} crashed: {stderr}");
    let errors: HashMap<usize, &str> = stderr
        .lines()
        .filter_map(|line| {
            let (number, rest) = line.strip_prefix("<stdin>:")?.split_once(':')?;
            Some((number.parse::<usize>().ok()? - 1, rest.split_once("error: ")?.1))
        })
        .collect();
    let stdout = String::from_utf8_lossy(&output.stdout);
    let mut encodings =
        stdout.lines().filter_map(|line| line.split_once("encoding: [")).map(|(_, list)| {
            let bytes = list.trim_end_matches(']').split(',');
            to_words(
                &bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect::<Vec<_>>(),
            )
        });
    (0..lines.len())
        .map(|index| match errors.get(&index) {
            Some(error) => Err(error.to_string()),
            None => Ok(encodings.next().unwrap()),
        })
        .collect()
}

/// The `EF_AMDGPU_MACH` that LLVM writes.
pub fn elf_machine(target: Target) -> u8 {
    const FLAGS_OFFSET: usize = 48;
    run(target, "-filetype=obj", "").stdout[FLAGS_OFFSET]
}

pub fn assemble_program(target: Target, text: &str) -> Vec<u32> {
    let output = run(target, "-filetype=obj", text);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let file = object::File::parse(&*output.stdout).unwrap();
    to_words(file.section_by_name(".text").unwrap().data().unwrap())
}
