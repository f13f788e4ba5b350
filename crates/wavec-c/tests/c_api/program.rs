//! Builds C programs against the library of this build.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;
use wavec::Stage;
use wavec::source::{Language, SourceOptions, to_spirv};

pub const STRICT_C: [&str; 5] = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"];

/// A missing tool is a failure in CI, and a loud skip elsewhere.
pub fn has_tools(tools: &[&str]) -> bool {
    let missing = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err());
    let Some(missing) = missing else { return true };
    assert!(env::var_os("CI").is_none(), "{missing} is missing");
    io::stderr().write_all(format!("SKIPPED: {missing} is missing\n").as_bytes()).unwrap();
    false
}

pub fn output(command: &mut Command) -> String {
    let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Where cargo has put the libraries.
pub fn built() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().into()
}

pub fn spirv(stage: Stage, glsl: &str) -> Vec<u32> {
    to_spirv(glsl, &SourceOptions::new(Language::Glsl, stage, "shader")).unwrap()
}

pub fn write_words(path: &Path, words: &[u32]) {
    fs::write(path, Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()))).unwrap();
}

pub struct Program(TempDir);

impl Program {
    pub fn build(arguments: &[&str]) -> Option<Self> {
        let program = has_tools(&["cc"]).then(|| Self(tempfile::tempdir().unwrap()))?;
        let mut cc = Command::new("cc");
        cc.args(STRICT_C).arg("-Iinclude").args(arguments).arg("-L").arg(built()).arg("-lwavec_c");
        output(cc.arg("-o").arg(program.folder().join("program")));
        Some(program)
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.folder().join("program"));
        command.env("LD_LIBRARY_PATH", built());
        command
    }

    /// The path of its SPIR-V.
    pub fn shader(&self, stage: Stage, glsl: &str) -> PathBuf {
        let path = self.folder().join(stage.short_name());
        write_words(&path, &spirv(stage, glsl));
        path
    }
}
