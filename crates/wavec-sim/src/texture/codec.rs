//! Conversion between stored elements and the 32-bit channels that a shader sees.
//!
//! Channels are in stored order, X first. Apply a `Swizzle` to get red, green, blue and alpha.

use std::sync::LazyLock;

use half::f16;
use wavec_isa::format::{DataFormat, Format, NumFormat};
use wavec_isa::{Gpu, Quirk};

const SHARED_MANTISSA_BITS: i32 = 9;
/// The exponent bias of every float with five exponent bits.
const SMALL_BIAS: i32 = 15;

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|code| match code as f64 / 255.0 {
        dark @ ..=0.04045 => (dark / 12.92) as f32,
        light => ((light + 0.055) / 1.055).powf(2.4) as f32,
    })
});

/// The channels of the element in `bytes`. Those that the format lacks are from (0, 0, 0, 1).
#[inline]
pub fn decode(format: Format, bytes: &[u8]) -> [u32; 4] {
    if let (DataFormat::Bits8_8_8_8, NumFormat::Unorm, &[x, y, z, w, ..]) =
        (format.data, format.num, bytes)
    {
        let unorm = |byte: u8| (f32::from(byte) / 255.0).to_bits();
        return [unorm(x), unorm(y), unorm(z), unorm(w)];
    }
    let mut channels = unpack(format, bytes);
    if format.data == DataFormat::Bits5_9_9_9 {
        let scale = 2f32.powi(channels[3] as i32 - SMALL_BIAS - SHARED_MANTISSA_BITS);
        let value = |channel: usize| (channels[channel] as f32 * scale).to_bits();
        return [value(0), value(1), value(2), format.one()];
    }
    if let Some(samples) = format.data.fmask_samples() {
        return [widen_fmask(channels[0], samples), 0, 0, 1];
    }
    let widths = format.data.channel_bits();
    for (index, &bits) in widths.iter().enumerate() {
        channels[index] = decode_channel(channel_type(format, index), bits.into(), channels[index]);
    }
    if widths.len() < 4 {
        channels[3] = format.one();
    }
    channels
}

/// [`decode`] for the texel at `position` of an image, whose element may be a block.
#[inline]
pub fn decode_texel(format: Format, bytes: &[u8], [x, y, _]: [u32; 3]) -> [u32; 4] {
    if format.data.is_block() {
        super::block::decode(format, bytes, [x, y])
    } else {
        decode(format, bytes)
    }
}

/// [`decode`] as the buffer instructions of `gpu` do it.
pub(crate) fn decode_buffer(gpu: Gpu, format: Format, bytes: &[u8]) -> [u32; 4] {
    let mut channels = decode(format, bytes);
    if format.data == DataFormat::Bits2_10_10_10 && gpu.has_quirk(Quirk::SignedAlphaFetchedUnsigned)
    {
        let num = match format.num {
            NumFormat::Snorm => NumFormat::Unorm,
            NumFormat::Sscaled => NumFormat::Uscaled,
            NumFormat::Sint => NumFormat::Uint,
            unsigned => unsigned,
        };
        channels[3] = decode(Format { num, ..format }, bytes)[3];
    }
    channels
}

/// Stores `channels` as one element at the start of `bytes`, clamped to the format's range.
#[inline]
pub fn encode(format: Format, mut channels: [u32; 4], bytes: &mut [u8]) {
    if format.data == DataFormat::Bits5_9_9_9 {
        channels = share_exponent(channels);
    } else if let Some(samples) = format.data.fmask_samples() {
        channels[0] = narrow_fmask(channels[0], samples);
    } else {
        for (index, &bits) in format.data.channel_bits().iter().enumerate() {
            channels[index] =
                encode_channel(channel_type(format, index), bits.into(), channels[index]);
        }
    }
    pack(format, channels, bytes);
}

/// The bits of each channel, unconverted.
#[inline]
pub(crate) fn unpack(format: Format, bytes: &[u8]) -> [u32; 4] {
    let mut all = [0; 16];
    let size = format.bytes();
    all[..size].copy_from_slice(&bytes[..size]);
    let mut rest = u128::from_le_bytes(all);
    let mut channels = [0; 4];
    for (channel, &bits) in channels.iter_mut().zip(format.data.channel_bits()) {
        *channel = rest as u32 & ones(bits.into());
        rest >>= bits;
    }
    channels
}

/// The inverse of [`unpack`].
#[inline]
pub(crate) fn pack(format: Format, channels: [u32; 4], bytes: &mut [u8]) {
    let (mut all, mut shift) = (0, 0);
    for (&channel, &bits) in channels.iter().zip(format.data.channel_bits()) {
        all |= u128::from(channel & ones(bits.into())) << shift;
        shift += usize::from(bits);
    }
    bytes[..shift / 8].copy_from_slice(&all.to_le_bytes()[..shift / 8]);
}

/// Narrows a decoded channel for a `d16` load.
pub fn to_16_bits(format: Format, channel: u32) -> u16 {
    match format.num {
        NumFormat::Uint | NumFormat::Sint => channel as u16,
        _ => f16::from_f32(f32::from_bits(channel)).to_bits(),
    }
}

/// Widens the data of a `d16` store.
pub fn from_16_bits(format: Format, half: u16) -> u32 {
    match format.num {
        NumFormat::Uint => half.into(),
        NumFormat::Sint => half as i16 as u32,
        _ => f16::from_bits(half).to_f32().to_bits(),
    }
}

#[inline]
fn ones(bits: u32) -> u32 {
    u32::MAX >> (32 - bits)
}

/// The sRGB curve leaves alpha alone.
#[inline]
fn channel_type(format: Format, index: usize) -> NumFormat {
    if format.num == NumFormat::Srgb && index == 3 { NumFormat::Unorm } else { format.num }
}

#[inline]
fn decode_channel(num: NumFormat, bits: u32, raw: u32) -> u32 {
    let signed = (raw << (32 - bits)) as i32 >> (32 - bits);
    let value = match num {
        NumFormat::Uint => return raw,
        NumFormat::Sint => return signed as u32,
        NumFormat::Float if bits == 32 => return raw,
        NumFormat::Float if bits == 16 => f16::from_bits(raw as u16).to_f32(),
        NumFormat::Float => f16::from_bits((raw << (15 - bits)) as u16).to_f32(),
        NumFormat::Unorm => raw as f32 / ones(bits) as f32,
        NumFormat::Snorm => (signed as f32 / (ones(bits) >> 1) as f32).max(-1.0),
        NumFormat::Uscaled => raw as f32,
        NumFormat::Sscaled => signed as f32,
        NumFormat::Srgb => SRGB_TO_LINEAR[raw as usize & 255],
    };
    value.to_bits()
}

#[inline]
fn encode_channel(num: NumFormat, bits: u32, channel: u32) -> u32 {
    let value = f64::from(f32::from_bits(channel));
    let (top, signed_top) = (f64::from(ones(bits)), f64::from(ones(bits) >> 1));
    // A cast takes NaN to zero.
    let nearest = |scaled: f64| (scaled + 0.5f64.copysign(scaled)) as i64 as u32;
    match num {
        NumFormat::Uint => channel.min(ones(bits)),
        NumFormat::Sint => (channel as i32).clamp(!(signed_top as i32), signed_top as i32) as u32,
        NumFormat::Float if bits == 32 => channel,
        NumFormat::Float if bits == 16 => f16::from_f32(value as f32).to_bits().into(),
        NumFormat::Float => unsigned_float(value as f32, bits),
        NumFormat::Unorm => nearest(value.clamp(0.0, 1.0) * top),
        NumFormat::Snorm => nearest(value.clamp(-1.0, 1.0) * signed_top),
        NumFormat::Uscaled => nearest(value.clamp(0.0, top)),
        NumFormat::Sscaled => nearest(value.clamp(-signed_top - 1.0, signed_top)),
        NumFormat::Srgb => match value.clamp(0.0, 1.0) {
            dark @ ..=0.003_130_8 => nearest(dark * 12.92 * top),
            light => nearest((1.055 * light.powf(1.0 / 2.4) - 0.055) * top),
        },
    }
}

/// A float of 10 or 11 bits, rounded toward zero.
fn unsigned_float(value: f32, bits: u32) -> u32 {
    if value.is_nan() {
        return ones(bits);
    }
    let value = if value > 0.0 { value } else { 0.0 };
    let half = f16::from_f32(value);
    (u32::from(half.to_bits()) - u32::from(half.to_f32() > value)) >> (15 - bits)
}

fn share_exponent(channels: [u32; 4]) -> [u32; 4] {
    const LARGEST: f32 = 65408.0;
    let rgb = channels.map(f32::from_bits).map(|c| if c > 0.0 { c.min(LARGEST) } else { 0.0 });
    let largest = rgb[0].max(rgb[1]).max(rgb[2]);
    let mantissa = |value: f32, exponent: i32| {
        (value * 2f32.powi(SMALL_BIAS + SHARED_MANTISSA_BITS - exponent) + 0.5) as u32
    };
    let fits = |&exponent: &i32| mantissa(largest, exponent) < 1 << SHARED_MANTISSA_BITS;
    let exponent = (0..31).find(fits).unwrap_or(31);
    let [r, g, b, _] = rgb.map(|value| mantissa(value, exponent));
    [r, g, b, exponent as u32]
}

/// The bits that one sample's slot number has in memory. A shader always sees four.
fn fmask_bits(samples: u32) -> u32 {
    samples / 2
}

fn widen_fmask(stored: u32, samples: u32) -> u32 {
    let bits = fmask_bits(samples);
    (0..samples).map(|sample| (stored >> (bits * sample) & ones(bits)) << (4 * sample)).sum()
}

fn narrow_fmask(nibbles: u32, samples: u32) -> u32 {
    let bits = fmask_bits(samples);
    (0..samples).map(|sample| (nibbles >> (4 * sample) & ones(bits)) << (bits * sample)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use DataFormat::*;
    use NumFormat::*;

    fn floats(data: DataFormat, num: NumFormat, word: u32) -> [f32; 4] {
        decode(Format::new(data, num), &word.to_le_bytes()).map(f32::from_bits)
    }

    fn word(data: DataFormat, num: NumFormat, channels: [u32; 4]) -> u32 {
        let mut bytes = [0; 4];
        encode(Format::new(data, num), channels, &mut bytes);
        u32::from_le_bytes(bytes)
    }

    #[test]
    fn decodes_known_bit_patterns() {
        assert_eq!(floats(Bits8_8, Snorm, 0x7f80), [-1.0, 1.0, 0.0, 1.0]);
        assert_eq!(
            floats(Bits2_10_10_10, Sscaled, 2 << 30 | 0x3ff << 10 | 7),
            [7.0, -1.0, 0.0, -2.0]
        );
        assert_eq!(floats(Bits5_6_5, Unorm, 0x07e0), [0.0, 1.0, 0.0, 1.0]);
        let small = 0x3c0 | 0x420 << 11 | 0x1c0 << 22;
        assert_eq!(floats(Bits10_11_11, Float, small), [1.0, 3.0, 0.5, 1.0]);
        assert_eq!(floats(Bits5_9_9_9, Float, 16 << 27 | 128 << 9 | 256), [1.0, 0.5, 0.0, 1.0]);
        let srgb = floats(Bits8_8_8_8, Srgb, 0x33ff_00bc);
        assert!((srgb[0] - 0.502_886).abs() < 1e-5 && srgb[1..] == [0.0, 1.0, 0.2]);
        assert_eq!(decode(Format::new(Fmask4, Uint), &[0b1110_0100])[0], 0x3210);
    }

    #[test]
    fn encoding_clamps_and_rounds() {
        let bits = |values: [f32; 4]| values.map(f32::to_bits);
        assert_eq!(word(Bits8_8_8_8, Unorm, bits([0.5, 2.0, -1.0, f32::NAN])), 0xff80);
        assert_eq!(word(Bits8_8, Snorm, bits([-7.0, 0.25, 0.0, 0.0])), 0x2081);
        assert_eq!(word(Bits8_8, Sint, [-300i32 as u32, 300, 0, 0]), 0x7f80);
        assert_eq!(word(Bits10_11_11, Float, bits([1e9, -1.0, 0.5, 0.0])), 0x7bf | 0x1c0 << 22);
        assert_eq!(word(Bits5_9_9_9, Float, bits([1.0, 0.5, 0.0, 0.0])), 16 << 27 | 128 << 9 | 256);
    }

    #[test]
    fn every_format_encodes_what_it_decodes() {
        let stored: [u8; 16] = std::array::from_fn(|i| 0x25 + 3 * i as u8);
        for format in Format::all().filter(|format| !format.data.is_block()) {
            let channels = decode(format, &stored);
            let mut again = [0; 16];
            encode(format, channels, &mut again);
            assert_eq!(decode(format, &again), channels, "{format:?}");
        }
    }
}
