//! Images and their views. Every image is linear, whatever its tiling, and none has an FMASK.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use wavec_driver::Surface;
use wavec_isa::Generation;
use wavec_isa::descriptor::{ImageDescriptor, ImageType};
use wavec_isa::format::{Select, Swizzle};
use wavec_sim::texture::ImageLayout;

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::format::{self, Planes, Texels};
use crate::memory::{self, DeviceMemory};
use crate::object::{Handle, created};
use crate::physical::MAX_ALLOCATION_BYTES;
use crate::report;

/// Descriptors have no lower bits of an address.
const ALIGNMENT: u64 = 256;

pub struct Image {
    generation: Generation,
    /// Views of all of each plane, as if the image started at address zero.
    planes: Planes<ImageDescriptor>,
    pub levels: u32,
    pub layers: u32,
    pub bytes: u64,
    address: AtomicU64,
}

impl Image {
    pub fn new(generation: Generation, info: &vk::ImageCreateInfo) -> Self {
        let (samples, size) =
            (info.samples.as_raw(), [info.extent.width, info.extent.height, info.extent.depth]);
        let kind = match info.image_type {
            vk::ImageType::TYPE_1D => ImageType::D1Array,
            vk::ImageType::TYPE_3D => ImageType::D3,
            _ if samples > 1 => ImageType::D2MsaaArray,
            _ => ImageType::D2Array,
        };
        // Before GFX9, the descriptor of a cube view counts the image's layers in cubes.
        let has_cubes = info.flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE);
        let layers = info.array_layers.next_multiple_of(if has_cubes { 6 } else { 1 });
        let mut bytes = 0;
        let mut place = |Texels { format, swizzle }| {
            let plane = ImageDescriptor::new(bytes, kind, format, swizzle, size);
            let plane =
                plane.with_levels(info.mip_levels).with_layers(layers).with_samples(samples);
            bytes += ImageLayout::of(generation, &plane).bytes().next_multiple_of(ALIGNMENT);
            plane
        };
        let Planes { main, stencil } = format::planes(info.format);
        let planes = Planes { main: main.map(&mut place), stencil: stencil.map(&mut place) };
        Self {
            generation,
            planes,
            levels: info.mip_levels,
            layers: info.array_layers,
            bytes,
            address: AtomicU64::new(0),
        }
    }

    pub fn bind(&self, address: u64) {
        self.address.store(address, Ordering::Relaxed);
    }

    pub fn address(&self) -> u64 {
        self.address.load(Ordering::Relaxed)
    }

    fn planes(&self) -> Planes<ImageDescriptor> {
        let placed = |plane: ImageDescriptor| ImageDescriptor {
            address: self.address() + plane.address,
            ..plane
        };
        Planes { main: self.planes.main.map(placed), stencil: self.planes.stencil.map(placed) }
    }

    /// The surface of each of `aspects`.
    pub fn surfaces(
        &self,
        aspects: vk::ImageAspectFlags,
        level: u32,
        layer: u32,
    ) -> impl Iterator<Item = Surface> {
        self.planes()
            .of(aspects)
            .map(move |plane| Surface::of(self.generation, &plane, level, layer))
    }

    pub fn is_volume(&self) -> bool {
        self.planes.main.is_some_and(|plane| plane.kind == ImageType::D3)
    }

    fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.bytes, ALIGNMENT)
    }
}

/// The `count` of levels or layers from `first` on, which may be "all that remain".
pub fn span(first: u32, count: u32, all: u32) -> std::ops::Range<u32> {
    first..if count == vk::REMAINING_ARRAY_LAYERS { all } else { first + count }
}

fn unsupported(format: vk::Format) -> vk::Result {
    report::error(format_args!("no image has the format {format:?}"));
    vk::Result::ERROR_FORMAT_NOT_SUPPORTED
}

pub fn create(
    device: &Device,
    info: &vk::ImageCreateInfo,
    _: Allocator,
    out: Out<vk::Image>,
) -> Result {
    let image = Image::new(device.gpu.generation(), info);
    match image.bytes {
        0 => Err(unsupported(info.format)),
        1..=MAX_ALLOCATION_BYTES => created(out, image),
        _ => Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
    }
}

pub fn requirements(_: &Device, image: &Image, out: Out<vk::MemoryRequirements>) {
    out.write(image.requirements());
}

pub unsafe fn requirements2(
    _: &Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    memory::give_requirements(info.image.get().requirements(), out);
}

pub unsafe fn requirements_of_info(
    device: &Device,
    info: &vk::DeviceImageMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    memory::give_requirements(
        Image::new(device.gpu.generation(), &*info.p_create_info).requirements(),
        out,
    );
}

pub fn bind(_: &Device, image: &Image, memory: &DeviceMemory, offset: u64) -> Result {
    image.bind(memory.allocation.address + offset);
    Ok(())
}

pub unsafe fn bind2(_: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> Result {
    for info in ffi::slice(infos, count) {
        let presented = ffi::extension::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next);
        info.image.get().bind(match presented.filter(|it| it.swapchain.find().is_some()) {
            Some(it) => it.swapchain.get().image(it.image_index).address(),
            None => info.memory.get().allocation.address + info.memory_offset,
        });
    }
    Ok(())
}

pub fn subresource_layout(
    _: &Device,
    image: &Image,
    subresource: &vk::ImageSubresource,
    out: Out<vk::SubresourceLayout>,
) {
    let level = subresource.mip_level;
    let layout = image.planes.of(subresource.aspect_mask).next().map(|plane| {
        let surface = Surface::of(image.generation, &plane, level, subresource.array_layer);
        let row_pitch = u64::from(surface.pitches[0]) * surface.element_bytes() as u64;
        let depth_pitch = row_pitch * u64::from(surface.pitches[1]);
        vk::SubresourceLayout {
            offset: surface.address,
            size: depth_pitch * u64::from(surface.size[2]),
            row_pitch,
            array_pitch: ImageLayout::of(image.generation, &plane).layer_stride(level),
            depth_pitch,
        }
    });
    out.write(layout.unwrap_or_default());
}

#[derive(Clone, Copy)]
pub struct ImageView {
    pub format: vk::Format,
    /// What a shader reads: one aspect, through the view's swizzle.
    pub sampled: ImageDescriptor,
    /// What a draw writes. The slices of a volume are its layers.
    pub targets: Planes<ImageDescriptor>,
}

/// An image of its own that lies where `surface` does, with an element for each of its texels.
fn level_as_image(surface: Surface, texels: Texels, kind: ImageType) -> ImageDescriptor {
    let ([width, height], depth) = (surface.pitches, surface.size[2]);
    let image =
        |size| ImageDescriptor::new(surface.address, kind, texels.format, texels.swizzle, size);
    if kind == ImageType::D3 {
        image([width, height, depth])
    } else {
        image([width, height, 1]).with_layers(depth)
    }
}

fn view_swizzle(components: vk::ComponentMapping) -> Swizzle {
    use Select::*;
    let choices = [components.r, components.g, components.b, components.a];
    Swizzle(std::array::from_fn(|at| {
        ffi::choose(&[Swizzle::IDENTITY.0[at], Zero, One, X, Y, Z, W], choices[at].as_raw())
    }))
}

impl Image {
    /// `plane` as a view of type `kind` has it.
    fn view(
        &self,
        plane: ImageDescriptor,
        texels: Texels,
        kind: ImageType,
        range: &vk::ImageSubresourceRange,
    ) -> ImageDescriptor {
        let levels = span(range.base_mip_level, range.level_count, self.levels);
        let level = |layer| {
            level_as_image(Surface::of(self.generation, &plane, levels.start, layer), texels, kind)
        };
        let with_layers = |image: ImageDescriptor, all| {
            let layers = span(range.base_array_layer, range.layer_count, all);
            ImageDescriptor { base_layer: layers.start, last_layer: layers.end - 1, ..image }
        };
        if self.is_volume() && kind != ImageType::D3 {
            return with_layers(level(0), level(0).layers);
        }
        if plane.format.data.is_block() && !texels.format.data.is_block() {
            return level(range.base_array_layer);
        }
        let whole =
            ImageDescriptor::new(plane.address, kind, texels.format, texels.swizzle, plane.size);
        let whole =
            whole.with_levels(plane.levels).with_layers(plane.layers).with_samples(plane.samples);
        with_layers(
            ImageDescriptor { base_level: levels.start, last_level: levels.end - 1, ..whole },
            self.layers,
        )
    }
}

pub unsafe fn create_view(
    _: &Device,
    info: &vk::ImageViewCreateInfo,
    _: Allocator,
    out: Out<vk::ImageView>,
) -> Result {
    use ImageType::*;
    let (image, range) = (info.image.get(), &info.subresource_range);
    let (planes, texels) = (image.planes(), format::planes(info.format));
    let has_samples = planes.main.or(planes.stencil).is_some_and(|plane| plane.samples > 1);
    let kind =
        match ffi::choose(&[D1, D2, D3, Cube, D1Array, D2Array, Cube], info.view_type.as_raw()) {
            D2 if has_samples => D2Msaa,
            D2Array if has_samples => D2MsaaArray,
            kind => kind,
        };
    let views = |kind, range| {
        let view = |(plane, texels)| image.view(plane, texels, kind, range);
        Planes {
            main: planes.main.zip(texels.main).map(view),
            stencil: planes.stencil.zip(texels.stencil).map(view),
        }
    };
    let mut sampled =
        views(kind, range).of(range.aspect_mask).next().ok_or_else(|| unsupported(info.format))?;
    sampled.swizzle = sampled.swizzle.then(view_swizzle(info.components));
    if let Some(limit) = ffi::extension::<vk::ImageViewMinLodCreateInfoEXT>(info.p_next) {
        sampled.min_lod = limit.min_lod;
    }
    let all_slices = range.layer_count(vk::REMAINING_ARRAY_LAYERS);
    let targets = if kind == D3 { views(D2Array, &all_slices) } else { views(kind, range) };
    created(out, ImageView { format: info.format, sampled, targets })
}
