//! The registers of one file that the budget leaves at each place of a block.

use std::ops::Range;

const CHUNK: usize = 8;

/// In aligned chunks, each of which is one vector operation for the host.
#[derive(Default)]
pub(super) struct Room(Vec<[i16; CHUNK]>);

impl Room {
    pub fn fill(&mut self, count: usize, left: impl Iterator<Item = i16>) {
        self.0.resize(count.div_ceil(CHUNK), [0; CHUNK]);
        self.0.as_flattened_mut().iter_mut().zip(left).for_each(|(place, left)| *place = left);
    }

    /// Takes registers throughout `places`, or gives them back. Returns whether any place is left
    /// with fewer than none.
    #[inline(always)]
    pub fn take(&mut self, places: Range<usize>, registers: i16) -> bool {
        let chunks = &mut self.0[places.start / CHUNK..places.end.div_ceil(CHUNK)];
        let (mut start, length) = ((places.start % CHUNK) as i16, places.len() as u16);
        let mut signs = [0; CHUNK];
        for chunk in chunks {
            for (lane, (left, sign)) in (0..).zip(chunk.iter_mut().zip(&mut signs)) {
                let is_inside = -i16::from(((lane - start) as u16) < length);
                *left -= registers & is_inside;
                *sign |= *left & is_inside;
            }
            start -= CHUNK as i16;
        }
        signs.into_iter().fold(0, |all, sign| all | sign) < 0
    }
}
