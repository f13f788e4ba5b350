//! Sets of units, a bit each. An operand's units lie within one word.

use crate::mir::Temp;
use std::ops::Range;

/// The index of the word with an operand's units, and their bits.
#[inline(always)]
pub fn word_of(temp: Temp) -> (usize, u64) {
    (temp.unit as usize / 64, ((1 << temp.dwords) - 1) << (temp.unit % 64))
}

#[inline(always)]
pub fn for_each_unit(word: usize, mut bits: u64, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(64 * word + bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// Makes `words` an empty set for so many units.
pub fn reset(words: &mut Vec<u64>, units: usize) {
    words.clear();
    words.resize(units / 64 + 1, 0);
}

/// A set that is walked in the time of its members, not of all units.
#[derive(Default)]
pub struct UnitSet {
    pub words: Vec<u64>,
    /// A bit for each word that may have members.
    touched: Vec<u64>,
}

impl UnitSet {
    pub fn reset(&mut self, units: usize) {
        reset(&mut self.words, units);
        reset(&mut self.touched, self.words.len());
    }

    /// Returns those that are new.
    #[inline(always)]
    pub fn insert(&mut self, word: usize, bits: u64) -> u64 {
        let before = self.words[word];
        self.words[word] = before | bits;
        if before == 0 {
            std::hint::cold_path();
            self.touched[word / 64] |= 1 << (word % 64);
        }
        bits & !before
    }

    /// Returns those that were members.
    #[inline(always)]
    pub fn remove(&mut self, word: usize, bits: u64) -> u64 {
        let members = self.words[word] & bits;
        self.words[word] ^= members;
        members
    }

    /// Visits the words that have members, in order, and replaces each with what `visit` returns.
    #[inline(always)]
    pub fn update(&mut self, mut visit: impl FnMut(usize, u64) -> u64) {
        for (index, touched) in self.touched.iter_mut().enumerate() {
            for_each_unit(index, *touched, |word| {
                let bits = &mut self.words[word];
                if *bits != 0 {
                    *bits = visit(word, *bits);
                }
                *touched &= !(u64::from(*bits == 0) << (word % 64));
            });
        }
    }
}

/// A set for each block, as its words that have members.
#[derive(Default)]
pub struct BlockSets {
    parts: Vec<Range<u32>>,
    words: Vec<(usize, u64)>,
}

impl BlockSets {
    pub fn reset(&mut self, blocks: usize) {
        self.parts.clear();
        self.parts.resize(blocks, 0..0);
        self.words.clear();
    }

    pub fn total_words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn get(&self, block: usize) -> &[(usize, u64)] {
        let part = &self.parts[block];
        &self.words[part.start as usize..part.end as usize]
    }

    /// Stores `set` less `excluded`, and empties it unless it `stays`.
    #[inline(always)]
    pub fn put(&mut self, block: usize, set: &mut UnitSet, excluded: &[u64], stays: bool) {
        let start = self.words.len() as u32;
        set.update(|word, bits| {
            let bits = bits & !excluded.get(word).unwrap_or(&0);
            if bits != 0 {
                self.words.push((word, bits));
            }
            if stays { bits } else { 0 }
        });
        self.parts[block] = start..self.words.len() as u32;
    }
}
