//! The exports of a fragment shader, each in the smallest form that its target takes.

use smallvec::SmallVec;
use wavec_abi::{ColorTarget, PipelineState};
use wavec_ir::{
    Builder, Compare, DepthChange, Export, Inst, Interface, Io, NumberKind, Op, Packing, Semantic,
    Type, Value,
};
use wavec_isa::format::NumFormat;
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Generation, Gpu, Quirk};

use super::{Channels, export, widen_float};
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

const COLOR_TARGETS: usize = 8;
const ALPHA: u8 = 0b1000;

/// For each colour export, its format and the channels that matter.
type ColorExports = [(ExportFormat, u8); COLOR_TARGETS];

pub fn color_exports(state: &PipelineState) -> Result<ColorExports> {
    let targets = state.color_targets.as_deref().unwrap_or_default();
    if targets.len() > COLOR_TARGETS {
        let message = format!("{} colour targets are past the hardware's 8", targets.len());
        return Err(ErrorKind::MissingHardware.because(message));
    }
    let mut exports = [(ExportFormat::Zero, 0); COLOR_TARGETS];
    for (index, target) in targets.iter().enumerate() {
        exports[index] = color_export(target, index == 0 && state.alpha_to_coverage)?;
    }
    if state.alpha_to_coverage && exports[0].0 == ExportFormat::Zero {
        exports[0] = (ExportFormat::Ar32, ALPHA);
    }
    if state.dual_source_blending == Some(true) {
        exports[1] = exports[0];
    }
    Ok(exports)
}

fn color_export(target: &ColorTarget, covers: bool) -> Result<(ExportFormat, u8)> {
    let Some(format) = target.format else { return Ok((ExportFormat::Zero, 0)) };
    let Some(layout) = format.layout() else {
        return Err(ErrorKind::InvalidState.because(format!("{format} is not a colour format")));
    };
    let stored = (0..4).filter(|&index| layout.swizzle.0[index].channel().is_some());
    let written = stored.fold(0, |mask, index| mask | 1 << index) & target.write_mask;
    let needed = written | if covers || target.blend && written != 0 { ALPHA } else { 0 };
    let wide = match needed {
        0 => return Ok((ExportFormat::Zero, 0)),
        0b0001 => ExportFormat::R32,
        0b0010 | 0b0011 => ExportFormat::Gr32,
        0b1000 | 0b1001 => ExportFormat::Ar32,
        _ => ExportFormat::Abgr32,
    };
    let format = match (layout.bits[0], layout.number) {
        (32.., _) => wide,
        (_, NumFormat::Uint) => ExportFormat::Uint16,
        (_, NumFormat::Sint) => ExportFormat::Sint16,
        // The hardware cannot blend the normalised exports.
        (16, NumFormat::Unorm | NumFormat::Snorm) if target.blend => wide,
        (16, NumFormat::Unorm) => ExportFormat::Unorm16,
        (16, NumFormat::Snorm) => ExportFormat::Snorm16,
        _ => ExportFormat::Fp16,
    };
    Ok((format, needed))
}

fn export_index(io: Io) -> usize {
    usize::from(io.location) + usize::from(io.second_source)
}

pub fn is_read(exports: &ColorExports, io: Io) -> bool {
    exports.get(export_index(io)).is_some_and(|(_, needed)| needed >> io.component & 1 != 0)
}

impl Lowering<'_> {
    pub(super) fn export_pixel(&mut self, b: &mut Builder, is_epilog: bool) -> Result<()> {
        let mut exports = SmallVec::<[(Export, Channels); COLOR_TARGETS + 1]>::new();
        let generation = self.target.generation();
        // GFX11 has no null target, valid mask or compression bit, and mixes dual sources differently.
        let is_gfx11 = generation >= Generation::Gfx11;
        let mut depth = self.depth_export(b);
        if let Some(any) = depth.into_iter().flatten().next() {
            if self.has_quirk(Quirk::DepthExportChecksOnlyX) {
                depth[0] = Some(any);
            }
            exports.push((Export { target: ExportTarget::MRTZ.0, ..Export::default() }, depth));
        }

        let is_dual = self.state.dual_source_blending == Some(true);
        let formats = color_exports(self.state)?;
        let mut colors = [[None; 4]; COLOR_TARGETS];
        for &(io, value) in self.outputs.iter().filter(|(io, _)| io.semantic == Semantic::Location)
        {
            for io in receivers(io, self.interface).filter(|&io| is_read(&formats, io)) {
                if io.second_source == (is_dual && export_index(io) == 1) {
                    colors[export_index(io)][usize::from(io.component)] =
                        Some(extend(b, io, value));
                }
            }
        }
        self.registers.set_word(spi_shader_col_format::REGISTER, 0);
        self.registers.set_word(cb_shader_mask::REGISTER, 0);
        // Exports are numbered without gaps; the mask says which targets they go to.
        let mut number = 0;
        for (index, (format, _)) in formats.into_iter().enumerate() {
            // The blender waits for both of its sources.
            let is_awaited = is_dual && index < 2 && format != ExportFormat::Zero;
            if colors[index] == [None; 4] && !is_awaited {
                continue;
            }
            let mut color = colors[index];
            if self.has_quirk(Quirk::IntegerExportsUnclamped) {
                self.clamp_to_target(b, index, &mut color);
            }
            if format == ExportFormat::Ar32 && generation >= Generation::Gfx10 {
                color = [color[0], color[3], None, None];
            }
            let (is_packed, channels) = pack_color(b, format, color);
            let compressed = is_packed && !is_gfx11;
            let target = ExportTarget::MRT0.0 + number as u8;
            exports.push((Export { target, compressed, ..Export::default() }, channels));
            self.registers
                .set(spi_shader_col_format::COL0_EXPORT_FORMAT.nibble(number), format as u32);
            self.registers
                .set(cb_shader_mask::OUTPUT0_ENABLE.nibble(index as u32), format.channels());
            number += 1;
        }

        if self.interleaves_sources()
            && number == 2
            && let [.., first, second] = &mut exports[..]
        {
            interleave_sources(b, &mut first.1, &mut second.1);
            first.0.target = ExportTarget::DUAL_SRC_BLEND0.0;
            second.0.target = ExportTarget::DUAL_SRC_BLEND1.0;
        }
        // A wave whose pixels are all dropped before its epilog ends on the first colour target.
        let needs_color = is_epilog && is_gfx11 && self.survey.facts.discards && number == 0;
        if exports.is_empty() || needs_color {
            let target = if is_gfx11 { ExportTarget::MRT0 } else { ExportTarget::NULL };
            exports.push((Export { target: target.0, ..Export::default() }, [None; 4]));
            let is_ordered = self.interface.interlock.is_some();
            if self.survey.facts.discards || is_ordered || generation < Generation::Gfx10 {
                // Without export memory the valid mask and the order of waves are lost, and before
                // GFX10 the export stalls.
                let format = spi_shader_col_format::COL0_EXPORT_FORMAT;
                self.registers.set(format, ExportFormat::R32 as u32);
            }
        }
        for (index, &(fields, channels)) in exports.iter().enumerate() {
            let done = index + 1 == exports.len();
            export(b, Export { done, valid_mask: done && !is_gfx11, ..fields }, channels);
        }
        Ok(())
    }

    /// Whether the two sources of blending are exported through pairs of lanes.
    pub fn interleaves_sources(&self) -> bool {
        self.state.dual_source_blending == Some(true)
            && self.target.gpu.generation() >= Generation::Gfx11
    }

    /// Saturates an integer colour to the widths of a target that is narrower than its export.
    fn clamp_to_target(&self, b: &mut Builder, index: usize, color: &mut Channels) {
        let target = self.state.color_targets.as_ref().and_then(|targets| targets.get(index));
        let layout = target.and_then(|target| target.format?.layout());
        let Some(layout) =
            layout.filter(|layout| layout.number.is_integer() && layout.bits[0] < 16)
        else {
            return;
        };
        for (value, select) in color.iter_mut().zip(layout.swizzle.0) {
            let (Some(value), Some(channel)) = (value, select.channel()) else { continue };
            let largest = (1 << layout.bits[channel]) - 1;
            *value = if layout.number == NumFormat::Uint {
                b.int_op_by(Op::UMin, *value, largest)
            } else {
                let below = b.int_op_by(Op::SMin, *value, largest / 2);
                b.int_op_by(Op::SMax, below, !(largest / 2))
            };
        }
    }

    /// Depth, stencil and sample mask. Also sets the depth unit's registers.
    fn depth_export(&mut self, b: &mut Builder) -> Channels {
        use db_shader_control::*;
        let (interface, facts) = (self.interface, self.survey.facts);
        let early = interface.early_fragment_tests;
        let depth = self.built_in_output(Semantic::FragDepth, 0).filter(|_| !early);
        let stencil = self.built_in_output(Semantic::FragStencilRef, 0).filter(|_| !early);
        let mask = self.built_in_output(Semantic::SampleMask, 0);
        // From GFX11 on, a depth export also carries the alpha that becomes coverage.
        let carries_alpha = self.state.alpha_to_coverage
            && self.target.generation() >= Generation::Gfx11
            && depth.or(stencil).or(mask).is_some();
        let is_alpha = |io: &Io| {
            io.semantic == Semantic::Location && export_index(*io) == 0 && io.component == 3
        };
        let alpha = self
            .outputs
            .iter()
            .rfind(|(io, _)| carries_alpha && is_alpha(io))
            .map(|&(_, alpha)| widen_float(b, alpha));
        let format = match (depth, stencil, mask.or(alpha)) {
            (_, _, Some(_)) => ExportFormat::Abgr32,
            (_, Some(_), _) => ExportFormat::Gr32,
            (Some(_), _, _) => ExportFormat::R32,
            _ => ExportFormat::Zero,
        };
        let order =
            if facts.writes_memory && !early { ZOrder::Late } else { ZOrder::EarlyThenLate };
        let promise = match interface.depth_change {
            DepthChange::Less => 1,
            DepthChange::Greater => 2,
            DepthChange::Any | DepthChange::Unchanged => 0,
        };
        let has_single_quads = self.has_quirk(Quirk::DualQuadsUnsupported);
        let exports_conflict =
            self.has_quirk(Quirk::BlendedExportsConflict) && self.blends_one_sample();
        let registers = &mut self.registers;
        registers.set_flag(DUAL_QUAD_DISABLE, has_single_quads);
        if exports_conflict {
            registers.set_flag(OVERRIDE_INTRINSIC_RATE_ENABLE, true);
            registers.set(OVERRIDE_INTRINSIC_RATE, 2);
        }
        set_scan_converter(registers, self.target.generation(), promise);
        registers.set(spi_shader_z_format::Z_EXPORT_FORMAT, format as u32);
        registers.set_flag(Z_EXPORT_ENABLE, depth.is_some());
        registers.set_flag(STENCIL_TEST_VAL_EXPORT_ENABLE, stencil.is_some());
        registers.set_flag(MASK_EXPORT_ENABLE, mask.is_some());
        registers.set_flag(KILL_ENABLE, facts.discards);
        registers.set(Z_ORDER, order as u32);
        registers.set(CONSERVATIVE_Z_EXPORT, promise);
        registers.set_flag(DEPTH_BEFORE_SHADER, early);
        registers.set_flag(PRE_SHADER_DEPTH_COVERAGE_ENABLE, interface.post_depth_coverage);
        registers.set_flag(EXEC_ON_HIER_FAIL, facts.writes_memory);
        registers.set_flag(EXEC_ON_NOOP, facts.writes_memory);
        if let Some(interlock) = interface.interlock {
            self.set_interlock_registers(interlock);
        }
        [depth, stencil, mask, alpha]
    }

    fn blends_one_sample(&self) -> bool {
        let state = self.state;
        let mut targets = state.color_targets.iter().flatten();
        let blends = targets.any(|target| target.blend && target.write_mask != 0);
        state.samples == Some(1) && (blends || state.dual_source_blending == Some(true))
    }
}

/// The registers that stand for a pixel shader in a pipeline that has none.
pub fn without_pixel_shader(gpu: Gpu) -> RegisterValues {
    let mut registers = RegisterValues::default();
    let unused = [
        spi_ps_input_ena::REGISTER,
        spi_ps_input_addr::REGISTER,
        spi_ps_in_control::REGISTER,
        spi_shader_z_format::REGISTER,
        spi_shader_col_format::REGISTER,
        cb_shader_mask::REGISTER,
    ];
    registers.extend(unused.map(|register| (register, 0)));
    registers.set(db_shader_control::Z_ORDER, ZOrder::EarlyThenLate as u32);
    let has_single_quads = gpu.has_quirk(Quirk::DualQuadsUnsupported);
    registers.set_flag(db_shader_control::DUAL_QUAD_DISABLE, has_single_quads);
    set_scan_converter(&mut registers, gpu.generation(), 0);
    registers
}

/// `promise` is the value of `CONSERVATIVE_Z_EXPORT`.
fn set_scan_converter(registers: &mut RegisterValues, generation: Generation, promise: u32) {
    match generation {
        Generation::Gfx9 | Generation::Gfx10 | Generation::Gfx10_3 => {
            registers.set_word(pa_sc_shader_control::REGISTER, 0)
        }
        Generation::Gfx12 => {
            // The least rounding that works.
            registers.set(pa_sc_hisz_control::ROUND, 2);
            registers.set(pa_sc_hisz_control::CONSERVATIVE_Z_EXPORT, promise);
        }
        _ => {}
    }
}

/// Gives a 16-bit integer its upper bits.
pub fn extend(b: &mut Builder, io: Io, value: Value) -> Value {
    if io.narrow && io.kind != NumberKind::Float {
        b.bit_field(value, 0, 16, io.kind == NumberKind::Sint)
    } else {
        value
    }
}

/// Whether the channels are packed in pairs, and its operands.
fn pack_color(b: &mut Builder, format: ExportFormat, color: Channels) -> (bool, Channels) {
    let packing = match format {
        ExportFormat::Fp16 => Packing::HalfTowardZero,
        ExportFormat::Unorm16 => Packing::Unorm16,
        ExportFormat::Snorm16 => Packing::Snorm16,
        ExportFormat::Uint16 => Packing::Uint16,
        ExportFormat::Sint16 => Packing::Sint16,
        _ => {
            return (false, color.map(|channel| channel.map(|value| widen_float(b, value))));
        }
    };
    let [low, high] = [[color[0], color[1]], [color[2], color[3]]].map(|pair| {
        let ty = b.ty(pair[0].or(pair[1])?);
        let pair = pair.map(|channel| channel.unwrap_or_else(|| b.undef(ty)));
        if format == ExportFormat::Fp16 && pair.iter().all(|&half| b.ty(half) == Type::B16) {
            return Some(b.pack_halves(pair[0], pair[1]));
        }
        let pair = pair.map(|channel| widen_float(b, channel));
        Some(b.emit(Inst::new(Op::PackConvert, Type::B32, &pair).with_imm(packing)))
    });
    (true, [low, high, None, None])
}

/// Of each pair of lanes, leaves both colours of the even lane in `first`, and both of the odd one
/// in `second`. Each result comes from a quad operation, so that helper lanes get theirs too.
fn interleave_sources(b: &mut Builder, first: &mut Channels, second: &mut Channels) {
    const NEIGHBOURS: u64 = 0b10_11_00_01;
    let swap = |b: &mut Builder, value| {
        b.emit(Inst::new(Op::QuadSwizzle, Type::B32, &[value]).with_imm(NEIGHBOURS))
    };
    let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
    let (parity, zero) = (b.int_op_by(Op::And, lane, 1), b.u32(0));
    let is_even = b.icmp(Compare::EQ, parity, zero);
    for (first, second) in first.iter_mut().zip(second) {
        let Some(either) = first.or(*second) else { continue };
        let own = [first.unwrap_or(either), second.unwrap_or(either)];
        let other = own.map(|value| swap(b, value));
        let crossed = [b.select(is_even, own[1], other[0]), b.select(is_even, other[1], own[0])];
        [*first, *second] = crossed.map(|value| Some(swap(b, value)));
    }
}

/// The outputs that a store to `io` writes.
pub fn receivers(io: Io, interface: &Interface) -> impl Iterator<Item = Io> {
    let is_spread =
        interface.broadcasts_color && io.semantic == Semantic::Location && export_index(io) == 0;
    let others = (1..COLOR_TARGETS as u8).filter(move |_| is_spread);
    [io].into_iter().chain(others.map(move |location| Io { location, ..io }))
}
