//! The fixed function of a draw.
//!
//! `assembly` turns indices into primitives and `stages` leads them through the geometry stages.
//! `clip` makes screen
//! polygons of them, and `scan` finds the quads that those cover. `pixel` packs quads into waves,
//! whose exports go to `depth` and `color`.

mod assembly;
mod capture;
mod clip;
mod color;
mod depth;
mod emit;
mod exports;
mod geometry;
mod hull;
mod inputs;
mod launch;
mod merged;
mod mesh;
mod outputs;
mod pixel;
mod ring;
mod scan;
mod stage_rings;
mod stages;
mod state;
mod tessellator;
mod vertex;

pub use geometry::{Geometry, Primitive, Vertex};
pub use scan::sample_locations;
pub use stage_rings::StageRings;
pub use state::*;

use wavec_isa::WaveSize;
use wavec_isa::registers::{
    Field, Register, RegisterValues, spi_gfx_scratch_base_lo, spi_shader_pgm_rsrc1_ps as rsrc1,
    spi_shader_pgm_rsrc2_ps as rsrc2, spi_tmpring_size, ta_bc_base_addr,
};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::wave::Shader;
use pixel::PixelStage;

impl Device {
    /// Runs a draw with the shaders that the registers describe.
    ///
    /// `VGT_SHADER_STAGES_EN` chooses the geometry stages, some of which need
    /// [`Self::allocate_stage_rings`]. The pixel shader is at `SPI_SHADER_PGM_LO_PS`;
    /// an address of zero there leaves only the depth and stencil tests.
    pub fn draw(&mut self, draw: &Draw) -> Result<(), Fault> {
        self.begin_launch();
        let mut pixels = PixelStage::new(self, draw)?;
        stages::run(self, draw, &mut |device, group| pixels.rasterize(device, &group))?;
        pixels.flush(self)
    }

    /// The first half of a draw: what reaches the rasteriser.
    pub fn shade_vertices(&mut self, draw: &Draw) -> Result<Geometry, Fault> {
        self.begin_launch();
        let mut all = Geometry::new(draw.topology.corners());
        stages::run(self, draw, &mut |_, group| {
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
            border_colors: self.address_in(ta_bc_base_addr::REGISTER),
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
