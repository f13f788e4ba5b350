//! What the encoder refuses and the decoder accepts. Needs no outside tool.

use wavec_isa::*;

const GFX900: Target = Target::new(Gpu::Gfx900, WaveSize::Wave64);
const GFX1030: Target = Target::new(Gpu::Gfx1030, WaveSize::Wave64);
const GFX1100: Target = Target::new(Gpu::Gfx1100, WaveSize::Wave32);

fn s(index: u32) -> Operand {
    Operand::sgpr(index)
}

fn v(index: u32) -> Operand {
    Operand::vgpr(index)
}

#[test]
fn invalid_instructions_are_refused_with_their_cause() {
    let literal = Operand::Literal;
    let fma = |srcs: [Operand; 3]| Inst::new(Op::v_fma_f32, &[v(0)], &srcs);
    let add = Inst::new(Op::v_add_f32, &[v(0)], &[v(1), v(2)]);
    let load = |offset| {
        let fields = Fields::Buffer(Buffer { offset, ..Buffer::default() });
        Inst::new(Op::buffer_load_dword, &[v(0)], &[s(4), Operand::None, s(0)]).with_fields(fields)
    };
    for (target, inst, cause) in [
        (GFX900, fma([s(0), s(1), v(0)]), "constant bus"),
        (GFX1030, fma([s(0), s(1), literal(99)]), "constant bus"),
        (GFX1030, Inst::new(Op::v_lshlrev_b64, &[v(0)], &[s(0), s(2)]), "constant bus"),
        (GFX900, fma([literal(99), v(1), v(2)]), "takes no literal"),
        (GFX1030, fma([literal(99), literal(100), v(2)]), "two literals"),
        (GFX1030, add.with_mods(Modifiers { neg: 1, ..Modifiers::NONE }), "need the long form"),
        (GFX1030, Inst::new(Op::v_add_f32, &[v(0)], &[v(1), s(2)]), "second source is a VGPR"),
        (GFX1030, Inst::new(Op::v_cmp_lt_f32, &[s(0)], &[v(1), v(2)]), "mask to vcc"),
        (GFX1030, Inst::new(Op::v_fmac_f32, &[v(0)], &[v(1), v(2), v(3)]), "tied source"),
        (GFX1030, Inst::new(Op::s_mov_b64, &[s(1)], &[s(2)]), "misaligned"),
        (GFX900, Inst::new(Op::s_mov_b32, &[Operand::NULL], &[s(2)]), "no such scalar register"),
        (GFX1030, Inst::new(Op::v_rcp_f64, &[v(255)], &[v(0)]), "past v255"),
        (GFX1030, Inst::new(Op::v_mad_f32, &[v(0)], &[v(1); 3]), "lacks this opcode"),
        (GFX1100, add.with_encoding(Encoding::Sdwa), "lacks this encoding"),
        (GFX1100, Inst::dual(add, Inst { defs: [v(1), Operand::None], ..add }), "same VGPR bank"),
        (GFX1030, load(4096), "no room for this offset"),
    ] {
        let mut code = Vec::new();
        let message = encode(target, &inst, &mut code).unwrap_err().to_string();
        assert!(message.contains(cause) && code.is_empty(), "{message}");
    }
    assert!(can_encode(GFX900, &fma([s(0), s(0), Operand::int(1)])));
    assert!(can_encode(GFX1030, &fma([s(0), literal(99), literal(99)])));
    assert!(can_encode(GFX1030, &load(4095)));
}

#[test]
fn the_shortest_form_is_the_one_that_fits() {
    let text = |target, op, srcs: &[Operand]| {
        Inst::new(op, &[v(0)], srcs).shortest(target).display(target).to_string()
    };
    assert_eq!(text(GFX1030, Op::v_add_f32, &[s(1), v(2)]), "v_add_f32_e32 v0, s1, v2");
    assert_eq!(text(GFX1030, Op::v_add_f32, &[v(2), s(1)]), "v_add_f32_e64 v0, v2, s1");
    assert_eq!(
        text(GFX1030, Op::v_cndmask_b32, &[v(1), v(2), s(4)]),
        "v_cndmask_b32_e64 v0, v1, v2, s[4:5]"
    );
    assert_eq!(text(GFX1100, Op::v_add_f16, &[v(1), v(128)]), "v_add_f16_e64 v0.l, v1.l, v128.l");
    assert_eq!(text(GFX900, Op::v_add_nc_u16, &[v(1), v(2)]), "v_add_u16_e32 v0, v1, v2");
}

#[test]
fn unused_fields_may_hold_anything() {
    for (words, text) in [
        ([0xe070_0000, 0x8000_0080], "buffer_store_dword v0, off, s[0:3], 0"),
        ([0xf800_00e8, 0x0280_8080], "exp pos2 off, off, off, v2"),
        ([0xcc0f_003e, 0x1802_0ef2], "v_pk_add_f16 v62, 1.0, v7"),
    ] {
        assert_eq!(listing(GFX1030, &words, 2).trim(), text);
    }
}

/// The comparison with LLVM sees only the rows that the table has, and LLVM takes a few too many.
#[test]
fn the_oldest_gpus_have_their_opcodes() {
    for op in [Op::v_writelane_b32, Op::image_atomic_cmpswap, Op::image_atomic_fcmpswap] {
        assert!(op.exists_on(Gpu::Gfx600) && op.exists_on(Gpu::Gfx700), "{op}");
    }
    for op in [Op::buffer_load_dwordx3, Op::buffer_store_dwordx3] {
        assert!(!op.exists_on(Gpu::Gfx600) && op.exists_on(Gpu::Gfx700), "{op}");
    }
}

#[test]
fn a_missing_literal_is_an_error() {
    assert_eq!(decode(GFX1030, &[0x7e00_02ff]), Err(DecodeError::Truncated));
    assert_eq!(decode(GFX1030, &[]), Err(DecodeError::Truncated));
}

#[test]
fn comparisons_agree_with_their_swapped_and_inverse_forms() {
    use std::cmp::Ordering::*;
    for (op, compare) in Op::ALL.iter().filter_map(|&op| Some((op, op.compare()?))) {
        let orders = [Some(Less), Some(Equal), Some(Greater), None];
        let condition = |other: Option<Op>| other.map(|op| op.compare().unwrap().condition);
        for &order in &orders[..3 + usize::from(compare.ty.is_float())] {
            let result = compare.condition.holds(order);
            let reversed = order.map(|order| order.reverse());
            assert!(condition(op.swapped()).is_none_or(|c| c.holds(reversed) == result), "{op}");
        }
    }
    assert_eq!(Op::v_cmp_lt_f32.swapped(), Some(Op::v_cmp_gt_f32));
    assert_eq!(Op::v_sub_f32.swapped(), Some(Op::v_subrev_f32));
}

#[test]
fn every_image_opcode_is_found_by_its_parts() {
    for (op, image) in Op::ALL.iter().filter_map(|&op| Some((op, op.image()?))) {
        assert_eq!(Op::from_image(image.kind, image.parts), Some(op));
    }
}
