//! The wait counters and barriers of the generations around GFX10.3.

use wavec_isa::Gpu::*;
use wavec_isa::Op::*;
use wavec_isa::{Cache, Interp};

use super::*;

fn wait_on(gpu: Gpu, change: impl Fn(&mut WaitCounts)) -> Inst {
    let mut counts = WaitCounts::NONE;
    change(&mut counts);
    Inst::sopp(s_waitcnt, counts.pack(gpu.generation()))
}

#[test]
fn stores_count_with_loads_before_gfx10() {
    let program = |gpu| {
        let wait = wait_on(gpu, |counts| counts.vm = 1);
        [load(v(1), OWN_WORD), store(OWN_WORD, v(0)), wait, mov(v(2), v(1))]
    };
    Bench::on(Gfx900).run(&program(Gfx900)).unwrap();
    needs(Gfx1010, &program(Gfx1010), &[wait_all()], "vmcnt");
}

#[test]
fn gfx6_locks_the_data_of_a_store() {
    let program = [store(OWN_WORD, v(0)), mov(v(1), v(0)), mov(v(0), int(0))];
    needs(Gfx600, &program, &[wait_on(Gfx600, |counts| counts.exp = 0)], "expcnt");
    needs(Gfx600, &program, &[wait_on(Gfx600, |counts| counts.vm = 0)], "expcnt");
    Bench::on(Gfx700).run(&program).unwrap();
}

#[test]
fn a_flat_load_is_out_of_order_in_two_counters() {
    let start = [mov(v(2), s(4)), mov(v(3), s(5)), flat(flat_load_dword, v(1), &[v(2)], 0)];
    let program = |vm, lgkm| {
        let wait = wait_on(Gfx803, |counts| (counts.vm, counts.lgkm) = (vm, lgkm));
        [&start[..], &[load(v(4), OWN_WORD), wait, mov(v(5), v(1))]].concat()
    };
    needs(Gfx803, &program(1, 0), &[wait_all()], "vmcnt");
    needs(Gfx803, &program(0, 1), &[wait_all()], "lgkmcnt");
}

#[test]
fn a_load_locks_all_lanes_from_gfx11_on() {
    let exec = |mask| inst(s_mov_b64, Operand::EXEC, &[int(mask)]);
    let program = [exec(1), load(v(1), OWN_WORD), exec(2), mov(v(1), int(0))];
    needs(Gfx1100, &program, &[wait_all()], "vmcnt");
}

#[test]
fn a_parameter_load_counts_as_an_export() {
    let load = |def| inst(lds_param_load, def, &[]).with_fields(Fields::Interp(Interp::default()));
    let program = |count| {
        let interpolate = inst(v_interp_p10_f32, v(3), &[v(1), v(0), v(1)]);
        let no_lanes = inst(s_mov_b64, Operand::EXEC, &[int(0)]);
        let read = inst(v_readlane_b32, s(20), &[v(1), int(0)]);
        [no_lanes, load(v(1)), load(v(2)), interpolate.with_fields(Fields::Imm(count)), read]
    };
    Bench::on(Gfx1100).run(&program(1)).unwrap();
    needs(Gfx1100, &program(2), &[wait_all()], "expcnt");
}

#[test]
fn gfx12_has_a_counter_for_each_kind() {
    let (load, wait) = (buffer_load(Gfx1200, v(1)), |op| [Inst::sopp(op, 0)]);
    needs(Gfx1200, &[load, mov(v(2), v(1))], &wait(s_wait_loadcnt), "loadcnt");
    needs(Gfx1200, &[load, load], &wait(s_wait_loadcnt_dscnt), "loadcnt");
    let scalar = [scalar_load(s(20), 0), Inst::sopp(s_wait_dscnt, 0), mov(s(21), s(20))];
    needs(Gfx1200, &scalar, &wait(s_wait_kmcnt), "kmcnt");
    let read = lds(ds_read_b32, v(1), &[OWN_WORD], 0);
    let program = [read, Inst::sopp(s_wait_kmcnt, 0), mov(v(2), v(1))];
    needs(Gfx1200, &program, &wait(s_wait_storecnt_dscnt), "dscnt");
}

#[test]
fn a_gfx12_barrier_orders_what_was_done_before_its_signal() {
    let signal = Inst::new(s_barrier_signal, &[], &[int(-1)]);
    let (wait, stored) = (Inst::sopp(s_barrier_wait, 0xffff), Inst::sopp(s_wait_storecnt, 0));
    needs(Gfx1200, &[wait], &[signal], "do not alternate");

    // Each of two waves reads the other's words, stores its own, and reads the other's again.
    let run = |between: &[Inst]| {
        let mut read = buffer_load(Gfx1200, v(1));
        read.srcs[1] = v(2);
        let other = inst(v_xor_b32, v(2), &[Operand::Literal(128), OWN_WORD]);
        let loaded = Inst::sopp(s_wait_loadcnt, 0);
        let before = [other, read, loaded, buffer_store(Gfx1200, v(0))];
        Bench::of(Gfx1200, WaveSize::Wave32, 64).run(&[&before, between, &[read]].concat())
    };
    let invalidate = |cache| {
        Inst::new(global_inv, &[], &[]).with_fields(Fields::Flat(Flat { cache, ..Flat::default() }))
    };
    let wide = invalidate(Cache::SCOPE_ENGINE);
    run(&[stored, signal, wait, wide]).unwrap();
    let late = run(&[signal, stored, wait, wide]).unwrap_err().kind;
    assert!(matches!(late, FaultKind::UnfinishedStore { .. }), "{late}");
    let narrow = run(&[stored, signal, wait, invalidate(Cache::empty())]).unwrap_err().kind;
    assert!(matches!(narrow, FaultKind::StaleVectorCache(_)), "{narrow}");
}
