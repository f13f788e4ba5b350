//! Each hazard of each generation fires, and its remedy ends it.

use wavec_isa::Gpu::*;
use wavec_isa::Op::*;
use wavec_isa::{DepCounters, Dim, Dpp16, DppControl, Image, Interp};

use super::*;

const M0: Operand = Operand::Reg(Reg::M0);

fn nops(count: u16) -> Inst {
    Inst::sopp(s_nop, count - 1)
}

fn valu() -> Inst {
    mov(v(9), int(0))
}

fn compare(def: Operand) -> Inst {
    long(v_cmp_eq_u32, def, &[v(0), v(0)])
}

fn select(mask: Operand) -> Inst {
    long(v_cndmask_b32, v(1), &[int(0), int(1), mask])
}

fn depctr(change: fn(&mut DepCounters)) -> Inst {
    let mut counters = DepCounters::NONE;
    change(&mut counters);
    Inst::sopp(s_waitcnt_depctr, counters.pack())
}

/// The two instructions need exactly `distance` wait states between them.
#[track_caller]
fn needs_distance(gpu: Gpu, [first, second]: [Inst; 2], distance: u16, cause: &str) {
    let too_few = (distance > 1).then(|| nops(distance - 1));
    let program: Vec<Inst> = [first].into_iter().chain(too_few).chain([second]).collect();
    needs(gpu, &program, &[nops(1)], cause);
}

#[track_caller]
fn always_faults(gpu: Gpu, program: &[Inst], cause: &str) {
    let fault = Bench::on(gpu).fault(program).to_string();
    assert!(fault.contains(cause), "{fault}");
}

/// A load through an empty descriptor in `s[24:31]`, with these addresses after `v0`.
fn image_load_from(dim: Dim, others: &[u32]) -> Inst {
    let nsa = others.iter().map(|&index| Reg::vgpr(index)).collect();
    let fields = Image { dmask: 1, dim, nsa, ..Image::default() };
    inst(image_load_mip, v(1), &[s(24), v(0)]).with_fields(Fields::Image(fields))
}

fn no_lanes() -> Inst {
    inst(s_mov_b64, Operand::EXEC, &[int(0)])
}

#[test]
fn gcn_needs_wait_states_after_valu_writes() {
    let first_lane = inst(v_readfirstlane_b32, s(20), &[v(0)]);
    let mut with_offset = load(v(1), OWN_WORD);
    with_offset.srcs[2] = s(20);
    for gpu in [Gfx600, Gfx700, Gfx803, Gfx900] {
        needs_distance(gpu, [first_lane, with_offset], 5, "vector memory instruction reads");
        let read_lane = inst(v_readlane_b32, s(21), &[v(0), s(20)]);
        needs_distance(gpu, [first_lane, read_lane], 4, "selects a lane");
        let fmas = inst(v_div_fmas_f32, v(1), &[v(0), v(0), v(0), Operand::VCC]);
        needs_distance(gpu, [compare(Operand::VCC), fmas], 4, "v_div_fmas");
        needs_distance(gpu, [compare(Operand::VCC), mov(v(1), Reg::VCCZ.into())], 5, "vccz");
    }
    for gpu in [Gfx803, Gfx900] {
        let dpp = (mov(v(1), v(2)).with_encoding(Encoding::Dpp16))
            .with_fields(Fields::Dpp16(Dpp16::new(DppControl::RowMirror)));
        needs_distance(gpu, [mov(v(2), v(0)), dpp], 2, "DPP reads");
        needs_distance(gpu, [compare(Operand::EXEC), dpp], 5, "write of exec");
    }
    Bench::on(Gfx1010).run(&[first_lane, with_offset]).unwrap();
}

#[test]
fn gcn_needs_wait_states_after_scalar_writes_and_wide_stores() {
    let mode = Fields::Imm(1);
    let set = Inst::new(s_setreg_b32, &[], &[s(8)]).with_fields(mode);
    needs_distance(Gfx900, [set, inst(s_getreg_b32, s(20), &[]).with_fields(mode)], 2, "s_setreg");
    needs_distance(Gfx900, [mov(M0, int(0)), inst(s_movrels_b32, s(20), &[s(0)])], 1, "m0 is used");
    always_faults(Gfx600, &[mov(M0, int(0)), Inst::sopp(s_sendmsg, 1)], "m0 is used");
    let wide = buffer(buffer_store_dwordx4, NONE, OWN_WORD, v(4), Buffer::default());
    for gpu in [Gfx700, Gfx900] {
        needs_distance(gpu, [wide, mov(v(7), int(0))], 1, "wide store");
    }
}

#[test]
fn gfx6_scalar_loads_read_their_sources_early() {
    let first_lane = inst(v_readfirstlane_b32, s(20), &[v(0)]);
    let indexed = inst(s_buffer_load_dword, s(21), &[DATA, s(20)]);
    needs_distance(Gfx600, [first_lane, indexed], 4, "a scalar load reads");
    needs_distance(Gfx600, [mov(s(3), s(3)), scalar_load(s(20), 0)], 4, "a scalar load reads");
    Bench::on(Gfx700).run(&[first_lane, indexed]).unwrap();
}

#[test]
fn interpolation_has_hazards_before_gfx10() {
    let interpolate =
        |def| inst(v_interp_p1_f32, def, &[v(0)]).with_fields(Fields::Interp(Interp::default()));
    let read = inst(v_readfirstlane_b32, s(20), &[v(1)]);
    needs(Gfx600, &[no_lanes(), interpolate(v(1)), read], &[nops(1)], "after its interpolation");
    needs(Gfx900, &[no_lanes(), mov(M0, int(0)), interpolate(v(1))], &[nops(1)], "m0 is used");
    always_faults(Gfx810, &[no_lanes(), interpolate(v(0))], "16 banks");
}

#[test]
fn a_scalar_load_leaves_vccz_stale_on_gfx6_and_gfx7() {
    let program = [scalar_load(s(20), 0), compare(Operand::VCC), Inst::sopp(s_cbranch_vccz, 0)];
    let rewrite = inst(s_mov_b64, Operand::VCC, &[Operand::VCC]);
    needs(Gfx700, &program, &[wait_all(), rewrite], "vccz");
    Bench::on(Gfx803).run(&program).unwrap();
}

#[test]
fn gfx10_writes_overtake_reads() {
    let overwrite = [load(v(1), OWN_WORD), mov(s(2), int(0))];
    for remedy in [valu(), wait_all(), depctr(|counters| counters.vm_vsrc = 0)] {
        needs(Gfx1010, &overwrite, &[remedy], "a memory instruction may not have read");
    }
    let lds_read = lds(ds_read_b32, v(1), &[OWN_WORD], 0);
    needs(Gfx1010, &[lds_read, no_lanes()], &[valu()], "a memory instruction may not have read");
    for remedy in [mov(Operand::NULL, int(0)), wait_all()] {
        needs(Gfx1010, &[scalar_load(s(20), 0), compare(s(0))], &[remedy], "a scalar load may not");
    }
    let save_exec = inst(s_mov_b64, s(20), &[Operand::EXEC]);
    for remedy in [compare(s(22)), depctr(|counters| counters.sa_sdst = 0)] {
        needs(Gfx1010, &[save_exec, compare(Operand::EXEC)], &[remedy], "overwrites exec");
    }
    Bench::on(Gfx1030).run(&overwrite).unwrap();
}

#[test]
fn gfx10_mishandles_some_sequences() {
    let (lds_read, branch) = (lds(ds_read_b32, v(2), &[OWN_WORD], 0), Inst::sopp(s_branch, 0));
    for [first, last] in [[lds_read, load(v(1), OWN_WORD)], [load(v(1), OWN_WORD), lds_read]] {
        needs(Gfx1010, &[first, branch, last], &[wait_for_stores()], "a branch between");
    }
    let image = image_load_from(Dim::D2, &[4, 2]);
    let write_lane = inst(v_writelane_b32, v(5), &[int(0), int(0)]);
    needs(Gfx1010, &[no_lanes(), write_lane, image], &[nops(1)], "after v_writelane");
    always_faults(Gfx1010, &[no_lanes(), Inst::sopp(s_clause, 1), image, image], "inside a clause");
    always_faults(Gfx1010, &[Inst::sopp(s_cbranch_execz, 0x3f)], "0x3f");
    always_faults(Gfx1010, &[Inst::sopp(s_inst_prefetch, 1)], "can hang");
    always_faults(Gfx1010, &[flat(flat_load_dword, v(1), &[v(2)], 4)], "offset on a flat");
    always_faults(Gfx1010, &[lds(ds_read_b64, v(2), &[OWN_WORD], 0)], "misaligned LDS");
    always_faults(
        Gfx900,
        &[flat(scratch_load_dword, v(1), &[NONE, s(20)], -4)],
        "negative scratch",
    );
}

#[test]
fn gfx10_mishandles_an_image_instruction_of_four_dwords() {
    let nsa = [2, 4, 6, 8, 10].map(Reg::vgpr).into_iter().collect();
    let fields = Fields::Image(Image { dmask: 1, dim: Dim::D2, nsa, ..Image::default() });
    let sample = inst(image_sample_d, v(1), &[s(24), v(0), s(32)]).with_fields(fields);
    needs(Gfx1030, &[no_lanes(), sample], &[nops(1)], "directly after a SALU write of exec");
    let words = Bench::on(Gfx1030).encode(&[no_lanes(), nops(1), sample]);
    let fault = Bench::on(Gfx1010).run_words(&words).unwrap_err().to_string();
    assert!(fault.contains("more than five"), "{fault}");
}

#[test]
fn a_clause_has_at_most_32_instructions_from_gfx11_on() {
    for (gpu, longest) in [(Gfx1030, 63), (Gfx1100, 32), (Gfx1200, 32)] {
        let clause = |length: u16| {
            let stores = vec![buffer_store(gpu, v(0)); length.into()];
            [vec![Inst::sopp(s_clause, length - 1)], stores].concat()
        };
        Bench::on(gpu).run(&clause(longest)).unwrap();
        if longest == 32 {
            always_faults(gpu, &clause(33), "more than 32");
        }
    }
}

#[test]
fn a_dpp_control_of_gfx9_is_reserved_later() {
    let fields = Fields::Dpp16(Dpp16::new(DppControl::RowMirror));
    let mirror = mov(v(1), v(0)).with_fields(fields).with_encoding(Encoding::Dpp16);
    let mut words = Bench::on(Gfx1100).encode(&[mirror]);
    Bench::on(Gfx1100).run_words(&words).unwrap();
    // From `row_mirror` to `row_bcast:15`.
    words[2] += 2 << 8;
    let fault = Bench::on(Gfx1100).run_words(&words).unwrap_err().to_string();
    assert!(fault.contains("reserved on this GPU"), "{fault}");
}

#[test]
fn a_permlane_needs_a_valu_after_cmpx() {
    let cmpx = inst(v_cmpx_eq_u32, Operand::EXEC, &[v(0), v(0)]);
    let permlane = inst(v_permlane16_b32, v(1), &[v(0), int(0), int(0)]);
    needs(Gfx1010, &[cmpx, Inst::new(v_nop, &[], &[]), permlane], &[valu()], "after v_cmpx");
    needs(Gfx1100, &[cmpx, nops(1), permlane], &[Inst::new(v_nop, &[], &[])], "after v_cmpx");
}

#[test]
fn gfx11_does_not_forward_transcendentals() {
    let (rcp, read) = (inst(v_rcp_f32, v(1), &[v(0)]), mov(v(2), v(1)));
    let other = inst(v_rcp_f32, v(3), &[v(0)]);
    needs(Gfx1100, &[rcp, read], &[depctr(|counters| counters.va_vdst = 0)], "transcendental");
    needs(Gfx1100, &[rcp, other, read], &[other], "transcendental");
    needs(Gfx1100, &[&[rcp][..], &[valu(); 5], &[read]].concat(), &[valu()], "transcendental");
    Bench::on(Gfx1150).run(&[rcp, read]).unwrap();
}

#[test]
fn a_product_of_matrices_is_not_forwarded_to_a_factor() {
    for (gpu, op) in [(Gfx1100, v_wmma_f16_16x16x16_f16), (Gfx1200, v_wmma_f16_16x16x16_f16_gfx12)]
    {
        let product = |to, factor| Inst::new(op, &[v(to)], &[v(factor), v(factor), int(0)]);
        needs(gpu, &[product(8, 0), product(0, 8)], &[Inst::new(v_nop, &[], &[])], "factor");
    }
}

#[test]
fn gfx11_forwards_half_a_wave_across_a_change_of_exec() {
    let program = |between: usize, after: usize| {
        let exec = inst(s_mov_b64, Operand::EXEC, &[int(-1)]);
        let add = inst(v_add_f32, v(3), &[v(1), v(2)]);
        let first = [mov(v(1), int(0)), exec];
        [&first[..], &vec![valu(); between], &[mov(v(2), int(0))], &vec![valu(); after], &[add]]
            .concat()
    };
    needs(Gfx1100, &program(0, 0), &[depctr(|counters| counters.va_vdst = 0)], "change of exec");
    needs(Gfx1150, &program(2, 4), &[valu()], "change of exec");
    Bench::on(Gfx1100).run(&program(3, 0)).unwrap();
    Bench::on(Gfx1200).run(&program(0, 0)).unwrap();
}

#[test]
fn gfx11_does_not_interlock_a_rewritten_lane_mask() {
    let by_salu = [select(s(20)), inst(s_mov_b64, s(20), &[int(0)]), mov(s(22), s(20))];
    needs(Gfx1100, &by_salu, &[depctr(|counters| counters.sa_sdst = 0)], "sa_sdst");
    let by_valu = |mask| [select(mask), compare(mask), select(mask)];
    needs(Gfx1100, &by_valu(s(20)), &[depctr(|counters| counters.va_sdst = 0)], "va_sdst");
    needs(Gfx1100, &by_valu(Operand::VCC), &[depctr(|counters| counters.va_vcc = 0)], "va_vcc");
    Bench::on(Gfx1100).run(&[by_salu[0], mov(v(2), s(0)), by_salu[1], by_salu[2]]).unwrap();
}

#[test]
fn by_llvms_rules_only_the_first_write_of_a_lane_mask_needs_a_wait() {
    let (write, read) = (inst(s_mov_b64, s(20), &[int(0)]), mov(s(22), s(20)));
    let twice = [select(s(20)), write, depctr(|counters| counters.sa_sdst = 0), write, read];
    always_faults(Gfx1100, &twice, "sa_sdst");
    let run = |program: &[Inst]| {
        let mut bench = Bench::on(Gfx1100);
        bench.device.options.llvm_rules = true;
        bench.run(program).is_ok()
    };
    assert!(run(&twice) && !run(&[select(s(20)), write, read]));
}

#[test]
fn gfx12_does_not_interlock_an_sgpr_that_the_valu_has_read() {
    let (read, write, salu) = (mov(v(1), s(21)), mov(s(20), int(0)), mov(s(30), int(0)));
    let wait = depctr(|counters| counters.sa_sdst = 0);
    needs(Gfx1200, &[read, write, mov(v(1), s(20))], &[wait], "sa_sdst");
    for (distance, reader) in [(9, mov(s(22), s(20))), (10, mov(v(1), s(20)))] {
        let program = [&[read, write][..], &vec![salu; distance], &[reader]].concat();
        needs(Gfx1200, &program, &[salu], "sa_sdst");
    }
    let add = Inst::new(v_add_co_u32, &[v(1), s(20)], &[v(0), v(0)]);
    let program = [read, add, select(s(20))];
    needs(Gfx1200, &program, &[depctr(|counters| counters.va_sdst = 0)], "va_sdst");
    let mut lenient = Bench::on(Gfx1200);
    lenient.device.options.mesa_25_rules = true;
    lenient.run(&program).unwrap();
}

#[test]
fn a_parameter_load_waits_for_the_users_of_its_vgpr() {
    let load = |wait_vdst, skip_vsrc_wait| {
        let fields = Interp { wait_vdst, skip_vsrc_wait, ..Interp::default() };
        inst(lds_param_load, v(1), &[]).with_fields(Fields::Interp(fields))
    };
    let read = mov(v(2), v(1));
    needs(Gfx1100, &[no_lanes(), read, load(1, false)], &[valu()], "a VALU instruction may");
    let rcp = inst(v_rcp_f32, v(3), &[v(0)]);
    always_faults(
        Gfx1100,
        &[no_lanes(), read, rcp, valu(), load(1, false)],
        "a VALU instruction may",
    );
    for (gpu, skips) in [(Gfx1100, false), (Gfx1200, true)] {
        let program = [no_lanes(), buffer_store(gpu, v(1)), load(0, skips)];
        needs(gpu, &program, &[depctr(|counters| counters.vm_vsrc = 0)], "a memory instruction");
    }
    Bench::on(Gfx1200).run(&[no_lanes(), buffer_store(Gfx1200, v(1)), load(0, false)]).unwrap();
}

#[test]
fn image_and_buffer_loads_share_a_clause_from_gfx12_on() {
    let image = image_load_from(Dim::D1, &[0]);
    let program = [no_lanes(), Inst::sopp(s_clause, 1), load(v(2), OWN_WORD), image];
    always_faults(Gfx1100, &program, "another type");
    Bench::on(Gfx1200).run(&program).unwrap();
}

#[test]
fn gfx11_has_rules_for_clauses_and_for_releasing_vgprs() {
    let mixed = [Inst::sopp(s_clause, 1), load(v(1), OWN_WORD), store(OWN_WORD, v(0))];
    always_faults(Gfx1100, &mixed, "another type");
    let release = Inst::sopp(s_sendmsg, 3);
    needs(Gfx1100, &[release], &[nops(1)], "without an s_nop");
    always_faults(Gfx1100, &[nops(1), release, valu()], "after its release");
    let spill = flat(scratch_store_dword, NONE, &[NONE, NONE, v(0)], 0);
    needs(Gfx1100, &[spill, nops(1), release], &[wait_for_stores(), nops(1)], "scratch store");
}
