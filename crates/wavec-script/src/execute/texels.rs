//! A script's buffer as colours.

use wavec_isa::format::{Format, NumFormat, Swizzle};
use wavec_sim::texture::codec;

use crate::error::{Error, Result};
use crate::picture::Picture;
use crate::script::Buffer;

pub(super) struct Texels<'a> {
    bytes: &'a [u8],
    width: u32,
    format: Format,
    swizzle: Swizzle,
    is_color: bool,
}

impl<'a> Texels<'a> {
    pub fn of(buffer: &'a Buffer) -> Result<Self> {
        let vulkan = buffer.format()?;
        let format = vulkan.hardware().filter(|_| vulkan.channels()[0].1 < 64);
        let format =
            format.ok_or_else(|| Error::invalid(format!("{vulkan} has no pixels to probe")))?;
        let [width, height, _] = buffer.extent;
        if buffer.bytes.len() < width as usize * height as usize * format.bytes() {
            return Err(Error::invalid(format!("`{}` holds no image", buffer.name)));
        }
        let is_color = !vulkan.has_depth() && !vulkan.has_stencil();
        Ok(Self { bytes: &buffer.bytes, width, format, swizzle: vulkan.swizzle(), is_color })
    }

    /// Whether the format stores red, green, blue or alpha.
    pub fn has(&self, component: usize) -> bool {
        self.is_color && self.swizzle.0[component].channel().is_some()
    }

    pub fn is_normalized(&self) -> bool {
        matches!(self.format.num, NumFormat::Unorm | NumFormat::Snorm | NumFormat::Srgb)
    }

    /// The stored bytes of a pixel.
    pub fn texel(&self, x: u32, y: u32) -> &'a [u8] {
        let size = self.format.bytes();
        &self.bytes[(y as usize * self.width as usize + x as usize) * size..][..size]
    }

    /// Red, green, blue and alpha as a shader would read them.
    pub fn color(&self, texel: &[u8]) -> [f64; 4] {
        let components = self.swizzle.apply(codec::decode(self.format, texel), self.format.one());
        components.map(|bits| match self.format.num {
            NumFormat::Uint => bits.into(),
            NumFormat::Sint => (bits as i32).into(),
            _ => f32::from_bits(bits).into(),
        })
    }
}

/// The level that the buffer holds.
pub(super) fn picture(buffer: &Buffer, level: u32) -> Option<Picture> {
    let [width, height, _] = buffer.extent.map(|side| (side >> level).max(1));
    Picture::new(buffer.format().ok()?, [width, height], &buffer.bytes)
}
