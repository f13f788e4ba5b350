//! Scalar memory. The parent module explains the rows.

macro_rules! scalar_memory {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Smem [B32] [B64 B32] [] {
            s_load_dword [0 0 0 0 0 0 0 0 0] .loads(4).named(Gfx11, "s_load_b32");
            s_scratch_load_dword [_ _ _ 5 5 _ _ _ _] .loads(4);
            s_load_i8 [_ _ _ _ _ _ _ _ 8] .loads(1).signed();
            s_load_u8 [_ _ _ _ _ _ _ _ 9] .loads(1);
            s_load_i16 [_ _ _ _ _ _ _ _ 10] .loads(2).signed();
            s_load_u16 [_ _ _ _ _ _ _ _ 11] .loads(2);
        }
        Smem [B64] [B64 B32] [] {
            s_load_dwordx2 [1 1 1 1 1 1 1 1 1] .loads(8).named(Gfx11, "s_load_b64");
            s_scratch_load_dwordx2 [_ _ _ 6 6 _ _ _ _] .loads(8);
        }
        Smem [B128] [B64 B32] [] {
            s_load_dwordx4 [2 2 2 2 2 2 2 2 2] .loads(16).named(Gfx11, "s_load_b128");
            s_scratch_load_dwordx4 [_ _ _ 7 7 _ _ _ _] .loads(16);
        }
        Smem [B256] [B64 B32] [] {
            s_load_dwordx8 [3 3 3 3 3 3 3 3 3] .loads(32).named(Gfx11, "s_load_b256");
        }
        Smem [B512] [B64 B32] [] {
            s_load_dwordx16 [4 4 4 4 4 4 4 4 4] .loads(64).named(Gfx11, "s_load_b512");
        }
        Smem [B32] [B128 B32] [] {
            s_buffer_load_dword [8 8 8 8 8 8 8 8 16] .loads(4).named(Gfx11, "s_buffer_load_b32");
            s_buffer_load_i8 [_ _ _ _ _ _ _ _ 24] .loads(1).signed();
            s_buffer_load_u8 [_ _ _ _ _ _ _ _ 25] .loads(1);
            s_buffer_load_i16 [_ _ _ _ _ _ _ _ 26] .loads(2).signed();
            s_buffer_load_u16 [_ _ _ _ _ _ _ _ 27] .loads(2);
        }
        Smem [B64] [B128 B32] [] {
            s_buffer_load_dwordx2 [9 9 9 9 9 9 9 9 17] .loads(8).named(Gfx11, "s_buffer_load_b64");
        }
        Smem [B128] [B128 B32] [] {
            s_buffer_load_dwordx4 [10 10 10 10 10 10 10 10 18] .loads(16).named(Gfx11, "s_buffer_load_b128");
        }
        Smem [B256] [B128 B32] [] {
            s_buffer_load_dwordx8 [11 11 11 11 11 11 11 11 19] .loads(32).named(Gfx11, "s_buffer_load_b256");
        }
        Smem [B512] [B128 B32] [] {
            s_buffer_load_dwordx16 [12 12 12 12 12 12 12 12 20] .loads(64).named(Gfx11, "s_buffer_load_b512");
        }
        Smem [] [] [] {
            s_gl1_inv [_ _ _ _ 31 31 32 32 _];
            s_dcache_inv [31 31 32 32 32 32 33 33 33];
            s_dcache_wb [_ _ 33 33 33 _ _ _ _];
            s_dcache_inv_vol [_ 29 34 34 _ _ _ _ _];
            s_dcache_wb_vol [_ _ 35 35 _ _ _ _ _];
        }
        Smem [B64] [] [] {
            s_memtime [30 30 36 36 36 36 _ _ _];
            s_memrealtime [_ _ 37 37 37 37 _ _ _];
        }
        Smem [] [B64 B32 B32] [IMM] {
            s_atc_probe [_ _ 38 38 38 38 34 34 34];
            s_prefetch_inst [_ _ _ _ _ _ _ _ 36];
            s_prefetch_data [_ _ _ _ _ _ _ _ 38];
        }
        Smem [] [B128 B32 B32] [IMM] {
            s_atc_probe_buffer [_ _ 39 39 39 39 35 35 35];
            s_buffer_prefetch_data [_ _ _ _ _ _ _ _ 39];
        }
        Smem [] [B64 B32 B32] [] {
            s_store_dword [_ _ 16 16 16 _ _ _ _] .stores(4);
            s_scratch_store_dword [_ _ _ 21 21 _ _ _ _] .stores(4);
        }
        Smem [] [B64 B32 B64] [] {
            s_store_dwordx2 [_ _ 17 17 17 _ _ _ _] .stores(8);
            s_scratch_store_dwordx2 [_ _ _ 22 22 _ _ _ _] .stores(8);
        }
        Smem [] [B64 B32 B128] [] {
            s_store_dwordx4 [_ _ 18 18 18 _ _ _ _] .stores(16);
            s_scratch_store_dwordx4 [_ _ _ 23 23 _ _ _ _] .stores(16);
        }
        Smem [] [B128 B32 B32] [] {
            s_buffer_store_dword [_ _ 24 24 24 _ _ _ _] .stores(4);
        }
        Smem [] [B128 B32 B64] [] {
            s_buffer_store_dwordx2 [_ _ 25 25 25 _ _ _ _] .stores(8);
        }
        Smem [] [B128 B32 B128] [] {
            s_buffer_store_dwordx4 [_ _ 26 26 26 _ _ _ _] .stores(16);
        }
        Smem [] [B64 B32] [] {
            s_dcache_discard [_ _ _ 40 40 _ _ _ _];
            s_dcache_discard_x2 [_ _ _ 41 41 _ _ _ _];
        }
        Smem [B32] [] [] {
            s_get_waveid_in_workgroup [_ _ _ _ 42 _ _ _ _];
        }
        Smem [B32] [B128 B32 B32] [] {
            s_buffer_atomic_swap [_ _ _ 64 64 _ _ _ _] .atomic(Swap, 4);
            s_buffer_atomic_add [_ _ _ 66 66 _ _ _ _] .atomic(Add, 4);
            s_buffer_atomic_sub [_ _ _ 67 67 _ _ _ _] .atomic(Sub, 4);
            s_buffer_atomic_smin [_ _ _ 68 68 _ _ _ _] .atomic(SignedMin, 4);
            s_buffer_atomic_umin [_ _ _ 69 69 _ _ _ _] .atomic(UnsignedMin, 4);
            s_buffer_atomic_smax [_ _ _ 70 70 _ _ _ _] .atomic(SignedMax, 4);
            s_buffer_atomic_umax [_ _ _ 71 71 _ _ _ _] .atomic(UnsignedMax, 4);
            s_buffer_atomic_and [_ _ _ 72 72 _ _ _ _] .atomic(And, 4);
            s_buffer_atomic_or [_ _ _ 73 73 _ _ _ _] .atomic(Or, 4);
            s_buffer_atomic_xor [_ _ _ 74 74 _ _ _ _] .atomic(Xor, 4);
            s_buffer_atomic_inc [_ _ _ 75 75 _ _ _ _] .atomic(Increment, 4);
            s_buffer_atomic_dec [_ _ _ 76 76 _ _ _ _] .atomic(Decrement, 4);
        }
        Smem [B32] [B128 B32 B64] [] {
            s_buffer_atomic_cmpswap [_ _ _ 65 65 _ _ _ _] .atomic(CompareSwap, 4);
        }
        Smem [B64] [B128 B32 B64] [] {
            s_buffer_atomic_swap_x2 [_ _ _ 96 96 _ _ _ _] .atomic(Swap, 8);
            s_buffer_atomic_add_x2 [_ _ _ 98 98 _ _ _ _] .atomic(Add, 8);
            s_buffer_atomic_sub_x2 [_ _ _ 99 99 _ _ _ _] .atomic(Sub, 8);
            s_buffer_atomic_smin_x2 [_ _ _ 100 100 _ _ _ _] .atomic(SignedMin, 8);
            s_buffer_atomic_umin_x2 [_ _ _ 101 101 _ _ _ _] .atomic(UnsignedMin, 8);
            s_buffer_atomic_smax_x2 [_ _ _ 102 102 _ _ _ _] .atomic(SignedMax, 8);
            s_buffer_atomic_umax_x2 [_ _ _ 103 103 _ _ _ _] .atomic(UnsignedMax, 8);
            s_buffer_atomic_and_x2 [_ _ _ 104 104 _ _ _ _] .atomic(And, 8);
            s_buffer_atomic_or_x2 [_ _ _ 105 105 _ _ _ _] .atomic(Or, 8);
            s_buffer_atomic_xor_x2 [_ _ _ 106 106 _ _ _ _] .atomic(Xor, 8);
            s_buffer_atomic_inc_x2 [_ _ _ 107 107 _ _ _ _] .atomic(Increment, 8);
            s_buffer_atomic_dec_x2 [_ _ _ 108 108 _ _ _ _] .atomic(Decrement, 8);
        }
        Smem [B64] [B128 B32 B128] [] {
            s_buffer_atomic_cmpswap_x2 [_ _ _ 97 97 _ _ _ _] .atomic(CompareSwap, 8);
        }
        Smem [B32] [B64 B32 B32] [] {
            s_atomic_swap [_ _ _ 128 128 _ _ _ _] .atomic(Swap, 4);
            s_atomic_add [_ _ _ 130 130 _ _ _ _] .atomic(Add, 4);
            s_atomic_sub [_ _ _ 131 131 _ _ _ _] .atomic(Sub, 4);
            s_atomic_smin [_ _ _ 132 132 _ _ _ _] .atomic(SignedMin, 4);
            s_atomic_umin [_ _ _ 133 133 _ _ _ _] .atomic(UnsignedMin, 4);
            s_atomic_smax [_ _ _ 134 134 _ _ _ _] .atomic(SignedMax, 4);
            s_atomic_umax [_ _ _ 135 135 _ _ _ _] .atomic(UnsignedMax, 4);
            s_atomic_and [_ _ _ 136 136 _ _ _ _] .atomic(And, 4);
            s_atomic_or [_ _ _ 137 137 _ _ _ _] .atomic(Or, 4);
            s_atomic_xor [_ _ _ 138 138 _ _ _ _] .atomic(Xor, 4);
            s_atomic_inc [_ _ _ 139 139 _ _ _ _] .atomic(Increment, 4);
            s_atomic_dec [_ _ _ 140 140 _ _ _ _] .atomic(Decrement, 4);
        }
        Smem [B32] [B64 B32 B64] [] {
            s_atomic_cmpswap [_ _ _ 129 129 _ _ _ _] .atomic(CompareSwap, 4);
        }
        Smem [B64] [B64 B32 B64] [] {
            s_atomic_swap_x2 [_ _ _ 160 160 _ _ _ _] .atomic(Swap, 8);
            s_atomic_add_x2 [_ _ _ 162 162 _ _ _ _] .atomic(Add, 8);
            s_atomic_sub_x2 [_ _ _ 163 163 _ _ _ _] .atomic(Sub, 8);
            s_atomic_smin_x2 [_ _ _ 164 164 _ _ _ _] .atomic(SignedMin, 8);
            s_atomic_umin_x2 [_ _ _ 165 165 _ _ _ _] .atomic(UnsignedMin, 8);
            s_atomic_smax_x2 [_ _ _ 166 166 _ _ _ _] .atomic(SignedMax, 8);
            s_atomic_umax_x2 [_ _ _ 167 167 _ _ _ _] .atomic(UnsignedMax, 8);
            s_atomic_and_x2 [_ _ _ 168 168 _ _ _ _] .atomic(And, 8);
            s_atomic_or_x2 [_ _ _ 169 169 _ _ _ _] .atomic(Or, 8);
            s_atomic_xor_x2 [_ _ _ 170 170 _ _ _ _] .atomic(Xor, 8);
            s_atomic_inc_x2 [_ _ _ 171 171 _ _ _ _] .atomic(Increment, 8);
            s_atomic_dec_x2 [_ _ _ 172 172 _ _ _ _] .atomic(Decrement, 8);
        }
        Smem [B64] [B64 B32 B128] [] {
            s_atomic_cmpswap_x2 [_ _ _ 161 161 _ _ _ _] .atomic(CompareSwap, 8);
        }
        Smem [B96] [B64 B32] [] {
            s_load_b96 [_ _ _ _ _ _ _ _ 5] .loads(12);
        }
        Smem [B96] [B128 B32] [] {
            s_buffer_load_b96 [_ _ _ _ _ _ _ _ 21] .loads(12);
        }
        Smem [] [None B32 B32] [IMM] {
            s_prefetch_inst_pc_rel [_ _ _ _ _ _ _ _ 37];
            s_prefetch_data_pc_rel [_ _ _ _ _ _ _ _ 40];
        }
    }};
}
