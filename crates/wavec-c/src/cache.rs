//! What a cache needs: keys, and parts and pipelines as bytes.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use wavec::{Key, Part, PartInput, Pipeline};

use crate::arguments::{array, c_array, create};
use crate::error::{WavecError, guard, required};
use crate::part::{WavecPart, epilog_input, prolog_input, stage_input};
use crate::pipeline::WavecPipeline;
use crate::request::WavecRequest;

/// Keeps the code of a driver's own binding model apart from that of a built-in one.
const OWN_ABI: &[u8] = b"WavecShaderAbi";

/// A hash of all that decides the result of a compilation: the shaders, the state that matters, the
/// options and the build of the library. It is the same in every process.
#[repr(C)]
pub struct WavecKey {
    pub bytes: [u8; 32],
}

/// A stored part or pipeline, for `wavec_bytes_free` to free.
pub struct WavecBytes(Vec<u8>);

fn give_key<'a>(
    request: Option<&'a WavecRequest>,
    place: Option<&mut MaybeUninit<WavecKey>>,
    key_of: impl FnOnce(&'a WavecRequest) -> Result<Key, WavecError>,
) -> Option<Box<WavecError>> {
    guard(|| {
        let request = required(request, "request")?;
        let key = key_of(request)?;
        let Key(bytes) = if request.own_abi.is_some() { key.with(OWN_ABI) } else { key };
        required(place, "key")?.write(WavecKey { bytes });
        Ok(())
    })
}

fn part_key(request: &WavecRequest, input: PartInput<'_>) -> Result<Key, WavecError> {
    Ok(Key::of_part(&input, &request.state, &request.options)?)
}

/// The key of what `wavec_compile` gives.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_key_of_pipeline(
    request: Option<&WavecRequest>,
    key: Option<&mut MaybeUninit<WavecKey>>,
) -> Option<Box<WavecError>> {
    give_key(request, key, |request| {
        Ok(Key::of_pipeline(&request.inputs(), &request.state, &request.options))
    })
}

/// The key of what `wavec_compile_stage` gives.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_key_of_stage(
    request: Option<&WavecRequest>,
    stage: u32,
    next_stage: u32,
    flags: u32,
    key: Option<&mut MaybeUninit<WavecKey>>,
) -> Option<Box<WavecError>> {
    give_key(request, key, |request| {
        part_key(request, stage_input(request, stage, next_stage, flags)?)
    })
}

/// The key of what `wavec_compile_ray_launch` gives.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_key_of_ray_launch(
    request: Option<&WavecRequest>,
    key: Option<&mut MaybeUninit<WavecKey>>,
) -> Option<Box<WavecError>> {
    give_key(request, key, |request| part_key(request, PartInput::ray_launch()))
}

/// The key of what `wavec_compile_prolog` gives. Shaders that read the same inputs share it.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_key_of_prolog(
    request: Option<&WavecRequest>,
    vertex: Option<&WavecPart>,
    key: Option<&mut MaybeUninit<WavecKey>>,
) -> Option<Box<WavecError>> {
    give_key(request, key, |request| part_key(request, prolog_input(vertex)?))
}

/// The key of what `wavec_compile_epilog` gives. Shaders that write the same outputs share it.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_key_of_epilog(
    request: Option<&WavecRequest>,
    fragment: Option<&WavecPart>,
    key: Option<&mut MaybeUninit<WavecKey>>,
) -> Option<Box<WavecError>> {
    give_key(request, key, |request| part_key(request, epilog_input(fragment)?))
}

/// Makes `*key` also cover `size` bytes. With a `WavecShaderAbi`, add all that its code depends on,
/// such as the driver's build and its layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_key_add(
    key: Option<&mut WavecKey>,
    data: *const c_void,
    size: usize,
) -> Option<Box<WavecError>> {
    guard(|| {
        let key = required(key, "key")?;
        // SAFETY: the caller passes that many bytes.
        key.bytes = Key(key.bytes).with(unsafe { array(data.cast(), size, "data") }?).0;
        Ok(())
    })
}

/// Stores a pipeline, for `wavec_pipeline_from_bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_to_bytes(
    pipeline: Option<&WavecPipeline>,
    bytes: Option<&mut MaybeUninit<Option<Box<WavecBytes>>>>,
) -> Option<Box<WavecError>> {
    create(bytes, "bytes", || Ok(WavecBytes(required(pipeline, "pipeline")?.compiled.to_bytes())))
}

/// Stores a part, for `wavec_part_from_bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_part_to_bytes(
    part: Option<&WavecPart>,
    bytes: Option<&mut MaybeUninit<Option<Box<WavecBytes>>>>,
) -> Option<Box<WavecError>> {
    create(bytes, "bytes", || Ok(WavecBytes(required(part, "part")?.0.to_bytes())))
}

/// Loads a stored pipeline. Bytes that are damaged or from another build give
/// `WAVEC_ERROR_INVALID_BYTES`. The checksum does not stop a forger.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_pipeline_from_bytes(
    data: *const c_void,
    size: usize,
    pipeline: Option<&mut MaybeUninit<Option<Box<WavecPipeline>>>>,
) -> Option<Box<WavecError>> {
    create(pipeline, "pipeline", || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { array(data.cast(), size, "data") }?;
        Ok(WavecPipeline::new(Pipeline::from_bytes(bytes)?))
    })
}

/// Loads a stored part, as `wavec_pipeline_from_bytes` does a pipeline.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_part_from_bytes(
    data: *const c_void,
    size: usize,
    part: Option<&mut MaybeUninit<Option<Box<WavecPart>>>>,
) -> Option<Box<WavecError>> {
    create(part, "part", || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { array(data.cast(), size, "data") }?;
        Ok(WavecPart(Part::from_bytes(bytes)?))
    })
}

/// The `*size` bytes to store.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_bytes_data(
    bytes: Option<&WavecBytes>,
    size: Option<&mut MaybeUninit<usize>>,
) -> *const u8 {
    c_array(bytes.map(|bytes| &bytes.0[..]), size)
}

/// Frees the bytes and their data.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_bytes_free(bytes: Option<Box<WavecBytes>>) {
    drop(bytes);
}
