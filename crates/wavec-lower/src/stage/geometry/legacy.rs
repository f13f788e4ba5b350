//! The legacy geometry stage and its copy shader.
//!
//! The geometry shader writes each vertex to a ring and announces it with a message. The hardware
//! then runs the copy shader on that vertex, as its vertex stage. A wave's part of the ring holds
//! one stream after the other.

use wavec_abi::Ring;
use wavec_ir::{
    Builder, CAPTURE_BUFFERS, Compare, Flags, Inst, Op, Primitives, Rebuild, Type, Value,
};
use wavec_isa::registers::*;
use wavec_isa::{Generation, WaveSize};

use crate::emitted::Stream;
use crate::engine::set_workgroup_limits;
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::stage::handover::{begin_where, dword, offset};
use crate::stage::vertex_output::wait_for_stores;
use crate::stage::{end_if, send_message};
use crate::{ErrorKind, Result};

const MESSAGE_CUT: u64 = 0x12;
const MESSAGE_EMIT: u64 = 0x22;
const MESSAGE_DONE: u64 = 0x03;
const MESSAGE_STREAM_SHIFT: u32 = 8;
/// The value of `VGT_GS_MODE.MODE` for a geometry shader.
const GEOMETRY_MODE: u32 = 3;
/// The ring keeps each dword of this many lanes together.
const RING_LANES: u32 = 16;
const VERTEX_STRIDE: u32 = 4 * RING_LANES;
/// GFX7's descriptors, and the item size register, limit what one invocation emits.
const MAX_RING_DWORDS: u32 = 4095;
const RING_FLAGS: Flags = Flags::COHERENT.union(Flags::NO_WRAP);

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn legacy_geometry_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        if self.target.wave_size != WaveSize::Wave64 {
            return Err(
                ErrorKind::MissingHardware.because("the legacy geometry stage has only wave64")
            );
        }
        let primitives = self.begin_geometry(r)?;
        self.lay_out_ring()?;
        self.second_half(r, |this, r| {
            let base = this.arguments.sgpr(r.b, SystemSgpr::GeometryOutputOffset);
            let lane = r.b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
            let [group, within] =
                [Op::UDiv, Op::URem].map(|op| r.b.int_op_by(op, lane, RING_LANES.into()));
            let (emitted, mut before) = (&this.linkage.emitted, 0);
            let start = |stream: &Stream| {
                let dwords = stream.stored.len() as u32 * emitted.most;
                let first = r.b.u32(before);
                before += 4 * dwords * WaveSize::Wave64.lanes();
                let terms = [(group, VERTEX_STRIDE * dwords), (within, 4), (first, 1)];
                offset(r.b, Some(base), &terms)
            };
            let starts: Vec<_> = emitted.streams.iter().map(start).collect();
            this.emitting_body(r, &starts)?;
            // A merged wave without primitives is not waited for, and sends nothing.
            wait_for_stores(r.b);
            this.geometry_message(r.b, MESSAGE_DONE, 0);
            Ok(())
        })?;

        self.registers.set(vgt_gs_mode::MODE, GEOMETRY_MODE);
        // 3 for up to 128 vertices, 2 for up to 256.
        self.registers.set(vgt_gs_mode::CUT_MODE, 3 - u32::from(primitives.output_vertices > 128));
        let is_merged = self.arguments.is_merged();
        self.registers.set(vgt_gs_mode::ONCHIP, is_merged.into());
        self.registers.set_flag(vgt_gs_mode::ES_WRITE_OPTIMIZE, !is_merged);
        self.registers.set_flag(vgt_gs_mode::GS_WRITE_OPTIMIZE, true);
        Ok(self.plan_legacy_group(primitives))
    }

    fn lay_out_ring(&mut self) -> Result<()> {
        let emitted = &self.linkage.emitted;
        let sizes: [u32; CAPTURE_BUFFERS] = std::array::from_fn(|number| {
            emitted.find(number as u64).map_or(0, |at| emitted.streams[at].stored.len() as u32)
        });
        let dwords = sizes.iter().sum::<u32>() * emitted.most;
        if dwords > MAX_RING_DWORDS {
            let message =
                format!("a geometry shader emits {dwords} components, past the hardware's 4095");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        self.registers.set(vgt_gsvs_ring_itemsize::ITEMSIZE, dwords);
        let mut before = 0;
        for (stream, size) in (0u32..).zip(sizes) {
            self.registers.set(vgt_gs_vert_itemsize::ITEMSIZE.at(stream), size);
            if let Some(index) = stream.checked_sub(1) {
                self.registers.set(vgt_gsvs_ring_offset_1::OFFSET.at(index), before);
            }
            before += size * emitted.most;
        }
        Ok(())
    }

    /// The input primitives of a merged workgroup.
    pub fn legacy_group_primitives(&self) -> u32 {
        let (primitives, inputs) = self.linkage.chain.geometry.unwrap_or_default();
        let input_bytes = primitives.input_vertices * inputs.vertex_stride();
        (self.target.gpu.max_lds_bytes() / 2 / input_bytes.max(1))
            .min(64 / primitives.invocations.max(1))
            .min(255 / primitives.input_vertices.max(1))
    }

    /// Returns the size of the workgroup.
    fn plan_legacy_group(&mut self, primitives: Primitives) -> u32 {
        let inputs = self.linkage.chain.geometry.unwrap_or_default().1;
        if !self.arguments.is_merged() {
            self.registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, inputs.vertex_dwords());
            return self.target.wave_size.lanes();
        }
        let count = self.legacy_group_primitives();
        let (vertices, invocations) =
            (count * primitives.input_vertices, count * primitives.invocations);
        self.lds_bytes = vertices * inputs.vertex_stride();
        let registers = &mut self.registers;
        registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        // The hardware checks the limit only after it has taken a primitive.
        let vertex_limit = vertices + 1 - primitives.input_vertices;
        set_workgroup_limits(registers, vertex_limit, count, primitives.invocations);
        if self.target.generation() == Generation::Gfx9 {
            let emitted = invocations * primitives.output_vertices;
            registers.set(vgt_gs_max_prims_per_subgroup::MAX_PRIMS_PER_SUBGROUP, emitted);
        }
        vertices.max(invocations)
    }

    /// Writes vertex number `count` of the invocation whose part of a stream begins at `start`.
    pub(super) fn emit_to_ring(
        &mut self,
        b: &mut Builder,
        stream: u64,
        [start, count]: [Value; 2],
        dwords: &[(u32, Value)],
    ) {
        let ring = self.ring(b, Ring::GeometryOutput);
        let start = offset(b, Some(start), &[(count, VERTEX_STRIDE)]);
        for &(place, value) in dwords {
            let access = dword(place * self.linkage.emitted.most * VERTEX_STRIDE);
            b.store(Op::StoreBuffer, &[ring, start, value], access, RING_FLAGS);
        }
        self.geometry_message(b, MESSAGE_EMIT, stream);
    }

    pub(super) fn cut_strip(&mut self, b: &mut Builder, stream: u64) {
        self.geometry_message(b, MESSAGE_CUT, stream);
    }

    fn geometry_message(&mut self, b: &mut Builder, message: u64, stream: u64) {
        let wave = if self.arguments.is_merged() {
            let info = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
            b.bit_field(info, 16, 8, false)
        } else {
            self.arguments.sgpr(b, SystemSgpr::GeometryWaveId)
        };
        send_message(b, message | stream << MESSAGE_STREAM_SHIFT, wave);
    }

    /// A wave has vertices of one stream, and only those of stream 0 are exported. Returns the size
    /// of the workgroup.
    pub fn copy_shader(&mut self, b: &mut Builder) -> Result<u32> {
        let ring = self.ring(b, Ring::GeometryOutput);
        let vertex = self.arguments.vertex_vgpr(b, VertexVgpr::VertexId);
        let start = b.int_op_by(Op::Shl, vertex, 2);
        let mut emitted = std::mem::take(&mut self.linkage.emitted);
        // A stream that is only counted gets no waves.
        let is_captured = |number| self.interface.captures.iter().any(|it| it.io.stream == number);
        emitted.streams.retain(|stream| stream.number == 0 || is_captured(stream.number));
        let stride = VERTEX_STRIDE * emitted.most;
        let given = if emitted.streams.len() > 1 { self.given_stream(b) } else { b.u32(0) };
        for stream in emitted.streams.iter().rev() {
            begin_where(b, given, Compare::EQ, stream.number.into());
            *self.outputs = stream.outputs(b, |b, place| {
                b.load(Op::LoadBuffer, &[ring, start], dword(place * stride), RING_FLAGS)
            });
            self.capture_vertices(b, stream.number);
            if stream.number == 0 {
                self.export_from_vertex_stage(b)?;
            }
            end_if(b);
        }
        Ok(self.target.wave_size.lanes())
    }
}
