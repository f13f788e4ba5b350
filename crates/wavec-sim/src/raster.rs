//! The fixed function of a draw.
//!
//! `assembly` turns indices into primitives and `vertex` shades their vertices. `clip` makes screen
//! polygons of them, and `scan` finds the quads that those cover. `pixel` packs quads into waves,
//! whose exports go to `depth` and `color`.

mod assembly;
mod clip;
mod color;
mod depth;
mod exports;
mod geometry;
mod inputs;
mod mesh;
mod outputs;
mod pixel;
mod ring;
mod scan;
mod state;
mod vertex;

pub use geometry::{Geometry, Primitive, Vertex};
pub use scan::sample_locations;
pub use state::*;

use wavec_isa::WaveSize;
use wavec_isa::registers::{
    Field, Register, RegisterValues, spi_gfx_scratch_base_lo, spi_shader_pgm_rsrc1_ps as rsrc1,
    spi_shader_pgm_rsrc2_ps as rsrc2, spi_tmpring_size,
};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::wave::Shader;
use pixel::PixelStage;
use vertex::VertexStage;

impl Device {
    /// Runs a draw with the shaders that the registers describe.
    ///
    /// The vertex shader is at `SPI_SHADER_PGM_LO_ES` with `PRIMGEN_EN`, and otherwise at
    /// `SPI_SHADER_PGM_LO_VS`. The pixel shader is at `SPI_SHADER_PGM_LO_PS`;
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
        let mut stage = VertexStage::new(self, draw.topology.corners())?;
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

    /// What the registers of every graphics stage say in the same bits. `RSRC2` follows `RSRC1`.
    fn graphics_shader(&self, program: Register, resources: Register, wave32: Field) -> Shader {
        let registers = &self.registers;
        let [first, second] = [0, 1].map(|index| registers.word(resources.at(index)));
        let scratch = rsrc2::SCRATCH_EN.extract(second) * registers.get(spi_tmpring_size::WAVESIZE);
        Shader {
            address: self.address_in(program),
            wave_size: if registers.flag(wave32) { WaveSize::Wave32 } else { WaveSize::Wave64 },
            vgprs_field: rsrc1::VGPRS.extract(first),
            sgprs_field: rsrc1::SGPRS.extract(first),
            shared_vgprs_field: 0,
            float_mode: rsrc1::FLOAT_MODE.extract(first),
            dx10_clamp: rsrc1::DX10_CLAMP.extract(first) != 0,
            ieee_mode: rsrc1::IEEE_MODE.extract(first) != 0,
            fp16_overflow: false,
            wgp_mode: false,
            lds_bytes: 0,
            scratch_bytes: scratch * self.gpu.scratch_step(),
            scratch_waves: registers.get(spi_tmpring_size::WAVES),
            scratch_base: self.address_in(spi_gfx_scratch_base_lo::REGISTER),
        }
    }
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
