//! Program control and exports. The parent module explains the rows.

macro_rules! program {
    ($next:ident $($more:ident)*; $($earlier:tt)*) => { $next! { $($more)*; $($earlier)*
        Exp [] [B32 B32 B32 B32] [] {
            exp [0 0 0 0 0 0 0 0 0] .named(Gfx12, "export");
        }
        Sopp [] [] [IMM] {
            s_nop [0 0 0 0 0 0 0 0 0];
            s_endpgm [1 1 1 1 1 1 48 48 48];
            s_setkill [11 11 11 11 11 11 1 1 1];
            s_waitcnt [12 12 12 12 12 12 9 9 9];
            s_sethalt [13 13 13 13 13 13 2 2 2];
            s_sleep [14 14 14 14 14 14 3 3 3];
            s_setprio [15 15 15 15 15 15 53 53 53];
            s_trap [18 18 18 18 18 18 16 16 16];
            s_incperflevel [20 20 20 20 20 20 56 56 56];
            s_decperflevel [21 21 21 21 21 21 57 57 57];
            s_inst_prefetch [_ _ _ _ 32 32 4 4 _] .named(Gfx11, "s_set_inst_prefetch_distance");
            s_clause [_ _ _ _ 33 33 5 5 5];
            s_waitcnt_depctr [_ _ _ _ 35 35 8 8 8] .named(Gfx12, "s_wait_alu");
            s_round_mode [_ _ _ _ 36 36 17 17 17];
            s_denorm_mode [_ _ _ _ 37 37 18 18 18];
            s_ttracedata_imm [_ _ _ _ 40 40 59 59 59];
            s_set_gpr_idx_mode [_ _ 29 29 _ _ _ _ _];
            s_delay_alu [_ _ _ _ _ _ 7 7 7];
            s_wait_event [_ _ _ _ _ _ 11 11 11];
            s_barrier_wait [_ _ _ _ _ _ _ _ 20];
            s_wait_loadcnt [_ _ _ _ _ _ _ _ 64];
            s_wait_storecnt [_ _ _ _ _ _ _ _ 65];
            s_wait_samplecnt [_ _ _ _ _ _ _ _ 66];
            s_wait_bvhcnt [_ _ _ _ _ _ _ _ 67];
            s_wait_expcnt [_ _ _ _ _ _ _ _ 68];
            s_wait_dscnt [_ _ _ _ _ _ _ _ 70];
            s_wait_kmcnt [_ _ _ _ _ _ _ _ 71];
            s_wait_loadcnt_dscnt [_ _ _ _ _ _ _ _ 72];
            s_wait_storecnt_dscnt [_ _ _ _ _ _ _ _ 73];
        }
        Sopp [] [] [IMM BRANCH] {
            s_branch [2 2 2 2 2 2 32 32 32];
            s_cbranch_cdbgsys [23 23 23 23 23 23 39 39 _];
            s_cbranch_cdbguser [24 24 24 24 24 24 40 40 _];
            s_cbranch_cdbgsys_or_user [25 25 25 25 25 25 41 41 _];
            s_cbranch_cdbgsys_and_user [26 26 26 26 26 26 42 42 _];
        }
        Sopp [] [] [] {
            s_wakeup [_ _ 3 3 3 3 52 52 52];
            s_barrier [10 10 10 10 10 10 61 61 _];
            s_icache_inv [19 19 19 19 19 19 60 60 60];
            s_endpgm_saved [_ _ 27 27 27 27 49 49 49];
            s_endpgm_ordered_ps_done [_ _ _ 30 30 30 50 50 _];
            s_code_end [_ _ _ _ 31 31 31 31 31];
            s_wait_idle [_ _ _ _ 34 34 10 10 10];
            s_set_gpr_idx_off [_ _ 28 28 _ _ _ _ _];
            s_barrier_leave [_ _ _ _ _ _ _ _ 21];
        }
        Sopp [] [] [IMM READS_SCC BRANCH] {
            s_cbranch_scc0 [4 4 4 4 4 4 33 33 33];
            s_cbranch_scc1 [5 5 5 5 5 5 34 34 34];
        }
        Sopp [] [] [IMM READS_VCC BRANCH] {
            s_cbranch_vccz [6 6 6 6 6 6 35 35 35];
            s_cbranch_vccnz [7 7 7 7 7 7 36 36 36];
        }
        Sopp [] [] [IMM READS_EXEC BRANCH] {
            s_cbranch_execz [8 8 8 8 8 8 37 37 37];
            s_cbranch_execnz [9 9 9 9 9 9 38 38 38];
        }
        Sopp [] [] [IMM READS_M0] {
            s_sendmsg [16 16 16 16 16 16 54 54 54];
            s_sendmsghalt [17 17 17 17 17 17 55 55 55];
        }
        Sopp [] [] [READS_M0] {
            s_ttracedata [22 22 22 22 22 22 58 58 58];
        }
    }};
}
