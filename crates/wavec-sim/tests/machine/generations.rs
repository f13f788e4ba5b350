//! What the generations compute, address and launch differently.

use wavec_isa::Gpu::*;
use wavec_isa::Op::*;
use wavec_isa::{Dpp16, DppControl, Modifiers, Omod};

use super::*;

const M0: Operand = Operand::Reg(Reg::M0);

fn literal(value: u32) -> Operand {
    Operand::Literal(value)
}

fn float(value: f32) -> Operand {
    literal(value.to_bits())
}

/// The first lane's `v1`, which starts as `0xaaaabbbb`, with `sources` from `v4` on.
fn evaluate(gpu: Gpu, program: &[Inst], sources: &[Operand]) -> u32 {
    let moves = (4..).zip(sources).map(|(index, &source)| mov(v(index), source));
    let all: Vec<Inst> = moves.chain([mov(v(1), literal(0xaaaa_bbbb))]).collect();
    Bench::on(gpu).lanes(&[&all, program].concat())[0]
}

#[test]
fn a_16_bit_result_clears_or_keeps_the_high_half() {
    let (add, mad) = (inst(v_add_nc_u16, v(1), &[v(4), v(4)]), inst(v_mad_u16, v(1), &[v(4); 3]));
    for (gpu, expected) in
        [(Gfx803, [6, 12]), (Gfx900, [6, 0xaaaa_000c]), (Gfx1010, [0xaaaa_0006, 0xaaaa_000c])]
    {
        assert_eq!([add, mad].map(|inst| evaluate(gpu, &[inst], &[int(3)])), expected, "{gpu}");
    }
    let halves = Modifiers { op_sel: 1 | Modifiers::OP_SEL_DST, ..Modifiers::NONE };
    let source = [literal(0x1234_5678)];
    let high = inst(v_mov_b16, v(1), &[v(4)]).with_mods(halves);
    assert_eq!(evaluate(Gfx1100, &[high], &source), 0x1234_bbbb);
    let swap = Inst::new(v_swap_b16, &[v(1), v(4)], &[v(4), v(1)]).with_mods(halves);
    assert_eq!(evaluate(Gfx1100, &[swap], &source), 0x1234_bbbb);
}

#[test]
fn old_arithmetic_has_its_flaws() {
    let sine = |gpu| evaluate(gpu, &[inst(v_sin_f32, v(1), &[v(4)])], &[float(300.25)]);
    assert_eq!([Gfx803, Gfx900].map(sine), [0, 1f32.to_bits()]);
    let max = |gpu| evaluate(gpu, &[inst(v_max_f32, v(1), &[v(4), v(4)])], &[int(5)]);
    assert_eq!([Gfx803, Gfx900].map(max), [5, 0]);
    let halved = Modifiers { omod: Omod::Div2, ..Modifiers::NONE };
    let halved = long(v_max_f32, v(1), &[v(4), v(4)]).with_mods(halved);
    assert_eq!(evaluate(Gfx803, &[halved], &[float(3.0)]), 1.5f32.to_bits());
    let fract = [inst(v_fract_f64, v(2), &[v(4)]), mov(v(1), v(3))];
    let fract = |gpu| evaluate(gpu, &fract, &[int(0), literal(0x9000_0000)]);
    assert_eq!([Gfx600, Gfx700].map(fract), [0x3ff0_0000, 0x3fef_ffff]);

    // The product's last bit is lost before the sum, unless they are fused.
    let sources = [float(1.0 + 1.0 / 4096.0), float(-1.0 - 1.0 / 2048.0)];
    let square = |op| evaluate(Gfx900, &[inst(op, v(1), &[v(4), v(4), v(5)])], &sources);
    assert_eq!([v_mad_f32, v_fma_f32].map(square), [0, 2f32.powi(-24).to_bits()]);
}

#[test]
fn new_vector_opcodes_compute() {
    let three = |op| inst(op, v(1), &[v(4), v(5), v(6)]);
    let sources = [int(7), int(-2), int(3)];
    assert_eq!(evaluate(Gfx1100, &[three(v_minmax_i32)], &sources), 3);
    assert_eq!(evaluate(Gfx1100, &[three(v_maxmin_u32)], &sources), 3);
    let second_signed = Modifiers { neg: 2, ..Modifiers::PACKED };
    let dot = three(v_dot4_i32_iu8).with_mods(second_signed);
    assert_eq!(evaluate(Gfx1100, &[dot], &[literal(200), int(-2), int(3)]) as i32, -397);
    let minimum = inst(v_minimum_f32, v(1), &[v(4), v(5)]);
    assert!(f32::from_bits(evaluate(Gfx1200, &[minimum], &[float(1.5), int(-1)])).is_nan());
    assert_eq!(evaluate(Gfx600, &[inst(v_ashr_i32, v(1), &[v(4), v(5)])], &[int(-8), int(2)]), !1);
}

#[test]
fn both_halves_of_a_dual_instruction_read_first() {
    let swap = Inst::dual(mov(v(1), v(2)), mov(v(2), v(1)));
    let difference = inst(v_sub_nc_u32, v(1), &[v(1), v(2)]);
    let program = [mov(v(1), int(3)), mov(v(2), int(10)), swap, difference, store(OWN_WORD, v(1))];
    assert_eq!(Bench::of(Gfx1100, WaveSize::Wave32, 32).run(&program).unwrap()[31], 7);
}

#[test]
fn the_scalar_unit_computes_floats() {
    let scalar = |gpu, program: &[Inst]| {
        let start = [mov(s(20), float(1.5)), mov(s(21), float(-0.25)), mov(s(22), float(8.0))];
        evaluate(gpu, &[&start, program, &[mov(v(1), s(22))]].concat(), &[])
    };
    let two = |op| [inst(op, s(22), &[s(20), s(21)])];
    assert_eq!(scalar(Gfx1150, &two(s_fmac_f32)), 7.625f32.to_bits());
    assert_eq!(scalar(Gfx1150, &two(s_cvt_pk_rtz_f16_f32)), 0xb400_3e00);
    assert_eq!(scalar(Gfx1150, &[inst(s_cvt_f16_f32, s(22), &[s(21)])]), 0xb400);
    assert_eq!(scalar(Gfx1150, &[inst(s_cvt_i32_f32, s(22), &[s(20)])]), 1);
    let less = Inst::new(s_cmp_lt_f32, &[], &[s(21), s(20)]);
    assert_eq!(scalar(Gfx1150, &[less, inst(s_cselect_b32, s(22), &[int(5), int(6)])]), 5);
    assert_eq!(scalar(Gfx1200, &[inst(v_s_rcp_f32, s(22), &[s(21)])]), (-4f32).to_bits());
}

#[test]
fn lanes_reach_across_the_wave_where_the_hardware_can() {
    let permute = [
        inst(v_xor_b32, v(2), &[literal(128), OWN_WORD]),
        lds(ds_bpermute_b32, v(1), &[v(2), v(0)], 0),
    ];
    let first = |gpu| Bench::on(gpu).lanes(&permute)[1];
    assert_eq!([Gfx803, Gfx1010, Gfx1100, Gfx1200].map(first), [33, 1, 1, 33]);
    let dpp = |control| {
        let shift = mov(v(1), v(0)).with_encoding(Encoding::Dpp16);
        Bench::on(Gfx900).lanes(&[shift.with_fields(Fields::Dpp16(Dpp16::new(control)))])[48]
    };
    let controls = [DppControl::WaveShr1, DppControl::RowBcast15, DppControl::RowBcast31];
    assert_eq!(controls.map(dpp), [47, 47, 31]);
}

#[test]
fn gfx9_indexes_vgprs_through_a_mode() {
    let on = Inst::new(s_set_gpr_idx_on, &[], &[int(2)]).with_fields(Fields::Imm(1));
    let program = [on, mov(v(1), v(4)), Inst::new(s_set_gpr_idx_off, &[], &[])];
    assert_eq!(evaluate(Gfx900, &program, &[int(4), int(5), int(6)]), 6);
}

#[test]
fn vinterp_takes_its_parameters_from_the_quad() {
    let program = [
        inst(v_cvt_f32_u32, v(2), &[v(0)]),
        mov(v(3), float(10.0)),
        inst(v_interp_p10_f32, v(1), &[v(2), v(3), v(2)]),
        inst(v_interp_p2_f32_inreg, v(1), &[v(2), v(3), v(1)]),
    ];
    assert_eq!(Bench::on(Gfx1100).lanes(&program)[4..8], [114f32.to_bits(); 4]);
}

#[test]
fn old_lds_has_a_limit_in_m0() {
    let read = |offset| lds(ds_read_b32, v(1), &[OWN_WORD], offset);
    let no_limit = mov(M0, int(-1));
    needs(Gfx803, &[read(0)], &[no_limit], "before m0 is set");
    needs(Gfx700, &[mov(M0, literal(256)), read(4)], &[no_limit], "limit in m0");
    assert_eq!(
        Bench::on(Gfx803).fault(&[no_limit, read(2)]),
        FaultKind::Hazard("a misaligned LDS access")
    );
    let negative = [no_limit, mov(OWN_WORD, int(-4)), read(4)];
    needs(Gfx600, &negative, &[mov(OWN_WORD, int(0))], "negative base");
    Bench::on(Gfx700).run(&negative).unwrap();
}

#[test]
fn addr64_adds_a_whole_address() {
    let fields = Buffer { addr64: true, offset: 4, ..Buffer::default() };
    let load =
        inst(buffer_load_dword, v(1), &[DATA, v(4), int(0)]).with_fields(Fields::Buffer(fields));
    let program = [mov(v(4), s(4)), mov(v(5), s(5)), inst(s_mov_b64, s(0), &[int(0)]), load];
    let restore = inst(s_mov_b64, s(0), &[DATA_ADDRESS]);
    assert_eq!(evaluate(Gfx600, &[&program[..], &[restore]].concat(), &[]), 1001);
}

#[test]
fn only_an_indexed_access_is_swizzled_from_gfx11_on() {
    let swizzle = inst(s_or_b32, s(1), &[s(1), literal(0xffff_0000)]);
    let program = [swizzle, buffer_load(Gfx1100, v(1)), mov(s(1), s(5))];
    assert_eq!(Bench::on(Gfx1100).lanes(&program)[9], 1009);
}

#[test]
fn gfx8_checks_a_structured_buffer_in_bytes() {
    let descriptor = BufferDescriptor::structured(0, 12, 5);
    let records = |gpu: Gpu| descriptor.encode(gpu.generation())[2];
    assert_eq!([Gfx700, Gfx803, Gfx900].map(records), [5, 60, 5]);
}

#[test]
fn each_generation_finds_its_scratch() {
    let round_trip = |start: &[Inst], [store, load]: [Inst; 2], gpu| {
        assert_eq!(Bench::on(gpu).lanes(&[start, &[store, load]].concat())[63], 63, "{gpu}");
    };
    let zero = mov(v(2), int(0));
    let flat_access = [
        flat(scratch_store_dword, NONE, &[v(2), NONE, v(0)], 12),
        flat(scratch_load_dword, v(1), &[v(2)], 12),
    ];
    round_trip(&[zero], flat_access, Gfx1100);
    round_trip(&[zero], flat_access, Gfx1200);
    let low = inst(s_add_u32, s(102), &[s(SCRATCH_RING), SCRATCH_OFFSET]);
    round_trip(&[zero, low, mov(s(103), s(SCRATCH_RING + 1))], flat_access, Gfx900);

    let ring = BufferDescriptor {
        swizzle_element_bytes: Some(4),
        index_stride: 64,
        add_lane: true,
        ..BufferDescriptor::raw(0, u32::MAX)
    };
    let words = ring.encode(Gfx803.generation());
    let start = [
        mov(s(20), s(SCRATCH_RING)),
        inst(s_or_b32, s(21), &[s(SCRATCH_RING + 1), literal(words[1])]),
        mov(s(22), int(-1)),
        mov(s(23), literal(words[3])),
    ];
    let access = |op, def, data, wave_offset, offset| {
        let fields = Fields::Buffer(Buffer { offset, ..Buffer::default() });
        inst(op, def, &[s(20), NONE, wave_offset, data]).with_fields(fields)
    };
    let load = |wave_offset, offset| access(buffer_load_dword, v(1), NONE, wave_offset, offset);
    let store = access(buffer_store_dword, NONE, v(0), SCRATCH_OFFSET, 12);
    round_trip(&start, [store, load(SCRATCH_OFFSET, 12)], Gfx803);
    let fault = |last| Bench::on(Gfx803).fault(&[&start[..], &[last]].concat());
    assert!(matches!(fault(load(int(0), 0)), FaultKind::ScratchBase(_)));
    assert!(matches!(fault(load(SCRATCH_OFFSET, 16)), FaultKind::OutsideScratch { .. }));
    let wide = access(buffer_load_dwordx2, v(2), NONE, SCRATCH_OFFSET, 0);
    assert!(matches!(fault(wide), FaultKind::Hazard(_)));
}

#[test]
fn vcc_takes_the_last_sgprs_before_gfx10() {
    let (last, vcc) = (mov(s(47), int(0)), mov(Operand::VCC, int(0)));
    Bench::on(Gfx900).run(&[last]).unwrap();
    let expected = FaultKind::BeyondAllocation { register: "s47".into(), allocated: 46 };
    assert_eq!(Bench::on(Gfx900).fault(&[last, vcc]), expected);
    Bench::on(Gfx1010).run(&[mov(s(100), int(0)), vcc]).unwrap();
}

#[test]
fn newer_generations_pack_the_ids() {
    let last_lane = |gpu, source| {
        let mut bench = Bench::of(gpu, WaveSize::Wave32, 1);
        bench.device.registers.set_words(compute_num_thread_x::REGISTER, &[4, 4, 3]);
        bench.device.registers.set(compute_pgm_rsrc2::TIDIG_COMP_CNT, 2);
        let program = [mov(v(1), source), mov(OWN_WORD, int(0)), buffer_store(gpu, v(1))];
        bench.run(&program).unwrap()[0]
    };
    assert_eq!([Gfx1030, Gfx1100].map(|gpu| last_lane(gpu, v(0))), [3, 2 << 20 | 3 << 10 | 3]);
    assert_eq!(last_lane(Gfx1200, Reg::TTMP0.offset(8).into()) >> 25, 1);
    assert_eq!(last_lane(Gfx1200, Reg::TTMP0.offset(9).into()), 0);
}
