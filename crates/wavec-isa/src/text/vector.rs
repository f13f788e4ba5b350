//! The text of VALU instructions.

use std::fmt::Display;

use super::{Printer, could_be_inline};
use crate::InstFormat::*;
use crate::{
    Dpp16, DppControl, Encoding, Feature, Fields, Generation, Inline, Inst, Interp, Modifiers,
    Omod, Op, OpFlags, Operand, OperandType, Sdwa, SdwaSel, SdwaUnused,
};

pub(super) fn print(p: &mut Printer, inst: &Inst) {
    if let Some(halves) = inst.halves() {
        return print_dual(p, halves);
    }
    let info = inst.op.info();
    p.mnemonic(format_args!("{}{}", inst.op.mnemonic(p.generation), suffix(p, inst)));
    if info.defs[0] != OperandType::None && !inst.writes_only_exec(p.generation) {
        p.def(inst, 0);
        half(p, inst, inst.defs[0], info.defs[0], Modifiers::OP_SEL_DST);
    }
    if info.defs[1] == OperandType::Mask {
        p.def(inst, 1);
    }
    for index in 0..written_sources(p, inst) {
        source(p, inst, index);
        if index == 0 && info.has(OpFlags::ATTRIBUTE) {
            attribute(p, inst);
        }
    }
    p.flag(interp_fields(inst).high, "high");
    selections(p, inst);
    p.flag(inst.mods.clamp, "clamp");
    p.flag(inst.mods.omod != Omod::None, ["", "mul:2", "mul:4", "div:2"][inst.mods.omod as usize]);
    if info.format == Vinterp {
        p.modifier(format_args!("wait_exp:{}", inst.imm()));
    }
    match inst.fields {
        Fields::None if inst.encoding == Encoding::Sdwa => sdwa(p, inst, Sdwa::default()),
        Fields::Sdwa(fields) => sdwa(p, inst, fields),
        Fields::Dpp16(fields) => dpp16(p, fields),
        Fields::Dpp8(fields) => {
            list(p, "dpp8", fields.lanes);
            p.flag(fields.fetch_inactive, "fi:1");
        }
        _ => {}
    }
}

fn suffix(p: &Printer, inst: &Inst) -> &'static str {
    let is_short = inst.op.format(p.generation).is_short_valu();
    match inst.encoding {
        Encoding::Sdwa => "_sdwa",
        Encoding::Dpp16 | Encoding::Dpp8 if is_short => "_dpp",
        Encoding::Dpp16 | Encoding::Dpp8 | Encoding::Vop3Dpp16 | Encoding::Vop3Dpp8 => "_e64_dpp",
        Encoding::Vop3 if is_short => "_e64",
        Encoding::Native if is_short && inst.op.has_encoding(Encoding::Vop3, p.target.gpu) => {
            "_e32"
        }
        _ => "",
    }
}

/// How many sources the text names.
fn written_sources(p: &Printer, inst: &Inst) -> usize {
    let info = inst.op.info();
    let count = info.tied_src().unwrap_or(info.src_count());
    count.min(if inst.op.format(p.generation) == Vop1 { 1 } else { 3 })
}

/// Whether the text names this operand as `.l` or `.h`.
fn names_half(p: &Printer, inst: &Inst, operand: Operand, ty: OperandType) -> bool {
    ty.is_16_bit()
        && operand.is_vgpr()
        && p.target.gpu.has(Feature::True16)
        && !inst.op.has(OpFlags::MIX)
}

fn half(p: &mut Printer, inst: &Inst, operand: Operand, ty: OperandType, op_sel_bit: u8) {
    if names_half(p, inst, operand, ty) {
        p.append(if inst.mods.op_sel & op_sel_bit != 0 { ".h" } else { ".l" });
    }
}

fn source(p: &mut Printer, inst: &Inst, index: usize) {
    let (src, info) = (inst.srcs[index], inst.op.info());
    if inst.op == Op::v_interp_mov_f32 {
        let parameter = src.constant_bits(OperandType::B32).unwrap_or(u64::MAX).min(3);
        return p.operand(["p10", "p20", "p0", "invalid"][parameter as usize]);
    }
    let is_set = |mask: u8| mask >> index & 1 != 0;
    let is_packed = info.format == Vop3p && !info.has(OpFlags::MIX);
    let sext = matches!(inst.fields, Fields::Sdwa(sdwa) if is_set(sdwa.sext));
    // A sign or bars next to a number would become part of it.
    let (neg, abs) =
        if src.is_constant() { (["neg(", ")"], ["abs(", ")"]) } else { (["-", ""], ["|", "|"]) };
    let wrappers = [
        (sext, ["sext(", ")"]),
        (is_set(inst.mods.neg) && !is_packed, neg),
        (is_set(inst.mods.abs), abs),
    ];
    let wrappers = wrappers.into_iter().filter_map(|(wanted, texts)| wanted.then_some(texts));
    p.operand("");
    wrappers.clone().for_each(|[open, _]| p.append(open));
    match modified_double(inst, index) {
        Some(value) => p.append(format_args!("lit({value:?})")),
        None => p.append(p.src_text(inst, index)),
    }
    half(p, inst, src, info.srcs[index], 1 << index);
    wrappers.rev().for_each(|[_, close]| p.append(close));
}

fn interp_fields(inst: &Inst) -> Interp {
    if let Fields::Interp(interp) = inst.fields { interp } else { Interp::default() }
}

fn attribute(p: &mut Printer, inst: &Inst) {
    let Interp { attr, chan, .. } = interp_fields(inst);
    p.operand(format_args!("attr{attr}.{}", ["x", "y", "z", "w"][usize::from(chan & 3)]));
}

fn list(p: &mut Printer, name: &str, items: impl IntoIterator<Item = impl Display>) {
    p.modifier(name);
    for (position, item) in items.into_iter().enumerate() {
        p.append(format_args!("{}{item}", if position == 0 { ":[" } else { "," }));
    }
    p.append("]");
}

/// `op_sel` and the other lists with a bit for each source.
fn selections(p: &mut Printer, inst: &Inst) {
    let (op, info, mods) = (inst.op, inst.op.info(), inst.mods);
    let count = written_sources(p, inst);
    let bits = |mask: u8, count: usize| (0..count).map(move |index| mask >> index & 1);
    if info.format == Vop3p {
        let heeded = op.op_sel_hi_mask(p.generation);
        let is_mix = info.has(OpFlags::MIX);
        for (name, mask, default) in [
            ("op_sel", mods.op_sel, 0),
            ("op_sel_hi", mods.op_sel_hi & heeded, if is_mix { 0 } else { heeded }),
            ("neg_lo", if is_mix { 0 } else { mods.neg }, 0),
            ("neg_hi", mods.neg_hi, 0),
        ] {
            if mask != default {
                list(p, name, bits(mask, count));
            }
        }
        return;
    }
    let named = |operand, ty, bit: u8| if names_half(p, inst, operand, ty) { bit } else { 0 };
    let shown = (0..3).map(|i| named(inst.srcs[i], info.srcs[i], 1 << i)).sum::<u8>()
        | named(inst.defs[0], info.defs[0], Modifiers::OP_SEL_DST);
    if op.is_permlane() && mods.op_sel != 0 {
        list(p, "op_sel", bits(mods.op_sel, 2));
    } else if mods.op_sel & !shown != 0 {
        let count = if info.has(OpFlags::ATTRIBUTE | OpFlags::TIED) { 3 } else { count };
        let has_result = info.defs[0] != OperandType::Mask;
        list(p, "op_sel", bits(mods.op_sel, count).chain(has_result.then_some(mods.op_sel >> 3)));
    }
}

fn sdwa(p: &mut Printer, inst: &Inst, sdwa: Sdwa) {
    const PARTS: [&str; 7] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
    let part = |part: SdwaSel| PARTS[part as usize];
    if !matches!(inst.op.info().defs[0], OperandType::Mask | OperandType::None) {
        let unused = match sdwa.dst_unused {
            SdwaUnused::Zero => "PAD",
            SdwaUnused::SignExtend => "SEXT",
            SdwaUnused::Preserve => "PRESERVE",
        };
        p.modifier(format_args!("dst_sel:{} dst_unused:UNUSED_{unused}", part(sdwa.dst_sel)));
    }
    for index in 0..written_sources(p, inst).min(2) {
        p.modifier(format_args!("src{index}_sel:{}", part(sdwa.src_sel[index])));
    }
}

fn dpp16(p: &mut Printer, dpp: Dpp16) {
    use DppControl::*;
    let mut amount = |name: &str, amount: u8| p.modifier(format_args!("{name}:{amount}"));
    match dpp.control {
        RowShl(lanes) => amount("row_shl", lanes),
        RowShr(lanes) => amount("row_shr", lanes),
        RowRor(lanes) => amount("row_ror", lanes),
        WaveShl1 => amount("wave_shl", 1),
        WaveRol1 => amount("wave_rol", 1),
        WaveShr1 => amount("wave_shr", 1),
        WaveRor1 => amount("wave_ror", 1),
        RowBcast15 => amount("row_bcast", 15),
        RowBcast31 => amount("row_bcast", 31),
        RowShare(lane) => amount("row_share", lane),
        RowXmask(mask) => amount("row_xmask", mask),
        RowMirror => p.modifier("row_mirror"),
        RowHalfMirror => p.modifier("row_half_mirror"),
        QuadPerm(lanes) => list(p, "quad_perm", [0, 2, 4, 6].map(|shift| lanes >> shift & 3)),
    }
    p.modifier(format_args!("row_mask:{:#x} bank_mask:{:#x}", dpp.row_mask, dpp.bank_mask));
    p.flag(dpp.bound_ctrl, "bound_ctrl:1");
    p.flag(dpp.fetch_inactive, "fi:1");
}

fn print_dual(p: &mut Printer, halves: [Inst; 2]) {
    for (half, lead) in halves.iter().zip(["", " :: "]) {
        let name = match half.op {
            Op::v_dot2c_f32_f16 => "v_dot2acc_f32_f16",
            op => op.mnemonic(p.generation),
        };
        p.mnemonic(format_args!("{lead}v_dual{}", &name[1..]));
        p.def(half, 0);
        let implies_mask = half.op.info().srcs[2] == OperandType::Mask;
        for index in 0..written_sources(p, half) - usize::from(implies_mask) {
            p.src(half, index);
        }
    }
}

/// Whether LLVM's syntax can express a valid VALU instruction.
pub(super) fn has_spelling(inst: &Inst, generation: Generation) -> bool {
    let (op, mods) = (inst.op, inst.mods);
    inst.srcs.into_iter().zip(op.info().srcs).enumerate().all(|(index, (src, ty))| match src {
        Operand::Literal(value) if matches!(op, Op::v_pk_fmac_f16 | Op::v_dot2c_f32_f16) => {
            !could_be_inline(value, ty)
        }
        Operand::Literal(_) if op.has(OpFlags::MIX) => false,
        Operand::Literal(_)
            if modified_double(inst, index).is_some_and(|value| !value.is_finite()) =>
        {
            false
        }
        Operand::Inline(Inline::INV_TWO_PI) if ty == OperandType::B16 => {
            inst.encoding != Encoding::Sdwa
        }
        Operand::Inline(_) if ty == OperandType::F16 && generation < Generation::Gfx8 => {
            inst.encoding == Encoding::Native
        }
        _ => op != Op::v_cndmask_b16 || src.is_vgpr() || mods.op_sel >> index & 1 == 0,
    })
}

/// The value of a 64-bit float literal with `neg` or `abs`, which the assembler takes only in decimal.
fn modified_double(inst: &Inst, index: usize) -> Option<f64> {
    let is_double = inst.op.info().srcs[index] == OperandType::F64;
    let is_modified = (inst.mods.neg | inst.mods.abs) >> index & 1 != 0;
    match inst.srcs[index] {
        Operand::Literal(high) if is_double && is_modified => {
            Some(f64::from_bits(u64::from(high) << 32))
        }
        _ => None,
    }
}

pub(super) fn print_ldsdir(p: &mut Printer, inst: &Inst) {
    let Interp { wait_vdst, skip_vsrc_wait, .. } = interp_fields(inst);
    p.def(inst, 0);
    if inst.op.has(OpFlags::ATTRIBUTE) {
        attribute(p, inst);
    }
    if p.generation >= Generation::Gfx12 {
        let wait_vsrc = u8::from(skip_vsrc_wait);
        p.modifier(format_args!("wait_va_vdst:{wait_vdst} wait_vm_vsrc:{wait_vsrc}"));
    } else {
        p.modifier(format_args!("wait_vdst:{wait_vdst}"));
    }
}
