//! Why a call did not succeed.

use wavec_sim::{Fault, Unmapped};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Debug)]
pub enum ErrorKind {
    /// The call or a shader is invalid, or uses what is not implemented.
    Invalid,
    /// The GPU lacks what it takes.
    MissingHardware,
    /// A draw, or one of its task workgroups, asks for more workgroups than a draw may have.
    TooManyWorkgroups,
    /// The simulator stopped.
    Fault(Box<Fault>),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, message: message.into() }
    }

    pub(crate) fn unsupported(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::MissingHardware, message: message.into() }
    }
}

impl From<wavec::Error> for Error {
    fn from(error: wavec::Error) -> Self {
        match error.kind {
            wavec::ErrorKind::MissingHardware => Self::unsupported(error.to_string()),
            _ => Self::invalid(error.to_string()),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let message = format!("the simulator stopped: {fault}");
        Self { kind: ErrorKind::Fault(Box::new(fault)), message }
    }
}

impl From<Unmapped> for Error {
    fn from(unmapped: Unmapped) -> Self {
        Self::invalid(unmapped.to_string())
    }
}
