//! The C API. `include/wavec.h` is generated from these sources, and opens with the rules for
//! pointers that all functions share.
//!
//! Objects are opaque, and options, statistics and user data go by name, so that a later release
//! can add to them without changing a type.

mod error;
mod pipeline;
mod request;
mod shader;

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::Arc;

use error::{WavecError, guard, required};
use pipeline::WavecPipeline;
use request::WavecRequest;

/// Compiles pipelines, and keeps its buffers from one to the next. Make one for each thread.
#[derive(Default)]
pub struct WavecCompiler(wavec::Compiler);

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn wavec_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// A compiler, for `wavec_compiler_free` to free.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compiler_new() -> Box<WavecCompiler> {
    Box::default()
}

/// Its pipelines stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compiler_free(compiler: Option<Box<WavecCompiler>>) {
    drop(compiler);
}

/// Compiles a request. Sets `*pipeline` to the result, for `wavec_pipeline_free` to free, or to NULL
/// after an error.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compile(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&WavecRequest>,
    pipeline: Option<&mut MaybeUninit<Option<Box<WavecPipeline>>>>,
) -> Option<Box<WavecError>> {
    guard(|| {
        let pipeline = required(pipeline, "pipeline")?.write(None);
        let (compiler, request) = (required(compiler, "compiler")?, required(request, "request")?);
        // A panic then leaves a new compiler behind, and not one that is half way through a pass.
        let mut own = std::mem::take(&mut compiler.0);
        let result = request.compile(&mut own);
        compiler.0 = own;
        *pipeline = Some(Box::new(WavecPipeline::new(Arc::new(result?))));
        Ok(())
    })
}

/// A shader's own text may hold a zero byte, and a message may quote it.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Stores a result, unless the caller has passed NULL for it.
fn give<T>(place: Option<&mut MaybeUninit<T>>, value: T) {
    if let Some(place) = place {
        place.write(value);
    }
}

/// Gives C an array: its start, or NULL if it is empty, and its length.
fn c_array<T>(items: Option<&[T]>, length: Option<&mut MaybeUninit<usize>>) -> *const T {
    let items = items.unwrap_or_default();
    give(length, items.len());
    if items.is_empty() { std::ptr::null() } else { items.as_ptr() }
}
