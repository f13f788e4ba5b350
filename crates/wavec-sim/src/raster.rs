//! The fixed function of a draw.

mod state;

pub use state::*;

use crate::device::Device;
use crate::fault::{Fault, FaultKind};

impl Device {
    /// Runs a draw with the shaders that the registers describe.
    pub fn draw(&mut self, _draw: &Draw) -> Result<(), Fault> {
        Err(FaultKind::Unsupported("draws".into()).into())
    }
}
