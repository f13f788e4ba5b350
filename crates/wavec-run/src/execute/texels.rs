//! A script's buffer as colours.
use crate::error::{Error, Result};
use crate::report::Picture;
use crate::script::Buffer;
pub(super) struct Texels;
impl Texels {
    pub fn of(_: &Buffer) -> Result<Self> {
        Err(Error::invalid("pixel probes are not implemented"))
    }
    pub fn has(&self, _: usize) -> bool {
        true
    }
    pub fn is_normalized(&self) -> bool {
        true
    }
    pub fn color(&self, _: u32, _: u32) -> [f64; 4] {
        [0.0; 4]
    }
}
pub(super) fn picture(_: &Buffer, _: u32) -> Option<Picture> {
    None
}
