//! Instructions whose lanes depend on each other.

use wavec_isa::Op::*;
use wavec_isa::{Dpp8, Dpp16, DppControl};

use super::*;

const KEPT: u32 = 77;

/// `v1` after `program`, before which it is [`KEPT`] and the lanes of `exec` are active.
fn after(exec: i32, program: &[Inst]) -> Vec<u32> {
    let start = [mov(v(1), int(KEPT as i32)), inst(s_mov_b64, Operand::EXEC, &[int(exec)])];
    Bench::wave64().lanes(&[&start, program].concat())
}

fn each(value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..64).map(value).collect()
}

fn dpp(fields: Dpp16) -> Inst {
    mov(v(1), v(0)).with_encoding(Encoding::Dpp16).with_fields(Fields::Dpp16(fields))
}

#[test]
fn dpp16_bounds_and_masks() {
    let shift = Dpp16::new(DppControl::RowShr(2));
    assert_eq!(after(-1, &[dpp(shift)]), each(|i| if i % 16 < 2 { 0 } else { i - 2 }));
    let keeping = Dpp16 { bound_ctrl: false, row_mask: 0b0010, bank_mask: 0b0111, ..shift };
    assert_eq!(
        after(-1, &[dpp(keeping)]),
        each(|i| if (18..28).contains(&i) { i - 2 } else { KEPT })
    );

    let neighbour = Dpp16::new(DppControl::RowXmask(1));
    assert_eq!(after(4, &[dpp(neighbour)])[2], 0);
    assert_eq!(after(4, &[dpp(Dpp16 { bound_ctrl: false, ..neighbour })])[2], KEPT);
    assert_eq!(after(4, &[dpp(Dpp16 { fetch_inactive: true, ..neighbour })])[2], 3);
}

#[test]
fn dpp_moves_only_the_first_source_of_a_packing() {
    let fields = Fields::Dpp16(Dpp16::new(DppControl::quad_perm([1; 4])));
    let pack = inst(v_cvt_pkrtz_f16_f32, v(1), &[v(2), v(2)]).with_encoding(Encoding::Dpp16);
    let program = [inst(v_cvt_f32_u32, v(2), &[v(0)]), pack.with_fields(fields)];
    assert_eq!(after(-1, &program)[..3], [0x3c00, 0x3c00_3c00, 0x4000_3c00]);
}

#[test]
fn dpp8_and_permlane() {
    let fields = Fields::Dpp8(Dpp8 { lanes: [7, 6, 5, 4, 3, 2, 1, 0], fetch_inactive: false });
    let reverse = mov(v(1), v(0)).with_encoding(Encoding::Dpp8).with_fields(fields);
    assert_eq!(after(-1, &[reverse]), each(|i| i ^ 7));
    let across = inst(v_permlanex16_b32, v(1), &[v(0), int(-1), int(0)]);
    assert_eq!(after(-1, &[across]), each(|i| (i & 48 ^ 16) + if i % 16 < 8 { 15 } else { 0 }));
}

#[test]
fn lds_permutes_stay_within_32_lanes() {
    let next = lds(ds_bpermute_b32, v(1), &[OWN_WORD, v(0)], 4);
    assert_eq!(after(-1, &[next]), each(|i| i & 32 | (i + 1) & 31));
    let scatter = lds(ds_permute_b32, v(1), &[OWN_WORD, v(0)], 4);
    assert_eq!(after(-1, &[scatter]), each(|i| i & 32 | (i + 31) & 31));
    assert_eq!(after(-1, &[lds(ds_swizzle_b32, v(1), &[v(0)], 0x401f)]), each(|i| i ^ 16));
}

#[test]
fn masks_have_zeros_for_inactive_lanes() {
    let compare = long(v_cmp_le_u32, s(20), &[int(1), v(0)]);
    assert_eq!(after(0b1011, &[compare, mov(v(1), s(20))])[0], 0b1010);
    let count = [
        inst(v_mbcnt_lo_u32_b32, v(1), &[int(-1), int(0)]),
        inst(v_mbcnt_hi_u32_b32, v(1), &[int(-1), v(1)]),
    ];
    assert_eq!(after(-1, &count), each(|i| i));
}

#[test]
fn single_lanes_ignore_exec() {
    let program = [
        inst(v_readlane_b32, s(20), &[v(0), int(40)]),
        inst(v_writelane_b32, v(1), &[s(20), int(5)]),
        inst(v_readfirstlane_b32, s(21), &[v(0)]),
        mov(v(1), s(21)),
    ];
    assert_eq!(after(8, &program)[2..7], [KEPT, 3, KEPT, 40, KEPT]);
}

#[test]
fn both_halves_see_a_shared_vgpr() {
    let mut bench = Bench::wave64();
    bench.device.registers.set(compute_pgm_rsrc3::SHARED_VGPR_CNT, 1);
    let program = [
        mov(Operand::EXEC, int(0)),
        mov(v(16), v(0)),
        mov(Operand::EXEC, int(-1)),
        mov(v(1), v(16)),
    ];
    assert_eq!(bench.lanes(&program), each(|i| i | 32));
}
