//! Transform feedback: its buffers, and the counters of what has been written to them.

use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::registers::vgt_strmout_buffer_config as given_config;
use wavec_isa::{Feature, Generation};
use wavec_sim::registers::{
    gds_strmout_dwords_written_0, ge_gs_ordered_id_base, vgt_strmout_buffer_config,
    vgt_strmout_buffer_offset_0, vgt_strmout_buffer_size_0, vgt_strmout_config,
};

use super::{Buffer, Driver, Pipeline};
use crate::Result;

/// From one buffer's registers to the next one's.
const REGISTERS_PER_BUFFER: u32 = 4;
/// On GFX12, for each buffer: the workgroup whose turn it is, and the bytes written.
const STATE_BYTES: usize = 4 * 8;

/// The buffers of one draw.
#[derive(Clone, Copy, Default)]
pub(super) struct Captures {
    buffers: [Option<Buffer>; 4],
    state: Option<Buffer>,
}

fn descriptor(buffer: Option<Buffer>, generation: Generation) -> [u32; 4] {
    let Buffer { address, size } = buffer.unwrap_or(Buffer { address: 0, size: 0 });
    BufferDescriptor::raw(address, size as u32).encode(generation)
}

impl Captures {
    pub fn buffer_descriptors(&self, generation: Generation) -> Vec<u32> {
        self.buffers.map(|buffer| descriptor(buffer, generation)).concat()
    }

    pub fn state_descriptor(&self, generation: Generation) -> Vec<u32> {
        descriptor(self.state, generation).to_vec()
    }
}

impl Driver {
    /// The bytes that the last draw wrote to each of its [`captures`](super::Draw::captures).
    pub fn captured_bytes(&self) -> [u32; 4] {
        self.captured_bytes
    }

    pub(super) fn begin_captures(&mut self, buffers: [Option<Buffer>; 4]) -> Captures {
        let buffers = buffers.map(|buffer| buffer.filter(|buffer| buffer.size != 0));
        let has_state = self.device.gpu().generation() >= Generation::Gfx12 && buffers != [None; 4];
        Captures { buffers, state: has_state.then(|| self.create_buffer(&[0; STATE_BYTES])) }
    }

    /// Adds to a pipeline's registers, and starts the counts at zero. NGG shaders take the sizes
    /// from the descriptors instead.
    pub(super) fn enable_captures(&mut self, pipeline: &Pipeline, captures: &Captures) {
        let (registers, mut bound) = (&mut self.device.registers, 0);
        registers.set_words(gds_strmout_dwords_written_0::REGISTER, &[0; 4]);
        registers.set_word(ge_gs_ordered_id_base::REGISTER, 0);
        for (number, buffer) in (0..).zip(captures.buffers) {
            let [size, offset] =
                [vgt_strmout_buffer_size_0::REGISTER, vgt_strmout_buffer_offset_0::REGISTER]
                    .map(|first| first.at(REGISTERS_PER_BUFFER * number));
            registers.set_word(size, buffer.map_or(0, |buffer| buffer.size / 4) as u32);
            registers.set_word(offset, 0);
            bound |= (0x1111 * u32::from(buffer.is_some())) << number;
        }
        let shaders = pipeline.compiled.shaders.iter();
        let written = shaders.map(|shader| shader.registers.word(given_config::REGISTER)).max();
        let taken = written.unwrap_or(0) & bound;
        registers.set_word(vgt_strmout_buffer_config::REGISTER, taken);
        registers.set(vgt_strmout_config::STREAMOUT_EN, if taken == 0 { 0 } else { 0xf });
    }

    pub(super) fn end_captures(&mut self, captures: Captures) -> Result<()> {
        let (registers, gpu) = (&self.device.registers, self.device.gpu());
        let count = |register| registers.written(register).unwrap_or(0);
        self.captured_bytes = [0, 1, 2, 3].map(|number| {
            if gpu.has(Feature::LegacyGeometry) {
                4 * count(vgt_strmout_buffer_offset_0::REGISTER.at(REGISTERS_PER_BUFFER * number))
            } else {
                count(gds_strmout_dwords_written_0::REGISTER.at(number))
            }
        });
        let Some(state) = captures.state else { return Ok(()) };
        let words = self.read_buffer(state)?.as_chunks().0;
        self.captured_bytes = [1, 3, 5, 7].map(|at| u32::from_le_bytes(words[at]));
        self.destroy_buffer(state)
    }
}
