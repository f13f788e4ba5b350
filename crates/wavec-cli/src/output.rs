//! Standard output, standard error and output files.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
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

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))
}

/// Has `write` make the file under another name, so that `path` never holds a part of it.
pub fn write_file(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    Draft::new(path, write)?.publish()
}

/// Replaces none of the files unless all could be written, so that they belong together.
pub fn write_files<'a>(files: impl Iterator<Item = (PathBuf, &'a [u8])>) -> Result<()> {
    // A file may be asked for twice.
    let drafts = BTreeMap::from_iter(files).into_iter();
    let drafts = drafts.map(|(path, content)| Draft::new(&path, |path| fs::write(path, content)));
    drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::publish)
}

/// A file under a name of its own, which is removed unless it is published.
struct Draft {
    target: PathBuf,
    partial: Option<PathBuf>,
}

impl Draft {
    fn new(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<Self> {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // A device or a pipe must not be replaced.
        let partial = (target.is_file() || !target.exists())
            .then(|| target.with_added_extension(format!("{}.partial", process::id())));
        let draft = Self { target, partial };
        write(draft.partial.as_ref().unwrap_or(&draft.target))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(draft)
    }

    fn publish(self) -> Result<()> {
        let moved = self.partial.iter().try_for_each(|partial| fs::rename(partial, &self.target));
        moved.with_context(|| format!("cannot write {}", self.target.display()))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(partial) = &self.partial {
            let _ = fs::remove_file(partial);
        }
    }
}

/// One row of CSV. No cell is one that a spreadsheet would take for a formula.
pub fn csv_row(cells: impl IntoIterator<Item = String>, separator: u8) -> Result<String> {
    let inert = |cell: String| {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
        let quote = if is_formula { "'" } else { "" };
        format!("{quote}{}", one_line(&cell))
    };
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(inert))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}
