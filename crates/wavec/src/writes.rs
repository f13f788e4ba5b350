//! What a driver puts in a command buffer to run a pipeline.

use wavec_isa::registers::{
    Register, RegisterValues, compute_dispatch_initiator, compute_tmpring_size, spi_tmpring_size,
};

use crate::{HardwareStage, Pipeline, Shader};

/// A shader has a say in these, but its value is none to write: the first would start a dispatch,
/// and the others describe a scratch ring that all shaders share.
const UNWRITTEN: [Register; 3] = [
    compute_dispatch_initiator::REGISTER,
    compute_tmpring_size::REGISTER,
    spi_tmpring_size::REGISTER,
];

impl Pipeline {
    /// The byte offset and the value of each register that the pipeline sets, besides addresses and
    /// user data, in order of offset. These are the [`Shader::register_writes`] of all its shaders
    /// and, if it draws without a fragment shader, the values that turn the pixel stage off.
    pub fn register_writes(&self) -> Vec<(u32, u32)> {
        let last = self.shaders.last().map(|shader| shader.hardware_stage);
        let mut all = match last {
            Some(HardwareStage::Vertex | HardwareStage::Ngg) => {
                wavec_lower::without_pixel_shader(self.gpu)
            }
            _ => RegisterValues::default(),
        };
        for (register, word) in self.shaders.iter().flat_map(Shader::written_registers) {
            all.set_word(register, all.word(register) | word);
        }
        all.placed(self.gpu.generation())
    }
}

impl Shader {
    /// The byte offset on this GPU, and the value, of each register that the shader sets, besides
    /// addresses and user data. Where two shaders of a pipeline give the same offset, write the OR
    /// of their values, as [`Pipeline::register_writes`] does.
    pub fn register_writes(&self) -> Vec<(u32, u32)> {
        let mut written = RegisterValues::default();
        written.extend(self.written_registers());
        written.placed(self.target.generation())
    }

    fn written_registers(&self) -> impl Iterator<Item = (Register, u32)> {
        self.registers.iter().filter(|(register, _)| !UNWRITTEN.contains(register))
    }

    /// Likewise for the two registers that take the `address` of the code.
    pub fn address_writes(&self, address: u64) -> [(u32, u32); 2] {
        let [low, high] = self.hardware_stage.address_registers(self.target.gpu);
        [(low, (address >> 8) as u32), (high, (address >> 40) as u32 & 0xff)]
    }

    /// For a compute or task shader, the word `COMPUTE_DISPATCH_INITIATOR` of the dispatch packet,
    /// to which the driver may add bits of its own. It is 0 for another shader.
    pub fn dispatch_initiator(&self) -> u32 {
        self.registers.word(compute_dispatch_initiator::REGISTER)
    }
}
