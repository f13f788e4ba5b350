//! The hardware descriptors that compiled code expects of buffers, images and samplers.

use wavec::DescriptorType;
use wavec_isa::descriptor::{
    BoundsCheck, BufferDescriptor, Filter, ImageDescriptor, ImageType, SamplerDescriptor,
};
use wavec_isa::format::VulkanFormat;
use wavec_isa::{Generation, Gpu};

use crate::{Buffer, Error, Result};

/// A uniform or storage buffer. Its range is checked by whole words.
pub fn buffer(gpu: Gpu, Buffer { address, size }: Buffer) -> [u32; 4] {
    let bytes = size.next_multiple_of(4).min(u32::MAX.into());
    BufferDescriptor::raw(address, bytes as u32).encode(gpu.generation())
}

pub fn texel_buffer(gpu: Gpu, buffer: Buffer, format: VulkanFormat) -> Result<[u32; 4]> {
    let hardware = format.hardware().filter(|hardware| hardware.is_buffer_format());
    let hardware =
        hardware.ok_or_else(|| Error::unsupported(format!("{gpu} has no {format} buffers")))?;
    let texels = (buffer.size / hardware.bytes() as u64) as u32;
    let swizzle = format.descriptor_swizzle();
    Ok(BufferDescriptor::texels(buffer.address, hardware, swizzle, texels).encode(gpu.generation()))
}

/// It counts the elements whose first `used_bytes` are whole or, where the hardware checks offsets
/// instead of indices, bytes.
pub fn vertex_buffer(gpu: Gpu, buffer: Buffer, stride: u32, used_bytes: u64) -> [u32; 4] {
    let counts_bytes = stride == 0 || gpu.generation() == Generation::Gfx8;
    let records = match buffer.size.checked_sub(used_bytes) {
        _ if stride == 0 => buffer.size,
        // Up to the last whole vertex, so that none is read in part.
        Some(spare) if counts_bytes => buffer.size - spare % u64::from(stride),
        Some(spare) => spare / u64::from(stride) + 1,
        None => 0,
    };
    let mut descriptor = BufferDescriptor::structured(buffer.address, stride, records as u32);
    if counts_bytes {
        descriptor.bounds_check = BoundsCheck::Bytes;
    }
    descriptor.encode(gpu.generation())
}

pub fn sampler(gpu: Gpu, sampler: SamplerDescriptor) -> [u32; 4] {
    let truncate_coordinates = [sampler.min_filter, sampler.mag_filter] == [Filter::Nearest; 2];
    SamplerDescriptor { truncate_coordinates, ..sampler }.encode(gpu.generation())
}

/// The view as a descriptor of type `ty` has it.
pub fn image_as(view: ImageDescriptor, ty: DescriptorType) -> ImageDescriptor {
    let kind = match (ty, view.kind) {
        (DescriptorType::StorageImage, ImageType::Cube) => ImageType::D2Array,
        (DescriptorType::InputAttachment, ImageType::D1) => ImageType::D1Array,
        (DescriptorType::InputAttachment, ImageType::D2) => ImageType::D2Array,
        (DescriptorType::InputAttachment, ImageType::D2Msaa) => ImageType::D2MsaaArray,
        (_, kind) => kind,
    };
    ImageDescriptor { kind, ..view }
}
