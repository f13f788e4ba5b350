//! The memory that waves spill to.

use wavec_isa::descriptor::BufferDescriptor;

use crate::device::Device;
use crate::registers::{
    compute_dispatch_scratch_base_lo, compute_tmpring_size, spi_gfx_scratch_base_lo,
    spi_tmpring_size,
};

/// Enough for the largest workgroup.
const WAVES: u32 = 32;

impl Device {
    /// Allocates a ring with `wave_bytes` for each wave, and points the registers of draws and of
    /// dispatches to it. Returns its address, and the two words of its descriptor that a shader
    /// needs before GFX11.
    pub fn allocate_scratch_ring(&mut self, wave_bytes: u32) -> (u64, [u32; 2]) {
        let step = self.gpu.scratch_step();
        let steps = wave_bytes.div_ceil(step);
        let address = self.memory.allocate((steps * step) as usize * WAVES as usize);
        let registers = &mut self.registers;
        registers.set(compute_tmpring_size::WAVES, WAVES);
        registers.set(compute_tmpring_size::WAVESIZE, steps);
        registers.set(spi_tmpring_size::WAVES, WAVES);
        registers.set(spi_tmpring_size::WAVESIZE, steps);
        registers.set_address(compute_dispatch_scratch_base_lo::REGISTER, address);
        registers.set_address(spi_gfx_scratch_base_lo::REGISTER, address);
        let ring = BufferDescriptor {
            swizzle_element_bytes: Some(4),
            ..BufferDescriptor::raw(address, u32::MAX)
        };
        let [low, high, ..] = ring.encode(self.gpu.generation());
        (address, [low, high])
    }
}
