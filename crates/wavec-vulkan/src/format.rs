//! Vulkan's formats: how the hardware stores each, and what can be done with it.

use ash::vk::{self, FormatFeatureFlags2 as Features};
use wavec::Gpu;
use wavec_isa::Generation;
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle, VulkanFormat};

use crate::entry::Unused;
use crate::ffi::{self, Out, Result};
use crate::physical::{MAX_ALLOCATION_BYTES, MAX_SIDE, PhysicalDevice, SAMPLE_COUNTS, max_layers};

/// The texels of one plane of an image.
#[derive(Clone, Copy)]
pub struct Texels {
    pub format: Format,
    pub swizzle: Swizzle,
}

/// The planes of an image. The hardware keeps stencil apart.
#[derive(Clone, Copy, Default)]
pub struct Planes<T> {
    /// Colour or depth.
    pub main: Option<T>,
    pub stencil: Option<T>,
}

impl<T: Copy> Planes<T> {
    /// The plane of each of `aspects`.
    pub fn of(&self, aspects: vk::ImageAspectFlags) -> impl Iterator<Item = T> + use<T> {
        let main = self.main.filter(|_| {
            aspects.intersects(vk::ImageAspectFlags::COLOR | vk::ImageAspectFlags::DEPTH)
        });
        main.into_iter()
            .chain(self.stencil.filter(|_| aspects.contains(vk::ImageAspectFlags::STENCIL)))
    }
}

pub fn uncompressed(format: vk::Format) -> Option<VulkanFormat> {
    // Those of VK_KHR_maintenance5 come last.
    let is_offered = format.as_raw() < vk::Format::A1B5G5R5_UNORM_PACK16_KHR.as_raw();
    VulkanFormat::from_number(format.as_raw() as u32).filter(|_| is_offered)
}

fn compressed(format: vk::Format) -> Option<Texels> {
    use {DataFormat::*, NumFormat::*};
    // In pairs, from BC1 without alpha on.
    const KINDS: [(DataFormat, NumFormat); 8] = [
        (Bc1, Srgb),
        (Bc1, Srgb),
        (Bc2, Srgb),
        (Bc3, Srgb),
        (Bc4, Snorm),
        (Bc5, Snorm),
        (Bc6, Snorm),
        (Bc7, Srgb),
    ];
    let index = usize::try_from(format.as_raw() - vk::Format::BC1_RGB_UNORM_BLOCK.as_raw()).ok()?;
    let &(data, second) = KINDS.get(index / 2)?;
    Some(Texels {
        format: Format::new(data, if index % 2 == 0 { Unorm } else { second }),
        swizzle: Swizzle::first(if index < 2 { 3 } else { data.channels() }),
    })
}

/// A format that no image can have has no plane.
pub fn planes(format: vk::Format) -> Planes<Texels> {
    let Some(plain) = uncompressed(format) else {
        return Planes { main: compressed(format), stencil: None };
    };
    let stencil = Texels {
        format: Format::new(DataFormat::Bits8, NumFormat::Uint),
        swizzle: Swizzle::first(1),
    };
    let main = plain.hardware().filter(|_| plain.has_depth() || !plain.has_stencil());
    Planes {
        main: main.map(|format| Texels { format, swizzle: plain.descriptor_swizzle() }),
        stencil: plain.has_stencil().then_some(stencil),
    }
}

fn when(condition: bool, features: Features) -> Features {
    if condition { features } else { Features::empty() }
}

fn has_atomics(format: vk::Format) -> bool {
    use vk::Format as F;
    matches!(format, F::R32_UINT | F::R32_SINT | F::R32_SFLOAT | F::R64_UINT | F::R64_SINT)
}

fn is_scaled(format: VulkanFormat) -> bool {
    matches!(format.num_format(), NumFormat::Uscaled | NumFormat::Sscaled)
}

/// Older chips fetch it as unsigned, and RADV offers it on any chip only for vertices.
fn has_signed_two_bit_alpha(format: Format) -> bool {
    format.data == DataFormat::Bits2_10_10_10
        && matches!(format.num, NumFormat::Snorm | NumFormat::Sint)
}

const WITHOUT_FORMAT: Features = Features::from_raw(
    Features::STORAGE_READ_WITHOUT_FORMAT.as_raw()
        | Features::STORAGE_WRITE_WITHOUT_FORMAT.as_raw(),
);

fn image_features(gpu: Gpu, format: vk::Format) -> Features {
    let transfers = Features::TRANSFER_SRC | Features::TRANSFER_DST;
    let read = transfers | Features::SAMPLED_IMAGE | Features::BLIT_SRC;
    let filtered = Features::SAMPLED_IMAGE_FILTER_LINEAR
        | when(gpu.generation() >= Generation::Gfx7, Features::SAMPLED_IMAGE_FILTER_MINMAX);
    let Some(plain) = uncompressed(format) else {
        return when(compressed(format).is_some(), read | filtered);
    };
    let bits = plain.channels()[0].1;
    if plain.has_depth() || plain.has_stencil() {
        // The depth unit has no 24-bit format from GFX9 on, and Radeon drivers offer it on none.
        let depth = when(plain.has_depth(), filtered | Features::SAMPLED_IMAGE_DEPTH_COMPARISON);
        return when(
            bits != 24,
            read | Features::DEPTH_STENCIL_ATTACHMENT | Features::BLIT_DST | depth,
        );
    }
    let Some(hardware) = plain.hardware().filter(|it| it.image_code(gpu.generation()).is_some())
    else {
        return Features::empty();
    };
    let stored = Features::STORAGE_IMAGE
        | WITHOUT_FORMAT
        | when(has_atomics(format), Features::STORAGE_IMAGE_ATOMIC);
    if bits == 64 {
        return when(has_atomics(format), transfers | Features::SAMPLED_IMAGE | stored);
    }
    let is_integer = hardware.num.is_integer();
    let is_target = match hardware.data {
        DataFormat::Bits4_4 => false,
        DataFormat::Bits5_9_9_9 => gpu.generation() >= Generation::Gfx10_3,
        _ => true,
    };
    let drawn = Features::COLOR_ATTACHMENT
        | Features::BLIT_DST
        | when(!is_integer, Features::COLOR_ATTACHMENT_BLEND);
    let is_stored = hardware.num != NumFormat::Srgb && hardware.data != DataFormat::Bits5_9_9_9;
    when(
        !is_scaled(plain)
            && hardware.data != DataFormat::Bits32_32_32
            && !has_signed_two_bit_alpha(hardware),
        read | when(!is_integer, filtered) | when(is_target, drawn) | when(is_stored, stored),
    )
}

fn buffer_features(gpu: Gpu, format: vk::Format) -> Features {
    let is_color = |it: &VulkanFormat| {
        !it.has_depth() && !it.has_stencil() && it.num_format() != NumFormat::Srgb
    };
    let Some(plain) = uncompressed(format).filter(is_color) else { return Features::empty() };
    let whole = plain.hardware().filter(|it| it.buffer_code(gpu.generation()).is_some());
    let is_narrow = plain.channels()[0].1 < 64;
    let has_texels = whole.is_some_and(|it| !has_signed_two_bit_alpha(it))
        && !is_scaled(plain)
        && (is_narrow || has_atomics(format));
    let texels = Features::UNIFORM_TEXEL_BUFFER
        | Features::STORAGE_TEXEL_BUFFER
        | WITHOUT_FORMAT
        | when(has_atomics(format), Features::STORAGE_TEXEL_BUFFER_ATOMIC);
    let has_positions = position_channels(format).is_some();
    when(whole.is_some() || !plain.is_packed(), Features::VERTEX_BUFFER)
        | when(has_texels, texels)
        | when(has_positions, Features::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR)
}

/// The format and the count of the coordinates, if acceleration structures take such vertices.
pub fn position_channels(format: vk::Format) -> Option<(wavec_isa::format::Format, usize)> {
    let plain = uncompressed(format).filter(|it| !it.is_packed())?;
    let is_real =
        matches!(plain.num_format(), NumFormat::Float | NumFormat::Snorm | NumFormat::Unorm);
    match plain.channels()[..] {
        [('R', ..=32), _, ref rest @ ..] if is_real => {
            Some((plain.channel_format()?, 2 + rest.len().min(1)))
        }
        _ => None,
    }
}

/// For linear images, optimal images and buffers.
fn features(gpu: Gpu, format: vk::Format) -> [Features; 3] {
    let optimal = image_features(gpu, format);
    [
        when(!optimal.contains(Features::DEPTH_STENCIL_ATTACHMENT), optimal),
        optimal,
        buffer_features(gpu, format),
    ]
}

fn narrowed(features: [Features; 3]) -> vk::FormatProperties {
    let [linear_tiling_features, optimal_tiling_features, buffer_features] =
        features.map(|it| vk::FormatFeatureFlags::from_raw(it.as_raw() as u32 & i32::MAX as u32));
    vk::FormatProperties { linear_tiling_features, optimal_tiling_features, buffer_features }
}

pub fn properties(physical: &PhysicalDevice, format: vk::Format, out: Out<vk::FormatProperties>) {
    out.write(narrowed(features(physical.gpu, format)));
}

pub unsafe fn properties2(
    physical: &PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties2,
) {
    let all = features(physical.gpu, format);
    out.format_properties = narrowed(all);
    if let Some(out) = ffi::extension_mut::<vk::FormatProperties3>(out.p_next) {
        [out.linear_tiling_features, out.optimal_tiling_features, out.buffer_features] = all;
    }
}

fn allows(features: Features, usage: vk::ImageUsageFlags) -> bool {
    use vk::ImageUsageFlags as Usage;
    let needs = [
        (Usage::SAMPLED, Features::SAMPLED_IMAGE),
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
        (Usage::INPUT_ATTACHMENT, Features::COLOR_ATTACHMENT | Features::DEPTH_STENCIL_ATTACHMENT),
    ];
    needs.into_iter().all(|(used, needed)| !usage.contains(used) || features.intersects(needed))
}

/// What any view of an image can do, if it may have another format of the same size.
fn features_of_views(gpu: Gpu, format: vk::Format, flags: vk::ImageCreateFlags) -> Features {
    let Planes { main: Some(own), stencil: None } = planes(format) else {
        return Features::empty();
    };
    let is_blocks = own.format.data.is_block()
        && !flags.contains(vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE);
    let is_compatible = |other: &VulkanFormat| {
        !other.has_depth() && !other.has_stencil() && other.bytes() == own.format.bytes()
    };
    let others = VulkanFormat::all()
        .filter(is_compatible)
        .map(|it| image_features(gpu, vk::Format::from_raw(it.number() as i32)));
    let is_depth = uncompressed(format).is_some_and(VulkanFormat::has_depth);
    when(!is_blocks && !is_depth, others.fold(Features::empty(), |all, one| all | one))
}

fn image_limits(
    gpu: Gpu,
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Option<vk::ImageFormatProperties> {
    use vk::ImageCreateFlags as Flags;
    let own =
        *features(gpu, info.format).get(usize::from(info.tiling == vk::ImageTiling::OPTIMAL))?;
    let of_views = when(
        info.flags.contains(Flags::EXTENDED_USAGE),
        features_of_views(gpu, info.format, info.flags),
    );
    let is_special = info.flags.intersects(
        Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::PROTECTED | Flags::DISJOINT,
    );
    let (is_depth, is_volume) =
        (own.contains(Features::DEPTH_STENCIL_ATTACHMENT), info.ty == vk::ImageType::TYPE_3D);
    let is_row_of_blocks = info.ty == vk::ImageType::TYPE_1D && compressed(info.format).is_some();
    if own.is_empty()
        || !allows(own | of_views, info.usage)
        || is_special
        || is_depth && is_volume
        || is_row_of_blocks
    {
        return None;
    }
    let [width, height, depth] = match info.ty {
        vk::ImageType::TYPE_1D => [MAX_SIDE, 1, 1],
        vk::ImageType::TYPE_2D => [MAX_SIDE, MAX_SIDE, 1],
        _ => [max_layers(gpu); 3],
    };
    let has_samples = info.tiling == vk::ImageTiling::OPTIMAL
        && info.ty == vk::ImageType::TYPE_2D
        && !info.flags.contains(Flags::CUBE_COMPATIBLE)
        && (is_depth || own.contains(Features::COLOR_ATTACHMENT));
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers: if is_volume { 1 } else { max_layers(gpu) },
        sample_counts: if has_samples { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: MAX_ALLOCATION_BYTES,
    })
}

pub fn image_properties(
    physical: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: Out<vk::ImageFormatProperties>,
) -> Result {
    let info = vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    };
    let limits = image_limits(physical.gpu, &info);
    out.write(limits.unwrap_or_default());
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

pub unsafe fn image_properties2(
    physical: &PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> Result {
    let external = ffi::extension::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    let limits = image_limits(physical.gpu, info)
        .filter(|_| external.is_none_or(|it| it.handle_type.is_empty()));
    out.image_format_properties = limits.unwrap_or_default();
    if let Some(out) = ffi::extension_mut::<vk::ExternalImageFormatProperties>(out.p_next) {
        out.external_memory_properties = Default::default();
    }
    if let Some(out) =
        ffi::extension_mut::<vk::SamplerYcbcrConversionImageFormatProperties>(out.p_next)
    {
        out.combined_image_sampler_descriptor_count = 1;
    }
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

pub fn sparse_properties(
    _: &PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: vk::ImageUsageFlags,
    _: vk::ImageTiling,
    count: &mut u32,
    _: *mut vk::SparseImageFormatProperties,
) {
    *count = 0;
}

/// The answer to every other question about sparse images.
pub fn no_sparse_properties<T>(_: Unused, _: Unused, count: &mut u32, _: *mut T) {
    *count = 0;
}
