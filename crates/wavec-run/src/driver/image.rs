//! Images, their views, and the transfers that the host does on them.

use std::ops::Range;

use wavec::DescriptorType;
use wavec_isa::Gpu;
use wavec_isa::descriptor::ImageType;
use wavec_isa::format::VulkanFormat;

use super::Driver;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub format: VulkanFormat,
    pub kind: ImageType,
    pub size: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: u32,
}
impl ImageInfo {
    pub fn new(format: VulkanFormat, kind: ImageType, size: [u32; 3]) -> Self {
        Self { format, kind, size, levels: 1, layers: 1, samples: 1 }
    }
}
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    Main,
    Stencil,
}
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub info: ImageInfo,
}
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub image: Image,
}
fn missing<T>() -> Result<T> {
    Err(Error::invalid("images and draws are not implemented"))
}
impl Image {
    pub fn view(&self) -> View {
        View { image: *self }
    }
    pub fn level_bytes(&self, _: Plane, _: u32) -> usize {
        0
    }
}
impl View {
    pub fn levels(self, _: Range<u32>) -> Self {
        self
    }
    pub(super) fn encode(&self, _: Gpu, _: DescriptorType, _: &mut [u32]) -> Result<()> {
        missing()
    }
}
impl Driver {
    pub fn create_image(&mut self, _: ImageInfo) -> Result<Image> {
        missing()
    }
    pub fn write_image(&mut self, _: &Image, _: Plane, _: u32, _: &[u8]) -> Result<()> {
        missing()
    }
    pub fn read_image(&mut self, _: &Image, _: Plane, _: u32) -> Result<Vec<u8>> {
        missing()
    }
    pub fn resolve_image(&mut self, _: &Image, _: &Image) -> Result<()> {
        missing()
    }
    pub fn clear_color(&mut self, _: &View, _: [u32; 4]) -> Result<()> {
        missing()
    }
    pub fn clear_depth_stencil(&mut self, _: &View, _: f32, _: u8) -> Result<()> {
        missing()
    }
}
