//! A compiled pipeline.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use serde_json::json;
use wavec::Pipeline;

use crate::arguments::{c_array, give};
use crate::c_string;
use crate::error::lazily;
use crate::shader::{WavecRegister, WavecShader};

/// Everything that a driver needs to run a pipeline.
pub struct WavecPipeline {
    pub(crate) compiled: Arc<Pipeline>,
    shaders: Vec<WavecShader>,
    registers: Vec<WavecRegister>,
    json: OnceLock<CString>,
}

impl WavecPipeline {
    pub(crate) fn new(compiled: Pipeline) -> Self {
        let compiled = Arc::new(compiled);
        let shaders = (0..compiled.shaders.len()).map(|n| WavecShader::new(&compiled, n)).collect();
        let registers = WavecRegister::all(compiled.register_writes());
        Self { compiled, shaders, registers, json: OnceLock::new() }
    }

    fn describe(&self) -> CString {
        let pipeline = &self.compiled;
        let shaders = pipeline.shaders.iter().map(|shader| {
            json!({
                "stages": shader.stages,
                "hardware_stage": shader.hardware_stage,
                "varyings": shader.varyings,
                "constant_outputs": shader.constant_outputs,
                "statistics": shader.statistics,
            })
        });
        let whole = json!({
            "gpu": pipeline.gpu.name(),
            "abi": pipeline.abi,
            "form": pipeline.form,
            "shaders": shaders.collect::<Vec<_>>(),
            "layout": pipeline.layout,
            "kernel_arguments": pipeline.kernel_arguments,
            "program": pipeline.program,
            "rays": pipeline.rays,
            "state": pipeline.state,
            "reflection": pipeline.reflection,
        });
        c_string(&whole.to_string())
    }
}

/// Frees a pipeline, its shaders and all that they have returned.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_free(pipeline: Option<Box<WavecPipeline>>) {
    drop(pipeline);
}

/// The number of hardware shaders. Merged stages are one, and a copy shader is one more.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_shader_count(pipeline: Option<&WavecPipeline>) -> usize {
    pipeline.map_or(0, |pipeline| pipeline.shaders.len())
}

/// A hardware shader, in the order that they run; NULL past the last.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_shader(
    pipeline: Option<&WavecPipeline>,
    index: usize,
) -> Option<&WavecShader> {
    pipeline?.shaders.get(index)
}

/// The `*count` values to write to hardware registers, besides addresses and user data: those of
/// all its shaders and, if it draws without a fragment shader, those that turn the pixel stage off.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_registers(
    pipeline: Option<&WavecPipeline>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WavecRegister {
    c_array(pipeline.map(|pipeline| &pipeline.registers[..]), count)
}

/// The high half of each address that is passed in one SGPR, on the pipeline's GPU.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_address_high(pipeline: Option<&WavecPipeline>) -> u32 {
    pipeline.map_or(0, |pipeline| pipeline.compiled.gpu.address_high())
}

/// Whether the fragment shader must be launched for each sample.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_sample_shading(pipeline: Option<&WavecPipeline>) -> bool {
    pipeline.is_some_and(|pipeline| pipeline.compiled.state.sample_shading)
}

/// Whether the descriptor sets have this binding. If so, gives the byte offset of its first
/// descriptor in its set or in the table of dynamic buffers, and the bytes from one to the next.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_binding(
    pipeline: Option<&WavecPipeline>,
    set: u32,
    binding: u32,
    offset: Option<&mut MaybeUninit<u32>>,
    stride: Option<&mut MaybeUninit<u32>>,
) -> bool {
    let found = pipeline.and_then(|pipeline| pipeline.compiled.layout.binding(set, binding));
    let Some(place) = found else { return false };
    give(offset, place.offset);
    give(stride, place.stride);
    true
}

/// The rest, as a JSON object with the fields of the Rust library: "gpu", "abi", "form", "layout",
/// "kernel_arguments", "program", "rays", "state", "reflection", and "shaders" with their "stages",
/// "hardware_stage", "varyings", "constant_outputs" and "statistics". NULL after a fault of the compiler.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_pipeline_json(pipeline: Option<&WavecPipeline>) -> *const c_char {
    let json = pipeline.and_then(|pipeline| lazily(&pipeline.json, || pipeline.describe()));
    json.map_or(std::ptr::null(), |json| json.as_ptr())
}
