//! Where the Vulkan driver's library and manifest are.

use std::env::{self, consts};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::TempDir;

const MANIFEST: &str = "wavec_icd.json";

/// The library and the manifest. `cargo install` installs only programs, so this one carries them.
#[cfg(feature = "vulkan")]
const EMBEDDED: [&[u8]; 2] = [
    include_bytes!(concat!(env!("WAVEC_DRIVER_FOLDER"), "/libwavec_vulkan.so")),
    include_bytes!(concat!(env!("WAVEC_DRIVER_FOLDER"), "/wavec_icd.json")),
];
#[cfg(not(feature = "vulkan"))]
const EMBEDDED: [&[u8]; 2] = [&[]; 2];

pub struct Driver {
    pub manifest: PathBuf,
    _unpacked: Option<TempDir>,
}

impl Driver {
    /// The embedded one; or else that of a build folder, or where `cargo xtask install` puts it.
    pub fn find() -> Result<Self> {
        let library = format!("{}wavec_vulkan{}", consts::DLL_PREFIX, consts::DLL_SUFFIX);
        if EMBEDDED.iter().all(|file| !file.is_empty()) {
            let folder = TempDir::new()?;
            for (name, bytes) in [&library, MANIFEST].into_iter().zip(EMBEDDED) {
                fs::write(folder.path().join(name), bytes).context("cannot unpack the driver")?;
            }
            return Ok(Self { manifest: folder.path().join(MANIFEST), _unpacked: Some(folder) });
        }
        let program =
            env::current_exe().and_then(fs::canonicalize).context("cannot find this program")?;
        // `cargo test` renews the library only in `deps`.
        let folders =
            ["deps", "", "../lib/wavec"].map(|near| program.with_file_name("").join(near));
        let has_both =
            |folder: &&PathBuf| folder.join(&library).is_file() && folder.join(MANIFEST).is_file();
        let folder = folders.iter().find(has_both).with_context(|| {
            format!("{library} and {MANIFEST} are neither in {} nor in {}: build them with `cargo build --release --workspace`, or install the command with `--features vulkan`", folders[1].display(), folders[2].display())
        })?;
        Ok(Self { manifest: folder.join(MANIFEST), _unpacked: None })
    }
}
