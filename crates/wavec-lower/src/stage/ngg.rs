//! A vertex or evaluation shader as an NGG shader in passthrough mode.
//!
//! The first wave of a workgroup asks for room for the group's vertices and primitives. Each lane
//! then exports the primitive that the hardware gave it, if any, and runs its vertex, if any.

use wavec_abi::Ring;
use wavec_ir::{
    Barrier, Builder, Compare, Export, Flags, Inst, Op, Rebuild, Scope, Type, TypedAccess, Value,
};
use wavec_isa::descriptor::BufferFields;
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Feature, Quirk};

use super::handover::begin_where;
use super::vertex_output::{export_parameters, wait_for_stores};
use super::{Channels, begin_lanes, end_if, export, send_message};
use crate::Result;
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;

/// The most vertices, and the most primitives, in a workgroup.
const GROUP_SIZE: u32 = 128;
const ALLOCATION_REQUEST: u64 = 9;
const PARAMETER_BYTES: u32 = 16;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ngg_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        if self.has_quirk(Quirk::NggAllocationNeedsAllWaves) {
            let barrier = Barrier { execution: Scope::Workgroup, ..Barrier::default() };
            r.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
        if !self.has(Feature::PassthroughWithoutMessage) {
            let group = self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo);
            request_allocation(r.b, wave, |b| {
                (b.bit_field(group, 12, 9, false), b.bit_field(group, 22, 9, false))
            });
        }
        let has_ring = self.has(Feature::AttributeRing);

        begin_lanes(r.b, wave, 8);
        let id = self.linkage.has_primitive_id().then(|| {
            [Some(self.arguments.vertex_vgpr(r.b, VertexVgpr::PrimitiveId)), None, None, None]
        });
        let id_parameter = self.linkage.primitive_id_parameter(self.target.gpu);
        if has_ring {
            self.store_parameters(r.b, id_parameter, id.as_slice());
        }
        let primitive = self.arguments.vertex_vgpr(r.b, VertexVgpr::PrimitiveExport);
        export_primitive(r.b, primitive);
        if !has_ring {
            export_parameters(r.b, id_parameter, id.as_slice());
        }
        end_if(r.b);

        begin_lanes(r.b, wave, 0);
        self.last_vertex_body(r)?;
        self.export_vertex(r.b)?;
        end_if(r.b);

        self.set_ngg_registers(GROUP_SIZE, GROUP_SIZE, GROUP_SIZE);
        self.registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_EN, true);
        let is_silent = self.has(Feature::PassthroughWithoutMessage);
        self.registers.set_flag(vgt_shader_stages_en::PRIMGEN_PASSTHRU_NO_MSG, is_silent);
        Ok(GROUP_SIZE)
    }

    /// Exports the outputs that have been stored.
    pub(super) fn export_vertex(&mut self, b: &mut Builder) -> Result<()> {
        let (parameters, has_ring) = (self.parameters(b), self.has(Feature::AttributeRing));
        if has_ring {
            self.store_parameters(b, 0, &parameters);
        }
        self.export_positions(b)?;
        if !has_ring {
            export_parameters(b, 0, &parameters);
        }
        self.count_parameters(parameters.len() as u32, self.linkage.primitive_slots().len() as u32);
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

    /// Takes the most input vertices, input primitives and exported vertices of a workgroup.
    pub(super) fn set_ngg_registers(&mut self, vertices: u32, primitives: u32, exported: u32) {
        self.enable_stages(true);
        let (gpu, registers) = (self.target.gpu, &mut self.registers);
        registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, PRIMITIVE_ONE_COMPONENT);
        registers.set_word(vgt_primitiveid_en::REGISTER, 0);
        registers.set(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vertices);
        registers.set(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, primitives);
        registers.set(vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, primitives);
        registers.set(ge_max_output_per_subgroup::MAX_VERTS_PER_SUBGROUP, exported);
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, 1);
        registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        registers.set(ge_cntl::PRIM_GRP_SIZE, primitives);
        registers.set(ge_cntl::VERT_GRP_SIZE, vertices);
        if gpu.has(Feature::AttributeRing) {
            registers.set(ge_cntl::PRIM_GRP_SIZE_GFX11, 2 * GROUP_SIZE);
        }
    }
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
