//! Vector arithmetic that has a two-source encoding. The parent module explains the rows.

macro_rules! vop2 {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Vop2 [B32] [B32 B32 Mask] [INPUT_MODS SDWA DPP] {
            v_cndmask_b32 [0 0 0 0 1 1 1 1 1] .dual(9);
        }
        Vop2 [F32] [F16x2 F16x2 F32] [TIED COMMUTATIVE SHORT_ONLY DPP] {
            v_dot2c_f32_f16 [_ _ _ _ 2 2 2 2 _] .named(Gfx11, "v_dot2acc_f32_f16").dual(12).needs(Feature::DotProduct);
        }
        Vop2 [F32] [F32 F32] [COMMUTATIVE INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_add_f32 [3 3 1 1 3 3 3 3 3] .dual(4);
            v_mul_legacy_f32 [7 7 4 4 7 7 7 7 7] .named(Gfx11, "v_mul_dx9_zero_f32").dual(7);
            v_mul_f32 [8 8 5 5 8 8 8 8 8] .dual(3);
            v_min_f32 [15 15 10 10 15 15 15 15 21] .named(Gfx12, "v_min_num_f32").dual(11);
            v_max_f32 [16 16 11 11 16 16 16 16 22] .named(Gfx12, "v_max_num_f32").dual(10);
        }
        Vop2 [F32] [F32 F32] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_sub_f32 [4 4 2 2 4 4 4 4 4] .swaps(v_subrev_f32).dual(5);
            v_subrev_f32 [5 5 3 3 5 5 5 5 5] .swaps(v_sub_f32).dual(6);
        }
        Vop2 [F32] [F32 F32 F32] [TIED COMMUTATIVE INPUT_MODS CLAMP OMOD] {
            v_fmac_legacy_f32 [_ _ _ _ _ 6 6 6 _] .named(Gfx11, "v_fmac_dx9_zero_f32");
            v_mac_legacy_f32 [6 6 _ _ 6 _ _ _ _];
        }
        Vop2 [B32] [B32 B32] [COMMUTATIVE CLAMP SDWA DPP] {
            v_mul_i32_i24 [9 9 6 6 9 9 9 9 9];
            v_mul_u32_u24 [11 11 8 8 11 11 11 11 11];
            v_add_nc_u32 [_ _ _ 52 37 37 37 37 37] .named(Gfx9, "v_add_u32").named(Gfx10, "v_add_nc_u32").dual(16);
        }
        Vop2 [B32] [B32 B32] [COMMUTATIVE SDWA DPP] {
            v_mul_hi_i32_i24 [10 10 7 7 10 10 10 10 10];
            v_mul_hi_u32_u24 [12 12 9 9 12 12 12 12 12];
            v_min_i32 [17 17 12 12 17 17 17 17 17];
            v_max_i32 [18 18 13 13 18 18 18 18 18];
            v_min_u32 [19 19 14 14 19 19 19 19 19];
            v_max_u32 [20 20 15 15 20 20 20 20 20];
            v_and_b32 [27 27 19 19 27 27 27 27 27] .dual(18);
            v_or_b32 [28 28 20 20 28 28 28 28 28];
            v_xor_b32 [29 29 21 21 29 29 29 29 29];
            v_xnor_b32 [_ _ _ 61 30 30 30 30 30] .needs(Feature::Fmac32);
        }
        Vop2 [B32] [B32 B32 B32] [TIED COMMUTATIVE SHORT_ONLY DPP] {
            v_dot4c_i32_i8 [_ _ _ _ 13 13 _ _ _] .needs(Feature::DotProduct);
        }
        Vop2 [B32] [B32 B32] [SDWA DPP] {
            v_lshrrev_b32 [22 22 16 16 22 22 25 25 25];
            v_ashrrev_i32 [24 24 17 17 24 24 26 26 26];
            v_lshlrev_b32 [26 26 18 18 26 26 24 24 24] .dual(17);
        }
        Vop2 [B32] [B32 B32] [CLAMP SDWA DPP] {
            v_sub_nc_u32 [_ _ _ 53 38 38 38 38 38] .swaps(v_subrev_nc_u32).named(Gfx9, "v_sub_u32").named(Gfx10, "v_sub_nc_u32");
            v_subrev_nc_u32 [_ _ _ 54 39 39 39 39 39] .swaps(v_sub_nc_u32).named(Gfx9, "v_subrev_u32").named(Gfx10, "v_subrev_nc_u32");
        }
        Vop2 [B32 Mask] [B32 B32 Mask] [COMMUTATIVE CLAMP SDWA DPP] {
            v_add_co_ci_u32 [40 40 28 28 40 40 32 32 32] .named(Gfx6, "v_addc_u32").named(Gfx9, "v_addc_co_u32").named(Gfx10, "v_add_co_ci_u32");
        }
        Vop2 [B32 Mask] [B32 B32 Mask] [CLAMP SDWA DPP] {
            v_sub_co_ci_u32 [41 41 29 29 41 41 33 33 33] .swaps(v_subrev_co_ci_u32).named(Gfx6, "v_subb_u32").named(Gfx9, "v_subb_co_u32").named(Gfx10, "v_sub_co_ci_u32");
            v_subrev_co_ci_u32 [42 42 30 30 42 42 34 34 34] .swaps(v_sub_co_ci_u32).named(Gfx6, "v_subbrev_u32").named(Gfx9, "v_subbrev_co_u32").named(Gfx10, "v_subrev_co_ci_u32");
        }
        Vop2 [F32] [F32 F32 F32] [TIED COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_fmac_f32 [_ _ _ 59 43 43 43 43 43] .dual(0).needs(Feature::Fmac32);
        }
        Vop2 [F32] [F32 F32 F32] [SHORT_ONLY] {
            v_fmamk_f32 [_ _ _ _ 44 44 44 44 44] .dual(2);
            v_madmk_f32 [32 32 23 23 32 _ _ _ _];
        }
        Vop2 [F32] [F32 F32 F32] [COMMUTATIVE SHORT_ONLY] {
            v_fmaak_f32 [_ _ _ _ 45 45 45 45 45] .dual(1);
            v_madak_f32 [33 33 24 24 33 _ _ _ _];
        }
        Vop2 [F16x2] [F32 F32] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_cvt_pkrtz_f16_f32 [47 47 662 662 47 47 47 47 47] .moved(Gfx8, Vop3).moved(Gfx10, Vop2).named(Gfx11, "v_cvt_pk_rtz_f16_f32");
        }
        Vop2 [F16] [F16 F16] [COMMUTATIVE INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_add_f16 [_ _ 31 31 50 50 50 50 50];
            v_mul_f16 [_ _ 34 34 53 53 53 53 53];
            v_max_f16 [_ _ 45 45 57 57 57 57 49] .named(Gfx12, "v_max_num_f16");
            v_min_f16 [_ _ 46 46 58 58 58 58 48] .named(Gfx12, "v_min_num_f16");
        }
        Vop2 [F16] [F16 F16] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_sub_f16 [_ _ 32 32 51 51 51 51 51] .swaps(v_subrev_f16);
            v_subrev_f16 [_ _ 33 33 52 52 52 52 52] .swaps(v_sub_f16);
        }
        Vop2 [F16] [F16 F16 F16] [TIED COMMUTATIVE INPUT_MODS CLAMP OMOD DPP] {
            v_fmac_f16 [_ _ _ _ 54 54 54 54 54];
        }
        Vop2 [F16] [F16 F16 F16] [SHORT_ONLY] {
            v_fmamk_f16 [_ _ _ _ 55 55 55 55 55];
            v_madmk_f16 [_ _ 36 36 _ _ _ _ _];
        }
        Vop2 [F16] [F16 F16 F16] [COMMUTATIVE SHORT_ONLY] {
            v_fmaak_f16 [_ _ _ _ 56 56 56 56 56];
            v_madak_f16 [_ _ 37 37 _ _ _ _ _];
        }
        Vop2 [F16] [F16 B16] [INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_ldexp_f16 [_ _ 51 51 59 59 59 59 59];
        }
        Vop2 [F16x2] [F16x2 F16x2 F16x2] [TIED COMMUTATIVE SHORT_ONLY DPP] {
            v_pk_fmac_f16 [_ _ _ _ 60 60 60 60 60];
        }
        Vop2 [F32] [F32 F32 F32] [TIED COMMUTATIVE INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_mac_f32 [31 31 22 22 31 _ _ _ _];
        }
        Vop2 [F16] [F16 F16 F16] [TIED COMMUTATIVE INPUT_MODS CLAMP OMOD SDWA DPP] {
            v_mac_f16 [_ _ 35 35 _ _ _ _ _];
        }
        Vop2 [B16] [B16 B16] [CLAMP SDWA DPP] {
            v_subrev_u16 [_ _ 40 40 _ _ _ _ _] .swaps(v_sub_nc_u16);
        }
        Vop2 [F32] [F32 F32] [INPUT_MODS CLAMP OMOD] {
            v_min_legacy_f32 [13 13 _ _ _ _ _ _ _];
            v_max_legacy_f32 [14 14 _ _ _ _ _ _ _];
        }
        Vop2 [B32] [B32 B32] [] {
            v_lshr_b32 [21 21 _ _ _ _ _ _ _];
            v_ashr_i32 [23 23 _ _ _ _ _ _ _];
            v_lshl_b32 [25 25 _ _ _ _ _ _ _];
        }
        Vop2 [F32] [B16x2 B16x2 F32] [TIED COMMUTATIVE SHORT_ONLY] {
            v_dot2c_f32_bf16 [_ _ _ _ _ _ _ _ _] .named(Gfx11, "v_dot2acc_f32_bf16").dual(13);
        }
    }};
}
