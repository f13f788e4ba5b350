//! Packed math, dot products and matrix products. The parent module explains the rows.

macro_rules! packed {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Vop3p [B16x2] [B16x2 B16x2 B16x2] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_pk_mad_i16 [_ _ _ 0 0 0 0 0 0];
            v_pk_mad_u16 [_ _ _ 9 9 9 9 9 9];
        }
        Vop3p [B16x2] [B16x2 B16x2] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_pk_mul_lo_u16 [_ _ _ 1 1 1 1 1 1];
            v_pk_add_i16 [_ _ _ 2 2 2 2 2 2];
            v_pk_max_i16 [_ _ _ 7 7 7 7 7 7];
            v_pk_min_i16 [_ _ _ 8 8 8 8 8 8];
            v_pk_add_u16 [_ _ _ 10 10 10 10 10 10];
            v_pk_max_u16 [_ _ _ 12 12 12 12 12 12];
            v_pk_min_u16 [_ _ _ 13 13 13 13 13 13];
        }
        Vop3p [B16x2] [B16x2 B16x2] [INPUT_MODS CLAMP] {
            v_pk_sub_i16 [_ _ _ 3 3 3 3 3 3];
            v_pk_lshlrev_b16 [_ _ _ 4 4 4 4 4 4];
            v_pk_lshrrev_b16 [_ _ _ 5 5 5 5 5 5];
            v_pk_ashrrev_i16 [_ _ _ 6 6 6 6 6 6];
            v_pk_sub_u16 [_ _ _ 11 11 11 11 11 11];
        }
        Vop3p [F16x2] [F16x2 F16x2 F16x2] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_pk_fma_f16 [_ _ _ 14 14 14 14 14 14];
        }
        Vop3p [F16x2] [F16x2 F16x2] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_pk_add_f16 [_ _ _ 15 15 15 15 15 15];
            v_pk_mul_f16 [_ _ _ 16 16 16 16 16 16];
            v_pk_min_f16 [_ _ _ 17 17 17 17 17 27] .named(Gfx12, "v_pk_min_num_f16");
            v_pk_max_f16 [_ _ _ 18 18 18 18 18 28] .named(Gfx12, "v_pk_max_num_f16");
            v_pk_minimum_f16 [_ _ _ _ _ _ _ _ 29];
            v_pk_maximum_f16 [_ _ _ _ _ _ _ _ 30];
        }
        Vop3p [F32] [F16x2 F16x2 F32] [COMMUTATIVE INPUT_MODS CLAMP DPP] {
            v_dot2_f32_f16 [_ _ _ 35 19 19 19 19 19] .needs(Feature::DotProduct);
        }
        Vop3p [B32] [B16x2 B16x2 B32] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_dot2_i32_i16 [_ _ _ 38 20 20 _ _ _] .needs(Feature::DotProduct);
            v_dot2_u32_u16 [_ _ _ 39 21 21 _ _ _] .needs(Feature::DotProduct);
        }
        Vop3p [B32] [B32 B32 B32] [COMMUTATIVE INPUT_MODS CLAMP] {
            v_dot4_i32_i8 [_ _ _ 40 22 22 _ _ _] .needs(Feature::DotProduct);
            v_dot4_u32_u8 [_ _ _ 41 23 23 23 23 23] .needs(Feature::DotProduct);
            v_dot8_i32_i4 [_ _ _ 42 24 24 _ _ _] .needs(Feature::DotProduct);
            v_dot8_u32_u4 [_ _ _ 43 25 25 25 25 25] .needs(Feature::DotProduct);
        }
        Vop3p [F32] [F32 F32 F32] [MIX COMMUTATIVE INPUT_MODS CLAMP DPP] {
            v_fma_mix_f32 [_ _ _ 32 32 32 32 32 32] .needs(Feature::FmaMix);
        }
        Vop3p [F16] [F32 F32 F32] [MIX COMMUTATIVE INPUT_MODS CLAMP DPP] {
            v_fma_mixlo_f16 [_ _ _ 33 33 33 33 33 33] .needs(Feature::FmaMix);
            v_fma_mixhi_f16 [_ _ _ 34 34 34 34 34 34] .needs(Feature::FmaMix);
        }
        Vop3p [F32] [F32 F32 F32] [MIX COMMUTATIVE INPUT_MODS CLAMP] {
            v_mad_mix_f32 [_ _ _ 32 _ _ _ _ _] .needs(Feature::MadMix);
        }
        Vop3p [F16] [F32 F32 F32] [MIX COMMUTATIVE INPUT_MODS CLAMP] {
            v_mad_mixlo_f16 [_ _ _ 33 _ _ _ _ _] .needs(Feature::MadMix);
            v_mad_mixhi_f16 [_ _ _ 34 _ _ _ _ _] .needs(Feature::MadMix);
        }
        Vop3p [B32] [B32 B32 B32] [INPUT_MODS CLAMP] {
            v_dot4_i32_iu8 [_ _ _ _ _ _ 22 22 22];
            v_dot8_i32_iu4 [_ _ _ _ _ _ 24 24 24];
        }
        Vop3p [F32] [B16x2 B16x2 F32] [COMMUTATIVE INPUT_MODS CLAMP DPP] {
            v_dot2_f32_bf16 [_ _ _ _ _ _ 26 26 26];
        }
        Vop3p [Variable] [Variable Variable Variable] [INPUT_MODS] {
            v_wmma_f32_16x16x16_f16 [_ _ _ _ _ _ 64 64 _] .matrix([8, 8, 8, 8], [4, 8, 8, 4]);
            v_wmma_f32_16x16x16_bf16 [_ _ _ _ _ _ 65 65 _] .matrix([8, 8, 8, 8], [4, 8, 8, 4]);
            v_wmma_f16_16x16x16_f16 [_ _ _ _ _ _ 66 66 _] .matrix([8, 8, 8, 8], [4, 8, 8, 4]);
            v_wmma_bf16_16x16x16_bf16 [_ _ _ _ _ _ 67 67 _] .matrix([8, 8, 8, 8], [4, 8, 8, 4]);
            v_wmma_f32_16x16x16_f16_gfx12 [_ _ _ _ _ _ _ _ 64] .matrix([8, 4, 4, 8], [4, 2, 2, 4]).named(Gfx12, "v_wmma_f32_16x16x16_f16");
            v_wmma_f32_16x16x16_bf16_gfx12 [_ _ _ _ _ _ _ _ 65] .matrix([8, 4, 4, 8], [4, 2, 2, 4]).named(Gfx12, "v_wmma_f32_16x16x16_bf16");
            v_wmma_f16_16x16x16_f16_gfx12 [_ _ _ _ _ _ _ _ 66] .matrix([4, 4, 4, 4], [2, 2, 2, 2]).named(Gfx12, "v_wmma_f16_16x16x16_f16");
            v_wmma_bf16_16x16x16_bf16_gfx12 [_ _ _ _ _ _ _ _ 67] .matrix([4, 4, 4, 4], [2, 2, 2, 2]).named(Gfx12, "v_wmma_bf16_16x16x16_bf16");
            v_wmma_f32_16x16x16_fp8_fp8 [_ _ _ _ _ _ _ _ 70] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).negates(0b100);
            v_wmma_f32_16x16x16_fp8_bf8 [_ _ _ _ _ _ _ _ 71] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).negates(0b100);
            v_wmma_f32_16x16x16_bf8_fp8 [_ _ _ _ _ _ _ _ 72] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).negates(0b100);
            v_wmma_f32_16x16x16_bf8_bf8 [_ _ _ _ _ _ _ _ 73] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).negates(0b100);
            v_swmmac_f32_16x16x32_f16 [_ _ _ _ _ _ _ _ 80] .matrix([8, 4, 8, 1], [4, 2, 4, 1]).negates(0b011);
            v_swmmac_f32_16x16x32_bf16 [_ _ _ _ _ _ _ _ 81] .matrix([8, 4, 8, 1], [4, 2, 4, 1]).negates(0b011);
            v_swmmac_f16_16x16x32_f16 [_ _ _ _ _ _ _ _ 82] .matrix([4, 4, 8, 1], [2, 2, 4, 1]).negates(0b011);
            v_swmmac_bf16_16x16x32_bf16 [_ _ _ _ _ _ _ _ 83] .matrix([4, 4, 8, 1], [2, 2, 4, 1]).negates(0b011);
        }
        Vop3p [Variable] [Variable Variable Variable] [INPUT_MODS CLAMP] {
            v_wmma_i32_16x16x16_iu8 [_ _ _ _ _ _ 68 68 _] .matrix([8, 4, 4, 8], [4, 4, 4, 4]).negates(0b011);
            v_wmma_i32_16x16x16_iu4 [_ _ _ _ _ _ 69 69 _] .matrix([8, 2, 2, 8], [4, 2, 2, 4]).negates(0b011);
            v_wmma_i32_16x16x16_iu8_gfx12 [_ _ _ _ _ _ _ _ 68] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).named(Gfx12, "v_wmma_i32_16x16x16_iu8").negates(0b011);
            v_wmma_i32_16x16x16_iu4_gfx12 [_ _ _ _ _ _ _ _ 69] .matrix([8, 1, 1, 8], [4, 1, 1, 4]).named(Gfx12, "v_wmma_i32_16x16x16_iu4").negates(0b011);
            v_wmma_i32_16x16x32_iu4 [_ _ _ _ _ _ _ _ 74] .matrix([8, 2, 2, 8], [4, 1, 1, 4]).negates(0b011);
            v_swmmac_i32_16x16x32_iu8 [_ _ _ _ _ _ _ _ 84] .matrix([8, 2, 4, 1], [4, 1, 2, 1]).negates(0b011);
            v_swmmac_i32_16x16x32_iu4 [_ _ _ _ _ _ _ _ 85] .matrix([8, 1, 2, 1], [4, 1, 1, 1]).negates(0b011);
            v_swmmac_i32_16x16x64_iu4 [_ _ _ _ _ _ _ _ 86] .matrix([8, 2, 4, 1], [4, 1, 2, 1]).negates(0b011);
        }
        Vop3p [Variable] [Variable Variable Variable] [] {
            v_swmmac_f32_16x16x32_fp8_fp8 [_ _ _ _ _ _ _ _ 87] .matrix([8, 2, 4, 1], [4, 1, 2, 1]);
            v_swmmac_f32_16x16x32_fp8_bf8 [_ _ _ _ _ _ _ _ 88] .matrix([8, 2, 4, 1], [4, 1, 2, 1]);
            v_swmmac_f32_16x16x32_bf8_fp8 [_ _ _ _ _ _ _ _ 89] .matrix([8, 2, 4, 1], [4, 1, 2, 1]);
            v_swmmac_f32_16x16x32_bf8_bf8 [_ _ _ _ _ _ _ _ 90] .matrix([8, 2, 4, 1], [4, 1, 2, 1]);
        }
        Vop3p [F32] [B32 B32 F32] [INPUT_MODS DPP] {
            v_dot4_f32_fp8_bf8 [_ _ _ _ _ _ _ _ 36] .negates(0b100);
            v_dot4_f32_bf8_fp8 [_ _ _ _ _ _ _ _ 37] .negates(0b100);
        }
        Vop3p [F32] [B32 B32 F32] [COMMUTATIVE INPUT_MODS DPP] {
            v_dot4_f32_fp8_fp8 [_ _ _ _ _ _ _ _ 38] .negates(0b100);
            v_dot4_f32_bf8_bf8 [_ _ _ _ _ _ _ _ 39] .negates(0b100);
        }
    }};
}
