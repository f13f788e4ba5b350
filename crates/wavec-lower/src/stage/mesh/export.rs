//! The end of a mesh shader: each lane exports one primitive and one vertex.

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Export, Flags, Op, Semantic, Value};
use wavec_isa::registers::*;
use wavec_isa::{ExportTarget, Feature, Generation};

use super::Mesh;
use crate::Result;
use crate::link::Source;
use crate::stage::ngg::request_allocation;
use crate::stage::vertex_output::export_parameters;
use crate::stage::{Channels, export};

const NULL_PRIMITIVE_BIT: u64 = 31;
const VIEWPORT_BIT: u64 = 20;
/// The shading rate lies as in a vertex's export, this much higher.
const RATE_SHIFT: u64 = 26;

impl Mesh<'_, '_> {
    pub(super) fn export(&mut self, b: &mut Builder) -> Result<()> {
        let declared = self.lowering.interface.primitives;
        let [vertices, primitives] = self.counts(b);
        let vertices = b.int_op_by(Op::UMin, vertices, declared.output_vertices.into());
        let primitives = b.int_op_by(Op::UMin, primitives, declared.output_primitives.into());
        // Primitives without vertices could name none.
        let zero = b.u32(0);
        let has_vertices = b.icmp(Compare::NE, vertices, zero);
        let primitives = b.select(has_vertices, primitives, zero);
        let info = b.int_op_by(Op::Shl, self.wave, 24);
        request_allocation(b, info, |_| (vertices, primitives));

        self.begin_exporting(b, primitives, true);
        self.export_primitive(b, vertices);
        b.end_if();
        self.begin_exporting(b, vertices, false);
        self.lowering.export_vertex(b)?;
        b.end_if();
        Ok(())
    }

    /// Opens an `if` for the first `count` lanes, and loads what they export.
    fn begin_exporting(&mut self, b: &mut Builder, count: Value, per_primitive: bool) {
        let has_work = b.icmp(Compare::LT, self.index, count);
        b.begin_if(has_work, Flags::KEEP);
        self.lowering.outputs.clear();
        let zero = b.u32(0);
        for io in self.exported_components(per_primitive) {
            let mut value = self.load_output(b, io, [self.index, zero]);
            if io.narrow && io.kind == wavec_ir::NumberKind::Float {
                value = b.half(value, 0);
            }
            self.lowering.outputs.push((io, value));
        }
    }

    fn export_primitive(&mut self, b: &mut Builder, vertices: Value) {
        let lowering = &mut *self.lowering;
        let gpu = lowering.target.gpu;
        let slots = lowering.linkage.primitive_slots();
        let mut parameters = SmallVec::<[Channels; 8]>::from_elem([None; 4], slots.len());
        for &(io, value) in
            lowering.outputs.iter().filter(|(io, _)| lowering.linkage.is_exported(*io))
        {
            if let Source::Channel { slot, channel } = lowering.linkage.source(io)
                && slots.contains(&usize::from(slot))
            {
                parameters[usize::from(slot) - slots.start][usize::from(channel)] =
                    Some(crate::stage::widen_float(b, value));
            }
        }
        let (first, has_ring) =
            (lowering.linkage.primitive_id_parameter(gpu), gpu.has(Feature::AttributeRing));
        if has_ring {
            lowering.store_parameters(b, first, &parameters);
        }

        let (zero, last) = (b.u32(0), b.int_op_by(Op::ISub, vertices, 1));
        let index_bits = u64::from(lowering.corner_bits());
        let mut fields = SmallVec::<[(Value, u64); 4]>::new();
        for corner in 0..lowering.interface.primitives.corners as u8 {
            let index =
                lowering.built_in_output(Semantic::PrimitiveIndices, corner).unwrap_or(zero);
            // A vertex that does not exist would hang the GPU.
            fields.push((b.int_op(Op::UMin, &[index, last]), index_bits * u64::from(corner)));
        }
        fields.extend(
            lowering
                .built_in_output(Semantic::CullPrimitive, 0)
                .map(|culled| (culled, NULL_PRIMITIVE_BIT)),
        );
        let connectivity = join(b, &fields);

        let layer_bit = if gpu.generation() >= Generation::Gfx11 { 0 } else { 17 };
        let has_views = lowering.state.view_mask.unwrap_or(0) != 0;
        let layer = lowering.built_in_output(Semantic::Layer, 0).filter(|_| !has_views);
        let viewport = lowering.built_in_output(Semantic::ViewportIndex, 0);
        let rate = lowering
            .built_in_output(Semantic::PrimitiveShadingRate, 0)
            .map(|rate| lowering.hardware_rate(b, rate));
        let fields = [(layer, layer_bit), (viewport, VIEWPORT_BIT), (rate, RATE_SHIFT)];
        let fields: SmallVec<[(Value, u64); 4]> =
            fields.into_iter().filter_map(|(value, bit)| Some((value?, bit))).collect();
        let payload = join(b, &fields);

        let target = Export { target: ExportTarget::PRIM.0, done: true, ..Export::default() };
        export(b, target, [connectivity, payload, None, None]);
        if !has_ring {
            export_parameters(b, first, &parameters);
        }
        let components = PRIMITIVE_ONE_COMPONENT + u32::from(payload.is_some());
        lowering.registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, components);
        lowering.registers.set_flag(vgt_draw_payload_cntl::EN_PRIM_PAYLOAD, payload.is_some());
        lowering.registers.set_flag(vgt_draw_payload_cntl::EN_VRS_RATE, rate.is_some());
    }
}

/// Each value at its bit.
fn join(b: &mut Builder, fields: &[(Value, u64)]) -> Option<Value> {
    fields.iter().fold(None, |word, &(value, bit)| {
        let placed = b.int_op_by(Op::Shl, value, bit);
        Some(word.map_or(placed, |word| b.or(word, placed)))
    })
}
