//! Local and global data share. The parent module explains the rows.

macro_rules! lds {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Ds [] [B32 B32] [] {
            ds_add_u32 [0 0 0 0 0 0 0 0 0] .atomic(Add, 4);
            ds_sub_u32 [1 1 1 1 1 1 1 1 1] .atomic(Sub, 4);
            ds_rsub_u32 [2 2 2 2 2 2 2 2 2] .atomic(ReverseSub, 4);
            ds_inc_u32 [3 3 3 3 3 3 3 3 3] .atomic(Increment, 4);
            ds_dec_u32 [4 4 4 4 4 4 4 4 4] .atomic(Decrement, 4);
            ds_min_i32 [5 5 5 5 5 5 5 5 5] .atomic(SignedMin, 4);
            ds_max_i32 [6 6 6 6 6 6 6 6 6] .atomic(SignedMax, 4);
            ds_min_u32 [7 7 7 7 7 7 7 7 7] .atomic(UnsignedMin, 4);
            ds_max_u32 [8 8 8 8 8 8 8 8 8] .atomic(UnsignedMax, 4);
            ds_and_b32 [9 9 9 9 9 9 9 9 9] .atomic(And, 4);
            ds_or_b32 [10 10 10 10 10 10 10 10 10] .atomic(Or, 4);
            ds_xor_b32 [11 11 11 11 11 11 11 11 11] .atomic(Xor, 4);
            ds_write_b32 [13 13 13 13 13 13 13 13 13] .stores(4).named(Gfx11, "ds_store_b32");
            ds_min_f32 [18 18 18 18 18 18 18 18 18] .atomic(FloatMin, 4).named(Gfx12, "ds_min_num_f32");
            ds_max_f32 [19 19 19 19 19 19 19 19 19] .atomic(FloatMax, 4).named(Gfx12, "ds_max_num_f32");
            ds_add_f32 [_ _ 21 21 21 21 21 21 21] .atomic(FloatAdd, 4);
            ds_write_b8 [30 30 30 30 30 30 30 30 30] .stores(1).named(Gfx11, "ds_store_b8");
            ds_write_b16 [31 31 31 31 31 31 31 31 31] .stores(2).named(Gfx11, "ds_store_b16");
            ds_write_b8_d16_hi [_ _ _ 84 160 160 160 160 160] .stores(1).high_half().named(Gfx11, "ds_store_b8_d16_hi");
            ds_write_b16_d16_hi [_ _ _ 85 161 161 161 161 161] .stores(2).high_half().named(Gfx11, "ds_store_b16_d16_hi");
            ds_cond_sub_u32 [_ _ _ _ _ _ _ _ 152] .atomic(ConditionalSub, 4);
            ds_sub_clamp_u32 [_ _ _ _ _ _ _ _ 153] .atomic(ClampedSub, 4);
            ds_pk_add_f16 [_ _ _ _ _ _ _ _ 154] .atomic(PackedHalfAdd, 4);
            ds_pk_add_bf16 [_ _ _ _ _ _ _ _ 155] .atomic(PackedBfloatAdd, 4);
        }
        Ds [] [B32 B32 B32] [] {
            ds_mskor_b32 [12 12 12 12 12 12 12 12 12] .atomic(MaskOr, 4);
            ds_write2_b32 [14 14 14 14 14 14 14 14 14] .stores(4).pair(1).named(Gfx11, "ds_store_2addr_b32");
            ds_write2st64_b32 [15 15 15 15 15 15 15 15 15] .stores(4).pair(64).named(Gfx11, "ds_store_2addr_stride64_b32");
            ds_cmpst_b32 [16 16 16 16 16 16 16 16 16] .atomic(CompareSwap, 4).named(Gfx11, "ds_cmpstore_b32");
            ds_cmpst_f32 [17 17 17 17 17 17 17 17 _] .atomic(FloatCompareSwap, 4).named(Gfx11, "ds_cmpstore_f32");
        }
        Ds [] [] [] {
            ds_nop [_ 20 20 20 20 20 20 20 20];
        }
        Ds [] [] [GDS_ONLY READS_M0] {
            ds_gws_sema_release_all [_ 24 152 152 24 24 24 24 _];
            ds_gws_sema_v [26 26 154 154 26 26 26 26 _];
            ds_gws_sema_p [28 28 156 156 28 28 28 28 _];
        }
        Ds [] [B32] [GDS_ONLY READS_M0] {
            ds_gws_init [25 25 153 153 25 25 25 25 _];
            ds_gws_sema_br [27 27 155 155 27 27 27 27 _];
            ds_gws_barrier [29 29 157 157 29 29 29 29 _];
        }
        Ds [B32] [B32 B32] [] {
            ds_add_rtn_u32 [32 32 32 32 32 32 32 32 32] .atomic(Add, 4);
            ds_sub_rtn_u32 [33 33 33 33 33 33 33 33 33] .atomic(Sub, 4);
            ds_rsub_rtn_u32 [34 34 34 34 34 34 34 34 34] .atomic(ReverseSub, 4);
            ds_inc_rtn_u32 [35 35 35 35 35 35 35 35 35] .atomic(Increment, 4);
            ds_dec_rtn_u32 [36 36 36 36 36 36 36 36 36] .atomic(Decrement, 4);
            ds_min_rtn_i32 [37 37 37 37 37 37 37 37 37] .atomic(SignedMin, 4);
            ds_max_rtn_i32 [38 38 38 38 38 38 38 38 38] .atomic(SignedMax, 4);
            ds_min_rtn_u32 [39 39 39 39 39 39 39 39 39] .atomic(UnsignedMin, 4);
            ds_max_rtn_u32 [40 40 40 40 40 40 40 40 40] .atomic(UnsignedMax, 4);
            ds_and_rtn_b32 [41 41 41 41 41 41 41 41 41] .atomic(And, 4);
            ds_or_rtn_b32 [42 42 42 42 42 42 42 42 42] .atomic(Or, 4);
            ds_xor_rtn_b32 [43 43 43 43 43 43 43 43 43] .atomic(Xor, 4);
            ds_wrxchg_rtn_b32 [45 45 45 45 45 45 45 45 45] .atomic(Swap, 4).named(Gfx11, "ds_storexchg_rtn_b32");
            ds_min_rtn_f32 [50 50 50 50 50 50 50 50 50] .atomic(FloatMin, 4).named(Gfx12, "ds_min_num_rtn_f32");
            ds_max_rtn_f32 [51 51 51 51 51 51 51 51 51] .atomic(FloatMax, 4).named(Gfx12, "ds_max_num_rtn_f32");
            ds_add_rtn_f32 [_ _ 53 53 85 85 121 121 121] .atomic(FloatAdd, 4);
            ds_permute_b32 [_ _ 62 62 178 178 178 178 178];
            ds_bpermute_b32 [_ _ 63 63 179 179 179 179 179];
            ds_cond_sub_rtn_u32 [_ _ _ _ _ _ _ _ 168] .atomic(ConditionalSub, 4);
            ds_sub_clamp_rtn_u32 [_ _ _ _ _ _ _ _ 169] .atomic(ClampedSub, 4);
            ds_pk_add_rtn_f16 [_ _ _ _ _ _ _ _ 170] .atomic(PackedHalfAdd, 4);
            ds_pk_add_rtn_bf16 [_ _ _ _ _ _ _ _ 171] .atomic(PackedBfloatAdd, 4);
            ds_bpermute_fi_b32 [_ _ _ _ _ _ _ _ 205];
        }
        Ds [B32] [B32 B32 B32] [] {
            ds_mskor_rtn_b32 [44 44 44 44 44 44 44 44 44] .atomic(MaskOr, 4);
            ds_cmpst_rtn_b32 [48 48 48 48 48 48 48 48 48] .atomic(CompareSwap, 4).named(Gfx11, "ds_cmpstore_rtn_b32");
            ds_cmpst_rtn_f32 [49 49 49 49 49 49 49 49 _] .atomic(FloatCompareSwap, 4).named(Gfx11, "ds_cmpstore_rtn_f32");
            ds_wrap_rtn_b32 [_ 52 52 52 52 52 52 52 _] .atomic(Wrap, 4);
        }
        Ds [B64] [B32 B32 B32] [] {
            ds_wrxchg2_rtn_b32 [46 46 46 46 46 46 46 46 46] .atomic(Swap, 4).pair(1).named(Gfx11, "ds_storexchg_2addr_rtn_b32");
            ds_wrxchg2st64_rtn_b32 [47 47 47 47 47 47 47 47 47] .atomic(Swap, 4).pair(64).named(Gfx11, "ds_storexchg_2addr_stride64_rtn_b32");
        }
        Ds [B32] [B32] [] {
            ds_swizzle_b32 [53 53 61 61 53 53 53 53 53];
            ds_read_b32 [54 54 54 54 54 54 54 54 54] .loads(4).named(Gfx11, "ds_load_b32");
            ds_read_i8 [57 57 57 57 57 57 57 57 57] .loads(1).signed().named(Gfx11, "ds_load_i8");
            ds_read_u8 [58 58 58 58 58 58 58 58 58] .loads(1).named(Gfx11, "ds_load_u8");
            ds_read_i16 [59 59 59 59 59 59 59 59 59] .loads(2).signed().named(Gfx11, "ds_load_i16");
            ds_read_u16 [60 60 60 60 60 60 60 60 60] .loads(2).named(Gfx11, "ds_load_u16");
            ds_read_u8_d16 [_ _ _ 86 162 162 162 162 162] .loads(1).low_half().named(Gfx11, "ds_load_u8_d16");
            ds_read_u8_d16_hi [_ _ _ 87 163 163 163 163 163] .loads(1).high_half().named(Gfx11, "ds_load_u8_d16_hi");
            ds_read_i8_d16 [_ _ _ 88 164 164 164 164 164] .loads(1).signed().low_half().named(Gfx11, "ds_load_i8_d16");
            ds_read_i8_d16_hi [_ _ _ 89 165 165 165 165 165] .loads(1).signed().high_half().named(Gfx11, "ds_load_i8_d16_hi");
            ds_read_u16_d16 [_ _ _ 90 166 166 166 166 166] .loads(2).low_half().named(Gfx11, "ds_load_u16_d16");
            ds_read_u16_d16_hi [_ _ _ 91 167 167 167 167 167] .loads(2).high_half().named(Gfx11, "ds_load_u16_d16_hi");
        }
        Ds [B64] [B32] [] {
            ds_read2_b32 [55 55 55 55 55 55 55 55 55] .loads(4).pair(1).named(Gfx11, "ds_load_2addr_b32");
            ds_read2st64_b32 [56 56 56 56 56 56 56 56 56] .loads(4).pair(64).named(Gfx11, "ds_load_2addr_stride64_b32");
            ds_read_b64 [118 118 118 118 118 118 118 118 118] .loads(8).named(Gfx11, "ds_load_b64");
        }
        Ds [B32] [] [READS_M0] {
            ds_consume [61 61 189 189 61 61 61 61 61];
            ds_append [62 62 190 190 62 62 62 62 62];
            ds_read_addtid_b32 [_ _ _ 182 177 177 177 177 177] .loads(4).named(Gfx11, "ds_load_addtid_b32");
        }
        Ds [B32] [B32] [GDS_ONLY READS_M0] {
            ds_ordered_count [63 63 191 191 63 63 63 63 _];
        }
        Ds [] [B32 B64] [] {
            ds_add_u64 [64 64 64 64 64 64 64 64 64] .atomic(Add, 8);
            ds_sub_u64 [65 65 65 65 65 65 65 65 65] .atomic(Sub, 8);
            ds_rsub_u64 [66 66 66 66 66 66 66 66 66] .atomic(ReverseSub, 8);
            ds_inc_u64 [67 67 67 67 67 67 67 67 67] .atomic(Increment, 8);
            ds_dec_u64 [68 68 68 68 68 68 68 68 68] .atomic(Decrement, 8);
            ds_min_i64 [69 69 69 69 69 69 69 69 69] .atomic(SignedMin, 8);
            ds_max_i64 [70 70 70 70 70 70 70 70 70] .atomic(SignedMax, 8);
            ds_min_u64 [71 71 71 71 71 71 71 71 71] .atomic(UnsignedMin, 8);
            ds_max_u64 [72 72 72 72 72 72 72 72 72] .atomic(UnsignedMax, 8);
            ds_and_b64 [73 73 73 73 73 73 73 73 73] .atomic(And, 8);
            ds_or_b64 [74 74 74 74 74 74 74 74 74] .atomic(Or, 8);
            ds_xor_b64 [75 75 75 75 75 75 75 75 75] .atomic(Xor, 8);
            ds_write_b64 [77 77 77 77 77 77 77 77 77] .stores(8).named(Gfx11, "ds_store_b64");
            ds_min_f64 [82 82 82 82 82 82 82 82 82] .atomic(FloatMin, 8).named(Gfx12, "ds_min_num_f64");
            ds_max_f64 [83 83 83 83 83 83 83 83 83] .atomic(FloatMax, 8).named(Gfx12, "ds_max_num_f64");
        }
        Ds [] [B32 B64 B64] [] {
            ds_mskor_b64 [76 76 76 76 76 76 76 76 76] .atomic(MaskOr, 8);
            ds_write2_b64 [78 78 78 78 78 78 78 78 78] .stores(8).pair(1).named(Gfx11, "ds_store_2addr_b64");
            ds_write2st64_b64 [79 79 79 79 79 79 79 79 79] .stores(8).pair(64).named(Gfx11, "ds_store_2addr_stride64_b64");
            ds_cmpst_b64 [80 80 80 80 80 80 80 80 80] .atomic(CompareSwap, 8).named(Gfx11, "ds_cmpstore_b64");
            ds_cmpst_f64 [81 81 81 81 81 81 81 81 _] .atomic(FloatCompareSwap, 8).named(Gfx11, "ds_cmpstore_f64");
        }
        Ds [B64] [B32 B64] [] {
            ds_add_rtn_u64 [96 96 96 96 96 96 96 96 96] .atomic(Add, 8);
            ds_sub_rtn_u64 [97 97 97 97 97 97 97 97 97] .atomic(Sub, 8);
            ds_rsub_rtn_u64 [98 98 98 98 98 98 98 98 98] .atomic(ReverseSub, 8);
            ds_inc_rtn_u64 [99 99 99 99 99 99 99 99 99] .atomic(Increment, 8);
            ds_dec_rtn_u64 [100 100 100 100 100 100 100 100 100] .atomic(Decrement, 8);
            ds_min_rtn_i64 [101 101 101 101 101 101 101 101 101] .atomic(SignedMin, 8);
            ds_max_rtn_i64 [102 102 102 102 102 102 102 102 102] .atomic(SignedMax, 8);
            ds_min_rtn_u64 [103 103 103 103 103 103 103 103 103] .atomic(UnsignedMin, 8);
            ds_max_rtn_u64 [104 104 104 104 104 104 104 104 104] .atomic(UnsignedMax, 8);
            ds_and_rtn_b64 [105 105 105 105 105 105 105 105 105] .atomic(And, 8);
            ds_or_rtn_b64 [106 106 106 106 106 106 106 106 106] .atomic(Or, 8);
            ds_xor_rtn_b64 [107 107 107 107 107 107 107 107 107] .atomic(Xor, 8);
            ds_wrxchg_rtn_b64 [109 109 109 109 109 109 109 109 109] .atomic(Swap, 8).named(Gfx11, "ds_storexchg_rtn_b64");
            ds_min_rtn_f64 [114 114 114 114 114 114 114 114 114] .atomic(FloatMin, 8).named(Gfx12, "ds_min_num_rtn_f64");
            ds_max_rtn_f64 [115 115 115 115 115 115 115 115 115] .atomic(FloatMax, 8).named(Gfx12, "ds_max_num_rtn_f64");
            ds_condxchg32_rtn_b64 [_ 126 126 126 126 126 126 126 126] .atomic(ConditionalSwap, 8);
        }
        Ds [B64] [B32 B64 B64] [] {
            ds_mskor_rtn_b64 [108 108 108 108 108 108 108 108 108] .atomic(MaskOr, 8);
            ds_cmpst_rtn_b64 [112 112 112 112 112 112 112 112 112] .atomic(CompareSwap, 8).named(Gfx11, "ds_cmpstore_rtn_b64");
            ds_cmpst_rtn_f64 [113 113 113 113 113 113 113 113 _] .atomic(FloatCompareSwap, 8).named(Gfx11, "ds_cmpstore_rtn_f64");
        }
        Ds [B128] [B32 B64 B64] [] {
            ds_wrxchg2_rtn_b64 [110 110 110 110 110 110 110 110 110] .atomic(Swap, 8).pair(1).named(Gfx11, "ds_storexchg_2addr_rtn_b64");
            ds_wrxchg2st64_rtn_b64 [111 111 111 111 111 111 111 111 111] .atomic(Swap, 8).pair(64).named(Gfx11, "ds_storexchg_2addr_stride64_rtn_b64");
        }
        Ds [B128] [B32] [] {
            ds_read2_b64 [119 119 119 119 119 119 119 119 119] .loads(8).pair(1).named(Gfx11, "ds_load_2addr_b64");
            ds_read2st64_b64 [120 120 120 120 120 120 120 120 120] .loads(8).pair(64).named(Gfx11, "ds_load_2addr_stride64_b64");
            ds_read_b128 [_ 255 255 255 255 255 255 255 255] .loads(16).named(Gfx11, "ds_load_b128");
        }
        Ds [] [None B32] [READS_M0] {
            ds_write_addtid_b32 [_ _ _ 29 176 176 176 176 176] .stores(4).named(Gfx11, "ds_store_addtid_b32");
        }
        Ds [] [B32 B96] [] {
            ds_write_b96 [_ 222 222 222 222 222 222 222 222] .stores(12).named(Gfx11, "ds_store_b96");
        }
        Ds [] [B32 B128] [] {
            ds_write_b128 [_ 223 223 223 223 223 223 223 223] .stores(16).named(Gfx11, "ds_store_b128");
        }
        Ds [B96] [B32] [] {
            ds_read_b96 [_ 254 254 254 254 254 254 254 254] .loads(12).named(Gfx11, "ds_load_b96");
        }
        Ds [] [B32] [] {
            ds_add_src2_u32 [128 128 128 128 128 _ _ _ _];
            ds_sub_src2_u32 [129 129 129 129 129 _ _ _ _];
            ds_rsub_src2_u32 [130 130 130 130 130 _ _ _ _];
            ds_inc_src2_u32 [131 131 131 131 131 _ _ _ _];
            ds_dec_src2_u32 [132 132 132 132 132 _ _ _ _];
            ds_min_src2_i32 [133 133 133 133 133 _ _ _ _];
            ds_max_src2_i32 [134 134 134 134 134 _ _ _ _];
            ds_min_src2_u32 [135 135 135 135 135 _ _ _ _];
            ds_max_src2_u32 [136 136 136 136 136 _ _ _ _];
            ds_and_src2_b32 [137 137 137 137 137 _ _ _ _];
            ds_or_src2_b32 [138 138 138 138 138 _ _ _ _];
            ds_xor_src2_b32 [139 139 139 139 139 _ _ _ _];
            ds_write_src2_b32 [141 141 141 141 141 _ _ _ _];
            ds_min_src2_f32 [146 146 146 146 146 _ _ _ _];
            ds_max_src2_f32 [147 147 147 147 147 _ _ _ _];
            ds_add_src2_f32 [_ _ 149 149 149 _ _ _ _];
            ds_add_src2_u64 [192 192 192 192 192 _ _ _ _];
            ds_sub_src2_u64 [193 193 193 193 193 _ _ _ _];
            ds_rsub_src2_u64 [194 194 194 194 194 _ _ _ _];
            ds_inc_src2_u64 [195 195 195 195 195 _ _ _ _];
            ds_dec_src2_u64 [196 196 196 196 196 _ _ _ _];
            ds_min_src2_i64 [197 197 197 197 197 _ _ _ _];
            ds_max_src2_i64 [198 198 198 198 198 _ _ _ _];
            ds_min_src2_u64 [199 199 199 199 199 _ _ _ _];
            ds_max_src2_u64 [200 200 200 200 200 _ _ _ _];
            ds_and_src2_b64 [201 201 201 201 201 _ _ _ _];
            ds_or_src2_b64 [202 202 202 202 202 _ _ _ _];
            ds_xor_src2_b64 [203 203 203 203 203 _ _ _ _];
            ds_write_src2_b64 [205 205 205 205 205 _ _ _ _];
            ds_min_src2_f64 [210 210 210 210 210 _ _ _ _];
            ds_max_src2_f64 [211 211 211 211 211 _ _ _ _];
        }
        Ds [B64] [None B32] [GDS_ONLY] {
            ds_add_gs_reg_rtn [_ _ _ _ _ _ 122 122 _];
            ds_sub_gs_reg_rtn [_ _ _ _ _ _ 123 123 _];
        }
        Ds [B32] [B32 B32 B128] [] {
            ds_bvh_stack_rtn_b32 [_ _ _ _ _ _ 173 173 224] .named(Gfx12, "ds_bvh_stack_push4_pop1_rtn_b32");
        }
        Ds [B32] [B32 B32 B256] [] {
            ds_bvh_stack_push8_pop1_rtn_b32 [_ _ _ _ _ _ _ _ 225];
        }
        Ds [B64] [B32 B32 B256] [] {
            ds_bvh_stack_push8_pop2_rtn_b64 [_ _ _ _ _ _ _ _ 226];
        }
    }};
}
