//! Works out once how an arithmetic instruction reads its sources and writes its result.

use wavec_isa::{
    Fields, Generation, Gpu, Inst, InstFormat, Modifiers, Omod, Op, OpFlags, Operand, OperandType,
    Quirk, SdwaUnused,
};

use super::{
    Class, Native, OTHER_DENORMALS, Output, Placement, Plan, SINGLE_DENORMALS, Source, kernels,
};
use crate::float::Round;

/// The single just below 2³² with which Mesa and LLVM start an integer division. It leaves no room
/// for rounding up.
const RECIPROCAL_SCALE: u32 = 0x4f7f_fffe;

/// How the halves of a result come about.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Whole,
    /// Each half from a half of every source.
    Packed,
    /// Each half from one source.
    Pair,
}

/// The plan of an instruction that has a kernel.
pub(crate) fn plan(inst: &Inst, gpu: Gpu) -> Option<Plan> {
    use Op::*;
    let kernel = kernels::kernel(inst.op, gpu)?;
    let info = inst.op.info();
    let shape = match inst.op {
        v_cvt_pkrtz_f16_f32 | v_pack_b32_f16 | v_cvt_pknorm_i16_f16 | v_cvt_pknorm_u16_f16
        | v_cvt_pknorm_i16_f32 | v_cvt_pknorm_u16_f32 | v_cvt_pk_u16_u32 | v_cvt_pk_i16_i32
        | v_cvt_pk_i16_f32 | v_cvt_pk_u16_f32 => Shape::Pair,
        _ if info.name.starts_with("v_pk_") => Shape::Packed,
        _ => Shape::Whole,
    };
    let values =
        || (0..3).filter(|&i| !matches!(info.srcs[i], OperandType::None | OperandType::Mask));
    let half = |high| values().map(|index| packed_source(inst, index, high)).collect();
    let (sources, high_sources) = match shape {
        Shape::Whole => (values().map(|index| source(inst, index)).collect(), Vec::new()),
        Shape::Packed => (half(false), half(true)),
        Shape::Pair => (vec![source(inst, 0)], vec![source(inst, 1)]),
    };

    let output = output(inst, shape);
    let mask_def = (0..2).find(|&index| info.defs[index] == OperandType::Mask);
    let mask_src = (0..4).find(|&index| info.srcs[index] == OperandType::Mask);
    let vgpr = inst.defs[0].reg().filter(|reg| reg.is_vgpr());
    // An output modifier sends the result through the rounder, which flushes.
    let selects = inst.mods.omod == Omod::None
        && ["v_min", "v_max", "v_med3"].iter().any(|name| info.name.starts_with(name));
    let plan = Plan {
        native: None,
        kernel,
        sources,
        high_sources,
        output,
        vgpr: vgpr.map(|reg| (reg.index() as usize, placement(inst, gpu.generation()))),
        mask_in: mask_src.map(|index| inst.srcs[index]),
        mask_out: mask_def.and_then(|index| inst.defs[index].reg()).map(|reg| reg.0.into()),
        writes_exec: info.name.starts_with("v_cmpx"),
        is_transcendental: info.has(OpFlags::TRANSCENDENTAL),
        underestimates: inst.srcs.contains(&Operand::Literal(RECIPROCAL_SCALE)),
        condition: inst.op.compare().map_or(inst.mods.neg, |compare| compare.condition as u8),
        mode_cleared: flushed_denormals(inst.op),
        mode_set: if selects && gpu.has_quirk(Quirk::MinMaxKeepDenormals) {
            SINGLE_DENORMALS | OTHER_DENORMALS
        } else {
            0
        },
    };
    Some(Plan { native: Native::new(inst, &plan, gpu), ..plan })
}

/// The denormals that an opcode flushes whatever the mode.
fn flushed_denormals(op: Op) -> u32 {
    use Op::*;
    match op {
        v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_sqrt_f32 | v_exp_f32 | v_log_f32
        | v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 | v_mad_legacy_f32
        | v_mac_legacy_f32 | v_mad_mix_f32 | v_mad_mixlo_f16 | v_mad_mixhi_f16 | v_dot2_f32_f16
        | v_dot2c_f32_f16 => SINGLE_DENORMALS,
        v_mad_f16 | v_mad_legacy_f16 | v_mac_f16 | v_madmk_f16 | v_madak_f16 => OTHER_DENORMALS,
        _ => 0,
    }
}

/// The parts of a mnemonic such as `i32`. The first is the result's type, the last the sources'.
fn type_suffixes(op: Op) -> impl DoubleEndedIterator<Item = &'static str> {
    op.name().split('_').filter(|part| part.len() > 1 && part[1..].parse::<u8>().is_ok())
}

fn bits_of(ty: OperandType) -> u32 {
    match ty {
        OperandType::B16 | OperandType::F16 => 16,
        OperandType::B64 | OperandType::I64 | OperandType::F64 => 64,
        _ => 32,
    }
}

fn integer_class(suffix: Option<&str>) -> Class {
    if suffix.is_some_and(|name| name.starts_with('i')) { Class::Signed } else { Class::Unsigned }
}

fn source(inst: &Inst, index: usize) -> Source {
    let (op, mods) = (inst.op, inst.mods);
    let bit = |mask: u8| mask >> index & 1 != 0;
    let mut ty = op.info().srcs[index];
    if op.has(OpFlags::MIX) && bit(mods.op_sel_hi) {
        ty = OperandType::F16;
    }
    let suffix = type_suffixes(op).next_back();
    let is_pair = matches!(ty, OperandType::F16x2 | OperandType::B16x2);
    let class = match ty {
        // A class test looks at the bits themselves.
        _ if is_pair || op.name().contains("_class_") => Class::Unsigned,
        _ if ty.is_float() => Class::Float,
        _ if op.name().starts_with("v_ldexp") => Class::Signed,
        _ => integer_class(suffix),
    };
    let width = bits_of(ty);
    let is_24_bit = index < 2 && suffix.is_some_and(|name| name.ends_with("24"));
    let sign = 1 << (width - 1);
    // An operand's high half may be selected, so a 16-bit constant is read as a whole dword.
    let constant_type = match ty {
        OperandType::F16 => OperandType::F16x2,
        OperandType::B16 => OperandType::B16x2,
        other => other,
    };
    let operand = if inst.srcs[index].is_none() { inst.defs[0] } else { inst.srcs[index] };
    let is_accumulator = index == 2 && op.has(OpFlags::TIED);
    let is_high =
        if is_accumulator { mods.op_sel & Modifiers::OP_SEL_DST != 0 } else { bit(mods.op_sel) };
    let mut source = Source {
        operand,
        is_first: index == 0,
        constant: operand.constant_bits(constant_type).unwrap_or(0),
        class,
        bits: if is_24_bit { 24 } else { width },
        part: (if width == 16 && is_high { 16 } else { 0 }, width),
        extends_part: false,
        halves: None,
        clear: if bit(mods.abs) { sign } else { 0 },
        flip: if bit(mods.neg) { sign } else { 0 },
    };
    if let (Fields::Sdwa(sdwa), 0 | 1) = (inst.fields, index) {
        source.part = sdwa.src_sel[index].shift_and_width();
        source.extends_part = bit(sdwa.sext);
    }
    if is_pair && op.info().format == InstFormat::Vop3p {
        source.halves = Some([mods.op_sel, mods.op_sel_hi].map(|sel| 16 * u32::from(bit(sel))));
        source.flip = u64::from(bit(mods.neg)) << 15 | u64::from(bit(mods.neg_hi)) << 31;
    }
    // These keep the signedness of their sources in the place of `neg`.
    if matches!(op, Op::v_dot4_i32_iu8 | Op::v_dot8_i32_iu4) {
        (source.class, source.flip) = (Class::Signed, 0);
    }
    if matches!(op, Op::v_alignbit_b32 | Op::v_alignbyte_b32) && index == 2 && bit(mods.op_sel) {
        source.part = (16, 16);
    }
    source
}

fn packed_source(inst: &Inst, index: usize, high: bool) -> Source {
    let info = inst.op.info();
    let mods = if info.format == InstFormat::Vop3p { inst.mods } else { Modifiers::PACKED };
    let (select, negate) =
        if high { (mods.op_sel_hi, mods.neg_hi) } else { (mods.op_sel, mods.neg) };
    let class = match info.srcs[index] {
        OperandType::F16x2 => Class::Float,
        _ => integer_class(type_suffixes(inst.op).next_back()),
    };
    Source {
        class,
        bits: 16,
        part: (16 * u32::from(select >> index & 1), 16),
        halves: None,
        clear: 0,
        flip: u64::from(negate >> index & 1) << 15,
        ..source(inst, index)
    }
}

fn output(inst: &Inst, shape: Shape) -> Output {
    let info = inst.op.info();
    let class = match info.defs[0] {
        ty if ty.is_float() => Class::Float,
        _ => integer_class(type_suffixes(inst.op).next()),
    };
    let converts_to_integer = class != Class::Float && info.name.starts_with("v_cvt_");
    Output {
        class,
        bits: if shape == Shape::Whole { bits_of(info.defs[0]) } else { 16 },
        clamp: converts_to_integer && inst.op != Op::v_cvt_pk_u8_f32
            || inst.mods.clamp && info.has(OpFlags::CLAMP),
        omod: inst.mods.omod,
        round: (inst.op == Op::v_cvt_pkrtz_f16_f32).then_some(Round::Zero),
    }
}

fn placement(inst: &Inst, generation: Generation) -> Placement {
    let is_half = inst.op.info().defs[0].is_16_bit();
    let result_mask = if is_half { 0xffff } else { u32::MAX };
    if let Fields::Sdwa(sdwa) = inst.fields {
        let (shift, width) = sdwa.dst_sel.shift_and_width();
        let part = u32::MAX >> (32 - width) << shift;
        let above = !(part | (part - 1));
        return Placement {
            shift,
            taken: part & result_mask << shift,
            kept: if sdwa.dst_unused == SdwaUnused::Preserve { !part } else { 0 },
            sign: if sdwa.dst_unused == SdwaUnused::SignExtend { above } else { 0 },
        };
    }
    if !is_half {
        return Placement::WHOLE;
    }
    let high = matches!(inst.op, Op::v_fma_mixhi_f16 | Op::v_mad_mixhi_f16)
        || inst.mods.op_sel & Modifiers::OP_SEL_DST != 0;
    let shift = if high { 16 } else { 0 };
    let keeps = match generation {
        Generation::Gfx9 => {
            inst.op.has(OpFlags::OP_SEL | OpFlags::MIX)
                && !inst.op.format(generation).is_short_valu()
                || matches!(inst.op, Op::v_mac_f16 | Op::v_madmk_f16 | Op::v_madak_f16)
        }
        _ => generation >= Generation::Gfx10,
    };
    let taken = result_mask << shift;
    Placement { shift, taken, kept: if keeps { !taken } else { 0 }, sign: 0 }
}
