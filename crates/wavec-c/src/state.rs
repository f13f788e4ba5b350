//! A request's pipeline state. Enums and formats have Vulkan's numbers.

use wavec::{
    ColorTarget, DescriptorBinding, DescriptorType, Format, PipelineState, TessellationDomain,
    TessellationLayout, Topology, VertexAttribute, VertexBinding, VertexInput,
};

use crate::arguments::{array, decode, numbered, unknown};
use crate::error::{WavecError, guard, required};
use crate::request::WavecRequest;

/// The fields of the state that are one number. docs/library.md says what each means, and what is
/// inferred if it is not set. A switch is on for any value but 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum WavecState {
    /// A `WavecTopology`.
    Topology,
    PatchControlPoints,
    Samples,
    ViewMask,
    /// A bit for each location.
    ExemptLocations,
    /// A bit for each distance.
    DisabledClipDistances,
    /// This and the rest are switches.
    RobustBufferAccess,
    PolygonsAsPoints,
    ProvokingVertexLast,
    SampleShading,
    CoarseShading,
    AlphaToCoverage,
    DualSourceBlending,
    OneDimensionalFramebuffer,
    RaysSkipTriangles,
    RaysSkipBoxes,
    /// A number again.
    RayRecursionDepth,
    /// A switch.
    CountsPrimitives,
}

const FIELDS: &[(u32, WavecState)] = numbered!(WavecState => WavecState:
    Topology, PatchControlPoints, Samples, ViewMask, ExemptLocations, DisabledClipDistances,
    RobustBufferAccess, PolygonsAsPoints, ProvokingVertexLast, SampleShading, CoarseShading,
    AlphaToCoverage, DualSourceBlending, OneDimensionalFramebuffer, RaysSkipTriangles, RaysSkipBoxes,
    RayRecursionDepth, CountsPrimitives,
);

/// As `VkPrimitiveTopology`.
#[repr(C)]
#[expect(dead_code, reason = "it gives the header its names")]
pub enum WavecTopology {
    PointList,
    LineList,
    LineStrip,
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    PatchList,
    /// For `wavec_link`: the one that the parts were compiled for.
    OfParts = 0x7fff_ffff,
}

pub(crate) fn topology(number: u32) -> Result<Topology, WavecError> {
    Topology::from_vulkan(number).ok_or_else(|| unknown("topology", number))
}

/// As `VkDescriptorType`.
#[repr(C)]
#[expect(dead_code, reason = "it gives the header its names")]
pub enum WavecDescriptorType {
    Sampler,
    CombinedImageSampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    UniformBufferDynamic,
    StorageBufferDynamic,
    InputAttachment,
    AccelerationStructure = 1_000_150_000,
}

#[repr(C)]
pub struct WavecDescriptorBinding {
    pub binding: u32,
    /// A `WavecDescriptorType`.
    pub descriptor_type: u32,
    pub count: u32,
}

#[repr(C)]
pub struct WavecDescriptorSet {
    pub bindings: *const WavecDescriptorBinding,
    pub binding_count: usize,
}

#[repr(C)]
pub struct WavecVertexBinding {
    pub binding: u32,
    pub stride: u32,
    pub per_instance: bool,
    /// If `per_instance`, the instances that share an element; 0 means all of them.
    pub divisor: u32,
}

#[repr(C)]
pub struct WavecVertexAttribute {
    pub location: u32,
    pub binding: u32,
    /// A `VkFormat`.
    pub format: u32,
    pub offset: u32,
}

#[repr(C)]
pub struct WavecColorTarget {
    /// A `VkFormat`; 0 where there is no target.
    pub format: u32,
    /// The channels that are written, red in bit 0.
    pub write_mask: u8,
    pub blend: bool,
}

#[repr(C)]
pub enum WavecTessellationDomain {
    Isolines,
    Triangles,
    Quads,
    /// The control shader writes no factors; the driver fills their ring.
    None = 0x7fff_ffff,
}

const DOMAINS: &[(u32, TessellationDomain)] =
    numbered!(WavecTessellationDomain => TessellationDomain: Isolines, Triangles, Quads);

/// The room between tessellation stages that are compiled apart; see docs/stages.md.
#[repr(C)]
pub struct WavecTessellationLayout {
    pub input_locations: u32,
    pub output_locations: u32,
    pub patch_locations: u32,
    pub output_points: u32,
    /// The `WavecTessellationDomain` whose factors the control shader writes.
    pub factors: u32,
    /// Whether vertices have room for clip and cull distances.
    pub distances: bool,
}

/// `set` must change nothing before it fails.
fn change(
    request: Option<&mut WavecRequest>,
    set: impl FnOnce(&mut PipelineState) -> Result<(), WavecError>,
) -> Option<Box<WavecError>> {
    guard(|| set(&mut required(request, "request")?.state))
}

/// Unsets all of the state, which is then inferred from the shaders.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_clear_state(request: Option<&mut WavecRequest>) {
    if let Some(request) = request {
        request.state = PipelineState::default();
    }
}

/// Sets the `field` of the state, a `WavecState`.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_set_state(
    request: Option<&mut WavecRequest>,
    field: u32,
    value: u32,
) -> Option<Box<WavecError>> {
    change(request, |state| {
        let is_on = value != 0;
        match decode(FIELDS, field, "field of the state")? {
            WavecState::Topology => state.topology = Some(topology(value)?),
            WavecState::PatchControlPoints => state.patch_control_points = Some(value),
            WavecState::Samples => state.samples = Some(value),
            WavecState::ViewMask => state.view_mask = Some(value),
            WavecState::ExemptLocations => state.exempt_locations = value,
            WavecState::DisabledClipDistances => {
                let too_wide = |_| WavecError::argument("there are only 8 clip distances");
                state.disabled_clip_distances = value.try_into().map_err(too_wide)?;
            }
            WavecState::RobustBufferAccess => state.robust_buffer_access = is_on,
            WavecState::PolygonsAsPoints => state.polygons_as_points = is_on,
            WavecState::ProvokingVertexLast => state.provoking_vertex_last = is_on,
            WavecState::SampleShading => state.sample_shading = is_on,
            WavecState::CoarseShading => state.coarse_shading = Some(is_on),
            WavecState::AlphaToCoverage => state.alpha_to_coverage = is_on,
            WavecState::DualSourceBlending => state.dual_source_blending = Some(is_on),
            WavecState::OneDimensionalFramebuffer => state.framebuffer_is_1d = is_on,
            WavecState::RaysSkipTriangles => state.rays_skip_triangles = is_on,
            WavecState::CountsPrimitives => state.counts_primitives = is_on,
            WavecState::RaysSkipBoxes => state.rays_skip_boxes = is_on,
            WavecState::RayRecursionDepth => state.ray_recursion_depth = Some(value),
        }
        Ok(())
    })
}

/// Sets the layouts of all descriptor sets, by set number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set_descriptor_sets(
    request: Option<&mut WavecRequest>,
    sets: *const WavecDescriptorSet,
    count: usize,
) -> Option<Box<WavecError>> {
    let binding = |given: &WavecDescriptorBinding| {
        let ty = DescriptorType::from_vulkan(given.descriptor_type)
            .ok_or_else(|| unknown("descriptor type", given.descriptor_type))?;
        Ok(DescriptorBinding::new(given.binding, ty, given.count))
    };
    let set = |set: &WavecDescriptorSet| {
        // SAFETY: the caller passes that many bindings.
        let bindings = unsafe { array(set.bindings, set.binding_count, "bindings") }?;
        bindings.iter().map(binding).collect()
    };
    change(request, |state| {
        // SAFETY: the caller passes that many sets.
        let sets = unsafe { array(sets, count, "sets") }?;
        state.descriptor_sets = Some(sets.iter().map(set).collect::<Result<_, WavecError>>()?);
        Ok(())
    })
}

/// Sets where the vertex inputs come from. One without an attribute reads as (0, 0, 0, 1).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set_vertex_input(
    request: Option<&mut WavecRequest>,
    bindings: *const WavecVertexBinding,
    binding_count: usize,
    attributes: *const WavecVertexAttribute,
    attribute_count: usize,
) -> Option<Box<WavecError>> {
    let binding = |given: &WavecVertexBinding| match given.per_instance {
        true => VertexBinding::per_instance(given.binding, given.stride, given.divisor),
        false => VertexBinding::per_vertex(given.binding, given.stride),
    };
    let attribute = |given: &WavecVertexAttribute| {
        VertexAttribute::new(given.location, given.binding, Format(given.format), given.offset)
    };
    change(request, |state| {
        // SAFETY: the caller passes that many of each.
        let (bindings, attributes) = unsafe {
            (
                array(bindings, binding_count, "bindings")?,
                array(attributes, attribute_count, "attributes")?,
            )
        };
        let input = state.vertex_input.insert(VertexInput::default());
        input.bindings.extend(bindings.iter().map(binding));
        input.attributes.extend(attributes.iter().map(attribute));
        Ok(())
    })
}

/// Sets all colour targets, by location.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_request_set_color_targets(
    request: Option<&mut WavecRequest>,
    targets: *const WavecColorTarget,
    count: usize,
) -> Option<Box<WavecError>> {
    let target = |given: &WavecColorTarget| {
        let mut target = ColorTarget::default();
        target.format = (given.format != 0).then_some(Format(given.format));
        (target.write_mask, target.blend) = (given.write_mask, given.blend);
        target
    };
    change(request, |state| {
        // SAFETY: the caller passes that many targets.
        let targets = unsafe { array(targets, count, "targets") }?;
        state.color_targets = Some(targets.iter().map(target).collect());
        Ok(())
    })
}

/// Sets where the tessellation stages leave their values for each other.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_request_set_tessellation_layout(
    request: Option<&mut WavecRequest>,
    layout: Option<&WavecTessellationLayout>,
) -> Option<Box<WavecError>> {
    change(request, |state| {
        let (given, mut layout) = (required(layout, "layout")?, TessellationLayout::default());
        layout.input_locations = given.input_locations;
        layout.output_locations = given.output_locations;
        layout.patch_locations = given.patch_locations;
        (layout.output_points, layout.distances) = (given.output_points, given.distances);
        layout.factors = (given.factors != WavecTessellationDomain::None as u32)
            .then(|| decode(DOMAINS, given.factors, "tessellation domain"))
            .transpose()?;
        state.tessellation_layout = Some(layout);
        Ok(())
    })
}
