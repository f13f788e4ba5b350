//! What came of running a script.

use std::fmt;
use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use crate::script::layout::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Pass,
    /// A result is not what the script expects.
    Fail,
    /// The script needs something that the GPU's hardware lacks.
    Unsupported,
    /// The script or a shader is invalid or uses what is not implemented, or the simulator stopped.
    Error,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Unsupported => "unsupported",
            Self::Error => "error",
        }
    }
}

/// The verdict, and the state of memory when the script ended or stopped.
#[derive(Clone, Debug)]
pub struct Report {
    pub status: Status,
    /// The line and the cause; empty after a pass.
    pub message: String,
    /// In order of declaration.
    pub buffers: Vec<BufferContents>,
    /// The first colour target of the last draw or clear or, without one, the first storage image
    /// of the last dispatch that had one.
    pub image: Option<Picture>,
    /// The instructions of the traced wave, if one was asked for and ran.
    pub trace: String,
}

/// A buffer or image of the script. It displays as its numbers, as `EXPECT` would give them.
#[derive(Clone, Debug)]
pub struct BufferContents {
    pub name: String,
    pub bytes: Vec<u8>,
    /// A dispatch or draw had it bound as a storage buffer.
    pub is_storage: bool,
    pub(crate) element: Element,
}

impl BufferContents {
    /// The numbers as text, element after element, without padding.
    pub fn values(&self) -> impl Iterator<Item = String> {
        self.element.decode(&self.bytes).map(|number| number.to_string())
    }
}

impl fmt::Display for BufferContents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.values().collect::<Vec<_>>().join(" "))
    }
}

/// An image with 8-bit red, green, blue and alpha, top row first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<[u8; 4]>,
}

impl Picture {
    pub fn write_png(&self, path: &Path) -> io::Result<()> {
        let file = BufWriter::new(File::create(path)?);
        let mut encoder = png::Encoder::new(file, self.width, self.height);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        Ok(writer.finish()?)
    }
}
