//! The C API. `include/wavec.h` is generated from these sources, and opens with the rules for
//! pointers that all functions share.
//!
//! Objects are opaque, and structures that C allocates never change, so that a later release can
//! add to the API without a rebuild of its users.

mod abi;
mod arguments;
mod builder;
mod cache;
mod culling;
mod error;
mod part;
mod pipeline;
mod rays;
mod request;
mod shader;
mod stage;
mod state;
mod user_data;

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use arguments::create;
use error::{WavecError, required};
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
    create(pipeline, "pipeline", || {
        let (compiler, request) = (required(compiler, "compiler")?, required(request, "request")?);
        let (inputs, state, options) = (request.inputs(), &request.state, &request.options);
        let compiled = match &request.own_abi {
            Some(own) => own.lend(|abi| compiler.0.compile_with_abi(&inputs, state, options, abi)),
            None => Ok(compiler.0.compile(&inputs, state, options)?),
        };
        compiled.map(WavecPipeline::new)
    })
}

/// A shader's own text may hold a zero byte, and a message may quote it.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
