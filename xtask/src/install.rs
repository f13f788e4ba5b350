//! Installs the command together with the Vulkan driver, which `cargo install` cannot do.

use std::env::{self, consts};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Builds and installs PREFIX/bin/wavec, and the Vulkan driver in PREFIX/lib/wavec
#[derive(clap::Args)]
pub struct Args {
    /// [default: cargo's own folder, such as ~/.cargo]
    #[arg(long)]
    prefix: Option<PathBuf>,
    /// Build nothing, and take the files from this folder
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<bool> {
    let prefix = args.prefix.or(env::var_os("CARGO_HOME").map(PathBuf::from));
    let prefix = prefix.context("CARGO_HOME is not set: give `--prefix`")?;
    let built = args.from.map_or_else(build, Ok)?;
    let files = [
        ("bin", format!("wavec{}", consts::EXE_SUFFIX)),
        ("lib/wavec", format!("{}wavec_vulkan{}", consts::DLL_PREFIX, consts::DLL_SUFFIX)),
        ("lib/wavec", "wavec_icd.json".to_owned()),
    ];
    for (folder, name) in files {
        let (from, folder) = (built.join(&name), prefix.join(folder));
        replace(&from, &folder, &name)
            .with_context(|| format!("cannot copy {} to {}", from.display(), folder.display()))?;
        println!("{}", folder.join(name).display());
    }
    Ok(true)
}

/// Returns the folder of the results.
fn build() -> Result<PathBuf> {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--locked", "--release", "-p", "wavec-cli", "-p", "wavec-vulkan"])
        .status()?;
    ensure!(status.success(), "the build failed");
    let own = env::current_exe()?;
    Ok(own.ancestors().nth(2).context("xtask is not in a target folder")?.join("release"))
}

/// By renaming, since a running program may have the old file mapped.
fn replace(from: &Path, folder: &Path, name: &str) -> Result<()> {
    fs::create_dir_all(folder)?;
    let copy = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    fs::copy(from, &copy)?;
    Ok(copy.persist(folder.join(name))?)
}
