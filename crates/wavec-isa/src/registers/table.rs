//! The registers, with their byte offsets and fields as on GFX10.3.

use super::{Field, Register};

/// Declares a module for each register, holding `REGISTER` and a constant for each field.
macro_rules! registers {
    ($(
        #[$doc:meta]
        $module:ident = $offset:literal { $($field:ident: $low:literal..=$high:literal),* $(,)? }
    )*) => {
        $(
            #[$doc]
            pub mod $module {
                pub const REGISTER: super::Register = super::Register($offset);
                $(pub const $field: super::Field = super::Field::new(REGISTER, $low, $high);)*
            }
        )*

        pub(super) const NAMES: &[(Register, &str)] = &[$(($module::REGISTER, stringify!($module))),*];
    };
}

registers! {
    /// From GFX11 on: where pixel waves run, and how much code is fetched before the first.
    spi_shader_pgm_rsrc4_ps = 0xb004 {
        CU_EN: 0..=15, WAVE_LIMIT_GFX12: 0..=9, LDS_GROUP_SIZE_GFX12: 10..=11,
        INST_PREF_SIZE: 16..=23,
    }
    /// Bits 8 to 39 of the address of a pixel shader.
    spi_shader_pgm_lo_ps = 0xb020 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_ps = 0xb024 {}
    /// Registers and float mode of a pixel shader.
    spi_shader_pgm_rsrc1_ps = 0xb028 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        MEM_ORDERED: 25..=25, LOAD_PROVOKING_VTX: 27..=27, FP16_OVFL: 29..=29,
    }
    /// What a pixel wave starts with.
    spi_shader_pgm_rsrc2_ps = 0xb02c {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, EXTRA_LDS_SIZE: 8..=15, LOAD_COLLISION_WAVEID: 25..=25,
        USER_SGPR_MSB: 27..=27, SHARED_VGPR_CNT: 28..=31,
    }
    /// The first of the pixel shader's user SGPR values.
    spi_shader_user_data_ps_0 = 0xb030 {}
    /// The compute units that may run hardware vertex waves, and how many of those.
    spi_shader_pgm_rsrc3_vs = 0xb118 { CU_EN: 0..=15, WAVE_LIMIT: 16..=21 }
    /// The hardware vertex waves that may start before there is room for their exports.
    spi_shader_late_alloc_vs = 0xb11c { LIMIT: 0..=5 }
    /// Bits 8 to 39 of the address of a hardware vertex shader.
    spi_shader_pgm_lo_vs = 0xb120 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_vs = 0xb124 {}
    /// Registers and float mode of a hardware vertex shader.
    spi_shader_pgm_rsrc1_vs = 0xb128 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        VGPR_COMP_CNT: 24..=25, MEM_ORDERED: 27..=27, FP16_OVFL: 31..=31,
    }
    /// What a hardware vertex wave starts with.
    spi_shader_pgm_rsrc2_vs = 0xb12c {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, OC_LDS_EN: 7..=7, USER_SGPR_MSB: 27..=27,
        SO_BASE_EN: 8..=11, SO_EN: 12..=12,
    }
    /// The first of the hardware vertex shader's user SGPR values.
    spi_shader_user_data_vs_0 = 0xb130 {}
    /// The compute units that may run NGG or geometry waves, and how many of those.
    spi_shader_pgm_rsrc3_gs = 0xb21c { CU_EN: 0..=15, WAVE_LIMIT: 16..=21 }
    /// Further compute units, late allocation, and how much code is fetched before the first wave.
    spi_shader_pgm_rsrc4_gs = 0xb204 {
        CU_EN: 0..=15, CU_EN_GFX11: 0..=0, WAVE_LIMIT_GFX12: 0..=9, GLG_FORCE_DISABLE: 11..=11,
        LATE_ALLOC: 16..=22, INST_PREF_SIZE: 23..=30,
    }
    /// Registers and float mode of an NGG or geometry shader.
    spi_shader_pgm_rsrc1_gs = 0xb228 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        MEM_ORDERED: 25..=25, WGP_MODE: 27..=27, GS_VGPR_COMP_CNT: 29..=30, FP16_OVFL: 31..=31,
    }
    /// What an NGG or geometry wave starts with.
    spi_shader_pgm_rsrc2_gs = 0xb22c {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, ES_VGPR_COMP_CNT: 16..=17, OC_LDS_EN: 18..=18,
        LDS_SIZE: 19..=26, USER_SGPR_MSB: 27..=27, SHARED_VGPR_CNT: 28..=31,
    }
    /// The value of `s0` in a merged geometry wave; the next register holds `s1`.
    spi_shader_user_data_addr_lo_gs = 0xb208 {}
    /// The first of the user SGPR values, which a merged wave receives from `s8` on.
    spi_shader_user_data_gs_0 = 0xb230 {}
    /// From GFX11 on, the size of a mesh workgroup; each field holds one less.
    spi_shader_gs_meshlet_dim = 0xb2b0 {
        NUM_THREAD_X: 0..=7, NUM_THREAD_Y: 8..=15, NUM_THREAD_Z: 16..=23, THREADGROUP_SIZE: 24..=31,
    }
    /// From GFX11 on, the most that a mesh workgroup exports.
    spi_shader_gs_meshlet_exp_alloc = 0xb2b4 { MAX_EXP_VERTS: 0..=8, MAX_EXP_PRIMS: 9..=17 }
    /// On GFX12, how a mesh workgroup's IDs are interleaved.
    spi_shader_gs_meshlet_ctrl = 0xb2b8 {}
    /// Bits 8 to 39 of the address of an NGG or merged geometry shader.
    spi_shader_pgm_lo_es = 0xb320 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_es = 0xb324 {}
    /// Registers and float mode of a shader that feeds a geometry shader, before GFX9.
    spi_shader_pgm_rsrc1_es = 0xb328 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        VGPR_COMP_CNT: 24..=25,
    }
    /// What its waves start with.
    spi_shader_pgm_rsrc2_es = 0xb32c { SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, OC_LDS_EN: 7..=7 }
    /// The first of its user SGPR values.
    spi_shader_user_data_es_0 = 0xb330 {}
    /// Bits 8 to 39 of the address of a geometry shader, before GFX9.
    spi_shader_pgm_lo_gs = 0xb220 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_gs = 0xb224 {}
    /// From GFX11 on: where hull waves run, and how much code is fetched before the first.
    spi_shader_pgm_rsrc4_hs = 0xb404 {
        CU_EN: 0..=15, WAVE_LIMIT_GFX12: 0..=9, GLG_FORCE_DISABLE: 11..=11, INST_PREF_SIZE: 16..=23,
    }
    /// The value of `s0` in a merged hull wave; the next register holds `s1`.
    spi_shader_user_data_addr_lo_hs = 0xb408 {}
    /// Bits 8 to 39 of the address of a hull shader, before GFX9.
    spi_shader_pgm_lo_hs = 0xb420 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_hs = 0xb424 {}
    /// Registers and float mode of a hull shader.
    spi_shader_pgm_rsrc1_hs = 0xb428 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        MEM_ORDERED: 24..=24, WGP_MODE: 26..=26, LS_VGPR_COMP_CNT: 28..=29,
    }
    /// What a hull wave starts with.
    spi_shader_pgm_rsrc2_hs = 0xb42c {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, OC_LDS_EN: 7..=7, LDS_SIZE: 18..=26,
        LDS_SIZE_GFX9: 16..=24, USER_SGPR_MSB: 27..=27,
    }
    /// The first of its user SGPR values, which a merged wave receives from `s8` on.
    spi_shader_user_data_hs_0 = 0xb430 {}
    /// Bits 8 to 39 of the address of a shader that feeds a hull shader, or of both merged.
    spi_shader_pgm_lo_ls = 0xb520 {}
    /// Bits 40 to 47 of that address.
    spi_shader_pgm_hi_ls = 0xb524 {}
    /// Registers and float mode of a shader that feeds a hull shader, before GFX9.
    spi_shader_pgm_rsrc1_ls = 0xb528 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        VGPR_COMP_CNT: 24..=25,
    }
    /// What its waves start with, and the LDS that they share with the hull shader's.
    spi_shader_pgm_rsrc2_ls = 0xb52c { SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, LDS_SIZE: 7..=15 }
    /// The first of its user SGPR values.
    spi_shader_user_data_ls_0 = 0xb530 {}
    /// How a dispatch is launched. It is a word of the dispatch packet.
    compute_dispatch_initiator = 0xb800 { COMPUTE_SHADER_EN: 0..=0, CS_W32_EN: 15..=15 }
    /// The width of a workgroup.
    compute_num_thread_x = 0xb81c { NUM_THREAD_FULL: 0..=15 }
    /// The height of a workgroup.
    compute_num_thread_y = 0xb820 { NUM_THREAD_FULL: 0..=15 }
    /// The depth of a workgroup.
    compute_num_thread_z = 0xb824 { NUM_THREAD_FULL: 0..=15 }
    /// Bits 8 to 39 of the address of a compute shader.
    compute_pgm_lo = 0xb830 {}
    /// Bits 40 to 47 of that address.
    compute_pgm_hi = 0xb834 {}
    /// From GFX11 on, with the next register: the address of the compute scratch ring, over 256.
    compute_dispatch_scratch_base_lo = 0xb840 {}
    /// Registers and float mode of a compute shader.
    compute_pgm_rsrc1 = 0xb848 {
        VGPRS: 0..=5, SGPRS: 6..=9, FLOAT_MODE: 12..=19, DX10_CLAMP: 21..=21, IEEE_MODE: 23..=23,
        FP16_OVFL: 26..=26, WGP_MODE: 29..=29, MEM_ORDERED: 30..=30,
    }
    /// What a compute wave starts with.
    compute_pgm_rsrc2 = 0xb84c {
        SCRATCH_EN: 0..=0, USER_SGPR: 1..=5, TGID_X_EN: 7..=7, TGID_Y_EN: 8..=8, TGID_Z_EN: 9..=9,
        TG_SIZE_EN: 10..=10, TIDIG_COMP_CNT: 11..=12, LDS_SIZE: 15..=23,
    }
    /// How workgroups are spread over the compute units.
    compute_resource_limits = 0xb854 { SIMD_DEST_CNTL: 22..=22, CU_GROUP_COUNT: 24..=26 }
    /// Scratch memory of a compute wave.
    compute_tmpring_size = 0xb860 { WAVES: 0..=11, WAVESIZE: 12..=26 }
    /// VGPRs that the halves of a wave64 share, and how much code is fetched before the first wave.
    compute_pgm_rsrc3 = 0xb8a0 { SHARED_VGPR_CNT: 0..=3, INST_PREF_SIZE: 4..=11 }
    /// The first of the compute shader's user SGPR values.
    compute_user_data_0 = 0xb900 {}
    /// The channels that each colour target receives; target `n` is `.nibble(n)`.
    cb_shader_mask = 0x2823c { OUTPUT0_ENABLE: 0..=3 }
    /// Where a pixel input comes from; input `n` is `.at(n)`.
    spi_ps_input_cntl_0 = 0x28644 {
        OFFSET: 0..=5, DEFAULT_VAL: 8..=9, FLAT_SHADE: 10..=10, ROTATE_PC_PTR: 11..=11,
        PRIM_ATTR: 12..=12,
        PT_SPRITE_TEX: 17..=17, FP16_INTERP_MODE: 19..=19, USE_DEFAULT_ATTR1: 20..=20,
        DEFAULT_VAL_ATTR1: 21..=22, ATTR0_VALID: 24..=24, ATTR1_VALID: 25..=25,
    }
    /// The number of parameter exports, less one.
    spi_vs_out_config = 0x286c4 {
        VS_EXPORT_COUNT: 1..=5, NO_PC_EXPORT: 7..=7, PRIM_EXPORT_COUNT: 8..=12,
    }
    /// The pixel input VGPRs that the hardware fills.
    spi_ps_input_ena = 0x286cc {
        PERSP_SAMPLE_ENA: 0..=0, PERSP_CENTER_ENA: 1..=1, PERSP_CENTROID_ENA: 2..=2,
        PERSP_PULL_MODEL_ENA: 3..=3, LINEAR_SAMPLE_ENA: 4..=4, LINEAR_CENTER_ENA: 5..=5,
        LINEAR_CENTROID_ENA: 6..=6, LINE_STIPPLE_TEX_ENA: 7..=7, POS_X_FLOAT_ENA: 8..=8,
        POS_Y_FLOAT_ENA: 9..=9, POS_Z_FLOAT_ENA: 10..=10, POS_W_FLOAT_ENA: 11..=11,
        FRONT_FACE_ENA: 12..=12, ANCILLARY_ENA: 13..=13, SAMPLE_COVERAGE_ENA: 14..=14,
        POS_FIXED_PT_ENA: 15..=15,
    }
    /// The pixel input VGPRs that take up a place; the bits are those of `SPI_PS_INPUT_ENA`.
    spi_ps_input_addr = 0x286d0 {}
    /// The number of pixel inputs, and the wave size.
    spi_ps_in_control = 0x286d8 { NUM_INTERP: 0..=5, NUM_PRIM_INTERP: 9..=13, PS_W32_EN: 15..=15 }
    /// The form of the position and front-face VGPRs.
    spi_baryc_cntl = 0x286e0 {
        POS_FLOAT_LOCATION: 16..=17, POS_FLOAT_ULC: 20..=20, FRONT_FACE_ALL_BITS: 24..=24,
    }
    /// Scratch memory of a graphics wave.
    spi_tmpring_size = 0x286e8 { WAVES: 0..=11, WAVESIZE: 12..=26 }
    /// With the next register: the address of a draw's table of border colours, over 256.
    ta_bc_base_addr = 0x28080 {}
    /// Likewise for a dispatch.
    ta_cs_bc_base_addr = 0x30e00 {}
    /// From GFX11 on, with the next register: the address of the graphics scratch ring, over 256.
    spi_gfx_scratch_base_lo = 0x286ec {}
    /// The format of the primitive export.
    spi_shader_idx_format = 0x28708 { IDX0_EXPORT_FORMAT: 0..=3 }
    /// The format of each position export; export `n` is `.nibble(n)`.
    spi_shader_pos_format = 0x2870c { POS0_EXPORT_FORMAT: 0..=3 }
    /// The `ExportFormat` of the depth export.
    spi_shader_z_format = 0x28710 { Z_EXPORT_FORMAT: 0..=3 }
    /// The `ExportFormat` of each colour export; export `n` is `.nibble(n)`.
    spi_shader_col_format = 0x28714 { COL0_EXPORT_FORMAT: 0..=3 }
    /// The most vertices that an NGG group exports.
    ge_max_output_per_subgroup = 0x287fc { MAX_VERTS_PER_SUBGROUP: 0..=9 }
    /// What the depth unit must know of the pixel shader.
    db_shader_control = 0x2880c {
        Z_EXPORT_ENABLE: 0..=0, STENCIL_TEST_VAL_EXPORT_ENABLE: 1..=1, Z_ORDER: 4..=5,
        KILL_ENABLE: 6..=6, MASK_EXPORT_ENABLE: 8..=8, EXEC_ON_HIER_FAIL: 9..=9,
        EXEC_ON_NOOP: 10..=10, ALPHA_TO_MASK_DISABLE: 11..=11, DEPTH_BEFORE_SHADER: 12..=12,
        CONSERVATIVE_Z_EXPORT: 13..=14, DUAL_QUAD_DISABLE: 15..=15,
        PRIMITIVE_ORDERED_PIXEL_SHADER: 16..=16, POPS_OVERLAP_NUM_SAMPLES: 20..=22,
        PRE_SHADER_DEPTH_COVERAGE_ENABLE: 23..=23, OVERRIDE_INTRINSIC_RATE_ENABLE: 25..=25,
        OVERRIDE_INTRINSIC_RATE: 26..=28,
    }
    /// On GFX12, what hierarchical depth must know of the pixel shader.
    pa_sc_hisz_control = 0x28bbc { ROUND: 0..=2, CONSERVATIVE_Z_EXPORT: 3..=4 }
    /// On GFX9 and GFX10, whether a pixel wave learns of the waves that it overlaps.
    pa_sc_shader_control = 0x28c40 { LOAD_COLLISION_WAVEID: 2..=2 }
    /// What the position exports after the first hold.
    pa_cl_vs_out_cntl = 0x2881c {
        CLIP_DIST_ENA: 0..=7, CULL_DIST_ENA: 8..=15, USE_VTX_POINT_SIZE: 16..=16,
        USE_VTX_EDGE_FLAG: 17..=17, USE_VTX_RENDER_TARGET_INDX: 18..=18,
        USE_VTX_VIEWPORT_INDX: 19..=19, VS_OUT_MISC_VEC_ENA: 21..=21,
        VS_OUT_CCDIST0_VEC_ENA: 22..=22, VS_OUT_CCDIST1_VEC_ENA: 23..=23,
        VS_OUT_MISC_SIDE_BUS_ENA: 24..=24, USE_VTX_VRS_RATE: 28..=28,
    }
    /// Whether primitive exports have edge flags, and how far back an NGG group reuses vertices.
    pa_cl_ngg_cntl = 0x28838 { INDEX_BUF_EDGE_FLAG_ENA: 1..=1, VERTEX_REUSE_DEPTH: 2..=9 }
    /// How the legacy geometry stages are joined.
    vgt_gs_mode = 0x28a40 {
        MODE: 0..=2, CUT_MODE: 4..=5, ES_WRITE_OPTIMIZE: 19..=19, GS_WRITE_OPTIMIZE: 20..=20,
        ONCHIP: 21..=22,
    }
    /// The size of an NGG or geometry group.
    vgt_gs_onchip_cntl = 0x28a44 {
        ES_VERTS_PER_SUBGRP: 0..=10, GS_PRIMS_PER_SUBGRP: 11..=21, GS_INST_PRIMS_IN_SUBGRP: 22..=31,
    }
    /// Primitive IDs for the last geometry stage.
    vgt_primitiveid_en = 0x28a84 { PRIMITIVEID_EN: 0..=0, NGG_DISABLE_PROVOK_REUSE: 2..=2 }
    /// Whether a primitive export has a second channel, with the layer, viewport and shading rate.
    vgt_draw_payload_cntl = 0x28a98 { EN_PRIM_PAYLOAD: 3..=3, EN_VRS_RATE: 6..=6 }
    /// The factor of the vertex indices that a primitive's lane receives.
    vgt_esgs_ring_itemsize = 0x28aac { ITEMSIZE: 0..=14 }
    /// Whether each use of a vertex shades it anew.
    vgt_reuse_off = 0x28ab4 { REUSE_OFF: 0..=0 }
    /// How far back the legacy stages reuse vertices.
    vgt_vertex_reuse_block_cntl = 0x28c58 { VTX_REUSE_DEPTH: 0..=7 }
    /// Before GFX10, how primitives are grouped and spread over the shader engines.
    ia_multi_vgt_param = 0x28aa8 {
        PRIMGROUP_SIZE: 0..=15, PARTIAL_VS_WAVE_ON: 16..=16, PARTIAL_ES_WAVE_ON: 18..=18,
        SWITCH_ON_EOI: 19..=19, WD_SWITCH_ON_EOP: 20..=20, EN_INST_OPT: 21..=22,
        MAX_PRIMGRP_IN_WAVE: 28..=31,
    }
    /// Primitive amplification in an NGG group.
    ge_ngg_subgrp_cntl = 0x28b4c { PRIM_AMP_FACTOR: 0..=8, THDS_PER_SUBGRP: 9..=17 }
    /// The hardware stages that run before the rasteriser, and their wave sizes.
    vgt_shader_stages_en = 0x28b54 {
        LS_EN: 0..=1, HS_EN: 2..=2, ES_EN: 3..=4, GS_EN: 5..=5, VS_EN: 6..=7,
        DYNAMIC_HS: 8..=8, PRIMGEN_EN: 13..=13,
        GS_FAST_LAUNCH: 19..=20,
        MAX_PRIMGRP_IN_WAVE: 15..=18, HS_W32_EN: 21..=21, GS_W32_EN: 22..=22, VS_W32_EN: 23..=23,
        NGG_WAVE_ID_EN: 24..=24, PRIMGEN_PASSTHRU_EN: 25..=25, PRIMGEN_PASSTHRU_NO_MSG: 26..=26,
    }
    /// The patches in a hull workgroup, and their sizes.
    vgt_ls_hs_config = 0x28b58 {
        NUM_PATCHES: 0..=7, HS_NUM_INPUT_CP: 8..=13, HS_NUM_OUTPUT_CP: 14..=19,
    }
    /// The tessellator's domain, spacing and kind of output.
    vgt_tf_param = 0x28b6c { TYPE: 0..=1, PARTITIONING: 2..=4, TOPOLOGY: 5..=7 }
    /// What reaches the rasteriser: 0 for points, 1 for lines, 2 for triangles.
    vgt_gs_out_prim_type = 0x28a6c { OUTPRIM_TYPE: 0..=5 }
    /// The most vertices that one invocation of a geometry shader emits.
    vgt_gs_max_vert_out = 0x28b38 { MAX_VERT_OUT: 0..=10 }
    /// The invocations of a geometry shader for each primitive.
    vgt_gs_instance_cnt = 0x28b90 {
        ENABLE: 0..=0, CNT: 2..=8, EN_MAX_VERT_OUT_PER_GS_INSTANCE: 31..=31,
    }
    /// The dwords that one invocation of a legacy geometry shader takes in its output ring.
    vgt_gsvs_ring_itemsize = 0x28ab0 { ITEMSIZE: 0..=14 }
    /// Where stream 1 starts within those; stream `n` is `.at(n - 1)`.
    vgt_gsvs_ring_offset_1 = 0x28a60 { OFFSET: 0..=14 }
    /// The dwords of one vertex of stream 0; stream `n` is `.at(n)`.
    vgt_gs_vert_itemsize = 0x28b5c { ITEMSIZE: 0..=14 }
    /// On GFX9, the most primitives that a geometry workgroup emits.
    vgt_gs_max_prims_per_subgroup = 0x28a94 { MAX_PRIMS_PER_SUBGROUP: 0..=15 }
    /// Before GFX11, the dwords of transform feedback's buffer 0; buffer `n` is `.at(4 * n)`.
    vgt_strmout_buffer_size_0 = 0x28ad0 {}
    /// Likewise, the dwords of one of its vertices.
    vgt_strmout_vtx_stride_0 = 0x28ad4 { STRIDE: 0..=9 }
    /// Likewise, the dwords that have been written.
    vgt_strmout_buffer_offset_0 = 0x28adc {}
    /// A bit for each stream whose transform feedback is on.
    vgt_strmout_config = 0x28b94 { STREAMOUT_EN: 0..=3 }
    /// A bit for each buffer that takes stream 0; stream `n` is `.nibble(n)`.
    vgt_strmout_buffer_config = 0x28b98 { STREAM_0_BUFFER_EN: 0..=3 }
    /// On GFX11, the counter of buffer 0, which shaders keep in bytes; buffer `n` is `.at(n)`.
    gds_strmout_dwords_written_0 = 0x31088 {}
    /// On GFX12, the ordered ID of the next NGG group.
    ge_gs_ordered_id_base = 0x309b0 { BASE: 0..=11 }
    /// How the geometry engine groups primitives.
    ge_cntl = 0x3096c {
        PRIM_GRP_SIZE: 0..=8, VERT_GRP_SIZE: 9..=17, BREAK_WAVE_AT_EOI: 18..=18,
        BREAK_PRIMGRP_AT_EOI: 20..=20, PRIM_GRP_SIZE_GFX11: 21..=29,
        DIS_PG_SIZE_ADJUST_FOR_STRIP: 31..=31,
    }
    /// How far the parameter cache may be oversubscribed.
    ge_pc_alloc = 0x30980 { OVERSUB_EN: 0..=0, NUM_PC_LINES: 1..=10 }
    /// Bits 16 to 47 of the address of the attribute ring, from GFX11 on.
    spi_attribute_ring_base = 0x31118 {}
}
