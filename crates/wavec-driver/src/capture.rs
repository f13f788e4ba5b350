//! Transform feedback: its buffers, and the counters of what has been generated and written.

use wavec_isa::Feature;
use wavec_isa::descriptor::BufferDescriptor;
use wavec_sim::registers::{
    gds_strmout_dwords_written_0, ge_gs_ordered_id_base, vgt_strmout_buffer_config,
    vgt_strmout_buffer_offset_0, vgt_strmout_buffer_size_0, vgt_strmout_config,
};

use crate::{Buffer, Driver, Program, Result};

/// From one buffer's registers to the next one's.
const REGISTERS_PER_BUFFER: u32 = 4;
/// On GFX12, for each buffer: the workgroup whose turn it is, and the bytes written.
const COUNTER_BYTES: u32 = 4 * 8;

impl Driver {
    /// The bytes that the last draw wrote to each of its [`captures`](crate::Draw::captures).
    pub fn captured_bytes(&self) -> [u32; 4] {
        self.captured_bytes
    }

    /// The address of the draw's counters, which are in memory from GFX12 on. A 32-bit pointer
    /// reaches them.
    pub fn capture_counters(&mut self) -> u64 {
        self.rings.capture_counters.unwrap_or_else(|| {
            let address = self.upload_near(&[0; COUNTER_BYTES as usize]);
            self.rings.allocations.push(address);
            *self.rings.capture_counters.insert(address)
        })
    }

    /// By stream, the primitives of the last draw, if its shader has counted them.
    pub fn generated_primitives(&self) -> Option<[u64; 4]> {
        let bytes = self.device.memory.read(self.primitive_counts?, COUNTER_BYTES as usize).ok()?;
        Some(std::array::from_fn(|stream| u64::from_le_bytes(bytes.as_chunks().0[stream])))
    }

    pub(crate) fn new_primitive_counts(&mut self) -> [u32; 4] {
        let address = self.upload_table(&[0; COUNTER_BYTES as usize / 4]);
        self.primitive_counts = Some(address);
        BufferDescriptor::raw(address, COUNTER_BYTES).encode(self.device.gpu().generation())
    }

    pub(crate) fn capture_counters_descriptor(&mut self) -> [u32; 4] {
        let counters = BufferDescriptor::raw(self.capture_counters(), COUNTER_BYTES);
        counters.encode(self.device.gpu().generation())
    }

    pub(crate) fn capture_descriptors(&self, buffers: &[Option<Buffer>; 4]) -> Vec<u32> {
        let descriptor = |buffer: Option<Buffer>| {
            let Buffer { address, size } = buffer.unwrap_or(Buffer { address: 0, size: 0 });
            BufferDescriptor::raw(address, size as u32).encode(self.device.gpu().generation())
        };
        buffers.map(descriptor).concat()
    }

    /// Adds to a program's registers, and starts the counts at zero. NGG shaders take the sizes
    /// from the descriptors instead.
    pub(crate) fn begin_captures(&mut self, program: &Program, buffers: &[Option<Buffer>; 4]) {
        let config = vgt_strmout_buffer_config::REGISTER.offset(self.device.gpu().generation());
        let (registers, mut bound) = (&mut self.device.registers, 0);
        registers.set_words(gds_strmout_dwords_written_0::REGISTER, &[0; 4]);
        registers.set_word(ge_gs_ordered_id_base::REGISTER, 0);
        for (number, buffer) in (0..).zip(buffers) {
            let [size, offset] =
                [vgt_strmout_buffer_size_0::REGISTER, vgt_strmout_buffer_offset_0::REGISTER]
                    .map(|first| first.at(REGISTERS_PER_BUFFER * number));
            let bytes = buffer.map_or(0, |buffer| buffer.size);
            registers.set_word(size, (bytes / 4) as u32);
            registers.set_word(offset, 0);
            bound |= (0x1111 * u32::from(bytes != 0)) << number;
        }
        let written = program.register_writes.iter().find(|write| Some(write.0) == config);
        let taken = written.map_or(0, |write| write.1) & bound;
        registers.set_word(vgt_strmout_buffer_config::REGISTER, taken);
        registers.set(vgt_strmout_config::STREAMOUT_EN, if taken == 0 { 0 } else { 0xf });
    }

    pub(crate) fn end_captures(&mut self) -> Result<()> {
        let (registers, gpu) = (&self.device.registers, self.device.gpu());
        let count = |register| registers.written(register).unwrap_or(0);
        self.captured_bytes = [0, 1, 2, 3].map(|number| {
            if gpu.has(Feature::LegacyGeometry) {
                4 * count(vgt_strmout_buffer_offset_0::REGISTER.at(REGISTERS_PER_BUFFER * number))
            } else {
                count(gds_strmout_dwords_written_0::REGISTER.at(number))
            }
        });
        if let Some(counters) = self.rings.capture_counters {
            let words = self.device.memory.read(counters, COUNTER_BYTES as usize)?.as_chunks().0;
            self.captured_bytes = [1, 3, 5, 7].map(|at| u32::from_le_bytes(words[at]));
        }
        Ok(())
    }
}
