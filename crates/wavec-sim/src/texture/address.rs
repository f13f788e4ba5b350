//! The address VGPRs of an image instruction.

use half::f16;
use wavec_isa::descriptor::ImageType;
use wavec_isa::{Generation, Image, ImageFlags, ImageKind, ImageOp, ImageParts, Inst};

use super::view::{Texel, View};
use crate::wave::{Lanes, Wave};

/// Where one number of the address is: in a whole VGPR, or in the half at a shift.
#[derive(Clone, Copy)]
pub(super) struct Slot<'a> {
    vgpr: &'a Lanes,
    half: Option<u32>,
}

impl<'a> Slot<'a> {
    /// All lanes, unless it is a half.
    pub fn whole(self) -> Option<&'a Lanes> {
        self.half.is_none().then_some(self.vgpr)
    }

    #[inline]
    pub fn integer(self, lane: usize) -> u32 {
        self.half.map_or(self.vgpr[lane], |shift| self.vgpr[lane] >> shift & 0xffff)
    }

    #[inline]
    pub fn float(self, lane: usize) -> f32 {
        match self.half {
            None => f32::from_bits(self.vgpr[lane]),
            Some(_) => f16::from_bits(self.integer(lane) as u16).to_f32(),
        }
    }
}

/// The parts of an address, as far as the instruction has them.
#[derive(Default)]
pub(super) struct Address<'a> {
    pub offset: Option<Slot<'a>>,
    pub bias: Option<Slot<'a>>,
    pub reference: Option<Slot<'a>>,
    /// Horizontal, then vertical.
    pub gradients: [[Option<Slot<'a>>; 3]; 2],
    pub position: [Option<Slot<'a>>; 3],
    /// For a cube that is sampled, the face plus eight times the cube.
    pub layer: Option<Slot<'a>>,
    pub sample: Option<Slot<'a>>,
    /// The level, or the least level of detail.
    pub lod: Option<Slot<'a>>,
}

/// Hands out the VGPRs in order, by halves where 16-bit numbers are packed.
struct Slots<'a, I> {
    vgprs: I,
    spare: Option<Slot<'a>>,
}

impl<'a, I: Iterator<Item = &'a Lanes>> Slots<'a, I> {
    fn next_if(&mut self, is_present: bool, is_half: bool) -> Option<Slot<'a>> {
        if !is_present {
            return None;
        }
        self.spare.take().or_else(|| {
            let vgpr = self.vgprs.next()?;
            self.spare = is_half.then_some(Slot { vgpr, half: Some(16) });
            Some(Slot { vgpr, half: is_half.then_some(0) })
        })
    }

    /// A group of numbers, which shares no VGPR with the one before.
    fn group<const N: usize>(&mut self, count: usize, is_half: bool) -> [Option<Slot<'a>>; N] {
        self.spare = None;
        std::array::from_fn(|index| self.next_if(index < count, is_half))
    }
}

impl<'a> Address<'a> {
    pub fn new(inst: &Inst, op: ImageOp, fields: &Image, wave: &'a Wave) -> Self {
        let vgprs =
            inst.image_address_vgprs(wave.target).map(|reg| &wave.vgprs[reg.index() as usize]);
        let mut slots = Slots { vgprs, spare: None };
        let has = |parts| usize::from(op.parts.intersects(parts));
        let a16 = fields.flags.contains(ImageFlags::A16);
        let g16 = op.parts.contains(ImageParts::G16)
            || a16 && wave.target.generation() == Generation::Gfx9;
        let kind = ImageType::from_dim(fields.dim as u32);
        if op.kind == ImageKind::ResInfo {
            return Self { lod: slots.next_if(true, a16), ..Self::default() };
        }
        let [offset] = slots.group(has(ImageParts::OFFSET), false);
        let [bias] = slots.group(has(ImageParts::BIAS), a16);
        let [reference] = slots.group(has(ImageParts::COMPARE), false);
        Self {
            offset,
            bias,
            reference,
            gradients: [(); 2].map(|()| slots.group(has(ImageParts::GRADIENTS) * kind.axes(), g16)),
            position: slots.group(kind.axes(), a16),
            layer: slots.next_if(kind.has_layers(), a16),
            sample: slots.next_if(kind.is_multisampled(), a16),
            lod: slots.next_if(has(ImageParts::LOD | ImageParts::MIN_LOD) != 0, a16),
        }
    }

    pub fn level(&self, lane: usize) -> u32 {
        self.lod.map_or(0, |slot| slot.integer(lane))
    }

    /// The texel of a load, store or atomic. The descriptor decides which coordinates count.
    #[inline]
    pub fn texel(&self, view: &View, lane: usize) -> Texel {
        let kind = view.image.kind;
        let read = |slot: Option<Slot>, counts: bool| {
            slot.filter(|_| counts).map_or(0, |s| s.integer(lane))
        };
        let [x, y, z] = self.position;
        Texel {
            position: [
                read(x, true),
                read(y, kind.axes() > 1),
                read(z.or(self.layer), kind.axes() > 2),
            ],
            layer: read(self.layer.or(z), kind.has_layers()),
            level: self.level(lane),
            sample: read(self.sample, kind.is_multisampled()),
        }
    }

    /// The signed six-bit texel offsets.
    #[inline]
    pub fn offsets(&self, lane: usize) -> [i32; 3] {
        let packed = self.offset.map_or(0, |slot| slot.integer(lane));
        [0, 8, 16].map(|shift| (packed << (26 - shift)) as i32 >> 26)
    }
}

/// The floats in `slots`, with zero where there is none.
#[inline]
pub(super) fn floats(slots: &[Option<Slot>; 3], lane: usize) -> [f32; 3] {
    std::array::from_fn(|axis| slots[axis].map_or(0.0, |slot| slot.float(lane)))
}
