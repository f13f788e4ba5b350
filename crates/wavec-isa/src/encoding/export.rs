//! EXP.

use super::{Reader, Writer, fields};
use crate::bits::{Bits, bit, bits};
use crate::{Export, ExportTarget, Fields, Generation};

const MASK: Bits = bits(3, 0);
const TARGET: Bits = bits(9, 4);
const DONE: Bits = bit(11);
const SRCS: [Bits; 4] = [bits(39, 32), bits(47, 40), bits(55, 48), bits(63, 56)];

/// The fields `compr`, `vm` and `row_en`.
fn optional_fields(generation: Generation) -> [Bits; 3] {
    if generation >= Generation::Gfx11 {
        [Bits::ABSENT, Bits::ABSENT, bit(13)]
    } else {
        [bit(10), bit(12), Bits::ABSENT]
    }
}

pub(super) fn write(w: &mut Writer) {
    let export: Export = fields!(w, Export);
    let [compr, vm, row_en] = optional_fields(w.generation);
    w.require(export.target.name(w.generation).is_some(), "the GPU lacks this export target");
    let whole_pairs = matches!(export.mask, 0 | 0x3 | 0xc | 0xf);
    w.require(!export.compr || whole_pairs, "a compressed export enables whole sources");
    w.put(MASK, export.mask, "mask");
    w.put(TARGET, export.target.0, "target");
    w.put(DONE, export.done, "done");
    w.put(compr, export.compr, "compr");
    w.put(vm, export.vm, "vm");
    w.put(row_en, export.row_en, "row_en");
    for (index, field) in SRCS.into_iter().enumerate() {
        if export.enables(index) && !w.inst.srcs[index].is_none() {
            let vgpr = w.src_vgprs(index);
            w.set(field, vgpr);
        }
    }
}

pub(super) fn read(r: &mut Reader) {
    let [compr, vm, row_en] = optional_fields(r.generation).map(|field| r.flag(field));
    let target = ExportTarget(r.byte(TARGET));
    let export = Export { target, mask: r.byte(MASK), done: r.flag(DONE), compr, vm, row_en };
    r.inst.fields = Fields::Export(export);
    for (index, field) in SRCS.into_iter().enumerate() {
        if export.enables(index) {
            r.inst.srcs[index] = r.vgpr(field);
        }
    }
}
