//! Why a script did not succeed.

use wavec_driver::ErrorKind;

use crate::report::Status;

/// A failed check, a missing hardware feature, or anything else that stopped the work.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Error {
    pub status: Status,
    /// The script line that it concerns.
    pub line: Option<u32>,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, line: None, message: message.into() }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(Status::Error, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(Status::Fail, message)
    }

    /// Only for what the GPU's hardware lacks.
    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self::new(Status::Unsupported, message)
    }

    /// Names the line, unless a more exact one is known.
    pub(crate) fn at(self, line: u32) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }
}

impl From<wavec_driver::Error> for Error {
    fn from(error: wavec_driver::Error) -> Self {
        match error.kind {
            ErrorKind::MissingHardware => Self::unsupported(error.message),
            _ => Self::invalid(error.message),
        }
    }
}

impl From<wavec::Error> for Error {
    fn from(error: wavec::Error) -> Self {
        wavec_driver::Error::from(error).into()
    }
}

impl From<wavec_sim::Unmapped> for Error {
    fn from(unmapped: wavec_sim::Unmapped) -> Self {
        wavec_driver::Error::from(unmapped).into()
    }
}
