//! Images, their views, and the transfers that the host does on them.

use std::ops::Range;

use wavec::DescriptorType;
use wavec_isa::descriptor::{ImageDescriptor, ImageType};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle, VulkanFormat};
use wavec_isa::{Feature, Gpu};
use wavec_sim::texture::{ImageLayout, expand_fmask};

use crate::{Driver, Error, Region, Resolve, Result, Surface, encode};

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
        let descriptor = encode::image_as(self.descriptor, ty);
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
        self.expand_samples(&view.image)?;
        let ImageDescriptor { base_level, base_layer, last_layer, .. } = view.descriptor;
        (base_layer..=last_layer).try_for_each(|layer| {
            let surface =
                Surface::of(self.device.gpu().generation(), &view.descriptor, base_level, layer);
            surface.clear(&mut self.device.memory, Region::whole(surface.size), color)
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
        self.expand_samples(source)?;
        let extent = |image: &Image| (image.info.size, image.info.layers);
        if extent(source) != extent(target) || target.info.samples != 1 {
            return Err(Error::invalid(
                "a resolve needs a target of the same size, with one sample",
            ));
        }
        let generation = self.device.gpu().generation();
        (0..source.info.layers).try_for_each(|layer| {
            let [from, to] =
                [source, target].map(|image| Surface::of(generation, &image.main, 0, layer));
            from.resolve(
                &mut self.device.memory,
                Region::whole(from.size),
                &to,
                [0; 3],
                Resolve::Average,
            )
        })
    }
}

fn level_view(image: &Image, plane: Plane, level: u32) -> View {
    View { image: *image, descriptor: *image.plane(plane) }.levels(level..level + 1)
}
