//! Buffer memory. The parent module explains the rows.

macro_rules! buffer {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Mtbuf [B32] [B128 Variable B32] [] {
            tbuffer_load_format_x [0 0 0 0 0 0 0 0 0] .loads_format(1);
            tbuffer_load_format_d16_x [_ _ 8 8 8 8 8 8 8] .loads_format(1).low_half().named(Gfx11, "tbuffer_load_d16_format_x");
            tbuffer_load_format_d16_xy [_ _ 9 9 9 9 9 9 9] .loads_format(2).low_half().named(Gfx11, "tbuffer_load_d16_format_xy");
        }
        Mtbuf [B64] [B128 Variable B32] [] {
            tbuffer_load_format_xy [1 1 1 1 1 1 1 1 1] .loads_format(2);
            tbuffer_load_format_d16_xyz [_ _ 10 10 10 10 10 10 10] .loads_format(3).low_half().named(Gfx11, "tbuffer_load_d16_format_xyz");
            tbuffer_load_format_d16_xyzw [_ _ 11 11 11 11 11 11 11] .loads_format(4).low_half().named(Gfx11, "tbuffer_load_d16_format_xyzw");
        }
        Mtbuf [B96] [B128 Variable B32] [] {
            tbuffer_load_format_xyz [2 2 2 2 2 2 2 2 2] .loads_format(3);
        }
        Mtbuf [B128] [B128 Variable B32] [] {
            tbuffer_load_format_xyzw [3 3 3 3 3 3 3 3 3] .loads_format(4);
        }
        Mtbuf [] [B128 Variable B32 B32] [] {
            tbuffer_store_format_x [4 4 4 4 4 4 4 4 4] .stores_format(1);
            tbuffer_store_format_d16_x [_ _ 12 12 12 12 12 12 12] .stores_format(1).low_half().named(Gfx11, "tbuffer_store_d16_format_x");
            tbuffer_store_format_d16_xy [_ _ 13 13 13 13 13 13 13] .stores_format(2).low_half().named(Gfx11, "tbuffer_store_d16_format_xy");
        }
        Mtbuf [] [B128 Variable B32 B64] [] {
            tbuffer_store_format_xy [5 5 5 5 5 5 5 5 5] .stores_format(2);
            tbuffer_store_format_d16_xyz [_ _ 14 14 14 14 14 14 14] .stores_format(3).low_half().named(Gfx11, "tbuffer_store_d16_format_xyz");
            tbuffer_store_format_d16_xyzw [_ _ 15 15 15 15 15 15 15] .stores_format(4).low_half().named(Gfx11, "tbuffer_store_d16_format_xyzw");
        }
        Mtbuf [] [B128 Variable B32 B96] [] {
            tbuffer_store_format_xyz [6 6 6 6 6 6 6 6 6] .stores_format(3);
        }
        Mtbuf [] [B128 Variable B32 B128] [] {
            tbuffer_store_format_xyzw [7 7 7 7 7 7 7 7 7] .stores_format(4);
        }
        Mubuf [B32] [B128 Variable B32] [] {
            buffer_load_format_x [0 0 0 0 0 0 0 0 0] .loads_format(1);
            buffer_load_ubyte [8 8 16 16 8 8 16 16 16] .loads(1).named(Gfx11, "buffer_load_u8");
            buffer_load_sbyte [9 9 17 17 9 9 17 17 17] .loads(1).signed().named(Gfx11, "buffer_load_i8");
            buffer_load_ushort [10 10 18 18 10 10 18 18 18] .loads(2).named(Gfx11, "buffer_load_u16");
            buffer_load_sshort [11 11 19 19 11 11 19 19 19] .loads(2).signed().named(Gfx11, "buffer_load_i16");
            buffer_load_dword [12 12 20 20 12 12 20 20 20] .loads(4).named(Gfx11, "buffer_load_b32");
            buffer_load_ubyte_d16 [_ _ _ 32 32 32 30 30 30] .loads(1).low_half().named(Gfx11, "buffer_load_d16_u8");
            buffer_load_ubyte_d16_hi [_ _ _ 33 33 33 33 33 33] .loads(1).high_half().named(Gfx11, "buffer_load_d16_hi_u8");
            buffer_load_sbyte_d16 [_ _ _ 34 34 34 31 31 31] .loads(1).signed().low_half().named(Gfx11, "buffer_load_d16_i8");
            buffer_load_sbyte_d16_hi [_ _ _ 35 35 35 34 34 34] .loads(1).signed().high_half().named(Gfx11, "buffer_load_d16_hi_i8");
            buffer_load_short_d16 [_ _ _ 36 36 36 32 32 32] .loads(2).low_half().named(Gfx11, "buffer_load_d16_b16");
            buffer_load_short_d16_hi [_ _ _ 37 37 37 35 35 35] .loads(2).high_half().named(Gfx11, "buffer_load_d16_hi_b16");
            buffer_load_format_d16_hi_x [_ _ _ 38 38 38 38 38 38] .loads_format(1).high_half().named(Gfx11, "buffer_load_d16_hi_format_x");
            buffer_load_format_d16_x [_ _ 8 8 128 128 8 8 8] .loads_format(1).low_half().named(Gfx11, "buffer_load_d16_format_x");
            buffer_load_format_d16_xy [_ _ 9 9 129 129 9 9 9] .loads_format(2).low_half().named(Gfx11, "buffer_load_d16_format_xy");
        }
        Mubuf [B64] [B128 Variable B32] [] {
            buffer_load_format_xy [1 1 1 1 1 1 1 1 1] .loads_format(2);
            buffer_load_dwordx2 [13 13 21 21 13 13 21 21 21] .loads(8).named(Gfx11, "buffer_load_b64");
            buffer_load_format_d16_xyz [_ _ 10 10 130 130 10 10 10] .loads_format(3).low_half().named(Gfx11, "buffer_load_d16_format_xyz");
            buffer_load_format_d16_xyzw [_ _ 11 11 131 131 11 11 11] .loads_format(4).low_half().named(Gfx11, "buffer_load_d16_format_xyzw");
        }
        Mubuf [B96] [B128 Variable B32] [] {
            buffer_load_format_xyz [2 2 2 2 2 2 2 2 2] .loads_format(3);
            buffer_load_dwordx3 [_ 15 22 22 15 15 22 22 22] .loads(12).named(Gfx11, "buffer_load_b96");
        }
        Mubuf [B128] [B128 Variable B32] [] {
            buffer_load_format_xyzw [3 3 3 3 3 3 3 3 3] .loads_format(4);
            buffer_load_dwordx4 [14 14 23 23 14 14 23 23 23] .loads(16).named(Gfx11, "buffer_load_b128");
        }
        Mubuf [] [B128 Variable B32 B32] [] {
            buffer_store_format_x [4 4 4 4 4 4 4 4 4] .stores_format(1);
            buffer_store_byte [24 24 24 24 24 24 24 24 24] .stores(1).named(Gfx11, "buffer_store_b8");
            buffer_store_byte_d16_hi [_ _ _ 25 25 25 36 36 36] .stores(1).high_half().named(Gfx11, "buffer_store_d16_hi_b8");
            buffer_store_short [26 26 26 26 26 26 25 25 25] .stores(2).named(Gfx11, "buffer_store_b16");
            buffer_store_short_d16_hi [_ _ _ 27 27 27 37 37 37] .stores(2).high_half().named(Gfx11, "buffer_store_d16_hi_b16");
            buffer_store_dword [28 28 28 28 28 28 26 26 26] .stores(4).named(Gfx11, "buffer_store_b32");
            buffer_store_format_d16_hi_x [_ _ _ 39 39 39 39 39 39] .stores_format(1).high_half().named(Gfx11, "buffer_store_d16_hi_format_x");
            buffer_store_format_d16_x [_ _ 12 12 132 132 12 12 12] .stores_format(1).low_half().named(Gfx11, "buffer_store_d16_format_x");
            buffer_store_format_d16_xy [_ _ 13 13 133 133 13 13 13] .stores_format(2).low_half().named(Gfx11, "buffer_store_d16_format_xy");
        }
        Mubuf [] [B128 Variable B32 B64] [] {
            buffer_store_format_xy [5 5 5 5 5 5 5 5 5] .stores_format(2);
            buffer_store_dwordx2 [29 29 29 29 29 29 27 27 27] .stores(8).named(Gfx11, "buffer_store_b64");
            buffer_store_format_d16_xyz [_ _ 14 14 134 134 14 14 14] .stores_format(3).low_half().named(Gfx11, "buffer_store_d16_format_xyz");
            buffer_store_format_d16_xyzw [_ _ 15 15 135 135 15 15 15] .stores_format(4).low_half().named(Gfx11, "buffer_store_d16_format_xyzw");
        }
        Mubuf [] [B128 Variable B32 B96] [] {
            buffer_store_format_xyz [6 6 6 6 6 6 6 6 6] .stores_format(3);
            buffer_store_dwordx3 [_ 31 30 30 31 31 28 28 28] .stores(12).named(Gfx11, "buffer_store_b96");
        }
        Mubuf [] [B128 Variable B32 B128] [] {
            buffer_store_format_xyzw [7 7 7 7 7 7 7 7 7] .stores_format(4);
            buffer_store_dwordx4 [30 30 31 31 30 30 29 29 29] .stores(16).named(Gfx11, "buffer_store_b128");
        }
        Mubuf [B32] [B128 Variable B32 B32] [] {
            buffer_atomic_swap [48 48 64 64 48 48 51 51 51] .atomic(Swap, 4).named(Gfx11, "buffer_atomic_swap_b32");
            buffer_atomic_add [50 50 66 66 50 50 53 53 53] .atomic(Add, 4).named(Gfx11, "buffer_atomic_add_u32");
            buffer_atomic_sub [51 51 67 67 51 51 54 54 54] .atomic(Sub, 4).named(Gfx11, "buffer_atomic_sub_u32");
            buffer_atomic_csub [_ _ _ _ _ 52 55 55 55] .atomic(ClampedSub, 4).named(Gfx11, "buffer_atomic_csub_u32").named(Gfx12, "buffer_atomic_sub_clamp_u32");
            buffer_atomic_smin [53 53 68 68 53 53 56 56 56] .atomic(SignedMin, 4).named(Gfx11, "buffer_atomic_min_i32");
            buffer_atomic_umin [54 54 69 69 54 54 57 57 57] .atomic(UnsignedMin, 4).named(Gfx11, "buffer_atomic_min_u32");
            buffer_atomic_smax [55 55 70 70 55 55 58 58 58] .atomic(SignedMax, 4).named(Gfx11, "buffer_atomic_max_i32");
            buffer_atomic_umax [56 56 71 71 56 56 59 59 59] .atomic(UnsignedMax, 4).named(Gfx11, "buffer_atomic_max_u32");
            buffer_atomic_and [57 57 72 72 57 57 60 60 60] .atomic(And, 4).named(Gfx11, "buffer_atomic_and_b32");
            buffer_atomic_or [58 58 73 73 58 58 61 61 61] .atomic(Or, 4).named(Gfx11, "buffer_atomic_or_b32");
            buffer_atomic_xor [59 59 74 74 59 59 62 62 62] .atomic(Xor, 4).named(Gfx11, "buffer_atomic_xor_b32");
            buffer_atomic_inc [60 60 75 75 60 60 63 63 63] .atomic(Increment, 4).named(Gfx11, "buffer_atomic_inc_u32");
            buffer_atomic_dec [61 61 76 76 61 61 64 64 64] .atomic(Decrement, 4).named(Gfx11, "buffer_atomic_dec_u32");
            buffer_atomic_fmin [63 63 _ _ 63 63 81 81 81] .atomic(FloatMin, 4).named(Gfx11, "buffer_atomic_min_f32").named(Gfx12, "buffer_atomic_min_num_f32");
            buffer_atomic_fmax [64 64 _ _ 64 64 82 82 82] .atomic(FloatMax, 4).named(Gfx11, "buffer_atomic_max_f32").named(Gfx12, "buffer_atomic_max_num_f32");
            buffer_atomic_add_f32 [_ _ _ _ _ _ 86 86 86] .atomic(FloatAdd, 4);
            buffer_atomic_cond_sub_u32 [_ _ _ _ _ _ _ _ 80] .atomic(ConditionalSub, 4);
            buffer_atomic_pk_add_f16 [_ _ _ _ _ _ _ _ 89] .atomic(PackedHalfAdd, 4);
            buffer_atomic_pk_add_bf16 [_ _ _ _ _ _ _ _ 90] .atomic(PackedBfloatAdd, 4);
        }
        Mubuf [B32] [B128 Variable B32 B64] [] {
            buffer_atomic_cmpswap [49 49 65 65 49 49 52 52 52] .atomic(CompareSwap, 4).named(Gfx11, "buffer_atomic_cmpswap_b32");
            buffer_atomic_fcmpswap [62 62 _ _ 62 62 80 80 _] .atomic(FloatCompareSwap, 4).named(Gfx11, "buffer_atomic_cmpswap_f32");
        }
        Mubuf [B64] [B128 Variable B32 B64] [] {
            buffer_atomic_swap_x2 [80 80 96 96 80 80 65 65 65] .atomic(Swap, 8).named(Gfx11, "buffer_atomic_swap_b64");
            buffer_atomic_add_x2 [82 82 98 98 82 82 67 67 67] .atomic(Add, 8).named(Gfx11, "buffer_atomic_add_u64");
            buffer_atomic_sub_x2 [83 83 99 99 83 83 68 68 68] .atomic(Sub, 8).named(Gfx11, "buffer_atomic_sub_u64");
            buffer_atomic_smin_x2 [85 85 100 100 85 85 69 69 69] .atomic(SignedMin, 8).named(Gfx11, "buffer_atomic_min_i64");
            buffer_atomic_umin_x2 [86 86 101 101 86 86 70 70 70] .atomic(UnsignedMin, 8).named(Gfx11, "buffer_atomic_min_u64");
            buffer_atomic_smax_x2 [87 87 102 102 87 87 71 71 71] .atomic(SignedMax, 8).named(Gfx11, "buffer_atomic_max_i64");
            buffer_atomic_umax_x2 [88 88 103 103 88 88 72 72 72] .atomic(UnsignedMax, 8).named(Gfx11, "buffer_atomic_max_u64");
            buffer_atomic_and_x2 [89 89 104 104 89 89 73 73 73] .atomic(And, 8).named(Gfx11, "buffer_atomic_and_b64");
            buffer_atomic_or_x2 [90 90 105 105 90 90 74 74 74] .atomic(Or, 8).named(Gfx11, "buffer_atomic_or_b64");
            buffer_atomic_xor_x2 [91 91 106 106 91 91 75 75 75] .atomic(Xor, 8).named(Gfx11, "buffer_atomic_xor_b64");
            buffer_atomic_inc_x2 [92 92 107 107 92 92 76 76 76] .atomic(Increment, 8).named(Gfx11, "buffer_atomic_inc_u64");
            buffer_atomic_dec_x2 [93 93 108 108 93 93 77 77 77] .atomic(Decrement, 8).named(Gfx11, "buffer_atomic_dec_u64");
            buffer_atomic_fmin_x2 [95 95 _ _ 95 95 _ _ _] .atomic(FloatMin, 8);
            buffer_atomic_fmax_x2 [96 96 _ _ 96 96 _ _ _] .atomic(FloatMax, 8);
        }
        Mubuf [B64] [B128 Variable B32 B128] [] {
            buffer_atomic_cmpswap_x2 [81 81 97 97 81 81 66 66 66] .atomic(CompareSwap, 8).named(Gfx11, "buffer_atomic_cmpswap_b64");
            buffer_atomic_fcmpswap_x2 [94 94 _ _ 94 94 _ _ _] .atomic(FloatCompareSwap, 8);
        }
        Mubuf [] [] [] {
            buffer_gl0_inv [_ _ _ _ 113 113 43 43 _];
            buffer_gl1_inv [_ _ _ _ 114 114 44 44 _];
            buffer_wbinvl1 [113 113 62 62 _ _ _ _ _];
            buffer_wbinvl1_vol [_ 112 63 63 _ _ _ _ _];
            buffer_wbinvl1_sc [112 _ _ _ _ _ _ _ _];
        }
        Mubuf [] [B128 None B32] [] {
            buffer_store_lds_dword [_ _ 61 61 _ _ _ _ _];
        }
    }};
}
