//! Moves a script's buffers to the GPU for one command, and back.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;
use std::ops::Range;

use wavec::DescriptorType;
use wavec_driver::{
    self as driver, Bindings, Descriptor, Driver, Framebuffer, Image, ImageInfo, Plane, View,
};
use wavec_isa::descriptor::ImageType;

use crate::error::{Error, Result};
use crate::script::{Buffer, Entry, Script};

const MAX_COLOR_TARGETS: u32 = 8;

/// The keys are indices of the script's buffers.
#[derive(Default)]
pub(super) struct Resources {
    /// These last for one command.
    buffers: BTreeMap<usize, driver::Buffer>,
    temporaries: Vec<driver::Buffer>,
    /// These last, because a script's buffer has no room for samples or for some stencil planes.
    images: BTreeMap<usize, Image>,
    /// The address of each acceleration structure.
    pub structures: Vec<u64>,
    /// The levels that this command may write.
    written_images: BTreeMap<usize, Range<u32>>,
}

/// Where each plane of a level starts in the script's buffer. In Amber every level starts at
/// zero, and stencil follows depth.
fn plane_offsets(image: &Image) -> Vec<(Plane, usize)> {
    let format = image.info.format;
    match (format.has_depth(), format.has_stencil()) {
        (true, true) => vec![(Plane::Main, 0), (Plane::Stencil, image.level_bytes(Plane::Main, 0))],
        (false, true) => vec![(Plane::Stencil, 0)],
        _ => vec![(Plane::Main, 0)],
    }
}

/// Calls `copy` for each part of `levels` that a buffer of `size` bytes holds.
fn for_each_part(
    image: &Image,
    levels: Range<u32>,
    size: usize,
    mut copy: impl FnMut(Plane, u32, Range<usize>) -> Result<()>,
) -> Result<()> {
    for level in levels.filter(|_| image.info.samples == 1) {
        for (plane, start) in plane_offsets(image) {
            let end = start + image.level_bytes(plane, level);
            if end <= size {
                copy(plane, level, start..end)?;
            }
        }
    }
    Ok(())
}

fn image_info(buffer: &Buffer) -> Result<ImageInfo> {
    let kind = match buffer.dimensions {
        1 => ImageType::D1,
        3 => ImageType::D3,
        _ if buffer.samples > 1 => ImageType::D2Msaa,
        _ => ImageType::D2,
    };
    let info = ImageInfo::new(buffer.format()?, kind, buffer.extent);
    Ok(ImageInfo { levels: buffer.levels, samples: buffer.samples, ..info })
}

impl Resources {
    pub fn buffer(&mut self, driver: &mut Driver, script: &Script, index: usize) -> driver::Buffer {
        let create = || driver.create_buffer(&script.buffers[index].bytes);
        *self.buffers.entry(index).or_insert_with(create)
    }

    pub fn temporary(&mut self, driver: &mut Driver, bytes: &[u8]) -> driver::Buffer {
        *self.temporaries.push_mut(driver.create_buffer(bytes))
    }

    /// A view from `level` on, with the buffer's contents uploaded.
    fn view(
        &mut self,
        driver: &mut Driver,
        script: &Script,
        index: usize,
        level: u32,
    ) -> Result<View> {
        let buffer = &script.buffers[index];
        let image = match self.images.entry(index) {
            Slot::Occupied(slot) => *slot.get(),
            Slot::Vacant(slot) => *slot.insert(driver.create_image(image_info(buffer)?)?),
        };
        for_each_part(&image, level..buffer.levels, buffer.bytes.len(), |plane, level, range| {
            Ok(driver.write_image(&image, plane, level, &buffer.bytes[range])?)
        })?;
        Ok(image.view().levels(level..buffer.levels))
    }

    /// A view of one level that will be written.
    pub fn target(
        &mut self,
        driver: &mut Driver,
        script: &Script,
        index: usize,
        level: u32,
    ) -> Result<View> {
        self.written_images.insert(index, level..level + 1);
        Ok(self.view(driver, script, index, level)?.levels(level..level + 1))
    }

    pub fn framebuffer(
        &mut self,
        driver: &mut Driver,
        script: &Script,
        index: usize,
    ) -> Result<Framebuffer> {
        let pipeline = &script.pipelines[index];
        let mut framebuffer = Framebuffer::new(pipeline.size);
        for (&location, target) in &pipeline.color_targets {
            if location >= MAX_COLOR_TARGETS {
                return Err(Error::unsupported(format!(
                    "there are {MAX_COLOR_TARGETS} colour targets"
                )));
            }
            framebuffer.colors.resize(location as usize, None);
            framebuffer.colors.push(Some(self.target(
                driver,
                script,
                target.buffer,
                target.level,
            )?));
        }
        if let Some(buffer) = pipeline.depth_stencil {
            framebuffer.depth_stencil = Some(self.target(driver, script, buffer, 0)?);
        }
        Ok(framebuffer)
    }

    pub fn bindings(
        &mut self,
        driver: &mut Driver,
        script: &Script,
        index: usize,
    ) -> Result<Bindings> {
        let pipeline = &script.pipelines[index];
        let mut bindings = Bindings::default();
        if let Some(buffer) = pipeline.push_constants {
            bindings.push_constants = script.buffers[buffer].bytes.clone();
        }
        for (&(set, number), binding) in &pipeline.bindings {
            let describe = |entry| self.descriptor(driver, script, binding.ty, entry);
            let array = binding.entries.iter().map(describe).collect::<Result<_>>()?;
            bindings.bind(set, number, binding.ty, array);
        }
        Ok(bindings)
    }

    fn descriptor(
        &mut self,
        driver: &mut Driver,
        script: &Script,
        ty: DescriptorType,
        entry: &Entry,
    ) -> Result<Descriptor> {
        if let Some(structure) = entry.structure {
            return Ok(Descriptor::AccelerationStructure(self.structures[structure]));
        }
        let sampler = entry.sampler.unwrap_or_default();
        let Some(index) = entry.buffer else { return Ok(Descriptor::Sampler(sampler)) };
        let mut view = || self.view(driver, script, index, entry.base_level);
        Ok(match ty {
            DescriptorType::SampledImage => Descriptor::Image(view()?),
            DescriptorType::CombinedImageSampler => {
                Descriptor::CombinedImageSampler(view()?, sampler)
            }
            DescriptorType::StorageImage => {
                let view = view()?;
                self.written_images.insert(index, entry.base_level..entry.base_level + 1);
                Descriptor::Image(view)
            }
            DescriptorType::UniformTexelBuffer | DescriptorType::StorageTexelBuffer => {
                let format = script.buffers[index].format()?;
                Descriptor::TexelBuffer(self.buffer(driver, script, index), format)
            }
            _ => {
                let offset = entry.offset + u64::from(entry.dynamic_offset);
                Descriptor::Buffer(self.buffer(driver, script, index).slice(offset, entry.range)?)
            }
        })
    }

    /// Ends a command: copies what it wrote to `buffers`, and frees what was made for it.
    pub fn read_back(&mut self, driver: &mut Driver, buffers: &mut [Buffer]) -> Result<()> {
        for (index, buffer) in std::mem::take(&mut self.buffers) {
            buffers[index].bytes.copy_from_slice(driver.read_buffer(buffer)?);
            self.temporaries.push(buffer);
        }
        for (index, levels) in std::mem::take(&mut self.written_images) {
            let (image, bytes) = (&self.images[&index], &mut buffers[index].bytes);
            for_each_part(image, levels, bytes.len(), |plane, level, range| {
                bytes[range].copy_from_slice(&driver.read_image(image, plane, level)?);
                Ok(())
            })?;
        }
        Ok(self.temporaries.drain(..).try_for_each(|buffer| driver.destroy_buffer(buffer))?)
    }
}
