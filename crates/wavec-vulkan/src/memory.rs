//! Device memory. The host can map all of it, and always sees it coherent.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk::{self, MemoryPropertyFlags as Flags};

use crate::device::{Context, Device};
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::created;
use crate::physical::{HEAP_BYTES, MAX_ALLOCATIONS, PhysicalDevice};
use crate::simulator::{Allocation, Reach};

/// Applications look for a type with just the flags that they want, so there are the usual three.
const TYPES: u32 = 3;

#[derive(Default)]
pub struct HeapUsage {
    bytes: u64,
    allocations: u32,
}

pub struct DeviceMemory {
    context: Arc<Context>,
    pub allocation: Allocation,
}

impl DeviceMemory {
    pub fn new(context: &Arc<Context>, size: u64) -> Result<Self> {
        let mut heap = context.heap.lock();
        if size > HEAP_BYTES - heap.bytes {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        if heap.allocations == MAX_ALLOCATIONS {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        let allocation = context.simulator.allocate(size, Reach::Far)?;
        *heap = HeapUsage { bytes: heap.bytes + size, allocations: heap.allocations + 1 };
        Ok(Self { context: context.clone(), allocation })
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        let mut heap = self.context.heap.lock();
        *heap = HeapUsage {
            bytes: heap.bytes - self.allocation.size,
            allocations: heap.allocations - 1,
        };
    }
}

fn heaps_and_types() -> vk::PhysicalDeviceMemoryProperties {
    let mapped = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    let types: [_; TYPES as usize] = [Flags::DEVICE_LOCAL, mapped, mapped | Flags::HOST_CACHED];
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[vk::MemoryHeap {
            size: HEAP_BYTES,
            flags: vk::MemoryHeapFlags::DEVICE_LOCAL,
        }])
        .memory_types(&types.map(|property_flags| vk::MemoryType { property_flags, heap_index: 0 }))
}

pub fn properties(_: &PhysicalDevice, out: Out<vk::PhysicalDeviceMemoryProperties>) {
    out.write(heaps_and_types());
}

pub fn properties2(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties2) {
    out.memory_properties = heaps_and_types();
}

pub fn requirements(size: u64, alignment: u64) -> vk::MemoryRequirements {
    let size = size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
    vk::MemoryRequirements { size, alignment, memory_type_bits: (1 << TYPES) - 1 }
}

pub unsafe fn give_requirements(
    requirements: vk::MemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    out.memory_requirements = requirements;
    if let Some(out) = ffi::extension_mut::<vk::MemoryDedicatedRequirements>(out.p_next) {
        (out.prefers_dedicated_allocation, out.requires_dedicated_allocation) =
            (vk::FALSE, vk::FALSE);
    }
}

pub fn allocate(
    device: &Device,
    info: &vk::MemoryAllocateInfo,
    _: Allocator,
    out: Out<vk::DeviceMemory>,
) -> Result {
    created(out, DeviceMemory::new(&device.context, info.allocation_size)?)
}

pub fn map(
    _: &Device,
    memory: &DeviceMemory,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    out: Out<*mut c_void>,
) -> Result {
    out.write(memory.allocation.host.at(offset).0.cast());
    Ok(())
}

pub fn commitment(_: &Device, memory: &DeviceMemory, out: Out<u64>) {
    out.write(memory.allocation.size);
}

pub fn peer_features(_: &Device, _: u32, _: u32, _: u32, out: Out<vk::PeerMemoryFeatureFlags>) {
    out.write(vk::PeerMemoryFeatureFlags::COPY_SRC | vk::PeerMemoryFeatureFlags::COPY_DST);
}
