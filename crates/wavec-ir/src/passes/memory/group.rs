//! Finds the accesses that may move next to each other.

use super::{Action, Merge, Piece, stored};
use crate::analysis::Uses;
use crate::{Access, Class, Family, Flags, Function, Inst, Op, Space, Value};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_OPEN_GROUPS: usize = 24;
const MAX_PIECES: usize = 128;
/// Larger constant offsets are left alone, so that no sum of them overflows.
const MAX_OFFSET: u32 = 1 << 30;

/// An address without its constant offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Base {
    pub space: Space,
    /// The descriptor or the 64-bit address, if there is one.
    pub memory: Value,
    pub offset: Value,
    pub object: u16,
    pub flags: Flags,
}

pub(super) struct Group {
    pub base: Base,
    pub stores: bool,
    pub pieces: SmallVec<[Piece; 8]>,
    /// For loads: what has been stored through the same base since the first.
    overwritten: Option<Range<i32>>,
}

impl Base {
    fn of(inst: &Inst) -> Option<Base> {
        // An atomic has no fixed operand count.
        let (space, at) = (inst.op.arity().and(inst.op.space())?, inst.op.offset_operand()?);
        if !matches!(inst.op.family(), Family::Memory(_)) {
            return None;
        }
        let (memory, offset) = (if at == 0 { Value::NONE } else { inst.args[0] }, inst.args[at]);
        let access = Access::from(inst.imm);
        let base = Base {
            space,
            memory,
            offset,
            object: access.object,
            flags: inst.flags - Flags::NO_WRAP,
        };
        (!inst.flags.contains(Flags::VOLATILE) && access.offset.unsigned_abs() < MAX_OFFSET)
            .then_some(base)
    }

    pub fn is_invariant(&self) -> bool {
        self.flags.contains(Flags::INVARIANT)
    }

    fn is_device(&self) -> bool {
        matches!(self.space, Space::Buffer | Space::Global)
    }

    fn may_alias(&self, other: &Base) -> bool {
        let distinct = self.object != other.object
            && ![self.object, other.object].contains(&Access::UNKNOWN_OBJECT);
        if self.is_invariant() || other.is_invariant() {
            false
        } else if self.is_device() && other.is_device() {
            !(distinct && (self.flags & other.flags).contains(Flags::RESTRICT))
        } else {
            self.space == other.space && !distinct
        }
    }
}

fn overlap(a: &Range<i32>, b: &Range<i32>) -> bool {
    a.start < b.end && b.start < a.end
}

fn span(inst: &Inst) -> Range<i32> {
    let access = Access::from(inst.imm);
    access.offset..access.offset + i32::from(access.bytes)
}

impl Merge {
    pub fn plan(&mut self, function: &Function, uses: &Uses, robust: bool, exact_loads: bool) {
        (self.robust, self.exact_loads) = (robust, exact_loads);
        (self.knows_divergence, self.has_idle_stores) = (false, false);
        self.pieces.clear();
        self.chunks.clear();
        self.steps.clear();
        self.actions.clear();
        self.actions.resize(function.insts.len(), Action::Copy);
        self.find_used_dwords(function, uses);
        for (at, inst) in function.values().zip(&function.insts) {
            if inst.is_pure() || !uses.is_live(at) {
                continue;
            }
            match (Base::of(inst), inst.op.class()) {
                (Some(base), Class::Load) => self.add_load(function, uses, at, base),
                (Some(base), _) if self.is_idle_store(function, at, base) => {
                    (self.actions[at.index()], self.has_idle_stores) = (Action::Drop, true);
                }
                (Some(base), _) => self.add_store(function, at, base),
                (_, Class::Structure) => self.close_groups(function, |_| true),
                _ if exact_loads && matches!(inst.op, Op::Demote | Op::Terminate) => {
                    self.close_groups(function, |_| true)
                }
                (_, Class::Convergent) => {}
                _ if inst.flags.contains(Flags::INVARIANT) => {}
                // What follows may be mapped only for the lanes that go on.
                _ if inst.op.ends_fragments() => self.close_groups(function, |group| {
                    let Base { space, memory, .. } = group.base;
                    !group.base.is_invariant()
                        || space == Space::Global && !function.is_given_address(memory)
                }),
                _ => self.close_groups(function, |group| !group.base.is_invariant()),
            }
        }
        self.close_groups(function, |_| true);
    }

    fn find_used_dwords(&mut self, function: &Function, uses: &Uses) {
        self.last_accesses.clear();
        self.last_accesses.extend(function.values());
        self.used.clear();
        self.used.resize(function.insts.len(), 0);
        self.last_quad_user = None;
        for (at, inst) in function.values().zip(&function.insts) {
            if inst.op != Op::Extract && inst.op.is_arithmetic() {
                continue;
            }
            if inst.needs_quads() {
                self.last_quad_user = Some(at);
            }
            if inst.op == Op::Extract && uses.is_live(at) {
                self.used[inst.args[0].index()] += 1 << 16;
                self.used[inst.args[0].index()] |= 1 << inst.imm;
            } else if matches!(inst.op.class(), Class::Load | Class::Effect) {
                for descriptor in function.args(at).iter().take(2) {
                    self.last_accesses[descriptor.index()] = at;
                }
            }
        }
    }

    fn close_groups(&mut self, function: &Function, mut closes: impl FnMut(&mut Group) -> bool) {
        let mut index = 0;
        while let Some(group) = self.groups.get_mut(index) {
            if closes(group) {
                let mut group = self.groups.remove(index);
                self.cut(function, &mut group);
            } else {
                index += 1;
            }
        }
    }

    fn add_load(&mut self, function: &Function, uses: &Uses, load: Value, base: Base) {
        let wanted = span(&function[load]);
        if !base.is_invariant() {
            if let Some(store) = self.supplier(function, base, &wanted) {
                self.actions[load.index()] = Action::Forward(store);
                return;
            }
            self.close_groups(function, |group| match (group.base == base, group.stores) {
                (true, true) => {
                    group.pieces.iter().any(|piece| overlap(&(piece.offset..piece.end()), &wanted))
                }
                (true, false) => {
                    group.overwritten.as_ref().is_some_and(|stored| overlap(stored, &wanted))
                }
                (false, stores) => stores && group.base.may_alias(&base),
            });
        }
        let (used, bytes) = (self.used[load.index()], wanted.len() as u8);
        let group = self.group_for(function, base, false);
        let piece = Piece { access: load, dword: 0, bytes, offset: wanted.start, chunk: 0 };
        if used >> 16 != uses.count(load) {
            group.pieces.push(piece);
        } else {
            group.pieces.extend(dword_pieces(piece).filter(|piece| used >> piece.dword & 1 != 0));
        }
    }

    /// The latest store that touches `wanted`, if it has written all of it.
    fn supplier(&self, function: &Function, base: Base, wanted: &Range<i32>) -> Option<Value> {
        let group = self.groups.iter().find(|group| group.stores && group.base == base)?;
        let touching =
            group.pieces.iter().filter(|piece| overlap(&(piece.offset..piece.end()), wanted));
        let store = touching.map(|piece| piece.access).max()?;
        let written = span(&function[store]);
        let covers = written.start <= wanted.start && wanted.end <= written.end;
        let is_private = !(base.flags.contains(Flags::COHERENT) && base.is_device());
        // A store out of bounds is dropped, and the load must then give zero.
        let is_kept = !(self.robust && base.space == Space::Buffer);
        let in_step = || (wanted.start - written.start) % wanted.len().min(4) as i32 == 0;
        // The store of a helper lane is dropped too, and its quad can see what it loads instead.
        let is_shown = base.is_device() && self.last_quad_user > Some(store);
        (covers && is_private && is_kept && !is_shown && in_step()).then_some(store)
    }

    /// Whether each dword comes from the place where it goes, and nothing has been stored there since.
    fn is_idle_store(&self, function: &Function, store: Value, base: Base) -> bool {
        let (written, data) = (span(&function[store]), stored(function, store));
        let loads = self.groups.iter().find(|group| !group.stores && group.base == base);
        let Some(loads) = loads.filter(|_| !base.flags.contains(Flags::COHERENT)) else {
            return false;
        };
        let is_in_place = |(index, offset): (usize, i32)| {
            let (load, dword) = match function[data].op {
                Op::Vec => origin(function, function.args(data)[index], 0),
                _ => origin(function, data, index),
            };
            loads.pieces.iter().any(|piece| piece.access == load)
                && span(&function[load]).len() >= 4
                && span(&function[load]).start + 4 * dword as i32 == offset
        };
        written.len() >= 4
            && !loads.overwritten.as_ref().is_some_and(|stored| overlap(stored, &written))
            && written.step_by(4).enumerate().all(is_in_place)
    }

    fn add_store(&mut self, function: &Function, store: Value, base: Base) {
        let written = span(&function[store]);
        let whole = Piece {
            access: store,
            dword: 0,
            bytes: written.len() as u8,
            offset: written.start,
            chunk: 0,
        };
        let is_replaced = |old: &Piece| {
            dword_pieces(whole).any(|new| (new.offset, new.bytes) == (old.offset, old.bytes))
        };
        self.close_groups(function, |group| match (group.base == base, group.stores) {
            (true, true) => group
                .pieces
                .iter()
                .any(|old| overlap(&(old.offset..old.end()), &written) && !is_replaced(old)),
            (true, false) => {
                let before = group.overwritten.take().unwrap_or(written.clone());
                group.overwritten =
                    Some(before.start.min(written.start)..before.end.max(written.end));
                false
            }
            (false, _) => group.base.may_alias(&base),
        });
        let group = self.group_for(function, base, true);
        // An overwritten piece stays as an empty one, so that its store is known to have changed.
        group.pieces.iter_mut().filter(|old| is_replaced(old)).for_each(|old| old.bytes = 0);
        group.pieces.extend(dword_pieces(whole));
    }

    fn group_for(&mut self, function: &Function, base: Base, stores: bool) -> &mut Group {
        let is_own = |group: &Group| group.base == base && group.stores == stores;
        let found = self.groups.iter().rposition(is_own);
        if let Some(index) = found.filter(|&index| self.groups[index].pieces.len() < MAX_PIECES) {
            return &mut self.groups[index];
        }
        if let Some(index) = found.or((self.groups.len() == MAX_OPEN_GROUPS).then_some(0)) {
            let mut closed = self.groups.remove(index);
            self.cut(function, &mut closed);
        }
        self.groups.push_mut(Group { base, stores, pieces: SmallVec::new(), overwritten: None })
    }
}

/// The vector that a dword of `value` is extracted from, and its place there.
fn origin(function: &Function, value: Value, dword: usize) -> (Value, usize) {
    match function[value] {
        Inst { op: Op::Extract, args: [vector, ..], imm, .. } => (vector, imm as usize),
        _ => (value, dword),
    }
}

fn dword_pieces(whole: Piece) -> impl Iterator<Item = Piece> {
    (0..whole.bytes.div_ceil(4)).map(move |dword| Piece {
        dword,
        bytes: whole.bytes.min(4),
        offset: whole.offset + 4 * i32::from(dword),
        ..whole
    })
}
