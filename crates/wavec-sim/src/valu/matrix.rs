//! WMMA: `D = A × B + C` on matrices of 16 by 16 that are spread over a wave.
//!
//! Lane `n` of each group of 16 has elements of row `n` of A, and of column `n` of the others. On GFX11
//! every group has all of A and B, and works on its own copy.

use wavec_isa::{Gpu, Inst, Op, Operand, OperandType};

use super::extend;
use crate::fault::FaultKind;
use crate::float::{self, Round};
use crate::wave::{LANES, Wave, index_of};

const SIDE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Number {
    Single,
    Half,
    Brain,
    Integer,
    Byte,
    /// The 8-bit floats with 4 and with 5 bits of exponent.
    Fp8,
    Bf8,
}

impl Number {
    fn bits(self) -> usize {
        match self {
            Number::Single | Number::Integer => 32,
            Number::Half | Number::Brain => 16,
            Number::Byte | Number::Fp8 | Number::Bf8 => 8,
        }
    }

    /// `flag` negates a float, and makes a byte signed.
    fn value(self, word: u32, flag: bool) -> f64 {
        let value = match self {
            Number::Byte => return extend(word.into(), 8, flag) as i64 as f64,
            Number::Integer => return (word as i32).into(),
            Number::Single => f32::from_bits(word).into(),
            Number::Half => float::widen((word & 0xffff).into(), 16),
            Number::Brain => f32::from_bits(word << 16).into(),
            Number::Bf8 => float::widen((word << 8 & 0xffff).into(), 16),
            Number::Fp8 if word & 0x7f == 0x7f => f64::NAN,
            Number::Fp8 => {
                256.0 * float::widen((word << 8 & 0x8000 | word << 7 & 0x3f80).into(), 16)
            }
        };
        if flag { -value } else { value }
    }

    fn word(self, value: f64, saturates: bool) -> u32 {
        let single = (value as f32).to_bits();
        match self {
            Number::Single => single,
            Number::Half => float::to_half(value, Round::Nearest).into(),
            Number::Brain if value.is_nan() => 0x7fc0,
            Number::Brain => (single + 0x7fff + (single >> 16 & 1)) >> 16,
            _ if saturates => value as i32 as u32,
            _ => value as i64 as u32,
        }
    }
}

/// Those of the factors and of the sum.
fn numbers(op: Op) -> Option<([Number; 2], Number)> {
    use {Number::*, Op::*};
    Some(match op {
        v_wmma_f32_16x16x16_f16 | v_wmma_f32_16x16x16_f16_gfx12 => ([Half; 2], Single),
        v_wmma_f32_16x16x16_bf16 | v_wmma_f32_16x16x16_bf16_gfx12 => ([Brain; 2], Single),
        v_wmma_f16_16x16x16_f16 | v_wmma_f16_16x16x16_f16_gfx12 => ([Half; 2], Half),
        v_wmma_bf16_16x16x16_bf16 | v_wmma_bf16_16x16x16_bf16_gfx12 => ([Brain; 2], Brain),
        v_wmma_i32_16x16x16_iu8 | v_wmma_i32_16x16x16_iu8_gfx12 => ([Byte; 2], Integer),
        v_wmma_f32_16x16x16_fp8_fp8 => ([Fp8; 2], Single),
        v_wmma_f32_16x16x16_fp8_bf8 => ([Fp8, Bf8], Single),
        v_wmma_f32_16x16x16_bf8_fp8 => ([Bf8, Fp8], Single),
        v_wmma_f32_16x16x16_bf8_bf8 => ([Bf8; 2], Single),
        _ => return None,
    })
}

pub(crate) fn handles(op: Op) -> bool {
    numbers(op).is_some()
}

/// The bits from `bit` on in a lane of a tuple, up to the end of their dword.
fn bits_at(wave: &Wave, operand: Operand, ty: OperandType, lane: usize, bit: usize) -> u32 {
    let dword = match operand.is_vgpr() {
        true => wave.vgprs[index_of(operand) + bit / 32][lane],
        false => wave.scalar_as(operand, ty) as u32,
    };
    dword >> (bit % 32)
}

pub(crate) fn execute(inst: &Inst, wave: &mut Wave) -> Result<(), FaultKind> {
    let Some((factors, sum)) = numbers(inst.op) else { return Ok(()) };
    if wave.exec() != wave.all_lanes() {
        return Err(FaultKind::Illegal("a product of matrices with inactive lanes".into()));
    }
    let (mods, is_gfx11) = (inst.mods, inst.op.exists_on(Gpu::Gfx1100));
    let (groups, each) = (wave.size / SIDE, SIDE * SIDE / wave.size);
    // A and B share their order of K, so any order gives the same sums.
    let lines = |source: usize, group: usize| -> [[f64; SIDE]; SIDE] {
        let factor = factors[source];
        std::array::from_fn(|line| {
            std::array::from_fn(|k| {
                let (group, index) = if is_gfx11 { (group, k) } else { (k / each, k % each) };
                let (lane, bit) = (group * SIDE + line, index * factor.bits());
                let is_high = factor.bits() == 16 && index % 2 == 1;
                let flag = if is_high { mods.neg_hi } else { mods.neg } >> source & 1 != 0;
                factor.value(bits_at(wave, inst.srcs[source], OperandType::B32, lane, bit), flag)
            })
        })
    };
    let sum_bit = |index: usize| match is_gfx11 {
        true => 32 * index + 16 * usize::from(mods.op_sel >> 2 & 1),
        false => index * sum.bits(),
    };
    let constant_type = if sum == Number::Half { OperandType::F16x2 } else { OperandType::B32 };

    let mut results = [[0; LANES]; 8];
    for group in 0..groups {
        let (a, b) = (lines(0, group), lines(1, group));
        for (index, results) in results[..each].iter_mut().enumerate() {
            let row = match is_gfx11 {
                true => index * groups + group,
                false => group % 2 * 8 + group / 2 * 4 + index,
            };
            for (column, lane) in b.iter().zip(group * SIDE..) {
                let word = bits_at(wave, inst.srcs[2], constant_type, lane, sum_bit(index));
                let addend = sum.value(word, false);
                let addend = if mods.neg_hi & 4 != 0 { addend.abs() } else { addend };
                let addend = if mods.neg & 4 != 0 { -addend } else { addend };
                let total = a[row].iter().zip(column).fold(addend, |total, (x, y)| total + x * y);
                results[lane] = sum.word(total, mods.clamp);
            }
        }
    }
    for (index, results) in results[..each].iter().enumerate() {
        let (bit, mask) = (sum_bit(index), u32::MAX >> (32 - sum.bits()));
        let register = wave.vgpr_mut(index_of(inst.defs[0]) + bit / 32)?;
        for (old, new) in register.iter_mut().zip(results).take(groups * SIDE) {
            *old = *old & !(mask << (bit % 32)) | new << (bit % 32);
        }
    }
    Ok(())
}
