//! The short way for loads and stores of whole dwords, which takes all lanes together.
//!
//! Each function returns false, having changed no register and no memory, if it does not apply.

use wavec_isa::{Access, MemoryOp};

use crate::coherence::Port;
use crate::fault::FaultKind;
use crate::simd::{blend, each, mask_of, spread, vectorized};
use crate::wave::{LANES, Lanes, Wave, lanes_of};

/// Whether an access is a load or a store of whole dwords.
pub(super) fn is_whole(op: MemoryOp) -> bool {
    op.bytes.is_multiple_of(4)
        && op.components == 0
        && op.half.is_none()
        && matches!(op.access, Access::Load | Access::Store)
}

/// The least and the greatest offset of the active lanes, and all offsets less the former.
#[inline(always)]
fn span(offsets: &Lanes, exec: u64) -> (u32, u32, Lanes) {
    let active = spread(exec);
    let least = each(|lane| offsets[lane] | !active[lane]).into_iter().fold(u32::MAX, u32::min);
    let most = each(|lane| offsets[lane] & active[lane]).into_iter().fold(0, u32::max);
    (least, most, each(|lane| offsets[lane].wrapping_sub(least) & active[lane]))
}

/// Fills the active lanes of some VGPRs from consecutive dwords. Every offset must be in `bytes`.
#[inline(always)]
fn gather(bytes: &[u8], offsets: &Lanes, vgprs: &mut [Lanes], exec: u64) {
    for (index, vgpr) in vgprs.iter_mut().enumerate() {
        let word =
            |at: usize| bytes[at..].first_chunk().map_or(0, |word| u32::from_le_bytes(*word));
        blend(vgpr, &each(|lane| word(offsets[lane] as usize + 4 * index)), exec);
    }
}

#[inline(always)]
fn scatter(bytes: &mut [u8], offsets: &Lanes, vgprs: &[Lanes], exec: u64) {
    for lane in lanes_of(exec) {
        for (word, vgpr) in bytes[offsets[lane] as usize..].as_chunks_mut().0.iter_mut().zip(vgprs)
        {
            *word = vgpr[lane].to_le_bytes();
        }
    }
}

/// Where the lanes of an access to memory go.
pub(super) struct Addresses {
    pub base: u64,
    pub offsets: Lanes,
    /// No access may end after this offset.
    pub limit: u64,
}

vectorized! {
    /// `vgpr` is the first that is loaded or stored.
    pub(super) fn access(op: MemoryOp, to: &Addresses, vgpr: usize, wave: &mut Wave, port: &mut Port) -> Result<bool, FaultKind> {
        let (exec, size) = (wave.exec(), usize::from(op.bytes));
        let (least, most, offsets) = span(&to.offsets, exec);
        if exec == 0 || port.reverse || u64::from(most) + size as u64 > to.limit {
            return Ok(false);
        }
        let (address, bytes) = (to.base.wrapping_add(least.into()), (most - least) as usize + size);
        let vgprs = &mut wave.vgprs[vgpr..][..size / 4];
        if op.access == Access::Load {
            let Some(mut window) = port.window(address, bytes) else { return Ok(false) };
            let lines = each(|lane| window.line_of(offsets[lane]));
            let repeats = exec << 1 & mask_of(|lane| lines[lane] == lines[lane.saturating_sub(1)]);
            window.touch(lanes_of(exec & !repeats).map(|lane| lines[lane]));
            gather(window.bytes, &offsets, vgprs, exec);
            return Ok(true);
        }
        // Only a store without gaps can stamp its range as one.
        let first = exec.trailing_zeros();
        let in_order = mask_of(|lane| offsets[lane] == (lane as u32).wrapping_sub(first).wrapping_mul(size as u32));
        let is_dense = exec & !in_order == 0 && bytes == size * exec.count_ones() as usize;
        if !is_dense || port.stays_in_cache && port.memory.has_front_end(address) || port.memory.read(address, bytes).is_err() {
            return Ok(false);
        }
        scatter(port.written(address, bytes)?, &offsets, vgprs, exec);
        Ok(true)
    }
}

vectorized! {
    /// Loads from `lds` to each VGPR of `parts` and those after it, at the part's offset from `bases`.
    pub(super) fn load_lds(lds: &[u8], bases: Lanes, parts: &[(usize, u32)], size: usize, wave: &mut Wave) -> bool {
        let exec = wave.exec();
        let (least, most, offsets) = span(&bases, exec);
        if exec == 0 || parts.iter().any(|&(_, offset)| most as usize + offset as usize + size > lds.len()) {
            return false;
        }
        for &(vgpr, offset) in parts {
            gather(&lds[(least + offset) as usize..], &offsets, &mut wave.vgprs[vgpr..][..size / 4], exec);
        }
        true
    }
}

/// The 64-bit addresses in two VGPRs, if the active lanes' have one high half.
pub(super) fn of_pairs(low: &Lanes, high: &Lanes, exec: u64) -> Option<Addresses> {
    let common = high[exec.trailing_zeros() as usize % LANES];
    let is_common = mask_of(|lane| high[lane] == common) & exec == exec;
    is_common.then_some(Addresses { base: u64::from(common) << 32, offsets: *low, limit: u64::MAX })
}
