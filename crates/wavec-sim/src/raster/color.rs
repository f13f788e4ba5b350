//! Blending, and the writing of colour targets.

use std::sync::LazyLock;

use wavec_isa::format::{DataFormat, Format, NumFormat};
use wavec_isa::{Gpu, Quirk};

use super::depth::{locate, target_view};
use super::exports::PixelExports;
use super::pixel::{Quad, Surface};
use super::{Blend, BlendFactor, BlendOp, ColorTarget, Draw};
use crate::fault::FaultKind;
use crate::memory::Memory;
use crate::texture::codec;
use crate::texture::view::View;
use crate::wave::{LANES, lanes_of};

const MAX_SAMPLES: usize = 8;
const MAX_TEXEL_BYTES: usize = 16;
const ALPHA: usize = 3;

type Color = [f32; 4];
/// Texels of four bytes, each with its address.
pub(super) type Texels = Vec<(u64, [u8; 4])>;

pub(super) struct ColorWriter<'a> {
    target: &'a ColorTarget,
    view: View,
    fmask: Option<View>,
    export: usize,
    /// For each stored channel, all ones if it is written.
    written: [u32; 4],
    blend: Option<Blend>,
    logic_op: Option<u8>,
    constants: Color,
    /// Whether a write needs nothing of the old texel.
    replaces: bool,
    /// Whether integers lose their high bits instead of saturating.
    wraps: bool,
    alpha_to_one: bool,
}

impl<'a> ColorWriter<'a> {
    pub fn new(
        gpu: Gpu,
        draw: &Draw,
        target: &'a ColorTarget,
        (export, channels): (usize, u8),
    ) -> Result<Self, FaultKind> {
        let (image, generation) = (target.image, gpu.generation());
        let fmask = target.fmask.and_then(|address| image.fmask(address));
        let mask = target.write_mask & channels;
        let written = image
            .swizzle
            .invert([0, 1, 2, 3].map(|i| if mask >> i & 1 == 0 { 0 } else { u32::MAX }));

        let blend =
            target.blend.filter(|_| !image.format.num.is_integer() && target.logic_op.is_none());
        let logic_op = target
            .logic_op
            .filter(|_| !matches!(image.format.num, NumFormat::Float | NumFormat::Srgb));
        let writes_all = !written[..image.format.data.channels()].contains(&0);
        Ok(Self {
            target,
            view: target_view(generation, draw, image)?,
            fmask: fmask.map(|fmask| View::new(generation, fmask)),
            export,
            written,
            blend,
            logic_op,
            constants: draw.blend_constants,
            alpha_to_one: draw.multisample.alpha_to_one && !image.format.num.is_integer(),
            wraps: image.format.num.is_integer() && gpu.has_quirk(Quirk::IntegerExportsUnclamped),
            replaces: writes_all && blend.is_none() && logic_op.is_none(),
        })
    }

    /// Whether [`Self::encode_halves`] can stand for [`Self::write`].
    pub fn takes_halves(&self, exports: &PixelExports) -> bool {
        let image = &self.target.image;
        self.replaces
            && !self.alpha_to_one
            && image.samples == 1
            && exports.halves(self.export).is_some()
            && image.format.data == DataFormat::Bits8_8_8_8
            && matches!(image.format.num, NumFormat::Unorm | NumFormat::Srgb)
    }

    /// The short way for a whole wave of halves that replace bytes. It needs no memory, so it runs
    /// on the wave's thread.
    pub fn encode_halves(
        &self,
        exports: &PixelExports,
        quads: &[Quad],
        surfaces: &[Surface],
    ) -> Texels {
        static LINEAR: LazyLock<Box<Bytes>> = LazyLock::new(|| bytes_of_halves(NumFormat::Unorm));
        static SRGB: LazyLock<Box<Bytes>> = LazyLock::new(|| bytes_of_halves(NumFormat::Srgb));
        let Some(([low, high], lanes)) = exports.halves(self.export) else { return Vec::new() };
        let (image, alpha): (_, &Bytes) = (&self.target.image, &LINEAR);
        let color: &Bytes = if image.format.num == NumFormat::Srgb { &SRGB } else { alpha };
        let shifts = image.swizzle.invert([0, 16, 32, 48]);
        let mut texels = Vec::with_capacity(LANES);
        for lane in lanes_of(lanes & exports.valid) {
            let quad = &quads[lane / 4];
            let Some(address) =
                locate(&self.view, quad.pixel(lane % 4), surfaces[quad.surface].layer, 0)
            else {
                continue;
            };
            let halves = u64::from(high[lane]) << 32 | u64::from(low[lane]);
            let byte = |table: &Bytes, channel: usize| {
                table[usize::from((halves >> shifts[channel]) as u16)]
            };
            let bytes = [byte(color, 0), byte(color, 1), byte(color, 2), byte(alpha, 3)];
            texels.push((address, bytes));
        }
        texels
    }

    pub fn write_texels(&self, memory: &mut Memory, texels: &Texels) -> Result<(), FaultKind> {
        let extent = self.view.extent();
        let bytes = memory.bytes_mut(extent.start, (extent.end - extent.start) as usize)?;
        for (address, texel) in texels {
            bytes[(address - extent.start) as usize..][..4].copy_from_slice(texel);
        }
        Ok(())
    }

    /// Writes what a lane exported to some samples of a pixel.
    #[inline]
    pub fn write(
        &self,
        memory: &mut Memory,
        exports: &PixelExports,
        lane: usize,
        pixel: [u32; 2],
        layer: u32,
        samples: u8,
    ) -> Result<(), FaultKind> {
        let (Some(source), Some(address)) =
            (exports.color(self.export, lane), locate(&self.view, pixel, layer, 0))
        else {
            return Ok(());
        };
        let second = self.blend.and_then(|_| exports.color(1, lane)).unwrap_or_default();
        let [source, second] = [source, second]
            .map(|[r, g, b, a]| [r, g, b, if self.alpha_to_one { 1f32.to_bits() } else { a }]);
        let (size, count) = (self.target.image.format.bytes(), self.target.image.samples as usize);
        let update = |texels: &mut [u8]| {
            for sample in (0..count).filter(|sample| samples >> sample & 1 != 0) {
                self.update(&mut texels[sample * size..][..size], source, second);
            }
        };
        let Some((fmask, entry)) =
            self.fmask.as_ref().and_then(|view| Some((view, locate(view, pixel, layer, 0)?)))
        else {
            update(memory.bytes_mut(address, size * count)?);
            return Ok(());
        };

        let format = fmask.image.format;
        let old_slots = codec::decode(format, memory.read(entry, format.bytes())?)[0] as usize;
        let stored = memory.bytes_mut(address, size * count)?;
        let texels = &mut [0; MAX_SAMPLES * MAX_TEXEL_BYTES][..size * count];
        for (sample, texel) in texels.chunks_exact_mut(size).enumerate() {
            texel.copy_from_slice(
                &stored[(old_slots >> (4 * sample) & (count - 1)) * size..][..size],
            );
        }
        update(texels);
        let (mut slots, mut used) = (0, 0);
        for (sample, texel) in texels.chunks_exact(size).enumerate() {
            let slot = stored
                .chunks_exact(size)
                .take(used)
                .position(|other| other == texel)
                .unwrap_or(used);
            stored[slot * size..][..size].copy_from_slice(texel);
            used = used.max(slot + 1);
            slots |= (slot as u32) << (4 * sample);
        }
        codec::encode(format, [slots, 0, 0, 0], memory.bytes_mut(entry, format.bytes())?);
        Ok(())
    }

    #[inline]
    fn update(&self, texel: &mut [u8], source: [u32; 4], second: [u32; 4]) {
        let (format, swizzle) = (self.target.image.format, self.target.image.swizzle);
        let store = |color, texel: &mut [u8]| match swizzle.invert(color) {
            channels if self.wraps => codec::pack(format, channels, texel),
            channels => codec::encode(format, channels, texel),
        };
        if self.replaces {
            return store(source, texel);
        }
        let color = self.blend.map_or(source, |blend| {
            let range = match format.num {
                NumFormat::Unorm | NumFormat::Srgb => Some(0.0),
                NumFormat::Snorm => Some(-1.0),
                _ => None,
            };
            let limited =
                |color: Color| color.map(|c| range.map_or(c, |least| c.max(least).min(1.0)));
            let inputs = BlendInputs {
                source: limited(source.map(f32::from_bits)),
                second: limited(second.map(f32::from_bits)),
                destination: swizzle
                    .apply(codec::decode(format, texel), format.one())
                    .map(f32::from_bits),
                constant: limited(self.constants),
            };
            inputs.blend(&blend).map(f32::to_bits)
        });
        if format.data == DataFormat::Bits5_9_9_9 {
            // The channels share an exponent, so those that are kept are encoded again.
            let (new, old) = (swizzle.invert(color), codec::decode(format, texel));
            let channels =
                std::array::from_fn(|i| if self.written[i] == 0 { old[i] } else { new[i] });
            return codec::encode(format, channels, texel);
        }
        let old = codec::unpack(format, texel);
        store(color, texel);
        let new = codec::unpack(format, texel);
        let combined = |i: usize| self.logic_op.map_or(new[i], |op| logic(op, new[i], old[i]));
        codec::pack(
            format,
            std::array::from_fn(|i| combined(i) & self.written[i] | old[i] & !self.written[i]),
            texel,
        );
    }
}

/// What a channel of 8 bits stores for each half.
type Bytes = [u8; 1 << 16];

fn bytes_of_halves(num: NumFormat) -> Box<Bytes> {
    let mut table: Box<Bytes> = Box::new([0; _]);
    for (half, byte) in (0..=u16::MAX).zip(table.chunks_mut(1)) {
        let format = Format::new(DataFormat::Bits8, num);
        codec::encode(format, [codec::from_16_bits(format, half), 0, 0, 0], byte);
    }
    table
}

/// A `VkLogicOp` is its own truth table.
fn logic(op: u8, source: u32, destination: u32) -> u32 {
    let terms = [
        source & destination,
        source & !destination,
        !source & destination,
        !source & !destination,
    ];
    (0..4).filter(|bit| op >> bit & 1 != 0).fold(0, |result, bit| result | terms[bit])
}

struct BlendInputs {
    source: Color,
    second: Color,
    destination: Color,
    constant: Color,
}

impl BlendInputs {
    fn blend(&self, blend: &Blend) -> Color {
        std::array::from_fn(|channel| {
            let equation = if channel == ALPHA { &blend.alpha } else { &blend.color };
            let (source, destination) = (self.source[channel], self.destination[channel]);
            // A factor of zero removes even an infinity.
            let weigh = |value: f32, factor| match self.factor(factor, channel) {
                0.0 => 0.0,
                factor => value * factor,
            };
            let (new, old) =
                (weigh(source, equation.source), weigh(destination, equation.destination));
            match equation.op {
                BlendOp::Add => new + old,
                BlendOp::Subtract => new - old,
                BlendOp::ReverseSubtract => old - new,
                BlendOp::Min => source.min(destination),
                BlendOp::Max => source.max(destination),
            }
        })
    }

    fn factor(&self, factor: BlendFactor, channel: usize) -> f32 {
        use BlendFactor::*;
        match factor {
            Zero => 0.0,
            One => 1.0,
            SrcColor => self.source[channel],
            OneMinusSrcColor => 1.0 - self.source[channel],
            DstColor => self.destination[channel],
            OneMinusDstColor => 1.0 - self.destination[channel],
            SrcAlpha => self.source[ALPHA],
            OneMinusSrcAlpha => 1.0 - self.source[ALPHA],
            DstAlpha => self.destination[ALPHA],
            OneMinusDstAlpha => 1.0 - self.destination[ALPHA],
            ConstantColor => self.constant[channel],
            OneMinusConstantColor => 1.0 - self.constant[channel],
            ConstantAlpha => self.constant[ALPHA],
            OneMinusConstantAlpha => 1.0 - self.constant[ALPHA],
            SrcAlphaSaturate if channel == ALPHA => 1.0,
            SrcAlphaSaturate => self.source[ALPHA].min(1.0 - self.destination[ALPHA]),
            Src1Color => self.second[channel],
            OneMinusSrc1Color => 1.0 - self.second[channel],
            Src1Alpha => self.second[ALPHA],
            OneMinusSrc1Alpha => 1.0 - self.second[ALPHA],
        }
    }
}
