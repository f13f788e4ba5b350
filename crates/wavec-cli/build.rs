//! With the feature `vulkan`, says where cargo leaves the driver's files, which the command embeds.

use std::fs::File;
use std::path::PathBuf;
use std::{env, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_VULKAN").is_none() {
        return Ok(());
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let folder = out.ancestors().map(|it| it.join("deps")).find(|it| it.is_dir()).unwrap_or(out);
    let library = folder.join("libwavec_vulkan.so");
    // `cargo check` links no library.
    File::options().append(true).create(true).open(&library)?;
    println!("cargo::rustc-env=WAVEC_DRIVER_FOLDER={}", folder.display());
    Ok(())
}
