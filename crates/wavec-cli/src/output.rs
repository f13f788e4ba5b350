//! Standard output, standard error and output files.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::{fs, process};

use anyhow::{Context, Result};

/// Writes results. Unlike `print!`, it gives an error when the pipe is closed.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write the output")
}

pub fn print_json_line(value: &impl serde::Serialize) -> Result<()> {
    print(&(serde_json::to_string(value)? + "\n"))
}

/// Writes progress or a diagnostic; there is nowhere to report a failure to do so.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn report(error: &impl Display) {
    for line in format!("{error:#}").lines() {
        note(&format!("error: {}", one_line(line)));
    }
}

/// A name or message with its control characters escaped, so that it cannot leave its comment or
/// table row, or steer a terminal.
pub fn one_line(text: &str) -> String {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// Has `write` make the file under another name, so that `path` never holds a part of it.
pub fn write_file(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let result = if target.exists() && !target.is_file() {
        write(&target) // A device or a pipe must not be replaced.
    } else {
        let partial = target.with_added_extension(format!("{}.partial", process::id()));
        write(&partial).and_then(|()| fs::rename(&partial, &target)).inspect_err(|_| {
            let _ = fs::remove_file(&partial);
        })
    };
    result.with_context(|| format!("cannot write {}", path.display()))
}
