//! Input files and standard input, as bytes, text or SPIR-V.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use wavec::source::assembly::assemble;

use crate::shader_file::{Kind, STANDARD_INPUT, ShaderFile, why_unreadable};

const MAX_FILE_MIB: u64 = 256;
const MAX_FILE_BYTES: u64 = MAX_FILE_MIB << 20;

/// What a shader file holds.
pub enum Content {
    Spirv(Vec<u32>),
    Source(String),
    Tgsi(String),
}

/// The path as messages give it.
pub fn shown(path: &Path) -> &Path {
    if path == STANDARD_INPUT { Path::new("<stdin>") } else { path }
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    // Each thread of a batch may ask for it.
    static STANDARD_INPUT_BYTES: OnceLock<io::Result<Vec<u8>>> = OnceLock::new();
    let too_large = || format!("the file is larger than the limit of {MAX_FILE_MIB} MiB");
    let bytes = if path == STANDARD_INPUT {
        let bytes = STANDARD_INPUT_BYTES.get_or_init(|| read_bounded(io::stdin()));
        bytes.as_ref().map_err(|error| anyhow!("{error}"))?.clone()
    } else {
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, too_large());
        read_bounded(file)?
    };
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, too_large());
    Ok(bytes)
}

fn read_bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The text of a file, without its byte-order mark and with `\n` for any line end.
pub fn read_text(path: &Path) -> Result<String> {
    text(&read_file(path)?)
}

fn text(bytes: &[u8]) -> Result<String> {
    ensure!(
        !bytes.contains(&0),
        "the text holds a NUL byte: it must be UTF-8, not UTF-16 or binary"
    );
    let text = String::from_utf8_lossy(bytes);
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// SPIR-V is known by its content, whatever the file's name says.
pub fn read_shader(file: &ShaderFile) -> Result<Content> {
    let place = || shown(&file.path).display().to_string();
    let bytes = read_file(&file.path).with_context(place)?;
    if let Some(words) = spirv_words(&bytes).with_context(place)? {
        return Ok(Content::Spirv(words));
    }
    if let Some(cause) = why_unreadable(&file.path).filter(|_| file.kind.is_none()) {
        bail!("{}: {cause}", place());
    }
    if file.kind == Some(Kind::Spirv) && !bytes.is_empty() {
        bail!("{}: not SPIR-V: it does not begin with the magic number", place());
    }
    let text = text(&bytes).with_context(place)?;
    ensure!(!text.trim().is_empty(), "{}: the file is empty", place());
    ensure!(!wavec_script::is_script(&file.path), "{}: this is a script, for `wavec run`", place());
    if file.kind == Some(Kind::Tgsi) {
        return Ok(Content::Tgsi(text));
    }
    if file.kind != Some(Kind::Assembly) {
        return Ok(Content::Source(text));
    }
    let words = assemble(&text, (1, 6));
    words
        .map(Content::Spirv)
        .map_err(|error| anyhow!("{}:{}: {}", place(), error.line, error.message))
}

pub fn holds_spirv(path: &Path) -> bool {
    // Reading a pipe would use it up.
    path.is_file() && read_file(path).is_ok_and(|bytes| is_spirv(&bytes))
}

pub fn is_spirv(bytes: &[u8]) -> bool {
    !matches!(spirv_words(bytes), Ok(None))
}

/// The words of a SPIR-V module in either byte order, or `None` if `bytes` are something else.
fn spirv_words(bytes: &[u8]) -> Result<Option<Vec<u32>>> {
    let (words, rest) = bytes.as_chunks::<4>();
    let orders = [u32::from_le_bytes, u32::from_be_bytes];
    let fits =
        |read: &fn([u8; 4]) -> u32| words.first().copied().map(read) == Some(spirv::MAGIC_NUMBER);
    let Some(read) = orders.into_iter().find(fits) else { return Ok(None) };
    ensure!(
        rest.is_empty(),
        "the SPIR-V is cut short or damaged: {} bytes are not whole words",
        bytes.len()
    );
    Ok(Some(words.iter().copied().map(read).collect()))
}
