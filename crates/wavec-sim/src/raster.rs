//! The fixed function of a draw.
//!
//! `assembly` turns indices into primitives and `ngg` shades their vertices. `clip` makes screen
//! polygons of them, and `scan` finds the quads that those cover. `pixel` packs quads into waves,
//! whose exports go to `depth` and `color`.

mod assembly;
mod clip;
mod color;
mod depth;
mod exports;
mod geometry;
mod inputs;
mod ngg;
mod pixel;
mod scan;
mod state;

pub use geometry::{Geometry, Primitive, Vertex};
pub use scan::sample_locations;
pub use state::*;

use wavec_isa::Feature;
use wavec_isa::registers::{Register, RegisterValues, spi_tmpring_size};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use ngg::NggStage;
use pixel::PixelStage;

impl Device {
    /// Runs a draw with the shaders that the registers describe.
    ///
    /// The NGG shader is at `SPI_SHADER_PGM_LO_ES` and the pixel shader at `SPI_SHADER_PGM_LO_PS`;
    /// an address of zero there leaves only the depth and stencil tests.
    pub fn draw(&mut self, draw: &Draw) -> Result<(), Fault> {
        self.begin_launch();
        let mut pixels = PixelStage::new(self, draw)?;
        self.for_each_group(draw, |device, group| pixels.rasterize(device, &group))?;
        pixels.flush(self)
    }

    /// The first half of a draw: what reaches the rasteriser.
    pub fn shade_vertices(&mut self, draw: &Draw) -> Result<Geometry, Fault> {
        self.begin_launch();
        let mut all = Geometry::new(draw.topology.corners());
        self.for_each_group(draw, |_, group| {
            all.append(group);
            Ok(())
        })?;
        Ok(all)
    }

    /// The second half of a draw. Returns how many quads the primitives left for the pixel shader.
    pub fn rasterize(&mut self, draw: &Draw, geometry: &Geometry) -> Result<u64, Fault> {
        self.begin_launch();
        let mut pixels = PixelStage::new(self, draw)?;
        pixels.rasterize(self, geometry)?;
        pixels.flush(self)?;
        Ok(pixels.quads_launched)
    }

    fn for_each_group(
        &mut self,
        draw: &Draw,
        mut consume: impl FnMut(&mut Self, Geometry) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.gpu.has(Feature::AttributeRing) {
            return Err(FaultKind::Unsupported("the attribute ring".into()).into());
        }
        let mut stage = NggStage::new(self, draw.topology.corners())?;
        let primitives = assembly::assemble(draw, &self.memory)?;
        for instance in (0..draw.instances).take_while(|_| !primitives.is_empty()) {
            for (id, indices) in (0..).zip(&primitives) {
                if stage.is_full() {
                    let group = stage.launch(self)?;
                    consume(self, group)?;
                }
                stage.push(indices, id, instance);
            }
        }
        let group = stage.launch(self)?;
        consume(self, group)
    }

    /// The bytes of scratch memory for each graphics wave, and the number of such waves.
    fn scratch_ring(&self, is_enabled: bool) -> (u32, u32) {
        let bytes = self.registers.get(spi_tmpring_size::WAVESIZE) * self.gpu.scratch_step();
        (if is_enabled { bytes } else { 0 }, self.registers.get(spi_tmpring_size::WAVES))
    }
}

/// The address in a `PGM_LO` register and the `PGM_HI` after it.
fn program_address(registers: &RegisterValues, low: Register) -> u64 {
    u64::from(registers.word(low.at(1)) & 0xff) << 40 | u64::from(registers.word(low)) << 8
}

fn user_data(
    registers: &RegisterValues,
    first: Register,
    count: u32,
) -> Result<Vec<u32>, FaultKind> {
    const MAX_USER_SGPRS: u32 = 32;
    if count > MAX_USER_SGPRS {
        return Err(FaultKind::InvalidState(format!("{count} user SGPRs")));
    }
    Ok((0..count).map(|index| registers.word(first.at(index))).collect())
}
