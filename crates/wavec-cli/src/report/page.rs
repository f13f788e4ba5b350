//! The page. Its index comes first and shows at once; a shader's details are parsed when it is opened.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Entry;
use crate::files;

#[derive(Default)]
pub struct Page {
    index: Vec<String>,
    /// For each shader, with the numbers of its files.
    details: Vec<(String, Vec<usize>)>,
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

    pub fn add(&mut self, entry: Entry) {
        let number = |file| {
            let next = self.files.len();
            *self.files.entry(file).or_insert(next)
        };
        self.details.push((entry.details, entry.files.into_iter().map(number).collect()));
        self.index.push(entry.index);
    }

    pub fn add_failure(&mut self, pipeline: &str, message: String) {
        self.failures.push(Failure { pipeline: pipeline.into(), message });
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        files::write_file(path, |path| self.write(File::create(path)?))
    }

    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let (mut out, failures) = (BufWriter::new(out), script_data(&self.failures)?);
        let (compiler, shaders) =
            (concat!("wavec ", env!("CARGO_PKG_VERSION")), self.index.join(","));
        let details = std::fmt::from_fn(|f| {
            for (number, (json, files)) in self.details.iter().enumerate() {
                writeln!(
                    f,
                    r#"<script type="application/json" data-files="{files:?}" id="shader{number}">{json}</script>"#
                )?;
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
        out.flush()
    }
}
