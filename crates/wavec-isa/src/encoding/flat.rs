//! FLAT, GLOBAL and SCRATCH.

use super::{CacheLayout, Reader, Writer, fields, per_generation};
use crate::Generation::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{Fields, Flat, InstFormat, Operand};

#[derive(Clone, Copy)]
struct Layout {
    offset: Bits,
    lds: Bits,
    cache: CacheLayout,
    vaddr: Bits,
    saddr: Bits,
    /// The value of `saddr` that turns it off.
    no_saddr: u32,
    /// From GFX11 on: a scratch access uses `vaddr`.
    scratch_has_vaddr: Bits,
    data: Bits,
    vdst: Bits,
}

/// On GFX10.3 this `saddr` turns off both addresses of a scratch access.
const NO_ADDRESS: u32 = 0x7f;

const fn layout(generation: Generation) -> Layout {
    const NO: Bits = Bits::ABSENT;
    let gfx9 = Layout {
        offset: bits(12, 0),
        lds: bit(13),
        cache: CacheLayout::new(bit(16), bit(17), NO),
        vaddr: bits(39, 32),
        saddr: bits(54, 48),
        no_saddr: 0x7f,
        scratch_has_vaddr: NO,
        data: bits(47, 40),
        vdst: bits(63, 56),
    };
    match generation {
        Gfx6 | Gfx7 | Gfx8 => Layout { offset: NO, lds: NO, saddr: NO, ..gfx9 },
        Gfx9 => gfx9,
        Gfx10 | Gfx10_3 => Layout {
            offset: bits(11, 0),
            cache: CacheLayout::new(bit(16), bit(17), bit(12)),
            no_saddr: 0x7d,
            ..gfx9
        },
        Gfx11 | Gfx11_5 => Layout {
            lds: NO,
            cache: CacheLayout::new(bit(14), bit(15), bit(13)),
            no_saddr: 0x7c,
            scratch_has_vaddr: bit(55),
            ..gfx9
        },
        Gfx12 => Layout {
            offset: bits(95, 72),
            lds: NO,
            cache: CacheLayout::GFX12,
            vaddr: bits(71, 64),
            saddr: bits(6, 0),
            no_saddr: 0x7c,
            scratch_has_vaddr: bit(49),
            data: bits(62, 55),
            vdst: bits(39, 32),
        },
    }
}

static LAYOUTS: [Layout; Generation::COUNT] = per_generation!(layout);

fn has_signed_offset(format: InstFormat, generation: Generation) -> bool {
    format != InstFormat::Flat || generation == Gfx12
}

pub(super) fn write(w: &mut Writer, format: InstFormat) {
    let layout = &LAYOUTS[w.generation as usize];
    let flat: Flat = fields!(w, Flat);
    let fits = w.target.gpu.global_offsets().contains(&flat.offset)
        && (flat.offset >= 0 || has_signed_offset(format, w.generation));
    w.require(fits, "the offset is out of range");
    w.set(layout.offset, flat.offset as u32);
    w.put(layout.lds, flat.lds, "lds");
    w.require(!flat.lds || w.inst.op.can_load_into_lds(), "the opcode takes no lds");
    w.put_cache(layout.cache, flat.cache);

    let is_scratch = format == InstFormat::Scratch;
    let has_saddr = w.takes_src(1) && !w.inst.srcs[1].is_none();
    let has_vaddr = w.takes_src(0) && !(is_scratch && w.inst.srcs[0].is_none());
    if has_vaddr {
        let vaddr = w.src_vgprs(0);
        w.set(layout.vaddr, vaddr);
        w.set(layout.scratch_has_vaddr, is_scratch.into());
    }
    let saddr = match w.generation {
        _ if has_saddr => w.src_sgprs(1),
        Gfx9 if format == InstFormat::Flat => 0,
        Gfx10_3 if is_scratch && !has_vaddr => NO_ADDRESS,
        _ => layout.no_saddr,
    };
    w.set(layout.saddr, saddr);
    w.require(w.inst.srcs[1] != Operand::NULL, "a missing address SGPR is None, not null");
    if is_scratch && has_saddr == has_vaddr {
        let first = if has_vaddr { Gfx11 } else { Gfx10_3 };
        w.require(w.generation >= first, "scratch takes either an address SGPR or a VGPR");
    }

    if w.takes_src(2) {
        let data = w.src_vgprs(2);
        w.set(layout.data, data);
    }
    if w.returns(flat.cache, flat.lds) {
        let vdst = w.def_vgprs();
        w.set(layout.vdst, vdst);
    }
}

pub(super) fn read(r: &mut Reader, format: InstFormat) {
    let layout = &LAYOUTS[r.generation as usize];
    let offset = if has_signed_offset(format, r.generation) {
        r.signed(layout.offset)
    } else {
        (r.get(layout.offset) & layout.offset.max() >> 1) as i32
    };
    let flat = Flat { offset, lds: r.flag(layout.lds), cache: r.cache(layout.cache) };
    r.inst.fields = Fields::Flat(flat);

    let saddr = r.get(layout.saddr);
    if saddr != layout.no_saddr && saddr != NO_ADDRESS {
        let saddr = r.sgpr(saddr);
        r.optional_src(1, saddr);
    }
    let has_vaddr = match format {
        InstFormat::Scratch if r.generation >= Gfx11 => r.flag(layout.scratch_has_vaddr),
        InstFormat::Scratch => saddr == layout.no_saddr,
        _ => true,
    };
    if has_vaddr {
        r.optional_src(0, r.vgpr(layout.vaddr));
    }
    r.optional_src(2, r.vgpr(layout.data));
    r.returns(r.vgpr(layout.vdst), flat.cache, flat.lds);
}
