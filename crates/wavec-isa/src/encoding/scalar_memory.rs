//! SMRD and SMEM.

use super::{CacheLayout, LITERAL_CODE, Reader, Writer, fields, per_generation};
use crate::Generation::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{Fields, OpFlags, Operand, OperandType, Smem};

#[derive(Clone, Copy)]
struct Layout {
    data: Bits,
    base: Bits,
    offset: Bits,
    /// Before GFX10: `offset` is a constant and not a register.
    is_constant: Bits,
    soffset: Bits,
    /// On GFX9: `soffset` is used.
    has_soffset: Bits,
    cache: CacheLayout,
}

const fn layout(generation: Generation) -> Layout {
    const NO: Bits = Bits::ABSENT;
    let gfx10 = Layout {
        data: bits(12, 6),
        base: bits(5, 0),
        offset: bits(52, 32),
        is_constant: NO,
        soffset: bits(63, 57),
        has_soffset: NO,
        cache: CacheLayout::new(bit(16), NO, bit(14)),
    };
    let gfx9 = Layout {
        is_constant: bit(17),
        has_soffset: bit(14),
        cache: CacheLayout::new(bit(16), NO, NO),
        ..gfx10
    };
    let gfx8 = Layout { offset: bits(51, 32), soffset: NO, has_soffset: NO, ..gfx9 };
    match generation {
        Gfx6 | Gfx7 => Layout {
            data: bits(21, 15),
            base: bits(14, 9),
            offset: bits(7, 0),
            is_constant: bit(8),
            cache: CacheLayout::NONE,
            ..gfx8
        },
        Gfx8 => gfx8,
        Gfx9 => gfx9,
        Gfx10 | Gfx10_3 => gfx10,
        Gfx11 | Gfx11_5 => Layout { cache: CacheLayout::new(bit(14), NO, bit(13)), ..gfx10 },
        Gfx12 => Layout {
            offset: bits(55, 32),
            cache: CacheLayout { scope: bits(22, 21), ..CacheLayout::new(bit(23), bit(24), NO) },
            ..gfx10
        },
    }
}

static LAYOUTS: [Layout; Generation::COUNT] = per_generation!(layout);

pub(super) fn write(w: &mut Writer) {
    let layout = &LAYOUTS[w.generation as usize];
    let smem: Smem = fields!(w, Smem);
    w.put_cache(layout.cache, smem.cache);
    if w.info.has(OpFlags::IMM) {
        let immediate = w.inst.srcs[2].constant_bits(OperandType::B32);
        w.put(layout.data, immediate.map_or(u32::MAX, |bits| bits as u32), "immediate");
    } else if let Some((data, dwords)) = w.shared_data(2, smem.cache, false) {
        let code = w.sgprs(data, dwords);
        w.require(data == Operand::NULL || code < 124, "scalar memory cannot move m0 or exec");
        w.set(layout.data, code);
    }
    if w.takes_src(0) {
        let base = w.src_sgprs(0);
        w.set(layout.base, base / 2);
    }
    if w.takes_src(1) {
        write_offsets(w, layout, smem.offset);
    }
}

fn write_offsets(w: &mut Writer, layout: &Layout, offset: i32) {
    let is_buffer = w.info.srcs[0] == OperandType::B128;
    w.require(w.target.gpu.smem_offsets(is_buffer).contains(&offset), "the offset is out of range");
    let soffset = (!w.inst.srcs[1].is_none()).then(|| w.src_sgprs(1));
    match (w.generation, soffset) {
        (Gfx6 | Gfx7, None) => {
            w.require(offset % 4 == 0, "the offset must be a multiple of 4");
            let dwords = offset as u32 / 4;
            if dwords > layout.offset.max() {
                w.literal = Some(dwords);
            }
            w.set(layout.is_constant, w.literal.is_none().into());
            w.set(layout.offset, dwords.min(LITERAL_CODE));
        }
        (Gfx6 | Gfx7 | Gfx8 | Gfx9, Some(soffset)) if offset == 0 => w.set(layout.offset, soffset),
        _ => {
            w.set(layout.is_constant, 1);
            w.set(layout.offset, offset as u32);
            w.set(layout.has_soffset, soffset.is_some().into());
            let unused = if w.generation >= Gfx10 { w.sgprs(Operand::NULL, 1) } else { 0 };
            let both = soffset.is_none() || w.generation >= Gfx9;
            w.require(both, "the GPU takes a constant offset or an SGPR, not both");
            w.set(layout.soffset, soffset.unwrap_or(unused));
        }
    }
}

pub(super) fn read(r: &mut Reader) {
    let layout = &LAYOUTS[r.generation as usize];
    let cache = r.cache(layout.cache);
    if r.info().has(OpFlags::IMM) {
        r.inst.srcs[2] = Operand::int(r.get(layout.data) as i32);
    } else {
        let data = r.sgpr(r.get(layout.data));
        r.returns(data, cache, false);
        r.optional_src(2, data);
    }
    let base = r.sgpr(r.get(layout.base) * 2);
    r.optional_src(0, base);
    let offset = if r.takes_src(1) { read_offsets(r, layout) } else { 0 };
    r.inst.fields = Fields::Smem(Smem { offset, cache });
}

fn read_offsets(r: &mut Reader, layout: &Layout) -> i32 {
    let field = r.get(layout.offset);
    if r.generation >= Gfx10 || r.flag(layout.has_soffset) {
        let soffset = r.sgpr(r.get(layout.soffset));
        r.inst.srcs[1] = if soffset == Operand::NULL { Operand::None } else { soffset };
    }
    match r.generation {
        Gfx7 if !r.flag(layout.is_constant) && field == LITERAL_CODE => (r.literal() << 2) as i32,
        Gfx6 | Gfx7 | Gfx8 | Gfx9 if !r.flag(layout.is_constant) => {
            if r.inst.srcs[1].is_none() {
                r.inst.srcs[1] = r.sgpr(field & 0xff);
            }
            0
        }
        Gfx6 | Gfx7 => field as i32 * 4,
        Gfx8 => field as i32,
        _ => r.signed(layout.offset),
    }
}
