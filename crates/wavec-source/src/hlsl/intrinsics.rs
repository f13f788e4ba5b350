//! Rewrites the arithmetic that glslang gives another meaning.

use crate::glslang::folding::is_matrix;
use crate::tokens::{Function, Tokens};

/// glslang's own multiplies by the exponent.
const LIT: &str = "float4 hlsl_lit(float l, float h, float m) \
    { return float4(1, max(l, 0), min(l, h) < 0 ? 0 : pow(h, m), 1); }\n";

/// Returns what must precede the text. A function that the shader defines is left alone.
pub fn rewrite(tokens: &mut Tokens<'_>, functions: &[Function]) -> &'static str {
    let mut prelude = "";
    for at in tokens.indices() {
        let name = tokens.get(at);
        // Constants would be folded before the module can show what was done with them.
        if name == "const" && is_matrix(tokens.get(at + 1)) && !is_uniform(tokens, at, functions) {
            tokens.remove(at..at + 1);
        }
        // Between constant floats it would give the dividend. A comma is never folded.
        if name == "%" && tokens.get(at + 1) != "=" && !may_size_an_array(tokens, at) {
            tokens.replace(at, "* (0, 1) %");
        }
        let is_call = matches!(name, "lit" | "ldexp" | "fmod" | "mul")
            && tokens.get(at + 1) == "("
            && tokens.before(at) != "."
            && functions.iter().all(|function| tokens.get(function.name) != name);
        if !is_call {
            continue;
        }
        match (name, &tokens.arguments(at + 1)[..]) {
            ("lit", _) => {
                tokens.replace(at, "hlsl_lit");
                prelude = LIT;
            }
            // glslang's takes only an integer exponent.
            ("ldexp", [first, second]) => {
                tokens.replace(at, "(");
                tokens.replace(first.end, ") * exp2(");
                tokens.replace(second.end, "))");
            }
            // It folds constants with the sign of the divisor.
            ("fmod", [first, second]) => {
                tokens.replace(first.end, ", (0,");
                tokens.replace(second.end, "))");
            }
            // The mark that `products` looks for.
            ("mul", [_, second]) => {
                tokens.replace(at, "(mul");
                tokens.replace(second.end, ") * 1 * 1)");
            }
            _ => {}
        }
    }
    prelude
}

/// Whether the `const` at `at` is of a global variable that is not static.
fn is_uniform(tokens: &Tokens<'_>, at: usize, functions: &[Function]) -> bool {
    let last = functions.iter().rfind(|function| function.heading.end < at);
    let is_local =
        last.is_some_and(|it| tokens.partner(it.heading.end).is_some_and(|end| at < end));
    !is_local && tokens.before(at) != "static"
}

/// Whether the token is in an expression that may have to be a constant integer.
fn may_size_an_array(tokens: &Tokens<'_>, at: usize) -> bool {
    let before = Vec::from_iter((tokens.statement(at).start..at).map(|at| tokens.get(at)));
    let count = |sign| before.iter().filter(|&&word| word == sign).count();
    let declares_integer = before.windows(2).any(|it| it[0] == "const" && it[1].contains("int"));
    declares_integer || count("case") > 0 || count("[") > count("]")
}
