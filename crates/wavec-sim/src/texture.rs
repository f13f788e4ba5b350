//! The texture unit.
//!
//! Like the hardware it keeps eight fractional bits of a texel coordinate and of a level of detail,
//! and takes one implicit level of detail for a whole quad.

mod address;
mod bilinear;
pub mod block;
pub mod codec;
mod cube;
mod filter;
mod layout;
mod sample;
pub(crate) mod view;

pub use layout::{ImageLayout, expand_fmask};

use wavec_isa::descriptor::{ImageDescriptor, ImageFields, SamplerDescriptor};
use wavec_isa::format::Select;
use wavec_isa::{
    Atomic, Fields, Generation, Gpu, Image, ImageFlags, ImageKind, ImageParts, Inst, Operand, Quirk,
};

use crate::coherence::Port;
use crate::device::ImplicitLod;
use crate::device::Options;
use crate::fault::FaultKind;
use crate::simd::blend;
use crate::wave::{LANES, Wave, lanes_in_order, lanes_of};
use address::Address;
use sample::Sampling;
use view::{View, Views};

/// Four components for each lane.
type Results = [[u32; 4]; LANES];

/// Executes an image instruction for the lanes of `exec`. Its waits are already checked, and its
/// registers are within the allocation.
pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    port: &mut Port,
    views: &mut Views,
    border_colors: u64,
    options: &Options,
) -> Result<(), FaultKind> {
    let (Some(op), Fields::Image(fields)) = (inst.op.image(), inst.fields) else {
        return Err(FaultKind::Illegal("not an image instruction".into()));
    };
    if op.is_ray_query() {
        return crate::rays::intersect(inst, op.kind, wave, port);
    }
    if wave.exec() == 0 {
        return Ok(());
    }
    if op.kind == ImageKind::Gather && wave.target.gpu.has_quirk(Quirk::HalfGatherNeedsFourVgprs) {
        wave.vgpr_mut(first_register(inst.defs[0]) + 3)?;
    }
    let generation = wave.target.generation();
    let mut words = descriptor::<8>(wave, inst.srcs[0]);
    if fields.flags.contains(ImageFlags::R128) {
        words[4..].fill(0);
    }
    let mut results = [[0; 4]; LANES];
    let Some(view @ &View { image, .. }) = views.get(generation, &words) else {
        if ImageFields::of(generation).format.get(&words) != 0 {
            return Err(FaultKind::InvalidState(format!("image descriptor {words:08x?}")));
        }
        write_results(inst, wave, &results, 0xf, |_| 0);
        return Ok(());
    };

    check_quirks(op.kind, &image, wave.target.gpu, port.bypass)?;
    if image.format.data.is_block() && matches!(op.kind, ImageKind::Store | ImageKind::Atomic(_)) {
        return Err(FaultKind::InvalidState("a store to a block-compressed image".into()));
    }

    let address = Address::new(inst, op, &fields, wave);
    let mut selected = fields.dmask;
    match op.kind {
        ImageKind::Store => return store(inst, &fields, view, &address, wave, port),
        ImageKind::Atomic(atomic) => {
            self::atomic(inst, atomic, view, &address, wave, port, &mut results)?;
            selected =
                if op.kind.compares() { selected >> (selected.count_ones() / 2) } else { selected };
        }
        ImageKind::Load => {
            for lane in lanes_of(wave.exec()) {
                results[lane] = load(op.parts, view, address.texel(view, lane), port)?;
            }
        }
        ImageKind::MsaaLoad => {
            selected = 0xf;
            let component = fields.dmask.trailing_zeros() as usize & 3;
            for lane in lanes_of(wave.exec()) {
                let first = address.texel(view, lane);
                for (sample, result) in (first.sample & !3..).zip(&mut results[lane]) {
                    *result =
                        load(op.parts, view, view::Texel { sample, ..first }, port)?[component];
                }
            }
        }
        ImageKind::ResInfo => {
            for lane in lanes_of(wave.exec()) {
                results[lane] = view.dimensions(address.level(lane));
            }
        }
        _ => {
            let mut sampler =
                SamplerDescriptor::decode(generation, &descriptor(wave, inst.srcs[2]));
            sampler.unnormalized |= fields.flags.contains(ImageFlags::UNORM);
            let border =
                filter::border_color(sampler.border, image.format.one(), border_colors, port)?;
            let sampling =
                Sampling::new(op, &fields, view, sampler, border, wave.target.gpu, options)?;
            if !fields.flags.intersects(ImageFlags::D16 | ImageFlags::TFE | ImageFlags::LWE)
                && constant_lod(wave).0 == 0
                && let Some(channels) = sampling.run_together(&address, wave.exec(), port)
            {
                let (exec, vgprs) = (wave.exec(), &mut wave.vgprs[first_register(inst.defs[0])..]);
                for (vgpr, component) in vgprs.iter_mut().zip(lanes_of(selected.max(1).into())) {
                    let select = image.swizzle.0[component];
                    let constant =
                        [if select == Select::One { image.format.one() } else { 0 }; LANES];
                    blend(
                        vgpr,
                        select.channel().map_or(&constant, |channel| &channels[channel]),
                        exec,
                    );
                }
                return Ok(());
            }
            sampling.run(&address, wave.exec(), constant_lod(wave), port, &mut results)?;
            selected = if op.returns_four() { 0xf } else { selected };
        }
    }
    let format = if op.kind == ImageKind::ResInfo { view::INTEGERS } else { image.format };
    write_results(inst, wave, &results, selected, |value| codec::to_16_bits(format, value));
    Ok(())
}

/// Faults where the hardware would hang or corrupt texels.
fn check_quirks(
    kind: ImageKind,
    image: &ImageDescriptor,
    gpu: Gpu,
    has_glc: bool,
) -> Result<(), FaultKind> {
    let writes = matches!(kind, ImageKind::Store | ImageKind::Atomic(_));
    let checks = [
        (Quirk::ImageStoreNeedsDccOff, writes && image.compressed, "a store to a compressed image"),
        (
            Quirk::ImageLoadNeedsWriteCompressOff,
            kind == ImageKind::Load && image.write_compressed,
            "a load with WRITE_COMPRESS_ENABLE",
        ),
        (
            Quirk::NarrowStoreNeedsGlc,
            writes && image.format.bytes() < 4 && !has_glc,
            "a store of less than a dword without GLC",
        ),
    ];
    match checks.into_iter().find(|&(quirk, is_met, _)| is_met && gpu.has_quirk(quirk)) {
        Some((_, _, hazard)) => Err(FaultKind::Hazard(hazard)),
        None => Ok(()),
    }
}

/// The lanes whose quads get a constant level of detail, and that level.
fn constant_lod(wave: &Wave) -> (u64, u8) {
    let runs_helpers = wave.exec() & !wave.pixels != 0;
    match wave.implicit_lod {
        ImplicitLod::Derived => (0, 0),
        ImplicitLod::ConstantIfDivergent(level) if runs_helpers => (!wave.exec(), level),
        ImplicitLod::ConstantIfDivergent(level) => (!wave.exec() & wave.pixels, level),
        ImplicitLod::Constant(level) => (u64::MAX, level),
    }
}

fn descriptor<const WORDS: usize>(wave: &Wave, operand: Operand) -> [u32; WORDS] {
    let first = first_register(operand);
    std::array::from_fn(|word| wave.sgprs.get(first + word).copied().unwrap_or(0))
}

fn first_register(operand: Operand) -> usize {
    operand.reg().map_or(0, |reg| reg.index() as usize)
}

fn load(
    parts: ImageParts,
    view: &View,
    texel: view::Texel,
    port: &mut Port,
) -> Result<[u32; 4], FaultKind> {
    let ImageDescriptor { format, swizzle, .. } = view.image;
    let Some(address) = view.locate(texel) else {
        return Ok(swizzle.apply([0; 4], format.one()));
    };
    let bytes = port.load(address, format.bytes())?;
    if !parts.contains(ImageParts::PACKED) {
        return Ok(swizzle.apply(codec::decode_texel(format, bytes, texel.position), format.one()));
    }
    let is_negative = parts.contains(ImageParts::SIGNED) && bytes[bytes.len() - 1] >= 0x80;
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(if is_negative { 0xff } else { 0 });
    Ok(std::array::from_fn(|word| {
        u32::from_le_bytes(std::array::from_fn(|at| byte(4 * word + at)))
    }))
}

fn store(
    inst: &Inst,
    fields: &Image,
    view: &View,
    address: &Address,
    wave: &Wave,
    port: &mut Port,
) -> Result<(), FaultKind> {
    let ImageDescriptor { format, swizzle, .. } = view.image;
    let data = &wave.vgprs[first_register(inst.srcs[3])..];
    let is_raw = inst.op.image().is_some_and(|op| op.parts.contains(ImageParts::PACKED));
    let per_vgpr = components_per_vgpr(fields, wave);
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        let Some(address) = view.locate(address.texel(view, lane)) else { continue };
        let mut components = [0; 4];
        for (index, component) in lanes_of(fields.dmask.into()).enumerate() {
            let word = data[index / per_vgpr][lane];
            components[component] = if fields.flags.contains(ImageFlags::D16) {
                codec::from_16_bits(format, (word >> (16 * (index % per_vgpr))) as u16)
            } else {
                word
            };
            if index == 0 && wave.target.generation() >= Generation::Gfx12 {
                // The components that `dmask` leaves out repeat the first instead of being zero.
                components = [components[component]; 4];
            }
        }
        let mut bytes = [0; 16];
        if is_raw {
            bytes.copy_from_slice(components.map(u32::to_le_bytes).as_flattened());
        } else {
            codec::encode(format, swizzle.invert(components), &mut bytes);
        }
        port.store(address, &bytes[..format.bytes()])?;
    }
    Ok(())
}

fn atomic(
    inst: &Inst,
    atomic: Atomic,
    view: &View,
    address: &Address,
    wave: &Wave,
    port: &mut Port,
    results: &mut Results,
) -> Result<(), FaultKind> {
    let operands = 1 + usize::from(ImageKind::Atomic(atomic).compares());
    let dwords = inst.src_dwords(3, wave.target) as usize / operands;
    let texel_bytes = view.image.format.bytes();
    if !matches!(dwords, 1 | 2) || 4 * dwords != texel_bytes {
        let bytes = 4 * dwords;
        return Err(FaultKind::InvalidState(format!(
            "an atomic of {bytes} bytes on texels of {texel_bytes}"
        )));
    }
    let data = &wave.vgprs[first_register(inst.srcs[3])..][..dwords * operands];
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        let Some(address) = view.locate(address.texel(view, lane)) else { continue };
        let mut values = [0; 2];
        for (index, vgpr) in data.iter().enumerate() {
            values[index / dwords] |= u64::from(vgpr[lane]) << (32 * (index % dwords));
        }
        let old = port.atomic(atomic, address, texel_bytes, values)?;
        results[lane] = [old as u32, (old >> 32) as u32, 0, 0];
    }
    Ok(())
}

fn components_per_vgpr(fields: &Image, wave: &Wave) -> usize {
    let unpacked = wave.target.gpu.has_quirk(Quirk::UnpackedD16);
    if fields.flags.contains(ImageFlags::D16) && !unpacked { 2 } else { 1 }
}

/// Writes the `selected` components to consecutive VGPRs, and then the residency code.
fn write_results(
    inst: &Inst,
    wave: &mut Wave,
    results: &Results,
    selected: u8,
    narrow: impl Fn(u32) -> u16,
) {
    let (Some(first), Fields::Image(fields)) = (inst.defs[0].reg(), inst.fields) else { return };
    let (exec, per_vgpr) = (wave.exec(), components_per_vgpr(&fields, wave));
    let dwords = inst.def_dwords(0, wave.target) as usize;
    let has_code = fields.flags.intersects(ImageFlags::TFE | ImageFlags::LWE);
    let all = &mut wave.vgprs[first.index() as usize..][..dwords];
    let (vgprs, code) = all.split_at_mut(dwords - usize::from(has_code));
    if let [code] = code {
        // All memory is resident.
        lanes_of(exec).for_each(|lane| code[lane] = 0);
    }
    for (index, component) in lanes_of(selected.max(1).into()).enumerate() {
        let Some(vgpr) = vgprs.get_mut(index / per_vgpr) else { break };
        for lane in lanes_of(exec) {
            let value = results[lane][component];
            vgpr[lane] = match index % per_vgpr {
                _ if !fields.flags.contains(ImageFlags::D16) => value,
                0 => narrow(value).into(),
                _ => vgpr[lane] | u32::from(narrow(value)) << 16,
            };
        }
    }
}
