//! Images. The parent module explains the rows.

macro_rules! image {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Mimg [Variable] [B256 Variable] [] {
            image_load [0 0 0 0 0 0 0 0 0] .image(Load, &[]);
            image_load_mip [1 1 1 1 1 1 1 1 1] .image(Load, &[P::LOD]);
            image_load_pck [2 2 2 2 2 2 2 2 2] .image(Load, &[P::PACKED]);
            image_load_pck_sgn [3 3 3 3 3 3 3 3 3] .image(Load, &[P::PACKED, P::SIGNED]);
            image_load_mip_pck [4 4 4 4 4 4 4 4 4] .image(Load, &[P::LOD, P::PACKED]);
            image_load_mip_pck_sgn [5 5 5 5 5 5 5 5 5] .image(Load, &[P::LOD, P::PACKED, P::SIGNED]);
            image_get_resinfo [14 14 14 14 14 14 23 23 23] .image(ResInfo, &[P::LOD]);
            image_msaa_load [_ _ _ _ 128 128 24 24 24] .image(MsaaLoad, &[]).needs(Feature::MsaaLoad);
        }
        Mimg [] [B256 Variable None Variable] [] {
            image_store [8 8 8 8 8 8 6 6 6] .image(Store, &[]);
            image_store_mip [9 9 9 9 9 9 7 7 7] .image(Store, &[P::LOD]);
            image_store_pck [10 10 10 10 10 10 8 8 8] .image(Store, &[P::PACKED]);
            image_store_mip_pck [11 11 11 11 11 11 9 9 9] .image(Store, &[P::LOD, P::PACKED]);
        }
        Mimg [Variable] [B256 Variable None Variable] [] {
            image_atomic_swap [15 15 16 16 15 15 10 10 10] .image(Atomic(Swap), &[]);
            image_atomic_cmpswap [16 16 17 17 16 16 11 11 11] .image(Atomic(CompareSwap), &[]);
            image_atomic_add [17 17 18 18 17 17 12 12 12] .image(Atomic(Add), &[]).named(Gfx12, "image_atomic_add_uint");
            image_atomic_sub [18 18 19 19 18 18 13 13 13] .image(Atomic(Sub), &[]).named(Gfx12, "image_atomic_sub_uint");
            image_atomic_smin [20 20 20 20 20 20 14 14 14] .image(Atomic(SignedMin), &[]).named(Gfx12, "image_atomic_min_int");
            image_atomic_umin [21 21 21 21 21 21 15 15 15] .image(Atomic(UnsignedMin), &[]).named(Gfx12, "image_atomic_min_uint");
            image_atomic_smax [22 22 22 22 22 22 16 16 16] .image(Atomic(SignedMax), &[]).named(Gfx12, "image_atomic_max_int");
            image_atomic_umax [23 23 23 23 23 23 17 17 17] .image(Atomic(UnsignedMax), &[]).named(Gfx12, "image_atomic_max_uint");
            image_atomic_and [24 24 24 24 24 24 18 18 18] .image(Atomic(And), &[]);
            image_atomic_or [25 25 25 25 25 25 19 19 19] .image(Atomic(Or), &[]);
            image_atomic_xor [26 26 26 26 26 26 20 20 20] .image(Atomic(Xor), &[]);
            image_atomic_inc [27 27 27 27 27 27 21 21 21] .image(Atomic(Increment), &[]).named(Gfx12, "image_atomic_inc_uint");
            image_atomic_dec [28 28 28 28 28 28 22 22 22] .image(Atomic(Decrement), &[]).named(Gfx12, "image_atomic_dec_uint");
            image_atomic_fcmpswap [29 29 _ _ 29 29 _ _ _] .image(Atomic(FloatCompareSwap), &[]);
            image_atomic_fmin [30 30 _ _ 30 30 _ _ 132] .image(Atomic(FloatMin), &[]).named(Gfx12, "image_atomic_min_flt");
            image_atomic_fmax [31 31 _ _ 31 31 _ _ 133] .image(Atomic(FloatMax), &[]).named(Gfx12, "image_atomic_max_flt");
            image_atomic_add_flt [_ _ _ _ _ _ _ _ 131] .image(Atomic(FloatAdd), &[]);
            image_atomic_pk_add_f16 [_ _ _ _ _ _ _ _ 134] .image(Atomic(PackedHalfAdd), &[]);
            image_atomic_pk_add_bf16 [_ _ _ _ _ _ _ _ 135] .image(Atomic(PackedBfloatAdd), &[]);
        }
        Mimg [Variable] [B256 Variable B128] [] {
            image_sample [32 32 32 32 32 32 27 27 27] .image(Sample, &[]);
            image_sample_cl [33 33 33 33 33 33 64 64 64] .image(Sample, &[P::MIN_LOD]);
            image_sample_d [34 34 34 34 34 34 28 28 28] .image(Sample, &[P::GRADIENTS]);
            image_sample_d_cl [35 35 35 35 35 35 65 65 65] .image(Sample, &[P::GRADIENTS, P::MIN_LOD]);
            image_sample_l [36 36 36 36 36 36 29 29 29] .image(Sample, &[P::LOD]);
            image_sample_b [37 37 37 37 37 37 30 30 30] .image(Sample, &[P::BIAS]);
            image_sample_b_cl [38 38 38 38 38 38 66 66 66] .image(Sample, &[P::BIAS, P::MIN_LOD]);
            image_sample_lz [39 39 39 39 39 39 31 31 31] .image(Sample, &[P::ZERO_LOD]);
            image_sample_c [40 40 40 40 40 40 32 32 32] .image(Sample, &[P::COMPARE]);
            image_sample_c_cl [41 41 41 41 41 41 67 67 67] .image(Sample, &[P::COMPARE, P::MIN_LOD]);
            image_sample_c_d [42 42 42 42 42 42 33 33 33] .image(Sample, &[P::COMPARE, P::GRADIENTS]);
            image_sample_c_d_cl [43 43 43 43 43 43 68 68 68] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::MIN_LOD]);
            image_sample_c_l [44 44 44 44 44 44 34 34 34] .image(Sample, &[P::COMPARE, P::LOD]);
            image_sample_c_b [45 45 45 45 45 45 35 35 35] .image(Sample, &[P::COMPARE, P::BIAS]);
            image_sample_c_b_cl [46 46 46 46 46 46 69 69 69] .image(Sample, &[P::COMPARE, P::BIAS, P::MIN_LOD]);
            image_sample_c_lz [47 47 47 47 47 47 36 36 36] .image(Sample, &[P::COMPARE, P::ZERO_LOD]);
            image_sample_o [48 48 48 48 48 48 37 37 37] .image(Sample, &[P::OFFSET]);
            image_sample_cl_o [49 49 49 49 49 49 70 70 70] .image(Sample, &[P::MIN_LOD, P::OFFSET]);
            image_sample_d_o [50 50 50 50 50 50 38 38 38] .image(Sample, &[P::GRADIENTS, P::OFFSET]);
            image_sample_d_cl_o [51 51 51 51 51 51 71 71 71] .image(Sample, &[P::GRADIENTS, P::MIN_LOD, P::OFFSET]);
            image_sample_l_o [52 52 52 52 52 52 39 39 39] .image(Sample, &[P::LOD, P::OFFSET]);
            image_sample_b_o [53 53 53 53 53 53 40 40 40] .image(Sample, &[P::BIAS, P::OFFSET]);
            image_sample_b_cl_o [54 54 54 54 54 54 72 72 72] .image(Sample, &[P::BIAS, P::MIN_LOD, P::OFFSET]);
            image_sample_lz_o [55 55 55 55 55 55 41 41 41] .image(Sample, &[P::ZERO_LOD, P::OFFSET]);
            image_sample_c_o [56 56 56 56 56 56 42 42 42] .image(Sample, &[P::COMPARE, P::OFFSET]);
            image_sample_c_cl_o [57 57 57 57 57 57 73 73 73] .image(Sample, &[P::COMPARE, P::MIN_LOD, P::OFFSET]);
            image_sample_c_d_o [58 58 58 58 58 58 43 43 43] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::OFFSET]);
            image_sample_c_d_cl_o [59 59 59 59 59 59 74 74 74] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::MIN_LOD, P::OFFSET]);
            image_sample_c_l_o [60 60 60 60 60 60 44 44 44] .image(Sample, &[P::COMPARE, P::LOD, P::OFFSET]);
            image_sample_c_b_o [61 61 61 61 61 61 45 45 45] .image(Sample, &[P::COMPARE, P::BIAS, P::OFFSET]);
            image_sample_c_b_cl_o [62 62 62 62 62 62 75 75 75] .image(Sample, &[P::COMPARE, P::BIAS, P::MIN_LOD, P::OFFSET]);
            image_sample_c_lz_o [63 63 63 63 63 63 46 46 46] .image(Sample, &[P::COMPARE, P::ZERO_LOD, P::OFFSET]);
            image_gather4 [64 64 64 64 64 64 47 47 47] .image(Gather, &[]);
            image_gather4_cl [65 65 65 65 65 65 96 96 96] .image(Gather, &[P::MIN_LOD]);
            image_gather4_l [68 68 68 68 68 68 48 48 48] .image(Gather, &[P::LOD]);
            image_gather4_b [69 69 69 69 69 69 49 49 49] .image(Gather, &[P::BIAS]);
            image_gather4_b_cl [70 70 70 70 70 70 97 97 97] .image(Gather, &[P::BIAS, P::MIN_LOD]);
            image_gather4_lz [71 71 71 71 71 71 50 50 50] .image(Gather, &[P::ZERO_LOD]);
            image_gather4_c [72 72 72 72 72 72 51 51 51] .image(Gather, &[P::COMPARE]);
            image_gather4_c_cl [73 73 73 73 73 73 98 98 98] .image(Gather, &[P::COMPARE, P::MIN_LOD]);
            image_gather4_c_l [76 76 76 76 76 76 99 99 99] .image(Gather, &[P::COMPARE, P::LOD]);
            image_gather4_c_b [77 77 77 77 77 77 100 100 100] .image(Gather, &[P::COMPARE, P::BIAS]);
            image_gather4_c_b_cl [78 78 78 78 78 78 101 101 101] .image(Gather, &[P::COMPARE, P::BIAS, P::MIN_LOD]);
            image_gather4_c_lz [79 79 79 79 79 79 52 52 52] .image(Gather, &[P::COMPARE, P::ZERO_LOD]);
            image_gather4_o [80 80 80 80 80 80 53 53 53] .image(Gather, &[P::OFFSET]);
            image_gather4_cl_o [81 81 81 81 81 81 _ _ _] .image(Gather, &[P::MIN_LOD, P::OFFSET]);
            image_gather4_l_o [84 84 84 84 84 84 _ _ _] .image(Gather, &[P::LOD, P::OFFSET]);
            image_gather4_b_o [85 85 85 85 85 85 _ _ _] .image(Gather, &[P::BIAS, P::OFFSET]);
            image_gather4_b_cl_o [86 86 86 86 86 86 _ _ _] .image(Gather, &[P::BIAS, P::MIN_LOD, P::OFFSET]);
            image_gather4_lz_o [87 87 87 87 87 87 54 54 54] .image(Gather, &[P::ZERO_LOD, P::OFFSET]);
            image_gather4_c_o [88 88 88 88 88 88 _ _ _] .image(Gather, &[P::COMPARE, P::OFFSET]);
            image_gather4_c_cl_o [89 89 89 89 89 89 _ _ _] .image(Gather, &[P::COMPARE, P::MIN_LOD, P::OFFSET]);
            image_gather4_c_l_o [92 92 92 92 92 92 _ _ _] .image(Gather, &[P::COMPARE, P::LOD, P::OFFSET]);
            image_gather4_c_b_o [93 93 93 93 93 93 _ _ _] .image(Gather, &[P::COMPARE, P::BIAS, P::OFFSET]);
            image_gather4_c_b_cl_o [94 94 94 94 94 94 _ _ _] .image(Gather, &[P::COMPARE, P::BIAS, P::MIN_LOD, P::OFFSET]);
            image_gather4_c_lz_o [95 95 95 95 95 95 55 55 55] .image(Gather, &[P::COMPARE, P::ZERO_LOD, P::OFFSET]);
            image_get_lod [96 96 96 96 96 96 56 56 56] .image(GetLod, &[]);
            image_gather4h [_ _ _ 66 97 97 144 144 144] .image(GatherRow, &[]);
            image_sample_cd [104 104 104 104 104 104 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE]);
            image_sample_cd_cl [105 105 105 105 105 105 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::MIN_LOD]);
            image_sample_c_cd [106 106 106 106 106 106 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE]);
            image_sample_c_cd_cl [107 107 107 107 107 107 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::MIN_LOD]);
            image_sample_cd_o [108 108 108 108 108 108 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::OFFSET]);
            image_sample_cd_cl_o [109 109 109 109 109 109 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::MIN_LOD, P::OFFSET]);
            image_sample_c_cd_o [110 110 110 110 110 110 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::OFFSET]);
            image_sample_c_cd_cl_o [111 111 111 111 111 111 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::MIN_LOD, P::OFFSET]);
            image_sample_d_g16 [_ _ _ _ 162 162 57 57 57] .image(Sample, &[P::GRADIENTS, P::G16]);
            image_sample_d_cl_g16 [_ _ _ _ 163 163 95 95 95] .image(Sample, &[P::GRADIENTS, P::MIN_LOD, P::G16]);
            image_sample_c_d_g16 [_ _ _ _ 170 170 58 58 58] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::G16]);
            image_sample_c_d_cl_g16 [_ _ _ _ 171 171 84 84 84] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::MIN_LOD, P::G16]);
            image_sample_d_o_g16 [_ _ _ _ 178 178 59 59 59] .image(Sample, &[P::GRADIENTS, P::OFFSET, P::G16]);
            image_sample_d_cl_o_g16 [_ _ _ _ 179 179 85 85 85] .image(Sample, &[P::GRADIENTS, P::MIN_LOD, P::OFFSET, P::G16]);
            image_sample_c_d_o_g16 [_ _ _ _ 186 186 60 60 60] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::OFFSET, P::G16]);
            image_sample_c_d_cl_o_g16 [_ _ _ _ 187 187 86 86 86] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::MIN_LOD, P::OFFSET, P::G16]);
            image_sample_cd_g16 [_ _ _ _ 232 232 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::G16]);
            image_sample_cd_cl_g16 [_ _ _ _ 233 233 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::MIN_LOD, P::G16]);
            image_sample_c_cd_g16 [_ _ _ _ 234 234 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::G16]);
            image_sample_c_cd_cl_g16 [_ _ _ _ 235 235 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::MIN_LOD, P::G16]);
            image_sample_cd_o_g16 [_ _ _ _ 236 236 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::OFFSET, P::G16]);
            image_sample_cd_cl_o_g16 [_ _ _ _ 237 237 _ _ _] .image(Sample, &[P::GRADIENTS, P::COARSE, P::MIN_LOD, P::OFFSET, P::G16]);
            image_sample_c_cd_o_g16 [_ _ _ _ 238 238 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::OFFSET, P::G16]);
            image_sample_c_cd_cl_o_g16 [_ _ _ _ 239 239 _ _ _] .image(Sample, &[P::COMPARE, P::GRADIENTS, P::COARSE, P::MIN_LOD, P::OFFSET, P::G16]);
        }
        Mimg [Variable] [B128 Variable] [] {
            image_bvh_intersect_ray [_ _ _ _ 230 230 25 25 25] .image(Bvh, &[]).needs(Feature::RayTracing);
            image_bvh64_intersect_ray [_ _ _ _ 231 231 26 26 26] .image(Bvh64, &[]).needs(Feature::RayTracing);
            image_bvh_dual_intersect_ray [_ _ _ _ _ _ _ _ 128] .image(BvhDual, &[]);
            image_bvh8_intersect_ray [_ _ _ _ _ _ _ _ 129] .image(Bvh8, &[]);
        }
    }};
}
