//! A binding model in the manner of Direct3D 12's root signatures.
//!
//! Set 0 is the root: each of its buffers is an address and a size in SGPRs, and costs no load.
//! Any other set is a run of entries in one heap, and an SGPR says where the run starts. Push
//! constants are always in SGPRs.

use wavec::abi::{AbiBuilder, DescriptorKind, DescriptorRequest, Handle, PipelineInfo, ShaderAbi};
use wavec::{Resource, UserData};

/// A heap entry is a buffer's address, its size, and a spare word.
pub const HEAP_ENTRY_BYTES: u32 = 16;

pub const HEAP: UserData = UserData::DriverAddress(0);

pub fn root_address(binding: u32) -> UserData {
    UserData::DriverAddress(1 + binding)
}

pub fn root_size(binding: u32) -> UserData {
    UserData::Driver(2 * binding)
}

pub fn first_entry(set: u32) -> UserData {
    UserData::Driver(2 * set + 1)
}

#[derive(Default)]
pub struct RootSignature {
    resources: Vec<Resource>,
}

impl RootSignature {
    /// The entries of a set's bindings follow each other.
    fn entries_before(&self, set: u32, binding: u32) -> u32 {
        let earlier = self.resources.iter().filter(|r| r.set == set && r.binding < binding);
        earlier.filter_map(|resource| resource.count).sum()
    }
}

impl ShaderAbi for RootSignature {
    fn prepare(&mut self, pipeline: &PipelineInfo<'_>) -> Result<(), String> {
        self.resources.clone_from(&pipeline.reflection.resources);
        match self.resources.iter().find(|r| r.set == 0 && r.count != Some(1)) {
            Some(array) => Err(format!("root binding {} is an array", array.binding)),
            None => Ok(()),
        }
    }

    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { kind, set, binding, .. } = request;
        if !matches!(kind, DescriptorKind::UniformBuffer | DescriptorKind::StorageBuffer) {
            return Err("this driver has only buffers".into());
        }
        if set == 0 {
            let (address, size) =
                (b.user_address(root_address(binding)), b.user_word(root_size(binding)));
            return Ok(b.buffer_descriptor(address, size));
        }
        let first = b.user_word(first_entry(set));
        let index = request.dynamic_index.map_or(first, |index| b.add(first, index));
        let (heap, offset) = (b.user_address(HEAP), b.multiply(index, HEAP_ENTRY_BYTES));
        let skipped = self.entries_before(set, binding).saturating_add(request.constant_index);
        let entry = b.load(heap, Some(offset), skipped.saturating_mul(HEAP_ENTRY_BYTES), 4);
        let [low, high, size] = [0, 1, 2].map(|word| b.extract(entry, word));
        let address = b.far_address(low, high);
        Ok(b.buffer_descriptor(address, size))
    }

    fn inline_push_constant(&mut self, b: &mut AbiBuilder<'_>, word: u32) -> Option<Handle> {
        Some(b.user_word(UserData::InlinePushConstant(word)))
    }

    fn push_constant_address(&mut self, _: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        Err("root constants cannot be indexed".into())
    }
}
