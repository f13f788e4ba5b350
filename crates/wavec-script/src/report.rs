//! What came of running a script.

use std::fmt;

use wavec_driver::{Driver, Observations};
use wavec_isa::format::VulkanFormat;

use crate::script::layout::Element;
use crate::{Error, Picture};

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
    /// What [`Controls`](crate::Controls) asked for.
    pub observed: Observations,
}

impl Report {
    pub fn new(status: Status, message: String) -> Self {
        let (buffers, image, trace, observed) = Default::default();
        Self { status, message, buffers, image, trace, observed }
    }

    /// Of the work that `driver` has done, but without its buffers and its image.
    pub fn of(driver: Driver, outcome: Result<(), Error>) -> Self {
        let verdict = outcome.map_or_else(Self::from, |()| Self::new(Status::Pass, String::new()));
        let (message, trace) = (driver.explain(verdict.message), driver.trace());
        Self { message, trace, observed: driver.into_observations(), ..verdict }
    }
}

/// A buffer or image of the script. It displays as its numbers, as `EXPECT` would give them.
#[derive(Clone, Debug)]
pub struct BufferContents {
    pub name: String,
    pub bytes: Vec<u8>,
    /// A dispatch or draw had it bound as a storage buffer.
    pub is_storage: bool,
    pub(crate) element: Element,
    /// As an image, if its elements are texels.
    pub(crate) size: [u32; 2],
}

impl BufferContents {
    /// `ty` is as AmberScript writes it.
    pub fn numbers(name: String, bytes: Vec<u8>, ty: &str) -> Option<Self> {
        Some(Self {
            name,
            bytes,
            is_storage: false,
            element: crate::script::element(ty)?,
            size: [0; 2],
        })
    }

    pub fn texels(
        name: String,
        bytes: Vec<u8>,
        format: VulkanFormat,
        size: [u32; 2],
    ) -> Option<Self> {
        Some(Self {
            name,
            bytes,
            is_storage: false,
            element: Element::of_format(&format.to_string())?,
            size,
        })
    }

    /// `None` if it is no image.
    pub fn picture(&self) -> Option<Picture> {
        let format = VulkanFormat::from_name(self.element.format.as_deref()?)?;
        Picture::new(format, self.size, &self.bytes).filter(|it| it.bytes.len() == self.bytes.len())
    }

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
