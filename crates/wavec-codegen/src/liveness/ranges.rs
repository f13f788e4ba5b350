//! Live ranges with holes, for each unit, in the present order of the instructions.
//!
//! A result may take the register of an operand that dies, unless it is early-clobber.

use super::Liveness;
use super::units::{self, UnitSet, for_each_unit, word_of};
use crate::mir::{Inst, Kind, Program, Temp, Traits};
use std::ops::Range;
use wavec_isa::{Op, OpFlags};

pub const NO_SEGMENT: u32 = u32::MAX;

/// Places `start..end`, in a list that is sorted by `start`.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    pub next: u32,
    /// Segments with the same value hold the same bits wherever they overlap.
    pub value: u32,
}

impl Segment {
    #[inline]
    pub fn places(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Default)]
pub struct Ranges {
    pub segments: Vec<Segment>,
    /// The first segment of each unit.
    pub heads: Vec<u32>,
    /// The copies within a file: (loop depth inverted, place).
    pub copies: Vec<(u8, u32)>,
    /// By unit: its own number, unless its only definition is a copy.
    values: Vec<u32>,
    /// The units that are live at the place that the pass has reached, and where each then ends.
    open: UnitSet,
    ends: Vec<u32>,
    /// By unit: where an operand that starts with it is next read.
    next_uses: Vec<u32>,
    scratch: Vec<u64>,
}

/// Whether a copy of `source` holds the same bits as `source` for as long as both are live.
#[inline]
fn hands_on_value(program: &Program, liveness: &Liveness, source: Temp) -> bool {
    !program.units[source.unit as usize].whole_wave
        && (!program.reuses_temps[source.file as usize] || liveness.is_written_once(source))
}

/// A copy, or the marker of an undefined value. That of a loop's header changes nothing.
fn is_phi_source(inst: &Inst) -> bool {
    let is_undefined = inst.kind == Kind::Define && !inst.traits.contains(Traits::BOUNDARY);
    inst.kind == Kind::Copy || inst.op == Op::v_readfirstlane_b32 || is_undefined
}

impl Ranges {
    #[inline]
    pub fn list(&self, head: u32) -> impl Iterator<Item = &Segment> {
        let mut next = head;
        std::iter::from_fn(move || {
            self.segments.get(next as usize).inspect(|segment| next = segment.next)
        })
    }

    pub fn compute(&mut self, program: &Program, liveness: &Liveness) {
        let count = program.units.len();
        self.segments.clear();
        for table in [&mut self.heads, &mut self.next_uses] {
            table.clear();
            table.resize(count, NO_SEGMENT);
        }
        self.ends.resize(count, 0);
        self.open.reset(count);
        units::reset(&mut self.scratch, count);
        self.find_values(program, liveness);
        for block in (0..program.block_count()).rev() {
            self.cross(program, liveness, block + 1);
            let range = program.block_range(block);
            let end = range.end as u32;
            for (inst, place) in
                program.insts[range.clone()].iter().zip(range.start as u32..end).rev()
            {
                self.step(program, liveness, inst, place, end);
            }
        }
        for pin in &program.pins {
            for unit in pin.temp.units() {
                self.heads[unit] = NO_SEGMENT;
                let places = program.place_of(pin.from)..program.place_of(pin.until);
                self.prepend(unit, places, unit as u32);
            }
        }
    }

    fn find_values(&mut self, program: &Program, liveness: &Liveness) {
        self.values.clear();
        self.values.extend(0..program.units.len() as u32);
        self.copies.clear();
        for block in 0..program.block_count() {
            let (range, depth) = (program.block_range(block), program.blocks[block].loop_depth);
            for (inst, place) in program.insts[range.clone()].iter().zip(range.start as u32..) {
                let Some((to, from)) = inst.copied() else { continue };
                if liveness.is_written_once(to) && hands_on_value(program, liveness, from) {
                    self.values[to.unit as usize] = self.values[from.unit as usize];
                }
                if to.file == from.file {
                    self.copies.push((!depth, place));
                }
            }
        }
    }

    /// Goes from the start of a block to the end of the one before.
    fn cross(&mut self, program: &Program, liveness: &Liveness, block: usize) {
        let place = program.blocks[block].start;
        let (mut open, mut wanted) =
            (std::mem::take(&mut self.open), std::mem::take(&mut self.scratch));
        let (live_out, mut live_in) =
            (liveness.live_out.get(block - 1), liveness.live_in.get(block));
        live_out.iter().for_each(|&(word, bits)| wanted[word] = bits);
        open.update(|word, bits| {
            while live_in.first().is_some_and(|first| first.0 < word) {
                live_in = &live_in[1..];
            }
            // The others are read before their first definition.
            let bits =
                bits & live_in.first().filter(|first| first.0 == word).map_or(0, |first| first.1);
            // What has several definitions may come from another than the one before.
            let stays = bits & wanted[word] & !liveness.rewritten[word];
            for_each_unit(word, bits ^ stays, |unit| {
                self.prepend(unit, place..self.ends[unit], self.values[unit])
            });
            stays
        });
        for &(word, bits) in live_out {
            wanted[word] = 0;
            for_each_unit(word, open.insert(word, bits), |unit| self.ends[unit] = place);
        }
        (self.open, self.scratch) = (open, wanted);
    }

    #[inline(always)]
    fn prepend(&mut self, unit: usize, places: Range<u32>, value: u32) {
        let head = &mut self.heads[unit];
        match self.segments.get_mut(*head as usize) {
            Some(first) if first.start == places.end && first.value == value => {
                first.start = places.start
            }
            _ if places.is_empty() => {}
            _ => {
                let next = std::mem::replace(head, self.segments.len() as u32);
                self.segments.push(Segment { start: places.start, end: places.end, next, value });
            }
        }
    }

    /// A temporary that dies here keeps its registers `until` then.
    #[inline(always)]
    fn note_use(&mut self, temp: Temp, until: u32) {
        let (word, bits) = word_of(temp);
        match self.open.insert(word, bits) {
            0 => {}
            _ if temp.dwords == 1 => self.ends[temp.unit as usize] = until,
            dying => for_each_unit(word, dying, |unit| self.ends[unit] = until),
        }
    }

    #[inline(always)]
    fn step(&mut self, program: &Program, liveness: &Liveness, inst: &Inst, place: u32, end: u32) {
        inst.for_each_def(
            #[inline(always)]
            |temp| {
                let (word, bits) = word_of(temp);
                let read = self.open.remove(word, bits);
                if read != bits {
                    // Reusing a dword that a load writes for nobody would wait for that load early.
                    let first_use = self.next_uses[temp.units()].iter().fold(end, |a, &b| a.min(b));
                    let awaited =
                        if read != 0 && inst.op.has(OpFlags::LOAD) { first_use } else { 0 };
                    for_each_unit(word, bits ^ read, |unit| {
                        self.ends[unit] = awaited.max(place + 1)
                    });
                }
                let given = match inst.copied() {
                    _ if liveness.rewritten[word] & bits == 0 => None,
                    Some((_, from)) if hands_on_value(program, liveness, from) => {
                        Some(self.values[from.unit as usize])
                    }
                    // A phi's next value, which copies of its present one may outlive.
                    _ => is_phi_source(inst).then_some(!place),
                };
                for unit in temp.units() {
                    let until = self.ends[unit].max(place + 1);
                    self.prepend(unit, place..until, given.unwrap_or(self.values[unit]));
                }
            },
        );
        if inst.traits.intersects(Traits::EARLY) {
            inst.late_sources().for_each(|temp| self.note_use(temp, place + 1));
        }
        inst.for_each_use(
            &program.lists,
            #[inline(always)]
            |temp| {
                self.next_uses[temp.unit as usize] = place;
                self.note_use(temp, place)
            },
        );
    }
}
