//! The parts of Shader Model 6 and HLSL 2021 that can be spelled in glslang's HLSL.

use crate::tokens::{Function, Tokens};

const SIZED_TYPES: [(&str, &str); 7] = [
    ("int32_t", "int"),
    ("uint32_t", "uint"),
    ("float32_t", "float"),
    ("float64_t", "double"),
    ("float16_t", "half"),
    ("int16_t", "min16int"),
    ("uint16_t", "min16uint"),
];

/// glslang's name for a sized type, or for a vector or a matrix of it.
pub fn older_type(word: &str) -> Option<String> {
    let (scalar, shape) = word.split_at(word.find("_t")? + 2);
    let (_, older) = SIZED_TYPES.iter().find(|names| names.0 == scalar)?;
    matches!(shape.as_bytes(), [] | [b'1'..=b'4'] | [b'1'..=b'4', b'x', b'1'..=b'4'])
        .then(|| format!("{older}{shape}"))
}

/// An error is the index of a 16-bit type, in a text for which `half` has 32 bits.
pub fn rename_types(tokens: &mut Tokens<'_>, has_16_bit_types: bool) -> Result<(), usize> {
    for at in tokens.indices() {
        let Some(older) = older_type(tokens.get(at)) else { continue };
        // Headers that C++ shares define these names.
        let statement = tokens.statement(at);
        if tokens.get(statement.start) == "typedef" && tokens.get(at + 1) == ";" {
            tokens.remove(statement);
        } else if tokens.get(at).contains("16") && !has_16_bit_types {
            return Err(at);
        } else {
            tokens.replace(at, older);
        }
    }
    Ok(())
}

/// glslang's operators work on each component, as `select`, `and` and `or` do.
pub fn write_operators(tokens: &mut Tokens<'_>, functions: &[Function]) {
    for at in tokens.indices() {
        let name = tokens.get(at);
        let signs: &[_] = match name {
            "select" => &[") ? (", ") : ("],
            "and" => &[") && ("],
            "or" => &[") || ("],
            _ => continue,
        };
        let is_own = functions.iter().any(|function| tokens.get(function.name) == name);
        if tokens.get(at + 1) != "(" || tokens.before(at) == "." || is_own {
            continue;
        }
        let arguments = tokens.arguments(at + 1);
        if arguments.len() == signs.len() + 1 {
            tokens.replace(at, "(");
            for (argument, sign) in arguments.iter().zip(signs.iter().chain(&["))"])) {
                tokens.replace(argument.end, *sign);
            }
        }
    }
}
