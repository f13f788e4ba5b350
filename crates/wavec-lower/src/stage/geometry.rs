//! A geometry shader's inputs and the vertices that it emits, whichever hardware stage runs it.

mod legacy;

use smallvec::SmallVec;
use wavec_abi::{Ring, Topology};
use wavec_ir::{
    Builder, Compare, Flags, Io, Op, Primitives, Rebuild, SystemValueKind as Kind, Value,
};
use wavec_isa::registers::*;
use wavec_isa::{Feature, Generation, Quirk};

use super::handover::{RING_DWORD_STRIDE, dword, load_input, offset};
use super::{end_if, widen_float};
use crate::chain::exceeds_ngg_group;
use crate::emitted::Emitted;
use crate::hardware_stage::{HardwareStage, VertexVgpr};
use crate::lowering::Lowering;
use crate::stage_values::Emitter;
use crate::{ErrorKind, Result};

const MAX_VERTICES: u32 = 256;
const MAX_INVOCATIONS: u32 = 32;

impl Lowering<'_> {
    /// Plans what the vertices hold. Returns the primitives, with no more vertices than it can emit.
    pub(super) fn begin_geometry(&mut self, r: &Rebuild) -> Result<Primitives> {
        let mut primitives = self.interface.primitives;
        let Primitives { input_vertices, corners, output_vertices, invocations, .. } = primitives;
        if input_vertices == 0 || corners == 0 {
            let message = "a geometry shader must name its input and its output primitive";
            return Err(ErrorKind::InvalidShader.because(message));
        }
        if output_vertices > MAX_VERTICES || invocations > MAX_INVOCATIONS {
            let message = format!(
                "{invocations} invocations of {output_vertices} vertices are past the hardware's 32 of 256"
            );
            return Err(ErrorKind::MissingHardware.because(message));
        }
        if self.has(Feature::Ngg)
            && self.has(Feature::LegacyGeometry)
            && exceeds_ngg_group(self.interface)
        {
            // Patches decide which hardware stage runs it.
            self.assumptions.topology = self.state.topology;
        }
        self.linkage.emitted =
            Emitted::plan(r.source, self.interface, self.state.counts_primitives);
        (primitives.output_vertices, primitives.invocations) =
            (self.linkage.emitted.most, invocations.max(1));
        self.registers.set(vgt_gs_max_vert_out::MAX_VERT_OUT, primitives.output_vertices);
        self.registers.set(vgt_gs_instance_cnt::CNT, primitives.invocations);
        let is_legacy = self.arguments.stage == crate::HardwareStage::Geometry;
        self.registers.set_flag(vgt_gs_instance_cnt::ENABLE, is_legacy || invocations > 1);
        Ok(primitives)
    }

    /// Runs the shader with each stream's vertices going to its start, and returns their numbers.
    pub(super) fn emitting_body(
        &mut self,
        r: &mut Rebuild,
        starts: &[Value],
    ) -> Result<Vec<Value>> {
        let zero = r.b.u32(0);
        for &start in starts {
            let [vertices, in_strip] = [zero; 2].map(|zero| r.b.declare_with(zero));
            self.values.emitters.push(Emitter { vertices, in_strip, start });
        }
        self.body(r)?;
        self.outputs.clear();
        Ok(self.values.emitters.drain(..).map(|emitter| r.b.get(emitter.vertices)).collect())
    }

    /// A stream that nothing takes, and a vertex past the declared number, are dropped.
    pub fn emit_vertex(&mut self, b: &mut Builder, number: u64) {
        let outputs = std::mem::take(self.outputs);
        let Some(at) = self.linkage.emitted.find(number) else { return };
        let (emitter, stream) = (self.values.emitters[at], &self.linkage.emitted.streams[at]);
        let (count, limit) =
            (b.get(emitter.vertices), b.u32(self.interface.primitives.output_vertices));
        let fits =
            if stream.may_overflow { b.icmp(Compare::LT, count, limit) } else { b.bool(true) };
        b.begin_if(fits, Flags::KEEP);
        let placed = |(io, value)| Some((stream.place(io)?, widen_float(b, value)));
        let dwords: SmallVec<[_; 32]> = outputs.into_iter().filter_map(placed).collect();
        if self.arguments.stage == HardwareStage::Ngg {
            self.emit_to_lds(b, at, [emitter.start, count, b.get(emitter.in_strip)], &dwords);
        } else {
            self.emit_to_ring(b, number, [emitter.start, count], &dwords);
        }
        for counter in [emitter.vertices, emitter.in_strip] {
            let next = b.int_op_by(Op::IAdd, b.get(counter), 1);
            b.set(counter, next);
        }
        end_if(b);
    }

    pub fn end_primitive(&mut self, b: &mut Builder, number: u64) {
        let Some(at) = self.linkage.emitted.find(number) else { return };
        let zero = b.u32(0);
        b.set(self.values.emitters[at].in_strip, zero);
        if self.arguments.stage != HardwareStage::Ngg && self.interface.primitives.corners > 1 {
            self.cut_strip(b, number);
        }
    }

    pub(super) fn geometry_input(
        &mut self,
        b: &mut Builder,
        io: Io,
        vertex: Value,
        locations: Value,
    ) -> Option<Value> {
        let (primitives, inputs) = self.linkage.chain.geometry?;
        let (_, place) = inputs.place(io)?;
        let last = primitives.input_vertices.checked_sub(1)?;
        let source = match b.function.constant(vertex) {
            Some(number) => self.input_vertex(b, (number as u32).min(last)),
            None => (1..=last).fold(self.input_vertex(b, 0), |other, number| {
                let (candidate, number) = (self.input_vertex(b, number), b.u32(number));
                let is_it = b.icmp(Compare::EQ, vertex, number);
                b.select(is_it, candidate, other)
            }),
        };
        if self.arguments.is_merged() {
            let start = offset(b, None, &[(source, inputs.vertex_stride()), (locations, 16)]);
            return Some(load_input(b, start, 4 * place));
        }
        let (ring, bytes) = (self.ring(b, Ring::GeometryInput), b.int_op_by(Op::Shl, source, 2));
        let start = offset(b, Some(bytes), &[(locations, 4 * RING_DWORD_STRIDE)]);
        let flags = Flags::COHERENT | Flags::INVARIANT | Flags::NO_WRAP;
        Some(b.load(Op::LoadBuffer, &[ring, start], dword(place * RING_DWORD_STRIDE), flags))
    }

    /// A vertex of the input primitive: its index in the workgroup or, in a ring, its first dword.
    fn input_vertex(&mut self, b: &mut Builder, number: u32) -> Value {
        let own = self.given_vertex(b, number);
        if self.interface.primitives.input_vertices != 6
            || !self.has_quirk(Quirk::StripAdjacencyRotated)
        {
            return own;
        }
        self.assumptions.topology = self.state.topology;
        if self.state.topology != Some(Topology::TriangleStripWithAdjacency) {
            return own;
        }
        let (id, zero) = (self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveId), b.u32(0));
        let (parity, rotated) =
            (b.int_op_by(Op::And, id, 1), self.given_vertex(b, (number + 4) % 6));
        let is_even = b.icmp(Compare::EQ, parity, zero);
        b.select(is_even, own, rotated)
    }

    fn given_vertex(&mut self, b: &mut Builder, number: u32) -> Value {
        let (in_vgpr, spacing, width) = match self.target.generation() {
            Generation::Gfx12 => (3, 9, 8),
            _ if self.arguments.is_merged() => (2, 16, 16),
            _ => (1, 32, 32),
        };
        let packed =
            self.arguments.vertex_vgpr(b, VertexVgpr::InputVertices((number / in_vgpr) as u8));
        b.bit_field(packed, number % in_vgpr * spacing, width, false)
    }

    pub(super) fn geometry_value(&mut self, b: &mut Builder, kind: Kind) -> Option<Value> {
        match kind {
            Kind::PrimitiveId => Some(self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveId)),
            Kind::InvocationId if self.interface.primitives.invocations <= 1 => Some(b.u32(0)),
            Kind::InvocationId => {
                let packed = self.arguments.vertex_vgpr(b, VertexVgpr::GeometryInvocation);
                let first_bit = if self.target.generation() >= Generation::Gfx12 { 27 } else { 0 };
                Some(b.bit_field(packed, first_bit, 5, false))
            }
            _ => None,
        }
    }
}
