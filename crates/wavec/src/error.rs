//! Why a compilation failed.

use std::fmt;

use crate::Stage;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A shader breaks the rules of its language.
    InvalidShader,
    /// The options, the state or the set of stages are wrong, or do not suit the shaders.
    InvalidPipeline,
    /// The input is valid, but the compiler does not implement what it uses.
    Unimplemented,
    /// The input needs something that the GPU does not have.
    MissingHardware,
    /// The input is past one of the compiler's limits.
    Limit,
    /// The compiler found a fault in its own work.
    Internal,
}

/// Why a compilation failed. It displays as the stage, the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    pub kind: ErrorKind,
    /// The index of the [`StageInput`](crate::StageInput) at fault, if one is.
    pub input: Option<usize>,
    /// That input's stage, once it is known.
    pub stage: Option<Stage>,
    /// The offset of the SPIR-V instruction at fault, in words.
    pub word: Option<u32>,
    /// The cause.
    pub message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, input: None, stage: None, word: None, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stage) = self.stage {
            write!(f, "{stage} shader: ")?;
        }
        if let Some(word) = self.word {
            write!(f, "SPIR-V word {word}: ")?;
        }
        if self.kind == ErrorKind::Internal {
            f.write_str("internal error: ")?;
        }
        f.write_str(&self.message)
    }
}
