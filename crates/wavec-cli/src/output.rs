//! Standard output and standard error, and text that is safe to put there.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

static OUTLIVES_READER: AtomicBool = AtomicBool::new(false);
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// For a command whose status or files matter as much as what it prints: it goes on when the
/// reader of its output has gone.
pub fn outlive_reader() {
    OUTLIVES_READER.store(true, Ordering::Relaxed);
}

/// Writes results. Unlike `print!`, it gives an error when the pipe is closed.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    let is_unread = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if is_unread(&error) && OUTLIVES_READER.load(Ordering::Relaxed) => Ok(()),
        written => written.context("cannot write the output"),
    }
}

pub fn print_json_line(value: &impl serde::Serialize) -> Result<()> {
    print(&(serde_json::to_string(value)? + "\n"))
}

/// Writes progress or a diagnostic; there is nowhere to report a failure to do so.
pub fn note(line: &str) {
    if !IS_QUIET.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "{line}");
    }
}

/// Does work again whose notes have been given.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    IS_QUIET.store(true, Ordering::Relaxed);
    let result = work();
    IS_QUIET.store(false, Ordering::Relaxed);
    result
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

/// One row of CSV. No cell is one that a spreadsheet would take for a formula.
pub fn csv_row(cells: impl IntoIterator<Item = String>, separator: u8) -> Result<String> {
    let inert = |cell: String| {
        let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
        let quote = if is_formula { "'" } else { "" };
        format!("{quote}{}", one_line(&cell))
    };
    let cells: Vec<_> = cells.into_iter().map(inert).collect();
    // In some languages a spreadsheet splits at semicolons.
    let quotes = match cells.iter().any(|cell| cell.contains(';')) {
        true => csv::QuoteStyle::NonNumeric,
        false => csv::QuoteStyle::Necessary,
    };
    let mut settings = csv::WriterBuilder::new();
    let mut writer = settings.delimiter(separator).quote_style(quotes).from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}
