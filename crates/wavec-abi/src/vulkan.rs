//! Vulkan's binding model.

mod layout;

pub use layout::{BindingLayout, DescriptorLayout, MAX_DESCRIPTOR_SETS};

use crate::{
    AbiBuilder, DescriptorKind, DescriptorRequest, DescriptorType, Handle, Needs, Parameter,
    PipelineState, Ring, ShaderAbi, UserData, VertexIds, VertexSource,
};

/// The most vertex buffers that a pipeline can have.
const MAX_VERTEX_BINDINGS: u32 = 32;

/// Descriptor sets in memory, and as many of their addresses and of the push constants in user
/// SGPRs as fit.
pub struct VulkanAbi<'a> {
    layout: &'a DescriptorLayout,
    state: &'a PipelineState,
    /// A bit for each set that has its own SGPR.
    direct_sets: u64,
    inline_push_constants: u64,
    /// Whether there are SGPRs enough to pass each address whole.
    whole_addresses: bool,
}

impl<'a> VulkanAbi<'a> {
    pub fn new(layout: &'a DescriptorLayout, state: &'a PipelineState) -> Self {
        Self { layout, state, direct_sets: 0, inline_push_constants: 0, whole_addresses: false }
    }

    fn address(&self, b: &mut AbiBuilder<'_>, data: UserData) -> Handle {
        if self.whole_addresses {
            return b.user_address(data);
        }
        let low = b.user_word(data);
        b.address(low)
    }

    fn set_address(&self, b: &mut AbiBuilder<'_>, set: u32) -> Handle {
        if self.direct_sets >> set & 1 != 0 {
            return self.address(b, UserData::DescriptorSet(set));
        }
        let table = self.address(b, UserData::DescriptorSetTable);
        let low = b.load(table, None, 4 * set, 1);
        b.address(low)
    }
}

impl ShaderAbi for VulkanAbi<'_> {
    fn begin(&mut self, needs: &Needs<'_>) {
        let (mut sets, mut dynamic) = (0u64, false);
        for binding in needs.bindings.iter().filter_map(|&(set, n)| self.layout.binding(set, n)) {
            dynamic |= binding.ty.is_dynamic();
            sets |= u64::from(!binding.ty.is_dynamic()) << binding.set;
        }
        let words = needs.push_constant_words;
        let has_push_constants = words != 0 || needs.loads_push_constants;
        let mut addresses = u32::from(dynamic) + u32::from(needs.fetches_vertices) + needs.rings;
        let room = needs.user_sgprs - needs.parameters;

        let room_for_sets = room - addresses - u32::from(has_push_constants);
        let needs_table = sets.count_ones() > room_for_sets;
        self.direct_sets = lowest_bits(sets, room_for_sets - u32::from(needs_table));
        addresses += self.direct_sets.count_ones() + u32::from(needs_table);

        addresses += u32::from(needs.loads_push_constants || words.count_ones() > room - addresses);
        self.inline_push_constants = lowest_bits(words, room - addresses);
        self.whole_addresses = 2 * addresses + self.inline_push_constants.count_ones() <= room;
    }

    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { kind, set, binding, .. } = request;
        let Some(place) = self.layout.binding(set, binding) else {
            return Err(format!("the descriptor layout has no binding {binding} in set {set}"));
        };
        let Some((within, words)) = part_of(place.ty, kind) else {
            let ty = place.ty;
            return Err(format!("set {set} binding {binding} is a {ty:?}, used as a {kind:?}"));
        };
        let base = if place.ty.is_dynamic() {
            self.address(b, UserData::DynamicBuffers)
        } else {
            self.set_address(b, set)
        };
        // An index past the array is undefined, but may stand in code that never runs.
        let index = request.constant_index.min(place.count.saturating_sub(1));
        let offset = request.dynamic_index.map(|index| b.multiply(index, place.stride));
        Ok(b.load(base, offset, place.offset + index * place.stride + within, words))
    }

    fn inline_push_constant(&mut self, b: &mut AbiBuilder<'_>, word: u32) -> Option<Handle> {
        let is_inline = self.inline_push_constants.checked_shr(word)? & 1 != 0;
        is_inline.then(|| b.user_word(UserData::InlinePushConstant(word)))
    }

    fn push_constant_address(&mut self, b: &mut AbiBuilder<'_>) -> Handle {
        self.address(b, UserData::PushConstants)
    }

    fn parameter(&mut self, b: &mut AbiBuilder<'_>, parameter: Parameter) -> Handle {
        let (data, added) = match parameter {
            Parameter::WorkgroupCount(axis) => (UserData::WorkgroupCount(axis), None),
            Parameter::BaseVertex => (UserData::BaseVertex, None),
            Parameter::BaseInstance => (UserData::BaseInstance, None),
            Parameter::TaskRingEntry => (UserData::TaskRingEntry, None),
            Parameter::DrawIndex => (UserData::DrawIndex, None),
            Parameter::ViewIndex => match self.state.view_mask.unwrap_or(0) {
                0 => return b.constant(0),
                _ => (UserData::ViewIndex, None),
            },
            Parameter::VertexIndex(id) => (UserData::BaseVertex, Some(id)),
            Parameter::InstanceIndex(id) => (UserData::BaseInstance, Some(id)),
        };
        let word = b.user_word(data);
        added.map_or(word, |id| b.add(id, word))
    }

    fn ring(&mut self, b: &mut AbiBuilder<'_>, ring: Ring) -> Handle {
        let data = match ring {
            Ring::Attribute => UserData::AttributeRing,
            Ring::TessellationFactors => UserData::TessellationFactorRing,
            Ring::TaskDraw => UserData::TaskDrawRing,
            Ring::TaskPayload => UserData::TaskPayloadRing,
            Ring::Patches => UserData::PatchRing,
            Ring::GeometryInput => UserData::GeometryInputRing,
            Ring::GeometryOutput => UserData::GeometryOutputRing,
        };
        let address = self.address(b, data);
        b.load(address, None, 0, 4)
    }

    fn vertex_source(
        &mut self,
        b: &mut AbiBuilder<'_>,
        location: u32,
        ids: VertexIds,
    ) -> Result<Option<VertexSource>, String> {
        let Some(input) = &self.state.vertex_input else { return Ok(None) };
        let found = input.attributes.iter().find_map(|attribute| {
            let part = location.checked_sub(attribute.location)?;
            Some((attribute, part, attribute.format.location_part(part)?))
        });
        let Some((attribute, part, format)) = found else { return Ok(None) };
        let number = attribute.binding;
        let Some(binding) = input.bindings.iter().find(|binding| binding.binding == number) else {
            return Err(format!(
                "vertex input {location} names binding {number}, which is missing"
            ));
        };
        if number >= MAX_VERTEX_BINDINGS {
            return Err(format!("vertex binding {number} is past the limit of 32 bindings"));
        }
        let index = match binding.instance_divisor {
            None => self.parameter(b, Parameter::VertexIndex(ids.vertex)),
            Some(0) => self.parameter(b, Parameter::BaseInstance),
            Some(divisor) => {
                let step = b.divide(ids.instance, divisor);
                self.parameter(b, Parameter::InstanceIndex(step))
            }
        };
        let table = self.address(b, UserData::VertexBuffers);
        Ok(Some(VertexSource {
            buffer: b.load(table, None, 16 * number, 4),
            index,
            offset: attribute.offset.wrapping_add(16 * part),
            alignment: 1 << (binding.stride | 4).trailing_zeros(),
            format,
        }))
    }
}

/// The offset and the words of the hardware descriptor `kind` within a descriptor of type `ty`.
fn part_of(ty: DescriptorType, kind: DescriptorKind) -> Option<(u32, u32)> {
    match kind {
        DescriptorKind::Sampler => Some((ty.sampler_offset()?, 4)),
        DescriptorKind::Fmask => Some((ty.fmask_offset()?, 8)),
        DescriptorKind::Image => (ty.bytes() >= 32).then_some((0, 8)),
        // Variables of any type may alias a binding, as long as the one that runs suits it.
        _ => Some((0, 4)),
    }
}

/// `bits` with only its lowest `count` set bits.
fn lowest_bits(mut bits: u64, count: u32) -> u64 {
    while bits.count_ones() > count {
        bits ^= 1 << bits.ilog2();
    }
    bits
}
