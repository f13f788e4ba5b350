//! The extra dword of SDWA and DPP. A special code in the first source announces it, and it holds
//! that source instead.

use super::{Reader, Writer, fields};
use crate::bits::{Bits, bit, bits};
use crate::{
    Dpp8, Dpp16, DppControl, Encoding, Feature, Fields, Generation, InstFormat, Omod, OpFlags,
    Operand, Sdwa, SdwaSel, SdwaUnused,
};

const DPP8_CODE: u32 = 233;
const DPP8_FETCH_INACTIVE_CODE: u32 = 234;
const SDWA_CODE: u32 = 249;
const DPP16_CODE: u32 = 250;

// Bits count from the start of the extra dword.
const SRC0: Bits = bits(7, 0);

const DST_SEL: Bits = bits(10, 8);
const DST_UNUSED: Bits = bits(12, 11);
const CLAMP: Bits = bit(13);
const OMOD: Bits = bits(15, 14);
const COMPARE_SDST: Bits = bits(14, 8);
const COMPARE_HAS_SDST: Bits = bit(15);
const SRC_SEL: [Bits; 2] = [bits(18, 16), bits(26, 24)];
const SEXT: [Bits; 2] = [bit(19), bit(27)];
const SDWA_NEG: [Bits; 2] = [bit(20), bit(28)];
const SDWA_ABS: [Bits; 2] = [bit(21), bit(29)];
const IS_SCALAR: [Bits; 2] = [bit(23), bit(31)];

const CONTROL: Bits = bits(16, 8);
const FETCH_INACTIVE: Bits = bit(18);
const BOUND_CTRL: Bits = bit(19);
const DPP_NEG: [Bits; 2] = [bit(20), bit(22)];
const DPP_ABS: [Bits; 2] = [bit(21), bit(23)];
const BANK_MASK: Bits = bits(27, 24);
const ROW_MASK: Bits = bits(31, 28);

const fn dpp8_lane(lane: usize) -> Bits {
    bits(10 + 3 * lane as u8, 8 + 3 * lane as u8)
}

fn control_code(control: DppControl, w: &mut Writer) -> u32 {
    use DppControl::*;
    let (first, amount, amounts, needs) = match control {
        QuadPerm(lanes) => (0, lanes, 0..=255, Feature::Dpp16),
        RowShl(lanes) => (0x100, lanes, 1..=15, Feature::Dpp16),
        RowShr(lanes) => (0x110, lanes, 1..=15, Feature::Dpp16),
        RowRor(lanes) => (0x120, lanes, 1..=15, Feature::Dpp16),
        WaveShl1 => (0x130, 0, 0..=0, Feature::DppWavefront),
        WaveRol1 => (0x134, 0, 0..=0, Feature::DppWavefront),
        WaveShr1 => (0x138, 0, 0..=0, Feature::DppWavefront),
        WaveRor1 => (0x13c, 0, 0..=0, Feature::DppWavefront),
        RowMirror => (0x140, 0, 0..=0, Feature::Dpp16),
        RowHalfMirror => (0x141, 0, 0..=0, Feature::Dpp16),
        RowBcast15 => (0x142, 0, 0..=0, Feature::DppWavefront),
        RowBcast31 => (0x143, 0, 0..=0, Feature::DppWavefront),
        RowShare(lane) => (0x150, lane, 0..=15, Feature::DppRowShare),
        RowXmask(mask) => (0x160, mask, 0..=15, Feature::DppRowShare),
    };
    w.require(w.has(needs) && amounts.contains(&amount), "the GPU lacks this DPP control");
    first + u32::from(amount)
}

fn control_from_code(code: u32) -> Option<DppControl> {
    use DppControl::*;
    let amount = code as u8 & 0xf;
    Some(match code {
        0..=0xff => QuadPerm(code as u8),
        0x101..=0x10f => RowShl(amount),
        0x111..=0x11f => RowShr(amount),
        0x121..=0x12f => RowRor(amount),
        0x130 => WaveShl1,
        0x134 => WaveRol1,
        0x138 => WaveShr1,
        0x13c => WaveRor1,
        0x140 => RowMirror,
        0x141 => RowHalfMirror,
        0x142 => RowBcast15,
        0x143 => RowBcast31,
        0x150..=0x15f => RowShare(amount),
        0x160..=0x16f => RowXmask(amount),
        _ => return None,
    })
}

/// Appends the DPP dword for the first source `src0`, and returns the code that announces it.
pub(super) fn write_dpp(w: &mut Writer, src0: u32, is_short: bool) -> u32 {
    let at = |field: Bits| field.in_dword(if is_short { 1 } else { 2 });
    w.dwords += 1;
    w.require(src0 >= 256, "DPP reads a VGPR");
    w.require(w.literal.is_none(), "DPP excludes a literal");
    w.set(at(SRC0), src0);
    match (w.inst.encoding, w.inst.fields) {
        (Encoding::Dpp16 | Encoding::Vop3Dpp16, Fields::Dpp16(dpp)) => {
            let control = control_code(dpp.control, w);
            w.set(at(CONTROL), control);
            let fetch =
                if w.generation >= Generation::Gfx10 { at(FETCH_INACTIVE) } else { Bits::ABSENT };
            w.put(fetch, dpp.fetch_inactive, "fi");
            w.put(at(BOUND_CTRL), dpp.bound_ctrl, "bound_ctrl");
            w.put(at(BANK_MASK), dpp.bank_mask, "bank mask");
            w.put(at(ROW_MASK), dpp.row_mask, "row mask");
            if is_short {
                put_per_source(w, DPP_NEG, w.inst.mods.neg);
                put_per_source(w, DPP_ABS, w.inst.mods.abs);
            }
            DPP16_CODE
        }
        (Encoding::Dpp8 | Encoding::Vop3Dpp8, Fields::Dpp8(dpp)) => {
            w.require(w.has(Feature::Dpp8), "the GPU lacks DPP8");
            for (lane, source) in dpp.lanes.into_iter().enumerate() {
                w.put(at(dpp8_lane(lane)), source, "lane");
            }
            if dpp.fetch_inactive { DPP8_FETCH_INACTIVE_CODE } else { DPP8_CODE }
        }
        _ => {
            w.fail("its fields do not suit its kind of DPP");
            0
        }
    }
}

fn put_per_source(w: &mut Writer, fields: [Bits; 2], mask: u8) {
    for (index, field) in fields.into_iter().enumerate() {
        w.set(field.in_dword(1), u32::from(mask) >> index);
    }
}

fn get_per_source(r: &Reader, fields: [Bits; 2]) -> u8 {
    r.byte(fields[0].in_dword(1)) | r.byte(fields[1].in_dword(1)) << 1
}

/// Reads the DPP dword if `code` announces one, and returns the real code of the first source.
pub(super) fn read_dpp(r: &mut Reader, code: u32, is_short: bool) -> u32 {
    let at = |field: Bits| field.in_dword(if is_short { 1 } else { 2 });
    let is_own_format = is_short || r.inst.encoding == Encoding::Native;
    let gpu = r.target.gpu;
    match code {
        _ if !is_short && !gpu.has(Feature::Vop3Dpp) => return code,
        DPP16_CODE if gpu.has(Feature::Dpp16) => {
            let control = control_from_code(r.get(at(CONTROL)));
            r.valid(control.map(drop), "DPP control");
            r.inst.encoding = if is_own_format { Encoding::Dpp16 } else { Encoding::Vop3Dpp16 };
            r.inst.fields = Fields::Dpp16(Dpp16 {
                control: control.unwrap_or(DppControl::RowMirror),
                row_mask: r.byte(at(ROW_MASK)),
                bank_mask: r.byte(at(BANK_MASK)),
                bound_ctrl: r.flag(at(BOUND_CTRL)),
                fetch_inactive: r.flag(at(FETCH_INACTIVE)) && r.generation >= Generation::Gfx10,
            });
            if is_short {
                r.inst.mods.neg = get_per_source(r, DPP_NEG);
                r.inst.mods.abs = get_per_source(r, DPP_ABS);
            }
        }
        DPP8_CODE | DPP8_FETCH_INACTIVE_CODE if gpu.has(Feature::Dpp8) => {
            r.inst.encoding = if is_own_format { Encoding::Dpp8 } else { Encoding::Vop3Dpp8 };
            r.inst.fields = Fields::Dpp8(Dpp8 {
                lanes: std::array::from_fn(|lane| r.byte(at(dpp8_lane(lane)))),
                fetch_inactive: code == DPP8_FETCH_INACTIVE_CODE,
            });
        }
        _ => return code,
    }
    r.dwords += 1;
    r.get(at(SRC0)) + 256
}

/// Appends the SDWA dword for the sources with these codes, and returns the code that announces it.
pub(super) fn write_sdwa(w: &mut Writer, format: InstFormat, codes: &[u32]) -> u32 {
    let sdwa: Sdwa = fields!(w, Sdwa);
    let mods = w.inst.mods;
    let extended = w.has(Feature::SdwaScalar);
    let at = |field: Bits| field.in_dword(1);
    let if_extended = |field: Bits| if extended { at(field) } else { Bits::ABSENT };
    w.dwords += 1;
    w.require(w.literal.is_none(), "SDWA excludes a literal");
    w.set(at(SRC0), codes.first().copied().unwrap_or(0));
    for (index, &code) in codes.iter().enumerate() {
        w.put(if_extended(IS_SCALAR[index]), code < 256, "scalar source");
        w.set(at(SRC_SEL[index]), sdwa.src_sel[index] as u32);
    }
    let integers = (0..codes.len()).filter(|&i| !w.info.srcs[i].is_float()).map(|i| 1 << i);
    let integers = integers.sum::<u8>() & !w.info.input_modifier_mask();
    w.require(sdwa.sext & !integers == 0, "only integer sources take sext");
    put_per_source(w, SEXT, sdwa.sext);
    put_per_source(w, SDWA_NEG, mods.neg);
    put_per_source(w, SDWA_ABS, mods.abs);
    if format == InstFormat::Vopc {
        w.put(if extended { Bits::ABSENT } else { at(CLAMP) }, mods.clamp, "clamp");
        if w.inst.defs[0] != Operand::VCC && !w.inst.writes_only_exec(w.generation) {
            let sdst = w.def_sgprs(0);
            w.put(if_extended(COMPARE_HAS_SDST), true, "destination");
            w.set(at(COMPARE_SDST), sdst);
        }
    } else if !codes.is_empty() {
        w.set(at(DST_SEL), sdwa.dst_sel as u32);
        w.set(at(DST_UNUSED), sdwa.dst_unused as u32);
        w.set(at(CLAMP), mods.clamp.into());
        let takes_omod = w.info.defs[0].is_float();
        w.put(if takes_omod { if_extended(OMOD) } else { Bits::ABSENT }, mods.omod as u32, "omod");
        let whole = sdwa.dst_sel == SdwaSel::Dword;
        w.require(whole || !w.info.has(OpFlags::TIED), "an accumulator is a whole dword");
    }
    SDWA_CODE
}

/// Reads the SDWA dword if the first of `codes` announces one, and puts the real codes there.
pub(super) fn read_sdwa(r: &mut Reader, format: InstFormat, codes: &mut [u32; 2]) {
    if codes[0] != SDWA_CODE || !r.target.gpu.has(Feature::Sdwa) {
        return;
    }
    let at = |field: Bits| field.in_dword(1);
    let extended = r.target.gpu.has(Feature::SdwaScalar);
    r.dwords += 1;
    r.inst.encoding = Encoding::Sdwa;
    codes[0] = r.get(at(SRC0)) + 256;
    let select = |r: &mut Reader, field: Bits| {
        r.valid(SdwaSel::ALL.get(r.get(at(field)) as usize).copied(), "SDWA selection")
    };
    let mut sdwa = Sdwa { sext: get_per_source(r, SEXT), ..Sdwa::default() };
    for (index, code) in codes.iter_mut().enumerate().take(r.untied_srcs()) {
        if extended && r.flag(at(IS_SCALAR[index])) {
            *code -= 256;
        }
        sdwa.src_sel[index] = select(r, SRC_SEL[index]);
    }
    r.inst.mods.neg = get_per_source(r, SDWA_NEG);
    r.inst.mods.abs = get_per_source(r, SDWA_ABS);
    if format == InstFormat::Vopc {
        r.inst.mods.clamp = !extended && r.flag(at(CLAMP));
        if extended && r.flag(at(COMPARE_HAS_SDST)) && !r.inst.writes_only_exec(r.generation) {
            r.inst.defs[0] = r.sgpr(r.get(at(COMPARE_SDST)));
        }
    } else if r.takes_def(0) {
        let unused = [SdwaUnused::Zero, SdwaUnused::SignExtend, SdwaUnused::Preserve];
        sdwa.dst_sel = select(r, DST_SEL);
        sdwa.dst_unused =
            r.valid(unused.get(r.get(at(DST_UNUSED)) as usize).copied(), "dst_unused");
        r.inst.mods.clamp = r.flag(at(CLAMP));
        r.inst.mods.omod = Omod::ALL[if extended { r.get(at(OMOD)) as usize } else { 0 }];
    }
    r.inst.fields = Fields::Sdwa(sdwa);
}
