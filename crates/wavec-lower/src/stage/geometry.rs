//! A geometry shader's inputs and its vertices, and the legacy stage with its copy shader.
//!
//! A legacy geometry shader writes each vertex to a ring and announces it with a message. The
//! hardware then runs the copy shader on that vertex, as its vertex stage.

use wavec_abi::{Ring, Topology};
use wavec_ir::{
    Builder, Compare, Flags, Function, Inst, Io, Op, Primitives, Rebuild, SystemValueKind as Kind,
    Type, Value, Var,
};
use wavec_isa::registers::*;
use wavec_isa::{Generation, Quirk, WaveSize};

use super::handover::{RING_DWORD_STRIDE, begin_where, dword, offset};
use super::vertex_output::wait_for_stores;
use super::{end_if, send_message, widen_float};
use crate::hardware_stage::{HardwareStage, SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

const MESSAGE_CUT: u64 = 0x12;
const MESSAGE_EMIT: u64 = 0x22;
const MESSAGE_DONE: u64 = 0x03;
const MAX_VERTICES: u32 = 256;
const MAX_INVOCATIONS: u32 = 32;
/// The value of `VGT_GS_MODE.MODE` for a geometry shader.
const GEOMETRY_MODE: u32 = 3;
/// The output ring keeps each dword of this many lanes together.
const RING_LANES: u32 = 16;
/// GFX7's descriptors, and the item size register, limit what one invocation emits.
const MAX_RING_DWORDS: u32 = 4095;

/// The search for an output's definition gives up after this many values.
const MAX_PHIS: usize = 256;

/// What a geometry shader has emitted so far.
#[derive(Clone, Copy)]
pub struct Emitter {
    pub vertices: Var,
    /// Those since the last cut.
    pub in_strip: Var,
    /// Where this invocation's vertices go, in LDS or in the ring.
    pub start: Value,
}

/// Whether `value` can be anything but `undef`. An output that is never written is a phi in a loop.
fn is_defined(function: &Function, value: Value) -> bool {
    let mut seen = vec![value];
    for next in 0.. {
        let Some(&value) = seen.get(next) else { break };
        match function[value].op {
            Op::Undef => {}
            Op::Phi if seen.len() < MAX_PHIS => {
                for &operand in function.args(value) {
                    if !seen.contains(&operand) {
                        seen.push(operand);
                    }
                }
            }
            _ => return true,
        }
    }
    false
}

impl Lowering<'_> {
    /// Notes the outputs that each vertex has.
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
        (primitives.output_vertices, primitives.invocations) =
            (output_vertices.max(1), invocations.max(1));
        for inst in r.source.insts.iter().filter(|inst| inst.op == Op::StoreOutput) {
            let is_new = self.emitted_place(inst.imm.into()).is_none();
            if is_new && is_defined(r.source, inst.args[0]) {
                self.linkage.emitted.push(inst.imm.into());
            }
        }
        self.registers.set(vgt_gs_max_vert_out::MAX_VERT_OUT, primitives.output_vertices);
        self.registers.set(vgt_gs_instance_cnt::CNT, primitives.invocations);
        self.registers.set_flag(vgt_gs_instance_cnt::ENABLE, primitives.invocations > 1);
        Ok(primitives)
    }

    fn emitted_place(&self, io: Io) -> Option<u32> {
        let name = |io: &Io| (io.semantic, io.location, io.component);
        self.linkage.emitted.iter().position(|known| name(known) == name(&io)).map(|at| at as u32)
    }

    /// Runs the shader with its vertices going to `start`, and returns how many it emitted.
    pub(super) fn emitting_body(&mut self, r: &mut Rebuild, start: Value) -> Result<Value> {
        let zero = r.b.u32(0);
        let [vertices, in_strip] = [zero; 2].map(|zero| r.b.declare_with(zero));
        self.emitter = Some(Emitter { vertices, in_strip, start });
        self.body(r)?;
        self.emitter = None;
        self.outputs.clear();
        Ok(r.b.get(vertices))
    }

    /// Only stream 0 reaches the rasteriser, and nothing else takes the others.
    pub fn emit_vertex(&mut self, b: &mut Builder, stream: u64) {
        let outputs: Vec<_> = std::mem::take(self.outputs);
        let Some(emitter) = self.emitter.filter(|_| stream == 0) else { return };
        let (most, count) = (self.interface.primitives.output_vertices, b.get(emitter.vertices));
        begin_where(b, count, Compare::LT, most);
        let is_ngg = self.arguments.stage == HardwareStage::Ngg;
        let stride = if is_ngg { self.ngg_vertex_stride() } else { 4 * RING_LANES };
        let start = offset(b, Some(emitter.start), &[(count, stride)]);
        let ring = (!is_ngg).then(|| self.ring(b, Ring::GeometryOutput));
        for (io, value) in outputs {
            let (Some(place), value) = (self.emitted_place(io), widen_float(b, value)) else {
                continue;
            };
            match ring {
                Some(ring) => {
                    let (access, flags) =
                        (dword(place * most * stride), Flags::COHERENT | Flags::NO_WRAP);
                    b.store(Op::StoreBuffer, &[ring, start, value], access, flags);
                }
                None => b.store(Op::StoreShared, &[start, value], dword(4 * place), Flags::NO_WRAP),
            }
        }
        if is_ngg {
            // After its outputs, a vertex has its place in its strip.
            let (in_strip, access) =
                (b.get(emitter.in_strip), dword(4 * self.linkage.emitted.len() as u32));
            b.store(Op::StoreShared, &[start, in_strip], access, Flags::NO_WRAP);
        } else {
            self.geometry_message(b, MESSAGE_EMIT);
        }
        for counter in [emitter.vertices, emitter.in_strip] {
            let next = b.int_op_by(Op::IAdd, b.get(counter), 1);
            b.set(counter, next);
        }
        end_if(b);
    }

    pub fn end_primitive(&mut self, b: &mut Builder, stream: u64) {
        let Some(emitter) = self.emitter.filter(|_| stream == 0) else { return };
        let zero = b.u32(0);
        b.set(emitter.in_strip, zero);
        if self.arguments.stage != HardwareStage::Ngg {
            self.geometry_message(b, MESSAGE_CUT);
        }
    }

    fn geometry_message(&mut self, b: &mut Builder, message: u64) {
        let wave = if self.arguments.is_merged() {
            let info = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
            b.bit_field(info, 16, 8, false)
        } else {
            self.arguments.sgpr(b, SystemSgpr::GeometryWaveId)
        };
        send_message(b, message, wave);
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
            return Some(b.load(Op::LoadShared, &[start], dword(4 * place), Flags::NO_WRAP));
        }
        let (ring, bytes) = (self.ring(b, Ring::GeometryInput), b.int_op_by(Op::Shl, source, 2));
        let start = offset(b, Some(bytes), &[(locations, 4 * RING_DWORD_STRIDE)]);
        let flags = Flags::COHERENT | Flags::NO_WRAP;
        Some(b.load(Op::LoadBuffer, &[ring, start], dword(place * RING_DWORD_STRIDE), flags))
    }

    /// A vertex of the input primitive: its index in the workgroup or, in a ring, its first dword.
    fn input_vertex(&mut self, b: &mut Builder, number: u32) -> Value {
        let own = self.given_vertex(b, number);
        if self.state.topology != Some(Topology::TriangleStripWithAdjacency)
            || !self.has_quirk(Quirk::StripAdjacencyRotated)
        {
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

    /// Returns the size of the workgroup.
    pub fn legacy_geometry_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        if self.target.wave_size != WaveSize::Wave64 {
            return Err(
                ErrorKind::MissingHardware.because("the legacy geometry stage has only wave64")
            );
        }
        let primitives = self.begin_geometry(r)?;
        let vertex_dwords = self.linkage.emitted.len() as u32;
        let dwords = vertex_dwords * primitives.output_vertices;
        if dwords > MAX_RING_DWORDS {
            let message =
                format!("a geometry shader emits {dwords} components, past the hardware's 4095");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        self.second_part(r, |this, r| {
            let base = this.arguments.sgpr(r.b, SystemSgpr::GeometryOutputOffset);
            let lane = r.b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
            let [group, within] =
                [Op::UDiv, Op::URem].map(|op| r.b.int_op_by(op, lane, RING_LANES.into()));
            let start = offset(r.b, Some(base), &[(group, 4 * RING_LANES * dwords), (within, 4)]);
            this.emitting_body(r, start).map(drop)
        })?;
        wait_for_stores(r.b);
        self.geometry_message(r.b, MESSAGE_DONE);

        let is_merged = self.arguments.is_merged();
        let inputs = self.linkage.chain.geometry.unwrap_or_default().1;
        let registers = &mut self.registers;
        registers.set(vgt_gs_mode::MODE, GEOMETRY_MODE);
        // 3 for up to 128 vertices, 2 for up to 256.
        registers.set(vgt_gs_mode::CUT_MODE, 3 - u32::from(primitives.output_vertices > 128));
        registers.set(vgt_gs_mode::ONCHIP, is_merged.into());
        registers.set(vgt_gsvs_ring_itemsize::ITEMSIZE, dwords);
        registers.set(vgt_gs_vert_itemsize::ITEMSIZE, vertex_dwords);
        for stream in 1..4 {
            registers.set(vgt_gsvs_ring_offset_1::OFFSET.at(stream - 1), dwords);
            registers.set(vgt_gs_vert_itemsize::ITEMSIZE.at(stream), 0);
        }
        if !is_merged {
            registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, inputs.vertex_dwords());
            return Ok(self.target.wave_size.lanes());
        }
        let input_bytes = primitives.input_vertices * inputs.vertex_stride();
        let count = (self.target.gpu.max_lds_bytes() / 2 / input_bytes.max(1))
            .min(64 / primitives.invocations)
            .min(255 / primitives.input_vertices);
        let (vertices, invocations) =
            (count * primitives.input_vertices, count * primitives.invocations);
        self.lds_bytes = count * input_bytes;
        registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        // The hardware checks the limit only after it has taken a primitive.
        registers
            .set(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vertices + 1 - primitives.input_vertices);
        registers.set(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, count);
        registers.set(vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, invocations);
        let emitted = invocations * primitives.output_vertices;
        registers.set(vgt_gs_max_prims_per_subgroup::MAX_PRIMS_PER_SUBGROUP, emitted);
        Ok(vertices.max(invocations))
    }

    /// The whole work of the copy shader, but for the exports.
    pub(super) fn load_emitted_vertex(&mut self, b: &mut Builder) {
        let ring = self.ring(b, Ring::GeometryOutput);
        let vertex = self.arguments.vertex_vgpr(b, VertexVgpr::VertexId);
        let start = b.int_op_by(Op::Shl, vertex, 2);
        let stride = 4 * RING_LANES * self.interface.primitives.output_vertices;
        for (place, &io) in (0..).zip(&self.linkage.emitted) {
            let flags = Flags::COHERENT | Flags::NO_WRAP;
            self.outputs
                .push((io, b.load(Op::LoadBuffer, &[ring, start], dword(place * stride), flags)));
        }
    }
}
