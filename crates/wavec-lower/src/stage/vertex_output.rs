//! What a vertex gives the rasteriser; and the hardware vertex stage, which does nothing else.

use smallvec::SmallVec;
use wavec_abi::Parameter;
use wavec_ir::{
    Barrier, Builder, Compare, Export, Inst, Io, Op, Rebuild, Scope, Semantic, Stage, Type, Value,
};
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Feature, Generation, Quirk};

use super::{Channels, export, widen_float};
use crate::hardware_stage::{HardwareStage, VertexVgpr};
use crate::link::Source;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn vertex_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        self.last_vertex_body(r)?;
        self.capture_vertices(r.b, 0);
        self.export_from_vertex_stage(r.b)?;
        Ok(self.target.wave_size.lanes())
    }

    /// Exports the outputs that have been stored.
    pub(super) fn export_from_vertex_stage(&mut self, b: &mut Builder) -> Result<()> {
        self.export_positions(b)?;
        let mut parameters = self.parameters(b);
        if self.linkage.has_primitive_id() {
            let id = self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveId);
            parameters.push([Some(id), None, None, None]);
        }
        export_parameters(b, 0, &parameters);

        self.count_parameters(parameters.len() as u32, 0);
        Ok(())
    }

    /// Runs a vertex or evaluation shader whose outputs go to the rasteriser.
    pub(super) fn last_vertex_body(&mut self, r: &mut Rebuild) -> Result<()> {
        self.fetch_vertex(r.b)?;
        self.body(r)?;
        if self.interface.outputs.iter().any(|io| io.semantic == Semantic::EdgeFlag) {
            self.assumptions.topology = self.state.topology;
        }
        let id = Io { semantic: Semantic::PrimitiveId, ..Io::default() };
        if self.interface.stage == Stage::TessellationEvaluation && self.linkage.is_exported(id) {
            let patch = self.arguments.vertex_vgpr(r.b, VertexVgpr::PatchId);
            self.outputs.push((id, patch));
        }
        if self.linkage.chain.captures && self.arguments.stage == HardwareStage::Ngg {
            self.stash_vertex(r.b);
        }
        Ok(())
    }

    pub(super) fn count_parameters(&mut self, per_vertex: u32, per_primitive: u32) {
        use spi_vs_out_config::*;
        let has_none = per_vertex + per_primitive == 0 && self.has(Feature::Ngg);
        self.registers.set(VS_EXPORT_COUNT, per_vertex.saturating_sub(1));
        self.registers.set(PRIM_EXPORT_COUNT, per_primitive);
        self.registers.set_flag(NO_PC_EXPORT, has_none);
    }

    /// The channels of each of the vertex's parameters.
    pub(super) fn parameters(&self, b: &mut Builder) -> SmallVec<[Channels; 16]> {
        let mut slots =
            SmallVec::<[Channels; 16]>::from_elem([None; 4], self.linkage.vertex_slots().len());
        for &(io, value) in self.outputs.iter().filter(|(io, _)| self.linkage.is_exported(*io)) {
            if let Source::Channel { slot, channel } = self.linkage.source(io)
                && let Some(channels) = slots.get_mut(usize::from(slot))
            {
                channels[usize::from(channel)] = Some(widen_float(b, value));
            }
        }
        slots
    }

    pub(super) fn position(&self, b: &mut Builder) -> [Value; 4] {
        [0, 1, 2, 3].map(|component| {
            let written = self.built_in_output(Semantic::Position, component);
            written.unwrap_or_else(|| b.f32(f32::from(component == 3)))
        })
    }

    /// The clip distances that are enabled and then the cull distances; and how many clip.
    pub(super) fn distances(&self) -> (SmallVec<[Value; 16]>, usize) {
        let is_distance =
            |io: &Io| matches!(io.semantic, Semantic::ClipDistance | Semantic::CullDistance);
        if !self.outputs.iter().any(|(io, _)| is_distance(io)) {
            return Default::default();
        }
        let enabled = (0..8).filter(|n| self.state.disabled_clip_distances >> n & 1 == 0);
        let mut distances: SmallVec<[Value; 16]> =
            enabled.filter_map(|n| self.built_in_output(Semantic::ClipDistance, n)).collect();
        let clip_count = distances.len();
        distances.extend((0..8).filter_map(|n| self.built_in_output(Semantic::CullDistance, n)));
        (distances, clip_count)
    }

    /// 1 if the edge that starts at this vertex is a boundary, or else 0.
    pub(super) fn edge_flag(&self, b: &mut Builder) -> Option<Value> {
        let (flag, zero, one) = (self.built_in_output(Semantic::EdgeFlag, 0)?, b.u32(0), b.u32(1));
        let is_boundary = b.fcmp(Compare::NE, flag, zero);
        Some(b.select(is_boundary, one, zero))
    }

    pub(super) fn export_positions(&mut self, b: &mut Builder) -> Result<()> {
        use pa_cl_vs_out_cntl::*;
        let position = self.position(b).map(Some);
        let mut exports = SmallVec::<[Channels; 4]>::from_elem(position, 1);
        let miscellany = self.miscellany(b);
        let has_miscellany = miscellany != [None; 4];
        exports.extend(has_miscellany.then_some(miscellany));

        let (distances, clip_count) = self.distances();
        if distances.len() > 8 {
            let message = "clip and cull distances number more than the hardware's 8";
            return Err(ErrorKind::MissingHardware.because(message));
        }
        for four in distances.chunks(4) {
            exports.push(std::array::from_fn(|index| four.get(index).copied()));
        }
        self.registers.set(CLIP_DIST_ENA, (1 << clip_count) - 1);
        self.registers.set(CULL_DIST_ENA, (1 << distances.len()) - 1);
        self.registers.set_flag(VS_OUT_CCDIST0_VEC_ENA, !distances.is_empty());
        self.registers.set_flag(VS_OUT_CCDIST1_VEC_ENA, distances.len() > 4);
        self.registers.set_flag(VS_OUT_MISC_VEC_ENA, has_miscellany);
        let has_wide_bus = self.target.generation() >= Generation::Gfx10_3;
        let uses_side_bus = has_miscellany || has_wide_bus && exports.len() > 1;
        self.registers.set_flag(VS_OUT_MISC_SIDE_BUS_ENA, uses_side_bus);

        if self.survey.facts.writes_memory
            && (self.linkage.vertex_slots().is_empty() || self.has(Feature::AttributeRing))
            && self.has_quirk(Quirk::PositionExportOvertakesStores)
        {
            wait_for_stores(b);
        }
        for (index, &channels) in exports.iter().enumerate() {
            let (target, done) = (ExportTarget::POS0.0 + index as u8, index + 1 == exports.len());
            let valid_mask = index == 0 && self.has_quirk(Quirk::PositionExportNeedsValidMask);
            export(b, Export { target, done, valid_mask, ..Export::default() }, channels);
            let format = spi_shader_pos_format::POS0_EXPORT_FORMAT.nibble(index as u32);
            self.registers.set(format, POSITION_FOUR_COMPONENTS);
        }
        Ok(())
    }

    /// The position export with the point size, shading rate, edge flag, layer and viewport.
    fn miscellany(&mut self, b: &mut Builder) -> Channels {
        use pa_cl_vs_out_cntl::*;
        let point_size = self.built_in_output(Semantic::PointSize, 0);
        let viewport = self.built_in_output(Semantic::ViewportIndex, 0);
        let rate = self
            .built_in_output(Semantic::PrimitiveShadingRate, 0)
            .filter(|_| self.has(Feature::VariableRateShading));
        let layer = match self.state.view_mask.unwrap_or(0) {
            0 => self.built_in_output(Semantic::Layer, 0),
            _ => Some(self.parameter(b, Parameter::ViewIndex)),
        };
        self.registers.set_flag(USE_VTX_POINT_SIZE, point_size.is_some());
        self.registers.set_flag(USE_VTX_VRS_RATE, rate.is_some());
        self.registers.set_flag(USE_VTX_RENDER_TARGET_INDX, layer.is_some());
        self.registers.set_flag(USE_VTX_VIEWPORT_INDX, viewport.is_some());

        // An NGG shader exports its edge flags with the primitives.
        let edge = self.edge_flag(b).filter(|_| self.arguments.stage == HardwareStage::Vertex);
        self.registers.set_flag(USE_VTX_EDGE_FLAG, edge.is_some());

        let rate = rate.map(|rate| self.hardware_rate(b, rate));
        let rate = rate.into_iter().chain(edge).reduce(|rate, edge| b.or(rate, edge));
        let generation = self.target.generation();
        if generation < Generation::Gfx9 {
            return [point_size, rate, layer, viewport];
        }
        let viewport = viewport.map(|viewport| b.int_op_by(Op::Shl, viewport, 16));
        let place = layer.into_iter().chain(viewport).reduce(|low, high| b.or(low, high));
        [point_size, rate, place, None]
    }

    /// The hardware coarsens by at most 2 each way.
    pub(super) fn hardware_rate(&self, b: &mut Builder, rate: Value) -> Value {
        let generation = self.target.generation();
        let places = if generation >= Generation::Gfx11 { [4, 2] } else { [2, 4] };
        let [x, y] = [0, 1].map(|axis| {
            let logarithm = b.bit_field(rate, 2 - 2 * axis as u32, 2, false);
            let is_coarse = b.int_op_by(Op::UMin, logarithm, 1);
            b.int_op_by(Op::Shl, is_coarse, places[axis])
        });
        b.or(x, y)
    }
}

pub fn export_parameters(b: &mut Builder, first: u32, parameters: &[Channels]) {
    for (target, &channels) in (ExportTarget::PARAM0.0 + first as u8..).zip(parameters) {
        export(b, Export { target, ..Export::default() }, channels);
    }
}

pub fn wait_for_stores(b: &mut Builder) {
    let barrier =
        Barrier { memory: Scope::Device, release: true, device_memory: true, ..Barrier::default() };
    b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
}
