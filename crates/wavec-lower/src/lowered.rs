//! What lowering finds out, and how that of several parts makes one hardware shader's.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_abi::Topology;
use wavec_isa::registers::RegisterValues;

use crate::arguments::Launch;
use crate::float_mode::starting_float_mode;
use crate::{Engine, EpilogKey, HardwareStage, PrologKey};

/// What the code generator and the driver must know of a lowered function.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Lowered {
    pub stage: HardwareStage,
    pub launch: Launch,
    /// The SGPRs and VGPRs that hold something at the start, from the hardware or an earlier part.
    pub arguments: [u32; 2],
    /// Whether a later part of the same hardware shader follows.
    pub falls_through: bool,
    /// The invocations that run as one workgroup.
    pub workgroup_size: u32,
    pub lds_bytes: u32,
    /// For one lane.
    pub scratch_bytes: u32,
    /// Whether the fragment shader must run for each sample.
    pub per_sample: bool,
    /// The slots of a fragment shader's inputs.
    pub pixel_inputs: u32,
    pub engine: Engine,
    pub assumptions: Assumptions,
    /// Of a vertex shader that needs a prolog.
    pub prolog: Option<PrologKey>,
    /// Of a fragment shader that needs an epilog.
    pub epilog: Option<EpilogKey>,
    /// Those that depend neither on register allocation nor on other stages.
    pub(crate) registers: RegisterValues,
    /// The low byte of the register `MODE`.
    pub float_mode: u32,
}

/// What the code takes for granted of the draw.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Assumptions {
    /// Of the primitives that reach the rasteriser.
    pub corners: Option<u32>,
    pub topology: Option<Topology>,
}

impl Lowered {
    /// Takes in another part of the same hardware shader.
    pub fn join(&mut self, other: &Self) {
        self.launch.join(&other.launch);
        self.float_mode = starting_float_mode(other.float_mode, self.float_mode);
        self.pixel_inputs += other.pixel_inputs;
        for (register, word) in other.registers.iter() {
            self.registers.set_word(register, self.registers.word(register) | word);
        }
    }
}
