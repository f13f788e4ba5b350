//! A vertex shader as an NGG shader in passthrough mode.
//!
//! The first wave of a workgroup asks for room for the group's vertices and primitives. Each lane
//! then exports the primitive that the hardware gave it, if any, and runs its vertex, if any.

use smallvec::SmallVec;
use wavec_abi::Parameter;
use wavec_ir::{
    Barrier, Builder, Compare, Export, Flags, Inst, Op, Rebuild, Scope, Semantic, Type, Value,
};
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Quirk, WaveSize};

use super::{Channels, export, widen_float};
use crate::arguments::{NggVgpr, SystemSgpr};
use crate::link::Source;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

/// The most vertices, and the most primitives, in a workgroup.
const GROUP_SIZE: u32 = 128;
const ALLOCATION_REQUEST: u64 = 9;
/// The value of `VGT_SHADER_STAGES_EN.ES_EN` with which the ES stage runs a vertex shader.
const ES_RUNS_VERTICES: u32 = 2;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ngg_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let wave = self.arguments.sgpr(r.b, SystemSgpr::NggWaveInfo);
        let group = self.arguments.sgpr(r.b, SystemSgpr::NggGroupInfo);
        request_allocation(r.b, wave, group);

        begin_lanes(r.b, wave, 8);
        let primitive = self.arguments.ngg_vgpr(r.b, NggVgpr::PrimitiveExport);
        let target = Export { target: ExportTarget::PRIM.0, done: true, ..Export::default() };
        export(r.b, target, [Some(primitive), None, None, None]);
        if self.linkage.has_primitive_id() {
            let id = self.arguments.ngg_vgpr(r.b, NggVgpr::PrimitiveId);
            export_parameter(r.b, self.linkage.vertex_slots().len(), [Some(id), None, None, None]);
        }
        end_if(r.b);

        begin_lanes(r.b, wave, 0);
        self.fetch_vertex(r.b)?;
        self.body(r)?;
        self.export_positions(r.b)?;
        self.export_parameters(r.b);
        end_if(r.b);

        self.set_ngg_registers();
        Ok(GROUP_SIZE)
    }

    fn export_positions(&mut self, b: &mut Builder) -> Result<()> {
        use pa_cl_vs_out_cntl::*;
        let position = [0, 1, 2, 3].map(|component| {
            let written = self.built_in_output(Semantic::Position, component);
            Some(written.unwrap_or_else(|| b.f32(f32::from(component == 3))))
        });
        let mut exports = SmallVec::<[Channels; 4]>::from_elem(position, 1);
        let miscellany = self.miscellany(b);
        let has_miscellany = miscellany != [None; 4];
        exports.extend(has_miscellany.then_some(miscellany));

        let mut distances = SmallVec::<[Option<Value>; 16]>::new();
        let mut clip_count = 0;
        for semantic in [Semantic::ClipDistance, Semantic::CullDistance] {
            clip_count = distances.len();
            distances.extend((0..8).filter_map(|n| self.built_in_output(semantic, n)).map(Some));
        }
        if distances.len() > 8 {
            let message = "clip and cull distances number more than the hardware's 8";
            return Err(ErrorKind::MissingHardware.because(message));
        }
        for four in distances.chunks(4) {
            exports.push(std::array::from_fn(|index| four.get(index).copied().flatten()));
        }
        self.registers.set(CLIP_DIST_ENA, (1 << clip_count) - 1);
        self.registers.set(CULL_DIST_ENA, (1 << distances.len()) - 1);
        self.registers.set_flag(VS_OUT_CCDIST0_VEC_ENA, !distances.is_empty());
        self.registers.set_flag(VS_OUT_CCDIST1_VEC_ENA, distances.len() > 4);
        self.registers.set_flag(VS_OUT_MISC_VEC_ENA, has_miscellany);
        self.registers.set_flag(VS_OUT_MISC_SIDE_BUS_ENA, exports.len() > 1);

        if self.survey.facts.writes_memory
            && self.linkage.vertex_slots().is_empty()
            && self.target.gpu.has_quirk(Quirk::PositionExportOvertakesStores)
        {
            let (memory, release, device_memory) = (Scope::Device, true, true);
            let barrier = Barrier { memory, release, device_memory, ..Barrier::default() };
            b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
        for (index, &channels) in exports.iter().enumerate() {
            let (target, done) = (ExportTarget::POS0.0 + index as u8, index + 1 == exports.len());
            export(b, Export { target, done, ..Export::default() }, channels);
            let format = spi_shader_pos_format::POS0_EXPORT_FORMAT.nibble(index as u32);
            self.registers.set(format, POSITION_FOUR_COMPONENTS);
        }
        Ok(())
    }

    /// The position export that holds the point size, the shading rate, the layer and the viewport.
    fn miscellany(&mut self, b: &mut Builder) -> Channels {
        use pa_cl_vs_out_cntl::*;
        let point_size = self.built_in_output(Semantic::PointSize, 0);
        let viewport = self.built_in_output(Semantic::ViewportIndex, 0);
        let rate = self.built_in_output(Semantic::PrimitiveShadingRate, 0);
        let layer = match self.state.view_mask.unwrap_or(0) {
            0 => self.built_in_output(Semantic::Layer, 0),
            _ => Some(self.parameter(b, Parameter::ViewIndex)),
        };
        self.registers.set_flag(USE_VTX_POINT_SIZE, point_size.is_some());
        self.registers.set_flag(USE_VTX_VRS_RATE, rate.is_some());
        self.registers.set_flag(USE_VTX_RENDER_TARGET_INDX, layer.is_some());
        self.registers.set_flag(USE_VTX_VIEWPORT_INDX, viewport.is_some());

        // The hardware coarsens by at most 2 each way: X in bit 2, Y in bit 4.
        let rate = rate.map(|rate| {
            let (horizontal, vertical) =
                (b.int_op_by(Op::And, rate, 12), b.int_op_by(Op::And, rate, 3));
            let x = b.int_op_by(Op::UMin, horizontal, 4);
            let y = b.int_op_by(Op::UMin, vertical, 1);
            let y = b.int_op_by(Op::Shl, y, 4);
            b.or(x, y)
        });
        let viewport = viewport.map(|viewport| b.int_op_by(Op::Shl, viewport, 16));
        let place = layer.into_iter().chain(viewport).reduce(|low, high| b.or(low, high));
        [point_size, rate, place, None]
    }

    fn export_parameters(&mut self, b: &mut Builder) {
        let mut slots = SmallVec::<[Channels; 32]>::new();
        slots.resize(self.linkage.vertex_slots().len(), [None; 4]);
        for &(io, value) in self.outputs.iter().filter(|(io, _)| self.linkage.is_exported(*io)) {
            if let Source::Channel { slot, channel } = self.linkage.source(io)
                && let Some(channels) = slots.get_mut(usize::from(slot))
            {
                channels[usize::from(channel)] = Some(widen_float(b, value));
            }
        }
        for (slot, &channels) in slots.iter().enumerate() {
            export_parameter(b, slot, channels);
        }
    }

    fn set_ngg_registers(&mut self) {
        use vgt_shader_stages_en::*;
        let parameters = self.linkage.vertex_slots().len() as u32;
        let has_primitive_id = self.linkage.has_primitive_id();
        let registers = &mut self.registers;
        registers.set(spi_vs_out_config::VS_EXPORT_COUNT, parameters.saturating_sub(1));
        registers.set(spi_vs_out_config::PRIM_EXPORT_COUNT, has_primitive_id.into());
        registers.set_flag(spi_vs_out_config::NO_PC_EXPORT, parameters == 0 && !has_primitive_id);
        registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, PRIMITIVE_ONE_COMPONENT);
        registers.set_word(vgt_primitiveid_en::REGISTER, 0);
        registers.set(ES_EN, ES_RUNS_VERTICES);
        registers.set_flag(PRIMGEN_EN, true);
        registers.set_flag(PRIMGEN_PASSTHRU_EN, true);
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

fn export_parameter(b: &mut Builder, slot: usize, channels: Channels) {
    export(
        b,
        Export { target: ExportTarget::PARAM0.0 + slot as u8, ..Export::default() },
        channels,
    );
}
