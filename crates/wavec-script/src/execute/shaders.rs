//! A script's shaders to SPIR-V.

use std::path::Path;

use wavec::source::{self, SourceOptions, assembly};

use crate::Controls;
use crate::error::{Error, Result};
use crate::script::{Attachment, Code, Language, Origin, Script, Shader};

/// An error at a line of the shader's own text.
fn error_in(shader: &Shader, line: Option<u32>, message: &str) -> Error {
    match (&shader.origin, line) {
        (Origin::Inline(first), Some(line)) => Error::invalid(message).at(first + line.max(1) - 1),
        (Origin::File(path), Some(line)) => {
            Error::invalid(format!("{}:{line}: {message}", path.display())).at(shader.line)
        }
        (_, None) => Error::invalid(format!("shader `{}`: {message}", shader.name)).at(shader.line),
    }
}

fn to_words(bytes: &[u8]) -> Option<Vec<u32>> {
    let (words, rest) = bytes.as_chunks();
    rest.is_empty().then(|| words.iter().copied().map(u32::from_le_bytes).collect())
}

/// Bytes such as `0x03 0x02 0x23 0x07`.
fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let byte = |word: &str| u8::from_str_radix(word.trim_start_matches("0x"), 16).ok();
    text.split(|c: char| c.is_whitespace() || c == ',')
        .filter(|w| !w.is_empty())
        .map(byte)
        .collect()
}

pub(super) fn to_spirv(
    script: &Script,
    attachment: &Attachment,
    path: &Path,
    source_lines: bool,
    controls: Controls,
) -> Result<Vec<u32>> {
    let shader = &script.shaders[attachment.shader];
    let needs_1_4 = script.requires("VK_KHR_spirv_1_4")
        || attachment.stage.is_for_rays()
        || !script.structures.is_empty();
    let default_version = (1, if needs_1_4 { 4 } else { 3 });
    let version = shader.spirv_version.unwrap_or(default_version);
    let not_words = || error_in(shader, None, "its bytes are not a whole number of words");
    let (language, text) = match &shader.code {
        Code::Binary(bytes) => return to_words(bytes).ok_or_else(not_words),
        Code::Text(Language::Hex, text) => {
            let bytes =
                parse_hex(text).ok_or_else(|| error_in(shader, None, "expected hex bytes"))?;
            return to_words(&bytes).ok_or_else(not_words);
        }
        Code::Text(Language::Assembly, text) => {
            let words = assembly::assemble(text, version);
            return words.map_err(|error| error_in(shader, Some(error.line), &error.message));
        }
        Code::Text(Language::Glsl, text) => (source::Language::Glsl, text),
        Code::Text(Language::Hlsl, text) => (source::Language::Hlsl, text),
        Code::Text(Language::Wgsl, _) if !attachment.specializations.is_empty() => {
            return Err(error_in(shader, None, "`SPECIALIZE` cannot set WGSL's overrides"));
        }
        Code::Text(Language::Wgsl, text) => (source::Language::Wgsl, text),
    };
    let path = if let Origin::File(path) = &shader.origin { path } else { path };
    let mut options = SourceOptions::new(language, attachment.stage, path);
    options.spirv_version = version;
    options.source_lines = source_lines;
    controls.add_to(&mut options);
    options.combines_samplers = true;
    if let Origin::Inline(first) = shader.origin {
        options.lines_before = first.saturating_sub(1);
    }
    options.virtual_files = script.virtual_files.clone();
    if language != source::Language::Glsl {
        options.entry_point = Some(attachment.entry_point.clone());
    }
    // naga counts the lines of its text, so that is moved to its place in the script.
    let moved = if language == source::Language::Wgsl {
        std::mem::take(&mut options.lines_before)
    } else {
        0
    };
    let text = "\n".repeat(moved as usize) + text;
    source::to_spirv(&text, &options).map_err(|error| match error.diagnostics.first() {
        Some(first) if first.path == path => {
            error_in(shader, first.line.map(|line| line.saturating_sub(moved)), &first.message)
        }
        _ => error_in(shader, None, &error.to_string()),
    })
}
