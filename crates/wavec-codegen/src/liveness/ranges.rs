//! Live ranges with holes, for each unit, in the present order of the instructions.
//!
//! A result may take the register of an operand that dies, unless it is early-clobber.

use super::Liveness;
use super::units::{self, for_each_unit};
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
    /// The copies within a file: the place, and above it a rank, which is lower in deeper loops.
    pub copies: Vec<u64>,
    /// By unit: its own number, unless its only definition is a copy. One that is taken over gets a
    /// new number at each definition.
    values: Vec<u32>,
    /// The numbers that those definitions have replaced.
    former_values: Vec<u32>,
    reads: Vec<Reads>,
    /// A bit for each unit that is live before the block boundary at hand.
    wanted: Vec<u64>,
}

/// Where a unit is read after the place that the pass has reached.
#[derive(Clone, Copy)]
struct Reads {
    /// The end of its segment, or 0 if it is not live.
    end: u32,
    /// The next read of an operand that starts with it.
    next: u32,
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

/// The unit that an instruction gives its next phi.
#[inline(always)]
fn taken_over_by(program: &Program, inst: &Inst) -> Option<usize> {
    let unit = inst.defs[0].temp().filter(|_| is_phi_source(inst))?.unit as usize;
    program.units[unit].is_taken_over.then_some(unit)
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
        self.heads.clear();
        self.heads.resize(count, NO_SEGMENT);
        self.reads.clear();
        self.reads.resize(count, Reads { end: 0, next: u32::MAX });
        units::reset(&mut self.wanted, count);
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
                if let Some(unit) = taken_over_by(program, inst) {
                    let value = program.units.len() as u32 + place;
                    self.former_values.push(std::mem::replace(&mut self.values[unit], value));
                }
                let Some((to, from)) = inst.copied() else { continue };
                if liveness.is_written_once(to) && hands_on_value(program, liveness, from) {
                    self.values[to.unit as usize] = self.values[from.unit as usize];
                }
                if to.file == from.file {
                    // A chain of phis that is cut costs moves on every path, and not just on one.
                    let has_plain_side =
                        liveness.is_written_once(to) || liveness.is_written_once(from);
                    let rank = u64::from(!depth) << 1 | u64::from(has_plain_side);
                    self.copies.push(rank << u32::BITS | u64::from(place));
                }
            }
        }
    }

    /// Goes from the start of a block to the end of the one before.
    fn cross(&mut self, program: &Program, liveness: &Liveness, block: usize) {
        let place = program.blocks[block].start;
        let live_out = liveness.live_out.get(block - 1);
        live_out.iter().for_each(|&(word, bits)| self.wanted[word] = bits);
        for &(word, bits) in liveness.live_in.get(block) {
            // What has several definitions may come from another than the one before.
            let stays = bits & self.wanted[word] & !liveness.rewritten[word];
            self.wanted[word] ^= stays;
            for_each_unit(word, bits ^ stays, |unit| {
                let end = std::mem::take(&mut self.reads[unit].end);
                self.prepend(unit, place..end, self.values[unit])
            });
        }
        for &(word, _) in live_out {
            let opened = std::mem::take(&mut self.wanted[word]);
            for_each_unit(word, opened, |unit| self.reads[unit].end = place);
        }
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
        let reads = &mut self.reads[temp.units()];
        reads[0].next = until;
        reads.iter_mut().for_each(|reads| reads.end = reads.end.max(until));
    }

    /// Reusing a dword that a load writes for nobody would wait for that load early, so it stays
    /// taken until another is read.
    fn hold_unread_dwords(&mut self, loaded: Temp, block_end: u32) {
        let reads = &mut self.reads[loaded.units()];
        if reads.iter().any(|reads| reads.end != 0) {
            let first_use = reads.iter().fold(block_end, |first, reads| first.min(reads.next));
            reads.iter_mut().filter(|reads| reads.end == 0).for_each(|reads| reads.end = first_use);
        }
    }

    #[inline(always)]
    fn step(&mut self, program: &Program, liveness: &Liveness, inst: &Inst, place: u32, end: u32) {
        inst.for_each_def(
            #[inline(always)]
            |temp| {
                if temp.dwords > 1 && inst.op.has(OpFlags::LOAD) {
                    self.hold_unread_dwords(temp, end);
                }
                let given = match liveness.is_written_once(temp) {
                    true => None,
                    false => match inst.copied() {
                        Some((_, from)) if hands_on_value(program, liveness, from) => {
                            Some(self.values[from.unit as usize])
                        }
                        // A phi's next value, which copies of its present one may outlive.
                        _ => is_phi_source(inst).then_some(!place),
                    },
                };
                for unit in temp.units() {
                    let until = std::mem::take(&mut self.reads[unit].end).max(place + 1);
                    self.prepend(unit, place..until, given.unwrap_or(self.values[unit]));
                }
            },
        );
        if let Some(unit) = taken_over_by(program, inst) {
            self.values[unit] = self.former_values.pop().unwrap_or(unit as u32);
        }
        if inst.traits.intersects(Traits::EARLY) {
            inst.late_sources().for_each(|temp| self.note_use(temp, place + 1));
        }
        inst.for_each_use_or_blank(
            &program.lists,
            #[inline(always)]
            |temp| self.note_use(temp, place),
        );
    }
}
