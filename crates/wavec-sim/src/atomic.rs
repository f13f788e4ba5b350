//! The read-modify-write operations of LDS, buffers, global memory and images.

use std::cmp::Ordering;

use half::{bf16, f16};
use wavec_isa::Atomic;

/// Updates the 4 or 8 bytes of `cell`, and returns their old value. A comparison stores `data` if
/// it finds `second`.
pub(crate) fn apply(atomic: Atomic, cell: &mut [u8], [data, second]: [u64; 2]) -> u64 {
    let size = cell.len();
    let mut bytes = [0; 8];
    bytes[..size].copy_from_slice(cell);
    let old = u64::from_le_bytes(bytes);
    let signed = |value: u64| (value << (64 - 8 * size)) as i64;
    let float = |value: u64| match size {
        4 => f64::from(f32::from_bits(value as u32)),
        _ => f64::from_bits(value),
    };
    let replace_if = |condition: bool| if condition { data } else { old };
    let replace_float_if = |order| {
        let better = float(data).total_cmp(&float(old)) == order;
        replace_if(!float(data).is_nan() && (float(old).is_nan() || better))
    };
    let halves = |add: fn(u16, u16) -> u16| {
        let half = |shift: u32| u64::from(add((old >> shift) as u16, (data >> shift) as u16));
        half(0) | half(16) << 16
    };
    let new = match atomic {
        Atomic::Swap => data,
        Atomic::CompareSwap => replace_if(old == second),
        Atomic::Add => old.wrapping_add(data),
        // The low word is the ID of the workgroup whose turn it is.
        Atomic::OrderedAdd if old as u32 != data as u32 => old,
        Atomic::OrderedAdd => ((old >> 32) + (data >> 32)) << 32 | old.wrapping_add(1) & 0xfff,
        Atomic::Sub => old.wrapping_sub(data),
        Atomic::ReverseSub => data.wrapping_sub(old),
        Atomic::ClampedSub => old.saturating_sub(data),
        Atomic::ConditionalSub => old.checked_sub(data).unwrap_or(old),
        Atomic::SignedMin => replace_if(signed(data) < signed(old)),
        Atomic::UnsignedMin => old.min(data),
        Atomic::SignedMax => replace_if(signed(data) > signed(old)),
        Atomic::UnsignedMax => old.max(data),
        Atomic::And => old & data,
        Atomic::Or => old | data,
        Atomic::Xor => old ^ data,
        Atomic::MaskOr => old & !data | second,
        Atomic::Increment if old >= data => 0,
        Atomic::Increment => old + 1,
        Atomic::Decrement if old == 0 || old > data => data,
        Atomic::Decrement => old - 1,
        Atomic::Wrap => old.checked_sub(data).unwrap_or(old.wrapping_add(second)),
        Atomic::ConditionalSwap => {
            let tops = 0x8000_0000_8000_0000;
            let swapped = ((data & tops) >> 31) * 0xffff_ffff;
            old & !swapped | data & swapped & !tops
        }
        Atomic::FloatAdd => u64::from(((float(old) + float(data)) as f32).to_bits()),
        Atomic::FloatMin => replace_float_if(Ordering::Less),
        Atomic::FloatMax => replace_float_if(Ordering::Greater),
        Atomic::FloatCompareSwap => replace_if(float(old) == float(second)),
        Atomic::PackedHalfAdd => halves(|a, b| (f16::from_bits(a) + f16::from_bits(b)).to_bits()),
        Atomic::PackedBfloatAdd => {
            halves(|a, b| (bf16::from_bits(a) + bf16::from_bits(b)).to_bits())
        }
    };
    cell.copy_from_slice(&new.to_le_bytes()[..size]);
    old
}
