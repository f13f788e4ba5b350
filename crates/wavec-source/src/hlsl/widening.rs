//! Spells out where a scalar stands for a vector or a matrix, which glslang often fails to see.

use std::collections::HashSet;

use super::constants::Names;
use crate::glslang::folding::declared_names;
use crate::tokens::{Function, Tokens, is_word_part};

/// `0.xxx`, and the scalar in `Store2(address, 0)`.
pub fn to_vectors(tokens: &mut Tokens<'_>, functions: &[Function]) {
    for at in tokens.indices() {
        let (word, swizzle) = (tokens.get(at), tokens.get(at + 2));
        if word.bytes().all(|byte| byte.is_ascii_digit())
            && tokens.before(at) != "."
            && tokens.get(at + 1) == "."
            && matches!(swizzle, "x" | "xx" | "xxx" | "xxxx")
        {
            tokens.replace(at, format!("({word})"));
        } else if let Some(size @ ("2" | "3" | "4")) = word.strip_prefix("Store")
            && tokens.before(at) == "."
            && functions.iter().all(|function| tokens.get(function.name) != word)
            && let [address, value] = &tokens.arguments(at + 1)[..]
        {
            tokens.replace(address.end, format!(", (uint{size})("));
            tokens.replace(value.end, "))");
        }
    }
}

/// In `(float3x3)x`, `float3x3(x)` and `float3x3 m = x`, a scalar `x` is added to a matrix of zeros.
/// What names no matrix is a scalar, or else a vector as large as the matrix.
pub fn to_matrices<'a>(tokens: &mut Tokens<'a>, names: &Names<'a>, functions: &[Function]) {
    let matrices = names_of_type(tokens, |word| names.matrix_type(word).is_some());
    let vectors = names_of_type(tokens, |word| word.ends_with(['2', '3', '4']) || word == "vector");
    let bodies =
        functions.iter().filter_map(|it| Some(it.heading.end..tokens.partner(it.heading.end)?));
    for at in Vec::from_iter(bodies).into_iter().flatten() {
        let Some(matrix) = names.matrix_type(tokens.get(at)) else { continue };
        let (start, end) = match (tokens.before(at), tokens.get(at + 1), tokens.get(at + 2)) {
            ("(", ")", _) => (at + 2, end_of_operand(tokens, at + 2)),
            (_, "(", _) if let [only] = &tokens.arguments(at + 1)[..] => (only.start, only.end),
            (_, _, "=") if declared_names(tokens, at + 1).count() == 1 => {
                (at + 3, tokens.statement(at).end - 1)
            }
            _ => continue,
        };
        let is_small = matrix.ends_with("2x2") || matrix.contains("x1") || matrix.contains("1x");
        let may_be_whole = |word: &str| {
            matrices.contains(word)
                || is_small && vectors.contains(word)
                || matches!(word, "mul" | "transpose")
        };
        let is_plain = start < end
            && matches!(tokens.get(end), ";" | ")" | "," | "*" | "+" | "-" | "/" | ":" | "}")
            && !(start - 1..end).any(|at| tokens.is_replaced(at) || may_be_whole(tokens.get(at)));
        if is_plain && matrix != "matrix" {
            let component = &matrix[..matrix.len() - "4x4".len()];
            // Only the negative zero changes no sum.
            tokens.replace(
                start - 1,
                format!("{} (({matrix})({component})-0.0 + (", tokens.get(start - 1)),
            );
            tokens.replace(end - 1, format!("{}))", tokens.get(end - 1)));
        }
    }
}

/// The types that pass `is_wanted`, and the variables, members, buffers and functions that have one.
fn names_of_type<'a>(tokens: &Tokens<'a>, is_wanted: impl Fn(&'a str) -> bool) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for at in tokens.indices().filter(|&at| is_wanted(tokens.get(at))) {
        let mut first = at + 1;
        if tokens.get(first) == "<" {
            first =
                (first..tokens.indices().end).find(|&at| tokens.get(at) == ">").unwrap_or(first);
        }
        while tokens.get(first) == ">" {
            first += 1;
        }
        let declared = [at, first].into_iter().chain(declared_names(tokens, first));
        names.extend(
            declared.map(|at| tokens.get(at)).filter(|word| word.starts_with(is_word_part)),
        );
    }
    names
}

/// The token after the operand of a cast.
fn end_of_operand(tokens: &Tokens<'_>, mut at: usize) -> usize {
    while matches!(tokens.get(at), "-" | "+" | "!" | "~") {
        at += 1;
    }
    let start = at;
    loop {
        match tokens.get(at) {
            "(" | "[" => at = tokens.partner(at).unwrap_or(at),
            // It may begin the operand of another cast.
            "-" | "+" if tokens.get(start) == "(" && at == start + 3 => return start,
            "-" | "+"
                if tokens.before(at).starts_with(|c: char| c.is_ascii_digit())
                    && tokens.before(at).ends_with(['e', 'E']) => {}
            word if word == "." || word.starts_with(is_word_part) => {}
            _ => return at,
        }
        at += 1;
    }
}
