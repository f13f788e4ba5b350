//! VINTRP, the attribute in its long form, and LDSDIR.

use super::{Reader, Writer, fields};
use crate::bits::{Bits, bit, bits};
use crate::{Fields, Generation, Interp, Op, OpFlags, Operand, OperandType};

const SOURCE: Bits = bits(7, 0);
const CHANNEL: Bits = bits(9, 8);
const ATTRIBUTE: Bits = bits(15, 10);
const VINTRP_VDST: Bits = bits(25, 18);

/// The long form keeps these in the field of its first source.
const LONG_ATTRIBUTE: Bits = bits(37, 32);
const LONG_CHANNEL: Bits = bits(39, 38);
const LONG_HIGH: Bits = bit(40);

const LDSDIR_VDST: Bits = bits(7, 0);
const WAIT_VDST: Bits = bits(19, 16);

fn skip_vsrc_wait_field(generation: Generation) -> Bits {
    if generation >= Generation::Gfx12 { bit(23) } else { Bits::ABSENT }
}

fn put_attribute(w: &mut Writer, interp: Interp, [attribute, channel, high]: [Bits; 3]) {
    w.require(interp.attr <= 32, "the attribute is out of range");
    w.put(attribute, interp.attr, "attribute");
    w.put(channel, interp.chan, "channel");
    w.put(high, interp.high, "high");
}

/// The code of an interpolation's source: a VGPR, or the parameter of `v_interp_mov_f32`.
pub(super) fn source(w: &mut Writer, index: usize) -> u32 {
    if w.inst.op != Op::v_interp_mov_f32 {
        return w.src_vgprs(index) + 256;
    }
    let parameter = w.inst.srcs[0].constant_bits(OperandType::B32).unwrap_or(u64::MAX);
    w.require(parameter <= 2, "the parameter must be 0, 1 or 2");
    parameter as u32 & 3
}

pub(super) fn read_source(r: &mut Reader, code: u32) -> Operand {
    if r.inst.op == Op::v_interp_mov_f32 {
        r.valid((code & 0xff <= 2).then(|| Operand::int(code as i32 & 3)), "parameter")
    } else {
        r.source(code)
    }
}

pub(super) fn write_vintrp(w: &mut Writer) {
    let interp: Interp = fields!(w, Interp);
    put_attribute(w, interp, [ATTRIBUTE, CHANNEL, Bits::ABSENT]);
    w.untied_srcs();
    let (source, vdst) = (source(w, 0), w.def_vgprs());
    w.set(SOURCE, source);
    w.set(VINTRP_VDST, vdst);
}

pub(super) fn read_vintrp(r: &mut Reader) {
    let interp = Interp { attr: r.byte(ATTRIBUTE), chan: r.byte(CHANNEL), ..Interp::default() };
    r.inst.fields = Fields::Interp(interp);
    r.inst.defs[0] = r.vgpr(VINTRP_VDST);
    r.inst.srcs[0] = read_source(r, r.get(SOURCE) + 256);
}

pub(super) fn write_long_attribute(w: &mut Writer) {
    let interp: Interp = fields!(w, Interp);
    let high = if w.info.format.is_short_valu() { Bits::ABSENT } else { LONG_HIGH };
    put_attribute(w, interp, [LONG_ATTRIBUTE, LONG_CHANNEL, high]);
}

pub(super) fn read_long_attribute(r: &mut Reader) {
    r.inst.fields = Fields::Interp(Interp {
        attr: r.byte(LONG_ATTRIBUTE),
        chan: r.byte(LONG_CHANNEL),
        high: r.flag(LONG_HIGH),
        ..Interp::default()
    });
}

pub(super) fn write_ldsdir(w: &mut Writer) {
    let interp: Interp = fields!(w, Interp);
    if w.info.has(OpFlags::ATTRIBUTE) {
        put_attribute(w, interp, [ATTRIBUTE, CHANNEL, Bits::ABSENT]);
    }
    w.put(WAIT_VDST, interp.wait_vdst, "wait_vdst");
    w.put(skip_vsrc_wait_field(w.generation), interp.skip_vsrc_wait, "wait_vm_vsrc");
    let vdst = w.def_vgprs();
    w.set(LDSDIR_VDST, vdst);
}

pub(super) fn read_ldsdir(r: &mut Reader) {
    r.inst.defs[0] = r.vgpr(LDSDIR_VDST);
    r.inst.fields = Fields::Interp(Interp {
        attr: r.byte(ATTRIBUTE),
        chan: r.byte(CHANNEL),
        high: false,
        wait_vdst: r.byte(WAIT_VDST),
        skip_vsrc_wait: r.flag(skip_vsrc_wait_field(r.generation)),
    });
}
