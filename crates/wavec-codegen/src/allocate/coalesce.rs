//! Merges the two sides of copies. The narrower temporary moves into the wider one, if none of its
//! dwords is live where the host's holds another value. Copies in deeper loops go first.

use crate::liveness::{NO_SEGMENT, Ranges};
use crate::mir::{Program, Temp};
use std::collections::HashSet;

/// Interference that takes more steps than this to find is remembered.
const LONG_SEARCH: u32 = 64;

#[derive(Default)]
pub struct Coalescing {
    /// The unit that each has moved into; itself if it has not moved.
    hosts: Vec<u32>,
    /// The units that have moved, in that order.
    guests: Vec<u32>,
    /// By unit: a segment of its list near the last copy that was tried. Copies come mostly in
    /// order, so going on from there keeps a long list from being walked for each.
    bookmarks: Vec<u32>,
    /// Lists that interfere, by their first segments. The phis after a wide switch would be
    /// compared again for each case.
    rivals: HashSet<[u32; 2]>,
}

/// The lists of two units, from where they may first overlap.
struct Overlap {
    /// The start of the list that begins first, and its last segment before the other begins.
    head: u32,
    before: u32,
    rests: [u32; 2],
}

impl Coalescing {
    #[inline]
    pub fn host(&mut self, mut unit: usize) -> usize {
        while self.hosts[unit] as usize != unit {
            self.hosts[unit] = self.hosts[self.hosts[unit] as usize];
            unit = self.hosts[unit] as usize;
        }
        unit
    }

    /// Gives each unit that has moved the register of its host.
    pub fn share_with_guests(&self, registers: &mut [u16]) {
        for &guest in self.guests.iter().rev() {
            registers[guest as usize] = registers[self.hosts[guest as usize] as usize];
        }
    }

    /// `admits` is asked about the two whole temporaries.
    pub fn run(
        &mut self,
        program: &Program,
        ranges: &mut Ranges,
        admits: impl Fn(Temp, Temp) -> bool,
    ) {
        self.hosts.clear();
        self.hosts.extend(0..program.units.len() as u32);
        self.guests.clear();
        self.rivals.clear();
        self.bookmarks.clear();
        self.bookmarks.resize(program.units.len(), NO_SEGMENT);
        ranges.copies.sort_unstable();
        for index in 0..ranges.copies.len() {
            if let Some((to, from)) = program.insts[ranges.copies[index] as u32 as usize].copied() {
                let units = [to, from].map(|temp| self.host(temp.unit as usize));
                if admits(program.units[units[0]].temp, program.units[units[1]].temp) {
                    self.try_merge(program, ranges, units);
                }
            }
        }
    }

    fn try_merge(&mut self, program: &Program, ranges: &mut Ranges, mut units: [usize; 2]) {
        units.sort_unstable_by_key(|&unit| program.units[unit].temp.dwords);
        let [guest, host] = units.map(|unit| program.units[unit].temp);
        let Some(offset) =
            (units[1] - host.unit as usize).checked_sub(units[0] - guest.unit as usize)
        else {
            return;
        };
        let fits = offset + usize::from(guest.dwords) <= host.dwords.into()
            && offset.is_multiple_of(guest.alignment() as usize);
        let stays_apart = program.units[units[0]].is_fixed
            || program.units[units[1]].is_fixed && !program.arguments.contains(&host);
        if guest == host
            || !fits
            || stays_apart
            || units.iter().any(|&unit| program.units[unit].whole_wave)
        {
            return;
        }
        let pairs = guest.units().zip(host.units().skip(offset));
        if pairs.clone().any(|(guest, host)| self.interfere(ranges, [guest, host])) {
            return;
        }
        for (guest, host) in pairs {
            self.hosts[guest] = host as u32;
            self.guests.push(guest as u32);
            let Overlap { head, before, rests: [a, b] } = self.overlap(ranges, [guest, host]);
            let merged = merge(ranges, a, b);
            ranges.heads[guest] = NO_SEGMENT;
            ranges.heads[host] = match ranges.segments.get_mut(before as usize) {
                Some(before) => {
                    before.next = merged;
                    head
                }
                None => merged,
            };
            self.bookmarks[host] = before;
        }
    }

    fn interfere(&mut self, ranges: &Ranges, units: [usize; 2]) -> bool {
        let heads = units.map(|unit| ranges.heads[unit]);
        if !self.rivals.is_empty() && self.rivals.contains(&heads) {
            return true;
        }
        let ([mut a, mut b], mut steps) = (self.overlap(ranges, units).rests, 0);
        while let (Some(x), Some(y)) =
            (ranges.segments.get(a as usize), ranges.segments.get(b as usize))
        {
            if x.start < y.end && y.start < x.end && x.value != y.value {
                self.rivals.extend((steps > LONG_SEARCH).then_some(heads));
                return true;
            }
            if x.end <= y.end {
                a = x.next
            } else {
                b = y.next
            }
            steps += 1;
        }
        false
    }

    fn overlap(&mut self, ranges: &Ranges, units: [usize; 2]) -> Overlap {
        let segment = |index: u32| ranges.segments.get(index as usize);
        let mut rests = units.map(|unit| ranges.heads[unit]);
        let starts = rests.map(|head| segment(head).map_or(u32::MAX, |first| first.start));
        let early = usize::from(starts[1] < starts[0]);
        let is_before = |index: u32| segment(index).is_some_and(|own| own.end <= starts[1 - early]);
        let (head, bookmark) = (rests[early], &mut self.bookmarks[units[early]]);
        let mut before = NO_SEGMENT;
        if is_before(*bookmark) {
            rests[early] = *bookmark;
        }
        while is_before(rests[early]) {
            before = rests[early];
            rests[early] = ranges.segments[before as usize].next;
        }
        *bookmark = before;
        Overlap { head, before, rests }
    }
}

/// Joins two sorted lists. Segments that overlap have one value, and become one segment.
fn merge(ranges: &mut Ranges, mut a: u32, mut b: u32) -> u32 {
    let segments = &mut ranges.segments;
    let (mut head, mut tail) = (NO_SEGMENT, NO_SEGMENT);
    while a != NO_SEGMENT || b != NO_SEGMENT {
        let start =
            |index: u32| segments.get(index as usize).map_or(u32::MAX, |segment| segment.start);
        if start(b) < start(a) {
            (a, b) = (b, a);
        }
        let (taken, segment) = (a, segments[a as usize]);
        a = segment.next;
        match segments.get_mut(tail as usize) {
            Some(last) if segment.start < last.end => {
                last.end = last.end.max(segment.end);
                last.next = NO_SEGMENT;
                continue;
            }
            Some(last) => last.next = taken,
            None => head = taken,
        }
        tail = taken;
        if b == NO_SEGMENT && segments.get(a as usize).is_none_or(|next| next.start >= segment.end)
        {
            break;
        }
        segments[tail as usize].next = NO_SEGMENT;
    }
    head
}
