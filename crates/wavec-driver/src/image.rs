//! Images, their views, and the transfers that the host does on them.

use std::ops::Range;

use wavec::DescriptorType;
use wavec_isa::descriptor::{ImageDescriptor, ImageType};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle, VulkanFormat};
use wavec_isa::{Feature, Gpu};
use wavec_sim::texture::{ImageLayout, codec, expand_fmask};

use crate::{Driver, Error, Result};

const MAX_SAMPLES: u32 = 8;

const STENCIL_FORMAT: Format = Format::new(DataFormat::Bits8, NumFormat::Uint);

#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub format: VulkanFormat,
    /// That of a view of the whole image.
    pub kind: ImageType,
    pub size: [u32; 3],
    pub levels: u32,
    /// A cube has six.
    pub layers: u32,
    pub samples: u32,
}

impl ImageInfo {
    /// One level, layer and sample.
    pub fn new(format: VulkanFormat, kind: ImageType, size: [u32; 3]) -> Self {
        Self { format, kind, size, levels: 1, layers: 1, samples: 1 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    /// Colour or depth.
    Main,
    Stencil,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub info: ImageInfo,
    main: ImageDescriptor,
    /// The same as `main`, unless the format has both depth and stencil.
    stencil: ImageDescriptor,
    pub(crate) fmask: Option<u64>,
}

impl Image {
    /// A view of all of the main plane.
    pub fn view(&self) -> View {
        View { image: *self, descriptor: self.main }
    }

    fn plane(&self, plane: Plane) -> &ImageDescriptor {
        if plane == Plane::Main { &self.main } else { &self.stencil }
    }

    /// The size of a level with all its layers, as the host writes and reads it.
    pub fn level_bytes(&self, plane: Plane, level: u32) -> usize {
        let texels: u64 =
            self.info.size.iter().map(|&side| u64::from((side >> level).max(1))).product();
        (texels * u64::from(self.info.samples * self.info.layers)) as usize
            * self.plane(plane).format.bytes()
    }
}

/// A part of an image, as a shader or a draw sees it.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub image: Image,
    /// Its kind, swizzle and minimum LOD may be changed freely.
    pub descriptor: ImageDescriptor,
}

impl View {
    pub fn levels(mut self, levels: Range<u32>) -> Self {
        (self.descriptor.base_level, self.descriptor.last_level) = (levels.start, levels.end - 1);
        self
    }

    pub fn layers(mut self, layers: Range<u32>) -> Self {
        (self.descriptor.base_layer, self.descriptor.last_layer) = (layers.start, layers.end - 1);
        self
    }

    /// The same levels and layers of the stencil plane.
    pub fn stencil(mut self) -> Self {
        let ImageDescriptor { address, format, .. } = self.image.stencil;
        (self.descriptor.address, self.descriptor.format) = (address, format);
        self
    }

    pub(crate) fn encode(&self, gpu: Gpu, ty: DescriptorType, slot: &mut [u32]) {
        let kind = match (ty, self.descriptor.kind) {
            (DescriptorType::StorageImage, ImageType::Cube) => ImageType::D2Array,
            (DescriptorType::InputAttachment, ImageType::D1) => ImageType::D1Array,
            (DescriptorType::InputAttachment, ImageType::D2) => ImageType::D2Array,
            (DescriptorType::InputAttachment, ImageType::D2Msaa) => ImageType::D2MsaaArray,
            (_, kind) => kind,
        };
        let descriptor = ImageDescriptor { kind, ..self.descriptor };
        slot[..8].copy_from_slice(&descriptor.encode(gpu.generation()));
        let fmask = self.image.fmask.and_then(|address| descriptor.fmask(address));
        if let (Some(fmask), Some(offset)) = (fmask, ty.fmask_offset()) {
            slot[offset as usize / 4..][..8].copy_from_slice(&fmask.encode(gpu.generation()));
        }
    }
}

impl Driver {
    /// Allocates an image of zeros.
    pub fn create_image(&mut self, info: ImageInfo) -> Result<Image> {
        let (gpu, format) = (self.device.gpu(), info.format);
        let hardware = format.hardware().filter(|f| f.image_code(gpu.generation()).is_some());
        let hardware =
            hardware.ok_or_else(|| Error::unsupported(format!("{gpu} has no {format} images")))?;
        if info.samples > MAX_SAMPLES {
            return Err(Error::unsupported(format!(
                "{gpu} has at most {MAX_SAMPLES} samples a pixel"
            )));
        }
        let mut allocate = |format: Format, swizzle: Swizzle| {
            let whole = ImageDescriptor::new(0, info.kind, format, swizzle, info.size);
            let whole =
                whole.with_levels(info.levels).with_layers(info.layers).with_samples(info.samples);
            self.allocate_plane(whole)
        };
        let main = allocate(hardware, format.descriptor_swizzle())?;
        let has_both = format.has_depth() && format.has_stencil();
        let stencil = if has_both { allocate(STENCIL_FORMAT, main.swizzle)? } else { main };
        let has_fmask = gpu.has(Feature::Fmask) && !format.has_depth() && !format.has_stencil();
        let fmask = main.fmask(0).filter(|_| has_fmask).map(|fmask| self.allocate_plane(fmask));
        Ok(Image { info, main, stencil, fmask: fmask.transpose()?.map(|fmask| fmask.address) })
    }

    fn allocate_plane(&mut self, plane: ImageDescriptor) -> Result<ImageDescriptor> {
        let bytes = ImageLayout::of(self.device.gpu().generation(), &plane).bytes();
        self.check_room(bytes)?;
        Ok(ImageDescriptor { address: self.device.memory.allocate(bytes as usize), ..plane })
    }

    /// Gives each sample its own place, as the host and storage images expect.
    pub(crate) fn expand_samples(&mut self, image: &Image) -> Result<()> {
        let (generation, memory) = (self.device.gpu().generation(), &mut self.device.memory);
        let expand = |fmask| expand_fmask(memory, generation, &image.main, fmask);
        Ok(image.fmask.map_or(Ok(()), expand)?)
    }

    /// Calls `visit` with each layer of the view's first level.
    fn for_each_layer(&mut self, view: &View, mut visit: impl FnMut(&mut [u8])) -> Result<()> {
        self.expand_samples(&view.image)?;
        let ImageDescriptor { address, base_level, base_layer, last_layer, .. } = view.descriptor;
        let layout = ImageLayout::of(self.device.gpu().generation(), &view.descriptor);
        for layer in base_layer..=last_layer {
            let start = address + layout.offset(base_level, layer);
            visit(self.device.memory.bytes_mut(start, layout.level_bytes(base_level) as usize)?);
        }
        Ok(())
    }

    /// Fills a level. From the outermost: layers, slices, rows, texels and samples.
    pub fn write_image(
        &mut self,
        image: &Image,
        plane: Plane,
        level: u32,
        mut bytes: &[u8],
    ) -> Result<()> {
        let needed = image.level_bytes(plane, level);
        if bytes.len() != needed {
            return Err(Error::invalid(format!(
                "level {level} has {needed} bytes, not {}",
                bytes.len()
            )));
        }
        self.for_each_layer(&level_view(image, plane, level), |layer| {
            layer.copy_from_slice(&bytes[..layer.len()]);
            bytes = &bytes[layer.len()..];
        })
    }

    /// A level, in the order of [`Self::write_image`].
    pub fn read_image(&mut self, image: &Image, plane: Plane, level: u32) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(image.level_bytes(plane, level));
        self.for_each_layer(&level_view(image, plane, level), |layer| bytes.extend(&*layer))?;
        Ok(bytes)
    }

    /// Sets the view's first level to red, green, blue and alpha, which are the bits of floats or
    /// of integers as the format has it.
    pub fn clear_color(&mut self, view: &View, color: [u32; 4]) -> Result<()> {
        let ImageDescriptor { format, swizzle, .. } = view.descriptor;
        let mut texel = vec![0; format.bytes()];
        codec::encode(format, swizzle.invert(color), &mut texel);
        self.for_each_layer(view, |layer| {
            layer.copy_from_slice(&texel.repeat(layer.len() / texel.len()))
        })
    }

    pub fn clear_depth_stencil(&mut self, view: &View, depth: f32, stencil: u8) -> Result<()> {
        if view.image.info.format.has_depth() {
            self.clear_color(view, [depth.to_bits(), 0, 0, 0])?;
        }
        if view.image.info.format.has_stencil() {
            self.clear_color(&view.stencil(), [stencil.into(), 0, 0, 0])?;
        }
        Ok(())
    }

    /// Writes each pixel's mean to `target` or, for an integer format, its first sample.
    pub fn resolve_image(&mut self, source: &Image, target: &Image) -> Result<()> {
        let (from, to, samples) = (source.main, target.main, source.info.samples as usize);
        let pixels = self.read_image(source, Plane::Main, 0)?;
        let pixels = pixels.chunks_exact(from.format.bytes() * samples);
        let mut resolved = vec![0; pixels.len() * to.format.bytes()];
        for (pixel, texel) in pixels.zip(resolved.chunks_exact_mut(to.format.bytes())) {
            let mut channels = codec::decode(from.format, pixel);
            if !from.format.num.is_integer() {
                let mut sums = [0.0; 4];
                for sample in pixel.chunks_exact(from.format.bytes()) {
                    for (sum, channel) in sums.iter_mut().zip(codec::decode(from.format, sample)) {
                        *sum += f32::from_bits(channel);
                    }
                }
                channels = sums.map(|sum| (sum / samples as f32).to_bits());
            }
            let color = from.swizzle.apply(channels, from.format.one());
            codec::encode(to.format, to.swizzle.invert(color), texel);
        }
        self.write_image(target, Plane::Main, 0, &resolved)
    }
}

fn level_view(image: &Image, plane: Plane, level: u32) -> View {
    View { image: *image, descriptor: *image.plane(plane) }.levels(level..level + 1)
}
