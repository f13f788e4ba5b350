//! Finds the outputs that are flat: equal at all corners of any primitive. The fragment shader
//! reads those from one corner, which is cheaper than interpolating.
//!
//! Uniformity in a wave is not enough, since a primitive's vertices may run in different waves. Nor
//! is it needed: they all belong to one instance, and to one patch.

use wavec_abi::PipelineState;
use wavec_ir::{Class, Flags, Function, Io, Op, SystemValue, SystemValueKind as Kind, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Unseen,
    Flat,
    /// It may vary, or its operands are being searched.
    Varying,
}

/// Searches back from one output at a time, up to the first value that may vary.
pub struct FlatSearch<'a> {
    function: &'a Function,
    state: &'a PipelineState,
    /// By value.
    marks: Vec<Mark>,
    /// Each value is an operand of the one before.
    path: Vec<Value>,
}

impl<'a> FlatSearch<'a> {
    pub fn new(function: &'a Function, state: &'a PipelineState) -> Self {
        let marks = vec![Mark::Unseen; function.insts.len()];
        Self { function, state, marks, path: Vec::with_capacity(64) }
    }

    pub fn is_flat(&mut self, output: Value) -> bool {
        self.path.clear();
        self.path.push(output);
        while let Some(&value) = self.path.last() {
            self.marks[value.index()] = Mark::Varying;
            let condition = self.selecting_condition(value);
            if condition.is_none() && !self.follows_operands(value) {
                return false;
            }
            let mut operands = self.function.args(value).iter().chain(&condition);
            match operands.find(|operand| self.marks[operand.index()] != Mark::Flat) {
                Some(operand) if self.marks[operand.index()] == Mark::Varying => return false,
                Some(&operand) => self.path.push(operand),
                None => {
                    self.marks[value.index()] = Mark::Flat;
                    self.path.pop();
                }
            }
        }
        true
    }

    /// For a phi after an `if`, the condition of that.
    fn selecting_condition(&self, value: Value) -> Option<Value> {
        let function = self.function;
        let marker = (0..=value.0).rev().map(Value).find(|&at| function[at].op != Op::Phi)?;
        (function[marker].op == Op::EndIf).then(|| function[function.start_of(marker)].args[0])
    }

    /// Whether a value is flat if its operands are.
    fn follows_operands(&self, value: Value) -> bool {
        let inst = &self.function[value];
        match inst.op {
            Op::LoadInput => self.is_per_instance(inst.imm.into()),
            Op::LoadSystemValue => matches!(
                SystemValue::from(inst.imm).kind,
                Kind::InstanceIndex
                    | Kind::BaseVertex
                    | Kind::BaseInstance
                    | Kind::DrawIndex
                    | Kind::ViewIndex
                    | Kind::PrimitiveId
            ),
            Op::LaneId | Op::BitsBelowLane | Op::InverseBallot => false,
            Op::LoadPushConstant => true,
            op if op.class() == Class::Load => inst.flags.contains(Flags::INVARIANT),
            _ => inst.is_pure(),
        }
    }

    fn is_per_instance(&self, io: Io) -> bool {
        self.state.vertex_input.as_ref().is_some_and(|input| {
            let attribute = input.attributes.iter().find(|a| a.location == io.location.into());
            let mut bindings = input.bindings.iter();
            let binding = attribute.and_then(|a| bindings.find(|b| b.binding == a.binding));
            binding.is_some_and(|binding| binding.instance_divisor.is_some())
        })
    }
}
