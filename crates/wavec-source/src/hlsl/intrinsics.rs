//! Rewrites the calls of the intrinsics that glslang gives another meaning.

use crate::tokens::{Function, Tokens};

/// glslang's own multiplies by the exponent.
const LIT: &str = "float4 hlsl_lit(float l, float h, float m) \
    { return float4(1, max(l, 0), min(l, h) < 0 ? 0 : pow(h, m), 1); }\n";

/// Returns what must precede the text. Without `is_thorough`, constants stay constant, and `mul` may
/// return any type.
pub fn rewrite(tokens: &mut Tokens<'_>, functions: &[Function], is_thorough: bool) -> &'static str {
    let mut prelude = "";
    for at in tokens.indices() {
        let name = tokens.get(at);
        // A shader's own `mul` is mostly an overload beside glslang's.
        let is_own = |function: &Function| match name {
            "mul" => function.name == at,
            _ => tokens.get(function.name) == name,
        };
        let is_call = matches!(name, "lit" | "ldexp" | "fmod" | "mul")
            && tokens.get(at + 1) == "("
            && tokens.before(at) != "."
            && !functions.iter().any(is_own);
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
            // It folds constants with the sign of the divisor, but never folds a comma.
            ("fmod", [first, second]) if is_thorough => {
                tokens.replace(first.end, ", (0,");
                tokens.replace(second.end, "))");
            }
            // The mark that `products` looks for.
            ("mul", [_, second]) if is_thorough => {
                tokens.replace(at, "(mul");
                tokens.replace(second.end, ") * 1 * 1)");
            }
            _ => {}
        }
    }
    prelude
}
