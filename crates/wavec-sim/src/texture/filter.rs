//! Wrapping, border colours, comparison and filtering within one level.

use wavec_isa::descriptor::{
    AddressMode, BorderColor, Filter, ImageType, Reduction, SamplerDescriptor,
};
use wavec_isa::format::NumFormat;

use super::view::{Level, View};
use super::{codec, cube};
use crate::coherence::Port;
use crate::fault::FaultKind;

const FRACTION_BITS: u32 = 8;
const ONE: i64 = 1 << FRACTION_BITS;

/// One lane's place in an image.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub position: [f32; 3],
    pub offsets: [i32; 3],
    /// For a cube, six times its number plus the face.
    pub layer: u32,
    pub reference: Option<f32>,
}

/// A weighted mean, minimum or maximum of texels.
pub(super) struct Mix {
    reduction: Reduction,
    value: Option<[f32; 4]>,
}

impl Mix {
    pub fn new(reduction: Reduction) -> Self {
        Self { reduction, value: None }
    }

    #[inline]
    pub fn add(&mut self, texel: [u32; 4], weight: f32) {
        let texel = texel.map(f32::from_bits);
        self.value = Some(match (self.reduction, self.value) {
            (Reduction::Average, None) => texel.map(|channel| channel * weight),
            (Reduction::Average, Some(sum)) => std::array::from_fn(|i| sum[i] + texel[i] * weight),
            (_, None) => texel,
            (Reduction::Min, Some(least)) => std::array::from_fn(|i| least[i].min(texel[i])),
            (Reduction::Max, Some(most)) => std::array::from_fn(|i| most[i].max(texel[i])),
        });
    }

    #[inline]
    pub fn result(self) -> [u32; 4] {
        self.value.unwrap_or_default().map(f32::to_bits)
    }
}

/// An image with its sampler. Results are in the order of the stored channels.
pub(super) struct Texture<'a> {
    pub view: &'a View,
    pub sampler: SamplerDescriptor,
    border: [u32; 4],
    is_seamless: bool,
}

/// `table` is the address of the colours that a sampler can index.
pub(super) fn border_color(
    color: BorderColor,
    one: u32,
    table: u64,
    port: &mut Port,
) -> Result<[u32; 4], FaultKind> {
    Ok(match color {
        BorderColor::TransparentBlack => [0; 4],
        BorderColor::OpaqueBlack => [0, 0, 0, one],
        BorderColor::OpaqueWhite => [one; 4],
        BorderColor::Table(index) => {
            let words =
                port.memory.load(table + 16 * u64::from(index), 16, port.stamp)?.0.as_chunks().0;
            std::array::from_fn(|channel| u32::from_le_bytes(words[channel]))
        }
    })
}

impl<'a> Texture<'a> {
    pub fn new(view: &'a View, mut sampler: SamplerDescriptor, border: [u32; 4]) -> Self {
        let one = view.image.format.one();
        let is_seamless = view.image.kind == ImageType::Cube && sampler.seamless_cubes;
        if is_seamless {
            sampler.address_modes = [AddressMode::ClampToEdge; 3];
        }
        Self { view, sampler, border: view.image.border_swizzle.apply(border, one), is_seamless }
    }

    pub fn filter(
        &self,
        filter: Filter,
        level: &Level,
        point: &Point,
        port: &mut Port,
    ) -> Result<[u32; 4], FaultKind> {
        if filter == Filter::Nearest || self.view.image.format.num.is_integer() {
            let fixed = self.fixed_point(level, point, self.sampler.truncate_coordinates);
            let texel = self.wrap(level, fixed.map(|at| (at >> FRACTION_BITS) as i32));
            return self.fetch(level, texel, point.layer, point, port);
        }
        let (first, fractions) = self.footprint(level, point, false);
        let mut mix = Mix::new(self.sampler.reduction);
        for corner in 0..1 << self.view.image.kind.axes() {
            let (mut texel, mut weight) = (first, 1.0);
            for axis in 0..3 {
                let is_far = corner >> axis & 1;
                texel[axis] += is_far;
                weight *= if is_far == 1 { fractions[axis] } else { 1.0 - fractions[axis] };
            }
            if weight > 0.0 {
                mix.add(self.neighbour(level, texel, point, port)?, weight);
            }
        }
        Ok(mix.result())
    }

    /// The texels at `steps` from the first one that a linear filter would use.
    pub fn gather(
        &self,
        level: &Level,
        point: &Point,
        steps: [[i32; 2]; 4],
        truncates: bool,
        port: &mut Port,
    ) -> Result<[[u32; 4]; 4], FaultKind> {
        let ([x, y, z], _) = self.footprint(level, point, truncates);
        let mut texels = [[0; 4]; 4];
        for (texel, [right, down]) in texels.iter_mut().zip(steps) {
            *texel = self.neighbour(level, [x + right, y + down, z], point, port)?;
        }
        Ok(texels)
    }

    /// The point in 1/256 texels.
    #[inline]
    fn fixed_point(&self, level: &Level, point: &Point, truncates: bool) -> [i64; 3] {
        const LIMIT: f64 = (1u64 << 38) as f64;
        let mut fixed = [0; 3];
        for (axis, fixed) in fixed.iter_mut().enumerate().take(self.view.image.kind.axes()) {
            let size = f64::from(level.size[axis]);
            let scale = if self.sampler.unnormalized { 1.0 } else { size };
            let texels = f64::from(point.position[axis]) * scale;
            let texels = match self.sampler.address_modes[axis] {
                _ if texels.is_nan() => 0.0,
                AddressMode::ClampToHalfBorder => texels.clamp(0.0, size),
                AddressMode::MirrorOnceToHalfBorder => texels.clamp(-size, size),
                _ => texels,
            };
            let scaled =
                (texels * ONE as f64).clamp(-LIMIT, LIMIT) + if truncates { 0.0 } else { 0.5 };
            let whole = scaled as i64;
            *fixed =
                whole - i64::from(whole as f64 > scaled) + i64::from(point.offsets[axis]) * ONE;
        }
        fixed
    }

    /// The first texel of a linear filter, and the weights of the ones after it.
    #[inline]
    fn footprint(&self, level: &Level, point: &Point, truncates: bool) -> ([i32; 3], [f32; 3]) {
        let mut fixed = self.fixed_point(level, point, truncates);
        fixed[..self.view.image.kind.axes()].iter_mut().for_each(|at| *at -= ONE / 2);
        let fraction = |at: i64| (at & (ONE - 1)) as f32 / ONE as f32;
        (fixed.map(|at| (at >> FRACTION_BITS) as i32), fixed.map(fraction))
    }

    /// A texel of a footprint, which may lie on another face of a cube.
    #[inline]
    fn neighbour(
        &self,
        level: &Level,
        texel: [i32; 3],
        point: &Point,
        port: &mut Port,
    ) -> Result<[u32; 4], FaultKind> {
        let is_outside = |axis: usize| texel[axis] as u32 >= level.size[axis];
        if !self.is_seamless || !is_outside(0) && !is_outside(1) {
            return self.fetch(level, self.wrap(level, texel), point.layer, point, port);
        }
        let [x, y, _] = texel;
        if is_outside(0) && is_outside(1) {
            // Three texels meet at a corner of the cube.
            let [near_x, near_y] =
                [0, 1].map(|axis| texel[axis].clamp(0, level.size[axis] as i32 - 1));
            if self.view.image.format.num.is_integer() {
                return self.neighbour(level, [near_x, near_y, 0], point, port);
            }
            let mut mix = Mix::new(self.sampler.reduction);
            for texel in [[near_x, near_y, 0], [x, near_y, 0], [near_x, y, 0]] {
                mix.add(self.neighbour(level, texel, point, port)?, 1.0 / 3.0);
            }
            return Ok(mix.result());
        }
        let (face, [x, y]) = cube::across_edge(point.layer % 6, [x, y], level.size[0]);
        let texel = [x, y.min(level.size[1] - 1), 0];
        self.fetch(level, Some(texel), point.layer / 6 * 6 + face, point, port)
    }

    /// The texel inside the level, or `None` for the border.
    #[inline]
    fn wrap(&self, level: &Level, texel: [i32; 3]) -> Option<[u32; 3]> {
        let mirror = |at: i32| if at < 0 { !at } else { at };
        let axis = |axis: usize| {
            let (at, size) = (texel[axis], level.size[axis] as i32);
            let wrapped = match self.sampler.address_modes[axis] {
                _ if (0..size).contains(&at) => at,
                AddressMode::Repeat => at.rem_euclid(size),
                AddressMode::Mirror => size - 1 - mirror(at.rem_euclid(2 * size) - size),
                AddressMode::ClampToEdge => at.clamp(0, size - 1),
                AddressMode::MirrorOnceToEdge => mirror(at).min(size - 1),
                AddressMode::ClampToBorder | AddressMode::ClampToHalfBorder => at,
                AddressMode::MirrorOnceToBorder | AddressMode::MirrorOnceToHalfBorder => mirror(at),
            };
            (0..size).contains(&wrapped).then_some(wrapped as u32)
        };
        Some([axis(0)?, axis(1)?, axis(2)?])
    }

    #[inline]
    fn fetch(
        &self,
        level: &Level,
        texel: Option<[u32; 3]>,
        layer: u32,
        point: &Point,
        port: &mut Port,
    ) -> Result<[u32; 4], FaultKind> {
        let format = self.view.image.format;
        let channels = match texel {
            Some(texel) => {
                let address = level.pixel(texel, layer.min(self.view.layers - 1));
                codec::decode_texel(format, port.load(address, format.bytes())?, texel)
            }
            None => self.border,
        };
        let Some(reference) = point.reference else { return Ok(channels) };
        let reference =
            if format.num == NumFormat::Unorm { reference.clamp(0.0, 1.0) } else { reference };
        let passes = self.sampler.compare.holds(reference, f32::from_bits(channels[0]));
        Ok([f32::from(u8::from(passes)).to_bits(); 4])
    }
}
