//! Mutants of Fossilize archives. Most are packed anew, since checksums would hide the damage.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};
use wavec_capture::fossilize::{pack, tag, unpack};

use super::Subject;
use super::files::damage_bytes;
use super::readers::{self, Outcome};

/// Larger samples cost more and show no more.
const MAX_SAMPLE_BYTES: u64 = 128 << 10;

pub struct Archives {
    paths: Vec<PathBuf>,
    mutant: Vec<u8>,
}

impl Archives {
    pub fn load(trees: &[PathBuf]) -> Result<Self> {
        let entries = trees.iter().flat_map(|tree| walkdir::WalkDir::new(tree).sort_by_file_name());
        let small = entries
            .flatten()
            .filter(|it| it.metadata().is_ok_and(|it| it.len() < MAX_SAMPLE_BYTES));
        let paths = small.map(walkdir::DirEntry::into_path);
        let paths =
            Vec::from_iter(paths.filter(|it| unpack(it).is_ok_and(|entries| !entries.is_empty())));
        ensure!(!paths.is_empty(), "there are no small archives");
        Ok(Self { paths, mutant: Vec::new() })
    }
}

/// Changes, repeats or removes one value at any depth.
fn damage_json(value: &mut Value, hashes: &[u64], random: &mut Rng) {
    const NUMBERS: [u64; 12] =
        [0, 1, 2, 7, 8, 31, 32, 33, 2048, 1_000_351_000, u32::MAX as u64, u64::MAX];
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let at = random.usize(..fields.len());
            let Some(name) = fields.keys().nth(at).cloned() else { return };
            match random.u32(..16) {
                0 => drop(fields.remove(&name)),
                _ => damage_json(&mut fields[&name], hashes, random),
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let at = random.usize(..items.len());
            match random.u32(..8) {
                0 => drop(items.remove(at)),
                1 => items.extend(vec![items[at].clone(); 1 << random.u32(..7)]),
                _ => damage_json(&mut items[at], hashes, random),
            }
        }
        Value::String(_) => {
            *value = json!(format!("{:016x}", hashes[random.usize(..hashes.len())]))
        }
        _ if random.bool() => *value = json!(random.u32(..190)),
        _ => *value = json!(NUMBERS[random.usize(..NUMBERS.len())]),
    }
}

impl Subject for Archives {
    fn mutate(&mut self, random: &mut Rng) {
        let path = &self.paths[random.usize(..self.paths.len())];
        if random.u32(..4) == 0 {
            self.mutant = fs::read(path).unwrap_or_default();
            (0..1 << random.u32(..6)).for_each(|_| damage_bytes(&mut self.mutant, random));
            let cut = if random.bool() { 0 } else { random.usize(..self.mutant.len()) };
            return self.mutant.truncate(self.mutant.len() - cut);
        }
        let mut entries = unpack(path).unwrap_or_default();
        entries.retain(|entry| entry.0 != tag::LINK || random.u32(..8) == 0);
        let hashes = Vec::from_iter(entries.iter().map(|entry| entry.1));
        for (_, _, payload) in entries.iter_mut().filter(|entry| !entry.2.is_empty()) {
            let end = payload.iter().position(|&byte| byte == 0).unwrap_or(payload.len());
            match (random.u32(..8), serde_json::from_slice::<Value>(&payload[..end])) {
                (0, _) => damage_bytes(payload, random),
                (1..4, Ok(mut json)) => {
                    (0..1 << random.u32(..4)).for_each(|_| damage_json(&mut json, &hashes, random));
                    payload.splice(..end, json.to_string().into_bytes());
                }
                _ => {}
            }
        }
        self.mutant = pack(entries.iter().map(|(tag, hash, payload)| (*tag, *hash, &payload[..])));
    }

    fn read(&mut self) -> Outcome {
        readers::fossilize(&self.mutant)
    }

    fn save(&self, folder: &Path) -> Result<String> {
        fs::write(folder.join("mutant.foz"), &self.mutant)?;
        Ok(format!("{} bytes", self.mutant.len()))
    }
}
