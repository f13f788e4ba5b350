//! Simplifies what tessellation and geometry shaders hand on, before it is given places.
//!
//! One sweep down the pipeline puts each output that is always the same constant in place of its
//! loads, which may make the next stage's outputs constant too. One sweep back takes out the stores
//! that nothing reads, and with them the loads that fed them.

use wavec_abi::PipelineState;
use wavec_ir::analysis::Uses;
use wavec_ir::{
    Builder, Function, Inst, Io, Op, Rebuild, RebuildBuffers, Rewrite, Semantic, Stage, Type, Value,
};

use super::patches::is_tessellation_level;
use super::{Handover, PATCH_KEYS, key_of};
use crate::ShaderMut;
use crate::capture_layout::is_captured;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Unwritten,
    Constant(u32),
    Varies,
}

impl Output {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unwritten, only) | (only, Self::Unwritten) => only,
            _ if self == other => self,
            _ => Self::Varies,
        }
    }
}

/// By key.
struct Outputs([Output; 2 * PATCH_KEYS]);

/// The key of each component that an access may mean.
fn targets(io: Io) -> impl Iterator<Item = usize> {
    let steps = 0..=usize::from(io.reach);
    key_of(io).into_iter().flat_map(move |key| steps.clone().map(move |step| key + 4 * step))
}

fn is_store(inst: &Inst) -> bool {
    matches!(inst.op, Op::StoreOutput | Op::StoreStageOutput)
}

impl Outputs {
    fn of(function: &Function) -> Self {
        let mut outputs = [Output::Unwritten; 2 * PATCH_KEYS];
        for inst in function.insts.iter().filter(|inst| is_store(inst)) {
            let data = &function[inst.args[if inst.op == Op::StoreOutput { 0 } else { 2 }]];
            let stored = match data.op {
                Op::Const => Output::Constant(data.imm as u32),
                Op::Undef => Output::Unwritten,
                _ => Output::Varies,
            };
            targets(inst.imm.into()).for_each(|key| outputs[key] = outputs[key].or(stored));
        }
        Self(outputs)
    }

    /// What `inst` gives, if it loads an input that is known.
    fn known(&self, inst: &Inst) -> Option<u32> {
        let io = (inst.op == Op::LoadStageInput).then(|| Io::from(inst.imm))?;
        match targets(io).map(|key| self.0[key]).reduce(Output::or)? {
            Output::Constant(bits) => Some(bits),
            Output::Unwritten => Some(0),
            Output::Varies => None,
        }
    }
}

impl Rewrite for Outputs {
    type Error = std::convert::Infallible;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Self::Error> {
        Ok(match self.known(&r.source[old]) {
            Some(bits) => r.b.u32(bits),
            None => r.copy(old),
        })
    }
}

/// Adds what the live instructions with one of `ops` read.
fn add_reads(read: &mut Handover, function: &Function, ops: &[Op], uses: &mut Uses) {
    uses.compute(function);
    let loads = function.values().filter(|&at| ops.contains(&function[at].op) && uses.is_live(at));
    loads.for_each(|at| read.add(function[at].imm.into()));
}

/// `shaders` are those of one pipeline, in order.
pub fn simplify_handovers(
    shaders: &mut [ShaderMut],
    state: &PipelineState,
    b: &mut Builder,
    buffers: &mut RebuildBuffers,
) {
    let is_optional = |stage| (Stage::TessellationControl..=Stage::Geometry).contains(&stage);
    if !shaders.iter().any(|part| is_optional(part.interface.stage)) {
        return;
    }
    let is_linked = |receiver: &ShaderMut| {
        receiver.interface.stage != Stage::TessellationEvaluation
            || state.tessellation_layout.is_none()
    };
    for at in 1..shaders.len() {
        let (outputs, receiver) = (&mut Outputs::of(shaders[at - 1].function), &mut shaders[at]);
        let knows_some = receiver.function.insts.iter().any(|inst| outputs.known(inst).is_some());
        if knows_some && is_linked(receiver) {
            let Ok(()) = Rebuild::new(receiver.function, b, buffers).run(outputs);
            b.finish(receiver.function);
        }
    }
    let uses = &mut Uses::default();
    for at in (1..shaders.len()).rev() {
        if !is_linked(&shaders[at]) {
            continue;
        }
        let loads =
            [Op::LoadStageInput, Op::LoadInput, Op::InterpolateAtOffset, Op::InterpolateAtSample];
        let mut read = Handover::default();
        add_reads(&mut read, shaders[at].function, &loads, uses);
        let is_last = shaders[at].interface.stage == Stage::Fragment;
        let ShaderMut { function, interface } = &mut shaders[at - 1];
        if interface.stage == Stage::TessellationControl {
            add_reads(&mut read, function, &[Op::LoadStageOutput], uses);
        }
        for inst in function.insts.iter_mut().filter(|inst| is_store(inst)) {
            let io = Io::from(inst.imm);
            let is_for_hardware =
                is_tessellation_level(io) || (is_last && io.semantic != Semantic::Location);
            let is_unread = key_of(io).is_some() && !targets(io).any(|key| read.has(key));
            if is_unread && !is_for_hardware && !(is_last && is_captured(interface, io)) {
                *inst = Inst::new(Op::Nop, Type::VOID, &[]);
            }
        }
    }
}
