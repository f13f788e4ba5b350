//! Interpolation of pixel inputs. The parent module explains the rows.

macro_rules! interpolate {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Ldsdir [B32] [] [READS_M0 ATTRIBUTE] {
            lds_param_load [_ _ _ _ _ _ 0 0 0] .named(Gfx12, "ds_param_load");
        }
        Ldsdir [B32] [] [READS_M0] {
            lds_direct_load [_ _ _ _ _ _ 1 1 1] .named(Gfx12, "ds_direct_load");
        }
        Vinterp [F32] [F32 F32 F32] [INPUT_MODS CLAMP] {
            v_interp_p10_f32 [_ _ _ _ _ _ 0 0 0];
            v_interp_p2_f32_inreg [_ _ _ _ _ _ 1 1 1] .named(Gfx11, "v_interp_p2_f32");
        }
        Vinterp [F32] [F16 F32 F16] [INPUT_MODS CLAMP] {
            v_interp_p10_f16_f32 [_ _ _ _ _ _ 2 2 2];
            v_interp_p10_rtz_f16_f32 [_ _ _ _ _ _ 4 4 4];
        }
        Vinterp [F16] [F16 F32 F32] [INPUT_MODS CLAMP] {
            v_interp_p2_f16_f32 [_ _ _ _ _ _ 3 3 3];
            v_interp_p2_rtz_f16_f32 [_ _ _ _ _ _ 5 5 5];
        }
        Vintrp [F32] [F32] [READS_M0 ATTRIBUTE INPUT_MODS CLAMP OMOD] {
            v_interp_p1_f32 [0 0 0 0 0 0 _ _ _];
        }
        Vintrp [F32] [F32 F32] [TIED READS_M0 ATTRIBUTE INPUT_MODS CLAMP OMOD] {
            v_interp_p2_f32 [1 1 1 1 1 1 _ _ _];
        }
        Vintrp [F32] [B32] [READS_M0 ATTRIBUTE CLAMP OMOD] {
            v_interp_mov_f32 [2 2 2 2 2 2 _ _ _];
        }
        Vop3 [F32] [F32] [READS_M0 ATTRIBUTE INPUT_MODS CLAMP OMOD] {
            v_interp_p1ll_f16 [_ _ 628 628 834 834 _ _ _];
        }
        Vop3 [F32] [F32 F16x2] [READS_M0 ATTRIBUTE INPUT_MODS CLAMP OMOD] {
            v_interp_p1lv_f16 [_ _ 629 629 835 835 _ _ _];
        }
        Vop3 [F16] [F32 F32] [READS_M0 ATTRIBUTE INPUT_MODS CLAMP] {
            v_interp_p2_f16 [_ _ 630 631 858 858 _ _ _];
            v_interp_p2_legacy_f16 [_ _ _ 630 _ _ _ _ _];
        }
    }};
}
