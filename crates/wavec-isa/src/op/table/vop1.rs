//! Vector arithmetic that has a one-source encoding. The parent module explains the rows.

macro_rules! vop1 {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Vop1 [] [] [SDWA] {
            v_nop [0 0 0 0 0 0 0 0 0];
        }
        Vop1 [B32] [B32] [SDWA DPP] {
            v_mov_b32 [1 1 1 1 1 1 1 1 1] .dual(8);
            v_not_b32 [55 55 43 43 55 55 55 55 55];
            v_bfrev_b32 [56 56 44 44 56 56 56 56 56];
            v_ffbh_u32 [57 57 45 45 57 57 57 57 57] .named(Gfx11, "v_clz_i32_u32");
            v_ffbl_b32 [58 58 46 46 58 58 58 58 58] .named(Gfx11, "v_ctz_i32_b32");
            v_ffbh_i32 [59 59 47 47 59 59 59 59 59] .named(Gfx11, "v_cls_i32");
            v_screen_partition_4se_b32 [_ _ _ 55 _ _ _ _ _];
        }
        Vop1 [B32] [B32] [SCALAR_DEF SHORT_ONLY] {
            v_readfirstlane_b32 [2 2 2 2 2 2 2 2 2];
        }
        Vop1 [B32] [F64] [INPUT_MODS CLAMP OMOD] {
            v_cvt_i32_f64 [3 3 3 3 3 3 3 3 3];
            v_cvt_u32_f64 [21 21 21 21 21 21 21 21 21];
            v_frexp_exp_i32_f64 [60 60 48 48 60 60 60 60 60];
        }
        Vop1 [F64] [B32] [CLAMP OMOD] {
            v_cvt_f64_i32 [4 4 4 4 4 4 4 4 4];
            v_cvt_f64_u32 [22 22 22 22 22 22 22 22 22];
        }
        Vop1 [F32] [B32] [CLAMP OMOD SDWA DPP] {
            v_cvt_f32_i32 [5 5 5 5 5 5 5 5 5];
            v_cvt_f32_u32 [6 6 6 6 6 6 6 6 6];
            v_cvt_off_f32_i4 [14 14 14 14 14 14 14 14 14];
            v_cvt_f32_ubyte0 [17 17 17 17 17 17 17 17 17];
            v_cvt_f32_ubyte1 [18 18 18 18 18 18 18 18 18];
            v_cvt_f32_ubyte2 [19 19 19 19 19 19 19 19 19];
            v_cvt_f32_ubyte3 [20 20 20 20 20 20 20 20 20];
        }
        Vop1 [B32] [F32] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_cvt_u32_f32 [7 7 7 7 7 7 7 7 7];
            v_cvt_i32_f32 [8 8 8 8 8 8 8 8 8];
        }
        Vop1 [F16] [F32] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_cvt_f16_f32 [10 10 10 10 10 10 10 10 10];
        }
        Vop1 [F32] [F16] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_cvt_f32_f16 [11 11 11 11 11 11 11 11 11];
        }
        Vop1 [B32] [F32] [INPUT_MODS CLAMP SDWA DPP] {
            v_cvt_rpi_i32_f32 [12 12 12 12 12 12 12 12 12] .named(Gfx11, "v_cvt_nearest_i32_f32");
            v_cvt_flr_i32_f32 [13 13 13 13 13 13 13 13 13] .named(Gfx11, "v_cvt_floor_i32_f32");
            v_frexp_exp_i32_f32 [63 63 51 51 63 63 63 63 63];
        }
        Vop1 [F32] [F64] [INPUT_MODS CLAMP OMOD] {
            v_cvt_f32_f64 [15 15 15 15 15 15 15 15 15];
        }
        Vop1 [F64] [F32] [INPUT_MODS CLAMP OMOD] {
            v_cvt_f64_f32 [16 16 16 16 16 16 16 16 16];
        }
        Vop1 [F64] [F64] [INPUT_MODS CLAMP OMOD] {
            v_trunc_f64 [_ 23 23 23 23 23 23 23 23];
            v_ceil_f64 [_ 24 24 24 24 24 24 24 24];
            v_rndne_f64 [_ 25 25 25 25 25 25 25 25];
            v_floor_f64 [_ 26 26 26 26 26 26 26 26];
            v_frexp_mant_f64 [61 61 49 49 61 61 61 61 61];
            v_fract_f64 [62 62 50 50 62 62 62 62 62];
        }
        Vop1 [] [] [] {
            v_pipeflush [_ _ _ _ 27 27 27 27 27];
            v_clrexcp [65 65 53 53 65 65 _ _ _];
        }
        Vop1 [F32] [F32] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_fract_f32 [32 32 27 27 32 32 32 32 32];
            v_trunc_f32 [33 33 28 28 33 33 33 33 33];
            v_ceil_f32 [34 34 29 29 34 34 34 34 34];
            v_rndne_f32 [35 35 30 30 35 35 35 35 35];
            v_floor_f32 [36 36 31 31 36 36 36 36 36];
            v_frexp_mant_f32 [64 64 52 52 64 64 64 64 64];
        }
        Vop1 [F32] [F32] [TRANSCENDENTAL INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_exp_f32 [37 37 32 32 37 37 37 37 37];
            v_log_f32 [39 39 33 33 39 39 39 39 39];
            v_rcp_f32 [42 42 34 34 42 42 42 42 42];
            v_rcp_iflag_f32 [43 43 35 35 43 43 43 43 43];
            v_rsq_f32 [46 46 36 36 46 46 46 46 46];
            v_sqrt_f32 [51 51 39 39 51 51 51 51 51];
            v_sin_f32 [53 53 41 41 53 53 53 53 53];
            v_cos_f32 [54 54 42 42 54 54 54 54 54];
            v_exp_legacy_f32 [_ 70 75 75 _ _ _ _ _];
            v_log_legacy_f32 [_ 69 76 76 _ _ _ _ _];
        }
        Vop1 [F64] [F64] [TRANSCENDENTAL INPUT_MODS CLAMP OMOD] {
            v_rcp_f64 [47 47 37 37 47 47 47 47 47];
            v_rsq_f64 [49 49 38 38 49 49 49 49 49];
            v_sqrt_f64 [52 52 40 40 52 52 52 52 52];
            v_rcp_clamp_f64 [48 48 _ _ _ _ _ _ _];
            v_rsq_clamp_f64 [50 50 _ _ _ _ _ _ _];
        }
        Vop1 [B32] [B32] [READS_M0 SDWA DPP] {
            v_movreld_b32 [66 66 54 _ 66 66 66 66 66];
            v_movrels_b32 [67 67 55 _ 67 67 67 67 67];
            v_movrelsd_b32 [68 68 56 _ 68 68 68 68 68];
            v_movrelsd_2_b32 [_ _ _ _ 72 72 72 72 72];
        }
        Vop1 [F16] [B16] [CLAMP OMOD SDWA DPP] {
            v_cvt_f16_u16 [_ _ 57 57 80 80 80 80 80];
            v_cvt_f16_i16 [_ _ 58 58 81 81 81 81 81];
        }
        Vop1 [B16] [F16] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_cvt_u16_f16 [_ _ 59 59 82 82 82 82 82];
            v_cvt_i16_f16 [_ _ 60 60 83 83 83 83 83];
            v_frexp_exp_i16_f16 [_ _ 67 67 90 90 90 90 90];
            v_cvt_norm_i16_f16 [_ _ _ 77 99 99 99 99 99];
            v_cvt_norm_u16_f16 [_ _ _ 78 100 100 100 100 100];
        }
        Vop1 [F16] [F16] [TRANSCENDENTAL INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_rcp_f16 [_ _ 61 61 84 84 84 84 84];
            v_sqrt_f16 [_ _ 62 62 85 85 85 85 85];
            v_rsq_f16 [_ _ 63 63 86 86 86 86 86];
            v_log_f16 [_ _ 64 64 87 87 87 87 87];
            v_exp_f16 [_ _ 65 65 88 88 88 88 88];
            v_sin_f16 [_ _ 73 73 96 96 96 96 96];
            v_cos_f16 [_ _ 74 74 97 97 97 97 97];
        }
        Vop1 [F16] [F16] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_frexp_mant_f16 [_ _ 66 66 89 89 89 89 89];
            v_floor_f16 [_ _ 68 68 91 91 91 91 91];
            v_ceil_f16 [_ _ 69 69 92 92 92 92 92];
            v_trunc_f16 [_ _ 70 70 93 93 93 93 93];
            v_rndne_f16 [_ _ 71 71 94 94 94 94 94];
            v_fract_f16 [_ _ 72 72 95 95 95 95 95];
        }
        Vop1 [B16] [B16x2] [SDWA DPP] {
            v_sat_pk_u8_i16 [_ _ _ 79 98 98 98 98 98];
        }
        Vop1 [B32 B32] [B32 B32] [SHORT_ONLY] {
            v_swap_b32 [_ _ _ 81 101 101 101 101 101];
        }
        Vop1 [B32 B32] [B32 B32] [READS_M0 SHORT_ONLY] {
            v_swaprel_b32 [_ _ _ _ 104 104 104 104 104];
        }
        Vop1 [B16] [B16] [DPP] {
            v_mov_b16 [_ _ _ _ _ _ 28 28 28];
            v_not_b16 [_ _ _ _ _ _ 105 105 105];
        }
        Vop1 [B16 B16] [B16 B16] [SHORT_ONLY] {
            v_swap_b16 [_ _ _ _ _ _ 102 102 102];
        }
        Vop1 [B32] [B32] [SHORT_ONLY] {
            v_permlane64_b32 [_ _ _ _ _ _ 103 103 103];
        }
        Vop1 [B32] [B16] [DPP] {
            v_cvt_i32_i16 [_ _ _ _ _ _ 106 106 106];
            v_cvt_u32_u16 [_ _ _ _ _ _ 107 107 107];
        }
        Vop1 [F32] [B32] [DPP] {
            v_cvt_f32_fp8 [_ _ _ _ _ _ _ _ 108];
            v_cvt_f32_bf8 [_ _ _ _ _ _ _ _ 109];
        }
        Vop1 [B64] [B16] [] {
            v_cvt_pk_f32_fp8 [_ _ _ _ _ _ _ _ 110];
            v_cvt_pk_f32_bf8 [_ _ _ _ _ _ _ _ 111];
        }
        Vop1 [F32] [F32] [TRANSCENDENTAL INPUT_MODS CLAMP OMOD] {
            v_log_clamp_f32 [38 38 _ _ _ _ _ _ _];
            v_rcp_clamp_f32 [40 40 _ _ _ _ _ _ _];
            v_rcp_legacy_f32 [41 41 _ _ _ _ _ _ _];
            v_rsq_clamp_f32 [44 44 _ _ _ _ _ _ _];
            v_rsq_legacy_f32 [45 45 _ _ _ _ _ _ _];
        }
    }};
}
