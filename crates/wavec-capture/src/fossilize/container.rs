//! The file of an archive: a header, then entries that each have a kind, a hash and a payload.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;

use anyhow::{Result, anyhow, bail, ensure};

const MAGIC: &[u8; 15] = b"\x81FOSSILIZEDB\0\0\0";
const VERSIONS: RangeInclusive<u8> = 5..=6;
const FILE_HEADER_BYTES: u64 = 16;
/// 40 hexadecimal digits, then four words.
const ENTRY_HEADER_BYTES: usize = 56;
const STORED: u32 = 1;
const DEFLATED: u32 = 2;
const MAX_PAYLOAD_MIB: u32 = 64;

/// The kinds of entries.
pub mod tag {
    pub const APPLICATION: u8 = 0;
    pub const SET_LAYOUT: u8 = 2;
    pub const PIPELINE_LAYOUT: u8 = 3;
    pub const MODULE: u8 = 4;
    pub const RENDER_PASS: u8 = 5;
    pub const GRAPHICS: u8 = 6;
    pub const COMPUTE: u8 = 7;
    /// Ties another entry to an application.
    pub const LINK: u8 = 8;
    pub const RAY_TRACING: u8 = 9;
}

/// Where a payload lies, and how it is stored.
#[derive(Clone, Copy)]
pub struct Entry {
    pub tag: u8,
    pub hash: u64,
    offset: u64,
    stored_bytes: u32,
    is_deflated: bool,
    checksum: u32,
    bytes: u32,
}

impl Entry {
    fn parse(header: &[u8], offset: u64) -> Option<Self> {
        let (name, words) = header.split_at(40);
        // No tag is near 256, so only damage sets these digits. Other caches fill them with a hash.
        let name = str::from_utf8(name.strip_prefix(&[b'0'; 22])?).ok()?;
        let name = u128::from_str_radix(name, 16).ok()?;
        let [stored_bytes, format, checksum, bytes] =
            [0, 1, 2, 3].map(|at| u32::from_le_bytes(words.as_chunks().0[at]));
        (format == DEFLATED || format == STORED && stored_bytes == bytes).then_some(Self {
            tag: (name >> 64) as u8,
            hash: name as u64,
            offset: offset + ENTRY_HEADER_BYTES as u64,
            stored_bytes,
            is_deflated: format == DEFLATED,
            checksum,
            bytes,
        })
    }

    /// Steam also keeps lists of hashes in this format.
    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    fn end(&self) -> u64 {
        self.offset + u64::from(self.stored_bytes)
    }

    pub fn payload(&self, mut file: &File) -> Result<Vec<u8>> {
        ensure!(
            self.bytes.max(self.stored_bytes) <= MAX_PAYLOAD_MIB << 20,
            "it is larger than the limit of {MAX_PAYLOAD_MIB} MiB"
        );
        let mut stored = Vec::with_capacity(self.stored_bytes as usize);
        file.seek(SeekFrom::Start(self.offset))?;
        file.take(self.stored_bytes.into()).read_to_end(&mut stored)?;
        ensure!(stored.len() == self.stored_bytes as usize, "the archive ends within it");
        ensure!(
            self.checksum == 0 || self.checksum == crc32fast::hash(&stored),
            "its checksum is wrong"
        );
        if !self.is_deflated {
            return Ok(stored);
        }
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&stored, self.bytes as usize)
            .map_err(|_| anyhow!("it cannot be decompressed"))
    }
}

/// What a file holds, in its order.
#[derive(Default)]
pub struct Contents {
    pub entries: Vec<Entry>,
    /// Where an entry should start, and none does.
    pub damaged_offsets: Vec<u64>,
}

/// Reads only the headers. After a damaged one, it goes on at the next that looks whole.
pub fn scan(file: &File) -> Result<Contents> {
    let (length, mut reader) = (file.metadata()?.len(), BufReader::new(file));
    let mut start = [0; FILE_HEADER_BYTES as usize];
    let is_archive = reader.read_exact(&mut start).is_ok() && start.starts_with(MAGIC);
    ensure!(is_archive, "not a Fossilize archive: it does not begin with `FOSSILIZEDB`");
    let version = start[MAGIC.len()];
    if !VERSIONS.contains(&version) {
        bail!(
            "the archive has version {version}, and only {} to {} are known",
            VERSIONS.start(),
            VERSIONS.end()
        );
    }
    let (mut contents, mut offset) = (Contents::default(), FILE_HEADER_BYTES);
    let mut header = [0; ENTRY_HEADER_BYTES];
    while offset != length {
        let is_whole = offset + ENTRY_HEADER_BYTES as u64 <= length;
        if is_whole {
            reader.read_exact(&mut header)?;
            if let Some(entry) = Entry::parse(&header, offset) {
                reader.seek_relative(entry.stored_bytes.into())?;
                offset = entry.end();
                contents.entries.push(entry);
                continue;
            }
        }
        // The fault may be in the size of the entry before, which then fails when it is read.
        let from = contents.entries.last().map_or(offset, |last| last.offset);
        let from = from.max(contents.damaged_offsets.last().map_or(0, |last| last + 1));
        let next = next_header(&mut reader, from)?;
        let is_size_wrong = next.is_some_and(|next| next < offset + ENTRY_HEADER_BYTES as u64)
            || contents
                .entries
                .last()
                .is_some_and(|last| last.end() == offset && last.payload(file).is_err());
        // A program that is killed leaves part of an entry at the end.
        if is_whole && !is_size_wrong {
            contents.damaged_offsets.push(offset);
        }
        offset = next.unwrap_or(length);
        reader.seek(SeekFrom::Start(offset))?;
    }
    Ok(contents)
}

fn next_header(reader: &mut BufReader<&File>, mut offset: u64) -> io::Result<Option<u64>> {
    const CHUNK_BYTES: usize = 4096;
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        reader.seek(SeekFrom::Start(offset))?;
        reader.take((CHUNK_BYTES + ENTRY_HEADER_BYTES) as u64).read_to_end(&mut chunk)?;
        let mut headers = chunk.windows(ENTRY_HEADER_BYTES);
        if let Some(at) = headers.position(|header| Entry::parse(header, 0).is_some()) {
            return Ok(Some(offset + at as u64));
        }
        if chunk.len() <= CHUNK_BYTES {
            return Ok(None);
        }
        offset += CHUNK_BYTES as u64;
    }
}

/// An archive of these tags, hashes and payloads, without compression or checksums.
pub fn pack<'a>(entries: impl IntoIterator<Item = (u8, u64, &'a [u8])>) -> Vec<u8> {
    let mut bytes = [&MAGIC[..], &[*VERSIONS.end()]].concat();
    for (tag, hash, payload) in entries {
        let size = payload.len() as u32;
        bytes.extend(format!("{tag:024x}{hash:016x}").bytes());
        bytes.extend([size, STORED, 0, size].iter().flat_map(|word| word.to_le_bytes()));
        bytes.extend(payload);
    }
    bytes
}
