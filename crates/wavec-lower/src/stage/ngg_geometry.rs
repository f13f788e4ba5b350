//! A geometry shader as an NGG shader.
//!
//! Each invocation has room in LDS for as many vertices as it may emit. When all have run, one lane
//! takes each of those places, and exports its vertex and the primitive that this vertex completes.
//! A place that stayed empty gives a null primitive, so nothing needs compacting.

use wavec_ir::{Builder, Compare, Flags, Op, Primitives, Rebuild, Value};
use wavec_isa::Generation;
use wavec_isa::registers::*;

use super::end_if;
use super::handover::{dword, meet, offset};
use super::ngg::{export_primitive, request_allocation};
use crate::chain::odd_stride;
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

const MAX_LANES: u32 = 256;
const MAX_INPUT_VERTICES: u32 = 128;
const NULL_PRIMITIVE: u32 = 1 << 31;

/// The size of a workgroup and the layout of its LDS: inputs, vertex counts, vertices.
struct Group {
    primitives: u32,
    invocations: u32,
    counts_start: u32,
    vertices_start: u32,
    /// The invocations of one primitive emit too much for one workgroup, and so get one each.
    is_split: bool,
}

impl Lowering<'_> {
    /// The bytes of an emitted vertex, with its place in its strip.
    pub(super) fn ngg_vertex_stride(&self) -> u32 {
        odd_stride(self.linkage.emitted.len() as u32 + 1)
    }

    /// Returns the size of the workgroup.
    pub fn ngg_geometry_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let primitives = self.begin_geometry(r)?;
        let group = self.plan_group(primitives)?;
        let (most, stride) = (primitives.output_vertices, self.ngg_vertex_stride());

        let (wave, info) = (
            self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo),
            self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo),
        );
        let invocations = r.b.bit_field(info, 22, 9, false);
        let places = r.b.int_op_by(Op::IMul, invocations, most.into());
        request_allocation(r.b, wave, |_| (places, places));

        let index = self.index_in_workgroup(r.b);
        let vertices_start = r.b.u32(group.vertices_start);
        self.second_part(r, |this, r| {
            let start = offset(r.b, Some(vertices_start), &[(index, most * stride)]);
            let count = this.emitting_body(r, start)?;
            let start = offset(r.b, None, &[(index, 4)]);
            r.b.store(Op::StoreShared, &[start, count], dword(group.counts_start), Flags::NO_WRAP);
            Ok(())
        })?;
        meet(r.b);

        let b = &mut *r.b;
        let has_place = b.icmp(Compare::LT, index, places);
        b.begin_if(has_place, Flags::KEEP);
        let [owner, number] = [Op::UDiv, Op::URem].map(|op| b.int_op_by(op, index, most.into()));
        let owner = offset(b, None, &[(owner, 4)]);
        let count = b.load(Op::LoadShared, &[owner], dword(group.counts_start), Flags::NO_WRAP);
        let is_emitted = b.icmp(Compare::LT, number, count);
        let own = offset(b, Some(vertices_start), &[(index, stride)]);
        let load = |b: &mut Builder, place: u32| {
            b.load(Op::LoadShared, &[own], dword(4 * place), Flags::NO_WRAP)
        };
        for (place, &io) in (0..).zip(&self.linkage.emitted) {
            self.outputs.push((io, load(b, place)));
        }
        let in_strip = load(b, self.linkage.emitted.len() as u32);
        let primitive =
            self.completed_primitive(b, primitives.corners, index, in_strip, is_emitted);
        export_primitive(b, primitive);
        self.export_vertex(b)?;
        end_if(b);

        let lanes = group.invocations * most;
        let vertices = group.primitives * primitives.input_vertices;
        // The hardware wants room for this many, and GFX10.1 checks only after taking a primitive.
        let vertex_limit = match self.target.generation() {
            Generation::Gfx10 => (vertices + 1 - primitives.input_vertices).max(24),
            Generation::Gfx10_3 => vertices.max(29),
            _ => vertices,
        };
        self.set_ngg_registers(vertex_limit, group.primitives, lanes);
        let registers = &mut self.registers;
        registers.set(
            vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP,
            group.primitives * primitives.invocations,
        );
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, most);
        registers.set_flag(vgt_gs_instance_cnt::EN_MAX_VERT_OUT_PER_GS_INSTANCE, group.is_split);
        Ok(lanes.max(vertices))
    }

    fn plan_group(&mut self, primitives: Primitives) -> Result<Group> {
        let (gpu, most) = (self.target.gpu, primitives.output_vertices);
        let is_split = most * primitives.invocations > MAX_LANES;
        if is_split && self.linkage.chain.patches.is_some() && gpu.generation() < Generation::Gfx11
        {
            // That mode hangs there after tessellation.
            let message = format!(
                "after tessellation on {gpu}, a geometry shader whose invocations emit more than 256 vertices needs NGG turned off"
            );
            return Err(ErrorKind::Unimplemented.because(message));
        }
        let each = if is_split { 1 } else { primitives.invocations };
        let inputs = self.linkage.chain.geometry.unwrap_or_default().1;
        let input_bytes = primitives.input_vertices * inputs.vertex_stride();
        let bytes = input_bytes + each * (4 + most * self.ngg_vertex_stride());
        if bytes > gpu.max_lds_bytes() {
            let message = format!("a primitive takes {bytes} bytes of LDS, more than {gpu} has");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let fitting = (MAX_LANES / (most * each))
            .min(MAX_INPUT_VERTICES / primitives.input_vertices)
            .min(gpu.max_lds_bytes() / 2 / bytes);
        let count = if is_split { 1 } else { fitting.max(1) };
        self.lds_bytes = count * bytes;
        let (invocations, counts_start) = (count * each, count * input_bytes);
        let vertices_start = counts_start + 4 * invocations;
        Ok(Group { primitives: count, invocations, counts_start, vertices_start, is_split })
    }

    /// The packed primitive whose last vertex is `index`. Every other triangle of a strip swaps
    /// its last two corners, which keeps both the winding and the provoking vertex.
    fn completed_primitive(
        &self,
        b: &mut Builder,
        corners: u32,
        index: Value,
        in_strip: Value,
        is_emitted: Value,
    ) -> Value {
        let spacing = if self.target.generation() >= Generation::Gfx12 { 9 } else { 10 };
        let units = (0..corners).map(|corner| 1u32 << (spacing * corner));
        let lag: u32 = units.clone().zip((0..corners).rev()).map(|(unit, back)| unit * back).sum();
        let mut terms = vec![(index, units.sum())];
        if corners == 3 {
            terms.push((
                b.int_op_by(Op::And, in_strip, 1),
                (1u32 << spacing).wrapping_sub(1 << (2 * spacing)),
            ));
        }
        let packed = terms.into_iter().fold(b.u32(lag.wrapping_neg()), |sum, (value, factor)| {
            let term = b.int_op_by(Op::IMul, value, factor.into());
            b.iadd(term, sum)
        });
        let (needed, null) = (b.u32(corners - 1), b.u32(NULL_PRIMITIVE));
        let has_corners = b.icmp(Compare::GE, in_strip, needed);
        let is_complete = b.and(is_emitted, has_corners);
        b.select(is_complete, packed, null)
    }
}
