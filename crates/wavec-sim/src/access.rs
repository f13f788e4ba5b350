//! The memory instructions, and how their data lies in a lane's VGPRs.

pub(crate) mod buffer;
pub(crate) mod flat;
pub(crate) mod lds;
pub(crate) mod scalar;
pub(crate) mod scratch;
mod whole;

use wavec_isa::{Atomic, Half, Inst, MemoryOp, Operand, Quirk};

use crate::fault::FaultKind;
use crate::valu::extend;
use crate::wave::{Wave, index_of};

/// The most that one lane moves.
const MAX_BYTES: usize = 16;

fn memory_op(inst: &Inst) -> Result<MemoryOp, FaultKind> {
    inst.op.memory().ok_or_else(|| FaultKind::Unsupported(inst.op.to_string()))
}

/// Puts loaded bytes into the VGPRs from `vgpr` on.
#[inline]
fn deliver(wave: &mut Wave, vgpr: usize, lane: usize, op: MemoryOp, bytes: &[u8]) {
    let small = match *bytes {
        [byte] => u64::from(byte),
        [low, high] => u16::from_le_bytes([low, high]).into(),
        _ => {
            for (register, word) in wave.vgprs[vgpr..].iter_mut().zip(bytes.as_chunks().0) {
                register[lane] = u32::from_le_bytes(*word);
            }
            return;
        }
    };
    let value = extend(small, 8 * bytes.len() as u32, op.signed) as u32;
    let word = &mut wave.vgprs[vgpr][lane];
    let kept = if wave.target.gpu.has_quirk(Quirk::HalfLoadClearsOtherHalf) { 0 } else { *word };
    *word = match op.half {
        None => value,
        Some(Half::Low) => kept & 0xffff_0000 | value & 0xffff,
        Some(Half::High) => kept & 0xffff | value << 16,
    };
}

/// The bytes that a lane stores, first in the array.
#[inline]
fn collect(wave: &Wave, data: Operand, lane: usize, op: MemoryOp) -> [u8; MAX_BYTES] {
    let shift = if op.half == Some(Half::High) { 16 } else { 0 };
    let registers = &wave.vgprs[index_of(data)..][..usize::from(op.bytes).div_ceil(4)];
    let mut bytes = [0; MAX_BYTES];
    for (word, register) in bytes.as_chunks_mut().0.iter_mut().zip(registers) {
        *word = (register[lane] >> shift).to_le_bytes();
    }
    bytes
}

/// One or two dwords of a lane.
#[inline]
fn number(wave: &Wave, vgpr: usize, lane: usize, bytes: usize) -> u64 {
    let high = if bytes == 8 { wave.vgprs[vgpr + 1][lane] } else { 0 };
    u64::from(high) << 32 | u64::from(wave.vgprs[vgpr][lane])
}

/// The operands of a vector memory atomic: the data, then any value to find.
fn atomic_operands(
    wave: &Wave,
    data: Operand,
    lane: usize,
    atomic: Atomic,
    bytes: usize,
) -> [u64; 2] {
    let compares = matches!(atomic, Atomic::CompareSwap | Atomic::FloatCompareSwap);
    let first = index_of(data);
    [first, first + if compares { bytes / 4 } else { 0 }]
        .map(|vgpr| number(wave, vgpr, lane, bytes))
}

/// Gives a lane an atomic's old value, if the instruction returns it.
fn return_old(inst: &Inst, wave: &mut Wave, lane: usize, op: MemoryOp, old: u64) {
    if !inst.defs[0].is_none() {
        deliver(wave, index_of(inst.defs[0]), lane, op, &old.to_le_bytes()[..op.bytes.into()]);
    }
}
