//! A program reads copies of the sources, whose `#include` lines name each other. So it takes texts
//! from memory, any line ends, and every `#include` that [`search`](crate::search) finds.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::search::{Closure, File};
use crate::text::code_lines;

pub struct Copies<'a> {
    folder: TempDir,
    sources: &'a Closure,
}

impl<'a> Copies<'a> {
    pub fn write(sources: &'a Closure) -> io::Result<Self> {
        let copies = Self { folder: tempfile::tempdir()?, sources };
        for (index, (file, links)) in sources.files.iter().zip(&sources.links).enumerate() {
            let mut text = String::with_capacity(file.text.len());
            for (number, (line, code)) in file.text.lines().zip(code_lines(&file.text)).enumerate()
            {
                match links.iter().find(|link| link.0 == number) {
                    Some(&(_, included)) => {
                        // A comment may end before the directive, or begin after it.
                        let after = code.splitn(3, ['"', '<', '>']).last().unwrap_or_default();
                        let (before, name) =
                            (&line[..line.len() - code.len()], copies.name(included));
                        text += &format!("{before}#include \"{name}\"{after}");
                    }
                    None => text += line,
                }
                text.push('\n');
            }
            fs::write(copies.folder().join(copies.name(index)), text)?;
        }
        Ok(copies)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn name(&self, index: usize) -> String {
        format!("wavec_source_{index}.hlsl")
    }

    pub fn main(&self) -> PathBuf {
        self.folder().join(self.name(0))
    }

    /// The file whose copy a program calls `name`.
    pub fn original(&self, name: &str) -> Option<&'a File> {
        let index = name.rsplit_once("wavec_source_")?.1.strip_suffix(".hlsl")?;
        self.sources.files.get(index.parse::<usize>().ok()?)
    }

    /// The inputs in a rule for Make that are no copies.
    pub fn others_in(&self, rule: &str) -> Vec<PathBuf> {
        let rule = rule.replace("\\ ", "\0").replace("$$", "$");
        let names = rule.split_whitespace().skip(1).filter(|name| self.original(name).is_none());
        let paths = names.map(|name| PathBuf::from(name.replace('\\', "").replace('\0', " ")));
        paths.filter(|path| path.is_file()).collect()
    }
}
