//! Refuses the constants that glslang folds to wrong values.
//!
//! It takes an array of arrays of matrices whose constructor has one argument for a single matrix,
//! and leaves the other matrices without a value.

use std::cell::LazyCell;

use crate::SourceError;
use crate::includes::Files;
use crate::tokens::Tokens;

pub fn is_matrix(word: &str) -> bool {
    let sizes = |rest: &str| rest.starts_with(['2', '3', '4']);
    let is_glsl = word.split_once("mat").is_some_and(|(kind, rest)| {
        matches!(kind, "" | "d" | "f16" | "f32" | "f64") && sizes(rest)
    });
    let shape = word.trim_start_matches(char::is_alphabetic).as_bytes();
    is_glsl || word == "matrix" || matches!(shape, [b'1'..=b'4', b'x', b'1'..=b'4'])
}

pub fn check(code: &str, files: &Files) -> Result<(), SourceError> {
    if !code.contains('[') {
        return Ok(());
    }
    let tokens = Tokens::new(code);
    let has_lone_element = LazyCell::new(|| tokens.indices().any(|at| is_lone_list(&tokens, at)));
    for start in tokens.indices().filter(|&at| is_matrix(tokens.get(at))) {
        let (of_type, at) = lengths(&tokens, start + 1);
        let is_misread = match (tokens.get(at), &of_type[..]) {
            ("(", [_, inner @ ..]) => {
                inner.iter().any(|&length| length != Some(1)) && tokens.arguments(at).len() == 1
            }
            _ => declared_names(&tokens, at).any(|name| {
                let all = [lengths(&tokens, name + 1).0, of_type.clone()].concat();
                let may_be_one = |length: &Option<u32>| length.is_none_or(|length| length == 1);
                all.iter().rev().skip(1).any(may_be_one) && *has_lone_element
            }),
        };
        if is_misread {
            let message = "glslang gives wrong values to an array that holds just one array of \
                           matrices: drop the outer length of 1";
            return Err(files.error(tokens.place(start), message));
        }
    }
    Ok(())
}

/// The lengths in the brackets from `at` on, where they are plain numbers, and the token after them.
fn lengths(tokens: &Tokens<'_>, mut at: usize) -> (Vec<Option<u32>>, usize) {
    let mut lengths = Vec::new();
    while let Some(end) = (tokens.get(at) == "[").then(|| tokens.partner(at)).flatten() {
        lengths.push(tokens.get(at + 1).parse().ok().filter(|_| end == at + 2));
        at = end + 1;
    }
    (lengths, at)
}

/// The names that a declaration lists from `first` on.
pub fn declared_names(tokens: &Tokens<'_>, first: usize) -> impl Iterator<Item = usize> {
    let next = |&name: &usize| {
        let mut at = name;
        loop {
            match tokens.get(at) {
                "," => return Some(at + 1),
                "(" | "[" | "{" => at = tokens.partner(at)?,
                "" | ";" | ")" | "}" => return None,
                _ => {}
            }
            at += 1;
        }
    };
    let is_name = |&at: &usize| matches!(tokens.get(at + 1), "[" | "=" | "," | ";");
    std::iter::successors(Some(first), next).take_while(is_name)
}

/// Whether an initialiser list starts at `at` whose one element may be an array.
fn is_lone_list(tokens: &Tokens<'_>, at: usize) -> bool {
    tokens.get(at) == "{"
        && matches!(tokens.before(at), "=" | "{" | ",")
        && !tokens.get(at + 1).starts_with(|c: char| c.is_ascii_digit())
        && tokens.arguments(at).iter().filter(|element| !element.is_empty()).count() == 1
}
