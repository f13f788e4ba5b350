//! Why a text did not translate.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// One fault in a source text or in a file that it includes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    #[serde(with = "crate::portable")]
    pub path: PathBuf,
    /// Counted from 1.
    pub line: Option<u32>,
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)
    }
}

/// Why a source text did not translate. It prints as one `file:line: cause` line per fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", diagnostics.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
#[non_exhaustive]
pub struct SourceError {
    /// At least one.
    pub diagnostics: Vec<Diagnostic>,
}

impl SourceError {
    pub(crate) fn new(path: &Path, line: Option<u32>, message: impl Into<String>) -> Self {
        let diagnostic = Diagnostic { path: path.to_owned(), line, message: message.into() };
        Self { diagnostics: vec![diagnostic] }
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.message.contains(words))
    }
}
