//! Register files, allocation steps and how many waves fit on a SIMD.

use crate::{Feature, Generation, Gpu, Quirk, WaveSize};

/// What a shader holds while it runs. Counts need not be rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub vgprs: u32,
    /// With VCC and the like; see [`Gpu::extra_sgprs`].
    pub sgprs: u32,
    /// See [`Gpu::lds_bytes_per_wave`].
    pub lds_bytes_per_wave: u32,
}

#[doc(hidden)]
impl Gpu {
    /// The VGPRs that an instruction can name.
    pub const MAX_VGPRS: u32 = 256;
    /// The LDS that one input of a pixel shader takes: three vertices of four dwords.
    pub const LDS_BYTES_PER_PIXEL_INPUT: u32 = 48;

    /// The size of one SIMD's vector register file, in registers of this wave size.
    pub const fn physical_vgprs(self, wave_size: WaveSize) -> u32 {
        let wave32_registers = if self.has(Feature::LargeRegisterFile) {
            1536
        } else if self.is_from(Generation::Gfx10) {
            1024
        } else {
            512
        };
        wave32_registers / wave_size.mask_dwords()
    }

    /// The step in which VGPRs are allocated.
    pub const fn vgpr_step(self, wave_size: WaveSize) -> u32 {
        if self.is_from(Generation::Gfx10_3) {
            self.physical_vgprs(wave_size) / 64
        } else {
            self.vgpr_encoding_step(wave_size)
        }
    }

    /// The unit of the `VGPRS` field of `PGM_RSRC1`.
    pub const fn vgpr_encoding_step(self, wave_size: WaveSize) -> u32 {
        8 / wave_size.mask_dwords()
    }

    /// The VGPRs that a wave gets when it needs `used`.
    pub fn allocated_vgprs(self, wave_size: WaveSize, used: u32) -> u32 {
        used.max(1).next_multiple_of(self.vgpr_step(wave_size))
    }

    /// The size of one SIMD's scalar register file. From GFX10 on it never limits occupancy.
    pub const fn physical_sgprs(self) -> u32 {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => 512,
            Generation::Gfx8 | Generation::Gfx9 => 800,
            _ => 128 * self.max_waves_per_simd(),
        }
    }

    /// The step in which SGPRs are allocated.
    pub const fn sgpr_step(self) -> u32 {
        match self.generation() {
            _ if self.has_quirk(Quirk::SgprInitNeedsFixedCount) => 96,
            Generation::Gfx6 | Generation::Gfx7 => 8,
            Generation::Gfx8 | Generation::Gfx9 => 16,
            _ => 128,
        }
    }

    /// How many SGPRs an instruction can name as `s0`, `s1` and so on.
    #[inline]
    pub const fn addressable_sgprs(self) -> u32 {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => 104,
            Generation::Gfx8 | Generation::Gfx9 => 102,
            _ => 106,
        }
    }

    /// How many of those a shader may use, which is fewer where every wave gets the same number.
    pub const fn usable_sgprs(self) -> u32 {
        if self.has_quirk(Quirk::SgprInitNeedsFixedCount) {
            self.sgpr_step() - self.extra_sgprs(true, false)
        } else {
            self.addressable_sgprs()
        }
    }

    /// The SGPRs at the top of an allocation that hold VCC, the XNACK mask and `flat_scratch`.
    pub const fn extra_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        match self.generation() {
            _ if self.is_from(Generation::Gfx10) => 0,
            Generation::Gfx8 | Generation::Gfx9 if uses_flat_scratch => 6,
            _ if uses_flat_scratch || self.has(Feature::Xnack) => 4,
            _ if uses_vcc => 2,
            _ => 0,
        }
    }

    /// The SGPRs that a wave gets when it needs `used`, the extra ones included.
    pub fn allocated_sgprs(self, used: u32) -> u32 {
        used.max(1).next_multiple_of(self.sgpr_step())
    }

    /// The most LDS that one workgroup can have.
    pub const fn max_lds_bytes(self) -> u32 {
        if self.is_from(Generation::Gfx7) { 65536 } else { 32768 }
    }

    /// The unit of the `LDS_SIZE` register fields. Pixel shaders count in 1024 from GFX11 on.
    pub const fn lds_encoding_step(self) -> u32 {
        if self.is_from(Generation::Gfx7) { 512 } else { 256 }
    }

    /// The step in which LDS is allocated, in bytes.
    pub const fn lds_step(self) -> u32 {
        if self.is_from(Generation::Gfx10_3) { 1024 } else { self.lds_encoding_step() }
    }

    /// The step in which one wave's scratch is allocated, in bytes.
    pub const fn scratch_step(self) -> u32 {
        if self.is_from(Generation::Gfx11) { 256 } else { 1024 }
    }

    /// One wave's share of its workgroup's LDS. A pixel wave is a workgroup by itself.
    pub fn lds_bytes_per_wave(self, wave_size: WaveSize, lds_bytes: u32, invocations: u32) -> u32 {
        lds_bytes.next_multiple_of(self.lds_step()) / invocations.div_ceil(wave_size.lanes()).max(1)
    }

    pub const fn max_waves_per_simd(self) -> u32 {
        match self.generation() {
            _ if matches!(self, Self::Gfx803) => 8,
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => 10,
            Generation::Gfx10 => 20,
            _ => 16,
        }
    }

    /// The resident waves of this size on one SIMD, as VGPRs, SGPRs and LDS allow.
    pub fn waves_per_simd(self, wave_size: WaveSize, usage: Usage) -> u32 {
        // Four SIMDs share the LDS of a compute unit or, from GFX10 on, of a workgroup processor.
        let sharing = if self.is_from(Generation::Gfx10) { 2 } else { 1 };
        let lds_per_simd = self.max_lds_bytes() * sharing / 4;
        let by_lds = lds_per_simd.div_ceil(usage.lds_bytes_per_wave.max(1));
        let by_vgprs =
            self.physical_vgprs(wave_size) / self.allocated_vgprs(wave_size, usage.vgprs);
        let by_sgprs = self.physical_sgprs() / self.allocated_sgprs(usage.sgprs);
        self.max_waves_per_simd().min(by_vgprs).min(by_sgprs).min(by_lds)
    }

    /// The most VGPRs with which `waves` waves fit on a SIMD.
    pub fn max_vgprs(self, wave_size: WaveSize, waves: u32) -> u32 {
        let share = self.physical_vgprs(wave_size) / waves.max(1);
        (share - share % self.vgpr_step(wave_size)).min(Self::MAX_VGPRS)
    }

    /// The most addressable SGPRs with which `waves` waves fit, after `extra` ones are set aside.
    pub fn max_sgprs(self, waves: u32, extra: u32) -> u32 {
        let share = (self.physical_sgprs() / waves.max(1)).min(128);
        let allocated = (share - share % self.sgpr_step()).max(self.sgpr_step());
        (allocated - extra).min(self.usable_sgprs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use WaveSize::*;

    #[test]
    fn registers_limit_occupancy() {
        let waves = |gpu: Gpu, wave_size, vgprs, sgprs| {
            gpu.waves_per_simd(wave_size, Usage { vgprs, sgprs, ..Usage::default() })
        };
        assert_eq!(waves(Gpu::Gfx1030, Wave64, 32, 106), 16);
        assert_eq!(waves(Gpu::Gfx1030, Wave64, 33, 106), 12);
        assert_eq!(waves(Gpu::Gfx1030, Wave32, 65, 106), 12);
        assert_eq!(waves(Gpu::Gfx1100, Wave64, 49, 106), 12);
        assert_eq!(waves(Gpu::Gfx900, Wave64, 24, 81), 8);
        assert_eq!(waves(Gpu::Gfx600, Wave64, 129, 8), 1);
    }

    #[test]
    fn the_vgpr_budget_is_the_inverse_of_occupancy() {
        for &gpu in Gpu::ALL {
            for &wave_size in gpu.wave_sizes() {
                for waves in 1..=gpu.max_waves_per_simd() {
                    let fit =
                        |vgprs| gpu.waves_per_simd(wave_size, Usage { vgprs, ..Usage::default() });
                    let budget = gpu.max_vgprs(wave_size, waves);
                    assert!(fit(budget) >= waves.min(fit(1)));
                    assert!(budget == Gpu::MAX_VGPRS || fit(budget + 1) < waves);
                }
            }
        }
    }
}
