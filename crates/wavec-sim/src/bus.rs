//! How waves reach memory: directly, or as a draft that is checked and applied later.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};

use crate::fault::FaultKind;
use crate::memory::{ADDRESS_MASK, Memory};

/// A draft that grows past this many accesses is given up.
const MAX_ACCESSES: usize = 1 << 20;

pub(crate) enum Bus<'a> {
    Direct(&'a mut Memory),
    /// Loads see memory as it was, without even the draft's own stores.
    Draft(&'a Memory, &'a mut Draft),
}

/// The accesses of some waves, in their order.
#[derive(Default)]
pub(crate) struct Draft {
    accesses: Vec<Access>,
    /// The data of all stores.
    bytes: Vec<u8>,
}

struct Access {
    range: Range<u64>,
    /// Of its instruction.
    stamp: u32,
    is_store: bool,
}

/// It is never seen: the waves run again, directly.
fn not_as_a_draft() -> FaultKind {
    FaultKind::Unsupported("this access in a draft".into())
}

impl Deref for Bus<'_> {
    type Target = Memory;

    #[inline]
    fn deref(&self) -> &Memory {
        match self {
            Self::Direct(memory) => memory,
            Self::Draft(memory, _) => memory,
        }
    }
}

impl Bus<'_> {
    pub fn reborrow(&mut self) -> Bus<'_> {
        match self {
            Self::Direct(memory) => Bus::Direct(memory),
            Self::Draft(memory, draft) => Bus::Draft(memory, draft),
        }
    }

    /// [`Memory::read_stamped`], for the instruction with this stamp.
    #[inline]
    pub fn load(
        &mut self,
        address: u64,
        size: usize,
        stamp: u32,
    ) -> Result<(&[u8], &[u32]), FaultKind> {
        if let Self::Draft(memory, draft) = self {
            memory.read(address, size)?;
            draft.add(address, size, stamp, false)?;
        }
        Ok(self.read_stamped(address, size)?)
    }

    /// The bytes for a store to overwrite, all of them.
    #[inline]
    pub fn store(&mut self, address: u64, size: usize, stamp: u32) -> Result<&mut [u8], FaultKind> {
        match self {
            Self::Direct(memory) => Ok(memory.write_stamped(address, size, stamp)?),
            Self::Draft(memory, draft) => {
                memory.read(address, size)?;
                draft.add(address, size, stamp, true)?;
                let start = draft.bytes.len();
                draft.bytes.resize(start + size, 0);
                Ok(&mut draft.bytes[start..])
            }
        }
    }

    /// For atomics and scratch, which read what they have written.
    pub fn exclusive(&mut self) -> Result<&mut Memory, FaultKind> {
        match self {
            Self::Direct(memory) => Ok(memory),
            Self::Draft(..) => Err(not_as_a_draft()),
        }
    }
}

/// Disjoint ranges of addresses: the end of each, by its start.
#[derive(Default)]
pub(crate) struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    fn overlap(&self, range: &Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
    }

    fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&other, last)) =
            self.0.range_mut(..=end).next_back().filter(|it| *it.1 >= start)
        {
            end = end.max(*last);
            if other <= start {
                *last = end;
                return;
            }
            start = start.min(other);
            self.0.remove(&other);
        }
        self.0.insert(start, end);
    }
}

impl Draft {
    #[inline]
    fn add(
        &mut self,
        address: u64,
        size: usize,
        stamp: u32,
        is_store: bool,
    ) -> Result<(), FaultKind> {
        let range = address & ADDRESS_MASK..(address & ADDRESS_MASK) + size as u64;
        let is_full = self.accesses.len() == MAX_ACCESSES;
        match self.accesses.last_mut() {
            // Allocations are never adjacent, so a joined range stays within one.
            Some(last)
                if (last.stamp, last.is_store, last.range.end)
                    == (stamp, is_store, range.start) =>
            {
                last.range.end = range.end
            }
            Some(last)
                if !is_store
                    && !last.is_store
                    && last.range.start <= range.start
                    && range.end <= last.range.end => {}
            _ if is_full => return Err(not_as_a_draft()),
            _ => self.accesses.push(Access { range, stamp, is_store }),
        }
        Ok(())
    }

    /// Whether every load saw what it would have, after the stores in `written` and its own. Adds those.
    pub fn holds_after(&self, written: &mut Ranges) -> bool {
        self.accesses.iter().all(|access| match access.is_store {
            true => {
                written.insert(access.range.clone());
                true
            }
            false => !written.overlap(&access.range),
        })
    }

    /// Does the stores, with stamps that are later by `delay`.
    pub fn apply(&self, memory: &mut Memory, delay: u32) -> Result<(), FaultKind> {
        let mut rest = &self.bytes[..];
        for Access { range, stamp, .. } in self.accesses.iter().filter(|access| access.is_store) {
            let (data, after) = rest.split_at((range.end - range.start) as usize);
            memory
                .write_stamped(range.start, data.len(), stamp.wrapping_add(delay))?
                .copy_from_slice(data);
            rest = after;
        }
        Ok(())
    }
}
