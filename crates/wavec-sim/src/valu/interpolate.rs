//! Interpolation of a pixel shader's inputs.

use wavec_isa::{Fields, Generation, Inst, InstFormat, Modifiers, Omod, Op, OpFlags};

use super::native::flush;
use super::{Class, Output, Work};
use crate::fault::FaultKind;
use crate::float::{self, FloatMode, Round};
use crate::simd::{blend, each, vectorized};
use crate::stage::Stage;
use crate::wave::{LANES, Wave, index_of, lanes_of};

pub(crate) fn handles(op: Op) -> bool {
    op.has(OpFlags::ATTRIBUTE) || op.info().format == InstFormat::Vinterp
}

pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    work: &mut Work,
    stage: &mut dyn Stage,
) -> Result<(), FaultKind> {
    use Op::*;
    if work.is_plain() && interpolate_singles(inst, wave, stage)? {
        return Ok(());
    }
    let Fields::Interp(fields) = inst.fields else {
        from_registers(inst, wave, work);
        return Ok(());
    };
    let single = |word: u32| float::widen(word.into(), 32);
    let half = |word: u32| float::widen((word >> if fields.high { 16 } else { 0 }).into(), 16);
    let source = |wave: &Wave, index: usize, lane: usize| {
        let operand = inst.srcs[index];
        let word = if operand.is_vgpr() {
            wave.vgprs[index_of(operand)][lane]
        } else {
            wave.scalar(operand)
        };
        let sign = |mask: u8| u32::from(mask >> index & 1) << 31;
        word & !sign(inst.mods.abs) ^ sign(inst.mods.neg)
    };

    let exec = wave.exec();
    let mut results = [0; LANES];
    for quad in (0..wave.size / 4).filter(|quad| exec >> (4 * quad) & 15 != 0) {
        let [p0, p10, p20] = stage.parameter(wave, quad, fields.attr.into(), fields.chan.into())?;
        if inst.op == lds_param_load {
            wave.vgprs[index_of(inst.defs[0])][4 * quad..][..4].copy_from_slice(&[p0, p10, p20, 0]);
            continue;
        }
        for (lane, result) in results.iter_mut().enumerate().skip(4 * quad).take(4) {
            let (slope, base) = match inst.op {
                v_interp_p1_f32 => (single(p10), single(p0)),
                v_interp_p2_f32 => (single(p20), single(source(wave, 1, lane))),
                v_interp_p1ll_f16 => (half(p10), half(p0)),
                v_interp_p1lv_f16 => (half(p10), half(source(wave, 1, lane))),
                v_interp_p2_f16 | v_interp_p2_legacy_f16 => {
                    (half(p20), single(source(wave, 1, lane)))
                }
                _ => {
                    *result = [p10, p20, p0][wave.scalar(inst.srcs[0]) as usize % 3].into();
                    continue;
                }
            };
            *result = float::sum_to_odd(slope * single(source(wave, 0, lane)), base).to_bits();
        }
    }

    if inst.op != lds_param_load {
        write(inst, wave, work, &mut results, None);
    }
    Ok(())
}

vectorized! {
    /// The short way, for singles in VGPRs without modifiers. Returns whether it applies.
    fn interpolate_singles(inst: &Inst, wave: &mut Wave, stage: &mut dyn Stage) -> Result<bool, FaultKind> {
        let Modifiers { neg: 0, abs: 0, clamp: false, omod: Omod::None, .. } = inst.mods else { return Ok(false) };
        let mode = FloatMode::new(wave.mode, 32);
        let (exec, is_first) = (wave.exec(), matches!(inst.op, Op::v_interp_p1_f32 | Op::v_interp_p10_f32));
        let source = |index: usize| inst.srcs[index].is_vgpr().then(|| &wave.vgprs[index_of(inst.srcs[index])]);
        let (mut slopes, mut bases) = ([0; LANES], [0; LANES]);
        let (weights, second_base) = match (inst.op, inst.fields, source(0), source(1), source(2)) {
            _ if mode.round != Round::Nearest => return Ok(false),
            (Op::v_interp_p1_f32 | Op::v_interp_p2_f32, Fields::Interp(fields), Some(weights), base, _) => {
                for quad in (0..wave.size / 4).filter(|quad| exec >> (4 * quad) & 15 != 0) {
                    let [p0, p10, p20] = stage.parameter(wave, quad, fields.attr.into(), fields.chan.into())?;
                    slopes[4 * quad..][..4].fill(if is_first { p10 } else { p20 });
                    bases[4 * quad..][..4].fill(p0);
                }
                (weights, base)
            }
            (Op::v_interp_p10_f32 | Op::v_interp_p2_f32_inreg, _, Some(loaded), Some(weights), Some(base)) => {
                slopes = each(|lane| if is_first { loaded[lane & !3 | 1] } else { loaded[lane & !3 | 2] });
                bases = each(|lane| base[lane & !3]);
                (weights, Some(base))
            }
            _ => return Ok(false),
        };
        let Some(bases) = (if is_first { Some(&bases) } else { second_base }) else { return Ok(false) };
        let kept = if mode.keeps_output_denormals { u32::MAX } else { 1 << 31 };
        let values = each(#[inline(always)] |lane| {
            let [slope, weight, base] = [slopes[lane], weights[lane], bases[lane]];
            flush(f32::from_bits(slope).mul_add(f32::from_bits(weight), f32::from_bits(base)).to_bits(), kept)
        });
        blend(&mut wave.vgprs[index_of(inst.defs[0])], &values, exec);
        Ok(true)
    }
}

/// VINTERP: a parameter load has left P0, P10 and P20 in the first three lanes of each quad.
fn from_registers(inst: &Inst, wave: &mut Wave, work: &mut Work) {
    use Op::*;
    let is_first_pass =
        matches!(inst.op, v_interp_p10_f32 | v_interp_p10_f16_f32 | v_interp_p10_rtz_f16_f32);
    let source = |index: usize, lane: usize| {
        let bits = if inst.op.info().srcs[index].is_16_bit() { 16 } else { 32 };
        let shift = (32 - bits) * u32::from(inst.mods.op_sel >> index & 1);
        let word = match inst.srcs[index] {
            operand if operand.is_vgpr() => wave.vgprs[index_of(operand)][lane],
            operand => wave.scalar(operand),
        };
        let value = float::widen((word >> shift).into(), bits);
        if inst.mods.neg >> index & 1 != 0 { -value } else { value }
    };
    let mut results = [0; LANES];
    for lane in lanes_of(wave.exec()) {
        let quad = lane & !3;
        let (slope, base) = if is_first_pass { (quad + 1, quad) } else { (quad + 2, lane) };
        let product = source(0, slope) * source(1, lane);
        results[lane] = float::sum_to_odd(product, source(2, base)).to_bits();
    }
    let truncates = matches!(inst.op, v_interp_p10_rtz_f16_f32 | v_interp_p2_rtz_f16_f32);
    write(inst, wave, work, &mut results, truncates.then_some(Round::Zero));
}

fn write(
    inst: &Inst,
    wave: &mut Wave,
    work: &mut Work,
    results: &mut [u64; LANES],
    round: Option<Round>,
) {
    let bits = if inst.op.info().defs[0].is_16_bit() { 16 } else { 32 };
    if inst.op != Op::v_interp_mov_f32 {
        let Modifiers { clamp, omod, .. } = inst.mods;
        let output = Output { class: Class::Float, bits, clamp, omod, round };
        let round = round.unwrap_or(work.rounding(FloatMode::new(wave.mode, bits).round));
        output.finish(&mut results[..wave.size], wave.mode, round);
    }
    let shift = if bits == 16 && inst.mods.op_sel & Modifiers::OP_SEL_DST != 0 { 16 } else { 0 };
    let clears =
        wave.target.generation() < Generation::Gfx9 || inst.op == Op::v_interp_p2_legacy_f16;
    let kept = if clears { 0 } else { !(u32::MAX >> (32 - bits) << shift) };
    let exec = wave.exec();
    let register = &mut wave.vgprs[index_of(inst.defs[0])];
    for lane in lanes_of(exec) {
        register[lane] = register[lane] & kept | (results[lane] as u32) << shift;
    }
}
