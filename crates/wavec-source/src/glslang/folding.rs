//! Refuses the constants that glslang folds to wrong values.
//!
//! It takes an array of arrays of matrices whose constructor has one argument for a single matrix,
//! and leaves the other matrices without a value.

use crate::SourceError;
use crate::includes::Files;
use crate::tokens::Tokens;

fn is_matrix(word: &str) -> bool {
    let sizes = |rest: &str| rest.starts_with(['2', '3', '4']);
    let is_glsl = word.split_once("mat").is_some_and(|(kind, rest)| {
        matches!(kind, "" | "d" | "f16" | "f32" | "f64") && sizes(rest)
    });
    let shape = word.trim_start_matches(char::is_alphabetic).as_bytes();
    is_glsl || matches!(shape, [b'1'..=b'4', b'x', b'1'..=b'4'])
}

pub fn check(code: &str, files: &Files) -> Result<(), SourceError> {
    if !code.contains("][") && !code.contains("] [") {
        return Ok(());
    }
    let tokens = Tokens::new(code);
    let has_lists = tokens.indices().any(|at| tokens.get(at) == "{" && tokens.before(at) == "=");
    for start in tokens.indices().filter(|&at| is_matrix(tokens.get(at))) {
        let is_constructor = tokens.get(start + 1) == "[";
        let (mut at, mut lengths) = (start + 2 - usize::from(is_constructor), Vec::new());
        while let Some(end) = tokens.partner(at).filter(|_| tokens.get(at) == "[") {
            lengths.push(if end == at + 2 { tokens.get(at + 1) } else { "" });
            at = end + 1;
        }
        let Some((_, outer @ [_, ..])) = lengths.split_last() else { continue };
        let is_misread = match tokens.get(at) {
            "(" if is_constructor => {
                tokens.arguments(at).len() == 1 && lengths[1..].iter().any(|&length| length != "1")
            }
            _ => has_lists && outer.contains(&"1"),
        };
        if is_misread {
            let message = "glslang gives wrong values to an array that holds just one array of \
                           matrices: drop the outer length of 1";
            return Err(files.error(tokens.place(start), message));
        }
    }
    Ok(())
}
