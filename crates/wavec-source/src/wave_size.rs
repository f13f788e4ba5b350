//! HLSL's `[WaveSize]`, which no front end puts in its SPIR-V.

use std::ops::Range;

use crate::tokens::{Tokens, literal};

/// The lanes that a function of preprocessed text asks for, unless both of the GPUs' sizes will do.
pub fn of_entry_point(code: &str, name: &str) -> Result<Option<u32>, String> {
    let tokens = Tokens::new(code);
    let entries =
        tokens.functions().into_iter().filter(|function| tokens.get(function.name) == name);
    let is_it =
        |&at: &usize| tokens.before(at) == "[" && tokens.get(at).eq_ignore_ascii_case("WaveSize");
    let found = entries.flat_map(|entry| entry.heading).find(is_it);
    found.map_or(Ok(None), |at| from_arguments(&tokens, at + 1))
}

/// The arguments are a size, or the least, the greatest and perhaps the preferred size.
pub fn from_arguments(tokens: &Tokens<'_>, open: usize) -> Result<Option<u32>, String> {
    let size = |argument: Range<usize>| match argument.len() {
        1 => literal(tokens.get(argument.start)),
        _ => Err("`WaveSize` must be given plain numbers".into()),
    };
    let sizes = tokens.arguments(open).into_iter().map(size).collect::<Result<Vec<_>, _>>()?;
    Ok(match sizes[..] {
        [..=32, (64..), ..] => None,
        [..=32, (32..), ..] => Some(32),
        [..=64, (64..), ..] => Some(64),
        _ => sizes.first().copied(),
    })
}
