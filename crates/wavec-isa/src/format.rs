//! The formats that the texture unit and the typed buffer instructions convert.

mod vulkan;

pub use vulkan::VulkanFormat;

use crate::Generation;

/// How an element's bits divide into channels.
///
/// The names are AMD's, which list the most significant channel first: X is the last number.
/// The discriminants are the `DATA_FORMAT` field of GFX6 to GFX8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(non_camel_case_types)]
pub enum DataFormat {
    Bits8 = 1,
    Bits16 = 2,
    Bits8_8 = 3,
    Bits32 = 4,
    Bits16_16 = 5,
    Bits10_11_11 = 6,
    Bits11_11_10 = 7,
    Bits10_10_10_2 = 8,
    Bits2_10_10_10 = 9,
    Bits8_8_8_8 = 10,
    Bits32_32 = 11,
    Bits16_16_16_16 = 12,
    Bits32_32_32 = 13,
    Bits32_32_32_32 = 14,
    Bits5_6_5 = 16,
    Bits1_5_5_5 = 17,
    Bits5_5_5_1 = 18,
    Bits4_4_4_4 = 19,
    Bits8_24 = 20,
    /// Three mantissas and a shared exponent.
    Bits5_9_9_9 = 34,
    /// Blocks of 4 x 4 texels.
    Bc1 = 35,
    Bc2 = 36,
    Bc3 = 37,
    Bc4 = 38,
    Bc5 = 39,
    /// Floats, which are signed with `Snorm` and unsigned with `Unorm`.
    Bc6 = 40,
    Bc7 = 41,
    /// For each sample of a pixel, the slot that holds its colour.
    Fmask2 = 47,
    Fmask4 = 49,
    Fmask8 = 54,
    Bits4_4 = 57,
}

impl DataFormat {
    /// The width of each channel, from X (the least significant) on. A block counts as its dwords.
    #[inline]
    pub const fn channel_bits(self) -> &'static [u8] {
        match self {
            Self::Bits8 | Self::Fmask2 | Self::Fmask4 => &[8],
            Self::Bits16 => &[16],
            Self::Bits8_8 => &[8, 8],
            Self::Bits32 | Self::Fmask8 => &[32],
            Self::Bits16_16 => &[16, 16],
            Self::Bits10_11_11 => &[11, 11, 10],
            Self::Bits11_11_10 => &[10, 11, 11],
            Self::Bits10_10_10_2 => &[2, 10, 10, 10],
            Self::Bits2_10_10_10 => &[10, 10, 10, 2],
            Self::Bits8_8_8_8 => &[8, 8, 8, 8],
            Self::Bits32_32 | Self::Bc1 | Self::Bc4 => &[32, 32],
            Self::Bits16_16_16_16 => &[16, 16, 16, 16],
            Self::Bits32_32_32 => &[32, 32, 32],
            Self::Bits32_32_32_32 | Self::Bc2 | Self::Bc3 | Self::Bc5 | Self::Bc6 | Self::Bc7 => {
                &[32, 32, 32, 32]
            }
            Self::Bits5_6_5 => &[5, 6, 5],
            Self::Bits1_5_5_5 => &[5, 5, 5, 1],
            Self::Bits5_5_5_1 => &[1, 5, 5, 5],
            Self::Bits4_4_4_4 => &[4, 4, 4, 4],
            Self::Bits8_24 => &[24, 8],
            Self::Bits5_9_9_9 => &[9, 9, 9, 5],
            Self::Bits4_4 => &[4, 4],
        }
    }

    /// The number of channels that a load returns.
    pub const fn channels(self) -> usize {
        match self {
            Self::Bc4 => 1,
            Self::Bc5 => 2,
            Self::Bits5_9_9_9 | Self::Bc6 => 3,
            Self::Bc1 => 4,
            _ => self.channel_bits().len(),
        }
    }

    /// The size of one element.
    #[inline]
    pub const fn bytes(self) -> usize {
        (match *self.channel_bits() {
            [x] => x,
            [x, y] => x + y,
            [x, y, z] => x + y + z,
            [x, y, z, w, ..] => x + y + z + w,
            [] => 0,
        }) as usize
            / 8
    }

    /// Whether an element is a block of 4 x 4 texels.
    #[inline]
    pub const fn is_block(self) -> bool {
        Self::Bc1 as u32 <= self as u32 && self as u32 <= Self::Bc7 as u32
    }

    /// The format with these channel widths, X first.
    pub fn from_channel_bits(bits: &[u8]) -> Option<Self> {
        Format::all().map(|format| format.data).find(|data| data.channel_bits() == bits)
    }

    /// The FMASK format of an image with this many samples.
    pub const fn fmask(samples: u32) -> Option<Self> {
        match samples {
            2 => Some(Self::Fmask2),
            4 => Some(Self::Fmask4),
            8 => Some(Self::Fmask8),
            _ => None,
        }
    }

    /// The number of samples that an FMASK format describes.
    pub const fn fmask_samples(self) -> Option<u32> {
        match self {
            Self::Fmask2 => Some(2),
            Self::Fmask4 => Some(4),
            Self::Fmask8 => Some(8),
            _ => None,
        }
    }
}

/// What a channel's bits mean. The discriminants are the `NUM_FORMAT` field of GFX6 to GFX9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumFormat {
    Unorm = 0,
    Snorm = 1,
    Uscaled = 2,
    Sscaled = 3,
    Uint = 4,
    Sint = 5,
    Float = 7,
    Srgb = 9,
}

impl NumFormat {
    /// Whether a shader sees integers rather than floats.
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }
}

/// A hardware format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub data: DataFormat,
    pub num: NumFormat,
}

/// Formats with consecutive numbers, and the first of those numbers on GFX10 and from GFX11 on.
struct Run(DataFormat, &'static [NumFormat], u32, Option<u32>);

const RUNS: &[Run] = {
    use DataFormat::*;
    use NumFormat::*;
    const FIXED: &[NumFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const EVERY: &[NumFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WIDE: &[NumFormat] = &[Uint, Sint, Float];
    &[
        Run(Bits8, FIXED, 1, Some(1)),
        Run(Bits16, EVERY, 7, Some(7)),
        Run(Bits8_8, FIXED, 14, Some(14)),
        Run(Bits32, WIDE, 20, Some(20)),
        Run(Bits16_16, EVERY, 23, Some(23)),
        Run(Bits10_11_11, FIXED, 30, None),
        Run(Bits10_11_11, &[Float], 36, Some(30)),
        Run(Bits11_11_10, FIXED, 37, None),
        Run(Bits11_11_10, &[Float], 43, Some(31)),
        Run(Bits10_10_10_2, &[Unorm, Snorm], 44, Some(32)),
        Run(Bits10_10_10_2, &[Uscaled, Sscaled], 46, None),
        Run(Bits10_10_10_2, &[Uint, Sint], 48, Some(34)),
        Run(Bits2_10_10_10, FIXED, 50, Some(36)),
        Run(Bits8_8_8_8, FIXED, 56, Some(42)),
        Run(Bits32_32, WIDE, 62, Some(48)),
        Run(Bits16_16_16_16, EVERY, 65, Some(51)),
        Run(Bits32_32_32, WIDE, 72, Some(58)),
        Run(Bits32_32_32_32, WIDE, 75, Some(61)),
        Run(Bits8, &[Srgb], 128, Some(64)),
        Run(Bits8_8, &[Srgb], 129, Some(65)),
        Run(Bits8_8_8_8, &[Srgb], 130, Some(66)),
        Run(Bits5_9_9_9, &[Float], 132, Some(67)),
        Run(Bits5_6_5, &[Unorm], 133, Some(68)),
        Run(Bits1_5_5_5, &[Unorm], 134, Some(69)),
        Run(Bits5_5_5_1, &[Unorm], 135, Some(70)),
        Run(Bits4_4_4_4, &[Unorm], 136, Some(71)),
        Run(Bits4_4, &[Unorm], 137, Some(72)),
        Run(Bits8_24, &[Unorm, Uint], 141, Some(76)),
        Run(Fmask2, &[Uint], 159, None),
        Run(Fmask4, &[Uint], 161, None),
        Run(Fmask8, &[Uint], 166, None),
        Run(Bc1, &[Unorm, Srgb], 169, Some(109)),
        Run(Bc2, &[Unorm, Srgb], 171, Some(111)),
        Run(Bc3, &[Unorm, Srgb], 173, Some(113)),
        Run(Bc4, &[Unorm, Snorm], 175, Some(115)),
        Run(Bc5, &[Unorm, Snorm], 177, Some(117)),
        Run(Bc6, &[Unorm, Snorm], 179, Some(119)),
        Run(Bc7, &[Unorm, Srgb], 181, Some(121)),
    ]
};

/// GFX9 has one data format for every FMASK, and tells them apart by the number format.
const GFX9_FMASK_DATA_FORMAT: u32 = 44;

impl Format {
    pub const fn new(data: DataFormat, num: NumFormat) -> Self {
        Self { data, num }
    }

    /// Every format that some generation has.
    pub fn all() -> impl Iterator<Item = Self> {
        RUNS.iter().flat_map(|run| run.1.iter().map(|&num| Self::new(run.0, num)))
    }

    /// The value of an image descriptor's format field. Before GFX10 that is `DATA_FORMAT` with
    /// `NUM_FORMAT` six bits above it.
    pub fn image_code(self, generation: Generation) -> Option<u32> {
        let (run, index) = RUNS
            .iter()
            .filter(|run| run.0 == self.data)
            .find_map(|run| Some((run, run.1.iter().position(|&num| num == self.num)? as u32)))?;
        if generation >= Generation::Gfx11 {
            Some(run.3? + index)
        } else if generation >= Generation::Gfx10 {
            Some(run.2 + index)
        } else if generation == Generation::Gfx9 && self.data.fmask_samples().is_some() {
            Some(GFX9_FMASK_DATA_FORMAT | (self.data as u32 - GFX9_FMASK_DATA_FORMAT) << 6)
        } else {
            Some(self.data as u32 | (self.num as u32) << 6)
        }
    }

    /// The inverse of [`Self::image_code`].
    pub fn from_image_code(generation: Generation, code: u32) -> Option<Self> {
        if generation < Generation::Gfx10 {
            return Self::all().find(|format| format.image_code(generation) == Some(code));
        }
        RUNS.iter().find_map(|run| {
            let first = if generation >= Generation::Gfx11 { run.3? } else { run.2 };
            Some(Self::new(run.0, *run.1.get(code.checked_sub(first)? as usize)?))
        })
    }

    /// Whether buffer instructions can convert this format.
    pub fn is_buffer_format(self) -> bool {
        self.data as u32 <= DataFormat::Bits32_32_32_32 as u32 && self.num != NumFormat::Srgb
    }

    /// The format field of a typed buffer instruction. Before GFX10 that is `DFMT` with `NFMT`
    /// four bits above it.
    pub fn buffer_code(self, generation: Generation) -> Option<u32> {
        let code = self.image_code(generation).filter(|_| self.is_buffer_format())?;
        let split = self.data as u32 | (self.num as u32) << 4;
        Some(if generation >= Generation::Gfx10 { code } else { split })
    }

    /// The inverse of [`Self::buffer_code`].
    pub fn from_buffer_code(generation: Generation, code: u32) -> Option<Self> {
        let code = if generation >= Generation::Gfx10 { code } else { code & 15 | code >> 4 << 6 };
        Self::from_image_code(generation, code).filter(|format| format.is_buffer_format())
    }

    /// The size of one element.
    #[inline]
    pub fn bytes(self) -> usize {
        self.data.bytes()
    }

    /// The bits of the value one, as a shader sees it.
    pub const fn one(self) -> u32 {
        if self.num.is_integer() { 1 } else { 1f32.to_bits() }
    }
}

/// Where one component of a result comes from. The discriminants are a `DST_SEL` field's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Select {
    Zero = 0,
    One = 1,
    X = 4,
    Y = 5,
    Z = 6,
    W = 7,
}

impl Select {
    const CHANNELS: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];

    /// The stored channel that is selected, unless a constant is.
    pub const fn channel(self) -> Option<usize> {
        (self as usize).checked_sub(Self::X as usize)
    }
}

/// The sources of a result's red, green, blue and alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub [Select; 4]);

impl Swizzle {
    pub const IDENTITY: Self = Self(Select::CHANNELS);

    /// The first `count` channels in order, completed with (0, 0, 0, 1).
    pub fn first(count: usize) -> Self {
        let fill = [Select::Zero, Select::Zero, Select::Zero, Select::One];
        Self(std::array::from_fn(|i| if i < count { Select::CHANNELS[i] } else { fill[i] }))
    }

    /// The four `DST_SEL` fields.
    pub fn bits(self) -> u32 {
        self.0.iter().rev().fold(0, |bits, &select| bits << 3 | select as u32)
    }

    /// The inverse of [`Self::bits`]. Reserved values select zero.
    pub fn from_bits(bits: u32) -> Self {
        Self(std::array::from_fn(|i| match bits >> (3 * i) & 7 {
            1 => Select::One,
            channel @ 4.. => Select::CHANNELS[channel as usize - 4],
            _ => Select::Zero,
        }))
    }

    /// This swizzle followed by `outer`, as an image view's component mapping follows its format's.
    pub fn then(self, outer: Self) -> Self {
        Self(outer.0.map(|select| select.channel().map_or(select, |channel| self.0[channel])))
    }

    /// Stored channels to red, green, blue and alpha; `one` is [`Format::one`].
    #[inline]
    pub fn apply(self, channels: [u32; 4], one: u32) -> [u32; 4] {
        let [x, y, z, w] = channels;
        let sources = [0, one, 0, 0, x, y, z, w];
        self.0.map(|select| sources[select as usize])
    }

    /// Red, green, blue and alpha to stored channels. A channel that nothing selects gets zero.
    #[inline]
    pub fn invert(self, components: [u32; 4]) -> [u32; 4] {
        let mut channels = [0; 4];
        for (select, value) in self.0.into_iter().zip(components).rev() {
            if let Some(channel) = select.channel() {
                channels[channel] = value;
            }
        }
        channels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_round_trip() {
        for generation in [Generation::Gfx6, Generation::Gfx9, Generation::Gfx10, Generation::Gfx12]
        {
            for format in Format::all() {
                if let Some(code) = format.image_code(generation) {
                    assert_eq!(Format::from_image_code(generation, code), Some(format));
                }
                if let Some(code) = format.buffer_code(generation) {
                    assert_eq!(Format::from_buffer_code(generation, code), Some(format));
                }
            }
            assert_eq!(Format::from_image_code(generation, 0), None);
        }
    }

    #[test]
    fn codes_are_those_of_the_manuals() {
        let vec4 = Format::new(DataFormat::Bits32_32_32_32, NumFormat::Float);
        assert_eq!(vec4.buffer_code(Generation::Gfx9), Some(14 | 7 << 4));
        assert_eq!(vec4.buffer_code(Generation::Gfx10), Some(77));
        assert_eq!(vec4.buffer_code(Generation::Gfx11), Some(63));
    }

    #[test]
    fn a_swizzle_inverts_and_composes() {
        let bgr = Swizzle([Select::Z, Select::Y, Select::X, Select::One]);
        assert_eq!(bgr.apply([10, 20, 30, 40], 1), [30, 20, 10, 1]);
        assert_eq!(bgr.invert([30, 20, 10, 1]), [10, 20, 30, 0]);
        assert_eq!(bgr.then(bgr), Swizzle::first(3));
        assert_eq!(Swizzle::IDENTITY.bits(), 0xfac);
        assert_eq!(Swizzle::from_bits(bgr.bits()), bgr);
    }
}
