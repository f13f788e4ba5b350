//! The registers of a wave.

use std::ops::{Deref, DerefMut};

use wavec_isa::{Feature, Generation, Gpu, Operand, OperandType, Reg, Target, WaveSize};

use crate::device::ImplicitLod;
use crate::fault::FaultKind;
use crate::interlock::Section;
use crate::simd::{Aligned, blend, each};

/// The lanes of the widest wave.
pub(crate) const LANES: usize = 64;
/// One VGPR. A wave32 uses the first half.
pub(crate) type Lanes = [u32; LANES];

#[derive(Clone)]
pub(crate) struct Vgprs(Vec<Aligned>);

impl Deref for Vgprs {
    type Target = [Lanes];

    #[inline(always)]
    fn deref(&self) -> &[Lanes] {
        bytemuck::must_cast_slice(&self.0)
    }
}

impl DerefMut for Vgprs {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Lanes] {
        bytemuck::must_cast_slice_mut(&mut self.0)
    }
}

/// The places of the named registers among the SGPRs.
pub(crate) const VCC: usize = 106;
pub(crate) const M0: usize = 124;
pub(crate) const NULL: usize = 125;
pub(crate) const EXEC: usize = 126;
pub(crate) const SGPRS: usize = 128;

/// The MODE bit that makes `m0` index VGPRs, on GFX8 and GFX9.
pub(crate) const GPR_INDEXING: u32 = 1 << 27;

/// Where flat addresses mean LDS and scratch.
pub(crate) const SHARED_APERTURE: u64 = 1 << 48;
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

/// The number of a register operand within its own file, or 0 for any other operand.
#[inline]
pub(crate) fn index_of(operand: Operand) -> usize {
    operand.reg().map_or(0, |reg| reg.index() as usize)
}

/// What the registers of a stage say about its waves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shader {
    /// `PGM_LO` and `PGM_HI`, as a byte address.
    pub address: u64,
    /// The `INST_PREF_SIZE` field: the lines of 128 bytes that are fetched before a wave starts.
    pub prefetched_lines: u32,
    pub wave_size: WaveSize,
    /// The `VGPRS` field of `RSRC1`.
    pub vgprs_field: u32,
    /// The `SGPRS` field of `RSRC1`, which counts before GFX10.
    pub sgprs_field: u32,
    /// The `SHARED_VGPR_CNT` field.
    pub shared_vgprs_field: u32,
    /// The `FLOAT_MODE` field of `RSRC1`.
    pub float_mode: u32,
    pub dx10_clamp: bool,
    pub ieee_mode: bool,
    pub fp16_overflow: bool,
    pub wgp_mode: bool,
    pub lds_bytes: u32,
    /// The `WAVESIZE` of the scratch ring in bytes, or 0 without `SCRATCH_EN`.
    pub scratch_bytes: u32,
    /// The `WAVES` of the scratch ring.
    pub scratch_waves: u32,
    /// The address of the scratch ring, where the hardware gives each wave its part.
    pub scratch_base: u64,
    /// The address of the table of border colours.
    pub border_colors: u64,
}

#[cfg(test)]
impl Shader {
    pub fn plain(wave_size: WaveSize) -> Self {
        Self {
            address: 0,
            prefetched_lines: 0,
            wave_size,
            vgprs_field: 0,
            sgprs_field: 0,
            shared_vgprs_field: 0,
            float_mode: 0xc0,
            dx10_clamp: true,
            ieee_mode: false,
            fp16_overflow: false,
            wgp_mode: false,
            lds_bytes: 0,
            scratch_bytes: 0,
            scratch_waves: 0,
            scratch_base: 0,
            border_colors: 0,
        }
    }
}

/// The state that a wave's instructions read and write.
#[derive(Clone)]
pub(crate) struct Wave {
    /// The wave's place in its workgroup.
    pub index: usize,
    pub target: Target,
    /// 32 or 64.
    pub size: usize,
    pub sgprs: [u32; SGPRS],
    /// As many as are allocated, the shared ones last.
    pub vgprs: Vgprs,
    /// The value of the scratch offset SGPR that the launch gives this wave.
    pub scratch_offset: u32,
    /// Whether stores were in flight at the last export.
    pub is_storing: bool,
    /// Whether it knows that all waves of its workgroup have launched.
    pub has_met_others: bool,
    /// The pixels that the wave started with.
    pub pixels: u64,
    pub implicit_lod: ImplicitLod,
    /// Of a pixel wave in a draw that is ordered.
    pub section: Option<Section>,
    pub(crate) scc: bool,
    /// The MODE register.
    pub(crate) mode: u32,
    pub(crate) flat_scratch: [u32; 2],
    /// The first shared VGPR.
    pub(crate) private_vgprs: usize,
    pub(crate) allocated_sgprs: u32,
    pub(crate) wgp_mode: bool,
}

impl Wave {
    /// A wave with every lane active and junk in its registers.
    pub(crate) fn new(gpu: Gpu, shader: &Shader, index: usize, slot: u32, junk: &mut Junk) -> Self {
        let encoded = (shader.vgprs_field + 1) * gpu.vgpr_encoding_step(shader.wave_size);
        let private_vgprs = gpu.allocated_vgprs(shader.wave_size, encoded) as usize;
        let count = (private_vgprs + 8 * shader.shared_vgprs_field as usize).min(256);
        // GFX12 has neither mode bit: it always clamps NaN to 0.
        let has_modes = gpu.generation() < Generation::Gfx12;
        let mut wave = Self {
            index,
            target: Target::new(gpu, shader.wave_size),
            size: shader.wave_size.lanes() as usize,
            sgprs: std::array::from_fn(|_| junk.next()),
            vgprs: Vgprs((0..count).map(|_| Aligned(junk.lanes())).collect()),
            scratch_offset: slot * shader.scratch_bytes,
            is_storing: false,
            has_met_others: false,
            pixels: 0,
            section: None,
            implicit_lod: ImplicitLod::Derived,
            scc: junk.next() & 4 != 0,
            mode: shader.float_mode
                | u32::from(shader.dx10_clamp || !has_modes) << 8
                | u32::from(shader.ieee_mode && has_modes) << 9
                | u32::from(shader.fp16_overflow) << 23,
            flat_scratch: [junk.next(), junk.next()],
            private_vgprs,
            wgp_mode: shader.wgp_mode,
            allocated_sgprs: gpu.allocated_sgprs(8 * (shader.sgprs_field + 1)),
        };
        if gpu.has(Feature::ArchitectedScratch) {
            let base = shader.scratch_base + u64::from(wave.scratch_offset);
            wave.flat_scratch = [base as u32, (base >> 32) as u32];
        }
        wave.sgprs[NULL] = 0;
        wave.sgprs[EXEC + 1] = 0;
        wave.set_exec(u64::MAX);
        wave
    }

    /// A mask of all the wave's lanes.
    #[inline]
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (LANES - self.size)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    /// Whether lanes are active in both halves of a wave64, which issue one after the other.
    #[inline]
    pub fn has_both_halves(&self) -> bool {
        self.exec() >> 32 != 0 && self.exec() as u32 != 0
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_mask(EXEC, mask);
    }

    pub fn m0(&self) -> u32 {
        self.sgprs[M0]
    }

    /// The lane mask that starts at an SGPR.
    #[inline]
    pub fn mask(&self, sgpr: usize) -> u64 {
        if self.size == 32 { u64::from(self.sgprs[sgpr]) } else { self.pair(sgpr) }
    }

    #[inline]
    pub fn set_mask(&mut self, sgpr: usize, mask: u64) {
        if self.size == 32 { self.set_sgpr(sgpr, mask as u32) } else { self.set_pair(sgpr, mask) }
    }

    #[inline]
    pub fn pair(&self, sgpr: usize) -> u64 {
        if sgpr == NULL {
            return 0;
        }
        u64::from(self.sgprs[sgpr]) | u64::from(self.sgprs[(sgpr + 1) % SGPRS]) << 32
    }

    #[inline]
    pub fn set_pair(&mut self, sgpr: usize, value: u64) {
        if sgpr != NULL {
            self.sgprs[sgpr] = value as u32;
            self.set_sgpr((sgpr + 1) % SGPRS, (value >> 32) as u32);
        }
    }

    #[inline]
    pub fn set_sgpr(&mut self, sgpr: usize, value: u32) {
        if sgpr != NULL {
            self.sgprs[sgpr % SGPRS] = value;
        }
    }

    /// A scalar register or a read-only value, with the register after it in the high half.
    #[inline]
    pub fn scalar_register(&self, reg: Reg) -> u64 {
        match reg {
            _ if reg.is_scalar() => self.pair(reg.0.into()),
            Reg::SCC => self.scc.into(),
            Reg::VCCZ => (self.mask(VCC) == 0).into(),
            Reg::EXECZ => (self.exec() == 0).into(),
            Reg::POPS_EXITING_WAVE_ID => self.section.map_or(0, |it| it.exiting_wave().into()),
            Reg::SHARED_BASE => SHARED_APERTURE,
            Reg::SHARED_LIMIT => SHARED_APERTURE | 0xffff_ffff,
            Reg::PRIVATE_BASE => PRIVATE_APERTURE,
            Reg::PRIVATE_LIMIT => PRIVATE_APERTURE | 0xffff_ffff,
            _ => 0,
        }
    }

    /// A scalar operand of type `ty`. One that is absent reads as 0.
    #[inline]
    pub fn scalar_as(&self, operand: Operand, ty: OperandType) -> u64 {
        match (operand, ty) {
            (Operand::Reg(reg), OperandType::B64 | OperandType::I64) => self.scalar_register(reg),
            (Operand::Reg(reg), _) => self.scalar_register(reg) & 0xffff_ffff,
            _ => operand.constant_bits(ty).unwrap_or(0),
        }
    }

    #[inline]
    pub fn scalar(&self, operand: Operand) -> u32 {
        self.scalar_as(operand, OperandType::B32) as u32
    }

    #[inline]
    pub fn scalar_mask(&self, operand: Operand) -> u64 {
        self.scalar_as(operand, OperandType::B64) & self.all_lanes()
    }

    /// The four SGPRs from an aligned operand on.
    pub fn descriptor(&self, operand: Operand) -> &[u32; 4] {
        &self.sgprs.as_chunks().0[index_of(operand) % SGPRS / 4]
    }

    /// Copies some lanes of `values` to a VGPR.
    pub fn write_lanes(&mut self, vgpr: usize, values: &Lanes, mask: u64) -> Result<(), FaultKind> {
        blend(self.vgpr_mut(vgpr)?, values, mask);
        Ok(())
    }

    /// A VGPR whose number was computed, or the fault that it is not allocated.
    pub fn vgpr_mut(&mut self, vgpr: usize) -> Result<&mut Lanes, FaultKind> {
        let allocated = self.vgprs.len() as u32;
        self.vgprs
            .get_mut(vgpr)
            .ok_or_else(|| FaultKind::BeyondAllocation { register: format!("v{vgpr}"), allocated })
    }
}

/// The lanes of a mask, lowest first.
#[inline]
pub(crate) fn lanes_of(mask: u64) -> LanesOf {
    LanesOf { mask, reverse: false }
}

/// The lanes of a mask in the order in which they reach memory.
#[inline]
pub(crate) fn lanes_in_order(mask: u64, reverse: bool) -> LanesOf {
    LanesOf { mask, reverse }
}

pub(crate) struct LanesOf {
    mask: u64,
    reverse: bool,
}

impl Iterator for LanesOf {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        if self.mask == 0 {
            return None;
        }
        let lane = if self.reverse { self.mask.ilog2() } else { self.mask.trailing_zeros() };
        self.mask ^= 1 << lane;
        Some(lane as usize)
    }
}

/// The contents of what nobody has written.
pub(crate) struct Junk(pub u32);

impl Junk {
    #[inline]
    pub fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(0x9e37_79b1).wrapping_add(0x7f4a_7c15);
        self.0 ^ self.0 >> 15
    }

    fn lanes(&mut self) -> Lanes {
        let (start, step) = (self.next(), self.next() | 0x0101_0101);
        each(|lane| start.wrapping_add(step.wrapping_mul(lane as u32 + 1)))
    }
}
