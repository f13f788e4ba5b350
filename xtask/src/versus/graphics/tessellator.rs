//! Settles what a pipeline leaves open of the tessellator's modes, alike for both sides.
//!
//! Vulkan demands one spacing and one winding. Some producers declare none, or two. No code depends
//! on either, so the draw can choose.

use spirv::ExecutionMode::{self, *};
use wavec_sim::Device;
use wavec_sim::registers::vgt_tf_param::{PARTITIONING, REGISTER, TOPOLOGY};

use crate::versus::module::has_mode;

const EQUAL_SPACING: u32 = 0;
/// The values of `TOPOLOGY` from this on are triangles.
const CLOCKWISE: u32 = 2;

pub struct OpenModes {
    spacing: bool,
    winding: bool,
}

impl OpenModes {
    pub fn of(modules: &[rspirv::dr::Module]) -> Self {
        let is_open = |modes: &[ExecutionMode]| {
            let is_declared = |&&mode: &&_| modules.iter().any(|module| has_mode(module, mode));
            modes.iter().filter(is_declared).count() != 1
        };
        Self {
            spacing: is_open(&[SpacingEqual, SpacingFractionalEven, SpacingFractionalOdd]),
            winding: is_open(&[VertexOrderCw, VertexOrderCcw]),
        }
    }

    pub fn settle(&self, device: &mut Device) {
        let Some(word) = device.registers.written(REGISTER) else { return };
        if self.spacing {
            device.registers.set(PARTITIONING, EQUAL_SPACING);
        }
        if self.winding {
            device.registers.set(TOPOLOGY, TOPOLOGY.extract(word).min(CLOCKWISE));
        }
    }
}
