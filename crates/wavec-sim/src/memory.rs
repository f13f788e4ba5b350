//! The GPU's virtual memory.

use std::cell::Cell;
use std::io;
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

/// The hardware ignores the sign extension of an address.
pub(crate) const ADDRESS_MASK: u64 = (1 << 48) - 1;
const HEAP: u64 = 0x1_0000_0000;
const WINDOW: u64 = 1 << 32;
pub(crate) const PAGE: u64 = 4096;
/// Compilers widen a load within its alignment, so an allocation has whole units of this size.
const SIZE_STEP: usize = 16;

/// An access that no single allocation covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("address {0:#x} is not mapped")]
pub struct Unmapped(pub u64);

enum Storage {
    Heap(Vec<u8>),
    /// Whole pages of the host, which it provides when they are first touched.
    Pages(MmapMut),
}

impl Clone for Storage {
    fn clone(&self) -> Self {
        Self::Heap(self.to_vec())
    }
}

impl Deref for Storage {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(pages) => pages,
        }
    }
}

impl DerefMut for Storage {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Pages(pages) => pages,
        }
    }
}

#[derive(Clone)]
struct Region {
    base: u64,
    bytes: Storage,
    /// For each dword, the number of the last shader store to it. Empty before the first.
    stamps: Vec<u32>,
    /// The part that the tessellator or the command processor reads.
    front_end: Range<usize>,
}

impl Region {
    fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    #[inline]
    fn span(&self, address: u64, size: usize) -> Option<Range<usize>> {
        let start = usize::try_from(address.checked_sub(self.base)?).ok()?;
        let end = start.checked_add(size)?;
        (end <= self.bytes.len()).then_some(start..end)
    }
}

/// Zero-filled allocations, page-aligned, with unmapped pages between them.
#[derive(Clone, Default)]
pub struct Memory {
    /// In the order of their addresses.
    regions: Vec<Region>,
}

thread_local! {
    /// The region to try first. Threads would take a shared one from each other.
    static LAST_USED: Cell<usize> = const { Cell::new(0) };
}

impl Memory {
    /// Allocates `size` bytes, and returns their address.
    pub fn allocate(&mut self, size: usize) -> u64 {
        self.allocate_from(HEAP, size)
    }

    /// Allocates `size` bytes in the 4 GiB from `start`, if they have room. What a shader reaches
    /// through 32-bit pointers goes here, with their high half in `start`.
    pub fn allocate_from(&mut self, start: u64, size: usize) -> u64 {
        self.insert(start, Storage::Heap(vec![0; size.max(1).next_multiple_of(SIZE_STEP)]))
    }

    /// Likewise, for an application to map: the bytes start at a page of the host and never move.
    pub fn allocate_pages(&mut self, start: Option<u64>, size: usize) -> io::Result<u64> {
        let pages = MmapMut::map_anon(size.max(1).next_multiple_of(SIZE_STEP))?;
        Ok(self.insert(start.unwrap_or(HEAP), Storage::Pages(pages)))
    }

    /// A freed address is used again as late as possible, so that a stale pointer faults.
    fn insert(&mut self, start: u64, bytes: Storage) -> u64 {
        let (low, size) = (start & ADDRESS_MASK, bytes.len() as u64);
        let first_gap = |from: u64| {
            let after = |end: u64| end.max(low).next_multiple_of(PAGE) + 16 * PAGE;
            let mut index = self.regions.partition_point(|region| region.base < from);
            let mut base = after(index.checked_sub(1).map_or(0, |last| self.regions[last].end()));
            while let Some(next) = self.regions.get(index).filter(|r| r.base <= base + size) {
                base = after(next.end());
                index += 1;
            }
            (index, base)
        };
        let (index, base) = match first_gap(low + WINDOW) {
            (_, base) if base + size > low + WINDOW => first_gap(low),
            last => last,
        };
        self.regions.insert(index, Region { base, bytes, stamps: Vec::new(), front_end: 0..0 });
        start & !ADDRESS_MASK | base
    }

    /// Allocates a copy of `bytes`, as [`Self::allocate_from`] does.
    pub fn upload_from(&mut self, start: u64, bytes: &[u8]) -> u64 {
        let address = self.allocate_from(start, bytes.len());
        self.write(address, bytes).expect("the allocation holds the bytes");
        address
    }

    /// Allocates a copy of `bytes`.
    pub fn upload(&mut self, bytes: &[u8]) -> u64 {
        self.upload_from(HEAP, bytes)
    }

    /// The size of all allocations together.
    pub fn allocated_bytes(&self) -> u64 {
        self.regions.iter().map(|region| region.bytes.len() as u64).sum()
    }

    /// Frees the allocation that holds `address`.
    pub fn free(&mut self, address: u64) -> Result<(), Unmapped> {
        let (index, _) = self.find(address, 1)?;
        self.regions.remove(index);
        Ok(())
    }

    /// The `size` bytes at `address`.
    #[inline]
    pub fn read(&self, address: u64, size: usize) -> Result<&[u8], Unmapped> {
        let (index, span) = self.find(address, size)?;
        Ok(&self.regions[index].bytes[span])
    }

    /// The `size` bytes at `address`, for the host or the fixed function to change.
    pub fn bytes_mut(&mut self, address: u64, size: usize) -> Result<&mut [u8], Unmapped> {
        let (index, span) = self.find(address, size)?;
        Ok(&mut self.regions[index].bytes[span])
    }

    /// Copies `bytes` to `address`.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Unmapped> {
        self.bytes_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// Copies `size` bytes, which may overlap their target.
    pub fn copy(&mut self, from: u64, to: u64, size: usize) -> Result<(), Unmapped> {
        let ((source, read), (target, written)) = (self.find(from, size)?, self.find(to, size)?);
        match self.regions.get_disjoint_mut([source, target]) {
            Ok([source, target]) => target.bytes[written].copy_from_slice(&source.bytes[read]),
            Err(_) => self.regions[source].bytes.copy_within(read, written.start),
        }
        Ok(())
    }

    pub(crate) fn clear_stamps(&mut self) {
        self.regions.iter_mut().for_each(|region| region.stamps = Vec::new());
    }

    /// Says which part of an allocation the tessellator or the command processor is going to read.
    pub fn give_to_front_end(&mut self, address: u64, size: usize) -> Result<(), Unmapped> {
        let (index, span) = self.find(address, size)?;
        self.regions[index].front_end = span;
        Ok(())
    }

    /// Whether they read any part of the allocation that holds `address`.
    pub(crate) fn has_front_end(&self, address: u64) -> bool {
        self.find(address, 1).is_ok_and(|(index, _)| !self.regions[index].front_end.is_empty())
    }

    pub(crate) fn is_read_by_front_end(&self, address: u64) -> bool {
        let found = self.find(address, 1);
        found.is_ok_and(|(index, span)| self.regions[index].front_end.contains(&span.start))
    }

    /// Whether a shader has stored to the allocation that holds `address`.
    pub fn was_stored_to(&self, address: u64) -> bool {
        self.find(address, 1).is_ok_and(|(index, _)| !self.regions[index].stamps.is_empty())
    }

    /// The first address of the allocation that holds `address`.
    pub(crate) fn allocation_start(&self, address: u64) -> Option<u64> {
        self.find(address, 1).ok().map(|(_, span)| address - span.start as u64)
    }

    /// The allocation that holds `address`, and the offset of that in it.
    pub(crate) fn read_around(&self, address: u64) -> Result<(&[u8], usize), Unmapped> {
        let (index, span) = self.find(address, 1)?;
        Ok((&self.regions[index].bytes, span.start))
    }

    /// The bytes, and the numbers of the last stores to them if their allocation has had any.
    #[inline]
    pub(crate) fn read_stamped(
        &self,
        address: u64,
        size: usize,
    ) -> Result<(&[u8], &[u32]), Unmapped> {
        let (index, span) = self.find(address, size)?;
        let region = &self.regions[index];
        let stamps = region.stamps.get(span.start / 4..span.end.div_ceil(4)).unwrap_or(&[]);
        Ok((&region.bytes[span], stamps))
    }

    /// The bytes, for the shader store numbered `stamp` to change.
    #[inline]
    pub(crate) fn write_stamped(
        &mut self,
        address: u64,
        size: usize,
        stamp: u32,
    ) -> Result<&mut [u8], Unmapped> {
        let (index, span) = self.find(address, size)?;
        let region = &mut self.regions[index];
        if region.stamps.is_empty() {
            region.stamps = vec![0; region.bytes.len() / 4];
        }
        region.stamps[span.start / 4..span.end.div_ceil(4)].fill(stamp);
        Ok(&mut region.bytes[span])
    }

    #[inline]
    fn find(&self, address: u64, size: usize) -> Result<(usize, Range<usize>), Unmapped> {
        let low = address & ADDRESS_MASK;
        let within = |index: usize| Some((index, self.regions.get(index)?.span(low, size)?));
        within(LAST_USED.get())
            .or_else(|| {
                let index = self.regions.partition_point(|r| r.base <= low).checked_sub(1)?;
                LAST_USED.set(index);
                within(index)
            })
            .ok_or(Unmapped(address))
    }
}
