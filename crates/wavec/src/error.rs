//! Why a compilation failed.

use std::fmt;

use wavec_front::{spirv, tgsi};
use wavec_ir::Position;

use crate::{ShaderCode, Stage};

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
    /// A program that the options ask for is missing, too old, or has failed.
    Tool,
    /// Stored bytes are damaged, or from another build of the compiler. A cache takes that as a miss.
    InvalidBytes,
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
    /// Its file and line, as text, if the module has debug information. For TGSI, `LINE:COLUMN`.
    pub line: Option<String>,
    /// The cause.
    pub message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, input: None, stage: None, word: None, line: None, message: message.into() }
    }

    fn at(self, position: Position) -> Self {
        let word = crate::source_map::word(position);
        Self { word: (word != 0).then_some(word), ..self }
    }

    /// Blames the input that holds `code`, unless one is blamed already.
    pub(crate) fn within(self, input: usize, stage: Option<Stage>, code: ShaderCode<'_>) -> Self {
        if self.input.is_some() {
            return self;
        }
        if let Some(text) = code.tgsi() {
            let place = self.word.and_then(|word| tgsi::locate(text, Position(word)));
            let line = place.map(|(line, column)| format!("{line}:{column}"));
            let stage = self.stage.or(code.tgsi_stage()).or(stage);
            return Self { input: Some(input), stage, word: None, line, ..self };
        }
        let line = self.word.and_then(|word| spirv::LineTable::new(code.spirv()?).find(word));
        let line = line.map(|line| line.to_string());
        Self { input: Some(input), stage: self.stage.or(stage), line, ..self }
    }
}

impl From<spirv::Error> for Error {
    fn from(error: spirv::Error) -> Self {
        let kind = match error.kind {
            spirv::ErrorKind::Invalid => ErrorKind::InvalidShader,
            spirv::ErrorKind::Unsupported => ErrorKind::Unimplemented,
            spirv::ErrorKind::MissingHardware => ErrorKind::MissingHardware,
            spirv::ErrorKind::Limit => ErrorKind::Limit,
        };
        let message = match error.opcode {
            Some(opcode) => format!("{} ({opcode})", error.cause),
            None => error.cause,
        };
        Self { word: error.offset, ..Self::new(kind, message) }
    }
}

impl From<tgsi::Error> for Error {
    fn from(error: tgsi::Error) -> Self {
        let kind = match error.kind {
            tgsi::ErrorKind::Invalid => ErrorKind::InvalidShader,
            tgsi::ErrorKind::Unsupported => ErrorKind::Unimplemented,
            tgsi::ErrorKind::Limit => ErrorKind::Limit,
        };
        Self::new(kind, error.cause).at(error.position)
    }
}

impl From<wavec_lower::Error> for Error {
    fn from(error: wavec_lower::Error) -> Self {
        let kind = match error.kind {
            wavec_lower::ErrorKind::InvalidShader => ErrorKind::InvalidShader,
            wavec_lower::ErrorKind::InvalidState => ErrorKind::InvalidPipeline,
            wavec_lower::ErrorKind::Unimplemented => ErrorKind::Unimplemented,
            wavec_lower::ErrorKind::MissingHardware => ErrorKind::MissingHardware,
            wavec_lower::ErrorKind::Limit => ErrorKind::Limit,
        };
        Self::new(kind, error.message).at(error.position)
    }
}

impl From<wavec_codegen::Error> for Error {
    fn from(error: wavec_codegen::Error) -> Self {
        use wavec_codegen::Error::*;
        match error {
            Unsupported { position, .. } => {
                Self::new(ErrorKind::Unimplemented, error.to_string()).at(position)
            }
            OutOfRegisters(_) | TooLarge(_) => Self::new(ErrorKind::Limit, error.to_string()),
            Internal(message) | Text(message) => {
                Self::new(ErrorKind::Internal, format!("code generation: {message}"))
            }
        }
    }
}

impl From<wavec_llvm::Error> for Error {
    fn from(error: wavec_llvm::Error) -> Self {
        match error {
            wavec_llvm::Error::Unsupported { position, .. } => {
                Self::new(ErrorKind::Unimplemented, error.to_string()).at(position)
            }
            _ => Self::new(ErrorKind::Tool, error.to_string()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(stage) = self.stage {
            write!(f, "{stage} shader: ")?;
        }
        if let Some(line) = &self.line {
            write!(f, "{line}: ")?;
        } else if let Some(word) = self.word {
            write!(f, "SPIR-V word {word}: ")?;
        }
        if self.kind == ErrorKind::Internal {
            f.write_str("internal error: ")?;
        }
        f.write_str(&self.message)
    }
}
