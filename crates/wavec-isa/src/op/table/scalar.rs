//! Scalar arithmetic. The parent module explains the rows.

macro_rules! scalar {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Sop1 [B32] [B32] [] {
            s_mov_b32 [3 3 0 0 3 3 0 0 0];
            s_brev_b32 [11 11 8 8 11 11 4 4 4];
            s_ff0_i32_b32 [17 17 14 14 17 17 _ _ _];
            s_ff1_i32_b32 [19 19 16 16 19 19 8 8 8] .named(Gfx11, "s_ctz_i32_b32");
            s_flbit_i32_b32 [21 21 18 18 21 21 10 10 10] .named(Gfx11, "s_clz_i32_u32");
            s_flbit_i32 [23 23 20 20 23 23 12 12 12] .named(Gfx11, "s_cls_i32");
            s_sext_i32_i8 [25 25 22 22 25 25 14 14 14];
            s_sext_i32_i16 [26 26 23 23 26 26 15 15 15];
            s_get_barrier_state [_ _ _ _ _ _ _ _ 80];
        }
        Sop1 [B64] [B64] [] {
            s_mov_b64 [4 4 1 1 4 4 1 1 1];
            s_brev_b64 [12 12 9 9 12 12 5 5 5];
            s_swappc_b64 [33 33 30 30 33 33 73 73 73];
        }
        Sop1 [B32] [B32 B32] [TIED READS_SCC] {
            s_cmov_b32 [5 5 2 2 5 5 2 2 2];
        }
        Sop1 [B64] [B64 B64] [TIED READS_SCC] {
            s_cmov_b64 [6 6 3 3 6 6 3 3 3];
        }
        Sop1 [B32] [B32] [WRITES_SCC] {
            s_not_b32 [7 7 4 4 7 7 30 30 30];
            s_wqm_b32 [9 9 6 6 9 9 28 28 28];
            s_bcnt0_i32_b32 [13 13 10 10 13 13 22 22 22];
            s_bcnt1_i32_b32 [15 15 12 12 15 15 24 24 24];
            s_quadmask_b32 [44 44 40 40 44 44 26 26 26];
            s_abs_i32 [52 52 48 48 52 52 21 21 21];
        }
        Sop1 [B64] [B64] [WRITES_SCC] {
            s_not_b64 [8 8 5 5 8 8 31 31 31];
            s_wqm_b64 [10 10 7 7 10 10 29 29 29];
            s_quadmask_b64 [45 45 41 41 45 45 27 27 27];
        }
        Sop1 [B32] [B64] [WRITES_SCC] {
            s_bcnt0_i32_b64 [14 14 11 11 14 14 23 23 23];
            s_bcnt1_i32_b64 [16 16 13 13 16 16 25 25 25];
        }
        Sop1 [B32] [B64] [] {
            s_ff0_i32_b64 [18 18 15 15 18 18 _ _ _];
            s_ff1_i32_b64 [20 20 17 17 20 20 9 9 9] .named(Gfx11, "s_ctz_i32_b64");
            s_flbit_i32_b64 [22 22 19 19 22 22 11 11 11] .named(Gfx11, "s_clz_i32_u64");
        }
        Sop1 [B32] [I64] [] {
            s_flbit_i32_i64 [24 24 21 21 24 24 13 13 13] .named(Gfx11, "s_cls_i32_i64");
        }
        Sop1 [B32] [B32 B32] [TIED] {
            s_bitset0_b32 [27 27 24 24 27 27 16 16 16];
            s_bitset1_b32 [29 29 26 26 29 29 18 18 18];
        }
        Sop1 [B64] [B32 B64] [TIED] {
            s_bitset0_b64 [28 28 25 25 28 28 17 17 17];
            s_bitset1_b64 [30 30 27 27 30 30 19 19 19];
        }
        Sop1 [B64] [] [] {
            s_getpc_b64 [31 31 28 28 31 31 71 71 71];
        }
        Sop1 [] [B64] [] {
            s_setpc_b64 [32 32 29 29 32 32 72 72 72];
            s_rfe_b64 [34 34 31 31 34 34 74 74 74];
        }
        Sop1 [B64] [B64] [WRITES_SCC READS_EXEC WRITES_EXEC] {
            s_and_saveexec_b64 [36 36 32 32 36 36 33 33 33];
            s_or_saveexec_b64 [37 37 33 33 37 37 35 35 35];
            s_xor_saveexec_b64 [38 38 34 34 38 38 37 37 37];
            s_andn2_saveexec_b64 [39 39 35 35 39 39 49 49 49] .named(Gfx11, "s_and_not1_saveexec_b64");
            s_orn2_saveexec_b64 [40 40 36 36 40 40 51 51 51] .named(Gfx11, "s_or_not1_saveexec_b64");
            s_nand_saveexec_b64 [41 41 37 37 41 41 39 39 39];
            s_nor_saveexec_b64 [42 42 38 38 42 42 41 41 41];
            s_xnor_saveexec_b64 [43 43 39 39 43 43 43 43 43];
            s_andn1_saveexec_b64 [_ _ _ 51 55 55 45 45 45] .named(Gfx11, "s_and_not0_saveexec_b64");
            s_orn1_saveexec_b64 [_ _ _ 52 56 56 47 47 47] .named(Gfx11, "s_or_not0_saveexec_b64");
            s_andn1_wrexec_b64 [_ _ _ 53 57 57 53 53 53] .named(Gfx11, "s_and_not0_wrexec_b64");
            s_andn2_wrexec_b64 [_ _ _ 54 58 58 55 55 55] .named(Gfx11, "s_and_not1_wrexec_b64");
        }
        Sop1 [B32] [B32] [READS_M0] {
            s_movrels_b32 [46 46 42 42 46 46 64 64 64];
            s_movreld_b32 [48 48 44 44 48 48 66 66 66];
            s_movrelsd_2_b32 [_ _ _ _ 73 73 68 68 68];
        }
        Sop1 [B64] [B64] [READS_M0] {
            s_movrels_b64 [47 47 43 43 47 47 65 65 65];
            s_movreld_b64 [49 49 45 45 49 49 67 67 67];
        }
        Sop1 [B64] [B32] [] {
            s_bitreplicate_b64_b32 [_ _ _ 55 59 59 20 20 20];
        }
        Sop1 [B32] [B32] [WRITES_SCC READS_EXEC WRITES_EXEC] {
            s_and_saveexec_b32 [_ _ _ _ 60 60 32 32 32];
            s_or_saveexec_b32 [_ _ _ _ 61 61 34 34 34];
            s_xor_saveexec_b32 [_ _ _ _ 62 62 36 36 36];
            s_andn2_saveexec_b32 [_ _ _ _ 63 63 48 48 48] .named(Gfx11, "s_and_not1_saveexec_b32");
            s_orn2_saveexec_b32 [_ _ _ _ 64 64 50 50 50] .named(Gfx11, "s_or_not1_saveexec_b32");
            s_nand_saveexec_b32 [_ _ _ _ 65 65 38 38 38];
            s_nor_saveexec_b32 [_ _ _ _ 66 66 40 40 40];
            s_xnor_saveexec_b32 [_ _ _ _ 67 67 42 42 42];
            s_andn1_saveexec_b32 [_ _ _ _ 68 68 44 44 44] .named(Gfx11, "s_and_not0_saveexec_b32");
            s_orn1_saveexec_b32 [_ _ _ _ 69 69 46 46 46] .named(Gfx11, "s_or_not0_saveexec_b32");
            s_andn1_wrexec_b32 [_ _ _ _ 70 70 52 52 52] .named(Gfx11, "s_and_not0_wrexec_b32");
            s_andn2_wrexec_b32 [_ _ _ _ 71 71 54 54 54] .named(Gfx11, "s_and_not1_wrexec_b32");
        }
        Sop1 [] [B32] [READS_EXEC WRITES_EXEC] {
            s_cbranch_join [50 50 46 46 _ _ _ _ _];
        }
        Sop1 [] [B32] [] {
            s_set_gpr_idx_idx [_ _ 50 50 _ _ _ _ _];
            s_barrier_signal [_ _ _ _ _ _ _ _ 78];
            s_barrier_init [_ _ _ _ _ _ _ _ 81];
            s_barrier_join [_ _ _ _ _ _ _ _ 82];
            s_sleep_var [_ _ _ _ _ _ _ _ 88];
        }
        Sop1 [B32] [] [IMM] {
            s_sendmsg_rtn_b32 [_ _ _ _ _ _ 76 76 76];
        }
        Sop1 [B64] [] [IMM] {
            s_sendmsg_rtn_b64 [_ _ _ _ _ _ 77 77 77];
        }
        Sop1 [F32] [F32] [] {
            s_ceil_f32 [_ _ _ _ _ _ _ 96 96];
            s_floor_f32 [_ _ _ _ _ _ _ 97 97];
            s_trunc_f32 [_ _ _ _ _ _ _ 98 98];
            s_rndne_f32 [_ _ _ _ _ _ _ 99 99];
        }
        Sop1 [F32] [B32] [] {
            s_cvt_f32_i32 [_ _ _ _ _ _ _ 100 100];
            s_cvt_f32_u32 [_ _ _ _ _ _ _ 101 101];
            s_cvt_hi_f32_f16 [_ _ _ _ _ _ _ 106 106];
        }
        Sop1 [B32] [F32] [] {
            s_cvt_i32_f32 [_ _ _ _ _ _ _ 102 102];
            s_cvt_u32_f32 [_ _ _ _ _ _ _ 103 103];
        }
        Sop1 [F16] [F32] [] {
            s_cvt_f16_f32 [_ _ _ _ _ _ _ 104 104];
        }
        Sop1 [F32] [F16] [] {
            s_cvt_f32_f16 [_ _ _ _ _ _ _ 105 105];
        }
        Sop1 [F16] [F16] [] {
            s_ceil_f16 [_ _ _ _ _ _ _ 107 107];
            s_floor_f16 [_ _ _ _ _ _ _ 108 108];
            s_trunc_f16 [_ _ _ _ _ _ _ 109 109];
            s_rndne_f16 [_ _ _ _ _ _ _ 110 110];
        }
        Sop1 [] [B32] [WRITES_SCC] {
            s_barrier_signal_isfirst [_ _ _ _ _ _ _ _ 79];
            s_alloc_vgpr [_ _ _ _ _ _ _ _ 83];
        }
        Sop2 [B32] [B32 B32] [WRITES_SCC COMMUTATIVE] {
            s_add_u32 [0 0 0 0 0 0 0 0 0] .named(Gfx12, "s_add_co_u32");
            s_add_i32 [2 2 2 2 2 2 2 2 2] .named(Gfx12, "s_add_co_i32");
            s_min_i32 [6 6 6 6 6 6 18 18 18];
            s_min_u32 [7 7 7 7 7 7 19 19 19];
            s_max_i32 [8 8 8 8 8 8 20 20 20];
            s_max_u32 [9 9 9 9 9 9 21 21 21];
            s_and_b32 [14 14 12 12 14 14 22 22 22];
            s_or_b32 [16 16 14 14 16 16 24 24 24];
            s_xor_b32 [18 18 16 16 18 18 26 26 26];
            s_nand_b32 [24 24 22 22 24 24 28 28 28];
            s_nor_b32 [26 26 24 24 26 26 30 30 30];
            s_xnor_b32 [28 28 26 26 28 28 32 32 32];
            s_absdiff_i32 [44 44 42 42 44 44 6 6 6];
        }
        Sop2 [B32] [B32 B32] [WRITES_SCC] {
            s_sub_u32 [1 1 1 1 1 1 1 1 1] .named(Gfx12, "s_sub_co_u32");
            s_sub_i32 [3 3 3 3 3 3 3 3 3] .named(Gfx12, "s_sub_co_i32");
            s_andn2_b32 [20 20 18 18 20 20 34 34 34] .named(Gfx11, "s_and_not1_b32");
            s_orn2_b32 [22 22 20 20 22 22 36 36 36] .named(Gfx11, "s_or_not1_b32");
            s_lshl_b32 [30 30 28 28 30 30 8 8 8];
            s_lshr_b32 [32 32 30 30 32 32 10 10 10];
            s_ashr_i32 [34 34 32 32 34 34 12 12 12];
            s_bfe_u32 [39 39 37 37 39 39 38 38 38];
            s_bfe_i32 [40 40 38 38 40 40 39 39 39];
            s_lshl1_add_u32 [_ _ _ 46 46 46 14 14 14];
            s_lshl2_add_u32 [_ _ _ 47 47 47 15 15 15];
            s_lshl3_add_u32 [_ _ _ 48 48 48 16 16 16];
            s_lshl4_add_u32 [_ _ _ 49 49 49 17 17 17];
        }
        Sop2 [B32] [B32 B32] [READS_SCC WRITES_SCC COMMUTATIVE] {
            s_addc_u32 [4 4 4 4 4 4 4 4 4] .named(Gfx12, "s_add_co_ci_u32");
        }
        Sop2 [B32] [B32 B32] [READS_SCC WRITES_SCC] {
            s_subb_u32 [5 5 5 5 5 5 5 5 5] .named(Gfx12, "s_sub_co_ci_u32");
        }
        Sop2 [B32] [B32 B32] [READS_SCC] {
            s_cselect_b32 [10 10 10 10 10 10 48 48 48];
        }
        Sop2 [B64] [B64 B64] [READS_SCC] {
            s_cselect_b64 [11 11 11 11 11 11 49 49 49];
        }
        Sop2 [B64] [B64 B64] [WRITES_SCC COMMUTATIVE] {
            s_and_b64 [15 15 13 13 15 15 23 23 23];
            s_or_b64 [17 17 15 15 17 17 25 25 25];
            s_xor_b64 [19 19 17 17 19 19 27 27 27];
            s_nand_b64 [25 25 23 23 25 25 29 29 29];
            s_nor_b64 [27 27 25 25 27 27 31 31 31];
            s_xnor_b64 [29 29 27 27 29 29 33 33 33];
        }
        Sop2 [B64] [B64 B64] [WRITES_SCC] {
            s_andn2_b64 [21 21 19 19 21 21 35 35 35] .named(Gfx11, "s_and_not1_b64");
            s_orn2_b64 [23 23 21 21 23 23 37 37 37] .named(Gfx11, "s_or_not1_b64");
        }
        Sop2 [B64] [B64 B32] [WRITES_SCC] {
            s_lshl_b64 [31 31 29 29 31 31 9 9 9];
            s_lshr_b64 [33 33 31 31 33 33 11 11 11];
            s_bfe_u64 [41 41 39 39 41 41 40 40 40];
        }
        Sop2 [B64] [I64 B32] [WRITES_SCC] {
            s_ashr_i64 [35 35 33 33 35 35 13 13 13];
            s_bfe_i64 [42 42 40 40 42 42 41 41 41];
        }
        Sop2 [B32] [B32 B32] [] {
            s_bfm_b32 [36 36 34 34 36 36 42 42 42];
            s_pack_ll_b32_b16 [_ _ _ 50 50 50 50 50 50];
            s_pack_lh_b32_b16 [_ _ _ 51 51 51 51 51 51];
            s_pack_hh_b32_b16 [_ _ _ 52 52 52 52 52 52];
            s_pack_hl_b32_b16 [_ _ _ _ _ _ 53 53 53];
        }
        Sop2 [B64] [B32 B32] [] {
            s_bfm_b64 [37 37 35 35 37 37 43 43 43];
        }
        Sop2 [B32] [B32 B32] [COMMUTATIVE] {
            s_mul_i32 [38 38 36 36 38 38 44 44 44];
            s_mul_hi_u32 [_ _ _ 44 53 53 45 45 45];
            s_mul_hi_i32 [_ _ _ 45 54 54 46 46 46];
        }
        Sop2 [] [B64 B64] [READS_EXEC WRITES_EXEC] {
            s_cbranch_g_fork [43 43 41 41 _ _ _ _ _];
        }
        Sop2 [] [B64 B32] [] {
            s_rfe_restore_b64 [_ _ 43 43 _ _ _ _ _];
        }
        Sop2 [F32] [F32 F32] [COMMUTATIVE] {
            s_add_f32 [_ _ _ _ _ _ _ 64 64];
            s_min_f32 [_ _ _ _ _ _ _ 66 66] .named(Gfx12, "s_min_num_f32");
            s_max_f32 [_ _ _ _ _ _ _ 67 67] .named(Gfx12, "s_max_num_f32");
            s_mul_f32 [_ _ _ _ _ _ _ 68 68];
            s_minimum_f32 [_ _ _ _ _ _ _ _ 79];
            s_maximum_f32 [_ _ _ _ _ _ _ _ 80];
        }
        Sop2 [F32] [F32 F32] [] {
            s_sub_f32 [_ _ _ _ _ _ _ 65 65];
        }
        Sop2 [F32] [F32 F32 F32] [COMMUTATIVE] {
            s_fmaak_f32 [_ _ _ _ _ _ _ 69 69];
        }
        Sop2 [F32] [F32 F32 F32] [] {
            s_fmamk_f32 [_ _ _ _ _ _ _ 70 70];
        }
        Sop2 [F32] [F32 F32 F32] [TIED COMMUTATIVE] {
            s_fmac_f32 [_ _ _ _ _ _ _ 71 71];
        }
        Sop2 [F16x2] [F32 F32] [] {
            s_cvt_pk_rtz_f16_f32 [_ _ _ _ _ _ _ 72 72];
        }
        Sop2 [F16] [F16 F16] [COMMUTATIVE] {
            s_add_f16 [_ _ _ _ _ _ _ 73 73];
            s_min_f16 [_ _ _ _ _ _ _ 75 75] .named(Gfx12, "s_min_num_f16");
            s_max_f16 [_ _ _ _ _ _ _ 76 76] .named(Gfx12, "s_max_num_f16");
            s_mul_f16 [_ _ _ _ _ _ _ 77 77];
            s_minimum_f16 [_ _ _ _ _ _ _ _ 81];
            s_maximum_f16 [_ _ _ _ _ _ _ _ 82];
        }
        Sop2 [F16] [F16 F16] [] {
            s_sub_f16 [_ _ _ _ _ _ _ 74 74];
        }
        Sop2 [F16] [F16 F16 F16] [TIED COMMUTATIVE] {
            s_fmac_f16 [_ _ _ _ _ _ _ 78 78];
        }
        Sop2 [B64] [B64 B64] [COMMUTATIVE] {
            s_add_nc_u64 [_ _ _ _ _ _ _ _ 83];
            s_mul_u64 [_ _ _ _ _ _ _ _ 85];
        }
        Sop2 [B64] [B64 B64] [] {
            s_sub_nc_u64 [_ _ _ _ _ _ _ _ 84];
        }
        Sopc [] [B32 B32] [WRITES_SCC] {
            s_bitcmp0_b32 [12 12 12 12 12 12 12 12 12];
            s_bitcmp1_b32 [13 13 13 13 13 13 13 13 13];
        }
        Sopc [] [B64 B32] [WRITES_SCC] {
            s_bitcmp0_b64 [14 14 14 14 14 14 14 14 14];
            s_bitcmp1_b64 [15 15 15 15 15 15 15 15 15];
        }
        Sopc [] [B32 B32] [] {
            s_setvskip [16 16 16 16 _ _ _ _ _];
        }
        Sopc [] [B32] [IMM] {
            s_set_gpr_idx_on [_ _ 17 17 _ _ _ _ _];
        }
        Sopk [B32] [] [IMM] {
            s_movk_i32 [0 0 0 0 0 0 0 0 0];
            s_getreg_b32 [18 18 17 17 18 18 17 17 17];
        }
        Sopk [] [] [IMM] {
            s_version [_ _ _ _ 1 1 1 1 1];
        }
        Sopk [B32] [B32] [IMM TIED READS_SCC] {
            s_cmovk_i32 [2 2 1 1 2 2 2 2 2];
        }
        Sopk [B32] [B32] [IMM TIED WRITES_SCC] {
            s_addk_i32 [15 15 14 14 15 15 15 15 15] .named(Gfx12, "s_addk_co_i32");
        }
        Sopk [B32] [B32] [IMM TIED] {
            s_mulk_i32 [16 16 15 15 16 16 16 16 16];
        }
        Sopk [] [B32] [IMM] {
            s_setreg_b32 [19 19 18 18 19 19 18 18 18];
            s_setreg_imm32_b32 [21 21 20 20 21 21 19 19 19];
            s_waitcnt_vscnt [_ _ _ _ 23 23 24 24 _];
            s_waitcnt_vmcnt [_ _ _ _ 24 24 25 25 _];
            s_waitcnt_expcnt [_ _ _ _ 25 25 26 26 _];
            s_waitcnt_lgkmcnt [_ _ _ _ 26 26 27 27 _];
        }
        Sopk [B64] [] [IMM BRANCH] {
            s_call_b64 [_ _ _ 21 22 22 20 20 20];
        }
        Sopk [B32] [B32] [IMM TIED READS_EXEC WRITES_EXEC BRANCH] {
            s_subvector_loop_begin [_ _ _ _ 27 27 22 22 _];
            s_subvector_loop_end [_ _ _ _ 28 28 23 23 _];
        }
        Sopk [] [B64] [IMM READS_EXEC WRITES_EXEC BRANCH] {
            s_cbranch_i_fork [17 17 16 16 _ _ _ _ _];
        }
    }};
}
