//! Joins all stages into one function. Shared words become variables, and a call becomes a choice
//! among copies of the stages that it may be for.

use std::convert::Infallible;

use smallvec::SmallVec;
use wavec_ir::{Access, Builder, Call, Callee, Flags, ImageInfo, Inst, Interface, Local, Op};
use wavec_ir::{
    RayArea, RayWord, Rebuild, RebuildBuffers, Resource, Rewrite, Stage, Type, Value, Var,
};

use super::built_in::Traversal;
use super::{Member, Role, area_words, calls, initial_words, is_written};
use crate::Search;
use crate::query::word;
use crate::shorthand::{Shorthand, dwords};
use crate::stages::{PAYLOAD, State, state};

/// The launch, a ray generation shader, a traversal, a closest-hit shader, the traversal of its shadow
/// rays, and two shaders below that.
const MAX_DEPTH: usize = 7;
/// The copies may have this many times the instructions of the stages, and a few more.
const MAX_GROWTH: usize = 3;
const FREE_INSTRUCTIONS: usize = 8000;

/// One for each depth of calls.
pub type InlineBuffers = [RebuildBuffers; MAX_DEPTH];

/// Whether no stage can call itself, even through others, and the copies stay small.
pub fn can_inline(members: &[Member<'_>], search: Search) -> bool {
    let own: usize = members.iter().map(|member| member.function.insts.len()).sum();
    let most = MAX_GROWTH * own + FREE_INSTRUCTIONS;
    let controls = |member: &Member<'_>| member.interface.float_controls;
    let mut stages = members.iter().filter(|member| matches!(member.role, Role::Stage(_)));
    let mut sizes = vec![None; members.len()];
    stages.all(|stage| controls(stage) == controls(&members[0]))
        && (0..members.len()).filter(|&at| members[at].role == Role::Launch).all(|at| {
            inlined_size(members, search, at, 1, &mut sizes).is_some_and(|size| size <= most)
        })
}

/// `None` if calls nest too deeply.
fn inlined_size(
    members: &[Member<'_>],
    search: Search,
    at: usize,
    depth: usize,
    known: &mut [Option<(usize, usize)>],
) -> Option<usize> {
    match known[at] {
        _ if depth > MAX_DEPTH => return None,
        Some((deepest, size)) if depth <= deepest => return Some(size),
        _ => {}
    }
    let mut size = members[at].function.insts.len();
    for call in calls(members[at].function) {
        let (reached, depth): (SmallVec<[Callee; 3]>, _) = match call.callee {
            Callee::Traversal => {
                size = size.saturating_add(Traversal::SIZE);
                (Traversal::callees(search.of_ray(call.ray_flags.into())).collect(), depth + 2)
            }
            callee => (SmallVec::from_slice(&[callee]), depth + 1),
        };
        for (other, Member { role, .. }) in members.iter().enumerate() {
            if reached.iter().any(|&callee| role.answers(callee)) {
                size = size.saturating_add(inlined_size(members, search, other, depth, known)?);
            }
        }
    }
    known[at] = Some((depth, size));
    Some(size)
}

/// Leaves the function in `b`. The ID of each stage is one more than its place among `members`.
pub fn inline(
    b: &mut Builder,
    buffers: &mut InlineBuffers,
    members: &[Member<'_>],
    search: Search,
    lanes: u32,
) -> Interface {
    let mut interface = super::compute_interface(members, lanes);
    b.start(members.iter().map(|member| member.function.insts.len()).sum());
    b.function.loops_closed = true;
    let homes =
        Vec::from_iter(members.iter().map(|it| Homes::new(b, it, &mut interface.resources)));
    let areas = [RayArea::Incoming, RayArea::Outgoing];
    let sizes = members.iter().map(|it| area_words(it.function, &areas));
    let area_words = sizes.max().unwrap_or(0).max(PAYLOAD as u32);
    let state = declare(b, state::WORDS as u32);
    let whole = Whole { members, search, homes, state, area_words };
    for launch in (0..members.len()).filter(|&at| members[at].role == Role::Launch) {
        whole.copy(b, launch, state, buffers);
    }
    interface
}

fn declare(b: &mut Builder, count: u32) -> Var {
    let (first, undef) = (b.next_variable(), b.undef(Type::B32));
    (0..count).for_each(|_| _ = b.declare_with(undef));
    first
}

/// Where a stage's resources and locals are among those of the whole.
struct Homes {
    resources: Vec<u16>,
    first_local: u16,
}

impl Homes {
    fn new(b: &mut Builder, member: &Member<'_>, all: &mut Vec<Resource>) -> Self {
        let mut add = |own: &Resource| {
            let is_same = |known: &Resource| {
                *known == Resource { read: known.read, written: known.written, ..*own }
            };
            let index = all.iter().position(is_same).unwrap_or(all.len());
            all.extend((index == all.len()).then_some(*own));
            (all[index].read, all[index].written) =
                (all[index].read | own.read, all[index].written | own.written);
            index as u16
        };
        let first_local = b.function.locals.len() as u16;
        for (index, local) in member.function.locals.iter().enumerate() {
            // Each call fills it anew.
            let initial = local.initial.clone().filter(|_| !is_written(member.function, index));
            b.function.locals.push(Local { initial, ..local.clone() });
        }
        Self { resources: member.interface.resources.iter().map(&mut add).collect(), first_local }
    }

    fn rename(&self, inst: Inst) -> Inst {
        let resource =
            |object: u16| self.resources.get(usize::from(object)).copied().unwrap_or(object);
        match inst.op {
            op if op.is_descriptor() => inst.with_imm(resource(inst.imm as u16)),
            Op::LoadBuffer | Op::StoreBuffer | Op::AtomicBuffer => {
                let access = Access::from(inst.imm);
                inst.with_imm(Access { object: resource(access.object), ..access })
            }
            Op::ImageRead | Op::ImageWrite => {
                let info = ImageInfo::from(inst.imm);
                inst.with_imm(ImageInfo { object: resource(info.object), ..info })
            }
            Op::LoadLocal | Op::StoreLocal => {
                let access = Access::from(inst.imm);
                inst.with_imm(Access { object: self.first_local + access.object, ..access })
            }
            _ => inst,
        }
    }
}

struct Whole<'a> {
    members: &'a [Member<'a>],
    search: Search,
    homes: Vec<Homes>,
    state: Var,
    area_words: u32,
}

impl Whole<'_> {
    fn area(&self, first: Var) -> impl Iterator<Item = Var> + use<> {
        (first.0..first.0 + self.area_words).map(Var)
    }

    fn copy(&self, b: &mut Builder, member: usize, incoming: Var, buffers: &mut [RebuildBuffers]) {
        let [own, deeper @ ..] = buffers else { return };
        let Member { role, function, .. } = self.members[member];
        let locals = function.locals.iter().enumerate();
        for (index, local) in
            locals.filter(|(index, it)| it.initial.is_some() && is_written(function, *index))
        {
            for (offset, word) in initial_words(local) {
                let object = self.homes[member].first_local + index as u16;
                let (operands, access) = ([b.u32(0), b.u32(word)], dwords(offset as i32, 1));
                b.store(Op::StoreLocal, &operands, Access { object, ..access }, Flags::NO_WRAP);
            }
        }
        let outgoing = if role.keeps_state() { incoming } else { declare(b, self.area_words) };
        let position = b.position;
        let mut copy = Copy { whole: self, member, incoming, outgoing, buffers: deeper };
        let Ok(()) = Rebuild::resume(function, b, own).run(&mut copy);
        b.position = position;
    }
}

/// One copy of a stage.
struct Copy<'a> {
    whole: &'a Whole<'a>,
    member: usize,
    incoming: Var,
    outgoing: Var,
    buffers: &'a mut [RebuildBuffers],
}

impl Copy<'_> {
    fn variable(&self, word: RayWord) -> Var {
        let first = match word.area {
            RayArea::Incoming => self.incoming,
            RayArea::Outgoing => self.outgoing,
            _ => self.whole.state,
        };
        Var(first.0 + word.index)
    }

    /// The state is left as it was, which spares its phis.
    fn trace(&mut self, b: &mut Builder, ray_flags: u32) {
        let (whole, position) = (self.whole, std::mem::take(&mut b.position));
        let area = &SmallVec::<[Var; 64]>::from_iter(whole.area(self.outgoing));
        let call = &mut |b: &mut Builder, callee, id| self.call(b, callee, id);
        let state = State::Variables(whole.state);
        let before: [Value; state::LAUNCH_ID] = std::array::from_fn(|index| state.load(b, index));
        Traversal { search: whole.search.of_ray(ray_flags), state, area, call }.emit(b);
        state.store_all(b, 0, &before);
        b.position = position;
    }

    fn call(&mut self, b: &mut Builder, callee: Callee, id: Value) {
        let (members, depth) = (self.whole.members, b.depth());
        let answering = || (0..members.len()).filter(|&at| members[at].role.answers(callee));
        let is_certain = callee == Callee::Generation && answering().count() == 1;
        for member in answering() {
            let is_meant = if is_certain { b.bool(true) } else { b.is(id, member as u32 + 1) };
            b.begin_if(is_meant, Flags::empty());
            self.whole.copy(b, member, self.outgoing, self.buffers);
            b.begin_else();
        }
        while b.depth() > depth {
            b.end_if();
        }
    }
}

impl Rewrite for Copy<'_> {
    type Error = Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        let inst = r.source[old];
        match inst.op {
            Op::LoadRayWord => return Ok(r.b.get(self.variable(inst.imm.into()))),
            Op::StoreRayWord => {
                let value = r.get(inst.args[0]);
                r.b.set(self.variable(inst.imm.into()), value);
            }
            Op::CallShader => match Call::from(inst.imm) {
                Call { callee: Callee::Traversal, ray_flags, .. } => {
                    self.trace(r.b, ray_flags.into())
                }
                Call { callee, .. } => {
                    let id = r.get(inst.args[0]);
                    self.call(r.b, callee, id);
                }
            },
            _ => {
                let inst = self.whole.homes[self.member].rename(inst);
                return Ok(r.copy_as(old, super::without_uniform_indices(inst)));
            }
        }
        Ok(Value::NONE)
    }

    /// Other stages write all that a call reads just before it.
    fn carried(&mut self, r: &Rebuild, start: Value) -> SmallVec<[Var; 16]> {
        let role = self.whole.members[self.member].role;
        let body = &r.source.insts[start.index()..r.source.end_of(start).index()];
        if role != Role::Stage(Stage::Intersection)
            || body.iter().all(|inst| inst.op != Op::CallShader)
        {
            return SmallVec::new();
        }
        let state = (word::T_MAX..state::SELECTORS).map(|index| self.whole.state.0 + index as u32);
        state.map(Var).chain(self.whole.area(self.incoming)).collect()
    }
}
