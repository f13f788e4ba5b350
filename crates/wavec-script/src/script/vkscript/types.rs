//! VkScript's names for types.

use crate::script::layout::{DataType, Element, Kind, Layout, Scalar};
use crate::script::names;

fn count(digit: &str) -> Option<usize> {
    if digit.is_empty() { Some(4) } else { digit.parse().ok().filter(|n| (2..=4).contains(n)) }
}

/// The scalar of a prefix such as `i16`, `u` or `d`.
fn prefixed_scalar(prefix: &str) -> Option<Scalar> {
    let (kind, bits) = match prefix.split_at_checked(1) {
        None => (Kind::Float, ""),
        Some(("d", "")) => (Kind::Float, "64"),
        Some(("f", bits @ ("16" | "32" | "64"))) => (Kind::Float, bits),
        Some(("i", bits)) => (Kind::Signed, bits),
        Some(("u", bits)) => (Kind::Unsigned, bits),
        _ => return None,
    };
    let bits = if bits.is_empty() { 32 } else { bits.parse().ok()? };
    [8, 16, 32, 64].contains(&bits).then(|| Scalar::new(kind, bits))
}

/// A GLSL type, such as `uint8_t`, `dvec3` or `mat2x3`.
pub(super) fn data_type(word: &str) -> Option<DataType> {
    if let Some((prefix, rows)) = word.split_once("vec") {
        return Some(DataType::vector(prefixed_scalar(prefix)?, count(rows)?));
    }
    if let Some((prefix, shape)) = word.split_once("mat") {
        let (columns, rows) = shape.split_once('x').unwrap_or((shape, shape));
        let scalar = prefixed_scalar(prefix)?;
        return Some(DataType::Matrix { scalar, rows: count(rows)?, columns: count(columns)? });
    }
    let prefix = match word {
        "float" => String::new(),
        "double" => "d".to_owned(),
        _ => {
            let stems = ["int", "uint", "float"];
            let bits = stems.iter().find_map(|stem| word.strip_prefix(stem))?;
            format!("{}{}", &word[..1], bits.trim_end_matches("_t"))
        }
    };
    Some(DataType::vector(prefixed_scalar(&prefix)?, 1))
}

/// A format, or `gl_type/glsl_type`: the stored type, and one that gives the number of components.
pub(super) fn vertex_element(text: &str) -> Option<Element> {
    let Some((stored, shape)) = text.split_once('/') else { return names::format_element(text) };
    let scalar = prefixed_scalar(match stored {
        "byte" => "i8",
        "ubyte" => "u8",
        "short" => "i16",
        "ushort" => "u16",
        "int" => "i",
        "uint" => "u",
        "half" => "f16",
        "float" => "",
        "double" => "d",
        _ => return None,
    })?;
    let DataType::Matrix { rows, columns: 1, .. } = data_type(shape)? else { return None };
    Some(DataType::vector(scalar, rows).element(Layout::Std430))
}
