//! Single instructions against values worked out from the manual.

use wavec_isa::Op::*;
use wavec_isa::{Inst, Modifiers, Omod, Op, Operand, OperandType, Sdwa, SdwaSel, SdwaUnused};

use super::*;

const OLD: u32 = 0xaaaa_bbbb;

fn f(value: f32) -> u64 {
    value.to_bits().into()
}

fn set(first: Operand, value: u64) -> [Inst; 2] {
    let second = first.reg().unwrap().offset(1).into();
    [
        mov(first, Operand::Literal(value as u32)),
        mov(second, Operand::Literal((value >> 32) as u32)),
    ]
}

/// Runs `program` with `sources` in `v[4:5]`, `v[6:7]` and `v[8:9]`, and returns `v[2:3]`.
fn evaluate(program: &[Inst], sources: &[u64]) -> u64 {
    let mut all = set(v(2), OLD.into()).to_vec();
    all.extend((0..).zip(sources).flat_map(|(index, &value)| set(v(4 + 2 * index), value)));
    all.extend(program);
    all.push(buffer(buffer_store_dwordx2, NONE, NONE, v(2), Buffer::default()));
    let data = Bench::new(WaveSize::Wave32, 1).run(&all).unwrap();
    u64::from(data[1]) << 32 | u64::from(data[0])
}

fn vector(op: Op, mods: Modifiers, count: usize) -> Inst {
    let mask = if op.info().defs[1] == OperandType::Mask { Operand::VCC } else { NONE };
    let inst = Inst::new(op, &[v(2), mask], &[v(4), v(6), v(8)][..count]);
    inst.with_mods(mods).with_encoding(Encoding::Vop3)
}

#[track_caller]
fn check(op: Op, mods: Modifiers, sources: &[u64], expected: u64) {
    let found = evaluate(&[vector(op, mods, sources.len())], sources);
    assert_eq!(found, expected, "{op} of {sources:x?} is {found:#x}");
}

#[test]
fn vector_opcodes() {
    let minus = |value: i32| u64::from(value.wrapping_neg() as u32);
    let cases: &[(Op, &[u64], u64)] = &[
        (v_fma_f32, &[0x3f80_0001, 0x3f80_0001, f(-1.0)], 0x3480_0000),
        (v_mul_legacy_f32, &[0, f(f32::INFINITY)], 0),
        (v_mul_f32, &[0x0080_0000, f(0.5)], 0),
        (v_min_f32, &[f(f32::NAN), f(2.0)], f(2.0)),
        (v_max_f32, &[f(-0.0), f(0.0)], 0),
        (v_med3_f32, &[f(3.0), f(1.0), f(2.0)], f(2.0)),
        (v_fract_f32, &[f(-1e-20)], 0x3f7f_ffff),
        (v_sin_f32, &[f(1.25)], f(1.0)),
        (v_cos_f32, &[f(0.5)], f(-1.0)),
        (v_rndne_f32, &[f(2.5)], f(2.0)),
        (v_ldexp_f32, &[f(3.0), minus(1)], f(1.5)),
        (v_frexp_exp_i32_f32, &[f(0.1)], minus(3)),
        (v_cvt_u32_f32, &[f(-5.0)], 0),
        (v_cvt_i32_f32, &[f(3e9)], 0x7fff_ffff),
        (v_cvt_f32_u32, &[0xffff_ffff], 0x4f80_0000),
        (v_cvt_f16_f32, &[f(65520.0)], 0xaaaa_7c00),
        (v_cvt_pkrtz_f16_f32, &[f(65520.0), f(-2.0)], 0xc000_7bff),
        (v_cvt_pknorm_i16_f32, &[f(-2.0), f(0.5)], 0x4000_8001),
        (v_cvt_pk_i16_i32, &[minus(40000), 7], 0x0007_8000),
        (v_cvt_pk_u8_f32, &[f(300.0), 1, 0x1122_3344], 0x1122_ff44),
        (v_cubeid_f32, &[f(1.0), f(-3.0), f(2.0)], f(3.0)),
        (v_cubetc_f32, &[f(1.0), f(-3.0), f(2.0)], f(-2.0)),
        (v_cubema_f32, &[f(1.0), f(-3.0), f(2.0)], f(-6.0)),
        (v_add_f16, &[0x0001, 0x0001], 0xaaaa_0002),
        (v_add_f64, &[1.5f64.to_bits(), 2f64.to_bits()], 3.5f64.to_bits()),
        (v_mul_hi_u32, &[0xffff_ffff, 0xffff_ffff], 0xffff_fffe),
        (v_mul_hi_i32, &[minus(2), 0x4000_0000], 0xffff_ffff),
        (v_mad_i32_i24, &[0x7fff_ffff, 5, 1], minus(4)),
        (v_mad_u64_u32, &[0xffff_ffff, 2, 3], 0x2_0000_0001),
        (v_ashrrev_i64, &[68, 1 << 63], 0xf8 << 56),
        (v_ashrrev_i16, &[17, 0x8000], 0xaaaa_c000),
        (v_bfe_i32, &[0xf0, 4, 4], minus(1)),
        (v_bfe_u32, &[0xf0, 4, 32], 0),
        (v_alignbyte_b32, &[0x1122_3344, 0x5566_7788, 5], 0x4455_6677),
        (v_perm_b32, &[0x8122_3344, 0x5566_7788, 0x0b0c_0400], 0xff00_4488),
        (v_ffbh_i32, &[0xffff_0000], 16),
        (v_sad_u32, &[minus(5), 0, 0], minus(5)),
        (v_msad_u8, &[0x0909_0909, 0x0001_0010, 100], 115),
    ];
    for &(op, sources, expected) in cases {
        check(op, Modifiers::NONE, sources, expected);
    }
}

#[test]
fn modifiers() {
    let none = Modifiers::NONE;
    let clamp = Modifiers { clamp: true, ..none };
    check(
        v_add_f32,
        Modifiers { abs: 1, neg: 1, omod: Omod::Mul4, ..none },
        &[f(-2.0), f(0.5)],
        f(-6.0),
    );
    check(v_mul_f32, clamp, &[f(f32::NAN), f(1.0)], 0);
    check(v_sub_nc_u32, clamp, &[1, 2], 0);
    check(v_add_nc_i16, clamp, &[0x7000, 0x7000], 0xaaaa_7fff);
    check(v_mad_u16, Modifiers { op_sel: 0b1001, ..none }, &[0x0003_0009, 5, 1], 0x0010_bbbb);
    // Halves keep their denormals here, which turns the output modifier off.
    check(v_mul_f16, Modifiers { omod: Omod::Mul2, ..none }, &[0x3c00, 0x3c00], 0xaaaa_3c00);
}

#[test]
fn packed_math() {
    let packed = Modifiers::PACKED;
    check(v_pk_sub_i16, packed, &[0x0005_0001, 0x0002_0002], 0x0003_ffff);
    let crossed = Modifiers { op_sel: 1, op_sel_hi: 0b110, neg_hi: 2, ..packed };
    check(v_pk_mul_f16, crossed, &[0x4000_4200, 0x3c00_4400], 0xc200_4800);
    check(v_dot4_i32_i8, packed, &[0xff02_0304, 0x0101_0101, 10], 18);
    check(v_dot2_f32_f16, packed, &[0x4000_4200, 0x3c00_4400, f(0.5)], f(14.5));
    let mixed = Modifiers { op_sel: 1, op_sel_hi: 0b011, ..Modifiers::NONE };
    check(v_fma_mix_f32, mixed, &[0x4000_0000, 0x4200, f(0.25)], f(6.25));
    check(v_fma_mixhi_f16, mixed, &[0x4000_0000, 0x4200, f(1.0)], 0x4700_bbbb);
}

#[test]
fn sub_dword_selection() {
    let add = |dst_unused| {
        let src_sel = [SdwaSel::Byte3, SdwaSel::Word1];
        let fields = Fields::Sdwa(Sdwa { dst_sel: SdwaSel::Byte1, dst_unused, src_sel, sext: 1 });
        let add = inst(v_add_nc_u32, v(2), &[v(4), v(6)]).with_encoding(Encoding::Sdwa);
        evaluate(&[add.with_fields(fields)], &[0xf000_0000, 0x0001_0000])
    };
    assert_eq!(add(SdwaUnused::Zero), 0xf100);
    assert_eq!(add(SdwaUnused::SignExtend), 0xffff_f100);
    assert_eq!(add(SdwaUnused::Preserve), 0xaaaa_f1bb);
}

#[test]
fn the_mode_decides_rounding_and_denormals() {
    let with = |mode: Inst, op, sources: &[u64]| {
        evaluate(&[mode, vector(op, Modifiers::NONE, 2)], sources)
    };
    assert_eq!(with(Inst::sopp(s_round_mode, 3), v_add_f32, &[f(1.0), f(-1e-30)]), 0x3f7f_ffff);
    assert_eq!(with(Inst::sopp(s_round_mode, 4), v_add_f16, &[0x3c00, 1]), 0xaaaa_3c01);
    assert_eq!(with(Inst::sopp(s_denorm_mode, 3), v_mul_f32, &[0x0080_0000, f(0.5)]), 0x0040_0000);
    assert_eq!(with(Inst::sopp(s_denorm_mode, 3), v_add_f16, &[1, 1]), 0xaaaa_0000);
}

/// Where the manual says otherwise, these are the values of RDNA3 chips.
#[test]
fn the_division_helpers_flag_zeros_and_overflow() {
    let scale = |numerator: f32, denominator: f32| {
        let scale = Inst::new(v_div_scale_f32, &[v(2), Operand::VCC], &[v(4), v(6), v(4)]);
        let program = [scale, mov(v(3), Operand::VCC)];
        let found = evaluate(&program, &[f(numerator), f(denominator)]);
        (f32::from_bits(found as u32), found >> 32 == 1)
    };
    for (numerator, denominator) in [(3.0, 0.0), (0.0, 3.0), (3.0, 1e-40)] {
        let (scaled, flag) = scale(numerator, denominator);
        assert!(scaled.is_nan() && flag, "{numerator} / {denominator}");
    }
    assert_eq!(scale(3.0, 5.0), (3.0, false));
    assert_eq!(scale(f32::MIN_POSITIVE, 1.0), (2f32.powi(-62), true));
    check(v_div_fixup_f32, Modifiers::NONE, &[f(f32::NAN), f(2.0), f(3.0)], f(f32::INFINITY));
    check(v_div_fixup_f32, Modifiers::NONE, &[f(f32::NAN), f(-2.0), f(3.0)], f(-f32::INFINITY));
    check(v_div_fixup_f32, Modifiers::NONE, &[f(f32::NAN), f(1e30), f(1e-30)], f(0.0));
}

#[test]
fn an_accumulator_is_the_half_that_is_written() {
    let into_high = Modifiers { op_sel: Modifiers::OP_SEL_DST, ..Modifiers::NONE };
    let program = [
        mov(v(1), Operand::Literal(0x3c00_1234)),
        mov(v(2), Operand::Literal(0x4400)),
        inst(v_fmac_f16, v(1), &[v(2), v(2)]).with_mods(into_high).with_encoding(Encoding::Vop3),
    ];
    // 4 * 4 + 1
    assert_eq!(Bench::on(Gpu::Gfx1100).lanes(&program)[0], 0x4c40_1234);
}

#[test]
fn interpolation_takes_its_weight_from_an_sgpr() {
    let mut bench = Bench::on(Gpu::Gfx1100);
    let mut words = bench.encode(&[
        inst(v_cvt_f32_u32, v(2), &[v(0)]),
        mov(s(9), Operand::Literal(f(3.0) as u32)),
        inst(v_interp_p10_f32, v(1), &[v(2), v(9), v(2)]),
        store(OWN_WORD, v(1)),
    ]);
    // The encoder follows the manual, which allows only VGPRs. This turns `v9` into `s9`.
    words[5] &= !(256 << 9);
    let lanes = bench.run_words(&words).unwrap();
    assert_eq!([0, 3, 4].map(|lane| f32::from_bits(lanes[lane])), [3.0, 3.0, 19.0]);
}

/// The sequence that LLVM emits for a correctly rounded division.
#[test]
fn the_division_helpers_give_the_nearest_quotient() {
    let (numerator, denominator) = (v(4), v(6));
    let fma = |def, srcs: &[Operand], neg| {
        inst(v_fma_f32, def, srcs).with_mods(Modifiers { neg, ..Modifiers::NONE })
    };
    let one = Operand::constant(f(1.0), OperandType::F32, Gpu::Gfx1030).unwrap();
    let program = [
        Inst::sopp(s_denorm_mode, 15),
        Inst::new(v_div_scale_f32, &[v(8), s(20)], &[denominator, denominator, numerator]),
        Inst::new(v_div_scale_f32, &[v(9), Operand::VCC], &[numerator, denominator, numerator]),
        inst(v_rcp_f32, v(10), &[v(8)]),
        fma(v(11), &[v(8), v(10), one], 1),
        fma(v(10), &[v(11), v(10), v(10)], 0),
        inst(v_mul_f32, v(11), &[v(9), v(10)]),
        fma(v(12), &[v(8), v(11), v(9)], 1),
        fma(v(11), &[v(12), v(10), v(11)], 0),
        fma(v(12), &[v(8), v(11), v(9)], 1),
        inst(v_div_fmas_f32, v(2), &[v(12), v(10), v(11), Operand::VCC]),
        inst(v_div_fixup_f32, v(2), &[v(2), denominator, numerator]),
    ];
    let values = [1.0, -3.0, 7e37, 3e38, 1.1e-38, 3e-42, 1.7e-20, 0.0, f32::INFINITY];
    for (a, b) in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
        let found = f32::from_bits(evaluate(&program, &[f(a), f(b)]) as u32);
        assert!(
            f(found) == f(a / b) || found.is_nan() && (a / b).is_nan(),
            "{a:e} / {b:e} gave {found:e}"
        );
    }
}

#[test]
fn scalar_opcodes_and_their_scc() {
    let cases: &[(Op, &[u64], u64, bool)] = &[
        (s_add_u32, &[0xffff_ffff, 2], 1, true),
        (s_add_i32, &[0x7fff_ffff, 1], 0x8000_0000, true),
        (s_sub_u32, &[1, 2], 0xffff_ffff, true),
        (s_min_i32, &[0xffff_ffff, 2], 0xffff_ffff, true),
        (s_lshl_b32, &[0x8000_0000, 1], 0, false),
        (s_lshl2_add_u32, &[0x4000_0001, 1], 5, true),
        (s_bfe_i32, &[0xf0, 0x0004_0004], 0xffff_ffff, true),
        (s_bfe_u64, &[u64::MAX, 0x0040_0000], u64::MAX, true),
        (s_bfm_b64, &[33, 1], 0x3_ffff_fffe, false),
        (s_wqm_b64, &[0x1_0000_0820], 0xf_0000_0ff0, true),
        (s_quadmask_b32, &[0x0820], 0b110, true),
        (s_flbit_i32_b64, &[1 << 40], 23, false),
        (s_ff1_i32_b32, &[0], 0xffff_ffff, false),
        (s_bcnt0_i32_b32, &[7], 29, true),
        (s_bitreplicate_b64_b32, &[0x8000_0005], 0xc000_0000_0000_0033, false),
        (s_pack_hh_b32_b16, &[0x1111_2222, 0x3333_4444], 0x3333_1111, false),
        (s_mul_hi_i32, &[0xffff_fffe, 3], 0xffff_ffff, false),
    ];
    for &(op, sources, expected, scc) in cases {
        let mut program = set(s(20), 0).to_vec();
        program
            .extend((0..).zip(sources).flat_map(|(index, &value)| set(s(22 + 2 * index), value)));
        program.push(Inst::new(s_cmp_eq_u32, &[], &[int(0), int(1)]));
        program.push(inst(op, s(20), &[s(22), s(24)][..sources.len()]));
        let result =
            |low, high| evaluate(&[&program[..], &[mov(v(2), low), mov(v(3), high)]].concat(), &[]);
        assert_eq!(
            (result(s(20), s(21)), result(Operand::SCC, int(0))),
            (expected, scc.into()),
            "{op}"
        );
    }
}

#[test]
fn a_rounding_seed_takes_either_neighbour_of_an_inexact_result() {
    let results = |divisor: f32| {
        let reciprocal = |seed| {
            let mut bench = Bench::new(WaveSize::Wave32, 1);
            bench.device.options.rounding_seed = Some(seed);
            let divide = inst(v_rcp_f32, v(2), &[Operand::Literal(divisor.to_bits())]);
            bench.run(&[divide, store(NONE, v(2))]).unwrap()[0]
        };
        Vec::from_iter((0..16).map(reciprocal).collect::<std::collections::BTreeSet<_>>())
    };
    assert_eq!(results(3.0), [0x3eaa_aaaa, 0x3eaa_aaab]);
    assert_eq!(results(8.0), [0x3e00_0000]);
}
