//! Errors, and the guard that turns a panic into one.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use wavec::ErrorKind;

use crate::c_string;

/// An argument is NULL, is no UTF-8, or names nothing known.
pub const WAVEC_ERROR_INVALID_ARGUMENT: u32 = 1;
/// A shader breaks the rules of its language.
pub const WAVEC_ERROR_INVALID_SHADER: u32 = 2;
/// The options, the state or the set of stages are wrong, or do not suit the shaders.
pub const WAVEC_ERROR_INVALID_PIPELINE: u32 = 3;
/// The input is valid, but the compiler does not implement what it uses.
pub const WAVEC_ERROR_UNIMPLEMENTED: u32 = 4;
/// The input needs something that the GPU does not have.
pub const WAVEC_ERROR_MISSING_HARDWARE: u32 = 5;
/// The input is past one of the compiler's limits.
pub const WAVEC_ERROR_LIMIT: u32 = 6;
/// A fault of the compiler. All objects stay usable.
pub const WAVEC_ERROR_INTERNAL: u32 = 7;
/// Stored bytes are damaged, or from another build of the library. A cache takes that as a miss.
pub const WAVEC_ERROR_INVALID_BYTES: u32 = 8;

/// Why a call failed. A function that returns one returns NULL for success. Free it with
/// `wavec_error_free`.
pub struct WavecError {
    kind: u32,
    message: CString,
}

impl WavecError {
    pub(crate) fn argument(message: impl ToString) -> Self {
        Self { kind: WAVEC_ERROR_INVALID_ARGUMENT, message: c_string(&message.to_string()) }
    }

    pub(crate) fn pipeline(message: &str) -> Self {
        Self { kind: WAVEC_ERROR_INVALID_PIPELINE, message: c_string(message) }
    }

    pub(crate) fn into_message(self) -> String {
        self.message.to_string_lossy().into_owned()
    }
}

impl From<wavec::Error> for WavecError {
    fn from(error: wavec::Error) -> Self {
        let kind = match error.kind {
            ErrorKind::InvalidShader => WAVEC_ERROR_INVALID_SHADER,
            ErrorKind::InvalidPipeline => WAVEC_ERROR_INVALID_PIPELINE,
            ErrorKind::Unimplemented => WAVEC_ERROR_UNIMPLEMENTED,
            ErrorKind::MissingHardware => WAVEC_ERROR_MISSING_HARDWARE,
            ErrorKind::Limit => WAVEC_ERROR_LIMIT,
            ErrorKind::InvalidBytes => WAVEC_ERROR_INVALID_BYTES,
            _ => WAVEC_ERROR_INTERNAL,
        };
        Self { kind, message: c_string(&error.to_string()) }
    }
}

pub(crate) fn required<T>(argument: Option<T>, name: &str) -> Result<T, WavecError> {
    argument.ok_or_else(|| WavecError::argument(format!("`{name}` is NULL")))
}

/// Runs `call`, and returns its error or its panic.
pub(crate) fn guard(call: impl FnOnce() -> Result<(), WavecError>) -> Option<Box<WavecError>> {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let message = c_string(&format!("internal error: {cause}"));
        Err(WavecError { kind: WAVEC_ERROR_INTERNAL, message })
    });
    outcome.err().map(Box::new)
}

/// The content of `cell`, which `make` gives the first time; `None` if that panics.
pub(crate) fn lazily<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> Option<&T> {
    catch_unwind(AssertUnwindSafe(|| cell.get_or_init(make))).ok()
}

/// One of the `WAVEC_ERROR_` constants.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_error_kind(error: Option<&WavecError>) -> u32 {
    error.map_or(0, |error| error.kind)
}

/// The stage, the place and the cause, as one line of text.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_error_message(error: Option<&WavecError>) -> *const c_char {
    error.map_or(std::ptr::null(), |error| error.message.as_ptr())
}

/// Frees an error and its message.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_error_free(error: Option<Box<WavecError>>) {
    drop(error);
}
