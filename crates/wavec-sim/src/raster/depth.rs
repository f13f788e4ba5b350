//! The depth and stencil tests.

use wavec_isa::Generation;
use wavec_isa::descriptor::ImageDescriptor;
use wavec_isa::format::NumFormat;

use super::scan::{Corner, Plane};
use super::{DepthTarget, Draw, StencilOp, StencilTarget};
use crate::fault::FaultKind;
use crate::memory::Memory;
use crate::texture::codec;
use crate::texture::view::{Texel, View};

/// One sample of a primitive.
pub(super) struct Fragment {
    pub pixel: [u32; 2],
    pub layer: u32,
    pub sample: u32,
    pub depth: f32,
    /// The shader's stencil reference.
    pub reference: Option<u8>,
    pub is_back: bool,
}

pub(super) struct DepthStencil<'a> {
    draw: &'a Draw,
    depth: Option<(&'a DepthTarget, View)>,
    stencil: Option<(&'a StencilTarget, View)>,
}

/// A view of a target, which must have the draw's samples.
pub(super) fn target_view(
    generation: Generation,
    draw: &Draw,
    image: ImageDescriptor,
) -> Result<View, FaultKind> {
    let (has, needs) = (image.samples, draw.multisample.samples);
    if has != needs {
        return Err(FaultKind::InvalidState(format!(
            "a target has {has} samples, and the draw {needs}"
        )));
    }
    Ok(View::new(generation, image))
}

/// The address of a sample in a target. The layers of a volume are its slices.
#[inline]
pub(super) fn locate(view: &View, [x, y]: [u32; 2], layer: u32, sample: u32) -> Option<u64> {
    let (z, layer) = if view.image.kind.axes() == 3 { (layer, 0) } else { (0, layer) };
    view.locate(Texel { position: [x, y, z], layer, level: 0, sample })
}

impl<'a> DepthStencil<'a> {
    pub fn new(generation: Generation, draw: &'a Draw) -> Result<Self, FaultKind> {
        let view = |image| target_view(generation, draw, image);
        Ok(Self {
            draw,
            depth: draw
                .depth
                .as_ref()
                .map(|depth| view(depth.image).map(|view| (depth, view)))
                .transpose()?,
            stencil: (draw.stencil.as_ref())
                .map(|stencil| view(stencil.image).map(|view| (stencil, view)))
                .transpose()?,
        })
    }

    #[inline]
    pub fn is_off(&self) -> bool {
        self.depth.is_none() && self.stencil.is_none()
    }

    /// The depth bias of a polygon.
    pub fn bias(&self, corners: &[Corner], z: &Plane) -> f64 {
        let (Some(bias), Some((target, _))) = (self.draw.rasterizer.depth_bias, &self.depth) else {
            return 0.0;
        };
        let format = target.image.format;
        let resolution = if format.num == NumFormat::Float {
            let deepest = corners.iter().map(|corner| corner.z.abs()).fold(0.0, f64::max);
            deepest.log2().floor().exp2() * f64::from(f32::EPSILON)
        } else {
            (-f64::from(format.data.channel_bits()[0])).exp2()
        };
        let slope = z.slopes[0].abs().max(z.slopes[1].abs());
        let offset = slope * f64::from(bias.slope) + resolution * f64::from(bias.constant);
        match f64::from(bias.clamp) {
            most if most > 0.0 => offset.min(most),
            least if least < 0.0 => offset.max(least),
            _ => offset,
        }
    }

    /// Tests a sample, and updates the targets.
    pub fn test(&self, memory: &mut Memory, fragment: &Fragment) -> Result<bool, FaultKind> {
        let place = |view| locate(view, fragment.pixel, fragment.layer, fragment.sample);
        let (mut passes, mut update) = (true, None);
        if let Some((target, view)) = &self.depth {
            let (Some(address), format) = (place(view), target.image.format) else {
                return Ok(false);
            };
            let value = |bytes: &[u8]| f32::from_bits(codec::decode(format, bytes)[0]);
            let stored = value(memory.read(address, format.bytes())?);
            if target.bounds.is_some_and(|[least, most]| stored < least || stored > most) {
                return Ok(false);
            }
            let mut bytes = [0; 16];
            codec::encode(format, [fragment.depth.to_bits(), 0, 0, 0], &mut bytes);
            passes = target.compare.holds(value(&bytes), stored);
            update = target.write.then_some((address, bytes, format.bytes()));
        }
        if let Some((target, view)) = &self.stencil {
            let Some(address) = place(view) else { return Ok(false) };
            let face = if fragment.is_back { &target.back } else { &target.front };
            let stored = &mut memory.bytes_mut(address, 1)?[0];
            let reference = fragment.reference.unwrap_or(face.reference);
            let matches =
                face.compare.holds(reference & face.compare_mask, *stored & face.compare_mask);
            let op = match (matches, passes) {
                (false, _) => face.fail,
                (true, false) => face.depth_fail,
                (true, true) => face.pass,
            };
            *stored = *stored & !face.write_mask | op.apply(*stored, reference) & face.write_mask;
            passes &= matches;
        }
        if let Some((address, bytes, size)) = update.filter(|_| passes) {
            memory.write(address, &bytes[..size])?;
        }
        Ok(passes)
    }
}

impl StencilOp {
    fn apply(self, stored: u8, reference: u8) -> u8 {
        match self {
            Self::Keep => stored,
            Self::Zero => 0,
            Self::Replace => reference,
            Self::IncrementAndClamp => stored.saturating_add(1),
            Self::DecrementAndClamp => stored.saturating_sub(1),
            Self::Invert => !stored,
            Self::IncrementAndWrap => stored.wrapping_add(1),
            Self::DecrementAndWrap => stored.wrapping_sub(1),
        }
    }
}
