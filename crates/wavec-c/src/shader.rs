//! A hardware shader.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use wavec::{Pipeline, Shader};

use crate::arguments::{c_array, encode, give, text};
use crate::c_string;
use crate::error::{WavecError, guard, lazily, required};
use crate::stage::HARDWARE_STAGES;
use crate::user_data::WavecUserDataSlot;

/// One hardware shader. It belongs to its pipeline.
pub struct WavecShader {
    pipeline: Arc<Pipeline>,
    index: usize,
    user_data: Vec<WavecUserDataSlot>,
    /// The rest is made on demand, since linking at a draw cannot wait for it.
    names: OnceLock<Names>,
    registers: OnceLock<Vec<WavecRegister>>,
    listing: OnceLock<CString>,
    elf: OnceLock<Vec<u8>>,
}

struct Names {
    shader: CString,
    hardware_stage: CString,
    user_sgprs: Vec<WavecUserSgpr>,
    /// What `user_sgprs` points to.
    _user_data: Vec<CString>,
}

/// A value that the driver writes to a hardware register.
#[repr(C)]
pub struct WavecRegister {
    /// The register's byte offset on the pipeline's GPU.
    pub offset: u32,
    pub value: u32,
}

impl WavecRegister {
    pub(crate) fn all(writes: Vec<(u32, u32)>) -> Vec<Self> {
        writes.into_iter().map(|(offset, value)| Self { offset, value }).collect()
    }
}

/// A `WavecUserDataSlot` whose kind is a name.
#[repr(C)]
pub struct WavecUserSgpr {
    /// What it is, such as "descriptor_set" or "base_vertex". docs/drivers.md lists them.
    pub name: *const c_char,
    /// Which one, where there are several of that name; or else 0. Stages count from 0 as
    /// "vert", "tesc", "tese", "geom", "task", "mesh", "frag" and "comp".
    pub index: u32,
    /// The first SGPR that holds it, and how many do.
    pub sgpr: u32,
    pub count: u32,
    /// The byte offset of the first hardware register that the driver writes it to.
    pub register_offset: u32,
}

impl WavecShader {
    pub(crate) fn new(pipeline: &Arc<Pipeline>, index: usize) -> Self {
        let user_data = pipeline.shaders[index].user_sgprs.iter().map(Into::into).collect();
        let (names, registers, listing, elf) = Default::default();
        Self { pipeline: pipeline.clone(), index, user_data, names, registers, listing, elf }
    }

    fn shader(&self) -> &Shader {
        &self.pipeline.shaders[self.index]
    }

    fn names(&self) -> Option<&Names> {
        lazily(&self.names, || {
            let shader = self.shader();
            let kinds: Vec<_> =
                shader.user_sgprs.iter().map(|user| variant_name(&json!(user.data))).collect();
            let user_sgprs = self.user_data.iter().zip(&kinds).map(|(slot, name)| {
                let WavecUserDataSlot { index, sgpr, count, register_offset, .. } = *slot;
                WavecUserSgpr { name: name.as_ptr(), index, sgpr, count, register_offset }
            });
            Names {
                shader: c_string(&shader.name()),
                hardware_stage: variant_name(&json!(shader.hardware_stage)),
                user_sgprs: user_sgprs.collect(),
                _user_data: kinds,
            }
        })
    }
}

/// From `"name"` or `{"name": index}`.
fn variant_name(value: &Value) -> CString {
    let key = value.as_object().and_then(|object| object.keys().next());
    c_string(key.map(String::as_str).or(value.as_str()).unwrap_or_default())
}

/// The stages that it runs, such as "frag" or "vert+tesc"; or "geom-copy".
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_name(shader: Option<&WavecShader>) -> *const c_char {
    shader.and_then(WavecShader::names).map_or(std::ptr::null(), |names| names.shader.as_ptr())
}

/// The part of the GPU that launches it: "compute", "local", "hull", "export", "geometry",
/// "vertex", "ngg" or "pixel".
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_hardware_stage(shader: Option<&WavecShader>) -> *const c_char {
    let names = shader.and_then(WavecShader::names);
    names.map_or(std::ptr::null(), |names| names.hardware_stage.as_ptr())
}

/// The same as a `WavecHardwareStage`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_hardware_stage_id(shader: Option<&WavecShader>) -> u32 {
    shader.map_or(0, |shader| encode(HARDWARE_STAGES, shader.shader().hardware_stage))
}

/// The `*count` words to upload, at a multiple of 256 bytes: instructions, then padding and
/// constant data.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_code(
    shader: Option<&WavecShader>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const u32 {
    c_array(shader.map(|shader| &shader.shader().code[..]), count)
}

/// The `*count` values to write to hardware registers, besides addresses and user data. Where two
/// shaders of a pipeline give the same offset, write the OR of their values.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_registers(
    shader: Option<&WavecShader>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WavecRegister {
    let registers = shader.and_then(|own| {
        lazily(&own.registers, || WavecRegister::all(own.shader().register_writes()))
    });
    c_array(registers.map(Vec::as_slice), count)
}

/// Gives the two values to write to hardware registers if the code is at `address`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_address_registers(
    shader: Option<&WavecShader>,
    address: u64,
    low: Option<&mut MaybeUninit<WavecRegister>>,
    high: Option<&mut MaybeUninit<WavecRegister>>,
) {
    let writes = shader.map_or([(0, 0); 2], |shader| shader.shader().address_writes(address));
    for (result, (offset, value)) in [low, high].into_iter().zip(writes) {
        give(result, WavecRegister { offset, value });
    }
}

/// For a compute or task shader, the word COMPUTE_DISPATCH_INITIATOR of the dispatch packet, to
/// which the driver may add bits of its own. It is 0 for another shader.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_dispatch_initiator(shader: Option<&WavecShader>) -> u32 {
    shader.map_or(0, |shader| shader.shader().dispatch_initiator())
}

/// The `*count` things to pass in user SGPRs. After linking, one thing may have several slots.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_user_data(
    shader: Option<&WavecShader>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WavecUserDataSlot {
    c_array(shader.map(|shader| &shader.user_data[..]), count)
}

/// The same, by name.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_user_sgprs(
    shader: Option<&WavecShader>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const WavecUserSgpr {
    c_array(shader.and_then(WavecShader::names).map(|names| &names.user_sgprs[..]), count)
}

/// Sets `*value` to a statistic: "wave_size", "instructions", "code_bytes", "vgprs", "sgprs",
/// "spilled_vgprs", "spilled_sgprs", "scratch_bytes" (for a wave), "lds_bytes" (for a workgroup),
/// "waves_per_simd", "valu", "salu", "vmem", "smem" or "branches".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_shader_statistic(
    shader: Option<&WavecShader>,
    name: *const c_char,
    value: Option<&mut MaybeUninit<u64>>,
) -> Option<Box<WavecError>> {
    guard(|| {
        // SAFETY: the caller passes a string.
        let name = unsafe { text(name, "name") }?;
        let found = json!(required(shader, "shader")?.shader().statistics)[name].as_u64();
        let unknown = || WavecError::argument(format!("there is no statistic `{name}`"));
        required(value, "value")?.write(found.ok_or_else(unknown)?);
        Ok(())
    })
}

/// Assembly text that `llvm-mc` turns into the code. NULL after a fault of the compiler.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_listing(shader: Option<&WavecShader>) -> *const c_char {
    let listing = shader.and_then(|own| lazily(&own.listing, || c_string(&own.shader().listing())));
    listing.map_or(std::ptr::null(), |listing| listing.as_ptr())
}

/// The `*bytes` bytes of an ELF file: with the ABI "hsa" a ROCm code object, or else the code and
/// its register values. NULL after a fault of the compiler.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_shader_elf(
    shader: Option<&WavecShader>,
    bytes: Option<&mut MaybeUninit<usize>>,
) -> *const u8 {
    let elf = shader.and_then(|own| lazily(&own.elf, || own.pipeline.elf(own.shader())));
    c_array(elf.map(Vec::as_slice), bytes)
}
