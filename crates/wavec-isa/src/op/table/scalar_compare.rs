//! Scalar comparisons. The parent module explains the rows.

macro_rules! scalar_compare {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Sopc [] [B32 B32] [WRITES_SCC] {
            s_cmp_eq_i32 [0 0 0 0 0 0 0 0 0] .compares(Eq, I32);
            s_cmp_lg_i32 [1 1 1 1 1 1 1 1 1] .compares(Ne, I32);
            s_cmp_gt_i32 [2 2 2 2 2 2 2 2 2] .compares(Gt, I32);
            s_cmp_ge_i32 [3 3 3 3 3 3 3 3 3] .compares(Ge, I32);
            s_cmp_lt_i32 [4 4 4 4 4 4 4 4 4] .compares(Lt, I32);
            s_cmp_le_i32 [5 5 5 5 5 5 5 5 5] .compares(Le, I32);
            s_cmp_eq_u32 [6 6 6 6 6 6 6 6 6] .compares(Eq, U32);
            s_cmp_lg_u32 [7 7 7 7 7 7 7 7 7] .compares(Ne, U32);
            s_cmp_gt_u32 [8 8 8 8 8 8 8 8 8] .compares(Gt, U32);
            s_cmp_ge_u32 [9 9 9 9 9 9 9 9 9] .compares(Ge, U32);
            s_cmp_lt_u32 [10 10 10 10 10 10 10 10 10] .compares(Lt, U32);
            s_cmp_le_u32 [11 11 11 11 11 11 11 11 11] .compares(Le, U32);
        }
        Sopc [] [B64 B64] [WRITES_SCC] {
            s_cmp_eq_u64 [_ _ 18 18 18 18 16 16 16] .compares(Eq, U64);
            s_cmp_lg_u64 [_ _ 19 19 19 19 17 17 17] .compares(Ne, U64);
        }
        Sopc [] [F32 F32] [WRITES_SCC] {
            s_cmp_lt_f32 [_ _ _ _ _ _ _ 65 65] .compares(Lt, F32);
            s_cmp_eq_f32 [_ _ _ _ _ _ _ 66 66] .compares(Eq, F32);
            s_cmp_le_f32 [_ _ _ _ _ _ _ 67 67] .compares(Le, F32);
            s_cmp_gt_f32 [_ _ _ _ _ _ _ 68 68] .compares(Gt, F32);
            s_cmp_lg_f32 [_ _ _ _ _ _ _ 69 69] .compares(Ne, F32);
            s_cmp_ge_f32 [_ _ _ _ _ _ _ 70 70] .compares(Ge, F32);
            s_cmp_o_f32 [_ _ _ _ _ _ _ 71 71] .compares(Ordered, F32);
            s_cmp_u_f32 [_ _ _ _ _ _ _ 72 72] .compares(Unordered, F32);
            s_cmp_nge_f32 [_ _ _ _ _ _ _ 73 73] .compares(NotGe, F32);
            s_cmp_nlg_f32 [_ _ _ _ _ _ _ 74 74] .compares(NotNe, F32);
            s_cmp_ngt_f32 [_ _ _ _ _ _ _ 75 75] .compares(NotGt, F32);
            s_cmp_nle_f32 [_ _ _ _ _ _ _ 76 76] .compares(NotLe, F32);
            s_cmp_neq_f32 [_ _ _ _ _ _ _ 77 77] .compares(NotEq, F32);
            s_cmp_nlt_f32 [_ _ _ _ _ _ _ 78 78] .compares(NotLt, F32);
        }
        Sopc [] [F16 F16] [WRITES_SCC] {
            s_cmp_lt_f16 [_ _ _ _ _ _ _ 81 81] .compares(Lt, F16);
            s_cmp_eq_f16 [_ _ _ _ _ _ _ 82 82] .compares(Eq, F16);
            s_cmp_le_f16 [_ _ _ _ _ _ _ 83 83] .compares(Le, F16);
            s_cmp_gt_f16 [_ _ _ _ _ _ _ 84 84] .compares(Gt, F16);
            s_cmp_lg_f16 [_ _ _ _ _ _ _ 85 85] .compares(Ne, F16);
            s_cmp_ge_f16 [_ _ _ _ _ _ _ 86 86] .compares(Ge, F16);
            s_cmp_o_f16 [_ _ _ _ _ _ _ 87 87] .compares(Ordered, F16);
            s_cmp_u_f16 [_ _ _ _ _ _ _ 88 88] .compares(Unordered, F16);
            s_cmp_nge_f16 [_ _ _ _ _ _ _ 89 89] .compares(NotGe, F16);
            s_cmp_nlg_f16 [_ _ _ _ _ _ _ 90 90] .compares(NotNe, F16);
            s_cmp_ngt_f16 [_ _ _ _ _ _ _ 91 91] .compares(NotGt, F16);
            s_cmp_nle_f16 [_ _ _ _ _ _ _ 92 92] .compares(NotLe, F16);
            s_cmp_neq_f16 [_ _ _ _ _ _ _ 93 93] .compares(NotEq, F16);
            s_cmp_nlt_f16 [_ _ _ _ _ _ _ 94 94] .compares(NotLt, F16);
        }
        Sopk [] [B32] [IMM WRITES_SCC] {
            s_cmpk_eq_i32 [3 3 2 2 3 3 3 3 _] .compares(Eq, I32);
            s_cmpk_lg_i32 [4 4 3 3 4 4 4 4 _] .compares(Ne, I32);
            s_cmpk_gt_i32 [5 5 4 4 5 5 5 5 _] .compares(Gt, I32);
            s_cmpk_ge_i32 [6 6 5 5 6 6 6 6 _] .compares(Ge, I32);
            s_cmpk_lt_i32 [7 7 6 6 7 7 7 7 _] .compares(Lt, I32);
            s_cmpk_le_i32 [8 8 7 7 8 8 8 8 _] .compares(Le, I32);
            s_cmpk_eq_u32 [9 9 8 8 9 9 9 9 _] .compares(Eq, U32);
            s_cmpk_lg_u32 [10 10 9 9 10 10 10 10 _] .compares(Ne, U32);
            s_cmpk_gt_u32 [11 11 10 10 11 11 11 11 _] .compares(Gt, U32);
            s_cmpk_ge_u32 [12 12 11 11 12 12 12 12 _] .compares(Ge, U32);
            s_cmpk_lt_u32 [13 13 12 12 13 13 13 13 _] .compares(Lt, U32);
            s_cmpk_le_u32 [14 14 13 13 14 14 14 14 _] .compares(Le, U32);
        }
    }};
}
