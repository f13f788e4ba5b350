//! The buffers of transform feedback, for a pipeline that has it.

use wavec::UserData;
use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::format::{DataFormat, Format, NumFormat};
use wavec_sim::Device;
use wavec_sim::registers::{
    gds_strmout_dwords_written_0, ge_gs_ordered_id_base, vgt_strmout_buffer_offset_0,
    vgt_strmout_buffer_size_0, vgt_strmout_config,
};

use crate::versus::compare::{Output, Role};
use crate::versus::element::Form;
use crate::versus::side::{Side, upload_words};

/// Small enough that some draws overflow it.
const BUFFER_BYTES: u32 = 4096;
const STATE_BYTES: u32 = 32;
/// The types are not known here, so integers are compared as the floats that they look like.
const WORD: Format = Format::new(DataFormat::Bits32, NumFormat::Float);

#[derive(Default)]
pub struct Captures {
    pub outputs: Vec<Output>,
    pub buffers: u32,
    pub state: u32,
}

impl Captures {
    pub fn new(device: &mut Device, side: &Side) -> Self {
        device.registers.set_words(gds_strmout_dwords_written_0::REGISTER, &[0; 4]);
        device.registers.set_word(ge_gs_ordered_id_base::REGISTER, 0);
        device.registers.set_word(vgt_strmout_config::REGISTER, 0);
        let mut asked = side.shaders.iter().flat_map(|shader| &shader.user_data);
        if !asked.any(|(data, _)| *data == UserData::CaptureBuffers) {
            return Self::default();
        }
        let (generation, mut outputs, mut table) = (device.gpu().generation(), vec![], vec![]);
        for number in 0..4 {
            let (name, size) = (format!("transform feedback {number}"), BUFFER_BYTES as usize);
            let address = device.memory.allocate(size);
            outputs.push(Output {
                name,
                address,
                size,
                form: Form::Texels(WORD),
                role: Role::Result,
            });
            table.extend(BufferDescriptor::raw(address, BUFFER_BYTES).encode(generation));
            let registers = &mut device.registers;
            registers
                .set_word(vgt_strmout_buffer_size_0::REGISTER.at(4 * number), BUFFER_BYTES / 4);
            registers.set_word(vgt_strmout_buffer_offset_0::REGISTER.at(4 * number), 0);
        }
        device.registers.set(vgt_strmout_config::STREAMOUT_EN, 0xf);
        // RADV takes the address of GFX12's counters, and we that of their descriptor.
        let mut state = upload_words(device, &[0; STATE_BYTES as usize / 4]);
        if !side.is_peer {
            let address = u64::from(device.gpu().address_high()) << 32 | u64::from(state);
            let address = address & ((1 << 48) - 1);
            state = upload_words(
                device,
                &BufferDescriptor::raw(address, STATE_BYTES).encode(generation),
            );
        }
        Self { outputs, buffers: upload_words(device, &table), state }
    }
}
