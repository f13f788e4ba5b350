//! Makes a stage a shader of its own, which the others reach by a jump.
//!
//! The state is in fixed VGPRs, with the ID of what each lane runs next. A shader runs the lanes
//! that name it, up to their next call or its end, and then jumps to the highest ID in the wave.
//! An ID is the shader's byte offset in the pipeline's code, plus the number of a *resumption*: 0 at
//! the start, or n after the nth call. Each resumption is a copy of all that can run from there, with
//! the values that it needs from before taken out of the stage's [frame](super::frame).

use std::collections::BTreeMap;
use std::convert::Infallible;

use smallvec::SmallVec;
use wavec_ir::{
    Access, Builder, Call, Callee, Compare, Flags, Inst, Interface, Label, Op, RayArea,
};
use wavec_ir::{RayWord, Rebuild, RebuildBuffers, Reduction, Rewrite, Scan, Type, Value, Var};

use super::frame::{self, Frame, Site};
use super::{Member, Role, initial_words};
use crate::query::{Hit, word};
use crate::shorthand::Shorthand;
use crate::stages::{load, state, store};

/// Shaders lie at multiples of this, which leaves the bits below for resumptions.
pub const ID_STEP: u32 = 256;
/// The ID of a lane that is done. Every other is higher. The code there ends the wave.
pub const END: u32 = 4;
/// The traversal's frame, which counts as part of that of each stage that traces.
pub const TRAVERSAL_STACK_BYTES: u32 = 16;

/// The VGPRs after the state.
const NEXT: usize = state::WORDS;
const RETURN: usize = NEXT + 1;
/// Where the frame of the shader that runs next begins.
const STACK: usize = RETURN + 1;
/// Where its incoming area is.
const AREA: usize = STACK + 1;
pub const VGPRS: usize = AREA + 1;

/// The SGPRs after those that the hardware fills.
pub mod sgpr {
    /// Two: the address that IDs count from.
    pub const CODE: usize = 20;
    /// Two: the address that a shader was entered at, and then the one that it jumps to.
    pub const JUMP: usize = 22;
    pub const TRAVERSAL: usize = 24;
    /// For the launch alone: where the stack begins in scratch memory.
    pub const STACK: usize = 25;
    pub const COUNT: usize = 26;
}

/// Leaves the function in `b`, and gives its interface and the size of its frame. `None` if it has
/// too many calls. Its loops must be closed. Unless the pipeline `has_candidates`, no lane waits in the
/// midst of a traversal, so less is handed on.
pub fn callable(
    b: &mut Builder,
    buffers: &mut RebuildBuffers,
    member: Member<'_>,
    lanes: u32,
    has_candidates: bool,
) -> Option<(Interface, u32)> {
    let Member { role, function, .. } = member;
    let frame = Frame::new(function, Rebuild::new(function, b, buffers).uses(), role);
    if frame.sites.len() >= ID_STEP as usize {
        return None;
    }
    let code = [0, 1].map(|half| load(b, RayArea::Sgpr, sgpr::CODE + half));
    let traversal = load(b, RayArea::Sgpr, sgpr::TRAVERSAL);
    let registers = b.next_variable();
    let unused = b.emit(Inst::new(Op::Arbitrary, Type::B32, &[]));
    for index in 0..VGPRS {
        let value = match (role, index) {
            _ if !has_candidates && is_for_candidates(index) => unused,
            (Role::Launch, RETURN) => b.u32(END),
            (Role::Launch, STACK) => load(b, RayArea::Sgpr, sgpr::STACK),
            (Role::Launch, _) => unused,
            _ => load(b, RayArea::Vgpr, index),
        };
        b.declare_with(value);
    }
    let entry = load(b, RayArea::Sgpr, sgpr::JUMP);
    let id = b.isub(entry, code[0]);
    let shader = Shader { role, frame: &frame, registers, id, traversal, unused };
    for (number, site) in (0..).zip([None].into_iter().chain(frame.sites.iter().map(Some))) {
        let id = b.int_op_by(Op::Or, shader.id, number);
        let next = shader.get(b, NEXT);
        let runs = if role == Role::Launch { b.bool(true) } else { b.icmp(Compare::EQ, next, id) };
        b.begin_if(runs, Flags::KEEP);
        shader.resume(&mut Rebuild::resume(function, b, buffers), site);
        b.end_if();
    }
    shader.jump(b, code);
    let resources = member.interface.resources.clone();
    Some((Interface { resources, ..super::compute_interface(&[member], lanes) }, frame.bytes))
}

/// Whether a VGPR matters only while a candidate is judged.
fn is_for_candidates(index: usize) -> bool {
    (word::BASE..Hit::COMMITTED.instance).contains(&index)
        || (Hit::CANDIDATE.t..=state::VERDICT).contains(&index)
}

struct Shader<'a> {
    role: Role,
    frame: &'a Frame,
    /// The first of the variables that stand for the VGPRs.
    registers: Var,
    id: Value,
    traversal: Value,
    /// What a VGPR holds that nothing will read.
    unused: Value,
}

impl Shader<'_> {
    fn register(&self, index: usize) -> Var {
        Var(self.registers.0 + index as u32)
    }

    fn get(&self, b: &Builder, index: usize) -> Value {
        b.get(self.register(index))
    }

    /// An `undef` would keep the old value alive, for the lanes of other shaders.
    fn set(&self, b: &mut Builder, index: usize, value: Value) {
        let value = if b.function[value].op == Op::Undef { self.unused } else { value };
        b.set(self.register(index), value);
    }

    /// Emits all that runs from the start, or from after the call at `site`.
    fn resume(&self, r: &mut Rebuild, site: Option<&Site>) {
        let b = &mut *r.b;
        let entry = std::array::from_fn(|index| self.get(b, index));
        let base = b.int_op_by(Op::ISub, entry[STACK], site.map_or(0, |_| self.frame.bytes).into());
        let link = |b: &mut Builder, index: usize, offset: u32| match site {
            Some(_) => frame::read(b, base, self.frame.links + offset),
            None => entry[index],
        };
        let caller = link(b, RETURN, 0);
        let area = if self.role.keeps_state() { entry[AREA] } else { link(b, AREA, 4) };
        if !self.role.keeps_state() {
            for index in (0..state::LAUNCH_ID).chain([RETURN, AREA]) {
                b.set(self.register(index), self.unused);
            }
        }
        let (exit, restored) = (b.begin_block(), BTreeMap::new());
        let is_first = site.is_none();
        let mut run =
            Resumption { shader: self, entry, base, caller, area, is_first, exit, restored };
        let Ok(()) = match site {
            Some(site) => run.after(r, site),
            None => run.run_from_start(r),
        };
        self.set(r.b, NEXT, caller);
        self.set(r.b, STACK, base);
        r.b.end_block();
    }

    fn jump(&self, b: &mut Builder, code: [Value; 2]) {
        b.position = Default::default();
        let highest = Reduction { op: Op::UMax, scan: Scan::Total, cluster: 0 };
        let next = b.emit(Inst::new(Op::Reduce, Type::B32, &[self.get(b, NEXT)]).with_imm(highest));
        let (start, end, zero) =
            (b.int_op_by(Op::And, next, (!(ID_STEP - 1)).into()), b.u32(END), b.u32(0));
        let offset = b.int_op(Op::UMax, &[start, end]);
        let (start, offset) = (b.pack64(code[0], code[1]), b.pack64(offset, zero));
        let target = b.iadd(start, offset);
        let [low, high] = b.words(target);
        for (index, value) in (sgpr::CODE..).zip([code[0], code[1], low, high, self.traversal]) {
            store(b, RayArea::Sgpr, index, value);
        }
        for index in 0..VGPRS {
            let value = self.get(b, index);
            if b.function[value].op != Op::Arbitrary {
                store(b, RayArea::Vgpr, index, value);
            }
        }
    }
}

struct Resumption<'a> {
    shader: &'a Shader<'a>,
    /// The VGPRs as it finds them.
    entry: [Value; VGPRS],
    /// That of the frame.
    base: Value,
    caller: Value,
    area: Value,
    is_first: bool,
    exit: Label,
    /// What has been taken from the frame, by its value in the source.
    restored: BTreeMap<Value, Value>,
}

impl Resumption<'_> {
    fn run_from_start(&mut self, r: &mut Rebuild) -> Result<(), Infallible> {
        for (local, start) in r.source.locals.iter().zip(&self.shader.frame.locals) {
            for (start, (offset, word)) in start.iter().cycle().zip(initial_words(local)) {
                let word = r.b.u32(word);
                frame::write(r.b, self.base, start + offset, word);
            }
        }
        r.run(self)
    }

    fn after(&mut self, r: &mut Rebuild, site: &Site) -> Result<(), Infallible> {
        r.b.position = r.source[site.call].position;
        for &old in &site.saved {
            let new = self.shader.frame.restore(r.b, self.base, old, r.source[old].ty);
            self.restored.insert(old, new);
            r.define(old, new);
        }
        for &old in &site.remade {
            let new = self.instruction(r, old)?;
            r.define(old, new);
        }
        r.run_after(self, site.call)
    }

    fn call(&mut self, r: &mut Rebuild, old: Value) {
        let (shader, frame) = (self.shader, self.shader.frame);
        let (mut back, mut stack) = (self.caller, self.base);
        if let Ok(number) = frame.sites.binary_search_by_key(&old, |site| site.call) {
            for &value in &frame.sites[number].saved {
                let new = r.get(value);
                if self.restored.get(&value) != Some(&new) {
                    frame.save(r.b, self.base, value, new);
                }
            }
            if self.is_first {
                let links = [self.caller, self.area];
                for (offset, link) in (frame.links..)
                    .step_by(4)
                    .zip(&links[..2 - usize::from(shader.role.keeps_state())])
                {
                    frame::write(r.b, self.base, offset, *link);
                }
            }
            back = r.b.int_op_by(Op::Or, shader.id, number as u64 + 1);
            stack = r.b.int_op_by(Op::IAdd, self.base, frame.bytes.into());
        }
        let callee = Call::from(r.source[old].imm).callee;
        let next = if callee == Callee::Traversal {
            shader.traversal
        } else {
            let id = r.get(r.source[old].args[0]);
            let is_absent = r.b.is(id, 0);
            r.b.select(is_absent, back, id)
        };
        let has_own_area = matches!(callee, Callee::Traversal | Callee::Callable);
        let area = if has_own_area { self.base } else { self.area };
        for (index, value) in [(NEXT, next), (RETURN, back), (STACK, stack), (AREA, area)] {
            shader.set(r.b, index, value);
        }
        r.b.break_to(self.exit);
    }

    /// Where the area of a word is, unless it is in the state.
    fn area_of(&self, word: RayWord) -> Option<Value> {
        match word.area {
            RayArea::Incoming => Some(self.area),
            RayArea::Outgoing => Some(self.base),
            _ => None,
        }
    }
}

impl Rewrite for Resumption<'_> {
    type Error = Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        let (inst, shader) = (r.source[old], self.shader);
        let word = RayWord::from(inst.imm);
        let local = usize::from(Access::from(inst.imm).object);
        match inst.op {
            Op::LoadRayWord => {
                return Ok(match self.area_of(word) {
                    Some(area) => frame::read(r.b, area, 4 * word.index),
                    None if shader.role.keeps_state() => shader.get(r.b, word.index as usize),
                    None => self.entry[word.index as usize],
                });
            }
            Op::StoreRayWord => {
                let value = r.get(inst.args[0]);
                match self.area_of(word) {
                    Some(area) => frame::write(r.b, area, 4 * word.index, value),
                    None => shader.set(r.b, word.index as usize, value),
                }
            }
            Op::CallShader => self.call(r, old),
            Op::LoadLocal | Op::StoreLocal
                if let Some(&Some(start)) = shader.frame.locals.get(local) =>
            {
                let (place, operands) = ((start, r.source.locals[local].bytes), r.operands(old));
                return Ok(frame::access_local(r.b, self.base, place, inst, &operands));
            }
            _ => return Ok(r.copy_as(old, super::without_uniform_indices(inst))),
        }
        Ok(Value::NONE)
    }

    /// Other stages write the state only just before a call, which leaves the loop.
    fn carried(&mut self, r: &Rebuild, start: Value) -> SmallVec<[Var; 16]> {
        let body = &r.source.insts[start.index()..r.source.end_of(start).index()];
        let stores =
            body.iter().filter(|it| it.op == Op::StoreRayWord && self.shader.role.keeps_state());
        let words =
            stores.map(|inst| RayWord::from(inst.imm)).filter(|it| it.area == RayArea::State);
        let mut vars = SmallVec::from_iter(words.map(|it| self.shader.register(it.index as usize)));
        vars.sort_unstable();
        vars.dedup();
        vars
    }
}
