//! Puts the manifest beside the library, where the loader and `wavec vulkan` expect it.

use std::path::PathBuf;
use std::{env, fs, io};

const MANIFEST: &str = "wavec_icd.json";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={MANIFEST}");
    // The loader closes the library with each instance, but pipelines are numbered by process.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let Some(profile) = out.ancestors().find(|it| it.join("deps").is_dir()) else { return Ok(()) };
    // `cargo test` leaves the library in `deps` alone.
    for folder in [profile, &profile.join("deps")] {
        fs::copy(MANIFEST, folder.join(MANIFEST))?;
    }
    Ok(())
}
