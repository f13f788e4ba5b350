//! An image that a run has made.

use wavec_isa::format::{Format, NumFormat, Swizzle, VulkanFormat};
use wavec_sim::texture::codec;

/// One level and layer of an image, in its own format, top row first.
#[derive(Clone, Debug)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub bytes: Vec<u8>,
    pub(crate) format: Format,
    pub(crate) swizzle: Swizzle,
}

impl Picture {
    /// The first texels of `bytes`; `None` if there are too few, or if a shader cannot read the format.
    pub fn new(format: VulkanFormat, [width, height]: [u32; 2], bytes: &[u8]) -> Option<Self> {
        let (swizzle, format) =
            (format.swizzle(), format.hardware().filter(|_| format.channels()[0].1 < 64)?);
        let bytes = bytes.get(..width as usize * height as usize * format.bytes())?.to_vec();
        Some(Self { width, height, bytes, format, swizzle })
    }

    fn decoded(&self, format: Format) -> impl Iterator<Item = [f32; 4]> {
        self.bytes.chunks_exact(format.bytes()).map(move |texel| {
            self.swizzle.apply(codec::decode(format, texel), format.one()).map(|bits| match format
                .num
            {
                NumFormat::Uint => bits as f32,
                NumFormat::Sint => bits as i32 as f32,
                _ => f32::from_bits(bits),
            })
        })
    }

    /// Red, green, blue and alpha as a shader would read them.
    pub fn colors(&self) -> Vec<[f32; 4]> {
        self.decoded(self.format).collect()
    }

    /// Eight bits of each. Integers are cut to 0..=255, and other numbers to 0..=1; sRGB stays encoded.
    pub fn pixels(&self) -> Vec<[u8; 4]> {
        let num =
            if self.format.num == NumFormat::Srgb { NumFormat::Unorm } else { self.format.num };
        let scale = if num.is_integer() { 1.0 } else { 255.0 };
        let has_alpha = self.swizzle.0[3].channel().is_some();
        let pixel = |color: [f32; 4]| {
            let [red, green, blue, alpha] =
                color.map(|value| (f64::from(value) * scale).round() as u8);
            [red, green, blue, if has_alpha { alpha } else { u8::MAX }]
        };
        self.decoded(Format::new(self.format.data, num)).map(pixel).collect()
    }
}
