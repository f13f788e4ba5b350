//! Output files, which appear whole or not at all. Missing folders are created.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io, process};

use anyhow::{Context, Result};

/// Has `write` make the file under another name, so that `path` never holds a part of it.
pub fn write_file(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    Draft::new(path, write)?.publish()
}

/// Replaces none of the files unless all could be written, so that they belong together.
pub fn write_files<'a>(files: impl Iterator<Item = (PathBuf, &'a [u8])>) -> Result<()> {
    // A file may be asked for twice.
    let drafts = BTreeMap::from_iter(files).into_iter();
    let drafts = drafts.map(|(path, content)| Draft::new(&path, |path| fs::write(path, content)));
    drafts.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Draft::publish)
}

/// A file under a name of its own, which is removed unless it is published.
struct Draft {
    target: PathBuf,
    partial: Option<PathBuf>,
}

impl Draft {
    fn new(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<Self> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // A device or a pipe must not be replaced.
        let partial = (target.is_file() || !target.exists())
            .then(|| target.with_added_extension(format!("{}.partial", process::id())));
        let draft = Self { target, partial };
        let keep_mode = |()| match (&draft.partial, fs::metadata(&draft.target)) {
            (Some(partial), Ok(old)) => fs::set_permissions(partial, old.permissions()),
            _ => Ok(()),
        };
        write(draft.partial.as_ref().unwrap_or(&draft.target))
            .and_then(keep_mode)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(draft)
    }

    fn publish(self) -> Result<()> {
        let moved = self.partial.iter().try_for_each(|partial| fs::rename(partial, &self.target));
        moved.with_context(|| format!("cannot write {}", self.target.display()))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(partial) = &self.partial {
            let _ = fs::remove_file(partial);
        }
    }
}
