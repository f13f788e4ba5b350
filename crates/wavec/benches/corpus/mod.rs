//! Reads the pipelines that the benchmarks compile.

use std::error::Error;
use std::fs;
use std::path::Path;

use walkdir::WalkDir;
use wavec::StageInput;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Modules(Vec<Vec<u32>>);

impl Modules {
    pub fn inputs(&self) -> Vec<StageInput<'_>> {
        self.0.iter().map(|words| StageInput::new(words)).collect()
    }
}

/// The SPIR-V files of each folder that has some, in the order of their names.
pub fn pipelines(root: &str) -> Result<Vec<Modules>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        files.push(entry?.into_path());
    }
    files.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    let folders = files.chunk_by(|a, b| a.parent() == b.parent());
    folders
        .map(|paths| paths.iter().map(|it| words(it)).collect::<Result<_>>().map(Modules))
        .collect()
}

fn words(path: &Path) -> Result<Vec<u32>> {
    Ok(fs::read(path)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}
