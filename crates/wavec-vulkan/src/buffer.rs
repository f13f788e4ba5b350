//! Buffers and their views.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use wavec_driver::encode;

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::memory::{self, DeviceMemory};
use crate::object::{Handle, created};
use crate::physical::MAX_ALLOCATION_BYTES;
use crate::{format, report};

/// A range of the GPU's memory.
pub type Range = wavec_driver::Buffer;

/// What a null handle stands for: it reads as zeros, and takes no writes.
pub const NO_RANGE: Range = Range { address: 0, size: 0 };

const ALIGNMENT: u64 = 16;

pub struct Buffer {
    size: u64,
    address: AtomicU64,
}

impl Buffer {
    pub fn address(&self, offset: u64) -> u64 {
        self.address.load(Ordering::Relaxed) + offset
    }

    /// `size` may be `WHOLE_SIZE`.
    pub fn range(&self, offset: u64, size: u64) -> Range {
        Range { address: self.address(offset), size: size.min(self.size.saturating_sub(offset)) }
    }
}

/// The same for a handle that may be null.
pub unsafe fn range(buffer: vk::Buffer, offset: u64, size: u64) -> Range {
    buffer.find().map_or(NO_RANGE, |buffer| buffer.range(offset, size))
}

pub fn create(
    _: &Device,
    info: &vk::BufferCreateInfo,
    _: Allocator,
    out: Out<vk::Buffer>,
) -> Result {
    if info.size > MAX_ALLOCATION_BYTES {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    created(out, Buffer { size: info.size, address: AtomicU64::new(0) })
}

pub fn requirements(_: &Device, buffer: &Buffer, out: Out<vk::MemoryRequirements>) {
    out.write(memory::requirements(buffer.size, ALIGNMENT));
}

pub unsafe fn requirements2(
    _: &Device,
    info: &vk::BufferMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    memory::give_requirements(memory::requirements(info.buffer.get().size, ALIGNMENT), out);
}

pub unsafe fn requirements_of_info(
    _: &Device,
    info: &vk::DeviceBufferMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    memory::give_requirements(memory::requirements((*info.p_create_info).size, ALIGNMENT), out);
}

pub fn bind(_: &Device, buffer: &Buffer, memory: &DeviceMemory, offset: u64) -> Result {
    buffer.address.store(memory.allocation.address + offset, Ordering::Relaxed);
    Ok(())
}

pub unsafe fn bind2(device: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> Result {
    ffi::slice(infos, count)
        .iter()
        .try_for_each(|it| bind(device, it.buffer.get(), it.memory.get(), it.memory_offset))
}

pub unsafe fn device_address(_: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    info.buffer.get().address(0)
}

/// Its hardware descriptor.
pub struct BufferView(pub [u32; 4]);

pub unsafe fn create_view(
    device: &Device,
    info: &vk::BufferViewCreateInfo,
    _: Allocator,
    out: Out<vk::BufferView>,
) -> Result {
    let range = range(info.buffer, info.offset, info.range);
    let descriptor = format::uncompressed(info.format)
        .and_then(|format| encode::texel_buffer(device.gpu, range, format).ok());
    let descriptor = descriptor.ok_or_else(|| {
        report::error(format_args!(
            "{} has no texel buffers of the format {:?}",
            device.gpu, info.format
        ));
        vk::Result::ERROR_FORMAT_NOT_SUPPORTED
    })?;
    created(out, BufferView(descriptor))
}
