//! Descriptor pools, and the sets that lie in them.

use std::collections::{BTreeMap, HashMap};

use ash::vk;
use parking_lot::Mutex;
use wavec_driver::encode;

use super::layout::{INLINE_ALIGNMENT, SetLayout};
use crate::buffer::{NO_RANGE, Range};
use crate::device::Device;
use crate::ffi::{self, Allocator, HostPointer, Out, Result};
use crate::object::{Handle, Owned, Shared, created};
use crate::simulator::{Allocation, Reach};
use wavec_vulkan_state::descriptor_type;

/// That of an image's descriptor.
const SET_ALIGNMENT: u64 = 32;

pub struct Set {
    pub layout: Shared<SetLayout>,
    pub address: u64,
    pub host: HostPointer,
    size: u64,
    /// Where the inline uniform blocks start.
    pub inline_start: u32,
    /// Without their dynamic offsets.
    pub dynamic_buffers: Mutex<Vec<Range>>,
}

impl Set {
    /// Writes null descriptors, and those that no update changes.
    unsafe fn initialize(&self, device: &Device, variable_count: u32) {
        self.host.0.write_bytes(0, self.size as usize);
        let write = |offset: u32, words: &[u32; 4]| {
            self.host.at(offset.into()).write(bytemuck::bytes_of(words))
        };
        self.layout
            .immutable_samplers(variable_count)
            .for_each(|(offset, sampler)| write(offset, sampler));
        for binding in self.layout.bindings.iter().filter(|binding| binding.count != 0) {
            if let Some(offset) = binding.inline_offset {
                let block = Range {
                    address: self.address + u64::from(self.inline_start + offset),
                    size: binding.count_with(variable_count).into(),
                };
                write(binding.offset, &encode::buffer(device.gpu, block));
            }
        }
    }
}

pub struct Pool {
    memory: Allocation,
    max_sets: usize,
    state: Mutex<PoolState>,
}

#[derive(Default)]
struct PoolState {
    sets: HashMap<vk::DescriptorSet, Owned<vk::DescriptorSet>>,
    /// The end of each range that is in use, by its start.
    used: BTreeMap<u64, u64>,
}

impl Pool {
    fn find_room(&self, state: &PoolState, size: u64) -> Result<u64> {
        let top = state.used.last_key_value().map_or(0, |last| *last.1);
        if top + size <= self.memory.size {
            return Ok(top);
        }
        let mut gaps = [0].iter().chain(state.used.values()).zip(state.used.keys());
        let gap = gaps.find(|&(start, end)| start + size <= *end).map(|gap| *gap.0);
        let used: u64 = state.used.iter().map(|(start, end)| end - start).sum();
        gap.ok_or(if used + size <= self.memory.size {
            vk::Result::ERROR_FRAGMENTED_POOL
        } else {
            vk::Result::ERROR_OUT_OF_POOL_MEMORY
        })
    }

    unsafe fn allocate(
        &self,
        device: &Device,
        layout: Shared<SetLayout>,
        variable_count: u32,
    ) -> Result<vk::DescriptorSet> {
        let mut state = self.state.lock();
        if state.sets.len() == self.max_sets {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY);
        }
        let [inline_start, inline_bytes] = layout.sizes(variable_count);
        let size = u64::from(inline_start + inline_bytes).max(1).next_multiple_of(SET_ALIGNMENT);
        let start = self.find_room(&state, size)?;
        let set = Owned::<vk::DescriptorSet>::new(Set {
            address: self.memory.address + start,
            host: self.memory.host.at(start),
            size,
            inline_start,
            dynamic_buffers: Mutex::new(vec![NO_RANGE; layout.dynamic_buffers()]),
            layout,
        });
        set.initialize(device, variable_count);
        state.used.insert(start, start + size);
        Ok(*state.sets.entry(set.0).insert_entry(set).key())
    }

    fn free(&self, sets: &[vk::DescriptorSet]) {
        let mut state = self.state.lock();
        for handle in sets {
            if let Some(set) = state.sets.remove(handle) {
                state.used.remove(&(set.address - self.memory.address));
            }
        }
    }
}

pub unsafe fn create(
    device: &Device,
    info: &vk::DescriptorPoolCreateInfo,
    _: Allocator,
    out: Out<vk::DescriptorPool>,
) -> Result {
    let bytes = |size: &vk::DescriptorPoolSize| {
        let each = if size.ty == vk::DescriptorType::INLINE_UNIFORM_BLOCK {
            1
        } else {
            descriptor_type(size.ty).bytes()
        };
        u64::from(each) * u64::from(size.descriptor_count)
    };
    let descriptors: u64 =
        ffi::slice(info.p_pool_sizes, info.pool_size_count).iter().map(bytes).sum();
    let blocks = ffi::extension::<vk::DescriptorPoolInlineUniformBlockCreateInfo>(info.p_next);
    let blocks = blocks.map_or(0, |it| u64::from(it.max_inline_uniform_block_bindings));
    // A set may have padding within and after it, and a block has a descriptor and padding.
    let overhead =
        u64::from(info.max_sets) * 2 * SET_ALIGNMENT + blocks * 2 * u64::from(INLINE_ALIGNMENT);
    let memory = device.simulator.allocate(descriptors + overhead, Reach::Near)?;
    created(out, Pool { memory, max_sets: info.max_sets as usize, state: Mutex::default() })
}

pub fn reset(_: &Device, pool: &Pool, _: vk::DescriptorPoolResetFlags) -> Result {
    *pool.state.lock() = PoolState::default();
    Ok(())
}

pub unsafe fn allocate_sets(
    device: &Device,
    info: &vk::DescriptorSetAllocateInfo,
    out: *mut vk::DescriptorSet,
) -> Result {
    let (pool, layouts) =
        (info.descriptor_pool.get(), ffi::slice(info.p_set_layouts, info.descriptor_set_count));
    let counts =
        ffi::extension::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
    let counts =
        counts.map_or(&[][..], |it| ffi::slice(it.p_descriptor_counts, it.descriptor_set_count));
    for (index, layout) in layouts.iter().enumerate() {
        let set = pool.allocate(device, layout.share(), counts.get(index).copied().unwrap_or(0));
        out.add(index).write(set.inspect_err(|_| {
            pool.free(ffi::slice(out, index));
            out.write_bytes(0, layouts.len());
        })?);
    }
    Ok(())
}

pub unsafe fn free_sets(
    _: &Device,
    pool: &Pool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> Result {
    pool.free(ffi::slice(sets, count));
    Ok(())
}
