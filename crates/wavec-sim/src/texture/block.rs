//! The block-compressed formats, BC1 to BC7.

use wavec_isa::format::{DataFormat, Format, NumFormat};

use super::codec;

/// The width and the height of a block.
pub const SIDE: u32 = 4;
const TEXELS: usize = (SIDE * SIDE) as usize;

/// The channels of the texel at `[x, y]` of an image, from the `bytes` of its block.
pub fn decode(format: Format, bytes: &[u8], [x, y]: [u32; 2]) -> [u32; 4] {
    let texel = (y % SIDE * SIDE + x % SIDE) as usize;
    let colors = |decode: fn(&[u8], &mut [u8], usize)| {
        let mut block = [0; 4 * TEXELS];
        decode(bytes, &mut block, 4 * SIDE as usize);
        codec::decode(Format::new(DataFormat::Bits8_8_8_8, format.num), &block[4 * texel..])
    };
    let floats = |decode: fn(&[u8], &mut [f32], usize, bool)| {
        let (count, mut block) = (format.data.channels(), [0.0; 3 * TEXELS]);
        decode(bytes, &mut block, count * SIDE as usize, format.num == NumFormat::Snorm);
        let mut channels = [0.0, 0.0, 0.0, 1.0];
        channels[..count].copy_from_slice(&block[count * texel..][..count]);
        channels.map(f32::to_bits)
    };
    match format.data {
        DataFormat::Bc1 => colors(bcdec_rs::bc1),
        DataFormat::Bc2 => colors(bcdec_rs::bc2),
        DataFormat::Bc3 => colors(bcdec_rs::bc3),
        DataFormat::Bc4 => floats(bcdec_rs::bc4_float),
        DataFormat::Bc5 => floats(bcdec_rs::bc5_float),
        DataFormat::Bc6 => floats(bcdec_rs::bc6h_float),
        _ => colors(bcdec_rs::bc7),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_texel_takes_the_colour_that_its_index_names() {
        // Red and blue, with the second for texel (1, 2) alone.
        let block = [0x00, 0xf8, 0x1f, 0x00, 0, 0, 0b0100, 0];
        let format = Format::new(DataFormat::Bc1, NumFormat::Unorm);
        let at = |position| decode(format, &block, position).map(f32::from_bits);
        assert_eq!(at([2, 1]), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(at([5, 6]), [0.0, 0.0, 1.0, 1.0]);
    }
}
