//! The instructions that use a sampler: their level of detail, and the choice of levels.

use wavec_isa::descriptor::{Filter, ImageType, MipFilter, SamplerDescriptor};
use wavec_isa::format::DataFormat;
use wavec_isa::{Generation, Gpu, Image, ImageKind, ImageOp, ImageParts, Quirk};

use super::address::{Address, floats};
use super::bilinear::{self, Choices};
use super::filter::{Mix, Point, Texture};
use super::view::View;
use super::{Results, cube};
use crate::coherence::Port;
use crate::device::Options;
use crate::fault::FaultKind;
use crate::wave::{LANES, Lanes, lanes_of};

const LOD_STEPS: f32 = 256.0;
/// The level of detail is a fixed-point number, so it has no infinities.
const LOD_LIMIT: f32 = 32.0;
const GATHER_SQUARE: [[i32; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];
const GATHER_ROW: [[i32; 2]; 4] = [[-1, 0], [0, 0], [1, 0], [2, 0]];

/// What a pixel covers of the image.
#[derive(Clone, Copy)]
struct Extent {
    lod: f32,
    /// The number of anisotropic probes, and the line that they lie on.
    probes: u32,
    line: [f32; 3],
}

impl Extent {
    fn at(lod: f32) -> Self {
        Self { lod, probes: 1, line: [0.0; 3] }
    }
}

pub(super) struct Sampling<'a> {
    op: ImageOp,
    gathered: usize,
    texture: Texture<'a>,
    gpu: Gpu,
    conformant_truncation: bool,
}

impl<'a> Sampling<'a> {
    pub fn new(
        op: ImageOp,
        fields: &Image,
        view: &'a View,
        mut sampler: SamplerDescriptor,
        border: [u32; 4],
        gpu: Gpu,
        options: &Options,
    ) -> Result<Self, FaultKind> {
        if op.returns_four() && fields.dmask.count_ones() != 1 {
            return Err(FaultKind::Illegal("a gather selects exactly one component".into()));
        }
        if view.levels.len() == 1 && sampler.anisotropy_override {
            sampler.max_anisotropy = 1;
        }
        // Before GFX9 a descriptor has no border swizzle, and the image's own is undone.
        let border = if gpu.generation() < Generation::Gfx9 {
            view.image.swizzle.invert(border)
        } else {
            border
        };
        Ok(Self {
            op,
            gathered: fields.dmask.trailing_zeros() as usize,
            texture: Texture::new(view, sampler, border),
            gpu,
            conformant_truncation: options.conformant_truncation,
        })
    }

    #[inline]
    fn has_quirk(&self, quirk: Quirk) -> bool {
        self.gpu.has_quirk(quirk)
            && !(self.conformant_truncation && self.gpu.conformant_truncation_ends(quirk))
    }

    pub fn run(
        &self,
        address: &Address,
        exec: u64,
        (constant_lod_lanes, constant_lod): (u64, u8),
        port: &mut Port,
        results: &mut Results,
    ) -> Result<(), FaultKind> {
        let image = &self.texture.view.image;
        let swizzled = |channels| image.swizzle.apply(channels, image.format.one());
        let (mut quad, mut extent) = (None, Extent::at(0.0));
        for lane in lanes_of(exec) {
            let point = self.point(address, lane);
            // A quad can lie on several faces of a cube, and each has its own gradients.
            let sharers = (lane / 4, (image.kind == ImageType::Cube).then_some(point.layer % 6));
            if self.op.parts.contains(ImageParts::GRADIENTS) {
                extent = self.extent(address.gradients.each_ref().map(|slots| floats(slots, lane)));
            } else if self.op.parts.contains(ImageParts::LOD) {
                extent.lod = address.lod.map_or(0.0, |slot| slot.float(lane));
            } else if self.op.has_implicit_lod() && quad.replace(sharers) != Some(sharers) {
                extent = self.extent(self.quad_gradients(address, lane & !3, sharers.1));
                if constant_lod_lanes >> (lane & !3) & 0xf != 0 {
                    extent = Extent::at(constant_lod.into());
                }
            }
            let [unclamped, lod] = self.lod(extent.lod, address, lane);
            results[lane] = match self.op.kind {
                ImageKind::GetLod => [self.level(lod), unclamped, 0.0, 0.0].map(f32::to_bits),
                ImageKind::Sample => swizzled(self.sample(&point, &extent, lod, port)?),
                _ => self.gather(point, lod, port)?.map(|texel| swizzled(texel)[self.gathered]),
            };
        }
        Ok(())
    }

    /// The stored channels of all lanes at once, for the plain samples that [`bilinear`] can do.
    pub fn run_together(
        &self,
        address: &Address,
        exec: u64,
        port: &mut Port,
    ) -> Option<[Lanes; 4]> {
        let Texture { view, sampler, .. } = &self.texture;
        let others = ImageParts::GRADIENTS | ImageParts::OFFSET | ImageParts::COMPARE;
        let [Some(s), Some(t), None] = address.position else { return None };
        if self.op.kind != ImageKind::Sample
            || self.op.parts.intersects(others)
            || !bilinear::takes(view, sampler)
        {
            return None;
        }
        let position = [s.whole()?, t.whole()?];
        let needs_lod = view.levels.len() > 1 || sampler.min_filter != sampler.mag_filter;
        if sampler.max_anisotropy > 1 {
            return None;
        }
        let linear = if !needs_lod && sampler.mag_filter == Filter::Linear { u64::MAX } else { 0 };
        let mut choices =
            Choices { levels: [0; LANES], fractions: [0.0; LANES], layers: [0; LANES], linear };
        // Without a number of its own, a lane makes the choice of its quad.
        let sharers = if address.lod.is_some() || address.bias.is_some() { 1 } else { 4 };
        for first in (0..if needs_lod { LANES } else { 0 }).step_by(sharers) {
            if exec >> first & ((1 << sharers) - 1) == 0 {
                continue;
            }
            let base = if self.op.has_implicit_lod() {
                let at = |lane: usize| position.map(|axis| f32::from_bits(axis[first & !3 | lane]));
                self.extent(
                    [1, 2].map(|step| [at(step)[0] - at(0)[0], at(step)[1] - at(0)[1], 0.0]),
                )
                .lod
            } else {
                address
                    .lod
                    .filter(|_| self.op.parts.contains(ImageParts::LOD))
                    .map_or(0.0, |slot| slot.float(first))
            };
            let [_, lod] = self.lod(base, address, first);
            let (level, filter) =
                (self.level(lod), if lod > 0.0 { sampler.min_filter } else { sampler.mag_filter });
            for lane in first..first + sharers {
                (choices.levels[lane], choices.fractions[lane]) =
                    (level as u32, level - level as u32 as f32);
            }
            choices.linear |=
                if filter == Filter::Linear { (1 << sharers) - 1 } else { 0 } << first;
        }
        for lane in lanes_of(if address.layer.is_some() { exec } else { 0 }) {
            choices.layers[lane] = self.point(address, lane).layer.min(view.layers - 1);
        }
        bilinear::sample(view, sampler, position, &choices, exec, port)
    }

    fn gather(
        &self,
        mut point: Point,
        lod: f32,
        port: &mut Port,
    ) -> Result<[[u32; 4]; 4], FaultKind> {
        let Texture { view, sampler, .. } = &self.texture;
        let (level, image) = (&view.levels[self.level(lod) as usize], &view.image);
        // A gather is not raised to the view's least level: what lies below it reads as zero.
        if image.base_level + (lod.max(0.0) as u32) < image.min_lod as u32 {
            return Ok([[0; 4]; 4]);
        }
        if image.format.num.is_integer() && self.has_quirk(Quirk::IntegerGatherIsNearest) {
            let stays_on_face = image.kind == ImageType::Cube
                && image.format.data == DataFormat::Bits8_8_8_8
                && self.has_quirk(Quirk::IntegerCubeGatherNeedsScaledFormat);
            for (at, size) in point.position.iter_mut().zip(level.size) {
                let half_texel = if sampler.unnormalized { 0.5 } else { 0.5 / size as f32 };
                *at = half_texel + if stays_on_face { at.clamp(0.0, 1.0) } else { *at };
            }
        }
        let steps = if self.op.kind == ImageKind::Gather { GATHER_SQUARE } else { GATHER_ROW };
        let truncates =
            sampler.truncate_coordinates && self.has_quirk(Quirk::GatherTruncatesCoordinates);
        self.texture.gather(level, &point, steps, truncates, port)
    }

    #[inline]
    fn point(&self, address: &Address, lane: usize) -> Point {
        let view = self.texture.view;
        let mut position = floats(&address.position, lane);
        let layer = address.layer.map_or(0.0, |slot| slot.float(lane));
        let layer = if view.image.kind == ImageType::Cube {
            // The shader gives face coordinates from 1 to 2.
            position = [position[0] - 1.0, position[1] - 1.0, 0.0];
            let last_cube = (view.layers / 6).saturating_sub(1);
            let layer =
                if self.has_quirk(Quirk::CubeLayerClampsFace) { layer.max(0.0) } else { layer };
            (layer as u32 / 8).min(last_cube) * 6 + (layer as i32 & 7).min(5) as u32
        } else if self.has_quirk(Quirk::ArrayLayerTruncated) {
            layer as u32
        } else {
            layer.round_ties_even() as u32
        };
        let reference = address.reference.map(|slot| slot.float(lane));
        Point { position, offsets: address.offsets(lane), layer, reference }
    }

    /// The differences to the first lane's neighbours, whether or not those lanes are active. For
    /// a cube they are measured in the plane of `face`.
    fn quad_gradients(&self, address: &Address, first: usize, face: Option<u32>) -> [[f32; 3]; 2] {
        let [origin, across, down] = [0, 1, 2].map(|step| {
            let Point { position, layer, .. } = self.point(address, first + step);
            face.map_or(position, |face| {
                let [s, t] = cube::project(layer % 6, [position[0], position[1]], face);
                [s, t, 0.0]
            })
        });
        [across, down].map(|position| std::array::from_fn(|axis| position[axis] - origin[axis]))
    }

    #[inline]
    fn extent(&self, gradients: [[f32; 3]; 2]) -> Extent {
        let Texture { view, sampler, .. } = &self.texture;
        if sampler.unnormalized {
            return Extent::at(0.0);
        }
        let size = view.levels[0].size;
        let length = |gradient: &[f32; 3]| {
            let square = |axis: usize| (gradient[axis] * size[axis] as f32).powi(2);
            let beyond = |axis| if axis < view.image.kind.axes() { square(axis) } else { 0.0 };
            (square(0) + beyond(1) + beyond(2)).sqrt()
        };
        let (across, down) = (length(&gradients[0]), length(&gradients[1]));
        if sampler.max_anisotropy == 1 {
            return Extent::at(across.max(down).log2());
        }
        let (long, short) = (across.max(down), across.min(down));
        let ratio = (long / short.max(1.0)).ceil() as u32;
        let probes = if view.image.format.num.is_integer() {
            1
        } else {
            ratio.clamp(1, sampler.max_anisotropy)
        };
        Extent {
            lod: (long / probes as f32).log2(),
            probes,
            line: gradients[usize::from(down > across)],
        }
    }

    /// The biased level of detail, before and after the sampler's and the instruction's limits.
    #[inline]
    fn lod(&self, base: f32, address: &Address, lane: usize) -> [f32; 2] {
        let sampler = &self.texture.sampler;
        let biased = base + sampler.lod_bias + address.bias.map_or(0.0, |slot| slot.float(lane));
        let steps = biased.clamp(-LOD_LIMIT, LOD_LIMIT) * LOD_STEPS;
        let lod = (steps + 0.5f32.copysign(steps)) as i32 as f32 / LOD_STEPS;
        let least = address.lod.filter(|_| self.op.parts.contains(ImageParts::MIN_LOD));
        let least = least.map_or(0.0, |slot| slot.float(lane)).max(sampler.min_lod);
        [lod, lod.max(least).min(sampler.max_lod)]
    }

    /// The level that is read, with a fraction if two are mixed.
    #[inline]
    fn level(&self, lod: f32) -> f32 {
        let Texture { view, sampler, .. } = &self.texture;
        let least = view.image.min_lod - view.image.base_level as f32;
        let level = lod.max(least).min((view.levels.len() - 1) as f32);
        match sampler.mip_filter {
            MipFilter::None => 0.0,
            MipFilter::Linear if !view.image.format.num.is_integer() => level,
            _ => (level + 0.5) as u32 as f32,
        }
    }

    #[inline]
    fn sample(
        &self,
        point: &Point,
        extent: &Extent,
        lod: f32,
        port: &mut Port,
    ) -> Result<[u32; 4], FaultKind> {
        let Texture { view, sampler, .. } = &self.texture;
        let filter = if lod > 0.0 { sampler.min_filter } else { sampler.mag_filter };
        let level = self.level(lod);
        let (first, fraction) = (level as usize, level - level as usize as f32);
        if fraction == 0.0 && extent.probes == 1 {
            return self.texture.filter(filter, &view.levels[first], point, port);
        }
        let mut mix = Mix::new(sampler.reduction);
        for probe in 0..extent.probes {
            let along = (probe as f32 + 0.5) / extent.probes as f32 - 0.5;
            let mut point = *point;
            if along != 0.0 {
                point.position =
                    std::array::from_fn(|i| point.position[i] + along * extent.line[i]);
            }
            for (level, weight) in view.levels[first..].iter().zip([1.0 - fraction, fraction]) {
                if weight > 0.0 {
                    let texel = self.texture.filter(filter, level, &point, port)?;
                    mix.add(texel, weight / extent.probes as f32);
                }
            }
        }
        Ok(mix.result())
    }
}
