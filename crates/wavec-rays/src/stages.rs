//! What the stages of a ray pipeline share, and how one calls another.
//!
//! A stage reads and writes [words](RayWord): those of the *state*, which are a [`Query`] and a few
//! more; its caller's area, which is *incoming*; and its own, which is *outgoing*. An area holds
//! callable data, or else the attributes of two hits and then the payload.
//!
//! A call names its shader by the ID in a record of the shader binding table. ID 0 is no shader.

use smallvec::SmallVec;
use wavec_ir::{Builder, Call, Callee, Compare, Flags, Inst, Op, RayArea, RayWord, Stage};
use wavec_ir::{SystemValue, SystemValueKind, Type, Value, Var};
use wavec_isa::bvh::END_OF_STACK;

use crate::query::{Hit, word};
use crate::shorthand::Shorthand;
use crate::{Property, Query, Ray, Stack};

/// The bytes of a record that name its shaders.
pub const HANDLE_BYTES: u32 = 32;
pub const ATTRIBUTE_WORDS: usize = 8;
/// The first two words of a hit's attributes are in the state.
const AREA_ATTRIBUTES: usize = ATTRIBUTE_WORDS - 2;
pub(crate) const PAYLOAD: usize = 2 * AREA_ATTRIBUTES;

/// The words of the state after the query's.
pub(crate) mod state {
    /// What an any-hit shader makes of the candidate: a [`Verdict`](super::Verdict).
    pub const VERDICT: usize = crate::Query::WORDS;
    /// Two words: the address of the callee's record.
    pub const RECORD: usize = VERDICT + 1;
    /// The ray's record offset and stride in 4 bits each, and its miss index in the upper half.
    pub const SELECTORS: usize = RECORD + 2;
    /// Three words.
    pub const LAUNCH_ID: usize = SELECTORS + 1;
    pub const WORDS: usize = LAUNCH_ID + 3;
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Ignore,
    Accept,
    AcceptAndEnd,
}

/// The word of a handle that holds each ID.
#[derive(Clone, Copy)]
pub enum HandleWord {
    /// A ray generation, miss, callable or closest-hit shader.
    General,
    AnyHit,
    Intersection,
}

/// The offsets in `VkTraceRaysIndirectCommand2KHR`. Each table has an address, a size and a stride.
#[derive(Clone, Copy)]
pub(crate) enum Launch {
    Generation = 0,
    Miss = 16,
    Hit = 40,
    Callable = 64,
    Size = 88,
}

impl Launch {
    pub fn read<const N: usize>(self, b: &mut Builder, offset: i32) -> [Value; N] {
        let [low, high] = [0, 1].map(|component| {
            let half =
                SystemValue { kind: SystemValueKind::RayLaunch, component, ..Default::default() };
            b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(half))
        });
        let launch = b.pack64(low, high);
        b.fetch(launch, self as i32 + offset)
    }

    /// Makes a record of this table the callee's, and gives its address.
    pub fn choose_record(self, b: &mut Builder, state: State, index: Value) -> Value {
        let ([low, high], [stride], zero) = (self.read(b, 0), self.read(b, 16), b.u32(0));
        // A stride is at most 4096, and no table has 4 GiB.
        let stride = b.bit_field(stride, 0, 16, false);
        let offset = b.imul(index, stride);
        let (table, offset) = (b.pack64(low, high), b.pack64(offset, zero));
        let record = b.iadd(table, offset);
        let halves = b.words::<2>(record);
        state.store_all(b, state::RECORD, &halves);
        record
    }
}

pub(crate) fn load(b: &mut Builder, area: RayArea, index: usize) -> Value {
    let word = RayWord { area, index: index as u32 };
    b.emit(Inst::new(Op::LoadRayWord, Type::B32, &[]).with_imm(word))
}

pub(crate) fn store(b: &mut Builder, area: RayArea, index: usize, value: Value) {
    let word = RayWord { area, index: index as u32 };
    b.emit(Inst::new(Op::StoreRayWord, Type::VOID, &[value]).with_imm(word));
}

fn store_all(b: &mut Builder, area: RayArea, first: usize, values: &[Value]) {
    (first..).zip(values).for_each(|(index, &value)| store(b, area, index, value));
}

pub(crate) fn call(b: &mut Builder, callee: Callee, id: Value, is_last: bool) {
    emit_call(b, Call { callee, is_last, ray_flags: 0 }, id);
}

fn emit_call(b: &mut Builder, call: Call, id: Value) {
    b.emit(Inst::new(Op::CallShader, Type::VOID, &[id]).with_imm(call));
}

pub(crate) fn shader_in(b: &mut Builder, record: Value, word: HandleWord) -> Value {
    b.fetch::<1>(record, 4 * word as i32)[0]
}

/// Where code finds the state.
#[derive(Clone, Copy)]
pub(crate) enum State {
    Words,
    /// In an inlined pipeline: the first of its variables.
    Variables(Var),
}

impl State {
    pub fn load(self, b: &mut Builder, index: usize) -> Value {
        match self {
            Self::Words => load(b, RayArea::State, index),
            Self::Variables(first) => b.get(Var(first.0 + index as u32)),
        }
    }

    pub fn store(self, b: &mut Builder, index: usize, value: Value) {
        match self {
            Self::Words => store(b, RayArea::State, index, value),
            Self::Variables(first) => b.set(Var(first.0 + index as u32), value),
        }
    }

    pub fn store_all(self, b: &mut Builder, first: usize, values: &[Value]) {
        (first..).zip(values).for_each(|(index, &value)| self.store(b, index, value));
    }

    pub fn query(self, b: &mut Builder) -> Query {
        Query(std::array::from_fn(|index| self.load(b, index)))
    }

    /// Commits the candidate.
    pub fn commit(self, b: &mut Builder, verdict: Value) {
        let mut query = self.query(b);
        query.confirm(b);
        let (ends, end) = (b.is(verdict, Verdict::AcceptAndEnd as u32), b.u32(END_OF_STACK));
        query[word::NODE] = b.select(ends, end, query[word::NODE]);
        for index in Query::judged_words() {
            self.store(b, index, query[index]);
        }
    }
}

pub type Words = SmallVec<[Value; 16]>;

/// What a stage finds when it is called.
pub struct Entry {
    stage: Stage,
    query: Query,
    /// The address of the data in the stage's record, less [`HANDLE_BYTES`].
    pub record: Value,
    incoming: Words,
}

impl Entry {
    /// Comes before all else in a stage, as its own calls replace the state.
    pub fn read(b: &mut Builder, stage: Stage) -> Self {
        let [low, high] = [0, 1].map(|half| load(b, RayArea::State, state::RECORD + half));
        let query = match stage {
            Stage::RayGeneration | Stage::Callable => Query([b.undef(Type::B32); Query::WORDS]),
            Stage::ClosestHit | Stage::Miss => {
                let mut query = Query([b.undef(Type::B32); Query::WORDS]);
                for index in (0..word::T_MAX).chain(Hit::COMMITTED.words()) {
                    query[index] = load(b, RayArea::State, index);
                }
                query
            }
            _ => State::Words.query(b),
        };
        Self { stage, query, record: b.pack64(low, high), incoming: Words::new() }
    }

    fn sees_committed_hit(&self) -> bool {
        self.stage != Stage::AnyHit && self.stage != Stage::Intersection
    }

    pub fn get(&self, b: &mut Builder, property: Property) -> SmallVec<[Value; 12]> {
        if (property, self.stage) == (Property::T, Stage::Intersection) {
            return SmallVec::from_slice(&[load(b, RayArea::State, word::T_MAX)]);
        }
        self.query.get(b, property, self.sees_committed_hit())
    }

    pub fn attributes(&self, b: &mut Builder) -> [Value; ATTRIBUTE_WORDS] {
        let (hit, first) = match self.sees_committed_hit() {
            true => (Hit::COMMITTED, 0),
            false => (Hit::CANDIDATE, AREA_ATTRIBUTES),
        };
        std::array::from_fn(|index| match index {
            0 | 1 => self.query[hit.weights + index],
            _ => load(b, RayArea::Incoming, first + index - 2),
        })
    }

    fn first_incoming(&self) -> usize {
        if self.stage == Stage::Callable { 0 } else { PAYLOAD }
    }

    /// The first `count` words of the payload or the callable data.
    pub fn incoming(&mut self, b: &mut Builder, count: usize) -> Words {
        let first = self.first_incoming();
        let missing = first + self.incoming.len()..first + count;
        self.incoming.extend(missing.map(|index| load(b, RayArea::Incoming, index)));
        Words::from_slice(&self.incoming[..count])
    }

    /// Hands back the words of [`Self::incoming`] that have changed.
    pub fn hand_back(&self, b: &mut Builder, words: &[Value]) {
        for (index, (&new, &old)) in (self.first_incoming()..).zip(words.iter().zip(&self.incoming))
        {
            if new != old {
                store(b, RayArea::Incoming, index, new);
            }
        }
    }

    /// Ends an any-hit or intersection shader. If it has made ray queries, they have used `stack`.
    pub fn judge(&self, b: &mut Builder, verdict: Value, stack: Option<Stack>) {
        store(b, RayArea::State, state::VERDICT, verdict);
        stack.into_iter().for_each(|stack| self.query.lose_stack(b, stack));
    }

    /// Offers a hit. Gives whether it was accepted, and whether the ray then ends.
    pub fn report(
        &self,
        b: &mut Builder,
        t: Value,
        kind: Value,
        attributes: &[Value],
    ) -> [Value; 2] {
        let (ignore, t_max) = (b.u32(Verdict::Ignore as u32), load(b, RayArea::State, word::T_MAX));
        let (verdict, undef) = (b.declare_with(ignore), b.undef(Type::B32));
        let attributes: [_; ATTRIBUTE_WORDS] =
            std::array::from_fn(|index| attributes.get(index).copied().unwrap_or(undef));
        let in_range = b.with_floats(Flags::PRESERVE_SPECIALS, |b| {
            let after_start = b.fcmp(Compare::GE, t, self.query[word::T_MIN]);
            let before_end = b.fcmp(Compare::LE, t, t_max);
            b.and(after_start, before_end)
        });
        b.when(in_range, |b| {
            let accept = b.u32(Verdict::Accept as u32);
            store(b, RayArea::State, state::VERDICT, accept);
            store(b, RayArea::State, Hit::CANDIDATE.t, t);
            store(b, RayArea::State, Hit::CANDIDATE.kind, kind);
            store_all(b, RayArea::State, Hit::CANDIDATE.weights, &attributes[..2]);
            let may_reject = self.query.get(b, Property::IsOpaque, false)[0];
            let may_reject = b.not(may_reject);
            b.when(may_reject, |b| {
                store_all(b, RayArea::Incoming, AREA_ATTRIBUTES, &attributes[2..]);
                let id = shader_in(b, self.record, HandleWord::AnyHit);
                call(b, Callee::AnyHit, id, false);
            });
            let judged = load(b, RayArea::State, state::VERDICT);
            b.set(verdict, judged);
            let is_accepted = b.is_not(judged, Verdict::Ignore as u32);
            b.when(is_accepted, |b| {
                store_all(b, RayArea::Incoming, 0, &attributes[2..]);
                State::Words.commit(b, judged);
            });
        });
        let verdict = b.get(verdict);
        let is_accepted = b.is_not(verdict, Verdict::Ignore as u32);
        let takes_first = b.has(self.query[word::FLAGS], crate::flags::FIRST_HIT);
        let (is_first, is_told) =
            (b.and(is_accepted, takes_first), b.is(verdict, Verdict::AcceptAndEnd as u32));
        [is_accepted, b.or(is_first, is_told)]
    }
}

pub fn launch_id(b: &mut Builder, axis: usize) -> Value {
    load(b, RayArea::State, state::LAUNCH_ID + axis)
}

pub fn launch_size(b: &mut Builder) -> [Value; 3] {
    Launch::Size.read(b, 0)
}

/// Traces a ray, and gives the payload afterwards. `selectors` are its record offset, its record
/// stride and its miss index.
pub fn trace(b: &mut Builder, ray: Ray, selectors: [Value; 3], payload: &[Value]) -> Words {
    let mut packed = b.u32(0);
    for (selector, (shift, bits)) in selectors.into_iter().zip([(0, 4), (4, 4), (16, 16)]) {
        let field = b.bit_field(selector, 0, bits, false);
        let field = b.int_op_by(Op::Shl, field, shift);
        packed = b.or(packed, field);
    }
    store_all(b, RayArea::State, 0, &ray.words());
    store(b, RayArea::State, state::SELECTORS, packed);
    let undef = b.undef(Type::B32);
    store_all(b, RayArea::Outgoing, 0, &[undef; PAYLOAD]);
    let ray_flags = b.function.constant(ray.flags).unwrap_or(0) as u16;
    let call = Call { callee: Callee::Traversal, is_last: false, ray_flags };
    exchange(b, call, undef, PAYLOAD, payload)
}

/// Runs a callable shader, and gives its data afterwards.
pub fn execute(b: &mut Builder, index: Value, data: &[Value]) -> Words {
    let record = Launch::Callable.choose_record(b, State::Words, index);
    let id = shader_in(b, record, HandleWord::General);
    exchange(b, Call { callee: Callee::Callable, is_last: false, ray_flags: 0 }, id, 0, data)
}

fn exchange(b: &mut Builder, call: Call, id: Value, first: usize, words: &[Value]) -> Words {
    store_all(b, RayArea::Outgoing, first, words);
    emit_call(b, call, id);
    (first..first + words.len()).map(|index| load(b, RayArea::Outgoing, index)).collect()
}
