//! glslang's log as diagnostics.

use crate::includes::Files;
use crate::text::unix_text;
use crate::{Diagnostic, SourceError, SourceOptions};

pub fn explain(log: String, files: &Files, options: &SourceOptions) -> SourceError {
    let is_summary = |line: &str| {
        line.contains("compilation errors.") || line.contains("compilation terminated")
    };
    // A choice of extensions goes on in lines of its own.
    let log = log.replace("\nGL_", " GL_");
    let mut diagnostics: Vec<Diagnostic> = log
        .lines()
        .filter_map(|line| line.strip_prefix("ERROR: "))
        .filter(|line| !is_summary(line))
        .map(|line| diagnostic(line, files))
        .collect();
    if let Some(cause) = &files.failure
        && let Some(at) = diagnostics.iter().position(|found| found.message.contains("'#include'"))
    {
        diagnostics[at].message = cause.clone();
        diagnostics.truncate(at + 1);
    }
    diagnostics.dedup();
    if diagnostics.is_empty() { options.error(log.trim()) } else { SourceError { diagnostics } }
}

/// Reads `FILE:LINE: MESSAGE`, or a message without a place.
fn diagnostic(text: &str, files: &Files) -> Diagnostic {
    let placed = text.split_once(": ").and_then(|(place, message)| {
        let (file, line) = place.rsplit_once(':')?;
        Some((file, line.parse().ok().filter(|&line| line > 0), message))
    });
    let (file, line, message) = placed.unwrap_or(("", None, text));
    let message = message.trim_start_matches("'' :").trim().replace("' : ", "': ");
    // This is what its parser says when its own stack is full.
    let message = message.replace("memory exhausted", "the code is nested too deeply");
    Diagnostic { path: files.path(file).to_owned(), line, message }
}

/// Text from a web page brings characters such as a no-break space, which look like any other.
pub fn name_stray_character(
    mut error: SourceError,
    text: &str,
    options: &SourceOptions,
) -> SourceError {
    let text = unix_text(text);
    if let Some(first) = error.diagnostics.first_mut().filter(|first| first.path == options.path)
        && let Some(index) = first.line.and_then(|line| line.checked_sub(1))
        && let Some(line) = text.lines().nth(index as usize)
        && let Some(code) = line.split("//").flat_map(|code| code.split("/*")).next()
        && let Some(stray) = code.chars().find(|character| !character.is_ascii())
    {
        first.message +=
            &format!("; the line holds U+{:04X}, which is not ASCII", u32::from(stray));
    }
    error
}
