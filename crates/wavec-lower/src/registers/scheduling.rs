//! Where and when a shader's waves are launched.
//!
//! Late allocation starts waves before their exports have room. How many is safe depends on the
//! compute units that a board has, so before GFX12 it is off, and every compute unit is allowed.

use wavec_isa::registers::*;
use wavec_isa::{Generation, Gpu};

use crate::hardware_stage::HardwareStage;

const PREFETCH_STEP: u32 = 128;

/// For a shader whose workgroups have this many `waves`.
pub(super) fn set(
    registers: &mut RegisterValues,
    gpu: Gpu,
    stage: HardwareStage,
    waves: u32,
    code_bytes: u32,
) {
    use {Generation::*, HardwareStage::*};
    let generation = gpu.generation();
    let longest_prefetch = match generation {
        Gfx11 | Gfx11_5 => 63,
        Gfx12 => 255,
        _ => 0,
    };
    let prefetch = (gpu.fetched_bytes(code_bytes) / PREFETCH_STEP).min(longest_prefetch);
    let mut fill = |fields: &[Field]| fields.iter().for_each(|&field| registers.fill(field));
    match (stage, generation) {
        (Vertex | Geometry, Gfx6) => {}
        (Vertex, _) => fill(&[spi_shader_pgm_rsrc3_vs::CU_EN, spi_shader_pgm_rsrc3_vs::WAVE_LIMIT]),
        (Ngg, Gfx12) => {
            use spi_shader_pgm_rsrc4_gs::*;
            fill(&[WAVE_LIMIT_GFX12, GLG_FORCE_DISABLE, LATE_ALLOC]);
        }
        (Geometry | Ngg, _) => {
            fill(&[spi_shader_pgm_rsrc3_gs::CU_EN, spi_shader_pgm_rsrc3_gs::WAVE_LIMIT]);
            match generation {
                Gfx10 | Gfx10_3 => fill(&[spi_shader_pgm_rsrc4_gs::CU_EN]),
                Gfx11 | Gfx11_5 => fill(&[spi_shader_pgm_rsrc4_gs::CU_EN_GFX11]),
                _ => {}
            }
        }
        (Hull, Gfx11 | Gfx11_5) => fill(&[spi_shader_pgm_rsrc4_hs::CU_EN]),
        (Hull, Gfx12) => {
            use spi_shader_pgm_rsrc4_hs::*;
            fill(&[WAVE_LIMIT_GFX12, GLG_FORCE_DISABLE]);
        }
        (Pixel, Gfx11 | Gfx11_5) => fill(&[spi_shader_pgm_rsrc4_ps::CU_EN]),
        (Pixel, Gfx12) => {
            fill(&[spi_shader_pgm_rsrc4_ps::WAVE_LIMIT_GFX12]);
            registers.set(spi_shader_pgm_rsrc4_ps::LDS_GROUP_SIZE_GFX12, 1);
        }
        _ => {}
    }
    if stage == Vertex && generation >= Gfx7 {
        registers.set(spi_shader_late_alloc_vs::LIMIT, 0);
    }
    if matches!(stage, Vertex | Ngg) && gpu.is_between(Gfx10, Gfx11_5) {
        // The field holds one less than the lines that are oversubscribed, which are none.
        registers.fill(ge_pc_alloc::NUM_PC_LINES);
    }
    match stage {
        Compute => {
            use compute_resource_limits::*;
            registers.set_flag(SIMD_DEST_CNTL, waves.is_multiple_of(4));
            if generation >= Gfx10 {
                // Two workgroups of one wave go to a compute unit at a time.
                registers.set(CU_GROUP_COUNT, u32::from(waves == 1));
                registers.set(compute_pgm_rsrc3::INST_PREF_SIZE, prefetch);
            }
        }
        _ if prefetch == 0 => {}
        Hull => registers.set(spi_shader_pgm_rsrc4_hs::INST_PREF_SIZE, prefetch),
        Pixel => registers.set(spi_shader_pgm_rsrc4_ps::INST_PREF_SIZE, prefetch),
        _ => registers.set(spi_shader_pgm_rsrc4_gs::INST_PREF_SIZE, prefetch),
    }
}
