//! Which registers are taken at which places.

use std::ops::Range;
use wavec_isa::Gpu;

const REGISTERS: usize = Gpu::MAX_VGPRS as usize;
const ROW_PLACES: usize = u64::BITS as usize;

/// A row has a word for each register, with a bit for each place. Most ranges lie within one row,
/// and looking for a free register then reads neighbouring words.
#[derive(Default)]
pub struct Occupancy {
    rows: Vec<[u64; REGISTERS]>,
    /// No register from this one on is taken anywhere.
    untouched: usize,
}

/// Each row that a range touches, with the places that it has there. The range is not empty.
#[inline]
fn by_row(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (range.start / ROW_PLACES, (range.end - 1) / ROW_PLACES);
    let from_start = u64::MAX << (range.start % ROW_PLACES);
    let until_end = u64::MAX >> (ROW_PLACES - 1 - (range.end - 1) % ROW_PLACES);
    (first..last + 1).map(move |row| {
        let (from, until) = (row == first, row == last);
        (row, if from { from_start } else { !0 } & if until { until_end } else { !0 })
    })
}

impl Occupancy {
    pub fn clear(&mut self, places: usize) {
        let rows = places.div_ceil(ROW_PLACES);
        self.rows.truncate(rows);
        self.rows.iter_mut().for_each(|row| row[..self.untouched].fill(0));
        self.rows.resize(rows, [0; REGISTERS]);
        self.untouched = 0;
    }

    #[inline]
    pub fn occupy(&mut self, range: Range<usize>, register: usize) {
        by_row(range).for_each(|(row, places)| self.rows[row][register] |= places);
        self.untouched = self.untouched.max(register + 1);
    }

    #[inline]
    pub fn is_free(&self, range: Range<usize>, register: usize) -> bool {
        by_row(range).all(|(row, places)| self.rows[row][register] & places == 0)
    }

    #[inline]
    pub fn is_one_row(range: Range<usize>) -> bool {
        range.start / ROW_PLACES == (range.end - 1) / ROW_PLACES
    }

    /// The registers, in order, that are free in as much of a range as its first row holds.
    #[inline]
    pub fn candidates(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let (row, places) = by_row(range).next().unwrap_or_default();
        let registers = self.rows[row].iter().enumerate();
        registers.filter(move |&(_, taken)| taken & places == 0).map(|(register, _)| register)
    }
}
