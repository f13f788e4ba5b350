//! Finds which pixel waves of an ordered draw cover the same pixels or samples.

use std::collections::HashMap;

use super::pixel::Quad;
use super::scan::QUAD;
use crate::interlock::{Section, WAVE_IDS};
use crate::registers::{RegisterFile, db_shader_control as db};
use crate::wave::lanes_of;

/// No quad straddles two tiles of this many pixels each way.
const TILE: u32 = 8;

pub(super) struct Overlaps {
    /// So many bits of a sample's number do not tell it from its neighbours.
    shared_bits: u32,
    /// By tile and layer, then by pixel and group of samples.
    tiles: HashMap<([u32; 2], u32), Vec<[u32; 8]>>,
    /// The number of the wave that is being filled, and the newest that it overlaps so far.
    open: u32,
    overlapped: Option<u32>,
}

impl Overlaps {
    /// `None` unless the draw is ordered.
    pub fn new(registers: &RegisterFile, samples: u32) -> Option<Self> {
        // A generation has only one of the two.
        let rate = registers.get(db::POPS_OVERLAP_NUM_SAMPLES)
            + registers.get(db::OVERRIDE_INTRINSIC_RATE);
        registers.flag(db::PRIMITIVE_ORDERED_PIXEL_SHADER).then(|| Self {
            shared_bits: samples.ilog2().saturating_sub(rate),
            tiles: HashMap::new(),
            open: 0,
            overlapped: None,
        })
    }

    /// Calls `visit` with the newest wave at each place that the quad covers, plus one.
    fn for_each_place(&mut self, quad: &Quad, layer: u32, mut visit: impl FnMut(&mut u32)) {
        let tile = (quad.pixel(0).map(|at| at / TILE), layer);
        let tile = self
            .tiles
            .entry(tile)
            .or_insert_with(|| vec![Default::default(); (TILE * TILE) as usize]);
        for lane in 0..QUAD.len() {
            for bit in lanes_of(quad.live[lane].into()) {
                let ([x, y], sample) = quad.rate.sample(quad.pixel(lane), bit);
                visit(&mut tile[(y % TILE * TILE + x % TILE) as usize][sample >> self.shared_bits]);
            }
        }
    }

    /// Whether the quad must go into another wave than the open one.
    pub fn collides(&mut self, quad: &Quad, layer: u32) -> bool {
        let (own, mut collides) = (self.open + 1, false);
        self.for_each_place(quad, layer, |wave| collides |= *wave == own);
        collides
    }

    pub fn add(&mut self, quad: &Quad, layer: u32) {
        let (own, mut newest) = (self.open + 1, 0);
        self.for_each_place(quad, layer, |wave| {
            if *wave != own {
                newest = newest.max(std::mem::replace(wave, own));
            }
        });
        self.overlapped = self.overlapped.max(newest.checked_sub(1));
    }

    pub fn close_wave(&mut self) -> Section {
        let number = self.open;
        self.open += 1;
        // The hardware has fewer waves in flight than IDs.
        Section::new(number, self.overlapped.take().filter(|other| number - other < WAVE_IDS / 2))
    }
}
