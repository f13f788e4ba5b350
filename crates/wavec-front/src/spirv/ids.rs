//! What each id stands for. A value is a run of scalars in one arena, so a part of it is a subrun.

use super::error::{Fault, Result, invalid, require, unsupported};
use super::marks::Marks;
use super::types::{Scalar, TypeId, Types};
use super::words::Id;
use spirv::Decoration;
use std::cell::Cell;
use wavec_ir::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Def {
    #[default]
    Nothing,
    Value,
    Constant,
    /// A constant that is all zeros.
    Null,
    Pointer,
    Type,
    Function,
    Block,
    GlslSet,
    TrinarySet,
    CubeSet,
    BallotSet,
    VertexSet,
    NonSemanticSet,
    /// The index is the offset of the import.
    UnknownSet,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    pub def: Def,
    /// Whether the region that defined it has ended.
    outlived: bool,
    /// Whether its block has been translated once for each way that leads there.
    pub repeated: bool,
    is_touched: bool,
    pub ty: TypeId,
    /// Into the table that `def` names.
    pub index: u32,
    /// One more than the index of its own latest [`Note`], and of its members' latest.
    notes: [u32; 2],
    /// For a pointer: the [`Usage`](super::usage::Usage) of its variable, or 0.
    pub root: u32,
    pub marks: Marks,
}

/// A decoration that has a value, or is on a member.
#[derive(Clone, Copy)]
pub(super) struct Note {
    pub decoration: Decoration,
    pub member: Option<u32>,
    pub value: u32,
    previous: u32,
}

/// A value's type, and the place of its first scalar.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub ty: TypeId,
    pub start: u32,
}

/// A scalar, a vector or a matrix (by columns).
#[derive(Clone, Copy)]
pub(super) struct Numbers<'a> {
    pub values: &'a [Value],
    pub scalar: Scalar,
    pub rows: usize,
}

#[derive(Default)]
pub(super) struct Ids {
    entries: Vec<Entry>,
    /// The entries from here on are left from a larger module.
    bound: usize,
    /// The entries that must be cleared for the next module. Ids can be sparse.
    touched: Vec<Id>,
    notes: Vec<Note>,
    /// The ids that the open regions have defined.
    recent: Vec<Id>,
    /// Whether an id was used after its region, where it may or may not dominate.
    pub escaped: Cell<bool>,
    pub types: Types,
    pub slots: Vec<Value>,
}

impl Ids {
    pub fn reset(&mut self, bound: usize) {
        self.touched.drain(..).for_each(|id| self.entries[id as usize] = Entry::default());
        self.entries.resize(bound.max(self.entries.len()), Entry::default());
        self.bound = bound;
        self.notes.clear();
        self.recent.clear();
        self.escaped.set(false);
        self.types.reset();
        self.slots.clear();
    }

    #[inline]
    pub fn get(&self, id: Id) -> Result<&Entry> {
        self.entries[..self.bound].get(id as usize).ok_or_else(|| out_of_bounds(id))
    }

    #[inline]
    pub fn get_mut(&mut self, id: Id) -> Result<&mut Entry> {
        let entry =
            self.entries[..self.bound].get_mut(id as usize).ok_or_else(|| out_of_bounds(id))?;
        if !std::mem::replace(&mut entry.is_touched, true) {
            self.touched.push(id);
        }
        Ok(entry)
    }

    #[inline]
    pub fn marks(&self, id: Id) -> Marks {
        self.entries.get(id as usize).map(|entry| entry.marks).unwrap_or_default()
    }

    #[inline]
    pub fn define(&mut self, id: Id, def: Def, ty: TypeId, index: u32) -> Result<()> {
        let entry = self.get_mut(id)?;
        (entry.def, entry.ty, entry.index, entry.outlived) = (def, ty, index, false);
        self.recent.push(id);
        Ok(())
    }

    pub fn begin_region(&self) -> usize {
        self.recent.len()
    }

    pub fn end_region(&mut self, start: usize) {
        for id in self.recent.drain(start..) {
            self.entries[id as usize].outlived = true;
        }
    }

    /// The entry of an id that is an operand.
    #[inline]
    pub fn used(&self, id: Id) -> Result<&Entry> {
        let entry = self.get(id)?;
        if entry.outlived {
            self.escaped.set(true);
            require(
                !entry.repeated,
                "a value leaves a block that is reached from several constructs",
            )?;
        }
        Ok(entry)
    }

    /// The index of an id that must be a `def`.
    #[inline]
    pub fn index(&self, id: Id, def: Def, what: &'static str) -> Result<u32> {
        let entry = self.get(id)?;
        if entry.def == def { Ok(entry.index) } else { Err(not_a(id, what)) }
    }

    #[inline]
    pub fn ty(&self, id: Id) -> Result<TypeId> {
        self.index(id, Def::Type, "type").map(TypeId)
    }

    #[cold]
    pub fn id_of_type(&self, ty: TypeId) -> Option<Id> {
        let is_it = |entry: &Entry| entry.def == Def::Type && entry.index == ty.0;
        self.touched.iter().copied().find(|&id| is_it(&self.entries[id as usize]))
    }

    #[inline]
    pub fn is_constant(&self, id: Id) -> bool {
        let entry = self.entries.get(id as usize);
        entry.is_some_and(|entry| matches!(entry.def, Def::Constant | Def::Null))
    }

    #[inline]
    pub fn run(&self, id: Id) -> Result<Run> {
        let entry = self.used(id)?;
        match entry.def {
            Def::Value | Def::Constant | Def::Null => Ok(Run { ty: entry.ty, start: entry.index }),
            _ => Err(not_a(id, "value")),
        }
    }

    #[inline]
    pub fn values(&self, run: Run) -> &[Value] {
        &self.slots[run.start as usize..][..self.types[run.ty].slots as usize]
    }

    #[inline]
    pub fn numbers(&self, id: Id) -> Result<Numbers<'_>> {
        let run = self.run(id)?;
        let ty = &self.types[run.ty];
        if ty.rows == 0 {
            return Err(not_a(id, "scalar, vector or matrix"));
        }
        Ok(Numbers { values: self.values(run), scalar: ty.scalar, rows: ty.rows.into() })
    }

    #[inline]
    pub fn scalar(&self, id: Id) -> Result<(Value, Scalar)> {
        match self.numbers(id)? {
            Numbers { values: &[value], scalar, .. } => Ok((value, scalar)),
            _ => Err(not_a(id, "scalar")),
        }
    }

    /// Where the next value starts.
    #[inline]
    pub fn end(&self) -> u32 {
        self.slots.len() as u32
    }

    /// Defines `id` as the scalars from `start` to the end of the arena.
    #[inline]
    pub fn finish(&mut self, id: Id, ty: TypeId, start: u32) -> Result<()> {
        require(self.end() - start == self.types[ty].slots, "the result type does not fit")?;
        self.define(id, Def::Value, ty, start)
    }

    #[inline]
    pub fn append(&mut self, run: Run) {
        let start = run.start as usize;
        match self.types[run.ty].slots as usize {
            1 => self.slots.push(self.slots[start]),
            count => self.slots.extend_from_within(start..start + count),
        }
    }

    pub fn decorate(&mut self, id: Id, member: Option<u32>, words: &[u32]) -> Result<()> {
        let Some(decoration) = words.first().copied().and_then(Decoration::from_u32) else {
            return Ok(());
        };
        // These change what a shader does, and no instruction gives them away.
        if matches!(
            decoration,
            Decoration::PassthroughNV
                | Decoration::OverrideCoverageNV
                | Decoration::BankNV
                | Decoration::MemberOffsetNV
        ) {
            return Err(unsupported(format_args!("the decoration {decoration:?}")));
        }
        let index = self.notes.len() as u32 + 1;
        let entry = self.get_mut(id)?;
        let is_new = Marks::of(decoration).0 & !entry.marks.0 != 0;
        if member.is_none() {
            entry.marks = entry.marks.with(Marks::of(decoration));
        }
        // Without repeats, an id's own list stays short.
        if member.is_some() || (is_new && words.len() > 1) {
            let previous =
                std::mem::replace(&mut entry.notes[usize::from(member.is_some())], index);
            let value = words.get(1).copied().unwrap_or(0);
            self.notes.push(Note { decoration, member, value, previous });
        }
        Ok(())
    }

    /// Gives an id or a member the decorations of a group.
    pub fn decorate_like(&mut self, id: Id, member: Option<u32>, group: Id) -> Result<()> {
        let marks = self.get(group)?.marks;
        let extended = [
            Decoration::NonUniform,
            Decoration::PerVertexKHR,
            Decoration::PerPrimitiveEXT,
            Decoration::ExplicitInterpAMD,
            Decoration::SaturatedToLargestFloat8NormalConversionEXT,
        ];
        for decoration in (0..56).filter_map(Decoration::from_u32).chain(extended) {
            if marks.has(decoration) {
                let value = self.decoration(group, decoration).unwrap_or(0);
                self.decorate(id, member, &[decoration as u32, value])?;
            }
        }
        Ok(())
    }

    pub fn notes(&self, id: Id) -> impl Iterator<Item = Note> + '_ {
        let note = move |link: u32| self.notes.get(link.checked_sub(1)? as usize).copied();
        let lists = self.entries.get(id as usize).map(|entry| entry.notes).unwrap_or_default();
        let list =
            move |latest| std::iter::successors(note(latest), move |later| note(later.previous));
        lists.into_iter().flat_map(list)
    }

    #[inline(always)]
    pub fn decoration(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.marks(id).has(decoration).then(|| self.value_of(id, decoration))?
    }

    #[inline(never)]
    fn value_of(&self, id: Id, decoration: Decoration) -> Option<u32> {
        let mut own = self.notes(id).take_while(|note| note.member.is_none());
        own.find(|note| note.decoration == decoration).map(|note| note.value)
    }
}

#[cold]
fn out_of_bounds(id: Id) -> Fault {
    invalid(format_args!("%{id} is beyond the module's bound on ids"))
}

#[cold]
pub(super) fn not_a(id: Id, what: &str) -> Fault {
    invalid(format_args!("%{id} is not a {what} that is defined here"))
}
