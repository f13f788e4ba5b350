//! Where each register lies on each generation, and the fields that the simulator reads.

use wavec_isa::Generation::*;

use super::{Field, Register};

/// It takes a word of the dispatch packet, never a driver's write.
pub(super) const DISPATCH_INITIATOR: u32 = 0xb800;

/// A row is `name * count [GENERATION offset, ...] { FIELD: low..=high in FIRST..=LAST, ... }`. An
/// offset holds from its generation on. It makes a module with `REGISTER` and the fields.
macro_rules! registers {
    ($(
        $(#[$doc:meta])?
        $module:ident $(* $count:literal)? [$($from:ident $offset:literal),*]
        { $($field:ident: $low:literal..=$high:literal $(in $first:ident..=$last:ident)?),* $(,)? }
    )*) => {
        $(
            $(#[$doc])?
            pub mod $module {
                use super::*;
                pub const REGISTER: Register =
                    Register { name: stringify!($module), offsets: &[$(($from, $offset)),*], index: 0 };
                $(pub const $field: Field = Field {
                    register: REGISTER,
                    shift: $low,
                    mask: u32::MAX >> (31 + $low - $high),
                    generations: [$([$first, $last],)? [Gfx6, Gfx12]][0],
                };)*
            }
        )*

        /// Each with the number of registers from there on that it stands for.
        pub(super) const ALL: &[(Register, u32)] = &[$(($module::REGISTER, [$($count,)? 1][0])),*];
    };
}

registers! {
    // Pixel waves. Every stage has the first fields of RSRC1 and RSRC2 in these bits.
    spi_shader_pgm_lo_ps [Gfx6 0xb020] {}
    spi_shader_pgm_hi_ps [Gfx6 0xb024] {}
    spi_shader_pgm_rsrc1_ps [Gfx6 0xb028] {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        LOAD_PROVOKING_VTX: 27..=27 in Gfx10_3..=Gfx12, FP16_OVFL: 29..=29 in Gfx9..=Gfx12,
    }
    spi_shader_pgm_rsrc2_ps [Gfx6 0xb02c] {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, EXTRA_LDS_SIZE: 8..=15,
        LOAD_COLLISION_WAVEID: 25..=25 in Gfx9..=Gfx10_3,
        USER_SGPR_MSB: 27..=27 in Gfx10..=Gfx12, USER_SGPR_MSB_GFX9: 28..=28 in Gfx9..=Gfx9,
        SHARED_VGPR_CNT: 28..=31 in Gfx10..=Gfx12,
    }
    spi_shader_pgm_rsrc4_ps [Gfx10 0xb004, Gfx12 0xb01c] {
        INST_PREF_SIZE: 16..=23 in Gfx11..=Gfx12,
    }
    spi_shader_user_data_ps_0 * 32 [Gfx6 0xb030] {}

    // Hardware vertex waves.
    spi_shader_pgm_lo_vs [Gfx6 0xb120, Gfx11 0] {}
    spi_shader_pgm_hi_vs [Gfx6 0xb124, Gfx11 0] {}
    spi_shader_pgm_rsrc1_vs [Gfx6 0xb128, Gfx11 0] {
        VGPR_COMP_CNT: 24..=25, FP16_OVFL: 31..=31 in Gfx9..=Gfx12,
    }
    spi_shader_pgm_rsrc2_vs [Gfx6 0xb12c, Gfx11 0] {
        SCRATCH_EN: 0..=0, OC_LDS_EN: 7..=7, SO_BASE_EN: 8..=11, SO_EN: 12..=12,
    }
    spi_shader_pgm_rsrc3_vs [Gfx7 0xb118, Gfx11 0] { CU_EN: 0..=15 }
    spi_shader_late_alloc_vs [Gfx7 0xb11c, Gfx11 0] { LIMIT: 0..=5 }
    spi_shader_user_data_vs_0 * 32 [Gfx6 0xb130, Gfx11 0] {}

    // Geometry and NGG waves. A merged wave has the code address of its first stage.
    spi_shader_pgm_lo_gs [Gfx6 0xb220, Gfx9 0] {}
    spi_shader_pgm_hi_gs [Gfx6 0xb224, Gfx9 0] {}
    /// With the next register: `s0` and `s1` of a merged wave.
    spi_shader_user_data_addr_lo_gs * 2 [Gfx9 0xb208, Gfx11 0xb220, Gfx12 0xb210] {}
    spi_shader_pgm_rsrc1_gs [Gfx6 0xb228] {
        VGPRS: 0..=5, WGP_MODE: 27..=27 in Gfx10..=Gfx12, GS_VGPR_COMP_CNT: 29..=30 in Gfx9..=Gfx12,
        FP16_OVFL: 31..=31 in Gfx9..=Gfx12,
    }
    spi_shader_pgm_rsrc2_gs [Gfx6 0xb22c] {
        SCRATCH_EN: 0..=0, ES_VGPR_COMP_CNT: 16..=17 in Gfx9..=Gfx12,
        OC_LDS_EN: 18..=18 in Gfx9..=Gfx12, LDS_SIZE: 19..=26 in Gfx9..=Gfx12,
        SHARED_VGPR_CNT: 28..=31 in Gfx10..=Gfx12,
    }
    spi_shader_pgm_rsrc3_gs [Gfx7 0xb21c] { CU_EN: 0..=15 in Gfx7..=Gfx11_5 }
    spi_shader_pgm_rsrc4_gs [Gfx9 0xb204, Gfx12 0xb220] {
        LATE_ALLOC: 16..=22 in Gfx10..=Gfx12, INST_PREF_SIZE: 23..=30 in Gfx11..=Gfx12,
    }
    /// GFX9 takes the registers of the stage before.
    spi_shader_user_data_gs_0 * 32 [Gfx6 0xb230, Gfx9 0xb330, Gfx10 0xb230] {}
    spi_shader_gs_meshlet_dim [Gfx11 0xb2b0] {
        NUM_THREAD_X: 0..=7, NUM_THREAD_Y: 8..=15, NUM_THREAD_Z: 16..=23, THREADGROUP_SIZE: 24..=31,
    }
    spi_shader_gs_meshlet_exp_alloc [Gfx11 0xb2b4] { MAX_EXP_VERTS: 0..=8, MAX_EXP_PRIMS: 9..=17 }
    spi_shader_gs_meshlet_ctrl [Gfx12 0xb2b8] {}
    spi_shader_pgm_lo_es [Gfx6 0xb320, Gfx9 0xb210, Gfx10 0xb320, Gfx12 0xb224] {}
    spi_shader_pgm_hi_es [Gfx6 0xb324, Gfx9 0xb214, Gfx10 0xb324, Gfx12 0xb218] {}
    spi_shader_pgm_rsrc1_es [Gfx6 0xb328, Gfx9 0] { VGPR_COMP_CNT: 24..=25 }
    spi_shader_pgm_rsrc2_es [Gfx6 0xb32c, Gfx9 0] { OC_LDS_EN: 7..=7 }
    spi_shader_user_data_es_0 * 16 [Gfx6 0xb330, Gfx9 0] {}

    // Hull waves.
    spi_shader_pgm_lo_hs [Gfx6 0xb420, Gfx9 0] {}
    spi_shader_pgm_hi_hs [Gfx6 0xb424, Gfx9 0] {}
    /// With the next register: `s0` and `s1` of a merged wave.
    spi_shader_user_data_addr_lo_hs * 2 [Gfx9 0xb408, Gfx11 0xb420, Gfx12 0xb410] {}
    spi_shader_pgm_rsrc1_hs [Gfx6 0xb428] {
        WGP_MODE: 26..=26 in Gfx10..=Gfx12, LS_VGPR_COMP_CNT: 28..=29 in Gfx9..=Gfx12,
    }
    spi_shader_pgm_rsrc2_hs [Gfx6 0xb42c] {
        OC_LDS_EN: 7..=7 in Gfx6..=Gfx8, LDS_SIZE_GFX9: 16..=24 in Gfx9..=Gfx9,
        LDS_SIZE: 18..=26 in Gfx10..=Gfx12,
    }
    spi_shader_pgm_rsrc4_hs [Gfx9 0xb404, Gfx12 0xb420] {
        INST_PREF_SIZE: 16..=23 in Gfx11..=Gfx12,
    }
    spi_shader_user_data_hs_0 * 32 [Gfx6 0xb430] {}
    spi_shader_pgm_lo_ls [Gfx6 0xb520, Gfx9 0xb410, Gfx10 0xb520, Gfx12 0xb424] {}
    spi_shader_pgm_hi_ls [Gfx6 0xb524, Gfx9 0xb414, Gfx10 0xb524, Gfx12 0xb418] {}
    spi_shader_pgm_rsrc1_ls [Gfx6 0xb528, Gfx9 0] { VGPR_COMP_CNT: 24..=25 }
    spi_shader_pgm_rsrc2_ls [Gfx6 0xb52c, Gfx9 0] { LDS_SIZE: 7..=15 }
    spi_shader_user_data_ls_0 * 16 [Gfx6 0xb530, Gfx9 0] {}

    // Compute waves.
    compute_num_thread_x [Gfx6 0xb81c] { NUM_THREAD_FULL: 0..=15 }
    compute_num_thread_y [Gfx6 0xb820] { NUM_THREAD_FULL: 0..=15 }
    compute_num_thread_z [Gfx6 0xb824] { NUM_THREAD_FULL: 0..=15 }
    compute_pgm_lo [Gfx6 0xb830] {}
    compute_pgm_hi [Gfx6 0xb834] {}
    compute_pgm_rsrc1 [Gfx6 0xb848] {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        FP16_OVFL: 26..=26 in Gfx9..=Gfx12, WGP_MODE: 29..=29 in Gfx10..=Gfx12,
    }
    compute_pgm_rsrc2 [Gfx6 0xb84c] {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, TGID_X_EN: 7..=7, TGID_Y_EN: 8..=8, TGID_Z_EN: 9..=9,
        TG_SIZE_EN: 10..=10, TIDIG_COMP_CNT: 11..=12, LDS_SIZE: 15..=23,
    }
    compute_pgm_rsrc3 [Gfx10 0xb8a0] {
        SHARED_VGPR_CNT: 0..=3, INST_PREF_SIZE: 4..=11 in Gfx11..=Gfx12,
    }
    compute_resource_limits [Gfx6 0xb854] {}
    compute_user_data_0 * 16 [Gfx6 0xb900] {}

    // Memory that the driver provides.
    compute_tmpring_size [Gfx6 0xb860] { WAVES: 0..=11, WAVESIZE: 12..=29 }
    compute_dispatch_scratch_base_lo * 2 [Gfx11 0xb840] {}
    spi_tmpring_size [Gfx6 0x286e8] { WAVES: 0..=11, WAVESIZE: 12..=29 }
    spi_gfx_scratch_base_lo * 2 [Gfx11 0x286ec] {}
    ta_bc_base_addr * 2 [Gfx6 0x28080] {}
    ta_cs_bc_base_addr * 2 [Gfx6 0x950c, Gfx7 0x30e00] {}
    vgt_tf_memory_base [Gfx6 0x89b8, Gfx7 0x30940] {}
    vgt_tf_memory_base_hi [Gfx9 0x30944, Gfx10 0x30984, Gfx12 0x3099c] {}
    spi_attribute_ring_base [Gfx11 0x31118] {}

    // The geometry engine.
    vgt_shader_stages_en [Gfx6 0x28b54, Gfx12 0x28a98] {
        LS_EN: 0..=1 in Gfx6..=Gfx11_5, HS_EN: 2..=2, ES_EN: 3..=4 in Gfx6..=Gfx11_5, GS_EN: 5..=5,
        VS_EN: 6..=7 in Gfx6..=Gfx11_5, PRIMGEN_EN: 13..=13 in Gfx9..=Gfx11_5,
        GS_FAST_LAUNCH: 19..=20 in Gfx9..=Gfx12, HS_W32_EN: 21..=21 in Gfx10..=Gfx12,
        GS_W32_EN: 22..=22 in Gfx10..=Gfx12, VS_W32_EN: 23..=23 in Gfx10..=Gfx11_5,
        NGG_WAVE_ID_EN: 24..=24 in Gfx10..=Gfx12, PRIMGEN_PASSTHRU_EN: 25..=25 in Gfx10..=Gfx11_5,
        PRIMGEN_PASSTHRU_NO_MSG: 26..=26 in Gfx10_3..=Gfx12,
    }
    vgt_primitive_type [Gfx6 0x8958, Gfx7 0x30908] { NUM_INPUT_CP: 6..=11 in Gfx12..=Gfx12 }
    ia_multi_vgt_param [Gfx6 0x28aa8, Gfx9 0x30960, Gfx10 0] {
        PRIMGROUP_SIZE: 0..=15, PARTIAL_VS_WAVE_ON: 16..=16, PARTIAL_ES_WAVE_ON: 18..=18,
        SWITCH_ON_EOI: 19..=19,
    }
    ge_cntl [Gfx10 0x3096c] {
        PRIM_GRP_SIZE: 0..=8, VERT_GRP_SIZE: 9..=17, BREAK_WAVE_AT_EOI: 18..=18,
        BREAK_PRIMGRP_AT_EOI: 20..=20 in Gfx11..=Gfx12,
    }
    ge_pc_alloc [Gfx10 0x30980, Gfx12 0] { OVERSUB_EN: 0..=0 }
    vgt_reuse_off [Gfx6 0x28ab4, Gfx12 0x28a9c] { REUSE_OFF: 0..=0 }
    vgt_vertex_reuse_block_cntl [Gfx6 0x28c58, Gfx11 0] { VTX_REUSE_DEPTH: 0..=7 }
    vgt_primitiveid_en [Gfx6 0x28a84, Gfx12 0x30988] {
        PRIMITIVEID_EN: 0..=0 in Gfx6..=Gfx11_5, NGG_DISABLE_PROVOK_REUSE: 2..=2 in Gfx9..=Gfx12,
    }
    vgt_ls_hs_config [Gfx6 0x28b58] {
        NUM_PATCHES: 0..=7, HS_NUM_INPUT_CP: 8..=13 in Gfx6..=Gfx11_5, HS_NUM_OUTPUT_CP: 14..=19,
    }
    vgt_tf_param [Gfx6 0x28b6c, Gfx12 0x28aa4] { TYPE: 0..=1, PARTITIONING: 2..=4, TOPOLOGY: 5..=7 }
    vgt_gs_mode [Gfx6 0x28a40, Gfx11 0] {
        MODE: 0..=2, CUT_MODE: 4..=5, ES_WRITE_OPTIMIZE: 19..=19, GS_WRITE_OPTIMIZE: 20..=20,
        ONCHIP: 21..=22,
    }
    vgt_gs_onchip_cntl [Gfx7 0x28a44, Gfx11 0] {
        ES_VERTS_PER_SUBGRP: 0..=10, GS_PRIMS_PER_SUBGRP: 11..=21,
    }
    vgt_gs_max_prims_per_subgroup [Gfx9 0x28a94, Gfx10 0] {}
    vgt_gs_out_prim_type [Gfx6 0x28a6c, Gfx11 0x30998] { OUTPRIM_TYPE: 0..=5 }
    vgt_gs_max_vert_out [Gfx6 0x28b38] { MAX_VERT_OUT: 0..=10 }
    vgt_gs_instance_cnt [Gfx6 0x28b90, Gfx12 0x28b3c] {
        ENABLE: 0..=0, CNT: 2..=8, EN_MAX_VERT_OUT_PER_GS_INSTANCE: 31..=31 in Gfx10..=Gfx12,
    }
    vgt_esgs_ring_itemsize [Gfx6 0x28aac, Gfx12 0] { ITEMSIZE: 0..=14 }
    vgt_gsvs_ring_itemsize [Gfx6 0x28ab0, Gfx11 0] { ITEMSIZE: 0..=14 }
    vgt_gsvs_ring_offset_1 * 3 [Gfx6 0x28a60, Gfx11 0] { OFFSET: 0..=14 }
    vgt_gs_vert_itemsize * 4 [Gfx6 0x28b5c, Gfx11 0] { ITEMSIZE: 0..=14 }
    ge_max_output_per_subgroup [Gfx10 0x287fc] { MAX_VERTS_PER_SUBGROUP: 0..=9 }
    ge_ngg_subgrp_cntl [Gfx10 0x28b4c] { PRIM_AMP_FACTOR: 0..=8 }
    pa_cl_ngg_cntl [Gfx9 0x28838] { INDEX_BUF_EDGE_FLAG_ENA: 1..=1 in Gfx10..=Gfx12 }
    vgt_draw_payload_cntl [Gfx9 0x28a98, Gfx12 0x28aa0] {
        EN_PRIM_PAYLOAD: 3..=3 in Gfx10_3..=Gfx12, EN_VRS_RATE: 6..=6 in Gfx10_3..=Gfx12,
    }

    // Transform feedback. Buffer `n` has the first three at `.at(4 * n)`.
    vgt_strmout_buffer_size_0 * 16 [Gfx6 0x28ad0, Gfx11 0] {}
    vgt_strmout_vtx_stride_0 [Gfx6 0x28ad4, Gfx11 0] {}
    vgt_strmout_buffer_offset_0 [Gfx6 0x28adc, Gfx11 0] {}
    vgt_strmout_config [Gfx6 0x28b94, Gfx11 0] { STREAMOUT_EN: 0..=3 }
    vgt_strmout_buffer_config [Gfx6 0x28b98, Gfx11 0] { STREAM_0_BUFFER_EN: 0..=3 }
    gds_strmout_dwords_written_0 * 4 [Gfx11 0x31088, Gfx12 0] {}
    ge_gs_ordered_id_base [Gfx12 0x309b0] { BASE: 0..=11 }

    // What reaches the rasteriser.
    pa_cl_vs_out_cntl [Gfx6 0x2881c, Gfx12 0x28818] {
        CLIP_DIST_ENA: 0..=7, CULL_DIST_ENA: 8..=15, USE_VTX_POINT_SIZE: 16..=16,
        USE_VTX_EDGE_FLAG: 17..=17, USE_VTX_RENDER_TARGET_INDX: 18..=18,
        USE_VTX_VIEWPORT_INDX: 19..=19, VS_OUT_MISC_VEC_ENA: 21..=21,
        VS_OUT_CCDIST0_VEC_ENA: 22..=22, VS_OUT_CCDIST1_VEC_ENA: 23..=23,
        USE_VTX_VRS_RATE: 28..=28 in Gfx10_3..=Gfx12,
    }
    spi_shader_idx_format [Gfx10 0x28708, Gfx12 0x28648] { IDX0_EXPORT_FORMAT: 0..=3 }
    spi_shader_pos_format [Gfx6 0x2870c, Gfx12 0x2864c] {}
    spi_vs_out_config [Gfx6 0x286c4, Gfx12 0] {
        VS_EXPORT_COUNT: 1..=5, NO_PC_EXPORT: 7..=7 in Gfx10..=Gfx12,
        PRIM_EXPORT_COUNT: 8..=12 in Gfx10_3..=Gfx12,
    }
    /// It has the counts of `SPI_VS_OUT_CONFIG` and of `SPI_PS_IN_CONTROL`.
    spi_shader_gs_out_config_ps [Gfx12 0xb0c4] {
        VS_EXPORT_COUNT: 0..=4, PRIM_EXPORT_COUNT: 5..=9, NO_PC_EXPORT: 10..=10,
        NUM_INTERP: 11..=16, NUM_PRIM_INTERP: 17..=21,
    }

    // What a pixel wave takes and gives.
    spi_ps_in_control [Gfx6 0x286d8, Gfx12 0x28640] {
        NUM_INTERP: 0..=5 in Gfx6..=Gfx11_5, NUM_PRIM_INTERP: 9..=13 in Gfx10_3..=Gfx11_5,
        BC_OPTIMIZE_DISABLE: 14..=14, PS_W32_EN: 15..=15 in Gfx10..=Gfx12,
    }
    spi_ps_input_cntl_0 * 32 [Gfx6 0x28644, Gfx12 0x28664] {
        OFFSET: 0..=5, DEFAULT_VAL: 8..=9, FLAT_SHADE: 10..=10, ROTATE_PC_PTR: 11..=11,
        PRIM_ATTR: 12..=12, PT_SPRITE_TEX: 17..=17, FP16_INTERP_MODE: 19..=19,
        USE_DEFAULT_ATTR1: 20..=20, DEFAULT_VAL_ATTR1: 21..=22, ATTR0_VALID: 24..=24,
        ATTR1_VALID: 25..=25,
    }
    spi_ps_input_ena [Gfx6 0x286cc, Gfx12 0x2865c] {
        PERSP_CENTER_ENA: 1..=1, PERSP_CENTROID_ENA: 2..=2, LINEAR_CENTER_ENA: 5..=5,
        LINEAR_CENTROID_ENA: 6..=6, POS_W_FLOAT_ENA: 11..=11, SAMPLE_COVERAGE_ENA: 14..=14,
    }
    spi_ps_input_addr [Gfx6 0x286d0, Gfx12 0x28660] {}
    spi_baryc_cntl [Gfx6 0x286e0, Gfx12 0x28658] {
        POS_FLOAT_LOCATION: 16..=17, FRONT_FACE_ALL_BITS: 24..=24,
    }
    spi_shader_z_format [Gfx6 0x28710, Gfx12 0x28650] { Z_EXPORT_FORMAT: 0..=3 }
    spi_shader_col_format [Gfx6 0x28714, Gfx12 0x28654] { COL0_EXPORT_FORMAT: 0..=3 }
    cb_shader_mask [Gfx6 0x2823c, Gfx12 0x28854] { OUTPUT0_ENABLE: 0..=3 }
    db_shader_control [Gfx6 0x2880c, Gfx12 0x2806c] {
        Z_EXPORT_ENABLE: 0..=0, STENCIL_TEST_VAL_EXPORT_ENABLE: 1..=1, Z_ORDER: 4..=5,
        KILL_ENABLE: 6..=6, MASK_EXPORT_ENABLE: 8..=8, EXEC_ON_NOOP: 10..=10,
        ALPHA_TO_MASK_DISABLE: 11..=11, DEPTH_BEFORE_SHADER: 12..=12,
        CONSERVATIVE_Z_EXPORT: 13..=14, DUAL_QUAD_DISABLE: 15..=15 in Gfx9..=Gfx12,
        PRIMITIVE_ORDERED_PIXEL_SHADER: 16..=16 in Gfx9..=Gfx12,
        POPS_OVERLAP_NUM_SAMPLES: 20..=22 in Gfx9..=Gfx10_3,
        PRE_SHADER_DEPTH_COVERAGE_ENABLE: 23..=23,
        OVERRIDE_INTRINSIC_RATE: 26..=28 in Gfx11..=Gfx12,
        OVERRIDE_INTRINSIC_RATE_ENABLE: 25..=25 in Gfx11..=Gfx12,
    }
    pa_sc_hisz_control [Gfx12 0x28bbc] { CONSERVATIVE_Z_EXPORT: 3..=4 }
    pa_sc_shader_control [Gfx9 0x28c40, Gfx12 0x28c58] {
        LOAD_COLLISION_WAVEID: 2..=2 in Gfx9..=Gfx10_3,
    }
}

// The two registers with the address of each stage's code.
pub const PIXEL_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_ps::REGISTER, spi_shader_pgm_hi_ps::REGISTER];
pub const VERTEX_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_vs::REGISTER, spi_shader_pgm_hi_vs::REGISTER];
pub const GEOMETRY_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_gs::REGISTER, spi_shader_pgm_hi_gs::REGISTER];
pub const EXPORT_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_es::REGISTER, spi_shader_pgm_hi_es::REGISTER];
pub const HULL_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_hs::REGISTER, spi_shader_pgm_hi_hs::REGISTER];
pub const LOCAL_PROGRAM: [Register; 2] =
    [spi_shader_pgm_lo_ls::REGISTER, spi_shader_pgm_hi_ls::REGISTER];
