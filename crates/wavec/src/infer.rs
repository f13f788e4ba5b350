//! Fills in the parts of a pipeline's state that were not given, from what its shaders declare.

use wavec_abi::{TessellationDomain, TessellationLayout};
use wavec_ir::Interface;

use crate::stages::ShaderIr;
use crate::{
    ColorTarget, Error, ErrorKind, Format, InterfaceSlot, PipelineState, Reflection, ScalarKind,
    Stage, Topology, VertexAttribute, VertexBinding, VertexInput,
};

const BYTES_PER_LOCATION: u32 = 16;

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidPipeline, message)
}

/// `shaders` are in order.
pub(crate) fn state(
    given: &PipelineState,
    reflection: &Reflection,
    shaders: &[ShaderIr],
) -> Result<PipelineState, Error> {
    let mut state = given.clone();
    let (first, last) = (&shaders[0], &shaders[shaders.len() - 1]);
    if first.stage() == Stage::Compute {
        return Ok(state);
    }
    let declared = |stage| shaders.iter().find(|shader| shader.stage() == stage);
    let sides = [Stage::TessellationControl, Stage::TessellationEvaluation].map(declared);
    if let [Some(alone), None] | [None, Some(alone)] = sides {
        state.tessellation_layout.get_or_insert_with(|| tessellation_layout(&alone.interface));
    }
    let is_local =
        state.tessellation_layout.is_some() && shaders.len() == 1 && first.stage() == Stage::Vertex;
    let tessellates = is_local || sides.iter().any(Option::is_some);
    let topology = *state.topology.get_or_insert(
        match declared(Stage::Geometry).map(|shader| shader.interface.primitives.input_vertices) {
            _ if tessellates => Topology::PatchList,
            Some(1) => Topology::PointList,
            Some(2) => Topology::LineList,
            Some(4) => Topology::LineListWithAdjacency,
            Some(6) => Topology::TriangleListWithAdjacency,
            _ => Topology::TriangleList,
        },
    );
    if first.stage() == Stage::Vertex && tessellates != (topology == Topology::PatchList) {
        return Err(invalid("patches and tessellation shaders go only with each other"));
    }
    if tessellates {
        state.patch_control_points.get_or_insert(3);
    }
    let has_views = shaders.iter().any(|shader| shader.interface.declares_view_index);
    state.view_mask.get_or_insert(if has_views { 0b11 } else { 0 });
    if first.stage() == Stage::Vertex {
        state.vertex_input.get_or_insert_with(|| vertex_input(&reflection.inputs));
    }
    if last.stage() == Stage::Fragment {
        colors(&mut state, &reflection.outputs);
        let has_rate = shaders.iter().any(|shader| shader.interface.declares_shading_rate);
        state.coarse_shading.get_or_insert(has_rate);
        state.samples.get_or_insert(if last.interface.declares_sample_shading { 4 } else { 1 });
    }
    match state.samples {
        None | Some(1 | 2 | 4 | 8) => Ok(state),
        Some(16) => {
            Err(Error::new(ErrorKind::MissingHardware, "the hardware stores at most 8 samples"))
        }
        Some(samples) => Err(invalid(format!("a pixel has 1, 2, 4 or 8 samples, not {samples}"))),
    }
}

fn tessellation_layout(interface: &Interface) -> TessellationLayout {
    let mut layout = TessellationLayout::default();
    if interface.primitives.output_vertices != 0 {
        layout.output_points = interface.primitives.output_vertices;
    }
    layout.factors =
        interface.tessellation.domain.map(TessellationDomain::from_ir).or(layout.factors);
    layout
}

pub(crate) fn vertex_input(inputs: &[InterfaceSlot]) -> VertexInput {
    let mut input = VertexInput::default();
    let locations =
        inputs.chunk_by(|a, b| a.location == b.location).filter_map(|slots| slots.last());
    input.attributes.reserve(inputs.len());
    input.attributes.extend(locations.map(|slot| {
        let format = match slot.scalar {
            ScalarKind::Uint => Format::R32_UINT,
            ScalarKind::Sint => Format::R32_SINT,
            _ => Format::R32_SFLOAT,
        };
        let format = format.with_channels(slot.component + slot.count);
        VertexAttribute::new(slot.location, 0, format, slot.location * BYTES_PER_LOCATION)
    }));
    if let Some(last) = input.attributes.last() {
        input.bindings.push(VertexBinding::per_vertex(0, last.offset + BYTES_PER_LOCATION));
    }
    input
}

pub(crate) fn colors(state: &mut PipelineState, outputs: &[InterfaceSlot]) {
    state.color_targets.get_or_insert_with(|| color_targets(outputs));
    state.dual_source_blending.get_or_insert(outputs.iter().any(|slot| slot.index != 0));
}

fn color_targets(outputs: &[InterfaceSlot]) -> Vec<ColorTarget> {
    let count = outputs.last().map_or(0, |slot| slot.location as usize + 1);
    let mut targets = vec![ColorTarget::default(); count];
    for slot in outputs {
        let target = &mut targets[slot.location as usize];
        target.blend |= slot.index != 0;
        target.format = Some(match slot.scalar {
            ScalarKind::Uint => Format::R8G8B8A8_UINT,
            ScalarKind::Sint => Format::R8G8B8A8_SINT,
            _ => Format::R8G8B8A8_UNORM,
        });
    }
    targets
}
