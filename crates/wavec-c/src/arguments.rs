//! Checks what C passes, and hands results back.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::error::{WavecError, guard, required};

/// The values of a Rust enum, each with the number of its namesake in a C enum.
macro_rules! numbered {
    ($c:ident => $rust:ident: $($variant:ident),* $(,)?) => {
        &[$(($c::$variant as u32, $rust::$variant)),*]
    };
}
pub(crate) use numbered;

/// C may pass any number for an enum, so each comes in as a `u32` and is looked up.
pub(crate) fn decode<T: Copy>(
    table: &[(u32, T)],
    number: u32,
    what: &str,
) -> Result<T, WavecError> {
    let found = table.iter().find(|row| row.0 == number);
    found.map(|row| row.1).ok_or_else(|| unknown(what, number))
}

/// `u32::MAX` for a value that C has no name for.
pub(crate) fn encode<T: PartialEq>(table: &[(u32, T)], value: T) -> u32 {
    table.iter().find(|row| row.1 == value).map_or(u32::MAX, |row| row.0)
}

pub(crate) fn unknown(what: &str, number: u32) -> WavecError {
    WavecError::argument(format!("there is no {what} {number}"))
}

/// `pointer` is NULL, or a string that outlives the result.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, WavecError> {
    required((!pointer.is_null()).then_some(()), name)?;
    // SAFETY: it is not NULL, and the caller vouches for the rest.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|_| WavecError::argument(format!("`{name}` is not UTF-8")))
}

/// `start` is NULL, or points to `count` elements that outlive the result.
pub(crate) unsafe fn array<'a, T>(
    start: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], WavecError> {
    if count == 0 {
        return Ok(&[]);
    }
    required((!start.is_null()).then_some(()), name)?;
    if !start.is_aligned() {
        return Err(WavecError::argument(format!("`{name}` is not aligned")));
    }
    if count > isize::MAX as usize / size_of::<T>() {
        return Err(WavecError::argument(format!("`{name}` cannot have {count} elements")));
    }
    // SAFETY: all that can be checked is, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Sets `place` to the object that `make` gives, or to NULL after an error.
pub(crate) fn create<T>(
    place: Option<&mut MaybeUninit<Option<Box<T>>>>,
    name: &str,
    make: impl FnOnce() -> Result<T, WavecError>,
) -> Option<Box<WavecError>> {
    guard(|| {
        let place = required(place, name)?.write(None);
        *place = Some(Box::new(make()?));
        Ok(())
    })
}

/// Stores a result, unless the caller has passed NULL for it.
pub(crate) fn give<T>(place: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(place) = place {
        place.write(value);
    }
}

/// Gives C an array: its start, or NULL if it is empty, and its length.
pub(crate) fn c_array<T>(items: Option<&[T]>, length: Option<&mut MaybeUninit<usize>>) -> *const T {
    let items = items.unwrap_or_default();
    give(length, items.len());
    if items.is_empty() { std::ptr::null() } else { items.as_ptr() }
}
