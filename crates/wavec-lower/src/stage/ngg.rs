//! A vertex or evaluation shader as an NGG shader.
//!
//! The first wave of a workgroup asks for room for the group's vertices and primitives. Unless the
//! shader [culls](cull), it runs in passthrough mode: each lane exports the primitive that the
//! hardware gave it, if any, and then runs its vertex, if any. Edge flags turn that order round.

pub mod compact;
mod cull;
mod slice;
mod visibility;

use wavec_abi::Ring;
use wavec_ir::{
    Barrier, Builder, Compare, Export, Flags, Inst, Io, Op, Rebuild, Scope, Semantic, Type,
    TypedAccess, Value,
};
use wavec_isa::descriptor::BufferFields;
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Feature, Generation, Quirk};

use super::group::NggGroup;
use super::handover::{begin_where, dword, meet};
use super::vertex_output::{export_parameters, wait_for_stores};
use super::{Channels, begin_lanes, end_if, export, send_message};
use crate::Result;
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;

/// The most vertices, and the most primitives, in a workgroup.
const GROUP_SIZE: u32 = 128;
const ALLOCATION_REQUEST: u64 = 9;
const PARAMETER_BYTES: u32 = 16;
const NULL_PRIMITIVE: u32 = 1 << 31;
/// Where LDS has a primitive ID for each vertex, if IDs pass that way.
const IDS_START: u32 = 0;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ngg_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        // GFX10.1 checks the limit only after it has taken a primitive.
        let overrun = if self.target.generation() == Generation::Gfx10 { 2 } else { 0 };
        self.set_ngg_group(NggGroup::plain(GROUP_SIZE - overrun, GROUP_SIZE, GROUP_SIZE));
        if self.passes_id_by_vertex() {
            self.lds_bytes = IDS_START + 4 * GROUP_SIZE;
        }
        if self.may_cull(r.source) {
            self.assume_corners();
            self.culling_shader(r)?;
        } else {
            self.passthrough_shader(r)?;
        }
        Ok(GROUP_SIZE)
    }

    fn passthrough_shader(&mut self, r: &mut Rebuild) -> Result<()> {
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        if self.has_quirk(Quirk::NggAllocationNeedsAllWaves) {
            let barrier = Barrier { execution: Scope::Workgroup, ..Barrier::default() };
            r.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
        let is_silent = self.has(Feature::PassthroughWithoutMessage);
        if !is_silent {
            let group = self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo);
            request_allocation(r.b, wave, |b| {
                (b.bit_field(group, 12, 9, false), b.bit_field(group, 22, 9, false))
            });
        }
        let stores_flag = |inst: &Inst| {
            inst.op == Op::StoreOutput && Io::from(inst.imm).semantic == Semantic::EdgeFlag
        };
        let flags_start =
            r.source.insts.iter().any(stores_flag).then(|| self.reserve_lds(4 * GROUP_SIZE));

        begin_lanes(r.b, wave, 8);
        let primitive = self.arguments.vertex_vgpr(r.b, VertexVgpr::PrimitiveExport);
        self.hand_id_to_vertex(r.b, primitive);
        if flags_start.is_none() {
            self.export_given_primitive(r.b, primitive);
        }
        end_if(r.b);
        if self.passes_id_by_vertex() {
            meet(r.b);
        }

        begin_lanes(r.b, wave, 0);
        self.last_vertex_body(r)?;
        if let Some(start) = flags_start {
            let flag = self.edge_flag(r.b).unwrap_or_else(|| r.b.u32(1));
            let index = self.index_in_workgroup(r.b);
            store_for_vertex(r.b, start, index, flag);
        }
        self.export_vertex(r.b)?;
        end_if(r.b);

        if let Some(start) = flags_start {
            meet(r.b);
            begin_lanes(r.b, wave, 8);
            self.export_with_edge_flags(r.b, start);
            end_if(r.b);
        }
        self.registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_EN, true);
        self.registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_NO_MSG, is_silent);
        Ok(())
    }

    /// The bits of each corner in a primitive export: its vertex, and an edge flag on top.
    pub(super) fn corner_bits(&self) -> u32 {
        if self.target.generation() >= Generation::Gfx12 { 9 } else { 10 }
    }

    fn corner_of(&self, b: &mut Builder, packed: Value, corner: u32) -> Value {
        b.bit_field(packed, corner * self.corner_bits(), self.corner_bits() - 1, false)
    }

    /// Hides the edges that the vertices' flags, in LDS from `start` on, say are no boundary.
    fn export_with_edge_flags(&mut self, b: &mut Builder, start: u32) {
        let given = self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveExport);
        let flag_bit = |corner: u32| (corner + 1) * self.corner_bits() - 1;
        let others = b.u32(!(0..3).map(|corner| 1u32 << flag_bit(corner)).sum::<u32>());
        let kept = (0..3).fold(others, |kept, corner| {
            let vertex = self.corner_of(b, given, corner);
            let flag = load_for_vertex(b, start, vertex);
            let placed = b.int_op_by(Op::Shl, flag, flag_bit(corner).into());
            b.or(placed, kept)
        });
        let packed = b.and(given, kept);
        self.export_given_primitive(b, packed);
        self.registers.set_flag(pa_cl_ngg_cntl::INDEX_BUF_EDGE_FLAG_ENA, true);
    }

    /// Whether the hardware's primitive ID must be a parameter of the provoking vertex.
    pub fn passes_id_by_vertex(&self) -> bool {
        self.linkage.has_primitive_id() && !self.has(Feature::PrimitiveAttributes)
    }

    fn hand_id_to_vertex(&mut self, b: &mut Builder, packed: Value) {
        if self.passes_id_by_vertex() {
            let corner =
                if self.state.provoking_vertex_last { self.assume_corners() - 1 } else { 0 };
            let vertex = self.corner_of(b, packed, corner);
            let id = self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveId);
            store_for_vertex(b, IDS_START, vertex, id);
        }
    }

    /// Exports this lane's primitive, with its ID if that is read and primitives have parameters.
    fn export_given_primitive(&mut self, b: &mut Builder, packed: Value) {
        let has_id = self.linkage.has_primitive_id() && !self.passes_id_by_vertex();
        let id = has_id.then(|| {
            [Some(self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveId)), None, None, None]
        });
        let first = self.linkage.primitive_id_parameter(self.target.gpu);
        let has_ring = self.has(Feature::AttributeRing);
        if has_ring {
            self.store_parameters(b, first, id.as_slice());
        }
        export_primitive(b, packed);
        if !has_ring {
            export_parameters(b, first, id.as_slice());
        }
    }

    /// Exports the outputs that have been stored.
    pub(super) fn export_vertex(&mut self, b: &mut Builder) -> Result<()> {
        let (mut parameters, has_ring) = (self.parameters(b), self.has(Feature::AttributeRing));
        let mut per_primitive = self.linkage.primitive_slots().len() as u32;
        if self.passes_id_by_vertex() {
            let index = self.index_in_workgroup(b);
            parameters.push([Some(load_for_vertex(b, IDS_START, index)), None, None, None]);
            per_primitive = 0;
        }
        if has_ring {
            self.store_parameters(b, 0, &parameters);
        }
        self.export_positions(b)?;
        if !has_ring {
            export_parameters(b, 0, &parameters);
        }
        self.count_parameters(parameters.len() as u32, per_primitive);
        Ok(())
    }

    /// Writes this lane's parameters from number `first` on to the attribute ring.
    pub(super) fn store_parameters(
        &mut self,
        b: &mut Builder,
        first: u32,
        parameters: &[Channels],
    ) {
        if parameters.is_empty() {
            return;
        }
        let ring = self.attribute_ring(b);
        let index = self.index_in_workgroup(b);
        for (number, channels) in (first..).zip(parameters) {
            // Whole parameters, since the cache is slow with parts of a line.
            let dwords = channels.map(|channel| channel.unwrap_or_else(|| b.undef(Type::B32)));
            let offset = (number * PARAMETER_BYTES) as u16;
            let store = Inst::new(Op::StoreTyped, Type::VOID, &[ring, index, b.vec(&dwords)])
                .with_imm(TypedAccess { offset, raw: true, ..TypedAccess::default() });
            b.emit(store.with_flags(Flags::COHERENT));
        }
        if self.has_quirk(Quirk::PositionExportOvertakesAttributes) {
            wait_for_stores(b);
        }
    }

    /// The descriptor of this workgroup's part of the ring.
    fn attribute_ring(&mut self, b: &mut Builder) -> Value {
        let ring = self.ring(b, Ring::Attribute);
        let [low, high, records, format] = [0, 1, 2, 3].map(|word| b.extract(ring, word));
        let place = self.arguments.sgpr(b, SystemSgpr::AttributeRingOffset);
        let blocks = b.bit_field(place, 0, 15, false);
        let offset = b.int_op_by(Op::Shl, blocks, 9);
        let parameters = self.linkage.primitive_id_parameter(self.target.gpu)
            + self.linkage.primitive_slots().len() as u32;
        // The stride shares a word with the address, so one sum sets both.
        let stride = BufferFields::of(self.target.generation()).stride;
        let stride = b.u32((parameters * PARAMETER_BYTES) << stride.low);
        let (base, change) = (b.pack64(low, high), b.pack64(offset, stride));
        let sum = b.iadd(base, change);
        let words = [b.extract(sum, 0), b.extract(sum, 1), records, format];
        b.vec(&words)
    }
}

/// From an array in LDS that has a dword for each vertex.
fn load_for_vertex(b: &mut Builder, start: u32, vertex: Value) -> Value {
    let address = b.int_op_by(Op::Shl, vertex, 2);
    b.load(Op::LoadShared, &[address], dword(start), Flags::NO_WRAP)
}

fn store_for_vertex(b: &mut Builder, start: u32, vertex: Value, value: Value) {
    let address = b.int_op_by(Op::Shl, vertex, 2);
    b.store(Op::StoreShared, &[address, value], dword(start), Flags::NO_WRAP);
}

/// The first wave asks for room for the workgroup's vertices and primitives, as `counts` gives them.
pub fn request_allocation(
    b: &mut Builder,
    wave: Value,
    counts: impl FnOnce(&mut Builder) -> (Value, Value),
) {
    let wave_index = b.int_op_by(Op::And, wave, 0xf << 24);
    begin_where(b, wave_index, Compare::EQ, 0);
    let (vertices, primitives) = counts(b);
    let primitives = b.int_op_by(Op::Shl, primitives, 12);
    let request = b.or(primitives, vertices);
    send_message(b, ALLOCATION_REQUEST, request);
    end_if(b);
}

pub fn export_primitive(b: &mut Builder, packed: Value) {
    let target = Export { target: ExportTarget::PRIM.0, done: true, ..Export::default() };
    export(b, target, [Some(packed), None, None, None]);
}
