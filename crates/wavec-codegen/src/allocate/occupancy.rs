//! Which registers are taken at which places.

use std::ops::{BitOrAssign, Range};

#[derive(Clone, Copy, Default)]
pub struct RegisterSet([u64; 4]);

impl BitOrAssign for RegisterSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegisterSet) {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
    }
}

impl RegisterSet {
    #[inline]
    pub fn contains(&self, register: u32) -> bool {
        self.0[register as usize / 64] >> (register % 64) & 1 != 0
    }

    /// `by` is below 64.
    #[inline]
    pub fn shifted_down(self, by: u32) -> RegisterSet {
        let above = |index: usize| self.0.get(index + 1).map_or(0, |word| word << 1 << (63 - by));
        RegisterSet(std::array::from_fn(|index| self.0[index] >> by | above(index)))
    }

    /// The lowest multiple of `alignment` (1, 2 or 4) that is not in the set.
    #[inline]
    pub fn first_missing(&self, alignment: u32) -> Option<u32> {
        let multiples = u64::MAX / ((1 << alignment) - 1);
        let free = self.0.iter().map(|word| !word & multiples);
        free.zip((0..).step_by(64))
            .find(|&(word, _)| word != 0)
            .map(|(word, base)| base + word.trailing_zeros())
    }
}

const CHUNK: usize = 16;

#[derive(Clone, Copy, Default)]
struct Chunk {
    /// Taken at some place of the chunk.
    somewhere: RegisterSet,
    /// Taken at all of them, and not noted at the places themselves.
    throughout: RegisterSet,
}

#[derive(Default)]
pub struct Occupancy {
    places: Vec<RegisterSet>,
    chunks: Vec<Chunk>,
}

/// Each chunk that a range touches, with the places that it has there.
#[inline]
fn by_chunk(range: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    (range.start / CHUNK..range.end.div_ceil(CHUNK)).map(move |chunk| {
        (chunk, range.start.max(chunk * CHUNK)..range.end.min((chunk + 1) * CHUNK))
    })
}

impl Occupancy {
    pub fn clear(&mut self, places: usize) {
        self.places.clear();
        self.places.resize(places, RegisterSet::default());
        self.chunks.clear();
        self.chunks.resize(places.div_ceil(CHUNK), Chunk::default());
    }

    #[inline]
    pub fn occupy(&mut self, range: Range<usize>, register: u32) {
        let (word, bit) = (register as usize / 64 % 4, 1 << (register % 64));
        for (chunk, places) in by_chunk(range) {
            self.chunks[chunk].somewhere.0[word] |= bit;
            if places.len() == CHUNK {
                self.chunks[chunk].throughout.0[word] |= bit;
            } else {
                self.places[places].iter_mut().for_each(|set| set.0[word] |= bit);
            }
        }
    }

    /// Adds the registers that are taken anywhere in a range.
    #[inline]
    pub fn collect(&self, range: Range<usize>, taken: &mut RegisterSet) {
        for (chunk, places) in by_chunk(range) {
            if places.len() == CHUNK {
                *taken |= self.chunks[chunk].somewhere;
            } else {
                *taken |= self.chunks[chunk].throughout;
                self.places[places].iter().for_each(|&set| *taken |= set);
            }
        }
    }
}
