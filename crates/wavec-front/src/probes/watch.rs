//! Copies a function, and adds the probes of shared memory, barriers and undefined values.
//!
//! It cannot be a `Rewrite`, since each phi may need others beside it for its [shadow](super::shadow).

use super::shadow::{self, Shadow};
use super::{MAILBOX, Topic, UNDEFINED_SHIFT, mailbox, reply, send, send_if};
use smallvec::{SmallVec, smallvec};
use std::collections::HashMap;
use wavec_ir::{
    Access, AtomicOp, Barrier, Builder, Compare, Dim, Flags, Function, ImageAction, ImageInfo,
    ImageOperands, Inst, Interface, Io, Label, Local, Op, Scope, Type, Value, Var,
};

/// In a local's shadow: no store has reached this dword. No site is so low.
const NEVER_STORED: u32 = 1;
/// Added to the site of a texel from outside its image. Shared memory keeps no origins, and tiles
/// are often loaded with their borders, so there such a texel counts as written.
const OUTSIDE: u32 = 1 << 31;

/// Stands for what the variable at the builder's position holds at first. Unlike `undef`, it does
/// not fold away.
pub fn unwritten(b: &mut Builder) -> Value {
    let (address, access) = mailbox(b, 4);
    b.load(Op::LoadGlobal, &address, access, Flags::empty())
}

fn is_mailbox(function: &Function, inst: &Inst) -> bool {
    matches!(inst.op, Op::LoadGlobal | Op::StoreGlobal)
        && function.constant(inst.args[0]) == Some(MAILBOX)
}

/// Whether it reads one texel by its coordinates, which may lie outside the image.
fn reads_texel(inst: &Inst) -> bool {
    inst.op == Op::ImageRead && {
        let ImageInfo { action, dim, .. } = inst.imm.into();
        matches!(action, ImageAction::Fetch | ImageAction::Load) && dim != Dim::Subpass
    }
}

struct Watcher<'a> {
    source: &'a Function,
    interface: &'a Interface,
    b: &'a mut Builder,
    /// By old value, as are the next two.
    suspects: Vec<bool>,
    values: Vec<Value>,
    shadows: Vec<Shadow>,
    /// For each phi: its variable, which those of its shadow follow.
    variables: HashMap<Value, Var>,
    labels: HashMap<Value, Label>,
    /// For each watched local, the one that holds its shadow.
    shadow_locals: HashMap<u16, u16>,
}

/// Builds `source` again in `b`. `locals` are those that start without contents.
pub fn watch(source: &Function, interface: &Interface, locals: &[u32], b: &mut Builder) {
    b.start(2 * source.insts.len());
    b.function = Function { insts: Vec::new(), pool: Vec::new(), ..source.clone() };
    let mut shadow_locals = HashMap::new();
    for &local in locals {
        let (bytes, next) = (source.locals[local as usize].bytes, b.function.locals.len());
        if next < Access::UNKNOWN_OBJECT.into() {
            let initial = Some(NEVER_STORED.to_le_bytes().repeat(bytes as usize / 4));
            b.function.locals.push(Local { bytes, initial });
            shadow_locals.insert(local as u16, next as u16);
        }
    }
    let suspects = shadow::suspects(source, |inst| match inst.op {
        Op::LoadShared | Op::AtomicShared | Op::LoadLocal => true,
        _ => is_mailbox(source, inst) || reads_texel(inst),
    });
    let (values, shadows) =
        (vec![Value::NONE; suspects.len()], vec![Shadow::new(); suspects.len()]);
    let (variables, labels) = Default::default();
    let mut watcher = Watcher {
        source,
        interface,
        b,
        suspects,
        values,
        shadows,
        variables,
        labels,
        shadow_locals,
    };
    let mut at = Value(0);
    while at < source.end() && !watcher.b.is_full() {
        at = watcher.step(at).next();
    }
    b.function.cut_short |= at < source.end();
}

impl Watcher<'_> {
    /// Gives the last instruction that it has dealt with.
    fn step(&mut self, at: Value) -> Value {
        let (source, inst) = (self.source, &self.source[at]);
        let opens = matches!(inst.op, Op::If | Op::Block | Op::Loop);
        if opens && !self.b.is_reachable() {
            return source.end_of(at);
        }
        self.b.position = inst.position;
        if opens {
            self.declare_phis(source.end_of(at));
        }
        let carried = if inst.op == Op::Loop { self.declare_phis(at) } else { Vec::new() };
        if let Some((marker, edge)) = source.edge_from(at).filter(|_| self.b.is_reachable()) {
            self.set_phis(marker, edge);
        }
        match inst.op {
            Op::Nop | Op::Phi | Op::Const | Op::Undef => return at,
            Op::Block => drop(self.labels.insert(at, self.b.begin_block())),
            Op::Loop => drop(self.labels.insert(at, self.b.begin_loop(&carried, inst.flags))),
            Op::Else => self.b.begin_else(),
            Op::EndIf => self.b.end_if(),
            Op::EndBlock => self.b.end_block(),
            Op::EndLoop => self.b.end_loop(),
            _ if !self.b.is_reachable() => {}
            Op::If | Op::Break => {
                self.require_defined(inst.args[0]);
                let condition = self.value(inst.args[0]);
                match inst.op {
                    Op::If => self.b.begin_if(condition, inst.flags),
                    _ => self.b.break_if(condition, self.labels[&source.start_of(at)]),
                }
            }
            _ => self.instruction(at, inst),
        }
        if matches!(inst.op, Op::Loop | Op::EndIf | Op::EndBlock | Op::EndLoop) {
            for phi in source.phis_after(at) {
                let mut parts = self.phi_variables(phi).map(|var| self.b.get(var));
                self.values[phi.index()] = parts.next().unwrap_or(Value::NONE);
                self.shadows[phi.index()] = parts.collect();
            }
        }
        at
    }

    fn shadow_width(&self, old: Value) -> usize {
        usize::from(self.suspects[old.index()]) * shadow::width(self.source[old].ty)
    }

    fn phi_variables(&self, phi: Value) -> impl Iterator<Item = Var> + use<> {
        (self.variables[&phi].0..).take(1 + self.shadow_width(phi)).map(Var)
    }

    fn declare_phis(&mut self, marker: Value) -> Vec<Var> {
        let first = self.b.next_variable().0;
        for phi in self.source.phis_after(marker) {
            self.variables.insert(phi, self.b.declare(self.source[phi].ty));
            (0..self.shadow_width(phi)).for_each(|_| _ = self.b.declare(Type::B32));
        }
        (first..self.b.next_variable().0).map(Var).collect()
    }

    fn set_phis(&mut self, marker: Value, edge: usize) {
        for phi in self.source.phis_after(marker) {
            let old = self.source.args(phi)[edge];
            let (value, defined) = (self.value(old), self.b.u32(0));
            let shadow =
                self.shadows[old.index()].iter().copied().chain(std::iter::repeat(defined));
            for (var, part) in self.phi_variables(phi).zip([value].into_iter().chain(shadow)) {
                self.b.set(var, part);
            }
        }
    }

    fn value(&mut self, old: Value) -> Value {
        match (self.values[old.index()], &self.source[old]) {
            (_, inst) if inst.op == Op::Const => self.b.constant(inst.ty, inst.imm),
            (Value::NONE, inst) => self.b.undef(inst.ty),
            (new, _) => new,
        }
    }

    /// With a dword for each of the value's.
    fn full_shadow(&mut self, old: Value) -> Shadow {
        let mut shadow = self.shadows[old.index()].clone();
        shadow.resize(shadow::width(self.source[old].ty), self.b.u32(0));
        shadow
    }

    fn instruction(&mut self, at: Value, inst: &Inst) {
        let (old, site) = (self.source.args(at), self.b.u32(inst.position.0));
        if inst.op == Op::LoadGlobal && is_mailbox(self.source, inst) {
            (self.values[at.index()], self.shadows[at.index()]) = (self.b.u32(0), smallvec![site]);
            return;
        }
        let operands = SmallVec::<[Value; 8]>::from_iter(old.iter().map(|&old| self.value(old)));
        let shadow = match inst.op {
            Op::LoadShared | Op::StoreShared | Op::AtomicShared => {
                self.shared(inst, old, &operands)
            }
            Op::LoadLocal | Op::StoreLocal => self.local(inst, old, operands[0]),
            _ if inst.has_effect() && !is_mailbox(self.source, inst) => {
                self.effect(inst, old);
                Shadow::new()
            }
            _ if self.suspects[at.index()] && inst.ty != Type::VOID => {
                let mut shadows =
                    Vec::from_iter(old.iter().map(|it| self.shadows[it.index()].clone()));
                if reads_texel(inst) {
                    let (is_outside, defined) = (self.is_outside(inst, &operands), self.b.u32(0));
                    let origin = self.b.u32(inst.position.0 | OUTSIDE);
                    shadows.push(smallvec![self.b.select(is_outside, origin, defined)]);
                }
                shadow::of_result(self.b, inst, &operands, &shadows)
            }
            _ => Shadow::new(),
        };
        self.shadows[at.index()] = shadow;
        self.values[at.index()] = match inst.op.arity() {
            Some(_) => {
                self.b.emit(Inst { args: Inst::new(inst.op, inst.ty, &operands).args, ..*inst })
            }
            None => self.b.emit_many(*inst, &operands),
        };
    }

    fn notify(&mut self, topic: Topic) {
        if self.interface.shared_bytes > 0 {
            let zero = self.b.u32(0);
            send(self.b, self.interface.stage, topic, zero, [zero; 2]);
        }
    }

    fn effect(&mut self, inst: &Inst, operands: &[Value]) {
        match inst.op {
            Op::Barrier => self.notify(match inst.imm.into() {
                Barrier { execution: Scope::Workgroup | Scope::Device, .. } => {
                    Topic::WorkgroupBarrier
                }
                Barrier { execution: Scope::Subgroup, .. }
                | Barrier { memory: Scope::Subgroup, .. } => Topic::SubgroupBarrier,
                _ => Topic::Fence,
            }),
            Op::AtomicBuffer | Op::AtomicGlobal | Op::LoadBuffer | Op::LoadGlobal => {
                self.notify(Topic::Signal)
            }
            _ => {}
        }
        // People leave out the channels that their target or the next stage lacks.
        let first_channel = match inst.op {
            Op::StoreOutput | Op::StoreStageOutput => {
                Some(usize::from(Io::from(inst.imm).component))
            }
            Op::ImageWrite => Some(0),
            _ => None,
        };
        for &operand in operands {
            let parts = if self.source[operand].op == Op::Vec {
                self.source.args(operand)
            } else {
                &[operand]
            };
            for (index, &part) in parts.iter().enumerate() {
                if !(self.is_never_assigned(part)
                    && first_channel.is_some_and(|first| first + index > 0))
                {
                    self.require_defined(part);
                }
            }
        }
    }

    fn is_never_assigned(&self, old: Value) -> bool {
        is_mailbox(self.source, &self.source[old])
    }

    fn require_defined(&mut self, old: Value) {
        if !self.shadows[old.index()].is_empty() {
            let (origin, zero) = (shadow::any(self.b, &self.shadows[old.index()]), self.b.u32(0));
            let is_undefined = self.b.icmp(Compare::NE, origin, zero);
            let header =
                (self.interface.stage, Topic::Undefined, self.is_never_assigned(old).into());
            let site = self.b.int_op_by(Op::And, origin, (!OUTSIDE).into());
            send_if(self.b, is_undefined, header, [site, zero]);
        }
    }

    /// The host keeps the shadow of shared memory.
    fn shared(&mut self, inst: &Inst, old: &[Value], operands: &[Value]) -> Shadow {
        self.require_defined(old[0]);
        let (access, is_volatile) = (Access::from(inst.imm), inst.flags.contains(Flags::VOLATILE));
        let topic = match inst.op {
            Op::LoadShared if is_volatile => Topic::AtomicLoad,
            Op::LoadShared => Topic::SharedLoad,
            Op::StoreShared if !is_volatile => Topic::SharedStore,
            Op::AtomicShared if access.atomic != AtomicOp::Exchange => Topic::AtomicUpdate,
            _ => Topic::AtomicStore,
        };
        let stored = (inst.op == Op::StoreShared).then(|| self.full_shadow(old[1]));
        let (b, site) = (&mut *self.b, inst.position.0);
        let (zero, site) = (b.u32(0), b.u32(site));
        let (mut detail, mut digest) = (b.u32(access.bytes.into()), zero);
        for (index, origin) in stored.into_iter().flatten().enumerate() {
            let unless_outside = b.int_op(Op::SMax, &[origin, zero]);
            let bit = b.int_op_by(Op::UMin, unless_outside, 1);
            let bit = b.int_op_by(Op::Shl, bit, u64::from(UNDEFINED_SHIFT) + index as u64);
            detail = b.or(detail, bit);
            let (dword, earlier) =
                (b.extract(operands[1], index), b.int_op_by(Op::IMul, digest, 0x9e37_79b1));
            digest = b.iadd(earlier, dword);
        }
        if access.bytes < 4 {
            digest = b.bit_field(digest, 0, 8 * u32::from(access.bytes), false);
        }
        let address = b.int_op_by(Op::IAdd, operands[0], access.offset as u32 as u64);
        send(b, self.interface.stage, topic, detail, [address, digest]);
        if inst.op == Op::StoreShared {
            return Shadow::new();
        }
        let undefined = reply(b);
        let origin = |index: usize| {
            let bit = b.int_op_by(Op::And, undefined, 1 << index);
            let is_undefined = b.icmp(Compare::NE, bit, zero);
            b.select(is_undefined, site, zero)
        };
        (0..shadow::width(inst.ty)).map(origin).collect()
    }

    fn local(&mut self, inst: &Inst, old: &[Value], offset: Value) -> Shadow {
        let access = Access::from(inst.imm);
        let Some(&object) = self.shadow_locals.get(&access.object) else { return Shadow::new() };
        let access = Access { object, ..access };
        if inst.op == Op::StoreLocal {
            let shadow = self.full_shadow(old[1]);
            let data = self.b.vec(&shadow);
            self.b.store(inst.op, &[offset, data], access, inst.flags);
            return Shadow::new();
        }
        let b = &mut *self.b;
        let (stored, site, never) = (
            b.load(inst.op, &[offset], access, inst.flags),
            b.u32(inst.position.0),
            b.u32(NEVER_STORED),
        );
        let origin = |index: usize| {
            let origin = b.extract(stored, index);
            let is_unwritten = b.icmp(Compare::EQ, origin, never);
            b.select(is_unwritten, site, origin)
        };
        (0..shadow::width(inst.ty)).map(origin).collect()
    }

    fn is_outside(&mut self, inst: &Inst, operands: &[Value]) -> Value {
        let (b, info) = (&mut *self.b, ImageInfo::from(inst.imm));
        let ImageOperands { image, coordinates, layer, lod, .. } =
            ImageOperands::unflatten(operands, info.shape);
        // A cube's size counts cubes, and its coordinate faces.
        let sides = coordinates.len() + usize::from(info.arrayed);
        let layer = layer.filter(|_| info.dim != Dim::Cube);
        let query = ImageInfo { action: ImageAction::QuerySize, sparse: false, ..info };
        let flags = inst.flags & Flags::NON_UNIFORM | Flags::INVARIANT;
        let size = b.image(
            Type::dwords(sides),
            query,
            &ImageOperands { image, lod, ..Default::default() },
            flags,
        );
        coordinates.into_iter().chain(layer).enumerate().fold(
            b.bool(false),
            |any, (axis, coordinate)| {
                let side = b.extract(size, axis);
                let is_past = b.icmp(Compare::GE, coordinate, side);
                b.or(any, is_past)
            },
        )
    }
}
