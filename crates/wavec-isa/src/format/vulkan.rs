//! Vulkan's uncompressed formats, and the hardware formats that serve them.

use std::fmt;

use super::{DataFormat, Format, NumFormat, Select, Swizzle};

/// Formats with consecutive `VkFormat` numbers that differ only in their number format.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Family {
    first: u32,
    /// The name's channels: in memory order, but from the most significant bit when packed.
    channels: &'static str,
    numbers: &'static [NumFormat],
    packed: bool,
}

const FAMILIES: &[Family] = {
    use NumFormat::*;
    const fn plain(first: u32, channels: &'static str, numbers: &'static [NumFormat]) -> Family {
        Family { first, channels, numbers, packed: false }
    }
    const fn packed(first: u32, channels: &'static str, numbers: &'static [NumFormat]) -> Family {
        Family { first, channels, numbers, packed: true }
    }
    const FIXED: &[NumFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint];
    const BYTE: &[NumFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Srgb];
    const SHORT: &[NumFormat] = &[Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float];
    const WIDE: &[NumFormat] = &[Uint, Sint, Float];
    &[
        packed(1, "R4G4", &[Unorm]),
        packed(2, "R4G4B4A4", &[Unorm]),
        packed(3, "B4G4R4A4", &[Unorm]),
        packed(4, "R5G6B5", &[Unorm]),
        packed(5, "B5G6R5", &[Unorm]),
        packed(6, "R5G5B5A1", &[Unorm]),
        packed(7, "B5G5R5A1", &[Unorm]),
        packed(8, "A1R5G5B5", &[Unorm]),
        plain(9, "R8", BYTE),
        plain(16, "R8G8", BYTE),
        plain(23, "R8G8B8", BYTE),
        plain(30, "B8G8R8", BYTE),
        plain(37, "R8G8B8A8", BYTE),
        plain(44, "B8G8R8A8", BYTE),
        packed(51, "A8B8G8R8", BYTE),
        packed(58, "A2R10G10B10", FIXED),
        packed(64, "A2B10G10R10", FIXED),
        plain(70, "R16", SHORT),
        plain(77, "R16G16", SHORT),
        plain(84, "R16G16B16", SHORT),
        plain(91, "R16G16B16A16", SHORT),
        plain(98, "R32", WIDE),
        plain(101, "R32G32", WIDE),
        plain(104, "R32G32B32", WIDE),
        plain(107, "R32G32B32A32", WIDE),
        plain(110, "R64", WIDE),
        plain(113, "R64G64", WIDE),
        plain(116, "R64G64B64", WIDE),
        plain(119, "R64G64B64A64", WIDE),
        packed(122, "B10G11R11", &[Float]),
        packed(123, "E5B9G9R9", &[Float]),
        plain(124, "D16", &[Unorm]),
        packed(125, "X8_D24", &[Unorm]),
        plain(126, "D32", &[Float]),
        plain(127, "S8", &[Uint]),
        plain(128, "D16S8", &[Unorm]),
        plain(129, "D24S8", &[Unorm]),
        plain(130, "D32S8", &[Float]),
        packed(1_000_340_000, "A4R4G4B4", &[Unorm]),
        packed(1_000_340_001, "A4B4G4R4", &[Unorm]),
        packed(1_000_470_000, "A1B5G5R5", &[Unorm]),
        plain(1_000_470_001, "A8", &[Unorm]),
    ]
};

/// One of Vulkan's uncompressed formats. It displays as its name without `VK_FORMAT_`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VulkanFormat {
    family: &'static Family,
    index: u8,
}

impl VulkanFormat {
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().flat_map(|family| {
            (0..family.numbers.len() as u8).map(move |index| Self { family, index })
        })
    }

    /// Finds a name such as `B8G8R8A8_UNORM`, in any letter case and with or without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let name = name.strip_prefix("VK_FORMAT_").unwrap_or(&name);
        Self::all()
            .filter(|format| name.starts_with(&format.family.channels[..2]))
            .find(|format| format.to_string() == name)
    }

    /// Finds a `VkFormat` value.
    pub fn from_number(number: u32) -> Option<Self> {
        Self::all().find(|format| format.number() == number)
    }

    /// The `VkFormat` value.
    pub fn number(self) -> u32 {
        self.family.first + u32::from(self.index)
    }

    /// What the channels' bits mean; for depth with stencil, the depth's.
    pub fn num_format(self) -> NumFormat {
        self.family.numbers[usize::from(self.index)]
    }

    /// Whether the channels are bit fields of one word.
    pub fn is_packed(self) -> bool {
        self.family.packed
    }

    /// The letter (one of `RGBADSEX`) and width of each channel, from the least significant bit
    /// of the first byte on.
    pub fn channels(self) -> Vec<(char, u8)> {
        let mut channels: Vec<(char, u8)> = Vec::with_capacity(4);
        for symbol in self.family.channels.chars().filter(|&symbol| symbol != '_') {
            match (symbol.to_digit(10), channels.last_mut()) {
                (Some(digit), Some((_, bits))) => *bits = *bits * 10 + digit as u8,
                _ => channels.push((symbol, 0)),
            }
        }
        if self.family.packed {
            channels.reverse();
        }
        channels
    }

    /// The sum of the channels' sizes.
    pub fn bytes(self) -> usize {
        self.channels().iter().map(|&(_, bits)| usize::from(bits)).sum::<usize>() / 8
    }

    pub fn has_depth(self) -> bool {
        self.family.channels.contains('D')
    }

    /// Whether there is stencil, which the hardware keeps in a plane of its own.
    pub fn has_stencil(self) -> bool {
        self.family.channels.contains('S')
    }

    /// The hardware format of a whole element; for depth with stencil, of the depth plane.
    ///
    /// A 64-bit channel becomes two 32-bit integers. There is none for three channels of 8 or
    /// 16 bits, nor for more than 16 bytes: fetch those by [`Self::channel_format`].
    pub fn hardware(self) -> Option<Format> {
        let bits: Vec<u8> = self.channels().iter().map(|&(_, bits)| bits).collect();
        let (bits, num) = match bits[0] {
            24 => (vec![24, 8], self.num_format()),
            64 => (vec![32; 2 * bits.len()], NumFormat::Uint),
            depth if self.has_depth() => (vec![depth], self.num_format()),
            _ => (bits, self.num_format()),
        };
        Some(Format::new(DataFormat::from_channel_bits(&bits)?, num))
    }

    /// The hardware format of one channel, if channels can be fetched one by one.
    pub fn channel_format(self) -> Option<Format> {
        let channels = self.channels();
        let bits = channels[0].1;
        if channels.iter().any(|&(_, other)| other != bits) {
            return None;
        }
        Some(match bits {
            64 => Format::new(DataFormat::Bits32_32, NumFormat::Uint),
            _ => Format::new(DataFormat::from_channel_bits(&[bits])?, self.num_format()),
        })
    }

    /// Where red, green, blue and alpha are among [`Self::channels`]. Depth or stencil is red.
    pub fn swizzle(self) -> Swizzle {
        if self.has_depth() || self.has_stencil() {
            return Swizzle::first(1);
        }
        let channels = self.channels();
        let mut swizzle = Swizzle::first(0);
        for (select, letter) in swizzle.0.iter_mut().zip("RGBA".chars()) {
            if let Some(position) = channels.iter().position(|&(other, _)| other == letter) {
                *select = Select::CHANNELS[position];
            }
        }
        swizzle
    }

    /// The swizzle that goes into a descriptor beside [`Self::hardware`]. It differs from
    /// [`Self::swizzle`] for 64-bit channels: one is read as (low, high, 1, 0), which makes the
    /// second 64-bit result the default alpha.
    pub fn descriptor_swizzle(self) -> Swizzle {
        match self.channels()[..] {
            [(_, 64)] => Swizzle([Select::X, Select::Y, Select::One, Select::Zero]),
            [(_, 64), ..] => Swizzle::IDENTITY,
            _ => self.swizzle(),
        }
    }
}

impl fmt::Display for VulkanFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = match self.num_format() {
            NumFormat::Unorm => "UNORM",
            NumFormat::Snorm => "SNORM",
            NumFormat::Uscaled => "USCALED",
            NumFormat::Sscaled => "SSCALED",
            NumFormat::Uint => "UINT",
            NumFormat::Sint => "SINT",
            NumFormat::Float if self.family.packed => "UFLOAT",
            NumFormat::Float => "SFLOAT",
            NumFormat::Srgb => "SRGB",
        };
        let channels = self.family.channels;
        match channels.strip_suffix("S8") {
            Some(depth) if !depth.is_empty() => write!(out, "{depth}_{number}_S8_UINT"),
            _ if self.family.packed => write!(out, "{channels}_{number}_PACK{}", self.bytes() * 8),
            _ => write!(out, "{channels}_{number}"),
        }
    }
}

impl fmt::Debug for VulkanFormat {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Select::*;

    #[test]
    fn names_and_numbers_are_vulkans() {
        let known = [
            ("R4G4_UNORM_PACK8", 1),
            ("VK_FORMAT_B8G8R8A8_SRGB", 50),
            ("a2b10g10r10_uint_pack32", 68),
            ("R32G32B32A32_SFLOAT", 109),
            ("E5B9G9R9_UFLOAT_PACK32", 123),
            ("X8_D24_UNORM_PACK32", 125),
            ("D32_SFLOAT_S8_UINT", 130),
        ];
        for (name, number) in known {
            assert_eq!(VulkanFormat::from_name(name).map(VulkanFormat::number), Some(number));
        }
        assert!(VulkanFormat::all().map(VulkanFormat::number).take(130).eq(1..=130));
    }

    #[test]
    fn packed_channels_count_from_the_low_bit() {
        let cases = [
            ("A2R10G10B10_UNORM_PACK32", DataFormat::Bits2_10_10_10, [Z, Y, X, W]),
            ("R5G5B5A1_UNORM_PACK16", DataFormat::Bits5_5_5_1, [W, Z, Y, X]),
            ("B10G11R11_UFLOAT_PACK32", DataFormat::Bits10_11_11, [X, Y, Z, One]),
            ("D24_UNORM_S8_UINT", DataFormat::Bits8_24, [X, Zero, Zero, One]),
            ("A8_UNORM", DataFormat::Bits8, [Zero, Zero, Zero, X]),
        ];
        for (name, data, swizzle) in cases {
            let format = VulkanFormat::from_name(name).unwrap();
            assert_eq!((format.hardware().unwrap().data, format.swizzle().0), (data, swizzle));
        }
    }

    #[test]
    fn three_bytes_are_fetched_one_by_one() {
        let format = VulkanFormat::from_name("B8G8R8_SNORM").unwrap();
        assert_eq!(format.hardware(), None);
        assert_eq!(format.channel_format(), Some(Format::new(DataFormat::Bits8, NumFormat::Snorm)));
    }
}
