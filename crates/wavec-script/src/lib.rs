//! Runs AmberScript, VkScript and piglit's scripts on the simulator, through [`wavec_driver`].

mod controls;
mod error;
mod execute;
mod picture;
mod piglit;
mod report;
mod script;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use controls::Controls;
pub use error::{Error, Result};
pub use picture::Picture;
pub use report::{BufferContents, Report, Status};
use script::{MAX_BUFFER_BYTES, Script};
pub use wavec::Options;
pub use wavec_sim::TraceFilter;

const SCRIPT_EXTENSIONS: [&str; 3] = ["amber", "vkscript", "shader_test"];

/// Runs an AmberScript, VkScript or piglit file up to its first failure.
pub fn run_file(path: &Path, options: &Options) -> Report {
    run_file_with(path, options, Controls::default())
}

/// As [`run_file`], under other controls.
pub fn run_file_with(path: &Path, options: &Options, controls: Controls) -> Report {
    match read_file(path) {
        Ok(bytes) => run_text_with(&String::from_utf8_lossy(&bytes), path, options, controls),
        Err(cause) => Error::invalid(format!("cannot read the script: {cause}")).into(),
    }
}

/// Runs `text` as if it were the file at `path`.
pub fn run_text(text: &str, path: &Path, options: &Options) -> Report {
    run_text_with(text, path, options, Controls::default())
}

/// As [`run_file_with`], with `text` in place of the file's.
pub fn run_text_with(text: &str, path: &Path, options: &Options, controls: Controls) -> Report {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("shader_test")) {
        return controls.observe(options, |options, controls| {
            piglit::run(text, path, options, controls).unwrap_or_else(Report::from)
        });
    }
    let mut modules = execute::Modules::new();
    controls.observe(options, |options, controls| match Script::parse(text, path) {
        Ok(script) => execute::run(script, path, &mut modules, options, controls),
        Err(error) => error.into(),
    })
}

/// The SPIR-V of each shader in a script's pipelines, with the shader's name.
pub fn script_modules(path: &Path) -> Result<Vec<(String, Vec<u32>)>> {
    let text = read_file(path).map_err(|cause| Error::invalid(cause.to_string()))?;
    execute::modules(&Script::parse(&String::from_utf8_lossy(&text), path)?, path)
}

/// Reads AmberScript or VkScript as [`run_text`] does, and runs nothing.
pub fn check_syntax(text: &str, path: &Path) -> Result<()> {
    Script::parse(text, path).map(drop)
}

/// A script may name a file without an end, such as `/dev/zero`.
fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_BUFFER_BYTES).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == MAX_BUFFER_BYTES {
        return Err(io::Error::other("a file must be smaller than 256 MiB"));
    }
    Ok(bytes)
}

/// Whether `path` has the extension of a script, in any letter case.
pub fn is_script(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    SCRIPT_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

/// The scripts at any depth in a folder, in order of name; or `path` itself if it is no folder.
pub fn find_scripts(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut scripts = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() || is_script(&entry.path()) && !entry.path().is_dir() {
            scripts.extend(find_scripts(&entry.path())?);
        }
    }
    scripts.sort();
    Ok(scripts)
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self::new(error.status, error.to_string())
    }
}
