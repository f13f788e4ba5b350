//! Why a module cannot be read, and where.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The module breaks a rule of SPIR-V or Vulkan, or has no such entry point.
    Invalid,
    /// The module may be valid, but needs something that wavec lacks.
    Unsupported,
    /// The module needs something that the GPU lacks.
    MissingHardware,
    /// The module is past one of [`wavec_ir::limits`].
    Limit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    /// The word offset of the instruction at fault.
    pub offset: Option<u32>,
    /// That instruction's name, such as `OpLoad`.
    pub opcode: Option<String>,
    /// Where it came from, if the module has debug information.
    pub line: Option<SourceLine>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(line) = &self.line {
            write!(f, "{line}: ")?;
        }
        write!(f, "{}", self.cause)?;
        match (&self.opcode, self.offset) {
            (Some(opcode), Some(offset)) => write!(f, " ({opcode} at word {offset})"),
            (None, Some(offset)) => write!(f, " (at word {offset})"),
            _ => Ok(()),
        }
    }
}

/// An error on its way out: one pointer wide, so that results stay in registers.
#[derive(Debug)]
pub(super) struct Fault(Box<Error>);

pub(super) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub fn into_error(self) -> Error {
        *self.0
    }

    pub fn new(kind: ErrorKind, cause: String) -> Fault {
        Fault(Box::new(Error { kind, cause, offset: None, opcode: None, line: None }))
    }

    /// Blames the instruction at `offset`, unless one is blamed already.
    #[cold]
    pub fn at(mut self, offset: u32) -> Fault {
        self.0.offset = self.0.offset.or((offset != 0).then_some(offset));
        self
    }
}

#[cold]
#[inline(never)]
pub(super) fn invalid(cause: impl fmt::Display) -> Fault {
    Fault::new(ErrorKind::Invalid, cause.to_string())
}

#[cold]
#[inline(never)]
pub(super) fn unsupported(feature: impl fmt::Display) -> Fault {
    Fault::new(ErrorKind::Unsupported, format!("{feature} is not supported"))
}

#[cold]
#[inline(never)]
pub(super) fn past_limit(cause: impl fmt::Display) -> Fault {
    Fault::new(ErrorKind::Limit, cause.to_string())
}

/// Refuses the module as invalid unless `condition` holds.
#[inline]
pub(super) fn require(condition: bool, cause: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid(cause)) }
}
