//! The register values that depend on the generated code.

mod scheduling;

use wavec_abi::{UserData, UserSgpr};
use wavec_isa::registers::*;
use wavec_isa::{Feature, Generation, Target};

use crate::float_mode::KEEP_DENORMALS;
use crate::hardware_stage::{HardwareStage, SystemSgpr};
use crate::{Engine, Lowered};

/// What the hardware sets aside for a wave, each rounded as it is allocated.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    pub sgprs: u32,
    pub vgprs: u32,
    pub lds_bytes: u32,
    /// For the whole wave.
    pub scratch_bytes: u32,
    /// The instructions, without padding and constants.
    pub code_bytes: u32,
}

impl Lowered {
    /// Whether 32-bit denormals are kept.
    pub fn preserves_denormals(&self) -> bool {
        self.float_mode >> 4 & KEEP_DENORMALS != 0
    }

    /// Whether denormals of 16 and 64 bits are kept.
    pub fn preserves_other_denormals(&self) -> bool {
        self.float_mode >> 6 & KEEP_DENORMALS != 0
    }

    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    pub fn workgroup_processor_mode(&self, target: Target) -> bool {
        self.stage == HardwareStage::Compute && target.generation() >= Generation::Gfx10
    }

    /// Gives a compute shader one block of GFX10's shared VGPRs.
    pub fn add_shared_vgprs(&mut self) {
        self.registers.set(compute_pgm_rsrc3::SHARED_VGPR_CNT, 1);
    }

    /// What those take, in VGPRs of 64 lanes.
    pub fn shared_vgprs(&self) -> u32 {
        4 * self.registers.get(compute_pgm_rsrc3::SHARED_VGPR_CNT)
    }

    /// The shader's register values and its user SGPR map. `engine` is that of the whole pipeline.
    pub fn finish(
        self,
        target: Target,
        allocation: Allocation,
        engine: &Engine,
    ) -> (RegisterValues, Vec<UserSgpr>) {
        let (gpu, wgp_mode) = (target.gpu, self.workgroup_processor_mode(target));
        let generation = target.generation();
        let Self { stage, mut launch, mut registers, float_mode, workgroup_size, .. } = self;
        engine.set_registers(&mut registers, target, stage, &launch);
        let uses_scratch = allocation.scratch_bytes != 0;
        let lds_size = allocation.lds_bytes / gpu.lds_encoding_step();

        // The stages' registers have these fields under the same names, in different places.
        macro_rules! set_common {
            ($rsrc1:ident, $rsrc2:ident, $scratch:ident $(, $ordered:ident)?) => {
                let vgpr_step = gpu.vgpr_encoding_step(target.wave_size);
                // The allocation step need not divide 256, but the field ends there.
                registers.set($rsrc1::VGPRS, (allocation.vgprs.min(256) - 1) / vgpr_step);
                registers.set($rsrc1::FLOAT_MODE, float_mode);
                if generation < Generation::Gfx10 {
                    registers.set($rsrc1::SGPRS, (allocation.sgprs - 1) / 8);
                }
                if generation < Generation::Gfx12 {
                    registers.set_flag($rsrc1::DX10_CLAMP, true);
                    $(registers.set_flag($rsrc1::$ordered, generation >= Generation::Gfx10);)?
                }
                registers.set_flag($rsrc2::SCRATCH_EN, uses_scratch);
                registers.set($rsrc2::USER_SGPR, launch.user_sgpr_count % 32);
                registers.set($scratch::WAVESIZE, allocation.scratch_bytes / gpu.scratch_step());
            };
        }
        // The fields that enable VGPRs count those after a shader's first.
        let first_feeder_vgpr = u32::from(stage.first_feeder_vgpr(gpu));
        let feeder_vgprs = launch.vgprs.saturating_sub(first_feeder_vgpr + 1);
        let (is_merged, evaluates) = (stage.is_merged(gpu), launch.evaluates);
        match stage {
            HardwareStage::Compute => {
                use compute_pgm_rsrc2::*;
                set_common!(
                    compute_pgm_rsrc1,
                    compute_pgm_rsrc2,
                    compute_tmpring_size,
                    MEM_ORDERED
                );
                registers.set_flag(compute_pgm_rsrc1::WGP_MODE, wgp_mode);
                registers.set_flag(TGID_X_EN, launch.has(SystemSgpr::WorkgroupIdX));
                registers.set_flag(TGID_Y_EN, launch.has(SystemSgpr::WorkgroupIdY));
                registers.set_flag(TGID_Z_EN, launch.has(SystemSgpr::WorkgroupIdZ));
                registers.set_flag(TG_SIZE_EN, launch.has(SystemSgpr::WorkgroupInfo));
                registers.set(TIDIG_COMP_CNT, (launch.enabled_vgprs | 1).ilog2());
                registers.set(LDS_SIZE, lds_size);
            }
            HardwareStage::Pixel => {
                set_common!(
                    spi_shader_pgm_rsrc1_ps,
                    spi_shader_pgm_rsrc2_ps,
                    spi_tmpring_size,
                    MEM_ORDERED
                );
                let provoking = launch.has(SystemSgpr::ProvokingVertex);
                registers.set_flag(spi_shader_pgm_rsrc1_ps::LOAD_PROVOKING_VTX, provoking);
                let collision = launch.has(SystemSgpr::Collision);
                registers.set_flag(spi_shader_pgm_rsrc2_ps::LOAD_COLLISION_WAVEID, collision);

                registers.set_word(spi_ps_input_ena::REGISTER, launch.enabled_vgprs.into());
                registers.set_word(spi_ps_input_addr::REGISTER, launch.enabled_vgprs.into());
            }
            HardwareStage::Vertex => {
                set_common!(
                    spi_shader_pgm_rsrc1_vs,
                    spi_shader_pgm_rsrc2_vs,
                    spi_tmpring_size,
                    MEM_ORDERED
                );
                registers.set(spi_shader_pgm_rsrc1_vs::VGPR_COMP_CNT, feeder_vgprs);
                registers.set_flag(spi_shader_pgm_rsrc2_vs::OC_LDS_EN, evaluates);
            }
            HardwareStage::Local => {
                set_common!(spi_shader_pgm_rsrc1_ls, spi_shader_pgm_rsrc2_ls, spi_tmpring_size);
                registers.set(spi_shader_pgm_rsrc1_ls::VGPR_COMP_CNT, feeder_vgprs);
                registers.set(spi_shader_pgm_rsrc2_ls::LDS_SIZE, lds_size);
            }
            HardwareStage::Export => {
                set_common!(spi_shader_pgm_rsrc1_es, spi_shader_pgm_rsrc2_es, spi_tmpring_size);
                registers.set(spi_shader_pgm_rsrc1_es::VGPR_COMP_CNT, feeder_vgprs);
                registers.set_flag(spi_shader_pgm_rsrc2_es::OC_LDS_EN, evaluates);
            }
            HardwareStage::Hull => {
                use spi_shader_pgm_rsrc2_hs::*;
                set_common!(
                    spi_shader_pgm_rsrc1_hs,
                    spi_shader_pgm_rsrc2_hs,
                    spi_tmpring_size,
                    MEM_ORDERED
                );
                registers.set(spi_shader_pgm_rsrc1_hs::LS_VGPR_COMP_CNT, feeder_vgprs);
                match generation {
                    _ if !is_merged => registers.set_flag(OC_LDS_EN, true),
                    Generation::Gfx9 => registers.set(LDS_SIZE_GFX9, lds_size),
                    _ => registers.set(LDS_SIZE, lds_size),
                }
            }
            HardwareStage::Geometry | HardwareStage::Ngg => {
                use spi_shader_pgm_rsrc2_gs::*;
                set_common!(
                    spi_shader_pgm_rsrc1_gs,
                    spi_shader_pgm_rsrc2_gs,
                    spi_tmpring_size,
                    MEM_ORDERED
                );
                if is_merged {
                    // A fifth VGPR comes with every primitive that needs it.
                    let counted = launch.enabled_vgprs & ((1 << first_feeder_vgpr.min(4)) - 1);
                    registers.set(spi_shader_pgm_rsrc1_gs::GS_VGPR_COMP_CNT, (counted | 1).ilog2());
                    registers.set(ES_VGPR_COMP_CNT, feeder_vgprs);
                    registers.set_flag(OC_LDS_EN, evaluates);
                    registers.set(USER_SGPR_MSB, launch.user_sgpr_count / 32);
                    registers.set(LDS_SIZE, lds_size);
                }
            }
        }
        let waves = workgroup_size.div_ceil(target.wave_size.lanes());
        scheduling::set(&mut registers, gpu, stage, waves, allocation.code_bytes);
        if uses_scratch && !gpu.has(Feature::ArchitectedScratch) {
            launch.user_sgprs.insert(0, stage.user_sgpr(gpu, UserData::Scratch, 0));
        }
        (registers, launch.user_sgprs)
    }
}
