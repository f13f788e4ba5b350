//! What a pixel wave exports, and how the export formats unpack it.

use half::f16;
use wavec_isa::registers::ExportFormat;
use wavec_isa::{Export, ExportTarget, Generation, Gpu, Quirk};

use super::pixel::{Quad, Surface};
use crate::fault::FaultKind;
use crate::registers::{
    RegisterFile, cb_shader_mask, db_shader_control as db, spi_shader_col_format,
    spi_shader_z_format,
};
use crate::simd::blend;
use crate::stage::Stage;
use crate::wave::{LANES, Lanes, Wave, lanes_of};

const COLOR_TARGETS: usize = 8;
const DEPTH: usize = ExportTarget::MRTZ.0 as usize;

/// The exports that the registers declare, and the values that one wave gave them.
#[derive(Clone)]
pub(super) struct PixelExports {
    gpu: Gpu,
    /// By export target. Colour exports are numbered without gaps.
    formats: [ExportFormat; COLOR_TARGETS + 1],
    /// For each colour target, its export and the channels that it takes from it.
    pub routes: [Option<(usize, u8)>; COLOR_TARGETS],
    pub may_kill: bool,
    /// By export target, as far as any has been made.
    values: Vec<[Lanes; 4]>,
    /// The pixels that the wave started with.
    pub launched: u64,
    /// For each export, the lanes that made it.
    lanes: [u64; COLOR_TARGETS + 1],
    /// The pixels that are not killed.
    pub valid: u64,
    has_valid_mask: bool,
    is_done: bool,
    junk: u32,
}

impl PixelExports {
    pub fn new(gpu: Gpu, registers: &RegisterFile, junk: u32) -> Result<Self, FaultKind> {
        let mut formats = [ExportFormat::Zero; COLOR_TARGETS + 1];
        for (target, format) in formats.iter_mut().enumerate() {
            let value = registers.get(match target {
                DEPTH => spi_shader_z_format::Z_EXPORT_FORMAT,
                _ => spi_shader_col_format::COL0_EXPORT_FORMAT.nibble(target as u32),
            });
            *format = ExportFormat::from_field(value)
                .ok_or_else(|| FaultKind::InvalidState(format!("export format {value}")))?;
        }
        let mut exports = 0..;
        let routes = std::array::from_fn(|target| {
            let channels =
                registers.get(cb_shader_mask::OUTPUT0_ENABLE.nibble(target as u32)) as u8;
            if channels == 0 { None } else { Some((exports.next()?, channels)) }
        });
        Ok(Self {
            gpu,
            formats,
            routes,
            may_kill: registers.flag(db::KILL_ENABLE),
            values: Vec::new(),
            launched: 0,
            lanes: [0; COLOR_TARGETS + 1],
            valid: 0,
            has_valid_mask: false,
            is_done: false,
            junk,
        })
    }

    fn any_declared(&self) -> bool {
        self.formats.iter().any(|&format| format != ExportFormat::Zero)
    }

    /// The two dwords of an export of halves, and the lanes that made it.
    pub fn halves(&self, export: usize) -> Option<(&[Lanes], u64)> {
        let values =
            self.values.get(export).filter(|_| self.formats[export] == ExportFormat::Fp16)?;
        Some((&values[..2], self.lanes[export]))
    }

    /// The red, green, blue and alpha of a colour export, if the lane made it.
    #[inline]
    pub fn color(&self, export: usize, lane: usize) -> Option<[u32; 4]> {
        if self.lanes[export] >> lane & 1 == 0 {
            return None;
        }
        let [x, y, z, w] = &self.values[export];
        let (x, y, one) = (x[lane], y[lane], 1f32.to_bits());
        let halves = |widen: fn(u16) -> u32| {
            [widen(x as u16), widen((x >> 16) as u16), widen(y as u16), widen((y >> 16) as u16)]
        };
        Some(match self.formats[export] {
            ExportFormat::Zero => return None,
            ExportFormat::R32 => [x, 0, 0, one],
            ExportFormat::Gr32 => [x, y, 0, one],
            ExportFormat::Ar32 if self.gpu.generation() >= Generation::Gfx10 => [x, 0, 0, y],
            ExportFormat::Ar32 => [x, 0, 0, w[lane]],
            ExportFormat::Abgr32 => [x, y, z[lane], w[lane]],
            ExportFormat::Fp16 => halves(|half| f16::from_bits(half).to_f32_const().to_bits()),
            ExportFormat::Unorm16 => halves(|half| (f32::from(half) / 65535.0).to_bits()),
            ExportFormat::Snorm16 => {
                halves(|half| (f32::from(half as i16) / 32767.0).max(-1.0).to_bits())
            }
            ExportFormat::Uint16 => halves(u32::from),
            ExportFormat::Sint16 => halves(|half| half as i16 as u32),
        })
    }

    /// The depth, stencil reference and sample mask of the depth export.
    #[inline]
    pub fn depth(&self, lane: usize) -> (f32, u8, u8) {
        let [depth, stencil, mask, _] = self.color(DEPTH, lane).unwrap_or([self.junk; 4]);
        (f32::from_bits(depth), stencil as u8, mask as u8)
    }

    fn record(
        &mut self,
        wave: &Wave,
        export: &Export,
        sources: [usize; 4],
    ) -> Result<(), FaultKind> {
        use ExportFormat::*;
        let is_late = self.gpu.generation() >= Generation::Gfx11;
        let dual = export.target.0.checked_sub(ExportTarget::DUAL_SRC_BLEND0.0).filter(|_| is_late);
        let target = usize::from(dual.unwrap_or(export.target.0));
        let format = self.formats.get(target).copied().unwrap_or(Zero);
        let is_depth_only = self.formats[0] == Zero && self.formats[DEPTH] != Zero;
        if is_late && is_depth_only && target < COLOR_TARGETS {
            return Err(FaultKind::Illegal("a colour export where only depth has room".into()));
        }
        // A wave that has nothing to write still exports to say that it is done.
        if export.mask == 0 && (format == Zero || wave.exec() == 0) {
            return Ok(());
        }
        if format == Zero
            || export.compr
                != (!is_late && matches!(format, Fp16 | Unorm16 | Snorm16 | Uint16 | Sint16))
        {
            return Err(FaultKind::Illegal(format!(
                "the export does not suit its format, {format:?}"
            )));
        }
        self.values.resize(
            self.values.len().max(target + 1).max(2 * usize::from(dual.is_some())),
            [[self.junk; LANES]; 4],
        );
        if dual.is_some() {
            self.record_dual(wave, export, sources, target);
            return Ok(());
        }
        if target == DEPTH
            && export.mask & 1 == 0
            && self.gpu.has_quirk(Quirk::DepthExportChecksOnlyX)
        {
            return Ok(());
        }
        let fresh = wave.exec() & !self.lanes[target];
        self.lanes[target] |= wave.exec();
        for (index, values) in self.values[target].iter_mut().enumerate() {
            if export.enables(index) {
                blend(values, &wave.vgprs[sources[index]], wave.exec());
            } else if !export.compr || index < 2 {
                blend(values, &[self.junk; LANES], fresh);
            }
        }
        Ok(())
    }

    /// From GFX11 on, the first export of two blend sources serves the even pixels and the second
    /// the odd ones. A pair of lanes, active or not, holds the two sources of its pixel.
    fn record_dual(&mut self, wave: &Wave, export: &Export, sources: [usize; 4], parity: usize) {
        for lane in lanes_of(wave.exec()).filter(|lane| lane % 2 == parity % 2) {
            for source in 0..2 {
                self.lanes[source] |= 1 << lane;
                for (index, values) in self.values[source].iter_mut().enumerate() {
                    let value = wave.vgprs[sources[index]][lane & !1 | source];
                    values[lane] = if export.enables(index) { value } else { self.junk };
                }
            }
        }
    }
}

/// The fixed function around one running pixel wave.
pub(super) struct PixelWave<'a> {
    pub exports: &'a mut PixelExports,
    pub quads: &'a [Quad],
    pub surfaces: &'a [Surface],
    /// The SGPR that locates the wave's parameters, which interpolation needs in `m0`.
    pub primitive_mask: u32,
    pub framebuffer_size: [u32; 2],
}

impl Stage for PixelWave<'_> {
    fn invocation(&self, _wave: usize, _wave_size: usize, lane: usize) -> Option<[u32; 3]> {
        let [x, y] = self.quads.get(lane / 4)?.pixel(lane % 4);
        Some([x, y, 0])
    }

    fn framebuffer_size(&self) -> [u32; 2] {
        self.framebuffer_size
    }

    fn export(
        &mut self,
        wave: &Wave,
        export: &Export,
        sources: [usize; 4],
    ) -> Result<(), FaultKind> {
        let exports = &mut *self.exports;
        if exports.is_done {
            return Err(FaultKind::Illegal("an export after `done`".into()));
        }
        exports.is_done = export.done;
        if export.vm || export.done && wave.target.generation() >= Generation::Gfx11 {
            if exports.valid & !wave.exec() != 0 && !exports.may_kill {
                return Err(FaultKind::InvalidState(
                    "pixels are killed without KILL_ENABLE".into(),
                ));
            }
            exports.valid &= wave.exec();
            exports.has_valid_mask = true;
        }
        exports.record(wave, export, sources)
    }

    fn parameter(
        &mut self,
        wave: &Wave,
        quad: usize,
        attribute: u32,
        channel: u32,
    ) -> Result<[u32; 3], FaultKind> {
        if wave.m0() != self.primitive_mask {
            return Err(FaultKind::Illegal(
                "interpolation without the primitive mask in m0".into(),
            ));
        }
        // Whole-wave code may run in lanes that have no pixel.
        let Some(quad) = self.quads.get(quad) else { return Ok([self.exports.junk; 3]) };
        match self.surfaces[quad.surface].attributes.get(attribute as usize) {
            Some(attribute) => Ok(attribute[channel as usize]),
            None => Err(FaultKind::Illegal("the attribute is beyond NUM_INTERP".into())),
        }
    }

    fn end(&mut self, _wave: &Wave) -> Result<(), FaultKind> {
        let exports = &self.exports;
        let always_exports = exports.gpu.generation() < Generation::Gfx10;
        if (always_exports || exports.any_declared() || exports.may_kill)
            && !(exports.is_done && exports.has_valid_mask)
        {
            return Err(FaultKind::Illegal(
                "a pixel wave ends without exporting `done` and `vm`".into(),
            ));
        }
        Ok(())
    }
}
