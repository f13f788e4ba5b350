//! The registers of one file that the budget leaves at each place of a block.

use std::ops::Range;

const CHUNK: usize = 8;
/// By place in a chunk: all ones from there on.
static FROM: [[i16; CHUNK]; CHUNK + 1] = {
    let (mut masks, mut at) = ([[0; CHUNK]; CHUNK + 1], 0);
    while at < CHUNK * CHUNK {
        masks[at / CHUNK][at % CHUNK] = -((at % CHUNK >= at / CHUNK) as i16);
        at += 1;
    }
    masks
};

/// In aligned chunks, each of which is one vector operation for the host.
#[derive(Default)]
pub(super) struct Room(Vec<[i16; CHUNK]>);

impl Room {
    pub fn fill(&mut self, count: usize, left: impl Iterator<Item = i16>) {
        self.0.resize(count.div_ceil(CHUNK), [0; CHUNK]);
        self.0.as_flattened_mut().iter_mut().zip(left).for_each(|(place, left)| *place = left);
    }

    /// Takes registers throughout `places`, which are not empty, or gives them back. Returns whether any place is left
    /// with fewer than none.
    #[inline(always)]
    pub fn take(&mut self, places: Range<usize>, registers: i16) -> bool {
        let (first, last) = (places.start / CHUNK, (places.end - 1) / CHUNK);
        let (mut inside, mut signs) = (FROM[places.start % CHUNK], [0; CHUNK]);
        let mut take = |chunk: &mut [i16; CHUNK], inside: [i16; CHUNK]| {
            for lane in 0..CHUNK {
                chunk[lane] -= registers & inside[lane];
                signs[lane] |= chunk[lane] & inside[lane];
            }
        };
        for chunk in &mut self.0[first..last] {
            take(chunk, std::mem::replace(&mut inside, FROM[0]));
        }
        let after = FROM[(places.end - 1) % CHUNK + 1];
        take(&mut self.0[last], std::array::from_fn(|lane| inside[lane] & !after[lane]));
        signs.into_iter().fold(0, |all, sign| all | sign) < 0
    }
}
