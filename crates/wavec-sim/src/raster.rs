//! The fixed function of a draw.
//!
//! `assembly` turns indices into primitives and `stages` leads them through the geometry stages.
//! `clip` makes screen
//! polygons of them, and `scan` finds the quads that those cover. `pixel` packs quads into waves,
//! whose exports go to `depth` and `color`.

mod assembly;
mod capture;
mod clip;
mod coarse;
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
mod overlap;
mod pixel;
mod ring;
mod rules;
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

use wavec_isa::{Generation, WaveSize};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    Field, Register, spi_gfx_scratch_base_lo, spi_shader_pgm_rsrc1_ps as rsrc1,
    spi_shader_pgm_rsrc2_ps as rsrc2, spi_tmpring_size, ta_bc_base_addr,
};
use crate::wave::Shader;
use pixel::PixelStage;

impl Device {
    /// Runs a draw with the shaders that the registers describe.
    ///
    /// `VGT_SHADER_STAGES_EN` chooses the geometry stages, some of which need
    /// [`Self::allocate_stage_rings`]. The pixel shader runs if anything takes its results.
    pub fn draw(&mut self, draw: &Draw) -> Result<(), Fault> {
        self.launch(|device| {
            let mut pixels = PixelStage::new(device, draw)?;
            stages::run(device, draw, &mut |device, group| pixels.rasterize(device, &group))?;
            pixels.flush(device)
        })
    }

    /// The first half of a draw: what reaches the rasteriser.
    pub fn shade_vertices(&mut self, draw: &Draw) -> Result<Geometry, Fault> {
        let mut all = Geometry::new(draw.topology.corners());
        self.launch(|device| {
            stages::run(device, draw, &mut |_, group| {
                all.append(group);
                Ok(())
            })
        })?;
        Ok(all)
    }

    /// The second half of a draw. Returns how many quads the primitives left for the pixel shader.
    pub fn rasterize(&mut self, draw: &Draw, geometry: &Geometry) -> Result<u64, Fault> {
        self.launch(|device| {
            let mut pixels = PixelStage::new(device, draw)?;
            pixels.rasterize(device, geometry)?;
            pixels.flush(device)?;
            Ok(pixels.quads_launched)
        })
    }

    /// What the registers of every graphics stage say in the same bits. `RSRC2` follows `RSRC1`.
    fn graphics_shader(
        &self,
        [low, high]: [Register; 2],
        resources: Register,
        wave32: Field,
    ) -> Shader {
        let registers = &self.registers;
        let [first, second] = [0, 1].map(|index| registers.word(resources.at(index)));
        let has_scratch = rsrc2::SCRATCH_EN.extract(second) != 0;
        let [scratch, scratch_waves] = [spi_tmpring_size::WAVESIZE, spi_tmpring_size::WAVES]
            .map(|field| if has_scratch { registers.get(field) } else { 0 });
        Shader {
            address: registers.required_address(low, high),
            prefetched_lines: 0,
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
            scratch_waves,
            border_colors: registers.address(ta_bc_base_addr::REGISTER),
            scratch_base: registers.address(spi_gfx_scratch_base_lo::REGISTER),
        }
    }
}

/// Every stage counts its user SGPRs in the same bits of its register `resources2`.
fn user_data(
    device: &Device,
    resources2: Register,
    first: Register,
) -> Result<Vec<u32>, FaultKind> {
    const MAX_USER_SGPRS: u32 = 32;
    let (registers, word) = (&device.registers, device.registers.word(resources2));
    let high_bit = match device.gpu.generation() {
        Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => 0,
        Generation::Gfx9 => rsrc2::USER_SGPR_MSB_GFX9.extract(word),
        _ => rsrc2::USER_SGPR_MSB.extract(word),
    };
    let count = rsrc2::USER_SGPR.extract(word) | high_bit << 5;
    if count > MAX_USER_SGPRS {
        return Err(FaultKind::InvalidState(format!("{count} user SGPRs")));
    }
    Ok((0..count).map(|index| registers.word_or_junk(first.at(index))).collect())
}
