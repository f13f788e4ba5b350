//! Where the texels of an image lie. The simulator has one tiling: linear, without padding.

use wavec_isa::Generation;
use wavec_isa::descriptor::ImageDescriptor;

use super::{block, codec};
use crate::memory::{Memory, Unmapped};

/// The layout of the whole image that a descriptor views.
///
/// One level of one layer is contiguous: slices, rows, texels and then samples. A descriptor tells
/// the number of levels from GFX9 on and the number of layers before, so that is what varies
/// fastest. A level of blocks is padded to 256 bytes, so that a view of its own can start there.
#[derive(Clone, Copy, Debug)]
pub struct ImageLayout {
    size: [u32; 3],
    levels: u32,
    layers: u32,
    pixel_bytes: u64,
    has_blocks: bool,
    layers_outermost: bool,
}

impl ImageLayout {
    pub fn of(generation: Generation, image: &ImageDescriptor) -> Self {
        Self {
            size: image.size,
            levels: image.levels,
            layers: image.layers,
            pixel_bytes: image.format.bytes() as u64 * u64::from(image.samples),
            has_blocks: image.format.data.is_block(),
            layers_outermost: generation >= Generation::Gfx9,
        }
    }

    /// The width, height and depth of a level.
    #[inline]
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|size| size.unbounded_shr(level).max(1))
    }

    /// The same in elements, which are texels or blocks.
    #[inline]
    pub fn level_elements(&self, level: u32) -> [u32; 3] {
        match self.level_size(level) {
            [width, height, depth] if self.has_blocks => {
                [width.div_ceil(block::SIDE), height.div_ceil(block::SIDE), depth]
            }
            size => size,
        }
    }

    /// The size of one layer of a level.
    pub fn level_bytes(&self, level: u32) -> u64 {
        let bytes =
            self.level_elements(level).map(u64::from).iter().product::<u64>() * self.pixel_bytes;
        if self.has_blocks { bytes.next_multiple_of(256) } else { bytes }
    }

    /// Where one layer of a level starts.
    pub fn offset(&self, level: u32, layer: u32) -> u64 {
        self.level_offset(level) + u64::from(layer) * self.layer_stride(level)
    }

    /// The size of the whole image.
    pub fn bytes(&self) -> u64 {
        self.bytes_below(self.levels) * u64::from(self.layers)
    }

    /// The distance between the layers of a level.
    pub fn layer_stride(&self, level: u32) -> u64 {
        if self.layers_outermost { self.bytes_below(self.levels) } else { self.level_bytes(level) }
    }

    fn level_offset(&self, level: u32) -> u64 {
        self.bytes_below(level) * if self.layers_outermost { 1 } else { u64::from(self.layers) }
    }

    fn bytes_below(&self, level: u32) -> u64 {
        (0..level).map(|lower| self.level_bytes(lower)).sum()
    }
}

/// Gives each sample of `image` its own slot, and makes the FMASK at `fmask` say so.
///
/// A draw stores equal samples once. Do this before the host or a storage image uses the samples.
pub fn expand_fmask(
    memory: &mut Memory,
    generation: Generation,
    image: &ImageDescriptor,
    fmask: u64,
) -> Result<(), Unmapped> {
    let Some(mask) = image.fmask(fmask) else { return Ok(()) };
    let (texel, entry) = (image.format.bytes(), mask.format.bytes());
    let entries = memory.bytes_mut(fmask, ImageLayout::of(generation, &mask).bytes() as usize)?;
    let mut slots = Vec::with_capacity(entries.len() / entry);
    for entry in entries.chunks_exact_mut(entry) {
        slots.push(codec::decode(mask.format, entry)[0]);
        codec::encode(mask.format, [0x7654_3210, 0, 0, 0], entry);
    }
    let pixels =
        memory.bytes_mut(image.address, ImageLayout::of(generation, image).bytes() as usize)?;
    let mut stored = vec![0; texel * image.samples as usize];
    for (pixel, slots) in pixels.chunks_exact_mut(stored.len()).zip(slots) {
        stored.copy_from_slice(pixel);
        for (sample, bytes) in pixel.chunks_exact_mut(texel).enumerate() {
            let slot = slots >> (4 * sample) & (image.samples - 1);
            bytes.copy_from_slice(&stored[slot as usize * texel..][..texel]);
        }
    }
    Ok(())
}
