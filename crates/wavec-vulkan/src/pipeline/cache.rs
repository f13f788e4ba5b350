//! Pipeline caches: the bytes of compiled pipelines and parts, by their keys.

use std::collections::BTreeMap;
use std::ffi::c_void;

use ash::vk;
use borsh::BorshDeserialize;
use parking_lot::Mutex;
use wavec::{Gpu, Key};

use crate::device::Device;
use crate::ffi::{self, Allocator, HostPointer, Out, Result};
use crate::object::{Handle, created};
use crate::physical;

#[derive(Default)]
pub struct Cache(pub Mutex<BTreeMap<Key, Vec<u8>>>);

/// Its UUID names the GPU and the build.
fn header(gpu: Gpu) -> Vec<u8> {
    let device = physical::core_properties(gpu);
    let length = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let words = [
        length,
        vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32,
        device.vendor_id,
        device.device_id,
    ];
    [bytemuck::bytes_of(&words), &device.pipeline_cache_uuid].concat()
}

/// Data of another build or GPU gives an empty cache, and a damaged entry a miss.
pub unsafe fn create(
    device: &Device,
    info: &vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: Out<vk::PipelineCache>,
) -> Result {
    let data = ffi::slice(info.p_initial_data.cast::<u8>(), info.initial_data_size);
    let mut rest = data.strip_prefix(&*header(device.gpu)).unwrap_or_default();
    let entries = std::iter::from_fn(|| <([u8; 32], Vec<u8>)>::deserialize(&mut rest).ok());
    created(out, Cache(Mutex::new(entries.map(|(key, bytes)| (Key(key), bytes)).collect())))
}

/// Gives as many whole entries as there is room for.
pub unsafe fn data(device: &Device, cache: &Cache, size: &mut usize, out: *mut c_void) -> Result {
    let room = if out.is_null() { usize::MAX } else { *size };
    let entries = cache.0.lock();
    let stored = entries.iter().filter_map(|(key, bytes)| borsh::to_vec(&(key.0, bytes)).ok());
    *size = 0;
    for piece in [header(device.gpu)].into_iter().chain(stored) {
        if piece.len() > room - *size {
            return Err(vk::Result::INCOMPLETE);
        }
        if !out.is_null() {
            HostPointer(out.cast()).at(*size as u64).write(&piece);
        }
        *size += piece.len();
    }
    Ok(())
}

pub unsafe fn merge(
    _: &Device,
    target: &Cache,
    count: u32,
    sources: *const vk::PipelineCache,
) -> Result {
    for source in ffi::slice(sources, count) {
        let entries = source.get().0.lock().clone();
        target.0.lock().extend(entries);
    }
    Ok(())
}
