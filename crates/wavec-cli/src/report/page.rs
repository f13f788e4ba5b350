//! The page. Its index comes first and shows at once; a shader's details are parsed when it is opened.

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use super::Entry;
use crate::files;

#[derive(Default)]
pub struct Page {
    index: Vec<String>,
    /// A line for each shader. An archive's would not fit in memory.
    details: Option<File>,
    /// Shaders share their headers.
    files: HashMap<String, usize>,
    failures: Vec<Failure>,
}

#[derive(Serialize)]
struct Failure {
    pipeline: String,
    message: String,
}

/// Without `<`, nothing in the data can end its element. The script uses it only as text.
pub fn script_data(value: &impl Serialize) -> serde_json::Result<String> {
    let mut json = serde_json::to_string(value)?.replace('<', "\\u003c");
    json.shrink_to_fit();
    Ok(json)
}

impl Page {
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn add(&mut self, entry: Entry) -> Result<()> {
        let number = |file| {
            let next = self.files.len();
            *self.files.entry(file).or_insert(next)
        };
        let files = Vec::from_iter(entry.files.into_iter().map(number));
        let (number, json) = (self.index.len(), entry.details);
        let line = format!(
            "<script type=\"application/json\" data-files=\"{files:?}\" id=\"shader{number}\">{json}</script>\n"
        );
        self.index.push(entry.index);
        let details = self.details.take().map_or_else(tempfile::tempfile, Ok);
        let written = details.and_then(|file| self.details.insert(file).write_all(line.as_bytes()));
        written.context("cannot write a temporary file")
    }

    pub fn add_failure(&mut self, pipeline: &str, message: String) {
        self.failures.push(Failure { pipeline: pipeline.into(), message });
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_file(path, |path| self.write(File::create(path)?))
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let (mut out, failures) = (BufWriter::new(out), script_data(&self.failures)?);
        let compiler = concat!("wavec ", env!("CARGO_PKG_VERSION"));
        let shaders = std::fmt::from_fn(|f| {
            let mut entries = self.index.iter().enumerate();
            entries.try_for_each(|(at, json)| write!(f, "{}{json}", if at == 0 { "" } else { "," }))
        });
        self.details.iter().try_for_each(|mut file| file.rewind())?;
        let unread = Cell::new(Ok(()));
        let details = std::fmt::from_fn(|f| {
            for line in self.details.iter().flat_map(|file| BufReader::new(file).lines()) {
                let Ok(line) = line.map_err(|error| unread.set(Err(error))) else { break };
                writeln!(f, "{line}")?;
            }
            let mut files = Vec::from_iter(&self.files);
            files.sort_by_key(|file| file.1);
            files.into_iter().try_for_each(|(json, number)| {
                writeln!(f, r#"<script type="application/json" id="file{number}">{json}</script>"#)
            })
        });
        write!(
            out,
            include_str!("page.html"),
            style = include_str!("page.css"),
            data = format_args!(
                r#"{{"compiler":"{compiler}","failures":{failures},"shaders":[{shaders}]}}"#
            ),
            script = concat!(
                include_str!("elements.js"),
                include_str!("charts.js"),
                include_str!("blame.js"),
                include_str!("profile.js"),
                include_str!("shader.js"),
                include_str!("page.js")
            ),
            details = details,
        )?;
        unread.into_inner().and(out.flush())
    }
}
