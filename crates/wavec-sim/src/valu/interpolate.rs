//! Interpolation of a pixel shader's inputs.

use wavec_isa::{Fields, Inst, Modifiers, Op};

use super::{Class, Output};
use crate::fault::FaultKind;
use crate::float::{self, FloatMode};
use crate::stage::Stage;
use crate::wave::{LANES, Wave, index_of, lanes_of};

pub(crate) fn handles(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        v_interp_p1_f32
            | v_interp_p2_f32
            | v_interp_mov_f32
            | v_interp_p1ll_f16
            | v_interp_p1lv_f16
            | v_interp_p2_f16
    )
}

pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    stage: &mut dyn Stage,
) -> Result<(), FaultKind> {
    use Op::*;
    let Fields::Interp(fields) = inst.fields else {
        return Err(FaultKind::Illegal("an interpolation without an attribute".into()));
    };
    let single = |word: u32| float::widen(word.into(), 32);
    let half = |word: u32| float::widen((word >> if fields.high { 16 } else { 0 }).into(), 16);
    let source = |index: usize, lane: usize| {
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
        for (lane, result) in results.iter_mut().enumerate().skip(4 * quad).take(4) {
            let (slope, base) = match inst.op {
                v_interp_p1_f32 => (single(p10), single(p0)),
                v_interp_p2_f32 => (single(p20), single(source(1, lane))),
                v_interp_p1ll_f16 => (half(p10), half(p0)),
                v_interp_p1lv_f16 => (half(p10), half(source(1, lane))),
                v_interp_p2_f16 => (half(p20), single(source(1, lane))),
                _ => {
                    *result = [p10, p20, p0][wave.scalar(inst.srcs[0]) as usize % 3].into();
                    continue;
                }
            };
            *result = float::sum_to_odd(slope * single(source(0, lane)), base).to_bits();
        }
    }

    let bits = if inst.op == v_interp_p2_f16 { 16 } else { 32 };
    if inst.op != v_interp_mov_f32 {
        let Modifiers { clamp, omod, .. } = inst.mods;
        let output = Output { class: Class::Float, bits, clamp, omod, round: None };
        output.finish(&mut results[..wave.size], wave.mode, FloatMode::new(wave.mode, bits).round);
    }
    let shift = if inst.mods.op_sel & Modifiers::OP_SEL_DST != 0 { 16 } else { 0 };
    let kept = !(u32::MAX >> (32 - bits) << shift);
    let register = &mut wave.vgprs[index_of(inst.defs[0])];
    for lane in lanes_of(exec) {
        register[lane] = register[lane] & kept | (results[lane] as u32) << shift;
    }
    Ok(())
}
