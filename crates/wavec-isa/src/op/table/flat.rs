//! Flat, global and scratch memory. The parent module explains the rows.

macro_rules! flat {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Flat [B32] [Variable] [] {
            flat_load_ubyte [_ 8 16 16 8 8 16 16 16] .loads(1).named(Gfx11, "flat_load_u8");
            flat_load_sbyte [_ 9 17 17 9 9 17 17 17] .loads(1).signed().named(Gfx11, "flat_load_i8");
            flat_load_ushort [_ 10 18 18 10 10 18 18 18] .loads(2).named(Gfx11, "flat_load_u16");
            flat_load_sshort [_ 11 19 19 11 11 19 19 19] .loads(2).signed().named(Gfx11, "flat_load_i16");
            flat_load_dword [_ 12 20 20 12 12 20 20 20] .loads(4).named(Gfx11, "flat_load_b32");
            flat_load_ubyte_d16 [_ _ _ 32 32 32 30 30 30] .loads(1).low_half().named(Gfx11, "flat_load_d16_u8");
            flat_load_ubyte_d16_hi [_ _ _ 33 33 33 33 33 33] .loads(1).high_half().named(Gfx11, "flat_load_d16_hi_u8");
            flat_load_sbyte_d16 [_ _ _ 34 34 34 31 31 31] .loads(1).signed().low_half().named(Gfx11, "flat_load_d16_i8");
            flat_load_sbyte_d16_hi [_ _ _ 35 35 35 34 34 34] .loads(1).signed().high_half().named(Gfx11, "flat_load_d16_hi_i8");
            flat_load_short_d16 [_ _ _ 36 36 36 32 32 32] .loads(2).low_half().named(Gfx11, "flat_load_d16_b16");
            flat_load_short_d16_hi [_ _ _ 37 37 37 35 35 35] .loads(2).high_half().named(Gfx11, "flat_load_d16_hi_b16");
        }
        Flat [B64] [Variable] [] {
            flat_load_dwordx2 [_ 13 21 21 13 13 21 21 21] .loads(8).named(Gfx11, "flat_load_b64");
        }
        Flat [B128] [Variable] [] {
            flat_load_dwordx4 [_ 14 23 23 14 14 23 23 23] .loads(16).named(Gfx11, "flat_load_b128");
        }
        Flat [B96] [Variable] [] {
            flat_load_dwordx3 [_ 15 22 22 15 15 22 22 22] .loads(12).named(Gfx11, "flat_load_b96");
        }
        Flat [] [Variable None B32] [] {
            flat_store_byte [_ 24 24 24 24 24 24 24 24] .stores(1).named(Gfx11, "flat_store_b8");
            flat_store_byte_d16_hi [_ _ _ 25 25 25 36 36 36] .stores(1).high_half().named(Gfx11, "flat_store_d16_hi_b8");
            flat_store_short [_ 26 26 26 26 26 25 25 25] .stores(2).named(Gfx11, "flat_store_b16");
            flat_store_short_d16_hi [_ _ _ 27 27 27 37 37 37] .stores(2).high_half().named(Gfx11, "flat_store_d16_hi_b16");
            flat_store_dword [_ 28 28 28 28 28 26 26 26] .stores(4).named(Gfx11, "flat_store_b32");
        }
        Flat [] [Variable None B64] [] {
            flat_store_dwordx2 [_ 29 29 29 29 29 27 27 27] .stores(8).named(Gfx11, "flat_store_b64");
        }
        Flat [] [Variable None B128] [] {
            flat_store_dwordx4 [_ 30 31 31 30 30 29 29 29] .stores(16).named(Gfx11, "flat_store_b128");
        }
        Flat [] [Variable None B96] [] {
            flat_store_dwordx3 [_ 31 30 30 31 31 28 28 28] .stores(12).named(Gfx11, "flat_store_b96");
        }
        Flat [B32] [Variable None B32] [] {
            flat_atomic_swap [_ 48 64 64 48 48 51 51 51] .atomic(Swap, 4).named(Gfx11, "flat_atomic_swap_b32");
            flat_atomic_add [_ 50 66 66 50 50 53 53 53] .atomic(Add, 4).named(Gfx11, "flat_atomic_add_u32");
            flat_atomic_sub [_ 51 67 67 51 51 54 54 54] .atomic(Sub, 4).named(Gfx11, "flat_atomic_sub_u32");
            flat_atomic_smin [_ 53 68 68 53 53 56 56 56] .atomic(SignedMin, 4).named(Gfx11, "flat_atomic_min_i32");
            flat_atomic_umin [_ 54 69 69 54 54 57 57 57] .atomic(UnsignedMin, 4).named(Gfx11, "flat_atomic_min_u32");
            flat_atomic_smax [_ 55 70 70 55 55 58 58 58] .atomic(SignedMax, 4).named(Gfx11, "flat_atomic_max_i32");
            flat_atomic_umax [_ 56 71 71 56 56 59 59 59] .atomic(UnsignedMax, 4).named(Gfx11, "flat_atomic_max_u32");
            flat_atomic_and [_ 57 72 72 57 57 60 60 60] .atomic(And, 4).named(Gfx11, "flat_atomic_and_b32");
            flat_atomic_or [_ 58 73 73 58 58 61 61 61] .atomic(Or, 4).named(Gfx11, "flat_atomic_or_b32");
            flat_atomic_xor [_ 59 74 74 59 59 62 62 62] .atomic(Xor, 4).named(Gfx11, "flat_atomic_xor_b32");
            flat_atomic_inc [_ 60 75 75 60 60 63 63 63] .atomic(Increment, 4).named(Gfx11, "flat_atomic_inc_u32");
            flat_atomic_dec [_ 61 76 76 61 61 64 64 64] .atomic(Decrement, 4).named(Gfx11, "flat_atomic_dec_u32");
            flat_atomic_fmin [_ 63 _ _ 63 63 81 81 81] .atomic(FloatMin, 4).named(Gfx11, "flat_atomic_min_f32").named(Gfx12, "flat_atomic_min_num_f32");
            flat_atomic_fmax [_ 64 _ _ 64 64 82 82 82] .atomic(FloatMax, 4).named(Gfx11, "flat_atomic_max_f32").named(Gfx12, "flat_atomic_max_num_f32");
            flat_atomic_add_f32 [_ _ _ _ _ _ 86 86 86] .atomic(FloatAdd, 4);
            flat_atomic_csub [_ _ _ _ _ _ _ _ 55] .atomic(ClampedSub, 4).named(Gfx12, "flat_atomic_sub_clamp_u32");
            flat_atomic_cond_sub_u32 [_ _ _ _ _ _ _ _ 80] .atomic(ConditionalSub, 4);
            flat_atomic_pk_add_f16 [_ _ _ _ _ _ _ _ 89] .atomic(PackedHalfAdd, 4);
            flat_atomic_pk_add_bf16 [_ _ _ _ _ _ _ _ 90] .atomic(PackedBfloatAdd, 4);
        }
        Flat [B32] [Variable None B64] [] {
            flat_atomic_cmpswap [_ 49 65 65 49 49 52 52 52] .atomic(CompareSwap, 4).named(Gfx11, "flat_atomic_cmpswap_b32");
            flat_atomic_fcmpswap [_ 62 _ _ 62 62 80 80 _] .atomic(FloatCompareSwap, 4).named(Gfx11, "flat_atomic_cmpswap_f32");
        }
        Flat [B64] [Variable None B64] [] {
            flat_atomic_swap_x2 [_ 80 96 96 80 80 65 65 65] .atomic(Swap, 8).named(Gfx11, "flat_atomic_swap_b64");
            flat_atomic_add_x2 [_ 82 98 98 82 82 67 67 67] .atomic(Add, 8).named(Gfx11, "flat_atomic_add_u64");
            flat_atomic_sub_x2 [_ 83 99 99 83 83 68 68 68] .atomic(Sub, 8).named(Gfx11, "flat_atomic_sub_u64");
            flat_atomic_smin_x2 [_ 85 100 100 85 85 69 69 69] .atomic(SignedMin, 8).named(Gfx11, "flat_atomic_min_i64");
            flat_atomic_umin_x2 [_ 86 101 101 86 86 70 70 70] .atomic(UnsignedMin, 8).named(Gfx11, "flat_atomic_min_u64");
            flat_atomic_smax_x2 [_ 87 102 102 87 87 71 71 71] .atomic(SignedMax, 8).named(Gfx11, "flat_atomic_max_i64");
            flat_atomic_umax_x2 [_ 88 103 103 88 88 72 72 72] .atomic(UnsignedMax, 8).named(Gfx11, "flat_atomic_max_u64");
            flat_atomic_and_x2 [_ 89 104 104 89 89 73 73 73] .atomic(And, 8).named(Gfx11, "flat_atomic_and_b64");
            flat_atomic_or_x2 [_ 90 105 105 90 90 74 74 74] .atomic(Or, 8).named(Gfx11, "flat_atomic_or_b64");
            flat_atomic_xor_x2 [_ 91 106 106 91 91 75 75 75] .atomic(Xor, 8).named(Gfx11, "flat_atomic_xor_b64");
            flat_atomic_inc_x2 [_ 92 107 107 92 92 76 76 76] .atomic(Increment, 8).named(Gfx11, "flat_atomic_inc_u64");
            flat_atomic_dec_x2 [_ 93 108 108 93 93 77 77 77] .atomic(Decrement, 8).named(Gfx11, "flat_atomic_dec_u64");
            flat_atomic_fmin_x2 [_ 95 _ _ 95 95 _ _ _] .atomic(FloatMin, 8);
            flat_atomic_fmax_x2 [_ 96 _ _ 96 96 _ _ _] .atomic(FloatMax, 8);
        }
        Flat [B64] [Variable None B128] [] {
            flat_atomic_cmpswap_x2 [_ 81 97 97 81 81 66 66 66] .atomic(CompareSwap, 8).named(Gfx11, "flat_atomic_cmpswap_b64");
            flat_atomic_fcmpswap_x2 [_ 94 _ _ 94 94 _ _ _] .atomic(FloatCompareSwap, 8);
        }
        Global [B32] [Variable B64] [] {
            global_load_ubyte [_ _ _ 16 8 8 16 16 16] .loads(1).named(Gfx11, "global_load_u8");
            global_load_sbyte [_ _ _ 17 9 9 17 17 17] .loads(1).signed().named(Gfx11, "global_load_i8");
            global_load_ushort [_ _ _ 18 10 10 18 18 18] .loads(2).named(Gfx11, "global_load_u16");
            global_load_sshort [_ _ _ 19 11 11 19 19 19] .loads(2).signed().named(Gfx11, "global_load_i16");
            global_load_dword [_ _ _ 20 12 12 20 20 20] .loads(4).named(Gfx11, "global_load_b32");
            global_load_ubyte_d16 [_ _ _ 32 32 32 30 30 30] .loads(1).low_half().named(Gfx11, "global_load_d16_u8");
            global_load_ubyte_d16_hi [_ _ _ 33 33 33 33 33 33] .loads(1).high_half().named(Gfx11, "global_load_d16_hi_u8");
            global_load_sbyte_d16 [_ _ _ 34 34 34 31 31 31] .loads(1).signed().low_half().named(Gfx11, "global_load_d16_i8");
            global_load_sbyte_d16_hi [_ _ _ 35 35 35 34 34 34] .loads(1).signed().high_half().named(Gfx11, "global_load_d16_hi_i8");
            global_load_short_d16 [_ _ _ 36 36 36 32 32 32] .loads(2).low_half().named(Gfx11, "global_load_d16_b16");
            global_load_short_d16_hi [_ _ _ 37 37 37 35 35 35] .loads(2).high_half().named(Gfx11, "global_load_d16_hi_b16");
        }
        Global [B64] [Variable B64] [] {
            global_load_dwordx2 [_ _ _ 21 13 13 21 21 21] .loads(8).named(Gfx11, "global_load_b64");
        }
        Global [B128] [Variable B64] [] {
            global_load_dwordx4 [_ _ _ 23 14 14 23 23 23] .loads(16).named(Gfx11, "global_load_b128");
        }
        Global [B96] [Variable B64] [] {
            global_load_dwordx3 [_ _ _ 22 15 15 22 22 22] .loads(12).named(Gfx11, "global_load_b96");
        }
        Global [B32] [None B64] [] {
            global_load_dword_addtid [_ _ _ _ _ 22 40 40 40] .loads(4).named(Gfx11, "global_load_addtid_b32");
        }
        Global [] [None B64 B32] [] {
            global_store_dword_addtid [_ _ _ _ _ 23 41 41 41] .stores(4).named(Gfx11, "global_store_addtid_b32");
        }
        Global [] [Variable B64 B32] [] {
            global_store_byte [_ _ _ 24 24 24 24 24 24] .stores(1).named(Gfx11, "global_store_b8");
            global_store_byte_d16_hi [_ _ _ 25 25 25 36 36 36] .stores(1).high_half().named(Gfx11, "global_store_d16_hi_b8");
            global_store_short [_ _ _ 26 26 26 25 25 25] .stores(2).named(Gfx11, "global_store_b16");
            global_store_short_d16_hi [_ _ _ 27 27 27 37 37 37] .stores(2).high_half().named(Gfx11, "global_store_d16_hi_b16");
            global_store_dword [_ _ _ 28 28 28 26 26 26] .stores(4).named(Gfx11, "global_store_b32");
        }
        Global [] [Variable B64 B64] [] {
            global_store_dwordx2 [_ _ _ 29 29 29 27 27 27] .stores(8).named(Gfx11, "global_store_b64");
        }
        Global [] [Variable B64 B128] [] {
            global_store_dwordx4 [_ _ _ 31 30 30 29 29 29] .stores(16).named(Gfx11, "global_store_b128");
        }
        Global [] [Variable B64 B96] [] {
            global_store_dwordx3 [_ _ _ 30 31 31 28 28 28] .stores(12).named(Gfx11, "global_store_b96");
        }
        Global [B32] [Variable B64 B32] [] {
            global_atomic_swap [_ _ _ 64 48 48 51 51 51] .atomic(Swap, 4).named(Gfx11, "global_atomic_swap_b32");
            global_atomic_add [_ _ _ 66 50 50 53 53 53] .atomic(Add, 4).named(Gfx11, "global_atomic_add_u32");
            global_atomic_sub [_ _ _ 67 51 51 54 54 54] .atomic(Sub, 4).named(Gfx11, "global_atomic_sub_u32");
            global_atomic_csub [_ _ _ _ _ 52 55 55 55] .atomic(ClampedSub, 4).named(Gfx11, "global_atomic_csub_u32").named(Gfx12, "global_atomic_sub_clamp_u32");
            global_atomic_smin [_ _ _ 68 53 53 56 56 56] .atomic(SignedMin, 4).named(Gfx11, "global_atomic_min_i32");
            global_atomic_umin [_ _ _ 69 54 54 57 57 57] .atomic(UnsignedMin, 4).named(Gfx11, "global_atomic_min_u32");
            global_atomic_smax [_ _ _ 70 55 55 58 58 58] .atomic(SignedMax, 4).named(Gfx11, "global_atomic_max_i32");
            global_atomic_umax [_ _ _ 71 56 56 59 59 59] .atomic(UnsignedMax, 4).named(Gfx11, "global_atomic_max_u32");
            global_atomic_and [_ _ _ 72 57 57 60 60 60] .atomic(And, 4).named(Gfx11, "global_atomic_and_b32");
            global_atomic_or [_ _ _ 73 58 58 61 61 61] .atomic(Or, 4).named(Gfx11, "global_atomic_or_b32");
            global_atomic_xor [_ _ _ 74 59 59 62 62 62] .atomic(Xor, 4).named(Gfx11, "global_atomic_xor_b32");
            global_atomic_inc [_ _ _ 75 60 60 63 63 63] .atomic(Increment, 4).named(Gfx11, "global_atomic_inc_u32");
            global_atomic_dec [_ _ _ 76 61 61 64 64 64] .atomic(Decrement, 4).named(Gfx11, "global_atomic_dec_u32");
            global_atomic_fmin [_ _ _ _ 63 63 81 81 81] .atomic(FloatMin, 4).named(Gfx11, "global_atomic_min_f32").named(Gfx12, "global_atomic_min_num_f32");
            global_atomic_fmax [_ _ _ _ 64 64 82 82 82] .atomic(FloatMax, 4).named(Gfx11, "global_atomic_max_f32").named(Gfx12, "global_atomic_max_num_f32");
            global_atomic_add_f32 [_ _ _ _ _ _ 86 86 86] .atomic(FloatAdd, 4);
            global_atomic_cond_sub_u32 [_ _ _ _ _ _ _ _ 80] .atomic(ConditionalSub, 4);
            global_atomic_pk_add_f16 [_ _ _ _ _ _ _ _ 89] .atomic(PackedHalfAdd, 4);
            global_atomic_pk_add_bf16 [_ _ _ _ _ _ _ _ 90] .atomic(PackedBfloatAdd, 4);
        }
        Global [B32] [Variable B64 B64] [] {
            global_atomic_cmpswap [_ _ _ 65 49 49 52 52 52] .atomic(CompareSwap, 4).named(Gfx11, "global_atomic_cmpswap_b32");
            global_atomic_fcmpswap [_ _ _ _ 62 62 80 80 _] .atomic(FloatCompareSwap, 4).named(Gfx11, "global_atomic_cmpswap_f32");
        }
        Global [B64] [Variable B64 B64] [] {
            global_atomic_swap_x2 [_ _ _ 96 80 80 65 65 65] .atomic(Swap, 8).named(Gfx11, "global_atomic_swap_b64");
            global_atomic_add_x2 [_ _ _ 98 82 82 67 67 67] .atomic(Add, 8).named(Gfx11, "global_atomic_add_u64");
            global_atomic_sub_x2 [_ _ _ 99 83 83 68 68 68] .atomic(Sub, 8).named(Gfx11, "global_atomic_sub_u64");
            global_atomic_smin_x2 [_ _ _ 100 85 85 69 69 69] .atomic(SignedMin, 8).named(Gfx11, "global_atomic_min_i64");
            global_atomic_umin_x2 [_ _ _ 101 86 86 70 70 70] .atomic(UnsignedMin, 8).named(Gfx11, "global_atomic_min_u64");
            global_atomic_smax_x2 [_ _ _ 102 87 87 71 71 71] .atomic(SignedMax, 8).named(Gfx11, "global_atomic_max_i64");
            global_atomic_umax_x2 [_ _ _ 103 88 88 72 72 72] .atomic(UnsignedMax, 8).named(Gfx11, "global_atomic_max_u64");
            global_atomic_and_x2 [_ _ _ 104 89 89 73 73 73] .atomic(And, 8).named(Gfx11, "global_atomic_and_b64");
            global_atomic_or_x2 [_ _ _ 105 90 90 74 74 74] .atomic(Or, 8).named(Gfx11, "global_atomic_or_b64");
            global_atomic_xor_x2 [_ _ _ 106 91 91 75 75 75] .atomic(Xor, 8).named(Gfx11, "global_atomic_xor_b64");
            global_atomic_inc_x2 [_ _ _ 107 92 92 76 76 76] .atomic(Increment, 8).named(Gfx11, "global_atomic_inc_u64");
            global_atomic_dec_x2 [_ _ _ 108 93 93 77 77 77] .atomic(Decrement, 8).named(Gfx11, "global_atomic_dec_u64");
            global_atomic_fmin_x2 [_ _ _ _ 95 95 _ _ _] .atomic(FloatMin, 8);
            global_atomic_fmax_x2 [_ _ _ _ 96 96 _ _ _] .atomic(FloatMax, 8);
            global_atomic_ordered_add_b64 [_ _ _ _ _ _ _ _ 115] .atomic(OrderedAdd, 8);
        }
        Global [B64] [Variable B64 B128] [] {
            global_atomic_cmpswap_x2 [_ _ _ 97 81 81 66 66 66] .atomic(CompareSwap, 8).named(Gfx11, "global_atomic_cmpswap_b64");
            global_atomic_fcmpswap_x2 [_ _ _ _ 94 94 _ _ _] .atomic(FloatCompareSwap, 8);
        }
        Global [] [] [] {
            global_inv [_ _ _ _ _ _ _ _ 43];
            global_wb [_ _ _ _ _ _ _ _ 44];
            global_wbinv [_ _ _ _ _ _ _ _ 79];
        }
        Global [Variable] [Variable B64] [] {
            global_load_block [_ _ _ _ _ _ _ _ 83] .loads(128);
        }
        Global [] [Variable B64 Variable] [] {
            global_store_block [_ _ _ _ _ _ _ _ 84] .stores(128);
        }
        Global [Variable] [Variable B64] [TRANSPOSES] {
            global_load_tr_b128 [_ _ _ _ _ _ _ _ 87] .loads(16);
            global_load_tr_b64 [_ _ _ _ _ _ _ _ 88] .loads(8);
        }
        Scratch [B32] [Variable B32] [] {
            scratch_load_ubyte [_ _ _ 16 8 8 16 16 16] .loads(1).named(Gfx11, "scratch_load_u8");
            scratch_load_sbyte [_ _ _ 17 9 9 17 17 17] .loads(1).signed().named(Gfx11, "scratch_load_i8");
            scratch_load_ushort [_ _ _ 18 10 10 18 18 18] .loads(2).named(Gfx11, "scratch_load_u16");
            scratch_load_sshort [_ _ _ 19 11 11 19 19 19] .loads(2).signed().named(Gfx11, "scratch_load_i16");
            scratch_load_dword [_ _ _ 20 12 12 20 20 20] .loads(4).named(Gfx11, "scratch_load_b32");
            scratch_load_ubyte_d16 [_ _ _ 32 32 32 30 30 30] .loads(1).low_half().named(Gfx11, "scratch_load_d16_u8");
            scratch_load_ubyte_d16_hi [_ _ _ 33 33 33 33 33 33] .loads(1).high_half().named(Gfx11, "scratch_load_d16_hi_u8");
            scratch_load_sbyte_d16 [_ _ _ 34 34 34 31 31 31] .loads(1).signed().low_half().named(Gfx11, "scratch_load_d16_i8");
            scratch_load_sbyte_d16_hi [_ _ _ 35 35 35 34 34 34] .loads(1).signed().high_half().named(Gfx11, "scratch_load_d16_hi_i8");
            scratch_load_short_d16 [_ _ _ 36 36 36 32 32 32] .loads(2).low_half().named(Gfx11, "scratch_load_d16_b16");
            scratch_load_short_d16_hi [_ _ _ 37 37 37 35 35 35] .loads(2).high_half().named(Gfx11, "scratch_load_d16_hi_b16");
        }
        Scratch [B64] [Variable B32] [] {
            scratch_load_dwordx2 [_ _ _ 21 13 13 21 21 21] .loads(8).named(Gfx11, "scratch_load_b64");
        }
        Scratch [B128] [Variable B32] [] {
            scratch_load_dwordx4 [_ _ _ 23 14 14 23 23 23] .loads(16).named(Gfx11, "scratch_load_b128");
        }
        Scratch [B96] [Variable B32] [] {
            scratch_load_dwordx3 [_ _ _ 22 15 15 22 22 22] .loads(12).named(Gfx11, "scratch_load_b96");
        }
        Scratch [] [Variable B32 B32] [] {
            scratch_store_byte [_ _ _ 24 24 24 24 24 24] .stores(1).named(Gfx11, "scratch_store_b8");
            scratch_store_byte_d16_hi [_ _ _ 25 25 25 36 36 36] .stores(1).high_half().named(Gfx11, "scratch_store_d16_hi_b8");
            scratch_store_short [_ _ _ 26 26 26 25 25 25] .stores(2).named(Gfx11, "scratch_store_b16");
            scratch_store_short_d16_hi [_ _ _ 27 27 27 37 37 37] .stores(2).high_half().named(Gfx11, "scratch_store_d16_hi_b16");
            scratch_store_dword [_ _ _ 28 28 28 26 26 26] .stores(4).named(Gfx11, "scratch_store_b32");
        }
        Scratch [] [Variable B32 B64] [] {
            scratch_store_dwordx2 [_ _ _ 29 29 29 27 27 27] .stores(8).named(Gfx11, "scratch_store_b64");
        }
        Scratch [] [Variable B32 B128] [] {
            scratch_store_dwordx4 [_ _ _ 31 30 30 29 29 29] .stores(16).named(Gfx11, "scratch_store_b128");
        }
        Scratch [] [Variable B32 B96] [] {
            scratch_store_dwordx3 [_ _ _ 30 31 31 28 28 28] .stores(12).named(Gfx11, "scratch_store_b96");
        }
        Scratch [Variable] [Variable B32] [] {
            scratch_load_block [_ _ _ _ _ _ _ _ 83] .loads(128);
        }
        Scratch [] [Variable B32 Variable] [] {
            scratch_store_block [_ _ _ _ _ _ _ _ 84] .stores(128);
        }
    }};
}
