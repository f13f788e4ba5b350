//! The text of scalar ALU and program-control instructions.

use super::Printer;
use crate::{Generation, Inst, Op, OpFlags, OperandType, WaitCounts};

pub(super) fn print(p: &mut Printer, inst: &Inst, label: Option<&str>) {
    let info = inst.op.info();
    let sets_register = matches!(inst.op, Op::s_setreg_b32 | Op::s_setreg_imm32_b32);
    if sets_register {
        hardware_register(p, inst.imm());
    }
    if info.defs[0] != OperandType::None {
        p.def(inst, 0);
    }
    for index in 0..info.tied_src().unwrap_or(info.src_count()) {
        p.src(inst, index);
    }
    match label {
        Some(label) => p.operand(label),
        None if info.has(OpFlags::IMM) && !sets_register => immediate(p, inst.op, inst.imm()),
        None => {}
    }
}

fn immediate(p: &mut Printer, op: Op, value: u16) {
    match op {
        _ if op.has(OpFlags::BRANCH) => p.operand(value as i16),
        Op::s_endpgm if value == 0 => {}
        Op::s_waitcnt => wait_counts(p, value),
        Op::s_getreg_b32 => hardware_register(p, value),
        Op::s_delay_alu => delay(p, value),
        Op::s_sendmsg | Op::s_sendmsghalt => message(p, value),
        _ if value < 10 => p.operand(value),
        _ => p.operand(format_args!("{value:#x}")),
    }
}

fn hardware_register(p: &mut Printer, value: u16) {
    let (id, offset, size) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
    p.operand(format_args!("hwreg({id}, {offset}, {size})"));
}

fn wait_counts(p: &mut Printer, value: u16) {
    let counts = WaitCounts::unpack(value, p.generation);
    if counts == WaitCounts::NONE || counts.pack(p.generation) != value {
        return p.operand(format_args!("{value:#x}"));
    }
    for (name, count) in [("vmcnt", counts.vm), ("expcnt", counts.exp), ("lgkmcnt", counts.lgkm)] {
        if count != WaitCounts::NO_WAIT {
            p.modifier(format_args!("{name}({count})"));
        }
    }
}

fn message(p: &mut Printer, value: u16) {
    let name = match value {
        9 if p.generation >= Generation::Gfx9 => "MSG_GS_ALLOC_REQ",
        3 if p.generation >= Generation::Gfx11 => "MSG_DEALLOC_VGPRS",
        3 => "MSG_GS_DONE, GS_OP_NOP",
        _ => return p.operand(format_args!("{value:#x}")),
    };
    p.operand(format_args!("sendmsg({name})"));
}

fn delay(p: &mut Printer, value: u16) {
    const DEPENDENCIES: [&str; 12] = [
        "NO_DEP",
        "VALU_DEP_1",
        "VALU_DEP_2",
        "VALU_DEP_3",
        "VALU_DEP_4",
        "TRANS32_DEP_1",
        "TRANS32_DEP_2",
        "TRANS32_DEP_3",
        "FMA_ACCUM_CYCLE_1",
        "SALU_CYCLE_1",
        "SALU_CYCLE_2",
        "SALU_CYCLE_3",
    ];
    const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
    let fields = [
        ("instid0", &DEPENDENCIES[..], value & 15),
        ("instskip", &SKIPS[..], value >> 4 & 7),
        ("instid1", &DEPENDENCIES[..], value >> 7),
    ];
    if value == 0 || fields.iter().any(|&(_, names, index)| usize::from(index) >= names.len()) {
        return p.operand(format_args!("{value:#x}"));
    }
    for (position, (field, names, index)) in fields.into_iter().filter(|f| f.2 != 0).enumerate() {
        p.flag(position > 0, "|");
        p.modifier(format_args!("{field}({})", names[usize::from(index)]));
    }
}
