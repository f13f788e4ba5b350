//! MIMG, and GFX12's VIMAGE and VSAMPLE.

use super::header::{PREFIX, VSAMPLE_PREFIX};
use super::{CacheLayout, Reader, Writer, fields, per_generation};
use crate::Generation::{self, *};
use crate::bits::{Bits, bit, bits};
use crate::{
    Dim, Fields, Image, ImageFlags, ImageKind, ImageOp, ImageParts, Nsa, OpFlags, Operand, Reg,
};

#[derive(Clone, Copy)]
struct Layout {
    dmask: Bits,
    dim: Bits,
    layered: Bits,
    /// In the order of [`FLAGS`].
    flags: [Bits; 6],
    cache: CacheLayout,
    /// How many dwords of further addresses follow.
    nsa_dwords: Bits,
    vaddr: Bits,
    data: Bits,
    /// The first SGPRs of the descriptors, divided by 4.
    descriptor: Bits,
    sampler: Bits,
}

const FLAGS: [(ImageFlags, &str); 6] = [
    (ImageFlags::UNORM, "unorm"),
    (ImageFlags::R128, "r128"),
    (ImageFlags::A16, "a16"),
    (ImageFlags::D16, "d16"),
    (ImageFlags::TFE, "tfe"),
    (ImageFlags::LWE, "lwe"),
];

/// The layouts without the sampler and with it, which differ only on GFX12.
const fn layouts(generation: Generation) -> [Layout; 2] {
    const NO: Bits = Bits::ABSENT;
    let gfx6 = Layout {
        dmask: bits(11, 8),
        dim: NO,
        layered: bit(14),
        flags: [bit(12), bit(15), NO, NO, bit(16), bit(17)],
        cache: CacheLayout::new(bit(13), bit(25), NO),
        nsa_dwords: NO,
        vaddr: bits(39, 32),
        data: bits(47, 40),
        descriptor: bits(52, 48),
        sampler: bits(57, 53),
    };
    let vimage = Layout {
        dmask: bits(25, 22),
        dim: bits(2, 0),
        layered: NO,
        flags: [NO, bit(4), bit(6), bit(5), bit(55), NO],
        cache: CacheLayout::GFX12,
        nsa_dwords: NO,
        vaddr: bits(71, 64),
        data: bits(39, 32),
        descriptor: bits(47, 43),
        sampler: NO,
    };
    let both = match generation {
        Gfx6 | Gfx7 => gfx6,
        Gfx8 => Layout { flags: [bit(12), bit(15), NO, bit(63), bit(16), bit(17)], ..gfx6 },
        Gfx9 => Layout { flags: [bit(12), NO, bit(15), bit(63), bit(16), bit(17)], ..gfx6 },
        Gfx10 | Gfx10_3 => Layout {
            dim: bits(5, 3),
            layered: NO,
            flags: [bit(12), bit(15), bit(62), bit(63), bit(16), bit(17)],
            cache: CacheLayout::new(bit(13), bit(25), bit(7)),
            nsa_dwords: bits(2, 1),
            ..gfx6
        },
        Gfx11 | Gfx11_5 => Layout {
            dim: bits(4, 2),
            layered: NO,
            flags: [bit(7), bit(15), bit(16), bit(17), bit(53), bit(54)],
            cache: CacheLayout::new(bit(14), bit(12), bit(13)),
            nsa_dwords: bit(0),
            sampler: bits(62, 58),
            ..gfx6
        },
        Gfx12 => {
            let flags = [bit(13), bit(4), bit(6), bit(5), bit(3), bit(40)];
            return [vimage, Layout { flags, sampler: bits(61, 57), ..vimage }];
        }
    };
    [both; 2]
}

fn is_vsample(op: ImageOp) -> bool {
    op.has_sampler() || op.kind == ImageKind::MsaaLoad
}

fn layout(generation: Generation, op: ImageOp) -> &'static Layout {
    static LAYOUTS: [[Layout; 2]; Generation::COUNT] = per_generation!(layouts);
    &LAYOUTS[generation as usize][usize::from(is_vsample(op))]
}

/// The byte of the instruction that holds the address after the first `index + 1`.
fn address_byte(generation: Generation, index: usize) -> usize {
    match generation {
        Gfx12 if index == 3 => 7,
        Gfx12 => 9 + index,
        _ => 8 + index,
    }
}

pub(super) fn write(w: &mut Writer) {
    let Some(op) = w.inst.op.image() else { return };
    let layout = layout(w.generation, op);
    let mut image: Image = fields!(w, Image);
    if op.is_ray_query() {
        image.dmask = 0xf;
        image.flags |= ImageFlags::R128;
        image.flags.set(ImageFlags::UNORM, w.generation < Gfx12);
    }
    if w.generation == Gfx12 && is_vsample(op) {
        w.replace(PREFIX, VSAMPLE_PREFIX);
    }
    check_channels(w, op, image);
    w.put(layout.dmask, image.dmask, "dmask");
    w.set(layout.dim, image.dim as u32);
    w.set(layout.layered, image.dim.is_layered().into());
    for (field, (flag, name)) in layout.flags.into_iter().zip(FLAGS) {
        w.put(field, image.flags.contains(flag), name);
    }
    w.put_cache(layout.cache, image.cache);

    let descriptor = w.src_sgprs(0);
    w.set(layout.descriptor, descriptor / 4);
    if w.takes_src(2) {
        let sampler = w.src_sgprs(2);
        w.set(layout.sampler, sampler / 4);
    }
    if let Some((data, dwords)) = w.shared_data(3, image.cache, false) {
        let vgpr = w.vgprs(data, dwords);
        w.set(layout.data, vgpr);
    }
    write_addresses(w, layout, op, image.nsa);
}

fn check_channels(w: &mut Writer, op: ImageOp, image: Image) {
    if op.returns_four() || op.kind == ImageKind::MsaaLoad && w.generation >= Gfx11 {
        w.require(image.dmask.is_power_of_two(), "a gather names exactly one channel");
    }
    if w.info.has(OpFlags::ATOMIC) {
        let whole = if op.kind.compares() { [0x3, 0xf] } else { [0x1, 0x3] };
        w.require(whole.contains(&image.dmask), "an atomic's dmask must cover its data");
    }
    let multisampled = matches!(image.dim, Dim::D2Msaa | Dim::D2MsaaArray);
    let has_levels =
        op.has_sampler() || op.parts.contains(ImageParts::LOD) && op.kind != ImageKind::ResInfo;
    w.require(multisampled || op.kind != ImageKind::MsaaLoad, "the image must be multisampled");
    w.require(!(multisampled && has_levels), "a multisampled image has no levels and no filtering");
    w.require(!op.is_ray_query() || image.cache.is_empty(), "a ray query takes no cache policy");
    let wide_only = matches!(op.kind, ImageKind::BvhDual | ImageKind::Bvh8);
    w.require(!(wide_only && image.flags.contains(ImageFlags::A16)), "the opcode takes no a16");
    let converts = !w.info.has(OpFlags::ATOMIC)
        && !op.parts.contains(ImageParts::PACKED)
        && !matches!(op.kind, ImageKind::ResInfo | ImageKind::GetLod)
        && !op.is_ray_query();
    w.require(converts || !image.flags.contains(ImageFlags::D16), "the opcode takes no d16");
}

fn write_addresses(w: &mut Writer, layout: &Layout, op: ImageOp, nsa: Nsa) {
    let inst = w.inst;
    let first = w.vgprs(inst.srcs[1], 1);
    w.set(layout.vaddr, first);
    for (reg, dwords) in inst.image_addresses(w.target) {
        w.vgprs(reg.into(), dwords);
    }
    if !nsa.is_empty() {
        let count = nsa.len() as u32 + 1;
        let allowed = w.target.gpu.max_image_addresses(is_vsample(op));
        w.require(count <= allowed, "it has more separate addresses than the GPU takes");
        let complete = nsa.len() + 1 == inst.separate_address_dwords(w.target).count();
        w.require(complete, "the number of addresses does not suit the opcode and dimension");
    }
    if !w.is_valid() {
        return;
    }
    let nsa = if w.generation == Gfx12 { inst.separate_addresses(w.target) } else { nsa };
    if w.generation < Gfx12 {
        w.set(layout.nsa_dwords, nsa.len().div_ceil(4) as u32);
        w.dwords += nsa.len().div_ceil(4);
    }
    for (index, reg) in nsa.iter().enumerate() {
        match address_byte(w.generation, index) as u8 * 8 {
            low @ ..128 => w.set(bits(low + 7, low), reg.index()),
            low => w.fifth_dword |= reg.index() << (low - 128),
        }
    }
}

pub(super) fn read(r: &mut Reader) {
    let Some(op) = r.inst.op.image() else { return };
    let layout = layout(r.generation, op);
    let set_flags = layout.flags.into_iter().zip(FLAGS).filter(|(field, _)| r.flag(*field));
    let mut image = Image {
        dmask: r.byte(layout.dmask),
        dim: if r.flag(layout.layered) {
            Dim::D1Array
        } else {
            Dim::ALL[r.get(layout.dim) as usize]
        },
        flags: set_flags.map(|(_, (flag, _))| flag).collect(),
        cache: r.cache(layout.cache),
        nsa: Nsa::default(),
    };
    r.inst.fields = Fields::Image(image);
    r.inst.srcs[0] = r.sgpr(r.get(layout.descriptor) * 4);
    r.inst.srcs[1] = r.vgpr(layout.vaddr);
    r.optional_src(2, Operand::sgpr(r.get(layout.sampler) * 4));
    r.optional_src(3, r.vgpr(layout.data));
    r.returns(r.vgpr(layout.data), image.cache, false);

    let nsa_dwords = r.get(layout.nsa_dwords) as usize;
    r.dwords += nsa_dwords;
    if nsa_dwords > 0 || r.generation == Gfx12 {
        let count = r.inst.separate_address_dwords(r.target).count() - 1;
        let fits = r.generation == Gfx12 || count <= 4 * nsa_dwords;
        let count = r.valid(fits.then_some(count), "number of addresses");
        image.nsa = (0..count)
            .map(|index| address_byte(r.generation, index))
            .map(|byte| Reg::vgpr(r.dword(byte / 4).to_le_bytes()[byte % 4].into()))
            .collect();
        r.inst.fields = Fields::Image(image);
    }
}
