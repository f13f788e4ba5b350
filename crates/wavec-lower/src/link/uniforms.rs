//! Lets a stage load a uniform itself, where the stage before only hands it on. The output is then
//! unread. It needs an API in which a binding means the same in every stage.
//!
//! This takes push constants, and the uniform buffers whose descriptor the later stage loads in any
//! case: a chain of loads in every pixel wave would cost more than the input does.

use std::cell::LazyCell;
use std::convert::Infallible;

use smallvec::SmallVec;
use wavec_abi::PipelineState;
use wavec_ir::{
    Access, Builder, Function, Inst, Io, Op, Rebuild, RebuildBuffers, ResourceKind, Rewrite,
    Semantic, Stage, Type, Value,
};

use crate::ShaderMut;
use crate::shader::Shader;
use crate::shader::targets;

/// A dword of a load from a fixed place.
#[derive(Clone, Copy, PartialEq)]
struct Uniform {
    /// Without its operands.
    load: Inst,
    offset: u32,
    dword: usize,
    /// For a buffer: the later stage's resource, and the index into it.
    buffer: Option<(u64, u32)>,
}

/// The set, the binding and the index.
type BufferName = [u32; 3];

struct Carry(SmallVec<[(Io, Uniform); 8]>);

fn is_same(a: Io, b: Io) -> bool {
    let name = |io: Io| (io.semantic, io.location, io.component, io.per_patch, io.stream);
    name(a) == name(b)
}

/// Each store of an output, with its data.
fn stores(function: &Function) -> impl Iterator<Item = (Io, Value)> {
    function.insts.iter().filter_map(|inst| match inst.op {
        Op::StoreOutput => Some((inst.imm.into(), inst.args[0])),
        Op::StoreStageOutput => Some((inst.imm.into(), inst.args[2])),
        _ => None,
    })
}

/// `earlier` is the stage before `later`.
pub fn carry_uniforms(
    earlier: Shader,
    later: ShaderMut,
    state: &PipelineState,
    builder: &mut Builder,
    buffers: &mut RebuildBuffers,
) {
    let exempt = match later.interface.stage {
        Stage::TessellationEvaluation if state.tessellation_layout.is_some() => return,
        Stage::Fragment => state.exempt_locations,
        _ => 0,
    };
    let in_use = LazyCell::new(|| uniform_buffers((later.function, later.interface)));
    let resource_of = |name: BufferName| {
        let place = in_use.binary_search_by_key(&name, |buffer| buffer.0).ok()?;
        Some(in_use[place].1)
    };
    let mut carry = Carry(SmallVec::new());
    for (io, data) in stores(earlier.0) {
        if io.semantic == Semantic::Location
            && exempt.unbounded_shr(io.location.into()) & 1 == 0
            && let Some(uniform) = find_uniform(earlier, data, resource_of)
            && carry.find(io).is_none()
        {
            carry.0.push((io, uniform));
        }
    }
    if carry.0.is_empty() {
        return;
    }
    // Every store that can reach an output must agree.
    for (io, data) in stores(earlier.0) {
        let stored = find_uniform(earlier, data, resource_of);
        for target in targets(io) {
            carry.0.retain(|known| !is_same(known.0, target) || Some(known.1) == stored);
        }
    }
    if later.function.insts.iter().any(|inst| carry.read_by(inst).is_some()) {
        let Ok(()) = Rebuild::new(later.function, builder, buffers).run(&mut carry);
        builder.finish(later.function);
    }
}

fn find_uniform(
    earlier: Shader,
    value: Value,
    resource_of: impl Fn(BufferName) -> Option<u64>,
) -> Option<Uniform> {
    let function = earlier.0;
    let (mut load, dword) = match function[value] {
        Inst { op: Op::Extract, args: [whole, ..], imm, .. } => (function[whole], imm as usize),
        inst => (inst, 0),
    };
    if !matches!(load.op, Op::LoadPushConstant | Op::LoadBuffer) {
        return None;
    }
    let operands = std::mem::replace(&mut load.args, [Value::NONE; 3]);
    let offset = function.constant(operands[load.op.offset_operand()?])? as u32;
    if load.op == Op::LoadPushConstant {
        return Some(Uniform { load, offset, dword, buffer: None });
    }
    let name = uniform_buffer(earlier, &function[operands[0]])?;
    let resource = resource_of(name)?;
    load = load.with_imm(Access { object: resource as u16, ..load.imm.into() });
    Some(Uniform { load, offset, dword, buffer: Some((resource, name[2])) })
}

/// Each with the number of its resource, in order.
fn uniform_buffers(shader: Shader) -> Vec<(BufferName, u64)> {
    let named = |inst: &Inst| Some((uniform_buffer(shader, inst)?, inst.imm));
    let mut buffers: Vec<_> = shader.0.insts.iter().filter_map(named).collect();
    buffers.sort_unstable();
    buffers
}

/// If `inst` is the descriptor of a fixed uniform buffer.
fn uniform_buffer((function, interface): Shader, inst: &Inst) -> Option<BufferName> {
    let resource =
        (inst.op == Op::BufferDescriptor).then(|| &interface.resources[inst.imm as usize])?;
    let index = function.constant(inst.args[0])? as u32;
    (resource.kind == ResourceKind::UniformBuffer).then_some([
        resource.set,
        resource.binding,
        index,
    ])
}

impl Carry {
    fn find(&self, io: Io) -> Option<Uniform> {
        self.0.iter().find(|known| is_same(known.0, io)).map(|known| known.1)
    }

    fn read_by(&self, inst: &Inst) -> Option<Uniform> {
        let is_input =
            matches!(inst.op, Op::LoadInput | Op::LoadStageInput) && inst.ty == Type::B32;
        self.find(is_input.then(|| Io::from(inst.imm)).filter(|io| io.reach == 0)?)
    }
}

impl Rewrite for Carry {
    type Error = Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        let Some(Uniform { mut load, offset, dword, buffer }) = self.read_by(&r.source[old]) else {
            return Ok(r.copy(old));
        };
        load.args[usize::from(buffer.is_some())] = r.b.u32(offset);
        if let Some((resource, index)) = buffer {
            let descriptor = Inst::new(Op::BufferDescriptor, Type::dwords(4), &[r.b.u32(index)]);
            load.args[0] = r.b.emit(descriptor.with_imm(resource));
        }
        let loaded = r.b.emit(load);
        Ok(r.b.extract(loaded, dword))
    }
}
