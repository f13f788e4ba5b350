//! Tests through the real `wavec` binary.
#![cfg(feature = "glsl")]

mod blame;
mod bugs;
mod captures;
mod code;
mod compare;
mod compile;
mod disasm;
mod elf;
mod folders;
mod front_ends;
mod guide;
mod hlsl;
mod inputs;
mod languages;
mod limits;
mod llvm;
mod mishaps;
mod own_data;
mod producers;
mod profile;
mod projects;
mod report;
mod rga;
mod run;
mod source_lines;
mod stats;
mod stored;
mod tracking;
#[cfg(target_os = "linux")]
mod vulkan;
mod watch;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

use serde_json::Value;
use wavec::Stage;
use wavec::source::{Language, SourceOptions, to_spirv};

/// Stores `VALUE`, which is 7 unless it is defined, from each of four invocations.
const STORE: &str = "#version 450
#ifndef VALUE
#define VALUE 7
#endif
layout(local_size_x = 4) in;
layout(binding = 0) buffer Result { int result[]; };
void main() { result[gl_GlobalInvocationID.x] = VALUE; }
";
const VERTEX: &str = include_str!("../../../../examples/triangle.vert");
const FRAGMENT: &str = include_str!("../../../../examples/triangle.frag");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn spirv(stage: Stage, text: &str) -> Vec<u8> {
    let words = to_spirv(text, &SourceOptions::new(Language::Glsl, stage, "test")).unwrap();
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Whether an outside tool answers. A missing one is a failure in CI, and a loud skip elsewhere.
fn has_tool(program: impl AsRef<OsStr>, arguments: &[&str]) -> bool {
    let found = Command::new(&program).args(arguments).output().is_ok_and(|o| o.status.success());
    if !found {
        let missing =
            format!("`{} {}` does not work", program.as_ref().display(), arguments.join(" "));
        assert!(env::var_os("CI").is_none(), "{missing}");
        // Unlike `eprintln!`, this is not captured by the test harness.
        io::Write::write_all(&mut io::stderr(), format!("SKIPPED: {missing}\n").as_bytes())
            .unwrap();
    }
    found
}

/// The standard output of an outside tool that must succeed.
fn tool_output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// A temporary working folder.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with_examples() -> Self {
        let folder = Self::new();
        let entries = fs::read_dir(repository().join("examples")).unwrap().map(Result::unwrap);
        for entry in entries.filter(|entry| entry.path().is_file()) {
            folder.write(
                Path::new("examples").join(entry.file_name()),
                fs::read(entry.path()).unwrap(),
            );
        }
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The files at any depth in a subfolder, sorted.
    fn list(&self, name: &str) -> Vec<String> {
        let root = self.path(name);
        let entries =
            walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files
            .map(|file| {
                file.path().strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/")
            })
            .collect()
    }

    /// `wavec` with arguments that are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wavec"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        // Whatever is installed, a test gets only the front ends that it names.
        command.env("WAVEC_DXC", "").env("WAVEC_SLANGC", "");
        command
    }

    #[track_caller]
    fn exits(&self, status: i32, arguments: &str) -> Printed {
        let printed = Printed::from(self.command(arguments).output().unwrap());
        assert_eq!(
            printed.status,
            Some(status),
            "wavec {arguments}\n{}{}",
            printed.out,
            printed.err
        );
        assert!(!printed.err.contains("panicked"), "{}", printed.err);
        printed
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> Printed {
        self.exits(0, arguments)
    }

    /// Expects the status, nothing on standard output, and `message` on standard error.
    #[track_caller]
    fn refuses(&self, status: i32, arguments: &str, message: &str) {
        let printed = self.exits(status, arguments);
        assert!(printed.err.contains(message), "wavec {arguments}: {}", printed.err);
        assert_eq!(printed.out, "");
    }
}

struct Printed {
    status: Option<i32>,
    out: String,
    err: String,
}

impl From<Output> for Printed {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Printed {
    fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// One text field of every JSON line.
    fn field(&self, name: &str) -> Vec<String> {
        self.json().iter().map(|line| line[name].as_str().unwrap().to_owned()).collect()
    }

    fn buffer(&self, name: &str) -> Value {
        self.json()[0]["buffers"][name].clone()
    }
}
