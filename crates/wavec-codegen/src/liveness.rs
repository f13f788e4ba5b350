//! Live ranges with holes, for each unit, on the graph of its register file.
//!
//! One backward pass, after Wimmer and Franz (2010): what is live into a loop is live throughout it.
//! Place `i` is the moment after instruction `i`, so a result may take the register of an operand
//! that dies. A unit is never live before its first definition, although the wave can skip that.

use crate::Error;
use crate::mir::{Arg, File, Kind, Program, Temp};
use std::ops::Range;
use wavec_ir::limits;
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

#[derive(Clone, Copy)]
struct UnitState {
    first_def: u32,
    /// Its own number, unless its only definition is a copy.
    value: u32,
    /// While it is live in the current block: where the segment ends. Else 0.
    live_until: u32,
    written_twice: bool,
    /// Where it is next read, if that is in the current block.
    next_use: u32,
    /// Where its last segment ends.
    end: u32,
}

#[derive(Default)]
pub struct Liveness {
    pub segments: Vec<Segment>,
    /// The first segment of each unit.
    pub heads: Vec<u32>,
    states: Vec<UnitState>,
    /// The units that each copy writes and reads.
    copies: Vec<[u32; 2]>,
    /// For each block and file, its part of `live_in`.
    live_in_ranges: Vec<[Range<u32>; 2]>,
    live_in: Vec<u32>,
    live: [Vec<u32>; 2],
}

impl Liveness {
    #[inline]
    pub fn list(&self, head: u32) -> impl Iterator<Item = &Segment> {
        std::iter::successors(self.segments.get(head as usize), |segment| {
            self.segments.get(segment.next as usize)
        })
    }

    pub fn is_written_once(&self, unit: usize) -> bool {
        !self.states[unit].written_twice
    }

    /// The place from which a unit is dead for good.
    #[inline]
    pub fn end_of(&self, unit: usize) -> u32 {
        self.states[unit].end
    }

    pub fn compute(&mut self, program: &Program) -> Result<(), Error> {
        program.check_size()?;
        self.segments.clear();
        self.heads.clear();
        self.heads.resize(program.units.len(), NO_SEGMENT);
        self.live_in.clear();
        self.live_in_ranges.clear();
        self.live_in_ranges.resize(program.blocks.len(), [0..0, 0..0]);
        self.find_values(program);
        for block in (0..program.block_count()).rev() {
            self.visit(program, block);
            if self.live_in.len() > limits::LIVE_ENTRIES {
                return Err(Error::TooLarge(
                    "the values that are live across branches are past the limit",
                ));
            }
        }
        for pin in &program.pins {
            for unit in pin.temp.units() {
                self.heads[unit] = NO_SEGMENT;
                self.prepend(
                    unit,
                    program.place_of(pin.from)..program.place_of(pin.until),
                    unit as u32,
                );
            }
        }
        Ok(())
    }

    /// The registers in use at each place, by file.
    pub fn pressure(&self, program: &Program, pressure: &mut Vec<[i32; 2]>) {
        pressure.clear();
        pressure.resize(program.insts.len() + 1, [0; 2]);
        for (unit, &head) in self.heads.iter().enumerate() {
            let file = program.units[unit].temp.file as usize;
            for segment in self.list(head) {
                pressure[segment.start as usize][file] += 1;
                pressure[segment.end as usize][file] -= 1;
            }
        }
        let mut running = [0; 2];
        for change in pressure {
            running = [running[0] + change[0], running[1] + change[1]];
            *change = running;
        }
    }

    fn find_values(&mut self, program: &Program) {
        self.states.clear();
        self.states.extend((0..program.units.len() as u32).map(|value| UnitState {
            first_def: u32::MAX,
            value,
            live_until: 0,
            written_twice: false,
            next_use: 0,
            end: 0,
        }));
        self.copies.clear();
        for (place, inst) in program.insts.iter().enumerate() {
            if let (Kind::Copy, Arg::Temp(to), Arg::Temp(from)) =
                (inst.kind, inst.defs[0], inst.srcs[0])
            {
                self.copies.push([to.unit, from.unit]);
            }
            inst.for_each_def(|temp| {
                for state in &mut self.states[temp.units()] {
                    state.written_twice = state.first_def != u32::MAX;
                    state.first_def = state.first_def.min(place as u32);
                }
            });
        }
        for [to, from] in self.copies.iter().map(|units| units.map(|unit| unit as usize)) {
            if !self.states[to].written_twice && !program.units[from].whole_wave {
                self.states[to].value = self.states[from].value;
            }
        }
    }

    #[inline]
    fn prepend(&mut self, unit: usize, places: Range<u32>, value: u32) {
        self.states[unit].end = self.states[unit].end.max(places.end);
        match self.segments.get_mut(self.heads[unit] as usize) {
            Some(first) if first.start == places.end && first.value == value => {
                first.start = places.start
            }
            _ if places.is_empty() => {}
            _ => {
                self.segments.push(Segment {
                    start: places.start,
                    end: places.end,
                    next: self.heads[unit],
                    value,
                });
                self.heads[unit] = self.segments.len() as u32 - 1;
            }
        }
    }

    /// A temporary that dies at `place` keeps its registers `until` then.
    #[inline(always)]
    fn note_use(&mut self, temp: Temp, place: u32, until: u32) {
        for unit in temp.units() {
            let state = &mut self.states[unit];
            state.next_use = place;
            if state.live_until == 0 && state.first_def < place {
                state.live_until = until;
                self.live[temp.file as usize].push(unit as u32);
            }
        }
    }

    fn visit(&mut self, program: &Program, index: usize) {
        let (block, range) = (&program.blocks[index], program.block_range(index));
        let (start, end) = (range.start as u32, range.end as u32);
        for (file, successors) in
            [block.wave_successors, block.lane_successors].into_iter().enumerate()
        {
            self.live[file].clear();
            for successor in successors.into_iter().flatten() {
                let live_in = &self.live_in_ranges[program.block_of(successor)][file];
                for &unit in &self.live_in[live_in.start as usize..live_in.end as usize] {
                    let state = &mut self.states[unit as usize];
                    if state.live_until == 0 && state.first_def < end {
                        (state.live_until, state.next_use) = (end, end);
                        self.live[file].push(unit);
                    }
                }
            }
        }
        for place in range.rev() {
            let inst = &program.insts[place];
            let place = place as u32;
            let copied = inst.srcs[0].temp().filter(|from| {
                inst.kind == Kind::Copy && !program.units[from.unit as usize].whole_wave
            });
            inst.for_each_def(|temp| {
                // Reusing a dword that a load writes for nobody would wait for that load early.
                let awaited = if temp.dwords > 1 && inst.op.has(OpFlags::LOAD) {
                    let live =
                        self.states[temp.units()].iter().filter(|state| state.live_until != 0);
                    live.map(|state| state.next_use).min().unwrap_or(0)
                } else {
                    0
                };
                for unit in temp.units() {
                    let until = std::mem::take(&mut self.states[unit].live_until)
                        .max(awaited)
                        .max(place + 1);
                    let is_copy = inst.kind == Kind::Copy || inst.op == Op::v_readfirstlane_b32;
                    let value = match copied {
                        Some(from) => self.states[from.unit as usize].value,
                        // A phi's next value, which copies of its present one may outlive.
                        None if is_copy && self.states[unit].written_twice => !place,
                        None => self.states[unit].value,
                    };
                    self.prepend(unit, place..until, value);
                }
            });
            if program.writes_masks_early {
                inst.sources_beside_mask().for_each(|temp| self.note_use(temp, place, place + 1));
            }
            inst.for_each_use(&program.lists, |temp| self.note_use(temp, place, place));
        }
        let loop_end = block.loop_end.map(|label| program.place_of(label));
        for file in File::BOTH {
            let first = self.live_in.len() as u32;
            for at in 0..self.live[file as usize].len() {
                let unit = self.live[file as usize][at] as usize;
                let mut until = std::mem::take(&mut self.states[unit].live_until);
                if until == 0 {
                    continue;
                }
                if let Some(loop_end) = loop_end {
                    until = loop_end;
                    while let Some(inner) = self
                        .segments
                        .get(self.heads[unit] as usize)
                        .filter(|inner| inner.start < loop_end)
                    {
                        (until, self.heads[unit]) = (until.max(inner.end), inner.next);
                    }
                }
                self.prepend(unit, start..until, self.states[unit].value);
                self.live_in.push(unit as u32);
            }
            self.live_in_ranges[index][file as usize] = first..self.live_in.len() as u32;
        }
    }
}
