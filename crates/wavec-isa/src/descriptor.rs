//! Buffer, image, sampler and kernel descriptors.
//!
//! Each has a table of named bit ranges per generation, for code that takes a descriptor apart in
//! a shader, and a plain structure that encodes to its words and decodes from them.

mod buffer;
mod image;
mod kernel;
mod sampler;

pub use buffer::{BoundsCheck, BufferDescriptor, BufferFields};
pub use image::{ImageDescriptor, ImageFields, ImageType};
pub use kernel::{KernelDescriptor, KernelInput};
pub use sampler::{
    AddressMode, BorderColor, CompareOp, Filter, MipFilter, Reduction, SamplerDescriptor,
    SamplerFields,
};

/// A range of bits in a descriptor. It may continue into the next word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub word: u8,
    pub low: u8,
    /// Zero where the generation lacks the field: it then reads as zero and ignores writes.
    pub width: u8,
}

const ABSENT: Field = Field { word: 0, low: 0, width: 0 };

const fn field(word: u8, low: u8, width: u8) -> Field {
    Field { word, low, width }
}

/// Levels of detail have eight fractional bits.
const LOD_ONE: f32 = 256.0;

impl Field {
    pub const fn exists(self) -> bool {
        self.width != 0
    }

    /// Whether the field's high bits are the low bits of the next word.
    pub const fn straddles(self) -> bool {
        self.low + self.width > 32
    }

    /// The field's bits in its first word.
    pub const fn mask(self) -> u32 {
        (self.max() << self.low) as u32
    }

    /// The greatest value that fits.
    pub const fn max(self) -> u64 {
        (1 << self.width) - 1
    }

    #[inline]
    pub fn get(self, words: &[u32]) -> u32 {
        self.get_wide(words) as u32
    }

    #[inline]
    pub fn get_wide(self, words: &[u32]) -> u64 {
        let word = usize::from(self.word);
        let next = if self.straddles() { words[word + 1] } else { 0 };
        (u64::from(next) << 32 | u64::from(words[word])) >> self.low & self.max()
    }

    /// Replaces the field with the low bits of `value`.
    pub fn set(self, words: &mut [u32], value: impl Into<u64>) {
        let word = usize::from(self.word);
        let (mask, bits) = (self.max() << self.low, (value.into() & self.max()) << self.low);
        words[word] = words[word] & !(mask as u32) | bits as u32;
        if self.straddles() {
            words[word + 1] = words[word + 1] & !((mask >> 32) as u32) | (bits >> 32) as u32;
        }
    }

    fn get_lod(self, words: &[u32]) -> f32 {
        self.get(words) as f32 / LOD_ONE
    }

    fn set_lod(self, words: &mut [u32], lod: f32) {
        self.set(words, ((lod * LOD_ONE) as u64).min(self.max()));
    }
}

/// Descriptors hold 48 bits of an address, and the hardware extends the sign.
const fn canonical_address(address: u64) -> u64 {
    ((address << 16) as i64 >> 16) as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Generation::{self, *};
    use crate::format::{DataFormat, Format, NumFormat, Swizzle};

    const GENERATIONS: [Generation; 7] = [Gfx6, Gfx8, Gfx9, Gfx10, Gfx10_3, Gfx11, Gfx12];
    const RGBA8: Format = Format::new(DataFormat::Bits8_8_8_8, NumFormat::Unorm);

    #[test]
    fn a_raw_buffer_has_the_words_that_radv_writes() {
        let buffer = BufferDescriptor::raw(0xffff_8001_0000_0040, 100);
        assert_eq!(buffer.encode(Gfx9), [0x40, 0x8001, 100, 0x0002_7fac]);
        assert_eq!(buffer.encode(Gfx10_3), [0x40, 0x8001, 100, 0x3101_6fac]);
        assert_eq!(buffer.encode(Gfx11), [0x40, 0x8001, 100, 0x3001_6fac]);
        for generation in GENERATIONS {
            assert_eq!(BufferDescriptor::decode(generation, &buffer.encode(generation)), buffer);
        }
    }

    #[test]
    fn the_image_width_straddles_two_words_from_gfx10_on() {
        let image =
            ImageDescriptor::new(0x1200, ImageType::D2, RGBA8, Swizzle::IDENTITY, [8, 3, 1]);
        let words = image.encode(Gfx10_3);
        assert_eq!(words[..4], [0x12, 3 << 30 | 56 << 20, 1 << 31 | 2 << 14 | 1, 9 << 28 | 0xfac]);
    }

    #[test]
    fn images_round_trip() {
        let base = |kind, size| ImageDescriptor::new(0x7700, kind, RGBA8, Swizzle::first(2), size);
        let images = [
            base(ImageType::D3, [300, 200, 9]).with_levels(5),
            base(ImageType::D2Array, [4, 4, 1]).with_layers(7),
            base(ImageType::D2MsaaArray, [4, 4, 1]).with_layers(2).with_samples(4),
            ImageDescriptor { min_lod: 1.5, ..base(ImageType::D2, [64, 1, 1]) },
        ];
        for generation in GENERATIONS {
            for image in images {
                let words = image.encode(generation);
                assert_eq!(ImageDescriptor::decode(generation, &words), Some(image));
            }
            assert_eq!(ImageDescriptor::decode(generation, &[0; 8]), None);
        }
    }

    #[test]
    fn samplers_round_trip() {
        let sampler = SamplerDescriptor {
            address_modes: [AddressMode::Mirror, AddressMode::ClampToBorder, AddressMode::Repeat],
            min_filter: Filter::Linear,
            compare: CompareOp::GreaterOrEqual,
            lod_bias: -2.25,
            max_lod: 3.5,
            border: BorderColor::Table(9),
            ..SamplerDescriptor::default()
        };
        for generation in GENERATIONS {
            assert_eq!(SamplerDescriptor::decode(generation, &sampler.encode(generation)), sampler);
        }
    }
}
