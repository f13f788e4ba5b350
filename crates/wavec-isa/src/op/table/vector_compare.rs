//! Vector comparisons. The parent module explains the rows.

macro_rules! vector_compare {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Vopc [Mask] [F32 F32] [INPUT_MODS CLAMP SDWA DPP] {
            v_cmp_f_f32 [0 0 64 64 0 0 16 16 _] .compares(False, F32);
            v_cmp_lt_f32 [1 1 65 65 1 1 17 17 17] .compares(Lt, F32);
            v_cmp_eq_f32 [2 2 66 66 2 2 18 18 18] .compares(Eq, F32);
            v_cmp_le_f32 [3 3 67 67 3 3 19 19 19] .compares(Le, F32);
            v_cmp_gt_f32 [4 4 68 68 4 4 20 20 20] .compares(Gt, F32);
            v_cmp_lg_f32 [5 5 69 69 5 5 21 21 21] .compares(Ne, F32);
            v_cmp_ge_f32 [6 6 70 70 6 6 22 22 22] .compares(Ge, F32);
            v_cmp_o_f32 [7 7 71 71 7 7 23 23 23] .compares(Ordered, F32);
            v_cmp_u_f32 [8 8 72 72 8 8 24 24 24] .compares(Unordered, F32);
            v_cmp_nge_f32 [9 9 73 73 9 9 25 25 25] .compares(NotGe, F32);
            v_cmp_nlg_f32 [10 10 74 74 10 10 26 26 26] .compares(NotNe, F32);
            v_cmp_ngt_f32 [11 11 75 75 11 11 27 27 27] .compares(NotGt, F32);
            v_cmp_nle_f32 [12 12 76 76 12 12 28 28 28] .compares(NotLe, F32);
            v_cmp_neq_f32 [13 13 77 77 13 13 29 29 29] .compares(NotEq, F32);
            v_cmp_nlt_f32 [14 14 78 78 14 14 30 30 30] .compares(NotLt, F32);
            v_cmp_tru_f32 [15 15 79 79 15 15 31 31 _] .compares(True, F32).named(Gfx11, "v_cmp_t_f32");
        }
        Vopc [Mask] [F32 F32] [WRITES_EXEC INPUT_MODS CLAMP SDWA DPP] {
            v_cmpx_f_f32 [16 16 80 80 16 16 144 144 _] .compares(False, F32);
            v_cmpx_lt_f32 [17 17 81 81 17 17 145 145 145] .compares(Lt, F32);
            v_cmpx_eq_f32 [18 18 82 82 18 18 146 146 146] .compares(Eq, F32);
            v_cmpx_le_f32 [19 19 83 83 19 19 147 147 147] .compares(Le, F32);
            v_cmpx_gt_f32 [20 20 84 84 20 20 148 148 148] .compares(Gt, F32);
            v_cmpx_lg_f32 [21 21 85 85 21 21 149 149 149] .compares(Ne, F32);
            v_cmpx_ge_f32 [22 22 86 86 22 22 150 150 150] .compares(Ge, F32);
            v_cmpx_o_f32 [23 23 87 87 23 23 151 151 151] .compares(Ordered, F32);
            v_cmpx_u_f32 [24 24 88 88 24 24 152 152 152] .compares(Unordered, F32);
            v_cmpx_nge_f32 [25 25 89 89 25 25 153 153 153] .compares(NotGe, F32);
            v_cmpx_nlg_f32 [26 26 90 90 26 26 154 154 154] .compares(NotNe, F32);
            v_cmpx_ngt_f32 [27 27 91 91 27 27 155 155 155] .compares(NotGt, F32);
            v_cmpx_nle_f32 [28 28 92 92 28 28 156 156 156] .compares(NotLe, F32);
            v_cmpx_neq_f32 [29 29 93 93 29 29 157 157 157] .compares(NotEq, F32);
            v_cmpx_nlt_f32 [30 30 94 94 30 30 158 158 158] .compares(NotLt, F32);
            v_cmpx_tru_f32 [31 31 95 95 31 31 159 159 _] .compares(True, F32).named(Gfx11, "v_cmpx_t_f32");
        }
        Vopc [Mask] [F64 F64] [INPUT_MODS CLAMP] {
            v_cmp_f_f64 [32 32 96 96 32 32 32 32 _] .compares(False, F64);
            v_cmp_lt_f64 [33 33 97 97 33 33 33 33 33] .compares(Lt, F64);
            v_cmp_eq_f64 [34 34 98 98 34 34 34 34 34] .compares(Eq, F64);
            v_cmp_le_f64 [35 35 99 99 35 35 35 35 35] .compares(Le, F64);
            v_cmp_gt_f64 [36 36 100 100 36 36 36 36 36] .compares(Gt, F64);
            v_cmp_lg_f64 [37 37 101 101 37 37 37 37 37] .compares(Ne, F64);
            v_cmp_ge_f64 [38 38 102 102 38 38 38 38 38] .compares(Ge, F64);
            v_cmp_o_f64 [39 39 103 103 39 39 39 39 39] .compares(Ordered, F64);
            v_cmp_u_f64 [40 40 104 104 40 40 40 40 40] .compares(Unordered, F64);
            v_cmp_nge_f64 [41 41 105 105 41 41 41 41 41] .compares(NotGe, F64);
            v_cmp_nlg_f64 [42 42 106 106 42 42 42 42 42] .compares(NotNe, F64);
            v_cmp_ngt_f64 [43 43 107 107 43 43 43 43 43] .compares(NotGt, F64);
            v_cmp_nle_f64 [44 44 108 108 44 44 44 44 44] .compares(NotLe, F64);
            v_cmp_neq_f64 [45 45 109 109 45 45 45 45 45] .compares(NotEq, F64);
            v_cmp_nlt_f64 [46 46 110 110 46 46 46 46 46] .compares(NotLt, F64);
            v_cmp_tru_f64 [47 47 111 111 47 47 47 47 _] .compares(True, F64).named(Gfx11, "v_cmp_t_f64");
        }
        Vopc [Mask] [F64 F64] [WRITES_EXEC INPUT_MODS CLAMP] {
            v_cmpx_f_f64 [48 48 112 112 48 48 160 160 _] .compares(False, F64);
            v_cmpx_lt_f64 [49 49 113 113 49 49 161 161 161] .compares(Lt, F64);
            v_cmpx_eq_f64 [50 50 114 114 50 50 162 162 162] .compares(Eq, F64);
            v_cmpx_le_f64 [51 51 115 115 51 51 163 163 163] .compares(Le, F64);
            v_cmpx_gt_f64 [52 52 116 116 52 52 164 164 164] .compares(Gt, F64);
            v_cmpx_lg_f64 [53 53 117 117 53 53 165 165 165] .compares(Ne, F64);
            v_cmpx_ge_f64 [54 54 118 118 54 54 166 166 166] .compares(Ge, F64);
            v_cmpx_o_f64 [55 55 119 119 55 55 167 167 167] .compares(Ordered, F64);
            v_cmpx_u_f64 [56 56 120 120 56 56 168 168 168] .compares(Unordered, F64);
            v_cmpx_nge_f64 [57 57 121 121 57 57 169 169 169] .compares(NotGe, F64);
            v_cmpx_nlg_f64 [58 58 122 122 58 58 170 170 170] .compares(NotNe, F64);
            v_cmpx_ngt_f64 [59 59 123 123 59 59 171 171 171] .compares(NotGt, F64);
            v_cmpx_nle_f64 [60 60 124 124 60 60 172 172 172] .compares(NotLe, F64);
            v_cmpx_neq_f64 [61 61 125 125 61 61 173 173 173] .compares(NotEq, F64);
            v_cmpx_nlt_f64 [62 62 126 126 62 62 174 174 174] .compares(NotLt, F64);
            v_cmpx_tru_f64 [63 63 127 127 63 63 175 175 _] .compares(True, F64).named(Gfx11, "v_cmpx_t_f64");
        }
        Vopc [Mask] [B32 B32] [SDWA DPP] {
            v_cmp_f_i32 [128 128 192 192 128 128 64 64 _] .compares(False, I32);
            v_cmp_lt_i32 [129 129 193 193 129 129 65 65 65] .compares(Lt, I32);
            v_cmp_eq_i32 [130 130 194 194 130 130 66 66 66] .compares(Eq, I32);
            v_cmp_le_i32 [131 131 195 195 131 131 67 67 67] .compares(Le, I32);
            v_cmp_gt_i32 [132 132 196 196 132 132 68 68 68] .compares(Gt, I32);
            v_cmp_ne_i32 [133 133 197 197 133 133 69 69 69] .compares(Ne, I32);
            v_cmp_ge_i32 [134 134 198 198 134 134 70 70 70] .compares(Ge, I32);
            v_cmp_t_i32 [135 135 199 199 135 135 71 71 _] .compares(True, I32);
            v_cmp_f_u32 [192 192 200 200 192 192 72 72 _] .compares(False, U32);
            v_cmp_lt_u32 [193 193 201 201 193 193 73 73 73] .compares(Lt, U32);
            v_cmp_eq_u32 [194 194 202 202 194 194 74 74 74] .compares(Eq, U32);
            v_cmp_le_u32 [195 195 203 203 195 195 75 75 75] .compares(Le, U32);
            v_cmp_gt_u32 [196 196 204 204 196 196 76 76 76] .compares(Gt, U32);
            v_cmp_ne_u32 [197 197 205 205 197 197 77 77 77] .compares(Ne, U32);
            v_cmp_ge_u32 [198 198 206 206 198 198 78 78 78] .compares(Ge, U32);
            v_cmp_t_u32 [199 199 207 207 199 199 79 79 _] .compares(True, U32);
        }
        Vopc [Mask] [F32 B32] [INPUT_MODS SDWA DPP] {
            v_cmp_class_f32 [136 136 16 16 136 136 126 126 126];
        }
        Vopc [Mask] [B16 B16] [SDWA DPP] {
            v_cmp_lt_i16 [_ _ 161 161 137 137 49 49 49] .compares(Lt, I16);
            v_cmp_eq_i16 [_ _ 162 162 138 138 50 50 50] .compares(Eq, I16);
            v_cmp_le_i16 [_ _ 163 163 139 139 51 51 51] .compares(Le, I16);
            v_cmp_gt_i16 [_ _ 164 164 140 140 52 52 52] .compares(Gt, I16);
            v_cmp_ne_i16 [_ _ 165 165 141 141 53 53 53] .compares(Ne, I16);
            v_cmp_ge_i16 [_ _ 166 166 142 142 54 54 54] .compares(Ge, I16);
            v_cmp_lt_u16 [_ _ 169 169 169 169 57 57 57] .compares(Lt, U16);
            v_cmp_eq_u16 [_ _ 170 170 170 170 58 58 58] .compares(Eq, U16);
            v_cmp_le_u16 [_ _ 171 171 171 171 59 59 59] .compares(Le, U16);
            v_cmp_gt_u16 [_ _ 172 172 172 172 60 60 60] .compares(Gt, U16);
            v_cmp_ne_u16 [_ _ 173 173 173 173 61 61 61] .compares(Ne, U16);
            v_cmp_ge_u16 [_ _ 174 174 174 174 62 62 62] .compares(Ge, U16);
        }
        Vopc [Mask] [F16 B16] [INPUT_MODS SDWA DPP] {
            v_cmp_class_f16 [_ _ 20 20 143 143 125 125 125];
        }
        Vopc [Mask] [B32 B32] [WRITES_EXEC SDWA DPP] {
            v_cmpx_f_i32 [144 144 208 208 144 144 192 192 _] .compares(False, I32);
            v_cmpx_lt_i32 [145 145 209 209 145 145 193 193 193] .compares(Lt, I32);
            v_cmpx_eq_i32 [146 146 210 210 146 146 194 194 194] .compares(Eq, I32);
            v_cmpx_le_i32 [147 147 211 211 147 147 195 195 195] .compares(Le, I32);
            v_cmpx_gt_i32 [148 148 212 212 148 148 196 196 196] .compares(Gt, I32);
            v_cmpx_ne_i32 [149 149 213 213 149 149 197 197 197] .compares(Ne, I32);
            v_cmpx_ge_i32 [150 150 214 214 150 150 198 198 198] .compares(Ge, I32);
            v_cmpx_t_i32 [151 151 215 215 151 151 199 199 _] .compares(True, I32);
            v_cmpx_f_u32 [208 208 216 216 208 208 200 200 _] .compares(False, U32);
            v_cmpx_lt_u32 [209 209 217 217 209 209 201 201 201] .compares(Lt, U32);
            v_cmpx_eq_u32 [210 210 218 218 210 210 202 202 202] .compares(Eq, U32);
            v_cmpx_le_u32 [211 211 219 219 211 211 203 203 203] .compares(Le, U32);
            v_cmpx_gt_u32 [212 212 220 220 212 212 204 204 204] .compares(Gt, U32);
            v_cmpx_ne_u32 [213 213 221 221 213 213 205 205 205] .compares(Ne, U32);
            v_cmpx_ge_u32 [214 214 222 222 214 214 206 206 206] .compares(Ge, U32);
            v_cmpx_t_u32 [215 215 223 223 215 215 207 207 _] .compares(True, U32);
        }
        Vopc [Mask] [F32 B32] [WRITES_EXEC INPUT_MODS SDWA DPP] {
            v_cmpx_class_f32 [152 152 17 17 152 152 254 254 254];
        }
        Vopc [Mask] [B16 B16] [WRITES_EXEC SDWA DPP] {
            v_cmpx_lt_i16 [_ _ 177 177 153 153 177 177 177] .compares(Lt, I16);
            v_cmpx_eq_i16 [_ _ 178 178 154 154 178 178 178] .compares(Eq, I16);
            v_cmpx_le_i16 [_ _ 179 179 155 155 179 179 179] .compares(Le, I16);
            v_cmpx_gt_i16 [_ _ 180 180 156 156 180 180 180] .compares(Gt, I16);
            v_cmpx_ne_i16 [_ _ 181 181 157 157 181 181 181] .compares(Ne, I16);
            v_cmpx_ge_i16 [_ _ 182 182 158 158 182 182 182] .compares(Ge, I16);
            v_cmpx_lt_u16 [_ _ 185 185 185 185 185 185 185] .compares(Lt, U16);
            v_cmpx_eq_u16 [_ _ 186 186 186 186 186 186 186] .compares(Eq, U16);
            v_cmpx_le_u16 [_ _ 187 187 187 187 187 187 187] .compares(Le, U16);
            v_cmpx_gt_u16 [_ _ 188 188 188 188 188 188 188] .compares(Gt, U16);
            v_cmpx_ne_u16 [_ _ 189 189 189 189 189 189 189] .compares(Ne, U16);
            v_cmpx_ge_u16 [_ _ 190 190 190 190 190 190 190] .compares(Ge, U16);
        }
        Vopc [Mask] [F16 B16] [WRITES_EXEC INPUT_MODS SDWA DPP] {
            v_cmpx_class_f16 [_ _ 21 21 159 159 253 253 253];
        }
        Vopc [Mask] [I64 I64] [] {
            v_cmp_f_i64 [160 160 224 224 160 160 80 80 _] .compares(False, I64);
            v_cmp_lt_i64 [161 161 225 225 161 161 81 81 81] .compares(Lt, I64);
            v_cmp_eq_i64 [162 162 226 226 162 162 82 82 82] .compares(Eq, I64);
            v_cmp_le_i64 [163 163 227 227 163 163 83 83 83] .compares(Le, I64);
            v_cmp_gt_i64 [164 164 228 228 164 164 84 84 84] .compares(Gt, I64);
            v_cmp_ne_i64 [165 165 229 229 165 165 85 85 85] .compares(Ne, I64);
            v_cmp_ge_i64 [166 166 230 230 166 166 86 86 86] .compares(Ge, I64);
            v_cmp_t_i64 [167 167 231 231 167 167 87 87 _] .compares(True, I64);
        }
        Vopc [Mask] [F64 B32] [INPUT_MODS] {
            v_cmp_class_f64 [168 168 18 18 168 168 127 127 127];
        }
        Vopc [Mask] [I64 I64] [WRITES_EXEC] {
            v_cmpx_f_i64 [176 176 240 240 176 176 208 208 _] .compares(False, I64);
            v_cmpx_lt_i64 [177 177 241 241 177 177 209 209 209] .compares(Lt, I64);
            v_cmpx_eq_i64 [178 178 242 242 178 178 210 210 210] .compares(Eq, I64);
            v_cmpx_le_i64 [179 179 243 243 179 179 211 211 211] .compares(Le, I64);
            v_cmpx_gt_i64 [180 180 244 244 180 180 212 212 212] .compares(Gt, I64);
            v_cmpx_ne_i64 [181 181 245 245 181 181 213 213 213] .compares(Ne, I64);
            v_cmpx_ge_i64 [182 182 246 246 182 182 214 214 214] .compares(Ge, I64);
            v_cmpx_t_i64 [183 183 247 247 183 183 215 215 _] .compares(True, I64);
        }
        Vopc [Mask] [F64 B32] [WRITES_EXEC INPUT_MODS] {
            v_cmpx_class_f64 [184 184 19 19 184 184 255 255 255];
        }
        Vopc [Mask] [F16 F16] [INPUT_MODS CLAMP SDWA DPP] {
            v_cmp_f_f16 [_ _ 32 32 200 200 0 0 _] .compares(False, F16);
            v_cmp_lt_f16 [_ _ 33 33 201 201 1 1 1] .compares(Lt, F16);
            v_cmp_eq_f16 [_ _ 34 34 202 202 2 2 2] .compares(Eq, F16);
            v_cmp_le_f16 [_ _ 35 35 203 203 3 3 3] .compares(Le, F16);
            v_cmp_gt_f16 [_ _ 36 36 204 204 4 4 4] .compares(Gt, F16);
            v_cmp_lg_f16 [_ _ 37 37 205 205 5 5 5] .compares(Ne, F16);
            v_cmp_ge_f16 [_ _ 38 38 206 206 6 6 6] .compares(Ge, F16);
            v_cmp_o_f16 [_ _ 39 39 207 207 7 7 7] .compares(Ordered, F16);
            v_cmp_u_f16 [_ _ 40 40 232 232 8 8 8] .compares(Unordered, F16);
            v_cmp_nge_f16 [_ _ 41 41 233 233 9 9 9] .compares(NotGe, F16);
            v_cmp_nlg_f16 [_ _ 42 42 234 234 10 10 10] .compares(NotNe, F16);
            v_cmp_ngt_f16 [_ _ 43 43 235 235 11 11 11] .compares(NotGt, F16);
            v_cmp_nle_f16 [_ _ 44 44 236 236 12 12 12] .compares(NotLe, F16);
            v_cmp_neq_f16 [_ _ 45 45 237 237 13 13 13] .compares(NotEq, F16);
            v_cmp_nlt_f16 [_ _ 46 46 238 238 14 14 14] .compares(NotLt, F16);
            v_cmp_tru_f16 [_ _ 47 47 239 239 15 15 _] .compares(True, F16).named(Gfx11, "v_cmp_t_f16");
        }
        Vopc [Mask] [F16 F16] [WRITES_EXEC INPUT_MODS CLAMP SDWA DPP] {
            v_cmpx_f_f16 [_ _ 48 48 216 216 128 128 _] .compares(False, F16);
            v_cmpx_lt_f16 [_ _ 49 49 217 217 129 129 129] .compares(Lt, F16);
            v_cmpx_eq_f16 [_ _ 50 50 218 218 130 130 130] .compares(Eq, F16);
            v_cmpx_le_f16 [_ _ 51 51 219 219 131 131 131] .compares(Le, F16);
            v_cmpx_gt_f16 [_ _ 52 52 220 220 132 132 132] .compares(Gt, F16);
            v_cmpx_lg_f16 [_ _ 53 53 221 221 133 133 133] .compares(Ne, F16);
            v_cmpx_ge_f16 [_ _ 54 54 222 222 134 134 134] .compares(Ge, F16);
            v_cmpx_o_f16 [_ _ 55 55 223 223 135 135 135] .compares(Ordered, F16);
            v_cmpx_u_f16 [_ _ 56 56 248 248 136 136 136] .compares(Unordered, F16);
            v_cmpx_nge_f16 [_ _ 57 57 249 249 137 137 137] .compares(NotGe, F16);
            v_cmpx_nlg_f16 [_ _ 58 58 250 250 138 138 138] .compares(NotNe, F16);
            v_cmpx_ngt_f16 [_ _ 59 59 251 251 139 139 139] .compares(NotGt, F16);
            v_cmpx_nle_f16 [_ _ 60 60 252 252 140 140 140] .compares(NotLe, F16);
            v_cmpx_neq_f16 [_ _ 61 61 253 253 141 141 141] .compares(NotEq, F16);
            v_cmpx_nlt_f16 [_ _ 62 62 254 254 142 142 142] .compares(NotLt, F16);
            v_cmpx_tru_f16 [_ _ 63 63 255 255 143 143 _] .compares(True, F16).named(Gfx11, "v_cmpx_t_f16");
        }
        Vopc [Mask] [B64 B64] [] {
            v_cmp_f_u64 [224 224 232 232 224 224 88 88 _] .compares(False, U64);
            v_cmp_lt_u64 [225 225 233 233 225 225 89 89 89] .compares(Lt, U64);
            v_cmp_eq_u64 [226 226 234 234 226 226 90 90 90] .compares(Eq, U64);
            v_cmp_le_u64 [227 227 235 235 227 227 91 91 91] .compares(Le, U64);
            v_cmp_gt_u64 [228 228 236 236 228 228 92 92 92] .compares(Gt, U64);
            v_cmp_ne_u64 [229 229 237 237 229 229 93 93 93] .compares(Ne, U64);
            v_cmp_ge_u64 [230 230 238 238 230 230 94 94 94] .compares(Ge, U64);
            v_cmp_t_u64 [231 231 239 239 231 231 95 95 _] .compares(True, U64);
        }
        Vopc [Mask] [B64 B64] [WRITES_EXEC] {
            v_cmpx_f_u64 [240 240 248 248 240 240 216 216 _] .compares(False, U64);
            v_cmpx_lt_u64 [241 241 249 249 241 241 217 217 217] .compares(Lt, U64);
            v_cmpx_eq_u64 [242 242 250 250 242 242 218 218 218] .compares(Eq, U64);
            v_cmpx_le_u64 [243 243 251 251 243 243 219 219 219] .compares(Le, U64);
            v_cmpx_gt_u64 [244 244 252 252 244 244 220 220 220] .compares(Gt, U64);
            v_cmpx_ne_u64 [245 245 253 253 245 245 221 221 221] .compares(Ne, U64);
            v_cmpx_ge_u64 [246 246 254 254 246 246 222 222 222] .compares(Ge, U64);
            v_cmpx_t_u64 [247 247 255 255 247 247 223 223 _] .compares(True, U64);
        }
        Vopc [Mask] [B16 B16] [SDWA] {
            v_cmp_f_i16 [_ _ 160 160 _ _ _ _ _] .compares(False, I16);
            v_cmp_t_i16 [_ _ 167 167 _ _ _ _ _] .compares(True, I16);
            v_cmp_f_u16 [_ _ 168 168 _ _ _ _ _] .compares(False, U16);
            v_cmp_t_u16 [_ _ 175 175 _ _ _ _ _] .compares(True, U16);
        }
        Vopc [Mask] [B16 B16] [WRITES_EXEC SDWA] {
            v_cmpx_f_i16 [_ _ 176 176 _ _ _ _ _] .compares(False, I16);
            v_cmpx_t_i16 [_ _ 183 183 _ _ _ _ _] .compares(True, I16);
            v_cmpx_f_u16 [_ _ 184 184 _ _ _ _ _] .compares(False, U16);
            v_cmpx_t_u16 [_ _ 191 191 _ _ _ _ _] .compares(True, U16);
        }
        Vopc [Mask] [F32 F32] [SIGNALS INPUT_MODS] {
            v_cmps_f_f32 [64 64 _ _ _ _ _ _ _] .compares(False, F32);
            v_cmps_lt_f32 [65 65 _ _ _ _ _ _ _] .compares(Lt, F32);
            v_cmps_eq_f32 [66 66 _ _ _ _ _ _ _] .compares(Eq, F32);
            v_cmps_le_f32 [67 67 _ _ _ _ _ _ _] .compares(Le, F32);
            v_cmps_gt_f32 [68 68 _ _ _ _ _ _ _] .compares(Gt, F32);
            v_cmps_lg_f32 [69 69 _ _ _ _ _ _ _] .compares(Ne, F32);
            v_cmps_ge_f32 [70 70 _ _ _ _ _ _ _] .compares(Ge, F32);
            v_cmps_o_f32 [71 71 _ _ _ _ _ _ _] .compares(Ordered, F32);
            v_cmps_u_f32 [72 72 _ _ _ _ _ _ _] .compares(Unordered, F32);
            v_cmps_nge_f32 [73 73 _ _ _ _ _ _ _] .compares(NotGe, F32);
            v_cmps_nlg_f32 [74 74 _ _ _ _ _ _ _] .compares(NotNe, F32);
            v_cmps_ngt_f32 [75 75 _ _ _ _ _ _ _] .compares(NotGt, F32);
            v_cmps_nle_f32 [76 76 _ _ _ _ _ _ _] .compares(NotLe, F32);
            v_cmps_neq_f32 [77 77 _ _ _ _ _ _ _] .compares(NotEq, F32);
            v_cmps_nlt_f32 [78 78 _ _ _ _ _ _ _] .compares(NotLt, F32);
            v_cmps_tru_f32 [79 79 _ _ _ _ _ _ _] .compares(True, F32);
        }
        Vopc [Mask] [F32 F32] [WRITES_EXEC SIGNALS INPUT_MODS] {
            v_cmpsx_f_f32 [80 80 _ _ _ _ _ _ _] .compares(False, F32);
            v_cmpsx_lt_f32 [81 81 _ _ _ _ _ _ _] .compares(Lt, F32);
            v_cmpsx_eq_f32 [82 82 _ _ _ _ _ _ _] .compares(Eq, F32);
            v_cmpsx_le_f32 [83 83 _ _ _ _ _ _ _] .compares(Le, F32);
            v_cmpsx_gt_f32 [84 84 _ _ _ _ _ _ _] .compares(Gt, F32);
            v_cmpsx_lg_f32 [85 85 _ _ _ _ _ _ _] .compares(Ne, F32);
            v_cmpsx_ge_f32 [86 86 _ _ _ _ _ _ _] .compares(Ge, F32);
            v_cmpsx_o_f32 [87 87 _ _ _ _ _ _ _] .compares(Ordered, F32);
            v_cmpsx_u_f32 [88 88 _ _ _ _ _ _ _] .compares(Unordered, F32);
            v_cmpsx_nge_f32 [89 89 _ _ _ _ _ _ _] .compares(NotGe, F32);
            v_cmpsx_nlg_f32 [90 90 _ _ _ _ _ _ _] .compares(NotNe, F32);
            v_cmpsx_ngt_f32 [91 91 _ _ _ _ _ _ _] .compares(NotGt, F32);
            v_cmpsx_nle_f32 [92 92 _ _ _ _ _ _ _] .compares(NotLe, F32);
            v_cmpsx_neq_f32 [93 93 _ _ _ _ _ _ _] .compares(NotEq, F32);
            v_cmpsx_nlt_f32 [94 94 _ _ _ _ _ _ _] .compares(NotLt, F32);
            v_cmpsx_tru_f32 [95 95 _ _ _ _ _ _ _] .compares(True, F32);
        }
        Vopc [Mask] [F64 F64] [SIGNALS INPUT_MODS] {
            v_cmps_f_f64 [96 96 _ _ _ _ _ _ _] .compares(False, F64);
            v_cmps_lt_f64 [97 97 _ _ _ _ _ _ _] .compares(Lt, F64);
            v_cmps_eq_f64 [98 98 _ _ _ _ _ _ _] .compares(Eq, F64);
            v_cmps_le_f64 [99 99 _ _ _ _ _ _ _] .compares(Le, F64);
            v_cmps_gt_f64 [100 100 _ _ _ _ _ _ _] .compares(Gt, F64);
            v_cmps_lg_f64 [101 101 _ _ _ _ _ _ _] .compares(Ne, F64);
            v_cmps_ge_f64 [102 102 _ _ _ _ _ _ _] .compares(Ge, F64);
            v_cmps_o_f64 [103 103 _ _ _ _ _ _ _] .compares(Ordered, F64);
            v_cmps_u_f64 [104 104 _ _ _ _ _ _ _] .compares(Unordered, F64);
            v_cmps_nge_f64 [105 105 _ _ _ _ _ _ _] .compares(NotGe, F64);
            v_cmps_nlg_f64 [106 106 _ _ _ _ _ _ _] .compares(NotNe, F64);
            v_cmps_ngt_f64 [107 107 _ _ _ _ _ _ _] .compares(NotGt, F64);
            v_cmps_nle_f64 [108 108 _ _ _ _ _ _ _] .compares(NotLe, F64);
            v_cmps_neq_f64 [109 109 _ _ _ _ _ _ _] .compares(NotEq, F64);
            v_cmps_nlt_f64 [110 110 _ _ _ _ _ _ _] .compares(NotLt, F64);
            v_cmps_tru_f64 [111 111 _ _ _ _ _ _ _] .compares(True, F64);
        }
        Vopc [Mask] [F64 F64] [WRITES_EXEC SIGNALS INPUT_MODS] {
            v_cmpsx_f_f64 [112 112 _ _ _ _ _ _ _] .compares(False, F64);
            v_cmpsx_lt_f64 [113 113 _ _ _ _ _ _ _] .compares(Lt, F64);
            v_cmpsx_eq_f64 [114 114 _ _ _ _ _ _ _] .compares(Eq, F64);
            v_cmpsx_le_f64 [115 115 _ _ _ _ _ _ _] .compares(Le, F64);
            v_cmpsx_gt_f64 [116 116 _ _ _ _ _ _ _] .compares(Gt, F64);
            v_cmpsx_lg_f64 [117 117 _ _ _ _ _ _ _] .compares(Ne, F64);
            v_cmpsx_ge_f64 [118 118 _ _ _ _ _ _ _] .compares(Ge, F64);
            v_cmpsx_o_f64 [119 119 _ _ _ _ _ _ _] .compares(Ordered, F64);
            v_cmpsx_u_f64 [120 120 _ _ _ _ _ _ _] .compares(Unordered, F64);
            v_cmpsx_nge_f64 [121 121 _ _ _ _ _ _ _] .compares(NotGe, F64);
            v_cmpsx_nlg_f64 [122 122 _ _ _ _ _ _ _] .compares(NotNe, F64);
            v_cmpsx_ngt_f64 [123 123 _ _ _ _ _ _ _] .compares(NotGt, F64);
            v_cmpsx_nle_f64 [124 124 _ _ _ _ _ _ _] .compares(NotLe, F64);
            v_cmpsx_neq_f64 [125 125 _ _ _ _ _ _ _] .compares(NotEq, F64);
            v_cmpsx_nlt_f64 [126 126 _ _ _ _ _ _ _] .compares(NotLt, F64);
            v_cmpsx_tru_f64 [127 127 _ _ _ _ _ _ _] .compares(True, F64);
        }
    }};
}
