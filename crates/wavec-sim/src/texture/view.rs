//! From the coordinates of a texel to its address.

use wavec_isa::Generation;
use wavec_isa::descriptor::{ImageDescriptor, ImageType};
use wavec_isa::format::{DataFormat, Format, NumFormat};

use super::{ImageLayout, block};

/// The format of results that are numbers rather than texels.
pub(super) const INTEGERS: Format = Format::new(DataFormat::Bits32, NumFormat::Uint);

/// A texel, with its level and layer counted from the view's first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Texel {
    pub position: [u32; 3],
    pub layer: u32,
    pub level: u32,
    pub sample: u32,
}

/// One level of a view.
#[derive(Clone, Copy, Default)]
pub(crate) struct Level {
    pub size: [u32; 3],
    address: u64,
    layer_stride: u64,
    pixel_bytes: u64,
    /// The elements of a row, and the rows of a slice.
    pitches: [u32; 2],
    /// From texels to elements.
    block_shift: u32,
}

impl Level {
    /// The address of a pixel's block or first sample. The position must be inside the level.
    #[inline]
    pub fn pixel(&self, position: [u32; 3], layer: u32) -> u64 {
        let ([x, y, z], [width, height]) = (position.map(u64::from), self.pitches.map(u64::from));
        let index = (z * height + (y >> self.block_shift)) * width + (x >> self.block_shift);
        self.address.wrapping_add(u64::from(layer) * self.layer_stride + index * self.pixel_bytes)
    }
}

/// An image view, ready for addressing.
pub(crate) struct View {
    pub image: ImageDescriptor,
    /// Never empty.
    pub levels: Vec<Level>,
    pub layers: u32,
}

impl View {
    pub fn new(generation: Generation, image: ImageDescriptor) -> Self {
        let layout = ImageLayout::of(generation, &image);
        let level = |level| Level {
            size: layout.level_size(level),
            pitches: [0, 1].map(|axis| layout.level_elements(level)[axis]),
            block_shift: if image.format.data.is_block() { block::SIDE.ilog2() } else { 0 },
            address: image.address.wrapping_add(layout.offset(level, image.base_layer)),
            layer_stride: layout.layer_stride(level),
            pixel_bytes: image.format.bytes() as u64 * u64::from(image.samples),
        };
        Self {
            image,
            levels: (image.base_level..=image.last_level.max(image.base_level))
                .map(level)
                .collect(),
            layers: image.last_layer.saturating_sub(image.base_layer) + 1,
        }
    }

    /// The addresses from its first texel to after its last.
    pub fn extent(&self) -> std::ops::Range<u64> {
        let end = |level: &Level| {
            level.pixel(level.size.map(|size| size - 1), self.layers - 1) + level.pixel_bytes
        };
        self.levels[0].address..self.levels.iter().map(end).fold(0, u64::max)
    }

    /// The address of a texel, if it is inside the view.
    #[inline]
    pub fn locate(&self, texel: Texel) -> Option<u64> {
        let level = self.levels.get(texel.level as usize)?;
        let is_inside = (0..3).all(|axis| texel.position[axis] < level.size[axis])
            && self.image.base_level + texel.level >= self.image.min_lod as u32
            && texel.layer < self.layers
            && texel.sample < self.image.samples;
        let sample = u64::from(texel.sample) * self.image.format.bytes() as u64;
        is_inside.then(|| level.pixel(texel.position, texel.layer).wrapping_add(sample))
    }

    /// What `image_get_resinfo` returns.
    pub fn dimensions(&self, level: u32) -> [u32; 4] {
        let count = self.levels.len() as u32;
        let Some(&Level { size: [width, height, depth], .. }) = self.levels.get(level as usize)
        else {
            return [0, 0, 0, count];
        };
        match self.image.kind {
            ImageType::D1Array => [width, self.layers, 1, count],
            ImageType::Cube => [width, height, self.layers / 6, count],
            ImageType::D3 => [width, height, depth, count],
            _ => [width, height, self.layers, count],
        }
    }
}

/// The views of the last few descriptors, which take long to decode.
#[derive(Default)]
pub(crate) struct Views(Vec<([u32; 8], Option<View>)>);

impl Views {
    const KEPT: usize = 16;

    /// `None` for a descriptor without a valid type and format.
    pub fn get(&mut self, generation: Generation, words: &[u32; 8]) -> Option<&View> {
        let at = self.0.iter().position(|known| known.0 == *words).unwrap_or_else(|| {
            self.0.truncate(Self::KEPT - 1);
            let view = ImageDescriptor::decode(generation, words)
                .map(|image| View::new(generation, image));
            self.0.insert(0, (*words, view));
            0
        });
        self.0[at].1.as_ref()
    }
}
