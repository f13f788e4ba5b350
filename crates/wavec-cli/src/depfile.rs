//! The rules of `--depfile`, as Make and Ninja read them.

use std::path::Path;

use anyhow::{Context, Result};

/// The outputs depend on the inputs.
pub fn rule(outputs: &[impl AsRef<Path>], inputs: &[impl AsRef<Path>]) -> Result<String> {
    Ok(format!("{}: {}\n", list(outputs)?, list(inputs)?))
}

fn list(paths: &[impl AsRef<Path>]) -> Result<String> {
    let mut names = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let name = path.to_str().filter(|name| !name.contains(char::is_control));
        let name = name.with_context(|| format!("a depfile cannot name {path:?}"))?;
        let name = name.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$");
        let name = if cfg!(windows) { name } else { name.replace(':', "\\:") };
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names.join(" "))
}
