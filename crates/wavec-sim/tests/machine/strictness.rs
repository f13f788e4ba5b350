//! Each check fires on a faulty program, and not on the mended one.

use wavec_isa::Op::*;
use wavec_isa::{Buffer, Cache, Encoding, Inst, Operand, WaitCounts, WaveSize};
use wavec_sim::FaultKind;

use super::*;

fn missing_wait(program: &[Inst]) -> (String, &'static str) {
    match Bench::wave64().fault(program) {
        FaultKind::MissingWait { register, counter, .. } => (register, counter),
        other => panic!("{other}"),
    }
}

fn passes(program: &[Inst]) {
    Bench::wave64().run(program).unwrap();
}

fn vm(count: u8) -> Inst {
    wait(WaitCounts { vm: count, ..WaitCounts::NONE })
}

fn lgkm(count: u8) -> Inst {
    wait(WaitCounts { lgkm: count, ..WaitCounts::NONE })
}

#[test]
fn unwritten_registers_lds_and_scratch_hold_junk() {
    let from_scratch =
        [&set_up_scratch(SCRATCH_OFFSET)[..], &[flat(scratch_load_dword, v(1), &[], 0)]].concat();
    for program in
        [&[][..], &[mov(v(1), s(40))], &[lds(ds_read_b32, v(1), &[OWN_WORD], 0)], &from_scratch]
    {
        let mut other = Bench::wave64();
        other.device.options.junk_seed = 1;
        let junk = Bench::wave64().lanes(program);
        assert!(!junk.contains(&0));
        assert_ne!(junk, other.lanes(program));
    }
}

#[test]
fn a_fault_names_its_instruction() {
    let fault = Bench::wave64().run(&[load(v(1), OWN_WORD), mov(v(2), v(1))]).unwrap_err();
    assert_eq!(
        fault.to_string(),
        "at 0xc `v_mov_b32_e32 v2, v1`: v1 is used before the vmcnt wait for the instruction at 0x4"
    );
}

#[test]
fn loads_finish_in_order() {
    let program = |used| [load(v(1), OWN_WORD), load(v(2), OWN_WORD), vm(1), mov(v(3), used)];
    passes(&program(v(1)));
    assert_eq!(missing_wait(&program(v(2))), ("v2".into(), "vmcnt"));
}

#[test]
fn a_pending_result_may_not_be_overwritten() {
    assert_eq!(missing_wait(&[load(v(1), OWN_WORD), mov(v(1), int(0))]), ("v1".into(), "vmcnt"));
    missing_wait(&[load(v(1), OWN_WORD), lds(ds_read_b32, v(1), &[OWN_WORD], 0)]);
    missing_wait(&[scalar_load(s(20), 0), scalar_load(s(20), 4)]);
    passes(&[load(v(1), OWN_WORD), load(v(1), OWN_WORD)]);
    let exec = |mask| inst(s_mov_b64, Operand::EXEC, &[int(mask)]);
    passes(&[exec(1), load(v(1), OWN_WORD), exec(2), mov(v(1), int(0))]);
}

#[test]
fn scalar_loads_finish_out_of_order() {
    let program =
        |count| [scalar_load(s(20), 0), scalar_load(s(21), 4), lgkm(count), mov(s(22), s(20))];
    passes(&program(0));
    assert_eq!(missing_wait(&program(1)), ("s20".into(), "lgkmcnt"));
    // The scalar load may be the one that has finished.
    let read = lds(ds_read_b32, v(1), &[OWN_WORD], 0);
    missing_wait(&[read, scalar_load(s(20), 0), lgkm(1), mov(v(2), v(1))]);
}

#[test]
fn an_indexed_move_needs_its_wait_too() {
    missing_wait(&[
        load(v(3), OWN_WORD),
        mov(Operand::M0, int(2)),
        inst(v_movrels_b32, v(5), &[v(1)]),
    ]);
}

#[test]
fn hazards() {
    let is_hazard =
        |program: &[Inst]| matches!(Bench::wave64().fault(program), FaultKind::Hazard(_));
    let compare = inst(v_cmpx_eq_u32, Operand::EXEC, &[v(0), v(0)]);
    let permute = inst(v_permlane16_b32, v(1), &[v(0), int(0), int(0)]);
    assert!(is_hazard(&[compare, permute]));
    passes(&[compare, mov(v(0), v(0)), permute]);

    let clause = |second| [Inst::sopp(s_clause, 1), load(v(1), OWN_WORD), second];
    assert!(is_hazard(&clause(scalar_load(s(20), 0))));
    passes(&clause(load(v(2), OWN_WORD)));
}

#[test]
fn the_constant_bus_carries_two_values() {
    let mut bench = Bench::wave64();
    let mut words =
        bench.encode(&[inst(v_fma_f32, v(1), &[s(1), s(2), s(2)]).with_encoding(Encoding::Vop3)]);
    bench.run_words(&words).unwrap();
    words[2] |= 1 << 18;
    assert!(matches!(bench.run_words(&words).unwrap_err().kind, FaultKind::Illegal(_)));
}

#[test]
fn a_register_beyond_the_allocation() {
    let beyond = FaultKind::BeyondAllocation { register: "v16".into(), allocated: 16 };
    assert_eq!(Bench::wave64().fault(&[mov(v(16), int(0))]), beyond);
    let indexed = [mov(Operand::M0, int(15)), inst(v_movreld_b32, v(1), &[int(0)])];
    assert_eq!(Bench::wave64().fault(&indexed), beyond);
}

#[test]
fn an_access_outside_lds() {
    let read = |offset| [lds(ds_read_b32, v(1), &[OWN_WORD], offset)];
    passes(&read(768));
    assert_eq!(
        Bench::wave64().fault(&read(772)),
        FaultKind::OutsideLds { address: 1024, size: 1024 }
    );
}

#[test]
fn an_access_outside_scratch() {
    let write = |base, offset| {
        [&set_up_scratch(base)[..], &[flat(scratch_store_dword, NONE, &[NONE, NONE, v(0)], offset)]]
            .concat()
    };
    passes(&write(SCRATCH_OFFSET, 12));
    let outside = FaultKind::OutsideScratch { offset: 16, size: 16 };
    assert_eq!(Bench::wave64().fault(&write(SCRATCH_OFFSET, 16)), outside);
    assert!(matches!(Bench::wave64().fault(&write(int(0), 0)), FaultKind::ScratchBase(_)));
}

#[test]
fn an_unmapped_address() {
    let program = [flat(global_load_dword, v(1), &[OWN_WORD, DATA_ADDRESS], 1024)];
    assert!(matches!(Bench::wave64().fault(&program), FaultKind::Unmapped(_)));
}

#[test]
fn a_stale_scalar_cache() {
    let write = [store(OWN_WORD, v(0)), wait_for_stores()];
    let stale = Bench::wave64().fault(&[&write[..], &[scalar_load(s(20), 8)]].concat());
    assert!(matches!(stale, FaultKind::StaleScalarCache(_)));
    passes(&[&write[..], &[scalar_load(s(20), 256)]].concat());
    let invalidate = Inst::new(s_dcache_inv, &[], &[]);
    passes(&[&write[..], &[invalidate, wait_all(), scalar_load(s(20), 8)]].concat());

    let mut bench = Bench::wave64();
    bench.run(&write).unwrap();
    bench.run(&[scalar_load(s(20), 8)]).expect("a launch starts with clean caches");
}

/// Two waves each read the other's words, write their own, meet, and read again.
fn exchange(
    before_barrier: Inst,
    after_barrier: Inst,
    cache: Cache,
) -> Result<Vec<u32>, FaultKind> {
    let barrier = Inst::sopp(s_barrier, 0);
    let program = [
        inst(v_xor_b32, v(2), &[int(128), OWN_WORD]),
        load(v(1), v(2)),
        wait_all(),
        barrier,
        store(OWN_WORD, v(0)),
        before_barrier,
        barrier,
        after_barrier,
        buffer(buffer_load_dword, v(1), v(2), NONE, Buffer { cache, ..Buffer::default() }),
    ];
    Bench::new(WaveSize::Wave32, 64).run(&program).map_err(|fault| fault.kind)
}

#[test]
fn a_stale_vector_cache() {
    let (nop, invalidate) = (Inst::sopp(s_nop, 0), Inst::new(buffer_gl0_inv, &[], &[]));
    assert!(matches!(
        exchange(wait_for_stores(), nop, Cache::empty()),
        Err(FaultKind::StaleVectorCache(_))
    ));
    exchange(wait_for_stores(), invalidate, Cache::empty()).unwrap();
    exchange(wait_for_stores(), nop, Cache::GLC).unwrap();
}

#[test]
fn a_store_that_crosses_a_barrier() {
    let nop = Inst::sopp(s_nop, 0);
    assert!(matches!(
        exchange(nop, nop, Cache::GLC),
        Err(FaultKind::UnfinishedStore { space: "memory", .. })
    ));

    let through_lds = |before_barrier| {
        Bench::new(WaveSize::Wave32, 64).run(&[
            lds(ds_write_b32, NONE, &[OWN_WORD, v(0)], 0),
            before_barrier,
            Inst::sopp(s_barrier, 0),
            inst(v_xor_b32, v(2), &[int(128), OWN_WORD]),
            lds(ds_read_b32, v(1), &[v(2)], 0),
            wait_all(),
            store(OWN_WORD, v(1)),
        ])
    };
    assert!(matches!(
        through_lds(nop).unwrap_err().kind,
        FaultKind::UnfinishedStore { space: "LDS", .. }
    ));
    assert_eq!(through_lds(lgkm(0)).unwrap()[30..34], [62, 63, 0, 1]);
}

#[test]
fn the_step_budget_ends_a_loop() {
    let mut bench = Bench::wave64();
    bench.device.options.step_budget = 10_000;
    assert_eq!(bench.fault(&[Inst::sopp(s_branch, -1i16 as u16)]), FaultKind::StepBudget(10_000));
}
