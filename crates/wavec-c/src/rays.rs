//! What a driver needs of a ray pipeline; docs/rays.md says how it is launched.

use std::mem::MaybeUninit;

use wavec::RayPipeline;

use crate::arguments::{array, give};
use crate::error::{WavecError, guard, required};
use crate::pipeline::WavecPipeline;

/// The bytes that a shader record starts with.
pub const WAVEC_RAY_HANDLE_BYTES: usize = 32;

#[repr(C)]
pub struct WavecRayHandle {
    pub bytes: [u8; WAVEC_RAY_HANDLE_BYTES],
}

fn rays(pipeline: Option<&WavecPipeline>) -> Result<&RayPipeline, WavecError> {
    let rays = required(pipeline, "pipeline")?.compiled.rays.as_ref();
    rays.ok_or_else(|| WavecError::argument("the pipeline has no ray tracing stages"))
}

/// The handle of a group of `count` stages, which are numbered as they were added or linked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_pipeline_ray_handle(
    pipeline: Option<&WavecPipeline>,
    stages: *const usize,
    count: usize,
    handle: Option<&mut MaybeUninit<WavecRayHandle>>,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes that many stages.
        let bytes = rays(pipeline)?.handle(unsafe { array(stages, count, "stages") }?)?;
        required(handle, "handle")?.write(WavecRayHandle { bytes });
        Ok(())
    })
}

/// The width and the height of the part of a launch that one workgroup takes, and the bytes of one
/// invocation's stack that the first shader's scratch memory includes.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_ray_launch(
    pipeline: Option<&WavecPipeline>,
    width: Option<&mut MaybeUninit<u32>>,
    height: Option<&mut MaybeUninit<u32>>,
    stack_bytes: Option<&mut MaybeUninit<u32>>,
) -> Option<Box<WavecError>> {
    guard(|| {
        let rays = rays(pipeline)?;
        give(width, rays.tile[0]);
        give(height, rays.tile[1]);
        give(stack_bytes, rays.stack_bytes);
        Ok(())
    })
}

/// The byte offset of a shader's code from that of the first, which alone is bound. Upload all of
/// them so. 0 past the last shader, and for other pipelines.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_ray_offset(
    pipeline: Option<&WavecPipeline>,
    index: usize,
) -> usize {
    let pipeline = pipeline.map(|it| &it.compiled).filter(|it| it.rays.is_some());
    pipeline.and_then(|it| it.ray_offsets().nth(index)).unwrap_or(0)
}
