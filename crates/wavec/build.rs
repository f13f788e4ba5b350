//! Names this build of the compiler, for keys and stored code: by its version, and by its sources
//! where they lie side by side, as in a checkout.

use std::path::Path;
use std::{env, fs, io};

use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

/// The crates on which the code depends, besides this one.
const CRATES: [&str; 8] = ["isa", "ir", "abi", "rays", "front", "lower", "codegen", "llvm"];

fn main() -> io::Result<()> {
    let mut hash = Xxh3::new();
    hash.update(env!("CARGO_PKG_VERSION").as_bytes());
    let siblings = CRATES.map(|name| format!("../wavec-{name}/src"));
    for folder in siblings.iter().map(String::as_str).chain(["src"]) {
        if !Path::new(folder).is_dir() {
            continue;
        }
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                hash.update(&fs::read(entry.path())?);
            }
        }
    }
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("build"), hash.digest128().to_le_bytes())
}
