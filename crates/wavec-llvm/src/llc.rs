//! Finds and runs LLVM's code generator.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::translate::{TRIPLE, features};
use crate::{Code, Error, Request};

/// The lines of `llc`'s complaint that an error repeats. A stack dump may follow them.
const SHOWN_LINES: usize = 3;

/// An `llc` that is new enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Llc {
    program: PathBuf,
    version: u32,
}

impl Llc {
    pub const OLDEST_VERSION: u32 = 22;
    /// The environment variable that names the program.
    pub const VARIABLE: &str = "WAVEC_LLC";

    /// The program that [`Self::VARIABLE`] names, or else `llc-22` or `llc` on the `PATH`.
    pub fn find() -> Result<Self, Error> {
        if let Some(program) = env::var_os(Self::VARIABLE).filter(|program| !program.is_empty()) {
            return Self::at(program.as_ref());
        }
        let names = [format!("llc-{}", Self::OLDEST_VERSION), "llc".into()];
        for name in &names {
            match ask_version(name.as_ref()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                answer => return Self::from_answer(name.as_ref(), answer),
            }
        }
        Err(Error::MissingTool(format!("neither `{}` is on the PATH", names.join("` nor `"))))
    }

    pub fn at(program: &Path) -> Result<Self, Error> {
        Self::from_answer(program, ask_version(program))
    }

    fn from_answer(program: &Path, answer: io::Result<Output>) -> Result<Self, Error> {
        let refusal =
            |cause: String| Error::MissingTool(format!("`{}` {cause}", program.display()));
        let answer = answer.map_err(|error| refusal(format!("cannot be started: {error}")))?;
        let text = String::from_utf8_lossy(&answer.stdout);
        let version = text.split_once("LLVM version ").and_then(|(_, rest)| rest.split('.').next());
        match version.and_then(|major| major.parse().ok()) {
            None => Err(refusal("does not name an LLVM version".into())),
            Some(version @ ..Self::OLDEST_VERSION) => {
                Err(refusal(format!("is from LLVM {version}, which is too old")))
            }
            Some(_) if text.contains("Registered Targets") && !text.contains("amdgcn") => {
                Err(refusal("was built without the AMDGPU target".into()))
            }
            Some(version) => Ok(Self { program: program.to_owned(), version }),
        }
    }

    /// LLVM's major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Compiles the text that [`translate`](crate::translate) made for `request`.
    pub fn compile(&self, module: &str, request: &Request) -> Result<Code, Error> {
        let failure =
            |error: io::Error| Error::Failed(format!("{}: {error}", self.program.display()));
        let mut child = Command::new(&self.program)
            .arg(format!("-mtriple={TRIPLE}"))
            .arg(format!("-mcpu={}", request.target.gpu))
            .arg(format!("-mattr={}", features(request)))
            // These passes repeat our own, and one takes minutes over a long chain of integers.
            .arg("-amdgpu-scalar-ir-passes=false")
            .args(["-filetype=obj", "-o", "-"])
            // Naming the frames of a crash takes far longer than any compilation.
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(failure)?;
        // It reads all its input before it writes. If it stops reading, its status says why.
        let written = child.stdin.take().map(|mut input| input.write_all(module.as_bytes()));
        let output = child.wait_with_output().map_err(failure)?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            let lines =
                log.lines().take_while(|line| !line.starts_with("PLEASE")).take(SHOWN_LINES);
            let status = output.status.to_string();
            return Err(Error::Failed(lines.chain([&*status]).collect::<Vec<_>>().join("; ")));
        }
        written.transpose().map_err(failure)?;
        Code::read(&output.stdout, request).map_err(Error::Object)
    }
}

fn ask_version(program: &Path) -> io::Result<Output> {
    Command::new(program).arg("--version").output()
}
