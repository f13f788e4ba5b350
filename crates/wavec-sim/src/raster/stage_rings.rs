//! The rings through which geometry stages pass their outputs on.

use wavec_isa::descriptor::{BoundsCheck, BufferDescriptor};

use crate::device::Device;
use crate::registers::{vgt_tf_memory_base, vgt_tf_memory_base_hi};
use crate::wave::Junk;

/// The room of one hull group in the factor ring and in the off-chip ring.
pub(super) const FACTOR_BLOCK_BYTES: u32 = 8 << 10;
pub(super) const PATCH_BLOCK_BYTES: u32 = 64 << 10;
/// Groups take turns at this many blocks. None starts at zero, so a forgotten offset shows.
const BLOCKS: u32 = 2;
/// Where the waves of a geometry shader find their part of its two rings.
pub(super) const GEOMETRY_RING_START: u32 = 4 << 10;
const INPUT_RING_BYTES: u32 = 128 << 10;
const OUTPUT_RING_BYTES: u32 = 1152 << 10;
/// The output ring keeps the same dword of so many invocations together.
pub(super) const OUTPUT_INTERLEAVE: u32 = 16;

/// The block that a hull group gets.
pub(super) fn block(group: u32) -> u32 {
    1 + group % BLOCKS
}

/// The descriptors of the rings. They are one allocation.
#[derive(Clone, Copy, Debug)]
pub struct StageRings {
    pub address: u64,
    pub factors: [u32; 4],
    pub patches: [u32; 4],
    /// To write and to read the ring before a geometry shader.
    pub geometry_input: [[u32; 4]; 2],
    /// To write and to read the ring after it. The shader adds the stride and size to the first.
    pub geometry_output: [[u32; 4]; 2],
}

impl Device {
    /// Allocates the rings, and points `VGT_TF_MEMORY_BASE` to that of the tessellation factors.
    pub fn allocate_stage_rings(&mut self) -> StageRings {
        let sizes = [
            (BLOCKS + 1) * FACTOR_BLOCK_BYTES,
            (BLOCKS + 1) * PATCH_BLOCK_BYTES,
            INPUT_RING_BYTES,
            OUTPUT_RING_BYTES,
        ];
        let junk = Junk(self.options.junk_seed).next().to_le_bytes();
        let address = self.memory.upload(&junk.repeat(sizes.iter().sum::<u32>() as usize / 4));
        self.registers.set_word(vgt_tf_memory_base::REGISTER, (address >> 8) as u32);
        self.registers.set_word(vgt_tf_memory_base_hi::REGISTER, (address >> 40) as u32);
        let mut next = address;
        let [factors, patches, input, output] = sizes.map(|size| {
            next += u64::from(size);
            BufferDescriptor::raw(next - u64::from(size), size)
        });
        let by_lane = |ring, index_stride| BufferDescriptor {
            bounds_check: BoundsCheck::Empty,
            swizzle_element_bytes: Some(4),
            add_lane: true,
            index_stride,
            ..ring
        };
        let encode = |ring: BufferDescriptor| ring.encode(self.gpu.generation());
        let output_by_lane = BufferDescriptor { records: 0, ..by_lane(output, OUTPUT_INTERLEAVE) };
        StageRings {
            address,
            factors: encode(factors),
            patches: encode(patches),
            geometry_input: [by_lane(input, 64), input].map(encode),
            geometry_output: [output_by_lane, output].map(encode),
        }
    }
}
