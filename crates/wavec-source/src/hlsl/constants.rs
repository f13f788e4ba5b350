//! Keeps glslang from folding the constants that it folds wrongly: a matrix made of a scalar of
//! another type, `*` between matrices, and the remainder of floats. It never folds a comma.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::glslang::folding::{declared_names, is_matrix};
use crate::tokens::{Function, Tokens};

const QUALIFIERS: [&str; 6] =
    ["static", "const", "row_major", "column_major", "precise", "uniform"];

/// The names that a text gives to constants and to types of matrices.
#[derive(Default)]
pub struct Names<'a> {
    /// With the type that each stands for.
    matrix_types: HashMap<&'a str, &'a str>,
    integers: HashSet<&'a str>,
    /// All the others, which may hold floats.
    others: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn of(tokens: &Tokens<'a>) -> Self {
        let mut names = Self::default();
        for at in tokens.indices().filter(|&at| matches!(tokens.get(at), "const" | "typedef")) {
            let ty = type_after(tokens, at);
            let declared = declared_names(tokens, ty + 1).map(|name| tokens.get(name));
            match (tokens.get(at), tokens.get(ty)) {
                ("typedef", ty) => {
                    let matrix = names.matrix_type(ty);
                    names.matrix_types.extend(declared.filter_map(|name| Some((name, matrix?))));
                }
                (_, "int" | "uint" | "dword" | "bool") => names.integers.extend(declared),
                (_, ty) if ty.contains("int") => {}
                _ => names.others.extend(declared),
            }
        }
        names
    }

    pub fn matrix_type(&self, word: &'a str) -> Option<&'a str> {
        is_matrix(word).then_some(word).or_else(|| self.matrix_types.get(word).copied())
    }

    /// Casts a constant scalar to the components' type before it fills a matrix, as in `(float4x4)0`.
    pub fn convert_fillers(&self, tokens: &mut Tokens<'a>) {
        for at in tokens.indices() {
            let Some(matrix) = self.matrix_type(tokens.get(at)) else { continue };
            let is_cast = tokens.before(at) == "(" && tokens.get(at + 1) == ")";
            let mut last = at + 1 + usize::from(is_cast);
            while is_cast && matches!(tokens.get(last), "-" | "+") {
                last += 1;
            }
            let is_group = tokens.get(last) == "(";
            let end = tokens.partner(last).filter(|_| is_group).unwrap_or(last) + 1;
            let is_of_scalars = (at + 1..end).map(|at| tokens.get(at)).all(|word| {
                word != "," && !word.starts_with(|c: char| c.is_alphabetic() || c == '_')
                    || matches!(word, "true" | "false")
                    || self.integers.contains(word)
            });
            let ends_operand = matches!(tokens.get(last), "," | ";" | ")" | "" | ":" | "{");
            if is_of_scalars && !ends_operand && (is_cast || is_group && end > last + 2) {
                let component = matrix.split_at(matrix.len() - "4x4".len()).0;
                let component = if matrix == "matrix" { "float" } else { component };
                match is_cast {
                    true => tokens.replace(at + 1, format!(")({component})")),
                    false => {
                        tokens.replace(last, format!("(({component})("));
                        tokens.replace(end - 1, "))");
                    }
                }
            }
        }
    }

    /// The result is no longer fit for what must be constant, such as a default argument.
    pub fn prevent_folding(&self, tokens: &mut Tokens<'a>, functions: &[Function]) {
        for at in tokens.indices() {
            match tokens.get(at) {
                "const"
                    if self.matrix_type(tokens.get(type_after(tokens, at))).is_some()
                        && !is_uniform(tokens, at, functions) =>
                {
                    tokens.remove(at..at + 1);
                }
                "%" if tokens.get(at + 1) != "=" && self.has_float(tokens, product(tokens, at)) => {
                    tokens.replace(at, "* (0, 1) %");
                }
                _ => {}
            }
        }
    }

    fn has_float(&self, tokens: &Tokens<'a>, mut span: Range<usize>) -> bool {
        let is_digit = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
        span.any(|at| match tokens.get(at) {
            "." => is_digit(tokens.before(at)) || is_digit(tokens.get(at + 1)),
            word if is_digit(word) => !word.starts_with("0x") && word.contains(['e', 'f']),
            word => self.others.contains(word) || word.starts_with("float"),
        })
    }
}

fn type_after(tokens: &Tokens<'_>, at: usize) -> usize {
    (at + 1..).find(|&at| !QUALIFIERS.contains(&tokens.get(at))).unwrap_or(at)
}

/// A span that holds both operands of the operator at `at`.
fn product(tokens: &Tokens<'_>, at: usize) -> Range<usize> {
    const FARTHEST: usize = 256;
    let edge = |places: &mut dyn Iterator<Item = usize>, inward: i32| {
        let (mut depth, mut last) = (0, at);
        for place in places.take(FARTHEST) {
            let word = tokens.get(place);
            depth += inward * (i32::from("([".contains(word)) - i32::from(")]".contains(word)));
            if word.is_empty() || depth < 0 || depth == 0 && ",;={}?:".contains(word) {
                break;
            }
            last = place;
        }
        last
    };
    edge(&mut (0..at).rev(), -1)..edge(&mut (at + 1..), 1) + 1
}

/// Whether the `const` at `at` is of a global variable that is not static.
fn is_uniform(tokens: &Tokens<'_>, at: usize, functions: &[Function]) -> bool {
    let last = functions.iter().rfind(|function| function.heading.end < at);
    let is_local =
        last.is_some_and(|it| tokens.partner(it.heading.end).is_some_and(|end| at < end));
    let start = tokens.statement(at).start;
    !is_local && (start..type_after(tokens, at)).all(|at| tokens.get(at) != "static")
}
