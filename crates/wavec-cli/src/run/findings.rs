//! The bugs that a run has found in its shaders.

use serde::Serialize;
use wavec_driver::{Bug, Place};

use crate::output::{self, one_line};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Policy {
    /// Do not look for them, which is faster
    Ignore,
    /// Report them
    Warn,
    /// Report them, and exit with status 1
    Fail,
}

#[derive(Serialize)]
pub struct Record<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    message: String,
    count: u64,
}

pub fn sentence(bug: &Bug) -> String {
    format!("{}: {}: {}", bug.place, bug.kind.name(), bug.message)
}

impl<'a> From<&'a Bug> for Record<'a> {
    fn from(bug: &'a Bug) -> Self {
        let (file, line) = match &bug.place {
            Place::Line { file, line, .. } => (Some(file.as_str()), Some(*line)),
            Place::Word(..) => (None, None),
        };
        Self { kind: bug.kind.name(), file, line, message: sentence(bug), count: bug.count }
    }
}

pub fn print(bug: &Bug, policy: Policy, gpu: &str) {
    let level = if policy == Policy::Fail { "error" } else { "warning" };
    let times =
        if bug.count > 1 { format!(" (the first of {} times)", bug.count) } else { String::new() };
    output::note(&format!("{level}: {gpu}{}{times}", one_line(&sentence(bug))));
    if let Place::Line { line, text: Some(text), .. } = &bug.place {
        output::note(&format!("{line:6} | {}", one_line(&text.replace('\t', " "))));
    }
}
