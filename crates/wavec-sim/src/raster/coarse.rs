//! Coarse shading: a lane stands for up to 2 x 2 pixels, and its mask has a bit for each.

use std::collections::BTreeMap;

use super::scan::QUAD;
use crate::wave::lanes_of;

/// The logarithms of a fragment's width and height.
#[derive(Clone, Copy)]
pub(super) struct Rate(pub [u8; 2]);

impl Rate {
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
            true => ([0, 1].map(|axis| first[axis] + QUAD[bit][axis]), 0),
            false => (first, bit),
        }
    }

    /// Joins quads of pixels, each with its first pixel and its masks, into quads of fragments.
    pub fn join(self, quads: &[([u32; 2], [u8; 4])]) -> BTreeMap<[u32; 2], [u8; 4]> {
        let mut joined = BTreeMap::<_, [u8; 4]>::new();
        for &(first, masks) in quads {
            let covered = masks.iter().rev().fold(0, |lanes, &mask| lanes << 1 | u64::from(mask));
            for pixel in lanes_of(covered).map(|lane| Self([0; 2]).pixel(first, lane)) {
                let fragment = [0, 1].map(|axis| pixel[axis] >> self.0[axis]);
                let origin = [0, 1].map(|axis| (fragment[axis] & !1) << self.0[axis]);
                let [x, y] = [0, 1].map(|axis| pixel[axis] - (fragment[axis] << self.0[axis]));
                let lane = fragment[0] % 2 + fragment[1] % 2 * 2;
                joined.entry(origin).or_default()[lane as usize] |= 1 << (x + 2 * y);
            }
        }
        joined
    }
}
