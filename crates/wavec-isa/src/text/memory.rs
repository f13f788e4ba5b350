//! The text of memory instructions and exports.

use super::Printer;
use crate::Generation::*;
use crate::{
    Buffer, Cache, Ds, Export, Fields, Flat, ImageFlags, Inst, InstFormat, Op, OpFlags, Operand,
    OperandType, Reg, Smem,
};

fn takes_src(inst: &Inst, index: usize) -> bool {
    inst.op.info().srcs[index] != OperandType::None
}

fn cache(p: &mut Printer, op: Op, cache: Cache) {
    if p.generation < Gfx12 {
        p.flag(cache.contains(Cache::GLC), "glc");
        p.flag(cache.contains(Cache::SLC), "slc");
        return p.flag(cache.contains(Cache::DLC), "dlc");
    }
    match cache.temporal_hint_name(op) {
        Some((_, "RT")) => {}
        Some((kind, name)) => p.modifier(format_args!("th:TH_{kind}_{name}")),
        None => p.number("th", cache.temporal_hint()),
    }
    let scopes = ["", "scope:SCOPE_SE", "scope:SCOPE_DEV", "scope:SCOPE_SYS"];
    p.flag(cache.scope() != 0, scopes[usize::from(cache.scope() & 3)]);
}

/// The one operand that is both the result and `srcs[stored]`.
fn shared_data(p: &mut Printer, inst: &Inst, stored: usize) {
    if takes_src(inst, stored) {
        p.src(inst, stored);
    } else if !inst.defs[0].is_none() {
        p.def(inst, 0);
    }
}

pub(super) fn print_scalar(p: &mut Printer, inst: &Inst) {
    let smem = if let Fields::Smem(smem) = inst.fields { smem } else { Smem::default() };
    let is_prefetch =
        inst.op.has(OpFlags::IMM) && !matches!(inst.op, Op::s_atc_probe | Op::s_atc_probe_buffer);
    let offset = if p.generation <= Gfx7 { smem.offset / 4 } else { smem.offset };
    let offset = format!("{}{:#x}", if offset < 0 { "-" } else { "" }, offset.unsigned_abs());
    if !is_prefetch {
        shared_data(p, inst, 2);
    }
    if takes_src(inst, 0) {
        p.src(inst, 0);
    }
    if is_prefetch {
        p.operand(offset);
        p.operand(p.registers(inst.srcs[1].reg().unwrap_or(Reg::NULL), 1));
        p.src(inst, 2);
    } else if !inst.srcs[1].is_none() {
        p.src(inst, 1);
        p.flag(smem.offset != 0, &format!("offset:{offset}"));
    } else if takes_src(inst, 1) {
        p.operand(offset);
    }
    cache(p, inst.op, smem.cache);
}

pub(super) fn print_lds(p: &mut Printer, inst: &Inst) {
    let ds = if let Fields::Ds(ds) = inst.fields { ds } else { Ds::default() };
    if !inst.defs[0].is_none() {
        p.def(inst, 0);
    }
    for index in (0..3).filter(|&index| takes_src(inst, index)) {
        p.src(inst, index);
    }
    if inst.op == Op::ds_swizzle_b32 {
        p.modifier(format_args!("offset:{:#x}", ds.offset0));
    } else {
        p.number(if inst.op.has_two_addresses() { "offset0" } else { "offset" }, ds.offset0);
    }
    p.number("offset1", ds.offset1);
    p.flag(ds.gds, "gds");
}

pub(super) fn print_buffer(p: &mut Printer, inst: &Inst) {
    let buffer = if let Fields::Buffer(buffer) = inst.fields { buffer } else { Buffer::default() };
    if !takes_src(inst, 0) {
        return;
    }
    shared_data(p, inst, 3);
    if takes_src(inst, 1) {
        p.src(inst, 1);
    }
    p.src(inst, 0);
    match inst.srcs[2] {
        Operand::ZERO if p.generation == Gfx12 => p.operand("null"),
        _ => p.src(inst, 2),
    }
    if inst.op.info().format == InstFormat::Mtbuf {
        p.modifier(format_args!("format:{}", buffer.format));
    }
    p.flag(buffer.idxen, "idxen");
    p.flag(buffer.offen, "offen");
    p.flag(buffer.addr64, "addr64");
    p.number("offset", buffer.offset);
    let lds_first = inst.op == Op::buffer_store_lds_dword;
    p.flag(buffer.lds && lds_first, "lds");
    cache(p, inst.op, buffer.cache);
    p.flag(buffer.lds && !lds_first, "lds");
    p.flag(buffer.tfe, "tfe");
}

pub(super) fn print_flat(p: &mut Printer, inst: &Inst) {
    let flat = if let Fields::Flat(flat) = inst.fields { flat } else { Flat::default() };
    if !inst.defs[0].is_none() {
        p.def(inst, 0);
    }
    for index in [0, 2, 1].into_iter().filter(|&index| takes_src(inst, index)) {
        p.src(inst, index);
    }
    p.number("offset", flat.offset);
    cache(p, inst.op, flat.cache);
    p.flag(flat.lds, "lds");
}

pub(super) fn print_image(p: &mut Printer, inst: &Inst) {
    const DIMS: [&str; 8] =
        ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
    let image = inst.image_fields();
    let has = |flag: ImageFlags| image.flags.contains(flag);
    // The assembler does not count the dword that `lwe` adds.
    let flags = image.flags - ImageFlags::LWE;
    shared_data(p, &inst.with_fields(Fields::Image(crate::Image { flags, ..image })), 3);
    image_address(p, inst);
    // The assembler wants the table's width even with `r128`.
    let descriptor = inst.op.info().srcs[0];
    p.operand(p.value(inst.srcs[0], descriptor, descriptor.dwords(p.target.wave_size)));
    if inst.op.image().is_some_and(|op| op.is_ray_query()) {
        return p.flag(has(ImageFlags::A16), "a16");
    }
    if takes_src(inst, 2) {
        p.src(inst, 2);
    }
    p.modifier(format_args!("dmask:{:#x}", image.dmask));
    if p.generation >= Gfx10 {
        p.modifier(format_args!("dim:SQ_RSRC_IMG_{}", DIMS[image.dim as usize]));
    }
    p.flag(has(ImageFlags::UNORM), "unorm");
    cache(p, inst.op, image.cache);
    p.flag(has(ImageFlags::R128), "r128");
    p.flag(has(ImageFlags::A16), "a16");
    p.flag(has(ImageFlags::TFE), "tfe");
    p.flag(has(ImageFlags::LWE), "lwe");
    p.flag(p.generation < Gfx10 && image.dim.is_layered(), "da");
    p.flag(has(ImageFlags::D16), "d16");
}

fn image_address(p: &mut Printer, inst: &Inst) {
    let mut inst = *inst;
    if p.generation == Gfx12 {
        let nsa = inst.separate_addresses(p.target);
        inst.fields = Fields::Image(crate::Image { nsa, ..inst.image_fields() });
    }
    if inst.image_fields().nsa.is_empty() {
        return p.src(&inst, 1);
    }
    p.operand("[");
    for (position, (reg, dwords)) in inst.image_addresses(p.target).enumerate() {
        p.append(format_args!(
            "{}{}",
            if position == 0 { "" } else { ", " },
            p.registers(reg, dwords)
        ));
    }
    p.append("]");
}

pub(super) fn print_export(p: &mut Printer, inst: &Inst) {
    let export = if let Fields::Export(export) = inst.fields { export } else { Export::default() };
    let (name, index) =
        export.target.name(p.generation).unwrap_or(("target", Some(export.target.0)));
    p.modifier(name);
    if let Some(index) = index {
        p.append(index);
    }
    for channel in 0..4 {
        let src = inst.srcs[if export.compr { channel / 2 } else { channel }];
        if export.mask >> channel & 1 == 0 {
            p.operand("off");
        } else {
            p.operand(p.registers(src.reg().unwrap_or(Reg::V0), 1));
        }
    }
    p.flag(export.done, "done");
    p.flag(export.compr, "compr");
    p.flag(export.vm, "vm");
    p.flag(export.row_en, "row_en");
}
