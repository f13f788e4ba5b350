//! Parts and pipelines as bytes, for a cache.
//!
//! A mark, the build and a checksum precede the fields, in borsh's encoding. Only the same build reads
//! them, so their form may change freely.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::piece::StageSet;
use crate::{Error, ErrorKind, Part, Pipeline, Stage};

/// It changes with any source file of the compiler.
pub(crate) const BUILD: &[u8; 16] = include_bytes!(concat!(env!("OUT_DIR"), "/build"));

const PART: &[u8; 8] = b"wavec.pt";
const PIPELINE: &[u8; 8] = b"wavec.pl";
const CHECKSUM_START: usize = PART.len() + BUILD.len();
const HEADER_BYTES: usize = CHECKSUM_START + 16;

impl Part {
    /// All of it, for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&self) -> Vec<u8> {
        write(PART, self)
    }

    /// Bytes that are damaged or from another build give [`ErrorKind::InvalidBytes`]. The checksum
    /// is no signature: do not load bytes from someone whom you would not let run code on the GPU.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        read(PART, "part", bytes)
    }
}

impl Pipeline {
    /// All of it but [`passes`](Self::passes), for [`from_bytes`](Self::from_bytes).
    pub fn to_bytes(&self) -> Vec<u8> {
        write(PIPELINE, self)
    }

    /// As [`Part::from_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        read(PIPELINE, "pipeline", bytes)
    }
}

/// Appends `value` to `bytes`.
pub(crate) fn encode(value: &impl BorshSerialize, bytes: &mut Vec<u8>) {
    // Only a list of more than 4 billion elements could fail.
    let _ = value.serialize(bytes);
}

fn write(mark: &[u8], value: &impl BorshSerialize) -> Vec<u8> {
    let mut bytes = [mark, BUILD, &[0; 16]].concat();
    encode(value, &mut bytes);
    let (header, fields) = bytes.split_at_mut(HEADER_BYTES);
    header[CHECKSUM_START..].copy_from_slice(&xxh3_128(fields).to_le_bytes());
    bytes
}

fn read<T: BorshDeserialize>(mark: &[u8], what: &str, bytes: &[u8]) -> Result<T, Error> {
    let error =
        |cause: &str| Error::new(ErrorKind::InvalidBytes, format!("the bytes are {cause} {what}"));
    let Some((header, fields)) =
        bytes.split_at_checked(HEADER_BYTES).filter(|_| bytes.starts_with(mark))
    else {
        return Err(error("no stored"));
    };
    if !header[mark.len()..].starts_with(BUILD) {
        return Err(error("another build's"));
    }
    let is_whole = header[CHECKSUM_START..] == xxh3_128(fields).to_le_bytes();
    is_whole.then(|| T::try_from_slice(fields).ok()).flatten().ok_or_else(|| error("a damaged"))
}

pub(crate) fn write_stages(stages: &[Stage], out: &mut impl Write) -> io::Result<()> {
    StageSet::of(stages.iter().copied()).serialize(out)
}

pub(crate) fn read_stages(bytes: &mut impl Read) -> io::Result<&'static [Stage]> {
    BorshDeserialize::deserialize_reader(bytes).map(StageSet::list)
}
