//! Which registers are taken at which places.

use std::ops::Range;
use wavec_isa::Gpu;

const REGISTERS: usize = Gpu::MAX_VGPRS as usize;
const ROW_PLACES: usize = u64::BITS as usize;

/// A row has a word for each register, with a bit for each place. Most ranges lie within one row,
/// and looking for a free register then reads neighbouring words.
#[derive(Default)]
pub struct Taken {
    rows: Vec<[u64; REGISTERS]>,
    /// No register from this one on is taken anywhere.
    untouched: usize,
}

/// The places of its row from a range's start on, and those up to its end. It is not empty.
#[inline(always)]
fn edges(range: &Range<usize>) -> (u64, u64) {
    (u64::MAX << (range.start % ROW_PLACES), u64::MAX >> (range.end.wrapping_neg() % ROW_PLACES))
}

#[inline(always)]
fn rows_of(range: &Range<usize>) -> (usize, usize) {
    (range.start / ROW_PLACES, (range.end - 1) / ROW_PLACES)
}

impl Taken {
    pub fn clear(&mut self, places: usize) {
        let rows = places.div_ceil(ROW_PLACES);
        self.rows.truncate(rows);
        self.rows.iter_mut().for_each(|row| row[..self.untouched].fill(0));
        self.rows.resize(rows, [0; REGISTERS]);
        self.untouched = 0;
    }

    #[inline(always)]
    pub fn occupy(&mut self, range: Range<usize>, register: u8) {
        let ((first, last), (mut places, until_end)) = (rows_of(&range), edges(&range));
        for row in first..last {
            self.rows[row][usize::from(register)] |= std::mem::replace(&mut places, u64::MAX);
        }
        self.rows[last][usize::from(register)] |= places & until_end;
        self.untouched = self.untouched.max(usize::from(register) + 1);
    }

    #[inline(always)]
    pub fn is_free(&self, range: Range<usize>, register: u8) -> bool {
        let ((first, last), (mut places, until_end)) = (rows_of(&range), edges(&range));
        for row in first..last {
            if self.rows[row][usize::from(register)] & std::mem::replace(&mut places, u64::MAX) != 0
            {
                return false;
            }
        }
        self.rows[last][usize::from(register)] & places & until_end == 0
    }

    /// Whether [`Self::candidate`] sees all of a range.
    #[inline]
    pub fn is_short(range: Range<usize>) -> bool {
        let (first, last) = rows_of(&range);
        last - first < 2
    }

    /// The first of the registers `from`, `from + step` and so on that is free in as much of a
    /// range as its first and last rows hold.
    #[inline(always)]
    pub fn candidate(&self, range: Range<usize>, mut from: usize, step: usize) -> Option<usize> {
        let ((first, last), (from_start, until_end)) = (rows_of(&range), edges(&range));
        let (early, late) = (&self.rows[first], &self.rows[last]);
        if first == last {
            while early.get(from)? & from_start & until_end != 0 {
                from += step;
            }
        } else {
            while early.get(from)? & from_start | late[from] & until_end != 0 {
                from += step;
            }
        }
        Some(from)
    }
}
