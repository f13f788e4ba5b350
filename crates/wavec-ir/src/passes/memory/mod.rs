//! Merges neighbouring loads and stores, drops the dwords that nothing uses, and takes loads from
//! the stores before them. A store of what has just been loaded from there goes. Nothing moves across control flow.
//!
//! Accesses that differ only in their constant offset form a group until something that may alias
//! closes it ([`group`]). Its pieces are then cut into chunks ([`chunk`]), each one new access: a
//! load where its first piece was, a store where its last piece was.

mod chunk;
mod group;

use super::copy::{Copied, Copier};
use crate::analysis::Divergence;
use crate::{Access, Builder, Flags, Function, Inst, Op, Type, Value};
use group::Group;
use smallvec::SmallVec;
use std::ops::Range;

/// A part of an access that is moved as one: a dword, a part of one, or a vector that is used whole.
#[derive(Clone, Copy)]
struct Piece {
    access: Value,
    /// Its first dword in the data of its access.
    dword: u8,
    bytes: u8,
    offset: i32,
    chunk: u32,
}

impl Piece {
    fn end(&self) -> i32 {
        self.offset + i32::from(self.bytes)
    }
}

/// A new access.
struct Chunk {
    access: Access,
    flags: Flags,
    pieces: Range<usize>,
    /// The result of a load, once it is emitted.
    loaded: Value,
    /// Whether two loads read the same bytes of it.
    has_repeats: bool,
}

#[derive(Clone, Copy)]
enum Action {
    Copy,
    /// The first of its steps, which are sorted by access.
    Steps(u32),
    /// A load whose data this store has written.
    Forward(Value),
    /// A store that changes nothing, or that later ones take along or overwrite.
    Drop,
}

#[derive(Default)]
pub(super) struct Merge {
    /// By value: a bit for each dword that is extracted, and above them how often any is.
    used: Vec<u32>,
    /// By value: the last access that takes it as a descriptor, or else its own place.
    last_accesses: Vec<Value>,
    last_quad_user: Option<Value>,
    groups: Vec<Group>,
    pieces: Vec<Piece>,
    chunks: Vec<Chunk>,
    /// For a load, its pieces; for a store, a piece of each chunk that it emits.
    steps: Vec<Piece>,
    actions: Vec<Action>,
    divergence: Divergence,
    knows_divergence: bool,
    /// Whether an access out of bounds must leave its neighbours alone.
    robust: bool,
    /// As [`Builder::exact_loads`](crate::Builder::exact_loads).
    exact_loads: bool,
    /// A store is dropped because it writes what memory holds.
    pub has_idle_stores: bool,
}

impl Merge {
    /// Emits what replaces an access, unless it stays as it is.
    #[inline]
    pub fn replace(&mut self, r: &mut Copier, old: Value) -> Option<Copied> {
        Some(match self.actions[old.index()] {
            Action::Copy => return None,
            Action::Steps(first) if r.source[old].ty == Type::VOID => self.store(r, old, first),
            Action::Steps(first) => self.load(r, old, first),
            Action::Forward(store) => Copied { value: forward(r, old, store), is_fresh: true },
            Action::Drop => Copied::NOTHING,
        })
    }

    fn steps_of(&self, old: Value, first: u32) -> SmallVec<[Piece; 16]> {
        self.steps[first as usize..].iter().copied().take_while(|step| step.access == old).collect()
    }

    fn load(&mut self, r: &mut Copier, old: Value, first: u32) -> Copied {
        let inst = r.source[old];
        let mut dwords = [Value::NONE; Type::MAX_DWORDS];
        let dwords = &mut dwords[..inst.ty.dword_count()];
        let mut is_fresh = false;
        for piece in self.steps[first as usize..].iter().take_while(|step| step.access == old) {
            let chunk = &mut self.chunks[piece.chunk as usize];
            is_fresh |= piece.bytes < 4 || chunk.has_repeats;
            if chunk.loaded == Value::NONE {
                let address = r.operands(old);
                chunk.loaded = r.b.load(inst.op, &address, chunk.access, chunk.flags);
            }
            let at = (piece.offset - chunk.access.offset) as usize;
            for index in 0..usize::from(piece.bytes).div_ceil(4) {
                let is_own = piece.bytes >= 4
                    && at.is_multiple_of(4)
                    && !chunk.has_repeats
                    && chunk.access.bytes > 4;
                // No other piece has these bytes, so there is nothing to number or to simplify.
                dwords[usize::from(piece.dword) + index] = if is_own {
                    r.b.append(
                        Inst::new(Op::Extract, Type::B32, &[chunk.loaded])
                            .with_imm((at / 4 + index) as u64),
                    )
                } else {
                    field(r.b, chunk.loaded, at + 4 * index, piece.bytes)
                };
            }
        }
        for dword in dwords.iter_mut().filter(|dword| **dword == Value::NONE) {
            *dword = r.b.undef(Type::B32);
        }
        Copied { value: r.b.vec(dwords), is_fresh }
    }

    fn store(&mut self, r: &mut Copier, old: Value, first: u32) -> Copied {
        for step in self.steps_of(old, first) {
            let chunk = &self.chunks[step.chunk as usize];
            let mut dwords = SmallVec::<[Value; 4]>::new();
            for piece in &self.pieces[chunk.pieces.clone()] {
                let data = r.get(stored(r.source, piece.access));
                let part = r.b.extract(data, piece.dword.into());
                let at = (piece.offset - chunk.access.offset) as u32 % 4;
                let low = if at == 0 { None } else { dwords.pop() };
                dwords.push(low.map_or(part, |low| append(r.b, low, at, part)));
            }
            let mut operands = r.operands(old);
            operands.pop();
            operands.push(r.b.vec(&dwords));
            r.b.store(r.source[old].op, &operands, chunk.access, chunk.flags);
        }
        Copied::NOTHING
    }
}

fn stored(function: &Function, store: Value) -> Value {
    function.args(store).last().copied().unwrap_or(Value::NONE)
}

/// Up to a dword of `data`, from the byte `at` on.
fn field(b: &mut Builder, data: Value, at: usize, bytes: u8) -> Value {
    let dword = b.extract(data, at / 4);
    b.bit_field(dword, 8 * (at % 4) as u32, 8 * u32::from(bytes), false)
}

/// The first `kept` bytes of `low`, then those of `high`.
fn append(b: &mut Builder, low: Value, kept: u32, high: Value) -> Value {
    if kept == 2 {
        let (low, high) = (b.half(low, 0), b.half(high, 0));
        return b.pack_halves(low, high);
    }
    let selector = b.u32(if kept == 1 { 0x0605_0400 } else { 0x0402_0100 });
    b.int_op(Op::BytePermute, &[high, low, selector])
}

fn forward(r: &mut Copier, load: Value, store: Value) -> Value {
    let [wanted, written] = [load, store].map(|access| Access::from(r.source[access].imm));
    let data = r.get(stored(r.source, store));
    let start = (wanted.offset - written.offset) as usize;
    let places = (start..start + usize::from(wanted.bytes)).step_by(4);
    let dwords: SmallVec<[Value; 4]> =
        places.map(|at| field(r.b, data, at, wanted.bytes)).collect();
    r.b.vec(&dwords)
}
