//! The formats of vertex attributes and colour targets.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use wavec_isa::format::{NumFormat, Swizzle, VulkanFormat};

/// A `VkFormat` value. It displays, and is stored, as its name without `VK_FORMAT_`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct Format(pub u32);

/// How a colour or vertex format lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatLayout {
    /// The width of each channel, from the lowest bit on.
    pub bits: [u8; 4],
    pub channels: usize,
    pub number: NumFormat,
    pub swizzle: Swizzle,
}

/// The first formats of 32-bit and of 64-bit channels. Each kind goes by channel count, and within
/// that by `WIDE_NUMBERS`.
const FIRST_32_BIT: u32 = 98;
const FIRST_64_BIT: u32 = 110;
const END_64_BIT: u32 = 122;
const WIDE_NUMBERS: [NumFormat; 3] = [NumFormat::Uint, NumFormat::Sint, NumFormat::Float];

impl Format {
    pub const R8G8B8A8_UNORM: Self = Self(37);
    pub const R8G8B8A8_UINT: Self = Self(41);
    pub const R8G8B8A8_SINT: Self = Self(42);
    pub const R32_UINT: Self = Self(FIRST_32_BIT);
    pub const R32_SINT: Self = Self(FIRST_32_BIT + 1);
    pub const R32_SFLOAT: Self = Self(FIRST_32_BIT + 2);

    /// Finds a name such as `B8G8R8A8_UNORM`, in any letter case and with or without `VK_FORMAT_`.
    pub fn from_name(name: &str) -> Option<Self> {
        VulkanFormat::from_name(name).map(|format| Self(format.number()))
    }

    /// The format with `count` channels like the only one of this 32-bit format.
    #[doc(hidden)]
    pub fn with_channels(self, count: u32) -> Self {
        Self(self.0 + 3 * (count - 1))
    }

    /// The format of what an attribute gives the location `part` places after its own. A 64-bit
    /// channel is two of 32 bits, so three or four of them reach into a second location.
    #[doc(hidden)]
    pub fn location_part(self, part: u32) -> Option<Self> {
        if !(FIRST_64_BIT..END_64_BIT).contains(&self.0) {
            return (part == 0).then_some(self);
        }
        let dwords = 2 * ((self.0 - FIRST_64_BIT) / 3 + 1);
        let left = dwords.checked_sub(part.saturating_mul(4)).filter(|&left| left != 0)?;
        Some(Self::R32_UINT.with_channels(left.min(4)))
    }

    /// `None` for depth, stencil and compressed formats, and those of 64-bit channels.
    #[doc(hidden)]
    pub fn layout(self) -> Option<FormatLayout> {
        // Inferred state has only these, and is common enough to deserve the short way.
        let (width, channels, number) = match self {
            Self(number @ FIRST_32_BIT..FIRST_64_BIT) => {
                let index = (number - FIRST_32_BIT) as usize;
                (32, index / 3 + 1, WIDE_NUMBERS[index % 3])
            }
            Self::R8G8B8A8_UNORM => (8, 4, NumFormat::Unorm),
            _ => return self.look_up_layout(),
        };
        Some(FormatLayout { bits: [width; 4], channels, number, swizzle: Swizzle::first(channels) })
    }

    fn look_up_layout(self) -> Option<FormatLayout> {
        let format = VulkanFormat::from_number(self.0)?;
        let channels = format.channels();
        let bits = std::array::from_fn(|index| channels.get(index).map_or(0, |channel| channel.1));
        let (number, swizzle) = (format.num_format(), format.swizzle());
        let is_color = !format.has_depth() && !format.has_stencil() && bits[0] <= 32;
        is_color.then_some(FormatLayout { bits, channels: channels.len(), number, swizzle })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match VulkanFormat::from_number(self.0) {
            Some(format) => format.fmt(f),
            None => write!(f, "VkFormat {}", self.0),
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = <String as Deserialize>::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| de::Error::custom(format!("unknown format `{name}`")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_agrees_with_the_table() {
        let used = |layout: FormatLayout| {
            (layout.bits[..layout.channels].to_vec(), layout.number, layout.swizzle)
        };
        for format in (0..140).map(Format) {
            assert_eq!(format.layout().map(used), format.look_up_layout().map(used), "{format}");
        }
    }

    #[test]
    fn three_doubles_take_two_locations() {
        let format = Format::from_name("R64G64B64_SFLOAT").unwrap();
        let parts = [0, 1, 2].map(|part| format.location_part(part));
        assert_eq!(
            parts,
            [Format::from_name("R32G32B32A32_UINT"), Format::from_name("R32G32_UINT"), None]
        );
    }
}
