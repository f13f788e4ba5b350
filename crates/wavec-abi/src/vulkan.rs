//! Vulkan's binding model.

mod layout;

pub use layout::{BindingLayout, DescriptorLayout, MAX_DESCRIPTOR_SETS};

use crate::standard::Addresses;
use crate::{
    AbiBuilder, DescriptorKind, DescriptorRequest, DescriptorType, Handle, Heap, Needs, Ring,
    ShaderAbi, UserData, VertexIds, VertexSource,
};

/// Descriptor sets in memory, and as many of their addresses and of the push constants in user
/// SGPRs as fit.
pub struct VulkanAbi<'a> {
    layout: &'a DescriptorLayout,
    /// A bit for each set that has its own SGPR. The heaps count as the sets after the last.
    direct_sets: u64,
    inline_push_constants: u64,
    addresses: Addresses,
}

impl<'a> VulkanAbi<'a> {
    pub fn new(layout: &'a DescriptorLayout) -> Self {
        Self { layout, direct_sets: 0, inline_push_constants: 0, addresses: Addresses::LowHalf }
    }

    fn set_address(&self, b: &mut AbiBuilder<'_>, set: u32, data: UserData) -> Handle {
        if self.direct_sets >> set & 1 != 0 {
            return self.addresses.of(b, data);
        }
        let table = self.addresses.of(b, UserData::DescriptorSetTable);
        let low = b.load(table, None, 4 * set, 1);
        b.address(low)
    }
}

impl ShaderAbi for VulkanAbi<'_> {
    fn begin(&mut self, b: &mut AbiBuilder<'_>, needs: &Needs<'_>) {
        if needs.shares_user_sgprs {
            *self = Self { addresses: Addresses::Whole, ..Self::new(self.layout) };
            for data in
                [UserData::DescriptorSetTable, UserData::DynamicBuffers, UserData::PushConstants]
            {
                self.addresses.of(b, data);
            }
            return;
        }
        let heaps = u64::from(needs.heaps[0]) | u64::from(needs.heaps[1]) << 1;
        let (mut sets, mut dynamic) = (heaps << MAX_DESCRIPTOR_SETS, false);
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
        let has_spare = 2 * addresses + self.inline_push_constants.count_ones() <= room;
        self.addresses = if has_spare { Addresses::Whole } else { Addresses::LowHalf };
    }

    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { kind, set, binding, .. } = request;
        let Some(place) = self.layout.binding(set, binding).filter(|place| place.count > 0) else {
            return Err(format!("the descriptor layout has no binding {binding} in set {set}"));
        };
        let Some((within, words)) = part_of(place.ty, kind) else {
            let ty = place.ty;
            return Err(format!("set {set} binding {binding} is a {ty:?}, used as a {kind:?}"));
        };
        let base = if place.ty.is_dynamic() {
            self.addresses.of(b, UserData::DynamicBuffers)
        } else {
            self.set_address(b, set, UserData::DescriptorSet(set))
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

    fn push_constant_address(&mut self, b: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        Ok(self.addresses.of(b, UserData::PushConstants))
    }

    fn heap_address(&mut self, b: &mut AbiBuilder<'_>, heap: Heap) -> Result<Handle, String> {
        Ok(self.set_address(b, MAX_DESCRIPTOR_SETS + heap as u32, UserData::of_heap(heap)))
    }

    fn ring(&mut self, b: &mut AbiBuilder<'_>, ring: Ring) -> Result<Handle, String> {
        Ok(self.addresses.ring(b, ring))
    }

    fn vertex_source(
        &mut self,
        b: &mut AbiBuilder<'_>,
        location: u32,
        ids: VertexIds,
    ) -> Result<Option<VertexSource>, String> {
        self.addresses.vertex_source(b, location, ids)
    }
}

/// The offset and the words of the hardware descriptor `kind` within a descriptor of type `ty`.
fn part_of(ty: DescriptorType, kind: DescriptorKind) -> Option<(u32, u32)> {
    match kind {
        DescriptorKind::Sampler => Some((ty.sampler_offset()?, 4)),
        DescriptorKind::Fmask => Some((ty.fmask_offset()?, 8)),
        DescriptorKind::Image => (ty.bytes() >= 32).then_some((0, 8)),
        // Variables of any type may alias a binding, as long as the one that runs suits it.
        _ => Some((0, kind.words())),
    }
}

/// `bits` with only its lowest `count` set bits.
fn lowest_bits(mut bits: u64, count: u32) -> u64 {
    while bits.count_ones() > count {
        bits ^= 1 << bits.ilog2();
    }
    bits
}
