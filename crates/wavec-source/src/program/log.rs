//! What `dxc` and `slangc` print, as diagnostics.

use std::process::Output;

use super::FrontEnd;
use super::copies::Copies;
use crate::{Diagnostic, SourceError, SourceOptions};

const MOST_DIAGNOSTICS: usize = 20;

pub fn explain(
    front_end: FrontEnd,
    output: &Output,
    copies: &Copies<'_>,
    options: &SourceOptions,
) -> SourceError {
    let log = String::from_utf8_lossy(&output.stderr) + String::from_utf8_lossy(&output.stdout);
    let lines = Vec::from_iter(log.lines());
    let mut diagnostics = Vec::new();
    for (name, line, message) in (0..lines.len()).filter_map(|at| fault(&lines[at..])) {
        let path = match copies.original(name) {
            Some(file) => file.path.clone(),
            None if name.is_empty() => options.path.clone(),
            None => name.into(),
        };
        diagnostics.push(Diagnostic { path, line, message: format!("{front_end}: {message}") });
    }
    diagnostics.dedup();
    diagnostics.truncate(MOST_DIAGNOSTICS);
    if !diagnostics.is_empty() {
        return SourceError { diagnostics };
    }
    let last_words = lines.iter().rfind(|line| !line.trim().is_empty());
    let cause = last_words.unwrap_or(&"it crashed, or passed its limit of time or memory");
    options.error(format!("{front_end} failed ({}): {cause}", output.status))
}

/// The file, line and message of an error that begins in the first line. The forms are
/// `FILE:LINE:COLUMN: error: TEXT`, `FILE(LINE): error 123: TEXT`, and `error[E123]: TEXT` above
/// `--> FILE:LINE:COLUMN` and a quotation.
fn fault<'a>(lines: &[&'a str]) -> Option<(&'a str, Option<u32>, &'a str)> {
    let kinds = ["error", "fatal error", "internal error"];
    let starts = [0].into_iter().chain(lines[0].match_indices(": ").map(|(at, _)| at + 2));
    let mut starts = starts.filter(|&at| kinds.iter().any(|kind| lines[0][at..].starts_with(kind)));
    let (place, rest) = lines[0].split_at(starts.next()?);
    let (mut place, mut message) = (place.trim_end_matches(": "), rest.split_once(": ")?.1);
    if place.contains(" | ") {
        return None;
    }
    if let Some(below) = lines.get(1).and_then(|line| line.trim_start().strip_prefix("--> ")) {
        let quotation = lines[2..].iter().take_while(|line| line.contains('|'));
        let mut labels =
            quotation.filter_map(|line| line.trim_start().strip_prefix('|')?.split_once("^ "));
        let label = labels.next().map(|parts| parts.1).filter(|label| label.len() > message.len());
        (place, message) = (below, label.unwrap_or(message));
    }
    let (name, line) = match place.strip_suffix(')') {
        Some(place) => place.rsplit_once('('),
        None => place.rsplit_once(':').and_then(|parts| parts.0.rsplit_once(':')),
    }
    .unwrap_or_default();
    Some((name, line.parse().ok().filter(|&line| line > 0), message))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_of_error_is_read() {
        for log in [
            "C:\\a b.hlsl:12:5: error: no `x`: here",
            "C:\\a b.hlsl:12:5: fatal error: no `x`: here",
            "C:\\a b.hlsl(12): error 30015: no `x`: here",
            "error[E30015]: no\n  --> C:\\a b.hlsl:12:5\n   |\n12 | a ^ x\n   |   ^^ no `x`: here\n--'",
        ] {
            let found = super::fault(&Vec::from_iter(log.lines()));
            assert_eq!(found, Some(("C:\\a b.hlsl", Some(12), "no `x`: here")));
        }
        assert_eq!(super::fault(&["a.hlsl:1:1: warning: an error is near"]), None);
    }
}
