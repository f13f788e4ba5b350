//! VOP1, VOP2, VOPC, VOP3, VOP3P and VINTERP.

use super::{Reader, Writer, fields, header, interpolate, lane_control, vector_rules};
use crate::Generation::{self, *};
use crate::InstFormat::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{
    Encoding, Feature, Fields, Inline, Inst, Modifiers, Omod, Op, OpFlags, Operand, OperandType,
    Target,
};

const SHORT_SRC0: Bits = bits(8, 0);
const SHORT_SRC1: Bits = bits(16, 9);
const SHORT_VDST: Bits = bits(24, 17);
/// From GFX11 on, this bit of a 16-bit VGPR in a short form picks the high half.
const HIGH_HALF: u32 = 0x80;

const VDST: Bits = bits(7, 0);
const SDST: Bits = bits(14, 8);
const SRCS: [Bits; 3] = [bits(40, 32), bits(49, 41), bits(58, 50)];
/// Also `neg_hi` in packed math.
const ABS: Bits = bits(10, 8);
const OP_SEL: Bits = bits(14, 11);
const OMOD: Bits = bits(60, 59);
const NEG: Bits = bits(63, 61);
const PACKED_OP_SEL: Bits = bits(13, 11);
const OP_SEL_HI: Bits = bits(60, 59);
const OP_SEL_HI_2: Bits = bit(14);
const WAIT_EXP: Bits = bits(10, 8);

fn clamp_field(generation: Generation) -> Bits {
    if generation >= Gfx8 { bit(15) } else { bit(11) }
}

/// Whether both registers are results and sources at once.
fn swaps(op: Op) -> bool {
    matches!(op, Op::v_swap_b32 | Op::v_swap_b16 | Op::v_swaprel_b32)
}

/// The indices in `srcs` of the operands in a short form's two source fields.
#[inline]
fn short_sources(op: Op, format: InstFormat) -> &'static [usize] {
    match format {
        Vop1 if op.info().srcs[0] == OperandType::None => &[],
        Vop1 => &[0],
        _ if op.literal_src() == Some(1) => &[0, 2],
        _ => &[0, 1],
    }
}

/// A short way for most of a shader: an ordinary opcode on VGPRs, SGPRs and constants, with no
/// modifier but signs. It leaves all else to [`write`], and so all that may break a rule.
#[inline(always)]
pub(super) fn write_ordinary(target: Target, inst: &Inst, code: &mut Vec<u32>) -> Option<()> {
    let (op, gpu, generation) = (inst.op, target.gpu, target.generation());
    let ([Operand::Reg(result), Operand::None], Operand::None, Fields::None, true) =
        (inst.defs, inst.srcs[3], &inst.fields, op.is_ordinary())
    else {
        return None;
    };
    let (info, number, format) = (op.info(), op.number(gpu)?, op.format(generation));
    let (mut literal, mut bus_reads) = (None, 0);
    let mut source = |index: usize| match inst.srcs[index] {
        Operand::None => (info.srcs[index] == OperandType::None).then_some(0),
        _ if info.srcs[index] == OperandType::None => None,
        Operand::Reg(register) if register.is_vgpr() => Some(u32::from(register.0)),
        Operand::Reg(register) => {
            bus_reads += 1;
            Some(register.0.into()).filter(|&code| code < gpu.addressable_sgprs())
        }
        Operand::Inline(inline) => (inline != Inline::INV_TWO_PI).then_some(inline.code().into()),
        Operand::Literal(bits) => {
            bus_reads += 1;
            literal.replace(bits).is_none().then_some(super::LITERAL_CODE)
        }
    };
    let mut codes = [source(0)?, source(1)?, source(2)?];
    if bus_reads > gpu.constant_bus_limit() || !result.is_vgpr() {
        return None;
    }
    if info.has(OpFlags::TIED) {
        (std::mem::take(&mut codes[2]) == result.0.into()).then_some(())?;
    }
    if format != Vop3 && inst.encoding == Encoding::Native {
        if let Some(index) = op.literal_src() {
            (codes[index] == super::LITERAL_CODE).then_some(())?;
            codes[1] = codes[3 - index];
        }
        (inst.mods.is_none() && (format == Vop1 || codes[1] >= 256)).then_some(())?;
        let operands = SHORT_VDST.place(result.index())
            | SHORT_SRC1.place(codes[1])
            | SHORT_SRC0.place(codes[0]);
        code.push(header::of(format, generation).first_word(number) | operands as u32);
    } else {
        let Modifiers { neg, abs, .. } = inst.mods;
        let is_plain = Modifiers { neg: 0, abs: 0, ..inst.mods }.is_none()
            && (neg | abs) & !info.input_modifier_mask() == 0
            && matches!(inst.encoding, Encoding::Native | Encoding::Vop3)
            && (literal.is_none() || gpu.has(Feature::Vop3Literal));
        let number = header::long_number(op, format, number, generation).filter(|_| is_plain)?;
        let sources = SRCS[0].place(codes[0]) | SRCS[1].place(codes[1]) | SRCS[2].place(codes[2]);
        let fields =
            VDST.place(result.index()) | sources | NEG.place(neg.into()) | ABS.place(abs.into());
        code.extend([
            header::of(Vop3, generation).first_word(number) | fields as u32,
            (fields >> 32) as u32,
        ]);
    }
    if let Some(bits) = literal {
        code.push(bits);
    }
    Some(())
}

pub(super) fn write(w: &mut Writer, format: InstFormat, number: u32) {
    vector_rules::check(w);
    let inst = w.inst;
    let wants_long =
        matches!(inst.encoding, Encoding::Vop3 | Encoding::Vop3Dpp16 | Encoding::Vop3Dpp8);
    if !format.is_short_valu() {
        w.start(format, number);
        write_long(w, format);
    } else if wants_long {
        w.start(Vop3, header::long_number(inst.op, format, number, w.generation).unwrap_or(0));
        write_long(w, Vop3);
    } else {
        w.start(format, number);
        check_short_modifiers(w);
        if format == Vintrp { interpolate::write_vintrp(w) } else { write_short(w, format) }
    }
}

#[inline]
fn check_short_modifiers(w: &mut Writer) {
    let mods = w.inst.mods;
    let op_sel = if w.has(Feature::True16) { mods.op_sel } else { 0 };
    let held = match w.inst.encoding {
        Encoding::Sdwa => Modifiers { op_sel, ..mods },
        Encoding::Dpp16 => Modifiers { op_sel, neg: mods.neg, abs: mods.abs, ..Modifiers::NONE },
        _ => Modifiers { op_sel, ..Modifiers::NONE },
    };
    w.require(mods == held, "these modifiers need the long form");
}

/// `code` with the bit that picks a 16-bit operand's half, where short forms have it.
#[inline]
fn with_half(w: &mut Writer, code: u32, ty: OperandType, op_sel_bit: u8) -> u32 {
    if !ty.is_16_bit() || !w.has(Feature::True16) {
        return code;
    }
    let high = w.inst.mods.op_sel & op_sel_bit != 0;
    let fits = if code >= 256 { code & HIGH_HALF == 0 } else { !high };
    w.require(fits, "this 16-bit operand needs the long form");
    if high { code | HIGH_HALF } else { code }
}

fn write_short(w: &mut Writer, format: InstFormat) {
    let (inst, info) = (w.inst, w.info);
    let is_sdwa = inst.encoding == Encoding::Sdwa;
    w.untied_srcs();
    if format == Vopc {
        let implied =
            is_sdwa || inst.defs[0] == Operand::VCC || inst.writes_only_exec(w.generation);
        w.require(implied, "the short form writes its mask to vcc");
    } else if info.has(OpFlags::SCALAR_DEF) {
        let sdst = w.def_sgprs(0);
        w.set(SHORT_VDST, sdst);
    } else if w.takes_def(0) {
        let vdst = w.def_vgprs() + 256;
        let vdst = with_half(w, vdst, info.defs[0], Modifiers::OP_SEL_DST);
        w.set(SHORT_VDST, vdst);
    }
    if swaps(inst.op) {
        let crossed = inst.defs[1] == inst.srcs[0] && inst.defs[0] == inst.srcs[1];
        w.require(crossed, "a swap reads the registers that it writes");
    } else if w.takes_def(1) {
        w.require(inst.defs[1] == Operand::VCC, "the short form writes its carry to vcc");
    }
    if info.srcs[2] == OperandType::Mask {
        w.require(inst.srcs[2] == Operand::VCC, "the short form reads its mask from vcc");
    }
    if let Some(index) = inst.op.literal_src() {
        w.forced_literal(index);
    }

    let sources = short_sources(inst.op, format);
    let mut codes = [0; 2];
    for (code, &index) in codes.iter_mut().zip(sources) {
        let plain = w.src(index);
        *code = with_half(w, plain, info.srcs[index], 1 << index);
    }
    if sources.len() == 2 {
        let is_lane = inst.op.scalar_src_mask() & 0b10 != 0 && codes[1] != super::LITERAL_CODE;
        w.require(
            codes[1] >= 256 || is_sdwa || is_lane,
            "the short form's second source is a VGPR",
        );
        w.set(SHORT_SRC1, codes[1]);
    }
    let src0 = match inst.encoding {
        Encoding::Native => {
            w.require(matches!(inst.fields, Fields::None), "its fields belong to another encoding");
            codes[0]
        }
        Encoding::Sdwa => lane_control::write_sdwa(w, format, &codes[..sources.len()]),
        _ => lane_control::write_dpp(w, codes[0], true),
    };
    w.set(SHORT_SRC0, src0);
}

fn write_long(w: &mut Writer, format: InstFormat) {
    let (inst, info) = (w.inst, w.info);
    if inst.writes_only_exec(w.generation) {
        w.set(VDST, crate::Reg::EXEC.0.into());
    } else if w.takes_def(0) {
        let is_scalar = info.defs[0] == OperandType::Mask || info.has(OpFlags::SCALAR_DEF);
        let vdst = if is_scalar { w.def_sgprs(0) } else { w.def_vgprs() };
        w.set(VDST, vdst);
    }
    if w.takes_def(1) {
        let sdst = w.def_sgprs(1);
        w.set(SDST, sdst);
    }

    let names_attribute = info.has(OpFlags::ATTRIBUTE);
    let mut codes = [0; 3];
    for index in 0..w.untied_srcs() {
        match index {
            3 => w.require(inst.srcs[3] == Operand::VCC, "the last source must be vcc"),
            _ if names_attribute => codes[index + 1] = interpolate::source(w, index),
            _ => {
                let dwords = inst.src_dwords(index, w.target);
                codes[index] = w.source(inst.srcs[index], info.srcs[index], dwords);
            }
        }
    }
    if info.srcs[2] == OperandType::Mask {
        w.require(inst.srcs[2].reg().is_some(), "a lane mask must be a register");
    }
    w.require(w.literal.is_none() || w.has(Feature::Vop3Literal), "the long form takes no literal");
    match inst.encoding {
        _ if names_attribute => interpolate::write_long_attribute(w),
        _ if format == Vinterp => {
            let wait_exp: u16 = fields!(w, Imm);
            w.put(WAIT_EXP, wait_exp, "wait_exp");
        }
        Encoding::Native | Encoding::Vop3 => {
            w.require(matches!(inst.fields, Fields::None), "its fields belong to another encoding");
        }
        _ => {
            let scalar_src1 = !inst.srcs[1].is_none() && !inst.srcs[1].is_vgpr();
            let eight_bit_floats = format == Vop3p && info.srcs[0] == OperandType::B32;
            w.require(
                !eight_bit_floats || inst.srcs[2].is_vgpr(),
                "with DPP the accumulator is a VGPR",
            );
            let allowed = w.generation > Gfx11 && format == Vop3;
            w.require(!scalar_src1 || allowed, "with DPP the second source is a VGPR");
            codes[0] = lane_control::write_dpp(w, codes[0], false);
        }
    }
    for (field, code) in SRCS.into_iter().zip(codes) {
        w.set(field, code);
    }
    write_long_modifiers(w, format);
}

fn write_long_modifiers(w: &mut Writer, format: InstFormat) {
    let (op, mods) = (w.inst.op, w.inst.mods);
    let shift = u32::from(w.info.has(OpFlags::ATTRIBUTE));
    w.set(NEG, u32::from(mods.neg) << shift);
    w.set(ABS, u32::from(mods.abs | mods.neg_hi) << shift);
    w.set(clamp_field(w.generation), mods.clamp.into());
    if format == Vop3p {
        let op_sel_hi = u32::from(mods.op_sel_hi | !op.op_sel_hi_mask(w.generation));
        w.set(PACKED_OP_SEL, mods.op_sel.into());
        w.set(OP_SEL_HI, op_sel_hi);
        w.set(OP_SEL_HI_2, op_sel_hi >> 2);
    } else {
        w.set(OP_SEL, mods.op_sel.into());
        w.set(OMOD, mods.omod as u32);
    }
}

pub(super) fn read(r: &mut Reader, format: InstFormat) {
    match format {
        Vintrp => interpolate::read_vintrp(r),
        Vop1 | Vop2 | Vopc => read_short(r, format),
        _ => read_long(r, format),
    }
}

/// `code` without the bit that picks a 16-bit VGPR's half, which goes to `op_sel`.
fn without_half(r: &mut Reader, code: u32, ty: OperandType, op_sel_bit: u8) -> u32 {
    if ty.is_16_bit() && r.target.gpu.has(Feature::True16) && code >= 256 + HIGH_HALF {
        r.inst.mods.op_sel |= op_sel_bit;
        return code - HIGH_HALF;
    }
    code
}

fn read_short(r: &mut Reader, format: InstFormat) {
    let (op, info) = (r.inst.op, r.info());
    r.inst.defs[0] = match info.defs[0] {
        OperandType::None => Operand::None,
        OperandType::Mask if r.inst.writes_only_exec(r.generation) => Operand::EXEC,
        OperandType::Mask => Operand::VCC,
        _ if info.has(OpFlags::SCALAR_DEF) => r.sgpr(r.get(SHORT_VDST)),
        ty => {
            let code = without_half(r, r.get(SHORT_VDST) + 256, ty, Modifiers::OP_SEL_DST);
            r.source(code)
        }
    };
    let src1_file = if op.scalar_src_mask() & 0b10 != 0 { 0 } else { 256 };
    let mut codes = [r.get(SHORT_SRC0), r.get(SHORT_SRC1) + src1_file];
    lane_control::read_sdwa(r, format, &mut codes);
    if r.inst.encoding == Encoding::Native {
        codes[0] = lane_control::read_dpp(r, codes[0], true);
    }
    for (code, &index) in codes.into_iter().zip(short_sources(op, format)) {
        let code = without_half(r, code, info.srcs[index], 1 << index);
        r.inst.srcs[index] = r.source(code);
    }
    if let Some(index) = op.literal_src() {
        r.inst.srcs[index] = Operand::Literal(r.literal());
    }
    if info.srcs[2] == OperandType::Mask {
        r.inst.srcs[2] = Operand::VCC;
    }
    if swaps(op) {
        (r.inst.defs[1], r.inst.srcs[1]) = (r.inst.srcs[0], r.inst.defs[0]);
    } else if r.takes_def(1) {
        r.inst.defs[1] = Operand::VCC;
    }
}

fn read_long(r: &mut Reader, format: InstFormat) {
    let (op, info) = (r.inst.op, r.info());
    if op.format(r.generation) != format {
        r.inst.encoding = Encoding::Vop3;
    }
    r.inst.defs[0] = match info.defs[0] {
        OperandType::None => Operand::None,
        OperandType::Mask if r.inst.writes_only_exec(r.generation) => Operand::EXEC,
        ty if ty == OperandType::Mask || info.has(OpFlags::SCALAR_DEF) => r.sgpr(r.get(VDST)),
        _ => r.vgpr(VDST),
    };
    if r.takes_def(1) {
        r.inst.defs[1] = r.sgpr(r.get(SDST));
    }

    let names_attribute = info.has(OpFlags::ATTRIBUTE);
    let mut codes = SRCS.map(|field| r.get(field));
    if names_attribute {
        interpolate::read_long_attribute(r);
    } else if format == Vinterp {
        r.inst.fields = Fields::Imm(r.get(WAIT_EXP) as u16);
    } else {
        codes[0] = lane_control::read_dpp(r, codes[0], false);
    }
    for index in 0..r.untied_srcs() {
        r.inst.srcs[index] = match index {
            3 => Operand::VCC,
            _ if names_attribute => interpolate::read_source(r, codes[index + 1]),
            _ => r.source(codes[index]),
        };
    }
    r.inst.mods = read_long_modifiers(r, format);
}

fn read_long_modifiers(r: &Reader, format: InstFormat) -> Modifiers {
    let info = r.info();
    let shift = u8::from(info.has(OpFlags::ATTRIBUTE));
    let sources = (1 << r.untied_srcs()) - 1;
    let has_sdst = r.takes_def(1);
    let mut mods = Modifiers {
        neg: r.byte(NEG) >> shift & sources,
        clamp: r.flag(clamp_field(r.generation)) && (r.generation >= Gfx8 || !has_sdst),
        ..Modifiers::NONE
    };
    if format == Vop3p && !info.has(OpFlags::MIX) {
        mods.neg_hi = r.byte(ABS) & sources;
    } else if format != Vinterp && !has_sdst {
        mods.abs = r.byte(ABS) >> shift & sources;
    }
    if format == Vop3p {
        let heeded = r.inst.op.op_sel_hi_mask(r.generation);
        mods.op_sel = r.byte(PACKED_OP_SEL) & sources;
        mods.op_sel_hi = (r.byte(OP_SEL_HI) | r.byte(OP_SEL_HI_2) << 2 | !heeded) & 0b111;
    } else {
        mods.omod = Omod::ALL[r.get(OMOD) as usize];
        if !has_sdst && r.generation >= Gfx9 {
            mods.op_sel = r.byte(OP_SEL) & !info.tied_src().map_or(0, |tied| 1 << tied);
        }
    }
    mods
}
