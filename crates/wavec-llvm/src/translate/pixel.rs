//! Pixel waves: helper lanes, discarding, derivatives and interpolation.

use wavec_ir::{Attribute, Derivative, Op, Type, Value};
use wavec_isa::Feature;

use super::Translator;
use super::lanes::Move;
use crate::Convention;
use crate::builder::Builder;
use crate::operand::{F16, F32, I1, I32, Operand, Ty, flag, int};

impl Translator<'_> {
    pub(super) fn pixel(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        Some(match inst.op {
            Op::Demote | Op::Terminate => {
                let stays = self.staying_lanes(inst.args[0]);
                let name = if inst.op == Op::Demote { "amdgcn.wqm.demote" } else { "amdgcn.kill" };
                self.b.call(name, &[], Ty::Void, &[stays])
            }
            Op::IsHelper => {
                let is_live = self.b.call("amdgcn.live.mask", &[], I1, &[]);
                self.b.not(is_live)
            }
            Op::Derivative => self.derivative(inst.imm.into(), inst.args[0]),
            Op::LoadAttribute => self.load_attribute(inst.imm.into(), inst.args[0]),
            Op::Interpolate => self.interpolate(value),
            _ => return None,
        })
    }

    /// LLVM 22 would also drop the inactive lanes of a mask, so that comes from a new comparison.
    fn staying_lanes(&mut self, dropped: Value) -> Operand {
        let stays = self.b.not(self.any(dropped));
        if self.constructs.is_empty() || self.function[dropped].is_constant() {
            return stays;
        }
        let number = self.b.resize(stays, I32);
        let number = self.b.pin(number);
        self.b.is_nonzero(number)
    }

    fn is_pixel(&self) -> bool {
        matches!(self.request.convention, Convention::Pixel(_))
    }

    /// The `result` of a subgroup operation or a load. Where helper lanes may run that, LLVM
    /// computes their operands only if it needs their result.
    pub(super) fn with_helpers(&mut self, at: Value, result: Operand) -> Operand {
        let outermost = self.constructs.first().map_or(at, |construct| construct.start);
        if Some(outermost) > self.last_quad_user {
            return result;
        }
        if result.ty != I1 {
            return self.in_whole_quads(result);
        }
        let number = self.b.resize(result, I32);
        let number = self.in_whole_quads(number);
        self.b.is_nonzero(number)
    }

    /// Has helper lanes compute `value` too.
    fn in_whole_quads(&mut self, value: Operand) -> Operand {
        if !self.is_pixel() {
            return value;
        }
        self.b.map_dwords(value, |b, dword| b.apply("amdgcn.wqm", &[dword]))
    }

    /// LLVM keeps helper lanes from writing buffers and images, but not from writing through pointers.
    pub(super) fn without_helpers(
        &mut self,
        is_visible: bool,
        write: impl FnOnce(&mut Builder) -> Operand,
    ) -> Operand {
        if !is_visible || !self.is_pixel() {
            return write(&mut self.b);
        }
        let b = &mut self.b;
        let [live, helper, end] = [(); 3].map(|()| b.label());
        let is_live = b.call("amdgcn.live.mask", &[], I1, &[]);
        b.branch(is_live, live, helper);
        b.start(live);
        let written = write(b);
        let result = if written.ty == Ty::Void { written } else { b.phi(end, written.ty) };
        b.feed(end, &[written]);
        b.jump(end);
        b.start(helper);
        b.feed(end, &[]);
        b.jump(end);
        b.start(end);
        result
    }

    fn derivative(&mut self, derivative: Derivative, source: Value) -> Operand {
        let lanes = match derivative {
            Derivative::CoarseX => [[0; 4], [1; 4]],
            Derivative::CoarseY => [[0; 4], [2; 4]],
            Derivative::FineX => [[0, 0, 2, 2], [1, 1, 3, 3]],
            Derivative::FineY => [[0, 1, 0, 1], [2, 3, 2, 3]],
        };
        let source = self.as_float(source);
        let [from, to] = lanes.map(|lanes| self.moved(source, Move::quad(lanes)));
        let difference = self.b.binary("fsub", to, from);
        self.in_whole_quads(difference)
    }

    /// Operands that name a channel of an attribute of the primitives in `mask`.
    fn parameter(&mut self, attribute: Attribute, mask: Value) -> [Operand; 3] {
        [int(attribute.channel), int(attribute.index), self.bits(mask)]
    }

    fn load_attribute(&mut self, attribute: Attribute, mask: Value) -> Operand {
        let [channel, index, mask] = self.parameter(attribute, mask);
        if !self.gpu.has(Feature::ParameterLoads) {
            // The hardware's order is second vertex, third, first.
            let operands = [int((attribute.vertex + 2) % 3), channel, index, mask];
            return self.b.call("amdgcn.interp.mov", &[], F32, &operands);
        }
        // The vertices' values lie in the lanes of each quad, active or not.
        let vertices = self.b.call("amdgcn.lds.param.load", &[], F32, &[channel, index, mask]);
        let own = self.moved(vertices, Move::quad([attribute.vertex; 4]));
        self.b.apply("amdgcn.strict.wqm", &[own])
    }

    fn interpolate(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let (attribute, is_half) = (Attribute::from(inst.imm), inst.ty == Type::B16);
        let [i, j] = [0, 1].map(|axis| self.get(inst.args[axis], F32));
        let [channel, index, mask] = self.parameter(attribute, inst.args[2]);
        let (suffix, ty) = if is_half { (".f16", F16) } else { ("", F32) };
        let side = is_half.then(|| flag(attribute.high));
        let side = side.as_slice();
        let mut step = |name: &str, ty: Ty, parts: &[&[Operand]]| {
            self.b.call(&format!("amdgcn.{name}"), &[], ty, &parts.concat())
        };
        if self.gpu.has(Feature::ParameterLoads) {
            let vertices = step("lds.param.load", F32, &[&[channel, index, mask]]);
            let partial =
                step(&format!("interp.inreg.p10{suffix}"), F32, &[&[vertices, i, vertices], side]);
            return step(&format!("interp.inreg.p2{suffix}"), ty, &[&[vertices, j, partial], side]);
        }
        let partial =
            step(&format!("interp.p1{suffix}"), F32, &[&[i, channel, index], side, &[mask]]);
        step(&format!("interp.p2{suffix}"), ty, &[&[partial, j, channel, index], side, &[mask]])
    }
}
