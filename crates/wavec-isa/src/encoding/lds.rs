//! DS.

use super::{Reader, Writer, fields};
use crate::Generation::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{Ds, Fields, Op, OpFlags};

const SRCS: [Bits; 3] = [bits(39, 32), bits(47, 40), bits(55, 48)];
const VDST: Bits = bits(63, 56);

fn offset_fields(op: Op) -> [Bits; 2] {
    if op.has_two_addresses() { [bits(7, 0), bits(15, 8)] } else { [bits(15, 0), Bits::ABSENT] }
}

fn gds_field(generation: Generation) -> Bits {
    match generation {
        Gfx8 | Gfx9 => bit(16),
        Gfx12 => Bits::ABSENT,
        _ => bit(17),
    }
}

pub(super) fn write(w: &mut Writer) {
    let ds: Ds = fields!(w, Ds);
    let [offset0, offset1] = offset_fields(w.inst.op);
    w.put(offset0, ds.offset0, "offset");
    w.put(offset1, ds.offset1, "second offset");
    w.put(gds_field(w.generation), ds.gds, "gds");
    w.require(ds.gds || !w.info.has(OpFlags::GDS_ONLY), "the opcode works only on GDS");
    let never_gds = matches!(
        w.inst.op,
        Op::ds_nop | Op::ds_permute_b32 | Op::ds_bpermute_b32 | Op::ds_bvh_stack_rtn_b32
    );
    w.require(!(ds.gds && never_gds), "the opcode does not work on GDS");
    w.require(ds.offset0 == 0 || w.inst.op != Op::ds_nop, "the opcode takes no offset");
    for (index, field) in SRCS.into_iter().enumerate() {
        if w.takes_src(index) {
            let vgpr = w.src_vgprs(index);
            w.set(field, vgpr);
        }
    }
    if w.takes_def(0) {
        let vdst = w.def_vgprs();
        w.set(VDST, vdst);
    }
}

pub(super) fn read(r: &mut Reader) {
    let [offset0, offset1] = offset_fields(r.inst.op);
    r.inst.fields = Fields::Ds(Ds {
        offset0: r.get(offset0) as u16,
        offset1: r.byte(offset1),
        gds: r.flag(gds_field(r.generation)),
    });
    for (index, field) in SRCS.into_iter().enumerate() {
        r.optional_src(index, r.vgpr(field));
    }
    if r.takes_def(0) {
        r.inst.defs[0] = r.vgpr(VDST);
    }
}
