//! Acceleration structures: their objects and sizes. `command::structure` builds and copies them.

use ash::vk;
use wavec_driver::structure_room;

use crate::buffer::{Buffer, Range};
use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, Shared, created};
use crate::physical::serialized_version;

pub struct Structure {
    /// Its memory may be bound later.
    buffer: Shared<Buffer>,
    offset: u64,
    size: u64,
}

impl Structure {
    pub fn range(&self) -> Range {
        self.buffer.range(self.offset, self.size)
    }
}

pub unsafe fn create(
    _: &Device,
    info: &vk::AccelerationStructureCreateInfoKHR,
    _: Allocator,
    out: Out<vk::AccelerationStructureKHR>,
) -> Result {
    created(out, Structure { buffer: info.buffer.share(), offset: info.offset, size: info.size })
}

pub unsafe fn address(_: &Device, info: &vk::AccelerationStructureDeviceAddressInfoKHR) -> u64 {
    info.acceleration_structure.get().range().address
}

pub unsafe fn build_sizes(
    _: &Device,
    _: vk::AccelerationStructureBuildTypeKHR,
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    counts: *const u32,
    out: &mut vk::AccelerationStructureBuildSizesInfoKHR,
) {
    let count = ffi::slice(counts, info.geometry_count).iter().map(|&it| u64::from(it)).sum();
    let is_top_level = info.ty == vk::AccelerationStructureTypeKHR::TOP_LEVEL;
    out.acceleration_structure_size = structure_room(is_top_level, count);
    // The host builds it, but applications make buffers of these sizes, which cannot be empty.
    (out.build_scratch_size, out.update_scratch_size) = (16, 16);
}

pub unsafe fn compatibility(
    device: &Device,
    info: &vk::AccelerationStructureVersionInfoKHR,
    out: Out<vk::AccelerationStructureCompatibilityKHR>,
) {
    out.write(match info.p_version_data.as_ref() == Some(&serialized_version(device.gpu)) {
        true => vk::AccelerationStructureCompatibilityKHR::COMPATIBLE,
        false => vk::AccelerationStructureCompatibilityKHR::INCOMPATIBLE,
    });
}
