//! The commands that build, copy and measure acceleration structures.
//!
//! A serialised one has Vulkan's header, the addresses of its bottom levels, and then its own bytes.

use ash::vk;
use wavec_driver::Driver;
use wavec_sim::Memory;

use super::executor::read;
use super::geometry::{self, BuildRange, Source};
use super::{CommandBuffer, Outcome};
use crate::ffi;
use crate::object::{Handle, Shared};
use crate::physical::serialized_version;
use crate::query::QueryPool;

type BuildInfo<'a> = vk::AccelerationStructureBuildGeometryInfoKHR<'a>;

/// The two UUIDs, the serialised size, the deserialised size and the count of bottom levels.
const HEADER_BYTES: u64 = 56;

impl CommandBuffer {
    fn record_with_driver(&self, work: impl Fn(&mut Driver) -> Outcome + Send + Sync + 'static) {
        self.record(move |executor| work(&mut executor.context.simulator.lock()));
    }

    unsafe fn record_build(
        &self,
        info: &BuildInfo,
        ranges: impl Fn(&Memory) -> Outcome<Vec<BuildRange>> + Send + Sync + 'static,
    ) {
        let direct = ffi::slice(info.p_geometries, info.geometry_count).iter();
        let indirect = ffi::slice(info.pp_geometries, info.geometry_count).iter().map(|&it| &*it);
        let sources = Vec::from_iter(direct.chain(indirect).map(|it| Source::new(it)));
        let to = info.dst_acceleration_structure.get().range();
        let may_be_updated =
            info.flags.contains(vk::BuildAccelerationStructureFlagsKHR::ALLOW_UPDATE);
        self.record_with_driver(move |driver| {
            let memory = &driver.device.memory;
            let contents = geometry::contents(memory, &sources, &ranges(memory)?)?;
            driver.build_structure(&contents, to, may_be_updated)
        });
    }
}

pub unsafe fn build(
    buffer: &CommandBuffer,
    count: u32,
    infos: *const BuildInfo,
    ranges: *const *const BuildRange,
) {
    for (info, &ranges) in ffi::slice(infos, count).iter().zip(ffi::slice(ranges, count)) {
        let ranges = ffi::slice(ranges, info.geometry_count).to_vec();
        buffer.record_build(info, move |_| Ok(ranges.clone()));
    }
}

pub unsafe fn build_indirect(
    buffer: &CommandBuffer,
    count: u32,
    infos: *const BuildInfo,
    addresses: *const u64,
    strides: *const u32,
    _: *const *const u32,
) {
    for (at, info) in ffi::slice(infos, count).iter().enumerate() {
        let (address, stride) = (*addresses.add(at), u64::from(*strides.add(at)));
        let geometries = u64::from(info.geometry_count);
        buffer.record_build(info, move |memory| {
            let range = |index| {
                let [primitive_count, primitive_offset, first_vertex, transform_offset] =
                    read(memory, address + index * stride)?;
                Ok(BuildRange { primitive_count, primitive_offset, first_vertex, transform_offset })
            };
            (0..geometries).map(range).collect()
        });
    }
}

pub unsafe fn copy(buffer: &CommandBuffer, info: &vk::CopyAccelerationStructureInfoKHR) {
    let (from, to) = (info.src.get().range(), info.dst.get().range());
    buffer.record_with_driver(move |driver| {
        driver.write_structure(&driver.read_structure(from.address)?, to)
    });
}

fn serialized_bytes(bytes: u64, bottom_levels: usize) -> u64 {
    HEADER_BYTES + 8 * bottom_levels as u64 + bytes
}

pub unsafe fn serialize(
    buffer: &CommandBuffer,
    info: &vk::CopyAccelerationStructureToMemoryInfoKHR,
) {
    let (from, to) = (info.src.get().range().address, info.dst.device_address);
    let version = serialized_version(buffer.gpu);
    buffer.record_with_driver(move |driver| {
        let (bytes, bottom_levels) = (driver.read_structure(from)?, driver.bottom_levels(from)?);
        let (size, count) = (bytes.len() as u64, bottom_levels.len());
        let numbers = [serialized_bytes(size, count), size, count as u64];
        let [numbers, bottom_levels] = [&numbers[..], &bottom_levels].map(bytemuck::cast_slice);
        Ok(driver
            .device
            .memory
            .write(to, &[&version[..], numbers, bottom_levels, &bytes].concat())?)
    });
}

pub unsafe fn deserialize(
    buffer: &CommandBuffer,
    info: &vk::CopyMemoryToAccelerationStructureInfoKHR,
) {
    let (from, to) = (info.src.device_address, info.dst.get().range());
    buffer.record_with_driver(move |driver| {
        let memory = &driver.device.memory;
        let [.., count]: [u64; HEADER_BYTES as usize / 8] = read(memory, from)?;
        let bottom_levels = (0..count).map(|index| read(memory, from + HEADER_BYTES + 8 * index));
        let bottom_levels = bottom_levels.collect::<Outcome<Vec<u64>>>()?;
        let bytes = driver.read_structure(from + serialized_bytes(0, bottom_levels.len()))?;
        driver.write_structure(&bytes, to)?;
        driver.move_bottom_levels(to.address, &bottom_levels)
    });
}

pub unsafe fn write_properties(
    buffer: &CommandBuffer,
    count: u32,
    structures: *const vk::AccelerationStructureKHR,
    kind: vk::QueryType,
    pool: Shared<QueryPool>,
    first: u32,
) {
    let ranges = Vec::from_iter(ffi::slice(structures, count).iter().map(|it| it.get().range()));
    buffer.record(move |executor| {
        for (query, range) in (first..).zip(&ranges) {
            let driver = executor.context.simulator.lock();
            let bytes = driver.structure_bytes(range.address)?;
            let bottom_levels = driver.bottom_levels(range.address)?.len();
            let value = match kind {
                vk::QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => {
                    serialized_bytes(bytes, bottom_levels)
                }
                vk::QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => {
                    bottom_levels as u64
                }
                _ => bytes,
            };
            drop(driver);
            pool.finish(&executor.context.signals, query, 1, [value; _]);
        }
        Ok(())
    });
}
