//! A wave's part of the scratch ring, which is an allocation of its own.

use wavec_isa::{Generation, Reg};

use crate::coherence::Port;
use crate::fault::FaultKind;
use crate::wave::{Junk, Wave};

pub(crate) struct Scratch {
    bytes: u32,
    /// The code is LLVM's.
    is_llvms: bool,
    /// Fills the part when the wave first touches it.
    junk: Option<Junk>,
}

impl Scratch {
    pub fn new(bytes: u32, junk_seed: u32, is_llvms: bool) -> Self {
        Self { bytes, is_llvms, junk: Some(Junk(junk_seed)) }
    }

    /// Whether buffer instructions reach it. LLVM's code still uses them on GFX10.
    pub(super) fn is_buffer(&self, generation: Generation) -> bool {
        generation < Generation::Gfx10
            || generation < Generation::Gfx11 && self.is_llvms && self.bytes != 0
    }

    /// Checks that `size` bytes at a lane's `offset` are its own.
    #[inline]
    pub(super) fn check(&self, offset: i64, size: usize, wave: &Wave) -> Result<(), FaultKind> {
        let limit = self.bytes / wave.size as u32;
        if offset < 0 || offset + size as i64 > limit.into() {
            return Err(FaultKind::OutsideScratch { offset, size: limit });
        }
        Ok(())
    }

    /// The part's address, as `scratch_*` and `flat_*` instructions find it.
    pub(super) fn flat_base(&mut self, wave: &Wave, port: &mut Port) -> Result<u64, FaultKind> {
        let base = match Reg::flat_scratch(wave.target.generation()) {
            None => u64::from(wave.flat_scratch[1]) << 32 | u64::from(wave.flat_scratch[0]),
            Some(pair) if wave.target.generation() == Generation::Gfx9 => wave.pair(pair.0.into()),
            // The high half counts in 256 bytes, from a base that is zero here.
            Some(pair) => wave.pair(pair.0.into()) >> 32 << 8,
        };
        if port.memory.allocation_start(base) != base.checked_sub(wave.scratch_offset.into()) {
            return Err(FaultKind::ScratchBase(base));
        }
        self.touch(base, port)?;
        Ok(base)
    }

    /// The lane offset at which a buffer access starts, given the sum of its descriptor's
    /// address and its scalar offset.
    pub(super) fn buffer_origin(
        &mut self,
        address: u64,
        wave: &Wave,
        port: &mut Port,
    ) -> Result<i64, FaultKind> {
        let ring = port.memory.allocation_start(address).ok_or(FaultKind::ScratchBase(address))?;
        let base = ring + u64::from(wave.scratch_offset);
        if !(base..base + u64::from(self.bytes)).contains(&address) {
            return Err(FaultKind::ScratchBase(address));
        }
        self.touch(base, port)?;
        Ok((address - base) as i64 / wave.size as i64)
    }

    fn touch(&mut self, base: u64, port: &mut Port) -> Result<(), FaultKind> {
        if let Some(mut junk) = self.junk.take() {
            for word in
                port.memory.exclusive()?.bytes_mut(base, self.bytes as usize)?.as_chunks_mut().0
            {
                *word = junk.next().to_le_bytes();
            }
        }
        Ok(())
    }
}
