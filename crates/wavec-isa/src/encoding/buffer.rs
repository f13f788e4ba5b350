//! MUBUF, MTBUF and GFX12's VBUFFER.

use super::{CacheLayout, Reader, Writer, fields, per_generation};
use crate::Generation::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{Buffer, Fields, InstFormat, Op, OpFlags, Operand};

#[derive(Clone, Copy)]
struct Layout {
    offset: Bits,
    offen: Bits,
    idxen: Bits,
    addr64: Bits,
    lds: Bits,
    tfe: Bits,
    format: Bits,
    cache: CacheLayout,
    vaddr: Bits,
    data: Bits,
    /// The descriptor's first SGPR divided by 4.
    descriptor: Bits,
    soffset: Bits,
}

const NO: Bits = Bits::ABSENT;

/// The layouts of MUBUF and MTBUF.
const fn layouts(generation: Generation) -> [Layout; 2] {
    let common = Layout {
        offset: bits(11, 0),
        offen: bit(12),
        idxen: bit(13),
        addr64: NO,
        lds: bit(16),
        tfe: bit(55),
        format: bits(25, 19),
        cache: CacheLayout::new(bit(14), bit(54), NO),
        vaddr: bits(39, 32),
        data: bits(47, 40),
        descriptor: bits(52, 48),
        soffset: bits(63, 56),
    };
    let both = match generation {
        Gfx6 | Gfx7 => Layout { addr64: bit(15), ..common },
        Gfx8 | Gfx9 => common,
        Gfx10 | Gfx10_3 => Layout { cache: CacheLayout::new(bit(14), bit(54), bit(15)), ..common },
        Gfx11 | Gfx11_5 => Layout {
            offen: bit(54),
            idxen: bit(55),
            lds: NO,
            tfe: bit(53),
            cache: CacheLayout::new(bit(14), bit(12), bit(13)),
            ..common
        },
        Gfx12 => Layout {
            offset: bits(94, 72),
            offen: bit(62),
            idxen: bit(63),
            addr64: NO,
            lds: NO,
            tfe: bit(22),
            format: bits(61, 55),
            cache: CacheLayout::GFX12,
            vaddr: bits(71, 64),
            data: bits(39, 32),
            descriptor: bits(47, 43),
            soffset: bits(6, 0),
        },
    };
    let mut untyped = both;
    if matches!(generation, Gfx8 | Gfx9) {
        untyped.cache.slc = bit(17);
    }
    [untyped, Layout { lds: NO, ..both }]
}

fn layout(generation: Generation, format: InstFormat) -> &'static Layout {
    static LAYOUTS: [[Layout; 2]; Generation::COUNT] = per_generation!(layouts);
    &LAYOUTS[generation as usize][usize::from(format == InstFormat::Mtbuf)]
}

pub(super) fn write(w: &mut Writer, format: InstFormat) {
    let layout = layout(w.generation, format);
    let buffer: Buffer = fields!(w, Buffer);
    if !w.takes_src(0) {
        return;
    }
    w.put(layout.offset, buffer.offset, "offset");
    w.put(layout.offen, buffer.offen, "offen");
    w.put(layout.idxen, buffer.idxen, "idxen");
    w.put(layout.addr64, buffer.addr64, "addr64");
    w.put(layout.lds, buffer.lds, "lds");
    w.put(layout.tfe, buffer.tfe, "tfe");
    w.put_cache(layout.cache, buffer.cache);
    let untyped_load = w.info.has(OpFlags::LOAD) && format == InstFormat::Mubuf;
    w.require(!buffer.tfe || untyped_load, "only untyped loads take tfe");
    let stores_from_lds = w.inst.op == Op::buffer_store_lds_dword;
    w.require(buffer.lds || !stores_from_lds, "the opcode needs lds");
    w.require(
        !buffer.lds || stores_from_lds || w.inst.op.can_load_into_lds(),
        "the opcode takes no lds",
    );
    if format == InstFormat::Mtbuf {
        w.put(layout.format, buffer.format, "format");
    } else if w.generation == Gfx12 {
        w.set(layout.format, 1);
    }

    let descriptor = w.src_sgprs(0);
    w.set(layout.descriptor, descriptor / 4);
    let indexed = buffer.offen || buffer.idxen;
    w.require(!(indexed && buffer.addr64), "addr64 excludes offen and idxen");
    if indexed || buffer.addr64 {
        let vaddr = w.src_vgprs(1);
        w.set(layout.vaddr, vaddr);
    } else {
        w.require(w.inst.srcs[1].is_none(), "an address needs offen, idxen or addr64");
    }
    let soffset = match w.inst.srcs[2] {
        Operand::ZERO if w.generation == Gfx12 => w.sgprs(Operand::NULL, 1),
        _ => w.scalar_src(2),
    };
    w.put(layout.soffset, soffset, "scalar offset");
    w.require(w.literal.is_none(), "the scalar offset cannot be a literal");
    if let Some((data, dwords)) = w.shared_data(3, buffer.cache, buffer.lds) {
        let vgpr = w.vgprs(data, dwords);
        w.set(layout.data, vgpr);
    }
}

pub(super) fn read(r: &mut Reader, format: InstFormat) {
    let layout = layout(r.generation, format);
    if !r.takes_src(0) {
        return;
    }
    let buffer = Buffer {
        offset: r.get(layout.offset),
        offen: r.flag(layout.offen),
        idxen: r.flag(layout.idxen),
        addr64: r.flag(layout.addr64),
        lds: r.flag(layout.lds),
        tfe: r.flag(layout.tfe),
        format: if format == InstFormat::Mtbuf { r.byte(layout.format) } else { 0 },
        cache: r.cache(layout.cache),
    };
    r.inst.fields = Fields::Buffer(buffer);
    r.inst.srcs[0] = r.sgpr(r.get(layout.descriptor) * 4);
    if buffer.offen || buffer.idxen || buffer.addr64 {
        r.inst.srcs[1] = r.vgpr(layout.vaddr);
    }
    r.inst.srcs[2] = r.source(r.get(layout.soffset));
    r.optional_src(3, r.vgpr(layout.data));
    r.returns(r.vgpr(layout.data), buffer.cache, buffer.lds);
}
