//! A vertex shader as an NGG shader in passthrough mode.
//!
//! The first wave of a workgroup asks for room for the group's vertices and primitives. Each lane
//! then exports the primitive that the hardware gave it, if any, and runs its vertex, if any.

use wavec_abi::Ring;
use wavec_ir::{
    Barrier, Builder, Compare, Export, Flags, Inst, Op, Rebuild, Scope, Type, TypedAccess, Value,
};
use wavec_isa::descriptor::BufferFields;
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Feature, Quirk, WaveSize};

use super::vertex_output::{export_parameters, wait_for_stores};
use super::{Channels, export};
use crate::Result;
use crate::arguments::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;

/// The most vertices, and the most primitives, in a workgroup.
const GROUP_SIZE: u32 = 128;
const ALLOCATION_REQUEST: u64 = 9;
/// The value of `VGT_SHADER_STAGES_EN.ES_EN` with which the ES stage runs a vertex shader.
const ES_RUNS_VERTICES: u32 = 2;
const PARAMETER_BYTES: u32 = 16;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ngg_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let wave = self.arguments.sgpr(r.b, SystemSgpr::NggWaveInfo);
        if self.has_quirk(Quirk::NggAllocationNeedsAllWaves) {
            let barrier = Barrier { execution: Scope::Workgroup, ..Barrier::default() };
            r.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
        if !self.has(Feature::PassthroughWithoutMessage) {
            let group = self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo);
            request_allocation(r.b, wave, group);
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
        let target = Export { target: ExportTarget::PRIM.0, done: true, ..Export::default() };
        export(r.b, target, [Some(primitive), None, None, None]);
        if !has_ring {
            export_parameters(r.b, id_parameter, id.as_slice());
        }
        end_if(r.b);

        begin_lanes(r.b, wave, 0);
        self.fetch_vertex(r.b)?;
        self.body(r)?;
        let parameters = self.parameters(r.b);
        if has_ring {
            self.store_parameters(r.b, 0, &parameters);
        }
        self.export_positions(r.b)?;
        if !has_ring {
            export_parameters(r.b, 0, &parameters);
        }
        end_if(r.b);

        self.count_parameters(parameters.len() as u32, id.is_some().into());
        self.set_ngg_registers();
        Ok(GROUP_SIZE)
    }

    /// Writes this lane's parameters from number `first` on to the attribute ring.
    fn store_parameters(&mut self, b: &mut Builder, first: u32, parameters: &[Channels]) {
        if parameters.is_empty() {
            return;
        }
        let ring = self.attribute_ring(b);
        let wave = self.arguments.sgpr(b, SystemSgpr::NggWaveInfo);
        let wave_index = b.bit_field(wave, 24, 4, false);
        let first_lane = b.int_op_by(Op::IMul, wave_index, self.target.wave_size.lanes().into());
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        let index = b.iadd(lane, first_lane);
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
        let ring = self.ask(b, |abi, b| abi.ring(b, Ring::Attribute)).0;
        let [low, high, records, format] = [0, 1, 2, 3].map(|word| b.extract(ring, word));
        let place = self.arguments.sgpr(b, SystemSgpr::AttributeRingOffset);
        let blocks = b.bit_field(place, 0, 15, false);
        let offset = b.int_op_by(Op::Shl, blocks, 9);
        let parameters = self.linkage.primitive_id_parameter(self.target.gpu)
            + u32::from(self.linkage.has_primitive_id());
        // The stride shares a word with the address, so one sum sets both.
        let stride = BufferFields::of(self.target.generation()).stride;
        let stride = b.u32((parameters * PARAMETER_BYTES) << stride.low);
        let (base, change) = (b.pack64(low, high), b.pack64(offset, stride));
        let sum = b.iadd(base, change);
        let words = [b.extract(sum, 0), b.extract(sum, 1), records, format];
        b.vec(&words)
    }

    fn set_ngg_registers(&mut self) {
        use vgt_shader_stages_en::*;
        let (gpu, registers) = (self.target.gpu, &mut self.registers);
        registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, PRIMITIVE_ONE_COMPONENT);
        registers.set_word(vgt_primitiveid_en::REGISTER, 0);
        registers.set(ES_EN, ES_RUNS_VERTICES);
        registers.set_flag(PRIMGEN_EN, true);
        registers.set_flag(PRIMGEN_PASSTHRU_EN, true);
        registers.set_flag(PRIMGEN_PASSTHRU_NO_MSG, gpu.has(Feature::PassthroughWithoutMessage));
        registers.set(MAX_PRIMGRP_IN_WAVE, 2);
        registers.set_flag(GS_W32_EN, self.target.wave_size == WaveSize::Wave32);
        registers.set(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, GROUP_SIZE);
        registers.set(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, GROUP_SIZE);
        registers.set(vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, GROUP_SIZE);
        registers.set(ge_max_output_per_subgroup::MAX_VERTS_PER_SUBGROUP, GROUP_SIZE);
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, 1);
        registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        registers.set(ge_cntl::PRIM_GRP_SIZE, GROUP_SIZE);
        registers.set(ge_cntl::VERT_GRP_SIZE, GROUP_SIZE);
        if gpu.has(Feature::AttributeRing) {
            registers.set(ge_cntl::PRIM_GRP_SIZE_GFX11, 2 * GROUP_SIZE);
        }
    }
}

fn request_allocation(b: &mut Builder, wave: Value, group: Value) {
    let (wave_index, zero) = (b.int_op_by(Op::And, wave, 0xf << 24), b.u32(0));
    let is_first = b.icmp(Compare::EQ, wave_index, zero);
    b.begin_if(is_first, Flags::KEEP);
    let (vertices, primitives) =
        (b.bit_field(group, 12, 9, false), b.bit_field(group, 22, 9, false));
    let primitives = b.int_op_by(Op::Shl, primitives, 12);
    let counts = b.or(primitives, vertices);
    b.emit(Inst::new(Op::SendMessage, Type::VOID, &[counts]).with_imm(ALLOCATION_REQUEST));
    end_if(b);
}

/// Opens an `if` for as many lanes as the byte of `wave` at bit `offset` says.
fn begin_lanes(b: &mut Builder, wave: Value, offset: u64) {
    let count = b.int_op_by(Op::Shl, wave, 16 - offset);
    let has_work = b.emit(Inst::new(Op::FirstLanes, Type::BOOL, &[count]));
    b.begin_if(has_work, Flags::KEEP);
}

fn end_if(b: &mut Builder) {
    b.begin_else();
    b.end_if();
}
