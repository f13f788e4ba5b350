//! Cuts the pieces of a group into the accesses that replace them.

use super::group::Group;
use super::{Action, Chunk, Merge, Piece};
use crate::{Access, Flags, Function, Space, Value};

/// The most bytes in an access, and the most unused bytes between two of its pieces.
#[derive(Clone, Copy)]
struct Limits {
    bytes: i32,
    gap: i32,
}

const SCALAR_LOAD: Limits = Limits { bytes: 64, gap: 16 };
/// What lies between its pieces may be changing.
const EXACT_SCALAR_LOAD: Limits = Limits { bytes: 64, gap: 0 };
const VECTOR_LOAD: Limits = Limits { bytes: 16, gap: 4 };
/// In instructions: between the starts of two pieces' lives, plus between their ends.
const MAX_DISTANCE: u32 = 600;
const STORE: Limits = Limits { bytes: 16, gap: 0 };

/// The best that any access of a group says about alignment: this offset gives a multiple of that.
#[derive(Clone, Copy)]
struct Alignment {
    offset: i32,
    log2: u8,
}

impl Alignment {
    fn at(self, offset: i32) -> u8 {
        self.log2.min((offset - self.offset).trailing_zeros() as u8)
    }

    /// The start of the aligned dword around an offset.
    fn dword_around(self, offset: i32) -> Option<i32> {
        (self.log2 >= 2).then(|| offset - ((offset - self.offset) & 3))
    }
}

/// The scalar load that covers `size` bytes, of which `count` pieces use `used`, if one is worth it.
/// Its size is a power of two, and more than is wanted only within the `readable` bytes.
fn scalar_size(readable: i32, size: i32, used: i32, count: usize) -> Option<i32> {
    let rounded = (size as u32).next_power_of_two() as i32;
    let is_dense = 2 * used >= rounded || (count > 2 && rounded <= 32);
    (is_dense && rounded <= size.max(readable)).then_some(rounded)
}

impl Merge {
    pub(super) fn cut(&mut self, function: &Function, group: &mut Group) {
        let access_of = |piece: &Piece| Access::from(function[piece.access].imm);
        let Some(best) = group.pieces.iter().map(access_of).max_by_key(|access| access.align_log2)
        else {
            return;
        };
        let alignment = Alignment { offset: best.offset, log2: best.align_log2 };
        let only = group.pieces[0].access;
        let is_alone = group.pieces.iter().all(|piece| piece.access == only);
        let is_whole = group.pieces.iter().map(|piece| usize::from(piece.bytes)).sum::<usize>()
            == best.bytes.into();
        if is_alone && is_whole && (best.bytes >= 4 || !group.base.is_invariant()) {
            return;
        }
        let limits = match group.stores {
            true => STORE,
            false if !self.is_scalar(function, group) => VECTOR_LOAD,
            false if group.base.is_invariant() => SCALAR_LOAD,
            false => EXACT_SCALAR_LOAD,
        };
        if group.stores {
            group.pieces.iter().for_each(|piece| self.actions[piece.access.index()] = Action::Drop);
            group.pieces.retain(|piece| piece.bytes != 0);
        }
        group
            .pieces
            .sort_unstable_by_key(|piece| (piece.offset, u8::MAX - piece.bytes, piece.access));
        let first_step = self.steps.len();
        let mut rest = &group.pieces[..];
        while let Some(first) = rest.first() {
            let (count, start, bytes) = self.next_chunk(function, group, rest, limits, alignment);
            let access = Access {
                offset: start,
                bytes: bytes as u8,
                align_log2: alignment.at(start),
                ..best
            };
            let mut flags = function[first.access].flags;
            flags.set(Flags::NO_WRAP, flags.contains(Flags::NO_WRAP) && start >= 0);
            self.add_chunk(access, flags, &rest[..count], group.stores);
            rest = &rest[count..];
        }
        self.steps[first_step..].sort_by_key(|step| step.access);
        for index in (first_step..self.steps.len()).rev() {
            self.actions[self.steps[index].access.index()] = Action::Steps(index as u32);
        }
    }

    fn add_chunk(&mut self, access: Access, flags: Flags, pieces: &[Piece], stores: bool) {
        let numbered =
            pieces.iter().map(|&piece| Piece { chunk: self.chunks.len() as u32, ..piece });
        let has_repeats = pieces.windows(2).any(|pair| pair[1].offset < pair[0].end());
        let first = self.pieces.len();
        if stores {
            self.steps.extend(numbered.max_by_key(|piece| piece.access));
            self.pieces.extend_from_slice(pieces);
        } else {
            self.steps.extend(numbered);
        }
        self.chunks.push(Chunk {
            access,
            flags,
            pieces: first..self.pieces.len(),
            loaded: Value::NONE,
            has_repeats,
        });
    }

    fn is_scalar(&mut self, function: &Function, group: &Group) -> bool {
        let base = group.base;
        if !base.flags.intersects(Flags::AS_AT_START)
            || base.flags.contains(Flags::MAY_OVERRUN)
            || !matches!(base.space, Space::Buffer | Space::Global)
        {
            return false;
        }
        let is_fixed = function[base.offset].is_constant();
        if is_fixed && (base.space == Space::Buffer || function.is_given_address(base.memory)) {
            return true;
        }
        if !std::mem::replace(&mut self.knows_divergence, true) {
            self.divergence.compute(function);
        }
        !self.divergence.is_divergent(base.offset) && !self.divergence.is_divergent(base.memory)
    }

    /// How many of the sorted pieces go into the next access, and its offset and size.
    fn next_chunk(
        &self,
        function: &Function,
        group: &Group,
        pieces: &[Piece],
        limits: Limits,
        alignment: Alignment,
    ) -> (usize, i32, i32) {
        let first = pieces[0];
        let is_scalar = limits.bytes == SCALAR_LOAD.bytes;
        let dword = alignment.dword_around(first.offset);
        let start = if first.bytes < 4 && !group.stores {
            dword.unwrap_or(first.offset)
        } else {
            first.offset
        };
        let is_aligned = dword == Some(start);
        // Only the scalar unit gains from widening a lone part of a dword.
        let mut best = if is_scalar && is_aligned {
            (1, start, i32::from(first.bytes).max(4))
        } else {
            (1, first.offset, first.bytes.into())
        };
        let readable = match group.base.space {
            _ if !group.base.is_invariant() => 0,
            Space::Buffer if !self.exact_loads => i32::MAX,
            Space::Buffer => pieces[pieces.len() - 1].end().saturating_sub(start),
            _ => 0,
        };
        let (mut end, mut used) = (first.end(), i32::from(first.bytes));
        for (count, piece) in (2..).zip(&pieces[1..]) {
            let (at, bytes) = (piece.offset - start, i32::from(piece.bytes));
            let is_repeated = (piece.offset, piece.bytes) == (first.offset, first.bytes);
            if is_repeated {
                best.0 = count;
                continue;
            }
            // A vector that is used whole is a descriptor or data, and wants aligned registers.
            let step = if is_scalar && bytes > 4 { bytes.min(16) } else { bytes.min(4) };
            let fits = piece.offset - end <= limits.gap
                && at + bytes <= limits.bytes.max(end - start)
                && at % step == 0;
            let is_regular = is_aligned || (bytes >= 4 && first.bytes >= 4);
            if !fits
                || !is_regular
                || !self.live_together(&first, piece)
                || self.may_wrap_between(function, group, start, piece, alignment)
            {
                break;
            }
            used += (piece.end() - end.max(piece.offset)).max(0);
            end = end.max(piece.end());
            let size = (end - start + 3) & !3;
            let size = match is_scalar {
                true => scalar_size(readable, size, used, count),
                false => (!group.stores || size == end - start).then_some(size),
            };
            best = size.map_or(best, |size| (count, start, size));
        }
        if best.0 > 1 || !is_scalar || first.offset - start + i32::from(first.bytes) <= best.2 {
            best
        } else {
            (1, first.offset, first.bytes.into())
        }
    }

    /// A merged load holds all its registers from its first use to its last.
    fn live_together(&self, a: &Piece, b: &Piece) -> bool {
        let last = |piece: &Piece| self.last_accesses[piece.access.index()].0;
        let distance = a.access.0.abs_diff(b.access.0) + last(a).abs_diff(last(b));
        distance <= MAX_DISTANCE
    }

    /// Whether an access from `start` could lie below zero while `piece` is in bounds.
    fn may_wrap_between(
        &self,
        function: &Function,
        group: &Group,
        start: i32,
        piece: &Piece,
        alignment: Alignment,
    ) -> bool {
        let inst = &function[piece.access];
        let within_alignment = piece.end() - start <= 1 << alignment.at(start);
        let in_one_access = Access::from(inst.imm).offset <= start;
        if group.base.space == Space::Global || within_alignment || in_one_access {
            return false;
        }
        (start < 0 && piece.offset >= 0)
            || (self.robust
                && group.base.space == Space::Buffer
                && !inst.flags.contains(Flags::NO_WRAP))
    }
}
