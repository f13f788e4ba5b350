//! Shader objects, which are linked from parts when they first draw together.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use wavec::{Key, PipelineState, Stage};
use wavec_vulkan_state::{State, complete_sets};

use super::{Executable, Failure, Linking, Request, StageCode};
use crate::descriptor::PipelineLayout;
use crate::device::Device;
use crate::ffi::{self, Allocator, HostPointer, Result};
use crate::object::{Handle, Shared};

pub struct ShaderObject {
    code: Arc<StageCode>,
    layout: PipelineLayout,
    /// Those that it is the last stage of, by the addresses of their stages, which they keep alive.
    executables: Mutex<HashMap<Vec<usize>, Arc<Executable>>>,
}

impl ShaderObject {
    unsafe fn new(device: &Device, info: &vk::ShaderCreateInfoEXT) -> Result<Self> {
        let code = match info.code_type {
            vk::ShaderCodeTypeEXT::BINARY => {
                from_binary(device, ffi::slice(info.p_code.cast(), info.code_size))?
            }
            _ => StageCode::of_shader_object(info),
        };
        let layout = PipelineLayout::new(info.p_set_layouts, info.set_layout_count);
        let shader = Self { code: Arc::new(code), layout, executables: Mutex::default() };
        let request = Request::new(device);
        match shader.code.stage() {
            Stage::Compute => drop(
                Self::link(&[&shader])
                    .code(&request, &PipelineState::default())
                    .map_err(Failure::report)?,
            ),
            Stage::TessellationControl | Stage::TessellationEvaluation => {}
            // Most draws will need this part. One that needs another, or all stages together, compiles it.
            _ => {
                let mut state = State::default().for_shaders(0);
                state.descriptor_sets = Some(shader.layout.compiled());
                let _ = request.stage_part(&shader.code, None, &state);
            }
        }
        Ok(shader)
    }

    /// `shaders` are in the order that they run, and there is at least one.
    pub fn link(shaders: &[&Self]) -> Arc<Executable> {
        let addresses = shaders.iter().map(|shader| Arc::as_ptr(&shader.code).addr()).collect();
        let new = || {
            let mut sets = Vec::new();
            shaders.iter().for_each(|shader| complete_sets(&mut sets, &shader.layout.compiled()));
            let linking = if shaders[0].code.stage() == Stage::Compute {
                Linking::Whole
            } else {
                Linking::Parts
            };
            Executable::new(
                shaders.iter().map(|shader| shader.code.clone()).collect(),
                sets,
                linking,
            )
        };
        shaders[shaders.len() - 1].executables.lock().entry(addresses).or_insert_with(new).clone()
    }

    pub fn rename(&self, name: Option<String>) {
        *self.code.name.lock() = name;
        self.executables.lock().values().for_each(|executable| executable.rename(None));
    }
}

pub type Bound = Option<Shared<ShaderObject>>;

/// It starts a binary, and covers the build, the GPU and the bytes after it.
fn checksum(device: &Device, fields: &[u8]) -> [u8; 32] {
    Key::of_pipeline(&[], &PipelineState::default(), &device.options).with(fields).0
}

fn from_binary(device: &Device, binary: &[u8]) -> Result<StageCode> {
    let whole =
        binary.split_first_chunk().filter(|(sum, fields)| **sum == checksum(device, fields));
    whole
        .and_then(|(_, fields)| borsh::from_slice(fields).ok())
        .ok_or(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)
}

pub unsafe fn binary(
    device: &Device,
    shader: &ShaderObject,
    size: &mut usize,
    out: *mut c_void,
) -> Result {
    let fields = borsh::to_vec(&*shader.code).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    let binary = [&checksum(device, &fields), &fields[..]].concat();
    if !out.is_null() {
        if *size < binary.len() {
            *size = 0;
            return Err(vk::Result::INCOMPLETE);
        }
        HostPointer(out.cast()).write(&binary);
    }
    *size = binary.len();
    Ok(())
}

pub unsafe fn create(
    device: &Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    _: Allocator,
    out: *mut vk::ShaderEXT,
) -> Result {
    out.write_bytes(0, count as usize);
    for (index, info) in ffi::slice(infos, count).iter().enumerate() {
        out.add(index).write(vk::ShaderEXT::create(ShaderObject::new(device, info)?));
    }
    Ok(())
}
