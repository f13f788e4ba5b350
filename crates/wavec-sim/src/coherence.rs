//! The caches between waves and memory, as far as they decide what is safe and what is slow.
//!
//! Memory always holds the newest data. Each store instruction has a rising number, its stamp,
//! which it leaves on the dwords it writes. A load faults if a stamp shows that the hardware
//! could have answered with older data.

use wavec_isa::Atomic;

use crate::atomic;
use crate::bus::Bus;
use crate::fault::FaultKind;

const LINE_BYTES: u64 = 128;
const LINES: usize = 128;
const NO_LINE: u64 = u64::MAX;

/// The lines that one wave has brought into its 16 KiB cache, each with the stamp of that time.
#[derive(Clone)]
pub(crate) struct Cache([(u64, u32); LINES]);

impl Default for Cache {
    fn default() -> Self {
        Self([(NO_LINE, 0); LINES])
    }
}

impl Cache {
    /// When the line of `address` was filled. On a miss, fills it at `now`.
    #[inline]
    pub fn look_up(&mut self, address: u64, now: u32) -> Option<u32> {
        let (line, entry) = self.entry(address);
        if entry.0 == line {
            return Some(entry.1);
        }
        *entry = (line, now);
        None
    }

    #[inline]
    fn evict(&mut self, address: u64) {
        self.entry(address).1.0 = NO_LINE;
    }

    #[inline]
    fn entry(&mut self, address: u64) -> (u64, &mut (u64, u32)) {
        let line = address / LINE_BYTES;
        // Mixing in the page keeps the starts of different buffers apart.
        (line, &mut self.0[(line ^ line >> 7 ^ line >> 14) as usize % LINES])
    }
}

/// What the barriers of a workgroup have and have not ordered.
#[derive(Default)]
pub(crate) struct Ordering {
    /// Whether loads are checked at all.
    pub checked: bool,
    /// Whether the workgroup's waves may sit behind different L0 caches.
    pub split_caches: bool,
    /// Whether a load can overtake the store of another wave.
    pub unordered_stores: bool,
    /// The newest stamp at the last barrier.
    pub barrier: u32,
    /// Whether any of its waves has stored to memory so far, and whether any had by then.
    pub has_stored: bool,
    pub stored_before_barrier: bool,
    /// The stores that were in flight at the last barrier: their stamp and wave.
    pub unfinished: Vec<(u32, usize)>,
}

impl Ordering {
    /// Whether another wave than `reader` left one of `stamps` and did not wait for that store.
    #[inline]
    pub fn meets_unfinished(&self, stamps: &[u32], reader: usize) -> bool {
        self.unfinished.iter().any(|(stamp, writer)| *writer != reader && stamps.contains(stamp))
    }
}

/// The way of one vector memory instruction to memory.
pub(crate) struct Port<'a> {
    pub(crate) memory: Bus<'a>,
    pub(crate) cache: &'a mut Cache,
    pub(crate) ordering: &'a Ordering,
    pub(crate) wave: usize,
    /// The instruction's own stamp.
    pub(crate) stamp: u32,
    /// The instruction has GLC set or, on GFX12, a scope beyond its compute unit.
    pub(crate) bypass: bool,
    /// What it stores may stay in a cache that the tessellator and the command processor bypass.
    pub(crate) stays_in_cache: bool,
    /// [`crate::Options::reverse_order`]: stores and atomics take the lanes last to first.
    pub(crate) reverse: bool,
    /// Some lane went past the L0 cache.
    pub(crate) missed: bool,
}

impl Port<'_> {
    /// The `size` bytes at `address`.
    #[inline]
    pub fn load(&mut self, address: u64, size: usize) -> Result<&[u8], FaultKind> {
        let (bytes, stamps) = self.memory.load(address, size, self.stamp)?;
        if self.bypass {
            self.cache.evict(address);
        }
        let filled = self.cache.look_up(address, self.stamp);
        self.missed |= filled.is_none();
        if self.ordering.checked && self.ordering.unordered_stores && !stamps.is_empty() {
            // A wave's own stores evict their line, so a newer stamp is another wave's.
            let stale = |filled| stamps[0] > filled && stamps[0] <= self.ordering.barrier;
            if self.ordering.split_caches && filled.is_some_and(stale) {
                return Err(FaultKind::StaleVectorCache(address));
            }
            if self.ordering.meets_unfinished(stamps, self.wave) {
                return Err(FaultKind::UnfinishedStore { space: "memory", address });
            }
        }
        Ok(bytes)
    }

    /// Stores `bytes` at `address`.
    #[inline]
    pub fn store(&mut self, address: u64, bytes: &[u8]) -> Result<(), FaultKind> {
        self.written(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// Applies an atomic to the 4 or 8 bytes at `address`, and returns their old value.
    /// The operands are the data and, for a comparison, the value to find.
    pub fn atomic(
        &mut self,
        atomic: Atomic,
        address: u64,
        size: usize,
        operands: [u64; 2],
    ) -> Result<u64, FaultKind> {
        self.missed = true;
        self.memory.exclusive()?;
        Ok(atomic::apply(atomic, self.written(address, size)?, operands))
    }

    #[inline]
    pub fn written(&mut self, address: u64, size: usize) -> Result<&mut [u8], FaultKind> {
        if self.stays_in_cache && self.memory.is_read_by_front_end(address) {
            return Err(FaultKind::Hazard(
                "the tessellator or the command processor reads this store, which lacks system scope",
            ));
        }
        for within in (0..size as u64).step_by(LINE_BYTES as usize).chain([size as u64 - 1]) {
            self.cache.evict(address.wrapping_add(within));
        }
        self.memory.store(address, size, self.stamp)
    }

    /// The `size` bytes at `address` for many loads, if they are mapped and no check can fail there.
    #[inline]
    pub fn window(&mut self, address: u64, size: usize) -> Option<Window<'_>> {
        let Ordering { checked, unordered_stores, stored_before_barrier, .. } = *self.ordering;
        let (bytes, stamps) = self.memory.load(address, size, self.stamp).ok()?;
        let is_checked = checked && unordered_stores && stored_before_barrier && !stamps.is_empty();
        let (cache, missed) = (&mut *self.cache, &mut self.missed);
        (!is_checked).then_some(Window {
            address,
            bytes,
            cache,
            missed,
            stamp: self.stamp,
            bypass: self.bypass,
        })
    }
}

/// A range of memory that one instruction loads from.
pub(crate) struct Window<'a> {
    address: u64,
    pub bytes: &'a [u8],
    cache: &'a mut Cache,
    missed: &'a mut bool,
    stamp: u32,
    bypass: bool,
}

impl Window<'_> {
    /// The line of an offset, counted from the window's first.
    #[inline(always)]
    pub fn line_of(&self, offset: u32) -> u32 {
        offset.wrapping_add((self.address % LINE_BYTES) as u32) / LINE_BYTES as u32
    }

    /// Takes a load from each of those lines through the cache.
    #[inline(always)]
    pub fn touch(&mut self, lines: impl Iterator<Item = u32>) {
        let (address, stamp, bypass) = (self.address, self.stamp, self.bypass);
        *self.missed |= lines.fold(false, |missed, line| {
            let (line, entry) =
                self.cache.entry(address.wrapping_add(u64::from(line) * LINE_BYTES));
            let misses = bypass | (entry.0 != line);
            *entry = (line, std::hint::select_unpredictable(misses, stamp, entry.1));
            missed | misses
        });
    }
}
