//! Coarse shading: a lane stands for up to 2 x 2 pixels, and its mask has a nibble for each.

use std::collections::BTreeMap;

use super::RateCombiner;
use super::scan::QUAD;

/// The bits of each pixel in a coarse fragment's mask.
pub(super) const MAX_SAMPLES: usize = 4;

/// The logarithms of a fragment's width and height.
#[derive(Clone, Copy)]
pub(super) struct Rate(pub [u8; 2]);

impl Rate {
    pub fn combined(draw: [bool; 2], combiner: RateCombiner, primitive: [bool; 2]) -> Self {
        Self([0, 1].map(|axis| {
            u8::from(match combiner {
                RateCombiner::Keep => draw[axis],
                RateCombiner::Replace => primitive[axis],
                RateCombiner::Min => draw[axis] && primitive[axis],
                RateCombiner::Max => draw[axis] || primitive[axis],
            })
        }))
    }

    #[inline]
    pub fn is_coarse(self) -> bool {
        self.0 != [0; 2]
    }

    /// The first pixel of a lane's fragment, in the quad that starts at `first`.
    #[inline]
    pub fn pixel(self, first: [u32; 2], lane: usize) -> [u32; 2] {
        [0, 1].map(|axis| first[axis] + (QUAD[lane][axis] << self.0[axis]))
    }

    /// The pixel and the sample behind one bit of the mask of the fragment at `first`.
    #[inline]
    pub fn sample(self, first: [u32; 2], bit: usize) -> ([u32; 2], usize) {
        match self.is_coarse() {
            true => (Self([0; 2]).pixel(first, bit / MAX_SAMPLES), bit % MAX_SAMPLES),
            false => (first, bit),
        }
    }

    /// The mask of a fragment whose pixels all have these samples.
    #[inline]
    pub fn in_each_pixel(self, samples: u16) -> u16 {
        let [wide, high] = self.0.map(u16::from);
        samples * (1 | wide << MAX_SAMPLES) * (1 | high << (2 * MAX_SAMPLES))
    }

    /// Joins quads of pixels, each with its first pixel and its masks, into quads of fragments.
    pub fn join(self, quads: &[([u32; 2], [u16; 4])]) -> BTreeMap<[u32; 2], [u16; 4]> {
        let mut joined = BTreeMap::<_, [u16; 4]>::new();
        for &(first, masks) in quads {
            for (lane, mask) in masks.into_iter().enumerate().filter(|&(_, mask)| mask != 0) {
                let pixel = Self([0; 2]).pixel(first, lane);
                let fragment = [0, 1].map(|axis| pixel[axis] >> self.0[axis]);
                let origin = [0, 1].map(|axis| (fragment[axis] & !1) << self.0[axis]);
                let [x, y] = [0, 1].map(|axis| pixel[axis] - (fragment[axis] << self.0[axis]));
                let lane = fragment[0] % 2 + fragment[1] % 2 * 2;
                joined.entry(origin).or_default()[lane as usize] |=
                    mask << (MAX_SAMPLES * (x + 2 * y) as usize);
            }
        }
        joined
    }
}
