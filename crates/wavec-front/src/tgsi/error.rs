//! Why a text cannot be read, and where.

use std::fmt::Display;
use wavec_ir::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text breaks a rule of TGSI.
    Invalid,
    /// The text may be valid, but needs something that wavec lacks.
    Unsupported,
    /// The text is past a limit.
    Limit,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub kind: ErrorKind,
    pub cause: String,
    pub position: Position,
}

pub(super) type Result<T> = std::result::Result<T, Error>;

/// The line and column of a position in `text`, both counted from 1.
pub fn locate(text: &str, position: Position) -> Option<(u32, u32)> {
    let before = text.get(..position.0.checked_sub(1)? as usize)?.trim_start_matches('\u{feff}');
    let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
    let column = before.chars().rev().take_while(|c| !matches!(c, '\n' | '\r')).count();
    Some((breaks as u32 + 1, column as u32 + 1))
}

#[cold]
pub(super) fn invalid(position: Position, cause: impl Display) -> Error {
    Error { kind: ErrorKind::Invalid, cause: cause.to_string(), position }
}

#[cold]
pub(super) fn unsupported(position: Position, feature: impl Display) -> Error {
    Error { kind: ErrorKind::Unsupported, cause: format!("{feature} is not supported"), position }
}

#[cold]
pub(super) fn past_limit(position: Position, cause: impl Display) -> Error {
    Error { kind: ErrorKind::Limit, cause: cause.to_string(), position }
}

/// Refuses the text as invalid unless `condition` holds.
pub(super) fn require(condition: bool, position: Position, cause: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid(position, cause)) }
}
