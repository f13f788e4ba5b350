//! The attribute ring, through which parameters reach the pixel stage from GFX11 on.

use wavec_isa::descriptor::{BoundsCheck, BufferDescriptor};

use super::outputs::Thread;
use crate::device::Device;
use crate::memory::{Memory, Unmapped};
use crate::registers::spi_attribute_ring_base;

const RING_BYTES: u32 = 256 << 10;
const BASE_SHIFT: u32 = 16;
const PARAMETER_BYTES: usize = 16;
/// The same parameter of this many threads lies together.
const INTERLEAVED: usize = 32;
/// A group's place counts in these.
const BLOCK_BYTES: usize = PARAMETER_BYTES * INTERLEAVED;

impl Device {
    /// Allocates an attribute ring, and points `SPI_ATTRIBUTE_RING_BASE` to it. Returns its
    /// descriptor, to which the shader adds the stride.
    pub fn allocate_attribute_ring(&mut self) -> [u32; 4] {
        let start = self.memory.allocate((RING_BYTES + (1 << BASE_SHIFT)) as usize);
        let address = start.next_multiple_of(1 << BASE_SHIFT);
        self.registers.set_word(spi_attribute_ring_base::REGISTER, (address >> BASE_SHIFT) as u32);
        let ring = BufferDescriptor {
            bounds_check: BoundsCheck::IndexAndOffset,
            swizzle_element_bytes: Some(PARAMETER_BYTES as u32),
            index_stride: INTERLEAVED as u32,
            ..BufferDescriptor::raw(address, RING_BYTES)
        };
        ring.encode(self.gpu.generation())
    }
}

/// One group's part of the ring.
pub(super) struct AttributeRing {
    block: u32,
    address: u64,
}

impl AttributeRing {
    /// Finds a place for a group, and fills it with the junk that its threads start with.
    pub fn prepare(device: &mut Device, group: u32, threads: &[Thread]) -> Result<Self, Unmapped> {
        let base =
            u64::from(device.registers.word(spi_attribute_ring_base::REGISTER)) << BASE_SHIFT;
        let block = group % 64;
        let ring = Self { block, address: base + u64::from(block) * BLOCK_BYTES as u64 };
        let size = threads.len() * threads[0].parameters.len() * PARAMETER_BYTES;
        let junk = threads[0].parameters[0][0].to_le_bytes();
        device.memory.bytes_mut(ring.address, size)?.as_chunks_mut().0.fill(junk);
        Ok(ring)
    }

    /// The SGPR that tells the group its place. The bits above the place mean something else.
    pub fn sgpr(&self) -> u32 {
        self.block | 0x5a5a << 16
    }

    pub fn read(&self, memory: &Memory, threads: &mut [Thread]) -> Result<(), Unmapped> {
        for (index, thread) in threads.iter_mut().enumerate() {
            let first_block = index / INTERLEAVED * thread.parameters.len();
            for (block, parameter) in (first_block..).zip(&mut thread.parameters) {
                let offset = block * BLOCK_BYTES + index % INTERLEAVED * PARAMETER_BYTES;
                let words =
                    memory.read(self.address + offset as u64, PARAMETER_BYTES)?.as_chunks().0;
                *parameter = std::array::from_fn(|channel| u32::from_le_bytes(words[channel]));
            }
        }
        Ok(())
    }
}
