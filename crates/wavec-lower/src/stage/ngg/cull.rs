//! A vertex or evaluation shader that drops hidden triangles before it shades their vertices.
//!
//! Barriers part four steps. Each vertex works out only its position. Each triangle tests itself
//! and, if it may be seen, marks its vertices. Those move to the first lanes of the workgroup.
//! There the rest of the shader runs, while each triangle exports its corners' new numbers, or
//! exports that it is null.

use smallvec::SmallVec;
use wavec_abi::Parameter;
use wavec_ir::{Builder, Compare, Flags, Function, Io, Op, Rebuild, Semantic, Stage, Type, Value};
use wavec_isa::{Generation, Quirk};

use super::compact::Compacted;
use super::visibility::View;
use super::{GROUP_SIZE, NULL_PRIMITIVE, request_allocation};
use crate::Result;
use crate::chain::odd_stride;
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::stage::begin_lanes;
use crate::stage::handover::{dword, meet, offset};

/// The dword of a row that says whether its vertex survives, and later where that has gone.
const LINK: usize = 0;
/// From here on a row has its vertex's projection, and later the position and the VGPRs of the
/// vertex that moves there.
const PAYLOAD: usize = 1;

/// A row of LDS for each vertex.
#[derive(Clone, Copy)]
struct Rows {
    start: u32,
    stride: u32,
}

impl Rows {
    fn load(self, b: &mut Builder, row: Value, place: usize) -> Value {
        let address = offset(b, None, &[(row, self.stride)]);
        b.load(Op::LoadShared, &[address], dword(self.start + 4 * place as u32), Flags::NO_WRAP)
    }

    fn store(self, b: &mut Builder, row: Value, first: usize, values: &[Value]) {
        let address = offset(b, None, &[(row, self.stride)]);
        for (place, &value) in (first as u32..).zip(values) {
            let access = dword(self.start + 4 * place);
            b.store(Op::StoreShared, &[address, value], access, Flags::NO_WRAP);
        }
    }
}

impl Lowering<'_> {
    /// Whether culling is asked for, and nothing but the rasteriser could tell.
    pub(super) fn may_cull(&self, function: &Function) -> bool {
        let forbids = |op: Op, imm: u64| match op {
            Op::StoreOutput => {
                matches!(Io::from(imm).semantic, Semantic::ViewportIndex | Semantic::EdgeFlag)
            }
            _ => op == Op::Clock,
        };
        self.linkage.culls
            && !self.arguments.shares_bases
            && !self.linkage.chain.captures
            && self.linkage.chain.corners(self.state) == 3
            && !self.state.polygons_as_points
            && !self.survey.facts.writes_memory
            && !self.interface.uses_subgroups
            && !function.insts.iter().any(|inst| forbids(inst.op, inst.imm))
    }

    pub(super) fn culling_shader(&mut self, r: &mut Rebuild) -> Result<()> {
        use VertexVgpr::*;
        let vgprs: &[VertexVgpr] = match self.interface.stage {
            Stage::Vertex => &[VertexId, InstanceId],
            _ => &[DomainU, DomainV, LocalPatch, PatchId],
        };
        let stride = odd_stride((PAYLOAD + 4 + vgprs.len()) as u32);
        let rows = Rows { start: self.reserve_lds(GROUP_SIZE * stride), stride };
        let view = View(std::array::from_fn(|n| self.parameter(r.b, Parameter::Culling(n as u32))));
        let index = self.index_in_workgroup(r.b);
        let corners = self.given_corners(r.b);

        let position = self.place_vertex(r, view, rows)?;
        meet(r.b);
        let is_kept = self.test_triangle(r.b, view, rows, corners);
        meet(r.b);
        let mut payload = SmallVec::<[Value; 8]>::from_slice(&position);
        payload.extend(vgprs.iter().map(|&vgpr| self.arguments.vertex_vgpr(r.b, vgpr)));
        let vertices = self.move_survivors(r.b, rows, &payload);

        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        let group = self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo);
        let (given, zero) = (r.b.bit_field(group, 22, 9, false), r.b.u32(0));
        let has_survivors = r.b.icmp(Compare::NE, vertices, zero);
        let triangles = r.b.select(has_survivors, given, zero);
        request_allocation(r.b, wave, |_| (vertices, triangles));
        meet(r.b);

        let has_triangle = r.b.icmp(Compare::LT, index, triangles);
        r.b.begin_if(has_triangle, Flags::KEEP);
        self.export_triangle(r.b, rows, corners, is_kept);
        r.b.end_if();
        if self.passes_id_by_vertex() {
            meet(r.b);
        }
        let has_vertex = r.b.icmp(Compare::LT, index, vertices);
        r.b.begin_if(has_vertex, Flags::KEEP);
        self.shade_survivor(r, rows, vgprs)?;
        r.b.end_if();
        Ok(())
    }

    /// The numbers of the vertices of this lane's triangle.
    fn given_corners(&mut self, b: &mut Builder) -> [Value; 3] {
        let is_packed = self.target.generation() >= Generation::Gfx12;
        let (in_vgpr, spacing, width) = if is_packed { (3, 9, 8) } else { (2, 16, 16) };
        [0, 1, 2].map(|corner: u8| {
            let word = self.arguments.vertex_vgpr(b, VertexVgpr::InputVertices(corner / in_vgpr));
            b.bit_field(word, u32::from(corner % in_vgpr) * spacing, width, false)
        })
    }

    /// Returns the position.
    fn place_vertex(&mut self, r: &mut Rebuild, view: View, rows: Rows) -> Result<[Value; 4]> {
        use Semantic::{ClipDistance, CullDistance, Position};
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        let kept = [(); 4].map(|()| r.b.declare(Type::B32));
        begin_lanes(r.b, wave, 0);
        self.fetch_vertex(r.b)?;
        self.sliced_body(r, |io| matches!(io.semantic, Position | ClipDistance | CullDistance))?;
        let (position, (distances, _)) = (self.position(r.b), self.distances());
        self.outputs.clear();
        self.values.vertex_inputs.clear();
        let [x, y, planes] = view.project(r.b, position, &distances);
        let (index, unmarked) = (self.index_in_workgroup(r.b), r.b.u32(0));
        rows.store(r.b, index, LINK, &[unmarked, x, y, planes]);
        kept.into_iter().zip(position).for_each(|(var, value)| r.b.set(var, value));
        r.b.end_if();
        Ok(kept.map(|var| r.b.get(var)))
    }

    /// Returns whether the lane has a triangle that stays.
    fn test_triangle(
        &mut self,
        b: &mut Builder,
        view: View,
        rows: Rows,
        corners: [Value; 3],
    ) -> Value {
        let (wave, no) = (self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo), b.bool(false));
        let is_kept = b.declare_with(no);
        begin_lanes(b, wave, 8);
        let projected = corners.map(|row| [0, 1, 2].map(|part| rows.load(b, row, PAYLOAD + part)));
        let mut stays = view.may_be_seen(b, projected);
        if self.has_quirk(Quirk::EmptyNggGroupHangs) {
            let (index, zero) = (self.index_in_workgroup(b), b.u32(0));
            let is_first = b.icmp(Compare::EQ, index, zero);
            stays = b.or(stays, is_first);
        }
        b.set(is_kept, stays);
        b.begin_if(stays, Flags::KEEP);
        let marked = b.u32(1);
        corners.into_iter().for_each(|row| rows.store(b, row, LINK, &[marked]));
        b.end_if();
        b.end_if();
        b.get(is_kept)
    }

    /// Returns how many there are.
    fn move_survivors(&mut self, b: &mut Builder, rows: Rows, payload: &[Value]) -> Value {
        let (wave, zero) = (self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo), b.u32(0));
        let (own, mark) = (self.index_in_workgroup(b), b.declare_with(zero));
        begin_lanes(b, wave, 0);
        let link = rows.load(b, own, LINK);
        b.set(mark, link);
        b.end_if();
        let survives = b.icmp(Compare::NE, b.get(mark), zero);
        let Compacted { index, count } = self.compact(b, survives, GROUP_SIZE);
        b.begin_if(survives, Flags::KEEP);
        rows.store(b, own, LINK, &[index]);
        rows.store(b, index, PAYLOAD, payload);
        b.end_if();
        count
    }

    fn export_triangle(&mut self, b: &mut Builder, rows: Rows, corners: [Value; 3], stays: Value) {
        let null = b.u32(NULL_PRIMITIVE);
        let exported = b.declare_with(null);
        b.begin_if(stays, Flags::KEEP);
        let [first, second, third] = corners.map(|row| rows.load(b, row, LINK));
        let packed = [second, first].into_iter().fold(third, |later, corner| {
            let placed = b.int_op_by(Op::Shl, later, self.corner_bits().into());
            b.or(placed, corner)
        });
        b.set(exported, packed);
        self.hand_id_to_vertex(b, packed);
        b.end_if();
        self.export_given_primitive(b, b.get(exported));
    }

    fn shade_survivor(&mut self, r: &mut Rebuild, rows: Rows, vgprs: &[VertexVgpr]) -> Result<()> {
        let index = self.index_in_workgroup(r.b);
        for (place, &vgpr) in (PAYLOAD + 4..).zip(vgprs) {
            self.arguments.replace_vgpr(vgpr, rows.load(r.b, index, place));
        }
        self.last_vertex_body(r)?;
        for component in 0..4 {
            let io = Io { semantic: Semantic::Position, component, ..Io::default() };
            self.outputs.push((io, rows.load(r.b, index, PAYLOAD + usize::from(component))));
        }
        self.export_vertex(r.b)
    }
}
