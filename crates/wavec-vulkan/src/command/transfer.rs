//! Copies, blits, clears and resolves. The host does them, so they run no waves.

use std::ffi::c_void;

use ash::vk;
use wavec_driver::{Region, Resolve, Surface};
use wavec_sim::Memory;

use super::rendering::clear_values;
use super::{CommandBuffer, Outcome};
use crate::buffer::Buffer;
use crate::ffi;
use crate::image::{self, Image};
use crate::object::Handle;

fn record(
    buffer: &CommandBuffer,
    transfer: impl Fn(&mut Memory) -> Outcome + Send + Sync + 'static,
) {
    buffer.record(move |executor| executor.with_memory(&transfer));
}

/// The regions of a command's second version as those of its first, whose fields they repeat.
macro_rules! regions {
    ($info:ident as $first:ident { $($field:ident),* }) => {
        Vec::from_iter(
            ffi::slice($info.p_regions, $info.region_count)
                .iter()
                .map(|region| vk::$first { $($field: region.$field),* }),
        )
    };
}

pub unsafe fn copy_buffer(
    buffer: &CommandBuffer,
    source: &Buffer,
    target: &Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) {
    for region in ffi::slice(regions, count) {
        let (from, to, size) =
            (source.address(region.src_offset), target.address(region.dst_offset), region.size);
        record(buffer, move |memory| Ok(memory.copy(from, to, size as usize)?));
    }
}

pub unsafe fn copy_buffer2(buffer: &CommandBuffer, info: &vk::CopyBufferInfo2) {
    let regions = regions!(info as BufferCopy { src_offset, dst_offset, size });
    copy_buffer(
        buffer,
        info.src_buffer.get(),
        info.dst_buffer.get(),
        info.region_count,
        regions.as_ptr(),
    );
}

pub unsafe fn update_buffer(
    buffer: &CommandBuffer,
    target: &Buffer,
    offset: u64,
    size: u64,
    data: *const c_void,
) {
    let (address, bytes) = (target.address(offset), ffi::slice(data.cast::<u8>(), size).to_vec());
    record(buffer, move |memory| Ok(memory.write(address, &bytes)?));
}

pub fn fill_buffer(buffer: &CommandBuffer, target: &Buffer, offset: u64, size: u64, word: u32) {
    let range = target.range(offset, size);
    record(buffer, move |memory| {
        memory
            .bytes_mut(range.address, range.size as usize)?
            .as_chunks_mut()
            .0
            .fill(word.to_le_bytes());
        Ok(())
    });
}

/// Each aspect's surface, for each layer.
fn surfaces(
    image: &Image,
    subresource: vk::ImageSubresourceLayers,
) -> impl Iterator<Item = Surface> {
    let layers = image::span(subresource.base_array_layer, subresource.layer_count, image.layers);
    layers.flat_map(move |layer| {
        image.surfaces(subresource.aspect_mask, subresource.mip_level, layer)
    })
}

/// The same with one slice of a volume at a time, each with the element at which a box starts.
fn slices(
    image: &Image,
    subresource: vk::ImageSubresourceLayers,
    offset: vk::Offset3D,
    depth: u32,
) -> impl Iterator<Item = (Surface, [u32; 3])> {
    let depth = if image.is_volume() { depth } else { 1 };
    surfaces(image, subresource).flat_map(move |surface| {
        let [x, y] = [offset.x, offset.y].map(|at| at as u32 / surface.block_side());
        (0..depth).map(move |z| (surface, [x, y, offset.z as u32 + z]))
    })
}

/// One slice of `extent`, in the elements of `surface`.
fn elements(surface: &Surface, extent: vk::Extent3D) -> [u32; 3] {
    [extent.width.div_ceil(surface.block_side()), extent.height.div_ceil(surface.block_side()), 1]
}

/// Records `transfer` for each slice of each region.
fn record_slices(
    buffer: &CommandBuffer,
    source: &Image,
    target: &Image,
    regions: &[vk::ImageCopy],
    transfer: fn(&Surface, &mut Memory, Region, &Surface, [u32; 3]) -> Outcome,
) {
    for it in regions {
        let pairs = slices(source, it.src_subresource, it.src_offset, it.extent.depth).zip(slices(
            target,
            it.dst_subresource,
            it.dst_offset,
            it.extent.depth,
        ));
        for ((from, origin), (to, place)) in pairs {
            let region = Region { origin, size: elements(&from, it.extent) };
            record(buffer, move |memory| transfer(&from, memory, region, &to, place));
        }
    }
}

pub unsafe fn copy_image(
    buffer: &CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    target: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    record_slices(buffer, source, target, ffi::slice(regions, count), Surface::copy);
}

pub unsafe fn copy_image2(buffer: &CommandBuffer, info: &vk::CopyImageInfo2) {
    let regions = regions!(info as ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent });
    record_slices(buffer, info.src_image.get(), info.dst_image.get(), &regions, Surface::copy);
}

fn average(
    from: &Surface,
    memory: &mut Memory,
    region: Region,
    to: &Surface,
    place: [u32; 3],
) -> Outcome {
    from.resolve(memory, region, to, place, Resolve::Average)
}

pub unsafe fn resolve_image(
    buffer: &CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    target: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageResolve,
) {
    // The two structures have the same fields.
    record_slices(buffer, source, target, ffi::slice(regions.cast(), count), average);
}

pub unsafe fn resolve_image2(buffer: &CommandBuffer, info: &vk::ResolveImageInfo2) {
    let regions = regions!(info as ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent });
    record_slices(buffer, info.src_image.get(), info.dst_image.get(), &regions, average);
}

fn record_buffer_copies(
    buffer: &CommandBuffer,
    linear: &Buffer,
    image: &Image,
    regions: &[vk::BufferImageCopy],
    to_image: bool,
) {
    for it in regions {
        let or_tight = |given: u32, tight: u32| if given == 0 { tight } else { given };
        let padded = vk::Extent3D {
            width: or_tight(it.buffer_row_length, it.image_extent.width),
            height: or_tight(it.buffer_image_height, it.image_extent.height),
            depth: 1,
        };
        let mut address = linear.address(it.buffer_offset);
        for (surface, origin) in
            slices(image, it.image_subresource, it.image_offset, it.image_extent.depth)
        {
            let ([width, height, _], size) =
                (elements(&surface, padded), elements(&surface, it.image_extent));
            let rows = Surface { address, pitches: [width, height], ..surface };
            address += u64::from(width) * u64::from(height) * surface.element_bytes() as u64;
            record(buffer, move |memory| match to_image {
                true => rows.copy(memory, Region::whole(size), &surface, origin),
                false => surface.copy(memory, Region { origin, size }, &rows, [0; 3]),
            });
        }
    }
}

pub unsafe fn copy_buffer_to_image(
    buffer: &CommandBuffer,
    source: &Buffer,
    target: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record_buffer_copies(buffer, source, target, ffi::slice(regions, count), true);
}

pub unsafe fn copy_image_to_buffer(
    buffer: &CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    target: &Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record_buffer_copies(buffer, target, source, ffi::slice(regions, count), false);
}

unsafe fn buffer_image_regions(
    regions: *const vk::BufferImageCopy2,
    count: u32,
) -> Vec<vk::BufferImageCopy> {
    let info = vk::CopyBufferToImageInfo2::default().regions(ffi::slice(regions, count));
    regions!(info as BufferImageCopy { buffer_offset, buffer_row_length, buffer_image_height, image_subresource, image_offset, image_extent })
}

pub unsafe fn copy_buffer_to_image2(buffer: &CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
    let regions = buffer_image_regions(info.p_regions, info.region_count);
    record_buffer_copies(buffer, info.src_buffer.get(), info.dst_image.get(), &regions, true);
}

pub unsafe fn copy_image_to_buffer2(buffer: &CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
    let regions = buffer_image_regions(info.p_regions, info.region_count);
    record_buffer_copies(buffer, info.dst_buffer.get(), info.src_image.get(), &regions, false);
}

pub unsafe fn blit_image(
    buffer: &CommandBuffer,
    source: &Image,
    _: vk::ImageLayout,
    target: &Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    for it in ffi::slice(regions, count) {
        let [read, written] =
            [it.src_offsets, it.dst_offsets].map(|corners| corners.map(|at| [at.x, at.y, at.z]));
        for (from, to) in
            surfaces(source, it.src_subresource).zip(surfaces(target, it.dst_subresource))
        {
            record(buffer, move |memory| {
                from.blit(memory, read, &to, written, filter == vk::Filter::LINEAR)
            });
        }
    }
}

pub unsafe fn blit_image2(buffer: &CommandBuffer, info: &vk::BlitImageInfo2) {
    let regions =
        regions!(info as ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets });
    blit_image(
        buffer,
        info.src_image.get(),
        info.src_image_layout,
        info.dst_image.get(),
        info.dst_image_layout,
        info.region_count,
        regions.as_ptr(),
        info.filter,
    );
}

unsafe fn record_clears(
    buffer: &CommandBuffer,
    image: &Image,
    value: vk::ClearValue,
    ranges: &[vk::ImageSubresourceRange],
) {
    let aspects = [!vk::ImageAspectFlags::STENCIL, vk::ImageAspectFlags::STENCIL];
    for (range, (aspects, value)) in ranges.iter().flat_map(|range| {
        std::iter::repeat(range).zip(aspects.into_iter().zip(clear_values(&value)))
    }) {
        for mip_level in image::span(range.base_mip_level, range.level_count, image.levels) {
            let subresource = vk::ImageSubresourceLayers {
                aspect_mask: range.aspect_mask & aspects,
                mip_level,
                base_array_layer: range.base_array_layer,
                layer_count: range.layer_count,
            };
            for surface in surfaces(image, subresource) {
                record(buffer, move |memory| {
                    surface.clear(memory, Region::whole(surface.size), value)
                });
            }
        }
    }
}

pub unsafe fn clear_color_image(
    buffer: &CommandBuffer,
    image: &Image,
    _: vk::ImageLayout,
    &color: &vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    record_clears(buffer, image, vk::ClearValue { color }, ffi::slice(ranges, count));
}

pub unsafe fn clear_depth_stencil_image(
    buffer: &CommandBuffer,
    image: &Image,
    _: vk::ImageLayout,
    given: &vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    let mut value = vk::ClearValue::default();
    value.depth_stencil = *given;
    record_clears(buffer, image, value, ffi::slice(ranges, count));
}
