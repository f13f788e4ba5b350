//! SOP1, SOP2, SOPK, SOPC and SOPP.

use super::{Reader, Writer, fields, header};
use crate::InstFormat::{self, *};
use crate::bits::{Bits, bits};
use crate::{Encoding, Fields, Generation, Inst, Op, OpFlags, Operand, Target};

const SDST: Bits = bits(22, 16);
const SSRC: [Bits; 2] = [bits(7, 0), bits(15, 8)];
const SIMM16: Bits = bits(15, 0);

fn immediate_field(op: Op, format: InstFormat) -> Bits {
    match format {
        _ if !op.has(OpFlags::IMM) => Bits::ABSENT,
        Sop1 => SSRC[0],
        Sopc => bits(11, 8),
        _ if op == Op::s_set_gpr_idx_mode => bits(3, 0),
        _ => SIMM16,
    }
}

fn suits(op: Op, src: Operand) -> bool {
    use Op::*;
    match op {
        s_setpc_b64 | s_rfe_b64 | s_cbranch_join | s_movrels_b32 | s_movrels_b64 => {
            !src.is_constant()
        }
        s_cbranch_g_fork => !matches!(src, Operand::Literal(_)),
        s_barrier_init
        | s_barrier_join
        | s_barrier_signal
        | s_barrier_signal_isfirst
        | s_get_barrier_state => matches!(src, Operand::M0 | Operand::Inline(_)),
        _ => true,
    }
}

/// The short way for waits, hints and branches. `None` leaves `code` as it was.
#[inline]
pub(super) fn write_immediate(target: Target, inst: &Inst, code: &mut Vec<u32>) -> Option<()> {
    let (op, generation) = (inst.op, target.generation());
    let Fields::Imm(immediate) = inst.fields else { return None };
    let is_bare = op.format(generation) == Sopp
        && u32::from(immediate) <= immediate_field(op, Sopp).max()
        && inst.defs.iter().chain(&inst.srcs).all(|operand| operand.is_none())
        && inst.encoding == Encoding::Native
        && inst.mods.is_none();
    let number = op.number(target.gpu).filter(|_| is_bare)?;
    code.push(header::of(Sopp, generation).first_word(number) | u32::from(immediate));
    Some(())
}

pub(super) fn write(w: &mut Writer, format: InstFormat) {
    let op = w.inst.op;
    let immediate: u16 = fields!(w, Imm);
    w.put(immediate_field(op, format), immediate, "immediate");
    if w.takes_def(0) {
        let sdst = w.def_sgprs(0);
        w.set(SDST, sdst);
    }
    let mut fields = SSRC.into_iter();
    for index in 0..w.untied_srcs() {
        if op.literal_src() == Some(index) {
            w.forced_literal(index);
        } else if format == Sopk {
            let register = w.src_sgprs(index);
            let waits = matches!(
                op,
                Op::s_waitcnt_vscnt
                    | Op::s_waitcnt_vmcnt
                    | Op::s_waitcnt_expcnt
                    | Op::s_waitcnt_lgkmcnt
            );
            let needs_null = waits && w.generation >= Generation::Gfx11;
            w.require(!needs_null || w.inst.srcs[0] == Operand::NULL, "the source must be null");
            w.set(SDST, register);
        } else if let Some(field) = fields.next() {
            let code = w.scalar_src(index);
            w.require(
                suits(op, w.inst.srcs[index]),
                "the opcode does not take this kind of source",
            );
            w.set(field, code);
        }
    }
}

pub(super) fn read(r: &mut Reader, format: InstFormat) {
    let op = r.inst.op;
    if op.has(OpFlags::IMM) {
        r.inst.fields = Fields::Imm(r.get(immediate_field(op, format)) as u16);
    }
    if r.takes_def(0) {
        r.inst.defs[0] = r.sgpr(r.get(SDST));
    }
    let mut fields = SSRC.into_iter();
    for index in 0..r.untied_srcs() {
        if op.literal_src() == Some(index) {
            r.inst.srcs[index] = Operand::Literal(r.literal());
        } else if format == Sopk {
            r.inst.srcs[index] = r.sgpr(r.get(SDST));
        } else if let Some(field) = fields.next() {
            r.inst.srcs[index] = r.source(r.get(field));
        }
    }
}
