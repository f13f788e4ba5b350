//! Addressing, range checks and atomics.

use wavec_isa::Cache;
use wavec_isa::Op::*;
use wavec_isa::descriptor::BoundsCheck;

use super::*;

fn at(offset: u32) -> Buffer {
    Buffer { offset, ..Buffer::default() }
}

#[test]
fn each_dword_has_its_own_range_check() {
    let straddling = [buffer(buffer_load_dwordx2, v(2), NONE, NONE, at(1020)), wait_all()];
    let word = |vgpr| Bench::wave64().lanes(&[&straddling[..], &[mov(v(1), vgpr)]].concat())[0];
    assert_eq!((word(v(2)), word(v(3))), (1255, 0));

    let mut bench = Bench::wave64();
    let data = bench.run(&[buffer(buffer_store_dword, NONE, OWN_WORD, v(0), at(1016))]).unwrap();
    assert_eq!(data[253..], [1253, 0, 1]);
    assert_eq!(bench.device.counters().out_of_range, 62);
    assert_eq!(
        Bench::wave64().lanes(&[scalar_load(s(20), 1024), wait_all(), mov(v(1), s(20))])[0],
        0
    );
}

#[test]
fn narrow_loads_extend_or_keep() {
    let first =
        |op| Bench::wave64().lanes(&[mov(v(1), int(7)), buffer(op, v(1), NONE, NONE, at(0))])[0];
    assert_eq!(first(buffer_load_ubyte), 0xe8);
    assert_eq!(first(buffer_load_sbyte), 0xffff_ffe8);
    assert_eq!(first(buffer_load_sbyte_d16), 0xffe8);
    assert_eq!(first(buffer_load_short_d16_hi), 0x03e8_0007);
}

#[test]
fn a_swizzled_buffer_interleaves_the_lanes() {
    let mut bench = Bench::new(WaveSize::Wave32, 32);
    let ring = BufferDescriptor {
        swizzle_element_bytes: Some(4),
        index_stride: 32,
        add_lane: true,
        bounds_check: BoundsCheck::Empty,
        ..BufferDescriptor::raw(bench.data, u32::MAX)
    };
    bench
        .device
        .registers
        .set_words(compute_user_data_0::REGISTER, &ring.encode(bench.target.generation()));
    let data = bench
        .run(&[mov(v(1), int(-1)), buffer(buffer_store_dwordx2, NONE, NONE, v(0), at(4))])
        .unwrap();
    assert_eq!([data[31], data[32], data[63], data[64], data[96]], [1031, 0, 31, u32::MAX, 1096]);
}

#[test]
fn each_lane_has_its_own_scratch() {
    let access = [
        flat(scratch_store_dword, NONE, &[NONE, NONE, v(0)], 4),
        flat(scratch_store_dword, NONE, &[NONE, NONE, OWN_WORD], 8),
        mov(v(2), int(10)),
        flat(scratch_load_dword, v(1), &[v(2)], -4),
    ];
    let lanes = Bench::wave64().lanes(&[&set_up_scratch(SCRATCH_OFFSET)[..], &access].concat());
    assert_eq!(lanes, (0..64).map(|i| (4 * i) << 16).collect::<Vec<u32>>());
}

#[test]
fn atomics_take_the_lanes_in_the_order_asked_for() {
    let returning = Buffer { cache: Cache::GLC, ..at(1000) };
    let program = [mov(v(1), int(2)), buffer(buffer_atomic_add, v(1), NONE, v(1), returning)];
    assert_eq!(Bench::wave64().lanes(&program)[..3], [1250, 1252, 1254]);
    let mut bench = Bench::wave64();
    bench.device.options.reverse_order = true;
    assert_eq!(bench.lanes(&program)[61..], [1254, 1252, 1250]);
}

#[test]
fn lds_compares_with_its_first_operand_and_memory_with_its_second() {
    let operands = [mov(v(2), int(5)), mov(v(3), int(1001))];
    let in_memory = flat(global_atomic_cmpswap, NONE, &[OWN_WORD, DATA_ADDRESS, v(2)], 0);
    assert_eq!(
        Bench::wave64().run(&[&operands[..], &[in_memory]].concat()).unwrap()[..3],
        [1000, 5, 1002]
    );
    let in_lds = [
        lds(ds_write_b32, NONE, &[OWN_WORD, v(0)], 0),
        lds(ds_cmpst_b32, NONE, &[OWN_WORD, v(2), v(3)], 0),
        lds(ds_read_b32, v(1), &[OWN_WORD], 0),
    ];
    assert_eq!(Bench::wave64().lanes(&[&operands[..], &in_lds].concat())[4..7], [4, 1001, 6]);
}

#[test]
fn a_wave_that_spins_lets_the_others_run() {
    let volatile = Buffer { cache: Cache::GLC, ..at(0) };
    let program = [
        inst(v_cmp_lt_u32, Operand::VCC, &[int(31), v(0)]),
        Inst::sopp(s_cbranch_vccz, 2),
        store(NONE, v(0)),
        buffer(buffer_load_dword, v(1), NONE, NONE, volatile),
        wait_all(),
        inst(v_cmp_lt_u32, Operand::VCC, &[int(63), v(1)]),
        Inst::sopp(s_cbranch_vccnz, -5i16 as u16),
    ];
    assert_eq!(Bench::new(WaveSize::Wave32, 64).run(&program).unwrap()[0], 63);
}
