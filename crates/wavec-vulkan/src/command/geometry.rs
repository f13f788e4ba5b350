//! Reads what an acceleration structure is built of from the GPU's memory.

use ash::vk;
use wavec_driver::{Contents, Error, Geometry, Instance, Primitives};
use wavec_isa::format::Format;
use wavec_sim::Memory;
use wavec_sim::texture::codec;

use super::Outcome;
use super::executor::read;
use crate::format;

pub type BuildRange = vk::AccelerationStructureBuildRangeInfoKHR;

/// A `VkAccelerationStructureGeometryKHR`, with device addresses.
pub struct Source {
    shape: Shape,
    is_opaque: bool,
}

enum Shape {
    Triangles(Triangles),
    Boxes { address: u64, stride: u64 },
    Instances { address: u64, are_pointers: bool },
}

struct Triangles {
    format: vk::Format,
    vertices: u64,
    stride: u64,
    /// With the bytes of one.
    indices: Option<(u64, usize)>,
    /// Or 0.
    transform: u64,
}

impl Source {
    pub unsafe fn new(info: &vk::AccelerationStructureGeometryKHR) -> Self {
        let shape = match info.geometry_type {
            vk::GeometryTypeKHR::TRIANGLES => {
                let given = &info.geometry.triangles;
                let index_bytes = match given.index_type {
                    vk::IndexType::NONE_KHR => None,
                    vk::IndexType::UINT16 => Some(2),
                    vk::IndexType::UINT8_KHR => Some(1),
                    _ => Some(4),
                };
                Shape::Triangles(Triangles {
                    format: given.vertex_format,
                    vertices: given.vertex_data.device_address,
                    stride: given.vertex_stride,
                    indices: index_bytes.map(|bytes| (given.index_data.device_address, bytes)),
                    transform: given.transform_data.device_address,
                })
            }
            vk::GeometryTypeKHR::AABBS => {
                let given = &info.geometry.aabbs;
                Shape::Boxes { address: given.data.device_address, stride: given.stride }
            }
            _ => Shape::Instances {
                address: info.geometry.instances.data.device_address,
                are_pointers: info.geometry.instances.array_of_pointers != vk::FALSE,
            },
        };
        Self { shape, is_opaque: info.flags.contains(vk::GeometryFlagsKHR::OPAQUE) }
    }
}

pub fn contents(memory: &Memory, sources: &[Source], ranges: &[BuildRange]) -> Outcome<Contents> {
    let mut geometries = Vec::new();
    for (source, range) in sources.iter().zip(ranges) {
        let addresses = |first: u64, stride: u64| {
            let first = first + u64::from(range.primitive_offset);
            (0..range.primitive_count.into()).map(move |index: u64| first + index * stride)
        };
        let primitives = match source.shape {
            Shape::Triangles(ref triangles) => {
                Primitives::Triangles(triangles.read(memory, range)?)
            }
            Shape::Boxes { address, stride } => Primitives::Boxes(
                addresses(address, stride).map(|at| read(memory, at)).collect::<Outcome<_>>()?,
            ),
            Shape::Instances { address, are_pointers } => {
                let all = addresses(address, if are_pointers { 8 } else { 64 })
                    .map(|at| instance(memory, if are_pointers { read(memory, at)? } else { at }));
                return all.collect::<Outcome<_>>().map(Contents::Instances);
            }
        };
        geometries.push(Geometry { primitives, is_opaque: source.is_opaque });
    }
    Ok(Contents::Geometries(geometries))
}

fn instance(memory: &Memory, address: u64) -> Outcome<Instance> {
    Ok(Instance {
        transform: read(memory, address)?,
        custom_index_and_mask: read(memory, address + 48)?,
        record_offset_and_flags: read(memory, address + 52)?,
        structure: read(memory, address + 56)?,
    })
}

impl Triangles {
    fn read(&self, memory: &Memory, range: &BuildRange) -> Outcome<Vec<[[f32; 3]; 3]>> {
        let unknown = || Error::invalid(format!("no triangle has the format {:?}", self.format));
        let channels = format::position_channels(self.format).ok_or_else(unknown)?;
        let transform: Option<[[f32; 4]; 3]> = (self.transform != 0)
            .then(|| read(memory, self.transform + u64::from(range.transform_offset)))
            .transpose()?;
        let corner = |number: u64| {
            let (offset, first) =
                (u64::from(range.primitive_offset), u64::from(range.first_vertex));
            let place = match self.indices {
                Some((indices, bytes)) => {
                    let index = memory.read(indices + offset + number * bytes as u64, bytes)?;
                    let index = index.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low));
                    (first + index) * self.stride
                }
                None => offset + (first + number) * self.stride,
            };
            let [x, y, z] = position(memory, self.vertices + place, channels)?;
            let moved =
                |rows: [[f32; 4]; 3]| rows.map(|it| it[0] * x + it[1] * y + it[2] * z + it[3]);
            Outcome::Ok(transform.map_or([x, y, z], moved))
        };
        let triangle = |at: u64| Ok([corner(3 * at)?, corner(3 * at + 1)?, corner(3 * at + 2)?]);
        (0..range.primitive_count.into()).map(triangle).collect()
    }
}

fn position(memory: &Memory, address: u64, (channel, count): (Format, usize)) -> Outcome<[f32; 3]> {
    let (mut position, bytes) = ([0.0; 3], usize::from(channel.data.channel_bits()[0] / 8));
    for (to, from) in position.iter_mut().zip(memory.read(address, count * bytes)?.chunks(bytes)) {
        *to = f32::from_bits(codec::decode(channel, from)[0]);
    }
    Ok(position)
}
